#include "runner/turns/turns.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clock.h"
#include "units.h"

/* At a turn's end, clients idle until the last of them has finished. That is the turn's edge: about
 * half a transaction, and nothing for a single client. The machine's speed wanders quickly, so
 * turns are as short as they can be while an edge takes 2% of one, and never more than 10%. */
#define AMPLE_EDGES 50
#define MIN_EDGES 10
/* A shorter turn is mostly the filling of the processor's caches, and a longer one no longer
 * cancels the changes in the machine's speed. */
#define MIN_AUTO_US (2 * US_PER_MS)
#define MAX_AUTO_US US_PER_S
#define AMPLE_TURNS 20
#define MIN_TURNS 5
/* The first transactions find cold caches, so one slow turn proves nothing. */
#define TURNS_OF_EVIDENCE 3
/* A transaction that waits for a lock of another arm never ends, since that arm gets no turn
 * meanwhile. It is given up when it has outlasted the arm's whole time, and at least this long. */
#define PATIENCE_AT_START_US (2 * US_PER_S)
#define PATIENCE_LATER_US (60 * US_PER_S)

/* A query's warm-up is its first execution, and as many of the file's others as start within this
 * time. Its length is not known beforehand, so the clocks start very early, and then leap. */
#define QUERY_WARMUP_US US_PER_S
#define QUERY_HEAD_START_US (INT64_C(1) << 42)

void shuffle_indexes(size_t *indexes, size_t count, struct random_stream *random)
{
    for (size_t i = 0; i < count; i++) {
        size_t other = random_up_to(random, i);
        indexes[i] = indexes[other];
        indexes[other] = i;
    }
}

struct turn_plan turn_plan_create(const struct settings *settings, size_t executions,
                                  int64_t start_us, uint64_t seed)
{
    size_t count = settings->arms.count;
    struct turn_plan plan = {
        .settings = settings,
        .measure_us = start_us + settings->warmup_us,
        .end_us = start_us + settings->warmup_us + settings->duration_us,
        .cycle_end_us = start_us,
        .arms = xcalloc(count, sizeof *plan.arms),
        .order = xcalloc(count, sizeof *plan.order),
        .position = count,
        .random = random_stream_from_seed(seed),
        .executions = executions,
    };
    if (turns_are_executions(settings))
        plan.cycle_end_us = plan.measure_us - QUERY_HEAD_START_US;
    for (size_t arm = 0; arm < count; arm++)
        plan.arms[arm].now_us = plan.cycle_end_us;
    return plan;
}

