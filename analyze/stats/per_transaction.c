/* A reading's total is exact, and so is a point's count, but neither tells when within its span the
 * work was done. So they are compared only between moments at which both begin or end. */
#include "analyze/stats/metric.h"

#include "units.h"

/* Readings are dated to the millisecond. */
#define SAME_TIME_S 0.002

/* How much work may lie on the wrong side of such a moment: this part of a second's, or failing
 * that, of all that was read without a gap. */
#define DOUBTFUL_SHARE 0.03

/* Lag that falls from the first to the second within a point shows a burst of transactions. */
#define BACKLOG_US (250.0 * US_PER_MS)
#define CAUGHT_UP_US (50.0 * US_PER_MS)

struct spending {
    double total;
    double ran;
    double known_s;
};

/* Where a reading begins or ends, among the points. */
struct seam {
    size_t point;   /* the one after the nearest boundary; at the end, their count */
    double doubt_s; /* so many seconds' work may lie on the wrong side of that */
    double after_s; /* how long after the run's last transaction it is, if that is known */
};

static double burst_s(struct point point)
{
    bool is_burst = point.lag.max_us >= BACKLOG_US && point.lag.min_us <= CAUGHT_UP_US;
    return is_burst ? point.lag.max_us / US_PER_S : 0;
}

static struct seam seam_at(const struct run *run, double time_s)
{
    const struct series *points = &run->points;
    double end_s = point_end_s(series_at(points, points->count - 1));
    if (run_is_complete(run) && run->coverage.reaches_end && time_s >= end_s - SAME_TIME_S)
        return (struct seam){points->count, 0, fmax(time_s - end_s, 0)};
    size_t next = series_window(points, (struct span){-INFINITY, time_s}).count;
    double boundary_s = next < points->count ? series_at(points, next).start_s : end_s;
    double bursts_s = fmax(next > 0 ? burst_s(series_at(points, next - 1)) : 0,
                           next < points->count ? burst_s(series_at(points, next)) : 0);
    return (struct seam){next, fabs(time_s - boundary_s) + bursts_s, 0};
}

/* Of the readings from `first` to before `end`, which leave no gap, adds those between the first
 * and the last seam that is in little doubt. */
static void add_readings(struct spending *spending, const struct run *run,
                         const struct track *track, size_t first, size_t end, double most_doubt_s)
{
    while (first < end && seam_at(run, track_at(track, first).span.start_s).doubt_s > most_doubt_s)
        first++;
    while (first < end && seam_at(run, track_at(track, end - 1).span.end_s).doubt_s > most_doubt_s)
        end--;
    if (first == end)
        return;
    struct span read = {track_at(track, first).span.start_s, track_at(track, end - 1).span.end_s};
    struct seam from = seam_at(run, read.start_s);
    struct seam to = seam_at(run, read.end_s);
    for (size_t i = from.point; i < to.point; i++) {
        struct point point = series_at(&run->points, i);
        double rate = track_mean(track, point_span(point));
        bool is_gap = point.partial && !(point.successes > 0) && i + 1 < run->points.count;
        if (is_gap)
            continue;
        spending->total += isnan(rate) ? 0 : rate * point.length_s;
        spending->ran += point.successes + fmax(point.failed, 0);
        spending->known_s += point.length_s;
    }
    /* A last reading that came late spreads the run's work over time after it. */
    if (from.point < to.point && to.after_s > 0)
        spending->total +=
            to.after_s * track_mean(track, (struct span){read.end_s - to.after_s, read.end_s});
}

static double mean_spending(const struct run *run, const struct track *track, double longest_s)
{
    struct spending spending = {0};
    for (size_t first = 0, end; first < track->count; first = end) {
        struct span read = track_at(track, first).span;
        for (end = first + 1;
             end < track->count && track_at(track, end).span.start_s <= read.end_s + SAME_TIME_S;
             end++)
            read.end_s = track_at(track, end).span.end_s;
        add_readings(&spending, run, track, first, end,
                     DOUBTFUL_SHARE * fmin(span_length_s(read), longest_s));
    }
    /* Half of the run must be sampled. Its last fraction of a second often has no reading, so only
     * whole seconds count. */
    double length_s = run->coverage.duration_s;
    double readable_s = length_s < 1 ? length_s : floor(length_s);
    bool is_enough = spending.ran > 0 && spending.known_s >= readable_s / 2;
    return is_enough ? spending.total / spending.ran : NAN;
}

double per_transaction(const struct run *run, const char *track_name)
{
    const struct track *track = tracks_find(&run->tracks, track_name);
    if (track == NULL || run->points.count == 0 || run->coverage.only_script != UNKNOWN)
        return NAN;
    double strict = mean_spending(run, track, 1);
    /* Through a pooler or from afar, every reading is late. */
    return isnan(strict) ? mean_spending(run, track, INFINITY) : strict;
}
