#include "collections.h"

#include <stdlib.h>
#include <string.h>

#include "text.h"

void words_add(struct words *words, const char *format, ...)
{
    struct text word = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&word, format, arguments);
    va_end(arguments);
    words->items = xrealloc(words->items, words->count + 2, sizeof *words->items);
    words->items[words->count++] = text_take(&word);
    words->items[words->count] = NULL;
}

bool words_have(const struct words *words, const char *word)
{
    for (size_t i = 0; i < words->count; i++)
        if (strcmp(words->items[i], word) == 0)
            return true;
    return false;
}

void words_remove(struct words *words, const char *word)
{
    for (size_t i = words->count; i-- > 0;) {
        if (strcmp(words->items[i], word) == 0) {
            xfree(words->items[i]);
            memmove(&words->items[i], &words->items[i + 1], (words->count-- - i) * sizeof(char *));
        }
    }
}

void words_free(struct words *words)
{
    for (size_t i = 0; i < words->count; i++)
        xfree(words->items[i]);
    xfree(words->items);
    *words = (struct words){0};
}
