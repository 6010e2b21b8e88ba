#include "analyze/readers/rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "alloc.h"

/* Sums of whole microseconds are exact in a double, and so the same in any order. */
struct point_sums {
    uint32_t successes;
    uint32_t skipped;
    uint32_t failed;
    double latency_us;
    double lag_us;
    int64_t latency_min_us; /* of no meaning without successes */
    int64_t latency_max_us;
    int64_t lag_max_us;
};

/* Cells of equal length that cover all times reached so far. Cell number n starts at
 * origin_us + n * step_us. When there would be too many, neighbours merge. A zeroed cell is empty.
 */
struct time_grid {
    int64_t origin_us;
    int64_t step_us;
    int64_t max_count;
    size_t cell_size;
    void (*move)(void *into, void *from);
    int64_t first; /* cells first to end - 1 are in use */
    int64_t end;
    int64_t stored_first;
    int64_t stored_end;
    char *cells;
};

struct row_series {
    struct time_grid points;
    struct time_grid slices;
    int64_t asked_slice_us;
};

static int64_t divide_down(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

static int64_t cell_number(const struct time_grid *grid, int64_t time_us)
{
    return divide_down(time_us - grid->origin_us, grid->step_us);
}

static int64_t cell_start_us(const struct time_grid *grid, int64_t number)
{
    return grid->origin_us + number * grid->step_us;
}

static void *cell_at(const struct time_grid *grid, int64_t number)
{
    return grid->cells + (size_t)(number - grid->stored_first) * grid->cell_size;
}

/* Cells are cleared as they come into use. With calloc, each page would be read before it is
 * written, and that costs a second page fault which interrupts all other threads. */
static void clear_cells(struct time_grid *grid, int64_t first, int64_t end)
{
    memset(cell_at(grid, first), 0, (size_t)(end - first) * grid->cell_size);
}

/* Moves to cells `factor` times as long, with room for first to end - 1 and more on each side. */
static void rebuild(struct time_grid *grid, int64_t factor, int64_t first, int64_t end)
{
    struct time_grid old = *grid;
    int64_t spare = (end - first) / 2 + 16;
    grid->step_us *= factor;
    grid->stored_first = first - spare;
    grid->stored_end = end + spare;
    grid->cells = xrealloc(NULL, (size_t)(grid->stored_end - grid->stored_first), grid->cell_size);
    clear_cells(grid, first, end);
    for (int64_t number = old.first; number < old.end; number++)
        grid->move(cell_at(grid, divide_down(number, factor)), cell_at(&old, number));
    xfree(old.cells);
}

/* Returns the number of the cell for this time, which then exists. */
static int64_t reach(struct time_grid *grid, int64_t time_us)
{
    int64_t number = cell_number(grid, time_us);
    if (number >= grid->first && number < grid->end)
        return number;
    bool is_empty = grid->first == grid->end;
    int64_t first = is_empty || number < grid->first ? number : grid->first;
    int64_t last = is_empty || number >= grid->end ? number : grid->end - 1;
    int64_t factor = 1;
    while (divide_down(last, factor) - divide_down(first, factor) >= grid->max_count)
        factor *= 2;
    first = divide_down(first, factor);
    last = divide_down(last, factor);
    if (factor > 1 || is_empty || first < grid->stored_first) {
        rebuild(grid, factor, first, last + 1);
    } else {
        if (last >= grid->stored_end) {
            grid->stored_end = last + (last - first) + 1;
            grid->cells = xrealloc(grid->cells, (size_t)(grid->stored_end - grid->stored_first),
                                   grid->cell_size);
        }
        clear_cells(grid, first, grid->first);
        clear_cells(grid, grid->end, last + 1);
    }
    grid->first = first;
    grid->end = last + 1;
    return divide_down(number, factor);
}

/* The same, quicker if the likely number is right. */
static int64_t reach_from(struct time_grid *grid, int64_t likely, int64_t time_us)
{
    bool right = likely >= grid->first && likely < grid->end &&
                 (uint64_t)(time_us - cell_start_us(grid, likely)) < (uint64_t)grid->step_us;
    return right ? likely : reach(grid, time_us);
}

static void absorb_grid(struct time_grid *into, struct time_grid *from)
{
    if (from->first == from->end)
        return;
    /* That makes its cells at least as long as those of `from`. */
    reach(into, cell_start_us(from, from->first));
    reach(into, cell_start_us(from, from->end) - 1);
    for (int64_t number = from->first; number < from->end; number++)
        into->move(cell_at(into, cell_number(into, cell_start_us(from, number))),
                   cell_at(from, number));
    from->end = from->first;
}

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* Inline, so that the sums of add_neighbours can stay in registers. */
__attribute__((always_inline)) static inline void move_point(void *into_cell, void *from_cell)
{
    struct point_sums *into = into_cell;
    const struct point_sums *from = from_cell;
    if (from->successes > 0 &&
        (into->successes == 0 || from->latency_min_us < into->latency_min_us))
        into->latency_min_us = from->latency_min_us;
    into->successes += from->successes;
    into->skipped += from->skipped;
    into->failed += from->failed;
    into->latency_us += from->latency_us;
    into->lag_us += from->lag_us;
    into->latency_max_us = larger(into->latency_max_us, from->latency_max_us);
    into->lag_max_us = larger(into->lag_max_us, from->lag_max_us);
}

static void move_slice(void *into_cell, void *from_cell)
{
    struct latencies *into = into_cell;
    if (into->open.total == 0 && into->packed == NULL) {
        *into = *(struct latencies *)from_cell;
        return;
    }
    bool was_packed = into->open.total == 0;
    latencies_add_to(from_cell, latencies_open(into));
    if (was_packed)
        latencies_pack(into);
    latencies_free(from_cell);
}

struct row_series *row_series_new(int64_t slice_us, int64_t origin_us)
{
    struct row_series *series = xcalloc(1, sizeof *series);
    series->asked_slice_us = slice_us;
    series->points = (struct time_grid){.step_us = US_PER_S,
                                        .max_count = MAX_POINTS,
                                        .cell_size = sizeof(struct point_sums),
                                        .move = move_point};
    series->slices = (struct time_grid){.origin_us = slice_us > 0 ? origin_us : 0,
                                        .step_us = slice_us > 0 ? slice_us : US_PER_S,
                                        .max_count = slice_us > 0 ? MAX_ASKED_SLICES : MAX_SLICES,
                                        .cell_size = sizeof(struct latencies),
                                        .move = move_slice};
    return series;
}

void row_series_free(struct row_series *series)
{
    if (series == NULL)
        return;
    for (int64_t number = series->slices.first; number < series->slices.end; number++)
        latencies_free(cell_at(&series->slices, number));
    xfree(series->slices.cells);
    xfree(series->points.cells);
    xfree(series);
}

/* Times that share a point and a slice. */
struct neighbourhood {
    int64_t from_us;
    int64_t to_us;
    struct point_sums *point;
    struct latencies *slice;
};

/* Rows mostly go on to the next point of the same slice, which needs no division. */
static void move_to(struct row_series *series, int64_t time_us, int64_t *point, int64_t *slice,
                    struct neighbourhood *place)
{
    struct time_grid *points = &series->points;
    struct time_grid *slices = &series->slices;
    *point = reach_from(points, *point + 1, time_us);
    *slice = reach_from(slices, *slice, time_us);
    *place = (struct neighbourhood){
        .from_us = larger(cell_start_us(points, *point), cell_start_us(slices, *slice)),
        .to_us = smaller(cell_start_us(points, *point + 1), cell_start_us(slices, *slice + 1)),
        .point = cell_at(points, *point),
        .slice = cell_at(slices, *slice),
    };
}

/* Adds the rows from `row` on for as long as they belong here, and returns the one after them. */
static const struct row *add_neighbours(const struct neighbourhood *place, const struct row *row,
                                        const struct row *end)
{
    struct histogram *latencies = latencies_open(place->slice);
    const int64_t from_us = place->from_us;
    const uint64_t length_us = (uint64_t)(place->to_us - from_us);
    struct point_sums sums = {.latency_min_us = INT64_MAX};
    for (; row < end && (uint64_t)(row->end_us - from_us) < length_us; row++) {
        if (__builtin_expect(row->outcome != OUTCOME_SUCCESS, 0)) {
            place->point->skipped += row->outcome == OUTCOME_SKIPPED;
            place->point->failed += row->outcome != OUTCOME_SKIPPED;
            continue;
        }
        sums.successes++;
        sums.latency_us += (double)row->latency_us;
        sums.lag_us += (double)row->lag_us;
        sums.latency_min_us = smaller(sums.latency_min_us, row->latency_us);
        sums.latency_max_us = larger(sums.latency_max_us, row->latency_us);
        sums.lag_max_us = larger(sums.lag_max_us, row->lag_us);
        uint32_t bucket = histogram_bucket(PRECISION_SLICE, row->latency_us);
        if (__builtin_expect(bucket - latencies->first >= latencies->length, 0))
            histogram_reach(latencies, bucket);
        latencies->counts[bucket - latencies->first]++;
    }
    latencies->total += sums.successes;
    move_point(place->point, &sums);
    return row;
}

void row_series_add(struct row_series *series, const struct row *rows, size_t count)
{
    int64_t point = 0;
    int64_t slice = 0;
    for (const struct row *row = rows; row < rows + count;) {
        struct neighbourhood place;
        move_to(series, row->end_us, &point, &slice, &place);
        row = add_neighbours(&place, row, rows + count);
    }
    /* Not before now, since rows out of order come back to a slice. */
    struct time_grid *slices = &series->slices;
    for (size_t i = 0; series->asked_slice_us > 0 && i < count; i++)
        latencies_pack(cell_at(slices, cell_number(slices, rows[i].end_us)));
}

void row_series_absorb(struct row_series *into, struct row_series *from)
{
    absorb_grid(&into->points, &from->points);
    absorb_grid(&into->slices, &from->slices);
}

/* The part of a cell that lies in the frame. Returns whether that is less than the cell. */
static bool clip(const struct time_grid *grid, int64_t number, const struct row_frame *frame,
                 double *start_s, double *length_s)
{
    int64_t from_us = larger(cell_start_us(grid, number), frame->from_us);
    int64_t to_us = smaller(cell_start_us(grid, number + 1), frame->to_us);
    *start_s = (double)(from_us - frame->run_start_us) / US_PER_S;
    *length_s = (double)larger(to_us - from_us, 1) / US_PER_S;
    return to_us - from_us < grid->step_us;
}

static void fill_point(struct point *point, const struct point_sums *sums,
                       const struct row_frame *frame)
{
    struct point sample = {
        .successes = sums->successes,
        .skipped = sums->skipped,
        .failed = sums->failed,
        .latency = {sums->latency_us, NAN, (double)sums->latency_min_us,
                    (double)sums->latency_max_us},
        .lag = frame->has_lag ? (struct sums){sums->lag_us, NAN, NAN, (double)sums->lag_max_us}
                              : SUMS_UNKNOWN,
    };
    point_add(point, &sample, frame->scale);
}

bool row_series_finish(struct row_series *series, const struct row_frame *frame, struct run *run,
                       struct error *error)
{
    struct time_grid *points = &series->points;
    struct time_grid *slices = &series->slices;
    reach(points, frame->from_us);
    reach(points, frame->last_us);
    reach(slices, frame->from_us);
    reach(slices, frame->last_us);
    if (series->asked_slice_us > 0 && slices->step_us != series->asked_slice_us)
        return FAIL(error, TOO_MANY_SLICES);
    for (int64_t number = points->first; number < points->end; number++) {
        struct point point = {0};
        point.partial = clip(points, number, frame, &point.start_s, &point.length_s);
        fill_point(&point, cell_at(points, number), frame);
        series_append(&run->points, point);
    }
    for (int64_t number = slices->first; number < slices->end; number++) {
        struct point slice = {0};
        clip(slices, number, frame, &slice.start_s, &slice.length_s);
        series_append(&run->slices, slice);
        struct latencies *latencies = series_latencies(&run->slices, run->slices.count - 1);
        *latencies = *(struct latencies *)cell_at(slices, number);
        latencies_pack(latencies);
    }
    slices->end = slices->first;
    return true;
}
