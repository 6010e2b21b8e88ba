/* Runs are grouped into sides, and sides are compared. */
#ifndef PGTALLY_ANALYZE_STATS_COMPARISONS_H
#define PGTALLY_ANALYZE_STATS_COMPARISONS_H

#include "analyze/stats/estimate.h"
#include "analyze/stats/metric.h"
#include "collections.h"

/* ---- sides.c ----
 * Groups runs into sides: the repeated runs of one label and one cell. */

struct side {
    const char *label;
    const struct pairs *cell; /* empty if no factor varies */
    char *cell_text;          /* "client=8 jobs=2", or "" */
    size_t label_number;      /* from 0, in order of first appearance */
    size_t cell_number;       /* as a sweep planned them, or else in natural order */
    const struct run **runs;  /* at least one */
    size_t run_count;
    const struct run *flawed; /* the first that blocks gates, even if it is left out; or NULL */
};

/* Points into the runs, which must outlive it. */
struct sides {
    const struct runs *runs;
    struct side *items;          /* in order of first appearance */
    const struct side **by_cell; /* the same by cell, then by label */
    size_t count;
    size_t label_count;
    size_t cell_count;        /* 1 if no factor varies */
    bool planned;             /* a sweep made some of the runs */
    struct warnings warnings; /* about incomplete runs */
};

/* A side that has a complete run leaves out its incomplete ones, with a warning. */
struct sides sides_group(const struct runs *runs);

/* The names of the factors that make the cells. */
struct name_index sides_factors(const struct sides *sides);

/* NULL if this label did not run in this cell. */
const struct side *sides_find(const struct sides *sides, size_t label_number, size_t cell_number);

/* The geometric mean over the runs that know the metric, with its interval across them; the
 * arithmetic mean if any value is 0. Of a single run, it is the interval within that run, which is
 * blind to variation between runs. */
struct estimate side_estimate(const struct side *side, struct metric metric);

/* Sides whose shares of lost transactions differ by more than this cannot be compared fairly. */
#define NOTABLE_LOST_SHARE 0.001

/* Lost transactions failed, were skipped or never started, and so have no latency. */
double run_lost_count(const struct run *run);
double side_lost_share(const struct side *side);

/* Whether every run is known to have had no success. */
bool side_never_succeeded(const struct side *side);

/* The mean number of active backends, which wait events are shares of; NAN if none was seen. */
double side_active_backends(const struct side *side);

/* Whether any of the side's runs was. */
bool side_is_client_bound(const struct side *side);
bool side_is_overloaded(const struct side *side);

/* The runs that a comparison of two sides rests on. Owns its two arrays, not the runs. */
struct compared_runs {
    const struct run **baseline;
    size_t baseline_count;
    const struct run **candidate;
    size_t candidate_count;
    bool paired; /* the counts are equal, and runs with one index come from one round */
};

/* Takes the runs that know the metric. If sweeps made them all and the sides share at least two
 * rounds, it takes only those rounds, as pairs. */
struct compared_runs compared_runs_of(const struct side *baseline, const struct side *candidate,
                                      struct metric metric);
void compared_runs_free(struct compared_runs *runs);

/* The part of a side that is compared with `other`. If sweeps made all the runs of both, and they
 * have a sweep in common, it is a copy with only the runs of such sweeps. So of two sweeps that
 * each have an arm "master", each other arm is compared with its own. Otherwise it is the side
 * itself. */
const struct side *side_in_sweeps_of(const struct side *side, const struct side *other);

static inline bool side_is_part_of(const struct side *part, const struct side *side)
{
    return part->label_number == side->label_number && part->cell_number == side->cell_number;
}

/* For sides that compared_runs_of did not pair: the reason, or NULL if they had no rounds to pair.
 */
const char *sides_why_unpaired(const struct side *a, const struct side *b);

/* One side's figures in the table of cells. */
struct cell_row {
    const struct side *side;
    struct estimate tps; /* the capacity, if its runs searched for that */
    bool best;           /* the highest tps in its contest, overloaded cells aside */
    size_t close_rivals; /* of the best: the arm's other cells whose intervals of tps overlap its */
    bool client_bound;
    bool overloaded;
};

/* Points into the sides, which must outlive it. */
struct cell_table {
    struct cell_row *rows; /* by cell, then by arm */
    size_t count;
    size_t contests; /* groups of cells that can each have a best: a label's, or those of one
                        workload */
};

struct cell_table cell_table_of(const struct sides *sides);

/* ---- crossover.c ----
 * Finds where the latency CDFs of two sides cross by more than chance. */

struct crossover {
    double latency_ms;
    double percent;
    bool candidate_faster_above;
};

struct crossovers {
    struct crossover *items; /* by rising latency */
    size_t count;
    bool within_runs; /* a side has one run, so this is known of these runs only */
};

struct crossovers crossovers_find(const struct side *baseline, const struct side *candidate);

/* ---- Differences ----
 * What differs between two sides besides their speed. Results point into the sides' runs. */

/* Both warn "mismatch" if they find one. They pass over the `pooled` factors. */

/* Checks that the side's runs are repeats of one workload on one server set-up. */
void mismatches_within(const struct side *side, const char *name, const struct words *pooled,
                       struct warnings *warnings);

/* Checks that the sides are alike in the factors of factor_kinds, in -D and in how long they ran.
 */
void mismatches_between(const struct side *baseline, const struct side *candidate,
                        const struct words *pooled, struct warnings *warnings);

struct setting_change {
    const char *name;
    char *baseline; /* NULL for the server's default; "A or B" if the side's runs disagree */
    char *candidate;
};

/* The server settings in which some run of one side differs from some run of the other, the version
 * first, as far as the runs recorded them. */
