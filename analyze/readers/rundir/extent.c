#include "analyze/readers/rundir/rundir.h"

#include <inttypes.h>
#include <math.h>

#include "units.h"

static int64_t divide_up(int64_t number, int64_t divisor)
{
    return number / divisor + (number % divisor != 0);
}

/* Whole minutes where they will do, since each minute's histograms are stored ready-made. */
static int64_t default_slice_s(int64_t seconds)
{
    if (seconds <= MAX_SLICES)
        return 1;
    int64_t shortest_s = divide_up(seconds, MAX_SLICES - 1);
    int64_t rounded_s = divide_up(shortest_s, SECONDS_PER_MINUTE) * SECONDS_PER_MINUTE;
    return seconds / rounded_s >= MAX_SLICES / 2 ? rounded_s : shortest_s;
}

bool extent_choose(struct extent *extent, int64_t run_end_us, const struct input_options *options,
                   struct warnings *warnings, struct error *error)
{
    int64_t to_us = options->scope.to_us < run_end_us ? options->scope.to_us : run_end_us;
    if (options->scope.from_us >= to_us)
        return FAIL(error, "the window starts at %s, but the run lasted only %s",
                    format_duration((double)options->scope.from_us / US_PER_S).text,
                    format_duration((double)to_us / US_PER_S).text);
    *extent = (struct extent){
        .first_second = options->scope.from_us / US_PER_S,
        .end_second = divide_up(to_us, US_PER_S),
        .run_end_us = run_end_us,
        .packs_slices = options->slice_us > 0,
        .script = options->scope.script,
    };
    extent->end_us = extent->end_second * US_PER_S;
    if (extent->end_us > run_end_us)
        extent->end_us = run_end_us;
    if (options->scope.from_us % US_PER_S != 0 || extent->end_us != to_us)
        warnings_add(warnings, WARNING_ASSUMED,
                     "a run directory counts whole seconds, so the window is %" PRId64
                     " s to %.15g s",
                     extent->first_second, (double)extent->end_us / US_PER_S);
    int64_t seconds = extent->end_second - extent->first_second;
    extent->slice_s =
        options->slice_us > 0 ? divide_up(options->slice_us, US_PER_S) : default_slice_s(seconds);
    return seconds / extent->slice_s <= MAX_ASKED_SLICES || FAIL(error, TOO_MANY_SLICES);
}

bool extent_has_all_time(const struct extent *extent)
{
    return extent->first_second == 0 && extent->end_us == extent->run_end_us;
}

bool extent_is_whole_run(const struct extent *extent)
{
    return extent_has_all_time(extent) && extent->script == UNKNOWN;
}

size_t extent_minute_index(const struct extent *extent, int64_t second)
{
    return (size_t)(second / SECONDS_PER_MINUTE - extent->first_second / SECONDS_PER_MINUTE);
}

size_t extent_minute_count(const struct extent *extent)
{
    return extent_minute_index(extent, extent->end_second - 1) + 1;
}

struct span extent_clip(const struct extent *extent, int64_t first, int64_t end)
{
    return (struct span){fmax((double)first, (double)extent->first_second),
                         fmin((double)end, (double)extent->end_us / US_PER_S)};
}
