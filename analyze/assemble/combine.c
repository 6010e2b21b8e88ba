/* Joins logs with the saved summary of the same run, unless the two contradict each other. */
#include "analyze/assemble/assemble.h"

#include "analyze/assemble/merge/merge.h"
#include "analyze/model/factor.h"
#include "analyze/readers/saved/saved.h"

/* A sample this many standard errors from the summary is of another run. */
#define STANDARD_ERRORS 5

/* A thin sample can miss a client by chance; one with this many rows for each does not. */
#define ROWS_TO_SEE_A_CLIENT 20

bool logs_show_all_clients(const struct run *logs, double clients)
{
    return !logs->sampling.distributions_sampled ||
           count_to_double(logs->sampling.rows) > ROWS_TO_SEE_A_CLIENT * clients;
}

static double outcomes(int64_t successes, int64_t skipped, int64_t failed)
{
    return count_to_double(successes) + fmax((double)skipped, 0) + fmax((double)failed, 0);
}

/* Successes, skips and failures; NAN if successes are unknown. */
static double run_outcomes(const struct run *run)
{
    return outcomes(run->counts.transactions, run->counts.skipped, run->counts.failed);
}

/* A run's logs may cover only some of its clients. Aggregated logs show only threads. */
struct logged_workers {
    const char *noun;
    int64_t logged;
    int64_t all;
};

static struct logged_workers logged_workers(const struct run *logs, const struct run *summary)
{
    bool threads = logs->kind->sums_intervals;
    const char *factor = threads ? FACTOR_JOBS : FACTOR_CLIENT;
    return (struct logged_workers){threads ? "threads" : "clients", factor_count(logs, factor),
                                   factor_count(summary, factor)};
}

/* 1 if either number is unknown. */
static double logged_share(const struct run *logs, const struct run *summary)
{
    struct logged_workers workers = logged_workers(logs, summary);
    double share = count_to_double(workers.logged) / count_to_double(workers.all);
    return share > 0 ? share : 1;
}

/* The run's duration with all connecting. */
static double summary_wall_time_s(const struct run *summary)
{
    return fmax(summary->coverage.duration_s, count_to_double(summary->counts.transactions) /
                                                  summary->throughput.including_connections);
}

/* How far a total that was estimated from a sample can be off, as a share of it. A whole run's
 * total comes from the transaction numbers, and misses only each client's last few. The total of a
 * window or a script is only rows / rate, and is less certain. */
static double estimate_error(const struct run *logs, const struct input_options *options)
{
    double rows = fmax((double)logs->sampling.rows, 1);
    double clients = fmax((double)factor_count(logs, FACTOR_CLIENT), 1);
    if (options->sampling_rate > 0 || !scope_is_all(&options->scope))
        return 0.005 + STANDARD_ERRORS / sqrt(rows);
    return 0.002 + (clients + 2 * STANDARD_ERRORS * sqrt(clients)) / rows;
}

struct count_check {
    double logged;
    double total; /* the summary's */
    bool agrees;
};

/* Whether logs with this `share` of the run's workers can add up to the summary's count. */
static struct count_check check_count(const struct run *logs, const struct run *summary,
                                      double share, const struct input_options *options)
{
    bool has_script = options->scope.script != UNKNOWN;
    const struct entry *script =
        has_script ? run_find_script(summary, options->scope.script) : NULL;
    double logged = run_outcomes(logs);
    double total = script != NULL ? outcomes(script->count, script->skipped, script->failed)
                                  : run_outcomes(summary);
    /* Aggregated logs may leave out failures. */
    if (logs->kind->sums_intervals) {
        logged = count_to_double(logs->counts.transactions);
        total = count_to_double(summary->counts.transactions);
    }
    double least = total;
    double most = total;
    if (logs->sampling.counts_estimated) {
        double slack = total * estimate_error(logs, options);
        /* In 9.5 to 10, skips leave no trace in the numbers from which a total is estimated. */
        least = total - slack - fmax((double)summary->counts.skipped, 0);
        most = total + slack;
    }
    if (logs->kind->sums_intervals) {
        double interval_s =
            logs->points.count > 0 ? series_at(&logs->points, 0).length_s : INFINITY;
        least = total * (1 - 3 * interval_s / summary->coverage.duration_s) -
                STANDARD_ERRORS * sqrt(total);
    }
    /* Clients do not get equal shares of the work. */
    if (share < 1)
        least *= share / 2;
    if (!run_is_complete(logs) || warnings_have(&logs->warnings, WARNING_BAD_ROWS) ||
        scope_has_window(&options->scope) || (has_script && script == NULL))
        least = 0;
    /* Old versions log the transaction in which a client aborts. */
    if (!run_is_complete(summary))
        most += fmax((double)factor_count(summary, FACTOR_CLIENT), 0);
    return (struct count_check){logged, total, !(logged < least) && !(logged > most)};
}

