#include "analyze/stats/comparisons.h"

#include <stdlib.h>
#include <string.h>

#include "analyze/stats/metric.h"
#include "text.h"

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct pair *)a)->name, ((const struct pair *)b)->name);
}

/* Equal cells get one number, in whatever order they name their factors. */
static size_t number_cell(struct name_index *cells, const struct pairs *cell)
{
    struct pair *sorted = xcalloc(cell->count + 1, sizeof *sorted);
    for (size_t i = 0; i < cell->count; i++)
        sorted[i] = cell->items[i];
    qsort(sorted, cell->count, sizeof *sorted, by_name);
    return name_index_add(cells, pairs_text(&(struct pairs){sorted, cell->count}));
}

static void gather_sides(struct sides *sides, const struct runs *runs)
{
    struct name_index labels = {0};
    struct name_index cells = {0};
    struct name_index places = {0};
    for (const struct run *run = runs->items; run < runs->items + runs->count; run++) {
        size_t label = name_index_add(&labels, run->label);
        size_t cell = number_cell(&cells, &run->design.cell);
        size_t place = name_index_add(&places, composite_key("%zu %zu", label, cell));
        sides->planned |= run->design.sweep != NULL;
        if (place >= sides->count)
            *APPEND(sides->items, sides->count) =
                (struct side){.label = run->label,
                              .cell = &run->design.cell,
                              .cell_text = pairs_text(&run->design.cell),
                              .label_number = label,
                              .cell_number = cell};
        *APPEND(sides->items[place].runs, sides->items[place].run_count) = run;
    }
    sides->label_count = labels.count;
    sides->cell_count = cells.count;
}

static void leave_out_incomplete(struct side *side, struct warnings *warnings)
{
    bool any_complete = false;
    for (size_t i = 0; i < side->run_count; i++)
        any_complete |= run_is_complete(side->runs[i]);
    size_t kept = 0;
    for (size_t i = 0; i < side->run_count; i++) {
        const struct run *run = side->runs[i];
        if (side->flawed == NULL && warnings_blocking(&run->warnings, 0) != NULL)
            side->flawed = run;
        if (run_is_complete(run) || !any_complete)
            side->runs[kept++] = run;
        if (run_is_complete(run))
            continue;
        char *name = run_title(run);
        warnings_add(warnings, WARNING_INCOMPLETE, "%s is incomplete; %s", name,
                     any_complete ? "it is left out in favour of the complete runs"
                                  : "its figures cover only what was recorded");
    }
    side->run_count = kept;
}

static int by_cell_and_label(const void *left, const void *right)
{
    const struct side *a = *(const struct side *const *)left;
    const struct side *b = *(const struct side *const *)right;
    if (a->cell_number != b->cell_number)
        return a->cell_number < b->cell_number ? -1 : 1;
    return (a->label_number > b->label_number) - (a->label_number < b->label_number);
}

/* Orders the cells by the values of their first factor, then of their second, and so on. A cell
 * that lacks a factor comes first. Each side gets a key such as "cell 2 1", with the places of its
 * values. */
static void number_cells_naturally(struct sides *sides)
{
    struct name_index factors = sides_factors(sides);
    struct text *keys = xcalloc(sides->count, sizeof *keys);
    for (size_t i = 0; i < sides->count; i++)
        text_add(&keys[i], "cell");
    for (size_t factor = 0; factor < factors.count; factor++) {
        const char *name = factors.names[factor];
        struct name_index values = {0};
        for (size_t i = 0; i < sides->count; i++)
            if (pairs_get(sides->items[i].cell, name) != NULL)
                name_index_add(&values, pairs_get(sides->items[i].cell, name));
        values = name_index_sorted(&values);
        for (size_t i = 0; i < sides->count; i++) {
            const char *value = pairs_get(sides->items[i].cell, name);
            text_printf(&keys[i], " %zu", value != NULL ? name_index_find(&values, value) + 1 : 0);
        }
    }
    struct name_index cells = {0};
    for (size_t i = 0; i < sides->count; i++)
        name_index_add(&cells, keys[i].data);
    cells = name_index_sorted(&cells);
    for (size_t i = 0; i < sides->count; i++)
        sides->items[i].cell_number = name_index_find(&cells, keys[i].data);
}

struct sides sides_group(const struct runs *runs)
{
    struct sides sides = {.runs = runs};
    gather_sides(&sides, runs);
    sides.by_cell = xcalloc(sides.count + 1, sizeof(const struct side *));
    for (size_t i = 0; i < sides.count; i++) {
        leave_out_incomplete(&sides.items[i], &sides.warnings);
        sides.by_cell[i] = &sides.items[i];
    }
    if (!sides.planned)
        number_cells_naturally(&sides);
    qsort(sides.by_cell, sides.count, sizeof(const struct side *), by_cell_and_label);
    return sides;
}

struct name_index sides_factors(const struct sides *sides)
{
    struct name_index names = {0};
    for (const struct side *side = sides->items; side < sides->items + sides->count; side++)
        for (size_t i = 0; i < side->cell->count; i++)
            name_index_add(&names, side->cell->items[i].name);
    return names;
}

