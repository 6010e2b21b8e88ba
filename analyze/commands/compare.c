/* pgtally compare */
#include <stdlib.h>
#include <unistd.h>

#include "alloc.h"
#include "analyze/commands/command.h"
#include "analyze/report/describe.h"
#include "analyze/report/json.h"
#include "analyze/stats/review.h"

/* Markdown, which is for people, has the figures of so many cells. */
#define MOST_CELLS_IN_MARKDOWN 4

enum {
    OPTION_JSON,
    OPTION_MARKDOWN,
    OPTION_GATE,
    OPTION_BRIEF,
};

static const struct cli_group output_option_group = {
    "Output options",
    (const struct cli_option[]){
        {OPTION_JSON, 0, "json", NULL, "print JSON"},
        {OPTION_MARKDOWN, 0, "markdown", NULL, "print Markdown"},
        {OPTION_BRIEF, 0, "brief", NULL, "show only the verdict and the table of cells"},
        {OPTION_GATE, 0, "gate", "EXPR",
         "require a change such as 'tps>-3%' or 'p99<+10%', or a limit such as 'p99<20ms' or "
         "'failed<1%'; may be repeated"},
        {0},
    },
};

/* Adds the percentiles that the gates name to those compared. */
static bool read_gates(const struct cli_args *args, struct gates *gates,
                       struct percentiles *percentiles, struct error *error)
{
    if (!command_read_gates(args, OPTION_GATE, gates, error))
        return false;
    for (const struct gate *gate = gates->items; gate < gates->items + gates->count; gate++)
        if (gate->metric.statistic == STATISTIC_PERCENTILE &&
            !percentiles_add(percentiles, gate->metric.percent, error))
            return FAIL_IN(error, "--gate");
    return true;
}

/* Scripts read each cell's figures from a pipe; on a terminal they would push the table away. */
static void print_document(const struct cli_args *args, const struct comparisons *comparisons,
                           const struct gate_results *gates, const struct warnings *warnings)
{
    bool markdown = cli_last(args, OPTION_MARKDOWN) != NULL;
    bool brief = cli_last(args, OPTION_BRIEF) != NULL;
    bool by_cell = comparisons_are_by_cell(comparisons);
    bool table_only = brief || (by_cell && !markdown && isatty(STDOUT_FILENO));
    struct document document = {0};
    describe_verdicts(&document, comparisons);
    describe_gates(&document, gates);
    if (by_cell || brief) {
        describe_ratios(&document, comparisons, SIZE_MAX);
        describe_setup(&document, comparisons->sides);
    }
    if (!table_only)
        describe_comparisons(&document, comparisons,
                             by_cell && markdown ? MOST_CELLS_IN_MARKDOWN : SIZE_MAX);
    else if (!brief)
        document_add(&document, BLOCK_PARAGRAPH,
                     "For all figures of a cell, choose it with --where, or pipe the output.");
    if (markdown)
        describe_warnings(&document, warnings);
    if (!brief)
        describe_provenance(&document, comparisons->sides);
    (markdown ? document_print_markdown : document_print_text)(&document, stdout);
    document_free(&document);
}

static int report(const struct cli_args *args, const struct runs *runs,
                  const struct comparisons *comparisons, const struct gates *gates)
{
    struct warnings warnings = runs_warnings(runs);
    warnings_add_all(&warnings, &comparisons->warnings);
    struct gate_results results = gates_check(gates, comparisons);
    if (cli_last(args, OPTION_JSON) != NULL)
        comparisons_print_json(comparisons, &results, &warnings, stdout);
    else
        print_document(args, comparisons, &results, &warnings);
    command_print_warnings(&warnings);
    warnings_free(&warnings);
    int status = command_gate_status(results.outcome);
    return status;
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
                  "then run pgtally sweep --resume",
                  sides->items[0].label);
    else
        error_set(error,
                  "a comparison needs two sides, but there is only \"%s\"; give another input, or "
                  "label them as in before=PATH after=PATH",
                  sides->items[0].label);
}

static int compare(const struct cli_args *args, struct runs *runs,
                   const struct compare_options *options, const struct gates *gates,
                   struct error *error)
{
    runs_review(runs, NULL);
    struct sides sides = sides_group(runs);
    struct comparisons comparisons = comparisons_of(&sides, options);
    int status = EXIT_BAD_INPUT;
    if (comparisons.count > 0)
        status = report(args, runs, &comparisons, gates);
    else
        explain_nothing_to_compare(runs, &sides, error);
    comparisons_free(&comparisons);
    sides_free(&sides);
    return status;
}

static int run_compare(const struct cli_args *args, struct error *error)
{
    struct compare_options options;
    struct gates gates = {0};
    struct runs runs = {0};
    int status = EXIT_BAD_INPUT;
    if (cli_last(args, OPTION_JSON) != NULL && cli_last(args, OPTION_MARKDOWN) != NULL)
        error_set(error, "give --json or --markdown, not both");
    else if (command_compare_options(args, &options, error) &&
             read_gates(args, &gates, &options.percentiles, error) &&
             command_load_sides(args, 0, SIDES_NEEDED, &runs, error))
        status = compare(args, &runs, &options, &gates, error);
    runs_free(&runs);
    xfree(gates.items);
    return status;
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
                        "# A folder with a subfolder for each build\n"
                        "pgtally compare results --brief\n"
                        "# A check for CI on a sweep\n"
                        "pgtally compare exp --gate 'tps>-3%' --gate 'p99<+10%'\n",
            .groups = {&output_option_group, &compare_option_group, &input_option_group}},
    .run = run_compare,
};
