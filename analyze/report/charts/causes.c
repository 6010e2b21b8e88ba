/* The parts of the timeline that explain a slow moment: episodes, events, wait events, and the
 * tracks that left their usual level. */
#include <ctype.h>
#include <stdlib.h>

#include "analyze/report/charts/scene.h"

#define MAX_NUMBERED 5 /* episodes */
#define MAX_TRACKS 4
#define MAX_WAIT_PANELS 2
#define MAX_SHADED_CHECKPOINTS 50
#define MAX_LANES 6 /* of sides */
#define EPISODE_COLOUR CHART_FILL(HUE_YELLOW, 0)

struct examined_run {
    const struct trace *trace;
    const struct run *run;
    struct episodes episodes;
    size_t numbered; /* of those */
};

struct causes {
    const struct scene *scene;
    struct chart *chart;
    struct chart_axis *time;
    struct examined_run *runs;
    size_t run_count;
    size_t facet_panels;         /* how many panels each facet has; they follow one another */
    struct chart_axis *backends; /* the y axis of the wait events */
};

static struct chart_panel *top_panel(const struct causes *causes, size_t facet)
{
    return causes->chart->panels[facet * causes->facet_panels];
}

static void add_behind_all(const struct causes *causes, size_t facet, struct chart_layer layer)
{
    for (size_t i = 0; i < causes->facet_panels && layer.table->row_count > 0; i++) {
        struct chart_panel *panel = causes->chart->panels[facet * causes->facet_panels + i];
        if (panel->y == causes->backends)
            continue; /* a shade would look like one more wait event */
        chart_add_layer(panel, layer);
        memmove(&panel->layers[1], panel->layers, (panel->layer_count - 1) * sizeof layer);
        panel->layers[0] = layer;
    }
}

static void draw_waits(const struct causes *causes)
{
    const struct scene *scene = causes->scene;
    FOR_EACH_TRACE (trace, scene) {
        if (!trace_any_run(trace, waits_chart.has_data))
            continue;
        if (scene->trace_count > MAX_WAIT_PANELS || scene->facet_count > 1) {
            chart_add_note(causes->chart, "To see the wait events, use plot waits.");
            return;
        }
        char *heading = joined("Active backends by wait event", ": ",
                               scene->trace_count > 1 ? trace->name : NULL);
        waits_add_panel(scene, trace, heading, causes->chart, causes->time, causes->backends);
    }
}

/* The mean over the trace's runs. Bins are no shorter than the readings, so only a time of which
 * nothing is known makes a gap. */
static void add_track_rows(struct chart_table *table, const struct trace *trace, const char *name,
                           double unit, size_t bin_limit)
{
    struct grid bins = {0};
    for (size_t run = 0; run < trace->run_count; run++) {
        const struct track *track = tracks_find(&trace->runs[run]->tracks, name);
        if (track == NULL || track->count == 0)
            continue;
        double usual_s = span_length_s(track_at(track, track->count / 2).span);
        struct span all = {track_at(track, 0).span.start_s,
                           track_at(track, track->count - 1).span.end_s};
        grid_include(&bins, all, usual_s);
    }
    bins_divide(&bins, bin_limit);
    for (int64_t bin = 0; bin < bins.end; bin++) {
        struct span span = point_span(grid_point(&bins, bin));
        double sum = 0;
        double known = 0;
        for (size_t run = 0; run < trace->run_count; run++) {
            const struct track *track = tracks_find(&trace->runs[run]->tracks, name);
            double mean = track != NULL ? track_mean(track, span) : NAN;
            sum += isnan(mean) ? 0 : mean;
            known += !isnan(mean);
        }
        if (known > 0)
            chart_table_add_row(table, (double[]){span_middle_s(span), sum / known / unit});
        else
            chart_table_add_gap(table);
    }
}

