#include "analyze/assemble/assemble.h"

#include <ctype.h>
#include <stdlib.h>

#include "analyze/model/factor.h"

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
    for (struct run *run = runs->items; run < END_OF(runs->items, runs->count); run++) {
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
        for (struct run *run = runs->items; run < END_OF(runs->items, runs->count); run++)
            if (factor_text(run, factor) == NULL)
                factor_set_text(run, factor, setting_value(run, settings.names[i]));
    }
}

/* The runs, and what is worked out for each on the way to its cell. */
struct placing {
    struct runs *runs;
    size_t *side; /* a number for its label; in a sweep, for its label and planned cell */
    size_t side_count;
    const char **workload; /* the name that tells its workload from the others; NULL if unknown */
};

static void number_planned_sides(struct placing *placing)
{
    struct name_index sides = {0};
    memory_context_open();
    for (size_t i = 0; i < placing->runs->count; i++) {
        struct run *run = &placing->runs->items[i];
        for (size_t j = 0; j < placing->runs->pooled.count; j++)
            pairs_set(&run->design.cell, placing->runs->pooled.items[j], NULL);
        placing->side[i] = number_key(&sides, composite_key("%s %s", run->label, cell_key(run)));
    }
    placing->side_count = sides.count;
    memory_context_close();
}

/* What the run's scripts were, beyond the workload's name; NULL if nothing more is known. */
static char *scripts_of(const struct run *run)
{
    if (run->provenance.scripts != NULL)
        return run->provenance.scripts;
    struct text names = {0};
    const struct breakdown *scripts = &run->breakdowns[run_script_kind(run)];
    for (size_t i = 0; scripts->count > 1 && i < scripts->count; i++) {
        const char *name = scripts->items[i].name;
        if (name != NULL)
            text_printf(&names, "%s\n", basename(name));
    }
    return names.data;
}

/* Workloads are told apart by their scripts. The same scripts get the first name that they were
 * seen under. If one side has different scripts under one name, all but the first get a number:
 * "multiple scripts #2". */
static void name_workloads(struct placing *placing)
{
    size_t count = placing->runs->count;
    struct name_index scripts = {0}, names = {0}, scripts_by_side = {0}, names_by_side = {0};
    struct workload_name {
        const char *plain;
        const char *numbered;
    } *of_scripts = xcalloc(count, sizeof *of_scripts);
    const char **numbered = xcalloc(count, sizeof *numbered);
    for (size_t i = 0; i < count; i++) {
        const char *name = factor_text(&placing->runs->items[i], FACTOR_WORKLOAD);
        const char *text = name != NULL ? scripts_of(&placing->runs->items[i]) : NULL;
        placing->workload[i] = numbered[i] = name;
        if (text == NULL)
            continue;
        size_t number = name_index_add(&scripts, text);
        struct workload_name *first = &of_scripts[number];
        if (first->plain == NULL) {
            name_index_add(&names, name);
            size_t uses = name_index_uses(&names, name);
            *first = (struct workload_name){name, uses > 1 ? xformat("%s #%zu", name, uses) : name};
        }
        placing->workload[i] = first->plain;
        numbered[i] = first->numbered;
        number_key(&scripts_by_side, composite_key("%zu %zu", placing->side[i], number));
        number_key(&names_by_side, composite_key("%zu %s", placing->side[i], first->plain));
    }
    if (scripts_by_side.count > names_by_side.count)
        placing->workload = numbered;
}

/* The run's side, and all that it states of its set-up apart from the workload. */
static char *side_and_setup(const struct placing *placing, size_t index)
{
    const struct run *run = &placing->runs->items[index];
    char *key = composite_key("%zu", placing->side[index]);
    for (const struct factor_kind *kind = factor_kinds; kind->name != NULL; kind++)
        if (strcmp(kind->name, FACTOR_WORKLOAD) != 0 && !words_have(&run->guessed, kind->name))
            key = composite_key("%s %s", key, factor_evident(run, kind->name));
    return key;
}

/* Whether no script's file name stands for two paths within a side, or within each of its set-ups.
 */
static bool file_names_suffice(const struct placing *placing, bool by_setup)
{
    struct name_index paths = {0}, files = {0};
    memory_context_open();
    for (size_t i = 0; i < placing->runs->count; i++) {
        const char *path = placing->workload[i];
        if (path == NULL)
            continue;
        char *place =
            by_setup ? side_and_setup(placing, i) : composite_key("%zu", placing->side[i]);
        number_key(&paths, composite_key("%s %s", place, path));
        number_key(&files, composite_key("%s %s", place, basename(path)));
    }
    memory_context_close();
    return files.count == paths.count;
}

/* Where each side has its own copy of a script, as in old/read.sql and new/read.sql, the folders
 * are dropped so that the sides' cells match. They are also dropped if each set-up has a copy, as
 * in old-c8/read.sql. But if two sides use the same path, the folders are what tells the scripts
 * apart, and they stay. */
