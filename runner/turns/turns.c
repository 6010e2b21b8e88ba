#include "runner/turns/turns.h"

#include <jansson.h>
#include <stdatomic.h>

#include "clock.h"
#include "runner/profile/profiler.h"
#include "runner/samplers/monitor.h"

struct turn_taker {
    const struct db_target *target;
    struct output *output;
    struct monitor *monitor;
    json_t *description;
    struct background_counts before;
    struct background_counts after;
    _Atomic int64_t clock_us;
    int64_t measured_turns;
    int64_t edge_us; /* for which its clients waited for those turns to end, in all */
};

struct turns {
    const struct settings *settings;
    struct turn_taker *arms;
    struct profiler *profiler;
    pid_t *backends; /* by arm, then client */
    struct pinning placement;
    struct error why_unpinned; /* empty while nothing speaks against pinning */
    _Atomic int64_t deadline_us;
    _Atomic int64_t limit_us; /* when to give up the open turn, on the monotonic clock */
    bool given_up;
    atomic_bool counted_after;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    int waiting;
    uint64_t meetings;
    struct turn_report sum; /* of the waiting threads */
    struct turn turn;
    bool in_turn;
    struct turn_plan plan;
    struct idle_meter meter;
    bool refused;
    struct error refusal;
};

struct turns *turns_create(const struct settings *settings)
{
    size_t count = settings->arms.count;
    struct turns *turns = xcalloc(1, sizeof *turns);
    turns->settings = settings;
    turns->arms = xcalloc(count, sizeof *turns->arms);
    turns->backends = xcalloc(count * (size_t)settings->clients, sizeof *turns->backends);
    turns->meter = (struct idle_meter){.arm_count = count,
                                       .postmasters = xcalloc(count, sizeof(pid_t)),
                                       .cpu_ns = xcalloc(count, sizeof(int64_t))};
    pthread_mutex_init(&turns->lock, NULL);
    pthread_cond_init(&turns->changed, NULL);
    return turns;
}

void turns_add_arm(struct turns *turns, size_t arm, const struct db_target *target,
                   struct output *output, struct pg_conn *const *connections)
{
    const struct settings *settings = turns->settings;
    turns->arms[arm].target = target;
    turns->arms[arm].output = output;
    pid_t *backends = &turns->backends[arm * (size_t)settings->clients];
    for (int i = 0; i < settings->clients; i++) {
        backends[i] = backend_find(connections[i], &turns->why_unpinned);
        if (backends[i] == 0)
            break;
    }
    turns->meter.postmasters[arm] = (pid_t)process_status_number(backends[0], "PPid");
    turns->arms[arm].before = background_counts_read(target);
}

void turns_place(struct turns *turns, const pthread_t *threads)
{
    if (turns->settings->no_pin)
        error_set(&turns->why_unpinned, "--no-pin");
    else if (turns->why_unpinned.message[0] == '\0')
        pinning_apply(&turns->placement, turns->settings, threads, turns->backends,
                      &turns->why_unpinned);
}

static json_t *describe_cpus(const int *cpus, int count)
{
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, json_integer(cpus[i]));
    return list;
}

static json_t *describe_placement(const struct turns *turns)
{
    const struct pinning *placement = &turns->placement;
    if (!placement->pinned)
        return json_pack("{sb ss}", "pinned", false, "reason", turns->why_unpinned.message);
    return json_pack("{sb so so}", "pinned", true, "thread_cpus",
                     describe_cpus(placement->thread_cpus, turns->settings->threads),
                     "backend_cpus",
                     describe_cpus(placement->backend_cpus, turns->settings->clients));
}

struct json_t *turns_description(struct turns *turns, size_t arm)
{
    return turns->arms[arm].description = json_pack("{sI sI sI so}", "arm", (json_int_t)arm + 1,
                                                    "arms", (json_int_t)turns->settings->arms.count,
                                                    "turn_us", (json_int_t)turns->settings->turn_us,
                                                    "placement", describe_placement(turns));
}

void turns_set_monitor(struct turns *turns, size_t arm, struct monitor *monitor)
{
    turns->arms[arm].monitor = monitor;
}

void turns_start(struct turns *turns, const struct workload *workload, struct profiler *profiler,
                 int64_t start_us)
{
    turns->profiler = profiler;
    turns->plan = turn_plan_create(turns->settings, workload->scripts->start_count, start_us,
                                   (uint64_t)clock_read_ns(CLOCK_REALTIME));
    turns->deadline_us = turns->limit_us = NEVER;
    for (size_t arm = 0; arm < turns->settings->arms.count; arm++) {
        turns->arms[arm].clock_us = start_us;
        monitor_set_clock(turns->arms[arm].monitor, turns->plan.measure_us, false);
    }
    idle_meter_read(&turns->meter, 0, false);
}

/* Under -R each thread stops the arm's clock for itself, so the arm as a whole is only known to
 * have reached the planned end. An arrival may then have to wait for a whole transaction, which
 * counts as the edge. */
