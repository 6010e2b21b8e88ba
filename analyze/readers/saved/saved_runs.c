/* Finds the summary that each series of -P lines belongs to, and makes a run of the two, for the
 * window or the script that was asked for. */
#include <stdio.h>
#include <stdlib.h>

#include "analyze/readers/saved/saved.h"

/* Forgets what holds only for the whole run. */
static void forget_totals(struct run *run)
{
    run->throughput.including_connections = run->throughput.excluding_connections = NAN;
    run->throughput.excluding_is_upper_bound = false;
    run->counts.never_started = run->counts.late = UNKNOWN;
    run->client_cpu.user_s = run->client_cpu.system_s = NAN;
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        run->measures[measure] = distribution_unknown();
    run->correction_count = 0;
}

static void keep_script(struct breakdown *breakdown, int number)
{
    size_t kept = 0;
    for (size_t i = 0; i < breakdown->count; i++)
        if (breakdown->items[i].script == number)
            breakdown->items[kept++] = breakdown->items[i];
    breakdown->count = kept;
}

static bool narrow_to_script(int number, struct run *run, struct error *error)
{
    struct breakdown *scripts = &run->breakdowns[BY_SCRIPT];
    size_t script_count = scripts->count;
    keep_script(scripts, number);
    keep_script(&run->breakdowns[BY_STATEMENT], number);
    if (scripts->count == 0 && script_count > 0)
        return FAIL(error, "there is no script %d; --script counts from 0, and the run has %zu",
                    number, script_count);
    if (scripts->count == 0)
        return FAIL(error, "the output has no figures for script %d; leave out --script", number);
    scripts->count = 1; /* pasted text may repeat a number */
    const struct entry *script = &scripts->items[0];
    double share = script->count >= 0 && run->counts.transactions > 0
                       ? (double)script->count / (double)run->counts.transactions
                       : NAN;
    struct throughput throughput = run->throughput;
    throughput.tps *= share;
    throughput.including_connections *= share;
    throughput.excluding_connections *= share;
    forget_totals(run);
    run->throughput = throughput;
    run->counts.transactions = script->count;
    run->counts.skipped = script->skipped;
    run->counts.failed = script->failed;
    run->counts.retried = run->counts.retries = run->counts.retries == 0 ? 0 : UNKNOWN;
    run->measures[MEASURE_LATENCY] = script->latency;
    return true;
}

/* A count that -P lines lack is 0 in any window if it is 0 for the run. */
static void restore_zero(int64_t *count, int64_t whole_run)
{
    if (*count == UNKNOWN && whole_run == 0)
        *count = 0;
}

static void report_window(struct run *run)
{
    struct run whole = *run;
    forget_totals(run);
    run->breakdowns[BY_SCRIPT].count = run->breakdowns[BY_STATEMENT].count = 0;
    run_derive_from_points(run);
    restore_zero(&run->counts.skipped, whole.counts.skipped);
    restore_zero(&run->counts.failed, whole.counts.failed);
    restore_zero(&run->counts.retried, whole.counts.retried);
    restore_zero(&run->counts.retries, whole.counts.retries);
}

static void note_counted_skips(struct run *run)
{
    double counted = (double)(run->counts.transactions + run->counts.skipped);
    if (run->counts.transactions > 0 && run->counts.skipped > 0)
        corrections_add(
            run, CORRECTED_TPS, run->throughput.tps * counted / (double)run->counts.transactions,
            run->throughput.tps, "the -P lines of pgbench 9.6 and 10 count skipped transactions");
}

static bool report_progress(const struct printed_summary *summary,
                            struct printed_progress *progress, const struct input_options *options,
                            struct run *run, struct error *error)
{
    printed_progress_report(progress, summary, run);
    if (!scope_cut_points(&options->scope, run, error))
        return false;
    bool windowed = scope_has_window(&options->scope);
    if (windowed || summary == NULL)
        report_window(run);
    if (windowed && summary != NULL && era_counts_skips(printed_summary_era(summary)))
        note_counted_skips(run);
    return true;
}

/* Either `summary` or `progress` may be NULL, and so may `command`. */
static bool fill_run(const struct printed_summary *summary, const struct saved_command *command,
                     struct printed_progress *progress, const struct input_options *options,
                     struct run *run, struct error *error)
{
    if (summary != NULL) {
        printed_summary_report(summary, command, run);
    } else {
        if (command != NULL)
            saved_command_report(command, !isnan(series_at(&progress->points, 0).lag.sum_us), run);
        warnings_add(&run->warnings, WARNING_INCOMPLETE,
                     "there are -P lines but no summary, so the figures cover only those lines");
    }
    bool whole_run = scope_holds_run(&options->scope, run->coverage.duration_s);
    if (options->scope.script != UNKNOWN &&
        !(options->scope.script == 0 && summary_has_one_script(run))) {
        if (!whole_run)
            return FAIL(error, "-P lines do not tell scripts apart; use --script or --from and "
                               "--to, but not both");
        return narrow_to_script(options->scope.script, run, error);
    }
    if (progress != NULL)
        return report_progress(summary, progress, whole_run ? &INPUT_OPTIONS_DEFAULT : options, run,
                               error);
    if (!whole_run)
        return FAIL(error, "a summary has only the whole run's figures; --from and --to need its "
                           "-P lines or its logs");
    return true;
}

