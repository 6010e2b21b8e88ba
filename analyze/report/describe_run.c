/* Words one run: a list of facts, then its failures and its tables. */

#include "analyze/report/describe.h"
#include "analyze/stats/review.h"

/* JSON has them all. */
#define MOST_OUTAGES 5

/* With fewer sampled rows a second, the range of tps shows the sampling rather than the run. */
#define FEWEST_ROWS_FOR_RANGE 100

#define SHOWN_CHECKPOINTS 5

/* A fact without text is left out. One without a name continues the one above. */
static void add_fact(struct table *facts, const char *name, const char *text)
{
    if (text != NULL && text[0] != '\0')
        TABLE_ADD_ROW(facts, name, text);
}

static char *input_text(const struct run *run)
{
    struct text text = {0};
    text_add(&text, joined(run->kind->title, " from ", run->provenance.program));
    if (run->provenance.form != NULL)
        text_printf(&text, " (%s)", run->provenance.form);
    if (run->sampling.rows > 0)
        list_add(&text, "%s row%s", format_count(run->sampling.rows).text,
                 plural((size_t)run->sampling.rows));
    if (run->sampling.rate > 0 && run->sampling.rate < 1)
        list_add(&text, "%.3g%% sample", 100 * run->sampling.rate);
    if (!run_is_complete(run))
        list_add(&text, run->is_live ? "INCOMPLETE: still running" : "INCOMPLETE");
    return text.data;
}

static char *layout_text(const struct provenance *provenance)
{
    struct text text = {0};
    if (provenance->log_line_prefix != NULL)
        list_add(&text, "prefix \"%s\"", provenance->log_line_prefix);
    if (provenance->log_wrapper != NULL)
        list_add(&text, "wrapped by %s", provenance->log_wrapper);
    return text.data;
}

/* Shows a rate or a limit as the user gave it, without rounding. */
static char *factors_text(const struct run *run, bool of_load)
{
    struct text text = {0};
    for (const struct factor_kind *kind = factor_kinds; kind->name != NULL; kind++) {
        const char *value = factor_text(run, kind->name);
        if (kind->is_load != of_load || same_text(value, "off"))
            continue;
        if (value == NULL || kind->type == FACTOR_IS_COUNT || kind->before == NULL)
            list_add_factor(&text, kind, &run, 1);
        else if (kind->type == FACTOR_IS_SWITCH)
            list_add(&text, "%s each time", kind->before);
        else
            list_add(&text, "%s%s%s", kind->before, value,
                     kind->type == FACTOR_IS_TEXT ? "" : kind->after);
    }
    if (!of_load && run->coverage.only_script != UNKNOWN)
        list_add(&text, "script %d only", run->coverage.only_script);
    return text.data;
}

static char *duration_text(const struct coverage *coverage)
{
    return joined(isnan(coverage->duration_s) ? "" : format_duration(coverage->duration_s).text,
                  ", ", coverage->from_s > 0 ? xformat("from %.10gs on", coverage->from_s) : "");
}

static char *turns_text(const struct turn_taking *turns)
{
    if (turns->arms == UNKNOWN)
        return NULL;
    struct text text = {0};
    if (turns->count > 0 && turns->duration_s > 0)
        list_add(&text, "%s of %.3g ms", format_count(turns->count).text,
                 1000 * turns->duration_s / (double)turns->count);
    list_add(&text, "among %s arms, %s; times are this arm's own", format_count(turns->arms).text,
             turns->pinned ? "pinned" : "not pinned");
    return text.data;
}

static void add_count(struct text *text, int64_t count, const char *what)
{
    if (count > 0)
        list_add(text, "%s %s", format_count(count).text, what);
}

static char *transactions_text(const struct run *run)
{
    struct text text = {0};
    if (run->counts.transactions != UNKNOWN)
        list_add(&text, "%s succeeded", format_count(run->counts.transactions).text);
    add_count(&text, run->counts.failed, "failed");
    add_count(&text, run->counts.skipped, "skipped");
    add_count(&text, run->counts.late, "above the latency limit");
    add_count(&text, run->counts.never_started, "never started");
    add_count(&text, run->counts.retried, "retried");
    add_count(&text, run->counts.retries, "retries");
    if (text.length > 0 && run->sampling.counts_estimated)
        text_add(&text, " (estimated)");
    return text.data;
}

