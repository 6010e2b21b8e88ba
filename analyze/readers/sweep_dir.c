#include "analyze/readers/reader.h"

#include <stdlib.h>

#include "analyze/model/factor.h"
#include "sweep_manifest.h"

#define MOST_INPUTS_NAMED 3

struct sweep_reading {
    const struct reader *run_reader;
    const struct source *folder;
    const struct input_options *options;
    struct sweep_manifest manifest;
    struct runs *runs;
    size_t unprofiled; /* the next run of this arm and cell to get a profile */
};

static int by_arm_cell_and_round(const void *left, const void *right)
{
    const struct sweep_run *a = left, *b = right;
    return ORDER_OF(a->arm, b->arm) ?: ORDER_OF(a->cell, b->cell) ?: ORDER_OF(a->only_profile, b->only_profile) ?: ORDER_OF(a->round, b->round);
}

static void leave_out(struct sweep_reading *reading, const struct sweep_run *run,
                      enum warning_code code, const char *reason)
{
    char *name = sweep_describe_run(&reading->manifest, run);
    warnings_add(&reading->runs->warnings, run->only_profile ? WARNING_LEFT_OUT : code,
                 "%s: left out %s: %s", reading->folder->path, name, reason);
}

/* Of two builds with the same server binary, each module that differs becomes a fact of both. Other
 * builds are known to differ, and listing their modules would say nothing. */
static void add_modules(const json_t *facts, const json_t *other, struct run *placed)
{
    json_t *ours = json_object_get(facts, "modules"), *theirs = json_object_get(other, "modules");
    json_t *lists[] = {ours, theirs}, *unused;
    const char *name;
    if (!json_equal(json_object_get(facts, BUILD_CHECKSUM),
                    json_object_get(other, BUILD_CHECKSUM)) ||
        ours == NULL || theirs == NULL)
        return;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        json_object_foreach (lists[i], name, unused) {
            const char *checksum = json_string_value(json_object_get(ours, name));
            if (!same_text(checksum, json_string_value(json_object_get(theirs, name))))
                pairs_set(&placed->provenance.server_build, xformat(BUILD_MODULE_PREFIX "%s", name),
                          checksum != NULL ? checksum : "missing");
        }
}

static void add_build(json_t *builds, const char *label, struct run *placed)
{
    json_t *facts = json_object_get(builds, label), *other;
    json_object_foreach (builds, label, other)
        add_modules(facts, other, placed);
    static const char *const names[] = {BUILD_FLAGS, BUILD_CHECKSUM};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        pairs_set(&placed->provenance.server_build, names[i],
                  json_string_value(json_object_get(facts, names[i])));
}

static void add_capacity(const json_t *limits, const struct sweep_run *run, struct run *placed)
{
    struct text text = {0};
    for (size_t i = 0; i < json_array_size(limits); i++)
        if (json_is_string(json_array_get(limits, i)))
            text_printf(&text, "%s%s", text.length > 0 ? " and " : "",
                        json_string_value(json_array_get(limits, i)));
    placed->capacity = (struct capacity){.tps = run->capacity_tps,
                                         .limits = text_take(&text),
                                         .client_is_limit = run->client_is_limit};
    /* Its rate is the result, and no part of the set-up. */
    factor_set_text(placed, FACTOR_RATE, NULL);
}

/* If every run of the cell read from the disk, that is the set-up, as when a hook empties the
 * cache. */
static void warn_uncached(const struct sweep_manifest *manifest, const struct sweep_run *run,
                          struct run *placed)
{
    bool alike = true;
    for (const struct sweep_run *other = manifest->runs;
         alike && other < END_OF(manifest->runs, manifest->run_count); other++)
        alike = other->cell != run->cell || !sweep_run_counts(other) || other->uncached_bytes > 0;
    warnings_add(&placed->warnings, alike ? WARNING_UNCACHED_ALIKE : WARNING_UNCACHED,
                 "the server " UNCACHED_WORDS "; free some memory, or load less data",
                 (double)run->uncached_bytes / 1e6);
}

/* A script keeps its name in all rounds, wherever a resumed sweep found it. */
static void name_scripts(const struct sweep_inputs *inputs, struct run *placed)
{
    const char *workload = factor_text(placed, FACTOR_WORKLOAD);
    if (workload != NULL)
        factor_set_text(placed, FACTOR_WORKLOAD, xstrdup(sweep_input_as_named(inputs, workload)));
    struct breakdown *scripts = &placed->breakdowns[BY_SCRIPT];
    for (size_t i = 0; i < scripts->count; i++)
        if (scripts->items[i].name != NULL)
            scripts->items[i].name = xstrdup(sweep_input_as_named(inputs, scripts->items[i].name));
}

