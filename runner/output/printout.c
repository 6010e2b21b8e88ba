#include "runner/output/collector.h"

#include <inttypes.h>
#include <unistd.h>

#include "units.h"

struct printout {
    FILE *out;
    const struct settings *settings;
    const struct workload *workload;
    const struct totals *totals;
};

void printout_banner(FILE *out, const struct server_facts *server)
{
    fprintf(out, "pgbench (pgtally-run %s, server %s)\n", PGTALLY_VERSION, server->version);
}

static double percent(int64_t part, int64_t whole)
{
    return whole > 0 ? 100.0 * (double)part / (double)whole : 0;
}

static double mean_ms(const struct moments *moments)
{
    return moments->count > 0 ? moments_mean_us(moments) / US_PER_MS : 0;
}

static double stddev_ms(const struct moments *moments)
{
    return moments->count > 0 ? moments_stddev_us(moments) / US_PER_MS : 0;
}

static void print_setup(const struct printout *summary, const struct server_facts *server)
{
    FILE *out = summary->out;
    const struct settings *settings = summary->settings;
    const struct workload *workload = summary->workload;
    fprintf(out, "transaction type: %s\n",
            workload->script_count == 1 ? workload->scripts[0].name : "multiple scripts");
    fprintf(out, "scaling factor: %d\n", settings->scale);
    if (server->partition_method != NULL)
        fprintf(out, "partition method: %s\npartitions: %d\n", server->partition_method,
                server->partitions);
    fprintf(out, "query mode: %s\n", protocol_name(settings->protocol));
    fprintf(out, "number of clients: %d\n", settings->clients);
    fprintf(out, "number of threads: %d\n", settings->threads);
    if (settings->max_tries > 0)
        fprintf(out, "maximum number of tries: %" PRIu32 "\n", settings->max_tries);
    if (settings->transactions > 0)
        fprintf(out, "number of transactions per client: %" PRId64 "\n", settings->transactions);
    else
        fprintf(out, "duration: %.15g s\n", (double)settings->duration_us / US_PER_S);
    fprintf(out, "number of transactions actually processed: %" PRId64,
            tally_successes(&summary->totals->all));
    if (settings->transactions > 0)
        fprintf(out, "/%" PRId64, settings->transactions * settings->clients);
    fputc('\n', out);
}

static void print_share(FILE *out, const char *indent, const char *what, int64_t count,
                        const struct tally *tally)
{
    fprintf(out, "%snumber of %s: %" PRId64 " (%.3f%%)\n", indent, what, count,
            percent(count, tally_transactions(tally)));
}

static void print_outcomes(const struct printout *summary, const char *indent,
                           const struct tally *tally)
{
    FILE *out = summary->out;
    const struct settings *settings = summary->settings;
    const int64_t *counters = tally->counters;
    print_share(out, indent, "failed transactions", tally_failures(tally), tally);
    if (settings->failures_detailed) {
        print_share(out, indent, "serialization failures", counters[COUNTER_SERIALIZATION], tally);
        print_share(out, indent, "deadlock failures", counters[COUNTER_DEADLOCK], tally);
        if (settings_allow_other_failures(settings))
            print_share(out, indent, "other failures", counters[COUNTER_OTHER_FAILURES], tally);
    }
    if (row_has_retries(settings)) {
        print_share(out, indent, "transactions retried", counters[COUNTER_RETRIED], tally);
        fprintf(out, "%stotal number of retries: %" PRId64 "\n", indent, counters[COUNTER_RETRIES]);
    }
    if (settings->rate > 0 && settings->latency_limit_us > 0)
        print_share(out, indent, "transactions skipped", counters[COUNTER_SKIPPED], tally);
}

