#include "analyze/assemble/assemble.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "analyze/model/factor.h"
#include "collections.h"

static void set_label(struct run *run, char *label)
{
    xfree(run->label);
    run->label = label;
}

static void choose_side(struct run *run, char *label)
{
    set_label(run, label);
    run->design.side_chosen = true;
}

void labels_from_headings(struct runs *runs)
{
    for (struct run *run = runs->items; run < runs->items + runs->count; run++) {
        if (run->kind != KIND_RUN && run->label != NULL) {
            factor_set_text(run, FACTOR_HEADING, run->label);
            set_label(run, NULL);
        }
    }
}

/* What the runs of one input have in common. */
struct input_labels {
    size_t run_count;
    const struct run *first_arm; /* in a sweep, with a label */
    const struct run *first_other;
    bool arms_differ;
    bool others_differ; /* unless all have one label of their own */
};

/* The caller frees them. */
static struct input_labels *survey_inputs(const struct runs *runs, const struct input_paths *paths)
{
    struct input_labels *inputs = xcalloc(paths->count, sizeof *inputs);
    for (const struct run *run = runs->items; run < runs->items + runs->count; run++) {
        struct input_labels *input = &inputs[run->input];
        input->run_count++;
        if (run->design.sweep == NULL && input->first_other == NULL)
            input->first_other = run;
        else if (run->design.sweep == NULL)
            input->others_differ |=
                run->label == NULL || !same_text(run->label, input->first_other->label);
        else if (run->label != NULL && input->first_arm == NULL)
            input->first_arm = run;
        else if (run->label != NULL)
            input->arms_differ |= !same_text(run->label, input->first_arm->label);
    }
    return inputs;
}

void labels_from_arguments(struct runs *runs, const struct input_paths *paths)
{
    struct input_labels *inputs = survey_inputs(runs, paths);
    for (struct run *run = runs->items; run < runs->items + runs->count; run++) {
        const char *typed = paths->items[run->input].label;
        bool is_arm = run->design.sweep != NULL && run->label != NULL;
        if (typed != NULL)
            choose_side(run, is_arm && inputs[run->input].arms_differ
                                 ? xformat("%s/%s", typed, run->label)
                                 : xstrdup(typed));
    }
    xfree(inputs);
}

/* The folders at which the paths of the only input's runs part. */
struct subfolders {
    struct name_index names; /* none unless every run is in one, and they can be sides */
    size_t *of_run;
    size_t from_end; /* which component of the first run's path they are */
};

static void subfolders_free(struct subfolders *subfolders)
{
    name_index_free(&subfolders->names);
    xfree(subfolders->of_run);
}

static struct subfolders find_subfolders(const struct runs *runs, const struct input_paths *paths,
                                         const struct path_pattern *pattern)
{
    struct subfolders found = {.of_run = xcalloc(runs->count, sizeof *found.of_run)};
    const struct run *first = &runs->items[0];
    bool usable = paths->count == 1 && paths->items[0].label == NULL;
    size_t shared = SIZE_MAX;
    for (const struct run *run = first; usable && run < runs->items + runs->count; run++) {
        size_t length = common_folder_length(first->source, run->source);
        shared = length < shared ? length : shared;
        usable = run->design.sweep == NULL && same_text(run->label, first->label);
    }
    bool any_is_deeper = false;
    for (size_t i = 0; usable && i < runs->count; i++) {
        const char *rest = runs->items[i].source + shared;
        char *name = xstrndup(rest, strcspn(rest, "/"));
        found.of_run[i] = name_index_add(&found.names, name);
        xfree(name);
        any_is_deeper |= strchr(rest, '/') != NULL;
        usable = strchr(rest, '/') != NULL || runs->items[i].kind == KIND_RUN;
    }
    for (const char *at = usable ? first->source + shared : ""; *at != '\0'; at++)
        found.from_end += *at == '/';
    if (!usable || !any_is_deeper || pattern_has_round_at(pattern, found.from_end) ||
        names_count_repeats(found.names.names, found.names.count))
        name_index_free(&found.names);
    return found;
}

