#include "analyze/report/charts/scene.h"

#include "analyze/stats/review.h"

#define MAX_NAMED 3

#define CHART_ROW(kind, name) {&(kind), name},
static const struct named_chart {
    const struct chart_kind *kind;
    const char *name;
} table[] = {EACH_CHART(CHART_ROW)};

/* Names the sides with a run that lacks the data. */
static struct words sides_lacking(const struct sides *sides, run_test *has_data)
{
    struct words names = {0};
    for (size_t i = 0; has_data != NULL && i < sides->count; i++) {
        const struct side *side = &sides->items[i];
        size_t lacking = side->run_count - side_count_runs(side, has_data);
        if (lacking == side->run_count)
            words_add(&names, "%s", side->title);
        else if (lacking > 0)
            words_add(&names, "%zu of the %zu runs of %s", lacking, side->run_count, side->title);
    }
    return names;
}

static bool is_incomplete(const struct run *run)
{
    return !run_is_complete(run);
}

/* A chart draws all the runs of a side, but a comparison may rest on those of one sweep. */
static void note_several_sweeps(const struct chart_request *request, struct chart *chart)
{
    for (size_t i = 0; i < request->comparisons->count; i++) {
        const struct side *part = request->comparisons->items[i].baseline;
        if (part == sides_find(request->sides, part->label_number, part->cell_number))
            continue;
        chart_add_note(chart,
                       side_looks(part) > 0 ? "The sweep was extended. Each arm is compared only "
                                              "with the runs of %s in its own rounds."
                                            : "%s ran in several sweeps. Each arm is compared only "
                                              "with the runs of its own sweep.",
                       part->label);
        return;
    }
}

static void note_gaps(const struct chart_kind *kind, const struct scene *scene, struct chart *chart,
                      struct warnings *warnings)
{
    for (size_t i = 0, named = 0; i < scene->trace_count && named <= MAX_NAMED; i++)
        if (trace_any_run(&scene->traces[i], is_incomplete))
            chart_add_note(chart, "A run of %s is incomplete.",
                           named++ < MAX_NAMED ? scene->traces[i].full_name : "a further side");
    struct words sides = sides_lacking(scene->request->sides, kind->has_data);
    if (sides.count == 0)
        return;
    char *lacking = first_few((const char *const *)sides.items, sides.count, MAX_NAMED);
    chart_add_note(chart, "For lack of data, this leaves out %s.", lacking);
    warnings_add(warnings, WARNING_PASSED_OVER, "the %s chart leaves out %s: it needs %s",
                 chart->name, lacking, kind->data);
}

/* NULL if the inputs tell nothing about their workload. */
static char *subtitle_of(const struct scene *scene)
{
    struct setup_words words = setup_words_of(scene->runs, scene->run_count);
    if (words.workload[0] == '\0')
        return words.details[0] != '\0' ? xformat("The data covers %s.", words.details) : NULL;
    return xformat("Set-up: %s.", joined(words.workload, ", ", words.details));
}

static const char *why_missing(const struct chart_kind *kind, const struct sides *sides,
                               const struct chart *chart)
{
    if (chart->note_count > 0)
        return chart->notes[chart->note_count - 1];
    const char *source = sides->items[0].runs[0]->kind->sources[kind->need];
    return xformat("it needs %s, from %s", kind->data, source != NULL ? source : kind->source);
}

void charts_add(struct chart_set *set, int row, const struct chart_request *request)
{
    struct chart *chart = &set->items[set->count];
    const struct chart_kind *kind = table[row].kind;
    struct chart_request whole = *request;
    const struct comparisons none = {0};
    /* The request may hold only the newest sweep. The trend shows every night, so its captions
     * must not describe that one sweep's set-up and builds. */
    if (kind == &trend_chart && request->history != NULL) {
        whole.sides = request->history->sides;
        whole.comparisons = &none;
        whole.in_focus = NULL;
        request = &whole;
    }
    struct scene scene = scene_of(request, kind);
    chart_init(chart, table[row].name, kind->title,
               scene.trace_count > 0 ? subtitle_of(&scene) : NULL);
    if (scene.trace_count > 0)
        kind->build(&scene, chart);
    if (chart->panel_count == 0) {
        pairs_set(
            &set->missing, chart->name,
            xformat("no %s chart: %s", chart->name, why_missing(kind, request->sides, chart)));
        return;
    }
    if (request->title != NULL) {
        chart->subtitle = joined(chart->title, "\n", chart->subtitle);
        chart->title = xstrdup(request->title);
    }
    scene_note_traits(&scene, chart);
    note_gaps(kind, &scene, chart, &set->warnings);
    note_several_sweeps(request, chart);
    if (request->history != NULL && request->sides != request->history->sides)
        chart_add_note(chart, "These are the runs of %s.", history_newest_sweep(request->history));
    set->count++;
}

