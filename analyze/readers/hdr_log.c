/* HdrHistogram's interval logs. Each tag is a script. */

#include "analyze/readers/parsing.h"
#include "analyze/readers/rows.h"

#define MAX_INTERVALS 3000000
#define MAX_VALUES 1e15
#define YEAR_S (365 * 86400.0)
#define NO_TAG "(no tag)"

/* As seconds, a Unix time of this size would lie after the year 5000. */
#define FIRST_UNIX_MS 1e11

struct hdr_interval {
    const char *tag;
    double start_s;
    double length_s;
    struct hdr_buckets buckets;
};

struct hdr_tally {
    struct point sums;
    struct histogram histogram;
};

/* One run's intervals so far. */
struct hdr_run {
    double start_time_s; /* these two from comments; NAN without */
    double base_time_s;
    bool unit_is_stated; /* as nanoseconds */
    double first_s;      /* as printed, and NAN before the first interval */
    double end_s;        /* from there */
    struct name_index tags;
    struct hdr_tally *tallies; /* of each tag, within the window */
    size_t tally_count;
    struct hdr_tally total;
    struct series points;
    struct cells slices; /* zero until an interval is in the window */
};

struct hdr_reader {
    const struct input_options *options;
    const char *path;
    struct runs *runs;
    bool has_ends; /* see look_for_ends */
    struct hdr_run run;
    struct bad_rows bad_rows;
    struct warnings warnings;
};

static struct hdr_run hdr_run_none(void)
{
    return (struct hdr_run){.start_time_s = NAN,
                            .base_time_s = NAN,
                            .first_s = NAN,
                            .total.histogram.precision = PRECISION_ROWS};
}

static void hdr_run_free(struct hdr_run *run)
{
    for (size_t i = 0; i < run->tally_count; i++)
        histogram_free(&run->tallies[i].histogram);
    histogram_free(&run->total.histogram);
    slices_free(&run->slices);
    *run = hdr_run_none();
}

static double unit_us(const struct hdr_run *run, const struct input_options *options)
{
    return (double)(options->unit_ns > 0 && !run->unit_is_stated ? options->unit_ns : 1) /
           NS_PER_US;
}

/* A bucket stands for its middle, as it does in HdrHistogram's own mean. */
static double middle_us(const struct hdr_bucket *bucket, double unit)
{
    int64_t middle = bucket->low + (bucket->high - bucket->low + 1) / 2;
    return (double)middle * unit;
}

static struct point sums_of(const struct hdr_buckets *buckets, double unit)
{
    struct point point = {
        .skipped = NAN, .failed = NAN, .retried = NAN, .retries = NAN, .lag = SUMS_UNKNOWN};
    for (size_t i = 0; i < buckets->count; i++) {
        double value_us = middle_us(&buckets->items[i], unit);
        double count = (double)buckets->items[i].count;
        point.successes += count;
        point.latency.sum_us += count * value_us;
        point.latency.sum_squares += count * value_us * value_us;
        point.latency.min_us = (double)buckets->items[0].low * unit;
        point.latency.max_us = (double)buckets->items[i].high * unit;
    }
    return point;
}

static void add_values(const struct hdr_buckets *buckets, double unit, struct histogram *histogram)
{
    for (size_t i = 0; i < buckets->count; i++)
        histogram_add(histogram, llround(middle_us(&buckets->items[i], unit)),
                      buckets->items[i].count);
}

/* The point that holds the interval's middle, which is new unless another tag has made it. Some
 * programs leave out empty intervals, so a gap is a point too. */
