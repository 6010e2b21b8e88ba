/* Words the table of cells. */
#include "analyze/report/describe.h"

/* Beyond this many, the best cells are only marked in the table, and not named in a sentence. */
#define MOST_BEST_CELLS 4

/* What the table holds, which decides its columns and its key. */
struct cell_key {
    size_t fewest_runs;
    size_t most_runs;
    bool best;
    bool client_bound;
    bool overloaded;
    bool single_interval; /* some interval comes from within a run */
    bool short_single_run;
};

static struct cell_key contents_of(const struct cell_table *cells)
{
    struct cell_key contents = {.fewest_runs = SIZE_MAX};
    for (size_t i = 0; i < cells->count; i++) {
        const struct cell_row *row = &cells->rows[i];
        size_t runs = row->side->run_count;
        contents.fewest_runs = runs < contents.fewest_runs ? runs : contents.fewest_runs;
        contents.most_runs = runs > contents.most_runs ? runs : contents.most_runs;
        contents.best |= row->best;
        contents.client_bound |= row->client_bound;
        contents.overloaded |= row->overloaded;
        contents.single_interval |= runs == 1 && !isnan(row->tps.low);
        contents.short_single_run |=
            runs == 1 && !isnan(row->tps.low) && within_is_too_short(row->side->runs[0]);
    }
    return contents;
}

static void add_estimate_cells(struct table *table, struct estimate estimate, bool with_interval)
{
    int decimals = decimals_for(estimate.value);
    table_add_cell(table, format_figure(estimate.value).text);
    /* The interval gets one decimal less than the value, so that the table fits a page. */
    int fewer = decimals > 0 && estimate.value >= 1 ? decimals - 1 : decimals;
    if (with_interval)
        table_add_cell(table, format_estimate(estimate, fewer).interval.text);
}

static void add_marks_cell(struct table *table, const struct cell_row *row, size_t most_runs)
{
    struct text marks = {0};
    text_printf(&marks, "%s%s%s", row->best ? " best" : "", row->client_bound ? " client" : "",
                row->overloaded ? " over" : "");
    if (row->side->query_failure != NULL)
        text_add(&marks, " fails");
    else if (row->side->run_count < most_runs)
        text_printf(&marks, " n=%zu", row->side->run_count);
    struct table_cell *cell = table_add_cell(table, marks.data + (marks.length > 0));
    text_free(&marks);
    cell->tone = row->client_bound || row->overloaded || row->side->query_failure != NULL ? TONE_BAD
                 : row->best ? TONE_GOOD
                             : TONE_PLAIN;
}

static bool any_knows(const struct sides *sides, struct metric metric)
{
    for (const struct side *side = sides->items; side < END_OF(sides->items, sides->count); side++)
        for (size_t i = 0; i < side->run_count; i++)
            if (!isnan(metric_value(side->runs[i], metric)))
                return true;
    return false;
}

/* The percentiles, or the mean for queries and for runs that have only that. Returns how many. */
static size_t choose_latencies(const struct sides *sides, const struct percentiles *percentiles,
                               struct metric *metrics)
{
    metrics[0] = METRIC_MEAN(MEASURE_LATENCY);
    if (sides->of_queries)
        return 1;
    if (any_knows(sides, metrics[0]) &&
        !any_knows(sides, METRIC_PERCENTILE(MEASURE_LATENCY, percentiles->percents[0])))
        return 1;
    for (size_t i = 0; i < percentiles->count; i++)
        metrics[i] = METRIC_PERCENTILE(MEASURE_LATENCY, percentiles->percents[i]);
    return percentiles->count;
}

