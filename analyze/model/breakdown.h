/* A breakdown gives a run's figures for each of some things: its scripts, their statements, the
 * steps of its rate, its wait events, its errors or the server's functions. All kinds have the same
 * entries, and a row of breakdown_kinds says how those of one kind are identified, merged, compared
 * and shown. */
#ifndef PGTALLY_ANALYZE_MODEL_BREAKDOWN_H
#define PGTALLY_ANALYZE_MODEL_BREAKDOWN_H

#include "event.h"
#include "histogram.h"

struct run;

enum breakdown_by {
    BY_SCRIPT,
    BY_LOGGED_STATEMENT, /* the statements of a server's log, without their constants */
    BY_STATEMENT,        /* the commands of the scripts, under -r */
    BY_STEP,             /* a step of a changing rate, or a tenth of a ramp */
    BY_WAIT_EVENT,
    BY_ERROR,    /* by SQLSTATE */
    BY_FUNCTION, /* of the server, under --profile */
    BREAKDOWN_KINDS,
};

/* A log has no repeats, so it is cut into periods of equal length, and a statement's variation is
 * taken from those. They double in length until at most MAX_PERIODS cover the log. */
#define MAX_PERIODS 32

struct period {
    int64_t count;
    int64_t sum_us;
};

#define SAMPLED_EXECUTIONS 10

/* A real execution of a logged statement. Those with the lowest draws are a fair sample. */
struct execution {
    uint64_t draw;
    int64_t end_us;
    char *sql; /* with its values, and ready to run */
};

/* One thing and its figures. A kind leaves the fields that it has no use for at zero. */
struct entry {
    int script;          /* its number or its script's: from 0, as in the log */
    int line;            /* from 1, or UNKNOWN */
    const char *name;    /* without secrets; NULL if the input does not name its scripts */
    const char *example; /* an error's first message */
    const char *object; /* the file that a function is in; without a name, it is its unknown code */
    struct span span;

    int64_t count; /* successful transactions, executions, errors or samples */
    double cpu_ns; /* that those samples stand for */
    int64_t skipped;
    int64_t failed;
    int64_t inherited; /* of those three: already waiting when the step began */
    int64_t overtime;  /* of the successes: ended after the last step's span */
    double rate;       /* offered, on average */
    struct distribution latency;
    /* The time that a statement took, and the number of its script's successes, each by the
     * transactions' service time. Unlike a share of the tail, they can be added. */
    struct histogram time_by_service;
    struct histogram count_by_service;
    /* Of a logged statement, in order of time. All entries of a run have the same periods, and a
     * log without times has none. */
    struct period *periods;
    size_t period_count;
    int period_bits;      /* a period lasts 2 to this power of microseconds */
    int64_t first_period; /* its number, counted from the Unix epoch */
    /* Above 0 only in the entry that gathers the statements which a log had no room to name. No one
     * statement took more time than this within it. So a statement that such a log does not name
     * may still have run, and is neither new nor gone. */
    double most_unnamed_us;
    /* Only for `export queries`. Without executions, `obstacle` may complete the sentence "Left
     * out: statements that". */
    struct execution *executions;
    size_t execution_count;
    const char *obstacle;

    /* breakdown_of derives the rest. */
    double tps;
    double ns_per_transaction;
    double share;     /* of a whole that depends on the kind */
    bool overloaded;  /* the step fell behind its own rate */
    bool has_outage;  /* the server was down in it, so it tells nothing about its rate */
    bool has_backlog; /* it began with enough of a backlog to raise its latencies */
    bool is_knee;
};

/* Zero is empty. */
struct breakdown {
    struct entry *items;
    size_t count;
    bool is_known; /* from breakdown_of: the input tells, so that no entry means there was none */
};

static inline void entry_add_executions(struct entry *into, const struct entry *from)
{
    for (size_t i = 0; i < from->execution_count; i++)
        *APPEND(into->executions, into->execution_count) = from->executions[i];
    if (into->obstacle == NULL)
        into->obstacle = from->obstacle;
}

/* ---- periods.c ----
 * An entry's periods do not depend on the order in which they were added to. */

/* Adds empty periods, and doubles their length as needed, until they cover the time. */
void entry_reach_time(struct entry *entry, int64_t time_us);

static inline void entry_add_to_period(struct entry *entry, int64_t time_us, struct period more)
{
    if ((uint64_t)((time_us >> entry->period_bits) - entry->first_period) >= entry->period_count)
        entry_reach_time(entry, time_us);
    struct period *period = &entry->periods[(time_us >> entry->period_bits) - entry->first_period];
    period->count += more.count;
    period->sum_us += more.sum_us;
}

/* Each execution in `from` counts `scale` times. */
void entry_add_periods(struct entry *into, const struct entry *from, double scale);

/* Gives all entries the same periods. */
void breakdown_align_periods(struct breakdown *breakdown);

/* ---- breakdown_kinds.c ---- */

