/* Wording runs and comparisons for people. Each describe_ function appends to a document. */
#ifndef PGTALLY_ANALYZE_REPORT_DESCRIBE_H
#define PGTALLY_ANALYZE_REPORT_DESCRIBE_H

#include "analyze/model/factor.h"
#include "analyze/report/document.h"
#include "analyze/stats/comparisons.h"
#include "analyze/stats/episodes.h"
#include "analyze/stats/estimate.h"
#include "analyze/stats/gate.h"
#include "analyze/stats/history.h"
#include "analyze/stats/metric.h"

/* ---- figures.c ----
 * Figures as people read them. An unknown one is "-". */

/* Follows what is said of intervals within a run, if within_is_too_short. */
#define SHORT_RUN_CAVEAT                                                                           \
    "A run of under ten minutes can miss the server's slow phases, so its intervals are too "      \
    "narrow."

/* Sentences for the key of a table. */
#define DOUBTFUL_KEY " A verdict marked ? may be chance among so many, and counts as inconclusive."
#define FEW_ROWS_KEY " These are the %zu rows that matter most, of %zu."

/* A value and its interval, rounded alike. An interval that says nothing is left out. */
struct estimate_text {
    struct short_text value;
    struct short_text interval; /* "[4.50, 5.39]" */
};

struct short_text format_fixed(double value, int decimals);

/* Microseconds as milliseconds with three decimals, so that a column of them lines up. */
struct short_text format_ms(double duration_us);

/* "1,250", or "0.4" for what would round to nothing. With a sign, "+1,250". */
struct short_text format_ns(double ns, bool with_sign);

/* "[-20, +1,250]", or "-". */
struct short_text format_ns_interval(struct estimate ns);

/* Two decimals below 1000, then one. */
struct short_text format_tps(double tps);

/* The decimals, at most three, that give a value four digits. */
int decimals_for(double value);

/* A value with those decimals. */
struct short_text format_figure(double value);

/* The same with commas, for a sentence that sets two figures against each other: "47,412 against
 * 47,390". The three digits of format_rounded, which is for a figure alone, could hide a change. */
struct short_text format_grouped(double value);

struct estimate_text format_estimate(struct estimate estimate, int decimals);

/* "4.92x" and "[4.50, 5.39]", with a third decimal where two would hide the change. */
struct estimate_text format_ratio(struct estimate ratio);
struct short_text format_bare_ratio(double ratio);

/* Whether it has an interval that format_ratio replaces with "-". */
bool ratio_is_too_wide(struct estimate ratio);

/* "4.92x [4.50, 5.39]", or the ratio alone. */
char *ratio_text(struct estimate ratio) NEVER_NULL;

enum change_of {
    CHANGE_OF_SPEED,    /* a ratio above 1 is "faster" */
    CHANGE_OF_SLOWNESS, /* "slower" */
    CHANGE_OF_LEVEL,    /* "higher" */
};

/* "2.5% slower than master (0.9% to 4.0%)", "6.00 times as high (5.97 to 6.03)", or, if the
 * interval holds 1, "between 1.2% lower and 0.4% higher". The baseline's name may be NULL. */
char *change_in_words(struct estimate ratio, enum change_of kind, const char *baseline) NEVER_NULL;

/* "4,200 tps", or "at least 4,200 tps" if the client could not offer more in one of the searches.
 */
char *capacity_words(const struct side *side, double tps) NEVER_NULL;

/* Both texts with the separator between them, or just one if the other is NULL or empty. */
char *joined(const char *first, const char *separator, const char *second) NEVER_NULL;

/* "a; b; c; and 4 more": the first `most` of `count` texts. A single further one is named too,
 * so the array must have it. */
char *first_few(const char *const *texts, size_t count, size_t most) NEVER_NULL;

/* Adds the sentence " Opening a; b; and 4 more.", unless there are no names. */
void word_names(struct text *text, const char *opening, const struct name_index *names,
                size_t most);

/* Whether two sides' names are short enough to head the columns of a table of figures. */
bool names_fit_headings(const char *baseline, const char *candidate);

/* Start a table with a column for each factor, and a row of it with a cell's values. */
struct table *document_add_cell_table(struct document *document, const struct name_index *factors);
void table_add_cell_row(struct table *table, const struct name_index *factors,
                        const struct pairs *cell);

/* A share as "41.0%", with more decimals if that would show a small one as none. */
struct short_text format_share(double share);

