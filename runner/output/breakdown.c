#include "runner/output/collector.h"

#include "run_directory.h"

_Static_assert(MAX_RATE_STEPS <= BLOCK_MAX_SCRIPTS, "a block must hold every step");

struct breakdown_tallies {
    const struct rate_plan *plan;
    struct tally steps[MAX_RATE_STEPS]; /* of the open second */
    size_t step_count;

    size_t command_count;
    size_t statement_count;         /* commands and scripts; 0 without -r */
    struct statement_tally *second; /* the open one */
    struct statement_tally *block;  /* the closed seconds of `block_span` */
    struct block_span block_span;
};

struct breakdown_tallies *breakdown_create(const struct settings *settings,
                                           const struct workload *workload)
{
    if (settings->output == NULL ||
        (settings->rate_plan.count == 0 && !settings->report_per_command))
        return NULL;
    struct breakdown_tallies *breakdown = xcalloc(1, sizeof *breakdown);
    breakdown->plan = &settings->rate_plan;
    breakdown->step_count = rate_plan_step_count(breakdown->plan);
    for (size_t i = 0; i < breakdown->step_count; i++)
        tally_init(&breakdown->steps[i], PRECISION_SLICE);
    breakdown->command_count = workload->command_count;
    if (settings->report_per_command)
        breakdown->statement_count = workload->command_count + workload->script_count;
    breakdown->second = statement_tallies_create(breakdown->statement_count);
    breakdown->block = statement_tallies_create(breakdown->statement_count);
    return breakdown;
}

void breakdown_add_transaction(struct breakdown_tallies *breakdown, const struct record *record,
                               int64_t end_us)
{
    int64_t service_us = record->latency_us - record->lag_us;
    if (breakdown->statement_count > 0 && record->outcome == OUTCOME_SUCCESS)
        histogram_add(&breakdown->second[breakdown->command_count + record->script].by_service,
                      service_us, 1);
    if (breakdown->step_count == 0)
        return;
    size_t step = rate_plan_step_at(breakdown->plan, end_us);
    int64_t step_start_us = rate_plan_step_start_us(breakdown->plan, step);
    tally_add(&breakdown->steps[step], record, true);
    breakdown->steps[step].counters[COUNTER_INHERITED] +=
        step > 0 && end_us - record->latency_us < step_start_us &&
        end_us - service_us >= step_start_us;
}

void breakdown_add_statement(struct breakdown_tallies *breakdown, size_t number, int64_t elapsed_us,
                             int64_t service_us)
{
    struct statement_tally *tally = &breakdown->second[number];
    moments_add(&tally->moments, elapsed_us);
    histogram_add(&tally->histogram, elapsed_us, 1);
    if (service_us >= 0)
        histogram_add(&tally->by_service, service_us, (uint64_t)elapsed_us);
}

/* Leaves the tallies empty. */
static void write_statements(struct statement_tally **tallies, size_t count,
                             const struct block_span *span, size_t file, struct writer *writer)
{
    struct text bytes = {0};
    statement_block_encode(&bytes, span, *tallies, count);
    writer_add_bytes(writer, file, &bytes);
    statement_tallies_free(*tallies, count);
    *tallies = statement_tallies_create(count);
}

void breakdown_finish(struct breakdown_tallies *breakdown, struct writer *writer)
{
    struct block_span *span = &breakdown->block_span;
    if (span->length_us > 0)
        write_statements(&breakdown->block, breakdown->statement_count, span, FILE_STATEMENTS,
                         writer);
    *span = (struct block_span){.first_second = span->first_second + block_span_seconds(span)};
}

void breakdown_close_second(struct breakdown_tallies *breakdown, struct block_span second,
                            struct writer *writer)
{
    second.user_us = second.system_us = 0;
    if (breakdown->step_count > 0) {
        struct text bytes = {0};
        block_encode(&bytes, &second, PRECISION_SLICE, breakdown->steps, breakdown->step_count);
        writer_add_bytes(writer, FILE_STEPS, &bytes);
        for (size_t i = 0; i < breakdown->step_count; i++)
            tally_free(&breakdown->steps[i]);
    }
    if (breakdown->statement_count == 0)
        return;
    for (size_t i = 0; i < breakdown->statement_count; i++)
        statement_tally_merge(&breakdown->block[i], &breakdown->second[i]);
    breakdown->block_span.length_us += second.length_us;
    write_statements(&breakdown->second, breakdown->statement_count, &second,
                     FILE_RECENT_STATEMENTS, writer);
    if (block_span_seconds(&breakdown->block_span) == RUN_STATEMENT_BLOCK_SECONDS)
        breakdown_finish(breakdown, writer);
}
