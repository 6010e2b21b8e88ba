#include "analyze/stats/sides.h"

#include <stdlib.h>
#include <string.h>

#include "text.h"

/* Each in order of first appearance. */
struct run_numbers {
    size_t label;
    size_t cell;
    size_t side;
};

static struct run_numbers *number_runs(struct sides *sides, const struct runs *runs)
{
    struct run_numbers *numbers = xcalloc(runs->count, sizeof *numbers);
    struct name_index labels = {0}, cells = {0}, both = {0};
    memory_context_open();
    for (size_t i = 0; i < runs->count; i++) {
        size_t label = name_index_add(&labels, runs->items[i].label);
        size_t cell = name_index_add(&cells, cell_key(&runs->items[i]));
        size_t side = name_index_add(&both, composite_key("%zu %zu", label, cell));
        numbers[i] = (struct run_numbers){label, cell, side};
    }
    sides->label_count = labels.count;
    sides->cell_count = cells.count;
    memory_context_close();
    return numbers;
}

static void gather_sides(struct sides *sides, const struct runs *runs)
{
    const struct run_numbers *numbers = number_runs(sides, runs);
    for (const struct run *run = runs->items; run < END_OF(runs->items, runs->count);
         run++, numbers++) {
        size_t place = numbers->side;
        sides->planned |= run->design.sweep != NULL;
        if (place >= sides->count) {
            char *text = pairs_text(&run->design.cell);
            *APPEND(sides->items, sides->count) =
                (struct side){.label = run->label,
                              .cell = &run->design.cell,
                              .cell_text = text,
                              .title = xformat("%s%s%s", run->label, *text ? " at " : "", text),
                              .label_number = numbers->label,
                              .cell_number = numbers->cell};
        }
        *APPEND(sides->items[place].runs, sides->items[place].run_count) = run;
    }
}

static void leave_out_incomplete(struct side *side, struct warnings *warnings)
{
    bool any_complete = false;
    for (size_t i = 0; i < side->run_count; i++)
        any_complete |= !side->runs[i]->warnings.flaws[FLAW_INCOMPLETE];
    size_t kept = 0;
    for (size_t i = 0; i < side->run_count; i++) {
        const struct run *run = side->runs[i];
        if (side->flawed == NULL && warnings_blocking(&run->warnings, 0) != NULL)
            side->flawed = run;
        bool is_whole = !run->warnings.flaws[FLAW_INCOMPLETE];
        if (is_whole || !any_complete)
            side->runs[kept++] = run;
        const struct warning *failure = warnings_find(&run->warnings, WARNING_QUERY_FAILS);
        if (failure != NULL && side->query_failure == NULL)
            side->query_failure = failure->message;
        if (is_whole || failure != NULL)
            continue;
        warnings_add(warnings, WARNING_INCOMPLETE, "%s is incomplete; %s", run_title(run),
                     any_complete ? "it is left out in favour of the complete runs"
                                  : "its figures cover only what was recorded");
    }
    side->run_count = kept;
}

static int by_cell_and_label(const void *left, const void *right)
{
    const struct side *a = *(const struct side *const *)left;
    const struct side *b = *(const struct side *const *)right;
    return ORDER_OF(a->cell_number, b->cell_number) ?: ORDER_OF(a->label_number, b->label_number);
}

/* Sorts the sides by cell, and numbers the cells from 0 without gaps. */
static void renumber_cells(struct sides *sides)
{
    qsort(sides->by_cell, sides->count, sizeof(const struct side *), by_cell_and_label);
    for (size_t i = 0, number = 0, previous = 0; i < sides->count; i++) {
        struct side *side = &sides->items[sides->by_cell[i] - sides->items];
        number += i > 0 && side->cell_number != previous;
        previous = side->cell_number;
        side->cell_number = number;
    }
}

/* Orders the cells by the values of their first factor, then of their second, and so on. A cell
 * that lacks a factor comes first. */
