#include "tests/unit/unit.h"

#include <stdlib.h>

#include "analyze/model/run.h"

static int64_t poisson(uint64_t *seed, double mean)
{
    int64_t count = -1;
    for (; mean > 0; count++)
        mean += log(test_uniform(seed));
    return count;
}

/* Of 500 sampled runs in which the first client gets `share` of what each of the others does. */
static int count_warnings(int clients, double rows_each, double share)
{
    uint64_t seed = 11;
    int warned = 0;
    for (int round = 0; round < 500; round++) {
        struct client_list list = {0};
        struct warnings warnings = {0};
        for (int i = 0; i < clients; i++) {
            int64_t rows = poisson(&seed, i == 0 ? rows_each * share : rows_each);
            client_list_add(&list, i, (struct client_tally){.successes = rows}, 100);
        }
        client_list_review(&list, &warnings);
        warned += warnings_have(&warnings, WARNING_UNFAIR);
        xfree(list.items);
    }
    return warned;
}

static void chance_raises_no_alarm(void **unused)
{
    (void)unused;
    static const double rows_each[] = {0.5, 3, 12, 30};
    for (size_t i = 0; i < COUNT_OF(rows_each); i++) {
        assert_int_equal(count_warnings(2, rows_each[i], 1), 0);
        assert_int_equal(count_warnings(200, rows_each[i], 1), 0);
    }
}

static void only_a_client_far_behind_does(void **unused)
{
    (void)unused;
    assert_int_equal(count_warnings(16, 100, 0.1), 500);
    assert_int_equal(count_warnings(4, 1000, 0.7), 0);
}

static void merging_adds_clients_of_one_number(void **unused)
{
    (void)unused;
    struct client_list a = {0};
    struct client_list b = {0};
    client_list_add(&a, 1, (struct client_tally){0, 1, 100, 100}, 1);
    client_list_add(&b, 0, (struct client_tally){0}, 1);
    client_list_add(&b, 1, (struct client_tally){0, 1, 500, 500}, 3);
    client_list_merge(&a, &b);
    assert_int_equal(a.count, 2);
    assert_true(isnan(a.items[0].mean_us));
    assert_near(a.items[1].transactions, 4, 0);
    assert_near(a.items[1].mean_us, 400, 1e-9);
    assert_near(a.items[1].max_us, 500, 0);
    xfree(a.items);
    xfree(b.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chance_raises_no_alarm),
        cmocka_unit_test(only_a_client_far_behind_does),
        cmocka_unit_test(merging_adds_clients_of_one_number),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
