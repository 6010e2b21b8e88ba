#include "runner/output/run_files.h"

#include <string.h>

#include "clock.h"
#include "console.h"
#include "process.h"
#include "runner/output/output.h"

#define BATCH_ROWS 2048
#define MAX_QUEUED_BYTES ((size_t)8 << 20)

struct queued_row {
    struct record record;
    int worker;
    bool sampled;
    bool slow;
};

/* Room for a full queue, the batch that passes its limit, and one each being written and filled. */
#define RING_ROWS (MAX_QUEUED_BYTES / sizeof(struct queued_row) + 3 * BATCH_ROWS)

struct file_piece {
    size_t file;
    struct text bytes;
};

/* Written in the order of its fields, so the tallies never count rows that the sample lacks. */
struct write_batch {
    struct queued_row *rows; /* in the writer's ring */
    size_t row_count;
    bool flush;
    struct file_piece *pieces;
    size_t piece_count;
    size_t queued_bytes;
    struct write_batch *next;
};

struct writer {
    const struct settings *settings;
    struct run_files *files;
    pthread_t thread;
    struct queued_row *ring;

    /* These two belong to the thread that queues rows. */
    struct write_batch *filling;
    bool has_warned;

    pthread_mutex_t lock; /* guards the next five */
    struct write_batch *first;
    struct write_batch *last;
    size_t queued_bytes;
    bool finishing;
    bool writing;
    pthread_cond_t changed;

    /* The rest belongs to the writer's thread. */
    char text[BATCH_ROWS * ROW_MAX_BYTES];
    bool failed;
    struct error failure;
};

static void announce_failure(struct writer *writer, const struct error *error)
{
    if (writer->failed)
        return;
    writer->failed = true;
    writer->failure = *error;
    console_error("%s; the run goes on and its summary will be right, but its files will be "
                  "incomplete",
                  error->message);
}

static bool check(struct writer *writer, const struct sink *sink, bool succeeded)
{
    if (!succeeded) {
        struct error error;
        error_set(&error, "cannot write %s: %s", sink->path, strerror(sink->last_errno));
        announce_failure(writer, &error);
    }
    return succeeded;
}

static bool is_stopped_log(const struct writer *writer, size_t file)
{
    return file >= FILE_SAMPLE && writer->files->sinks[file].last_errno != 0;
}

static bool write_to(struct writer *writer, size_t file, const char *bytes, size_t length)
{
    struct sink *sink = &writer->files->sinks[file];
    return !is_stopped_log(writer, file) && check(writer, sink, sink_write(sink, bytes, length));
}

/* Rows come in long stretches from one worker, so each is formatted once for both its files. */
static void write_sampled_rows(struct writer *writer, const struct write_batch *batch)
{
    char *end = writer->text;
    const char *stretch = end;
    bool plain_rows = writer->settings->aggregate_interval_us == 0;
    for (size_t i = 0; i < batch->row_count; i++) {
        const struct queued_row *row = &batch->rows[i];
        if (row->sampled)
            end = row_format(end, &row->record, writer->settings);
        if (plain_rows && (i + 1 == batch->row_count || row[1].worker != row->worker)) {
            write_to(writer, FILE_FIRST_PLAIN_LOG + (size_t)row->worker, stretch,
                     (size_t)(end - stretch));
            stretch = end;
        }
    }
    write_to(writer, FILE_SAMPLE, writer->text, (size_t)(end - writer->text));
}

static void write_slow_rows(struct writer *writer, const struct write_batch *batch)
{
    char *end = writer->text;
    for (size_t i = 0; i < batch->row_count; i++)
        if (batch->rows[i].slow)
            end = row_format(end, &batch->rows[i].record, writer->settings);
    write_to(writer, FILE_SLOW, writer->text, (size_t)(end - writer->text));
}

static void write_piece(struct writer *writer, const struct file_piece *piece)
{
    struct error error;
    if (piece->file == FILE_EVENTS) {
        if (!run_events_append_lines(writer->settings->output, piece->bytes.data, &error))
            announce_failure(writer, &error);
    } else if (write_to(writer, piece->file, piece->bytes.data, piece->bytes.length) &&
               (piece->file == FILE_MINUTES || piece->file == FILE_STATEMENTS)) {
        struct sink *recent =
            &writer->files
                 ->sinks[piece->file == FILE_MINUTES ? FILE_RECENT : FILE_RECENT_STATEMENTS];
        check(writer, recent, sink_empty(recent));
    }
}

static void write_batch(struct writer *writer, const struct write_batch *batch)
{
    struct sink *sinks = writer->files->sinks;
    write_sampled_rows(writer, batch);
    write_slow_rows(writer, batch);
    for (size_t file = FILE_SAMPLE; batch->flush && file <= FILE_SLOW; file++)
        if (!is_stopped_log(writer, file))
            check(writer, &sinks[file], sink_flush(&sinks[file]));
    for (size_t i = 0; i < batch->piece_count; i++)
        write_piece(writer, &batch->pieces[i]);
}

static void free_batch(struct write_batch *batch)
{
    for (size_t i = 0; i < batch->piece_count; i++)
        text_free(&batch->pieces[i].bytes);
    xfree(batch->pieces);
    xfree(batch);
}

