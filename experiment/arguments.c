#include "experiment/plan.h"

#include <stdlib.h>
#include <string.h>

#include "runner/options.h"
#include "text.h"

/* The slowest arm's time for a query in one round. Rounds differ more than the executions within
 * one do, so many short rounds tell more than a few long ones. */
#define QUERY_TIME "250ms"

struct command_builder {
    const struct sweep_plan *plan;
    const struct runner_call *call;
    struct words *arguments;
    const char *database; /* the last one named, which may be a connection string */
};

static bool is(const struct cli_option *option, const char *long_name)
{
    return strcmp(option->long_name, long_name) == 0;
}

/* Why the option has no place in this sweep, or NULL. */
static const char *objection_to(const struct sweep_plan *plan, const struct cli_option *option)
{
    bool varied = sweep_plan_axis(plan, option->long_name) != NULL;
    if (is(option, "output"))
        return "the sweep names each run's directory; put -o before the --";
    if (is(option, "label") && (varied || plan->arm_count > 0))
        return "each run takes the label of its arm";
    if (is(option, "random-seed") && varied)
        return "each round has a seed of its own already";
    if (is(option, "initialize"))
        return "run pgtally run -i first, or use --init with --build";
    if (is(option, "turn") || same_text(option->needs, "--turn"))
        return "the sweep has --arm, --turn and --no-pin of its own, before the --";
    if (is(option, "profile"))
        return "the sweep has a --profile of its own, before the --";
    bool names_workload = is(option, "query") || is(option, "builtin") || is(option, "file") ||
                          is(option, "select-only") || is(option, "skip-some-updates");
    if (names_workload && plan->queries != NULL)
        return "--queries is the workload";
    if (is(option, "transactions") && plan->queries != NULL)
        return "-T sets the time for each of the --queries in a round";
    if (is(option, "rate") && plan->capacity.count > 0)
        return "--capacity chooses the rates";
    if ((option->traits & NAMES_SERVER) && sweep_plan_has_only_builds(plan))
        return "each --build has a server of its own";
    if (is(option, "shard") || is(option, "start-at"))
        return "a sweep drives a single generator";
    return NULL;
}

static bool add_option(struct command_builder *builder, const struct cli_option *option,
                       const char *value, struct error *error)
{
    const char *objection = objection_to(builder->plan, option);
    if (objection != NULL)
        return FAIL(error, "a sweep cannot pass --%s to the runner: %s", option->long_name,
                    objection);
    if (is(option, "dbname")) {
        builder->database = value;
        return true;
    }
    if (option->short_name != 0)
        words_add(builder->arguments, "-%c", option->short_name);
    else
        words_add(builder->arguments, "--%s", option->long_name);
    if (option->value_name != NULL)
        words_add(builder->arguments, "%s",
                  option->traits & READS_FILE ? sweep_plan_locate(builder->plan, value) : value);
    return true;
}

static bool is_replaced(const struct sweep_plan *plan, const struct cli_option *option)
{
    return !(option->traits & ADDS_UP) && !is(option, "dbname") &&
           sweep_plan_axis(plan, option->long_name) != NULL;
}

static bool add_matches(struct command_builder *builder, const struct cli_args *args,
                        struct error *error)
{
    for (size_t i = 0; i < args->match_count; i++) {
        const struct cli_match *match = &args->matches[i];
        if (!is_replaced(builder->plan, match->option) &&
            !add_option(builder, match->option, match->value, error))
            return false;
    }
    /* An extra argument may be the tail of a connection string, so it is not shown. */
    if (args->operand_count > (builder->database == NULL))
        return FAIL(error, "the runner options name more than one database; put quotes around a "
                           "connection string");
    if (args->operand_count == 1)
        builder->database = args->operands[0];
    return true;
}

enum cli_status sweep_parse_runner_options(const struct sweep_plan *plan, struct cli_args *args,
                                           struct error *error)
{
    const struct words *fixed = &plan->runner_options;
    char **argv = xcalloc(fixed->count + 1, sizeof *argv);
    for (size_t i = 0; i < fixed->count; i++)
        argv[i + 1] = fixed->items[i];
    return cli_parse(&runner_command, (int)fixed->count + 1, argv, args, error);
}

static bool add_fixed_options(struct command_builder *builder, struct error *error)
{
    struct cli_args args;
    enum cli_status status = sweep_parse_runner_options(builder->plan, &args, error);
    if (status == CLI_ANSWERED)
        return FAIL(error,
                    "the runner options ask for help or the version, so no sweep was started");
    if (status == CLI_ERROR)
        return FAIL_IN(error, "in the runner options");
    return add_matches(builder, &args, error);
}

static const char *value_in(const json_t *cell, const char *option)
{
    return json_string_value(json_object_get(cell, option));
}

static bool add_varied_options(struct command_builder *builder, const json_t *cell,
                               struct error *error)
{
    for (size_t i = 0; i < builder->plan->axis_count; i++) {
        const struct cli_option *option = builder->plan->axes[i].option;
        if (option == NULL)
            continue;
        const char *value = value_in(cell, option->long_name);
        bool can_be_off = option->value_name == NULL || (option->traits & CAN_BE_OFF);
        bool left_off = can_be_off && strcmp(value, "off") == 0;
        if (!left_off && !is(option, "dbname") && !add_option(builder, option, value, error))
            return false;
    }
    return true;
}

