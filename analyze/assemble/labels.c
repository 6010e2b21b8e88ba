#include "analyze/assemble/assemble.h"

#include <strings.h>

#include "analyze/model/factor.h"

static void choose_side(struct run *run, char *label)
{
    run->label = label;
    run->design.side_chosen = true;
}

/* Whether the runs of one input agree on the labels that their files gave them. */
struct survey {
    size_t run_count;
    const char *first_arm;         /* the first label in a sweep */
    const struct run *first_other; /* the first run outside a sweep */
    bool arms_differ;
    bool others_differ; /* there are several runs outside sweeps, and they share no label */
};

static struct survey *survey_inputs(const struct runs *runs, const struct inputs *inputs)
{
    struct survey *surveys = xcalloc(inputs->count, sizeof *surveys);
    for (const struct run *run = runs->items; run < END_OF(runs->items, runs->count); run++) {
        struct survey *input = &surveys[run->input];
        input->run_count++;
        if (run->design.sweep == NULL && input->first_other == NULL)
            input->first_other = run;
        else if (run->design.sweep == NULL)
            input->others_differ |=
                run->label == NULL || !same_text(run->label, input->first_other->label);
        else if (run->label != NULL && input->first_arm == NULL)
            input->first_arm = run->label;
        else if (run->label != NULL)
            input->arms_differ |= !same_text(run->label, input->first_arm);
    }
    return surveys;
}

void labels_from_arguments(struct runs *runs, const struct inputs *inputs)
{
    const struct survey *surveys = survey_inputs(runs, inputs);
    for (struct run *run = runs->items; run < END_OF(runs->items, runs->count); run++) {
        if (!run->kind->is_run_directory && run->label != NULL) {
            factor_set_text(run, FACTOR_HEADING, run->label);
            run->label = NULL;
        }
        char *typed = inputs->items[run->input].label;
        bool keeps_arm =
            run->design.sweep != NULL && run->label != NULL && surveys[run->input].arms_differ;
        if (typed != NULL)
            choose_side(run, keeps_arm ? xformat("%s/%s", typed, run->label) : typed);
    }
}

/* Where the paths of the only input's runs first differ: old and new in results/old/c8/1.txt and
 * results/new/c8/1.txt. */
struct subfolders {
    struct name_index names; /* none unless every run is in one, and they can be sides */
    size_t *of_run;
    size_t component; /* of the first run's path, counting from 0 at its end */
};

static struct subfolders find_subfolders(const struct runs *runs, const struct inputs *inputs)
{
    struct subfolders found = {.of_run = xcalloc(runs->count, sizeof *found.of_run)};
    const struct run *first = &runs->items[0];
    bool usable = inputs->count == 1 && inputs->items[0].label == NULL;
    size_t shared = SIZE_MAX;
    for (const struct run *run = first; usable && run < END_OF(runs->items, runs->count); run++) {
        size_t length = common_folder_length(first->source, run->source);
        shared = length < shared ? length : shared;
        usable = run->design.sweep == NULL && same_text(run->label, first->label);
    }
    bool any_is_deeper = false;
    for (size_t i = 0; usable && i < runs->count; i++) {
        const char *rest = runs->items[i].source + shared;
        found.of_run[i] = number_key(&found.names, xstrndup(rest, strcspn(rest, "/")));
        any_is_deeper |= strchr(rest, '/') != NULL;
        usable = strchr(rest, '/') != NULL || runs->items[i].kind->is_run_directory;
    }
    found.component = usable ? count_slashes(first->source + shared) : 0;
    if (!usable || !any_is_deeper || pattern_has_round_at(inputs->pattern, found.component) ||
        names_count_repeats(found.names.names, found.names.count))
        found.names = (struct name_index){0};
    return found;
}

/* Whether some set-up is in two of the subfolders. If none is, as with c4/ and c8/, they only sort
 * the runs by a factor that the runs state anyway. */
static bool repeat_a_setup(const struct runs *runs, const struct subfolders *subfolders)
{
    struct name_index setups = {0}, setups_by_folder = {0};
    bool repeats = false;
    memory_context_open();
    for (size_t i = 0; subfolders->names.count > 0 && i < runs->count && !repeats; i++) {
        const char *setup = "";
        for (const struct factor_kind *kind = factor_kinds; kind->name != NULL; kind++)
            setup = composite_key("%s %s", setup, factor_evident(&runs->items[i], kind->name));
        size_t number = name_index_add(&setups, setup);
        number_key(&setups_by_folder, composite_key("%zu %zu", number, subfolders->of_run[i]));
        repeats = setups_by_folder.count > setups.count;
    }
    memory_context_close();
    return repeats;
}

