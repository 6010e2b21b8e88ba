#include "analyze/readers/parsing.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "error.h"

#define MAX_DIGITS 18

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* The length of the space at `at`, or 0. Web pages add no-break spaces, and files that were joined
 * have a BOM at each seam. */
static size_t space_length(const char *at, const char *end)
{
    if (*at == ' ' || *at == '\t' || *at == '\r')
        return 1;
    if (*at == '\xc2' && end - at >= 2 && at[1] == '\xa0')
        return 2;
    if (*at == '\xef' && end - at >= 3 && at[1] == '\xbb' && at[2] == '\xbf')
        return 3;
    return 0;
}

static const char *skip_spaces(const char *at, const char *end)
{
    size_t length;
    while (at < end && (length = space_length(at, end)) > 0)
        at += length;
    return at;
}

static const char *take_field(const char *at, const char *end, char delimiter, struct field *field)
{
    const char *close =
        *at == '"' || *at == '\'' ? memchr(at + 1, *at, (size_t)(end - at - 1)) : NULL;
    if (close != NULL) {
        const char *first = skip_spaces(at + 1, close);
        const char *last = close;
        while (last > first && last[-1] == ' ')
            last--;
        *field = (struct field){first, (size_t)(last - first)};
        return close + 1;
    }
    const char *start = at;
    while (at < end && (is_digit(*at) || (*at != delimiter && space_length(at, end) == 0)))
        at++;
    *field = (struct field){start, (size_t)(at - start)};
    return at;
}

/* Where semicolons, tabs or bars part the fields, a comma belongs to a number. */
static char delimiter_of(const char *line, size_t length)
{
    if (memchr(line, ';', length) != NULL)
        return ';';
    const char *end = line + length;
    const char *at = skip_spaces(line, end);
    while (at < end && is_digit(*at))
        at++;
    if (at < end && *at == '\t' && memmem(line, length, "\t,", 2) == NULL)
        return '\t';
    return memchr(line, '|', length) != NULL ? '|' : ',';
}

void fields_split(const char *line, size_t length, struct fields *fields)
{
    const char *end = line + length;
    char delimiter = delimiter_of(line, length);
    size_t count = 0;
    fields->count = 0;
    for (const char *at = skip_spaces(line, end); at < end; at = skip_spaces(at, end)) {
        struct field field;
        at = skip_spaces(take_field(at, end, delimiter, &field), end);
        if (at < end && *at == delimiter)
            at++;
        if (field.length == 0 && count == 0)
            continue;
        if (count < MAX_FIELDS)
            fields->items[count] = field;
        count++;
        if (field.length > 0)
            fields->count = count;
    }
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
