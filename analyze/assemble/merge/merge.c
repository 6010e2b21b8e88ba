/* Joins runs: their figures as the table in run_figures.c says, and then their lists. placement.c
 * merges their series. */
#include "analyze/assemble/merge/merge.h"

#include <stdlib.h>

#include "analyze/model/factor.h"
#include "analyze/readers/rows.h"
#include "tally.h"

/* Inferred sampling rates that are this close are taken to be the same. */
#define SAME_RATE_RATIO 0.95

struct weighted_distribution {
    const struct distribution *distribution;
    double count;    /* of all the durations that it stands for */
    double thinning; /* see histogram_merge_thinned */
};

struct merging {
    struct placement placement;
    double *thinnings;                     /* for each placed part */
    struct weighted_distribution *scratch; /* room for one from each part */
};

static struct histogram histograms_merged(const struct weighted_distribution *parts, size_t count)
{
    struct histogram merged = {.precision = PRECISION_ROWS};
    for (size_t i = 0; i < count; i++) {
        const struct histogram *histogram = &parts[i].distribution->histogram;
        if (parts[i].count == 0)
            continue;
        if (histogram->total == 0)
            return merged;
        if (histogram->precision.split_bits < merged.precision.split_bits)
            merged.precision = histogram->precision;
    }
    for (size_t i = 0; i < count; i++)
        histogram_merge_thinned(&merged, &parts[i].distribution->histogram, parts[i].thinning);
    return merged;
}

/* A figure is unknown if any part with a count above 0 lacks it. */
static struct distribution distributions_merged(const struct weighted_distribution *parts,
                                                size_t count)
{
    double total = 0;
    double sum_us = 0;
    for (size_t i = 0; i < count; i++) {
        total += parts[i].count;
        sum_us += parts[i].count != 0 ? parts[i].count * parts[i].distribution->mean_us : 0;
    }
    if (!(total > 0))
        return distribution_unknown();
    struct distribution merged = {.mean_us = sum_us / total,
                                  .min_us = INFINITY,
                                  .histogram = histograms_merged(parts, count)};
    double variance = 0;
    for (size_t i = 0; i < count; i++) {
        const struct distribution *part = parts[i].distribution;
        if (parts[i].count == 0)
            continue;
        double offset_us = part->mean_us - merged.mean_us;
        variance +=
            parts[i].count / total * (part->stddev_us * part->stddev_us + offset_us * offset_us);
        if (isnan(part->min_us) || part->min_us < merged.min_us)
            merged.min_us = part->min_us;
        if (isnan(part->max_us) || part->max_us > merged.max_us)
            merged.max_us = part->max_us;
    }
    merged.stddev_us = sqrt(variance);
    return merged;
}

