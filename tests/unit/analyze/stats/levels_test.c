/* The error rates that docs/statistics.md states for histories. */
#include "tests/unit/unit.h"

#include <stdlib.h>

#include "analyze/stats/history.h"
#include "tests/unit/analyze/stats/model.h"

#define POINTS 60
#define NOISE 0.01
#define TRIALS 1000

struct story {
    size_t points;
    bool is_rough; /* Student's t with 3 degrees of freedom, and one point 30% down */
    size_t place;  /* of a step of twice the noise; 0 for none */
    double drift;  /* from start to end, in deviations */
    size_t cells;
};

static struct levels simulate(struct story story, uint64_t *random)
{
    double values[POINTS];
    for (size_t i = 0; i < story.points; i++) {
        double y = model_normal(random), squares = 0;
        for (int j = 0; story.is_rough && j < 3; j++)
            squares += pow(model_normal(random), 2);
        y /= story.is_rough ? sqrt(squares / 3) : 1;
        y += story.drift * (double)i / (double)story.points - (i < story.place ? 0 : 2);
        values[i] = 5000 * exp(NOISE * y);
    }
    if (story.is_rough)
        values[(size_t)fabs(1e6 * model_normal(random)) % story.points] *= 0.7;
    return levels_of(values, story.points, 0, story.cells);
}

static void steady_histories_seldom_raise_an_alarm(void **state)
{
    (void)state;
    uint64_t random = 1;
    const struct story stories[] = {{60, false, .cells = 1},  {60, true, .cells = 1},
                                    {60, false, .cells = 20}, {60, true, .cells = 20},
                                    {10, false, .cells = 1},  {10, true, .cells = 1}};
    int worst = 0;
    for (const struct story *story = stories; story < stories + COUNT_OF(stories); story++) {
        int alarms = 0;
        for (int trial = 0; trial < TRIALS; trial++) {
            size_t changes = 0;
            memory_context_open();
            for (size_t cell = 0; cell < story->cells; cell++)
                changes += simulate(*story, &random).change_count;
            memory_context_close();
            alarms += changes > 0;
        }
        print_message("%zu points, %zu cells, %s noise: %d alarms\n", story->points, story->cells,
                      story->is_rough ? "rough" : "normal", alarms);
        worst = alarms > worst ? alarms : worst;
    }
    assert_in_range(worst, 1, TRIALS / 20);
}

static void a_step_of_twice_the_noise_is_found(void **state)
{
    (void)state;
    uint64_t random = 2;
    for (size_t place = 10; place <= 50; place += 20) {
        int found = 0, in_range = 0, in_interval = 0;
        for (int trial = 0; trial < TRIALS; trial++) {
            struct levels levels = simulate((struct story){POINTS, false, place, 0, 1}, &random);
            const struct level_change *step = levels.changes;
            if (levels.change_count == 0 || step->is_drift)
                continue;
            found += labs((long)step->place - (long)place) <= 3;
            in_range += step->earliest <= place && place <= step->latest;
            in_interval += step->ratio.low < exp(-2 * NOISE) && exp(-2 * NOISE) < step->ratio.high;
        }
        print_message("step at %zu: %d found, %d in range, %d in interval\n", place, found,
                      in_range, in_interval);
        assert_true(found >= 0.9 * TRIALS && in_range >= 0.9 * TRIALS);
        assert_true(in_interval >= 0.88 * TRIALS);
    }
}

static void a_drift_is_called_a_drift(void **state)
{
    (void)state;
    uint64_t random = 3;
    int drifts = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        struct levels levels = simulate((struct story){POINTS, false, 0, 5, 1}, &random);
        drifts += levels.change_count == 1 && levels.changes[0].is_drift;
    }
    print_message("%d drifts\n", drifts);
    assert_true(drifts >= 0.85 * TRIALS);
}

static void short_histories_show_a_fresh_fall_and_seldom_invent_one(void **state)
{
    (void)state;
    uint64_t random = 4;
    for (size_t points = 7; points <= 12; points++) {
        int alarms = 0, invented = 0, found = 0;
        double covered = 0; /* the normal distribution's share within each interval */
        for (int trial = 0; trial < TRIALS; trial++) {
            double values[12];
            for (size_t i = 0; i < points; i++)
                values[i] = exp(NOISE * model_normal(&random));
            struct levels steady = levels_of(values, points, 0, 1);
            alarms += steady.change_count > 0;
            invented += steady.fresh > 0;
            double reach = mean_half_width(steady.next), unit = NOISE * sqrt(2);
            covered += erf((steady.next.value + reach) / unit) / 2 -
                       erf((steady.next.value - reach) / unit) / 2;
            values[points - 1] *= exp(-7 * NOISE);
            values[points - 2] *= exp(-7 * NOISE);
            found += levels_of(values, points, 0, 1).fresh == 2;
        }
        print_message("%zu points: %d alarms, %d invented, %.0f covered, %d found\n", points,
                      alarms, invented, covered, found);
        assert_true(alarms <= TRIALS / 20 && invented <= TRIALS / 20);
        assert_true(covered >= 0.935 * TRIALS && found >= 0.9 * TRIALS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steady_histories_seldom_raise_an_alarm),
        cmocka_unit_test(a_step_of_twice_the_noise_is_found),
        cmocka_unit_test(a_drift_is_called_a_drift),
        cmocka_unit_test(short_histories_show_a_fresh_fall_and_seldom_invent_one),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
