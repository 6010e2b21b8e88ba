#include "tests/unit/unit.h"

#include <stdlib.h>

#include "alloc.h"
#include "analyze/stats/comparisons.h"
#include "tests/unit/analyze/stats/model.h"

#define TRIALS 300

static struct crossovers simulate(const struct model *baseline, const struct model *candidate,
                                  int runs, bool paired, uint64_t *random)
{
    struct runs results = {0};
    for (int i = 0; i < 2 * runs; i++) {
        /* Repeated runs that vary do so in shape as well as in level. */
        struct model model = i % 2 ? *candidate : *baseline;
        if (runs > 1)
            model.sigma *= exp(2 * model.run_variation * model_normal(random));
        struct run *run = model_add_run(&results, i % 2 ? "b" : "a", &model, random);
        run->design.sweep = paired ? xstrdup("sweep") : NULL;
        run->design.round = 1 + i / 2;
    }
    struct sides sides = sides_group(&results);
    struct crossovers found = crossovers_find(&sides.items[0], &sides.items[1]);
    runs_free(&results);
    return found;
}

static void finds_a_known_crossover(void **state)
{
    (void)state;
    const struct model wide = {600, 200, 2000, 0.6, 0};
    const struct model narrow = {600, 200, 2600, 0.3, 0};
    double percent = 50;
    while (model_percentile_us(&wide, percent) < model_percentile_us(&narrow, percent))
        percent += 0.05;
    double latency_ms = model_percentile_us(&wide, percent) / 1000;
    uint64_t random = 1;
    for (int variant = 0; variant < 3; variant++) {
        struct crossovers found = simulate(&wide, &narrow, variant ? 4 : 1, variant == 2, &random);
        assert_true(found.count >= 1);
        assert_int_equal(found.within_runs, variant == 0);
        assert_near(found.items[0].latency_ms, latency_ms, 0.1 * latency_ms);
        assert_near(found.items[0].percent, percent, 4);
        assert_true(found.items[0].candidate_faster_above);
        xfree(found.items);
    }
}

static void a_uniform_gain_has_none(void **state)
{
    (void)state;
    uint64_t random = 2;
    struct crossovers found = simulate(&(struct model){300, 100, 2000, 0.5, 0},
                                       &(struct model){300, 100, 1500, 0.5, 0}, 3, false, &random);
    assert_int_equal(found.count, 0);
    xfree(found.items);
}

static void check_false_crossovers(struct model model, int runs, bool paired)
{
    uint64_t random = 3;
    int false_ones = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        struct crossovers found = simulate(&model, &model, runs, paired, &random);
        false_ones += found.count > 0;
        xfree(found.items);
    }
    print_message("false crossovers, %d a side%s: %d of %d\n", runs, paired ? ", paired" : "",
                  false_ones, TRIALS);
    assert_in_range(false_ones, 0, TRIALS / 20);
}

static void identical_builds_seldom_cross(void **state)
{
    (void)state;
    check_false_crossovers((struct model){560, 20, 2000, 0.5, 0.05}, 1, false);
    check_false_crossovers((struct model){560, 10, 2000, 0.5, 0.05}, 3, false);
    check_false_crossovers((struct model){560, 10, 2000, 0.5, 0.05}, 2, true);
    check_false_crossovers((struct model){280, 10, 2000, 0.5, 0.05}, 5, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_a_known_crossover),
        cmocka_unit_test(a_uniform_gain_has_none),
        cmocka_unit_test(identical_builds_seldom_cross),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
