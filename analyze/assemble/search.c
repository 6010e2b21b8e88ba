#include "analyze/assemble/assemble.h"

#include <stdlib.h>
#include <string.h>

#include "analyze/model/factor.h"

/* A thin sample can miss a client by chance; one with this many rows for each does not. */
#define ROWS_TO_SEE_A_CLIENT 20

/* What has come of one argument so far. */
struct yield {
    bool has_runs; /* even if they were left out */
    bool has_lost_runs;
    bool has_passed_over;      /* an incidental file, for one of another kind */
    const char *first_warning; /* it may tell why there are none */
    const struct reader *best_incidental;
};

struct reading_state {
    struct search *search;
    struct runs *runs;
    struct error *error;
    struct yield *yields;
    struct found *incidental; /* files that are runs only if nothing better turns up */
    size_t incidental_count;
};

static bool read_place(struct reading_state *state, struct neighbour *all, size_t count,
                       const struct run *outer_summary);

static bool is_named(const struct part *part)
{
    return part->files[0]->parent == NULL && !part->input->is_match;
}

static bool is_ruled_out(const struct reading_state *state, const struct source *file)
{
    return state->search->pattern != NULL && !pattern_fits(state->search->pattern, file->path);
}

/* What the names of a run's files add to what they hold. */
static void describe_logs(const struct part *part, struct run *run, bool is_only_run)
{
    if (part->threads > 0 && is_only_run && run->kind == KIND_TRANSACTION_LOG)
        factor_set_count(run, FACTOR_JOBS, (int64_t)part->file_count);
    if ((size_t)part->threads > part->file_count)
        run->thread_gap = (struct thread_gap){xstrdup(part->files[part->file_count - 1]->path),
                                              part->threads, part->file_count};
    bool is_thin = run->sampling.distributions_sampled &&
                   !(count_to_double(run->sampling.rows) >
                     ROWS_TO_SEE_A_CLIENT * factor_number(run, FACTOR_CLIENT));
    words_add(&run->guessed, FACTOR_JOBS);
    if (is_thin || run->thread_gap.last_file != NULL)
        words_add(&run->guessed, FACTOR_CLIENT);
    if (part->twin != NULL)
        warnings_add(&run->warnings, WARNING_ASSUMED,
                     "%s was left out as a copy of the file beside it", part->twin->path);
    if (part->is_stale)
        warnings_add(&run->warnings, WARNING_SPLIT,
                     "%s is named as a thread of the run beside it, but ended before that began; "
                     "it is what is left of an older run with the same process id",
                     part->files[0]->path);
}

static void *take_begun(struct reading_state *state, const struct part *part)
{
    for (size_t i = 0; i < part->file_count && !part->files[i]->is_folder; i++) {
        struct sniffed *sniffed = catalog_find(&state->search->catalog, part->files[i]);
        void *begun = sniffed->begun;
        if (begun != NULL && sniffed->reader == part->reader) {
            sniffed->begun = NULL;
            return begun;
        }
    }
    return NULL;
}

/* `progress` is NULL, or a file to be read before the part's only one. */
static bool read_part(struct reading_state *state, const struct part *part,
                      const struct source *progress, const struct run *summary)
{
    struct runs *runs = state->runs;
    const struct source *both[] = {progress, part->files[0]};
    struct read_request request = {.files = progress != NULL ? both : part->files,
                                   .count = progress != NULL ? 2 : part->file_count,
                                   .options = &part->input->options,
                                   .summary = summary,
                                   .begun = take_begun(state, part)};
    size_t first = runs->count;
    state->yields[part->input->argument].has_runs = true;
    if (!reader_run(part->reader, &request, runs, state->error)) {
        if (has_role(part, ROLE_FOLDER_OF_RUNS) || summary != NULL ||
            !is_ruled_out(state, part->files[0]))
            return false;
        while (runs->count > first)
            run_free(&runs->items[--runs->count]);
    }
    for (size_t i = first; i < runs->count; i++) {
        runs->items[i].input = (size_t)(part->input - state->search->paths->items);
        if (has_role(part, ROLE_LOGS))
            describe_logs(part, &runs->items[i], runs->count == first + 1);
    }
    return true;
}