/* The means can be compared only if pgbench measured its own, and then it prints a deviation too.
 */
static bool means_differ(const struct run *logs, const struct run *summary)
{
    const struct distribution *printed = &summary->measures[MEASURE_LATENCY];
    const struct distribution *logged = &logs->measures[MEASURE_LATENCY];
    if (isnan(printed->stddev_us) || logged->histogram.total == 0 || !run_is_complete(logs) ||
        logged_share(logs, summary) < 1)
        return false;
    double slack_us = 1 + printed->mean_us / 100;
    /* Twice as many standard errors, since latencies have a long tail. */
    if (logs->sampling.distributions_sampled)
        slack_us +=
            2 * STANDARD_ERRORS * printed->stddev_us / sqrt((double)logged->histogram.total);
    return fabs(logged->mean_us - printed->mean_us) > slack_us;
}

/* Why the two cannot be of one run, or NULL. */
static char *find_contradiction(const struct run *logs, const struct run *summary,
                                const struct input_options *options)
{
    struct logged_workers workers = logged_workers(logs, summary);
    double share = logged_share(logs, summary);
    if (share > 1)
        return xformat("it has %" PRId64 " %s and they have %" PRId64, workers.all, workers.noun,
                       workers.logged);
    double logged_s = logs->coverage.from_s + logs->coverage.duration_s;
    /* Without a schedule, all clients are busy from start to end. */
    bool logs_fill_run = !logs->kind->sums_intervals && run_is_complete(logs) &&
                         !logs->sampling.distributions_sampled &&
                         !warnings_have(&logs->warnings, WARNING_BAD_ROWS) &&
                         scope_is_all(&options->scope) && run_is_complete(summary) &&
                         factor_number(summary, FACTOR_RATE) == 0 && share == 1;
    if (logged_s > summary_wall_time_s(summary) * 1.02 + 2 ||
        (logs_fill_run && logged_s < summary->coverage.duration_s * 0.8 - 2))
        return xformat("it covers %s and they cover %s",
                       format_duration(summary->coverage.duration_s).text,
                       format_duration(logged_s).text);
    struct count_check count = check_count(logs, summary, share, options);
    if (!count.agrees)
        return xformat("it has %s transactions and they have %s%s",
                       format_count(count_from_double(count.total)).text,
                       logs->sampling.counts_estimated ? "about " : "",
                       format_count(count_from_double(count.logged)).text);
    if (!scope_is_all(&options->scope) || !means_differ(logs, summary))
        return NULL;
    return xformat("its mean latency is %.3f ms and theirs is %.3f ms",
                   summary->measures[MEASURE_LATENCY].mean_us / 1000,
                   logs->measures[MEASURE_LATENCY].mean_us / 1000);
}

bool combine_could_be_one(const struct run *logs, const struct run *summary,
                          const struct input_options *options)
{
    /* Many logs may each be held against many summaries. So the counts, which rule out most pairs
     * cheaply, come first, and the message is freed. */
    if (!check_count(logs, summary, 1, options).agrees)
        return false;
    char *contradiction = find_contradiction(logs, summary, options);
    bool fits = contradiction == NULL && logged_share(logs, summary) == 1;
    xfree(contradiction);
    return fits;
}

