/* The course of a sweep: making or resuming its design, and doing its runs in order. */
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "clock.h"
#include "console.h"
#include "experiment/arm.h"
#include "runner/profile/profiler.h"

static bool make_design(struct sweep *sweep, struct error *error)
{
    struct sweep_plan *plan = sweep->request->plan;
    if (plan->rounds == 0)
        plan->rounds = plan->precision != NULL ? DEFAULT_MOST_ROUNDS : DEFAULT_ROUNDS;
    if (plan->profile && !profile_choose_way(&plan->profiles_apart, error))
        return false;
    const char *name = basename(sweep->store.path);
    return sweep_design_make(sweep->plan, name[strspn(name, ".")] != '\0' ? name : "sweep",
                             &sweep->design, error);
}

/* How many runs from this position on one runner does together. Rounds that were added later may
 * have other arms than the first. */
static size_t batch_size_at(const struct sweep *sweep, const struct sweep_manifest *manifest,
                            size_t position)
{
    const struct sweep_run *first = &manifest->runs[position];
    size_t size = 1;
    while (sweep_plan_batch_size(sweep->plan) > 1 && position + size < manifest->run_count &&
           first[size].round == first->round && first[size].cell == first->cell)
        size++;
    return size;
}

/* Users ask for a run to be repeated by deleting its directory. The runs that took turns with it
 * are repeated too, since they can be compared only with each other. */
static void forget_removed_runs(const struct sweep *sweep, struct sweep_manifest *manifest)
{
    for (size_t first = 0, end; first < manifest->run_count; first = end) {
        end = first + batch_size_at(sweep, manifest, first);
        bool is_whole = true;
        for (struct sweep_run *run = &manifest->runs[first]; run < &manifest->runs[end]; run++)
            is_whole &= run->state == SWEEP_SKIPPED ||
                        (run->state == SWEEP_DONE &&
                         lstat(sweep_run_path(sweep->store.path, run), &(struct stat){0}) == 0);
        for (struct sweep_run *run = &manifest->runs[first]; run < &manifest->runs[end]; run++)
            run->state = !is_whole && run->state == SWEEP_DONE ? SWEEP_PENDING : run->state;
    }
}

/* Swaps the design's new manifest for the saved one, unless the plan has done more than grow. */
static bool adopt_saved(struct sweep *sweep, struct sweep_manifest *saved, struct error *error)
{
    struct sweep_manifest fresh = sweep->design.manifest;
    json_object_set_new(
        fresh.plan, "scripts",
        sweep_inputs_as_named(&saved->inputs, json_object_get(fresh.plan, "scripts")));
    sweep->manifest_as_found = sweep_manifest_format(saved);
    forget_removed_runs(sweep, saved);
    json_t *old_plan = json_deep_copy(saved->plan);
    bool ok = sweep_grow(sweep->plan, fresh.plan, saved, error);
    sweep->has_grown = !json_equal(old_plan, saved->plan);
    json_decref(old_plan);
    if (!ok)
        return false;
    if (!json_equal(saved->cells, fresh.cells) ||
        json_array_size(saved->arms) != json_array_size(fresh.arms))
        return FAIL(error, "the arms and cells in %s do not follow from its plan",
                    SWEEP_MANIFEST_NAME);
    sweep->design.manifest = *saved;
    *saved = fresh;
    return true;
}

static bool load_design(struct sweep *sweep, struct error *error)
{
    struct sweep_plan *plan = sweep->request->plan;
    struct sweep_manifest saved = {0};
    bool ok = sweep_store_load(sweep->store.path, &saved, error) &&
              (!sweep->request->restores || sweep_plan_restore(saved.plan, plan, error)) &&
              sweep_inputs_find(plan, &saved, error) && make_design(sweep, error) &&
              adopt_saved(sweep, &saved, error);
    sweep_manifest_free(&saved);
    return ok || FAIL_IN(error, "cannot resume %s", sweep->store.path);
}

