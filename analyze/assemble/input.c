/* The steps of assembling. inputs_load, at the end of this file, lists them in order. */
#include "analyze/assemble/assemble.h"

#include "analyze/readers/server_log/server_log.h"

struct assembly {
    const struct input_options *options;
    const struct selection *selection;
    struct inputs inputs;
    struct runs *runs;
    struct error *error;
    struct input_options by_name; /* `options` points here once name_statement has done its work */
    int statement;                /* the number that was given for it, or else UNKNOWN */
};

/* Finds and reads the runs, and joins the files and shards that make up each. */
static bool read_runs(struct assembly *job)
{
    if (!search_runs(&job->inputs, job->runs, job->error))
        return false;
    labels_from_arguments(job->runs, &job->inputs);
    shards_join(job->runs, &job->inputs);
    return true;
}

/* Adds the factors that come from paths, sweeps and settings, and applies --where and --pool. */
static bool select_runs(struct assembly *job)
{
    const struct selection *selection = job->selection;
    struct runs *runs = job->runs;
    if (job->inputs.pattern != NULL && !runs_match(runs, job->inputs.pattern, job->error))
        return false;
    cells_add_factors(runs);
    factor_from_subfolders(runs, &job->inputs);
    for (size_t i = 0; i < selection->conditions.count; i++)
        if (!runs_where(runs, selection->conditions.items[i], job->error))
            return FAIL_IN(job->error, "--where");
    for (size_t i = 0; i < selection->pooled.count; i++) {
        if (!runs_have_factor(runs, selection->pooled.items[i], job->error))
            return FAIL_IN(job->error, "--pool");
        words_add(&runs->pooled, "%s", selection->pooled.items[i]);
    }
    return true;
}

/* Makes sides of the values of --by, or of the subfolders or headings of a single input. */
static bool choose_sides(struct assembly *job)
{
    const struct selection *selection = job->selection;
    if (selection->by != NULL)
        return sides_by_factor(job->runs, &job->inputs, selection->by, job->error) ||
               FAIL_IN(job->error, "--by");
    if (!job->options->merge || selection->side_need == SIDES_NEEDED)
        sides_within_input(job->runs, &job->inputs, selection->side_need);
    return true;
}

/* With --merge, a window counts from the start of the merged run. Only a first reading without the
 * window can tell when that is. An input with a window of its own keeps it. */
static bool align_windows(struct assembly *job)
{
    if (!job->options->merge || !scope_has_window(&job->options->scope))
        return true;
    for (size_t i = 0; i < job->inputs.count; i++)
        if (*job->inputs.items[i].window == '\0')
            scope_clear_window(&job->inputs.items[i].options.scope);
    if (!read_runs(job) || !select_runs(job) || !choose_sides(job))
        return false;
    merge_align_windows(job->runs, &job->inputs, job->options);
    runs_free(job->runs);
    return true;
}

/* Applies --merge, labels the remaining runs, counts each run once and puts the baseline first. */
static bool finish_sides(struct assembly *job)
{
    const struct selection *selection = job->selection;
    if (job->options->merge)
        merge_sides(job->runs, &job->inputs);
    labels_from_paths(job->runs, &job->inputs);
    copies_settle(job->runs, &job->inputs, number_sides(job->runs), true);
    return selection->baseline == NULL ||
           sides_put_first(job->runs, selection->baseline, job->error) ||
           FAIL_IN(job->error, "--baseline");
}

static size_t count_server_logs(const struct inputs *inputs, const struct source *source)
{
    const struct sniffed *sniffed = inputs_sniffed(inputs, source);
    size_t count = sniffed != NULL && sniffed->reader == &server_log_reader;
    for (size_t i = 0; i < source->child_count; i++)
        count += count_server_logs(inputs, source->children[i]);
    return count;
}

static void set_script(struct assembly *job, int number, const char *name)
{
    job->by_name = *job->options;
    job->options = &job->by_name;
    for (size_t i = 0; i <= job->inputs.count; i++) {
        struct scope *scope =
            i < job->inputs.count ? &job->inputs.items[i].options.scope : &job->by_name.scope;
        scope->script = number;
        scope->script_name = name;
    }
}

/* Each server log numbers its own statements. Of several, --script NUMBER means the statement that
 * has this number without the option, so a first reading finds its name. */
