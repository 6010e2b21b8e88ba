/* A sweep that is resumed with more rounds, a finer precision or further arms.
 *
 * --rounds is what each arm is to have. Whichever arms are short of it run in new rounds, always
 * together with the baseline. So a new arm is paired, and the other arms keep their results.
 * Under --precision, --rounds is only a cap, and may also be lowered to the rounds begun. */
#include "experiment/plan.h"

#include <string.h>

#include "console.h"
#include "redact.h"

struct growth {
    const struct sweep_plan *plan;
    struct sweep_manifest *manifest;
    json_t *now; /* the plan's record; the manifest has the old one */
    size_t old_arms;
    int old_rounds;
    bool is_finer;
    bool stops_sooner;
};

int sweep_rounds_of(const struct sweep_manifest *manifest, size_t arm, size_t end)
{
    return sweep_count_rounds(manifest, arm, end, false);
}

size_t sweep_count_arm_runs(const struct sweep_manifest *manifest, size_t arm, bool done)
{
    size_t count = 0;
    for (size_t i = 0; i < manifest->run_count; i++)
        count += manifest->runs[i].arm == arm && manifest->runs[i].state != SWEEP_SKIPPED &&
                 (manifest->runs[i].state == SWEEP_DONE) == done;
    return count;
}

/* A sweep without --precision counts as 100%, so that any precision is finer. */
static double precision_of(const json_t *record)
{
    const char *text = json_string_value(json_object_get(record, "precision"));
    double share;
    struct error unused;
    return text != NULL && parse_share(text, &share, &unused) ? share : 1;
}

/* Rounds that have not begun are laid out again, so that a new arm takes part in them. */
static void drop_pending_rounds(struct sweep_manifest *manifest)
{
    int last = 0;
    for (size_t i = 0; i < manifest->run_count; i++)
        if (manifest->runs[i].state != SWEEP_PENDING)
            last = manifest->runs[i].round;
    while (manifest->run_count > 0 && manifest->runs[manifest->run_count - 1].round > last)
        manifest->run_count--;
}

static bool add_rounds(struct sweep_manifest *manifest, const int *wanted, bool only_profile,
                       struct error *error)
{
    size_t arm_count = json_array_size(manifest->arms);
    uint64_t first_seed = manifest->runs[0].seed - (uint64_t)(manifest->runs[0].round - 1);
    if (!only_profile)
        drop_pending_rounds(manifest);
    int lacking[SWEEP_MAX_ARMS] = {0};
    for (size_t arm = 0; arm < arm_count; arm++)
        lacking[arm] =
            wanted[arm] - sweep_count_rounds(manifest, arm, manifest->run_count, only_profile);
    for (;;) {
        size_t arms[SWEEP_MAX_ARMS] = {0}, count = 1;
        for (size_t arm = 1; arm < arm_count; arm++)
            if (lacking[arm]-- > 0)
                arms[count++] = arm;
        if (arm_count > 1 ? count == 1 : lacking[0]-- <= 0)
            return true;
        if (!sweep_add_round(manifest, arms, count, first_seed, only_profile, error))
            return false;
    }
}

bool sweep_add_profile_rounds(const struct sweep_plan *plan, struct sweep_manifest *manifest,
                              struct error *error)
{
    int wanted[SWEEP_MAX_ARMS] = {0};
    for (size_t arm = 0; plan->profiles_apart && arm < json_array_size(manifest->arms); arm++)
        wanted[arm] = sweep_rounds_of(manifest, arm, manifest->run_count);
    return add_rounds(manifest, wanted, true, error);
}

static bool extend_runs(const struct growth *growth, struct error *error)
{
    const struct sweep_plan *plan = growth->plan;
    struct sweep_manifest *manifest = growth->manifest;
    struct sweep_extension extension = {.runs_done = sweep_count_runs(manifest, SWEEP_DONE)};
    int wanted[SWEEP_MAX_ARMS] = {0};
    for (size_t arm = 0; arm < growth->old_arms; arm++) {
        int planned = sweep_rounds_of(manifest, arm, manifest->run_count);
        bool is_precise = planned < growth->old_rounds && !growth->is_finer;
        wanted[arm] = is_precise && planned < plan->rounds ? planned : plan->rounds;
        if ((wanted[arm] > planned || growth->is_finer) && (arm > 0 || growth->old_arms == 1) &&
            sweep_count_arm_runs(manifest, arm, true) > 0)
            words_add(&extension.lengthened, "%s",
                      json_string_value(json_array_get(manifest->arms, arm)));
    }
    for (size_t arm = growth->old_arms; arm < plan->arm_count; arm++) {
        json_array_append_new(manifest->arms, json_string(plan->arms[arm].label));
        words_add(&extension.added, "%s", plan->arms[arm].label);
        wanted[arm] = plan->rounds;
    }
    if (growth->stops_sooner)
        manifest->run_count = sweep_end_of_begun(manifest);
    if (!add_rounds(manifest, wanted, false, error) ||
        !sweep_add_profile_rounds(plan, manifest, error))
        return false;
    if (!growth->stops_sooner &&
        extension.runs_done + sweep_count_runs(manifest, SWEEP_SKIPPED) == manifest->run_count)
        console_note("no round is added, since %s",
                     growth->is_finer ? "the sweep has all that --rounds allows; raise that too"
                                      : "the precision was reached; give a finer --precision");
    else if (extension.runs_done > 0 && extension.lengthened.count + extension.added.count > 0)
        *APPEND(manifest->extensions, manifest->extension_count) = extension;
    return true;
}