static size_t point_for(struct hdr_run *run, double start_s, double length_s)
{
    struct series *points = &run->points;
    struct point empty = sums_of(&(struct hdr_buckets){0}, 1);
    double middle_s = start_s + length_s / 2;
    if (points->count == 0 || middle_s >= run->end_s) {
        bool has_gap = start_s - run->end_s > length_s / 2;
        empty.start_s = run->end_s;
        empty.length_s = start_s - run->end_s;
        if (has_gap)
            series_append(points, empty);
        empty.start_s = has_gap ? start_s : run->end_s;
        run->end_s = start_s + length_s;
        empty.length_s = run->end_s - empty.start_s;
        series_append(points, empty);
    }
    size_t low = 0;
    for (size_t high = points->count - 1; low < high;) {
        size_t half = (low + high) / 2;
        if (point_end_s(series_at(points, half)) <= middle_s)
            low = half + 1;
        else
            high = half;
    }
    return low;
}

/* Slices start with the first point in the window, and are as long as it is, in whole seconds.
 * Returns NULL if there are too many of a length that was asked for. */
static struct latencies *slice_for(struct hdr_run *run, struct point point, int64_t asked_us)
{
    struct cells *slices = &run->slices;
    if (slices->values == NULL) {
        *slices = slices_new(llround(point.start_s * US_PER_S), asked_us,
                             llround(fmax(point.length_s, 1)) * US_PER_S);
        cells_reach(slices, slices->grid.origin_us);
    }
    int64_t middle_us = llround(point_middle_s(point) * US_PER_S);
    int64_t number = middle_us > slices->grid.origin_us ? cells_reach(slices, middle_us) : 0;
    return asked_us == 0 || slices->grid.step_us == asked_us ? cells_at(slices, number) : NULL;
}

static bool add_interval(struct hdr_run *run, const struct hdr_interval *interval,
                         const struct input_options *options, struct error *error)
{
    size_t tag = name_index_add(&run->tags, interval->tag);
    if (tag >= MAX_SCRIPTS || run->points.count >= MAX_INTERVALS)
        return FAIL(error, "a log may have at most %d tags and %d intervals; split it", MAX_SCRIPTS,
                    MAX_INTERVALS);
    if (tag == run->tally_count)
        APPEND(run->tallies, run->tally_count)->histogram.precision = PRECISION_RUN;
    if (isnan(run->first_s))
        run->first_s = interval->start_s;
    double unit = unit_us(run, options);
    double start_s = round((interval->start_s - run->first_s) * 1e6) / 1e6;
    struct point sums = sums_of(&interval->buckets, unit);
    bool is_chosen = scope_has_script(&options->scope, (int)tag);
    /* A histogram of a whole run is often written without its times. */
    if (interval->length_s > 0 || run->points.count > 0) {
        size_t index = point_for(run, start_s, fmax(interval->length_s, 0.001));
        struct point point = series_at(&run->points, index);
        if (!is_chosen || !scope_has_time(&options->scope, point_middle_s(point)))
            return true;
        point_add(&point, &sums, 1);
        series_set(&run->points, index, point);
        struct latencies *slice = slice_for(run, point, options->slice_us);
        if (slice == NULL)
            return FAIL(error, TOO_MANY_SLICES);
        add_values(&interval->buckets, unit, latencies_open(slice));
        latencies_pack(slice);
    }
    struct hdr_tally *tallies[] = {&run->total, &run->tallies[tag]};
    for (size_t i = 0; is_chosen && i < COUNT_OF(tallies); i++) {
        point_add(&tallies[i]->sums, &sums, 1);
        add_values(&interval->buckets, unit, &tallies[i]->histogram);
    }
    return true;
}

/* Takes over the histogram. */
static struct distribution distribution_of_tally(struct hdr_tally *tally)
{
    struct distribution distribution =
        distribution_of_sums(&tally->sums.latency, tally->sums.successes);
    histogram_shrink(&tally->histogram);
    distribution.histogram = tally->histogram;
    tally->histogram = (struct histogram){0};
    return distribution;
}

/* An interval's time counts from "#[BaseTime: ...]" if there is one. Otherwise it counts from the
 * epoch, unless that puts it over a year before "#[StartTime: ...]", from which it then counts. */
