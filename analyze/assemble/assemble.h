/* Assembling turns the arguments of a command into runs. input.c lists its steps. These are the
 * words that it uses:
 *
 *   input  One path from the command line, with its label and window. An argument that is a glob
 *          gives one input for each match.
 *   part   What a reader reads in one call: a file, a folder, or the thread files of one run.
 *   group  The parts that may belong to the same run: those in one folder, or the inputs that have
 *          the same folder, label and window.
 *   copy   A run that was found a second time, in the same or in another kind of file.
 *   side   The runs with one label. The first side is the baseline.
 *   cell   The values that a run has of the factors that vary within a side. Runs with the same
 *          side and cell are repeats of one another.
 *
 * One thread at a time. */
#ifndef PGTALLY_ANALYZE_ASSEMBLE_ASSEMBLE_H
#define PGTALLY_ANALYZE_ASSEMBLE_ASSEMBLE_H

#include "analyze/readers/reader.h"
#include "collections.h"

/* Adds the key to the index, frees it and returns its number. Most steps make a key for each run.
 */
static inline size_t number_key(struct name_index *index, char *key)
{
    size_t number = name_index_add(index, key);
    xfree(key);
    return number;
}

/* ---- input.c ----
 * The steps in their order. Commands need nothing else from here, apart from parse_window_edge. */

/* Whether a command sets sides against one another, and so looks for them within a single input. */
enum side_need {
    SIDES_UNUSED,
    SIDES_WELCOME,
    SIDES_NEEDED,
};

/* Which runs are wanted, and what their sides are. Zero takes all as they come. */
struct selection {
    enum side_need side_need;
    const char *match;
    const char *by;
    const char *baseline;
    struct words conditions; /* --where */
    struct words pooled;
    struct words server_logs;
    bool show_clock;
};

/* Reads each [LABEL=]PATH[@FROM..TO] into `runs`, which must be empty: labelled, with the baseline
 * first, and otherwise in the order given. On success there is at least one. Prints nothing but
 * progress. */
bool inputs_load(const char *const *arguments, size_t count, const struct input_options *options,
                 const struct selection *selection, struct runs *runs, struct error *error);

/* ---- paths.c ----
 * From [LABEL=]PATH[@FROM..TO] arguments to the inputs that they name. */

struct input {
    char *path;
    char *label;        /* NULL if none was typed */
    const char *window; /* "@FROM..TO" as typed, or "" */
    const char *typed;  /* the whole argument */
    size_t argument;    /* its number, from 0 */
    bool is_match;      /* it matched a glob, so the user did not name it */
    struct input_options options;
    struct source *root; /* set by inputs_scan */
};

/* Zero is empty. */
struct inputs {
    struct input *items;
    size_t count;
    size_t argument_count;
    bool arguments_are_sides;     /* as in "compare A B", so no run has files from both */
    struct path_pattern *pattern; /* --match, or NULL */
    struct catalog *catalog;      /* set by inputs_scan */
};

/* Appends the inputs of one argument, which must outlive them. */
bool inputs_add(struct inputs *inputs, const char *argument, const struct input_options *options,
                struct error *error);

/* The value of a --from or --to: "90", "10m", "-5m", "14:02:11" or a timestamp. */
bool parse_window_edge(const char *text, int64_t *time_us, enum time_origin *origin,
                       struct error *error);

/* The path from the root, without "." and "..". Links are not followed. */
char *absolute_path(const char *path);

/* The length of the folders that both paths start with, their last slash included. */
size_t common_folder_length(const char *a, const char *b);

/* A slash at the end does not count. */
size_t count_slashes(const char *text);

/* Where the digits at the end of a name start. */
const char *final_digits(const char *name);

/* ---- parts.c ----
 * Finds the reader of each file, and sorts files into parts. */

/* What a file holds, going by its start. */
struct sniffed {
    struct sniffing found;       /* its head is no longer valid */
    const struct reader *reader; /* NULL if no reader takes it */
    bool is_empty;
    bool is_unreadable;
    bool has_progress; /* saved output with -P lines, which may be all that it has */
    char *problem;     /* what kept it from being judged, if anything did */
    char *only_line;   /* of a file that no reader takes, if it has at most one; else NULL */
    void *begun;       /* what its reader read during the scan, if it is the first file of a run */
};

