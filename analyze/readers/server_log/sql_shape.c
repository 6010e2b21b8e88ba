/* Splits SQL into tokens as PostgreSQL's scanner does, and reduces it to its shape. A log is in the
 * server's encoding, in which no byte of a multibyte character looks like ASCII. */
#include "analyze/readers/server_log/server_log.h"

#include <endian.h>
#include <stdio.h>
#include <strings.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* Lists and rows within more brackets than this keep their length. */
#define DEEPEST_LIST 64

enum {
    LETTER = 1,
    LATER_IN_WORD,
};

static const uint8_t byte_kinds[256] = {
    ['a' ... 'z'] = LETTER,   ['A' ... 'Z'] = LETTER,        ['_'] = LETTER,
    [0x80 ... 0xff] = LETTER, ['0' ... '9'] = LATER_IN_WORD, ['$'] = LATER_IN_WORD,
};

static bool is_letter(char c)
{
    return byte_kinds[(uint8_t)c] == LETTER;
}

static bool is_in_word(char c)
{
    return byte_kinds[(uint8_t)c] != 0;
}

static bool is_space(char c)
{
    return (unsigned char)c <= ' ';
}

static bool is_line_end(char c)
{
    return c == '\n' || c == '\r';
}

static char byte_at(const struct sql_scanner *sql, const char *at)
{
    return (char)(at < sql->end ? *at : 0);
}

static const char *unended(struct sql_scanner *sql)
{
    sql->is_broken = true;
    return sql->end;
}

static const char *after_line_comment(const struct sql_scanner *sql, const char *at)
{
    while (at < sql->end && !is_line_end(*at))
        at++;
    return at;
}

static const char *after_block_comment(struct sql_scanner *sql, const char *at)
{
    for (size_t depth = 0; at + 1 < sql->end;) {
        bool opens = at[0] == '/' && at[1] == '*';
        bool closes = at[0] == '*' && at[1] == '/';
        at += 1 + (opens || closes);
        if ((depth = depth + opens - closes) == 0)
            return at;
    }
    return unended(sql);
}

/* A string goes on, with the same escapes, if a further quote follows on a later line. Gives that
 * quote, or NULL. */
static const char *continuing_quote(const struct sql_scanner *sql, const char *at)
{
    bool is_later_line = false;
    while (at < sql->end) {
        if (is_space(*at))
            is_later_line |= is_line_end(*at++);
        else if (*at == '-' && byte_at(sql, at + 1) == '-')
            at = after_line_comment(sql, at);
        else
            return is_later_line && *at == '\'' ? at : NULL;
    }
    return NULL;
}

static const char *after_string(struct sql_scanner *sql, const char *quote, bool has_escapes)
{
    bool is_continued = false;
    while ((quote = memchr(quote + 1, '\'', (size_t)(sql->end - quote - 1))) != NULL) {
        bool follows_backslash = false;
        for (const char *before = quote - 1; *before == '\\'; before--)
            follows_backslash = !follows_backslash;
        if (follows_backslash && has_escapes) {
            sql->is_broken |= is_continued; /* psql forgets the E at the end of a line */
            continue;
        }
        sql->is_in_doubt |= follows_backslash;
        const char *next =
            byte_at(sql, quote + 1) == '\'' ? quote + 1 : continuing_quote(sql, quote + 1);
        if (next == NULL)
            return quote + 1;
        is_continued |= next > quote + 1;
        quote = next;
    }
    return unended(sql);
}

static const char *after_closing(struct sql_scanner *sql, const char *at, size_t delimiter_length)
{
    const char *body = at + delimiter_length;
    const char *close = memmem(body, (size_t)(sql->end - body), at, delimiter_length);
    return close != NULL ? close + delimiter_length : unended(sql);
}

