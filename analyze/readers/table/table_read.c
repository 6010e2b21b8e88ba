#include "analyze/readers/table/table.h"

#define MAX_ROW_BYTES 1048576

struct plain_row {
    const char *start;
    uint32_t length;
    uint32_t lines;
    struct row row;
};

/* What one thread has found in its block. */
struct plain_rows {
    struct plain_row *items;
    size_t count;
    size_t capacity;
    char **starts; /* of the columns of one row, and of the next row */
};

struct table_reading {
    const struct table_visitor *visitor;
    void *context;
    const char *path;
    struct table_layout layout;
    struct block_reader blocks;
    struct plain_rows lanes[MAX_LANES];

    /* For the thread whose turn it is: */
    int64_t lines; /* accepted so far */
    struct delimited_row row;
    bool failed;
    struct error *error;
};

static bool fail_at_long_line(const struct table_reading *reading, int64_t number)
{
    error_set(reading->error, LINE_TOO_LONG);
    return FAIL_AT(reading->error, reading->path, number);
}

static bool fail_in_quotes(const struct table_reading *reading)
{
    error_set(reading->error, "a quote is never closed");
    return FAIL_AT(reading->error, reading->path, reading->row.line_number);
}

/* Looks ever further ahead, until it has seen the lines that show the layout. */
static bool peek_at_head(struct table_reading *reading, struct line_walk *head)
{
    for (size_t size = HEAD_BYTES;; size *= 2) {
        const char *text;
        size_t length = stream_peek(reading->blocks.stream, size, &text);
        struct line_walk walk = *head = lines_in(text, length);
        for (struct line line; walk.number < HEAD_LINES && line_walk_next(&walk, &line);)
            if (line.length > MAX_LINE_BYTES)
                return fail_at_long_line(reading, line.number);
        if (length < size || walk.at < walk.end)
            return true;
    }
}

static bool begin(struct table_reading *reading, struct error *error)
{
    struct line_walk head;
    if (!peek_at_head(reading, &head))
        return false;
    if (!table_layout_find(head, &reading->layout))
        return reading->layout.names.count > 0
                   ? FAIL(error, "%s has a header, but no rows", reading->path)
                   : FAIL(error,
                          "%s is not a table: found no rows of numbers with the same columns",
                          reading->path);
    return reading->visitor->begin(reading->context, &reading->layout, error) ||
           FAIL_IN(error, "%s", reading->path);
}

static const struct stream *read_block(void *context, struct text_block *block)
{
    struct block_reader *blocks = &((struct table_reading *)context)->blocks;
    block->length = blocks_next(blocks, block->text, BLOCK_BYTES);
    block->length += blocks->ended ? blocks->rest_length : 0;
    block->is_last = blocks->ended;
    return blocks->stream;
}

/* Where blanks part the columns, any number of them does, which the splitter cannot follow. */
static void find_plain_rows(void *context, int lane, const struct text_block *block)
{
    struct table_reading *reading = context;
    struct plain_rows *found = &reading->lanes[lane];
    const size_t columns = reading->layout.columns;
    const struct csv_dialect dialect = {.delimiter = reading->layout.delimiter};
    csv_splitter *const split = csv_quickest_splitter();
    if (reading->visitor->parse_plain == NULL || dialect.delimiter == ' ')
        return;
    /* Neighbouring lanes share a cache line, so the loop writes only to a copy. */
    struct plain_rows rows = *found;
    rows.count = 0;
    if (rows.starts == NULL)
        rows.starts = xcalloc(columns + 1, sizeof *rows.starts);
    for (char *at = block->text, *end = at + block->length; at < end;) {
        MAKE_ROOM(rows.items, rows.count, rows.capacity);
        struct plain_row *plain = &rows.items[rows.count];
        char *stop = end - at > MAX_LINE_BYTES ? at + MAX_LINE_BYTES : end;
        struct csv_row row = split(&dialect, at, stop, rows.starts, columns);
        rows.starts[columns] = row.next;
        if (row.columns == columns && !row.is_unended && !row.has_stray_quote &&
            reading->visitor->parse_plain(
                reading->context, (struct plain_fields){rows.starts, columns}, &plain->row)) {
            plain->start = at;
            plain->length = (uint32_t)(row.next - at);
            plain->lines = row.line_ends;
            rows.count++;
            at = row.next;
        } else {
            char *line_end = memchr(at, '\n', (size_t)(end - at));
            at = line_end != NULL ? line_end + 1 : end;
        }
    }
    *found = rows;
}

static bool take_line(struct table_reading *reading, int lane, const struct line *line)
{
    struct delimited_row *row = &reading->row;
    if (line->length > MAX_LINE_BYTES)
        return fail_at_long_line(reading, line->number);
    if (line->number < reading->layout.rows[0].line_number)
        return true;
    if (delimited_split(row, line, reading->layout.delimiter))
        return reading->visitor->take(reading->context, lane, row, line->ended, reading->error);
    return row->bytes.length <= MAX_ROW_BYTES || fail_in_quotes(reading);
}

static bool take_rows(struct table_reading *reading, int lane, const struct text_block *block)
{
    const struct plain_rows found = reading->lanes[lane];
    const int64_t first_line = reading->layout.rows[0].line_number;
    struct line_walk walk = {block->text, block->text + block->length, reading->lines};
    for (size_t i = 0; walk.at < walk.end;) {
        while (i < found.count && found.items[i].start < walk.at)
            i++;
        struct line line;
        if (i < found.count && found.items[i].start == walk.at && !reading->row.in_quotes &&
            walk.number + 1 >= first_line &&
            reading->visitor->take_plain(reading->context, lane, &found.items[i].row)) {
            walk.at += found.items[i].length;
            walk.number += found.items[i++].lines;
        } else if (line_walk_next(&walk, &line) && !take_line(reading, lane, &line)) {
            return false;
        }
    }
    reading->lines = walk.number;
    return !block->is_last || !reading->blocks.line_too_long ||
           fail_at_long_line(reading, walk.number + 1);
}

static bool accept_block(void *context, int lane, const struct text_block *block)
{
    struct table_reading *reading = context;
    reading->failed = !take_rows(reading, lane, block);
    return !reading->failed;
}

static void end_block(void *context, int lane, const struct text_block *block)
{
    const struct table_reading *reading = context;
    (void)block;
    if (reading->visitor->end_block != NULL)
        reading->visitor->end_block(reading->context, lane);
}

bool table_read(const struct source *file, const struct table_visitor *visitor, void *context,
                int threads, const char **cut, struct error *error)
{
    static const struct pipeline_steps steps = {read_block, find_plain_rows, accept_block,
                                                end_block};
    struct table_reading *reading = xcalloc(1, sizeof *reading);
    reading->visitor = visitor;
    reading->context = context;
    reading->path = file->path;
    reading->error = error;
    reading->blocks.stream = stream_as_text(source_open(file));
    bool ok = begin(reading, error);
    if (ok)
        pipeline_run(&steps, reading, 1, true, &(struct input_options){.threads = threads});
    ok = source_close(file, reading->blocks.stream, cut, error) && ok && !reading->failed &&
         (!reading->row.in_quotes || *cut != NULL || fail_in_quotes(reading));
    for (int lane = 0; lane < MAX_LANES; lane++) {
        xfree(reading->lanes[lane].items);
        xfree(reading->lanes[lane].starts);
    }
    delimited_row_free(&reading->row);
    table_layout_free(&reading->layout);
    xfree(reading);
    return ok;
}
