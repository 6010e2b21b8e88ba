/* The sentences that open a summary, and any report that compares nothing. They answer the question
 * that such runs are made for: how fast, how long down, how much load, or which statement. */
#include "analyze/report/describe.h"
#include "analyze/stats/review.h"

/* Of more sides than this, only the extremes are named. */
#define MOST_ANSWERS 4

#define STATEMENT_CHARACTERS 120

/* A log with this share of the transactions stands for them without a remark. */
#define NEARLY_ALL 0.99

static char *ms_words(double ms)
{
    return xformat("%s ms", format_rounded(ms).text);
}

static char *tps_words(double tps)
{
    return xformat("%s tps", format_rounded(tps).text);
}

static void word_outages(struct text *text, const struct run *run)
{
    size_t count;
    const struct outage *outages = outages_find(run, &count), *longest = outages;
    double total_s = 0;
    for (size_t i = 0; i < count; i++) {
        total_s += span_length_s(outages[i].span);
        if (span_length_s(outages[i].span) > span_length_s(longest->span))
            longest = &outages[i];
    }
    if (count == 0)
        return;
    text_printf(text, " In the run %s, the server was down ", run_title(run));
    if (count > 1)
        text_printf(text, "%zu times, for %.2f s in all. The longest outage lasted ", count,
                    total_s);
    else
        text_add(text, "for ");
    text_add(text, outage_words(run, longest));
    if (run->load.knows_errors)
        text_add(text, " It was not checked whether acknowledged commits survived.");
}

static void word_ramp(struct text *text, const struct run *run, const char *name)
{
    struct breakdown steps = breakdown_of(run, BY_STEP);
    const struct entry *knee = NULL;
    double kept = 0, reached = 0; /* by the steps that did not fall behind: rate, and tps */
    for (const struct entry *step = steps.items; step < END_OF(steps.items, steps.count); step++) {
        knee = step->is_knee ? step : knee;
        kept = fmax(kept, step->overloaded || step->has_outage ? 0 : step->rate);
        reached = fmax(reached, step->overloaded ? 0 : step->tps);
    }
    /* Falling behind at a rate that another step exceeded does not show the capacity. */
    double lowest = INFINITY, saturated_count = 0, saturated_s = 0;
    for (const struct entry *step = steps.items; step < END_OF(steps.items, steps.count); step++) {
        lowest = fmin(lowest, step->overloaded ? step->rate : INFINITY);
        if (step->overloaded && step->rate >= fmax(kept, reached)) {
            saturated_count += step->tps * span_length_s(step->span);
            saturated_s += span_length_s(step->span);
        }
    }
    double capacity = fmax(reached, saturated_s > 0 ? saturated_count / saturated_s : 0);
    double behind = INFINITY;
    for (const struct entry *step = steps.items; step < END_OF(steps.items, steps.count); step++)
        if (step->overloaded && step->rate >= fmax(kept, capacity))
            behind = fmin(behind, step->rate);
    if (kept == 0 && saturated_s > 0)
        text_printf(text,
                    " %s fell behind even at %s, and averaged %s while overloaded. To find its "
                    "capacity, start at a lower rate.",
                    name, tps_words(lowest), tps_words(saturated_count / saturated_s));
    else if (isfinite(behind))
        text_printf(text, " %s has a capacity of about %s, and fell behind when offered %s.", name,
                    tps_words(capacity), tps_words(behind));
    else if (isfinite(lowest))
        text_printf(text,
                    " %s reached %s, but fell behind for a time at %s, so its capacity is unclear.",
                    name, tps_words(reached), tps_words(lowest));
    else if (kept > 0)
        text_printf(text, " %s kept up with every rate, up to %s, so its capacity was not reached.",
                    name, tps_words(kept));
    /* At the first step, latency may have been climbing already. */
    if (knee != NULL && knee != steps.items)
        text_printf(text, " Latency began to climb at rates above %s, where p99 was %s.",
                    tps_words(knee->rate),
                    ms_words(distribution_percentile_us(&knee->latency, 99) / US_PER_MS));
}

