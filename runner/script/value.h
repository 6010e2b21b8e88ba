/* What a variable or an expression holds, and its conversion from and to text. */
#ifndef PGTALLY_RUNNER_SCRIPT_VALUE_H
#define PGTALLY_RUNNER_SCRIPT_VALUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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

#endif
