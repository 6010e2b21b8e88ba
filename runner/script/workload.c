/* A run's scripts: from files, or built in. */
#include <errno.h>

#include "runner/script/expression.h"

#define MAX_PARAMETERS 255
#define MAX_SCRIPT_MB 256

static struct symbols *symbols_of(struct workload *workload)
{
    if (workload->symbols == NULL)
        workload->symbols = symbols_create();
    return workload->symbols;
}

/* `script` has only its weight and its kind so far. */
static bool add_script(struct workload *workload, struct script script, const char *name,
                       const char *text, struct error *error)
{
    if (workload->script_count == MAX_SCRIPTS)
        return FAIL(error, "%s: a run can have at most %d scripts", name, MAX_SCRIPTS);
    if (starts_with(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    script.name = xstrdup(script.is_query ? basename(name) : name);
    script.text = xstrdup(text);
    struct script *added = APPEND(workload->scripts, workload->script_count);
    *added = script;
    if (!compile_script(added, workload->script_count - 1, workload->command_count,
                        symbols_of(workload), error))
        return false;
    workload->command_count += added->command_count;
    workload->total_weight += script.weight;
    return true;
}

bool workload_add_text(struct workload *workload, const char *name, const char *text,
                       int64_t weight, struct error *error)
{
    return add_script(workload, (struct script){.weight = weight}, name, text, error);
}

static bool read_script(FILE *file, struct text *text, struct error *error)
{
    char block[8192];
    size_t length;
    do {
        length = fread(block, 1, sizeof block, file);
        if (ferror(file))
            return FAIL(error, "%s", strerror(errno));
        if (memchr(block, '\0', length) != NULL)
            return FAIL(error, "it holds a NUL byte; if it is UTF-16, save it as UTF-8");
        text_add_bytes(text, block, length);
        if (text->length > (size_t)MAX_SCRIPT_MB << 20)
            return FAIL(error, "it is larger than %d MB", MAX_SCRIPT_MB);
    } while (length == sizeof block);
    return true;
}

static bool add_file(struct workload *workload, struct script script, const char *path,
                     struct error *error)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (file == NULL)
        return FAIL(error, "cannot open the script %s: %s", path, strerror(errno));
    struct text text = {0};
    bool ok = read_script(file, &text, error) || FAIL_IN(error, "cannot read the script %s", path);
    if (file != stdin)
        fclose(file);
    ok = ok && add_script(workload, script, path, text.data, error);
    text_free(&text);
    return ok;
}

bool workload_add_file(struct workload *workload, const char *path, int64_t weight,
                       struct error *error)
{
    return add_file(workload, (struct script){.weight = weight}, path, error);
}

bool workload_add_query(struct workload *workload, const char *path, struct error *error)
{
    return add_file(workload, (struct script){.weight = 1, .is_query = true}, path, error);
}

bool workload_define(struct workload *workload, const char *name, const char *value,
                     struct error *error)
{
    struct substring word = {name, strlen(name)};
    if (!symbols_check_name(word, error))
        return false;
    struct symbols *symbols = symbols_of(workload);
    uint32_t slot = symbols_variable(symbols, word);
    xfree(symbols->slots[slot].definition);
    symbols->slots[slot].definition = xstrdup(value);
    return true;
}

bool workload_defines(const struct workload *workload, const char *name)
{
    if (workload->symbols == NULL)
        return false;
    uint32_t slot = symbols_find(workload->symbols, name);
    return slot != NO_SLOT && workload->symbols->slots[slot].definition != NULL;
}

static bool check_parameter_counts(const struct script *script, struct error *error)
{
    for (const struct command *command = script->commands; command->kind != COMMAND_END; command++)
        if (command->parameter_count > MAX_PARAMETERS)
            return FAIL_IN_COMMAND(command, error,
                                   "this statement uses variables %d times; at most %d can be "
                                   "parameters, so split it or use -M simple",
                                   command->parameter_count, MAX_PARAMETERS);
    return true;
}

bool workload_finish(struct workload *workload, bool uses_parameters, struct error *error)
{
    if (workload->total_weight == 0)
        return FAIL(error, "the scripts' total weight is zero; give one a weight of 1 or more");
    for (size_t i = 0; uses_parameters && i < workload->script_count; i++)
        if (!check_parameter_counts(&workload->scripts[i], error))
            return false;
    return true;
}

size_t workload_choose(const struct workload *workload, struct random_stream *script_choice)
{
    if (workload->script_count == 1)
        return 0;
    int64_t ticket = (int64_t)random_up_to(script_choice, (uint64_t)workload->total_weight - 1);
    size_t chosen = 0;
    while (ticket >= workload->scripts[chosen].weight)
        ticket -= workload->scripts[chosen++].weight;
    return chosen;
}

#define DRAW_ACCOUNT "\\set aid random(1, 100000 * :scale)\n"
#define DRAW_THE_REST                                                                              \
    "\\set bid random(1, 1 * :scale)\n"                                                            \
    "\\set tid random(1, 10 * :scale)\n"                                                           \
    "\\set delta random(-5000, 5000)\n"
#define UPDATE_ACCOUNT                                                                             \
    "UPDATE pgbench_accounts SET abalance = abalance + :delta WHERE aid = :aid;\n"
#define SELECT_ACCOUNT "SELECT abalance FROM pgbench_accounts WHERE aid = :aid;\n"
#define UPDATE_TELLER_AND_BRANCH                                                                   \
    "UPDATE pgbench_tellers SET tbalance = tbalance + :delta WHERE tid = :tid;\n"                  \
    "UPDATE pgbench_branches SET bbalance = bbalance + :delta WHERE bid = :bid;\n"
#define INSERT_HISTORY                                                                             \
    "INSERT INTO pgbench_history (tid, bid, aid, delta, mtime) "                                   \
    "VALUES (:tid, :bid, :aid, :delta, CURRENT_TIMESTAMP);\n"

static const struct builtin {
    const char *name;
    const char *description;
    const char *text;
} builtins[] = {
    {"tpcb-like", "<builtin: TPC-B (sort of)>",
     DRAW_ACCOUNT DRAW_THE_REST
     "BEGIN;\n" UPDATE_ACCOUNT SELECT_ACCOUNT UPDATE_TELLER_AND_BRANCH INSERT_HISTORY "END;\n"},
    {"simple-update", "<builtin: simple update>",
     DRAW_ACCOUNT DRAW_THE_REST "BEGIN;\n" UPDATE_ACCOUNT SELECT_ACCOUNT INSERT_HISTORY "END;\n"},
    {"select-only", "<builtin: select only>", DRAW_ACCOUNT SELECT_ACCOUNT},
};

static const struct builtin *find_builtin(const char *prefix, struct error *error)
{
    const struct builtin *found = NULL;
    size_t matches = 0;
    for (size_t i = 0; i < COUNT_OF(builtins); i++) {
        if (starts_with(builtins[i].name, prefix)) {
            found = &builtins[i];
            matches++;
        }
    }
    if (matches == 1)
        return found;
    error_set(error, "\"%s\" names %s built-in script; choose %s, %s or %s", prefix,
              matches == 0 ? "no" : "more than one", builtins[0].name, builtins[1].name,
              builtins[2].name);
    return NULL;
}

bool workload_add_builtin(struct workload *workload, const char *name, int64_t weight,
                          struct error *error)
{
    const struct builtin *builtin = find_builtin(name, error);
    if (builtin == NULL ||
        !workload_add_text(workload, builtin->description, builtin->text, weight, error))
        return false;
    workload->has_builtin = true;
    return true;
}

void builtin_list(FILE *stream)
{
    fputs("Available builtin scripts:\n", stream);
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        fprintf(stream, "%15s: %s\n", builtins[i].name, builtins[i].description);
    fputc('\n', stream);
}

bool builtin_show(FILE *stream, const char *name, struct error *error)
{
    const struct builtin *builtin = find_builtin(name, error);
    if (builtin == NULL)
        return false;
    fprintf(stream, "-- %s: %s\n%s\n", builtin->name, builtin->description, builtin->text);
    return true;
}