void factor_from_subfolders(struct runs *runs, const struct inputs *inputs)
{
    struct subfolders subfolders = find_subfolders(runs, inputs);
    if (!pattern_reaches(inputs->pattern, subfolders.component) &&
        repeat_a_setup(runs, &subfolders))
        for (size_t i = 0; i < runs->count; i++)
            factor_set_text(&runs->items[i], FACTOR_FOLDER,
                            subfolders.names.names[subfolders.of_run[i]]);
}

static struct name_index labels_of(const struct runs *runs)
{
    struct name_index labels = {0};
    for (size_t i = 0; i < runs->count; i++)
        if (runs->items[i].label != NULL)
            name_index_add(&labels, runs->items[i].label);
    return labels;
}

/* Runs without a label are dropped. */
static void sort_by_label(struct runs *runs)
{
    struct name_index labels = labels_of(runs);
    struct name_index order = name_index_sorted(&labels);
    size_t *ranks = xcalloc(runs->count, sizeof *ranks);
    for (size_t i = 0; i < runs->count; i++)
        ranks[i] = runs->items[i].label != NULL ? name_index_find(&order, runs->items[i].label)
                                                : RANK_DROPPED;
    runs_arrange(runs, ranks);
}

/* In "old/ new/ --by client", the runs of old and new are still no repeats of one another, so their
 * labels become a factor. Files of one run each, as in "1.txt 2.txt", may well be repeats. */
static void keep_labels_as_factor(struct runs *runs, const struct inputs *inputs)
{
    struct survey *surveys = survey_inputs(runs, inputs);
    bool *counts = xcalloc(runs->count, sizeof *counts);
    for (size_t i = 0; i < runs->count; i++)
        counts[i] = runs->items[i].label != NULL ||
                    (inputs->count > 1 && surveys[runs->items[i].input].run_count > 1) ||
                    *inputs->items[runs->items[i].input].window != '\0';
    labels_from_paths(runs, inputs);
    struct name_index labels = {0};
    for (size_t i = 0; i < runs->count; i++)
        name_index_add(&labels, counts[i] ? runs->items[i].label : "");
    for (size_t i = 0; labels.count > 1 && i < runs->count; i++)
        if (counts[i])
            factor_set_text(&runs->items[i], FACTOR_INPUT, runs->items[i].label);
}

bool sides_by_factor(struct runs *runs, const struct inputs *inputs, const char *name,
                     struct error *error)
{
    if (!runs_have_factor(runs, name, error))
        return false;
    keep_labels_as_factor(runs, inputs);
    size_t lacking = 0;
    const char *example = NULL;
    for (struct run *run = runs->items; run < END_OF(runs->items, runs->count); run++) {
        const char *value = factor_text(run, name);
        choose_side(run, xstrdup_or_null(value));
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
        ranks[i] = !same_text(runs->items[i].label, label);
    runs_arrange(runs, ranks);
}

/* In natural order, "after" and "new" would come before "before" and "old". */
static void put_likely_baseline_first(struct runs *runs, const struct name_index *names)
{
    static const char *const usual[] = {
        "baseline",      "base",          "before",        "old",
        "unpatched",     "vanilla",       "stock",         "control",
        "master",        "main",          "head",          "nopatch",
        "without-patch", "without_patch", "without patch", "without the patch"};
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        for (size_t j = 0; j < names->count; j++) {
            if (strcasecmp(names->names[j], usual[i]) == 0) {
                put_first(runs, names->names[j]);
                return;
            }
        }
    }
}

static bool sides_from_subfolders(struct runs *runs, const struct inputs *inputs,
                                  enum side_need need)
{
    struct subfolders subfolders = find_subfolders(runs, inputs);
    bool are_sides = need == SIDES_NEEDED
                         ? subfolders.names.count > 1
                         : need == SIDES_WELCOME && repeat_a_setup(runs, &subfolders);
    if (subfolders.names.names == NULL || !are_sides)
        return false;
    for (size_t i = 0; i < runs->count; i++) {
        struct run *run = &runs->items[i];
        choose_side(run, xstrdup(subfolders.names.names[subfolders.of_run[i]]));
        if (same_text(factor_text(run, FACTOR_FOLDER), run->label))
            factor_set_text(run, FACTOR_FOLDER, NULL);
    }
    sort_by_label(runs);
    put_likely_baseline_first(runs, &subfolders.names);
    return true;
}

