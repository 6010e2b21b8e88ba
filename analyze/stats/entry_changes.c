#include "analyze/stats/comparisons.h"

#include <stdlib.h>

struct matches match_runs(enum breakdown_by by, const struct run **first, size_t first_count,
                          const struct run **second, size_t second_count)
{
    const struct run **runs = NULL;
    size_t count = 0;
    for (size_t i = 0; i < first_count + second_count; i++)
        *APPEND(runs, count) = i < first_count ? first[i] : second[i - first_count];
    return breakdown_match(by, runs, count, SCRIPTS_BY_NAME);
}

/* What the runs of one side have of an entry. */
struct usage {
    double calls;   /* in a run, on average */
    double mean_ms; /* NAN if it never ran, or if its time is unknown */
};

/* pgbench prints a statement's mean without a count, but it ran about once a transaction. */
static double calls_of(const struct entry *entry, const struct run *run)
{
    if (entry->count != UNKNOWN)
        return (double)entry->count;
    const struct entry *script = run_find_script(run, entry->script);
    return count_to_double(script != NULL ? script->count : run->counts.transactions);
}

static struct usage usage_of(const struct match *match, const struct side *side)
{
    double calls = 0, weights = 0, sum_ms = 0;
    for (size_t i = 0; i < side->run_count; i++) {
        const struct entry *entry = match_entry(match, side->runs[i]);
        if (entry == NULL || entry->count == 0)
            continue;
        double own = calls_of(entry, side->runs[i]);
        calls += own;
        weights += fmax(own, 1);
        sum_ms += fmax(own, 1) * entry->latency.mean_us / US_PER_MS;
    }
    return (struct usage){calls / (double)side->run_count, weights > 0 ? sum_ms / weights : NAN};
}

/* What the runs of a side have of one kind of entry. */
struct inventory {
    size_t most_entries;
    bool has_unnamed;
};

static struct inventory inventory_of(const struct side *side, enum breakdown_by by)
{
    struct inventory inventory = {0};
    for (size_t i = 0; i < side->run_count; i++) {
        const struct breakdown *entries = &side->runs[i]->breakdowns[by];
        if (entries->count > inventory.most_entries)
            inventory.most_entries = entries->count;
        for (size_t j = 0; j < entries->count; j++)
            inventory.has_unnamed |= entries->items[j].most_unnamed_us > 0;
    }
    return inventory;
}

/* One metric of all the entries is a family, which has its cell's share of the false findings. */
static void compare_ratios(const struct comparison *comparison, struct metric metric,
                           struct entry_change *all, size_t count,
                           const struct compare_options *options)
{
    struct ratio **ratios = NULL;
    size_t ratio_count = 0;
    for (struct entry_change *change = all; change < END_OF(all, count); change++) {
        metric.of = change->match;
        struct metric_comparison compared;
        if (!compare_metric(comparison, metric, options, &compared))
            continue;
        *APPEND(change->metrics, change->metric_count) = compared;
        struct ratio *ratio = &change->metrics[change->metric_count - 1].ratio;
        *APPEND(ratios, ratio_count) = ratio;
    }
    ratios_judge(ratios, ratio_count, comparison->cells * ratio_count, options->margin);
}

static void take_mean(struct entry_change *change)
{
    for (size_t i = 0; i < change->metric_count && change->presence == PRESENT_IN_BOTH; i++)
        if (change->metrics[i].metric.statistic == STATISTIC_MEAN) {
            change->mean = change->metrics[i].ratio;
            change->added_s =
                change->calls * (change->mean.candidate - change->mean.baseline) / 1000;
        }
}

/* All of a change but its ratios. */
static struct entry_change change_of(const struct comparison *comparison, const struct match *match,
                                     struct inventory baseline, struct inventory candidate)
{
    struct usage before = usage_of(match, comparison->baseline);
    struct usage after = usage_of(match, comparison->candidate);
    struct entry_change change = {
        .entry = match->first,
        .match = match,
        .mean = {.baseline = before.mean_ms,
                 .candidate = after.mean_ms,
                 .estimate = estimate_without_interval(NAN)},
        .calls = after.calls != 0 ? after.calls : before.calls,
        .added_s = ((after.calls != 0 ? after.calls * after.mean_ms : 0) -
                    (before.calls != 0 ? before.calls * before.mean_ms : 0)) /
                   1000,
    };
    if (match->first->most_unnamed_us > 0)
        change.presence = PRESENT_UNNAMED;
    else if (before.calls == 0 && after.calls != 0)
        change.presence = baseline.has_unnamed ? PRESENT_MAYBE_NEW : PRESENT_NEW;
    else if (after.calls == 0 && before.calls != 0)
        change.presence = candidate.has_unnamed ? PRESENT_MAYBE_VANISHED : PRESENT_VANISHED;
    return change;
}

