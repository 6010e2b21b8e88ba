#include <stdint.h>
#include <string.h>

#include "alloc.h"
#include "collections.h"
#include "text.h"

/* FNV-1a. */
static size_t hash_of(const char *name)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *name != '\0'; name++)
        hash = (hash ^ (unsigned char)*name) * UINT64_C(0x100000001b3);
    return (size_t)(hash ^ hash >> 32);
}

/* The slot that holds the name, or else the empty one in which it belongs. */
static size_t *slot_of(const struct name_index *index, const char *name)
{
    for (size_t at = hash_of(name);; at++) {
        size_t *slot = &index->slots[at & (index->slot_count - 1)];
        if (*slot == 0 || strcmp(index->names[*slot - 1], name) == 0)
            return slot;
    }
}

size_t name_index_find(const struct name_index *index, const char *name)
{
    return index->count > 0 ? *slot_of(index, name) - 1 : SIZE_MAX;
}

size_t name_index_uses(const struct name_index *index, const char *name)
{
    size_t number = name_index_find(index, name);
    return number != SIZE_MAX ? index->uses[number] : 0;
}

/* Keeps at least half of the slots empty. */
static void make_room(struct name_index *index)
{
    if (2 * index->count < index->slot_count)
        return;
    xfree(index->slots);
    index->slot_count = index->slot_count > 0 ? 2 * index->slot_count : 8;
    index->slots = xcalloc(index->slot_count, sizeof *index->slots);
    for (size_t i = 0; i < index->count; i++)
        *slot_of(index, index->names[i]) = i + 1;
}

size_t name_index_add(struct name_index *index, const char *name)
{
    make_room(index);
    size_t *slot = slot_of(index, name);
    if (*slot == 0) {
        index->uses = array_grow(index->uses, index->count, sizeof *index->uses);
        *APPEND(index->names, index->count) = xstrdup(name);
        *slot = index->count;
    }
    index->uses[*slot - 1]++;
    return *slot - 1;
}

void name_index_free(struct name_index *index)
{
    for (size_t i = 0; i < index->count; i++)
        xfree((char *)index->names[i]);
    xfree(index->names);
    xfree(index->uses);
    xfree(index->slots);
    *index = (struct name_index){0};
}

char *composite_key(const char *format, ...)
{
    struct text key = {0};
    va_list values;
    va_start(values, format);
    for (const char *at = strchr(format, '%'); at != NULL; at = strchr(at + 1, '%')) {
        if (at[1] == 's') {
            /* With its length in front, no text can be mistaken for two. */
            const char *text = va_arg(values, const char *);
            if (text != NULL)
                text_printf(&key, "%zu:%s", strlen(text), text);
        } else if (at[1] == 'd') {
            text_printf(&key, "%d", va_arg(values, int));
        } else {
            text_printf(&key, "%zu", va_arg(values, size_t));
        }
        text_add_char(&key, ',');
    }
    va_end(values);
    return text_take(&key);
}
