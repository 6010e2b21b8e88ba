/* Words the conclusions of comparisons: verdicts and gates. */
#include <stdlib.h>
#include <string.h>

#include "analyze/report/describe.h"
#include "analyze/stats/comparisons.h"
#include "analyze/stats/review.h"

/* From this many verdicts on, a false one among them is no surprise. */
#define MANY_VERDICTS 4

/* A gate gets at most so many lines. */
#define MOST_GATE_ROWS 6

static void add_headline(struct text *text, const struct comparison *comparison,
                         const struct metric_comparison *headline, double margin)
{
    const struct ratio *ratio = &headline->ratio;
    const char *candidate = comparison->candidate_name;
    const char *baseline = comparison->baseline_name;
    bool has_interval = !isnan(ratio->estimate.low);
    if (ratio->verdict == VERDICT_EQUIVALENT)
        text_printf(text, "%s is equivalent to %s, within %g%%", candidate, baseline, 100 * margin);
    else if (ratio->verdict != VERDICT_INCONCLUSIVE)
        text_printf(text, "%s is %s than %s", candidate, verdict_name(ratio->verdict), baseline);
    else
        text_printf(text, "%s against %s is inconclusive", candidate, baseline);
    if (ratio->verdict == VERDICT_EQUIVALENT && ratio->direction != VERDICT_INCONCLUSIVE)
        text_printf(text, ", but measurably %s, by %.2g%%", verdict_name(ratio->direction),
                    100 * fabs(ratio->estimate.value - 1));
    bool of_capacity = headline->metric.statistic == STATISTIC_CAPACITY;
    if (of_capacity)
        text_printf(text, ": %s sustains ", candidate);
    else
        text_printf(text, ": %s ", metric_phrase(headline->metric).text);
    text_add_ratio(text, ratio->estimate);
    if (of_capacity && comparison->candidate->runs[0]->capacity.limits != NULL)
        text_printf(text, " the load within %s", comparison->candidate->runs[0]->capacity.limits);

    if (!has_interval)
        text_printf(text, ", but %s cannot tell a difference from chance",
                    headline->baseline_runs == headline->candidate_runs ? "one run a side"
                                                                        : "a side of one run");
    else if (ratio->verdict == VERDICT_INCONCLUSIVE && estimate_says_nothing(ratio->estimate))
        text_add(text, ", but the runs are too few or too far apart for a useful interval");
    else if (ratio->verdict == VERDICT_BETTER || ratio->verdict == VERDICT_WORSE)
        text_printf(text, ", worst case %s", format_bare_ratio(ratio->worst_case).text);
    text_add(text, ".");
    if (ratio->runs_needed > 0)
        text_printf(text, " About %d runs a side may settle it.", ratio->runs_needed);
}

static void add_remark(struct text *text, const char *opening,
                       const struct metric_comparison *compared)
{
    text_printf(text, " %s is %s: ", opening, verdict_name(compared->ratio.verdict));
    text_add_ratio(text, compared->ratio.estimate);
    text_add(text, ".");
}

