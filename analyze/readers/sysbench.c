/* What sysbench 1.0 and 1.1 print: totals, the lines of --report-interval, and --histogram. */
#include <ctype.h>

#include "analyze/model/factor.h"
#include "analyze/readers/parsing.h"
#include "analyze/readers/reader.h"
#include "analyze/readers/saved/saved.h"
#include "redact.h"

#define MAX_RUNS 10000
#define MAX_REPORTS 5000000

/* The last bucket of sysbench's histogram, which also holds every longer latency. */
#define CEILING_MS 100000

/* The numbers in sysbench's lines, in its own units. */
enum sysbench_figure {
    SB_UNUSED,
    SB_VERSION,
    SB_THREADS,
    SB_RATE,
    SB_REPORT_S,
    SB_REPORT_TPS,
    SB_REPORT_PERCENT,
    SB_REPORT_MS,
    SB_REPORT_ERRORS_PER_S,
    SB_TRANSACTIONS,
    SB_TPS,
    SB_ERRORS,
    SB_TIME_S,
    SB_EVENTS,
    SB_MIN_MS,
    SB_AVERAGE_MS,
    SB_MAX_MS,
    SB_PERCENT,
    SB_PERCENTILE_MS,
    SB_SUM_MS,
    SB_COUNT,
};

static const struct {
    const char *pattern;
    enum sysbench_figure figures[PATTERN_MAX_NUMBERS];
} forms[] = {
    {"sysbench #.#", {SB_VERSION}},
    {"number of threads: @", {SB_THREADS}},
    {"target transaction rate: @/sec", {SB_RATE}},
    {"[ #s ] thds: @ tps: #", {SB_REPORT_S, SB_UNUSED, SB_REPORT_TPS}},
    {"[ #s ] thds: @ eps: #", {SB_REPORT_S, SB_UNUSED, SB_REPORT_TPS}},
    {"lat (ms,#%): #", {SB_REPORT_PERCENT, SB_REPORT_MS}},
    {"err/s: #", {SB_REPORT_ERRORS_PER_S}},
    {"err/s #", {SB_REPORT_ERRORS_PER_S}}, /* as sysbench-tpcc prints it */
    {"transactions: @ (# per sec", {SB_TRANSACTIONS, SB_TPS}},
    {"ignored errors: @ (", {SB_ERRORS}},
    {"total time: #s", {SB_TIME_S}},
    {"time elapsed: #s", {SB_TIME_S}},
    {"total number of events: @", {SB_EVENTS}},
    {"min: #$", {SB_MIN_MS}},
    {"avg: #$", {SB_AVERAGE_MS}},
    {"max: #$", {SB_MAX_MS}},
    {"#th percentile: #$", {SB_PERCENT, SB_PERCENTILE_MS}},
    {"sum: #$", {SB_SUM_MS}},
};

struct sysbench_reader {
    const struct input_options *options;
    const char *path;
    struct runs *runs;
    size_t first_run;
    char *workload; /* from the last command */
    char *program;

    /* Of the run being read: */
    int64_t line_number;
    double printed[SB_COUNT];
    bool in_histogram;
    double at_ceiling; /* the events in the last bucket */
    char *fatal;
    struct histogram histogram;
    struct series points;
    struct column percentiles_ms; /* of each point */
    struct warnings warnings;
};

static void forget_run(struct sysbench_reader *reader)
{
    for (int figure = 0; figure < SB_COUNT; figure++)
        reader->printed[figure] = NAN;
    reader->line_number = 0;
    reader->in_histogram = false;
    reader->at_ceiling = 0;
    reader->fatal = NULL;
    histogram_free(&reader->histogram);
    series_free(&reader->points);
    column_free(&reader->percentiles_ms);
    reader->percentiles_ms = (struct column){0};
    reader->warnings = (struct warnings){0};
}

