/* The reader of the saved output of pgbench, of any version, and of pgtally-run: summaries and -P
 * lines among any other text, such as a mail or a CI log. One thread at a time.
 *
 * saved_line.c finds pgbench's lines. saved.c sorts them into a printed_file, with the help of
 * mail.c and saved_command.c for the lines in between. saved_runs.c makes runs of that. */
#ifndef PGTALLY_ANALYZE_READERS_SAVED_SAVED_H
#define PGTALLY_ANALYZE_READERS_SAVED_SAVED_H

#include "analyze/readers/reader.h"
#include "units.h"

/* ---- saved_line.c ----
 * Finds pgbench's lines in a line of text, and reads their figures. */

/* Versions of pgbench, numbered so that they sort. */
enum version {
    VERSION_OLDEST = 0,
    VERSION_9_3 = 903,
    VERSION_9_4 = 904,
    VERSION_9_5 = 905,
    VERSION_9_6 = 906,
    VERSION_10 = 1000,
    VERSION_11 = 1100,
    VERSION_13 = 1300,
    VERSION_14 = 1400,
    VERSION_15 = 1500,
    VERSION_18 = 1800,
    VERSION_NEWEST = 100000,
};

/* The versions that could have printed something, both ends included. */
struct era {
    int oldest;
    int newest;
};

#define ANY_ERA ((struct era){VERSION_OLDEST, VERSION_NEWEST})

/* What both allow; `era` itself if they contradict each other. */
struct era era_narrowed(struct era era, struct era evidence);

/* The numbers that pgbench prints, in its own units. */
enum printed_figure {
    FIGURE_NONE,
    FIGURE_SCALE,
    FIGURE_CLIENTS,
    FIGURE_THREADS,
    FIGURE_TRIES,
    FIGURE_PER_CLIENT,
    FIGURE_PLANNED_S,
    FIGURE_PROCESSED,
    FIGURE_EXPECTED,
    FIGURE_FAILED,
    FIGURE_RETRIED,
    FIGURE_RETRIES,
    FIGURE_SKIPPED,
    FIGURE_SKIPPED_PERCENT,
    FIGURE_LIMIT_MS,
    FIGURE_LATE,
    FIGURE_LATE_PERCENT,
    FIGURE_LATENCY_MS,
    FIGURE_STDDEV_MS,
    FIGURE_LAG_MS,
    FIGURE_LAG_MAX_MS,
    FIGURE_INITIAL_CONNECT_MS,
    FIGURE_RECONNECT_MS,
    FIGURE_TPS, /* 14 and newer, or not saying which kind it is */
    FIGURE_TPS_INCLUDING,
    FIGURE_TPS_EXCLUDING,
    FIGURE_TPS_RECONNECTING,
    FIGURE_SCRIPT,       /* from 1 */
    FIGURE_SCRIPT_COUNT, /* what it counts depends on the version */
    FIGURE_TIME_S,
    FIGURE_WORKER, /* of 9.4 and 9.5 built without threads */
    FIGURE_REAL_S, /* the shell's `time` */
    FIGURE_USER_S,
    FIGURE_SYSTEM_S,
    FIGURE_MINUTES, /* only while a line is read: to add to one of those three */
    FIGURE_COUNT,
};

/* NAN for each that was not printed. */
struct figures {
    double of[FIGURE_COUNT];
};

struct figures figures_none(void);
bool figures_have_tps(const struct figures *figures);

/* Whether any was measured, rather than asked for. */
bool figures_have_outcome(const struct figures *figures);

enum line_kind {
    LINE_BLANK,
    LINE_OTHER,   /* not pgbench's; with text */
    LINE_DAMAGED, /* starts like pgbench's, but its figures cannot be read */
    LINE_BANNER,  /* "pgbench (16.1)"; with text */
    LINE_VACUUM,
    LINE_PROGRESS,
    LINE_TYPE,     /* with text */
    LINE_PROTOCOL, /* with text */
    LINE_FIGURES,
    LINE_SCRIPT,      /* opens a script's block; with text */
    LINE_ONLY_SCRIPT, /* opens a block that repeats the totals, wrongly in 9.6 */
    LINE_STATEMENTS,  /* opens the table of -r; with text */
    LINE_TIMES,
    LINE_ERROR, /* with the whole line as text */
    LINE_ERROR_IGNORED,
    LINE_CLIENT_ABORTED,
    LINE_RUN_ABORTED,
};

#define SAVED_LINE_MAX 2048

