#include "analyze/readers/rundir/rundir.h"

/* Which blocks count: those that lie wholly in the extent, each stretch of time once. */
struct block_choice {
    const struct extent *extent;
    int64_t next_second;
    int64_t seen_until_us; /* of all blocks so far */
    int64_t covered_us;
    int64_t first_second; /* of those that count */
};

static bool choose(struct block_choice *choice, const struct block_span *span)
{
    int64_t end_us = span->first_second * US_PER_S + span->length_us;
    choice->seen_until_us = end_us > choice->seen_until_us ? end_us : choice->seen_until_us;
    if (span->first_second < choice->next_second || end_us > choice->extent->end_us)
        return false;
    if (choice->covered_us == 0)
        choice->first_second = span->first_second;
    choice->next_second = span->first_second + block_span_seconds(span);
    choice->covered_us += span->length_us;
    return true;
}

static int64_t length_us(const struct extent *extent)
{
    return extent->end_us - extent->first_second * US_PER_S;
}

struct step_reading {
    struct block_choice choice;
    struct tally steps[MAX_RATE_STEPS];
    int64_t end_second; /* the first in which nothing is due any more */
    int64_t overtime;   /* the successes from then on */
};

static bool add_steps(void *context, const struct tally_block *block)
{
    struct step_reading *reading = context;
    if (!choose(&reading->choice, &block->span))
        return true;
    for (size_t i = 0; i < block->entry_count; i++) {
        const struct block_entry *entry = &block->entries[i];
        if (entry->script >= MAX_RATE_STEPS)
            return false;
        struct tally *step = &reading->steps[entry->script];
        if (!block_add_histogram(block, entry, MEASURE_LATENCY, &step->histograms[MEASURE_LATENCY]))
            return false;
        tally_merge_sums(step, &entry->sums);
        if (block->span.first_second >= reading->end_second)
            reading->overtime += tally_successes(&entry->sums);
    }
    return true;
}

/* The last step takes in the transactions that ended after -T. Its rates stop with the second in
 * which -T ends, or one straggler would make it look overloaded. */
static void report_steps(struct step_reading *reading, struct run *run)
{
    const struct rate_plan *plan = run->load.plan;
    size_t count = rate_plan_step_count(plan);
    double first_us = (double)(reading->choice.first_second * US_PER_S);
    double last_us =
        fmin(first_us + (double)reading->choice.covered_us, (double)reading->end_second * US_PER_S);
    for (size_t i = 0; i < count; i++) {
        double start_us = fmax((double)rate_plan_step_start_us(plan, i), first_us);
        double planned_end_us = fmin((double)rate_plan_step_start_us(plan, i + 1), last_us);
        if (start_us >= planned_end_us)
            continue;
        struct entry step = entry_of_tally(&reading->steps[i]);
        step.span = (struct span){start_us / US_PER_S,
                                  (i + 1 < count ? planned_end_us : last_us) / US_PER_S};
        step.overtime = i + 1 < count ? 0 : reading->overtime;
        step.rate = plan->ramp ? rate_plan_between(plan, start_us, planned_end_us) : plan->rates[i];
        run_add_entry(run, BY_STEP, step);
    }
}

static void read_steps(const struct directory *directory)
{
    const struct extent *extent = &directory->extent;
    struct run *run = directory->run;
    struct step_reading *reading = xcalloc(1, sizeof *reading);
    reading->choice = (struct block_choice){extent, .next_second = extent->first_second};
    reading->end_second = divide_up(run->load.plan->duration_us, US_PER_S);
    for (size_t i = 0; i < MAX_RATE_STEPS; i++)
        tally_init(&reading->steps[i], PRECISION_SLICE);
    struct tally_file_state state =
        tally_file_read(directory->folder, RUN_STEPS_FILE, add_steps, reading);
    /* A run that is going on, or was killed, may not have written its last second here. */
    int64_t lost_us = length_us(extent) - reading->choice.covered_us;
    if (state.missing || state.damaged ||
        lost_us > (directory->description.finished ? 0 : US_PER_S))
        warnings_add(
            &run->warnings, WARNING_DAMAGED,
            RUN_STEPS_FILE
            " is %s, so the rate's steps are left out; --from and --to give the figures of any one",
            state.missing ? "missing" : "damaged or cut short");
    else
        report_steps(reading, run);
    for (size_t i = 0; i < MAX_RATE_STEPS; i++)
        tally_free(&reading->steps[i]);
    xfree(reading);
}

struct statement_blocks {
    struct block_choice choice;
    struct statement_tally *tallies;
    size_t count;
    bool spoilt; /* a block with a right checksum did not fit the scripts */
};

static bool add_statements(void *context, const uint8_t *header, struct tally_file_state *state)
{
    struct statement_blocks *reading = context;
    struct block_span span;
    if (!statement_block_span(header, &span))
        return false;
    if (choose(&reading->choice, &span) &&
        !statement_block_add(header, reading->tallies, reading->count))
        reading->spoilt = state->damaged = true;
    return true;
}

