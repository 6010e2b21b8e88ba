#include "tests/unit/unit.h"

#include "analyze/model/factor.h"
#include "tests/unit/analyze/readers/feed.h"

#define BUILTIN "transaction type: <builtin: select only>\n"
#define BARE_NAME "transaction type: SELECT only\n"
#define FOUR_CLIENTS "number of clients: 4\nnumber of threads: 1\nduration: 5 s\n"
#define PROCESSED "number of transactions actually processed: "
#define SLOW_CONNECTS                                                                              \
    "tps = 81.665671 (including connections establishing)\n"                                       \
    "tps = 102.323285 (excluding connections establishing)\n"

static struct runs runs;

static const struct run *only_run(const char *text)
{
    struct error error;
    runs_free(&runs);
    if (!feed_saved(feed_of(text), &INPUT_OPTIONS_DEFAULT, &runs, &error))
        fail_msg("%s", error.message);
    assert_int_equal(runs.count, 1);
    return &runs.items[0];
}

static double mean_ms(const struct run *run)
{
    return run->measures[MEASURE_LATENCY].mean_us / 1000;
}

static bool warns(const struct run *run, const char *words)
{
    for (size_t i = 0; i < run->warnings.count; i++)
        if (strstr(run->warnings.items[i].message, words) != NULL)
            return true;
    return false;
}

static void connect_time_is_divided_by_threads(void **state)
{
    (void)state;
    const struct run *run =
        only_run(BUILTIN FOUR_CLIENTS PROCESSED "409\nlatency average = 48.980 ms\n" SLOW_CONNECTS);
    assert_near(run->throughput.tps, 424.33, 0.005);
    assert_near(run->throughput.excluding_connections, 424.33, 0.005);
    assert_near(run->throughput.including_connections, 81.665671, 1e-9);
    assert_near(mean_ms(run), 9.427, 0.0005);
    assert_int_equal(run->correction_count, 2);
    assert_near(run->corrections[0].printed, 102.323285, 1e-9);
    assert_near(run->corrections[1].printed, 48.980, 1e-9);
    assert_true(warns(run, "printed as 102.32 but is really 424.33"));
    assert_true(warns(run, "without -C"));
}

static void with_a_thread_for_each_client_only_the_mean_is_wrong(void **state)
{
    (void)state;
    const struct run *run =
        only_run(BUILTIN "number of clients: 4\nnumber of threads: 4\n" PROCESSED "1628\n"
                         "latency average = 12.303 ms\n"
                         "tps = 325.123448 (including connections establishing)\n"
                         "tps = 422.671015 (excluding connections establishing)\n");
    assert_near(run->throughput.tps, 422.671015, 1e-9);
    assert_near(mean_ms(run), 9.464, 0.0005);
    assert_int_equal(run->correction_count, 1);
}

static void a_measured_mean_is_left_alone(void **state)
{
    (void)state;
    assert_near(mean_ms(only_run(BUILTIN FOUR_CLIENTS PROCESSED
                                 "409\nlatency average = 48.980 ms\n"
                                 "latency stddev = 1.000 ms\n" SLOW_CONNECTS)),
                48.980, 1e-9);
    /* Not clients / tps, so the line with the deviation was only left out. */
    assert_near(mean_ms(only_run(BUILTIN FOUR_CLIENTS PROCESSED
                                 "409\nlatency average = 9.100 ms\n" SLOW_CONNECTS)),
                9.1, 1e-9);
}

static void versions_before_9_5_divide_rightly(void **state)
{
    (void)state;
    const struct run *run = only_run(BARE_NAME FOUR_CLIENTS PROCESSED "409\n" SLOW_CONNECTS);
    assert_near(run->throughput.tps, 102.323285, 1e-9);
    assert_true(isnan(mean_ms(run)));
    assert_int_equal(run->correction_count, 0);

    run = only_run(BARE_NAME FOUR_CLIENTS PROCESSED
                   "409\nlatency average: 48.900 ms\n" SLOW_CONNECTS);
    assert_near(run->throughput.tps, 424.33, 0.005);
    assert_true(warns(run, "if it was 9.4, the printed 102.32"));

    /* As 9.5, connecting would have taken twice as long as the run. */
    run = only_run(BARE_NAME FOUR_CLIENTS PROCESSED
                   "500\nlatency average: 0.000 ms\n"
                   "tps = 100.000000 (including connections establishing)\n"
                   "tps = 200.000000 (excluding connections establishing)\n");
    assert_near(run->throughput.tps, 200, 1e-9);
    assert_near(mean_ms(run), 20, 1e-9);
}

#define SKIPS(processed, late, mean)                                                               \
    "number of clients: 1\n" PROCESSED processed "\nnumber of transactions skipped: 300\n"         \
    "number of transactions above the 15.0 ms latency limit: " late "\n" mean                      \
    "rate limit schedule lag: avg 2.000 (max 14.000) ms\n"                                         \
    "tps = 100.000000 (including connections establishing)\n"                                      \
    "tps = 100.000000 (excluding connections establishing)\n"

