#include "experiment/plan.h"

#include <stdlib.h>
#include <string.h>

#include "redact.h"
#include "runner/options.h"
#include "sweep_manifest.h"
#include "text.h"

/* The keys that must not change, with the names that users know them by. */
static const struct {
    const char *key;
    const char *name;
} parts[] = {
    {"arms", "--arm or --build"},
    {"vary", "--vary"},
    {"rounds", "--rounds"},
    {"before", "--before"},
    {"after", "--after"},
    {"set", "--set"},
    {"init", "--init"},
    {"data_dir", "--data-dir"},
    {"turn", "--turn"},
    {"no_pin", "--no-pin"},
    {"precision", "--precision"},
    {"capacity", "--capacity"},
    {"builds", "the builds themselves"},
    {"runner_options", "the runner options"},
    {"scripts", "the checksums of the script files"},
    {"environment", "the connection variables in the environment"},
};

/* Clears `verbatim` if the text cannot be recorded as it is. */
static json_t *record_text(const char *text, bool *verbatim)
{
    if (text == NULL)
        return json_null();
    char *redacted = redact_secrets(text);
    char *repaired = utf8_repaired(redacted);
    *verbatim = *verbatim && strcmp(repaired, text) == 0;
    json_t *string = json_string(repaired);
    xfree(redacted);
    xfree(repaired);
    return string;
}

static json_t *record_words(const struct words *words, bool *verbatim)
{
    json_t *array = json_array();
    for (size_t i = 0; i < words->count; i++)
        json_array_append_new(array, record_text(words->items[i], verbatim));
    return array;
}

/* Builds heed only the last. */
static json_t *record_environment(bool only_builds)
{
    static const char *const names[] = {"PGHOST", "PGHOSTADDR", "PGPORT",   "PGDATABASE",
                                        "PGUSER", "PGSERVICE",  "PGOPTIONS"};
    json_t *object = json_object();
    bool verbatim = true; /* of no interest, as the environment is never restored */
    for (size_t i = only_builds ? COUNT_OF(names) - 1 : 0; i < COUNT_OF(names); i++)
        if (getenv(names[i]) != NULL)
            json_object_set_new(object, names[i], record_text(getenv(names[i]), &verbatim));
    return object;
}

/* A key that was not in format 1 from the start is there only if its option was given. */
static void record_additions(json_t *record, const struct sweep_plan *plan, json_t *builds,
                             bool *verbatim)
{
    const char *const texts[][2] = {{"init", plan->init},
                                    {"data_dir", plan->data_dir},
                                    {"turn", plan->turn},
                                    {"precision", plan->precision}};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i][1] != NULL)
            json_object_set_new(record, texts[i][0], record_text(texts[i][1], verbatim));
    if (plan->no_pin)
        json_object_set_new(record, "no_pin", json_true());
    if (plan->settings.count > 0)
        json_object_set_new(record, "set", record_words(&plan->settings, verbatim));
    if (plan->capacity.count > 0)
        json_object_set_new(record, "capacity", record_words(&plan->capacity, verbatim));
    if (json_object_size(builds) > 0)
        json_object_set(record, "builds", builds);
}

json_t *sweep_plan_record(const struct sweep_plan *plan, json_t *scripts, json_t *builds)
{
    bool verbatim = true;
    json_t *arms = json_array(), *axes = json_array();
    for (const struct sweep_arm *arm = plan->arms; json_array_size(arms) < plan->arm_count; arm++)
        json_array_append_new(
            arms, json_pack("{s:s, s:o}", "label", arm->label, arm->build ? "build" : "conninfo",
                            record_text(arm->build ? arm->build : arm->conninfo, &verbatim)));
    for (size_t i = 0; i < plan->axis_count; i++)
        json_array_append_new(axes, json_pack("{s:s, s:o}", "option", plan->axes[i].name, "values",
                                              record_words(&plan->axes[i].values, &verbatim)));
    json_t *record =
        json_pack("{s:o, s:o, s:i}", "arms", arms, "vary", axes, "rounds", plan->rounds);
    json_object_set_new(record, "before", record_text(plan->before, &verbatim));
    json_object_set_new(record, "after", record_text(plan->after, &verbatim));
    json_object_set_new(record, "runner_options", record_words(&plan->runner_options, &verbatim));
    record_additions(record, plan, builds, &verbatim);
    json_object_set_new(record, "verbatim", json_boolean(verbatim));
    json_object_set(record, "scripts", scripts);
    bool only_builds = plan->arm_count > 0 && sweep_plan_build_count(plan) == plan->arm_count;
    json_object_set_new(record, "environment", record_environment(only_builds));
    return record;
}

