/* Reads the text around results, as in a mail or a script's log, for the names of sides:
 *     Without the patch:
 *     tps = 500.000000
 *     With the patch:
 *     tps = 550.000000
 * Headings are collected line by line. Only at the end do they become labels, if they tell the runs
 * apart. */
#include "analyze/readers/saved/saved.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "analyze/model/factor.h"

#define FACTOR_SECTION "section"
#define MAX_HEADING_WORDS 6
#define DECORATION "=-#*_~/[] "

/* Longer phrases come before their parts. */
static const char *const side_phrases[] = {
    "without the patch",
    "without patch",
    "with the patch",
    "with patch",
    "unpatched",
    "patched",
    "master",
    "baseline",
    "vanilla",
    "head",
    "main",
    "stock",
    "before",
    "after",
    "old",
    "new",
    "patch",
    "without",
    "with",
};

/* Only this many phrases, from the top, name a side within a sentence. The others, such as "new"
 * and "with", are ordinary words there. */
#define SURE_SIDE_PHRASES 9

static const char ordinals[] = "first second third fourth fifth next last another again";
static const char *const setup_words[] = {"client", "clients", "thread",     "threads",
                                          "c",      "j",       "connection", "connections",
                                          "conns",  "jobs",    "scale"};

/* Prefixes and headings such as "stdout:" and "[INFO]", which name neither a program nor a side. */
static const char channel_words[] = "stdout stderr out err info debug warning warn error notice "
                                    "log pgbench output result results password command cmd";

static size_t count_letters(const char *text)
{
    size_t count = 0;
    while (isalpha((unsigned char)text[count]))
        count++;
    return count;
}

/* Where the phrase stands in the text as whole words, or NULL. */
static const char *find_phrase(const char *text, const char *phrase)
{
    for (const char *at = text; (at = strcasestr(at, phrase)) != NULL; at++)
        if ((at == text || !isalpha((unsigned char)at[-1])) &&
            count_letters(at + strlen(phrase)) == 0)
            return at;
    return NULL;
}

static const char *find_any(const char *text, const char *const *phrases, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (find_phrase(text, phrases[i]) != NULL)
            return phrases[i];
    return NULL;
}

static bool names_side(const char *text)
{
    return find_any(text, side_phrases, COUNT_OF(side_phrases)) != NULL;
}

static const char *skip_quoting(const char *text)
{
    text += strspn(text, " >");
    while (starts_with(text, "&gt;"))
        text += 4 + strspn(text + 4, " ");
    return text;
}

const char *mail_speaker(const char *lead, size_t *length)
{
    const char *name = skip_quoting(lead);
    bool bracketed = *name == '[';
    name += bracketed;
    *length = strcspn(name, " |:]");
    const char *after = name + *length + strspn(name + *length, " ");
    bool is_name = (isalpha((unsigned char)*name) || *name == '.' || *name == '/') &&
                   (bracketed ? *after == ']' : *after == '|' || name[*length] == ':') &&
                   !is_listed(name, *length, channel_words);
    if (!is_name)
        *length = 0;
    return name;
}

static size_t count_words(const char *text)
{
    size_t count = 0;
    for (; *(text += strspn(text, " ")) != '\0'; text += strcspn(text, " "))
        count++;
    return count;
}

/* Makes "patched" of "== patched: ==". A text that is too long is cut between UTF-8 characters. */
static struct short_text trimmed(const char *text)
{
    struct short_text label = {0};
    text += strspn(text, DECORATION ",:");
    size_t length = strlen(text);
    if (length >= sizeof label.text)
        for (length = sizeof label.text - 1; length > 0 && (text[length] & 0xc0) == 0x80;)
            length--;
    while (length > 0 && strchr(DECORATION ",:(", text[length - 1]) != NULL)
        length--;
    memcpy(label.text, text, length);
    return label;
}

/* How much of the text is "run 2", "#2", "2nd try" or "2)", which tell repeats apart; or 0. */
static size_t numbering_length(const char *text)
{
    size_t digits = strspn(text, "0123456789");
    size_t letters = count_letters(text + digits);
    const char *next = text + digits + letters;
    bool is_ordinal = digits > 0 ? letters == 2 && strchr("tdh", next[-1]) != NULL
                                 : is_listed(text, letters, ordinals);
    if (is_ordinal) {
        const char *noun = next + strspn(next, " ");
        if (is_word_for_repeat(noun, count_letters(noun)))
            return (size_t)(noun - text) + count_letters(noun);
        return *noun == '\0' || *noun == ':' ? (size_t)(next - text) : 0;
    }
    if (digits > 0)
        return letters == 0 && (*next == ')' || *next == '.') && next[1] <= ' ' ? digits + 1 : 0;
    if (*text != '#' && !is_word_for_repeat(text, letters))
        return 0;
    next += strspn(next, " #=_-:");
    if (!isdigit((unsigned char)*next))
        return 0;
    next += strspn(next, "0123456789/");
    if (starts_with(next, " of "))
        next += 4 + strspn(next + 4, "0123456789");
    return (size_t)(next - text);
}