/* "WAL" for wal_bytes_per_s, and "CPU pressure" for pressure_cpu_pct. */
static char *word_track(const char *name)
{
    bool is_pressure = starts_with(name, "pressure_");
    char *words = "", *rest = xstrdup(name + (is_pressure ? strlen("pressure_") : 0));
    for (char *word; (word = strsep(&rest, "_")) != NULL;) {
        if (*words != '\0' && is_listed(word, strlen(word), "bytes per cores pct ms"))
            break;
        if (is_listed(word, strlen(word), "wal cpu fpi"))
            for (char *c = word; *c != '\0'; c++)
                *c = (char)toupper((unsigned char)*c);
        words = joined(words, " ", word);
    }
    return joined(words, " ", is_pressure ? "pressure" : NULL);
}

/* A track without a unit is the user's, and keeps its name. */
static void draw_track(const struct causes *causes, const struct track *track, int rank,
                       size_t bin_limit)
{
    bool has_unit = track->unit != NULL && track->unit[0] != '\0';
    bool in_bytes = has_unit && starts_with(track->unit, "bytes");
    const char *topic = has_unit ? word_track(track->name) : track->name;
    const char *unit = in_bytes ? xformat("MB%s", track->unit + strlen("bytes")) : track->unit;
    const char *heading = has_unit ? xformat("%s (%s)", topic, unit) : topic;
    struct chart_panel *panel =
        chart_add_panel(causes->chart, heading, causes->time, chart_axis_new(SCALE_LINEAR, NULL));
    panel->rank = rank;
    panel->topic = topic;
    FOR_EACH_TRACE (trace, causes->scene) {
        struct chart_table *table =
            scene_add_table(causes->chart, trace->full_name, heading, "time_s mean", 2);
        add_track_rows(table, trace, track->name, in_bytes ? 1e6 : 1, bin_limit);
        enum layer_kind kind = table->row_count < 3 ? LAYER_DOTTED_LINE : LAYER_FINE_LINE;
        chart_add_layer(panel, (struct chart_layer){kind, table, trace->colour, 0});
    }
}

/* Runs are sorted by their worst episodes, so the tracks that explain the worst are drawn first. */
static void draw_tracks(const struct causes *causes, size_t bin_limit)
{
    struct words drawn = {0};
    for (size_t run = 0; run < causes->run_count && drawn.count < MAX_TRACKS; run++) {
        const struct track *moved[MAX_TRACKS];
        size_t count = tracks_that_moved(causes->runs[run].run, &causes->runs[run].episodes, moved,
                                         MAX_TRACKS);
        for (size_t i = 0; i < count && drawn.count < MAX_TRACKS; i++) {
            if (words_have(&drawn, moved[i]->name))
                continue;
            words_add(&drawn, "%s", moved[i]->name);
            draw_track(causes, moved[i], drawn.count == 1 ? RANK_FIRST_TRACK : RANK_TRACK,
                       bin_limit);
        }
    }
}

static int by_start(const void *a, const void *b)
{
    const struct span *first = a;
    const struct span *second = b;
    return ORDER_OF(first->start_s, second->start_s);
}

/* Joins the spans that are less than a pixel apart, so that a table's size has a limit. */
static struct chart_table *spans_add_table(struct chart *chart, const struct trace *trace,
                                           const char *what, const struct chart_axis *time,
                                           struct span *spans, size_t count)
{
    struct chart_table *table = scene_add_table(chart, trace->full_name, what, "start_s end_s", 2);
    double pixel_s = (time->high - time->low) / CHART_WIDTH;
    if (count > 0)
        qsort(spans, count, sizeof *spans, by_start);
    for (size_t i = 0; i < count;) {
        struct span span = spans[i++];
        for (; i < count && spans[i].start_s < fmax(span.end_s, span.start_s + pixel_s) + pixel_s;
             i++) {
            if (spans[i].start_s > span.end_s && pixel_s >= 1)
                chart_add_note(
                    chart, "Events that lie too close together to be told apart are drawn as one.");
            span.end_s = fmax(span.end_s, spans[i].end_s);
        }
        chart_table_add_row(table, (double[]){span.start_s, span.end_s});
    }
    return table;
}

