/* From a printed summary to a run, with the lines that pgtally-run prints after pgbench's. */
#include <stdlib.h>

#include "analyze/model/factor.h"
#include "analyze/readers/parsing.h"
#include "analyze/readers/saved/saved.h"

struct own_lines own_lines_none(void)
{
    struct own_lines own = {
        .tps_excluding_connections = NAN, .never_started = NAN, .user_us = NAN, .system_us = NAN};
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        own.measures[measure] = distribution_unknown();
    return own;
}

static void take_heading(struct own_lines *own, const char *names)
{
    own->column_count = 0;
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        if (strstr(names, measure_name(measure)) != NULL)
            own->columns[own->column_count++] = measure;
}

static void take_row(struct own_lines *own, const char *line)
{
    static const char *const labels[] = {"mean", "stddev", "min", "max"};
    struct pattern_match match;
    size_t row = 0;
    while (row < COUNT_OF(labels) && !pattern_match(labels[row], line, &match))
        row++;
    for (int column = 0; row < COUNT_OF(labels) && column < own->column_count; column++) {
        struct distribution *measure = &own->measures[own->columns[column]];
        double *figures[] = {&measure->mean_us, &measure->stddev_us, &measure->min_us,
                             &measure->max_us};
        if (!pattern_match(" #", match.rest, &match))
            return;
        *figures[row] = match.numbers[0] * 1000;
    }
}

static void take_percentile(struct own_lines *own, struct pattern_match match)
{
    double percent = match.numbers[0];
    for (int column = 0; column < own->column_count; column++) {
        struct stated_percentiles *stated = &own->measures[own->columns[column]].stated;
        if (!pattern_match(" #", match.rest, &match))
            return;
        *APPEND(stated->items, stated->count) =
            (struct stated_percentile){percent, match.numbers[0] * 1000};
    }
}

void own_lines_take(struct own_lines *own, const char *line)
{
    struct pattern_match match;
    line += strspn(line, "> |");
    if (pattern_match("ms latency", line, &match)) {
        take_heading(own, line);
    } else if (pattern_match("transactions a second, excluding connections: #", line, &match)) {
        own->tps_excluding_connections = match.numbers[0];
    } else if (pattern_match("due but never started: @", line, &match)) {
        own->never_started = match.numbers[0];
    } else if (pattern_match("client cpu per transaction: # us (user #, system #)", line, &match)) {
        own->user_us = match.numbers[1];
        own->system_us = match.numbers[2];
    } else if (pattern_match("measured for: # s", line, &match)) {
        own->incomplete = strstr(match.rest, "incomplete") != NULL;
        own->column_count = 0;
    } else if (strstr(line, SERVER_GONE_WORDS) != NULL) {
        own->server_gone = true;
    } else if (pattern_match("p#", line, &match)) {
        take_percentile(own, match);
    } else {
        take_row(own, line);
    }
}

static void take_known(double *figure, double printed)
{
    if (!isnan(printed))
        *figure = printed;
}

static void own_lines_report(const struct own_lines *own, struct run *run)
{
    for (int measure = 0; measure < MEASURE_COUNT; measure++) {
        struct distribution *into = &run->measures[measure];
        take_known(&into->mean_us, own->measures[measure].mean_us);
        take_known(&into->stddev_us, own->measures[measure].stddev_us);
        take_known(&into->min_us, own->measures[measure].min_us);
        take_known(&into->max_us, own->measures[measure].max_us);
        into->stated = own->measures[measure].stated;
        if (into->stated.count > 0 && run->counts.transactions > 0 && measure != MEASURE_CONNECT)
            into->stated.total = (uint64_t)run->counts.transactions;
    }
    take_known(&run->throughput.excluding_connections, own->tps_excluding_connections);
    run->counts.never_started =
        factor_number(run, FACTOR_RATE) == 0 ? 0 : count_from_double(own->never_started);
    if (run->counts.transactions != UNKNOWN && run->counts.failed != UNKNOWN) {
        double started = (double)(run->counts.transactions + run->counts.failed);
        run->client_cpu.user_s = own->user_us * started / 1e6;
        run->client_cpu.system_s = own->system_us * started / 1e6;
    }
}

