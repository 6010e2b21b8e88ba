/* Finds how runs were set up differently: first in their factors, then in the server's settings. */
#include "analyze/stats/sides.h"

#include <string.h>

#include "text.h"

/* Measured lengths never agree exactly. */
#define DURATION_TOLERANCE 0.1
#define DURATION_TOLERANCE_S 1.0

#define MAX_FLAGS_LENGTH 60

/* A last transaction that outlasts -T makes a run longer, but does not set it up differently. */
static double length_s(const struct run *run)
{
    return warnings_have(&run->warnings, WARNING_OVERRUN)
               ? fmin(run->coverage.duration_s, factor_number(run, FACTOR_TIME))
               : run->coverage.duration_s;
}

static bool lengths_agree(const struct run *a, const struct run *b)
{
    /* With -t, the faster side does the same work in less time. */
    bool by_count = isnan(factor_number(a, FACTOR_TIME)) && isnan(factor_number(b, FACTOR_TIME));
    if (by_count && a->counts.transactions > 0 && a->counts.transactions == b->counts.transactions)
        return true;
    /* So it does with a query, which a round executes equally often on all sides. */
    if (a->provenance.query != NULL && b->provenance.query != NULL)
        return true;
    double difference_s = fabs(length_s(a) - length_s(b));
    bool planned_apart = fabs(factor_number(a, FACTOR_TIME) - factor_number(b, FACTOR_TIME)) > 0;
    return difference_s <= DURATION_TOLERANCE * fmax(length_s(a), length_s(b)) ||
           (difference_s <= DURATION_TOLERANCE_S && !planned_apart);
}

/* A script may have been moved or renamed; its text is what counts. */
static bool workloads_differ(const struct run *a, const struct run *b)
{
    if (a->provenance.scripts != NULL && b->provenance.scripts != NULL)
        return strcmp(a->provenance.scripts, b->provenance.scripts) != 0;
    return !same_text(factor_text(a, FACTOR_WORKLOAD), factor_text(b, FACTOR_WORKLOAD));
}

static bool knows(const struct run *run, const char *factor)
{
    return strcmp(factor, FACTOR_TIME) == 0 ? !isnan(run->coverage.duration_s)
                                            : factor_evident(run, factor) != NULL;
}

static bool differ(const struct run *a, const struct run *b, const char *factor)
{
    if (a == b || !knows(a, factor) || !knows(b, factor))
        return false;
    if (strcmp(factor, FACTOR_TIME) == 0)
        return !lengths_agree(a, b);
    if (strcmp(factor, FACTOR_WORKLOAD) == 0)
        return workloads_differ(a, b);
    if (strcmp(factor, FACTOR_RATE) == 0 &&
        (factor_text(a, factor) == NULL || factor_text(b, factor) == NULL))
        return run_is_throttled(a) != run_is_throttled(b);
    return strcmp(factor_evident(a, factor), factor_evident(b, factor)) != 0;
}

static void add_value(struct text *list, const struct run *run, const char *factor)
{
    const struct factor_kind *kind = factor_kind_named(factor);
    const char *value = factor_evident(run, factor);
    if (strcmp(factor, FACTOR_TIME) == 0)
        text_add(list, format_duration(length_s(run)).text);
    else if (kind == NULL || kind->type != FACTOR_IS_LIMIT || strcmp(value, RATE_UNSTATED) == 0)
        text_add(list, value);
    else if (strcmp(value, "off") == 0)
        text_add(list, "none");
    else
        text_printf(list, "%s%s", value, kind->after);
}

static bool add_difference(struct text *list, const struct run *a, const struct run *b,
                           const char *factor)
{
    if (!differ(a, b, factor))
        return false;
    const struct factor_kind *kind = factor_kind_named(factor);
    text_printf(list, ", %s (", kind != NULL ? kind->noun : factor);
    if (strcmp(factor, FACTOR_WORKLOAD) == 0 &&
        same_text(factor_text(a, factor), factor_text(b, factor))) {
        text_add(list, "the scripts' text or weights");
    } else {
        add_value(list, a, factor);
        text_add(list, " against ");
        add_value(list, b, factor);
    }
    text_add_char(list, ')');
    return true;
}

/* Up to three runs with distinct values of a factor, which are compared in place of all the side's
 * runs. Two would not do, since an unstated rate agrees with any other rate. */