static void report_totals(struct sysbench_reader *reader, double count, struct run *run)
{
    const double *printed = reader->printed;
    run->counts.transactions = count_from_double(count);
    /* After an error that it ignores, sysbench starts the transaction again. Any other ends it. */
    run->counts.retries = count_from_double(printed[SB_ERRORS]);
    run->counts.skipped = 0;
    run->counts.failed = run_is_complete(run) ? 0 : UNKNOWN;
    run->coverage.duration_s = printed[SB_TIME_S] > 0 ? printed[SB_TIME_S] : NAN;
    run->throughput.tps =
        isnan(printed[SB_TPS]) ? count / run->coverage.duration_s : printed[SB_TPS];
    struct distribution *latency = &run->measures[MEASURE_LATENCY];
    if (count == 0)
        return;
    latency->mean_us =
        1000 * (isnan(printed[SB_SUM_MS]) ? printed[SB_AVERAGE_MS] : printed[SB_SUM_MS] / count);
    latency->min_us = 1000 * printed[SB_MIN_MS];
    latency->max_us = 1000 * printed[SB_MAX_MS];
    bool is_capped = printed[SB_PERCENTILE_MS] >= CEILING_MS;
    /* A single event beyond the ceiling does no harm, since it is the maximum, which is printed. */
    if (is_capped || reader->at_ceiling > 1) {
        warnings_add(&run->warnings, WARNING_CORRECTED,
                     "sysbench counts every latency above 100 s as 100 s, so %s unknown",
                     is_capped ? "the percentiles are" : "all percentiles but the printed one are");
    } else if (fabs((double)reader->histogram.total - count) <=
               fmax(0.001 * count, printed[SB_THREADS])) {
        /* Events that end while sysbench prints are in one count and not the other. */
        histogram_shrink(&reader->histogram);
        latency->histogram = reader->histogram;
        reader->histogram = (struct histogram){.precision = PRECISION_RUN};
    } else if (reader->histogram.total > 0) {
        warnings_add(&run->warnings, WARNING_DAMAGED,
                     "%s: the histogram is left out, since it holds %" PRIu64 " of %.0f events",
                     reader->path, reader->histogram.total, count);
    }
    if (latency->histogram.total == 0 && !is_capped && printed[SB_PERCENT] > 0 &&
        printed[SB_PERCENT] <= 100) {
        latency->stated.total = (uint64_t)count;
        *APPEND(latency->stated.items, latency->stated.count) =
            (struct stated_percentile){printed[SB_PERCENT], 1000 * printed[SB_PERCENTILE_MS]};
    }
    /* The extremes have two decimals, so the histogram knows those of fast events better. */
    if (latency->histogram.total > 0 && !(latency->min_us >= 500))
        latency->min_us =
            fmin((double)histogram_percentile(&latency->histogram, 0), latency->mean_us);
    if (latency->histogram.total > 0 && !(latency->max_us >= 500))
        latency->max_us = (double)histogram_percentile(&latency->histogram, 100);
}

/* An interval line gives one percentile and no mean, so the percentile becomes a track. */
static void report_track(const struct sysbench_reader *reader, struct run *run)
{
    const struct input_options *options = reader->options;
    if (!(reader->printed[SB_REPORT_PERCENT] > 0))
        return;
    char *name = xformat("latency_p%g_ms", reader->printed[SB_REPORT_PERCENT]);
    struct stretch kept = series_window(&reader->points, scope_span(&options->scope));
    struct distribution whole = {.min_us = 1000 * reader->printed[SB_MIN_MS],
                                 .max_us = 1000 * reader->printed[SB_MAX_MS]};
    for (size_t i = 0; i < kept.count; i++) {
        struct point point = stretch_at(kept, i);
        double value_ms = column_at(&reader->percentiles_ms, kept.first + i);
        if (point.successes > 0 && value_ms < CEILING_MS &&
            distribution_may_hold(&whole, 1000 * value_ms))
            track_add(tracks_open(&run->tracks, name, "ms"),
                      (struct reading){{point.start_s, point_end_s(point)}, value_ms});
    }
}

