/* Words the answer of a comparison in plain units: what is faster and by how much, what else
 * changed for certain, the reason if one is known, and what could overturn it. */
#include <string.h>

#include "analyze/report/describe.h"

/* Of more sides than this, the answer gives counts, and names only those that changed most. */
#define MOST_ANSWERS 3
#define MOST_UNMATCHED 10

/* A wait event is named if its share of the active backends moved by this much. */
#define TELLING_WAIT_CHANGE 0.1

/* "47,400 against 48,600 tps" */
static char *both_figures(const struct metric_comparison *compared)
{
    const char *unit = metric_kind(compared->metric)->unit;
    return xformat("%s against %s %s", format_grouped(compared->ratio.candidate).text,
                   format_grouped(compared->ratio.baseline).text, *unit != '\0' ? unit : "tps");
}

/* "Its p99 latency is 3.6% higher (2.6% to 4.6%)", or with a name "The p99 latency of b is ...". */
static char *word_metric(const struct metric_comparison *compared, const char *name)
{
    bool is_tps = compared->metric.statistic == STATISTIC_TPS;
    struct estimate ratio = compared->ratio.estimate;
    bool is_only_seen = isnan(ratio.low) || (ratio.low <= 1 && estimate_says_nothing(ratio));
    return xformat(
        "%s %s %s %s", name != NULL ? "The" : "Its",
        joined(is_tps ? "throughput" : metric_phrase(compared->metric).text, " of ", name),
        is_only_seen ? "was" : "is", change_in_words(ratio, CHANGE_OF_LEVEL, NULL));
}

/* The opening for a headline whose figures follow in a sentence of their own. */
static char *word_outcome(const struct comparison *comparison,
                          const struct metric_comparison *headline, double margin)
{
    const char *candidate = comparison->candidate_name, *baseline = comparison->baseline_name;
    const struct ratio *ratio = &headline->ratio;
    if (is_proven_change(ratio->direction))
        return xformat("%s is %s than %s.", candidate,
                       ratio->direction == VERDICT_BETTER ? "faster" : "slower", baseline);
    if (ratio->verdict == VERDICT_EQUIVALENT)
        return xformat("%s is equivalent to %s, within %g%%.", candidate, baseline, 100 * margin);
    return xformat("%s against %s is inconclusive%s.", candidate, baseline,
                   why_inconclusive(comparison, headline, ", because "));
}

static void add_headline(struct text *text, const struct comparison *comparison,
                         const struct metric_comparison *headline, double margin)
{
    const struct ratio *ratio = &headline->ratio;
    const char *candidate = comparison->candidate_name, *baseline = comparison->baseline_name;
    if (headline->metric.statistic == STATISTIC_CAPACITY) {
        const char *limits = comparison->candidate->runs[0]->capacity.limits;
        const char *doubt = why_inconclusive(comparison, headline, ", but ");
        text_printf(text, "%s sustains %s and %s %s%s. %s%s.", candidate,
                    capacity_words(comparison->candidate, ratio->candidate), baseline,
                    capacity_words(comparison->baseline, ratio->baseline),
                    limits != NULL ? xformat(", within %s", limits) : "",
                    word_metric(headline, candidate), doubt);
    } else if (headline->metric.statistic == STATISTIC_TPS && is_proven_change(ratio->direction)) {
        text_printf(text, "%s is %s: %s.", candidate,
                    change_in_words(ratio->estimate, CHANGE_OF_SPEED, baseline),
                    both_figures(headline));
    } else {
        text_printf(text, "%s %s: %s.", word_outcome(comparison, headline, margin),
                    word_metric(headline, is_proven_change(ratio->direction) ? NULL : candidate),
                    both_figures(headline));
    }
    if (ratio_is_slight(ratio))
        text_printf(text, " That is within the margin of %g%%, so it counts as equivalent.",
                    100 * margin);
    else if (is_proven_change(ratio->verdict) && !is_proven_change(ratio->corrected_verdict))
        text_add(text, " Among so many comparisons, that may be chance.");
}