#define OWN_BANNER "pgtally-run"

static bool has(const struct printed_summary *summary, enum printed_figure figure)
{
    return !isnan(summary->figures.of[figure]);
}

static bool is_own(const struct printed_summary *summary)
{
    return summary->banner != NULL && starts_with(summary->banner, OWN_BANNER);
}

/* Whether no line can be missing, so that the lack of one means something. */
static bool is_whole(const struct printed_summary *summary)
{
    return summary->type != NULL && has(summary, FIGURE_CLIENTS) &&
           has(summary, FIGURE_PROCESSED) && figures_have_tps(&summary->figures);
}

static struct era era_of_banner(const struct printed_summary *summary)
{
    if (summary->banner == NULL)
        return ANY_ERA;
    long major = is_own(summary) ? 18 : strtol(summary->banner, NULL, 10);
    return major >= 14 && major < 1000 ? (struct era){(int)major * 100, (int)major * 100} : ANY_ERA;
}

static struct era era_of_type(const char *type)
{
    static const char *const old_names[] = {"TPC-B (sort of)", "SELECT only", "Custom query",
                                            "Update only pgbench_accounts", "Update only accounts"};
    if (type == NULL)
        return ANY_ERA;
    for (size_t i = 0; i < COUNT_OF(old_names); i++)
        if (strcmp(type, old_names[i]) == 0)
            return (struct era){VERSION_OLDEST, VERSION_9_5};
    return (struct era){VERSION_9_6, VERSION_NEWEST};
}

/* Under -t, what adds up to the planned count shows whether skips were counted as processed. */
static struct era era_of_counts(const double *printed)
{
    if (printed[FIGURE_PROCESSED] > printed[FIGURE_EXPECTED])
        return (struct era){VERSION_9_6, VERSION_10};
    if (printed[FIGURE_SKIPPED] > 0 &&
        printed[FIGURE_PROCESSED] + printed[FIGURE_SKIPPED] == printed[FIGURE_EXPECTED])
        return (struct era){VERSION_11, VERSION_NEWEST};
    return ANY_ERA;
}

struct era printed_summary_era(const struct printed_summary *summary)
{
    struct era era = era_narrowed(era_of_banner(summary), summary->era);
    era = era_narrowed(era, era_of_type(summary->type));
    era = era_narrowed(era, era_of_counts(summary->figures.of));
    if (is_whole(summary) && !has(summary, FIGURE_LATENCY_MS) && era.newest <= VERSION_9_5)
        era = era_narrowed(era, (struct era){VERSION_OLDEST, VERSION_9_3});
    if (is_whole(summary) && !has(summary, FIGURE_FAILED))
        era = era_narrowed(era, (struct era){VERSION_OLDEST, VERSION_14});
    return era;
}

/* The banner is "V)" or "V, server S)", where V and S may hold brackets of their own. */
static void report_programs(const struct printed_summary *summary, struct run *run)
{
    static const char separator[] = ", server ";
    const char *banner = summary->banner;
    if (banner == NULL)
        return;
    size_t length = strlen(banner);
    length -= length > 0 && banner[length - 1] == ')';
    const char *server = strstr(banner, separator);
    int program_length = (int)(server != NULL ? (size_t)(server - banner) : length);
    run->provenance.program =
        xformat("%s%.*s", is_own(summary) ? "" : "pgbench ", program_length, banner);
}

/* A count whose line pgbench prints only when it can be above 0. */
static int64_t optional_count(const double *printed, enum printed_figure figure, bool whole)
{
    return isnan(printed[figure]) && whole ? 0 : count_from_double(printed[figure]);
}