/* Makes "patched" of "patched (run 2):", so that repeats get the same heading. */
static struct short_text without_numbering(const char *text)
{
    struct text kept = {0};
    text_add(&kept, "");
    for (const char *c = text; *c != '\0';) {
        size_t length = c == text || !isalnum((unsigned char)c[-1]) ? numbering_length(c) : 0;
        if (length > 0 && c > text && c[-1] == '(' && c[length] == ')')
            length++;
        if (length == 0)
            text_add_char(&kept, *c++);
        c += length;
    }
    struct short_text label = trimmed(kept.data);
    text_free(&kept);
    return label;
}

static bool has_time_of_day(const char *text)
{
    for (const char *colon = text; (colon = strchr(colon, ':')) != NULL; colon++)
        if (colon > text && isdigit((unsigned char)colon[-1]) && isdigit((unsigned char)colon[1]))
            return true;
    return false;
}

/* Whether the text gives a number of clients or threads, or a scale: "16 clients", "clients=16",
 * "-c16". */
static bool gives_setup(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(setup_words); i++) {
        const char *word = find_phrase(text, setup_words[i]);
        if (word == NULL || (word > text && isdigit((unsigned char)word[-1])))
            continue;
        const char *after = word + strlen(setup_words[i]);
        if (isdigit((unsigned char)after[strspn(after, " =:")]) ||
            (word - text >= 2 && isdigit((unsigned char)word[-2])))
            return true;
    }
    return false;
}

/* The side that a sentence names, or NULL. "Here is what I get on master" names master, but "master
 * plus my patch" does not. */
static const char *side_in_sentence(const char *text)
{
    const char *side = find_any(text, side_phrases, SURE_SIDE_PHRASES);
    bool is_mixed =
        side != NULL && strstr(side, "patch") == NULL && strcasestr(text, "patch") != NULL;
    return is_mixed ? NULL : side;
}

/* Splits "v17, 8 clients" or "8 clients (v17)" into a name and a set-up. False unless the name is
 * short. */
static bool part_heading(const char *text, struct short_text *name, struct short_text *setup)
{
    size_t at = strcspn(text, ",(");
    if (text[at] == '\0')
        return false;
    char *first = xstrndup(text, at);
    char *second = xstrndup(text + at + 1, strcspn(text + at + 1, text[at] == '(' ? ")" : ""));
    bool setup_first = gives_setup(first);
    *name = trimmed(setup_first ? second : first);
    *setup = trimmed(setup_first ? first : second);
    size_t words = count_words(name->text);
    return words > 0 && words <= 3 && !gives_setup(name->text);
}

/* Takes a line that has the form of a heading, unless it is one like "On Monday, Ann wrote:",
 * "Started at 14:02:" or "Output:". */
static void take_heading(struct mail_outline *outline, const char *text, bool decorated)
{
    struct mail_headings *headings = &outline->headings;
    struct short_text label = without_numbering(text);
    if (has_time_of_day(text) || find_phrase(text, "wrote") != NULL ||
        find_phrase(text, "writes") != NULL || label.text[strspn(label.text, " +|`")] == '\0' ||
        is_listed(label.text, strlen(label.text), channel_words))
        return;
    const char *side = side_in_sentence(text);
    bool is_number = label.text[strspn(label.text, "0123456789")] == '\0';
    /* "16 clients:" stays under the current side, while "patched, 16 clients:" starts another. */
    if (gives_setup(label.text) || is_number) {
        struct short_text name, setup;
        bool is_under_side = !outline->came_with_setup &&
                             (names_side(headings->inner.text) || names_side(headings->outer.text));
        bool is_parted = part_heading(label.text, &name, &setup) &&
                         (names_side(name.text) || (side == NULL && !is_under_side));
        if (is_parted || side != NULL) {
            take_heading(outline, is_parted ? name.text : side, decorated);
            outline->came_with_setup = is_parted;
        }
        headings->setup = is_parted ? setup : label;
        return;
    }
    /* "These are the numbers that I get on master:" is shortened to "master". But if that side
     * already has results, the sentence stays whole, since it says what has changed: "And on master
     * again, now with huge pages on:". */
    if (side != NULL && count_words(text) > MAX_HEADING_WORDS &&
        (outline->fresh || strcasecmp(side, headings->inner.text) != 0))
        label = trimmed(side);
    headings->is_firm = true;
    outline->came_with_setup = false;
    outline->stands_out =
        decorated || side != NULL || (count_words(label.text) <= 3 && names_side(label.text));
    if (strcasecmp(label.text, headings->inner.text) == 0)
        return;
    /* Of two headings with no result between them, the first becomes the outer one. */
    if (outline->fresh)
        headings->outer = headings->inner;
    else if (names_side(headings->outer.text) && names_side(label.text))
        headings->outer = (struct short_text){0};
    headings->inner = label;
    outline->fresh = true;
}