const struct side *sides_find(const struct sides *sides, size_t label_number, size_t cell_number)
{
    const struct side *key =
        &(struct side){.label_number = label_number, .cell_number = cell_number};
    const struct side **found =
        bsearch(&key, sides->by_cell, sides->count, sizeof(const struct side *), by_cell_and_label);
    return found != NULL ? *found : NULL;
}

/* A zero has no logarithm, so values that include one get the arithmetic mean. */
static struct estimate estimate_across_runs(double *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (values[i] > 0)
            continue;
        struct mean mean = mean_of(values, count);
        double half_width = mean_half_width(mean);
        return (struct estimate){mean.value, fmax(mean.value - half_width, 0),
                                 mean.value + half_width};
    }
    for (size_t i = 0; i < count; i++)
        values[i] = log(values[i]);
    return estimate_from_logs(mean_of(values, count));
}

struct estimate side_estimate(const struct side *side, struct metric metric)
{
    double *values = xcalloc(side->run_count, sizeof *values);
    const struct run *knowing = NULL;
    size_t count = 0;
    for (size_t i = 0; i < side->run_count; i++) {
        values[count] = metric_value(side->runs[i], metric);
        if (!isnan(values[count])) {
            knowing = side->runs[i];
            count++;
        }
    }
    struct estimate estimate =
        count == 1 ? within_estimate(knowing, metric) : estimate_across_runs(values, count);
    return estimate;
}

/* Any run under a rate may end with a transaction or two just due. Those are not lost. */
double run_lost_count(const struct run *run)
{
    return fmax((double)run->counts.failed, 0) + fmax((double)run->counts.skipped, 0) +
           (run->overloaded ? fmax((double)run->counts.never_started, 0) : 0);
}

double side_lost_share(const struct side *side)
{
    double lost = 0;
    double done = 0;
    for (size_t i = 0; i < side->run_count; i++) {
        const struct run *run = side->runs[i];
        lost += run_lost_count(run);
        done += fmax((double)run->counts.transactions, 0);
    }
    return lost > 0 ? lost / (lost + done) : 0;
}

bool side_never_succeeded(const struct side *side)
{
    for (size_t i = 0; i < side->run_count; i++)
        if (side->runs[i]->counts.transactions != 0)
            return false;
    return true;
}

double side_active_backends(const struct side *side)
{
    double backend_s = 0;
    double sampled_s = 0;
    for (size_t run = 0; run < side->run_count; run++) {
        const struct track *active = tracks_find(&side->runs[run]->tracks, TRACK_ACTIVE);
        for (size_t i = 0; active != NULL && i < active->count; i++) {
            struct reading reading = track_at(active, i);
            sampled_s += reading.span.end_s - reading.span.start_s;
            backend_s += reading.value * (reading.span.end_s - reading.span.start_s);
        }
    }
    return backend_s > 0 ? backend_s / sampled_s : NAN;
}

bool side_is_client_bound(const struct side *side)
{
    for (size_t i = 0; i < side->run_count; i++)
        if (side->runs[i]->client_bound)
            return true;
    return false;
}

bool side_is_overloaded(const struct side *side)
{
    for (size_t i = 0; i < side->run_count; i++)
        if (run_is_overloaded(side->runs[i]))
            return true;
    return false;
}

static const struct run **runs_knowing(const struct side *side, struct metric metric, size_t *count)
{
    const struct run **runs = NULL;
    for (size_t i = 0; i < side->run_count; i++)
        if (!isnan(metric_value(side->runs[i], metric)))
            *APPEND(runs, *count) = side->runs[i];
    return runs;
}

static int by_sweep_and_round(const void *left, const void *right)
{
    const struct design *a = &(*(const struct run *const *)left)->design;
    const struct design *b = &(*(const struct run *const *)right)->design;
    int order = strcmp(a->sweep, b->sweep);
    return order != 0 ? order : a->round - b->round;
}

static bool is_round_of_a_sweep(const struct run *run)
{
    return run->design.sweep != NULL && run->design.round != UNKNOWN;
}

/* Whether each run is a different round of some sweep. If so, they are put in order. */
static bool sort_rounds(const struct run **runs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!is_round_of_a_sweep(runs[i]))
            return false;
    if (count > 1)
        qsort(runs, count, sizeof(const struct run *), by_sweep_and_round);
    for (size_t i = 1; i < count; i++)
        if (by_sweep_and_round(&runs[i - 1], &runs[i]) == 0)
            return false;
    return count > 0;
}

static struct compared_runs shared_rounds(struct compared_runs *all)
{
    struct compared_runs pairs = {.paired = true};
    if (!sort_rounds(all->baseline, all->baseline_count) ||
        !sort_rounds(all->candidate, all->candidate_count))
        return pairs;
    for (size_t i = 0; i < all->baseline_count; i++) {
        const struct run **partner =
            bsearch(&all->baseline[i], all->candidate, all->candidate_count,
                    sizeof(const struct run *), by_sweep_and_round);
        if (partner != NULL) {
            *APPEND(pairs.baseline, pairs.baseline_count) = all->baseline[i];
            *APPEND(pairs.candidate, pairs.candidate_count) = *partner;
        }
    }
    return pairs;
}

