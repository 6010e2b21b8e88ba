#include "tests/unit/runner/engine/simulation.h"

#define MS US_PER_MS

static int count_failures(void)
{
    int count = 0;
    for (int i = 0; i < record_count(); i++)
        count += record_at(i).outcome != OUTCOME_SUCCESS;
    return count;
}

/* Counts the run's outages, and gives the span of the last. */
static int take_outages(struct span *span)
{
    struct text lines = {0};
    int count = 0;
    incidents_take(sim.incidents, sim.settings.duration_us, true, &lines);
    for (char *rest = lines.data; rest != NULL && *rest != '\0';) {
        const char *line = strsep(&rest, "\n");
        struct event event;
        assert_true(event_parse(line, strlen(line), &event));
        if (event.kind == EVENT_SERVER_DOWN) {
            *span = event.span;
            count++;
        }
        event_free(&event);
    }
    text_free(&lines);
    return count;
}

static void assert_one_outage(double start_s, double end_s)
{
    struct span span = {0};
    assert_int_equal(take_outages(&span), 1);
    assert_near(span.start_s, start_s, 1e-9);
    assert_near(span.end_s, end_s, 1e-9);
}

/* Checks the attempts to connect after the first moment of a refusal. Returns their number. */
static int assert_attempts_every(int64_t gap_us, struct stretch refusal)
{
    int count = 0;
    for (int i = 0; i < sim.attempt_count; i++)
        if (sim.attempts_us[i] > refusal.from_us && sim.attempts_us[i] < refusal.until_us)
            assert_int_equal(sim.attempts_us[i], refusal.from_us + ++count * gap_us);
    return count;
}

static void test_a_query_fails_at_its_deadline_and_its_client_goes_on(void **state)
{
    (void)state;
    simulate("-t 5 --deadline 1.3", (struct model){.service_us = 100 * MS,
                                                   .slow_query = 3,
                                                   .slow_us = 60 * US_PER_S,
                                                   .connect_us = 7 * MS});
    assert_int_equal(count_failures(), 1);
    assert_int_equal(record_at(2).outcome, OUTCOME_OTHER);
    assert_int_equal(record_at(2).end_unix_us, (200 + 1300) * MS);
    assert_int_equal(record_at(4).end_unix_us, (200 + 1300 + 7 + 200) * MS);
    assert_int_equal(sim.attempt_count, 0);
}

static void test_the_deadline_is_for_the_whole_transaction(void **state)
{
    (void)state;
    struct model model = {.script = "SELECT 1;\n\\sleep 400 ms", .service_us = 700 * MS};
    simulate("-t 1 --deadline 1", model);
    assert_int_equal(count_failures(), 1);
    assert_int_equal(record_at(0).end_unix_us, 1000 * MS);
    simulate("-t 1 --deadline 1101ms", model);
    assert_int_equal(count_failures(), 0);
}

/* The attempts are at 1.005 s, 1.010 s and so on. That at 1.505 s succeeds, and takes 3 ms. */
static void test_one_client_probes_for_all_and_dates_the_outage(void **state)
{
    (void)state;
    struct model model = {
        .service_us = 7 * MS, .connect_us = 3 * MS, .down = {1000 * MS, 1502 * MS}};
    simulate("-c 8 -T 3 --reconnect", model);
    assert_int_equal(assert_attempts_every(5 * MS, model.down), 100);
    assert_one_outage(1, 1.508);
    assert_int_equal(count_failures(), 8);
    assert_int_equal(sim.worker.pool.aborted, 0);
}

static void test_no_arrival_vanishes_in_an_outage(void **state)
{
    (void)state;
    simulate("-c 4 -R 100 -T 3 --reconnect",
             (struct model){.service_us = MS, .down = {1000 * MS, 2000 * MS}});
    struct schedule arrivals = schedule_create(100, sim.streams.threads[0].throttle, 0);
    assert_int_equal(record_count(), schedule_count_before(arrivals, 3000 * MS));
    assert_int_equal(count_failures(), 4);
}

