/* The table of readers, and what readers share. */
#ifndef PGTALLY_ANALYZE_READERS_READER_H
#define PGTALLY_ANALYZE_READERS_READER_H

#include <inttypes.h>

#include "analyze/io/io.h"
#include "analyze/model/scope.h"
#include "warning.h"

/* ---- reader.c ----
 * The readers: each knows one format, and says what some files or a folder of it hold. Which of
 * them make a run is for analyze/assemble to decide. A new format is one file that defines a
 * struct reader, and one row in the table below. One thread at a time. */

/* Smaller times count from boot, as in the betas of pgbench 14, or from the run's start. */
#define FIRST_UNIX_S 100000000

/* How much of a file's start a reader gets to judge it by. */
#define HEAD_BYTES 131072

enum seventh_column {
    SEVENTH_INFER,
    SEVENTH_LAG,
    SEVENTH_RETRIES,
};

struct input_options {
    struct scope scope;   /* a reader always gets a plain one: see reader_run */
    double sampling_rate; /* 0 to infer it */
    enum seventh_column seventh_column;
    int64_t unit_ns;             /* of the values in a list or an interval log; 0 unless given */
    const char *column;          /* of a table: a name or a number; NULL to find it */
    const char *time_column;     /* likewise */
    int64_t time_unit_ns;        /* of a column of offsets; 0 unless given */
    const char *log_line_prefix; /* of a server's log; NULL to infer it */
    bool skip_bad_rows;
    bool merge;
    int64_t merge_origin_us; /* the Unix time from which merged runs count their window; or 0 */
    int threads;             /* 0 to choose from the number of processors */
    int64_t slice_us;        /* whole seconds; 0 for at most MAX_SLICES slices */
    size_t slowest_count;    /* how many of the slowest transactions to keep */
    bool wants_clients;      /* even if that means reading a large sample */
    bool wants_executions;   /* a sample for each logged statement, with its values */
    bool wants_trials;       /* of a search for the capacity */
};

#define INPUT_OPTIONS_DEFAULT ((struct input_options){.scope = SCOPE_ALL})
#define INPUT_OPTIONS_FOR_CHARTS ((struct input_options){.scope = SCOPE_ALL, .wants_trials = true})

/* Of the readers that like a file best, the first in the table gets it. */
enum likeness {
    LIKENESS_NONE,
    LIKENESS_SOME, /* it has a little of the format, or one that other files have by chance */
    LIKENESS_SURE,
};

/* A file or folder to be judged, and what a reader may add to its answer. */
struct sniffing {
    const struct source *source;
    const struct input_options *options; /* NULL for a folder */
    const char *head; /* a file's first HEAD_BYTES, as stream_as_text gives them; no final NUL */
    size_t length;
    bool is_expected; /* the user named it, or it is named as pgbench names its logs */

    int64_t early_s; /* a time soon after its start, on any clock; UNKNOWN unless set */
    char *refusal;   /* "is not a ...: why", to follow its path if no reader takes it */
    char *failure;   /* the error, if it is the output of a run that failed */
    /* The file is more likely a note about results, or an export of them, than a further run. It is
     * read only if the user names it, or if its input holds no other run. */
    bool is_last_resort;
};

static inline bool head_has(const struct sniffing *sniffing, const char *text)
{
    return memmem(sniffing->head, sniffing->length, text, strlen(text)) != NULL;
}

struct read_request {
    const struct source *const *files; /* one file or folder, unless the reader's role has more */
    size_t count;
    const struct input_options *options;
    const struct run *summary; /* for logs: the saved summary that seems to be theirs, or NULL */
    bool has_logs; /* for saved output: its logs will answer --from, --to and --script */
    void *begun;   /* what `begin` gave for some of these files, or NULL; take it over */
};

enum reader_role {
    ROLE_FILE,       /* one file holds whole runs */
    ROLE_INCIDENTAL, /* the same, but such files also lie about in results folders: one is a run
                      * only if the user names it, or if its input holds no run of another role */
    ROLE_LOGS,       /* pgbench's thread files, which come together; a summary may join them */
    ROLE_OUTPUT,     /* saved output; a file with the same runs' -P lines may come before it */
    ROLE_RUN_FOLDER,
    ROLE_FOLDER_OF_RUNS, /* it reads each of them through reader_run */
};

struct reader {
    const char *name;     /* for messages: "pgbench log" */
    struct run_kind kind; /* of its runs; unset for ROLE_FOLDER_OF_RUNS */
    enum reader_role role;
    enum likeness (*sniff)(struct sniffing *sniffing);

