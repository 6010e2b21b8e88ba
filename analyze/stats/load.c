#include "analyze/stats/review.h"

#include <stdlib.h>
#include <string.h>

#include "analyze/model/factor.h"
#include "analyze/model/run.h"
#include "text.h"

/* How much of the time before an outage sets the throughput to recover. */
#define BASELINE_S 60

/* Any queue is a little behind at a given instant: by its clients, by its last hiccup, and by the
 * luck of the arrivals. */
static bool is_backlog(const struct run *run, const struct rate_step *step, double waiting)
{
    double length_s = span_length_s(step->span);
    double behind_s = waiting / step->rate;
    return waiting > fmax(factor_number(run, FACTOR_CLIENT), 2 * sqrt(step->rate * length_s)) &&
           (behind_s >= 1 || (behind_s >= 0.05 && behind_s >= 0.02 * length_s));
}

bool step_is_overloaded(const struct run *run, size_t index)
{
    const struct rate_step *step = &run->load.steps[index];
    double clients = fmax(factor_number(run, FACTOR_CLIENT), 1);
    double due = step->rate * span_length_s(step->span);
    double handled = (double)(step->transactions + step->failed + step->skipped);
    double left_over =
        (double)(index + 1 < run->load.step_count ? step[1].inherited : run->counts.never_started);
    double own_skips = (double)(step->skipped - step->inherited);
    if (own_skips > clients && own_skips >= handled / 10)
        return true;
    /* What is left over shows only as far as the next step gets through it. */
    return handled < due - fmax(due / 10, 4 * sqrt(due) + clients) ||
           (handled < due && is_backlog(run, step, left_over));
}

bool step_inherits_backlog(const struct run *run, size_t index)
{
    const struct rate_step *step = &run->load.steps[index];
    return is_backlog(run, step, (double)step->inherited);
}

static double power_of(const struct rate_step *step)
{
    return step_tps(step) / step->latency.mean_us;
}

const struct rate_step *steps_knee(const struct run *run)
{
    const struct rate_step *steps = run->load.steps;
    const struct rate_step *knee = NULL;
    for (size_t i = 0; i < run->load.step_count; i++)
        if (!step_is_overloaded(run, i) && !step_inherits_backlog(run, i) &&
            power_of(&steps[i]) > (knee != NULL ? power_of(knee) : 0))
            knee = &steps[i];
    for (size_t i = 0; knee != NULL && i < run->load.step_count; i++)
        if (steps[i].rate > knee->rate &&
            (step_is_overloaded(run, i) || (!step_inherits_backlog(run, i) &&
                                            steps[i].latency.mean_us >= 2 * knee->latency.mean_us)))
            return knee;
    return NULL;
}

/* Under a changing rate, throughput is judged as a share of what was offered. */
static double level_of(const struct run *run, double successes, struct span span)
{
    const struct track *offered = tracks_find(&run->tracks, TRACK_OFFERED_RATE);
    return successes / span_length_s(span) / (offered != NULL ? track_mean(offered, span) : 1);
}

/* `calm` is the time before the outage. A point in which the outage ends is judged by the rest of
 * it. */
static double recovery_s(const struct run *run, struct span calm, double end_s, double next_s)
{
    struct point before = {0};
    struct stretch points = series_window(&run->points, calm);
    for (size_t i = 0; i < points.count; i++) {
        struct point point = stretch_at(points, i);
        if (point.partial || point.start_s < calm.start_s || point_end_s(point) > calm.end_s)
            continue;
        before.start_s = before.length_s == 0 ? point.start_s : before.start_s;
        before.length_s += point.length_s;
        before.successes += point.successes;
    }
    double usual =
        level_of(run, before.successes, (struct span){before.start_s, point_end_s(before)});
    if (!(usual > 0))
        return NAN;
    double result_s = NAN;
    points = series_window(&run->points, (struct span){end_s - before.length_s, next_s});
    for (size_t i = 0; i < points.count; i++) {
        struct point point = stretch_at(points, i);
        struct span served = {fmax(point.start_s, end_s), point_end_s(point)};
        /* What such a point counts from before the outage must not pass for recovery. */
        double earlier_s = fmax(calm.end_s - point.start_s, 0);
        double successes = point.successes - earlier_s * point_tps(before);
        if (point.partial || span_length_s(served) < point.length_s / 10)
            continue;
        if (level_of(run, successes, served) >= RECOVERED_SHARE * usual)
            return served.start_s - end_s;
        if (point.start_s >= end_s)
            result_s = INFINITY;
    }
    return result_s;
}

