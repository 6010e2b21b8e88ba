#include "analyze/readers/rundir/rundir.h"

#include "analyze/model/factor.h"

/* A window that is longer than this has a point for each minute instead of each second. */
#define MAX_SECOND_POINTS (3 * 86400)

/* What is known of one minute. Each uint64_t is a set of its seconds, as from seconds_mask. */
struct minute {
    struct point whole;    /* of length 0 unless a block covers several of its seconds */
    struct point *seconds; /* NULL until one is known */
    uint64_t known_seconds;
    uint64_t in_checkpoint;
    uint64_t in_totals;
    uint64_t in_slices;
    uint64_t in_checkpoint_split;
};

struct gathered_slice {
    struct latencies latencies;
    int64_t seconds; /* how many of its seconds they cover */
};

struct gather {
    const struct extent *extent;
    const struct description *description;
    struct run *run;
    struct minute *minutes; /* from the one that holds the extent's first second */
    struct gathered_slice *slices;
    bool packs_slices; /* there can be a million of an asked length */

    int64_t covered_us;
    int64_t user_us;
    int64_t system_us;
    struct tally every_script; /* whichever is chosen; without histograms */
    struct tally chosen;       /* its latency histogram is made from the scripts' at the end */
    struct tally scripts[BLOCK_MAX_SCRIPTS];
    struct tally by_checkpoint[2]; /* outside, inside */
    bool met_bad_histogram;
};

/* A bit for each of the seconds from `first` up to `end`, which must share a minute. */
static uint64_t seconds_mask(int64_t first, int64_t end)
{
    return ((UINT64_C(1) << (end - first)) - 1) << ((uint64_t)first % SECONDS_PER_MINUTE);
}

static size_t minute_index(const struct extent *extent, int64_t second)
{
    return (size_t)(second / SECONDS_PER_MINUTE - extent->first_second / SECONDS_PER_MINUTE);
}

static struct sums sums_of(const struct moments *moments)
{
    return moments->count > 0 ? (struct sums){moments->sum_us, moments->sum_squares,
                                              (double)moments->min_us, (double)moments->max_us}
                              : SUMS_UNKNOWN;
}

/* Keeps the sums of the seconds from `first` up to `end` as a point of their minute. */
static void add_point(const struct extent *extent, struct minute *minute, int64_t first,
                      int64_t end, const struct tally *sums)
{
    double length_s = fmin((double)end, (double)extent->end_us / US_PER_S) - (double)first;
    struct point point = {
        .start_s = (double)first,
        .length_s = length_s,
        .partial = length_s < 1,
        .successes = (double)tally_successes(sums),
        .skipped = (double)sums->counters[COUNTER_SKIPPED],
        .failed = (double)tally_failures(sums),
        .retried = (double)sums->counters[COUNTER_RETRIED],
        .retries = (double)sums->counters[COUNTER_RETRIES],
        .latency = sums_of(&sums->moments[MEASURE_LATENCY]),
        .lag = sums_of(&sums->moments[MEASURE_LAG]),
    };
    if (end - first > 1) {
        minute->whole = point;
        return;
    }
    if (minute->whole.length_s > 0 && extent->end_second - extent->first_second > MAX_SECOND_POINTS)
        return;
    if (minute->seconds == NULL)
        minute->seconds = xcalloc(SECONDS_PER_MINUTE, sizeof *minute->seconds);
    minute->seconds[first % SECONDS_PER_MINUTE] = point;
    minute->known_seconds |= seconds_mask(first, end);
}

/* A second counts as inside a checkpoint if any part of it is. Otherwise a brief checkpoint would
 * have no transactions. From an outage on, seconds count as neither inside nor outside: the wait
 * for the server and its backlog would be laid on the checkpoint that follows every recovery. */
