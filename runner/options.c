/* Turns the runner's command line into settings. Each option sets its own field, as
 * options_table.c says. What depends on several options is checked and worked out here. */
#include "runner/options.h"

#include <stdlib.h>
#include <string.h>

#include "clock.h"
#include "redact.h"
#include "tally.h"

#define DEFAULT_TRANSACTIONS 10
/* Under --deadline, a server that is frozen from the start must not hold the run up either. */
#define SETUP_TIMEOUT_S 10

static void settle_steps(struct settings *settings)
{
    struct text steps = {0};
    for (const char *step = settings->init.steps; *step != '\0'; step++)
        if (*step != ' ' && !(*step == 'v' && settings->no_vacuum))
            text_add_char(&steps, *step);
    if (settings->init.foreign_keys && strchr(settings->init.steps, 'f') == NULL)
        text_add_char(&steps, 'f');
    xfree(settings->init.steps);
    settings->init.steps = text_take(&steps);
}

static bool settle_initialization(const struct cli_args *given, struct settings *settings,
                                  struct error *error)
{
    struct init_settings *init = &settings->init;
    const struct cli_option *option;
    for (size_t i = 0; (option = cli_option_at(&runner_command, i)) != NULL; i++)
        if (cli_last(given, option->long_name) != NULL && !(option->traits & ALSO_WITH_INIT) &&
            !same_text(option->needs, "-i"))
            return FAIL(error, "%s is for a run and cannot go with -i; initialize first, then run",
                        cli_option_name(option).text);
    if (init->partitions == 0 && init->partition_method != PARTITION_NONE)
        return FAIL(error, "--partition-method needs --partitions of 1 or more");
    if (init->partitions > 0 && init->partition_method == PARTITION_NONE)
        init->partition_method = PARTITION_RANGE;
    settle_steps(settings);
    return true;
}

static bool check_logging(const struct cli_args *given, const struct settings *settings,
                          struct error *error)
{
    bool sampled = cli_last(given, "sampling-rate") != NULL;
    int64_t interval_us = settings->aggregate_interval_us;
    if (settings->output != NULL && settings->output[0] == '\0')
        return FAIL(error, "-o/--output needs the name of a directory");
    if (settings->label != NULL && settings->label[0] == '\0')
        return FAIL(error, "--label cannot be empty");
    if (sampled && !settings->log && settings->output == NULL)
        return FAIL(error, "--sampling-rate needs -o DIR or -l");
    if (settings->sampling_rate == 0 && settings->output == NULL)
        return FAIL(error, "--sampling-rate 0 would leave the log of -l empty; it needs -o DIR");
    if (sampled && interval_us > 0)
        return FAIL(error, "--sampling-rate cannot go with --aggregate-interval; "
                           "-o DIR gives both a sample and exact figures for each second");
    if (interval_us > 0 && settings->duration_us % interval_us != 0)
        return FAIL(error, "-T must be a multiple of --aggregate-interval");
    return true;
}

static bool check_limits(const struct settings *settings, struct error *error)
{
    if (settings->transactions > 0 && settings->duration_us > 0)
        return FAIL(error, "give either -t (transactions) or -T (time), not both");
    if (settings->rate_plan.count > 0 && settings->duration_us == 0)
        return FAIL(error, "a rate that changes needs -T, the time to spread it over");
    if (settings->duration_us > BLOCK_MAX_SECOND * US_PER_S &&
        (settings->output != NULL || settings->rate_plan.count > 0))
        return FAIL(error, "-T is above 400 days, the most that %s can cover",
                    settings->output != NULL ? "a run directory" : "a rate that changes");
    if (settings->max_tries == 0 && settings->latency_limit_us == 0 && settings->duration_us == 0 &&
        settings->deadline_us == 0)
        return FAIL(error, "--max-tries=0 could retry for ever; it needs -L or -T");
    if (settings->query != NULL)
        return settings->script_count == 0 ||
               FAIL(error, "--query is the whole workload, so it cannot go with -b, -f, -N or -S");
    for (size_t i = 0; i < settings->script_count; i++)
        if (settings->scripts[i].weight > 0)
            return true;
    return FAIL(error, "every script has weight 0; at least one must run");
}

