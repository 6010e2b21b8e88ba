/* Arms that take turns within one run, for --turn. */
#ifndef PGTALLY_RUNNER_TURNS_TURNS_H
#define PGTALLY_RUNNER_TURNS_TURNS_H

#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#include "runner/db/db.h"
#include "runner/output/output.h"
#include "runner/script/random.h"
#include "runner/settings.h"

/* ---- turn_plan.c ----
 * Whose turn comes next, and for how long. It reads no clock. One thread at a time.
 *
 * Each arm has a clock of its own, which runs only in its turns. In a cycle, every arm gets one
 * turn, in random order, up to the same time on its clock: so what a turn overran comes off the
 * next.
 *
 * A query file's turn is one execution instead, however long that takes. The arms then do equal
 * work, and their clocks drift apart. */

static inline bool turns_are_executions(const struct settings *settings)
{
    return settings->query != NULL && settings->arms.count > 0;
}

#define RECENT_TURNS 9

struct arm_progress {
    int64_t now_us;     /* where its clock stands */
    int64_t busy_turns; /* that had transactions; the next two are of those */
    int64_t least_latency_us;
    int64_t edges_us[RECENT_TURNS]; /* a ring */
    bool failed;                    /* its query did, so it gets no more turns */
};

struct turn_plan {
    const struct settings *settings;
    int64_t measure_us; /* these three are on every arm's clock */
    int64_t end_us;
    int64_t cycle_end_us;
    int64_t length_us; /* of this cycle's turns */
    struct arm_progress *arms;
    size_t *order;
    size_t position;
    struct random_stream random;
    size_t executions; /* of the query file */
    size_t cycles;     /* begun so far, in the warm-up or else since its end */
};

/* All clocks start at `start_us`, with the warm-up. */
struct turn_plan turn_plan_create(const struct settings *settings, size_t executions,
                                  int64_t start_us, uint64_t seed);

/* The arm that is to run, from its `now_us` until its clock shows `cycle_end_us`. False when all
 * have had their time. */
bool turn_plan_next(struct turn_plan *plan, size_t *arm);

/* The turn is over, and the arm's clock shows `now_us`. `latency_us` is that of the turn's last
 * transactions, or 0 if it had none, and `edge_us` is how long a client then waited for the others
 * on average. Fails if the workload is too slow for turns. */
bool turn_plan_report(struct turn_plan *plan, size_t arm, int64_t now_us, int64_t latency_us,
                      int64_t edge_us, struct error *error);

/* When to stop waiting for the transactions of the arm's open turn, on its clock; or NEVER. */
int64_t turn_plan_limit_us(const struct turn_plan *plan, size_t arm);

/* Puts the numbers from 0 to count - 1 in random order. */
void shuffle_indexes(size_t *indexes, size_t count, struct random_stream *random);

/* ---- pinning.c ----
 * Puts client i's backend on the same processor in every arm, and pins the client threads. The
 * kernel leaves a backend where it is for seconds, which biases an arm for a whole round.
 *
 * Only processes that are proven to be our own backends are moved. They end with their connections,
 * so there is nothing to put back afterwards, even after kill -9. */

struct pinning {
    bool pinned;
    int *thread_cpus;  /* by worker thread, if pinned */
    int *backend_cpus; /* by client; likewise */
};

/* Deals out `count` processors of the set, starting at position `first` and going round. Each core
 * gets one before any gets a second. `core` names a processor's core. */
void cpus_deal(const cpu_set_t *set, int (*core)(int cpu), int first, int *cpus, int count);

/* `backends` holds each arm's pids in turn, by client. It pins all or none, and allows no process a
 * processor that it was not allowed before. */
bool pinning_apply(struct pinning *placement, const struct settings *settings,
                   const pthread_t *threads, const pid_t *backends, struct error *error);

/* ---- idle_work.c ----
 * What an arm's server does outside its turns: checkpoints, vacuum, other people's sessions. That
 * work is free for the arm, and slows its rivals. One thread at a time. */

