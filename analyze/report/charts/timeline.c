/* Throughput, latency, lag and failures on one time axis. A long run is drawn from bins of many
 * seconds, and each bin keeps its extremes, so that a short stall is not averaged away. */
#include "analyze/report/charts/scene.h"

#define MAX_PANELS 6
#define FEWEST_POINTS 3
#define MIN_VALUES_IN_BIN 100 /* for percentiles, on average */
#define MAX_DOTTED_ROWS 30

enum timeline_figure {
    FIGURE_TPS,
    FIGURE_MEAN,
    FIGURE_P50,
    FIGURE_P99,
    FIGURE_MAX,
    FIGURE_LAG,
    FIGURE_LOST,
    FIGURE_COUNT,
};

static const struct {
    const char *name;
    const char *heading;
    const char *topic; /* beside a facet's name, and in the note on what is left out */
    const char *column;
    enum timeline_rank rank;
} figures[FIGURE_COUNT] = {
    {"tps", "Throughput (transactions a second)", "tps", "tps", RANK_TPS},
    {"mean", "Mean latency (ms)", "mean latency", "mean_ms", RANK_LATENCY},
    {"p50", "Median latency (ms)", "median latency", "p50_ms", RANK_MEDIAN},
    {"p99", "99th percentile of latency (ms)", "p99 latency", "p99_ms", RANK_LATENCY},
    {"max", "Maximum latency (ms)", "max latency", "max_ms", RANK_MAXIMUM},
    {"lag", "Mean schedule lag (ms)", "schedule lag", "lag_ms", RANK_LAG},
    {"lost", "Failed and skipped (transactions a second)", "failures", "per_s", RANK_LATENCY},
};

struct timeline_drawing {
    const struct scene *scene;
    struct chart *chart;
    size_t bin_limit;
    struct chart_axis *time;
    bool has_steady_tps; /* as at a set rate, where it says less than latency */
};

/* The values that fell into one bin. */
struct spread {
    double weighted_sum;
    double weight;
    double lowest;
    double highest;
};

static void spread_add(struct spread *tally, double value, double weight)
{
    if (!isfinite(value) || !(weight > 0))
        return;
    tally->lowest = tally->weight > 0 ? fmin(tally->lowest, value) : value;
    tally->highest = tally->weight > 0 ? fmax(tally->highest, value) : value;
    tally->weighted_sum += value * weight;
    tally->weight += weight;
}

static void add_row(struct chart_table *table, struct span span, double value, struct spread tally)
{
    chart_table_add_row(table, (double[]){span_middle_s(span), value, fmin(tally.lowest, value),
                                          fmax(tally.highest, value)});
}

static bool is_rate(enum timeline_figure figure)
{
    return figure == FIGURE_TPS || figure == FIGURE_LOST;
}

static double point_figure(struct point point, enum timeline_figure figure)
{
    switch (figure) {
    case FIGURE_TPS:
        return point.partial ? NAN : point_tps(point);
    case FIGURE_LOST:
        return point.partial ? NAN
                             : (fmax(point.failed, 0) + fmax(point.skipped, 0)) / point.length_s;
    case FIGURE_MEAN:
        return point_latency_mean_us(point) / US_PER_MS;
    case FIGURE_LAG:
        return point_lag_mean_us(point) / US_PER_MS;
    default:
        return point.latency.max_us / US_PER_MS;
    }
}

static void bins_include(struct grid *bins, const struct series *series)
{
    for (size_t i = 0; i < series->count; i++) {
        struct point host = series_host(series, i);
        grid_include(bins, point_span(host), host.length_s);
    }
}

static void tally_points(struct spread *tallies, const struct grid *bins, const struct run *run,
                         enum timeline_figure figure)
{
    /* A fragment must not widen its host's band, so the first point is added last. */
    for (size_t added = 0; added < run->points.count; added++) {
        size_t i = (added + 1) % run->points.count;
        struct point point = series_at(&run->points, i);
        struct point host = series_host(&run->points, i);
        struct spread *tally = &tallies[grid_nearest(bins, point_middle_s(host))];
        struct spread before = *tally;
        spread_add(tally, point_figure(point, figure),
                   is_rate(figure) ? point.length_s : point.successes);
        if (host.start_s != point.start_s && figure != FIGURE_MAX && before.weight > 0) {
            tally->lowest = before.lowest;
            tally->highest = before.highest;
        }
    }
}