/* The entries come in the order of the leading side's table. */
static struct entry_changes ratio_changes(const struct comparison *comparison, enum breakdown_by by,
                                          const struct side *leading, const struct side *other,
                                          const struct compare_options *options)
{
    struct entry_changes changes = {.within_logs =
                                        by == BY_LOGGED_STATEMENT &&
                                        (leading->run_count == 1 || other->run_count == 1)};
    struct inventory baseline = inventory_of(comparison->baseline, by);
    struct inventory candidate = inventory_of(comparison->candidate, by);
    /* An only script would repeat the run's figures. Scripts cannot be compared if runs cannot. */
    if (baseline.most_entries == 0 || candidate.most_entries == 0 ||
        (by == BY_SCRIPT && baseline.most_entries == 1 && candidate.most_entries == 1) ||
        (breakdown_kinds[by].is_script &&
         (comparison->metric_count == 0 || !isnan(leading->runs[0]->capacity.tps))))
        return changes;
    struct matches matches =
        match_runs(by, leading->runs, leading->run_count, other->runs, other->run_count);
    struct entry_change *all = xcalloc(matches.count, sizeof *all);
    for (size_t i = 0; i < matches.count; i++)
        all[i] = change_of(comparison, &matches.items[i], baseline, candidate);
    struct metric metrics[] = {METRIC_TPS, METRIC_MEAN(MEASURE_LATENCY),
                               METRIC_PERCENTILE(MEASURE_LATENCY, 99)};
    for (size_t i = breakdown_kinds[by].is_script ? 0 : 1; i < COUNT_OF(metrics); i++)
        compare_ratios(comparison, metrics[i], all, matches.count, options);
    for (size_t i = 0; i < matches.count; i++) {
        take_mean(&all[i]);
        if (all[i].metric_count > 0)
            *APPEND(changes.items, changes.count) = all[i];
    }
    for (size_t i = 0; i < matches.count; i++)
        if (all[i].metric_count == 0)
            *APPEND(changes.items, changes.count) = all[i];
    return changes;
}

size_t entry_changes_shared(const struct entry_changes *changes)
{
    size_t count = 0;
    while (count < changes->count && changes->items[count].metric_count > 0)
        count++;
    return count;
}

const char *entry_change_verdict(const struct entry_change *change)
{
    return change->presence == PRESENT_NEW        ? "new"
           : change->presence == PRESENT_VANISHED ? "vanished"
                                                  : verdict_name(change->mean.corrected_verdict);
}

static int by_falling(double a, double b, const void *left, const void *right)
{
    const struct entry_change *first = *(const struct entry_change *const *)left;
    const struct entry_change *second = *(const struct entry_change *const *)right;
    return ORDER_OF(b, a) ?: ORDER_OF(first, second);
}

static double added_at(const void *change)
{
    double added_s = (*(const struct entry_change *const *)change)->added_s;
    return isnan(added_s) ? 0 : added_s;
}

static int by_falling_added(const void *left, const void *right)
{
    return by_falling(added_at(left), added_at(right), left, right);
}

static int by_falling_size(const void *left, const void *right)
{
    return by_falling(fabs(added_at(left)), fabs(added_at(right)), left, right);
}

/* A statement that is worse counts most, and then any other of which something is proven. */
static int finding_at(const void *at)
{
    const struct entry_change *change = *(const struct entry_change *const *)at;
    if (change->mean.corrected_verdict == VERDICT_WORSE)
        return 2;
    return change->mean.corrected_verdict == VERDICT_BETTER || change->presence == PRESENT_NEW ||
           change->presence == PRESENT_VANISHED;
}

static int by_falling_finding(const void *left, const void *right)
{
    return finding_at(right) - finding_at(left) ?: by_falling_size(left, right);
}

/* Half of the places go to the largest changes, and the others to findings first. Otherwise the
 * noise of costly statements could hide a cheap one that is ten times slower. */
const struct entry_change **entry_changes_ranked(const struct entry_changes *changes, size_t most)
{
    size_t count = changes->count, size = sizeof(const struct entry_change *);
    const struct entry_change **ranked = xcalloc(count, size);
    for (size_t i = 0; i < count; i++)
        ranked[i] = &changes->items[i];
    if (count > most) {
        qsort(ranked, count, size, by_falling_size);
        qsort(ranked + most / 2, count - most / 2, size, by_falling_finding);
    }
    qsort(ranked, count < most ? count : most, size, by_falling_added);
    return ranked;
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
    case COMPARE_SAMPLES:
        return entry_differences_of(comparison, by);
    default:
        return (struct entry_changes){0};
    }
}