/* Its strings last until the call that hands it over returns. */
struct saved_line {
    enum line_kind kind;
    struct figures figures;
    struct era era;
    const char *lead; /* what comes before it: quoting, a prefix, a label, a command */
    const char *text; /* what follows the words that tell its kind */
    int column;       /* how often the same words came before on the line */
    bool bulleted;    /* a dash comes right before, as in a script's block */
    bool terminated;  /* a line end, or more text, follows */
    bool maybe_cut;   /* it ends in a number that could have had more digits */
};

/* Set `take` and `context`, and zero the rest. */
struct saved_scanner {
    void (*take)(void *context, const struct saved_line *line);
    void *context;
    bool in_script; /* the text starts with #! */
    bool in_patch;
};

/* Hands over each of pgbench's lines that a line of text holds, be they side by side or in a JSON
 * string; or else the line as it is. Of each, no more than SAVED_LINE_MAX bytes are read. A script
 * and a patch to source code give nothing. */
void saved_scanner_add(struct saved_scanner *scanner, const struct line *line);

bool is_source_code_name(const char *name, size_t length);

/* ---- saved_sniff.c ----
 * Tells whether a file is saved output. */

bool has_gnuplot_name(const struct source *file);

/* Whether the file is named as source code is, and was found in a folder. */
bool is_source_code(const struct sniffing *sniffing);

enum likeness saved_output_sniff(struct sniffing *sniffing);

/* Whether any line of this text gives a result, as only a summary or -P does. */
bool saved_output_recognise(const char *text, size_t length);

/* ---- mail.c ----
 * What the text around results tells of them: who printed a line, and which side a run is on. */

/* The name in a prefix such as "load-1 |", "[pod/a]" or "a.log:", by which the lines of several
 * programs are told apart. Its length is 0 if there is none. */
const char *mail_speaker(const char *lead, size_t *length);

/* The headings above a run, each "" if there is none. In this text, they are "patched", "ssl on"
 * and "16 clients":
 *     == patched ==
 *     ssl on:
 *     16 clients
 *     tps = ... */
struct mail_headings {
    struct short_text inner;
    struct short_text outer; /* one that came right before an inner one */
    struct short_text setup; /* it gives an option's value, and so names no side */
    bool is_firm; /* the inner one is surely about the results, not about prose below it */
};

/* The headings in force while a text is read. Zero is the state at its start. */
struct mail_outline {
    struct mail_headings headings;
    bool came_with_setup;       /* the inner heading also gave the set-up */
    bool stands_out;            /* the inner heading is decorated, or names a side */
    bool fresh;                 /* no result has come since the inner heading */
    struct short_text previous; /* the line before, in case this one underlines it */
};

/* Takes a line that is not pgbench's. */
void mail_outline_add_line(struct mail_outline *outline, const char *text);

/* Takes a line that holds a command, which may follow a label or be part of a sentence. */
void mail_outline_add_command(struct mail_outline *outline, const char *text, bool in_sentence);

/* Takes what stands before and after a result on its line. */
void mail_outline_add_result(struct mail_outline *outline, const char *lead, const char *rest);

/* Labels the runs by their headings, one for each, if those make two sides or more. Other headings
 * that tell runs of one side apart become the factor `section`. */
void mail_label_runs(struct run *runs, const struct mail_headings *headings, size_t count);

/* ---- saved_command.c ----
 * The shell command beside a result, which supplies the options that the result lacks. */

struct saved_command {
    char *typed;               /* from the first option on, with its continuation lines */
    bool in_sentence;          /* so it ends with its last option, and may lack some */
    bool elsewhere;            /* in a container or on another host, where `time` cannot see it */
    bool initializes;          /* this and what follows are set by saved_command_parse */
    char *shown;               /* without secrets */
    const char *initial_scale; /* of the last pgbench -i up to here; or NULL */
    struct pairs given;        /* factors */
    struct pairs defaults;     /* of the options that it surely lacks */
};

/* Whether the text runs pgbench, behind any prompt or wrapper. If so, it fills `command`. */
bool saved_command_find(const char *text, struct saved_command *command);

/* Takes the very next line, if that goes on with the command. */
bool saved_command_continue(struct saved_command *command, const char *line);

/* `earlier` is the command before it, or NULL: the scale of pgbench -i holds for those after it. */
void saved_command_parse(struct saved_command *command, const struct saved_command *earlier);

/* Sets the run's command and the factors that it lacks. Does nothing if the command contradicts the
 * run. A run may be known to be throttled though its rate is not. */
void saved_command_report(const struct saved_command *command, bool throttled, struct run *run);

/* ---- saved.c ----
 * What a file of saved output says, before any of it is interpreted. */

/* For an index into one of the lists of a printed_file. */
#define NO_INDEX SIZE_MAX

