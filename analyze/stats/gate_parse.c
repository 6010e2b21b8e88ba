#include "analyze/stats/gate.h"

#include <stdlib.h>
#include <string.h>

#define LOSSES_NAME "failed"
#define EACH_PREFIX "each:"

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " ");
}

/* 0 for anything but a unit of time. */
static double microseconds_in(const char *unit)
{
    return strcmp(unit, "us") == 0   ? 1
           : strcmp(unit, "ms") == 0 ? 1e3
           : strcmp(unit, "s") == 0  ? 1e6
                                     : 0;
}

/* A time needs its unit, since "p99<10" might mean percent. A signed number needs a "%". */
static bool set_limit(struct gate *gate, double number, bool is_signed, const char *unit)
{
    if (gate->kind == GATE_ON_LOSSES) {
        gate->limit = number / 100;
        bool can_hold = number > 0 || gate->or_equal;
        return strcmp(unit, "%") == 0 && !is_signed && !gate->above && can_hold && number <= 100;
    }
    if (strcmp(unit, "%") == 0) {
        gate->limit = 1 + number / 100;
        return gate->limit > 0;
    }
    gate->kind = GATE_ON_FIGURE;
    const char *own_unit = metric_kind(gate->metric)->unit;
    bool is_time = microseconds_in(own_unit) > 0;
    gate->limit = is_time ? number * microseconds_in(unit) / microseconds_in(own_unit) : number;
    return !is_signed &&
           (is_time ? microseconds_in(unit) > 0 : *unit == '\0' || strcmp(unit, own_unit) == 0);
}

/* Reads "> -3%" or "<=20ms". */
static bool parse_limit(const char *text, struct gate *gate)
{
    gate->above = *text == '>';
    gate->or_equal = text[1] == '=';
    const char *digits = skip_spaces(text + 1 + gate->or_equal);
    char *end;
    double number = strtod(digits, &end);
    const char *rest = skip_spaces(end);
    char *unit = xstrndup(rest, strcspn(rest, " "));
    return end != digits && isfinite(number) && *skip_spaces(rest + strlen(unit)) == '\0' &&
           set_limit(gate, number, *digits == '+' || *digits == '-', unit);
}

bool gate_parse(const char *expression, struct gate *gate, struct error *error)
{
    *gate = (struct gate){.expression = expression};
    const char *start = skip_spaces(expression);
    gate->each = starts_with(start, EACH_PREFIX);
    if (gate->each)
        start = skip_spaces(start + strlen(EACH_PREFIX));
    char *name = xstrndup(start, strcspn(start, " <>"));
    const char *limit = skip_spaces(start + strlen(name));
    if (strcmp(name, LOSSES_NAME) == 0)
        gate->kind = GATE_ON_LOSSES;
    bool compares = *limit == '<' || *limit == '>';
    bool known =
        !compares || gate->kind == GATE_ON_LOSSES || metric_parse(name, &gate->metric, error);
    if (known && !(compares && parse_limit(limit, gate)))
        return FAIL(error,
                    "\"%s\" is not a gate; write a metric, < or >, and a change in percent or a "
                    "limit, in quotes for the shell: 'tps>-3%%', 'p99<+10%%', 'tps>5000', "
                    "'p99<20ms' or 'failed<1%%'",
                    expression);
    bool entries_have_it =
        gate->kind != GATE_ON_LOSSES && gate->metric.measure == MEASURE_LATENCY &&
        (metric_has_measure(gate->metric) || gate->metric.statistic == STATISTIC_TPS);
    if (known && gate->each && !entries_have_it)
        return FAIL(error,
                    "\"%s\" is not known of each script or statement; after each: give tps, "
                    "mean or a percentile, as in 'each:mean<+50%%'",
                    name);
    return known;
}

struct gates gates_of_capacity(const struct run *run)
{
    struct gates limits = {0};
    for (const char *rest = run->capacity.limits; rest != NULL;) {
        const char *end = strstr(rest, " and ");
        char *word = xstrndup(rest, end != NULL ? (size_t)(end - rest) : strlen(rest));
        rest = end != NULL ? end + strlen(" and ") : NULL;
        struct gate limit;
        struct error ignored;
        if (gate_parse(word, &limit, &ignored))
            *APPEND(limits.items, limits.count) = limit;
    }
    return limits;
}

bool gates_add_percentiles(const struct gates *gates, struct percentiles *percentiles,
                           struct error *error)
{
    for (size_t i = 0; i < gates->count; i++)
        if (gates->items[i].metric.statistic == STATISTIC_PERCENTILE &&
            !percentiles_add(percentiles, gates->items[i].metric.percent, error))
            return FAIL_IN(error, "--gate");
    return true;
}