/* A time in a run, to the second, as --from takes it: "95s". */
struct short_text format_offset(double seconds);

/* The same, or under --clock the local time of day: "14:02:11". */
struct short_text format_moment(const struct run *run, double seconds);

/* The same, but a time in the run has decimals: "95.25s". */
struct short_text format_fine_moment(const struct run *run, double time_s, int decimals);

/* "at 9.5s", or "9.5s to 12.0s". */
struct short_text format_when(const struct run *run, struct span span);

static inline enum tone verdict_tone(enum verdict verdict)
{
    return verdict == VERDICT_BETTER ? TONE_GOOD : verdict == VERDICT_WORSE ? TONE_BAD : TONE_PLAIN;
}

/* Any loss outweighs the gains. */
static inline enum tone tone_of_changes(size_t losses, size_t gains)
{
    return losses > 0 ? TONE_BAD : gains > 0 ? TONE_GOOD : TONE_PLAIN;
}

static inline const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

/* ---- setup.c ----
 * How some runs were set up, in a few words and as far as the inputs tell it. */

/* Either text may be empty. */
struct setup_words {
    char *workload; /* "TPC-B (sort of)" */
    char *details;  /* "scale 100, 32 clients, 8 threads, rate 5,000/s, 12 h" */
};

struct setup_words setup_words_of(const struct run **runs, size_t count);

/* What the runs have in common: "TPC-B (sort of), scale 10, 4 to 64 clients, 60 s". */
char *setup_of_sides(const struct side *const *sides, size_t side_count) NEVER_NULL;
void describe_setup(struct document *document, const struct sides *sides);

/* Adds to a list that commas separate. */
void list_add(struct text *list, const char *format, ...) PRINTF_LIKE(2);

/* Adds what the runs have for a factor, if that is worth a word: "8 clients", "scale 10 to 100". */
void list_add_factor(struct text *list, const struct factor_kind *kind, const struct run **runs,
                     size_t count);

/* ---- describe_opening.c ---- */

/* What opens the output when nothing is compared: the speed and the worst moment, the downtime, the
 * capacity or the costliest statement. Of many cells, it names the best or the extremes. */
void describe_opening(struct document *document, const struct sides *sides);
void describe_run_opening(struct document *document, const struct run *run);

/* ---- describe_screen.c ---- */

/* For a terminal, cuts each table of well over `most_rows` to its first rows. */
void document_cut_long_tables(struct document *document, size_t most_rows);

/* The parts of describe_run that matter most, as far as they fit a screen below what the document
 * already has. Of several runs, it is a row for each. */
void describe_screen(struct document *document, const struct sides *sides,
                     const struct percentiles *percentiles);

/* ---- describe_run.c ---- */

/* "3.02 s, from 8.00s to 11.02s.", and sentences on the hosts and the recovery. */
struct outage;
char *outage_words(const struct run *run, const struct outage *outage) NEVER_NULL;

/* A heading and all that is known of a run, except its warnings. */
void describe_run(struct document *document, const struct run *run,
                  const struct percentiles *percentiles);

/* Parts of describe_run: clients that died, errors and unknown commits; pgbench's misprints; and
 * advice to leave out a warm-up, or NULL. */
void describe_errors(struct document *document, const struct run *run);
void describe_corrections(struct document *document, const struct run *run);
char *warm_up_text(const struct run *run);

/* ---- describe_cells.c ---- */

/* Names each side's best cell, or returns false if no few cells are the best. */
bool describe_best_cells(struct document *document, const struct sides *sides);

/* The table of each side's tps and these percentiles in each cell, with a key to its marks. */
void describe_cells(struct document *document, const struct sides *sides,
                    const struct percentiles *percentiles);

/* ---- describe_answer.c ---- */

/* The first part of a comparison: a BLOCK_VERDICT for each other side, and any cautions. */
void describe_answer(struct document *document, const struct comparisons *comparisons);

/* ---- describe_evidence.c ---- */

/* One of these follows the answer, or the first two together. The digest is a PART_DIGEST that fits
 * a screen. The details have all figures of the `most` comparisons that matter most. */
void describe_digest(struct document *document, const struct comparisons *comparisons);
void describe_details(struct document *document, const struct comparisons *comparisons,
                      size_t most);
void describe_brief(struct document *document, const struct comparisons *comparisons);
void describe_mail(struct document *document, const struct comparisons *comparisons);

