/* Works out a --match pattern from the runs' paths, such as '{a}-c{client}-{round}.txt' for
 * master-c8-1.txt and patched-c16-2.txt. It cuts the paths into pieces at their separators, and
 * asks of each piece whether it is constant, a known factor, a round or a date. Only advice comes
 * of it. */
#include "analyze/assemble/assemble.h"

#include <ctype.h>
#include <stdlib.h>

#include "analyze/model/factor.h"

#define DIGITS "0123456789"
#define SHORTEST_DATE_DIGITS 6
#define MAX_UNKNOWN_FIELDS 26

/* Runs whose tps differs by more than this factor are unlikely to be repeats. */
#define UNLIKE_TPS 2

bool names_count_repeats(const char *const *names, size_t count)
{
    /* Bare numbers count only if they have no gaps, unlike versions (16, 17) or clients (1, 8). */
    long highest = 0;
    bool has_word = true;
    for (size_t i = 0; i < count; i++) {
        const char *digits = final_digits(names[i]);
        size_t length = (size_t)(digits - names[i]);
        bool is_short = length == 0 || (length == 1 && names[i][0] == 'r');
        while (length > 0 && strchr("-_. #", names[i][length - 1]) != NULL)
            length--;
        if (*digits == '\0' || (!is_short && !is_word_for_repeat(names[i], length)))
            return false;
        has_word = has_word && !is_short;
        long number = strtol(digits, NULL, 10);
        highest = number > highest ? number : highest;
    }
    return has_word || (size_t)highest <= count;
}

/* A piece of the paths that varies, and that nothing in the runs explains. */
struct unknown_field {
    struct name_index values;
    bool splits_repeats; /* it varies among runs with one label and cell */
};

/* A --match for some runs. Its unknown fields are {a}, {b} and so on. */
struct suggestion {
    const struct run **runs;
    size_t count;
    struct text pattern;
    struct unknown_field unknown[MAX_UNKNOWN_FIELDS];
    size_t unknown_count;
    bool has_repeats;  /* a field numbers or dates them */
    bool doubts_words; /* a piece becomes a field even if each run has another word there */
};

static bool is_in_pattern(const struct suggestion *suggestion, const char *name)
{
    return strstr(suggestion->pattern.data, xformat("{%s}", name)) != NULL;
}

/* A factor of the runs' own that has just these values, once their first `skipped` bytes are gone;
 * or NULL. Of several, it prefers one that is not yet used. */
static const char *factor_with_values(const struct suggestion *suggestion,
                                      const struct words *values, size_t skipped)
{
    const struct pairs *factors = &suggestion->runs[0]->factors;
    const char *found = NULL;
    for (size_t f = 0; f < factors->count; f++) {
        const char *name = factors->items[f].name;
        bool fits = found == NULL || is_in_pattern(suggestion, found);
        for (size_t i = 0; fits && i < values->count; i++)
            fits = strcmp(name, FACTOR_FOLDER) != 0 &&
                   factor_is(suggestion->runs[i], name, values->items[i] + skipped);
        found = fits ? name : found;
    }
    return found;
}

/* The "c" of c4 and c16: the letters before the digits, if all values have the same. */
static size_t shared_letters(const struct name_index *values)
{
    if (values->names == NULL)
        return 0;
    size_t length = strcspn(values->names[0], DIGITS);
    for (size_t i = 0; i < values->count; i++)
        if (strncmp(values->names[i], values->names[0], length) != 0 ||
            !isdigit((unsigned char)values->names[i][length]))
            return 0;
    return length;
}

static size_t count_among(const char *text, const char *set)
{
    size_t count = 0;
    for (; *text != '\0'; text++)
        count += strchr(set, *text) != NULL;
    return count;
}

/* Whether every value is made of `set` alone, and has at least so many digits. */
static bool all_made_of(const struct name_index *values, const char *set, size_t digits)
{
    for (size_t i = 0; i < values->count; i++)
        if (values->names[i][strspn(values->names[i], set)] != '\0' ||
            count_among(values->names[i], DIGITS) < digits)
            return false;
    return true;
}

/* What a piece of each path says. */
struct piece {
    struct words values; /* one for each run */
    struct name_index distinct;
    size_t letters;
    const char *factor;
    bool is_round;
    bool is_date;
};

