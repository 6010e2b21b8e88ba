/* Words many comparisons at once: how each side fared over all cells, and the table of cells. */
#include <string.h>

#include "analyze/report/describe.h"
#include "text.h"

#define MOST_UNMATCHED 10

static void add_extreme(struct text *text, const char *title, const struct comparison *comparison)
{
    const struct metric_comparison *headline = comparison_headline(comparison);
    text_printf(text, " %s: %s ", title, metric_phrase(headline->metric).text);
    text_add_ratio(text, headline->ratio.estimate);
    text_printf(text, " at %s%s.", comparison->candidate->cell_text,
                verdict_tone(headline->ratio.corrected_verdict) == TONE_PLAIN
                    ? ", which may be chance"
                    : "");
}

static void add_extremes(struct text *text, const char *title, const struct comparison *largest,
                         const struct comparison *proven)
{
    if (largest != NULL)
        add_extreme(text, title, largest);
    if (proven != NULL && proven != largest)
        add_extreme(text, "Beyond chance", proven);
}

static void add_overall(struct document *document, const struct comparisons *all,
                        const struct overall *overall)
{
    const size_t *counts = overall->verdicts;
    struct text text = {0};
    text_printf(
        &text,
        "%s against %s, in %zu cell%s: %zu better, %zu worse, %zu equivalent, %zu inconclusive.",
        overall->label, all->items[0].baseline->label, overall->cells, plural(overall->cells),
        counts[VERDICT_BETTER], counts[VERDICT_WORSE], counts[VERDICT_EQUIVALENT],
        counts[VERDICT_INCONCLUSIVE]);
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
    document_add(document, BLOCK_VERDICT, "%s", text.data)->tone =
        counts[VERDICT_WORSE] > 0    ? TONE_BAD
        : counts[VERDICT_BETTER] > 0 ? TONE_GOOD
                                     : TONE_PLAIN;
}

void describe_overall(struct document *document, const struct comparisons *comparisons)
{
    for (size_t i = 0; i < comparisons->overall_count; i++)
        add_overall(document, comparisons, &comparisons->overall[i]);
    struct text text = {0};
    for (size_t i = 0; i < comparisons->unmatched_count && i < MOST_UNMATCHED; i++) {
        const struct side *side = comparisons->unmatched[i];
        text_printf(&text, "%s %s%s%s", i > 0 ? ";" : "Without a partner:", side->label,
                    side->cell->count > 0 ? " at " : "", side->cell_text);
    }
    if (comparisons->unmatched_count > MOST_UNMATCHED)
        text_printf(&text, "; and %zu more", comparisons->unmatched_count - MOST_UNMATCHED);
    if (text.length > 0)
        document_add(document, BLOCK_PARAGRAPH, "%s.", text.data);
}

/* What the table of ratios holds, which decides its columns and its key. */
struct ratio_columns {
    struct name_index factors;
    bool with_side;
    struct percentiles percentiles;
    struct name_index metrics; /* the headlines' phrases, with units */
    size_t fewest_runs, most_runs;
    bool judged;
    bool doubtful;
    bool slight;
};

static void note_headline(struct ratio_columns *columns, const struct comparison *comparison)
{
    const struct metric_comparison *headline = comparison_headline(comparison);
    if (headline == NULL)
        return;
    const char *unit = metric_kind(headline->metric)->unit;
    char *phrase =
        xformat("%s%s%s", metric_phrase(headline->metric).text, *unit != '\0' ? " in " : "", unit);
    name_index_add(&columns->metrics, phrase);
    const size_t runs[] = {headline->baseline_runs, headline->candidate_runs};
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        columns->fewest_runs = runs[i] < columns->fewest_runs ? runs[i] : columns->fewest_runs;
        columns->most_runs = runs[i] > columns->most_runs ? runs[i] : columns->most_runs;
    }
    columns->judged |= !isnan(headline->ratio.estimate.low);
}

static struct ratio_columns columns_of(const struct comparisons *all)
{
    struct ratio_columns columns = {.factors = sides_factors(all->sides), .fewest_runs = SIZE_MAX};
    columns.with_side = all->overall_count > 1 || columns.factors.count == 0;
    for (size_t i = 0; i < all->count; i++)
        note_headline(&columns, &all->items[i]);
    for (size_t p = 0; p < all->options.in_overview.count; p++) {
        double percent = all->options.in_overview.percents[p];
        bool known = false;
        for (size_t i = 0; i < all->count && !known; i++)
            known = comparison_metric(&all->items[i],
                                      METRIC_PERCENTILE(MEASURE_LATENCY, percent)) != NULL;
        if (known)
            columns.percentiles.percents[columns.percentiles.count++] = percent;
    }
    return columns;
}

