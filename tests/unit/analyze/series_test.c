#include "tests/unit/unit.h"

#include "analyze/model/grid.h"
#include "error.h"

static void packing_at_any_moment_loses_nothing(void **state)
{
    (void)state;
    uint64_t seed = 1;
    struct latencies slice = {0};
    struct histogram expected = {.precision = PRECISION_SLICE};
    for (int i = 0; i < 2000; i++) {
        int64_t value_us = (int64_t)(test_random(&seed) >> (i % 63 + 1));
        uint64_t count = 1 + (test_random(&seed) >> (i % 41 + 23));
        histogram_add(latencies_open(&slice), value_us, count);
        histogram_add(&expected, value_us, count);
        if (test_random(&seed) % 7 == 0) {
            latencies_pack(&slice);
            assert_null(slice.open.counts);
        }
    }
    struct histogram all = {.precision = PRECISION_SLICE};
    latencies_add_to(&slice, &all);
    assert_int_equal(all.first, expected.first);
    assert_int_equal(all.length, expected.length);
    assert_memory_equal(all.counts, expected.counts, all.length * sizeof *all.counts);
    histogram_free(&all);
    histogram_free(&expected);
    latencies_free(&slice);
}

#define VALUES 300

/* Small whole numbers at first, then more and more of the kinds that need other storage. */
static double awkward_value(uint64_t *seed, size_t kinds)
{
    static const double edges[] = {7,     NAN,        254,        255,        65534,
                                   65535, 0x1p24 + 1, 0x1p32 - 2, 0x1p32 - 1, -1,
                                   0.5,   0x1p32,     INFINITY,   0.1,        1e300};
    return edges[test_random(seed) % (kinds < COUNT_OF(edges) ? kinds : COUNT_OF(edges))];
}

static void a_column_gives_back_what_was_set(void **state)
{
    (void)state;
    for (uint64_t round = 1; round <= 200; round++) {
        uint64_t seed = round;
        double expected[VALUES];
        struct column column = {0};
        for (size_t count = 0; count < VALUES;) {
            size_t index = test_random(&seed) % 3 > 0 ? count : test_random(&seed) % (count + 1);
            expected[index] = awkward_value(&seed, 1 + count / (1 + round % 40));
            column_set(&column, count, index, expected[index]);
            count += index == count;
        }
        for (size_t i = 0; i < VALUES; i++)
            assert_true(column_at(&column, i) == expected[i] ||
                        (isnan(expected[i]) && isnan(column_at(&column, i))));
        column_free(&column);
    }
}

static void a_column_takes_the_least_memory(void **state)
{
    (void)state;
    static const struct {
        double second;
        enum column_storage storage;
    } cases[] = {{1, STORED_ONCE},     {NAN, STORED_UINT8},  {255, STORED_UINT16},
                 {4e9, STORED_UINT32}, {-0.5, STORED_FLOAT}, {0.1, STORED_DOUBLE}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct column column = {0};
        column_set(&column, 0, 0, 1);
        column_set(&column, 1, 1, cases[i].second);
        assert_int_equal(column.storage, cases[i].storage);
        column_free(&column);
    }
}

/* Transactions, from which the expected figures are worked out afresh. */
#define SECONDS 60
#define TRANSACTIONS 150

struct made_up {
    int seconds[TRANSACTIONS];
    double latencies_us[TRANSACTIONS];
    struct series series;
};

static void make_up(struct made_up *made, int64_t start_us, uint64_t *seed)
{
    struct grid grid = grid_over(start_us, start_us + SECONDS * US_PER_S, US_PER_S);
    made->series = (struct series){0};
    series_append_grid(&made->series, &grid);
    for (int i = 0; i < TRANSACTIONS; i++) {
        size_t second = test_random(seed) % SECONDS;
        double us = (double)(test_random(seed) % 100000);
        made->seconds[i] = (int)second;
        made->latencies_us[i] = us;
        struct point point = series_at(&made->series, second);
        point_add(&point,
                  &(struct point){.successes = 1, .failed = 2, .latency = {us, us * us, us, us}},
                  1);
        series_set(&made->series, second, point);
        histogram_add(latencies_open(series_latencies(&made->series, second)), (int64_t)us, 1);
    }
}

/* The stretch must hold the transactions of these seconds, from each of `count` made-up runs. */
static void assert_holds(struct stretch stretch, const struct made_up *made, int count, int first,
                         int end)
{
    double successes = 0;
    struct sums sums = {0, 0, INFINITY, 0};
    for (int i = 0; i < count * TRANSACTIONS; i++) {
        int second = made[i / TRANSACTIONS].seconds[i % TRANSACTIONS];
        double us = made[i / TRANSACTIONS].latencies_us[i % TRANSACTIONS];
        if (second < first || second >= end)
            continue;
        successes++;
        sums = (struct sums){sums.sum_us + us, sums.sum_squares + us * us, fmin(sums.min_us, us),
                             fmax(sums.max_us, us)};
    }
    struct point total = stretch_total(stretch);
    struct histogram histogram = {.precision = PRECISION_SLICE};
    stretch_add_latencies(stretch, &histogram);
    assert_near(total.successes, successes, 0);
    assert_near(total.failed, 2 * successes, 0);
    assert_near(histogram.total, successes, 0);
    if (successes > 0) {
        assert_memory_equal(&total.latency, &sums, sizeof sums);
        assert_near(histogram_percentile(&histogram, 100), sums.max_us, sums.max_us / 100);
    } else {
        assert_true(isnan(total.latency.max_us) && isnan(point_latency_mean_us(total)));
    }
    histogram_free(&histogram);
}

