/* When transactions are due, and what keeps a worker from starting them on time. */
#ifndef PGTALLY_RUNNER_ENGINE_SCHEDULE_H
#define PGTALLY_RUNNER_ENGINE_SCHEDULE_H

#include <stdint.h>

#include "rate_plan.h"
#include "runner/script/random.h"
#include "units.h"
#include "warning.h"

/* ---- schedule.c ----
 * One worker's Poisson schedule under -R. It never catches up with the present: a transaction that
 * starts late is still measured from when it was due. */

struct schedule {
    int64_t due_us; /* of the next slot */
    /* What rounding due_us left over. Without it, high rates would come out wrong. */
    double fraction_us;
    double mean_gap_us;
    struct random_stream random;

    /* Under a changing rate, slots are drawn evenly in the plan's count of transactions, and the
     * plan turns that into time. */
    const struct rate_plan *plan; /* NULL for a fixed rate */
    int64_t origin_us;            /* the plan's time 0 */
    double position;              /* of the next slot, in that count */
    double mean_stride;           /* from one of this worker's slots to the next */
};

/* `rate` is in slots a second. */
struct schedule schedule_create(double rate, struct random_stream random, int64_t start_us);

/* Takes `share` of the plan's transactions. The plan must outlive the schedule. */
struct schedule schedule_follow(const struct rate_plan *plan, double share, int64_t origin_us,
                                struct random_stream random, int64_t start_us);

void schedule_advance(struct schedule *schedule);

/* Forgets the slots that are due before `time_us`. */
void schedule_drop_before(struct schedule *schedule, int64_t time_us);

/* How many slots are due before `time_us`: exact up to ten million, and the mean beyond. */
int64_t schedule_count_before(struct schedule schedule, int64_t time_us);

/* ---- self_check.c ----
 * Notices when the runner, and not the server, is to blame for the figures. It may have been
 * paused: stopped, frozen with its container, or suspended with its machine. Or a worker may have
 * been too busy to keep up with the server. */

/* The thread that watches sleeps this long at most between two heartbeats. */
#define HEARTBEAT_US (100 * US_PER_MS)

struct heartbeat {
    int64_t monotonic_us;
    int64_t boot_us;      /* goes on while the machine is suspended */
    int64_t run_queue_us; /* this thread's; 0 if the kernel does not tell */
};

struct heartbeat heartbeat_take(void);

/* How long the runner was paused between two heartbeats, or 0. `continued` says that SIGCONT came.
 * Waiting for a processor is no pause, however long it takes. */
int64_t pause_between_us(const struct heartbeat *before, const struct heartbeat *after,
                         bool continued);

/* Whether workers that began `missed_us` into a run of `duration_us` missed enough of it to count
 * as a pause. No latency shows that time, so it counts even if they only waited for a processor. */
bool late_start_is_pause(int64_t missed_us, int64_t duration_us);

/* One worker's figures for the measured window. */
struct thread_usage {
    int64_t elapsed_us;
    int64_t cpu_us;
    int64_t run_queue_us; /* ready to run, but without a CPU; 0 if the kernel does not tell */
    int64_t wakeups;      /* that brought replies */
    int64_t replies;
    int64_t reply_wait_us; /* from each reply's wake-up until it is read */
    int64_t service_us;    /* of all transactions */
};

/* Of the calling thread, since it started. */
int64_t thread_cpu_us(void);

/* Call both on the worker's thread, and count in between. */
void usage_start(struct thread_usage *usage);
void usage_stop(struct thread_usage *usage);

/* Adds "client-bound" if it applies to any of the workers, which drove `clients` together. */
void saturation_check(const struct thread_usage *workers, int count, int clients, int cores,
                      struct warnings *warnings);

#endif
