/* Joins runs: their counts, rates and descriptions here, the rest in this folder's other files. */
#include "analyze/assemble/merge/merge.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "analyze/model/factor.h"
#include "analyze/readers/rows.h"
#include "units.h"

/* Inferred sampling rates that are this close are taken to be the same. */
#define SAME_RATE_RATIO 0.95

struct merging {
    struct placement placement;
    double *thinnings;                     /* for each placed part */
    struct weighted_distribution *scratch; /* room for one from each part */
};

static void add_count(int64_t *sum, int64_t count)
{
    *sum = *sum == UNKNOWN || count == UNKNOWN ? UNKNOWN
                                               : count_from_double((double)*sum + (double)count);
}

static void merge_counts(const struct placement *placement, struct run *merged)
{
    merged->sampling.rows = merged->counts.transactions = merged->counts.skipped =
        merged->counts.failed = 0;
    merged->counts.never_started = merged->counts.retried = merged->counts.retries = 0;
    merged->counts.late = 0;
    merged->client_cpu.user_s = merged->client_cpu.system_s = 0;
    for (size_t i = 0; i < placement->count; i++) {
        const struct run *part = placement->parts[i].run;
        add_count(&merged->sampling.rows, part->sampling.rows);
        add_count(&merged->counts.transactions, part->counts.transactions);
        add_count(&merged->counts.skipped, part->counts.skipped);
        add_count(&merged->counts.failed, part->counts.failed);
        add_count(&merged->counts.late, part->counts.late);
        add_count(&merged->counts.never_started, part->counts.never_started);
        add_count(&merged->counts.retried, part->counts.retried);
        add_count(&merged->counts.retries, part->counts.retries);
        merged->client_cpu.user_s += part->client_cpu.user_s;
        merged->client_cpu.system_s += part->client_cpu.system_s;
        merged->client_bound |= part->client_bound;
        merged->overloaded |= part->overloaded;
        merged->provenance.knows_settings |= part->provenance.knows_settings;
        merged->load.may_pause |= part->load.may_pause;
        merged->sampling.means_rounded |= part->sampling.means_rounded;
        merged->sampling.coarse_windows |= part->sampling.coarse_windows;
        merged->sampling.counts_estimated |= part->sampling.counts_estimated;
        merged->sampling.distributions_sampled |= part->sampling.distributions_sampled;
        merged->kind = part->kind > merged->kind ? part->kind : merged->kind;
    }
}

/* Each part adds its rate for the share of the time that it ran. */
static void merge_rates(const struct placement *placement, struct run *merged)
{
    merged->coverage.start_unix_us = placement->origin_unix_us;
    merged->coverage.from_s = placement->parts[0].span.start_s;
    merged->coverage.duration_s = placement->duration_s;
    merged->throughput.tps = merged->throughput.including_connections =
        merged->throughput.excluding_connections = 0;
    for (size_t i = 0; i < placement->count; i++) {
        const struct run *part = placement->parts[i].run;
        double share =
            placement->duration_s > 0 ? part->coverage.duration_s / placement->duration_s : 1;
        if (!(placement->duration_s > 0) && !placement->side_by_side)
            share = NAN;
        merged->throughput.tps += part->throughput.tps * share;
        merged->throughput.including_connections += part->throughput.including_connections * share;
        merged->throughput.excluding_connections += part->throughput.excluding_connections * share;
        merged->throughput.excluding_is_upper_bound |= part->throughput.excluding_is_upper_bound;
    }
}

/* The most that ran at once, judged at the middle of each part; NAN if that is never known. */
static double peak_of(const struct placement *placement, const char *factor)
{
    double *values = xcalloc(placement->count, sizeof *values);
    for (size_t i = 0; i < placement->count; i++)
        values[i] = factor_number(placement->parts[i].run, factor);
    double peak = NAN;
    for (size_t first = 0, count; first < placement->count; first += count) {
        count = placement_burst(placement, first);
        for (size_t i = first; i < (placement->side_by_side ? 1 : first + count); i++) {
            double middle_s =
                (placement->parts[i].span.start_s + placement->parts[i].span.end_s) / 2;
            double sum = 0;
            for (size_t j = first; j < first + count; j++) {
                const struct span *span = &placement->parts[j].span;
                if (placement->side_by_side || j == i ||
                    (span->start_s <= middle_s && middle_s < span->end_s))
                    sum += values[j];
            }
            peak = fmax(peak, sum);
        }
    }
    return peak;
}

static void merge_load(const struct placement *placement, struct run *merged)
{
    static const char *const summed[] = {FACTOR_CLIENT, FACTOR_JOBS, FACTOR_RATE};
    for (size_t i = 0; i < COUNT_OF(summed); i++)
        factor_set_number(merged, summed[i], peak_of(placement, summed[i]));
}

