#include "experiment/arm.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"
#include "console.h"
#include "files.h"
#include "redact.h"
#include "run_directory.h"

#define MAX_ATTEMPTS 3
#define MAX_ERROR_BYTES 65536

/* A query whose check takes longer is checked in its first round only. Others are checked in every
 * round, which may catch a result that is seldom wrong. */
#define SLOW_CHECK_S 0.2
/* A server reads a little as it starts. Beyond that, 32 pages a second at 0.1 ms each would cost a
 * client 0.3% of its time. */
#define HARMLESS_READ_BYTES (1 << 20)
#define HARMLESS_READ_BYTES_PER_S (256 << 10)
/* A longer batch that read from the disk is not repeated, but kept with a warning. */
#define LONGEST_REPEATED_S 600

struct attempt {
    struct sweep *sweep;
    struct run_batch *batch;
    struct arm_visit *visits; /* one for each run; the runner works in the first one's directory */
    int64_t start_us;
    int64_t runner_start_us;
    /* The runner's standard error goes to a file, and from there to ours, so that it is kept and
     * so that the runner never blocks on a terminal. */
    FILE *errors;
    char *last_message; /* the first line of the latest message in it */
    bool hides_message;
    char *runner_path;
    bool paused; /* the runner was stopped for a while, as by Ctrl-Z or a suspended machine */
    double runner_s;
};

static double seconds_since(int64_t start_us)
{
    return (double)(clock_monotonic_us() - start_us) / US_PER_S;
}

/* A time that run.json has under this key, or 0. */
static double recorded_s(const char *directory, const char *key)
{
    json_t *run = json_load_file(xformat("%s/" RUN_JSON_FILE, directory), 0, NULL);
    double seconds = json_number_value(json_object_get(run, key)) / US_PER_S;
    json_decref(run);
    return seconds;
}

/* Whether each arm has had its query checked in this cell, and doing so again would be slow. */
static bool is_checked_enough(const struct sweep *sweep, const struct run_batch *batch)
{
    const struct sweep_manifest *manifest = &sweep->design.manifest;
    const struct sweep_run *end = manifest->runs + manifest->run_count;
    double longest_s = 0;
    for (const struct sweep_run *run = batch->runs; run < END_OF(batch->runs, batch->count);
         run++) {
        const struct sweep_run *first = manifest->runs;
        while (first < end &&
               (first->arm != run->arm || first->cell != run->cell || !sweep_run_counts(first)))
            first++;
        double check_s =
            first < end ? recorded_s(sweep_run_path(sweep->store.path, first), "check_us") : 0;
        if (check_s == 0)
            return false;
        longest_s = fmax(longest_s, check_s);
    }
    return longest_s > SLOW_CHECK_S;
}

static struct words command_of(const struct sweep *sweep, const struct run_batch *batch)
{
    const struct sweep_manifest *manifest = &sweep->design.manifest;
    const struct sweep_run *first = batch->runs;
    size_t arms[SWEEP_MAX_ARMS];
    for (size_t i = 0; i < batch->count; i++)
        arms[i] = batch->runs[i].arm;
    const struct runner_call call = {.program = sweep->request->runner,
                                     .arms = arms,
                                     .arm_count = batch->count,
                                     .cell = json_array_get(manifest->cells, first->cell),
                                     .sockets = sweep->sockets,
                                     .output = sweep_runner_path(sweep->store.path, first)};
    struct words command = {0};
    struct error unused; /* the design has checked every arm and cell */
    sweep_arguments(sweep->plan, &call, &command, &unused);
    if (batch->rate > 0)
        words_add(&command, "--rate=%.10g", batch->rate);
    for (size_t i = 0; i < batch->count; i++)
        words_add(&command, "--%s=%s", sweep->plan->turn != NULL ? "arm-label" : "label",
                  sweep_arm_label(manifest, &batch->runs[i]));
    if (sweep->plan->profiles_apart ? first->only_profile : sweep->plan->profile)
        words_add(&command, "--profile");
    if (is_checked_enough(sweep, batch))
        words_add(&command, "--no-check");
    words_add(&command, "--random-seed=%" PRIu64, first->seed);
    return command;
}

char *batch_command_line(const struct sweep *sweep, const struct run_batch *batch)
{
    struct words command = command_of(sweep, batch);
    return redact_command_line("pgtally-run", (int)command.count - 1, command.items + 1);
}

