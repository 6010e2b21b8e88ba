/* --profile: counts which functions the servers' processes are in, by samples that the kernel takes
 * on a timer. It is a thread of the runner, so nothing is left when the runner is killed. */
#ifndef PGTALLY_RUNNER_PROFILE_PROFILER_H
#define PGTALLY_RUNNER_PROFILE_PROFILER_H

#include <stdint.h>
#include <sys/types.h>

#include "runner/output/output.h"

/* ---- sampling.c ---- */

/* Asks the kernel what it permits. The cheap way samples each processor. The costly way follows the
 * server's processes, which slows every switch between them and misses the kernel's functions.
 * Fails if neither is possible, and says what to install or which setting forbids it. */
bool profile_choose_way(bool *follows_processes, struct error *error);

#define FOLLOWING_WORDS                                                                            \
    "without root or kernel.perf_event_paranoid <= 0, the kernel's functions are missing and "     \
    "sampling slows the server"

/* ---- profiler.c ----
 * One thread at a time calls these, in this order. */

#define NO_ARM SIZE_MAX

struct profiler;

/* Call it before the program has other threads. NULL after filling the error. */
struct profiler *profiler_create(size_t arm_count, struct error *error);

/* `directory` and `output` must last until profiler_stop. */
void profiler_set_arm(struct profiler *profiler, size_t index, pid_t postmaster,
                      const char *directory, struct output *output);

/* Reads the names of the servers' functions, and starts sampling, though nothing counts yet. Call
 * it before the clients connect, since a process that starts later needs no descriptors. */
bool profiler_start(struct profiler *profiler, struct error *error);

/* From this time on, which may be still to come, samples of this arm's server count for the arm.
 * With NO_ARM, none count. Accepts NULL. */
void profiler_count_for(struct profiler *profiler, size_t arm, int64_t monotonic_us);

/* Call it as soon as the clients are done. Accepts NULL. */
void profiler_stop(struct profiler *profiler);

/* Writes the arm's file for the last time. False, with a warning, if it cannot. */
bool profiler_finish_arm(struct profiler *profiler, size_t index, struct warnings *warnings);

#endif
