/* Runs the workers. One thread at a time calls these, in this order. */
#ifndef PGTALLY_RUNNER_ENGINE_ENGINE_H
#define PGTALLY_RUNNER_ENGINE_ENGINE_H

#include "runner/engine/client.h"
#include "runner/engine/event_loop.h"
#include "runner/engine/schedule.h"
#include "runner/turns/turns.h"

struct engine;

/* Raises the limit on open files to what the run needs, or says that it cannot. */
bool engine_reserve_descriptors(const struct settings *settings, struct error *error);

/* Starts the workers and blocks until all clients are connected. `turns` is NULL for an ordinary
 * run, which has one job; otherwise there is one for each arm. What they point to must outlive the
 * engine. NULL after filling the error. */
struct engine *engine_create(const struct engine_job *jobs, struct turns *turns,
                             struct signals *signals, struct error *error);

/* How long each client of an arm took to connect; NULL with -C. The engine owns it. */
const int64_t *engine_connect_times_us(const struct engine *engine, size_t arm);

/* Runs the load to its end. After a signal, or an abort under --exit-on-abort or --turn,
 * transactions in flight get a second to finish. Pauses count from `planned`, which this thread
 * took before it planned the window. */
void engine_run(struct engine *engine, const struct run_window *window, struct heartbeat planned);

/* Fills all of `end` but its warnings, which go to `warnings`. */
void engine_describe_end(const struct engine *engine, size_t arm, const struct run_window *window,
                         struct run_end *end, struct warnings *warnings);

/* Accepts NULL, and an engine that never ran. False if a side thread is stuck in a connection or a
 * shell command: then the job must stay, and the process must end with _exit. */
bool engine_destroy(struct engine *engine);

#endif