static void each_version_counts_skips_its_own_way(void **state)
{
    (void)state;
    const struct {
        const char *text;
        int64_t successes;
        double tps;
        double lag_ms;
    } cases[] = {
        {BARE_NAME SKIPS("400", "7 (1.000 %)", "latency average: 20.000 ms\n"), 400, 100, 2},
        {BUILTIN SKIPS("400", "7 (1.000 %)", "latency average: 20.000 ms\n"), 100, 25, 8},
        {BUILTIN SKIPS("400", "7 (1.000 %)", "latency average = 20.000 ms\n"), 100, 25, 8},
        {BUILTIN SKIPS("400", "7/400 (1.750 %)", "latency average = 20.000 ms\n"), 400, 100, 3.5},
        {"pgbench (14.9)\n" BUILTIN PROCESSED
         "400\nnumber of transactions skipped: 300 (42.857 %)\n"
         "rate limit schedule lag: avg 2.000 (max 14.000) ms\n"
         "tps = 100.000000 (without initial connection time)\n",
         400, 100, 3.5},
        {"pgbench (15beta1)\n" BUILTIN PROCESSED
         "400\nnumber of transactions skipped: 300 (42.857%)\n"
         "rate limit schedule lag: avg 2.000 (max 14.000) ms\n"
         "tps = 100.000000 (without initial connection time)\n",
         400, 100, 2},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct run *run = only_run(cases[i].text);
        assert_int_equal(run->counts.transactions, cases[i].successes);
        assert_int_equal(run->counts.skipped, 300);
        assert_near(run->throughput.tps, cases[i].tps, 1e-9);
        assert_near(run->coverage.duration_s, 4, 1e-9);
        assert_near(run->measures[MEASURE_LAG].mean_us, cases[i].lag_ms * 1000, 1e-6);
    }
}

#define RECONNECTING                                                                               \
    BUILTIN FOUR_CLIENTS PROCESSED "100\nnumber of failed transactions: 0 (0.000%)\n"              \
                                   "latency average = 200.000 ms\n"                                \
                                   "average connection time = 48.000 ms\n"                         \
                                   "tps = 20.000000 (including reconnection times)\n"

static void reconnecting_is_taken_out_of_a_derived_mean(void **state)
{
    (void)state;
    /* The one thread spent 4.8 of 5 seconds connecting. */
    const struct run *run = only_run("pgbench (18.1)\n" RECONNECTING);
    assert_near(run->throughput.tps, 20, 1e-9);
    assert_near(run->throughput.excluding_connections, 500, 1e-6);
    assert_true(run->throughput.excluding_is_upper_bound);
    /* A client waited for one connection of 48 ms at least, and for four at most. */
    assert_true(isnan(mean_ms(run)));
    assert_near(run->corrections[0].at_least, 8, 1e-6);
    assert_near(run->corrections[0].at_most, 152, 1e-6);
    assert_near(run->measures[MEASURE_CONNECT].mean_us, 48000, 1e-6);

    run = only_run("$ pgbench -C -c 4 -j 4\n" PROCESSED "100\nlatency average = 200.000 ms\n"
                   "average connection time = 48.000 ms\n"
                   "tps = 20.000000 (including reconnection times)\n");
    assert_near(mean_ms(run), 152, 1e-6);
    assert_false(run->throughput.excluding_is_upper_bound);

    run = only_run("pgbench (pgtally-run 1.0.0, server 18.1)\n" RECONNECTING);
    assert_near(mean_ms(run), 200, 1e-9);
    assert_int_equal(run->correction_count, 0);
    assert_string_equal(run->provenance.program, "pgtally-run 1.0.0");
}

static void a_command_above_the_summary_tells_of_reconnecting(void **state)
{
    (void)state;
#define RUN BUILTIN FOUR_CLIENTS PROCESSED "409\n" SLOW_CONNECTS
    const struct run *run =
        only_run("ann@db:~$ PGPASSWORD=x bin/pgbench -nC -c4 'host=db password=y z' > out\n" RUN);
    assert_near(run->throughput.tps, 81.665671, 1e-9);
    assert_near(run->throughput.excluding_connections, 424.33, 0.005);
    assert_string_equal(run->provenance.command, "pgbench -nC -c4 'host=db password=*** z'");
    assert_false(warns(only_run("$ pgbench -S -h Comma -c 4\n" RUN), "without -C"));
    assert_int_equal(factor_count(&runs.items[0], FACTOR_CONNECT), 0);

    const char *const unrelated[] = {"Not with pgbench -C this time:\n" RUN,
                                     "$ pgbench -C -c 8\n" RUN, "$ pgbench -c 4 $FLAGS\n" RUN,
                                     "$ pgbench -i -s 10\n" RUN};
    for (size_t i = 0; i < COUNT_OF(unrelated); i++)
        assert_int_equal(factor_count(only_run(unrelated[i]), FACTOR_CONNECT), UNKNOWN);
}

static void what_cannot_be_corrected_is_said(void **state)
{
    (void)state;
    const struct run *run = only_run(SLOW_CONNECTS);
    assert_near(run->throughput.tps, 102.323285, 1e-9);
    assert_true(warns(run, "paste the whole summary"));
    assert_int_equal(run->counts.transactions, UNKNOWN);
    assert_int_equal(run->counts.failed, UNKNOWN);
    assert_true(warns(only_run("tps = 81.665671 (including connections establishing)\n"),
                      "includes the time taken to connect"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(connect_time_is_divided_by_threads),
        cmocka_unit_test(with_a_thread_for_each_client_only_the_mean_is_wrong),
        cmocka_unit_test(a_measured_mean_is_left_alone),
        cmocka_unit_test(versions_before_9_5_divide_rightly),
        cmocka_unit_test(each_version_counts_skips_its_own_way),
        cmocka_unit_test(reconnecting_is_taken_out_of_a_derived_mean),
        cmocka_unit_test(a_command_above_the_summary_tells_of_reconnecting),
        cmocka_unit_test(what_cannot_be_corrected_is_said),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
