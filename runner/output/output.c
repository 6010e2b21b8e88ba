#include "runner/output/output.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "console.h"
#include "files.h"
#include "run_directory.h"
#include "runner/output/collector.h"

struct output {
    const struct settings *settings;
    const struct workload *workload;
    const struct server_facts *server;
    struct run_files files;
    struct totals totals;
    struct collector *collector;
    struct writer *writer;
    json_t *description; /* NULL without -o */
    bool started;
};

struct output *output_open(const struct settings *settings, const struct workload *workload,
                           struct error *error)
{
    struct run_files files;
    if (!run_files_open(&files, settings, error))
        return NULL;
    struct output *output = xcalloc(1, sizeof *output);
    *output = (struct output){.settings = settings, .workload = workload, .files = files};
    totals_init(&output->totals, workload, settings->clients);
    output->writer = writer_create(settings, &output->files);
    output->collector = collector_create(settings, workload, &output->totals, error);
    if (output->collector != NULL)
        return output;
    output_close(output);
    return NULL;
}

struct incidents *output_incidents(struct output *output)
{
    return output->totals.incidents;
}

struct channel *output_channel(struct output *output, int worker)
{
    return collector_channel(output->collector, worker);
}

int64_t output_successes(struct output *output)
{
    int64_t successes = 0;
    for (int worker = 0; worker < output->settings->threads; worker++)
        successes += output_channel(output, worker)->successes;
    return successes;
}

static bool start_threads(struct output *output, const struct run_start *start, struct error *error)
{
    if (!writer_start(output->writer, error))
        return false;
    if (collector_start(output->collector, output->writer, start, error))
        return true;
    struct error ignored;
    writer_finish(output->writer, &ignored);
    return false;
}

bool output_start(struct output *output, const struct server_facts *server,
                  const struct run_start *start, struct error *error)
{
    const struct settings *settings = output->settings;
    output->server = server;
    output->totals.initial_connection_us = start->initial_connection_us;
    if (settings->output != NULL) {
        output->description = run_json_describe(settings, output->workload, server, start);
        if (!run_json_write(output->description, settings->output, false, error))
            return false;
    }
    if (settings->arms.count == 0)
        printout_banner(stdout, server);
    fflush(stdout);
    output->started = start_threads(output, start, error);
    return output->started;
}

void output_begin_turn(struct output *output)
{
    collector_begin_turn(output->collector);
}

void output_end_turn(struct output *output, int64_t now_us)
{
    collector_end_turn(output->collector, now_us);
}

static void complete_totals(struct output *output, const struct run_end *end)
{
    struct totals *totals = &output->totals;
    collector_finish(output->collector, end->monotonic_us);
    totals->never_started = end->never_started;
    totals->paused_us = end->paused_us;
    totals->complete = end->complete;
    const char *abort_message = incidents_first_abort(totals->incidents);
    totals->aborted = abort_message != NULL;
    if (totals->aborted && output->settings->query != NULL)
        warnings_add(&totals->warnings, WARNING_QUERY_FAILS, "%s", abort_message);
    if (end->warmup_overlap_us < totals->duration_us)
        totals->warmup_overlap_us = end->warmup_overlap_us;
    if (end->warnings != NULL)
        warnings_add_all(&totals->warnings, end->warnings);
    incidents_warn(totals->incidents, &totals->warnings);
    totals_judge(totals, output->settings);
}

static bool finish_files(struct output *output)
{
    struct error error;
    bool written = writer_finish(output->writer, &error);
    if (!written)
        warnings_add(
            &output->totals.warnings, WARNING_WRITE_FAILED,
            "the run's files are incomplete: %s; make room or mend the disk, and run again",
            error.message);
    if (output->description == NULL)
        return written;
    run_json_add_end(output->description, output->settings, &output->totals, &output->files);
    /* The rest first, so that a run.json that says "complete" vouches for the other files. */
    bool synced = run_directory_sync(output->settings->output, &error);
    if (run_json_write(output->description, output->settings->output, true, &error) && synced)
        return written;
    console_error("%s", error.message);
    return false;
}

/* An arm's summary goes into its run directory, and one line to standard output. */
static bool save_summary(const struct output *output)
{
    const struct settings *settings = output->settings;
    char *path = xformat("%s/%s", settings->output, RUN_STDOUT_FILE);
    FILE *file = fopen(path, "we");
    if (file != NULL) {
        printout_banner(file, output->server);
        printout_summary(file, settings, output->workload, output->server, &output->totals);
    }
    bool saved = file != NULL && fclose(file) == 0;
    if (!saved)
        console_error("cannot write %s: %s", path, strerror(errno));
    xfree(path);
    printf("%s: %.1f tps, in %s\n", settings->label,
           totals_rate(&output->totals, tally_successes(&output->totals.all)), settings->output);
    return saved;
}

static bool print_summary(const struct output *output)
{
    if (output->settings->arms.count == 0)
        printout_summary(stdout, output->settings, output->workload, output->server,
                         &output->totals);
    else if (!save_summary(output))
        return false;
    if (fflush(stdout) == 0 && !ferror(stdout))
        return true;
    console_error("cannot write the summary to standard output: %s", strerror(errno));
    return false;
}

bool output_finish(struct output *output, const struct run_end *end)
{
    complete_totals(output, end);
    /* The files come first: standard output may be a pipe that nobody reads. */
    bool written = finish_files(output);
    relay_flush();
    console_progress_clear();
    bool printed = print_summary(output);
    const struct warnings *warnings = &output->totals.warnings;
    bool is_arm = output->settings->arms.count > 0;
    for (size_t i = 0; i < warnings->count; i++)
        console_warning(warnings->items[i].code, "%s%s%s", is_arm ? output->settings->label : "",
                        is_arm ? ": " : "", warnings->items[i].message);
    return written && printed;
}

void output_discard(struct output *output)
{
    struct error ignored; /* what is left behind does not claim to be complete */
    if (!output->started)
        return;
    collector_finish(output->collector, 0);
    writer_finish(output->writer, &ignored);
    directory_remove_tree(output->settings->output, &ignored);
    output->started = false;
}

void output_close(struct output *output)
{
    if (output == NULL)
        return;
    relay_flush();
    if (output->started)
        return;
    if (output->description != NULL) {
        char *path = xformat("%s/" RUN_JSON_FILE, output->settings->output);
        unlink(path);
        xfree(path);
    }
    run_files_remove(&output->files);
}
