/* A growing string, and what both programs do to users' text. */
#ifndef PGTALLY_TEXT_H
#define PGTALLY_TEXT_H

#include <stdarg.h>
#include <stddef.h>

#include "alloc.h"

/* Zero is the empty text, with NULL data. After any append, data ends in a NUL. */
struct text {
    char *data;
    size_t length;
    size_t capacity;
};

void text_add_bytes(struct text *text, const void *bytes, size_t length);
void text_add(struct text *text, const char *string);
void text_add_char(struct text *text, char c);
void text_printf(struct text *text, const char *format, ...) PRINTF_LIKE(2);
void text_vprintf(struct text *text, const char *format, va_list arguments);

/* Appends `word` so that a POSIX shell reads it back as one literal word. */
void text_add_shell_word(struct text *text, const char *word);

/* Empties the text and keeps its memory. */
void text_clear(struct text *text);

/* Hands the string to the caller and leaves the text empty. */
char *text_take(struct text *text) NEVER_NULL;
void text_free(struct text *text);

/* The length of the valid UTF-8 character that starts `string`; 0 at its end or at a bad byte. */
size_t utf8_char_length(const char *string);

/* A copy in which each byte that is not valid UTF-8 is U+FFFD, as JSON, HTML and SVG need. */
char *utf8_repaired(const char *string) NEVER_NULL;

/* NULL equals only NULL. */
bool same_text(const char *a, const char *b);

#endif
