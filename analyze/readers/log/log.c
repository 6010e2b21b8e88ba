/* pgbench's per-transaction logs (-l), of any version: the thread files of a run, or their
 * concatenation. */
#include <pthread.h>

#include "analyze/model/factor.h"
#include "analyze/readers/aggregate/aggregate.h"
#include "analyze/readers/log/log.h"

/* Corrupt compressed data shows as a bad row long before its checksum is reached. So after a bad
 * row, this much more is read in search of the real cause. */
#define LOOK_FOR_DAMAGE_BYTES (256 << 20)

struct log_file {
    const struct source *source;
    struct log_head head; /* set by the first read; its format has no width if there are no rows */
    char *failure;        /* NULL if none */
    char *cut;            /* the warning, if it ends early */
    struct bad_rows bad_rows;

    /* While it is being read: */
    struct stream *text;
    struct block_reader *blocks;
    int64_t lines; /* accepted so far */
    struct clients clients;
};

/* Nearly always one pass over a run's files is enough. Another is needed for each of several
 * concatenated runs, and when the run turns out to start well before its first block. */
struct log_reader {
    const struct input_options *options;
    const struct read_request *request; /* NULL while only begin_log has been called */

    /* The current pass: */
    int64_t first_end_us; /* rows that end outside these two belong to other runs */
    int64_t last_end_us;
    struct log_file *files;
    size_t file_count;
    struct clients clients;
    struct row_tally *tally; /* NULL until there is a row */

    /* For the threads of read_files: */
    struct log_file *new_files; /* the last of `files` */
    pthread_mutex_t lock;       /* guards the making of the tally */
    struct batch *batches[MAX_LANES];
};

static void open_file(struct log_file *file)
{
    if (file->text == NULL)
        file->text = stream_as_text(source_open(file->source));
    const char *text;
    size_t length = stream_peek(file->text, HEAD_BYTES, &text);
    log_head_read(text, length, &file->head);
    file->blocks = xcalloc(1, sizeof *file->blocks);
    file->blocks->stream = file->text;
}

static const struct stream *read_block(void *context, struct text_block *block)
{
    struct log_file *file = &((struct log_reader *)context)->new_files[block->file];
    if (file->blocks == NULL)
        open_file(file);
    struct block_reader *blocks = file->blocks;
    block->length = blocks_next(blocks, block->text, BLOCK_BYTES);
    block->is_last = blocks->ended;
    /* Editors leave off the last line end. */
    if (blocks->ended && stream_state(file->text) == STREAM_WHOLE &&
        row_is_surely_whole(blocks->rest, blocks->rest_length, &file->head.format)) {
        block->length += blocks->rest_length;
        block->text[block->length++] = '\n';
        blocks->rest_length = 0;
    }
    return file->text;
}

static void keep_rows_of_run(const struct log_reader *reader, struct batch *batch)
{
    if (reader->first_end_us == 0 && reader->last_end_us == INT64_MAX)
        return;
    size_t kept = 0;
    for (const struct row *row = batch->rows; row < batch->rows + batch->row_count; row++)
        if (row->end_us >= reader->first_end_us && row->end_us <= reader->last_end_us)
            batch->rows[kept++] = *row;
    batch->row_count = kept;
}

static void parse_rows(void *context, int lane, const struct text_block *block)
{
    struct log_reader *reader = context;
    if (reader->batches[lane] == NULL)
        reader->batches[lane] = xcalloc(1, sizeof(struct batch));
    parse_block(block->text, block->length, &reader->new_files[block->file].head, quickest_parser(),
                reader->options->skip_bad_rows, reader->batches[lane]);
}

/* False at a bad row that may not be skipped. */
static bool follow_rows(const struct log_reader *reader, struct log_file *file, struct batch *batch)
{
    const struct input_options *options = reader->options;
    struct place first = {file->source->path, file->lines + 1};
    file->lines += batch->line_count;
    bad_rows_add(&file->bad_rows, batch->bad_count,
                 (struct place){first.path, first.line + batch->first_bad_line},
                 batch->first_problem.message);
    if (file->bad_rows.count > 0 && !options->skip_bad_rows)
        return false;
    if (batch->row_count == 0)
        return true;
    if (file->head.format.width == 0) {
        file->failure = xformat("%s: its first lines are not rows of a per-transaction log, "
                                "though later ones are; remove them",
                                first.path);
        return false;
    }
    keep_rows_of_run(reader, batch);
    clients_add(&file->clients, batch->rows, batch->row_count, first,
                file->head.format.width == 7 && options->seventh_column == SEVENTH_INFER);
    return true;
}

