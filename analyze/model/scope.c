#include "analyze/model/scope.h"

#include <time.h>

#include "analyze/model/factor.h"

/* -P lines come a little late, and their times are rounded to a tenth of a second. */
#define EDGE_TOLERANCE_S 0.15

bool scope_is_possible(const struct scope *scope)
{
    /* Times of day can lie on both sides of midnight. */
    return scope->from_origin != scope->to_origin || scope->from_us < scope->to_us ||
           scope->to_origin == ORIGIN_MIDNIGHT;
}

bool scope_is_plain(const struct scope *scope)
{
    return scope->from_origin == ORIGIN_START && scope->to_origin == ORIGIN_START &&
           scope->script_name == NULL;
}

void scope_clear_window(struct scope *scope)
{
    scope->from_us = 0;
    scope->to_us = INT64_MAX;
    scope->from_origin = scope->to_origin = ORIGIN_START;
}

/* The time from the run's start to a local time of day, `days` after the day of that start. */
static int64_t until_time_of_day_us(int64_t start_unix_us, int days, int64_t time_us)
{
    time_t start = (time_t)(start_unix_us / US_PER_S);
    struct tm day;
    localtime_r(&start, &day);
    int seconds = (int)(time_us / US_PER_S);
    struct tm moment = {.tm_year = day.tm_year,
                        .tm_mon = day.tm_mon,
                        .tm_mday = day.tm_mday + days,
                        .tm_hour = seconds / 3600,
                        .tm_min = seconds / 60 % 60,
                        .tm_sec = seconds % 60,
                        .tm_isdst = -1};
    return (int64_t)mktime(&moment) * US_PER_S + time_us % US_PER_S - start_unix_us;
}

/* Makes one edge of the window count from the run's start. A time of day, such as 14:02, means its
 * first occurrence between `first_us` and `end_us`, or else the nearest one outside them. */
static bool place_edge(int64_t *time_us, enum time_origin *origin, int64_t start_unix_us,
                       int64_t first_us, int64_t end_us, struct error *error)
{
    if (*origin == ORIGIN_END && end_us == UNKNOWN)
        return FAIL(error, "it does not tell how long it ran, so no time can count from its end");
    if ((*origin == ORIGIN_EPOCH || *origin == ORIGIN_MIDNIGHT) && start_unix_us == UNKNOWN)
        return FAIL(error, "it does not tell when it ran, so give --from and --to as durations");
    if (*origin == ORIGIN_END)
        *time_us += end_us;
    if (*origin == ORIGIN_EPOCH)
        *time_us -= start_unix_us;
    if (*origin == ORIGIN_MIDNIGHT) {
        int days = -1;
        while (until_time_of_day_us(start_unix_us, days, *time_us) < first_us)
            days++;
        int64_t before_us = until_time_of_day_us(start_unix_us, days - 1, *time_us);
        int64_t after_us = until_time_of_day_us(start_unix_us, days, *time_us);
        *time_us = first_us - before_us < after_us - end_us ? before_us : after_us;
    }
    *origin = ORIGIN_START;
    return true;
}

bool scope_place_window(struct scope *scope, const struct coverage *whole, struct error *error)
{
    int64_t end_us = count_from_double((whole->from_s + whole->duration_s) * US_PER_S);
    scope->was_placed |= scope_has_window(scope);
    if (!place_edge(&scope->from_us, &scope->from_origin, whole->start_unix_us, 0, end_us, error))
        return false;
    scope->from_us = scope->from_us > 0 ? scope->from_us : 0;
    return place_edge(&scope->to_us, &scope->to_origin, whole->start_unix_us,
                      scope->from_us < end_us ? scope->from_us : 0, end_us, error);
}

