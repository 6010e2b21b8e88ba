/* The rules between the runner's options. */
#include <stdlib.h>
#include <string.h>

#include "runner/options_table.h"
#include "tally.h"

#define DEFAULT_TRANSACTIONS 10

/* Refuses any given option with an id from `first` up to, but not including, `end`. */
static bool refuse_range(const struct cli_args *given, int first, int end, const char *reason,
                         struct error *error)
{
    for (int id = first; id < end; id++)
        if (cli_last(given, id) != NULL)
            return FAIL(error, "%s %s", cli_option_name(cli_last(given, id)->option).text, reason);
    return true;
}

static void settle_steps(const struct cli_args *given, struct settings *settings)
{
    struct text steps = {0};
    for (const char *step = settings->init.steps; *step != '\0'; step++)
        if (*step != ' ' && !(*step == 'v' && settings->no_vacuum))
            text_add_char(&steps, *step);
    if (cli_last(given, OPTION_FOREIGN_KEYS) != NULL && strchr(settings->init.steps, 'f') == NULL)
        text_add_char(&steps, 'f');
    xfree(settings->init.steps);
    settings->init.steps = text_take(&steps);
}

static bool settle_initialization(const struct cli_args *given, struct settings *settings,
                                  struct error *error)
{
    struct init_settings *init = &settings->init;
    if (!refuse_range(given, FIRST_BENCHMARK_OPTION, RUNNER_OPTION_COUNT,
                      "is for a run and cannot go with -i; initialize first, then run", error))
        return false;
    if (init->partitions == 0 && init->partition_method != PARTITION_NONE)
        return FAIL(error, "--partition-method needs --partitions of 1 or more");
    if (init->partitions > 0 && init->partition_method == PARTITION_NONE)
        init->partition_method = PARTITION_RANGE;
    settle_steps(given, settings);
    return true;
}

static bool check_needed_options(const struct cli_args *given, struct error *error)
{
    static const struct {
        enum runner_option option;
        enum runner_option needed;
        const char *needed_name;
    } rules[] = {
        {OPTION_AGGREGATE_INTERVAL, OPTION_LOG, "-l"},
        {OPTION_LOG_PREFIX, OPTION_LOG, "-l"},
        {OPTION_PROGRESS_TIMESTAMP, OPTION_PROGRESS, "-P"},
        {OPTION_LOG_SLOWER_THAN, OPTION_OUTPUT, "-o DIR"},
        {OPTION_SERVER_STATS, OPTION_OUTPUT, "-o DIR"},
        {OPTION_TURN, OPTION_OUTPUT, "-o DIR"},
        {OPTION_ARM, OPTION_TURN, "--turn"},
        {OPTION_ARM_LABEL, OPTION_TURN, "--turn"},
        {OPTION_NO_PIN, OPTION_TURN, "--turn"},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        const struct cli_match *match = cli_last(given, rules[i].option);
        if (match != NULL && cli_last(given, rules[i].needed) == NULL)
            return FAIL(error, "--%s needs %s", match->option->long_name, rules[i].needed_name);
    }
    return true;
}

static bool check_logging(const struct cli_args *given, const struct settings *settings,
                          struct error *error)
{
    bool sampled = cli_last(given, OPTION_SAMPLING_RATE) != NULL;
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
    for (size_t i = 0; i < settings->script_count; i++)
        if (settings->scripts[i].weight > 0)
            return true;
    return FAIL(error, "every script has weight 0; at least one must run");
}

static bool check_turns(const struct cli_args *given, const struct settings *settings,
                        struct error *error)
{
    static const struct {
        enum runner_option option;
        const char *reason;
    } conflicts[] = {
        {OPTION_TRANSACTIONS, "the arms get equal time, so give -T"},
        {OPTION_CONNECT, "a backend that lives for one transaction cannot be pinned"},
        {OPTION_RECONNECT, "a new backend would not be pinned"},
        {OPTION_DEADLINE, "cancelling would go on in another arm's turn"},
        {OPTION_SHARD, "separate generators would not change arms together"},
        {OPTION_START_AT, "each arm has a clock of its own"},
        {OPTION_LOG, "each arm's run directory holds its log"},
        {OPTION_PROGRESS, "each arm's run directory holds its figures for every second"},
        {OPTION_LABEL, "give an --arm-label for each arm"},
    };
    if (cli_last(given, OPTION_TURN) == NULL)
        return true;
    for (size_t i = 0; i < COUNT_OF(conflicts); i++)
        if (cli_last(given, conflicts[i].option) != NULL)
            return FAIL(error, "%s cannot go with --turn: %s",
                        cli_option_name(cli_last(given, conflicts[i].option)->option).text,
                        conflicts[i].reason);
    if (settings->duration_us == 0)
        return FAIL(error, "--turn needs -T, the time that each arm gets");
    if (settings->turn_us > settings->duration_us / 2)
        return FAIL(error,
                    "--turn %s leaves an arm fewer than two turns in its -T; try 10ms or auto",
                    format_duration((double)settings->turn_us / US_PER_S).text);
    if (settings->arms.count < 2)
        return FAIL(error, "--turn needs two arms or more");
    if (settings->arm_labels.count > 0 && settings->arm_labels.count != settings->arms.count)
        return FAIL(error, "give one --arm-label for each --arm, or none");
    return settings->connection.dbname == NULL ||
           FAIL(error, "with --turn, each --arm names its own database; leave out DBNAME");
}

/* The rate follows the clients, so that all clients are equally busy. */
static bool take_share(struct settings *settings, struct error *error)
{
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

bool runner_options_settle(const struct cli_args *given, struct settings *settings,
                           struct error *error)
{
    if (settings->mode == MODE_INITIALIZE)
        return settle_initialization(given, settings, error);
    if (!refuse_range(given, FIRST_INIT_OPTION, FIRST_BENCHMARK_OPTION, "needs -i", error) ||
        !check_needed_options(given, error) || !check_logging(given, settings, error) ||
        !check_limits(settings, error) || !check_turns(given, settings, error))
        return false;
    if (settings->transactions == 0 && settings->duration_us == 0)
        settings->transactions = DEFAULT_TRANSACTIONS;
    settings->rate_plan.duration_us = settings->duration_us;
    return take_share(settings, error);
}