struct setting_change *setting_changes(const struct side *baseline, const struct side *candidate,
                                       size_t *count);

/* ---- comparisons.c ----
 * Compares every side with the baseline. */

struct compare_options {
    struct percentiles percentiles;
    struct percentiles in_overview; /* those of them that the table of cells shows */
    double noise;                   /* see struct ratio_input */
    double margin;                  /* likewise */
};

#define COMPARE_OPTIONS_DEFAULT                                                                    \
    ((struct compare_options){PERCENTILES_DEFAULT, PERCENTILES_IN_OVERVIEW, 0, 0.02})

struct metric_comparison {
    struct metric metric;
    size_t baseline_runs; /* those that know this metric */
    size_t candidate_runs;
    bool small_sample; /* some run has too few values beyond this percentile */
    struct ratio ratio;
};

/* `cells` is as in struct comparison. Both sides must have a run. */
struct metric_comparison compare_metric(const struct compared_runs *runs, struct metric metric,
                                        const struct compare_options *options, size_t cells);

/* How one entry of a breakdown differs between two sides. */
struct entry_change {
    const struct entry *entry; /* of the first run that has it */
    /* Where ratios are compared: the tps of a script, the mean and p99, as far as both sides know
     * them. There is at least one. */
    struct metric_comparison *metrics;
    size_t metric_count;
    /* Where differences are compared: the means over the runs, and their difference, which has an
     * interval if both sides have repeats. */
    double baseline;
    double candidate;
    struct estimate difference;
};

struct entry_changes {
    struct entry_change *items;
    size_t count;
};

struct comparison {
    const struct side *baseline; /* either may be a part of a side: see side_in_sweeps_of */
    const struct side *candidate;
    const char *baseline_name; /* the labels; the cells' texts when cells are compared */
    const char *candidate_name;
    size_t baseline_runs;
    size_t candidate_runs;
    size_t cells; /* how many the candidate's label is compared in; its ratios are corrected for
                     that */
    size_t
        rank; /* from 0 for the one that matters most: proven changes first, large before small */
    bool paired;
    bool throttled;                    /* both sides followed a schedule */
    struct metric_comparison *metrics; /* those that both sides know */
    size_t metric_count;
    struct entry_changes changes[BREAKDOWN_KINDS];
    struct crossovers crossovers;
    struct setting_change *settings;
    size_t setting_count;
};

/* How one label fared against the baseline in all its cells, by their corrected verdicts. */
struct overall {
    const char *label;
    size_t cells;
    size_t judged; /* those that have a headline */
    size_t verdicts[VERDICT_COUNT];
    size_t directions[VERDICT_COUNT]; /* of the cells that are neither better nor worse */
    size_t worse_tails;               /* cells whose p99 latency is worse */
    struct metric metric; /* the verdicts'; tps, if they have several and it is among them */
    double ratio; /* the geometric mean over the cells that are judged by that metric; or NAN */
    /* The largest changes, and the largest that are proven. Any may be NULL. */
    const struct comparison *gain, *proven_gain;
    const struct comparison *loss, *proven_loss;
};

/* Points into the sides, which must outlive it. */
struct comparisons {
    const struct sides *sides;
    struct comparison *items; /* by cell, then by label; none if there is nothing to compare */
    size_t count;
    struct overall *overall; /* for each label that is compared, in their order */
    size_t overall_count;
    const struct side **unmatched; /* the sides that lack a partner in their cell */
    size_t unmatched_count;
    bool across_cells; /* of a sweep with one arm */
    struct compare_options options;
    bool flaws[FLAW_COUNT];   /* of these warnings, the list's and those of the compared runs */
    struct warnings warnings; /* the sides' own, and "mismatch", "small-sample", ... */
};

/* Compares each label with the first, cell by cell. Of a sweep with one arm, it compares each
 * cell with the first. */
struct comparisons comparisons_of(const struct sides *sides, const struct compare_options *options);

/* NULL unless both sides know the metric. */
const struct metric_comparison *comparison_metric(const struct comparison *comparison,
                                                  struct metric metric);

/* The one metric that the overall verdict rests on: one that `decides`, else tps, or mean latency
 * under a schedule. It is fixed beforehand, as the best of twenty metrics would differ by chance.
 * NULL if there is none. */
const struct metric_comparison *comparison_headline(const struct comparison *comparison);

/* The headline's verdict, allowing for the number of cells. */
enum verdict comparison_corrected_verdict(const struct comparison *comparison);

/* Whether there are several cells, each with its own comparisons. */
static inline bool comparisons_are_by_cell(const struct comparisons *comparisons)
{
    return comparisons->sides->cell_count > 1 && !comparisons->across_cells;
}

/* ---- entry_changes.c ----
 * Compares the entries of a breakdown, in the way that its kind asks for. */

/* Ratios come in the order of the entries' table, and differences with the largest first. The
 * comparison must already have its metrics. */
struct entry_changes entry_changes_of(const struct comparison *comparison, enum breakdown_by by,
                                      const struct compare_options *options);

/* ---- turn_checks.c ----
 * What can mislead when two sides took short turns. docs/statistics.md has the rules. */

/* Warns "idle-arm-busy" if what the servers did outside their turns could make or hide the
 * headline's difference. */
void turns_check_idle_arms(const struct comparison *comparison, struct warnings *warnings);

/* Warns "mismatch" if only one side took turns, since pinning and cold caches make that another
 * set-up. */
void turns_check_alike(const struct comparison *comparison, struct warnings *warnings);

/* Whether turns found a difference so small that it may come from where the linker put the code,
 * between servers that are not known to be the same program. */
bool turns_may_show_code_placement(const struct comparison *comparison);

#endif