void sides_within_input(struct runs *runs, const struct inputs *inputs, enum side_need need)
{
    if (inputs->count > 1 || inputs->items[0].label != NULL ||
        (!words_have(&runs->pooled, FACTOR_FOLDER) && sides_from_subfolders(runs, inputs, need)) ||
        words_have(&runs->pooled, FACTOR_HEADING))
        return;
    struct name_index headings = {0};
    for (struct run *run = runs->items; run < END_OF(runs->items, runs->count); run++) {
        const char *heading = factor_text(run, FACTOR_HEADING);
        if (heading != NULL) {
            name_index_add(&headings, heading);
            choose_side(run, xstrdup(heading));
        }
        factor_set_text(run, FACTOR_HEADING, NULL);
    }
    if (need != SIDES_UNUSED)
        put_likely_baseline_first(runs, &headings);
}

/* A side that is named after the end of a path. */
struct named_path {
    char *path;
    const char *label;
    size_t copy; /* from 1, among those whose whole paths are equal */
};

/* The path to name the run after, or NULL if it keeps its label. */
static char *naming_path(const struct run *run, const struct inputs *inputs,
                         const struct survey *surveys)
{
    const struct input *input = &inputs->items[run->input];
    bool has_own_name =
        run->design.sweep != NULL ||
        (run->kind->is_run_directory && (inputs->count == 1 || !surveys[run->input].others_differ));
    if (run->design.side_chosen || (has_own_name && run->label != NULL))
        return NULL;
    if (!has_own_name && strcmp(input->path, "-") == 0)
        return xstrdup("/stdin");
    /* A sweep's runs lie directly inside it. */
    char *typed = xformat("%s%s", has_own_name ? run->source : input->path,
                          run->design.sweep != NULL ? "/.." : "");
    return xformat("%s%s", absolute_path(typed), input->window);
}

/* Adds folders in front of equal labels until they differ: "old/logs.tgz" and "new/logs.tgz".
 * `kept` has the labels of the runs that are not named after a path. */
static void lengthen_labels(struct named_path *all, size_t count, const struct name_index *kept)
{
    for (bool changed = true; changed;) {
        changed = false;
        struct name_index labels = {0};
        for (size_t i = 0; i < count; i++)
            if (all[i].copy == 1)
                name_index_add(&labels, all[i].label);
        for (struct named_path *named = all; named < END_OF(all, count); named++) {
            bool collides = name_index_uses(&labels, named->label) > 1 ||
                            name_index_find(kept, named->label) != SIZE_MAX;
            if (!collides || named->label == named->path)
                continue;
            const char *slash = memrchr(named->path, '/', (size_t)(named->label - 1 - named->path));
            named->label = slash != NULL ? slash + 1 : named->path;
            changed = true;
        }
    }
}

void labels_from_paths(struct runs *runs, const struct inputs *inputs)
{
    struct survey *surveys = survey_inputs(runs, inputs);
    struct named_path *all = xcalloc(runs->count, sizeof *all);
    size_t *named_of = xcalloc(runs->count, sizeof *named_of);
    struct name_index sides = {0};
    struct name_index whole_paths = {0};
    struct name_index kept = {0};
    for (size_t i = 0; i < runs->count; i++) {
        struct run *run = &runs->items[i];
        char *path = naming_path(run, inputs, surveys);
        if (path == NULL) {
            if (!run->design.side_chosen)
                run->label = xformat("%s%s", run->label, inputs->items[run->input].window);
            name_index_add(&kept, run->label);
            named_of[i] = SIZE_MAX;
            continue;
        }
        named_of[i] = number_key(&sides, composite_key("%zu %s", run->input, path));
        if (sides.uses[named_of[i]] > 1)
            continue;
        const char *name = strrchr(path, '/') + 1;
        size_t whole = name_index_add(&whole_paths, path);
        all[named_of[i]] =
            (struct named_path){path, *name != '\0' ? name : path, whole_paths.uses[whole]};
    }
    lengthen_labels(all, sides.count, &kept);
    for (size_t i = 0; i < runs->count; i++) {
        const struct named_path *named = named_of[i] != SIZE_MAX ? &all[named_of[i]] : NULL;
        if (named != NULL)
            runs->items[i].label = named->copy > 1 ? xformat("%s (%zu)", named->label, named->copy)
                                                   : xstrdup(named->label);
    }
}

size_t *number_sides(const struct runs *runs)
{
    struct name_index labels = {0};
    size_t *numbers = xcalloc(runs->count, sizeof *numbers);
    for (size_t i = 0; i < runs->count; i++)
        numbers[i] = name_index_add(&labels, runs->items[i].label);
    return numbers;
}

bool sides_put_first(struct runs *runs, const char *label, struct error *error)
{
    struct name_index labels = labels_of(runs);
    if (name_index_find(&labels, label) == SIZE_MAX)
        return FAIL(error, "no side is called \"%s\"; there %s %s", label,
                    labels.count > 1 ? "are" : "is only", list_of_names(&labels));
    put_first(runs, label);
    return true;
}