static void report_workload(const struct printed_summary *summary,
                            const struct saved_command *command, struct run *run)
{
    const double *printed = summary->figures.of;
    bool whole = is_whole(summary);
    factor_set_count(run, FACTOR_CLIENT, count_from_double(printed[FIGURE_CLIENTS]));
    factor_set_count(run, FACTOR_JOBS, count_from_double(printed[FIGURE_THREADS]));
    factor_set_text(run, FACTOR_WORKLOAD, summary->type);
    factor_set_text(run, FACTOR_PROTOCOL, summary->protocol);
    factor_set_count(run, FACTOR_SCALE, count_from_double(printed[FIGURE_SCALE]));
    factor_set_number(run, FACTOR_TIME, printed[FIGURE_PLANNED_S]);
    if (whole && !has(summary, FIGURE_LAG_MS))
        factor_set_number(run, FACTOR_RATE, 0);
    factor_set_number(run, FACTOR_LATENCY_LIMIT,
                      whole && !has(summary, FIGURE_LIMIT_MS) ? 0 : printed[FIGURE_LIMIT_MS]);
    if (has(summary, FIGURE_TPS_RECONNECTING))
        factor_set_count(run, FACTOR_CONNECT, 1);
    else if (has(summary, FIGURE_TPS) && summary->era.oldest >= VERSION_14)
        factor_set_count(run, FACTOR_CONNECT, 0);
    if (command != NULL)
        saved_command_report(command, has(summary, FIGURE_LAG_MS), run);
}

/* pgtally-run measures latency, and its clients connect without blocking each other. */
static void report_own_figures(const double *printed, struct run *run)
{
    bool reconnects = factor_count(run, FACTOR_CONNECT) == 1;
    double successes = printed[FIGURE_PROCESSED];
    run->counts.transactions = count_from_double(successes);
    run->throughput.tps = printed[reconnects ? FIGURE_TPS_RECONNECTING : FIGURE_TPS];
    run->coverage.duration_s = successes / run->throughput.tps;
    double connecting_s = printed[FIGURE_INITIAL_CONNECT_MS] / 1000;
    run->throughput.including_connections =
        reconnects ? run->throughput.tps : successes / (run->coverage.duration_s + connecting_s);
    if (!reconnects)
        run->throughput.excluding_connections = run->throughput.tps;
    run->measures[MEASURE_LATENCY].mean_us = printed[FIGURE_LATENCY_MS] * 1000;
    run->measures[MEASURE_LAG].mean_us = printed[FIGURE_LAG_MS] * 1000;
}

static void report_measures(const double *printed, struct run *run)
{
    struct distribution *measures = run->measures;
    measures[MEASURE_LATENCY].stddev_us = printed[FIGURE_STDDEV_MS] * 1000;
    measures[MEASURE_LAG].max_us = printed[FIGURE_LAG_MAX_MS] * 1000;
    measures[MEASURE_CONNECT].mean_us = printed[FIGURE_RECONNECT_MS] * 1000;
    double service_us = measures[MEASURE_LATENCY].mean_us - measures[MEASURE_LAG].mean_us;
    measures[MEASURE_SERVICE].mean_us = service_us >= 0 ? service_us : NAN;
    if (run->counts.transactions == 0) {
        measures[MEASURE_LATENCY] = measures[MEASURE_SERVICE] = distribution_unknown();
        measures[MEASURE_LAG] = distribution_unknown();
        run->throughput.tps = 0;
    }
    if (!(run->coverage.duration_s > 0 && isfinite(run->coverage.duration_s)))
        run->coverage.duration_s = run_is_complete(run) ? printed[FIGURE_PLANNED_S] : NAN;
}

static void report_script(const struct printed_script *script, struct era era, struct run *run)
{
    const double *printed = script->figures.of;
    double successes = printed[FIGURE_PROCESSED];
    if (isnan(successes))
        successes = printed[FIGURE_SCRIPT_COUNT];
    if (era_counts_skips(era) && printed[FIGURE_SKIPPED] > 0)
        successes -= printed[FIGURE_SKIPPED];
    struct entry reported = {
        .script = (int)fmin(fmax(printed[FIGURE_SCRIPT] - 1, 0), UINT16_MAX),
        .name = script->name,
        .count = count_from_double(successes),
        .skipped = optional_count(printed, FIGURE_SKIPPED, run->counts.skipped == 0),
        .failed = optional_count(printed, FIGURE_FAILED, run->counts.failed == 0),
        .latency = distribution_unknown(),
    };
    if (reported.count != 0) {
        reported.latency.mean_us = printed[FIGURE_LATENCY_MS] * 1000;
        reported.latency.stddev_us = printed[FIGURE_STDDEV_MS] * 1000;
    }
    run_add_entry(run, BY_SCRIPT, reported);
}