/* Only a few metrics, fixed beforehand, are looked at: the best of twenty would differ by chance.
 * Without repeats nothing is certain, and then only the tail is told. */
static void add_other_changes(struct text *text, const struct comparison *comparison,
                              const struct metric_comparison *headline)
{
    for (size_t i = 0; i < comparison->metric_count; i++) {
        const struct metric_comparison *other = &comparison->metrics[i];
        bool is_tail = metric_equals(other->metric, METRIC_PERCENTILE(MEASURE_LATENCY, 99));
        bool tells = is_proven_change(other->ratio.verdict) ||
                     (is_tail && isnan(headline->ratio.estimate.low));
        if (other != headline && tells && !other->small_sample &&
            (is_tail || !metric_has_measure(other->metric)))
            text_printf(text, " %s.", word_metric(other, NULL));
    }
}

/* The largest change comes first in the breakdown. */
static void add_wait_change(struct text *text, const struct comparison *comparison)
{
    const struct entry_changes *waits = &comparison->changes[BY_WAIT_EVENT];
    const struct entry_change *wait = waits->items;
    if (waits->count > 0 && fabs(wait->difference.value) >= TELLING_WAIT_CHANGE &&
        estimate_excludes(wait->difference, 0))
        text_printf(text, " The share of active backends in %s went from %s to %s.",
                    wait->entry->name, format_share(wait->baseline).text,
                    format_share(wait->candidate).text);
}

static void add_answer(struct document *document, const struct comparisons *all,
                       const struct comparison *comparison)
{
    const struct metric_comparison *headline = comparison_headline(comparison);
    struct text text = {0};
    if (headline == NULL || comparison->of_logs) {
        describe_verdict(document, all, comparison, BLOCK_VERDICT);
        return;
    }
    if (!all->across_cells && comparison->candidate->cell->count > 0)
        text_printf(&text, "At %s, ", comparison->candidate->cell_text);
    add_headline(&text, comparison, headline, all->options.margin);
    if (comparison_has_like_figures(comparison)) {
        add_other_changes(&text, comparison, headline);
        word_worst_entry(&text, comparison);
        if (is_proven_change(headline->ratio.verdict))
            add_wait_change(&text, comparison);
    }
    int runs_needed = headline->ratio.runs_needed;
    if (runs_needed > 0)
        text_printf(&text, " About %d runs a side may settle the verdict%s.", runs_needed,
                    comparison->paired
                        ? xformat(" (pgtally sweep --resume -o DIR --rounds %d)", runs_needed)
                        : "");
    document_add(document, BLOCK_VERDICT, "%s", text.data)->tone =
        verdict_tone(headline->ratio.corrected_verdict);
}

static void add_counts(struct document *document, const char *opening, const size_t *counts,
                       const char *rest)
{
    document_add(document, BLOCK_VERDICT,
                 "%s: %zu better, %zu worse, %zu equivalent, %zu inconclusive.%s", opening,
                 counts[VERDICT_BETTER], counts[VERDICT_WORSE], counts[VERDICT_EQUIVALENT],
                 counts[VERDICT_INCONCLUSIVE], rest)
        ->tone = tone_of_changes(counts[VERDICT_WORSE], counts[VERDICT_BETTER]);
}

/* The sides of one cell, or the cells of one arm. */
static void describe_sides(struct document *document, const struct comparisons *all)
{
    bool are_many = all->count > MOST_ANSWERS;
    size_t counts[VERDICT_COUNT] = {0};
    for (size_t i = 0; i < all->count; i++)
        counts[comparison_corrected_verdict(&all->items[i])]++;
    bool any_differs = counts[VERDICT_BETTER] + counts[VERDICT_WORSE] > 0;
    if (are_many && !all->options.steps)
        add_counts(document,
                   xformat("%zu %s against %s", all->count, all->across_cells ? "cells" : "sides",
                           all->items[0].baseline_name),
                   counts, "");
    for (const struct comparison *one = all->items; one < END_OF(all->items, all->count); one++)
        if (!are_many ||
            (one->rank < MOST_ANSWERS - 1 && is_proven_change(comparison_corrected_verdict(one))))
            add_answer(document, all, one);
    if (are_many && any_differs && !all->across_cells)
        document_add(
            document, BLOCK_PARAGRAPH,
            "These are %zu verdicts. Between equal builds, 1 in 20 is still better or "
            "worse by chance, so repeat the runs of a side that is the only one to differ.",
            all->count);
}

