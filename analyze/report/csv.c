/* The exports that are CSV, as RFC 4180 defines it. The run's name comes after a row's numbers, so
 * that awk -F, finds the numbers whatever the name holds. */
#include "analyze/report/export.h"

#include <inttypes.h>

/* With at most this many decimals; nothing for NAN. */
static void print_number(double number, int decimals, FILE *out)
{
    double scale = pow(10, decimals);
    if (isfinite(number))
        fprintf(out, "%.15g", round(number * scale) / scale + 0.0); /* the sum turns -0 into 0 */
    fputc(',', out);
}

static void print_ms(double duration_us, FILE *out)
{
    if (isfinite(duration_us))
        fprintf(out, "%.3f", duration_us / US_PER_MS);
    fputc(',', out);
}

/* A text as a field of valid UTF-8 that no spreadsheet takes for a formula. */
static char *csv_field(const char *raw)
{
    char *name = utf8_repaired(raw);
    const char *quote = strpbrk(name, ",\"\r\n") != NULL ? "\"" : "";
    bool like_formula = strspn(name, "=+-@\t\r") > 0;
    struct text field = {0};
    text_printf(&field, "%s%s", quote, like_formula ? "'" : "");
    for (const char *c = name; *c != '\0'; c++) {
        if (*c == '"')
            text_add_char(&field, '"');
        text_add_char(&field, *c);
    }
    text_add(&field, quote);
    return text_take(&field);
}

static void print_row(struct stretch points, struct stretch slices,
                      const struct percentiles *percentiles, FILE *out)
{
    struct point row = stretch_total(points);
    print_number(row.start_s, 6, out);
    print_number(row.length_s, 6, out);
    print_number(row.successes, 1, out);
    print_number(stretch_tps(points), 3, out);
    print_number(fmax(row.skipped, 0), 1, out);
    print_number(fmax(row.failed, 0), 1, out);
    print_ms(stretch_latency_mean_us(points), out);
    struct distribution latency = {.min_us = row.latency.min_us,
                                   .max_us = row.latency.max_us,
                                   .histogram.precision = PRECISION_SLICE};
    stretch_add_latencies(slices, &latency.histogram);
    for (size_t i = 0; i < percentiles->count; i++)
        print_ms(distribution_percentile_us(&latency, percentiles->percents[i]), out);
    histogram_free(&latency.histogram);
    print_ms(row.latency.max_us, out);
    print_ms(point_lag_mean_us(row), out);
    print_ms(row.lag.max_us, out);
}

/* The slice that holds a time, if any does, searching on from `*next`. */
static struct stretch slice_at(const struct series *slices, double time_s, size_t *next)
{
    while (*next < slices->count && time_s >= point_end_s(series_at(slices, *next)))
        ++*next;
    return (struct stretch){slices, *next,
                            *next < slices->count && time_s >= series_at(slices, *next).start_s};
}

/* In local time, with its offset. An arm of --turn has a clock of its own, and so gets none. */
static struct short_text time_of_day(const struct run *run, double time_s)
{
    return run->turns.arms == UNKNOWN ? local_time_at(&run->coverage, time_s, "%FT%T%z")
                                      : (struct short_text){""};
}

/* Where there are slices they set the rows, so that percentiles and counts cover the same time. */
static void print_run(const struct run *run, const struct export_options *options, FILE *out)
{
    const struct series *points = &run->points;
    char *name = csv_field(run_name(run));
    size_t next_slice = 0;
    for (size_t first = 0; first < points->count && !ferror(out);) {
        struct stretch row = {points, first, 1};
        double start_s = series_at(points, 0).start_s;
        double time_s = point_middle_s(stretch_at(row, 0));
        struct stretch slice = slice_at(&run->slices, time_s, &next_slice);
        double intervals = floor((time_s - start_s) / options->interval_s);
        double end_s = slice.count > 0 ? point_end_s(stretch_at(slice, 0))
                                       : start_s + (intervals + 1) * options->interval_s;
        while (first + row.count < points->count &&
               point_middle_s(stretch_at(row, row.count)) < end_s)
            row.count++;
        print_row(row, slice, &options->percentiles, out);
        fprintf(out, "%s,%s\n", name, time_of_day(run, stretch_at(row, 0).start_s).text);
        first += row.count;
    }
}