/* Lists and sniffs all files of the inputs. Call inputs_close even if it fails. */
bool inputs_scan(struct inputs *inputs, struct error *error);
void inputs_close(struct inputs *inputs);

/* NULL for a folder. */
struct sniffed *inputs_sniffed(const struct inputs *inputs, const struct source *file);

struct part {
    const struct input *input;
    const char *group;           /* equal among the parts of one group */
    const struct reader *reader; /* NULL for a plain folder, and for a file that no reader takes */
    const struct source **files; /* by thread */
    size_t file_count;
    char *base_name;           /* "try1" for try1.out, try1.err.gz, try1.4001.2 and try1/ */
    int threads;               /* going by the highest in the files' names; 0 if they tell none */
    const char *repeated_file; /* left out, since it has a thread's name with another ending */
    bool is_older;             /* its files are left from an older run with the same names */

    /* search.c sets the rest. */
    bool has_summary;
    bool is_taken;                 /* it is read as a piece of another part's run */
    const struct source *progress; /* the file with this summary's -P lines and errors */
    struct part *summary;          /* the summary that seems to go with these logs or this folder */
    size_t first_run;
    size_t run_count;
};

struct parts {
    struct part *items;
    size_t count;
};

/* The parts come in the order of their first files. */
struct parts parts_of_inputs(const struct inputs *inputs);
struct parts parts_of_folder(const struct inputs *inputs, const struct part *folder);

/* ---- lost_results.c ----
 * Finds the files that should hold a result, but are empty or hold only messages. */

/* How the files that gave runs are named. Zero is empty. */
struct result_names {
    struct name_index paths; /* these two without their numbers */
    struct name_index names;
    struct name_index endings; /* with their folders; only of names that have no number */
};

void result_names_add(struct result_names *results, const struct source *file);

/* The text of a file with at most one short line, and "" if that is blank. Otherwise NULL. */
char *only_line_of(const char *head, size_t length);

/* For a file that no reader takes, or an empty folder, whose `only_line` is "". */
void warn_if_result_is_lost(const struct result_names *results, const struct source *file,
                            const char *only_line, struct warnings *warnings);

/* ---- search.c ----
 * Decides which parts make a run, and reads them. */

/* Appends one or more runs in the order of their inputs. A run has a label only if its files give
 * one. Fails if an argument has nothing to read. It may be called again, with other options. */
bool search_runs(const struct inputs *inputs, struct runs *runs, struct error *error);

/* ---- combine.c ----
 * Joins a run's logs with its saved summary. */

/* Adds to `logs` what the run's saved summary knows: totals, the workload, corrections. `logs` was
 * read under `options`, and `summary` with `has_logs`. Returns false if the summary is of some
 * other run: `logs` then gains only a warning, and the summary is a run of its own. */
bool combine_logs_with_summary(struct run *logs, const struct run *summary,
                               const struct input_options *options);

/* False if the logs are so thin a sample that one of this many clients may have no row. */
bool logs_show_all_clients(const struct run *logs, double clients);

/* Whether nothing speaks against the two being of one run. */
bool combine_could_be_one(const struct run *logs, const struct run *summary,
                          const struct input_options *options);

/* ---- copies.c ----
 * Answers "is this the same run?", so that no run counts twice. */

/* Whether the run is of pgbench's logs, and no summary has joined it. */
bool logs_lack_summary(const struct run *run);

/* Whether the two are surely the same run. */
bool run_is_copy(const struct run *original, const struct run *copy);

/* Among runs with the same number in `sides`, leaves out each that is surely another form of one of
 * them, and warns "duplicate" of any other that seems to be a copy. With `across_sides`, it
 * also warns of a run that is on two of them. */
void copies_settle(struct runs *runs, const struct inputs *inputs, const size_t *sides,
                   bool across_sides);

/* ---- shards.c ----
 * Finds the shards that belong together among the runs, and joins them. */

/* Each joined run takes the place of its first shard. Shards join only if their labels agree. */
void shards_join(struct runs *runs, const struct inputs *inputs);

/* ---- match.c ----
 * Factors from paths (--match), and choosing runs by their factors (--where). */