static void add_cell_rows(struct document *document, const struct sides *sides,
                          const struct cell_table *cells, const struct percentiles *percentiles,
                          size_t most_runs)
{
    struct metric latencies[MAX_PERCENTILES];
    size_t latency_count = choose_latencies(sides, percentiles, latencies);
    struct name_index factors = sides_factors(sides);
    bool with_label = sides->label_count > 1 || factors.count == 0;
    struct table *table = document_add_cell_table(document, &factors);
    if (with_label)
        table_add_column(table, 'l', sides->planned ? "arm" : "side");
    if (!sides->of_queries)
        table_add_column(table, 'r', any_knows(sides, METRIC_CAPACITY) ? "capacity" : "tps");
    bool with_intervals = sides->planned;
    /* If each row is one file, a last column names it, unless a column names the folders. */
    bool with_files = most_runs == 1 && name_index_uses(&factors, FACTOR_FOLDER) == 0;
    for (size_t i = 0; i < cells->count; i++) {
        with_intervals |= !isnan(cells->rows[i].tps.low);
        with_files &= cells->rows[i].side->runs[0]->design.file != NULL;
    }
    if (with_intervals && !sides->of_queries)
        table_add_column(table, 'r', "95% interval");
    for (size_t i = 0; i < latency_count; i++)
        table_add_column(table, 'r', xformat("%s ms", metric_name(latencies[i]).text));
    if (with_intervals && latency_count == 1)
        table_add_column(table, 'r', "95% interval");
    table_add_column(table, 'l', "");
    if (with_files)
        table_add_column(table, 'l', "file");

    for (const struct cell_row *row = cells->rows; row < END_OF(cells->rows, cells->count); row++) {
        table_add_cell_row(table, &factors, row->side->cell);
        if (with_label)
            table_add_cell(table, row->side->label);
        if (!sides->of_queries)
            add_estimate_cells(table, row->tps, with_intervals);
        for (size_t i = 0; i < latency_count; i++)
            add_estimate_cells(table, side_estimate(row->side, latencies[i]),
                               with_intervals && latency_count == 1);
        add_marks_cell(table, row, most_runs);
        if (with_files)
            table_add_cell(table, row->side->runs[0]->design.file);
    }
}

/* The sentences on the best cells, or none if they would be many or of different workloads. */
static struct text word_best_cells(const struct sides *sides, const struct cell_table *cells)
{
    struct text text = {0};
    size_t count = 0;
    for (const struct cell_row *row = cells->rows; row < END_OF(cells->rows, cells->count); row++) {
        if (!row->best)
            continue;
        if (++count > MOST_BEST_CELLS || cells->contests > sides->label_count)
            return (struct text){0};
        text_printf(&text, " %s is %s, at %s tps",
                    joined("The best cell", " of ", sides->label_count > 1 ? row->side->label : ""),
                    row->side->cell_text, format_rounded(row->tps.value).text);
        if (row->close_rivals > 0)
            text_printf(&text, ", but %zu other cell%s may be as fast", row->close_rivals,
                        plural(row->close_rivals));
        text_add_char(&text, '.');
    }
    return text;
}

bool describe_best_cells(struct document *document, const struct sides *sides)
{
    struct cell_table cells = cell_table_of(sides);
    struct text text = word_best_cells(sides, &cells);
    document_add_sentences(document, BLOCK_VERDICT, &text);
    return text.length > 0;
}

static void add_key(struct document *document, const struct cell_key *contents, bool by_load)
{
    struct text key = {0};
    if (contents->most_runs == 1)
        text_add(&key, "Each row is one run.");
    else
        text_printf(&key, "Figures are geometric means of %zu runs%s.", contents->most_runs,
                    contents->fewest_runs < contents->most_runs ? ", or of n where marked" : "");
    if (contents->single_interval)
        text_add(&key,
                 " A single run's interval is for that run alone; a rerun can differ by more.");
    if (contents->short_single_run)
        text_add(&key, " " SHORT_RUN_CAVEAT);
    if (contents->best)
        text_printf(&key, " \"best\" marks a side's highest tps%s.",
                    by_load ? " among cells that differ only in load" : "");
    if (contents->client_bound)
        text_add(&key, " \"client\" marks a client-bound cell: it measures the load generator, "
                       "not the server.");
    if (contents->overloaded)
        text_add(&key, " \"over\" marks an overloaded cell: it fell behind its rate.");
    document_add(document, BLOCK_PARAGRAPH, "%s", key.data);
}

void describe_cells(struct document *document, const struct sides *sides,
                    const struct percentiles *percentiles)
{
    struct cell_table cells = cell_table_of(sides);
    if (cells.count > 0) {
        struct cell_key contents = contents_of(&cells);
        add_cell_rows(document, sides, &cells, percentiles, contents.most_runs);
        add_key(document, &contents, cells.contests > sides->label_count);
    }
}