/* A connection string outranks -h, -p and -U, so every cell would be the same. */
static bool check_not_overruled(const struct sweep_plan *plan, const struct pairs *conninfo,
                                struct error *error)
{
    static const char *const keywords[][2] = {
        {"host", "host"}, {"port", "port"}, {"username", "user"}};
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (sweep_plan_axis(plan, keywords[i][0]) && pairs_get(conninfo, keywords[i][1]))
            return FAIL(error, "--vary %s would have no effect, as a connection string sets %s",
                        keywords[i][0], keywords[i][1]);
    return true;
}

/* Sets the keywords that lead to a build's server, whatever the environment says. */
static void connect_to_build(struct pairs *conninfo, const char *socket)
{
    pairs_set(conninfo, "host", socket);
    pairs_set(conninfo, "port", BUILD_PORT);
    pairs_set(conninfo, "user", BUILD_USER);
    pairs_set(conninfo, "dbname", BUILD_DATABASE);
    pairs_set(conninfo, "service", NULL);
    pairs_set(conninfo, "hostaddr",
              getenv("PGHOSTADDR") != NULL || getenv("PGSERVICE") != NULL ? "" : NULL);
}

/* Merges three connection strings. The arm's overrides that of the runner options, and a varied
 * dbname overrides both. */
static bool add_connection(struct command_builder *builder, size_t index, struct error *error)
{
    struct pairs merged = {0};
    const struct runner_call *call = builder->call;
    const struct sweep_arm *arm = builder->plan->arm_count > 0 ? &builder->plan->arms[index] : NULL;
    const char *varied = value_in(call->cell, "dbname");
    if (builder->database != NULL && !conninfo_add(&merged, builder->database, error))
        return FAIL_IN(error, "in the runner options");
    if (arm != NULL && arm->build != NULL) {
        const char *socket = call->sockets != NULL ? call->sockets[index] : NULL;
        connect_to_build(&merged, socket != NULL ? socket : "SOCKET-FOLDER");
    } else if (arm != NULL && !conninfo_add(&merged, arm->conninfo, error)) {
        return FAIL_IN(error, "--arm %s", arm->label);
    }
    if (varied != NULL && !conninfo_add(&merged, varied, error))
        return FAIL_IN(error, "--vary dbname");
    if (merged.count > 0 || builder->plan->turn != NULL) {
        words_add(builder->arguments, builder->plan->turn != NULL ? "--arm" : "-d");
        words_add(builder->arguments, "%s", conninfo_format(&merged));
    }
    return check_not_overruled(builder->plan, &merged, error);
}

/* An option that is passed on is a flag, or a text that the runner will check. */
static void add_passed_options(const struct sweep_plan *plan, struct words *arguments)
{
    const struct cli_option *option;
    for (size_t i = 0; (option = cli_option_at(plan->command, i)) != NULL; i++) {
        const void *field = (const char *)plan + option->offset;
        if (!(option->traits & PASSED_ON))
            continue;
        if (option->type == CLI_FLAG && *(const bool *)field)
            words_add(arguments, "--%s", option->long_name);
        else if (option->type == CLI_TEXT && *(const char *const *)field != NULL)
            words_add(arguments, "--%s=%s", option->long_name, *(const char *const *)field);
    }
}

bool sweep_arguments(const struct sweep_plan *plan, const struct runner_call *call,
                     struct words *arguments, struct error *error)
{
    struct command_builder builder = {plan, call, arguments, NULL};
    words_add(arguments, "%s", call->program);
    if (plan->queries != NULL) {
        words_add(arguments, "--query=%s",
                  sweep_query_path(plan, value_in(call->cell, SWEEP_QUERY_KEY)));
        words_add(arguments, "-T" QUERY_TIME); /* a later -T outranks it */
    }
    if (!add_fixed_options(&builder, error) || !add_varied_options(&builder, call->cell, error))
        return false;
    add_passed_options(plan, arguments);
    if (sweep_plan_has_only_builds(plan) && !sweep_plan_has_pgbench_tables(plan) &&
        plan->queries == NULL)
        words_add(arguments, "-n");
    for (size_t i = 0; i < call->arm_count; i++)
        if (!add_connection(&builder, call->arms[i], error))
            return false;
    words_add(arguments, "-o");
    words_add(arguments, "%s", call->output);
    return true;
}

struct words sweep_init_arguments(const struct sweep_plan *plan, const char *program,
                                  const json_t *cell)
{
    struct words arguments = {0};
    words_add(&arguments, "%s", program);
    words_add(&arguments, "-iq");
    struct cli_args fixed;
    if (sweep_parse_runner_options(plan, &fixed, &(struct error){0}) == CLI_RUN &&
        cli_last(&fixed, "scale") != NULL)
        words_add(&arguments, "--scale=%s", cli_last(&fixed, "scale")->value);
    char *options = xstrdup(plan->init != NULL ? plan->init : "");
    for (char *rest = options, *word; (word = strsep(&rest, " \t\n")) != NULL;)
        if (word[0] != '\0')
            words_add(&arguments, "%s", word);
    if (value_in(cell, "scale") != NULL)
        words_add(&arguments, "--scale=%s", value_in(cell, "scale"));
    return arguments;
}
