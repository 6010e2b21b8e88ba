#include "analyze/readers/rows.h"

#include <stdatomic.h>

#include "analyze/readers/parsing.h"

/* An exact histogram can take a megabyte, so later scripts get coarser ones. */
#define EXACT_SCRIPTS 16
#define FINE_SCRIPTS 256

#define FIRST_MARGIN_US (3600 * US_PER_S)
#define MAX_HELD_ROWS 131072
#define NO_GUESS INT64_MAX

struct script_tally {
    bool seen;
    int64_t skipped;
    int64_t failed;
    struct durations latency; /* unused while there is only one script */
    struct entry *timed;      /* holds only its periods; NULL without has_periods */
};

/* The window counts from the run's start, which is known only once all rows are read. Until then it
 * is guessed from the first rows, and can only turn out earlier. So the rows just before each edge
 * of the window are held back until the end. */
struct row_window {
    int64_t start_us;
    int64_t margin_us; /* how much earlier the true start may turn out to be */
    struct row *held;
    size_t held_count;
};

/* What one thread has added. */
struct lane {
    const struct input_options *options;
    struct row_traits traits;
    int64_t start_us; /* the earliest that a transaction was due, in the window or not */
    int64_t end_us;
    struct row_window window;

    int64_t rows;
    int64_t retried;
    int64_t retries;
    struct durations latency;
    struct durations service;
    struct durations lag;
    struct row_series series; /* stays empty if the rows have no time */
    struct slowest slowest;
    struct client_tallies clients;
    int script_count;
    int first_script;
    struct script_tally scripts[MAX_ROW_SCRIPTS];
};

struct row_tally {
    const struct input_options *options;
    struct row_traits traits;
    _Atomic int64_t guessed_start_us;
    bool is_second_try;
    bool guess_failed;
    struct lane *lanes[MAX_LANES]; /* once settled, only the first is left */
};

/* Where slices of an asked length start in a run that starts at this time: on a whole second. */
static int64_t slice_origin_us(const struct input_options *options, int64_t start_us)
{
    if (options->slice_us == 0)
        return 0;
    int64_t from_us = start_us + options->scope.from_us % options->slice_us;
    return from_us - (from_us % US_PER_S + US_PER_S) % US_PER_S;
}

static struct lane *lane_new(struct row_tally *tally, int64_t start_us)
{
    const struct input_options *options = tally->options;
    int64_t earlier_guess_us = NO_GUESS;
    if (!atomic_compare_exchange_strong(&tally->guessed_start_us, &earlier_guess_us, start_us))
        start_us = earlier_guess_us;
    struct lane *lane = xcalloc(1, sizeof *lane);
    lane->options = options;
    lane->traits = tally->traits;
    lane->start_us = INT64_MAX;
    lane->end_us = INT64_MIN;
    lane->window = (struct row_window){.start_us = start_us, .margin_us = FIRST_MARGIN_US};
    lane->slowest.wanted = options->slowest_count;
    lane->latency.histogram.precision = PRECISION_ROWS;
    lane->service.histogram.precision = PRECISION_ROWS;
    lane->lag.histogram.precision = PRECISION_ROWS;
    lane->series = row_series_new(options->slice_us, slice_origin_us(options, start_us));
    return lane;
}

static void lane_free(struct lane **place)
{
    struct lane *lane = *place;
    if (lane == NULL)
        return;
    durations_free(&lane->latency);
    durations_free(&lane->service);
    durations_free(&lane->lag);
    for (int number = 0; number < MAX_ROW_SCRIPTS; number++) {
        struct script_tally *script = &lane->scripts[number];
        if (script->seen)
            durations_free(&script->latency);
        if (script->timed != NULL) {
            xfree(script->timed->periods);
            xfree(script->timed);
        }
    }
    row_series_free(&lane->series);
    xfree(lane->slowest.candidates);
    xfree(lane->clients.items);
    xfree(lane->window.held);
    xfree(lane);
    *place = NULL;
}

struct row_tally *row_tally_new(const struct input_options *options, struct row_traits traits)
{
    struct row_tally *tally = xcalloc(1, sizeof *tally);
    *tally = (struct row_tally){options, traits, .guessed_start_us = NO_GUESS};
    return tally;
}

