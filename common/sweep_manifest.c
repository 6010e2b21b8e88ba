#include "sweep_manifest.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

#define KIND "pgtally-sweep"

static const char *const state_names[] = {"pending", "running",     "done",
                                          "failed",  "interrupted", "skipped"};

static const struct {
    const char *name;
    const char *reason;
} losses[] = {
    [INPUT_WHOLE] = {"whole", ""},
    [INPUT_REDACTED] = {"redacted", "holds a password, which is *** in the sweep directory's copy"},
    [INPUT_SECRET] = {"secret", "holds a password, so the sweep directory has no copy of it"},
    [INPUT_UNSEARCHABLE] =
        {"unsearchable",
         "cannot be searched for passwords, so the sweep directory has no copy of it"},
    [INPUT_TOO_LARGE] = {"too-large", "is too large, so the sweep directory has no copy of it"},
};

static json_t *load(const char *bytes, size_t length, json_error_t *problem)
{
    return json_loadb(length > 0 ? bytes : "", length, JSON_REJECT_DUPLICATES, problem);
}

static bool has_our_kind(const json_t *root)
{
    return same_text(json_string_value(json_object_get(root, "kind")), KIND);
}

bool sweep_manifest_recognize(const char *bytes, size_t length)
{
    json_t *root = load(bytes, length, NULL);
    bool recognized = root == NULL || has_our_kind(root);
    json_decref(root);
    return recognized;
}

static bool find_equal(const json_t *array, const json_t *wanted, size_t *index)
{
    for (*index = 0; *index < json_array_size(array); ++*index)
        if (json_equal(json_array_get(array, *index), wanted))
            return true;
    return false;
}

static bool is_label(json_t *value)
{
    return json_string_length(value) > 0;
}

static bool is_cell(json_t *cell)
{
    const char *option;
    json_t *value;
    json_object_foreach (cell, option, value)
        if (!json_is_string(value))
            return false;
    return json_is_object(cell);
}

static bool is_list_of(const json_t *array, bool (*is_item)(json_t *), size_t limit)
{
    size_t count = json_array_size(array);
    if (count == 0 || count > limit)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!is_item(json_array_get(array, i)))
            return false;
    return true;
}

static bool parse_seed(const char *text, uint64_t *seed)
{
    errno = 0;
    *seed = strtoull(text, NULL, 10);
    return errno == 0 && text[0] != '\0' && text[strspn(text, "0123456789")] == '\0';
}

/* A state that a later version adds counts as failed, which keeps the run out of the figures. */
static enum sweep_state state_named(const char *name)
{
    for (size_t state = 0; state < COUNT_OF(state_names); state++)
        if (strcmp(state_names[state], name) == 0)
            return (enum sweep_state)state;
    return SWEEP_FAILED;
}

static bool parse_search(json_t *object, struct sweep_run *run, struct error *error)
{
    run->capacity_tps = json_number_value(json_object_get(object, "capacity_tps"));
    run->client_is_limit = json_is_true(json_object_get(object, "client_is_limit"));
    size_t i;
    json_t *item;
    json_array_foreach (json_object_get(object, "trials"), i, item) {
        double rate, tps;
        int holds, client_bound;
        const char *finding;
        if (json_unpack(item, "{s:F, s:F, s:b, s:b, s:s}", "rate", &rate, "tps", &tps, "holds",
                        &holds, "client_bound", &client_bound, "finding", &finding) != 0 ||
            (i == 0 ? rate != 0 : rate <= 0))
            return FAIL(error, "its trial %zu is malformed", i + 1);
        *APPEND(run->trials, run->trial_count) =
            (struct sweep_trial){rate, tps, holds, client_bound, xstrdup(finding)};
    }
    return run->capacity_tps >= 0 || FAIL(error, "its capacity is negative");
}

static bool parse_run(json_t *object, const struct sweep_manifest *manifest, struct sweep_run *run,
                      struct error *error)
{
    const char *directory, *seed, *state, *reason = NULL;
    json_t *arm, *cell;
    json_int_t round;
    json_error_t problem;
    if (json_unpack_ex(object, &problem, 0, "{s:s, s:o, s:o, s:I, s:s, s:s, s?s, s?F}", "directory",
                       &directory, "arm", &arm, "cell", &cell, "round", &round, "seed", &seed,
                       "state", &state, "reason", &reason, "elapsed_s", &run->elapsed_s) != 0)
        return FAIL(error, "%s", problem.text);
    run->uncached_bytes = json_integer_value(json_object_get(object, "uncached_bytes"));
    run->only_profile = json_is_true(json_object_get(object, "only_profile"));
    if (directory[0] == '\0' || directory[0] == '.' || strchr(directory, '/') != NULL)
        return FAIL(error, "\"%s\" is not the name of a folder in the sweep", directory);
    if (!find_equal(manifest->arms, arm, &run->arm))
        return FAIL(error, "its arm is not among \"arms\"");
    if (!find_equal(manifest->cells, cell, &run->cell))
        return FAIL(error, "its cell is not among \"cells\"");
    if (round < 1 || round > SWEEP_MAX_RUNS)
        return FAIL(error, "its round is not from 1 to %d", SWEEP_MAX_RUNS);
    if (!parse_seed(seed, &run->seed))
        return FAIL(error, "its seed is not an unsigned 64-bit number");
    run->directory = xstrdup(directory);
    run->round = (int)round;
    run->state = state_named(state);
    run->reason = xstrdup_or_null(reason);
    return parse_search(object, run, error);
}

