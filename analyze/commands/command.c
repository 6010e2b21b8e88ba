#include "analyze/commands/command.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/readers/reader.h"
#include "analyze/stats/review.h"
#include "console.h"

#define RUNNER "pgtally-run"
#define MAX_THREADS 256
#define UNITS "ns|us|ms|s"
#define SEVENTH_COLUMNS "lag|retries"

/* What the input options set. */
struct input_request {
    struct input_options options;
    struct selection selection;
    struct words tracks;
};

static bool read_from(const char *text, void *field, struct error *error)
{
    struct scope *scope = field;
    return parse_window_edge(text, &scope->from_us, &scope->from_origin, error);
}

static bool read_to(const char *text, void *field, struct error *error)
{
    struct scope *scope = field;
    return parse_window_edge(text, &scope->to_us, &scope->to_origin, error);
}

static bool read_script(const char *text, void *field, struct error *error)
{
    struct scope *scope = field;
    int64_t number = UNKNOWN;
    bool is_name = text[strspn(text, "+-0123456789")] != '\0';
    if (!is_name && !parse_integer(text, 0, UINT16_MAX, &number, error))
        return false;
    scope->script = (int)number;
    scope->script_name = is_name ? text : NULL;
    return true;
}

static bool read_sampling_rate(const char *text, void *field, struct error *error)
{
    double *rate = field;
    return parse_share(text, rate, error) && (*rate > 0 || FAIL(error, "the rate must be above 0"));
}

static bool read_seventh_column(const char *text, void *column, struct error *error)
{
    int choice;
    if (!cli_choose(SEVENTH_COLUMNS, text, &choice, error))
        return false;
    *(enum seventh_column *)column = choice == 0 ? SEVENTH_LAG : SEVENTH_RETRIES;
    return true;
}

static bool read_unit(const char *text, void *unit_ns, struct error *error)
{
    int choice;
    if (!cli_choose(UNITS, text, &choice, error))
        return false;
    *(int64_t *)unit_ns = (int64_t[]){1, NS_PER_US, NS_PER_US * US_PER_MS, NS_PER_S}[choice];
    return true;
}

#define INPUT(member) CLI_FIELD(struct input_request, member)

const struct cli_group input_option_group = {
    "Input options",
    (const struct cli_option[]){
        {0, "from", "TIME",
         "leave out what came before this time in each run: 10m from its start, -5m from its end, "
         "14:02:11, or a timestamp",
         INPUT(options.scope), .parse = read_from},
        {0, "to", "TIME", "leave out what came after this time in each run", INPUT(options.scope),
         .parse = read_to},
        {0, "script", "SCRIPT", "use only this script, by its name or its number from 0",
         INPUT(options.scope), .parse = read_script},
        {0, "sampling-rate", "SHARE",
         "the rate that pgbench sampled its log at, as 0.05 or 5% (default: inferred)",
         INPUT(options.sampling_rate), .parse = read_sampling_rate},
        {0, "seventh-column", SEVENTH_COLUMNS,
         "what the last column of a seven-column log holds (default: inferred)",
         INPUT(options.seventh_column), .parse = read_seventh_column},
        {0, "unit", UNITS, "the unit of a list or an HdrHistogram log that states none",
         INPUT(options.unit_ns), .parse = read_unit},
        {0, "column", "NAME|N", "the latencies in a table, by name or counting from 1",
         INPUT(options.column)},
        {0, "time-column", "NAME|N", "the times at which they ended", INPUT(options.time_column)},
        {0, "time-unit", UNITS, "the unit of those times, if they are offsets and state none",
         INPUT(options.time_unit_ns), .parse = read_unit},
        {0, "log-line-prefix", "FORMAT", "the server's log_line_prefix, if it cannot be inferred",
         INPUT(options.log_line_prefix)},
        {0, "track", "FILE",
         "lay the columns of a CSV file, as from sadf -d, over the runs by time of day; may be "
         "repeated",
         INPUT(tracks)},
        {0, "skip-bad-rows", NULL, "count unreadable rows instead of stopping at the first",
         INPUT(options.skip_bad_rows)},
        {0, "merge", NULL, "join the inputs into one run, as of several generators",
         INPUT(options.merge)},
        {0, "threads", "N", "read with this many threads (default: automatic)",
         INPUT(options.threads), .min = 1, .max = MAX_THREADS},
        {0, "match", "PATTERN",
         "take factors from the end of each run's path, as in '{version}/{round}/*.log', and leave "
         "out runs that do not match",
         INPUT(selection.match)},
        {0, "by", "NAME", "make this factor's values the sides", INPUT(selection.by)},
        {0, "baseline", "LABEL", "set the other sides against this one (default: the first)",
         INPUT(selection.baseline)},
        {0, "where", "NAME=V1,V2",
         "keep only the runs with these values of a factor; may be repeated",
         INPUT(selection.conditions)},
        {0, "pool", "NAME", "take runs that differ in this factor as repeats; may be repeated",
         INPUT(selection.pooled)},
        {0, "server-log", "FILE",
         "take checkpoints, autovacuum, lock waits and restarts from PostgreSQL's log; may be "
         "repeated",
         INPUT(selection.server_logs)},
        {0, "clock", NULL, "show moments as local times of day", INPUT(selection.show_clock)},
        {0},
    },
};

