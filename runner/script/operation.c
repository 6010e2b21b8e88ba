#include "runner/script/value.h"

#include <inttypes.h>
#include <math.h>

static bool refuse_value(const struct value *value, const char *wanted, struct error *error)
{
    char spelling[VALUE_SPELLING_SIZE];
    value_spell(value, spelling);
    return FAIL(error, "expected %s, but the value is %s", wanted, spelling);
}

static double as_double(const struct value *number)
{
    return number->type == VALUE_DOUBLE ? number->real : (double)number->integer;
}

static bool to_integers(const struct value *numbers, size_t count, int64_t *integers,
                        struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        if (numbers[i].type == VALUE_INTEGER) {
            integers[i] = numbers[i].integer;
            continue;
        }
        double rounded = rint(numbers[i].real);
        if (!(rounded >= -0x1p63 && rounded < 0x1p63))
            return refuse_value(&numbers[i], "a number that fits a 64-bit integer", error);
        integers[i] = (int64_t)rounded;
    }
    return true;
}

static bool refuse_range(int64_t low, int64_t high, struct error *error)
{
    return FAIL(error, "the random range from %" PRId64 " to %" PRId64 " is %s", low, high,
                low > high ? "empty" : "too large");
}

static bool on_integers(enum operation operation, const struct value *numbers,
                        struct random_stream *stream, struct value *result, struct error *error)
{
    int64_t pair[2];
    if (!to_integers(numbers, 2, pair, error))
        return false;
    if (operation_on_integers(operation, pair[0], pair[1], stream, result))
        return true;
    if (operation == OP_RANDOM)
        return refuse_range(pair[0], pair[1], error);
    if (pair[1] == 0)
        return FAIL(error, "division by zero");
    return FAIL(error, "integer overflow: %" PRId64 " %c %" PRId64 " is out of range", pair[0],
                "+-*/"[operation - OP_ADD], pair[1]);
}

static struct value on_doubles(enum operation operation, double left, double right)
{
    switch (operation) {
    case OP_ADD:
        return value_double(left + right);
    case OP_SUBTRACT:
        return value_double(left - right);
    case OP_MULTIPLY:
        return value_double(left * right);
    case OP_DIVIDE:
        return value_double(left / right);
    case OP_EQUAL:
        return value_boolean(left == right);
    case OP_NOT_EQUAL:
        return value_boolean(left != right);
    case OP_LESS:
        return value_boolean(left < right);
    default:
        return value_boolean(left <= right);
    }
}

static bool draw_skewed(enum operation operation, const struct value *numbers,
                        struct random_stream *stream, struct value *result, struct error *error)
{
    int64_t bounds[2];
    if (!to_integers(numbers, 2, bounds, error))
        return false;
    int64_t count = operation_range_size(bounds[0], bounds[1]);
    if (count == 0)
        return refuse_range(bounds[0], bounds[1], error);
    double parameter = as_double(&numbers[2]);
    int64_t position;
    if (operation == OP_RANDOM_EXPONENTIAL) {
        if (!(parameter > 0))
            return refuse_value(&numbers[2], "an exponential parameter above 0", error);
        position = random_exponential(stream, count, parameter);
    } else if (operation == OP_RANDOM_GAUSSIAN) {
        if (!(parameter >= 2 && isfinite(parameter)))
            return refuse_value(&numbers[2], "a finite gaussian parameter of 2 or more", error);
        position = random_gaussian(stream, count, parameter);
    } else {
        if (!(parameter >= 1.001 && parameter <= 1000))
            return refuse_value(&numbers[2], "a zipfian parameter from 1.001 to 1000", error);
        position = random_zipfian(stream, count, parameter);
    }
    *result = value_integer(bounds[0] + position);
    return true;
}

static bool permute(const struct value *numbers, struct value *result, struct error *error)
{
    int64_t integers[3];
    if (!to_integers(numbers, 3, integers, error))
        return false;
    if (integers[1] <= 0)
        return refuse_value(&numbers[1], "a size above 0 for permute", error);
    *result = value_integer(hash_permute(integers[0], integers[1], integers[2]));
    return true;
}