struct compared_runs compared_runs_of(const struct side *baseline, const struct side *candidate,
                                      struct metric metric)
{
    struct compared_runs all = {0};
    all.baseline = runs_knowing(baseline, metric, &all.baseline_count);
    all.candidate = runs_knowing(candidate, metric, &all.candidate_count);
    struct compared_runs pairs = shared_rounds(&all);
    bool use_pairs = pairs.baseline_count >= 2;
    compared_runs_free(use_pairs ? &all : &pairs);
    return use_pairs ? pairs : all;
}

void compared_runs_free(struct compared_runs *runs)
{
    *runs = (struct compared_runs){0};
}

static size_t count_rounds(const struct side *side)
{
    size_t count = 0;
    for (size_t i = 0; i < side->run_count; i++)
        count += is_round_of_a_sweep(side->runs[i]);
    return count;
}

const struct side *side_in_sweeps_of(const struct side *side, const struct side *other)
{
    if (count_rounds(side) < side->run_count || count_rounds(other) < other->run_count)
        return side;
    struct name_index sweeps = {0};
    for (size_t i = 0; i < other->run_count; i++)
        name_index_add(&sweeps, other->runs[i]->design.sweep);
    struct side *part = xcalloc(1, sizeof *part);
    *part = *side;
    part->runs = NULL;
    part->run_count = 0;
    for (size_t i = 0; i < side->run_count; i++)
        if (name_index_uses(&sweeps, side->runs[i]->design.sweep) > 0)
            *APPEND(part->runs, part->run_count) = side->runs[i];
    return part->run_count == 0 || part->run_count == side->run_count ? side : part;
}

static bool repeats_a_round(const struct side *side)
{
    size_t size = side->run_count * sizeof(const struct run *);
    return !sort_rounds(memcpy(xcalloc(1, size), side->runs, size), side->run_count);
}

const char *sides_why_unpaired(const struct side *a, const struct side *b)
{
    size_t rounds = count_rounds(a) + count_rounds(b);
    size_t runs = a->run_count + b->run_count;
    if (rounds == 0 || runs == 2)
        return NULL;
    if (rounds < runs)
        return "some of their runs are from no sweep";
    if (repeats_a_round(a) || repeats_a_round(b))
        return "a side has several runs of one round, as under --pool";
    return same_text(a->runs[0]->design.sweep, b->runs[0]->design.sweep)
               ? "they share fewer than two rounds"
               : "they are from different sweeps";
}

/* A label's cells compete in what a sweep varied, or else only in their load. */
static size_t contest_of(struct name_index *contests, const struct side *side)
{
    char *key = composite_key("%zu", side->label_number);
    for (size_t i = 0; i < side->cell->count && side->runs[0]->design.sweep == NULL; i++) {
        const struct factor_kind *kind = factor_kind_named(side->cell->items[i].name);
        if (kind == NULL || !kind->is_load)
            key = composite_key("%s %s", key, side->cell->items[i].value);
    }
    return name_index_add(contests, key);
}

static void mark_best(struct cell_table *table)
{
    struct name_index contests = {0};
    size_t *contest = xcalloc(table->count + 1, sizeof *contest);
    struct cell_row **best = xcalloc(table->count + 1, sizeof(struct cell_row *));
    for (size_t i = 0; i < table->count; i++) {
        struct cell_row *row = &table->rows[i];
        contest[i] = isnan(row->tps.value) ? SIZE_MAX : contest_of(&contests, row->side);
        if (contest[i] != SIZE_MAX && !row->overloaded &&
            (best[contest[i]] == NULL || row->tps.value > best[contest[i]]->tps.value))
            best[contest[i]] = row;
    }
    for (size_t i = 0; i < table->count; i++) {
        struct cell_row *row = &table->rows[i];
        struct cell_row *winner = contest[i] != SIZE_MAX ? best[contest[i]] : NULL;
        if (winner == NULL || contests.uses[contest[i]] < 2)
            continue;
        row->best = row == winner;
        winner->close_rivals +=
            row != winner && !row->overloaded && row->tps.high >= winner->tps.low;
    }
    table->contests = contests.count;
}

struct cell_table cell_table_of(const struct sides *sides)
{
    struct cell_table table = {0};
    for (size_t i = 0; i < sides->count; i++) {
        const struct side *side = sides->by_cell[i];
        *APPEND(table.rows, table.count) = (struct cell_row){
            .side = side,
            .tps = side_estimate(side,
                                 isnan(side->runs[0]->capacity.tps) ? METRIC_TPS : METRIC_CAPACITY),
            .client_bound = side_is_client_bound(side),
            .overloaded = side_is_overloaded(side),
        };
    }
    mark_best(&table);
    return table;
}
