/* The charts of how a figure is distributed: cdf, lag, service, tail and tps-cdf. A bold
 * curve is all of a side's runs together, and a faint one is one run. */
#include "analyze/report/charts/scene.h"

/* A few extreme values would squeeze the curves into a corner; the tail chart is for those. */
#define HIDDEN_PERCENT 0.05
#define MAX_CROSSOVER_NOTES 6
#define MAX_NOTED_LOSSES 6
#define SMALLEST_NOTED_LOSS 0.0001
#define STEP_PERCENT 0.4 /* the most that a CDF may rise unseen between two rows */
#define MAX_STEPS_ACROSS 200
#define TAIL_ROWS_PER_NINE 40
#define MAX_THIN_LINES 10

struct curve_kind {
    const char *what; /* tells a side's tables apart; may be NULL */
    const char *heading;
    /* If set, the values are this figure of each whole point, in thousandths. */
    double (*of_point)(struct point point);
    enum measure measure; /* or else they are these durations */
    void (*add_rows)(struct chart_table *table, const struct distribution *distribution);
    /* If not 0, the x axis leaves out the lowest and the highest so many percent. */
    double hidden_percent;
};

struct cdf_step {
    double value;
    double percent;
};

static void add_step(struct chart_table *table, struct cdf_step step, struct cdf_step *last)
{
    if (step.value == last->value && step.percent == last->percent)
        return;
    chart_table_add_row(table, (double[]){step.value / 1000, step.percent});
    *last = step;
}

/* Appends rows of (value, percent at or below it) for a distribution that is not empty. The rows
 * are exact, and so few that the line between two is never more than about a pixel off. Values are
 * divided by 1000: microseconds become milliseconds. */
static void curve_add_cdf(struct chart_table *table, const struct distribution *distribution)
{
    const struct histogram *histogram = &distribution->histogram;
    double range = fmax(distribution->max_us, 1) / fmax(distribution->min_us, 1);
    double far_ratio = pow(range, 1.0 / MAX_STEPS_ACROSS);
    struct cdf_step written = {NAN, 0};
    struct cdf_step before = {NAN, 0};
    for (struct bucket_walk walk = {.distribution = distribution}; bucket_walk_on(&walk);) {
        bool is_first = walk.seen == walk.count;
        bool is_last = walk.seen == histogram->total;
        struct cdf_step step = {walk.value_us, 100 * (double)walk.seen / (double)histogram->total};
        bool is_jump = step.percent - before.percent > STEP_PERCENT;
        if (is_jump && !is_first)
            add_step(table, before, &written);
        if (is_jump || is_first)
            add_step(table, (struct cdf_step){step.value, before.percent}, &written);
        if (is_last || step.percent - written.percent > STEP_PERCENT ||
            step.value > written.value * far_ratio || step.value == 0)
            add_step(table, step, &written);
        before = step;
    }
}

static void add_percentile(struct chart_table *table, const struct distribution *distribution,
                           double percent)
{
    double ms = distribution_percentile_us(distribution, percent) / US_PER_MS;
    chart_table_add_row(table, (double[]){percent, ms});
}

/* Appends rows of (percent, milliseconds) from the median to the last percentile with ten values
 * beyond it. */
static void curve_add_tail(struct chart_table *table, const struct distribution *distribution)
{
    add_percentile(table, distribution, 50);
    /* Seven nines are as many as a percentile's rank is computed from. */
    for (int row = TAIL_ROWS_PER_NINE / 3; row <= 7 * TAIL_ROWS_PER_NINE; row++) {
        double beyond = pow(10, 2 - (double)row / TAIL_ROWS_PER_NINE);
        double percent = round((100 - beyond) * 1e7) / 1e7;
        if (!percentile_is_supported(&distribution->histogram, percent))
            return;
        add_percentile(table, distribution, percent);
    }
}

static void pool_run(const struct curve_kind *kind, const struct run *run,
                     struct distribution *into)
{
    if (kind->of_point == NULL) {
        const struct distribution *from = &run->measures[kind->measure];
        histogram_merge(&into->histogram, &from->histogram);
        into->min_us = fmin(into->min_us, from->min_us);
        into->max_us = fmax(into->max_us, from->max_us);
        return;
    }
    struct stretch series = series_whole(&run->points);
    for (size_t i = 0; i < series.count; i++) {
        double value = kind->of_point(stretch_at(series, i));
        if (!(value >= 0 && value < 1e18))
            continue;
        histogram_add(&into->histogram, llround(value), 1);
        into->min_us = fmin(into->min_us, round(value));
        into->max_us = fmax(into->max_us, round(value));
    }
}

