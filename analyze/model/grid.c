#include "analyze/model/grid.h"

/* An absurd time from a damaged file is capped, so that sums of a few times cannot overflow. */
static int64_t microseconds(double time_s)
{
    return llround(fmin(fmax(time_s * US_PER_S, -0x1p60), 0x1p60));
}

struct grid grid_over(int64_t from_us, int64_t to_us, int64_t step_us)
{
    return (struct grid){.origin_us = from_us,
                         .step_us = step_us,
                         .end = divide_up(to_us - from_us, step_us),
                         .from_us = from_us,
                         .to_us = to_us};
}

void grid_include(struct grid *grid, struct span span, double interval_s)
{
    bool is_empty = grid->first == grid->end;
    if (is_empty || microseconds(span.start_s) < grid->from_us)
        grid->from_us = microseconds(span.start_s);
    if (is_empty || microseconds(span.end_s) > grid->to_us)
        grid->to_us = microseconds(span.end_s);
    if (microseconds(interval_s) > grid->step_us)
        grid->step_us = microseconds(interval_s);
    grid->end = 1;
}

int64_t grid_step_us(int64_t length_us, int64_t unit_us, int64_t max_count)
{
    return length_us > 0 ? unit_us * divide_up(divide_up(length_us, unit_us), max_count) : unit_us;
}

int64_t grid_nearest(const struct grid *grid, double time_s)
{
    int64_t number = grid_number(grid, microseconds(time_s));
    return number < grid->first ? grid->first : number < grid->end ? number : grid->end - 1;
}

struct point grid_point(const struct grid *grid, int64_t number)
{
    int64_t from_us = number > grid->first ? grid_start_us(grid, number) : grid->from_us;
    int64_t to_us = number + 1 < grid->end ? grid_start_us(grid, number + 1) : grid->to_us;
    return (struct point){.start_s = (double)from_us / US_PER_S,
                          .length_s = (double)(to_us > from_us ? to_us - from_us : 1) / US_PER_S};
}

void series_append_grid(struct series *series, const struct grid *grid)
{
    for (int64_t number = grid->first; number < grid->end; number++)
        series_append(series, grid_point(grid, number));
}

/* Cells are cleared as they come into use. With calloc, each page would be read before it is
 * written, and that costs a second page fault which interrupts all other threads. */
static void clear_cells(struct cells *cells, int64_t first, int64_t end)
{
    memset(cells_at(cells, first), 0, (size_t)(end - first) * cells->size);
}

/* Moves to cells `factor` times as long, with room for first to end - 1 and more on each side. */
static void rebuild(struct cells *cells, int64_t factor, int64_t first, int64_t end)
{
    struct cells old = *cells;
    int64_t spare = (end - first) / 2 + 16;
    cells->grid.step_us *= factor;
    cells->stored_first = first - spare;
    cells->stored_end = end + spare;
    cells->values = xrealloc(NULL, (size_t)(cells->stored_end - cells->stored_first), cells->size);
    clear_cells(cells, first, end);
    for (int64_t number = old.grid.first; number < old.grid.end; number++)
        cells->move(cells_at(cells, divide_down(number, factor)), cells_at(&old, number));
    xfree(old.values);
}

int64_t cells_reach(struct cells *cells, int64_t time_us)
{
    struct grid *grid = &cells->grid;
    int64_t number = grid_number(grid, time_us);
    if (number >= grid->first && number < grid->end)
        return number;
    bool is_empty = grid->first == grid->end;
    int64_t first = is_empty || number < grid->first ? number : grid->first;
    int64_t last = is_empty || number >= grid->end ? number : grid->end - 1;
    int64_t factor = 1;
    while (divide_down(last, factor) - divide_down(first, factor) >= cells->max_count)
        factor *= 2;
    first = divide_down(first, factor);
    last = divide_down(last, factor);
    if (factor > 1 || is_empty || first < cells->stored_first) {
        rebuild(cells, factor, first, last + 1);
    } else {
        if (last >= cells->stored_end) {
            cells->stored_end = last + (last - first) + 1;
            cells->values = xrealloc(
                cells->values, (size_t)(cells->stored_end - cells->stored_first), cells->size);
        }
        clear_cells(cells, first, grid->first);
        clear_cells(cells, grid->end, last + 1);
    }
    grid->first = first;
    grid->end = last + 1;
    return divide_down(number, factor);
}

void cells_absorb(struct cells *into, struct cells *from)
{
    struct grid *grid = &from->grid;
    if (grid->first == grid->end)
        return;
    /* Reaching both ends makes the cells of `into` at least as long as those of `from`. */
    cells_reach(into, grid_start_us(grid, grid->first));
    cells_reach(into, grid_start_us(grid, grid->end) - 1);
    for (int64_t number = grid->first; number < grid->end; number++)
        into->move(cells_at(into, grid_number(&into->grid, grid_start_us(grid, number))),
                   cells_at(from, number));
    grid->end = grid->first;
}

void cells_frame(struct cells *cells, int64_t from_us, int64_t to_us, int64_t zero_us)
{
    cells_reach(cells, from_us);
    if (to_us > from_us)
        cells_reach(cells, to_us - 1);
    cells->grid.origin_us -= zero_us;
    cells->grid.from_us = from_us - zero_us;
    cells->grid.to_us = to_us - zero_us;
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

struct cells slices_new(int64_t origin_us, int64_t asked_us, int64_t shortest_us)
{
    return (struct cells){
        .grid = {.origin_us = origin_us, .step_us = asked_us > 0 ? asked_us : shortest_us},
        .max_count = asked_us > 0 ? MAX_ASKED_SLICES : MAX_SLICES,
        .size = sizeof(struct latencies),
        .move = move_slice,
    };
}

void slices_finish(struct cells *slices, struct series *series)
{
    struct grid *grid = &slices->grid;
    for (int64_t number = grid->first; number < grid->end; number++)
        series_append_slice(series, grid_point(grid, number), cells_at(slices, number));
}

void slices_free(struct cells *slices)
{
    for (int64_t number = slices->grid.first; number < slices->grid.end; number++)
        latencies_free(cells_at(slices, number));
    xfree(slices->values);
}
