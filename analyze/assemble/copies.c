/* A run that counts twice passes for a repeat that agrees perfectly, and makes intervals far too
 * narrow. It happens easily: a run directory lies beside its printed summary, its -l logs or an
 * archive of itself; a mail quotes a result again; a server writes its log in two forms.
 *
 * A run's fingerprint is its start, its count, its tps and the figures of its latencies, as far as
 * its files tell them. sameness_of compares two fingerprints, and everything else asks it.
 *
 * A copy in a form that tells less is left out. A copy in the same form stays, with a warning,
 * since the user may have meant it, or copied it over a run that is now missing. */
#include "analyze/assemble/assemble.h"

#include <stdlib.h>

#include "analyze/model/factor.h"

/* Half of the last digit that a summary prints, and a little more. */
#define PRINTED_TPS_ERROR 6e-7
#define PRINTED_TIME_ERROR_US 0.51

/* Each kind of file rounds a window's edges in its own way, which moves the tps by up to this. */
#define WINDOW_TPS_ERROR 0.1

enum sameness {
    DIFFERENT,
    POSSIBLY_SAME, /* nothing tells them apart, which is suspect only among repeats */
    PROBABLY_SAME, /* they agree in more digits than two runs do */
    SURELY_SAME,   /* they agree, and one of them is a record of when and how it ran */
};

bool logs_lack_summary(const struct run *run)
{
    return run->kind->is_pgbench_log && run->summary_source == NULL;
}

/* Orders runs by the form that they came in, from the one that tells most. */
static int compare_forms(const struct run *a, const struct run *b)
{
    if (a->kind->detail != b->kind->detail)
        return b->kind->detail - a->kind->detail;
    if (a->kind != b->kind)
        return strcmp(a->kind->name, b->kind->name);
    if (a->kind->comes_in_forms)
        return strcmp(a->provenance.form, b->provenance.form);
    return logs_lack_summary(a) - logs_lack_summary(b);
}

static bool is_timed(const struct run *run)
{
    return run->coverage.start_unix_us != UNKNOWN;
}

/* False if either does not tell when it ran. */
static bool ran_at_other_times(const struct run *a, const struct run *b)
{
    const struct coverage *x = &a->coverage;
    const struct coverage *y = &b->coverage;
    double later_s =
        (double)(y->start_unix_us - x->start_unix_us) / US_PER_S + y->from_s - x->from_s;
    return is_timed(a) && is_timed(b) && (later_s >= x->duration_s || -later_s >= y->duration_s);
}

static bool in_one_folder(const struct run *a, const struct run *b)
{
    size_t shared = common_folder_length(a->source, b->source);
    return strchr(a->source + shared, '/') == NULL && strchr(b->source + shared, '/') == NULL;
}

/* This and the next three pass over whatever either run does not know. */
static bool counts_differ(const struct run *a, const struct run *b)
{
    return fabs(count_to_double(a->counts.transactions) - count_to_double(b->counts.transactions)) >
           0;
}

static bool rates_differ(const struct run *a, const struct run *b)
{
    return fabs(a->throughput.tps - b->throughput.tps) > PRINTED_TPS_ERROR;
}

static bool latencies_differ(const struct run *a, const struct run *b, double error_us)
{
    for (int measure = 0; measure < MEASURE_COUNT; measure++) {
        const struct distribution *x = &a->measures[measure];
        const struct distribution *y = &b->measures[measure];
        if (fabs(x->mean_us - y->mean_us) > error_us ||
            fabs(x->stddev_us - y->stddev_us) > error_us || fabs(x->max_us - y->max_us) > error_us)
            return true;
    }
    return false;
}

static bool factors_differ(const struct run *a, const struct run *b)
{
    for (size_t i = 0; i < a->factors.count; i++) {
        const char *name = a->factors.items[i].name;
        const char *other = factor_text(b, name);
        if (other != NULL && strcmp(a->factors.items[i].value, other) != 0 &&
            !words_have(&a->guessed, name) && !words_have(&b->guessed, name))
            return true;
    }
    return false;
}

static bool tps_has_over_decimals(const struct run *run, int decimals)
{
    double scaled = run->throughput.tps * pow(10, decimals);
    return fabs(scaled - round(scaled)) > 1e-5;
}

static bool both_know_deviation(const struct run *a, const struct run *b)
{
    return a->measures[MEASURE_LATENCY].stddev_us > 0 && b->measures[MEASURE_LATENCY].stddev_us > 0;
}