static void end_turn(struct turns *turns)
{
    const struct turn *turn = &turns->turn;
    const struct turn_report *sum = &turns->sum;
    struct turn_taker *arm = &turns->arms[turn->arm];
    turns->limit_us = NEVER;
    profiler_count_for(turns->profiler, NO_ARM, clock_monotonic_us());
    bool throttled = turns->settings->rate > 0;
    int64_t now_us = clock_monotonic_us() - turn->offset_us;
    if (throttled && (!sum->stop || now_us > turn->end_us))
        now_us = turn->end_us;
    bool measured = turn->end_us > turns->plan.measure_us;
    arm->clock_us = now_us;
    arm->measured_turns += measured;
    int64_t clients = max_int64(sum->clients, 1);
    int64_t edges_us =
        throttled ? sum->latency_us : sum->clients * (now_us - turn->end_us) - sum->ended_us;
    if (measured && !throttled)
        arm->edge_us += edges_us;
    monitor_set_clock(arm->monitor, turns->plan.measure_us + turn->offset_us, false);
    idle_meter_read(&turns->meter, turn->arm, measured);
    output_end_turn(arm->output, now_us);
    turns->plan.arms[turn->arm].failed = sum->aborted;
    turns->refused =
        !sum->stop && !turn_plan_report(&turns->plan, turn->arm, now_us, sum->latency_us / clients,
                                        edges_us / clients, &turns->refusal);
}

static void begin_turn(struct turns *turns, size_t index)
{
    struct turn_taker *arm = &turns->arms[index];
    struct turn *turn = &turns->turn;
    int64_t now_us = turns->plan.arms[index].now_us;
    arm->clock_us = now_us;
    int64_t limit_us = turn_plan_limit_us(&turns->plan, index);
    output_begin_turn(arm->output);
    *turn = (struct turn){index, clock_monotonic_us() - now_us, turns->plan.cycle_end_us,
                          turns->plan.length_us};
    if (turns_are_executions(turns->settings)) {
        turn->end_us = now_us + 1;
    } else {
        turns->deadline_us = turn->end_us + turn->offset_us;
        turns->limit_us = limit_us + turn->offset_us;
    }
    monitor_set_clock(arm->monitor, turns->plan.measure_us + turn->offset_us, true);
    if (turn->end_us > turns->plan.measure_us)
        profiler_count_for(turns->profiler, index, now_us + turn->offset_us);
}

static void change_turns(struct turns *turns)
{
    size_t arm;
    if (turns->in_turn)
        end_turn(turns);
    turns->in_turn = !turns->sum.stop && !turns->refused && turn_plan_next(&turns->plan, &arm);
    turns->sum = (struct turn_report){0};
    if (turns->in_turn)
        begin_turn(turns, arm);
}

bool turns_next(struct turns *turns, const struct turn_report *report, struct turn *turn)
{
    pthread_mutex_lock(&turns->lock);
    turns->sum.clients += report->clients;
    turns->sum.latency_us += report->latency_us;
    turns->sum.ended_us += report->ended_us;
    turns->sum.stop |= report->stop;
    turns->sum.aborted |= report->aborted;
    uint64_t meeting = turns->meetings;
    if (++turns->waiting == turns->settings->threads) {
        change_turns(turns);
        turns->waiting = 0;
        turns->meetings++;
        pthread_cond_broadcast(&turns->changed);
    }
    while (turns->meetings == meeting)
        pthread_cond_wait(&turns->changed, &turns->lock);
    *turn = turns->turn;
    bool in_turn = turns->in_turn;
    pthread_mutex_unlock(&turns->lock);
    return in_turn;
}

int64_t turns_clock_us(const struct turns *turns, size_t arm)
{
    return turns->arms[arm].clock_us;
}

int64_t turns_deadline_us(const struct turns *turns)
{
    return turns->deadline_us;
}

bool turns_give_up(struct turns *turns, int64_t paused_us)
{
    turns->given_up |= clock_monotonic_us() - paused_us >= turns->limit_us;
    return turns->given_up;
}

bool turns_accepted(const struct turns *turns, struct error *error)
{
    if (turns->given_up)
        return FAIL(error, "the workload is too slow for turns: a transaction outlasted its arm's "
                           "whole time, or waits for a lock that another arm's session holds; "
                           "raise -T, or leave out --turn");
    return !turns->refused || FAIL(error, "%s", turns->refusal.message);
}

void turns_count_background(struct turns *turns)
{
    for (size_t arm = 0; arm < turns->settings->arms.count; arm++)
        turns->arms[arm].after = background_counts_read(turns->arms[arm].target);
    turns->counted_after = true;
}

static void set_count(json_t *object, const char *key, int64_t count, bool known)
{
    json_object_set_new(object, key, known && count >= 0 ? json_integer(count) : json_null());
}

void turns_finish_arm(struct turns *turns, size_t index, struct warnings *warnings)
{
    const struct turn_taker *arm = &turns->arms[index];
    json_t *object = arm->description;
    struct background_counts after =
        turns->counted_after ? arm->after : (struct background_counts){0};
    bool counted = arm->before.known && after.known;
    set_count(object, "count", arm->measured_turns, true);
    set_count(object, "edge_us", arm->edge_us / turns->settings->clients, true);
    set_count(object, "idle_cpu_us", turns->meter.cpu_ns[index] / NS_PER_US,
              turns->meter.postmasters[index] != 0);
    set_count(object, "pages_written", after.pages_written - arm->before.pages_written, counted);
    set_count(object, "autovacuums", after.autovacuums - arm->before.autovacuums, counted);
    if (!turns->placement.pinned && !turns->settings->no_pin)
        warnings_add(warnings, WARNING_UNPINNED,
                     "the arms' backends are not on the same processors, so rounds differ more and "
                     "more of them are needed: %s",
                     turns->why_unpinned.message);
}
