/* Builds an expression's instructions, and runs them. */
#include "runner/script/expression.h"

#include <stdio.h>

#include "console.h"

struct fragment fragment_of_slot(uint32_t slot, const char *place)
{
    return (struct fragment){NO_INSTRUCTION, NO_INSTRUCTION, slot, place};
}

struct fragment fragment_of_constant(struct emitter *emitter, struct value value, const char *place)
{
    return fragment_of_slot(symbols_add(emitter->symbols, value), place);
}

/* A fragment without instructions so far, with a slot of its own for its value. */
static struct fragment begin(struct emitter *emitter, const char *place)
{
    return fragment_of_constant(emitter, value_null(), place);
}

static void append(struct emitter *emitter, struct fragment *whole, struct fragment part)
{
    if (part.first == NO_INSTRUCTION)
        return;
    if (whole->first == NO_INSTRUCTION)
        whole->first = part.first;
    else
        emitter->expression->code[whole->last].next = part.first;
    whole->last = part.last;
}

/* Appends the arguments and an instruction that writes to whole->slot, and returns its index. */
static uint32_t emit(struct emitter *emitter, struct fragment *whole, enum operation operation,
                     const struct fragment *arguments, size_t count, const char *place)
{
    struct instruction instruction = {
        .operation = operation,
        .next = NO_INSTRUCTION,
        .result = whole->slot,
        .operand_count = count,
        .place = place,
    };
    for (size_t i = 0; i < count; i++) {
        append(emitter, whole, arguments[i]);
        instruction.operands[i] = arguments[i].slot;
    }
    struct expression *expression = emitter->expression;
    uint32_t index = (uint32_t)expression->length;
    *APPEND(expression->code, expression->length) = instruction;
    append(emitter, whole, (struct fragment){.first = index, .last = index});
    return index;
}

static uint32_t emit_unary(struct emitter *emitter, struct fragment *whole,
                           enum operation operation, const struct fragment *argument)
{
    return emit(emitter, whole, operation, argument, 1, argument->place);
}

struct fragment fragment_apply(struct emitter *emitter, enum operation operation,
                               const struct fragment *arguments, size_t count, const char *place)
{
    struct fragment whole = begin(emitter, place);
    if (operation == OP_AND || operation == OP_OR) {
        uint32_t test = emit_unary(emitter, &whole, operation, &arguments[0]);
        uint32_t end = emit_unary(emitter, &whole, OP_CHECK_BOOLEAN, &arguments[1]);
        emitter->expression->code[test].jump_past = end;
    } else {
        emit(emitter, &whole, operation, arguments, count, place);
    }
    return whole;
}

struct fragment fragment_case(struct emitter *emitter, const struct fragment *parts, size_t count,
                              const char *place)
{
    struct fragment whole = begin(emitter, place);
    struct fragment otherwise = whole;
    uint32_t end = emit_unary(emitter, &otherwise, OP_COPY, &parts[count - 1]);
    for (size_t i = 0; i + 1 < count; i += 2) {
        uint32_t when = emit_unary(emitter, &whole, OP_WHEN, &parts[i]);
        uint32_t then = emit_unary(emitter, &whole, OP_THEN, &parts[i + 1]);
        emitter->expression->code[when].jump_past = then;
        emitter->expression->code[then].jump_past = end;
    }
    append(emitter, &whole, otherwise);
    return whole;
}

/* Whether the fragment's value always comes from its last instruction. That is not so after AND, OR
 * and CASE, which can jump past it. */
static bool ends_in_one_way(const struct expression *expression, struct fragment fragment)
{
    if (fragment.last == NO_INSTRUCTION)
        return false;
    enum operation operation = expression->code[fragment.last].operation;
    return operation != OP_COPY && operation != OP_CHECK_BOOLEAN;
}

void fragment_finish(struct emitter *emitter, struct fragment whole)
{
    struct expression *expression = emitter->expression;
    if (ends_in_one_way(expression, whole)) {
        expression->code[whole.last].result = expression->result;
        expression->start = whole.first;
    } else {
        struct fragment copy = fragment_of_slot(expression->result, whole.place);
        emit_unary(emitter, &copy, OP_COPY, &whole);
        expression->start = copy.first;
    }
}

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
