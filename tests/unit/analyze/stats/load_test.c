#include "tests/unit/unit.h"

#include <stdlib.h>

#include "analyze/model/factor.h"
#include "analyze/readers/reader.h"
#include "analyze/stats/review.h"

static void add_outage(struct run *run, struct span span, const char *before, const char *after)
{
    events_insert(&run->events, (struct event){EVENT_SERVER_DOWN, span, 1,
                                               before != NULL ? xstrdup(before) : NULL,
                                               after != NULL ? xstrdup(after) : NULL});
}

/* 100 tps, an outage from 3.5 s to 5.5 s, and then these counts in seconds 5 to 8. */
static double recovery_after(double fifth, double sixth, double seventh, double eighth)
{
    const double counts[] = {100, 100, 100, 50, 0, fifth, sixth, seventh, eighth};
    struct run run;
    run_init(&run, &run_directory_reader.kind);
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        series_append(&run.points,
                      (struct point){.start_s = (double)i, .length_s = 1, .successes = counts[i]});
    add_outage(&run, (struct span){3.5, 5.5}, "a", "b");
    size_t count;
    struct outage *outages = outages_find(&run, &count);
    assert_int_equal(count, 1);
    double recovery_s = outages[0].recovery_s;
    xfree(outages);
    run_free(&run);
    return recovery_s;
}

static void recovery_lasts_until_nine_tenths_of_the_throughput_are_back(void **state)
{
    (void)state;
    assert_near(recovery_after(50, 100, 100, 100), 0, 0);
    assert_near(recovery_after(20, 95, 100, 100), 0.5, 1e-9);
    assert_near(recovery_after(10, 40, 89, 91), 2.5, 1e-9);
    assert_true(isinf(recovery_after(10, 40, 60, 60)));
}

static void shards_and_the_servers_log_tell_of_one_outage(void **state)
{
    (void)state;
    struct run run;
    run_init(&run, &run_directory_reader.kind);
    add_outage(&run, (struct span){2.9, 6}, NULL, "crash recovery");
    add_outage(&run, (struct span){3, 5}, "a", "b");
    add_outage(&run, (struct span){3.01, 5.02}, "a", "b");
    add_outage(&run, (struct span){8, 9}, "b", NULL);
    size_t count;
    struct outage *outages = outages_find(&run, &count);
    assert_int_equal(count, 2);
    assert_near(outages[0].span.start_s, 3, 0);
    assert_near(outages[0].span.end_s, 5.02, 0);
    assert_string_equal(outages[0].host_after, "b");
    assert_true(outages[0].ended && !outages[1].ended);
    xfree(outages);
    run_free(&run);
}

/* The rate of the knee among steps of 10 s at 100, 200, 300 and 400 a second, or 0. */
static double knee_of(const double means_us[4])
{
    struct run run;
    run_init(&run, &run_directory_reader.kind);
    factor_set_count(&run, FACTOR_CLIENT, 4);
    for (int64_t i = 0; i < 4; i++)
        run_add_entry(&run, BY_STEP,
                      (struct entry){.span = {10 * (double)i, 10 * (double)(i + 1)},
                                     .rate = 100 * (double)(i + 1),
                                     .count = 1000 * (i + 1),
                                     .latency.mean_us = means_us[i]});
    struct breakdown steps = breakdown_of(&run, BY_STEP);
    double rate = 0;
    for (size_t i = 0; i < steps.count; i++)
        rate += steps.items[i].is_knee ? steps.items[i].rate : 0;
    run_free(&run);
    return rate;
}

/* One queue that serves 420 a second has a mean latency of 1 / (420 - rate), and the most
 * throughput for it at half that capacity. */
static void the_knee_is_where_queueing_theory_has_it_and_noise_makes_none(void **state)
{
    (void)state;
    assert_near(knee_of((double[]){1e6 / 320, 1e6 / 220, 1e6 / 120, 1e6 / 20}), 200, 0);
    assert_near(knee_of((double[]){1000, 1100, 900, 1400}), 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recovery_lasts_until_nine_tenths_of_the_throughput_are_back),
        cmocka_unit_test(shards_and_the_servers_log_tell_of_one_outage),
        cmocka_unit_test(the_knee_is_where_queueing_theory_has_it_and_noise_makes_none),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
