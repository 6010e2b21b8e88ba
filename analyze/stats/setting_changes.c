/* How the server's settings differ between two sides. */
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "analyze/stats/comparisons.h"
#include "text.h"

#define VERSION "server_version"
#define MAX_FLAGS_LENGTH 60

struct names {
    const char **items;
    size_t count;
};

static void add_name(struct names *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++)
        if (strcmp(names->items[i], name) == 0)
            return;
    *APPEND(names->items, names->count) = name;
}

/* The version, then every fact of the build and every setting that a run of either side recorded.
 */
static struct names setting_names(const struct side *a, const struct side *b)
{
    struct names names = {0};
    add_name(&names, VERSION);
    for (size_t i = 0; i < a->run_count + b->run_count; i++) {
        const struct run *run = i < a->run_count ? a->runs[i] : b->runs[i - a->run_count];
        for (size_t j = 0; j < run->provenance.server_build.count; j++)
            add_name(&names, run->provenance.server_build.items[j].name);
        for (size_t j = 0; j < run->provenance.server_settings.count; j++)
            if (!setting_is_location(run->provenance.server_settings.items[j].name))
                add_name(&names, run->provenance.server_settings.items[j].name);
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
static struct names setting_values(const struct side *side, const char *name, bool of_build)
{
    struct names values = {0};
    for (size_t i = 0; i < side->run_count; i++) {
        const struct run *run = side->runs[i];
        const char *value = strcmp(name, VERSION) == 0 ? run->provenance.server_version
                            : of_build ? pairs_get(&run->provenance.server_build, name)
                                       : setting_value(run, name);
        if (value != NULL)
            add_name(&values, value);
    }
    return values;
}

/* NULL for nothing but the default. */
static char *word_values(const struct names *values)
{
    if (values->count == 1 && strcmp(values->items[0], DEFAULT_SETTING) == 0)
        return NULL;
    struct text text = {0};
    for (size_t i = 0; i < values->count; i++)
        text_printf(&text, "%s%s", i > 0 ? " or " : "", values->items[i]);
    return text_take(&text);
}

/* pg_config puts each flag in quotes. Where a build was installed is no difference. */
static char *flags_not_in(const char *flags, const char *others)
{
    struct text list = {0};
    for (const char *flag = strchr(flags, '\''), *end; flag && (end = strchr(flag + 1, '\''));
         flag = strchr(end + 1, '\'')) {
        size_t length = (size_t)(end - flag) + 1;
        if (memmem(others, strlen(others), flag, length) != NULL ||
            strncmp(flag, "'--prefix=", strlen("'--prefix=")) == 0)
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
    if (strcmp(change->name, "configure") == 0) {
        change->baseline = flags_not_in(before, after);
        change->candidate = flags_not_in(after, before);
    } else if (strcmp(change->name, "sha256") == 0 && !strchr(before, ' ') && !strchr(after, ' ')) {
        change->baseline = xformat("%.12s", before);
        change->candidate = xformat("%.12s", after);
    } else {
        return true;
    }
    return strcmp(change->baseline, change->candidate) != 0;
}

struct setting_change *setting_changes(const struct side *baseline, const struct side *candidate,
                                       size_t *count)
{
    struct setting_change *changes = NULL;
    *count = 0;
    struct names names = setting_names(baseline, candidate);
    for (size_t i = 0; i < names.count; i++) {
        bool of_build =
            is_build_fact(baseline, names.items[i]) || is_build_fact(candidate, names.items[i]);
        struct names before = setting_values(baseline, names.items[i], of_build);
        struct names after = setting_values(candidate, names.items[i], of_build);
        if (before.count > 0 && after.count > 0 &&
            (before.count + after.count > 2 || strcmp(before.items[0], after.items[0]) != 0)) {
            struct setting_change change = {names.items[i], word_values(&before),
                                            word_values(&after)};
            if (shorten(&change))
                *APPEND(changes, *count) = change;
        }
        xfree(before.items);
        xfree(after.items);
    }
    xfree(names.items);
    return changes;
}
