#include "analyze/stats/comparisons.h"

#include <stdlib.h>
#include <string.h>

/* The typical change is that of at most so many entries with the most samples. */
#define MOST_TYPICAL 100

/* With fewer samples than this on one side, an entry may have none on the other by chance. */
#define FEWEST_SAMPLES_OF_NEW 25

/* An entry needs about this many times the samples that would just prove it, for it to be proven
 * nine times in ten. */
#define SAMPLES_FOR_POWER 1.7

/* `values` has one for each of the baseline's runs, followed by the candidate's. */
static struct difference subtract(const struct compared_runs *runs, const double *values,
                                  double among, double least_error)
{
    return difference_of(&(struct ratio_input){values, runs->baseline_count,
                                               values + runs->baseline_count, runs->candidate_count,
                                               .paired = runs->paired},
                         least_error, among);
}

static double figure_of(const struct match *match, size_t run)
{
    const struct entry *entry = match->entries[run];
    return entry != NULL ? ENTRY_FIELD(double, entry, &match->kind->subtracted) : 0;
}

/* The baseline's figures are first multiplied by `factor`, whose standard error is given. A figure
 * that rests on n samples varies by at least 1 / sqrt(n) of itself, even if all runs agree. */
static struct difference subtract_entry(const struct match *match, const struct compared_runs *runs,
                                        double among, double factor, double factor_error)
{
    double *values = xcalloc(match->run_count, sizeof *values);
    double variance = 0, baseline = 0;
    for (size_t i = 0; i < match->run_count; i++) {
        bool in_baseline = i < runs->baseline_count;
        double weight = 1 / (double)(in_baseline ? runs->baseline_count : runs->candidate_count);
        values[i] = figure_of(match, i) * (in_baseline ? factor : 1);
        baseline += in_baseline ? weight * figure_of(match, i) : 0;
        if (match->entries[i] != NULL && match->entries[i]->count > 0)
            variance += pow(weight * values[i], 2) / (double)match->entries[i]->count;
    }
    struct difference difference =
        subtract(runs, values, among, hypot(sqrt(variance), baseline * factor_error));
    xfree(values);
    return difference;
}

static struct entry_change compare_difference(const struct match *match,
                                              const struct compared_runs *runs)
{
    struct difference found = subtract_entry(match, runs, 1, 1, 0);
    if (match->kind->subtracted.form == AS_SHARE && !isnan(found.estimate.low)) {
        found.estimate.low = fmax(found.estimate.low, -1);
        found.estimate.high = fmin(found.estimate.high, 1);
    }
    return (struct entry_change){.entry = match->first,
                                 .match = match,
                                 .baseline = found.baseline,
                                 .candidate = found.candidate,
                                 .difference = found.estimate};
}

static double samples_of(const struct match *match)
{
    double samples = 0;
    for (size_t i = 0; i < match->run_count; i++)
        samples += match->entries[i] != NULL ? (double)match->entries[i]->count : 0;
    return samples;
}

static int by_falling_samples(const void *left, const void *right)
{
    double a = samples_of(left), b = samples_of(right);
    return ORDER_OF(b, a);
}

/* The fewest samples that can prove a change among so many cells. At best all n of them are on one
 * side, and the difference is sqrt(n) standard errors. NAN without repeats. */
static double samples_needed(const struct compared_runs *runs, size_t cells)
{
    double *zeros = xcalloc(runs->baseline_count + runs->candidate_count, sizeof *zeros);
    double errors = subtract(runs, zeros, (double)cells, 1).estimate.high;
    xfree(zeros);
    return errors * errors;
}

static enum verdict verdict_on_cost(struct estimate change)
{
    return change.low > 0 ? VERDICT_WORSE : change.high < 0 ? VERDICT_BETTER : VERDICT_INCONCLUSIVE;
}

/* The entries must be in order of their samples. With too few to tell, nothing has changed. */
static struct mean typical_ratio(const struct entry_changes *changes)
{
    double ratios[MOST_TYPICAL];
    size_t count = 0;
    for (const struct entry_change *change = changes->items;
         change < END_OF(changes->items, changes->count) && count < MOST_TYPICAL; change++)
        if (change->baseline > 0 && change->candidate > 0 &&
            samples_of(change->match) >= 2 * FEWEST_SAMPLES_OF_NEW)
            ratios[count++] = change->candidate / change->baseline;
    if (count < 3)
        return (struct mean){1, 0, 1};
    struct usual usual = usual_of(ratios, count, 0);
    return (struct mean){usual.median, usual.deviation * sqrt(M_PI / 2 / (double)count),
                         (double)count - 1};
}

/* An entry counts as new or vanished only if every run of the one side has it. */
static enum presence presence_of(const struct entry_change *change,
                                 const struct compared_runs *runs)
{
    size_t having = 0;
    for (size_t i = 0; i < change->match->run_count; i++)
        having += change->match->entries[i] != NULL;
    if (samples_of(change->match) < FEWEST_SAMPLES_OF_NEW)
        return PRESENT_IN_BOTH;
    if (change->baseline == 0 && having == runs->candidate_count)
        return PRESENT_NEW;
    return change->candidate == 0 && having == runs->baseline_count ? PRESENT_VANISHED
                                                                    : PRESENT_IN_BOTH;
}

struct sampled {
    const struct entry_change *changes;
    const struct compared_runs *runs;
    struct mean typical;
};

