/* Turns the runner's command line into settings: each option alone here, and their combinations
 * in options_check.c. */
#include "runner/options.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/random.h>

#include "clock.h"
#include "redact.h"
#include "runner/options_table.h"

#define MAX_SCRIPTS 128
/* Under --deadline, a server that is frozen from the start must not hold the run up either. */
#define SETUP_TIMEOUT_S 10

static bool read_int(const char *text, int min, int max, int *value, struct error *error)
{
    int64_t wide;
    if (!parse_integer(text, min, max, &wide, error))
        return false;
    *value = (int)wide;
    return true;
}

static bool read_positive_duration(const char *text, int64_t bare_unit_us, int64_t *duration_us,
                                   struct error *error)
{
    if (!parse_duration(text, bare_unit_us, duration_us, error))
        return false;
    return *duration_us > 0 || FAIL(error, "the duration must be above zero, not %s", text);
}

static bool read_rate(const char *text, struct settings *settings, struct error *error)
{
    if (!rate_plan_parse(text, &settings->rate_plan, error))
        return false;
    settings->total_rate = rate_plan_mean(&settings->rate_plan);
    if (settings->rate_plan.count == 1)
        settings->rate_plan.count = 0;
    return true;
}

static bool read_seed(const char *text, struct settings *settings, struct error *error)
{
    settings->seed_given = true;
    if (strcmp(text, "time") == 0) {
        settings->seed = (uint64_t)clock_unix_us();
        return true;
    }
    if (strcmp(text, "rand") == 0)
        return getentropy(&settings->seed, sizeof settings->seed) == 0 ||
               FAIL(error, "the system gave no random bytes: %s", strerror(errno));
    /* Like pgbench, this wraps a negative number and clips a huge one. */
    char *end;
    settings->seed = strtoull(text, &end, 10);
    return (end != text && *end == '\0') ||
           FAIL(error, "\"%s\" is not a seed; give a whole number, \"time\" or \"rand\"", text);
}

static bool add_script(struct settings *settings, bool builtin, const char *text,
                       struct error *error)
{
    const char *at = strrchr(text, '@');
    int weight = 1;
    if (at != NULL && !read_int(at + 1, 0, INT_MAX, &weight, error))
        return FAIL_IN(error, "the weight after the last @");
    if (settings->script_count == MAX_SCRIPTS)
        return FAIL(error, "a run can have at most %d scripts", MAX_SCRIPTS);
    char *name = xstrndup(text, at != NULL ? (size_t)(at - text) : strlen(text));
    *APPEND(settings->scripts, settings->script_count) =
        (struct script_choice){builtin, name, weight};
    return true;
}

static bool add_definition(struct settings *settings, const char *text, struct error *error)
{
    const char *equals = strchr(text, '=');
    if (equals == NULL || equals == text || equals[1] == '\0')
        return FAIL(error, "\"%s\" is not of the form NAME=VALUE", text);
    char *name = xstrndup(text, (size_t)(equals - text));
    pairs_set(&settings->definitions, name, equals + 1);
    xfree(name);
    return true;
}

static bool read_protocol(const char *text, enum protocol *protocol, struct error *error)
{
    int index;
    if (!cli_choose("simple|extended|prepared", text, &index, error))
        return false;
    *protocol = (enum protocol)index;
    return true;
}

static bool read_shard(const char *text, struct settings *settings, struct error *error)
{
    const char *slash = strchr(text, '/');
    if (slash == NULL)
        return FAIL(error, "\"%s\" is not of the form I/N, as in 2/4", text);
    char *number = xstrndup(text, (size_t)(slash - text));
    bool ok = read_int(slash + 1, 1, INT_MAX, &settings->shard_count, error) &&
              read_int(number, 1, settings->shard_count, &settings->shard, error);
    xfree(number);
    return ok;
}

static bool read_start(const char *text, int64_t *start_unix_us, struct error *error)
{
    double seconds;
    if (!parse_number(text, &seconds, error))
        return false;
    /* From 2001 to 2096: anything else is a delay, or milliseconds, given by mistake. */
    if (seconds < 1e9 || seconds > 4e9)
        return FAIL(error, "%s is not a Unix time in seconds; try $(($(date +%%s) + 10))", text);
    *start_unix_us = llround(seconds * 1e6);
    return true;
}

static bool read_max_tries(const char *text, uint32_t *max_tries, struct error *error)
{
    int tries;
    if (!read_int(text, 0, INT_MAX, &tries, error))
        return false;
    *max_tries = (uint32_t)tries;
    return true;
}

static bool read_steps(const char *text, struct init_settings *init, struct error *error)
{
    if (text[0] == '\0' || text[strspn(text, "dtgGvpf ")] != '\0')
        return FAIL(error, "\"%s\" is not a list of steps; use the letters dtgGvpf", text);
    xfree(init->steps);
    init->steps = xstrdup(text);
    return true;
}

