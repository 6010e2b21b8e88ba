#include "analyze/stats/history.h"

#include <libgen.h>
#include <regex.h>
#include <stdlib.h>

#define FEWEST_IN_EVIDENT_HISTORY 8
#define SHORTEST_HASH 7

/* What was measured at one time: the sides of one label, or those of one sweep. */
struct occasion {
    const char *label;
    int64_t start_unix_us; /* UNKNOWN unless a run tells it */
    const struct side **sides;
    size_t side_count;
    size_t arm_count;
    struct sides *sweep; /* NULL unless it is one */
    size_t place;        /* in the order of the labels */
};

struct occasions {
    struct occasion *items;
    size_t count;
    bool are_sweeps;
    bool have_starts;
};

static void add_side(struct occasion *occasion, const struct side *side)
{
    int64_t start = side->runs[0]->coverage.start_unix_us;
    if (occasion->side_count == 0 || start < occasion->start_unix_us)
        occasion->start_unix_us = start;
    *APPEND(occasion->sides, occasion->side_count) = side;
}

/* Names each sweep after the innermost folder in which their paths differ. */
static void name_sweeps(struct occasions *all)
{
    char **paths = xcalloc(all->count, sizeof *paths);
    for (size_t i = 0; i < all->count; i++)
        paths[i] = xstrdup(all->items[i].sides[0]->runs[0]->source);
    for (bool differ = false, is_deeper = true; !differ && is_deeper;) {
        is_deeper = false;
        differ = all->count == 1;
        for (size_t i = 0; i < all->count; i++) {
            paths[i] = xstrdup(dirname(paths[i]));
            const char *slash = strrchr(paths[i], '/');
            all->items[i].label = xstrdup(slash != NULL ? slash + 1 : paths[i]);
            differ |= !same_text(all->items[i].label, all->items[0].label);
            is_deeper |= slash != NULL && slash != paths[i];
        }
    }
}

/* Adds the factors of the cells that vary within an arm of the sweep. */
static void add_varied_factors(struct name_index *varied, const struct runs *sweep)
{
    struct pairs seen = {0};
    for (const struct run *run = sweep->items; run < END_OF(sweep->items, sweep->count); run++) {
        for (size_t i = 0; i < run->design.cell.count; i++) {
            const struct pair *factor = &run->design.cell.items[i];
            char *key = composite_key("%s %s", run->label, factor->name);
            if (pairs_get(&seen, key) != NULL && !same_text(pairs_get(&seen, key), factor->value))
                name_index_add(varied, factor->name);
            pairs_set(&seen, key, factor->value);
        }
    }
}

/* A setting that changed between sweeps is an event in the history, and makes no new cell. */
static void keep_factors(struct runs *sweep, const struct name_index *varied)
{
    for (struct run *run = sweep->items; run < END_OF(sweep->items, sweep->count); run++) {
        struct pairs kept = {0};
        for (size_t i = 0; i < varied->count; i++)
            pairs_set(&kept, varied->names[i], pairs_get(&run->design.cell, varied->names[i]));
        run->design.cell = kept;
    }
}

/* None unless sweeps made all the runs, and none for the many arms of a sweep given by itself. */
static struct occasions occasions_of_sweeps(const struct runs *runs)
{
    struct name_index ids = {0};
    struct runs *sweeps = xcalloc(runs->count, sizeof *sweeps);
    for (size_t i = 0; i < runs->count; i++) {
        if (runs->items[i].design.sweep == NULL)
            return (struct occasions){0};
        struct runs *sweep = &sweeps[name_index_add(&ids, runs->items[i].design.sweep)];
        *APPEND(sweep->items, sweep->count) = runs->items[i];
    }
    if (ids.count == 1 && runs->items[0].design.sweep_is_input &&
        runs->items[0].design.sweep_arms > 2)
        return (struct occasions){0};
    struct occasions all = {xcalloc(ids.count, sizeof *all.items), ids.count, .are_sweeps = true};
    struct name_index varied = {0};
    for (size_t i = 0; i < all.count; i++)
        add_varied_factors(&varied, &sweeps[i]);
    for (size_t i = 0; i < all.count; i++) {
        keep_factors(&sweeps[i], &varied);
        sweeps[i].pooled = runs->pooled;
        struct sides *sides = all.items[i].sweep = xcalloc(1, sizeof *sides);
        *sides = sides_group(&sweeps[i]);
        all.items[i].arm_count = sides->label_count;
        for (size_t j = 0; j < sides->count; j++)
            add_side(&all.items[i], sides->by_cell[j]);
    }
    name_sweeps(&all);
    return all;
}

