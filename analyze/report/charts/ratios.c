/* Every comparison's ratio with its interval. A few get a row each. Many are drawn along one factor
 * or along the sides, in small panels; and if even those would be too many, in order of size. */
#include <stdlib.h>

#include "analyze/report/charts/scene.h"

#define MAX_ROWS 40
#define MAX_SIDE_ROWS 100 /* of one cell, where only a row can name each side */
#define ROW_HEIGHT 22
#define MAX_PANELS 48
#define MAX_LINES 4      /* in a panel */
#define MAX_CATEGORIES 8 /* along a small panel */
#define REACH 2          /* how far an interval may stretch the axis beyond its ratio */
#define LEAST_PANEL_REACH 1.1
#define HIGHEST_PERCENTILE 99.9

struct drawn_ratio {
    const struct comparison *comparison;
    const struct metric_comparison *compared;
    struct estimate estimate; /* as a log axis can show it */
    enum verdict verdict;     /* allowing for the number of cells */
};

/* Zero is the empty list. */
struct drawn_ratios {
    struct drawn_ratio *items;
    size_t count;
};

/* False, adding nothing, if there is no ratio that a log axis could show. */
static bool add_ratio(struct drawn_ratios *ratios, const struct comparison *comparison,
                      const struct metric_comparison *metric)
{
    if (metric == NULL || !(metric->ratio.estimate.value > 0) ||
        !isfinite(metric->ratio.estimate.value))
        return false;
    struct estimate estimate = metric->ratio.estimate;
    if (estimate.low <= 0)
        estimate.low = estimate.value / 1e6;
    *APPEND(ratios->items, ratios->count) =
        (struct drawn_ratio){comparison, metric, estimate, metric->ratio.corrected_verdict};
    return true;
}

static struct chart_axis *ratio_axis(const char *label)
{
    struct chart_axis *axis = chart_axis_new(SCALE_RATIO, label);
    axis->ignores_data = axis->in_factors = true;
    chart_axis_cover(axis, 1);
    return axis;
}

/* Widens the axis to the ratio, and notes what its bar does not tell. */
static void cover_ratio(struct chart *chart, struct chart_axis *axis,
                        const struct drawn_ratio *drawn)
{
    struct estimate ratio = drawn->estimate;
    if (isnan(ratio.high))
        chart_add_note(chart, "A ratio of single runs has no interval.");
    if (chart_axis_cover_interval(axis, ratio.value, ratio.low, ratio.high, REACH))
        chart_add_note(chart, "Very wide intervals are cut off at the edge.");
    if (drawn->compared->small_sample)
        chart_add_note(chart,
                       "A percentile with fewer than ten latencies beyond it is inconclusive.");
    if (verdict_tone(drawn->compared->ratio.verdict) != verdict_tone(drawn->verdict))
        chart_add_note(chart, "Among so many comparisons, an interval that just misses 1x may be "
                              "chance, and counts as inconclusive.");
}

static void draw_by_verdict(struct chart *chart, struct chart_panel *panel, const char *what,
                            const struct drawn_ratios *ratios)
{
    struct judged_estimate *items = xcalloc(ratios->count, sizeof *items);
    for (size_t i = 0; i < ratios->count; i++) {
        items[i] = (struct judged_estimate){ratios->items[i].estimate, ratios->items[i].verdict};
        cover_ratio(chart, panel->y->scale == SCALE_ROWS ? panel->x : panel->y, &ratios->items[i]);
    }
    scene_add_verdicts(chart, panel, what, "ratio", items, ratios->count);
}

/* "tps (higher is better)", unless the metrics differ. */
static const char *word_metric(const struct drawn_ratios *ratios)
{
    struct metric metric = ratios->items[0].compared->metric;
    for (size_t i = 1; i < ratios->count; i++)
        if (!metric_equals(ratios->items[i].compared->metric, metric))
            return "tps, or mean latency at a set rate";
    return xformat("%s (%s is better)", metric_phrase(metric).text,
                   metric_kind(metric)->higher_is_better ? "higher" : "lower");
}