static bool restore_words(const json_t *array, struct words *words)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *word = json_string_value(json_array_get(array, i));
        if (word == NULL)
            return false;
        words_add(words, "%s", word);
    }
    return array == NULL || json_is_array(array);
}

static bool restore_arms(const json_t *arms, struct sweep_plan *plan)
{
    for (size_t i = 0; i < json_array_size(arms); i++) {
        const char *label, *conninfo = NULL, *build = NULL;
        if (json_unpack(json_array_get(arms, i), "{s:s, s?s, s?s}", "label", &label, "conninfo",
                        &conninfo, "build", &build) != 0 ||
            (conninfo == NULL) == (build == NULL) || i == SWEEP_MAX_ARMS)
            return false;
        *APPEND(plan->arms, plan->arm_count) = (struct sweep_arm){
            xstrdup(label), xstrdup(build ? "" : conninfo), build ? xstrdup(build) : NULL};
    }
    return true;
}

static bool restore_axes(const json_t *axes, struct sweep_plan *plan)
{
    for (size_t i = 0; i < json_array_size(axes); i++) {
        const char *name;
        json_t *values;
        if (json_unpack(json_array_get(axes, i), "{s:s, s:o}", "option", &name, "values", &values))
            return false;
        struct sweep_axis *axis = APPEND(plan->axes, plan->axis_count);
        axis->name = xstrdup(name);
        axis->option = cli_find(&runner_command, name);
        bool is_setting = strncmp(name, SETTING_PREFIX, strlen(SETTING_PREFIX)) == 0;
        if ((axis->option == NULL && !is_setting) || !restore_words(values, &axis->values) ||
            !axis->values.count)
            return false;
    }
    return true;
}

static char *restore_text(const json_t *record, const char *key)
{
    const char *text = json_string_value(json_object_get(record, key));
    return text != NULL ? xstrdup(text) : NULL;
}

bool sweep_plan_is_restorable(const json_t *record)
{
    return json_is_true(json_object_get(record, "verbatim"));
}

bool sweep_plan_restore(json_t *record, struct sweep_plan *plan, struct error *error)
{
    if (!sweep_plan_is_restorable(record))
        return FAIL(error, "its plan was saved without a password or other text that it needs; "
                           "repeat the whole command, with --resume before the --");
    json_int_t rounds = json_integer_value(json_object_get(record, "rounds"));
    plan->rounds = (int)rounds;
    plan->before = restore_text(record, "before");
    plan->after = restore_text(record, "after");
    plan->init = restore_text(record, "init");
    plan->data_dir = restore_text(record, "data_dir");
    plan->turn = restore_text(record, "turn");
    plan->no_pin = json_is_true(json_object_get(record, "no_pin"));
    plan->precision = restore_text(record, "precision");
    if (!restore_words(json_object_get(record, "set"), &plan->settings) ||
        !restore_words(json_object_get(record, "capacity"), &plan->capacity) || rounds < 1 ||
        rounds > SWEEP_MAX_RUNS || !restore_arms(json_object_get(record, "arms"), plan) ||
        !restore_axes(json_object_get(record, "vary"), plan) ||
        !restore_words(json_object_get(record, "runner_options"), &plan->runner_options))
        return FAIL(error, "the plan in %s is damaged", SWEEP_MANIFEST_NAME);
    return true;
}

bool sweep_plan_unchanged(const json_t *then, const json_t *now, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const json_t *was = json_object_get(then, parts[i].key);
        const json_t *is = json_object_get(now, parts[i].key);
        if (was == is || json_equal(was, is))
            continue;
        char *was_text = xadopt(json_dumps(was != NULL ? was : json_null(), JSON_ENCODE_ANY));
        char *is_text = xadopt(json_dumps(is != NULL ? is : json_null(), JSON_ENCODE_ANY));
        error_set(error,
                  "the plan has changed in %s; restore it, or start anew with another -o\n"
                  "  then: %s\n  now:  %s",
                  parts[i].name, was_text, is_text);
        xfree(was_text);
        xfree(is_text);
        return false;
    }
    return true;
}