static void add_extreme(struct text *text, const char *title, const struct comparison *comparison)
{
    const struct metric_comparison *headline = comparison_headline(comparison);
    bool is_tps = headline->metric.statistic == STATISTIC_TPS;
    char *change =
        change_in_words(headline->ratio.estimate, is_tps ? CHANGE_OF_SPEED : CHANGE_OF_LEVEL, NULL);
    text_printf(text, " %s: %s at %s, with %s%s.", title,
                joined(is_tps ? NULL : metric_phrase(headline->metric).text, " ", change),
                comparison->candidate->cell_text, both_figures(headline),
                is_proven_change(headline->ratio.corrected_verdict) ? "" : ", which may be chance");
}

static void add_extremes(struct text *text, const char *title, const struct comparison *largest,
                         const struct comparison *proven)
{
    if (largest != NULL)
        add_extreme(text, title, largest);
    if (proven != NULL && proven != largest)
        add_extreme(text, "Beyond chance", proven);
}

/* In how many of a label's cells what the server spends on a transaction changed. */
static void add_other_counts(struct text *text, const struct comparisons *all, const char *label)
{
    for (int statistic = STATISTIC_CAPACITY + 1; metric_kinds[statistic].name != NULL;
         statistic++) {
        size_t counts[VERDICT_COUNT] = {0};
        for (const struct comparison *one = all->items; one < END_OF(all->items, all->count);
             one++) {
            const struct metric_comparison *other = comparison_metric(one, METRIC_OF(statistic));
            if (other != NULL && same_text(one->candidate->label, label) &&
                comparison_has_like_figures(one))
                counts[other->ratio.corrected_verdict]++;
        }
        for (int verdict = VERDICT_BETTER; verdict <= VERDICT_WORSE; verdict++)
            if (counts[verdict] > 0)
                text_printf(text, " Its %s is %s in %zu cell%s.", metric_kinds[statistic].phrase,
                            verdict_name(verdict), counts[verdict], plural(counts[verdict]));
    }
}

static void add_overall(struct document *document, const struct comparisons *all,
                        const struct overall *overall)
{
    struct text text = {0};
    add_extremes(&text, "Largest gain", overall->gain, overall->proven_gain);
    add_extremes(&text, "Worst loss", overall->loss, overall->proven_loss);
    for (int direction = VERDICT_BETTER; direction <= VERDICT_WORSE; direction++)
        if (overall->directions[direction] > 0)
            text_printf(
                &text,
                " In %zu cell%s it is measurably %s, though by less than the margin of %g%%.",
                overall->directions[direction], plural(overall->directions[direction]),
                verdict_name(direction), 100 * all->options.margin);
    if (overall->worse_tails > 0)
        text_printf(&text, " In the tail, p99 latency is worse in %zu cell%s.",
                    overall->worse_tails, plural(overall->worse_tails));
    add_other_counts(&text, all, overall->label);
    add_counts(document,
               xformat("%s against %s, in %zu cell%s", overall->label, overall->baseline,
                       overall->cells, plural(overall->cells)),
               overall->verdicts, text_take(&text));
}

static void describe_overall(struct document *document, const struct comparisons *comparisons)
{
    for (size_t i = 0; i < comparisons->overall_count; i++)
        add_overall(document, comparisons, &comparisons->overall[i]);
    const char *names[MOST_UNMATCHED + 1] = {0};
    for (size_t i = 0; i < comparisons->unmatched_count && i < COUNT_OF(names); i++)
        names[i] =
            joined(comparisons->unmatched[i]->label, " at ", comparisons->unmatched[i]->cell_text);
    if (comparisons->unmatched_count > 0)
        document_add(document, BLOCK_PARAGRAPH, "Without a partner: %s.",
                     first_few(names, comparisons->unmatched_count, MOST_UNMATCHED));
}

