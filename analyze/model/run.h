/* The run, and the parts that only a run has. */
#ifndef PGTALLY_ANALYZE_MODEL_RUN_H
#define PGTALLY_ANALYZE_MODEL_RUN_H

#include <stdbool.h>
#include <stdint.h>

#include "alloc.h"
#include "analyze/model/breakdown.h"
#include "analyze/model/series.h"
#include "analyze/model/track.h"
#include "collections.h"
#include "histogram.h"
#include "rate_plan.h"
#include "record.h"
#include "run_directory.h"
#include "units.h"
#include "warning.h"

/* ---- client_list.c ----
 * What each client of a run got done. One thread at a time. */

/* Over a client's successes. */
struct client_totals {
    int number;          /* from 0, as in the log */
    int64_t seen;        /* those that have a row */
    double transactions; /* estimated, if the rows are a sample */
    double mean_us;      /* both NAN if none was seen */
    double max_us;
};

/* In order of number. Zero is the empty list, as for an input that does not tell clients apart. */
struct client_list {
    struct client_totals *items;
    size_t count;
};

/* A client's rows, while they are read. */
struct client_tally {
    int64_t others; /* skips and failures */
    int64_t successes;
    double sum_us;
    int64_t max_us;
};

/* By number. Zero is empty, and the owner frees `items`. */
struct client_tallies {
    struct client_tally *items;
    size_t count;
};

/* A client's tally, which then exists. That may move the others. */
struct client_tally *client_tallies_reach(struct client_tallies *tallies, size_t number) NEVER_NULL;

static inline void client_tally_add(struct client_tally *client, int64_t latency_us)
{
    client->successes++;
    client->sum_us += (double)latency_us;
    if (__builtin_expect(latency_us > client->max_us, 0))
        client->max_us = latency_us;
}

/* Appends a client, each of whose rows stands for `scale` transactions. */
void client_list_add(struct client_list *list, int number, struct client_tally tally, double scale);

/* Adds up the clients that have the same number, and takes in the others. */
void client_list_merge(struct client_list *into, const struct client_list *from);

/* Warns `unfair` if some clients did under half of the average, and chance cannot explain it. */
void client_list_review(const struct client_list *list, struct warnings *warnings);

/* ---- corrections.c ----
 * The figures that pgbench printed wrongly, and the doubts that remain. Both are facts, which a
 * run's other files may still settle, so their warnings are worded last. */

struct run;

enum corrected_figure {
    CORRECTED_TRANSACTIONS,
    CORRECTED_SKIPPED_SHARE,
    CORRECTED_LATE_SHARE,
    CORRECTED_TPS,
    CORRECTED_LATENCY,
    CORRECTED_LAG,
};

/* The run holds the corrected figure. */
struct correction {
    enum corrected_figure figure;
    double printed;
    double corrected; /* NAN where only bounds can be known */
    double at_least;  /* both NAN where the figure itself is known */
    double at_most;
    const char *reason; /* static */
};

/* With its unit: "tps", "mean latency (ms)". */
const char *corrected_figure_name(enum corrected_figure figure);

/* Whether it moves the figure by under 0.5%. */
bool correction_is_slight(const struct correction *correction);

void corrections_add(struct run *run, enum corrected_figure figure, double printed,
                     double corrected, const char *reason);

/* What an input leaves open, and was taken one way. */
enum doubt_code {
    DOUBT_SKIPS_COUNTED,
    DOUBT_SKIPS_COUNTED_IN_PROGRESS,
    DOUBT_PROGRESS_PERIOD,
    DOUBT_TPS_WITH_CONNECTING,
    DOUBT_THREADS,
    DOUBT_NO_TIME_LEFT,
    DOUBT_VERSION_9_4,
    DOUBT_RECONNECTING,
    DOUBT_MEAN_WITH_RECONNECTING,
    DOUBT_MEAN_WITH_FAILURES,
    DOUBT_LAST_INTERVAL,
};

struct doubt {
    enum doubt_code code;
    double other_tps; /* if it is the other way; NAN where that is not known */
};

