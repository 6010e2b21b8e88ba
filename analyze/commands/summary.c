/* pgtally summary */
#include <unistd.h>

#include "analyze/commands/command.h"
#include "analyze/report/describe.h"
#include "analyze/report/json.h"
#include "analyze/stats/review.h"

/* More runs than this get a table first. */
#define MOST_RUNS_WITHOUT_TABLE 3

/* A terminal gets only so many rows of it, unless --brief asks for the table. */
#define MOST_TABLE_ROWS 18

struct summary_request {
    struct compare_options lists; /* only its lists of percentiles are used */
    struct gates gates;
    bool json;
    bool brief;
    bool each_run;
};

#define FIELD(member) CLI_FIELD(struct summary_request, member)

static const struct cli_group summary_option_group = {
    "Options",
    (const struct cli_option[]){
        {0, "json", NULL, "print JSON", FIELD(json)},
        {0, "percentiles", "LIST", PERCENTILES_HELP, FIELD(lists),
         .parse = command_read_percentiles},
        {0, "brief", NULL, "show only the table of cells, or how a live run is doing",
         FIELD(brief)},
        {0, "each-run", NULL, "show every run as well as the table of cells", FIELD(each_run)},
        {0, "gate", "EXPR",
         "require a limit such as 'p99<20ms', 'tps>5000' or 'failed<1%' of every run; may be "
         "repeated",
         FIELD(gates), .parse = command_read_gate},
        {0},
    },
};

static bool read_request(const struct cli_args *args, struct summary_request *request,
                         struct error *error)
{
    if (!cli_apply(args, &summary_option_group, request, error))
        return false;
    if (request->brief && request->each_run)
        return FAIL(error, "give --brief or --each-run, not both");
    for (size_t i = 0; i < request->gates.count; i++)
        if (request->gates.items[i].kind == GATE_ON_CHANGE)
            return FAIL(error,
                        "--gate: \"%s\" is a change, which needs pgtally compare; here, give a "
                        "limit such as 'p99<20ms' or 'tps>5000'",
                        request->gates.items[i].expression);
    return gates_add_percentiles(&request->gates, &request->lists.asked, error);
}

/* A pipe gets each run's block, since scripts read those. A sweep's runs need --each-run. */
static bool shows_run(const struct summary_request *request, const struct run *run)
{
    return request->each_run || (!request->brief && run->design.sweep == NULL);
}

static void print_text(const struct summary_request *request, const struct sides *sides,
                       const struct gate_results *gates, bool with_table)
{
    const struct runs *runs = sides->runs;
    struct document document = document_for_stdout(false);
    describe_gates(&document, gates);
    for (size_t i = 0; i < runs->count; i++)
        if (request->brief && runs->items[i].is_live)
            describe_live(&document, &runs->items[i]);
        else if (!with_table)
            describe_run_opening(&document, &runs->items[i]);
    if (with_table) {
        describe_opening(&document, sides);
        describe_cells(&document, sides, &request->lists.in_overview);
        if (!request->brief && !request->each_run)
            document_cut_long_tables(&document, MOST_TABLE_ROWS);
        describe_setup(&document, sides);
    } else if (!request->brief && !request->each_run &&
               (runs->count > 1 || !run_only_warmed_up(runs->items)) &&
               document_begin(&document, PART_DIGEST)) {
        describe_screen(&document, sides, &request->lists.percentiles);
    }
    size_t shown = 0;
    for (const struct run *run = runs->items; run < END_OF(runs->items, runs->count); run++) {
        if (shows_run(request, run) && !run_only_warmed_up(run) &&
            document_begin(&document, request->each_run ? PART_MAIN : PART_DETAIL))
            describe_run(&document, run, &request->lists.percentiles);
        shown += shows_run(request, run);
    }
    document_fold_caveats(&document);
    document_begin(&document, PART_MAIN);
    if (shown < runs->count && !request->brief)
        document_add(&document, BLOCK_PARAGRAPH, "Add --each-run for all figures of every run.");
    document_print(&document);
}