static bool has_torn_line(const struct log_file *file)
{
    struct fields fields;
    fields_split(file->blocks->rest, file->blocks->rest_length, &fields);
    return !headings_excuse(&file->head.headings, &fields);
}

static void note_ending(struct log_file *file, const struct input_options *options)
{
    const char *path = file->source->path;
    struct error bad_row;
    bool has_bad_row = !bad_rows_allowed(&file->bad_rows, options, &bad_row);
    if (has_bad_row && stream_done_share(file->text) >= 0)
        stream_skip(file->text, LOOK_FOR_DAMAGE_BYTES);
    if (stream_state(file->text) == STREAM_DAMAGED)
        file->failure = xformat("%s: %s", path, stream_problem(file->text));
    else if (has_bad_row)
        file->failure = xstrdup(bad_row.message);
    else if (file->blocks->line_too_long)
        file->failure = xformat("%s, line %" PRId64 ": " LINE_TOO_LONG, path, file->lines + 1);
    else if (stream_state(file->text) == STREAM_CUT)
        file->cut = xformat("%s: %s; its %s whole lines were read", path,
                            stream_problem(file->text), format_count(file->lines).text);
    else if (file->blocks->ended && has_torn_line(file))
        file->cut = xformat(TORN_LINE, path, file->lines + 1);
}

/* Notes how the file ended, once no thread reads it. Its clients remain. */
static void close_file(const struct log_reader *reader, struct log_file *file)
{
    if (file->blocks != NULL && file->failure == NULL)
        note_ending(file, reader->options);
    stream_close(file->text);
    xfree(file->blocks);
    file->text = NULL;
    file->blocks = NULL;
    clients_seal(&file->clients);
}

static bool accept_rows(void *context, int lane, const struct text_block *block)
{
    struct log_reader *reader = context;
    struct log_file *file = &reader->new_files[block->file];
    bool ok = follow_rows(reader, file, reader->batches[lane]);
    if (block->is_last)
        close_file(reader, file);
    return ok && file->failure == NULL;
}

static void tally_rows(void *context, int lane, const struct text_block *block)
{
    struct log_reader *reader = context;
    const struct log_head *head = &reader->new_files[block->file].head;
    struct batch *batch = reader->batches[lane];
    if (batch->row_count == 0)
        return;
    int width = head->format.width;
    struct row_traits traits = {
        .has_time = head->has_time,
        .has_unix_time = head->has_unix_time,
        .has_lag = width == 8 || (width == 7 && reader->options->seventh_column != SEVENTH_RETRIES),
        .has_retries = width >= 7,
        .has_clients = true,
    };
    pthread_mutex_lock(&reader->lock);
    if (reader->tally == NULL)
        reader->tally = row_tally_new(reader->options, traits);
    pthread_mutex_unlock(&reader->lock);
    row_tally_add(reader->tally, lane, batch->rows, batch->row_count);
}

/* Adds the files to the pass; after a failure, later ones may be left unread. `text` is NULL, or
 * the first file already open as text, and is then closed. */
static void read_files(struct log_reader *reader, const struct source *const *sources, size_t count,
                       struct stream *text)
{
    static const struct pipeline_steps steps = {read_block, parse_rows, accept_rows, tally_rows};
    bool in_order = false;
    for (size_t i = 0; i < count; i++) {
        APPEND(reader->files, reader->file_count)->source = sources[i];
        in_order = in_order || !source_opens_quickly(sources[i]);
    }
    reader->new_files = &reader->files[reader->file_count - count];
    reader->new_files[0].text = text;
    pipeline_run(&steps, reader, count, in_order, reader->options);
    for (size_t i = 0; i < count; i++) {
        close_file(reader, &reader->new_files[i]);
        clients_absorb(&reader->clients, &reader->new_files[i].clients);
    }
    for (int lane = 0; lane < MAX_LANES; lane++) {
        if (reader->batches[lane] != NULL)
            xfree(reader->batches[lane]->rows);
        xfree(reader->batches[lane]);
        reader->batches[lane] = NULL;
    }
}

/* Starts a new pass with the same tally. */
static void forget_files(struct log_reader *reader)
{
    clients_free(&reader->clients);
    reader->file_count = 0;
}

