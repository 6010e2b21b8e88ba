/* The steps of assembling, which input.c calls in order. Private to analyze/assemble. */
#ifndef PGTALLY_ANALYZE_ASSEMBLE_ASSEMBLE_H
#define PGTALLY_ANALYZE_ASSEMBLE_ASSEMBLE_H

#include "analyze/assemble/input.h"
#include "analyze/model/run.h"
#include "analyze/readers/reader.h"
#include "collections.h"

/* ---- paths.c ----
 * From [LABEL=]PATH[@FROM..TO] arguments to the paths they name. */

struct input_path {
    char *path;
    char *label;        /* NULL if none was typed */
    const char *window; /* "@FROM..TO" as typed, or "" */
    const char *typed;  /* the whole argument */
    size_t argument;    /* its number, from 0 */
    bool is_match;      /* of a pattern, and so not named by the user */
    struct input_options options;
};

/* Zero is empty. */
struct input_paths {
    struct input_path *items;
    size_t count;
    size_t argument_count;
};

/* Appends the paths of one argument, which must outlive them. */
bool input_paths_add(struct input_paths *paths, const char *argument,
                     const struct input_options *options, struct error *error);
void input_paths_free(struct input_paths *paths);

/* The value of a --from or --to: "90", "10m", "-5m", "14:02:11" or a timestamp. */
bool parse_window_edge(const char *text, int64_t *time_us, enum time_origin *origin,
                       struct error *error);

/* The path from the root, without "." and "..". Links are not followed. The caller frees it. */
char *absolute_path(const char *path);

/* The length of the folders that both paths start with, their last slash included. */
size_t common_folder_length(const char *a, const char *b);

/* Without one at the end. */
size_t count_slashes(const char *text);

/* Where the digits at the end of a name start. */
const char *final_digits(const char *name);

/* ---- parts.c ----
 * Finds the reader of each file as a scan passes it, and sorts files into parts: what is read in
 * one go. One thread at a time. */

/* What a file holds, going by its start. */
struct sniffed {
    const struct source *file;
    const struct reader *reader; /* NULL if it is none of ours */
    bool is_empty;
    bool is_unreadable;
    bool has_progress; /* saved output with -P lines, which may be all that it has */
    int64_t early_s;   /* the next three are as in struct sniffing */
    char *refusal;
    char *failure;
    char *problem; /* what kept it from being judged, if anything did */
    void *begun;   /* by its reader during the scan, if it is the first of a run's files */
};

/* Zero is empty. */
struct catalog {
    const struct input_options *options; /* of the input that is being scanned */
    struct sniffed *files;
    size_t count;
    bool is_sorted;
    struct name_index begun_runs;
    size_t *first_files; /* of each of those */
};

/* A source_visitor whose context is a catalog. */
void catalog_visit(void *context, const struct source *file, struct stream *stream);

/* Call it once all scans are over. */
struct sniffed *catalog_find(struct catalog *catalog, const struct source *file);

void catalog_free(struct catalog *catalog);

/* A file or folder, and the input that it is or lies in. */
struct found {
    const struct source *source;
    const struct input_path *input;
    const char *place; /* only files with the same place can be threads of one run */
};

/* One folder, the thread files of one run, or any other one file. */
struct part {
    const struct input_path *input;
    const char *place;
    const struct reader *reader; /* NULL for a plain folder, and for a file that is none of ours */
    const struct source **files; /* by thread */
    size_t file_count;
    char *stem;                /* what its name may share with the same run's other files */
    int threads;               /* going by the highest in the files' names; 0 if they tell none */
    const struct source *twin; /* left out, as the same thread again under another ending */
    bool is_stale;             /* what is left of an older run with the same names */
};

static inline bool has_role(const struct part *part, enum reader_role role)
{
    return part->reader != NULL && part->reader->role == role;
}

static inline bool is_plain_folder(const struct part *part)
{
    return part->reader == NULL && part->files[0]->is_folder;
}

static inline bool may_hold_logs(const struct part *part)
{
    return !part->is_stale && (has_role(part, ROLE_LOGS) || is_plain_folder(part));
}

struct parts {
    struct part *items;
    size_t count;
};