/* ---- describe_verdict.c ---- */

/* The sentence on one comparison as a ratio. Scripts match its words. */
void describe_verdict(struct document *document, const struct comparisons *comparisons,
                      const struct comparison *comparison, enum block_kind kind);

/* `opening`, such as ", because ", and the reason that the runs cannot decide; or else "". */
const char *why_inconclusive(const struct comparison *comparison,
                             const struct metric_comparison *headline, const char *opening);

/* Whether the figures beside the headline can be compared: not at two capacities, and not for
 * different results. */
static inline bool comparison_has_like_figures(const struct comparison *comparison)
{
    return comparison_metric(comparison, METRIC_CAPACITY) == NULL &&
           !comparison_results_differ(comparison);
}

/* "p85", "p99.2" */
struct short_text rounded_percentile(double percent);

/* "4.0 ms (85%)" */
struct short_text crossover_place(const struct crossover *crossover);

/* What one of the comparison's crossovers means. `of_curves` speaks of the two CDFs. */
char *crossover_sentence(const struct comparison *comparison, size_t index, bool of_curves);

/* ---- describe_comparisons.c ---- */

/* The few rows of one comparison that most readers want. Adds its key's sentences to `key`. */
void describe_main_rows(struct document *document, const struct comparisons *all,
                        const struct comparison *comparison, bool counts_others, struct text *key);

/* The figures, crossovers, wait events and differing settings of the `most` comparisons that
 * matter most, or of all with SIZE_MAX, and then the method. */
void describe_comparisons(struct document *document, const struct comparisons *comparisons,
                          size_t most);

/* ---- describe_ratios.c ---- */

/* One table with a row for each of the `most` comparisons that matter most. */
void describe_ratios(struct document *document, const struct comparisons *comparisons, size_t most);

/* ---- describe_provenance.c ---- */

/* What sets a side apart from those that it is compared with: "fsync=off; 8 clients", or "".
 * `with_build` adds its version or its checksum, if that differs. */
char *side_traits(const struct comparisons *all, const struct side *side,
                  bool with_build) NEVER_NULL;

/* These add sentences: on each label's traits and perhaps its build, and on the
 * programs and machines that ran the clients. */
void word_sides(struct text *text, const struct comparisons *comparisons, bool with_builds);
void word_machines(struct text *text, const struct runs *runs, bool with_servers);

/* The commands that made the runs; describe_provenance puts the machines before them. */
void describe_commands(struct document *document, const struct sides *sides, bool with_titles);
void describe_provenance(struct document *document, const struct sides *sides);

/* ---- describe_episodes.c ---- */

/* "at 9s, for 2.9 s: " and the strongest evidence; only the times if the run has no records to
 * examine. */
char *episode_words(const struct run *run, const struct episodes *episodes,
                    const struct episode *episode) NEVER_NULL;

/* A sentence on the run's worst episode, or NULL if it has none. */
char *worst_episode_sentence(const struct run *run);

/* The part of describe_run on the worst seconds and the episodes. A digest has only the episodes,
 * and only if there are several. */
void describe_episodes(struct document *document, const struct run *run);

/* ---- describe_gates.c ---- */

/* A line for each gate and side, with the reason. Of many sides, only those that decide. */
void describe_gates(struct document *document, const struct gate_results *results);

/* A table of warnings, for a document that is read apart from standard error. Many alike are
 * said once. */
void describe_warnings(struct document *document, const struct warnings *warnings);

/* ---- describe_live.c ---- */

/* A screen on a run that is still going: its progress, its last minute and its latest trouble. */
void describe_live(struct document *document, const struct run *run);

/* ---- describe_series.c ----
 * A series of sides, and a sweep that grew. Each adds nothing to other comparisons. */

/* Under --steps: which of them brought a change. */
void describe_steps(struct document *document, const struct comparisons *comparisons);

/* That the sweep was extended, and what that does to these verdicts; NULL if it was not. */
char *word_extension(const struct comparison *comparisons, size_t count);

/* The same as a paragraph, and how arms of different rounds were compared. */
void describe_growth(struct document *document, const struct comparisons *comparisons);

/* ---- describe_history.c ---- */

/* The largest changes, the gates, and what the history holds. */
void describe_history(struct document *document, const struct history *history,
                      const struct gate_results *gates);

/* "tps", or "tps against master". */
char *history_subject(const struct history *history,
                      const struct history_series *series) NEVER_NULL;

