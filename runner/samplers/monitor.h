/* --server-stats: samples the server over one more connection, on a thread of its own, into the run
 * directory. Nothing here fails or holds up the run: trouble is a warning, printed at once and
 * noted in the file, from which the analysis repeats it. */
#ifndef PGTALLY_RUNNER_SAMPLERS_MONITOR_H
#define PGTALLY_RUNNER_SAMPLERS_MONITOR_H

#include <stdint.h>

#include "runner/db/db.h"
#include "warning.h"

struct monitor;

/* Returns at once. Call it when all clients are connected, so that it takes no client's connection
 * slot. `target` and `directory` must never be freed. `start_monotonic_us` is when the measured run
 * starts, which under --warmup is still to come. The thread blocks all signals. NULL, after a
 * warning, if it cannot start. */
struct monitor *monitor_start(const struct db_target *target, const char *directory,
                              int64_t start_monotonic_us);

/* For a run that takes turns with others, on a clock that stands still between them. Call it when a
 * turn starts, with the time at which that clock would have read 0, and when it ends. It never
 * waits. Accepts NULL. */
void monitor_set_clock(struct monitor *monitor, int64_t start_monotonic_us, bool running);

/* Call it as soon as the clients are done. Takes a last sample and ends the thread, within half
 * a second even if the server or the disk hangs, which adds a warning. Accepts NULL. */
void monitor_stop(struct monitor *monitor, struct warnings *warnings);

/* The process on this machine that is the postmaster behind an idle connection, also through a
 * pooler or in a container; 0 if there is none. It blocks on the server. */
pid_t postmaster_find(struct pg_conn *connection);

#endif