static bool prepare_resumed(struct sweep *sweep, struct error *error)
{
    const char *path = sweep->store.path;
    if (!sweep_store_exists(path))
        return FAIL(error, "%s holds no sweep to resume; check -o, or leave out --resume", path);
    /* The lock comes first, or the manifest could change after it was read. */
    return (sweep->plan->dry_run || sweep_store_open(&sweep->store, error)) &&
           load_design(sweep, error);
}

static bool prepare_new(struct sweep *sweep, struct error *error)
{
    const char *path = sweep->store.path;
    if (!make_design(sweep, error) ||
        (!sweep->plan->dry_run && !sweep_store_open(&sweep->store, error)))
        return false;
    if (sweep_store_exists(path))
        return FAIL(error,
                    "%s already holds a sweep; add --resume to finish it, or choose another -o",
                    path);
    struct sweep_manifest *manifest = &sweep->design.manifest;
    manifest->id = xformat("%" PRIx64 "-%x", (uint64_t)clock_unix_us(), (unsigned)getpid());
    manifest->command = utf8_repaired(sweep->request->command);
    return true;
}

static void print_commands(const struct sweep *sweep)
{
    const struct sweep_manifest *manifest = &sweep->design.manifest;
    for (size_t i = 0, size; i < manifest->run_count; i += size) {
        size = batch_size_at(sweep, manifest, i);
        if (manifest->runs[i].state == SWEEP_DONE)
            continue;
        memory_context_open();
        puts(batch_command_line(sweep,
                                &(struct run_batch){.runs = &manifest->runs[i], .count = size}));
        memory_context_close();
    }
}

/* "patched, client=8, round 3", without the arm if there are several. */
static const char *describe_batch(const struct sweep_manifest *manifest,
                                  const struct run_batch *batch)
{
    const char *name = sweep_describe_run(manifest, batch->runs);
    return batch->count > 1 ? name + strlen(sweep_arm_label(manifest, batch->runs)) + strlen(", ")
                            : name;
}

static void announce(const struct sweep *sweep, const struct run_batch *batch, const char *name)
{
    const struct sweep_manifest *manifest = &sweep->design.manifest;
    size_t position = (size_t)(batch->runs - manifest->runs);
    struct text line = {0};
    if (batch->count > 1)
        text_printf(&line, "runs %zu-%zu", position + 1, position + batch->count);
    else
        text_printf(&line, "run %zu", position + 1);
    if (sweep->plan->precision == NULL)
        text_printf(&line, " of %zu", manifest->run_count);
    text_printf(&line, ": %s%s", name, batch->runs->only_profile ? ", for the profile" : "");
    if (!isnan(batch->left_s))
        text_printf(&line, " (about %s left)", format_duration(ceil(batch->left_s)).text);
    console_note("%s", line.data);
}

/* False only if the sweep directory cannot be written. */
static bool do_batch(struct sweep *sweep, struct run_batch *batch, struct error *error)
{
    struct sweep_manifest *manifest = &sweep->design.manifest;
    for (struct sweep_run *run = batch->runs; run < END_OF(batch->runs, batch->count); run++) {
        run->reason = NULL;
        run->state = SWEEP_RUNNING;
    }
    if (!sweep_store_save(&sweep->store, manifest, error) || !batch_discard(sweep, batch, error))
        return false;
    size_t position = (size_t)(batch->runs - manifest->runs);
    batch->left_s = sweep->plan->precision ? NAN : sweep_time_left_s(&sweep->design, position);
    const char *name = describe_batch(manifest, batch);
    announce(sweep, batch, name);
    bool ok = true;
    if (sweep->plan->capacity.count > 0)
        ok = trials_search(sweep, batch, error);
    else
        batch_attempt(sweep, batch);
    if (batch->runs->state == SWEEP_FAILED)
        console_error("%s failed: %s", name, batch->runs->reason);
    return ok && sweep_store_save(&sweep->store, manifest, error) &&
           (batch->runs->state == SWEEP_DONE || batch_discard(sweep, batch, error));
}

/* How many rounds the newest arm has had in the round that ends here. `resting` gains the arms that
 * were not in it, since further rounds cannot narrow their intervals. */