static void a_window_holds_its_seconds_wherever_the_series_starts(void **state)
{
    (void)state;
    uint64_t seed = 3;
    for (int round = 0; round < 200; round++) {
        struct made_up made;
        int first = (int)(test_random(&seed) % (SECONDS + 10)) - 5;
        int end = first + (int)(test_random(&seed) % 30);
        double by_s = round % 2 * (test_uniform(&seed) - 0.5) * 1e6;
        make_up(&made, llround(by_s * US_PER_S), &seed);
        struct stretch window =
            series_window(&made.series, (struct span){first + by_s + 0.4, end + by_s - 0.4});
        assert_holds(window, &made, 1, first, end);
        series_keep(&made.series, window);
        series_append(&made.series, (struct point){.start_s = by_s + SECONDS, .length_s = 1});
        assert_holds(series_all(&made.series), &made, 1, first, end);
        series_free(&made.series);
    }
}

static void a_grid_fills_its_time_and_finds_the_nearest_cell(void **state)
{
    (void)state;
    for (int length = 1; length <= SECONDS + 1; length++) {
        struct grid grid = grid_over(-5 * US_PER_S, (SECONDS - 5) * US_PER_S, length * US_PER_S);
        assert_int_equal(grid.end, (SECONDS + length - 1) / length);
        for (int second = 0; second < SECONDS; second++) {
            struct point cell = grid_point(&grid, grid_nearest(&grid, second - 5));
            assert_near(cell.start_s + 5, second - second % length, 0);
            assert_near(cell.length_s, fmin(length, SECONDS - 5 - cell.start_s), 0);
        }
        assert_int_equal(grid_nearest(&grid, -1e300), 0);
        assert_int_equal(grid_nearest(&grid, 1e300), grid.end - 1);
    }
    /* 481 intervals of 5 s are one too many for 480 cells. */
    assert_int_equal(grid_step_us(2400, 5, 480), 5);
    assert_int_equal(grid_step_us(2401, 5, 480), 10);
}

struct second_cell {
    struct point sums;
    struct latencies latencies;
};

static void move_second(void *into_cell, void *from_cell)
{
    struct second_cell *into = into_cell;
    struct second_cell *from = from_cell;
    point_add(&into->sums, &from->sums, 1);
    latencies_add_to(&from->latencies, latencies_open(&into->latencies));
}

/* Two threads' cells are each filled in a scrambled order, and then joined. */
static void growing_cells_double_in_length_and_lose_nothing(void **state)
{
    (void)state;
    uint64_t seed = 4;
    for (int max_count = 1; max_count <= SECONDS + 1; max_count++) {
        struct made_up made[2];
        struct cells cells[2];
        for (int i = 0; i < 2; i++) {
            make_up(&made[i], 0, &seed);
            cells[i] = (struct cells){.grid.step_us = US_PER_S,
                                      .max_count = max_count,
                                      .size = sizeof(struct second_cell),
                                      .move = move_second};
            for (size_t turn = 0; turn < SECONDS; turn++) {
                size_t second = (31 + 7 * turn) % SECONDS;
                int64_t number = cells_reach(&cells[i], (int64_t)second * US_PER_S);
                move_second(cells_at(&cells[i], number),
                            &(struct second_cell){series_at(&made[i].series, second),
                                                  *series_latencies(&made[i].series, second)});
            }
        }
        cells_absorb(&cells[0], &cells[1]);
        cells_frame(&cells[0], 0, SECONDS * US_PER_S, 0);
        struct series joined = {0};
        for (int64_t number = 0; number < cells[0].grid.end; number++) {
            struct second_cell *cell = cells_at(&cells[0], number);
            struct point point = grid_point(&cells[0].grid, number);
            point_add(&point, &cell->sums, 1);
            series_append_slice(&joined, point, &cell->latencies);
        }
        int length = 1;
        while (length * max_count < SECONDS)
            length *= 2;
        assert_int_equal(joined.count, (SECONDS + length - 1) / length);
        for (int i = 0; i < (int)joined.count; i++)
            assert_holds((struct stretch){&joined, (size_t)i, 1}, made, 2, i * length,
                         (i + 1) * length);
        assert_near(stretch_tps(series_all(&joined)), 2.0 * TRANSACTIONS / SECONDS, 1e-12);
    }
}

static void partial_points_count_for_totals_but_not_for_rates(void **state)
{
    (void)state;
    struct series series = {0};
    for (int i = 0; i < 4; i++)
        series_append(&series, (struct point){.start_s = i,
                                              .length_s = 1,
                                              .partial = i % 3 == 0,
                                              .successes = i % 3 == 0 ? 1 : 10,
                                              .latency = {100, NAN, NAN, 50}});
    series_scale(&series, 2);
    assert_near(stretch_tps(series_all(&series)), 20, 0);
    assert_near(stretch_total(series_all(&series)).successes, 44, 0);
    assert_near(stretch_latency_mean_us(series_all(&series)), 400.0 / 22, 1e-12);
    assert_near(stretch_total(series_all(&series)).latency.max_us, 50, 0);
    assert_true(isnan(stretch_total(series_all(&series)).latency.min_us));
    assert_int_equal(series_whole(&series).first, 1);
    assert_int_equal(series_whole(&series).count, 2);
    series_free(&series);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packing_at_any_moment_loses_nothing),
        cmocka_unit_test(a_column_gives_back_what_was_set),
        cmocka_unit_test(a_column_takes_the_least_memory),
        cmocka_unit_test(a_window_holds_its_seconds_wherever_the_series_starts),
        cmocka_unit_test(a_grid_fills_its_time_and_finds_the_nearest_cell),
        cmocka_unit_test(growing_cells_double_in_length_and_lose_nothing),
        cmocka_unit_test(partial_points_count_for_totals_but_not_for_rates),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
