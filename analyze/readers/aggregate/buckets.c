#include "analyze/readers/aggregate/aggregate.h"

#include <stdlib.h>

#include "analyze/model/factor.h"
#include "analyze/model/grid.h"

static void set_fact(struct buckets *buckets, size_t index, enum bucket_fact fact, int64_t value)
{
    column_set(&buckets->facts[fact], buckets->sums.count, index, (double)value);
}

/* Orders by layout, then by time. */
static int64_t key_of(int64_t width, int64_t start_s)
{
    return width << 40 | start_s;
}

static int64_t key_at(const struct buckets *buckets, size_t index)
{
    return key_of(bucket_fact(buckets, index, BUCKET_WIDTH),
                  bucket_fact(buckets, index, BUCKET_START_S));
}

static uint32_t *find_slot(const struct buckets *buckets, int64_t key)
{
    for (size_t slot = (size_t)((uint64_t)key * UINT64_C(0x9e3779b97f4a7c15) >> 32);; slot++) {
        uint32_t *entry = &buckets->slots[slot & (buckets->slot_count - 1)];
        if (*entry == 0 || key_at(buckets, *entry - 1) == key)
            return entry;
    }
}

static void grow_table(struct buckets *buckets)
{
    xfree(buckets->slots);
    buckets->slot_count = buckets->slot_count == 0 ? 64 : buckets->slot_count * 2;
    buckets->slots = xcalloc(buckets->slot_count, sizeof *buckets->slots);
    for (size_t i = buckets->ordered; i < buckets->sums.count; i++)
        *find_slot(buckets, key_at(buckets, i)) = (uint32_t)i + 1;
}

/* Where the key's bucket is, or where the caller must append it. */
static size_t place_of(struct buckets *buckets, int64_t key)
{
    size_t count = buckets->sums.count;
    if (buckets->latest + 1 < count && key_at(buckets, buckets->latest + 1) == key)
        return buckets->latest + 1;
    if (buckets->ordered == count && (count == 0 || key > key_at(buckets, count - 1)))
        return buckets->ordered++;
    for (size_t low = 0, high = buckets->ordered; low < high;) {
        size_t middle = (low + high) / 2;
        if (key_at(buckets, middle) == key)
            return middle;
        if (key_at(buckets, middle) < key)
            low = middle + 1;
        else
            high = middle;
    }
    if ((count - buckets->ordered) * 4 >= buckets->slot_count * 3)
        grow_table(buckets);
    uint32_t *slot = find_slot(buckets, key);
    if (*slot == 0)
        *slot = (uint32_t)count + 1;
    return *slot - 1;
}

static void add_to_bucket(struct buckets *buckets, size_t index, struct point tally, int64_t rows)
{
    struct point sum = series_at(&buckets->sums, index);
    point_add(&sum, &tally, 1);
    series_set(&buckets->sums, index, sum);
    set_fact(buckets, index, BUCKET_ROWS, bucket_fact(buckets, index, BUCKET_ROWS) + rows);
}

void buckets_add(struct buckets *buckets, const struct aggregate_row *row, int32_t step_s,
                 size_t file, int64_t line)
{
    size_t index = buckets->latest = place_of(buckets, key_of(row->width, row->start_s));
    if (index < buckets->sums.count) {
        add_to_bucket(buckets, index, row->tally, 1);
        if (step_s < bucket_fact(buckets, index, BUCKET_STEP_S))
            set_fact(buckets, index, BUCKET_STEP_S, step_s);
        return;
    }
    const int64_t facts[BUCKET_FACTS] = {
        [BUCKET_START_S] = row->start_s,
        [BUCKET_WIDTH] = row->width,
        [BUCKET_ROWS] = 1,
        [BUCKET_STEP_S] = step_s,
        [BUCKET_FILE] = (int64_t)file,
        [BUCKET_LINE] = step_s == STEP_UNKNOWN ? line : 0,
    };
    for (enum bucket_fact fact = 0; fact < BUCKET_FACTS; fact++)
        set_fact(buckets, index, fact, facts[fact]);
    series_append(&buckets->sums, row->tally);
}

void buckets_note_missing(struct buckets *buckets, int32_t count)
{
    if (count > bucket_fact(buckets, buckets->latest, BUCKET_MISSING))
        set_fact(buckets, buckets->latest, BUCKET_MISSING, count);
}

static int compare_buckets(const void *left, const void *right, void *buckets)
{
    int64_t a = key_at(buckets, *(const uint32_t *)left);
    int64_t b = key_at(buckets, *(const uint32_t *)right);
    return ORDER_OF(a, b);
}

static void swap_buckets(struct buckets *buckets, size_t a, size_t b)
{
    struct point sum = series_at(&buckets->sums, a);
    series_set(&buckets->sums, a, series_at(&buckets->sums, b));
    series_set(&buckets->sums, b, sum);
    for (enum bucket_fact fact = 0; fact < BUCKET_FACTS; fact++) {
        int64_t value = bucket_fact(buckets, a, fact);
        set_fact(buckets, a, fact, bucket_fact(buckets, b, fact));
        set_fact(buckets, b, fact, value);
    }
}