/* Two runs do not agree on "tps = 1234.567891", but figures that people rounded may, as in
 * "tps = 1200". */
static enum sameness sameness_in_one_form(const struct run *a, const struct run *b)
{
    if (a->coverage.start_unix_us != b->coverage.start_unix_us ||
        a->design.shard.index != b->design.shard.index || counts_differ(a, b) ||
        rates_differ(a, b) || latencies_differ(a, b, 0))
        return DIFFERENT;
    if (is_timed(a) && same_text(a->provenance.command, b->provenance.command) &&
        same_text(a->provenance.host, b->provenance.host))
        return SURELY_SAME;
    if (tps_has_over_decimals(a, 2) || both_know_deviation(a, b))
        return PROBABLY_SAME;
    bool has_means =
        a->measures[MEASURE_LATENCY].mean_us > 0 && b->measures[MEASURE_LATENCY].mean_us > 0;
    bool is_telling = has_means || tps_has_over_decimals(a, 1);
    return is_telling && !factors_differ(a, b) ? POSSIBLY_SAME : DIFFERENT;
}

/* For forms whose figures need not be equal, such as a sampled log and a summary. */
static bool could_be_one(const struct run *a, const struct run *b, const struct inputs *inputs)
{
    if (!b->kind->is_of_pgbench || ran_at_other_times(a, b))
        return false;
    const struct run *logs = logs_lack_summary(a) ? a : b;
    struct input_options options = inputs->items[logs->input].options;
    options.scope.script = logs->coverage.only_script;
    bool fits = scope_has_window(&options.scope)
                    ? fabs(a->throughput.tps / b->throughput.tps - 1) < WINDOW_TPS_ERROR
                    : logs_lack_summary(logs) && a->counts.transactions != UNKNOWN &&
                          b->counts.transactions != UNKNOWN &&
                          combine_could_be_one(logs, logs == a ? b : a, &options);
    return fits && !factors_differ(a, b);
}

/* `a` is in the form that tells more. */
static enum sameness sameness_across_forms(const struct run *a, const struct run *b)
{
    if (ran_at_other_times(a, b))
        return DIFFERENT;
    /* A server rotates each form of its log at other moments, so only times can be compared. */
    if (a->kind->comes_in_forms)
        return b->kind == a->kind && in_one_folder(a, b) ? SURELY_SAME : DIFFERENT;
    if (!(a->counts.transactions > 0) || a->counts.transactions != b->counts.transactions)
        return DIFFERENT;
    /* The latencies of a sample, and the tps of logs without a summary, are only near the run's. */
    bool is_sampled = a->sampling.distributions_sampled || b->sampling.distributions_sampled;
    bool has_rates = !logs_lack_summary(a) && !logs_lack_summary(b);
    if ((has_rates ? rates_differ(a, b) : is_sampled) ||
        (!is_sampled && latencies_differ(a, b, PRINTED_TIME_ERROR_US)))
        return DIFFERENT;
    if (is_timed(a) && (is_timed(b) || (has_rates && b->throughput.tps > 0)))
        return SURELY_SAME;
    return both_know_deviation(a, b) ? PROBABLY_SAME : DIFFERENT;
}

static enum sameness sameness_of(const struct run *a, const struct run *b)
{
    return compare_forms(a, b) == 0 ? sameness_in_one_form(a, b) : sameness_across_forms(a, b);
}

bool run_is_copy(const struct run *original, const struct run *copy)
{
    return compare_forms(original, copy) <= 0 && sameness_of(original, copy) == SURELY_SAME;
}

/* A figure that copies in one form have in common, so that sorting brings them together. */
static double sort_figure(const struct run *run)
{
    double tps = run->throughput.tps;
    return fmax(isnan(tps) ? run->measures[MEASURE_LATENCY].mean_us : tps, 0);
}

static int by_form_and_figure(const void *left, const void *right)
{
    const struct run *a = *(const struct run *const *)left;
    const struct run *b = *(const struct run *const *)right;
    return compare_forms(a, b) ?: ORDER_OF(sort_figure(a), sort_figure(b)) ?: ORDER_OF(a, b);
}

struct copy_search {
    const struct runs *runs;
    const struct inputs *inputs;
    const size_t *sides;
    bool across_sides;
};

/* The run that another one repeats, as far as it has been found. */
struct original {
    const struct run *run;
    enum sameness sameness;
    bool on_same_side;
};

/* Two forms of a run get different labels by default, as "run" and "out.txt" do. They count as one
 * side if they lie together, unless the user has put them on two. */
