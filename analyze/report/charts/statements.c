/* Where a script's time goes, one row for each statement: its usual and its slow times, and its
 * share of the slowest transactions. Likewise for the costliest statements of a server log,
 * or of compared logs for those whose time changed most. */
#include <float.h>

#include "analyze/report/charts/scene.h"

#define MAX_ROWS 20
#define LANE_HEIGHT 10
#define NAME_LINE_HEIGHT 22
#define LEAST_MEAN_US 5
#define LEAST_MS 0.001

static enum breakdown_by kind_of(const struct run *run)
{
    return run->breakdowns[BY_LOGGED_STATEMENT].count > 0 ? BY_LOGGED_STATEMENT : BY_STATEMENT;
}

/* The most that it weighs in any run, so that a statement which is slow on one side only counts.
 * One that takes no time, such as a \set, weighs nothing and gets no row. */
static double weight_of(const struct match *statement)
{
    double weight = 0;
    for (size_t i = 0; i < statement->run_count; i++) {
        const struct entry *entry = statement->entries[i];
        if (entry != NULL && entry->latency.mean_us >= LEAST_MEAN_US)
            weight =
                fmax(weight, isnan(entry->share) ? entry->latency.mean_us : entry->share + DBL_MIN);
    }
    return weight;
}

/* Gives the statements that get a row, and names them on the axis. Sides may have different
 * scripts, so a line number is that of the first run with the statement. */
static struct matches choose_rows(const struct scene *scene, struct chart_axis *axis,
                                  size_t *sql_left_out)
{
    enum breakdown_by by = kind_of(scene->runs[0]);
    struct matches all = breakdown_match(by, scene->runs, scene->run_count, SCRIPTS_BY_NAME);
    struct matches rows = {0};
    *sql_left_out = 0;
    double *weights = xcalloc(all.count, sizeof *weights);
    for (size_t i = 0; i < all.count; i++)
        weights[i] = weight_of(&all.items[i]);
    for (size_t i = 0; i < all.count; i++) {
        const struct entry *statement = all.items[i].first;
        if (weights[i] == 0 ||
            !is_among_heaviest(weights, all.count, i, breakdown_shown_count(by, MAX_ROWS))) {
            *sql_left_out += statement->name[strspn(statement->name, " \t")] != '\\';
            continue;
        }
        chart_axis_add_row(axis, entry_title(&all.items[i], SIZE_MAX), weights[i]);
        *APPEND(rows.items, rows.count) = all.items[i];
    }
    return rows;
}

/* The rows of the comparisons' tables. If there is one, `added` gets each row's added time. */
static struct matches choose_changed_rows(const struct scene *scene, struct chart_axis *axis,
                                          struct words *added, size_t *left_out)
{
    const struct comparisons *comparisons = scene->request->comparisons;
    enum breakdown_by by = kind_of(scene->runs[0]);
    struct matches all = breakdown_match(by, scene->runs, scene->run_count, SCRIPTS_BY_NAME);
    struct name_index names = {0}, chosen = {0};
    for (size_t i = 0; i < all.count; i++)
        name_index_add(&names, all.items[i].kind->key(all.items[i].first));
    struct matches rows = {0};
    size_t most = comparisons->count > MAX_ROWS / 2 ? 2 : MAX_ROWS / comparisons->count;
    /* A report of two logs opens with the digest of their table, and this chart follows it. */
    if (by == BY_LOGGED_STATEMENT && comparisons->count == 1 && !scene->request->is_named)
        most = DIGEST_CHANGES;
    for (size_t index = 0; index < comparisons->count; index++) {
        struct shown_changes shown = changes_shown(&comparisons->items[index], by, most);
        for (size_t i = 0; i < shown.count && rows.count < MAX_ROWS; i++) {
            const struct entry_change *change = shown.items[i];
            char *key = change->match->kind->key(change->entry);
            size_t place = name_index_find(&names, key);
            if (place == SIZE_MAX || name_index_add(&chosen, key) < rows.count)
                continue;
            chart_axis_add_row(axis, entry_title(change->match, SIZE_MAX), fabs(change->added_s));
            if (comparisons->count == 1)
                words_add(added, "%s", format_added(change->added_s).text);
            *APPEND(rows.items, rows.count) = all.items[place];
        }
    }
    *left_out = all.count - rows.count;
    return rows;
}

