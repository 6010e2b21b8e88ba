/* What the kinds of chart share. Private to analyze/report/charts. */
#ifndef PGTALLY_ANALYZE_REPORT_CHARTS_SCENE_H
#define PGTALLY_ANALYZE_REPORT_CHARTS_SCENE_H

#include "analyze/model/grid.h"
#include "analyze/report/charts/charts.h"
#include "analyze/report/describe.h"

/* ---- scene.c ----
 * What every kind of chart starts from: the sides that have its data, each with a name, a colour
 * and a facet. A facet is a group of panels, and stands for a cell. */

struct trace {
    const struct side *side;
    const struct run **runs; /* those of the side that have the data; at least one */
    size_t run_count;
    const char *name; /* for the legend */
    char *full_name;  /* with the cell, if there is one */
    char *traits; /* what sets it apart from the sides it is compared with: "fsync=off", or "" */
    int colour;
    size_t facet;
};

/* Points into the request's sides, which must outlive it. */
struct scene {
    const struct chart_request *request;
    struct trace *traces;
    size_t trace_count;
    const struct run **runs; /* those of all traces, in their order */
    size_t run_count;
    const char **facets; /* their headings; NULL if the chart has no need of one */
    size_t facet_count;
};

#define FOR_EACH_TRACE(each, scene)                                                                \
    for (const struct trace *(each) = (scene)->traces;                                             \
         (each) < (scene)->traces + (scene)->trace_count; (each)++)

#define FOR_EACH_TRACE_IN(each, scene, facet_number)                                               \
    FOR_EACH_TRACE (each, scene)                                                                   \
        if ((each)->facet == (facet_number))

typedef bool run_test(const struct run *run);

struct chart_kind {
    const char *title;  /* the question that it answers; `build` may replace it */
    bool is_overview;   /* it shows all sides, even those that are not in focus */
    run_test *has_data; /* NULL if every run has */
    /* Fills an initialised chart from a scene with at least one trace. If it adds no panel, the
     * chart counts as missing, and its last note, if it has one, says why. */
    void (*build)(const struct scene *scene, struct chart *chart);
    const char *data; /* "it needs DATA, from SOURCE" */
    const char *source;
    enum data_need need; /* a kind of input may name another source for it */
};

#define CHART_DECLARATION(kind, name) extern const struct chart_kind kind;
EACH_CHART(CHART_DECLARATION)

#define FROM_ROWS "a run directory or a per-transaction log (pgbench -l)"
#define FROM_SERIES "a run directory, a log (pgbench -l) or progress lines (pgbench -P)"

/* The scene may have no trace. */
struct scene scene_of(const struct chart_request *request, const struct chart_kind *kind);

/* The trace of a side, or of the side that it is a part of; NULL if there is none. */
const struct trace *scene_trace_of(const struct scene *scene, const struct side *side);

/* What all comparisons divide by: "master", or "the side before" if each has its own. */
const char *scene_baseline_name(const struct scene *scene);

/* Some of the side's factors, short enough for a heading: "select only, scale=100". */
char *cell_words(const struct side *side, const struct pairs *factors);

bool trace_any_run(const struct trace *trace, run_test *test);
bool scene_any_run(const struct scene *scene, run_test *test);

/* Adds each trace to the legend, with its number of runs and its traits if all its facets agree. */
void scene_add_legend(const struct scene *scene, struct chart *chart, enum layer_kind kind);

/* Of a few sides, notes the traits that the legend does not give. */
void scene_note_traits(const struct scene *scene, struct chart *chart);

/* Lays out `count` panels of one kind: one large, or a grid of small ones. */
void scene_arrange(struct chart *chart, size_t count);

/* Adds a panel headed "FACET: WHAT". One of them may be NULL. */
struct chart_panel *scene_add_panel(struct chart *chart, const char *facet, const char *what,
                                    struct chart_axis *x, struct chart_axis *y);

/* Lays out one panel for each trace: one above the other if few, else a row for each facet. */
void scene_stack(const struct scene *scene, struct chart *chart);

/* Adds a panel headed with the trace's name. */
struct chart_panel *scene_add_trace_panel(struct chart *chart, const struct trace *trace,
                                          struct chart_axis *x, struct chart_axis *y);

/* Adds a table about "NAME: WHAT". `what` may be NULL. */
struct chart_table *scene_add_table(struct chart *chart, const char *name, const char *what,
                                    const char *heading, size_t width);

