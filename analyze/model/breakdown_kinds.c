/* What is particular to each kind of breakdown: its keys, the figures that follow from its entries,
 * and at the end of the file its row in the table. */
#include "analyze/model/breakdown.h"

#include <ctype.h>
#include <stdlib.h>

#include "analyze/model/factor.h"
#include "analyze/model/run.h"

/* Two runs may list their scripts in different orders, and keep them in different folders. */
static char *file_key(const struct entry *script)
{
    return composite_key("%s", basename(script->name));
}

static char *name_key(const struct entry *entry)
{
    return composite_key("%s", entry->name);
}

static bool is_in_name(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '"' || (c & 0x80) != 0;
}

size_t statement_remove_spacing(char *text, size_t length)
{
    size_t kept = 0;
    bool is_quoted = false;
    for (size_t i = 0; i < length; i++) {
        is_quoted ^= text[i] == '"';
        if (text[i] != ' ' || is_quoted ||
            (kept > 0 && i + 1 < length && is_in_name(text[kept - 1]) && is_in_name(text[i + 1])))
            text[kept++] = text[i];
    }
    return kept;
}

static char *logged_statement_key(const struct entry *statement)
{
    char *key = xstrdup(statement->name);
    key[statement_remove_spacing(key, strlen(key))] = '\0';
    return key;
}

static char *statement_key(const struct entry *statement)
{
    return composite_key("%d %s", statement->script, statement->name);
}

static char *wait_event_key(const struct entry *wait)
{
    char *key = composite_key("%s", wait_event_latest_name(wait->name));
    for (char *at = key; *at != '\0'; at++)
        *at = (char)tolower((unsigned char)*at);
    return key;
}

static char *function_key(const struct entry *function)
{
    return composite_key("%s %s", function->object, function->name);
}

/* The entries' shares hold amounts on entry, and leave as shares of the sum. */
static void divide_shares(struct breakdown *breakdown)
{
    double total = 0;
    for (size_t i = 0; i < breakdown->count; i++)
        total += breakdown->items[i].share;
    for (size_t i = 0; total > 0 && i < breakdown->count; i++)
        breakdown->items[i].share /= total;
}

/* A script's share is of the time that all transactions took. */
static void derive_scripts(const struct run *run, struct breakdown *scripts)
{
    double all = run->counts.transactions > 0 ? (double)run->counts.transactions : NAN;
    for (size_t i = 0; i < scripts->count; i++) {
        struct entry *script = &scripts->items[i];
        script->tps = run->throughput.tps * count_to_double(script->count) / all;
        script->share = script->count > 0 ? script->latency.mean_us * (double)script->count : 0;
    }
    divide_shares(scripts);
    scripts->is_known = true;
}

/* The bucket in which the slowest 1% begins counts in proportion. */
static double time_in_tail_us(const struct entry *statement)
{
    const struct histogram *counts = &statement->count_by_service;
    double wanted = ceil((double)counts->total / 100);
    double time_us = 0;
    for (uint32_t bucket = counts->first + counts->length;
         bucket-- > counts->first && wanted > 0;) {
        double here = (double)histogram_count_in(counts, bucket);
        if (here > 0)
            time_us += (double)histogram_count_in(&statement->time_by_service, bucket) *
                       fmin(wanted / here, 1);
        wanted -= here;
    }
    return time_us;
}

/* A statement's share is of the time of the slowest 1% of its script's transactions. */
static void derive_statements(const struct run *run, struct breakdown *statements)
{
    (void)run;
    struct entry *all = statements->items;
    for (size_t first = 0, end = 0; first < statements->count; first = end) {
        double total_us = 0;
        for (; end < statements->count && all[end].script == all[first].script; end++)
            total_us += time_in_tail_us(&all[end]);
        for (size_t i = first; i < end; i++)
            all[i].share = total_us > 0 ? time_in_tail_us(&all[i]) / total_us : NAN;
    }
}