static void add_verdict_cell(struct table *table, struct ratio_columns *columns,
                             const struct ratio *ratio)
{
    bool slight = verdict_tone(ratio->corrected_verdict) == TONE_PLAIN &&
                  ratio->corrected_direction != VERDICT_INCONCLUSIVE;
    bool doubtful = !slight && ratio->corrected_verdict != ratio->verdict;
    columns->slight |= slight;
    columns->doubtful |= doubtful;
    table_add_cell(table, "%s%s%s", slight ? "slightly " : "",
                   verdict_name(slight ? ratio->corrected_direction : ratio->verdict),
                   doubtful ? "?" : "")
        ->tone = verdict_tone(ratio->corrected_verdict);
}

static void add_ratio_row(struct table *table, struct ratio_columns *columns,
                          const struct comparison *comparison)
{
    static const struct ratio unknown = {
        .baseline = NAN, .candidate = NAN, .estimate = {NAN, NAN, NAN}};
    const struct metric_comparison *headline = comparison_headline(comparison);
    const struct ratio *ratio = headline != NULL ? &headline->ratio : &unknown;
    const char *unit =
        headline != NULL && columns->metrics.count > 1 ? metric_kind(headline->metric)->unit : "";
    table_add_cell_row(table, &columns->factors, comparison->candidate->cell);
    if (columns->with_side)
        table_add_cell(table, "%s", comparison->candidate->label);
    table_add_cell(table, "%s%s", format_fixed(ratio->baseline, decimals_for(ratio->baseline)).text,
                   unit);
    table_add_cell(table, "%s%s",
                   format_fixed(ratio->candidate, decimals_for(ratio->candidate)).text, unit);
    struct estimate_text text = format_ratio(ratio->estimate);
    table_add_cell(table, "%s", text.value.text);
    if (columns->judged)
        table_add_cell(table, "%s", text.interval.text);
    for (size_t i = 0; i < columns->percentiles.count; i++) {
        const struct metric_comparison *tail = comparison_metric(
            comparison, METRIC_PERCENTILE(MEASURE_LATENCY, columns->percentiles.percents[i]));
        const struct ratio *tail_ratio = tail != NULL ? &tail->ratio : &unknown;
        table_add_cell(table, "%s", format_bare_ratio(tail_ratio->estimate.value).text)->tone =
            verdict_tone(tail_ratio->corrected_verdict);
    }
    if (columns->judged)
        add_verdict_cell(table, columns, ratio);
}

static struct table *start_ratio_table(struct document *document, const struct comparisons *all,
                                       const struct ratio_columns *columns)
{
    const struct comparison *first = &all->items[0];
    bool named = !columns->with_side && !all->across_cells &&
                 names_fit_headings(first->baseline_name, first->candidate_name);
    struct table *table = document_add_cell_table(document, &columns->factors);
    if (columns->with_side)
        table_add_column(table, 'l', "side");
    table_add_column(table, 'r', named ? first->baseline_name : "baseline");
    table_add_column(table, 'r', named ? first->candidate_name : "value");
    table_add_column(table, 'r', "ratio");
    if (columns->judged)
        table_add_column(table, 'r', "95% interval");
    for (size_t i = 0; i < columns->percentiles.count; i++)
        table_add_column(
            table, 'r',
            metric_name(METRIC_PERCENTILE(MEASURE_LATENCY, columns->percentiles.percents[i])).text);
    if (columns->judged)
        table_add_column(table, 'l', "verdict");
    return table;
}

static void add_ratio_key(struct document *document, const struct comparisons *all,
                          const struct ratio_columns *columns, size_t most)
{
    struct text key = {0};
    if (most < all->count)
        text_printf(&key, " These are the %zu rows of %zu that matter most.", most, all->count);
    for (size_t i = 0; i < columns->metrics.count; i++)
        text_printf(&key, "%s %s", i > 0 ? " or" : " Figures are", columns->metrics.names[i]);
    if (columns->most_runs > 1 && columns->fewest_runs < columns->most_runs)
        text_printf(&key, ", as geometric means of %zu to %zu runs", columns->fewest_runs,
                    columns->most_runs);
    else if (columns->most_runs > 1)
        text_printf(&key, ", as geometric means of %zu runs", columns->most_runs);
    if (columns->metrics.count > 0)
        text_add(&key,
                 columns->percentiles.count > 0 ? "; percentiles are ratios of latency." : ".");
    if (columns->judged && all->items[0].cells > 1)
        text_add(&key, " Verdicts allow for the number of cells.");
    if (columns->doubtful)
        text_add(&key,
                 " One marked ? would stand alone, but among so many it counts as inconclusive.");
    if (columns->slight)
        text_printf(&key, " \"Slightly\" is a real change within the margin of %g%%.",
                    100 * all->options.margin);
    if (key.length > 0)
        document_add(document, BLOCK_PARAGRAPH, "%s", key.data + 1);
}

void describe_ratios(struct document *document, const struct comparisons *comparisons, size_t most)
{
    if (comparisons->count == 0)
        return;
    struct ratio_columns columns = columns_of(comparisons);
    struct table *table = start_ratio_table(document, comparisons, &columns);
    for (size_t i = 0; i < comparisons->count; i++)
        if (comparisons->items[i].rank < most)
            add_ratio_row(table, &columns, &comparisons->items[i]);
    add_ratio_key(document, comparisons, &columns, most);
}
