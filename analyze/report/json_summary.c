/* summary --json */

#include "analyze/report/json.h"
#include "analyze/stats/episodes.h"
#include "analyze/stats/review.h"

#define put json_object_set_new

static json_t *json_of_distribution(const struct distribution *distribution,
                                    const struct percentiles *percentiles)
{
    json_t *object = json_object();
    put(object, "mean", json_of_ms(distribution->mean_us));
    put(object, "stddev", json_of_ms(distribution->stddev_us));
    put(object, "min", json_of_ms(distribution->min_us));
    put(object, "max", json_of_ms(distribution->max_us));
    for (size_t i = 0; i < percentiles->count; i++)
        put(object, percentile_name(percentiles->percents[i]).text,
            json_of_ms(distribution_percentile_us(distribution, percentiles->percents[i])));
    return object;
}

static void put_span(json_t *object, struct span span)
{
    put(object, "start_s", json_of_number(span.start_s));
    put(object, "end_s", json_of_number(span.end_s));
}

static json_t *json_of_spans(const struct span *spans, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        put_span(json_append_object(array), spans[i]);
    return array;
}

static void put_interval(json_t *intervals, const struct run *run, struct metric metric)
{
    put(intervals, metric_name(metric).text, json_of_interval(within_estimate(run, metric)));
}

static json_t *json_of_intervals(const struct run *run, const struct percentiles *percentiles)
{
    json_t *intervals = json_object();
    put_interval(intervals, run, METRIC_TPS);
    put_interval(intervals, run, METRIC_MEAN(MEASURE_LATENCY));
    struct estimate estimates[MAX_PERCENTILES];
    within_estimate_each(run, percentiles, estimates);
    for (size_t i = 0; i < percentiles->count; i++)
        put(intervals, percentile_name(percentiles->percents[i]).text,
            json_of_interval(estimates[i]));
    return intervals;
}

static json_t *json_of_cpu(struct cpu_time time, double us_per_transaction)
{
    if (isnan(time.user_s))
        return json_null();
    json_t *cpu = json_object();
    put(cpu, "user_s", json_of_number(time.user_s));
    put(cpu, "system_s", json_of_number(time.system_s));
    put(cpu, "us_per_transaction", json_of_number(us_per_transaction));
    return cpu;
}

static json_t *json_of_corrections(const struct run *run)
{
    json_t *array = json_array();
    for (size_t i = 0; i < run->correction_count; i++) {
        const struct correction *correction = &run->corrections[i];
        json_t *object = json_append_object(array);
        put(object, "figure", json_of_text(corrected_figure_name(correction->figure)));
        put(object, "printed", json_of_number(correction->printed));
        put(object, "corrected", json_of_number(correction->corrected));
        if (!isnan(correction->at_most)) {
            put(object, "at_least", json_of_number(correction->at_least));
            put(object, "at_most", json_of_number(correction->at_most));
        }
        put(object, "reason", json_of_text(correction->reason));
    }
    return array;
}

static json_t *json_of_point(struct point point)
{
    if (point.length_s == 0)
        return json_null();
    json_t *object = json_object();
    put(object, "start_s", json_of_number(point.start_s));
    put(object, "length_s", json_of_number(point.length_s));
    put(object, "tps", json_of_number(point.partial ? NAN : point_tps(point)));
    put(object, "latency_mean_ms", json_of_ms(point_latency_mean_us(point)));
    put(object, "latency_max_ms", json_of_ms(point.latency.max_us));
    return object;
}

static json_t *json_of_drift(const struct steadiness *steadiness)
{
    if (isnan(steadiness->drift))
        return json_null();
    json_t *drift = json_object();
    put(drift, "metric", json_of_text(metric_name(steadiness->metric).text));
    put(drift, "change", json_of_number(steadiness->drift));
    put(drift, "p_value", json_of_number(steadiness->drift_p_value));
    return drift;
}

static json_t *json_of_episodes(const struct run *run)
{
    struct episodes episodes = episodes_find(run);
    json_t *array = episodes.judged ? json_array() : json_null();
    for (size_t i = 0; i < episodes.count; i++) {
        const struct episode *episode = &episodes.items[i];
        json_t *object = json_append_object(array);
        json_t *evidence = json_array();
        for (size_t j = 0; j < episode->evidence_count; j++) {
            json_t *item = json_append_object(evidence);
            put(item, "kind", json_of_text(episode->evidence[j].kind));
            put(item, "text", json_of_text(episode->evidence[j].text));
        }
        put_span(object, episode->span);
        put(object, "lost_s", json_of_number(episode->lost_s));
        put(object, "evidence", evidence);
    }
    return array;
}

