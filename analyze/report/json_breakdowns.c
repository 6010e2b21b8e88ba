/* A run's breakdowns and failures as JSON. */
#include "analyze/report/json.h"
#include "analyze/stats/review.h"
#include "text.h"

#define put json_object_set_new

static void put_span(json_t *object, struct span span)
{
    put(object, "start_s", json_of_number(span.start_s));
    put(object, "end_s", json_of_number(span.end_s));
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

static json_t *json_of_field(const struct run *run, const struct entry *entry,
                             const struct entry_column *column,
                             const struct percentiles *percentiles)
{
    switch (column->form) {
    case AS_TEXT:
        return json_of_text(ENTRY_FIELD(char *, entry, column));
    case AS_INDEX:
        return json_of_count(ENTRY_FIELD(int, entry, column));
    case AS_COUNT:
        return json_of_count(ENTRY_FIELD(int64_t, entry, column));
    case AS_FLAG:
        return json_boolean(ENTRY_FIELD(bool, entry, column));
    case AS_DISTRIBUTION:
        return json_of_distribution(&entry->latency, percentiles);
    case AS_BURSTS:
        return json_of_bursts(run, EVENT_ERROR, entry->name);
    default:
        return json_of_number(ENTRY_FIELD(double, entry, column));
    }
}

json_t *json_of_breakdown(const struct run *run, enum breakdown_by by,
                          const struct percentiles *percentiles)
{
    struct breakdown breakdown = breakdown_of(run, by);
    json_t *array = breakdown.is_known ? json_array() : json_null();
    for (size_t i = 0; breakdown.is_known && i < breakdown.count; i++) {
        json_t *object = json_append_object(array);
        for (const struct entry_column *column = breakdown_kinds[by].json; column->title != NULL;
             column++)
            put(object, column->title,
                json_of_field(run, &breakdown.items[i], column, percentiles));
    }
    return array;
}

json_t *json_naming_entry(enum breakdown_by by, const struct entry *entry)
{
    const struct breakdown_kind *kind = &breakdown_kinds[by];
    json_t *object = json_object();
    for (size_t i = 0; i < kind->naming_columns; i++)
        put(object, kind->json[i].title, json_of_field(NULL, entry, &kind->json[i], NULL));
    return object;
}

void json_put_load(json_t *object, const struct run *run, const struct percentiles *percentiles)
{
    bool known = run_knows_errors(run);
    int64_t unknown_commits = events_total(run, EVENT_ERROR, SQLSTATE_COMMIT_UNKNOWN).count;
    put(object, "steps", json_of_breakdown(run, BY_STEP, percentiles));
    put(object, "outages", json_of_outages(run));
    put(object, "errors", json_of_breakdown(run, BY_ERROR, percentiles));
    put(object, "unknown_commits", json_of_count(known ? unknown_commits : UNKNOWN));
    put(object, "aborts",
        run->load.knows_errors ? json_of_bursts(run, EVENT_ABORT, NULL) : json_null());
    put(object, "statements", json_of_breakdown(run, BY_STATEMENT, percentiles));
}
