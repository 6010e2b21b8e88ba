/* pgtally report */
#include <string.h>

#include "analyze/commands/command.h"
#include "analyze/report/html/page.h"
#include "analyze/stats/review.h"
#include "files.h"

struct report_request {
    struct compare_options options;
    const char *path;
    const char *title;
};

#define FIELD(member) CLI_FIELD(struct report_request, member)

static const struct cli_group report_option_group = {
    "Options",
    (const struct cli_option[]){
        {'o', "output", "FILE", "the page to write; - for standard output", FIELD(path)},
        {0, "title", "TEXT", "the page's title (default: the sides' labels)", FIELD(title)},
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

static bool read_request(const struct cli_args *args, struct report_request *request,
                         struct error *error)
{
    return cli_apply(args, &report_option_group, request, error) &&
           (request->path != NULL ||
            FAIL(error, "say where the page goes, as in: -o report.html")) &&
           cli_apply(args, &compare_option_group, &request->options, error);
}

static int run_report(const struct cli_args *args, struct error *error)
{
    struct report_request request = {.options = COMPARE_OPTIONS_DEFAULT};
    struct runs runs = {0};
    if (!read_request(args, &request, error) ||
        !command_load(args, 0, INPUT_OPTIONS_FOR_CHARTS, SIDES_WELCOME, &runs, error))
        return EXIT_BAD_INPUT;
    struct sides sides = sides_group(&runs);
    /* A comparison has its own warning about small samples. */
    bool compares = sides.label_count > 1 || (sides.planned && sides.cell_count > 1);
    runs_review(&runs, compares ? NULL : &request.options.asked);
    const struct history *history = history_if_evident(&sides);
    const struct sides *shown = history_detail(history, &sides);
    struct comparisons comparisons = comparisons_of(shown, &request.options);
    struct warnings warnings = runs_warnings(&runs);
    history_add_warnings(&warnings, history, &comparisons.warnings);
    const struct page_request page = {shown, &comparisons, history, request.title,
                                      cli_command_line(args)};
    const char *html = page_html(&page, &warnings);
    command_print_warnings(&warnings);
    return write_page(request.path, html, error) ? EXIT_DONE : EXIT_CANNOT_WRITE;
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