/* Each figure is the mean over the trace's runs. */
static void add_rows(const struct trace *trace, const struct match *match, double place,
                     struct chart_table *times, struct chart_table *shares)
{
    double sums[4] = {0};
    double count = 0;
    for (size_t i = 0; i < trace->run_count; i++) {
        const struct entry *statement = match_entry(match, trace->runs[i]);
        if (statement == NULL)
            continue;
        sums[0] += statement->latency.mean_us / US_PER_MS;
        sums[1] += distribution_percentile_us(&statement->latency, 50) / US_PER_MS;
        sums[2] += distribution_percentile_us(&statement->latency, 99) / US_PER_MS;
        sums[3] += 100 * statement->share;
        count++;
    }
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        sums[i] = i < 3 && sums[i] / count < LEAST_MS ? LEAST_MS : sums[i] / count;
    if (!isnan(sums[0]))
        chart_table_add_row(times, (double[]){sums[0], place, sums[1], sums[2]});
    if (!isnan(sums[3]))
        chart_table_add_row(shares, (double[]){sums[3], place, 0, sums[3]});
}

static bool knows_tail_shares(const struct run *run)
{
    struct breakdown statements = breakdown_of(run, BY_STATEMENT);
    for (size_t i = 0; i < statements.count; i++)
        if (!isnan(statements.items[i].share))
            return true;
    return false;
}

static void draw_trace(const struct scene *scene, size_t index, const struct matches *rows,
                       struct chart *chart)
{
    const struct trace *trace = &scene->traces[index];
    const char *shares =
        kind_of(trace->runs[0]) == BY_LOGGED_STATEMENT ? "time shares" : "tail shares";
    struct chart_table *tables[] = {
        scene_add_table(chart, trace->full_name, "times", "mean_ms row p50_ms p99_ms", 4),
        scene_add_table(chart, trace->full_name, shares, "percent row from to", 4)};
    double lane = 0.6 * (((double)index + 0.5) / (double)scene->trace_count - 0.5);
    for (size_t i = 0; i < rows->count; i++)
        add_rows(trace, &rows->items[i], (double)i + lane, tables[0], tables[1]);
    int colour = scene->facet_count > 1 ? (int)index : trace->colour;
    for (size_t i = 0; i < chart->panel_count && i < COUNT_OF(tables); i++) {
        chart_add_layer(chart->panels[i], (struct chart_layer){LAYER_RANGES, tables[i], colour, 0});
        chart_add_layer(chart->panels[i], (struct chart_layer){LAYER_DOTS, tables[i], colour, 0});
    }
    chart_add_legend(chart, LAYER_DOTS, colour, trace->full_name);
}

static void build_statements(const struct scene *scene, struct chart *chart)
{
    struct chart_axis *rows = chart_axis_new(SCALE_ROWS, NULL);
    bool is_log = kind_of(scene->runs[0]) == BY_LOGGED_STATEMENT;
    size_t left_out = 0, comparisons = scene->request->comparisons->count;
    struct words added = {0};
    struct matches chosen = {0};
    if (comparisons == 1 || (comparisons > 1 && is_log))
        chosen = choose_changed_rows(scene, rows, &added, &left_out);
    bool by_change = chosen.count > 0;
    if (!by_change)
        chosen = choose_rows(scene, rows, &left_out);
    if (chosen.count == 0)
        return;
    if (by_change && is_log)
        chart->title = "Which statements changed most?";
    chart->columns = 2;
    /* A long name takes two lines, or on a phone three. */
    double row_height = fmax(14 + LANE_HEIGHT * fmin((double)scene->trace_count, 6),
                             NAME_LINE_HEIGHT * (scene->request->width < CHART_WIDTH ? 3 : 2));
    chart->panel_height = (int)(((double)rows->tick_count + 0.2) * row_height);
    chart_add_panel(chart, "Time of one call", chart_axis_new(SCALE_LOG, "ms"), rows)->captions =
        added;
    bool has_shares = is_log || scene_any_run(scene, knows_tail_shares);
    if (has_shares)
        chart_add_panel(
            chart, "Share of the time",
            chart_axis_new(SCALE_PERCENT, is_log ? "of all statements" : "in the slowest 1%"),
            rows);
    for (size_t i = 0; i < scene->trace_count; i++)
        draw_trace(scene, i, &chosen, chart);
    chart_add_note(chart, "A dot is the mean time of a call%s.",
                   has_shares ? ", and its line goes from the median to p99" : "");
    if (added.count > 0)
        chart_add_note(chart,
                       "The figure beside it is the time that the change added over all calls.");
    if (has_shares && !is_log)
        chart_add_note(chart,
                       "The shares show where the slowest 1%% of transactions spent their time.");
    if (by_change && left_out > 0)
        chart_add_note(chart, "These are the %zu of %zu statements whose changes matter most.",
                       chosen.count, chosen.count + left_out);
    else if (left_out > 0)
        chart_add_note(chart, "%zu %s left out.", left_out,
                       left_out > 1 ? "statements that take little time are"
                                    : "statement that takes little time is");
}

static bool has_statements(const struct run *run)
{
    return run->breakdowns[kind_of(run)].count > 0;
}

const struct chart_kind statements_chart = {
    .title = "Which statements take the time?",
    .has_data = has_statements,
    .build = build_statements,
    .data = "the times of single statements",
    .source = "a run with -r, or a server log",
};