static bool read_partition_method(const char *text, struct init_settings *init, struct error *error)
{
    init->partition_method = strcasecmp(text, "hash") == 0 ? PARTITION_HASH : PARTITION_RANGE;
    return init->partition_method == PARTITION_HASH || strcasecmp(text, "range") == 0 ||
           FAIL(error, "\"%s\" is neither range nor hash", text);
}

static bool read_whole_seconds(const char *text, int64_t *interval_us, struct error *error)
{
    if (!read_positive_duration(text, US_PER_S, interval_us, error))
        return false;
    return *interval_us % US_PER_S == 0 || FAIL(error, "%s is not a whole number of seconds", text);
}

static bool read_turn(const char *text, int64_t *turn_us, struct error *error)
{
    *turn_us = 0;
    if (strcmp(text, "auto") == 0)
        return true;
    return read_positive_duration(text, US_PER_S, turn_us, error) ||
           FAIL(error, "give \"auto\" or a duration such as 10ms, not \"%s\"", text);
}

/* The switch that an option without a value turns on; NULL if it does something else. */
static bool *switch_of(struct settings *settings, enum runner_option id)
{
    bool *const switches[RUNNER_OPTION_COUNT] = {
        [OPTION_NO_VACUUM] = &settings->no_vacuum,
        [OPTION_DEBUG] = &settings->debug,
        [OPTION_QUIET] = &settings->init.quiet,
        [OPTION_UNLOGGED_TABLES] = &settings->init.unlogged_tables,
        [OPTION_VACUUM_ALL] = &settings->vacuum_all,
        [OPTION_CONNECT] = &settings->connect_each,
        [OPTION_CONTINUE_ON_ERROR] = &settings->continue_on_error,
        [OPTION_RECONNECT] = &settings->reconnect,
        [OPTION_EXIT_ON_ABORT] = &settings->exit_on_abort,
        [OPTION_VERBOSE_ERRORS] = &settings->verbose_errors,
        [OPTION_SERVER_STATS] = &settings->server_stats,
        [OPTION_LOG] = &settings->log,
        [OPTION_PROGRESS_TIMESTAMP] = &settings->progress_timestamp,
        [OPTION_REPORT_PER_COMMAND] = &settings->report_per_command,
        [OPTION_FAILURES_DETAILED] = &settings->failures_detailed,
        [OPTION_NO_PIN] = &settings->no_pin,
    };
    return switches[id];
}

/* Where an option's value is kept as it was typed; NULL if it needs parsing. */
static const char **text_of(struct settings *settings, enum runner_option id)
{
    const char **const texts[RUNNER_OPTION_COUNT] = {
        [OPTION_DBNAME] = &settings->connection.dbname,
        [OPTION_HOST] = &settings->connection.host,
        [OPTION_PORT] = &settings->connection.port,
        [OPTION_USERNAME] = &settings->connection.user,
        [OPTION_INDEX_TABLESPACE] = &settings->init.index_tablespace,
        [OPTION_TABLESPACE] = &settings->init.tablespace,
        [OPTION_OUTPUT] = &settings->output,
        [OPTION_LABEL] = &settings->label,
        [OPTION_LOG_PREFIX] = &settings->log_prefix,
    };
    return texts[id];
}

static bool apply_other(struct settings *settings, enum runner_option id, const char *value,
                        struct error *error)
{
    switch (id) {
    case OPTION_INITIALIZE:
        settings->mode = MODE_INITIALIZE;
        return true;
    case OPTION_SHOW_SCRIPT:
        settings->mode = MODE_SHOW_SCRIPT;
        settings->shown_script = value;
        return true;
    case OPTION_SCALE:
        settings->scale_given = true;
        return read_int(value, 1, INT_MAX, &settings->scale, error);
    case OPTION_INIT_STEPS:
        return read_steps(value, &settings->init, error);
    case OPTION_FILLFACTOR:
        return read_int(value, 10, 100, &settings->init.fillfactor, error);
    case OPTION_PARTITION_METHOD:
        return read_partition_method(value, &settings->init, error);
    case OPTION_PARTITIONS:
        return read_int(value, 0, INT_MAX, &settings->init.partitions, error);
    case OPTION_BUILTIN:
        if (strcmp(value, "list") == 0)
            settings->mode = MODE_LIST_BUILTINS;
        return add_script(settings, true, value, error);
    case OPTION_FILE:
        return add_script(settings, false, value, error);
    case OPTION_SKIP_SOME_UPDATES:
        return add_script(settings, true, "simple-update", error);
    case OPTION_SELECT_ONLY:
        return add_script(settings, true, "select-only", error);
    case OPTION_DEFINE:
        return add_definition(settings, value, error);
    case OPTION_PROTOCOL:
        return read_protocol(value, &settings->protocol, error);
    case OPTION_RANDOM_SEED:
        return read_seed(value, settings, error);
    case OPTION_CLIENT:
        return read_int(value, 1, INT_MAX, &settings->total_clients, error);
    case OPTION_JOBS:
        return read_int(value, 1, INT_MAX, &settings->threads, error);
    case OPTION_RATE:
        return read_rate(value, settings, error);
    case OPTION_LATENCY_LIMIT:
        return read_positive_duration(value, US_PER_MS, &settings->latency_limit_us, error);
    case OPTION_DEADLINE:
        settings->connection.timeout_s = SETUP_TIMEOUT_S;
        return read_positive_duration(value, US_PER_S, &settings->deadline_us, error);
    case OPTION_TRANSACTIONS:
        return parse_integer(value, 1, INT_MAX, &settings->transactions, error);
    case OPTION_TIME:
        return read_positive_duration(value, US_PER_S, &settings->duration_us, error);
    case OPTION_WARMUP:
        return parse_duration(value, US_PER_S, &settings->warmup_us, error);
    case OPTION_SHARD:
        return read_shard(value, settings, error);
    case OPTION_START_AT:
        return read_start(value, &settings->start_unix_us, error);
    case OPTION_MAX_TRIES:
        return read_max_tries(value, &settings->max_tries, error);
    case OPTION_SAMPLING_RATE:
        return parse_share(value, &settings->sampling_rate, error);
    case OPTION_LOG_SLOWER_THAN:
        return parse_duration(value, US_PER_S, &settings->slow_threshold_us, error);
    case OPTION_AGGREGATE_INTERVAL:
        return read_whole_seconds(value, &settings->aggregate_interval_us, error);
    case OPTION_PROGRESS:
        return read_whole_seconds(value, &settings->progress_us, error);
    case OPTION_TURN:
        return read_turn(value, &settings->turn_us, error);
    case OPTION_ARM:
        words_add(&settings->arms, "%s", value);
        return true;
    case OPTION_ARM_LABEL:
        words_add(&settings->arm_labels, "%s", value);
        return value[0] != '\0' || FAIL(error, "a label cannot be empty");
    default: /* --foreign-keys waits until all steps are known */
        return true;
    }
}