static void number_cells_naturally(struct sides *sides)
{
    memory_context_open();
    struct name_index factors = sides_factors(sides);
    for (size_t factor = 0; factor < factors.count; factor++) {
        const char *name = factors.names[factor];
        struct name_index values = {0};
        for (size_t i = 0; i < sides->count; i++)
            if (pairs_get(sides->items[i].cell, name) != NULL)
                name_index_add(&values, pairs_get(sides->items[i].cell, name));
        values = name_index_sorted(&values);
        for (struct side *side = sides->items; side < END_OF(sides->items, sides->count); side++) {
            const char *value = pairs_get(side->cell, name);
            side->cell_number = (factor > 0 ? side->cell_number * (values.count + 1) : 0) +
                                (value != NULL ? name_index_find(&values, value) + 1 : 0);
        }
        renumber_cells(sides);
    }
    memory_context_close();
}

struct sides sides_group(const struct runs *runs)
{
    struct sides sides = {.runs = runs, .of_queries = runs->count > 0};
    for (size_t i = 0; i < runs->count; i++)
        sides.of_queries &= runs->items[i].provenance.query != NULL;
    gather_sides(&sides, runs);
    sides.by_cell = xcalloc(sides.count, sizeof(const struct side *));
    for (size_t i = 0; i < sides.count; i++) {
        leave_out_incomplete(&sides.items[i], &sides.warnings);
        sides.by_cell[i] = &sides.items[i];
    }
    if (!sides.planned)
        number_cells_naturally(&sides);
    renumber_cells(&sides);
    return sides;
}

struct name_index sides_factors(const struct sides *sides)
{
    struct name_index names = {0};
    for (const struct side *side = sides->items; side < END_OF(sides->items, sides->count); side++)
        for (size_t i = 0; i < side->cell->count; i++)
            name_index_add(&names, side->cell->items[i].name);
    return names;
}

char *side_setting_text(const struct side *side)
{
    struct pairs rest = {0};
    for (size_t i = 0; i < side->cell->count; i++)
        if (strcmp(side->cell->items[i].name, FACTOR_WORKLOAD) != 0)
            pairs_set(&rest, side->cell->items[i].name, side->cell->items[i].value);
    return pairs_text(&rest);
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
    return estimate_of_logs(mean_of(values, count));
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
    xfree(values);
    return estimate;
}

struct losses losses_of(const struct run *const *runs, size_t count)
{
    double lost = 0;
    double done = 0;
    for (size_t i = 0; i < count; i++) {
        const struct counts *counts = &runs[i]->counts;
        lost += fmax((double)counts->failed, 0) + fmax((double)counts->skipped, 0);
        /* Any run under a rate may end with a transaction or two just due. Those are not lost. */
        if (runs[i]->warnings.flaws[FLAW_OVERLOADED])
            lost += fmax((double)counts->never_started, 0);
        done += fmax((double)counts->transactions, 0);
    }
    return (struct losses){lost, lost + done, lost > 0 ? lost / (lost + done) : 0};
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
            sampled_s += span_length_s(reading.span);
            backend_s += reading.value * span_length_s(reading.span);
        }
    }
    return backend_s > 0 ? backend_s / sampled_s : NAN;
}

size_t side_count_runs(const struct side *side, bool (*is_counted)(const struct run *))
{
    size_t count = 0;
    for (size_t i = 0; i < side->run_count; i++)
        count += is_counted(side->runs[i]);
    return count;
}

bool side_is_throttled(const struct side *side)
{
    return side_count_runs(side, run_is_throttled) == side->run_count;
}

bool side_is_judged_by_latency(const struct side *side)
{
    return side_is_throttled(side) || side->runs[0]->provenance.query != NULL ||
           run_script_kind(side->runs[0]) == BY_LOGGED_STATEMENT;
}

bool side_is_client_bound(const struct side *side)
{
    for (size_t i = 0; i < side->run_count; i++)
        if (side->runs[i]->warnings.flaws[FLAW_CLIENT_BOUND] ||
            side->runs[i]->capacity.client_is_limit)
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
    return strcmp(a->sweep, b->sweep) ?: ORDER_OF(a->round, b->round);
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
    return pairs.baseline_count >= 2 ? pairs : all;
}

/* Also true after --merge, which leaves a sweep's runs without rounds. */
static bool is_all_of_sweeps(const struct side *side)
{
    for (size_t i = 0; i < side->run_count; i++)
        if (side->runs[i]->design.sweep == NULL)
            return false;
    return true;
}

