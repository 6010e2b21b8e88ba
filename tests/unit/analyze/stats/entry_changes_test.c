/* How often the statements of two days' logs are judged wrongly, by simulation. */
#include "tests/unit/unit.h"

#include "alloc.h"
#include "analyze/stats/gate.h"
#include "tests/unit/analyze/stats/model.h"

#ifndef DAY_PAIRS
#define DAY_PAIRS 100
#endif
#define STATEMENTS 50
#define PERIODS 21 /* a day, in periods of 72 minutes */
#define MOST_DRAWS 12

/* Traffic varies ninefold over the day. The busiest statement runs 300 times a period, and the
 * rarest 6 times a day. Latency is lognormal, and 1 execution in 200 is 30 times slower. Each
 * statement's speed wanders by 15%, and so does the whole server's by 5%. */
struct day_model {
    const char *name;
    double memory; /* the correlation of that speed between neighbouring periods */
    int planted;   /* the statement that is slower on the second day */
    double factor;
    int others; /* so many of the next statements are slower too */
};

static bool is_planted(const struct day_model *model, int number)
{
    return number >= model->planted && number <= model->planted + model->others;
}

/* Beyond the first few, the ordinary executions are summed by the normal approximation. */
static double draw_sum(double count, uint64_t *random)
{
    const double sigma = 0.8, mean = exp(sigma * sigma / 2);
    double drawn = fmin(count, MOST_DRAWS), rest = count - drawn;
    double sum = mean * (rest + sqrt(rest * expm1(sigma * sigma)) * model_normal(random));
    sum = fmax(sum, rest / 4);
    for (int i = 0; i < (int)drawn; i++)
        sum += exp(sigma * model_normal(random));
    for (int slow = (int)model_poisson(random, count / 200); slow > 0; slow--)
        sum += 29 * exp(sigma * model_normal(random));
    return sum;
}

static void wander(double *levels, double memory, double deviation, uint64_t *random)
{
    levels[0] = deviation * model_normal(random);
    for (int i = 1; i < PERIODS; i++)
        levels[i] =
            memory * levels[i - 1] + deviation * sqrt(1 - memory * memory) * model_normal(random);
}

static void add_day(struct runs *runs, const char *label, const struct day_model *model,
                    double factor, uint64_t *random)
{
    struct run *run = model_add_empty_run(runs, label);
    run->throughput.tps = 1;
    double server[PERIODS], own[PERIODS];
    wander(server, model->memory, 0.05, random);
    for (int number = 0; number < STATEMENTS; number++) {
        struct entry entry = {.script = number,
                              .name = xformat("q%d", number),
                              .latency = distribution_unknown(),
                              .periods = xcalloc(PERIODS, sizeof(struct period)),
                              .period_count = PERIODS};
        wander(own, model->memory, 0.15, random);
        double sum_us = 0,
               median_us = 1000 * (1 + number % 7) * (is_planted(model, number) ? factor : 1);
        for (int i = 0; i < PERIODS; i++) {
            double due = 300 * pow(number + 1, -1.78) * (1 - 0.8 * cos(2 * M_PI * i / PERIODS));
            double count = due > 30 ? round(due + sqrt(due) * model_normal(random))
                                    : model_poisson(random, due);
            double period_us = median_us * exp(server[i] + own[i]) * draw_sum(count, random);
            entry.periods[i] = (struct period){(int64_t)count, (int64_t)period_us};
            entry.count += (int64_t)count;
            sum_us += period_us;
        }
        entry.latency.mean_us = sum_us / (double)entry.count;
        if (entry.count > 0)
            run_add_entry(run, BY_LOGGED_STATEMENT, entry);
    }
}

/* Shares of the pairs of days. */
struct day_rates {
    double alarms; /* some statement that did not change is better or worse */
    double found;  /* of the planted ones, those that are worse */
    double found_by_bonferroni;
    double held; /* of the intervals */
    double gates[GATE_FAILED + 1];
};

