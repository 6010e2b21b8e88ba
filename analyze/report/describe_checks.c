/* Words what the checks of queries found: other results, other plans, and what was not compared. */
#include "analyze/report/describe.h"

#define MOST_NAMED 10

/* Of two long plans, this many bytes of what they share are shown before and after the change. */
#define PLAN_CONTEXT 60
#define MOST_PLAN_BYTES 600

void describe_different_results(struct document *document, const struct comparisons *comparisons)
{
    const char **differences = NULL;
    size_t count = 0;
    for (size_t i = 0; i < comparisons->count; i++)
        if (comparison_results_differ(&comparisons->items[i]))
            *APPEND(differences, count) = query_checks_difference(&comparisons->items[i]);
    if (count > 0)
        document_add(document, BLOCK_VERDICT, "The results differ: %s.",
                     first_few(differences, count, MOST_NAMED))
            ->tone = TONE_BAD;
}

/* The part of a plan that differs from the other, with some context, cut between words. */
static char *changed_part(const char *plan, const char *other)
{
    size_t length = strlen(plan), other_length = strlen(other), head = 0, tail = 0;
    while (plan[head] != '\0' && plan[head] == other[head])
        head++;
    while (head + tail < length && head + tail < other_length &&
           plan[length - 1 - tail] == other[other_length - 1 - tail])
        tail++;
    size_t start = head > 2 * PLAN_CONTEXT ? head - PLAN_CONTEXT : 0;
    size_t end = tail > 2 * PLAN_CONTEXT ? length - tail + PLAN_CONTEXT : length;
    while (start > 0 && plan[start - 1] != ' ')
        start--;
    end = end - start > MOST_PLAN_BYTES ? start + MOST_PLAN_BYTES : end;
    end += strcspn(plan + end, " ");
    return xformat("%s%.*s%s", start > 0 ? "... " : "", (int)(end - start), plan + start,
                   end < length ? " ..." : "");
}

static void add_plans(struct table *table, const struct comparison *comparison)
{
    size_t execution = comparison->changed_execution;
    const struct words *plans = &comparison->plan.baseline->plans;
    const char *before = plans->items[execution];
    const char *after = comparison->plan.candidate->plans.items[execution];
    char *query = query_checks_subject(comparison);
    TABLE_ADD_ROW(table, plans->count == 1 ? query
                                           : xformat("%s, execution %zu of %zu", query,
                                                     execution + 1, plans->count));
    TABLE_ADD_ROW(table, comparison->baseline_name, changed_part(before, after));
    TABLE_ADD_ROW(table, comparison->candidate_name, changed_part(after, before));
}

void describe_changed_plans(struct document *document, const struct comparisons *comparisons,
                            size_t most)
{
    struct table *table = NULL;
    size_t count = 0;
    for (size_t i = 0; i < comparisons->count; i++) {
        if (comparisons->items[i].plan.agreement != AGREEMENT_DIFFERENT || count++ >= most)
            continue;
        if (table == NULL) {
            table = document_add_table(document, "ll", true);
            TABLE_ADD_ROW(table, "Side", "plan that changed");
        }
        add_plans(table, &comparisons->items[i]);
    }
    if (count > most)
        document_add(document, BLOCK_PARAGRAPH, "%zu more plan%s changed.", count - most,
                     plural(count - most));
}

/* Why a side whose query ran has no digest of its rows, or NULL. */
static const char *failure_of(const struct side *side)
{
    const struct run *run = side->runs[0];
    return run->check_count > 0 && !side_never_succeeded(side) ? run->checks->failure : NULL;
}

void describe_checked_results(struct document *document, const struct comparisons *comparisons)
{
    struct name_index unstable = {0}, failed = {0};
    size_t same_rows = 0, same_plans = 0;
    for (size_t i = 0; i < comparisons->count; i++) {
        const struct comparison *one = &comparisons->items[i];
        const char *failure = failure_of(one->baseline);
        failure = failure != NULL ? failure : failure_of(one->candidate);
        same_rows += one->results.agreement == AGREEMENT_SAME;
        same_plans += one->plan.agreement == AGREEMENT_SAME;
        if (one->results.agreement == AGREEMENT_UNSTABLE)
            name_index_add(&unstable, query_checks_subject(one));
        else if (one->results.agreement == AGREEMENT_UNKNOWN && failure != NULL)
            name_index_add(&failed, xformat("%s (%s)", query_checks_subject(one), failure));
    }
    struct text text = {0};
    if (same_rows == comparisons->count && same_rows > 0)
        text_printf(&text, " Every query gives the same rows%s on all sides.",
                    same_plans == same_rows ? " and has the same plan" : "");
    word_names(&text,
               "These can give other rows each time, so only the number of rows was compared:",
               &unstable, MOST_NAMED);
    word_names(&text, "Results could not be checked:", &failed, MOST_NAMED);
    document_add_sentences(document, BLOCK_PARAGRAPH, &text);
}