static int64_t start_unix_us_of(const struct hdr_run *run)
{
    double base_s = run->base_time_s;
    if (isnan(base_s))
        base_s = run->first_s < run->start_time_s - YEAR_S ? run->start_time_s : 0;
    double start_s = base_s + run->first_s;
    return start_s >= FIRST_UNIX_S && start_s < FIRST_UNIX_MS ? llround(start_s * US_PER_S)
                                                              : UNKNOWN;
}

static bool report_series(struct hdr_run *from, const struct input_options *options,
                          struct run *run, struct error *error)
{
    if (from->points.count == 0)
        return !scope_has_window(&options->scope) ||
               FAIL(error, "its intervals have no length, so --from and --to cannot apply");
    size_t last = from->points.count - 1;
    struct point point = series_at(&from->points, last);
    point.partial = last > 0 && point.length_s < fmin(series_at(&from->points, last - 1).length_s,
                                                      series_at(&from->points, 0).length_s) /
                                                     2;
    series_set(&from->points, last, point);
    run->points = from->points;
    from->points = (struct series){0};
    if (!scope_cut_points(&options->scope, run, error))
        return false;
    struct span covered = stretch_span(series_all(&run->points));
    coverage_set(&run->coverage, covered);
    run->throughput.tps = from->total.sums.successes / run->coverage.duration_s;
    /* No slices are added after the last interval of the chosen tag. */
    struct grid *grid = &from->slices.grid;
    grid->from_us = grid->origin_us;
    grid->to_us = llround(fmin(covered.end_s * US_PER_S, (double)grid_start_us(grid, grid->end)));
    slices_finish(&from->slices, &run->slices);
    return true;
}

static bool finish_run(struct hdr_reader *reader, struct error *error)
{
    struct hdr_run *from = &reader->run;
    const struct input_options *options = reader->options;
    if (options->scope.script != UNKNOWN && (size_t)options->scope.script >= from->tags.count)
        return FAIL(error,
                    "%s: there is no script %d; --script counts tags from 0, and the log has %zu",
                    reader->path, options->scope.script, from->tags.count);
    struct run *run = runs_add(reader->runs, &hdr_log_reader.kind);
    run->source = xstrdup(reader->path);
    run->coverage.start_unix_us = start_unix_us_of(from);
    if (!report_series(from, options, run, error))
        return FAIL_IN(error, "%s", reader->path);
    run->counts.transactions = count_from_double(from->total.sums.successes);
    run->measures[MEASURE_LATENCY] = distribution_of_tally(&from->total);
    bool has_tags = from->tags.count > 1 || strcmp(from->tags.names[0], NO_TAG) != 0;
    for (size_t i = 0; has_tags && i < from->tags.count; i++)
        if (scope_has_script(&options->scope, (int)i))
            run_add_entry(run, BY_SCRIPT,
                          (struct entry){
                              .script = (int)i,
                              .name = xstrdup(from->tags.names[i]),
                              .count = count_from_double(from->tallies[i].sums.successes),
                              .skipped = UNKNOWN,
                              .failed = UNKNOWN,
                              .latency = distribution_of_tally(&from->tallies[i]),
                          });
    if (run->breakdowns[BY_SCRIPT].count > 1)
        warnings_add(&run->warnings, WARNING_ASSUMED,
                     "the figures add up %zu tags; if those time the same operations, choose one "
                     "with --script",
                     run->breakdowns[BY_SCRIPT].count);
    if (options->unit_ns == 0 && !from->unit_is_stated)
        warnings_add(&run->warnings, WARNING_ASSUMED,
                     "values are taken as nanoseconds, as is usual in an interval log; if they are "
                     "not, give --unit");
    warnings_add_all(&run->warnings, &reader->warnings);
    reader->warnings = (struct warnings){0};
    bad_rows_warn(&reader->bad_rows, &run->warnings);
    reader->bad_rows.count = 0;
    hdr_run_free(from);
    return true;
}

