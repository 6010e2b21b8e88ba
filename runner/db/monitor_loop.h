/* What the monitor's thread does: polls the server and writes a sample for each second. */
#ifndef PGTALLY_RUNNER_DB_MONITOR_LOOP_H
#define PGTALLY_RUNNER_DB_MONITOR_LOOP_H

#include <stdint.h>

#include "runner/db/connect.h"

/* Returns soon after `stop_descriptor` becomes readable, or when the file cannot be written. Only
 * connecting and writing can block it for longer. */
void monitor_loop_run(const struct db_target *target, const char *directory,
                      int64_t start_monotonic_us, int stop_descriptor);

#endif
