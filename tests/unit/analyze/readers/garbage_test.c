/* A leak checker cannot see garbage inside a memory context. So this counts what each streaming
 * reader leaves there, for a short input and for one that is twenty times as long. */
#include "tests/unit/unit.h"

#include "analyze/readers/reader.h"

#define START_S 1767225600
#define FEW_ROWS 5000
#define MANY_ROWS (20 * FEW_ROWS)

typedef void row_writer(struct text *text, int row);

static void write_transaction(struct text *text, int row)
{
    text_printf(text, "%d %d %d %d %d %d\n", row % 4, row / 4 + 1, 500 + row % 997, row % 3,
                START_S + row / 100, row % 100 * 10000);
}

static void write_interval(struct text *text, int row)
{
    int count = 100 + row % 7;
    text_printf(text, "%d %d %d %d 900 1100\n", START_S + row, count, count * 1000,
                count * 1000000);
}

static void write_statement(struct text *text, int row)
{
    text_printf(
        text,
        "2026-01-01 00:%02d:%02d.%03d UTC [%d] LOG:  duration: 0.%03d ms  statement: SELECT "
        "a FROM t%d WHERE id = %d\n",
        row / 6000, row / 100 % 60, row % 100 * 10, 4000 + row % 4, 100 + row % 900, row % 3, row);
}

static void write_list_row(struct text *text, int row)
{
    text_printf(text, "%s%d.%02d,%d.5\n", row == 0 ? "time,latency_ms\n" : "", START_S + row / 100,
                row % 100, row % 97);
}

/* How many allocations are left once the run that was read is freed. */
static size_t count_garbage(const struct reader *reader, row_writer *write_row, int rows)
{
    memory_context_open();
    struct text text = {0};
    for (int row = 0; row < rows; row++)
        write_row(&text, row);
    const struct source *file =
        source_add_bytes(source_new_folder("logs"), "log", text.data, text.length);
    struct input_options options = INPUT_OPTIONS_DEFAULT;
    options.threads = 1;
    struct runs runs = {0};
    struct error error;
    if (!reader->read(&(struct read_request){.files = &file, .count = 1, .options = &options},
                      &runs, &error))
        fail_msg("%s", error.message);
    assert_int_equal(runs.count, 1);
    assert_int_equal(runs.items[0].sampling.rows, rows);
    run_free(&runs.items[0]);
    size_t count = memory_context_count();
    memory_context_close();
    return count;
}

static void garbage_does_not_grow_with_the_rows(void **state)
{
    (void)state;
    static const struct {
        const struct reader *reader;
        row_writer *write_row;
    } cases[] = {
        {&transaction_log_reader, write_transaction},
        {&aggregate_log_reader, write_interval},
        {&server_log_reader, write_statement},
        {&latency_list_reader, write_list_row},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t few = count_garbage(cases[i].reader, cases[i].write_row, FEW_ROWS);
        size_t many = count_garbage(cases[i].reader, cases[i].write_row, MANY_ROWS);
        if (many > few)
            fail_msg("case %zu, %s: %zu allocations are left of %d rows, but %zu of %d", i,
                     cases[i].reader->name, few, FEW_ROWS, many, MANY_ROWS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(garbage_does_not_grow_with_the_rows)};
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