/* Where logs were concatenated, the comments at the head of each one start a new run. */
static bool take_comment(struct hdr_reader *reader, const char *text, struct error *error)
{
    struct pattern_match match;
    bool is_start = pattern_match("[starttime: #", text, &match);
    bool opens_log = is_start || strstr(text, "Logged with") != NULL ||
                     strstr(text, "log format version") != NULL;
    if (opens_log && !isnan(reader->run.first_s) && !finish_run(reader, error))
        return false;
    if (is_start)
        reader->run.start_time_s = match.numbers[0];
    else if (pattern_match("[basetime: #", text, &match) && isnan(reader->run.first_s))
        reader->run.base_time_s = match.numbers[0];
    reader->run.unit_is_stated |=
        isnan(reader->run.first_s) &&
        (strstr(text, "jHiccup") != NULL || strstr(text, "nanoseconds") != NULL);
    return true;
}

/* Takes the tag and the two times as they are printed, and returns the encoded histogram or NULL.
 */
static const char *split_interval(char *text, struct hdr_interval *interval, struct error *error)
{
    char *fields[6];
    size_t count = 0;
    char *rest;
    for (char *field = strtok_r(text, ",; \t\"", &rest); field != NULL && count < COUNT_OF(fields);
         field = strtok_r(NULL, ",; \t\"", &rest))
        fields[count++] = field;
    size_t tagged = count > 0 && starts_with(fields[0], "Tag=");
    interval->tag = tagged ? fields[0] + 4 : NO_TAG;
    bool ok =
        (count == tagged + 4 ||
         FAIL(error, "expected an optional tag, a start, a length, a maximum and a histogram")) &&
        parse_number(fields[tagged], &interval->start_s, error) &&
        parse_number(fields[tagged + 1], &interval->length_s, error);
    return ok ? fields[tagged + 3] : NULL;
}

struct end_search {
    struct hdr_interval last; /* of the first tag */
    int intervals;
    bool has_ends;
};

/* The C library, and older versions of the Go one, let a program write each interval's end where
 * its length belongs. The legend does not tell which it did, but as lengths these would overlap:
 *     1.000,2.000,...
 *     2.000,3.000,...
 * The first three intervals of a tag settle it, since the first may start at 0. */
static bool look_for_ends(void *context, const struct line *line, struct error *error)
{
    struct end_search *search = context;
    const struct hdr_interval *last = &search->last;
    char text[MAX_LINE_BYTES + 1];
    line_clean(line, ' ', text, sizeof text);
    struct hdr_interval next;
    if (split_interval(text, &next, error) == NULL ||
        (last->tag != NULL && strcmp(last->tag, next.tag) != 0))
        return true;
    search->has_ends = next.start_s > last->start_s && next.length_s > next.start_s &&
                       fabs(next.start_s - last->length_s) < last->start_s / 2;
    next.tag = xstrdup(next.tag);
    search->last = next;
    return !search->has_ends && ++search->intervals < 3;
}

static bool parse_interval(const struct hdr_reader *reader, char *text,
                           struct hdr_interval *interval, struct error *error)
{
    const char *encoded = split_interval(text, interval, error);
    if (encoded == NULL || !hdr_decode(encoded, &interval->buckets, error))
        return false;
    if (reader->has_ends ||
        (interval->start_s >= FIRST_UNIX_S && interval->length_s >= FIRST_UNIX_S))
        interval->length_s -= interval->start_s;
    if (interval->start_s >= FIRST_UNIX_MS) {
        interval->start_s /= 1000;
        interval->length_s /= 1000;
    }
    double since_s = isnan(reader->run.first_s) ? 0 : interval->start_s - reader->run.first_s;
    if (interval->length_s < 0 || since_s + interval->length_s > MAX_SPAN_S ||
        since_s < -fmax(interval->length_s, 1))
        return FAIL(error, "the interval does not lie within 100 days after the first");
    struct point sums = sums_of(&interval->buckets, unit_us(&reader->run, reader->options));
    if (sums.latency.max_us > MAX_SPAN_S * US_PER_S)
        return FAIL(error, "a value is over 100 days; check --unit");
    return sums.successes + reader->run.total.sums.successes <= MAX_VALUES ||
           FAIL(error, "the counts add up to over 10^15, so the log is damaged");
}

