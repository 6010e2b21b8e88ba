/* Lists and tables of latencies. */
#include "tests/fuzz/in_context.h"
#include "tests/fuzz/one_reader.h"

static int fuzz(const uint8_t *data, size_t size)
{
    struct runs runs = fuzz_reader(&latency_list_reader, data, size);
    runs_free(&runs);
    return 0;
}