static bool only_prints(const struct settings *settings)
{
    return settings->mode == MODE_LIST_BUILTINS || settings->mode == MODE_SHOW_SCRIPT;
}

static bool apply(void *settings, const struct cli_match *match, struct error *error)
{
    enum runner_option id = (enum runner_option)match->option->id;
    bool *flag = switch_of(settings, id);
    const char **text = text_of(settings, id);
    if (flag != NULL)
        *flag = true;
    else if (text != NULL)
        *text = match->value;
    else if (!only_prints(settings))
        return apply_other(settings, id, match->value, error);
    return true;
}

static bool take_operands(const struct cli_args *args, struct settings *settings,
                          struct error *error)
{
    size_t allowed = settings->connection.dbname == NULL;
    if (args->operand_count > allowed) {
        /* The surplus may be the tail of an unquoted connection string, so it is not shown. */
        return FAIL(error, "too many arguments: only one, or -d, can name the database; "
                           "put quotes around a connection string");
    }
    if (args->operand_count == 1)
        settings->connection.dbname = args->operands[0];
    return true;
}

static bool choose_default_seed(struct settings *settings, struct error *error)
{
    const char *variable = getenv("PGBENCH_RANDOM_SEED");
    if (variable != NULL)
        return read_seed(variable, settings, error) || FAIL_IN(error, "PGBENCH_RANDOM_SEED");
    settings->seed = (uint64_t)clock_unix_us();
    return true;
}

static bool fill(const struct cli_args *args, struct settings *settings, struct error *error)
{
    if (!cli_apply(args, apply, settings, error))
        return false;
    if (only_prints(settings))
        return true;
    if (settings->script_count == 0 && !add_script(settings, true, "tpcb-like", error))
        return false;
    return take_operands(args, settings, error) &&
           (settings->seed_given || choose_default_seed(settings, error)) &&
           runner_options_settle(args, settings, error);
}

/* Tools that we stand in for pgbench with parse its version, to choose their options. */
static bool answer_as_pgbench(int argc, char *const *argv)
{
    if (argc < 2 || strcmp(basename(argv[0]), "pgbench") != 0 ||
        (strcmp(argv[1], "-V") != 0 && strcmp(argv[1], "--version") != 0))
        return false;
    puts("pgbench (PostgreSQL) 18");
    return true;
}

enum cli_status runner_options_parse(int argc, char *const *argv, struct settings *settings,
                                     struct error *error)
{
    if (answer_as_pgbench(argc, argv))
        return CLI_ANSWERED;
    struct cli_args args;
    enum cli_status status = cli_parse(&runner_command, argc, argv, &args, error);
    if (status != CLI_RUN)
        return status;
    *settings = (struct settings){
        .command_line = redact_command_line(runner_command.name, argc - 1, argv + 1),
        .init = {.steps = xstrdup("dtgvp"), .fillfactor = 100},
        .scale = 1,
        .threads = 1,
        .shard = 1,
        .shard_count = 1,
        .total_clients = 1,
        .max_tries = 1,
        .log_prefix = "pgbench_log",
        .sampling_rate = 1,
        .slow_threshold_us = -1,
    };
    if (!fill(&args, settings, error)) {
        settings_free(settings);
        status = CLI_ERROR;
    }
    cli_args_free(&args);
    return status;
}
