#include "analyze/commands/command.h"

#include <stdlib.h>
#include <string.h>

#include "analyze/assemble/assemble.h"
#include "analyze/readers/reader.h"
#include "analyze/stats/review.h"
#include "console.h"

#define MAX_THREADS 256
#define UNITS "ns|us|ms|s"
#define SEVENTH_COLUMNS "lag|retries"

enum {
    OPTION_FROM = FIRST_SHARED_OPTION,
    OPTION_TO,
    OPTION_SCRIPT,
    OPTION_SAMPLING_RATE,
    OPTION_SEVENTH_COLUMN,
    OPTION_UNIT,
    OPTION_COLUMN,
    OPTION_TIME_COLUMN,
    OPTION_TRACK,
    OPTION_SKIP_BAD_ROWS,
    OPTION_MERGE,
    OPTION_THREADS,
    OPTION_MATCH,
    OPTION_BY,
    OPTION_BASELINE,
    OPTION_WHERE,
    OPTION_POOL,
    OPTION_SERVER_LOG,
    OPTION_CLOCK,
    OPTION_NOISE,
    OPTION_MARGIN,
    OPTION_PERCENTILES,
};

const struct cli_group input_option_group = {
    "Input options",
    (const struct cli_option[]){
        {OPTION_FROM, 0, "from", "TIME",
         "leave out what came before this time in each run: 10m from its start, -5m from its end, "
         "14:02:11, or a timestamp"},
        {OPTION_TO, 0, "to", "TIME", "leave out what came after this time in each run"},
        {OPTION_SCRIPT, 0, "script", "SCRIPT",
         "use only this script, by its name or its number from 0"},
        {OPTION_SAMPLING_RATE, 0, "sampling-rate", "SHARE",
         "the rate that pgbench sampled its log at, as 0.05 or 5% (default: inferred)"},
        {OPTION_SEVENTH_COLUMN, 0, "seventh-column", SEVENTH_COLUMNS,
         "what the last column of a seven-column log holds (default: inferred)"},
        {OPTION_UNIT, 0, "unit", UNITS,
         "the unit of a list or an HdrHistogram log that states none"},
        {OPTION_COLUMN, 0, "column", "NAME|N",
         "the latencies in a table, by name or counting from 1"},
        {OPTION_TIME_COLUMN, 0, "time-column", "NAME|N", "the times at which they ended"},
        {OPTION_TRACK, 0, "track", "FILE",
         "lay the columns of a CSV file, as from sadf -d, over the runs by time of day; may be "
         "repeated"},
        {OPTION_SKIP_BAD_ROWS, 0, "skip-bad-rows", NULL,
         "count unreadable rows instead of stopping at the first"},
        {OPTION_MERGE, 0, "merge", NULL, "join the inputs into one run, as of several generators"},
        {OPTION_THREADS, 0, "threads", "N", "read with this many threads (default: automatic)"},
        {OPTION_MATCH, 0, "match", "PATTERN",
         "take factors from the end of each run's path, as in '{version}/{round}/*.log', and leave "
         "out runs that do not match"},
        {OPTION_BY, 0, "by", "NAME", "make this factor's values the sides"},
        {OPTION_BASELINE, 0, "baseline", "LABEL",
         "set the other sides against this one (default: the first)"},
        {OPTION_WHERE, 0, "where", "NAME=V1,V2",
         "keep only the runs with these values of a factor; may be repeated"},
        {OPTION_POOL, 0, "pool", "NAME",
         "take runs that differ in this factor as repeats; may be repeated"},
        {OPTION_SERVER_LOG, 0, "server-log", "FILE",
         "take checkpoints, autovacuum, lock waits and restarts from PostgreSQL's log; may be "
         "repeated"},
        {OPTION_CLOCK, 0, "clock", NULL, "show moments as local times of day"},
        {0},
    },
};

