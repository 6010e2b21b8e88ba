#include "plot/plot.h"

#define WORD_JOINER "\xe2\x81\xa0" /* U+2060, which has no width */
#define ELLIPSIS "\xe2\x80\xa6"

static size_t letter_length(const char *letter)
{
    size_t length = utf8_char_length(letter);
    return length > 0 ? length : 1;
}

/* Widths are those of DejaVu Sans, the widest of the usual fonts, rounded up. */
static double letter_width(const char *letter, double size)
{
    unsigned char first = (unsigned char)*letter;
    bool is_ideograph = first >= 0xe3;
    if (size == MONOSPACE)
        return is_ideograph ? 2 : 1;
    if (is_ideograph || strchr("mwMW%@", first) != NULL)
        return size;
    if (strchr(" ijlI.,:;'|!/\\", first) != NULL)
        return 0.33 * size;
    if (strchr("frt()[]-", first) != NULL)
        return 0.41 * size;
    bool is_small = (first >= 'a' && first <= 'z') || (first >= '0' && first <= '9');
    return (is_small ? 0.63 : 0.78) * size;
}

double typeset_width(const char *text, double size)
{
    double widest = 0;
    double width = 0;
    for (; *text != '\0'; text += letter_length(text)) {
        width = *text == '\n' ? 0 : width + letter_width(text, size);
        widest = fmax(widest, width);
    }
    return widest;
}

size_t typeset_line_count(const char *text)
{
    size_t count = *text != '\0';
    for (; *text != '\0'; text++)
        count += *text == '\n';
    return count;
}

static char *visible(const char *text, bool keep_line_breaks)
{
    char *valid = utf8_repaired(text);
    struct text out = {0};
    for (const char *c = valid; *c != '\0'; c += letter_length(c)) {
        const unsigned char *bytes = (const unsigned char *)c;
        if (*c == '\n')
            text_add(&out, keep_line_breaks ? "\n" : "\\n");
        else if (bytes[0] < 0x20 || bytes[0] == 0x7f)
            text_printf(&out, "\\x%02x", bytes[0]);
        else if (bytes[0] == 0xc2 && bytes[1] < 0xa0)
            text_printf(&out, "\\x%02x", bytes[1]);
        else if (bytes[0] == 0xef && bytes[1] == 0xbf && bytes[2] >= 0xbe)
            text_add(&out, "\xef\xbf\xbd"); /* XML forbids U+FFFE and U+FFFF */
        else
            text_add_bytes(&out, c, letter_length(c));
    }
    return text_take(&out);
}

char *typeset_visible(const char *text)
{
    return visible(text, false);
}

double typeset_widest(const struct words *texts, double size)
{
    double widest = 0;
    for (size_t i = 0; i < texts->count; i++)
        widest = fmax(widest, typeset_width(typeset_visible(texts->items[i]), size));
    return widest;
}

/* The "12:" of "12: SELECT ..." does not tell a reader which statement it is. */
static size_t numbering_length(const char *text)
{
    size_t digits = strspn(text, "0123456789");
    return text[digits] == ':' ? digits : 0;
}

/* Keeps `reach` bytes from each place on, half as many before it, and a little less of the start.
 * An ellipsis stands for each gap. */
static char *excerpts(const char *text, const bool *is_place, size_t reach)
{
    struct text out = {0};
    size_t length = strlen(text);
    bool in_gap = false;
    for (size_t at = 0; at < length; at += letter_length(text + at)) {
        bool is_kept = at + 3 < reach;
        for (size_t near = at + 1 > reach ? at + 1 - reach : 0;
             !is_kept && near <= at + reach / 2 && near <= length && reach > 0; near++)
            is_kept = is_place[near];
        if (is_kept)
            text_add_bytes(&out, text + at, letter_length(text + at));
        else if (!in_gap)
            text_add(&out, ELLIPSIS);
        in_gap = !is_kept;
    }
    char *shown = typeset_visible(out.data);
    text_free(&out);
    return shown;
}

char *typeset_fitted(const char *text, const struct words *others, double size, double width)
{
    char *fitted = typeset_visible(text);
    if (*text == '\0' || typeset_width(fitted, size) <= width)
        return fitted;
    bool *is_place = xcalloc(strlen(text) + 1, sizeof *is_place);
    size_t last_place = 0;
    for (size_t i = 0; others != NULL && i < others->count; i++) {
        const char *own = text + numbering_length(text);
        const char *other = others->items[i] + numbering_length(others->items[i]);
        for (; *own != '\0' && *own == *other; own++)
            other++;
        size_t place = *own != *other ? (size_t)(own - text) : 0;
        is_place[place] |= *own != *other;
        last_place = place > last_place ? place : last_place;
    }
    /* One cut reads better than several, if all differences lie well before it. */
    char *start = last_place > 0 ? typeset_fitted(text, NULL, size, width) : NULL;
    if (start != NULL && strlen(start) > last_place + 2 + strlen(ELLIPSIS))
        return start;
    /* The whole text is too wide, so the search ends. */
    for (size_t reach = 0;; reach++) {
        char *longer = excerpts(text, is_place, reach);
        if (reach > 0 && typeset_width(longer, size) > width)
            return fitted;
        xfree(fitted);
        fitted = longer;
    }
}

/* Where the first line ends: at a line break, else at the last space that fits, else mid-word. */
static const char *end_of_line(const char *text, double size, double width)
{
    const char *space = NULL;
    const char *c = text;
    for (; *c != '\0' && *c != '\n'; c += letter_length(c)) {
        if (*c == ' ' && c > text)
            space = c;
        width -= letter_width(c, size);
        if (width < 0 && c > text)
            return space != NULL ? space : c;
    }
    return c;
}

char *typeset_wrapped(const char *text, double size, double width, size_t max_lines)
{
    char *whole = visible(text, true);
    struct text out = {0};
    const char *rest = whole;
    for (size_t line = 1; *rest != '\0'; line++) {
        const char *end = end_of_line(rest, size, width);
        if (line > 1)
            text_add_char(&out, '\n');
        if (line == max_lines && *end != '\0') {
            text_add(&out, typeset_fitted(rest, NULL, size, width));
            break;
        }
        text_add_bytes(&out, rest, (size_t)(end - rest));
        rest = *end == ' ' || *end == '\n' ? end + 1 : end;
    }
    return text_take(&out);
}

/* Single quotes would be plainer, but gnuplot misreads two doubled quotes in a row. In double
 * quotes, octal escapes hide what its first passes look for: commands, macros and escapes. */
char *typeset_quoted(const char *text)
{
    struct text quoted = {0};
    for (const char *c = text; *c != '\0'; c++) {
        if (*c == '\n')
            text_add(&quoted, "\\n");
        else if (*c == '"')
            text_add(&quoted, "\\\""); /* version 5 would read \042 and a next digit as one code */
        else if (strchr("\\`@", *c) != NULL)
            text_printf(&quoted, "\\%03o", (unsigned)*c);
        else
            text_add_char(&quoted, *c);
        /* Even with noenhanced, the SVG terminal passes &#x through and version 6 expands \U+.
         * It also leaves ">" as it is, which XML forbids after "]]". */
        if (starts_with(c, "&#x") || starts_with(c, "\\U+") || starts_with(c, "]]>"))
            text_add(&quoted, WORD_JOINER);
    }
    return xformat("\"%s\"", text_take(&quoted));
}