/* NULL once the writer is finishing and the queue is empty. */
static struct write_batch *take_batch(struct writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    writer->writing = false;
    pthread_cond_signal(&writer->changed);
    while (writer->first == NULL && !writer->finishing)
        pthread_cond_wait(&writer->changed, &writer->lock);
    struct write_batch *batch = writer->first;
    if (batch != NULL) {
        writer->writing = true;
        writer->first = batch->next;
        writer->queued_bytes -= batch->queued_bytes;
    }
    pthread_mutex_unlock(&writer->lock);
    pthread_cond_signal(&writer->changed);
    return batch;
}

static void *write_batches(void *argument)
{
    struct writer *writer = argument;
    for (struct write_batch *batch; (batch = take_batch(writer)) != NULL; free_batch(batch))
        write_batch(writer, batch);
    return NULL;
}

/* Call it with the lock held. The summary will say what the waits cost, but a stall is also
 * announced at once, while the user can still act. */
static void wait_for_room(struct writer *writer)
{
    while (writer->queued_bytes >= MAX_QUEUED_BYTES) {
        struct timespec deadline = timespec_of_us(clock_unix_us() + US_PER_S);
        if (pthread_cond_timedwait(&writer->changed, &writer->lock, &deadline) == 0 ||
            writer->has_warned)
            continue;
        writer->has_warned = true;
        pthread_mutex_unlock(&writer->lock);
        console_warning(WARNING_SLOW_OUTPUT, "the disk has stalled and the queue of rows is full; "
                                             "clients wait for it rather than lose rows");
        pthread_mutex_lock(&writer->lock);
    }
}

static void queue_batch(struct writer *writer)
{
    struct write_batch *batch = writer->filling;
    writer->filling = xcalloc(1, sizeof *writer->filling);
    struct queued_row *end = batch->rows + batch->row_count;
    writer->filling->rows = end < writer->ring + RING_ROWS ? end : writer->ring;
    batch->queued_bytes += sizeof *batch + batch->row_count * sizeof *batch->rows;
    pthread_mutex_lock(&writer->lock);
    wait_for_room(writer);
    *(writer->first != NULL ? &writer->last->next : &writer->first) = batch;
    writer->last = batch;
    writer->queued_bytes += batch->queued_bytes;
    pthread_mutex_unlock(&writer->lock);
    pthread_cond_signal(&writer->changed);
}

struct writer *writer_create(const struct settings *settings, struct run_files *files)
{
    struct writer *writer = xcalloc(1, sizeof *writer);
    writer->settings = settings;
    writer->files = files;
    writer->filling = xcalloc(1, sizeof *writer->filling);
    writer->filling->rows = writer->ring = xrealloc(NULL, RING_ROWS, sizeof *writer->ring);
    /* Touched now, so that a long run takes no more memory than a short one. */
    if (settings->output != NULL || settings->log)
        memset(writer->ring, 0, RING_ROWS * sizeof *writer->ring);
    pthread_mutex_init(&writer->lock, NULL);
    pthread_cond_init(&writer->changed, NULL);
    return writer;
}

bool writer_start(struct writer *writer, struct error *error)
{
    return thread_start_without_signals(&writer->thread, write_batches, writer, error);
}

void writer_add_row(struct writer *writer, const struct record *record, int worker, bool sampled,
                    bool slow)
{
    struct write_batch *batch = writer->filling;
    batch->rows[batch->row_count++] = (struct queued_row){*record, worker, sampled, slow};
    if (batch->row_count == BATCH_ROWS ||
        batch->rows + batch->row_count == writer->ring + RING_ROWS)
        queue_batch(writer);
}

void writer_add_bytes(struct writer *writer, size_t file, struct text *bytes)
{
    struct write_batch *batch = writer->filling;
    *APPEND(batch->pieces, batch->piece_count) = (struct file_piece){file, *bytes};
    batch->queued_bytes += bytes->capacity;
    *bytes = (struct text){0};
}

void writer_flush(struct writer *writer)
{
    writer->filling->flush = true;
    queue_batch(writer);
}

void writer_await_idle(struct writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    while (writer->first != NULL || writer->writing)
        pthread_cond_wait(&writer->changed, &writer->lock);
    pthread_mutex_unlock(&writer->lock);
}

bool writer_finish(struct writer *writer, struct error *error)
{
    writer_flush(writer);
    pthread_mutex_lock(&writer->lock);
    writer->finishing = true;
    pthread_mutex_unlock(&writer->lock);
    pthread_cond_signal(&writer->changed);
    pthread_join(writer->thread, NULL);

    struct sink *sinks = writer->files->sinks;
    if (!writer->failed) {
        sink_remove(&sinks[FILE_RECENT]);
        sink_remove(&sinks[FILE_RECENT_STATEMENTS]);
    }
    /* Only now: waiting for the disk during the run would disturb a server that shares it. */
    for (size_t file = 0; file < FILE_FIRST_PLAIN_LOG; file++)
        if (!is_stopped_log(writer, file))
            check(writer, &sinks[file], sink_sync(&sinks[file]));
    *error = writer->failure;
    return !writer->failed;
}
