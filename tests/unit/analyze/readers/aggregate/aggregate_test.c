#include "tests/unit/unit.h"

#include <stdlib.h>

#define FEED_READER feed_aggregate
#include "analyze/model/factor.h"
#include "tests/unit/analyze/readers/reading.h"
#include "text.h"
#include "units.h"

/* Two transactions, of 1 and 3 ms. */
#define ROW(second) "17000000" second " 2 4000 10000000 1000 3000\n"
#define FOUR_ROWS ROW("00") ROW("01") ROW("02") ROW("03")

static void rows_are_told_from_those_of_transactions(void **state)
{
    (void)state;
    const char *const yes[] = {"1700000000 0 0 0 0 0", "1700000000,2,4000,1e7,1000,3000",
                               "5400 2 4000 10000000 1000 3000", "7 0 0 0 0 0 0 0 0 0 0 0 0 0 0"};
    const char *const no[] = {"0 1 2500 0 1700000000 5",
                              "0 5 0 0 0 0",
                              "3 2 4000 1 0 0",
                              "0 1 2500 0 1700000000 5 40",
                              "0 1 2500 0 2400 2600",
                              "1 2 3",
                              ""};
    for (size_t i = 0; i < COUNT_OF(yes); i++)
        assert_true(is_aggregate_row(yes[i], strlen(yes[i])));
    for (size_t i = 0; i < COUNT_OF(no); i++)
        assert_false(is_aggregate_row(no[i], strlen(no[i])));
}

static void each_layout_has_its_own_columns(void **state)
{
    (void)state;
    const struct {
        const char *row;
        int64_t skipped;
        int64_t failed;
        bool has_lag;
    } cases[] = {
        {"1700000000 2 4000 10000000 1000 3000\n", 0, 0, false},
        {"1700000000 2 4000 10000000 1000 3000 600 200000 200 400\n", 0, 0, true},
        {"1700000000 7 4000 10000000 1000 3000 600 200000 200 400 5\n", 5, 0, true},
        {"1700000000 2 4000 10000000 1000 3000 600 200000 200 400 5 0 0 1 2\n", 5, 3, true},
        {"1700000000 2 4000 10000000 1000 3000 0 0 0 0 0 0 0 0 0\n", 0, UNKNOWN, false},
        {"1700000000 2 4000 10000000 1000 3000 0 0 0 0 0 1 1 1 2 4\n", 0, 7, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct run *run = read_runs(cases[i].row, 1);
        assert_int_equal(run->counts.transactions, 2);
        assert_int_equal(run->counts.skipped, cases[i].skipped);
        assert_int_equal(run->counts.failed, cases[i].failed);
        assert_near(run->measures[MEASURE_LATENCY].mean_us, 2000, 0);
        assert_near(run->measures[MEASURE_LATENCY].stddev_us, 1000, 0);
        assert_true(isnan(distribution_percentile_us(&run->measures[MEASURE_LATENCY], 50)));
        assert_true(isnan(run->throughput.tps));
        assert_int_equal(run->measures[MEASURE_SERVICE].mean_us == 1700, cases[i].has_lag);
        assert_int_equal(isnan(run->measures[MEASURE_LAG].mean_us) != 0, !cases[i].has_lag);
    }
}

static void edges_and_empty_intervals_do_not_bend_the_figures(void **state)
{
    (void)state;
    const struct run *run =
        read_runs("1700000000 1 2000 4000000 2000 2000\n1700000005 0 0 0 0 0\n"
                  "1700000010 20 20000000000 20000000000000000000 1000000000 1000000000\n",
                  1);
    assert_int_equal(run->counts.transactions, 21);
    assert_near(run->throughput.tps, 2, 0);
    assert_near(run->coverage.duration_s, 10.5, 1e-9);
    assert_near(run->measures[MEASURE_LATENCY].min_us, 2000, 0);
    assert_near(run->measures[MEASURE_LATENCY].stddev_us, (1e9 - 2000) * sqrt(20) / 21, 1);
    assert_true(series_at(&run->points, 0).partial && !series_at(&run->points, 1).partial &&
                !series_at(&run->points, 2).partial);
    assert_true(isnan(point_latency_mean_us(series_at(&run->points, 1))));
}

static void threads_add_up_however_they_were_joined(void **state)
{
    (void)state;
    const char *const texts[] = {
        FOUR_ROWS "\f\n" FOUR_ROWS,
        "time count sum\n" FOUR_ROWS "\n==> log.1 <==\n" FOUR_ROWS,
        ROW("00") ROW("00") ROW("01") ROW("01") ROW("02") ROW("02") ROW("03") ROW("03"),
        ROW("02") ROW("03") FOUR_ROWS ROW("00") ROW("01"),
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const struct run *run = read_runs(texts[i], 1);
        assert_int_equal(factor_count(run, FACTOR_JOBS), 2);
        assert_int_equal(run->sampling.rows, 8);
        assert_int_equal(run->counts.transactions, 16);
        assert_near(run->throughput.tps, 4, 0);
    }
    /* One thread started a second later, and the other's log ends sooner. */
    const struct run *run =
        read_runs(ROW("01") ROW("06") ROW("11") ROW("16") ROW("00") ROW("05") ROW("10"), 1);
    assert_int_equal(run->points.count, 4);
    assert_true(series_at(&run->points, 3).partial);
    assert_near(run->throughput.tps, 0.8, 1e-12);
}

static void a_window_takes_whole_intervals(void **state)
{
    (void)state;
    struct input_options options = INPUT_OPTIONS_DEFAULT;
    options.scope.from_us = US_PER_S;
    options.scope.to_us = 3 * US_PER_S;
    const struct run *run = runs_with(FOUR_ROWS, options, 1);
    assert_int_equal(run->counts.transactions, 4);
    assert_near(run->coverage.duration_s, 2, 0);
    assert_near(series_at(&run->points, 0).start_s, 1, 0);
    assert_int_equal(run->warnings.count, 0);
    options.scope.script = 0;
    assert_false(read_text(FOUR_ROWS, options));
}

static void a_bad_row_is_named_or_left_out(void **state)
{
    (void)state;
    const char *const bad[] = {
        "1700000002 2 4000 10000000 1000\n",
        "1700000002 2 4x00 10000000 1000 3000\n",
        "1700000002 2 -4000 10000000 1000 3000\n",
        "1700000002 9 4000 10000000 1000 3000\n",
        "9700000002 2 4000 10000000 1000 3000\n",
        "170000000200000 2 4000 10000000 1000 3000\n",
        "17 2 4000 10000000 1000 3000\n",
        "1700000002 2 4000 10000000 1000 3000 0 0 0 0\n",
        "No space left on device\n",
    };
    struct input_options skipping = INPUT_OPTIONS_DEFAULT;
    skipping.skip_bad_rows = true;
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        struct text text = {0};
        text_printf(&text, ROW("00") ROW("01") "%s" ROW("03") ROW("04"), bad[i]);
        assert_false(read_text(text.data, INPUT_OPTIONS_DEFAULT));
        assert_contains(error.message, "log, line 3: ");
        const struct run *run = runs_with(text.data, skipping, 1);
        assert_int_equal(run->counts.transactions, 8);
        assert_near(run->throughput.tps, 2, 0);
        assert_true(warnings_have(&run->warnings, WARNING_BAD_ROWS));
        text_free(&text);
    }
    assert_false(read_text(FOUR_ROWS "9700000004 0 0 0 0 0\n", INPUT_OPTIONS_DEFAULT));
    assert_contains(error.message, "log, line 5: ");
    assert_int_equal(runs_with("9700000004 0 0 0 0 0\n" FOUR_ROWS, skipping, 1)->sampling.rows, 4);
}