struct witnesses {
    const struct run *runs[3]; /* any may be NULL */
};

static struct witnesses witnesses_of_length(const struct side *side)
{
    const struct run *shortest = NULL, *longest = NULL;
    for (size_t i = 0; i < side->run_count; i++) {
        const struct run *run = side->runs[i];
        if (isnan(run->coverage.duration_s))
            continue;
        if (shortest == NULL || length_s(run) < length_s(shortest))
            shortest = run;
        if (longest == NULL || length_s(run) > length_s(longest))
            longest = run;
    }
    return (struct witnesses){{side->runs[0], shortest, longest}};
}

static struct witnesses witnesses_of(const struct side *side, const char *factor)
{
    if (strcmp(factor, FACTOR_TIME) == 0)
        return witnesses_of_length(side);
    struct witnesses witnesses = {0};
    const char *values[COUNT_OF(witnesses.runs)] = {0};
    bool is_workload = strcmp(factor, FACTOR_WORKLOAD) == 0;
    for (size_t i = 0, count = 0; i < side->run_count && count < COUNT_OF(values); i++) {
        const struct run *run = side->runs[i];
        const char *value = factor_evident(run, factor);
        if (is_workload && run->provenance.scripts != NULL)
            value = run->provenance.scripts;
        if (value != NULL && !same_text(value, values[0]) && !same_text(value, values[1])) {
            values[count] = value;
            witnesses.runs[count++] = run;
        }
    }
    return witnesses;
}

static void compare_factor(struct text *list, const struct side *a, const struct side *b,
                           const char *factor)
{
    struct witnesses of_a = witnesses_of(a, factor);
    struct witnesses of_b = a == b ? of_a : witnesses_of(b, factor);
    for (size_t i = 0; i < COUNT_OF(of_a.runs); i++)
        for (size_t j = 0; j < COUNT_OF(of_b.runs); j++)
            if (of_a.runs[i] != NULL && of_b.runs[j] != NULL &&
                add_difference(list, of_a.runs[i], of_b.runs[j], factor))
                return;
}

/* Lists, each after ", ", the factors in which some run of `a` differs from some run of `b`. */
static struct text list_differences(const struct side *a, const struct side *b,
                                    const struct words *pooled)
{
    struct text list = {0};
    for (const struct factor_kind *kind = factor_kinds; kind->name != NULL; kind++)
        if (!words_have(pooled, kind->name))
            compare_factor(&list, a, b, kind->name);
    for (size_t i = 0; i < a->runs[0]->factors.count; i++) {
        const char *name = a->runs[0]->factors.items[i].name;
        if (starts_with(name, FACTOR_DEFINE_PREFIX) && !words_have(pooled, name))
            compare_factor(&list, a, b, name);
    }
    return list;
}

/* The version, then every fact of the build and every setting that a run of either side recorded.
 */
static struct name_index setting_names(const struct side *a, const struct side *b)
{
    struct name_index names = {0};
    name_index_add(&names, SETTING_VERSION);
    for (size_t i = 0; i < a->run_count + b->run_count; i++) {
        const struct run *run = i < a->run_count ? a->runs[i] : b->runs[i - a->run_count];
        for (size_t j = 0; j < run->provenance.server_build.count; j++)
            name_index_add(&names, run->provenance.server_build.items[j].name);
        for (size_t j = 0; j < run->provenance.server_settings.count; j++)
            if (!setting_is_location(run->provenance.server_settings.items[j].name))
                name_index_add(&names, run->provenance.server_settings.items[j].name);
    }
    return names;
}

static bool is_build_fact(const struct side *side, const char *name)
{
    for (size_t i = 0; i < side->run_count; i++)
        if (pairs_get(&side->runs[i]->provenance.server_build, name) != NULL)
            return true;
    return false;
}

/* The distinct values that a setting or a fact of the build has in the runs that tell it. */
static struct name_index setting_values(const struct side *side, const char *name, bool of_build)
{
    struct name_index values = {0};
    for (size_t i = 0; i < side->run_count; i++) {
        const struct run *run = side->runs[i];
        const char *value = strcmp(name, SETTING_VERSION) == 0 ? run->provenance.server_version
                            : of_build ? pairs_get(&run->provenance.server_build, name)
                                       : setting_value(run, name);
        if (value != NULL)
            name_index_add(&values, value);
    }
    return values;
}

