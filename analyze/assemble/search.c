/* Reads the inputs group by group. In each group, pair_parts first decides from the names which
 * summary, logs and standard error belong together. The logs and subfolders are read next, and a
 * summary joins its logs unless their figures contradict it. What remains are runs of their own. */
#include "analyze/assemble/assemble.h"

#include "analyze/model/factor.h"
#include "analyze/readers/saved/saved.h"

/* With this many rows for each thread, none has an empty log by chance. */
#define ROWS_TO_SEE_A_THREAD 20

/* What one argument has given so far. */
struct argument_result {
    bool has_runs; /* even if they were left out */
    bool has_failed_runs;
    bool needs_last_resorts;
    const char *first_warning;              /* it may tell why there are no runs */
    const struct reader *incidental_reader; /* of its incidental files, the one that counts */
    struct name_index passed_over;          /* the readers whose files were warned of */
};

struct search {
    const struct inputs *inputs;
    struct runs *runs;
    struct error *error;
    struct argument_result *results;
    struct parts incidental;   /* see ROLE_INCIDENTAL; they are read last, if at all */
    struct parts last_resorts; /* see struct sniffing; they come even after those */
    struct result_names result_names;
    struct parts unknown; /* they are judged once all results are known */
};

static bool read_group(struct search *search, struct parts group, const struct run *outer_summary);

static bool has_role(const struct part *part, enum reader_role role)
{
    return part->reader != NULL && part->reader->role == role;
}

static bool is_folder(const struct part *part)
{
    return part->files[0]->is_folder;
}

static bool may_hold_logs(const struct part *part)
{
    return !part->is_older &&
           (has_role(part, ROLE_LOGS) || (part->reader == NULL && is_folder(part)));
}

static bool was_named(const struct part *part)
{
    return part->files[0]->parent == NULL && !part->input->is_match;
}

static bool goes_on_to_summary(void *found, const struct line *line, struct error *error)
{
    (void)error;
    *(bool *)found =
        strstr(line->text, "progress:") == NULL &&
        (strstr(line->text, "tps") != NULL || strstr(line->text, "processed") != NULL) &&
        saved_output_recognise(line->text, line->length);
    return !*(bool *)found;
}

/* Whether a file has a summary anywhere in it, as opposed to -P lines alone. */
static bool holds_summary(const struct source *file)
{
    bool found = false;
    const char *cut;
    struct error found_again_later;
    lines_feed(file, goes_on_to_summary, &found, &cut, &found_again_later);
    return found;
}

/* Some of a group's parts, by their base names. */
struct part_index {
    struct name_index names;
    struct part **firsts; /* the first part with each name */
    size_t total;
};

static void index_add(struct part_index *index, struct part *part)
{
    size_t known = index->names.count;
    if (name_index_add(&index->names, part->base_name) == known)
        *APPEND(index->firsts, known) = part;
    index->total++;
}

/* NULL unless exactly one of the parts has the same base name as `other`. */
static struct part *index_find(const struct part_index *index, const struct part *other)
{
    return index->firsts != NULL && name_index_uses(&index->names, other->base_name) == 1
               ? index->firsts[name_index_find(&index->names, other->base_name)]
               : NULL;
}

struct pairing {
    struct part_index summaries;
    struct part_index logs;    /* and plain folders, which may hold logs */
    size_t output_count;       /* files of saved output, with or without a summary */
    struct part *only_summary; /* NULL if there are several, or its name gives it to some logs */
};

static bool take_as_progress(struct part *summary, struct part *file)
{
    file->is_taken = summary != NULL && summary->progress == NULL;
    if (file->is_taken)
        summary->progress = file->files[0];
    return file->is_taken;
}

/* pgbench prints its summary on one stream and its -P lines and errors on another, and people save
 * them as run1.out and run1.err. Beside a run's logs, -P lines tell nothing new. */
