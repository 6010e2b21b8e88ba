#include "analyze/report/charts/scene.h"

#include <stdlib.h>

#define MAX_NOTED_LABELS 4
#define LETTER_WIDTH 8 /* pixels, with a share of the margins */

static size_t facet_of(struct scene *scene, const char *heading)
{
    for (size_t i = 0; i < scene->facet_count; i++)
        if (heading == NULL || same_text(scene->facets[i], heading))
            return i;
    *APPEND(scene->facets, scene->facet_count) = heading;
    return scene->facet_count - 1;
}

char *cell_words(const struct side *side, const struct pairs *factors)
{
    const char *workload = pairs_get(factors, FACTOR_WORKLOAD);
    if (workload == NULL || !starts_with(workload, "<builtin"))
        return pairs_text(factors);
    struct pairs rest = {0};
    pairs_set_all(&rest, factors);
    pairs_set(&rest, FACTOR_WORKLOAD, NULL);
    return joined(setup_words_of(side->runs, 1).workload, ", ", pairs_text(&rest));
}

/* Colours come from the sides' numbers, not the traces', so that a side missing from one chart does
 * not shift the others' colours. The few cells of a single arm share a panel. */
static void place_trace(struct scene *scene, struct trace *trace)
{
    const struct sides *sides = scene->request->sides;
    const struct side *side = trace->side;
    const char *cell = cell_words(side, side->cell);
    bool by_cell = sides->label_count == 1 && sides->cell_count > 1 && cell[0] != '\0' &&
                   sides->cell_count <= CHART_COLOURS;
    for (size_t i = 0; i < trace->run_count; i++)
        *APPEND(scene->runs, scene->run_count) = trace->runs[i];
    trace->name = by_cell ? cell : side->label;
    trace->full_name = joined(side->label, ", ", cell);
    trace->colour = (int)(by_cell ? side->cell_number : side->label_number);
    trace->facet = facet_of(scene, sides->cell_count > 1 && !by_cell ? cell : NULL);
}

struct scene scene_of(const struct chart_request *request, const struct chart_kind *kind)
{
    struct scene scene = {.request = request};
    const struct sides *sides = request->sides;
    for (size_t cell = 0; cell < sides->cell_count; cell++) {
        for (size_t label = 0; label < sides->label_count; label++) {
            struct trace trace = {.side = sides_find(sides, label, cell)};
            if (trace.side == NULL || (!kind->is_overview && request->in_focus != NULL &&
                                       !request->in_focus[trace.side - sides->items]))
                continue;
            for (size_t i = 0; i < trace.side->run_count; i++)
                if (kind->has_data == NULL || kind->has_data(trace.side->runs[i]))
                    *APPEND(trace.runs, trace.run_count) = trace.side->runs[i];
            if (trace.run_count == 0)
                continue;
            place_trace(&scene, &trace);
            trace.traits = side_traits(request->comparisons, trace.side, true);
            *APPEND(scene.traces, scene.trace_count) = trace;
        }
    }
    return scene;
}

const struct trace *scene_trace_of(const struct scene *scene, const struct side *side)
{
    FOR_EACH_TRACE (trace, scene)
        if (side_is_part_of(side, trace->side))
            return trace;
    return NULL;
}

const char *scene_baseline_name(const struct scene *scene)
{
    const struct comparisons *all = scene->request->comparisons;
    for (size_t i = 1; i < all->count; i++)
        if (!same_text(all->items[i].baseline_name, all->items->baseline_name))
            return all->options.steps ? "the side before" : "its baseline";
    return all->items->baseline_name;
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
    return trace_any_run(&(struct trace){.runs = scene->runs, .run_count = scene->run_count}, test);
}

/* An entry of the legend stands for all traces of its colour, so it tells only what they share. */
static const char *shared_traits(const struct scene *scene, const struct trace *trace)
{
    FOR_EACH_TRACE (other, scene)
        if (other->colour == trace->colour && !same_text(other->traits, trace->traits))
            return "";
    return trace->traits;
}

/* "master (3 runs): fsync=off" */
static char *legend_text(const struct scene *scene, const struct trace *trace, bool with_traits)
{
    bool counted = trace->run_count > 1;
    FOR_EACH_TRACE (other, scene)
        counted &= other->colour != trace->colour || other->run_count == trace->run_count;
    return joined(counted ? xformat("%s (%zu runs)", trace->name, trace->run_count) : trace->name,
                  ": ", with_traits ? shared_traits(scene, trace) : NULL);
}