/* NULL for nothing but the default. */
static char *word_values(const struct name_index *values)
{
    if (values->count == 1 && strcmp(values->names[0], DEFAULT_SETTING) == 0)
        return NULL;
    struct text text = {0};
    for (size_t i = 0; i < values->count; i++)
        text_printf(&text, "%s%s", i > 0 ? " or " : "", values->names[i]);
    return text_take(&text);
}

/* pg_config puts each flag in quotes. Where a build was installed is no difference. A build by
 * Meson records no flags, whatever its options were. */
static char *flags_not_in(const char *flags, const char *others)
{
    if (flags[0] == '\0')
        return xstrdup("none recorded");
    struct text list = {0};
    for (const char *flag = strchr(flags, '\''), *end; flag && (end = strchr(flag + 1, '\''));
         flag = strchr(end + 1, '\'')) {
        size_t length = (size_t)(end - flag) + 1;
        if (memmem(others, strlen(others), flag, length) != NULL || starts_with(flag, "'--prefix="))
            continue;
        if (list.length > 0 && list.length + length > MAX_FLAGS_LENGTH) {
            text_add(&list, " ...");
            break;
        }
        text_printf(&list, "%s%.*s", list.length > 0 ? " " : "", (int)length - 2, flag + 1);
    }
    return list.length > 0 ? text_take(&list) : xstrdup("-");
}

/* Cuts long facts of a build down to what tells them apart. False if nothing does. */
static bool shorten(struct setting_change *change)
{
    char *before = change->baseline, *after = change->candidate;
    if (before == NULL || after == NULL)
        return true;
    if (strcmp(change->name, BUILD_FLAGS) == 0) {
        change->baseline = flags_not_in(before, after);
        change->candidate = flags_not_in(after, before);
    } else if (starts_with(change->name, BUILD_CHECKSUM) && !strchr(before, ' ') &&
               !strchr(after, ' ')) {
        change->baseline = xformat("%.12s", before);
        change->candidate = xformat("%.12s", after);
    } else {
        return true;
    }
    return strcmp(change->baseline, change->candidate) != 0;
}

/* This runs for every side and every comparison, so it frees its indexes. */
struct setting_change *setting_changes(const struct side *baseline, const struct side *candidate,
                                       size_t *count)
{
    struct setting_change *changes = NULL;
    *count = 0;
    struct name_index names = setting_names(baseline, candidate);
    for (size_t i = 0; i < names.count; i++) {
        bool of_build =
            is_build_fact(baseline, names.names[i]) || is_build_fact(candidate, names.names[i]);
        struct name_index before = setting_values(baseline, names.names[i], of_build);
        struct name_index after = setting_values(candidate, names.names[i], of_build);
        if (before.count > 0 && after.count > 0 &&
            (before.count + after.count > 2 || strcmp(before.names[0], after.names[0]) != 0)) {
            struct setting_change change = {xstrdup(names.names[i]), word_values(&before),
                                            word_values(&after)};
            if (shorten(&change))
                *APPEND(changes, *count) = change;
        }
        name_index_free(&before);
        name_index_free(&after);
    }
    name_index_free(&names);
    return changes;
}

void mismatches_within(const struct side *side, const char *name, const struct words *pooled,
                       struct warnings *warnings)
{
    struct text list = list_differences(side, side, pooled);
    size_t count;
    struct setting_change *changes = setting_changes(side, side, &count);
    for (size_t i = 0; i < count; i++) {
        char *factor = xformat(FACTOR_SET_PREFIX "%s", changes[i].name);
        if (!words_have(pooled, factor))
            text_printf(&list, ", %s (%s)", changes[i].name, changes[i].baseline);
    }
    if (list.length > 0)
        warnings_add(warnings, WARNING_MISMATCH,
                     "the runs of %s are taken as repeats, but differ in %s; give each kind a "
                     "label of its own, or a factor with --match",
                     name, list.data + 2);
}

void mismatches_between(const struct side *baseline, const struct side *candidate,
                        const struct words *pooled, struct warnings *warnings)
{
    struct text list = list_differences(baseline, candidate, pooled);
    if (list.length > 0)
        warnings_add(warnings, WARNING_MISMATCH, "%s and %s differ in %s", baseline->label,
                     candidate->label, list.data + 2);
}
