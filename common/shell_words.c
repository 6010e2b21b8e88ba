/* Arguments as a POSIX shell reads them, written so that they survive being shown and copied. */
#include <stdlib.h>
#include <string.h>

#include "text.h"

/* $'\033' would be shorter, but not every sh knows it. */
#define ESCAPE_START "\"$(printf '"
#define ESCAPE_END "')\""

size_t shell_literal_length(const char *string)
{
    /* Control characters steer a terminal, and a tab is copied as spaces. The rest are spaces that
     * a browser copies as plain ones, and marks that are invisible or reorder the text. */
    static const uint32_t unsafe[][2] = {{0x01, 0x09},     {0x0b, 0x1f},     {0x7f, 0xa0},
                                         {0xad, 0xad},     {0x2000, 0x200f}, {0x2028, 0x202f},
                                         {0x205f, 0x206f}, {0xfeff, 0xfeff}};
    size_t length = utf8_char_length(string);
    uint32_t code = utf8_code_point(string, length);
    for (size_t i = 0; i < COUNT_OF(unsafe); i++)
        if (code >= unsafe[i][0] && code <= unsafe[i][1])
            return 0;
    return length;
}

/* Each of these two appends as much of `c` as it can write, and returns the rest. */

static const char *add_quoted(struct text *text, const char *c)
{
    text_add_char(text, '\'');
    for (size_t length; (length = shell_literal_length(c)) > 0; c += length) {
        if (*c == '\'')
            text_add(text, "'\\''");
        else
            text_add_bytes(text, c, length);
        /* Terminals and mailers drop spaces at the end of a line, so empty quotes follow them. */
        if (c[0] == ' ' && c[1] == '\n')
            text_add(text, "''");
    }
    text_add_char(text, '\'');
    return c;
}

static const char *add_escaped(struct text *text, const char *c)
{
    text_add(text, ESCAPE_START);
    for (; *c != '\0' && shell_literal_length(c) == 0; c++)
        text_printf(text, "\\%03o", (unsigned char)*c);
    text_add(text, ESCAPE_END);
    return c;
}

void text_add_shell_word(struct text *text, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
    if (word[strspn(word, plain)] == '\0') {
        text_add(text, word[0] != '\0' ? word : "''");
        return;
    }
    while (*word != '\0')
        word = shell_literal_length(word) > 0 ? add_quoted(text, word) : add_escaped(text, word);
}

char *shell_word(const char *word)
{
    struct text text = {0};
    text_add_shell_word(&text, word);
    return text_take(&text);
}

char *shell_line(const struct words *words)
{
    struct text line = {0};
    for (size_t i = 0; i < words->count; i++) {
        text_add(&line, i > 0 ? " " : "");
        text_add_shell_word(&line, words->items[i]);
    }
    return text_take(&line);
}

/* Appends what the quoted string, escape or character at `c` stands for, and returns the rest. */
static const char *read_piece(const char *c, struct text *word)
{
    if (*c == '\'') {
        const char *end = strchrnul(c + 1, '\'');
        text_add_bytes(word, c + 1, (size_t)(end - c - 1));
        return end + (*end != '\0');
    }
    if (starts_with(c, ESCAPE_START)) {
        c += strlen(ESCAPE_START);
        for (; *c == '\\' && strspn(c + 1, "01234567") == 3; c += strlen("\\033"))
            text_add_char(word, (char)strtol(c + 1, NULL, 8));
        return starts_with(c, ESCAPE_END) ? c + strlen(ESCAPE_END) : c;
    }
    c += c[0] == '\\' && c[1] != '\0';
    text_add_char(word, *c);
    return c + 1;
}

struct words shell_split(const char *line)
{
    struct words words = {0};
    struct text word = {0};
    while (*(line += strspn(line, " ")) != '\0') {
        text_clear(&word);
        while (*line != '\0' && *line != ' ')
            line = read_piece(line, &word);
        words_add(&words, "%s", word.data);
    }
    text_free(&word);
    return words;
}