bool export_series(const struct runs *runs, const struct export_options *options, FILE *out,
                   struct error *error)
{
    size_t points = 0;
    for (size_t i = 0; i < runs->count; i++)
        points += runs->items[i].points.count;
    if (points == 0)
        return FAIL(error,
                    "%s holds no time series; that needs a run directory, a log with timestamps, "
                    "or pgbench output with progress lines (-P)",
                    runs->items[0].source);
    fputs("time_s,length_s,transactions,tps,skipped,failed,mean_ms,", out);
    for (size_t i = 0; i < options->percentiles.count; i++)
        fprintf(out, "%s_ms,", percentile_name(options->percentiles.percents[i]).text);
    fputs("max_ms,lag_mean_ms,lag_max_ms,label,time_of_day\n", out);
    for (size_t i = 0; i < runs->count; i++)
        print_run(&runs->items[i], options, out);
    return true;
}

bool check_distribution(const struct runs *runs, enum measure measure, struct error *error)
{
    static const char *const needs[MEASURE_COUNT] = {
        "a run directory or a per-transaction log (-l) with a successful transaction",
        "a run directory or a per-transaction log of a run with a rate (-R)",
        "a run directory or a per-transaction log of a run with a rate (-R)",
        "a run directory",
    };
    for (size_t i = 0; i < runs->count; i++)
        if (runs->items[i].measures[measure].histogram.total > 0)
            return true;
    return FAIL(error, "%s holds no %s distribution; that needs %s", runs->items[0].source,
                measure_name(measure), needs[measure]);
}

bool export_cdf(const struct runs *runs, const struct export_options *options, FILE *out,
                struct error *error)
{
    if (!check_distribution(runs, options->measure, error))
        return false;
    fprintf(out, "%s_ms,percentile,count,label\n", measure_name(options->measure));
    for (size_t i = 0; i < runs->count; i++) {
        struct bucket_walk walk = {.distribution = &runs->items[i].measures[options->measure]};
        double total = (double)walk.distribution->histogram.total;
        char *name = csv_field(run_name(&runs->items[i]));
        while (bucket_walk_on(&walk) && !ferror(out)) {
            print_ms(walk.value_us, out);
            print_number(100 * (double)walk.seen / total, 9, out);
            fprintf(out, "%" PRIu64 ",%s\n", walk.count, name);
        }
    }
    return true;
}

static void print_record(const struct run *run, const struct record *record, FILE *out)
{
    bool timed = run->coverage.start_unix_us != UNKNOWN;
    bool has_lag = !isnan(run->measures[MEASURE_LAG].mean_us);
    print_ms((double)record->latency_us, out);
    print_ms(has_lag ? (double)record->lag_us : NAN, out);
    print_number(timed ? (double)(record->end_unix_us - run->coverage.start_unix_us) / US_PER_S
                       : NAN,
                 6, out);
    if (timed)
        fprintf(out, "%" PRId64, record->end_unix_us);
    fprintf(out, ",%" PRIu32 ",%" PRId64 ",%d,", record->client, record->number, record->script);
    print_number(run->counts.retries != UNKNOWN ? (double)record->retries : NAN, 0, out);
}

bool export_functions(const struct runs *runs, const struct export_options *options, FILE *out,
                      struct error *error)
{
    (void)options;
    size_t count = 0;
    for (size_t i = 0; i < runs->count; i++)
        count += runs->items[i].breakdowns[BY_FUNCTION].count;
    if (count == 0)
        return FAIL(error,
                    "%s holds no functions; that needs a run made with --profile, read without "
                    "--from, --to or --script",
                    runs->items[0].source);
    fputs("ns_per_transaction,samples,name,object,label\n", out);
    for (const struct run *run = runs->items; run < END_OF(runs->items, runs->count); run++) {
        struct breakdown functions = breakdown_of(run, BY_FUNCTION);
        char *name = csv_field(run_name(run));
        for (size_t i = 0; i < functions.count && !ferror(out); i++) {
            const struct entry *function = &functions.items[i];
            print_number(function->ns_per_transaction, 3, out);
            print_number((double)function->count, 0, out);
            fprintf(out, "%s,%s,%s\n", function->name != NULL ? csv_field(function->name) : "",
                    csv_field(function->object), name);
        }
        xfree(functions.items);
    }
    return true;
}