/* Also 1.5e-3, 0x1F and 1_000. */
static const char *after_number(const struct sql_scanner *sql, const char *at)
{
    for (at++; at < sql->end; at++)
        if (!is_digit(*at) && !is_letter(*at) && *at != '.' &&
            !((*at == '-' || *at == '+') && (at[-1] | 0x20) == 'e' &&
              is_digit(byte_at(sql, at + 1))))
            break;
    return at;
}

/* $1, or $tag$ text $tag$. */
static enum sql_token take_dollar(struct sql_scanner *sql)
{
    const char *at = sql->at + 1;
    bool is_parameter = is_digit(byte_at(sql, at));
    while (is_digit(byte_at(sql, at)) || (!is_parameter && is_letter(byte_at(sql, at))))
        at++;
    if (!is_parameter && byte_at(sql, at) == '$')
        at = after_closing(sql, sql->at, (size_t)(at + 1 - sql->at));
    else if (!is_parameter)
        sql->is_broken = true;
    sql->at = at;
    return is_parameter ? SQL_PARAMETER : SQL_CONSTANT;
}

/* A word, or a string with a letter before it: E'', B'', X'' or N''. */
static inline enum sql_token take_word(struct sql_scanner *sql)
{
    const char *word = sql->at;
    const char *at = word + 1;
    if (byte_at(sql, at) == '\'') {
        sql->at = after_string(sql, at, (*word | 0x20) == 'e');
        return SQL_CONSTANT;
    }
    while (at < sql->end && is_in_word(*at))
        at++;
    sql->at = at;
    return SQL_WORD;
}

__attribute__((always_inline)) static inline enum sql_token take_token(struct sql_scanner *sql)
{
    const char *at = sql->at;
    if (is_letter(*at))
        return take_word(sql);
    if (*at == '$')
        return take_dollar(sql);
    enum sql_token token = SQL_SPACE;
    if (is_space(*at)) {
        at++;
    } else if (is_digit(*at) || (*at == '.' && is_digit(byte_at(sql, at + 1)))) {
        token = SQL_CONSTANT;
        at = after_number(sql, at);
    } else if (*at == '\'') {
        token = SQL_CONSTANT;
        at = after_string(sql, at, false);
    } else if (*at == '"') {
        token = SQL_QUOTED_NAME;
        at = after_closing(sql, at, 1);
    } else if (*at == '-' && byte_at(sql, at + 1) == '-') {
        at = after_line_comment(sql, at);
    } else if (*at == '/' && byte_at(sql, at + 1) == '*') {
        at = after_block_comment(sql, at);
    } else {
        token = SQL_MARK;
        sql->is_broken |= *at++ == '\\';
    }
    sql->at = at;
    return token;
}

enum sql_token sql_take_token(struct sql_scanner *scanner)
{
    return take_token(scanner);
}

/* An open bracket in the shape. */
struct bracket {
    char *at;
    char *item;     /* the start of the latest, in a list after IN or ARRAY; otherwise NULL */
    char *previous; /* the item before that, or NULL */
};

struct shaping {
    struct sql_scanner scanner;
    char *start; /* nothing before it is looked at or changed */
    char *out;
    size_t depth;
    struct bracket *list; /* the innermost bracket, if it holds a list */
    struct bracket *brackets;
};

static char last_out(const struct shaping *sql)
{
    return (char)(sql->out > sql->start ? sql->out[-1] : ' ');
}

/* Whether the shape up to `end` ends in this word, with or without a space. */
static inline bool ends_in_word(const struct shaping *sql, const char *end, const char *word)
{
    size_t length = strlen(word);
    end -= end > sql->start && end[-1] == ' ';
    return (size_t)(end - sql->start) >= length && (end[-1] | 0x20) == word[length - 1] &&
           strncasecmp(end - length, word, length) == 0 &&
           (end - length == sql->start || !is_in_word(*(end - length - 1)));
}

static struct log_text trimmed(char *at, char *end)
{
    at += at < end && *at == ' ';
    return (struct log_text){at, end - (at < end && end[-1] == ' ')};
}