static void mark_checkpoints(struct gather *gather)
{
    const struct extent *extent = gather->extent;
    const struct events *events = &gather->run->events;
    for (size_t i = 0; i < events->count; i++) {
        bool is_outage = events->items[i].kind == EVENT_SERVER_DOWN;
        if (events->items[i].kind != EVENT_CHECKPOINT && !is_outage)
            continue;
        const struct span *span = &events->items[i].span;
        double first = fmax(floor(span->start_s), (double)extent->first_second);
        double end = fmin(is_outage ? INFINITY : ceil(span->end_s), (double)extent->end_second);
        for (int64_t second = first < end ? (int64_t)first : INT64_MAX; (double)second < end;
             second++) {
            struct minute *minute = &gather->minutes[minute_index(extent, second)];
            *(is_outage ? &minute->in_checkpoint_split : &minute->in_checkpoint) |=
                seconds_mask(second, second + 1);
        }
        if (is_outage)
            return;
    }
}

struct gather *gather_new(const struct directory *directory)
{
    struct gather *gather = xcalloc(1, sizeof *gather);
    const struct extent *extent = gather->extent = &directory->extent;
    gather->description = &directory->description;
    gather->run = directory->run;
    gather->packs_slices = directory->options->slice_us > 0;
    gather->minutes =
        xcalloc(minute_index(extent, extent->end_second - 1) + 1, sizeof *gather->minutes);
    gather->slices = xcalloc((size_t)extent->slices.end, sizeof *gather->slices);
    tally_init(&gather->chosen, PRECISION_RUN);
    for (size_t i = 0; i < COUNT_OF(gather->scripts); i++)
        tally_init(&gather->scripts[i], PRECISION_RUN);
    for (size_t i = 0; i < COUNT_OF(gather->by_checkpoint); i++)
        tally_init(&gather->by_checkpoint[i], PRECISION_RUN);
    mark_checkpoints(gather);
    return gather;
}

/* Adds the seconds to the set, unless it has one of them already. */
static bool claim(uint64_t *set, uint64_t seconds)
{
    if ((*set & seconds) != 0)
        return false;
    *set |= seconds;
    return true;
}

static void add_histogram(struct gather *gather, const struct tally_block *block,
                          const struct block_entry *entry, enum measure measure,
                          struct histogram *into)
{
    if (scope_has_script(&gather->extent->scope, entry->script) &&
        !block_add_histogram(block, entry, measure, into))
        gather->met_bad_histogram = true;
}

static void add_latencies(struct gather *gather, const struct tally_block *block,
                          struct histogram *into)
{
    for (size_t i = 0; i < block->entry_count; i++)
        add_histogram(gather, block, &block->entries[i], MEASURE_LATENCY, into);
}

static void add_to_totals(struct gather *gather, const struct tally_block *block)
{
    int64_t left_us = gather->extent->end_us - block->span.first_second * US_PER_S;
    gather->covered_us += block->span.length_us < left_us ? block->span.length_us : left_us;
    gather->user_us += block->span.user_us;
    gather->system_us += block->span.system_us;
    for (size_t i = 0; i < block->entry_count; i++) {
        const struct block_entry *entry = &block->entries[i];
        struct tally *script = &gather->scripts[entry->script];
        tally_merge_sums(&gather->every_script, &entry->sums);
        tally_merge_sums(script, &entry->sums);
        for (int measure = 0; measure < MEASURE_COUNT; measure++) {
            struct tally *into = measure == MEASURE_LATENCY ? script : &gather->chosen;
            add_histogram(gather, block, entry, measure, &into->histograms[measure]);
        }
    }
}

static void add_to_checkpoint_split(struct gather *gather, const struct tally_block *block,
                                    const struct tally *sums, struct minute *minute,
                                    uint64_t seconds)
{
    uint64_t inside = seconds & minute->in_checkpoint;
    if ((inside != 0 && inside != seconds) || !claim(&minute->in_checkpoint_split, seconds))
        return;
    struct tally *side = &gather->by_checkpoint[inside != 0];
    tally_merge_sums(side, sums);
    add_latencies(gather, block, &side->histograms[MEASURE_LATENCY]);
}