static bool report_run(struct sysbench_reader *reader, double count, struct error *error)
{
    const struct input_options *options = reader->options;
    const double *printed = reader->printed;
    struct run *run = runs_add(reader->runs, &sysbench_output_reader.kind);
    run->source = xstrdup(reader->path);
    run->provenance.program = xstrdup(reader->program != NULL ? reader->program : "sysbench");
    factor_set_text(run, FACTOR_WORKLOAD, reader->workload);
    factor_set_number(run, FACTOR_CLIENT, printed[SB_THREADS]);
    factor_set_number(run, FACTOR_JOBS, printed[SB_THREADS]);
    factor_set_number(run, FACTOR_RATE,
                      isnan(printed[SB_RATE]) && !isnan(printed[SB_VERSION]) ? 0
                                                                             : printed[SB_RATE]);
    warnings_add_all(&run->warnings, &reader->warnings);
    if (reader->fatal != NULL)
        warnings_add(&run->warnings, WARNING_INCOMPLETE, "the run was cut short: %s",
                     reader->fatal);
    else if (isnan(count))
        warnings_add(
            &run->warnings, WARNING_INCOMPLETE,
            "there are interval lines but no totals, so the figures cover only those lines");
    if (options->scope.script > 0)
        return FAIL(error, "sysbench runs one script; leave out --script");
    report_track(reader, run);
    run->points = reader->points;
    reader->points = (struct series){0};
    double duration_s = printed[SB_TIME_S];
    if (isnan(duration_s) && run->points.count > 0)
        duration_s = stretch_span(series_all(&run->points)).end_s;
    if (!isnan(count) && scope_holds_run(&options->scope, duration_s)) {
        report_totals(reader, count, run);
        return true;
    }
    if (run->points.count == 0)
        return FAIL(error, "the totals are the whole run's; --from and --to need lines of "
                           "--report-interval that give tps or eps");
    if (!scope_cut_points(&options->scope, run, error))
        return false;
    run_derive_from_points(run);
    return true;
}

static bool finish_run(struct sysbench_reader *reader, struct error *error)
{
    const double *printed = reader->printed;
    double count = isnan(printed[SB_EVENTS]) ? printed[SB_TRANSACTIONS] : printed[SB_EVENTS];
    bool ok = true;
    if (reader->runs->count - reader->first_run >= MAX_RUNS)
        ok = FAIL(error, "%s: a file may hold at most %d runs; split it", reader->path, MAX_RUNS);
    else if (!isnan(count) || reader->points.count > 0)
        ok = report_run(reader, count, error) || FAIL_AT(error, reader->path, reader->line_number);
    else if (reader->fatal != NULL)
        warnings_add(&reader->runs->warnings, WARNING_FAILED_RUN,
                     "%s, line %" PRId64 ": a run failed: %s", reader->path, reader->line_number,
                     reader->fatal);
    forget_run(reader);
    return ok;
}

/* Reads the figures of a line, and tells whether it has any. Quoting and prefixes are passed over.
 */
static bool parse_figures(const char *text, double figures[SB_COUNT])
{
    bool any = false;
    for (int figure = 0; figure < SB_COUNT; figure++)
        figures[figure] = NAN;
    for (const char *at = text; *(at += strspn(at, " >\"")) != '\0'; at += strcspn(at, " ")) {
        struct pattern_match match;
        for (size_t i = 0; i < COUNT_OF(forms); i++) {
            if (!pattern_match(forms[i].pattern, at, &match))
                continue;
            for (int k = 0; k < match.count; k++)
                figures[forms[i].figures[k]] = match.numbers[k];
            any = true;
        }
    }
    return any;
}

static double end_of_reports_s(const struct sysbench_reader *reader)
{
    const struct series *points = &reader->points;
    return points->count > 0 ? point_end_s(series_at(points, points->count - 1)) : 0;
}

static bool opens_another_run(const struct sysbench_reader *reader, const double *figures)
{
    if (!isnan(figures[SB_VERSION]))
        return true;
    bool has_totals =
        !isnan(reader->printed[SB_EVENTS]) || !isnan(reader->printed[SB_TRANSACTIONS]);
    if (!isnan(figures[SB_REPORT_S]))
        return has_totals || figures[SB_REPORT_S] < end_of_reports_s(reader);
    if (!isnan(figures[SB_THREADS]) && (has_totals || reader->points.count > 0))
        return true;
    const enum sysbench_figure openers[] = {SB_THREADS, SB_TRANSACTIONS, SB_TIME_S, SB_EVENTS};
    for (size_t i = 0; i < COUNT_OF(openers); i++)
        if (!isnan(figures[openers[i]]) && !isnan(reader->printed[openers[i]]))
            return true;
    return false;
}