/* Keeps the statements of the chosen script. Unless `any` block was usable, it keeps none. */
static void report_statements(struct statement_blocks *reading, bool any, struct run *run)
{
    struct breakdown commands = run->breakdowns[BY_STATEMENT];
    run->breakdowns[BY_STATEMENT] = (struct breakdown){0};
    for (size_t i = 0; any && i < commands.count; i++) {
        if (!scope_has_script(&reading->choice.extent->scope, commands.items[i].script))
            continue;
        struct entry *statement = run_add_entry(run, BY_STATEMENT, commands.items[i]);
        struct statement_tally *tally = &reading->tallies[i];
        statement->latency = distribution_of(&tally->moments, &tally->histogram);
        statement->count = (int64_t)statement->latency.histogram.total;
        statement->time_by_service.precision = PRECISION_TAIL;
        statement->count_by_service.precision = PRECISION_TAIL;
        histogram_merge(&statement->time_by_service, &tally->by_service);
        histogram_merge(&statement->count_by_service,
                        &reading->tallies[commands.count + (size_t)statement->script].by_service);
    }
}

static void read_statements(const struct directory *directory)
{
    const struct extent *extent = &directory->extent;
    struct run *run = directory->run;
    size_t count = run->breakdowns[BY_STATEMENT].count + directory->description.script_names.count;
    struct statement_blocks reading = {.choice = {extent, .next_second = extent->first_second},
                                       .tallies = statement_tallies_create(count),
                                       .count = count};
    const struct block_choice *choice = &reading.choice;
    struct tally_file_state state =
        block_file_read(directory->folder, RUN_STATEMENTS_FILE, add_statements, &reading);
    state.damaged |=
        block_file_read(directory->folder, RUN_RECENT_STATEMENTS_FILE, add_statements, &reading)
            .damaged;
    bool cut = directory->description.finished && choice->seen_until_us < extent->run_end_us;
    bool any = choice->covered_us > 0 && !reading.spoilt;
    struct short_text covered = format_duration(any ? (double)choice->covered_us / US_PER_S : 0);
    if (state.missing || state.damaged || cut)
        warnings_add(&run->warnings, WARNING_DAMAGED,
                     RUN_STATEMENTS_FILE " is %s, so the statements' figures cover %s",
                     state.missing ? "missing" : "damaged or cut short", covered.text);
    else if (!extent_has_all_time(extent) && choice->covered_us < length_us(extent))
        warnings_add(
            &run->warnings, WARNING_METHOD,
            "statements are kept in blocks of %d s, so their figures cover %s of this window",
            RUN_STATEMENT_BLOCK_SECONDS, covered.text);
    report_statements(&reading, any, run);
    statement_tallies_free(reading.tallies, count);
}

static bool read_functions(json_t *json, struct run *run, struct error *error)
{
    json_t *functions = json_object_get(json, "functions"), *item;
    double period_ns = (double)get_integer(json, "period_ns"), samples = 0;
    run->profile = (struct profile_facts){get_integer(json, "transactions"),
                                          json_is_true(json_object_get(json, "kernel")),
                                          json_is_true(json_object_get(json, "follows_processes"))};
    if (period_ns <= 0 || run->profile.transactions == UNKNOWN || !json_is_array(functions))
        return FAIL(error, "it needs period_ns, transactions and functions");
    size_t i;
    json_array_foreach (functions, i, item) {
        const char *name = get_text(item, "name", NULL), *object = get_text(item, "object", NULL);
        int64_t count = get_integer(item, "samples");
        if (object == NULL || count == UNKNOWN)
            return FAIL(error, "function %zu needs an object and a number of samples", i + 1);
        samples += (double)count;
        if (count > 0 && run->profile.transactions > 0)
            run_add_entry(run, BY_FUNCTION,
                          (struct entry){.name = xstrdup_or_null(name),
                                         .object = xstrdup(object),
                                         .count = count,
                                         .cpu_ns = (double)count * period_ns});
    }
    double lost = get_number(json, "lost_samples");
    if (lost > samples / 100)
        warnings_add(&run->warnings, WARNING_DAMAGED_PROFILE,
                     "%.0f%% of the profile's samples were lost, so the functions' times are too "
                     "low; profile again on a less busy machine",
                     100 * lost / (lost + samples));
    return true;
}

/* A profile is only of the whole run. */
static void read_profile(const struct directory *directory)
{
    const struct source *file = source_find(directory->folder, RUN_FUNCTIONS_FILE);
    if (file == NULL || !extent_is_whole_run(&directory->extent))
        return;
    struct error problem;
    json_t *json = load_json(file, &problem);
    if (json == NULL || !read_functions(json, directory->run, &problem)) {
        directory->run->breakdowns[BY_FUNCTION].count = 0;
        warnings_add(&directory->run->warnings, WARNING_DAMAGED_PROFILE,
                     "cannot read " RUN_FUNCTIONS_FILE " (%s), so the functions are unknown",
                     problem.message);
    }
    json_decref(json);
}

void breakdowns_read(const struct directory *directory)
{
    run_derive_offered_rate(directory->run);
    if (directory->run->load.plan != NULL && directory->extent.scope.script == UNKNOWN)
        read_steps(directory);
    if (directory->run->breakdowns[BY_STATEMENT].count > 0)
        read_statements(directory);
    read_profile(directory);
}