static bool take_line(void *context, const struct line *line, struct error *error)
{
    struct hdr_reader *reader = context;
    char cleaned[MAX_LINE_BYTES + 1];
    line_clean(line, ' ', cleaned, sizeof cleaned);
    char *text = cleaned + strspn(cleaned, ",; \"");
    if (*text == '#')
        return take_comment(reader, text + 1, error);
    if (*text == '\0' || strcasestr(text, "Interval_Max") != NULL)
        return true;
    struct hdr_interval interval = {0};
    bool is_row = parse_interval(reader, text, &interval, error);
    bool ok = is_row && add_interval(&reader->run, &interval, reader->options, error);
    xfree(interval.buckets.items);
    if (ok)
        return true;
    if (!is_row && !line->ended) {
        warnings_add(&reader->warnings, WARNING_CUT_SHORT, TORN_LINE, reader->path, line->number);
        return true;
    }
    /* If the very first interval is unreadable, skipping rows is no remedy to suggest. */
    if (is_row || (isnan(reader->run.first_s) && !reader->options->skip_bad_rows))
        return FAIL_AT(error, reader->path, line->number);
    bad_rows_add(&reader->bad_rows, 1, (struct place){reader->path, line->number}, error->message);
    return bad_rows_allowed(&reader->bad_rows, reader->options, error);
}

static bool read_hdr_log(const struct read_request *request, struct runs *runs, struct error *error)
{
    struct hdr_reader reader = {.options = request->options,
                                .path = request->files[0]->path,
                                .runs = runs,
                                .run = hdr_run_none()};
    size_t first = runs->count;
    const char *cut = NULL;
    struct end_search search = {0};
    struct error found_again_later;
    lines_feed(request->files[0], look_for_ends, &search, &cut, &found_again_later);
    reader.has_ends = search.has_ends;
    bool ok = lines_feed(request->files[0], take_line, &reader, &cut, error) &&
              (isnan(reader.run.first_s) || finish_run(&reader, error)) &&
              (runs->count > first ||
               FAIL(error, "%s: the interval log has no whole interval", reader.path));
    if (ok)
        reader_note_cut(runs, runs->count - 1, cut);
    hdr_run_free(&reader.run);
    return ok;
}

/* An interval looks like "0.127,1.007,2.769,HISTFAAAAEV42pNp...". The magic number of every encoded
 * histogram starts with "HIST" or "DHIST" in base64, and the field before it ends in a digit. */
static enum likeness sniff_hdr_log(struct sniffing *sniffing)
{
    const char *head = sniffing->head;
    const char *end = head + sniffing->length;
    for (const char *at = head; (at = memmem(at, (size_t)(end - at), "HIST", 4)) != NULL; at++) {
        const char *before = at - (at > head && at[-1] == 'D');
        while (before > head && strchr(",; \t\"", before[-1]) != NULL)
            before--;
        if (before > head && before < at && before[-1] >= '0' && before[-1] <= '9' &&
            end - at > 12 && memmem(at + 4, 8, "AA", 2) != NULL) {
            static const char own[] = "#[Logged with pgtally;";
            sniffing->is_last_resort = memmem(head, (size_t)(at - head), own, strlen(own)) != NULL;
            return LIKENESS_SURE;
        }
    }
    if (memmem(head, sniffing->length, "1/(1-Percentile)", 16) != NULL)
        sniffing->refusal = xstrdup("is HdrHistogram's table of percentiles, from which the values "
                                    "cannot be recovered; use the interval log (.hlog) instead");
    return LIKENESS_NONE;
}

const struct reader hdr_log_reader = {
    .name = "HdrHistogram interval log",
    .kind = {.name = "hdr-log", .title = "HdrHistogram log", .detail = 3},
    .role = ROLE_INCIDENTAL,
    .sniff = sniff_hdr_log,
    .read = read_hdr_log,
};
