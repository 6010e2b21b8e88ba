#include "experiment/plan.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "redact.h"
#include "runner/options.h"
#include "runner/profile/profiler.h"
#include "runner/script/script.h"

#define MAX_NAME_PART_BYTES 24
#define MAX_NAME_PARTS 5

struct designer {
    const struct sweep_plan *plan;
    struct sweep_design *design;
    json_t *scripts;      /* each script file's checksum */
    json_t *builds;       /* each build's facts, by its label */
    struct words queries; /* their names */
    uint64_t first_seed;
    char *label; /* of the only arm, if the plan has none */
};

static bool check_script_file(struct designer *designer, const char *path, bool is_query,
                              struct workload *workload, struct error *error)
{
    struct stat status;
    if (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)))
        return FAIL(error, "every run reads the script again, so it must be a file, not a pipe or "
                           "standard input");
    if (!(is_query ? workload_add_query(workload, path, error)
                   : workload_add_file(workload, path, 1, error)))
        return false;
    const char *text = workload->scripts[workload->script_count - 1].text;
    char *name = utf8_repaired(path);
    json_object_set_new(designer->scripts, name,
                        json_sprintf("%08lx", crc32_z(0, (const Bytef *)text, strlen(text))));
    return true;
}

static bool check_scripts(struct designer *designer, const struct settings *settings,
                          struct error *error)
{
    struct workload workload = {0};
    bool ok = settings->query == NULL ||
              check_script_file(designer, settings->query, true, &workload, error);
    for (size_t i = 0; ok && i < settings->script_count; i++) {
        const struct script_choice *script = &settings->scripts[i];
        ok = script->builtin ? workload_add_builtin(&workload, script->name, 1, error)
                             : check_script_file(designer, script->name, false, &workload, error);
    }
    return ok;
}

/* The settings cap threads at clients, so the number asked for comes from the last -j. */
static bool has_spare_threads(const struct sweep_plan *plan, const struct words *arguments,
                              const struct settings *settings)
{
    if (sweep_plan_axis(plan, "client") == NULL && sweep_plan_axis(plan, "jobs") == NULL)
        return false;
    struct cli_args args;
    struct error unused;
    int64_t threads = 1;
    cli_parse(&runner_command, (int)arguments->count, arguments->items, &args, &unused);
    if (cli_last(&args, "jobs") != NULL)
        parse_integer(cli_last(&args, "jobs")->value, 1, INT64_MAX, &threads, &unused);
    return threads > settings->clients;
}

static void keep_cell(struct designer *designer, json_t *cell, const struct settings *settings)
{
    struct sweep_design *design = designer->design;
    design->planned_s[json_array_size(design->manifest.cells)] =
        settings->duration_us > 0 ? (double)(settings->duration_us + settings->warmup_us) / US_PER_S
                                  : NAN;
    json_array_append(design->manifest.cells, cell);
    designer->first_seed = settings->seed;
    if (settings->label != NULL) {
        design->manifest.unnamed = false;
        designer->label = memory_context_keep(utf8_repaired(settings->label));
    }
}

static bool consider_cell(struct designer *designer, json_t *cell, const struct words *arguments,
                          struct error *error)
{
    struct settings settings;
    char *description = sweep_describe_cell(cell);
    if (runner_options_parse((int)arguments->count, arguments->items, &settings, error) != CLI_RUN)
        return FAIL_IN(error, "in the runner options%s%s", description[0] ? " with " : "",
                       description);
    bool ok = settings.mode == MODE_BENCHMARK
                  ? check_scripts(designer, &settings, error)
                  : FAIL(error, "the runner options must ask for a run, not for a listing");
    if (ok && designer->plan->capacity.count > 0 && settings.duration_us == 0)
        ok = FAIL(error, "--capacity needs -T among the runner options, the length of a trial");
    if (has_spare_threads(designer->plan, arguments, &settings))
        text_printf(&designer->design->left_out, "%s%s",
                    designer->design->left_out.length > 0 ? "; " : "", description);
    else
        keep_cell(designer, cell, &settings);
    return ok;
}

