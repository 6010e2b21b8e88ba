/* Finds the word that a user meant to type. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "text.h"

#define LONGEST_WORD 40

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Insertions, deletions, replacements and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, LONGEST_WORD);
    size_t b_length = strnlen(b, LONGEST_WORD);
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            size_t best = smaller(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = smaller(best, cost[i - 1][j - 1] + differ);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = smaller(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_length][b_length];
}

const char *cli_nearest(const char *word, const char *const *candidates, size_t count)
{
    const char *nearest = NULL;
    size_t length = strlen(word);
    size_t limit = length < 5 ? 1 : length < 10 ? 2 : 3;
    size_t least = limit + 1;
    for (size_t i = 0; i < count; i++) {
        size_t distance = edit_distance(word, candidates[i]);
        if (length >= 3 && strstr(candidates[i], word) != NULL)
            distance = smaller(distance, limit);
        if (distance < least) {
            least = distance;
            nearest = candidates[i];
        }
    }
    return nearest;
}

bool cli_choose(const char *choices, const char *value, int *index, struct error *error)
{
    char *copy = xstrdup(choices);
    const char **names = NULL;
    size_t count = 0;
    struct text listed = {0};
    bool found = false;
    for (char *rest = copy, *name; !found && (name = strsep(&rest, "|")) != NULL;) {
        found = strcmp(name, value) == 0;
        if (found)
            *index = (int)count;
        text_printf(&listed, "%s%s", count == 0 ? "" : rest != NULL ? ", " : " or ", name);
        *APPEND(names, count) = name;
    }
    if (!found) {
        const char *nearest = cli_nearest(value, names, count);
        if (nearest != NULL)
            text_printf(&listed, "; did you mean %s?", nearest);
        error_set(error, "\"%s\" is not one of %s", value, listed.data);
    }
    text_free(&listed);
    xfree(names);
    xfree(copy);
    return found;
}
