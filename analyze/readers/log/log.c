/* pgbench's per-transaction logs (-l), of any version: the thread files of a run, or their
 * concatenation. */
#include <stdlib.h>

#include "analyze/model/factor.h"
#include "analyze/readers/aggregate/aggregate.h"
#include "analyze/readers/log/log.h"
#include "analyze/readers/reader.h"

/* Nearly always one pass is enough. Another is needed for each of several concatenated runs, and
 * when the run turns out to start well before its first block. */
struct log_reader {
    struct pass pass;
    const struct source *const *files;
    size_t file_count;
    const struct run *summary;
};

/* The first file that has rows, or NULL. All others that do are laid out alike. */
static const struct file_report *pass_layout(const struct pass *pass)
{
    for (size_t i = 0; i < pass->report_count; i++)
        if (pass->reports[i].width > 0)
            return &pass->reports[i];
    return NULL;
}

static bool check_files(const struct pass *pass, struct error *error)
{
    const struct file_report *layout = pass_layout(pass);
    const char *cut = NULL;
    for (const struct file_report *report = pass->reports;
         report < pass->reports + pass->report_count; report++) {
        if (report->failure != NULL)
            return FAIL(error, "%s", report->failure);
        if (report->width > 0 &&
            (report->width != layout->width || report->has_time != layout->has_time))
            return FAIL(error,
                        "%s and %s are named as files of one run, but their columns differ; "
                        "rename one",
                        layout->file->path, report->file->path);
        cut = cut != NULL ? cut : report->cut;
    }
    const char *path = pass->reports[0].file->path;
    if (pass->tally == NULL && cut != NULL)
        return FAIL(error, "%s; that leaves no row to analyse", cut);
    if (pass->tally == NULL)
        return FAIL(error, "%s: the log has no rows", path);
    return !pass->clients.overflowed ||
           FAIL(error, "%s: its transaction numbers keep starting again; is it one run's log?",
                path);
}

/* Reads the files that the pass has not seen. */
static bool complete_pass(struct log_reader *reader, struct error *error)
{
    struct pass *pass = &reader->pass;
    const struct source **unread = xcalloc(reader->file_count, sizeof(struct source *));
    size_t count = 0;
    for (size_t i = 0; i < reader->file_count; i++) {
        bool was_read = false;
        for (size_t j = 0; j < pass->report_count; j++)
            was_read = was_read || pass->reports[j].file == reader->files[i];
        if (!was_read)
            unread[count++] = reader->files[i];
    }
    if (pass->report_count + count > reader->file_count) {
        /* It took a file that only seemed to be one of these. */
        pass_clear(pass);
        pass_read(pass, reader->files, reader->file_count, NULL);
    } else if (count > 0) {
        pass_read(pass, unread, count, NULL);
    }
    xfree(unread);
    clients_join(&pass->clients);
    return check_files(pass, error);
}

static bool can_read_again(const struct log_reader *reader)
{
    for (size_t i = 0; i < reader->file_count; i++)
        if (!source_can_reopen(reader->files[i]))
            return false;
    return true;
}

/* Returns how many bad rows were left out. */
static int64_t warn_about_files(const struct pass *pass, struct run *run)
{
    int64_t bad_rows = 0;
    const char *first_bad_row = NULL;
    for (const struct file_report *report = pass->reports;
         report < pass->reports + pass->report_count; report++) {
        if (report->cut != NULL) {
            warnings_add(&run->warnings, WARNING_CUT_SHORT, "%s", report->cut);
        }
        bad_rows += report->bad_rows;
        if (first_bad_row == NULL)
            first_bad_row = report->first_bad_row;
    }
    warn_of_bad_rows(&run->warnings, bad_rows, first_bad_row);
    struct place step = pass->clients.clock_step;
    if (step.path != NULL)
        warnings_add(&run->warnings, WARNING_CLOCK,
                     "%s, line %" PRId64 ": time goes back here, so the clock was set or a "
                     "timestamp is wrong; the duration and tps may be off",
                     step.path, step.line);
    return bad_rows;
}

