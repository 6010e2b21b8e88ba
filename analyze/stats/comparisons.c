#include "analyze/stats/comparisons.h"

#include <stdlib.h>

static double *values_of(const struct run **runs, size_t count, struct metric metric)
{
    double *values = xcalloc(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = metric_value(runs[i], metric);
    return values;
}

static bool any_small_sample(const struct run **runs, size_t count, struct metric metric)
{
    for (size_t i = 0; i < count && metric.statistic == STATISTIC_PERCENTILE; i++)
        if (!count_supports_percentile(
                distribution_ranked_count(metric_distribution(runs[i], metric)), metric.percent))
            return true;
    return false;
}

static void withhold_verdict(struct ratio *ratio)
{
    ratio->verdict = ratio->direction = VERDICT_INCONCLUSIVE;
    ratio->corrected_verdict = ratio->corrected_direction = VERDICT_INCONCLUSIVE;
    ratio->runs_needed = 0;
}

/* Days cannot be repeated, so the mean of a logged statement gets its error from within the log,
 * unless both sides have several. */
static struct mean error_within(const struct comparison *comparison, const struct run *run,
                                struct metric metric)
{
    bool has_repeats = comparison->baseline->run_count > 1 && comparison->candidate->run_count > 1;
    if (has_repeats || metric.of == NULL || metric.statistic != STATISTIC_MEAN)
        return (struct mean){0};
    return within_log_mean(match_entry(metric.of, run));
}

/* Divides each value by the bridge's in the same round, which takes out the machine's drift between
 * the two sides' rounds. Both are then scaled so that the baseline keeps its own mean. */
static void cross_bridge(const struct comparison *comparison, struct metric metric,
                         struct ratio_input *input)
{
    struct compared_runs pairs[] = {
        compared_runs_of(comparison->bridge, comparison->baseline, metric),
        compared_runs_of(comparison->bridge, comparison->candidate, metric)};
    double *values[2], level = 0;
    for (size_t i = 0; i < pairs[0].baseline_count; i++)
        level += log(metric_value(pairs[0].baseline[i], metric)) / (double)pairs[0].baseline_count;
    for (size_t side = 0; side < 2; side++) {
        if (!pairs[side].paired)
            return;
        values[side] = values_of(pairs[side].candidate, pairs[side].candidate_count, metric);
        for (size_t i = 0; i < pairs[side].candidate_count; i++) {
            values[side][i] *= exp(level) / metric_value(pairs[side].baseline[i], metric);
            if (!isfinite(values[side][i] + level))
                return;
        }
    }
    input->baseline = values[0];
    input->baseline_count = pairs[0].candidate_count;
    input->candidate = values[1];
    input->candidate_count = pairs[1].candidate_count;
}

bool compare_metric(const struct comparison *comparison, struct metric metric,
                    const struct compare_options *options, struct metric_comparison *compared)
{
    struct compared_runs runs =
        compared_runs_of(comparison->baseline, comparison->candidate, metric);
    if (runs.baseline_count == 0 || runs.candidate_count == 0)
        return false;
    *compared = (struct metric_comparison){
        .metric = metric,
        .baseline_runs = runs.baseline_count,
        .candidate_runs = runs.candidate_count,
        .paired = runs.paired,
        .small_sample = any_small_sample(runs.baseline, runs.baseline_count, metric) ||
                        any_small_sample(runs.candidate, runs.candidate_count, metric),
    };
    struct ratio_input input = {
        .baseline = values_of(runs.baseline, runs.baseline_count, metric),
        .baseline_count = runs.baseline_count,
        .candidate = values_of(runs.candidate, runs.candidate_count, metric),
        .candidate_count = runs.candidate_count,
        .paired = runs.paired,
        .higher_is_better = metric_kind(metric)->higher_is_better,
        .baseline_resolution = metric_resolution(runs.baseline, runs.baseline_count, metric),
        .candidate_resolution = metric_resolution(runs.candidate, runs.candidate_count, metric),
        .noise = options->noise,
        .margin = options->margin,
        .baseline_within = error_within(comparison, runs.baseline[0], metric),
        .candidate_within = error_within(comparison, runs.candidate[0], metric),
    };
    if (comparison->bridge != NULL)
        cross_bridge(comparison, metric, &input);
    compared->ratio = ratio_of(&input);
    /* A side that gives another answer did other work, so its speed proves nothing. Nor does a
     * "p99" that is merely the slowest of a few executions. */
    if (comparison_results_differ(comparison) || compared->small_sample)
        withhold_verdict(&compared->ratio);
    return true;
}

static void add_metric(struct comparison *comparison, struct metric metric,
                       const struct compare_options *options)
{
    struct metric_comparison compared;
    if (!compare_metric(comparison, metric, options, &compared))
        return;
    if (comparison->metric_count == 0) {
        comparison->baseline_runs = compared.baseline_runs;
        comparison->candidate_runs = compared.candidate_runs;
        comparison->paired = compared.paired;
    }
    *APPEND(comparison->metrics, comparison->metric_count) = compared;
}

static void add_metrics(struct comparison *comparison, const struct compare_options *options)
{
    /* 0 tps against 0 would be "equivalent", and let a broken workload through a gate. */
    if (side_never_succeeded(comparison->baseline) && side_never_succeeded(comparison->candidate))
        return;
    if (comparison_query_fails(comparison))
        return;
    /* Each side then ran at a rate of its own, so their other figures cannot be compared. */
    add_metric(comparison, METRIC_CAPACITY, options);
    if (comparison->metric_count > 0)
        return;
    for (int row = 0; metric_kinds[row].name != NULL; row++)
        if (!metric_has_measure(METRIC_OF(row)))
            add_metric(comparison, METRIC_OF(row), options);
    for (int measure = 0; measure < MEASURE_COUNT; measure++) {
        /* Otherwise a side has as many connection times as clients, which show nothing. */
        if (measure == MEASURE_CONNECT &&
            (factor_count(comparison->baseline->runs[0], FACTOR_CONNECT) != 1 ||
             factor_count(comparison->candidate->runs[0], FACTOR_CONNECT) != 1))
            continue;
        add_metric(comparison, METRIC_MEAN(measure), options);
        for (size_t i = 0; i < options->percentiles.count; i++)
            add_metric(comparison, METRIC_PERCENTILE(measure, options->percentiles.percents[i]),
                       options);
    }
}

static const char *name_of(const struct comparisons *all, const struct side *side)
{
    if (all->across_cells && all->sides->of_queries)
        return side_setting_text(side);
    return all->across_cells && side->cell->count > 0 ? side->cell_text : side->label;
}

/* Latencies are of successes, so a side can look faster by dropping its slow transactions. */
static void check_losses(struct comparisons *all, const struct comparison *comparison)
{
    double baseline = side_lost_share(comparison->baseline);
    double candidate = side_lost_share(comparison->candidate);
    if (fabs(baseline - candidate) <= NOTABLE_LOST_SHARE)
        return;
    warnings_add(
        &all->warnings, WARNING_LOST_TRANSACTIONS,
        "%.2f%% of the transactions of %s and %.2f%% of %s failed, were skipped or "
        "never started; the latencies leave those out; find the cause before you compare latencies",
        100 * baseline, comparison->baseline_name, 100 * candidate, comparison->candidate_name);
}

static bool has_small_sample(const struct comparisons *all, double percent)
{
    for (size_t i = 0; i < all->count; i++)
        for (size_t j = 0; j < all->items[i].metric_count; j++)
            if (all->items[i].metrics[j].small_sample &&
                all->items[i].metrics[j].metric.percent == percent)
                return true;
    return false;
}

static void check_samples(struct comparisons *all)
{
    const struct percentiles *asked = &all->options.asked;
    size_t i = 0;
    while (i < asked->count && !has_small_sample(all, asked->percents[i]))
        i++;
    if (i < asked->count)
        warnings_add(
            &all->warnings, WARNING_SMALL_SAMPLE,
            "some run has fewer than 10 latencies beyond %s; run longer to trust that far out",
            percentile_name(asked->percents[i]).text);
}

static void check_pairing(struct comparisons *all, const struct comparison *comparison)
{
    if (comparison->paired || comparison->bridge != NULL || comparison->metric_count == 0)
        return;
    const char *reason = sides_why_unpaired(comparison->baseline, comparison->candidate);
    if (reason != NULL)
        warnings_add(
            &all->warnings, WARNING_UNPAIRED,
            "%s and %s are not paired by round, since %s; any drift of the machine "
            "counts as noise or as a difference; for pairs, both need the same rounds of one sweep",
            comparison->baseline_name, comparison->candidate_name, reason);
}

static void add_comparison(struct comparisons *all, const struct side *whole_baseline,
                           const struct side *whole_candidate, size_t cells)
{
    const struct side *bridge = sides_bridge(all->sides, whole_baseline, whole_candidate);
    const struct side *baseline =
        bridge ? whole_baseline : side_in_sweeps_of(whole_baseline, whole_candidate);
    const struct side *candidate =
        bridge ? whole_candidate : side_in_sweeps_of(whole_candidate, whole_baseline);
    struct comparison *comparison = APPEND(all->items, all->count);
    *comparison = (struct comparison){
        .baseline = baseline,
        .candidate = candidate,
        .bridge = bridge,
        .baseline_name = name_of(all, baseline),
        .candidate_name = name_of(all, candidate),
        .baseline_runs = baseline->run_count,
        .candidate_runs = candidate->run_count,
        .cells = cells,
        .headline = headline_metric(baseline, candidate),
        .looks = (int)min_int64(side_looks(baseline), side_looks(candidate)),
        .throttled = side_is_throttled(baseline) && side_is_throttled(candidate),
        .of_logs = run_script_kind(baseline->runs[0]) == BY_LOGGED_STATEMENT &&
                   run_script_kind(candidate->runs[0]) == BY_LOGGED_STATEMENT,
        .crossovers = isnan(baseline->runs[0]->capacity.tps) ? crossovers_find(baseline, candidate)
                                                             : (struct crossovers){0},
    };
    query_checks_compare(comparison, &all->warnings);
    add_metrics(comparison, &all->options);
    for (int by = 0; by < BREAKDOWN_KINDS; by++)
        comparison->changes[by] = entry_changes_of(comparison, by, &all->options);
    comparison->settings = setting_changes(baseline, candidate, &comparison->setting_count);

    const struct words *pooled = &all->sides->runs->pooled;
    /* Cells are meant to differ. */
    if (!all->across_cells)
        mismatches_between(baseline, candidate, pooled, &all->warnings);
    if (all->count == 1 || comparison[-1].baseline != baseline)
        mismatches_within(baseline, comparison->baseline_name, pooled, &all->warnings);
    mismatches_within(candidate, comparison->candidate_name, pooled, &all->warnings);
    check_losses(all, comparison);
    check_pairing(all, comparison);
    turns_check_alike(comparison, &all->warnings);
    turns_check_idle_arms(comparison, &all->warnings);
}

static void add_unmatched(struct comparisons *all, const struct side *side)
{
    *APPEND(all->unmatched, all->unmatched_count) = side;
    warnings_add(&all->warnings, WARNING_UNMATCHED,
                 "%s has no runs on another side to be compared with; add them, or leave it out "
                 "with --where",
                 side->title);
}

static const struct side *baseline_of(const struct comparisons *all, const struct side *side)
{
    size_t label = all->options.steps && side->label_number > 0 ? side->label_number - 1 : 0;
    return sides_find(all->sides, label, side->cell_number);
}

static void compare_by_cell(struct comparisons *all)
{
    const struct sides *sides = all->sides;
    size_t *cells_of_label = xcalloc(sides->label_count, sizeof *cells_of_label);
    size_t *labels_in_cell = xcalloc(sides->cell_count, sizeof *labels_in_cell);
    for (const struct side *side = sides->items; side < END_OF(sides->items, sides->count);
         side++) {
        cells_of_label[side->label_number] += baseline_of(all, side) != NULL;
        labels_in_cell[side->cell_number]++;
    }
    for (size_t i = 0; i < sides->count; i++) {
        const struct side *side = sides->by_cell[i];
        const struct side *baseline = baseline_of(all, side);
        if (baseline != NULL && side != baseline)
            add_comparison(all, baseline, side, cells_of_label[side->label_number]);
        else if (baseline == NULL || labels_in_cell[side->cell_number] < sides->label_count)
            add_unmatched(all, side);
    }
}

/* One query says nothing about another, so each is compared only with its own other cells. */
static void compare_across_cells(struct comparisons *all)
{
    const struct sides *sides = all->sides;
    for (size_t i = 1; i < sides->count; i++) {
        const char *workload = factor_text(sides->by_cell[i]->runs[0], FACTOR_WORKLOAD);
        const struct side *baseline = NULL;
        for (size_t k = 0; k < i && (baseline == NULL || all->options.steps); k++)
            if (!sides->of_queries ||
                same_text(factor_text(sides->by_cell[k]->runs[0], FACTOR_WORKLOAD), workload))
                baseline = sides->by_cell[k];
        if (baseline != NULL)
            add_comparison(all, baseline, sides->by_cell[i], sides->count - 1);
    }
}

static char *side_and_sweep(const struct side *side, size_t run)
{
    return composite_key("%zu %zu %s", side->label_number, side->cell_number,
                         side->runs[run]->design.sweep);
}

/* Warns of a compared side's sweep that side_in_sweeps_of left out of all its comparisons. */
static void check_sweeps_are_used(struct comparisons *all)
{
    struct name_index compared = {0};
    for (size_t i = 0; i < 2 * all->count; i++) {
        const struct side *part =
            i % 2 == 0 ? all->items[i / 2].baseline : all->items[i / 2].candidate;
        for (size_t run = 0; run < part->run_count; run++)
            name_index_add(&compared, side_and_sweep(part, run));
    }
    for (size_t i = 0; i < all->sides->count; i++) {
        const struct side *side = &all->sides->items[i];
        size_t used = 0;
        for (size_t run = 0; run < side->run_count; run++)
            used += name_index_uses(&compared, side_and_sweep(side, run)) > 0;
        if (used > 0 && used < side->run_count)
            warnings_add(&all->warnings, WARNING_UNMATCHED,
                         "some runs of %s are left out, since their sweep has no other arm in the "
                         "same cell; give that sweep a label of its own to compare them unpaired",
                         name_of(all, side));
    }
}

/* Whether an arm of a sweep has no usable run, as when a patched server crashes every time. */
static bool lacks_an_arm(const struct sides *sides)
{
    for (size_t i = 0; i < sides->count; i++)
        if (sides->items[i].runs[0]->design.sweep_arms > sides->label_count)
            return true;
    return false;
}

struct comparisons comparisons_of(const struct sides *sides, const struct compare_options *options)
{
    struct comparisons all = {.sides = sides, .options = *options};
    warnings_add_all(&all.warnings, &sides->warnings);
    if (lacks_an_arm(sides))
        warnings_add(&all.warnings, WARNING_UNMATCHED,
                     "an arm of the sweep has no run that can be used");
    else
        all.across_cells = sides->label_count == 1 && sides->planned;
    if (!all.across_cells)
        compare_by_cell(&all);
    else
        compare_across_cells(&all);
    check_sweeps_are_used(&all);
    comparisons_weigh(&all);
    check_samples(&all);
    return all;
}

static bool side_has_flaw(const struct side *side, enum flaw flaw)
{
    for (size_t i = 0; i < side->run_count; i++)
        if (side->runs[i]->warnings.flaws[flaw])
            return true;
    return false;
}

bool comparisons_have_flaw(const struct comparisons *comparisons, enum flaw flaw)
{
    for (size_t i = 0; i < comparisons->count; i++)
        if (side_has_flaw(comparisons->items[i].baseline, flaw) ||
            side_has_flaw(comparisons->items[i].candidate, flaw))
            return true;
    return comparisons->warnings.flaws[flaw] || comparisons->sides->runs->warnings.flaws[flaw];
}

const struct metric_comparison *comparison_metric(const struct comparison *comparison,
                                                  struct metric metric)
{
    for (size_t i = 0; i < comparison->metric_count; i++)
        if (metric_equals(comparison->metrics[i].metric, metric))
            return &comparison->metrics[i];
    return NULL;
}

static bool both_know(const struct side *baseline, const struct side *candidate,
                      struct metric metric)
{
    struct compared_runs runs = compared_runs_of(baseline, candidate, metric);
    return runs.baseline_count > 0 && runs.candidate_count > 0;
}

struct metric headline_metric(const struct side *baseline, const struct side *candidate)
{
    for (int row = 0; metric_kinds[row].name != NULL; row++)
        if (metric_kinds[row].decides && both_know(baseline, candidate, METRIC_OF(row)))
            return METRIC_OF(row);
    struct metric mean = METRIC_MEAN(MEASURE_LATENCY);
    bool by_latency =
        (side_is_judged_by_latency(baseline) && side_is_judged_by_latency(candidate)) ||
        !both_know(baseline, candidate, METRIC_TPS);
    return by_latency && both_know(baseline, candidate, mean) ? mean : METRIC_TPS;
}

const struct metric_comparison *comparison_headline(const struct comparison *comparison)
{
    return comparison_metric(comparison, comparison->headline);
}

enum verdict comparison_corrected_verdict(const struct comparison *comparison)
{
    const struct metric_comparison *headline = comparison_headline(comparison);
    return headline != NULL ? headline->ratio.corrected_verdict : VERDICT_INCONCLUSIVE;
}