static bool read_folder(struct reading_state *state, const struct part *part,
                        const struct run *summary)
{
    const struct source *folder = part->files[0];
    struct found *children = xcalloc(folder->child_count, sizeof *children);
    for (size_t i = 0; i < folder->child_count; i++)
        children[i] = (struct found){folder->children[i], part->input, ""};
    struct parts parts = parts_make(children, folder->child_count, &state->search->catalog);
    struct neighbour *all = xcalloc(parts.count, sizeof *all);
    for (size_t i = 0; i < parts.count; i++)
        all[i].part = &parts.items[i];
    bool ok = read_place(state, all, parts.count, summary);
    xfree(all);
    parts_free(&parts);
    xfree(children);
    return ok;
}

static void note_cut_archive(struct runs *runs, size_t first, const struct source *archive)
{
    if (runs->count == first)
        warnings_add(&runs->warnings, WARNING_CUT_SHORT, "%s ends early, before any run",
                     archive->path);
    for (size_t i = first; i < runs->count; i++) {
        warnings_add(&runs->items[i].warnings, WARNING_CUT_SHORT,
                     "%s ends early, so files of this run may be missing", archive->path);
    }
}

static bool fail_without_runs(struct error *error, const char *what, const char *warning)
{
    char *names = reader_names();
    if (warning != NULL)
        error_set(error, "%s: found no run; %s", what, warning);
    else
        error_set(error, "%s: found no %s there", what, names);
    xfree(names);
    return false;
}

static bool refuse_file(const struct sniffed *sniffed, struct error *error)
{
    const char *path = sniffed->file->path;
    if (sniffed->problem != NULL)
        return FAIL(error, "%s: %s", path, sniffed->problem);
    if (sniffed->is_empty)
        return FAIL(error,
                    "%s is empty; did the run log any transaction? With --aggregate-interval, it "
                    "must outlast one interval",
                    path);
    if (sniffed->refusal != NULL)
        return FAIL(error, "%s %s", path, sniffed->refusal);
    char *names = reader_names();
    error_set(error, "%s is not a %s", path, names);
    xfree(names);
    return false;
}

/* A file that no reader took. Only one that the user named is searched to its end for a summary. */
static bool read_stray_file(struct reading_state *state, const struct part *part)
{
    const struct source *file = part->files[0];
    const struct sniffed *sniffed = catalog_find(&state->search->catalog, file);
    struct yield *yield = &state->yields[part->input->argument];
    bool is_searched = is_named(part) || sniffed->failure != NULL;
    if (is_searched && sniffed->problem == NULL && source_opens_quickly(file) &&
        holds_summary(file)) {
        struct part output = *part;
        output.reader = &saved_output_reader;
        return read_part(state, &output, NULL, NULL);
    }
    if (sniffed->failure == NULL && is_named(part))
        return refuse_file(sniffed, state->error);
    if ((sniffed->failure == NULL && !sniffed->is_unreadable) || is_ruled_out(state, file))
        return true;
    if (sniffed->failure != NULL)
        warnings_add(&state->runs->warnings, WARNING_FAILED_RUN, "%s is of a run that failed: %s",
                     file->path, sniffed->failure);
    else
        warnings_add(&state->runs->warnings, WARNING_DAMAGED, "%s was left out: %s", file->path,
                     sniffed->problem);
    yield->has_lost_runs |= sniffed->failure != NULL;
    yield->has_runs |= is_named(part);
    return true;
}

static void put_off(struct reading_state *state, const struct part *part)
{
    struct yield *yield = &state->yields[part->input->argument];
    if (yield->best_incidental == NULL || reader_precedes(part->reader, yield->best_incidental))
        yield->best_incidental = part->reader;
    *APPEND(state->incidental, state->incidental_count) =
        (struct found){part->files[0], part->input, ""};
}

static bool read_neighbour(struct reading_state *state, struct neighbour *neighbour,
                           const struct run *summary)
{
    const struct part *part = neighbour->part;
    struct runs *runs = state->runs;
    size_t first_warning = runs->warnings.count;
    neighbour->first_run = runs->count;
    bool ok = true;
    if (is_plain_folder(part))
        ok = read_folder(state, part, summary);
    else if (part->reader == NULL)
        ok = read_stray_file(state, part);
    else if (has_role(part, ROLE_INCIDENTAL) && !is_named(part))
        put_off(state, part);
    else
        ok = read_part(state, part, neighbour->progress, summary);
    neighbour->run_count = runs->count - neighbour->first_run;
    if (part->files[0]->is_cut)
        note_cut_archive(runs, neighbour->first_run, part->files[0]);
    struct yield *yield = &state->yields[part->input->argument];
    if (yield->first_warning == NULL && runs->warnings.count > first_warning)
        yield->first_warning = runs->warnings.items[first_warning].message;
    return ok;
}

