#include "tests/unit/runner/engine/simulation.h"

#define MS US_PER_MS
#define TWO_ARMS "--arm a --arm b -o out "

/* The arrivals of the simulated run, drawn again. schedule_test.c checks how they are drawn. */
static struct schedule arrivals(double rate, int64_t start_us)
{
    return schedule_create(rate, sim.streams.threads[0].throttle, start_us);
}

static int64_t due_us(struct record record)
{
    return record.end_unix_us - record.latency_us;
}

static int64_t never_started(void)
{
    return worker_never_started(&sim.worker, sim.worker.pool.window.end_us);
}

/* One client is a queue with one server: each transaction begins when it is due, or when the one
 * before it ends. It is skipped if that is more than `limit_us` late. Returns how many were. */
static int assert_queue(double rate, int64_t limit_us)
{
    struct schedule expected = arrivals(rate, 0);
    int64_t free_us = 0;
    int served = 0;
    for (int i = 0; i < record_count(); i++, schedule_advance(&expected)) {
        int64_t begin_us = free_us > expected.due_us ? free_us : expected.due_us;
        bool skipped = begin_us - expected.due_us > limit_us;
        free_us = begin_us;
        if (!skipped)
            free_us += ++served == sim.model.slow_query ? sim.model.slow_us : sim.model.service_us;
        struct record record = record_at(i);
        assert_int_equal(record.outcome, skipped ? OUTCOME_SKIPPED : OUTCOME_SUCCESS);
        assert_int_equal(record.end_unix_us, free_us);
        assert_int_equal(record.lag_us, begin_us - expected.due_us);
        assert_int_equal(record.latency_us, free_us - expected.due_us);
    }
    return record_count() - served;
}

static void test_a_closed_loop_ends_with_the_last_transaction_that_began_in_time(void **state)
{
    (void)state;
    simulate("-c 2 -T 1", (struct model){.service_us = 30 * MS});
    assert_int_equal(record_count(), 2 * 34);
    for (int i = 0; i < record_count(); i++)
        assert_int_equal(record_at(i).latency_us, 30 * MS);
    assert_int_equal(sim.now_us, 34 * 30 * MS);
}

static void test_a_slow_query_shows_in_all_that_were_due_during_it(void **state)
{
    (void)state;
    simulate("-R 200 -t 900",
             (struct model){.service_us = 2 * MS, .slow_query = 10, .slow_us = 1000 * MS});
    assert_int_equal(record_count(), 900);
    assert_int_equal(assert_queue(200, NEVER), 0);
    assert_true(record_at(10).lag_us > 900 * MS);
}

static void test_late_transactions_are_skipped_at_the_limit(void **state)
{
    (void)state;
    simulate("-R 100 -L 200 -t 600", (struct model){.service_us = 30 * MS});
    assert_int_equal(record_count(), 600);
    assert_near(assert_queue(100, 200 * MS), 400, 30);
}

static void test_every_arrival_is_served_or_counted_as_never_started(void **state)
{
    (void)state;
    simulate("-R 2000 -T 1", (struct model){.service_us = 10 * MS});
    assert_int_equal(record_count(), 100);
    assert_int_equal(100 + never_started(), schedule_count_before(arrivals(2000, 0), US_PER_S));
}

static void test_time_in_which_the_worker_did_not_run_is_lag(void **state)
{
    (void)state;
    simulate("-R 100 -T 3", (struct model){.stopped = {1000 * MS, 2000 * MS}});
    assert_int_equal(record_count(), schedule_count_before(arrivals(100, 0), 3 * US_PER_S));
    for (int i = 0; i < record_count(); i++) {
        int64_t at_us = due_us(record_at(i));
        assert_int_equal(record_at(i).lag_us,
                         is_within(sim.model.stopped, at_us) ? 2000 * MS - at_us : 0);
    }
}

static void test_a_late_thread_moves_its_schedule_by_a_hundredth_of_the_run_at_most(void **state)
{
    (void)state;
    simulate("-R 100 -T 10", (struct model){.late_us = 100 * MS});
    assert_int_equal(due_us(record_at(0)), arrivals(100, 100 * MS).due_us);
    simulate("-R 100 -T 10", (struct model){.late_us = 100 * MS + 1});
    assert_int_equal(due_us(record_at(0)), arrivals(100, 0).due_us);
}

static void test_the_warmup_leaves_neither_records_nor_a_backlog(void **state)
{
    (void)state;
    struct model cold = {.service_us = MS, .slow_query = 1, .slow_us = 1700 * MS};
    simulate("--warmup 1 -R 200 -t 200", cold);
    assert_int_equal(record_count(), 200);
    assert_in_range(due_us(record_at(0)), 1000 * MS, 1050 * MS);
    assert_int_equal(sim.queries, 1 + 200);

    simulate("--warmup 1 -T 1", cold);
    assert_int_equal(record_count(), 300);
    assert_int_equal(sim.worker.pool.warmup_overlap_us, 700 * MS);
}

static void test_connecting_is_in_nobodys_latency(void **state)
{
    (void)state;
    simulate("-C -c 4 -t 3", (struct model){.service_us = 100 * MS, .connect_us = 1000 * MS});
    assert_int_equal(record_count(), 2 * 12);
    for (int i = 0; i < record_count(); i++)
        assert_int_equal(record_at(i).latency_us,
                         sim.channel.events[i].kind == REPORT_CONNECTION ? 1000 * MS : 100 * MS);
    assert_int_equal(sim.now_us, 3 * 1100 * MS);
}

