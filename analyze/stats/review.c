#include "analyze/stats/review.h"

#include <ctype.h>
#include <math.h>

#include "analyze/stats/episodes.h"
#include "analyze/stats/gate.h"
#include "text.h"

/* Up to this many warnings with one name are all shown. If there are more, similar ones share a
 * line, and there are at most this many lines. */
#define MOST_ALIKE 3

static void review_sample(struct run *run, const struct percentiles *percentiles)
{
    uint64_t latencies = distribution_ranked_count(&run->measures[MEASURE_LATENCY]);
    struct text names = {0};
    for (size_t i = 0; latencies > 0 && i < percentiles->count; i++)
        if (!count_supports_percentile(latencies, percentiles->percents[i]))
            text_printf(&names, "%s%s", names.length > 0 ? " or " : "",
                        percentile_name(percentiles->percents[i]).text);
    if (names.length > 0)
        warnings_add(&run->warnings, WARNING_SMALL_SAMPLE,
                     "fewer than 10 of the %s latencies lie beyond %s; %s to trust that far out",
                     format_count((int64_t)latencies).text, names.data,
                     run->sampling.distributions_sampled ? "run longer or sample more"
                                                         : "run longer");
}

static void review_drift(struct run *run)
{
    struct steadiness steadiness = steadiness_of(run);
    const char *unit = metric_has_measure(steadiness.metric) ? " ms" : "";
    /* An arm's rivals drift along with it, which is what turns are for. */
    if (steadiness.drifts && run->turns.arms == UNKNOWN)
        warnings_add(&run->warnings, WARNING_DRIFT,
                     "%s went from %s%s in the first fifth of the run to %s%s in the last, so the "
                     "figures depend on how long it ran; look at pgtally plot timeline, and run "
                     "longer or choose a steady part with --from",
                     metric_phrase(steadiness.metric).text, format_rounded(steadiness.early).text,
                     unit, format_rounded(steadiness.late).text, unit);
}

static void review_stalls(struct run *run)
{
    struct stalls stalls = stalls_find(run);
    struct span longest = stalls.longest;
    struct short_text start = format_short("second %.0f", longest.start_s);
    if (stalls.count > 0)
        run_time_of_day(run, longest.start_s, &start);
    if (stalls.count == 1)
        warnings_add(&run->warnings, WARNING_STALL, "no transaction ended for at least %s, from %s",
                     format_duration(stalls.total_s).text, start.text);
    else if (stalls.count > 1)
        warnings_add(&run->warnings, WARNING_STALL,
                     "no transaction ended in %zu stretches, %s in all; the longest is %s, from %s",
                     stalls.count, format_duration(stalls.total_s).text,
                     format_duration(span_length_s(longest)).text, start.text);
}

static void review_setup(struct run *run)
{
    if (same_text(pairs_get(&run->provenance.server_build, "debug_assertions"), "on"))
        warnings_add(&run->warnings, WARNING_ASSERTIONS, ASSERTIONS_ADVICE);
    if (run->capacity.client_is_limit)
        warnings_add(&run->warnings, WARNING_CLIENT_BOUND,
                     "the client is the limit of this capacity, and the server may sustain more; "
                     "give it more threads (-j) or a machine of its own");
}

static void review_rate(struct run *run)
{
    if (!run->warnings.flaws[FLAW_OVERLOADED] && run_is_overloaded(run))
        warnings_add(&run->warnings, WARNING_OVERLOADED,
                     "it reached %.0f tps of the %s that were scheduled, so its latencies mostly "
                     "show the backlog; lower -R, or raise -c if the server has room",
                     run->throughput.tps, factor_text(run, FACTOR_RATE));
}

/* Even with all its symbols, a program has a little code without a name, such as its PLT. */
static void review_symbols(struct run *run)
{
    const struct breakdown *functions = &run->breakdowns[BY_FUNCTION];
    double all = 0, unknown = 0;
    for (size_t i = 0; i < functions->count; i++) {
        const struct entry *function = &functions->items[i];
        double samples = same_text(function->object, SERVER_OBJECT) ? (double)function->count : 0;
        all += samples;
        unknown += function->name == NULL ? samples : 0;
    }
    if (unknown >= 10 && unknown > all / 10)
        warnings_add(
            &run->warnings, WARNING_NO_SYMBOLS,
            "over a tenth of the time in " SERVER_OBJECT " is in functions without a name; "
            "install its debug symbols (postgresql-NN-dbgsym or -debuginfo) or use a build "
            "that is not stripped, and profile again");
}

