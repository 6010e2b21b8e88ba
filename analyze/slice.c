/* Packed latencies are pairs of numbers, seven bits a byte: how far a bucket in use is past the
 * one before, and its count. A step of 0 ends them. */
#include "analyze/slice.h"

#include <stdlib.h>
#include <string.h>

#include "alloc.h"

#define MAX_NUMBER_BYTES 10

struct slice slice_empty(double start_s, double length_s)
{
    return (struct slice){start_s, length_s, {.precision = PRECISION_SLICE}, NULL};
}

void slice_free(struct slice *slice)
{
    histogram_free(&slice->latency);
    free(slice->packed);
    slice->packed = NULL;
}

static uint8_t *put_number(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at = (uint8_t)value;
    return at + 1;
}

static uint64_t take_number(const uint8_t **at)
{
    uint64_t value = 0;
    int shift = 0;
    for (; **at >= 0x80; shift += 7)
        value |= (uint64_t)(*(*at)++ & 0x7f) << shift;
    return value | (uint64_t) * (*at)++ << shift;
}

static void add_packed(struct histogram *into, const uint8_t *packed)
{
    uint32_t after_bucket = 0;
    while (packed != NULL && *packed != 0) {
        after_bucket += (uint32_t)take_number(&packed);
        histogram_add_to_bucket(into, after_bucket - 1, take_number(&packed));
    }
}

void slice_pack(struct slice *slice)
{
    struct histogram *all = &slice->latency;
    if (all->total == 0)
        return;
    add_packed(all, slice->packed);
    uint8_t *roomy = xrealloc(NULL, (size_t)all->length * 2 + 1, MAX_NUMBER_BYTES);
    uint8_t *end = roomy;
    uint32_t after_bucket = 0;
    for (uint32_t i = 0; i < all->length; i++) {
        if (all->counts[i] == 0)
            continue;
        end = put_number(put_number(end, all->first + i + 1 - after_bucket), all->counts[i]);
        after_bucket = all->first + i + 1;
    }
    size_t size = (size_t)(put_number(end, 0) - roomy);
    slice->packed = memcpy(xrealloc(slice->packed, size, 1), roomy, size);
    free(roomy);
    histogram_free(all);
}

struct histogram slice_latencies(const struct slice *slice)
{
    struct histogram all = {.precision = PRECISION_SLICE};
    add_packed(&all, slice->packed);
    histogram_merge(&all, &slice->latency);
    return all;
}
