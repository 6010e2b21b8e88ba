/* Latency against time: one panel for each side, on the same axes and the same colour scale. */
#include "analyze/report/charts/scene.h"

#define ROWS 72
#define COLUMNS 240
#define LEAST_US 0.5 /* where a latency of 0 goes on the log axis */

struct heat_grid {
    size_t columns;
    double start_s;
    double column_s;
    double low_us;
    double rows_per_log; /* of the natural logarithm */
    double *counts;      /* lowest row first */
    double covered_s[COLUMNS];
};

/* Latencies are whole microseconds, so a bucket reaches half a microsecond beyond them. */
static struct span bucket_reach_us(const struct histogram *histogram, uint32_t index)
{
    uint32_t bucket = histogram_bucket_at(histogram, index);
    return (struct span){
        fmax((double)histogram_bucket_low(histogram->precision, bucket) - 0.5, LEAST_US),
        fmax((double)histogram_bucket_high(histogram->precision, bucket) + 0.5, LEAST_US * 1.1)};
}

static void cover_run(const struct run *run, struct chart_axis *x, struct chart_axis *y)
{
    for (size_t i = 0; i < run->slices.count; i++) {
        struct point host = series_host(&run->slices, i);
        chart_axis_cover(x, host.start_s);
        chart_axis_cover(x, point_end_s(host));
    }
    struct histogram all = {.precision = PRECISION_SLICE};
    stretch_add_latencies(series_all(&run->slices), &all);
    for (uint32_t bucket = 0; bucket < all.length; bucket++) {
        if (all.counts[bucket] == 0)
            continue;
        struct span reach = bucket_reach_us(&all, bucket);
        chart_axis_cover(y, reach.start_s / US_PER_MS / 1.1);
        chart_axis_cover(y, reach.end_s / US_PER_MS * 1.25);
    }
    histogram_free(&all);
}

static double overlap(double from, double to, size_t cell)
{
    return fmax(fmin(to, (double)cell + 1) - fmax(from, (double)cell), 0);
}

/* Buckets and rows have different edges. Sharing a bucket by overlap avoids false stripes. */
static void spread_over_rows(const struct heat_grid *grid, const struct histogram *histogram,
                             double rows[ROWS])
{
    for (uint32_t i = 0; i < histogram->length; i++) {
        if (histogram->counts[i] == 0)
            continue;
        struct span reach = bucket_reach_us(histogram, i);
        double from = log(reach.start_s / grid->low_us) * grid->rows_per_log;
        double to = log(reach.end_s / grid->low_us) * grid->rows_per_log;
        for (size_t row = (size_t)fmax(from, 0); row < ROWS && (double)row < to; row++)
            rows[row] += (double)histogram->counts[i] * overlap(from, to, row) / (to - from);
    }
}

/* A fragment is drawn in its host. In its own short time, a few transactions would look like a high
 * density. */
static void add_slice(struct heat_grid *grid, const struct run *run, size_t index)
{
    const struct series *slices = &run->slices;
    struct point host = series_host(slices, index);
    double scale = 1 / run_seen_share(run);
    double rows[ROWS] = {0};
    struct point slice = series_at(slices, index);
    struct histogram latencies = series_histogram(slices, index);
    spread_over_rows(grid, &latencies, rows);
    histogram_free(&latencies);
    double to = (point_end_s(host) - grid->start_s) / grid->column_s;
    double from = to - host.length_s / grid->column_s;
    for (size_t column = (size_t)fmax(from, 0); column < grid->columns && (double)column < to;
         column++) {
        double share = overlap(from, to, column) / (to - from);
        if (!(share > 1e-6))
            continue;
        grid->covered_s[column] += share * slice.length_s;
        for (size_t row = 0; row < ROWS; row++)
            grid->counts[row * grid->columns + column] += rows[row] * scale * share;
    }
}

static double three_digits(double value)
{
    if (value <= 0)
        return 0;
    double unit = pow(10, floor(log10(value)) - 2);
    return round(value / unit) * unit;
}

/* A transaction can be split over several cells. The colour scale starts at one whole transaction,
 * since those fractions would stretch it. */
static void cover_faintest(const struct heat_grid *grid, const struct trace *trace,
                           struct chart_axis *heat)
{
    const struct run *run = trace->runs[0];
    double cell_s = fmax(grid->column_s, series_at(&run->slices, run->slices.count / 2).length_s);
    chart_axis_cover(heat, 1 / run_seen_share(run) / cell_s / (double)trace->run_count);
}

static void draw_trace(const struct trace *trace, size_t columns, struct chart *chart,
                       struct chart_panel *panel)
{
    struct heat_grid grid = {
        .columns = columns,
        .start_s = panel->x->low,
        .column_s = (panel->x->high - panel->x->low) / (double)columns,
        .low_us = panel->y->low * US_PER_MS,
        .rows_per_log = ROWS / log(panel->y->high / panel->y->low),
        .counts = xcalloc(ROWS * columns, sizeof(double)),
    };
    for (size_t run = 0; run < trace->run_count; run++)
        for (size_t i = 0; i < trace->runs[run]->slices.count; i++)
            add_slice(&grid, trace->runs[run], i);
    char *heading = xformat("transactions a second; columns divide %.9g to %.9g s evenly, rows "
                            "divide %.9g to %.9g ms into equal ratios, lowest first",
                            panel->x->low, panel->x->high, panel->y->low, panel->y->high);
    struct chart_table *table = chart_add_table(chart, trace->full_name, heading, columns);
    double densest = 0;
    for (size_t row = 0; row < ROWS; row++) {
        double *cells = &grid.counts[row * columns];
        for (size_t i = 0; i < columns; i++) {
            cells[i] = grid.covered_s[i] > 0 ? three_digits(cells[i] / grid.covered_s[i]) : 0;
            densest = fmax(densest, cells[i]);
        }
        chart_table_add_row(table, cells);
    }
    chart_axis_cover(chart->heat, densest);
    cover_faintest(&grid, trace, chart->heat);
    chart_add_layer(panel, (struct chart_layer){.kind = LAYER_HEAT, .table = table});
    xfree(grid.counts);
}

static void build_heatmap(const struct scene *scene, struct chart *chart)
{
    struct chart_axis *x = time_axis_add(scene, chart);
    struct chart_axis *y = chart_axis_new(SCALE_LOG, "latency (ms)");
    chart->heat = chart_axis_new(SCALE_LOG, "transactions a second");
    for (size_t i = 0; i < scene->run_count; i++)
        cover_run(scene->runs[i], x, y);
    if (!scene->request->is_named && x->high - x->low < 2) {
        chart_add_note(chart, "the runs are too short to show a change over time");
        return;
    }
    scene_stack(scene, chart);
    FOR_EACH_TRACE (trace, scene)
        draw_trace(trace, COLUMNS / chart->columns, chart,
                   scene_add_trace_panel(chart, trace, x, y));
    if (scene_any_run(scene, run_is_sampled))
        chart_add_note(chart,
                       "The counts are scaled up from the logged sample of the transactions.");
}

const struct chart_kind heatmap_chart = {
    .title = "How did latency change over time?",
    .has_data = run_has_slices,
    .build = build_heatmap,
    .data = "each transaction's latency and when it ended",
    .source = FROM_ROWS,
    .need = NEED_LATENCIES_OVER_TIME,
};