/* The lines that pgtally-run prints after pgbench's. What was not printed is NAN. */
struct own_lines {
    enum measure columns[MEASURE_COUNT]; /* of the table */
    int column_count;
    struct distribution measures[MEASURE_COUNT]; /* without histograms */
    double tps_excluding_connections;
    double never_started;
    double user_us; /* for each transaction that started */
    double system_us;
    bool incomplete;
    bool server_gone;
};

struct printed_script {
    char *name;
    struct figures figures;
};

/* A summary, or as much of one as was pasted. Any of its strings may be NULL. */
struct printed_summary {
    int64_t line_number;
    struct era era;
    struct figures figures;
    char *banner; /* what follows "pgbench (" */
    char *type;
    char *protocol;
    size_t command;
    struct mail_headings headings;
    int column;              /* where summaries stand side by side */
    char mark;               /* '-' or '+' if any line had one */
    uint64_t marked_figures; /* a bit for each figure of such a line */
    size_t other_version;    /* in a diff, the summary whose unmarked lines it shares */
    bool timed_alone;        /* no other summary came since the command or the last `time` */
    struct own_lines own;
    bool aborted;
    struct printed_script *scripts;
    size_t script_count;
    struct entry *statements;
    size_t statement_count;
    struct printed_progress *progress; /* its -P lines, once saved_runs.c has found them */
    struct warnings warnings;
};

/* The -P lines of one run, in time order. */
struct printed_progress {
    int64_t line_number;
    struct era era;
    size_t summary_before; /* the summaries around these lines, of the same program */
    size_t summary_after;
    bool is_first; /* of the series between those two */
    bool is_last;
    bool has_summary; /* set by saved_runs.c */
    size_t command;
    struct mail_headings headings;
    bool after_start; /* a line that starts a run came since the summary before */

    /* Until they are placed, points start at their printed time, and their successes and sums are
     * those of one second. */
    struct series points;
    struct column after_other_text; /* 1 where lines may have been left out before */
    double period_s;                /* these two are set by placing */
    double origin_s;                /* of the printed times */
    struct warnings warnings;
};

/* An error of pgbench's that no result followed. */
struct printed_failure {
    int64_t line_number;
    char *text; /* without secrets */
};

/* A summary may be empty, or no more than a banner. */
struct printed_file {
    const char *source;
    struct printed_summary *summaries;
    size_t summary_count;
    struct printed_progress *series;
    size_t series_count;
    struct saved_command *commands;
    size_t command_count;
    struct printed_failure *failures;
    size_t failure_count;
};

/* ---- saved_summary.c ---- */

struct own_lines own_lines_none(void);

/* Takes a line that follows a summary, if it is one of these. */
void own_lines_take(struct own_lines *own, const char *line);

/* The versions that could have printed it, going by its figures too. */
struct era printed_summary_era(const struct printed_summary *summary);

/* Fills a new run with the figures of the whole run. `command` may be NULL. */
void printed_summary_report(const struct printed_summary *summary,
                            const struct saved_command *command, struct run *run);

/* Whether a run from a summary is surely of a single script, which then has no block of its own. */
bool summary_has_one_script(const struct run *summary);

/* ---- misprints.c ---- */

/* Whether these versions count skipped transactions as processed. */
bool era_counts_skips(struct era era);

/* Sets the count of successes, the three rates, the duration, and the means of latency and lag,
 * from the figures as printed and the run's factors. Records each correction and doubt in the run.
 */
void misprints_undo(const struct figures *figures, struct era era, struct run *run);

/* ---- saved_progress.c ---- */

/* Adds a LINE_PROGRESS to the series, unless its time shows that it opens another run. */
bool printed_progress_add(struct printed_progress *progress, const struct saved_line *line,
                          bool after_other_text);

/* Gives each point its start and length. Call it after the last line, and before the functions
 * below. */
void printed_progress_place(struct printed_progress *progress);

/* Whether these lines can have come from the run that `summary` describes. */
bool printed_progress_fits(const struct printed_progress *progress,
                           const struct printed_summary *summary);

/* Whether they also go on to that run's end. */
bool printed_progress_reaches_end(const struct printed_progress *progress,
                                  const struct printed_summary *summary);

/* Moves the points to the run, with their warnings and the run's start if they tell it. `summary`
 * may be NULL; if not, the run holds its figures. */
void printed_progress_report(struct printed_progress *progress,
                             const struct printed_summary *summary, struct run *run);

/* ---- saved_runs.c ---- */

/* Appends the runs in the file's order. Fails if there is none, or if one cannot answer --from,
 * --to or --script. */
bool printed_file_report(struct printed_file *file, const struct input_options *options,
                         struct runs *runs, struct error *error);

#endif