static const char *word_comparison(const struct comparisons *all,
                                   const struct comparison *comparison)
{
    const struct side *side = comparison->candidate;
    if (all->sides->cell_count == 1)
        return comparison->candidate_name;
    const char *cell =
        all->sides->of_queries ? query_checks_subject(comparison) : cell_words(side, side->cell);
    if (comparison_results_differ(comparison))
        cell = xformat("%s (other results)", cell);
    return all->sides->label_count > 2 ? xformat("%s, %s", cell, side->label) : cell;
}

/* Opens the subtitle with what a dot is. */
static void explain(const struct scene *scene, struct chart *chart,
                    const struct drawn_ratios *ratios, const char *more)
{
    const char *interval = "", *candidate = ratios->items->comparison->candidate_name;
    for (size_t i = 0; i < ratios->count; i++) {
        if (!isnan(ratios->items[i].estimate.high))
            interval = ", with its 95% interval";
        if (!same_text(ratios->items[i].comparison->candidate_name, candidate))
            candidate = scene->request->comparisons->across_cells ? "one cell" : "one side";
    }
    char *sentence = xformat("Each dot is %s divided by %s%s.%s", candidate,
                             scene_baseline_name(scene), interval, more);
    chart->subtitle = joined(sentence, "\n", chart->subtitle);
}

/* Proven changes matter most, and then large ones. */
static double weight_of(const struct drawn_ratio *ratio)
{
    return atan(fabs(log(ratio->estimate.value))) + 2 * is_proven_change(ratio->verdict);
}

static void draw_row_panel(const struct scene *scene, struct chart *chart, const char *heading,
                           struct chart_axis *rows, const struct drawn_ratios *ratios)
{
    struct chart_panel *panel =
        chart_add_panel(chart, heading, ratio_axis("1x is no change"), rows);
    chart->panel_height = ROW_HEIGHT * (int)(ratios->count + 1);
    scene_add_rule(chart, panel, (double[]){1, -1, 1, (double)ratios->count});
    draw_by_verdict(
        chart, panel,
        heading != NULL ? metric_name(ratios->items[0].compared->metric).text : "metrics", ratios);
    bool with_intervals = chart->columns == 1 && scene->request->width >= CHART_WIDTH;
    for (size_t i = 0; i < ratios->count; i++) {
        struct estimate ratio = ratios->items[i].estimate;
        words_add(&panel->captions, "%s",
                  with_intervals ? ratio_text(ratio) : format_ratio(ratio).value.text);
    }
}

/* One comparison alone has room for all its main metrics. */
static void draw_metrics(const struct scene *scene, struct chart *chart)
{
    const struct comparison *comparison = scene->request->comparisons->items;
    struct drawn_ratios ratios = {0};
    for (size_t i = 0; i < comparison->metric_count && ratios.count < MAX_ROWS; i++) {
        const struct metric_comparison *metric = &comparison->metrics[i];
        if (metric->metric.measure == MEASURE_LATENCY && !metric->small_sample &&
            metric->metric.percent <= HIGHEST_PERCENTILE)
            add_ratio(&ratios, comparison, metric);
    }
    if (ratios.items == NULL)
        return;
    struct chart_axis *rows = chart_axis_new(SCALE_ROWS, NULL);
    for (size_t i = 0; i < ratios.count; i++)
        chart_axis_add_row(rows, metric_phrase(ratios.items[i].compared->metric).text, 0);
    draw_row_panel(scene, chart, NULL, rows, &ratios);
    explain(scene, chart, &ratios,
            ratios.count > 1 ? " Higher is better for tps, and lower for latency." : "");
}

/* p99 gets a second panel beside the verdict's metric, if every comparison has it. A query has too
 * few executions for that. */
static void draw_rows(const struct scene *scene, struct chart *chart,
                      const struct drawn_ratios *ratios)
{
    struct chart_axis *rows = chart_axis_new(SCALE_ROWS, NULL);
    struct drawn_ratios tails = {0};
    for (size_t i = 0; i < ratios->count; i++) {
        const struct comparison *comparison = ratios->items[i].comparison;
        chart_axis_add_row(rows, word_comparison(scene->request->comparisons, comparison),
                           weight_of(&ratios->items[i]));
        add_ratio(&tails, comparison,
                  comparison_metric(comparison, METRIC_PERCENTILE(MEASURE_LATENCY, 99)));
    }
    bool with_tails = !scene->request->sides->of_queries && tails.items != NULL &&
                      tails.count == ratios->count && scene->request->width >= CHART_WIDTH;
    chart->columns = 1 + with_tails;
    explain(scene, chart, ratios, "");
    for (int column = 0; column <= with_tails; column++)
        draw_row_panel(scene, chart, word_metric(column == 0 ? ratios : &tails), rows,
                       column == 0 ? ratios : &tails);
}

