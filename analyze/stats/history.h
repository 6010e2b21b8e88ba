/* Results over time: the points of a history, and where their level changed. */
#ifndef PGTALLY_ANALYZE_STATS_HISTORY_H
#define PGTALLY_ANALYZE_STATS_HISTORY_H

#include "analyze/stats/gate.h"

/* ---- levels.c ----
 * Divides a list of positive values into segments that are level or drift. Pure functions.
 * docs/statistics.md has the error rates. */

/* A new level must hold for so many values. */
#define SHORTEST_LEVEL 3

/* Fewer values than this tell too little of their noise to judge the next one. */
#define FEWEST_TO_JUDGE 5

/* Places count the values from 0. */
struct level_change {
    bool is_drift;
    size_t place;    /* the first value at the new level, or the last of a drift */
    size_t after;    /* the last value at the old level, or the first of a drift */
    size_t earliest; /* the 95% range of a step's place; a drift's whole extent */
    size_t latest;
    struct estimate ratio;
};

struct levels {
    double *fitted; /* for each value */
    bool *is_outlier;
    struct level_change *changes; /* in order */
    size_t change_count;
    size_t fresh;     /* the last values, too few for a level, that left the one before them */
    double noise;     /* the standard deviation of the logarithms; NAN of a single value */
    struct mean next; /* the logarithm of one more value, if the last level holds */
};

/* There is at least one value. The noise is taken to be at least `least_noise`. Of `series` lists
 * without a change, at most 1 set in 20 shows any. */
struct levels levels_of(const double *values, size_t count, double least_noise, size_t series);

/* ---- history.c ----
 * Puts sides in order of time, and follows each cell through them. */

struct history_point {
    size_t number; /* among the history's labels */
    const struct side *side;
    const struct side *baseline; /* the fixed arm of the same sweep, or NULL */
    double value;                /* of the metric, or its ratio to the baseline's */
};

struct history_series {
    const struct pairs *cell; /* with the factor "arm", if sweeps have several to follow */
    struct metric metric;
    struct history_point *points; /* those that have a value; at least one */
    size_t count;
    struct history_point last; /* the newest that has the cell, even without a value */
    struct levels levels;
};

/* Points into the sides, which must outlive it. */
struct history {
    const struct sides *sides;
    /* What a report shows beside the history: the newest sweep's sides, since the sweeps together
     * would mix builds. They are all the sides unless the points are sweeps. */
    const struct sides *detail;
    const char **labels; /* oldest first */
    size_t label_count;
    const char *baseline;       /* the arm that values are ratios to, or NULL */
    bool lacks_order;           /* the labels are commit hashes, and no starts tell their order */
    struct name_index left_out; /* the labels of older points that are incomplete in some cell */
    struct history_series *series;
    size_t series_count;
};

/* The points are the sides; of sweeps they are the sweeps, unless one with many arms is given by
 * itself. */
struct history history_of(const struct sides *sides);

/* The same if the sides are plainly a history, with many points that have dates; otherwise NULL. */
const struct history *history_if_evident(const struct sides *sides);

/* The sides that a report compares and draws. Without a history, they are all the sides. */
static inline const struct sides *history_detail(const struct history *history,
                                                 const struct sides *sides)
{
    return history != NULL ? history->detail : sides;
}

/* Adds the history's warnings, and those of the comparisons of its detail that matter to it.
 * Without a history, all of the comparisons' warnings matter. */
void history_add_warnings(struct warnings *warnings, const struct history *history,
                          const struct warnings *of_comparisons);

/* The label of the sweep that is the detail, or NULL if all sides are. */
static inline const char *history_newest_sweep(const struct history *history)
{
    return history->detail != history->sides ? history->labels[history->label_count - 1] : NULL;
}

static inline const char *history_label(const struct history *history,
                                        const struct history_series *series, size_t place)
{
    return history->labels[series->points[place].number];
}

/* Judges the newest point in each cell against the level that held before it. */
struct gate_results history_check_gates(const struct history *history, const struct gates *gates);

#endif
