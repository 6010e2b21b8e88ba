/* pgtally plot */
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "analyze/commands/command.h"
#include "analyze/report/charts/charts.h"
#include "analyze/report/describe.h"
#include "analyze/stats/review.h"
#include "console.h"
#include "files.h"

#define ALL_KINDS CHART_KIND_COUNT
#define FORMATS "svg|png|pdf|none" /* as in enum chart_format */
#define NO_PICTURE (CHART_PDF + 1)

struct plot_options {
    int kind;   /* a row of the table of charts, or ALL_KINDS */
    int format; /* enum chart_format or NO_PICTURE */
    const char *directory;
    const char *title;
    bool all_panels;
    struct compare_options comparing;
};

#define FIELD(member) CLI_FIELD(struct plot_options, member)

static const struct cli_group plot_option_group = {
    "Options",
    (const struct cli_option[]){
        {'o', "output", "DIR",
         "write scripts, data and pictures there (default: draw in the terminal)",
         FIELD(directory)},
        {0, "format", FORMATS, "the pictures' format (default: svg)", FIELD(format),
         .needs = "-o DIR; without it, charts are drawn in the terminal"},
        {0, "title", "TEXT", "a title instead of the chart's own", FIELD(title)},
        {0, "all-panels", NULL, "draw every panel of the timeline, and not only six",
         FIELD(all_panels)},
        {0, "steps", NULL, "set each side against the one before it", FIELD(comparing.steps)},
        {0},
    },
};

static bool read_options(const struct cli_args *args, struct plot_options *options,
                         struct error *error)
{
    if (args->operand_count == 0)
        return FAIL(error, "give a kind of chart and an input, as in: pgtally plot cdf RUN");
    if (!cli_choose(CHART_CHOICES, args->operands[0], &options->kind, error))
        return FAIL_IN(error, "the kind of chart comes first");
    if (!cli_apply(args, &plot_option_group, options, error) || !cli_check_rules(args, error))
        return false;
    if (options->directory != NULL && options->directory[0] == '\0')
        return FAIL(error, "-o needs the name of a directory");
    return true;
}

static struct chart_screen screen_of_stdout(void)
{
    struct winsize size = {0};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0)
        size = (struct winsize){.ws_col = 80};
    int64_t columns = size.ws_col, rows = size.ws_row;
    struct error ignored;
    if (getenv("COLUMNS") != NULL)
        parse_integer(getenv("COLUMNS"), 1, INT16_MAX, &columns, &ignored);
    if (getenv("LINES") != NULL)
        parse_integer(getenv("LINES"), 1, INT16_MAX, &rows, &ignored);
    return (struct chart_screen){(int)fmin(fmax((double)columns, 40), 160), (int)rows,
                                 console_has_colour(stdout)};
}

static int print_charts(const struct chart_set *charts, struct error *error)
{
    for (size_t i = 0; i < charts->count; i++) {
        if (i > 0)
            fputs("\n\n", stdout);
        if (!chart_print(&charts->items[i], screen_of_stdout(), stdout, error))
            return EXIT_BAD_INPUT;
    }
    return EXIT_DONE;
}

static int write_picture(const struct chart *chart, enum chart_format format, const char *directory,
                         struct error *error)
{
    struct text picture = {0};
    if (!chart_draw(chart, format, CHART_WIDTH, &picture, error)) {
        error_set(error, "%s. The scripts are in %s; draw there with: gnuplot %s.gp",
                  error->message, directory, chart->name);
        return EXIT_BAD_INPUT;
    }
    char *path = xformat("%s/%s.%s", directory, chart->name, chart_format_name(format));
    return file_replace(path, picture.data, picture.length, error) ? EXIT_DONE : EXIT_CANNOT_WRITE;
}

/* All scripts are written before any is run, so that they are there even if gnuplot is not. */
static int write_charts(const struct chart_set *charts, const struct plot_options *options,
                        struct error *error)
{
    bool draws = options->format != NO_PICTURE;
    enum chart_format format = draws ? (enum chart_format)options->format : CHART_SVG;
    if (!directory_make_path(options->directory, NULL, error))
        return EXIT_CANNOT_WRITE;
    for (size_t i = 0; i < charts->count; i++)
        if (!chart_write(&charts->items[i], format, options->directory, error))
            return EXIT_CANNOT_WRITE;
    for (size_t i = 0; i < charts->count; i++) {
        const char *name = charts->items[i].name;
        int status =
            draws ? write_picture(&charts->items[i], format, options->directory, error) : EXIT_DONE;
        if (status != EXIT_DONE)
            return status;
        printf("%s/%s.%s\n", options->directory, name, draws ? chart_format_name(format) : "gp");
    }
    return EXIT_DONE;
}

