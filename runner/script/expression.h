/* How scripts are compiled and run. Private to runner/script, whose interface is script.h. */
#ifndef PGTALLY_RUNNER_SCRIPT_EXPRESSION_H
#define PGTALLY_RUNNER_SCRIPT_EXPRESSION_H

#include <string.h>
#include <strings.h>

#include "error.h"
#include "runner/script/script.h"
#include "runner/script/value.h"

/* ---- script_source.c ----
 * A script's text: its classes of characters, and messages that point into it. */

/* It owns nothing. */
struct script_source {
    const char *name;
    const char *text;
    size_t script_index;
};

/* A stretch of a source's text. */
struct substring {
    const char *start;
    size_t length;
};

/* For "%.*s" in a message, which a huge word must not fill. */
#define WORD_SHOWN(word) (int)((word).length < 64 ? (word).length : 64), (word).start

/* Puts "NAME:LINE:COLUMN: " before the message, and after it the line and a caret. */
void source_locate(const struct script_source *source, const char *place, struct error *error);

#define FAIL_AT(source, place, error, ...)                                                         \
    (error_set(error, __VA_ARGS__), source_locate(source, place, error), false)

/* Appends "; did you mean ...?" to the message if `word` is probably a typo of one of the names. */
void source_suggest(struct substring word, const char *const *names, size_t count,
                    struct error *error);

/* Passes the blanks and continued line ends between the words of a meta-command. */
const char *source_skip_blanks(const char *at);

/* The length of the backslash and line end at `at`, or 0. */
size_t source_continuation_length(const char *at);

/* Passes letters, digits and underscores. */
const char *source_skip_name(const char *at);

static inline bool substring_is(struct substring word, const char *word_in_any_case)
{
    return strlen(word_in_any_case) == word.length &&
           strncasecmp(word.start, word_in_any_case, word.length) == 0;
}

static inline bool char_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Every byte outside ASCII counts as a letter, whatever the encoding. */
static inline bool char_starts_name(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || (unsigned char)c >= 0x80;
}

static inline bool char_is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

/* ---- variables.c ----
 * A workload's variables, one client's values of them, and text with variables in it. */

#define NO_SLOT UINT32_MAX

/* The automatic variables come first. */
enum {
    SLOT_CLIENT_ID,
    SLOT_DEFAULT_SEED,
    SLOT_RANDOM_SEED,
    SLOT_SCALE,
};

struct symbol {
    const char *name; /* NULL unless it is a variable */
    char *definition; /* from -D, or NULL */
    struct value initial;
};

/* Gives each variable, constant and intermediate result of a workload a slot: its fixed place in
 * every client's array of values. Read-only once clients exist. */
struct symbols {
    struct symbol *slots;
    size_t slot_count;
    struct name_index variables;
    uint32_t *variable_slots; /* by their number in that index */
    size_t variable_count;
    int most_parameters; /* of any SQL command */
};

struct symbols *symbols_create(void);

/* The variable's slot, which is made if the name is new. */
uint32_t symbols_variable(struct symbols *symbols, struct substring name);

/* The variable's slot, or NO_SLOT. */
uint32_t symbols_find(const struct symbols *symbols, const char *name);

/* A new slot without a name. */
uint32_t symbols_add(struct symbols *symbols, struct value initial);

/* Whether a variable may be given this name. */
bool symbols_check_name(struct substring name, struct error *error);

/* Each of a client's variables has a value, a text, or both. */
void variable_set_text(struct script_client *client, uint32_t slot, const char *text);

/* The text for SQL or a shell, valid until the variable is set again; NULL if it is undefined. */
const struct text *variable_text(struct script_client *client, uint32_t slot);

/* Fails if the variable is undefined. */
bool variable_check_defined(const struct script_client *client, uint32_t slot, struct error *error);

/* Makes sure that the slot holds NULL, a boolean or a number. A variable keeps its text. */
bool variable_give_type(struct script_client *client, uint32_t slot, struct error *error);

/* One ":name" in the text. */
struct hole {
    size_t start;
    size_t end;
    uint32_t slot;
};

/* Text with variables in it, cut into pieces once so that filling it in searches nothing.
 * Zero is the empty template. */
struct text_template {
    struct text text;
    struct hole *holes;
    size_t hole_count;
};

/* Appends text in which each ":name" is a variable, even within quotes and comments. A run of
 * colons is left alone, so casts are safe. */
void template_add_sql(struct text_template *pattern, struct symbols *symbols, const char *sql);

/* Appends a variable, given with its colon. */
void template_add_variable(struct text_template *pattern, struct symbols *symbols,
                           struct substring reference);

/* The text with $1, $2, ... for the variables. The caller frees it. */
char *template_with_parameters(const struct text_template *pattern);

/* The text with the client's values, in the client's buffer if there are any to put in. A variable
 * that is undefined stays as it was written. */
const char *template_fill(const struct text_template *pattern, struct script_client *client);

/* ---- expression.c ----
 * The expressions of \set, \if and \elif, compiled into instructions that read and write a
 * client's slots. Neither compiling nor running recurses, so no expression is too deep. */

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
    struct script_source source;
    size_t command_index; /* for debug() */
};

/* Puts the value in the client's result slot. */
bool expression_run(const struct expression *expression, struct script_client *client,
                    struct error *error);

/* The rest builds the instructions from the inside out, as the parser completes their parts. */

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

/* ---- expression_parser.c ----
 * Turns the text of an expression into instructions. */

/* Compiles from *at to the end of the meta-command, and leaves *at there. Set the expression's
 * source, command index and result slot first. */
bool expression_compile(struct expression *expression, struct symbols *symbols, const char **at,
                        struct error *error);

/* ---- sql_split.c ----
 * Finds where an SQL command ends. */

/* Passes white space and "--" comments. */
const char *sql_skip_filler(const char *at);

/* Passes white space and both kinds of comment. */
const char *sql_skip_comments(const char *at);

/* Whether the first word after any comments is one of these keywords, which end with NULL. */
bool sql_opens_with(const char *sql, const char *const *keywords);

/* Appends the SQL command that starts at `at`, with "\;" and "\:" undone, and returns its end:
 * after its semicolon, at a meta-command's backslash, or at the end of the text. */
const char *sql_split_command(const char *at, struct text *sql);

/* Whether the line NEXT_EXECUTION starts at this place in a query file's text. */
bool sql_is_next_execution(const char *text, const char *at);

/* The end of the statement that starts at `at` in a query file's text: after its semicolon, at the
 * line NEXT_EXECUTION, or at the end of the text. */
const char *sql_statement_end(const char *text, const char *at);

/* ---- compile.c ----
 * The insides of a command, and the compiler that fills them. */

struct operands {
    struct expression expression;    /* \set, \if, \elif */
    const struct command *otherwise; /* \if, \elif, \else: the next branch, or the \endif */
    struct text_template pattern;    /* SQL, \shell, \setshell */
    char *prefix;                    /* SQL with \gset or \aset */
    uint32_t slot;                   /* \setshell's variable; \sleep's length */
    int64_t unit_us;                 /* \sleep */
    struct script_source source;
    const char *place; /* where the command starts in the source */
};

#define FAIL_IN_COMMAND(command, error, ...)                                                       \
    FAIL_AT(&(command)->operands->source, (command)->operands->place, error, __VA_ARGS__)

/* Compiles script->text into script->commands. */
bool compile_script(struct script *script, size_t script_index, size_t first_number,
                    struct symbols *symbols, struct error *error);

#endif
