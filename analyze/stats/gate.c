#include "analyze/stats/gate.h"

double gate_figure(const struct gate *gate, const struct run *run)
{
    if (gate->kind != GATE_ON_LOSSES)
        return metric_value(run, gate->metric);
    bool known = run->counts.transactions != UNKNOWN &&
                 (run->counts.failed != UNKNOWN || run->counts.skipped != UNKNOWN);
    struct losses losses = losses_of(&run, 1);
    return known && losses.attempted > 0 ? losses.share : NAN;
}

static double slack_of(const struct gate *gate, double value)
{
    return gate->above ? value - gate->limit : gate->limit - value;
}

enum gate_outcome gate_check_run(const struct gate *gate, const struct run *run)
{
    double slack = slack_of(gate, gate_figure(gate, run));
    if (isnan(slack))
        return GATE_INCONCLUSIVE;
    if (slack < 0 || (slack == 0 && !gate->or_equal))
        return GATE_FAILED;
    if (gate->metric.statistic != STATISTIC_PERCENTILE || gate->metric.percent == 100)
        return GATE_PASSED;
    /* Of 50 values, the largest stands in for p99, and is usually below the true one. */
    uint64_t count = distribution_ranked_count(metric_distribution(run, gate->metric));
    return histogram_rank(count, gate->metric.percent) < count ? GATE_PASSED : GATE_INCONCLUSIVE;
}

static char *word_figure(const struct gate *gate, double figure)
{
    if (gate->kind == GATE_ON_LOSSES)
        return xformat("%.3g%% lost", 100 * figure);
    const char *unit = metric_kind(gate->metric)->unit;
    return xformat("%.7g %s", figure, *unit != '\0' ? unit : metric_kind(gate->metric)->name);
}

static void check_limit(struct gate_result *result, const struct side *side)
{
    const struct gate *gate = result->gate;
    size_t outcomes[GATE_FAILED + 1] = {0};
    double worst = NAN;
    bool all_know = true;
    for (size_t i = 0; i < side->run_count; i++) {
        double figure = gate_figure(gate, side->runs[i]);
        outcomes[gate_check_run(gate, side->runs[i])]++;
        worst = gate->above ? fmin(worst, figure) : fmax(worst, figure);
        all_know = all_know && !isnan(figure);
    }
    result->slack = slack_of(gate, worst);
    if (outcomes[GATE_FAILED] == 0 && outcomes[GATE_INCONCLUSIVE] > 0) {
        result->outcome = GATE_INCONCLUSIVE;
        result->reason = all_know       ? "too few transactions"
                         : isnan(worst) ? "not in the input"
                                        : "not in every run";
        return;
    }
    result->outcome = outcomes[GATE_FAILED] > 0 ? GATE_FAILED : GATE_PASSED;
    result->reason =
        xformat("%s%s", word_figure(gate, worst), side->run_count > 1 ? " at worst" : "");
}

static void add_finding(struct gate_result *result, const struct match *match,
                        enum gate_outcome outcome, const char *reason)
{
    if (outcome != GATE_PASSED)
        *APPEND(result->findings, result->finding_count) =
            (struct gate_finding){match, outcome, reason};
}

/* Whether an each: gate looks at this kind of entry. A statement of a script has no tps. */
static bool is_gated(const struct gate *gate, enum breakdown_by by)
{
    return breakdown_kinds[by].is_script ||
           (by == BY_STATEMENT && metric_has_measure(gate->metric));
}

/* Joins the findings on so many entries with the outcome that the result has for the whole run. */
static void sum_findings(struct gate_result *result, size_t entries)
{
    size_t outcomes[GATE_FAILED + 1] = {0};
    for (size_t i = 0; i < result->finding_count; i++)
        outcomes[result->findings[i].outcome]++;
    enum gate_outcome worst = outcomes[GATE_FAILED] > 0   ? GATE_FAILED
                              : result->finding_count > 0 ? GATE_INCONCLUSIVE
                                                          : GATE_PASSED;
    if (entries == 0 || worst < result->outcome)
        return;
    result->outcome = worst;
    result->reason =
        worst == GATE_PASSED
            ? xformat("broken by none of %zu", entries)
            : xformat("%s %zu of %zu", worst == GATE_FAILED ? "broken by" : "undecided for",
                      outcomes[worst], entries);
}