void doubts_add(struct run *run, enum doubt_code code, double other_tps);
void doubts_settle(struct run *run, enum doubt_code code);

/* Adds the warnings `corrected` and `assumed`. Call it when nothing can change the facts. */
void run_word_corrections(struct run *run);

/* ---- run.c ----
 * What is known about one run. Every kind of input becomes this, so statistics and reports never
 * ask where a number came from.
 *
 * What the input cannot tell is NAN, UNKNOWN or NULL, never 0. A run owns its series,
 * histograms, tracks, clients and slowest records. Everything else that it points to lives as long
 * as the memory context, and may be shared. Its arrays grow with APPEND. With --from, --to or
 * --script, every figure covers that part only, while times named _s still count from the run's
 * start. */

#define UNKNOWN (-1)

/* Rounded, and UNKNOWN for NAN or beyond any real count. */
int64_t count_from_double(double count);

/* NAN for UNKNOWN. */
double count_to_double(int64_t count);

/* What a chart can lack. */
enum data_need {
    NEED_OTHER,
    NEED_MORE_THAN_TOTALS,
    NEED_LATENCIES,
    NEED_MANY_LATENCIES,
    NEED_LATENCIES_OVER_TIME,
    NEED_POINTS,
    NEED_SEVERAL_POINTS,
    NEED_COUNT,
};

/* What all inputs of one format can tell. Its reader defines it, and zero is right for most. */
struct run_kind {
    const char *name;  /* in JSON: "transaction-log" */
    const char *title; /* for people: "transaction log" */
    /* Higher for a kind that tells more. Of a run in two forms the more detailed one is kept, and a
     * merged run has the kind of its least detailed part. */
    int detail;
    bool is_run_directory; /* its label is the user's own, and its source is a folder */
    bool is_of_pgbench;    /* or of pgtally-run, so one run can come in several of these kinds */
    bool is_pgbench_log;   /* a saved summary can complete it */
    bool sums_intervals;   /* a row is one thread's interval, rather than a client's transaction */
    bool counts_seconds;   /* a window can only start and end on a whole second */
    bool comes_in_forms; /* a program may write it in several forms at once; see provenance.form */
    /* Where its users can get what they lack; NULL for the advice that suits users of pgbench. */
    const char *sources[NEED_COUNT];
};

/* Unless a length is asked for, a run has slices of one second, or from half this many to this
 * many longer ones. All but the first and last are equally long. */
#define MAX_SLICES 480

/* How the load changed. The offered rate is a track too, and what went wrong is among the events.
 */
struct offered_load {
    struct rate_plan *plan; /* NULL unless the rate changed */
    bool may_pause;         /* the input may be of real users, or only of their slow statements */
    bool knows_errors;      /* errors, aborts and outages were recorded, so no event means none */
};

/* What tracks and events cannot tell about the server. */
struct server_activity {
    bool sampled; /* so that no checkpoint among the events means that there was none */
    struct distribution latency_in_checkpoints;
    struct distribution latency_outside_checkpoints;
};

/* Which generator of a run this is, until the shards are joined. */
struct shard {
    int index;                /* from 1 */
    int count;                /* 0 unless the run was one of several shards */
    int64_t start_at_unix_us; /* --start-at; 0 without */
    int64_t late_us;          /* how long after it the clock started */
};

/* Thread files that are missing, going by the names of the others. Zero is none. */
struct thread_gap {
    char *last_file;
    int threads;
    size_t file_count;
};

/* A run's place in an experiment. */
struct design {
    struct pairs cell;   /* the factors that vary within its side */
    int round;           /* from 1 */
    size_t repeat;       /* from 1, among runs of one label, cell and round; 0 for the only one */
    char *file;          /* the end of its path, if its name does not tell it */
    char *sweep;         /* runs pair up by round only if this is set and the same */
    size_t sweep_arms;   /* how many the sweep planned, even if some have no run */
    bool sweep_is_input; /* its sweep was given itself, and not found in a folder */
    /* 0 unless the sweep was extended after it had results. Then it is 1, and 1 more for each time
     * that this arm got further rounds. */
    int looks;
    bool side_chosen; /* its label was typed or picked from its factors, and is no default */
    struct shard shard;
};