/* Only successes are timed, and without one a mean of 0 would pass for a measurement. */
static void print_latency(FILE *out, const struct settings *settings, const struct moments *moments)
{
    const struct moments *latency = &moments[MEASURE_LATENCY], *lag = &moments[MEASURE_LAG];
    if (latency->count == 0) {
        if (settings->rate > 0)
            fputs("rate limit schedule lag: avg NaN (max 0.000) ms\n", out); /* as pgbench */
        return;
    }
    fprintf(out, "latency average = %.3f ms\n", mean_ms(latency));
    /* Only where pgbench has this line; our table always has the figure. */
    if (settings->rate > 0 || settings->progress_us > 0 || settings->latency_limit_us > 0)
        fprintf(out, "latency stddev = %.3f ms\n", stddev_ms(latency));
    if (settings->rate > 0)
        fprintf(out, "rate limit schedule lag: avg %.3f (max %.3f) ms\n", mean_ms(lag),
                (double)lag->max_us / US_PER_MS);
}

static void print_times(const struct printout *summary)
{
    FILE *out = summary->out;
    const struct settings *settings = summary->settings;
    const struct totals *totals = summary->totals;
    const struct moments *moments = totals->all.moments;
    int64_t successes = tally_successes(&totals->all);
    int64_t over_limit = totals->all.counters[COUNTER_OVER_LIMIT];
    if (settings->latency_limit_us > 0)
        fprintf(out,
                "number of transactions above the %.1f ms latency limit: %" PRId64 "/%" PRId64
                " (%.3f%%)\n",
                (double)settings->latency_limit_us / US_PER_MS, over_limit, successes,
                percent(over_limit, successes));
    print_latency(out, settings, moments);
    if (settings->connect_each)
        fprintf(out, "average connection time = %.3f ms\n", mean_ms(&moments[MEASURE_CONNECT]));
    else
        fprintf(out, "initial connection time = %.3f ms\n",
                (double)totals->initial_connection_us / US_PER_MS);
    fprintf(out, "tps = %f (%s)\n", totals_rate(totals, successes),
            settings->connect_each ? "including reconnection times"
                                   : "without initial connection time");
}

static void print_script(const struct printout *summary, size_t index)
{
    FILE *out = summary->out;
    const struct script *script = &summary->workload->scripts[index];
    const struct tally *tally = &summary->totals->scripts[index];
    const struct moments *latency = &tally->moments[MEASURE_LATENCY];
    int64_t transactions = tally_transactions(tally);
    fprintf(out, "SQL script %zu: %s\n", index + 1, script->name);
    fprintf(out, " - weight: %" PRId64 " (targets %.1f%% of total)\n", script->weight,
            percent(script->weight, summary->workload->total_weight));
    fprintf(out, " - %" PRId64 " transactions (%.1f%% of total)\n", transactions,
            percent(transactions, tally_transactions(&summary->totals->all)));
    if (transactions == 0)
        return;
    fprintf(out, " - number of transactions actually processed: %" PRId64 " (tps = %f)\n",
            latency->count, totals_rate(summary->totals, latency->count));
    print_outcomes(summary, " - ", tally);
    if (latency->count > 0)
        fprintf(out, " - latency average = %.3f ms\n - latency stddev = %.3f ms\n",
                mean_ms(latency), stddev_ms(latency));
}

static void print_commands(const struct printout *summary, const struct script *script)
{
    FILE *out = summary->out;
    bool retries = row_has_retries(summary->settings);
    fprintf(out, "%sstatement latencies in milliseconds%s:\n",
            summary->workload->script_count > 1 ? " - " : "",
            retries ? ", failures and retries" : " and failures");
    for (size_t i = 0; i < script->command_count; i++) {
        const struct command *command = &script->commands[i];
        const struct command_tally *tally = &summary->totals->commands[command->number];
        double mean_us = tally->count > 0 ? (double)tally->sum_us / (double)tally->count : 0;
        fprintf(out, "   %11.3f  %10" PRId64, mean_us / US_PER_MS, tally->failures);
        if (retries)
            fprintf(out, " %10" PRId64, tally->retries);
        fprintf(out, " %s\n", command->title);
    }
}

static void print_cell(FILE *out, double value_us)
{
    double value_ms = value_us / US_PER_MS;
    fprintf(out, " %10.*f", value_ms < 1e6 ? 3 : 0, value_ms);
}

