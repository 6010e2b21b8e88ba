/* Reading and tallying the formats that have a row for each transaction. */
#ifndef PGTALLY_ANALYZE_READERS_ROWS_H
#define PGTALLY_ANALYZE_READERS_ROWS_H

#include "analyze/model/grid.h"
#include "analyze/readers/reader.h"

/* ---- pipeline.c ----
 * Reads files in blocks with several threads.
 *
 * A thread reads a block of a file, parses it on its own, has it accepted after that file's earlier
 * blocks, and tallies it on its own again. So threads decompress different files at once, or one
 * decompresses a file while others parse it, and lines keep their numbers. */

/* Small enough that a block and its rows stay in a core's cache. */
#define BLOCK_BYTES ((size_t)192 << 10)

/* Parsers may read, but not use, this many bytes after a block. */
#define BLOCK_PADDING 128

/* Makes room for one more item in an array that is emptied and filled again for each block. */
#define MAKE_ROOM(items, count, capacity)                                                          \
    ((count) < (capacity)                                                                          \
         ? (void)0                                                                                 \
         : (void)((items) = xrealloc(items, (capacity) = 2 * (capacity) + 1024, sizeof *(items))))

struct text_block {
    char *text; /* has room for BLOCK_BYTES and the padding */
    size_t length;
    size_t file;        /* from 0 */
    bool is_last;       /* of its file */
    bool starts_within; /* an entry, where those can be longer than a block */
    bool ends_within;
};

/* `lane` is the thread's number, below MAX_LANES: it keeps a block's rows from `parse` to `tally`.
 * One thread may read a file while another has a block of it accepted. */
struct pipeline_steps {
    /* Fills in length and is_last, and gives the stream that it read from. One thread at a time for
     * each file. */
    const struct stream *(*read)(void *context, struct text_block *block);
    void (*parse)(void *context, int lane, const struct text_block *block);
    /* One thread at a time for each file, in the order of its blocks. After a failure, this and
     * later files may be left unfinished. */
    bool (*accept)(void *context, int lane, const struct text_block *block);
    void (*tally)(void *context, int lane, const struct text_block *block);
};

/* With `in_order`, a file is opened only when the one before is all read. */
void pipeline_run(const struct pipeline_steps *steps, void *context, size_t file_count,
                  bool in_order, const struct input_options *options);

/* ---- durations.c ----
 * Gathers a distribution whose every figure is the same in whatever order the values come, and so
 * with any number of threads. One thread at a time. */

/* Empty with only the histogram's precision set. Values that the histogram holds exactly need no
 * sums of their own, and are counted in 16 bits each, since that many fit a processor's cache. Only
 * what those carry over goes to the histogram before the end. */
struct durations {
    uint16_t *low_counts; /* by value; NULL until there is one */
    uint64_t low_length;
    struct histogram histogram;
    struct moments large; /* of the other values; its sum_squares is unused */
    uint64_t squares_low; /* their sum of squares, in 128 bits */
    uint64_t squares_high;
};

__attribute__((cold)) void durations_add_slowly(struct durations *durations, int64_t value_us);

/* For a loop that holds on to `low_counts`, and knows that the value has one. */
static inline void durations_add_low(struct durations *durations, uint16_t *low_counts,
                                     int64_t value_us)
{
    if (++low_counts[value_us] == 0)
        durations_add_slowly(durations, value_us);
}

static inline void durations_add(struct durations *durations, int64_t value_us)
{
    if ((uint64_t)value_us < durations->low_length)
        durations_add_low(durations, durations->low_counts, value_us);
    else
        durations_add_slowly(durations, value_us);
}

/* `into` must not have the finer precision. */
void durations_merge(struct durations *into, const struct durations *from);

/* Moves the histogram to the distribution. */
struct distribution durations_finish(struct durations *durations);

void durations_free(struct durations *durations);

/* ---- slowest.c ----
 * Keeps the slowest of the transactions that it is shown, in memory that depends only on how many
 * are wanted. The outcome does not depend on their order. One thread at a time. */

