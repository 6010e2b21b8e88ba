/* Numbers, durations and shares as people type and read them. A parser's message quotes the value;
 * the caller adds the option's name. */
#ifndef PGTALLY_UNITS_H
#define PGTALLY_UNITS_H

#include <stdint.h>

#include "error.h"

#define US_PER_MS INT64_C(1000)
#define US_PER_S INT64_C(1000000)
#define NS_PER_US INT64_C(1000)
#define NS_PER_S INT64_C(1000000000)

static inline int64_t min_int64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max_int64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

bool parse_integer(const char *text, int64_t min, int64_t max, int64_t *value, struct error *error);

/* Any finite number. */
bool parse_number(const char *text, double *value, struct error *error);

/* Zero or more, with us, ms, s, m or h; a bare number counts units of `bare_unit_us`. */
bool parse_duration(const char *text, int64_t bare_unit_us, int64_t *duration_us,
                    struct error *error);

/* "0.05" or "5%", from 0 to 1. */
bool parse_share(const char *text, double *share, struct error *error);

/* A short string returned by value: printf("%s", format_duration(90).text). */
struct short_text {
    char text[48];
};

struct short_text format_short(const char *format, ...) PRINTF_LIKE(1);

/* "0.25 s", "45 s", "12 min 30 s", "12 h" */
struct short_text format_duration(double seconds);
struct short_text format_duration_us(int64_t duration_us);

/* Three digits, for a figure that stands alone in a sentence: "47,400", "12.5", "0.084". */
struct short_text format_rounded(double value);

/* "15,003,211" */
struct short_text format_count(int64_t count);

#endif
