/* pgtally compare */
#include "analyze/commands/command.h"
#include "analyze/report/describe.h"
#include "analyze/report/json.h"
#include "analyze/stats/review.h"

/* Markdown is read by people, so it shows the full figures of this many cells at most. */
#define MOST_CELLS_IN_MARKDOWN 4

struct compare_request {
    struct compare_options options;
    struct gates gates;
    bool json;
    bool markdown;
    bool brief;
    bool mail;
};

#define FIELD(member) CLI_FIELD(struct compare_request, member)

static const struct cli_group output_option_group = {
    "Output options",
    (const struct cli_option[]){
        {0, "json", NULL, "print JSON", FIELD(json)},
        {0, "markdown", NULL, "print Markdown", FIELD(markdown)},
        {0, "brief", NULL, "show only the answer and the whole table of cells or statements",
         FIELD(brief)},
        {0, "mail", NULL,
         "print what a reviewer needs: the answer, the main rows, the builds, the machine and the "
         "command",
         FIELD(mail)},
        {0, "gate", "EXPR",
         "require a change such as 'tps>-3%' or 'p99<+10%', or a limit such as 'p99<20ms' or "
         "'failed<1%'; after 'each:', of every script and statement; may be repeated",
         FIELD(gates), .parse = command_read_gate},
        {0},
    },
};

static bool read_request(const struct cli_args *args, struct compare_request *request,
                         struct error *error)
{
    if (!cli_apply(args, &compare_option_group, &request->options, error) ||
        !cli_apply(args, &output_option_group, request, error))
        return false;
    if (request->json && request->markdown)
        return FAIL(error, "give --json or --markdown, not both");
    if (request->mail && (request->json || request->brief))
        return FAIL(error, "give --mail or %s, not both", request->json ? "--json" : "--brief");
    /* A percentile that a gate names is compared, whether or not it was asked for. */
    return gates_add_percentiles(&request->gates, &request->options.percentiles, error) &&
           gates_add_percentiles(&request->gates, &request->options.asked, error);
}

/* Scripts match the sentences with ratios, which --brief has no other place for. */
static void add_sentences_for_scripts(struct document *document,
                                      const struct comparisons *comparisons)
{
    if (comparisons_are_by_cell(comparisons) || comparisons->sides->of_queries)
        return;
    for (const struct comparison *one = comparisons->items;
         one < END_OF(comparisons->items, comparisons->count); one++)
        if (!one->of_logs && one->metric_count > 0)
            describe_verdict(document, comparisons, one, BLOCK_PARAGRAPH);
}

static void print_document(const struct compare_request *request,
                           const struct comparisons *comparisons, const struct gate_results *gates,
                           const struct warnings *warnings)
{
    bool markdown = request->markdown;
    struct document document = document_for_stdout(markdown);
    describe_answer(&document, comparisons);
    describe_gates(&document, gates);
    if (request->mail)
        describe_mail(&document, comparisons);
    else if (request->brief)
        describe_brief(&document, comparisons);
    else
        describe_digest(&document, comparisons);
    if (markdown)
        describe_warnings(&document, warnings);
    if (request->brief && document.audience == AUDIENCE_PIPE)
        add_sentences_for_scripts(&document, comparisons);
    if (!request->mail && !request->brief && document_begin(&document, PART_DETAIL)) {
        describe_details(&document, comparisons,
                         markdown && comparisons_are_by_cell(comparisons) ? MOST_CELLS_IN_MARKDOWN
                                                                          : SIZE_MAX);
        describe_provenance(&document, comparisons->sides);
    }
    document_print(&document);
}

static int report(const struct compare_request *request, const struct runs *runs,
                  const struct comparisons *comparisons)
{
    struct warnings warnings = runs_warnings(runs);
    warnings_add_all(&warnings, &comparisons->warnings);
    struct gate_results results = gates_check(&request->gates, comparisons);
    if (request->json)
        comparisons_print_json(comparisons, &results, &warnings, stdout);
    else
        print_document(request, comparisons, &results, &warnings);
    command_print_warnings(&warnings);
    return command_gate_status(results.outcome);
}

static void explain_nothing_to_compare(const struct runs *runs, const struct sides *sides,
                                       struct error *error)
{
    command_print_warnings(&runs->warnings);
    const struct side *other = sides->items;
    while (other->label_number == 0 && other + 1 < sides->items + sides->count)
        other++;
    if (sides->label_count > 1)
        error_set(error,
                  "no side has a cell in common with the baseline: %s has runs at \"%s\", and %s "
                  "at \"%s\"; to compare runs that differ in a factor, give --pool and its name",
                  sides->items[0].label, sides->items[0].cell_text, other->label, other->cell_text);
    else if (sides->items[0].runs[0]->design.sweep_arms > 1)
        error_set(error,
                  "only the arm %s has runs that can be used; put right what stopped the others, "
                  "then resume the sweep",
                  sides->items[0].label);
    else
        error_set(error,
                  "a comparison needs two sides, but there is only \"%s\"; give another input, or "
                  "label them as in before=PATH after=PATH",
                  sides->items[0].label);
}

static int run_compare(const struct cli_args *args, struct error *error)
{
    struct compare_request request = {.options = COMPARE_OPTIONS_DEFAULT};
    struct runs runs = {0};
    if (!read_request(args, &request, error) ||
        !command_load(args, 0, INPUT_OPTIONS_DEFAULT, SIDES_NEEDED, &runs, error))
        return EXIT_BAD_INPUT;
    runs_review(&runs, NULL);
    struct sides sides = sides_group(&runs);
    struct comparisons comparisons = comparisons_of(&sides, &request.options);
    if (comparisons.count > 0)
        return report(&request, &runs, &comparisons);
    explain_nothing_to_compare(&runs, &sides, error);
    return EXIT_BAD_INPUT;
}

const struct subcommand compare_command = {
    .cli = {.name = "pgtally compare",
            .usage = "[OPTION]... INPUT INPUT...",
            .purpose = "tell whether the sides differ by more than chance",
            .details = INPUT_HELP
            "The first label is the baseline. A verdict needs two runs a side or more, or "
            "--noise. Runs that differ in set-up within a side make cells, and the sides are "
            "compared cell by cell. "
            "Of a sweep with one arm, each cell is compared with the first.\n"
            "A gate on a change passes or fails when the whole 95% interval lies on one side of "
            "it. None passes if a run was not whole, or if a side lost more transactions than the "
            "baseline and no 'failed<' gate allows that. "
            "The exit status is 3 if any gate failed, or else 4 if any was inconclusive.\n",
            .examples = "# Three runs a side\n"
                        "pgtally compare master='master-*' patched='patched-*'\n"
                        "# Two files of pasted pgbench output\n"
                        "pgtally compare before.txt after.txt\n"
                        "# A sweep's result, to paste into a mail\n"
                        "pgtally compare exp --mail\n"
                        "# A folder with a subfolder for each build\n"
                        "pgtally compare results --brief\n"
                        "# Which statements got slower from one day's log to the next?\n"
                        "pgtally compare monday.log tuesday.log --gate 'each:mean<+50%'\n"
                        "# A check for CI on a sweep\n"
                        "pgtally compare exp --gate 'tps>-3%' --gate 'p99<+10%'\n",
            .groups = {&output_option_group, &compare_option_group, &input_option_group}},
    .run = run_compare,
};