bool export_clients(const struct runs *runs, const struct export_options *options, FILE *out,
                    struct error *error)
{
    (void)options;
    size_t clients = 0;
    for (size_t i = 0; i < runs->count; i++)
        clients += runs->items[i].clients.count;
    if (clients == 0)
        return FAIL(error,
                    "%s does not tell clients apart; that needs a per-transaction log (-l), or a "
                    "run directory with a sample",
                    runs->items[0].source);
    fputs("client,transactions,mean_ms,max_ms,rows,label\n", out);
    for (const struct run *run = runs->items; run < END_OF(runs->items, runs->count); run++) {
        char *name = csv_field(run_name(run));
        for (size_t i = 0; i < run->clients.count && !ferror(out); i++) {
            const struct client_totals *client = &run->clients.items[i];
            print_number(client->number, 0, out);
            print_number(client->transactions, 0, out);
            print_ms(client->mean_us, out);
            print_ms(client->max_us, out);
            print_number((double)client->seen, 0, out);
            fprintf(out, "%s\n", name);
        }
    }
    return true;
}

bool export_slowest(const struct runs *runs, const struct export_options *options, FILE *out,
                    struct error *error)
{
    (void)options;
    size_t records = 0;
    for (size_t i = 0; i < runs->count; i++)
        records += runs->items[i].slowest_count;
    if (records == 0)
        return FAIL(error,
                    "%s holds no single transactions; that needs a per-transaction log (-l), or a "
                    "run directory with a sample or --log-slower-than",
                    runs->items[0].source);
    fputs("latency_ms,lag_ms,time_s,end_unix_us,client,transaction,script,retries,label\n", out);
    for (const struct run *run = runs->items; run < END_OF(runs->items, runs->count); run++) {
        char *name = csv_field(run_name(run));
        for (size_t i = 0; i < run->slowest_count && !ferror(out); i++) {
            print_record(run, &run->slowest[i], out);
            fprintf(out, "%s\n", name);
        }
    }
    return true;
}

/* A negative number is no formula, and must stay a number. */
static void print_text_field(const char *text, FILE *out)
{
    double number;
    bool is_number = text != NULL && parse_number(text, &number, &(struct error){""}) &&
                     text[strspn(text, "-.0123456789")] == '\0';
    fprintf(out, "%s,", is_number ? text : csv_field(text != NULL ? text : ""));
}

/* The metrics that `export runs` has a column for. */
static struct metric *metrics_of_runs(const struct percentiles *percentiles, size_t *count)
{
    struct metric *metrics = NULL;
    *APPEND(metrics, *count) = METRIC_TPS;
    *APPEND(metrics, *count) = METRIC_MEAN(MEASURE_LATENCY);
    *APPEND(metrics, *count) = METRIC_PERCENTILE(MEASURE_LATENCY, 99);
    for (size_t i = 0; i < percentiles->count; i++)
        if (percentiles->percents[i] != 99)
            *APPEND(metrics, *count) = METRIC_PERCENTILE(MEASURE_LATENCY, percentiles->percents[i]);
    *APPEND(metrics, *count) = METRIC_MEAN(MEASURE_LAG);
    for (int row = STATISTIC_PERCENTILE + 1; metric_kinds[row].name != NULL; row++)
        *APPEND(metrics, *count) = METRIC_OF(row);
    return metrics;
}

static void print_metric_heading(struct metric metric, FILE *out)
{
    const char *unit = metric_kind(metric)->unit;
    bool with_unit = *unit != '\0' && strstr(metric_kind(metric)->name, unit) == NULL;
    fprintf(out, "%s%s%s,", metric_name(metric).text, with_unit ? "_" : "", with_unit ? unit : "");
}

/* The figure whose row has this column number, or NULL. */
static const struct run_figure *figure_in_column(int column)
{
    FOR_EACH_FIGURE (figure)
        if (figure->column == column)
            return figure;
    return NULL;
}

static void print_run_totals(const struct run *run, FILE *out)
{
    print_ms(run->measures[MEASURE_LATENCY].stddev_us, out);
    print_ms(run->measures[MEASURE_LATENCY].max_us, out);
    const struct run_figure *figure;
    for (int column = 1; (figure = figure_in_column(column)) != NULL; column++) {
        double number = figure_number(figure, run);
        if (figure->holds == HOLDS_COUNT && !isnan(number))
            fprintf(out, "%.0f,", number); /* a Unix time in microseconds has 16 digits */
        else
            print_number(number, 6, out);
    }
    fprintf(out, "%s\n", run_is_complete(run) ? "true" : "false");
}