/* The sweep does not count the speed of a run that profiling slowed. A search for the capacity goes
 * beyond it on purpose, and says itself what limited its result. A failed query has had its error,
 * and gets its warning when the sweep ends. */
static bool is_expected(const struct sweep *sweep, const char *line)
{
    return strstr(line, "warning [profiled]") != NULL ||
           strstr(line, "warning [query-fails]") != NULL ||
           (sweep->plan->capacity.count > 0 && (strstr(line, "warning [overloaded]") != NULL ||
                                                strstr(line, "warning [client-bound]") != NULL));
}

/* Passes on the whole lines that the runner has written since the last call. */
static void relay_errors(struct attempt *attempt)
{
    char *line = NULL;
    size_t capacity = 0;
    ssize_t length;
    while ((length = getline(&line, &capacity, attempt->errors)) > 0 && line[length - 1] == '\n') {
        console_progress_clear();
        /* A query may fail alike on each arm. Only its error's first line names the program. */
        if (attempt->sweep->plan->queries != NULL && starts_with(line, "pgtally-run: ")) {
            attempt->hides_message = same_text(line, attempt->last_message);
            attempt->last_message = xstrdup(line);
        }
        if (!attempt->hides_message && !is_expected(attempt->sweep, line))
            fputs(line, stderr);
    }
    fseek(attempt->errors, length > 0 ? -length : 0, SEEK_CUR);
    free(line);
}

static void watch_runner(void *context)
{
    struct attempt *attempt = context;
    const struct run_batch *batch = attempt->batch;
    relay_errors(attempt);
    /* Until the runner has made its folder, it may be asking for a password on the terminal. */
    if (access(attempt->runner_path, F_OK) != 0)
        return;
    double left_s = batch->left_s - seconds_since(attempt->start_us);
    double elapsed_s = seconds_since(attempt->runner_start_us);
    double planned_s = attempt->sweep->design.planned_s[batch->runs->cell] * (double)batch->count;
    char what[128] = "this run";
    if (left_s > 0)
        snprintf(what, sizeof what, "about %s left in all; this run",
                 format_duration(ceil(left_s)).text);
    console_progress(what, isnan(planned_s) ? -1 : elapsed_s / planned_s, elapsed_s);
}

/* Adds the first line of the runner's first error, if it had one, and removes the file of it. */
static void add_runner_error(const char *path, struct error *error)
{
    struct text text = {0};
    struct error unused;
    if (file_read(path, MAX_ERROR_BYTES, &text, &unused) && text.length > 0)
        error_set(error, "%s: %.*s", error->message, (int)strcspn(text.data, "\n"), text.data);
    unlink(path);
}

static bool supervise_runner(struct attempt *attempt, FILE *output, FILE *errors,
                             struct error *error)
{
    struct sweep *sweep = attempt->sweep;
    struct words command = command_of(sweep, attempt->batch), environment = {0};
    char *error_file = xformat("%s/.pgtally-error", attempt->visits->path);
    words_add(&environment, CONSOLE_ERROR_FILE "=%s", error_file);
    bool only_builds = true;
    for (size_t i = 0; i < attempt->batch->count; i++)
        only_builds = only_builds && sweep->sockets[attempt->batch->runs[i].arm] != NULL;
    if (only_builds)
        cluster_hide_variables(&environment);
    int status = 0;
    const struct child runner = {
        .process = {.arguments = command.items,
                    .environment = environment.items,
                    .output = fileno(output),
                    .errors = fileno(errors),
                    .inherited = sweep->store.runner_lock},
        .tick = watch_runner,
        .context = attempt,
        .status = &status,
    };
    attempt->runner_start_us = clock_monotonic_us();
    error_set(error, "ended");
    bool ok = supervisor_run(&sweep->supervisor, runner, error);
    attempt->runner_s = seconds_since(attempt->runner_start_us);
    attempt->batch->refused = WIFEXITED(status) && WEXITSTATUS(status) == EXIT_BAD_INPUT;
    relay_errors(attempt);
    console_progress_clear();
    add_runner_error(error_file, error);
    return ok || FAIL(error, "the runner %s", error->message);
}

static FILE *open_in(const struct arm_visit *visit, const char *name, const char *mode)
{
    return fopen(xformat("%s/%s", visit->path, name), mode);
}

