/* Chooses the evidence that follows a comparison's answer: for one screen, for a mail, or all of
 * it. `compare`, `sweep` and the report all lay a comparison out through these functions. */
#include "analyze/report/describe.h"

/* What fits on a screen beside the answer. */
#define MOST_ROWS 10
#define MOST_PLANS 2

static bool is_of_two_logs(const struct comparisons *all)
{
    return comparisons_are_one(all) && all->items->of_logs;
}

/* The table with a row for each query, each statement of two logs, or each cell and side. */
static void add_overview(struct document *document, const struct comparisons *all, bool is_whole)
{
    if (all->sides->of_queries)
        describe_query_tables(document, all, is_whole ? SIZE_MAX : MOST_ROWS);
    else if (is_of_two_logs(all))
        describe_entry_changes(document, all->items, is_whole ? SIZE_MAX : DIGEST_CHANGES);
    else
        describe_ratios(document, all, is_whole ? SIZE_MAX : MOST_ROWS);
}

/* Adds to `key` the sentences that explain the table. */
static void add_main_table(struct document *document, const struct comparisons *all,
                           bool counts_others, struct text *key)
{
    const struct comparison *one = all->items;
    if (!comparisons_are_one(all) || one->of_logs) {
        add_overview(document, all, false);
    } else if (one->metric_count > 0) {
        describe_main_rows(document, all, one, counts_others, key);
        describe_entry_changes(document, one, DIGEST_CHANGES);
        for (size_t i = 0; i < one->crossovers.count; i++)
            text_printf(key, " %s", crossover_sentence(one, i, true));
    }
}

static void add_setup(struct text *key, const struct comparisons *all)
{
    const struct comparison *one = all->items;
    char *runs = one->baseline_runs != one->candidate_runs
                     ? xformat("%zu and %zu runs", one->baseline_runs, one->candidate_runs)
                 : one->paired
                     ? xformat("%zu paired rounds", one->baseline_runs)
                     : xformat("%zu run%s a side", one->baseline_runs, plural(one->baseline_runs));
    if (one->baseline_runs + one->candidate_runs > 2)
        runs = xformat("geometric means of %s", runs);
    char *setup = joined(setup_of_sides(all->sides->by_cell, all->sides->count), "; ",
                         comparisons_are_one(all) ? runs : NULL);
    if (*setup != '\0' && !is_of_two_logs(all) && !all->sides->of_queries)
        text_printf(key, " Set-up: %s.", setup);
}

void describe_digest(struct document *document, const struct comparisons *comparisons)
{
    struct text key = {0};
    if (!document_begin(document, PART_DIGEST))
        return;
    add_main_table(document, comparisons, true, &key);
    add_setup(&key, comparisons);
    describe_changed_plans(document, comparisons, MOST_PLANS);
    word_sides(&key, comparisons, false);
    document_add_sentences(document, BLOCK_PARAGRAPH, &key);
    document_begin(document, PART_MAIN);
}

void describe_details(struct document *document, const struct comparisons *comparisons, size_t most)
{
    if (!comparisons_are_one(comparisons) || comparisons->items->of_logs)
        add_overview(document, comparisons, true);
    if (comparisons_are_by_cell(comparisons) && !comparisons->sides->of_queries)
        describe_setup(document, comparisons->sides);
    describe_changed_plans(document, comparisons, SIZE_MAX);
    if (most > 0)
        describe_comparisons(document, comparisons, most);
}

void describe_brief(struct document *document, const struct comparisons *comparisons)
{
    add_overview(document, comparisons, true);
    if (comparisons->sides->of_queries)
        return;
    if (is_of_two_logs(comparisons))
        describe_ratios(document, comparisons, SIZE_MAX);
    describe_setup(document, comparisons->sides);
    if (comparisons_are_one(comparisons) && !comparisons->items->of_logs)
        describe_entry_changes(document, comparisons->items, SIZE_MAX);
}

void describe_mail(struct document *document, const struct comparisons *comparisons)
{
    struct text key = {0};
    add_main_table(document, comparisons, false, &key);
    add_setup(&key, comparisons);
    word_sides(&key, comparisons, true);
    word_machines(&key, comparisons->sides->runs, false);
    document_add_sentences(document, BLOCK_PARAGRAPH, &key);
    describe_commands(document, comparisons->sides, false);
}