/* The parts come in the order of their first files. */
struct parts parts_make(const struct found *found, size_t count, struct catalog *catalog);
void parts_free(struct parts *parts);

/* The length of a file's name without an ending such as ".gz". */
size_t uncompressed_name_length(const char *name);

/* ---- match.c ----
 * Factors from paths (--match), and choosing runs by their factors (--where). */

struct path_pattern;

/* NULL after filling the error. `text` must outlive the pattern. */
struct path_pattern *pattern_new(const char *text, struct error *error);
void pattern_free(struct path_pattern *pattern);

bool pattern_fits(const struct path_pattern *pattern, const char *path);

/* Whether the pattern reaches a component of a path, counting from 0 at the end, and whether it
 * takes the round from it. Both accept NULL. */
bool pattern_reaches(const struct path_pattern *pattern, size_t from_end);
bool pattern_has_round_at(const struct path_pattern *pattern, size_t from_end);

/* Gives the runs their factors and rounds, and leaves out those that do not match, with a warning.
 * Fails if none does. */
bool runs_match(struct runs *runs, const struct path_pattern *pattern, struct error *error);

/* Keeps the runs that meet a condition "NAME=V1,V2". Fails if none does. */
bool runs_where(struct runs *runs, const char *condition, struct error *error);

/* Fails, listing the factors that there are, unless some run has this one. */
bool runs_have_factor(const struct runs *runs, const char *name, struct error *error);

/* The first few, for a message. The caller frees it. */
char *list_of_names(const struct name_index *index) NEVER_NULL;

/* Whether the run's value is the one typed: "08" means 8, and "read" the workload "sql/read.sql".
 */
bool factor_is(const struct run *run, const char *name, const char *typed);

/* The caller frees them. */
struct name_index factor_values(const struct runs *runs, const char *name);

/* ---- neighbours.c ----
 * Which parts lie in one place, and which of those belong together going by their names. */

/* A part among those that lie in one place. */
struct neighbour {
    const struct part *part;
    size_t place;
    bool has_summary;
    bool is_taken;                 /* into another part's run */
    const struct source *progress; /* the file with this summary's -P lines */
    struct neighbour *summary;     /* the one that seems to be of these logs, or of this folder's */
    size_t first_run;
    size_t run_count;
};

/* Inputs lie in one place if they share their folder, label and window. A file that is given again
 * is wanted again, as when a run is compared with itself, so it goes into a place of its own.
 * `given` remembers the inputs so far. The caller frees it. */
char *place_of(const struct input_path *input, bool arguments_are_sides, struct name_index *given);

/* One for each of the inputs' parts, with those of a place together. The caller frees them. */
struct neighbour *sort_into_places(const struct parts *parts, bool arguments_are_sides);

/* What a place holds. */
struct place_survey {
    size_t possible_logs;           /* parts that may give a run of logs */
    struct neighbour *only_summary; /* unless its name gives it to some logs */
};

/* Sets each one's has_summary, progress and summary, and takes the files of standard error. */
struct place_survey neighbours_pair(struct neighbour *all, size_t count, struct catalog *catalog);

/* Whether a file has a summary anywhere in it, as opposed to -P lines alone. */
bool holds_summary(const struct source *file);

/* ---- search.c ----
 * The one step that decides which files make a run, whether they were named, matched by a pattern,
 * or found in a folder or an archive. */

/* The inputs, scanned once and then read as often as needed. */
struct search {
    const struct input_paths *paths;
    const struct path_pattern *pattern; /* a file that it rules out is free to be broken; or NULL */
    bool arguments_are_sides;           /* so that no run is made of the files of two */
    struct catalog catalog;             /* private, like the next */
    struct source **roots;
};

/* Call search_free either way. */
bool search_scan(struct search *search, struct error *error);
void search_free(struct search *search);

/* Appends one or more runs in the order of their inputs, each with its source and input, and only
 * a label of its own. Fails if a file that was named, a folder or a pattern has nothing to read. */
bool search_read(struct search *search, struct runs *runs, struct error *error);

/* ---- combine.c ----
 * Joins a run's logs with its saved summary. */