static bool on_same_side(const struct copy_search *search, const struct run *a, const struct run *b)
{
    if (search->sides[a - search->runs->items] == search->sides[b - search->runs->items])
        return true;
    if (compare_forms(a, b) == 0 || a->design.side_chosen || b->design.side_chosen)
        return false;
    return a->input == b->input || (!search->inputs->arguments_are_sides && in_one_folder(a, b));
}

static bool in_one_file(const struct run *a, const struct run *b)
{
    return a->source_line != b->source_line && same_text(a->source, b->source);
}

/* Keeps `other` as the original if it is the best so far. One on the same side goes first. */
static void consider(const struct copy_search *search, const struct run *run,
                     const struct run *other, struct original *best)
{
    bool same_side = on_same_side(search, other, run);
    if (!same_side && (best->run != NULL || !(search->across_sides || in_one_file(run, other))))
        return;
    enum sameness sameness = sameness_of(other, run);
    if (sameness == DIFFERENT && same_side && best->run == NULL && compare_forms(other, run) != 0 &&
        could_be_one(other, run, search->inputs))
        sameness = POSSIBLY_SAME;
    if (same_side ? sameness > (best->on_same_side ? best->sameness : DIFFERENT)
                  : sameness >= PROBABLY_SAME)
        *best = (struct original){other, sameness, same_side};
}

/* The run's path, and its line if it shares the file with the other run, as in a mail. */
static const char *place_of(const struct run *run, const struct run *other)
{
    return in_one_file(run, other) ? xformat("%s, line %" PRId64, run->source, run->source_line)
                                   : run->source;
}

static void warn_of_duplicate(struct run *run, struct original original)
{
    const char *place = place_of(run, original.run);
    const char *other_place = place_of(original.run, run);
    if (!original.on_same_side)
        warnings_add(&run->warnings, WARNING_DUPLICATE,
                     "%s seems to be the same run as %s, which is on another side; check that the "
                     "right files were given",
                     place, other_place);
    else if (same_text(place, other_place))
        warnings_add(&run->warnings, WARNING_DUPLICATE,
                     "%s is given twice, which makes the intervals too narrow; name it once",
                     place);
    else if (compare_forms(run, original.run) == 0)
        warnings_add(&run->warnings, WARNING_DUPLICATE,
                     "%s has the very same figures as %s; if one run is given twice, remove a "
                     "copy, since it makes the intervals too narrow",
                     place, other_place);
    else
        warnings_add(&run->warnings, WARNING_DUPLICATE,
                     "%s may be of the same run as %s, which then counts twice; give each run a "
                     "directory of its own, or name only one of the two",
                     place, other_place);
}

void copies_settle(struct runs *runs, const struct inputs *inputs, const size_t *sides,
                   bool across_sides)
{
    struct copy_search search = {runs, inputs, sides, across_sides};
    struct run **sorted = xcalloc(runs->count, sizeof(struct run *));
    for (size_t i = 0; i < runs->count; i++)
        sorted[i] = &runs->items[i];
    qsort(sorted, runs->count, sizeof(struct run *), by_form_and_figure);

    /* Each run is held against all in the forms that tell more, and against the earlier ones in its
     * own form that have its figure. The runs that are kept move to the front of `sorted`. */
    size_t *ranks = xcalloc(runs->count, sizeof *ranks);
    size_t kept = 0, form_start = 0, figure_start = 0;
    for (size_t i = 0; i < runs->count; i++) {
        struct run *run = sorted[i];
        if (form_start < kept && compare_forms(sorted[form_start], run) != 0)
            form_start = figure_start = kept;
        if (figure_start < kept && sort_figure(sorted[figure_start]) != sort_figure(run))
            figure_start = kept;
        struct original original = {0};
        for (size_t j = 0; j < form_start; j++)
            consider(&search, run, sorted[j], &original);
        for (size_t j = figure_start; j < kept && !original.on_same_side; j++)
            consider(&search, run, sorted[j], &original);
        if (original.on_same_side && original.sameness == SURELY_SAME &&
            compare_forms(run, original.run) != 0) {
            ranks[run - runs->items] = RANK_DROPPED;
            /* This is the first one if all runs before it were kept. */
            if (kept == i)
                warnings_add(&runs->warnings, WARNING_PASSED_OVER,
                             "%s and any like it were left out, since %s has the same run in "
                             "another form",
                             run->source, original.run->source);
            continue;
        }
        if (original.run != NULL)
            warn_of_duplicate(run, original);
        sorted[kept++] = run;
    }
    runs_arrange(runs, ranks);
}
