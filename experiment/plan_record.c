#include "experiment/plan.h"

#include <stdlib.h>
#include <string.h>

#include "redact.h"
#include "runner/options.h"
#include "text.h"

/* A sweep of builds passes only PGOPTIONS on to its runners, so only that is recorded. */
static json_t *record_environment(const struct sweep_plan *plan)
{
    static const char *const names[] = {"PGHOST", "PGHOSTADDR", "PGPORT",   "PGDATABASE",
                                        "PGUSER", "PGSERVICE",  "PGOPTIONS"};
    json_t *object = json_object();
    size_t first = sweep_plan_has_only_builds(plan) ? COUNT_OF(names) - 1 : 0;
    for (size_t i = first; i < COUNT_OF(names); i++)
        if (getenv(names[i]) != NULL)
            json_object_set_new(object, names[i], cli_json_text(getenv(names[i]), NULL));
    return object;
}

/* An option that was not given gets no key, so that a sweep from before it existed can be resumed.
 */
static void record_options(const struct sweep_plan *plan, json_t *record, bool *verbatim)
{
    json_t *options = json_object(), *value;
    const char *key;
    cli_record(plan->command, plan, options, verbatim);
    json_object_foreach (options, key, value)
        if (!json_is_false(value) && !(json_is_number(value) && json_number_value(value) == 0))
            json_object_set(record, key, value);
    json_decref(options);
}

json_t *sweep_plan_record(const struct sweep_plan *plan, json_t *scripts, json_t *builds)
{
    bool verbatim = true;
    json_t *arms = json_array(), *axes = json_array();
    for (const struct sweep_arm *arm = plan->arms; json_array_size(arms) < plan->arm_count; arm++)
        json_array_append_new(
            arms, json_pack("{s:s, s:o}", "label", arm->label, arm->build ? "build" : "conninfo",
                            cli_json_text(arm->build ? arm->build : arm->conninfo, &verbatim)));
    for (size_t i = 0; i < plan->axis_count; i++)
        json_array_append_new(axes, json_pack("{s:s, s:o}", "option", plan->axes[i].name, "values",
                                              cli_json_words(&plan->axes[i].values, &verbatim)));
    /* Format 1 always has these keys, in this order. The options replace the nulls. */
    json_t *record =
        json_pack("{s:o, s:o, s:n, s:n, s:n, s:o}", "arms", arms, "vary", axes, "rounds", "before",
                  "after", "runner_options", cli_json_words(&plan->runner_options, &verbatim));
    record_options(plan, record, &verbatim);
    if (plan->profiles_apart)
        json_object_set_new(record, "profiles_apart", json_true());
    if (json_object_size(builds) > 0)
        json_object_set(record, "builds", builds);
    json_object_set_new(record, "verbatim", json_boolean(verbatim));
    json_object_set(record, "scripts", scripts);
    json_object_set_new(record, "environment", record_environment(plan));
    return record;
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
            xstrdup(label), build ? "" : xstrdup(conninfo), build ? xstrdup(build) : NULL};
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
        bool is_setting = starts_with(name, SETTING_PREFIX);
        if ((axis->option == NULL && !is_setting) || !words_add_json(&axis->values, values) ||
            !axis->values.count)
            return false;
    }
    return true;
}

static char *json_as_text(const json_t *value)
{
    return xadopt(json_dumps(value != NULL ? value : json_null(), JSON_ENCODE_ANY));
}

/* Sets an option again from its record, as if that had been typed. */
static bool restore_option(const struct cli_option *option, const json_t *value,
                           struct sweep_plan *plan, struct error *error)
{
    if (value == NULL || json_is_null(value) || json_is_false(value))
        return true;
    if (option->type == CLI_WORDS)
        return words_add_json((void *)((char *)plan + option->offset), value);
    const char *typed =
        json_is_string(value) ? xstrdup(json_string_value(value)) : json_as_text(value);
    return cli_set(option, option->unit_us > 0 ? xformat("%sus", typed) : typed, plan, error);
}

bool sweep_plan_is_restorable(const json_t *record)
{
    return json_is_true(json_object_get(record, "verbatim"));
}

/* Applies the options that were typed beside --resume. Arms and settings are added to the saved
 * plan, and the rounds and the precision replace the saved ones. */
static bool lay_over(const struct sweep_plan *typed, struct sweep_plan *plan, struct error *error)
{
    for (size_t i = 0; i < typed->arm_count; i++) {
        const struct sweep_arm *arm = &typed->arms[i];
        size_t place = 0;
        while (place < plan->arm_count && strcmp(plan->arms[place].label, arm->label) != 0)
            place++;
        if (place == SWEEP_MAX_ARMS)
            return FAIL(error, "a sweep can have at most %d arms", SWEEP_MAX_ARMS);
        *(place < plan->arm_count ? &plan->arms[place] : APPEND(plan->arms, plan->arm_count)) =
            *arm;
    }
    for (size_t i = 0; i < typed->settings.count; i++)
        if (!words_have(&plan->settings, typed->settings.items[i]))
            words_add(&plan->settings, "%s", typed->settings.items[i]);
    if (typed->precision != NULL && plan->precision == NULL && plan->rounds < DEFAULT_MOST_ROUNDS)
        plan->rounds = DEFAULT_MOST_ROUNDS;
    plan->precision = typed->precision != NULL ? typed->precision : plan->precision;
    plan->rounds = typed->rounds > 0 ? typed->rounds : plan->rounds;
    return true;
}