static bool differs_visibly(double value, double from)
{
    return fabs(value - from) > 0.001 * from;
}

static void add_throughput(struct table *facts, const struct run *run)
{
    const struct throughput *rates = &run->throughput;
    if (isnan(rates->tps))
        return;
    struct estimate tps = within_estimate(run, METRIC_TPS);
    char *text = xformat("%s tps%s", format_tps(rates->tps).text,
                         run->sampling.counts_estimated ? " (estimated)" : "");
    if (!isnan(tps.low) && !estimate_says_nothing(tps))
        text = xformat("%s, 95%% interval %s", text,
                       format_estimate(tps, tps.value < 1000 ? 1 : 0).interval.text);
    add_fact(facts, "Throughput", text);
    if (differs_visibly(rates->including_connections, rates->tps))
        add_fact(facts, "",
                 xformat("%s tps including the initial connecting",
                         format_tps(rates->including_connections).text));
    if (differs_visibly(rates->excluding_connections, rates->tps))
        add_fact(facts, "",
                 xformat("%s%s tps excluding all connecting",
                         rates->excluding_is_upper_bound ? "at most " : "",
                         format_tps(rates->excluding_connections).text));
}

static char *extremes_text(const struct run *run)
{
    struct worst_points worst = worst_points_of(run);
    double rows_in_point = run->throughput.tps * run->sampling.rate * worst.lowest_tps.length_s;
    if (!(point_tps(worst.lowest_tps) < point_tps(worst.highest_tps)) ||
        (run->sampling.distributions_sampled && rows_in_point < FEWEST_ROWS_FOR_RANGE))
        return NULL;
    /* The time in which the last transactions finish can pull the mean below every whole second. */
    bool mean_is_outside = series_whole(&run->points).count < run->points.count &&
                           (run->throughput.tps < point_tps(worst.lowest_tps) ||
                            run->throughput.tps > point_tps(worst.highest_tps));
    return xformat("%s%.0f tps in the slowest %s (at %s), %.0f in the fastest%s",
                   run->sampling.distributions_sampled ? "about " : "", point_tps(worst.lowest_tps),
                   worst.lowest_tps.length_s < 1.5 ? "second" : "interval",
                   format_moment(run, worst.lowest_tps.start_s).text, point_tps(worst.highest_tps),
                   mean_is_outside ? "; the mean also counts a partial one" : "");
}

static char *stalls_text(const struct run *run)
{
    struct stalls stalls = stalls_find(run);
    struct text text = {0};
    if (stalls.count > 1)
        text_printf(&text, "%zu, %s in all; the longest ", stalls.count,
                    format_duration(stalls.total_s).text);
    if (stalls.count > 0)
        text_printf(&text, "at least %s with no completion, at %s",
                    format_duration(span_length_s(stalls.longest)).text,
                    format_moment(run, stalls.longest.start_s).text);
    return text.data;
}

char *warm_up_text(const struct run *run)
{
    struct steadiness steadiness = steadiness_of(run);
    if (isnan(steadiness.warm_up_end_s))
        return NULL;
    return xformat("%s was %.0f%% %s at first; consider --from %s",
                   metric_phrase(steadiness.metric).text, 100 * fabs(steadiness.warm_up_ratio - 1),
                   steadiness.warm_up_ratio > 1 ? "higher" : "lower",
                   format_offset(steadiness.warm_up_end_s).text);
}

static char *cpu_text(double us_per_transaction, struct cpu_time time)
{
    if (isnan(us_per_transaction))
        return NULL;
    return xformat("%.1f us a transaction (%.2f s user, %.2f s system)", us_per_transaction,
                   time.user_s, time.system_s);
}

