/* pgtally sweep: runs the experiment, then prints what it found. */
#include <stdlib.h>

#include "analyze/commands/command.h"
#include "analyze/report/describe.h"
#include "analyze/stats/review.h"
#include "console.h"
#include "experiment/experiment.h"
#include "sweep_manifest.h"

#define EXIT_RUN_FAILED 2
#define EXIT_AFTER_SIGNAL 128

/* Those from OPTION_ARM on are part of the plan. */
enum {
    OPTION_OUTPUT,
    OPTION_RESUME,
    OPTION_DRY_RUN,
    OPTION_ARM,
    OPTION_VARY,
    OPTION_ROUNDS,
    OPTION_BEFORE,
    OPTION_AFTER,
    OPTION_TURN,
    OPTION_NO_PIN,
    OPTION_PRECISION,
    OPTION_CAPACITY,
    OPTION_BUILD,
    OPTION_INIT,
    OPTION_SET,
    OPTION_DATA_DIR,
};

static const struct cli_option general_options[] = {
    {OPTION_OUTPUT, 'o', "output", "DIR", "the sweep directory, which must be new or empty"},
    {OPTION_ARM, 0, "arm", "LABEL=CONNINFO",
     "a server to measure, as a connection string, URI or database name; the first arm is the "
     "baseline"},
    {OPTION_VARY, 0, "vary", "OPTION=V1,V2,...",
     "try each value of one of the runner's long options, such as client, jobs or rate; with "
     "--build, "
     "set:NAME varies a server setting"},
    {OPTION_ROUNDS, 0, "rounds", "N", "how often to run each arm and cell (default: 3)"},
    {OPTION_PRECISION, 0, "precision", "PCT",
     "go on until the verdict's interval is within plus or minus PCT, as in 1%; --rounds is then "
     "the "
     "most (default: 100)"},
    {OPTION_TURN, 0, "turn", "DURATION",
     "keep the arms connected together and let them take turns of this length, or \"auto\"; -T and "
     "--warmup are each arm's own time"},
    {OPTION_NO_PIN, 0, "no-pin", NULL,
     "with --turn, leave the placement of processes to the kernel"},
    {OPTION_CAPACITY, 0, "capacity", "LIMIT",
     "let each run search for the highest rate that keeps a limit such as 'p99<20ms', in trials of "
     "-T each; may be repeated"},
    {OPTION_BEFORE, 0, "before", "COMMAND", "a shell command to run before each run"},
    {OPTION_AFTER, 0, "after", "COMMAND", "and after each, even one that failed"},
    {OPTION_RESUME, 0, "resume", NULL, "do only the runs in DIR that are not done"},
    {OPTION_DRY_RUN, 0, "dry-run", NULL, "check and print the plan, but run nothing"},
    {0},
};

static const struct cli_option build_options[] = {
    {OPTION_BUILD, 0, "build", "LABEL=DIR",
     "an arm whose server is made, started and stopped for you, from the installation in DIR"},
    {OPTION_INIT, 0, "init", "OPTIONS", "options for making its tables, as for pgtally run -i"},
    {OPTION_SET, 0, "set", "[LABEL:]NAME=VALUE", "a server setting, for one build or for all"},
    {OPTION_DATA_DIR, 0, "data-dir", "DIR",
     "where the servers keep their data until the end (default: the sweep directory)"},
    {0},
};

/* `advice` is for an option that is given twice. */
static bool set_once(char **field, const char *value, const char *advice, struct error *error)
{
    if (*field != NULL)
        return FAIL(error, "given twice; %s", advice);
    *field = xstrdup(value);
    return true;
}

static bool set_last(char **field, const char *value, struct error *error)
{
    xfree(*field);
    *field = xstrdup(value);
    return value[0] != '\0' || FAIL(error, "needs a value");
}

