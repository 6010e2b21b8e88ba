/* Words one comparison as ratios, in the sentences that scripts match, and its crossovers. */
#include "analyze/report/describe.h"

const char *why_inconclusive(const struct comparison *comparison,
                             const struct metric_comparison *headline, const char *opening)
{
    const struct ratio *ratio = &headline->ratio;
    if (comparison_results_differ(comparison))
        return xformat("%sthe results differ", opening);
    if (isnan(ratio->estimate.low))
        return xformat("%s%s cannot tell a difference from chance", opening,
                       headline->baseline_runs == headline->candidate_runs ? "one run a side"
                                                                           : "a side of one run");
    if (ratio->verdict == VERDICT_INCONCLUSIVE && estimate_says_nothing(ratio->estimate))
        return xformat("%sthe runs are too few or too far apart for a useful interval", opening);
    return "";
}

static void add_headline(struct text *text, const struct comparison *comparison,
                         const struct metric_comparison *headline, double margin)
{
    const struct ratio *ratio = &headline->ratio;
    const char *candidate = comparison->candidate_name;
    const char *baseline = comparison->baseline_name;
    if (ratio->verdict == VERDICT_EQUIVALENT)
        text_printf(text, "%s is equivalent to %s, within %g%%", candidate, baseline, 100 * margin);
    else if (ratio->verdict != VERDICT_INCONCLUSIVE)
        text_printf(text, "%s is %s than %s", candidate, verdict_name(ratio->verdict), baseline);
    else
        text_printf(text, "%s against %s is inconclusive", candidate, baseline);
    if (ratio_is_slight(ratio))
        text_printf(text, ", but measurably %s, by %.2g%%", verdict_name(ratio->direction),
                    100 * fabs(ratio->estimate.value - 1));
    if (headline->metric.statistic == STATISTIC_CAPACITY)
        text_printf(text, ": %s sustains %s", candidate,
                    joined(ratio_text(ratio->estimate), " the load within ",
                           comparison->candidate->runs[0]->capacity.limits));
    else
        text_printf(text, ": %s %s", metric_phrase(headline->metric).text,
                    ratio_text(ratio->estimate));
    text_add(text, why_inconclusive(comparison, headline, ", but "));
    if (is_proven_change(ratio->verdict))
        text_printf(text, ", worst case %s", format_bare_ratio(ratio->worst_case).text);
    text_add(text, ".");
}

static void add_remark(struct text *text, const char *opening,
                       const struct metric_comparison *compared)
{
    text_printf(text, " %s is %s: %s.", opening, verdict_name(compared->ratio.verdict),
                ratio_text(compared->ratio.estimate));
}

static void add_remarks(struct text *text, const struct comparison *comparison,
                        const struct metric_comparison *headline)
{
    /* Under a schedule, tps moves only if a side could not keep up. */
    const struct metric_comparison *tps = comparison_metric(comparison, METRIC_TPS);
    if (tps != NULL && tps != headline && is_proven_change(tps->ratio.verdict))
        add_remark(text, "Throughput", tps);
    const struct metric_comparison *tail =
        comparison_metric(comparison, METRIC_PERCENTILE(MEASURE_LATENCY, 99));
    if (tail == NULL || tail->small_sample)
        return;
    if (isnan(tail->ratio.estimate.low))
        text_printf(text, " In these runs, p99 latency was %s.",
                    format_bare_ratio(tail->ratio.estimate.value).text);
    else
        add_remark(text, "In the tail, p99 latency", tail);
}

void describe_verdict(struct document *document, const struct comparisons *comparisons,
                      const struct comparison *comparison, enum block_kind kind)
{
    const struct metric_comparison *headline = comparison_headline(comparison);
    struct text text = {0};
    if (!comparisons->across_cells && comparison->candidate->cell->count > 0)
        text_printf(&text, "At %s, ", comparison->candidate->cell_text);
    enum tone tone = headline != NULL ? verdict_tone(headline->ratio.verdict) : TONE_PLAIN;
    if (headline != NULL && comparison->of_logs) {
        tone = word_logged_changes(&text, comparison);
    } else if (headline != NULL) {
        add_headline(&text, comparison, headline, comparisons->options.margin);
        if (comparison_has_like_figures(comparison))
            add_remarks(&text, comparison, headline);
    } else {
        bool none_succeeded = side_never_succeeded(comparison->baseline) &&
                              side_never_succeeded(comparison->candidate);
        text_printf(&text, "%s and %s have no %s.", comparison->candidate_name,
                    comparison->baseline_name,
                    none_succeeded ? "successful transaction to compare" : "figure in common");
    }
    document_add(document, kind, "%s", text.data)->tone = kind == BLOCK_VERDICT ? tone : TONE_PLAIN;
}

struct short_text rounded_percentile(double percent)
{
    double scale = percent >= 99.5 ? 100 : percent >= 95 ? 10 : 1;
    return format_short("p%g", round(percent * scale) / scale);
}

struct short_text crossover_place(const struct crossover *crossover)
{
    double ms = crossover->latency_ms;
    int ms_decimals = (ms < 10) + (ms < 1) + (ms < 0.1);
    return format_short("%.*f ms (%s%%)", ms_decimals, ms,
                        rounded_percentile(crossover->percent).text + 1);
}

char *crossover_sentence(const struct comparison *comparison, size_t index, bool of_curves)
{
    const struct crossover *crossover = &comparison->crossovers.items[index];
    const char *names[] = {comparison->baseline_name, comparison->candidate_name};
    const char *scope = !comparison->crossovers.within_runs ? "Across the runs"
                        : comparison->baseline_runs + comparison->candidate_runs == 2
                            ? "In these two runs"
                            : "In these runs";
    return xformat(
        "%s, %s%s is faster from %s %s, and %s from there to %s.",
        index == 0 ? scope : "Further up",
        of_curves ? xformat("the curves cross at %s; ", crossover_place(crossover).text) : "",
        names[!crossover->candidate_faster_above], rounded_percentile(crossover->from_percent).text,
        of_curves ? "up to there" : xformat("to %s", rounded_percentile(crossover->percent).text),
        names[crossover->candidate_faster_above], rounded_percentile(crossover->to_percent).text);
}
