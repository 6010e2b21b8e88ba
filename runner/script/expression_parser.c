/* The tokens, operators and functions of expressions, and an operator-precedence parser for them.
 * The parser has two stacks: finished values, and constructs that are still open. */
#include <errno.h>
#include <stdlib.h>

#include "runner/script/expression.h"

enum token_kind {
    TOKEN_END, /* of the meta-command; its text is empty */
    TOKEN_INTEGER,
    TOKEN_DOUBLE,
    TOKEN_VARIABLE, /* its text includes the colon */
    TOKEN_WORD,
    TOKEN_SIGN, /* an operator, punctuation or any stray character */
};

struct token {
    enum token_kind kind;
    struct substring text;
};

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

/* The first token at or after `at`. */
static struct token token_at(const char *at)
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

static struct token token_after(struct token token)
{
    return token_at(token.text.start + token.text.length);
}

/* From the loosest to the tightest. */
enum precedence {
    PRECEDENCE_OR = 1,
    PRECEDENCE_AND,
    PRECEDENCE_NOT,
    PRECEDENCE_IS,
    PRECEDENCE_COMPARISON,
    PRECEDENCE_BITS,
    PRECEDENCE_SUM,
    PRECEDENCE_PRODUCT,
    PRECEDENCE_SIGN,
};

enum operator_form {
    FORM_INFIX,
    FORM_MIRRORED, /* a > b is b < a, and so computes b first, as in pgbench */
    FORM_PREFIX,
    FORM_AFTER_CONSTANT, /* -a is 0 - a, and ~a is -1 # a */
};

struct script_operator {
    const char *spelling;
    enum precedence precedence;
    enum operation operation;
    enum operator_form form;
    int constant;
};

struct script_function {
    const char *name;
    enum operation operation;
    unsigned least_arguments;
    unsigned most_arguments;
    bool ends_in_seed; /* which is :default_seed when left out */
};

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

/* NULL after filling the error. */
static const struct script_function *find_function(struct substring name, struct error *error)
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

