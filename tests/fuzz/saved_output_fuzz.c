/* Saved output, alone, under a window or a script, and joined in every way. */
#include <stdlib.h>

#include "analyze/assemble/assemble.h"
#include "analyze/assemble/merge/merge.h"
#include "tests/fuzz/in_context.h"
#include "tests/unit/analyze/readers/feed.h"
#include "units.h"

static int fuzz(const uint8_t *data, size_t size)
{
    struct input_options options = INPUT_OPTIONS_DEFAULT;
    if (size % 4 == 1)
        options.scope.from_us = US_PER_S;
    if (size % 4 == 2)
        options.scope.script = 0;
    struct feed feed = {.rest = (const char *)data, .rest_length = size};
    struct runs runs = {0};
    struct error error;
    saved_output_recognise(feed.rest, size);
    if (feed_saved(feed, &options, &runs, &error)) {
        for (size_t i = 0; i < runs.count; i++)
            if (runs.items[i].throughput.tps < 0 || runs.items[i].counts.transactions < UNKNOWN)
                abort();
        if (runs.count > 1)
            combine_logs_with_summary(&runs.items[0], &runs.items[1], &options);
        merge_runs(runs.items, runs.count, &options);
    }
    runs_free(&runs);
    return 0;
}
