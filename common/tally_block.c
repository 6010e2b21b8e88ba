#include "tally.h"

#include <string.h>
#include <zlib.h>

#include "units.h"

/* Far above any real run, and low enough that no sum over BLOCK_MAX_SECOND seconds overflows. */
#define MAX_COUNT_PER_SECOND (UINT64_C(1) << 28)
#define MAX_CPU_US (UINT64_C(1) << 37)
#define MAX_VALUE_US (UINT64_C(1) << 52)

/* A histogram's token keeps a gap below this in its two low bits. */
#define LONG_GAP 3

enum header_offset {
    AT_LENGTH = 4,
    AT_PAYLOAD_CHECKSUM = 8,
    AT_HEADER_CHECKSUM = 12,
};

int64_t block_span_seconds(const struct block_span *span)
{
    return (span->length_us + US_PER_S - 1) / US_PER_S;
}

static void store_little_endian(uint8_t *bytes, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(value >> (8 * i));
}

static uint64_t load_little_endian(const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value |= (uint64_t)bytes[i] << (8 * i);
    return value;
}

static uint64_t checksum(const uint8_t *bytes, size_t length)
{
    return crc32_z(0, bytes, length);
}

static void put_number(struct text *out, uint64_t value)
{
    uint8_t bytes[VARINT_MAX_BYTES];
    text_add_bytes(out, bytes, (size_t)(varint_put(bytes, value) - bytes));
}

static void put_double(struct text *out, double value)
{
    uint64_t bits;
    uint8_t bytes[sizeof bits];
    memcpy(&bits, &value, sizeof bits);
    store_little_endian(bytes, bits, sizeof bytes);
    text_add_bytes(out, bytes, sizeof bytes);
}

static void put_bucket(struct text *out, uint32_t gap, uint64_t count)
{
    put_number(out, (count - 1) << 2 | (gap < LONG_GAP ? gap : LONG_GAP));
    if (gap >= LONG_GAP)
        put_number(out, gap - LONG_GAP);
}

/* Puts the buckets in use from that of the minimum on, joining neighbours to suit `precision`. */
static void put_histogram(struct text *out, const struct histogram *histogram,
                          const struct moments *moments, struct precision precision)
{
    struct precision own = histogram->precision;
    uint32_t last = histogram_bucket(own, moments->max_us);
    uint32_t expected = histogram_bucket(precision, moments->min_us);
    uint32_t open = expected;
    uint64_t count = 0;
    for (uint32_t bucket = histogram_bucket(own, moments->min_us); bucket <= last; bucket++) {
        uint64_t here = histogram->counts[bucket - histogram->first];
        if (here == 0)
            continue;
        uint32_t target = histogram_bucket(precision, histogram_bucket_low(own, bucket));
        if (target != open) {
            put_bucket(out, open - expected, count);
            expected = open + 1;
            open = target;
            count = 0;
        }
        count += here;
    }
    put_bucket(out, open - expected, count);
}

static void put_measure(struct text *out, const struct moments *moments,
                        const struct histogram *histogram, struct precision precision)
{
    put_number(out, (uint64_t)moments->count);
    if (moments->count == 0)
        return;
    put_number(out, (uint64_t)moments->min_us);
    put_number(out, (uint64_t)moments->max_us);
    put_double(out, moments->sum_us);
    put_double(out, moments->sum_squares);
    struct text packed = {0};
    put_histogram(&packed, histogram, moments, precision);
    put_number(out, packed.length);
    text_add_bytes(out, packed.data, packed.length);
    text_free(&packed);
}

static void put_tally(struct text *out, const struct tally *tally, struct precision precision)
{
    size_t counters = COUNTER_COUNT;
    while (counters > 0 && tally->counters[counters - 1] == 0)
        counters--;
    put_number(out, counters);
    for (size_t i = 0; i < counters; i++)
        put_number(out, (uint64_t)tally->counters[i]);
    put_number(out, (uint64_t)tally->failed_service_us);
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        put_measure(out, &tally->moments[measure], &tally->histograms[measure], precision);
}

/* Returns where the block starts. */
static size_t open_block(struct text *bytes, const struct block_span *span)
{
    static const char blank_header[BLOCK_HEADER_BYTES] = BLOCK_MAGIC;
    size_t start = bytes->length;
    text_add_bytes(bytes, blank_header, sizeof blank_header);
    put_number(bytes, (uint64_t)span->first_second);
    put_number(bytes, (uint64_t)span->length_us);
    put_number(bytes, (uint64_t)span->user_us);
    put_number(bytes, (uint64_t)span->system_us);
    return start;
}

static void seal_block(struct text *bytes, size_t start)
{
    uint8_t *header = (uint8_t *)bytes->data + start;
    size_t length = bytes->length - start - BLOCK_HEADER_BYTES;
    store_little_endian(header + AT_LENGTH, length, 4);
    store_little_endian(header + AT_PAYLOAD_CHECKSUM, checksum(header + BLOCK_HEADER_BYTES, length),
                        4);
    store_little_endian(header + AT_HEADER_CHECKSUM, checksum(header, AT_HEADER_CHECKSUM), 4);
}