static void check_entry_limit(struct gate_result *result, const struct match *match)
{
    bool is_logged = match->kind == &breakdown_kinds[BY_LOGGED_STATEMENT];
    struct side having = {0};
    for (size_t i = 0; i < match->run_count; i++)
        if (match->entries[i] != NULL && (match->entries[i]->count != 0 || !is_logged))
            *APPEND(having.runs, having.run_count) = match->runs[i];
    struct gate gate = *result->gate;
    gate.metric.of = match;
    struct gate_result own = {.gate = &gate};
    check_limit(&own, &having);
    /* A logged statement that is too rare for a percentile passes, unless its slowest execution
     * breaks the limit. */
    if (own.outcome == GATE_FAILED || !is_logged)
        add_finding(result, match, own.outcome, own.reason);
}

static void check_limits(struct gate_result *result, const struct side *side)
{
    const struct run *first = side->runs[0];
    if (!result->gate->each || first->breakdowns[run_script_kind(first)].count == 0)
        check_limit(result, side);
    size_t entries = 0;
    for (int by = 0; result->gate->each && by < BREAKDOWN_KINDS; by++) {
        if (!is_gated(result->gate, by))
            continue;
        struct matches matches = breakdown_match(by, side->runs, side->run_count, SCRIPTS_BY_NAME);
        for (size_t i = 0; i < matches.count; i++)
            check_entry_limit(result, &matches.items[i]);
        entries += matches.count;
    }
    sum_findings(result, entries);
}

/* In a sweep of one arm the baseline is just another cell, which must keep a limit too. */
static void check_first_cell(struct gate_result *result, const struct comparison *comparison)
{
    struct gate_result first = {
        .gate = result->gate, .side = comparison->baseline, .side_name = comparison->baseline_name};
    check_limits(&first, comparison->baseline);
    if (first.outcome > result->outcome)
        *result = first;
}

static void judge_change(struct gate_result *result, struct gate_change change)
{
    const struct gate *gate = result->gate;
    result->outcome = GATE_INCONCLUSIVE;
    if (change.lacking != NULL || isnan(change.ratio.low)) {
        result->reason = change.lacking != NULL ? change.lacking : "too few runs";
        return;
    }
    struct estimate ratio = change.ratio;
    bool is_above = ratio.low > gate->limit;
    bool is_clear = is_above || ratio.high < gate->limit;
    if (is_clear)
        result->outcome = is_above == gate->above ? GATE_PASSED : GATE_FAILED;
    result->slack = slack_of(gate, gate->above ? ratio.low : ratio.high);
    if (estimate_says_nothing(ratio) && !is_clear)
        result->reason = "the runs vary too much";
    else
        result->reason =
            xformat("%+.1f%% to %+.1f%%", 100 * (ratio.low - 1), 100 * (ratio.high - 1));
}

static void check_change(struct gate_result *result, const struct comparison *comparison)
{
    const struct metric_comparison *compared = comparison_metric(comparison, result->gate->metric);
    judge_change(result, compared != NULL ? (struct gate_change){compared->ratio.estimate, NULL}
                                          : (struct gate_change){.lacking = "not in the input"});
}

/* Whether the ratio is on the wrong side of the limit, or unknown. */
static bool may_break(const struct gate *gate, double ratio)
{
    return !(slack_of(gate, ratio) > 0);
}

/* An entry fails if its interval, widened for the number of entries, is beyond the limit. That
 * is Bonferroni's rule and not step_up, as one entry's failure must not hang on the others. Among
 * hundreds of logged statements some interval always spans it, so there the measured ratio is
 * enough to pass. An undecided entry is excused if the time at stake is at most `negligible_ms`. */
