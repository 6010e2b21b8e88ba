/* Any bytes as a sweep's manifest: read for analysis, read for resuming, and written back. */
#include <stdlib.h>
#include <string.h>

#include "analyze/commands/command.h"
#include "analyze/readers/reader.h"
#include "experiment/plan.h"
#include "tests/fuzz/in_context.h"

static bool read_run(const struct read_request *request, struct runs *runs, struct error *error)
{
    const char *name = request->files[0]->name;
    runs_add(runs, &run_directory_reader.kind)->source = xstrdup(name);
    return strlen(name) % 4 != 0 || FAIL(error, "unreadable");
}

static void add_run_folders(struct source *folder, const struct sweep_manifest *manifest)
{
    for (size_t i = 0; i < manifest->run_count; i++) {
        const char *name = manifest->runs[i].directory;
        if (strchr(name, '/') != NULL || strcmp(name, "..") == 0)
            abort();
        source_add_bytes(folder, xformat("%s/run.json", name), "", 0);
    }
}

static void check_round_trip(const struct sweep_manifest *manifest)
{
    struct sweep_manifest again;
    struct error error;
    char *text = sweep_manifest_format(manifest);
    if (!sweep_manifest_recognize(text, strlen(text)) ||
        !sweep_manifest_parse(text, strlen(text), &again, &error) ||
        again.run_count != manifest->run_count)
        abort();
    for (size_t i = 0; i < again.run_count; i++) {
        const struct sweep_run *a = &manifest->runs[i], *b = &again.runs[i];
        if (a->arm != b->arm || a->cell != b->cell || a->round != b->round || a->seed != b->seed ||
            a->state != b->state || strcmp(a->directory, b->directory) != 0)
            abort();
    }
    sweep_manifest_free(&again);
    xfree(text);
}

static int fuzz(const uint8_t *data, size_t size)
{
    struct error error;
    struct source *folder = source_new_folder("exp");
    struct sweep_manifest manifest;
    struct sweep_plan plan = {.command = &sweep_command.cli};
    if (sweep_manifest_parse((const char *)data, size, &manifest, &error)) {
        add_run_folders(folder, &manifest);
        check_round_trip(&manifest);
        sweep_plan_restore(manifest.plan, &plan, &error);
    }
    sweep_manifest_free(&manifest);

    source_add_bytes(folder, SWEEP_MANIFEST_NAME, data, size);
    const struct source *files[] = {folder};
    struct read_request request = {.files = files, .count = 1, .options = &INPUT_OPTIONS_DEFAULT};
    struct runs runs = {0};
    if (sweep_dir_read(&(struct reader){.read = read_run}, &request, &runs, &error) !=
        (runs.count > 0))
        abort();
    return 0;
}