static void add_checkpoints(struct table *facts, const struct run *run)
{
    size_t count;
    struct span *spans = events_spans(&run->events, EVENT_CHECKPOINT, &count);
    if (count == 0) {
        add_fact(facts, "Checkpoints", run->server.sampled ? "none seen" : NULL);
        return;
    }
    double total_s = 0;
    struct text starts = {0};
    for (size_t i = 0; i < count; i++) {
        total_s += span_length_s(spans[i]);
        if (i < SHOWN_CHECKPOINTS)
            list_add(&starts, "%s", format_moment(run, spans[i].start_s).text);
    }
    if (count > SHOWN_CHECKPOINTS)
        text_printf(&starts, " ... %s", format_moment(run, spans[count - 1].start_s).text);
    add_fact(facts, "Checkpoints",
             xformat("%zu, lasting %s in all", count, format_duration(total_s).text));
    add_fact(facts, "", xformat("starting at %s", starts.data));
}

static void describe_facts(struct document *document, const struct run *run)
{
    struct table *facts = document_add_table(document, "ll", false);
    add_fact(facts, "Input", input_text(run));
    add_fact(facts, "Layout", layout_text(&run->provenance));
    add_fact(facts, "Workload", factors_text(run, false));
    add_fact(facts, "Load", factors_text(run, true));
    add_fact(facts, "Server", run->provenance.server_version);
    add_fact(facts, "Duration", duration_text(&run->coverage));
    add_fact(facts, "Turns", turns_text(&run->turns));
    add_fact(facts, "Transactions", transactions_text(run));
    add_throughput(facts, run);
    add_fact(facts, "", extremes_text(run));
    add_fact(facts, "Stalls", stalls_text(run));
    add_fact(facts, "Warm-up", warm_up_text(run));
    add_fact(facts, "Client CPU", cpu_text(run_client_cpu_us(run), run->client_cpu));
    const char *server_cpu = cpu_text(run_server_cpu_us(run), run_server_cpu(run));
    if (server_cpu == NULL && run->coverage.only_script == UNKNOWN &&
        tracks_find(&run->tracks, TRACK_SERVER_CPU) != NULL)
        server_cpu = "unknown: too few samples could be matched with transactions";
    add_fact(facts, "Server CPU", server_cpu);
    if (run_wal_bytes(run) > 0)
        add_fact(facts, "WAL",
                 xformat("%s bytes a transaction", format_count(llround(run_wal_bytes(run))).text));
    add_checkpoints(facts, run);
}

/* One row of the table of distributions. */
struct figure_row {
    struct short_text name;
    double values_us[MEASURE_COUNT];
    struct estimate latency_ms;
};

#define FIXED_ROWS 4

static bool is_known(const struct figure_row *row)
{
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        if (!isnan(row->values_us[measure]))
            return true;
    return false;
}

/* Fills FIXED_ROWS rows and one for each percentile. */
static void fill_figure_rows(struct figure_row *rows, const struct run *run,
                             const struct percentiles *percentiles)
{
    const struct estimate none = estimate_without_interval(NAN);
    struct figure_row *max = &rows[FIXED_ROWS - 1 + percentiles->count];
    rows[0] =
        (struct figure_row){{"mean"}, {0}, within_estimate(run, METRIC_MEAN(MEASURE_LATENCY))};
    rows[1] = (struct figure_row){{"stddev"}, {0}, none};
    rows[2] = (struct figure_row){{"min"}, {0}, none};
    *max = (struct figure_row){{"max"}, {0}, none};
    for (int measure = 0; measure < MEASURE_COUNT; measure++) {
        rows[0].values_us[measure] = run->measures[measure].mean_us;
        rows[1].values_us[measure] = run->measures[measure].stddev_us;
        rows[2].values_us[measure] = run->measures[measure].min_us;
        max->values_us[measure] = run->measures[measure].max_us;
    }
    struct estimate estimates[MAX_PERCENTILES];
    within_estimate_each(run, percentiles, estimates);
    for (size_t i = 0; i < percentiles->count; i++) {
        struct figure_row *row = &rows[FIXED_ROWS - 1 + i];
        struct metric metric = METRIC_PERCENTILE(MEASURE_LATENCY, percentiles->percents[i]);
        *row = (struct figure_row){metric_name(metric), {0}, estimates[i]};
        for (int measure = 0; measure < MEASURE_COUNT; measure++)
            row->values_us[measure] =
                distribution_percentile_us(&run->measures[measure], metric.percent);
    }
}