/* What the inputs look like tells which question their user has. */

static const struct run *first_run(const struct chart_request *request)
{
    return request->sides->items[0].runs[0];
}

static bool is_history(const struct chart_request *request)
{
    return request->history != NULL;
}

static bool is_capacity_search(const struct chart_request *request)
{
    return !isnan(first_run(request)->capacity.tps);
}

static bool compares_logs(const struct chart_request *request)
{
    return request->comparisons->count > 0 && request->comparisons->items[0].of_logs;
}

static bool compares_profiles(const struct chart_request *request)
{
    size_t count;
    profiled_comparisons(request->comparisons, &count);
    return count > 0;
}

static bool is_failover(const struct chart_request *request)
{
    const struct runs *runs = request->sides->runs;
    size_t outages = 0;
    for (size_t i = 0; i < runs->count && outages == 0; i++)
        outages_find(&runs->items[i], &outages);
    return outages > 0 && request->sides->cell_count == 1;
}

static bool is_ramp(const struct chart_request *request)
{
    return first_run(request)->breakdowns[BY_STEP].count > 0;
}

static bool is_run_with_episode(const struct chart_request *request)
{
    return request->sides->runs->count == 1 && episodes_find(first_run(request)).count > 0;
}

static bool is_log(const struct chart_request *request)
{
    return run_script_kind(first_run(request)) == BY_LOGGED_STATEMENT;
}

static bool is_of_queries(const struct chart_request *request)
{
    return request->sides->of_queries;
}

static bool is_one_comparison(const struct chart_request *request)
{
    return request->comparisons->count == 1;
}

static bool is_grid(const struct chart_request *request)
{
    return request->sides->label_count > 1 && request->sides->cell_count > 1;
}

static bool has_cells(const struct chart_request *request)
{
    return request->sides->cell_count > 1;
}

static bool has_several_sides(const struct chart_request *request)
{
    return request->sides->count > 1;
}

/* The charts that answer each question. The first row that applies and yields a chart is used. */
static const struct answer {
    bool (*applies)(const struct chart_request *request); /* NULL for always */
    const struct chart_kind *charts[4];                   /* up to a NULL */
    bool excludes_others;                                 /* if there are several sides */
} answers[] = {
    {is_history, {&trend_chart}, false},
    /* Each arm ends at a rate of its own, so other charts would compare unlike loads. */
    {is_capacity_search, {&scaling_chart, &ratios_chart}, true},
    {compares_logs, {&statements_chart}, false},
    {is_failover, {&timeline_chart, &scaling_chart}, false},
    {compares_profiles, {&functions_chart, &ratios_chart}, false},
    {is_ramp, {&scaling_chart, &timeline_chart}, false},
    {is_run_with_episode, {&timeline_chart, &cdf_chart}, false},
    {is_log, {&statements_chart, &timeline_chart}, false},
    {is_of_queries, {&ratios_chart}, false},
    {is_one_comparison, {&cdf_chart, &shift_chart}, false},
    {is_grid, {&ratios_chart, &scaling_chart}, false},
    {has_cells, {&scaling_chart, &cdf_chart}, false},
    {has_several_sides, {&ratios_chart, &cdf_chart, &shift_chart}, false},
    {NULL, {&cdf_chart, &timeline_chart}, false},
};

struct chart_set charts_all(const struct chart_request *request)
{
    struct chart_set set = {0};
    bool tried[CHART_KIND_COUNT] = {0}, excludes_others = false;
    for (const struct answer *answer = answers;
         answer < END_OF(answers, COUNT_OF(answers)) && set.count == 0; answer++) {
        if (answer->applies != NULL && !answer->applies(request))
            continue;
        for (const struct chart_kind *const *kind = answer->charts; *kind != NULL; kind++) {
            int row = 0;
            while (table[row].kind != *kind)
                row++;
            if (!tried[row])
                charts_add(&set, row, request);
            tried[row] = true;
        }
        excludes_others = answer->excludes_others && has_several_sides(request);
    }
    set.answer_count = set.count > 0 ? set.count : 1;
    for (int row = 0; row < CHART_KIND_COUNT && !excludes_others; row++)
        if (!tried[row])
            charts_add(&set, row, request);
    return set;
}
