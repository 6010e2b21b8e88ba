#include "analyze/assemble/merge/merge.h"

#include <stdlib.h>

#include "analyze/model/grid.h"

/* A shorter pause lies within the seconds at which one part ends and the next starts. */
#define SHORTEST_PAUSE_S 2

static int compare_parts(const void *left, const void *right)
{
    const struct placed_part *a = left;
    const struct placed_part *b = right;
    return ORDER_OF(a->shift_s, b->shift_s) ?: ORDER_OF(a->run, b->run);
}

int64_t earliest_start_us(const struct run *parts, size_t count)
{
    int64_t earliest_us = INT64_MAX;
    for (size_t i = 0; i < count; i++)
        earliest_us = min_int64(earliest_us, parts[i].coverage.start_unix_us);
    return earliest_us;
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

/* Times are whole microseconds, so the nudge only makes all halves round the same way. */
static double nearest_second(double time_s)
{
    return round(time_s + 1e-7);
}

/* The whole seconds of the merged run that a part's point stands for: one at least. */
static struct span snapped(const struct placed_part *part, struct point point)
{
    double first_s = nearest_second(part->shift_s + point.start_s);
    return (struct span){first_s,
                         fmax(nearest_second(part->shift_s + point_end_s(point)), first_s + 1)};
}

/* Parts that ran without a pause, and the grid that they share. */
struct burst {
    size_t first;
    size_t end;
    struct grid grid;
};

/* Gives the bursts grids with one length of cell, and about `max_cells` cells at most between them.
 * There are none if a part with transactions lacks the series. */
static struct burst *cover_parts(const struct placement *placement, bool slices, int64_t unit_us,
                                 int64_t max_cells, size_t *count)
{
    struct burst *bursts = NULL;
    int64_t total_us = 0;
    *count = 0;
    for (struct burst burst = {0}; burst.end < placement->count;) {
        burst = (struct burst){.first = burst.end,
                               .end = burst.end + placement_burst(placement, burst.end)};
        for (size_t i = burst.first; i < burst.end; i++) {
            const struct placed_part *part = &placement->parts[i];
            const struct series *series = slices ? &part->run->slices : &part->run->points;
            if (series->count == 0 && part->run->counts.transactions != 0) {
                *count = 0;
                return NULL;
            }
            for (size_t j = 0; j < series->count; j++) {
                struct span span = snapped(part, series_at(series, j));
                bool is_middle = j == (series->count - 1) / 2;
                grid_include(&burst.grid, span, is_middle ? span_length_s(span) : 0);
            }
        }
        if (burst.grid.to_us > burst.grid.from_us) {
            *APPEND(bursts, *count) = burst;
            unit_us = burst.grid.step_us > unit_us ? burst.grid.step_us : unit_us;
            total_us += burst.grid.to_us - burst.grid.from_us;
        }
    }
    for (size_t i = 0; i < *count; i++)
        bursts[i].grid = grid_over(bursts[i].grid.from_us, bursts[i].grid.to_us,
                                   grid_step_us(total_us, unit_us, max_cells));
    return bursts;
}

/* Shares each of the part's points among the cells that it overlaps. The grid's first cell is point
 * `first` of `into`. */
static void spread_points(const struct placed_part *part, const struct grid *grid,
                          struct series *into, size_t first, double *covered_s)
{
    for (size_t i = 0; i < part->run->points.count; i++) {
        struct point point = series_at(&part->run->points, i);
        struct span span = snapped(part, point);
        size_t last = (size_t)grid_nearest(grid, span.end_s - 0.5);
        for (size_t cell = (size_t)grid_nearest(grid, span.start_s); cell <= last; cell++) {
            struct point sum = series_at(into, first + cell);
            double overlap_s = spans_overlap_s(span, point_span(sum));
            point_add(&sum, &point, overlap_s / span_length_s(span));
            sum.partial |= point.partial;
            series_set(into, first + cell, sum);
            covered_s[cell] += overlap_s;
        }
    }
}

void merge_points(const struct placement *placement, struct run *merged)
{
    struct series *points = &merged->points;
    size_t count;
    struct burst *bursts = cover_parts(placement, false, US_PER_S, MAX_POINTS, &count);
    for (size_t i = 0; i < count; i++) {
        const struct grid *grid = &bursts[i].grid;
        if (i > 0)
            series_append_gap(points, (struct span){stretch_span(series_all(points)).end_s,
                                                    grid_point(grid, 0).start_s});
        size_t first = points->count;
        series_append_grid(points, grid);
        double *covered_s = xcalloc((size_t)grid->end, sizeof *covered_s);
        for (size_t j = bursts[i].first; j < bursts[i].end; j++)
            spread_points(&placement->parts[j], grid, points, first, covered_s);
        for (size_t j = first; j < points->count; j++) {
            struct point point = series_at(points, j);
            point.partial |= covered_s[j - first] < point.length_s;
            series_set(points, j, point);
        }
        xfree(covered_s);
    }
}

/* A slice goes whole to the cell that holds its middle, or to the earlier one if that is on an
 * edge. The grid's first cell is slice `first` of `into`. */
static void spread_slices(const struct placed_part *part, double thinning, const struct grid *grid,
                          struct series *into, size_t first)
{
    for (size_t i = 0; i < part->run->slices.count; i++) {
        struct span span = snapped(part, series_at(&part->run->slices, i));
        int64_t cell = grid_nearest(grid, (span.start_s + span.end_s) / 2 - 0.25);
        struct latencies *sum = series_latencies(into, first + (size_t)cell);
        struct histogram latencies = series_histogram(&part->run->slices, i);
        histogram_merge_thinned(latencies_open(sum), &latencies, thinning);
        histogram_free(&latencies);
        latencies_pack(sum);
    }
}

void merge_slices(const struct placement *placement, const double *thinnings,
                  const struct input_options *options, struct run *merged)
{
    bool is_asked = options->slice_us > 0;
    size_t count;
    struct burst *bursts = cover_parts(placement, true, is_asked ? options->slice_us : US_PER_S,
                                       is_asked ? MAX_POINTS : MAX_SLICES, &count);
    for (size_t i = 0; i < count; i++) {
        size_t first = merged->slices.count;
        series_append_grid(&merged->slices, &bursts[i].grid);
        for (size_t j = bursts[i].first; j < bursts[i].end; j++)
            spread_slices(&placement->parts[j], thinnings[j], &bursts[i].grid, &merged->slices,
                          first);
    }
}