/* If no set-up is in two of them, the subfolders only sort the runs by what these tell anyway. */
static bool repeat_a_setup(const struct runs *runs, const struct subfolders *subfolders)
{
    struct name_index setups = {0};
    size_t *homes = xcalloc(runs->count, sizeof *homes);
    bool repeats = false;
    for (size_t i = 0; subfolders->names.count > 0 && !repeats && i < runs->count; i++) {
        struct text setup = {0};
        for (const struct factor_kind *kind = factor_kinds; kind->name != NULL; kind++) {
            const char *value = factor_evident(&runs->items[i], kind->name);
            text_printf(&setup, "%s\n", value != NULL ? value : "");
        }
        size_t number = name_index_add(&setups, setup.data);
        if (setups.uses[number] == 1)
            homes[number] = subfolders->of_run[i];
        repeats = homes[number] != subfolders->of_run[i];
        text_free(&setup);
    }
    xfree(homes);
    name_index_free(&setups);
    return repeats;
}

void factor_from_subfolders(struct runs *runs, const struct input_paths *paths,
                            const struct path_pattern *pattern)
{
    struct subfolders subfolders = find_subfolders(runs, paths, pattern);
    if (!pattern_reaches(pattern, subfolders.from_end) && repeat_a_setup(runs, &subfolders))
        for (size_t i = 0; i < runs->count; i++)
            factor_set_text(&runs->items[i], FACTOR_FOLDER,
                            subfolders.names.names[subfolders.of_run[i]]);
    subfolders_free(&subfolders);
}

/* Numbers by their value, so that 0.25 comes before 0.5; but 4.9 before 4.10, as for versions. */
static int compare_naturally(const void *left, const void *right)
{
    const char *a = *(const char *const *)left;
    const char *b = *(const char *const *)right;
    if (strncmp(a, "0.", 2) == 0 && strncmp(b, "0.", 2) == 0 && strtod(a, NULL) != strtod(b, NULL))
        return strtod(a, NULL) < strtod(b, NULL) ? -1 : 1;
    return strverscmp(a, b);
}

/* Runs without a label are dropped. */
static void sort_by_label(struct runs *runs)
{
    const char **sorted = xcalloc(runs->count, sizeof *sorted);
    size_t count = 0;
    for (size_t i = 0; i < runs->count; i++)
        if (runs->items[i].label != NULL)
            sorted[count++] = runs->items[i].label;
    qsort(sorted, count, sizeof *sorted, compare_naturally);
    struct name_index order = {0};
    for (size_t i = 0; i < count; i++)
        name_index_add(&order, sorted[i]);
    size_t *ranks = xcalloc(runs->count, sizeof *ranks);
    for (size_t i = 0; i < runs->count; i++)
        ranks[i] = runs->items[i].label != NULL ? name_index_find(&order, runs->items[i].label)
                                                : RANK_DROPPED;
    runs_arrange(runs, ranks);
    xfree(ranks);
    name_index_free(&order);
    xfree(sorted);
}

/* The runs of two folders, labels or arms are no repeats of one another, whatever the sides are.
 * Single runs that go by their paths may well be. */
static void keep_labels_as_factor(struct runs *runs, const struct input_paths *paths)
{
    struct input_labels *inputs = survey_inputs(runs, paths);
    bool *counts = xcalloc(runs->count, sizeof *counts);
    for (size_t i = 0; i < runs->count; i++)
        counts[i] = runs->items[i].label != NULL ||
                    (paths->count > 1 && inputs[runs->items[i].input].run_count > 1) ||
                    *paths->items[runs->items[i].input].window != '\0';
    labels_from_paths(runs, paths);
    struct name_index labels = {0};
    for (size_t i = 0; i < runs->count; i++)
        name_index_add(&labels, counts[i] ? runs->items[i].label : "");
    for (size_t i = 0; labels.count > 1 && i < runs->count; i++)
        if (counts[i])
            factor_set_text(&runs->items[i], FACTOR_INPUT, runs->items[i].label);
    name_index_free(&labels);
    xfree(counts);
    xfree(inputs);
}

bool sides_by_factor(struct runs *runs, const struct input_paths *paths, const char *name,
                     struct error *error)
{
    if (!runs_have_factor(runs, name, error))
        return false;
    keep_labels_as_factor(runs, paths);
    size_t lacking = 0;
    const char *example = NULL;
    for (struct run *run = runs->items; run < runs->items + runs->count; run++) {
        const char *value = factor_text(run, name);
        choose_side(run, value != NULL ? xstrdup(value) : NULL);
        if (value == NULL && lacking++ == 0)
            example = run->source;
    }
    if (lacking > 0)
        warnings_add(&runs->warnings, WARNING_LEFT_OUT_UNASKED,
                     "left out %zu of %zu runs that do not tell their %s, such as %s", lacking,
                     runs->count, name, example);
    sort_by_label(runs);
    words_add(&runs->pooled, "%s", name);
    return true;
}