static const char *label_of(const void *occasion)
{
    return ((const struct occasion *)occasion)->label;
}

static int by_start(const void *left, const void *right)
{
    const struct occasion *a = left, *b = right;
    if (a->start_unix_us != b->start_unix_us)
        return a->start_unix_us < b->start_unix_us ? -1 : 1;
    return a->place < b->place ? -1 : 1;
}

static struct occasions occasions_of(const struct sides *sides)
{
    struct occasions all = occasions_of_sweeps(sides->runs);
    if (!all.are_sweeps) {
        all.count = sides->label_count;
        all.items = xcalloc(all.count, sizeof *all.items);
        for (size_t i = 0; i < sides->count; i++) {
            all.items[sides->by_cell[i]->label_number].label = sides->by_cell[i]->label;
            add_side(&all.items[sides->by_cell[i]->label_number], sides->by_cell[i]);
        }
    }
    bool is_one_sweep = !all.are_sweeps;
    for (size_t i = 0; i < sides->count; i++)
        is_one_sweep &= sides->items[i].runs[0]->design.sweep != NULL;
    /* The arms of a sweep run by turns, so only their given order means anything. */
    if (is_one_sweep)
        return all;
    sort_naturally(all.items, all.count, sizeof *all.items, label_of);
    all.have_starts = true;
    for (size_t i = 0; i < all.count; i++) {
        all.items[i].place = i;
        all.have_starts &= all.items[i].start_unix_us != UNKNOWN;
    }
    if (all.have_starts)
        qsort(all.items, all.count, sizeof *all.items, by_start);
    return all;
}

/* The first arm, if several sweeps, or the only one, set others against it. */
static const char *fixed_arm(const struct occasions *all, const char *first)
{
    size_t having = 0;
    for (size_t i = 0; i < all->count; i++)
        having += all->items[i].arm_count > 1 && same_text(all->items[i].sides[0]->label, first);
    return having > 1 || having == all->count ? first : NULL;
}

static double geometric_mean(const struct run **runs, size_t count, struct metric metric)
{
    double sum = 0, known = 0;
    for (size_t i = 0; i < count; i++) {
        double value = metric_value(runs[i], metric);
        sum += isnan(value) ? 0 : log(value);
        known += !isnan(value);
    }
    return known > 0 ? exp(sum / known) : NAN;
}

static bool is_incomplete(const struct side *side)
{
    return side != NULL && side->runs[0]->warnings.flaws[FLAW_INCOMPLETE];
}

/* NAN unless it has a logarithm, and for an incomplete point other than the newest. */
static double value_of(const struct history *history, const struct history_point *point,
                       struct metric metric)
{
    double value = NAN;
    if (point->number + 1 < history->label_count &&
        (is_incomplete(point->side) || is_incomplete(point->baseline)))
        return NAN;
    if (history->baseline == NULL) {
        value = geometric_mean(point->side->runs, point->side->run_count, metric);
    } else if (point->baseline != NULL) {
        struct compared_runs runs = compared_runs_of(point->baseline, point->side, metric);
        value = geometric_mean(runs.candidate, runs.candidate_count, metric) /
                geometric_mean(runs.baseline, runs.baseline_count, metric);
    }
    return isfinite(value) && value > 0 ? value : NAN;
}

/* Follows a metric through those of the first `count` points that have it, which may be none. */
static struct history_series follow(const struct history *history, struct history_series from,
                                    size_t count, struct metric metric)
{
    struct history_series series = {from.cell, metric, .last = from.last};
    double *values = xcalloc(count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        struct history_point point = from.points[i];
        point.value = values[series.count] = value_of(history, &point, metric);
        if (!isnan(point.value))
            *APPEND(series.points, series.count) = point;
    }
    if (series.count == 0)
        return series;
    /* Rounded figures can repeat exactly, and so hide their noise. */
    const struct side *side = series.points[series.count - 1].side;
    double rounding = metric_resolution(side->runs, side->run_count, metric) /
                      geometric_mean(side->runs, side->run_count, metric);
    series.levels = levels_of(values, series.count, rounding / 2, history->series_count);
    return series;
}

