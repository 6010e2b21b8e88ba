#include "analyze/commands/command.h"

#include <math.h>
#include <string.h>

#include "analyze/report/describe.h"
#include "console.h"

static bool load(const char *directory, struct runs *runs, struct error *error)
{
    bool loaded =
        inputs_load(&directory, 1, &INPUT_OPTIONS_DEFAULT, &(struct selection){0}, runs, error);
    console_progress_clear();
    return loaded;
}

/* An interval of a ratio is symmetric in the logarithm; this is its longer, upper half. */
static double widest_half(const struct comparisons *comparisons)
{
    double widest = NAN;
    for (size_t i = 0; i < comparisons->count; i++) {
        const struct metric_comparison *headline = comparison_headline(&comparisons->items[i]);
        const struct estimate *ratio = headline != NULL ? &headline->ratio.estimate : NULL;
        if (ratio == NULL || comparisons->items[i].baseline_runs < 2 ||
            comparisons->items[i].candidate_runs < 2 || !isfinite(ratio->high / ratio->low))
            return NAN;
        widest = fmax(widest, sqrt(ratio->high / ratio->low) - 1);
    }
    return widest;
}

/* A sweep asks after every round and every trial, so each analysis has a memory context of its
 * own. */
static double interval_width(const char *directory)
{
    struct runs runs = {0};
    struct error unused;
    double width = NAN;
    memory_context_open();
    if (load(directory, &runs, &unused)) {
        struct sides sides = sides_group(&runs);
        struct comparisons comparisons = comparisons_of(&sides, &COMPARE_OPTIONS_DEFAULT);
        width = widest_half(&comparisons);
    }
    memory_context_close();
    return width;
}

bool capacity_limit_parse(const char *expression, struct gate *limit, struct error *error)
{
    bool parsed = gate_parse(expression, limit, error);
    if (parsed && limit->kind != GATE_ON_CHANGE && !limit->above &&
        (limit->kind == GATE_ON_LOSSES || !metric_kind(limit->metric)->higher_is_better))
        return true;
    return FAIL(error,
                "\"%s\" is not a limit that more load would break; write one such as 'p99<20ms', "
                "'mean<5ms' or 'failed<1%%', in quotes for the shell",
                expression);
}

static void add_figure(struct text *finding, const struct gate *limit, double figure)
{
    if (limit->kind == GATE_ON_LOSSES)
        list_add(finding, "%.3g%% lost", 100 * figure);
    else
        list_add(finding, "%s %.4g %s", metric_name(limit->metric).text, figure,
                 metric_kind(limit->metric)->unit);
}

/* The share of the clients that are in a transaction at this rate, by Little's law. */
static double busy_share(const struct run *run, double rate)
{
    return rate * run->measures[MEASURE_SERVICE].mean_us / US_PER_S /
           factor_number(run, FACTOR_CLIENT);
}

/* A short trial can end before its backlog shows, or draw few arrivals by luck. But no rate can
 * last that needs more clients at work than there are. */
static bool is_overloaded(const struct run *run, double rate)
{
    return run->overloaded || busy_share(run, rate) >= 1;
}

/* If a run falls behind while most clients are idle, it is not the server that it waits for. */
static bool is_client_bound(const struct run *run)
{
    return run->client_bound || (run->overloaded && run->counts.failed <= 0 &&
                                 busy_share(run, run->throughput.tps) < 0.5);
}

/* With too few transactions for a percentile, the slowest stands in for it. Else the lowest rates
 * could never hold. */
static bool judge_run(const struct run *run, const struct words *expressions,
                      struct sweep_trial *trial, struct text *finding, struct error *error)
{
    bool has_allowance = false;
    trial->holds =
        run_is_complete(run) && !is_overloaded(run, trial->rate) && run->counts.transactions > 0;
    for (size_t i = 0; i < expressions->count && run->counts.transactions > 0; i++) {
        struct gate limit;
        if (!capacity_limit_parse(expressions->items[i], &limit, error))
            return false;
        if (isnan(gate_figure(&limit, run)) && trial->rate > 0)
            return FAIL(error, "a trial does not tell the figure for %s", limit.expression);
        add_figure(finding, &limit, gate_figure(&limit, run));
        trial->holds = trial->holds && gate_check_run(&limit, run) != GATE_FAILED;
        has_allowance = has_allowance || limit.kind == GATE_ON_LOSSES;
    }
    const struct gate losses = {.kind = GATE_ON_LOSSES};
    if (!has_allowance && gate_figure(&losses, run) > 0) {
        add_figure(finding, &losses, gate_figure(&losses, run));
        trial->holds = false;
    }
    if (is_overloaded(run, trial->rate))
        list_add(finding, "overloaded");
    if (!run_is_complete(run))
        list_add(finding, "incomplete");
    if (run->counts.transactions <= 0)
        list_add(finding, "nothing succeeded");
    return true;
}

static bool judge_trial(const char *directory, const struct words *limits,
                        struct sweep_trial *trial, struct error *error)
{
    struct runs runs = {0};
    struct text finding = {0};
    memory_context_open();
    bool ok =
        load(directory, &runs, error) && judge_run(runs.items, limits, trial, &finding, error);
    if (ok) {
        trial->tps = fmax(runs.items->throughput.tps, 0);
        trial->client_bound = is_client_bound(runs.items);
    }
    /* The finding crosses into the outer context as a plain C string. */
    char *kept = ok ? strdup(text_take(&finding)) : NULL;
    memory_context_close();
    trial->finding = xadopt(kept);
    return ok && (trial->finding != NULL || FAIL(error, "out of memory"));
}

const struct sweep_analysis sweep_analysis = {interval_width, judge_trial};