static void pair_standard_error(const struct search *search, const struct pairing *pairing,
                                struct part *file)
{
    struct part *summary = index_find(&pairing->summaries, file);
    if (has_role(file, ROLE_OUTPUT) && !file->has_summary) {
        const struct part *logs = index_find(&pairing->logs, file);
        if (!take_as_progress(pairing->output_count == 2 ? pairing->only_summary : summary, file))
            file->is_taken = logs != NULL && has_role(logs, ROLE_LOGS);
    } else if (file->reader == NULL && !is_folder(file)) {
        const struct sniffed *sniffed = inputs_sniffed(search->inputs, file->files[0]);
        if (summary == NULL && strcmp(file->base_name, "stderr") == 0)
            summary = pairing->only_summary;
        if (sniffed->found.failure != NULL)
            take_as_progress(summary, file);
        else
            file->is_taken = sniffed->is_empty && summary != NULL;
    }
}

/* A summary goes with the logs that have its base name, as try1.out does with try1.4001. Otherwise
 * the only summary goes with the only logs. */
static struct pairing pair_parts(const struct search *search, struct parts group)
{
    struct pairing pairing = {0};
    for (struct part *part = group.items; part < END_OF(group.items, group.count); part++) {
        const struct source *file = part->files[0];
        pairing.output_count += has_role(part, ROLE_OUTPUT);
        part->has_summary =
            has_role(part, ROLE_OUTPUT) &&
            (group.count == 1 || !inputs_sniffed(search->inputs, file)->has_progress ||
             holds_summary(file));
        if (part->has_summary)
            index_add(&pairing.summaries, part);
        else if (may_hold_logs(part))
            index_add(&pairing.logs, part);
    }
    if (pairing.summaries.total == 1)
        pairing.only_summary = pairing.summaries.firsts[0];
    for (size_t i = 0; i < group.count; i++)
        pair_standard_error(search, &pairing, &group.items[i]);
    for (struct part *part = group.items; part < END_OF(group.items, group.count); part++) {
        if (may_hold_logs(part) && index_find(&pairing.logs, part) != NULL)
            part->summary = index_find(&pairing.summaries, part);
        if (part->summary != NULL && has_role(part, ROLE_LOGS))
            pairing.only_summary = NULL;
    }
    if (pairing.only_summary != NULL && pairing.logs.total == 1)
        pairing.logs.firsts[0]->summary = pairing.only_summary;
    return pairing;
}

/* Adds what the names of a run's thread files tell. */
static void describe_logs(const struct part *part, struct run *run, bool is_only_run)
{
    if (part->threads > 0 && is_only_run && !run->kind->sums_intervals)
        factor_set_count(run, FACTOR_JOBS, (int64_t)part->file_count);
    if ((size_t)part->threads > part->file_count)
        run->thread_gap = (struct thread_gap){xstrdup(part->files[part->file_count - 1]->path),
                                              part->threads, part->file_count};
    words_add(&run->guessed, FACTOR_JOBS);
    if (!logs_show_all_clients(run, factor_number(run, FACTOR_CLIENT)) ||
        run->thread_gap.last_file != NULL)
        words_add(&run->guessed, FACTOR_CLIENT);
    if (part->repeated_file != NULL)
        warnings_add(&run->warnings, WARNING_METHOD,
                     "%s was left out as a copy of the file beside it", part->repeated_file);
    if (part->is_older)
        warnings_add(&run->warnings, WARNING_SPLIT,
                     "%s is named as a thread of the run beside it, but ended before that began; "
                     "it is what is left of an older run with the same process id",
                     part->files[0]->path);
}

/* A thread that logged nothing while the others logged much has lost its file's contents. */
static void warn_of_empty_logs(const struct search *search, const struct part *part,
                               struct run *run)
{
    for (size_t i = 0; i < part->file_count; i++)
        if (run->sampling.rows > ROWS_TO_SEE_A_THREAD * (int64_t)part->file_count &&
            inputs_sniffed(search->inputs, part->files[i])->is_empty)
            warnings_add(&run->warnings, WARNING_INCOMPLETE_LOGS,
                         "%s is empty, so that thread's transactions are missing",
                         part->files[i]->path);
}