static char *note_on_inputs(const struct sweep_inputs *inputs)
{
    struct text note = {0};
    size_t flawed = 0;
    text_add(&note, "The sweep directory holds its input files, so run the command below in it.");
    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->items[i].loss != INPUT_WHOLE && ++flawed <= MOST_INPUTS_NAMED)
            text_printf(&note, " %s.", sweep_describe_input(&inputs->items[i]));
    if (flawed > MOST_INPUTS_NAMED)
        text_printf(&note, " " SWEEP_MANIFEST_NAME " lists %zu more such files.",
                    flawed - MOST_INPUTS_NAMED);
    return text_take(&note);
}

static int count_looks(const struct sweep_manifest *manifest, const struct sweep_run *run)
{
    int looks = manifest->extension_count > 0;
    for (size_t i = 0; i < manifest->extension_count; i++) {
        const struct words *lengthened = &manifest->extensions[i].lengthened;
        looks += run->arm == 0 ? lengthened->count > 0
                               : words_have(lengthened, sweep_arm_label(manifest, run));
    }
    return looks;
}

static void place_in_sweep(const struct sweep_manifest *manifest, const struct sweep_run *run,
                           struct run *placed)
{
    placed->label = manifest->unnamed ? NULL : xstrdup(sweep_arm_label(manifest, run));
    placed->design.sweep = xstrdup(manifest->id);
    placed->design.sweep_arms = json_array_size(manifest->arms);
    /* To repeat the run, one repeats the sweep, with its hooks and its order. */
    placed->provenance.command = xstrdup(manifest->repeat ? manifest->repeat : manifest->command);
    if (manifest->inputs.count > 0) {
        placed->provenance.command_note = note_on_inputs(&manifest->inputs);
        name_scripts(&manifest->inputs, placed);
    }
    placed->design.looks = count_looks(manifest, run);
    placed->design.round = run->round;
    add_build(json_object_get(manifest->plan, "builds"), sweep_arm_label(manifest, run), placed);
    if (run->uncached_bytes > 0)
        warn_uncached(manifest, run, placed);
    if (run->capacity_tps > 0)
        add_capacity(json_object_get(manifest->plan, "capacity"), run, placed);
    /* The runner's default scale says nothing about the user's own tables. */
    if (json_object_get(manifest->plan, "load") && !json_object_get(manifest->plan, "init") &&
        factor_number(placed, FACTOR_SCALE) == 1)
        factor_set_text(placed, FACTOR_SCALE, NULL);
    const char *option;
    json_t *value;
    json_object_foreach (json_array_get(manifest->cells, run->cell), option, value)
        pairs_set(&placed->design.cell, option, json_string_value(value));
    if (pairs_get(&placed->design.cell, SWEEP_QUERY_KEY) != NULL)
        factor_set_text(placed, FACTOR_WORKLOAD, pairs_get(&placed->design.cell, SWEEP_QUERY_KEY));
}

/* The profiler slowed such a run down, so nothing but its profile may count. That goes to one of
 * the timed runs of its arm and cell, in their order, and the rest of the run is dropped. */
static void keep_only_profile(struct sweep_reading *reading, const struct sweep_run *run,
                              struct run *profiled)
{
    if (reading->unprofiled == reading->runs->count) {
        leave_out(reading, run, WARNING_LEFT_OUT, "more runs were profiled than timed");
        return;
    }
    struct run *timed = &reading->runs->items[reading->unprofiled++];
    timed->profile = profiled->profile;
    timed->breakdowns[BY_FUNCTION] = profiled->breakdowns[BY_FUNCTION];
    profiled->breakdowns[BY_FUNCTION] = (struct breakdown){0};
    for (size_t i = 0; i < profiled->warnings.count; i++)
        if (profiled->warnings.items[i].code == WARNING_DAMAGED_PROFILE)
            warnings_add_about(&reading->runs->warnings, profiled->source,
                               &profiled->warnings.items[i]);
}

static bool read_folder(const struct sweep_reading *reading, const char *path, struct runs *one,
                        struct error *error)
{
    const struct source *folder = source_find(reading->folder, path);
    struct read_request request = {.files = &folder, .count = 1, .options = reading->options};
    return folder != NULL && folder->is_folder
               ? reader_run(reading->run_reader, &request, one, error)
               : FAIL(error, "%s/%s is missing", reading->folder->path, path);
}

/* No figure rests on the trials' folders, so users may delete them. */
static void add_trials(const struct sweep_reading *reading, const struct sweep_run *run,
                       struct capacity *capacity)
{
    for (size_t i = 0; i < run->trial_count; i++) {
        const struct sweep_trial *trial = &run->trials[i];
        struct runs one = {0};
        struct error ignored;
        if (trial->rate == 0 ||
            !read_folder(reading, sweep_trial_directory(run, i, trial->rate), &one, &ignored) ||
            one.count != 1)
            continue;
        struct trial *place = APPEND(capacity->trials, capacity->trial_count);
        for (; place > capacity->trials && place[-1].rate > trial->rate; place--)
            *place = place[-1];
        *place = (struct trial){trial->rate, trial->holds, one.items};
    }
}

