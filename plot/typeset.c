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

char *typeset_start(const char *text, int letters)
{
    char *whole = visible(text, false);
    size_t length = 0;
    for (; whole[length] != '\0' && letters > 1; letters--)
        length += letter_length(whole + length);
    bool is_cut = whole[length] != '\0';
    while (is_cut && length > 0 && strchr(". ", whole[length - 1]) != NULL)
        length--; /* a dot would read as part of the ellipsis */
    return xformat("%.*s%s", (int)length, whole, is_cut ? ELLIPSIS : "");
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

/* Appends the start and the end of `text`, as much as fits on one line. */
static void add_shortened(struct text *out, const char *text, double size, double width)
{
    double half = (width - typeset_width("m", size)) / 2;
    double after = 0;
    for (const char *c = text; *c != '\0'; c += letter_length(c))
        after += letter_width(c, size);
    double before = 0;
    bool cut = false;
    for (const char *c = text; *c != '\0'; c += letter_length(c)) {
        before += letter_width(c, size);
        if (before <= half || after <= half) {
            text_add_bytes(out, *c == '\n' ? " " : c, letter_length(c));
        } else if (!cut) {
            text_add(out, ELLIPSIS);
            cut = true;
        }
        after -= letter_width(c, size);
    }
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
            add_shortened(&out, rest, size, width);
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
