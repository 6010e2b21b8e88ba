/* Words a comparison of query files: for each side one sentence, and a table of its queries. */
#include "analyze/report/describe.h"

#define MOST_NAMED 3
#define MOST_FAILURES 10

/* The comparisons of one side with the baseline. */
struct query_group {
    const struct comparison **items;
    size_t count;
};

/* A group for each side, and then an empty one. */
static struct query_group *groups_of(const struct comparisons *all)
{
    struct query_group *groups = xcalloc(all->count + 1, sizeof *groups);
    struct name_index names = {0};
    for (size_t i = 0; i < all->count; i++) {
        struct query_group *group = &groups[name_index_add(&names, all->items[i].candidate_name)];
        *APPEND(group->items, group->count) = &all->items[i];
    }
    return groups;
}

/* "top-customers", or in a grid "top-customers at set:work_mem=4MB". */
static char *row_name(const struct comparisons *all, const struct comparison *comparison)
{
    const struct side *side = comparison->candidate;
    const char *query = factor_text(side->runs[0], FACTOR_WORKLOAD);
    return joined(query, " at ", all->across_cells ? NULL : side_setting_text(side));
}

static void describe_failures(struct document *document, const struct comparisons *all)
{
    struct name_index failures = {0};
    for (size_t i = 0; i < all->count; i++) {
        const struct comparison *one = &all->items[i];
        const char *theirs = one->baseline->query_failure;
        const char *ours = one->candidate->query_failure;
        bool alike = same_text(theirs, ours);
        if (theirs != NULL)
            name_index_add(&failures, xformat("%s fails on %s: %s", row_name(all, one),
                                              alike ? "both sides" : one->baseline_name, theirs));
        if (ours != NULL && !alike)
            name_index_add(&failures, xformat("%s fails on %s: %s", row_name(all, one),
                                              one->candidate_name, ours));
    }
    for (size_t i = 0; i < failures.count && i < MOST_FAILURES; i++)
        document_add(document, BLOCK_VERDICT, "%s", failures.names[i])->tone = TONE_BAD;
    if (failures.count > MOST_FAILURES)
        document_add(document, BLOCK_PARAGRAPH, "%zu more failures are marked in the table.",
                     failures.count - MOST_FAILURES);
}

/* NULL unless the two sides did the same work, so that their times mean something. */
static const struct ratio *judged_ratio(const struct comparison *comparison)
{
    const struct metric_comparison *mean = comparison_headline(comparison);
    return mean != NULL && !comparison_results_differ(comparison) ? &mean->ratio : NULL;
}

/* "2 are slower (join, from 1.200 to 49.40 ms; scan, from 10.00 to 11.00 ms)", with the largest
 * changes named. */
static void add_verdict_count(struct words *parts, const struct comparisons *all,
                              struct query_group group, enum verdict verdict, const char *words)
{
    const char **named = NULL;
    size_t count = 0;
    for (size_t rank = 0; rank < all->count; rank++) {
        for (size_t i = 0; i < group.count; i++) {
            const struct ratio *ratio =
                group.items[i]->rank == rank ? judged_ratio(group.items[i]) : NULL;
            if (ratio != NULL && ratio->corrected_verdict == verdict)
                *APPEND(named, count) = xformat(
                    "%s, from %s to %s ms", row_name(all, group.items[i]),
                    format_grouped(ratio->baseline).text, format_grouped(ratio->candidate).text);
        }
    }
    bool with_names = is_proven_change(verdict);
    if (count > 0)
        words_add(parts, "%zu %s %s%s", count, count == 1 ? "is" : "are", words,
                  with_names ? xformat(" (%s)", first_few(named, count, MOST_NAMED)) : "");
}

