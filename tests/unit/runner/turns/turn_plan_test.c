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

/* Each turn overruns by up to one transaction, and several clients idle for half of one. The last
 * arm is the slowest, by a factor of 2. */
static struct simulated simulate_clients(int clients, int64_t turn_us, int64_t duration_us,
                                         int64_t latency_us, int64_t first_latency_us)
{
    struct settings settings = {
        .arms.count = ARMS, .turn_us = turn_us, .duration_us = duration_us, .warmup_us = 7777};
    struct turn_plan plan = turn_plan_create(&settings, 1, START_US, 42);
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
        result.accepted = turn_plan_report(&plan, arm, *clock_us, own_us,
                                           clients > 1 ? own_us / 2 : 0, &result.error);
        result.followed[last][arm]++;
        for (size_t other = 0; other < ARMS; other++)
            if (*clock_us - result.clocks_us[other] > result.widest_gap_us)
                result.widest_gap_us = *clock_us - result.clocks_us[other];
    }
    result.length_us = plan.length_us;
    return result;
}

static struct simulated simulate(int64_t turn_us, int64_t duration_us, int64_t latency_us,
                                 int64_t first_latency_us)
{
    return simulate_clients(4, turn_us, duration_us, latency_us, first_latency_us);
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

static void test_auto_follows_the_longest_edges(void **state)
{
    (void)state;
    assert_int_equal(simulate(0, 10000000, 1000, 1000).length_us, 50 * 500);
    assert_int_equal(simulate_clients(1, 0, 10000000, 1000, 1000).length_us, 2000);
    assert_int_equal(simulate(0, 2000000, 10000, 10000).length_us, 2000000 / 20);
    assert_int_equal(simulate(0, 2000000, 60000, 60000).length_us, 5 * 60000);
}

static void test_a_cold_start_is_not_refused_but_a_slow_workload_is(void **state)
{
    (void)state;
    assert_true(simulate(10000, 2000000, 500, 300000).accepted);
    assert_true(simulate(0, 2000000, 500, 300000).accepted);
    assert_contains(simulate(10000, 2000000, 12000, 12000).error.message, "use --turn auto");
    assert_contains(simulate(0, 1000000, 560000, 560000).error.message, "raise -T to 3 s");
    assert_true(simulate(0, 2000000, 560000, 560000).accepted);
}

#define EXECUTIONS 3

struct query_simulation {
    int warmups[ARMS];
    int measured[ARMS][EXECUTIONS];
    int led[ARMS][EXECUTIONS]; /* how often the arm was the first to run the execution */
};

/* The last arm takes `latency_us` for each execution, and the others a tenth of that. */
static struct query_simulation simulate_query(int64_t duration_us, int64_t latency_us)
{
    struct settings settings = {.arms.count = ARMS, .query = "q", .duration_us = duration_us};
    struct turn_plan plan = turn_plan_create(&settings, EXECUTIONS, START_US, 42);
    struct query_simulation result = {0};
    struct error error;
    for (size_t arm, turn = 0; turn_plan_next(&plan, &arm); turn++) {
        int64_t now_us = plan.arms[arm].now_us;
        int64_t own_us = arm == ARMS - 1 ? latency_us : latency_us / 10;
        size_t execution = turn / ARMS % EXECUTIONS;
        result.warmups[arm] += now_us < START_US;
        result.measured[arm][execution] += now_us >= START_US;
        result.led[arm][execution] += now_us >= START_US && turn % ARMS == 0;
        assert_true(turn_plan_report(&plan, arm, now_us + own_us, own_us, 0, &error));
    }
    return result;
}

static void test_arms_share_whole_passes_through_a_query_file(void **state)
{
    (void)state;
    struct query_simulation fast = simulate_query(179000, 1000);
    struct query_simulation slow = simulate_query(179000, 600000000);
    for (size_t arm = 0; arm < ARMS; arm++) {
        assert_int_equal(fast.warmups[arm], EXECUTIONS);
        assert_int_equal(slow.warmups[arm], 1);
        for (size_t i = 0; i < EXECUTIONS; i++) {
            assert_int_equal(fast.measured[arm][i], 60);
            assert_int_equal(fast.led[arm][i], 20);
            assert_int_equal(slow.measured[arm][i], 1);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_arms_get_equal_time_in_a_fair_order),
        cmocka_unit_test(test_auto_follows_the_longest_edges),
        cmocka_unit_test(test_a_cold_start_is_not_refused_but_a_slow_workload_is),
        cmocka_unit_test(test_arms_share_whole_passes_through_a_query_file),
    };
    return cmocka_run_group_tests_name("turn_plan", tests, open_memory, close_memory);
}
