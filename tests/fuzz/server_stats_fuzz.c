/* The server samples of a run directory. */
#include <stdlib.h>

#include "tests/fuzz/in_context.h"
#include "tests/unit/analyze/readers/feed.h"
#include "units.h"

static int fuzz(const uint8_t *data, size_t size)
{
    struct input_options options = INPUT_OPTIONS_DEFAULT;
    options.scope.from_us = (int64_t)(size % 2) * US_PER_S;
    struct run run;
    run_init(&run, &run_directory_reader.kind);
    feed_server((struct feed){.rest = (const char *)data, .rest_length = size}, &options, &run);
    for (size_t i = 1; i < run.events.count; i++)
        if (run.events.items[i].span.start_s < run.events.items[i - 1].span.start_s)
            abort();
    for (size_t i = 0; i < run.tracks.count; i++) {
        const struct track *track = &run.tracks.items[i];
        for (size_t j = 1; j < track->count; j++)
            if (track_at(track, j).span.start_s < track_at(track, j - 1).span.start_s)
                abort();
    }
    run_free(&run);
    return 0;
}
