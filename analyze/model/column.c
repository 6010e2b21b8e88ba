#include "analyze/model/series.h"

#include <float.h>
#include <stdlib.h>

#include "alloc.h"

static const struct {
    size_t size;
    uint32_t unknown; /* for integers */
} storages[] = {
    [STORED_UINT8] = {1, UINT8_MAX},       [STORED_UINT16] = {2, UINT16_MAX},
    [STORED_UINT32] = {4, UINT32_MAX},     [STORED_FLOAT] = {sizeof(float), 0},
    [STORED_DOUBLE] = {sizeof(double), 0},
};

static inline bool fits(const struct column *column, double value)
{
    if (column->storage == STORED_ONCE)
        return value == column->constant || (isnan(value) && isnan(column->constant));
    if (column->storage == STORED_DOUBLE || isnan(value))
        return true;
    if (column->storage == STORED_FLOAT)
        return isinf(value) || (fabs(value) <= FLT_MAX && (double)(float)value == value);
    return value >= 0 && value < storages[column->storage].unknown && (uint32_t)value == value;
}

static inline void store(struct column *column, size_t count, size_t index, double value)
{
    enum column_storage storage = column->storage;
    /* As in array_grow, the capacity is the next power of two. */
    if (index == count && (count & (count - 1)) == 0)
        column->values = xrealloc(column->values, count * 2, storages[storage].size);
    if (storage == STORED_DOUBLE)
        ((double *)column->values)[index] = value;
    else if (storage == STORED_FLOAT)
        ((float *)column->values)[index] = (float)value;
    else if (storage == STORED_UINT32)
        ((uint32_t *)column->values)[index] = isnan(value) ? UINT32_MAX : (uint32_t)value;
    else if (storage == STORED_UINT16)
        ((uint16_t *)column->values)[index] = isnan(value) ? UINT16_MAX : (uint16_t)value;
    else
        ((uint8_t *)column->values)[index] = isnan(value) ? UINT8_MAX : (uint8_t)value;
}

/* Moves the values to the next storage that holds them and `value`. */
__attribute__((noinline)) static void widen(struct column *column, size_t count, double value)
{
    struct column old = *column;
    size_t copied;
    *column = (struct column){.storage = old.storage};
    do {
        column->storage++;
        for (copied = 0; copied < count && fits(column, value); copied++) {
            if (!fits(column, column_at(&old, copied)))
                break;
            store(column, copied, copied, column_at(&old, copied));
        }
    } while (copied < count || !fits(column, value));
    column_free(&old);
}

void column_store(struct column *column, size_t count, size_t index, double value)
{
    if (column->storage == STORED_ONCE && count == 0)
        column->constant = value;
    if (!fits(column, value))
        widen(column, count, value);
    if (column->storage != STORED_ONCE)
        store(column, count, index, value);
}

void column_free(struct column *column)
{
    xfree(column->values);
    *column = (struct column){0};
}
