#include "analyze/model/run.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "collections.h"

#include "text.h"

int64_t count_from_double(double count)
{
    return count >= 0 && count < 1e17 ? llround(count) : UNKNOWN;
}

double count_to_double(int64_t count)
{
    return count == UNKNOWN ? NAN : (double)count;
}

void run_init(struct run *run, enum run_kind kind)
{
    *run = (struct run){0};
    FOR_EACH_FIGURE (figure) {
        figure_set_number(figure, run, NAN);
        if (figure->holds == HOLDS_DISTRIBUTION)
            *(struct distribution *)figure_field(figure, run) = distribution_unknown();
    }
    run->kind = kind;
    run->coverage.from_s = 0;
}

void run_free(struct run *run)
{
    FOR_EACH_FIGURE (figure)
        if (figure->holds == HOLDS_DISTRIBUTION)
            histogram_free(&((struct distribution *)figure_field(figure, run))->histogram);
    for (size_t i = 0; i < run->statement_count; i++) {
        histogram_free(&run->statements[i].latency.histogram);
        histogram_free(&run->statements[i].time_by_service);
        histogram_free(&run->statements[i].count_by_service);
    }
    for (size_t i = 0; i < run->load.step_count; i++)
        histogram_free(&run->load.steps[i].latency.histogram);
    for (size_t i = 0; i < run->script_count; i++)
        histogram_free(&run->scripts[i].latency.histogram);
    xfree(run->clients.items);
    xfree(run->slowest);
    series_free(&run->points);
    series_free(&run->slices);
    tracks_free(&run->tracks);
    run_init(run, run->kind);
}

struct run *runs_add(struct runs *runs, enum run_kind kind)
{
    struct run *run = APPEND(runs->items, runs->count);
    run_init(run, kind);
    return run;
}

void runs_free(struct runs *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        run_free(&runs->items[i]);
    xfree(runs->items);
    *runs = (struct runs){0};
}

static int compare_ranks(const void *left, const void *right)
{
    const size_t *a = *(const size_t *const *)left;
    const size_t *b = *(const size_t *const *)right;
    return *a != *b ? (*a > *b) - (*a < *b) : (a > b) - (a < b);
}

void runs_arrange(struct runs *runs, const size_t *ranks)
{
    const size_t **order = xcalloc(runs->count, sizeof *order);
    bool is_arranged = true;
    for (size_t i = 0; i < runs->count; i++) {
        order[i] = &ranks[i];
        is_arranged &= ranks[i] != RANK_DROPPED && (i == 0 || ranks[i - 1] <= ranks[i]);
    }
    if (!is_arranged) {
        qsort(order, runs->count, sizeof *order, compare_ranks);
        struct run *arranged = NULL;
        size_t kept = 0;
        for (size_t i = 0; i < runs->count; i++) {
            if (*order[i] != RANK_DROPPED)
                *APPEND(arranged, kept) = runs->items[order[i] - ranks];
            else
                run_free(&runs->items[order[i] - ranks]);
        }
        xfree(runs->items);
        runs->items = arranged;
        runs->count = kept;
    }
}

char *run_name(const struct run *run)
{
    struct text name = {0};
    text_printf(&name, "%s%s%s", run->label, run->design.cell.count > 0 ? ", " : "",
                pairs_text(&run->design.cell));
    if (run->design.round != UNKNOWN)
        text_printf(&name, ", round %d", run->design.round);
    if (run->design.repeat > 0)
        text_printf(&name, ", run %zu", run->design.repeat);
    return text_take(&name);
}

char *run_title(const struct run *run)
{
    char *name = run_name(run);
    return run->design.file != NULL ? xformat("%s (%s)", name, run->design.file) : name;
}

void run_time_of_day(const struct run *run, double seconds, struct short_text *out)
{
    struct tm local;
    time_t unix_s = (time_t)floor((double)run->coverage.start_unix_us / US_PER_S + seconds);
    if (run->coverage.show_clock && run->coverage.start_unix_us != UNKNOWN &&
        localtime_r(&unix_s, &local) != NULL)
        strftime(out->text, sizeof out->text, "%H:%M:%S", &local);
}

const struct script_totals *run_find_script(const struct run *run, int number)
{
    for (size_t i = 0; i < run->script_count; i++)
        if (run->scripts[i].number == number)
            return &run->scripts[i];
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

double script_time_us(const struct script_totals *script)
{
    return script->transactions > 0 ? script->latency.mean_us * (double)script->transactions : 0;
}

static int most_time_first(const void *left, const void *right)
{
    const struct script_totals *a = *(const struct script_totals *const *)left;
    const struct script_totals *b = *(const struct script_totals *const *)right;
    if (script_time_us(a) != script_time_us(b))
        return script_time_us(a) > script_time_us(b) ? -1 : 1;
    return a->number - b->number;
}

const struct script_totals **run_scripts_by_time(const struct run *run)
{
    const struct script_totals **sorted =
        xcalloc(run->script_count, sizeof(struct script_totals *));
    for (size_t i = 0; i < run->script_count; i++)
        sorted[i] = &run->scripts[i];
    qsort(sorted, run->script_count, sizeof(struct script_totals *), most_time_first);
    return sorted;
}

void runs_number_statements_alike(struct run *runs, size_t count)
{
    struct name_index names = {0};
    for (struct run *run = runs; run < runs + count; run++) {
        if (!run->scripts_are_statements)
            continue;
        for (size_t i = 0; i < run->slowest_count; i++)
            run->slowest[i].script = (uint16_t)name_index_add(
                &names, run_find_script(run, run->slowest[i].script)->name);
        for (size_t i = 0; i < run->script_count; i++)
            run->scripts[i].number = (int)name_index_add(&names, run->scripts[i].name);
    }
}

const char *run_kind_name(enum run_kind kind)
{
    static const char *const names[] = {
        "run",        "transaction-log", "aggregate-log",   "pgbench-output",
        "server-log", "hdr-log",         "sysbench-output", "latency-list"};
    return names[kind];
}

const char *measure_name(enum measure measure)
{
    static const char *const names[MEASURE_COUNT] = {"latency", "service", "lag", "connect"};
    return names[measure];
}