static void add_remarks(struct text *text, const struct comparison *comparison,
                        const struct metric_comparison *headline)
{
    /* Under a schedule, tps moves only if a side could not keep up. */
    const struct metric_comparison *tps = comparison_metric(comparison, METRIC_TPS);
    if (tps != NULL && tps != headline && !metric_kind(headline->metric)->decides &&
        verdict_tone(tps->ratio.verdict) != TONE_PLAIN)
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

/* A verdict gets pasted without the warnings, so it names those that could overturn it. */
static void add_cautions(struct document *document, const struct comparisons *comparisons)
{
    struct text text = {0};
    for (int flaw = FLAW_NONE + 1; flaw < FLAW_COUNT; flaw++)
        if (comparisons->flaws[flaw] &&
            (text.length == 0 || strstr(text.data, flaw_kinds[flaw].caution) == NULL))
            text_printf(&text, "%s %s",
                        text.length > 0 ? ";" : "Caution:", flaw_kinds[flaw].caution);
    if (text.length > 0)
        document_add(document, BLOCK_PARAGRAPH, "%s. See the warnings.", text.data)->tone =
            TONE_BAD;
}

void describe_verdict(struct document *document, const struct comparisons *comparisons,
                      const struct comparison *comparison)
{
    const struct metric_comparison *headline = comparison_headline(comparison);
    struct text text = {0};
    if (!comparisons->across_cells && comparison->candidate->cell->count > 0)
        text_printf(&text, "At %s, ", comparison->candidate->cell_text);
    if (headline != NULL) {
        add_headline(&text, comparison, headline, comparisons->options.margin);
        add_remarks(&text, comparison, headline);
    } else {
        bool none_succeeded = side_never_succeeded(comparison->baseline) &&
                              side_never_succeeded(comparison->candidate);
        text_printf(&text, "%s and %s have no %s.", comparison->candidate_name,
                    comparison->baseline_name,
                    none_succeeded ? "successful transaction to compare" : "figure in common");
    }
    bool leads = !comparisons_are_by_cell(comparisons);
    document_add(document, leads ? BLOCK_VERDICT : BLOCK_PARAGRAPH, "%s", text.data)->tone =
        leads && headline != NULL ? verdict_tone(headline->ratio.verdict) : TONE_PLAIN;
}

void describe_verdicts(struct document *document, const struct comparisons *comparisons)
{
    bool by_cell = comparisons_are_by_cell(comparisons);
    bool needs_repeats = false;
    bool finds_a_difference = false;
    bool may_be_placement = false;
    if (by_cell)
        describe_overall(document, comparisons);
    for (size_t i = 0; i < comparisons->count; i++) {
        const struct metric_comparison *headline = comparison_headline(&comparisons->items[i]);
        if (!by_cell)
            describe_verdict(document, comparisons, &comparisons->items[i]);
        may_be_placement |= turns_may_show_code_placement(&comparisons->items[i]);
        needs_repeats |= headline != NULL && isnan(headline->ratio.estimate.low);
        finds_a_difference |=
            headline != NULL && verdict_tone(headline->ratio.verdict) != TONE_PLAIN;
    }
    if (!by_cell && finds_a_difference && comparisons->count >= MANY_VERDICTS)
        document_add(document, BLOCK_PARAGRAPH,
                     "These are %zu verdicts. Where nothing differs, 1 in 20 is still better or "
                     "worse by chance, so repeat one that stands alone.",
                     comparisons->count);
    if (may_be_placement)
        document_add(document, BLOCK_PARAGRAPH,
                     "Between two builds, so small a difference can come from where the linker put "
                     "the code: check it against a third arm that should not differ.");
    if (needs_repeats)
        document_add(document, BLOCK_PARAGRAPH,
                     "For a verdict, run each side three times or more and give the repeats one "
                     "label (a=run1 a=run2 ...), or use pgtally sweep --rounds. If you know how "
                     "much runs vary, give --noise.");
    add_cautions(document, comparisons);
}

static void add_gate_row(struct table *table, const struct gate_result *result)
{
    static const enum tone tones[] = {TONE_GOOD, TONE_PLAIN, TONE_BAD};
    const struct side *side = result->side;
    struct text name = {0};
    text_add(&name, result->side_name);
    /* Several factors with their names would not fit the line. */
    for (size_t i = 0; i < side->cell->count && result->side_name != side->cell_text; i++)
        text_printf(&name, ", %s",
                    side->cell->count > 1 ? side->cell->items[i].value : side->cell_text);
    TABLE_ADD_ROW(table, result->gate->expression, name.data);
    table_add_cell(table, "%s", result->reason);
    table_add_cell(table, "%s", gate_outcome_name(result->outcome))->tone = tones[result->outcome];
}

static int by_worst_first(const void *left, const void *right)
{
    const struct gate_result *a = *(const struct gate_result *const *)left;
    const struct gate_result *b = *(const struct gate_result *const *)right;
    if (a->outcome != b->outcome)
        return a->outcome > b->outcome ? -1 : 1;
    double a_slack = isnan(a->slack) ? -INFINITY : a->slack;
    double b_slack = isnan(b->slack) ? -INFINITY : b->slack;
    return a_slack != b_slack ? (a_slack < b_slack ? -1 : 1) : (a > b) - (a < b);
}

/* Of many sides, it shows the worst, or else the one that came closest to the limit. */
static void add_gate_rows(struct table *table, const struct gate_results *results, size_t gate,
                          struct name_index *notes)
{
    size_t count = results->count / results->gate_count;
    const struct gate_result **order = xcalloc(count, sizeof(const struct gate_result *));
    size_t outcomes[GATE_FAILED + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        order[i] = &results->items[i * results->gate_count + gate];
        outcomes[order[i]->outcome]++;
    }
    size_t shown = count;
    if (count > MOST_GATE_ROWS) {
        qsort(order, count, sizeof(const struct gate_result *), by_worst_first);
        size_t worst = outcomes[order[0]->outcome];
        shown = order[0]->outcome == GATE_PASSED ? 1
                : worst < MOST_GATE_ROWS         ? worst
                                                 : MOST_GATE_ROWS;
        char *note = xformat("Of %zu checks of %s, %zu failed, %zu were inconclusive and %zu "
                             "passed; the table has the %s.",
                             count, order[0]->gate->expression, outcomes[GATE_FAILED],
                             outcomes[GATE_INCONCLUSIVE], outcomes[GATE_PASSED],
                             order[0]->outcome == GATE_PASSED ? "closest" : "worst");
        name_index_add(notes, note);
    }
    for (size_t i = 0; i < shown; i++) {
        add_gate_row(table, order[i]);
        if (order[i]->detail == NULL)
            continue;
        name_index_add(notes, xformat("No gate can pass: %s.", order[i]->detail));
    }
}

void describe_gates(struct document *document, const struct gate_results *results)
{
    if (results->count == 0)
        return;
    struct name_index notes = {0};
    struct table *table = document_add_table(document, "llll", true);
    bool of_changes = results->items[0].gate->kind == GATE_ON_CHANGE;
    TABLE_ADD_ROW(table, "Gate", "side", of_changes ? "95% interval, or why" : "why", "outcome");
    for (size_t gate = 0; gate < results->gate_count; gate++)
        add_gate_rows(table, results, gate, &notes);
    for (size_t i = 0; i < notes.count; i++)
        document_add(document, BLOCK_PARAGRAPH, "%s", notes.names[i]);
}

void describe_warnings(struct document *document, const struct warnings *warnings)
{
    if (warnings->count == 0)
        return;
    struct warnings folded = warnings_folded(warnings);
    struct table *table = document_add_table(document, "ll", true);
    TABLE_ADD_ROW(table, "Warning", "");
    for (size_t i = 0; i < folded.count; i++)
        TABLE_ADD_ROW(table, warning_name(folded.items[i].code), folded.items[i].message);
}