static void put_course(json_t *object, const struct run *run)
{
    struct steadiness steadiness = steadiness_of(run);
    put(object, "suggested_from_s", json_of_number(steadiness.warm_up_end_s));
    put(object, "drift", json_of_drift(&steadiness));

    struct stalls stalls = stalls_find(run);
    put(object, "stalls",
        series_whole(&run->points).count > 0 ? json_of_spans(stalls.items, stalls.count)
                                             : json_null());

    struct worst_points worst = worst_points_of(run);
    json_t *slowest = run->points.count > 0 ? json_array() : json_null();
    for (size_t i = 0; i < worst.count; i++)
        json_array_append_new(slowest, json_of_point(worst.slowest[i]));
    put(object, "worst_seconds", slowest);
    put(object, "lowest_tps_second", json_of_point(worst.lowest_tps));
    put(object, "episodes", json_of_episodes(run));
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

static json_t *json_of_plain_field(const struct entry *entry, const struct entry_column *column)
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
    default:
        return json_of_number(ENTRY_FIELD(double, entry, column));
    }
}

static json_t *json_of_field(const struct run *run, const struct entry *entry,
                             const struct entry_column *column,
                             const struct percentiles *percentiles)
{
    if (column->form == AS_DISTRIBUTION)
        return json_of_distribution(&entry->latency, percentiles);
    if (column->form == AS_BURSTS)
        return json_of_bursts(run, EVENT_ERROR, entry->name);
    return json_of_plain_field(entry, column);
}

/* An object for each entry, with the kind's columns; null if the input cannot tell. */
static json_t *json_of_breakdown(const struct run *run, enum breakdown_by by,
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
        put(object, kind->json[i].title, json_of_plain_field(entry, &kind->json[i]));
    return object;
}

static void put_load_and_server(json_t *object, const struct run *run,
                                const struct percentiles *percentiles)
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
    put(object, "functions", json_of_breakdown(run, BY_FUNCTION, percentiles));
    put(object, "wait_events", json_of_breakdown(run, BY_WAIT_EVENT, percentiles));
    size_t count;
    struct span *checkpoints = events_spans(&run->events, EVENT_CHECKPOINT, &count);
    put(object, "checkpoints",
        run->server.sampled || count > 0 ? json_of_spans(checkpoints, count) : json_null());
}

static json_t *json_of_factor(const struct run *run, const struct factor_kind *kind)
{
    double number = factor_number(run, kind->name);
    switch (kind->type) {
    case FACTOR_IS_TEXT:
        return json_of_text(factor_text(run, kind->name));
    case FACTOR_IS_COUNT:
        return json_of_count(count_from_double(number));
    case FACTOR_IS_SWITCH:
        return isnan(number) ? json_null() : json_boolean(number != 0);
    default:
        return json_of_number(number);
    }
}

static json_t *json_of_workload(const struct run *run)
{
    json_t *object = json_object();
    for (const struct factor_kind *kind = factor_kinds; kind->name != NULL; kind++)
        if (kind->json_key != NULL)
            put(object, kind->json_key, json_of_factor(run, kind));
    return object;
}

static json_t *json_of_figure(const struct run_figure *figure, const struct run *run,
                              const struct percentiles *percentiles)
{
    const void *field = figure_field(figure, run);
    double number = figure_number(figure, run);
    switch (figure->holds) {
    case HOLDS_FLAG:
        return json_boolean(number > 0);
    case HOLDS_COUNT:
    case HOLDS_INDEX:
        return json_of_count(count_from_double(number));
    case HOLDS_KIND:
        return json_of_text((*(const struct run_kind *const *)field)->name);
    case HOLDS_TEXT:
        return json_of_text(*(char *const *)field);
    case HOLDS_PAIRS:
        return json_of_cell(field);
    case HOLDS_DISTRIBUTION:
        return json_of_distribution(field, percentiles);
    default:
        return json_of_number(number);
    }
}

static void put_figure(json_t *object, const struct run_figure *figure, const struct run *run,
                       const struct percentiles *percentiles)
{
    const char *key = figure->key;
    const char *dot = strchr(key, '.');
    if (dot != NULL) {
        char *outer = xstrndup(key, (size_t)(dot - key));
        if (json_object_get(object, outer) == NULL)
            put(object, outer, figure_is_known(figure, run) ? json_object() : json_null());
        object = json_object_get(object, outer);
        key = dot + 1;
    }
    if (json_is_object(object))
        put(object, key, json_of_figure(figure, run, percentiles));
}

/* Lists, and whatever is worked out from the figures, have their places between the table's keys.
 * This adds those that follow the key `last`. */
