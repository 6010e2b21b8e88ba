/* Builds an expression's instructions from the inside out, as the parser completes its parts. */
#ifndef PGTALLY_RUNNER_SCRIPT_FRAGMENT_H
#define PGTALLY_RUNNER_SCRIPT_FRAGMENT_H

#include "runner/script/expression.h"

/* A part of an expression: the instructions from `first` to `last` leave its value in `slot`.
 * A constant or a variable needs none. */
struct fragment {
    uint32_t first;
    uint32_t last;
    uint32_t slot;
    const char *place;
};

struct emitter {
    struct expression *expression;
    struct symbols *symbols;
};

struct fragment fragment_of_slot(uint32_t slot, const char *place);
struct fragment fragment_of_constant(struct emitter *emitter, struct value value,
                                     const char *place);

/* Computes the arguments in order, at most MAX_ARGUMENTS, and applies the operation. OP_AND and
 * OP_OR compute their second argument only if it matters. */
struct fragment fragment_apply(struct emitter *emitter, enum operation operation,
                               const struct fragment *arguments, size_t count, const char *place);

/* `parts` holds pairs of a condition and a value, and last the value of ELSE. */
struct fragment fragment_case(struct emitter *emitter, const struct fragment *parts, size_t count,
                              const char *place);

/* Makes `whole` the expression. */
void fragment_finish(struct emitter *emitter, struct fragment whole);

#endif