/* -P writes to standard error. A terminal shows it before the summary; a file that was put together
 * from both streams may have it after. */
enum stream_order {
    PROGRESS_FIRST,
    SUMMARY_FIRST,
};

/* The summary that a series belongs to if the file has this order, or NULL. */
static struct printed_summary *partner_of(const struct printed_file *file,
                                          const struct printed_progress *progress,
                                          enum stream_order order)
{
    size_t partner = order == PROGRESS_FIRST ? progress->summary_after : progress->summary_before;
    bool is_next_to_it =
        order == PROGRESS_FIRST ? progress->is_last : progress->is_first && !progress->after_start;
    if (partner == NO_INDEX || !is_next_to_it)
        return NULL;
    struct printed_summary *summary = &file->summaries[partner];
    bool belongs = figures_have_outcome(&summary->figures) &&
                   printed_progress_fits(progress, summary) &&
                   (order == PROGRESS_FIRST || printed_progress_reaches_end(progress, summary));
    return belongs ? summary : NULL;
}

static size_t count_partners(const struct printed_file *file, enum stream_order order)
{
    size_t count = 0;
    for (size_t i = 0; i < file->series_count; i++)
        count += partner_of(file, &file->series[i], order) != NULL;
    return count;
}

static void pair_the_rest(struct printed_file *file, enum stream_order order)
{
    for (size_t i = 0; i < file->series_count; i++) {
        struct printed_progress *progress = &file->series[i];
        struct printed_summary *summary = partner_of(file, progress, order);
        if (summary != NULL && summary->progress == NULL && !progress->has_summary) {
            summary->progress = progress;
            progress->has_summary = true;
        }
    }
}

/* Repeated runs look alike, so a series may fit both neighbours. The order that explains more of
 * the file wins. */
static void pair_up(struct printed_file *file)
{
    if (count_partners(file, SUMMARY_FIRST) > count_partners(file, PROGRESS_FIRST))
        pair_the_rest(file, SUMMARY_FIRST);
    pair_the_rest(file, PROGRESS_FIRST);
    pair_the_rest(file, SUMMARY_FIRST);
}

/* A run, or a fragment of a summary. One of the two may be NULL. */
struct printed_run {
    int64_t line_number;
    size_t order; /* among those of one line */
    const struct printed_summary *summary;
    struct printed_progress *progress;
};

static int by_place_in_file(const void *left, const void *right)
{
    const struct printed_run *a = left;
    const struct printed_run *b = right;
    return ORDER_OF(a->line_number, b->line_number) ?: ORDER_OF(a->order, b->order);
}

static struct printed_run *list_runs(const struct printed_file *file, size_t *count)
{
    struct printed_run *list = xcalloc(file->summary_count + file->series_count, sizeof *list);
    *count = 0;
    for (size_t i = 0; i < file->summary_count; i++) {
        const struct printed_summary *summary = &file->summaries[i];
        list[(*count)++] =
            (struct printed_run){summary->line_number, i + 1, summary, summary->progress};
    }
    for (size_t i = 0; i < file->series_count; i++)
        if (!file->series[i].has_summary)
            list[(*count)++] =
                (struct printed_run){file->series[i].line_number, 0, NULL, &file->series[i]};
    qsort(list, *count, sizeof *list, by_place_in_file);
    return list;
}

/* A diff shows the lines that both versions share only once, so the second takes them from the
 * first. */
static void add_shared_lines(struct printed_summary *summary, const struct printed_summary *other)
{
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        if (isnan(summary->figures.of[figure]) && (other->marked_figures >> figure & 1) == 0)
            summary->figures.of[figure] = other->figures.of[figure];
    summary->banner = summary->banner != NULL ? summary->banner : other->banner;
    summary->type = summary->type != NULL ? summary->type : other->type;
    summary->protocol = summary->protocol != NULL ? summary->protocol : other->protocol;
}

/* A mail may give its only command below the results: "I ran these with pgbench -c 8 -T 60". It
 * then applies to all of them. */
static void lend_only_command(struct printed_file *file)
{
    for (size_t i = 0; i < file->summary_count; i++)
        if (file->summaries[i].command != NO_INDEX)
            return;
    for (size_t i = 0;
         file->command_count == 1 && file->failure_count == 0 && i < file->summary_count; i++)
        file->summaries[i].command = 0;
}

/* Gives headings to the summaries of a diff ("before", "after"), and to those that stand side by
 * side ("column 1", "column 2"), so that they become sides. */
