/* pgtally report */
#include <stdlib.h>
#include <string.h>

#include "analyze/commands/command.h"
#include "analyze/report/html/page.h"
#include "analyze/stats/review.h"
#include "files.h"

enum {
    OPTION_OUTPUT,
    OPTION_TITLE,
};

static const struct cli_group report_option_group = {
    "Options",
    (const struct cli_option[]){
        {OPTION_OUTPUT, 'o', "output", "FILE", "the page to write; - for standard output"},
        {OPTION_TITLE, 0, "title", "TEXT", "the page's title (default: the sides' labels)"},
        {0},
    },
};

static bool write_page(const char *path, const char *html, struct error *error)
{
    if (strcmp(path, "-") == 0) {
        fputs(html, stdout);
        return true;
    }
    if (!file_replace_text(path, html, error))
        return false;
    printf("%s\n", path);
    return true;
}

static int report(const struct cli_args *args, struct runs *runs,
                  const struct compare_options *options, struct error *error)
{
    struct sides sides = sides_group(runs);
    struct comparisons comparisons = comparisons_of(&sides, options);
    /* A comparison has its own warning about small samples. */
    runs_review(runs, comparisons.count == 0 ? &options->percentiles : NULL);
    struct warnings warnings = runs_warnings(runs);
    warnings_add_all(&warnings, &comparisons.warnings);
    const struct cli_match *title = cli_last(args, OPTION_TITLE);
    char *command = cli_command_line(&report_command.cli, args);
    char *html = page_html(&(struct page_request){runs, &sides, &comparisons,
                                                  title != NULL ? title->value : NULL, command},
                           &warnings);
    command_print_warnings(&warnings);
    bool written = write_page(cli_last(args, OPTION_OUTPUT)->value, html, error);
    xfree(html);
    xfree(command);
    warnings_free(&warnings);
    comparisons_free(&comparisons);
    sides_free(&sides);
    return written ? EXIT_DONE : EXIT_CANNOT_WRITE;
}

static int run_report(const struct cli_args *args, struct error *error)
{
    struct compare_options options;
    struct runs runs = {0};
    int status = EXIT_BAD_INPUT;
    if (cli_last(args, OPTION_OUTPUT) == NULL)
        error_set(error, "say where the page goes, as in: -o report.html");
    else if (command_compare_options(args, &options, error) &&
             command_load_sides(args, 0, SIDES_WELCOME, &runs, error))
        status = report(args, &runs, &options, error);
    runs_free(&runs);
    return status;
}

const struct subcommand report_command = {
    .cli = {.name = "pgtally report",
            .usage = "[OPTION]... INPUT... -o FILE.html",
            .purpose = "write one HTML page with the verdict, charts, figures and settings",
            .details = "The page is one file that uses no network and runs no script. The first "
                       "label is the baseline.\n" INPUT_HELP,
            .examples = "# Two runs\n"
                        "pgtally report master patched -o report.html\n"
                        "# A sweep\n"
                        "pgtally report exp -o report.html --title 'Group commit, v3'\n",
            .groups = {&report_option_group, &compare_option_group, &input_option_group}},
    .run = run_report,
};
