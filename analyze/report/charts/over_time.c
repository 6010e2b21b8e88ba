#include "analyze/report/charts/scene.h"

#include <stdlib.h>

/* A run ends with a sliver of a second that holds a few transactions. So a small excess does not
 * make the bins longer, and a last bin that would be under half as long joins the one before. */
void bins_divide(struct grid *bins, size_t limit)
{
    int64_t unit_us = llround(fmax((double)bins->step_us / US_PER_S, 1)) * US_PER_S;
    int64_t length_us = bins->to_us - bins->from_us;
    int64_t excess_us = (int64_t)fmin((double)unit_us * (double)limit / 100, (double)length_us);
    int64_t step_us = grid_step_us(length_us - excess_us, unit_us, (int64_t)limit);
    *bins = grid_over(bins->from_us, bins->to_us, step_us);
    bins->end = llround(fmin(fmax((double)length_us / (double)step_us, 1), (double)limit));
}

/* Runs are drawn from their starts, so they have a time of day only if they started together. */
struct chart_axis *time_axis_add(const struct scene *scene, struct chart *chart)
{
    const struct coverage *first = &scene->traces[0].runs[0]->coverage;
    bool has_clock = first->show_clock && first->start_unix_us != UNKNOWN;
    for (const struct trace *trace = scene->traces; trace < scene->traces + scene->trace_count;
         trace++)
        for (size_t i = 0; has_clock && i < trace->run_count; i++)
            has_clock =
                llabs(trace->runs[i]->coverage.start_unix_us - first->start_unix_us) < US_PER_S;
    if (first->show_clock && !has_clock)
        chart_add_note(chart, "No times of day: the runs have no one known start.");
    struct chart_axis *axis =
        chart_add_axis(chart, SCALE_TIME, has_clock ? "time of day" : "time since the start");
    axis->ignores_data = true;
    axis->origin_unix_us = has_clock ? first->start_unix_us : 0;
    return axis;
}

static void add_spans(struct chart_table *table, const struct run *run, enum event_kind kind)
{
    for (size_t i = 0; i < run->events.count; i++) {
        const struct event *event = &run->events.items[i];
        if (event->kind == kind)
            chart_table_add_row(table, (double[]){event->span.start_s, event->span.end_s});
    }
}

struct chart_table *events_add_table(struct chart *chart, const struct trace *trace,
                                     enum event_kind kind)
{
    char *what = xformat("%ss", event_kind_name(kind));
    struct chart_table *table = scene_add_table(chart, trace->full_name, what, "start_s end_s", 2);
    xfree(what);
    for (size_t i = 0; i < trace->run_count; i++)
        add_spans(table, trace->runs[i], kind);
    return table;
}
