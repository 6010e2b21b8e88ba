#include "analyze/readers/server_log/server_log.h"

#include <endian.h>
#include <string.h>
#include <strings.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* How far back a closing bracket looks for a list. */
#define LONGEST_ROW 4096

struct shaping {
    char *start;
    char *out;
    const char *at;
    const char *end;
};

static bool is_letter(char c)
{
    return (unsigned)((c | 0x20) - 'a') < 26 || c == '_' || (c & 0x80) != 0;
}

static bool is_in_word(char c)
{
    return is_letter(c) || is_digit(c) || c == '$';
}

static bool is_space(char c)
{
    return (unsigned char)c <= ' ';
}

static char peek(const struct shaping *sql, size_t ahead)
{
    return (char)((size_t)(sql->end - sql->at) > ahead ? sql->at[ahead] : 0);
}

static char last_out(const struct shaping *sql)
{
    return (char)(sql->out > sql->start ? sql->out[-1] : ' ');
}

static void put_space(struct shaping *sql)
{
    if (last_out(sql) != ' ')
        *sql->out++ = ' ';
}

/* Whether the text from `start` to `end` ends in this word, with or without a space. */
static bool ends_in_word(const char *start, const char *end, const char *word)
{
    size_t length = strlen(word);
    end -= end > start && end[-1] == ' ';
    return (size_t)(end - start) >= length && strncasecmp(end - length, word, length) == 0 &&
           (end - length == start || !is_in_word(*(end - length - 1)));
}

/* A list's second constant takes back its comma instead, so that a list of any length is short. */
static void put_constant(struct shaping *sql)
{
    char *comma = sql->out - 1 - (last_out(sql) == ' ');
    if (sql->out - sql->start > 5 && comma[0] == ',' && comma[-1] == '?') {
        char *open = comma - 2 - (comma[-2] == ' ');
        if ((*open == '(' && ends_in_word(sql->start, open, "in")) ||
            (*open == '[' && ends_in_word(sql->start, open, "array"))) {
            sql->out = comma;
            return;
        }
    }
    *sql->out++ = '?';
}

/* With standard_conforming_strings off, any string has escapes. It shows in a backslash and a quote
 * that a letter follows. */
static void skip_string(struct shaping *sql, bool has_escapes)
{
    for (sql->at++; sql->at < sql->end; sql->at++) {
        if (*sql->at == '\\' && peek(sql, 1) == '\'' && is_in_word(peek(sql, 2)))
            has_escapes = true;
        if ((*sql->at == '\\' && has_escapes) || (*sql->at == '\'' && peek(sql, 1) == '\''))
            sql->at += sql->at + 1 < sql->end;
        else if (*sql->at == '\'')
            break;
    }
    sql->at += sql->at < sql->end;
    put_constant(sql);
}

/* Also 1.5e-3, 0x1F and 1_000. */
static void skip_number(struct shaping *sql)
{
    const char *at = sql->at + 1;
    while (at < sql->end && (is_digit(*at) || is_letter(*at) || *at == '.' ||
                             ((*at == '-' || *at == '+') && (at[-1] | 0x20) == 'e')))
        at++;
    sql->at = at;
    put_constant(sql);
}

/* $1, or $tag$ text $tag$. */
static void skip_dollar(struct shaping *sql)
{
    size_t tag = 1;
    while (is_letter(peek(sql, tag)) || is_digit(peek(sql, tag)))
        tag++;
    if (!is_digit(peek(sql, 1)) && peek(sql, tag) == '$') {
        const char *body = sql->at + ++tag;
        const char *close = memmem(body, (size_t)(sql->end - body), sql->at, tag);
        sql->at = close != NULL ? close + tag : sql->end;
    } else {
        sql->at += tag;
    }
    put_constant(sql);
}

static void skip_block_comment(struct shaping *sql)
{
    size_t depth = 0;
    do {
        bool opens = *sql->at == '/' && peek(sql, 1) == '*';
        bool closes = *sql->at == '*' && peek(sql, 1) == '/';
        depth = depth + opens - closes;
        sql->at += 1 + (opens || closes);
    } while (depth > 0 && sql->at < sql->end);
    put_space(sql);
}

