/* Words what one run was, and its totals, as a list of facts. */
#include "analyze/report/describe.h"
#include "analyze/stats/episodes.h"
#include "analyze/stats/metric.h"
#include "analyze/stats/review.h"
#include "text.h"

/* With fewer sampled rows a second, the range of tps shows the sampling rather than the run. */
#define FEWEST_ROWS_FOR_RANGE 100

#define SHOWN_CHECKPOINTS 5

static void word_input(struct text *text, const struct run *run)
{
    static const char *const kinds[] = {"run directory",   "transaction log",  "aggregated log",
                                        "saved output",    "server log",       "HdrHistogram log",
                                        "sysbench output", "list of latencies"};
    text_add(text, kinds[run->kind]);
    if (run->provenance.program != NULL)
        text_printf(text, " from %s", run->provenance.program);
    if (run->provenance.form != NULL)
        text_printf(text, " (%s)", run->provenance.form);
    if (run->sampling.rows > 0)
        list_add(text, "%s row%s", format_count(run->sampling.rows).text,
                 plural((size_t)run->sampling.rows));
    if (run->sampling.rate > 0 && run->sampling.rate < 1)
        list_add(text, "%.3g%% sample", 100 * run->sampling.rate);
    if (!run_is_complete(run))
        list_add(text, run->is_live ? "INCOMPLETE: still running" : "INCOMPLETE");
}

/* One run's limits stand as they were given, without rounding. */
static void add_factors(struct text *text, const struct run *run, bool of_load)
{
    for (const struct factor_kind *kind = factor_kinds; kind->name != NULL; kind++) {
        const char *value = factor_text(run, kind->name);
        if (kind->is_load != of_load || same_text(value, "off"))
            continue;
        if (value == NULL || kind->type == FACTOR_IS_COUNT || kind->before == NULL)
            list_add_factor(text, kind, &run, 1);
        else if (kind->type == FACTOR_IS_SWITCH)
            list_add(text, "%s each time", kind->before);
        else
            list_add(text, "%s%s%s", kind->before, value,
                     kind->type == FACTOR_IS_TEXT ? "" : kind->after);
    }
}

static void word_workload(struct text *text, const struct run *run)
{
    add_factors(text, run, false);
    if (run->coverage.only_script != UNKNOWN)
        list_add(text, "script %d only", run->coverage.only_script);
}

static void word_load(struct text *text, const struct run *run)
{
    add_factors(text, run, true);
}

static void word_server(struct text *text, const struct run *run)
{
    if (run->provenance.server_version != NULL)
        text_add(text, run->provenance.server_version);
}

static void word_duration(struct text *text, const struct run *run)
{
    if (!isnan(run->coverage.duration_s))
        list_add(text, "%s", format_duration(run->coverage.duration_s).text);
    if (run->coverage.from_s > 0)
        list_add(text, "from %.10gs on", run->coverage.from_s);
}

static void add_count(struct text *text, int64_t count, const char *what)
{
    if (count > 0)
        list_add(text, "%s %s", format_count(count).text, what);
}

static void word_transactions(struct text *text, const struct run *run)
{
    if (run->counts.transactions != UNKNOWN)
        list_add(text, "%s succeeded", format_count(run->counts.transactions).text);
    add_count(text, run->counts.failed, "failed");
    add_count(text, run->counts.skipped, "skipped");
    add_count(text, run->counts.late, "above the latency limit");
    add_count(text, run->counts.never_started, "never started");
    add_count(text, run->counts.retried, "retried");
    add_count(text, run->counts.retries, "retries");
    if (text->length > 0 && run->sampling.counts_estimated)
        text_add(text, " (estimated)");
}

static void word_throughput(struct text *text, const struct run *run)
{
    if (isnan(run->throughput.tps))
        return;
    struct estimate tps = within_estimate(run, METRIC_TPS);
    text_printf(text, "%s tps%s", format_tps(run->throughput.tps).text,
                run->sampling.counts_estimated ? " (estimated)" : "");
    if (!isnan(tps.low) && !estimate_says_nothing(tps))
        list_add(text, "95%% interval %s",
                 format_estimate(tps, tps.value < 1000 ? 1 : 0).interval.text);
}

static bool differs_visibly(double value, double from)
{
    return fabs(value - from) > 0.001 * from;
}

static void word_with_connecting(struct text *text, const struct run *run)
{
    if (differs_visibly(run->throughput.including_connections, run->throughput.tps))
        text_printf(text, "%s tps including the initial connecting",
                    format_tps(run->throughput.including_connections).text);
}

static void word_without_connecting(struct text *text, const struct run *run)
{
    if (differs_visibly(run->throughput.excluding_connections, run->throughput.tps))
        text_printf(text, "%s%s tps excluding all connecting",
                    run->throughput.excluding_is_upper_bound ? "at most " : "",
                    format_tps(run->throughput.excluding_connections).text);
}

