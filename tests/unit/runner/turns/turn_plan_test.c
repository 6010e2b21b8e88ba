#include "tests/unit/unit.h"

#include "runner/turns/turns.h"

#define START_US 1000000
#define ARMS 3

struct simulated {
    bool accepted;
    struct error error;
    int64_t clocks_us[ARMS];
    int64_t widest_gap_us; /* between the arms' clocks */
    int64_t length_us;     /* of the last turns */
    int turns[ARMS];
    int followed[ARMS][ARMS];
};

/* Each turn overruns by up to one transaction. The last arm is the slowest, by a factor of 2. */
static struct simulated simulate(int64_t turn_us, int64_t duration_us, int64_t latency_us,
                                 int64_t first_latency_us)
{
    struct settings settings = {
        .arms.count = ARMS, .turn_us = turn_us, .duration_us = duration_us, .warmup_us = 7777};
    struct turn_plan plan = turn_plan_create(&settings, START_US, 42);
    struct simulated result = {.accepted = true, .clocks_us = {START_US, START_US, START_US}};
    uint64_t random = 1;
    for (size_t arm, last = 0; result.accepted && turn_plan_next(&plan, &arm); last = arm) {
        int64_t *clock_us = &result.clocks_us[arm];
        assert_true(*clock_us < plan.cycle_end_us);
        assert_true(*clock_us >= plan.measure_us || plan.cycle_end_us <= plan.measure_us);
        int64_t own_us = result.turns[arm]++ == 0 ? first_latency_us
                         : arm == ARMS - 1        ? latency_us
                                                  : latency_us / 2;
        *clock_us = plan.cycle_end_us + (int64_t)(test_random(&random) % (uint64_t)own_us);
        result.accepted = turn_plan_report(&plan, arm, *clock_us, own_us, &result.error);
        result.followed[last][arm]++;
        for (size_t other = 0; other < ARMS; other++)
            if (*clock_us - result.clocks_us[other] > result.widest_gap_us)
                result.widest_gap_us = *clock_us - result.clocks_us[other];
    }
    result.length_us = plan.length_us;
    turn_plan_free(&plan);
    return result;
}

/* In a random order of three, an arm follows another in 1/3 + 1/9 of the cycles. */
static void test_arms_get_equal_time_in_a_fair_order(void **state)
{
    (void)state;
    struct simulated result = simulate(1000, 9000000, 100, 100);
    assert_true(result.accepted && result.widest_gap_us < 1100);
    for (size_t arm = 0; arm < ARMS; arm++) {
        assert_near(result.clocks_us[arm], START_US + 7777 + 9000000 + 50, 50);
        for (size_t next = 0; next < ARMS; next++)
            assert_near(result.followed[arm][next], arm == next ? 1000 : 4000, 200);
    }
}

static void test_auto_follows_the_slowest_arm(void **state)
{
    (void)state;
    assert_int_equal(simulate(0, 10000000, 1000, 1000).length_us, 50000);
    assert_int_equal(simulate(0, 2000000, 10000, 10000).length_us, 2000000 / 20);
    assert_int_equal(simulate(0, 2000000, 60000, 60000).length_us, 5 * 60000);
}

static void test_a_cold_start_is_not_refused_but_a_slow_workload_is(void **state)
{
    (void)state;
    assert_true(simulate(10000, 2000000, 500, 300000).accepted);
    assert_true(simulate(0, 2000000, 500, 300000).accepted);
    assert_contains(simulate(10000, 2000000, 12000, 12000).error.message, "use --turn auto");
    assert_contains(simulate(0, 2000000, 100000, 100000).error.message, "raise -T to 3 s");
    assert_true(simulate(0, 3000000, 100000, 100000).accepted);
    assert_contains(simulate(0, 600000000, 300000, 300000).error.message, "takes 300 ms; leave");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_arms_get_equal_time_in_a_fair_order),
        cmocka_unit_test(test_auto_follows_the_slowest_arm),
        cmocka_unit_test(test_a_cold_start_is_not_refused_but_a_slow_workload_is),
    };
    return cmocka_run_group_tests_name("turn_plan", tests, NULL, NULL);
}