static int count_rounds(const struct sweep_manifest *manifest, size_t end, struct words *resting)
{
    bool has_run[SWEEP_MAX_ARMS] = {0};
    for (size_t i = 0; i < end; i++)
        has_run[manifest->runs[i].arm] |= manifest->runs[i].round == manifest->runs[end - 1].round;
    int rounds = 0;
    for (size_t arm = 0; arm < json_array_size(manifest->arms); arm++) {
        if (has_run[arm])
            rounds = sweep_rounds_of(manifest, arm, end);
        else
            words_add(resting, "%s", json_string_value(json_array_get(manifest->arms, arm)));
    }
    return rounds;
}

/* After the last run of a round: drops the later rounds if they are not needed. It looks at the
 * interval's width alone, and never at where the interval lies. */
static bool heed_precision(struct sweep *sweep, size_t next, int *streak, struct error *error)
{
    struct sweep_manifest *manifest = &sweep->design.manifest;
    /* A resumed sweep may only be filling a gap. */
    for (size_t i = next; i < manifest->run_count; i++)
        if (manifest->runs[i].round == manifest->runs[next - 1].round ||
            manifest->runs[i].state != SWEEP_PENDING)
            return true;
    struct words resting = {0};
    int round = count_rounds(manifest, next, &resting);
    double target, width = sweep->request->interval_width(sweep->store.path, &resting);
    parse_share(sweep->plan->precision, &target, error);
    if (!isnan(width))
        console_note("after %d rounds the interval is within ±%.2f%% (wanted: ±%g%%)", round,
                     width * 100, target * 100);
    bool reached = precision_is_reached(target, round, width, streak);
    bool hopeless = isnan(width) && round >= PRECISION_MIN_ROUNDS;
    if (hopeless)
        console_note("stopping: %d rounds have given no interval", round);
    else if ((next == manifest->run_count || manifest->runs[next].only_profile) &&
             !(width <= target))
        console_note("the precision was not reached in the %d rounds allowed; --resume takes a "
                     "higher --rounds",
                     round);
    if (!reached && !hopeless)
        return true;
    manifest->run_count = next;
    return sweep_add_profile_rounds(sweep->plan, manifest, error) &&
           sweep_store_save(&sweep->store, manifest, error);
}

/* Does the batch at this position. Returns an exit status, or EXIT_DONE if the sweep goes on. */
static int advance(struct sweep *sweep, size_t position, int *streak, struct error *error)
{
    const struct sweep_manifest *manifest = &sweep->design.manifest;
    struct run_batch batch = {.runs = &manifest->runs[position],
                              .count = batch_size_at(sweep, manifest, position)};
    size_t next = position + batch.count;
    batch_skip_failed_queries(sweep, &batch);
    if (!(batch.count > 0 ? do_batch(sweep, &batch, error)
                          : sweep_store_save(&sweep->store, manifest, error)))
        return EXIT_CANNOT_WRITE;
    /* A workload that is too slow for turns, or a server that cannot be profiled, would fail the
     * same way in every round. */
    if (batch.refused && (sweep->plan->turn != NULL || sweep->plan->profile) &&
        sweep_count_arm_runs(manifest, json_array_size(manifest->arms) - 1, true) == 0) {
        error_set(error, "the first round could not begin");
        return EXIT_BAD_INPUT;
    }
    if (sweep->plan->precision != NULL && batch.runs->state != SWEEP_INTERRUPTED &&
        !batch.runs->only_profile && !heed_precision(sweep, next, streak, error))
        return EXIT_CANNOT_WRITE;
    return EXIT_DONE;
}

static int interrupted(const struct sweep *sweep, struct error *error)
{
    const struct sweep_manifest *manifest = &sweep->design.manifest;
    size_t done = sweep_count_runs(manifest, SWEEP_DONE);
    int rounds = sweep_rounds_to_stop(manifest);
    if (rounds > 0)
        error_set(error, "interrupted with %zu run%s done", done, done == 1 ? "" : "s");
    else
        error_set(error, "interrupted with %zu of %zu runs done", done, manifest->run_count);
    if (rounds > 0 && done > 0)
        console_note("to end the sweep at the rounds begun so far, resume it with --rounds %d",
                     rounds);
    return EXIT_SIGNAL_BASE + sweep->supervisor.stop_signal;
}

