/* A growing string, and what both programs do to users' text. */
#ifndef PGTALLY_TEXT_H
#define PGTALLY_TEXT_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "collections.h"

/* ---- text.c ---- */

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

/* Empties the text and keeps its memory. */
void text_clear(struct text *text);

/* Hands the string to the caller, without its spare room, and leaves the text empty. */
char *text_take(struct text *text) NEVER_NULL;
void text_free(struct text *text);

/* Some editors put this at the start of a UTF-8 file. */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The length of the valid UTF-8 character that starts `string`; 0 at its end or at a bad byte. */
size_t utf8_char_length(const char *string);

/* The code point of a character whose length utf8_char_length gave. */
uint32_t utf8_code_point(const char *string, size_t length);

/* A copy in which each byte that is not valid UTF-8 is U+FFFD, as JSON, HTML and SVG need. */
char *utf8_repaired(const char *string) NEVER_NULL;

/* NULL equals only NULL. */
bool same_text(const char *a, const char *b);

/* Whether a word, in any case, is in a list such as "nextval lo_*". A star stands for any ending.
 */
bool is_listed(const char *word, size_t length, const char *list);

static inline bool starts_with(const char *string, const char *start)
{
    return strncmp(string, start, strlen(start)) == 0;
}

/* Whether the first `length` bytes of the string have this ending. */
static inline bool ends_with(const char *string, size_t length, const char *ending)
{
    size_t ending_length = strlen(ending);
    return length >= ending_length &&
           memcmp(string + length - ending_length, ending, ending_length) == 0;
}

/* ---- json_text.c ----
 * Texts to and from Jansson's values. */

struct json_t;

/* A new string, array or object. Bytes that are not UTF-8 become U+FFFD, and NULL becomes null. */
struct json_t *json_of_text(const char *text);
struct json_t *json_of_words(const struct words *words);
struct json_t *json_of_settings(const struct pairs *settings);

/* Appends the strings in an array. False if it is no array, or holds anything else too. */
bool words_add_json(struct words *words, const struct json_t *array);

/* What json_dumps gives for these flags, and a newline. The caller frees it. */
char *json_as_line(const struct json_t *value, size_t flags) NEVER_NULL;

/* ---- shell_words.c ----
 * The only quoting for a shell. What it writes is valid UTF-8 with no control character but the
 * newline, and must be shown unchanged: neither reflowed, nor indented, nor cut. */

/* Appends `word` so that a POSIX shell reads it back as one word with the same bytes. */
void text_add_shell_word(struct text *text, const char *word);

/* The same as a new string: for one word, and for several with spaces between them. */
char *shell_word(const char *word) NEVER_NULL;
char *shell_line(const struct words *words) NEVER_NULL;

/* The words of a line that any release quoted. Nothing else in it has a meaning: a ";" or a "$"
 * outside quotes becomes part of a word. */
struct words shell_split(const char *line);

/* The length of the character that starts `string`, if it can be shown and copied as it is. 0 at
 * the end, and for a byte that quoting writes as an escape. */
size_t shell_literal_length(const char *string);

#endif
