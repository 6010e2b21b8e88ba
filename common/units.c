#include "units.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Small enough that a duration in nanoseconds, added to a clock, fits 64 bits. */
#define MAX_DURATION_US (100.0 * 365 * 86400 * 1e6)

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

bool parse_integer(const char *text, int64_t min, int64_t max, int64_t *value, struct error *error)
{
    char *end;
    errno = 0;
    long long number = strtoll(text, &end, 10);
    if (end == text || *skip_blanks(end) != '\0')
        return FAIL(error, "\"%s\" is not a whole number", text);
    if (errno != 0 || number < min || number > max)
        return FAIL(error, "%s is outside the range %" PRId64 " to %" PRId64, text, min, max);
    *value = number;
    return true;
}

/* What follows the finite number that starts `text`, or NULL if none does. */
static const char *read_number(const char *text, double *value)
{
    char *end;
    *value = strtod(text, &end);
    return end != text && isfinite(*value) ? skip_blanks(end) : NULL;
}

bool parse_number(const char *text, double *value, struct error *error)
{
    const char *rest = read_number(text, value);
    if (rest == NULL || *rest != '\0')
        return FAIL(error, "\"%s\" is not a number", text);
    return true;
}

bool parse_duration(const char *text, int64_t bare_unit_us, int64_t *duration_us,
                    struct error *error)
{
    const struct {
        const char *name;
        int64_t us;
    } units[] = {{"", bare_unit_us},    {"us", 1},
                 {"ms", US_PER_MS},     {"s", US_PER_S},
                 {"m", 60 * US_PER_S},  {"min", 60 * US_PER_S},
                 {"h", 3600 * US_PER_S}};
    double number;
    const char *unit = read_number(text, &number);
    for (size_t i = 0; unit != NULL && number >= 0 && i < COUNT_OF(units); i++) {
        if (strcmp(unit, units[i].name) != 0)
            continue;
        double us = number * (double)units[i].us;
        if (us > MAX_DURATION_US)
            return FAIL(error, "%s is longer than 100 years", text);
        *duration_us = llround(us);
        return true;
    }
    return FAIL(error, "\"%s\" is not a duration; give a number with us, ms, s, m or h, as in 90s",
                text);
}

bool parse_share(const char *text, double *share, struct error *error)
{
    const char *rest = read_number(text, share);
    if (rest != NULL && *rest == '%') {
        *share /= 100;
        rest++;
    }
    if (rest == NULL || *rest != '\0' || *share < 0 || *share > 1)
        return FAIL(error, "\"%s\" is not a share; give 0 to 1, as in 0.05, or 0%% to 100%%", text);
    return true;
}

struct short_text format_short(const char *format, ...)
{
    struct short_text out;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(out.text, sizeof out.text, format, arguments);
    va_end(arguments);
    return out;
}

struct short_text format_duration(double seconds)
{
    if (!(seconds >= 119.5 && seconds < 1e15))
        return format_short("%.3g s", seconds);
    bool hours = seconds >= 3599.5;
    long long small = llround(hours ? seconds / 60 : seconds);
    if (small % 60 == 0)
        return format_short(hours ? "%lld h" : "%lld min", small / 60);
    return format_short(hours ? "%lld h %lld min" : "%lld min %lld s", small / 60, small % 60);
}

struct short_text format_duration_us(int64_t duration_us)
{
    return format_duration((double)duration_us / US_PER_S);
}

struct short_text format_rounded(double value)
{
    struct short_text out = format_short("%.3g", value);
    return value >= 999.5 && value < 1e18 ? format_count(llround(strtod(out.text, NULL))) : out;
}

struct short_text format_count(int64_t count)
{
    struct short_text out;
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    char *next = out.text;
    for (int i = 0; i < length; i++) {
        if (i > (count < 0) && (length - i) % 3 == 0)
            *next++ = ',';
        *next++ = digits[i];
    }
    *next = '\0';
    return out;
}