/* What made the run, and where. */
struct provenance {
    char *program;     /* "pgbench 16.1", "pgtally-run 1.1.0" */
    char *form;        /* how it was read, where that is a choice: "csvlog", "column latency_ms" */
    char *log_wrapper; /* what was around the lines of a server's log: "syslog" */
    char *log_line_prefix; /* as given or inferred */
    char *command;         /* the command line, without secrets */
    char *command_note;    /* what whoever repeats the command must know */
    char *scripts;         /* the weights and text of all scripts */
    char *query;           /* the path of its query file; NULL if it ran scripts */
    char *host;            /* where the client ran */
    char *machine;         /* what that is: "Linux 6.1.0 x86_64, 16 processors" */
    char *server_version;
    struct pairs server_settings;   /* those not at their defaults */
    bool knows_settings;            /* so a setting that is not listed is at its default */
    struct words readable_settings; /* unless these are listed, and it is not among them */
    /* "debug_assertions", "data_checksums", ...; under --build also "configure" and "sha256" */
    struct pairs server_build;
};

/* The part of the run that the figures cover. */
struct coverage {
    int64_t start_unix_us; /* of the run, not of the window */
    double from_s;         /* where the window starts; 0 for a whole run */
    double duration_s;
    bool reaches_end; /* the window is known to leave out nothing at the run's end */
    int only_script;  /* --script */
    bool show_clock;  /* --clock: word moments as times of day */
};

struct sampling {
    int64_t rows; /* log rows read */
    double rate;
    bool counts_estimated;      /* totals are scaled up from a sample */
    bool means_rounded;         /* to whole microseconds, as pgbench prints them */
    bool coarse_windows;        /* a window's histograms may have been made from coarse slices */
    bool distributions_sampled; /* distributions, points and slices come from a sample */
};

struct counts {
    int64_t transactions; /* successes */
    int64_t skipped;
    int64_t failed;
    int64_t never_started;
    int64_t retried;
    int64_t retries;
    int64_t late; /* successes above the latency limit */
};

struct throughput {
    double tps;
    double including_connections;
    double excluding_connections;
    bool excluding_is_upper_bound;
};

struct cpu_time {
    double user_s;
    double system_s;
};

/* One rate that a search for the capacity tried. */
struct trial {
    double rate;
    bool holds;
    const struct run *run;
};

/* What a search under sweep --capacity found. The run is the trial that confirmed it. */
struct capacity {
    double tps;
    char *limits;         /* "p99<20ms and failed<1%" */
    bool client_is_limit; /* the client could not offer more */
    struct trial *trials; /* by rising rate; only when asked for */
    size_t trial_count;
};

/* How an arm of --turn ran. The figures are of the whole run, whatever the window. */
struct turn_taking {
    int64_t arms;   /* UNKNOWN for an ordinary run, and then the rest means nothing */
    int64_t rounds; /* more than 1 after --merge; the figures below are totals over them */
    int64_t count;
    bool pinned;
    double duration_s;
    double idle_cpu_s;     /* used by its server during other arms' turns */
    int64_t pages_written; /* by its server in the background, at any time in the round */
    int64_t autovacuums;
};

/* How the server's functions were sampled. */
struct profile_facts {
    int64_t transactions; /* those that ended meanwhile */
    bool has_kernel;
    bool follows_processes; /* the costly way */
};

/* What the runner found when it went once through a query file, outside the timed executions. */
struct query_check {
    int64_t rows; /* returned or changed, by all executions */
    char *hash;   /* of all that is exact in them; NULL after a failure */
    double float_sums[CHECK_FLOAT_SUMS];
    double tolerance;      /* how far rounding can move each sum */
    bool any_rows_will_do; /* it has a LIMIT without ORDER BY */
    struct words plans;    /* the shape of each execution's plan, or none */
    char *failure;         /* why the rows are unknown, or NULL */
};

