/* The slow moments of a run, and what may explain them. */
#ifndef PGTALLY_ANALYZE_STATS_EPISODES_H
#define PGTALLY_ANALYZE_STATS_EPISODES_H

#include "analyze/model/run.h"
#include "analyze/stats/estimate.h"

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
 * A run's slow stretches, and what was unusual in each. docs/episodes.md gives the rules. */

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

struct episodes episodes_find(const struct run *run);

/* The episode that overlaps the span, or NULL. */
const struct episode *episodes_at(const struct episodes *episodes, struct span span);

/* Fills `moved` with the tracks worth drawing, and returns how many. Those that are evidence come
 * first, then others that left their usual level. Wait events are not among them. */
size_t tracks_that_moved(const struct run *run, const struct episodes *episodes,
                         const struct track **moved, size_t most);

/* For episodes.c: gives each episode its evidence. `episodes` are still in time order. */
void episodes_explain(const struct run *run, struct episodes *episodes);

/* ---- evidence.c ----
 * What evidence.c and track_evidence.c share. Episodes are in time order throughout. */

/* A slow server makes many figures move, so what can only be a cause comes before what may be an
 * effect. */
enum strength {
    NO_EVIDENCE = 0,
    SIDE_ISSUE = 20, /* unusual, with no sign that backends felt it */
    BUSIER = 30,     /* the server did more of something */
    DISK_TRAFFIC = 40,
    WAITING = 45,   /* says where the time went, but not why */
    UNDER_WAY = 50, /* a checkpoint or an autovacuum was running */
    CPU_QUEUE = 55,
    DISK_DELAY = 60,
    NEIGHBOUR = 70,
    SAME_ONSET = 75, /* a checkpoint or an autovacuum began when the episode did */
    BLOCKED = 90,
    ABSENT = 100, /* the server or the runner was not there at all */
};

/* How often events of one kind come without an episode. */
struct coincidence {
    double under_way; /* the share of the time outside episodes in which one is */
    double at_onset;  /* the chance that a moment there is close to the start of one */
};

struct inquiry {
    const struct run *run;
    const struct episodes *episodes;
    double point_s;
    struct usual *usuals; /* for each track, outside episodes */
    struct coincidence coincidences[EVENT_KIND_COUNT];
};

double time_in_episodes_s(const struct episodes *episodes, struct span span);

/* Keeps the strongest of each kind. */
void evidence_offer(struct episode *episode, struct evidence evidence);

/* Over the run's points, without those in the episodes. */
struct usual usual_of_track(const struct run *run, const struct episodes *episodes,
                            const struct track *track);

/* Whether its mean over the span is far above the usual. False if the run has no such track. */
bool track_has_risen(const struct inquiry *inquiry, const char *name, struct span span,
                     double least_rise);

/* Offers the run's track with this index, if it was unusual. */
void weigh_track(const struct inquiry *inquiry, struct episode *episode, size_t index);

#endif
