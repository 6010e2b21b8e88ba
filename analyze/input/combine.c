/* A run's logs and its saved summary. The folder merge/ joins runs. */
#include "analyze/input/combine.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "analyze/input/corrections.h"
#include "analyze/input/intervals.h"
#include "units.h"

/* A sample this many standard errors from the summary is of another run. */
#define STANDARD_ERRORS 5

static double known(int64_t count)
{
    return count == UNKNOWN ? NAN : (double)count;
}

static double all_outcomes(const struct result *result)
{
    return known(result->transactions) + fmax(known(result->skipped), 0) +
           fmax(known(result->failed), 0);
}

/* The share of the run's clients, or threads, that the logs come from. */
static double logged_share(const struct result *logs, const struct result *summary)
{
    double share = logs->kind == KIND_AGGREGATE_LOG
                       ? known(logs->threads) / known(summary->threads)
                       : known(logs->clients) / known(summary->clients);
    return share > 0 ? share : 1;
}

static double longest_duration_s(const struct result *summary)
{
    return fmax(summary->duration_s,
                known(summary->transactions) / summary->tps_including_connections);
}

/* The least and the most that logs of this run can add up to. */
static struct span expected_count(const struct result *logs, const struct result *summary,
                                  double total)
{
    double slack = logs->counts_estimated
                       ? total * (0.005 + STANDARD_ERRORS / sqrt(fmax(known(logs->rows), 1)))
                       : 0;
    double least = total - slack;
    if (logs->kind == KIND_AGGREGATE_LOG) {
        double interval_s = logs->point_count > 0 ? logs->points[0].length_s : INFINITY;
        least = total * (1 - 3 * interval_s / summary->duration_s) - STANDARD_ERRORS * sqrt(total);
    }
    /* Clients do not get equal shares of the work. */
    if (logged_share(logs, summary) < 1)
        least *= logged_share(logs, summary) / 2;
    if (!logs->complete || !summary->complete || warnings_have(&logs->warnings, "truncated") ||
        warnings_have(&logs->warnings, "bad-rows"))
        least = 0;
    return (struct span){least, total + slack};
}

static bool means_differ(const struct result *logs, const struct result *summary)
{
    const struct distribution *printed = &summary->measures[MEASURE_LATENCY];
    const struct distribution *logged = &logs->measures[MEASURE_LATENCY];
    if (logged->histogram.total == 0 || !logs->complete || logged_share(logs, summary) < 1)
        return false;
    double sampling_error_us = printed->stddev_us / sqrt((double)logged->histogram.total);
    double slack_us = 1 + printed->mean_us / 100 +
                      (logs->distributions_sampled ? 2 * STANDARD_ERRORS : 0) * sampling_error_us;
    return fabs(logged->mean_us - printed->mean_us) > slack_us;
}

/* Why the two cannot be of one run, or NULL. The caller frees it. */
static char *find_contradiction(const struct result *logs, const struct result *summary,
                                bool is_part)
{
    if (logged_share(logs, summary) > 1) {
        bool threads = logs->kind == KIND_AGGREGATE_LOG;
        return xformat("it has %" PRId64 " %s and they have %" PRId64,
                       threads ? summary->threads : summary->clients,
                       threads ? "threads" : "clients", threads ? logs->threads : logs->clients);
    }
    double logged_s = logs->from_s + logs->duration_s;
    if (logged_s > longest_duration_s(summary) * 1.02 + 2)
        return xformat("it covers %s and they cover %s", format_duration(summary->duration_s).text,
                       format_duration(logged_s).text);
    /* Aggregated logs may leave out failures, and a sample splits the outcomes only roughly. */
    bool by_successes = logs->kind == KIND_AGGREGATE_LOG;
    double total = by_successes ? known(summary->transactions) : all_outcomes(summary);
    double logged = by_successes ? known(logs->transactions) : all_outcomes(logs);
    struct span expected = expected_count(logs, summary, total);
    if (logged > expected.end_s || (!is_part && logged < expected.start_s))
        return xformat("it has %s transactions and they have %s%s",
                       format_count(count_from_double(total)).text,
                       logs->counts_estimated ? "about " : "",
                       format_count(count_from_double(logged)).text);
    if (!is_part && means_differ(logs, summary))
        return xformat("its mean latency is %.3f ms and theirs is %.3f ms",
                       summary->measures[MEASURE_LATENCY].mean_us / 1000,
                       logs->measures[MEASURE_LATENCY].mean_us / 1000);
    return NULL;
}

