/* From -P lines to a series. */

#include "analyze/readers/saved/saved.h"

#define LAST_UNIX_S 1e11

/* Reports this far apart are not of one run. */
#define LONGEST_SILENCE_S 86400.0

static struct point tally_of(const double *printed)
{
    double tps = printed[FIGURE_TPS];
    double mean_us = printed[FIGURE_LATENCY_MS] * 1000;
    double stddev_us = printed[FIGURE_STDDEV_MS] * 1000;
    return (struct point){
        .start_s = printed[FIGURE_TIME_S],
        .successes = tps,
        .skipped = printed[FIGURE_SKIPPED],
        .failed = printed[FIGURE_FAILED],
        .retried = printed[FIGURE_RETRIED],
        .retries = printed[FIGURE_RETRIES],
        .latency = {tps * mean_us, tps * (mean_us * mean_us + stddev_us * stddev_us), NAN, NAN},
        .lag = {tps * printed[FIGURE_LAG_MS] * 1000, NAN, NAN, NAN},
    };
}

bool printed_progress_add(struct printed_progress *progress, const struct saved_line *line,
                          bool after_other_text)
{
    const double *printed = line->figures.of;
    struct point tally = tally_of(printed);
    size_t count = progress->points.count;
    if (count > 0) {
        struct point last = series_at(&progress->points, count - 1);
        double since_s = tally.start_s - last.start_s;
        if (!isnan(printed[FIGURE_WORKER]) && fabs(since_s) < 0.5) {
            point_add(&last, &tally, 1);
            series_set(&progress->points, count - 1, last);
            return true;
        }
        /* After a stall, the next report can come within the tenth of a second that is printed. */
        if (since_s == 0 && count > 1)
            return true;
        if (since_s <= 0 || since_s > LONGEST_SILENCE_S)
            return false;
    }
    series_append(&progress->points, tally);
    column_set(&progress->after_other_text, count, count, after_other_text);
    progress->era = era_narrowed(progress->era, line->era);
    return true;
}

/* The value of -P, which is whole seconds: the median time between reports. */
static double period_of(const struct series *lines)
{
    double *gaps = xcalloc(lines->count, sizeof *gaps);
    size_t count = 0;
    double previous_s = 0;
    for (size_t i = 0; i < lines->count; i++) {
        double time_s = series_at(lines, i).start_s;
        if (i > 0 || time_s < FIRST_UNIX_S)
            gaps[count++] = time_s - previous_s;
        previous_s = time_s;
    }
    sort_numbers(gaps, count);
    double median_s = count > 0 ? gaps[(count - 1) / 2] : 1;
    xfree(gaps);
    return fmax(round(median_s), 1);
}

/* Makes the point `length_s` long, at the same rate and with the same end. */
static void stretch_back(struct point *point, double length_s)
{
    double factor = length_s / point->length_s;
    point->successes *= factor;
    point->latency.sum_us *= factor;
    point->latency.sum_squares *= factor;
    point->lag.sum_us *= factor;
    point->start_s = point_end_s(*point) - length_s;
    point->length_s = length_s;
}

/* A report covers the time since the one before, however late it is. But before the first line, or
 * after other text, a long silence means that somebody left lines out. */
void printed_progress_place(struct printed_progress *progress)
{
    double period_s = progress->period_s = period_of(&progress->points);
    double first_s = series_at(&progress->points, 0).start_s;
    progress->origin_s = first_s >= FIRST_UNIX_S ? first_s - period_s : 0;
    double previous_s = 0;
    for (size_t i = 0; i < progress->points.count; i++) {
        struct point point = series_at(&progress->points, i);
        double end_s = round((point.start_s - progress->origin_s) * 1000) / 1000;
        double length_s = end_s - previous_s;
        if ((i == 0 || column_at(&progress->after_other_text, i) != 0) && length_s > 1.5 * period_s)
            length_s = period_s;
        point.length_s = 1;
        stretch_back(&point, fmax(length_s, 0.001));
        point.start_s = end_s - point.length_s;
        series_set(&progress->points, i, point);
        previous_s = end_s;
    }
}