static void add_figure_row(struct table *table, const struct figure_row *row, const bool *shown,
                           bool with_interval)
{
    TABLE_ADD_ROW(table, row->name.text);
    for (int measure = 0; measure < MEASURE_COUNT; measure++) {
        if (shown[measure])
            table_add_cell(table, format_ms(row->values_us[measure]).text);
        if (measure != MEASURE_LATENCY || !with_interval)
            continue;
        struct estimate latency = row->latency_ms;
        struct estimate_text text = format_estimate(latency, decimals_for(latency.value));
        table_add_cell(table, isnan(latency.low) ? "" : text.interval.text);
    }
}

static void add_distribution_notes(struct document *document, const struct run *run,
                                   bool with_interval)
{
    struct text notes = {0};
    if (run->sampling.distributions_sampled)
        text_add(&notes, " These come from the sample, which may lack the true maximum.");
    if (distribution_ranked_count(&run->measures[MEASURE_LATENCY]) == 0)
        text_add(&notes, " This input holds no percentiles.");
    if (with_interval)
        text_add(&notes, " Intervals are for this run alone; a rerun can differ by more.");
    if (with_interval && within_is_too_short(run))
        text_add(&notes, " " SHORT_RUN_CAVEAT);
    document_add_sentences(document, BLOCK_CAVEAT, &notes);
}

static void describe_distributions(struct document *document, const struct run *run,
                                   const struct percentiles *percentiles)
{
    struct figure_row rows[FIXED_ROWS + MAX_PERCENTILES];
    size_t count = FIXED_ROWS + percentiles->count;
    fill_figure_rows(rows, run, percentiles);
    if (!is_known(&rows[0]))
        return;
    bool with_interval = false;
    for (size_t i = 0; i < count; i++)
        with_interval = with_interval || !isnan(rows[i].latency_ms.low);

    bool shown[MEASURE_COUNT];
    struct table *table = document_add_table(document, "", true);
    table_add_column(table, 'l', "ms");
    for (int measure = 0; measure < MEASURE_COUNT; measure++) {
        shown[measure] = measure == MEASURE_LATENCY || !isnan(rows[0].values_us[measure]);
        if (shown[measure])
            table_add_column(table, 'r', measure_name(measure));
        if (measure == MEASURE_LATENCY && with_interval)
            table_add_column(table, 'r', "95% interval");
    }
    for (size_t i = 0; i < count; i++)
        if (is_known(&rows[i]))
            add_figure_row(table, &rows[i], shown, with_interval);
    add_distribution_notes(document, run, with_interval);
}

static struct short_text format_corrected(const struct correction *correction, double value)
{
    if (correction->figure == CORRECTED_TPS)
        return format_tps(value);
    bool counts = correction->printed == round(correction->printed) &&
                  correction->corrected == round(correction->corrected);
    return format_fixed(value, counts ? 0 : 3);
}

void describe_corrections(struct document *document, const struct run *run)
{
    struct table *table = NULL;
    for (size_t i = 0; i < run->correction_count; i++) {
        const struct correction *correction = &run->corrections[i];
        if (correction_is_slight(correction))
            continue;
        if (table == NULL) {
            table = document_add_table(document, "lrrl", true);
            TABLE_ADD_ROW(table, "Misprint", "printed", "corrected", "reason");
        }
        char *truth =
            isnan(correction->corrected)
                ? xformat("%s to %s", format_corrected(correction, correction->at_least).text,
                          format_corrected(correction, correction->at_most).text)
                : xstrdup(format_corrected(correction, correction->corrected).text);
        TABLE_ADD_ROW(table, corrected_figure_name(correction->figure),
                      format_corrected(correction, correction->printed).text, truth,
                      correction->reason);
    }
}

static void add_latency_row(struct table *table, const char *name,
                            const struct distribution *latency)
{
    TABLE_ADD_ROW(table, name, format_ms(latency->mean_us).text,
                  format_ms(distribution_percentile_us(latency, 50)).text,
                  format_ms(distribution_percentile_us(latency, 99)).text,
                  format_ms(latency->max_us).text);
}

