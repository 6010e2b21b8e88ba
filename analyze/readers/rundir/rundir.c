#include "analyze/readers/rundir/rundir.h"

#include "analyze/model/factor.h"

/* In the order that rundir.h asks for. */
enum tally_kind {
    MINUTES,
    RECENT,
    SECONDS,
    TALLY_KINDS,
};

static const char *const tally_names[TALLY_KINDS] = {RUN_MINUTES_FILE, RUN_RECENT_FILE,
                                                     RUN_SECONDS_FILE};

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

/* A damaged run directory is recognised too. */
static enum likeness sniff_run_directory(struct sniffing *sniffing)
{
    const struct source *folder = sniffing->source;
    for (int kind = 0; kind < TALLY_KINDS; kind++)
        if (source_find(folder, tally_names[kind]) != NULL)
            return LIKENESS_SURE;
    const struct source *json = source_find(folder, RUN_JSON_FILE);
    bool is_ours = json != NULL && !json->is_folder &&
                   (source_find(folder, RUN_SAMPLE_FILE) != NULL || has_format_key(json));
    return is_ours ? LIKENESS_SURE : LIKENESS_NONE;
}

/* How far the tally files reach, or 0 if none has a block. This is fixed before anything is added
 * up, since the run may still be in progress. The minutes of a finished run usually settle it. */
static int64_t find_end_us(const struct directory *directory)
{
    const struct description *description = &directory->description;
    int64_t end_us = 0;
    for (int kind = 0; kind < TALLY_KINDS; kind++) {
        int64_t own_us = tally_file_read(directory->folder, tally_names[kind], NULL, NULL).end_us;
        if (description->finished && own_us >= description->duration_us)
            return description->duration_us;
        end_us = own_us > end_us ? own_us : end_us;
    }
    return end_us;
}

/* Whole minutes where they will do, since each minute's histograms are stored ready-made. */
static int64_t default_slice_us(int64_t seconds)
{
    if (seconds <= MAX_SLICES)
        return US_PER_S;
    int64_t length_us = seconds * US_PER_S;
    int64_t minutes_us = grid_step_us(length_us, SECONDS_PER_MINUTE * US_PER_S, MAX_SLICES - 1);
    return length_us / minutes_us >= MAX_SLICES / 2
               ? minutes_us
               : grid_step_us(length_us, US_PER_S, MAX_SLICES - 1);
}

static bool choose_extent(struct directory *directory, int64_t run_end_us, struct error *error)
{
    const struct input_options *options = directory->options;
    struct extent *extent = &directory->extent;
    struct scope asked = options->scope;
    if (!scope_clip_to_run(&asked, run_end_us, error))
        return false;
    *extent = (struct extent){
        .scope = options->scope,
        .first_second = asked.from_us / US_PER_S,
        .end_second = divide_up(asked.to_us, US_PER_S),
        .run_end_us = run_end_us,
    };
    extent->end_us = extent->end_second * US_PER_S;
    if (extent->end_us > run_end_us)
        extent->end_us = run_end_us;
    extent->scope.from_us = extent->first_second * US_PER_S;
    if (extent->scope.to_us < extent->end_us)
        extent->scope.to_us = extent->end_us;
    if (extent->scope.from_us != asked.from_us || extent->end_us != asked.to_us)
        warnings_add(&directory->run->warnings, WARNING_METHOD,
                     "a run directory counts whole seconds, so the window is %" PRId64
                     " s to %.15g s",
                     extent->first_second, (double)extent->end_us / US_PER_S);
    extent->slices = grid_over(extent->scope.from_us, extent->end_us,
                               options->slice_us > 0
                                   ? options->slice_us
                                   : default_slice_us(extent->end_second - extent->first_second));
    return extent->slices.end <= MAX_ASKED_SLICES || FAIL(error, TOO_MANY_SLICES);
}

static void warn_about_tally_file(const struct directory *directory, enum tally_kind kind,
                                  const struct tally_file_state *state)
{
    static const char *const effects[TALLY_KINDS] = {
        [MINUTES] = "percentiles are within 1% rather than 0.1%",
        [RECENT] = "the last minute's percentiles are within 1% rather than 0.1%",
        [SECONDS] = "some of the run is known only minute by minute",
    };
    const struct description *description = &directory->description;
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
    int64_t lost_us = extent->end_us - extent->scope.from_us - covered_us;
    if (directory->description.finished && directory->options->scope.to_us > extent->run_end_us)
        lost_us += directory->description.duration_us - extent->run_end_us;
    if (lost_us == 0)
        return;
    warnings_add(&directory->run->warnings, WARNING_CUT_SHORT,
                 "nothing is left of %s of the run; the figures cover the other %s",
                 format_duration((double)lost_us / US_PER_S).text,
                 format_duration((double)covered_us / US_PER_S).text);
}