/* Adds to `logs` what the run's saved summary knows: totals, the workload, corrections. `logs` was
 * read under `options`, and `summary` with `has_logs`. Returns false if the
 * summary is of some other run: `logs` then gains only a warning, and the caller should keep the
 * summary as a run of its own. The caller frees `summary` either way. */
bool combine_logs_with_summary(struct run *logs, const struct run *summary,
                               const struct input_options *options);

/* Whether nothing speaks against the two being of one run. */
bool combine_could_be_one(const struct run *logs, const struct run *summary,
                          const struct input_options *options);

/* Successes, skips and failures; NAN if successes are unknown. */
double run_outcomes(const struct run *run);

/* ---- copies.c ----
 * Finds runs that would count twice, since they came in two kinds of file. One thread at a time. */

/* Whether the run is of pgbench's logs, and no summary has joined it. */
bool logs_lack_summary(const struct run *run);

/* The options that the logs were read under. */
struct input_options logs_options(const struct input_paths *paths, const struct run *logs);

/* Warns of each summary, among the runs from `first_output` on, that may be of the logs of a run
 * from `first` on. */
void copies_warn_of_summaries(struct runs *runs, const struct input_paths *paths, size_t first,
                              size_t first_output);

/* Where one folder has a server's log of the same time in several forms, gives RANK_DROPPED to the
 * runs of all forms but the first, with a warning. */
void copies_drop_other_forms(struct runs *runs, size_t *ranks);

/* ---- shards.c ----
 * Finds the shards that belong together among the runs, and joins them. */

/* Each run takes the place of its first shard. Shards whose labels the user typed join only if
 * these agree, so apply those first. */
void shards_join(struct runs *runs, const struct input_paths *paths);

/* ---- naming.c ----
 * Reads how people name their result files, to advise them. */

/* Whether the names only number repeats: "run1" and "run2", or "1", "2" and "3". */
bool names_count_repeats(const char *const *names, size_t count);

/* Options that would make sides of the runs, going by their paths and factors, such as
 * "--match '{side}-{round}.txt' --by side"; or NULL. The caller frees them. */
char *naming_suggest_sides(const struct runs *runs);

/* Warns if the paths of repeats differ in more than their numbers and dates. Call it last. */
void naming_review_repeats(struct runs *runs);

/* ---- labels.c ----
 * Which side each run is on, and what the sides are called. The functions are in the order of their
 * use. */

/* A label that a run has from the text around it is a factor, until it is known to be a side. */
void labels_from_headings(struct runs *runs);

/* Applies each LABEL= that was typed. */
void labels_from_arguments(struct runs *runs, const struct input_paths *paths);

/* Where the only input repeats a set-up in subfolders that do not just number repeats, their names
 * become a factor. `pattern`, which may be NULL, has the say on the folders that it reaches. */
void factor_from_subfolders(struct runs *runs, const struct input_paths *paths,
                            const struct path_pattern *pattern);

/* Makes the factor's values the sides, in natural order. What would have been the sides becomes a
 * factor. Runs without a value are left out with a warning; it fails if that is all. */
bool sides_by_factor(struct runs *runs, const struct input_paths *paths, const char *name,
                     struct error *error);

/* Makes sides of the only input's subfolders, or else of its headings, if it has such. */
void sides_within_input(struct runs *runs, const struct input_paths *paths,
                        const struct path_pattern *pattern, enum side_need need);

/* Leaves every run with a label. Runs of one input share theirs, as repeated runs of one side,
 * except for run directories within the only input: those keep their own names. */
void labels_from_paths(struct runs *runs, const struct input_paths *paths);

/* Fails, listing the labels, if no run has this one. */
bool sides_put_first(struct runs *runs, const char *label, struct error *error);

/* Once repeats are numbered: gives those that were found in a folder what run_title shows. */
void repeats_name_files(struct runs *runs, const struct input_paths *paths);

/* ---- cells.c ----
 * The last step of assembling: which runs are repeats of one another. */

/* Makes factors of what a sweep varied, and of the server settings in which the runs differ. */
void cells_add_factors(struct runs *runs);

/* Once labels and factors are final: gives each run its cell, which is what a sweep varied and
 * whatever else varies within any side, apart from runs->pooled. Then numbers the repeats. */
void cells_assign(struct runs *runs);

#endif
