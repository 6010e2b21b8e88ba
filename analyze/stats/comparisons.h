/* Compares sides with the baseline: metric by metric, entry by entry, and over all cells. */
#ifndef PGTALLY_ANALYZE_STATS_COMPARISONS_H
#define PGTALLY_ANALYZE_STATS_COMPARISONS_H

#include "analyze/stats/sides.h"

/* ---- crossover.c ----
 * Finds where the latency CDFs of two sides cross by more than chance. */

struct crossover {
    double latency_ms;
    double percent;
    bool candidate_faster_above;
    double from_percent; /* nothing is claimed outside this range */
    double to_percent;
};

struct crossovers {
    struct crossover *items; /* by rising latency */
    size_t count;
    bool within_runs; /* a side has one run, so this is known of these runs only */
};

struct crossovers crossovers_find(const struct side *baseline, const struct side *candidate);

/* ---- comparisons.c ----
 * Compares every side with the baseline. */

struct compare_options {
    struct percentiles percentiles;
    struct percentiles in_overview; /* those of them that the table of cells shows */
    struct percentiles asked;       /* those that the user named, which may earn a warning */
    double noise;                   /* see struct ratio_input */
    double margin;                  /* likewise */
    bool steps;                     /* set each side against the one before it */
};

#define COMPARE_OPTIONS_DEFAULT                                                                    \
    ((struct compare_options){PERCENTILES_DEFAULT, PERCENTILES_IN_OVERVIEW, .margin = 0.02})

struct metric_comparison {
    struct metric metric;
    size_t baseline_runs; /* those that know this metric */
    size_t candidate_runs;
    bool paired;
    bool small_sample; /* some run has too few values beyond this percentile for a verdict */
    struct ratio ratio;
};

/* Which sides have an entry. A log that had no room to name all its statements cannot prove that
 * one did not run. */
enum presence {
    PRESENT_IN_BOTH,
    PRESENT_NEW,
    PRESENT_VANISHED,
    PRESENT_MAYBE_NEW,
    PRESENT_MAYBE_VANISHED,
    PRESENT_UNNAMED, /* the entry that gathers such statements, which are not the same on each side
                      */
};

/* How one entry of a breakdown differs between two sides. */
struct entry_change {
    const struct entry *entry; /* of the first run that has it */
    /* Where ratios are compared: the tps of a script, the mean and p99, as far as both sides know
     * them. Their corrected verdicts allow for the number of entries and cells. */
    struct metric_comparison *metrics;
    size_t metric_count;
    const struct match *match;
    enum presence presence;
    struct ratio mean; /* unless both sides have the entry, it has only the figure of one */
    double calls;      /* in a run of the candidate, on average; of the baseline if it vanished */
    double added_s;    /* the time that those took beyond the baseline's mean; may be NAN */
    /* Where differences are compared: the means over the runs, and their difference, which has an
     * interval if both sides have repeats. Of samples, it is the interval that the verdict in
     * `mean` rests on. */
    double baseline;
    double candidate;
    struct estimate difference;
};

struct entry_changes {
    struct entry_change *items;
    size_t count;
    bool within_logs; /* a side has one log, so the intervals come from its periods */
    /* The rest is only for samples. */
    size_t proven;           /* so many come first */
    struct difference total; /* of all entries together */
    struct estimate typical; /* the median ratio of the costliest entries */
    double least_new;        /* a new entry of this size would have been proven; may be NAN */
    bool sampled_unlike;     /* the runs differ in how they were sampled */
    bool has_kernel;         /* some run's samples include the kernel */
};

enum agreement {
    AGREEMENT_UNKNOWN, /* a side was not checked */
    AGREEMENT_SAME,
    AGREEMENT_DIFFERENT,
    AGREEMENT_UNSTABLE, /* the baseline differs from itself, or is free to */
};

/* Whether two sides of a query agree in one thing, and a check of each that shows it. */
struct check_finding {
    enum agreement agreement;
    const struct query_check *baseline; /* both NULL if it is unknown */
    const struct query_check *candidate;
};

struct comparison {
    const struct side *baseline; /* either may be a part of a side: see side_in_sweeps_of */
    const struct side *candidate;
    const struct side *bridge; /* see sides_bridge */
    const char *baseline_name; /* the labels; the cells' texts when cells are compared */
    const char *candidate_name;
    size_t baseline_runs;
    size_t candidate_runs;
    size_t cells;     /* how many the candidate's label is compared in, for correcting its ratios */
    size_t rank;      /* 0 matters most: proven changes come first, and large ones before small */
    int looks;        /* as in struct design, of the side that had fewer */
    bool is_marginal; /* its verdict would be inconclusive if it allowed for those looks */
    bool paired;
    bool throttled; /* both sides followed a schedule */
    bool of_logs;   /* both are servers' logs, whose tps is only their traffic */
    struct metric headline;
    struct metric_comparison *metrics; /* those that both sides know */
    size_t metric_count;
    struct entry_changes changes[BREAKDOWN_KINDS];
    struct crossovers crossovers;
    struct setting_change *settings;
    size_t setting_count;
    struct check_finding results; /* if they differ, every verdict is inconclusive */
    struct check_finding plan;
    size_t changed_execution; /* if plans differ: the first one whose plan does, from 0 */
};

