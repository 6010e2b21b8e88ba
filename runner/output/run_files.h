/* The files that a run writes. */
#ifndef PGTALLY_RUNNER_OUTPUT_RUN_FILES_H
#define PGTALLY_RUNNER_OUTPUT_RUN_FILES_H

#include "collections.h"
#include "event.h"
#include "record.h"
#include "runner/settings.h"
#include "tally.h"
#include "text.h"

/* ---- log_format.c ----
 * The rows of pgbench 18's logs: one for each transaction, or one for each interval. */

/* Eight numbers of up to 20 digits, with their separators. */
#define ROW_MAX_BYTES (8 * 21)

bool row_has_lag(const struct settings *settings);
bool row_has_retries(const struct settings *settings);

/* Writes a row and its newline, with no NUL, and returns the end. */
char *row_format(char *out, const struct record *record, const struct settings *settings);

/* --aggregate-interval: one worker's rows. One thread at a time. */
struct aggregator {
    const struct settings *settings;
    int64_t start_unix_us; /* of the open interval */
    struct tally open;     /* without histograms */
    struct text rows;      /* of the intervals closed since the caller last took them */
};

/* As in pgbench, the first interval starts on the whole second before the run. */
void aggregator_init(struct aggregator *aggregator, const struct settings *settings,
                     int64_t run_start_unix_us);

/* Takes transactions in order of time. */
void aggregator_add(struct aggregator *aggregator, const struct record *record);

/* Closes the intervals that have ended by this time. */
void aggregator_advance(struct aggregator *aggregator, int64_t unix_us);

/* Closes the interval in which the run ends too, which pgbench drops. */
void aggregator_finish(struct aggregator *aggregator, int64_t end_unix_us);

/* ---- run_files.c ----
 * The files that a run appends to: those of -o and those of -l. */

/* A file that is appended to, plain or through gzip. One thread at a time.
 * Zero is a sink that is not open. It accepts every call below and does nothing. */
struct sink {
    char *path;
    int fd;
    struct z_stream_s *gzip;
    int64_t written_bytes;
    int last_errno; /* of the last call that failed; 0 if none has */
};

/* The file must not exist. It is compressed if its name ends in ".gz". */
bool sink_create(struct sink *sink, const char *directory, const char *name, struct error *error);

bool sink_is_open(const struct sink *sink);

/* These return false after setting last_errno. */

bool sink_write(struct sink *sink, const void *bytes, size_t length);

/* Ends the gzip member, so that the file is whole as it stands. The next write starts another. */
bool sink_flush(struct sink *sink);

/* Discards what a plain file holds. */
bool sink_empty(struct sink *sink);

/* Flushes and waits for the disk, which may only then report that it is full. */
bool sink_sync(struct sink *sink);

/* Deletes the file, and leaves the sink not open. */
void sink_remove(struct sink *sink);

enum file_index {
    FILE_SECONDS,
    FILE_MINUTES,
    FILE_RECENT,
    FILE_STEPS,
    FILE_STATEMENTS,
    FILE_RECENT_STATEMENTS,
    FILE_EVENTS, /* has no sink, as other threads append to it too */
    FILE_SAMPLE,
    FILE_SLOW,
    FILE_FIRST_PLAIN_LOG, /* of worker 0; the others follow */
};

struct run_files {
    struct sink *sinks; /* by index; one that the settings do not ask for is not open */
    size_t count;
    struct words made_directories; /* outermost first */
};

/* Of several runs given the same -o, even at the same instant, only one succeeds. A failure leaves
 * nothing behind. */
bool run_files_open(struct run_files *files, const struct settings *settings, struct error *error);

/* Closes the files, and deletes them and the directories that were made for them. */
void run_files_remove(struct run_files *files);

/* Appends an event to the RUN_EVENTS_FILE of a run directory, which may be NULL. For any thread
 * that can wait for the disk, so not for a worker. */
bool run_events_append(const char *directory, const struct event *event, struct error *error);

/* The same for lines that event_format made. */
bool run_events_append_lines(const char *directory, const char *lines, struct error *error);

/* Waits until every file in the directory, its entries, and its own entry are on the disk. */
bool run_directory_sync(const char *directory, struct error *error);

/* ---- writer.c ----
 * The thread that formats, compresses and writes, so that nothing else ever waits for the disk
 * until a queue of several megabytes is full.
 *
 * The first failed write is reported at once. A log that has failed takes no more rows, and so
 * stays a true beginning of the run. The tally files are tried again each second. */

struct writer;

/* Both arguments must outlive the writer. Setting up its queue takes some milliseconds, so create
 * it before the start of the run is fixed. */
struct writer *writer_create(const struct settings *settings, struct run_files *files);

/* Starts the thread. The files are its alone until writer_finish. */
bool writer_start(struct writer *writer, struct error *error);

/* The next three are for one thread at a time. They wait while the queue is full. */

/* Queues a transaction for the sample and the worker's plain log, for the slow file, or both. */
void writer_add_row(struct writer *writer, const struct record *record, int worker, bool sampled,
                    bool slow);

/* Queues bytes for a file. Takes over their memory and leaves `bytes` empty. A block for
 * FILE_MINUTES or FILE_STATEMENTS empties its file of recent seconds once it is safely written. */
void writer_add_bytes(struct writer *writer, size_t file, struct text *bytes);

/* Has all that is queued written out, leaving each file whole. Does not wait for that. */
void writer_flush(struct writer *writer);

/* Waits until the thread has nothing to do. Rows that do not yet fill a batch stay behind. */
void writer_await_idle(struct writer *writer);

/* Writes what is queued and ends the thread. If any write has failed, returns false with the first
 * failure. */
bool writer_finish(struct writer *writer, struct error *error);

#endif