static void name_sides(struct printed_file *file)
{
    bool has_columns = false;
    bool has_marks[2] = {false, false};
    for (size_t i = 0; i < file->summary_count; i++) {
        const struct printed_summary *summary = &file->summaries[i];
        has_columns |= summary->column > 0 && !isnan(fmax(summary->figures.of[FIGURE_PROCESSED],
                                                          summary->figures.of[FIGURE_CLIENTS]));
        has_marks[summary->mark == '+'] |= summary->mark != 0;
    }
    for (size_t i = 0; i < file->summary_count; i++) {
        struct printed_summary *summary = &file->summaries[i];
        struct short_text side = {0};
        if (has_marks[0] && has_marks[1] && summary->mark != 0)
            snprintf(side.text, sizeof side.text, "%s", summary->mark == '-' ? "before" : "after");
        else if (has_columns)
            snprintf(side.text, sizeof side.text, "column %d", summary->column + 1);
        if (side.text[0] == '\0')
            continue;
        /* A heading above columns names all of them, and so is no column's outer heading. */
        if (!has_columns)
            summary->headings.outer = summary->headings.inner;
        summary->headings.inner = side;
        summary->headings.is_firm = true;
    }
}

static void complete_file(struct printed_file *file)
{
    for (size_t i = 0; i < file->command_count; i++)
        saved_command_parse(&file->commands[i], i > 0 ? &file->commands[i - 1] : NULL);
    for (size_t i = 0; i < file->series_count; i++)
        printed_progress_place(&file->series[i]);
    for (size_t i = 0; i < file->summary_count; i++)
        if (file->summaries[i].other_version != NO_INDEX)
            add_shared_lines(&file->summaries[i],
                             &file->summaries[file->summaries[i].other_version]);
    if (file->series_count == 0 || file->series[file->series_count - 1].command == NO_INDEX)
        lend_only_command(file);
    name_sides(file);
    pair_up(file);
}

static bool report_run(const struct printed_file *file, const struct printed_run *printed,
                       const struct input_options *options, struct runs *runs, struct error *error)
{
    struct run *run = runs_add(runs, &saved_output_reader.kind);
    run->sampling.means_rounded = true;
    run->source = xstrdup(file->source);
    run->source_line = printed->line_number;
    size_t command =
        printed->summary != NULL ? printed->summary->command : printed->progress->command;
    return fill_run(printed->summary, command != NO_INDEX ? &file->commands[command] : NULL,
                    printed->progress, options, run, error) ||
           FAIL_AT(error, file->source, printed->line_number);
}

static void warn_about_fragment(const struct printed_file *file,
                                const struct printed_summary *summary, struct warnings *warnings)
{
    warnings_add_all(warnings, &summary->warnings);
    if (summary->type != NULL)
        warnings_add(warnings, WARNING_TRUNCATED,
                     "%s, line %" PRId64 ": left out a summary that ends before any result",
                     file->source, summary->line_number);
}

static void label_runs(const struct printed_run *printed, struct run *runs, size_t count)
{
    struct mail_headings *headings = xcalloc(count, sizeof *headings);
    for (size_t i = 0; i < count; i++)
        headings[i] = printed[i].summary != NULL ? printed[i].summary->headings
                                                 : printed[i].progress->headings;
    mail_label_runs(runs, headings, count);
    xfree(headings);
}

static bool fail_for_lack_of_runs(const struct printed_file *file, struct error *error)
{
    if (file->failure_count > 0)
        return FAIL(error, "%s, line %" PRId64 ": the run failed: %s", file->source,
                    file->failures[0].line_number, file->failures[0].text);
    return FAIL(error,
                "%s: found no whole line with pgbench's tps, latency or transactions processed; "
                "save all that pgbench prints, with 2>&1",
                file->source);
}

bool printed_file_report(struct printed_file *file, const struct input_options *options,
                         struct runs *runs, struct error *error)
{
    complete_file(file);
    size_t count;
    struct printed_run *printed = list_runs(file, &count);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (printed[i].summary != NULL && !figures_have_outcome(&printed[i].summary->figures)) {
            warn_about_fragment(file, printed[i].summary,
                                kept > 0 ? &runs->items[runs->count - 1].warnings
                                         : &runs->warnings);
            continue;
        }
        if (!report_run(file, &printed[i], options, runs, error))
            return false;
        printed[kept++] = printed[i];
    }
    if (kept == 0)
        return fail_for_lack_of_runs(file, error);
    label_runs(printed, &runs->items[runs->count - kept], kept);
    xfree(printed);
    for (size_t i = 0; i < file->failure_count; i++)
        warnings_add(&runs->warnings, WARNING_FAILED_RUN, "%s, line %" PRId64 ": a run failed: %s",
                     file->source, file->failures[i].line_number, file->failures[i].text);
    return true;
}
