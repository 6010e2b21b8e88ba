#include "analyze/model/breakdown.h"

#include <stdlib.h>

#include "analyze/model/run.h"

struct entry *run_add_entry(struct run *run, enum breakdown_by by, struct entry entry)
{
    struct entry *added = APPEND(run->breakdowns[by].items, run->breakdowns[by].count);
    *added = entry;
    return added;
}

struct breakdown breakdown_of(const struct run *run, enum breakdown_by by)
{
    const struct breakdown *stored = &run->breakdowns[by];
    struct breakdown breakdown = {.is_known = stored->count > 0};
    for (size_t i = 0; i < stored->count; i++)
        *APPEND(breakdown.items, breakdown.count) = stored->items[i];
    breakdown_kinds[by].derive(run, &breakdown);
    return breakdown;
}

static int by_falling_share(const void *left, const void *right)
{
    const struct entry *a = *(const struct entry *const *)left;
    const struct entry *b = *(const struct entry *const *)right;
    return ORDER_OF(b->share, a->share) ?: ORDER_OF(a, b);
}

void breakdown_sort_by_share(struct breakdown *breakdown)
{
    struct entry *copies = xcalloc(breakdown->count, sizeof *copies);
    const struct entry **order = xcalloc(breakdown->count, sizeof(struct entry *));
    for (size_t i = 0; i < breakdown->count; i++) {
        copies[i] = breakdown->items[i];
        order[i] = &copies[i];
    }
    qsort(order, breakdown->count, sizeof(struct entry *), by_falling_share);
    for (size_t i = 0; i < breakdown->count; i++)
        breakdown->items[i] = *order[i];
    xfree(order);
    xfree(copies);
}

enum breakdown_by run_script_kind(const struct run *run)
{
    for (int by = 0; by < BREAKDOWN_KINDS; by++)
        if (breakdown_kinds[by].is_script && run->breakdowns[by].count > 0)
            return by;
    return BY_SCRIPT;
}

const struct entry *run_find_script(const struct run *run, int number)
{
    const struct breakdown *scripts = &run->breakdowns[run_script_kind(run)];
    for (size_t i = 0; i < scripts->count; i++)
        if (scripts->items[i].script == number)
            return &scripts->items[i];
    return NULL;
}

bool script_is_called(const char *script, const char *name)
{
    static const char *const builtins[][2] = {{"tpcb-like", "TPC-B (sort of)"},
                                              {"simple-update", "simple update"},
                                              {"select-only", "select only"}};
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        if (strcmp(name, builtins[i][0]) == 0 && strcasestr(script, builtins[i][1]) != NULL)
            return true;
    const char *file = strrchr(script, '/') != NULL ? strrchr(script, '/') + 1 : script;
    size_t length = strlen(name);
    return strcmp(script, name) == 0 ||
           (strncmp(file, name, length) == 0 &&
            (file[length] == '\0' || file + length == strrchr(file, '.')));
}

/* pgbench's logs number their scripts without naming them. To be matched with a run that has names,
 * such a script takes the name that this run has for its number. */
static char *key_to_match(const struct breakdown_kind *kind, struct entry entry,
                          const struct run *naming_run, enum script_matching matching)
{
    if (!kind->is_script)
        return kind->key(&entry);
    const struct entry *named =
        entry.name == NULL && naming_run != NULL ? run_find_script(naming_run, entry.script) : NULL;
    entry.name = named != NULL ? named->name : entry.name;
    return entry.name != NULL && matching == SCRIPTS_BY_NAME ? kind->key(&entry)
                                                             : composite_key("%d", entry.script);
}

static const struct run *first_with_names(enum breakdown_by by, const struct run *const *runs,
                                          size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (runs[i]->breakdowns[by].count > 0 && runs[i]->breakdowns[by].items[0].name != NULL)
            return runs[i];
    return NULL;
}

struct matches breakdown_match(enum breakdown_by by, const struct run *const *runs, size_t count,
                               enum script_matching matching)
{
    const struct breakdown_kind *kind = &breakdown_kinds[by];
    const struct run *naming_run = first_with_names(by, runs, count);
    struct matches matches = {0};
    struct name_index keys = {0};
    for (size_t i = 0; i < count; i++) {
        struct breakdown breakdown = breakdown_of(runs[i], by);
        if (kind->most_shown > 0)
            breakdown_sort_by_share(&breakdown);
        struct name_index own = {0};
        for (size_t j = 0; j < breakdown.count; j++) {
            char *key = key_to_match(kind, breakdown.items[j], naming_run, matching);
            /* If a script has `SELECT 1` twice, the second matches the other runs' second. */
            size_t place = name_index_add(&own, key);
            char *counted = composite_key("%s %zu", key, own.uses[place]);
            size_t number = name_index_add(&keys, counted);
            if (number >= matches.count)
                *APPEND(matches.items, matches.count) = (struct match){
                    kind, &breakdown.items[j], xcalloc(count, sizeof(struct entry *)), runs, count};
            matches.items[number].entries[i] = &breakdown.items[j];
            xfree(key);
            xfree(counted);
        }
        name_index_free(&own);
    }
    name_index_free(&keys);
    return matches;
}

const struct entry *match_entry(const struct match *match, const struct run *run)
{
    for (size_t i = 0; i < match->run_count; i++)
        if (match->runs[i] == run)
            return match->entries[i];
    return NULL;
}

static size_t index_of_statement(struct name_index *names, const struct entry *statement)
{
    char *key = breakdown_kinds[BY_LOGGED_STATEMENT].key(statement);
    size_t index = name_index_add(names, key);
    xfree(key);
    return index;
}

void runs_number_statements_alike(struct run *runs, size_t count)
{
    struct name_index names = {0};
    int *numbers = NULL; /* by a statement's index in `names` */
    int next = 0;        /* above all numbers so far */
    size_t known = 0;
    for (struct run *run = runs; run < END_OF(runs, count); run++) {
        struct breakdown *logged = &run->breakdowns[BY_LOGGED_STATEMENT];
        bool is_first = known == 0;
        for (size_t i = 0; i < logged->count; i++) {
            const struct entry *entry = &logged->items[i];
            if (index_of_statement(&names, entry) < known)
                continue;
            *APPEND(numbers, known) = is_first ? entry->script : next;
            next = numbers[known - 1] >= next ? numbers[known - 1] + 1 : next;
        }
        if (is_first || logged->count == 0)
            continue;
        for (size_t i = 0; i < run->slowest_count; i++)
            run->slowest[i].script = (uint16_t)
                numbers[index_of_statement(&names, run_find_script(run, run->slowest[i].script))];
        for (size_t i = 0; i < logged->count; i++)
            logged->items[i].script = numbers[index_of_statement(&names, &logged->items[i])];
    }
}