/* Takes over what the part's reader has already read during the scan, if anything. */
static void *take_begun(const struct search *search, const struct part *part)
{
    for (size_t i = 0; i < part->file_count && !is_folder(part); i++) {
        struct sniffed *sniffed = inputs_sniffed(search->inputs, part->files[i]);
        void *begun = sniffed->begun;
        if (begun != NULL && sniffed->reader == part->reader) {
            sniffed->begun = NULL;
            return begun;
        }
    }
    return NULL;
}

/* A file that --match rules out is allowed to be broken. */
static bool call_reader(struct search *search, const struct part *part, const struct run *summary)
{
    struct runs *runs = search->runs;
    const struct source *both[] = {part->progress, part->files[0]};
    struct read_request request = {.files = part->progress != NULL ? both : part->files,
                                   .count = part->progress != NULL ? 2 : part->file_count,
                                   .options = &part->input->options,
                                   .summary = summary,
                                   .begun = take_begun(search, part)};
    size_t first = runs->count;
    search->results[part->input->argument].has_runs = true;
    if (!reader_run(part->reader, &request, runs, search->error)) {
        if (has_role(part, ROLE_FOLDER_OF_RUNS) || summary != NULL ||
            !pattern_rules_out(search->inputs->pattern, part->files[0]->path))
            return false;
        while (runs->count > first)
            run_free(&runs->items[--runs->count]);
    }
    if (!has_role(part, ROLE_OUTPUT))
        result_names_add(&search->result_names, part->files[0]);
    for (size_t i = first; i < runs->count; i++) {
        runs->items[i].input = (size_t)(part->input - search->inputs->items);
        runs->items[i].design.sweep_is_input = part->files[0] == part->input->root;
        if (has_role(part, ROLE_LOGS)) {
            describe_logs(part, &runs->items[i], runs->count == first + 1);
            warn_of_empty_logs(search, part, &runs->items[i]);
        }
    }
    return true;
}

static bool refuse_file(const struct sniffed *sniffed, struct error *error)
{
    const char *path = sniffed->found.source->path;
    if (sniffed->problem != NULL)
        return FAIL(error, "%s: %s", path, sniffed->problem);
    if (sniffed->is_empty)
        return FAIL(error,
                    "%s is empty; did the run log any transaction? With --aggregate-interval, it "
                    "must outlast one interval",
                    path);
    if (sniffed->found.refusal != NULL)
        return FAIL(error, "%s %s", path, sniffed->found.refusal);
    return FAIL(error, "%s is not a %s", path, reader_names());
}

/* No reader took the start of this file. If the user named it, or it reports a failed run, the rest
 * of it is searched for a summary. */
static bool read_unknown_file(struct search *search, const struct part *part)
{
    const struct source *file = part->files[0];
    const struct sniffed *sniffed = inputs_sniffed(search->inputs, file);
    struct argument_result *result = &search->results[part->input->argument];
    bool has_failed = sniffed->found.failure != NULL;
    if ((was_named(part) || has_failed) && sniffed->problem == NULL && source_opens_quickly(file) &&
        !has_gnuplot_name(file) && holds_summary(file)) {
        struct part output = *part;
        output.reader = &saved_output_reader;
        return call_reader(search, &output, NULL);
    }
    if (!has_failed && was_named(part))
        return refuse_file(sniffed, search->error);
    if (pattern_rules_out(search->inputs->pattern, file->path))
        return true;
    if (!has_failed && !sniffed->is_unreadable) {
        *APPEND(search->unknown.items, search->unknown.count) = *part;
        if (sniffed->found.refusal != NULL && !has_gnuplot_name(file))
            warnings_add(&search->runs->warnings, WARNING_LEFT_OUT, "%s was left out, since it %s",
                         file->path, sniffed->found.refusal);
        return true;
    }
    if (has_failed)
        warnings_add(&search->runs->warnings, WARNING_FAILED_RUN, "%s is of a run that failed: %s",
                     file->path, sniffed->found.failure);
    else
        warnings_add(&search->runs->warnings, WARNING_DAMAGED, "%s was left out: %s", file->path,
                     sniffed->problem);
    result->has_failed_runs |= has_failed;
    result->has_runs |= was_named(part);
    return true;
}