static bool check_turns(const struct settings *settings, struct error *error)
{
    if (settings->duration_us == 0)
        return FAIL(error, "--turn needs -T, the time that each arm gets");
    if (settings->turn_us > settings->duration_us / 2)
        return FAIL(error,
                    "--turn %s leaves an arm fewer than two turns in its -T; try 10ms or auto",
                    format_duration_us(settings->turn_us).text);
    if (settings->query != NULL && (settings->turn_us > 0 || settings->total_rate > 0))
        return FAIL(error, "a query's turn is one execution, so it cannot go with %s",
                    settings->turn_us > 0 ? "a length for --turn" : "-R");
    if (settings->arms.count < (settings->query != NULL ? 1 : 2))
        return FAIL(error, "--turn needs two arms or more");
    if (settings->arm_labels.count > 0 && settings->arm_labels.count != settings->arms.count)
        return FAIL(error, "give one --arm-label for each --arm, or none");
    return settings->connection.dbname == NULL ||
           FAIL(error, "with --turn, each --arm names its own database; leave out DBNAME");
}

/* The rate follows the clients, so that all clients are equally busy. */
static bool take_share(struct settings *settings, struct error *error)
{
    settings->total_clients = settings->clients;
    if (settings->total_clients < settings->shard_count)
        return FAIL(error, "%d shards need -c %d or more: -c counts the clients of all shards",
                    settings->shard_count, settings->shard_count);
    struct client_range share =
        client_range_of(settings->total_clients, settings->shard_count, settings->shard - 1);
    settings->clients = share.count;
    settings->first_client = share.first;
    settings->rate = settings->total_rate * ((double)settings->clients / settings->total_clients);
    if (settings->threads > settings->clients)
        settings->threads = settings->clients;
    return true;
}

static bool settle_benchmark(const struct cli_args *given, struct settings *settings,
                             struct error *error)
{
    if (!cli_check_rules(given, error) || !check_logging(given, settings, error) ||
        !check_limits(settings, error) ||
        (cli_last(given, "turn") != NULL && !check_turns(settings, error)))
        return false;
    if (settings->transactions == 0 && settings->duration_us == 0)
        settings->transactions = DEFAULT_TRANSACTIONS;
    settings->no_vacuum |= settings->query != NULL && !settings->vacuum_all;
    if (settings->deadline_us > 0)
        settings->connection.timeout_s = SETUP_TIMEOUT_S;
    settings->rate_plan.duration_us = settings->duration_us;
    return take_share(settings, error);
}

static bool take_operands(const struct cli_args *args, struct settings *settings,
                          struct error *error)
{
    size_t allowed = settings->connection.dbname == NULL;
    if (args->operand_count > allowed) {
        /* An extra argument may be the tail of an unquoted connection string, so it is not shown.
         */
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
    settings->seed = (uint64_t)clock_unix_us();
    return variable == NULL ||
           cli_set(cli_find(&runner_command, "random-seed"), variable, settings, error) ||
           FAIL_IN(error, "PGBENCH_RANDOM_SEED");
}

static bool fill(const struct cli_args *given, struct settings *settings, struct error *error)
{
    for (size_t i = 0; i < given->match_count; i++) {
        const struct cli_match *match = &given->matches[i];
        if (!cli_set(match->option, match->value, settings, error))
            return FAIL_IN(error, "%s", cli_option_name(match->option).text);
        /* The rest of the line does not matter after an option that only prints. */
        if (settings->mode == MODE_LIST_BUILTINS || settings->mode == MODE_SHOW_SCRIPT)
            return true;
    }
    if (settings->script_count == 0 && settings->query == NULL)
        *APPEND(settings->scripts, settings->script_count) =
            (struct script_choice){true, xstrdup("tpcb-like"), 1};
    settings->scale_given = cli_last(given, "scale") != NULL;
    return take_operands(given, settings, error) &&
           (settings->seed_given || choose_default_seed(settings, error)) &&
           (settings->mode == MODE_INITIALIZE ? settle_initialization(given, settings, error)
                                              : settle_benchmark(given, settings, error));
}

/* A tool that runs us under the name pgbench may parse pgbench's version, to choose its options. */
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
        .clients = 1,
        .threads = 1,
        .shard = 1,
        .shard_count = 1,
        .max_tries = 1,
        .log_prefix = "pgbench_log",
        .sampling_rate = 1,
        .slow_threshold_us = -1,
    };
    bool filled = fill(&args, settings, error);
    cli_args_free(&args);
    return filled ? CLI_RUN : CLI_ERROR;
}

const char *protocol_name(enum protocol protocol)
{
    static const char *const names[] = {"simple", "extended", "prepared"};
    return names[protocol];
}

struct client_range client_range_of(int total, int parts, int index)
{
    int each = total / parts;
    int spare = total % parts;
    return (struct client_range){index * each + (index < spare ? index : spare),
                                 each + (index < spare)};
}
