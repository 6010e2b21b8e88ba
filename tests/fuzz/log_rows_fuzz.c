/* Per-transaction logs, from bytes to runs. The first byte picks the options. The quick parsers
 * must also agree with each other. */
#include <stdlib.h>
#include <string.h>

#include "analyze/readers/log/log.h"
#include "tests/fuzz/in_context.h"

static bool rows_equal(const struct row *a, const struct row *b)
{
    return a->end_us == b->end_us && a->latency_us == b->latency_us && a->lag_us == b->lag_us &&
           a->number == b->number && a->client == b->client && a->retries == b->retries &&
           a->line == b->line && a->script == b->script && a->outcome == b->outcome;
}

static void compare_parsers(const uint8_t *data, size_t size)
{
    char *block = memcpy(xcalloc(size + 1 + BLOCK_PADDING, 1), data, size);
    block[size] = '\n';
    struct log_head head;
    struct batch portable = {0};
    struct batch vector = {0};
    log_head_read(block, size + 1, &head);
    parse_block(block, size + 1, &head, parse_portably, true, &portable);
    parse_block(block, size + 1, &head, avx2_parser(), true, &vector);
    if (portable.row_count != vector.row_count || portable.bad_count != vector.bad_count)
        abort();
    for (size_t i = 0; i < portable.row_count; i++)
        if (!rows_equal(&portable.rows[i], &vector.rows[i]))
            abort();
    xfree(portable.rows);
    xfree(vector.rows);
    xfree(block);
}

static struct input_options options_from(uint8_t bits)
{
    struct input_options options = INPUT_OPTIONS_DEFAULT;
    options.skip_bad_rows = bits & 1;
    options.scope.from_us = bits & 2 ? 20000 : 0;
    options.scope.to_us = bits & 4 ? 2 * US_PER_S : INT64_MAX;
    options.scope.script = bits & 8 ? 1 : UNKNOWN;
    options.slice_us = bits & 16 ? 600 * US_PER_S : 0;
    options.slowest_count = bits & 32 ? 3 : 0;
    options.sampling_rate = bits & 64 ? 0.5 : 0;
    return options;
}

static int fuzz(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    if (avx2_parser() != NULL)
        compare_parsers(data + 1, size - 1);
    /* Histograms make the rest a hundred times slower than the parsers. */
    if (data[0] & 128)
        return 0;
    struct input_options options = options_from(data[0]);
    struct source *folder = source_new_folder("fuzz");
    const struct source *file = source_add_bytes(folder, "log", data + 1, size - 1);
    struct read_request request = {.files = &file, .count = 1, .options = &options};
    struct runs runs = {0};
    struct error error;
    if (transaction_log_reader.read(&request, &runs, &error))
        for (const struct run *run = runs.items; run < runs.items + runs.count; run++)
            if (!(run->sampling.rate > 0 && run->sampling.rate <= 1) ||
                run->counts.transactions < 0)
                abort();
    runs_free(&runs);
    source_free(folder);
    return 0;
}