/* A run that counted twice would make every interval too narrow. */
static bool repeats_earlier_run(const struct sweep_run *runs, const struct sweep_run *run)
{
    for (const struct sweep_run *other = runs; other != run; other++)
        if ((other->arm == run->arm && other->cell == run->cell && other->round == run->round) ||
            strcmp(other->directory, run->directory) == 0)
            return true;
    return false;
}

static bool parse_runs(const json_t *runs, struct sweep_manifest *manifest, struct error *error)
{
    if (json_array_size(runs) == 0 || json_array_size(runs) > SWEEP_MAX_RUNS)
        return FAIL(error, "\"runs\" is not a list of 1 to %d runs", SWEEP_MAX_RUNS);
    for (size_t i = 0; i < json_array_size(runs); i++) {
        struct sweep_run *run = APPEND(manifest->runs, manifest->run_count);
        if (!parse_run(json_array_get(runs, i), manifest, run, error))
            return FAIL_IN(error, "run %zu", i + 1);
        if (repeats_earlier_run(manifest->runs, run))
            return FAIL(error, "run %zu repeats an earlier one", i + 1);
    }
    return true;
}

/* The keys that releases 1.0 and 1.1 did not write. */
static bool parse_later_keys(json_t *root, struct sweep_manifest *manifest, struct error *error)
{
    struct sweep_inputs *inputs = &manifest->inputs;
    manifest->repeat = xstrdup_or_null(json_string_value(json_object_get(root, "repeat")));
    inputs->origin = xstrdup_or_null(json_string_value(json_object_get(root, "origin")));
    size_t i;
    json_t *item;
    json_array_foreach (json_object_get(root, "inputs"), i, item) {
        const char *path, *state;
        if (json_unpack(item, "{s:s, s:s}", "path", &path, "state", &state) != 0 ||
            inputs->origin == NULL)
            return FAIL(error, "input %zu is malformed", i + 1);
        enum input_loss loss = INPUT_WHOLE;
        while (loss < INPUT_TOO_LARGE && strcmp(losses[loss].name, state) != 0)
            loss++;
        *APPEND(inputs->items, inputs->count) = (struct sweep_input){xstrdup(path), loss};
    }
    json_array_foreach (json_object_get(root, "extensions"), i, item) {
        struct sweep_extension *extension = APPEND(manifest->extensions, manifest->extension_count);
        extension->runs_done = (size_t)json_integer_value(json_object_get(item, "runs_done"));
        words_add_json(&extension->lengthened, json_object_get(item, "lengthened"));
        words_add_json(&extension->added, json_object_get(item, "added"));
    }
    return true;
}

static bool parse_format_1(json_t *root, struct sweep_manifest *manifest, struct error *error)
{
    const char *id, *command;
    json_t *runs;
    json_error_t problem;
    if (json_unpack_ex(root, &problem, 0, "{s:s, s:s, s:O, s:O, s:O, s:o}", "id", &id, "command",
                       &command, "plan", &manifest->plan, "arms", &manifest->arms, "cells",
                       &manifest->cells, "runs", &runs) != 0)
        return FAIL(error, "%s", problem.text);
    manifest->unnamed =
        json_is_true(json_object_get(root, "unnamed")) && json_array_size(manifest->arms) == 1;
    manifest->id = xstrdup(id);
    manifest->command = xstrdup(command);
    if (!json_is_object(manifest->plan))
        return FAIL(error, "\"plan\" is not an object");
    if (!is_list_of(manifest->arms, is_label, SWEEP_MAX_ARMS))
        return FAIL(error, "\"arms\" is not a list of 1 to %d labels", SWEEP_MAX_ARMS);
    if (!is_list_of(manifest->cells, is_cell, SWEEP_MAX_CELLS))
        return FAIL(error, "\"cells\" is not a list of 1 to %d objects of strings",
                    SWEEP_MAX_CELLS);
    return parse_runs(runs, manifest, error) && parse_later_keys(root, manifest, error);
}