static void word_costliest_statement(struct text *text, const struct run *run)
{
    struct breakdown statements = breakdown_of(run, BY_LOGGED_STATEMENT);
    breakdown_sort_by_share(&statements);
    for (size_t i = 0; i < statements.count; i++) {
        const struct entry *statement = &statements.items[i];
        if (statement->most_unnamed_us > 0 || !(statement->share > 0))
            continue;
        /* Another run's statement may come before this sentence. */
        if (text->length > 0 && !ends_with(text->data, text->length, "."))
            text_add(text, ".");
        text_printf(text,
                    " In %s, statement %d takes the most time: %.0f%% of it, in %s call%s with a "
                    "mean of %s. It is %s",
                    run_title(run), statement->script, 100 * statement->share,
                    format_count(statement->count).text, plural((size_t)statement->count),
                    ms_words(statement->latency.mean_us / US_PER_MS),
                    shortened(statement->name, STATEMENT_CHARACTERS));
        return;
    }
}

static void word_capacity(struct text *text, const struct side *side, const char *name)
{
    struct estimate capacity = side_estimate(side, METRIC_CAPACITY);
    text_printf(text, " %s sustains %s within %s", name, capacity_words(side, capacity.value),
                side->runs[0]->capacity.limits);
    if (side->run_count > 1)
        text_printf(text, ", as the mean of %zu searches", side->run_count);
    text_add(text, ".");
}

static void word_speed(struct text *text, const struct side *side, const char *name)
{
    const struct run *run = side->runs[0];
    double tps = run->provenance.query == NULL ? side_estimate(side, METRIC_TPS).value : NAN;
    double mean_ms = side_estimate(side, METRIC_MEAN(MEASURE_LATENCY)).value;
    double p99_ms = side_estimate(side, METRIC_PERCENTILE(MEASURE_LATENCY, 99)).value;
    if (isnan(tps) && isnan(mean_ms))
        return;
    text_printf(text, " %s ", name);
    if (!isnan(tps))
        text_printf(text, "%s at %s%s%s", run_is_advancing(run) ? "is running" : "ran",
                    run->sampling.counts_estimated ? "about " : "", tps_words(tps),
                    isnan(mean_ms) ? "" : ", ");
    if (!isnan(mean_ms))
        text_printf(text, "%s a mean latency of %s", isnan(tps) ? "had" : "with",
                    ms_words(mean_ms));
    if (!isnan(mean_ms) && !isnan(p99_ms))
        text_printf(text, " and a p99 of %s", ms_words(p99_ms));
    if (side->run_count > 1)
        text_printf(text, ", on average over %zu runs", side->run_count);
    text_add(text, ".");
}

/* Where a summary lies beside pgbench's logs, it gives the totals and they give the latencies. */
static void word_logged_share(struct text *text, const struct run *run)
{
    double logged = (double)distribution_ranked_count(&run->measures[MEASURE_LATENCY]);
    for (size_t i = 0; run->kind->sums_intervals && i < run->points.count; i++)
        logged += series_at(&run->points, i).successes;
    if (logged > 0 && logged < NEARLY_ALL * (double)run->counts.transactions)
        text_printf(text, " The latencies are of the %s logged transactions, out of %s.",
                    format_count(llround(logged)).text,
                    format_count(run->counts.transactions).text);
}

static void word_flaws(struct text *text, const struct side *side)
{
    struct losses losses = losses_of(side->runs, side->run_count);
    bool failed = false, skipped = false, unstarted = false;
    for (size_t i = 0; i < side->run_count; i++) {
        const struct run *run = side->runs[i];
        failed |= run->counts.failed > 0;
        skipped |= run->counts.skipped > 0;
        unstarted |= run->counts.never_started > 0 && run->warnings.flaws[FLAW_OVERLOADED];
    }
    const char *fates = joined(failed ? "failed" : "", " or ", skipped ? "were skipped" : "");
    if (losses.share >= NOTABLE_LOST_SHARE)
        text_printf(text, " Of its transactions, %s %s.", format_share(losses.share).text,
                    joined(fates, " or ", unstarted ? "never started" : ""));
    if (!run_is_complete(side->runs[0]) && !run_is_advancing(side->runs[0]))
        text_add(text, " It is incomplete.");
}