static double density_of(const struct run *part)
{
    return part->sampling.distributions_sampled && part->sampling.rate > 0 ? part->sampling.rate
                                                                           : 1;
}

static void choose_thinnings(struct merging *merging, struct run *merged)
{
    const struct placement *placement = &merging->placement;
    double thinnest = 1;
    double sampled = 0;
    double all = 0;
    for (size_t i = 0; i < placement->count; i++) {
        const struct run *part = placement->parts[i].run;
        thinnest = fmin(thinnest, density_of(part));
        sampled += part->sampling.rate * fmax((double)part->counts.transactions, 1);
        all += fmax((double)part->counts.transactions, 1);
    }
    merged->sampling.rate = sampled / all;
    for (size_t i = 0; i < placement->count; i++) {
        double ratio = thinnest / density_of(placement->parts[i].run);
        merging->thinnings[i] = ratio < SAME_RATE_RATIO ? ratio : 1;
        if (ratio < SAME_RATE_RATIO)
            warnings_add(&merged->warnings, WARNING_ASSUMED,
                         "the merged inputs were sampled at different rates, so percentiles take "
                         "each as a sample of %.3g%%",
                         100 * thinnest);
    }
}

/* Without a count, as from tps lines alone, the rate is as good a weight. */
static double weight_of(const struct run *part)
{
    if (part->counts.transactions != UNKNOWN)
        return (double)part->counts.transactions;
    return part->throughput.tps *
           (isnan(part->coverage.duration_s) ? 1 : part->coverage.duration_s);
}

static void merge_measures(struct merging *merging, struct run *merged)
{
    const struct placement *placement = &merging->placement;
    for (int measure = 0; measure < MEASURE_COUNT; measure++) {
        for (size_t i = 0; i < placement->count; i++) {
            const struct run *part = placement->parts[i].run;
            const struct distribution *distribution = &part->measures[measure];
            struct weighted_distribution *weighted = &merging->scratch[i];
            *weighted = (struct weighted_distribution){distribution, weight_of(part),
                                                       merging->thinnings[i]};
            if (measure == MEASURE_CONNECT && distribution->histogram.total > 0)
                *weighted = (struct weighted_distribution){
                    distribution, (double)distribution->histogram.total, 1};
        }
        merged->measures[measure] = distributions_merged(merging->scratch, placement->count);
    }
}

static void merge_script(struct merging *merging, int number, struct run *merged)
{
    struct script_totals *sum = APPEND(merged->scripts, merged->script_count);
    sum->number = number;
    size_t count = 0;
    for (size_t i = 0; i < merging->placement.count; i++) {
        const struct script_totals *script =
            run_find_script(merging->placement.parts[i].run, number);
        if (script == NULL)
            continue;
        if (sum->name == NULL && script->name != NULL)
            sum->name = xstrdup(script->name);
        add_count(&sum->transactions, script->transactions);
        add_count(&sum->skipped, script->skipped);
        add_count(&sum->failed, script->failed);
        merging->scratch[count++] = (struct weighted_distribution){
            &script->latency, count_to_double(script->transactions), merging->thinnings[i]};
    }
    sum->latency = distributions_merged(merging->scratch, count);
}

static int compare_scripts(const void *left, const void *right)
{
    return ((const struct script_totals *)left)->number -
           ((const struct script_totals *)right)->number;
}

static void merge_scripts(struct merging *merging, struct run *merged)
{
    const struct placement *placement = &merging->placement;
    for (size_t i = 0; i < placement->count; i++)
        if (placement->parts[i].run->script_count == 0 &&
            placement->parts[i].run->counts.transactions != 0)
            return;
    for (size_t i = 0; i < placement->count; i++) {
        const struct run *part = placement->parts[i].run;
        merged->scripts_are_statements |= part->scripts_are_statements;
        for (size_t j = 0; j < part->script_count; j++)
            if (run_find_script(merged, part->scripts[j].number) == NULL)
                merge_script(merging, part->scripts[j].number, merged);
    }
    if (merged->script_count > 0)
        qsort(merged->scripts, merged->script_count, sizeof *merged->scripts, compare_scripts);
}

static void merge_slowest(const struct placement *placement, size_t wanted, struct run *merged)
{
    struct slowest slowest = {.wanted = wanted};
    for (size_t i = 0; i < placement->count; i++) {
        const struct run *part = placement->parts[i].run;
        for (size_t j = 0; j < part->slowest_count; j++)
            slowest_add(&slowest, &part->slowest[j]);
    }
    slowest_finish(&slowest, merged);
}