static double choose_sampling_rate(const struct pass *pass, int64_t bad_rows, struct run *run)
{
    double given = pass->options->sampling_rate;
    if (given == 0)
        return numbering_sampling_rate(&pass->clients, bad_rows, &run->warnings);
    struct warnings unwanted = {0};
    double inferred = numbering_sampling_rate(&pass->clients, bad_rows, &unwanted);
    if (unwanted.count == 0 &&
        fabs(log(inferred / given)) > 0.02 + 5 / sqrt((double)pass->clients.rows))
        warnings_add(&run->warnings, WARNING_CONTRADICTION,
                     "--sampling-rate is %.3g%%, but the transaction numbers show %.3g%%",
                     given * 100, inferred * 100);
    warnings_free(&unwanted);
    return given;
}

static enum seventh_column seventh_column_of(const struct run *summary)
{
    if (summary == NULL)
        return SEVENTH_INFER;
    if (factor_number(summary, FACTOR_RATE) == 0)
        return SEVENTH_RETRIES;
    return summary->measures[MEASURE_LAG].mean_us >= 0 ? SEVENTH_LAG : SEVENTH_INFER;
}

static void settle_seventh_column(const struct log_reader *reader, struct warnings *warnings)
{
    const struct pass *pass = &reader->pass;
    enum seventh_column seventh = pass->options->seventh_column;
    if (seventh == SEVENTH_INFER)
        seventh =
            numbering_seventh_column(&pass->clients, seventh_column_of(reader->summary), warnings);
    row_tally_forget(pass->tally, seventh != SEVENTH_LAG, seventh != SEVENTH_RETRIES);
}

/* A sampled run also went on before its first row and after its last. Its totals allow for that, so
 * its duration must too, or a thin sample would overstate tps. */
static void add_unseen_time(int64_t rows, struct run *run)
{
    if (rows < 2)
        return;
    double gap_s = run->coverage.duration_s / (double)(rows - 1);
    run->coverage.duration_s += 2 * (gap_s * (1 - run->sampling.rate));
    run->throughput.tps = (double)run->counts.transactions / run->coverage.duration_s;
}

static bool report_run(struct log_reader *reader, struct runs *runs, struct error *error)
{
    struct pass *pass = &reader->pass;
    const struct input_options *options = pass->options;
    while (!row_tally_settle(pass->tally, can_read_again(reader))) {
        pass_rewind(pass);
        if (!complete_pass(reader, error))
            return false;
    }
    struct run *run = runs_add(runs, KIND_TRANSACTION_LOG);
    run->source = xstrdup(reader->files[0]->path);
    int64_t bad_rows = warn_about_files(pass, run);
    if (pass_layout(pass)->width == 7)
        settle_seventh_column(reader, &run->warnings);
    double rate = choose_sampling_rate(pass, bad_rows, run);
    factor_set_count(run, FACTOR_CLIENT, numbering_client_count(&pass->clients));
    if (!row_tally_finish(pass->tally, rate, run, error))
        return FAIL_IN(error, "%s", run->source);
    bool is_all = options->sampling_rate == 0 && !scope_has_window(&options->scope);
    if (is_all)
        add_unseen_time(pass->clients.rows, run);
    if (is_all && options->scope.script == UNKNOWN)
        numbering_complete_clients(&pass->clients, rate, &run->clients);
    client_list_review(&run->clients, &run->warnings);
    return true;
}

static bool report_each_run(struct log_reader *reader, const struct run_cuts *cuts,
                            struct runs *runs, struct error *error)
{
    struct place second = cuts->second_run;
    if (!can_read_again(reader))
        return FAIL(error,
                    "%s, line %" PRId64 ": a second run starts here; concatenated runs this large "
                    "can be split only in a file, so save the input to one",
                    second.path, second.line);
    for (size_t run = 0; run <= cuts->count; run++) {
        pass_clear(&reader->pass);
        reader->pass.first_end_us = run > 0 ? cuts->starts_us[run - 1] : 0;
        reader->pass.last_end_us = run < cuts->count ? cuts->starts_us[run] - 1 : INT64_MAX;
        if (!complete_pass(reader, error) || !report_run(reader, runs, error))
            return false;
        warnings_add(&runs->items[runs->count - 1].warnings, WARNING_SPLIT,
                     "%s holds %zu concatenated runs, going by transaction numbers that start "
                     "again (line %" PRId64 "); this is run %zu",
                     second.path, cuts->count + 1, second.line, run + 1);
    }
    return true;
}

