#include "runner/script/token.h"

static struct token token_between(enum token_kind kind, const char *start, const char *end)
{
    return (struct token){kind, {start, (size_t)(end - start)}};
}

static const char *skip_digits(const char *at)
{
    while (char_is_digit(*at))
        at++;
    return at;
}

static struct token number_at(const char *start)
{
    const char *whole_end = skip_digits(start);
    const char *end = *whole_end == '.' ? skip_digits(whole_end + 1) : whole_end;
    if (*end == 'e' || *end == 'E') {
        const char *exponent = end + 1 + (end[1] == '+' || end[1] == '-');
        if (char_is_digit(*exponent))
            end = skip_digits(exponent);
    }
    return token_between(end == whole_end ? TOKEN_INTEGER : TOKEN_DOUBLE, start, end);
}

static size_t sign_length(const char *at)
{
    static const char *const pairs[] = {"<=", ">=", "<>", "!=", "<<", ">>"};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (at[0] == pairs[i][0] && at[1] == pairs[i][1])
            return 2;
    return 1;
}

struct token token_at(const char *at)
{
    at = source_skip_blanks(at);
    if (*at == '\0' || *at == '\n')
        return token_between(TOKEN_END, at, at);
    if (char_is_digit(at[0]) || (at[0] == '.' && char_is_digit(at[1])))
        return number_at(at);
    if (char_starts_name(*at))
        return token_between(TOKEN_WORD, at, source_skip_name(at));
    if (*at == ':' && source_skip_name(at + 1) > at + 1)
        return token_between(TOKEN_VARIABLE, at, source_skip_name(at + 1));
    return token_between(TOKEN_SIGN, at, at + sign_length(at));
}
