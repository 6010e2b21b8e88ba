/* Aggregated logs, with and without a window and --skip-bad-rows, and their runs merged. */
#include <stdlib.h>

#include "analyze/assemble/merge/merge.h"
#include "tests/fuzz/in_context.h"
#include "tests/unit/analyze/readers/feed.h"
#include "units.h"

static int fuzz(const uint8_t *data, size_t size)
{
    struct input_options options = INPUT_OPTIONS_DEFAULT;
    options.skip_bad_rows = size % 2 == 0;
    if (size % 3 == 0)
        options.scope.from_us = US_PER_S;
    struct feed feed = {.rest = (const char *)data, .rest_length = size};
    struct runs runs = {0};
    struct error error;
    is_aggregate_row(feed.rest, size);
    if (feed_aggregate(feed, &options, &runs, &error)) {
        /* However wild the times, no row makes more than one point. */
        for (size_t i = 0; i < runs.count; i++)
            if ((int64_t)runs.items[i].points.count > runs.items[i].sampling.rows)
                abort();
        merge_runs(runs.items, runs.count, &options);
    }
    runs_free(&runs);
    return 0;
}