static void warn_of_cut_archive(struct runs *runs, const struct part *archive)
{
    const char *path = archive->files[0]->path;
    if (archive->run_count == 0)
        warnings_add(&runs->warnings, WARNING_CUT_SHORT, "%s ends early, before any run", path);
    for (size_t i = archive->first_run; i < runs->count; i++)
        warnings_add(&runs->items[i].warnings, WARNING_CUT_SHORT,
                     "%s ends early, so files of this run may be missing", path);
}

static bool read_part(struct search *search, struct part *part, const struct run *summary)
{
    struct runs *runs = search->runs;
    struct argument_result *result = &search->results[part->input->argument];
    size_t first_warning = runs->warnings.count;
    part->first_run = runs->count;
    bool ok = true;
    if (part->reader == NULL && is_folder(part)) {
        if (part->files[0]->child_count == 0)
            *APPEND(search->unknown.items, search->unknown.count) = *part;
        ok = read_group(search, parts_of_folder(search->inputs, part), summary);
    } else if (part->reader == NULL) {
        ok = read_unknown_file(search, part);
    } else if (has_role(part, ROLE_INCIDENTAL) && !was_named(part)) {
        *APPEND(search->incidental.items, search->incidental.count) = *part;
        if (result->incidental_reader == NULL ||
            reader_precedes(part->reader, result->incidental_reader))
            result->incidental_reader = part->reader;
    } else {
        ok = call_reader(search, part, summary);
    }
    part->run_count = runs->count - part->first_run;
    if (part->files[0]->is_cut)
        warn_of_cut_archive(runs, part);
    if (result->first_warning == NULL && runs->warnings.count > first_warning)
        result->first_warning = runs->warnings.items[first_warning].message;
    return ok;
}

/* The file's only run, or NULL. Any error comes up again when the file is read on its own. */
static struct run *read_summary(const struct part *file)
{
    if (file == NULL)
        return NULL;
    struct read_request request = {
        .files = file->files, .count = 1, .options = &file->input->options, .has_logs = true};
    struct runs runs = {0};
    struct error found_again_later;
    bool ok = file->reader->read(&request, &runs, &found_again_later);
    return ok && runs.count == 1 ? runs.items : NULL;
}

/* Offers the summary to what was read of a part, if that is one run of logs, and frees it. */
static void join_summary(struct search *search, struct part *logs, struct run *summary)
{
    if (summary == NULL)
        return;
    if (logs->run_count == 1) {
        struct run *run = &search->runs->items[logs->first_run];
        struct input_options options = search->inputs->items[run->input].options;
        options.scope.script = run->coverage.only_script;
        logs->summary->is_taken =
            logs_lack_summary(run) && combine_logs_with_summary(run, summary, &options);
    } else if (logs->run_count == 0 && has_role(logs, ROLE_LOGS)) {
        logs->summary->is_taken = true; /* it is left out with its logs */
    }
    run_free(summary);
}

/* The one part that gave a run of logs, if no other part gave a run at all. */
static struct part *only_logs(const struct runs *runs, struct parts group)
{
    struct part *logs = NULL;
    size_t run_count = 0;
    for (struct part *part = group.items; part < END_OF(group.items, group.count); part++) {
        if (part->run_count == 0 || part->is_older)
            continue;
        run_count += part->run_count;
        logs = part;
    }
    return run_count == 1 && runs->items[logs->first_run].kind->is_pgbench_log ? logs : NULL;
}

/* Sets aside the files that are read only as a last resort, so that they are not paired with any
 * logs. */
static void put_off_last_resorts(struct search *search, struct parts group)
{
    for (struct part *part = group.items; part < END_OF(group.items, group.count); part++) {
        if (part->reader == NULL || is_folder(part) || was_named(part) ||
            !inputs_sniffed(search->inputs, part->files[0])->found.is_last_resort)
            continue;
        *APPEND(search->last_resorts.items, search->last_resorts.count) = *part;
        part->reader = NULL;
    }
}

