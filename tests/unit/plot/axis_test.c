#include "tests/unit/unit.h"

#include "plot/plot.h"
#include "text.h"

static struct axis_plan plan_of(enum chart_scale scale, double low, double high, double room)
{
    struct chart_axis axis = {.scale = scale, .low = NAN, .high = NAN};
    chart_axis_cover(&axis, low);
    chart_axis_cover(&axis, high);
    return axis_plan(&axis, room, false);
}

static void assert_ticks(struct axis_plan plan, const char *expected)
{
    struct text ticks = {0};
    for (size_t i = 0; i < plan.tick_count; i++)
        text_printf(&ticks, "%s%s", i > 0 ? " " : "", plan.ticks[i].text);
    assert_string_equal(ticks.data, expected);
    text_free(&ticks);
}

static void ticks_are_round_numbers(void **state)
{
    (void)state;
    assert_ticks(plan_of(SCALE_LOG, 0.12, 80, 14), "0.1 0.2 0.5 1 2 5 10 20 50 100");
    assert_ticks(plan_of(SCALE_LOG, 0.12, 80, 4), "0.1 1 10 100");
    assert_ticks(plan_of(SCALE_LOG, 10.3, 11.2, 8), "10 10.2 10.4 10.6 10.8 11 11.2 11.4 11.6");
    assert_ticks(plan_of(SCALE_NINES, 50, 99.99, 14), "50% 90% 99% 99.9% 99.99%");
    assert_ticks(plan_of(SCALE_TIME, 0, 43199, 6), "0 2 4 6 8 10 12");
    assert_ticks(plan_of(SCALE_TIME, 0, 3, 14), "0 1 2 3");
}

static void zero_has_a_place_on_a_log_axis(void **state)
{
    (void)state;
    struct axis_plan plan = plan_of(SCALE_LOG, 0, 5, 10);
    double share = axis_share(&plan, axis_position(&plan, 0));
    assert_true(share > 0 && share < axis_share(&plan, plan.ticks[0].position));
    assert_string_equal(plan.ticks[plan.tick_count - 1].text, "0");
}

static void lanes_stay_above_the_values(void **state)
{
    (void)state;
    for (enum chart_scale scale = SCALE_LINEAR; scale <= SCALE_LOG; scale++) {
        struct chart_axis axis = {.scale = scale, .low = 1.1, .high = 95, .lanes = 4};
        struct axis_plan plan = axis_plan(&axis, 5, false);
        assert_true(axis_share(&plan, 95) <= 1 - 4 * STRIP_HEIGHT);
    }
}

static void a_short_axis_has_a_tick_near_its_peak(void **state)
{
    (void)state;
    assert_ticks(plan_of(SCALE_LOG, 2.5, 2900, 3), "1 100 10000");
    assert_ticks(plan_of(SCALE_LOG, 0.1, 1100, 3), "0.1 10 1000");
    assert_ticks(plan_of(SCALE_LOG, 2.5, 2900, 2), "100 10000");
    assert_ticks(plan_of(SCALE_LINEAR, 0, 0.7, 3), "0 0.2 0.4 0.6 0.8");
}

static void axes_that_cannot_grow_have_two_ticks(void **state)
{
    (void)state;
    for (int i = 1; i < 200; i++) {
        struct chart_axis axis = {.scale = SCALE_LOG, .low = 1.1, .high = 1.1 * pow(1.05, i)};
        assert_true(axis_plan(&axis, 2, true).tick_count >= 2);
        assert_true(plan_of(SCALE_RATIO, 0.99, axis.high, 2).tick_count >= 2);
        assert_true(plan_of(SCALE_TIME, 7, 8 + axis.high, 2).tick_count >= 2);
    }
}

static void names_along_an_axis_never_touch(void **state)
{
    (void)state;
    for (int count = 2; count < 200; count += 3) {
        struct chart_axis *axis = chart_axis_new(count % 2 ? SCALE_LINEAR : SCALE_CATEGORY, NULL);
        for (int i = 0; i < count; i++)
            chart_axis_add_tick(axis, i, xformat("2026-03-%d-commit-of-the-day", i));
        double room = 4 + count % 11;
        struct axis_plan plan = axis_plan(axis, room, false);
        assert_true(plan.tick_count >= 2);
        for (const struct planned_tick *tick = plan.ticks; tick + 1 < plan.ticks + plan.tick_count;
             tick++) {
            double apart =
                (tick[1].position - tick->position) / (plan.max - plan.min) * room * X_TICK_SPACING;
            assert_true(typeset_width(tick->text, TEXT_SIZE) +
                            typeset_width(tick[1].text, TEXT_SIZE) <
                        2 * apart);
            assert_string_not_equal(tick->text, tick[1].text);
        }
    }
}

static void a_few_long_names_all_stay(void **state)
{
    (void)state;
    struct chart_axis *axis = chart_axis_new(SCALE_CATEGORY, NULL);
    for (int day = 0; day <= 60; day += 20)
        chart_axis_add_tick(axis, day, xformat("2026-03-%d-commit-of-the-day", day));
    chart_axis_cover(axis, -9);
    for (int room = 5; room < 15; room++)
        assert_int_equal(axis_plan(axis, room, false).tick_count, 4);
}

static void any_range_is_covered_and_can_be_read(void **state)
{
    (void)state;
    uint64_t random = 7;
    for (int i = 0; i < 20000; i++) {
        double low = pow(10, 8 * test_uniform(&random) - 3);
        double high = low * pow(10, 8 * pow(test_uniform(&random), 4));
        enum chart_scale scale = i % 2 == 0 ? SCALE_LOG : SCALE_LINEAR;
        double room = 2 + 12 * pow(test_uniform(&random), 2);
        struct axis_plan plan = plan_of(scale, low, high, room);
        size_t count = plan.tick_count;
        if (plan.min > low || plan.max < high || count < (room >= 3 ? 3U : 2U) || count > 18)
            fail_msg("%g to %g in %g: %g to %g with %zu ticks", low, high, room, plan.min, plan.max,
                     count);
        double top = axis_share(&plan, plan.ticks[count - 1].position);
        double below = axis_share(&plan, plan.ticks[count - 2].position);
        if (axis_share(&plan, high) - top > 1 / 3.0 || (top - below) * room < 0.4)
            fail_msg("%g to %g in %g: the last ticks are at %g and %g", low, high, room, below,
                     top);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ticks_are_round_numbers),
        cmocka_unit_test(zero_has_a_place_on_a_log_axis),
        cmocka_unit_test(lanes_stay_above_the_values),
        cmocka_unit_test(a_short_axis_has_a_tick_near_its_peak),
        cmocka_unit_test(axes_that_cannot_grow_have_two_ticks),
        cmocka_unit_test(names_along_an_axis_never_touch),
        cmocka_unit_test(a_few_long_names_all_stay),
        cmocka_unit_test(any_range_is_covered_and_can_be_read),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