/* Whether a few plain words name a side, as "with patch" does. They are a heading even without a
 * colon. */
static bool is_bare_side(const char *text)
{
    return count_words(text) <= 3 && names_side(text) && strpbrk(text, "$=;!?<>|") == NULL &&
           text[strlen(text) - 1] != '.' && text[strlen(text) - 1] != ',';
}

/* Whether a few plain words give a set-up, as "8 clients" and "c=8" do. They too need no colon. */
static bool is_bare_setup(const char *text)
{
    return count_words(text) <= 3 && gives_setup(text) && strpbrk(text, "$;:|_.") == NULL;
}

void mail_outline_add_line(struct mail_outline *outline, const char *text)
{
    text = skip_quoting(text);
    size_t length = strlen(text);
    struct short_text above = outline->previous;
    outline->previous = (struct short_text){0};
    if (length == 0)
        return;
    /* A rule such as "=====" makes a heading of the short line above it. */
    if (length >= 3 && strspn(text, "=-~") == length) {
        take_heading(outline, above.text, true);
        return;
    }
    bool is_short = count_words(trimmed(text).text) <= MAX_HEADING_WORDS && length <= 100;
    bool is_decorated = (strchr("=-#*", text[0]) != NULL && text[1] == text[0]) ||
                        (text[0] == '#' && text[1] == ' ') ||
                        (strchr("[*_", text[0]) != NULL && strchr("]*_", text[length - 1]) != NULL);
    /* A diff has such lines as "--- a.txt", "*** 1,9 ****" and "[...]". */
    bool is_of_diff =
        (starts_with(text, "--- ") || starts_with(text, "*** ")) && text[length - 1] != text[0];
    if (strpbrk(text, "$;{") != NULL || is_of_diff || strstr(text, "..]") != NULL ||
        strcasecmp(text, "[snip]") == 0)
        return;
    if (text[length - 1] == ':' || (is_short && is_decorated) || is_bare_side(text) ||
        is_bare_setup(text)) {
        take_heading(outline, text, is_decorated);
        return;
    }
    /* Prose below a plain heading, such as "Notes:", may be all that the heading is about. */
    if (outline->fresh && !outline->stands_out && !starts_with(text, "```"))
        outline->headings.is_firm = false;
    if (is_short && strpbrk(text, ":=|") == NULL)
        outline->previous = trimmed(text);
}

/* Finds the side in "On master I ran pgbench -c 8 -T 60" and in "patched: pgbench -c 8". */
void mail_outline_add_command(struct mail_outline *outline, const char *text, bool in_sentence)
{
    char *before = xstrndup(text, (size_t)(strstr(text, "pgbench") - text));
    char *colon = strstr(before, ": ");
    const char *side = side_in_sentence(text);
    outline->previous = (struct short_text){0};
    if (in_sentence && side != NULL) {
        take_heading(outline, side, false);
    } else if (colon != NULL) {
        colon[1] = '\0';
        if (names_side(before))
            mail_outline_add_line(outline, before);
    }
    xfree(before);
}

