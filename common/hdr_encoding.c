#include "histogram.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

/* Each header opens with a cookie. In its second last hex digit, V1 has the size of a count. */
#define COOKIE_SIZE_MASK 0xf0U
#define COOKIE_V1 0x1c849301U
#define COOKIE_V1_COMPRESSED 0x1c849302U
#define COOKIE_V2 0x1c849303U
#define COOKIE_V2_COMPRESSED 0x1c849304U
#define COOKIE_V2_SIZE 0x10U
#define COOKIE_V0_COMPRESSED 0x1c849309U
#define COOKIE_DOUBLES_COMPRESSED 0x0c72124fU

/* The outer header has the cookie and the length of the zlib data. */
#define OUTER_BYTES 8

/* The inner one has the cookie and these, at these offsets. */
enum {
    AT_PAYLOAD_LENGTH = 4,
    AT_DIGITS = 12,
    AT_LOWEST = 16,
    AT_HIGHEST = 24,
    AT_RATIO = 32,
    INNER_BYTES = 40,
};

#define MAX_DIGITS 5
#define WRITTEN_DIGITS 3
#define MAX_INFLATED_BYTES (64UL << 20)
#define DOUBLE_ONE UINT64_C(0x3ff0000000000000)

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static bool base64_decode(const char *text, struct text *bytes)
{
    uint32_t bits = 0;
    int held = 0;
    for (; *text != '\0' && *text != '='; text++) {
        const char *digit = strchr(alphabet, *text);
        if (digit == NULL)
            return false;
        bits = bits << 6 | (uint32_t)(digit - alphabet);
        held += 6;
        if (held >= 8) {
            held -= 8;
            text_add_char(bytes, (char)(bits >> held));
        }
    }
    return text[strspn(text, "=")] == '\0';
}

void base64_encode(const uint8_t *bytes, size_t length, struct text *text)
{
    for (size_t i = 0; i < length; i += 3) {
        uint32_t bits = 0;
        for (size_t k = 0; k < 3; k++)
            bits = bits << 8 | (i + k < length ? bytes[i + k] : 0U);
        for (size_t k = 0; k < 4; k++)
            text_add_bytes(text, i + k <= length ? &alphabet[bits >> (18 - 6 * k) & 63] : "=", 1);
    }
}

static uint64_t get_integer(const uint8_t *at, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | at[i];
    return value;
}

static void put_integer(uint8_t *at, size_t size, uint64_t value)
{
    for (; size-- > 0; value >>= 8)
        at[size] = (uint8_t)value;
}

/* The first 2^(half_bits + 1) buckets are 2^unit_bits wide. Then each 2^half_bits of them are twice
 * as wide as those before. */
struct hdr_scale {
    int half_bits;
    int unit_bits;
};

static struct hdr_scale scale_of(int digits, uint64_t lowest)
{
    return (struct hdr_scale){(int)ceil(log2(pow(10, digits))), 63 - __builtin_clzll(lowest)};
}

static bool add_bucket(struct hdr_scale scale, uint64_t index, uint64_t count,
                       struct hdr_buckets *buckets)
{
    uint64_t group = index >> scale.half_bits;
    uint64_t doublings = group > 0 ? group - 1 : 0;
    if (doublings + (uint64_t)(scale.unit_bits + scale.half_bits) > 62 || count > HDR_MAX_COUNT)
        return false;
    int shift = (int)doublings + scale.unit_bits;
    uint64_t low = (index - (doublings << scale.half_bits)) << shift;
    *APPEND(buckets->items, buckets->count) =
        (struct hdr_bucket){(int64_t)low, (int64_t)(low + (UINT64_C(1) << shift) - 1), count};
    return true;
}

/* V1 has counts of `size` bytes. V2, with a size of 0, has zigzag varints, of which a negative one
 * stands for so many empty buckets. */
static bool take_counts(const uint8_t *at, const uint8_t *end, size_t size, struct hdr_scale scale,
                        struct hdr_buckets *buckets)
{
    for (uint64_t index = 0; at < end;) {
        uint64_t count;
        uint64_t step = 1;
        if (size > 0) {
            if ((size_t)(end - at) < size)
                return false;
            count = get_integer(at, size);
            at += size;
        } else {
            if (!varint_take(&at, end, &count))
                return false;
            step = count % 2 == 1 ? count / 2 + 1 : 1;
            count = count % 2 == 1 ? 0 : count / 2;
        }
        if (step > UINT32_MAX || (count > 0 && !add_bucket(scale, index, count, buckets)))
            return false;
        index += step;
    }
    return true;
}