/* In place, one cycle of the permutation at a time. */
void buckets_sort(struct buckets *buckets)
{
    size_t count = buckets->sums.count;
    xfree(buckets->slots);
    buckets->slots = NULL;
    if (buckets->ordered == count)
        return;
    uint32_t *from = xcalloc(count, sizeof *from);
    for (uint32_t i = 0; i < count; i++)
        from[i] = i;
    qsort_r(from, count, sizeof *from, compare_buckets, buckets);
    for (uint32_t start = 0; start < count; start++) {
        uint32_t at = start;
        for (uint32_t next; (next = from[at]) != start && next != at; at = next) {
            swap_buckets(buckets, at, next);
            from[at] = at;
        }
        from[at] = at;
    }
    xfree(from);
}

void buckets_free(struct buckets *buckets)
{
    series_free(&buckets->sums);
    for (enum bucket_fact fact = 0; fact < BUCKET_FACTS; fact++)
        column_free(&buckets->facts[fact]);
    xfree(buckets->slots);
    *buckets = (struct buckets){0};
}

/* pgbench writes empty intervals too, so a gap can only lie between two runs. */
size_t buckets_run_length(const struct buckets *buckets, size_t first)
{
    int64_t step_s = bucket_fact(buckets, first, BUCKET_STEP_S);
    size_t next = first + 1;
    for (; next < buckets->sums.count; next++) {
        if (next == first + 1 && bucket_fact(buckets, next, BUCKET_STEP_S) < step_s)
            step_s = bucket_fact(buckets, next, BUCKET_STEP_S);
        int64_t missing = bucket_fact(buckets, next - 1, BUCKET_MISSING);
        int64_t reach_s = step_s == STEP_UNKNOWN ? 1 : step_s * (1 + missing);
        if (key_at(buckets, next) - key_at(buckets, next - 1) > reach_s)
            break;
    }
    return next - first;
}

/* One run's buckets. They are turned into its intervals in place, to save memory. */
struct logged_run {
    struct buckets *buckets;
    struct stretch intervals;
    int64_t step_s;
    int64_t threads;
};

static int64_t rows_in(const struct logged_run *logged, size_t interval)
{
    return bucket_fact(logged->buckets, logged->intervals.first + interval, BUCKET_ROWS);
}

/* Threads can start in different seconds, so each bucket goes to the nearest interval. Leaves each
 * interval's start within the run in BUCKET_START_S. */
static void lay_out(struct logged_run *logged)
{
    struct buckets *buckets = logged->buckets;
    size_t first = logged->intervals.first;
    int64_t step_s = logged->step_s;
    int64_t origin_s = bucket_fact(buckets, first, BUCKET_START_S) - (step_s - 1) / 2;
    struct grid nearest = {.origin_us = origin_s * US_PER_S, .step_us = step_s * US_PER_S};
    size_t end = first;
    for (size_t i = first; i < first + logged->intervals.count; i++) {
        int64_t start_s =
            step_s * grid_number(&nearest, bucket_fact(buckets, i, BUCKET_START_S) * US_PER_S);
        if (end > first && start_s == bucket_fact(buckets, end - 1, BUCKET_START_S)) {
            add_to_bucket(buckets, end - 1, series_at(&buckets->sums, i),
                          bucket_fact(buckets, i, BUCKET_ROWS));
            continue;
        }
        if (end != i)
            swap_buckets(buckets, end, i);
        set_fact(buckets, end++, BUCKET_START_S, start_s);
    }
    logged->intervals.count = end - first;
}

/* The most rows in an interval. In a longer log two intervals must have them, so that one repeated
 * row does not pass for another thread. */
static int64_t count_threads(const struct logged_run *logged)
{
    int64_t most = 0;
    int64_t second_most = 0;
    for (size_t i = 0; i < logged->intervals.count; i++) {
        int64_t lesser = rows_in(logged, i) < most ? rows_in(logged, i) : most;
        most = rows_in(logged, i) > most ? rows_in(logged, i) : most;
        second_most = lesser > second_most ? lesser : second_most;
    }
    return logged->intervals.count >= 4 ? second_most : most;
}

/* A log's last run takes over the memory of the sums. */
static void take_points(const struct logged_run *logged, bool is_last, struct series *points)
{
    struct series *sums = &logged->buckets->sums;
    if (is_last) {
        series_keep(sums, logged->intervals);
        *points = *sums;
        *sums = (struct series){0};
        return;
    }
    for (size_t i = 0; i < logged->intervals.count; i++)
        series_append(points, stretch_at(logged->intervals, i));
}

