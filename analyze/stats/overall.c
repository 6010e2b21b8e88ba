/* Weighs comparisons against each other: which verdicts stand among so many cells, what they come
 * to for each label, and which comparisons matter most. */
#include <stdlib.h>

#include "analyze/stats/comparisons.h"

/* The ratios of one metric in the cells of one label. */
struct cell_family {
    struct ratio **ratios;
    size_t count;
};

/* Each metric is a family over the label's cells. So are the headlines, whatever their metrics. */
static void judge_cells(struct comparisons *all, size_t label)
{
    struct name_index names = {0};
    struct cell_family *families = NULL;
    struct comparison **judged = NULL;
    size_t family_count = 0, judged_count = 0, cells = 0, looks = 1;
    APPEND(families, family_count);
    name_index_add(&names, "headline");
    for (struct comparison *one = all->items; one < END_OF(all->items, all->count); one++) {
        if (one->candidate->label_number != label)
            continue;
        const struct metric_comparison *headline = comparison_headline(one);
        if (headline != NULL)
            *APPEND(judged, judged_count) = one;
        cells = one->cells;
        looks = (size_t)max_int64((int64_t)looks, one->looks);
        for (struct metric_comparison *row = one->metrics;
             row < END_OF(one->metrics, one->metric_count); row++) {
            size_t place =
                row == headline ? 0 : name_index_add(&names, metric_name(row->metric).text);
            if (place == family_count)
                APPEND(families, family_count);
            *APPEND(families[place].ratios, families[place].count) = &row->ratio;
        }
    }
    /* Whoever extends a sweep may do so because of its verdict. That verdict is marginal if it is
     * lost once every look counts as a further set of cells. */
    struct ratio **headlines = families[0].ratios;
    ratios_judge(headlines, judged_count, cells * looks, all->options.margin);
    for (size_t i = 0; i < judged_count; i++)
        judged[i]->is_marginal =
            judged[i]->looks > 1 && headlines[i]->corrected_verdict == VERDICT_INCONCLUSIVE;
    for (size_t i = 0; i < family_count; i++)
        ratios_judge(families[i].ratios, families[i].count, cells, all->options.margin);
    for (size_t i = 0; i < judged_count; i++)
        judged[i]->is_marginal &= headlines[i]->corrected_verdict != VERDICT_INCONCLUSIVE;
}

/* The logarithm of the headline's ratio, with gains positive; 0 without one. */
static double gain_of(const struct comparison *comparison)
{
    const struct metric_comparison *headline =
        comparison != NULL ? comparison_headline(comparison) : NULL;
    if (headline == NULL)
        return 0;
    double change = log(headline->ratio.estimate.value);
    return metric_kind(headline->metric)->higher_is_better ? change : -change;
}

static void keep_larger(const struct comparison **kept, const struct comparison *comparison)
{
    if (fabs(gain_of(comparison)) > fabs(gain_of(*kept)))
        *kept = comparison;
}

static bool has_worse_tail(const struct comparison *comparison)
{
    const struct metric_comparison *tail =
        comparison_metric(comparison, METRIC_PERCENTILE(MEASURE_LATENCY, 99));
    return tail != NULL && tail->ratio.corrected_verdict == VERDICT_WORSE;
}

static void count_cell(struct overall *overall, const struct comparison *comparison, double margin)
{
    const struct metric_comparison *headline = comparison_headline(comparison);
    enum verdict verdict = comparison_corrected_verdict(comparison);
    overall->label = comparison->candidate->label;
    overall->baseline = comparison->baseline->label;
    overall->cells++;
    overall->verdicts[verdict]++;
    overall->worse_tails += has_worse_tail(comparison);
    if (headline == NULL || comparison_results_differ(comparison))
        return;
    if (overall->judged++ == 0 || headline->metric.statistic == STATISTIC_TPS)
        overall->metric = headline->metric;
    bool is_proven = is_proven_change(verdict);
    bool gains = gain_of(comparison) > 0;
    if (is_proven)
        keep_larger(gains ? &overall->proven_gain : &overall->proven_loss, comparison);
    else
        overall->directions[headline->ratio.corrected_direction]++;
    if (is_proven || fabs(headline->ratio.estimate.value - 1) > margin)
        keep_larger(gains ? &overall->gain : &overall->loss, comparison);
}

