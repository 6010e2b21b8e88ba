#include "analyze/stats/comparisons.h"

#include <stdlib.h>
#include <string.h>

#include "units.h"

static bool are_alike(const struct statement *a, const struct statement *b)
{
    return a->script == b->script && strcmp(a->text, b->text) == 0;
}

/* The run's counterpart of model->statements[index], or NULL. */
static const struct statement *counterpart(const struct run *model, size_t index,
                                           const struct run *run)
{
    const struct statement *wanted = &model->statements[index];
    size_t earlier = 0;
    for (size_t i = 0; i < index; i++)
        earlier += are_alike(&model->statements[i], wanted);
    for (size_t i = 0; i < run->statement_count; i++)
        if (are_alike(&run->statements[i], wanted) && earlier-- == 0)
            return &run->statements[i];
    return NULL;
}

/* One for each run: NAN where it is not known. `percent` is 0 for the mean. */
static double *values_ms(const struct run **runs, size_t count, const struct run *model,
                         size_t index, double percent)
{
    double *values = xcalloc(count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        const struct statement *found = counterpart(model, index, runs[i]);
        values[i] = found == NULL
                        ? NAN
                        : (percent > 0 ? distribution_percentile_us(&found->latency, percent)
                                       : found->latency.mean_us) /
                              US_PER_MS;
    }
    return values;
}

/* Keeps the known values, and of `partners`, which may be NULL, those with the same indexes. */
static size_t keep_known(double *values, double *partners, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (isnan(values[i]) || (partners != NULL && isnan(partners[i])))
            continue;
        if (partners != NULL)
            partners[kept] = partners[i];
        values[kept++] = values[i];
    }
    return kept;
}

/* Times are whole microseconds, and a percentile is known only to its bucket. */
static double resolution_ms(double value_ms, double percent)
{
    return fmax(1.0 / US_PER_MS, percent > 0 ? value_ms / (1 << PRECISION_SLICE.split_bits) : 0);
}

static struct ratio compare_figure(const struct compared_runs *runs, const struct run *model,
                                   size_t index, double percent,
                                   const struct compare_options *options)
{
    double *baseline = values_ms(runs->baseline, runs->baseline_count, model, index, percent);
    double *candidate = values_ms(runs->candidate, runs->candidate_count, model, index, percent);
    struct ratio_input input = {.baseline = baseline,
                                .candidate = candidate,
                                .paired = runs->paired,
                                .noise = options->noise,
                                .margin = options->margin};
    input.baseline_count =
        keep_known(baseline, runs->paired ? candidate : NULL, runs->baseline_count);
    input.candidate_count =
        runs->paired ? input.baseline_count : keep_known(candidate, NULL, runs->candidate_count);
    struct ratio ratio = {
        .baseline = NAN, .candidate = NAN, .estimate = estimate_without_interval(NAN)};
    if (input.baseline_count > 0 && input.candidate_count > 0) {
        input.baseline_resolution = resolution_ms(baseline[0], percent);
        input.candidate_resolution = resolution_ms(candidate[0], percent);
        ratio = ratio_of(&input);
    }
    xfree(baseline);
    xfree(candidate);
    return ratio;
}

struct statement_change *statement_changes(const struct comparison *comparison,
                                           const struct compare_options *options, size_t *count)
{
    const struct run *model = NULL;
    for (size_t i = comparison->candidate->run_count; i-- > 0;)
        if (comparison->candidate->runs[i]->statement_count > 0)
            model = comparison->candidate->runs[i];
    *count = 0;
    if (model == NULL)
        return NULL;
    struct statement_change *changes = NULL;
    struct compared_runs runs =
        compared_runs_of(comparison->baseline, comparison->candidate, METRIC_TPS);
    for (size_t i = 0; i < model->statement_count; i++) {
        struct ratio mean = compare_figure(&runs, model, i, 0, options);
        if (!isnan(mean.baseline))
            *APPEND(changes, *count) = (struct statement_change){
                &model->statements[i], mean, compare_figure(&runs, model, i, 99, options)};
    }
    compared_runs_free(&runs);
    return changes;
}