static void check_entry_change(struct gate_result *result, const struct entry_change *change,
                               const struct ratio *ratio, size_t entries, bool is_logged,
                               double negligible_ms)
{
    const struct gate *gate = result->gate;
    struct estimate widened = ratio_among(ratio, (double)entries);
    double best = gate->above ? widened.high : widened.low;
    double worst = is_logged     ? ratio->estimate.value
                   : gate->above ? ratio->estimate.low
                                 : ratio->estimate.high;
    if (!may_break(gate, worst))
        return;
    double kept = isnan(worst) ? 0 : fmin(worst / gate->limit, gate->limit / worst);
    bool is_proven = !isnan(best) && may_break(gate, best);
    if (!is_proven && (1 - kept) * change->calls * change->mean.candidate <= negligible_ms) {
        result->excused++;
        return;
    }
    const char *reason = change->presence != PRESENT_IN_BOTH ? "no baseline" : "not in the input";
    double value = ratio->estimate.value;
    if (!isnan(value))
        reason = xformat(
            "%s%s", value >= 10 ? xformat("%.0fx", value) : xformat("%+.1f%%", 100 * (value - 1)),
            is_proven     ? ""
            : isnan(best) ? ", with no interval"
                          : ", but uncertain");
    add_finding(result, change->match, is_proven ? GATE_FAILED : GATE_INCONCLUSIVE, reason);
}

/* Returns whether any entry has an interval. */
static bool check_entry_changes(struct gate_result *result, const struct comparison *comparison,
                                enum breakdown_by by, const struct compare_options *options)
{
    const struct entry_changes *changes = &comparison->changes[by];
    const struct entry_change **ranked = entry_changes_ranked(changes, SIZE_MAX);
    size_t shared = 0;
    double total_ms = 0;
    for (size_t i = 0; i < changes->count; i++) {
        shared += ranked[i]->presence == PRESENT_IN_BOTH;
        total_ms += fmax(ranked[i]->calls * ranked[i]->mean.candidate, 0);
    }
    bool is_judged = false;
    for (size_t i = 0; i < changes->count; i++) {
        const struct entry_change *change = ranked[i];
        struct metric metric = result->gate->metric;
        metric.of = change->match;
        struct metric_comparison compared = {.ratio = {.estimate = estimate_without_interval(NAN),
                                                       .uncertainty.standard_error = NAN}};
        bool is_known = change->presence != PRESENT_UNNAMED &&
                        compare_metric(comparison, metric, options, &compared);
        is_judged |= !isnan(compared.ratio.estimate.low);
        /* What no longer runs is not slower, and the unnamed statements are a changing mix. */
        if (is_known || (!isnan(change->mean.candidate) && change->presence != PRESENT_UNNAMED))
            check_entry_change(result, change, &compared.ratio, comparison->cells * shared,
                               by == BY_LOGGED_STATEMENT, options->margin * total_ms);
    }
    return is_judged;
}

static void check_changes(struct gate_result *result, const struct comparison *comparison,
                          const struct compare_options *options)
{
    enum breakdown_by scripts = run_script_kind(comparison->baseline->runs[0]);
    if (!result->gate->each || comparison->changes[scripts].count == 0)
        check_change(result, comparison);
    size_t entries = 0;
    bool is_judged = false;
    for (int by = 0; result->gate->each && by < BREAKDOWN_KINDS; by++) {
        if (!is_gated(result->gate, by))
            continue;
        is_judged |= check_entry_changes(result, comparison, by, options);
        entries += comparison->changes[by].count;
    }
    if (is_judged || entries == 0) {
        sum_findings(result, entries);
    } else if (result->outcome != GATE_FAILED) {
        result->finding_count = result->excused = 0;
        result->outcome = GATE_INCONCLUSIVE;
        result->reason = "too few runs";
    }
}

