#include "analyze/readers/rundir/rundir.h"

#include <sys/stat.h>

#include "analyze/model/factor.h"
#include "analyze/readers/log/log.h"
#include "clock.h"
#include "console.h"

/* `second` is the one of the run in which the transaction ended. */
typedef void row_visitor(void *context, const struct record *record, int64_t second);

/* A file that is missing counts as damaged. */
struct rows_state {
    enum stream_state stream;
    int64_t count;        /* of the rows that could be read */
    struct error problem; /* unless the stream is whole */
};

struct row_reading {
    int64_t start_us; /* of the run, or UNKNOWN */
    bool has_lag;
    row_visitor *visit;
    void *context;
    struct rows_state state;
    bool met_bad_row;
    struct log_head head;
    struct batch batch;
    struct block_reader blocks;
    char block[BLOCK_BYTES + BLOCK_PADDING];
};

static void visit_row(struct row_reading *reading, const struct row *row)
{
    int64_t start_us = reading->start_us;
    struct record record = record_of_row(row);
    /* A seventh column holds the lag under a rate, and otherwise the retries. */
    if (!reading->has_lag)
        record.lag_us = 0;
    else if (reading->head.format.width == 7)
        record.retries = 0;
    if (record.lag_us > record.latency_us || row->end_us < start_us) {
        reading->met_bad_row = true;
        return;
    }
    reading->state.count++;
    reading->visit(reading->context, &record,
                   start_us != UNKNOWN ? (row->end_us - start_us) / US_PER_S : 0);
}

static void read_blocks(struct row_reading *reading, const char *path)
{
    struct stream *stream = reading->blocks.stream;
    const char *head;
    size_t head_length = stream_peek(stream, HEAD_BYTES, &head);
    log_head_read(head, head_length, &reading->head);
    quick_parser *quick = quickest_parser();
    int64_t began_us = clock_monotonic_us();
    while (!reading->blocks.ended) {
        size_t length = blocks_next(&reading->blocks, reading->block, BLOCK_BYTES);
        parse_block(reading->block, length, &reading->head, quick, true, &reading->batch);
        reading->met_bad_row |= reading->batch.bad_count > 0;
        for (size_t i = 0; i < reading->batch.row_count; i++)
            visit_row(reading, &reading->batch.rows[i]);
        console_progress(path, stream_done_share(stream),
                         (double)(clock_monotonic_us() - began_us) / US_PER_S);
    }
    console_progress_clear();
}

static void judge(struct row_reading *reading)
{
    struct rows_state *state = &reading->state;
    state->stream = stream_state(reading->blocks.stream);
    if (state->stream == STREAM_CUT || state->stream == STREAM_DAMAGED) {
        error_set(&state->problem, "%s", stream_problem(reading->blocks.stream));
    } else if (reading->met_bad_row || reading->blocks.line_too_long) {
        state->stream = STREAM_DAMAGED;
        error_set(&state->problem, "some of its lines are not rows of this run");
    } else if (reading->blocks.rest_length > 0) {
        state->stream = STREAM_CUT;
        error_set(&state->problem, "its last line is torn");
    }
}

/* Someone may have run gunzip on it. */
static const struct source *find_log(const struct source *folder, const char *name)
{
    char *plain_name = xstrndup(name, strlen(name) - strlen(".gz"));
    const struct source *file = source_find(folder, name);
    if (file == NULL)
        file = source_find(folder, plain_name);
    return file != NULL && !file->is_folder ? file : NULL;
}

/* If the run's start is not known, every row is in second 0. */
static struct rows_state rows_read(const struct directory *directory, const char *name,
                                   row_visitor *visit, void *context)
{
    const struct source *file = find_log(directory->folder, name);
    if (file == NULL)
        return (struct rows_state){STREAM_DAMAGED, 0, {"it is missing"}};
    struct row_reading *reading = xcalloc(1, sizeof *reading);
    reading->start_us = directory->run->coverage.start_unix_us;
    reading->has_lag = factor_number(directory->run, FACTOR_RATE) > 0;
    reading->visit = visit;
    reading->context = context;
    reading->blocks.stream = source_open(file);
    read_blocks(reading, file->path);
    judge(reading);
    struct rows_state state = reading->state;
    stream_close(reading->blocks.stream);
    xfree(reading->batch.rows);
    xfree(reading);
    return state;
}