static bool run_runner(struct attempt *attempt, struct error *error)
{
    const struct arm_visit *first = attempt->visits;
    FILE *output = open_in(first, "stdout.txt", "we");
    FILE *errors = output ? open_in(first, SWEEP_ERRORS_FILE, "we") : NULL;
    attempt->errors = errors ? open_in(first, SWEEP_ERRORS_FILE, "re") : NULL;
    char *line = batch_command_line(attempt->sweep, attempt->batch);
    bool ok = attempt->errors != NULL && fprintf(errors, "%s\n", line) > 0 && fflush(errors) == 0 &&
                      fseek(attempt->errors, 0, SEEK_END) == 0
                  ? supervise_runner(attempt, output, errors, error)
                  : FAIL(error, "cannot write in %s: %s", first->path, strerror(errno));
    FILE *files[] = {output, errors, attempt->errors};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (files[i] != NULL)
            fclose(files[i]);
    struct error later;
    struct sweep *sweep = attempt->sweep;
    struct run_batch *batch = attempt->batch;
    return sweep_store_gather(&sweep->store, batch->runs, batch->count, sweep->plan->turn != NULL,
                              ok ? error : &later) &&
           (ok || (sweep->plan->queries != NULL && !supervisor_is_stopping(&sweep->supervisor) &&
                   batch_note_failed_queries(sweep, batch)));
}

static bool check_not_paused(struct attempt *attempt, struct error *error)
{
    double paused_s = recorded_s(attempt->visits->path, "paused_us");
    attempt->paused = paused_s > 0;
    return !attempt->paused ||
           FAIL(error, "the runner was paused for %s", format_duration(paused_s).text);
}

static bool run_hook(struct sweep *sweep, const struct arm_visit *visit, const char *name,
                     const char *command, struct error *error)
{
    const struct child hook = {
        .process = {.arguments = (char *[]){"/bin/sh", "-c", (char *)command, NULL},
                    .environment = visit->environment.items,
                    .output = STDERR_FILENO},
        .is_shell = true,
    };
    return command == NULL || supervisor_run(&sweep->supervisor, hook, error) ||
           FAIL(error, "the --%s hook %s", name, error->message);
}

/* A build's server starts first and stops last, so that both hooks find it running. This fails
 * without a message once a stopping signal has come. */
static bool start_arm(struct attempt *attempt, struct arm_visit *visit, struct error *error)
{
    struct sweep *sweep = attempt->sweep;
    if (supervisor_is_stopping(&sweep->supervisor))
        return false;
    visit->reached_hooks = true;
    if (run_hook(sweep, visit, "before", sweep->plan->before, error))
        return !supervisor_is_stopping(&sweep->supervisor);
    return attempt->batch->count > 1 &&
           FAIL_IN(error, "%s", sweep_arm_label(&sweep->design.manifest, visit->run));
}

static bool stop_arm(struct sweep *sweep, struct arm_visit *visit, enum sweep_state outcome,
                     struct error *error)
{
    words_add(&visit->environment, "PGTALLY_OUTCOME=%s", sweep_state_name(outcome));
    /* Takes any signal that came earlier, which is not meant for this hook. */
    supervisor_is_stopping(&sweep->supervisor);
    bool ok = !visit->reached_hooks || run_hook(sweep, visit, "after", sweep->plan->after, error);
    struct error later;
    return cluster_stop(sweep, visit, ok ? error : &later) && ok;
}

static bool begin_visit(struct attempt *attempt, size_t index, struct error *error)
{
    const struct sweep_manifest *manifest = &attempt->sweep->design.manifest;
    const struct sweep_run *run = &attempt->batch->runs[index];
    struct arm_visit *visit = &attempt->visits[index];
    *visit = (struct arm_visit){.run = run};
    char *path = sweep_run_path(attempt->sweep->store.path, run);
    if (!directory_make_path(path, NULL, error))
        return false;
    visit->path = xadopt(realpath(path, NULL));
    if (visit->path == NULL)
        return FAIL(error, "cannot create %s: %s", path, strerror(errno));
    char *cell = sweep_describe_cell(json_array_get(manifest->cells, run->cell));
    words_add(&visit->environment, "PGTALLY_ARM=%s", sweep_arm_label(manifest, run));
    words_add(&visit->environment, "PGTALLY_CELL=%s", cell);
    words_add(&visit->environment, "PGTALLY_ROUND=%d", run->round);
    words_add(&visit->environment, "PGTALLY_RUN_DIR=%s", visit->path);
    words_add(&visit->environment, "PGTALLY_SEED=%" PRIu64, run->seed);
    return true;
}

