/* The parts of the reader of PostgreSQL's server logs. */
#ifndef PGTALLY_ANALYZE_READERS_SERVER_LOG_SERVER_LOG_H
#define PGTALLY_ANALYZE_READERS_SERVER_LOG_SERVER_LOG_H

#include "analyze/readers/parsing.h"
#include "analyze/readers/rows.h"
#include "analyze/readers/server_log/layout/layout.h"

/* ---- log_file.c ----
 * Settles how a log is written, and reads it without its wrapper. Each struct is for one thread at
 * a time. */

enum log_destination {
    DESTINATION_STDERR,
    DESTINATION_CSVLOG,
    DESTINATION_JSONLOG,
};

#define NEWEST_FIRST "its entries come newest first; export them in the order of their times"

/* What the first lines of a file tell. */
struct server_log_head {
    enum log_destination destination;
    bool is_wrapped;
    struct wrapper wrapper;
    struct log_prefix prefix; /* of stderr */
    const char *refusal;      /* why the log cannot be read; or NULL */
    size_t durations;         /* entries that give one */
    size_t timed_entries;     /* of severity LOG */
    bool has_time;
    bool is_newest_first;
    int64_t first_us;
};

/* `text` is up to HEAD_BYTES from the start of the file. */
struct server_log_head server_log_head_of(const char *text, size_t length,
                                          const struct input_options *options);

/* Records the log's form, wrapper and prefix in the run, and warns if times are the wrapper's. */
void server_log_describe(const struct server_log_head *head, struct run *run);

/* Cuts a file into blocks of whole entries. Of an entry that is longer than a block, only the start
 * gets parsed. */
struct server_log_file {
    struct stream *text;
    struct server_log_head head;
    bool within_entry;
    size_t rest_length;
    char rest[BLOCK_BYTES];
};

/* The caller closes `text` with source_close, which fails if the head has a refusal. */
void server_log_open(struct server_log_file *file, const struct source *source,
                     const struct input_options *options);
void server_log_read_block(struct server_log_file *file, struct text_block *block);

/* ---- entries.c ----
 * The entries of PostgreSQL's own log: stderr, csvlog or jsonlog. Each struct is for one thread at
 * a time. */

/* Its texts are without quotes and escapes. */
struct log_entry {
    enum severity severity;
    bool has_time;
    struct timestamp time;
    uint32_t pid;  /* 0 if not logged */
    uint32_t line; /* from 0: within the block, or in a wrapped stderr log within the file */
    struct log_text message;
    struct log_text tag; /* "PARSE", "SELECT"; empty in stderr */

    /* Only if asked for, and empty in stderr, where they are entries of their own. */
    struct log_text detail;
    struct log_text context;
};

struct entry_cursor {
    const struct server_log_head *head;
    csv_splitter *split_row;
    bool wants_details;
    bool skips_to_entry;
    bool last_is_cut;
    char *at;
    char *end;
    uint32_t lines; /* passed so far; 0 where entries count their lines within the file */

    struct time_memo times;
    struct known_line known;
    struct log_prefix changed; /* the latest that was inferred within the block */
    int inferences;
};

struct entry_cursor entries_of(const struct text_block *block, const struct server_log_head *head);

/* False at the block's end. It changes the block, to undo escapes. */
bool entries_next(struct entry_cursor *cursor, struct log_entry *entry);

/* The offset of the last entry that starts after the block's first line; 0 if there is none. */
size_t entries_last_start(const struct text_block *block, const struct server_log_head *head);

/* ---- sql_shape.c ----
 * The tokens of SQL, and what statements that differ only in their constants have in common. Any
 * thread. */

enum sql_token {
    SQL_SPACE, /* one byte of it, or a comment */
    SQL_WORD,
    SQL_QUOTED_NAME,
    SQL_CONSTANT,
    SQL_PARAMETER,
    SQL_MARK, /* any other byte */
};

/* It reads as a server with standard_conforming_strings on does. */
struct sql_scanner {
    const char *at;
    const char *end;
    bool is_in_doubt; /* with that setting off, a string so far would have ended elsewhere */
    bool is_broken; /* a quote or comment has no end, or psql would find a backslash outside them */
};

/* Passes over the next token. There must be text left. */
enum sql_token sql_take_token(struct sql_scanner *scanner);

#define SHAPE_PADDING 64

/* Writes a statement's shape and gives its length. `shape` needs the text's length, and both need
 * SHAPE_PADDING bytes more. Constants and parameters become "?", and equal items after IN and ARRAY
 * and equal rows after VALUES shrink to one. Comments and the last semicolon go, and any white
 * space is one space. All after a string in doubt is hidden. The statement may be cut short
 * anywhere. */
size_t sql_reduce_to_shape(const char *text, size_t length, char *shape);