/* What keeps every gate of a side from passing. */
struct objection {
    enum gate_outcome outcome;
    const char *reason;
    const char *detail;
};

/* The first of the gravest objections stands. */
static void object(struct objection *objection, enum gate_outcome outcome, const char *reason,
                   const char *detail)
{
    if (outcome > objection->outcome)
        *objection = (struct objection){outcome, reason, detail};
}

static const char *gate_reason_of(const struct warning *warning)
{
    return flaw_kinds[warning_kinds[warning->code].flaw].gate_reason;
}

static void check_runs(struct objection *objection, const struct side *side, bool is_baseline)
{
    if (side == NULL || side->flawed == NULL)
        return;
    const struct run *run = side->flawed;
    const struct warning *warning = warnings_blocking(&run->warnings, 0);
    const char *source = run->source != NULL ? run->source : "-";
    if (side->query_failure != NULL)
        object(objection, is_baseline ? GATE_INCONCLUSIVE : GATE_FAILED, "the query fails",
               xformat("the query fails on %s: %s", side->label, side->query_failure));
    else if (!run->warnings.flaws[FLAW_INCOMPLETE] || run->is_live)
        object(objection, GATE_INCONCLUSIVE, gate_reason_of(warning),
               xformat("%s: %s", run_title(run), warning->message));
    else
        object(objection, GATE_INCONCLUSIVE, flaw_kinds[FLAW_INCOMPLETE].gate_reason,
               xformat("%s (%s) was aborted or cut short", run_title(run), source));
}

/* A flaw that belongs to no particular side counts against every side. `all` is NULL if nothing is
 * compared. */
static void check_list(struct objection *objection, const struct warnings *list,
                       const struct comparisons *all)
{
    const struct warning *warning = warnings_blocking(list, 0);
    if (warning != NULL &&
        (warning->code == WARNING_DUPLICATE || warning->code == WARNING_RESULTS_DIFFER))
        object(objection, GATE_INCONCLUSIVE, gate_reason_of(warning), warning->message);
    else if (warning != NULL)
        object(objection, GATE_INCONCLUSIVE, flaw_kinds[FLAW_LEFT_OUT].gate_reason,
               "a run failed, did not finish or could not be read; the warnings name it");
    /* These begin with the sides' own warnings, which check_runs has dealt with. */
    warning = all != NULL ? warnings_blocking(&all->warnings, all->sides->warnings.count) : NULL;
    if (warning != NULL)
        object(objection, GATE_INCONCLUSIVE, gate_reason_of(warning), warning->message);
}

/* The mean of the runs' shares of lost transactions. Without a side, it is exactly 0. */
static struct mean mean_lost_share(const struct side *side)
{
    if (side == NULL)
        return (struct mean){.freedom = 1};
    double *shares = xcalloc(side->run_count, sizeof *shares);
    for (size_t i = 0; i < side->run_count; i++)
        shares[i] = losses_of(&side->runs[i], 1).share;
    return mean_of(shares, side->run_count);
}

static void check_losses(struct objection *objection, const struct side *side,
                         const struct side *baseline)
{
    struct losses ours = losses_of(side->runs, side->run_count);
    struct losses theirs =
        baseline != NULL ? losses_of(baseline->runs, baseline->run_count) : (struct losses){0};
    double excess = ours.share - theirs.share;
    /* Two sides that lose at one rate do not lose the very same number. */
    double chance = theirs.lost == 0
                        ? 0
                        : 2 * sqrt(theirs.share * (1 - theirs.share) *
                                   (1 / fmax(ours.attempted, 1) + 1 / theirs.attempted));
    if (excess <= chance)
        return;
    struct mean difference = mean_difference(mean_lost_share(baseline), mean_lost_share(side));
    /* Gates fail if Welch's t shows the excess, or if it is too large to need a test. */
    bool is_clear = difference.value > mean_half_width(difference) ||
                    ours.share > 2 * theirs.share + NOTABLE_LOST_SHARE;
    const char *against =
        baseline != NULL ? xformat(", against %.3g%% of the baseline's", 100 * theirs.share) : "";
    object(objection, is_clear ? GATE_FAILED : GATE_INCONCLUSIVE, "it lost transactions",
           xformat("%.3g%% of the transactions of %s failed, were skipped or never started%s; a "
                   "gate such as 'failed<1%%' sets an allowance",
                   100 * ours.share, side->title, against));
}