bool printed_progress_fits(const struct printed_progress *progress,
                           const struct printed_summary *summary)
{
    const double *printed = summary->figures.of;
    struct era era = printed_summary_era(summary);
    if (era.newest < progress->era.oldest || era.oldest > progress->era.newest)
        return false;
    double covered_s = 0;
    double counted = 0;
    double slack = 0; /* times and rates are rounded to a tenth */
    for (size_t i = 0; i < progress->points.count; i++) {
        struct point point = series_at(&progress->points, i);
        covered_s += point.length_s;
        counted += point.successes;
        slack = fmax(slack, 0.1 * point_tps(point));
    }
    /* Under -P, pgbench measures latency and says so with this line. Without it, as after a
     * careless paste, only the very same count shows that the two are of one run. */
    if (summary->type != NULL && figures_have_tps(&summary->figures) &&
        isnan(printed[FIGURE_STDDEV_MS]))
        return fabs(counted - printed[FIGURE_PROCESSED]) <= 0.001 * counted + 0.05 * covered_s;
    double limit = printed[FIGURE_PROCESSED] * 1.02 + slack + 0.05 * covered_s;
    return !(counted > limit) && !(covered_s > printed[FIGURE_PLANNED_S] * 1.1 + 60);
}

bool printed_progress_reaches_end(const struct printed_progress *progress,
                                  const struct printed_summary *summary)
{
    const double *printed = summary->figures.of;
    double tps = fmax(fmax(printed[FIGURE_TPS], printed[FIGURE_TPS_RECONNECTING]),
                      printed[FIGURE_TPS_INCLUDING]);
    double last_s = point_end_s(series_at(&progress->points, progress->points.count - 1));
    return !(last_s + 2 * progress->period_s < 0.95 * printed[FIGURE_PROCESSED] / tps);
}

/* Whether the lines have skips, and nothing shows that tps leaves them out. */
static bool may_count_skips(const struct printed_progress *progress)
{
    bool any = false;
    for (size_t i = 0; i < progress->points.count; i++) {
        struct point point = series_at(&progress->points, i);
        if (point.skipped > point.successes * 1.1 + 1)
            return false;
        any |= point.skipped > 0;
    }
    return any && progress->era.oldest < VERSION_11;
}

static void take_out_skips(struct series *points)
{
    for (size_t i = 0; i < points->count; i++) {
        struct point point = series_at(points, i);
        if (point.skipped > 0) {
            point.successes = fmax(round(point.successes - point.skipped), 0);
            series_set(points, i, point);
        }
    }
}

/* Marks the first point as partial if it covers the time of connecting, so that it is not taken for
 * a stall. The clock of -P starts before the clients connect, and the first line waits for them. A
 * summary tells how long that took; without one, an empty line at an odd time shows it:
 *     progress: 3.4 s, 0.0 tps
 *     progress: 4.0 s, 510.0 tps */
static void mark_connecting(struct printed_progress *progress, const struct run *run)
{
    struct point first = series_at(&progress->points, 0);
    double period_s = progress->period_s;
    double end_s = point_end_s(first);
    double connecting_s =
        count_to_double(run->counts.transactions) / run->throughput.including_connections -
        run->coverage.duration_s;
    bool is_late = end_s > period_s && fabs(remainder(end_s, period_s)) > 0.05;
    if (isnan(connecting_s) && first.successes == 0 && is_late)
        connecting_s = end_s;
    if (progress->points.count == 1 || end_s <= 0 || !(connecting_s > 0.1 * period_s) ||
        end_s > connecting_s + 1.5 * period_s)
        return;
    stretch_back(&first, end_s);
    first.start_s = 0;
    first.partial = true;
    series_set(&progress->points, 0, first);
}

void printed_progress_report(struct printed_progress *progress,
                             const struct printed_summary *summary, struct run *run)
{
    warnings_add_all(&run->warnings, &progress->warnings);
    if (summary == NULL && may_count_skips(progress))
        doubts_add(run, DOUBT_SKIPS_COUNTED_IN_PROGRESS, NAN);
    if (progress->origin_s > 0 && progress->points.count == 1)
        doubts_add(run, DOUBT_PROGRESS_PERIOD, NAN);
    if (progress->origin_s > 0 && progress->origin_s < LAST_UNIX_S)
        run->coverage.start_unix_us = llround(progress->origin_s * US_PER_S);
    mark_connecting(progress, run);
    if (summary != NULL && era_counts_skips(printed_summary_era(summary)))
        take_out_skips(&progress->points);
    run->points = progress->points;
    progress->points = (struct series){0};
}
