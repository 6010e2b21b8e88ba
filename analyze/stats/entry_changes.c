#include "analyze/stats/comparisons.h"

#include <stdlib.h>
#include <string.h>

static struct matches match_runs(enum breakdown_by by, const struct run **first, size_t first_count,
                                 const struct run **second, size_t second_count)
{
    const struct run **runs = NULL;
    size_t count = 0;
    for (size_t i = 0; i < first_count + second_count; i++)
        *APPEND(runs, count) = i < first_count ? first[i] : second[i - first_count];
    return breakdown_match(by, runs, count, SCRIPTS_BY_NAME);
}

static struct entry_change compare_ratios(const struct comparison *comparison,
                                          const struct match *match,
                                          const struct compare_options *options)
{
    struct entry_change change = {.entry = match->first};
    struct metric metrics[] = {METRIC_TPS, METRIC_MEAN(MEASURE_LATENCY),
                               METRIC_PERCENTILE(MEASURE_LATENCY, 99)};
    for (size_t i = match->kind->is_script ? 0 : 1; i < COUNT_OF(metrics); i++) {
        metrics[i].of = match;
        struct metric_comparison compared;
        if (compare_metric(comparison, metrics[i], options, &compared))
            *APPEND(change.metrics, change.metric_count) = compared;
    }
    return change;
}

/* Compares the entries that are shown for the first of the leading side's runs that has any. */
static struct entry_changes ratio_changes(const struct comparison *comparison, enum breakdown_by by,
                                          const struct side *leading, const struct side *other,
                                          const struct compare_options *options)
{
    const struct breakdown_kind *kind = &breakdown_kinds[by];
    struct entry_changes changes = {0};
    size_t count = 0;
    for (size_t i = 0; count == 0 && i < leading->run_count; i++)
        count = leading->runs[i]->breakdowns[by].count;
    /* An only script would repeat the run's figures. Scripts cannot be compared if runs cannot. */
    if (count == 0 || (kind->is_script && (count == 1 || comparison->metric_count == 0 ||
                                           !isnan(leading->runs[0]->capacity.tps))))
        return changes;
    struct matches matches =
        match_runs(by, leading->runs, leading->run_count, other->runs, other->run_count);
    for (size_t i = 0; i < breakdown_shown_count(by, count); i++) {
        struct entry_change change = compare_ratios(comparison, &matches.items[i], options);
        if (change.metric_count > 0)
            *APPEND(changes.items, changes.count) = change;
    }
    return changes;
}

/* The match is of the baseline's runs, followed by the candidate's. */
static struct entry_change compare_difference(const struct match *match, size_t baseline_count,
                                              bool paired)
{
    const struct entry_column *figure = &match->kind->subtracted;
    double *baseline = xcalloc(match->run_count, sizeof *baseline);
    double *candidate = baseline + baseline_count;
    for (size_t i = 0; i < match->run_count; i++)
        baseline[i] =
            match->entries[i] != NULL ? ENTRY_FIELD(double, match->entries[i], figure) : 0;
    struct mean before = mean_of(baseline, baseline_count);
    struct mean after = mean_of(candidate, match->run_count - baseline_count);
    for (size_t i = 0; paired && i < baseline_count; i++)
        candidate[i] -= baseline[i];
    struct mean change =
        paired ? mean_of(candidate, baseline_count) : mean_difference(before, after);
    double half = mean_half_width(change);
    double most = figure->form == AS_SHARE ? 1 : INFINITY;
    return (struct entry_change){
        .entry = match->first,
        .baseline = before.value,
        .candidate = after.value,
        .difference = {change.value, isnan(half) ? NAN : fmax(change.value - half, -most),
                       isnan(half) ? NAN : fmin(change.value + half, most)}};
}

/* Drops the runs that have no entries, and returns how many are left. */
static size_t keep_with_entries(enum breakdown_by by, const struct run **runs, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (breakdown_of(runs[i], by).count > 0)
            runs[kept++] = runs[i];
    return kept;
}

static int by_falling_movement(const void *left, const void *right)
{
    const struct entry_change *a = left;
    const struct entry_change *b = right;
    double a_moved = fabs(a->candidate - a->baseline);
    double b_moved = fabs(b->candidate - b->baseline);
    return a_moved > b_moved ? -1 : a_moved < b_moved ? 1 : strcmp(a->entry->name, b->entry->name);
}

static struct entry_changes difference_changes(const struct comparison *comparison,
                                               enum breakdown_by by)
{
    struct entry_changes changes = {0};
    struct compared_runs runs =
        compared_runs_of(comparison->baseline, comparison->candidate, METRIC_TPS);
    size_t before = keep_with_entries(by, runs.baseline, runs.baseline_count);
    size_t after = keep_with_entries(by, runs.candidate, runs.candidate_count);
    if (before == 0 || after == 0)
        return changes;
    bool paired = runs.paired && before + after == 2 * runs.baseline_count;
    struct matches matches = match_runs(by, runs.baseline, before, runs.candidate, after);
    for (size_t i = 0; i < matches.count; i++)
        *APPEND(changes.items, changes.count) =
            compare_difference(&matches.items[i], before, paired);
    if (changes.count > 1)
        qsort(changes.items, changes.count, sizeof *changes.items, by_falling_movement);
    return changes;
}

struct entry_changes entry_changes_of(const struct comparison *comparison, enum breakdown_by by,
                                      const struct compare_options *options)
{
    switch (breakdown_kinds[by].comparing) {
    case COMPARE_BASELINES:
        return ratio_changes(comparison, by, comparison->baseline, comparison->candidate, options);
    case COMPARE_CANDIDATES:
        return ratio_changes(comparison, by, comparison->candidate, comparison->baseline, options);
    case COMPARE_DIFFERENCES:
        return difference_changes(comparison, by);
    default:
        return (struct entry_changes){0};
    }
}
