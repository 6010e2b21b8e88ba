#include "analyze/assemble/input.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyze/assemble/assemble.h"
#include "analyze/assemble/merge/merge.h"
#include "analyze/model/factor.h"
#include "analyze/readers/reader.h"
#include "analyze/readers/server_log/server_log.h"
#include "units.h"

struct loading {
    const struct selection *selection;
    struct input_paths paths;
    struct path_pattern *pattern;
    struct search search;
};

static void word_facts(struct run *run)
{
    const struct thread_gap *gap = &run->thread_gap;
    if (gap->last_file != NULL) {
        warnings_add(&run->warnings, WARNING_INCOMPLETE,
                     "%s is of thread %d, but only %zu of the run's files %s here, so totals and "
                     "tps are too low",
                     gap->last_file, gap->threads - 1, gap->file_count,
                     gap->file_count == 1 ? "is" : "are");
    }
    run_word_corrections(run);
}

/* Gives the wanted runs, of which those on a side that the user chose have their labels. */
static bool select_runs(struct loading *loading, struct runs *runs, struct error *error)
{
    const struct selection *selection = loading->selection;
    const struct input_paths *paths = &loading->paths;
    if (!search_read(&loading->search, runs, error))
        return false;
    for (size_t i = 0; i < runs->count; i++)
        word_facts(&runs->items[i]);
    labels_from_headings(runs);
    labels_from_arguments(runs, paths);
    shards_join(runs, paths);
    if (loading->pattern != NULL && !runs_match(runs, loading->pattern, error))
        return false;
    cells_add_factors(runs);
    factor_from_subfolders(runs, paths, loading->pattern);
    for (size_t i = 0; i < selection->conditions.count; i++)
        if (!runs_where(runs, selection->conditions.items[i], error))
            return false;
    for (size_t i = 0; i < selection->pooled.count; i++) {
        if (!runs_have_factor(runs, selection->pooled.items[i], error))
            return FAIL_IN(error, "--pool");
        words_add(&runs->pooled, "%s", selection->pooled.items[i]);
    }
    if (selection->by != NULL)
        return sides_by_factor(runs, paths, selection->by, error) || FAIL_IN(error, "--by");
    if (!paths->items[0].options.merge || selection->side_need == SIDES_NEEDED)
        sides_within_input(runs, paths, loading->pattern, selection->side_need);
    return true;
}

/* For each run, the number of the merged run that it goes into: one for each side that the user
 * chose, and one for all the others. A sweep's arms and cells are sides by design, so only their
 * rounds are merged. The caller frees them. */
static size_t *number_merged_runs(const struct runs *runs)
{
    struct name_index keys = {0};
    size_t *numbers = xcalloc(runs->count, sizeof *numbers);
    for (size_t i = 0; i < runs->count; i++) {
        const struct run *run = &runs->items[i];
        const char *arm = factor_text(run, FACTOR_INPUT);
        char *cell = pairs_text(&run->design.cell);
        bool is_named =
            run->label != NULL && (run->design.side_chosen || run->design.sweep != NULL);
        char *key = xformat("%d%s\n%s\n%s", run->design.sweep != NULL, is_named ? run->label : "",
                            arm != NULL && run->design.sweep != NULL ? arm : "", cell);
        numbers[i] = name_index_add(&keys, key);
        xfree(key);
        xfree(cell);
    }
    name_index_free(&keys);
    return numbers;
}

static void merge_sides(struct runs *runs, const struct input_paths *paths)
{
    size_t *numbers = number_merged_runs(runs);
    runs_arrange(runs, numbers);
    xfree(numbers);
    numbers = number_merged_runs(runs);
    size_t kept = 0;
    for (size_t start = 0, end = 0; start < runs->count; start = end) {
        while (end < runs->count && numbers[end] == numbers[start])
            end++;
        merge_runs(&runs->items[start], end - start,
                   &paths->items[runs->items[start].input].options);
        runs->items[kept++] = runs->items[start];
    }
    runs->count = kept;
    xfree(numbers);
}

/* A window as timestamps, in the time that the runs cover between them. */
static void pin_window(struct input_options *options, const struct coverage *whole)
{
    struct scope plain = options->scope;
    struct error unknown_times;
    if (whole->start_unix_us == UNKNOWN || !scope_place_window(&plain, whole, &unknown_times))
        return;
    options->merge_origin_us = whole->start_unix_us;
    options->scope.from_origin = options->scope.to_origin = ORIGIN_EPOCH;
    options->scope.from_us = whole->start_unix_us + plain.from_us;
    if (plain.to_us < INT64_MAX - whole->start_unix_us)
        options->scope.to_us = whole->start_unix_us + plain.to_us;
    else
        options->scope.to_origin = ORIGIN_START;
}

/* The time that the parts of a merged run cover between them, pauses included. */
struct merged_time {
    struct coverage whole;
    size_t part_count;
};

static void add_to_merged_time(struct merged_time *time, const struct coverage *part)
{
    struct coverage *whole = &time->whole;
    if (time->part_count++ == 0)
        whole->start_unix_us = part->start_unix_us;
    double shift_s = (double)(part->start_unix_us - whole->start_unix_us) / US_PER_S;
    whole->duration_s =
        fmax(whole->duration_s, shift_s + part->from_s + part->duration_s) - fmin(shift_s, 0);
    if (part->start_unix_us < whole->start_unix_us)
        whole->start_unix_us = part->start_unix_us; /* UNKNOWN, once any is */
}

