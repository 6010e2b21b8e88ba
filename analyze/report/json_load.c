/* A run's steps, failures and statements as JSON. */
#include <stdlib.h>

#include "analyze/report/json.h"
#include "analyze/stats/comparisons.h"
#include "analyze/stats/review.h"
#include "text.h"

#define put json_object_set_new

static void put_span(json_t *object, struct span span)
{
    put(object, "start_s", json_of_number(span.start_s));
    put(object, "end_s", json_of_number(span.end_s));
}

static json_t *json_of_steps(const struct run *run, const struct percentiles *percentiles)
{
    json_t *array = run->load.step_count > 0 ? json_array() : json_null();
    const struct rate_step *knee = steps_knee(run);
    for (size_t i = 0; i < run->load.step_count; i++) {
        const struct rate_step *step = &run->load.steps[i];
        json_t *object = json_append_object(array);
        put_span(object, step->span);
        put(object, "rate", json_of_number(step->rate));
        put(object, "tps", json_of_number(step_tps(step)));
        put(object, "transactions", json_of_count(step->transactions));
        put(object, "skipped", json_of_count(step->skipped));
        put(object, "failed", json_of_count(step->failed));
        put(object, "inherited", json_of_count(step->inherited));
        put(object, "latency_ms", json_of_distribution(&step->latency, percentiles));
        put(object, "overloaded", json_boolean(step_is_overloaded(run, i)));
        put(object, "knee", json_boolean(step == knee));
    }
    return array;
}

static json_t *json_of_outages(const struct run *run)
{
    size_t count;
    struct outage *outages = outages_find(run, &count);
    json_t *array = count > 0 || run->load.knows_errors ? json_array() : json_null();
    for (size_t i = 0; i < count; i++) {
        json_t *object = json_append_object(array);
        put_span(object, outages[i].span);
        put(object, "ended", json_boolean(outages[i].ended));
        put(object, "host_before", json_of_text(outages[i].host_before));
        put(object, "host_after", json_of_text(outages[i].host_after));
        put(object, "recovery_s", json_of_number(outages[i].recovery_s));
    }
    return array;
}

/* Events that are less than a second apart are one burst. */
static json_t *json_of_bursts(const struct run *run, enum event_kind kind, const char *subject)
{
    json_t *array = json_array();
    json_t *object = NULL;
    struct event burst = {0};
    for (size_t i = 0; i < run->events.count; i++) {
        const struct event *event = &run->events.items[i];
        if (event->kind != kind || !same_text(event->subject, subject))
            continue;
        if (object == NULL || event->span.start_s >= burst.span.end_s + 1) {
            object = json_append_object(array);
            burst = (struct event){.span = event->span, .text = event->text};
        }
        burst.span.end_s = fmax(burst.span.end_s, event->span.end_s);
        burst.count += event->count;
        put_span(object, burst.span);
        put(object, "count", json_of_count(burst.count));
        put(object, "message", json_of_text(burst.text));
    }
    return array;
}

static json_t *json_of_errors(const struct run *run)
{
    size_t count;
    struct event_total *errors = errors_find(run, &count);
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *object = json_append_object(array);
        put(object, "sqlstate", json_of_text(errors[i].subject));
        put(object, "count", json_of_count(errors[i].count));
        put(object, "message", json_of_text(errors[i].text));
        put(object, "bursts", json_of_bursts(run, EVENT_ERROR, errors[i].subject));
    }
    return array;
}

static void put_statement(json_t *object, const struct statement *statement)
{
    put(object, "script", json_of_count(statement->script));
    put(object, "line", json_of_count(statement->line));
    put(object, "text", json_of_text(statement->text));
}

static json_t *json_of_statements(const struct run *run, const struct percentiles *percentiles)
{
    json_t *array = run->statement_count > 0 ? json_array() : json_null();
    for (size_t i = 0; i < run->statement_count; i++) {
        const struct statement *statement = &run->statements[i];
        json_t *object = json_append_object(array);
        put_statement(object, statement);
        put(object, "latency_ms", json_of_distribution(&statement->latency, percentiles));
        put(object, "tail_share", json_of_number(statement->tail_share));
    }
    return array;
}

void json_put_load(json_t *object, const struct run *run, const struct percentiles *percentiles)
{
    bool known = run_knows_errors(run);
    int64_t unknown_commits = events_total(run, EVENT_ERROR, SQLSTATE_COMMIT_UNKNOWN).count;
    put(object, "steps", json_of_steps(run, percentiles));
    put(object, "outages", json_of_outages(run));
    put(object, "errors", known ? json_of_errors(run) : json_null());
    put(object, "unknown_commits", json_of_count(known ? unknown_commits : UNKNOWN));
    put(object, "aborts",
        run->load.knows_errors ? json_of_bursts(run, EVENT_ABORT, NULL) : json_null());
    put(object, "statements", json_of_statements(run, percentiles));
}

static json_t *with_ratio(json_t *object, const struct ratio *ratio)
{
    put(object, "baseline", json_of_number(ratio->baseline));
    put(object, "value", json_of_number(ratio->candidate));
    put(object, "ratio", json_of_number(ratio->estimate.value));
    put(object, "ci95", json_of_interval(ratio->estimate));
    put(object, "verdict", json_of_text(verdict_name(ratio->verdict)));
    return object;
}

json_t *json_of_statement_changes(const struct comparison *comparison,
                                  const struct compare_options *options)
{
    size_t count;
    struct statement_change *changes = statement_changes(comparison, options, &count);
    json_t *array = count > 0 ? json_array() : json_null();
    for (size_t i = 0; i < count; i++) {
        json_t *object = json_append_object(array);
        put_statement(object, changes[i].statement);
        with_ratio(object, &changes[i].mean);
        put(object, "p99",
            isnan(changes[i].p99.baseline) ? json_null()
                                           : with_ratio(json_object(), &changes[i].p99));
    }
    return array;
}
