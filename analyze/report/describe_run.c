/* Words one run: its facts, then its tables. */
#include <string.h>

#include "analyze/report/describe.h"
#include "analyze/stats/review.h"
#include "text.h"

/* JSON has them all. */
#define MOST_OUTAGES 5

/* One row of the table of distributions. */
struct figure_row {
    struct short_text name;
    double values_us[MEASURE_COUNT];
    struct estimate latency_ms;
};

#define FIXED_ROWS 4

static bool any_known(const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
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
            table_add_cell(table, "%s", format_ms(row->values_us[measure]).text);
        if (measure != MEASURE_LATENCY || !with_interval)
            continue;
        struct estimate latency = row->latency_ms;
        struct estimate_text text = format_estimate(latency, decimals_for(latency.value));
        table_add_cell(table, "%s", isnan(latency.low) ? "" : text.interval.text);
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
    if (notes.length > 0)
        document_add(document, BLOCK_CAVEAT, "%s", notes.data + 1);
}

static void describe_distributions(struct document *document, const struct run *run,
                                   const struct percentiles *percentiles)
{
    struct figure_row rows[FIXED_ROWS + MAX_PERCENTILES];
    size_t count = FIXED_ROWS + percentiles->count;
    fill_figure_rows(rows, run, percentiles);
    if (!any_known(rows[0].values_us, MEASURE_COUNT))
        return;
    bool with_interval = false;
    for (size_t i = 0; i < count; i++)
        with_interval = with_interval || !isnan(rows[i].latency_ms.low);

    bool shown[MEASURE_COUNT];
    const char *header[MEASURE_COUNT + 3] = {"ms"};
    char alignment[MEASURE_COUNT + 3] = "l";
    size_t columns = 1;
    for (int measure = 0; measure < MEASURE_COUNT; measure++) {
        shown[measure] = measure == MEASURE_LATENCY || !isnan(rows[0].values_us[measure]);
        if (shown[measure])
            header[columns++] = measure_name(measure);
        if (measure == MEASURE_LATENCY && with_interval)
            header[columns++] = "95% interval";
    }
    memset(alignment + 1, 'r', columns - 1);
    struct table *table = document_add_table(document, alignment, true);
    table_add_texts(table, header);
    for (size_t i = 0; i < count; i++)
        if (any_known(rows[i].values_us, MEASURE_COUNT))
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

static void describe_corrections(struct document *document, const struct run *run)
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

static void add_percentile_cell(struct table *table, const struct distribution *latency,
                                double percent)
{
    table_add_cell(table, "%s", format_ms(distribution_percentile_us(latency, percent)).text);
}

static void add_latency_row(struct table *table, const char *name,
                            const struct distribution *latency)
{
    TABLE_ADD_ROW(table, name, format_ms(latency->mean_us).text);
    add_percentile_cell(table, latency, 50);
    add_percentile_cell(table, latency, 99);
    table_add_cell(table, "%s", format_ms(latency->max_us).text);
}

static void describe_checkpoint_latency(struct document *document, const struct run *run)
{
    if (isnan(run->server.latency_in_checkpoints.mean_us))
        return;
    struct table *table = document_add_table(document, "lrrrr", true);
    TABLE_ADD_ROW(table, "Latency, ms", "mean", "p50", "p99", "max");
    add_latency_row(table, "inside checkpoints", &run->server.latency_in_checkpoints);
    add_latency_row(table, "outside checkpoints", &run->server.latency_outside_checkpoints);
}

static void describe_outage(struct document *document, const struct run *run,
                            const struct outage *outage)
{
    struct text text = {0};
    text_printf(&text, "Outage of %s%.2f s, from %s", outage->ended ? "" : "at least ",
                span_length_s(outage->span), format_fine_moment(run, outage->span.start_s, 2).text);
    if (outage->ended)
        text_printf(&text, " to %s.", format_fine_moment(run, outage->span.end_s, 2).text);
    else
        text_add(&text, "; the server was not back by the end.");
    if (outage->host_after != NULL && !same_text(outage->host_before, outage->host_after))
        text_printf(&text, " %s served before, and %s after.", outage->host_before,
                    outage->host_after);
    else if (outage->host_before != NULL)
        text_printf(&text, " %s served before%s.", outage->host_before,
                    outage->ended ? " and after" : "");
    if (isinf(outage->recovery_s))
        text_printf(&text, " Throughput did not return to %.0f%% of its level.",
                    100 * RECOVERED_SHARE);
    else if (outage->recovery_s < 0.05)
        text_add(&text, " Throughput recovered at once.");
    else if (!isnan(outage->recovery_s))
        text_printf(&text, " Throughput recovered about %.1f s later.", outage->recovery_s);
    document_add(document, BLOCK_PARAGRAPH, "%s", text.data);
}

static void describe_outages(struct document *document, const struct run *run)
{
    size_t count;
    struct outage *outages = outages_find(run, &count);
    double others_s = 0;
    for (size_t i = 0; i < count; i++) {
        if (i < MOST_OUTAGES)
            describe_outage(document, run, &outages[i]);
        else
            others_s += span_length_s(outages[i].span);
    }
    if (count > MOST_OUTAGES)
        document_add(document, BLOCK_PARAGRAPH, "%zu more outage%s, of %.2f s in all; see --json.",
                     count - MOST_OUTAGES, plural(count - MOST_OUTAGES), others_s);
}

/* Outages, clients that died, errors and unknown commits. */
static void describe_failures(struct document *document, const struct run *run)
{
    describe_outages(document, run);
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
    describe_failures(document, run);
    describe_breakdown(document, run, BY_STEP);
    describe_distributions(document, run, percentiles);
    describe_corrections(document, run);
    describe_breakdown(document, run, run_script_kind(run));
    describe_breakdown(document, run, BY_STATEMENT);
    describe_episodes(document, run);
    describe_breakdown(document, run, BY_WAIT_EVENT);
    describe_checkpoint_latency(document, run);
}
