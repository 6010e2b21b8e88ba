/* Any bytes as a sweep's manifest: read for analysis, read for resuming, and written back. */
#include <stdlib.h>
#include <string.h>

#include "analyze/commands/command.h"
#include "analyze/readers/reader.h"
#include "experiment/plan.h"
#include "tests/fuzz/in_context.h"

static bool read_run(void *context, const char *name, struct run *run, struct error *error)
{
    (void)context;
    if (strchr(name, '/') != NULL || strcmp(name, "..") == 0)
        abort();
    run->source = xstrdup(name);
    return strlen(name) % 4 != 0 || FAIL(error, "unreadable");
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
    struct runs runs = {0};
    const struct sweep_dir dir = {"exp", (const char *)data, size, read_run, NULL};
    if (sweep_dir_read(&dir, &runs, &error) != (runs.count > 0))
        abort();
    runs_free(&runs);

    struct sweep_manifest manifest;
    struct sweep_plan plan = {.command = &sweep_command.cli};
    if (sweep_manifest_parse(dir.manifest, size, &manifest, &error)) {
        check_round_trip(&manifest);
        sweep_plan_restore(manifest.plan, &plan, &error);
    }
    sweep_manifest_free(&manifest);
    return 0;
}