static void describe_side(struct document *document, const struct side *side)
{
    const struct run *run = side->runs[0];
    if (side_count_runs(side, run_only_warmed_up) == side->run_count) {
        document_add(document, BLOCK_VERDICT, "%s " ONLY_WARMUP_WORDS ".", side->title);
        return;
    }
    struct text text = {0};
    for (size_t i = 0; i < side->run_count && i < MOST_ANSWERS; i++)
        word_outages(&text, side->runs[i]);
    size_t outages_end = text.length;
    bool is_alone = side->run_count == 1;
    const char *name = is_alone && outages_end > 0 ? "The benchmark" : side->title;
    if (!isnan(run->capacity.tps))
        word_capacity(&text, side, name);
    for (size_t i = 0; i < side->run_count && i < MOST_ANSWERS; i++) {
        word_ramp(&text, side->runs[i], is_alone ? name : run_title(side->runs[i]));
        if (run->coverage.only_script == UNKNOWN)
            word_costliest_statement(&text, side->runs[i]);
    }
    if (text.length == outages_end) {
        word_speed(&text, side, name);
        if (is_alone && run->summary_source != NULL && run->kind->is_pgbench_log)
            word_logged_share(&text, run);
        word_flaws(&text, side);
        const char *trouble = is_alone && outages_end == 0 ? worst_episode_sentence(run) : NULL;
        if (trouble != NULL)
            text_printf(&text, " %s", trouble);
    }
    document_add_sentences(document, BLOCK_VERDICT, &text);
}

static const char *place_words(const struct sides *sides, const struct side *side)
{
    return sides->label_count > 1 ? side->title : side->cell_text;
}

static void describe_extremes(struct document *document, const struct sides *sides)
{
    bool of_capacity = !isnan(sides->items[0].runs[0]->capacity.tps);
    bool of_latency = sides->of_queries || isnan(sides->items[0].runs[0]->throughput.tps);
    struct metric metric = of_capacity  ? METRIC_CAPACITY
                           : of_latency ? METRIC_MEAN(MEASURE_LATENCY)
                                        : METRIC_TPS;
    const struct side *lowest = NULL, *highest = NULL;
    double low = INFINITY, high = -INFINITY;
    for (const struct side *side = sides->items; side < END_OF(sides->items, sides->count);
         side++) {
        double value = side_estimate(side, metric).value;
        lowest = value < low ? side : lowest;
        highest = value > high ? side : highest;
        low = fmin(low, value);
        high = fmax(high, value);
    }
    if (lowest == NULL || highest == NULL)
        return;
    char *(*words)(double) = of_latency ? ms_words : tps_words;
    document_add(document, BLOCK_VERDICT, "The %s ranges from %s (%s) to %s (%s).",
                 of_capacity  ? "capacity"
                 : of_latency ? "mean latency"
                              : "throughput",
                 words(low), place_words(sides, lowest), words(high), place_words(sides, highest));
}

void describe_opening(struct document *document, const struct sides *sides)
{
    if (sides->cell_count == 1 && sides->count <= MOST_ANSWERS)
        for (size_t i = 0; i < sides->count; i++)
            describe_side(document, &sides->items[i]);
    else if (sides->count > 0 && !describe_best_cells(document, sides))
        describe_extremes(document, sides);
}

void describe_run_opening(struct document *document, const struct run *run)
{
    describe_side(document, &(struct side){.title = run_name(run), .runs = &run, .run_count = 1});
}