/* The file's one run, kept in `runs`; or NULL. Errors come up again later. */
static const struct run *read_summary(const struct neighbour *file, struct runs *runs)
{
    if (file == NULL)
        return NULL;
    struct read_request request = {.files = file->part->files,
                                   .count = 1,
                                   .options = &file->part->input->options,
                                   .has_logs = true};
    struct error ignored;
    return file->part->reader->read(&request, runs, &ignored) && runs->count == 1 ? runs->items
                                                                                  : NULL;
}

/* Offers the summary to what was read of a part, if that is one run of logs. */
static void join_summary(struct reading_state *state, struct neighbour *logs,
                         const struct run *summary)
{
    if (summary != NULL && logs->run_count == 1) {
        struct run *run = &state->runs->items[logs->first_run];
        struct input_options options = logs_options(state->search->paths, run);
        logs->summary->is_taken =
            logs_lack_summary(run) && combine_logs_with_summary(run, summary, &options);
    } else if (summary != NULL && logs->run_count == 0 && has_role(logs->part, ROLE_LOGS)) {
        logs->summary->is_taken = true; /* to be left out with its logs */
    }
}

/* The one part that gave a run of logs, if no other gave a run at all. */
static struct neighbour *only_logs(const struct runs *runs, struct neighbour *all, size_t count)
{
    struct neighbour *logs = NULL;
    size_t run_count = 0;
    for (struct neighbour *one = all; one < all + count; one++) {
        if (one->run_count == 0 || one->part->is_stale)
            continue;
        run_count += one->run_count;
        logs = one;
    }
    enum run_kind kind = run_count == 1 ? runs->items[logs->first_run].kind : KIND_RUN;
    return kind == KIND_TRANSACTION_LOG || kind == KIND_AGGREGATE_LOG ? logs : NULL;
}

static bool read_logs_and_folders(struct reading_state *state, const struct place_survey *survey,
                                  struct neighbour *all, size_t count,
                                  const struct run *outer_summary)
{
    bool ok = true;
    for (struct neighbour *one = all; ok && one < all + count; one++) {
        if (!has_role(one->part, ROLE_LOGS) && !one->part->files[0]->is_folder)
            continue;
        struct runs kept = {0};
        const struct run *summary = read_summary(one->summary, &kept);
        bool inherits = summary == NULL && survey->possible_logs == 1 && may_hold_logs(one->part);
        ok = read_neighbour(state, one, inherits ? outer_summary : summary);
        if (ok)
            join_summary(state, one, summary);
        runs_free(&kept);
    }
    return ok;
}

/* `outer_summary` is NULL, or that of the folder above, if it can only be of logs in this one. */
static bool read_place(struct reading_state *state, struct neighbour *all, size_t count,
                       const struct run *outer_summary)
{
    struct place_survey survey = neighbours_pair(all, count, &state->search->catalog);
    size_t first = state->runs->count;
    bool ok = read_logs_and_folders(state, &survey, all, count, outer_summary);

    /* Other folders may have turned out to hold no run. */
    struct neighbour *logs = ok ? only_logs(state->runs, all, count) : NULL;
    if (logs != NULL && logs->summary == NULL && survey.only_summary != NULL) {
        struct runs kept = {0};
        logs->summary = survey.only_summary;
        join_summary(state, logs, read_summary(logs->summary, &kept));
        runs_free(&kept);
    }
    size_t first_output = state->runs->count;
    for (struct neighbour *one = all; ok && one < all + count; one++) {
        const struct part *part = one->part;
        if (one->is_taken || (logs != NULL && has_role(part, ROLE_OUTPUT) && !one->has_summary))
            state->yields[part->input->argument].has_runs = true;
        else if (!has_role(part, ROLE_LOGS) && !part->files[0]->is_folder)
            ok = read_neighbour(state, one, NULL);
    }
    if (ok && first < first_output && first_output < state->runs->count)
        copies_warn_of_summaries(state->runs, state->search->paths, first, first_output);
    return ok;
}

