#include <stdio.h>

#include "console.h"
#include "runner/script/expression.h"
#include "runner/script/variables.h"

/* People parse these lines, so they are pgbench's. */
static void print_debug(const struct expression *expression, const struct value *value)
{
    static const char *const type_names[] = {
        [VALUE_NULL] = "null",
        [VALUE_BOOLEAN] = "boolean ",
        [VALUE_INTEGER] = "int ",
        [VALUE_DOUBLE] = "double ",
    };
    char spelling[VALUE_SPELLING_SIZE] = "";
    if (value->type != VALUE_NULL)
        value_spell(value, spelling);
    console_progress_clear();
    fprintf(stderr, "debug(script=%zu,command=%zu): %s%s\n", expression->source.script_index,
            expression->command_index + 1, type_names[value->type], spelling);
}

static bool load_operands(const struct instruction *instruction, struct script_client *client,
                          struct value *arguments, struct error *error)
{
    for (size_t i = 0; i < instruction->operand_count; i++) {
        uint32_t slot = instruction->operands[i];
        if (client->values[slot].type < VALUE_NULL && !variable_give_type(client, slot, error))
            return false;
        arguments[i] = client->values[slot];
        arguments[i].spelled = false;
    }
    return true;
}

static bool execute(const struct expression *expression, const struct instruction *instruction,
                    struct script_client *client, bool *jumps, struct error *error)
{
    struct value arguments[MAX_ARGUMENTS];
    arguments[0] = value_null();
    if (!load_operands(instruction, client, arguments, error))
        return false;
    enum operation operation = instruction->operation;
    struct value *result = &client->values[instruction->result];
    switch (operation) {
    case OP_COPY:
    case OP_THEN:
        *jumps = operation == OP_THEN;
        *result = arguments[0];
        return true;
    case OP_DEBUG:
        print_debug(expression, arguments);
        *result = arguments[0];
        return true;
    case OP_WHEN:
        *jumps = !value_is_true(arguments);
        return true;
    case OP_AND:
    case OP_OR:
        *jumps =
            arguments[0].type == VALUE_NULL || value_is_true(arguments) == (operation == OP_OR);
        return operation_apply(OP_CHECK_BOOLEAN, arguments, 1, &client->random, result, error);
    default:
        return operation_apply(operation, arguments, instruction->operand_count, &client->random,
                               result, error);
    }
}

bool expression_run(const struct expression *expression, struct script_client *client,
                    struct error *error)
{
    const struct instruction *code = expression->code;
    struct value *values = client->values;
    for (uint32_t at = expression->start; at != NO_INSTRUCTION;) {
        const struct instruction *instruction = &code[at];
        const struct value *left = &values[instruction->operands[0]];
        const struct value *right = &values[instruction->operands[1]];
        at = instruction->next;
        if (left->type == VALUE_INTEGER && right->type == VALUE_INTEGER &&
            operation_on_integers(instruction->operation, left->integer, right->integer,
                                  &client->random, &values[instruction->result]))
            continue;
        bool jumps = false;
        if (!execute(expression, instruction, client, &jumps, error)) {
            source_locate(&expression->source, instruction->place, error);
            return false;
        }
        if (jumps)
            at = code[instruction->jump_past].next;
    }
    return true;
}
