/* How often a function is named rightly and wrongly, by simulation. */
#include "tests/unit/unit.h"

#include "alloc.h"
#include "analyze/stats/comparisons.h"
#include "tests/unit/analyze/stats/model.h"

#ifndef PROFILED_SWEEPS
#define PROFILED_SWEEPS 20
#endif
#define FUNCTIONS 400
#define HARMONIC_SUM 6.57 /* of 1 / n, up to FUNCTIONS */
#define SAMPLES 5000
#define TRANSACTION_NS 40000

/* The function of rank n takes a share of 1 / n, so the largest has 15%. A run's speed varies by
 * 1%, that of a round by 10%, and each function's by 3% besides. */
struct profile_model {
    const char *name;
    int rounds;
    double slowdown; /* of all functions of the second side */
    int planted;     /* the rank of the function that gets a further cost; 0 for a new one */
    double cost;     /* as a share of a transaction */
    int others;      /* so many functions of the next ranks get that cost too */
};

static bool is_planted(const struct profile_model *model, int rank)
{
    return rank >= model->planted && rank <= model->planted + model->others;
}

static void add_profile(struct runs *runs, const struct profile_model *model, bool is_second,
                        int round, double speed, uint64_t *random)
{
    struct run *run = model_add_empty_run(runs, is_second ? "patched" : "master");
    run->throughput.tps = 1;
    run->design.sweep = "sweep";
    run->design.round = round;
    double cost = is_second ? model->cost : 0, slowdown = is_second ? model->slowdown : 1;
    double total = slowdown + cost * (1 + model->others);
    double transactions = 50000 * speed * exp(0.01 * model_normal(random)) / total;
    run->profile.transactions = llround(transactions);
    for (int rank = 0; rank <= FUNCTIONS; rank++) {
        double share =
            (rank > 0 ? slowdown / rank / HARMONIC_SUM : 0) + is_planted(model, rank) * cost;
        double samples =
            model_poisson(random, SAMPLES * share / total * exp(0.03 * model_normal(random)));
        if (samples > 0)
            run_add_entry(run, BY_FUNCTION,
                          (struct entry){.script = rank,
                                         .name = xformat("f%d", rank),
                                         .object = "postgres",
                                         .count = (int64_t)samples,
                                         .cpu_ns = samples * 50000 * TRANSACTION_NS / SAMPLES});
    }
}

/* Shares of the sweeps. */
struct profile_rates {
    double alarms;    /* a function without a further cost is named */
    double found;     /* the planted one is named first, with its size right to a quarter */
    double named;     /* of the planted ones */
    double least_new; /* as a share of a transaction, on average */
};

static struct profile_rates simulate(struct profile_model model)
{
    uint64_t random = 21;
    int alarms = 0, found = 0;
    double least_new = 0, named = 0;
    for (int trial = 0; trial < PROFILED_SWEEPS; trial++) {
        memory_context_open();
        struct runs runs = {0};
        for (int round = 1; round <= model.rounds; round++) {
            double speed = exp(0.1 * model_normal(&random));
            add_profile(&runs, &model, false, round, speed, &random);
            add_profile(&runs, &model, true, round, speed, &random);
        }
        struct sides sides = sides_group(&runs);
        struct comparisons all = comparisons_of(&sides, &COMPARE_OPTIONS_DEFAULT);
        const struct entry_changes *changes = &all.items[0].changes[BY_FUNCTION];
        bool is_first = changes->proven > 0 && changes->items[0].entry->script == model.planted;
        size_t right = 0;
        for (size_t i = 0; i < changes->count; i++) {
            struct estimate change = changes->items[i].difference;
            assert_int_equal(i<changes->proven, change.low> 0 || change.high < 0);
            right += i < changes->proven && is_planted(&model, changes->items[i].entry->script);
        }
        alarms += changes->proven > right;
        named += (double)right / (1 + model.others);
        found += is_first && fabs(changes->items[0].difference.value / TRANSACTION_NS -
                                  model.cost) < model.cost / 4;
        least_new += changes->least_new / TRANSACTION_NS;
        memory_context_close();
    }
    double count = PROFILED_SWEEPS;
    print_message(
        "%s: false alarms %.1f%%, found %.1f%%, named %.1f%%; a new %.2f%% is said to show\n",
        model.name, 100 * alarms / count, 100 * found / count, 100 * named / count,
        100 * least_new / count);
    return (struct profile_rates){alarms / count, found / count, named / count, least_new / count};
}

static void neither_equal_builds_nor_a_slower_machine_name_a_function(void **state)
{
    (void)state;
    const struct profile_model models[] = {{"equal", 10, 1, 0, 0, 0},
                                           {"equal, 3 rounds", 3, 1, 0, 0, 0},
                                           {"all 30% slower", 10, 1.3, 0, 0, 0}};
    for (size_t i = 0; i < COUNT_OF(models); i++)
        assert_true(simulate(models[i]).alarms <= 0.05);
}

static void a_planted_cost_is_named_first_and_alone(void **state)
{
    (void)state;
    const struct profile_model models[] = {{"a new 0.5%", 10, 1, 0, 0.005, 0},
                                           {"0.5% in a function of 0.1%", 10, 1, 150, 0.005, 0},
                                           {"50% in the largest", 10, 1, 1, 0.5, 0}};
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        struct profile_rates rates = simulate(models[i]);
        assert_true(rates.found >= 0.9 && rates.alarms <= 0.05);
    }
}

static void the_size_that_is_said_to_show_does_show(void **state)
{
    (void)state;
    double size = simulate((struct profile_model){"equal, 5 rounds", 5, 1, 0, 0, 0}).least_new;
    assert_true(simulate((struct profile_model){"that size", 5, 1, 0, size, 0}).found >= 0.7);
    assert_true(simulate((struct profile_model){"a third of it", 5, 1, 0, size / 3, 0}).found <=
                0.2);
}

/* A lone change has to pass Bonferroni's bar, which is the first step. */
static void many_changes_are_named_more_often_than_a_lone_one(void **state)
{
    (void)state;
    double lone = simulate((struct profile_model){"0.4% in one", 10, 1, 30, 0.004, 0}).named;
    double many = simulate((struct profile_model){"0.4% in 20", 10, 1, 20, 0.004, 19}).named;
    assert_true(many > lone + 0.2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(neither_equal_builds_nor_a_slower_machine_name_a_function),
        cmocka_unit_test(a_planted_cost_is_named_first_and_alone),
        cmocka_unit_test(many_changes_are_named_more_often_than_a_lone_one),
        cmocka_unit_test(the_size_that_is_said_to_show_does_show),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