/* How a column's field is written, in JSON and in a table. */
enum entry_form {
    AS_TEXT,
    AS_INDEX, /* an int, or UNKNOWN */
    AS_COUNT,
    AS_TPS,
    AS_RATE,
    AS_SECONDS,
    AS_NANOSECONDS,
    AS_SHARE,
    AS_PERCENT, /* in a table, a share with exactly one decimal */
    AS_WHOLE_PERCENT,
    /* In JSON only. */
    AS_FLAG,
    AS_DISTRIBUTION,
    AS_BURSTS, /* the times of the errors of this name */
    /* In tables only. */
    AS_MEAN,
    AS_P50,
    AS_P99,
    AS_WHEN,
    AS_LONG_TEXT,
    AS_SCRIPT,    /* "1 read.sql" */
    AS_STATEMENT, /* "3: SELECT ..." */
    AS_LOST,      /* failed and skipped together */
    AS_FUNCTION,  /* "ExecScan", "memcpy (libc.so.6)" */
    AS_MARKS,     /* "overloaded, backlog" */
};

struct entry_column {
    const char *title; /* a JSON key or a heading; NULL ends a list of columns */
    size_t offset;     /* of its field in struct entry */
    enum entry_form form;
    enum {
        SHOWN_ALWAYS,
        SHOWN_WITH_LOSSES, /* if some of the run's transactions failed or were skipped */
        SHOWN_WITH_SHARES, /* if the entries' shares are known */
    } shown;
};

#define ENTRY_FIELD(type, entry, column) (*(type const *)((const char *)(entry) + (column)->offset))

struct breakdown_kind {
    /* Entries of two runs are the same thing if they have the same key. Those of one run that share
     * a key are told apart by their order. */
    char *(*key)(const struct entry *entry);
    /* Completes a copy of the entries that the run has stored, or makes them from its other parts.
     */
    void (*derive)(const struct run *run, struct breakdown *breakdown);
    /* Each transaction belongs to one entry, whose number --script and the rows of a log give. */
    bool is_script;
    enum {
        KEEP_NONE,     /* the run stores no entries */
        KEEP_ALL,      /* unless a part with transactions has no entries */
        KEEP_IF_EQUAL, /* only if all parts have the same entries */
        KEEP_BY_PLAN,  /* the entries that all parts have, if they shared a plan of rates */
    } merging;
    enum {
        COMPARE_NONE,
        COMPARE_BASELINES,   /* the ratios of those of the baseline's entries that are shown */
        COMPARE_CANDIDATES,  /* likewise for the candidate's */
        COMPARE_DIFFERENCES, /* of one figure, for all entries; a missing entry counts as 0 */
        COMPARE_SAMPLES,     /* likewise, with verdicts, for a figure that is counted in samples */
    } comparing;
    struct entry_column subtracted; /* that figure, a double */
    const struct entry_column *json;
    size_t naming_columns; /* how many of the first JSON columns say which entry it is */
    const struct entry_column *table;
    size_t most_shown; /* if not 0, only this many are shown: those with the largest shares */
};

extern const struct breakdown_kind breakdown_kinds[BREAKDOWN_KINDS];

/* How many of `count` entries a table of this kind has room for. */
static inline size_t breakdown_shown_count(enum breakdown_by by, size_t count)
{
    size_t most = breakdown_kinds[by].most_shown;
    return most > 0 && most < count ? most : count;
}

/* Removes from a logged statement the spaces that do not part two words, so that "a = ?" and "a=?"
 * are one statement. Gives the new length, and writes no NUL. */
size_t statement_remove_spacing(char *text, size_t length);

#define SERVER_OBJECT "postgres"

/* Whether the run has a record of its errors, outages and aborts. They are of all scripts. */
bool run_knows_errors(const struct run *run);

/* All the run's events of one kind and subject, as one entry. `subject` may be NULL. */
struct entry events_total(const struct run *run, enum event_kind kind, const char *subject);

/* ---- breakdown.c ----
 * Results point into the runs. */

/* Appends an entry to those that the run stores. The next append may move it. */
struct entry *run_add_entry(struct run *run, enum breakdown_by by, struct entry entry);

/* The run's entries, with their derived figures. */
struct breakdown breakdown_of(const struct run *run, enum breakdown_by by);

/* Puts the largest share first, and keeps the order of equal ones. */
void breakdown_sort_by_share(struct breakdown *breakdown);

/* The kind of entry that --script selects in this run. */
enum breakdown_by run_script_kind(const struct run *run);

/* The stored entry that `--script NUMBER` selects, or NULL. */
const struct entry *run_find_script(const struct run *run, int number);

/* Whether a user means this script by the name: its path, its file name with or without the ending,
 * or the name of a built-in script. */
bool script_is_called(const char *script, const char *name);

/* One thing in several runs. */
struct match {
    const struct breakdown_kind *kind;
    const struct entry *first;    /* of the first run that has it */
    const struct entry **entries; /* one for each run; NULL where the run lacks it */
    const struct run *const *runs;
    size_t run_count;
};

/* In order of first appearance, where each run's entries come in the order of their table. */
struct matches {
    struct match *items;
    size_t count;
};

/* How scripts are matched. The parts of one run must go by number, as the rows of their logs do. */
enum script_matching {
    SCRIPTS_BY_NAME,
    SCRIPTS_BY_NUMBER
};

/* Finds the entries that are the same thing. The result points to the array of runs. */
struct matches breakdown_match(enum breakdown_by by, const struct run *const *runs, size_t count,
                               enum script_matching matching);

/* The entry of one of the matched runs, or NULL. */
const struct entry *match_entry(const struct match *match, const struct run *run);

/* Gives logged statements of one name the same number in all these runs. The first log keeps its
 * numbers. */
void runs_number_statements_alike(struct run *runs, size_t count);

#endif
