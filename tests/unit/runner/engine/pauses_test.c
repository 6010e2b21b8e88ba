#include "tests/unit/unit.h"

#include "runner/engine/schedule.h"

/* What passed between two heartbeats, in milliseconds. A negative `queue` is unknown. */
static int64_t pause_ms(int64_t monotonic, int64_t boot, int64_t queue, bool continued)
{
    struct heartbeat before = {1000, 2000, queue < 0 ? 0 : 3000};
    struct heartbeat after = {1000 + monotonic * 1000, 2000 + boot * 1000,
                              queue < 0 ? 0 : 3000 + queue * 1000};
    return pause_between_us(&before, &after, continued) / 1000;
}

static void test_waiting_for_a_processor_is_no_pause(void **state)
{
    (void)state;
    assert_int_equal(pause_ms(9100, 9100, 9000, false), 0);
    assert_int_equal(pause_ms(9100, 9100, 9000, true), 0);
    assert_int_equal(pause_ms(2000, 2000, -1, false), 0);
    assert_int_equal(pause_ms(400, 400, 0, false), 0);
}

static void test_stopped_frozen_and_suspended(void **state)
{
    (void)state;
    assert_near(pause_ms(300, 300, 0, true), 250, 50);
    assert_near(pause_ms(5000, 5000, 20, false), 4930, 50);
    assert_near(pause_ms(100, 3600100, 0, false), 3600000, 50);
    assert_near(pause_ms(100, 3600100, -1, false), 3600000, 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_waiting_for_a_processor_is_no_pause),
        cmocka_unit_test(test_stopped_frozen_and_suspended),
    };
    return cmocka_run_group_tests_name("pauses", tests, NULL, NULL);
}
