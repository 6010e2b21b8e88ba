/* Gives some bytes to one reader, as a file, under options that their number picks. */
#ifndef PGTALLY_TESTS_FUZZ_ONE_READER_H
#define PGTALLY_TESTS_FUZZ_ONE_READER_H

#include <stdlib.h>

#include "analyze/readers/reader.h"
#include "units.h"

/* The caller frees the runs. */
static inline struct runs fuzz_reader(const struct reader *reader, const void *data, size_t size)
{
    struct input_options options = INPUT_OPTIONS_DEFAULT;
    options.skip_bad_rows = size & 1;
    options.unit_ns = size & 2 ? NS_PER_US : 0;
    options.scope.from_us = size % 5 == 1 ? US_PER_S : 0;
    options.scope.script = size % 7 == 1 ? 1 : UNKNOWN;
    options.column = size % 3 == 1 ? "2" : NULL;
    options.slice_us = size % 11 == 1 ? 600 * US_PER_S : 0;
    struct source *folder = source_new_folder("fuzz");
    const struct source *file = source_add_bytes(folder, "file", data, size);
    struct sniffing sniffing = {.source = file, .options = &options, .head = data, .length = size};
    reader->sniff(&sniffing);
    xfree(sniffing.refusal);
    xfree(sniffing.failure);
    struct runs runs = {0};
    struct error error;
    if (reader->read(&(struct read_request){.files = &file, .count = 1, .options = &options}, &runs,
                     &error))
        for (const struct run *run = runs.items; run < runs.items + runs.count; run++)
            if (run->throughput.tps < 0 || run->measures[MEASURE_LATENCY].mean_us < 0 ||
                run->coverage.duration_s < 0)
                abort();
    source_free(folder);
    return runs;
}

#endif
