#include "tests/unit/unit.h"

#include "runner/engine/schedule.h"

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
    warnings_free(&warnings);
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
        cmocka_unit_test(test_one_saturated_thread_is_enough),
        cmocka_unit_test(test_replies_that_wait_behind_a_blocked_thread),
        cmocka_unit_test(test_waiting_for_a_cpu_counts_only_if_replies_pile_up),
        cmocka_unit_test(test_a_short_run_is_no_evidence),
    };
    return cmocka_run_group_tests_name("saturation", tests, NULL, NULL);
}
