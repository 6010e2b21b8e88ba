#include "analyze/readers/log/log.h"

#include <pthread.h>
#include <stdlib.h>

#include "analyze/io/io.h"

/* Corrupt compressed data shows as a bad row long before its checksum comes up. */
#define LOOK_FOR_DAMAGE_BYTES (256 << 20)

/* One file on its way into the pass. */
struct log_file {
    struct file_report *report;
    struct stream *text;
    struct block_reader *blocks;
    struct log_head head; /* fixed by the first read */
    int64_t lines;        /* accepted so far */
    struct clients clients;
};

struct log_reading {
    struct pass *pass;
    struct log_file *files;
    quick_parser *parser;
    pthread_mutex_t lock; /* guards the making of the tally */
    struct batch *batches[MAX_LANES];
};

static void open_file(struct log_file *file)
{
    if (file->text == NULL)
        file->text = stream_as_text(source_open(file->report->file));
    const char *text;
    size_t length = stream_peek(file->text, HEAD_BYTES, &text);
    log_head_read(text, length, &file->head);
    file->report->width = file->head.format.width;
    file->report->has_time = file->head.has_time;
    file->blocks = xcalloc(1, sizeof *file->blocks);
    file->blocks->stream = file->text;
}

static void read_block(void *context, struct text_block *block)
{
    struct log_file *file = &((struct log_reading *)context)->files[block->file];
    if (file->blocks == NULL)
        open_file(file);
    struct block_reader *blocks = file->blocks;
    block->length = blocks_next(blocks, block->text, BLOCK_BYTES);
    block->is_last = blocks->ended;
    block->done_share = stream_done_share(file->text);
    block->was_quick = stream_is_plain_file(file->text);
    /* Editors leave off the last line end. */
    if (blocks->ended && stream_state(file->text) == STREAM_WHOLE &&
        row_is_surely_whole(blocks->rest, blocks->rest_length, &file->head.format)) {
        block->length += blocks->rest_length;
        block->text[block->length++] = '\n';
        blocks->rest_length = 0;
    }
}

static void keep_rows_of_run(const struct pass *pass, struct batch *batch)
{
    if (pass->first_end_us == 0 && pass->last_end_us == INT64_MAX)
        return;
    size_t kept = 0;
    for (const struct row *row = batch->rows; row < batch->rows + batch->row_count; row++)
        if (row->end_us >= pass->first_end_us && row->end_us <= pass->last_end_us)
            batch->rows[kept++] = *row;
    batch->row_count = kept;
}

static void parse_rows(void *context, int lane, const struct text_block *block)
{
    struct log_reading *reading = context;
    if (reading->batches[lane] == NULL)
        reading->batches[lane] = xcalloc(1, sizeof(struct batch));
    parse_block(block->text, block->length, &reading->files[block->file].head, reading->parser,
                reading->pass->options->skip_bad_rows, reading->batches[lane]);
}

/* False at a bad row that may not be skipped. */
static bool follow_rows(const struct pass *pass, struct log_file *file, struct batch *batch)
{
    const struct input_options *options = pass->options;
    struct file_report *report = file->report;
    struct place first = {report->file->path, file->lines + 1};
    file->lines += batch->line_count;
    if (batch->bad_count > 0 && report->bad_rows == 0)
        report->first_bad_row =
            xformat("%s, line %" PRId64 ": %s", first.path, first.line + batch->first_bad_line,
                    batch->first_problem.message);
    report->bad_rows += batch->bad_count;
    if (report->bad_rows > 0 && !options->skip_bad_rows)
        return false;
    if (batch->row_count > 0 && file->head.format.width == 0) {
        report->failure = xformat("%s: its first lines are not rows of a per-transaction log, "
                                  "though later ones are; remove them",
                                  first.path);
        return false;
    }
    if (batch->row_count > 0) {
        keep_rows_of_run(pass, batch);
        clients_add(&file->clients, batch->rows, batch->row_count, first,
                    file->head.format.width == 7 && options->seventh_column == SEVENTH_INFER);
    }
    return true;
}

static bool has_torn_line(const struct log_file *file)
{
    struct fields fields;
    fields_split(file->blocks->rest, file->blocks->rest_length, &fields);
    return !headings_excuse(&file->head.headings, &fields);
}