static bool sets_allowance(const struct gates *gates)
{
    for (size_t i = 0; i < gates->count; i++)
        if (gates->items[i].kind == GATE_ON_LOSSES)
            return true;
    return false;
}

/* `baseline` and `all` may be NULL. */
static struct objection objection_to(const struct side *side, const struct side *baseline,
                                     const struct gates *gates, const struct warnings *list,
                                     const struct comparisons *all)
{
    struct objection objection = {0};
    check_runs(&objection, side, false);
    check_runs(&objection, baseline, true);
    check_list(&objection, list, all);
    if (side_never_succeeded(side))
        object(&objection, GATE_INCONCLUSIVE, "nothing succeeded",
               xformat("no transaction of %s succeeded", side->label));
    if (!sets_allowance(gates))
        check_losses(&objection, side, baseline);
    return objection;
}

static void add_result(struct gate_results *results, struct gate_result result,
                       struct objection objection)
{
    if (objection.outcome != GATE_PASSED && objection.outcome >= result.outcome &&
        result.outcome != GATE_FAILED) {
        result.outcome = objection.outcome;
        result.reason = objection.reason;
        result.detail = objection.detail;
    }
    results->outcome = result.outcome > results->outcome ? result.outcome : results->outcome;
    *APPEND(results->items, results->count) = result;
}

struct gate_results gates_check(const struct gates *gates, const struct comparisons *all)
{
    struct gate_results results = {.gate_count = gates->count};
    for (size_t i = 0; gates->count > 0 && i < all->count; i++) {
        const struct comparison *one = &all->items[i];
        struct objection objection =
            objection_to(one->candidate, one->baseline, gates, &all->sides->runs->warnings, all);
        for (size_t j = 0; j < gates->count; j++) {
            struct gate_result result = {&gates->items[j], one->candidate, one->candidate_name,
                                         .slack = NAN};
            if (result.gate->kind == GATE_ON_CHANGE)
                check_changes(&result, one, &all->options);
            else
                check_limits(&result, one->candidate);
            if (result.gate->kind != GATE_ON_CHANGE && all->across_cells)
                check_first_cell(&result, one);
            add_result(&results, result, objection);
        }
    }
    return results;
}

struct gate_results gates_check_sides(const struct gates *gates, const struct sides *sides)
{
    struct gate_results results = {.gate_count = gates->count};
    const struct gate_change *none = xcalloc(gates->count, sizeof *none);
    for (size_t i = 0; gates->count > 0 && i < sides->count; i++)
        gates_check_point(&results, gates, &sides->runs->warnings, sides->by_cell[i], NULL, none);
    return results;
}

void gates_check_point(struct gate_results *results, const struct gates *gates,
                       const struct warnings *list, const struct side *side,
                       const struct side *baseline, const struct gate_change *changes)
{
    struct objection objection = objection_to(side, baseline, gates, list, NULL);
    for (size_t i = 0; i < gates->count; i++) {
        struct gate_result result = {&gates->items[i], side, side->label, .slack = NAN};
        if (result.gate->kind == GATE_ON_CHANGE || changes[i].lacking != NULL)
            judge_change(&result, changes[i]);
        else
            check_limits(&result, side);
        add_result(results, result, objection);
    }
}

const char *gate_outcome_name(enum gate_outcome outcome)
{
    static const char *const names[] = {"passed", "inconclusive", "failed"};
    return names[outcome];
}
