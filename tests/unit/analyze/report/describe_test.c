#include "tests/unit/unit.h"

#include "alloc.h"
#include "analyze/report/describe.h"
#include "analyze/stats/review.h"
#include "tests/unit/analyze/stats/model.h"
#include "text.h"

/* Checks the document's words, with "|" after each cell and a line for each row or block. */
static void assert_says(const struct document *document, const char *words)
{
    struct text text = {0};
    text_add(&text, "");
    for (size_t i = 0; i < document->count; i++) {
        const struct block *block = &document->blocks[i];
        if (block->text != NULL)
            text_printf(&text, "%s\n", block->text);
        for (size_t row = 0; row < block->table.row_count; row++) {
            for (size_t cell = 0; cell < block->table.rows[row].count; cell++)
                text_printf(&text, "%s|", block->table.rows[row].cells[cell].text);
            text_add(&text, "\n");
        }
    }
    assert_contains(text.data, words);
    text_free(&text);
}

static struct distribution constant_latency(int64_t latency_us)
{
    struct moments moments = {0};
    struct histogram histogram = {.precision = PRECISION_ROWS};
    histogram_reach(&histogram, 0);
    moments_add(&moments, latency_us);
    histogram_add(&histogram, latency_us, 1);
    return distribution_of(&moments, &histogram);
}

static struct run *add_run(struct runs *runs, const char *label, double tps, double lock_share)
{
    struct run *run = model_add_empty_run(runs, label);
    run->throughput.tps = tps;
    model_add_wait(run, "Lock:tuple", lock_share);
    model_add_wait(run, "Rest", 1 - lock_share);
    return run;
}

static void a_run_shows_what_the_server_did(void **state)
{
    (void)state;
    struct runs runs = {0};
    struct run *run = add_run(&runs, "a", 100, 0.415);
    events_add(&run->events, (struct event){EVENT_CHECKPOINT, .span = {10, 40}});
    run->server.latency_in_checkpoints = constant_latency(9000);
    run->server.latency_outside_checkpoints = constant_latency(2000);
    run->counts.transactions = 900;
    run->counts.failed = 100;
    run->client_cpu.user_s = 0.01;
    run->client_cpu.system_s = 0.02;
    struct document document = {0};
    describe_run(&document, run, &PERCENTILES_DEFAULT);
    assert_says(&document, "Transactions|900 succeeded, 100 failed|\n");
    assert_says(&document, "Client CPU|30.0 us a transaction");
    assert_says(&document, "Checkpoints|1, lasting 30 s in all|\n|starting at 10s|\n");
    assert_says(&document, "Lock:tuple|41.5%|\n");
    assert_says(&document, "inside checkpoints|9.000|9.000|9.000|9.000|\n"
                           "outside checkpoints|2.000|");
    runs_free(&runs);
}

static void a_comparison_shows_waits_and_a_busy_client(void **state)
{
    (void)state;
    struct runs runs = {0};
    add_run(&runs, "a", 100, 0.6);
    warnings_add(&add_run(&runs, "b", 200, 0.1)->warnings, WARNING_CLIENT_BOUND, "it was busy");
    struct sides sides = sides_group(&runs);
    struct comparisons comparisons = comparisons_of(&sides, &COMPARE_OPTIONS_DEFAULT);
    struct document document = {0};
    describe_answer(&document, &comparisons);
    describe_comparisons(&document, &comparisons, SIZE_MAX);
    assert_says(&document, "Caution: some runs were limited by the client.");
    assert_says(&document, "Lock:tuple|60.0%|10.0%|-50.0|\n");
    runs_free(&runs);
}

static void a_builds_checksum_is_not_called_a_setting(void **state)
{
    (void)state;
    struct runs runs = {0};
    pairs_set(&add_run(&runs, "a", 100, 0)->provenance.server_build, "sha256", "aa");
    pairs_set(&add_run(&runs, "b", 100, 0)->provenance.server_build, "sha256", "bb");
    struct sides sides = sides_group(&runs);
    struct comparisons comparisons = comparisons_of(&sides, &COMPARE_OPTIONS_DEFAULT);
    struct document document = {0};
    describe_comparisons(&document, &comparisons, SIZE_MAX);
    assert_says(&document, "Builds that differ|a|b|\nsha256|aa|bb|\n");
    runs_free(&runs);
}

static void the_cell_table_marks_its_cells(void **state)
{
    (void)state;
    struct runs runs = {0};
    pairs_set(&add_run(&runs, "a", 200, 0)->design.cell, "client", "1");
    pairs_set(&add_run(&runs, "a", 200, 0)->design.cell, "client", "1");
    struct run *busy = add_run(&runs, "a", 500, 0);
    pairs_set(&busy->design.cell, "client", "8");
    warnings_add(&busy->warnings, WARNING_CLIENT_BOUND, "it was busy");
    struct sides sides = sides_group(&runs);
    struct document document = {0};
    describe_cells(&document, &sides, &PERCENTILES_IN_OVERVIEW);
    assert_says(&document, "client|tps|95% interval|p99 ms|95% interval||\n"
                           "1|200.0|[200, 200]|-|-||\n"
                           "8|500.0|-|-|-|best client n=1|\n");
    describe_opening(&document, &sides);
    assert_says(&document, "The best cell is client=8, at 500 tps.\n");
    assert_says(&document, "marks a client-bound cell");
    runs_free(&runs);
}