const struct cli_group compare_option_group = {
    "Comparison options",
    (const struct cli_option[]){
        {OPTION_NOISE, 0, "noise", "PCT",
         "the known standard deviation between runs, in percent; with it, one run a side can "
         "get a verdict"},
        {OPTION_MARGIN, 0, "margin", "PCT",
         "call the sides equivalent if they differ by less than this percentage (default: 2)"},
        {OPTION_PERCENTILES, 0, "percentiles", "LIST", PERCENTILES_HELP},
        {0},
    },
};

static bool parse_int(const char *text, int min, int max, int *value, struct error *error)
{
    int64_t wide;
    if (!parse_integer(text, min, max, &wide, error))
        return false;
    *value = (int)wide;
    return true;
}

static bool parse_script(const char *text, struct input_options *options, struct error *error)
{
    bool is_name = text[strspn(text, "+-0123456789")] != '\0';
    options->scope.script = UNKNOWN;
    options->scope.script_name = is_name ? text : NULL;
    return is_name || parse_int(text, 0, UINT16_MAX, &options->scope.script, error);
}

static bool apply_input_option(void *target, const struct cli_match *match, struct error *error)
{
    struct input_options *options = target;
    int choice;
    switch (match->option->id) {
    case OPTION_FROM:
        return parse_window_edge(match->value, &options->scope.from_us, &options->scope.from_origin,
                                 error);
    case OPTION_TO:
        return parse_window_edge(match->value, &options->scope.to_us, &options->scope.to_origin,
                                 error);
    case OPTION_SCRIPT:
        return parse_script(match->value, options, error);
    case OPTION_SAMPLING_RATE:
        return parse_share(match->value, &options->sampling_rate, error) &&
               (options->sampling_rate > 0 || FAIL(error, "the rate must be above 0"));
    case OPTION_SEVENTH_COLUMN:
        if (!cli_choose(SEVENTH_COLUMNS, match->value, &choice, error))
            return false;
        options->seventh_column = choice == 0 ? SEVENTH_LAG : SEVENTH_RETRIES;
        return true;
    case OPTION_UNIT:
        if (!cli_choose(UNITS, match->value, &choice, error))
            return false;
        options->unit_ns = (int64_t[]){1, NS_PER_US, NS_PER_US * US_PER_MS, NS_PER_S}[choice];
        return true;
    case OPTION_COLUMN:
        options->column = match->value;
        return true;
    case OPTION_TIME_COLUMN:
        options->time_column = match->value;
        return true;
    case OPTION_SKIP_BAD_ROWS:
        options->skip_bad_rows = true;
        return true;
    case OPTION_MERGE:
        options->merge = true;
        return true;
    case OPTION_THREADS:
        return parse_int(match->value, 1, MAX_THREADS, &options->threads, error);
    default:
        return true;
    }
}

static const char *last_value(const struct cli_args *args, int id)
{
    const struct cli_match *match = cli_last(args, id);
    return match != NULL ? match->value : NULL;
}

static struct selection read_selection(const struct cli_args *args, enum side_need side_need)
{
    struct selection selection = {.side_need = side_need,
                                  .match = last_value(args, OPTION_MATCH),
                                  .by = last_value(args, OPTION_BY),
                                  .baseline = last_value(args, OPTION_BASELINE),
                                  .show_clock = cli_last(args, OPTION_CLOCK) != NULL};
    for (size_t i = 0; i < args->match_count; i++) {
        const struct cli_match *match = &args->matches[i];
        if (match->option->id == OPTION_WHERE)
            words_add(&selection.conditions, "%s", match->value);
        if (match->option->id == OPTION_SERVER_LOG)
            words_add(&selection.server_logs, "%s", match->value);
        if (match->option->id == OPTION_POOL)
            words_add(&selection.pooled, "%s", match->value);
    }
    return selection;
}

/* People expect "--to 1h a --to 2h b" to give each input its own. */
static void warn_if_repeated(const struct cli_args *args, int id, struct warnings *warnings)
{
    const struct cli_match *last = cli_last(args, id);
    for (size_t i = 0; i < args->match_count; i++)
        if (args->matches[i].option->id == id && &args->matches[i] != last)
            warnings_add(warnings, WARNING_ASSUMED,
                         "--%s was given more than once, and the last, %s, holds for every input; "
                         "PATH@FROM..TO gives an input a window of its own",
                         last->option->long_name, last->value);
}

