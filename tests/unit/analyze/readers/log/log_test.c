#include "tests/unit/unit.h"

#define ZLIB_CONST
#include <zlib.h>

#include "analyze/readers/reader.h"

#define ROWS 60

/* Row i has a latency of 1000 + i. */
static struct text make_log(void)
{
    struct text log = {0};
    for (int i = 0; i < ROWS; i++)
        text_printf(&log, "%d %d %d 0 1700000000 %d %d\n", i % 2, i / 2 + 1, 1000 + i, 997 * i,
                    100 + i);
    return log;
}

static size_t compress_member(const struct text *log, uint8_t *packed, size_t size)
{
    z_stream deflater = {.next_in = (const Bytef *)log->data,
                         .avail_in = (uInt)log->length,
                         .next_out = packed,
                         .avail_out = (uInt)size};
    assert_int_equal(deflateInit2(&deflater, 6, Z_DEFLATED, MAX_WBITS + 16, 8, 0), Z_OK);
    assert_int_equal(deflate(&deflater, Z_FINISH), Z_STREAM_END);
    deflateEnd(&deflater);
    return size - deflater.avail_out;
}

/* How many rows were read, checked to be the first ones; 0 for an error. */
static int64_t read_rows(const void *bytes, size_t length, bool *truncated)
{
    struct source *folder = source_new_folder("logs");
    const struct source *file = source_add_bytes(folder, "log", bytes, length);
    struct input_options options = INPUT_OPTIONS_DEFAULT;
    struct read_request request = {.files = &file, .count = 1, .options = &options};
    struct runs runs = {0};
    struct error error;
    int64_t rows = 0;
    if (transaction_log_reader.read(&request, &runs, &error)) {
        const struct run *run = &runs.items[0];
        rows = run->sampling.rows;
        *truncated = warnings_have(&run->warnings, WARNING_CUT_SHORT);
        assert_int_equal(run_is_complete(run), !*truncated);
        assert_int_equal(run->counts.transactions, rows);
        assert_near(run->measures[MEASURE_LATENCY].mean_us, 1000 + (double)(rows - 1) / 2, 1e-9);
        assert_near(run->measures[MEASURE_LAG].mean_us, 100 + (double)(rows - 1) / 2, 1e-9);
    } else {
        assert_contains(error.message, "logs/log");
    }
    runs_free(&runs);
    source_free(folder);
    return rows;
}

static void plain_log_cut_at_every_byte(void **unused)
{
    (void)unused;
    struct text log = make_log();
    int64_t whole_lines = 0;
    for (size_t length = 1; length <= log.length; length++) {
        /* After the first row, a lag with one more digit would be above the latency. */
        bool lacks_only_end = whole_lines > 0 && log.data[length] == '\n';
        bool at_line_end = log.data[length - 1] == '\n' || lacks_only_end;
        bool truncated = !at_line_end;
        whole_lines += log.data[length - 1] == '\n';
        assert_int_equal(read_rows(log.data, length, &truncated), whole_lines + lacks_only_end);
        assert_int_equal(truncated, !at_line_end);
    }
    text_free(&log);
}

static void gzip_log_cut_at_every_byte(void **unused)
{
    (void)unused;
    struct text log = make_log();
    uint8_t packed[4096];
    size_t size = compress_member(&log, packed, sizeof packed);
    int64_t rows_before = 0;
    for (size_t length = 0; length <= size; length++) {
        bool truncated = true;
        int64_t rows = read_rows(packed, length, &truncated);
        assert_true(rows >= rows_before && rows <= rows_before + 2);
        assert_int_equal(truncated, length < size);
        rows_before = rows;
    }
    assert_int_equal(rows_before, ROWS);
    text_free(&log);
}

/* The header's time and system bytes mean nothing, and a changed end can pass for a cut. */
static void changed_gzip_byte_never_passes_unnoticed(void **unused)
{
    (void)unused;
    struct text log = make_log();
    uint8_t packed[4096];
    size_t size = compress_member(&log, packed, sizeof packed);
    for (size_t at = 10; at < size; at++) {
        packed[at] ^= 1;
        struct source *folder = source_new_folder("logs");
        struct stream *stream = source_open(source_add_bytes(folder, "log", packed, size));
        stream_skip(stream, UINT64_MAX);
        assert_int_not_equal(stream_state(stream), STREAM_WHOLE);
        stream_close(stream);
        source_free(folder);
        packed[at] ^= 1;
    }
    text_free(&log);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_log_cut_at_every_byte),
        cmocka_unit_test(gzip_log_cut_at_every_byte),
        cmocka_unit_test(changed_gzip_byte_never_passes_unnoticed),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
