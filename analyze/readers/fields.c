#include "analyze/readers/parsing.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define MAX_DIGITS 18

/* Takes the fields of a line one by one. A table follows RFC 4180: only the delimiter separates
 * fields, and a quoted field may go on in the next line. In a row of a log, blanks separate fields
 * too, single quotes count as quotes, and a quote that is never closed is an ordinary character. */
struct splitter {
    const char *at; /* NULL after the last field */
    const char *end;
    char delimiter;
    bool is_table;
    bool was_quoted; /* the last field; any quotes within it are still doubled */
    bool in_quotes;  /* the last field goes on in the next line */
};

static const char *skip_blanks(const struct splitter *splitter, const char *at)
{
    bool keeps_tabs = splitter->is_table && splitter->delimiter == '\t';
    size_t length;
    while (at < splitter->end && (length = blank_length(at, splitter->end)) > 0 &&
           !(keeps_tabs && *at == '\t'))
        at += length;
    return at;
}

/* The first quote that is not doubled, or NULL. */
static const char *closing_quote(const char *at, const char *end, char quote)
{
    while ((at = memchr(at, quote, (size_t)(end - at))) != NULL && at + 1 < end && at[1] == quote)
        at += 2;
    return at;
}

__attribute__((always_inline)) static inline bool take_field(struct splitter *splitter,
                                                             struct field *field)
{
    const char *end = splitter->end;
    bool blanks_separate = !splitter->is_table || splitter->delimiter == ' ';
    if (splitter->at == NULL)
        return false;
    const char *start = skip_blanks(splitter, splitter->at);
    if (start == end && blanks_separate && !splitter->in_quotes)
        return false;
    bool opens = !splitter->in_quotes && start < end &&
                 (*start == '"' || (*start == '\'' && !splitter->is_table));
    const char *close = NULL;
    if (opens || splitter->in_quotes) {
        close = closing_quote(start + opens, end, (char)(opens ? *start : '"'));
        splitter->in_quotes = close == NULL && splitter->is_table;
    }
    splitter->was_quoted = close != NULL || splitter->in_quotes;
    const char *stop = splitter->in_quotes ? end : close != NULL ? close : start;
    while (stop < end && (is_digit(*stop) || (*stop != splitter->delimiter &&
                                              !(blanks_separate && blank_length(stop, end) > 0))))
        stop++;
    const char *next = skip_blanks(splitter, stop);
    splitter->at = next < end ? next + (*next == splitter->delimiter) : NULL;
    if (splitter->was_quoted)
        start = skip_blanks(splitter, start + opens);
    while (stop > start && (stop[-1] == ' ' || stop[-1] == '\t' || stop - 1 == close))
        stop--;
    *field = (struct field){start, (size_t)(stop - start)};
    return true;
}

/* The delimiter of a log's row. In "0;1;1,200;0", as with tabs or bars, the comma is part of a
 * number. */
static char delimiter_of(const struct splitter *row)
{
    size_t length = (size_t)(row->end - row->at);
    if (memchr(row->at, ';', length) != NULL)
        return ';';
    const char *at = skip_blanks(row, row->at);
    while (at < row->end && is_digit(*at))
        at++;
    if (at < row->end && *at == '\t' && memmem(row->at, length, "\t,", 2) == NULL)
        return '\t';
    return memchr(row->at, '|', length) != NULL ? '|' : ',';
}

void fields_split(const char *line, size_t length, struct fields *fields)
{
    struct splitter splitter = {.at = line, .end = line + length};
    splitter.delimiter = delimiter_of(&splitter);
    size_t count = 0;
    fields->count = 0;
    for (struct field field; take_field(&splitter, &field);) {
        if (field.length == 0 && count == 0)
            continue;
        if (count < MAX_FIELDS)
            fields->items[count] = field;
        count++;
        if (field.length > 0)
            fields->count = count;
    }
}

/* Appends a field with each doubled quote made single. */
static void add_unquoted(struct text *bytes, struct field field)
{
    for (size_t i = 0; i < field.length; i++)
        if (field.text[i] != '"' || ++i < field.length)
            text_add_char(bytes, field.text[i]);
}

bool delimited_split(struct delimited_row *row, const struct line *line, char delimiter)
{
    char text[MAX_LINE_BYTES + 1];
    size_t length = line_clean(line, '\t', text, sizeof text);
    struct splitter splitter = {.at = text,
                                .end = text + length,
                                .delimiter = delimiter,
                                .is_table = true,
                                .in_quotes = row->in_quotes};
    if (row->in_quotes) {
        text_add_char(&row->bytes, '\n');
    } else {
        text_clear(&row->bytes);
        row->line_number = line->number;
    }
    for (struct field field; take_field(&splitter, &field);) {
        if (splitter.was_quoted && memchr(field.text, '"', field.length) != NULL)
            add_unquoted(&row->bytes, field);
        else
            text_add_bytes(&row->bytes, field.text, field.length);
        row->in_quotes = splitter.in_quotes;
        if (row->in_quotes)
            return false;
        text_add_char(&row->bytes, '\0');
    }
    row->count = row->filled = 0;
    for (size_t at = 0; at < row->bytes.length; at += strlen(row->bytes.data + at) + 1) {
        if (row->count == row->room)
            row->fields = xrealloc(row->fields, row->room = 2 * row->room + 8, sizeof *row->fields);
        row->fields[row->count++] = row->bytes.data + at;
        row->filled += row->bytes.data[at] != '\0';
    }
    return true;
}

