/* A command's options are a table. Each row names an option and binds it to a field of a struct:
 *
 *     {'j', "jobs", "N", "number of threads", CLI_FIELD(struct settings, threads), .min = 1,
 *      .record = {2, .key = "threads"}},
 *
 * The table drives parsing, the rules between options, the record in JSON, --help, the man page and
 * shell completion. */
#ifndef PGTALLY_CLI_H
#define PGTALLY_CLI_H

#include <stdio.h>

#include "collections.h"
#include "units.h"

struct json_t;

/* How a value is read and recorded follows from the C type of its field. */
enum cli_type {
    CLI_OTHER, /* the row needs `parse`, and `write` if it is recorded */
    CLI_FLAG,  /* bool */
    CLI_INT,   /* int or an enum: a whole number, or the position of a choice */
    CLI_INT64, /* a whole number, or a duration in microseconds */
    CLI_REAL,  /* double */
    CLI_TEXT,  /* const char *: the last value as it was typed */
    CLI_WORDS, /* struct words: every value */
};

#define CLI_FIELD(target, member)                                                                  \
    .offset = offsetof(target, member),                                                            \
    .type = _Generic(((target *)NULL)->member, bool: CLI_FLAG, int: CLI_INT, unsigned: CLI_INT,    \
        int64_t: CLI_INT64, double: CLI_REAL, const char *: CLI_TEXT, struct words: CLI_WORDS,     \
        default: CLI_OTHER)

/* How an option is kept in run.json or sweep.json. */
struct cli_record {
    int place;       /* keys are written in this order; a new one takes the next number */
    const char *key; /* NULL if it is not kept */
    /* Adds the field to the object, where its type does not tell how. May be NULL. */
    void (*write)(const void *field, const char *key, struct json_t *object);
};

struct cli_option {
    char short_name;        /* 0 if none */
    const char *long_name;  /* without dashes; NULL ends a table */
    const char *value_name; /* NULL for a flag; "a|b|c" lists choices, which completion offers */
    const char *help;       /* one unwrapped phrase */

    /* CLI_FIELD gives these two. Without it, the field is the whole struct. */
    size_t offset;
    enum cli_type type;

    /* The rest are optional. */
    unsigned traits; /* bits that the command defines */
    int min;         /* of a whole number; 1 also refuses a duration of zero */
    int max;         /* 0 for INT_MAX */
    int64_t unit_us; /* makes it a duration, in which a bare number counts this unit */
    bool (*parse)(const char *value, void *field, struct error *error); /* in place of the type */
    char *(*redact)(const char *value); /* for a list whose secrets redact_secrets would miss */
    const char *needs; /* another option, as the message names it: "-l", "-o DIR", "--turn" */
    struct {
        const char *with; /* likewise */
        const char *reason;
    } conflict;
    struct cli_record record;
};

struct cli_group {
    const char *title;
    const struct cli_option *options;
};

struct cli_topic {
    const char *name; /* NULL ends a list */
    const char *purpose;
};

/* A word that people guess for an option. It is not accepted, but answered with the real name. */
struct cli_synonym {
    const char *word; /* NULL ends a list */
    const char *long_name;
};

struct cli_command {
    const char *name;                   /* "pgtally summary" */
    const char *usage;                  /* "[OPTION]... INPUT..." */
    const char *purpose;                /* one line, lower case, no full stop */
    const char *details;                /* unwrapped paragraphs, one a line; may be NULL */
    const char *examples;               /* one command a line; "# ..." lines explain */
    const struct cli_group *groups[12]; /* ends at the first NULL */
    const char *first_operands;         /* "a|b|c" for completion, if it is a choice; else NULL */
    const struct cli_topic *commands;   /* of a program that has commands; else NULL */
    const struct cli_synonym *synonyms; /* may be NULL */
    const char *advice; /* for an unknown option, in place of "see --help"; may be NULL */
};

struct cli_match {
    const struct cli_option *option;
    const char *value; /* NULL for a flag */
};

/* A parsed command line. Its strings point into argv. */
struct cli_args {
    const struct cli_command *command;
    struct cli_match *matches; /* in the order given */
    size_t match_count;
    const char **operands;
    size_t operand_count;
    size_t operands_before_dashes; /* how many of them precede "--"; all, if there is none */
};

/* ---- cli.c ----
 * Finds the options and operands in a command line. */

enum cli_status {
    CLI_RUN,      /* `args` is filled; free it with cli_args_free */
    CLI_ANSWERED, /* help or the version went to standard output: exit 0 */
    CLI_ERROR,
};

/* Parses argv[1] onwards as getopt_long would: options and operands in any order, joined short
 * options, unique prefixes of long ones (a tie goes to the older option). It answers --help, -?,
 * --version and -V itself, and also --help=man (a man page) and --help=words (option names and
 * choices, for completion). */
enum cli_status cli_parse(const struct cli_command *command, int argc, char *const *argv,
                          struct cli_args *args, struct error *error);
void cli_args_free(struct cli_args *args);

/* The last match of the option with this long name, or NULL. */
const struct cli_match *cli_last(const struct cli_args *args, const char *long_name);

/* "-c/--client", "--warmup" */
struct short_text cli_option_name(const struct cli_option *option);

/* The command line again, for a shell: with options in their long form, and without secrets. */
char *cli_command_line(const struct cli_args *args) NEVER_NULL;

/* The command's options in order, counted across groups; NULL past the last. */
const struct cli_option *cli_option_at(const struct cli_command *command, size_t index);

/* The option with exactly this long name, or NULL. */
const struct cli_option *cli_find(const struct cli_command *command, const char *long_name);

/* The long name of the option that `name` probably means, as a typo, a synonym or its letter; NULL
 * if there is none. */
const char *cli_nearest_option(const struct cli_command *command, const char *name);

/* The position of `value` among "a|b|c". The error lists the choices and suggests the nearest. */
bool cli_choose(const char *choices, const char *value, int *index, struct error *error);

/* The candidate that `word` is probably a typo of, or NULL. */
const char *cli_nearest(const char *word, const char *const *candidates, size_t count);

/* ---- cli_fields.c ----
 * Sets, checks and records the fields. `target` is the struct that the rows' CLI_FIELD names. */

bool cli_set(const struct cli_option *option, const char *value, void *target, struct error *error);

/* Sets the field of each option of `group` that was given, in the order given. A NULL group stands
 * for all. The error starts with the option's name. */
bool cli_apply(const struct cli_args *args, const struct cli_group *group, void *target,
               struct error *error);

/* Refuses an option that lacks the one it needs, or has come with the one it conflicts with. */
bool cli_check_rules(const struct cli_args *args, struct error *error);

/* Adds the recorded options to an object. It leaves out NULL texts, empty lists and negative 64-bit
 * integers, which all mean "not given". Texts lose their secrets and become valid UTF-8; if that
 * changes one, `verbatim` is cleared. `verbatim` may be NULL. */
void cli_record(const struct cli_command *command, const void *target, struct json_t *object,
                bool *verbatim);

/* A new string or array, with texts treated in the same way. */
struct json_t *cli_json_text(const char *text, bool *verbatim);
struct json_t *cli_json_words(const struct words *words, bool *verbatim);

/* ---- cli_help.c ---- */

void cli_print_help(const struct cli_command *command, FILE *out);
void cli_print_man(const struct cli_command *command, FILE *out);
void cli_print_words(const struct cli_command *command, FILE *out);

#endif