static void put_first(struct runs *runs, const char *label)
{
    size_t *ranks = xcalloc(runs->count, sizeof *ranks);
    for (size_t i = 0; i < runs->count; i++)
        ranks[i] = strcmp(runs->items[i].label, label) != 0;
    runs_arrange(runs, ranks);
    xfree(ranks);
}

/* The alphabet would make baselines of "after" and "new". */
static const char *likely_baseline(const struct name_index *names)
{
    static const char *const usual[] = {
        "baseline",      "base",          "before",        "old",
        "unpatched",     "vanilla",       "stock",         "control",
        "master",        "main",          "head",          "nopatch",
        "without-patch", "without_patch", "without patch", "without the patch"};
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        for (size_t j = 0; j < names->count; j++)
            if (strcasecmp(names->names[j], usual[i]) == 0)
                return names->names[j];
    return NULL;
}

static bool sides_from_subfolders(struct runs *runs, const struct input_paths *paths,
                                  const struct path_pattern *pattern, enum side_need need)
{
    struct subfolders subfolders = find_subfolders(runs, paths, pattern);
    bool are_sides = need == SIDES_NEEDED
                         ? subfolders.names.count > 1
                         : need == SIDES_WELCOME && repeat_a_setup(runs, &subfolders);
    for (size_t i = 0; are_sides && i < runs->count; i++) {
        struct run *run = &runs->items[i];
        choose_side(run, xstrdup(subfolders.names.names[subfolders.of_run[i]]));
        if (same_text(factor_text(run, FACTOR_FOLDER), run->label))
            factor_set_text(run, FACTOR_FOLDER, NULL);
    }
    if (are_sides)
        sort_by_label(runs);
    if (are_sides && likely_baseline(&subfolders.names) != NULL)
        put_first(runs, likely_baseline(&subfolders.names));
    subfolders_free(&subfolders);
    return are_sides;
}

void sides_within_input(struct runs *runs, const struct input_paths *paths,
                        const struct path_pattern *pattern, enum side_need need)
{
    if (paths->count > 1 || paths->items[0].label != NULL ||
        (!words_have(&runs->pooled, FACTOR_FOLDER) &&
         sides_from_subfolders(runs, paths, pattern, need)) ||
        words_have(&runs->pooled, FACTOR_HEADING))
        return;
    struct name_index headings = {0};
    for (struct run *run = runs->items; run < runs->items + runs->count; run++) {
        const char *heading = factor_text(run, FACTOR_HEADING);
        if (heading != NULL) {
            name_index_add(&headings, heading);
            choose_side(run, xstrdup(heading));
        }
        factor_set_text(run, FACTOR_HEADING, NULL);
    }
    if (need != SIDES_UNUSED && likely_baseline(&headings) != NULL)
        put_first(runs, likely_baseline(&headings));
    name_index_free(&headings);
}

/* Runs that get one label, which is the end of a path. */
struct named_path {
    char *path;
    const char *label;
    size_t copy; /* from 1, among those whose whole paths are equal */
};

/* The path to name the run after, or NULL if it keeps its label. */
static char *naming_path(const struct run *run, const struct input_paths *paths,
                         const struct input_labels *inputs)
{
    const struct input_path *input = &paths->items[run->input];
    bool goes_by_itself =
        run->design.sweep != NULL ||
        (run->kind == KIND_RUN && (paths->count == 1 || !inputs[run->input].others_differ));
    if (run->design.side_chosen || (goes_by_itself && run->label != NULL))
        return NULL;
    if (!goes_by_itself && strcmp(input->path, "-") == 0)
        return xstrdup("/stdin");
    /* A sweep's runs lie directly inside it. */
    char *typed = xformat("%s%s", goes_by_itself ? run->source : input->path,
                          run->design.sweep != NULL ? "/.." : "");
    char *path = absolute_path(typed);
    char *with_window = xformat("%s%s", path, input->window);
    xfree(path);
    xfree(typed);
    return with_window;
}

/* `kept` has the labels of the runs that are not named after a path. */
static void lengthen_labels(struct named_path *all, size_t count, const struct name_index *kept)
{
    for (bool changed = true; changed;) {
        changed = false;
        struct name_index labels = {0};
        for (size_t i = 0; i < count; i++)
            if (all[i].copy == 1)
                name_index_add(&labels, all[i].label);
        for (struct named_path *named = all; named < all + count; named++) {
            bool collides = name_index_uses(&labels, named->label) > 1 ||
                            name_index_find(kept, named->label) != SIZE_MAX;
            if (!collides || named->label == named->path)
                continue;
            const char *slash = memrchr(named->path, '/', (size_t)(named->label - 1 - named->path));
            named->label = slash != NULL ? slash + 1 : named->path;
            changed = true;
        }
        name_index_free(&labels);
    }
}

