/* The changes in the server's functions, with their intervals: a panel for each comparison. */
#include "analyze/report/charts/scene.h"

#define MAX_PANELS 4
#define MAX_ROWS 12
#define ROW_HEIGHT 22

static void draw_comparison(struct chart *chart, const struct comparison *comparison)
{
    const struct entry_changes *changes = &comparison->changes[BY_FUNCTION];
    size_t count = changes->count < MAX_ROWS ? changes->count : MAX_ROWS;
    struct chart_axis *x = chart_axis_new(SCALE_LINEAR, "change in CPU time per transaction (ns)");
    struct chart_axis *rows = chart_axis_new(SCALE_ROWS, NULL);
    x->is_signed = true;
    char *heading =
        xformat("%s against %s", comparison->candidate->title, comparison->baseline_name);
    struct chart_panel *panel = chart_add_panel(chart, heading, x, rows);
    struct judged_estimate items[MAX_ROWS] = {0};
    for (size_t i = 0; i < count; i++) {
        const struct entry_change *change = &changes->items[i];
        enum verdict verdict = change->mean.corrected_verdict;
        struct estimate ns = change->difference;
        items[i] = (struct judged_estimate){ns, verdict};
        chart_axis_add_row(rows, function_title(change->entry), 0);
        if (isnan(ns.low))
            chart_add_note(chart, "A change between single runs has no interval.");
        else if (verdict == VERDICT_INCONCLUSIVE && (ns.low > 0 || ns.high < 0))
            chart_add_note(chart, "To be proven, a change must also stand out from that of "
                                  "functions in general.");
    }
    scene_add_rule(chart, panel, (double[]){0, -1, 0, (double)count});
    scene_add_verdicts(chart, panel, heading, "change_ns", items, count);
    chart->panel_height = ROW_HEIGHT * (MAX_ROWS + 1);
}

static void build_functions(const struct scene *scene, struct chart *chart)
{
    size_t count;
    const struct comparison **profiled = profiled_comparisons(scene->request->comparisons, &count);
    if (count == 0)
        return;
    for (size_t i = 0; i < count && i < MAX_PANELS; i++)
        draw_comparison(chart, profiled[i]);
    chart_add_note(chart,
                   "Proven changes come first, and then the largest. The intervals are widened "
                   "for the number of functions.");
    if (count > MAX_PANELS)
        chart_add_note(chart, "These are the %d of %zu comparisons that matter most.", MAX_PANELS,
                       count);
}

static bool has_functions(const struct run *run)
{
    return run->breakdowns[BY_FUNCTION].count > 0;
}

const struct chart_kind functions_chart = {
    .title = "Which functions of the server take more or less time?",
    .is_overview = true,
    .has_data = has_functions,
    .build = build_functions,
    .data = "the profiles of two sides",
    .source = "whole runs with --profile",
};
