/* PostgreSQL's own log as a run. The steps of each session are joined into statements, each of
 * which counts as a transaction. Statements of one shape are tallied as a script would be. */
#include "analyze/readers/server_log/server_log.h"

/* Only sessions in the middle of a statement need a slot. */
#define SESSION_SLOTS 16384
#define SESSION_PROBES 8

/* Between the steps of one statement. It allows for timestamps in whole seconds. */
#define LONGEST_PAUSE_US (2 * US_PER_S)

#define HOW_TO_LOG "set log_min_duration_statement, and lc_messages to English"

struct log_lane {
    struct step_batch batch;
    struct row *rows; /* the statements that ended in its block */
    size_t row_count;
    size_t row_capacity;
};

/* The steps so far of a statement that may have more. */
struct open_statement {
    enum step_kind kind; /* of the latest */
    uint32_t pid;
    uint16_t script;
    uint64_t shape_hash;
    int64_t end_us;
    int64_t duration_us;
    int64_t earlier_end_us; /* with STEP_BARE: another before it, if not negative */
    int64_t earlier_us;
    bool is_drawn;
    struct execution_draft *draft;
};

/* What one reading finds besides rows. */
struct log_findings {
    int64_t lines;
    struct bad_rows bad_rows;
    bool is_torn;
    bool lacks_line_end;
    bool lacks_pids;
    int64_t bare_durations;
    int64_t shortest_us;
};

struct statement_reading {
    const struct input_options *options;
    const char *path;
    struct server_log_file file;
    struct row_tally *tally;
    struct log_lane *lanes[MAX_LANES];
    struct log_lane *accepted; /* the lane whose steps are being followed */
    struct log_findings found;
    struct statement_table *table;
    struct execution_samples *samples; /* NULL unless wanted */
    struct open_statement sessions[SESSION_SLOTS];
};

static const struct stream *read_block(void *context, struct text_block *block)
{
    struct server_log_file *file = &((struct statement_reading *)context)->file;
    server_log_read_block(file, block);
    return file->text;
}

static void parse_steps(void *context, int lane, const struct text_block *block)
{
    struct statement_reading *reading = context;
    if (reading->lanes[lane] == NULL)
        reading->lanes[lane] = xcalloc(1, sizeof(struct log_lane));
    steps_parse(&reading->lanes[lane]->batch, block, &reading->file.head, reading->samples != NULL);
}

static uint16_t script_of(struct statement_reading *reading, const struct statement_step *step)
{
    return statement_table_number(reading->table, step->shape_hash, step->text, step->duration_us);
}

static void add_row(struct statement_reading *reading, const struct open_statement *statement,
                    int64_t end_us, int64_t duration_us)
{
    struct log_lane *lane = reading->accepted;
    MAKE_ROOM(lane->rows, lane->row_count, lane->row_capacity);
    struct row *row = &lane->rows[lane->row_count++];
    *row = (struct row){.end_us = end_us,
                        .latency_us = duration_us < MAX_SPAN_S * US_PER_S ? duration_us
                                                                          : MAX_SPAN_S * US_PER_S,
                        .client = statement->pid,
                        .script = statement->script};
    statement_table_add(reading->table, statement->shape_hash, row);
    if (statement->draft != NULL && statement_table_in_window(reading->table, end_us))
        executions_keep(reading->samples, statement->draft, row);
    if (duration_us < reading->found.shortest_us)
        reading->found.shortest_us = duration_us;
    reading->found.bare_durations += statement->kind == STEP_BARE;
}

static bool is_announced(const struct open_statement *open)
{
    return open->kind == STEP_ANNOUNCE || open->kind == STEP_ANNOUNCE_EXECUTE;
}

static void forget_statement(struct open_statement *open)
{
    open->kind = STEP_NONE;
    if (open->draft != NULL)
        execution_draft_free(open->draft);
    open->draft = NULL;
}

/* Under a threshold, a slow parse or bind may be all that is logged of its statement. */
static void close_statement(struct statement_reading *reading, struct open_statement *open)
{
    if (open->kind == STEP_BARE && open->earlier_us >= 0)
        add_row(reading, open, open->earlier_end_us, open->earlier_us);
    if (open->kind > STEP_PREPARE && !is_announced(open))
        add_row(reading, open, open->end_us, open->duration_us);
    forget_statement(open);
}

