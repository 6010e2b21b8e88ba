#include "tests/unit/unit.h"

#define FEED_READER feed_saved
#include "analyze/model/factor.h"
#include "tests/unit/analyze/readers/reading.h"
#include "text.h"
#include "units.h"

#define BANNER "pgbench (16.1 (Debian 16.1-1), server 15.4 (Debian))\n"
#define SUMMARY(processed, tps)                                                                    \
    "transaction type: <builtin: select only>\nscaling factor: 10\nquery mode: prepared\n"         \
    "number of clients: 2\nnumber of threads: 1\nmaximum number of tries: 1\nduration: 3 s\n"      \
    "number of transactions actually processed: " processed "\n"                                   \
    "number of failed transactions: 0 (0.000%)\nlatency average = 10.000 ms\n"                     \
    "latency stddev = 2.000 ms\ninitial connection time = 5.000 ms\n"                              \
    "tps = " tps " (without initial connection time)\n"
#define REPORT(time, tps, mean)                                                                    \
    "progress: " time " s, " tps " tps, lat " mean " ms stddev 1.000, 0 failed\n"
#define REPORTS(first_tps)                                                                         \
    REPORT("1.0", first_tps, "5.000")                                                              \
    REPORT("2.0", "100.0", "20.000") REPORT("3.0", "300.0", "8.000")
#define RUN SUMMARY("600", "200.000001")

static struct input_options window(double from_s, double to_s)
{
    struct input_options options = INPUT_OPTIONS_DEFAULT;
    options.scope.from_us = (int64_t)(from_s * US_PER_S);
    options.scope.to_us = (int64_t)(to_s * US_PER_S);
    return options;
}

static void only_results_make_a_text_saved_output(void **state)
{
    (void)state;
    const char *const yes[] = {"Hi,\n\n> tps = 5.5 (without initial connection time)\n",
                               "tps = 680", "x\r" REPORT("1.0", "1.0", "1.0"), RUN};
    const char *const no[] = {"",
                              "0 1 2500 0 1700000000 5\n",
                              "pgbench -c 4 | grep 'tps = '\n",
                              "LOG:  duration: 0.5 ms\n",
                              "progress: 50 percent\n",
                              BANNER,
                              "we got tps = 500 last week\n",
                              "number of clients: 4\n"};
    for (size_t i = 0; i < COUNT_OF(yes); i++)
        assert_true(saved_output_recognise(yes[i], strlen(yes[i])));
    for (size_t i = 0; i < COUNT_OF(no); i++)
        assert_false(saved_output_recognise(no[i], strlen(no[i])));
}

static void quoting_and_prefixes_change_nothing(void **state)
{
    (void)state;
    const char *const prefixes[] = {"",
                                    "> ",
                                    ">>> >",
                                    "\t",
                                    "&gt; ",
                                    "a.log:",
                                    "pgbench-1 | ",
                                    "- ",
                                    "\033[1;32m",
                                    "\xc2\xa0",
                                    "2024-05-01T10:00:00.5Z "};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        struct text text = {0};
        static const char output[] = BANNER REPORTS("200.0") RUN;
        struct line_walk lines = lines_in(output, strlen(output));
        for (struct line line; line_walk_next(&lines, &line);)
            text_printf(&text, "%s%.*s \n%s\n", prefixes[i], (int)line.length, line.text,
                        prefixes[i]);
        const struct run *run = read_runs(text_take(&text), 1);
        assert_int_equal(run->counts.transactions, 600);
        assert_int_equal(run->points.count, 3);
        assert_int_equal(run->warnings.count, 0);
        assert_near(run->throughput.tps, 200.000001, 1e-9);
        assert_near(run->throughput.including_connections, 600 / 3.005, 1e-5);
        assert_string_equal(factor_text(run, FACTOR_WORKLOAD), "<builtin: select only>");
        assert_string_equal(run->provenance.program, "pgbench 16.1 (Debian 16.1-1)");
        text_free(&text);
    }
}

static void each_pasted_tps_is_a_run(void **state)
{
    (void)state;
    const struct run *run =
        read_runs("master:\ntps = 680.353897 (including connections\nestablishing)\n"
                  "tps = 681.000000 (excluding connections establishing)\n"
                  "tps = 636.112682 (excluding connections establishing)\n"
                  "tps = 639.838757 (excluding connections establishing)\n"
                  "and with the patch I get tps = 3,196.091843 (without initial\n"
                  "latency average = 1,250 ms\ntps = 3227,5\nrun 3: TPS = 3204\n",
                  6);
    const double expected[] = {681, 636.112682, 639.838757, 3196.091843, 3227.5, 3204};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_near(run[i].throughput.tps, expected[i], 1e-9);
    assert_near(run[4].measures[MEASURE_LATENCY].mean_us, 1250, 1e-9);
}