bool gather_block(void *context, const struct tally_block *block)
{
    struct gather *gather = context;
    const struct extent *extent = gather->extent;
    int64_t first = block->span.first_second;
    int64_t end = first + block_span_seconds(&block->span);
    /* The runner may close a few empty seconds before it learns that the run is over. */
    if (gather->description->finished && extent->end_us == extent->run_end_us &&
        end > extent->end_second)
        end = extent->end_second;
    if (first < extent->first_second || first >= end || end > extent->end_second)
        return true;

    struct tally sums = {0};
    for (size_t i = 0; i < block->entry_count; i++)
        if (scope_has_script(&gather->extent->scope, block->entries[i].script))
            tally_merge_sums(&sums, &block->entries[i].sums);
    struct minute *minute = &gather->minutes[minute_index(extent, first)];
    add_point(extent, minute, first, end, &sums);

    uint64_t seconds = seconds_mask(first, end);
    gather->met_bad_histogram = false;
    if (claim(&minute->in_totals, seconds))
        add_to_totals(gather, block);
    int64_t number = grid_number(&extent->slices, first * US_PER_S);
    if (number == grid_number(&extent->slices, (end - 1) * US_PER_S) &&
        claim(&minute->in_slices, seconds)) {
        struct gathered_slice *slice = &gather->slices[number];
        slice->seconds += end - first;
        add_latencies(gather, block, latencies_open(&slice->latencies));
        if (gather->packs_slices)
            latencies_pack(&slice->latencies);
    }
    if (gather->run->server.sampled)
        add_to_checkpoint_split(gather, block, &sums, minute, seconds);
    return !gather->met_bad_histogram;
}

static struct distribution take_distribution(struct tally *tally, enum measure measure)
{
    histogram_shrink(&tally->histograms[measure]);
    return distribution_of(&tally->moments[measure], &tally->histograms[measure]);
}

struct entry entry_of_tally(struct tally *tally)
{
    return (struct entry){.count = tally_successes(tally),
                          .skipped = tally->counters[COUNTER_SKIPPED],
                          .failed = tally_failures(tally),
                          .inherited = tally->counters[COUNTER_INHERITED],
                          .latency = take_distribution(tally, MEASURE_LATENCY)};
}

static void finish_scripts(struct gather *gather)
{
    const struct words *names = &gather->description->script_names;
    for (int number = 0; number < BLOCK_MAX_SCRIPTS; number++) {
        struct tally *tally = &gather->scripts[number];
        bool named = (size_t)number < names->count;
        if (!scope_has_script(&gather->extent->scope, number) || (!named && tally_is_empty(tally)))
            continue;
        tally_merge(&gather->chosen, tally);
        struct entry script = entry_of_tally(tally);
        script.script = number;
        script.name = named ? names->items[number] : NULL;
        run_add_entry(gather->run, BY_SCRIPT, script);
    }
}

static void finish_rates(const struct gather *gather)
{
    struct run *run = gather->run;
    /* A run that ended in its warm-up has no time to divide by, so its rate is not 0 but unknown.
     */
    double successes = run_only_warmed_up(run) ? NAN : (double)run->counts.transactions;
    int64_t connecting_us =
        gather->extent->first_second == 0 ? gather->description->initial_connection_us : 0;
    /* A transaction of the warm-up is not counted, so neither is the time that it took. */
    int64_t overlap_us =
        extent_has_all_time(gather->extent) ? gather->description->warmup_overlap_us : 0;
    run->coverage.duration_s =
        (double)(gather->covered_us - (overlap_us < gather->covered_us ? overlap_us : 0)) /
        US_PER_S;
    run->throughput.tps = successes / run->coverage.duration_s;
    if (connecting_us != UNKNOWN)
        run->throughput.including_connections =
            successes / (run->coverage.duration_s + (double)connecting_us / US_PER_S);
    if (factor_count(run, FACTOR_CONNECT) == 0) {
        run->throughput.excluding_connections = run->throughput.tps;
    } else if (factor_count(run, FACTOR_CLIENT) != UNKNOWN) {
        double connected_s = tally_connected_s(&gather->every_script, run->coverage.duration_s,
                                               factor_count(run, FACTOR_CLIENT));
        run->throughput.excluding_connections = connected_s > 0 ? successes / connected_s : NAN;
    }
}

