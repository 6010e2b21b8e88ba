#include "tests/unit/unit.h"

#include <stdlib.h>

#include "alloc.h"
#include "runner/options.h"

static char line[256]; /* the settings point into it */

static struct settings parse(const char *words)
{
    char *argv[32];
    int argc = 0;
    snprintf(line, sizeof line, "pgtally-run %s", words);
    for (char *word = strtok(line, " "); word != NULL; word = strtok(NULL, " "))
        argv[argc++] = word;
    struct settings settings;
    struct error error;
    if (runner_options_parse(argc, argv, &settings, &error) != CLI_RUN)
        fail_msg("%s: %s", words, error.message);
    return settings;
}

static void test_bare_numbers_keep_pgbenchs_units(void **state)
{
    (void)state;
    struct settings settings = parse("-T 12h -L 2.5 --warmup 30 -P 1m -o d --log-slower-than 2");
    assert_int_equal(settings.duration_us, INT64_C(43200000000));
    assert_int_equal(settings.latency_limit_us, 2500);
    assert_int_equal(settings.warmup_us, 30000000);
    assert_int_equal(settings.progress_us, 60000000);
    assert_int_equal(settings.slow_threshold_us, 2000000);
    assert_int_equal(settings.transactions, 0);
}

static void test_the_weight_follows_the_last_at_sign(void **state)
{
    (void)state;
    struct settings settings = parse("-f a@b@2 -S");
    assert_int_equal(settings.script_count, 2);
    assert_string_equal(settings.scripts[0].name, "a@b");
    assert_int_equal(settings.scripts[0].weight, 2);
    assert_int_equal(settings.scripts[1].weight, 1);
}

static void test_init_steps_follow_the_other_options(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"-i", "dtgvp"},
        {"-i -n --foreign-keys", "dtgpf"},
        {"--foreign-keys -I dtfGv -i", "dtfGv"},
        {"-i -I v -n", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct settings settings = parse(cases[i][0]);
        assert_string_equal(settings.init.steps, cases[i][1]);
    }
}

static void test_shards_cover_the_clients_and_the_rate_once(void **state)
{
    (void)state;
    for (int shards = 1; shards <= 11; shards++) {
        int next_client = 0;
        double rate = 0;
        for (int shard = 1; shard <= shards; shard++) {
            char *words = xformat("-c 11 -j 4 -R 1000 --shard %d/%d", shard, shards);
            struct settings settings = parse(words);
            assert_int_equal(settings.first_client, next_client);
            assert_in_range(settings.clients, 11 / shards, 11 / shards + 1);
            assert_in_range(settings.threads, 1, settings.clients);
            next_client += settings.clients;
            rate += settings.rate;
            xfree(words);
        }
        assert_int_equal(next_client, 11);
        assert_near(rate, 1000, 1e-9);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_bare_numbers_keep_pgbenchs_units),
        cmocka_unit_test(test_the_weight_follows_the_last_at_sign),
        cmocka_unit_test(test_init_steps_follow_the_other_options),
        cmocka_unit_test(test_shards_cover_the_clients_and_the_rate_once),
    };
    return cmocka_run_group_tests_name("runner options", tests, open_memory, close_memory);
}