/* Arms differ only in their connection, so the runner's own check is needed for just one call. */
static bool add_cell(struct designer *designer, json_t *cell, struct error *error)
{
    const struct sweep_plan *plan = designer->plan;
    size_t arms[SWEEP_MAX_ARMS], together = sweep_plan_batch_size(plan);
    for (size_t i = 0; i < COUNT_OF(arms); i++)
        arms[i] = i;
    bool ok = true;
    for (size_t arm = 0; ok && (arm == 0 || arm < plan->arm_count); arm += together) {
        const struct runner_call call = {
            runner_command.name, &arms[arm], together, cell, NULL, "DIR"};
        struct words arguments = {0};
        ok = sweep_arguments(plan, &call, &arguments, error) &&
             (arm > 0 || consider_cell(designer, cell, &arguments, error));
    }
    return ok;
}

/* The last axis changes fastest, and the query faster still. */
static json_t *cell_at(const struct designer *designer, size_t index, size_t cell_count)
{
    const struct sweep_plan *plan = designer->plan;
    json_t *cell = json_object();
    for (size_t i = 0; i < plan->axis_count; i++) {
        const struct words *values = &plan->axes[i].values;
        cell_count /= values->count;
        json_object_set_new(cell, plan->axes[i].name,
                            json_string(values->items[index / cell_count % values->count]));
    }
    if (designer->queries.count > 0)
        json_object_set_new(cell, SWEEP_QUERY_KEY,
                            json_string(designer->queries.items[index % designer->queries.count]));
    return cell;
}

static bool add_cells(struct designer *designer, struct error *error)
{
    const struct sweep_plan *plan = designer->plan;
    if (plan->queries != NULL && !sweep_list_queries(plan, &designer->queries, error))
        return false;
    size_t count = plan->queries != NULL ? designer->queries.count : 1;
    if (count > SWEEP_MAX_CELLS)
        return FAIL(error, "--queries: a sweep can have at most %d", SWEEP_MAX_CELLS);
    for (size_t i = 0; i < plan->axis_count; i++)
        if ((count *= plan->axes[i].values.count) > SWEEP_MAX_CELLS)
            return FAIL(error, "the varied options make more than %d cells", SWEEP_MAX_CELLS);
    /* Checking a cell reads its scripts, so each has a memory context. These two outlive them. */
    designer->design->planned_s = xcalloc(count, sizeof(double));
    text_clear(&designer->design->left_out);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        json_t *cell = cell_at(designer, i, count);
        memory_context_open();
        ok = add_cell(designer, cell, error);
        memory_context_close();
        json_decref(cell);
    }
    if (ok && json_array_size(designer->design->manifest.cells) == 0)
        return FAIL(error, "every cell has more threads (-j) than clients (-c)");
    return ok;
}

/* Appends a short form of `text` that is harmless to shells, globs and LABEL=PATH. */
static void add_name_part(struct text *name, const char *text)
{
    for (size_t i = 0; i < MAX_NAME_PART_BYTES && text[i] != '\0'; i++) {
        unsigned char c = (unsigned char)text[i];
        text_add_char(name, (char)(isascii(c) && (isalnum(c) || c == '.') ? c : '_'));
    }
}

/* "007-patched-client8-round2". The number alone makes it unique; the rest is for people. */
static char *directory_name(const struct sweep_manifest *manifest, const struct sweep_run *run)
{
    struct text name = {0};
    text_printf(&name, "%03zu-", (size_t)(run - manifest->runs) + 1);
    add_name_part(&name, sweep_arm_label(manifest, run));
    const char *option;
    json_t *value;
    int parts = 1;
    json_object_foreach (json_array_get(manifest->cells, run->cell), option, value) {
        if (parts++ == MAX_NAME_PARTS)
            break;
        const char *setting = strchr(option, ':');
        const char *shown = setting != NULL ? setting + 1 : option;
        text_printf(&name, "-%.*s", MAX_NAME_PART_BYTES,
                    same_text(option, SWEEP_QUERY_KEY) ? "" : shown);
        add_name_part(&name, json_string_value(value));
    }
    text_printf(&name, "-round%d", run->round);
    return text_take(&name);
}

