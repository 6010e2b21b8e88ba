#include "analyze/model/run.h"

#include <stdlib.h>

#include "analyze/model/factor.h"
#include "units.h"

void run_derive_offered_rate(struct run *run)
{
    const struct rate_plan *plan = run->load.plan;
    if (plan == NULL)
        return;
    factor_set_text(run, FACTOR_RATE, rate_plan_text(plan));
    /* A merged run may have taken over one part's track. */
    struct track *track = tracks_open(&run->tracks, TRACK_OFFERED_RATE, "tps");
    double end_s = (double)plan->duration_us / US_PER_S;
    bool is_new = track->count == 0;
    for (size_t i = 0; is_new && i < run->points.count; i++) {
        struct point point = series_at(&run->points, i);
        if (point.start_s < end_s)
            track_add(track, (struct reading){{point.start_s, fmin(point_end_s(point), end_s)}, 0});
    }
    for (size_t i = 0; i < track->count; i++) {
        struct span span = track_at(track, i).span;
        track_set_value(track, i,
                        rate_plan_between(plan, span.start_s * US_PER_S, span.end_s * US_PER_S));
    }
}

/* The bucket in which the slowest 1% begins counts in proportion. */
static double time_in_tail_us(const struct statement *statement)
{
    const struct histogram *counts = &statement->count_by_service;
    double wanted = ceil((double)counts->total / 100);
    double time_us = 0;
    for (uint32_t bucket = counts->first + counts->length;
         bucket-- > counts->first && wanted > 0;) {
        double here = (double)histogram_count_in(counts, bucket);
        if (here > 0)
            time_us += (double)histogram_count_in(&statement->time_by_service, bucket) *
                       fmin(wanted / here, 1);
        wanted -= here;
    }
    return time_us;
}

void run_derive_tail_shares(struct run *run)
{
    struct statement *all = run->statements;
    for (size_t first = 0, end = 0; first < run->statement_count; first = end) {
        double total_us = 0;
        for (; end < run->statement_count && all[end].script == all[first].script; end++)
            total_us += time_in_tail_us(&all[end]);
        for (size_t i = first; i < end; i++)
            all[i].tail_share = total_us > 0 ? time_in_tail_us(&all[i]) / total_us : NAN;
    }
}