static int do_runs(struct sweep *sweep, struct error *error)
{
    const struct sweep_manifest *manifest = &sweep->design.manifest;
    int streak = 0;
    for (size_t i = 0, size; !supervisor_is_stopping(&sweep->supervisor); i += size) {
        if (i >= manifest->run_count)
            return EXIT_DONE;
        size = batch_size_at(sweep, manifest, i);
        if (manifest->runs[i].state == SWEEP_DONE)
            continue;
        memory_context_open();
        int status = advance(sweep, i, &streak, error);
        memory_context_close();
        if (status != EXIT_DONE)
            return status;
    }
    return interrupted(sweep, error);
}

/* The manifest comes first, so that --resume can find what a killed sweep leaves. */
static bool write_directory(struct sweep *sweep, struct error *error)
{
    struct sweep_manifest *manifest = &sweep->design.manifest;
    if (!sweep_store_save(&sweep->store, manifest, error) ||
        !sweep_inputs_keep(sweep->plan, manifest, error))
        return false;
    if (manifest->inputs.count > 0 || sweep->has_grown)
        manifest->repeat = utf8_repaired(sweep_plan_command(sweep->plan, &manifest->inputs));
    return sweep_store_save(&sweep->store, manifest, error);
}

static int prepare_and_run(struct sweep *sweep, struct error *error)
{
    if (!write_directory(sweep, error))
        return EXIT_CANNOT_WRITE;
    bool prepared = clusters_prepare(sweep, error);
    int status = prepared ? do_runs(sweep, error) : EXIT_BAD_INPUT;
    clusters_release(sweep);
    if (!prepared && supervisor_is_stopping(&sweep->supervisor))
        return interrupted(sweep, error);
    if (!prepared)
        sweep_store_withdraw(&sweep->store, sweep->manifest_as_found);
    return status;
}

static void advise_resuming(const struct sweep *sweep, struct error *error)
{
    const char *advice = xformat("%s; to finish the sweep, run: pgtally sweep --resume -o %s",
                                 error->message, shell_word(sweep->store.path));
    /* A command that the error has no room for would be cut short, and name another directory. */
    if (sweep_plan_is_restorable(sweep->design.manifest.plan) &&
        strlen(advice) < sizeof error->message)
        error_set(error, "%s", advice);
    else
        error_set(error, "%s; to finish the sweep, repeat the command with --resume before the --",
                  error->message);
}

static int run_design(struct sweep *sweep, bool *has_findings, struct error *error)
{
    const struct sweep_manifest *manifest = &sweep->design.manifest;
    int status = prepare_and_run(sweep, error);
    size_t failed = sweep_count_runs(manifest, SWEEP_FAILED);
    *has_findings = status == EXIT_DONE && sweep_count_runs(manifest, SWEEP_DONE) > 0;
    if (status == EXIT_DONE && failed > 0) {
        error_set(error, "%zu of %zu runs failed", failed, manifest->run_count);
        status = EXIT_BAD_RUN;
    }
    if (status != EXIT_DONE && status != EXIT_BAD_INPUT)
        advise_resuming(sweep, error);
    return status;
}

int sweep_execute(const struct sweep_request *request, bool *has_findings, struct error *error)
{
    const struct sweep_plan *plan = request->plan;
    char *path = xstrdup(plan->directory);
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
        path[--length] = '\0';
    struct sweep sweep = {.request = request, .plan = plan, .store = SWEEP_STORE_AT(path)};
    int status = EXIT_BAD_INPUT;
    *has_findings = false;
    if (plan->resume ? prepare_resumed(&sweep, error) : prepare_new(&sweep, error)) {
        supervisor_begin(&sweep.supervisor);
        console_note("plan: %s", sweep_describe_plan(plan, &sweep.design));
        if (plan->dry_run)
            print_commands(&sweep);
        status = plan->dry_run ? EXIT_DONE : run_design(&sweep, has_findings, error);
        supervisor_end(&sweep.supervisor);
    }
    sweep_store_close(&sweep.store);
    sweep_manifest_free(&sweep.design.manifest);
    return status;
}
