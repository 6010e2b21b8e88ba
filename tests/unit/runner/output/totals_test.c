#include "tests/unit/unit.h"

#include "runner/output/collector.h"
#include "units.h"

static bool is_overloaded(struct totals totals, int64_t transactions_each)
{
    struct settings settings = {.clients = 4, .rate = 1000, .transactions = transactions_each};
    totals.incidents = incidents_create(settings.clients);
    totals_judge(&totals, &settings);
    return warnings_have(&totals.warnings, WARNING_OVERLOADED);
}

static bool backlog_is_overload(int64_t never_started, int64_t duration_s)
{
    return is_overloaded(
        (struct totals){.never_started = never_started, .duration_us = duration_s * US_PER_S}, 0);
}

static void a_last_hiccup_is_no_overload_but_a_backlog_is(void **state)
{
    (void)state;
    assert_false(backlog_is_overload(0, 3));
    assert_false(backlog_is_overload(20, 3));
    assert_true(backlog_is_overload(300, 3));
    assert_false(backlog_is_overload(300, 43200));
    assert_true(backlog_is_overload(43200, 43200)); /* only 0.1% short, but 43 s behind */
}

static void overload_also_shows_as_skips_or_as_lag(void **state)
{
    (void)state;
    struct totals totals = {.duration_us = 10 * US_PER_S};
    totals.all.moments[MEASURE_LATENCY].count = 5000;
    totals.all.moments[MEASURE_LAG] = (struct moments){.count = 5000, .sum_us = 5000 * 1e3};
    totals.all.counters[COUNTER_SKIPPED] = 50;
    assert_false(is_overloaded(totals, 1250));
    totals.all.counters[COUNTER_SKIPPED] = 5000;
    assert_true(is_overloaded(totals, 0));
    totals.all.counters[COUNTER_SKIPPED] = 0;
    totals.all.moments[MEASURE_LAG].sum_us = 5000 * 2.5e6;
    assert_true(is_overloaded(totals, 1250));
}

static const char *warning_of_backlog(int64_t done_in_10_s)
{
    struct settings settings = {.clients = 4, .rate = 343.9};
    struct totals totals = {.never_started = 400, .duration_us = 10 * US_PER_S};
    totals.all.moments[MEASURE_LATENCY].count = done_in_10_s;
    totals.incidents = incidents_create(settings.clients);
    totals_judge(&totals, &settings);
    assert_int_equal(totals.warnings.count, 1);
    return totals.warnings.items[0].message;
}

static void only_a_rate_that_was_missed_is_quoted(void **state)
{
    (void)state;
    assert_contains(warning_of_backlog(3000), "reached 300.0 of the 343.9 tps asked for");
    assert_null(strstr(warning_of_backlog(3510), "asked for"));
}

static void connecting_is_left_out_of_the_rate_that_excludes_it(void **state)
{
    (void)state;
    struct settings settings = {.clients = 4, .connect_each = true};
    struct totals totals = {.duration_us = 5 * US_PER_S};
    struct moments *moments = totals.all.moments;
    moments[MEASURE_LATENCY] = (struct moments){.count = 16, .sum_us = 16 * 8000};
    moments[MEASURE_CONNECT] = (struct moments){.count = 16, .sum_us = 16 * 1e6};
    assert_near(totals_tps_excluding_connections(&totals, &settings), 4 / 0.008, 1e-9);
    /* Under a rate, waiting for the schedule is not connecting. */
    moments[MEASURE_SERVICE] = moments[MEASURE_LATENCY];
    assert_near(totals_tps_excluding_connections(&totals, &settings), 16, 1e-9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_last_hiccup_is_no_overload_but_a_backlog_is),
        cmocka_unit_test(overload_also_shows_as_skips_or_as_lag),
        cmocka_unit_test(only_a_rate_that_was_missed_is_quoted),
        cmocka_unit_test(connecting_is_left_out_of_the_rate_that_excludes_it),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