static void describe_checkpoint_latency(struct document *document, const struct run *run)
{
    if (isnan(run->server.latency_in_checkpoints.mean_us))
        return;
    struct table *table = document_add_table(document, "lrrrr", true);
    TABLE_ADD_ROW(table, "Latency, ms", "mean", "p50", "p99", "max");
    add_latency_row(table, "inside checkpoints", &run->server.latency_in_checkpoints);
    add_latency_row(table, "outside checkpoints", &run->server.latency_outside_checkpoints);
    if (events_downtime_s(&run->events, (struct span){0, INFINITY}) > 0)
        document_add(document, BLOCK_PARAGRAPH, "This table covers the time before the outage.");
}

char *outage_words(const struct run *run, const struct outage *outage)
{
    struct text text = {0};
    text_printf(&text, "%s%.2f s, from %s", outage->ended ? "" : "at least ",
                span_length_s(outage->span), format_fine_moment(run, outage->span.start_s, 2).text);
    if (outage->ended)
        text_printf(&text, " to %s.", format_fine_moment(run, outage->span.end_s, 2).text);
    else
        text_add(&text, "; the server was not back by the end.");
    if (outage->host_after != NULL && !same_text(outage->host_before, outage->host_after))
        text_printf(&text, " The host changed from %s to %s.", outage->host_before,
                    outage->host_after);
    if (isinf(outage->recovery_s))
        text_printf(&text, " Throughput did not return to %.0f%% of its level.",
                    100 * RECOVERED_SHARE);
    else if (outage->recovery_s < 0.05)
        text_add(&text, " Throughput recovered at once.");
    else if (!isnan(outage->recovery_s))
        text_printf(&text, " Throughput recovered about %.1f s later.", outage->recovery_s);
    return text.data;
}

static void describe_outages(struct document *document, const struct run *run)
{
    size_t count;
    struct outage *outages = outages_find(run, &count);
    double others_s = 0;
    for (size_t i = 0; i < count; i++) {
        if (i < MOST_OUTAGES)
            document_add(document, BLOCK_PARAGRAPH, "Outage of %s", outage_words(run, &outages[i]));
        else
            others_s += span_length_s(outages[i].span);
    }
    if (count > MOST_OUTAGES)
        document_add(document, BLOCK_PARAGRAPH, "%zu more outage%s, of %.2f s in all; see --json.",
                     count - MOST_OUTAGES, plural(count - MOST_OUTAGES), others_s);
}

void describe_errors(struct document *document, const struct run *run)
{
    struct entry aborts = events_total(run, EVENT_ABORT, NULL);
    if (aborts.count > 0)
        document_add(document, BLOCK_PARAGRAPH, "%s of %s clients died, %s%s; the first: %s",
                     format_count(aborts.count).text,
                     format_fixed(factor_number(run, FACTOR_CLIENT), 0).text,
                     span_length_s(aborts.span) < 0.1 ? "" : "from ",
                     format_when(run, aborts.span).text,
                     aborts.example != NULL ? aborts.example : "?")
            ->tone = TONE_BAD;
    if (!run_knows_errors(run))
        return;
    describe_breakdown(document, run, BY_ERROR);
    int64_t unknown = events_total(run, EVENT_ERROR, SQLSTATE_COMMIT_UNKNOWN).count;
    if (unknown > 0)
        document_add(document, BLOCK_PARAGRAPH,
                     "The outcome of %s commit%s is unknown: the server may have kept what is not "
                     "counted as a success.",
                     format_count(unknown).text, plural((size_t)unknown));
}

void describe_run(struct document *document, const struct run *run,
                  const struct percentiles *percentiles)
{
    document_add(document, BLOCK_HEADING, "%s", run_title(run));
    if (!isnan(run->capacity.tps))
        document_add(document, BLOCK_PARAGRAPH,
                     "Capacity: %.10g tps within %s. This is the trial that confirmed it.",
                     run->capacity.tps, run->capacity.limits);
    describe_facts(document, run);
    describe_outages(document, run);
    describe_errors(document, run);
    describe_breakdown(document, run, BY_STEP);
    describe_distributions(document, run, percentiles);
    describe_corrections(document, run);
    describe_breakdown(document, run, run_script_kind(run));
    describe_breakdown(document, run, BY_STATEMENT);
    describe_episodes(document, run);
    describe_breakdown(document, run, BY_WAIT_EVENT);
    describe_checkpoint_latency(document, run);
    describe_breakdown(document, run, BY_FUNCTION);
}