static void drop_script_folders(struct placing *placing)
{
    struct name_index paths = {0}, files = {0}, paths_by_side = {0};
    for (size_t i = 0; i < placing->runs->count; i++) {
        const char *path = placing->workload[i];
        if (path != NULL && name_index_uses(&paths, path) == 0)
            name_index_add(&files, basename(path));
        if (path != NULL)
            name_index_add(&paths, path);
    }
    const char *copied = NULL;
    struct name_index copies = {0};
    for (size_t i = 0; i < placing->runs->count; i++) {
        const char *path = placing->workload[i];
        if (path == NULL || name_index_uses(&files, basename(path)) < 2)
            continue;
        copied = basename(path);
        name_index_add(&copies, path);
        number_key(&paths_by_side, composite_key("%zu %s", placing->side[i], path));
    }
    bool sides_share_none = copied != NULL && placing->side_count > 1 &&
                            paths_by_side.count == copies.count &&
                            placing->runs->items[0].design.sweep == NULL;
    bool drop = copied != NULL && file_names_suffice(placing, sides_share_none);
    for (size_t i = 0; drop && i < placing->runs->count; i++)
        if (placing->workload[i] != NULL)
            placing->workload[i] = basename(placing->workload[i]);
    if (!drop && sides_share_none && !words_have(&placing->runs->pooled, FACTOR_WORKLOAD))
        warnings_add(
            &placing->runs->warnings, WARNING_ASSUMED,
            "each folder's %s is taken as a workload of its own; if they are copies of one "
            "script, add --pool workload",
            copied);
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
    if (starts_with(name, FACTOR_DEFINE_PREFIX))
        return run->provenance.command != NULL;
    return factor_kind_named(name) == NULL && !starts_with(name, FACTOR_SET_PREFIX);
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
    const char **seen = xcalloc(placing->side_count, sizeof *seen);
    bool is_rate = strcmp(name, FACTOR_RATE) == 0;
    bool varies = false;
    for (size_t i = 0; i < placing->runs->count && !varies; i++) {
        const struct run *run = &placing->runs->items[i];
        const char *value = cell_value(placing, i, name);
        if (value == NULL && absence_tells(run, name))
            value = "";
        if (value == NULL || words_have(&run->guessed, name))
            continue;
        const char **before = &seen[placing->side[i]];
        varies = *before != NULL &&
                 !(is_rate ? values_agree(*before, value) : same_text(*before, value));
        if (*before == NULL || strcmp(value, RATE_UNSTATED) != 0)
            *before = value;
    }
    return varies;
}

static void fill_cells(const struct placing *placing)
{
    struct runs *runs = placing->runs;
    struct name_index chosen = {0};
    for (const struct run *run = runs->items; run < END_OF(runs->items, runs->count); run++)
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
        runs->items[i].design.cell = cell;
    }
}

void cells_assign(struct runs *runs)
{
    if (runs->count == 0)
        return;
    struct placing placing = {.runs = runs,
                              .side = xcalloc(runs->count, sizeof(size_t)),
                              .workload = xcalloc(runs->count, sizeof(char *))};
    number_planned_sides(&placing);
    name_workloads(&placing);
    drop_script_folders(&placing);
    fill_cells(&placing);
}

/* The last number in a path, or 0. */
static size_t last_number(const char *path)
{
    const char *start = strchr(path, '\0');
    while (start > path && !isdigit((unsigned char)start[-1]))
        start--;
    while (start > path && isdigit((unsigned char)start[-1]))
        start--;
    return isdigit((unsigned char)*start) ? strtoul(start, NULL, 10) : 0;
}

/* The runs of one side, cell and round. */
struct repeats {
    const char *first_source;
    size_t shared; /* the length of the folders that all of them lie in */
    bool files_differ;
};

void cells_number_repeats(struct runs *runs, const struct inputs *inputs)
{
    memory_context_open();
    struct name_index names = {0};
    struct repeats *sets = xcalloc(runs->count, sizeof *sets);
    size_t *set_of = xcalloc(runs->count, sizeof *set_of);
    for (size_t i = 0; i < runs->count; i++) {
        set_of[i] = number_key(&names, run_name(&runs->items[i]));
        runs->items[i].design.repeat = names.uses[set_of[i]];
        const char *source = runs->items[i].source;
        struct repeats *set = &sets[set_of[i]];
        if (set->first_source == NULL)
            *set = (struct repeats){.first_source = source, .shared = SIZE_MAX};
        size_t length = common_folder_length(set->first_source, source);
        set->shared = length < set->shared ? length : set->shared;
        set->files_differ |= strcmp(set->first_source, source) != 0;
    }
    for (size_t i = 0; i < runs->count; i++) {
        struct run *run = &runs->items[i];
        struct repeats *set = &sets[set_of[i]];
        const struct input *input = &inputs->items[run->input];
        if (names.uses[set_of[i]] == 1)
            run->design.repeat = 0;
        char *file = run->source + set->shared;
        bool was_named = !input->is_match && strlen(run->source) <= strlen(input->path);
        if (set->files_differ && !was_named && last_number(file) != run->design.repeat)
            run->design.file = file;
        /* Nothing else tells which of a folder's files is a cell's only run. */
        if (run->design.repeat == 0 && run->design.cell.count > 0 && run->design.sweep == NULL &&
            !was_named)
            run->design.file =
                run->source + common_folder_length(xformat("%s/", input->path), run->source);
    }
    memory_context_close();
}
