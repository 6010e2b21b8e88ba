/* The slow moments of a run, and what may explain them. */
#ifndef PGTALLY_ANALYZE_STATS_EPISODES_H
#define PGTALLY_ANALYZE_STATS_EPISODES_H

#include "analyze/model/run.h"

/* ---- stalls.c ----
 * A run's bad moments. */

struct stalls {
    struct span *items; /* in time order */
    size_t count;
    double total_s;
    struct span longest;
};

/* The stretches in which no transaction ended, except those that a low rate or a thin sample would
 * leave by chance. */
struct stalls stalls_find(const struct run *run);

#define WORST_POINTS 5

struct worst_points {
    struct point slowest[WORST_POINTS]; /* by falling maximum latency, or else mean */
    size_t count;
    struct point lowest_tps; /* these two have no length without a whole point */
    struct point highest_tps;
};

struct worst_points worst_points_of(const struct run *run);

/* ---- episodes.c ----
 * A run's slow stretches. docs/statistics.md outlines the rules. */

#define MAX_EPISODES 1000
#define MAX_EVIDENCE 5

/* One good second between two bad ones does not end an episode. */
#define EPISODE_GAP_S 1.0

/* Evidence, not proof. It points into the run. */
struct evidence {
    const char *kind; /* "lock", "checkpoint", "host-cpu", ... */
    char *text;       /* "all 4 backends waited for a lock held by pid 812 (psql)" */
    double strength;
    const struct event *event; /* where it comes from: one of these two is NULL */
    const struct track *track;
};

struct episode {
    struct span span;
    double lost_s; /* clients' time beyond the usual, summed over the clients */
    struct evidence evidence[MAX_EVIDENCE]; /* strongest first; none if nothing stands out */
    size_t evidence_count;
};

struct episodes {
    struct episode *items; /* the worst MAX_EPISODES, worst first; they do not overlap */
    size_t count;
    size_t found; /* with those left out */
    bool judged;  /* false if the run has too few points to tell what is usual */
};

/* A pause or an outage is always an episode. */
static inline bool is_absence(const struct event *event)
{
    return event->kind == EVENT_PAUSE || event->kind == EVENT_SERVER_DOWN;
}

struct episodes episodes_find(const struct run *run);

/* The episode that overlaps the span, or NULL. */
const struct episode *episodes_at(const struct episodes *episodes, struct span span);

/* ---- evidence.c and track_evidence.c ----
 * What was unusual in each episode. */

/* Fills `moved` with the tracks worth drawing, and returns how many. Those that are evidence come
 * first, then others that left their usual level. Wait events are not among them. */
size_t tracks_that_moved(const struct run *run, const struct episodes *episodes,
                         const struct track **moved, size_t most);

/* For episodes.c: gives each episode its evidence. `episodes` are still in time order. */
void episodes_explain(const struct run *run, struct episodes *episodes);

#endif
