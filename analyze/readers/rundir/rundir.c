#include "analyze/readers/rundir/rundir.h"

#include <string.h>

#include "analyze/io/io.h"
#include "analyze/model/factor.h"
#include "run_directory.h"
#include "units.h"

/* In the order that rundir.h asks for. */
enum tally_kind {
    MINUTES,
    RECENT,
    SECONDS,
    TALLY_KINDS,
};

static const char *const tally_names[TALLY_KINDS] = {RUN_MINUTES_FILE, RUN_RECENT_FILE,
                                                     RUN_SECONDS_FILE};

struct directory {
    const struct source *folder;
    const struct input_options *options;
    struct description description;
    struct tally_file_state tallies[TALLY_KINDS];
    struct extent extent;
    struct run *run;
};

/* Other programs, too, may leave a run.json beside their pgbench logs. */
static bool has_format_key(const struct source *file)
{
    static const char key[] = "\"format\"";
    struct stream *stream = source_open(file);
    const char *head;
    size_t length = stream_peek(stream, 65536, &head);
    bool found = memmem(head, length, key, strlen(key)) != NULL;
    stream_close(stream);
    return found;
}

bool rundir_recognize(const struct source *folder)
{
    for (int kind = 0; kind < TALLY_KINDS; kind++)
        if (source_find(folder, tally_names[kind]) != NULL)
            return true;
    const struct source *json = source_find(folder, RUN_JSON_FILE);
    return json != NULL && !json->is_folder &&
           (source_find(folder, RUN_SAMPLE_FILE) != NULL || has_format_key(json));
}

static void read_tallies(struct directory *directory, block_visitor *visit, void *context)
{
    for (int kind = 0; kind < TALLY_KINDS; kind++)
        directory->tallies[kind] =
            tally_file_read(directory->folder, tally_names[kind], visit, context);
}

/* 0 if no tally file has a block. */
static int64_t tallied_end_us(const struct directory *directory)
{
    int64_t end_us = 0;
    for (int kind = 0; kind < TALLY_KINDS; kind++)
        if (directory->tallies[kind].end_us > end_us)
            end_us = directory->tallies[kind].end_us;
    return end_us;
}

/* A run's end is fixed before anything is added up, as it may still be in progress. */
static int64_t find_end_us(struct directory *directory)
{
    if (directory->description.finished) {
        directory->tallies[MINUTES] =
            tally_file_read(directory->folder, tally_names[MINUTES], NULL, NULL);
        if (directory->tallies[MINUTES].end_us >= directory->description.duration_us)
            return directory->description.duration_us;
    }
    read_tallies(directory, NULL, NULL);
    int64_t end_us = tallied_end_us(directory);
    if (directory->description.finished && end_us > directory->description.duration_us)
        return directory->description.duration_us;
    return end_us;
}

static void warn_about_tally_file(const struct directory *directory, enum tally_kind kind)
{
    static const char *const effects[TALLY_KINDS] = {
        [MINUTES] = "percentiles are within 1% rather than 0.1%",
        [RECENT] = "the last minute's percentiles are within 1% rather than 0.1%",
        [SECONDS] = "some of the run is known only minute by minute",
    };
    const struct description *description = &directory->description;
    const struct tally_file_state *state = &directory->tallies[kind];
    bool cut = description->finished && (state->cut || state->end_us < description->duration_us);
    if (kind == RECENT && (description->finished || !description->readable))
        return;
    if (state->missing || state->damaged || cut)
        warnings_add(&directory->run->warnings,
                     state->missing || state->damaged ? WARNING_DAMAGED : WARNING_TRUNCATED,
                     "%s is %s, so %s", tally_names[kind],
                     state->missing   ? "missing"
                     : state->damaged ? "damaged"
                                      : "cut short",
                     effects[kind]);
}

static void warn_about_lost_time(const struct directory *directory, int64_t covered_us)
{
    const struct extent *extent = &directory->extent;
    int64_t lost_us = extent->end_us - extent->first_second * US_PER_S - covered_us;
    if (directory->description.finished && directory->options->scope.to_us > extent->run_end_us)
        lost_us += directory->description.duration_us - extent->run_end_us;
    if (lost_us == 0)
        return;
    warnings_add(&directory->run->warnings, WARNING_CUT_SHORT,
                 "nothing is left of %s of the run; the figures cover the other %s",
                 format_duration((double)lost_us / US_PER_S).text,
                 format_duration((double)covered_us / US_PER_S).text);
}

/* False if there is no such file. */
static bool read_records(const struct directory *directory, const char *name)
{
    struct run *run = directory->run;
    const struct source *file = source_find(directory->folder, name);
    if (file == NULL || file->is_folder)
        return false;
    struct input_options window = *directory->options;
    window.scope.from_us = directory->extent.first_second * US_PER_S;
    if (directory->extent.end_us < directory->extent.run_end_us)
        window.scope.to_us = directory->extent.end_us;
    struct server_reader *server = server_reader_new(name, &window);
    struct line_reader *lines = lines_open(file);
    for (struct line line; lines_next(lines, &line);)
        server_reader_add_line(server, line.text, line.length, line.ended);
    bool cut;
    struct error problem;
    if (!lines_close(lines, &cut, &problem))
        warnings_add(&run->warnings, WARNING_DAMAGED, "%s", problem.message);
    server_reader_finish(server, strcmp(name, SERVER_STATS_FILE) == 0, run);
    server_reader_free(server);
    return true;
}