struct watched_process {
    pid_t pid;
    pid_t parent;
    int64_t cpu_ns; /* at the last look; negative unless it belongs to one of the servers */
};

/* Follows the CPU time of all processes of the servers on this machine. Start with zero, and set
 * the first three. */
struct idle_meter {
    size_t arm_count;
    pid_t *postmasters; /* by arm, and 0 for a server that is not here */
    int64_t *cpu_ns;    /* by arm, the sum so far */

    struct watched_process *processes; /* all of the machine's, by pid */
    size_t process_count;
    int64_t listed_us;
};

/* Call it after each turn. If that `counts`, the CPU time since the last call is added for every
 * server but the one whose turn it was. */
void idle_meter_read(struct idle_meter *meter, size_t active_arm, bool counts);

/* What any server tells of its background work, wherever it is. */
struct background_counts {
    bool known;
    int64_t pages_written; /* by the checkpointer and the background writer */
    int64_t autovacuums;   /* and automatic analyses, in our database */
};

/* Over a connection of its own. It blocks. */
struct background_counts background_counts_read(const struct db_target *target);

/* ---- turns.c ----
 * --turn: several arms share the worker threads, and run one at a time.
 *
 * Between two turns all threads meet here. No arm's clock runs then, so that is when the last
 * turn's transactions are tallied and written. */

struct monitor;
struct profiler;
struct turns;

struct turn {
    size_t arm;
    int64_t offset_us; /* of the monotonic clock over the arm's, while this turn lasts */
    int64_t end_us;    /* on the arm's clock */
    int64_t length_us; /* of a full turn */
};

/* What one thread saw. Zero before the first turn. */
struct turn_report {
    int64_t clients;    /* that had a transaction; the sums are over each one's last */
    int64_t latency_us; /* without any schedule lag */
    int64_t ended_us;   /* from the turn's planned end */
    bool stop;          /* no more turns */
    bool aborted;       /* a client of this arm has */
};

/* The main thread calls all but turns_next, in this order. `settings` must outlive the turns. */
struct turns *turns_create(const struct settings *settings) NEVER_NULL;

/* Introduces an arm, whose clients have these idle connections. It blocks on the server. */
void turns_add_arm(struct turns *turns, size_t arm, const struct db_target *target,
                   struct output *output, struct pg_conn *const *connections);

/* Pins the worker threads and all arms' backends, if it may and can. */
void turns_place(struct turns *turns, const pthread_t *threads);

/* The arm's "turns" for run.json. It stays the turns', and turns_finish_arm adds to it. */
struct json_t *turns_description(struct turns *turns, size_t arm);

/* The monitor is told when the arm's clock runs. Accepts NULL. */
void turns_set_monitor(struct turns *turns, size_t arm, struct monitor *monitor);

/* Sets every arm's clock to the start of the warm-up. The profiler, which may be NULL, is told of
 * each measured turn. */
void turns_start(struct turns *turns, const struct workload *workload, struct profiler *profiler,
                 int64_t start_us);

/* Each worker thread reports its last turn, and waits for the others. False if no turn is left. */
bool turns_next(struct turns *turns, const struct turn_report *report, struct turn *turn);

/* Where an arm's clock stood when its last turn ended. For any thread, at any time. */
int64_t turns_clock_us(const struct turns *turns, size_t arm);

/* When the open turn should end, on the monotonic clock; or NEVER. Likewise. */
int64_t turns_deadline_us(const struct turns *turns);

/* Whether the open turn has lasted so long that the run must be stopped. If so, the workload is
 * refused. `paused_us` is the time for which the runner itself has stood still. */
bool turns_give_up(struct turns *turns, int64_t paused_us);

/* The rest are for after the last turn. This fails if the workload was too slow for turns. */
bool turns_accepted(const struct turns *turns, struct error *error);

/* Asks the servers what they did in the background meanwhile. It blocks on them. */
void turns_count_background(struct turns *turns);

/* Completes the description, and adds "unpinned" if it applies. */
void turns_finish_arm(struct turns *turns, size_t index, struct warnings *warnings);

#endif