struct sweep_slot sweep_slot_at(size_t position, size_t arm_count, size_t cell_count)
{
    size_t round = position / arm_count / cell_count;
    size_t step = position / arm_count % cell_count;
    size_t cell = round % 2 == 0 ? step : cell_count - 1 - step;
    /* Neighbouring cells start at different rows, so that a single round is balanced too. */
    size_t row = round + cell;
    /* With an odd count, only the square and its mirror image together balance neighbours. */
    bool mirrored = arm_count % 2 == 1 && round / arm_count % 2 == 1;
    return (struct sweep_slot){round, cell,
                               balanced_order_at(row, mirrored, position % arm_count, arm_count)};
}

bool sweep_add_round(struct sweep_manifest *manifest, const size_t *arms, size_t arm_count,
                     uint64_t first_seed, bool only_profile, struct error *error)
{
    size_t cells = json_array_size(manifest->cells), count = arm_count * cells;
    size_t round =
        manifest->run_count > 0 ? (size_t)manifest->runs[manifest->run_count - 1].round : 0;
    if (manifest->run_count + count > SWEEP_MAX_RUNS)
        return FAIL(error, "a sweep can have at most %d runs", SWEEP_MAX_RUNS);
    for (size_t i = 0; i < count; i++) {
        struct sweep_slot slot = sweep_slot_at(round * count + i, arm_count, cells);
        struct sweep_run *run = APPEND(manifest->runs, manifest->run_count);
        *run = (struct sweep_run){.arm = arms[slot.arm],
                                  .cell = slot.cell,
                                  .round = (int)round + 1,
                                  .seed = first_seed + round,
                                  .only_profile = only_profile};
        run->directory = memory_context_keep(directory_name(manifest, run));
    }
    return true;
}

static bool add_runs(const struct designer *designer, struct error *error)
{
    const struct sweep_plan *plan = designer->plan;
    struct sweep_manifest *manifest = &designer->design->manifest;
    for (size_t i = 0; i < plan->arm_count; i++)
        json_array_append_new(manifest->arms, json_string(plan->arms[i].label));
    if (plan->arm_count == 0)
        json_array_append_new(manifest->arms, json_string(designer->label));
    size_t arms = json_array_size(manifest->arms), cells = json_array_size(manifest->cells);
    size_t count = arms * cells * (size_t)plan->rounds;
    if (count > SWEEP_MAX_RUNS)
        return FAIL(error, "that makes %zu runs; a sweep can have at most %d", count,
                    SWEEP_MAX_RUNS);
    size_t all[SWEEP_MAX_ARMS];
    for (size_t i = 0; i < COUNT_OF(all); i++)
        all[i] = i;
    /* One round for profiling comes first, to show at once whether the servers can be sampled. */
    for (int round = plan->profiles_apart ? 0 : 1; round <= plan->rounds; round++)
        if (!sweep_add_round(manifest, all, arms, designer->first_seed, round == 0, error))
            return false;
    return sweep_add_profile_rounds(plan, manifest, error);
}

static bool check_init(const struct sweep_plan *plan, struct error *error)
{
    struct words arguments = sweep_init_arguments(plan, runner_command.name, NULL);
    struct settings settings;
    const struct connection_settings *to = &settings.connection;
    enum cli_status status =
        runner_options_parse((int)arguments.count, arguments.items, &settings, error);
    if (status == CLI_ERROR)
        return FAIL_IN(error, "--init");
    if (status == CLI_ANSWERED)
        return FAIL(error, "--init asks for help or the version, so no sweep was started");
    return (settings.mode == MODE_INITIALIZE && !to->host && !to->port && !to->user &&
            !to->dbname) ||
           FAIL(error, "--init: give only options for making the tables, as in '-s 10'");
}