static void add_points(struct history *history, struct name_index *keys,
                       const struct occasion *occasion, size_t number)
{
    const struct side *baseline = NULL;
    for (size_t i = 0; i < occasion->side_count; i++) {
        const struct side *side = occasion->sides[i];
        if (same_text(side->label, history->baseline)) {
            baseline = side;
            continue;
        }
        const char *arm = occasion->arm_count > (history->baseline ? 2 : 1) ? side->label : "";
        size_t place = name_index_add(keys, composite_key("%s %s", cell_key(side->runs[0]), arm));
        if (place >= history->series_count) {
            struct pairs *cell = xcalloc(1, sizeof *cell);
            pairs_set_all(cell, side->cell);
            if (*arm != '\0')
                pairs_set(cell, "arm", arm);
            APPEND(history->series, history->series_count)->cell = cell;
        }
        struct history_series *series = &history->series[place];
        bool has_baseline = baseline != NULL && baseline->cell_number == side->cell_number;
        series->last = (struct history_point){number, side, has_baseline ? baseline : NULL, NAN};
        *APPEND(series->points, series->count) = series->last;
    }
}

static bool labels_have_dates(const struct occasions *all)
{
    regex_t date;
    if (regcomp(&date, "20[0-9]{2}[-_.]?[01][0-9]", REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    bool have = true;
    for (size_t i = 0; have && i < all->count; i++)
        have = regexec(&date, all->items[i].label, 0, NULL, 0) == 0;
    regfree(&date);
    return have;
}

static bool labels_are_hashes(const struct occasions *all)
{
    bool has_letter = false;
    for (size_t i = 0; i < all->count; i++) {
        const char *label = all->items[i].label;
        if (strlen(label) < SHORTEST_HASH || label[strspn(label, "0123456789abcdef")] != '\0')
            return false;
        has_letter |= strpbrk(label, "abcdef") != NULL;
    }
    return has_letter && !labels_have_dates(all);
}

static struct history history_from(const struct sides *sides, const struct occasions *all)
{
    struct history history = {sides, all->are_sweeps ? all->items[all->count - 1].sweep : sides,
                              .baseline = fixed_arm(all, sides->items[0].label)};
    history.lacks_order = !all->have_starts && labels_are_hashes(all);
    struct name_index keys = {0};
    for (size_t i = 0; i < all->count; i++) {
        *APPEND(history.labels, history.label_count) = all->items[i].label;
        add_points(&history, &keys, &all->items[i], i);
    }
    size_t kept = 0;
    for (size_t i = 0; i < history.series_count; i++) {
        struct history_series series = history.series[i];
        for (const struct history_point *point = series.points;
             point < END_OF(series.points, series.count) && point->number + 1 < all->count; point++)
            if (is_incomplete(point->side) || is_incomplete(point->baseline))
                name_index_add(&history.left_out, history.labels[point->number]);
        struct metric metric = headline_metric(series.last.side, series.last.side);
        history.series[kept] = follow(&history, series, series.count, metric);
        kept += history.series[kept].count > 0;
    }
    history.series_count = kept;
    return history;
}

struct history history_of(const struct sides *sides)
{
    struct occasions all = occasions_of(sides);
    return history_from(sides, &all);
}

const struct history *history_if_evident(const struct sides *sides)
{
    struct occasions all = occasions_of(sides);
    if (all.count < FEWEST_IN_EVIDENT_HISTORY)
        return NULL;
    int64_t span_us = all.items[all.count - 1].start_unix_us - all.items[0].start_unix_us;
    if (!(all.have_starts && span_us > US_PER_S * 2 * 86400) && !labels_have_dates(&all))
        return NULL;
    struct history *history = xcalloc(1, sizeof *history);
    *history = history_from(sides, &all);
    return history->series_count > 0 ? history : NULL;
}

static void add_mismatches(struct warnings *warnings, const struct history *history,
                           const struct history_point *point)
{
    const struct words *pooled = &history->sides->runs->pooled;
    struct warnings found = {0};
    if (point->baseline != NULL) {
        mismatches_between(point->baseline, point->side, pooled, &found);
        mismatches_within(point->baseline, point->baseline->label, pooled, &found);
    }
    mismatches_within(point->side, point->side->label, pooled, &found);
    const char *label = history->labels[point->number];
    if (same_text(label, point->side->label))
        warnings_add_all(warnings, &found);
    else
        for (size_t i = 0; i < found.count; i++)
            warnings_add_about(warnings, label, &found.items[i]);
}

/* A history does not compare each night with the oldest. So it is a mismatch only if the runs of
 * one point are set up differently. */
void history_add_warnings(struct warnings *warnings, const struct history *history,
                          const struct warnings *of_comparisons)
{
    if (history == NULL) {
        warnings_add_all(warnings, of_comparisons);
        return;
    }
    warnings_add_all(warnings, &history->sides->warnings);
    for (size_t i = 0; history_newest_sweep(history) != NULL && i < of_comparisons->count; i++)
        if (of_comparisons->items[i].code != WARNING_MISMATCH)
            warnings_add(warnings, of_comparisons->items[i].code, "%s",
                         of_comparisons->items[i].message);
    for (size_t i = 0; i < history->series_count; i++)
        for (size_t j = 0; j < history->series[i].count; j++)
            add_mismatches(warnings, history, &history->series[i].points[j]);
}

static struct gate_change newest_change(const struct history *history,
                                        const struct history_series *series, struct metric metric)
{
    double value = value_of(history, &series->last, metric);
    if (isnan(value))
        return (struct gate_change){.lacking = "not in the newest point"};
    size_t earlier = series->count - (series->points[series->count - 1].side == series->last.side);
    struct history_series before = follow(history, *series, earlier, metric);
    if (before.count < FEWEST_TO_JUDGE)
        return (struct gate_change){.lacking = "too little history"};
    double ratio = value / exp(before.levels.next.value);
    double reach = exp(mean_half_width(before.levels.next));
    return (struct gate_change){{ratio, ratio / reach, ratio * reach}, NULL};
}

static bool are_in_order(const char **names, size_t count)
{
    const char **sorted = memcpy(xcalloc(count, sizeof *names), names, count * sizeof *names);
    sort_names(sorted, count);
    return memcmp(sorted, names, count * sizeof *names) == 0;
}

/* Whether a warning begins with the path of an older point. A night that left no result has no
 * start, so it can be placed only by its name, and only if the names are in order of time. */
static bool is_of_older_point(const struct history *history, const struct side *newest,
                              const char *message)
{
    size_t last = history->label_count - 1;
    const char *source = newest->runs[0]->source;
    const char *name = source != NULL ? strstr(source, history->labels[last]) : NULL;
    if (name == NULL || strncmp(message, source, (size_t)(name - source)) != 0)
        return false;
    const char *rest = message + (name - source);
    for (size_t i = 0; i < last; i++)
        if (starts_with(rest, xformat("%s/", history->labels[i])) ||
            starts_with(rest, xformat("%s: ", history->labels[i])))
            return true;
    /* Without a folder in common, a message that begins with words would pass for a name. */
    return (name > source || *rest == *name) && !starts_with(rest, history->labels[last]) &&
           are_in_order(history->labels, history->label_count) &&
           are_in_order((const char *[]){rest, history->labels[last]}, 2);
}

/* The warnings that may concern the newest point, beyond those of its own runs. */
static struct warnings warnings_of_newest(const struct history *history,
                                          const struct history_point *point)
{
    struct warnings kept = {0};
    const struct warnings *all = &history->sides->runs->warnings;
    for (size_t i = 0; i < all->count; i++)
        if (all->items[i].code == WARNING_DUPLICATE ||
            !is_of_older_point(history, point->side, all->items[i].message))
            warnings_add(&kept, all->items[i].code, "%s", all->items[i].message);
    if (point->baseline != NULL)
        query_checks_compare(&(struct comparison){.baseline = point->baseline,
                                                  .candidate = point->side,
                                                  .baseline_name = point->baseline->label,
                                                  .candidate_name = point->side->label},
                             &kept);
    return kept;
}

struct gate_results history_check_gates(const struct history *history, const struct gates *gates)
{
    struct gate_results results = {.gate_count = gates->count};
    struct gate_change *changes = xcalloc(gates->count, sizeof *changes);
    for (size_t i = 0; gates->count > 0 && i < history->series_count; i++) {
        const struct history_series *series = &history->series[i];
        /* A cell that has been gone for longer is no longer expected. */
        if (series->last.number + SHORTEST_LEVEL < history->label_count)
            continue;
        bool is_gone = series->last.number + 1 < history->label_count;
        const char *lacking = history->lacks_order ? "the order is unknown"
                              : is_gone            ? "not in the newest point"
                                                   : NULL;
        for (size_t j = 0; j < gates->count; j++)
            changes[j] = lacking == NULL && gates->items[j].kind == GATE_ON_CHANGE
                             ? newest_change(history, series, gates->items[j].metric)
                             : (struct gate_change){.lacking = lacking};
        const struct side *baseline = series->last.baseline;
        if (baseline == NULL && series->count > 1 &&
            series->points[series->count - 2].side->flawed == NULL)
            baseline = series->points[series->count - 2].side;
        struct warnings warnings =
            is_gone ? (struct warnings){0} : warnings_of_newest(history, &series->last);
        gates_check_point(&results, gates, &warnings, series->last.side, baseline, changes);
    }
    if (gates->count > 0 && results.count == 0)
        results.outcome = GATE_INCONCLUSIVE;
    return results;
}