/* A run that the options miss is left out by reader_run. */
static void add_run(struct sweep_reading *reading, const struct sweep_run *run)
{
    struct runs one = {0};
    struct error error;
    bool ok = read_folder(reading, run->directory, &one, &error);
    warnings_add_all(&reading->runs->warnings, &one.warnings);
    if (!ok) {
        leave_out(reading, run, WARNING_DAMAGED, error.message);
    } else if (one.count == 1 && run->only_profile) {
        keep_only_profile(reading, run, one.items);
    } else if (one.count == 1) {
        place_in_sweep(&reading->manifest, run, one.items);
        if (reading->options->wants_trials)
            add_trials(reading, run, &one.items->capacity);
        *runs_add(reading->runs, one.items->kind) = one.items[0];
        one.count = 0;
    }
    runs_free(&one);
}

/* A sweep without a usable run is no error, as it may be one night among many. */
static void add_runs(struct sweep_reading *reading)
{
    struct sweep_manifest *manifest = &reading->manifest;
    const char *path = reading->folder->path;
    size_t unfinished = 0;
    bool lacks_timed_runs = false;
    int rounds_to_stop = sweep_rounds_to_stop(manifest);
    qsort(manifest->runs, manifest->run_count, sizeof *manifest->runs, by_arm_cell_and_round);
    for (size_t i = 0; i < manifest->run_count; i++) {
        const struct sweep_run *run = &manifest->runs[i];
        if (i == 0 || run->arm != run[-1].arm || run->cell != run[-1].cell)
            reading->unprofiled = reading->runs->count;
        if (run->state == SWEEP_DONE) {
            add_run(reading, run);
        } else if (run->state == SWEEP_FAILED) {
            leave_out(reading, run, WARNING_FAILED_RUN,
                      run->reason != NULL ? run->reason : "it failed");
        } else if (run->state != SWEEP_SKIPPED) {
            unfinished++;
            lacks_timed_runs |= !run->only_profile;
        }
    }
    const char *resume = xformat("pgtally sweep --resume -o %s", shell_word(path));
    if (rounds_to_stop > 0 && unfinished < manifest->run_count)
        warnings_add(&reading->runs->warnings, WARNING_INCOMPLETE,
                     "%s: the sweep is unfinished; if it has stopped, "
                     "%s goes on towards its --precision, and adding --rounds %d ends it at the "
                     "rounds begun so far",
                     path, resume, rounds_to_stop);
    else if (unfinished > 0)
        warnings_add(
            &reading->runs->warnings, lacks_timed_runs ? WARNING_INCOMPLETE : WARNING_LEFT_OUT,
            "%s: left out %s as unfinished; if the sweep has stopped, %s finishes it%s", path,
            rounds_to_stop > 0 ? "all runs"
                               : xformat("%zu of %zu runs", unfinished, manifest->run_count),
            resume,
            unfinished == manifest->run_count
                ? "; to look at a run that is going, name its own folder"
                : "");
}

static bool read_manifest(const struct source *folder, struct text *manifest, struct error *error)
{
    const struct source *file = source_find(folder, SWEEP_MANIFEST_NAME);
    return source_read_all(file, SWEEP_MAX_MANIFEST_BYTES, manifest, error) ||
           FAIL_IN(error, "%s", file->path);
}

static enum likeness sniff_sweep(struct sniffing *sniffing)
{
    const struct source *file = source_find(sniffing->source, SWEEP_MANIFEST_NAME);
    if (file == NULL || file->is_folder)
        return LIKENESS_NONE;
    struct text manifest = {0};
    struct error found_again_later;
    bool is_sweep = !read_manifest(sniffing->source, &manifest, &found_again_later) ||
                    sweep_manifest_recognize(manifest.data, manifest.length);
    return is_sweep ? LIKENESS_SURE : LIKENESS_NONE;
}

bool sweep_dir_read(const struct reader *run_reader, const struct read_request *request,
                    struct runs *runs, struct error *error)
{
    const struct source *folder = request->files[0];
    struct sweep_reading reading = {
        .run_reader = run_reader, .folder = folder, .options = request->options, .runs = runs};
    struct text text = {0};
    if (!read_manifest(folder, &text, error))
        return false;
    bool ok = sweep_manifest_parse(text.data, text.length, &reading.manifest, error) ||
              FAIL_IN(error, "%s/%s", folder->path, SWEEP_MANIFEST_NAME);
    if (ok)
        add_runs(&reading);
    sweep_manifest_free(&reading.manifest);
    return ok;
}

static bool read_sweep(const struct read_request *request, struct runs *runs, struct error *error)
{
    return sweep_dir_read(&run_directory_reader, request, runs, error);
}

const struct reader sweep_directory_reader = {
    .name = "sweep directory",
    .role = ROLE_FOLDER_OF_RUNS,
    .sniff = sniff_sweep,
    .read = read_sweep,
};