static bool take_inflated(const uint8_t *bytes, size_t length, struct hdr_buckets *buckets)
{
    if (length < INNER_BYTES)
        return false;
    uint64_t cookie = get_integer(bytes, 4);
    uint64_t payload = get_integer(bytes + AT_PAYLOAD_LENGTH, 4);
    uint64_t digits = get_integer(bytes + AT_DIGITS, 4);
    uint64_t lowest = get_integer(bytes + AT_LOWEST, 8);
    size_t size = (cookie & ~COOKIE_SIZE_MASK) == COOKIE_V1 ? (cookie & COOKIE_SIZE_MASK) >> 4 : 0;
    bool is_known =
        (cookie & ~COOKIE_SIZE_MASK) == COOKIE_V2 || size == 2 || size == 4 || size == 8;
    return is_known && payload <= length - INNER_BYTES && digits <= MAX_DIGITS && lowest > 0 &&
           take_counts(bytes + INNER_BYTES, bytes + INNER_BYTES + payload, size,
                       scale_of((int)digits, lowest), buckets);
}

static bool take_compressed(const uint8_t *bytes, size_t length, struct hdr_buckets *buckets)
{
    uint8_t *inflated = NULL;
    uLongf used = 0;
    int status = Z_BUF_ERROR;
    for (uLongf room = 16384; status == Z_BUF_ERROR && room <= MAX_INFLATED_BYTES; room *= 8) {
        inflated = xrealloc(inflated, room, 1);
        used = room;
        status = uncompress(inflated, &used, bytes, length);
    }
    bool ok = status == Z_OK && take_inflated(inflated, used, buckets);
    xfree(inflated);
    return ok;
}

bool hdr_decode(const char *base64, struct hdr_buckets *buckets, struct error *error)
{
    struct text decoded = {0};
    bool ok = base64_decode(base64, &decoded) && decoded.length > OUTER_BYTES;
    const uint8_t *bytes = (const uint8_t *)decoded.data;
    uint64_t cookie = ok ? get_integer(bytes, 4) : 0;
    uint64_t kind = cookie & ~COOKIE_SIZE_MASK;
    ok = (kind == COOKIE_V1_COMPRESSED || kind == COOKIE_V2_COMPRESSED) &&
         get_integer(bytes + 4, 4) <= decoded.length - OUTER_BYTES &&
         take_compressed(bytes + OUTER_BYTES, get_integer(bytes + 4, 4), buckets);
    text_free(&decoded);
    if (kind == COOKIE_V0_COMPRESSED)
        return FAIL(error, "the histogram has encoding V0, and only V1 and V2 are read; write the "
                           "log again with HdrHistogram 2.1 or newer");
    if (cookie == COOKIE_DOUBLES_COMPRESSED)
        return FAIL(error, "the histogram is a DoubleHistogram; record whole nanoseconds or "
                           "microseconds in a Histogram instead");
    return ok || FAIL(error, "the histogram is damaged");
}

static uint64_t index_of(struct hdr_scale scale, int64_t value)
{
    int doublings = 63 - __builtin_clzll((uint64_t)value | 1) - scale.half_bits;
    if (doublings < 0)
        doublings = 0;
    return ((uint64_t)doublings << scale.half_bits) + ((uint64_t)value >> doublings);
}

/* Gives the end of what it wrote. */
static uint8_t *put_counts(const struct hdr_buckets *buckets, uint8_t *at)
{
    struct hdr_scale scale = scale_of(WRITTEN_DIGITS, 1);
    uint64_t next = 0;
    for (size_t i = 0; i < buckets->count;) {
        uint64_t index = index_of(scale, buckets->items[i].low);
        uint64_t count = 0;
        for (; i < buckets->count && index_of(scale, buckets->items[i].low) == index; i++)
            count += buckets->items[i].count;
        if (index > next)
            at = varint_put(at, index == next + 1 ? 0 : 2 * (index - next) - 1);
        at = varint_put(at, 2 * count);
        next = index + 1;
    }
    return buckets->count > 0 ? at : varint_put(at, 0);
}

void hdr_encode(const struct hdr_buckets *buckets, struct text *base64)
{
    uint8_t *plain = xcalloc(INNER_BYTES + (buckets->count + 1) * 2 * VARINT_MAX_BYTES, 1);
    size_t length = (size_t)(put_counts(buckets, plain + INNER_BYTES) - plain);
    int64_t highest = buckets->count > 0 ? buckets->items[buckets->count - 1].low : 0;
    put_integer(plain, 4, COOKIE_V2 | COOKIE_V2_SIZE);
    put_integer(plain + AT_PAYLOAD_LENGTH, 4, length - INNER_BYTES);
    put_integer(plain + AT_DIGITS, 4, WRITTEN_DIGITS);
    put_integer(plain + AT_LOWEST, 8, 1);
    put_integer(plain + AT_HIGHEST, 8, (uint64_t)(highest > 2 ? highest : 2));
    put_integer(plain + AT_RATIO, 8, DOUBLE_ONE);

    uLongf size = compressBound(length);
    uint8_t *packed = xcalloc(OUTER_BYTES + size, 1);
    /* With that much room, only running out of memory makes it fail. */
    if (compress(packed + OUTER_BYTES, &size, plain, length) != Z_OK)
        abort();
    put_integer(packed, 4, COOKIE_V2_COMPRESSED | COOKIE_V2_SIZE);
    put_integer(packed + 4, 4, size);
    base64_encode(packed, OUTER_BYTES + size, base64);
    xfree(packed);
    xfree(plain);
}
