/* The insides of a command, and the compiler that fills them. */
#ifndef PGTALLY_RUNNER_SCRIPT_COMMAND_H
#define PGTALLY_RUNNER_SCRIPT_COMMAND_H

#include "runner/script/expression.h"
#include "runner/script/template.h"

struct operands {
    struct expression expression;    /* \set, \if, \elif */
    const struct command *otherwise; /* \if, \elif, \else: the next branch, or the \endif */
    struct text_template pattern;    /* SQL, \shell, \setshell */
    char *prefix;                    /* SQL with \gset or \aset */
    uint32_t slot;                   /* \setshell's variable; \sleep's length */
    int64_t unit_us;                 /* \sleep */
    struct source source;
    const char *place; /* where the command starts in the source */
};

#define FAIL_IN_COMMAND(command, error, ...)                                                       \
    FAIL_AT(&(command)->operands->source, (command)->operands->place, error, __VA_ARGS__)

struct compiler {
    struct source source;
    struct script *script;
    struct symbols *symbols;
    const char *at;      /* the next character to read */
    const char *counted; /* `line` is the line of this character */
    size_t line;
    struct error *error;
};

/* Compiles script->text into script->commands. Free them even after a failure. */
bool compile_script(struct script *script, size_t script_index, size_t first_number,
                    struct symbols *symbols, struct error *error);
void compile_free_commands(struct script *script);

/* Appends a command, which the next one may move. */
struct command *compile_add_command(struct compiler *compiler, enum command_kind kind,
                                    const char *place);

/* Reads the meta-command whose backslash is next. */
bool compile_meta_command(struct compiler *compiler);

#endif