/* Where one ratio goes in a grid of small panels. */
struct grid_place {
    const struct drawn_ratio *ratio;
    size_t panel;
    size_t line;
    double x;
};

struct ratio_grid {
    struct grid_place *places; /* by rising x within a panel */
    size_t place_count;
    struct name_index panels; /* their headings */
    struct name_index lines;  /* the sides' labels, or one empty name */
    struct chart_axis *x;
};

static void place_ratio(struct ratio_grid *grid, const struct drawn_ratio *ratio, const char *panel,
                        const char *line, double x)
{
    *APPEND(grid->places, grid->place_count) = (struct grid_place){
        ratio, name_index_add(&grid->panels, panel), name_index_add(&grid->lines, line), x};
}

/* A few sides are drawn as lines along a factor. With many sides, such as releases, the sides
 * themselves go along the axis. */
static void arrange_grid(struct ratio_grid *grid, const struct scene *scene,
                         const struct drawn_ratios *ratios)
{
    const struct sides *sides = scene->request->sides;
    struct varied varied = varied_of(scene);
    if (sides->label_count <= MAX_LINES + 1 && varied.factor != NULL &&
        (varied.is_numeric || varied.value_count <= MAX_CATEGORIES)) {
        grid->x = varied_axis(&varied);
        for (const struct varied_point *point = varied.points;
             point < END_OF(varied.points, varied.point_count); point++)
            for (size_t i = 0; i < ratios->count; i++)
                if (side_is_part_of(ratios->items[i].comparison->candidate, point->side))
                    place_ratio(grid, &ratios->items[i], point->rest, point->side->label,
                                point->position);
    } else if (sides->label_count > 2) {
        grid->x = chart_axis_new(SCALE_LINEAR, NULL);
        for (size_t label = 0; label < sides->label_count; label++) {
            size_t first = 0;
            while (sides->items[first].label_number != label)
                first++;
            chart_axis_add_tick(grid->x, (double)label, sides->items[first].label);
            for (size_t i = 0; i < ratios->count; i++) {
                const struct side *side = ratios->items[i].comparison->candidate;
                if (side->label_number == label)
                    place_ratio(grid, &ratios->items[i], cell_words(side, side->cell), "",
                                (double)label);
            }
        }
    }
}

static void draw_grid_line(const struct ratio_grid *grid, size_t panel_number, size_t line,
                           struct chart *chart, struct chart_panel *panel)
{
    const char *name = grid->lines.names[line];
    char *about = xformat("%s %s", name, grid->panels.names[panel_number]);
    struct chart_table *table = chart_add_table(chart, about, "x ratio low high", 4);
    struct chart_table *rings = scene_add_table(chart, about, "differs", "x ratio low high", 4);
    int colour = 0;
    for (const struct grid_place *place = grid->places;
         place < END_OF(grid->places, grid->place_count); place++) {
        if (place->panel != panel_number || place->line != line)
            continue;
        struct estimate ratio = place->ratio->estimate;
        double row[] = {place->x, ratio.value, ratio.low, ratio.high};
        cover_ratio(chart, panel->y, place->ratio);
        chart_table_add_row(table, row);
        if (is_proven_change(place->ratio->verdict))
            chart_table_add_row(rings, row);
        /* A terminal keeps the panels with a loss, and then those with a gain. */
        if (place->ratio->verdict == VERDICT_WORSE)
            panel->rank = -2;
        else if (place->ratio->verdict == VERDICT_BETTER && panel->rank == 0)
            panel->rank = -1;
        if (name[0] != '\0')
            colour = (int)place->ratio->comparison->candidate->label_number;
    }
    int aside = 2 * (int)line + 1 - (int)grid->lines.count;
    chart_add_layer(panel, (struct chart_layer){LAYER_ERROR_BARS, table, colour, aside});
    chart_add_layer(panel, (struct chart_layer){LAYER_DOTTED_LINE, table, colour, aside});
    chart_add_layer(panel, (struct chart_layer){LAYER_RINGS, rings, colour, aside});
    if (name[0] != '\0' && table->row_count > 0)
        chart_add_legend(chart, LAYER_DOTTED_LINE, colour, name);
}

