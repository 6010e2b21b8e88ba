/* The expressions of \set, \if and \elif, compiled into instructions that read and write a
 * client's slots. Neither compiling nor running recurses, so no expression is too deep. */
#ifndef PGTALLY_RUNNER_SCRIPT_EXPRESSION_H
#define PGTALLY_RUNNER_SCRIPT_EXPRESSION_H

#include "runner/script/operation.h"
#include "runner/script/script.h"
#include "runner/script/symbols.h"

#define NO_INSTRUCTION UINT32_MAX

/* Instructions form a linked list, so the compiler can join pieces in any order without moving
 * them. An instruction that jumps goes on where the instruction `jump_past` does. */
struct instruction {
    enum operation operation;
    uint32_t next;
    uint32_t jump_past;
    uint32_t result;
    uint32_t operands[MAX_ARGUMENTS]; /* slots; those not in use are 0 */
    size_t operand_count;
    const char *place; /* in the source, for messages */
};

/* Zero is the expression that holds nothing. */
struct expression {
    struct instruction *code;
    size_t length;
    uint32_t start;
    uint32_t result;
    struct source source;
    size_t command_index; /* for debug() */
};

/* Compiles from *at to the end of the meta-command, and leaves *at there. Set the expression's
 * source, command index and result slot first. Free it even after a failure. */
bool expression_compile(struct expression *expression, struct symbols *symbols, const char **at,
                        struct error *error);

/* Puts the value in the client's result slot. */
bool expression_run(const struct expression *expression, struct script_client *client,
                    struct error *error);

void expression_free(struct expression *expression);

#endif