struct chart_table *events_add_table(struct chart *chart, const struct trace *trace,
                                     const struct chart_axis *time, enum event_kind kind)
{
    struct span *spans = NULL;
    size_t count = 0;
    for (size_t run = 0; run < trace->run_count; run++) {
        const struct events *events = &trace->runs[run]->events;
        for (size_t i = 0; i < events->count; i++)
            if (events->items[i].kind == kind)
                *APPEND(spans, count) = events->items[i].span;
    }
    return spans_add_table(chart, trace, xformat("%ss", event_kind_name(kind)), time, spans, count);
}

/* A side that is alone in its panel gets a lane above the curve for each kind of event. Several
 * sides each get one for their checkpoints, in their own colour. The checkpoints of a single run
 * are also shaded behind the curves, unless the shades would hide those. */
static void draw_events(const struct causes *causes, const struct trace *trace)
{
    static const struct {
        enum event_kind kind;
        int colour;
        const char *words;
    } lanes[] = {
        {EVENT_CHECKPOINT, CHART_GREY, "checkpoint"},
        {EVENT_AUTOVACUUM, CHART_FILL(HUE_BROWN, 0), "autovacuum"},
        {EVENT_LOCK, CHART_FILL(HUE_RED, 1), "lock wait"},
        {EVENT_SERVER_DOWN, CHART_FILL(HUE_PURPLE, 1), "server down"},
        {EVENT_PAUSE, CHART_FILL(HUE_CYAN, 2), "runner paused"},
    };
    const struct scene *scene = causes->scene;
    bool is_alone = scene->trace_count == scene->facet_count;
    struct chart_panel *panel = top_panel(causes, trace->facet);
    int lane = 0;
    for (size_t i = 0; i < panel->layer_count; i++)
        lane += panel->layers[i].kind == LAYER_STRIP;
    for (size_t i = 0; i < (is_alone ? COUNT_OF(lanes) : 1); i++) {
        struct chart_table *table =
            events_add_table(causes->chart, trace, causes->time, lanes[i].kind);
        if (table->row_count == 0)
            continue;
        if (lane == MAX_LANES) {
            chart_add_note(causes->chart, "Checkpoints are shown for %d sides only.", MAX_LANES);
            return;
        }
        int colour = is_alone ? lanes[i].colour : trace->colour;
        char *words = joined(lanes[i].words, trace->run_count > 1 ? " in a run of " : " of ",
                             is_alone && trace->run_count == 1 ? NULL : trace->name);
        scene_add_layer(causes->chart, panel,
                        (struct chart_layer){LAYER_STRIP, table, colour, lane++}, words);
        if (scene->run_count == scene->facet_count && lanes[i].kind == EVENT_CHECKPOINT &&
            table->row_count <= MAX_SHADED_CHECKPOINTS)
            add_behind_all(causes, trace->facet,
                           (struct chart_layer){LAYER_SHADE, table, CHART_GREY, 0});
    }
}

/* Draws a ring on the run's tps at that moment, or else just before it. */
static void add_mark(const struct causes *causes, const struct examined_run *examined, double at_s,
                     const char *text)
{
    const struct series *points = &examined->run->points;
    double tps = stretch_tps(series_window(points, (struct span){at_s, at_s}));
    if (isnan(tps))
        tps = stretch_tps(series_window(points, (struct span){at_s - 2, at_s}));
    struct chart_panel *panel = top_panel(causes, examined->trace->facet);
    if (panel->y->scale == SCALE_LINEAR)
        chart_add_mark(panel, fmin(at_s, causes->time->high), isnan(tps) ? 0 : tps, text);
}

/* Only the first abort is marked, as clients mostly die together. */
static void mark_abort(const struct causes *causes, const struct examined_run *examined)
{
    const struct run *run = examined->run;
    struct entry aborts = events_total(run, EVENT_ABORT, NULL);
    double end_s = stretch_span(series_all(&run->points)).end_s;
    if (aborts.count > 0)
        add_mark(causes, examined, fmin(aborts.span.start_s, end_s),
                 xformat("%s client%s aborted", format_count(aborts.count).text,
                         plural((size_t)aborts.count)));
    else if (!run_is_complete(run))
        add_mark(causes, examined, end_s, "the run is incomplete");
}

