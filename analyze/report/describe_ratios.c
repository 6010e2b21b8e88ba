/* Words the table of ratios, which has a row for each cell and side. */
#include "analyze/report/describe.h"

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
    name_index_add(&columns->metrics, joined(metric_phrase(headline->metric).text, " in ", unit));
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
    bool slight = !is_proven_change(ratio->corrected_verdict) &&
                  ratio->corrected_direction != VERDICT_INCONCLUSIVE;
    bool doubtful = !slight && ratio->corrected_verdict != ratio->verdict;
    columns->slight |= slight;
    columns->doubtful |= doubtful;
    char *words = slight ? xformat("slightly %s", verdict_name(ratio->corrected_direction))
                         : xformat("%s%s", verdict_name(ratio->verdict), doubtful ? "?" : "");
    table_add_cell(table, words)->tone = verdict_tone(ratio->corrected_verdict);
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
        table_add_cell(table, comparison->candidate->label);
    table_add_cell(table, xformat("%s%s", format_figure(ratio->baseline).text, unit));
    table_add_cell(table, xformat("%s%s", format_figure(ratio->candidate).text, unit));
    struct estimate_text text = format_ratio(ratio->estimate);
    table_add_cell(table, text.value.text);
    if (columns->judged)
        table_add_cell(table, text.interval.text);
    for (size_t i = 0; i < columns->percentiles.count; i++) {
        const struct metric_comparison *tail = comparison_metric(
            comparison, METRIC_PERCENTILE(MEASURE_LATENCY, columns->percentiles.percents[i]));
        const struct ratio *tail_ratio = tail != NULL ? &tail->ratio : &unknown;
        table_add_cell(table, format_bare_ratio(tail_ratio->estimate.value).text)->tone =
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
        table_add_column(table, 'r', percentile_name(columns->percentiles.percents[i]).text);
    if (columns->judged)
        table_add_column(table, 'l', "verdict");
    return table;
}

static void add_ratio_key(struct document *document, const struct comparisons *all,
                          const struct ratio_columns *columns, size_t most)
{
    struct text key = {0};
    if (most < all->count)
        text_printf(&key, FEW_ROWS_KEY, most, all->count);
    for (size_t i = 0; i < columns->metrics.count; i++)
        text_printf(&key, "%s %s", i > 0 ? " or" : " Figures are", columns->metrics.names[i]);
    if (columns->most_runs > 1 && columns->fewest_runs < columns->most_runs)
        text_printf(&key, ", as geometric means of %zu to %zu runs", columns->fewest_runs,
                    columns->most_runs);
    else if (columns->most_runs > 1)
        text_printf(&key, ", as geometric means of %zu runs", columns->most_runs);
    if (columns->metrics.count > 0)
        text_add(&key, columns->percentiles.count > 0
                           ? "; a percentile's column is its ratio of latency."
                           : ".");
    if (all->options.steps)
        text_add(&key, " Each side is set against the one before it.");
    if (columns->doubtful)
        text_add(&key, DOUBTFUL_KEY);
    if (columns->slight)
        text_printf(&key, " \"Slightly\" is a real change within the margin of %g%%.",
                    100 * all->options.margin);
    document_add_sentences(document, BLOCK_PARAGRAPH, &key);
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
