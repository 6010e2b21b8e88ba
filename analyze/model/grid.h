/* A grid divides time into cells of equal length. The readers, merging and the charts all lay out
 * their points, slices and bins with it. Its times are whole microseconds, so no cell's edge
 * depends on rounding. One thread at a time. */
#ifndef PGTALLY_ANALYZE_MODEL_GRID_H
#define PGTALLY_ANALYZE_MODEL_GRID_H

#include "analyze/model/run.h"

/* Cell number n starts at origin_us + n * step_us. Zero is the grid that has no cells yet. */
struct grid {
    int64_t origin_us;
    int64_t step_us;
    int64_t first; /* cells first to end - 1 exist */
    int64_t end;
    int64_t from_us; /* the first cell is cut to start here, and the last one ends at to_us */
    int64_t to_us;
};

/* Cells numbered from 0 that fill the time. The last may be shorter than the others. */
struct grid grid_over(int64_t from_us, int64_t to_us, int64_t step_us);

/* Widens a grid to hold a series that covers `span` with intervals of `interval_s`. Once all are
 * included, from_us and to_us enclose them and step_us is the longest interval. */
void grid_include(struct grid *grid, struct span span, double interval_s);

/* The shortest multiple of `unit_us` that divides `length_us` into at most `max_count` cells. */
int64_t grid_step_us(int64_t length_us, int64_t unit_us, int64_t max_count);

static inline int64_t divide_down(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

static inline int64_t divide_up(int64_t value, int64_t divisor)
{
    return -divide_down(-value, divisor);
}

/* The number of the cell for a time, whether or not that cell exists. */
static inline int64_t grid_number(const struct grid *grid, int64_t time_us)
{
    return divide_down(time_us - grid->origin_us, grid->step_us);
}

static inline int64_t grid_start_us(const struct grid *grid, int64_t number)
{
    return grid->origin_us + number * grid->step_us;
}

/* The existing cell that holds a time, or else the nearest. */
int64_t grid_nearest(const struct grid *grid, double time_s);

/* An empty point with the times of an existing cell. It lasts a microsecond at least. */
struct point grid_point(const struct grid *grid, int64_t number);

/* Appends an empty point for each cell. */
void series_append_grid(struct series *series, const struct grid *grid);

/* A grid with a value in each cell, for times whose range is not known in advance. It grows to hold
 * all that it reaches. When it would have more than `max_count` cells, their length doubles and
 * neighbours merge, so the outcome does not depend on the order of the times.
 * It is ready with the grid's origin and step and the next three fields set. */
struct cells {
    struct grid grid;
    int64_t max_count;
    size_t size;                          /* of a value, which is empty if zeroed */
    void (*move)(void *into, void *from); /* adds a value to another, and uses it up */
    int64_t stored_first;
    int64_t stored_end;
    char *values; /* the owner frees it */
};

static inline void *cells_at(const struct cells *cells, int64_t number)
{
    return cells->values + (size_t)(number - cells->stored_first) * cells->size;
}

/* Returns the number of the cell for this time, which then exists. Other cells may move. */
int64_t cells_reach(struct cells *cells, int64_t time_us);

/* Empties `from`, which was set up in the same way. */
void cells_absorb(struct cells *into, struct cells *from);

/* Ends the growing: the grid then covers `from_us` to `to_us`, and counts time from `zero_us`. */
void cells_frame(struct cells *cells, int64_t from_us, int64_t to_us, int64_t zero_us);

/* Slices are cells whose values are struct latencies. */

#define MAX_ASKED_SLICES 1000000
#define TOO_MANY_SLICES "that makes over 1,000,000 intervals; choose longer ones, or a window"

/* With an `asked_us` of 0 they start `shortest_us` long, and double to stay within MAX_SLICES.
 * Slices of an asked length double only if there are too many, which the caller must refuse. */
struct cells slices_new(int64_t origin_us, int64_t asked_us, int64_t shortest_us);

/* Moves the slices to the series, once they are framed. */
void slices_finish(struct cells *slices, struct series *series);
void slices_free(struct cells *slices);

#endif
