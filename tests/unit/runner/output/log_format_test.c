#include "tests/unit/unit.h"

#include <inttypes.h>
#include <stdio.h>

#include "runner/output/run_files.h"

static void assert_row(const struct record *record, const struct settings *settings,
                       const char *expected)
{
    char row[ROW_MAX_BYTES + 1];
    *row_format(row, record, settings) = '\0';
    assert_string_equal(row, expected);
}

/* Of any length, and often just at or below a power of ten. */
static int64_t any_number(uint64_t *seed)
{
    int64_t power = 1;
    for (uint64_t digits = test_random(seed) % 19; digits > 0; digits--)
        power *= 10;
    uint64_t choice = test_random(seed) % 4;
    return choice < 2 ? power - (int64_t)choice
                      : (int64_t)(test_random(seed) >> (1 + test_random(seed) % 63));
}

static void numbers_read_as_printf_writes_them(void **state)
{
    (void)state;
    struct settings settings = {.rate = 1, .max_tries = 2};
    uint64_t seed = 3;
    for (int i = 0; i < 50000; i++) {
        struct record record = {.client = (uint32_t)any_number(&seed)};
        record.number = any_number(&seed);
        record.latency_us = any_number(&seed);
        record.script = (uint16_t)any_number(&seed);
        record.end_unix_us = any_number(&seed);
        record.lag_us = any_number(&seed);
        record.retries = (uint32_t)any_number(&seed);
        char expected[ROW_MAX_BYTES + 1];
        snprintf(expected, sizeof expected,
                 "%u %" PRId64 " %" PRId64 " %u %" PRId64 " %" PRId64 " %" PRId64 " %u\n",
                 record.client, record.number, record.latency_us, record.script,
                 record.end_unix_us / 1000000, record.end_unix_us % 1000000, record.lag_us,
                 record.retries);
        assert_row(&record, &settings, expected);
    }
}

static void columns_and_words_follow_the_options(void **state)
{
    (void)state;
    struct record record = {1700000000000218, 900, 40, 7, 3, 2, 1, OUTCOME_SUCCESS};
    assert_row(&record, &(struct settings){.max_tries = 1}, "3 7 900 1 1700000000 218\n");
    assert_row(&record, &(struct settings){.max_tries = 0}, "3 7 900 1 1700000000 218 2\n");
    struct settings throttled = {.rate = 5, .max_tries = 1};
    assert_row(&record, &throttled, "3 7 900 1 1700000000 218 40\n");
    record.outcome = OUTCOME_SKIPPED;
    assert_row(&record, &throttled, "3 7 skipped 1 1700000000 218 0\n");
    record.outcome = OUTCOME_DEADLOCK;
    assert_row(&record, &throttled, "3 7 failed 1 1700000000 218 0\n");
    throttled.failures_detailed = true;
    assert_row(&record, &throttled, "3 7 deadlock 1 1700000000 218 0\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_read_as_printf_writes_them),
        cmocka_unit_test(columns_and_words_follow_the_options),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