static bool add_to_plan(void *target, const struct cli_match *match, struct error *error)
{
    struct sweep_plan *plan = target;
    const char *value = match->value;
    int64_t rounds;
    switch (match->option->id) {
    case OPTION_ARM:
        return sweep_plan_add_arm(plan, value, error);
    case OPTION_BUILD:
        return sweep_plan_add_build(plan, value, error);
    case OPTION_VARY:
        return sweep_plan_add_axis(plan, value, error);
    case OPTION_BEFORE:
        return set_once(&plan->before, value, "join the commands with &&", error);
    case OPTION_AFTER:
        return set_once(&plan->after, value, "join the commands with &&", error);
    case OPTION_INIT:
        return set_once(&plan->init, value, "put all its options between one pair of quotes",
                        error);
    case OPTION_TURN:
        return set_last(&plan->turn, value, error);
    case OPTION_PRECISION:
        return set_last(&plan->precision, value, error);
    case OPTION_DATA_DIR:
        return set_last(&plan->data_dir, value, error);
    case OPTION_NO_PIN:
        plan->no_pin = true;
        return true;
    case OPTION_SET:
        words_add(&plan->settings, "%s", value);
        return true;
    case OPTION_CAPACITY:
        words_add(&plan->capacity, "%s", value);
        return capacity_limit_parse(value, &(struct gate){0}, error);
    case OPTION_ROUNDS:
        if (!parse_integer(value, 1, SWEEP_MAX_RUNS, &rounds, error))
            return false;
        plan->rounds = (int)rounds;
        return true;
    default:
        return true;
    }
}

static bool read_plan(const struct cli_args *args, struct sweep_plan *plan, struct error *error)
{
    /* The stray word may be the tail of a connection string, so it is not shown. */
    if (args->operands_before_dashes > 0)
        return FAIL(error, "stray argument: put the runner's options and database after --, and "
                           "quotes around a connection string or hook");
    plan->rounds = cli_last(args, OPTION_PRECISION) ? DEFAULT_MOST_ROUNDS : DEFAULT_ROUNDS;
    if (!cli_apply(args, add_to_plan, plan, error))
        return false;
    for (size_t i = 0; i < args->operand_count; i++)
        words_add(&plan->runner_options, "%s", args->operands[i]);
    return true;
}

static bool describes_a_plan(const struct cli_args *args)
{
    for (size_t i = 0; i < args->match_count; i++)
        if (args->matches[i].option->id >= OPTION_ARM)
            return true;
    return args->operand_count > 0;
}

/* One cell gets the whole comparison; several get their table and a verdict each. */
static void describe_findings(struct document *document, const struct sides *sides,
                              struct warnings *warnings)
{
    if (sides->cell_count > 1 || sides->label_count == 1)
        describe_cells(document, sides, &PERCENTILES_IN_OVERVIEW);
    warnings_add_all(warnings, &sides->warnings);
    if (sides->label_count == 1)
        return;
    struct comparisons comparisons = comparisons_of(sides, &COMPARE_OPTIONS_DEFAULT);
    describe_verdicts(document, &comparisons);
    if (sides->cell_count == 1)
        describe_comparisons(document, &comparisons, SIZE_MAX);
    else
        describe_ratios(document, &comparisons, SIZE_MAX);
    describe_provenance(document, sides);
    warnings_add_all(warnings, &comparisons.warnings);
    comparisons_free(&comparisons);
}

static bool print_findings(const char *directory)
{
    struct runs runs = {0};
    struct error error;
    bool loaded =
        inputs_load(&directory, 1, &INPUT_OPTIONS_DEFAULT, &(struct selection){0}, &runs, &error);
    console_progress_clear();
    if (loaded) {
        runs_review(&runs, NULL);
        struct sides sides = sides_group(&runs);
        struct document document = {0};
        describe_findings(&document, &sides, &runs.warnings);
        document_print_text(&document, stdout);
        command_print_run_warnings(&runs);
        document_free(&document);
        sides_free(&sides);
    } else {
        console_error("%s", error.message);
    }
    runs_free(&runs);
    return loaded;
}