/* A query that fails or gives other results has opened the answer, and casts no doubt on the other
 * queries. */
static bool needs_caution(const struct comparisons *comparisons, enum flaw flaw)
{
    const struct sides *sides = comparisons->sides;
    if (flaw == FLAW_RESULTS_DIFFER)
        return false;
    if (flaw == FLAW_INCOMPLETE && sides->of_queries)
        return sides->warnings.flaws[flaw] || sides->runs->warnings.flaws[flaw];
    return comparisons_have_flaw(comparisons, flaw);
}

/* A verdict gets pasted without the warnings, so it names those that could overturn it. */
static void add_cautions(struct document *document, const struct comparisons *comparisons)
{
    struct text text = {0};
    for (int flaw = FLAW_NONE + 1; flaw < FLAW_COUNT; flaw++)
        if (needs_caution(comparisons, flaw) &&
            (text.length == 0 || strstr(text.data, flaw_kinds[flaw].caution) == NULL))
            text_printf(&text, "%s %s",
                        text.length > 0 ? ";" : "Caution:", flaw_kinds[flaw].caution);
    if (text.length > 0)
        document_add(document, BLOCK_PARAGRAPH, "%s. See the warnings.", text.data)->tone =
            TONE_BAD;
}

static void add_advice(struct document *document, const struct comparisons *comparisons)
{
    bool needs_repeats = false, may_be_placement = false, has_large_change = false;
    for (size_t i = 0; i < comparisons->count; i++) {
        const struct comparison *one = &comparisons->items[i];
        const struct metric_comparison *headline = comparison_headline(one);
        if (is_proven_change(comparison_corrected_verdict(one)) &&
            !turns_may_show_code_placement(one))
            has_large_change = true;
        else
            may_be_placement |= turns_may_show_code_placement(one);
        needs_repeats |= headline != NULL && isnan(headline->ratio.estimate.low) && !one->of_logs;
    }
    if (may_be_placement && !has_large_change)
        document_add(document, BLOCK_PARAGRAPH,
                     "Between two builds, so small a difference can come from where the linker put "
                     "the code: check it against a third build that should not differ.");
    if (needs_repeats)
        document_add(document, BLOCK_PARAGRAPH,
                     "For a verdict, run each side three times or more and give the repeats one "
                     "label (a=run1 a=run2 ...), or use pgtally sweep --rounds. If you know how "
                     "much runs vary, give --noise.");
}

/* Whether the cells of one arm ran different scripts, as under --vary file=. */
static bool compares_scripts(const struct comparisons *all)
{
    if (!all->across_cells)
        return false;
    struct name_index factors = sides_factors(all->sides);
    for (size_t i = 0; i < factors.count; i++)
        if (factor_names_scripts(factors.names[i]))
            return true;
    return false;
}

/* Only the user knows whether one script is a rewrite of another, so none is called faster. */
static void describe_scripts(struct document *document, const struct comparisons *all)
{
    describe_opening(document, all->sides);
    document_add(document, BLOCK_PARAGRAPH,
                 "The cells ran different scripts, so the ratios between them mean something only "
                 "if those do the same work. To compare builds or settings on each script, give "
                 "the sweep two arms.");
}

void describe_answer(struct document *document, const struct comparisons *comparisons)
{
    describe_different_results(document, comparisons);
    describe_steps(document, comparisons);
    if (comparisons->sides->of_queries)
        describe_query_answers(document, comparisons);
    else if (compares_scripts(comparisons))
        describe_scripts(document, comparisons);
    else if (comparisons_are_by_cell(comparisons))
        describe_overall(document, comparisons);
    else
        describe_sides(document, comparisons);
    describe_function_changes(document, comparisons);
    add_advice(document, comparisons);
    describe_checked_results(document, comparisons);
    describe_growth(document, comparisons);
    add_cautions(document, comparisons);
}
