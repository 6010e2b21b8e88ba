/* Where a script's time goes, one row for each statement: its usual and its slow times, and its
 * share of the slowest transactions. Likewise for the costliest statements of a server log,
 * or of compared logs for those whose time changed most. */
#include <float.h>
#include <string.h>

#include "analyze/report/charts/scene.h"

#define MAX_ROWS 20
#define TICK_COLUMNS 60
#define LANE_HEIGHT 10
#define LEAST_MEAN_US 5
#define LEAST_MS 0.001

static enum breakdown_by kind_of(const struct run *run)
{
    return run->breakdowns[BY_LOGGED_STATEMENT].count > 0 ? BY_LOGGED_STATEMENT : BY_STATEMENT;
}

/* The most that it weighs in any run, so that a statement which is slow on one side only counts. */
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

/* Whether it takes time, unlike a \set, and is among the `most` that matter most. */
static bool earns_a_row(const struct matches *all, size_t index, size_t most)
{
    double weight = weight_of(&all->items[index]);
    size_t heavier = 0;
    for (size_t i = 0; i < all->count && heavier < most; i++)
        heavier += weight_of(&all->items[i]) > weight ||
                   (weight_of(&all->items[i]) == weight && i < index);
    return heavier < most && weight > 0;
}

/* Gives the statements that get a row, and names them on the axis, which cuts what is too long.
 * Sides may have different scripts, so a line number is that of the first run with the statement.
 */
static struct matches choose_rows(const struct scene *scene, struct chart_axis *axis,
                                  size_t *sql_left_out)
{
    enum breakdown_by by = kind_of(scene->runs[0]);
    struct matches all = breakdown_match(by, scene->runs, scene->run_count, SCRIPTS_BY_NAME);
    struct matches rows = {0};
    for (size_t i = 0; i < all.count; i++) {
        const struct entry *statement = all.items[i].first;
        const char *text = statement->name + strspn(statement->name, " \t");
        if (!earns_a_row(&all, i, breakdown_shown_count(by, MAX_ROWS))) {
            *sql_left_out += text[0] != '\\';
            continue;
        }
        char *name = text_printable(text);
        chart_axis_add_tick(axis, (double)rows.count,
                            statement->line > 0 ? xformat("%d: %s", statement->line, name) : name);
        *APPEND(rows.items, rows.count) = all.items[i];
    }
    return rows;
}

/* The rows of the comparisons' tables. */
static struct matches choose_changed_rows(const struct scene *scene, struct chart_axis *axis,
                                          size_t *left_out)
{
    const struct comparisons *comparisons = scene->request->comparisons;
    struct matches all =
        breakdown_match(BY_LOGGED_STATEMENT, scene->runs, scene->run_count, SCRIPTS_BY_NAME);
    struct name_index names = {0}, chosen = {0};
    for (size_t i = 0; i < all.count; i++)
        name_index_add(&names, all.items[i].kind->key(all.items[i].first));
    struct matches rows = {0};
    size_t most = comparisons->count > MAX_ROWS / 2 ? 2 : MAX_ROWS / comparisons->count;
    most = most < MOST_LOGGED_CHANGES ? most : MOST_LOGGED_CHANGES;
    for (size_t index = 0; index < comparisons->count; index++) {
        const struct entry_changes *changes =
            &comparisons->items[index].changes[BY_LOGGED_STATEMENT];
        const struct entry_change **ranked = entry_changes_ranked(changes, most);
        for (size_t i = 0; i < changes->count && i < most && rows.count < MAX_ROWS; i++) {
            char *key = ranked[i]->match->kind->key(ranked[i]->entry);
            size_t place = name_index_find(&names, key);
            if (place == SIZE_MAX || name_index_add(&chosen, key) < rows.count)
                continue;
            char *title = entry_title(ranked[i]->match, TICK_COLUMNS);
            if (comparisons->count == 1)
                title = xformat("(%s) %s", format_added(ranked[i]->added_s).text, title);
            chart_axis_add_tick(axis, (double)rows.count, title);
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
    struct chart_axis *rows = scene_row_axis(scene);
    rows->cuts_ends = true;
    size_t left_out = 0;
    const struct comparisons *comparisons = scene->request->comparisons;
    bool by_change = comparisons->count > 0 && comparisons->items[0].of_logs;
    struct matches chosen = (by_change ? choose_changed_rows : choose_rows)(scene, rows, &left_out);
    if (chosen.count == 0)
        return;
    chart->columns = 2;
    chart->panel_height =
        (int)(rows->tick_count + 1) * (14 + LANE_HEIGHT * (int)fmin((double)scene->trace_count, 6));
    chart_add_panel(chart, "Time", chart_axis_new(SCALE_LOG, "ms"), rows);
    bool is_log = kind_of(scene->runs[0]) == BY_LOGGED_STATEMENT;
    bool has_shares = is_log || scene_any_run(scene, knows_tail_shares);
    if (has_shares)
        chart_add_panel(chart, is_log ? "Share of the time" : "Share of the tail",
                        chart_axis_new(SCALE_PERCENT,
                                       is_log ? "of all logged statements" : "of the slowest 1%"),
                        rows);
    for (size_t i = 0; i < scene->trace_count; i++)
        draw_trace(scene, i, &chosen, chart);
    chart_add_note(chart, "A dot is the mean time%s.%s",
                   has_shares ? ", and a line reaches from the median to p99" : "",
                   has_shares && !is_log
                       ? " The share is of the time of the slowest 1% of its script's transactions."
                       : "");
    if (by_change)
        chart_add_note(chart,
                       "These are the %zu of %zu statements whose change matters most, by the time "
                       "that they added.",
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
    .title = "Statements",
    .has_data = has_statements,
    .build = build_statements,
    .data = "the times of single statements",
    .source = "a run with -r, or a server log",
};