static void read_server_stats(const struct directory *directory)
{
    static const char *const names[] = {SERVER_STATS_FILE, TRACKS_FILE, RUN_EVENTS_FILE};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct source *file = source_find(directory->folder, names[i]);
        bool holds_samples = i == 0;
        if (file != NULL && !file->is_folder)
            server_samples_read(file, &directory->extent.scope, holds_samples, directory->run);
        else if (holds_samples && directory->description.server_stats)
            warnings_add(&directory->run->warnings, WARNING_DAMAGED, "%s is missing", names[i]);
    }
}

/* The backlog is what was left at the very end, and is of no script in particular. */
static void set_never_started(const struct directory *directory)
{
    const struct extent *extent = &directory->extent;
    if (factor_number(directory->run, FACTOR_RATE) == 0)
        directory->run->counts.never_started = 0;
    else if (extent->scope.script == UNKNOWN &&
             extent->end_us == directory->description.duration_us)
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

/* The runner's warnings are of the whole run, but a window may end before a ramp became too much,
 * or hold only part of an outage. */
static void warn_within_window(const struct directory *directory)
{
    struct run *run = directory->run;
    const struct warnings *recorded = &directory->description.of_moments;
    bool is_whole = !scope_has_window(&directory->extent.scope);
    struct breakdown steps = breakdown_of(run, BY_STEP);
    bool fell_behind = steps.count == 0;
    for (size_t i = 0; i < steps.count; i++)
        fell_behind |= steps.items[i].overloaded || steps.items[i].has_backlog;
    double down_s = events_downtime_s(&run->events, scope_span(&directory->extent.scope));
    for (size_t i = 0; i < recorded->count; i++) {
        const struct warning *warning = &recorded->items[i];
        bool is_overload = warning->code == WARNING_OVERLOADED;
        if (is_whole || (is_overload && fell_behind))
            warnings_add(&run->warnings,
                         is_overload && run->load.plan != NULL ? WARNING_RAMP_OVERLOADED
                                                               : warning->code,
                         "%s", warning->message);
        else if (warning->code == WARNING_OUTAGE && down_s > 0)
            warnings_add(&run->warnings, WARNING_OUTAGE, OUTAGE_WORDS, down_s, "");
    }
}

static bool add_up(const struct directory *directory, bool from_sample, struct error *error)
{
    struct gather *gather = gather_new(directory);
    if (from_sample)
        salvage_gather(directory, gather);
    for (int kind = 0; kind < TALLY_KINDS && !from_sample; kind++) {
        struct tally_file_state state =
            tally_file_read(directory->folder, tally_names[kind], gather_block, gather);
        warn_about_tally_file(directory, kind, &state);
    }
    int64_t covered_us = gather_finish(gather);
    if (covered_us == 0)
        return FAIL(error, "the tallies of this window are damaged or missing; try a wider one");
    if (from_sample)
        salvage_scale(directory);
    warn_about_lost_time(directory, covered_us);
    check_against_totals(directory);
    set_never_started(directory);
    return true;
}

static bool refuse_empty(const struct directory *directory, struct error *error)
{
    struct tally_file_state seconds =
        tally_file_read(directory->folder, RUN_SECONDS_FILE, NULL, NULL);
    if (!directory->description.finished && !seconds.missing && !seconds.damaged)
        return FAIL(error, "the run has recorded nothing: it is still setting up, warming up or in "
                           "its first second, or it was killed by then");
    return FAIL(error, "neither the tally files nor " RUN_SAMPLE_FILE " can be read%s",
                directory->description.readable ? "" : " without " RUN_JSON_FILE);
}

static bool read_directory(struct directory *directory, struct error *error)
{
    if (!description_read(directory, error))
        return false;
    size_t script_count = directory->description.script_names.count;
    int script = directory->options->scope.script;
    if (script_count > 0 && script >= (int)script_count)
        return FAIL(error, "the run has no script %d; its last is number %zu", script,
                    script_count - 1);
    int64_t end_us = find_end_us(directory);
    bool from_sample = end_us == 0;
    if (from_sample)
        end_us = salvage_end_us(directory);
    if (end_us == 0)
        return refuse_empty(directory, error);
    if (!choose_extent(directory, end_us, error))
        return false;
    read_server_stats(directory);
    if (directory->run->is_live)
        live_review(directory);
    if (!add_up(directory, from_sample, error))
        return false;
    breakdowns_read(directory);
    warn_within_window(directory);
    sample_review(directory);
    return true;
}

static bool read_run_directory(const struct read_request *request, struct runs *runs,
                               struct error *error)
{
    const struct source *folder = request->files[0];
    struct run *run = runs_add(runs, &run_directory_reader.kind);
    struct directory directory = {.folder = folder, .options = request->options, .run = run};
    run->source = xstrdup(folder->path);
    return read_directory(&directory, error) || FAIL_IN(error, "%s", folder->path);
}

const struct reader run_directory_reader = {
    .name = "run directory",
    .kind = {.name = "run",
             .title = "run directory",
             .detail = 8,
             .is_run_directory = true,
             .is_of_pgbench = true,
             .counts_seconds = true},
    .role = ROLE_RUN_FOLDER,
    .sniff = sniff_run_directory,
    .read = read_run_directory,
};
