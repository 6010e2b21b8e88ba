/* What a terminal shows of a summary, in one screen. */
#include <string.h>

#include "analyze/report/describe.h"

#define SCREEN_LINES 24
#define SCREEN_COLUMNS 72

/* A table that would keep fewer rows, with its header, is left out. */
#define FEWEST_ROWS 4

/* More percentiles than this do not fit side by side. */
#define MOST_COLUMNS 6

static size_t row_lines(const struct table_row *row)
{
    size_t columns = 0;
    for (size_t i = 0; i < row->count; i++)
        columns += strlen(row->cells[i].text) + 3;
    return 1 + columns / SCREEN_COLUMNS;
}

/* Keeps the first rows, and adds one that stands for the others. */
static void cut_table(struct table *table, size_t rows)
{
    table->row_count = rows;
    TABLE_ADD_ROW(table, "(more rows)");
}

void document_cut_long_tables(struct document *document, size_t most_rows)
{
    for (size_t i = 0; i < document->count && document->audience == AUDIENCE_TERMINAL; i++) {
        if (document->blocks[i].table.row_count > most_rows + 2) {
            cut_table(&document->blocks[i].table, most_rows + 1);
            document->lacks_detail = true;
        }
    }
}

/* Drops the optional blocks and rows that would not fit the screen, by their estimated lines. */
static void cut_to_screen(struct document *document, size_t first_optional)
{
    size_t lines = 1;
    for (size_t i = 0; i < document->count; i++) {
        struct block *block = &document->blocks[i];
        bool may_go = i >= first_optional;
        size_t rows = 0;
        lines += block->text != NULL ? 2 + strlen(block->text) / SCREEN_COLUMNS : 1;
        while (rows < block->table.row_count && (lines < SCREEN_LINES || !may_go))
            lines += row_lines(&block->table.rows[rows++]);
        bool is_cut = rows + 1 < block->table.row_count;
        if (is_cut && rows >= FEWEST_ROWS) {
            cut_table(&block->table, rows);
            document->count = i + 1;
        } else if (may_go && (is_cut || lines > SCREEN_LINES + 2)) {
            document->count = i;
        }
    }
}

static struct short_text figure_of(const struct distribution *times, size_t column,
                                   const struct percentiles *percentiles)
{
    double us = column == 0 ? times->mean_us
                : column > percentiles->count
                    ? times->max_us
                    : distribution_percentile_us(times, percentiles->percents[column - 1]);
    return format_figure(us / US_PER_MS);
}

/* A row for each measure of one run, or for the latency of each of several. */
static void describe_times(struct document *document, const struct runs *runs,
                           const struct percentiles *percentiles)
{
    const struct distribution *rows[MEASURE_COUNT];
    const char *names[MEASURE_COUNT];
    size_t count = 0;
    for (size_t i = 0; i < MEASURE_COUNT && (runs->count == 1 || i < runs->count); i++) {
        const struct run *run = &runs->items[runs->count == 1 ? 0 : i];
        rows[count] = &run->measures[runs->count == 1 ? i : MEASURE_LATENCY];
        names[count] = runs->count == 1 ? measure_name(i) : run_name(run);
        /* Unless each transaction connects, connecting is no part of the latency. */
        bool matters = rows[count] != &run->measures[MEASURE_CONNECT] ||
                       factor_number(run, FACTOR_CONNECT) == 1;
        count += matters && distribution_ranked_count(rows[count]) > 0;
    }
    for (size_t first = 0; count > 0 && first < percentiles->count; first += MOST_COLUMNS) {
        struct percentiles some = {0};
        while (some.count < MOST_COLUMNS && first + some.count < percentiles->count) {
            some.percents[some.count] = percentiles->percents[first + some.count];
            some.count++;
        }
        struct table *table = document_add_table(document, "", true);
        table_add_column(table, 'l', runs->count == 1 ? "ms" : "latency, ms");
        table_add_column(table, 'r', "mean");
        for (size_t i = 0; i < some.count; i++)
            table_add_column(table, 'r', percentile_name(some.percents[i]).text);
        table_add_column(table, 'r', "max");
        for (size_t row = 0; row < count; row++) {
            TABLE_ADD_ROW(table, names[row]);
            for (size_t column = 0; column < some.count + 2; column++)
                table_add_cell(table, figure_of(rows[row], column, &some).text);
        }
    }
}

void describe_screen(struct document *document, const struct sides *sides,
                     const struct percentiles *percentiles)
{
    const struct run *run = sides->runs->items;
    bool is_alone = sides->runs->count == 1;
    /* The overall latency of a ramp mixes all its rates, and that of a log all its statements. */
    bool is_log = run_script_kind(run) == BY_LOGGED_STATEMENT;
    bool is_mixture = run->load.plan != NULL || is_log;
    if (!is_log)
        describe_setup(document, sides);
    if (!is_alone || !is_mixture || run->coverage.only_script != UNKNOWN)
        describe_times(document, sides->runs, percentiles);
    if (!is_alone)
        return;
    if (run->sampling.distributions_sampled)
        document_add(document, BLOCK_PARAGRAPH,
                     "The latencies come from a sample, which may lack the true maximum.");
    const char *warm_up = warm_up_text(run);
    if (warm_up != NULL)
        document_add(document, BLOCK_PARAGRAPH, "Warm-up: %s.", warm_up);
    describe_corrections(document, run);
    size_t first_optional = document->count;
    describe_breakdown(document, run, BY_STEP);
    describe_errors(document, run);
    describe_breakdown(document, run, run_script_kind(run));
    describe_breakdown(document, run, BY_STATEMENT);
    describe_breakdown(document, run, BY_FUNCTION);
    if (run->load.plan == NULL)
        describe_episodes(document, run);
    describe_breakdown(document, run, BY_WAIT_EVENT);
    cut_to_screen(document, first_optional);
}