/* Whether more transactions wait than usual. Any queue is a little behind at a given instant,
 * because of its clients, its last hiccup and the randomness of the arrivals. */
static bool is_backlog(const struct run *run, const struct entry *step, double waiting)
{
    double length_s = span_length_s(step->span);
    double behind_s = waiting / step->rate;
    return waiting > fmax(factor_number(run, FACTOR_CLIENT), 2 * sqrt(step->rate * length_s)) &&
           (behind_s >= 1 || (behind_s >= 0.05 && behind_s >= 0.02 * length_s));
}

/* A step that only works off an earlier step's backlog is not overloaded. `left_over` counts the
 * transactions that were still waiting at its end, but only as far as the next step got to them. */
static bool is_overloaded(const struct run *run, const struct entry *step, int64_t left_over)
{
    double clients = fmax(factor_number(run, FACTOR_CLIENT), 1);
    double due = step->rate * span_length_s(step->span);
    double handled = (double)(step->count + step->failed + step->skipped);
    double own_skips = (double)(step->skipped - step->inherited);
    if (own_skips > clients && own_skips >= handled / 10)
        return true;
    return handled < due - fmax(due / 10, 4 * sqrt(due) + clients) ||
           (handled < due && is_backlog(run, step, (double)left_over));
}

static double power_of(const struct entry *step)
{
    return step->tps / step->latency.mean_us;
}

/* The knee is the step with the most throughput for its mean latency, provided that a higher rate
 * was overloaded or doubled that latency. */
static void derive_steps(const struct run *run, struct breakdown *steps)
{
    struct entry *knee = NULL;
    for (size_t i = 0; i < steps->count; i++) {
        struct entry *step = &steps->items[i];
        step->tps = (double)(step->count - step->overtime) / span_length_s(step->span);
        step->has_backlog = is_backlog(run, step, (double)step->inherited);
        step->has_outage = events_downtime_s(&run->events, step->span) > 0;
        step->overloaded =
            !step->has_outage &&
            is_overloaded(run, step,
                          i + 1 < steps->count ? step[1].inherited : run->counts.never_started);
        if (!step->overloaded && !step->has_backlog && !step->has_outage &&
            power_of(step) > (knee != NULL ? power_of(knee) : 0))
            knee = step;
    }
    for (size_t i = 0; knee != NULL && i < steps->count; i++) {
        const struct entry *step = &steps->items[i];
        bool is_slower = !step->has_backlog && !step->has_outage &&
                         step->latency.mean_us >= 2 * knee->latency.mean_us;
        knee->is_knee |= step->rate > knee->rate && (step->overloaded || is_slower);
    }
}

/* The entry with this name, which is added if it is missing. */
static struct entry *entry_named(struct breakdown *breakdown, const char *name,
                                 bool (*same)(const char *a, const char *b))
{
    for (size_t i = 0; i < breakdown->count; i++)
        if (same(breakdown->items[i].name, name))
            return &breakdown->items[i];
    struct entry *added = APPEND(breakdown->items, breakdown->count);
    added->name = name;
    return added;
}

/* A wait event's share is of all samples of active backends. */
static void derive_wait_events(const struct run *run, struct breakdown *waits)
{
    for (size_t i = 0; i < run->tracks.count; i++) {
        const char *name = track_wait_event(&run->tracks.items[i]);
        double backend_s = name != NULL ? wait_track_backend_s(&run->tracks.items[i]) : 0;
        if (backend_s > 0)
            entry_named(waits, name, same_wait_event)->share += backend_s;
    }
    divide_shares(waits);
    breakdown_sort_by_share(waits);
    waits->is_known = run->server.sampled;
}

bool run_knows_errors(const struct run *run)
{
    return run->load.knows_errors && run->coverage.only_script == UNKNOWN;
}

static void add_event(struct entry *total, const struct event *event)
{
    if (total->count == 0)
        *total =
            (struct entry){.name = event->subject, .example = event->text, .span = event->span};
    total->count += event->count;
    total->share += (double)event->count;
    total->span.end_s = fmax(total->span.end_s, event->span.end_s);
}

