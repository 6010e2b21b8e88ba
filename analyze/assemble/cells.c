#include "analyze/assemble/assemble.h"

#include <stdlib.h>
#include <string.h>

#include "analyze/model/factor.h"
#include "collections.h"
#include "text.h"

static bool setting_differs(const struct runs *runs, const char *name)
{
    const char *first = NULL;
    for (size_t i = 0; i < runs->count; i++) {
        const char *value = setting_value(&runs->items[i], name);
        if (first == NULL)
            first = value;
        else if (value != NULL && !same_text(first, value))
            return true;
    }
    return false;
}

void cells_add_factors(struct runs *runs)
{
    struct name_index settings = {0};
    for (struct run *run = runs->items; run < runs->items + runs->count; run++) {
        for (size_t i = 0; i < run->provenance.server_settings.count; i++)
            name_index_add(&settings, run->provenance.server_settings.items[i].name);
        for (size_t i = 0; i < run->design.cell.count; i++)
            if (factor_text(run, run->design.cell.items[i].name) == NULL)
                factor_set_text(run, run->design.cell.items[i].name,
                                run->design.cell.items[i].value);
    }
    for (size_t i = 0; i < settings.count; i++) {
        if (setting_is_location(settings.names[i]) || !setting_differs(runs, settings.names[i]))
            continue;
        char *factor = xformat(FACTOR_SET_PREFIX "%s", settings.names[i]);
        for (struct run *run = runs->items; run < runs->items + runs->count; run++)
            if (factor_text(run, factor) == NULL)
                factor_set_text(run, factor, setting_value(run, settings.names[i]));
        xfree(factor);
    }
    name_index_free(&settings);
}

/* The runs, and what is worked out for each on the way to its cell. */
struct placing {
    struct runs *runs;
    size_t *group; /* runs of one label and, in a sweep, one planned cell share a number */
    size_t group_count;
    char **workload; /* the name that tells its workload from the others; NULL if unknown */
};

static void find_groups(struct placing *placing)
{
    struct name_index groups = {0};
    for (size_t i = 0; i < placing->runs->count; i++) {
        struct run *run = &placing->runs->items[i];
        for (size_t j = 0; j < placing->runs->pooled.count; j++)
            pairs_set(&run->design.cell, placing->runs->pooled.items[j], NULL);
        char *cell = pairs_text(&run->design.cell);
        char *key = xformat("%s\n%s", run->label, cell);
        placing->group[i] = name_index_add(&groups, key);
        xfree(key);
        xfree(cell);
    }
    placing->group_count = groups.count;
    name_index_free(&groups);
}

/* What the run's scripts were, beyond the workload's name; NULL if nothing more is known. */
static char *scripts_of(const struct run *run)
{
    if (run->provenance.scripts != NULL)
        return xstrdup(run->provenance.scripts);
    struct text names = {0};
    for (size_t i = 0; run->script_count > 1 && i < run->script_count; i++) {
        const char *name = run->scripts[i].name;
        const char *slash = name != NULL ? strrchr(name, '/') : NULL;
        if (name != NULL)
            text_printf(&names, "%s\n", slash != NULL ? slash + 1 : name);
    }
    return names.data;
}

static void add_in_group(struct name_index *index, size_t group, const char *name)
{
    char *key = xformat("%zu %s", group, name);
    name_index_add(index, key);
    xfree(key);
}

/* The scripts count, not their names. The same scripts go by the first name that they were seen
 * under. If a side has different ones under one name, such as "multiple scripts", they get numbers.
 */
static void name_workloads(struct placing *placing)
{
    size_t count = placing->runs->count;
    struct name_index scripts = {0}, names = {0}, scripts_by_group = {0}, names_by_group = {0};
    struct {
        const char *name;
        size_t variant; /* from 1, among the scripts of that name */
    } *first = xcalloc(count, sizeof *first);
    size_t *scripts_number = xcalloc(count, sizeof *scripts_number);
    for (size_t i = 0; i < count; i++) {
        const char *name = factor_text(&placing->runs->items[i], FACTOR_WORKLOAD);
        char *text = name != NULL ? scripts_of(&placing->runs->items[i]) : NULL;
        scripts_number[i] = text != NULL ? name_index_add(&scripts, text) : SIZE_MAX;
        if (text != NULL && first[scripts_number[i]].name == NULL) {
            size_t name_number = name_index_add(&names, name);
            first[scripts_number[i]].name = name;
            first[scripts_number[i]].variant = names.uses[name_number];
        }
        if (text != NULL) {
            name = first[scripts_number[i]].name;
            add_in_group(&scripts_by_group, placing->group[i], text);
            add_in_group(&names_by_group, placing->group[i], name);
        }
        placing->workload[i] = name != NULL ? xstrdup(name) : NULL;
        xfree(text);
    }
    for (size_t i = 0; scripts_by_group.count > names_by_group.count && i < count; i++) {
        if (scripts_number[i] == SIZE_MAX || first[scripts_number[i]].variant == 1)
            continue;
        xfree(placing->workload[i]);
        placing->workload[i] =
            xformat("%s #%zu", first[scripts_number[i]].name, first[scripts_number[i]].variant);
    }
    xfree(scripts_number);
    xfree(first);
    name_index_free(&scripts);
    name_index_free(&names);
    name_index_free(&scripts_by_group);
    name_index_free(&names_by_group);
}