static int conclude(const struct sweep_request *request, struct sweep_outcome outcome)
{
    switch (outcome.ending) {
    case SWEEP_REFUSED:
        return EXIT_BAD_INPUT;
    case SWEEP_CANNOT_WRITE:
        return EXIT_CANNOT_WRITE;
    case SWEEP_STOPPED:
        return EXIT_AFTER_SIGNAL + outcome.signal;
    default:
        if (outcome.done > 0 && !print_findings(request->directory))
            return EXIT_BAD_INPUT;
        return outcome.failed > 0 ? EXIT_RUN_FAILED : EXIT_DONE;
    }
}

static int run_sweep(const struct cli_args *args, struct error *error)
{
    const struct cli_match *output = cli_last(args, OPTION_OUTPUT);
    if (output == NULL || output->value[0] == '\0') {
        error_set(error, "a sweep needs -o DIR, before the --");
        return EXIT_BAD_INPUT;
    }
    struct sweep_plan plan = {0};
    char *command = cli_command_line(&sweep_command.cli, args);
    char *runner = read_plan(args, &plan, error) ? command_find_runner(error) : NULL;
    bool resume = cli_last(args, OPTION_RESUME) != NULL;
    const struct sweep_request request = {
        .directory = output->value,
        .plan = resume && !describes_a_plan(args) ? NULL : &plan,
        .runner = runner,
        .command = command,
        .analysis = &sweep_analysis,
        .resume = resume,
        .dry_run = cli_last(args, OPTION_DRY_RUN) != NULL,
    };
    int status =
        runner != NULL ? conclude(&request, sweep_execute(&request, error)) : EXIT_BAD_INPUT;
    xfree(runner);
    xfree(command);
    sweep_plan_free(&plan);
    return status;
}

const struct subcommand sweep_command = {
    .cli = {.name = "pgtally sweep",
            .usage = "-o DIR [OPTION]... -- RUNNER-OPTION...",
            .purpose = "run interleaved rounds over servers and options, and compare them",
            .details =
                "Runs every arm in every cell (combination of varied values) once a round, in a "
                "balanced order and with one seed a round. The options after -- are those of "
                "pgtally run. summary, compare, plot and report all take DIR.\n"
                "Hooks get PGTALLY_ARM, PGTALLY_CELL, PGTALLY_ROUND, PGTALLY_SEED and "
                "PGTALLY_RUN_DIR; --after also gets PGTALLY_OUTCOME. A run whose runner or hook "
                "fails is left out of all figures.\n"
                "Exit status: 0 done; 1 bad usage; 2 a run failed or DIR could not be written; "
                "128+N after signal N.",
            .examples =
                "# Two builds, until a change of 1% would show\n"
                "pgtally sweep --build master=/opt/master --build patched=/opt/patched --init '-s "
                "10' --turn auto --precision 1% -o exp -- -S -M prepared -c 4 -T 2\n"
                "# Two servers, five rounds\n"
                "pgtally sweep --arm master=port=5432 --arm patched=port=5433 --rounds 5 "
                "-o exp -- -S -c 64 -j 8 -T 30 bench\n"
                "# How many clients and threads serve best\n"
                "pgtally sweep --vary client=1,5,10,20,50,100 --vary jobs=1,2,5,10 "
                "-o scaling -- -S -T 30 bench\n"
                "# The highest rate at which p99 stays under 20 ms\n"
                "pgtally sweep --capacity 'p99<20ms' -o limit -- -c 64 -j 8 -T 30 bench\n"
                "# Go on after an interruption\n"
                "pgtally sweep --resume -o exp\n",
            .groups = {&(const struct cli_group){"Options", general_options},
                       &(const struct cli_group){"Builds", build_options}},
            .advice = "the runner's options go after --; see pgtally sweep --help"},
    .run = run_sweep,
};