    /* Appends at least one run, or fails with a message that names the file. Each has its source,
     * and a label only if the input itself gives one. */
    bool (*read)(const struct read_request *request, struct runs *runs, struct error *error);

    /* Optional. Reads a file as it passes by in a compressed archive or a pipe, since coming back
     * for it would double the time, and closes `text`. `begun` is NULL for a run's first file, and
     * otherwise what the last call gave. Errors wait for `read`; `abandon` is called in its place
     * if the files are not wanted. */
    void *(*begin)(void *begun, const struct input_options *options, const struct source *file,
                   struct stream *text);
    void (*abandon)(void *begun);
};

/* The table of readers. */
#define EACH_READER(ROW)                                                                           \
    ROW(transaction_log_reader)                                                                    \
    ROW(aggregate_log_reader)                                                                      \
    ROW(saved_output_reader)                                                                       \
    ROW(run_directory_reader)                                                                      \
    ROW(sweep_directory_reader)                                                                    \
    ROW(server_log_reader)                                                                         \
    ROW(sysbench_output_reader)                                                                    \
    ROW(hdr_log_reader)                                                                            \
    ROW(latency_list_reader)

#define READER_DECLARATION(name) extern const struct reader name;
EACH_READER(READER_DECLARATION)

/* The reader of a file or folder, or NULL. */
const struct reader *reader_for(struct sniffing *sniffing);

/* Whether `a` comes before `b` in the table. */
bool reader_precedes(const struct reader *a, const struct reader *b);

/* "pgbench log, saved pgbench output, ... or sweep directory". */
char *reader_names(void) NEVER_NULL;

/* Calls the reader. A scope that is not plain takes a first reading, which tells when each run was
 * and what its scripts are called. A run that it misses is then left out, with a warning. */
bool reader_run(const struct reader *reader, const struct read_request *request, struct runs *runs,
                struct error *error);

/* Marks the runs from `first` on as incomplete, unless `cut` is NULL. */
void reader_note_cut(struct runs *runs, size_t first, const char *cut);

/* A line of a file. */
struct place {
    const char *path; /* borrowed; NULL for nowhere */
    int64_t line;     /* from 1 */
};

/* Puts the file and line in front of the error, and is false. */
#define FAIL_AT(error, path, line) FAIL_IN(error, "%s, line %" PRId64, path, line)

/* The format of a warning, which takes a path and a line number. */
#define TORN_LINE "%s, line %" PRId64 ": left out, since it has no line end and may be cut short"

/* The rows that could not be read. Zero is none. */
struct bad_rows {
    int64_t count;
    const char *first; /* its file, line and problem */
};

/* Adds `count` rows, which may be 0. The first of them is at `place`, and has this problem. */
void bad_rows_add(struct bad_rows *bad, int64_t count, struct place place, const char *problem);

/* Fails, naming the first, if there are any and the user did not give --skip-bad-rows. */
bool bad_rows_allowed(const struct bad_rows *bad, const struct input_options *options,
                      struct error *error);

/* Says how many were left out, if any were. */
void bad_rows_warn(const struct bad_rows *bad, struct warnings *warnings);

/* ---- table/list_columns.c ---- */

/* For rows that fit a pgbench log: whether --column, or the header or numbers of rows without Unix
 * times, show them to be another table. */
bool is_other_table(const struct sniffing *sniffing, bool has_unix_time);

/* ---- sweep_dir.c ----
 * Reads a sweep directory: a folder whose SWEEP_MANIFEST_NAME passes sweep_manifest_recognize.
 * Its manifest alone says which runs count, so nothing else may search such a folder for runs. */

/* Appends the runs that are done, with label, cell, round and sweep set, arm by arm from the
 * baseline on. The label is NULL if the user gave none, so that the sweep's path can supply it.
 * Runs that failed, are unfinished or cannot be read are left out with a warning in `runs`.
 * Fails if the manifest is damaged or too new, or if no run can be read. `run_reader` reads each
 * run's folder. */
bool sweep_dir_read(const struct reader *run_reader, const struct read_request *request,
                    struct runs *runs, struct error *error);

/* ---- track_file.c ----
 * Lays the columns of any table with a time column over runs, by wall-clock time: --track. */

/* A run that the file's times miss gets a warning. Errors name the file. */
bool track_file_lay_over(const struct source *file, struct runs *runs, struct error *error);

#endif