static void judge(const struct suggestion *suggestion, struct piece *piece)
{
    for (size_t i = 0; i < piece->values.count; i++)
        name_index_add(&piece->distinct, piece->values.items[i]);
    piece->letters = shared_letters(&piece->distinct);
    piece->factor = factor_with_values(suggestion, &piece->values, piece->letters);
    piece->is_round = names_count_repeats(piece->distinct.names, piece->distinct.count);
    piece->is_date = all_made_of(&piece->distinct, DIGITS "-_.:TZ", SHORTEST_DATE_DIGITS);
}

static bool is_understood(const struct piece *piece)
{
    return piece->distinct.count == 1 || piece->factor != NULL || piece->is_round || piece->is_date;
}

static bool splits_repeats(const struct suggestion *suggestion, const struct piece *piece)
{
    struct name_index cells = {0};
    struct name_index with_values = {0};
    memory_context_open();
    for (size_t i = 0; i < suggestion->count; i++) {
        const struct run *run = suggestion->runs[i];
        size_t cell = number_key(&cells, composite_key("%s %s", run->label, cell_key(run)));
        number_key(&with_values, composite_key("%zu %s", cell, piece->values.items[i]));
    }
    memory_context_close();
    return with_values.count > cells.count;
}

static void add_field(struct suggestion *suggestion, struct piece *piece)
{
    struct text *pattern = &suggestion->pattern;
    const char *first = piece->distinct.names != NULL ? piece->distinct.names[0] : "";
    const char *name = piece->factor != NULL ? piece->factor : piece->is_round ? "round" : NULL;
    bool is_unique = suggestion->doubts_words
                         ? piece->letters > 0 || all_made_of(&piece->distinct, DIGITS, 1)
                         : piece->distinct.count == suggestion->count && suggestion->count > 2;
    if (piece->distinct.count == 1) {
        text_add(pattern, strpbrk(first, "{}") == NULL ? first : "*");
        return;
    }
    suggestion->has_repeats |= piece->factor == NULL && (piece->is_round || piece->is_date);
    if (name != NULL && !is_in_pattern(suggestion, name)) {
        text_printf(pattern, "%.*s{%s}", (int)piece->letters, first, name);
    } else if (is_understood(piece) || is_unique ||
               suggestion->unknown_count == MAX_UNKNOWN_FIELDS ||
               name_index_find(&piece->distinct, "") != SIZE_MAX) {
        text_add_char(pattern, '*');
    } else {
        text_printf(pattern, "{%c}", (char)('a' + suggestion->unknown_count));
        suggestion->unknown[suggestion->unknown_count++] =
            (struct unknown_field){piece->distinct, splits_repeats(suggestion, piece)};
    }
}

/* Cuts each value at its last separator, if all have equally many of them or if what follows is
 * understood. A version such as 16.2 is not cut. */
static bool split(const struct suggestion *suggestion, const struct piece *piece,
                  const char *separator, struct piece halves[2])
{
    if (piece->values.items == NULL)
        return false;
    size_t expected = count_among(piece->values.items[0], separator);
    bool is_version = *separator == '.' && all_made_of(&piece->distinct, DIGITS ".v", 0);
    bool is_regular = !is_version;
    for (size_t i = 0; i < piece->values.count; i++) {
        const char *value = piece->values.items[i];
        const char *cut = strrchr(value, *separator);
        if (cut == NULL)
            return false;
        is_regular = is_regular && count_among(value, separator) == expected;
        words_add(&halves[0].values, "%.*s", (int)(cut - value), value);
        words_add(&halves[1].values, "%s", cut + 1);
    }
    judge(suggestion, &halves[0]);
    judge(suggestion, &halves[1]);
    return is_regular || (!is_version && is_understood(&halves[1]));
}

static void describe_piece(struct suggestion *suggestion, struct piece *piece)
{
    static const char *const separators[] = {"/", "-", "_", "."};
    for (size_t i = 0; i < COUNT_OF(separators) && (i == 0 || !is_understood(piece)); i++) {
        struct piece halves[2] = {0};
        bool is_split = split(suggestion, piece, separators[i], halves);
        if (is_split) {
            describe_piece(suggestion, &halves[0]);
            text_add(&suggestion->pattern, separators[i]);
            describe_piece(suggestion, &halves[1]);
        }
        words_free(&halves[0].values);
        words_free(&halves[1].values);
        if (is_split)
            return;
    }
    add_field(suggestion, piece);
}