static void add_answer(struct document *document, const struct comparisons *all,
                       struct query_group group)
{
    size_t failing = 0, differing = 0, verdicts[VERDICT_COUNT] = {0};
    for (size_t i = 0; i < group.count; i++) {
        if (judged_ratio(group.items[i]) != NULL)
            verdicts[judged_ratio(group.items[i])->corrected_verdict]++;
        else if (comparison_query_fails(group.items[i]))
            failing++;
        else
            differing += comparison_results_differ(group.items[i]);
    }
    struct words parts = {0};
    if (failing > 0)
        words_add(&parts, "%zu fail%s", failing, failing == 1 ? "s" : "");
    if (differing > 0)
        words_add(&parts, "%zu give%s other results", differing, differing == 1 ? "s" : "");
    add_verdict_count(&parts, all, group, VERDICT_WORSE, "slower");
    add_verdict_count(&parts, all, group, VERDICT_BETTER, "faster");
    add_verdict_count(&parts, all, group, VERDICT_EQUIVALENT,
                      xformat("within %g%%", 100 * all->options.margin));
    add_verdict_count(&parts, all, group, VERDICT_INCONCLUSIVE, "inconclusive");
    struct text text = {0};
    text_printf(&text, "Of %zu %s on %s against %s", group.count,
                group.count == 1 ? "query" : "queries", group.items[0]->candidate_name,
                group.items[0]->baseline_name);
    for (size_t i = 0; i < parts.count; i++)
        text_printf(&text, "%s%s", i > 0 && i + 1 == parts.count ? " and " : ", ", parts.items[i]);
    document_add(document, BLOCK_VERDICT, "%s.", text.data)->tone =
        tone_of_changes(failing + differing + verdicts[VERDICT_WORSE], verdicts[VERDICT_BETTER]);
}

static struct change_row row_of(const struct comparisons *all, const struct comparison *comparison)
{
    bool has_new_plan = comparison->plan.agreement == AGREEMENT_DIFFERENT;
    struct change_row row = {
        .name = joined(row_name(all, comparison), " ", has_new_plan ? "*" : NULL),
        .calls = NAN,
        .added_s = NAN,
    };
    const struct metric_comparison *mean = comparison_headline(comparison);
    if (mean != NULL) {
        row.ratio = &mean->ratio;
        row.verdict = comparison_results_differ(comparison) ? "other results" : NULL;
        return row;
    }
    struct ratio *times = xcalloc(1, sizeof *times);
    times->baseline = side_estimate(comparison->baseline, METRIC_MEAN(MEASURE_LATENCY)).value;
    times->candidate = side_estimate(comparison->candidate, METRIC_MEAN(MEASURE_LATENCY)).value;
    times->estimate = (struct estimate){NAN, NAN, NAN};
    row.ratio = times;
    row.verdict = comparison_query_fails(comparison) ? "fails" : "-";
    return row;
}

/* Only the `most` queries that matter most get a row. Returns the sentences on its marks. */
static char *add_table(struct document *document, const struct comparisons *all,
                       struct query_group group, size_t most)
{
    struct change_row *rows = xcalloc(group.count, sizeof *rows);
    size_t count = 0;
    for (size_t i = 0; i < group.count; i++)
        if (group.items[i]->rank < most)
            rows[count++] = row_of(all, group.items[i]);
    if (count == 0)
        return "";
    const char *baseline = group.items[0]->baseline_name;
    const char *candidate = group.items[0]->candidate_name;
    bool named = names_fit_headings(baseline, candidate);
    const char *headings[] = {"Query", named ? xformat("%s ms", baseline) : "baseline ms",
                              xformat("%s ms", candidate)};
    return describe_change_rows(document, headings, rows, count);
}

static void add_key(struct document *document, const struct comparisons *all, const char *marks)
{
    size_t rounds = 0;
    bool has_new_plan = false, is_open = false;
    for (const struct comparison *one = all->items; one < END_OF(all->items, all->count); one++) {
        const struct ratio *ratio = judged_ratio(one);
        rounds = one->candidate_runs > rounds ? one->candidate_runs : rounds;
        has_new_plan |= one->plan.agreement == AGREEMENT_DIFFERENT;
        is_open |= ratio != NULL && ratio->corrected_verdict == VERDICT_INCONCLUSIVE;
    }
    document_add(
        document, BLOCK_PARAGRAPH, "Times are means of one execution, over %zu %s%s.%s%s%s", rounds,
        all->sides->planned ? "round" : "run", plural(rounds),
        has_new_plan ? " A * marks a plan that changed." : "", marks,
        is_open && all->sides->planned ? " More rounds narrow the intervals: see --precision."
                                       : "");
}

void describe_query_answers(struct document *document, const struct comparisons *comparisons)
{
    describe_failures(document, comparisons);
    for (struct query_group *group = groups_of(comparisons); group->count > 0; group++)
        add_answer(document, comparisons, *group);
}

void describe_query_tables(struct document *document, const struct comparisons *comparisons,
                           size_t most)
{
    const char *marks = "";
    for (struct query_group *group = groups_of(comparisons); group->count > 0; group++) {
        const char *more = add_table(document, comparisons, *group, most);
        marks = more[0] != '\0' ? more : marks;
    }
    if (most < comparisons->count)
        marks = xformat("%s" FEW_ROWS_KEY, marks, most, comparisons->count);
    add_key(document, comparisons, marks);
}