/* "5" and "5%" are both 0.05. */
static bool read_percentage(const char *text, void *field, struct error *error)
{
    double *share = field;
    char *end;
    *share = strtod(text, &end) / 100;
    if (end == text || (*end != '\0' && strcmp(end, "%") != 0) || !(*share >= 0 && *share < 1))
        return FAIL(error, "\"%s\" is not a percentage from 0 to under 100, such as 2.5%%", text);
    return true;
}

static bool read_noise(const char *text, void *noise, struct error *error)
{
    return read_percentage(text, noise, error) &&
           (*(double *)noise > 0 || FAIL(error, "runs always vary; give more than 0"));
}

bool command_read_percentiles(const char *text, void *field, struct error *error)
{
    struct compare_options *options = field;
    if (!percentiles_parse(text, &options->percentiles, error))
        return false;
    options->in_overview = options->asked = options->percentiles;
    return true;
}

bool command_read_gate(const char *text, void *field, struct error *error)
{
    struct gates *gates = field;
    return gate_parse(text, APPEND(gates->items, gates->count), error);
}

const struct cli_group compare_option_group = {
    "Comparison options",
    (const struct cli_option[]){
        {0, "noise", "PCT",
         "the known standard deviation between runs, in percent; with it, one run a side can "
         "get a verdict",
         CLI_FIELD(struct compare_options, noise), .parse = read_noise},
        {0, "margin", "PCT",
         "call the sides equivalent if they differ by less than this percentage (default: 2)",
         CLI_FIELD(struct compare_options, margin), .parse = read_percentage},
        {0, "percentiles", "LIST", PERCENTILES_HELP, .parse = command_read_percentiles},
        {0, "steps", NULL, "set each side against the one before it, as for a series of patches",
         CLI_FIELD(struct compare_options, steps)},
        {0},
    },
};

/* People expect "--to 1h a --to 2h b" to give each input its own. */
static void warn_if_repeated(const struct cli_args *args, const char *name,
                             struct warnings *warnings)
{
    const struct cli_match *last = cli_last(args, name);
    for (size_t i = 0; last != NULL && i < args->match_count; i++)
        if (args->matches[i].option == last->option && &args->matches[i] != last)
            warnings_add(warnings, WARNING_ASSUMED,
                         "--%s was given more than once, and the last, %s, holds for every input; "
                         "PATH@FROM..TO gives an input a window of its own",
                         name, last->value);
}

static bool lay_tracks_over(const struct words *paths, struct runs *runs, struct error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < paths->count; i++) {
        struct source *file = source_scan(paths->items[i], NULL, NULL, error);
        ok = (file != NULL && track_file_lay_over(file, runs, error)) || FAIL_IN(error, "--track");
        source_free(file);
    }
    return ok;
}

bool command_load(const struct cli_args *args, size_t first_input, struct input_options options,
                  enum side_need side_need, struct runs *runs, struct error *error)
{
    struct input_request request = {.options = options, .selection.side_need = side_need};
    if (!cli_apply(args, &input_option_group, &request, error))
        return false;
    if (!scope_is_possible(&request.options.scope))
        return FAIL(error,
                    "--to must be later than --from; a duration counts from the run's start");
    if (args->operand_count <= first_input)
        return FAIL(
            error,
            "no input given; name a run directory, a log or saved output, or - for standard input");
    bool loaded = inputs_load(args->operands + first_input, args->operand_count - first_input,
                              &request.options, &request.selection, runs, error) &&
                  lay_tracks_over(&request.tracks, runs, error);
    console_progress_clear();
    warn_if_repeated(args, "from", &runs->warnings);
    warn_if_repeated(args, "to", &runs->warnings);
    return loaded;
}

int command_gate_status(enum gate_outcome outcome)
{
    static const int statuses[] = {[GATE_PASSED] = EXIT_DONE,
                                   [GATE_INCONCLUSIVE] = EXIT_GATE_INCONCLUSIVE,
                                   [GATE_FAILED] = EXIT_GATE_FAILED};
    return statuses[outcome];
}

void command_print_warnings(const struct warnings *warnings)
{
    /* In a file that gets both streams, a warning must not land inside a line of output. */
    fflush(stdout);
    struct warnings folded = warnings_folded(warnings);
    for (size_t i = 0; i < folded.count; i++)
        console_warning(folded.items[i].code, "%s", folded.items[i].message);
}

void command_print_run_warnings(const struct runs *runs)
{
    struct warnings warnings = runs_warnings(runs);
    command_print_warnings(&warnings);
}

static char *runner_in(const char *directory)
{
    char *path = xformat("%s/" RUNNER, directory[0] != '\0' ? directory : ".");
    struct stat status;
    bool runs = stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
    return runs ? path : NULL;
}

char *command_find_runner(struct error *error)
{
    char *self = xadopt(realpath("/proc/self/exe", NULL));
    char *path = self != NULL ? runner_in(dirname(self)) : NULL;
    char *rest = getenv("PATH") != NULL ? xstrdup(getenv("PATH")) : NULL;
    while (path == NULL && rest != NULL)
        path = runner_in(strsep(&rest, ":"));
    if (path == NULL)
        error_set(error, "cannot find " RUNNER " beside pgtally or on PATH; install the two "
                         "programs in one directory");
    return path;
}