static void sum_up(struct comparisons *all)
{
    size_t labels = all->sides->label_count;
    all->overall = xcalloc(labels, sizeof *all->overall);
    struct {
        double sum;
        double count;
    } *logs = xcalloc(labels, sizeof *logs);
    for (size_t i = 0; i < all->count; i++)
        count_cell(&all->overall[all->items[i].candidate->label_number], &all->items[i],
                   all->options.margin);
    for (size_t i = 0; i < all->count; i++) {
        size_t label = all->items[i].candidate->label_number;
        const struct metric_comparison *headline = comparison_headline(&all->items[i]);
        if (headline != NULL && !comparison_results_differ(&all->items[i]) &&
            metric_equals(headline->metric, all->overall[label].metric)) {
            logs[label].sum += log(headline->ratio.estimate.value);
            logs[label].count++;
        }
    }
    for (size_t label = 0; label < labels; label++) {
        all->overall[label].ratio = exp(logs[label].sum / logs[label].count);
        if (all->overall[label].cells > 0)
            all->overall[all->overall_count++] = all->overall[label];
    }
}

static int by_falling_importance(const void *left, const void *right)
{
    const struct comparison *a = *(struct comparison *const *)left;
    const struct comparison *b = *(struct comparison *const *)right;
    double a_size = fabs(gain_of(a)), b_size = fabs(gain_of(b));
    return ORDER_OF(a->rank, b->rank) ?: ORDER_OF(b_size, a_size) ?: ORDER_OF(a, b);
}

enum importance {
    IS_EXTREME,
    IS_LABELS_PROVEN,
    IS_LABELS_LARGEST,
    HAS_CHANGED,
    IS_OPEN,
    IS_EQUIVALENT
};

static enum importance importance_of(const struct comparisons *all, const struct comparison *one)
{
    if (comparison_results_differ(one))
        return IS_EXTREME;
    for (const struct overall *overall = all->overall;
         overall < END_OF(all->overall, all->overall_count); overall++) {
        if (one == overall->proven_gain || one == overall->proven_loss)
            return IS_LABELS_PROVEN;
        if (one == overall->gain || one == overall->loss)
            return IS_LABELS_LARGEST;
    }
    enum verdict verdict = comparison_corrected_verdict(one);
    if (is_proven_change(verdict) || has_worse_tail(one))
        return HAS_CHANGED;
    return verdict == VERDICT_INCONCLUSIVE ? IS_OPEN : IS_EQUIVALENT;
}

/* The largest proven gain and loss of all come first, and then those of each label, lest many large
 * gains hide the one loss. */
static void rank_comparisons(struct comparisons *all)
{
    const struct comparison *gain = NULL, *loss = NULL;
    for (size_t i = 0; i < all->overall_count; i++) {
        keep_larger(&gain, all->overall[i].proven_gain);
        keep_larger(&loss, all->overall[i].proven_loss);
    }
    struct comparison **order = xcalloc(all->count, sizeof(struct comparison *));
    for (size_t i = 0; i < all->count; i++) {
        order[i] = &all->items[i];
        order[i]->rank =
            order[i] == gain || order[i] == loss ? IS_EXTREME : importance_of(all, order[i]);
    }
    qsort(order, all->count, sizeof(struct comparison *), by_falling_importance);
    for (size_t i = 0; i < all->count; i++)
        order[i]->rank = i;
}

void comparisons_weigh(struct comparisons *all)
{
    for (size_t label = 0; label < all->sides->label_count; label++)
        judge_cells(all, label);
    sum_up(all);
    rank_comparisons(all);
}
