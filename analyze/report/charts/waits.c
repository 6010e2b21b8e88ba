/* What the server's active backends were doing, stacked over time: one panel for each side. */
#include <ctype.h>
#include <stdlib.h>

#include "analyze/report/charts/scene.h"

#define MAX_BINS 144
#define MAX_NAMED_WAITS 6

/* The events that get a colour each, commonest first. The rest are summed as one more. */
struct chosen_waits {
    const char *names[MAX_NAMED_WAITS];
    size_t count;
    bool has_rest;
};

static size_t find_event(const struct chosen_waits *events, const char *name)
{
    size_t i = 0;
    while (i < events->count && !same_wait_event(events->names[i], name))
        i++;
    return i;
}

static int by_falling_share(const void *a, const void *b)
{
    const struct entry *first = a;
    const struct entry *second = b;
    return ORDER_OF(second->share, first->share) ?: strcmp(first->name, second->name);
}

/* Each trace has the same weight, however many runs it has. */
static struct chosen_waits choose_events(const struct scene *scene)
{
    memory_context_open(); /* this is called for each panel */
    struct matches matches =
        breakdown_match(BY_WAIT_EVENT, scene->runs, scene->run_count, SCRIPTS_BY_NAME);
    struct entry *sums = xcalloc(matches.count, sizeof *sums);
    for (size_t i = 0; i < matches.count; i++) {
        const struct entry **wait = matches.items[i].entries;
        sums[i].name = matches.items[i].first->name;
        FOR_EACH_TRACE (trace, scene)
            for (size_t run = 0; run < trace->run_count; run++, wait++)
                sums[i].share += *wait != NULL ? (*wait)->share / (double)trace->run_count : 0;
    }
    qsort(sums, matches.count, sizeof *sums, by_falling_share);
    struct chosen_waits events = {.has_rest = matches.count > MAX_NAMED_WAITS};
    for (; events.count < matches.count && events.count < MAX_NAMED_WAITS; events.count++)
        events.names[events.count] = sums[events.count].name;
    memory_context_close();
    return events;
}

/* An event has one colour in every chart: its class gives the hue, and its name the shade. The
 * commonest of a class are listed, so that they are sure to differ. */
static int colour_of_wait(const char *name)
{
    static const struct {
        const char *prefix;
        enum chart_hue hue;
        const char *common[CHART_SHADES];
    } classes[] = {
        {"CPU", HUE_GREEN, {""}},
        {"Lock:", HUE_RED, {"transactionid", "relation", "tuple", "extend", "advisory"}},
        {"IO:",
         HUE_BLUE,
         {"WalSync", "DataFileRead", "WalWrite", "DataFileWrite", "DataFileExtend"}},
        {"LWLock:",
         HUE_PURPLE,
         {"WalWrite", "BufferContent", "WalInsert", "ProcArray", "LockManager"}},
        {"Client:", HUE_YELLOW, {"ClientRead", "ClientWrite"}},
        {"Timeout:", HUE_CYAN, {"PgSleep", "SpinDelay"}},
        {"",
         HUE_BROWN,
         {"IPC:SyncRep", "IPC:ProcArrayGroupUpdate", "IPC:XactGroupUpdate", "IPC:BufferIo"}},
    };
    size_t row = 0;
    while (!starts_with(name, classes[row].prefix))
        row++;
    name += strlen(classes[row].prefix);
    for (int shade = 0; shade < CHART_SHADES && classes[row].common[shade] != NULL; shade++)
        if (same_wait_event(name, classes[row].common[shade]))
            return CHART_FILL((int)classes[row].hue, shade);
    unsigned sum = 0;
    for (; *name != '\0'; name++)
        sum += (unsigned)tolower((unsigned char)*name);
    return CHART_FILL((int)classes[row].hue, 2 + (int)(sum % (CHART_SHADES - 2)));
}

/* A terminal has one pen for each hue, and no shades. */
static int fill_of(const struct scene *scene, const struct chosen_waits *events, size_t index)
{
    if (index == events->count)
        return CHART_GREY;
    return scene->request->in_terminal ? CHART_FILL((int)index, 0)
                                       : colour_of_wait(events->names[index]);
}

static struct chart_table *add_table(struct chart *chart, const struct trace *trace,
                                     const char *what, const struct chosen_waits *events)
{
    struct text heading = {0};
    text_add(&heading, "time_s");
    for (size_t i = 0; i < events->count; i++)
        text_printf(&heading, " %s", events->names[i]);
    text_add(&heading, events->has_rest ? " other" : "");
    return scene_add_table(chart, trace->full_name, what, heading.data,
                           1 + events->count + events->has_rest);
}

/* Backend-seconds in each event, and the seconds that were sampled. */
struct wait_bin {
    double backend_s[MAX_NAMED_WAITS + 1];
    double sampled_s;
};