/* Empty with only `wanted` set. */
struct slowest {
    size_t wanted;
    int64_t slow_enough_us; /* faster ones have no chance any more */
    struct record *candidates;
    size_t count;
};

void slowest_add(struct slowest *slowest, const struct record *record);

/* Moves them to the run, slowest first. */
void slowest_finish(struct slowest *slowest, struct run *run);

/* ---- row_tally.c ----
 * Makes a run's figures of the rows of any log, in bounded memory, and applies --from, --to and
 * --script. No figure depends on the order of the rows, or on how they are shared between threads.
 *
 *     do
 *         add all rows;
 *     while (!row_tally_settle(tally, source_can_reopen(file)));
 *     row_tally_finish(tally, 1, run, error);
 */

#define MAX_CLIENTS 250000
#define MAX_SCRIPTS 1000
#define MAX_ROW_SCRIPTS 2000 /* the statements of a server's log have numbers up to this */
#define MAX_SPAN_DAYS 100    /* also the longest latency */
#define MAX_SPAN_S (MAX_SPAN_DAYS * INT64_C(86400))
#define MAX_LANES 256

/* One transaction, within the limits above. No field is negative, and what a log lacks is 0. The
 * first five are stored by one instruction of parse_avx2.c. */
struct row {
    int64_t latency_us; /* unless it succeeded, this only tells when it started, and may be 0 */
    int64_t lag_us;
    int64_t number;
    uint32_t client;
    uint32_t retries;
    int64_t end_us;
    uint32_t line; /* for the reader's own use */
    uint16_t script;
    uint8_t outcome; /* enum outcome */
};

static inline struct record record_of_row(const struct row *row)
{
    return (struct record){.end_unix_us = row->end_us,
                           .latency_us = row->latency_us,
                           .lag_us = row->lag_us,
                           .number = row->number,
                           .client = row->client,
                           .retries = row->retries,
                           .script = row->script,
                           .outcome = row->outcome};
}

/* Which fields of the rows mean something. */
struct row_traits {
    bool has_time;
    bool has_unix_time;
    bool has_lag;
    bool has_retries;
    bool has_clients; /* a fixed set of them, so that their shares can be compared */
    bool has_periods; /* each script's entry gets its periods; it needs has_time */
};

struct row_tally;

/* `options` must outlive it. */
struct row_tally *row_tally_new(const struct input_options *options,
                                struct row_traits traits) NEVER_NULL;
void row_tally_free(struct row_tally *tally);

/* It overwrites the rows. Threads may add at once, each in a lane of its own below MAX_LANES. */
void row_tally_add(struct row_tally *tally, int lane, struct row *rows, size_t count);

/* The window counts from the run's start, which is guessed from the first rows. False if it turned
 * out much earlier: the tally is then empty, and all rows must be added once more. */
bool row_tally_settle(struct row_tally *tally, bool can_read_again);

/* For a column that turned out to be something else. */
void row_tally_forget(struct row_tally *tally, bool lag, bool retries);

/* Fills in counts, tps, distributions, scripts without their names, clients, the slowest, points,
 * slices and the time covered. `rate` is the share of transactions that have a row. Call it once,
 * after settling. The error names no file. */
bool row_tally_finish(struct row_tally *tally, double rate, struct run *run, struct error *error);

/* ---- row_series.c ----
 * Sorts rows into points and slices by when they ended, in bounded memory. The outcome does not
 * depend on the order of the rows. One thread at a time. */

struct row_series {
    struct cells points;
    struct cells slices;
    int64_t asked_slice_us;
};

/* With a `slice_us` of 0 it picks the length itself. Slices start at `origin_us`. */
struct row_series row_series_new(int64_t slice_us, int64_t origin_us);
void row_series_free(struct row_series *series);

void row_series_add(struct row_series *series, const struct row *rows, size_t count);

/* Moves points and slices to the run, once both are framed. A row stands for `scale` transactions.
 * Fails if too many slices were asked for. */
bool row_series_finish(struct row_series *series, double scale, bool has_lag, struct run *run,
                       struct error *error);

#endif
