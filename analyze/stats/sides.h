/* Sides, which are the repeats of one set-up: how runs are grouped into them, how the runs of two
 * sides are paired, and how two sides were set up differently. */
#ifndef PGTALLY_ANALYZE_STATS_SIDES_H
#define PGTALLY_ANALYZE_STATS_SIDES_H

#include "analyze/stats/metric.h"

/* ---- sides.c ----
 * Groups runs into sides: the repeated runs of one label and one cell. */

struct side {
    const char *label;
    const struct pairs *cell; /* empty if no factor varies */
    char *cell_text;          /* "client=8 jobs=2", or "" */
    char *title;              /* "master at client=8 jobs=2", or only the label */
    size_t label_number;      /* from 0, in order of first appearance */
    size_t cell_number;       /* as a sweep planned them, or else in natural order */
    const struct run **runs;  /* at least one */
    size_t run_count;
    const struct run *flawed;  /* the first that blocks gates, even if it is left out; or NULL */
    const char *query_failure; /* the server's message, if its query file failed in any run */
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
    bool of_queries;          /* every run is of a query file */
    struct warnings warnings; /* about incomplete runs */
};

/* A side that has a complete run leaves out its incomplete ones, with a warning. */
struct sides sides_group(const struct runs *runs);

/* The names of the factors that make the cells. */
struct name_index sides_factors(const struct sides *sides);

/* The side's cell without its workload: "set:work_mem=4MB", or "". */
char *side_setting_text(const struct side *side) NEVER_NULL;

/* NULL if this label did not run in this cell. */
const struct side *sides_find(const struct sides *sides, size_t label_number, size_t cell_number);

/* The geometric mean over the runs that know the metric, with its interval across them; the
 * arithmetic mean if any value is 0. Of a single run, it is the interval within that run, which is
 * blind to variation between runs. */
struct estimate side_estimate(const struct side *side, struct metric metric);

/* Sides whose shares of lost transactions differ by more than this cannot be compared fairly. */
#define NOTABLE_LOST_SHARE 0.001

/* Lost transactions failed, were skipped or never started, and so have no latency. */
struct losses {
    double lost;
    double attempted; /* lost or successful */
    double share;     /* 0 if nothing was attempted */
};

struct losses losses_of(const struct run *const *runs, size_t count);

static inline double side_lost_share(const struct side *side)
{
    return losses_of(side->runs, side->run_count).share;
}

/* Whether every run is known to have had no success. */
bool side_never_succeeded(const struct side *side);

/* The mean number of active backends, which wait events are shares of; NAN if none was seen. */
double side_active_backends(const struct side *side);

size_t side_count_runs(const struct side *side, bool (*is_counted)(const struct run *));

bool side_is_throttled(const struct side *side);

/* Whether its tps says little, since a schedule or real users set it, or it is of one query. */
bool side_is_judged_by_latency(const struct side *side);

/* Whether the client limited any of the side's runs. */
bool side_is_client_bound(const struct side *side);

/* The runs that a comparison of two sides rests on. */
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

/* The part of a side that is compared with `other`. If sweeps made all the runs of both, and they
 * have a sweep in common, it is a copy with only the runs of such sweeps. So of two sweeps that
 * each have an arm "master", each other arm is compared with its own. Of a sweep that was extended,
 * it has only the rounds that they share. Otherwise it is the side itself. */
const struct side *side_in_sweeps_of(const struct side *side, const struct side *other);

static inline bool side_is_part_of(const struct side *part, const struct side *side)
{
    return part->label_number == side->label_number && part->cell_number == side->cell_number;
}

/* The most of its runs' design.looks, or 0. */
int side_looks(const struct side *side);

/* For two arms of an extended sweep that ran in different rounds: a side that is paired with both.
 * Otherwise NULL. */
const struct side *sides_bridge(const struct sides *sides, const struct side *a,
                                const struct side *b);

/* For sides that compared_runs_of did not pair: the reason, or NULL if they had no rounds to pair.
 */
const char *sides_why_unpaired(const struct side *a, const struct side *b);

/* One side's figures in the table of cells. */
struct cell_row {
    const struct side *side;
    struct estimate tps; /* the capacity, if its runs searched for that */
    bool best;           /* the highest tps in its contest, overloaded cells aside */
    size_t close_rivals; /* of the best: the other cells whose intervals of tps overlap its own */
    bool client_bound;
    bool overloaded;
};

/* A contest is a group of cells that has one best: those of one label, or of one label and
 * workload. The table points into the sides. */
struct cell_table {
    struct cell_row *rows; /* by cell, then by arm */
    size_t count;
    size_t contests;
};

struct cell_table cell_table_of(const struct sides *sides);

/* ---- differences.c ----
 * What differs between two sides besides their speed. Results point into the sides' runs. */

/* Warns "mismatch" unless the side's runs are repeats of one workload on one server set-up. This
 * and the next pass over the `pooled` factors. */
void mismatches_within(const struct side *side, const char *name, const struct words *pooled,
                       struct warnings *warnings);

/* Warns "mismatch" unless the sides are alike in the factors of factor_kinds, in -D and in how long
 * they ran. */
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

#endif