static bool parse_root(json_t *root, struct sweep_manifest *manifest, struct error *error)
{
    json_int_t format = json_integer_value(json_object_get(root, "format"));
    if (format > SWEEP_FORMAT)
        return FAIL(error,
                    "this sweep has format %" JSON_INTEGER_FORMAT
                    ", but pgtally %s reads only format %d; use a newer pgtally",
                    format, PGTALLY_VERSION, SWEEP_FORMAT);
    if (format < 1 || !has_our_kind(root))
        return FAIL(error, "not the manifest of a pgtally sweep");
    return parse_format_1(root, manifest, error) || FAIL_IN(error, "damaged");
}

bool sweep_manifest_parse(const char *bytes, size_t length, struct sweep_manifest *manifest,
                          struct error *error)
{
    *manifest = (struct sweep_manifest){0};
    json_error_t problem;
    json_t *root = load(bytes, length, &problem);
    if (root == NULL)
        return FAIL(error, "damaged: line %d: %s", problem.line, problem.text);
    bool parsed = parse_root(root, manifest, error);
    json_decref(root);
    return parsed;
}

static void add_search(json_t *object, const struct sweep_run *run)
{
    json_t *trials = json_array();
    for (const struct sweep_trial *trial = run->trials;
         trial < END_OF(run->trials, run->trial_count); trial++)
        json_array_append_new(trials,
                              json_pack("{s:f, s:f, s:b, s:b, s:s}", "rate", trial->rate, "tps",
                                        trial->tps, "holds", trial->holds, "client_bound",
                                        trial->client_bound, "finding", trial->finding));
    json_object_set_new(object, "trials", trials);
    if (run->state == SWEEP_DONE) {
        json_object_set_new(object, "capacity_tps", json_real(run->capacity_tps));
        json_object_set_new(object, "client_is_limit", json_boolean(run->client_is_limit));
    }
}

static json_t *run_as_json(const struct sweep_manifest *manifest, const struct sweep_run *run)
{
    /* A seed is a string, since many readers of JSON round numbers to 53 bits. */
    json_t *object = json_pack("{s:s, s:s, s:O, s:i, s:o, s:s, s:s*}", "directory", run->directory,
                               "arm", sweep_arm_label(manifest, run), "cell",
                               json_array_get(manifest->cells, run->cell), "round", run->round,
                               "seed", json_sprintf("%" PRIu64, run->seed), "state",
                               state_names[run->state], "reason", run->reason);
    if (run->only_profile)
        json_object_set_new(object, "only_profile", json_true());
    if (run->state == SWEEP_DONE)
        json_object_set_new(object, "elapsed_s", json_real(run->elapsed_s));
    if (run->state == SWEEP_DONE && run->uncached_bytes > 0)
        json_object_set_new(object, "uncached_bytes", json_integer(run->uncached_bytes));
    if (run->trial_count > 0)
        add_search(object, run);
    return object;
}

static void add_later_keys(json_t *root, const struct sweep_manifest *manifest)
{
    json_t *inputs = json_array(), *extensions = json_array();
    for (size_t i = 0; i < manifest->inputs.count; i++) {
        const struct sweep_input *input = &manifest->inputs.items[i];
        json_array_append_new(
            inputs,
            json_pack("{s:s, s:s, s:s?}", "path", input->path, "state", losses[input->loss].name,
                      "copy",
                      input->loss <= INPUT_REDACTED ? sweep_input_copy(input->path) : NULL));
    }
    for (size_t i = 0; i < manifest->extension_count; i++) {
        const struct sweep_extension *extension = &manifest->extensions[i];
        json_array_append_new(extensions, json_pack("{s:I, s:o, s:o}", "runs_done",
                                                    (json_int_t)extension->runs_done, "lengthened",
                                                    json_of_words(&extension->lengthened), "added",
                                                    json_of_words(&extension->added)));
    }
    json_object_update_new(root, json_pack("{s:o, s:s*, s:o, s:s*}", "extensions", extensions,
                                           "origin", manifest->inputs.origin, "inputs", inputs,
                                           "repeat", manifest->repeat));
}