static void take_minus(struct shaping *sql)
{
    if (peek(sql, 1) == '-') {
        const char *line_end = memchr(sql->at, '\n', (size_t)(sql->end - sql->at));
        sql->at = line_end != NULL ? line_end : sql->end;
    } else if (is_digit(peek(sql, 1)) && strchr(" (,[=<>+-*/", last_out(sql)) != NULL) {
        skip_number(sql);
    } else {
        *sql->out++ = *sql->at++;
    }
}

static void take_word(struct shaping *sql)
{
    char *word = sql->out;
    char *out = word;
    const char *at = sql->at;
    const char *end = sql->end;
    do
        *out++ = *at++;
    while (at < end && is_in_word(*at));
    size_t length = (size_t)(out - word);
    sql->at = at;
    sql->out = word;
    char first = (char)(*word | 0x20);
    if (length == 1 && peek(sql, 0) == '\'')
        skip_string(sql, first == 'e');
    else if ((length == 4 && first == 't' && strncasecmp(word, "true", 4) == 0) ||
             (length == 5 && first == 'f' && strncasecmp(word, "false", 5) == 0))
        put_constant(sql);
    else
        sql->out = out;
}

static void take_quoted_name(struct shaping *sql)
{
    do {
        char c = *sql->at++;
        *sql->out++ = (char)(is_space(c) ? ' ' : c);
    } while (sql->at < sql->end && *sql->at != '"');
    if (sql->at < sql->end)
        *sql->out++ = *sql->at++;
}

/* Drops a row that is the same as the one before it. */
static void take_closing(struct shaping *sql)
{
    *sql->out++ = *sql->at++;
    char *open = sql->out;
    for (int depth = 0; open > sql->start && sql->out - open < LONGEST_ROW;) {
        depth += *--open == ')';
        if (*open == '(' && --depth == 0)
            break;
    }
    ptrdiff_t length = sql->out - open;
    if (open - sql->start < length + 2)
        return;
    char *comma = open - 1 - (open[-1] == ' ');
    if (*comma == ',' && memcmp(comma - length, open, (size_t)length) == 0)
        sql->out = comma;
}

#ifdef __SSE2__

static inline __m128i equal_to(__m128i bytes, char c)
{
    return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(c));
}

/* Copies the words, single spaces, commas and equals signs that come next, up to 32 bytes at once.
 * It stops before any word that could be true or false. */
static bool take_plain_words(struct shaping *sql)
{
    const __m128i lower = _mm_set1_epi8(0x20);
    uint64_t plain = 0;
    uint64_t in_words = 0;
#pragma GCC unroll 2
    for (int i = 0; i < 32; i += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(sql->at + i));
        __m128i next = _mm_loadu_si128((const __m128i *)(sql->at + i + 1));
        __m128i third = _mm_loadu_si128((const __m128i *)(sql->at + i + 2)) | lower;
        __m128i letters = equal_to(bytes, '_') |
                          _mm_cmplt_epi8(_mm_add_epi8(bytes | lower, _mm_set1_epi8(128 - 'a')),
                                         _mm_set1_epi8(-128 + 26));
        __m128i marks = (equal_to(bytes, ' ') & ~equal_to(next, ' ')) | equal_to(bytes, ',') |
                        equal_to(bytes, '=');
        __m128i boolean =
            equal_to(third, 'e') & ((equal_to(bytes | lower, 'r') & equal_to(next | lower, 'u')) |
                                    (equal_to(bytes | lower, 'l') & equal_to(next | lower, 's')));
        plain |= (uint64_t)_mm_movemask_epi8((letters | marks) & ~boolean) << i;
        in_words |= (uint64_t)_mm_movemask_epi8(letters) << i;
        _mm_storeu_si128((__m128i *)(sql->out + i), bytes);
    }
    if (sql->end - sql->at < 32)
        plain &= (UINT64_C(1) << (sql->end - sql->at)) - 1;
    uint64_t word_ends = plain & ~(plain + 1) & ~in_words;
    int length = word_ends != 0 ? 64 - __builtin_clzll(word_ends) : 0;
    sql->at += length;
    sql->out += length;
    return length > 0;
}

