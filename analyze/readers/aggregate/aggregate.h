/* The parts of the reader of pgbench's aggregate logs. */
#ifndef PGTALLY_ANALYZE_READERS_AGGREGATE_AGGREGATE_H
#define PGTALLY_ANALYZE_READERS_AGGREGATE_AGGREGATE_H

#include "analyze/readers/parsing.h"
#include "analyze/readers/reader.h"

/* ---- aggregate.c ----
 * One row of an aggregated log, in any of its layouts. */

struct aggregate_row {
    int64_t start_s;
    int width;
    bool ends_in_zero;
    struct point tally; /* what the layout lacks is 0 */
};

/* How many of a file's first lines are such rows, which no row of a per-transaction log is. Sets
 * `first_s` to the time of the first. */
size_t aggregate_rows_in_head(const struct sniffing *sniffing, int64_t *first_s);

/* ---- buckets.c ----
 * The rows of all threads, summed by their start time and layout, and the runs that they make.
 * Memory follows the number of different times, not their span or the number of threads. One thread
 * at a time. */

#define STEP_UNKNOWN INT32_MAX

/* What a bucket has besides its sums. */
enum bucket_fact {
    BUCKET_START_S,
    BUCKET_WIDTH,
    BUCKET_ROWS,
    BUCKET_STEP_S,  /* the least distance from one of its rows to a neighbour in the file */
    BUCKET_MISSING, /* the most lines that were left out after one of its rows */
    BUCKET_FILE,    /* of its first row */
    BUCKET_LINE,    /* likewise; 0 if that row had a neighbour */
    BUCKET_FACTS,
};

/* Zero is empty. */
struct buckets {
    struct series sums;
    struct column facts[BUCKET_FACTS];
    size_t ordered;  /* this many came in order, as a whole first file does */
    size_t latest;   /* the one that was added to last */
    uint32_t *slots; /* a hash table of the others: index + 1, or 0 */
    size_t slot_count;
};

static inline int64_t bucket_fact(const struct buckets *buckets, size_t index,
                                  enum bucket_fact fact)
{
    return (int64_t)column_at(&buckets->facts[fact], index);
}

void buckets_add(struct buckets *buckets, const struct aggregate_row *row, int32_t step_s,
                 size_t file, int64_t line);

/* This many lines were left out after the row that was added last. */
void buckets_note_missing(struct buckets *buckets, int32_t count);

/* By layout, then by time. Nothing can be added afterwards. */
void buckets_sort(struct buckets *buckets);

/* How many sorted buckets from `first` on, one at least, belong to one run. */
size_t buckets_run_length(const struct buckets *buckets, size_t first);

/* Uses up a run's buckets to fill a new run. Fails if the window holds no interval. */
bool buckets_report_run(struct buckets *buckets, size_t first, size_t count,
                        const struct input_options *options, struct run *run, struct error *error);

void buckets_free(struct buckets *buckets);

#endif