/* Each panel has its own axis, or one large gain would flatten all the others. If some cell changed
 * a lot, the other axes keep a minimum range, so that their noise does not look as large. */
static void draw_grid(const struct ratio_grid *grid, struct chart *chart)
{
    scene_arrange(chart, grid->panels.count);
    if (grid->panels.count > 12)
        chart->panel_height = 100;
    double least_reach = 1;
    for (size_t i = 0; i < grid->place_count; i++) {
        double ratio = grid->places[i].ratio->estimate.value;
        least_reach = fmin(fmax(least_reach, fmax(ratio, 1 / ratio)), LEAST_PANEL_REACH);
    }
    for (size_t i = 0; i < grid->panels.count; i++) {
        const char *heading = grid->panels.names[i];
        struct chart_panel *panel =
            chart_add_panel(chart, heading[0] != '\0' ? heading : NULL, grid->x, ratio_axis(NULL));
        chart_axis_cover(panel->y, least_reach);
        chart_axis_cover(panel->y, 1 / least_reach);
        scene_add_rule(chart, panel, (double[]){grid->x->low, 1, grid->x->high, 1});
        for (size_t line = 0; line < grid->lines.count; line++)
            draw_grid_line(grid, i, line, chart, panel);
    }
    chart_add_legend(chart, LAYER_RINGS, CHART_GREY, "a proven change");
    if (grid->panels.count > 1)
        chart_add_note(chart, "Each panel has a scale of its own.");
}

static int by_ratio(const void *a, const void *b)
{
    const struct drawn_ratio *first = a;
    const struct drawn_ratio *second = b;
    return ORDER_OF(first->estimate.value, second->estimate.value)
               ?: ORDER_OF(first->comparison, second->comparison);
}

static void draw_ranked(const struct scene *scene, struct chart *chart, struct drawn_ratios *ratios)
{
    qsort(ratios->items, ratios->count, sizeof *ratios->items, by_ratio);
    struct chart_axis *x =
        chart_axis_new(SCALE_LINEAR, "all comparisons, from the lowest ratio to the highest");
    struct chart_panel *panel = chart_add_panel(chart, NULL, x, ratio_axis(NULL));
    scene_add_rule(chart, panel, (double[]){0, 1, (double)ratios->count, 1});
    draw_by_verdict(chart, panel, "all", ratios);
    for (size_t i = 0; i < ratios->count; i += ratios->count - 1) {
        const char *name =
            word_comparison(scene->request->comparisons, ratios->items[i].comparison);
        chart_add_note(chart, "%s: %s, %s.", i == 0 ? "Lowest" : "Highest", name,
                       format_ratio(ratios->items[i].estimate).value.text);
    }
}

static void draw_many(const struct scene *scene, struct chart *chart, struct drawn_ratios *ratios)
{
    explain(scene, chart, ratios, xformat(" The figure compared is %s.", word_metric(ratios)));
    struct ratio_grid grid = {0};
    arrange_grid(&grid, scene, ratios);
    if (grid.place_count == ratios->count && grid.panels.count <= MAX_PANELS)
        draw_grid(&grid, chart);
    else
        draw_ranked(scene, chart, ratios);
}

static void build_ratios(const struct scene *scene, struct chart *chart)
{
    const struct comparisons *all = scene->request->comparisons;
    struct drawn_ratios ratios = {0};
    for (size_t i = 0; i < all->count; i++)
        add_ratio(&ratios, &all->items[i], comparison_headline(&all->items[i]));
    if (ratios.items == NULL)
        return;
    if (all->count == 1)
        draw_metrics(scene, chart);
    else if (ratios.count <= (all->sides->cell_count == 1 ? MAX_SIDE_ROWS : MAX_ROWS))
        draw_rows(scene, chart, &ratios);
    else
        draw_many(scene, chart, &ratios);
    if (ratios.count < all->count)
        chart_add_note(chart, "Comparisons left out because their ratio is 0 or unknown: %zu.",
                       all->count - ratios.count);
}

const struct chart_kind ratios_chart = {
    .title = "How large is each change?",
    .is_overview = true,
    .build = build_ratios,
    .data = "a comparison",
    .source = "two sides or more",
};