void row_tally_free(struct row_tally *tally)
{
    for (int i = 0; tally != NULL && i < MAX_LANES; i++)
        lane_free(&tally->lanes[i]);
    xfree(tally);
}

static void add_slowest(struct lane *lane, const struct row *rows, size_t count)
{
    for (const struct row *row = rows; row < rows + count; row++) {
        if (row->latency_us < lane->slowest.slow_enough_us || row->outcome != OUTCOME_SUCCESS)
            continue;
        struct record record = record_of_row(row);
        slowest_add(&lane->slowest, &record);
    }
}

static struct script_tally *meet_script(struct lane *lane, int number)
{
    struct script_tally *script = &lane->scripts[number];
    if (script->seen)
        return script;
    script->seen = true;
    if (lane->traits.has_periods)
        script->timed = xcalloc(1, sizeof *script->timed);
    script->latency.histogram.precision = number < EXACT_SCRIPTS  ? PRECISION_ROWS
                                          : number < FINE_SCRIPTS ? PRECISION_RUN
                                                                  : PRECISION_SLICE;
    if (++lane->script_count == 1)
        lane->first_script = number;
    else if (lane->script_count == 2)
        durations_merge(&lane->scripts[lane->first_script].latency, &lane->latency);
    return script;
}

static void widen(struct lane *lane, int64_t start_us, int64_t end_us)
{
    lane->start_us = start_us < lane->start_us ? start_us : lane->start_us;
    lane->end_us = end_us > lane->end_us ? end_us : lane->end_us;
}

static void add_any_row(struct lane *lane, const struct row *row)
{
    widen(lane, row->end_us - row->latency_us, row->end_us);
    struct script_tally *script = meet_script(lane, row->script);
    struct client_tally *client =
        client_tallies_reach(&lane->clients, lane->traits.has_clients ? row->client : 0);
    lane->retried += row->retries > 0;
    lane->retries += row->retries;
    if (row->outcome != OUTCOME_SUCCESS) {
        script->skipped += row->outcome == OUTCOME_SKIPPED;
        script->failed += row->outcome != OUTCOME_SKIPPED;
        client->others++;
        return;
    }
    int64_t latency_us = row->latency_us;
    int64_t lag_us = row->lag_us;
    client_tally_add(client, latency_us);
    durations_add(&lane->latency, latency_us);
    if (lane->script_count > 1)
        durations_add(&script->latency, latency_us);
    if (lane->traits.has_lag) {
        durations_add(&lane->lag, lag_us);
        durations_add(&lane->service, latency_us > lag_us ? latency_us - lag_us : 0);
    }
}

/* Does what add_any_row would, in fewer steps, for the rows that fill most of pgbench's logs: the
 * one script's successes whose durations each have a low count. Returns the first other row. */
__attribute__((always_inline)) static inline const struct row *
add_plain_rows(struct lane *lane, const struct row *row, const struct row *end, bool has_lag)
{
    uint16_t *const latencies = lane->latency.low_counts;
    uint16_t *const lags = lane->lag.low_counts;
    uint16_t *const services = lane->service.low_counts;
    struct client_tally *const clients = lane->clients.items;
    const size_t client_limit = lane->clients.count;
    const uint16_t script = (uint16_t)lane->first_script;
    if (latencies == NULL || (has_lag && (lags == NULL || services == NULL)))
        return row;
    const int64_t start_us = lane->start_us;
    int64_t end_us = lane->end_us;
    int64_t retried = 0;
    int64_t retries = 0;
    for (; row < end && row->script == script && row->outcome == OUTCOME_SUCCESS; row++) {
        const int64_t latency_us = row->latency_us;
        const int64_t lag_us = row->lag_us;
        if (latency_us >= INT64_C(1) << PRECISION_ROWS.exact_bits || row->client >= client_limit ||
            (has_lag && lag_us > latency_us) || row->end_us - latency_us < start_us)
            break;
        end_us = max_int64(end_us, row->end_us);
        retried += row->retries > 0;
        retries += row->retries;
        client_tally_add(&clients[row->client], latency_us);
        durations_add_low(&lane->latency, latencies, latency_us);
        if (has_lag) {
            durations_add_low(&lane->lag, lags, lag_us);
            durations_add_low(&lane->service, services, latency_us - lag_us);
        }
    }
    lane->end_us = end_us;
    lane->retried += retried;
    lane->retries += retries;
    return row;
}