static bool lay_tracks_over(const struct cli_args *args, struct runs *runs, struct error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < args->match_count; i++) {
        if (args->matches[i].option->id != OPTION_TRACK)
            continue;
        struct source *file = source_scan(args->matches[i].value, NULL, NULL, error);
        ok = (file != NULL && track_file_lay_over(file, runs, error)) || FAIL_IN(error, "--track");
        source_free(file);
    }
    return ok;
}

static bool load(const struct cli_args *args, size_t first_input, struct input_options options,
                 enum side_need side_need, struct runs *runs, struct error *error)
{
    if (!cli_apply(args, apply_input_option, &options, error))
        return false;
    if (!scope_is_possible(&options.scope))
        return FAIL(error,
                    "--to must be later than --from; a duration counts from the run's start");
    if (args->operand_count <= first_input)
        return FAIL(
            error,
            "no input given; name a run directory, a log or saved output, or - for standard input");
    struct selection selection = read_selection(args, side_need);
    bool loaded = inputs_load(args->operands + first_input, args->operand_count - first_input,
                              &options, &selection, runs, error) &&
                  lay_tracks_over(args, runs, error);
    console_progress_clear();
    warn_if_repeated(args, OPTION_FROM, &runs->warnings);
    warn_if_repeated(args, OPTION_TO, &runs->warnings);
    words_free(&selection.conditions);
    words_free(&selection.pooled);
    words_free(&selection.server_logs);
    return loaded;
}

bool command_load(const struct cli_args *args, size_t first_input, struct input_options options,
                  struct runs *runs, struct error *error)
{
    return load(args, first_input, options, SIDES_UNUSED, runs, error);
}

bool command_load_sides(const struct cli_args *args, size_t first_input, enum side_need need,
                        struct runs *runs, struct error *error)
{
    return load(args, first_input, INPUT_OPTIONS_DEFAULT, need, runs, error);
}

/* "5" and "5%" are both 0.05. */
static bool parse_percentage(const char *text, double *share, struct error *error)
{
    char *end;
    *share = strtod(text, &end) / 100;
    if (end == text || (*end != '\0' && strcmp(end, "%") != 0) || !(*share >= 0 && *share < 1))
        return FAIL(error, "\"%s\" is not a percentage from 0 to under 100, such as 2.5%%", text);
    return true;
}

static bool apply_compare_option(void *target, const struct cli_match *match, struct error *error)
{
    struct compare_options *options = target;
    switch (match->option->id) {
    case OPTION_NOISE:
        return parse_percentage(match->value, &options->noise, error) &&
               (options->noise > 0 || FAIL(error, "runs always vary; give more than 0"));
    case OPTION_MARGIN:
        return parse_percentage(match->value, &options->margin, error);
    case OPTION_PERCENTILES:
        if (!percentiles_parse(match->value, &options->percentiles, error))
            return false;
        options->in_overview = options->percentiles;
        return true;
    default:
        return true;
    }
}

bool command_compare_options(const struct cli_args *args, struct compare_options *options,
                             struct error *error)
{
    *options = COMPARE_OPTIONS_DEFAULT;
    return cli_apply(args, apply_compare_option, options, error);
}

bool command_read_gates(const struct cli_args *args, int option, struct gates *gates,
                        struct error *error)
{
    for (size_t i = 0; i < args->match_count; i++)
        if (args->matches[i].option->id == option &&
            !gate_parse(args->matches[i].value, APPEND(gates->items, gates->count), error))
            return FAIL_IN(error, "--gate");
    return true;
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
    warnings_free(&folded);
}

void command_print_run_warnings(const struct runs *runs)
{
    struct warnings warnings = runs_warnings(runs);
    command_print_warnings(&warnings);
    warnings_free(&warnings);
}