/* The shapes of recent statements, by their text without its numbers. Zero is empty. */
struct shape_memo {
    struct remembered_shape {
        uint64_t text_hash;
        uint64_t shape_hash;
    } slots[4096];
};

#define EMPTY_SHAPE_HASH 1

/* The hash of a statement's shape without its spacing. It is never 0. `scratch` is as `shape`
 * above. */
uint64_t sql_shape_hash(const char *text, size_t length, char *scratch, struct shape_memo *memo);

/* ---- steps.c ----
 * Reads the steps of statements from a block, which needs no other block. Each batch is for one
 * thread at a time. */

/* What an entry says of a statement, in the order in which they can follow each other. */
enum step_kind {
    STEP_NONE,
    STEP_PREPARE, /* the parsing of a named statement, which may never be run */
    STEP_PARSE,
    STEP_BIND,
    STEP_ANNOUNCE_EXECUTE, /* by log_statement; the duration follows with no text */
    STEP_ANNOUNCE,
    STEP_OPEN_PORTAL, /* an execute after which more rows may be fetched */
    STEP_FETCH,
    STEP_EXECUTE,
    STEP_SIMPLE,
    STEP_BARE, /* a duration with no text */
    STEP_ERROR,
    STEP_PARAMETERS, /* of the step before; only read if executions are sampled */
};

struct statement_step {
    enum step_kind kind;
    bool is_cut;
    uint32_t pid;
    int64_t end_us;
    int64_t duration_us;
    uint64_t shape_hash;
    struct log_text text; /* empty if not logged */
};

/* Zero is empty. The caller frees `steps`, whose texts point into the block. */
struct step_batch {
    struct statement_step *steps;
    size_t step_count;
    size_t step_capacity;
    uint32_t lines;
    uint32_t bad_count;
    uint32_t first_bad_line;
    bool ends_badly;
    bool lacks_line_end;
    struct shape_memo memo;
    char shape[BLOCK_BYTES + SHAPE_PADDING];
};

/* Replaces what the batch holds. */
void steps_parse(struct step_batch *batch, const struct text_block *block,
                 const struct server_log_head *head, bool wants_parameters);

/* ---- statement_table.c ----
 * Gives shapes their numbers and names, so that the costly ones are always named. One thread at a
 * time, in the order of the log. */

#define UNNAMED_STATEMENTS 999 /* the number that all shapes without their own share */

struct statement_table *statement_table_new(const struct scope *scope) NEVER_NULL;
void statement_table_free(struct statement_table *table);

void statement_table_start_reading(struct statement_table *table);

/* The number of a statement that has this hash and text, and has taken this long so far. */
uint16_t statement_table_number(struct statement_table *table, uint64_t hash, struct log_text text,
                                int64_t duration_us);

/* Counts the time of a statement that has ended. It may correct the row's number. */
void statement_table_add(struct statement_table *table, uint64_t hash, struct row *row);

/* The window counts from the earliest start among the rows so far, which a later row may lower. */
bool statement_table_in_window(const struct statement_table *table, int64_t end_us);

/* False if the numbers have changed, so that the log must be read once more. */
bool statement_table_settle(struct statement_table *table, bool can_read_again);

/* Names the run's logged statements, and warns if some have no name of their own. */
void statement_table_name_entries(struct statement_table *table, struct run *run);

/* ---- executions.c ----
 * Samples the executions of each statement. One thread at a time, in the order of the log. */

struct execution_samples *executions_new(enum log_destination destination) NEVER_NULL;
void executions_free(struct execution_samples *samples); /* accepts NULL */

/* Call it once for each execution. Gives a draft if the execution may belong to the sample, and
 * otherwise NULL, which `executions_bind` and `execution_draft_free` accept. */
struct execution_draft *executions_draw(struct execution_samples *samples, uint16_t number,
                                        int64_t time_us, struct log_text sql, bool is_cut);
void executions_bind(const struct execution_samples *samples, struct execution_draft *draft,
                     struct log_text parameters, bool is_cut);

/* The execution has succeeded, as this row. */
void executions_keep(struct execution_samples *samples, const struct execution_draft *draft,
                     const struct row *row);
void execution_draft_free(struct execution_draft *draft);

/* Gives the run's logged statements their executions. */
void executions_finish(const struct execution_samples *samples, const struct scope *scope,
                       struct run *run);

/* ---- server_events.c ----
 * --server-log: what PostgreSQL's own log tells of the time of some runs. One thread at a time. */

/* Adds checkpoints, autovacuum, lock waits and restarts to each run as events, by wall-clock time,
 * and warns a run that the log misses. `source` is a log, or a folder or archive of one server's
 * logs. Fails, naming it, if it is none of these or cannot be read. */
bool server_events_add(const struct source *source, const struct input_options *options,
                       struct runs *runs, struct error *error);

#endif
