/* The parts of the reader of pgbench's per-transaction logs. */
#ifndef PGTALLY_ANALYZE_READERS_LOG_LOG_H
#define PGTALLY_ANALYZE_READERS_LOG_LOG_H

#include "analyze/readers/parsing.h"
#include "analyze/readers/reader.h"
#include "analyze/readers/rows.h"

/* ---- parse.c ----
 * Turns lines of a per-transaction log into rows:
 *
 *     client number latency [script epoch_s epoch_us [lag] [retries]]
 *
 * In a log of seven columns, a row's lag_us and retries both hold the seventh: which it is gets
 * decided once all rows are seen. Any number of threads, each with its own batch. */

#define MAX_NUMBER INT64_C(1000000000000)
#define MAX_EPOCH_S INT64_C(9999999999)

enum log_column {
    COLUMN_CLIENT,
    COLUMN_NUMBER,
    COLUMN_LATENCY,
    COLUMN_SCRIPT,
    COLUMN_EPOCH_S,
    COLUMN_EPOCH_US,
    COLUMN_SEVENTH,
    COLUMN_EIGHTH,
    COLUMN_COUNT,
};

/* What the rows of one file must look like. */
struct row_format {
    int width;      /* 3, 6, 7 or 8 columns; 0 for any of these */
    char separator; /* the usual one, for the quick parsers */
    int64_t earliest_s;
    int64_t latest_s;
    bool has_units;                /* a header gives some column another unit than pgbench's */
    double units_us[COLUMN_COUNT]; /* 0 for all other columns */
};

#define ANY_ROW_FORMAT ((struct row_format){.separator = ' ', .latest_s = MAX_EPOCH_S})

/* Fills the row but for its line. The error says what is wrong but not where; it may be NULL. */
bool row_from_fields(const struct fields *fields, const struct row_format *format, struct row *row,
                     struct error *error);

/* Whether a last line with no line end is a row whose last field cannot have lost a digit. */
bool row_is_surely_whole(const char *line, size_t length, const struct row_format *format);

/* What the first lines of a file tell. */
struct log_head {
    struct row_format format; /* that of most rows; ANY_ROW_FORMAT if there are none */
    bool has_time;
    bool has_unix_time;
    size_t rows;                /* of the lines looked at, those that fit the format */
    size_t other_lines;         /* and those that are not blank or a heading either */
    struct error first_problem; /* if the first line of numbers is no row; else empty */
    struct headings headings;
};

/* `text` is up to HEAD_BYTES from the start of the file. */
void log_head_read(const char *text, size_t length, struct log_head *head);

/* Zero is the empty batch. */
struct batch {
    struct row *rows;
    size_t row_count;
    size_t capacity;
    uint32_t line_count;
    uint32_t bad_count;
    uint32_t first_bad_line; /* from 0 */
    struct error first_problem;
};

/* Adds rows for as long as lines are spelled plainly and the batch has room, and returns where it
 * stopped. Whatever it takes, row_from_fields would take the same way. */
typedef const char *quick_parser(const char *at, const char *end, const struct row_format *format,
                                 struct batch *batch);

const char *parse_portably(const char *at, const char *end, const struct row_format *format,
                           struct batch *batch);

/* NULL if this processor lacks AVX2. */
quick_parser *avx2_parser(void);

quick_parser *quickest_parser(void);

/* Replaces the batch's content with a block of whole lines, which BLOCK_PADDING bytes follow. Lines
 * that `quick` leaves go to the slower parsers. Unless `skip_bad_rows`, it stops at the first bad
 * row. */
void parse_block(const char *block, size_t length, const struct log_head *head, quick_parser *quick,
                 bool skip_bad_rows, struct batch *batch);

/* ---- numbering.c ----
 * Follows each client's transaction numbers. They count unsampled transactions too, so they reveal
 * the sampling rate; and they start again where another run does. On the way it gathers what tells
 * whether a seventh column is lag or retries. One thread at a time. */

#define MAX_RUNS_IN_A_LOG 1000

/* Counts of rows. Zero is no evidence. */
struct seventh_evidence {
    int64_t weighed;
    int64_t not_zero;
    int64_t capped_sum; /* of values up to LARGE_SEVENTH */
    int64_t never_lag;  /* a failure with a value, or a value above the latency */
    int64_t seem_lag;   /* too many for tries, or just what explains an early start */
};

struct mark {
    int64_t number;
    bool skipped;
    int64_t end_us;
};

/* Rows of one client that can belong to one run. The fields that every row updates are kept apart
 * on purpose: compilers store adjacent ones as one vector, which the next row is slow to read. */
struct client_stretch {
    struct mark low;
    struct mark high;
    struct place start;
    int64_t rows;
    int64_t skips; /* among them */
    uint32_t client;
};

/* Zero is empty. */
struct clients {
    struct client_stretch *stretches;
    size_t stretch_count;
    size_t joined_count; /* how many there were after the last joining */
    bool overflowed;     /* there were too many to keep */
    uint32_t *current;   /* for each client id, its latest stretch + 1, or 0 */
    size_t id_limit;
    int64_t rows;
    int64_t skipped;
    int64_t repeats; /* skips that did not advance the number, as before pgbench 11 */
    struct place clock_step;
    struct seventh_evidence seventh;
};

/* Takes one file's rows in their order. `first` is the place of line 0 of their block. */
void clients_add(struct clients *clients, const struct row *rows, size_t count, struct place first,
                 bool weigh_seventh);

/* Gives back the memory that only adding rows needs. */
void clients_seal(struct clients *clients);

/* Moves what was seen in another file here, and empties `from`. No rows may be added afterwards. */
void clients_absorb(struct clients *into, struct clients *from);

/* Joins the stretches that fit one run. A client is left with several only if there are several
 * runs. They end up ordered by client, then time. */
void clients_join(struct clients *clients);

void clients_free(struct clients *clients);

/* The rest needs the stretches joined. */

int64_t numbering_client_count(const struct clients *clients);

/* The share of transactions that have a row. `bad_rows` were logged but could not be read. */
double numbering_sampling_rate(const struct clients *clients, int64_t bad_rows,
                               struct warnings *warnings);

/* Lag or retries. Warns `assumed` unless that is proven. `by_summary` is what the run's saved
 * summary shows, if there is one. */
enum seventh_column numbering_seventh_column(const struct clients *clients,
                                             enum seventh_column by_summary,
                                             struct warnings *warnings);

/* Completes the clients of a whole run of all scripts. Numbers tell a sampled client's count better
 * than its rows do, and a hole among the ids of one file is a client that did nothing. */
void numbering_complete_clients(const struct clients *clients, double rate,
                                struct client_list *list);

/* Zero is one run. */
struct run_cuts {
    int64_t *starts_us; /* of each run but the first: when its first row ended */
    size_t count;
    struct place second_run;
};

/* Finds where one run gives way to the next. Fails if runs overlap in time. Reorders the stretches
 * if there are several runs. */
bool numbering_find_runs(struct clients *clients, struct run_cuts *cuts, struct error *error);

#endif
