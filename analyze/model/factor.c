#include "analyze/model/factor.h"

#include <stdio.h>
#include <stdlib.h>

const struct factor_kind factor_kinds[] = {
    {FACTOR_WORKLOAD, "workload", "", "", "name", FACTOR_IS_TEXT, false},
    {FACTOR_SCALE, "scale", "scale ", "", "scale", FACTOR_IS_COUNT, false},
    {FACTOR_CLIENT, "clients", "", " client", NULL, FACTOR_IS_COUNT, true},
    {FACTOR_JOBS, "threads", "", " thread", NULL, FACTOR_IS_COUNT, true},
    {FACTOR_RATE, "rate", "rate ", "/s", "rate", FACTOR_IS_LIMIT, true},
    {FACTOR_LATENCY_LIMIT, "latency limit", "latency limit ", " ms", "latency_limit_ms",
     FACTOR_IS_LIMIT, true},
    {FACTOR_PROTOCOL, "protocol", "", " protocol", "protocol", FACTOR_IS_TEXT, false},
    {FACTOR_TIME, "duration", NULL, "", "planned_s", FACTOR_IS_NUMBER, true},
    {FACTOR_CONNECT, "reconnecting", "reconnecting", "", "reconnects", FACTOR_IS_SWITCH, true},
    {0},
};

const struct factor_kind *factor_kind_named(const char *name)
{
    for (const struct factor_kind *kind = factor_kinds; kind->name != NULL; kind++)
        if (strcmp(kind->name, name) == 0)
            return kind;
    return NULL;
}

bool factor_names_scripts(const char *name)
{
    return same_text(name, FACTOR_WORKLOAD) || same_text(name, "file") ||
           same_text(name, "builtin");
}

const char *factor_text(const struct run *run, const char *name)
{
    return pairs_get(&run->factors, name);
}

double factor_number(const struct run *run, const char *name)
{
    const char *text = factor_text(run, name);
    if (text == NULL)
        return NAN;
    if (strcmp(text, "off") == 0 || strcmp(text, "on") == 0)
        return strcmp(text, "on") == 0;
    char *end;
    double number = strtod(text, &end);
    struct rate_plan plan;
    struct error ignored;
    if (*end != '\0' && strcmp(name, FACTOR_RATE) == 0 && rate_plan_parse(text, &plan, &ignored))
        return rate_plan_mean(&plan);
    return end > text ? number : NAN;
}

int64_t factor_count(const struct run *run, const char *name)
{
    return count_from_double(factor_number(run, name));
}

void factor_set_text(struct run *run, const char *name, const char *value)
{
    pairs_set(&run->factors, name, value);
}

void factor_set_number(struct run *run, const char *name, double value)
{
    const struct factor_kind *kind = factor_kind_named(name);
    bool is_switch = kind != NULL && kind->type == FACTOR_IS_SWITCH;
    bool is_limit = kind != NULL && kind->type == FACTOR_IS_LIMIT;
    char digits[32];
    snprintf(digits, sizeof digits, "%.15g", value);
    const char *text = (is_switch || is_limit) && value == 0 ? "off" : is_switch ? "on" : digits;
    factor_set_text(run, name, isnan(value) ? NULL : text);
}

void factor_set_count(struct run *run, const char *name, int64_t value)
{
    factor_set_number(run, name, count_to_double(value));
}

const char *factor_evident(const struct run *run, const char *name)
{
    const char *text = factor_text(run, name);
    /* A log's thread count is only its number of files, and people concatenate those. */
    if (strcmp(name, FACTOR_JOBS) == 0 && words_have(&run->guessed, name))
        return NULL;
    if (text != NULL || strcmp(name, FACTOR_RATE) != 0)
        return text;
    bool lag_would_show = run->measures[MEASURE_LATENCY].histogram.total > 0;
    return run_is_throttled(run) ? RATE_UNSTATED : lag_would_show ? "off" : NULL;
}

bool run_is_throttled(const struct run *run)
{
    if (!isnan(factor_number(run, FACTOR_RATE)))
        return factor_number(run, FACTOR_RATE) > 0;
    return run->measures[MEASURE_LAG].mean_us > 0;
}

const char *setting_value(const struct run *run, const char *name)
{
    const struct provenance *from = &run->provenance;
    const char *value = pairs_get(&from->server_settings, name);
    if (value != NULL || !from->knows_settings)
        return value;
    bool hidden = from->readable_settings.count > 0 && !words_have(&from->readable_settings, name);
    return hidden ? NULL : DEFAULT_SETTING;
}

bool setting_is_location(const char *name)
{
    return is_listed(name, strlen(name),
                     "cluster_name config_file data_directory external_pid_file hba_file "
                     "ident_file port unix_socket_directories");
}

bool is_word_for_repeat(const char *word, size_t length)
{
    return is_listed(
        word, length,
        "attempt iter iteration loop pass rep repeat result round run sample take test trial try");
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct pair *)a)->name, ((const struct pair *)b)->name);
}

char *cell_key(const struct run *run)
{
    const struct pairs *cell = &run->design.cell;
    struct pair *sorted = xcalloc(cell->count, sizeof *sorted);
    for (size_t i = 0; i < cell->count; i++)
        sorted[i] = cell->items[i];
    qsort(sorted, cell->count, sizeof *sorted, by_name);
    char *key = xstrdup("");
    for (size_t i = 0; i < cell->count; i++) {
        char *shorter = key;
        key = composite_key("%s %s %s", shorter, sorted[i].name, sorted[i].value);
        xfree(shorter);
    }
    xfree(sorted);
    return key;
}

struct name_index factors_of_runs(const struct runs *runs)
{
    struct name_index names = {0};
    for (const struct run *run = runs->items; run < END_OF(runs->items, runs->count); run++)
        for (size_t i = 0; i < run->factors.count; i++)
            if (factor_kind_named(run->factors.items[i].name) == NULL)
                name_index_add(&names, run->factors.items[i].name);
    for (int of_load = 0; of_load <= 1; of_load++)
        for (const struct factor_kind *kind = factor_kinds; kind->name != NULL; kind++)
            if (kind->is_load == of_load)
                name_index_add(&names, kind->name);
    return names;
}
