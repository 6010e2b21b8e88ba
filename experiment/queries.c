/* The query files of --queries, and what a sweep does when one of them fails. */
#include "experiment/arm.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "files.h"
#include "run_directory.h"
#include "warning.h"

#define ENDING ".sql"

static bool add_name(struct words *names, const char *file, struct error *error)
{
    bool has_ending = ends_with(file, strlen(file), ENDING) && strcmp(file, ENDING) != 0;
    words_add(names, "%.*s", (int)(strlen(file) - (has_ending ? strlen(ENDING) : 0)), file);
    return strcmp(utf8_repaired(file), file) == 0 ||
           FAIL(error, "--queries: the name of %s is not UTF-8", utf8_repaired(file));
}

bool sweep_list_queries(const struct sweep_plan *plan, struct words *names, struct error *error)
{
    const char *path = sweep_plan_locate(plan, plan->queries);
    if (access(path, R_OK) != 0)
        return FAIL(error, "--queries: cannot open %s: %s", path, strerror(errno));
    if (!is_directory(path))
        return add_name(names, basename(path), error);
    struct words files = directory_files(path);
    bool ok = true;
    for (size_t i = 0; ok && i < files.count; i++)
        if (ends_with(files.items[i], strlen(files.items[i]), ENDING))
            ok = add_name(names, files.items[i], error);
    if (ok && names->count == 0)
        return FAIL(error, "--queries: %s holds no file whose name ends in " ENDING, path);
    sort_names((const char **)names->items, names->count);
    return ok;
}

char *sweep_query_path(const struct sweep_plan *plan, const char *name)
{
    const char *path = sweep_plan_locate(plan, plan->queries);
    if (!is_directory(path))
        return xstrdup(path);
    return xformat("%s%s%s" ENDING, path, ends_with(path, strlen(path), "/") ? "" : "/", name);
}

bool batch_note_failed_queries(const struct sweep *sweep, struct run_batch *batch)
{
    bool is_whole = true, any_failed = false;
    for (struct sweep_run *run = batch->runs; run < END_OF(batch->runs, batch->count); run++) {
        char *path = xformat("%s/" RUN_JSON_FILE, sweep_run_path(sweep->store.path, run));
        json_t *json = json_load_file(path, 0, NULL);
        bool failed = run_json_has_warning(json, WARNING_QUERY_FAILS);
        is_whole = is_whole && !run_json_has_warning(json, WARNING_WRITE_FAILED) &&
                   (failed || json_is_true(json_object_get(json, "complete")));
        any_failed |= failed;
        run->reason = failed ? memory_context_keep(xstrdup("the query failed")) : NULL;
        json_decref(json);
    }
    return is_whole && any_failed;
}

static bool has_failed(const struct sweep_manifest *manifest, size_t arm, size_t cell)
{
    for (const struct sweep_run *run = manifest->runs;
         run < END_OF(manifest->runs, manifest->run_count); run++)
        if (run->arm == arm && run->cell == cell && sweep_run_counts(run) && run->reason != NULL)
            return true;
    return false;
}

void batch_skip_failed_queries(const struct sweep *sweep, struct run_batch *batch)
{
    const struct sweep_manifest *manifest = &sweep->design.manifest;
    struct sweep_run *runs = batch->runs;
    size_t kept = 0;
    for (size_t i = 0; i < batch->count; i++) {
        struct sweep_run run = runs[i];
        if (has_failed(manifest, run.arm, run.cell))
            continue;
        runs[i] = runs[kept];
        runs[kept++] = run;
    }
    if (has_failed(manifest, 0, runs->cell) || (kept == 1 && batch->count > 1))
        kept = 0;
    while (batch->count > kept)
        runs[--batch->count].state = SWEEP_SKIPPED;
}
