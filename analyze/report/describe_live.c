#include "analyze/report/describe.h"

#define RECENT_S 60

static void describe_progress(struct document *document, const struct run *run, double end_s)
{
    struct text text = {0};
    double left_s = factor_number(run, FACTOR_TIME) - end_s;
    text_printf(&text, "%s %s, with %s gone", run_title(run),
                run_is_advancing(run) ? "is running" : "has STOPPED WRITING",
                format_duration(end_s).text);
    if (!run->coverage.reaches_end)
        text_add(&text, " by the window's end");
    else if (left_s >= 0)
        text_printf(&text, " and %s left", format_duration(left_s).text);
    text_add(&text, ".");
    struct stretch points = series_window(&run->points, (struct span){end_s - RECENT_S, end_s});
    struct point recent = stretch_total(points);
    if (recent.successes > 0)
        text_printf(&text, " Over the last %s it ran at %s tps, with a mean latency of %s ms.",
                    format_duration(recent.length_s).text, format_rounded(stretch_tps(points)).text,
                    format_rounded(point_latency_mean_us(recent) / US_PER_MS).text);
    document_add(document, BLOCK_VERDICT, "%s", text.data)->tone =
        run_is_advancing(run) ? TONE_PLAIN : TONE_BAD;
}

static void add_times(struct table *table, const char *name, double recent_us, double all_us)
{
    if (!isnan(all_us))
        TABLE_ADD_ROW(table, name, format_ms(recent_us).text, format_ms(all_us).text);
}

static void add_counts(struct table *table, const char *name, double recent, int64_t all)
{
    TABLE_ADD_ROW(table, name, format_count(count_from_double(recent)).text,
                  format_count(all).text);
}

/* Only slices have percentiles, and those of a long run do not begin where the last minute does. */
static struct stretch slices_since(const struct run *run, double start_s)
{
    size_t first = run->slices.count;
    while (first > 0 && point_end_s(series_at(&run->slices, first - 1)) > start_s)
        first--;
    return (struct stretch){&run->slices, first, run->slices.count - first};
}

static void describe_recent(struct document *document, const struct run *run, double end_s)
{
    struct stretch points = series_window(&run->points, (struct span){end_s - RECENT_S, end_s});
    if (points.count == 0)
        return;
    struct point recent = stretch_total(points);
    struct stretch slices = slices_since(run, recent.start_s);
    struct distribution latency = distribution_unknown();
    latency.histogram.precision = PRECISION_SLICE;
    stretch_add_latencies(slices, &latency.histogram);
    latency.max_us = recent.latency.max_us;
    const struct distribution *all = &run->measures[MEASURE_LATENCY];
    double ranked_s = slices.count > 0 ? span_length_s(stretch_span(slices)) : NAN;
    bool is_longer = ranked_s > recent.length_s + 1;
    if (is_longer)
        latency.max_us = all->max_us;
    /* The same transactions must not get two values, and the run's own histogram is the finer. */
    if (slices.count == run->slices.count)
        latency = *all;

    struct table *table = document_add_table(document, "lrr", true);
    TABLE_ADD_ROW(table, "", xformat("last %s", format_duration(recent.length_s).text),
                  run->coverage.from_s > 0 || !run->coverage.reaches_end ? "window" : "whole run");
    TABLE_ADD_ROW(table, "tps", format_tps(stretch_tps(points)).text,
                  format_tps(run->throughput.tps).text);
    add_times(table, "mean ms", point_latency_mean_us(recent), all->mean_us);
    add_times(table,
              is_longer ? xformat("p99 ms (last %s)", format_duration(ranked_s).text) : "p99 ms",
              distribution_percentile_us(&latency, 99), distribution_percentile_us(all, 99));
    add_times(table, "max ms", recent.latency.max_us, all->max_us);
    add_times(table, "mean lag ms", point_lag_mean_us(recent), run->measures[MEASURE_LAG].mean_us);
    add_counts(table, "failed", recent.failed, run->counts.failed);
    if (run->counts.skipped > 0)
        add_counts(table, "skipped", recent.skipped, run->counts.skipped);
}

static void describe_latest_trouble(struct document *document, const struct run *run)
{
    struct text text = {0};
    const struct event *error = NULL;
    for (size_t i = 0; i < run->events.count; i++) {
        const struct event *event = &run->events.items[i];
        if ((event->kind == EVENT_ERROR || event->kind == EVENT_ABORT) && event->text != NULL &&
            (error == NULL || event->span.end_s > error->span.end_s))
            error = event;
    }
    struct episodes episodes = episodes_find(run);
    const struct episode *latest = episodes.items;
    for (size_t i = 1; i < episodes.count; i++)
        if (episodes.items[i].span.start_s > latest->span.start_s)
            latest = &episodes.items[i];
    if (episodes.count > 0)
        text_printf(&text, " The latest slow episode (%zu so far) was %s.", episodes.found,
                    episode_words(run, &episodes, latest));
    else if (episodes.judged)
        text_add(&text, " There has been no slow episode.");
    if (error != NULL)
        text_printf(&text, " The latest error, at %s: %s",
                    format_moment(run, error->span.end_s).text, error->text);
    document_add_sentences(document, BLOCK_PARAGRAPH, &text);
}

void describe_live(struct document *document, const struct run *run)
{
    double end_s = run->coverage.from_s + run->coverage.duration_s;
    describe_progress(document, run, end_s);
    describe_recent(document, run, end_s);
    describe_latest_trouble(document, run);
}