struct entry events_total(const struct run *run, enum event_kind kind, const char *subject)
{
    struct entry total = {0};
    for (size_t i = 0; i < run->events.count; i++)
        if (run->events.items[i].kind == kind && same_text(run->events.items[i].subject, subject))
            add_event(&total, &run->events.items[i]);
    return total;
}

static int by_falling_count(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    return a->count != b->count ? (a->count < b->count ? 1 : -1) : strcmp(a->name, b->name);
}

/* An error's share is of all errors. Commits with an unknown outcome are reported separately. */
static void derive_errors(const struct run *run, struct breakdown *errors)
{
    errors->is_known = run_knows_errors(run);
    for (size_t i = 0; errors->is_known && i < run->events.count; i++) {
        const struct event *event = &run->events.items[i];
        if (event->kind == EVENT_ERROR && event->subject != NULL &&
            strcmp(event->subject, SQLSTATE_COMMIT_UNKNOWN) != 0)
            add_event(entry_named(errors, event->subject, same_text), event);
    }
    divide_shares(errors);
    if (errors->count > 1)
        qsort(errors->items, errors->count, sizeof *errors->items, by_falling_count);
}

/* A function's share is of all the CPU time that was sampled. */
static void derive_functions(const struct run *run, struct breakdown *functions)
{
    for (size_t i = 0; i < functions->count; i++) {
        struct entry *function = &functions->items[i];
        function->ns_per_transaction = function->cpu_ns / (double)run->profile.transactions;
        function->share = function->cpu_ns;
    }
    divide_shares(functions);
    breakdown_sort_by_share(functions);
}

#define AT(field) .offset = offsetof(struct entry, field)
#define COLUMNS(...) ((const struct entry_column[]){__VA_ARGS__, {0}})

static const struct entry_column script_json[] = {
    {"script", AT(script), AS_INDEX},
    {"name", AT(name), AS_TEXT},
    {"transactions", AT(count), AS_COUNT},
    {"skipped", AT(skipped), AS_COUNT},
    {"failed", AT(failed), AS_COUNT},
    {"tps", AT(tps), AS_TPS},
    {"latency_ms", AT(latency), AS_DISTRIBUTION},
    {0},
};

