#include "analyze/model/run.h"

#include <stdlib.h>
#include <time.h>

int64_t count_from_double(double count)
{
    return count >= 0 && count < 1e17 ? llround(count) : UNKNOWN;
}

double count_to_double(int64_t count)
{
    return count == UNKNOWN ? NAN : (double)count;
}

void run_init(struct run *run, const struct run_kind *kind)
{
    *run = (struct run){0};
    FOR_EACH_FIGURE (figure) {
        figure_set_number(figure, run, NAN);
        if (figure->holds == HOLDS_DISTRIBUTION)
            *(struct distribution *)figure_field(figure, run) = distribution_unknown();
    }
    run->kind = kind;
    run->coverage.from_s = 0;
    run->turns.rounds = 1;
}

void run_free(struct run *run)
{
    FOR_EACH_FIGURE (figure)
        if (figure->holds == HOLDS_DISTRIBUTION)
            histogram_free(&((struct distribution *)figure_field(figure, run))->histogram);
    for (int by = 0; by < BREAKDOWN_KINDS; by++) {
        for (size_t i = 0; i < run->breakdowns[by].count; i++) {
            histogram_free(&run->breakdowns[by].items[i].latency.histogram);
            histogram_free(&run->breakdowns[by].items[i].time_by_service);
            histogram_free(&run->breakdowns[by].items[i].count_by_service);
        }
    }
    xfree(run->clients.items);
    xfree(run->slowest);
    series_free(&run->points);
    series_free(&run->slices);
    tracks_free(&run->tracks);
    run_init(run, run->kind);
}

double run_seen_share(const struct run *run)
{
    return run->sampling.distributions_sampled && run->sampling.rate > 0 ? run->sampling.rate : 1;
}

struct run *runs_add(struct runs *runs, const struct run_kind *kind)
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
    return ORDER_OF(*a, *b) ?: ORDER_OF(a, b);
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

struct short_text local_time_at(const struct coverage *coverage, double seconds, const char *format)
{
    struct short_text text = {""};
    struct tm local;
    time_t unix_s = (time_t)floor((double)coverage->start_unix_us / US_PER_S + seconds);
    if (coverage->start_unix_us != UNKNOWN && localtime_r(&unix_s, &local) != NULL)
        strftime(text.text, sizeof text.text, format, &local);
    return text;
}

void run_time_of_day(const struct run *run, double seconds, struct short_text *out)
{
    if (run->coverage.show_clock && run->coverage.start_unix_us != UNKNOWN)
        *out = local_time_at(&run->coverage, seconds, "%H:%M:%S");
}

const char *measure_name(enum measure measure)
{
    static const char *const names[MEASURE_COUNT] = {"latency", "service", "lag", "connect"};
    return names[measure];
}