static void take_description(struct run *logs, const struct run *summary)
{
    pairs_set_all(&logs->factors, &summary->factors);
    for (size_t i = 0; i < summary->factors.count; i++)
        words_remove(&logs->guessed, summary->factors.items[i].name);
    logs->summary_source = summary->source;
    FOR_EACH_FIGURE (figure)
        if (figure->combine == COMBINE_AS_MERGED)
            merge_figure(figure, logs, summary);
}

static void take_count(int64_t *into, int64_t from)
{
    if (from != UNKNOWN)
        *into = from;
}

static void take_scripts(struct run *logs, const struct run *summary, bool with_counts)
{
    for (size_t i = 0; i < logs->breakdowns[BY_SCRIPT].count; i++) {
        struct entry *script = &logs->breakdowns[BY_SCRIPT].items[i];
        const struct entry *printed = run_find_script(summary, script->script);
        struct entry only = {.name = factor_text(summary, FACTOR_WORKLOAD),
                             .count = summary->counts.transactions,
                             .skipped = summary->counts.skipped,
                             .failed = summary->counts.failed};
        if (printed == NULL && script->script == 0 && summary_has_one_script(summary))
            printed = &only;
        if (printed == NULL)
            continue;
        script->name = printed->name;
        if (with_counts) {
            take_count(&script->count, printed->count);
            take_count(&script->skipped, printed->skipped);
            take_count(&script->failed, printed->failed);
        }
    }
}

/* Up to 13 the summary does not show -C. But without it, the logs cannot span much more than the
 * time that is left after connecting. Under -R they can, as the schedule starts first. */
static bool logs_show_reconnecting(const struct run *logs, const struct run *summary)
{
    double wall_s = summary_wall_time_s(summary);
    return factor_count(summary, FACTOR_CONNECT) == UNKNOWN &&
           factor_number(summary, FACTOR_RATE) == 0 && !logs->kind->sums_intervals &&
           wall_s > summary->coverage.duration_s * 1.01 &&
           logs->coverage.duration_s > (summary->coverage.duration_s + wall_s) / 2;
}

/* `share` is that of the chosen script among the run's successes. */
static void take_rates(struct run *logs, const struct run *summary, double share)
{
    if (isnan(summary->throughput.tps * share))
        return;
    bool reconnects = logs_show_reconnecting(logs, summary);
    FOR_EACH_FIGURE (figure)
        if (figure->combine == COMBINE_RATE)
            figure_set_number(figure, logs,
                              figure_number(figure, summary) *
                                  (figure->holds == HOLDS_FLAG ? 1 : share));
    if (reconnects) {
        factor_set_count(logs, FACTOR_CONNECT, 1);
        logs->throughput.tps = logs->throughput.including_connections;
    }
    if (!isnan(summary->coverage.duration_s))
        logs->coverage.duration_s =
            reconnects ? summary_wall_time_s(summary) : summary->coverage.duration_s;
}

static void take_totals(struct run *logs, const struct run *summary)
{
    take_rates(logs, summary, 1);
    FOR_EACH_FIGURE (figure)
        if (figure->combine == COMBINE_TOTAL && figure_is_known(figure, summary))
            figure_copy(figure, logs, summary);
    for (size_t i = 0; i < summary->breakdowns[BY_STATEMENT].count; i++) /* without histograms */
        run_add_entry(logs, BY_STATEMENT, summary->breakdowns[BY_STATEMENT].items[i]);
    if (summary->counts.transactions != UNKNOWN)
        logs->sampling.counts_estimated = false;
}

static void take_script_totals(struct run *logs, const struct run *summary, int number)
{
    const struct entry *script = run_find_script(summary, number);
    if (script == NULL || script->count == UNKNOWN)
        return;
    take_rates(logs, summary,
               count_to_double(script->count) / count_to_double(summary->counts.transactions));
    logs->counts.transactions = script->count;
    take_count(&logs->counts.skipped, script->skipped);
    take_count(&logs->counts.failed, script->failed);
    logs->sampling.counts_estimated = false;
}