/* As in pgbench, a NaN replaces what came before it and gives way to what comes after. */
static struct value extreme(bool least, const struct value *numbers, size_t count)
{
    struct value best = numbers[0];
    for (size_t i = 1; i < count; i++) {
        if (best.type == VALUE_INTEGER && numbers[i].type == VALUE_INTEGER) {
            if ((numbers[i].integer < best.integer) == least)
                best.integer = numbers[i].integer;
        } else {
            double held = as_double(&best);
            double other = as_double(&numbers[i]);
            best = value_double((least ? held < other : held > other) ? held : other);
        }
    }
    return best;
}

/* As in pgbench, the smallest integer and minus zero stay as they are. */
static struct value absolute(const struct value *number)
{
    if (number->type == VALUE_DOUBLE)
        return value_double(number->real < 0 ? -number->real : number->real);
    uint64_t bits = (uint64_t)number->integer;
    return value_integer((int64_t)(number->integer < 0 ? -bits : bits));
}

static struct value total_function(enum operation operation, const struct value *numbers,
                                   size_t count)
{
    switch (operation) {
    case OP_LEAST:
    case OP_GREATEST:
        return extreme(operation == OP_LEAST, numbers, count);
    case OP_ABS:
        return absolute(numbers);
    case OP_TO_DOUBLE:
        return value_double(as_double(numbers));
    case OP_EXP:
        return value_double(exp(as_double(numbers)));
    case OP_LN:
        return value_double(log(as_double(numbers)));
    case OP_SQRT:
        return value_double(sqrt(as_double(numbers)));
    case OP_POWER:
        return value_double(pow(as_double(&numbers[0]), as_double(&numbers[1])));
    default:
        return value_double(M_PI);
    }
}

static bool on_numbers(enum operation operation, const struct value *numbers, size_t count,
                       struct random_stream *stream, struct value *result, struct error *error)
{
    if (operation <= OP_LESS_OR_EQUAL &&
        (numbers[0].type == VALUE_DOUBLE || numbers[1].type == VALUE_DOUBLE)) {
        *result = on_doubles(operation, as_double(&numbers[0]), as_double(&numbers[1]));
        return true;
    }
    if (operation_takes_two_integers(operation))
        return on_integers(operation, numbers, stream, result, error);
    if (operation <= OP_RANDOM_ZIPFIAN)
        return draw_skewed(operation, numbers, stream, result, error);
    if (operation == OP_PERMUTE)
        return permute(numbers, result, error);
    if (operation != OP_TO_INTEGER) {
        *result = total_function(operation, numbers, count);
        return true;
    }
    int64_t integer;
    if (!to_integers(numbers, 1, &integer, error))
        return false;
    *result = value_integer(integer);
    return true;
}

/* The right side of IS is always NULL, TRUE or FALSE. */
static bool is_same(const struct value *left, const struct value *right)
{
    return left->type == right->type &&
           (right->type == VALUE_NULL || left->boolean == right->boolean);
}

bool operation_apply(enum operation operation, const struct value *arguments, size_t count,
                     struct random_stream *stream, struct value *result, struct error *error)
{
    if (operation == OP_IS) {
        *result = value_boolean(is_same(&arguments[0], &arguments[1]));
        return true;
    }
    const struct value *boolean = NULL;
    for (size_t i = 0; i < count; i++) {
        if (arguments[i].type == VALUE_NULL) {
            *result = value_null();
            return true;
        }
        if (arguments[i].type == VALUE_BOOLEAN)
            boolean = &arguments[i];
    }
    if (operation == OP_NOT || operation == OP_CHECK_BOOLEAN) {
        if (boolean == NULL)
            return refuse_value(arguments, "a boolean, such as :x <> 0", error);
        *result = value_boolean(boolean->boolean != (operation == OP_NOT));
        return true;
    }
    if (boolean != NULL)
        return refuse_value(boolean, "a number", error);
    return on_numbers(operation, arguments, count, stream, result, error);
}