static bool read_roots(struct reading_state *state)
{
    struct search *search = state->search;
    size_t count = search->paths->count;
    struct found *found = xcalloc(count, sizeof *found);
    struct name_index given = {0};
    for (size_t i = 0; i < count; i++)
        found[i] =
            (struct found){search->roots[i], &search->paths->items[i],
                           place_of(&search->paths->items[i], search->arguments_are_sides, &given)};
    name_index_free(&given);
    struct parts parts = parts_make(found, count, &search->catalog);
    struct neighbour *all = sort_into_places(&parts, search->arguments_are_sides);
    bool ok = true;
    for (size_t start = 0, end = 0; ok && start < parts.count; start = end) {
        while (end < parts.count && all[end].place == all[start].place)
            end++;
        ok = read_place(state, &all[start], end - start, NULL);
    }
    /* A later thread's file is read with the first's. */
    for (size_t i = 0; i < count; i++) {
        const struct source *root = found[i].source;
        const struct sniffed *sniffed =
            root->is_folder ? NULL : catalog_find(&search->catalog, root);
        if (sniffed != NULL && (!found[i].input->is_match ||
                                (sniffed->reader != NULL && sniffed->reader->role == ROLE_LOGS)))
            state->yields[found[i].input->argument].has_runs = true;
        xfree((char *)found[i].place);
    }
    xfree(all);
    parts_free(&parts);
    xfree(found);
    return ok;
}

static bool read_incidental(struct reading_state *state)
{
    for (size_t i = 0; i < state->search->paths->argument_count; i++)
        if (state->yields[i].has_runs || state->yields[i].has_lost_runs)
            state->yields[i].best_incidental = NULL;
    for (size_t i = 0; i < state->incidental_count; i++) {
        struct found *file = &state->incidental[i];
        struct part part = {.input = file->input,
                            .reader = catalog_find(&state->search->catalog, file->source)->reader,
                            .files = &file->source,
                            .file_count = 1};
        struct yield *yield = &state->yields[file->input->argument];
        if (part.reader == yield->best_incidental) {
            if (!read_part(state, &part, NULL, NULL))
                return false;
        } else if (yield->best_incidental != NULL && !yield->has_passed_over) {
            yield->has_passed_over = true;
            warnings_add(
                &state->runs->warnings, WARNING_LEFT_OUT,
                "%s and any like it were passed over for a %s; name a file to have it read",
                file->source->path, yield->best_incidental->name);
        }
    }
    return true;
}

static bool check_yields(const struct reading_state *state)
{
    const struct input_paths *paths = state->search->paths;
    for (size_t i = 0; i < paths->count; i++) {
        const struct input_path *input = &paths->items[i];
        const struct yield *yield = &state->yields[input->argument];
        if (!yield->has_runs || state->runs->count == 0)
            return fail_without_runs(state->error,
                                     input->is_match ? input->typed : state->search->roots[i]->path,
                                     yield->first_warning);
    }
    return true;
}

bool search_read(struct search *search, struct runs *runs, struct error *error)
{
    struct reading_state state = {.search = search, .runs = runs, .error = error};
    state.yields = xcalloc(search->paths->argument_count, sizeof *state.yields);
    bool ok = read_roots(&state) && read_incidental(&state) && check_yields(&state);
    size_t *inputs = xcalloc(runs->count, sizeof *inputs);
    for (size_t i = 0; i < runs->count; i++)
        inputs[i] = runs->items[i].input;
    copies_drop_other_forms(runs, inputs);
    runs_arrange(runs, inputs);
    xfree(inputs);
    xfree(state.incidental);
    xfree(state.yields);
    return ok;
}

bool search_scan(struct search *search, struct error *error)
{
    search->roots = xcalloc(search->paths->count, sizeof(struct source *));
    for (size_t i = 0; i < search->paths->count; i++) {
        const struct input_path *input = &search->paths->items[i];
        search->catalog.options = &input->options;
        search->roots[i] = source_scan(input->path, catalog_visit, &search->catalog, error);
        if (search->roots[i] == NULL)
            return false;
    }
    return true;
}

void search_free(struct search *search)
{
    catalog_free(&search->catalog);
    for (size_t i = 0; search->roots != NULL && i < search->paths->count; i++)
        source_free(search->roots[i]);
    xfree(search->roots);
}