static void forget_all(struct log_reader *reader)
{
    forget_files(reader);
    row_tally_free(reader->tally);
    reader->tally = NULL;
}

/* The first file that has rows, or NULL. All others that do are laid out alike. */
static const struct log_file *first_with_rows(const struct log_reader *reader)
{
    for (size_t i = 0; i < reader->file_count; i++)
        if (reader->files[i].head.format.width > 0)
            return &reader->files[i];
    return NULL;
}

static bool check_files(const struct log_reader *reader, struct error *error)
{
    const struct log_file *layout = first_with_rows(reader);
    const char *cut = NULL;
    for (const struct log_file *file = reader->files; file < reader->files + reader->file_count;
         file++) {
        if (file->failure != NULL)
            return FAIL(error, "%s", file->failure);
        if (file->head.format.width > 0 && (file->head.format.width != layout->head.format.width ||
                                            file->head.has_time != layout->head.has_time))
            return FAIL(error,
                        "%s and %s are named as files of one run, but their columns differ; "
                        "rename one",
                        layout->source->path, file->source->path);
        cut = cut != NULL ? cut : file->cut;
    }
    const char *path = reader->files[0].source->path;
    if (reader->tally == NULL && cut != NULL)
        return FAIL(error, "%s; that leaves no row to analyse", cut);
    if (reader->tally == NULL)
        return FAIL(error, "%s: the log has no rows", path);
    return !reader->clients.overflowed ||
           FAIL(error, "%s: its transaction numbers keep starting again; is it one run's log?",
                path);
}

/* Reads the files that the pass has not seen. */
static bool complete_pass(struct log_reader *reader, struct error *error)
{
    const struct read_request *request = reader->request;
    const struct source **unread = xcalloc(request->count, sizeof(struct source *));
    size_t count = 0;
    for (size_t i = 0; i < request->count; i++) {
        bool was_read = false;
        for (size_t j = 0; j < reader->file_count; j++)
            was_read = was_read || reader->files[j].source == request->files[i];
        if (!was_read)
            unread[count++] = request->files[i];
    }
    if (reader->file_count + count > request->count) {
        /* While an archive went by, the pass read a file that turned out not to be of this run. */
        forget_all(reader);
        read_files(reader, request->files, request->count, NULL);
    } else if (count > 0) {
        read_files(reader, unread, count, NULL);
    }
    clients_join(&reader->clients);
    return check_files(reader, error);
}

static bool can_read_again(const struct read_request *request)
{
    for (size_t i = 0; i < request->count; i++)
        if (!source_can_reopen(request->files[i]))
            return false;
    return true;
}

/* Returns how many bad rows were left out. */
static int64_t warn_about_files(const struct log_reader *reader, struct run *run)
{
    struct bad_rows bad_rows = {0};
    for (const struct log_file *file = reader->files; file < reader->files + reader->file_count;
         file++) {
        if (file->cut != NULL)
            warnings_add(&run->warnings, WARNING_CUT_SHORT, "%s", file->cut);
        if (bad_rows.count == 0)
            bad_rows.first = file->bad_rows.first;
        bad_rows.count += file->bad_rows.count;
    }
    bad_rows_warn(&bad_rows, &run->warnings);
    struct place step = reader->clients.clock_step;
    if (step.path != NULL)
        warnings_add(&run->warnings, WARNING_CLOCK,
                     "%s, line %" PRId64 ": time goes back here, so the clock was set or a "
                     "timestamp is wrong; the duration and tps may be off; use --from and --to to "
                     "keep one side of it",
                     step.path, step.line);
    return bad_rows.count;
}