static void add_curve(const struct curve_kind *kind, const struct run **runs, size_t count,
                      struct chart_table *table, struct chart_axis *x)
{
    struct distribution pooled = distribution_unknown();
    pooled.histogram.precision = PRECISION_ROWS;
    for (size_t i = 0; i < count; i++)
        pool_run(kind, runs[i], &pooled);
    if (pooled.histogram.total > 0) {
        chart_table_add_gap(table);
        kind->add_rows(table, &pooled);
    }
    if (pooled.histogram.total > 0 && kind->hidden_percent > 0) {
        double percents[] = {kind->hidden_percent, 100 - kind->hidden_percent};
        for (size_t i = 0; i < COUNT_OF(percents); i++)
            chart_axis_cover(x, distribution_percentile_us(&pooled, percents[i]) / 1000);
        if (x->has_zero)
            chart_axis_cover(x, 0.001); /* the next value after 0 */
    }
    histogram_free(&pooled.histogram);
}

static void draw_each_run(const struct trace *trace, size_t most, const struct curve_kind *kind,
                          struct chart *chart, struct chart_panel *panel)
{
    char *what = joined(kind->what, ", ", "runs");
    struct chart_table *table = scene_add_table(chart, trace->full_name, what, kind->heading, 2);
    size_t count = trace->run_count < most ? trace->run_count : most;
    for (size_t i = 0; i < count; i++)
        add_curve(kind, &trace->runs[i * trace->run_count / count], 1, table, panel->x);
    if (count < trace->run_count)
        chart_add_note(chart, "Only %zu of a side's single runs are drawn.", count);
    chart_add_layer(panel, (struct chart_layer){LAYER_FAINT_LINE, table, trace->colour, 0});
    chart_add_note(chart,
                   "A thin line is one run, and a bold line is all runs of a side together.");
}

/* Draws the traces of one facet. */
static void curves_draw(const struct scene *scene, size_t facet, const struct curve_kind *kind,
                        struct chart *chart, struct chart_panel *panel)
{
    panel->x->ignores_data = kind->hidden_percent > 0;
    size_t most = scene->request->in_focus != NULL ? MAX_THIN_LINES : SIZE_MAX;
    FOR_EACH_TRACE_IN (trace, scene, facet)
        if (trace->run_count > 1 && !scene->request->in_terminal)
            draw_each_run(trace, most, kind, chart, panel);
    FOR_EACH_TRACE_IN (trace, scene, facet) {
        struct chart_table *table =
            scene_add_table(chart, trace->full_name, kind->what, kind->heading, 2);
        add_curve(kind, trace->runs, trace->run_count, table, panel->x);
        chart_add_layer(panel, (struct chart_layer){LAYER_LINE, table, trace->colour, 0});
    }
}

void scene_note_latencies(const struct scene *scene, struct chart *chart)
{
    if (scene->trace_count > 1 && !isnan(scene->runs[0]->capacity.tps))
        chart_add_note(chart, "Each side ran at its own capacity, so their loads differ.");
    if (scene_any_run(scene, run_is_sampled))
        chart_add_note(chart, "This is drawn from the logged sample of the transactions.");
    struct words losses = {0};
    FOR_EACH_TRACE (trace, scene) {
        double share = side_lost_share(trace->side);
        if (share >= SMALLEST_NOTED_LOSS)
            words_add(&losses, "%s of %s", format_share(share).text, trace->full_name);
    }
    if (losses.count > 0)
        chart_add_note(
            chart, "This leaves out transactions that failed, were skipped or never started: %s.",
            first_few((const char *const *)losses.items, losses.count, MAX_NOTED_LOSSES));
}

/* Draws one panel for each facet. */
static void draw_facets(const struct scene *scene, const struct curve_kind *kind,
                        struct chart *chart, struct chart_axis *x, struct chart_axis *y)
{
    scene_add_legend(scene, chart, LAYER_LINE);
    scene_arrange(chart, scene->facet_count);
    for (size_t facet = 0; facet < scene->facet_count; facet++)
        curves_draw(scene, facet, kind, chart, chart_add_panel(chart, scene->facets[facet], x, y));
    scene_note_latencies(scene, chart);
}