static void add_rows(struct lane *lane, const struct row *rows, size_t count)
{
    const struct row *end = rows + count;
    for (const struct row *row = rows; row < end;) {
        if (lane->script_count == 1)
            row = lane->traits.has_lag ? add_plain_rows(lane, row, end, true)
                                       : add_plain_rows(lane, row, end, false);
        if (row < end)
            add_any_row(lane, row++);
    }
    lane->rows += (int64_t)count;
    for (const struct row *row = rows; lane->traits.has_periods && row < end; row++)
        entry_add_to_period(lane->scripts[row->script].timed, row->end_us,
                            (struct period){1, row->latency_us});
    if (lane->traits.has_time)
        row_series_add(&lane->series, rows, count);
    if (lane->slowest.wanted > 0)
        add_slowest(lane, rows, count);
}

enum row_place {
    ROW_OUTSIDE,
    ROW_UNSURE,
    ROW_INSIDE,
};

static enum row_place place_row(const struct lane *lane, const struct row *row)
{
    const struct scope *scope = &lane->options->scope;
    const struct row_window *window = &lane->window;
    int64_t at_least_us = row->end_us > window->start_us ? row->end_us - window->start_us : 0;
    int64_t at_most_us = row->end_us - window->start_us + window->margin_us;
    if (!scope_has_script(scope, row->script) || at_least_us >= scope->to_us ||
        (scope->from_us > 0 && at_most_us < scope->from_us))
        return ROW_OUTSIDE;
    return at_least_us >= scope->from_us && at_most_us < scope->to_us ? ROW_INSIDE : ROW_UNSURE;
}

static void sift_held(struct lane *lane)
{
    struct row_window *window = &lane->window;
    size_t kept = 0;
    for (size_t i = 0; i < window->held_count; i++) {
        enum row_place place = place_row(lane, &window->held[i]);
        if (place == ROW_INSIDE)
            add_rows(lane, &window->held[i], 1);
        else if (place == ROW_UNSURE)
            window->held[kept++] = window->held[i];
    }
    window->held_count = kept;
}

static void hold(struct lane *lane, const struct row *row)
{
    struct row_window *window = &lane->window;
    if (window->held == NULL)
        window->held = xcalloc(MAX_HELD_ROWS, sizeof *window->held);
    window->held[window->held_count++] = *row;
    while (window->held_count == MAX_HELD_ROWS) {
        window->margin_us /= 2;
        sift_held(lane);
    }
}

/* Moves the rows that are surely asked for to the front, and counts them. */
static size_t keep_inside(struct lane *lane, struct row *rows, size_t count)
{
    if (scope_is_all(&lane->options->scope))
        return count;
    size_t inside = 0;
    for (size_t i = 0; i < count; i++) {
        enum row_place place = place_row(lane, &rows[i]);
        if (place == ROW_INSIDE)
            rows[inside++] = rows[i];
        else if (place == ROW_UNSURE)
            hold(lane, &rows[i]);
    }
    return inside;
}

void row_tally_add(struct row_tally *tally, int lane_number, struct row *rows, size_t count)
{
    if (count == 0)
        return;
    struct lane *lane = tally->lanes[lane_number];
    if (lane == NULL || !scope_is_all(&tally->options->scope)) {
        /* The rows that are not asked for also tell when the run started and ended. */
        int64_t start_us = INT64_MAX;
        int64_t end_us = INT64_MIN;
        for (const struct row *row = rows; row < rows + count; row++) {
            start_us = min_int64(start_us, row->end_us - row->latency_us);
            end_us = max_int64(end_us, row->end_us);
        }
        if (lane == NULL)
            lane = tally->lanes[lane_number] = lane_new(tally, start_us);
        widen(lane, start_us, end_us);
    }
    add_rows(lane, rows, keep_inside(lane, rows, count));
}

