#include "tests/unit/unit.h"

#include "experiment/plan.h"

#define MAX_ARMS 7
#define CELLS 3

static void two_arms_take_turns_going_first(void **state)
{
    (void)state;
    char order[9] = "";
    for (size_t i = 0; i < 8; i++)
        order[i] = (char)('A' + sweep_slot_at(i, 2, 1).arm);
    assert_string_equal(order, "ABBAABBA");
}

static void a_round_has_every_arm_in_every_cell_with_a_cells_arms_together(void **state)
{
    (void)state;
    for (size_t arms = 1; arms <= MAX_ARMS; arms++) {
        for (size_t round = 0; round < 2 * arms; round++) {
            int seen[CELLS][MAX_ARMS] = {0};
            for (size_t i = 0; i < arms * CELLS; i++) {
                struct sweep_slot slot = sweep_slot_at(round * arms * CELLS + i, arms, CELLS);
                assert_int_equal(slot.round, round);
                assert_int_equal(slot.cell, round % 2 == 0 ? i / arms : CELLS - 1 - i / arms);
                assert_in_range(slot.arm, 0, arms - 1);
                assert_int_equal(seen[slot.cell][slot.arm]++, 0);
            }
        }
    }
}

static void each_arm_takes_each_place_once(void **state)
{
    (void)state;
    for (size_t arms = 1; arms <= MAX_ARMS; arms++) {
        int seen[CELLS][MAX_ARMS][MAX_ARMS] = {0};
        for (size_t i = 0; i < arms * CELLS * arms; i++) {
            struct sweep_slot slot = sweep_slot_at(i, arms, CELLS);
            assert_int_equal(seen[slot.cell][slot.arm][i % arms]++, 0);
        }
    }
}

static void each_arm_follows_each_other_equally_often(void **state)
{
    (void)state;
    for (size_t arms = 2; arms <= MAX_ARMS; arms++) {
        int follows[CELLS][MAX_ARMS][MAX_ARMS] = {0};
        for (size_t i = 0; i < arms * CELLS * 2 * arms; i++) {
            struct sweep_slot slot = sweep_slot_at(i, arms, CELLS);
            if (i % arms > 0)
                follows[slot.cell][slot.arm][sweep_slot_at(i - 1, arms, CELLS).arm]++;
        }
        for (size_t cell = 0; cell < CELLS; cell++)
            for (size_t a = 0; a < arms; a++)
                for (size_t b = 0; b < arms; b++)
                    assert_int_equal(follows[cell][a][b], a == b ? 0 : 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_arms_take_turns_going_first),
        cmocka_unit_test(a_round_has_every_arm_in_every_cell_with_a_cells_arms_together),
        cmocka_unit_test(each_arm_takes_each_place_once),
        cmocka_unit_test(each_arm_follows_each_other_equally_often),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
