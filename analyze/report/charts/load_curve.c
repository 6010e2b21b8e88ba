/* Latency against the throughput achieved, from the steps of runs whose rate changed. */
#include "analyze/report/charts/scene.h"
#include "analyze/report/describe.h"

#define MAX_RUNS_A_SIDE 10
#define MAX_MARKED_KNEES 3

/* A `percent` of 0 stands for the mean. */
static double latency_ms(const struct entry *step, double percent)
{
    return (percent > 0 ? distribution_percentile_us(&step->latency, percent)
                        : step->latency.mean_us) /
           US_PER_MS;
}

/* Returns the run's knee, or NULL. */
static const struct entry *add_steps(const struct run *run, double percent,
                                     struct chart_table *curve, struct chart_table *overloaded)
{
    struct breakdown steps = breakdown_of(run, BY_STEP);
    const struct entry *knee = NULL;
    chart_table_add_gap(curve);
    for (size_t i = 0; i < steps.count; i++) {
        const struct entry *step = &steps.items[i];
        double row[] = {step->tps, latency_ms(step, percent), step->rate};
        knee = step->is_knee ? step : knee;
        if (isnan(row[1]))
            continue;
        chart_table_add_row(curve, row);
        if (step->overloaded)
            chart_table_add_row(overloaded, row);
    }
    return knee;
}

static void draw_trace(const struct trace *trace, double percent, bool with_knee,
                       struct chart *chart, struct chart_panel *panel)
{
    const char *what = percent > 0 ? "p99" : "mean";
    const char *heading = "tps latency_ms offered_rate";
    char *ringed = xformat("%s, overloaded", what);
    struct chart_table *curve = scene_add_table(chart, trace->full_name, what, heading, 3);
    struct chart_table *overloaded = scene_add_table(chart, trace->full_name, ringed, heading, 3);
    const struct entry *knee = add_steps(trace->runs[0], percent, curve, overloaded);
    for (size_t i = 1; i < trace->run_count && i < MAX_RUNS_A_SIDE; i++)
        add_steps(trace->runs[i], percent, curve, overloaded);
    if (trace->run_count > 1)
        chart_add_note(chart, "Each run has a line, up to %d a side.", MAX_RUNS_A_SIDE);
    chart_add_layer(panel, (struct chart_layer){LAYER_DOTTED_LINE, curve, trace->colour, 0});
    chart_add_layer(panel, (struct chart_layer){LAYER_FLAGS, overloaded, CHART_BAD, 0});
    if (overloaded->row_count > 0)
        chart_add_legend(chart, LAYER_FLAGS, CHART_BAD, "overloaded");
    if (knee == NULL || !with_knee)
        return;
    char *words = xformat("knee, %s tps", format_count(llround(knee->tps)).text);
    chart_add_mark(panel, knee->tps, latency_ms(knee, percent), words);
    chart_add_note(chart, "The knee is the step with the most throughput for its mean latency%s.",
                   trace->run_count > 1 ? ", in a side's first run" : "");
}

void load_curve_draw(const struct scene *scene, struct chart *chart)
{
    struct chart_axis *x = chart_add_axis(chart, SCALE_LINEAR, "throughput achieved (tps)");
    struct chart_axis *y = chart_add_axis(chart, SCALE_LOG, NULL);
    chart->columns = 2;
    chart->panel_height = scene->facet_count > 1 ? 200 : 320;
    scene_add_legend(scene, chart, LAYER_DOTTED_LINE);
    bool with_knees = scene->trace_count <= MAX_MARKED_KNEES * scene->facet_count;
    for (size_t facet = 0; facet < scene->facet_count; facet++) {
        for (int percent = 0; percent <= 99; percent += 99) {
            struct chart_panel *panel =
                scene_add_panel(chart, scene->facets[facet],
                                percent > 0 ? "p99 latency (ms)" : "Mean latency (ms)", x, y);
            for (size_t i = 0; i < scene->trace_count; i++)
                if (scene->traces[i].facet == facet)
                    draw_trace(&scene->traces[i], percent, with_knees, chart, panel);
        }
    }
    chart_add_note(chart, "Each point is one step of the rate, or a tenth of a ramp. An overloaded "
                          "one fell behind its rate, so its latency grows with time.");
}