void block_encode(struct text *bytes, const struct block_span *span, struct precision precision,
                  const struct tally *scripts, size_t script_count)
{
    size_t start = open_block(bytes, span);
    put_number(bytes, precision.exact_bits);
    put_number(bytes, precision.split_bits);
    for (size_t script = 0; script < script_count; script++) {
        if (tally_is_empty(&scripts[script]))
            continue;
        put_number(bytes, script);
        put_tally(bytes, &scripts[script], precision);
    }
    seal_block(bytes, start);
}

/* Writes two numbers for each bucket in use: its distance from the previous one, and its count. The
 * first distance is from bucket -1, so that a distance of 0 can end the list. */
static void put_sparse(struct text *out, const struct histogram *histogram)
{
    uint32_t next = 0;
    for (uint32_t i = 0; i < histogram->length; i++) {
        if (histogram->counts[i] == 0)
            continue;
        put_number(out, histogram->first + i + 1 - next);
        put_number(out, histogram->counts[i]);
        next = histogram->first + i + 1;
    }
    put_number(out, 0);
}

void statement_block_encode(struct text *bytes, const struct block_span *span,
                            const struct statement_tally *tallies, size_t count)
{
    size_t start = open_block(bytes, span);
    for (size_t i = 0; i < count; i++) {
        if (tallies[i].moments.count == 0 && tallies[i].by_service.total == 0)
            continue;
        put_number(bytes, i);
        put_measure(bytes, &tallies[i].moments, &tallies[i].histogram, PRECISION_SLICE);
        put_sparse(bytes, &tallies[i].by_service);
    }
    seal_block(bytes, start);
}

bool block_check_header(const uint8_t *header, size_t *payload_bytes)
{
    *payload_bytes = load_little_endian(header + AT_LENGTH, 4);
    return memcmp(header, BLOCK_MAGIC, BLOCK_MAGIC_BYTES) == 0 &&
           load_little_endian(header + AT_HEADER_CHECKSUM, 4) ==
               checksum(header, AT_HEADER_CHECKSUM) &&
           *payload_bytes <= BLOCK_MAX_PAYLOAD_BYTES;
}

/* Once it has failed, it is at its end and gives only zeros. */
struct payload_cursor {
    const uint8_t *next;
    const uint8_t *end;
    bool failed;
};

static uint64_t cursor_fail(struct payload_cursor *cursor)
{
    cursor->next = cursor->end;
    cursor->failed = true;
    return 0;
}

static inline uint64_t take_number(struct payload_cursor *cursor, uint64_t max)
{
    uint64_t value;
    bool taken = varint_take(&cursor->next, cursor->end, &value);
    return taken && value <= max ? value : cursor_fail(cursor);
}

static const uint8_t *take_bytes(struct payload_cursor *cursor, size_t length)
{
    if (length > (size_t)(cursor->end - cursor->next)) {
        cursor_fail(cursor);
        return NULL;
    }
    cursor->next += length;
    return cursor->next - length;
}

static double take_sum(struct payload_cursor *cursor)
{
    const uint8_t *bytes = take_bytes(cursor, sizeof(double));
    uint64_t bits = bytes != NULL ? load_little_endian(bytes, sizeof bits) : 0;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value >= 0 && value < 1e100 ? value : (double)cursor_fail(cursor);
}

static void take_measure(struct payload_cursor *cursor, uint64_t max_count, struct moments *moments,
                         struct packed_histogram *histogram)
{
    moments->count = (int64_t)take_number(cursor, max_count);
    if (moments->count == 0)
        return;
    moments->min_us = (int64_t)take_number(cursor, MAX_VALUE_US);
    moments->max_us = (int64_t)take_number(cursor, MAX_VALUE_US);
    moments->sum_us = take_sum(cursor);
    moments->sum_squares = take_sum(cursor);
    histogram->length = take_number(cursor, BLOCK_MAX_PAYLOAD_BYTES);
    histogram->bytes = take_bytes(cursor, histogram->length);
    if (moments->min_us > moments->max_us)
        cursor_fail(cursor);
}

static void take_entry(struct payload_cursor *cursor, uint64_t max_count, struct block_entry *entry)
{
    *entry = (struct block_entry){.script = (int)take_number(cursor, BLOCK_MAX_SCRIPTS - 1)};
    uint64_t counters = take_number(cursor, UINT8_MAX);
    for (uint64_t i = 0; i < counters; i++) {
        bool known = i < COUNTER_COUNT; /* a later version may have added some */
        uint64_t value = take_number(cursor, known ? max_count : UINT64_MAX);
        if (known)
            entry->sums.counters[i] = (int64_t)value;
    }
    entry->sums.failed_service_us = (double)take_number(cursor, UINT64_MAX);
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        take_measure(cursor, max_count, &entry->sums.moments[measure], &entry->histograms[measure]);
}