/* Where the logs measure a figure, theirs replaces the one that the summary's formula gave. */
static void take_corrections(struct run *logs, const struct run *summary)
{
    for (size_t i = 0; i < summary->correction_count; i++) {
        const struct correction *correction = &summary->corrections[i];
        double logged_us = NAN;
        if (correction->figure == CORRECTED_LATENCY)
            logged_us = logs->measures[MEASURE_LATENCY].mean_us;
        if (correction->figure == CORRECTED_LAG)
            logged_us = logs->measures[MEASURE_LAG].mean_us;
        if (isnan(logged_us))
            *APPEND(logs->corrections, logs->correction_count) = *correction;
        else
            corrections_add(logs, correction->figure, correction->printed, logged_us / 1000,
                            correction->reason);
    }
}

static void take_warnings(struct run *logs, const struct run *summary, bool with_totals)
{
    warnings_add_all(&logs->warnings, &summary->warnings);
    if (!with_totals)
        return;
    for (size_t i = 0; i < summary->doubt_count; i++)
        *APPEND(logs->doubts, logs->doubt_count) = summary->doubts[i];
    doubts_settle(logs, DOUBT_MEAN_WITH_RECONNECTING);
    doubts_settle(logs, DOUBT_MEAN_WITH_FAILURES);
    if (factor_count(logs, FACTOR_CONNECT) == 1)
        doubts_settle(logs, DOUBT_RECONNECTING);
}

/* With the exact total at hand, neither the sampling rate nor missing rows are in doubt. */
static void settle_doubts(struct run *logs, const struct run *summary,
                          const struct input_options *options)
{
    if (summary->counts.transactions == UNKNOWN)
        return;
    doubts_settle(logs, DOUBT_LAST_INTERVAL);
    if (logged_share(logs, summary) < 1) {
        logs->thread_gap = (struct thread_gap){0};
        return;
    }
    double rate = count_to_double(logs->sampling.rows) / run_outcomes(summary);
    if (!logs->sampling.counts_estimated || !run_is_complete(logs) || options->sampling_rate > 0 ||
        !(rate > 0 && rate <= 1))
        return;
    double factor = logs->sampling.rate / rate;
    logs->sampling.rate = rate;
    series_scale(&logs->points, factor);
}

static void warn_about_logs(struct run *logs, const struct run *summary)
{
    struct logged_workers workers = logged_workers(logs, summary);
    if (logged_share(logs, summary) < 1 &&
        logs_show_all_clients(logs, factor_number(summary, FACTOR_CLIENT)))
        warnings_add(&logs->warnings, WARNING_INCOMPLETE_LOGS,
                     "the logs cover %" PRId64 " of the run's %" PRId64 " %s; is a file missing?",
                     workers.logged, workers.all, workers.noun);
    if (factor_number(summary, FACTOR_RATE) == 0 && !isnan(logs->measures[MEASURE_LAG].mean_us))
        warnings_add(&logs->warnings, WARNING_CONTRADICTION,
                     "the summary shows a run without -R, so what was read as lag cannot be; try "
                     "--seventh-column retries");
}

bool combine_logs_with_summary(struct run *logs, const struct run *summary,
                               const struct input_options *options)
{
    bool windowed = scope_has_window(&options->scope);
    char *contradiction = find_contradiction(logs, summary, options);
    if (contradiction != NULL) {
        warnings_add(&logs->warnings, WARNING_CONTRADICTION,
                     "%s is not the summary of these logs: %s", summary->source, contradiction);
        return false;
    }
    bool takes_totals =
        !windowed && (options->scope.script == UNKNOWN || summary_has_one_script(summary));
    if (takes_totals)
        settle_doubts(logs, summary, options);
    warn_about_logs(logs, summary);
    take_description(logs, summary);
    take_scripts(logs, summary, !windowed);
    if (takes_totals) {
        take_totals(logs, summary);
        take_corrections(logs, summary);
    } else if (!windowed) {
        take_script_totals(logs, summary, options->scope.script);
    }
    take_warnings(logs, summary, !windowed);
    return true;
}