/* Sides that keep their own copies, old/read.sql and new/read.sql, are matched by the files' names.
 */
static void drop_script_folders(struct placing *placing)
{
    struct name_index paths = {0}, files = {0}, paths_by_group = {0}, files_by_group = {0};
    for (size_t i = 0; i < placing->runs->count; i++) {
        const char *path = placing->workload[i];
        if (path == NULL)
            continue;
        name_index_add(&paths, path);
        name_index_add(&files, basename(path));
        add_in_group(&paths_by_group, placing->group[i], path);
        add_in_group(&files_by_group, placing->group[i], basename(path));
    }
    bool drop = files.count < paths.count && files_by_group.count == paths_by_group.count;
    for (size_t i = 0; drop && i < placing->runs->count; i++) {
        char *path = placing->workload[i];
        if (path != NULL)
            memmove(path, basename(path), strlen(basename(path)) + 1);
    }
    name_index_free(&paths);
    name_index_free(&files);
    name_index_free(&paths_by_group);
    name_index_free(&files_by_group);
}

static const char *cell_value(const struct placing *placing, size_t index, const char *name)
{
    const struct run *run = &placing->runs->items[index];
    const char *planned = pairs_get(&run->design.cell, name);
    if (planned != NULL)
        return planned;
    return strcmp(name, FACTOR_WORKLOAD) == 0 ? placing->workload[index]
                                              : factor_evident(run, name);
}

/* Whether a run that lacks this factor is known to be without it, rather than silent on it. */
static bool absence_tells(const struct run *run, const char *name)
{
    if (strncmp(name, FACTOR_DEFINE_PREFIX, strlen(FACTOR_DEFINE_PREFIX)) == 0)
        return run->provenance.command != NULL;
    return factor_kind_named(name) == NULL &&
           strncmp(name, FACTOR_SET_PREFIX, strlen(FACTOR_SET_PREFIX)) != 0;
}

/* A rate that is not stated may be any, except off. */
static bool values_agree(const char *a, const char *b)
{
    if (strcmp(a, RATE_UNSTATED) == 0 || strcmp(b, RATE_UNSTATED) == 0)
        return strcmp(a, "off") != 0 && strcmp(b, "off") != 0;
    return strcmp(a, b) == 0;
}

static bool varies_within_a_side(const struct placing *placing, const char *name)
{
    const char **seen = xcalloc(placing->group_count, sizeof *seen);
    bool is_rate = strcmp(name, FACTOR_RATE) == 0;
    bool varies = false;
    for (size_t i = 0; i < placing->runs->count && !varies; i++) {
        const struct run *run = &placing->runs->items[i];
        const char *value = cell_value(placing, i, name);
        if (value == NULL && absence_tells(run, name))
            value = "";
        if (value == NULL || words_have(&run->guessed, name))
            continue;
        const char **before = &seen[placing->group[i]];
        varies = *before != NULL &&
                 !(is_rate ? values_agree(*before, value) : same_text(*before, value));
        if (*before == NULL || strcmp(value, RATE_UNSTATED) != 0)
            *before = value;
    }
    xfree(seen);
    return varies;
}

static void fill_cells(const struct placing *placing)
{
    struct runs *runs = placing->runs;
    struct name_index chosen = {0};
    for (const struct run *run = runs->items; run < runs->items + runs->count; run++)
        for (size_t i = 0; i < run->design.cell.count; i++)
            name_index_add(&chosen, run->design.cell.items[i].name);
    struct name_index possible = factors_of_runs(runs);
    for (size_t i = 0; i < possible.count; i++)
        if (!words_have(&runs->pooled, possible.names[i]) &&
            varies_within_a_side(placing, possible.names[i]))
            name_index_add(&chosen, possible.names[i]);
    for (size_t i = 0; i < runs->count; i++) {
        struct pairs cell = {0};
        for (size_t j = 0; j < chosen.count; j++)
            pairs_set(&cell, chosen.names[j], cell_value(placing, i, chosen.names[j]));
        pairs_free(&runs->items[i].design.cell);
        runs->items[i].design.cell = cell;
    }
    name_index_free(&possible);
    name_index_free(&chosen);
}

static void number_repeats(struct runs *runs)
{
    struct name_index places = {0};
    size_t *place_of = xcalloc(runs->count, sizeof *place_of);
    for (size_t i = 0; i < runs->count; i++) {
        struct run *run = &runs->items[i];
        run->design.repeat = 0;
        char *name = run_name(run);
        place_of[i] = name_index_add(&places, name);
        run->design.repeat = places.uses[place_of[i]];
        xfree(name);
    }
    for (size_t i = 0; i < runs->count; i++)
        if (places.uses[place_of[i]] == 1)
            runs->items[i].design.repeat = 0;
    xfree(place_of);
    name_index_free(&places);
}

void cells_assign(struct runs *runs)
{
    if (runs->count == 0)
        return;
    struct placing placing = {.runs = runs,
                              .group = xcalloc(runs->count, sizeof(size_t)),
                              .workload = xcalloc(runs->count, sizeof(char *))};
    find_groups(&placing);
    name_workloads(&placing);
    drop_script_folders(&placing);
    fill_cells(&placing);
    number_repeats(runs);
    for (size_t i = 0; i < runs->count; i++)
        xfree(placing.workload[i]);
    xfree(placing.workload);
    xfree(placing.group);
}
