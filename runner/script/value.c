#include "runner/script/value.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "runner/script/expression.h"

#define DOUBLE_DIGITS 15

static const uint64_t powers_of_ten[] = {
    UINT64_C(1),
    UINT64_C(10),
    UINT64_C(100),
    UINT64_C(1000),
    UINT64_C(10000),
    UINT64_C(100000),
    UINT64_C(1000000),
    UINT64_C(10000000),
    UINT64_C(100000000),
    UINT64_C(1000000000),
    UINT64_C(10000000000),
    UINT64_C(100000000000),
    UINT64_C(1000000000000),
    UINT64_C(10000000000000),
    UINT64_C(100000000000000),
    UINT64_C(1000000000000000),
    UINT64_C(10000000000000000),
    UINT64_C(100000000000000000),
    UINT64_C(1000000000000000000),
};

static bool word_from_text(const char *text, struct value *value)
{
    static const struct {
        const char *word;
        size_t shortest_prefix;
        struct value value;
    } words[] = {
        {"null", 4, {.type = VALUE_NULL}},
        {"true", 1, {.type = VALUE_BOOLEAN, .boolean = true}},
        {"yes", 1, {.type = VALUE_BOOLEAN, .boolean = true}},
        {"on", 2, {.type = VALUE_BOOLEAN, .boolean = true}},
        {"false", 1, {.type = VALUE_BOOLEAN}},
        {"no", 1, {.type = VALUE_BOOLEAN}},
        {"off", 2, {.type = VALUE_BOOLEAN}},
    };
    size_t length = strlen(text);
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (length >= words[i].shortest_prefix && strncasecmp(text, words[i].word, length) == 0) {
            *value = words[i].value;
            return true;
        }
    }
    return false;
}

bool value_from_text(const char *text, struct value *value)
{
    if (char_starts_name(*text) && word_from_text(text, value))
        return true;
    char *end;
    errno = 0;
    *value = value_integer(strtoll(text, &end, 10));
    if (*end != '\0') {
        errno = 0;
        *value = value_double(strtod(text, &end));
    }
    return end != text && *end == '\0' && errno == 0;
}

static size_t spell_word(const char *word, char *out)
{
    return (size_t)(stpcpy(out, word) - out);
}

/* Writes exactly `count` digits, the last ones of `number`. */
static void put_digits(uint64_t number, size_t count, char *out)
{
    for (; count > 0; number /= 10)
        out[--count] = (char)('0' + number % 10);
}

static size_t spell_magnitude(bool negative, uint64_t magnitude, char *out)
{
    size_t digits = 1;
    while (digits < COUNT_OF(powers_of_ten) && magnitude >= powers_of_ten[digits])
        digits++;
    out[0] = '-';
    put_digits(magnitude, digits, out + negative);
    out[negative + digits] = '\0';
    return negative + digits;
}

#ifdef __SIZEOF_INT128__
/* "%.15g" in exact integer arithmetic, for 0.0001 <= |real| < 1e14, where it has no exponent. */
static size_t spell_plain_double(double real, char *out)
{
    int exponent;
    uint64_t mantissa = (uint64_t)(frexp(fabs(real), &exponent) * 0x1p53);
    int fraction_bits = 53 - exponent;
    size_t decimals = COUNT_OF(powers_of_ten) - 1;
    __uint128_t scaled = (__uint128_t)mantissa * powers_of_ten[decimals];
    while (scaled >> fraction_bits >= powers_of_ten[DOUBLE_DIGITS])
        scaled = (__uint128_t)mantissa * powers_of_ten[--decimals];

    /* Rounds to nearest, and a tie to even. */
    __uint128_t half = (__uint128_t)1 << (fraction_bits - 1);
    __uint128_t odd = scaled >> fraction_bits & 1;
    uint64_t digits = (uint64_t)((scaled + half - 1 + odd) >> fraction_bits);
    for (; decimals > 0 && digits % 10 == 0; decimals--)
        digits /= 10;

    size_t length = spell_magnitude(real < 0, digits / powers_of_ten[decimals], out);
    if (decimals == 0)
        return length;
    out[length++] = '.';
    put_digits(digits, decimals, out + length);
    out[length + decimals] = '\0';
    return length + decimals;
}
#endif

static size_t spell_double(double real, char *out)
{
    if (isnan(real))
        return spell_word("NaN", out);
    if (isinf(real))
        return spell_word(real < 0 ? "-Infinity" : "Infinity", out);
#ifdef __SIZEOF_INT128__
    if (fabs(real) >= 1e-4 && fabs(real) < 1e14)
        return spell_plain_double(real, out);
#endif
    return (size_t)snprintf(out, VALUE_SPELLING_SIZE, "%.*g", DOUBLE_DIGITS, real);
}

size_t value_spell(const struct value *value, char out[VALUE_SPELLING_SIZE])
{
    if (value->type == VALUE_INTEGER) {
        uint64_t bits = (uint64_t)value->integer;
        return spell_magnitude(value->integer < 0, value->integer < 0 ? -bits : bits, out);
    }
    if (value->type == VALUE_DOUBLE)
        return spell_double(value->real, out);
    if (value->type == VALUE_BOOLEAN)
        return spell_word(value->boolean ? "true" : "false", out);
    return spell_word("NULL", out);
}