struct run {
    char *label;          /* runs with one label and cell are repeats of one side */
    char *source;         /* the path, for messages */
    int64_t source_line;  /* where it starts, in a file that may hold several runs */
    char *summary_source; /* of a saved summary that was joined with the logs at `source` */
    size_t input;         /* which of the paths given it came from, from 0 */
    const struct run_kind *kind;
    bool is_live;         /* its runner has not ended */
    bool is_abandoned;    /* it has no end, and its runner is gone or has stopped writing */
    struct pairs factors; /* see factor.h */
    struct words guessed; /* the factors that a log only suggests, which never part repeats */
    struct design design;
    struct provenance provenance;
    struct turn_taking turns;
    struct coverage coverage;
    struct sampling sampling;
    struct thread_gap thread_gap;

    struct counts counts;
    struct throughput throughput;
    struct capacity capacity;
    struct distribution measures[MEASURE_COUNT];
    struct cpu_time client_cpu;
    struct breakdown breakdowns[BREAKDOWN_KINDS]; /* as recorded; breakdown_of gives them in full */
    struct client_list clients;
    struct record *slowest; /* slowest first; only when asked for */
    size_t slowest_count;

    struct series points; /* as fine as the input; a time with no transaction has a point too */
    struct series slices; /* coarser, with latencies only; none if the input has no percentiles */
    struct offered_load load;
    struct tracks tracks;
    struct events events;
    struct server_activity server;
    struct profile_facts profile;
    struct query_check *checks;
    size_t check_count;

    struct correction *corrections;
    size_t correction_count;
    struct doubt *doubts;
    size_t doubt_count;
    struct warnings warnings;
};

struct runs {
    struct run *items;
    size_t count;
    struct words pooled; /* factors in which runs differ on purpose, so that they make no cells */
    struct warnings warnings; /* about no run in particular, such as a run that was left out */
};

/* Makes a run of which nothing is known. */
void run_init(struct run *run, const struct run_kind *kind);

/* Releases what the run owns, and leaves it as run_init does. This is for runs that are discarded
 * while others are still being read; the memory context frees the rest. */
void run_free(struct run *run);

/* Whether it went as planned to its end, as far as its warnings tell. */
static inline bool run_is_complete(const struct run *run)
{
    return !run->warnings.flaws[FLAW_INCOMPLETE] && !run->warnings.flaws[FLAW_STILL_GOING];
}

static inline bool run_only_warmed_up(const struct run *run)
{
    return warnings_have(&run->warnings, WARNING_ONLY_WARMUP);
}

static inline bool run_is_advancing(const struct run *run)
{
    return run->is_live && !run->is_abandoned;
}

/* The share of the transactions that its distributions, points and slices were made from. */
double run_seen_share(const struct run *run);

/* Appends an initialised run. The next append may move it. */
struct run *runs_add(struct runs *runs, const struct run_kind *kind);
void runs_free(struct runs *runs);

/* Sorts the runs by a rank for each, keeping the order among equals, and frees those of this rank.
 */
#define RANK_DROPPED SIZE_MAX
void runs_arrange(struct runs *runs, const size_t *ranks);

/* The label, and whatever tells the run from others of that label: "master", "master, run 2",
 * "master, client=8, round 3". */
char *run_name(const struct run *run);

/* The same for people, who also need to find it: "master, run 2 (tue/out.txt)". */
char *run_title(const struct run *run);

/* A moment of a run as strftime writes it, or "" if the run does not tell when it was. */
struct short_text local_time_at(const struct coverage *coverage, double seconds,
                                const char *format);

/* Under --clock, and if the run tells when it was, puts "14:02:11" in `out`; else leaves it. */
void run_time_of_day(const struct run *run, double seconds, struct short_text *out);

/* "latency", "service", "lag", "connect" */
const char *measure_name(enum measure measure);

/* ---- run_figures.c ----
 * One table describes every field of struct run. Initialising, reading run.json, merging, joining
 * logs with their summary, `summary --json` and `export runs` all walk it, so a new figure is a
 * field above and a row there. */