static void copy_text(char **into, const char *from)
{
    if (*into == NULL && from != NULL)
        *into = xstrdup(from);
}

static void take_description(struct result *logs, const struct result *summary)
{
    if (summary->clients != UNKNOWN)
        logs->clients = summary->clients;
    if (summary->threads != UNKNOWN)
        logs->threads = summary->threads;
    struct workload *workload = &logs->workload;
    copy_text(&workload->name, summary->workload.name);
    copy_text(&workload->protocol, summary->workload.protocol);
    copy_text(&logs->program, summary->program);
    copy_text(&logs->command, summary->command);
    workload->scale = summary->workload.scale;
    workload->rate = summary->workload.rate;
    workload->latency_limit_us = summary->workload.latency_limit_us;
    workload->planned_s = summary->workload.planned_s;
    workload->reconnects = summary->workload.reconnects;
    logs->complete = logs->complete && summary->complete;
}

static void take_count(int64_t *into, int64_t from)
{
    if (from != UNKNOWN)
        *into = from;
}

static void take_scripts(struct result *logs, const struct result *summary, bool with_counts)
{
    for (size_t i = 0; i < logs->script_count; i++) {
        struct script_result *script = &logs->scripts[i];
        const struct script_result *printed = result_find_script(summary, script->number);
        struct script_result only = {0,
                                     summary->workload.name,
                                     summary->transactions,
                                     summary->skipped,
                                     summary->failed,
                                     distribution_unknown()};
        if (printed == NULL && summary->script_count == 0 && logs->script_count == 1 &&
            script->number == 0 && only.name != NULL && strcmp(only.name, "Custom query") != 0)
            printed = &only;
        if (printed == NULL)
            continue;
        free(script->name);
        script->name = xstrdup(printed->name);
        if (with_counts) {
            take_count(&script->transactions, printed->transactions);
            take_count(&script->skipped, printed->skipped);
            take_count(&script->failed, printed->failed);
        }
    }
}

/* Up to 13 the summary does not show -C. But without it, the logs cannot span much more than the
 * time that is left after connecting. Under -R they can, as the schedule starts first. */
static bool logs_show_reconnecting(const struct result *logs, const struct result *summary)
{
    double wall_s = longest_duration_s(summary);
    return summary->workload.reconnects == UNKNOWN && summary->workload.rate == 0 &&
           logs->kind == KIND_TRANSACTION_LOG && wall_s > summary->duration_s * 1.01 &&
           logs->duration_s > (summary->duration_s + wall_s) / 2;
}

/* `share` is that of the chosen script among the run's successes. */
static void take_rates(struct result *logs, const struct result *summary, double share)
{
    if (isnan(summary->tps * share))
        return;
    bool reconnects = logs_show_reconnecting(logs, summary);
    if (reconnects)
        logs->workload.reconnects = 1;
    logs->tps = (reconnects ? summary->tps_including_connections : summary->tps) * share;
    logs->tps_including_connections = summary->tps_including_connections * share;
    logs->tps_excluding_connections = summary->tps_excluding_connections * share;
    if (!isnan(summary->duration_s))
        logs->duration_s = reconnects ? longest_duration_s(summary) : summary->duration_s;
}

static void take_totals(struct result *logs, const struct result *summary)
{
    take_rates(logs, summary, 1);
    take_count(&logs->transactions, summary->transactions);
    take_count(&logs->skipped, summary->skipped);
    take_count(&logs->failed, summary->failed);
    take_count(&logs->retried, summary->retried);
    take_count(&logs->retries, summary->retries);
    take_count(&logs->never_started, summary->never_started);
    logs->client_user_s = summary->client_user_s;
    logs->client_system_s = summary->client_system_s;
    logs->measures[MEASURE_CONNECT].mean_us = summary->measures[MEASURE_CONNECT].mean_us;
    if (summary->transactions != UNKNOWN)
        logs->counts_estimated = false;
}

