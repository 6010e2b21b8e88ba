/* pgtally trend */
#include "analyze/commands/command.h"
#include "analyze/report/describe.h"
#include "analyze/report/json.h"
#include "analyze/stats/review.h"

struct trend_request {
    struct gates gates;
    bool json;
    bool markdown;
};

#define FIELD(member) CLI_FIELD(struct trend_request, member)

static const struct cli_group trend_option_group = {
    "Output options",
    (const struct cli_option[]){
        {0, "json", NULL, "print JSON", FIELD(json)},
        {0, "markdown", NULL, "print Markdown", FIELD(markdown)},
        {0, "gate", "EXPR",
         "require of the newest point a change such as 'tps>-3%' from the level before it, or a "
         "limit such as 'p99<20ms'; may be repeated",
         FIELD(gates), .parse = command_read_gate},
        {0},
    },
};

static bool read_request(const struct cli_args *args, struct trend_request *request,
                         struct error *error)
{
    if (!cli_apply(args, &trend_option_group, request, error))
        return false;
    if (request->json && request->markdown)
        return FAIL(error, "give --json or --markdown, not both");
    for (size_t i = 0; i < request->gates.count; i++)
        if (request->gates.items[i].each && request->gates.items[i].kind == GATE_ON_CHANGE)
            return FAIL(error, "--gate: a trend does not follow each script; choose one with "
                               "--script, or use pgtally compare");
    return true;
}

static int run_trend(const struct cli_args *args, struct error *error)
{
    struct trend_request request = {0};
    struct runs runs = {0};
    if (!read_request(args, &request, error) ||
        !command_load(args, 0, INPUT_OPTIONS_DEFAULT, SIDES_NEEDED, &runs, error))
        return EXIT_BAD_INPUT;
    struct sides sides = sides_group(&runs);
    struct history history = history_of(&sides);
    struct warnings warnings = runs_warnings(&runs);
    history_add_warnings(&warnings, &history, &(struct warnings){0});
    if (history.series_count == 0) {
        command_print_warnings(&warnings);
        error_set(error, "no run has a throughput or a mean latency to follow");
        return EXIT_BAD_INPUT;
    }
    struct gate_results results = history_check_gates(&history, &request.gates);
    if (request.json) {
        history_print_json(&history, &results, &warnings, stdout);
    } else {
        struct document document = document_for_stdout(request.markdown);
        describe_history(&document, &history, &results);
        if (request.markdown)
            describe_warnings(&document, &warnings);
        document_print(&document);
    }
    command_print_warnings(&warnings);
    return command_gate_status(results.outcome);
}

const struct subcommand trend_command = {
    .cli = {.name = "pgtally trend",
            .usage = "[OPTION]... INPUT...",
            .purpose = "find where a history of results changed",
            .details = INPUT_HELP
            "Each side is a point, in order of their starts, or else of their names. Of several "
            "sweeps each is a point, and if they share a baseline arm, the ratio to it is "
            "followed. The noise comes from the history itself.\n"
            "A gate on a change needs five earlier points. The exit status is 3 if any gate "
            "failed, or else 4 if any was inconclusive.\n",
            .examples = "# A folder with a subfolder for each night\n"
                        "pgtally trend nightly\n"
                        "# A check of the newest night, for a pull request\n"
                        "pgtally trend nightly --gate 'tps>-3%' --markdown\n",
            .groups = {&trend_option_group, &input_option_group}},
    .run = run_trend,
};
