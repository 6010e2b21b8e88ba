#include "runner/script/expression.h"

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

static const struct script_operator infix_operators[] = {
    {"or", PRECEDENCE_OR, OP_OR, FORM_INFIX, 0},
    {"and", PRECEDENCE_AND, OP_AND, FORM_INFIX, 0},
    {"=", PRECEDENCE_COMPARISON, OP_EQUAL, FORM_INFIX, 0},
    {"<>", PRECEDENCE_COMPARISON, OP_NOT_EQUAL, FORM_INFIX, 0},
    {"!=", PRECEDENCE_COMPARISON, OP_NOT_EQUAL, FORM_INFIX, 0},
    {"<", PRECEDENCE_COMPARISON, OP_LESS, FORM_INFIX, 0},
    {"<=", PRECEDENCE_COMPARISON, OP_LESS_OR_EQUAL, FORM_INFIX, 0},
    {">", PRECEDENCE_COMPARISON, OP_LESS, FORM_MIRRORED, 0},
    {">=", PRECEDENCE_COMPARISON, OP_LESS_OR_EQUAL, FORM_MIRRORED, 0},
    {"|", PRECEDENCE_BITS, OP_BIT_OR, FORM_INFIX, 0},
    {"#", PRECEDENCE_BITS, OP_BIT_XOR, FORM_INFIX, 0},
    {"&", PRECEDENCE_BITS, OP_BIT_AND, FORM_INFIX, 0},
    {"<<", PRECEDENCE_BITS, OP_SHIFT_LEFT, FORM_INFIX, 0},
    {">>", PRECEDENCE_BITS, OP_SHIFT_RIGHT, FORM_INFIX, 0},
    {"+", PRECEDENCE_SUM, OP_ADD, FORM_INFIX, 0},
    {"-", PRECEDENCE_SUM, OP_SUBTRACT, FORM_INFIX, 0},
    {"*", PRECEDENCE_PRODUCT, OP_MULTIPLY, FORM_INFIX, 0},
    {"/", PRECEDENCE_PRODUCT, OP_DIVIDE, FORM_INFIX, 0},
    {"%", PRECEDENCE_PRODUCT, OP_MODULO, FORM_INFIX, 0},
};

static const struct script_operator prefix_operators[] = {
    {"not", PRECEDENCE_NOT, OP_NOT, FORM_PREFIX, 0},
    {"~", PRECEDENCE_BITS, OP_BIT_XOR, FORM_AFTER_CONSTANT, -1},
    {"-", PRECEDENCE_SIGN, OP_SUBTRACT, FORM_AFTER_CONSTANT, 0},
};

static const struct script_function functions[] = {
    {"abs", OP_ABS, 1, 1, false},
    {"debug", OP_DEBUG, 1, 1, false},
    {"double", OP_TO_DOUBLE, 1, 1, false},
    {"exp", OP_EXP, 1, 1, false},
    {"greatest", OP_GREATEST, 1, MAX_ARGUMENTS, false},
    {"hash", OP_HASH_MURMUR2, 1, 2, true},
    {"hash_fnv1a", OP_HASH_FNV1A, 1, 2, true},
    {"hash_murmur2", OP_HASH_MURMUR2, 1, 2, true},
    {"int", OP_TO_INTEGER, 1, 1, false},
    {"least", OP_LEAST, 1, MAX_ARGUMENTS, false},
    {"ln", OP_LN, 1, 1, false},
    {"mod", OP_MODULO, 2, 2, false},
    {"permute", OP_PERMUTE, 2, 3, true},
    {"pi", OP_PI, 0, 0, false},
    {"pow", OP_POWER, 2, 2, false},
    {"power", OP_POWER, 2, 2, false},
    {"random", OP_RANDOM, 2, 2, false},
    {"random_exponential", OP_RANDOM_EXPONENTIAL, 3, 3, false},
    {"random_gaussian", OP_RANDOM_GAUSSIAN, 3, 3, false},
    {"random_zipfian", OP_RANDOM_ZIPFIAN, 3, 3, false},
    {"sqrt", OP_SQRT, 1, 1, false},
};

static const struct script_operator *find_operator(const struct script_operator *operators,
                                                   size_t count, struct substring spelling)
{
    for (size_t i = 0; i < count; i++)
        if (substring_is(spelling, operators[i].spelling))
            return &operators[i];
    return NULL;
}

const struct script_operator *vocabulary_infix(struct substring spelling)
{
    return find_operator(infix_operators, COUNT_OF(infix_operators), spelling);
}

const struct script_operator *vocabulary_prefix(struct substring spelling)
{
    return find_operator(prefix_operators, COUNT_OF(prefix_operators), spelling);
}

const struct script_function *vocabulary_function(struct substring name, struct error *error)
{
    const char *names[COUNT_OF(functions)];
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (substring_is(name, functions[i].name))
            return &functions[i];
        names[i] = functions[i].name;
    }
    error_set(error, "unknown function \"%.*s\"", WORD_SHOWN(name));
    source_suggest(name, names, COUNT_OF(names), error);
    return NULL;
}

bool vocabulary_check_arguments(const struct script_function *function, size_t count,
                                struct error *error)
{
    unsigned least = function->least_arguments;
    unsigned most = function->most_arguments;
    if (count >= least && count <= most)
        return true;
    if (least == most)
        return FAIL(error, "%s takes %u argument%s, not %zu", function->name, least,
                    least == 1 ? "" : "s", count);
    return FAIL(error, "%s takes %u %s %u arguments, not %zu", function->name, least,
                most == least + 1 ? "or" : "to", most, count);
}