static void absorb_scripts(struct lane *into, const struct lane *from)
{
    for (int number = 0; number < MAX_ROW_SCRIPTS; number++)
        if (from->scripts[number].seen)
            meet_script(into, number);
    for (int number = 0; number < MAX_ROW_SCRIPTS; number++) {
        const struct script_tally *script = &from->scripts[number];
        if (!script->seen)
            continue;
        into->scripts[number].skipped += script->skipped;
        into->scripts[number].failed += script->failed;
        if (script->timed != NULL)
            entry_add_periods(into->scripts[number].timed, script->timed, 1);
        if (into->script_count > 1)
            durations_merge(&into->scripts[number].latency,
                            from->script_count > 1 ? &script->latency : &from->latency);
    }
}

static void absorb_lane(struct lane *into, struct lane *from)
{
    widen(into, from->start_us, from->end_us);
    into->rows += from->rows;
    into->retried += from->retried;
    into->retries += from->retries;
    absorb_scripts(into, from);
    durations_merge(&into->latency, &from->latency);
    durations_merge(&into->service, &from->service);
    durations_merge(&into->lag, &from->lag);
    cells_absorb(&into->series.points, &from->series.points);
    cells_absorb(&into->series.slices, &from->series.slices);
    for (size_t i = 0; i < from->slowest.count; i++)
        slowest_add(&into->slowest, &from->slowest.candidates[i]);
    for (size_t i = from->clients.count; i-- > 0;) {
        struct client_tally *client = client_tallies_reach(&into->clients, i);
        client->successes += from->clients.items[i].successes;
        client->others += from->clients.items[i].others;
        client->sum_us += from->clients.items[i].sum_us;
        client->max_us = max_int64(client->max_us, from->clients.items[i].max_us);
    }
}

static void join_lanes(struct row_tally *tally, int64_t start_us)
{
    struct lane *all = NULL;
    for (int i = 0; i < MAX_LANES; i++) {
        struct lane *lane = tally->lanes[i];
        tally->lanes[i] = NULL;
        if (lane == NULL)
            continue;
        lane->window.start_us = start_us;
        lane->window.margin_us = 0;
        sift_held(lane);
        if (all == NULL) {
            all = lane;
        } else {
            absorb_lane(all, lane);
            lane_free(&lane);
        }
    }
    tally->lanes[0] = all;
}

bool row_tally_settle(struct row_tally *tally, bool can_read_again)
{
    const struct input_options *options = tally->options;
    int64_t start_us = INT64_MAX;
    int64_t margin_us = INT64_MAX;
    for (int i = 0; i < MAX_LANES; i++) {
        if (tally->lanes[i] == NULL)
            continue;
        start_us = min_int64(start_us, tally->lanes[i]->start_us);
        margin_us = min_int64(margin_us, tally->lanes[i]->window.margin_us);
    }
    if (start_us == INT64_MAX)
        return true;
    int64_t guess_us = tally->guessed_start_us;
    bool timed = tally->traits.has_time;
    tally->guess_failed = timed && scope_has_window(&options->scope) &&
                          (guess_us - start_us > margin_us || guess_us < start_us);
    bool slices_moved =
        timed && slice_origin_us(options, guess_us) != slice_origin_us(options, start_us);
    if (tally->is_second_try || !(tally->guess_failed || (slices_moved && can_read_again))) {
        join_lanes(tally, start_us);
        return true;
    }
    for (int i = 0; i < MAX_LANES; i++)
        lane_free(&tally->lanes[i]);
    tally->guessed_start_us = start_us;
    tally->is_second_try = true;
    return false;
}

void row_tally_forget(struct row_tally *tally, bool lag, bool retries)
{
    tally->traits.has_lag &= !lag;
    tally->traits.has_retries &= !retries;
}

static int64_t scaled(int64_t count, double scale)
{
    return llround(fmin((double)count * scale, 0x1p62));
}

