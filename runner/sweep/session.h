/* What the steps of a sweep in progress share. Private to runner/sweep. */
#ifndef PGTALLY_RUNNER_SWEEP_SESSION_H
#define PGTALLY_RUNNER_SWEEP_SESSION_H

#include "runner/sweep/child.h"
#include "runner/sweep/schedule.h"
#include "runner/sweep/store.h"

struct sweep_session {
    const struct sweep_plan *plan;
    const char *runner; /* the program's path */
    struct sweep_schedule schedule;
    struct sweep_store store;
    struct supervisor supervisor;
};

#endif
