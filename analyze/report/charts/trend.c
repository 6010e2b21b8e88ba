/* The points of a history, their levels and the changes: a panel for each cell. */
#include "analyze/report/charts/scene.h"

#define MAX_PANELS 6
#define MAX_DOTS 300 /* more would run together, and become a faint line */
#define MAX_TAGS 12

static struct chart_axis *label_axis(const struct history *history, int width)
{
    struct chart_axis *x = chart_axis_new(SCALE_CATEGORY, NULL);
    size_t last = history->label_count - 1, room = width < CHART_WIDTH ? 2 : 5;
    size_t stride = last > room ? (last + room - 1) / room : 1;
    for (size_t i = last % stride; i <= last; i += stride)
        chart_axis_add_tick(x, (double)i, history->labels[i]);
    /* The margin keeps the outer labels within the picture. */
    chart_axis_cover(x, -0.05 * (double)last);
    chart_axis_cover(x, 1.05 * (double)last);
    return x;
}

static void draw_series(struct chart *chart, const struct history *history,
                        const struct history_series *series, struct chart_axis *x)
{
    const struct levels *levels = &series->levels;
    const char *unit = history->baseline != NULL ? "ratio" : metric_kind(series->metric)->unit;
    struct chart_axis *y =
        chart_axis_new(SCALE_LINEAR, joined(history_subject(history, series), ", ", unit));
    y->may_skip_zero = true;
    char *cell = history->series_count > 1 ? pairs_text(series->cell) : NULL;
    struct chart_panel *panel = chart_add_panel(chart, cell, x, y);
    struct chart_table *points = scene_add_table(chart, "points", cell, "point value", 2);
    struct chart_table *outliers = scene_add_table(chart, "outliers", cell, "point value", 2);
    struct chart_table *line = scene_add_table(chart, "levels", cell, "point level", 2);
    struct chart_table *places = scene_add_table(chart, "changes", cell, "from to", 2);
    for (size_t i = 0; i < series->count; i++) {
        double row[] = {(double)series->points[i].number, series->points[i].value};
        chart_table_add_row(points, row);
        if (levels->is_outlier[i])
            chart_table_add_row(outliers, row);
        chart_table_add_row(line, (double[]){row[0], levels->fitted[i]});
    }
    for (size_t i = 0; i < levels->change_count; i++) {
        const struct level_change *change = &levels->changes[i];
        size_t middle = series->points[change->after].number + series->points[change->place].number;
        if (levels->change_count <= MAX_TAGS)
            chart_add_tag(panel, (double)middle / 2,
                          xformat("%+.1f%%%s", 100 * (change->ratio.value - 1),
                                  change->is_drift ? " drift" : ""));
        if (!change->is_drift)
            chart_table_add_row(places,
                                (double[]){(double)series->points[change->earliest - 1].number,
                                           (double)series->points[change->latest].number});
    }
    enum layer_kind kind = history->label_count > MAX_DOTS ? LAYER_FAINT_LINE : LAYER_DOTS;
    scene_add_layer(chart, panel, (struct chart_layer){LAYER_SHADE, places, CHART_GREY, 0},
                    "where it changed");
    scene_add_layer(chart, panel, (struct chart_layer){kind, points, 0, 0}, "result");
    scene_add_layer(chart, panel, (struct chart_layer){LAYER_RINGS, outliers, CHART_GREY, 0},
                    "outlier");
    scene_add_layer(chart, panel, (struct chart_layer){LAYER_LINE, line, 1, 0}, "level");
}

static double largest_change(const struct history_series *series)
{
    double largest = 0;
    for (size_t i = 0; i < series->levels.change_count; i++)
        largest = fmax(largest, fabs(log(series->levels.changes[i].ratio.value)));
    return largest;
}

static void build_trend(const struct scene *scene, struct chart *chart)
{
    const struct history *history = scene->request->history;
    if (history == NULL || history->label_count < 2)
        return;
    struct chart_axis *x = label_axis(history, scene->request->width);
    double *sizes = xcalloc(history->series_count, sizeof *sizes);
    for (size_t i = 0; i < history->series_count; i++)
        sizes[i] = largest_change(&history->series[i]);
    for (size_t i = 0; i < history->series_count; i++)
        if (is_among_heaviest(sizes, history->series_count, i, MAX_PANELS))
            draw_series(chart, history, &history->series[i], x);
    if (chart->panel_count > 1)
        chart->panel_height = 170;
    if (history->series_count > MAX_PANELS)
        chart_add_note(chart, "These are the %d of %zu cells that changed most.", MAX_PANELS,
                       history->series_count);
}

const struct chart_kind trend_chart = {
    .title = "When did the results change?",
    .is_overview = true,
    .build = build_trend,
    .data = "a history",
    .source = "a folder with a subfolder for each date or commit",
};