/* What fails after a stopping signal has come most likely fails because of it. */
static enum sweep_state outcome_of(struct attempt *attempt, bool succeeded)
{
    if (succeeded)
        return SWEEP_DONE;
    return supervisor_is_stopping(&attempt->sweep->supervisor) ? SWEEP_INTERRUPTED : SWEEP_FAILED;
}

static enum sweep_state visit_arms(struct attempt *attempt, struct error *error)
{
    size_t begun = 0;
    bool ok = true;
    while (ok && begun < attempt->batch->count)
        ok = begin_visit(attempt, begun++, error);
    ok = ok && clusters_start(attempt->sweep, attempt->visits, begun, error);
    for (size_t i = 0; ok && i < begun; i++)
        ok = start_arm(attempt, &attempt->visits[i], error);
    ok = ok && run_runner(attempt, error) && check_not_paused(attempt, error);
    bool measured = ok;
    enum sweep_state state = outcome_of(attempt, measured);
    struct error later;
    while (begun > 0)
        ok = stop_arm(attempt->sweep, &attempt->visits[--begun], state, ok ? error : &later) && ok;
    return measured ? outcome_of(attempt, ok) : state;
}

/* Notes in each run what its server read from the disk, if that was enough to matter, and fails if
 * any did. It never looks at what was measured, which would select the rounds by their results. */
static bool check_cached(const struct attempt *attempt, struct error *error)
{
    const struct run_batch *batch = attempt->batch;
    double harmless =
        HARMLESS_READ_BYTES + HARMLESS_READ_BYTES_PER_S * attempt->runner_s / (double)batch->count;
    bool ok = true;
    for (size_t i = 0; i < batch->count; i++) {
        int64_t bytes = attempt->visits[i].uncached_bytes;
        batch->runs[i].uncached_bytes = (double)bytes > harmless ? bytes : 0;
        if (batch->runs[i].uncached_bytes > 0)
            ok = FAIL(error, "%s " UNCACHED_WORDS,
                      sweep_arm_label(&attempt->sweep->design.manifest, &batch->runs[i]),
                      (double)bytes / 1e6);
    }
    return ok;
}

/* If it returns true, the error holds the reason for repeating. */
static bool is_worth_repeating(struct attempt *attempt, enum sweep_state state, struct error *error)
{
    if (state != SWEEP_DONE)
        return state == SWEEP_FAILED && attempt->paused;
    return !check_cached(attempt, error) && !attempt->sweep->stays_uncached &&
           attempt->runner_s < LONGEST_REPEATED_S &&
           !supervisor_is_stopping(&attempt->sweep->supervisor);
}

void sweep_run_fail(struct sweep_run *run, const char *reason)
{
    run->state = SWEEP_FAILED;
    run->reason = memory_context_keep(utf8_repaired(redact_secrets(reason)));
}

bool batch_discard(const struct sweep *sweep, const struct run_batch *batch, struct error *error)
{
    for (size_t i = 0; i < batch->count; i++)
        if (!sweep_store_discard(&sweep->store, &batch->runs[i], error))
            return false;
    return true;
}

void batch_attempt(struct sweep *sweep, struct run_batch *batch)
{
    struct attempt attempt = {.sweep = sweep,
                              .batch = batch,
                              .visits = xcalloc(batch->count, sizeof *attempt.visits),
                              .runner_path = sweep_runner_path(sweep->store.path, batch->runs)};
    struct error error = {""};
    enum sweep_state state;
    for (int attempts = 1;; attempts++) {
        attempt.start_us = clock_monotonic_us();
        attempt.paused = false;
        state = visit_arms(&attempt, &error);
        if (!is_worth_repeating(&attempt, state, &error) || attempts == MAX_ATTEMPTS)
            break;
        console_note("%s; running it again", error.message);
        state = SWEEP_FAILED;
        if (!batch_discard(sweep, batch, &error))
            break;
    }
    sweep->stays_uncached = false;
    for (struct sweep_run *run = batch->runs; run < END_OF(batch->runs, batch->count); run++) {
        run->state = state;
        sweep->stays_uncached |= run->uncached_bytes > 0;
        run->elapsed_s = seconds_since(attempt.start_us) / (double)batch->count;
        if (state == SWEEP_FAILED)
            sweep_run_fail(run, error.message);
    }
}