/* How one label fared against the baseline in all its cells, by their corrected verdicts. */
struct overall {
    const char *label;
    const char *baseline;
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
    struct warnings warnings; /* the sides' own, and "mismatch", "small-sample", ... */
};

/* Compares each label with the first, cell by cell. Of a sweep with one arm, it compares each
 * cell with the first. Under `steps`, the one before takes the place of the first. */
struct comparisons comparisons_of(const struct sides *sides, const struct compare_options *options);

/* Whether the flaw is among these warnings, the list's or those of a compared run. */
bool comparisons_have_flaw(const struct comparisons *comparisons, enum flaw flaw);

/* Compares a metric between the comparison's sides. Returns false unless both know it. */
bool compare_metric(const struct comparison *comparison, struct metric metric,
                    const struct compare_options *options, struct metric_comparison *compared);

/* NULL unless both sides know the metric. */
const struct metric_comparison *comparison_metric(const struct comparison *comparison,
                                                  struct metric metric);

/* The one metric that the overall verdict rests on: one that `decides`, else tps, or mean latency
 * of a query or under a schedule and of logs. It is fixed beforehand, as the best of twenty metrics
 * would differ by chance. */
struct metric headline_metric(const struct side *baseline, const struct side *candidate);

/* That metric's row, or NULL if it was not compared. */
const struct metric_comparison *comparison_headline(const struct comparison *comparison);

/* The headline's verdict, allowing for the number of cells. */
enum verdict comparison_corrected_verdict(const struct comparison *comparison);

static inline bool comparison_query_fails(const struct comparison *comparison)
{
    return comparison->baseline->query_failure != NULL ||
           comparison->candidate->query_failure != NULL;
}

/* Whether there are several cells, each with its own comparisons. */
static inline bool comparisons_are_by_cell(const struct comparisons *comparisons)
{
    return comparisons->sides->cell_count > 1 && !comparisons->across_cells;
}

/* Whether there is just one comparison, which is not a row in a table of cells or queries. */
static inline bool comparisons_are_one(const struct comparisons *comparisons)
{
    return comparisons->count == 1 && !comparisons_are_by_cell(comparisons) &&
           !comparisons->sides->of_queries;
}

/* ---- overall.c ----
 * The last step of comparisons_of. */

/* Sets the corrected verdicts, `overall` and the ranks. */
void comparisons_weigh(struct comparisons *all);

/* ---- entry_changes.c ----
 * Compares the entries of a breakdown, in the way that its kind asks for. */

/* Ratios come in the order of the entries' table, followed by the entries that only one side has.
 * Differences come with the largest first, but proven ones before all others. The comparison must
 * already have its metrics. */
struct entry_changes entry_changes_of(const struct comparison *comparison, enum breakdown_by by,
                                      const struct compare_options *options);

/* How many of the changes have ratios. Those come first. */
size_t entry_changes_shared(const struct entry_changes *changes);

/* The corrected verdict on its mean, or "new" or "vanished". */
const char *entry_change_verdict(const struct entry_change *change);

/* The changes by falling added time. Of more than `most`, it puts first the `most` that a reader
 * needs, and then the others. */
const struct entry_change **entry_changes_ranked(const struct entry_changes *changes, size_t most);

/* Matches the entries of the first runs, followed by the second. */
struct matches match_runs(enum breakdown_by by, const struct run **first, size_t first_count,
                          const struct run **second, size_t second_count);

/* ---- entry_differences.c ----
 * The part of entry_changes_of for kinds that compare differences: wait events and functions. */

struct entry_changes entry_differences_of(const struct comparison *comparison,
                                          enum breakdown_by by);

/* ---- query_checks.c ----
 * Compares the results and the plans of a query file. */

/* Sets `results` and `plan`, and warns "results-differ" and "plan-differs". */
void query_checks_compare(struct comparison *comparison, struct warnings *warnings);

static inline bool comparison_results_differ(const struct comparison *comparison)
{
    return comparison->results.agreement == AGREEMENT_DIFFERENT;
}

/* What messages call the query. */
char *query_checks_subject(const struct comparison *comparison) NEVER_NULL;

/* Of different results: "join.sql gives 250 rows on patched, but 1,000 on master". */
char *query_checks_difference(const struct comparison *comparison) NEVER_NULL;

/* "same", "different", "unstable", or NULL if it is unknown. */
const char *agreement_name(enum agreement agreement);

/* ---- turn_checks.c ----
 * What can mislead when two sides took short turns. */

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