static void a_cut_at_any_byte_keeps_the_whole_rows(void **state)
{
    (void)state;
    char text[] = FOUR_ROWS;
    size_t row_length = strlen(ROW("00"));
    for (size_t length = strlen(text); length >= row_length; length--) {
        text[length] = '\0';
        const struct run *run = read_runs(text, 1);
        assert_int_equal(run->counts.transactions, 2 * ((length + 1) / row_length));
        assert_int_equal(warnings_have(&run->warnings, WARNING_CUT_SHORT),
                         (length + 1) % row_length > 1);
    }
}

static void a_last_row_without_line_end_counts_if_it_cannot_be_cut(void **state)
{
    (void)state;
    /* 99 of 1 ms and one of 20 ms. Cut to 2000, the maximum is still above the mean. */
    const char *const rows[] = {
        " 100 119000 499000000 1000 20000",
        " 100 119000 499000000 1000 20000 11900 4990000 100 2000",
        " 350 119000 499000000 1000 20000 11900 4990000 100 2000 250",
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        char *text = xformat("1700000000%s\n1700000001%s", rows[i], rows[i]);
        assert_int_equal(read_runs(text, 1)->counts.transactions, 200);
        assert_true(run_is_complete(runs.items));
        text[strlen(text) - 1] = '\0';
        assert_int_equal(read_runs(text, 1)->counts.transactions, 100);
        assert_false(run_is_complete(runs.items));
        xfree(text);
    }
}

static void two_runs_are_split_or_named(void **state)
{
    (void)state;
    const struct run *run = read_runs(ROW("20") ROW("25") ROW("30") FOUR_ROWS, 2);
    assert_near(run[0].throughput.tps, 2, 0);
    assert_near(run[1].throughput.tps, 0.4, 0);
    assert_true(warnings_have(&run[1].warnings, WARNING_SPLIT));

    /* The second run began in the very second in which the first ended. */
    run = read_runs(FOUR_ROWS "1700000004 1 2000 4000000 2000 2000\n" ROW("05") ROW("06"), 1);
    assert_contains(run->warnings.items[0].message, "two runs were joined");
    /* After a stall, the missing time comes back. */
    run = read_runs(
        FOUR_ROWS "1700000004 0 0 0 0 0\n1700000005 2 8000 50000000 1000 7000\n" ROW("06"), 1);
    assert_int_equal(run->warnings.count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_are_told_from_those_of_transactions),
        cmocka_unit_test(each_layout_has_its_own_columns),
        cmocka_unit_test(edges_and_empty_intervals_do_not_bend_the_figures),
        cmocka_unit_test(threads_add_up_however_they_were_joined),
        cmocka_unit_test(a_window_takes_whole_intervals),
        cmocka_unit_test(a_bad_row_is_named_or_left_out),
        cmocka_unit_test(a_cut_at_any_byte_keeps_the_whole_rows),
        cmocka_unit_test(a_last_row_without_line_end_counts_if_it_cannot_be_cut),
        cmocka_unit_test(two_runs_are_split_or_named),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
