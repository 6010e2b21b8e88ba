/* pgtally sweep: runs the experiment, analyses its files whenever it asks, and prints what it
 * found. */
#include <math.h>

#include "analyze/commands/command.h"
#include "analyze/report/describe.h"
#include "analyze/stats/review.h"
#include "console.h"
#include "experiment/experiment.h"
#include "redact.h"

static bool load(const char *directory, struct runs *runs, struct error *error)
{
    bool loaded =
        inputs_load(&directory, 1, &INPUT_OPTIONS_DEFAULT, &(struct selection){0}, runs, error);
    console_progress_clear();
    return loaded;
}

/* The half-width of the widest interval, as a share. A ratio's interval is symmetric in the
 * logarithm, so the upper half, which is measured here, is the longer one. */
static double widest_half(const struct comparisons *comparisons, const struct words *resting)
{
    double widest = NAN;
    for (size_t i = 0; i < comparisons->count; i++) {
        /* Further rounds would not make these times mean more. */
        if (words_have(resting, comparisons->items[i].candidate->label) ||
            comparison_query_fails(&comparisons->items[i]) ||
            comparison_results_differ(&comparisons->items[i]))
            continue;
        const struct metric_comparison *headline = comparison_headline(&comparisons->items[i]);
        const struct estimate *ratio = headline != NULL ? &headline->ratio.estimate : NULL;
        if (ratio == NULL || comparisons->items[i].baseline_runs < 2 ||
            comparisons->items[i].candidate_runs < 2 || !isfinite(ratio->high / ratio->low))
            return NAN;
        widest = fmax(widest, sqrt(ratio->high / ratio->low) - 1);
    }
    return widest;
}

static double interval_width(const char *directory, const struct words *resting)
{
    struct runs runs = {0};
    struct error unused;
    if (!load(directory, &runs, &unused))
        return NAN;
    struct sides sides = sides_group(&runs);
    struct comparisons comparisons = comparisons_of(&sides, &COMPARE_OPTIONS_DEFAULT);
    return widest_half(&comparisons, resting);
}

/* A limit of --capacity is a gate on a figure that more load would break. */
static bool parse_limit(const char *expression, struct gate *limit, struct error *error)
{
    bool parsed = gate_parse(expression, limit, error);
    if (parsed && limit->kind != GATE_ON_CHANGE && !limit->above &&
        (limit->kind == GATE_ON_LOSSES || !metric_kind(limit->metric)->higher_is_better))
        return true;
    return FAIL(error,
                "\"%s\" is not a limit that more load would break; write one such as 'p99<20ms', "
                "'mean<5ms' or 'failed<1%%', in quotes for the shell",
                expression);
}

static void add_figure(struct text *finding, const struct gate *limit, double figure)
{
    if (limit->kind == GATE_ON_LOSSES)
        list_add(finding, "%.3g%% lost", 100 * figure);
    else
        list_add(finding, "%s %.4g %s", metric_name(limit->metric).text, figure,
                 metric_kind(limit->metric)->unit);
}

/* The share of the clients that are in a transaction at this rate, by Little's law. */
static double busy_share(const struct run *run, double rate)
{
    return rate * run->measures[MEASURE_SERVICE].mean_us / US_PER_S /
           factor_number(run, FACTOR_CLIENT);
}

/* A short trial can end before its backlog shows, or draw few arrivals by luck. But no rate can
 * last that needs more clients at work than there are. */
static bool is_overloaded(const struct run *run, double rate)
{
    return run->warnings.flaws[FLAW_OVERLOADED] || busy_share(run, rate) >= 1;
}

/* If a run falls behind while most clients are idle, it is not the server that it waits for. */
static bool is_client_bound(const struct run *run)
{
    return run->warnings.flaws[FLAW_CLIENT_BOUND] ||
           (run->warnings.flaws[FLAW_OVERLOADED] && run->counts.failed <= 0 &&
            busy_share(run, run->throughput.tps) < 0.5);
}

/* If a trial has too few transactions for a percentile, its slowest one is checked instead.
 * Otherwise the lowest rates could never hold. */