static void add_point_rows(struct chart_table *table, const struct trace *trace,
                           enum timeline_figure figure, size_t bin_limit)
{
    struct grid bins = {0};
    for (size_t run = 0; run < trace->run_count; run++)
        bins_include(&bins, &trace->runs[run]->points);
    bins_divide(&bins, bin_limit);
    struct spread *tallies = xcalloc((size_t)bins.end, sizeof *tallies);
    for (size_t run = 0; run < trace->run_count; run++)
        tally_points(tallies, &bins, trace->runs[run], figure);
    for (int64_t i = 0; i < bins.end; i++) {
        struct spread tally = tallies[i];
        if (tally.weight == 0) {
            if (is_rate(figure))
                chart_table_add_gap(table);
            continue;
        }
        double value = figure == FIGURE_MAX ? tally.highest : tally.weighted_sum / tally.weight;
        if (figure == FIGURE_MAX || tally.lowest == tally.highest)
            tally.lowest = tally.highest = value;
        add_row(table, point_span(grid_point(&bins, i)), value, tally);
    }
}

/* Merges the run's slices of one bin into `into`, from `*next` on. */
static void gather_bin(const struct run *run, const struct grid *bins, int64_t bin, size_t *next,
                       struct histogram *into)
{
    for (; *next < run->slices.count; ++*next) {
        struct point host = series_host(&run->slices, *next);
        if (grid_nearest(bins, point_middle_s(host)) > bin)
            return;
        stretch_add_latencies((struct stretch){&run->slices, *next, 1}, into);
    }
}

static double percentile_ms(const struct histogram *histogram, double percent)
{
    return histogram->total > 0 ? (double)histogram_percentile(histogram, percent) / US_PER_MS
                                : NAN;
}

static void add_percentile_rows(struct chart_table *table, const struct trace *trace,
                                double percent, size_t bin_limit)
{
    struct grid bins = {0};
    double values = 0;
    for (size_t run = 0; run < trace->run_count; run++) {
        bins_include(&bins, &trace->runs[run]->slices);
        struct histogram all = {.precision = PRECISION_SLICE};
        stretch_add_latencies(series_all(&trace->runs[run]->slices), &all);
        values += (double)all.total / (double)trace->run_count;
        histogram_free(&all);
    }
    bins_divide(&bins, (size_t)fmin(fmax(values / MIN_VALUES_IN_BIN, 10), (double)bin_limit));
    size_t *next = xcalloc(trace->run_count, sizeof *next);
    struct histogram one = {.precision = PRECISION_SLICE};
    struct histogram all = {.precision = PRECISION_SLICE};
    for (int64_t bin = 0; bin < bins.end; bin++) {
        struct spread tally = {0};
        histogram_clear(&all);
        for (size_t run = 0; run < trace->run_count; run++) {
            histogram_clear(&one);
            gather_bin(trace->runs[run], &bins, bin, &next[run], &one);
            spread_add(&tally, percentile_ms(&one, percent), 1);
            histogram_merge(&all, &one);
        }
        if (all.total > 0)
            add_row(table, point_span(grid_point(&bins, bin)), percentile_ms(&all, percent), tally);
    }
    histogram_free(&one);
    histogram_free(&all);
}

/* No transaction ended during a stall, so it has no latency, and the line is broken there. There
 * are two exceptions. A stall that is much shorter than a bin makes no break. Nor does a stall of
 * up to two bins if the break would leave a single row, which gnuplot draws as a mere speck. */