void scene_add_legend(const struct scene *scene, struct chart *chart, enum layer_kind kind)
{
    size_t room =
        scene->request->in_terminal ? SIZE_MAX : (size_t)scene->request->width / LETTER_WIDTH;
    FOR_EACH_TRACE (trace, scene) {
        bool fits = strlen(legend_text(scene, trace, true)) <= room;
        chart_add_legend(chart, kind, trace->colour, legend_text(scene, trace, fits));
    }
}

void scene_note_traits(const struct scene *scene, struct chart *chart)
{
    if (scene->request->sides->label_count > MAX_NOTED_LABELS)
        return;
    FOR_EACH_TRACE (trace, scene) {
        const char *traits = shared_traits(scene, trace);
        if (traits[0] != '\0' &&
            !chart_has_legend(chart, trace->colour, legend_text(scene, trace, true)))
            chart_add_note(chart, "%s stands for %s.", trace->name, traits);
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
    return chart_add_panel(chart, joined(facet, ": ", what), x, y);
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

struct chart_table *scene_add_table(struct chart *chart, const char *name, const char *what,
                                    const char *heading, size_t width)
{
    return chart_add_table(chart, joined(name, ": ", what), heading, width);
}

void scene_add_layer(struct chart *chart, struct chart_panel *panel, struct chart_layer layer,
                     const char *legend)
{
    chart_add_layer(panel, layer);
    if (layer.table->row_count > 0)
        chart_add_legend(chart, layer.kind, layer.colour, legend);
}

void scene_add_rule(struct chart *chart, struct chart_panel *panel, const double ends[4])
{
    struct chart_table *table = chart_add_table(chart, "no change", "x y", 2);
    chart_table_add_row(table, ends);
    chart_table_add_row(table, ends + 2);
    chart_add_layer(panel, (struct chart_layer){LAYER_RULE, table, CHART_GREY, 0});
}

void scene_add_verdicts(struct chart *chart, struct chart_panel *panel, const char *about,
                        const char *figure, const struct judged_estimate *items, size_t count)
{
    static const int colours[] = {[VERDICT_INCONCLUSIVE] = CHART_GREY,
                                  [VERDICT_EQUIVALENT] = 0,
                                  [VERDICT_BETTER] = CHART_GOOD,
                                  [VERDICT_WORSE] = CHART_BAD};
    bool as_rows = panel->y->scale == SCALE_ROWS;
    enum layer_kind bars = as_rows ? LAYER_RANGES : LAYER_ERROR_BARS;
    char *heading = xformat(as_rows ? "%s row low high" : "place %s low high", figure);
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        struct chart_table *table =
            scene_add_table(chart, about, verdict_name(verdict), heading, 4);
        for (size_t i = 0; i < count; i++) {
            struct estimate one = items[i].estimate;
            double x = as_rows ? one.value : (double)i + 1, y = as_rows ? (double)i : one.value;
            if (items[i].verdict == verdict)
                chart_table_add_row(table, (double[]){x, y, one.low, one.high});
        }
        chart_add_layer(panel, (struct chart_layer){bars, table, colours[verdict], 0});
        scene_add_layer(chart, panel, (struct chart_layer){LAYER_DOTS, table, colours[verdict], 0},
                        verdict_name(verdict));
    }
}

bool run_is_sampled(const struct run *run)
{
    return run->sampling.distributions_sampled;
}

bool run_has_latencies(const struct run *run)
{
    return run->measures[MEASURE_LATENCY].histogram.total > 0;
}

bool run_has_slices(const struct run *run)
{
    return run->slices.count > 0 && run_has_latencies(run);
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
    const struct coverage *first = &scene->runs[0]->coverage;
    bool has_clock = first->show_clock && first->start_unix_us != UNKNOWN;
    for (size_t i = 0; has_clock && i < scene->run_count; i++)
        has_clock = llabs(scene->runs[i]->coverage.start_unix_us - first->start_unix_us) < US_PER_S;
    if (first->show_clock && !has_clock)
        chart_add_note(chart,
                       "Times of day are not shown, since the runs have no common known start.");
    struct chart_axis *axis =
        chart_axis_new(SCALE_TIME, has_clock ? "time of day" : "time since the start");
    axis->ignores_data = true;
    axis->origin_unix_us = has_clock ? first->start_unix_us : 0;
    return axis;
}