static void report_completeness(const struct printed_summary *summary, struct run *run)
{
    const double *printed = summary->figures.of;
    double accounted = printed[FIGURE_PROCESSED] + fmax(printed[FIGURE_SKIPPED], 0) +
                       fmax(printed[FIGURE_FAILED], 0);
    if (summary->aborted || summary->own.incomplete ||
        (is_whole(summary) && accounted < printed[FIGURE_EXPECTED])) {
        warnings_add(&run->warnings, WARNING_INCOMPLETE,
                     "the run was cut short or lost clients, so the figures are not those of the "
                     "run that was asked for; run it again before you rely on it");
    } else if (summary->type != NULL && !figures_have_tps(&summary->figures)) {
        warnings_add(&run->warnings, WARNING_CUT_SHORT, "the summary ends before its tps line");
    } else if (summary->own.server_gone) {
        warnings_add(&run->warnings, WARNING_SERVER_GONE, SERVER_GONE_WORDS);
    }
}

/* `time` may have covered a loop of runs, or only the client of a container. */
static void report_times(const struct printed_summary *summary, const struct saved_command *command,
                         struct run *run)
{
    const double *printed = summary->figures.of;
    double real_s = printed[FIGURE_REAL_S];
    double duration_s = run->coverage.duration_s;
    bool is_of_run =
        isnan(real_s + duration_s)
            ? summary->timed_alone
            : real_s > 0.9 * duration_s && (summary->timed_alone || real_s < 1.5 * duration_s);
    if (is_of_run && !isnan(printed[FIGURE_USER_S] + printed[FIGURE_SYSTEM_S]) &&
        isnan(run->client_cpu.user_s) && (command == NULL || !command->elsewhere))
        run->client_cpu = (struct cpu_time){printed[FIGURE_USER_S], printed[FIGURE_SYSTEM_S]};
}

void printed_summary_report(const struct printed_summary *summary,
                            const struct saved_command *command, struct run *run)
{
    const double *printed = summary->figures.of;
    struct era era = printed_summary_era(summary);
    bool whole = is_whole(summary);
    warnings_add_all(&run->warnings, &summary->warnings);
    report_completeness(summary, run);
    report_programs(summary, run);
    report_workload(summary, command, run);
    run->counts.skipped = optional_count(printed, FIGURE_SKIPPED, whole);
    run->counts.failed = optional_count(printed, FIGURE_FAILED, whole);
    run->counts.retried = optional_count(printed, FIGURE_RETRIED, whole);
    run->counts.retries = optional_count(printed, FIGURE_RETRIES, whole);
    run->counts.late = count_from_double(printed[FIGURE_LATE]);
    if (is_own(summary))
        report_own_figures(printed, run);
    else
        misprints_undo(&summary->figures, era, run);
    report_measures(printed, run);
    if (is_own(summary))
        own_lines_report(&summary->own, run);
    for (size_t i = 0; i < summary->script_count; i++)
        report_script(&summary->scripts[i], era, run);
    for (size_t i = 0; i < summary->statement_count; i++)
        run_add_entry(run, BY_STATEMENT, summary->statements[i]);
    report_times(summary, command, run);
}

bool summary_has_one_script(const struct run *summary)
{
    /* Up to 9.5, "Custom query" stands for any number of files. */
    const char *name = factor_text(summary, FACTOR_WORKLOAD);
    return summary->breakdowns[BY_SCRIPT].count == 0 && name != NULL &&
           strcmp(name, "multiple scripts") != 0 && strcmp(name, "Custom query") != 0;
}
