/* Throughput and latency against a varied factor. A varied rate is only a request, so there latency
 * is drawn against the throughput achieved: the curve turns upward where the server saturates. */
#include "analyze/report/charts/scene.h"

#define BAR_REACH 1.6 /* how far an error bar may stretch its axis beyond the value */
#define MAX_LINES_APART 6
#define MAX_SHORT_FACETS 6 /* in a chart that must stay small */
#define MAX_SHORT_LINES 12

/* The points of one label that agree in the other factors. */
struct scaling_line {
    size_t label_number;
    const char *rest;
    const char *name;
    const char *facet; /* NULL if there is one only */
    int colour;
};

struct scaling {
    struct chart *chart;
    struct varied varied;
    bool is_knee; /* the factor is the rate, and x is the throughput achieved */
    bool with_bars;
    bool is_short; /* for a report, which has room for a few lines and facets only */
    bool one_line; /* each label has a value of its own, so together they make one line */
    struct scaling_line *lines;
    size_t line_count;
};

static bool is_on(const struct scaling *scaling, const struct scaling_line *line,
                  const struct varied_point *point)
{
    return scaling->one_line || (line->label_number == point->side->label_number &&
                                 strcmp(line->rest, point->rest) == 0);
}

static bool labels_are_values(const struct varied *varied)
{
    for (size_t a = 0; a < varied->point_count; a++)
        for (size_t b = 0; b < a; b++)
            if (varied->points[a].position == varied->points[b].position ||
                varied->points[a].side->label_number == varied->points[b].side->label_number)
                return false;
    return true;
}

/* Runs that differ in everything give lone dots, which show no effect of the factor. */
static bool has_a_line(const struct varied *varied)
{
    for (size_t a = 0; a < varied->point_count; a++)
        for (size_t b = 0; b < a; b++)
            if (varied->points[a].position != varied->points[b].position &&
                strcmp(varied->points[a].rest, varied->points[b].rest) == 0)
                return true;
    return false;
}

static bool has_room(const struct scaling *scaling, const struct varied_point *point)
{
    size_t of_its_label = 0;
    for (size_t i = 0; i < scaling->line_count; i++)
        of_its_label += scaling->lines[i].label_number == point->side->label_number;
    return of_its_label < MAX_SHORT_FACETS && point->side->label_number < MAX_SHORT_LINES;
}

/* With one label, each combination of the other factors gets a colour. With several labels, the
 * colours are the labels', and each combination gets a facet. */
static void find_lines(struct scaling *scaling, size_t label_count)
{
    scaling->one_line = labels_are_values(&scaling->varied);
    for (size_t i = 0; i < scaling->varied.point_count; i++) {
        const struct varied_point *point = &scaling->varied.points[i];
        bool known = false;
        for (size_t line = 0; line < scaling->line_count; line++)
            known = known || is_on(scaling, &scaling->lines[line], point);
        if (known)
            continue;
        if (scaling->is_short && !has_room(scaling, point)) {
            chart_add_note(scaling->chart,
                           "Some cells or sides are left out; `pgtally plot scaling` draws all.");
            continue;
        }
        bool has_rest = point->rest[0] != '\0';
        struct scaling_line line = {point->side->label_number, point->rest, point->side->label,
                                    NULL, (int)point->side->label_number};
        if (scaling->one_line || (has_rest && label_count == 1)) {
            line.name = scaling->one_line ? "all runs" : point->rest;
            line.colour = scaling->one_line ? CHART_GREY : (int)scaling->line_count;
        } else if (has_rest) {
            line.facet = point->rest;
        }
        *APPEND(scaling->lines, scaling->line_count) = line;
        chart_add_legend(scaling->chart, LAYER_DOTTED_LINE, line.colour, line.name);
    }
}

static void explain_bar(struct chart *chart, const struct side *side)
{
    if (side->run_count > 1)
        chart_add_note(chart, "A point is the geometric mean of its runs, with a 95%% interval.");
    else
        chart_add_note(chart,
                       "The bar of a single run is a 95%% interval within that run, and a rerun "
                       "can differ by more.%s",
                       within_is_too_short(side->runs[0]) ? " " SHORT_RUN_CAVEAT : "");
}

