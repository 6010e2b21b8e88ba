/* The table of a run's figures. Every field of struct run has a row, as test_source.py checks. */
#include "analyze/model/run.h"

#define FIELD(field) (((struct run *)NULL)->field)

/* clang-format off */
/* Starts a row with the place, size and type of a field. */
#define AT(field)                                                                                  \
    .offset = offsetof(struct run, field),                                                         \
    .size = sizeof(__typeof__(FIELD(field))),                                                      \
    .holds = _Generic(FIELD(field),                                                                \
        bool: HOLDS_FLAG,                                                                          \
        int64_t: HOLDS_COUNT,                                                                      \
        int: HOLDS_INDEX,                                                                          \
        double: HOLDS_NUMBER,                                                                      \
        const struct run_kind *: HOLDS_KIND,                                                       \
        char *: HOLDS_TEXT,                                                                        \
        struct words: HOLDS_WORDS,                                                                 \
        struct pairs: HOLDS_PAIRS,                                                                 \
        struct distribution: HOLDS_DISTRIBUTION,                                                   \
        default: HOLDS_OTHER)
/* clang-format on */

const struct run_figure run_figures[] = {
    /* What the run is. */
    {AT(label), MERGE_FIRST, "label", .recorded = "label"},
    {AT(kind), MERGE_BY_CODE, "kind"},
    {AT(is_live), MERGE_ANY, "running"},
    {AT(is_abandoned), MERGE_ANY},
    {AT(source), MERGE_FIRST, "source"},
    {AT(source_line), MERGE_FIRST},
    {AT(summary_source), MERGE_FIRST},
    {AT(input), MERGE_FIRST},
    {AT(factors), MERGE_BY_CODE},
    {AT(guessed), MERGE_BY_CODE},
    {AT(design.cell), MERGE_FIRST, "cell"},
    {AT(design.round), MERGE_COMMON, "round", .column = 6},
    {AT(design.sweep), MERGE_FIRST},
    {AT(design.sweep_arms), MERGE_FIRST},
    {AT(design.sweep_is_input), MERGE_FIRST},
    {AT(design.looks), MERGE_FIRST},
    {AT(design.side_chosen), MERGE_FIRST},

    /* What its figures rest on. */
    {AT(sampling.rows), MERGE_SUM, "rows"},
    {AT(sampling.rate), MERGE_BY_CODE, "sampling_rate", .recorded = "options.sampling_rate"},
    {AT(sampling.counts_estimated), MERGE_ANY, "counts_estimated"},
    {AT(sampling.distributions_sampled), MERGE_ANY, "distributions_sampled"},
    {AT(sampling.means_rounded), MERGE_ANY},
    {AT(sampling.coarse_windows), MERGE_ANY},
    {AT(coverage.start_unix_us), MERGE_BY_CODE, "start_unix_us", .column = 5,
     .recorded = "start_unix_us"},
    {AT(coverage.from_s), MERGE_BY_CODE, "from_s"},
    {AT(coverage.duration_s), MERGE_BY_CODE, "duration_s", .column = 4},
    {AT(coverage.only_script), MERGE_FIRST, "only_script"},
    {AT(coverage.reaches_end), MERGE_ALL},

    /* What it got done. */
    {AT(counts.transactions), MERGE_SUM, "transactions", COMBINE_TOTAL, .column = 1},
    {AT(counts.skipped), MERGE_SUM, "skipped", COMBINE_TOTAL, .column = 3},
    {AT(counts.failed), MERGE_SUM, "failed", COMBINE_TOTAL, .column = 2},
    {AT(counts.late), MERGE_SUM, "above_latency_limit", COMBINE_TOTAL},
    {AT(counts.never_started), MERGE_SUM, "never_started", COMBINE_TOTAL},
    {AT(counts.retried), MERGE_SUM, "retried", COMBINE_TOTAL},
    {AT(counts.retries), MERGE_SUM, "retries", COMBINE_TOTAL},
    {AT(throughput.tps), MERGE_RATE, "tps", COMBINE_RATE},
    {AT(throughput.including_connections), MERGE_RATE, "tps_including_connections", COMBINE_RATE},
    {AT(throughput.excluding_connections), MERGE_RATE, "tps_excluding_connections", COMBINE_RATE},
    {AT(throughput.excluding_is_upper_bound), MERGE_ANY, "tps_excluding_is_upper_bound",
     COMBINE_RATE},
    {AT(measures[MEASURE_LATENCY]), MERGE_BY_SUCCESSES, "latency_ms"},
    {AT(measures[MEASURE_SERVICE]), MERGE_BY_SUCCESSES, "service_ms"},
    {AT(measures[MEASURE_LAG]), MERGE_BY_SUCCESSES, "lag_ms"},
    {AT(measures[MEASURE_CONNECT]), MERGE_BY_CONNECTIONS, "connect_ms", COMBINE_TOTAL},
    {AT(client_cpu.user_s), MERGE_SUM, .combine = COMBINE_TOTAL},
    {AT(client_cpu.system_s), MERGE_SUM, .combine = COMBINE_TOTAL},

    {AT(turns.arms), MERGE_LARGEST, "turns.arms", .recorded = "turns.arms"},
    {AT(turns.rounds), MERGE_SUM},
    {AT(turns.count), MERGE_SUM, "turns.count", .recorded = "turns.count"},
    {AT(turns.pinned), MERGE_ALL, "turns.pinned", .recorded = "turns.placement.pinned"},
    {AT(turns.duration_s), MERGE_SUM, .recorded = "totals.duration_us"},
    {AT(turns.idle_cpu_s), MERGE_SUM, "turns.idle_cpu_s", .recorded = "turns.idle_cpu_us"},
    {AT(turns.pages_written), MERGE_SUM, "turns.pages_written", .recorded = "turns.pages_written"},
    {AT(turns.autovacuums), MERGE_SUM, "turns.autovacuums", .recorded = "turns.autovacuums"},

    {AT(server.sampled), MERGE_ANY},
    {AT(server.latency_in_checkpoints), MERGE_BY_VALUES, "latency_in_checkpoints_ms"},
    {AT(server.latency_outside_checkpoints), MERGE_BY_VALUES, "latency_outside_checkpoints_ms"},
    {AT(profile.transactions), MERGE_SUM},
    {AT(profile.has_kernel), MERGE_ALL},
    {AT(profile.follows_processes), MERGE_ANY},
    {AT(load.may_pause), MERGE_ANY},
    {AT(load.knows_errors), MERGE_ALL},

    /* What made it, and where. */
    {AT(provenance.program), MERGE_FIRST, "program", COMBINE_AS_MERGED, .recorded = "program"},
    {AT(provenance.command_note), MERGE_FIRST},
    {AT(provenance.command), MERGE_FIRST, "command", COMBINE_AS_MERGED, .recorded = "command"},
    {AT(provenance.host), MERGE_FIRST, "host", .recorded = "host.name"},
    {AT(provenance.machine), MERGE_FIRST, "machine"},
    {AT(provenance.server_version), MERGE_FIRST, "server_version", COMBINE_AS_MERGED,
     .recorded = "server.version"},
    {AT(provenance.server_build), MERGE_FIRST, "server_build", .recorded = "server.build"},
    {AT(provenance.server_settings), MERGE_FIRST, .recorded = "server.settings"},
    {AT(provenance.readable_settings), MERGE_FIRST, .recorded = "server.readable_settings"},
    {AT(provenance.knows_settings), MERGE_ANY},
    {AT(provenance.form), MERGE_COMMON},
    {AT(provenance.log_wrapper), MERGE_COMMON, "log_wrapper"},
    {AT(provenance.log_line_prefix), MERGE_COMMON, "log_line_prefix"},
    {AT(provenance.scripts), MERGE_FIRST},
    {AT(provenance.query), MERGE_FIRST, .recorded = "options.query"},

    {AT(capacity.tps), MERGE_RATE, "capacity_tps"},
    {AT(capacity.limits), MERGE_FIRST},
    {AT(capacity.client_is_limit), MERGE_ANY},

    /* Lists and series. */
    {AT(breakdowns), MERGE_BY_CODE},
    {AT(load.plan), MERGE_BY_CODE},
    {AT(clients), MERGE_BY_CODE},
    {AT(slowest), MERGE_BY_CODE},
    {AT(slowest_count), MERGE_BY_CODE},
    {AT(points), MERGE_BY_CODE},
    {AT(slices), MERGE_BY_CODE},
    {AT(tracks), MERGE_BY_CODE},
    {AT(events), MERGE_BY_CODE},
    {AT(checks), MERGE_BY_CODE},
    {AT(check_count), MERGE_BY_CODE},
    {AT(corrections), MERGE_BY_CODE},
    {AT(correction_count), MERGE_BY_CODE},
    {AT(warnings), MERGE_BY_CODE},

    /* These have become warnings before runs are merged, or have had their use. */
    {AT(doubts), MERGE_NEVER},
    {AT(doubt_count), MERGE_NEVER},
    {AT(thread_gap), MERGE_NEVER},
    {AT(design.shard), MERGE_NEVER},

    /* The trials of one search say nothing about a merged run. */
    {AT(capacity.trials), MERGE_NEVER},
    {AT(capacity.trial_count), MERGE_NEVER},

    /* These are set after runs are merged. */
    {AT(design.repeat), MERGE_NEVER},
    {AT(design.file), MERGE_NEVER},
    {AT(coverage.show_clock), MERGE_NEVER},
    {0},
};