static struct open_statement *session_of(struct statement_reading *reading, uint32_t pid)
{
    size_t home = (size_t)(pid * UINT64_C(0x9e3779b97f4a7c15) >> 40);
    struct open_statement *spare = NULL;
    for (size_t probe = 0; probe < SESSION_PROBES; probe++) {
        struct open_statement *open = &reading->sessions[(home + probe) % SESSION_SLOTS];
        if (open->pid == pid)
            return open;
        if (spare == NULL ||
            (spare->kind != STEP_NONE && (open->kind == STEP_NONE || open->end_us < spare->end_us)))
            spare = open;
    }
    close_statement(reading, spare);
    spare->pid = pid;
    return spare;
}

/* Whether the step belongs to the open statement. One with no text can belong to any. */
static bool goes_on(const struct open_statement *open, const struct statement_step *step)
{
    bool may_be_same = open->shape_hash == step->shape_hash ||
                       open->shape_hash == EMPTY_SHAPE_HASH || step->shape_hash == EMPTY_SHAPE_HASH;
    if (step->kind == STEP_FETCH)
        return open->kind == STEP_OPEN_PORTAL && may_be_same;
    if (is_announced(open))
        return step->kind == STEP_BARE;
    if (open->kind == STEP_NONE ||
        step->end_us - step->duration_us - open->end_us > LONGEST_PAUSE_US)
        return false;
    if (open->kind == STEP_BARE)
        return step->kind == STEP_ANNOUNCE_EXECUTE;
    return open->kind <= STEP_BIND && step->kind > open->kind && step->kind >= STEP_BIND &&
           step->kind != STEP_SIMPLE && step->kind != STEP_ANNOUNCE && may_be_same;
}

/* Two bare durations in a row may turn out to be a parse and a bind. */
static void start_statement(struct statement_reading *reading, struct open_statement *open,
                            const struct statement_step *step)
{
    struct open_statement fresh = {.kind = step->kind,
                                   .pid = step->pid,
                                   .shape_hash = step->shape_hash,
                                   .script = script_of(reading, step),
                                   .earlier_us = -1};
    if (open->kind == STEP_BARE && step->kind == STEP_BARE) {
        fresh.earlier_end_us = open->end_us;
        fresh.earlier_us = open->duration_us;
        open->end_us = open->earlier_end_us;
        open->duration_us = open->earlier_us;
        open->kind = open->earlier_us >= 0 ? STEP_BARE : STEP_NONE;
        open->earlier_us = -1;
    }
    close_statement(reading, open);
    *open = fresh;
    if (step->kind == STEP_FETCH)
        open->kind = STEP_OPEN_PORTAL;
}

static void continue_statement(struct statement_reading *reading, struct open_statement *open,
                               const struct statement_step *step)
{
    if (open->kind == STEP_BARE && open->earlier_us >= 0)
        open->duration_us += open->earlier_us;
    if (open->shape_hash == EMPTY_SHAPE_HASH ||
        (open->script == UNNAMED_STATEMENTS && step->shape_hash != EMPTY_SHAPE_HASH)) {
        open->shape_hash = step->shape_hash;
        open->script = script_of(reading, step);
    }
    if (step->kind != STEP_FETCH)
        open->kind = step->kind == STEP_BARE ? STEP_EXECUTE : step->kind;
}

static void follow_step(struct statement_reading *reading, const struct statement_step *step)
{
    if (step->pid == 0 && step->kind <= STEP_BIND) {
        reading->found.lacks_pids = true;
        return;
    }
    struct open_statement *open = session_of(reading, step->pid);
    if (step->kind == STEP_ERROR) {
        if (open->kind < STEP_OPEN_PORTAL)
            forget_statement(open);
        return;
    }
    if (step->kind == STEP_PARAMETERS) {
        executions_bind(reading->samples, open->draft, step->text, step->is_cut);
        return;
    }
    if (goes_on(open, step))
        continue_statement(reading, open, step);
    else
        start_statement(reading, open, step);
    open->end_us = step->end_us;
    open->duration_us += step->duration_us;
    if (reading->samples == NULL) {
        /* A sampled statement would stay open here, since its values may follow. */
        if (open->kind == STEP_EXECUTE || open->kind == STEP_SIMPLE)
            close_statement(reading, open);
    } else if (!open->is_drawn && step->kind >= STEP_BIND && step->shape_hash != EMPTY_SHAPE_HASH) {
        open->is_drawn = true;
        open->draft =
            executions_draw(reading->samples, open->script, step->end_us, step->text, step->is_cut);
    }
}

