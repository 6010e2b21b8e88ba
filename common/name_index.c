#include "collections.h"

#include <search.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"

struct numbered_name {
    const char *name; /* in the tree, it lies right behind the struct */
    size_t number;
};

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct numbered_name *)a)->name, ((const struct numbered_name *)b)->name);
}

size_t name_index_find(const struct name_index *index, const char *name)
{
    struct numbered_name **found = tfind(&(struct numbered_name){name, 0}, &index->tree, by_name);
    return found != NULL ? (*found)->number : SIZE_MAX;
}

size_t name_index_uses(const struct name_index *index, const char *name)
{
    size_t number = name_index_find(index, name);
    return number != SIZE_MAX ? index->uses[number] : 0;
}

size_t name_index_add(struct name_index *index, const char *name)
{
    size_t number = name_index_find(index, name);
    if (number == SIZE_MAX) {
        number = index->count;
        size_t size = strlen(name) + 1;
        struct numbered_name *entry = xcalloc(1, sizeof *entry + size);
        *entry = (struct numbered_name){memcpy(entry + 1, name, size), number};
        tsearch(entry, &index->tree, by_name);
        index->uses = array_grow(index->uses, number, sizeof *index->uses);
        *APPEND(index->names, index->count) = entry->name;
    }
    index->uses[number]++;
    return number;
}

void name_index_free(struct name_index *index)
{
    tdestroy(index->tree, free);
    free(index->names);
    free(index->uses);
    *index = (struct name_index){0};
}