/* Warns of what goes into the table's averages, and what does not. */
static void review_repeats(const struct sides *sides, struct runs *runs)
{
    warnings_add_all(&runs->warnings, &sides->warnings);
    for (const struct side *side = sides->items; side < END_OF(sides->items, sides->count); side++)
        if (side->run_count > 1)
            mismatches_within(side, side->label, &runs->pooled, &runs->warnings);
}

/* The opening has told of outages and, unless it is about a ramp, of stalls. The live screen
 * also says that the run is still going, which is a flaw only to gates. */
static void drop_notes_on_trouble(const struct summary_request *request, struct runs *runs)
{
    for (struct run *run = runs->items; run < END_OF(runs->items, runs->count); run++) {
        struct warnings kept = {0};
        for (size_t i = 0; i < run->warnings.count; i++) {
            const struct warning *one = &run->warnings.items[i];
            bool is_going = one->code == WARNING_STILL_GOING || one->code == WARNING_LIVE_WINDOW;
            bool was_told = one->code == WARNING_OUTAGE ||
                            (one->code == WARNING_STALL && run->load.plan == NULL) ||
                            (is_going && request->brief && request->gates.count == 0);
            if (!was_told)
                warnings_add(&kept, one->code, "%s", one->message);
        }
        run->warnings = kept;
    }
}

static int summarise(const struct summary_request *request, struct runs *runs)
{
    runs_review(runs, &request->lists.asked);
    struct sides sides = sides_group(runs);
    struct gate_results gates = gates_check_sides(&request->gates, &sides);
    bool is_watched = runs->count == 1 && runs->items[0].is_live;
    bool with_table =
        (request->brief && !is_watched) || sides.planned || runs->count > MOST_RUNS_WITHOUT_TABLE;
    if (request->json ? sides.planned || sides.cell_count > 1 : with_table)
        review_repeats(&sides, runs);
    if (request->json)
        summary_print_json(&sides, &gates, &request->lists.percentiles, stdout);
    else
        print_text(request, &sides, &gates, with_table);
    if (!request->json && !with_table && isatty(STDERR_FILENO))
        drop_notes_on_trouble(request, runs);
    command_print_run_warnings(runs);
    return command_gate_status(gates.outcome);
}

static int run_summary(const struct cli_args *args, struct error *error)
{
    struct summary_request request = {.lists = COMPARE_OPTIONS_DEFAULT};
    struct runs runs = {0};
    if (!read_request(args, &request, error) ||
        !command_load(args, 0, INPUT_OPTIONS_DEFAULT, SIDES_UNUSED, &runs, error))
        return EXIT_BAD_INPUT;
    return summarise(&request, &runs);
}

const struct subcommand summary_command = {
    .cli = {.name = "pgtally summary",
            .usage = "[OPTION]... INPUT...",
            .purpose = "show each run's throughput, latency and trouble spots",
            .details = INPUT_HELP
            "The answer comes first, and with more than three runs a table of cells. A terminal "
            "gets one screen; a pipe or --each-run gets all figures.\n"
            "The exit status is 3 if a gate failed, or else 4 if one was inconclusive, as it is "
            "when a run was not whole.\n",
            .examples = "# A run directory, without its first hour\n"
                        "pgtally summary master --from 1h\n"
                        "# The thread files of one pgbench run\n"
                        "pgtally summary pgbench_log.4242*\n"
                        "# A nightly check\n"
                        "pgtally summary nightly --gate 'p99<20ms' --gate 'failed<1%'\n"
                        "# One figure for a script\n"
                        "pgtally summary logs.tar.gz --json | jq '.runs[0].latency_ms.p99'\n",
            .groups = {&summary_option_group, &input_option_group}},
    .run = run_summary,
};