static bool judge_run(const struct run *run, const struct words *expressions,
                      struct sweep_trial *trial, struct text *finding, struct error *error)
{
    bool has_allowance = false;
    trial->holds =
        run_is_complete(run) && !is_overloaded(run, trial->rate) && run->counts.transactions > 0;
    for (size_t i = 0; i < expressions->count && run->counts.transactions > 0; i++) {
        struct gate limit;
        if (!parse_limit(expressions->items[i], &limit, error))
            return false;
        if (isnan(gate_figure(&limit, run)) && trial->rate > 0)
            return FAIL(error, "a trial does not tell the figure for %s", limit.expression);
        add_figure(finding, &limit, gate_figure(&limit, run));
        trial->holds = trial->holds && gate_check_run(&limit, run) != GATE_FAILED;
        has_allowance = has_allowance || limit.kind == GATE_ON_LOSSES;
    }
    const struct gate losses = {.kind = GATE_ON_LOSSES};
    if (!has_allowance && gate_figure(&losses, run) > 0) {
        add_figure(finding, &losses, gate_figure(&losses, run));
        trial->holds = false;
    }
    if (is_overloaded(run, trial->rate))
        list_add(finding, "overloaded");
    if (!run_is_complete(run))
        list_add(finding, "incomplete");
    if (run->counts.transactions <= 0)
        list_add(finding, "nothing succeeded");
    return true;
}

static bool judge_trial(const char *directory, const struct words *limits,
                        struct sweep_trial *trial, struct error *error)
{
    struct runs runs = {0};
    struct text finding = {0};
    if (!load(directory, &runs, error) || !judge_run(runs.items, limits, trial, &finding, error))
        return false;
    trial->tps = fmax(runs.items->throughput.tps, 0);
    trial->client_bound = is_client_bound(runs.items);
    trial->finding = text_take(&finding);
    return true;
}

/* `advice` is for an option that is given twice. */
static bool set_once(const char **field, const char *value, const char *advice, struct error *error)
{
    if (*field != NULL)
        return FAIL(error, "given twice; %s", advice);
    *field = value;
    return true;
}

static bool read_hook(const char *value, void *hook, struct error *error)
{
    return set_once(hook, value, "join the commands with &&", error);
}

static bool read_init(const char *value, void *init, struct error *error)
{
    return set_once(init, value, "put all its options between one pair of quotes", error);
}

static bool read_nonempty(const char *value, void *text, struct error *error)
{
    *(const char **)text = value;
    return value[0] != '\0' || FAIL(error, "needs a value");
}

static bool read_queries(const char *value, void *path, struct error *error)
{
    return set_once(path, value, "put the files in one folder", error) &&
           read_nonempty(value, path, error);
}

static bool add_limit(const char *value, void *limits, struct error *error)
{
    words_add(limits, "%s", value);
    return parse_limit(value, &(struct gate){0}, error);
}

/* A row's `record` is a key of "plan" in sweep.json. --resume restores the option from there, and
 * refuses a change in it. Arms and varied options have structured records: see plan_record.c. */
#define FIELD(member) CLI_FIELD(struct sweep_plan, member)

