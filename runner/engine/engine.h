/* Runs the workers. One thread at a time calls these, in this order. */
#ifndef PGTALLY_RUNNER_ENGINE_ENGINE_H
#define PGTALLY_RUNNER_ENGINE_ENGINE_H

#include "runner/db/db.h"
#include "runner/engine/event_loop.h"
#include "runner/engine/schedule.h"
#include "runner/turns/turns.h"

/* What the workers of one arm share. It is read-only. */
struct engine_job {
    const struct settings *settings;
    const struct workload *workload;
    const struct run_streams *streams;
    const struct db_target *target;
    struct output *output; /* not used before the run: a signal may close it during set-up */
};

/* On the monotonic clock. A transaction counts if it was due from `measure_us` on and before
 * `end_us`, whenever it ends: going by the end would drop just the slow ones. */
struct run_window {
    int64_t load_us; /* the warm-up starts */
    int64_t measure_us;
    int64_t end_us; /* NEVER with -t */
    int64_t unix_offset_us;
};

struct engine;

/* Raises the limit on open files to what the run needs, or says that it cannot. */
bool engine_reserve_descriptors(const struct settings *settings, struct error *error);

/* `turns` is NULL for an ordinary run. */
struct engine *engine_create(const struct settings *settings, struct turns *turns,
                             struct signals *signals) NEVER_NULL;

/* Starts the workers and blocks until all clients are connected. There is one job for each arm, and
 * what they point to must outlive the engine. */
bool engine_connect(struct engine *engine, const struct engine_job *jobs, struct error *error);

/* How long each client of an arm took to connect; NULL with -C. The engine owns it. */
const int64_t *engine_connect_times_us(const struct engine *engine, size_t arm);

/* Runs the load to its end. After a signal, or an abort under --exit-on-abort or --turn,
 * transactions in flight get a second to finish. Pauses count from `planned`, which this thread
 * took before it planned the window. */
void engine_run(struct engine *engine, const struct run_window *window, struct heartbeat planned);

/* When the last transaction of an ordinary run ended, on the monotonic clock. */
int64_t engine_last_end_us(const struct engine *engine);

/* Fills all of `end` but its warnings, which go to `warnings`. */
void engine_describe_end(const struct engine *engine, size_t arm, const struct run_window *window,
                         struct run_end *end, struct warnings *warnings);

/* Closes the connections that are still open. Accepts NULL, and an engine that never ran. False if
 * a side thread is stuck in a connection or a shell command: the process must then end with _exit.
 */
bool engine_close(struct engine *engine);

#endif