/* Reports come on time, so a longer wait than the one before means that lines were left out. */
static void add_report(struct sysbench_reader *reader, const double *figures)
{
    struct series *points = &reader->points;
    double length_s = figures[SB_REPORT_S] - end_of_reports_s(reader);
    if (!(length_s > 0) || isnan(figures[SB_REPORT_TPS]))
        return;
    if (points->count > 0) {
        struct point last = series_at(points, points->count - 1);
        if (length_s > 2 * last.length_s + 1)
            length_s = last.length_s;
        if (points->count == 1 && last.length_s > 2 * length_s + 1) {
            last.start_s = last.length_s - length_s;
            last.successes *= length_s / last.length_s;
            last.retries *= length_s / last.length_s;
            last.length_s = length_s;
            series_set(points, 0, last);
        }
    }
    column_set(&reader->percentiles_ms, points->count, points->count, figures[SB_REPORT_MS]);
    series_append(points, (struct point){
                              .start_s = figures[SB_REPORT_S] - length_s,
                              .length_s = length_s,
                              .successes = figures[SB_REPORT_TPS] * length_s,
                              .retried = NAN,
                              .retries = figures[SB_REPORT_ERRORS_PER_S] * length_s,
                              .latency = SUMS_UNKNOWN,
                              .lag = SUMS_UNKNOWN,
                          });
}

/* "0.075 |****   14" */
static bool add_bucket(struct sysbench_reader *reader, const char *text)
{
    const char *bar = strrchr(text, '|');
    if (bar == NULL)
        return false;
    const char *value = bar;
    while (value > text && value[-1] == ' ')
        value--;
    while (value > text && (isdigit((unsigned char)value[-1]) || value[-1] == '.'))
        value--;
    struct pattern_match milliseconds;
    struct pattern_match count;
    if (!pattern_match("#", value, &milliseconds) || !(milliseconds.numbers[0] < 1e9) ||
        !pattern_match("@$", bar + strspn(bar, "|* "), &count) || count.numbers[0] > 1e12)
        return false;
    reader->at_ceiling += milliseconds.numbers[0] >= CEILING_MS ? count.numbers[0] : 0;
    histogram_add(&reader->histogram, llround(milliseconds.numbers[0] * 1000),
                  (uint64_t)count.numbers[0]);
    return true;
}

/* The output does not name the test, but the command above it may:
 *     sysbench --threads=8 /usr/share/sysbench/oltp_read_only.lua run */
static void take_command(struct sysbench_reader *reader, const char *text)
{
    const char *at = strstr(text, "sysbench ");
    if (at == NULL || strstr(at, " run") == NULL || strstr(at, " --") == NULL)
        return;
    do {
        at += strcspn(at, " ");
        at += strspn(at, " ");
    } while (*at == '-');
    size_t length = strcspn(at, " ");
    const char *slash = memrchr(at, '/', length);
    if (slash != NULL)
        at = slash + 1;
    length = strspn(at, "abcdefghijklmnopqrstuvwxyz0123456789_-");
    reader->workload = length > 0 && strncmp(at, "run", length) != 0 ? xstrndup(at, length) : NULL;
}

