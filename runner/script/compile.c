#include <stdlib.h>

#include "runner/script/command.h"
#include "runner/script/split.h"

/* pgbench's limit for SQL in the -r report. */
#define MAX_SQL_TITLE_BYTES 127

struct command *compile_add_command(struct compiler *compiler, enum command_kind kind,
                                    const char *place)
{
    for (; compiler->counted < place; compiler->counted++)
        compiler->line += *compiler->counted == '\n';
    struct script *script = compiler->script;
    struct command *command = APPEND(script->commands, script->command_count);
    command->kind = kind;
    command->index = script->command_count - 1;
    command->script_name = script->name;
    command->line = compiler->line;
    command->operands = xcalloc(1, sizeof *command->operands);
    command->operands->source = compiler->source;
    command->operands->place = place;
    return command;
}

static char *sql_title(const char *sql)
{
    size_t length = strcspn(sql, "\r\n");
    if (length > MAX_SQL_TITLE_BYTES) {
        length = MAX_SQL_TITLE_BYTES;
        while (length > 0 && ((unsigned char)sql[length] & 0xc0) == 0x80)
            length--;
    }
    return xstrndup(sql, length);
}

static void compile_sql_command(struct compiler *compiler)
{
    struct command *command = compile_add_command(compiler, COMMAND_SQL, compiler->at);
    struct text_template *pattern = &command->operands->pattern;
    struct text sql = {0};
    compiler->at = split_sql_command(compiler->at, &sql);
    template_add_sql(pattern, compiler->symbols, sql.data);
    command->title = sql_title(sql.data);
    command->parameterized_sql = template_with_parameters(pattern);
    command->parameter_count = (int)pattern->hole_count;
    if (command->parameter_count > compiler->symbols->most_parameters)
        compiler->symbols->most_parameters = command->parameter_count;
    text_free(&sql);
}

static bool compile_commands(struct compiler *compiler)
{
    for (;;) {
        const char *at = compiler->at = split_skip_filler(compiler->at);
        if (*at == '\0')
            return true;
        if (at[0] != '\\' || at[1] == ';' || at[1] == ':')
            compile_sql_command(compiler);
        else if (!compile_meta_command(compiler))
            return false;
    }
}

static bool is_later_branch(const struct command *command)
{
    return command->kind == COMMAND_ELIF || command->kind == COMMAND_ELSE;
}

/* `open` holds the latest branch of each \if that is still open. */
static bool pair_branches(struct script *script, const struct command **open, struct error *error)
{
    size_t depth = 0;
    for (size_t i = 0; i < script->command_count; i++) {
        const struct command *command = &script->commands[i];
        if (command->kind == COMMAND_IF)
            open[depth++] = command;
        if (!is_later_branch(command) && command->kind != COMMAND_ENDIF)
            continue;
        if (depth == 0)
            return FAIL_IN_COMMAND(command, error, "this has no \\if before it");
        const struct command *previous = open[--depth];
        if (previous->kind == COMMAND_ELSE && command->kind != COMMAND_ENDIF)
            return FAIL_IN_COMMAND(command, error, "only \\endif can follow the \\else of line %zu",
                                   previous->line);
        previous->operands->otherwise = command;
        if (command->kind != COMMAND_ENDIF)
            open[depth++] = command;
    }
    return depth == 0 || FAIL_IN_COMMAND(open[depth - 1], error, "this has no \\endif after it");
}

/* A branch that runs into a later one leaves by the way that the later one's last command does. */
static void link_commands(struct script *script, size_t first_number)
{
    for (size_t i = script->command_count; i-- > 0;) {
        const struct command *following = &script->commands[i + 1];
        script->commands[i].number = first_number + i;
        script->commands[i].next =
            is_later_branch(following) ? following->operands->otherwise[-1].next : following;
    }
}

bool compile_script(struct script *script, size_t script_index, size_t first_number,
                    struct symbols *symbols, struct error *error)
{
    struct compiler compiler = {
        .source = {script->name, script->text, script_index},
        .script = script,
        .symbols = symbols,
        .at = script->text,
        .counted = script->text,
        .line = 1,
        .error = error,
    };
    if (!compile_commands(&compiler))
        return false;
    if (script->command_count == 0)
        return FAIL(error, "%s: the script is empty; it needs at least one command", script->name);

    script->commands =
        xrealloc(script->commands, script->command_count + 1, sizeof *script->commands);
    script->commands[script->command_count] = (struct command){
        .kind = COMMAND_END,
        .index = script->command_count,
        .script_name = script->name,
        .line = compiler.line,
    };
    const struct command **open = xcalloc(script->command_count, sizeof(const struct command *));
    bool paired = pair_branches(script, open, error);
    free(open);
    if (paired)
        link_commands(script, first_number);
    return paired;
}

void compile_free_commands(struct script *script)
{
    for (size_t i = 0; i < script->command_count; i++) {
        struct command *command = &script->commands[i];
        expression_free(&command->operands->expression);
        template_free(&command->operands->pattern);
        free(command->operands->prefix);
        free(command->operands);
        free(command->parameterized_sql);
        free(command->title);
    }
    free(script->commands);
}
