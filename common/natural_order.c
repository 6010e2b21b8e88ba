#include "collections.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

/* PostgreSQL's releases have gone no further than 11.22 and 10.23. */
#define LAST_LIKELY_MINOR 24

/* Whether the name starts like "9.6.2", "1.10", "5.15" or "14.23", and unlike "1.15" or "12.25". */
static bool looks_like_version(const char *name)
{
    const char *dot = name + strspn(name, DIGITS);
    if (dot == name || *dot != '.')
        return false;
    size_t digits = strspn(dot + 1, DIGITS);
    if (digits > 0 && dot[digits + 1] == '.' && isdigit((unsigned char)dot[digits + 2]))
        return true;
    long major = strtol(name, NULL, 10);
    long minor = digits == 2 ? strtol(dot + 1, NULL, 10) : 0;
    return minor == 10 ? major >= 1 : major >= 3 && minor > 10 && minor <= LAST_LIKELY_MINOR;
}

/* The number that the name is or starts with, or else INFINITY. An exponent counts only in a name
 * that is wholly a number, so that "3e45f1" is 3. */
static double leading_number(const char *name)
{
    char *end;
    double number = strtod(name, &end);
    if (end > name && *end == '\0' && isfinite(number))
        return number;
    if (!isdigit((unsigned char)*name))
        return INFINITY;
    char *start = xstrndup(name, strspn(name, DIGITS "."));
    number = strtod(start, NULL);
    xfree(start);
    return number;
}

struct sort_key {
    double number;
    const char *name;
    const char *item;
};

static int compare_keys(const void *left, const void *right)
{
    const struct sort_key *a = left;
    const struct sort_key *b = right;
    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    return strverscmp(a->name, b->name);
}

void sort_naturally(void *items, size_t count, size_t size, const char *(*name_of)(const void *))
{
    if (count < 2)
        return;
    char *unsorted = memcpy(xcalloc(count, size), items, count * size);
    struct sort_key *keys = xcalloc(count, sizeof *keys);
    bool are_versions = false;
    for (size_t i = 0; i < count; i++) {
        const char *name = name_of(unsorted + i * size);
        keys[i] = (struct sort_key){leading_number(name), name, unsorted + i * size};
        are_versions |= looks_like_version(name);
    }
    /* With the minor numbers gone from here, strverscmp compares them as whole numbers. */
    for (size_t i = 0; are_versions && i < count; i++)
        if (keys[i].number >= 1)
            keys[i].number = floor(keys[i].number);
    qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t i = 0; i < count; i++)
        memcpy((char *)items + i * size, keys[i].item, size);
    xfree(keys);
    xfree(unsorted);
}

static const char *name_itself(const void *item)
{
    return *(const char *const *)item;
}

void sort_names(const char **names, size_t count)
{
    sort_naturally(names, count, sizeof *names, name_itself);
}

struct name_index name_index_sorted(const struct name_index *index)
{
    const char **names = xcalloc(index->count, sizeof *names);
    for (size_t i = 0; i < index->count; i++)
        names[i] = index->names[i];
    sort_names(names, index->count);
    struct name_index sorted = {0};
    for (size_t i = 0; i < index->count; i++)
        name_index_add(&sorted, names[i]);
    xfree(names);
    return sorted;
}

static int by_value(const void *left, const void *right)
{
    return ORDER_OF(*(const double *)left, *(const double *)right);
}

void sort_numbers(double *numbers, size_t count)
{
    qsort(numbers, count, sizeof *numbers, by_value);
}