static double next_loss_s(const struct examined_run *examined)
{
    return examined->numbered < examined->episodes.count
               ? examined->episodes.items[examined->numbered].lost_s
               : -1;
}

static int by_falling_loss(const void *a, const void *b)
{
    const struct examined_run *first = a;
    const struct examined_run *second = b;
    return ORDER_OF(next_loss_s(second), next_loss_s(first)) ?: ORDER_OF(first->run, second->run);
}

static void number_episode(const struct causes *causes, struct examined_run *examined, int number)
{
    const struct episode *episode = &examined->episodes.items[examined->numbered++];
    chart_add_tag(top_panel(causes, examined->trace->facet),
                  fmin(span_middle_s(episode->span), causes->time->high), xformat("%d", number));
    char *name = causes->run_count > 1 ? run_name(examined->run) : NULL;
    char *words = episode_words(examined->run, &examined->episodes, episode);
    /* The words keep the seconds that `summary` prints and --from takes. */
    const char *unit;
    double unit_s = chart_axis_time_unit(causes->time, &unit);
    const char *on_axis = unit_s > 1 ? xformat(" (%.*f %s in)", 1 + (unit_s > 60),
                                               episode->span.start_s / unit_s, unit)
                                     : "";
    chart_add_note(causes->chart, "Episode %d%s: %s.", number, on_axis, joined(name, ", ", words));
}

/* The worst episodes among all runs get a number and a note. If there is only one run, all its
 * episodes are also highlighted. */
static void draw_episodes(struct causes *causes)
{
    for (int number = 1; number <= MAX_NUMBERED && next_loss_s(causes->runs) >= 0; number++) {
        number_episode(causes, causes->runs, number);
        qsort(causes->runs, causes->run_count, sizeof *causes->runs, by_falling_loss);
    }
    FOR_EACH_TRACE (trace, causes->scene) {
        struct span *spans = NULL;
        size_t count = 0;
        for (const struct examined_run *run = causes->runs;
             run < END_OF(causes->runs, causes->run_count); run++)
            for (size_t i = 0; run->trace == trace &&
                               i < (causes->run_count == 1 ? run->episodes.count : run->numbered);
                 i++)
                *APPEND(spans, count) = run->episodes.items[i].span;
        if (count == 0)
            continue;
        struct chart_table *table =
            spans_add_table(causes->chart, trace, "episodes", causes->time, spans, count);
        add_behind_all(causes, trace->facet,
                       (struct chart_layer){LAYER_HIGHLIGHT, table, EPISODE_COLOUR, 0});
        chart_add_legend(causes->chart, LAYER_HIGHLIGHT, EPISODE_COLOUR,
                         "slow episode (1 is the worst)");
    }
}

struct causes *causes_add_panels(const struct scene *scene, struct chart *chart, size_t bin_limit)
{
    struct causes *causes = xcalloc(1, sizeof *causes);
    *causes = (struct causes){.scene = scene,
                              .chart = chart,
                              .time = chart->panels[0]->x,
                              .runs = xcalloc(scene->run_count, sizeof *causes->runs),
                              .backends = chart_axis_new(SCALE_LINEAR, NULL)};
    FOR_EACH_TRACE (trace, scene)
        for (size_t i = 0; i < trace->run_count; i++)
            causes->runs[causes->run_count++] =
                (struct examined_run){trace, trace->runs[i], episodes_find(trace->runs[i]), 0};
    qsort(causes->runs, causes->run_count, sizeof *causes->runs, by_falling_loss);
    draw_waits(causes);
    if (scene->facet_count == 1)
        draw_tracks(causes, bin_limit);
    return causes;
}

void causes_draw(struct causes *causes)
{
    causes->facet_panels = causes->chart->panel_count / causes->scene->facet_count;
    FOR_EACH_TRACE (trace, causes->scene)
        draw_events(causes, trace);
    draw_episodes(causes);
    for (size_t i = 0; i < causes->run_count; i++)
        mark_abort(causes, &causes->runs[i]);
}