static void draw_line(struct scaling *scaling, const struct scaling_line *line,
                      struct metric metric, int steps_aside, struct chart_panel *panel)
{
    struct chart *chart = scaling->chart;
    struct short_text figure = metric_name(metric);
    char *name = joined(line->name, ", ", line->facet);
    char *heading = xformat("%s %s%s low high", scaling->is_knee ? "tps" : scaling->varied.factor,
                            figure.text, metric.statistic == STATISTIC_TPS ? "" : "_ms");
    char *ringed = xformat("%s, client-bound", figure.text);
    struct chart_table *table = scene_add_table(chart, name, figure.text, heading, 4);
    struct chart_table *rings = scene_add_table(chart, name, ringed, heading, 4);
    bool has_bars = false;
    for (size_t i = 0; i < scaling->varied.point_count; i++) {
        const struct varied_point *point = &scaling->varied.points[i];
        if (!is_on(scaling, line, point))
            continue;
        struct estimate y = side_estimate(point->side, metric);
        if (isnan(y.value))
            continue;
        double x =
            scaling->is_knee ? side_estimate(point->side, METRIC_TPS).value : point->position;
        double row[] = {x, y.value, y.low, y.high};
        chart_table_add_row(table, row);
        if (!scaling->with_bars)
            y = estimate_without_interval(y.value);
        if (chart_axis_cover_interval(panel->y, y.value, y.low, y.high, BAR_REACH))
            chart_add_note(chart,
                           "Very long bars are cut off at the edge; more rounds shorten them.");
        if (side_is_client_bound(point->side)) {
            chart_table_add_row(rings, row);
            chart_add_legend(chart, LAYER_RINGS, CHART_GREY, "client-bound");
        }
        if (isnan(y.high))
            continue;
        has_bars = true;
        explain_bar(chart, point->side);
    }
    if (has_bars)
        chart_add_layer(panel,
                        (struct chart_layer){LAYER_ERROR_BARS, table, line->colour, steps_aside});
    chart_add_layer(panel,
                    (struct chart_layer){LAYER_DOTTED_LINE, table, line->colour, steps_aside});
    chart_add_layer(panel, (struct chart_layer){LAYER_RINGS, rings, line->colour, steps_aside});
}

struct scaling_column {
    struct metric metric;
    const char *heading;
    struct chart_axis *y;
};

static struct scaling_column new_column(struct metric metric, const char *heading)
{
    bool is_tps = metric.statistic == STATISTIC_TPS;
    struct scaling_column column = {metric, heading,
                                    chart_axis_new(is_tps ? SCALE_LINEAR : SCALE_LOG, NULL)};
    column.y->ignores_data = true;
    return column;
}

static bool lacks_percentiles(const struct run *run)
{
    return isnan(metric_value(run, METRIC_PERCENTILE(MEASURE_LATENCY, 99)));
}

static bool knows_mean(const struct run *run)
{
    return !isnan(metric_value(run, METRIC_MEAN(MEASURE_LATENCY)));
}

/* Gives how many there are: one or two. */
static size_t choose_columns(struct scaling *scaling, const struct scene *scene,
                             struct scaling_column columns[2])
{
    bool has_percentiles = !scene_any_run(scene, lacks_percentiles);
    size_t count = 0;
    if (!scaling->is_knee)
        columns[count++] = new_column(METRIC_TPS, "Throughput (tps)");
    else if (has_percentiles)
        columns[count++] =
            new_column(METRIC_PERCENTILE(MEASURE_LATENCY, 50), "Median latency (ms)");
    if (has_percentiles)
        columns[count++] = new_column(METRIC_PERCENTILE(MEASURE_LATENCY, 99), "p99 latency (ms)");
    else if (scene_any_run(scene, knows_mean))
        columns[count++] = new_column(METRIC_MEAN(MEASURE_LATENCY), "Mean latency (ms)");
    return count;
}

