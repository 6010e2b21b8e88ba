#include "tests/unit/unit.h"

#include "error.h"
#include "runner/script/random.h"
#include "runner/script/value.h"

#define DRAWS 100000
#define VALUES 10

/* Each value's count must lie within five standard deviations of what its weight predicts. */
static void assert_distribution(int64_t (*draw)(struct random_stream *, int64_t, double),
                                double parameter, const double weights[VALUES])
{
    struct random_stream stream = random_stream_from_seed(7);
    int counts[VALUES] = {0};
    for (int i = 0; i < DRAWS; i++) {
        int64_t drawn = draw(&stream, VALUES, parameter);
        assert_in_range(drawn, 0, VALUES - 1);
        counts[drawn]++;
    }
    double total = 0;
    for (int i = 0; i < VALUES; i++)
        total += weights[i];
    for (int i = 0; i < VALUES; i++)
        assert_near(counts[i], DRAWS * weights[i] / total, 5 * sqrt(DRAWS * weights[i] / total));
}

static void skewed_draws_follow_their_laws(void **state)
{
    (void)state;
    double exponential[VALUES], gaussian[VALUES], zipfian[VALUES];
    for (int i = 0; i < VALUES; i++) {
        exponential[i] = exp(-3.0 * i / VALUES);
        double left = 2.5 * (2.0 * i / VALUES - 1);
        gaussian[i] = erf((left + 5.0 / VALUES) / M_SQRT2) - erf(left / M_SQRT2);
        zipfian[i] = pow(i + 1, -1.5);
    }
    assert_distribution(random_exponential, 3, exponential);
    assert_distribution(random_gaussian, 2.5, gaussian);
    assert_distribution(random_zipfian, 1.5, zipfian);
}

static void extreme_parameters_stay_in_range(void **state)
{
    (void)state;
    struct random_stream stream = random_stream_from_seed(8);
    for (int i = 0; i < 2000; i++) {
        assert_in_range(random_exponential(&stream, 10, 1e-16), 0, 9);
        assert_in_range(random_exponential(&stream, INT64_MAX, 1e-16), 0, INT64_MAX - 1);
        assert_in_range(random_gaussian(&stream, INT64_MAX, 1e308), 0, INT64_MAX - 1);
        assert_in_range(random_zipfian(&stream, INT64_MAX, 1.001), 0, INT64_MAX - 1);
        assert_int_equal(random_zipfian(&stream, 10, 1000), 0);
    }
}

static void gaps_are_exponential(void **state)
{
    (void)state;
    struct random_stream stream = random_stream_from_seed(9);
    double sum = 0;
    int above_mean = 0;
    for (int i = 0; i < DRAWS; i++) {
        double gap = random_gap(&stream, 500);
        sum += gap;
        above_mean += gap > 500;
    }
    assert_near(sum / DRAWS, 500, 8);
    assert_near((double)above_mean / DRAWS, exp(-1), 0.008);
}

static void shards_agree_on_clients_and_share_no_stream(void **state)
{
    (void)state;
    struct stream_plan plan = {.seed = 5, .client_count = 6, .thread_count = 2};
    struct run_streams whole = run_streams_create(&plan);
    uint64_t firsts[6 + 3 * (1 + 2 + 3)];
    size_t count = 0;
    for (size_t i = 0; i < plan.client_count; i++)
        firsts[count++] = whole.clients[i].low;
    for (plan.shard_index = 0; plan.shard_index < 3; plan.shard_index++) {
        plan.thread_count = 3 - plan.shard_index;
        struct run_streams shard = run_streams_create(&plan);
        assert_int_equal(shard.default_seed, whole.default_seed);
        assert_memory_equal(shard.clients, whole.clients, 6 * sizeof *whole.clients);
        for (size_t i = 0; i < plan.thread_count; i++) {
            firsts[count++] = shard.threads[i].script_choice.low;
            firsts[count++] = shard.threads[i].throttle.low;
            firsts[count++] = shard.threads[i].sampling.low;
        }
    }
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < i; j++)
            assert_int_not_equal(firsts[i], firsts[j]);
}

static void permute_is_a_bijection(void **state)
{
    (void)state;
    for (int64_t size = 1; size <= 1100; size += size < 70 ? 1 : 53) {
        bool taken[1100] = {false};
        for (int64_t value = 0; value < size; value++) {
            int64_t position = hash_permute(value, size, size % 3);
            assert_in_range(position, 0, size - 1);
            assert_false(taken[position]);
            taken[position] = true;
            assert_int_equal(hash_permute(value - 2 * size, size, size % 3), position);
        }
    }
    assert_in_range(hash_permute(INT64_MIN, INT64_MAX, INT64_MIN), 0, INT64_MAX - 1);
}

static void permute_reaches_every_small_shuffle_equally(void **state)
{
    (void)state;
    int counts[4][4][4] = {0};
    for (int seed = 0; seed < 24000; seed++)
        counts[hash_permute(0, 4, seed)][hash_permute(1, 4, seed)][hash_permute(2, 4, seed)]++;
    for (int i = 0; i < 64; i++) {
        int a = i / 16, b = i / 4 % 4, c = i % 4;
        if (a != b && b != c && a != c)
            assert_near(counts[a][b][c], 1000, 160);
    }
}

static void permute_scatters_neighbours(void **state)
{
    (void)state;
    static const int64_t sizes[] = {1000000, INT64_C(1) << 40, INT64_MAX};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        int pairs[VALUES][VALUES] = {0};
        int64_t tenth = sizes[i] / VALUES + 1;
        for (int64_t value = 0; value < DRAWS; value++)
            pairs[hash_permute(value, sizes[i], 0) / tenth]
                 [hash_permute(value + 1, sizes[i], 0) / tenth]++;
        for (int first = 0; first < VALUES; first++)
            for (int second = 0; second < VALUES; second++)
                assert_near(pairs[first][second], 1000, 160);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(skewed_draws_follow_their_laws),
        cmocka_unit_test(extreme_parameters_stay_in_range),
        cmocka_unit_test(gaps_are_exponential),
        cmocka_unit_test(shards_agree_on_clients_and_share_no_stream),
        cmocka_unit_test(permute_is_a_bijection),
        cmocka_unit_test(permute_reaches_every_small_shuffle_equally),
        cmocka_unit_test(permute_scatters_neighbours),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
