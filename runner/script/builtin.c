/* The standard workloads. Their names and statements are pgbench's, so that results compare. */
#include <string.h>

#include "runner/script/script.h"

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
        if (strncmp(builtins[i].name, prefix, strlen(prefix)) == 0) {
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
