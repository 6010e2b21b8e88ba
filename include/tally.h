/* What the runner counts in each second, and the blocks in which it stores that. */
#ifndef PGTALLY_TALLY_H
#define PGTALLY_TALLY_H

#include <stdbool.h>

#include "histogram.h"
#include "record.h"
#include "text.h"

/* ---- tally.c ----
 * Counts, sums and histograms of a set of transactions. One thread at a time. */

/* Tally files store these by position: add new ones at the end only. */
enum counter {
    COUNTER_ROWS, /* transactions drawn for the sample */
    COUNTER_SKIPPED,
    COUNTER_SERIALIZATION,
    COUNTER_DEADLOCK,
    COUNTER_OTHER_FAILURES,
    COUNTER_RETRIED,
    COUNTER_RETRIES,
    COUNTER_OVER_LIMIT, /* successes slower than -L */
    COUNTER_INHERITED,  /* of a step: those that were already waiting when it began */
    COUNTER_COUNT,
};

/* Latency, lag and service time are those of successes; the last two exist only under a rate. */
struct tally {
    int64_t counters[COUNTER_COUNT];
    double failed_service_us; /* spent on transactions that then failed */
    struct moments moments[MEASURE_COUNT];
    struct histogram histograms[MEASURE_COUNT];
};

void tally_init(struct tally *tally, struct precision precision);

/* Both leave the tally empty and usable; the first keeps its memory. */
void tally_clear(struct tally *tally);
void tally_free(struct tally *tally);

static inline void tally_add_value(struct tally *tally, enum measure measure, int64_t value_us)
{
    moments_add(&tally->moments[measure], value_us);
    histogram_add(&tally->histograms[measure], value_us, 1);
}

/* Counts a transaction's outcome and retries, and nothing else. */
void tally_count_outcome(struct tally *tally, const struct record *record);

/* Counts a transaction and its times, which must not be negative, nor its lag above its latency. */
static inline void tally_add(struct tally *tally, const struct record *record, bool throttled)
{
    if (record->outcome != OUTCOME_SUCCESS || record->retries > 0)
        tally_count_outcome(tally, record);
    if (record->outcome != OUTCOME_SUCCESS)
        return;
    tally_add_value(tally, MEASURE_LATENCY, record->latency_us);
    if (throttled) {
        tally_add_value(tally, MEASURE_LAG, record->lag_us);
        tally_add_value(tally, MEASURE_SERVICE, record->latency_us - record->lag_us);
    }
}

/* The first leaves the histograms out. */
void tally_merge_sums(struct tally *into, const struct tally *from);
void tally_merge(struct tally *into, const struct tally *from);

int64_t tally_successes(const struct tally *tally);
int64_t tally_failures(const struct tally *tally);

/* Successes, failures and skips. */
int64_t tally_transactions(const struct tally *tally);

/* True if it has neither a transaction nor a connection. */
bool tally_is_empty(const struct tally *tally);

/* Under -C, how much of `duration_s` the average client spent on anything but connecting. The
 * tally must cover all scripts. */
double tally_connected_s(const struct tally *tally, double duration_s, int64_t clients);

/* Under -r, the times of one command. Each script has one too, in which only `by_service` is used,
 * to count its successes. */
struct statement_tally {
    struct moments moments;
    struct histogram histogram;
    /* The microseconds that the command took in successful transactions, in the bucket of each
     * one's whole service time. Thus its share of any tail is known, also after merging. */
    struct histogram by_service;
};

#define PRECISION_TAIL ((struct precision){4, 4}) /* buckets up to 6% wide */

/* An array of empty ones. */
struct statement_tally *statement_tallies_create(size_t count);
void statement_tallies_free(struct statement_tally *tallies, size_t count);
void statement_tally_merge(struct statement_tally *into, const struct statement_tally *from);

/* ---- tally_block.c ----
 * The blocks that make up a tally file, to and from bytes. docs/run-directory.md gives the layout.
 * No I/O; any thread. */

#define BLOCK_MAGIC "\x89TLY"
#define BLOCK_MAGIC_BYTES 4
#define BLOCK_HEADER_BYTES 16
#define BLOCK_MAX_PAYLOAD_BYTES (UINT32_C(1) << 25)
#define BLOCK_MAX_SCRIPTS 128
#define BLOCK_MAX_SECOND (INT64_C(400) * 86400)
#define SECONDS_PER_MINUTE 60

/* The stretch of time whose transactions a block counts. It lies within one minute of the run. */
struct block_span {
    int64_t first_second; /* from the run's start */
    int64_t length_us;    /* whole seconds, unless the run ends in it */
    int64_t user_us;      /* the runner's CPU time in it */
    int64_t system_us;
};

/* How many seconds it covers, in whole or in part. */
int64_t block_span_seconds(const struct block_span *span);

/* Appends a block of one tally for each script. `precision` may be coarser than theirs. */
void block_encode(struct text *bytes, const struct block_span *span, struct precision precision,
                  const struct tally *scripts, size_t script_count);

/* Takes BLOCK_HEADER_BYTES. False unless they are an intact header. */
bool block_check_header(const uint8_t *header, size_t *payload_bytes);

/* A histogram that has been checksummed but not yet decoded, as most never need to be. */
struct packed_histogram {
    const uint8_t *bytes;
    size_t length;
};

struct block_entry {
    int script;
    struct tally sums; /* its histograms are empty */
    struct packed_histogram histograms[MEASURE_COUNT];
};

/* Points into the bytes that it was decoded from. */
struct tally_block {
    struct block_span span;
    struct precision precision;
    struct block_entry entries[BLOCK_MAX_SCRIPTS]; /* for the scripts that ran, in order */
    size_t entry_count;
};

/* Takes an intact header and all of its payload. False if that is damaged. */
bool block_decode(const uint8_t *header, struct tally_block *block);

/* Adds one histogram of an entry to `into`, of any precision. False, after adding some of it, if it
 * does not agree with the entry's sums. */
bool block_add_histogram(const struct tally_block *block, const struct block_entry *entry,
                         enum measure measure, struct histogram *into);

/* A block of statements has the same header, and a tally for each of the workload's commands and
 * then for each of its scripts. */
void statement_block_encode(struct text *bytes, const struct block_span *span,
                            const struct statement_tally *tallies, size_t count);

/* Both take an intact header and all of its payload, and are false if that is damaged. The second,
 * which is for a block that passed the first, has then added a part of it. */
bool statement_block_span(const uint8_t *header, struct block_span *span);
bool statement_block_add(const uint8_t *header, struct statement_tally *into, size_t count);

#endif