void runs_review(struct runs *runs, const struct percentiles *percentiles)
{
    for (size_t i = 0; i < runs->count; i++) {
        struct percentiles asked = percentiles != NULL ? *percentiles : (struct percentiles){0};
        struct gates limits = gates_of_capacity(&runs->items[i]);
        /* A list that is too long keeps those that fit. */
        (void)gates_add_percentiles(&limits, &asked, &(struct error){""});
        review_sample(&runs->items[i], &asked);
        review_setup(&runs->items[i]);
        review_rate(&runs->items[i]);
        review_symbols(&runs->items[i]);
        /* A query may be executed just once, for minutes. */
        if (runs->items[i].provenance.query != NULL)
            continue;
        review_drift(&runs->items[i]);
        review_stalls(&runs->items[i]);
    }
}

struct warnings runs_warnings(const struct runs *runs)
{
    struct name_index messages = {0};
    for (const struct run *run = runs->items; run < END_OF(runs->items, runs->count); run++)
        for (size_t i = 0; i < run->warnings.count; i++)
            name_index_add(&messages, run->warnings.items[i].message);
    struct warnings all = {0};
    warnings_add_all(&all, &runs->warnings);
    size_t said = 0;
    for (const struct run *run = runs->items; run < END_OF(runs->items, runs->count); run++) {
        for (size_t i = 0; i < run->warnings.count; i++) {
            const struct warning *warning = &run->warnings.items[i];
            if (said == messages.count || name_index_find(&messages, warning->message) < said)
                continue;
            size_t others = messages.uses[said++] - 1;
            const char *name = run_title(run);
            if (others > 0)
                name = xformat("%s and %zu more run%s", name, others, others > 1 ? "s" : "");
            warnings_add_about(&all, name, warning);
        }
    }
    return all;
}

/* Warnings of one name are folded together, but never with a note. */
static enum warning_code group_of(enum warning_code code)
{
    enum warning_code general = warning_code_named(warning_name(code));
    return warning_needs_action(code) == warning_needs_action(general) ? general : code;
}

/* A key that similar warnings share: the name and the letters of the message, without its run and
 * its numbers. Routine warnings with one name all count as similar. */
static char *gist_of(const struct warning *warning)
{
    struct text gist = {0};
    text_printf(&gist, "%d ", (int)group_of(warning->code));
    for (const char *c = warning->message + warning->subject_length;
         *c != '\0' && warning_kinds[warning->code].voice != VOICE_ROUTINE; c++)
        if (isalpha((unsigned char)*c))
            text_add_char(&gist, *c);
    return text_take(&gist);
}

struct warnings warnings_folded(const struct warnings *warnings)
{
    struct name_index gists = {0};
    size_t *gist_numbers = xcalloc(warnings->count, sizeof *gist_numbers);
    size_t totals[WARNING_COUNT] = {0}, lines[WARNING_COUNT] = {0}, covered[WARNING_COUNT] = {0};
    for (size_t i = 0; i < warnings->count; i++) {
        gist_numbers[i] = name_index_add(&gists, gist_of(&warnings->items[i]));
        totals[group_of(warnings->items[i].code)]++;
    }
    struct warnings folded = {0};
    for (size_t i = 0, next_gist = 0; i < warnings->count; i++) {
        enum warning_code code = group_of(warnings->items[i].code);
        bool is_new = gist_numbers[i] == next_gist;
        next_gist += is_new;
        size_t others = 0;
        if (warning_kinds[code].voice == VOICE_NONE)
            continue;
        if (totals[code] > MOST_ALIKE) {
            if (!is_new || lines[code]++ >= MOST_ALIKE)
                continue;
            others = (lines[code] < MOST_ALIKE ? gists.uses[gist_numbers[i]]
                                               : totals[code] - covered[code]) -
                     1;
            covered[code] += others + 1;
        }
        if (others > 0)
            warnings_add(&folded, code, "%s (and %zu more of these; --json has all)",
                         warnings->items[i].message, others);
        else
            warnings_add(&folded, code, "%s", warnings->items[i].message);
    }
    return folded;
}