static double choose_sampling_rate(const struct log_reader *reader, int64_t bad_rows,
                                   struct run *run)
{
    double given = reader->options->sampling_rate;
    if (given == 0)
        return numbering_sampling_rate(&reader->clients, bad_rows, &run->warnings);
    struct warnings unwanted = {0};
    double inferred = numbering_sampling_rate(&reader->clients, bad_rows, &unwanted);
    if (unwanted.count == 0 &&
        fabs(log(inferred / given)) > 0.02 + 5 / sqrt((double)reader->clients.rows))
        warnings_add(&run->warnings, WARNING_CONTRADICTION,
                     "--sampling-rate is %.3g%%, but the transaction numbers show %.3g%%; correct "
                     "the option, or leave it out",
                     given * 100, inferred * 100);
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
    enum seventh_column seventh = reader->options->seventh_column;
    if (seventh == SEVENTH_INFER)
        seventh = numbering_seventh_column(&reader->clients,
                                           seventh_column_of(reader->request->summary), warnings);
    row_tally_forget(reader->tally, seventh != SEVENTH_LAG, seventh != SEVENTH_RETRIES);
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
    const struct input_options *options = reader->options;
    while (!row_tally_settle(reader->tally, can_read_again(reader->request))) {
        forget_files(reader);
        if (!complete_pass(reader, error))
            return false;
    }
    struct run *run = runs_add(runs, &transaction_log_reader.kind);
    run->source = xstrdup(reader->request->files[0]->path);
    int64_t bad_rows = warn_about_files(reader, run);
    if (first_with_rows(reader)->head.format.width == 7)
        settle_seventh_column(reader, &run->warnings);
    double rate = choose_sampling_rate(reader, bad_rows, run);
    factor_set_count(run, FACTOR_CLIENT, numbering_client_count(&reader->clients));
    if (!row_tally_finish(reader->tally, rate, run, error))
        return FAIL_IN(error, "%s", run->source);
    bool is_all = options->sampling_rate == 0 && !scope_has_window(&options->scope);
    if (is_all)
        add_unseen_time(reader->clients.rows, run);
    if (is_all && options->scope.script == UNKNOWN)
        numbering_complete_clients(&reader->clients, rate, &run->clients);
    client_list_review(&run->clients, &run->warnings);
    return true;
}

static bool report_each_run(struct log_reader *reader, const struct run_cuts *cuts,
                            struct runs *runs, struct error *error)
{
    struct place second = cuts->second_run;
    if (!can_read_again(reader->request))
        return FAIL(error,
                    "%s, line %" PRId64 ": a second run starts here; concatenated runs this large "
                    "can be split only in a file, so save the input to one",
                    second.path, second.line);
    for (size_t run = 0; run <= cuts->count; run++) {
        forget_all(reader);
        reader->first_end_us = run > 0 ? cuts->starts_us[run - 1] : 0;
        reader->last_end_us = run < cuts->count ? cuts->starts_us[run] - 1 : INT64_MAX;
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
    const struct input_options *options = reader->options;
    if (!options->merge && !options->skip_bad_rows)
        return FAIL(error,
                    "%s; give each run a file of its own, or add --merge to count all as one",
                    error->message);
    struct error overlap = *error;
    clients_join(&reader->clients);
    if (!report_run(reader, runs, error))
        return false;
    warnings_add(&runs->items[runs->count - 1].warnings, WARNING_CONTRADICTION,
                 "%s; all rows were counted as one run", overlap.message);
    return true;
}

static bool report_runs(struct log_reader *reader, struct runs *runs, struct error *error)
{
    struct run_cuts cuts = {0};
    if (!numbering_find_runs(&reader->clients, &cuts, error))
        return report_blend(reader, runs, error);
    return cuts.count > 0 ? report_each_run(reader, &cuts, runs, error)
                          : report_run(reader, runs, error);
}

static struct log_reader *reader_from(void *begun, const struct input_options *options)
{
    if (begun != NULL)
        return begun;
    struct log_reader *reader = xcalloc(1, sizeof *reader);
    *reader = (struct log_reader){
        .options = options, .last_end_us = INT64_MAX, .lock = PTHREAD_MUTEX_INITIALIZER};
    return reader;
}

static void *begin_log(void *begun, const struct input_options *options, const struct source *file,
                       struct stream *text)
{
    struct log_reader *reader = reader_from(begun, options);
    read_files(reader, &file, 1, text);
    return reader;
}

static void free_reader(void *begun)
{
    struct log_reader *reader = begun;
    forget_all(reader);
    xfree(reader->files);
    xfree(reader);
}

static bool read_log(const struct read_request *request, struct runs *runs, struct error *error)
{
    struct log_reader *reader = reader_from(request->begun, request->options);
    reader->request = request;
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
    if (sniffing->is_expected && head.first_problem.message[0] != '\0' && sniffing->refusal == NULL)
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
    .kind = {.name = "transaction-log",
             .title = "transaction log",
             .detail = 7,
             .is_of_pgbench = true,
             .is_pgbench_log = true},
    .role = ROLE_LOGS,
    .sniff = sniff_log,
    .read = read_log,
    .begin = begin_log,
    .abandon = free_reader,
};
