#include "analyze/stats/review.h"

/* How much of the time before an outage sets the throughput to recover. */
#define BASELINE_S 60

/* Under a changing rate, throughput is judged as a share of what was offered. */
static double level_of(const struct run *run, double successes, struct span span)
{
    const struct track *offered = tracks_find(&run->tracks, TRACK_OFFERED_RATE);
    return successes / span_length_s(span) / (offered != NULL ? track_mean(offered, span) : 1);
}

/* `calm` is the time before the outage. A point in which the outage ends is judged by the rest of
 * it. */
static double recovery_s(const struct run *run, struct span calm, double end_s, double next_s)
{
    struct point before = {0};
    struct stretch points = series_window(&run->points, calm);
    for (size_t i = 0; i < points.count; i++) {
        struct point point = stretch_at(points, i);
        if (point.partial || point.start_s < calm.start_s || point_end_s(point) > calm.end_s)
            continue;
        before.start_s = before.length_s == 0 ? point.start_s : before.start_s;
        before.length_s += point.length_s;
        before.successes += point.successes;
    }
    double usual =
        level_of(run, before.successes, (struct span){before.start_s, point_end_s(before)});
    if (!(usual > 0))
        return NAN;
    double result_s = NAN;
    points = series_window(&run->points, (struct span){end_s - before.length_s, next_s});
    for (size_t i = 0; i < points.count; i++) {
        struct point point = stretch_at(points, i);
        struct span served = {fmax(point.start_s, end_s), point_end_s(point)};
        /* What such a point counts from before the outage must not pass for recovery. */
        double earlier_s = fmax(calm.end_s - point.start_s, 0);
        double successes = point.successes - earlier_s * point_tps(before);
        if (point.partial || span_length_s(served) < point.length_s / 10)
            continue;
        if (level_of(run, successes, served) >= RECOVERED_SHARE * usual)
            return served.start_s - end_s;
        if (point.start_s >= end_s)
            result_s = INFINITY;
    }
    return result_s;
}

/* The runner's events name a host, and are more exact about its clients than the server's log. */
static void join_outage(struct outage *outage, const struct event *event)
{
    if (event->subject != NULL && outage->host_before == NULL) {
        *outage =
            (struct outage){event->span, event->subject, event->text, event->text != NULL, NAN};
    } else if ((event->subject != NULL) == (outage->host_before != NULL) &&
               event->span.end_s > outage->span.end_s) {
        outage->span.end_s = event->span.end_s;
        outage->host_after = event->subject != NULL ? event->text : NULL;
        outage->ended = event->subject == NULL || event->text != NULL;
    }
}

struct outage *outages_find(const struct run *run, size_t *count)
{
    struct outage *outages = NULL;
    *count = 0;
    for (size_t i = 0; i < run->events.count; i++) {
        const struct event *event = &run->events.items[i];
        if (event->kind != EVENT_SERVER_DOWN)
            continue;
        if (*count == 0 || event->span.start_s > outages[*count - 1].span.end_s)
            *APPEND(outages, *count) = (struct outage){.span = event->span, .ended = true};
        join_outage(&outages[*count - 1], event);
    }
    for (size_t i = 0; i < *count; i++) {
        struct span span = outages[i].span;
        struct span calm = {fmax(span.start_s - BASELINE_S, i > 0 ? outages[i - 1].span.end_s : 0),
                            span.start_s};
        double next_s = i + 1 < *count ? outages[i + 1].span.start_s : INFINITY;
        outages[i].recovery_s = outages[i].ended ? recovery_s(run, calm, span.end_s, next_s) : NAN;
    }
    return outages;
}
