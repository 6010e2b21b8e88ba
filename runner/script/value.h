/* The values of pgbench's script language, and the operations on them. */
#ifndef PGTALLY_RUNNER_SCRIPT_VALUE_H
#define PGTALLY_RUNNER_SCRIPT_VALUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "error.h"
#include "runner/script/random.h"

/* ---- value.c ----
 * What a variable or an expression holds, and its conversion from and to text. */

enum value_type {
    VALUE_UNDEFINED, /* a variable that was never set */
    VALUE_TEXT,      /* from -D or a query; it gets a type when an expression first reads it */
    VALUE_NULL,
    VALUE_BOOLEAN,
    VALUE_INTEGER,
    VALUE_DOUBLE,
};

struct value {
    union {
        int64_t integer;
        double real;
        bool boolean;
    };
    enum value_type type;
    bool spelled; /* the variable's text is up to date; every newly made value says no */
};

static inline struct value value_null(void)
{
    return (struct value){.type = VALUE_NULL};
}

static inline struct value value_boolean(bool boolean)
{
    return (struct value){.type = VALUE_BOOLEAN, .boolean = boolean};
}

static inline struct value value_integer(int64_t integer)
{
    return (struct value){.type = VALUE_INTEGER, .integer = integer};
}

static inline struct value value_double(double real)
{
    return (struct value){.type = VALUE_DOUBLE, .real = real};
}

/* As a condition: all but NULL, FALSE and zero. */
static inline bool value_is_true(const struct value *value)
{
    if (value->type == VALUE_BOOLEAN)
        return value->boolean;
    if (value->type == VALUE_INTEGER)
        return value->integer != 0;
    return value->type == VALUE_DOUBLE && value->real != 0;
}

/* False if the text is not NULL, a boolean or a number in range. */
bool value_from_text(const char *text, struct value *value);

#define VALUE_SPELLING_SIZE 32

/* Writes a typed value as it goes into SQL, with a NUL, and returns its length. */
size_t value_spell(const struct value *value, char out[VALUE_SPELLING_SIZE]);

/* ---- hash.c ----
 * The hash and permute functions of scripts. All are pure. */

/* SplitMix64's output function: a bijection in which each bit depends on all others. */
uint64_t hash_splitmix(uint64_t bits);

int64_t hash_murmur2(int64_t value, int64_t seed);
int64_t hash_fnv1a(int64_t value, int64_t seed);

/* Where `value`, modulo `size`, goes in the seed's shuffle of 0 to size - 1. Size is positive. */
int64_t hash_permute(int64_t value, int64_t size, int64_t seed);

/* ---- operation.c ----
 * What the operators and functions of expressions compute. A failure leaves the result as it was,
 * and its message does not yet say where it happened. */

#define MAX_ARGUMENTS 16

enum operation {
    /* Two integers, or else two doubles. */
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_EQUAL,
    OP_NOT_EQUAL,
    OP_LESS,
    OP_LESS_OR_EQUAL,
    /* Two integers; doubles are rounded. */
    OP_MODULO,
    OP_BIT_AND,
    OP_BIT_OR,
    OP_BIT_XOR,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_HASH_MURMUR2,
    OP_HASH_FNV1A,
    OP_RANDOM,
    /* The other functions. */
    OP_RANDOM_EXPONENTIAL,
    OP_RANDOM_GAUSSIAN,
    OP_RANDOM_ZIPFIAN,
    OP_PERMUTE,
    OP_LEAST,
    OP_GREATEST,
    OP_ABS,
    OP_TO_INTEGER,
    OP_TO_DOUBLE,
    OP_EXP,
    OP_LN,
    OP_SQRT,
    OP_POWER,
    OP_PI,
    OP_NOT,
    OP_CHECK_BOOLEAN, /* gives its operand back */
    OP_IS,            /* the only one that does not give NULL for NULL */
    /* Those that the evaluator carries out itself. */
    OP_COPY,
    OP_DEBUG,
    OP_AND,  /* copies its operand, and jumps unless that is TRUE */
    OP_OR,   /* copies its operand, and jumps unless that is FALSE */
    OP_WHEN, /* jumps unless its operand counts as true */
    OP_THEN, /* copies its operand and jumps */
};

/* Any operation before OP_COPY, on typed values. */
bool operation_apply(enum operation operation, const struct value *arguments, size_t count,
                     struct random_stream *stream, struct value *result, struct error *error);

static inline bool operation_takes_two_integers(enum operation operation)
{
    return operation <= OP_RANDOM;
}

/* How many integers lie from `low` to `high`; 0 if none do, or too many. */
static inline int64_t operation_range_size(int64_t low, int64_t high)
{
    uint64_t last = (uint64_t)high - (uint64_t)low;
    return low <= high && last < INT64_MAX ? (int64_t)last + 1 : 0;
}

/* The common case, inline for the evaluator's loop. If it fails, operation_apply can say why. */
static inline bool operation_on_integers(enum operation operation, int64_t left, int64_t right,
                                         struct random_stream *stream, struct value *result)
{
    int64_t integer;
    switch (operation) {
    case OP_ADD:
        if (__builtin_add_overflow(left, right, &integer))
            return false;
        break;
    case OP_SUBTRACT:
        if (__builtin_sub_overflow(left, right, &integer))
            return false;
        break;
    case OP_MULTIPLY:
        if (__builtin_mul_overflow(left, right, &integer))
            return false;
        break;
    case OP_DIVIDE:
        if (right == 0 || (right == -1 && left == INT64_MIN))
            return false;
        integer = left / right;
        break;
    case OP_MODULO:
        if (right == 0)
            return false;
        integer = right == -1 ? 0 : left % right;
        break;
    case OP_EQUAL:
    case OP_NOT_EQUAL:
        *result = value_boolean((left == right) == (operation == OP_EQUAL));
        return true;
    case OP_LESS:
    case OP_LESS_OR_EQUAL:
        *result = value_boolean(operation == OP_LESS ? left < right : left <= right);
        return true;
    case OP_BIT_AND:
        integer = left & right;
        break;
    case OP_BIT_OR:
        integer = left | right;
        break;
    case OP_BIT_XOR:
        integer = left ^ right;
        break;
    case OP_SHIFT_LEFT:
        integer = (int64_t)((uint64_t)left << (right & 63));
        break;
    case OP_SHIFT_RIGHT:
        integer = left >> (right & 63);
        break;
    case OP_HASH_MURMUR2:
        integer = hash_murmur2(left, right);
        break;
    case OP_HASH_FNV1A:
        integer = hash_fnv1a(left, right);
        break;
    case OP_RANDOM:
        if (operation_range_size(left, right) == 0)
            return false;
        integer = left + (int64_t)random_up_to(stream, (uint64_t)(right - left));
        break;
    default:
        return false;
    }
    *result = value_integer(integer);
    return true;
}

#endif