/* On a slower machine every function costs more, and the largest would be the first to be proven.
 * So the interval also spans the change from a baseline that changed as the typical entry did. */
static struct estimate own_change(const struct sampled *sampled, size_t index, double among)
{
    const struct match *match = sampled->changes[index].match;
    struct estimate plain = subtract_entry(match, sampled->runs, among, 1, 0).estimate;
    struct estimate scaled = subtract_entry(match, sampled->runs, among, sampled->typical.value,
                                            sampled->typical.standard_error)
                                 .estimate;
    return (struct estimate){plain.value, fmin(plain.low, scaled.low),
                             fmax(plain.high, scaled.high)};
}

static bool has_changed(const void *sampled, size_t index, double among)
{
    return estimate_excludes(own_change(sampled, index, among), 0);
}

static void judge_samples(struct entry_changes *changes, const struct comparison *comparison,
                          const struct compared_runs *runs, size_t tested)
{
    const struct match *any = changes->items[0].match;
    struct mean typical = typical_ratio(changes);
    struct sampled sampled = {changes->items, runs, typical};
    double among = step_up(has_changed, &sampled, tested, comparison->cells * tested);
    double among_untested = (double)(comparison->cells * (tested + 1));
    double *totals = xcalloc(any->run_count, sizeof *totals);
    double samples = 0, sum = 0;
    for (size_t i = 0; i < changes->count; i++) {
        struct entry_change *change = &changes->items[i];
        change->difference = own_change(&sampled, i, i < tested ? among : among_untested);
        if (!comparison_results_differ(comparison))
            change->mean.verdict = change->mean.corrected_verdict =
                verdict_on_cost(change->difference);
        changes->proven += change->mean.verdict != VERDICT_INCONCLUSIVE;
        change->presence = presence_of(change, runs);
        samples += samples_of(change->match);
        for (size_t run = 0; run < any->run_count; run++) {
            totals[run] += figure_of(change->match, run);
            sum += figure_of(change->match, run);
        }
    }
    /* A timer fixes the number of all samples, so the total is not subject to their chance. */
    double one_sample = sum / samples, half_width = mean_half_width(typical);
    changes->total = subtract(runs, totals, 1, one_sample);
    changes->typical =
        (struct estimate){typical.value, typical.value - half_width, typical.value + half_width};
    changes->least_new = SAMPLES_FOR_POWER *
                         samples_needed(runs, comparison->cells * (tested + 1)) * one_sample /
                         (double)runs->candidate_count;
    const struct profile_facts *first = &any->runs[0]->profile;
    for (size_t i = 0; i < any->run_count; i++) {
        const struct profile_facts *facts = &any->runs[i]->profile;
        changes->has_kernel |= facts->has_kernel;
        changes->sampled_unlike |= facts->has_kernel != first->has_kernel ||
                                   facts->follows_processes != first->follows_processes;
    }
}

/* The side without the runs that have no entries. */
static struct side side_with_entries(const struct side *side, enum breakdown_by by)
{
    struct side part = {0};
    for (size_t i = 0; i < side->run_count; i++) {
        struct breakdown entries = breakdown_of(side->runs[i], by);
        if (entries.count > 0)
            *APPEND(part.runs, part.run_count) = side->runs[i];
        xfree(entries.items);
    }
    return part;
}

static int by_falling_movement(const void *left, const void *right)
{
    const struct entry_change *a = left, *b = right;
    int order = ORDER_OF(is_proven_change(b->mean.verdict), is_proven_change(a->mean.verdict))
                    ?: ORDER_OF(fabs(b->candidate - b->baseline), fabs(a->candidate - a->baseline));
    if (order != 0)
        return order;
    return a->entry->name != NULL && b->entry->name != NULL
               ? strcmp(a->entry->name, b->entry->name)
               : (a->entry->name == NULL) - (b->entry->name == NULL);
}

struct entry_changes entry_differences_of(const struct comparison *comparison, enum breakdown_by by)
{
    struct entry_changes changes = {0};
    struct side baseline = side_with_entries(comparison->baseline, by);
    struct side candidate = side_with_entries(comparison->candidate, by);
    struct compared_runs runs = compared_runs_of(&baseline, &candidate, METRIC_TPS);
    if (runs.baseline_count == 0 || runs.candidate_count == 0)
        return changes;
    struct matches matches =
        match_runs(by, runs.baseline, runs.baseline_count, runs.candidate, runs.candidate_count);
    bool of_samples = breakdown_kinds[by].comparing == COMPARE_SAMPLES;
    /* Entries that are too rare ever to be proven are not tested, and so take no share of the 5%.
     */
    size_t tested = 0;
    if (of_samples)
        qsort(matches.items, matches.count, sizeof *matches.items, by_falling_samples);
    while (of_samples && tested < matches.count &&
           samples_of(&matches.items[tested]) >
               samples_needed(&runs, comparison->cells * (tested + 1)))
        tested++;
    for (size_t i = 0; i < matches.count; i++)
        *APPEND(changes.items, changes.count) = compare_difference(&matches.items[i], &runs);
    if (of_samples && changes.count > 0)
        judge_samples(&changes, comparison, &runs, tested);
    if (changes.count > 1)
        qsort(changes.items, changes.count, sizeof *changes.items, by_falling_movement);
    return changes;
}
