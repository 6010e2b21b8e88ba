/* Compiles a script into commands, and links the branches of its conditions. */
#include <stdlib.h>

#include "redact.h"
#include "runner/script/expression.h"
#include "units.h"

/* pgbench's limit for SQL in the -r report. */
#define MAX_SQL_TITLE_BYTES 127

struct compiler {
    struct script_source source;
    struct script *script;
    struct symbols *symbols;
    const char *at;      /* the next character to read */
    const char *counted; /* `line` is the line of this character */
    size_t line;
    struct error *error;
};

/* Appends a command, which the next one may move. */
static struct command *add_command(struct compiler *compiler, enum command_kind kind,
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

#define REFUSE(compiler, place, ...)                                                               \
    FAIL_AT(&(compiler)->source, place, (compiler)->error, __VA_ARGS__)

/* Empty at the end of the line. Quotes mean nothing here. */
static struct substring next_word(struct compiler *compiler)
{
    const char *start = source_skip_blanks(compiler->at);
    const char *end = start;
    while (*end != '\0' && !char_is_space(*end) && source_continuation_length(end) == 0)
        end++;
    compiler->at = end;
    return (struct substring){start, (size_t)(end - start)};
}

static bool read_line_end(struct compiler *compiler)
{
    struct substring word = next_word(compiler);
    return word.length == 0 ||
           REFUSE(compiler, word.start, "unexpected argument \"%.*s\"", WORD_SHOWN(word));
}

static bool read_variable_name(struct compiler *compiler, uint32_t *slot)
{
    struct substring name = next_word(compiler);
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

static bool read_sleep_unit(struct compiler *compiler, struct substring unit, int64_t *unit_us)
{
    if (substring_is(unit, "us"))
        *unit_us = 1;
    else if (substring_is(unit, "ms"))
        *unit_us = US_PER_MS;
    else if (substring_is(unit, "s") || unit.length == 0)
        *unit_us = US_PER_S;
    else
        return REFUSE(compiler, unit.start, "\\sleep takes a whole number and then us, ms or s");
    return true;
}

static bool read_sleep(struct compiler *compiler, struct command *command)
{
    struct operands *operands = command->operands;
    struct substring length = next_word(compiler);
    if (length.length > 0 && length.start[0] == ':') {
        struct substring name = {length.start + 1, length.length - 1};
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
    for (struct substring word = next_word(compiler); word.length > 0; word = next_word(compiler)) {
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
static bool read_capture(struct compiler *compiler, const char *place, struct substring name)
{
    const struct script *script = compiler->script;
    struct command *sql =
        script->command_count > 0 ? &script->commands[script->command_count - 1] : NULL;
    if (sql == NULL || sql->kind != COMMAND_SQL || sql->capture != CAPTURE_NONE)
        return REFUSE(compiler, place, "\\%.*s must come right after an SQL command",
                      WORD_SHOWN(name));
    struct substring prefix = next_word(compiler);
    sql->capture = substring_is(name, "gset") ? CAPTURE_GSET : CAPTURE_ASET;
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

static const struct meta_command *find_meta_command(struct substring name, struct error *error)
{
    const char *names[COUNT_OF(meta_commands)];
    for (size_t i = 0; i < COUNT_OF(meta_commands); i++) {
        if (substring_is(name, meta_commands[i].name))
            return &meta_commands[i];
        names[i] = meta_commands[i].name;
    }
    error_set(error, "unknown meta-command \\%.*s", WORD_SHOWN(name));
    if (substring_is(name, "setrandom"))
        error_set(error, "%s; write \\set NAME random(LOW, HIGH)", error->message);
    else
        source_suggest(name, names, COUNT_OF(names), error);
    return NULL;
}

/* Whether more text follows a CR after `at`, in a script that has no LF before its end. */
static bool lines_end_in_cr(const char *text, const char *at)
{
    const char *cr = at + strcspn(at, "\r\n");
    const char *lf = *cr == '\r' ? strchrnul(text, '\n') : NULL;
    return lf != NULL && lf > cr && *source_skip_blanks(cr) != '\n' &&
           *source_skip_blanks(cr) != '\0' && lf[strspn(lf, "\r\n")] == '\0';
}

/* Reads the meta-command that is next: a backslash, a name, and words up to the end of the line. */
static bool compile_meta_command(struct compiler *compiler)
{
    const char *place = compiler->at++;
    if (lines_end_in_cr(compiler->source.text, place))
        return REFUSE(compiler, place,
                      "the script's lines end in a bare CR, which does not end a meta-command; "
                      "save it with LF or CRLF line ends");
    struct substring name = next_word(compiler);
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

    struct command *command = add_command(compiler, meta->kind, place);
    if (meta->read_arguments != NULL ? !meta->read_arguments(compiler, command)
                                     : !read_line_end(compiler))
        return false;
    const char *end = compiler->at[-1] == '\r' ? compiler->at - 1 : compiler->at;
    char *text = xstrndup(place, (size_t)(end - place));
    command->title = redact_script(text);
    xfree(text);
    return true;
}

static char *sql_title(const char *statement)
{
    char *sql = redact_script(statement);
    size_t length = strcspn(sql, "\r\n");
    if (length > MAX_SQL_TITLE_BYTES) {
        length = MAX_SQL_TITLE_BYTES;
        while (length > 0 && ((unsigned char)sql[length] & 0xc0) == 0x80)
            length--;
    }
    char *title = xstrndup(sql, length);
    xfree(sql);
    return title;
}

static void compile_sql_command(struct compiler *compiler)
{
    struct command *command = add_command(compiler, COMMAND_SQL, compiler->at);
    struct text_template *pattern = &command->operands->pattern;
    struct text sql = {0};
    compiler->at = sql_split_command(compiler->at, &sql);
    template_add_sql(pattern, compiler->symbols, sql.data);
    command->title = sql_title(sql.data);
    command->parameterized_sql = template_with_parameters(pattern);
    command->parameter_count = (int)pattern->hole_count;
    if (command->parameter_count > compiler->symbols->most_parameters)
        compiler->symbols->most_parameters = command->parameter_count;
    text_free(&sql);
}

/* A comment before a statement is sent with it, since it may be a hint for the planner. */
static void compile_query_file(struct compiler *compiler)
{
    struct script *script = compiler->script;
    bool starts_execution = true;
    for (const char *at = script->text, *end; *at != '\0'; at = end) {
        if (sql_is_next_execution(script->text, at)) {
            starts_execution = true;
            at += strlen(NEXT_EXECUTION);
        }
        end = sql_statement_end(script->text, at);
        const char *first_word = sql_skip_comments(at);
        if (first_word >= end || *first_word == ';')
            continue;
        if (starts_execution)
            *APPEND(script->starts, script->start_count) = script->command_count;
        starts_execution = false;
        at = sql_skip_filler(at);
        struct command *command = add_command(compiler, COMMAND_SQL, at);
        command->parameterized_sql = xstrndup(at, (size_t)(end - at));
        command->title = sql_title(command->parameterized_sql);
        command->capture = CAPTURE_STREAM;
        text_add(&command->operands->pattern.text, command->parameterized_sql);
    }
}

static bool compile_commands(struct compiler *compiler)
{
    *APPEND(compiler->script->starts, compiler->script->start_count) = 0;
    for (;;) {
        const char *at = compiler->at = sql_skip_filler(compiler->at);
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

/* The last command of a branch is followed by an \elif or \else, and must jump to the \endif. The
 * loop runs backwards, so it can copy that jump from the last command of the next branch. */
static void link_commands(struct script *script, size_t first_number)
{
    for (size_t i = script->command_count; i-- > 0;) {
        const struct command *following = &script->commands[i + 1];
        script->commands[i].number = first_number + i;
        script->commands[i].next =
            is_later_branch(following) ? following->operands->otherwise[-1].next : following;
    }
    for (size_t i = 1; i < script->start_count; i++)
        script->commands[script->starts[i] - 1].next = &script->commands[script->command_count];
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
    if (script->is_query)
        compile_query_file(&compiler);
    else if (!compile_commands(&compiler))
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
    xfree(open);
    if (paired)
        link_commands(script, first_number);
    return paired;
}
