/* Words the outcomes of gates, and warnings. */
#include <stdlib.h>
#include <string.h>

#include "analyze/report/describe.h"
#include "analyze/stats/review.h"

/* A gate gets at most so many lines. */
#define MOST_GATE_ROWS 6

static const enum tone tones[] = {
    [GATE_PASSED] = TONE_GOOD, [GATE_INCONCLUSIVE] = TONE_PLAIN, [GATE_FAILED] = TONE_BAD};

static void add_gate_row(struct table *table, const struct gate_result *result)
{
    const struct side *side = result->side;
    struct text name = {0};
    text_add(&name, result->side_name);
    /* Several factors with their names would not fit the line, and a workload needs none. */
    bool has_name = side->cell->count == 1 && !same_text(side->cell->items->name, FACTOR_WORKLOAD);
    for (size_t i = 0; i < side->cell->count && result->side_name != side->cell_text; i++)
        text_printf(&name, ", %s", has_name ? side->cell_text : side->cell->items[i].value);
    TABLE_ADD_ROW(table, result->gate->expression, name.data, result->reason);
    table_add_cell(table, gate_outcome_name(result->outcome))->tone = tones[result->outcome];
}

static int by_worst_first(const void *left, const void *right)
{
    const struct gate_result *a = *(const struct gate_result *const *)left;
    const struct gate_result *b = *(const struct gate_result *const *)right;
    double a_slack = isnan(a->slack) ? -INFINITY : a->slack;
    double b_slack = isnan(b->slack) ? -INFINITY : b->slack;
    return ORDER_OF(b->outcome, a->outcome) ?: ORDER_OF(a_slack, b_slack) ?: ORDER_OF(a, b);
}

/* If there are many sides, it shows the worst ones, or the one that came closest to the limit if
 * all passed. */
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
        word_gate_findings(notes, order[i], count > 1);
        if (order[i]->detail != NULL)
            name_index_add(notes, xformat("No gate can pass: %s%s", order[i]->detail,
                                          strchr(order[i]->detail, '\0')[-1] == '?' ? "" : "."));
    }
}

void describe_gates(struct document *document, const struct gate_results *results)
{
    if (results->count == 0)
        return;
    if (results->count > 1)
        document_add(document, BLOCK_PARAGRAPH, "Overall outcome of the gate%s: %s.",
                     plural(results->gate_count), gate_outcome_name(results->outcome))
            ->tone = tones[results->outcome];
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
    struct warnings folded = warnings_folded(warnings);
    struct table *table = NULL;
    for (size_t i = 0; i < folded.count; i++) {
        if (!warning_needs_action(folded.items[i].code))
            continue;
        if (table == NULL) {
            table = document_add_table(document, "ll", true);
            TABLE_ADD_ROW(table, "Warning", "");
        }
        TABLE_ADD_ROW(table, warning_name(folded.items[i].code), folded.items[i].message);
    }
    for (size_t i = 0; i < folded.count; i++)
        if (!warning_needs_action(folded.items[i].code))
            document_add(document, BLOCK_PARAGRAPH, "Note: %s.", folded.items[i].message);
}
