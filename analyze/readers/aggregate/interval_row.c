#include "analyze/readers/aggregate/aggregate.h"

#include <math.h>
#include <string.h>

#define SNIFFED_LINES (MAX_HEADINGS + 64)
#define LAST_UNIX_TIME_S 1e11
#define LARGEST_COUNT 1e15
#define LARGEST_SUM 1e36

/* Spreadsheets round large sums to three digits. */
#define SUM_TOLERANCE 0.01

enum aggregate_column {
    COLUMN_START,
    COLUMN_COUNT,
    COLUMN_LATENCY, /* each set of sums is: sum, sum of squares, minimum, maximum */
    COLUMN_LAG = COLUMN_LATENCY + 4,
    COLUMN_SKIPPED = COLUMN_LAG + 4,
    COLUMN_RETRIED,
    COLUMN_RETRIES,
    COLUMN_SERIALIZATION,
    COLUMN_DEADLOCK,
    COLUMN_OTHER,
    COLUMNS,
};

static bool is_layout(size_t width)
{
    return width == 6 || width == 10 || width == 11 || width == 15 || width == 16;
}

static bool read_columns(const struct fields *fields, double *columns, struct error *error)
{
    for (size_t i = 0; i < fields->count; i++) {
        struct field field = fields->items[i];
        bool is_sum = i >= COLUMN_LATENCY && i < COLUMN_SKIPPED && (i - COLUMN_LATENCY) % 4 < 2;
        int64_t whole = 0;
        if (field_integer(field, &whole))
            columns[i] = (double)whole;
        else if (!is_sum || !field_number(field, &columns[i]))
            columns[i] = -1;
        if (columns[i] < 0 || columns[i] > (is_sum ? LARGEST_SUM : LARGEST_COUNT))
            return FAIL(error, "column %zu, \"%.*s\", is not a whole number in range", i + 1,
                        field.length < 40 ? (int)field.length : 40, field.text);
    }
    return true;
}

static struct sums sums_at(const double *columns)
{
    return (struct sums){columns[0], columns[1], columns[2], columns[3]};
}

static bool sums_agree(const struct sums *sums, double count)
{
    if (count == 0)
        return sums->sum_us == 0;
    double slack = 1 + SUM_TOLERANCE;
    return sums->min_us <= sums->max_us && sums->min_us * count <= sums->sum_us * slack &&
           sums->sum_us <= sums->max_us * count * slack;
}

bool aggregate_row_parse(const struct fields *fields, struct aggregate_row *row,
                         struct error *error)
{
    double columns[COLUMNS] = {0};
    if (!is_layout(fields->count))
        return FAIL(error, "it has %zu columns, and an aggregated log has 6, 10, 11, 15 or 16",
                    fields->count);
    if (!read_columns(fields, columns, error))
        return false;
    if (columns[COLUMN_START] > LAST_UNIX_TIME_S)
        return FAIL(error, "%.0f is not a time in seconds", columns[COLUMN_START]);
    *row = (struct aggregate_row){
        .start_s = (int64_t)columns[COLUMN_START],
        .width = (int)fields->count,
        .ends_in_zero = columns[fields->count - 1] == 0,
        .tally =
            {
                .successes = columns[COLUMN_COUNT],
                .skipped = columns[COLUMN_SKIPPED],
                .failed = columns[COLUMN_SERIALIZATION] + columns[COLUMN_DEADLOCK] +
                          columns[COLUMN_OTHER],
                .retried = columns[COLUMN_RETRIED],
                .retries = columns[COLUMN_RETRIES],
                .latency = sums_at(columns + COLUMN_LATENCY),
                .lag = sums_at(columns + COLUMN_LAG),
            },
    };
    /* Up to 14, the count includes skips. */
    if (row->width == 11)
        row->tally.successes -= row->tally.skipped;
    if (row->tally.successes < 0)
        return FAIL(error, "it has more skips than transactions");
    return sums_agree(&row->tally.latency, row->tally.successes) ||
           FAIL(error, "its count and sum give a mean latency outside its minimum and maximum");
}

/* The largest value that `count` values with these sums can have (Samuelson's inequality). */
static double highest_possible_us(const struct sums *sums, double count)
{
    double mean_us = sums->sum_us / count;
    double spread = sums->sum_squares * (1 + SUM_TOLERANCE) - mean_us * sums->sum_us;
    return mean_us + sqrt(spread);
}

bool aggregate_row_is_surely_whole(const struct aggregate_row *row)
{
    const struct point *tally = &row->tally;
    /* No number goes on after a first 0. */
    if (row->ends_in_zero)
        return true;
    if (row->width == 11)
        return 10 * tally->skipped > tally->successes + tally->skipped;
    const struct sums *last = row->width == 6 ? &tally->latency : &tally->lag;
    return row->width <= 10 && 10 * last->max_us > highest_possible_us(last, tally->successes);
}

static bool recognise_row(const char *line, size_t length, int64_t *start_s)
{
    struct fields fields;
    struct aggregate_row row;
    struct error ignored;
    fields_split(line, length, &fields);
    if (!aggregate_row_parse(&fields, &row, &ignored))
        return false;
    *start_s = row.start_s;
    if (row.width > 6 || row.start_s >= FIRST_UNIX_S)
        return true;
    /* A per-transaction row has its script's number where this has the sum of squares. */
    const struct sums *latency = &row.tally.latency;
    return latency->min_us > 0 && latency->sum_squares > UINT16_MAX &&
           latency->sum_squares * row.tally.successes >= latency->sum_us * latency->sum_us;
}

size_t aggregate_rows_in_head(const struct sniffing *sniffing, int64_t *first_s)
{
    struct line_walk lines = lines_in(sniffing->head, sniffing->length);
    size_t rows = 0;
    for (struct line line; lines.number < SNIFFED_LINES && line_walk_next(&lines, &line);) {
        int64_t start_s;
        if (line.ended && recognise_row(line.text, line.length, &start_s) && rows++ == 0)
            *first_s = start_s;
    }
    return rows;
}
