#include "analyze/readers/parsing.h"

#include <ctype.h>
#include <limits.h>
#include <strings.h>

#define LARGEST_NUMBER 1e15

static size_t count_digits(const char *text)
{
    return strspn(text, "0123456789");
}

static double append_digits(double value, const char *digits, size_t count)
{
    for (size_t i = 0; i < count; i++)
        value = value * 10 + (digits[i] - '0');
    return value;
}

/* pgbench prints no commas in numbers, but people and spreadsheets add them. In a count, or before
 * a decimal point, they group thousands. Otherwise one stands for the decimal point. */
static const char *skip_thousands(const char *text, bool is_count)
{
    const char *end = text;
    while (*end == ',' && count_digits(end + 1) == 3)
        end += 4;
    return is_count || *end == '.' ? end : text;
}

static const char *read_number(const char *text, bool is_count, double *value, size_t *decimals)
{
    *decimals = 0;
    const char *unsigned_text = text + (*text == '-');
    if (!is_count && strncasecmp(unsigned_text, "nan", 3) == 0) {
        *value = NAN;
        return unsigned_text + 3;
    }
    size_t digits = count_digits(text);
    if (digits == 0)
        return NULL;
    *value = append_digits(0, text, digits);
    text += digits;
    for (const char *end = skip_thousands(text, is_count); text < end; text += 4)
        *value = append_digits(*value, text + 1, 3);
    if (*text == '.' || *text == ',')
        *decimals = count_digits(text + 1);
    if (*decimals > 0) {
        *value = append_digits(*value, text + 1, *decimals) / pow(10, (double)*decimals);
        text += 1 + *decimals;
    }
    bool sound = *value <= LARGEST_NUMBER && (!is_count || *decimals == 0);
    return sound ? text : NULL;
}

static const char *match_number(const char *text, char kind, struct pattern_match *match)
{
    bool is_count = kind == '@';
    size_t decimals = 0;
    if (match->first_number == NULL)
        match->first_number = text;
    text = read_number(text, is_count, &match->numbers[match->count++], &decimals);
    if (text == NULL || (kind == '^' && decimals != 6))
        return NULL;
    if (text[*text == '.'] == '\0')
        match->final_decimals = (int)decimals;
    /* A count has no unit after it that would show damage such as "12x45". */
    return is_count && isalpha((unsigned char)*text) ? NULL : text;
}

bool pattern_match(const char *pattern, const char *text, struct pattern_match *match)
{
    *match = (struct pattern_match){.final_decimals = INT_MAX};
    for (; *pattern != '\0' && text != NULL; pattern++) {
        if (*pattern == ' ')
            text += strspn(text, " ");
        else if (*pattern == ',')
            text += strspn(text, " ,;\"");
        else if (*pattern == '#' || *pattern == '@' || *pattern == '^')
            text = match_number(text, *pattern, match);
        else if (*pattern == '$')
            text = *text == '\0' ? text : NULL;
        else
            text = tolower((unsigned char)*text) == *pattern ? text + 1 : NULL;
    }
    match->rest = text;
    return text != NULL && !(isalpha((unsigned char)pattern[-1]) && isalpha((unsigned char)*text));
}