static void take_script_totals(struct result *logs, const struct result *summary, int number)
{
    const struct script_result *script = result_find_script(summary, number);
    if (script == NULL || script->transactions == UNKNOWN)
        return;
    take_rates(logs, summary, known(script->transactions) / known(summary->transactions));
    logs->transactions = script->transactions;
    take_count(&logs->skipped, script->skipped);
    take_count(&logs->failed, script->failed);
    logs->counts_estimated = false;
}

/* Where the logs measure a figure, theirs replaces the one that the summary's formula gave. */
static void take_corrections(struct result *logs, const struct result *summary)
{
    for (size_t i = 0; i < summary->correction_count; i++) {
        const struct correction *correction = &summary->corrections[i];
        double logged_us = NAN;
        if (strcmp(correction->figure, CORRECTED_LATENCY) == 0)
            logged_us = logs->measures[MEASURE_LATENCY].mean_us;
        if (strcmp(correction->figure, CORRECTED_LAG) == 0)
            logged_us = logs->measures[MEASURE_LAG].mean_us;
        corrections_add(logs, correction->figure, correction->printed,
                        isnan(logged_us) ? correction->corrected : logged_us / 1000,
                        correction->reason);
    }
}

static void take_warnings(struct result *logs, const struct result *summary, bool with_totals)
{
    struct warnings kept = {0};
    warnings_add_all(&kept, &summary->warnings);
    warnings_remove(&kept, "corrected", "");
    warnings_remove(&kept, "assumed", with_totals ? DOUBT_ABOUT_MEAN : "");
    if (logs->workload.reconnects == 1)
        warnings_remove(&kept, "assumed", DOUBT_ABOUT_RECONNECTING);
    warnings_add_all(&logs->warnings, &kept);
    warnings_free(&kept);
}

static void warn_about_logs(struct result *logs, const struct result *summary)
{
    bool threads = logs->kind == KIND_AGGREGATE_LOG;
    /* A thin sample can miss a client by chance. */
    bool enough_rows =
        !logs->distributions_sampled || known(logs->rows) > 20 * known(summary->clients);
    if (logged_share(logs, summary) < 1 && enough_rows)
        warnings_add(&logs->warnings, "incomplete",
                     "the logs cover %" PRId64 " of the run's %" PRId64 " %s; is a file missing?",
                     threads ? logs->threads : logs->clients,
                     threads ? summary->threads : summary->clients,
                     threads ? "threads" : "clients");
    if (summary->workload.rate == 0 && !isnan(logs->measures[MEASURE_LAG].mean_us))
        warnings_add(&logs->warnings, "mismatch",
                     "the summary shows a run without -R, so what was read as lag cannot be; try "
                     "--seventh-column retries");
}

bool combine_logs_with_summary(struct result *logs, const struct result *summary,
                               const struct input_options *options)
{
    bool windowed = options_have_window(options);
    bool is_part = windowed || options->script != UNKNOWN;
    char *contradiction = find_contradiction(logs, summary, is_part);
    if (contradiction != NULL) {
        warnings_add(&logs->warnings, "mismatch", "%s is not the summary of these logs: %s",
                     summary->source, contradiction);
        free(contradiction);
        return false;
    }
    warn_about_logs(logs, summary);
    take_description(logs, summary);
    take_scripts(logs, summary, !windowed);
    bool has_one_script = summary->script_count == 0 && summary->workload.name != NULL &&
                          strcmp(summary->workload.name, "Custom query") != 0;
    if (!windowed && (options->script == UNKNOWN || has_one_script)) {
        take_totals(logs, summary);
        take_corrections(logs, summary);
        warnings_remove(&logs->warnings, "assumed", DOUBT_ABOUT_LAST_INTERVAL);
    } else if (!windowed) {
        take_script_totals(logs, summary, options->script);
    }
    take_warnings(logs, summary, !windowed);
    return true;
}
