#include "collections.h"

#include <stdlib.h>
#include <string.h>

#include "text.h"

static struct pair *find(const struct pairs *pairs, const char *name)
{
    for (size_t i = 0; i < pairs->count; i++)
        if (strcmp(pairs->items[i].name, name) == 0)
            return &pairs->items[i];
    return NULL;
}

void pairs_set(struct pairs *pairs, const char *name, const char *value)
{
    struct pair *pair = find(pairs, name);
    if (pair == NULL) {
        if (value != NULL)
            *APPEND(pairs->items, pairs->count) = (struct pair){xstrdup(name), xstrdup(value)};
        return;
    }
    char *old = pair->value; /* which `value` may be */
    if (value != NULL) {
        pair->value = xstrdup(value);
    } else {
        xfree(pair->name);
        memmove(pair, pair + 1, (size_t)(&pairs->items[--pairs->count] - pair) * sizeof *pair);
    }
    xfree(old);
}

void pairs_set_all(struct pairs *pairs, const struct pairs *more)
{
    for (size_t i = 0; i < more->count; i++)
        pairs_set(pairs, more->items[i].name, more->items[i].value);
}

const char *pairs_get(const struct pairs *pairs, const char *name)
{
    const struct pair *pair = find(pairs, name);
    return pair != NULL ? pair->value : NULL;
}

bool pairs_equal(const struct pairs *a, const struct pairs *b)
{
    for (size_t i = 0; i < a->count; i++)
        if (!same_text(pairs_get(b, a->items[i].name), a->items[i].value))
            return false;
    return a->count == b->count;
}

char *pairs_text(const struct pairs *pairs)
{
    struct text text = {0};
    for (size_t i = 0; i < pairs->count; i++)
        text_printf(&text, "%s%s=%s", i > 0 ? " " : "", pairs->items[i].name,
                    pairs->items[i].value);
    return text_take(&text);
}

void pairs_free(struct pairs *pairs)
{
    for (size_t i = 0; i < pairs->count; i++) {
        xfree(pairs->items[i].name);
        xfree(pairs->items[i].value);
    }
    xfree(pairs->items);
    *pairs = (struct pairs){0};
}