/* A column for each measure, so that the table fits an email however many rows it has. */
static void print_distributions(FILE *out, const struct tally *tally)
{
    static const char *const headings[MEASURE_COUNT] = {"latency", "service", "lag", "connect"};
    static const double percents[] = {50, 90, 95, 99, 99.9, 99.99};
    struct distribution columns[MEASURE_COUNT];
    size_t count = 0;
    fprintf(out, "%-8s", "ms");
    for (int measure = 0; measure < MEASURE_COUNT; measure++) {
        if (tally->moments[measure].count == 0)
            continue;
        fprintf(out, " %10s", headings[measure]);
        columns[count] = distribution_of(&tally->moments[measure], NULL);
        columns[count++].histogram = tally->histograms[measure];
    }
    fprintf(out, "\n%-8s", "mean");
    for (size_t i = 0; i < count; i++)
        print_cell(out, columns[i].mean_us);
    fprintf(out, "\n%-8s", "stddev");
    for (size_t i = 0; i < count; i++)
        print_cell(out, columns[i].stddev_us);
    fprintf(out, "\n%-8s", "min");
    for (size_t i = 0; i < count; i++)
        print_cell(out, columns[i].min_us);
    for (size_t row = 0; row < COUNT_OF(percents); row++) {
        fprintf(out, "\np%-7g", percents[row]);
        for (size_t i = 0; i < count; i++)
            print_cell(out, distribution_percentile_us(&columns[i], percents[row]));
    }
    fprintf(out, "\n%-8s", "max");
    for (size_t i = 0; i < count; i++)
        print_cell(out, columns[i].max_us);
    fputs("\n\n", out);
}

static void print_own_lines(const struct printout *summary)
{
    FILE *out = summary->out;
    const struct settings *settings = summary->settings;
    const struct totals *totals = summary->totals;
    int64_t started = tally_successes(&totals->all) + tally_failures(&totals->all);
    fputc('\n', out);
    if (tally_successes(&totals->all) > 0)
        print_distributions(out, &totals->all);
    if (settings->connect_each && started > 0)
        fprintf(out, "transactions a second, excluding connections: %f\n",
                totals_tps_excluding_connections(totals, settings));
    if (settings->rate > 0)
        fprintf(out, "due but never started: %" PRId64 "\n", totals->never_started);
    incidents_print(totals->incidents, out);
    if (started > 0)
        fprintf(out, "client CPU per transaction: %.2f us (user %.2f, system %.2f)\n",
                (double)(totals->user_us + totals->system_us) / (double)started,
                (double)totals->user_us / (double)started,
                (double)totals->system_us / (double)started);
    fprintf(out, "measured for: %.3f s%s\n", totals_measured_s(totals),
            totals->complete ? "" : " (incomplete)");
}

/* Only a terminal gets this, because scripts find pgbench's lines by "tps" and "latency". */
static void print_answer(FILE *out, const struct totals *totals)
{
    const struct tally *all = &totals->all;
    if (!isatty(fileno(out)) || tally_successes(all) == 0)
        return;
    struct distribution latency = distribution_of(&all->moments[MEASURE_LATENCY], NULL);
    latency.histogram = all->histograms[MEASURE_LATENCY];
    fprintf(out, "\nIt ran at %s tps, with a mean latency of %s ms and a p99 of %s ms.\n",
            format_rounded(totals_rate(totals, tally_successes(all))).text,
            format_rounded(latency.mean_us / US_PER_MS).text,
            format_rounded(distribution_percentile_us(&latency, 99) / US_PER_MS).text);
}

void printout_summary(FILE *out, const struct settings *settings, const struct workload *workload,
                      const struct server_facts *server, const struct totals *totals)
{
    struct printout summary = {out, settings, workload, totals};
    print_setup(&summary, server);
    if (tally_transactions(&totals->all) > 0) {
        print_outcomes(&summary, "", &totals->all);
        print_times(&summary);
        for (size_t i = 0; i < workload->script_count; i++) {
            if (workload->script_count > 1)
                print_script(&summary, i);
            if (settings->report_per_command)
                print_commands(&summary, &workload->scripts[i]);
        }
    }
    print_own_lines(&summary);
    print_answer(out, totals);
}