/* Drops the latest item of a list if it is the same as the one before it. */
static void end_item(struct shaping *sql)
{
    struct bracket *list = sql->list;
    if (list->previous != NULL) {
        struct log_text item = trimmed(list->item, sql->out);
        struct log_text previous = trimmed(list->previous, list->item - 1);
        if (item.end - item.at == previous.end - previous.at &&
            memcmp(item.at, previous.at, (size_t)(item.end - item.at)) == 0) {
            sql->out = previous.end;
            return;
        }
    }
    list->previous = list->item;
}

/* Drops the row that was just closed if it is the same as the one before it. */
static void end_row(struct shaping *sql, char *open)
{
    ptrdiff_t length = sql->out - open;
    if (open - sql->start < length + 2)
        return;
    char *comma = open - 1 - (open[-1] == ' ');
    if (*comma == ',' && memcmp(comma - length, open, (size_t)length) == 0)
        sql->out = comma;
}

static void open_bracket(struct shaping *sql, char mark)
{
    bool is_list =
        mark == '(' ? ends_in_word(sql, sql->out, "in") : ends_in_word(sql, sql->out, "array");
    sql->list = NULL;
    if (sql->depth < DEEPEST_LIST) {
        struct bracket *bracket = &sql->brackets[sql->depth];
        *bracket = (struct bracket){sql->out, is_list ? sql->out + 1 : NULL, NULL};
        sql->list = is_list ? bracket : NULL;
    }
    sql->depth++;
    *sql->out++ = mark;
}

static void close_bracket(struct shaping *sql, char mark)
{
    if (sql->list != NULL)
        end_item(sql);
    *sql->out++ = mark;
    if (sql->depth == 0 || --sql->depth > DEEPEST_LIST)
        return;
    struct bracket *closed = &sql->brackets[sql->depth];
    sql->list = sql->depth > 0 && closed[-1].item != NULL ? closed - 1 : NULL;
    if (sql->list == NULL && sql->depth < DEEPEST_LIST && mark == ')')
        end_row(sql, closed->at);
}

static void put_mark(struct shaping *sql, char mark)
{
    if (mark == '(' || mark == '[') {
        open_bracket(sql, mark);
    } else if (mark == ')' || mark == ']') {
        close_bracket(sql, mark);
    } else if (mark == ',' && sql->list != NULL) {
        end_item(sql);
        *sql->out++ = mark;
        sql->list->item = sql->out;
    } else if (mark != '-' || !is_digit(byte_at(&sql->scanner, sql->scanner.at)) ||
               strchr(" (,[=<>+-*/", last_out(sql)) == NULL) {
        *sql->out++ = mark; /* but not the sign of a number */
    }
}