static void draw_cdf(const struct scene *scene, struct chart *chart, const char *x_label,
                     enum measure measure)
{
    const struct curve_kind kind = {.heading = xformat("%s_ms percent", measure_name(measure)),
                                    .measure = measure,
                                    .add_rows = curve_add_cdf,
                                    .hidden_percent = HIDDEN_PERCENT};
    const char *y_label = scene->facet_count > 1 ? "transactions" : "transactions at or below";
    draw_facets(scene, &kind, chart, chart_axis_new(SCALE_LOG, x_label),
                chart_axis_new(SCALE_PERCENT, y_label));
}

void scene_note_crossover(struct chart *chart, const char *facet, const char *sentence)
{
    if (chart->note_count < MAX_CROSSOVER_NOTES)
        chart_add_note(chart, "%s", joined(facet, ": ", sentence));
}

static void mark_comparison(const struct scene *scene, const struct comparison *comparison,
                            struct chart *chart)
{
    const struct trace *baseline = scene_trace_of(scene, comparison->baseline);
    const struct trace *candidate = scene_trace_of(scene, comparison->candidate);
    /* A curve is of all its side's runs, so a crossover of only some of them is not on it. */
    if (baseline == NULL || candidate == NULL || baseline->facet != candidate->facet ||
        baseline->side != comparison->baseline || candidate->side != comparison->candidate)
        return;
    for (size_t i = 0; i < comparison->crossovers.count; i++) {
        const struct crossover *crossover = &comparison->crossovers.items[i];
        struct chart_panel *panel = chart->panels[baseline->facet];
        bool is_tail = panel->x->scale == SCALE_NINES;
        if (is_tail && crossover->percent < panel->x->low)
            continue;
        chart_add_mark(panel, is_tail ? crossover->percent : crossover->latency_ms,
                       is_tail ? crossover->latency_ms : crossover->percent,
                       crossover_place(crossover).text);
        scene_note_crossover(chart, scene->facets[baseline->facet],
                             crossover_sentence(comparison, i, true));
    }
}

static void mark_crossovers(const struct scene *scene, struct chart *chart)
{
    const struct comparisons *comparisons = scene->request->comparisons;
    for (size_t i = 0; i < comparisons->count; i++)
        mark_comparison(scene, &comparisons->items[i], chart);
}

static void build_cdf(const struct scene *scene, struct chart *chart)
{
    draw_cdf(scene, chart, "latency (ms)", MEASURE_LATENCY);
    mark_crossovers(scene, chart);
}

static void build_lag(const struct scene *scene, struct chart *chart)
{
    chart_add_note(chart, "Lag is the wait from a transaction's scheduled start to its real one.");
    draw_cdf(scene, chart, "schedule lag (ms)", MEASURE_LAG);
}

static void build_service(const struct scene *scene, struct chart *chart)
{
    chart_add_note(chart, "Service time is latency without the schedule lag.");
    draw_cdf(scene, chart, "service time (ms)", MEASURE_SERVICE);
}

static void build_tail(const struct scene *scene, struct chart *chart)
{
    static const struct curve_kind kind = {
        .heading = "percentile latency_ms", .measure = MEASURE_LATENCY, .add_rows = curve_add_tail};
    chart_add_note(chart, "A curve ends where fewer than ten transactions lie beyond it.");
    draw_facets(scene, &kind, chart, chart_axis_new(SCALE_NINES, "percentile"),
                chart_axis_new(SCALE_LOG, "latency (ms)"));
    mark_crossovers(scene, chart);
}

static double point_millitps(struct point point)
{
    return point_tps(point) * 1000;
}

static double point_slowest_us(struct point point)
{
    return point.latency.max_us;
}

static bool knows_slowest(const struct run *run)
{
    struct stretch series = series_whole(&run->points);
    for (size_t i = 0; i < series.count; i++)
        if (!isnan(stretch_at(series, i).latency.max_us))
            return true;
    return false;
}

static double interval_s(const struct run *run)
{
    struct stretch series = series_whole(&run->points);
    return stretch_at(series, series.count / 2).length_s;
}