static void break_at_stalls(struct chart_table *table, const struct run *run)
{
    struct stalls stalls = stalls_find(run);
    double *rows = table->values;
    size_t count = table->row_count;
    double bin_s = INFINITY;
    for (size_t i = 1; i < count; i++)
        bin_s = fmin(bin_s, rows[i * table->width] - rows[(i - 1) * table->width]);
    table->values = NULL;
    table->row_count = 0;
    for (size_t i = 0, next = 0, last_break = 0; i < count; i++) {
        const double *row = &rows[i * table->width];
        double longest_s = 0;
        for (; next < stalls.count && span_middle_s(stalls.items[next]) < row[0]; next++)
            longest_s = fmax(longest_s, span_length_s(stalls.items[next]));
        bool leaves_speck = i == last_break + 1 || i + 1 == count;
        if (i > 0 && (!leaves_speck || longest_s > 2 * bin_s) &&
            longest_s > (row[0] - rows[(i - 1) * table->width]) / 3) {
            chart_table_add_gap(table);
            last_break = i;
        }
        chart_table_add_row(table, row);
    }
}

static struct chart_table *figure_table(struct timeline_drawing *timeline,
                                        const struct trace *trace, enum timeline_figure figure)
{
    struct chart_table *table =
        scene_add_table(timeline->chart, trace->full_name, figures[figure].name,
                        xformat("time_s %s lowest highest", figures[figure].column), 4);
    if (figure == FIGURE_P50 || figure == FIGURE_P99)
        add_percentile_rows(table, trace, figure == FIGURE_P50 ? 50 : 99, timeline->bin_limit);
    else
        add_point_rows(table, trace, figure, timeline->bin_limit);
    if (!is_rate(figure) && trace->run_count == 1)
        break_at_stalls(table, trace->runs[0]);
    return table;
}

static bool has_spread(const struct chart_table *table)
{
    for (size_t row = 0; row < table->row_count; row++)
        if (table->values[row * 4 + 3] > table->values[row * 4 + 2] * (1 + 1e-9))
            return table->row_count > 1;
    return false;
}

/* Flags closer than a bin would only hide each other. */
static void flag_stalls(struct timeline_drawing *timeline, const struct trace *trace,
                        struct chart_panel *panel)
{
    struct chart_table *table =
        scene_add_table(timeline->chart, trace->full_name, "stalls", "time_s tps length_s", 3);
    double apart_s = (timeline->time->high - timeline->time->low) / (double)timeline->bin_limit;
    for (size_t run = 0; run < trace->run_count; run++) {
        struct stalls stalls = stalls_find(trace->runs[run]);
        double last_s = -INFINITY;
        for (size_t i = 0; i < stalls.count; i++) {
            struct span stall = stalls.items[i];
            double middle_s = span_middle_s(stall);
            if (middle_s - last_s < apart_s)
                continue;
            chart_table_add_row(table, (double[]){middle_s, 0, span_length_s(stall)});
            last_s = middle_s;
        }
    }
    chart_add_layer(panel, (struct chart_layer){LAYER_FLAGS, table, trace->colour, 0});
    if (table->row_count > 0)
        chart_add_legend(timeline->chart, LAYER_FLAGS, CHART_GREY, "stall (no transaction ended)");
}

static void draw_figure(struct timeline_drawing *timeline, size_t facet,
                        enum timeline_figure figure, struct chart_axis *y)
{
    const struct scene *scene = timeline->scene;
    const char *name = scene->facets[facet];
    const char *what = name == NULL
                           ? figures[figure].heading
                           : joined(figures[figure].topic, " ", is_rate(figure) ? NULL : "(ms)");
    struct chart_panel *panel = scene_add_panel(timeline->chart, name, what, timeline->time, y);
    panel->topic = figures[figure].topic;
    panel->rank = (int)(figure == FIGURE_TPS && timeline->has_steady_tps ? RANK_SET_TPS
                                                                         : figures[figure].rank);
    struct chart_layer *lines = NULL;
    size_t line_count = 0;
    FOR_EACH_TRACE_IN (trace, scene, facet) {
        struct chart_table *table = figure_table(timeline, trace, figure);
        if (has_spread(table) && !scene->request->in_terminal) {
            chart_add_layer(panel, (struct chart_layer){LAYER_BAND, table, trace->colour, 0});
            chart_add_note(timeline->chart,
                           scene->run_count > scene->trace_count
                               ? "A line is all of a side's runs together, and its band goes from "
                                 "the lowest to the highest value in any of them."
                               : "Each point covers several seconds, and its band goes from the "
                                 "lowest to the highest value in them.");
        }
        enum layer_kind kind =
            table->row_count <= MAX_DOTTED_ROWS ? LAYER_DOTTED_LINE : LAYER_FINE_LINE;
        *APPEND(lines, line_count) = (struct chart_layer){kind, table, trace->colour, 0};
    }
    for (size_t i = 0; i < line_count; i++)
        chart_add_layer(panel, lines[i]);
    if (figure == FIGURE_TPS)
        FOR_EACH_TRACE_IN (trace, scene, facet)
            flag_stalls(timeline, trace, panel);
}