bool sweep_plan_restore(json_t *record, struct sweep_plan *plan, struct error *error)
{
    const json_t *baseline = json_array_get(json_object_get(record, "arms"), 0);
    /* If the typed arms start with the baseline, they are taken for the whole command, which is
     * compared with the record later. */
    if (!sweep_plan_is_restorable(record))
        return (plan->arm_count > 0 &&
                same_text(plan->arms[0].label,
                          json_string_value(json_object_get(baseline, "label")))) ||
               FAIL(error, "its plan was saved without a password or other text that it needs; "
                           "repeat the whole command, with --resume before the --");
    struct sweep_plan typed = *plan;
    *plan = (struct sweep_plan){.command = typed.command,
                                .directory = typed.directory,
                                .resume = typed.resume,
                                .dry_run = typed.dry_run,
                                .is_restored = true};
    bool ok = restore_arms(json_object_get(record, "arms"), plan) &&
              restore_axes(json_object_get(record, "vary"), plan) &&
              words_add_json(&plan->runner_options, json_object_get(record, "runner_options"));
    const struct cli_option *option;
    for (size_t i = 0; ok && (option = cli_option_at(plan->command, i)) != NULL; i++)
        if (option->record.key != NULL)
            ok = restore_option(option, json_object_get(record, option->record.key), plan, error);
    return ok && plan->rounds > 0 ? lay_over(&typed, plan, error)
                                  : FAIL(error, "the plan in %s is damaged", SWEEP_MANIFEST_NAME);
}

/* `name` is what users know the key by. */
static bool is_unchanged(const json_t *then, const json_t *now, const char *key, const char *name,
                         struct error *error)
{
    const json_t *was = json_object_get(then, key), *is = json_object_get(now, key);
    return was == is || json_equal(was, is) ||
           FAIL(error,
                "the plan has changed in %s, and can only gain rounds, precision and arms; restore "
                "it, or start anew with another -o\n"
                "  then: %s\n  now:  %s",
                name, json_as_text(was), json_as_text(is));
}

static json_t *modules_of(const json_t *record, const char *label)
{
    return json_object_get(json_object_get(json_object_get(record, "builds"), label), "modules");
}

/* Releases up to 1.1.0 recorded every setting in full, and no modules. */
static json_t *brought_up_to_date(const json_t *then, const json_t *now)
{
    json_t *record = json_deep_copy(then), *value;
    size_t i;
    json_array_foreach (json_object_get(record, "set"), i, value)
        if (json_is_string(value))
            json_string_set(value, redact_setting(json_string_value(value)));
    const char *label;
    json_object_foreach (json_object_get(record, "builds"), label, value)
        if (json_object_get(value, "modules") == NULL)
            json_object_set(value, "modules", modules_of(now, label));
    return record;
}

/* Names the first module that differs, since a build has about a hundred. */
static bool builds_are_unchanged(json_t *then, const json_t *now, struct error *error)
{
    const char *label, *name;
    json_t *facts, *unused;
    json_object_foreach (json_object_get(then, "builds"), label, facts) {
        json_t *was = modules_of(then, label), *is = modules_of(now, label);
        json_t *longer = json_object_size(was) > json_object_size(is) ? was : is;
        const json_t *current = json_object_get(json_object_get(now, "builds"), label);
        static const char *const keys[] = {"version", BUILD_CHECKSUM, BUILD_FLAGS};
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            if (!is_unchanged(facts, current, keys[i],
                              xformat("the builds themselves (%s's %s)", label, keys[i]), error))
                return false;
        json_object_foreach (longer, name, unused)
            if (!is_unchanged(was, is, name,
                              xformat("the builds themselves (%s's %s)", label, name), error))
                return false;
    }
    return true;
}

static bool is_same_plan(const struct sweep_plan *plan, json_t *then, const json_t *now,
                         struct error *error)
{
    bool same = is_unchanged(then, now, "arms", "--arm or --build", error) &&
                is_unchanged(then, now, "vary", "--vary", error);
    const struct cli_option *option;
    for (size_t i = 0; same && (option = cli_option_at(plan->command, i)) != NULL; i++)
        if (option->record.key != NULL)
            same = is_unchanged(then, now, option->record.key, cli_option_name(option).text, error);
    return same && builds_are_unchanged(then, now, error) &&
           is_unchanged(then, now, "profiles_apart",
                        "whether this user's --profile needs rounds of its own", error) &&
           is_unchanged(then, now, "runner_options", "the runner options", error) &&
           is_unchanged(then, now, "scripts", "the checksums of the script files or of --load",
                        error) &&
           is_unchanged(then, now, "environment", "the connection variables in the environment",
                        error);
}

bool sweep_plan_unchanged(const struct sweep_plan *plan, const json_t *then, const json_t *now,
                          struct error *error)
{
    json_t *record = brought_up_to_date(then, now);
    bool same = is_same_plan(plan, record, now, error);
    json_decref(record);
    return same;
}
