#include "analyze/assemble/merge/merge.h"

#include <math.h>
#include <stdlib.h>

#include "analyze/model/run.h"
#include "tally.h"
#include "text.h"

void histogram_merge_thinned(struct histogram *into, const struct histogram *from, double thinning)
{
    if (thinning >= 1) {
        histogram_merge(into, from);
        return;
    }
    /* Rounding the running total, not each count, keeps the sparse tail. */
    uint64_t seen = 0;
    uint64_t kept = 0;
    for (uint32_t i = 0; i < from->length; i++) {
        seen += from->counts[i];
        uint64_t more = (uint64_t)round((double)seen * thinning) - kept;
        if (more > 0)
            histogram_add(
                into, histogram_bucket_middle(from->precision, histogram_bucket_at(from, i)), more);
        kept += more;
    }
}

static struct histogram histograms_merged(const struct weighted_distribution *parts, size_t count)
{
    struct histogram merged = {.precision = PRECISION_ROWS};
    for (size_t i = 0; i < count; i++) {
        const struct histogram *histogram = &parts[i].distribution->histogram;
        if (parts[i].count == 0)
            continue;
        if (histogram->total == 0)
            return merged;
        if (histogram->precision.split_bits < merged.precision.split_bits)
            merged.precision = histogram->precision;
    }
    for (size_t i = 0; i < count; i++)
        histogram_merge_thinned(&merged, &parts[i].distribution->histogram, parts[i].thinning);
    return merged;
}

struct distribution distributions_merged(const struct weighted_distribution *parts, size_t count)
{
    double total = 0;
    double sum_us = 0;
    for (size_t i = 0; i < count; i++) {
        total += parts[i].count;
        sum_us += parts[i].count != 0 ? parts[i].count * parts[i].distribution->mean_us : 0;
    }
    if (!(total > 0))
        return distribution_unknown();
    struct distribution merged = {.mean_us = sum_us / total,
                                  .min_us = INFINITY,
                                  .histogram = histograms_merged(parts, count)};
    double variance = 0;
    for (size_t i = 0; i < count; i++) {
        const struct distribution *part = parts[i].distribution;
        if (parts[i].count == 0)
            continue;
        double offset_us = part->mean_us - merged.mean_us;
        variance +=
            parts[i].count / total * (part->stddev_us * part->stddev_us + offset_us * offset_us);
        if (isnan(part->min_us) || part->min_us < merged.min_us)
            merged.min_us = part->min_us;
        if (isnan(part->max_us) || part->max_us > merged.max_us)
            merged.max_us = part->max_us;
    }
    merged.stddev_us = sqrt(variance);
    return merged;
}

static bool plans_agree(const struct rate_plan *a, const struct rate_plan *b)
{
    return a != NULL && b != NULL && a->count == b->count && a->ramp == b->ramp &&
           a->duration_us == b->duration_us;
}

static bool merge_plans(const struct run *parts, size_t count, struct run *merged)
{
    for (size_t i = 0; i < count; i++)
        if (!plans_agree(parts[0].load.plan, parts[i].load.plan))
            return false;
    struct rate_plan *plan = merged->load.plan = xcalloc(1, sizeof *plan);
    *plan = *parts[0].load.plan;
    for (size_t i = 1; i < count; i++)
        for (size_t k = 0; k < plan->count; k++)
            plan->rates[k] += parts[i].load.plan->rates[k];
    run_derive_offered_rate(merged);
    return true;
}

/* False once a part has no such step, as when it was interrupted sooner. */
static bool merge_step(const struct run *parts, size_t count, size_t index,
                       struct weighted_distribution *scratch, struct run *merged)
{
    struct rate_step sum = {0};
    for (size_t i = 0; i < count; i++) {
        if (index >= parts[i].load.step_count)
            return false;
        const struct rate_step *step = &parts[i].load.steps[index];
        sum.span = (struct span){step->span.start_s, fmax(sum.span.end_s, step->span.end_s)};
        sum.rate += step->rate;
        sum.transactions += step->transactions;
        sum.skipped += step->skipped;
        sum.failed += step->failed;
        sum.inherited += step->inherited;
        scratch[i] = (struct weighted_distribution){&step->latency, (double)step->transactions, 1};
    }
    sum.latency = distributions_merged(scratch, count);
    *APPEND(merged->load.steps, merged->load.step_count) = sum;
    return true;
}

static bool statements_agree(const struct run *a, const struct run *b)
{
    for (size_t i = 0; i < a->statement_count && i < b->statement_count; i++)
        if (a->statements[i].script != b->statements[i].script ||
            !same_text(a->statements[i].text, b->statements[i].text))
            return false;
    return a->statement_count == b->statement_count;
}

static void merge_statement(const struct run *parts, size_t count, size_t index,
                            struct weighted_distribution *scratch, struct run *merged)
{
    const struct statement *first = &parts[0].statements[index];
    struct statement sum = {.script = first->script,
                            .line = first->line,
                            .text = xstrdup(first->text),
                            .time_by_service.precision = PRECISION_TAIL,
                            .count_by_service.precision = PRECISION_TAIL};
    for (size_t i = 0; i < count; i++) {
        const struct statement *statement = &parts[i].statements[index];
        /* Saved output has a mean, but no count of the statement's own. */
        double weight = (double)statement->latency.histogram.total;
        if (weight == 0 && !isnan(statement->latency.mean_us))
            weight = fmax((double)parts[i].counts.transactions, 1);
        scratch[i] = (struct weighted_distribution){&statement->latency, weight, 1};
        histogram_merge(&sum.time_by_service, &statement->time_by_service);
        histogram_merge(&sum.count_by_service, &statement->count_by_service);
    }
    sum.latency = distributions_merged(scratch, count);
    *APPEND(merged->statements, merged->statement_count) = sum;
}

void merge_steps_and_statements(const struct run *parts, size_t count, bool side_by_side,
                                struct run *merged)
{
    struct weighted_distribution *scratch = xcalloc(count, sizeof *scratch);
    bool same_statements = true;
    for (size_t i = 0; i < count; i++)
        same_statements = same_statements && statements_agree(&parts[0], &parts[i]);
    bool has_more = side_by_side && merge_plans(parts, count, merged);
    for (size_t step = 0; has_more; step++)
        has_more = merge_step(parts, count, step, scratch, merged);
    for (size_t i = 0; same_statements && i < parts[0].statement_count; i++)
        merge_statement(parts, count, i, scratch, merged);
    run_derive_tail_shares(merged);
}