/* Even an empty second costs time and memory, so one wrong timestamp must not add years of them. */
#define MAX_SALVAGED_S (INT64_C(7) * 86400)

struct salvage {
    const struct extent *extent;
    struct gather *gather;
    bool throttled;
    int64_t second; /* being tallied */
    size_t script_count;
    struct tally scripts[BLOCK_MAX_SCRIPTS];
    struct text bytes;
    struct tally_block block;
};

static void note_last_second(void *context, const struct record *record, int64_t second)
{
    (void)record;
    int64_t *last = context;
    if (second > *last && second < MAX_SALVAGED_S)
        *last = second;
}

int64_t salvage_end_us(const struct directory *directory)
{
    const struct description *description = &directory->description;
    if (directory->run->coverage.start_unix_us == UNKNOWN || !(directory->run->sampling.rate > 0))
        return 0;
    int64_t last = 0;
    struct rows_state state = rows_read(directory, RUN_SAMPLE_FILE, note_last_second, &last);
    if (description->finished && state.count >= description->rows && state.count > 0 &&
        description->duration_us <= MAX_SALVAGED_S * US_PER_S)
        return description->duration_us;
    /* The last row's second may be incomplete, so it is left out. */
    return last * US_PER_S;
}

static void close_seconds_before(struct salvage *salvage, int64_t second)
{
    for (; salvage->second < second; salvage->second++) {
        struct block_span span = {.first_second = salvage->second, .length_us = US_PER_S};
        text_clear(&salvage->bytes);
        block_encode(&salvage->bytes, &span, PRECISION_RUN, salvage->scripts,
                     salvage->script_count);
        if (block_decode((const uint8_t *)salvage->bytes.data, &salvage->block))
            gather_block(salvage->gather, &salvage->block);
        for (size_t i = 0; i < salvage->script_count; i++)
            tally_clear(&salvage->scripts[i]);
    }
}

/* The runner writes all rows of one second before any of the next. */
static void tally_row(void *context, const struct record *record, int64_t second)
{
    struct salvage *salvage = context;
    if (second < salvage->second || second >= salvage->extent->end_second ||
        record->script >= BLOCK_MAX_SCRIPTS)
        return;
    close_seconds_before(salvage, second);
    while (salvage->script_count <= record->script)
        tally_init(&salvage->scripts[salvage->script_count++], PRECISION_RUN);
    tally_add(&salvage->scripts[record->script], record, salvage->throttled);
    salvage->scripts[record->script].counters[COUNTER_ROWS]++;
}

void salvage_gather(const struct directory *directory, struct gather *gather)
{
    struct salvage *salvage = xcalloc(1, sizeof *salvage);
    salvage->extent = &directory->extent;
    salvage->gather = gather;
    salvage->throttled = factor_number(directory->run, FACTOR_RATE) > 0;
    salvage->second = directory->extent.first_second;
    rows_read(directory, RUN_SAMPLE_FILE, tally_row, salvage);
    close_seconds_before(salvage, directory->extent.end_second);
    for (size_t i = 0; i < salvage->script_count; i++)
        tally_free(&salvage->scripts[i]);
    text_free(&salvage->bytes);
    xfree(salvage);
}

static void scale_count(int64_t *count, double scale)
{
    *count = count_from_double((double)*count * scale);
}

