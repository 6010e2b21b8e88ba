/* What the two files that explain episodes share. Episodes are in time order throughout. */
#ifndef PGTALLY_ANALYZE_STATS_EVIDENCE_H
#define PGTALLY_ANALYZE_STATS_EVIDENCE_H

#include "analyze/stats/episodes.h"
#include "analyze/stats/estimate.h"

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

/* ---- evidence.c ---- */

double time_in_episodes_s(const struct episodes *episodes, struct span span);

/* Keeps the strongest of each kind. */
void evidence_offer(struct episode *episode, struct evidence evidence);

/* ---- track_evidence.c ---- */

/* Over the run's points, without those in the episodes. */
struct usual usual_of_track(const struct run *run, const struct episodes *episodes,
                            const struct track *track);

/* Whether its mean over the span is far above the usual. False if the run has no such track. */
bool track_has_risen(const struct inquiry *inquiry, const char *name, struct span span,
                     double least_rise);

/* Offers the run's track with this index as evidence, if it was unusual. */
void weigh_track(const struct inquiry *inquiry, struct episode *episode, size_t index);

#endif
