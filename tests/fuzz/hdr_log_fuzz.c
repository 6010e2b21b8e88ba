/* HdrHistogram's interval logs. Mutations cannot get past zlib's checksum, so an input that starts
 * with a cookie is taken for what the zlib data holds. */
#include <string.h>
#include <zlib.h>

#include "histogram.h"
#include "tests/fuzz/in_context.h"
#include "tests/fuzz/one_reader.h"

static struct text log_around(const uint8_t *data, size_t size)
{
    uLongf length = compressBound(size);
    uint8_t *packed = xcalloc(8 + length, 1);
    compress(packed + 8, &length, data, size);
    memcpy(packed, (uint8_t[]){0x1c, 0x84, 0x93, 0x14}, 4);
    for (int i = 0; i < 4; i++)
        packed[7 - i] = (uint8_t)(length >> (8 * i));
    struct text log = {0};
    text_add(&log, "0,1,1,");
    base64_encode(packed, 8 + length, &log);
    text_add_char(&log, '\n');
    xfree(packed);
    return log;
}

static int fuzz(const uint8_t *data, size_t size)
{
    struct text log = size > 0 && data[0] == 0x1c ? log_around(data, size) : (struct text){0};
    struct runs runs = log.length > 0 ? fuzz_reader(&hdr_log_reader, log.data, log.length)
                                      : fuzz_reader(&hdr_log_reader, data, size);
    runs_free(&runs);
    text_free(&log);
    return 0;
}