static bool check_argument_count(const struct script_function *function, size_t count,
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

enum construct_kind {
    CONSTRUCT_WHOLE,
    CONSTRUCT_OPERATOR,
    CONSTRUCT_PARENTHESES,
    CONSTRUCT_CALL,
    CONSTRUCT_WHEN, /* a CASE, in each of its three places */
    CONSTRUCT_THEN,
    CONSTRUCT_ELSE,
};

struct construct {
    enum construct_kind kind;
    const char *place;
    size_t values_before; /* those above it on the stack are its own */
    const struct script_operator *sign;
    const struct script_function *function;
};

struct expression_parser {
    struct emitter emitter;
    struct token token;
    bool wants_value;
    struct fragment *values;
    size_t value_count;
    struct construct *open;
    size_t open_count;
    struct error *error;
};

static bool fail_at(const struct expression_parser *parser, const char *place)
{
    source_locate(&parser->emitter.expression->source, place, parser->error);
    return false;
}

static bool expected(const struct expression_parser *parser, const char *wanted)
{
    if (parser->token.kind == TOKEN_END)
        error_set(parser->error, "syntax error: expected %s, but the line ends", wanted);
    else
        error_set(parser->error, "syntax error: expected %s, not \"%.*s\"", wanted,
                  WORD_SHOWN(parser->token.text));
    return fail_at(parser, parser->token.text.start);
}

static void advance(struct expression_parser *parser)
{
    parser->token = token_after(parser->token);
}

static bool take(struct expression_parser *parser, const char *spelling)
{
    if (!substring_is(parser->token.text, spelling))
        return false;
    advance(parser);
    return true;
}

static void push_value(struct expression_parser *parser, struct fragment value)
{
    *APPEND(parser->values, parser->value_count) = value;
    parser->wants_value = false;
}

static void push_constant(struct expression_parser *parser, struct value value, const char *place)
{
    push_value(parser, fragment_of_constant(&parser->emitter, value, place));
}

/* Replaces the last `count` values by the operation's result. */
static void apply(struct expression_parser *parser, enum operation operation, size_t count,
                  const char *place)
{
    parser->value_count -= count;
    const struct fragment *arguments = count > 0 ? &parser->values[parser->value_count] : NULL;
    push_value(parser, fragment_apply(&parser->emitter, operation, arguments, count, place));
}

static struct construct *open_construct(struct expression_parser *parser, enum construct_kind kind,
                                        const char *place)
{
    struct construct *construct = APPEND(parser->open, parser->open_count);
    *construct = (struct construct){kind, place, parser->value_count, NULL, NULL};
    parser->wants_value = true;
    return construct;
}

static struct construct *innermost(const struct expression_parser *parser)
{
    return &parser->open[parser->open_count - 1];
}

static bool close_call(struct expression_parser *parser)
{
    struct construct call = parser->open[--parser->open_count];
    size_t count = parser->value_count - call.values_before;
    if (!check_argument_count(call.function, count, parser->error))
        return fail_at(parser, call.place);
    if (call.function->ends_in_seed && count < call.function->most_arguments) {
        push_value(parser, fragment_of_slot(SLOT_DEFAULT_SEED, call.place));
        count++;
    }
    apply(parser, call.function->operation, count, call.place);
    return true;
}

static void close_case(struct expression_parser *parser)
{
    struct construct choice = parser->open[--parser->open_count];
    if (choice.kind != CONSTRUCT_ELSE)
        push_constant(parser, value_null(), choice.place);
    size_t count = parser->value_count - choice.values_before;
    parser->value_count = choice.values_before;
    const struct fragment *parts = &parser->values[choice.values_before];
    push_value(parser, fragment_case(&parser->emitter, parts, count, choice.place));
}

/* Completes the open operators that bind at least as tightly as `loosest`. */
static void close_operators(struct expression_parser *parser, enum precedence loosest)
{
    while (innermost(parser)->kind == CONSTRUCT_OPERATOR &&
           innermost(parser)->sign->precedence >= loosest) {
        struct construct top = parser->open[--parser->open_count];
        if (top.sign->form == FORM_MIRRORED) {
            struct fragment *pair = &parser->values[parser->value_count - 2];
            struct fragment left = pair[0];
            pair[0] = pair[1];
            pair[1] = left;
        }
        apply(parser, top.sign->operation, top.sign->form == FORM_PREFIX ? 1 : 2, top.place);
    }
}

/* A minus sign is read with its integer, as the smallest one has no positive twin. */
static bool read_number(struct expression_parser *parser, bool negated, const char *place)
{
    struct substring text = parser->token.text;
    char *digits = xformat("%s%.*s", negated ? "-" : "", (int)text.length, text.start);
    errno = 0;
    struct value value = parser->token.kind == TOKEN_INTEGER
                             ? value_integer(strtoll(digits, NULL, 10))
                             : value_double(strtod(digits, NULL));
    bool in_range = errno == 0;
    xfree(digits);
    if (!in_range) {
        error_set(parser->error, "the constant %.*s is out of range for %s", WORD_SHOWN(text),
                  value.type == VALUE_INTEGER ? "a 64-bit integer" : "a double");
        return fail_at(parser, text.start);
    }
    advance(parser);
    push_constant(parser, value, place);
    return true;
}

static bool take_named_constant(struct expression_parser *parser)
{
    const char *place = parser->token.text.start;
    if (take(parser, "null"))
        push_constant(parser, value_null(), place);
    else if (take(parser, "true"))
        push_constant(parser, value_boolean(true), place);
    else if (take(parser, "false"))
        push_constant(parser, value_boolean(false), place);
    else
        return false;
    return true;
}

static bool read_prefix(struct expression_parser *parser, const struct script_operator *sign)
{
    const char *place = parser->token.text.start;
    advance(parser);
    if (sign->operation == OP_SUBTRACT && parser->token.kind == TOKEN_INTEGER)
        return read_number(parser, true, place);
    if (sign->form == FORM_AFTER_CONSTANT)
        push_constant(parser, value_integer(sign->constant), place);
    open_construct(parser, CONSTRUCT_OPERATOR, place)->sign = sign;
    return true;
}

static bool read_call(struct expression_parser *parser)
{
    struct substring name = parser->token.text;
    const struct script_function *function = find_function(name, parser->error);
    if (function == NULL && !substring_is(token_after(parser->token).text, "("))
        return expected(parser, "a value (a variable's name takes a colon)");
    if (function == NULL)
        return fail_at(parser, name.start);
    advance(parser);
    if (!take(parser, "("))
        return expected(parser, "\"(\" after the function's name");
    open_construct(parser, CONSTRUCT_CALL, name.start)->function = function;
    return !take(parser, ")") || close_call(parser);
}

/* Reads a value, or something that opens a construct and so wants a value again. */
static bool read_value(struct expression_parser *parser)
{
    struct token token = parser->token;
    const char *place = token.text.start;
    const struct script_operator *sign =
        find_operator(prefix_operators, COUNT_OF(prefix_operators), token.text);
    if (sign != NULL)
        return read_prefix(parser, sign);
    if (token.kind == TOKEN_INTEGER || token.kind == TOKEN_DOUBLE)
        return read_number(parser, false, place);
    if (token.kind == TOKEN_VARIABLE) {
        struct substring name = {place + 1, token.text.length - 1};
        push_value(parser,
                   fragment_of_slot(symbols_variable(parser->emitter.symbols, name), place));
        advance(parser);
        return true;
    }
    if (take(parser, "+") || take_named_constant(parser))
        return true;
    if (take(parser, "(")) {
        open_construct(parser, CONSTRUCT_PARENTHESES, place);
        return true;
    }
    if (take(parser, "case")) {
        open_construct(parser, CONSTRUCT_WHEN, place);
        return take(parser, "when") || expected(parser, "WHEN");
    }
    return token.kind == TOKEN_WORD ? read_call(parser) : expected(parser, "a value");
}

static bool read_infix(struct expression_parser *parser, const struct script_operator *sign)
{
    close_operators(parser, sign->precedence + 1);
    const struct construct *before = innermost(parser);
    if (sign->precedence == PRECEDENCE_COMPARISON && before->kind == CONSTRUCT_OPERATOR &&
        before->sign->precedence == PRECEDENCE_COMPARISON) {
        error_set(parser->error, "syntax error: comparisons do not chain; join them with AND");
        return fail_at(parser, parser->token.text.start);
    }
    close_operators(parser, sign->precedence);
    open_construct(parser, CONSTRUCT_OPERATOR, parser->token.text.start)->sign = sign;
    advance(parser);
    return true;
}

/* IS [NOT] NULL, TRUE or FALSE; ISNULL; NOTNULL */
static bool read_test(struct expression_parser *parser)
{
    const char *place = parser->token.text.start;
    close_operators(parser, PRECEDENCE_IS);
    bool negated;
    if (take(parser, "is")) {
        negated = take(parser, "not");
        if (!take_named_constant(parser))
            return expected(parser, "NULL, TRUE or FALSE");
    } else {
        negated = substring_is(parser->token.text, "notnull");
        advance(parser);
        push_constant(parser, value_null(), place);
    }
    apply(parser, OP_IS, 2, place);
    if (negated)
        apply(parser, OP_NOT, 1, place);
    return true;
}

/* If `spelling` comes next, the innermost construct goes on to its next value, as `kind`. */
static bool take_separator(struct expression_parser *parser, const char *spelling,
                           enum construct_kind kind)
{
    if (!take(parser, spelling))
        return false;
    innermost(parser)->kind = kind;
    parser->wants_value = true;
    return true;
}

static bool read_case_end(struct expression_parser *parser, const char *wanted)
{
    if (!take(parser, "end"))
        return expected(parser, wanted);
    close_case(parser);
    return true;
}

/* No operator follows the value, so what does must continue or close the innermost construct. */
static bool read_continuation(struct expression_parser *parser)
{
    close_operators(parser, PRECEDENCE_OR);
    switch (innermost(parser)->kind) {
    case CONSTRUCT_PARENTHESES:
        parser->open_count--;
        return take(parser, ")") || expected(parser, "an operator or \")\"");
    case CONSTRUCT_CALL:
        if (take(parser, ")"))
            return close_call(parser);
        return take_separator(parser, ",", CONSTRUCT_CALL) ||
               expected(parser, "an operator, \",\" or \")\"");
    case CONSTRUCT_WHEN:
        return take_separator(parser, "then", CONSTRUCT_THEN) ||
               expected(parser, "an operator or THEN");
    case CONSTRUCT_THEN:
        return take_separator(parser, "when", CONSTRUCT_WHEN) ||
               take_separator(parser, "else", CONSTRUCT_ELSE) ||
               read_case_end(parser, "an operator, WHEN, ELSE or END");
    case CONSTRUCT_ELSE:
        return read_case_end(parser, "an operator or END");
    default:
        parser->open_count--;
        return parser->token.kind == TOKEN_END ||
               expected(parser, "an operator or the end of the line");
    }
}

static bool read_after_value(struct expression_parser *parser)
{
    struct substring text = parser->token.text;
    const struct script_operator *sign =
        find_operator(infix_operators, COUNT_OF(infix_operators), text);
    if (sign != NULL)
        return read_infix(parser, sign);
    if (substring_is(text, "is") || substring_is(text, "isnull") || substring_is(text, "notnull"))
        return read_test(parser);
    return read_continuation(parser);
}

bool expression_compile(struct expression *expression, struct symbols *symbols, const char **at,
                        struct error *error)
{
    struct expression_parser parser = {
        .emitter = {expression, symbols}, .token = token_at(*at), .error = error};
    open_construct(&parser, CONSTRUCT_WHOLE, *at);
    bool ok = true;
    while (ok && parser.open_count > 0)
        ok = parser.wants_value ? read_value(&parser) : read_after_value(&parser);
    if (ok)
        fragment_finish(&parser.emitter, parser.values[0]);
    *at = parser.token.text.start;
    xfree(parser.values);
    xfree(parser.open);
    return ok;
}
