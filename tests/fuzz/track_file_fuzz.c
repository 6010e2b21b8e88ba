/* Tables laid over a run. Readings must come in order and lie within it. */
#include <stdlib.h>

#include "analyze/readers/reader.h"
#include "tests/fuzz/in_context.h"

static int fuzz(const uint8_t *data, size_t size)
{
    struct source *folder = source_new_folder("fuzz");
    struct runs runs = {0};
    struct run *run = runs_add(&runs, &transaction_log_reader.kind);
    run->source = xstrdup("log");
    run->coverage.start_unix_us = INT64_C(1700000000000000);
    run->coverage.duration_s = 60;
    struct error error;
    track_file_lay_over(source_add_bytes(folder, "table", data, size), &runs, &error);
    for (size_t i = 0; i < run->tracks.count; i++) {
        double end_s = 0;
        for (size_t k = 0; k < run->tracks.items[i].count; k++) {
            struct span span = track_at(&run->tracks.items[i], k).span;
            if (!(span.start_s >= end_s - 1e-6 && span.end_s <= 60 + 1e-6))
                abort();
            end_s = span.end_s;
        }
    }
    runs_free(&runs);
    source_free(folder);
    return 0;
}