static bool run_knows(const struct run *run, enum timeline_figure figure)
{
    if (figure == FIGURE_P50 || figure == FIGURE_P99)
        return run_has_slices(run);
    for (size_t i = 0; i < run->points.count; i++)
        if (point_figure(series_at(&run->points, i), figure) > (figure == FIGURE_LOST ? 0 : -1))
            return true;
    return false;
}

/* A facet has a panel for each figure, and none may be blank. */
static bool all_facets_know(const struct scene *scene, enum timeline_figure figure)
{
    for (size_t facet = 0; facet < scene->facet_count; facet++) {
        bool knows = false;
        FOR_EACH_TRACE_IN (trace, scene, facet)
            for (size_t i = 0; i < trace->run_count; i++)
                knows = knows || run_knows(trace->runs[i], figure);
        if (!knows)
            return false;
    }
    return true;
}

static bool lacks_percentiles(const struct run *run)
{
    return !run_has_slices(run);
}

/* The mean stands in where percentiles are missing. Facets have room for three figures only. */
static void choose_figures(const struct scene *scene, bool shown[FIGURE_COUNT])
{
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        shown[figure] = all_facets_know(scene, figure);
    shown[FIGURE_MEAN] = shown[FIGURE_MEAN] && scene_any_run(scene, lacks_percentiles);
    if (scene->facet_count > 1) {
        shown[FIGURE_P50] = shown[FIGURE_LOST] = false;
        shown[FIGURE_P99] = shown[FIGURE_P99] && !shown[FIGURE_MEAN];
        shown[FIGURE_MAX] = shown[FIGURE_MAX] && !shown[FIGURE_LAG];
    }
}

/* Leaves the panels that explain most, and adds the others' topics to `left_out`. */
static void keep_panels(struct chart *chart, size_t most, struct name_index *left_out)
{
    struct chart all = *chart;
    chart->panels = NULL;
    chart->panel_count = 0;
    for (size_t i = 0; i < all.panel_count; i++) {
        if (chart_keeps_panel(&all, i, most))
            *APPEND(chart->panels, chart->panel_count) = all.panels[i];
        else
            name_index_add(left_out, all.panels[i]->topic);
    }
}

/* The scene of the MAX_PANELS cells with the worst episodes. */
static struct scene worst_cells(const struct scene *scene)
{
    double *lost_s = xcalloc(scene->facet_count, sizeof *lost_s);
    FOR_EACH_TRACE (trace, scene)
        for (size_t i = 0; i < trace->run_count; i++) {
            struct episodes episodes = episodes_find(trace->runs[i]);
            if (episodes.count > 0)
                lost_s[trace->facet] = fmax(lost_s[trace->facet], episodes.items[0].lost_s);
        }
    struct chart_request *request = xcalloc(1, sizeof *request);
    bool *in_focus = xcalloc(scene->request->sides->count, sizeof *in_focus);
    *request = *scene->request;
    request->in_focus = in_focus;
    FOR_EACH_TRACE (trace, scene)
        in_focus[trace->side - request->sides->items] =
            is_among_heaviest(lost_s, scene->facet_count, trace->facet, MAX_PANELS);
    return scene_of(request, &timeline_chart);
}