static void put_derived(json_t *object, const char *last, const struct run *run,
                        const struct percentiles *percentiles)
{
    if (strcmp(last, "kind") == 0) {
        put(object, "complete", json_boolean(run_is_complete(run)));
    } else if (strcmp(last, "source") == 0) {
        put(object, "factors", json_of_settings(&run->factors));
    } else if (strcmp(last, "round") == 0) {
        put(object, "clients", json_of_count(factor_count(run, FACTOR_CLIENT)));
        put(object, "threads", json_of_count(factor_count(run, FACTOR_JOBS)));
    } else if (strcmp(last, "connect_ms") == 0) {
        put(object, "ci95", json_of_intervals(run, percentiles));
        put(object, "client_cpu", json_of_cpu(run->client_cpu, run_client_cpu_us(run)));
        put(object, "server_cpu", json_of_cpu(run_server_cpu(run), run_server_cpu_us(run)));
        put(object, "wal_bytes_per_transaction", json_of_number(run_wal_bytes(run)));
    } else if (strcmp(last, "turns.autovacuums") == 0) {
        put(object, "scripts", json_of_breakdown(run, run_script_kind(run), percentiles));
        put(object, "corrections", json_of_corrections(run));
        put_course(object, run);
        put_load_and_server(object, run, percentiles);
    } else if (strcmp(last, "latency_outside_checkpoints_ms") == 0) {
        put(object, "workload", json_of_workload(run));
    }
}

static void put_run(json_t *object, const struct run *run, const struct percentiles *percentiles)
{
    FOR_EACH_FIGURE (figure) {
        if (figure->key == NULL)
            continue;
        put_figure(object, figure, run, percentiles);
        put_derived(object, figure->key, run, percentiles);
    }
    put(object, "server_settings",
        run->provenance.knows_settings ? json_of_settings(&run->provenance.server_settings)
                                       : json_null());
    put(object, "warnings", json_of_warnings(&run->warnings));
}

static json_t *json_of_side_latency(const struct side *side, const struct percentiles *percentiles)
{
    json_t *object = json_object();
    put(object, "mean", json_of_number(side_estimate(side, METRIC_MEAN(MEASURE_LATENCY)).value));
    for (size_t i = 0; i < percentiles->count; i++) {
        struct metric metric = METRIC_PERCENTILE(MEASURE_LATENCY, percentiles->percents[i]);
        put(object, metric_name(metric).text, json_of_number(side_estimate(side, metric).value));
    }
    return object;
}

static json_t *json_of_cells(const struct sides *sides, const struct percentiles *percentiles)
{
    json_t *array = json_array();
    struct cell_table table = cell_table_of(sides);
    for (size_t i = 0; i < table.count; i++) {
        const struct cell_row *row = &table.rows[i];
        json_t *object = json_append_object(array);
        put(object, "label", json_of_text(row->side->label));
        put(object, "cell", json_of_cell(row->side->cell));
        put(object, "runs", json_of_count((int64_t)row->side->run_count));
        put(object, "tps", json_of_number(row->tps.value));
        put(object, "tps_ci95", json_of_interval(row->tps));
        struct estimate p99_ms = side_estimate(row->side, METRIC_PERCENTILE(MEASURE_LATENCY, 99));
        put(object, "p99_ms", json_of_number(p99_ms.value));
        put(object, "p99_ci95", json_of_interval(p99_ms));
        put(object, "latency_ms", json_of_side_latency(row->side, percentiles));
        put(object, "best", json_boolean(row->best));
        put(object, "client_bound", json_boolean(row->client_bound));
        put(object, "overloaded", json_boolean(row->overloaded));
    }
    return array;
}

static json_t *json_of_side_gates(const struct sides *sides, const struct gate_results *results)
{
    json_t *array = json_array();
    for (size_t i = 0; results->gate_count > 0 && i < sides->count; i++) {
        json_t *gates = json_of_gates(results, i);
        for (size_t j = 0; j < json_array_size(gates); j++) {
            put(json_array_get(gates, j), "label", json_of_text(sides->by_cell[i]->label));
            put(json_array_get(gates, j), "cell", json_of_cell(sides->by_cell[i]->cell));
        }
        json_array_extend(array, gates);
        json_decref(gates);
    }
    return array;
}

void summary_print_json(const struct sides *sides, const struct gate_results *gates,
                        const struct percentiles *percentiles, FILE *out)
{
    json_t *output = json_output_new();
    json_t *runs = json_array();
    for (size_t i = 0; i < sides->runs->count; i++)
        put_run(json_append_object(runs), &sides->runs->items[i], percentiles);
    put(output, "runs", runs);
    put(output, "cells",
        sides->planned || sides->cell_count > 1 ? json_of_cells(sides, percentiles) : json_null());
    put(output, "gate", json_of_gate_outcome(gates));
    put(output, "gates", json_of_side_gates(sides, gates));
    put(output, "warnings", json_of_warnings(&sides->runs->warnings));
    json_output_print(output, out);
}