static void choose_thinnings(struct merging *merging, struct run *merged)
{
    const struct placement *placement = &merging->placement;
    double thinnest = 1;
    double sampled = 0;
    double all = 0;
    for (size_t i = 0; i < placement->count; i++) {
        const struct run *part = placement->parts[i].run;
        thinnest = fmin(thinnest, run_seen_share(part));
        sampled += part->sampling.rate * fmax((double)part->counts.transactions, 1);
        all += fmax((double)part->counts.transactions, 1);
    }
    merged->sampling.rate = sampled / all;
    for (size_t i = 0; i < placement->count; i++) {
        double ratio = thinnest / run_seen_share(placement->parts[i].run);
        merging->thinnings[i] = ratio < SAME_RATE_RATIO ? ratio : 1;
        if (ratio < SAME_RATE_RATIO)
            warnings_add(&merged->warnings, WARNING_METHOD,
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

void merge_figure(const struct run_figure *figure, struct run *into, const struct run *part)
{
    double ours = figure_number(figure, into);
    double theirs = figure_number(figure, part);
    switch (figure->merge) {
    case MERGE_SUM:
        figure_set_number(figure, into, ours + theirs);
        break;
    case MERGE_LARGEST:
    case MERGE_ANY:
        figure_set_number(figure, into, isnan(ours + theirs) ? NAN : fmax(ours, theirs));
        break;
    case MERGE_ALL:
        figure_set_number(figure, into, fmin(ours, theirs));
        break;
    case MERGE_FIRST:
        if (!figure_is_known(figure, into))
            figure_copy(figure, into, part);
        break;
    case MERGE_COMMON:
        figure_set_number(figure, into, ours == theirs ? ours : NAN);
        char **text = figure->holds == HOLDS_TEXT ? figure_field(figure, into) : NULL;
        if (text != NULL && !same_text(*text, *(char **)figure_field(figure, part)))
            *text = NULL;
        break;
    default:
        break;
    }
}

static double merged_rate(const struct run_figure *figure, const struct placement *placement)
{
    double rate = 0;
    for (size_t i = 0; i < placement->count; i++) {
        const struct run *part = placement->parts[i].run;
        double share = placement->side_by_side ? 1 : NAN;
        if (placement->duration_s > 0)
            share = part->coverage.duration_s / placement->duration_s;
        rate += figure_number(figure, part) * share;
    }
    return rate;
}

static struct distribution merged_distribution(const struct run_figure *figure,
                                               struct merging *merging)
{
    for (size_t i = 0; i < merging->placement.count; i++) {
        const struct run *part = merging->placement.parts[i].run;
        const struct distribution *distribution = figure_field(figure, part);
        double values = (double)distribution->histogram.total;
        if (figure->merge == MERGE_BY_VALUES ||
            (figure->merge == MERGE_BY_CONNECTIONS && values > 0))
            merging->scratch[i] = (struct weighted_distribution){distribution, values, 1};
        else
            merging->scratch[i] = (struct weighted_distribution){distribution, weight_of(part),
                                                                 merging->thinnings[i]};
    }
    return distributions_merged(merging->scratch, merging->placement.count);
}

static void merge_figures(struct merging *merging, const struct run *parts, struct run *merged)
{
    const struct placement *placement = &merging->placement;
    FOR_EACH_FIGURE (figure) {
        if (figure->merge == MERGE_BY_CODE || figure->merge == MERGE_NEVER)
            continue;
        if (figure->holds == HOLDS_DISTRIBUTION) {
            *(struct distribution *)figure_field(figure, merged) =
                merged_distribution(figure, merging);
        } else if (figure->merge == MERGE_RATE) {
            figure_set_number(figure, merged, merged_rate(figure, placement));
        } else {
            figure_copy(figure, merged, &parts[0]);
            for (size_t i = 1; i < placement->count; i++)
                merge_figure(figure, merged, &parts[i]);
        }
    }
    merged->coverage.start_unix_us = placement->origin_unix_us;
    merged->coverage.from_s = placement->parts[0].span.start_s;
    merged->coverage.duration_s = placement->duration_s;
}

static void add_count(int64_t *sum, int64_t count)
{
    *sum = count_from_double(count_to_double(*sum) + count_to_double(count));
}

/* pgbench prints a statement's mean without a count, but it ran about once a transaction. */
static double entry_weight(const struct match *match, size_t part)
{
    const struct entry *entry = match->entries[part];
    if (entry->count != UNKNOWN || match->kind->is_script)
        return count_to_double(entry->count);
    return fmax((double)match->runs[part]->counts.transactions, 1);
}

static struct entry merge_entry(const struct match *match, struct merging *merging)
{
    struct entry sum = {.script = match->first->script,
                        .line = match->first->line,
                        .object = match->first->object,
                        .time_by_service.precision = PRECISION_TAIL,
                        .count_by_service.precision = PRECISION_TAIL};
    size_t count = 0;
    for (size_t i = 0; i < match->run_count; i++) {
        const struct entry *entry = match->entries[i];
        if (entry == NULL)
            continue;
        sum.name = sum.name != NULL ? sum.name : entry->name;
        sum.span = (struct span){entry->span.start_s, fmax(sum.span.end_s, entry->span.end_s)};
        sum.rate += entry->rate;
        /* Parts that ran side by side each sampled the whole of the same server. */
        sum.cpu_ns +=
            entry->cpu_ns / (merging->placement.side_by_side ? (double)match->run_count : 1);
        add_count(&sum.count, entry->count);
        add_count(&sum.skipped, entry->skipped);
        add_count(&sum.failed, entry->failed);
        add_count(&sum.inherited, entry->inherited);
        add_count(&sum.overtime, entry->overtime);
        sum.most_unnamed_us += entry->most_unnamed_us;
        entry_add_periods(&sum, entry, 1);
        entry_add_executions(&sum, entry);
        histogram_merge(&sum.time_by_service, &entry->time_by_service);
        histogram_merge(&sum.count_by_service, &entry->count_by_service);
        /* Only the rows of a log are ever sampled. */
        merging->scratch[count++] =
            (struct weighted_distribution){&entry->latency, entry_weight(match, i),
                                           match->kind->is_script ? merging->thinnings[i] : 1};
    }
    sum.latency = distributions_merged(merging->scratch, count);
    return sum;
}

static bool is_in_all_parts(const struct match *match)
{
    for (size_t i = 0; i < match->run_count; i++)
        if (match->entries[i] == NULL)
            return false;
    return true;
}

/* Whether the parts' entries of this kind together describe the merged run. */
static bool can_merge(enum breakdown_by by, struct matches matches, const struct run *merged)
{
    const struct breakdown_kind *kind = &breakdown_kinds[by];
    if (matches.count == 0 || (kind->merging == KEEP_BY_PLAN && merged->load.plan == NULL))
        return false;
    for (size_t i = 0; i < matches.items[0].run_count; i++) {
        const struct run *part = matches.items[0].runs[i];
        size_t entries = part->breakdowns[by].count;
        if (kind->merging == KEEP_ALL ? entries == 0 && part->counts.transactions != 0
                                      : kind->merging == KEEP_IF_EQUAL && entries < matches.count)
            return false;
    }
    return true;
}

static int by_number(const void *left, const void *right)
{
    return ((const struct entry *)left)->script - ((const struct entry *)right)->script;
}

/* The merged run must have its plan of rates, if there is one. */
static void merge_breakdowns(struct merging *merging, struct run *merged)
{
    const struct placement *placement = &merging->placement;
    const struct run **parts = xcalloc(placement->count, sizeof(struct run *));
    for (size_t i = 0; i < placement->count; i++)
        parts[i] = placement->parts[i].run;
    for (int by = 0; by < BREAKDOWN_KINDS; by++) {
        const struct breakdown_kind *kind = &breakdown_kinds[by];
        if (kind->merging == KEEP_NONE)
            continue;
        struct matches matches = breakdown_match(by, parts, placement->count, SCRIPTS_BY_NUMBER);
        if (!can_merge(by, matches, merged))
            continue;
        for (size_t i = 0; i < matches.count; i++)
            if (kind->merging == KEEP_ALL || is_in_all_parts(&matches.items[i]))
                run_add_entry(merged, by, merge_entry(&matches.items[i], merging));
        breakdown_align_periods(&merged->breakdowns[by]);
        if (kind->is_script)
            qsort(merged->breakdowns[by].items, matches.count, sizeof(struct entry), by_number);
    }
}

static bool plans_agree(const struct rate_plan *a, const struct rate_plan *b)
{
    return a != NULL && b != NULL && a->count == b->count && a->ramp == b->ramp &&
           a->duration_us == b->duration_us;
}

static void merge_plans(const struct run *parts, size_t count, struct run *merged)
{
    for (size_t i = 0; i < count; i++)
        if (!plans_agree(parts[0].load.plan, parts[i].load.plan))
            return;
    struct rate_plan *plan = merged->load.plan = xcalloc(1, sizeof *plan);
    *plan = *parts[0].load.plan;
    for (size_t i = 1; i < count; i++)
        for (size_t k = 0; k < plan->count; k++)
            plan->rates[k] += parts[i].load.plan->rates[k];
    run_derive_offered_rate(merged);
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

/* All parts saw the same server, so only the sampler's events of the server are taken. Errors and
 * outages are taken from every part. */
static void take_events(const struct merging *merging, const struct placed_part *sampler,
                        struct run *merged)
{
    for (size_t i = 0; i < merging->placement.count; i++) {
        const struct placed_part *part = &merging->placement.parts[i];
        const struct events *events = &part->run->events;
        for (size_t j = 0; j < events->count; j++) {
            struct event event = events->items[j];
            event.span.start_s += round(part->shift_s);
            event.span.end_s += round(part->shift_s);
            bool sampled = event.kind == EVENT_CHECKPOINT || event.kind == EVENT_AUTOVACUUM ||
                           event.kind == EVENT_LOCK;
            if (!sampled || sampler == NULL || part == sampler)
                events_insert(&merged->events, event);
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
    take_events(merging, chosen, merged);
    if (chosen == NULL)
        return;
    struct run *from = &parts[chosen->run - parts];
    merged->tracks = from->tracks;
    from->tracks = (struct tracks){0};
    tracks_shift(&merged->tracks, round(chosen->shift_s));
    if (!merging->placement.side_by_side)
        warnings_add(&merged->warnings, WARNING_METHOD,
                     "wait events and checkpoints are those of %s only", chosen->run->source);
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

static const char *const summed_factors[] = {FACTOR_CLIENT, FACTOR_JOBS, FACTOR_RATE};

/* The load is summed, and a planned length holds only for parts that ran side by side. */
static void merge_load(const struct placement *placement, const struct run *first,
                       struct run *merged)
{
    if (placement->side_by_side)
        factor_set_number(merged, FACTOR_TIME, factor_number(first, FACTOR_TIME));
    for (size_t i = 0; i < COUNT_OF(summed_factors); i++)
        factor_set_number(merged, summed_factors[i], peak_of(placement, summed_factors[i]));
}

static bool is_set_by_merge_load(const char *factor)
{
    for (size_t i = 0; i < COUNT_OF(summed_factors); i++)
        if (strcmp(factor, summed_factors[i]) == 0)
            return true;
    return strcmp(factor, FACTOR_TIME) == 0;
}

/* The first part that has a factor gives it. But a folder or a variable in which the parts differ
 * says nothing of the whole, and is dropped. */
static void merge_other_factors(const struct run *parts, size_t count, struct run *merged)
{
    struct words disputed = {0};
    for (const struct run *part = parts; part < END_OF(parts, count); part++) {
        for (size_t i = 0; i < part->factors.count; i++) {
            const struct pair *factor = &part->factors.items[i];
            const char *before = factor_text(merged, factor->name);
            if (is_set_by_merge_load(factor->name) || same_text(before, factor->value))
                continue;
            if (before == NULL)
                factor_set_text(merged, factor->name, factor->value);
            else if (factor_kind_named(factor->name) == NULL)
                words_add(&disputed, "%s", factor->name);
        }
    }
    for (size_t i = 0; i < disputed.count; i++)
        factor_set_text(merged, disputed.items[i], NULL);
}

static void warn_if_unlike(struct run *merged, const char *what, const char *ours,
                           const char *theirs)
{
    if (ours != NULL && theirs != NULL && strcmp(ours, theirs) != 0)
        warnings_add(&merged->warnings, WARNING_MISMATCH, "the merged inputs %s: %s and %s", what,
                     ours, theirs);
}

static void take_lists(const struct run *part, struct run *merged)
{
    warn_if_unlike(merged, "ran different workloads", factor_text(merged, FACTOR_WORKLOAD),
                   factor_text(part, FACTOR_WORKLOAD));
    warn_if_unlike(merged, "found their capacity within different limits", merged->capacity.limits,
                   part->capacity.limits);
    for (size_t i = 0; i < part->guessed.count; i++)
        if (!words_have(&merged->guessed, part->guessed.items[i]))
            words_add(&merged->guessed, "%s", part->guessed.items[i]);
    client_list_merge(&merged->clients, &part->clients);
    warnings_add_all(&merged->warnings, &part->warnings);
    for (size_t i = 0; i < part->check_count; i++)
        *APPEND(merged->checks, merged->check_count) = part->checks[i];
    for (size_t i = 0; i < part->correction_count; i++)
        *APPEND(merged->corrections, merged->correction_count) = part->corrections[i];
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
    for (size_t i = 1; i < count; i++)
        if (parts[i].kind->detail < merged.kind->detail)
            merged.kind = parts[i].kind;
    runs_number_statements_alike(parts, count);
    struct merging merging = {placement_of(parts, count, options, &merged.warnings),
                              xcalloc(count, sizeof *merging.thinnings),
                              xcalloc(count, sizeof *merging.scratch)};
    if (merging.placement.windows_staggered)
        warn_about_window(&merging.placement, &merged);
    merge_load(&merging.placement, &parts[0], &merged);
    choose_thinnings(&merging, &merged);
    merge_figures(&merging, parts, &merged);
    merge_points(&merging.placement, &merged);
    if (merging.placement.windows_staggered && merging.placement.side_by_side)
        mark_staggered_edges(&merging.placement, options, &merged);
    merge_slices(&merging.placement, merging.thinnings, options, &merged);
    merge_slowest(&merging.placement, options->slowest_count, &merged);
    take_server_activity(&merging, parts, &merged);
    if (merging.placement.side_by_side)
        merge_plans(parts, count, &merged);
    merge_breakdowns(&merging, &merged);
    merge_other_factors(parts, count, &merged);
    for (size_t i = 0; i < count; i++) {
        take_lists(&parts[i], &merged);
        run_free(&parts[i]);
    }
    parts[0] = merged;
}