static void progress_joins_its_own_summary_on_either_side(void **state)
{
    (void)state;
#define OTHER_RUN SUMMARY("601", "200.333333")
    const char *const texts[] = {
        BANNER REPORTS("200.0") RUN BANNER REPORTS("201.0") OTHER_RUN,
        REPORTS("200.0") BANNER RUN REPORTS("201.0") BANNER OTHER_RUN,
        BANNER RUN REPORTS("200.0") BANNER OTHER_RUN REPORTS("201.0"),
        RUN REPORTS("200.0") OTHER_RUN REPORTS("201.0"),
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const struct run *run = read_runs(texts[i], 2);
        assert_near(series_at(&run[0].points, 0).successes, 200, 1e-9);
        assert_near(series_at(&run[1].points, 0).successes, 201, 1e-9);
        assert_int_equal(run[1].counts.transactions, 601);
    }
}

static void a_killed_run_keeps_its_progress_to_itself(void **state)
{
    (void)state;
    const char *const texts[] = {
        BANNER REPORTS("50.0") "^C\n" BANNER RUN,
        REPORTS("50.0") "$ pgbench -T 3 -L 9\n" RUN,
        REPORTS("50.0") REPORTS("200.0") RUN,
        REPORTS("50.0") SUMMARY("60", "20.000001"),
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const struct run *run = read_runs(texts[i], 2);
        assert_false(run_is_complete(&run[0]));
        assert_int_equal(run[0].counts.transactions, 450);
        assert_near(run[0].throughput.tps, 150, 1e-9);
        assert_near(run[0].measures[MEASURE_LATENCY].mean_us, (250 + 2000 + 2400) / 0.450, 1e-6);
        assert_true(run_is_complete(&run[1]));
    }
    assert_false(run_is_complete(&read_runs(RUN BANNER REPORTS("200.0"), 2)[1]));
}

static void a_late_report_covers_its_wait_but_left_out_lines_do_not(void **state)
{
    (void)state;
    const struct run *run =
        read_runs(REPORT("1700000005.250", "10.0", "1.0") REPORT("1700000010.250", "10.0", "1.0")
                      REPORT("1700000015.250", "0.0", "-nan") REPORT("1700000032.750", "2.0", "1.0")
                          REPORT("1700000035.250", "10.0", "1.0")
                              REPORT("1700000040.250", "10.0",
                                     "1.0") "[...]\n" REPORT("1700000900.250", "10.0", "1.0"),
                  1);
    assert_int_equal(run->coverage.start_unix_us, INT64_C(1700000000250000));
    assert_true(isnan(point_latency_mean_us(series_at(&run->points, 2))));
    assert_near(series_at(&run->points, 3).length_s, 17.5, 1e-9);
    assert_near(series_at(&run->points, 3).successes, 35, 1e-9);
    assert_near(series_at(&run->points, 6).start_s, 895, 1e-9);
    assert_near(series_at(&run->points, 6).successes, 50, 1e-9);

    run = read_runs("progress 0: 1.0 s, 10.0 tps, lat 1.000 ms stddev 0.1\n"
                    "progress 1: 1.0 s, 30.0 tps, lat 5.000 ms stddev 0.1\n",
                    1);
    assert_int_equal(run->counts.transactions, 40);
    assert_near(point_latency_mean_us(series_at(&run->points, 0)), 4000, 1e-9);
}

static void a_window_is_made_of_progress_lines(void **state)
{
    (void)state;
    const struct run *run = runs_with(REPORTS("200.0") RUN, window(1, 99), 1);
    assert_int_equal(run->counts.transactions, 400);
    assert_int_equal(run->counts.skipped, 0);
    assert_near(run->coverage.from_s, 1, 1e-9);
    assert_near(run->throughput.tps, 200, 1e-9);
    assert_near(run->measures[MEASURE_LATENCY].mean_us, 11000, 1e-6);
    /* Within the seconds 1; between them (81 + 3 * 9) / 4. */
    assert_near(run->measures[MEASURE_LATENCY].stddev_us, 1000 * sqrt(28), 1e-6);
    assert_true(isnan(run->throughput.including_connections));
    assert_int_equal(run->warnings.count, 0);

    assert_contains(runs_with(REPORTS("200.0"), window(0.7, 2.2), 1)->warnings.items[1].message,
                    "1 s to 2 s");
    assert_false(read_text(REPORTS("200.0") RUN, window(5, 9)));
    assert_contains(error.message, "covers 0 s to 3 s");
    assert_false(read_text("\n" RUN, window(1, 9)));
    assert_contains(error.message, "out, line 2: a summary has only the whole run's");
    assert_int_equal(runs_with(RUN, window(0, 60), 1)->counts.transactions, 600);
}