static bool has_stalls(const struct run *run)
{
    return stalls_find(run).count > 0;
}

static void draw_timeline(const struct scene *scene, struct chart *chart,
                          struct name_index *left_out)
{
    bool shown[FIGURE_COUNT];
    choose_figures(scene, shown);
    struct chart_axis *axes[FIGURE_COUNT];
    size_t shown_count = 0;
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        axes[figure] = chart_axis_new(is_rate(figure) ? SCALE_LINEAR : SCALE_LOG, NULL);
        shown_count += shown[figure];
    }
    if (shown_count == 0)
        return;
    chart->columns = scene->facet_count > 1 ? shown_count : 1;
    struct timeline_drawing timeline = {
        .scene = scene,
        .chart = chart,
        .bin_limit = (size_t)fmax(scene->request->width * 0.6 / (double)chart->columns, 40),
        .time = time_axis_add(scene, chart),
        .has_steady_tps = shown[FIGURE_LAG] && !scene_any_run(scene, has_stalls),
    };
    scene_add_legend(scene, chart, LAYER_LINE);
    for (size_t i = 0; i < scene->run_count; i++) {
        struct span span = stretch_span(series_all(&scene->runs[i]->points));
        chart_axis_cover(timeline.time, span.start_s);
        chart_axis_cover(timeline.time, span.end_s);
    }
    for (size_t facet = 0; facet < scene->facet_count; facet++)
        for (int figure = 0; figure < FIGURE_COUNT; figure++)
            if (shown[figure])
                draw_figure(&timeline, facet, figure, axes[figure]);
    struct causes *causes = causes_add_panels(scene, chart, timeline.bin_limit);
    if (!scene->request->all_panels)
        keep_panels(chart, MAX_PANELS - MAX_PANELS % scene->facet_count, left_out);
    causes_draw(causes);
    if (scene->facet_count > 1)
        chart->columns = chart->panel_count > 2 * scene->facet_count ? 3 : 2;
    size_t rows = scene->facet_count > 1 ? scene->facet_count : chart->panel_count;
    chart->panel_height = rows <= 3 ? 170 : rows <= 6 || scene->facet_count > 1 ? 120 : 80;
    if (scene_any_run(scene, run_is_sampled))
        chart_add_note(chart,
                       "The log is a sample, so tps is an estimate that varies by chance, and "
                       "the true maximum may be higher.");
}

static bool has_enough_points(const struct run *run)
{
    size_t count = 0;
    for (size_t i = 0; i < run->points.count && count < FEWEST_POINTS; i++)
        count += series_host(&run->points, i).start_s == series_at(&run->points, i).start_s;
    return count == FEWEST_POINTS;
}

static void build_timeline(const struct scene *scene, struct chart *chart)
{
    const struct chart_request *request = scene->request;
    if (!request->is_named && !request->all_panels && !scene_any_run(scene, has_enough_points)) {
        chart_add_note(chart, "the runs are too short for it");
        return;
    }
    bool has_room = request->all_panels || scene->facet_count <= MAX_PANELS;
    struct scene shown = has_room ? *scene : worst_cells(scene);
    struct name_index left_out = {0};
    draw_timeline(&shown, chart, &left_out);
    struct text list = {0};
    for (size_t i = 0; i < left_out.count; i++)
        list_add(&list, "%s", left_out.names[i]);
    if (!has_room)
        list_add(&list, "%zu cell%s with milder slow episodes or none",
                 scene->facet_count - MAX_PANELS, plural(scene->facet_count - MAX_PANELS));
    if (list.length > 0)
        chart_add_note(chart, "Left out: %s. To see them, use plot timeline --all-panels.",
                       list.data);
}

static bool has_points(const struct run *run)
{
    return run->points.count > 0;
}

const struct chart_kind timeline_chart = {
    .title = "What happened over time?",
    .has_data = has_points,
    .build = build_timeline,
    .data = "figures over time",
    .source = FROM_SERIES,
    .need = NEED_POINTS,
};