bool export_runs(const struct runs *runs, const struct export_options *options, FILE *out,
                 struct error *error)
{
    (void)error;
    struct name_index factors = factors_of_runs(runs);
    size_t metric_count = 0;
    struct metric *metrics = metrics_of_runs(&options->percentiles, &metric_count);
    fputs("label,source,", out);
    for (size_t i = 0; i < factors.count; i++)
        print_text_field(factors.names[i], out);
    for (size_t i = 0; i < metric_count; i++)
        print_metric_heading(metrics[i], out);
    fputs("stddev_ms,max_ms,", out);
    for (int column = 1; figure_in_column(column) != NULL; column++)
        fprintf(out, "%s,", figure_in_column(column)->key);
    fputs("complete\n", out);
    for (const struct run *run = runs->items;
         run < END_OF(runs->items, runs->count) && !ferror(out); run++) {
        print_text_field(run->label, out);
        print_text_field(run->source, out);
        for (size_t i = 0; i < factors.count; i++)
            print_text_field(factor_text(run, factors.names[i]), out);
        for (size_t i = 0; i < metric_count; i++)
            print_number(metric_value(run, metrics[i]), 6, out);
        print_run_totals(run, out);
    }
    return true;
}

/* A run often ends just after a whole second, and so short a rate would be noise. */
#define SHORTEST_ROW_S 0.2

static const char *wait_event_in(const char *column)
{
    return track_wait_event(&(struct track){.name = (char *)column});
}

static bool is_named(const struct track *track, const char *column)
{
    if (track_wait_event(track) != NULL && wait_event_in(column) != NULL)
        return same_wait_event(track_wait_event(track), wait_event_in(column));
    return strcmp(track->name, column) == 0;
}

static void add_columns(struct words *columns, const struct runs *runs, bool of_waits)
{
    for (size_t i = 0; i < runs->count; i++)
        for (size_t j = 0; j < runs->items[i].tracks.count; j++) {
            const struct track *track = &runs->items[i].tracks.items[j];
            size_t column = 0;
            while (column < columns->count && !is_named(track, columns->items[column]))
                column++;
            if (column == columns->count && (track_wait_event(track) != NULL) == of_waits)
                words_add(columns, "%s", track->name);
        }
}

static void print_tracks(const struct run *run, const struct words *columns, double interval_s,
                         FILE *out)
{
    const struct track **tracks = xcalloc(columns->count, sizeof(const struct track *));
    for (size_t column = 0; column < columns->count; column++)
        for (size_t i = 0; i < run->tracks.count; i++)
            if (is_named(&run->tracks.items[i], columns->items[column]))
                tracks[column] = &run->tracks.items[i];
    const struct track *active = tracks_find(&run->tracks, TRACK_ACTIVE);
    char *name = csv_field(run_name(run));
    double from_s = run->coverage.from_s;
    double end_s = run->points.count > 0
                       ? point_end_s(series_at(&run->points, run->points.count - 1))
                       : from_s + run->coverage.duration_s;
    for (int64_t row = 0;
         from_s + (double)row * interval_s < end_s - SHORTEST_ROW_S && !ferror(out); row++) {
        double start_s = from_s + (double)row * interval_s;
        struct span span = {start_s, fmin(start_s + interval_s, end_s)};
        print_number(start_s, 6, out);
        for (size_t column = 0; column < columns->count; column++) {
            double value = tracks[column] != NULL ? track_mean(tracks[column], span) : NAN;
            /* Only another run saw this wait event. */
            if (tracks[column] == NULL && active != NULL && !isnan(track_mean(active, span)) &&
                wait_event_in(columns->items[column]) != NULL)
                value = 0;
            print_number(value, fabs(value) < 1e4 ? 4 : 0, out);
        }
        fprintf(out, "%s\n", name);
    }
}

bool export_tracks(const struct runs *runs, const struct export_options *options, FILE *out,
                   struct error *error)
{
    struct words columns = {0};
    add_columns(&columns, runs, false);
    add_columns(&columns, runs, true);
    if (columns.count == 0)
        return FAIL(error,
                    "%s holds no tracks; that needs a run made with --server-stats, or --track",
                    runs->items[0].source);
    fputs("time_s,", out);
    for (size_t i = 0; i < columns.count; i++)
        fprintf(out, "%s,", csv_field(columns.items[i]));
    fputs("label\n", out);
    for (size_t i = 0; i < runs->count; i++)
        if (runs->items[i].tracks.count > 0)
            print_tracks(&runs->items[i], &columns, options->interval_s, out);
    return true;
}