static void report_ending(struct log_file *file, bool skip_bad_rows)
{
    struct file_report *report = file->report;
    const char *path = report->file->path;
    bool has_bad_row = report->bad_rows > 0 && !skip_bad_rows;
    if (has_bad_row && stream_done_share(file->text) >= 0)
        stream_skip(file->text, LOOK_FOR_DAMAGE_BYTES);
    if (stream_state(file->text) == STREAM_DAMAGED)
        report->failure = xformat("%s: %s", path, stream_problem(file->text));
    else if (has_bad_row)
        report->failure = xformat(BAD_ROW, report->first_bad_row);
    else if (file->blocks->line_too_long)
        report->failure = xformat("%s, line %" PRId64 ": " LINE_TOO_LONG, path, file->lines + 1);
    else if (stream_state(file->text) == STREAM_CUT)
        report->cut = xformat("%s: %s; its %s whole lines were read", path,
                              stream_problem(file->text), format_count(file->lines).text);
    else if (file->blocks->ended && has_torn_line(file))
        report->cut = xformat(TORN_LINE, path, file->lines + 1);
}

/* Completes the report, once no thread reads the file. The clients remain. */
static void close_file(const struct pass *pass, struct log_file *file)
{
    if (file->blocks != NULL && file->report->failure == NULL)
        report_ending(file, pass->options->skip_bad_rows);
    stream_close(file->text);
    xfree(file->blocks);
    file->text = NULL;
    file->blocks = NULL;
    clients_seal(&file->clients);
}

static bool accept_rows(void *context, int lane, const struct text_block *block)
{
    struct log_reading *reading = context;
    struct log_file *file = &reading->files[block->file];
    bool ok = follow_rows(reading->pass, file, reading->batches[lane]);
    if (block->is_last)
        close_file(reading->pass, file);
    return ok && file->report->failure == NULL;
}

static void tally_rows(void *context, int lane, const struct text_block *block)
{
    struct log_reading *reading = context;
    struct pass *pass = reading->pass;
    const struct log_head *head = &reading->files[block->file].head;
    struct batch *batch = reading->batches[lane];
    if (batch->row_count == 0)
        return;
    int width = head->format.width;
    struct row_traits traits = {
        .has_time = head->has_time,
        .has_unix_time = head->has_unix_time,
        .has_lag = width == 8 || (width == 7 && pass->options->seventh_column != SEVENTH_RETRIES),
        .has_retries = width >= 7,
        .has_clients = true,
    };
    pthread_mutex_lock(&reading->lock);
    if (pass->tally == NULL)
        pass->tally = row_tally_new(pass->options, traits);
    pthread_mutex_unlock(&reading->lock);
    row_tally_add_in_lane(pass->tally, lane, batch->rows, batch->row_count);
}

void pass_read(struct pass *pass, const struct source *const *files, size_t count,
               struct stream *text)
{
    static const struct pipeline_steps steps = {read_block, parse_rows, accept_rows, tally_rows};
    struct log_reading reading = {.pass = pass,
                                  .files = xcalloc(count, sizeof *reading.files),
                                  .parser = quickest_parser(),
                                  .lock = PTHREAD_MUTEX_INITIALIZER};
    bool in_order = false;
    for (size_t i = 0; i < count; i++)
        APPEND(pass->reports, pass->report_count)->file = files[i];
    for (size_t i = 0; i < count; i++) {
        reading.files[i].report = &pass->reports[pass->report_count - count + i];
        in_order = in_order || !source_opens_quickly(files[i]);
    }
    reading.files[0].text = text;
    pipeline_run(&steps, &reading, count, in_order, pass->options);
    for (size_t i = 0; i < count; i++) {
        close_file(pass, &reading.files[i]);
        clients_absorb(&pass->clients, &reading.files[i].clients);
    }
    for (int lane = 0; lane < MAX_LANES; lane++) {
        if (reading.batches[lane] != NULL)
            xfree(reading.batches[lane]->rows);
        xfree(reading.batches[lane]);
    }
    xfree(reading.files);
}

void pass_rewind(struct pass *pass)
{
    for (size_t i = 0; i < pass->report_count; i++) {
        xfree(pass->reports[i].failure);
        xfree(pass->reports[i].cut);
        xfree(pass->reports[i].first_bad_row);
    }
    xfree(pass->reports);
    clients_free(&pass->clients);
    pass->reports = NULL;
    pass->report_count = 0;
}

void pass_clear(struct pass *pass)
{
    pass_rewind(pass);
    row_tally_free(pass->tally);
    pass->tally = NULL;
}