static bool accept_steps(void *context, int lane, const struct text_block *block)
{
    struct statement_reading *reading = context;
    struct log_findings *found = &reading->found;
    reading->accepted = reading->lanes[lane];
    reading->accepted->row_count = 0;
    const struct step_batch *batch = &reading->accepted->batch;
    bad_rows_add(&found->bad_rows, batch->bad_count,
                 (struct place){reading->path, found->lines + batch->first_bad_line + 1},
                 "it is not a whole entry like the log's first ones");
    found->lines += batch->lines;
    found->is_torn = batch->ends_badly;
    if (block->length > 0)
        found->lacks_line_end = batch->lacks_line_end;
    for (size_t i = 0; i < batch->step_count; i++)
        follow_step(reading, &batch->steps[i]);
    for (size_t slot = 0; block->is_last && slot < SESSION_SLOTS; slot++)
        if (reading->sessions[slot].kind != STEP_NONE)
            close_statement(reading, &reading->sessions[slot]);
    return found->bad_rows.count == 0 || reading->options->skip_bad_rows;
}

static void tally_rows(void *context, int lane, const struct text_block *block)
{
    (void)block;
    struct statement_reading *reading = context;
    const struct log_lane *own = reading->lanes[lane];
    row_tally_add(reading->tally, lane, own->rows, own->row_count);
}

/* False if the log must be read once more, for its statements' numbers or for its window. */
static bool settle(struct statement_reading *reading, bool can_read_again)
{
    if (statement_table_settle(reading->table, can_read_again))
        return row_tally_settle(reading->tally, can_read_again);
    row_tally_free(reading->tally);
    reading->tally = NULL;
    return false;
}

static bool read_rows(struct statement_reading *reading, const struct source *source,
                      const char **cut, struct error *error)
{
    static const struct pipeline_steps steps = {read_block, parse_steps, accept_steps, tally_rows};
    do {
        server_log_open(&reading->file, source, reading->options);
        statement_table_start_reading(reading->table);
        executions_free(reading->samples);
        if (reading->options->wants_executions)
            reading->samples = executions_new(reading->file.head.destination);
        reading->found = (struct log_findings){.shortest_us = INT64_MAX};
        bool has_time = reading->file.head.has_time;
        if (reading->tally == NULL)
            reading->tally =
                row_tally_new(reading->options, (struct row_traits){.has_time = has_time,
                                                                    .has_unix_time = has_time,
                                                                    .has_periods = has_time});
        pipeline_run(&steps, reading, 1, true, reading->options);
        if (!source_close(source, reading->file.text, cut, error) ||
            !bad_rows_allowed(&reading->found.bad_rows, reading->options, error))
            return false;
    } while (!settle(reading, source_can_reopen(source)));
    return reading->found.shortest_us < INT64_MAX ||
           FAIL(error,
                "%s: this server log has no durations of statements; " HOW_TO_LOG
                ". To lay its checkpoints and locks over a run, use --server-log",
                source->path);
}