static int by_size(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* The median of the arm's recent turns, or 0 if it had none. */
static int64_t recent_edge_us(const struct arm_progress *arm)
{
    int64_t sorted[RECENT_TURNS];
    size_t count = (size_t)min_int64(arm->busy_turns, RECENT_TURNS);
    memcpy(sorted, arm->edges_us, sizeof sorted);
    qsort(sorted, count, sizeof *sorted, by_size);
    return count > 0 ? sorted[(count - 1) / 2] : 0;
}

static int64_t longest_auto_us(const struct settings *settings, int turns)
{
    return max_int64(min_int64(settings->duration_us / turns, MAX_AUTO_US), MIN_AUTO_US);
}

/* The arm with the longest edges decides. If that would leave too few turns, they are shortened,
 * and edges then take more than 2% of the time. */
static int64_t choose_length_us(const struct turn_plan *plan)
{
    const struct settings *settings = plan->settings;
    if (settings->turn_us > 0)
        return settings->turn_us;
    int64_t edge_us = 0;
    for (size_t arm = 0; arm < settings->arms.count; arm++)
        edge_us = max_int64(edge_us, recent_edge_us(&plan->arms[arm]));
    int64_t ample_us = max_int64(AMPLE_EDGES * edge_us, MIN_AUTO_US);
    int64_t least_us = min_int64(MIN_EDGES * edge_us, longest_auto_us(settings, MIN_TURNS));
    return max_int64(min_int64(ample_us, longest_auto_us(settings, AMPLE_TURNS)), least_us);
}

/* No turn spans the end of the warm-up. */
static bool start_timed_cycle(struct turn_plan *plan)
{
    if (plan->cycle_end_us == plan->end_us)
        return false;
    int64_t limit_us = plan->cycle_end_us < plan->measure_us ? plan->measure_us : plan->end_us;
    plan->length_us = choose_length_us(plan);
    plan->cycle_end_us = min_int64(plan->cycle_end_us + plan->length_us, limit_us);
    shuffle_indexes(plan->order, plan->settings->arms.count, &plan->random);
    return true;
}

static bool is_warm(const struct turn_plan *plan, int64_t latest_us)
{
    int64_t spent_us = latest_us - (plan->measure_us - QUERY_HEAD_START_US);
    return spent_us >= plan->settings->warmup_us &&
           (plan->cycles >= plan->executions || spent_us >= QUERY_WARMUP_US);
}

/* The arms go through the file's executions until the slowest arm has had its time. The order of
 * the arms changes with each execution, and for one execution with each pass through the file. */
static bool start_execution_cycle(struct turn_plan *plan)
{
    size_t count = plan->settings->arms.count;
    int64_t latest_us = INT64_MIN;
    for (size_t arm = 0; arm < count; arm++)
        if (!plan->arms[arm].failed)
            latest_us = max_int64(latest_us, plan->arms[arm].now_us);
    if (latest_us == INT64_MIN ||
        (latest_us >= plan->end_us && plan->cycles % plan->executions == 0))
        return false;
    if (latest_us < plan->measure_us && is_warm(plan, latest_us)) {
        for (size_t arm = 0; arm < count; arm++)
            plan->arms[arm].now_us = plan->measure_us;
        plan->cycles = 0;
    }
    size_t row = plan->cycles % plan->executions + plan->cycles / plan->executions;
    for (size_t place = 0; place < count; place++)
        plan->order[place] =
            balanced_order_at(row, count % 2 == 1 && row / count % 2 == 1, place, count);
    plan->cycle_end_us = NEVER;
    plan->cycles++;
    return true;
}

bool turn_plan_next(struct turn_plan *plan, size_t *arm)
{
    do {
        if (plan->position == plan->settings->arms.count) {
            if (!(turns_are_executions(plan->settings) ? start_execution_cycle(plan)
                                                       : start_timed_cycle(plan)))
                return false;
            plan->position = 0;
        }
        *arm = plan->order[plan->position++];
    } while (plan->arms[*arm].failed || plan->arms[*arm].now_us >= plan->cycle_end_us);
    return true;
}

int64_t turn_plan_limit_us(const struct turn_plan *plan, size_t arm)
{
    const struct settings *settings = plan->settings;
    if (turns_are_executions(settings))
        return NEVER;
    bool is_judged = plan->arms[arm].busy_turns >= TURNS_OF_EVIDENCE;
    return plan->cycle_end_us + max_int64(settings->warmup_us + settings->duration_us,
                                          is_judged ? PATIENCE_LATER_US : PATIENCE_AT_START_US);
}

static struct short_text duration_text(int64_t duration_us)
{
    struct short_text text = format_duration_us(duration_us);
    if (duration_us < US_PER_S)
        snprintf(text.text, sizeof text.text, "%.3g ms", (double)duration_us / US_PER_MS);
    return text;
}

/* Under --turn auto, a workload is accepted if some length of turn would suit it. */
static bool check_speed(const struct settings *settings, int64_t latency_us, struct error *error)
{
    if (latency_us > settings->duration_us / 2)
        return FAIL(
            error,
            "the workload is too slow for turns within -T %s: a transaction takes %s; raise "
            "-T to %s or more, or leave out --turn",
            duration_text(settings->duration_us).text, duration_text(latency_us).text,
            duration_text((MIN_TURNS * latency_us / US_PER_S + 1) * US_PER_S).text);
    return settings->turn_us == 0 || latency_us <= settings->turn_us ||
           FAIL(error,
                "the workload is too slow for turns of %s: a transaction takes %s; use --turn "
                "auto, or leave out --turn",
                duration_text(settings->turn_us).text, duration_text(latency_us).text);
}

/* The workload is judged once, at the start: later slowness is a result, and must not be lost. */
bool turn_plan_report(struct turn_plan *plan, size_t arm, int64_t now_us, int64_t latency_us,
                      int64_t edge_us, struct error *error)
{
    struct arm_progress *progress = &plan->arms[arm];
    progress->now_us = now_us;
    if (latency_us == 0 || turns_are_executions(plan->settings))
        return true;
    if (progress->busy_turns == 0 || latency_us < progress->least_latency_us)
        progress->least_latency_us = latency_us;
    progress->edges_us[progress->busy_turns++ % RECENT_TURNS] = edge_us;
    bool is_time = progress->busy_turns == TURNS_OF_EVIDENCE ||
                   (progress->busy_turns < TURNS_OF_EVIDENCE && now_us >= plan->end_us);
    return !is_time || check_speed(plan->settings, progress->least_latency_us, error);
}