static void test_one_clients_sleep_delays_no_other(void **state)
{
    (void)state;
    const char *script = "\\if :client_id = 0\n\\sleep 1500 ms\n\\endif\nSELECT 1;";
    simulate("-c 2 -T 1", (struct model){.script = script, .service_us = 20 * MS});
    assert_int_equal(record_count(), 50 + 1);
    for (int i = 0; i < record_count(); i++)
        assert_int_equal(record_at(i).latency_us, record_at(i).client == 0 ? 1520 * MS : 20 * MS);
}

static void test_a_slow_rate_lasts_the_whole_time_and_wakes_only_for_work(void **state)
{
    (void)state;
    simulate("-R 1 -T 100 -c 4", (struct model){.service_us = MS});
    assert_int_equal(sim.now_us, 100 * US_PER_S);
    assert_int_equal(sim.waits, 2 * record_count() + 1);
}

static bool is_client_bound(const char *options, struct model model)
{
    struct warnings warnings = {0};
    simulate(options, model);
    saturation_check(&sim.worker.usage, 1, sim.settings.clients, 8, &warnings);
    return warnings_have(&warnings, WARNING_CLIENT_BOUND);
}

static void test_only_a_worker_that_sets_the_pace_is_called_the_bottleneck(void **state)
{
    (void)state;
    assert_true(
        is_client_bound("-T 100", (struct model){.service_us = MS, .reply_cpu_us = 19 * MS}));
    assert_int_equal(sim.worker.usage.cpu_us, 95 * US_PER_S);
    assert_false(
        is_client_bound("-T 100", (struct model){.service_us = 19 * MS, .reply_cpu_us = MS}));
}

/* Eight replies that arrive together are read 0, 1, ... 7 ms late. */
static void test_replies_that_wait_for_one_another_are_measured(void **state)
{
    (void)state;
    simulate("-c 8 -t 1", (struct model){.service_us = 50 * MS, .reply_cpu_us = MS});
    assert_int_equal(sim.worker.usage.reply_wait_us, 28 * MS);
    assert_int_equal(sim.worker.usage.service_us, (8 * 51 + 28) * MS);
}

/* Gives the arm a turn that is to end at `end_us` on its clock, after other arms had a second. */
static struct turn_report take_turn(int64_t end_us)
{
    sim.now_us += US_PER_S;
    sim.cpu_us += US_PER_S;
    int64_t offset_us = START_US + sim.now_us - sim.worker.pool.loop.now_us;
    struct turn turn = {0, offset_us, START_US + end_us, sim.settings.turn_us};
    return worker_take_turn(&sim.worker, &turn);
}

/* Transactions take 30 ms, so the turns end at 120, 210 and 300 ms. */
static void test_a_turn_ends_with_its_last_transaction_and_is_charged_only_its_own(void **state)
{
    (void)state;
    simulation_begin(TWO_ARMS "--turn 100ms -T 0.3",
                     (struct model){.service_us = 29 * MS, .reply_cpu_us = MS});
    for (int64_t turn = 1; turn <= 3; turn++) {
        struct turn_report report = take_turn(turn * 100 * MS);
        assert_int_equal(report.clients, 1);
        assert_int_equal(report.latency_us, 30 * MS);
        assert_int_equal(report.ended_us, (3 - turn) * 10 * MS);
    }
    worker_finish(&sim.worker);
    assert_int_equal(record_count(), 10);
    for (int i = 0; i < record_count(); i++)
        assert_int_equal(record_at(i).end_unix_us, (i + 1) * 30 * MS);
    assert_int_equal(sim.worker.usage.elapsed_us, 300 * MS);
    assert_int_equal(sim.worker.usage.cpu_us, 10 * MS);
}

static void test_a_rate_in_turns_is_the_same_queue_as_without(void **state)
{
    (void)state;
    simulation_begin(TWO_ARMS "--turn 20ms -T 10 -R 300", (struct model){.service_us = MS});
    for (int64_t end_us = 20 * MS; end_us <= 10 * US_PER_S; end_us += 20 * MS)
        take_turn(end_us);
    worker_finish(&sim.worker);
    assert_int_equal(record_count(), schedule_count_before(arrivals(300, 0), 10 * US_PER_S));
    assert_int_equal(assert_queue(300, NEVER), 0);
}

static void test_a_backlog_prolongs_a_turn_by_half_at_most(void **state)
{
    (void)state;
    simulation_begin(TWO_ARMS "--turn 100ms -T 1 -R 5000", (struct model){.service_us = 10 * MS});
    take_turn(100 * MS);
    assert_int_equal(record_count(), 15);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        simulated_test(test_a_closed_loop_ends_with_the_last_transaction_that_began_in_time),
        simulated_test(test_a_slow_query_shows_in_all_that_were_due_during_it),
        simulated_test(test_late_transactions_are_skipped_at_the_limit),
        simulated_test(test_every_arrival_is_served_or_counted_as_never_started),
        simulated_test(test_time_in_which_the_worker_did_not_run_is_lag),
        simulated_test(test_a_late_thread_moves_its_schedule_by_a_hundredth_of_the_run_at_most),
        simulated_test(test_the_warmup_leaves_neither_records_nor_a_backlog),
        simulated_test(test_connecting_is_in_nobodys_latency),
        simulated_test(test_one_clients_sleep_delays_no_other),
        simulated_test(test_a_slow_rate_lasts_the_whole_time_and_wakes_only_for_work),
        simulated_test(test_only_a_worker_that_sets_the_pace_is_called_the_bottleneck),
        simulated_test(test_replies_that_wait_for_one_another_are_measured),
        simulated_test(test_a_turn_ends_with_its_last_transaction_and_is_charged_only_its_own),
        simulated_test(test_a_rate_in_turns_is_the_same_queue_as_without),
        simulated_test(test_a_backlog_prolongs_a_turn_by_half_at_most),
    };
    return cmocka_run_group_tests_name("worker", tests, open_memory, close_memory);
}