static void finish_totals(struct gather *gather)
{
    struct run *run = gather->run;
    struct tally *chosen = &gather->chosen;
    finish_scripts(gather);
    run->coverage.from_s = (double)gather->extent->first_second;
    run->coverage.reaches_end = gather->extent->end_us == gather->extent->run_end_us;
    run->sampling.rows = chosen->counters[COUNTER_ROWS];
    run->counts.transactions = tally_successes(chosen);
    run->counts.skipped = chosen->counters[COUNTER_SKIPPED];
    run->counts.failed = tally_failures(chosen);
    run->counts.retried = chosen->counters[COUNTER_RETRIED];
    run->counts.retries = chosen->counters[COUNTER_RETRIES];
    /* The counter stays 0 without -L. If run.json is lost, only a count shows that there was a
     * limit. */
    if (factor_number(run, FACTOR_LATENCY_LIMIT) > 0 || chosen->counters[COUNTER_OVER_LIMIT] > 0)
        run->counts.late = chosen->counters[COUNTER_OVER_LIMIT];
    finish_rates(gather);

    /* Neither CPU time nor the first connections belong to any one script. */
    bool all_scripts = gather->extent->scope.script == UNKNOWN;
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        if (measure != MEASURE_CONNECT || all_scripts || factor_count(run, FACTOR_CONNECT) == 1)
            run->measures[measure] = take_distribution(chosen, measure);
    if (all_scripts) {
        run->client_cpu.user_s = (double)gather->user_us / US_PER_S;
        run->client_cpu.system_s = (double)gather->system_us / US_PER_S;
    }
    run->server.latency_outside_checkpoints =
        take_distribution(&gather->by_checkpoint[0], MEASURE_LATENCY);
    run->server.latency_in_checkpoints =
        take_distribution(&gather->by_checkpoint[1], MEASURE_LATENCY);
}

static void append_point(struct series *points, struct point point, double *end_s)
{
    series_append_gap(points, (struct span){*end_s, point.start_s});
    series_append(points, point);
    *end_s = point_end_s(point);
}

/* Each second has a point, but a minute with an unknown second has only one. */
static void finish_points(const struct gather *gather)
{
    const struct extent *extent = gather->extent;
    struct series *points = &gather->run->points;
    double end_s = (double)extent->first_second;
    for (size_t i = 0; i <= minute_index(extent, extent->end_second - 1); i++) {
        const struct minute *minute = &gather->minutes[i];
        int64_t first = (int64_t)minute->whole.start_s;
        uint64_t in_whole = seconds_mask(first, first + (int64_t)ceil(minute->whole.length_s));
        if ((in_whole & ~minute->known_seconds) != 0)
            append_point(points, minute->whole, &end_s);
        for (int second = 0; minute->seconds != NULL && second < SECONDS_PER_MINUTE; second++)
            if (minute->known_seconds >> second & 1 && minute->seconds[second].start_s >= end_s)
                append_point(points, minute->seconds[second], &end_s);
        xfree(minute->seconds);
    }
}

/* A slice that lacks part of its time is left out, since it would show a false dip. */
static void finish_slices(const struct gather *gather)
{
    const struct grid *grid = &gather->extent->slices;
    for (int64_t number = 0; number < grid->end; number++) {
        struct gathered_slice *slice = &gather->slices[number];
        struct point point = grid_point(grid, number);
        if ((double)slice->seconds >= point.length_s)
            series_append_slice(&gather->run->slices, point, &slice->latencies);
        latencies_free(&slice->latencies);
    }
}

int64_t gather_finish(struct gather *gather)
{
    int64_t covered_us = gather->covered_us;
    if (covered_us > 0) {
        finish_totals(gather);
        finish_points(gather);
        finish_slices(gather);
    }
    tally_free(&gather->chosen);
    for (size_t i = 0; i < COUNT_OF(gather->scripts); i++)
        tally_free(&gather->scripts[i]);
    for (size_t i = 0; i < COUNT_OF(gather->by_checkpoint); i++)
        tally_free(&gather->by_checkpoint[i]);
    xfree(gather->minutes);
    xfree(gather->slices);
    xfree(gather);
    return covered_us;
}