/* The runner's events name a host, and are more exact about its clients than the server's log. */
static void join_outage(struct outage *outage, const struct event *event)
{
    if (event->subject != NULL && outage->host_before == NULL) {
        *outage =
            (struct outage){event->span, event->subject, event->text, event->text != NULL, NAN};
    } else if ((event->subject != NULL) == (outage->host_before != NULL) &&
               event->span.end_s > outage->span.end_s) {
        outage->span.end_s = event->span.end_s;
        outage->host_after = event->subject != NULL ? event->text : NULL;
        outage->ended = event->subject == NULL || event->text != NULL;
    }
}

struct outage *outages_find(const struct run *run, size_t *count)
{
    struct outage *outages = NULL;
    *count = 0;
    for (size_t i = 0; i < run->events.count; i++) {
        const struct event *event = &run->events.items[i];
        if (event->kind != EVENT_SERVER_DOWN)
            continue;
        if (*count == 0 || event->span.start_s > outages[*count - 1].span.end_s)
            *APPEND(outages, *count) = (struct outage){.span = event->span, .ended = true};
        join_outage(&outages[*count - 1], event);
    }
    for (size_t i = 0; i < *count; i++) {
        struct span span = outages[i].span;
        struct span calm = {fmax(span.start_s - BASELINE_S, i > 0 ? outages[i - 1].span.end_s : 0),
                            span.start_s};
        double next_s = i + 1 < *count ? outages[i + 1].span.start_s : INFINITY;
        outages[i].recovery_s = outages[i].ended ? recovery_s(run, calm, span.end_s, next_s) : NAN;
    }
    return outages;
}

static void add_event(struct event_total *total, const struct event *event)
{
    if (total->count == 0)
        *total = (struct event_total){event->subject, event->text, 0, event->span};
    total->count += event->count;
    total->span.end_s = fmax(total->span.end_s, event->span.end_s);
}

struct event_total events_total(const struct run *run, enum event_kind kind, const char *subject)
{
    struct event_total total = {0};
    for (size_t i = 0; i < run->events.count; i++)
        if (run->events.items[i].kind == kind && same_text(run->events.items[i].subject, subject))
            add_event(&total, &run->events.items[i]);
    return total;
}

static int by_falling_count(const void *left, const void *right)
{
    const struct event_total *a = left;
    const struct event_total *b = right;
    return a->count != b->count ? (a->count < b->count) - (a->count > b->count)
                                : strcmp(a->subject, b->subject);
}

struct event_total *errors_find(const struct run *run, size_t *count)
{
    struct event_total *totals = NULL;
    *count = 0;
    for (size_t i = 0; i < run->events.count; i++) {
        const struct event *event = &run->events.items[i];
        if (event->kind != EVENT_ERROR || event->subject == NULL ||
            strcmp(event->subject, SQLSTATE_COMMIT_UNKNOWN) == 0)
            continue;
        size_t at = 0;
        while (at < *count && strcmp(totals[at].subject, event->subject) != 0)
            at++;
        add_event(at < *count ? &totals[at] : APPEND(totals, *count), event);
    }
    if (*count > 1)
        qsort(totals, *count, sizeof *totals, by_falling_count);
    return totals;
}

bool run_knows_errors(const struct run *run)
{
    return run->load.knows_errors && run->coverage.only_script == UNKNOWN;
}