const struct breakdown_kind breakdown_kinds[BREAKDOWN_KINDS] =
    {
        [BY_SCRIPT] =
            {
                .key = file_key,
                .derive = derive_scripts,
                .is_script = true,
                .merging = KEEP_ALL,
                .comparing = COMPARE_BASELINES,
                .json = script_json,
                .naming_columns = 2,
                .table = COLUMNS({"Script", AT(name), AS_SCRIPT},
                                 {"succeeded", AT(count), AS_COUNT}, {"tps", AT(tps), AS_TPS},
                                 {"mean ms", AT(latency), AS_MEAN}, {"p99 ms", AT(latency), AS_P99},
                                 {"failed", AT(failed), AS_COUNT, SHOWN_WITH_LOSSES},
                                 {"skipped", AT(skipped), AS_COUNT, SHOWN_WITH_LOSSES}),
            },
        [BY_LOGGED_STATEMENT] =
            {
                .key = logged_statement_key,
                .derive = derive_scripts,
                .is_script = true,
                .merging = KEEP_ALL,
                .comparing = COMPARE_BASELINES,
                .json = script_json,
                .naming_columns = 2,
                .table =
                    COLUMNS({"Script", AT(script), AS_INDEX}, {"of time", AT(share), AS_PERCENT},
                            {"calls", AT(count), AS_COUNT}, {"mean ms", AT(latency), AS_MEAN},
                            {"p99 ms", AT(latency), AS_P99}, {"statement", AT(name), AS_LONG_TEXT}),
                .most_shown = 10,
            },
        [BY_STATEMENT] =
            {
                .key = statement_key,
                .derive = derive_statements,
                .merging = KEEP_IF_EQUAL,
                .comparing = COMPARE_CANDIDATES,
                .json = COLUMNS({"script", AT(script), AS_INDEX}, {"line", AT(line), AS_INDEX},
                                {"text", AT(name), AS_TEXT},
                                {"latency_ms", AT(latency), AS_DISTRIBUTION},
                                {"tail_share", AT(share), AS_SHARE}),
                .naming_columns = 3,
                .table = COLUMNS({"Statement", AT(name), AS_STATEMENT},
                                 {"mean ms", AT(latency), AS_MEAN},
                                 {"p99 ms", AT(latency), AS_P99, SHOWN_WITH_SHARES},
                                 {"of tail", AT(share), AS_WHOLE_PERCENT, SHOWN_WITH_SHARES}),
            },
        [BY_STEP] =
            {
                .key = name_key, /* steps have no names, so they go by their order */
                .derive = derive_steps,
                .merging = KEEP_BY_PLAN,
                .json = COLUMNS({"start_s", AT(span.start_s), AS_SECONDS},
                                {"end_s", AT(span.end_s), AS_SECONDS}, {"rate", AT(rate), AS_RATE},
                                {"tps", AT(tps), AS_RATE}, {"transactions", AT(count), AS_COUNT},
                                {"skipped", AT(skipped), AS_COUNT},
                                {"failed", AT(failed), AS_COUNT},
                                {"inherited", AT(inherited), AS_COUNT},
                                {"latency_ms", AT(latency), AS_DISTRIBUTION},
                                {"overloaded", AT(overloaded), AS_FLAG},
                                {"knee", AT(is_knee), AS_FLAG}),
                .table = COLUMNS({"From", AT(span.start_s), AS_SECONDS},
                                 {"rate", AT(rate), AS_RATE}, {"tps", AT(tps), AS_RATE},
                                 {"p50 ms", AT(latency), AS_P50}, {"p99 ms", AT(latency), AS_P99},
                                 {"lost", AT(failed), AS_LOST, SHOWN_WITH_LOSSES},
                                 {"", AT(overloaded), AS_MARKS}),
            },
        [BY_WAIT_EVENT] =
            {
                .key = wait_event_key,
                .derive = derive_wait_events,
                .comparing = COMPARE_DIFFERENCES,
                .subtracted = {"share", AT(share), AS_SHARE},
                .json = COLUMNS({"event", AT(name), AS_TEXT}, {"share", AT(share), AS_SHARE}),
                .naming_columns = 1,
                .table = COLUMNS({"Top wait events", AT(name), AS_TEXT},
                                 {"share of active backends", AT(share), AS_SHARE}),
                .most_shown = 6,
            },
        [BY_ERROR] =
            {
                .key = name_key,
                .derive = derive_errors,
                .json = COLUMNS({"sqlstate", AT(name), AS_TEXT}, {"count", AT(count), AS_COUNT},
                                {"message", AT(example), AS_TEXT}, {"bursts", AT(name), AS_BURSTS}),
                .table =
                    COLUMNS({"Error", AT(name), AS_TEXT}, {"count", AT(count), AS_COUNT},
                            {"when", AT(span), AS_WHEN}, {"for example", AT(example), AS_TEXT}),
                .most_shown = 8,
            },
        [BY_FUNCTION] =
            {
                .key = function_key,
                .derive = derive_functions,
                .merging = KEEP_ALL,
                .comparing = COMPARE_SAMPLES,
                .subtracted = {"ns", AT(ns_per_transaction), AS_NANOSECONDS},
                .json = COLUMNS({"name", AT(name), AS_TEXT}, {"object", AT(object), AS_TEXT},
                                {"ns_per_transaction", AT(ns_per_transaction), AS_NANOSECONDS}),
                .naming_columns = 2,
                .table = COLUMNS({"Costliest functions", AT(name), AS_FUNCTION},
                                 {"ns a transaction", AT(ns_per_transaction), AS_NANOSECONDS},
                                 {"of CPU time", AT(share), AS_SHARE}),
                .most_shown = 8,
            },
};
