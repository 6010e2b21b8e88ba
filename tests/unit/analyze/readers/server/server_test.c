#include "tests/unit/unit.h"

#include <stdlib.h>

#include "tests/unit/analyze/readers/feed.h"
#include "units.h"

#define SAMPLES                                                                                    \
    "event 0 CPU\nsample 0 1000 10 5000 7 0 0:10\n"                                                \
    "event 1 Lock:tuple\ncheckpoint 1 1400 2000\nsample 1000 2000 2 - - - 0:2 1:10\n"              \
    "checkpoint 1 1500 2900\ncheckpoint 2 2600 3000\nsample 2000 3000 10 100 0 5 0:10\n"

static struct run read_window(const char *text, int64_t from_s, int64_t to_s)
{
    struct input_options options = {
        .scope = {.from_us = from_s * US_PER_S, .to_us = to_s * US_PER_S}};
    struct run run;
    run_init(&run, &run_directory_reader.kind);
    feed_server(feed_of(text), &options, &run);
    return run;
}

static void shares_follow_time_and_not_the_number_of_polls(void **state)
{
    (void)state;
    struct run run = read_window(SAMPLES, 0, 99);
    struct breakdown waits = breakdown_of(&run, BY_WAIT_EVENT);
    assert_int_equal(run.warnings.count, 0);
    assert_int_equal(waits.count, 2);
    assert_string_equal(waits.items[0].name, "Lock:tuple");
    assert_near(waits.items[0].share, 5.0 / 8, 1e-6);
    assert_near(value_in(&run, "wait:Lock:tuple", 1), 5, 0);
    assert_near(value_in(&run, "wait:Lock:tuple", 2), 0, 0);
    assert_near(value_in(&run, "wait:CPU", 1), 1, 0);
    assert_near(value_in(&run, TRACK_WAL, 0), 5000, 0);
    assert_true(isnan(value_in(&run, TRACK_WAL, 1)) && isnan(value_in(&run, TRACK_AUTOVACUUM, 1)));
    assert_near(value_in(&run, TRACK_AUTOVACUUM, 2), 0.5, 0);
    assert_int_equal(run.events.count, 2);
    assert_near(run.events.items[0].span.start_s, 1.5, 0);
    assert_near(run.events.items[0].span.end_s, 2.6, 0);
    run_free(&run);
}

static void a_window_cuts_everything(void **state)
{
    (void)state;
    struct run run = read_window(SAMPLES, 2, 3);
    assert_int_equal(samples_in(&run), 1);
    struct breakdown waits = breakdown_of(&run, BY_WAIT_EVENT);
    assert_int_equal(waits.count, 1);
    assert_near(waits.items[0].share, 1, 0);
    assert_near(run.events.items[0].span.start_s, 2, 0);
    run_free(&run);
    run = read_window(SAMPLES, 0, 1);
    assert_int_equal(run.events.count, 0);
    run_free(&run);
}

static void damage_costs_only_its_own_line(void **state)
{
    (void)state;
    struct run run = read_window(
        "sample 0 1000 1 1 1 1 999:1\nsample 0 99999999999 1 1 1 1\n" SAMPLES
        "sample 500 600 1 1 1 1\n\x01\x02\nwarning lost it\nsample 3000 4000 10 100 0 5 0:1",
        0, 99);
    assert_int_equal(samples_in(&run), 3);
    assert_string_equal(run.warnings.items[0].message, "lost it");
    assert_int_equal(run.warnings.items[1].code, WARNING_TRUNCATED);
    assert_contains(run.warnings.items[2].message, "line 1: damaged; left out 4");
    run_free(&run);
    run = read_window("", 0, 99);
    assert_false(run.server.sampled);
    assert_contains(run.warnings.items[0].message, "no samples");
    run_free(&run);
}

static void a_late_count_of_buffers_is_spread_over_its_checkpoint(void **state)
{
    (void)state;
    struct run run =
        read_window("sample 0 1000 10 0 5 0\nsample 1000 2000 10 0 5 0\n"
                    "sample 2000 3000 10 0 5 0\nsample 3000 4000 10 0 805 0\n"
                    "checkpoint 1 1500 3500\n"
                    "track 0 checkpoint_buffers_per_s buffers/s\nvalues 0 1000 0:0\n"
                    "values 1000 2000 0:0\nvalues 2000 3000 0:0\nvalues 3000 4000 0:800\n",
                    0, 99);
    const double expected[] = {5, 205, 405, 205};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_near(value_in(&run, TRACK_BUFFERS_WRITTEN, (double)i), expected[i], 1e-9);
    run_free(&run);
}

#define LOCK_LINE(start_s, end_s)                                                                  \
    "{\"kind\":\"lock\",\"start_us\":" #start_s "000000,\"end_us\":" #end_s                        \
    "000000,\"subject\":\"pid 1\"}\n"

static void tracks_and_events_are_cut_to_the_window_and_survive_damage(void **state)
{
    (void)state;
    struct run run = read_window(
        "track 3 a_pct % of the time\ntrack 4 b x\nvalues 1000 2000 3:9\nvalues 2000 3000 "
        "3:1.5e-2\n"
        "values 2000 3000 4:7\nvalues 2500 3500 3:1\nvalues 3000 4000 3:nan\nvalues 3000 4000 "
        "9:1\n" LOCK_LINE(1, 2) LOCK_LINE(1, 3)
            LOCK_LINE(7, 8) "{\"kind\":\"lock\"\n"
                            "{\"kind\":\"of a later version\",\"start_us\":1,\"end_us\":2}\n",
        2, 5);
    assert_true(isnan(value_in(&run, "a_pct", 1)) && isnan(value_in(&run, "a_pct", 3)));
    assert_near(value_in(&run, "a_pct", 2), 0.015, 0);
    assert_near(value_in(&run, "b", 2), 7, 0);
    assert_string_equal(run.tracks.items[0].unit, "% of the time");
    assert_int_equal(run.events.count, 1);
    assert_near(run.events.items[0].span.start_s, 2, 0);
    assert_near(run.events.items[0].span.end_s, 3, 0);
    assert_contains(run.warnings.items[0].message, "line 6: damaged; left out 4");
    run_free(&run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shares_follow_time_and_not_the_number_of_polls),
        cmocka_unit_test(a_window_cuts_everything),
        cmocka_unit_test(damage_costs_only_its_own_line),
        cmocka_unit_test(a_late_count_of_buffers_is_spread_over_its_checkpoint),
        cmocka_unit_test(tracks_and_events_are_cut_to_the_window_and_survive_damage),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
