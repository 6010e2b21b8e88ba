#include "analyze/readers/reader.h"

#include <stdlib.h>

#include "analyze/model/factor.h"
#include "text.h"

struct sweep_reading {
    const struct sweep_dir *dir;
    struct sweep_manifest manifest;
    struct runs *runs;
    struct error first_problem; /* why the first run that was left out was */
};

static int by_arm_cell_and_round(const void *left, const void *right)
{
    const struct sweep_run *a = left, *b = right;
    if (a->arm != b->arm)
        return a->arm < b->arm ? -1 : 1;
    if (a->cell != b->cell)
        return a->cell < b->cell ? -1 : 1;
    return a->round - b->round;
}

static void leave_out(struct sweep_reading *reading, const struct sweep_run *run,
                      enum warning_code code, const char *reason)
{
    char *name = sweep_describe_run(&reading->manifest, run);
    warnings_add(&reading->runs->warnings, code, "%s: left out %s: %s", reading->dir->path, name,
                 reason);
    if (reading->first_problem.message[0] == '\0')
        error_set(&reading->first_problem, "%s: %s", name, reason);
}

static void add_build(const json_t *facts, struct run *placed)
{
    static const char *const names[] = {"configure", "sha256"};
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
    placed->capacity = (struct capacity){run->capacity_tps, text_take(&text), run->client_is_limit};
    placed->client_bound |= run->client_is_limit;
    /* Its rate is the result, and no part of the set-up. */
    factor_set_text(placed, FACTOR_RATE, NULL);
}

static void place_in_sweep(const struct sweep_manifest *manifest, const struct sweep_run *run,
                           struct run *placed)
{
    placed->label = manifest->unnamed ? NULL : xstrdup(sweep_arm_label(manifest, run));
    placed->design.sweep = xstrdup(manifest->id);
    placed->design.sweep_arms = json_array_size(manifest->arms);
    /* To repeat the run, one repeats the sweep, with its hooks and its order. */
    placed->provenance.command = xstrdup(manifest->command);
    placed->design.round = run->round;
    add_build(
        json_object_get(json_object_get(manifest->plan, "builds"), sweep_arm_label(manifest, run)),
        placed);
    if (run->capacity_tps > 0)
        add_capacity(json_object_get(manifest->plan, "capacity"), run, placed);
    const char *option;
    json_t *value;
    json_object_foreach (json_array_get(manifest->cells, run->cell), option, value)
        pairs_set(&placed->design.cell, option, json_string_value(value));
}

static void add_run(struct sweep_reading *reading, const struct sweep_run *run)
{
    struct run *placed = runs_add(reading->runs, &run_directory_reader.kind);
    struct error error;
    if (reading->dir->read_run(reading->dir->context, run->directory, placed, &error)) {
        place_in_sweep(&reading->manifest, run, placed);
        return;
    }
    run_free(placed);
    reading->runs->count--;
    leave_out(reading, run, WARNING_DAMAGED, error.message);
}

static bool add_runs(struct sweep_reading *reading, struct error *error)
{
    struct sweep_manifest *manifest = &reading->manifest;
    size_t runs_before = reading->runs->count, unfinished = 0;
    qsort(manifest->runs, manifest->run_count, sizeof *manifest->runs, by_arm_cell_and_round);
    for (size_t i = 0; i < manifest->run_count; i++) {
        const struct sweep_run *run = &manifest->runs[i];
        if (run->state == SWEEP_DONE)
            add_run(reading, run);
        else if (run->state == SWEEP_FAILED)
            leave_out(reading, run, WARNING_FAILED_RUN,
                      run->reason != NULL ? run->reason : "it failed");
        else
            unfinished++;
    }
    if (reading->runs->count == runs_before && reading->first_problem.message[0] != '\0')
        return FAIL(error, "%s: no run of this sweep can be used; %s", reading->dir->path,
                    reading->first_problem.message);
    if (reading->runs->count == runs_before)
        return FAIL(error,
                    "%s: no run of this sweep has finished yet; to look at an unfinished one, name "
                    "its own folder",
                    reading->dir->path);
    if (unfinished > 0)
        warnings_add(&reading->runs->warnings, WARNING_INCOMPLETE,
                     "%s: left out %zu of %zu runs as unfinished; if the sweep has stopped, "
                     "pgtally sweep --resume finishes it",
                     reading->dir->path, unfinished, manifest->run_count);
    return true;
}

bool sweep_dir_read(const struct sweep_dir *dir, struct runs *runs, struct error *error)
{
    struct sweep_reading reading = {.dir = dir, .runs = runs};
    bool read = sweep_manifest_parse(dir->manifest, dir->manifest_length, &reading.manifest, error)
                    ? add_runs(&reading, error)
                    : FAIL_IN(error, "%s/%s", dir->path, SWEEP_MANIFEST_NAME);
    sweep_manifest_free(&reading.manifest);
    return read;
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

struct sweep_folder {
    const struct read_request *request;
    struct warnings *warnings;
};

/* A run that the options miss is no loss to the sweep. It stays empty, without a source. */
static bool read_sweep_run(void *context, const char *name, struct run *run, struct error *error)
{
    const struct sweep_folder *sweep = context;
    const struct source *folder = source_find(sweep->request->files[0], name);
    if (folder == NULL || !folder->is_folder)
        return FAIL(error, "%s/%s is missing", sweep->request->files[0]->path, name);
    struct read_request request = {
        .files = &folder, .count = 1, .options = sweep->request->options};
    struct runs one = {0};
    bool ok = reader_run(&run_directory_reader, &request, &one, error);
    if (ok && one.count == 1)
        *run = one.items[--one.count];
    warnings_add_all(sweep->warnings, &one.warnings);
    runs_free(&one);
    return ok;
}

static bool read_sweep(const struct read_request *request, struct runs *runs, struct error *error)
{
    struct text manifest = {0};
    if (!read_manifest(request->files[0], &manifest, error))
        return false;
    struct sweep_dir dir = {request->files[0]->path, manifest.data, manifest.length, read_sweep_run,
                            &(struct sweep_folder){request, &runs->warnings}};
    size_t kept = runs->count;
    bool ok = sweep_dir_read(&dir, runs, error);
    for (size_t i = kept; i < runs->count; i++)
        if (runs->items[i].source != NULL)
            runs->items[kept++] = runs->items[i];
    runs->count = kept;
    return ok;
}

const struct reader sweep_directory_reader = {
    .name = "sweep directory",
    .role = ROLE_FOLDER_OF_RUNS,
    .sniff = sniff_sweep,
    .read = read_sweep,
};