static void add_samples(struct wait_bin *sums, const struct grid *bins,
                        const struct chosen_waits *events, const struct tracks *tracks)
{
    for (const struct track *track = tracks->items; track < END_OF(tracks->items, tracks->count);
         track++) {
        const char *event = track_wait_event(track);
        if (event == NULL && strcmp(track->name, TRACK_ACTIVE) != 0)
            continue;
        size_t column = event != NULL ? find_event(events, event) : 0;
        for (size_t i = 0; i < track->count; i++) {
            struct reading reading = track_at(track, i);
            double length_s = span_length_s(reading.span);
            struct wait_bin *sum = &sums[grid_nearest(bins, span_middle_s(reading.span))];
            if (event != NULL)
                sum->backend_s[column] += reading.value * length_s;
            else
                sum->sampled_s += length_s;
        }
    }
}

/* Each bin has a row at either edge, which makes it a bar. A bin with no sample is empty.
 * A terminal cannot fill between rows, so it gets `least_rows`: one for each character. */
static void add_rows(struct chart_table *table, const struct trace *trace,
                     const struct chosen_waits *events, size_t bin_limit, size_t least_rows,
                     struct chart_axis *x)
{
    struct grid bins = {0};
    for (size_t run = 0; run < trace->run_count; run++) {
        const struct track *active = tracks_find(&trace->runs[run]->tracks, TRACK_ACTIVE);
        for (size_t i = 0; active != NULL && i < active->count; i++) {
            struct span span = track_at(active, i).span;
            grid_include(&bins, span, span_length_s(span));
        }
    }
    bins_divide(&bins, bin_limit);
    chart_axis_cover(x, (double)bins.from_us / US_PER_S);
    chart_axis_cover(x, (double)bins.to_us / US_PER_S);
    struct wait_bin *sums = xcalloc((size_t)bins.end, sizeof *sums);
    for (size_t run = 0; run < trace->run_count; run++)
        add_samples(sums, &bins, events, &trace->runs[run]->tracks);
    for (int64_t i = 0; i < bins.end; i++) {
        struct span span = point_span(grid_point(&bins, i));
        size_t steps = least_rows / (size_t)bins.end + 1;
        double row[MAX_NAMED_WAITS + 2] = {0};
        for (size_t column = 1; column < table->width && sums[i].sampled_s > 0; column++)
            row[column] = round(sums[i].backend_s[column - 1] / sums[i].sampled_s * 1e4) / 1e4;
        for (size_t step = 0; step <= steps; step++) {
            row[0] = span.start_s + span_length_s(span) * (double)step / (double)steps;
            chart_table_add_row(table, row);
        }
    }
}

struct chart_panel *waits_add_panel(const struct scene *scene, const struct trace *trace,
                                    const char *heading, struct chart *chart, struct chart_axis *x,
                                    struct chart_axis *y)
{
    struct chosen_waits events = choose_events(scene);
    size_t layers = events.count + events.has_rest;
    if (layers == 0)
        return NULL;
    for (size_t i = 0; i < layers; i++)
        chart_add_legend(chart, LAYER_AREA, fill_of(scene, &events, i),
                         i < events.count ? events.names[i] : "other");
    struct chart_panel *panel = heading != NULL ? chart_add_panel(chart, heading, x, y)
                                                : scene_add_trace_panel(chart, trace, x, y);
    panel->topic = "wait events";
    panel->rank = RANK_WAITS;
    struct chart_table *table = add_table(chart, trace, heading != NULL ? "waits" : NULL, &events);
    add_rows(table, trace, &events, MAX_BINS / chart->columns,
             scene->request->in_terminal ? (size_t)scene->request->width : 0, x);
    for (size_t top = layers; top > 0; top--)
        chart_add_layer(panel, (struct chart_layer){LAYER_AREA, table,
                                                    fill_of(scene, &events, top - 1), (int)top});
    return panel;
}

static void build_waits(const struct scene *scene, struct chart *chart)
{
    struct chart_axis *x = time_axis_add(scene, chart);
    struct chart_axis *y = chart_axis_new(SCALE_LINEAR, "active backends");
    scene_stack(scene, chart);
    FOR_EACH_TRACE (trace, scene) {
        struct chart_panel *panel = waits_add_panel(scene, trace, NULL, chart, x, y);
        if (panel == NULL) {
            chart_add_note(chart, "no backend was active in any sample");
            return;
        }
        if (trace->run_count > 1)
            continue;
        struct chart_table *table = events_add_table(chart, trace, x, EVENT_CHECKPOINT);
        scene_add_layer(chart, panel, (struct chart_layer){LAYER_STRIP, table, CHART_GREY, 0},
                        "checkpoint");
    }
    chart_add_note(chart,
                   "Heights are mean numbers of backends. CPU means active and not waiting.");
}

/* A run in which no backend was ever seen active still counts, since leaving it out would raise the
 * mean. */
static bool has_waits(const struct run *run)
{
    return run->server.sampled;
}

const struct chart_kind waits_chart = {
    .title = "What did the server wait for?",
    .has_data = has_waits,
    .build = build_waits,
    .data = "samples of the server's wait events",
    .source = "a run directory made with --server-stats",
};