/* ---- change_table.c ----
 * The table of things whose time changed: scripts, statements, queries or functions. */

struct change_row {
    const char *name;
    const struct ratio *ratio; /* of milliseconds; what a side lacks is NAN */
    const char *verdict;       /* NULL for the ratio's, allowing for the number of rows */
    double calls;              /* this and the next may be NAN */
    double added_s;
    /* In all rows or in none: nanoseconds that take the place of the ratio, whose baseline and
     * candidate are then in nanoseconds too, and the share of a transaction that they are. */
    const struct estimate *difference;
    double share;
};

/* `headings` are those of the names, the baseline and the candidate. A column that no row has
 * anything for is left out. Returns the sentences that explain the marks in the verdicts, each
 * after a space. */
char *describe_change_rows(struct document *document, const char *const headings[3],
                           const struct change_row *rows, size_t count) NEVER_NULL;

/* "+1.25 s", "-3 min 20 s", "+12 ms" */
struct short_text format_added(double added_s);

/* ---- describe_queries.c ---- */

/* For sides that are `of_queries`: the failures, and a sentence for each side. */
void describe_query_answers(struct document *document, const struct comparisons *comparisons);

/* For each side, a table of its queries among the `most` comparisons that matter most. */
void describe_query_tables(struct document *document, const struct comparisons *comparisons,
                           size_t most);

/* ---- describe_checks.c ----
 * What the checks of query files found. Each function adds nothing if there is nothing to say. */

void describe_different_results(struct document *document, const struct comparisons *comparisons);

/* Says that all results agree, or names the queries whose results are unstable or unchecked. */
void describe_checked_results(struct document *document, const struct comparisons *comparisons);

/* A table with both shapes of the first `most` plans that changed. */
void describe_changed_plans(struct document *document, const struct comparisons *comparisons,
                            size_t most);

/* ---- describe_entry_changes.c ----
 * Which scripts and statements got slower. */

#define DIGEST_CHANGES 4 /* as many rows as fit on a screen beside the answer */

/* The changes that get a row in a table or a chart, in their order. */
struct shown_changes {
    const struct entry_change **items; /* the others follow those that are shown */
    size_t count;
    size_t total;
    double total_ms; /* the sum of their means */
};

struct shown_changes changes_shown(const struct comparison *comparison, enum breakdown_by by,
                                   size_t most);

/* "39: SELECT ... FROM orders WHERE id = ?" or "1 read.sql", in about so many columns at most. */
char *entry_title(const struct match *match, size_t columns) NEVER_NULL;

/* The tables of the comparison's scripts and statements, by the time that each added. With a small
 * `most` they are a digest, which leaves out what did not change. */
void describe_entry_changes(struct document *document, const struct comparison *comparison,
                            size_t most);

/* Adds what a comparison of logs says in place of a verdict on tps. */
enum tone word_logged_changes(struct text *text, const struct comparison *comparison);

/* Adds a sentence on the script or statement that added most time, if any is proven to be worse. */
void word_worst_entry(struct text *text, const struct comparison *comparison);

/* Adds notes that name the entries which keep an each: gate from passing. */
void word_gate_findings(struct name_index *notes, const struct gate_result *result,
                        bool names_side);

/* ---- describe_functions.c ---- */

/* "ExecScan", "memcpy (libc.so.6)" or "unknown code (postgres)". */
char *function_title(const struct entry *function) NEVER_NULL;

/* Which of the server's functions changed, if both sides were profiled. */
void describe_function_changes(struct document *document, const struct comparisons *comparisons);

/* The comparisons that have functions: those with proven changes first, and then by their rank. */
const struct comparison **profiled_comparisons(const struct comparisons *all, size_t *count);

/* ---- describe_breakdowns.c ----
 * The tables of breakdowns. Each function adds nothing if there is nothing to show. */

/* The text, with "..." in place of what is beyond so many characters. */
char *shortened(const char *text, int most_characters) NEVER_NULL;

/* The same for what text_printable gave, in so many columns at most with the "...". */
char *cut_to_columns(char *printable, size_t columns) NEVER_NULL;

/* The run's table of this kind, with the sentences that explain it. */
void describe_breakdown(struct document *document, const struct run *run, enum breakdown_by by);

/* `baseline` and `candidate` are the headings that the comparison's other tables have. */
void describe_wait_changes(struct document *document, const struct comparison *comparison,
                           const char *baseline, const char *candidate);

#endif
