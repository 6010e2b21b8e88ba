#include "analyze/report/charts/scene.h"

#include <stdlib.h>

void bins_include(struct bins *bins, double start_s, double length_s)
{
    bool is_first = bins->count == 0;
    bins->start_s = is_first ? start_s : fmin(bins->start_s, start_s);
    bins->end_s = fmax(is_first ? start_s : bins->end_s, start_s + length_s);
    bins->length_s = fmax(bins->length_s, length_s);
    bins->count = 1;
}

void bins_divide(struct bins *bins, size_t limit)
{
    double unit_s = bins->length_s > 0.5 ? round(bins->length_s) : 1;
    double whole_s = bins->end_s - bins->start_s;
    bins->length_s = unit_s * fmax(ceil(whole_s / unit_s / (double)limit - 0.01), 1);
    /* A run ends with a sliver of a second and a few transactions, which join the bin before. */
    bins->count = (size_t)fmin(fmax(round(whole_s / bins->length_s), 1), (double)limit);
}

size_t bins_find(const struct bins *bins, double start_s, double length_s)
{
    double index = floor((start_s + length_s / 2 - bins->start_s) / bins->length_s);
    return (size_t)fmin(fmax(index, 0), (double)bins->count - 1);
}

struct span bins_span(const struct bins *bins, size_t index)
{
    double start_s = bins->start_s + (double)index * bins->length_s;
    return (struct span){start_s, index + 1 < bins->count ? start_s + bins->length_s : bins->end_s};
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
