#include "warning.h"

#include <jansson.h>

#include "text.h"

const struct flaw_kind flaw_kinds[FLAW_COUNT] = {
    [FLAW_RESULTS_DIFFER] = {"the sides returned different results", "some results differ"},
    /* Two sides may differ on purpose. */
    [FLAW_MISMATCH] = {"the runs were not all set up alike", NULL},
    [FLAW_CONTRADICTION] = {"the runs were not all set up alike", "inputs contradict"},
    [FLAW_INCOMPLETE] = {"some runs are incomplete", "a run is incomplete"},
    [FLAW_DATA_MISSING] = {"some data is missing", "data is missing"},
    [FLAW_LEFT_OUT] = {"some runs are left out", "a run is left out"},
    [FLAW_DISTORTED] = {"some runs were disturbed", "a run was disturbed"},
    [FLAW_UNMATCHED] = {"some runs could not be compared", "not all was compared"},
    [FLAW_DUPLICATE] = {"a run seems to be given twice", "a run is given twice"},
    /* The rest leave the figures true of what ran. Gates have a rule of their own for losses. */
    [FLAW_STILL_GOING] = {"some runs are still going", NULL},
    [FLAW_CLIENT_BOUND] = {"some runs were limited by the client", NULL},
    [FLAW_OVERLOADED] = {"some runs fell behind their rate", NULL},
    [FLAW_UNEQUAL_LOSSES] = {"the sides lost unequal shares of their transactions", NULL},
    [FLAW_IDLE_ARM_BUSY] = {"a server was busy outside its turns", NULL},
};

#define WARNING_KIND(code, name, flaw, voice) {name, flaw, voice},
const struct warning_kind warning_kinds[WARNING_COUNT] = {EACH_WARNING(WARNING_KIND)};

enum warning_code warning_code_named(const char *name)
{
    for (int code = 0; code < WARNING_COUNT; code++)
        if (strcmp(warning_name(code), name) == 0)
            return code;
    return WARNING_RUNNER;
}

enum warning_code warning_code_of_sampler(const char *message)
{
    /* Run directories of earlier releases have the second wording. */
    bool is_gap = strstr(message, "have a gap") != NULL || strstr(message, "keep trying") != NULL;
    return is_gap ? WARNING_SAMPLING_GAP : WARNING_SERVER_STATS;
}

/* Takes over the message. */
static void append(struct warnings *list, struct warning warning)
{
    char *key = xformat("%d %s", (int)warning.code, warning.message);
    if (name_index_add(&list->index, key) == list->count)
        *APPEND(list->items, list->count) = warning;
    else
        xfree(warning.message);
    xfree(key);
    list->flaws[warning_kinds[warning.code].flaw] = true;
}

void warnings_add(struct warnings *list, enum warning_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = xvformat(format, arguments);
    va_end(arguments);
    append(list, (struct warning){code, message, 0});
}

void warnings_add_about(struct warnings *list, const char *subject, const struct warning *warning)
{
    char *message = xformat("%s: %s", subject, warning->message);
    append(list, (struct warning){warning->code, message, strlen(subject)});
}

void warnings_add_all(struct warnings *list, const struct warnings *more)
{
    for (size_t i = 0; i < more->count; i++) {
        struct warning copy = more->items[i];
        copy.message = xstrdup(copy.message);
        append(list, copy);
    }
}

const struct warning *warnings_find(const struct warnings *list, enum warning_code code)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].code == code)
            return &list->items[i];
    return NULL;
}

const struct warning *warnings_blocking(const struct warnings *list, size_t first)
{
    for (size_t i = first; i < list->count; i++)
        if (flaw_kinds[warning_kinds[list->items[i].code].flaw].gate_reason != NULL)
            return &list->items[i];
    return NULL;
}

bool run_json_has_warning(const json_t *run, enum warning_code code)
{
    size_t i;
    json_t *warning;
    json_array_foreach (json_object_get(run, "warnings"), i, warning)
        if (same_text(json_string_value(json_object_get(warning, "code")), warning_name(code)))
            return true;
    return false;
}