static void a_capacity_is_a_lower_bound_if_any_search_met_the_clients_limit(void **state)
{
    (void)state;
    struct runs runs = {0};
    for (int i = 0; i < 4; i++) {
        struct run *run = add_run(&runs, i < 2 ? "a" : "b", 100, 0);
        run->capacity.tps = i < 2 ? 100 : 200;
        run->capacity.limits = xstrdup("p99<5ms");
        run->capacity.client_is_limit = i == 3;
    }
    struct sides sides = sides_group(&runs);
    struct comparisons comparisons = comparisons_of(&sides, &COMPARE_OPTIONS_DEFAULT);
    struct document document = {0};
    describe_opening(&document, &sides);
    describe_answer(&document, &comparisons);
    describe_comparisons(&document, &comparisons, SIZE_MAX);
    assert_says(&document, "b sustains at least 200.0 tps within p99<5ms");
    assert_says(&document, "b sustains at least 200.0 tps and a 100.0 tps");
    assert_says(&document, "b sustains 2.00x [1.94, 2.06] the load within p99<5ms");
    runs_free(&runs);
}

static void only_zero_is_100_percent_lower(void **state)
{
    (void)state;
    assert_string_equal(
        change_in_words((struct estimate){0.0003, 0.0002, 0.0004}, CHANGE_OF_LEVEL, NULL),
        "99.97% lower (99.96% to 99.98%)");
    assert_string_equal(change_in_words(estimate_without_interval(0), CHANGE_OF_LEVEL, NULL),
                        "100% lower");
}

/* Each step lasts 100 s, and is given as its rate and its tps. */
static void assert_ramp_says(const double (*steps)[2], size_t count, const char *words)
{
    struct runs runs = {0};
    struct run *run = add_run(&runs, "a", 100, 0);
    struct breakdown *entries = &run->breakdowns[BY_STEP];
    for (size_t i = 0; i < count; i++)
        *APPEND(entries->items, entries->count) =
            (struct entry){.span = {100 * (double)i, 100 * (double)i + 100},
                           .rate = steps[i][0],
                           .count = (int64_t)(100 * steps[i][1])};
    struct document document = {0};
    describe_run_opening(&document, run);
    assert_says(&document, words);
    runs_free(&runs);
}

static void a_ramps_capacity_agrees_with_where_it_fell_behind(void **state)
{
    (void)state;
    const double dip[][2] = {{100, 50}, {300, 300}, {400, 280}};
    assert_ramp_says(dip, 2, "reached 300 tps, but fell behind for a time at 100 tps, so");
    assert_ramp_says(dip, 3, "capacity of about 300 tps, and fell behind when offered 400 tps.");
    const double uneven[][2] = {{100, 100}, {200, 160}, {400, 240}, {600, 350}};
    assert_ramp_says(uneven, 4, "capacity of about 250 tps, and fell behind when offered 400 tps.");
    assert_ramp_says(uneven + 1, 3, "even at 200 tps, and averaged 250 tps while overloaded. To");
    const double catching_up[][2] = {{300, 700}, {500, 500}, {600, 400}};
    assert_ramp_says(catching_up, 3, "reached 700 tps, but fell behind for a time at 600 tps, so");
}

static void only_the_losses_that_happened_are_named(void **state)
{
    (void)state;
    struct runs runs = {0};
    struct run *run = add_run(&runs, "a", 100, 0);
    run->counts = (struct counts){.transactions = 600, .skipped = 200, .never_started = 1};
    struct document document = {0};
    describe_run_opening(&document, run);
    assert_says(&document, "25.0% were skipped.");
    run->counts.failed = 200;
    describe_run_opening(&document, run);
    assert_says(&document, "40.0% failed or were skipped.");
    runs_free(&runs);
}

static void a_capacity_warns_of_too_few_values_for_its_percentile(void **state)
{
    (void)state;
    struct runs runs = {0};
    struct run *run = add_run(&runs, "a", 100, 0);
    run->measures[MEASURE_LATENCY] = constant_latency(1000);
    run->capacity.limits = xstrdup("mean<5ms");
    runs_review(&runs, NULL);
    assert_false(warnings_have(&run->warnings, WARNING_SMALL_SAMPLE));
    run->capacity.limits = xstrdup("mean<5ms and p99<20ms");
    runs_review(&runs, NULL);
    assert_true(warnings_have(&run->warnings, WARNING_SMALL_SAMPLE));
    runs_free(&runs);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_shows_what_the_server_did),
        cmocka_unit_test(a_comparison_shows_waits_and_a_busy_client),
        cmocka_unit_test(a_builds_checksum_is_not_called_a_setting),
        cmocka_unit_test(the_cell_table_marks_its_cells),
        cmocka_unit_test(a_capacity_is_a_lower_bound_if_any_search_met_the_clients_limit),
        cmocka_unit_test(only_zero_is_100_percent_lower),
        cmocka_unit_test(a_ramps_capacity_agrees_with_where_it_fell_behind),
        cmocka_unit_test(only_the_losses_that_happened_are_named),
        cmocka_unit_test(a_capacity_warns_of_too_few_values_for_its_percentile),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
