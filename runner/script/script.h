/* pgbench's script language: scripts compiled into commands, and the clients that run them.
 *
 * A workload is built on one thread and is read-only after workload_finish. A script_client belongs
 * to one thread, and allocates only while its buffers grow. Messages start with the script's name
 * and the line. */
#ifndef PGTALLY_RUNNER_SCRIPT_SCRIPT_H
#define PGTALLY_RUNNER_SCRIPT_SCRIPT_H

#include <stdint.h>
#include <stdio.h>

#include "error.h"
#include "run_directory.h"
#include "runner/script/random.h"
#include "text.h"

#define MAX_SCRIPTS 128

/* ---- workload.c ----
 * A run's scripts and their commands. */

enum command_kind {
    /* Local commands, which script_step and script_advance carry out. */
    COMMAND_SET,
    COMMAND_IF,
    COMMAND_ELIF,
    COMMAND_ELSE,
    COMMAND_ENDIF,
    /* The caller carries out the others, then goes on at the command's `next`. */
    COMMAND_SQL,
    COMMAND_SLEEP,
    COMMAND_SHELL,
    COMMAND_SETSHELL,
    COMMAND_START_PIPELINE,
    COMMAND_SYNC_PIPELINE,
    COMMAND_END_PIPELINE,
    COMMAND_END, /* follows the last command of every script */
};

/* What becomes of an SQL command's results. */
enum capture {
    CAPTURE_NONE,
    CAPTURE_GSET,   /* the last result must have one row, which is stored */
    CAPTURE_ASET,   /* the last row of each result that has rows is stored */
    CAPTURE_STREAM, /* rows are dropped as they arrive, since they may not fit in memory */
};

struct command {
    enum command_kind kind;
    const struct command *next; /* where to go on; leaps over the other branches of an \if */
    size_t index;               /* in its script */
    size_t number;              /* in the workload: for statistics and prepared statements */
    const char *script_name;
    size_t line;
    char *title; /* the text that -r shows */

    /* SQL only */
    enum capture capture;
    char *parameterized_sql; /* with $1, $2, ...: for the extended and prepared protocols */
    int parameter_count;

    struct operands *operands; /* private to runner/script */
};

struct script {
    char *name; /* the path as given, a query's file name, or "<builtin: select only>" */
    char *text;
    int64_t weight;
    struct command *commands; /* command_count of them, then COMMAND_END */
    size_t command_count;
    /* A transaction follows `next` from one of these commands to the end. A query file has one for
     * each of its executions, which a client takes in order, and any other script has just 0. */
    size_t *starts;
    size_t start_count;
    bool is_query;
};

/* Zero is the empty workload. It cannot be used once adding a script has failed. */
struct workload {
    struct script *scripts;
    size_t script_count;
    size_t command_count; /* of all scripts */
    int64_t total_weight;
    bool has_builtin; /* then the scale is the number of branches in the database */
    struct symbols *symbols;
};

/* The path "-" is standard input. A prefix of a built-in's name will do. */
bool workload_add_file(struct workload *workload, const char *path, int64_t weight,
                       struct error *error);
bool workload_add_builtin(struct workload *workload, const char *name, int64_t weight,
                          struct error *error);
bool workload_add_text(struct workload *workload, const char *name, const char *text,
                       int64_t weight, struct error *error);

/* A query file is plain SQL, without variables or meta-commands. Each statement is a command, and
 * a line that is exactly NEXT_EXECUTION separates the executions. */
bool workload_add_query(struct workload *workload, const char *path, struct error *error);

/* -D NAME=VALUE, before or after the scripts that use it. */
bool workload_define(struct workload *workload, const char *name, const char *value,
                     struct error *error);
bool workload_defines(const struct workload *workload, const char *name);

/* Checks the weights and, if the protocol is not the simple one, the number of parameters. */
bool workload_finish(struct workload *workload, bool uses_parameters, struct error *error);

/* The index of the next transaction's script. */
size_t workload_choose(const struct workload *workload, struct random_stream *script_choice);

/* -b list and --show-script NAME */
void builtin_list(FILE *stream);
bool builtin_show(FILE *stream, const char *name, struct error *error);

/* ---- interpreter.c ----
 * One client's variables, and the work of its commands that needs no server. */

struct script_client {
    struct random_stream random; /* save it when a transaction starts; put it back for a retry */
    /* The rest is private to runner/script. */
    const struct symbols *symbols;
    struct value *values;
    struct text *spellings;
    const char **parameters;
    struct text buffer;
};

/* The workload must outlive the client. Call this on the thread that will run the client, so that
 * the variables of different threads share no cache line. */
void script_client_init(struct script_client *client, const struct workload *workload,
                        const struct run_streams *streams, size_t client_id, int64_t scale);

static inline bool command_is_local(const struct command *command)
{
    return command->kind < COMMAND_SQL;
}

/* Whether a change could be committed by this command, going by its text alone. Any function may
 * write, so outside a transaction only a query that calls none is safe. */
bool command_may_commit(const struct command *command, bool in_transaction);

/* script_step carries out the local command at *position and moves to the next one to run.
 * script_advance repeats that while the command is local. A failure leaves *position at the failed
 * command, and aborts the client. */
bool script_step(struct script_client *client, const struct command **position,
                 struct error *error);
bool script_advance(struct script_client *client, const struct command **position,
                    struct error *error);

/* What the following return is valid until the next call with the same client. */

/* The text for the simple protocol. */
const char *script_sql(struct script_client *client, const struct command *command);

/* The parameter_count values for the other protocols; NULL stands for SQL's NULL. */
const char *const *script_parameters(struct script_client *client, const struct command *command);

/* Stores one column for \gset or \aset, adding the prefix. SQL's NULL is given as "". */
bool script_store_column(struct script_client *client, const struct command *command,
                         const char *column, const char *value, struct error *error);

/* Never negative. */
bool script_sleep_us(struct script_client *client, const struct command *command, int64_t *sleep_us,
                     struct error *error);

/* The line for `sh -c`, or NULL on failure. */
const char *script_shell_line(struct script_client *client, const struct command *command,
                              struct error *error);

/* Sets \setshell's variable from the start of what the command printed. */
bool script_store_shell_output(struct script_client *client, const struct command *command,
                               const char *output, struct error *error);

#endif
