#include "runner/script/expression.h"

#include "cli.h"
#include "text.h"

/* How much of a long line is shown on each side of the caret. */
#define CONTEXT_BYTES 70

static bool continues_character(char c)
{
    return ((unsigned char)c & 0xc0) == 0x80;
}

static size_t count_characters(const char *start, const char *end)
{
    size_t count = 0;
    for (const char *c = start; c < end; c++)
        count += !continues_character(*c);
    return count;
}

static void add_excerpt(struct text *text, const char *line, const char *place)
{
    const char *line_end = place + strcspn(place, "\r\n");
    const char *start = place - line > CONTEXT_BYTES ? place - CONTEXT_BYTES : line;
    const char *end = line_end - place > CONTEXT_BYTES ? place + CONTEXT_BYTES : line_end;
    while (start < place && continues_character(*start))
        start++;
    while (end > place && continues_character(*end))
        end--;
    const char *indent = start > line ? "    ..." : "    ";
    text_printf(text, "\n%s", indent);
    for (const char *c = start; c < end; c++)
        text_add_bytes(text, char_is_space(*c) ? " " : c, 1);
    text_printf(text, "%s\n%*s^", end < line_end ? "..." : "",
                (int)(strlen(indent) + count_characters(start, place)), "");
}

void source_locate(const struct script_source *source, const char *place, struct error *error)
{
    size_t line_number = 1;
    const char *line = source->text;
    for (const char *c = source->text; c < place; c++) {
        if (*c == '\n') {
            line_number++;
            line = c + 1;
        }
    }
    struct text excerpt = {0};
    add_excerpt(&excerpt, line, place);
    error_set(error, "%s:%zu:%zu: %s%s", source->name, line_number,
              count_characters(line, place) + 1, error->message, excerpt.data);
    text_free(&excerpt);
}

void source_suggest(struct substring word, const char *const *names, size_t count,
                    struct error *error)
{
    char *typed = xformat("%.*s", WORD_SHOWN(word));
    const char *nearest = cli_nearest(typed, names, count);
    if (nearest != NULL)
        error_set(error, "%s; did you mean %s?", error->message, nearest);
    xfree(typed);
}

size_t source_continuation_length(const char *at)
{
    if (at[0] != '\\')
        return 0;
    if (at[1] == '\r' && at[2] == '\n')
        return 3;
    return at[1] == '\n' ? 2 : 0;
}

const char *source_skip_blanks(const char *at)
{
    for (;;) {
        size_t length = char_is_space(*at) && *at != '\n' ? 1 : source_continuation_length(at);
        if (length == 0)
            return at;
        at += length;
    }
}

const char *source_skip_name(const char *at)
{
    while (char_starts_name(*at) || char_is_digit(*at))
        at++;
    return at;
}