bool fields_are_heading(const struct fields *fields)
{
    if (fields->count > 0 && field_is(fields->items[0], "#"))
        return true;
    size_t kept = fields->count < MAX_FIELDS ? fields->count : MAX_FIELDS;
    size_t numbers = 0;
    for (size_t i = 0; i < kept; i++) {
        double value;
        numbers += field_number(fields->items[i], &value);
    }
    return numbers * 2 <= kept;
}

/* A comma that has one to three digits before it and exactly three after it. */
static bool is_thousands_mark(struct field field, size_t at, size_t digits_before)
{
    if (field.text[at] != ',' || digits_before < 1 || digits_before > 3 || field.text[0] == '0')
        return false;
    size_t after = at + 1;
    while (after < field.length && is_digit(field.text[after]))
        after++;
    return after - at == 4;
}

bool field_integer(struct field field, int64_t *value)
{
    int64_t sum = 0;
    size_t digits = 0;
    size_t group = 0;
    size_t at = 0;
    for (; at < field.length; at++) {
        if (is_digit(field.text[at])) {
            if (++digits > MAX_DIGITS)
                return false;
            sum = sum * 10 + (field.text[at] - '0');
            group++;
        } else if (is_thousands_mark(field, at, group)) {
            group = 0;
        } else {
            break;
        }
    }
    /* "12.000" may mean twelve thousand, so it is no zero fraction. */
    size_t rest = field.length - at;
    if (rest > 1 && rest != 4 && (field.text[at] == '.' || field.text[at] == ','))
        for (at++; at < field.length && field.text[at] == '0';)
            at++;
    *value = sum;
    return digits > 0 && at == field.length;
}

bool field_number(struct field field, double *value)
{
    int64_t whole;
    if (field_integer(field, &whole)) {
        *value = (double)whole;
        return true;
    }
    char copy[64];
    if (field.length == 0 || field.length >= sizeof copy)
        return false;
    memcpy(copy, field.text, field.length);
    copy[field.length] = '\0';
    if (strspn(copy, "0123456789+-.eE") != field.length)
        return false;
    char *end;
    *value = strtod(copy, &end);
    return *end == '\0' && isfinite(*value);
}

bool field_is(struct field field, const char *word)
{
    return field.length == strlen(word) && strncasecmp(field.text, word, field.length) == 0;
}

double field_unit_us(struct field name)
{
    static const struct {
        const char *word;
        double us;
    } units[] = {
        {"ns", 1e-3},    {"nsec", 1e-3},        {"nanos", 1e-3},  {"nanoseconds", 1e-3},
        {"us", 1},       {"\xc2\xb5s", 1},      {"\xce\xbcs", 1}, {"usec", 1},
        {"micros", 1},   {"microseconds", 1},   {"ms", 1e3},      {"msec", 1e3},
        {"millis", 1e3}, {"milliseconds", 1e3}, {"s", 1e6},       {"sec", 1e6},
        {"secs", 1e6},   {"seconds", 1e6},
    };
    const char *end = name.text + name.length;
    end -= name.length > 0 && (end[-1] == ')' || end[-1] == ']');
    const char *word = end;
    while (word > name.text && !ispunct((unsigned char)word[-1]) && word[-1] != ' ')
        if (isupper((unsigned char)*--word) && word > name.text && islower((unsigned char)word[-1]))
            break;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (field_is((struct field){word, (size_t)(end - word)}, units[i].word))
            return units[i].us;
    return 0;
}

/* FNV-1a. */
static uint64_t hash_of(const struct fields *fields)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325) + fields->count;
    for (size_t i = 0; i < fields->count && i < MAX_FIELDS; i++)
        for (size_t at = 0; at < fields->items[i].length; at++)
            hash = (hash ^ (unsigned char)fields->items[i].text[at]) * UINT64_C(0x100000001b3);
    return hash;
}

bool headings_add(struct headings *headings, const struct fields *fields)
{
    if (headings->count == MAX_HEADINGS || !fields_are_heading(fields))
        return false;
    headings->hashes[headings->count++] = hash_of(fields);
    return true;
}

bool headings_excuse(const struct headings *headings, const struct fields *fields)
{
    if (fields->count == 0 || field_is(fields->items[0], "```") ||
        field_is(fields->items[0], "==>") ||
        (fields->items[0].text[0] == '#' && fields_are_heading(fields)))
        return true;
    uint64_t hash = hash_of(fields);
    for (size_t i = 0; i < headings->count; i++)
        if (headings->hashes[i] == hash)
            return true;
    return false;
}