static void scale_counts(struct run *run, double scale)
{
    int64_t *counts[] = {&run->counts.transactions, &run->counts.skipped, &run->counts.failed,
                         &run->counts.retried, &run->counts.retries};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        scale_count(counts[i], scale);
    for (size_t i = 0; i < run->breakdowns[BY_SCRIPT].count; i++) {
        scale_count(&run->breakdowns[BY_SCRIPT].items[i].count, scale);
        scale_count(&run->breakdowns[BY_SCRIPT].items[i].skipped, scale);
        scale_count(&run->breakdowns[BY_SCRIPT].items[i].failed, scale);
    }
    series_scale(&run->points, scale);
    run->throughput.tps *= scale;
    run->throughput.including_connections *= scale;
    run->throughput.excluding_connections =
        factor_count(run, FACTOR_CONNECT) == 0 ? run->throughput.tps : NAN;
}

void salvage_scale(const struct directory *directory)
{
    const struct description *description = &directory->description;
    const struct extent *extent = &directory->extent;
    struct run *run = directory->run;
    bool has_totals = extent_is_whole_run(extent) && extent->end_us == description->duration_us &&
                      run->counts.transactions > 0;
    scale_counts(run, has_totals
                          ? (double)description->transactions / (double)run->counts.transactions
                          : 1 / run->sampling.rate);
    if (has_totals) {
        run->counts.skipped = description->skipped;
        run->counts.failed = description->failed;
    }
    run->sampling.distributions_sampled = run->sampling.rate < 1;
    run->sampling.counts_estimated = run->sampling.distributions_sampled && !has_totals;
    run->counts.late = UNKNOWN;
    run->client_cpu.user_s = run->client_cpu.system_s = NAN;
    warnings_add(&run->warnings, WARNING_DAMAGED,
                 "no tally file can be read, so the figures come from the sample of %.3g%%",
                 100 * run->sampling.rate);
}

/* A sample of up to this many rows is checked each time: that takes a tenth of a second. */
#define CHECKED_ROWS 1000000

struct review {
    const struct extent *extent;
    const struct run *run;
    int64_t rows;     /* within the extent */
    int64_t below_us; /* only faster transactions are candidates */
    struct slowest slowest;
    struct client_tallies clients;
};

static void review_row(void *context, const struct record *record, int64_t second)
{
    struct review *review = context;
    const struct extent *extent = review->extent;
    if (second < extent->first_second || second >= extent->end_second ||
        !scope_has_script(&extent->scope, record->script))
        return;
    review->rows++;
    if (record->outcome == OUTCOME_SUCCESS)
        client_tally_add(client_tallies_reach(&review->clients, record->client),
                         record->latency_us);
    /* Damaged gzip gives wrong rows before it gives a wrong checksum. */
    if (record->latency_us < review->below_us &&
        (double)record->latency_us <= review->run->measures[MEASURE_LATENCY].max_us)
        slowest_add(&review->slowest, record);
}

/* The end of a file that is still being written is expected to be torn. */
static bool warn_if_faulty(const struct rows_state *state, const char *name,
                           const struct directory *directory)
{
    struct run *run = directory->run;
    if (state->stream == STREAM_WHOLE ||
        (state->stream == STREAM_CUT && !directory->description.finished))
        return false;
    warnings_add(&run->warnings, state->stream == STREAM_CUT ? WARNING_TRUNCATED : WARNING_DAMAGED,
                 "cannot read all of %s: %s%s", name, state->problem.message,
                 run->sampling.distributions_sampled
                     ? ""
                     : "; counts and percentiles come from the tallies, and are not affected");
    return true;
}

/* Within an archive there is no file to ask, and the archive's own checks must do. */
static bool has_wrong_size(const struct source *file, int64_t recorded_bytes)
{
    struct stat status;
    return recorded_bytes != UNKNOWN && stat(file->path, &status) == 0 &&
           status.st_size != recorded_bytes;
}

static bool needs_check(const struct directory *directory)
{
    const struct description *description = &directory->description;
    const struct run *run = directory->run;
    const struct source *file = source_find(directory->folder, RUN_SAMPLE_FILE);
    int64_t rows = description->finished ? description->rows : run->sampling.rows;
    bool rows_are_known = description->finished || extent_is_whole_run(&directory->extent);
    return file == NULL || has_wrong_size(file, description->sample_bytes) ||
           (rows_are_known && rows <= CHECKED_ROWS) || run->sampling.distributions_sampled;
}

