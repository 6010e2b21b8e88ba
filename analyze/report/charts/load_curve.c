/* The scaling chart of runs that each tried several rates: a ramp, steps, or a search for the
 * capacity. The curve of latency turns upward where the server saturates. */
#include "analyze/report/charts/scene.h"

#define HEADROOM 1.1 /* to the right of a capacity, for its tag */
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
static const struct entry *add_steps(const struct run *run, double percent, struct chart *chart,
                                     struct chart_table *curve, struct chart_table *overloaded)
{
    struct breakdown steps = breakdown_of(run, BY_STEP);
    const struct entry *knee = NULL;
    bool is_disturbed = false;
    chart_table_add_gap(curve);
    for (size_t i = 0; i < steps.count; i++) {
        const struct entry *step = &steps.items[i];
        double row[] = {step->tps, latency_ms(step, percent), step->rate};
        knee = step->is_knee ? step : knee;
        is_disturbed = step->has_outage || (is_disturbed && step->has_backlog);
        if (is_disturbed)
            chart_add_note(chart, "Steps that had an outage, or its backlog, are left out.");
        if (is_disturbed || isnan(row[1]))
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
    const struct entry *knee = add_steps(trace->runs[0], percent, chart, curve, overloaded);
    for (size_t i = 1; i < trace->run_count && i < MAX_RUNS_A_SIDE; i++)
        add_steps(trace->runs[i], percent, chart, curve, overloaded);
    if (trace->run_count > 1)
        chart_add_note(chart, "Each run has a line, up to %d a side.", MAX_RUNS_A_SIDE);
    chart_add_layer(panel, (struct chart_layer){LAYER_DOTTED_LINE, curve, trace->colour, 0});
    scene_add_layer(chart, panel, (struct chart_layer){LAYER_FLAGS, overloaded, CHART_BAD, 0},
                    "overloaded");
    if (knee == NULL || !with_knee)
        return;
    char *words = xformat("knee, %s tps", format_count(llround(knee->rate)).text);
    chart_add_mark(panel, knee->tps, latency_ms(knee, percent), words);
    chart_add_note(chart, "The knee is the step with the most throughput for its mean latency%s.",
                   trace->run_count > 1 ? ", in a side's first run" : "");
}

void load_curve_draw(const struct scene *scene, struct chart *chart)
{
    struct chart_axis *x = chart_axis_new(SCALE_LINEAR, "throughput achieved (tps)");
    struct chart_axis *y = chart_axis_new(SCALE_LOG, NULL);
    chart->columns = 2;
    chart->panel_height = scene->facet_count > 1 ? 200 : 320;
    scene_add_legend(scene, chart, LAYER_DOTTED_LINE);
    bool with_knees = scene->trace_count <= MAX_MARKED_KNEES * scene->facet_count;
    for (size_t facet = 0; facet < scene->facet_count; facet++) {
        for (int percent = 0; percent <= 99; percent += 99) {
            struct chart_panel *panel =
                scene_add_panel(chart, scene->facets[facet],
                                percent > 0 ? "p99 latency (ms)" : "Mean latency (ms)", x, y);
            FOR_EACH_TRACE_IN (trace, scene, facet)
                draw_trace(trace, percent, with_knees, chart, panel);
        }
    }
    chart_add_note(chart, "Each point is one step of the rate, or a tenth of a ramp. An overloaded "
                          "one fell behind its rate, so its latency grows with time.");
}

/* The search's first limit on a latency. If it had none, this is p99 with a limit of NAN. */
static struct gate latency_limit(const struct run *run)
{
    struct gates limits = gates_of_capacity(run);
    for (size_t i = 0; i < limits.count; i++)
        if (limits.items[i].kind == GATE_ON_FIGURE && metric_has_measure(limits.items[i].metric))
            return limits.items[i];
    return (struct gate){.metric = METRIC_PERCENTILE(MEASURE_LATENCY, 99), .limit = NAN};
}

static void draw_trials(const struct trace *trace, struct metric metric, struct chart *chart,
                        struct chart_panel *panel)
{
    char *heading = xformat("rate %s_ms", metric_name(metric).text);
    struct chart_table *curve = scene_add_table(chart, trace->full_name, "trials", heading, 2);
    struct chart_table *broken = scene_add_table(chart, trace->full_name, "broken", heading, 2);
    for (size_t run = 0; run < trace->run_count; run++) {
        const struct capacity *capacity = &trace->runs[run]->capacity;
        for (size_t i = 0; i < capacity->trial_count; i++) {
            const struct trial *trial = &capacity->trials[i];
            double row[] = {trial->rate, metric_value(trial->run, metric)};
            if (!isnan(row[1]))
                chart_table_add_row(curve, row);
            if (!isnan(row[1]) && !trial->holds)
                chart_table_add_row(broken, row);
        }
        chart_table_add_gap(curve);
        if (capacity->client_is_limit)
            chart_add_note(chart, "The client limited %s, whose server may sustain more.",
                           trace->full_name);
        if (capacity->trial_count == 0)
            chart_add_note(chart, "Some searches are not drawn, since their trials are missing.");
    }
    chart_add_layer(panel, (struct chart_layer){LAYER_DOTTED_LINE, curve, trace->colour, 0});
    chart_add_layer(panel, (struct chart_layer){LAYER_RINGS, broken, trace->colour, 0});
    chart_axis_cover(panel->x, side_estimate(trace->side, METRIC_CAPACITY).value * HEADROOM);
    chart_axis_cover(panel->y, side_estimate(trace->side, metric).value);
}

/* Call it once the axes have their ranges. */
static void mark_capacity(const struct trace *trace, struct chart *chart, struct chart_panel *panel)
{
    double tps = side_estimate(trace->side, METRIC_CAPACITY).value;
    struct chart_table *line = scene_add_table(chart, trace->full_name, "capacity", "tps ms", 2);
    chart_table_add_row(line, (double[]){tps, panel->y->low});
    chart_table_add_row(line, (double[]){tps, panel->y->high});
    chart_add_layer(panel, (struct chart_layer){LAYER_RULE, line, trace->colour, 0});
    chart_add_tag(panel, tps, xformat("%s tps", format_count(llround(tps)).text));
}

void capacity_curve_draw(const struct scene *scene, struct chart *chart)
{
    struct gate limit = latency_limit(scene->runs[0]);
    chart->title = xformat("What rate can be sustained with %s?", scene->runs[0]->capacity.limits);
    scene_add_legend(scene, chart, LAYER_DOTTED_LINE);
    chart_add_legend(chart, LAYER_RINGS, CHART_GREY, "did not hold");
    scene_arrange(chart, scene->facet_count);
    for (size_t facet = 0; facet < scene->facet_count; facet++) {
        struct chart_panel *panel = chart_add_panel(
            chart, scene->facets[facet], chart_axis_new(SCALE_LINEAR, "rate asked for (tps)"),
            chart_axis_new(SCALE_LOG, xformat("%s (ms)", metric_phrase(limit.metric).text)));
        FOR_EACH_TRACE_IN (trace, scene, facet)
            draw_trials(trace, limit.metric, chart, panel);
        if (!isnan(limit.limit))
            scene_add_rule(chart, panel, (double[]){0, limit.limit, panel->x->high, limit.limit});
        FOR_EACH_TRACE_IN (trace, scene, facet)
            mark_capacity(trace, chart, panel);
    }
    chart_add_note(
        chart,
        "A dot is one trial, and a curve is one search. The vertical lines are the capacities%s.",
        isnan(limit.limit) ? "" : ", and the horizontal line is the limit");
}
