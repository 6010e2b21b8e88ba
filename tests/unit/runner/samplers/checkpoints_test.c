#include "tests/unit/unit.h"

#include "error.h"
#include "runner/samplers/sampler.h"
#include "units.h"

#define POLL_MS 100

/* A checkpoint as it really went, in milliseconds. */
struct truth {
    int64_t start;
    int64_t completed;
    int64_t idle;
};

struct found {
    struct checkpoint_span spans[8];
    size_t count;
};

static struct checkpoint_clues clues_at(int64_t now, const struct truth *truths, size_t count,
                                        bool hidden)
{
    struct checkpoint_clues clues = {now * US_PER_MS, CHECKPOINTER_IDLE, 0, -999 * US_PER_S, false};
    for (size_t i = 0; i < count; i++) {
        if (now >= truths[i].start && now < truths[i].idle)
            clues.checkpointer = CHECKPOINTER_BUSY;
        if (now >= truths[i].completed) {
            clues.last_location = (int64_t)i + 1;
            clues.last_started_us = truths[i].start / 1000 * US_PER_S;
        }
        clues.wrote_buffers |=
            now % 1000 == 0 && now > truths[i].start && now < truths[i].completed + 1000;
    }
    if (hidden)
        clues.checkpointer = CHECKPOINTER_HIDDEN;
    return clues;
}

static struct found watch(const struct truth *truths, size_t count, int64_t end, bool hidden)
{
    struct checkpoint_tracker tracker = {0};
    struct found found = {0};
    for (int64_t now = 0; now <= end; now += POLL_MS) {
        struct checkpoint_clues clues = clues_at(now, truths, count, hidden);
        if (!checkpoint_tracker_poll(&tracker, &clues) && !checkpoint_tracker_is_running(&tracker))
            continue;
        found.count +=
            found.count == 0 || found.spans[found.count - 1].number != tracker.current.number;
        assert_true(found.count <= COUNT_OF(found.spans));
        found.spans[found.count - 1] = tracker.current;
    }
    return found;
}

static void checkpoints_are_timed_to_a_poll(void **state)
{
    (void)state;
    const struct truth truths[] = {{1210, 1230, 1240}, {3020, 7450, 7980}, {9330, 99999, 99999}};
    struct found found = watch(truths, COUNT_OF(truths), 12000, false);
    assert_int_equal(found.count, 3);
    for (size_t i = 0; i < COUNT_OF(truths); i++) {
        assert_near(found.spans[i].start_us, truths[i].start * US_PER_MS, POLL_MS * US_PER_MS);
        assert_near(found.spans[i].end_us, fmin((double)truths[i].idle, 12000) * US_PER_MS,
                    POLL_MS * US_PER_MS);
    }
}

static void without_privileges_they_are_timed_to_a_second(void **state)
{
    (void)state;
    const struct truth truths[] = {{1210, 1230, 1240}, {5020, 7450, 7980}, {12330, 99999, 99999}};
    struct found found = watch(truths, COUNT_OF(truths), 15000, true);
    assert_int_equal(found.count, 3);
    for (size_t i = 0; i < COUNT_OF(truths); i++) {
        assert_near(found.spans[i].start_us, truths[i].start * US_PER_MS, US_PER_S);
        assert_near(found.spans[i].end_us, fmin((double)truths[i].idle, 15000) * US_PER_MS,
                    US_PER_S);
    }
}

static void checkpoints_without_a_pause_are_still_two(void **state)
{
    (void)state;
    const struct truth truths[] = {{1020, 4010, 4300}, {4300, 8010, 8020}};
    struct found found = watch(truths, COUNT_OF(truths), 9000, false);
    assert_int_equal(found.count, 2);
    assert_near(found.spans[1].start_us, 4300 * US_PER_MS, US_PER_S / 2);
}

static void a_short_chore_is_no_checkpoint(void **state)
{
    (void)state;
    const struct truth chore = {1090, 99999, 1210};
    assert_int_equal(watch(&chore, 1, 3000, false).count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(checkpoints_are_timed_to_a_poll),
        cmocka_unit_test(without_privileges_they_are_timed_to_a_second),
        cmocka_unit_test(checkpoints_without_a_pause_are_still_two),
        cmocka_unit_test(a_short_chore_is_no_checkpoint),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