static void scripts_have_their_own_figures(void **state)
{
    (void)state;
    const char *text = RUN "SQL script 1: a.sql\n - weight: 1 (targets 25.0% of total)\n"
                           " - 150 transactions (25.0% of total, tps = 50.000000)\n"
                           " - latency average = 4.000 ms\n - latency stddev = 1.000 ms\n"
                           "SQL script 2: b.sql\n - 460 transactions (75.0% of total)\n"
                           " - number of transactions actually processed: 450 (tps = 150.0)\n"
                           " - number of failed transactions: 10 (2.174%)\n"
                           " - latency average = 12.000 ms\n";
    const struct run *run = read_runs(text, 1);
    assert_near(run->measures[MEASURE_LATENCY].mean_us, 10000, 1e-9);
    assert_int_equal(run->breakdowns[BY_SCRIPT].items[0].count, 150);
    struct input_options options = INPUT_OPTIONS_DEFAULT;
    options.scope.script = 1;
    run = runs_with(text, options, 1);
    assert_string_equal(run->breakdowns[BY_SCRIPT].items[0].name, "b.sql");
    assert_int_equal(run->counts.transactions, 450);
    assert_int_equal(run->counts.failed, 10);
    assert_near(run->throughput.tps, 150, 1e-5);
    assert_near(run->measures[MEASURE_LATENCY].mean_us, 12000, 1e-9);
    options.scope.script = 2;
    assert_false(read_text(text, options));
    assert_contains(error.message, "counts from 0");
}

static void aborted_runs_are_incomplete(void **state)
{
    (void)state;
#define ABORT "pgbench: error: client 1 aborted in command 4 (SQL) of script 0\n"
#define ABORTED "pgbench: error: Run was aborted; the above results are incomplete.\n"
    const char *const texts[] = {ABORT RUN OTHER_RUN, RUN ABORTED OTHER_RUN,
                                 ABORT RUN ABORTED OTHER_RUN, ABORT ABORTED RUN OTHER_RUN,
                                 SUMMARY("600/1000", "200.0") OTHER_RUN};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const struct run *run = read_runs(texts[i], 2);
        assert_false(run_is_complete(&run[0]));
        assert_true(warnings_have(&run[0].warnings, WARNING_INCOMPLETE));
        assert_true(run_is_complete(&run[1]));
    }
}

static void a_cut_never_gives_a_wrong_figure(void **state)
{
    (void)state;
    char text[] = BANNER RUN;
    for (size_t length = strlen(text); length-- > 0;) {
        text[length] = '\0';
        if (!read_text(text, INPUT_OPTIONS_DEFAULT))
            continue;
        const struct run *run = runs.items;
        assert_int_equal(runs.count, 1);
        assert_int_equal(run->counts.transactions, 600);
        assert_true(
            run->throughput.tps == 200.000001 ||
            (isnan(run->throughput.tps) && warnings_have(&run->warnings, WARNING_CUT_SHORT)));
    }
}

static void a_cut_progress_line_is_left_out(void **state)
{
    (void)state;
    char text[] = "progress: 1.0 s; 10.0 tps; lat 2.000 ms stddev 1.000\n"
                  "\"progress: 2.0 s\",\"30.0 tps\",\"lat 2.000 ms stddev 1.125";
    assert_int_equal(read_runs(text, 1)->counts.transactions, 40);
    for (size_t length = strlen(text) - 1; text[length] != '\n'; length--) {
        text[length] = '\0';
        assert_int_equal(read_runs(text, 1)->counts.transactions, 10);
    }
}

static void damage_is_named(void **state)
{
    (void)state;
    const struct run *run = read_runs(SUMMARY("6x0", "200.000001") RUN, 2);
    assert_int_equal(run[0].counts.transactions, UNKNOWN);
    assert_contains(run[0].warnings.items[0].message, "out, line 8");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_results_make_a_text_saved_output),
        cmocka_unit_test(quoting_and_prefixes_change_nothing),
        cmocka_unit_test(each_pasted_tps_is_a_run),
        cmocka_unit_test(progress_joins_its_own_summary_on_either_side),
        cmocka_unit_test(a_killed_run_keeps_its_progress_to_itself),
        cmocka_unit_test(a_late_report_covers_its_wait_but_left_out_lines_do_not),
        cmocka_unit_test(a_window_is_made_of_progress_lines),
        cmocka_unit_test(scripts_have_their_own_figures),
        cmocka_unit_test(aborted_runs_are_incomplete),
        cmocka_unit_test(a_cut_never_gives_a_wrong_figure),
        cmocka_unit_test(a_cut_progress_line_is_left_out),
        cmocka_unit_test(damage_is_named),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
