/* The ratio of latency at each percentile, which shows what two close CDFs hide. Every point is a
 * row that `compare` could print, and the crossovers are those that it found. */
#include "analyze/report/charts/scene.h"

/* An interval stretches the axis by at most so many times the narrowest one of its curve. Otherwise
 * the uncertain tail would flatten a small shift of the median. */
#define BAND_REACH 6

/* These span the range in which crossovers are sought. */
static const double percents[] = {5,  7,  10, 15,   20, 25,   30,   35,   40,   45,  50,
                                  55, 60, 65, 70,   75, 80,   85,   88,   90,   93,  95,
                                  96, 97, 98, 98.5, 99, 99.3, 99.5, 99.7, 99.8, 99.9};
static const double ticks[] = {10, 50, 90, 99, 99.9};

/* The x axis is in log odds, which gives room to both the middle and the tail. */
static double position_of(double percent)
{
    return log(percent / (100 - percent));
}

static struct chart_axis *percentile_axis(void)
{
    struct chart_axis *axis = chart_axis_new(SCALE_LINEAR, "percentile");
    for (size_t i = 0; i < COUNT_OF(ticks); i++)
        chart_axis_add_tick(axis, position_of(ticks[i]), xformat("p%g", ticks[i]));
    chart_axis_cover(axis, position_of(percents[0]));
    return axis;
}

/* False if a run has too few latencies beyond the percentile. */
static bool ratio_at(const struct comparisons *all, const struct comparison *comparison,
                     double percent, struct estimate *ratio)
{
    struct metric_comparison compared = {0};
    bool known = compare_metric(comparison, METRIC_PERCENTILE(MEASURE_LATENCY, percent),
                                &all->options, &compared);
    *ratio = compared.ratio.estimate;
    return known && !compared.small_sample;
}

static struct chart_table *add_table(struct chart *chart, const struct trace *trace,
                                     const struct comparisons *all,
                                     const struct comparison *comparison)
{
    struct chart_table *rows =
        scene_add_table(chart, trace->full_name, NULL, "position ratio low high percentile", 5);
    for (size_t i = 0; i < COUNT_OF(percents); i++) {
        struct estimate ratio;
        /* A low percentile needs as many values below it as a high one needs above. */
        if ((percents[i] >= 50 || ratio_at(all, comparison, 100 - percents[i], &ratio)) &&
            ratio_at(all, comparison, percents[i], &ratio) && ratio.value > 0 &&
            isfinite(ratio.value))
            chart_table_add_row(rows, (double[]){position_of(percents[i]), ratio.value, ratio.low,
                                                 ratio.high, percents[i]});
    }
    return rows;
}

/* Returns whether the curve has a band. */
static bool cover_curve(struct chart *chart, struct chart_axis *y, const struct chart_table *rows,
                        bool in_terminal)
{
    const double *end = END_OF(rows->values, rows->row_count * rows->width);
    double narrowest = NAN;
    for (const double *row = rows->values; row < end; row += rows->width)
        narrowest = fmin(narrowest, row[3] / row[1]);
    for (const double *row = rows->values; row < end; row += rows->width)
        chart_axis_cover_interval(y, row[1], row[2], row[3], fmin(pow(narrowest, BAND_REACH), 2));
    if (isnan(narrowest))
        chart_add_note(chart, "A side has only one run, so there is no interval.");
    else
        chart_add_note(chart, "%s the 95%% interval, which may be cut off if it is wide.",
                       in_terminal ? "A vertical bar is" : "The band is");
    double last_percent = end[-1];
    if (last_percent < percents[COUNT_OF(percents) - 1])
        chart_add_note(chart, "A curve ends where a run has fewer than ten latencies beyond it.");
    return !isnan(narrowest);
}

