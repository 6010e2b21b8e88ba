/* Small containers of text: a list of words, a list of named values, and an index of names. */
#ifndef PGTALLY_COLLECTIONS_H
#define PGTALLY_COLLECTIONS_H

#include <stddef.h>

#include "alloc.h"
#include "error.h"

/* ---- collections.c ----
 * Each of the three owns its strings, and is empty when it is zero. */

/* After any addition a NULL follows the last word, so the items can be an argument vector. */
struct words {
    char **items;
    size_t count;
};

void words_add(struct words *words, const char *format, ...) PRINTF_LIKE(2);

/* Copies items up to a NULL one. `items` may be NULL too. */
struct words words_copy(char *const *items);

bool words_have(const struct words *words, const char *word);
void words_remove(struct words *words, const char *word);
void words_free(struct words *words);

struct pair {
    char *name;
    char *value;
};

/* Factors, settings or connection keywords. Each name occurs once, in the order first set. */
struct pairs {
    struct pair *items;
    size_t count;
};

/* Copies both. A NULL value removes the name. */
void pairs_set(struct pairs *pairs, const char *name, const char *value);
void pairs_set_all(struct pairs *pairs, const struct pairs *more);

/* The value, or NULL. */
const char *pairs_get(const struct pairs *pairs, const char *name);

/* In any order. */
bool pairs_equal(const struct pairs *a, const struct pairs *b);

/* "client=8 jobs=2", or "". The caller frees it. */
char *pairs_text(const struct pairs *pairs) NEVER_NULL;

/* Leaves the list empty. */
void pairs_free(struct pairs *pairs);

/* A hash table that numbers distinct texts in order of first appearance. One thread at a time. */
struct name_index {
    const char **names; /* by number */
    size_t *uses;       /* by number: how often each was added */
    size_t count;
    size_t *slots; /* private: a hash table of numbers plus one, with 0 for an empty slot */
    size_t slot_count;
};

/* The text's number, from 0. A new text gets what `count` was. */
size_t name_index_add(struct name_index *index, const char *name);

/* SIZE_MAX if it was never added. */
size_t name_index_find(const struct name_index *index, const char *name);

/* How often it was added. */
size_t name_index_uses(const struct name_index *index, const char *name);

void name_index_free(struct name_index *index);

/* A name that stands for several values together: composite_key("%zu %s", input, path). Two keys
 * are equal only if all their values are, whatever the texts hold. The format takes only %s, %d and
 * %zu, and a text may be NULL or another key. */
char *composite_key(const char *format, ...) PRINTF_LIKE(1) NEVER_NULL;

/* Which of `count` things takes this place in a row of Williams's Latin square. In `count` rows
 * each takes each place once. It also follows each other equally often, if the count is even or as
 * many mirrored rows are added. */
size_t balanced_order_at(size_t row, bool mirrored, size_t place, size_t count);

/* -1, 0 or 1, as qsort wants. A second key follows as in ORDER_OF(a->x, b->x) ?: ORDER_OF(...). */
#define ORDER_OF(a, b) (((a) > (b)) - ((a) < (b)))

/* ---- natural_order.c ----
 * The one order of files, sides and factor values. Names sort by the number that they start with,
 * and then as text in which digits count as numbers. A dot is a decimal point (1.25 before 1.5),
 * unless one of the names looks like a version (14.9 before 14.10). */

/* `name_of` is given the address of an item. */
void sort_naturally(void *items, size_t count, size_t size, const char *(*name_of)(const void *));
void sort_names(const char **names, size_t count);
void sort_numbers(double *numbers, size_t count);

/* The same names, numbered in natural order. */
struct name_index name_index_sorted(const struct name_index *index);

#endif