/* Returns NULL after filling the error. `text` must outlive the pattern. */
struct path_pattern *pattern_new(const char *text, struct error *error);
void pattern_close(struct path_pattern *pattern);

/* These accept a NULL pattern. Components of a path count from 0 at its end. */
bool pattern_rules_out(const struct path_pattern *pattern, const char *path);
bool pattern_reaches(const struct path_pattern *pattern, size_t component);
bool pattern_has_round_at(const struct path_pattern *pattern, size_t component);

/* Gives the runs their factors and rounds, and leaves out those that do not match, with a warning.
 * Fails if none does. */
bool runs_match(struct runs *runs, const struct path_pattern *pattern, struct error *error);

/* Keeps the runs that meet a condition "NAME=V1,V2". Fails if none does. */
bool runs_where(struct runs *runs, const char *condition, struct error *error);

/* Fails, listing the factors that there are, unless some run has this one. */
bool runs_have_factor(const struct runs *runs, const char *name, struct error *error);

/* Whether the run has the value that was typed: "08" means 8, and "read" means "sql/read.sql". */
bool factor_is(const struct run *run, const char *name, const char *typed);

struct name_index factor_values(const struct runs *runs, const char *name);

/* The first few names, for a message. */
char *list_of_names(const struct name_index *index) NEVER_NULL;

/* ---- labels.c ----
 * Which side each run is on, and what the sides are called. */

/* Applies each LABEL= that was typed. A heading above a run becomes the factor "heading". */
void labels_from_arguments(struct runs *runs, const struct inputs *inputs);

/* Where the only input repeats a set-up in several subfolders, their names become the factor
 * "folder", unless they only number repeats or --match covers them. */
void factor_from_subfolders(struct runs *runs, const struct inputs *inputs);

/* Makes the factor's values the sides, in natural order. What would have been the sides becomes the
 * factor "input". Runs without a value are left out with a warning. */
bool sides_by_factor(struct runs *runs, const struct inputs *inputs, const char *name,
                     struct error *error);

/* Makes sides of the only input's subfolders, or else of its headings, if it has any. */
void sides_within_input(struct runs *runs, const struct inputs *inputs, enum side_need need);

/* Leaves every run with a label. Runs of one input share theirs, as repeats of one side, except for
 * run directories within the only input, which keep their own names. */
void labels_from_paths(struct runs *runs, const struct inputs *inputs);

/* Numbers the runs' labels in order of first appearance, and returns the number of each run's. */
size_t *number_sides(const struct runs *runs);

/* Fails, listing the labels, if no run has this one. */
bool sides_put_first(struct runs *runs, const char *label, struct error *error);

/* ---- merging.c ----
 * --merge: which runs become one, and what a window counts from then. merge/ adds up the figures.
 */

void merge_sides(struct runs *runs, const struct inputs *inputs);

/* Makes the inputs' window count from the start of each merged run, given the runs as they were
 * read without the window. */
void merge_align_windows(const struct runs *whole, struct inputs *inputs,
                         const struct input_options *options);

/* ---- cells.c ----
 * Which runs are repeats of one another. */

/* Makes factors of what a sweep varied, and of the server settings in which the runs differ. */
void cells_add_factors(struct runs *runs);

/* Gives each run its cell, which is what a sweep varied and whatever else varies within any side,
 * apart from runs->pooled. Labels and factors must be final. */
void cells_assign(struct runs *runs);

/* Also notes the file of each repeat whose number does not tell which file it is, for run_title. */
void cells_number_repeats(struct runs *runs, const struct inputs *inputs);

/* ---- naming.c ----
 * Reads how people name their result files, to advise them. */

/* Whether the names only number repeats: "run1" and "run2", or "1", "2" and "3". */
bool names_count_repeats(const char *const *names, size_t count);

/* Options that would make sides of the runs, going by their paths and factors, such as
 * "--match '{side}-{round}.txt' --by side"; or NULL. */
char *naming_suggest_sides(const struct runs *runs);

/* Warns if the paths of repeats differ in more than their numbers and dates. Paths that differ in
 * words alone earn that only if the runs may be of unlike workloads. */
void naming_review_repeats(struct runs *runs);

#endif