/* `outer_summary` is NULL, or the summary in the folder above, if its logs can only be in here. */
static bool read_group(struct search *search, struct parts group, const struct run *outer_summary)
{
    put_off_last_resorts(search, group);
    struct pairing pairing = pair_parts(search, group);
    for (struct part *part = group.items; part < END_OF(group.items, group.count); part++) {
        if (part->has_summary)
            result_names_add(&search->result_names, part->files[0]);
        if (!has_role(part, ROLE_LOGS) && !is_folder(part))
            continue;
        struct run *summary = read_summary(part->summary);
        bool inherits = summary == NULL && pairing.logs.total == 1 && may_hold_logs(part);
        if (!read_part(search, part, inherits ? outer_summary : summary))
            return false;
        join_summary(search, part, summary);
    }

    /* The other subfolders may have turned out to hold no run, so that the logs are alone. */
    struct part *logs = only_logs(search->runs, group);
    if (logs != NULL && logs->summary == NULL) {
        logs->summary = pairing.only_summary;
        join_summary(search, logs, read_summary(logs->summary));
    }

    for (struct part *part = group.items; part < END_OF(group.items, group.count); part++) {
        if (part->is_taken || (logs != NULL && has_role(part, ROLE_OUTPUT) && !part->has_summary))
            search->results[part->input->argument].has_runs = true;
        else if (!has_role(part, ROLE_LOGS) && !is_folder(part) && !read_part(search, part, NULL))
            return false;
    }
    return true;
}

/* If only one file of saved output was given, it also goes with logs in other folders: those below
 * it, and those that share its glob or its label. */
static bool summary_reaches(const struct part *output, const struct part *logs)
{
    const struct input *a = output->input;
    const struct input *b = logs->input;
    return a->argument == b->argument ||
           (a->label != NULL && same_text(a->label, b->label) && same_text(a->window, b->window)) ||
           starts_with(logs->group, output->group);
}

static bool read_inputs(struct search *search)
{
    struct parts parts = parts_of_inputs(search->inputs);
    const struct part *output = NULL;
    size_t output_count = 0;
    for (const struct part *part = parts.items; part < END_OF(parts.items, parts.count); part++) {
        output_count += has_role(part, ROLE_OUTPUT);
        output = has_role(part, ROLE_OUTPUT) ? part : output;
    }
    struct name_index keys = {0};
    struct parts *groups = xcalloc(parts.count, sizeof *groups);
    for (const struct part *part = parts.items; part < END_OF(parts.items, parts.count); part++) {
        bool moves = output_count == 1 && may_hold_logs(part) && summary_reaches(output, part);
        size_t side = search->inputs->arguments_are_sides ? part->input->argument : 0;
        char *key = composite_key("%zu %s", side, moves ? output->group : part->group);
        struct parts *group = &groups[name_index_add(&keys, key)];
        *APPEND(group->items, group->count) = *part;
    }
    for (size_t i = 0; i < keys.count; i++)
        if (!read_group(search, groups[i], NULL))
            return false;

    /* A later thread's file was read with the first one, which another argument may have named. */
    for (size_t i = 0; i < search->inputs->count; i++) {
        const struct input *input = &search->inputs->items[i];
        const struct sniffed *file = inputs_sniffed(search->inputs, input->root);
        search->results[input->argument].has_runs |=
            file != NULL &&
            (!input->is_match || (file->reader != NULL && file->reader->role == ROLE_LOGS));
    }
    return true;
}

/* Warns that the file was not read, but only once for each kind of file. */
static void pass_over(struct search *search, const struct part *part)
{
    struct argument_result *result = &search->results[part->input->argument];
    if (name_index_uses(&result->passed_over, part->reader->name) > 0 ||
        pattern_rules_out(search->inputs->pattern, part->files[0]->path))
        return;
    name_index_add(&result->passed_over, part->reader->name);
    warnings_add(&search->runs->warnings, WARNING_LEFT_OUT,
                 "%s and any like it were passed over for %s; name a file to have it read",
                 part->files[0]->path,
                 result->incidental_reader != NULL
                     ? xformat("a %s", result->incidental_reader->name)
                     : "the runs beside them");
}

