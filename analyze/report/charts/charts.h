/* Turns runs into charts. No I/O. */
#ifndef PGTALLY_ANALYZE_REPORT_CHARTS_CHARTS_H
#define PGTALLY_ANALYZE_REPORT_CHARTS_CHARTS_H

#include "analyze/stats/history.h"
#include "chart.h"
#include "collections.h"

/* The table of charts, each one's struct chart_kind, and its name. */
#define EACH_CHART(ROW)                                                                            \
    ROW(trend_chart, "trend")                                                                      \
    ROW(ratios_chart, "ratios")                                                                    \
    ROW(functions_chart, "functions")                                                              \
    ROW(scaling_chart, "scaling")                                                                  \
    ROW(cdf_chart, "cdf")                                                                          \
    ROW(shift_chart, "shift")                                                                      \
    ROW(tail_chart, "tail")                                                                        \
    ROW(statements_chart, "statements")                                                            \
    ROW(timeline_chart, "timeline")                                                                \
    ROW(lag_chart, "lag")                                                                          \
    ROW(service_chart, "service")                                                                  \
    ROW(tps_cdf_chart, "tps-cdf")                                                                  \
    ROW(heatmap_chart, "heatmap")                                                                  \
    ROW(waits_chart, "waits")

/* "trend|ratios|...|all" */
#define CHART_CHOICE(kind, name) name "|"
#define CHART_CHOICES EACH_CHART(CHART_CHOICE) "all"

#define CHART_NUMBER(kind, name) NUMBER_OF_##kind,
enum {
    EACH_CHART(CHART_NUMBER) CHART_KIND_COUNT
};

struct chart_request {
    const struct sides *sides;
    const struct comparisons *comparisons; /* of those sides */
    const char *title;                     /* NULL for the chart's own */
    int width;                             /* how many dots across the chart will have */
    bool in_terminal;                      /* which shows no thin lines, bands or bars */
    /* NULL, or for each of the sides whether charts of detail show it. Charts are then also kept
     * small in other ways, and say what they leave out. */
    const bool *in_focus;
    const struct history *history; /* may be NULL; `sides` is its history_detail */
    bool is_named;   /* the user asked for this kind, and gets it even if it says little */
    bool all_panels; /* of the timeline */
};

/* Zero is the empty set. */
struct chart_set {
    struct chart items[CHART_KIND_COUNT];
    size_t count;
    size_t answer_count;      /* so many of the first answer the inputs' question */
    struct pairs missing;     /* by the chart's name: "no lag chart: it needs ..." */
    struct warnings warnings; /* about runs that a chart leaves out */
};

/* Adds the chart in this row of the table, from the runs that can support it, or else says in
 * `missing` why not. The set must not have it yet. */
void charts_add(struct chart_set *set, int row, const struct chart_request *request);

/* Every chart that suits the inputs. Those that answer their question come first, and the others
 * follow in the order of the table. */
struct chart_set charts_all(const struct chart_request *request);

#endif