/* A log does not record its settings, but a threshold is whole milliseconds. */
static void warn_about_coverage(const struct log_findings *found, struct run *run)
{
    if (found->shortest_us >= US_PER_MS)
        warnings_add(
            &run->warnings, WARNING_ASSUMED,
            "no statement took under %s ms, so log_min_duration_statement probably cut off "
            "the faster ones: counts are too low and percentiles too high; set it to 0 for true "
            "percentiles",
            format_count(found->shortest_us / US_PER_MS).text);
    else
        warnings_add(&run->warnings, WARNING_METHOD,
                     "each logged statement counts as a transaction; this assumes that the server "
                     "logged them all, as with log_min_duration_statement = 0");
    if (found->bare_durations > 0)
        warnings_add(&run->warnings, WARNING_ASSUMED,
                     "%s durations have no statement; if clients use the extended protocol, its "
                     "parse, bind and execute count separately there; log with "
                     "log_min_duration_statement in place of log_duration",
                     format_count(found->bare_durations).text);
    if (found->lacks_pids)
        warnings_add(&run->warnings, WARNING_ASSUMED,
                     "the time to parse and bind is left out, since log_line_prefix lacks [%%p]; "
                     "add that to the setting");
}

static void describe_run(const struct statement_reading *reading, struct run *run)
{
    const struct log_findings *found = &reading->found;
    server_log_describe(&reading->file.head, run);
    run->load.may_pause = true;
    run->counts.failed = run->counts.skipped = UNKNOWN;
    /* The rows were tallied with a statement's number in the place of a script's. */
    struct breakdown *statements = &run->breakdowns[BY_LOGGED_STATEMENT];
    *statements = run->breakdowns[BY_SCRIPT];
    run->breakdowns[BY_SCRIPT] = (struct breakdown){0};
    for (size_t i = 0; i < statements->count; i++)
        statements->items[i].failed = statements->items[i].skipped = UNKNOWN;
    statement_table_name_entries(reading->table, run);
    if (reading->samples != NULL)
        executions_finish(reading->samples, &reading->options->scope, run);
    warn_about_coverage(found, run);
    bad_rows_warn(&found->bad_rows, &run->warnings);
    if (found->is_torn)
        warnings_add(&run->warnings, WARNING_CUT_SHORT,
                     "%s: its last entry is cut short, and was left out", run->source);
    else if (found->lacks_line_end)
        warnings_add(&run->warnings, WARNING_TRUNCATED,
                     "%s: its last line has no line end, so the log may be cut short", run->source);
}

static bool read_server_log(const struct read_request *request, struct runs *runs,
                            struct error *error)
{
    const struct source *source = request->files[0];
    struct statement_reading *reading = xcalloc(1, sizeof *reading);
    reading->options = request->options;
    reading->path = source->path;
    reading->table = statement_table_new(&request->options->scope);
    const char *cut = NULL;
    bool ok = read_rows(reading, source, &cut, error);
    if (ok) {
        struct run *run = runs_add(runs, &server_log_reader.kind);
        double rate = request->options->sampling_rate > 0 ? request->options->sampling_rate : 1;
        run->source = xstrdup(source->path);
        ok = row_tally_finish(reading->tally, rate, run, error) ||
             FAIL_IN(error, "%s", source->path);
        describe_run(reading, run);
        reader_note_cut(runs, runs->count - 1, cut);
    }
    for (int lane = 0; lane < MAX_LANES; lane++) {
        if (reading->lanes[lane] == NULL)
            continue;
        xfree(reading->lanes[lane]->batch.steps);
        xfree(reading->lanes[lane]->rows);
        xfree(reading->lanes[lane]);
    }
    row_tally_free(reading->tally);
    statement_table_free(reading->table);
    executions_free(reading->samples);
    xfree(reading);
    return ok;
}

/* A log that is seen whole and has no durations is no run, unless the user asks why not. */
static enum likeness sniff_server_log(struct sniffing *sniffing)
{
    struct server_log_head head =
        server_log_head_of(sniffing->head, sniffing->length, sniffing->options);
    if (head.has_time)
        sniffing->early_s = head.first_us / US_PER_S;
    if (head.durations > 0)
        return LIKENESS_SURE;
    return head.has_time && (sniffing->is_expected || sniffing->length == HEAD_BYTES)
               ? LIKENESS_SOME
               : LIKENESS_NONE;
}

const struct reader server_log_reader = {
    .name = "PostgreSQL log",
    .kind = {.name = "server-log", .title = "server log", .detail = 4, .comes_in_forms = true},
    .role = ROLE_INCIDENTAL,
    .sniff = sniff_server_log,
    .read = read_server_log,
};