/* UNKNOWN, with the reason in `miss`, unless exactly one script has the name. */
static int find_script(const struct run *run, const char *name, struct error *miss)
{
    const struct breakdown *scripts = &run->breakdowns[run_script_kind(run)];
    const char *only = scripts->count == 0 ? factor_text(run, FACTOR_WORKLOAD) : NULL;
    if (only != NULL && script_is_called(only, name))
        return 0;
    char *(*key)(const struct entry *) = breakdown_kinds[BY_LOGGED_STATEMENT].key;
    int number = UNKNOWN;
    size_t found = 0;
    struct text names = {0};
    text_add(&names, only != NULL ? only : "");
    for (size_t i = 0; i < scripts->count; i++) {
        const struct entry *script = &scripts->items[i];
        if (script->name == NULL)
            continue;
        text_printf(&names, "%s%s", names.length > 0 ? ", " : "", script->name);
        bool is_meant = run_script_kind(run) == BY_LOGGED_STATEMENT
                            ? same_text(key(script), key(&(struct entry){.name = name}))
                            : script_is_called(script->name, name);
        if (is_meant && found++ == 0)
            number = script->script;
    }
    if (found == 1)
        return number;
    if (run_script_kind(run) == BY_LOGGED_STATEMENT && found == 0)
        error_set(miss, "it has no statement \"%s\"", name);
    else if (names.length == 0)
        error_set(miss, "it does not name its scripts, so give --script a number");
    else
        error_set(miss, "%s of its scripts is called \"%s\"; it has %s",
                  found > 1 ? "more than one" : "none", name, names.data);
    return UNKNOWN;
}

static int64_t nearest_second_us(int64_t time_us)
{
    return time_us < INT64_MAX - US_PER_S ? (time_us + US_PER_S / 2) / US_PER_S * US_PER_S
                                          : time_us;
}

bool scope_make_plain(struct scope *scope, const struct run *run, const struct run *summary,
                      bool counts_seconds, struct error *miss, struct error *error)
{
    const struct scope asked = *scope;
    miss->message[0] = '\0';
    if (!scope_place_window(scope, &run->coverage, error))
        return FAIL_IN(error, "%s", run->source);
    double end_s = run->coverage.from_s + run->coverage.duration_s;
    bool starts_late = (double)scope->from_us / US_PER_S >= end_s;
    if (counts_seconds) {
        if (asked.from_origin != ORIGIN_START)
            scope->from_us = nearest_second_us(scope->from_us);
        if (asked.to_origin != ORIGIN_START)
            scope->to_us = nearest_second_us(scope->to_us);
    }
    if (scope->script_name != NULL)
        scope->script = find_script(summary != NULL ? summary : run, scope->script_name, miss);
    scope->script_name = NULL;
    if (starts_late || scope->to_us <= scope->from_us || (double)scope->from_us / US_PER_S >= end_s)
        error_set(miss, "it ran for %s%s, and none of that is in the window",
                  format_duration(run->coverage.duration_s).text,
                  local_time_at(&run->coverage, 0, " from %F %T %Z").text);
    return true;
}

bool scope_clip_to_run(struct scope *scope, int64_t length_us, struct error *error)
{
    if (scope->from_us > 0 && scope->from_us >= length_us)
        return FAIL(error, "--from %s is past the end of the run, which lasted only %s",
                    format_duration((double)scope->from_us / US_PER_S).text,
                    format_duration((double)length_us / US_PER_S).text);
    if (scope->to_us > length_us)
        scope->to_us = length_us;
    return true;
}

bool scope_cut_points(const struct scope *scope, struct run *run, struct error *error)
{
    if (!scope_has_window(scope))
        return true;
    struct span asked = scope_span(scope);
    struct span all = stretch_span(series_all(&run->points));
    struct stretch chosen = series_window(&run->points, asked);
    if (chosen.count == 0)
        return FAIL(error,
                    "no interval lies between --from and --to; the input covers %g s to %g s in "
                    "steps of %s",
                    all.start_s, all.end_s,
                    format_duration(series_at(&run->points, 0).length_s).text);
    struct span kept = stretch_span(chosen);
    if (fabs(kept.start_s - asked.start_s) > EDGE_TOLERANCE_S ||
        fabs(kept.end_s - fmin(asked.end_s, all.end_s)) > EDGE_TOLERANCE_S)
        warnings_add(&run->warnings, WARNING_METHOD,
                     "the input's intervals cannot be split, so the window is %g s to %g s",
                     kept.start_s, kept.end_s);
    series_keep(&run->points, chosen);
    return true;
}