/* Finds the side in "patched: tps = ...", "| patched | tps = ..." and "tps = ... <- patched". */
void mail_outline_add_result(struct mail_outline *outline, const char *lead, const char *rest)
{
    lead = skip_quoting(lead);
    lead += strspn(lead, "-+*! ");
    size_t length = strlen(lead);
    size_t name_length;
    const char *name = mail_speaker(lead, &name_length);
    /* In "run1.txt:tps = ...", grep has named a file. Files are mostly repeats, and no sides. */
    bool is_file = name_length > 0 && memchr(name, '/', name_length) != NULL;
    for (size_t i = 0; i + 1 < name_length; i++)
        is_file |= name[i] == '.' && isalpha((unsigned char)name[i + 1]);
    rest += strspn(rest, " <-(#");
    /* "| patched |" is a cell of a table, while "load-1 |" names a container, which is no side. */
    struct short_text cell = trimmed(lead + (*lead == '|'));
    cell.text[strcspn(cell.text, "|")] = '\0';
    bool is_label =
        length > 0 && (lead[length - 1] == ':' || is_bare_side(lead) || is_bare_setup(lead));
    const char *side = *lead == '|' ? cell.text : is_label ? lead : side_in_sentence(lead);
    if (side != NULL && !is_file && strchr(side == cell.text ? side : lead, '|') == NULL) {
        take_heading(outline, side, false);
    } else if (*rest != '\0' && is_bare_side(rest) && strchr(rest, ':') == NULL) {
        struct short_text label = trimmed(rest);
        label.text[strcspn(label.text, ")")] = '\0';
        take_heading(outline, label.text, false);
    }
    outline->fresh = false;
    outline->previous = (struct short_text){0};
}

/* Which of its two headings labels a run. They are tried in this order. */
enum heading_level {
    LEVEL_NAMING_SIDE, /* the outer one if only that names a side; else the inner one */
    LEVEL_INNER,
    LEVEL_OUTER,
    LEVEL_NONE,
};

static bool is_outer(const struct mail_headings *headings, enum heading_level level)
{
    return level == LEVEL_OUTER ||
           (level == LEVEL_NAMING_SIDE && !names_side(headings->inner.text) &&
            names_side(headings->outer.text));
}

static const char *side_of(const struct mail_headings *headings, enum heading_level level)
{
    return level == LEVEL_NONE         ? ""
           : is_outer(headings, level) ? headings->outer.text
                                       : headings->inner.text;
}

/* Whether the headings of this level divide the runs into sides. A script's log also has lines that
 * end in a colon, such as "Loading data:", so one heading is enough only if it names a side.
 * Otherwise two runs in a row must be under different firm headings. */
static bool makes_sides(const struct mail_headings *headings, size_t count,
                        enum heading_level level)
{
    for (size_t i = 1; i < count; i++) {
        const char *previous = side_of(&headings[i - 1], level);
        const char *side = side_of(&headings[i], level);
        bool is_firm = headings[i].is_firm || level == LEVEL_OUTER || is_outer(&headings[i], level);
        bool was_firm = *previous != '\0' && (headings[i - 1].is_firm || level == LEVEL_OUTER);
        if (strcasecmp(previous, side) != 0 && *side != '\0' && is_firm &&
            (was_firm || names_side(side)))
            return true;
    }
    return false;
}

/* The headings of a run other than its label, as in "ssl on, 16 clients". The set-up is left out if
 * the run's own output gives the number of clients. */
static struct short_text section_of(const struct run *run, const struct mail_headings *headings,
                                    enum heading_level level)
{
    const char *other = level == LEVEL_NONE         ? ""
                        : is_outer(headings, level) ? headings->inner.text
                                                    : headings->outer.text;
    const char *setup = factor_text(run, FACTOR_CLIENT) == NULL ? headings->setup.text : "";
    char both[2 * sizeof(struct short_text) + 2];
    snprintf(both, sizeof both, "%s, %s", other, setup);
    return trimmed(both);
}

void mail_label_runs(struct run *runs, const struct mail_headings *headings, size_t count)
{
    enum heading_level level = LEVEL_NAMING_SIDE;
    while (level < LEVEL_NONE && !makes_sides(headings, count, level))
        level++;
    /* Each run is compared with the first run of its side, whose spelling of the label it takes. */
    size_t firsts[16];
    size_t side_count = 0;
    bool sections_differ = false;
    for (size_t i = 0; i < count; i++) {
        const char *label = side_of(&headings[i], level);
        size_t side = 0;
        while (side < side_count && strcasecmp(side_of(&headings[firsts[side]], level), label) != 0)
            side++;
        if (side < side_count) {
            size_t first = firsts[side];
            label = side_of(&headings[first], level);
            sections_differ |= strcmp(section_of(&runs[i], &headings[i], level).text,
                                      section_of(&runs[first], &headings[first], level).text) != 0;
        } else if (side_count < COUNT_OF(firsts)) {
            firsts[side_count++] = i;
        }
        if (*label != '\0')
            runs[i].label = xstrdup(label);
    }
    for (size_t i = 0; sections_differ && i < count; i++) {
        struct short_text section = section_of(&runs[i], &headings[i], level);
        factor_set_text(&runs[i], FACTOR_SECTION, section.text[0] != '\0' ? section.text : NULL);
    }
}