char *sweep_manifest_format(const struct sweep_manifest *manifest)
{
    json_t *runs = json_array();
    for (size_t i = 0; i < manifest->run_count; i++)
        json_array_append_new(runs, run_as_json(manifest, &manifest->runs[i]));
    json_t *root =
        json_pack("{s:i, s:s, s:s, s:s, s:s, s:O, s:O, s:b, s:O, s:o}", "format", SWEEP_FORMAT,
                  "kind", KIND, "program", "pgtally " PGTALLY_VERSION, "id", manifest->id,
                  "command", manifest->command, "plan", manifest->plan, "arms", manifest->arms,
                  "unnamed", manifest->unnamed, "cells", manifest->cells, "runs", runs);
    add_later_keys(root, manifest);
    char *text = json_as_line(root, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    json_decref(root);
    return text;
}

void sweep_manifest_free(struct sweep_manifest *manifest)
{
    json_decref(manifest->plan);
    json_decref(manifest->arms);
    json_decref(manifest->cells);
    *manifest = (struct sweep_manifest){0};
}

const char *sweep_state_name(enum sweep_state state)
{
    return state_names[state];
}

const char *sweep_arm_label(const struct sweep_manifest *manifest, const struct sweep_run *run)
{
    return json_string_value(json_array_get(manifest->arms, run->arm));
}

size_t sweep_count_runs(const struct sweep_manifest *manifest, enum sweep_state state)
{
    size_t count = 0;
    for (size_t i = 0; i < manifest->run_count; i++)
        count += manifest->runs[i].state == state;
    return count;
}

char *sweep_describe_cell(json_t *cell)
{
    struct text text = {0};
    const char *option;
    json_t *value;
    json_object_foreach (cell, option, value)
        text_printf(&text, "%s%s=%s", text.length > 0 ? " " : "", option, json_string_value(value));
    return text_take(&text);
}

char *sweep_describe_run(const struct sweep_manifest *manifest, const struct sweep_run *run)
{
    char *cell = sweep_describe_cell(json_array_get(manifest->cells, run->cell));
    return xformat("%s, %s%sround %d", sweep_arm_label(manifest, run), cell,
                   cell[0] != '\0' ? ", " : "", run->round);
}

char *sweep_trial_directory(const struct sweep_run *run, size_t index, double rate)
{
    return xformat(SWEEP_TRIALS_FOLDER "/%s/%02zu-%s", run->directory, index + 1,
                   rate > 0 ? xformat("rate%.10g", rate) : "full-speed");
}

/* The root becomes "_" and ".." becomes "__", so that no copy lies outside the folder. */
char *sweep_input_copy(const char *path)
{
    struct text copy = {0};
    text_add(&copy, path[0] == '/' ? SWEEP_INPUTS_FOLDER "/_" : SWEEP_INPUTS_FOLDER);
    for (char *rest = xstrdup(path), *name; (name = strsep(&rest, "/")) != NULL;)
        if (name[0] != '\0' && strcmp(name, ".") != 0)
            text_printf(&copy, "/%s", strcmp(name, "..") == 0 ? "__" : name);
    return text_take(&copy);
}

const char *sweep_input_as_named(const struct sweep_inputs *inputs, const char *path)
{
    for (size_t i = 0; i < inputs->count; i++)
        if (strcmp(inputs->items[i].path, path) == 0)
            return path;
    const char *named = path;
    size_t longest = 0;
    memory_context_open();
    char *plain = sweep_input_copy(path);
    for (size_t i = 0; i < inputs->count; i++) {
        const char *typed = inputs->items[i].path;
        char *copy = xformat("/%s", sweep_input_copy(typed));
        size_t fit = ends_with(plain, strlen(plain), copy) ? strlen(copy) : 0;
        if (strcmp(plain, copy + 1) == 0 ||
            strcmp(plain, sweep_input_copy(xformat("%s/%s", inputs->origin, typed))) == 0)
            fit = SIZE_MAX;
        named = fit > longest ? typed : named;
        longest = fit > longest ? fit : longest;
    }
    memory_context_close();
    return named;
}

char *sweep_describe_input(const struct sweep_input *input)
{
    return xformat("%s %s", input->path, losses[input->loss].reason);
}

size_t sweep_end_of_begun(const struct sweep_manifest *manifest)
{
    size_t end = 0;
    for (size_t i = 0; i < manifest->run_count; i++) {
        const struct sweep_run *run = &manifest->runs[i];
        if (run->state == SWEEP_DONE || run->state == SWEEP_FAILED ||
            (end > 0 && run->round == manifest->runs[end - 1].round))
            end = i + 1;
    }
    return end;
}

int sweep_count_rounds(const struct sweep_manifest *manifest, size_t arm, size_t end,
                       bool only_profile)
{
    int rounds = 0;
    for (const struct sweep_run *run = manifest->runs; run < END_OF(manifest->runs, end); run++)
        rounds += run->arm == arm && run->cell == 0 && run->only_profile == only_profile;
    return rounds;
}

int sweep_rounds_to_stop(const struct sweep_manifest *manifest)
{
    size_t end = sweep_end_of_begun(manifest), newest = 0;
    bool has_more = false;
    for (size_t i = end; i < manifest->run_count; i++)
        if (!manifest->runs[i].only_profile) {
            has_more = true;
            newest = manifest->runs[i].arm > newest ? manifest->runs[i].arm : newest;
        }
    int rounds = sweep_count_rounds(manifest, newest, end, false);
    bool has_cap = has_more && json_is_string(json_object_get(manifest->plan, "precision"));
    return has_cap ? (rounds > 0 ? rounds : 1) : 0;
}