/* Incidental files are runs only where their argument gave no other run, and no failed one. */
static bool read_incidental(struct search *search)
{
    for (size_t i = 0; i < search->inputs->argument_count; i++)
        if (search->results[i].has_runs || search->results[i].has_failed_runs)
            search->results[i].incidental_reader = NULL;
    for (size_t i = 0; i < search->incidental.count; i++) {
        const struct part *part = &search->incidental.items[i];
        if (part->reader != search->results[part->input->argument].incidental_reader)
            pass_over(search, part);
        else if (!call_reader(search, part, NULL))
            return false;
    }
    return true;
}

/* A note with "tps = 100" may be a result after all, and an export may be of a run that is not
 * here. So leaving one out gives a warning that blocks gates, unless a file of that kind would be
 * passed over anyway. */
static bool read_last_resorts(struct search *search)
{
    for (size_t i = 0; i < search->inputs->argument_count; i++)
        search->results[i].needs_last_resorts = !search->results[i].has_runs;
    for (size_t i = 0; i < search->last_resorts.count; i++) {
        const struct part *part = &search->last_resorts.items[i];
        const struct argument_result *result = &search->results[part->input->argument];
        bool is_export = has_role(part, ROLE_INCIDENTAL);
        bool is_outranked = is_export && (result->incidental_reader == NULL ||
                                          reader_precedes(result->incidental_reader, part->reader));
        if (result->needs_last_resorts) {
            if (!call_reader(search, part, NULL))
                return false;
        } else if (is_outranked) {
            pass_over(search, part);
        } else if (!pattern_rules_out(search->inputs->pattern, part->files[0]->path)) {
            warnings_add(&search->runs->warnings, WARNING_LEFT_OUT_UNASKED,
                         "%s was taken for %s; name the file to have it read, or move it away",
                         part->files[0]->path,
                         is_export ? "an export of the runs beside it"
                                   : "a note, since it has a bare tps and no other line of "
                                     "pgbench's");
        }
    }
    return true;
}

static bool check_results(const struct search *search)
{
    const struct inputs *inputs = search->inputs;
    for (const struct input *input = inputs->items; input < END_OF(inputs->items, inputs->count);
         input++) {
        const struct argument_result *result = &search->results[input->argument];
        const char *name = input->is_match ? input->typed : input->root->path;
        if (result->has_runs && search->runs->count > 0)
            continue;
        if (result->first_warning != NULL)
            return FAIL(search->error, "%s: found no run; %s", name, result->first_warning);
        return FAIL(search->error, "%s: found no %s there", name, reader_names());
    }
    return true;
}

/* These warnings wait until all is read, since a run's summary may settle what its logs lack. */
static void word_facts(struct run *run)
{
    const struct thread_gap *gap = &run->thread_gap;
    if (gap->last_file != NULL)
        warnings_add(&run->warnings, WARNING_INCOMPLETE,
                     "%s is of thread %d, but only %zu of the run's files %s here, so totals and "
                     "tps are too low",
                     gap->last_file, gap->threads - 1, gap->file_count,
                     gap->file_count == 1 ? "is" : "are");
    run_word_corrections(run);
}

bool search_runs(const struct inputs *inputs, struct runs *runs, struct error *error)
{
    struct search search = {.inputs = inputs, .runs = runs, .error = error};
    search.results = xcalloc(inputs->argument_count, sizeof *search.results);
    if (!read_inputs(&search) || !read_incidental(&search) || !read_last_resorts(&search) ||
        !check_results(&search))
        return false;
    for (size_t i = 0; i < search.unknown.count; i++) {
        const struct source *file = search.unknown.items[i].files[0];
        warn_if_result_is_lost(&search.result_names, file,
                               file->is_folder ? "" : inputs_sniffed(inputs, file)->only_line,
                               &runs->warnings);
    }
    size_t *ranks = xcalloc(runs->count, sizeof *ranks);
    for (size_t i = 0; i < runs->count; i++) {
        word_facts(&runs->items[i]);
        ranks[i] = runs->items[i].input;
    }
    runs_arrange(runs, ranks);
    return true;
}