static void test_each_of_many_threads_probes_less_often(void **state)
{
    (void)state;
    struct model model = {.service_us = 7 * MS, .down = {1000 * MS, 1502 * MS}};
    simulate("-c 16 -j 16 -T 3 --reconnect", model);
    assert_int_equal(assert_attempts_every(20 * MS, model.down), 25);
}

/* The other client's success at 1.001 s shows that the server is up. By then one probe is planned,
 * for 1.005 s. */
static void test_a_server_without_a_spare_connection_is_asked_rarely_and_is_not_down(void **state)
{
    (void)state;
    struct span span;
    simulate("-c 2 -T 3 --reconnect",
             (struct model){.service_us = 7 * MS, .full = {1000 * MS, 2000 * MS}});
    assert_int_equal(assert_attempts_every(100 * MS, (struct stretch){1005 * MS, 2000 * MS}), 9);
    assert_int_equal(take_outages(&span), 0);
    assert_int_equal(count_failures(), 1);
}

static void test_a_server_that_never_returns_is_down_until_the_end(void **state)
{
    (void)state;
    simulate("-c 2 -T 3 --reconnect",
             (struct model){.service_us = 7 * MS, .down = {1000 * MS, NEVER}});
    assert_int_equal(sim.now_us, 3000 * MS);
    assert_one_outage(1, 3);
}

static void test_an_outage_within_the_warmup_is_not_the_runs(void **state)
{
    (void)state;
    struct span span;
    struct model model = {.service_us = 7 * MS, .down = {1000 * MS, 1500 * MS}};
    simulate("--warmup 2 -T 1 --reconnect", model);
    assert_int_equal(take_outages(&span), 0);
    model.down.until_us = 2500 * MS;
    simulate("--warmup 2 -T 1 --reconnect", model);
    assert_one_outage(-1, 0.5);
    assert_int_equal(count_failures(), 0);
}

/* The queries sent at 1 s fail at 2.3 s, and cancelling gives up a second later. The attempts to
 * connect that follow would take until 5.3 s, but the run waits only 0.3 s past its end. */
static void test_a_run_ends_on_time_against_a_frozen_server(void **state)
{
    (void)state;
    struct model model = {.service_us = 10 * MS, .frozen = {1000 * MS, NEVER}};
    simulate("-c 3 -T 4 --deadline 1.3 --reconnect", model);
    assert_int_equal(count_failures(), 3);
    assert_int_equal(sim.now_us, 4300 * MS);

    simulate("-c 3 -T 4 --deadline 1.3", model);
    assert_int_equal(sim.worker.pool.aborted, 3);
    assert_int_equal(sim.now_us, 3300 * MS);
}

/* Nothing shows the loss before 3.3 s. The first attempt to connect times out at 5.3 s, and the
 * next follows 5 ms later. */
static void test_an_outage_of_a_frozen_server_begins_when_it_fell_silent(void **state)
{
    (void)state;
    simulate("-T 9 --deadline 1.3 --reconnect",
             (struct model){.service_us = 10 * MS, .frozen = {1000 * MS, 5000 * MS}});
    assert_one_outage(1, 5.305);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        simulated_test(test_a_query_fails_at_its_deadline_and_its_client_goes_on),
        simulated_test(test_the_deadline_is_for_the_whole_transaction),
        simulated_test(test_one_client_probes_for_all_and_dates_the_outage),
        simulated_test(test_no_arrival_vanishes_in_an_outage),
        simulated_test(test_each_of_many_threads_probes_less_often),
        simulated_test(test_a_server_without_a_spare_connection_is_asked_rarely_and_is_not_down),
        simulated_test(test_a_server_that_never_returns_is_down_until_the_end),
        simulated_test(test_an_outage_within_the_warmup_is_not_the_runs),
        simulated_test(test_a_run_ends_on_time_against_a_frozen_server),
        simulated_test(test_an_outage_of_a_frozen_server_begins_when_it_fell_silent),
    };
    return cmocka_run_group_tests_name("recovery", tests, open_memory, close_memory);
}