/* Gives the points their times. A column of zeros means either "none" or "not asked for". */
static void complete_points(const struct logged_run *logged, struct run *run)
{
    size_t first = logged->intervals.first;
    int64_t width = bucket_fact(logged->buckets, first, BUCKET_WIDTH);
    struct point total = stretch_total(series_all(&run->points));
    size_t uneven = 0;
    for (size_t i = 0; i < run->points.count; i++) {
        struct point point = series_at(&run->points, i);
        point.start_s = (double)bucket_fact(logged->buckets, first + i, BUCKET_START_S);
        point.length_s = (double)logged->step_s;
        point.partial = i == 0 || rows_in(logged, i) != logged->threads;
        uneven += point.partial && i > 0 && i + 1 < run->points.count;
        if (width == 6 || (width >= 15 && total.lag.max_us == 0))
            point.lag = SUMS_UNKNOWN;
        if (width >= 15 && total.failed == 0)
            point.failed = NAN;
        series_set(&run->points, i, point);
    }
    if (uneven > 0)
        warnings_add(&run->warnings, WARNING_METHOD,
                     "%zu intervals do not have one row from each of the %" PRId64
                     " threads, and are left out of tps",
                     uneven, logged->threads);
}

/* Without -R the clients are always busy, so the sum of latencies is nearly the same in each
 * interval. A stall lowers one sum and raises a later one. With sums such as 8, 8, 5, 8, 8 seconds
 * the clients were idle: one run may have ended and another begun within that interval. */
static bool looks_like_restart(const struct series *points, size_t index)
{
    struct point at = series_at(points, index);
    double busy_us = series_at(points, index - 1).latency.sum_us;
    if (at.partial || !(fmax(at.latency.sum_us, 0) < 0.8 * busy_us))
        return false;
    for (size_t i = index - 2; i <= index + 2; i++) {
        struct point near = series_at(points, i);
        if (i != index && (near.partial || !(fabs(near.latency.sum_us - busy_us) <= busy_us / 20)))
            return false;
    }
    return true;
}

static void warn_about_restarts(struct run *run)
{
    if (!isnan(stretch_total(series_all(&run->points)).lag.sum_us))
        return;
    for (size_t i = 2; i + 2 < run->points.count; i++) {
        if (looks_like_restart(&run->points, i)) {
            warnings_add(&run->warnings, WARNING_ASSUMED,
                         "taken as one run, but the clients were idle for part of the interval at "
                         "%.0f s; if two runs were joined there, use --from and --to",
                         series_at(&run->points, i).start_s);
            return;
        }
    }
}

static double last_start_s(const struct run *run)
{
    return series_at(&run->points, run->points.count - 1).start_s;
}

static bool report_intervals(const struct input_options *options, struct run *run,
                             struct error *error)
{
    double last_s = last_start_s(run);
    warn_about_restarts(run);
    if (!scope_cut_points(&options->scope, run, error))
        return false;
    run_derive_from_points(run);
    struct point first = series_at(&run->points, 0);
    /* The first interval opens on the whole second before the run. */
    if (first.start_s == 0 && run->throughput.tps > 0)
        run->coverage.duration_s -= fmax(first.length_s - first.successes / run->throughput.tps, 0);
    if (isnan(run->throughput.tps))
        warnings_add(&run->warnings, WARNING_SMALL_SAMPLE,
                     "tps is unknown: the run covers only part of every interval at hand");
    if (last_start_s(run) == last_s)
        doubts_add(run, DOUBT_LAST_INTERVAL, NAN);
    return true;
}

static bool report_only_interval(const struct input_options *options, struct run *run,
                                 struct error *error)
{
    run_derive_from_total(series_at(&run->points, 0), run);
    series_free(&run->points);
    warnings_add(&run->warnings, WARNING_SMALL_SAMPLE,
                 "tps is unknown: a log of one interval does not tell how long that was");
    return !scope_has_window(&options->scope) ||
           FAIL(error, "the log has only one interval; leave out --from and --to");
}

bool buckets_report_run(struct buckets *buckets, size_t first, size_t count,
                        const struct input_options *options, struct run *run, struct error *error)
{
    struct logged_run logged = {buckets, {&buckets->sums, first, count}, STEP_UNKNOWN, 0};
    run->sampling.rate = 1;
    run->sampling.rows = 0;
    for (size_t i = first; i < first + count; i++) {
        /* If a run has one bucket, the rows next to it in the file are of another run, and their
         * distance says nothing about its interval. */
        if (count > 1 && bucket_fact(buckets, i, BUCKET_STEP_S) < logged.step_s)
            logged.step_s = bucket_fact(buckets, i, BUCKET_STEP_S);
        run->sampling.rows += bucket_fact(buckets, i, BUCKET_ROWS);
    }
    if (bucket_fact(buckets, first, BUCKET_START_S) >= FIRST_UNIX_S)
        run->coverage.start_unix_us = bucket_fact(buckets, first, BUCKET_START_S) * US_PER_S;
    lay_out(&logged);
    logged.threads = count_threads(&logged);
    factor_set_count(run, FACTOR_JOBS, logged.threads);
    take_points(&logged, first + count == buckets->sums.count, &run->points);
    complete_points(&logged, run);
    return logged.step_s == STEP_UNKNOWN ? report_only_interval(options, run, error)
                                         : report_intervals(options, run, error);
}