static struct day_rates simulate_days(struct day_model model)
{
    uint64_t random = 19;
    struct day_rates rates = {0};
    double intervals = 0;
    for (int trial = 0; trial < DAY_PAIRS; trial++) {
        memory_context_open();
        struct runs runs = {0};
        add_day(&runs, "monday", &model, 1, &random);
        add_day(&runs, "tuesday", &model, model.factor, &random);
        struct sides sides = sides_group(&runs);
        struct comparisons all = comparisons_of(&sides, &COMPARE_OPTIONS_DEFAULT);
        const struct entry_changes *changes = &all.items[0].changes[BY_LOGGED_STATEMENT];
        bool alarms = false;
        for (size_t i = 0; i < changes->count; i++) {
            const struct ratio *mean = &changes->items[i].mean;
            double truth = is_planted(&model, changes->items[i].entry->script) ? model.factor : 1;
            rates.found += truth > 1 && mean->corrected_verdict == VERDICT_WORSE;
            rates.found_by_bonferroni +=
                truth > 1 && !isnan(mean->estimate.low) &&
                ratio_among(mean, (double)entry_changes_shared(changes)).low > 1;
            alarms |= truth == 1 && mean->corrected_verdict >= VERDICT_BETTER;
            intervals += !isnan(mean->estimate.low);
            rates.held += mean->estimate.low <= truth && truth <= mean->estimate.high;
        }
        rates.alarms += alarms;
        struct gate gate;
        assert_true(gate_parse("each:mean<+50%", &gate, &(struct error){""}));
        rates.gates[gates_check(&(struct gates){&gate, 1}, &all).outcome] += 1.0 / DAY_PAIRS;
        memory_context_close();
    }
    rates.alarms /= DAY_PAIRS;
    rates.found /= DAY_PAIRS * (1 + model.others);
    rates.found_by_bonferroni /= DAY_PAIRS * (1 + model.others);
    rates.held /= intervals;
    print_message("%s: false alarms %.1f%%, found %.1f%% (by Bonferroni %.1f%%), intervals held "
                  "%.1f%%; the gate passed "
                  "%.1f%%, was inconclusive %.1f%%, failed %.1f%%\n",
                  model.name, 100 * rates.alarms, 100 * rates.found,
                  100 * rates.found_by_bonferroni, 100 * rates.held, 100 * rates.gates[GATE_PASSED],
                  100 * rates.gates[GATE_INCONCLUSIVE], 100 * rates.gates[GATE_FAILED]);
    return rates;
}

static void like_days_rarely_raise_an_alarm(void **state)
{
    (void)state;
    const struct day_model models[] = {{"independent periods", 0, UNKNOWN, 1, 0},
                                       {"correlation 0.5", 0.5, UNKNOWN, 1, 0},
                                       {"correlation 0.8", 0.8, UNKNOWN, 1, 0}};
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        struct day_rates rates = simulate_days(models[i]);
        assert_true(rates.alarms <= (models[i].memory > 0.5 ? 0.18 : 0.07));
        assert_true(rates.held > 0.9 && rates.held < 0.97);
        assert_true(rates.gates[GATE_PASSED] > 0.8 && rates.gates[GATE_FAILED] < 0.015);
    }
}

static void a_planted_slowdown_is_found(void **state)
{
    (void)state;
    const struct {
        struct day_model model;
        double least_found, least_failed, most_passed;
    } cases[] = {{{"6,300 calls, 2x", 0.5, 0, 2, 0}, 0.9, 0.15, 0.04},
                 {{"6,300 calls, 3x", 0.5, 0, 3, 0}, 0.97, 0.9, 0},
                 {{"100 calls, 3x", 0.5, 9, 3, 0}, 0.4, 0.1, 0.6},
                 {{"100 calls, 10x", 0.5, 9, 10, 0}, 0.75, 0.65, 0},
                 {{"9 calls, 1000x", 0.5, 39, 1000, 0}, 0.75, 0.7, 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct day_rates rates = simulate_days(cases[i].model);
        assert_true(rates.found >= cases[i].least_found);
        assert_true(rates.gates[GATE_FAILED] >= cases[i].least_failed);
        assert_true(rates.gates[GATE_PASSED] <= cases[i].most_passed);
    }
}

static void stepping_up_finds_more_statements_than_bonferroni(void **state)
{
    (void)state;
    struct day_rates rates = simulate_days((struct day_model){"the 20 busiest, 3x", 0.5, 0, 3, 19});
    assert_true(rates.found > rates.found_by_bonferroni + 0.15);
}

/* The jackknife by hand: without each of the periods, the means are 3, 2.5 and 1.5. */
static void a_logs_error_comes_from_leaving_out_each_part(void **state)
{
    (void)state;
    struct period periods[] = {{10, 10}, {0, 0}, {10, 20}, {10, 40}, {0, 0}};
    struct mean mean = within_log_mean(&(struct entry){.periods = periods, .period_count = 5});
    assert_near(mean.value, log(7.0 / 3), 1e-12);
    assert_near(mean.standard_error, 0.41490, 1e-4);
    assert_near(mean.freedom, 2, 0);
    assert_near(within_log_mean(&(struct entry){.periods = periods, .period_count = 3}).freedom, 0,
                0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_logs_error_comes_from_leaving_out_each_part),
        cmocka_unit_test(like_days_rarely_raise_an_alarm),
        cmocka_unit_test(a_planted_slowdown_is_found),
        cmocka_unit_test(stepping_up_finds_more_statements_than_bonferroni),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