static bool take_line(void *context, const struct line *line, struct error *error)
{
    struct sysbench_reader *reader = context;
    char text[MAX_LINE_BYTES + 1];
    size_t length = line_clean(line, ' ', text, sizeof text);
    /* A spreadsheet may have saved the line as a row of cells. */
    while (length > 0 && strchr(" ,;\"", text[length - 1]) != NULL)
        text[--length] = '\0';
    if (strstr(text, "Checkpoint report:") != NULL)
        return FAIL(error,
                    "%s, line %" PRId64 ": --report-checkpoints resets the totals, so none are "
                    "the run's; use --report-interval, and --from and --to here",
                    reader->path, line->number);
    double figures[SB_COUNT];
    bool has_figures = parse_figures(text, figures);
    if (has_figures && !line->ended && isnan(figures[SB_REPORT_ERRORS_PER_S]) &&
        strchr(text, '.') != NULL && strlen(strrchr(text, '.')) < 3) {
        warnings_add(&reader->warnings, WARNING_TRUNCATED, TORN_LINE, reader->path, line->number);
        return true;
    }
    bool opens_histogram = strstr(text, "Latency histogram") != NULL;
    bool is_command = strstr(text, "sysbench ") != NULL && strstr(text, " --") != NULL;
    if ((is_command || opens_another_run(reader, figures) ||
         (opens_histogram && !isnan(reader->printed[SB_EVENTS]))) &&
        !finish_run(reader, error))
        return false;
    take_command(reader, text);
    if (!isnan(figures[SB_VERSION])) {
        const char *name = strcasestr(text, "sysbench");
        reader->program =
            xstrndup(name, strlen("sysbench ") + strcspn(name + strlen("sysbench "), " "));
    }
    if (reader->fatal == NULL && strstr(text, "FATAL: ") != NULL)
        reader->fatal = redact_message(strstr(text, "FATAL: "));
    if (reader->line_number == 0 && (has_figures || reader->fatal != NULL))
        reader->line_number = line->number;
    if (reader->in_histogram && add_bucket(reader, text))
        return true;
    reader->in_histogram = opens_histogram || (reader->in_histogram && !has_figures);
    for (int figure = 0; figure < SB_COUNT; figure++)
        if (!isnan(figures[figure]) && isnan(reader->printed[figure]))
            reader->printed[figure] = figures[figure];
    add_report(reader, figures);
    return reader->points.count <= MAX_REPORTS ||
           FAIL(error, "%s: a run may have at most %d interval lines", reader->path, MAX_REPORTS);
}

static bool read_sysbench_output(const struct read_request *request, struct runs *runs,
                                 struct error *error)
{
    struct sysbench_reader reader = {.options = request->options,
                                     .path = request->files[0]->path,
                                     .runs = runs,
                                     .first_run = runs->count,
                                     .histogram.precision = PRECISION_RUN};
    forget_run(&reader);
    const char *cut = NULL;
    bool ok =
        lines_feed(request->files[0], take_line, &reader, &cut, error) &&
        finish_run(&reader, error) &&
        (runs->count > reader.first_run ||
         FAIL(error, "%s: found neither sysbench's totals nor its interval lines", reader.path));
    if (ok)
        reader_note_cut(runs, runs->count - 1, cut);
    return ok;
}

static enum likeness sniff_sysbench_output(struct sniffing *sniffing)
{
    if (is_source_code(sniffing))
        return LIKENESS_NONE;
    if (head_has(sniffing, "per-request statistics:") ||
        (head_has(sniffing, "sysbench 0.") && head_has(sniffing, "evaluation benchmark"))) {
        sniffing->refusal = xstrdup(
            "is the output of a sysbench before 1.0, which is not read; run the test with 1.0");
        return LIKENESS_NONE;
    }
    if (head_has(sniffing, "total number of events: ") || head_has(sniffing, "s ] thds: ") ||
        head_has(sniffing, "queries performed:"))
        return LIKENESS_SURE;
    if (!head_has(sniffing, "Running the test with following options"))
        return LIKENESS_NONE;
    /* A script's own reports, in any format, may fill the head before the totals come. */
    if (sniffing->length == HEAD_BYTES)
        return LIKENESS_SURE;
    struct line_walk lines = lines_in(sniffing->head, sniffing->length);
    for (struct line line; sniffing->failure == NULL && line_walk_next(&lines, &line);)
        if (line.length >= strlen("FATAL: ") &&
            memcmp(line.text, "FATAL: ", strlen("FATAL: ")) == 0)
            sniffing->failure = redact_message(xstrndup(line.text, line.length));
    if (sniffing->failure == NULL)
        sniffing->failure = xstrdup("it began, but printed no result");
    return LIKENESS_NONE;
}

const struct reader sysbench_output_reader = {
    .name = "sysbench output",
    .kind = {.name = "sysbench-output",
             .title = "sysbench output",
             .detail = 2,
             .sources = {[NEED_MORE_THAN_TOTALS] = "sysbench's --histogram, its --report-interval",
                         [NEED_LATENCIES] = "sysbench's --histogram",
                         [NEED_MANY_LATENCIES] = "sysbench's --histogram",
                         [NEED_POINTS] = "sysbench's --report-interval",
                         [NEED_SEVERAL_POINTS] = "sysbench's --report-interval"}},
    .role = ROLE_FILE,
    .sniff = sniff_sysbench_output,
    .read = read_sysbench_output,
};
