#include "analyze/assemble/merge/merge.h"

#include <stdlib.h>

#include "tally.h"

static void add_count(int64_t *sum, int64_t count)
{
    *sum = count_from_double(count_to_double(*sum) + count_to_double(count));
}

/* pgbench prints a statement's mean without a count, but it ran about once a transaction. */
static double weight_of(const struct match *match, size_t part)
{
    const struct entry *entry = match->entries[part];
    if (entry->count != UNKNOWN || match->kind->is_script)
        return count_to_double(entry->count);
    return fmax((double)match->runs[part]->counts.transactions, 1);
}

static struct entry merge_entry(const struct match *match, const double *thinnings,
                                struct weighted_distribution *latencies)
{
    struct entry sum = {.script = match->first->script,
                        .line = match->first->line,
                        .time_by_service.precision = PRECISION_TAIL,
                        .count_by_service.precision = PRECISION_TAIL};
    size_t count = 0;
    for (size_t i = 0; i < match->run_count; i++) {
        const struct entry *entry = match->entries[i];
        if (entry == NULL)
            continue;
        sum.name = sum.name != NULL ? sum.name : entry->name;
        sum.span = (struct span){entry->span.start_s, fmax(sum.span.end_s, entry->span.end_s)};
        sum.rate += entry->rate;
        add_count(&sum.count, entry->count);
        add_count(&sum.skipped, entry->skipped);
        add_count(&sum.failed, entry->failed);
        add_count(&sum.inherited, entry->inherited);
        histogram_merge(&sum.time_by_service, &entry->time_by_service);
        histogram_merge(&sum.count_by_service, &entry->count_by_service);
        /* Only the rows of a log are ever sampled. */
        latencies[count++] = (struct weighted_distribution){
            &entry->latency, weight_of(match, i), match->kind->is_script ? thinnings[i] : 1};
    }
    sum.latency = distributions_merged(latencies, count);
    return sum;
}

static bool is_in_all_parts(const struct match *match)
{
    for (size_t i = 0; i < match->run_count; i++)
        if (match->entries[i] == NULL)
            return false;
    return true;
}

/* Whether the parts' entries of this kind together describe the merged run. */
static bool can_merge(enum breakdown_by by, struct matches matches, const struct run *merged)
{
    const struct breakdown_kind *kind = &breakdown_kinds[by];
    if (matches.count == 0 || (kind->merging == KEEP_BY_PLAN && merged->load.plan == NULL))
        return false;
    for (size_t i = 0; i < matches.items[0].run_count; i++) {
        const struct run *part = matches.items[0].runs[i];
        size_t entries = part->breakdowns[by].count;
        if (kind->merging == KEEP_ALL ? entries == 0 && part->counts.transactions != 0
                                      : kind->merging == KEEP_IF_EQUAL && entries < matches.count)
            return false;
    }
    return true;
}

static int by_number(const void *left, const void *right)
{
    return ((const struct entry *)left)->script - ((const struct entry *)right)->script;
}

void merge_breakdowns(const struct placement *placement, const double *thinnings,
                      struct run *merged)
{
    const struct run **parts = xcalloc(placement->count, sizeof(struct run *));
    struct weighted_distribution *latencies = xcalloc(placement->count, sizeof *latencies);
    for (size_t i = 0; i < placement->count; i++)
        parts[i] = placement->parts[i].run;
    for (int by = 0; by < BREAKDOWN_KINDS; by++) {
        const struct breakdown_kind *kind = &breakdown_kinds[by];
        if (kind->merging == KEEP_NONE)
            continue;
        struct matches matches = breakdown_match(by, parts, placement->count, SCRIPTS_BY_NUMBER);
        if (!can_merge(by, matches, merged))
            continue;
        for (size_t i = 0; i < matches.count; i++)
            if (kind->merging == KEEP_ALL || is_in_all_parts(&matches.items[i]))
                run_add_entry(merged, by, merge_entry(&matches.items[i], thinnings, latencies));
        if (kind->is_script)
            qsort(merged->breakdowns[by].items, matches.count, sizeof(struct entry), by_number);
    }
}
