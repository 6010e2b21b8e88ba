#include "analyze/assemble/merge/merge.h"

#include <math.h>
#include <stdlib.h>

#include "alloc.h"
#include "analyze/readers/reader.h"
#include "units.h"

/* A shorter pause lies within the seconds at which one part ends and the next starts. */
#define SHORTEST_PAUSE_S 2

static int compare_parts(const void *left, const void *right)
{
    const struct placed_part *a = left;
    const struct placed_part *b = right;
    if (a->shift_s != b->shift_s)
        return a->shift_s < b->shift_s ? -1 : 1;
    return (a->run > b->run) - (a->run < b->run);
}

/* UNKNOWN if any part does not tell its start. */
static int64_t earliest_start_us(const struct run *parts, size_t count)
{
    int64_t earliest = INT64_MAX;
    for (size_t i = 0; i < count; i++)
        earliest =
            parts[i].coverage.start_unix_us < earliest ? parts[i].coverage.start_unix_us : earliest;
    return earliest;
}

/* Some inputs are cut only at their own whole seconds, so windows that start within a second of one
 * another are taken as starting together. */
static double time_covered_s(const struct placement *placement, bool windowed)
{
    double covered_s = 0;
    double reach_s = -INFINITY;
    double first_s = placement->parts[0].span.start_s;
    for (size_t i = 0; i < placement->count; i++) {
        const struct placed_part *part = &placement->parts[i];
        double start_s = part->span.start_s;
        if (windowed && placement->side_by_side &&
            (placement->windows_staggered || fabs(start_s - first_s) < 1))
            start_s = first_s;
        double length_s = part->run->coverage.duration_s;
        double overlap_s = fmax(reach_s - start_s, 0);
        covered_s += isnan(length_s) ? NAN : fmax(length_s - overlap_s, 0);
        reach_s = fmax(reach_s, start_s + length_s);
    }
    return covered_s;
}

/* A part ran from its start to the end of its window at least. */
static double known_length_s(const struct placed_part *part)
{
    return part->run->coverage.from_s + part->run->coverage.duration_s;
}

static bool ran_side_by_side(const struct placement *placement)
{
    double first_s = known_length_s(&placement->parts[0]);
    double first_end_s = placement->parts[0].shift_s + first_s;
    for (size_t i = 1; i < placement->count; i++) {
        const struct placed_part *part = &placement->parts[i];
        double length_s = known_length_s(part);
        if (fmin(length_s, first_end_s - part->shift_s) < fmin(length_s, first_s) / 2)
            return false;
    }
    return true;
}

struct placement placement_of(const struct run *parts, size_t count,
                              const struct input_options *options, struct warnings *warnings)
{
    int64_t origin_us = earliest_start_us(parts, count);
    if (options->merge_origin_us > 0 && options->merge_origin_us < origin_us)
        origin_us = options->merge_origin_us;
    bool windowed = scope_has_window(&options->scope);
    struct placement placement = {.parts = xcalloc(count, sizeof *placement.parts),
                                  .count = count,
                                  .origin_unix_us = origin_us,
                                  .windows_staggered = windowed && options->merge_origin_us == 0};
    for (size_t i = 0; i < count; i++) {
        const struct coverage *coverage = &parts[i].coverage;
        double shift_s =
            origin_us != UNKNOWN ? (double)(coverage->start_unix_us - origin_us) / US_PER_S : 0;
        double start_s = shift_s + coverage->from_s;
        placement.parts[i] =
            (struct placed_part){&parts[i], shift_s, {start_s, start_s + coverage->duration_s}};
    }
    qsort(placement.parts, count, sizeof *placement.parts, compare_parts);
    placement.side_by_side = ran_side_by_side(&placement);
    placement.duration_s = time_covered_s(&placement, windowed);
    if (origin_us == UNKNOWN)
        warnings_add(warnings, WARNING_ASSUMED,
                     "the merged inputs do not all tell when they ran; taken to have run side by "
                     "side, so their rates add up");
    if (!placement.side_by_side)
        warnings_add(
            warnings, WARNING_ASSUMED,
            "the merged inputs did not run side by side, going by their clocks; they are "
            "joined one after another, the pauses do not count, and their rates do not add up");
    return placement;
}

size_t placement_burst(const struct placement *placement, size_t first)
{
    size_t end = first + 1;
    for (double reach_s = placement->parts[first].span.end_s;
         end < placement->count &&
         !(placement->parts[end].span.start_s >= reach_s + SHORTEST_PAUSE_S);
         end++)
        reach_s = fmax(reach_s, placement->parts[end].span.end_s);
    return placement->side_by_side ? placement->count - first : end - first;
}

/* Parts whose times lie wildly apart get longer points rather than more. */
#define MAX_POINTS 3000000

/* Equal cells from a whole second on. */
struct grid {
    double start_s;
    double end_s;
    double cell_s;
    size_t first_part; /* of those that it covers */
    size_t part_count;
};

/* Times are whole microseconds, so the nudge only makes all halves round the same way. */
static double nearest_second(double time_s)
{
    return round(time_s + 1e-7);
}

/* The whole seconds that a stretch of a part stands for: one at least. */
static struct span snapped(const struct placed_part *part, double start_s, double length_s)
{
    double first_s = nearest_second(part->shift_s + start_s);
    return (struct span){first_s,
                         fmax(nearest_second(part->shift_s + start_s + length_s), first_s + 1)};
}

static size_t cell_count(const struct grid *grid)
{
    return (size_t)ceil((grid->end_s - grid->start_s) / grid->cell_s);
}