static void draw_facet(struct scaling *scaling, const struct scaling_line *first,
                       struct chart_axis *x, const struct scaling_column *column)
{
    /* One heading has no room for both a cell and a figure with its unit. */
    if (first->facet != NULL)
        column->y->label = xstrdup(column->heading);
    struct chart_panel *panel = chart_add_panel(
        scaling->chart, first->facet != NULL ? first->facet : column->heading, x, column->y);
    int lines = 0;
    for (size_t i = 0; i < scaling->line_count; i++)
        lines += same_text(first->facet, scaling->lines[i].facet);
    /* Lines are shifted a little sideways, so that their error bars do not hide each other. This is
     * not done if the x axis is a measured throughput. */
    bool apart = lines <= MAX_LINES_APART && scaling->with_bars && !scaling->is_knee;
    int drawn = 0;
    for (size_t i = 0; i < scaling->line_count; i++)
        if (same_text(first->facet, scaling->lines[i].facet))
            draw_line(scaling, &scaling->lines[i], column->metric,
                      apart ? 2 * drawn++ + 1 - lines : 0, panel);
}

static void draw_facets(struct scaling *scaling, const struct scene *scene)
{
    struct chart *chart = scaling->chart;
    struct scaling_column columns[2];
    size_t column_count = choose_columns(scaling, scene, columns);
    chart->columns = column_count;
    struct chart_axis *x = scaling->is_knee
                               ? chart_axis_new(SCALE_LINEAR, "throughput achieved (tps)")
                               : varied_axis(&scaling->varied);
    for (size_t i = 0; i < scaling->line_count; i++) {
        bool is_new = true;
        for (size_t earlier = 0; earlier < i; earlier++)
            is_new &= !same_text(scaling->lines[earlier].facet, scaling->lines[i].facet);
        /* Workloads can differ a thousandfold, so each gets new columns, with axes of their own. */
        if (is_new && i > 0 && scaling->varied.has_workloads)
            choose_columns(scaling, scene, columns);
        for (size_t column = 0; is_new && column < column_count; column++)
            draw_facet(scaling, &scaling->lines[i], x, &columns[column]);
    }
    if (column_count == 1)
        scene_arrange(chart, chart->panel_count);
    chart->panel_height = chart->panel_count > chart->columns ? 200 : 320;
}

static bool lacks_steps(const struct run *run)
{
    return run->breakdowns[BY_STEP].count == 0;
}

static bool lacks_capacity(const struct run *run)
{
    return isnan(run->capacity.tps);
}

static void build_scaling(const struct scene *scene, struct chart *chart)
{
    if (!scene_any_run(scene, lacks_capacity)) {
        capacity_curve_draw(scene, chart);
        return;
    }
    if (!scene_any_run(scene, lacks_steps)) {
        load_curve_draw(scene, chart);
        return;
    }
    struct scaling scaling = {.chart = chart,
                              .varied = varied_of(scene),
                              .with_bars = !scene->request->in_terminal,
                              .is_short = scene->request->in_focus != NULL};
    const struct varied *varied = &scaling.varied;
    if (varied->factor == NULL || !(scene->request->is_named || has_a_line(varied)))
        return;
    scaling.is_knee = strcmp(varied->factor, FACTOR_RATE) == 0 && varied->is_numeric &&
                      scene_any_run(scene, knows_mean);
    if (scaling.is_knee)
        chart_add_note(chart, "Each point is one requested rate, from %s to %s a second.",
                       varied->points[0].value, varied->points[varied->point_count - 1].value);
    else
        chart->title = xformat("How do the results depend on %s?", varied_noun(varied));
    find_lines(&scaling, scene->request->sides->label_count);
    draw_facets(&scaling, scene);
}

static bool has_tps(const struct run *run)
{
    return !isnan(run->throughput.tps) && run->provenance.query == NULL;
}

const struct chart_kind scaling_chart = {
    .title = "How does latency grow with the load?",
    .is_overview = true,
    .has_data = has_tps,
    .build = build_scaling,
    .data = "the tps of runs that differ in an option",
    .source = "`pgtally sweep --vary` of anything but the script, runs with different clients, "
              "rates, scales or threads, or one run with -R FROM..TO",
};