/* A terminal cannot fill a band, so it gets a bar at each tick. */
static void draw_bars(struct chart *chart, struct chart_panel *panel,
                      const struct chart_table *rows, int colour)
{
    struct chart_table *bars = scene_add_table(chart, rows->about, "bars", "position ratio", 2);
    for (size_t i = 0; i < rows->row_count; i++) {
        const double *row = &rows->values[i * rows->width];
        for (size_t tick = 0; tick < COUNT_OF(ticks); tick++) {
            if (row[4] != ticks[tick])
                continue;
            chart_table_add_gap(bars);
            chart_table_add_row(bars, (double[]){row[0], row[2]});
            chart_table_add_row(bars, (double[]){row[0], row[3]});
        }
    }
    chart_add_layer(panel, (struct chart_layer){LAYER_RULE, bars, colour, 0});
}

static void mark_crossovers(const struct scene *scene, const struct comparison *comparison,
                            const char *facet, struct chart *chart, struct chart_panel *panel)
{
    for (size_t i = 0; i < comparison->crossovers.count; i++) {
        double percent = comparison->crossovers.items[i].percent;
        chart_add_mark(panel, position_of(percent), 1, "");
        chart_add_tag(panel, position_of(percent), rounded_percentile(percent).text);
        if (comparison->crossovers.count == 1 && scene->request->comparisons->count == 1)
            chart->title = crossover_sentence(comparison, i, false);
        else
            scene_note_crossover(chart, facet, crossover_sentence(comparison, i, false));
    }
}

static void build_shift(const struct scene *scene, struct chart *chart)
{
    const struct comparisons *all = scene->request->comparisons;
    bool in_terminal = scene->request->in_terminal;
    struct chart_panel **panels = xcalloc(scene->facet_count, sizeof(struct chart_panel *));
    struct chart_axis *x = percentile_axis();
    struct scene drawn = {.request = scene->request};
    for (const struct comparison *comparison = all->items;
         comparison < END_OF(all->items, all->count); comparison++) {
        const struct trace *trace = scene_trace_of(scene, comparison->candidate);
        /* The sides of a capacity search ran at different rates, so no latency is compared. */
        if (trace == NULL || comparison_metric(comparison, METRIC_MEAN(MEASURE_LATENCY)) == NULL)
            continue;
        struct chart_table *table = add_table(chart, trace, all, comparison);
        if (table->row_count == 0) {
            chart_add_note(chart, "Comparisons of runs with fewer than 20 latencies are left out.");
            continue;
        }
        const char *facet = scene->facets[trace->facet];
        struct chart_panel *panel = panels[trace->facet];
        if (panel == NULL) {
            struct chart_axis *y = chart_axis_new(SCALE_RATIO, "change in latency");
            y->ignores_data = true;
            chart_axis_cover(y, 1);
            panel = panels[trace->facet] = chart_add_panel(chart, facet, x, y);
            scene_add_rule(chart, panel, (double[]){x->low, 1, x->high, 1});
            chart_add_note(chart, "Above the horizontal line, a side is slower than %s.",
                           scene_baseline_name(scene));
        }
        bool has_band = cover_curve(chart, panel->y, table, in_terminal);
        if (has_band && in_terminal)
            draw_bars(chart, panel, table, trace->colour);
        else if (has_band)
            chart_add_layer(panel, (struct chart_layer){LAYER_BAND, table, trace->colour, 0});
        chart_add_layer(panel, (struct chart_layer){LAYER_LINE, table, trace->colour, 0});
        mark_crossovers(scene, comparison, facet, chart, panel);
        if (comparison_results_differ(comparison))
            chart_add_note(chart, "%s gives other results than %s.", trace->full_name,
                           comparison->baseline_name);
        *APPEND(drawn.traces, drawn.trace_count) = *trace;
    }
    if (chart->panel_count == 0)
        return;
    scene_add_legend(&drawn, chart, LAYER_LINE);
    scene_note_latencies(scene, chart);
    scene_arrange(chart, chart->panel_count);
    if (chart->panel_count > 1)
        chart_add_note(chart, "Each panel has a scale of its own.");
}

const struct chart_kind shift_chart = {
    .title = "How much did latency change at each percentile?",
    .has_data = run_has_latencies,
    .build = build_shift,
    .data = "two sides whose runs have at least 20 latencies and are no capacity search",
    .source = FROM_ROWS,
    .need = NEED_LATENCIES,
};
