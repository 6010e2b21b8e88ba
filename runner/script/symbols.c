#include "runner/script/symbols.h"

#include <stdlib.h>

#include "alloc.h"

/* The bucket that holds the name, or the empty one where it belongs. */
static uint32_t *bucket_of(const struct symbols *symbols, struct span name)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < name.length; i++)
        hash = (hash + (unsigned char)name.start[i]) * UINT64_C(0x9e3779b97f4a7c15);
    for (size_t i = hash >> 32;; i++) {
        uint32_t *bucket = &symbols->buckets[i & (symbols->bucket_count - 1)];
        if (*bucket == NO_SLOT)
            return bucket;
        const char *held = symbols->slots[*bucket].name;
        if (strncmp(held, name.start, name.length) == 0 && held[name.length] == '\0')
            return bucket;
    }
}

static void resize_buckets(struct symbols *symbols, size_t bucket_count)
{
    symbols->bucket_count = bucket_count;
    symbols->buckets = xrealloc(symbols->buckets, bucket_count, sizeof *symbols->buckets);
    for (size_t i = 0; i < bucket_count; i++)
        symbols->buckets[i] = NO_SLOT;
    for (uint32_t slot = 0; slot < symbols->slot_count; slot++) {
        const char *name = symbols->slots[slot].name;
        if (name != NULL)
            *bucket_of(symbols, (struct span){name, strlen(name)}) = slot;
    }
}

struct symbols *symbols_create(void)
{
    static const char *const automatic[] = {
        [SLOT_CLIENT_ID] = "client_id",
        [SLOT_DEFAULT_SEED] = "default_seed",
        [SLOT_RANDOM_SEED] = "random_seed",
        [SLOT_SCALE] = "scale",
    };
    struct symbols *symbols = xcalloc(1, sizeof *symbols);
    resize_buckets(symbols, 64);
    for (size_t i = 0; i < COUNT_OF(automatic); i++)
        symbols_variable(symbols, (struct span){automatic[i], strlen(automatic[i])});
    return symbols;
}

void symbols_free(struct symbols *symbols)
{
    if (symbols == NULL)
        return;
    for (size_t i = 0; i < symbols->slot_count; i++) {
        free(symbols->slots[i].name);
        free(symbols->slots[i].definition);
    }
    free(symbols->slots);
    free(symbols->buckets);
    free(symbols);
}

uint32_t symbols_add(struct symbols *symbols, struct value initial)
{
    APPEND(symbols->slots, symbols->slot_count)->initial = initial;
    return (uint32_t)(symbols->slot_count - 1);
}

uint32_t symbols_find(const struct symbols *symbols, struct span name)
{
    return *bucket_of(symbols, name);
}

uint32_t symbols_variable(struct symbols *symbols, struct span name)
{
    uint32_t *bucket = bucket_of(symbols, name);
    if (*bucket != NO_SLOT)
        return *bucket;
    uint32_t slot = symbols_add(symbols, (struct value){.type = VALUE_UNDEFINED});
    symbols->slots[slot].name = xstrndup(name.start, name.length);
    *bucket = slot;
    if (++symbols->variable_count > symbols->bucket_count / 2)
        resize_buckets(symbols, symbols->bucket_count * 2);
    return slot;
}

bool symbols_check_name(struct span name, struct error *error)
{
    if (char_starts_name(*name.start) && source_skip_name(name.start) == name.start + name.length)
        return true;
    return FAIL(error,
                "invalid variable name \"%.*s\": use letters, digits and underscores, and do not "
                "start with a digit",
                SPAN_SHOWN(name));
}