static bool has_other_interval(const struct run *run)
{
    return fabs(interval_s(run) - 1) > 0.2;
}

static void note_intervals(const struct scene *scene, struct chart *chart)
{
    FOR_EACH_TRACE (trace, scene)
        for (size_t run = 0; run < trace->run_count; run++)
            if (has_other_interval(trace->runs[run]))
                chart_add_note(chart, "%s has intervals of %s, which hide shorter dips.",
                               trace->name,
                               format_duration(round(interval_s(trace->runs[run]))).text);
    if (scene_any_run(scene, run_is_sampled))
        chart_add_note(chart, "A sampled log widens the spread of tps by chance, and misses most "
                              "of the slowest transactions.");
}

static void build_tps_cdf(const struct scene *scene, struct chart *chart)
{
    static const struct curve_kind tps = {"tps", "tps percent", point_millitps,
                                          .add_rows = curve_add_cdf};
    static const struct curve_kind slowest = {"slowest", "max_latency_ms percent", point_slowest_us,
                                              .add_rows = curve_add_cdf};
    bool in_seconds = !scene_any_run(scene, has_other_interval);
    bool with_slowest = scene_any_run(scene, knows_slowest);
    struct chart_axis *tps_axis = chart_axis_new(SCALE_LINEAR, "transactions a second");
    struct chart_axis *latency_axis = chart_axis_new(SCALE_LOG, "maximum latency (ms)");
    struct chart_axis *y =
        chart_axis_new(SCALE_PERCENT, in_seconds ? "seconds at or below" : "intervals at or below");
    tps_axis->may_skip_zero = true;
    scene_add_legend(scene, chart, LAYER_LINE);
    chart->columns = with_slowest || scene->facet_count > 1 ? 2 : 1;
    chart->panel_height = scene->facet_count > 1 ? 170 : 320;
    for (size_t facet = 0; facet < scene->facet_count; facet++) {
        const char *name = scene->facets[facet];
        const char *what = in_seconds ? "Throughput of each second" : "Throughput of each interval";
        curves_draw(scene, facet, &tps, chart,
                    scene_add_panel(chart, name, name != NULL ? "tps" : what, tps_axis, y));
        what = in_seconds ? "Slowest transaction of each second" : "Slowest of each interval";
        if (with_slowest)
            curves_draw(
                scene, facet, &slowest, chart,
                scene_add_panel(chart, name, name != NULL ? "slowest" : what, latency_axis, y));
    }
    note_intervals(scene, chart);
}

static bool has_tail(const struct run *run)
{
    return percentile_is_supported(&run->measures[MEASURE_LATENCY].histogram, 90);
}

static bool has_lags(const struct run *run)
{
    return run->measures[MEASURE_LAG].histogram.total > 0;
}

static bool has_service_times(const struct run *run)
{
    return run->measures[MEASURE_SERVICE].histogram.total > 0;
}

static bool has_whole_points(const struct run *run)
{
    return series_whole(&run->points).count > 0;
}

const struct chart_kind cdf_chart = {
    .title = "How is latency distributed?",
    .has_data = run_has_latencies,
    .build = build_cdf,
    .data = "the latencies of single transactions",
    .source = FROM_ROWS,
    .need = NEED_LATENCIES,
};

const struct chart_kind tail_chart = {
    .title = "How slow are the slowest transactions?",
    .has_data = has_tail,
    .build = build_tail,
    .data = "the latencies of at least 100 transactions",
    .source = FROM_ROWS,
    .need = NEED_MANY_LATENCIES,
};

const struct chart_kind lag_chart = {
    .title = "How late did transactions start?",
    .has_data = has_lags,
    .build = build_lag,
    .data = "the schedule lags of single transactions",
    .source = FROM_ROWS " of a run with --rate",
};

const struct chart_kind service_chart = {
    .title = "How long did transactions take once they had started?",
    .has_data = has_service_times,
    .build = build_service,
    .data = "service times, as opposed to latencies",
    .source = FROM_ROWS " of a run with --rate",
};

const struct chart_kind tps_cdf_chart = {
    .title = "How steady was each second?",
    .has_data = has_whole_points,
    .build = build_tps_cdf,
    .data = "figures for whole seconds or intervals",
    .source = FROM_SERIES " of a run that lasts some seconds",
    .need = NEED_SEVERAL_POINTS,
};