/* A client with no row is listed too. A shard's ids go on from those of the shard before. */
static void list_clients(struct client_tallies *clients, struct run *run)
{
    size_t first = 0;
    int64_t seen = 0;
    for (size_t i = clients->count; i-- > 0;) {
        seen += clients->items[i].successes;
        first = clients->items[i].successes > 0 && run->design.shard.count > 1 ? i : first;
    }
    int64_t planned = factor_count(run, FACTOR_CLIENT);
    if (seen == 0 || run->counts.transactions < seen)
        return;
    if (run->design.shard.count <= 1 && planned > 0 && planned <= MAX_CLIENTS)
        client_tallies_reach(clients, (size_t)planned - 1);
    for (size_t i = first; i < clients->count; i++)
        client_list_add(&run->clients, (int)i, clients->items[i],
                        (double)run->counts.transactions / (double)seen);
    /* Our own pinning makes clients unequal: some share a processor, and others do not. */
    if (!run->turns.pinned)
        client_list_review(&run->clients, &run->warnings);
}

static void read_sample(const struct directory *directory, bool can_place_rows,
                        struct review *review)
{
    struct run *run = directory->run;
    review->rows = 0;
    review->clients.count = 0; /* forgets the slow file's rows */
    struct rows_state state = rows_read(directory, RUN_SAMPLE_FILE, review_row, review);
    if (state.stream == STREAM_WHOLE && state.count < directory->description.rows) {
        state.stream = STREAM_CUT;
        error_set(&state.problem, "it has %s of its %s rows", format_count(state.count).text,
                  format_count(directory->description.rows).text);
    }
    if (warn_if_faulty(&state, RUN_SAMPLE_FILE, directory))
        run->sampling.rows = run->coverage.start_unix_us != UNKNOWN ? review->rows : UNKNOWN;
    else if (can_place_rows)
        list_clients(&review->clients, run);
}

static void warn_if_slowest_are_sampled(const struct review *review, size_t certain_count,
                                        struct run *run)
{
    if (run->sampling.rate == 1 || certain_count >= review->slowest.wanted)
        return;
    if (certain_count > 0)
        warnings_add(&run->warnings, WARNING_METHOD,
                     "the %s slowest transactions are all that --log-slower-than kept; any after "
                     "them are only the slowest in the sample",
                     format_count((int64_t)certain_count).text);
    else
        warnings_add(&run->warnings, WARNING_ASSUMED,
                     "these are only the slowest transactions in the sample; --log-slower-than "
                     "keeps every slow one");
}

void sample_review(const struct directory *directory)
{
    const struct extent *extent = &directory->extent;
    struct run *run = directory->run;
    size_t slowest_count = directory->options->slowest_count;
    bool can_place_rows = run->coverage.start_unix_us != UNKNOWN || extent_has_all_time(extent);
    struct review review = {.extent = extent,
                            .run = run,
                            .below_us = INT64_MAX,
                            .slowest.wanted = can_place_rows ? slowest_count : 0};
    bool checking = needs_check(directory);
    if (directory->description.slow_threshold_us != UNKNOWN && (checking || slowest_count > 0)) {
        struct rows_state state = rows_read(directory, RUN_SLOW_FILE, review_row, &review);
        if (warn_if_faulty(&state, RUN_SLOW_FILE, directory)) {
            review.slowest.count = 0;
            review.slowest.slow_enough_us = review.rows = 0;
        } else {
            review.below_us =
                directory->description.slow_threshold_us; /* or they would be listed twice */
        }
    }
    size_t certain_count = (size_t)review.rows;
    if (checking || directory->options->wants_clients || certain_count < review.slowest.wanted)
        read_sample(directory, can_place_rows, &review);
    warn_if_slowest_are_sampled(&review, certain_count, run);
    slowest_finish(&review.slowest, run);
    xfree(review.clients.items);
}
