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