static const struct cli_option general_options[] = {
    {'o', "output", "DIR", "the sweep directory, which must be new or empty", FIELD(directory),
     .traits = NOT_OF_EXPERIMENT},
    {0, "arm", "LABEL=CONNINFO",
     "a server to measure, as a connection string, URI or database name; the first arm is the "
     "baseline",
     .parse = sweep_plan_add_arm, .traits = MAY_GROW},
    {0, "vary", "OPTION=V1,V2,...",
     "try each value of one of the runner's long options, such as client, jobs or rate; with "
     "--build, set:NAME varies a server setting",
     .parse = sweep_plan_add_axis},
    {0, "rounds", "N", "how often to run each arm and cell (default: 3)", FIELD(rounds), .min = 1,
     .max = SWEEP_MAX_RUNS, .record = {1, .key = "rounds"}, .traits = MAY_GROW},
    {0, "precision", "PCT",
     "go on until the verdict's interval is within plus or minus PCT, as in 1%; --rounds is then "
     "the most (default: 100)",
     FIELD(precision), .parse = read_nonempty, .record = {7, .key = "precision"},
     .traits = MAY_GROW},
    {0, "turn", "DURATION",
     "keep the arms connected together and let them take turns of this length, or \"auto\"; -T and "
     "--warmup are each arm's own time",
     FIELD(turn), .parse = read_nonempty, .record = {6, .key = "turn"}, .traits = PASSED_ON},
    {0, "queries", "PATH",
     "time each .sql file in this folder, or this one file, with the arms taking turns at single "
     "executions; needs no runner options",
     FIELD(queries), .parse = read_queries, .record = {12, .key = "queries"},
     .traits = NAMES_INPUT},
    {0, "no-pin", NULL, "with --turn or --queries, leave the placement of processes to the kernel",
     FIELD(no_pin), .record = {8, .key = "no_pin"}, .traits = PASSED_ON},
    {0, "profile", NULL,
     "sample where the servers, which must be on this machine, spend their CPU time, and name the "
     "functions that changed",
     FIELD(profile), .record = {13, .key = "profile"}},
    {0, "capacity", "LIMIT",
     "let each run search for the highest rate that keeps a limit such as 'p99<20ms', in trials of "
     "-T each; may be repeated",
     FIELD(capacity), .parse = add_limit, .record = {10, .key = "capacity"}},
    {0, "before", "COMMAND", "a shell command to run before each run", FIELD(before),
     .parse = read_hook, .record = {2, .key = "before"}},
    {0, "after", "COMMAND", "and after each, even one that failed", FIELD(after),
     .parse = read_hook, .record = {3, .key = "after"}},
    {0, "resume", NULL,
     "do only the runs in DIR that are not done; also takes a higher --rounds, a finer "
     "--precision, or a further --arm or --build",
     FIELD(resume), .traits = NOT_OF_EXPERIMENT},
    {0, "dry-run", NULL, "check and print the plan, but run nothing", FIELD(dry_run),
     .traits = NOT_OF_EXPERIMENT},
    {0},
};

static const struct cli_option build_options[] = {
    {0, "build", "LABEL=DIR",
     "an arm whose server is made, started and stopped for you, from the installation in DIR",
     .parse = sweep_plan_add_build, .traits = MAY_GROW},
    {0, "init", "OPTIONS", "options for making its tables, as for pgtally run -i", FIELD(init),
     .parse = read_init, .needs = "--build", .record = {4, .key = "init"}},
    {0, "load", "FILE",
     "your own data, in place of pgbench's tables: SQL, a pg_dump archive or an executable; may be "
     "repeated",
     FIELD(loads), .needs = "--build", .record = {11, .key = "load"}, .traits = NAMES_INPUT},
    {0, "set", "[LABEL:]NAME=VALUE", "a server setting, for one build or for all", FIELD(settings),
     .redact = redact_setting, .needs = "--build", .record = {9, .key = "set"}, .traits = MAY_GROW},
    {0, "data-dir", "DIR",
     "where the servers keep their data until the end (default: the sweep directory)",
     FIELD(data_dir), .parse = read_nonempty, .needs = "--build", .record = {5, .key = "data_dir"}},
    {0},
};

static bool names_experiment(const struct cli_args *args)
{
    for (size_t i = 0; i < args->match_count; i++)
        if (!(args->matches[i].option->traits & (NOT_OF_EXPERIMENT | MAY_GROW)))
            return true;
    return args->operand_count > 0;
}

