#include "tests/unit/unit.h"

#include "runner/engine/event_loop.h"

#define CAPACITY 200

/* Adds and takes at random, and compares with a plain search for the earliest. */
static void test_timers_come_out_earliest_first(void **state)
{
    (void)state;
    uint64_t random = 1;
    int64_t pending[CAPACITY];
    for (size_t i = 0; i < CAPACITY; i++)
        pending[i] = NEVER;
    struct timers timers = timers_create(CAPACITY);
    for (int step = 0; step < 20000; step++) {
        int64_t *slot = &pending[test_random(&random) % CAPACITY];
        if (*slot == NEVER) {
            *slot = (int64_t)(test_random(&random) % 500);
            timers_add(&timers, *slot, slot);
            continue;
        }
        int64_t earliest = NEVER;
        for (size_t i = 0; i < CAPACITY; i++)
            earliest = pending[i] < earliest ? pending[i] : earliest;
        assert_int_equal(timers_next_us(&timers), earliest);
        int64_t *taken = timers_take(&timers);
        assert_int_equal(*taken, earliest);
        *taken = NEVER;
    }
    while (timers.count > 0)
        timers_take(&timers);
    assert_int_equal(timers_next_us(&timers), NEVER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_timers_come_out_earliest_first)};
    return cmocka_run_group_tests_name("timers", tests, open_memory, close_memory);
}