static char *what_charts_need(const struct runs *runs)
{
    const char *source = runs->items[0].kind->sources[NEED_MORE_THAN_TOTALS];
    return xformat("these inputs hold only totals; charts need %s or runs that differ in an option",
                   source != NULL
                       ? source
                       : "a run directory, a log (pgbench -l), progress lines (pgbench -P)");
}

static int plot(const struct runs *runs, const struct plot_options *options, struct error *error)
{
    struct sides sides = sides_group(runs);
    bool all = options->kind == ALL_KINDS;
    bool is_trend = options->kind == NUMBER_OF_trend_chart;
    struct history asked = is_trend ? history_of(&sides) : (struct history){0};
    const struct history *history = is_trend ? &asked : all ? history_if_evident(&sides) : NULL;
    const struct sides *shown = history_detail(history, &sides);
    struct comparisons comparisons =
        is_trend ? (struct comparisons){0} : comparisons_of(shown, &options->comparing);
    bool in_terminal = options->directory == NULL;
    int width = in_terminal ? screen_of_stdout().columns : CHART_WIDTH;
    struct chart_request request = {
        .sides = shown,
        .comparisons = &comparisons,
        .title = options->title,
        .width = width,
        .in_terminal = in_terminal,
        .history = history,
        .is_named = !all,
        .all_panels = options->all_panels,
    };
    struct chart_set charts = all ? charts_all(&request) : (struct chart_set){0};
    if (!all)
        charts_add(&charts, options->kind, &request);

    struct warnings warnings = runs_warnings(runs);
    history_add_warnings(&warnings, history, &comparisons.warnings);
    warnings_add_all(&warnings, &charts.warnings);
    command_print_warnings(&warnings);

    if (charts.count == 0) {
        error_set(error, "%s", all ? what_charts_need(runs) : charts.missing.items[0].value);
        return EXIT_BAD_INPUT;
    }
    struct text names = {0};
    for (size_t i = 0; i < charts.missing.count; i++)
        list_add(&names, "%s", charts.missing.items[i].name);
    if (charts.missing.count > 1 && isatty(STDERR_FILENO))
        console_note("not drawn: %s; ask for one by name to see what it needs", names.data);
    else
        for (size_t i = 0; i < charts.missing.count; i++)
            console_note("%s", charts.missing.items[i].value);
    return in_terminal ? print_charts(&charts, error) : write_charts(&charts, options, error);
}

static int run_plot(const struct cli_args *args, struct error *error)
{
    struct plot_options options = {.format = CHART_SVG, .comparing = COMPARE_OPTIONS_DEFAULT};
    struct runs runs = {0};
    if (!read_options(args, &options, error) ||
        !command_load(args, 1, INPUT_OPTIONS_FOR_CHARTS, SIDES_WELCOME, &runs, error))
        return EXIT_BAD_INPUT;
    return plot(&runs, &options, error);
}

const struct subcommand plot_command = {
    .cli = {.name = "pgtally plot",
            .usage = "KIND [OPTION]... INPUT...",
            .purpose = "draw charts with gnuplot, as files or in the terminal",
            .details =
                "KIND is trend (a history), ratios (each side and cell against the baseline), "
                "scaling (a factor that varies, a changing rate or a capacity search), cdf "
                "(latency), shift (the change in latency at each percentile), tail (high "
                "percentiles), statements (needs -r or a server log), timeline, lag, service, "
                "tps-cdf (tps and maximum latency of each second), heatmap, waits (needs "
                "--server-stats), functions (needs --profile), or all that the inputs support.\n"
                "With -o it writes KIND.gp, its data files and the picture. Edit the script if you "
                "like; `gnuplot KIND.gp` in that directory draws it again.\n" INPUT_HELP,
            .examples = "# Two latency distributions, in the terminal\n"
                        "pgtally plot cdf master patched\n"
                        "# Every chart, for an email\n"
                        "pgtally plot all master patched -o charts --format png\n"
                        "# Ten minutes of a long run, second by second\n"
                        "pgtally plot timeline master --from 300m --to 310m -o charts\n",
            .first_operands = CHART_CHOICES,
            .groups = {&plot_option_group, &input_option_group}},
    .run = run_plot,
};