static void word_extremes(struct text *text, const struct run *run)
{
    struct worst_points worst = worst_points_of(run);
    if (!(point_tps(worst.lowest_tps) < point_tps(worst.highest_tps)))
        return;
    double rows_in_point = run->throughput.tps * run->sampling.rate * worst.lowest_tps.length_s;
    if (run->sampling.distributions_sampled && rows_in_point < FEWEST_ROWS_FOR_RANGE)
        return;
    text_printf(text, "%s%.0f tps in the slowest %s (at %s), %.0f in the fastest",
                run->sampling.distributions_sampled ? "about " : "", point_tps(worst.lowest_tps),
                worst.lowest_tps.length_s < 1.5 ? "second" : "interval",
                format_moment(run, worst.lowest_tps.start_s).text, point_tps(worst.highest_tps));
}

static void word_stalls(struct text *text, const struct run *run)
{
    struct stalls stalls = stalls_find(run);
    if (stalls.count > 1)
        text_printf(text, "%zu, %s in all; the longest ", stalls.count,
                    format_duration(stalls.total_s).text);
    if (stalls.count > 0)
        text_printf(text, "at least %s with no completion, at %s",
                    format_duration(stalls.longest.end_s - stalls.longest.start_s).text,
                    format_moment(run, stalls.longest.start_s).text);
    xfree(stalls.items);
}

static void word_warm_up(struct text *text, const struct run *run)
{
    struct steadiness steadiness = steadiness_of(run);
    if (isnan(steadiness.warm_up_end_s))
        return;
    text_printf(text, "%s was %.0f%% %s at first; consider --from %s",
                metric_phrase(steadiness.metric).text, 100 * fabs(steadiness.warm_up_ratio - 1),
                steadiness.warm_up_ratio > 1 ? "higher" : "lower",
                format_offset(steadiness.warm_up_end_s).text);
}

static void word_cpu(struct text *text, double us_per_transaction, struct cpu_time time)
{
    if (!isnan(us_per_transaction))
        text_printf(text, "%.1f us a transaction (%.2f s user, %.2f s system)", us_per_transaction,
                    time.user_s, time.system_s);
}

static void word_client_cpu(struct text *text, const struct run *run)
{
    word_cpu(text, run_client_cpu_us(run), run->client_cpu);
}

static void word_server_cpu(struct text *text, const struct run *run)
{
    word_cpu(text, run_server_cpu_us(run), run_server_cpu(run));
}

static void word_wal(struct text *text, const struct run *run)
{
    if (run_wal_bytes(run) > 0)
        text_printf(text, "%s bytes a transaction", format_count(llround(run_wal_bytes(run))).text);
}

static void word_checkpoints(struct text *text, const struct run *run)
{
    size_t count;
    struct span *spans = events_spans(&run->events, EVENT_CHECKPOINT, &count);
    double total_s = 0;
    for (size_t i = 0; i < count; i++)
        total_s += spans[i].end_s - spans[i].start_s;
    if (count > 0)
        text_printf(text, "%zu, lasting %s in all", count, format_duration(total_s).text);
    else if (run->server.sampled)
        text_add(text, "none seen");
}

static void word_checkpoint_times(struct text *text, const struct run *run)
{
    size_t count;
    struct span *spans = events_spans(&run->events, EVENT_CHECKPOINT, &count);
    for (size_t i = 0; i < count && i < SHOWN_CHECKPOINTS; i++)
        text_printf(text, "%s%s", i == 0 ? "starting at " : ", ",
                    format_moment(run, spans[i].start_s).text);
    if (count > SHOWN_CHECKPOINTS)
        text_printf(text, " ... %s", format_moment(run, spans[count - 1].start_s).text);
}

static void word_turns(struct text *text, const struct run *run)
{
    const struct turn_taking *turns = &run->turns;
    if (turns->arms == UNKNOWN)
        return;
    if (turns->count > 0 && turns->duration_s > 0)
        text_printf(text, "%s of %.3g ms, ", format_count(turns->count).text,
                    1000 * turns->duration_s / (double)turns->count);
    text_printf(text, "among %s arms, %s; times are this arm's own", format_count(turns->arms).text,
                turns->pinned ? "pinned" : "not pinned");
}

/* A fact whose function adds no words is left out. One without a name adds to the one above. */
static const struct {
    const char *name;
    void (*word)(struct text *text, const struct run *run);
} facts[] = {
    {"Input", word_input},
    {"Workload", word_workload},
    {"Load", word_load},
    {"Server", word_server},
    {"Duration", word_duration},
    {"Turns", word_turns},
    {"Transactions", word_transactions},
    {"Throughput", word_throughput},
    {"", word_with_connecting},
    {"", word_without_connecting},
    {"", word_extremes},
    {"Stalls", word_stalls},
    {"Warm-up", word_warm_up},
    {"Client CPU", word_client_cpu},
    {"Server CPU", word_server_cpu},
    {"WAL", word_wal},
    {"Checkpoints", word_checkpoints},
    {"", word_checkpoint_times},
};

void describe_facts(struct document *document, const struct run *run)
{
    struct table *table = document_add_table(document, "ll", false);
    struct text text = {0};
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        text_clear(&text);
        facts[i].word(&text, run);
        if (text.length > 0)
            TABLE_ADD_ROW(table, facts[i].name, text.data);
    }
}