static void read_server_stats(const struct directory *directory)
{
    if (!read_records(directory, SERVER_STATS_FILE) && directory->description.server_stats)
        warnings_add(&directory->run->warnings, WARNING_DAMAGED, SERVER_STATS_FILE " is missing");
    read_records(directory, TRACKS_FILE);
    read_records(directory, RUN_EVENTS_FILE);
}

/* The backlog is what was left at the very end, and is of no script in particular. */
static void set_never_started(const struct directory *directory)
{
    const struct extent *extent = &directory->extent;
    if (factor_number(directory->run, FACTOR_RATE) == 0)
        directory->run->counts.never_started = 0;
    else if (extent->script == UNKNOWN && extent->end_us == directory->description.duration_us)
        directory->run->counts.never_started = directory->description.never_started;
}

static void check_against_totals(const struct directory *directory)
{
    struct run *run = directory->run;
    int64_t expected = directory->description.transactions;
    if (!run_is_complete(run) || !extent_is_whole_run(&directory->extent) ||
        run->counts.transactions == expected)
        return;
    warnings_add(&run->warnings, WARNING_DAMAGED_TOTALS,
                 "the tallies count %s transactions but " RUN_JSON_FILE
                 " counts %s; are they of different runs?",
                 format_count(run->counts.transactions).text, format_count(expected).text);
}

static bool add_up(struct directory *directory, bool from_sample, struct error *error)
{
    struct run *run = directory->run;
    struct gather *gather = gather_new(&directory->extent, &directory->description, run);
    if (from_sample)
        salvage_gather(directory->folder, &directory->extent, run, gather);
    else
        read_tallies(directory, gather_block, gather);
    int64_t covered_us = gather_covered_us(gather);
    if (covered_us > 0)
        gather_finish(gather);
    gather_free(gather);
    if (covered_us == 0)
        return FAIL(error, "the tallies of this window are damaged or missing; try a wider one");

    for (int kind = 0; kind < TALLY_KINDS && !from_sample; kind++)
        warn_about_tally_file(directory, kind);
    if (from_sample)
        salvage_scale(&directory->description, &directory->extent, run);
    warn_about_lost_time(directory, covered_us);
    check_against_totals(directory);
    set_never_started(directory);
    return true;
}

static bool refuse_empty(const struct directory *directory, struct error *error)
{
    const struct tally_file_state *seconds = &directory->tallies[SECONDS];
    if (!directory->description.finished && !seconds->missing && !seconds->damaged)
        return FAIL(error, "the run has recorded nothing: it is still setting up, warming up or in "
                           "its first second, or it was killed by then");
    return FAIL(error, "neither the tally files nor " RUN_SAMPLE_FILE " can be read%s",
                directory->description.readable ? "" : " without " RUN_JSON_FILE);
}

static bool read_directory(struct directory *directory, struct error *error)
{
    const struct description *description = &directory->description;
    const struct input_options *options = directory->options;
    struct run *run = directory->run;
    if (description->script_count > 0 && options->scope.script >= (int)description->script_count)
        return FAIL(error, "the run has no script %d; its last is number %zu",
                    options->scope.script, description->script_count - 1);
    int64_t end_us = find_end_us(directory);
    bool from_sample = end_us == 0;
    if (from_sample)
        end_us = salvage_end_us(directory->folder, description, run);
    if (end_us == 0)
        return refuse_empty(directory, error);
    if (!extent_choose(&directory->extent, end_us, options, &run->warnings, error))
        return false;
    read_server_stats(directory);
    if (!add_up(directory, from_sample, error))
        return false;
    breakdowns_read(directory->folder, description, &directory->extent, run);
    sample_review(directory->folder, description, &directory->extent, options, run);
    return true;
}

bool rundir_read(const struct source *folder, const struct input_options *options, struct run *run,
                 struct error *error)
{
    struct directory directory = {.folder = folder, .options = options, .run = run};
    run->kind = KIND_RUN;
    run->source = xstrdup(folder->path);
    bool read = description_read(folder, &directory.description, run, error) &&
                read_directory(&directory, error);
    description_free(&directory.description);
    return read || FAIL_IN(error, "%s", folder->path);
}

static enum likeness sniff_run_directory(struct sniffing *sniffing)
{
    return rundir_recognize(sniffing->source) ? LIKENESS_SURE : LIKENESS_NONE;
}

static bool read_run_directory(const struct read_request *request, struct runs *runs,
                               struct error *error)
{
    return rundir_read(request->files[0], request->options, runs_add(runs, KIND_RUN), error);
}

const struct reader run_directory_reader = {
    .name = "run directory",
    .role = ROLE_RUN_FOLDER,
    .sniff = sniff_run_directory,
    .read = read_run_directory,
};