/* An arm that was added later and has no result may be put right, as after a mistyped port. */
static bool may_change(const struct growth *growth, size_t arm)
{
    const struct sweep_manifest *manifest = growth->manifest;
    bool was_added = arm >= growth->old_arms;
    for (size_t i = 0; i < manifest->extension_count; i++)
        was_added |= words_have(&manifest->extensions[i].added, growth->plan->arms[arm].label);
    return was_added && sweep_count_arm_runs(manifest, arm, true) == 0;
}

/* Copies a key, or its absence. */
static void take_key(json_t *into, const json_t *from, const char *key)
{
    if (json_object_get(from, key) != NULL)
        json_object_set(into, key, json_object_get(from, key));
    else
        json_object_del(into, key);
}

/* The settings of a record as one text, without those that are only for an arm that may change. */
static char *fixed_settings(const struct growth *growth, const json_t *record)
{
    const struct sweep_plan *plan = growth->plan;
    char *key = "";
    size_t i;
    json_t *value;
    json_array_foreach (json_object_get(record, "set"), i, value) {
        const char *setting = json_is_string(value) ? redact_setting(json_string_value(value)) : "";
        bool is_fixed = true;
        for (size_t arm = 0; arm < plan->arm_count; arm++)
            is_fixed &= !starts_with(setting, xformat("%s:", plan->arms[arm].label)) ||
                        !may_change(growth, arm);
        key = is_fixed ? composite_key("%s %s", key, setting) : key;
    }
    return key;
}

/* Puts what may change about one arm into the old record. A build is known by its checksum, so its
 * folder may change. Its checksum may change instead if it has no run left to do, since the build
 * that is being added may have been installed over it. */
static void take_arm(const struct growth *growth, size_t arm)
{
    json_t *then = growth->manifest->plan, *arms = json_object_get(then, "arms");
    json_t *is = json_array_get(json_object_get(growth->now, "arms"), arm);
    json_t *was = json_array_get(arms, arm);
    json_t *builds = json_object_get(growth->now, "builds");
    const char *label = growth->plan->arms[arm].label;
    if (was != NULL && !same_text(json_string_value(json_object_get(was, "label")), label))
        return;
    bool has_stayed = json_equal(was, is);
    if (was == NULL)
        json_array_append(arms, is);
    else if (may_change(growth, arm) ||
             (json_object_get(was, "build") && json_object_get(is, "build")))
        json_array_set(arms, arm, is);
    if (builds != NULL && json_object_get(then, "builds") == NULL)
        json_object_set_new(then, "builds", json_object());
    if (may_change(growth, arm)) {
        take_key(json_object_get(then, "builds"), builds, label);
        take_key(then, growth->now, "verbatim");
        if (strcmp(fixed_settings(growth, then), fixed_settings(growth, growth->now)) == 0)
            take_key(then, growth->now, "set");
    } else if (has_stayed && growth->manifest->extension_count > 0 &&
               sweep_count_arm_runs(growth->manifest, arm, false) == 0) {
        take_key(builds, json_object_get(then, "builds"), label);
    }
}

/* Copies the permitted changes into the old record, so that any difference that remains can be
 * refused. */
static void extend_record(const struct growth *growth)
{
    const struct sweep_plan *plan = growth->plan;
    json_t *then = growth->manifest->plan, *now = growth->now;
    if (plan->rounds > growth->old_rounds || growth->stops_sooner)
        take_key(then, now, "rounds");
    if (precision_of(now) <= precision_of(then))
        take_key(then, now, "precision");
    size_t builds = json_object_size(json_object_get(then, "builds"));
    for (size_t arm = 0; arm < plan->arm_count; arm++)
        take_arm(growth, arm);
    /* The connection variables matter only from the first arm on that is no build. */
    if (builds == growth->old_arms && !sweep_plan_has_only_builds(plan))
        json_object_update_missing(json_object_get(then, "environment"),
                                   json_object_get(now, "environment"));
}

bool sweep_grow(const struct sweep_plan *plan, json_t *now, struct sweep_manifest *manifest,
                struct error *error)
{
    const json_t *then = manifest->plan;
    struct growth growth = {
        .plan = plan,
        .manifest = manifest,
        .now = now,
        .old_arms = json_array_size(manifest->arms),
        .old_rounds = (int)json_integer_value(json_object_get(then, "rounds")),
        .is_finer = precision_of(now) < precision_of(then),
    };
    if (plan->arm_count > 0 && json_array_size(json_object_get(then, "arms")) == 0)
        return FAIL(error, "it was started without --arm or --build, so it has no baseline for a "
                           "further arm; start anew with another -o");
    int fewest = sweep_rounds_to_stop(manifest);
    growth.stops_sooner = fewest > 0 && plan->rounds < growth.old_rounds;
    if (growth.stops_sooner && plan->rounds < fewest)
        return FAIL(error, "it has begun %d rounds, so --rounds cannot be lower than that", fewest);
    bool grows =
        plan->rounds > growth.old_rounds || growth.is_finer || plan->arm_count > growth.old_arms;
    if ((grows || growth.stops_sooner) && !extend_runs(&growth, error))
        return false;
    extend_record(&growth);
    return sweep_plan_unchanged(plan, then, now, error);
}