static struct distribution merge_server_latency(struct merging *merging, bool in_checkpoints)
{
    size_t count = 0;
    for (size_t i = 0; i < merging->placement.count; i++) {
        const struct server_activity *server = &merging->placement.parts[i].run->server;
        const struct distribution *latency =
            in_checkpoints ? &server->latency_in_checkpoints : &server->latency_outside_checkpoints;
        merging->scratch[count++] =
            (struct weighted_distribution){latency, (double)latency->histogram.total, 1};
    }
    return distributions_merged(merging->scratch, count);
}

/* What one part saw of the server, the others saw too; what befell its clients is its own. */
static void take_events(const struct merging *merging, struct run *parts,
                        const struct placed_part *sampler, struct run *merged)
{
    for (size_t i = 0; i < merging->placement.count; i++) {
        const struct placed_part *part = &merging->placement.parts[i];
        struct events *events = &parts[part->run - parts].events;
        events_shift(events, round(part->shift_s));
        for (size_t j = 0; j < events->count; j++) {
            struct event *event = &events->items[j];
            bool sampled = event->kind == EVENT_CHECKPOINT || event->kind == EVENT_AUTOVACUUM ||
                           event->kind == EVENT_LOCK;
            if (sampled && sampler != NULL && part != sampler)
                continue;
            events_insert(&merged->events, *event);
            *event = (struct event){0};
        }
    }
}

/* Parts that ran side by side all saw the same server, so one part's samples serve. */
static void take_server_activity(struct merging *merging, struct run *parts, struct run *merged)
{
    const struct placed_part *chosen = NULL;
    for (size_t i = merging->placement.count; i-- > 0;)
        if (merging->placement.parts[i].run->server.sampled)
            chosen = &merging->placement.parts[i];
    take_events(merging, parts, chosen, merged);
    if (chosen == NULL)
        return;
    struct run *from = &parts[chosen->run - parts];
    merged->server = (struct server_activity){true, merge_server_latency(merging, true),
                                              merge_server_latency(merging, false)};
    merged->tracks = from->tracks;
    from->tracks = (struct tracks){0};
    tracks_shift(&merged->tracks, round(chosen->shift_s));
    if (!merging->placement.side_by_side)
        warnings_add(&merged->warnings, WARNING_ASSUMED,
                     "wait events and checkpoints are those of %s only", chosen->run->source);
}

static void move_text(char **into, char **from)
{
    if (*into == NULL) {
        *into = *from;
        *from = NULL;
    }
}

static void move_settings(struct pairs *into, struct pairs *from)
{
    if (into->items == NULL) {
        *into = *from;
        *from = (struct pairs){0};
    }
}

/* The load is summed, and a planned length holds only for parts that ran side by side. */
static bool is_settled_by_merging(const char *factor)
{
    return strcmp(factor, FACTOR_CLIENT) == 0 || strcmp(factor, FACTOR_JOBS) == 0 ||
           strcmp(factor, FACTOR_RATE) == 0 || strcmp(factor, FACTOR_TIME) == 0;
}

/* A folder or a variable in which the parts differ says nothing of the whole. */
static void drop_disputed_factors(struct run *parts, size_t count)
{
    struct pairs seen = {0};
    struct words disputed = {0};
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < parts[i].factors.count; j++) {
            const struct pair *factor = &parts[i].factors.items[j];
            const char *before = pairs_get(&seen, factor->name);
            if (before == NULL)
                pairs_set(&seen, factor->name, factor->value);
            else if (strcmp(before, factor->value) != 0 &&
                     factor_kind_named(factor->name) == NULL &&
                     !words_have(&disputed, factor->name))
                words_add(&disputed, "%s", factor->name);
        }
    }
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < disputed.count; j++)
            factor_set_text(&parts[i], disputed.items[j], NULL);
}