static bool describe_builds(const struct designer *designer, struct error *error)
{
    for (size_t i = 0; i < designer->plan->arm_count; i++) {
        const struct sweep_arm *arm = &designer->plan->arms[i];
        if (arm->build == NULL)
            continue;
        json_t *facts = installation_describe(arm->build, error);
        if (facts == NULL)
            return FAIL_IN(error, "--build %s", arm->label);
        json_object_set_new(designer->builds, arm->label, facts);
    }
    return true;
}

/* The checksums go beside those of the scripts. */
static bool describe_loads(const struct designer *designer, struct error *error)
{
    const struct words *loads = &designer->plan->loads;
    for (size_t i = 0; i < loads->count; i++)
        if (!load_file_describe(sweep_plan_locate(designer->plan, loads->items[i]),
                                designer->scripts, error))
            return FAIL_IN(error, "--load %s", loads->items[i]);
    return true;
}

bool sweep_design_make(const struct sweep_plan *plan, const char *default_label,
                       struct sweep_design *design, struct error *error)
{
    *design = (struct sweep_design){.manifest = {.arms = json_array(), .cells = json_array()}};
    design->manifest.unnamed = plan->arm_count == 0;
    design->more_trials = plan->capacity.count > 0 ? CAPACITY_USUAL_TRIALS - 1 : 0;
    struct designer designer = {.plan = plan,
                                .design = design,
                                .scripts = json_object(),
                                .builds = json_object(),
                                .label = utf8_repaired(default_label)};
    bool made = sweep_plan_check(plan, error) && add_cells(&designer, error) &&
                check_init(plan, error) && describe_loads(&designer, error) &&
                describe_builds(&designer, error) && add_runs(&designer, error);
    design->manifest.plan = sweep_plan_record(plan, designer.scripts, designer.builds);
    json_decref(designer.scripts);
    json_decref(designer.builds);
    return made;
}

bool precision_is_reached(double target, int round, double width, int *streak)
{
    *streak = width <= target ? *streak + 1 : 0;
    return round >= PRECISION_MIN_ROUNDS && *streak >= PRECISION_STREAK;
}

struct overhead {
    double sum;
    double count;
};

static double planned_run_s(const struct sweep_design *design, const struct sweep_run *run)
{
    return design->planned_s[run->cell] * (1 + design->more_trials);
}

static double planned_or_zero_s(const struct sweep_design *design, const struct sweep_run *run)
{
    return isnan(planned_run_s(design, run)) ? 0 : planned_run_s(design, run);
}

double sweep_time_left_s(const struct sweep_design *design, size_t first)
{
    const struct sweep_manifest *manifest = &design->manifest;
    /* The time that runs took beyond the planned: in each cell, and in all of them. */
    struct overhead *in_cell = xcalloc(json_array_size(manifest->cells), sizeof *in_cell);
    struct overhead in_all = {0};
    for (size_t i = 0; i < manifest->run_count; i++) {
        const struct sweep_run *run = &manifest->runs[i];
        if (run->state != SWEEP_DONE)
            continue;
        double extra_s = run->elapsed_s - planned_or_zero_s(design, run);
        struct overhead *cell = &in_cell[run->cell];
        *cell = (struct overhead){cell->sum + extra_s, cell->count + 1};
        in_all = (struct overhead){in_all.sum + extra_s, in_all.count + 1};
    }
    double left_s = 0;
    for (size_t i = first; i < manifest->run_count; i++) {
        const struct sweep_run *run = &manifest->runs[i];
        const struct overhead *extra = in_cell[run->cell].count > 0 ? &in_cell[run->cell] : &in_all;
        if (run->state != SWEEP_DONE && run->state != SWEEP_SKIPPED)
            left_s += extra->count > 0 ? planned_or_zero_s(design, run) + extra->sum / extra->count
                                       : planned_run_s(design, run);
    }
    return left_s;
}

static char *counted(size_t count, const char *noun)
{
    return xformat("%zu %s%s", count, noun, count == 1 ? "" : "s");
}