double figure_number(const struct run_figure *figure, const struct run *run)
{
    const void *field = figure_field(figure, run);
    switch (figure->holds) {
    case HOLDS_FLAG:
        return *(const bool *)field;
    case HOLDS_COUNT:
        return count_to_double(*(const int64_t *)field);
    case HOLDS_INDEX:
        return count_to_double(*(const int *)field);
    case HOLDS_NUMBER:
        return *(const double *)field;
    default:
        return NAN;
    }
}

void figure_set_number(const struct run_figure *figure, struct run *run, double number)
{
    void *field = figure_field(figure, run);
    if (figure->holds == HOLDS_FLAG)
        *(bool *)field = number > 0;
    else if (figure->holds == HOLDS_COUNT)
        *(int64_t *)field = count_from_double(number);
    else if (figure->holds == HOLDS_INDEX)
        *(int *)field = number <= INT32_MAX ? (int)count_from_double(number) : UNKNOWN;
    else if (figure->holds == HOLDS_NUMBER)
        *(double *)field = number;
}

bool figure_is_known(const struct run_figure *figure, const struct run *run)
{
    const void *field = figure_field(figure, run);
    switch (figure->holds) {
    case HOLDS_TEXT:
        return *(char *const *)field != NULL;
    case HOLDS_WORDS:
        return ((const struct words *)field)->count > 0;
    case HOLDS_PAIRS:
        return ((const struct pairs *)field)->count > 0;
    case HOLDS_DISTRIBUTION:
        return !isnan(((const struct distribution *)field)->mean_us);
    case HOLDS_OTHER:
        return true;
    default:
        return !isnan(figure_number(figure, run));
    }
}

void figure_copy(const struct run_figure *figure, struct run *into, const struct run *from)
{
    memcpy(figure_field(figure, into), figure_field(figure, from), figure->size);
}