/* The first part that has a text gives it. */
static void take_description(struct run *part, struct run *merged)
{
    const char *name = factor_text(merged, FACTOR_WORKLOAD);
    if (name != NULL && factor_text(part, FACTOR_WORKLOAD) != NULL &&
        strcmp(name, factor_text(part, FACTOR_WORKLOAD)) != 0)
        warnings_add(&merged->warnings, WARNING_MISMATCH,
                     "the merged inputs ran different workloads: %s and %s", name,
                     factor_text(part, FACTOR_WORKLOAD));
    move_text(&merged->label, &part->label);
    move_text(&merged->source, &part->source);
    move_text(&merged->design.sweep, &part->design.sweep);
    for (size_t i = 0; i < part->factors.count; i++) {
        const struct pair *factor = &part->factors.items[i];
        if (!is_settled_by_merging(factor->name) && factor_text(merged, factor->name) == NULL)
            factor_set_text(merged, factor->name, factor->value);
    }
    move_text(&merged->provenance.scripts, &part->provenance.scripts);
    move_text(&merged->provenance.program, &part->provenance.program);
    move_text(&merged->provenance.command, &part->provenance.command);
    move_text(&merged->provenance.host, &part->provenance.host);
    move_text(&merged->provenance.machine, &part->provenance.machine);
    move_text(&merged->provenance.server_version, &part->provenance.server_version);
    move_settings(&merged->design.cell, &part->design.cell);
    move_settings(&merged->provenance.server_settings, &part->provenance.server_settings);
    move_settings(&merged->provenance.server_build, &part->provenance.server_build);
    if (merged->provenance.readable_settings.count == 0) {
        merged->provenance.readable_settings = part->provenance.readable_settings;
        part->provenance.readable_settings = (struct words){0};
    }
    for (size_t i = 0; i < part->guessed.count; i++)
        if (!words_have(&merged->guessed, part->guessed.items[i]))
            words_add(&merged->guessed, "%s", part->guessed.items[i]);
    client_list_merge(&merged->clients, &part->clients);
    warnings_add_all(&merged->warnings, &part->warnings);
    for (size_t i = 0; i < part->correction_count; i++)
        *APPEND(merged->corrections, merged->correction_count) = part->corrections[i];
    part->correction_count = 0;
}

/* Each part was cut to the window when it was read, before the others' starts were known. */
static void warn_about_window(const struct placement *placement, struct run *merged)
{
    if (placement->parts[placement->count - 1].shift_s >= 1 || !placement->side_by_side)
        warnings_add(&merged->warnings, WARNING_ASSUMED,
                     "the merged inputs started at different times, and --from and --to count "
                     "from each one's own start");
}

/* Where only some parts' windows reach, the others' transactions are missing: that is no dip. */
static void mark_staggered_edges(const struct placement *placement,
                                 const struct input_options *options, struct run *merged)
{
    double stagger_s = placement->parts[placement->count - 1].shift_s;
    if (stagger_s < 0.5)
        return;
    struct span window = scope_span(&options->scope);
    double from_s = window.start_s > 0 ? window.start_s + stagger_s : 0;
    for (size_t i = 0; i < merged->points.count; i++) {
        struct point point = series_at(&merged->points, i);
        point.partial |= point.start_s + 0.5 < from_s || point_end_s(point) - 0.5 > window.end_s;
        series_set(&merged->points, i, point);
    }
}

void merge_runs(struct run *parts, size_t count, const struct input_options *options)
{
    if (count == 1 &&
        !(options->merge_origin_us > 0 && options->merge_origin_us < parts->coverage.start_unix_us))
        return;
    struct run merged;
    run_init(&merged, parts[0].kind);
    merged.input = parts[0].input;
    merged.design.side_chosen = parts[0].design.side_chosen;
    merged.coverage.only_script = parts[0].coverage.only_script;
    merged.design.round = parts[0].design.round;
    merged.design.sweep_arms = parts[0].design.sweep_arms;
    runs_number_statements_alike(parts, count);
    struct merging merging = {placement_of(parts, count, options, &merged.warnings),
                              xcalloc(count, sizeof *merging.thinnings),
                              xcalloc(count, sizeof *merging.scratch)};
    if (merging.placement.side_by_side)
        factor_set_number(&merged, FACTOR_TIME, factor_number(&parts[0], FACTOR_TIME));
    if (merging.placement.windows_staggered)
        warn_about_window(&merging.placement, &merged);
    merge_counts(&merging.placement, &merged);
    merge_rates(&merging.placement, &merged);
    merge_load(&merging.placement, &merged);
    choose_thinnings(&merging, &merged);
    merge_measures(&merging, &merged);
    merge_scripts(&merging, &merged);
    merge_points(&merging.placement, &merged);
    if (merging.placement.windows_staggered && merging.placement.side_by_side)
        mark_staggered_edges(&merging.placement, options, &merged);
    merge_slices(&merging.placement, merging.thinnings, options, &merged);
    merge_slowest(&merging.placement, options->slowest_count, &merged);
    take_server_activity(&merging, parts, &merged);
    merge_steps_and_statements(parts, count, merging.placement.side_by_side, &merged);
    drop_disputed_factors(parts, count);
    for (size_t i = 0; i < count; i++) {
        if (parts[i].design.round != merged.design.round)
            merged.design.round = UNKNOWN;
        take_description(&parts[i], &merged);
        run_free(&parts[i]);
    }
    parts[0] = merged;
}
