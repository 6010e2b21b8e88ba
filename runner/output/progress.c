#include "runner/output/collector.h"

#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <unistd.h>

#include "console.h"
#include "units.h"

void progress_init(struct progress_display *progress, const struct settings *settings,
                   int64_t start_unix_us)
{
    *progress = (struct progress_display){.settings = settings, .start_unix_us = start_unix_us};
    tally_init(&progress->interval, PRECISION_RUN);
}

/* Locks standard error if a line can go out without waiting. */
static bool try_lock_console(void)
{
    struct pollfd console = {.fd = STDERR_FILENO, .events = POLLOUT};
    if (poll(&console, 1, 0) != 1 || console.revents != POLLOUT)
        return false;
    /* Another thread may be in the middle of a message, or stuck in one. */
    for (int attempt = 0; attempt < 10; attempt++) {
        if (ftrylockfile(stderr) == 0)
            return true;
        poll(NULL, 0, 1);
    }
    return false;
}

void progress_add(struct progress_display *progress, const struct tally *tally)
{
    progress->transactions += tally_transactions(tally);
    progress->successes += tally_successes(tally);
    if (progress->settings->progress_us == 0)
        return;
    tally_merge_sums(&progress->interval, tally);
    histogram_merge(&progress->interval.histograms[MEASURE_LATENCY],
                    &tally->histograms[MEASURE_LATENCY]);
}

/* pgbench prints 0 for an interval without a success. */
static double ms_or_zero(double value_us)
{
    return isnan(value_us) ? 0 : value_us / US_PER_MS;
}

/* Our own figures are NaN there: 0 would be the best figure at the worst time. */
static void add_percentile(struct text *line, const struct distribution *latency, int percent)
{
    double value_us = distribution_percentile_us(latency, percent);
    if (isnan(value_us))
        text_printf(line, ", p%d NaN ms", percent);
    else
        text_printf(line, ", p%d %.3f ms", percent, value_us / US_PER_MS);
}

/* The line covers `length_us` up to `elapsed_us`, which counts from `origin_unix_us`. */
static void print_line(struct progress_display *progress, const char *title, int64_t origin_unix_us,
                       int64_t elapsed_us, int64_t length_us)
{
    const struct settings *settings = progress->settings;
    struct tally *tally = &progress->interval;
    struct distribution latency = distribution_of(&tally->moments[MEASURE_LATENCY], NULL);
    latency.histogram = tally->histograms[MEASURE_LATENCY];
    struct text line = {0};
    if (settings->progress_timestamp)
        text_printf(&line, "%.3f", (double)(origin_unix_us + elapsed_us) / US_PER_S);
    else
        text_printf(&line, "%.1f", (double)elapsed_us / US_PER_S);
    text_printf(&line, " s, %.1f tps, lat %.3f ms stddev %.3f, %" PRId64 " failed",
                (double)tally_successes(tally) * US_PER_S / (double)length_us,
                ms_or_zero(latency.mean_us), ms_or_zero(latency.stddev_us), tally_failures(tally));
    if (row_has_lag(settings))
        text_printf(&line, ", lag %.3f ms",
                    ms_or_zero(moments_mean_us(&tally->moments[MEASURE_LAG])));
    if (row_has_lag(settings) && settings->latency_limit_us > 0)
        text_printf(&line, ", %" PRId64 " skipped", tally->counters[COUNTER_SKIPPED]);
    if (row_has_retries(settings))
        text_printf(&line, ", %" PRId64 " retried, %" PRId64 " retries",
                    tally->counters[COUNTER_RETRIED], tally->counters[COUNTER_RETRIES]);
    add_percentile(&line, &latency, 50);
    add_percentile(&line, &latency, 99);
    console_progress_clear();
    fprintf(stderr, "%s: %s\n", title, line.data);
    text_free(&line);
}

void progress_add_warmup(struct progress_display *progress, const struct record *record)
{
    if (progress->warmup_shown_us < progress->settings->warmup_us)
        tally_add(&progress->interval, record, progress->settings->rate > 0);
}

int64_t progress_show_warmup(struct progress_display *progress, int64_t left_us)
{
    int64_t whole_us = progress->settings->warmup_us;
    int64_t interval_us = progress->settings->progress_us;
    int64_t done_us = left_us > 0 ? whole_us - left_us : whole_us;
    if (done_us <= 0)
        return min_int64(left_us, 1 - done_us);
    int64_t line_us = interval_us == 0 ? 0
                      : left_us > 0    ? done_us - done_us % interval_us
                                       : whole_us;
    bool line_is_due = line_us > progress->warmup_shown_us;
    if (try_lock_console()) {
        if (line_is_due)
            print_line(progress, "progress of warm-up", progress->start_unix_us - whole_us, line_us,
                       line_us - progress->warmup_shown_us);
        console_progress("warming up", (double)done_us / (double)whole_us,
                         (double)done_us / US_PER_S);
        funlockfile(stderr);
    }
    if (line_is_due) {
        tally_clear(&progress->interval);
        progress->warmup_shown_us = line_us;
    }
    return min_int64(US_PER_S - done_us % US_PER_S, left_us);
}

static void show_status(const struct progress_display *progress, int64_t elapsed_us)
{
    const struct settings *settings = progress->settings;
    double done =
        settings->duration_us > 0
            ? (double)elapsed_us / (double)settings->duration_us
            : (double)progress->transactions / ((double)settings->transactions * settings->clients);
    char what[80];
    snprintf(what, sizeof what, "running at %s tps", format_count(progress->successes).text);
    console_progress(what, done, (double)elapsed_us / US_PER_S);
}

void progress_show(struct progress_display *progress, int64_t elapsed_us)
{
    int64_t interval_us = progress->settings->progress_us;
    bool line_is_due = interval_us > 0 && elapsed_us % interval_us == 0;
    if (try_lock_console()) {
        if (line_is_due)
            print_line(progress, "progress", progress->start_unix_us, elapsed_us, interval_us);
        show_status(progress, elapsed_us);
        funlockfile(stderr);
    }
    if (line_is_due)
        tally_clear(&progress->interval);
    progress->successes = 0;
}