static void add_size(struct text *text, const struct sweep_plan *plan,
                     const struct sweep_design *design)
{
    const struct sweep_manifest *manifest = &design->manifest;
    text_printf(text, "%s x ", counted(json_array_size(manifest->arms), "arm"));
    if (plan->axis_count > 0 || plan->queries != NULL)
        text_printf(text, "%s x ", counted(json_array_size(manifest->cells), "cell"));
    text_printf(text, "%s%s%s%s %s", plan->precision != NULL ? "up to " : "",
                counted((size_t)plan->rounds, "round"), plan->profiles_apart ? " x 2" : "",
                manifest->extension_count > 0 ? ", extended to" : " =",
                counted(manifest->run_count, "run"));
    size_t done = sweep_count_runs(manifest, SWEEP_DONE);
    if (done > 0)
        text_printf(text, ", of which %zu %s done", done, done == 1 ? "is" : "are");
    double left_s = sweep_time_left_s(design, 0);
    if (left_s > 0 && plan->precision == NULL)
        text_printf(text, "; %s %s to go", done > 0 ? "about" : "at least",
                    format_duration(ceil(left_s)).text);
}

static void add_line(struct text *text, const char *heading, const char *value)
{
    if (value != NULL)
        text_printf(text, "\n  %-9s %s", heading, redact_secrets(value));
}

/* A hook is shown as it was typed, unless it holds characters that cannot be shown. */
static void add_hook(struct text *text, const char *heading, const char *hook)
{
    if (hook == NULL)
        return;
    const char *shown = redact_secrets(hook), *c = shown;
    while (shell_literal_length(c) > 0)
        c += shell_literal_length(c);
    text_printf(text, "\n  %-9s %s", heading,
                *c == '\0' ? shown : xformat("sh -c %s", shell_word(shown)));
}

char *sweep_describe_plan(const struct sweep_plan *plan, const struct sweep_design *design)
{
    struct text text = {0};
    add_size(&text, plan, design);
    for (size_t i = 0; i < plan->arm_count; i++) {
        char *conninfo =
            redact_secrets(plan->arms[i].build ? plan->arms[i].build : plan->arms[i].conninfo);
        add_line(&text, i == 0 && plan->arm_count > 1 ? "baseline" : "arm", plan->arms[i].label);
        text_printf(&text, "%s%s", conninfo[0] != '\0' ? ": " : "", conninfo);
    }
    for (size_t i = 0; i < plan->axis_count; i++) {
        add_line(&text, "vary", plan->axes[i].name);
        for (size_t k = 0; k < plan->axes[i].values.count; k++)
            text_printf(&text, "%s%s", k > 0 ? ", " : ": ", plan->axes[i].values.items[k]);
    }
    for (size_t i = 0; i < plan->settings.count; i++)
        add_line(&text, "set", redact_setting(plan->settings.items[i]));
    add_line(&text, "init", plan->init);
    for (size_t i = 0; i < plan->loads.count; i++)
        add_line(&text, "load", plan->loads.items[i]);
    add_line(&text, "queries", plan->queries);
    add_line(&text, "turn", plan->queries == NULL ? plan->turn : NULL);
    add_line(&text, "precision", plan->precision);
    for (size_t i = 0; i < plan->capacity.count; i++)
        add_line(&text, "capacity", plan->capacity.items[i]);
    add_hook(&text, "before", plan->before);
    const struct words *options = &plan->runner_options;
    char *command = redact_command_line("pgtally-run", (int)options->count, options->items);
    if (plan->queries == NULL || options->count > 0)
        text_printf(&text, "\n  %-9s %s", "run", command);
    add_hook(&text, "after", plan->after);
    if (design->left_out.length > 0)
        add_line(
            &text, "note",
            xformat("left out, for having more threads than clients: %s", design->left_out.data));
    if (plan->profile)
        add_line(&text, "profile",
                 plan->profiles_apart ? "in extra rounds that are not timed, since " FOLLOWING_WORDS
                                      : "in every round");
    if (plan->rounds == 1 && plan->arm_count > 1)
        add_line(&text, "note", "one round shows differences, but a verdict takes two or more");
    return text_take(&text);
}