/* With --merge, a window counts from the start of the merged run, which only a first reading of all
 * its parts can tell. An input keeps a window of its own, and so does one that goes into several
 * merged runs, such as a sweep. */
static bool give_one_origin(struct loading *loading, const struct input_options *options,
                            struct error *error)
{
    struct input_paths *paths = &loading->paths;
    for (size_t i = 0; i < paths->count; i++)
        if (*paths->items[i].window == '\0')
            scope_clear_window(&paths->items[i].options.scope);
    struct runs runs = {0};
    if (!select_runs(loading, &runs, error)) {
        runs_free(&runs);
        return false;
    }
    size_t *numbers = number_merged_runs(&runs);
    struct merged_time *times = xcalloc(runs.count + 1, sizeof *times);
    struct merged_time *several = &times[runs.count];
    struct merged_time **time_of = xcalloc(paths->count, sizeof(struct merged_time *));
    for (size_t i = 0; i < runs.count; i++) {
        struct merged_time *time = &times[numbers[i]];
        struct merged_time **of_input = &time_of[runs.items[i].input];
        add_to_merged_time(time, &runs.items[i].coverage);
        bool is_only =
            runs.items[i].design.sweep == NULL && (*of_input == NULL || *of_input == time);
        *of_input = is_only ? time : several;
    }
    for (size_t i = 0; i < paths->count; i++) {
        struct input_path *input = &paths->items[i];
        /* A later shard's input has no run of its own. */
        if (time_of[i] == NULL && i > 0 && same_text(input->label, input[-1].label))
            time_of[i] = time_of[i - 1];
        if (*input->window == '\0')
            input->options = *options;
        if (*input->window == '\0' && time_of[i] != NULL && time_of[i]->part_count > 1)
            pin_window(&input->options, &time_of[i]->whole);
    }
    xfree(time_of);
    xfree(times);
    xfree(numbers);
    runs_free(&runs);
    return true;
}

static bool check_two_sides(const struct runs *runs, struct error *error)
{
    for (size_t i = 0; i < runs->count; i++)
        if (runs->items[i].design.sweep != NULL ||
            strcmp(runs->items[i].label, runs->items[0].label) != 0)
            return true;
    char *options = naming_suggest_sides(runs);
    if (options == NULL)
        return true;
    error_set(error,
              "a comparison needs two sides, but there is only \"%s\", with %zu runs; give another "
              "input, or say what the sides are, as in: %s",
              runs->items[0].label, runs->count, options);
    xfree(options);
    return false;
}

static bool add_server_log(const char *path, struct runs *runs, struct error *error)
{
    struct source *source = source_scan(path, NULL, NULL, error);
    bool ok = source != NULL && server_events_add(source, runs, error);
    source_free(source);
    return ok || FAIL_IN(error, "--server-log");
}

static bool load(struct loading *loading, const struct input_options *options, struct runs *runs,
                 struct error *error)
{
    const struct selection *selection = loading->selection;
    if (!search_scan(&loading->search, error) ||
        (options->merge && scope_has_window(&options->scope) &&
         !give_one_origin(loading, options, error)) ||
        !select_runs(loading, runs, error))
        return false;
    if (options->merge)
        merge_sides(runs, &loading->paths);
    labels_from_paths(runs, &loading->paths);
    if (selection->baseline != NULL && !sides_put_first(runs, selection->baseline, error))
        return FAIL_IN(error, "--baseline");
    if (selection->side_need == SIDES_NEEDED && !check_two_sides(runs, error))
        return false;
    for (size_t i = 0; i < runs->count; i++) {
        struct run *run = &runs->items[i];
        run->coverage.show_clock = selection->show_clock;
        if (selection->show_clock && run->coverage.start_unix_us == UNKNOWN &&
            run->points.count > 0)
            warnings_add(&run->warnings, WARNING_ASSUMED,
                         "it does not tell when it ran, so --clock has no effect");
    }
    for (size_t i = 0; i < selection->server_logs.count; i++)
        if (!add_server_log(selection->server_logs.items[i], runs, error))
            return false;
    cells_assign(runs);
    repeats_name_files(runs, &loading->paths);
    if (loading->pattern == NULL && selection->pooled.count == 0)
        naming_review_repeats(runs);
    return true;
}

bool inputs_load(const char *const *inputs, size_t count, const struct input_options *options,
                 const struct selection *selection, struct runs *runs, struct error *error)
{
    struct loading loading = {.selection = selection};
    bool ok = count > 0 || FAIL(error, "no input was given");
    if (ok && selection->match != NULL) {
        loading.pattern = pattern_new(selection->match, error);
        ok = loading.pattern != NULL;
    }
    for (size_t i = 0; ok && i < count; i++)
        ok = input_paths_add(&loading.paths, inputs[i], options, error);
    loading.search =
        (struct search){.paths = &loading.paths,
                        .pattern = loading.pattern,
                        .arguments_are_sides = selection->side_need == SIDES_NEEDED && count == 2};
    ok = ok && load(&loading, options, runs, error);
    search_free(&loading.search);
    pattern_free(loading.pattern);
    input_paths_free(&loading.paths);
    return ok;
}
