#include "analyze/report/charts/scene.h"

#include <stdlib.h>
#include <string.h>

static size_t facet_of(struct scene *scene, const char *heading)
{
    for (size_t i = 0; i < scene->facet_count; i++)
        if (heading == NULL || (scene->facets[i] != NULL && strcmp(scene->facets[i], heading) == 0))
            return i;
    *APPEND(scene->facets, scene->facet_count) = heading;
    return scene->facet_count - 1;
}

/* Colours come from the sides' numbers, not the traces', so that a side missing from one chart does
 * not shift the others' colours. The few cells of a single arm share a panel. */
static void place_trace(struct scene *scene, struct trace *trace)
{
    const struct sides *sides = scene->request->sides;
    const struct side *side = trace->side;
    bool has_cell = side->cell_text[0] != '\0';
    bool by_cell = sides->label_count == 1 && sides->cell_count > 1 && has_cell &&
                   sides->cell_count <= CHART_COLOURS;
    trace->name = by_cell ? side->cell_text : side->label;
    trace->full_name = xformat("%s%s%s", side->label, has_cell ? ", " : "", side->cell_text);
    trace->colour = (int)(by_cell ? side->cell_number : side->label_number);
    trace->facet = facet_of(scene, sides->cell_count > 1 && !by_cell ? side->cell_text : NULL);
}

struct scene scene_of(const struct chart_request *request, const struct chart_kind *kind)
{
    struct scene scene = {.request = request};
    const struct sides *sides = request->sides;
    for (size_t cell = 0; cell < sides->cell_count; cell++) {
        for (size_t label = 0; label < sides->label_count; label++) {
            struct trace trace = {.side = sides_find(sides, label, cell)};
            if (trace.side == NULL || (kind->rank != RANK_OVERVIEW && request->in_focus != NULL &&
                                       !request->in_focus[trace.side - sides->items]))
                continue;
            for (size_t i = 0; i < trace.side->run_count; i++)
                if (kind->has_data(trace.side->runs[i]))
                    *APPEND(trace.runs, trace.run_count) = trace.side->runs[i];
            if (trace.run_count == 0)
                continue;
            place_trace(&scene, &trace);
            *APPEND(scene.traces, scene.trace_count) = trace;
        }
    }
    return scene;
}

const struct run **scene_runs(const struct scene *scene, size_t *count)
{
    const struct run **runs = NULL;
    *count = 0;
    for (size_t i = 0; i < scene->trace_count; i++)
        for (size_t j = 0; j < scene->traces[i].run_count; j++)
            *APPEND(runs, *count) = scene->traces[i].runs[j];
    return runs;
}

bool trace_any_run(const struct trace *trace, run_test *test)
{
    for (size_t i = 0; i < trace->run_count; i++)
        if (test(trace->runs[i]))
            return true;
    return false;
}

bool scene_any_run(const struct scene *scene, run_test *test)
{
    for (size_t i = 0; i < scene->trace_count; i++)
        if (trace_any_run(&scene->traces[i], test))
            return true;
    return false;
}

bool scene_has_repeats(const struct scene *scene)
{
    for (size_t i = 0; i < scene->trace_count; i++)
        if (scene->traces[i].run_count > 1)
            return true;
    return false;
}

void scene_add_legend(const struct scene *scene, struct chart *chart, enum layer_kind kind)
{
    for (size_t i = 0; i < scene->trace_count; i++) {
        const struct trace *trace = &scene->traces[i];
        bool counted = trace->run_count > 1;
        for (size_t other = 0; other < scene->trace_count; other++)
            if (scene->traces[other].colour == trace->colour)
                counted = counted && scene->traces[other].run_count == trace->run_count;
        char *text = counted ? xformat("%s (%zu runs)", trace->name, trace->run_count)
                             : xstrdup(trace->name);
        chart_add_legend(chart, kind, trace->colour, text);
    }
}

void scene_arrange(struct chart *chart, size_t count)
{
    if (count == 1)
        return;
    chart->columns = count == 2 || count == 4 ? 2 : 3;
    chart->panel_height = count == 2 ? 300 : count <= 4 ? 220 : 170;
}

struct chart_panel *scene_add_panel(struct chart *chart, const char *facet, const char *what,
                                    struct chart_axis *x, struct chart_axis *y)
{
    if (facet == NULL || what == NULL)
        return chart_add_panel(chart, facet != NULL ? facet : what, x, y);
    return chart_add_panel(chart, xformat("%s: %s", facet, what), x, y);
}

void scene_stack(const struct scene *scene, struct chart *chart)
{
    size_t count = scene->trace_count;
    if (count > 3)
        chart->columns = scene->request->sides->label_count % 3 == 0 ? 3 : 2;
    chart->panel_height = count == 1 ? 360 : count <= 4 ? 220 : 150;
}

struct chart_panel *scene_add_trace_panel(struct chart *chart, const struct trace *trace,
                                          struct chart_axis *x, struct chart_axis *y)
{
    return scene_add_panel(
        chart, trace->full_name,
        trace->run_count > 1 ? xformat("mean of %zu runs", trace->run_count) : NULL, x, y);
}

int scene_tick_letters(const struct scene *scene)
{
    return scene->request->width / (scene->request->in_terminal ? 2 : 21);
}

struct chart_table *scene_add_table(struct chart *chart, const char *name, const char *what,
                                    const char *heading, size_t width)
{
    char *about = xformat("%s%s%s", name, what != NULL ? ": " : "", what != NULL ? what : "");
    return chart_add_table(chart, about, heading, width);
}

bool run_is_sampled(const struct run *run)
{
    return run->sampling.distributions_sampled;
}

bool run_has_latencies(const struct run *run)
{
    return run->measures[MEASURE_LATENCY].histogram.total > 0;
}

/* A run usually ends with a fraction of a second that holds a few transactions. Such a small excess
 * must not make all bins longer, so a last bin of under half the length joins the one before. */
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
