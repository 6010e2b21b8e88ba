/* Reads the meta-commands: a backslash, a name, and words up to the end of the line. */
#include <stdlib.h>

#include "runner/script/command.h"
#include "units.h"

#define REFUSE(compiler, place, ...)                                                               \
    FAIL_AT(&(compiler)->source, place, (compiler)->error, __VA_ARGS__)

/* Empty at the end of the line. Quotes mean nothing here. */
static struct span next_word(struct compiler *compiler)
{
    const char *start = source_skip_blanks(compiler->at);
    const char *end = start;
    while (*end != '\0' && !char_is_space(*end) && source_continuation_length(end) == 0)
        end++;
    compiler->at = end;
    return (struct span){start, (size_t)(end - start)};
}

static bool read_line_end(struct compiler *compiler)
{
    struct span word = next_word(compiler);
    return word.length == 0 ||
           REFUSE(compiler, word.start, "unexpected argument \"%.*s\"", SPAN_SHOWN(word));
}

static bool read_variable_name(struct compiler *compiler, uint32_t *slot)
{
    struct span name = next_word(compiler);
    if (name.length == 0)
        return REFUSE(compiler, name.start, "expected a variable's name, but the line ends");
    if (!symbols_check_name(name, compiler->error)) {
        source_locate(&compiler->source, name.start, compiler->error);
        return false;
    }
    *slot = symbols_variable(compiler->symbols, name);
    return true;
}

static bool read_expression(struct compiler *compiler, struct command *command, uint32_t result)
{
    struct expression *expression = &command->operands->expression;
    expression->source = compiler->source;
    expression->command_index = command->index;
    expression->result = result;
    return expression_compile(expression, compiler->symbols, &compiler->at, compiler->error);
}

static bool read_set(struct compiler *compiler, struct command *command)
{
    uint32_t slot;
    return read_variable_name(compiler, &slot) && read_expression(compiler, command, slot);
}

static bool read_condition(struct compiler *compiler, struct command *command)
{
    return read_expression(compiler, command, symbols_add(compiler->symbols, value_null()));
}

static bool read_sleep_unit(struct compiler *compiler, struct span unit, int64_t *unit_us)
{
    if (span_is(unit, "us"))
        *unit_us = 1;
    else if (span_is(unit, "ms"))
        *unit_us = US_PER_MS;
    else if (span_is(unit, "s") || unit.length == 0)
        *unit_us = US_PER_S;
    else
        return REFUSE(compiler, unit.start, "\\sleep takes a whole number and then us, ms or s");
    return true;
}

static bool read_sleep(struct compiler *compiler, struct command *command)
{
    struct operands *operands = command->operands;
    struct span length = next_word(compiler);
    if (length.length > 0 && length.start[0] == ':') {
        struct span name = {length.start + 1, length.length - 1};
        operands->slot = symbols_variable(compiler->symbols, name);
    } else {
        const char *digits = length.start + (*length.start == '-' || *length.start == '+');
        if (!char_is_digit(*digits))
            return REFUSE(compiler, length.start, "\\sleep needs a whole number or a :variable");
        char *end;
        struct value number = value_integer(strtoll(length.start, &end, 10));
        operands->slot = symbols_add(compiler->symbols, number);
        /* The unit may follow without a space. */
        compiler->at = end;
    }
    return read_sleep_unit(compiler, next_word(compiler), &operands->unit_us) &&
           read_line_end(compiler);
}

/* Only a whole word can be a variable, and "::" at its start stands for a colon. */
static bool read_shell(struct compiler *compiler, struct command *command)
{
    struct text_template *line = &command->operands->pattern;
    for (struct span word = next_word(compiler); word.length > 0; word = next_word(compiler)) {
        if (line->text.length > 0)
            text_add_char(&line->text, ' ');
        if (word.start[0] != ':')
            text_add_bytes(&line->text, word.start, word.length);
        else if (word.start[1] == ':')
            text_add_bytes(&line->text, word.start + 1, word.length - 1);
        else
            template_add_variable(line, compiler->symbols, word);
    }
    return line->text.length > 0 ||
           REFUSE(compiler, compiler->at, "expected a shell command, but the line ends");
}

static bool read_setshell(struct compiler *compiler, struct command *command)
{
    return read_variable_name(compiler, &command->operands->slot) && read_shell(compiler, command);
}

/* \gset and \aset are no commands of their own: they mark the SQL command before them. */
static bool read_capture(struct compiler *compiler, const char *place, struct span name)
{
    const struct script *script = compiler->script;
    struct command *sql =
        script->command_count > 0 ? &script->commands[script->command_count - 1] : NULL;
    if (sql == NULL || sql->kind != COMMAND_SQL || sql->capture != CAPTURE_NONE)
        return REFUSE(compiler, place, "\\%.*s must come right after an SQL command",
                      SPAN_SHOWN(name));
    struct span prefix = next_word(compiler);
    sql->capture = span_is(name, "gset") ? CAPTURE_GSET : CAPTURE_ASET;
    sql->operands->prefix = xstrndup(prefix.start, prefix.length);
    return read_line_end(compiler);
}

static const struct meta_command {
    const char *name;
    enum command_kind kind;
    bool (*read_arguments)(struct compiler *compiler, struct command *command); /* NULL if none */
} meta_commands[] = {
    {"set", COMMAND_SET, read_set},
    {"if", COMMAND_IF, read_condition},
    {"elif", COMMAND_ELIF, read_condition},
    {"else", COMMAND_ELSE, NULL},
    {"endif", COMMAND_ENDIF, NULL},
    {"sleep", COMMAND_SLEEP, read_sleep},
    {"shell", COMMAND_SHELL, read_shell},
    {"setshell", COMMAND_SETSHELL, read_setshell},
    {"startpipeline", COMMAND_START_PIPELINE, NULL},
    {"syncpipeline", COMMAND_SYNC_PIPELINE, NULL},
    {"endpipeline", COMMAND_END_PIPELINE, NULL},
    {"gset", COMMAND_SQL, NULL},
    {"aset", COMMAND_SQL, NULL},
};

static const struct meta_command *find_meta_command(struct span name, struct error *error)
{
    const char *names[COUNT_OF(meta_commands)];
    for (size_t i = 0; i < COUNT_OF(meta_commands); i++) {
        if (span_is(name, meta_commands[i].name))
            return &meta_commands[i];
        names[i] = meta_commands[i].name;
    }
    error_set(error, "unknown meta-command \\%.*s", SPAN_SHOWN(name));
    if (span_is(name, "setrandom"))
        error_set(error, "%s; write \\set NAME random(LOW, HIGH)", error->message);
    else
        source_suggest(name, names, COUNT_OF(names), error);
    return NULL;
}

bool compile_meta_command(struct compiler *compiler)
{
    const char *place = compiler->at++;
    struct span name = next_word(compiler);
    /* As in pgbench, a lone backslash only ends the SQL before it. */
    if (name.length == 0)
        return true;
    const struct meta_command *meta = find_meta_command(name, compiler->error);
    if (meta == NULL) {
        source_locate(&compiler->source, place, compiler->error);
        return false;
    }
    if (meta->kind == COMMAND_SQL)
        return read_capture(compiler, place, name);

    struct command *command = compile_add_command(compiler, meta->kind, place);
    if (meta->read_arguments != NULL ? !meta->read_arguments(compiler, command)
                                     : !read_line_end(compiler))
        return false;
    const char *end = compiler->at[-1] == '\r' ? compiler->at - 1 : compiler->at;
    command->title = xstrndup(place, (size_t)(end - place));
    return true;
}
