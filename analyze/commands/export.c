/* pgtally export */
#include "analyze/report/export.h"
#include "analyze/commands/command.h"
#include "files.h"

#define KINDS "runs|series|cdf|hgrm|hlog|slowest|tracks|clients|functions|metrics|queries"
#define MEASURES "latency|service|lag|connect"
#define DEFAULT_SLOWEST 1000
#define DEFAULT_QUERIES 20
#define MOST_SLOWEST 10000000

/* In the order of KINDS. */
enum export_kind {
    EXPORT_RUNS,
    EXPORT_SERIES,
    EXPORT_CDF,
    EXPORT_HGRM,
    EXPORT_HLOG,
    EXPORT_SLOWEST,
    EXPORT_TRACKS,
    EXPORT_CLIENTS,
    EXPORT_FUNCTIONS,
    EXPORT_METRICS,
    EXPORT_QUERIES,
};

struct export_request {
    int kind;
    size_t count;
    const char *path;
    struct input_options input;
    struct export_options output;
};

static bool read_interval(const char *text, void *interval_s, struct error *error)
{
    int64_t interval_us;
    if (!parse_duration(text, US_PER_S, &interval_us, error))
        return false;
    if (interval_us == 0 || interval_us % US_PER_S != 0)
        return FAIL(error, "%s is not a whole number of seconds, from 1 up", text);
    *(double *)interval_s = (double)interval_us / US_PER_S;
    return true;
}

static bool read_percentiles(const char *text, void *percentiles, struct error *error)
{
    return percentiles_parse(text, percentiles, error);
}

static bool read_measure(const char *text, void *target, struct error *error)
{
    struct export_request *request = target;
    if (request->kind != EXPORT_CDF && request->kind != EXPORT_HGRM)
        return FAIL(error, "only cdf and hgrm take this option");
    int choice;
    if (!cli_choose(MEASURES, text, &choice, error))
        return false;
    request->output.measure = choice;
    return true;
}

static bool read_count(const char *text, void *target, struct error *error)
{
    struct export_request *request = target;
    if (request->kind != EXPORT_SLOWEST && request->kind != EXPORT_QUERIES)
        return FAIL(error, "only slowest and queries take this option");
    int64_t count;
    if (!parse_integer(text, 1, MOST_SLOWEST, &count, error))
        return false;
    request->count = (size_t)count;
    return true;
}

#define FIELD(member) CLI_FIELD(struct export_request, member)

static const struct cli_group export_option_group = {
    "Options",
    (const struct cli_option[]){
        {0, "interval", "DURATION", "series, hlog, tracks: the time in a row (default: 1s)",
         FIELD(output.interval_s), .parse = read_interval},
        {0, "percentiles", "LIST", "runs, series: " PERCENTILES_HELP, FIELD(output.percentiles),
         .parse = read_percentiles},
        {0, "measure", MEASURES, "cdf, hgrm: which times (default: latency)",
         .parse = read_measure},
        {0, "count", "N",
         "slowest: how many of each run (default: 1000); queries: how many (default: 20)",
         .parse = read_count},
        {'o', "output", "PATH",
         "queries: the folder to write, which must be new or empty; metrics: the file to replace",
         FIELD(path)},
        {0},
    },
};

static bool read_request(const struct cli_args *args, struct export_request *request,
                         struct error *error)
{
    *request = (struct export_request){
        .input = INPUT_OPTIONS_DEFAULT,
        .output = {1, PERCENTILES_DEFAULT, MEASURE_LATENCY},
    };
    if (args->operand_count == 0)
        return FAIL(error, "say what to export: pgtally export " KINDS " INPUT");
    if (!cli_choose(KINDS, args->operands[0], &request->kind, error))
        return FAIL_IN(error, "what to export");
    request->count = request->kind == EXPORT_QUERIES ? DEFAULT_QUERIES : DEFAULT_SLOWEST;
    request->input.wants_executions = request->kind == EXPORT_QUERIES;
    request->input.wants_clients = request->kind == EXPORT_CLIENTS;
    if (!cli_apply(args, &export_option_group, request, error))
        return false;
    if (request->kind == EXPORT_QUERIES && request->path == NULL)
        return FAIL(error, "say where to write the queries: pgtally export queries LOG -o DIR");
    if (request->kind != EXPORT_QUERIES && request->kind != EXPORT_METRICS && request->path != NULL)
        return FAIL(error, "only queries and metrics take -o; the others print to standard output");
    if (request->kind == EXPORT_SLOWEST)
        request->input.slowest_count = request->count;
    if (request->kind == EXPORT_SERIES || request->kind == EXPORT_HLOG)
        request->input.slice_us = (int64_t)request->output.interval_s * US_PER_S;
    return true;
}

static int run_export(const struct cli_args *args, struct error *error)
{
    static exporter *const exporters[] = {export_runs,   export_series,  export_cdf,
                                          export_hgrm,   export_hlog,    export_slowest,
                                          export_tracks, export_clients, export_functions};
    struct export_request request;
    struct runs runs = {0};
    if (!read_request(args, &request, error) ||
        !command_load(args, 1, request.input, SIDES_UNUSED, &runs, error))
        return EXIT_BAD_INPUT;
    if (request.kind == EXPORT_METRICS) {
        const char *text = metrics_text(&runs);
        if (request.path == NULL)
            fputs(text, stdout);
        command_print_run_warnings(&runs);
        return request.path == NULL || file_replace_text(request.path, text, error)
                   ? EXIT_DONE
                   : EXIT_CANNOT_WRITE;
    }
    bool done = request.kind == EXPORT_QUERIES
                    ? export_queries(&runs, request.path, request.count, error)
                    : exporters[request.kind](&runs, &request.output, stdout, error);
    /* A warning may tell why there is nothing to export. */
    command_print_run_warnings(&runs);
    return done ? EXIT_DONE : EXIT_BAD_INPUT;
}

const struct subcommand export_command = {
    .cli =
        {.name = "pgtally export",
         .usage = KINDS " [OPTION]... INPUT...",
         .purpose =
             "export figures, a time series, a distribution, slow transactions or a log's queries",
         .details = "hgrm and hlog are HdrHistogram's table of percentiles and interval log. "
                    "queries writes the costliest statements of a server's log that only read, "
                    "with their real values, as files for sweep --queries. "
                    "metrics is Prometheus's text format. The "
                    "others are CSV with a header row.\n" INPUT_HELP,
         .examples = "# One row a run, for a spreadsheet\n"
                     "pgtally export runs results >runs.csv\n"
                     "# tps and latency percentiles for each minute\n"
                     "pgtally export series master --interval 1m >master.csv\n"
                     "# The distribution of schedule lag\n"
                     "pgtally export cdf master --measure lag\n"
                     "# The twenty slowest transactions\n"
                     "pgtally export slowest master --count 20\n"
                     "# What the server and the machine did, each second\n"
                     "pgtally export tracks master >tracks.csv\n"
                     "# A live run, for node_exporter's textfile collector\n"
                     "pgtally export metrics master -o pgtally.prom\n"
                     "# A server's costliest queries, to be timed on other builds\n"
                     "pgtally export queries postgresql.csv -o queries\n",
         .groups = {&export_option_group, &input_option_group},
         .first_operands = KINDS},
    .run = run_export,
};