/* Adds a layer and its entry in the legend, unless its table is empty. */
void scene_add_layer(struct chart *chart, struct chart_panel *panel, struct chart_layer layer,
                     const char *legend);

/* The line of no change, between two corners. */
void scene_add_rule(struct chart *chart, struct chart_panel *panel, const double ends[4]);

struct judged_estimate {
    struct estimate estimate;
    enum verdict verdict;
};

/* Draws dots with intervals in their verdicts' colours: one in each row if the panel has rows, or
 * else from 1 along x. `figure` heads the estimates' column in the tables. */
void scene_add_verdicts(struct chart *chart, struct chart_panel *panel, const char *about,
                        const char *figure, const struct judged_estimate *items, size_t count);

bool run_is_sampled(const struct run *run);
bool run_has_latencies(const struct run *run);
bool run_has_slices(const struct run *run);

/* What the charts with a time axis share: bins of time, events, wait events and episodes. */

/* Divides the time that grid_include gave the grid into at least one bin and at most `limit`. They
 * are numbered from 0, and each holds a whole number of the longest intervals. */
void bins_divide(struct grid *bins, size_t limit);

/* An axis that shows only what chart_axis_cover gives it; times of day if they were asked for. */
struct chart_axis *time_axis_add(const struct scene *scene, struct chart *chart);

/* causes.c: a table of when any run of the trace had such an event; it may be empty. */
struct chart_table *events_add_table(struct chart *chart, const struct trace *trace,
                                     const struct chart_axis *time, enum event_kind kind);

/* distributions.c: notes which transactions the latencies leave out, since a side can look faster
 * by dropping its slow ones. */
void scene_note_latencies(const struct scene *scene, struct chart *chart);

/* distributions.c: notes what a crossover means, unless the chart has many notes already. */
void scene_note_crossover(struct chart *chart, const char *facet, const char *sentence);

/* waits.c: a panel of the trace's active backends, stacked by the scene's commonest wait events.
 * Without a `heading` it has the trace's name. NULL if no backend of the scene was ever seen
 * active. */
struct chart_panel *waits_add_panel(const struct scene *scene, const struct trace *trace,
                                    const char *heading, struct chart *chart, struct chart_axis *x,
                                    struct chart_axis *y);

/* Which panels a timeline keeps first. The maximum comes early, since it alone shows a short
 * episode in a long run. */
enum timeline_rank {
    RANK_TPS,
    RANK_LATENCY, /* and failures */
    RANK_SET_TPS,
    RANK_WAITS,
    RANK_FIRST_TRACK,
    RANK_MAXIMUM,
    RANK_MEDIAN,
    RANK_TRACK,
    RANK_LAG,
};

/* causes.c: first adds wait events and tracks below a timeline's figures. Once the timeline has
 * chosen its panels, equally many for each facet, it draws events and episodes in them. */
struct causes *causes_add_panels(const struct scene *scene, struct chart *chart, size_t bin_limit);
void causes_draw(struct causes *causes);

/* load_curve.c: the scaling chart of runs that all have steps, or that all have a capacity. */
void load_curve_draw(const struct scene *scene, struct chart *chart);
void capacity_curve_draw(const struct scene *scene, struct chart *chart);

/* ---- varied.c ----
 * Arranges sides along one factor that varies among them: one of their cells', or else one in which
 * the labels differ, such as the number of clients. */

struct varied_point {
    const struct side *side;
    struct pairs factors;
    const char *value;
    double position; /* the value, or its number among the values if some are not numbers */
    char *rest;      /* the other factors that vary: "jobs=2", or "" */
};

/* Points into the scene's sides, which must outlive it. */
struct varied {
    const char *factor; /* NULL if nothing varies */
    bool is_numeric;
    bool has_workloads; /* they vary too, but are never the factor */
    size_t value_count;
    struct varied_point *points; /* by rising position; none for a side that lacks the factor */
    size_t point_count;
};

/* If several factors vary, it takes the rate, or else the one with the most values. A numeric
 * factor with at least three values comes before any factor that is not numeric. */
struct varied varied_of(const struct scene *scene);

/* "clients" */
const char *varied_noun(const struct varied *varied);

/* An axis with a tick for each value. */
struct chart_axis *varied_axis(const struct varied *varied);

#endif