static size_t cell_at(const struct grid *grid, double time_s)
{
    double cell = floor((time_s - grid->start_s) / grid->cell_s);
    return (size_t)fmin(fmax(cell, 0), (double)cell_count(grid) - 1);
}

static void widen(struct grid *grid, struct span span, bool sets_length)
{
    grid->start_s = fmin(grid->start_s, span.start_s);
    grid->end_s = fmax(grid->end_s, span.end_s);
    if (sets_length)
        grid->cell_s = fmax(grid->cell_s, span.end_s - span.start_s);
}

static void spread_points(const struct placed_part *part, const struct grid *grid,
                          struct series *cells, double *covered_s)
{
    for (size_t i = 0; i < part->run->points.count; i++) {
        struct point point = series_at(&part->run->points, i);
        struct span span = snapped(part, point.start_s, point.length_s);
        for (size_t cell = cell_at(grid, span.start_s); cell <= cell_at(grid, span.end_s - 0.5);
             cell++) {
            struct point sum = series_at(cells, cell);
            double overlap_s = fmin(span.end_s, point_end_s(sum)) - fmax(span.start_s, sum.start_s);
            point_add(&sum, &point, overlap_s / (span.end_s - span.start_s));
            sum.partial |= point.partial;
            series_set(cells, cell, sum);
            covered_s[cell] += overlap_s;
        }
    }
}

/* One grid for each burst of parts, all with cells of one length. */
struct grids {
    struct grid *items;
    size_t count;
};

/* None if a part with transactions lacks the series. */
static struct grids cover_parts(const struct placement *placement, bool slices, double least_cell_s,
                                double most_cells)
{
    struct grids grids = {0};
    double cell_s = fmax(least_cell_s, 1);
    double total_s = 0;
    for (size_t first = 0, count; first < placement->count; first += count) {
        count = placement_burst(placement, first);
        struct grid grid = {INFINITY, -INFINITY, 1, first, count};
        for (const struct placed_part *part = &placement->parts[first];
             part < &placement->parts[first + count]; part++) {
            const struct series *series = slices ? &part->run->slices : &part->run->points;
            if (series->count == 0 && part->run->counts.transactions != 0) {
                xfree(grids.items);
                return (struct grids){0};
            }
            for (size_t j = 0; j < series->count; j++) {
                struct point point = series_at(series, j);
                widen(&grid, snapped(part, point.start_s, point.length_s),
                      j == (series->count - 1) / 2);
            }
        }
        if (grid.end_s > grid.start_s) {
            *APPEND(grids.items, grids.count) = grid;
            cell_s = fmax(cell_s, grid.cell_s);
            total_s += grid.end_s - grid.start_s;
        }
    }
    for (size_t i = 0; i < grids.count; i++)
        grids.items[i].cell_s = cell_s * ceil(total_s / cell_s / most_cells);
    return grids;
}

void merge_points(const struct placement *placement, struct run *merged)
{
    struct grids grids = cover_parts(placement, false, 1, MAX_POINTS);
    for (size_t i = 0; i < grids.count; i++) {
        const struct grid *grid = &grids.items[i];
        double pause_s = i > 0 ? grid->start_s - grid[-1].end_s : 0;
        if (pause_s > 0)
            series_append(&merged->points, (struct point){.start_s = grid->start_s - pause_s,
                                                          .length_s = pause_s,
                                                          .partial = true});
        struct series cells = series_grid((struct span){grid->start_s, grid->end_s}, grid->cell_s);
        double *covered_s = xcalloc(cells.count, sizeof *covered_s);
        for (size_t j = 0; j < grid->part_count; j++)
            spread_points(&placement->parts[grid->first_part + j], grid, &cells, covered_s);
        for (size_t cell = 0; cell < cells.count; cell++) {
            struct point point = series_at(&cells, cell);
            point.partial |= covered_s[cell] < point.length_s;
            series_append(&merged->points, point);
        }
        xfree(covered_s);
        series_free(&cells);
    }
    xfree(grids.items);
}

/* The grid's first cell is slice `first` of `into`. */
static void spread_slices(const struct placed_part *part, double thinning, const struct grid *grid,
                          struct series *into, size_t first)
{
    for (size_t i = 0; i < part->run->slices.count; i++) {
        struct point slice = series_at(&part->run->slices, i);
        struct span span = snapped(part, slice.start_s, slice.length_s);
        struct latencies *sum =
            series_latencies(into, first + cell_at(grid, (span.start_s + span.end_s) / 2 - 0.25));
        struct histogram latencies = series_histogram(&part->run->slices, i);
        histogram_merge_thinned(latencies_open(sum), &latencies, thinning);
        histogram_free(&latencies);
        latencies_pack(sum);
    }
}

void merge_slices(const struct placement *placement, const double *thinnings,
                  const struct input_options *options, struct run *merged)
{
    struct grids grids = cover_parts(placement, true, (double)options->slice_us / US_PER_S,
                                     options->slice_us > 0 ? MAX_POINTS : MAX_SLICES);
    for (size_t i = 0; i < grids.count; i++) {
        const struct grid *grid = &grids.items[i];
        size_t first = merged->slices.count;
        struct series cells = series_grid((struct span){grid->start_s, grid->end_s}, grid->cell_s);
        for (size_t cell = 0; cell < cells.count; cell++)
            series_append(&merged->slices, series_at(&cells, cell));
        series_free(&cells);
        for (size_t j = grid->first_part; j < grid->first_part + grid->part_count; j++)
            spread_slices(&placement->parts[j], thinnings[j], grid, &merged->slices, first);
    }
    xfree(grids.items);
}