static bool is_boolean(const char *word, size_t length)
{
    return (length == 4 && (*word | 0x20) == 't' && strncasecmp(word, "true", 4) == 0) ||
           (length == 5 && (*word | 0x20) == 'f' && strncasecmp(word, "false", 5) == 0);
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
        __m128i bytes = _mm_loadu_si128((const __m128i *)(sql->scanner.at + i));
        __m128i next = _mm_loadu_si128((const __m128i *)(sql->scanner.at + i + 1));
        __m128i third = _mm_loadu_si128((const __m128i *)(sql->scanner.at + i + 2)) | lower;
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
    if (sql->scanner.end - sql->scanner.at < 32)
        plain &= (UINT64_C(1) << (sql->scanner.end - sql->scanner.at)) - 1;
    uint64_t word_ends = plain & ~(plain + 1) & ~in_words;
    int length = word_ends != 0 ? 64 - __builtin_clzll(word_ends) : 0;
    sql->scanner.at += length;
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

/* Reduces the text up to its end, or with `stops_in_doubt` up to the first string in doubt. */
static void reduce(struct shaping *sql, bool stops_in_doubt)
{
    while (sql->scanner.at < sql->scanner.end) {
        const char *text = sql->scanner.at;
        if (is_letter(*text) && sql->list == NULL && take_plain_words(sql))
            continue;
        enum sql_token token = take_token(&sql->scanner);
        size_t length = (size_t)(sql->scanner.at - text);
        if (token == SQL_SPACE) {
            if (last_out(sql) != ' ')
                *sql->out++ = ' ';
        } else if (token == SQL_MARK) {
            put_mark(sql, *text);
        } else if (token == SQL_WORD && !is_boolean(text, length)) {
            sql->out = mempcpy(sql->out, text, length);
        } else if (token == SQL_QUOTED_NAME) {
            for (; text < sql->scanner.at; text++)
                *sql->out++ = (char)(is_space(*text) ? ' ' : *text);
        } else {
            /* The escape of a LIKE is one character, so ESCAPE '\' can only end there. */
            if (sql->scanner.is_in_doubt && length == 3 && ends_in_word(sql, sql->out, "escape"))
                sql->scanner.is_in_doubt = false;
            *sql->out++ = '?';
            if (sql->scanner.is_in_doubt && stops_in_doubt)
                return;
        }
    }
    if (sql->list != NULL)
        end_item(sql);
    while (sql->out > sql->start && (sql->out[-1] == ' ' || sql->out[-1] == ';'))
        sql->out--;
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

/* After a string in doubt, any text may be within a string. If it is whole SQL by the standard's
 * rules, a hash stands for it, so that statements which differ only there stay apart. */
size_t sql_reduce_to_shape(const char *text, size_t length, char *shape)
{
    struct bracket brackets[DEEPEST_LIST];
    struct shaping sql = {{.at = text, .end = text + length}, shape, shape, .brackets = brackets};
    reduce(&sql, true);
    if (!sql.scanner.is_in_doubt)
        return (size_t)(sql.out - shape);
    char *rest = sql.out;
    sql = (struct shaping){sql.scanner, rest, rest, .brackets = brackets};
    reduce(&sql, false);
    uint32_t hash = (uint32_t)(hash_of(rest, (size_t)(sql.out - rest), true) >> 32);
    rest = stpcpy(rest, " ...");
    if (!sql.scanner.is_broken)
        rest += snprintf(rest, sizeof " (12345678)", " (%08" PRIx32 ")", hash);
    return (size_t)(rest - shape);
}

static struct remembered_shape *memo_slot(struct shape_memo *memo, uint64_t text_hash)
{
    return &memo->slots[(text_hash >> 32) % COUNT_OF(memo->slots)];
}

uint64_t sql_shape_hash(const char *text, size_t length, char *scratch, struct shape_memo *memo)
{
    uint64_t text_hash = hash_of(text, length, false);
    struct remembered_shape *by_text = memo_slot(memo, text_hash);
    if (by_text->text_hash == text_hash)
        return by_text->shape_hash;
    length = sql_reduce_to_shape(text, length, scratch);
    /* A number stays in a shape only within a quoted name, and then it matters. Such a name may
     * also be behind the hash that follows a string in doubt. */
    bool numbers_matter = (memchr(scratch, '"', length) != NULL && has_number(scratch, length)) ||
                          (length > 14 && memcmp(scratch + length - 14, "... (", 5) == 0);
    /* The same memo spares most shapes the removal of their spacing. */
    uint64_t spaced_hash = hash_of(scratch, length, true) ^ UINT64_C(0x5555555555555554);
    struct remembered_shape *by_shape = memo_slot(memo, spaced_hash);
    if (by_shape->text_hash != spaced_hash)
        *by_shape = (struct remembered_shape){
            spaced_hash, hash_of(scratch, statement_remove_spacing(scratch, length), true)};
    uint64_t shape_hash = by_shape->shape_hash;
    if (!numbers_matter)
        *by_text = (struct remembered_shape){text_hash, shape_hash};
    return shape_hash;
}