/* Describes the runs that lie at the commonest depth, from where their paths differ. */
static struct suggestion suggest(const struct runs *runs, bool doubts_words)
{
    struct suggestion suggestion = {.runs = xcalloc(runs->count, sizeof(struct run *)),
                                    .doubts_words = doubts_words};
    size_t at_depth[2 * MAX_FOLDER_DEPTH] = {0};
    size_t depth = 0;
    for (size_t i = 0; i < runs->count; i++) {
        size_t own = count_slashes(runs->items[i].source) % COUNT_OF(at_depth);
        depth = ++at_depth[own] > at_depth[depth] ? own : depth;
    }
    size_t shared = SIZE_MAX;
    for (const struct run *run = runs->items; run < END_OF(runs->items, runs->count); run++) {
        if (count_slashes(run->source) != depth)
            continue;
        suggestion.runs[suggestion.count++] = run;
        size_t length = common_folder_length(suggestion.runs[0]->source, run->source);
        shared = length < shared ? length : shared;
    }
    struct piece whole = {0};
    for (size_t i = 0; i < suggestion.count; i++)
        words_add(&whole.values, "%s", suggestion.runs[i]->source + shared);
    text_add(&suggestion.pattern, "");
    if (suggestion.count > 1) {
        judge(&suggestion, &whole);
        describe_piece(&suggestion, &whole);
    }
    return suggestion;
}

/* The factor with the fewest values above one, or NULL. */
static const char *varied_factor(const struct runs *runs)
{
    const char *best = NULL;
    size_t fewest = SIZE_MAX;
    for (size_t i = 0; i < runs->items[0].factors.count; i++) {
        const char *name = runs->items[0].factors.items[i].name;
        struct name_index values = factor_values(runs, name);
        if (values.count > 1 && values.count < fewest &&
            !words_have(&runs->items[0].guessed, name)) {
            best = name;
            fewest = values.count;
        }
    }
    return best;
}

char *naming_suggest_sides(const struct runs *runs)
{
    struct suggestion suggestion = suggest(runs, false);
    if (suggestion.unknown_count == 0)
        return varied_factor(runs) ? xformat("--by %s", shell_word(varied_factor(runs))) : NULL;
    /* The field with the fewest values is likely the sides. */
    size_t side = 0;
    for (size_t i = 1; i < suggestion.unknown_count; i++)
        if (suggestion.unknown[i].values.count < suggestion.unknown[side].values.count)
            side = i;
    const char *field = xformat("{%c}", (char)('a' + side));
    const char *pattern = suggestion.pattern.data;
    const char *at = strstr(pattern, field);
    char *named = xformat("%.*s{side}%s", (int)(at - pattern), pattern, at + strlen(field));
    return xformat("--match %s --by side", shell_word(named));
}

/* Whether some repeats that were found in a folder do not say what they ran, or are far apart. */
static bool repeats_may_be_unlike(const struct runs *runs)
{
    bool may_be = false;
    memory_context_open();
    struct name_index cells = {0};
    double *first_tps = xcalloc(runs->count, sizeof *first_tps);
    for (const struct run *run = runs->items; run < END_OF(runs->items, runs->count) && !may_be;
         run++) {
        if (run->design.repeat == 0 || run->design.sweep != NULL)
            continue;
        size_t cell = number_key(&cells, composite_key("%s %s", run->label, cell_key(run)));
        if (cells.uses[cell] == 1)
            first_tps[cell] = run->throughput.tps;
        may_be = run->design.file != NULL &&
                 (factor_text(run, FACTOR_WORKLOAD) == NULL ||
                  fabs(log(run->throughput.tps / first_tps[cell])) > log(UNLIKE_TPS));
    }
    memory_context_close();
    return may_be;
}

static bool warn_of_field(struct runs *runs, struct suggestion suggestion)
{
    /* Without numbers or dates beside it, a field may itself be what names the repeats. */
    bool is_in_doubt = suggestion.has_repeats || suggestion.doubts_words;
    for (size_t i = 0; is_in_doubt && i < suggestion.unknown_count; i++) {
        if (!suggestion.unknown[i].splits_repeats)
            continue;
        warnings_add(&runs->warnings, WARNING_ASSUMED,
                     "runs are taken as repeats although their paths differ in %s; to keep them "
                     "apart, add --match %s",
                     list_of_names(&suggestion.unknown[i].values),
                     shell_word(suggestion.pattern.data));
        return true;
    }
    return false;
}

void naming_review_repeats(struct runs *runs)
{
    bool has_many_repeats = false;
    for (size_t i = 0; i < runs->count; i++)
        has_many_repeats |= runs->items[i].design.repeat > 2 && runs->items[i].design.sweep == NULL;
    if (!(has_many_repeats && warn_of_field(runs, suggest(runs, false))) &&
        repeats_may_be_unlike(runs))
        warn_of_field(runs, suggest(runs, true));
}