/* With --merge or --skip-bad-rows, the user wants figures even from runs that cannot be parted. */
static bool report_blend(struct log_reader *reader, struct runs *runs, struct error *error)
{
    const struct input_options *options = reader->pass.options;
    if (!options->merge && !options->skip_bad_rows)
        return FAIL(error,
                    "%s; give each run a file of its own, or add --merge to count all as one",
                    error->message);
    struct error overlap = *error;
    clients_join(&reader->pass.clients);
    if (!report_run(reader, runs, error))
        return false;
    warnings_add(&runs->items[runs->count - 1].warnings, WARNING_CONTRADICTION,
                 "%s; all rows were counted as one run", overlap.message);
    return true;
}

static bool report_runs(struct log_reader *reader, struct runs *runs, struct error *error)
{
    struct run_cuts cuts = {0};
    bool ok;
    if (!numbering_find_runs(&reader->pass.clients, &cuts, error))
        ok = report_blend(reader, runs, error);
    else if (cuts.count > 0)
        ok = report_each_run(reader, &cuts, runs, error);
    else
        ok = report_run(reader, runs, error);
    xfree(cuts.starts_us);
    return ok;
}

static struct log_reader *reader_from(void *begun, const struct input_options *options)
{
    if (begun != NULL)
        return begun;
    struct log_reader *reader = xcalloc(1, sizeof *reader);
    reader->pass = (struct pass){.options = options, .last_end_us = INT64_MAX};
    return reader;
}

static void *begin_log(void *begun, const struct input_options *options, const struct source *file,
                       struct stream *text)
{
    struct log_reader *reader = reader_from(begun, options);
    pass_read(&reader->pass, &file, 1, text);
    return reader;
}

static void free_reader(void *reader)
{
    if (reader != NULL)
        pass_clear(&((struct log_reader *)reader)->pass);
    xfree(reader);
}

static bool read_log(const struct read_request *request, struct runs *runs, struct error *error)
{
    struct log_reader *reader = reader_from(request->begun, request->options);
    reader->files = request->files;
    reader->file_count = request->count;
    reader->summary = request->summary;
    bool ok = complete_pass(reader, error) && report_runs(reader, runs, error);
    free_reader(reader);
    return ok;
}

/* Any table of numbers can pass for a log without timestamps, so such a log must be expected. */
static enum likeness sniff_log(struct sniffing *sniffing)
{
    struct log_head head;
    log_head_read(sniffing->head, sniffing->length, &head);
    if (head.rows > 0 && is_other_table(sniffing, head.has_unix_time))
        return LIKENESS_NONE;
    if (head.first_problem.message[0] != '\0' && sniffing->refusal == NULL)
        sniffing->refusal = xformat("is not a pgbench log: %s", head.first_problem.message);
    int64_t unused_s;
    size_t aggregate_rows = head.rows > 0 ? aggregate_rows_in_head(sniffing, &unused_s) : 0;
    if (head.rows > 0 && head.has_time)
        sniffing->early_s = head.format.earliest_s + MAX_SPAN_S;
    if (head.rows > aggregate_rows && head.rows >= head.other_lines &&
        (head.has_unix_time || sniffing->is_expected))
        return LIKENESS_SURE;
    return sniffing->is_expected && head.rows > 0 && head.has_unix_time && aggregate_rows == 0
               ? LIKENESS_SOME
               : LIKENESS_NONE;
}

const struct reader transaction_log_reader = {
    .name = "pgbench log",
    .role = ROLE_LOGS,
    .sniff = sniff_log,
    .read = read_log,
    .begin = begin_log,
    .abandon = free_reader,
};