/* The type of a field, which the table works out from the field itself. */
enum figure_type {
    HOLDS_FLAG,   /* bool */
    HOLDS_COUNT,  /* int64_t */
    HOLDS_INDEX,  /* int */
    HOLDS_NUMBER, /* double */
    HOLDS_KIND,
    HOLDS_TEXT,
    HOLDS_WORDS,
    HOLDS_PAIRS,
    HOLDS_DISTRIBUTION,
    HOLDS_OTHER, /* starts as zero, and only MERGE_FIRST can take it as it is */
};

/* How a merged run gets the figure from its parts. A number is unknown if any part lacks it. */
enum merge_rule {
    MERGE_SUM = 1,
    MERGE_RATE, /* each part adds its rate for the share of the time that it ran */
    MERGE_LARGEST,
    MERGE_ANY,
    MERGE_ALL,
    MERGE_FIRST,          /* from the first part that knows it */
    MERGE_COMMON,         /* a number or text that all parts share; otherwise unknown */
    MERGE_BY_SUCCESSES,   /* a distribution over all successes, perhaps known from a sample */
    MERGE_BY_VALUES,      /* a distribution over just the values in its histogram */
    MERGE_BY_CONNECTIONS, /* the latter where a part has a histogram, else the former */
    MERGE_BY_CODE,        /* a function in assemble/merge/ does it */
    MERGE_NEVER,
};

/* What logs take from the saved summary of the same run. */
enum combine_rule {
    COMBINE_NOTHING,   /* unless a function in combine.c does it */
    COMBINE_TOTAL,     /* the summary's, if it knows it and the whole run was asked for */
    COMBINE_RATE,      /* the summary's, scaled to the chosen script's share; not in a window */
    COMBINE_AS_MERGED, /* by the merge rule, with the logs as the first part */
};

struct run_figure {
    size_t offset;
    size_t size;
    enum figure_type holds;
    enum merge_rule merge;
    /* Its key in `summary --json`, where keys have the order of the rows; NULL for none. With
     * "turns.count" it is in the object "turns", which is null if its first figure is unknown. */
    const char *key;
    enum combine_rule combine;
    int column; /* its place among the table's columns in `export runs`, from 1; 0 for none */
    /* Its path in run.json, such as "host.name", or NULL. It is read whatever the window or script,
     * so it must describe the run as a whole. A double gets a path ending in "_us" as seconds. */
    const char *recorded;
};

/* A row of size 0 ends it. */
extern const struct run_figure run_figures[];

#define FOR_EACH_FIGURE(figure)                                                                    \
    for (const struct run_figure *(figure) = run_figures; (figure)->size > 0; (figure)++)

/* The figure's field in this run. As with strchr, the caller must respect a constant run. */
static inline void *figure_field(const struct run_figure *figure, const struct run *run)
{
    return (char *)run + figure->offset;
}

/* These two treat flags, counts and indexes as numbers, with NAN for unknown. Any other type
 * reads as NAN, and is not set. */
double figure_number(const struct run_figure *figure, const struct run *run);
void figure_set_number(const struct run_figure *figure, struct run *run, double number);

bool figure_is_known(const struct run_figure *figure, const struct run *run);

/* The two runs then share whatever the field points to. */
void figure_copy(const struct run_figure *figure, struct run *into, const struct run *from);

/* ---- derive.c ----
 * What follows from other parts of a run, for readers and for merging alike. */

#define TRACK_OFFERED_RATE "offered_tps"

/* Sets the rate's factor and track from the plan, if there is one. Needs the run's points. */
void run_derive_offered_rate(struct run *run);

/* Of `count` durations. It has no histogram. */
struct distribution distribution_of_sums(const struct sums *sums, double count);

/* Aggregated logs and progress lines give only sums over intervals. This sets the counts, and what
 * their total tells of the measures. It leaves the duration and rates alone. */
void run_derive_from_total(struct point total, struct run *run);

/* The same from the run's points, one at least, and the coverage and tps too. Partial points count
 * towards all but tps. */
void run_derive_from_points(struct run *run);

#endif
