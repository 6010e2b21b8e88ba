#include "tests/unit/unit.h"

#include "runner/engine/schedule.h"

/* What passed between two heartbeats, in milliseconds. A negative `queue` is unknown. */
static int64_t pause_ms(int64_t monotonic, int64_t boot, int64_t queue, bool continued)
{
    struct heartbeat before = {1000, 2000, queue < 0 ? 0 : 3000};
    struct heartbeat after = {1000 + monotonic * 1000, 2000 + boot * 1000,
                              queue < 0 ? 0 : 3000 + queue * 1000};
    return pause_between_us(&before, &after, continued) / 1000;
}

static void test_waiting_for_a_processor_is_no_pause(void **state)
{
    (void)state;
    assert_int_equal(pause_ms(9100, 9100, 9000, false), 0);
    assert_int_equal(pause_ms(9100, 9100, 9000, true), 0);
    assert_int_equal(pause_ms(2000, 2000, -1, false), 0);
    assert_int_equal(pause_ms(400, 400, 0, false), 0);
}

static void test_stopped_frozen_and_suspended(void **state)
{
    (void)state;
    assert_near(pause_ms(300, 300, 0, true), 250, 50);
    assert_near(pause_ms(5000, 5000, 20, false), 4930, 50);
    assert_near(pause_ms(100, 3600100, 0, false), 3600000, 50);
    assert_near(pause_ms(100, 3600100, -1, false), 3600000, 50);
}

static void test_a_late_start_is_a_pause_if_it_is_long_or_half_of_the_run(void **state)
{
    (void)state;
    assert_true(late_start_is_pause(500000, 60000000));
    assert_false(late_start_is_pause(499999, 60000000));
    assert_true(late_start_is_pause(200000, 400000));
    assert_false(late_start_is_pause(199999, 400000));
    assert_false(late_start_is_pause(149999, 1000));
}

/* Eight clients, busy for ten seconds, whose replies come one at a time. */
static const struct thread_usage relaxed = {
    .elapsed_us = 10000000,
    .cpu_us = 1200000,
    .wakeups = 100000,
    .replies = 100000,
    .service_us = 80000000,
};

/* Judges the worker beside a relaxed one. `expected` is part of the warning, or NULL for none. */
static void assert_warning(struct thread_usage usage, int clients, int cores, const char *expected)
{
    struct warnings warnings = {0};
    saturation_check((struct thread_usage[]){relaxed, usage}, 2, clients, cores, &warnings);
    assert_int_equal(warnings_have(&warnings, WARNING_CLIENT_BOUND), expected != NULL);
    if (expected != NULL)
        assert_contains(warnings.items[0].message, expected);
}

static void test_one_saturated_thread_is_enough(void **state)
{
    (void)state;
    struct thread_usage usage = relaxed;
    assert_warning(usage, 16, 8, NULL);
    usage.cpu_us = 9700000;
    assert_warning(usage, 16, 8, "97% of a core");
    assert_warning(usage, 16, 8, "Raise -j from 2 to as many as 8");
    assert_warning(usage, 2, 8, "Raise -c and -j");
    assert_warning(usage, 16, 2, "--shard");
}

/* As when threads queue for a lock: little CPU, and yet they are the limit. */
static void test_replies_that_wait_behind_a_blocked_thread(void **state)
{
    (void)state;
    struct thread_usage usage = relaxed;
    usage.reply_wait_us = 32000000;
    assert_warning(usage, 16, 8, "40% of the service time");
}

static void test_waiting_for_a_cpu_counts_only_if_replies_pile_up(void **state)
{
    (void)state;
    struct thread_usage usage = relaxed;
    usage.run_queue_us = 8000000;
    assert_warning(usage, 16, 8, NULL);
    usage.wakeups = usage.replies / 8;
    assert_warning(usage, 16, 8, "35% of the service time");
}

static void test_a_short_run_is_no_evidence(void **state)
{
    (void)state;
    assert_warning((struct thread_usage){.elapsed_us = 5000, .cpu_us = 5000}, 16, 8, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_waiting_for_a_processor_is_no_pause),
        cmocka_unit_test(test_stopped_frozen_and_suspended),
        cmocka_unit_test(test_a_late_start_is_a_pause_if_it_is_long_or_half_of_the_run),
        cmocka_unit_test(test_one_saturated_thread_is_enough),
        cmocka_unit_test(test_replies_that_wait_behind_a_blocked_thread),
        cmocka_unit_test(test_waiting_for_a_cpu_counts_only_if_replies_pile_up),
        cmocka_unit_test(test_a_short_run_is_no_evidence),
    };
    return cmocka_run_group_tests_name("self_check", tests, open_memory, close_memory);
}