#else

static bool take_plain_words(struct shaping *sql)
{
    (void)sql;
    return false;
}

#endif

size_t sql_reduce_to_shape(const char *text, size_t length, char *shape)
{
    struct shaping sql = {shape, shape, text, text + length};
    while (sql.at < sql.end) {
        char c = *sql.at;
        if (is_letter(c)) {
            if (!take_plain_words(&sql))
                take_word(&sql);
        } else if (is_space(c)) {
            sql.at++;
            put_space(&sql);
        } else if (is_digit(c) || (c == '.' && is_digit(peek(&sql, 1)))) {
            skip_number(&sql);
        } else if (c == '\'') {
            skip_string(&sql, false);
        } else if (c == '$') {
            skip_dollar(&sql);
        } else if (c == '"') {
            take_quoted_name(&sql);
        } else if (c == '-') {
            take_minus(&sql);
        } else if (c == '/' && peek(&sql, 1) == '*') {
            skip_block_comment(&sql);
        } else if (c == ')') {
            take_closing(&sql);
        } else {
            *sql.out++ = *sql.at++;
        }
    }
    while (sql.out > shape && (sql.out[-1] == ' ' || sql.out[-1] == ';'))
        sql.out--;
    return (size_t)(sql.out - shape);
}

#define IN_EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

static uint64_t eight_bytes(const char *at)
{
    uint64_t bytes;
    memcpy(&bytes, at, sizeof bytes);
    return le64toh(bytes);
}

/* The top bit of each byte that is no digit. */
static uint64_t no_digits(uint64_t bytes)
{
    bytes ^= IN_EACH_BYTE('0');
    return (((bytes & IN_EACH_BYTE(0x7f)) + IN_EACH_BYTE(0x80 - 10)) | bytes) & IN_EACH_BYTE(0x80);
}

static uint64_t mix(uint64_t hash, uint64_t bytes)
{
    hash = (hash ^ bytes) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

/* Without `numbers`, digits that are not part of a word count as one 0. */
static inline uint64_t hash_of(const char *text, size_t length, bool numbers)
{
    uint64_t hash = 0;
    for (size_t at = 0; at < length;) {
        uint64_t bytes = eight_bytes(text + at);
        if (length - at < 8)
            bytes &= (UINT64_C(1) << 8 * (length - at)) - 1;
        uint64_t digits = no_digits(bytes) ^ IN_EACH_BYTE(0x80);
        if (digits == 0) {
            hash = mix(hash, bytes);
            at += 8;
            continue;
        }
        bytes &= digits ^ (digits - 1); /* up to the first digit */
        at += (size_t)__builtin_ctzll(digits) / 8;
        if (numbers || (at > 0 && is_in_word(text[at - 1]))) {
            hash = mix(hash, bytes);
            at++;
            continue;
        }
        hash = mix(hash, bytes & ~(((digits & -digits) >> 7) * 0x0f));
        while ((digits = no_digits(eight_bytes(text + at))) == 0 && at < length)
            at += 8;
        at += digits != 0 ? (size_t)__builtin_ctzll(digits) / 8 : 0;
    }
    return hash | 1;
}

static bool has_number(const char *text, size_t length)
{
    for (size_t at = 1; at < length; at++)
        if (is_digit(text[at]) && !is_in_word(text[at - 1]))
            return true;
    return false;
}

uint64_t sql_shape_hash(const char *text, size_t length, char *scratch, struct shape_memo *memo)
{
    uint64_t text_hash = hash_of(text, length, false);
    size_t slot = (text_hash >> 32) % COUNT_OF(memo->slots);
    if (memo->slots[slot].text_hash == text_hash)
        return memo->slots[slot].shape_hash;
    size_t shape_length = sql_reduce_to_shape(text, length, scratch);
    uint64_t shape_hash = hash_of(scratch, shape_length, true);
    /* A number stays in a shape only within a quoted name, and then it matters. */
    if (memchr(scratch, '"', shape_length) == NULL || !has_number(scratch, shape_length)) {
        memo->slots[slot].text_hash = text_hash;
        memo->slots[slot].shape_hash = shape_hash;
    }
    return shape_hash;
}