static void finish_scripts(struct lane *lane, double scale, struct run *run)
{
    if (lane->script_count == 1)
        durations_merge(&lane->scripts[lane->first_script].latency, &lane->latency);
    int64_t skipped = 0;
    int64_t failed = 0;
    for (int number = 0; number < MAX_ROW_SCRIPTS; number++) {
        struct script_tally *script = &lane->scripts[number];
        if (!script->seen)
            continue;
        skipped += script->skipped;
        failed += script->failed;
        struct entry *made = run_add_entry(run, BY_SCRIPT, (struct entry){.script = number});
        made->skipped = scaled(script->skipped, scale);
        made->failed = scaled(script->failed, scale);
        made->latency = durations_finish(&script->latency);
        made->count = scaled((int64_t)made->latency.histogram.total, scale);
        if (script->timed != NULL)
            entry_add_periods(made, script->timed, scale);
    }
    breakdown_align_periods(&run->breakdowns[BY_SCRIPT]);
    run->counts.skipped = scaled(skipped, scale);
    run->counts.failed = scaled(failed, scale);
}

static void finish_clients(const struct lane *lane, double scale, struct run *run)
{
    for (size_t i = 0; i < lane->clients.count; i++) {
        const struct client_tally *client = &lane->clients.items[i];
        if (client->successes + client->others > 0)
            client_list_add(&run->clients, (int)i, *client, scale);
    }
}

static void finish_totals(struct lane *lane, struct row_traits traits, double scale,
                          struct run *run)
{
    run->sampling.rows = lane->rows;
    finish_scripts(lane, scale, run);
    if (traits.has_clients)
        finish_clients(lane, scale, run);
    slowest_finish(&lane->slowest, run);
    for (size_t i = 0; i < run->slowest_count; i++) {
        struct record *record = &run->slowest[i];
        record->lag_us = traits.has_lag ? record->lag_us : 0;
        record->retries = traits.has_retries ? record->retries : 0;
    }
    if (traits.has_retries) {
        run->counts.retried = scaled(lane->retried, scale);
        run->counts.retries = scaled(lane->retries, scale);
    }
    run->measures[MEASURE_LATENCY] = durations_finish(&lane->latency);
    run->counts.transactions =
        scaled((int64_t)run->measures[MEASURE_LATENCY].histogram.total, scale);
    if (traits.has_lag) {
        run->measures[MEASURE_LAG] = durations_finish(&lane->lag);
        run->measures[MEASURE_SERVICE] = durations_finish(&lane->service);
    }
}

static bool finish_times(struct lane *lane, struct row_traits traits, double scale, struct run *run,
                         struct error *error)
{
    struct scope window = lane->options->scope;
    if (!scope_clip_to_run(&window, lane->end_us - lane->start_us, error))
        return false;
    if (traits.has_unix_time)
        run->coverage.start_unix_us = lane->start_us;
    if (window.to_us > window.from_us) {
        run->coverage.from_s = scope_span(&window).start_s;
        run->coverage.duration_s = (double)(window.to_us - window.from_us) / US_PER_S;
        run->throughput.tps = (double)run->counts.transactions / run->coverage.duration_s;
    }
    struct cells *both[] = {&lane->series.points, &lane->series.slices};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        /* The run's last row has a cell even if it is of another script. */
        if (lane->options->scope.to_us > window.to_us)
            cells_reach(both[i], lane->end_us);
        cells_frame(both[i], lane->start_us + window.from_us, lane->start_us + window.to_us,
                    lane->start_us);
    }
    return row_series_finish(&lane->series, scale, traits.has_lag, run, error);
}

bool row_tally_finish(struct row_tally *tally, double rate, struct run *run, struct error *error)
{
    const struct input_options *options = tally->options;
    struct lane *lane = tally->lanes[0];
    if (lane == NULL)
        return FAIL(error, "it has no rows");
    if (!tally->traits.has_time && scope_has_window(&options->scope))
        return FAIL(error, "this log has no timestamps; leave out --from and --to");
    if (tally->guess_failed)
        return FAIL(error, "it changed while being read");
    run->sampling.rate = rate;
    run->sampling.counts_estimated = run->sampling.distributions_sampled = rate < 1;
    finish_totals(lane, tally->traits, 1 / rate, run);
    if (tally->traits.has_time && !finish_times(lane, tally->traits, 1 / rate, run, error))
        return false;
    return options->scope.script == UNKNOWN || run->sampling.rows > 0 ||
           FAIL(error, "no row%s is of script %d; scripts count from 0",
                scope_has_window(&options->scope) ? " in the window" : "", options->scope.script);
}