void labels_from_paths(struct runs *runs, const struct input_paths *paths)
{
    struct input_labels *inputs = survey_inputs(runs, paths);
    struct named_path *all = xcalloc(runs->count, sizeof *all);
    size_t *named_of = xcalloc(runs->count, sizeof *named_of);
    struct name_index sides = {0};
    struct name_index whole_paths = {0};
    struct name_index kept = {0};
    for (size_t i = 0; i < runs->count; i++) {
        struct run *run = &runs->items[i];
        char *path = naming_path(run, paths, inputs);
        if (path == NULL) {
            if (!run->design.side_chosen)
                set_label(run, xformat("%s%s", run->label, paths->items[run->input].window));
            name_index_add(&kept, run->label);
            named_of[i] = SIZE_MAX;
            continue;
        }
        char *key = xformat("%zu %s", run->input, path);
        named_of[i] = name_index_add(&sides, key);
        xfree(key);
        if (sides.uses[named_of[i]] > 1) {
            xfree(path);
            continue;
        }
        const char *name = strrchr(path, '/') + 1;
        size_t whole = name_index_add(&whole_paths, path);
        all[named_of[i]] =
            (struct named_path){path, *name != '\0' ? name : path, whole_paths.uses[whole]};
    }
    lengthen_labels(all, sides.count, &kept);
    for (size_t i = 0; i < runs->count; i++) {
        const struct named_path *named = named_of[i] != SIZE_MAX ? &all[named_of[i]] : NULL;
        if (named != NULL)
            set_label(&runs->items[i], named->copy > 1
                                           ? xformat("%s (%zu)", named->label, named->copy)
                                           : xstrdup(named->label));
    }
    for (size_t i = 0; all != NULL && i < sides.count; i++)
        xfree(all[i].path);
    name_index_free(&sides);
    name_index_free(&whole_paths);
    name_index_free(&kept);
    xfree(named_of);
    xfree(all);
    xfree(inputs);
}

bool sides_put_first(struct runs *runs, const char *label, struct error *error)
{
    struct name_index labels = {0};
    for (size_t i = 0; i < runs->count; i++)
        name_index_add(&labels, runs->items[i].label);
    bool found = name_index_find(&labels, label) != SIZE_MAX;
    if (found) {
        put_first(runs, label);
    } else {
        char *list = list_of_names(&labels);
        error_set(error, "no side is called \"%s\"; there %s %s", label,
                  labels.count > 1 ? "are" : "is only", list);
        xfree(list);
    }
    name_index_free(&labels);
    return found;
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

/* The repeats that have one name but for their number. */
struct repeat_set {
    const char *first_source;
    size_t shared; /* the length of the folders that all of them lie in */
    bool files_differ;
};

void repeats_name_files(struct runs *runs, const struct input_paths *paths)
{
    struct name_index names = {0};
    struct repeat_set *sets = xcalloc(runs->count, sizeof *sets);
    size_t *set_of = xcalloc(runs->count, sizeof *set_of);
    for (size_t i = 0; i < runs->count; i++) {
        struct run unnumbered = runs->items[i];
        unnumbered.design.repeat = 0;
        char *name = run_name(&unnumbered);
        set_of[i] = name_index_add(&names, name);
        xfree(name);
        struct repeat_set *set = &sets[set_of[i]];
        if (set->first_source == NULL)
            *set = (struct repeat_set){unnumbered.source, SIZE_MAX, false};
        size_t length = common_folder_length(set->first_source, unnumbered.source);
        set->shared = length < set->shared ? length : set->shared;
        set->files_differ |= strcmp(set->first_source, unnumbered.source) != 0;
    }
    for (size_t i = 0; i < runs->count; i++) {
        struct run *run = &runs->items[i];
        const struct input_path *input = &paths->items[run->input];
        const char *file = run->source + sets[set_of[i]].shared;
        bool was_named = !input->is_match && strlen(run->source) <= strlen(input->path);
        if (sets[set_of[i]].files_differ && !was_named && last_number(file) != run->design.repeat)
            run->design.file = xstrdup(file);
    }
    xfree(set_of);
    xfree(sets);
    name_index_free(&names);
}
