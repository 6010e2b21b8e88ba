/* What the workers leave behind, read as a whole: when the run ended and what casts doubt on it. */
#ifndef PGTALLY_RUNNER_ENGINE_VERDICT_H
#define PGTALLY_RUNNER_ENGINE_VERDICT_H

#include "runner/engine/worker.h"

/* Call it as soon as all `settings->threads` workers have returned. */
void verdict_reach(const struct settings *settings, const struct window *window,
                   const struct control *control, const struct worker *workers, struct run_end *end,
                   struct warnings *warnings);

#endif