/* The round counts only in a sweep that was extended, since an added arm lacks the early ones. */
static char *sweep_and_round(const struct run *run)
{
    return composite_key("%s %d", run->design.sweep, run->design.looks > 0 ? run->design.round : 0);
}

const struct side *side_in_sweeps_of(const struct side *side, const struct side *other)
{
    if (!is_all_of_sweeps(side) || !is_all_of_sweeps(other))
        return side;
    struct name_index sweeps = {0};
    for (size_t i = 0; i < other->run_count; i++)
        name_index_add(&sweeps, sweep_and_round(other->runs[i]));
    struct side *part = xcalloc(1, sizeof *part);
    *part = *side;
    part->runs = NULL;
    part->run_count = 0;
    for (size_t i = 0; i < side->run_count; i++)
        if (name_index_uses(&sweeps, sweep_and_round(side->runs[i])) > 0)
            *APPEND(part->runs, part->run_count) = side->runs[i];
    return part->run_count == 0 || part->run_count == side->run_count ? side : part;
}

int side_looks(const struct side *side)
{
    int looks = 0;
    for (size_t i = 0; i < side->run_count; i++)
        looks = side->runs[i]->design.looks > looks ? side->runs[i]->design.looks : looks;
    return looks;
}

static bool are_paired(const struct side *a, const struct side *b)
{
    return compared_runs_of(a, b, METRIC_TPS).paired;
}

const struct side *sides_bridge(const struct sides *sides, const struct side *a,
                                const struct side *b)
{
    if (side_looks(a) == 0 || are_paired(a, b))
        return NULL;
    for (size_t label = 0; label < sides->label_count; label++) {
        const struct side *third = sides_find(sides, label, a->cell_number);
        if (third != NULL && are_paired(third, a) && are_paired(third, b))
            return third;
    }
    return NULL;
}

static bool repeats_a_round(const struct side *side)
{
    size_t size = side->run_count * sizeof(const struct run *);
    return !sort_rounds(memcpy(xcalloc(1, size), side->runs, size), side->run_count);
}

const char *sides_why_unpaired(const struct side *a, const struct side *b)
{
    size_t rounds =
        side_count_runs(a, is_round_of_a_sweep) + side_count_runs(b, is_round_of_a_sweep);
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
static char *contest_of(const struct side *side)
{
    char *key = composite_key("%zu", side->label_number);
    for (size_t i = 0; i < side->cell->count; i++) {
        const char *name = side->cell->items[i].name;
        const struct factor_kind *kind = factor_kind_named(name);
        /* What a sweep varies is the user's to tune, unless it changes the work itself. */
        bool is_other_work = side->runs[0]->design.sweep == NULL
                                 ? kind == NULL || !kind->is_load
                                 : factor_names_scripts(name) || same_text(name, FACTOR_SCALE);
        if (is_other_work)
            key = composite_key("%s %s", key, side->cell->items[i].value);
    }
    return key;
}

static void mark_best(struct cell_table *table)
{
    memory_context_open();
    struct name_index contests = {0}, at_full_speed = {0};
    for (size_t i = 0; i < table->count; i++)
        if (!side_is_throttled(table->rows[i].side))
            name_index_add(&at_full_speed, contest_of(table->rows[i].side));
    size_t *contest = xcalloc(table->count, sizeof *contest);
    struct cell_row **best = xcalloc(table->count, sizeof(struct cell_row *));
    for (size_t i = 0; i < table->count; i++) {
        struct cell_row *row = &table->rows[i];
        const char *key = contest_of(row->side);
        /* A set rate is no rival of full speed, as among the trials of a capacity search. */
        bool is_held_back =
            side_is_throttled(row->side) && name_index_uses(&at_full_speed, key) > 0;
        contest[i] =
            isnan(row->tps.value) || is_held_back ? SIZE_MAX : name_index_add(&contests, key);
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
    memory_context_close();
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
            .overloaded = side_count_runs(side, run_is_overloaded) > 0,
        };
    }
    if (!sides->of_queries)
        mark_best(&table);
    return table;
}