static bool take_span(struct payload_cursor *cursor, struct block_span *span)
{
    span->first_second = (int64_t)take_number(cursor, BLOCK_MAX_SECOND - 1);
    int64_t seconds_left = SECONDS_PER_MINUTE - span->first_second % SECONDS_PER_MINUTE;
    span->length_us = (int64_t)take_number(cursor, (uint64_t)(seconds_left * US_PER_S));
    span->user_us = (int64_t)take_number(cursor, MAX_CPU_US);
    span->system_us = (int64_t)take_number(cursor, MAX_CPU_US);
    return span->length_us > 0;
}

static struct payload_cursor payload_of(const uint8_t *header)
{
    const uint8_t *payload = header + BLOCK_HEADER_BYTES;
    return (struct payload_cursor){payload, payload + load_little_endian(header + AT_LENGTH, 4),
                                   false};
}

static bool is_intact(const uint8_t *header, struct payload_cursor payload)
{
    return load_little_endian(header + AT_PAYLOAD_CHECKSUM, 4) ==
           checksum(payload.next, (size_t)(payload.end - payload.next));
}

bool block_decode(const uint8_t *header, struct tally_block *block)
{
    struct payload_cursor cursor = payload_of(header);
    if (!is_intact(header, cursor) || !take_span(&cursor, &block->span))
        return false;
    block->precision.exact_bits = (uint8_t)take_number(&cursor, PRECISION_ROWS.exact_bits);
    block->precision.split_bits = (uint8_t)take_number(&cursor, block->precision.exact_bits);
    uint64_t max_count = MAX_COUNT_PER_SECOND * (uint64_t)block_span_seconds(&block->span);
    int last_script = -1;
    for (block->entry_count = 0; cursor.next < cursor.end; block->entry_count++) {
        if (last_script == BLOCK_MAX_SCRIPTS - 1)
            return false;
        struct block_entry *entry = &block->entries[block->entry_count];
        take_entry(&cursor, max_count, entry);
        if (entry->script <= last_script)
            return false;
        last_script = entry->script;
    }
    return !cursor.failed;
}

static bool unpack(const struct packed_histogram *packed, const struct moments *moments,
                   struct precision precision, struct histogram *into)
{
    if (moments->count == 0)
        return true;
    struct payload_cursor cursor = {packed->bytes, packed->bytes + packed->length, false};
    bool same = precision.exact_bits == into->precision.exact_bits &&
                precision.split_bits == into->precision.split_bits;
    uint64_t last = histogram_bucket(precision, moments->max_us);
    uint64_t bucket = histogram_bucket(precision, moments->min_us);
    for (uint64_t left = (uint64_t)moments->count; left > 0; bucket++) {
        uint64_t token = take_number(&cursor, left * 4 - 1);
        bucket += token & 3;
        if ((token & 3) == LONG_GAP)
            bucket += take_number(&cursor, last);
        if (cursor.failed || bucket > last)
            return false;
        uint64_t count = (token >> 2) + 1;
        if (same)
            histogram_add_to_bucket(into, (uint32_t)bucket, count);
        else
            histogram_add(into, histogram_bucket_middle(precision, (uint32_t)bucket), count);
        left -= count;
    }
    return cursor.next == cursor.end;
}

bool block_add_histogram(const struct tally_block *block, const struct block_entry *entry,
                         enum measure measure, struct histogram *into)
{
    return unpack(&entry->histograms[measure], &entry->sums.moments[measure], block->precision,
                  into);
}

bool statement_block_span(const uint8_t *header, struct block_span *span)
{
    struct payload_cursor cursor = payload_of(header);
    return is_intact(header, cursor) && take_span(&cursor, span);
}

static void take_sparse(struct payload_cursor *cursor, struct histogram *into)
{
    uint64_t end = histogram_bucket(into->precision, MAX_VALUE_US);
    for (uint64_t next = 0, distance; (distance = take_number(cursor, end - next)) != 0;) {
        next += distance;
        histogram_add_to_bucket(into, (uint32_t)next - 1, take_number(cursor, MAX_VALUE_US));
    }
}

bool statement_block_add(const uint8_t *header, struct statement_tally *into, size_t count)
{
    struct payload_cursor cursor = payload_of(header);
    struct block_span span;
    take_span(&cursor, &span);
    uint64_t max_count = MAX_COUNT_PER_SECOND * (uint64_t)block_span_seconds(&span);
    for (uint64_t next = 0; cursor.next < cursor.end;) {
        uint64_t index = take_number(&cursor, UINT32_MAX);
        struct moments moments = {0};
        struct packed_histogram packed = {0};
        take_measure(&cursor, max_count, &moments, &packed);
        if (cursor.failed || index < next || index >= count ||
            !unpack(&packed, &moments, PRECISION_SLICE, &into[index].histogram))
            return false;
        moments_merge(&into[index].moments, &moments);
        take_sparse(&cursor, &into[index].by_service);
        next = index + 1;
    }
    return !cursor.failed;
}