static bool read_request(const struct cli_args *args, struct sweep_request *request,
                         struct error *error)
{
    struct sweep_plan *plan = request->plan;
    const struct cli_match *output = cli_last(args, "output");
    if (output == NULL || output->value[0] == '\0')
        return FAIL(error, "a sweep needs -o DIR, before the --");
    /* The stray word may be the tail of a connection string, so it is not shown. */
    if (args->operands_before_dashes > 0)
        return FAIL(error, "stray argument: put the runner's options and database after --, and "
                           "quotes around a connection string or hook");
    if (!cli_apply(args, NULL, plan, error))
        return false;
    request->restores = plan->resume && !names_experiment(args);
    /* The saved plan may have the builds that --set needs. */
    if (!request->restores && !cli_check_rules(args, error))
        return false;
    for (size_t i = 0; i < args->operand_count; i++)
        words_add(&plan->runner_options, "%s", args->operands[i]);
    if (plan->queries != NULL && plan->turn == NULL)
        plan->turn = "auto";
    request->runner = command_find_runner(error);
    return request->runner != NULL;
}

/* Of several cells, only `compare` prints each one's figures. */
static void describe_findings(struct document *document, const struct sides *sides,
                              struct warnings *warnings)
{
    struct comparisons comparisons = comparisons_of(sides, &COMPARE_OPTIONS_DEFAULT);
    bool compares = comparisons.count > 0 && (sides->of_queries || sides->label_count > 1);
    bool has_grid = sides->cell_count > 1 && !sides->of_queries;
    warnings_add_all(warnings,
                     compares || sides->label_count > 1 ? &comparisons.warnings : &sides->warnings);
    if (!compares) {
        describe_opening(document, sides);
        describe_cells(document, sides, &PERCENTILES_IN_OVERVIEW);
        return;
    }
    describe_answer(document, &comparisons);
    describe_digest(document, &comparisons);
    if (!document_begin(document, PART_DETAIL))
        return;
    if (has_grid) {
        describe_cells(document, sides, &PERCENTILES_IN_OVERVIEW);
        describe_best_cells(document, sides);
    }
    describe_details(document, &comparisons, has_grid ? 0 : SIZE_MAX);
    describe_provenance(document, sides);
}

static bool print_findings(const char *directory)
{
    struct runs runs = {0};
    struct error error;
    if (!load(directory, &runs, &error)) {
        console_error("%s", error.message);
        return false;
    }
    runs_review(&runs, NULL);
    struct sides sides = sides_group(&runs);
    struct document document = document_for_stdout(false);
    describe_findings(&document, &sides, &runs.warnings);
    document_print(&document);
    command_print_run_warnings(&runs);
    return true;
}

static int run_sweep(const struct cli_args *args, struct error *error)
{
    struct sweep_plan plan = {.command = args->command};
    struct sweep_request request = {.plan = &plan,
                                    .command = cli_command_line(args),
                                    .interval_width = interval_width,
                                    .judge_trial = judge_trial};
    if (!read_request(args, &request, error))
        return EXIT_BAD_INPUT;
    bool has_findings;
    int status = sweep_execute(&request, &has_findings, error);
    return !has_findings || print_findings(plan.directory) ? status : EXIT_BAD_INPUT;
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
                "# Your own data and queries on two releases\n"
                "pgtally sweep --build v15=/opt/15 --build v18=/opt/18 --load shop.dump --queries "
                "queries --precision 2% -o exp\n"
                "# Two servers, five rounds\n"
                "pgtally sweep --arm master=port=5432 --arm patched=port=5433 --rounds 5 "
                "-o exp -- -S -c 64 -j 8 -T 30 bench\n"
                "# How many clients and threads serve best\n"
                "pgtally sweep --vary client=1,5,10,20,50,100 --vary jobs=1,2,5,10 "
                "-o scaling -- -S -T 30 bench\n"
                "# The highest rate at which p99 stays under 20 ms\n"
                "pgtally sweep --capacity 'p99<20ms' -o limit -- -c 64 -j 8 -T 30 bench\n"
                "# Go on after an interruption\n"
                "pgtally sweep --resume -o exp\n"
                "# Add the next version of a patch\n"
                "pgtally sweep --resume -o exp --build v2=/opt/v2\n",
            .groups = {&(const struct cli_group){"Options", general_options},
                       &(const struct cli_group){"Builds", build_options}},
            .advice = "the runner's options go after --; see pgtally sweep --help"},
    .run = run_sweep,
};