static bool name_statement(struct assembly *job)
{
    int number = job->options->scope.script;
    size_t logs = 0;
    for (size_t i = 0; number != UNKNOWN && i < job->inputs.count; i++)
        logs += count_server_logs(&job->inputs, job->inputs.items[i].root);
    if (logs < 2)
        return true;
    set_script(job, UNKNOWN, NULL);
    if (!align_windows(job) || !read_runs(job) || !select_runs(job) || !choose_sides(job) ||
        !finish_sides(job))
        return false;
    runs_number_statements_alike(job->runs->items, job->runs->count);
    const struct entry *found = NULL;
    bool all_are_logs = true;
    for (const struct run *run = job->runs->items; run < END_OF(job->runs->items, job->runs->count);
         run++) {
        all_are_logs &= run->kind == &server_log_reader.kind;
        found = found != NULL ? found : run_find_script(run, number);
    }
    if (all_are_logs && found == NULL)
        return FAIL(job->error, "--script: none of the logs has a statement with the number %d",
                    number);
    set_script(job, all_are_logs ? UNKNOWN : number, all_are_logs ? xstrdup(found->name) : NULL);
    job->statement = all_are_logs ? number : UNKNOWN;
    runs_free(job->runs);
    return true;
}

/* Gives a logged statement one number in all runs. */
static bool number_statements(struct assembly *job)
{
    struct runs *runs = job->runs;
    for (size_t i = 0; job->statement != UNKNOWN && i < runs->count; i++) {
        struct run *run = &runs->items[i];
        for (size_t j = 0; j < run->breakdowns[BY_LOGGED_STATEMENT].count; j++)
            run->breakdowns[BY_LOGGED_STATEMENT].items[j].script = job->statement;
        for (size_t j = 0; j < run->slowest_count; j++)
            run->slowest[j].script = (uint16_t)job->statement;
        run->coverage.only_script = job->statement;
    }
    runs_number_statements_alike(runs->items, runs->count);
    return true;
}

/* Fails with advice if a comparison has one side, and the paths suggest what the sides are. */
static bool check_two_sides(struct assembly *job)
{
    const struct runs *runs = job->runs;
    if (job->selection->side_need != SIDES_NEEDED)
        return true;
    for (size_t i = 0; i < runs->count; i++)
        if (runs->items[i].design.sweep != NULL ||
            strcmp(runs->items[i].label, runs->items[0].label) != 0)
            return true;
    char *advice = naming_suggest_sides(runs);
    return advice == NULL ||
           FAIL(job->error,
                "a comparison needs two sides, but there is only \"%s\", with %zu runs; give "
                "another input, or say what the sides are, as in: %s",
                runs->items[0].label, runs->count, advice);
}

/* Applies --clock and --server-log, which both need to know when each run was. */
static bool add_wall_clock(struct assembly *job)
{
    const struct selection *selection = job->selection;
    for (struct run *run = job->runs->items; run < END_OF(job->runs->items, job->runs->count);
         run++) {
        run->coverage.show_clock = selection->show_clock;
        if (selection->show_clock && run->coverage.start_unix_us == UNKNOWN &&
            run->points.count > 0)
            warnings_add(&run->warnings, WARNING_ASSUMED,
                         "it does not tell when it ran, so --clock has no effect; leave it out");
    }
    for (size_t i = 0; i < selection->server_logs.count; i++) {
        struct source *log = source_scan(selection->server_logs.items[i], NULL, NULL, job->error);
        bool ok = log != NULL && server_events_add(log, job->options, job->runs, job->error);
        source_free(log);
        if (!ok)
            return FAIL_IN(job->error, "--server-log");
    }
    return true;
}

/* Sorts each side's runs into cells, and numbers the repeats in each. */
static bool assign_cells(struct assembly *job)
{
    cells_assign(job->runs);
    cells_number_repeats(job->runs, &job->inputs);
    if (job->inputs.pattern == NULL && job->selection->pooled.count == 0)
        naming_review_repeats(job->runs);
    return true;
}

/* Turns the arguments into inputs, lists their files and finds the reader of each. */
static bool scan_inputs(struct assembly *job, const char *const *arguments, size_t count)
{
    if (count == 0)
        return FAIL(job->error, "no input was given");
    job->inputs.arguments_are_sides = job->selection->side_need == SIDES_NEEDED && count == 2;
    if (job->selection->match != NULL) {
        job->inputs.pattern = pattern_new(job->selection->match, job->error);
        if (job->inputs.pattern == NULL)
            return FAIL_IN(job->error, "--match");
    }
    for (size_t i = 0; i < count; i++)
        if (!inputs_add(&job->inputs, arguments[i], job->options, job->error))
            return false;
    return inputs_scan(&job->inputs, job->error);
}

bool inputs_load(const char *const *arguments, size_t count, const struct input_options *options,
                 const struct selection *selection, struct runs *runs, struct error *error)
{
    static bool (*const steps[])(struct assembly *) = {
        name_statement, align_windows,     read_runs,       select_runs,    choose_sides,
        finish_sides,   number_statements, check_two_sides, add_wall_clock, assign_cells,
    };
    struct assembly job = {options, selection, .runs = runs, .error = error, .statement = UNKNOWN};
    bool ok = scan_inputs(&job, arguments, count);
    for (size_t i = 0; ok && i < COUNT_OF(steps); i++)
        ok = steps[i](&job);
    inputs_close(&job.inputs);
    pattern_close(job.inputs.pattern);
    return ok;
}
