#include "analyze/readers/log/log.h"

#include <stdlib.h>

/* Rows out of order start a stretch each, so stretches are joined as they pile up. */
#define JOIN_AFTER 32768
#define MAX_STRETCHES (MAX_CLIENTS + JOIN_AFTER)

#define CLOCK_STEP_US US_PER_S

/* A row's timestamp is read a moment after its latency. */
#define CLOCK_SLACK_US 20

/* No try takes less than this. */
#define SHORTEST_TRY_US 10

#define LARGE_SEVENTH 1000

/* Every row is checked for proof that the seventh column is not lag. The weaker signs are counted
 * in only this many rows of each file. */
#define WEIGHED_ROWS 100000

/* `previous_end_us` is when the same client's row before this one ended. */
static inline void seventh_observe(struct seventh_evidence *evidence, const struct row *row,
                                   int64_t previous_end_us)
{
    int64_t value = row->lag_us;
    if (value > row->latency_us && row->outcome != OUTCOME_SKIPPED)
        evidence->never_lag++;
    if (evidence->weighed == WEIGHED_ROWS)
        return;
    evidence->weighed++;
    int64_t overlap_us = previous_end_us - CLOCK_SLACK_US - (row->end_us - row->latency_us);
    evidence->not_zero += value > 0;
    evidence->capped_sum += value < LARGE_SEVENTH ? value : LARGE_SEVENTH;
    evidence->seem_lag +=
        ((overlap_us > 0) & (value >= overlap_us)) | (value * SHORTEST_TRY_US > row->latency_us);
}

static void seventh_merge(struct seventh_evidence *into, const struct seventh_evidence *from)
{
    into->weighed += from->weighed;
    into->not_zero += from->not_zero;
    into->capped_sum += from->capped_sum;
    into->never_lag += from->never_lag;
    into->seem_lag += from->seem_lag;
}

static int compare_stretches(const void *left, const void *right)
{
    const struct client_stretch *a = left;
    const struct client_stretch *b = right;
    return ORDER_OF(a->client, b->client) ?: ORDER_OF(a->low.end_us, b->low.end_us) ?: ORDER_OF(a->low.number, b->low.number) ?: ORDER_OF(a->start.line, b->start.line);
}

/* Within a run, a client's numbers rise with time. */
static bool marks_agree(struct mark a, struct mark b)
{
    if (a.number == b.number)
        return a.skipped || b.skipped;
    return a.end_us == b.end_us || (a.number < b.number) == (a.end_us < b.end_us);
}

/* Among rows with one number, the skips come first. */
static bool is_before(struct mark a, struct mark b)
{
    return a.number != b.number ? a.number < b.number : a.skipped && !b.skipped;
}

static bool join_stretch(struct clients *clients, struct client_stretch *into,
                         const struct client_stretch *from)
{
    struct mark low = is_before(from->low, into->low) ? from->low : into->low;
    struct mark high = is_before(into->high, from->high) ? from->high : into->high;
    if (into->client != from->client || !marks_agree(into->low, from->low) ||
        !marks_agree(into->low, from->high) || !marks_agree(into->high, from->low) ||
        !marks_agree(into->high, from->high) ||
        into->rows - into->skips + from->rows - from->skips > high.number - low.number + 1)
        return false;
    clients->repeats += into->high.number == from->low.number;
    into->low = low;
    into->high = high;
    into->rows += from->rows;
    into->skips += from->skips;
    return true;
}

void clients_join(struct clients *clients)
{
    struct client_stretch *stretches = clients->stretches;
    if (clients->stretch_count == 0)
        return;
    qsort(stretches, clients->stretch_count, sizeof *stretches, compare_stretches);
    size_t count = 1;
    for (size_t i = 1; i < clients->stretch_count; i++)
        if (!join_stretch(clients, &stretches[count - 1], &stretches[i]))
            stretches[count++] = stretches[i];
    if (count > MAX_STRETCHES) {
        clients->overflowed = true;
        count = 0;
    }
    clients->stretch_count = count;
    clients->joined_count = count;
    if (clients->id_limit > 0)
        memset(clients->current, 0, clients->id_limit * sizeof *clients->current);
}

static void append_stretch(struct clients *clients, const struct client_stretch *stretch)
{
    if (clients->stretch_count >= clients->joined_count + JOIN_AFTER)
        clients_join(clients);
    *APPEND(clients->stretches, clients->stretch_count) = *stretch;
}

static void start_stretch(struct clients *clients, uint32_t client, struct mark mark,
                          struct place place)
{
    if (client >= clients->id_limit) {
        size_t limit = (size_t)client * 2 + 1;
        clients->current = xrealloc(clients->current, limit, sizeof *clients->current);
        memset(clients->current + clients->id_limit, 0,
               (limit - clients->id_limit) * sizeof *clients->current);
        clients->id_limit = limit;
    }
    append_stretch(clients, &(struct client_stretch){mark, mark, place, 1, mark.skipped, client});
    clients->current[client] = (uint32_t)clients->stretch_count;
}

static void add_any_row(struct clients *clients, const struct row *row, struct place first,
                        bool weigh_seventh)
{
    struct mark mark = {row->number, row->outcome == OUTCOME_SKIPPED, row->end_us};
    struct place place = {first.path, first.line + row->line};
    uint32_t slot = row->client < clients->id_limit ? clients->current[row->client] : 0;
    struct client_stretch *stretch = slot > 0 ? &clients->stretches[slot - 1] : NULL;
    bool goes_on = stretch != NULL && mark.number > stretch->high.number;
    clients->skipped += mark.skipped;
    if (weigh_seventh)
        seventh_observe(&clients->seventh, row,
                        goes_on ? stretch->high.end_us : -MAX_SPAN_S * US_PER_S);
    if (!goes_on) {
        if (stretch == NULL || mark.number < stretch->high.number ||
            !marks_agree(mark, stretch->high)) {
            start_stretch(clients, row->client, mark, place);
            return;
        }
        clients->repeats++;
    }
    if (mark.end_us < stretch->high.end_us - CLOCK_STEP_US && clients->clock_step.path == NULL)
        clients->clock_step = place;
    stretch->high = mark;
    stretch->rows++;
    stretch->skips += mark.skipped;
}

/* Does what add_any_row would for nearly all rows, in fewer steps: those that only extend their
 * client's stretch and prove nothing about the seventh column. Returns the first other row. */
__attribute__((noinline)) static const struct row *
add_plain_rows(const struct clients *clients, const struct row *row, const struct row *end)
{
    const uint32_t *current = clients->current;
    struct client_stretch *stretches = clients->stretches;
    size_t id_limit = clients->id_limit;
    for (; row < end && row->client < id_limit && current[row->client] > 0; row++) {
        struct client_stretch *stretch = &stretches[current[row->client] - 1];
        if (row->outcome == OUTCOME_SKIPPED || row->lag_us > row->latency_us ||
            row->number <= stretch->high.number || row->end_us < stretch->high.end_us)
            break;
        stretch->high = (struct mark){.number = row->number, .end_us = row->end_us};
        stretch->rows++;
    }
    return row;
}

void clients_add(struct clients *clients, const struct row *rows, size_t count, struct place first,
                 bool weigh_seventh)
{
    const struct row *end = rows + count;
    for (const struct row *row = rows; row < end;) {
        if (!weigh_seventh || clients->seventh.weighed == WEIGHED_ROWS)
            row = add_plain_rows(clients, row, end);
        if (row < end)
            add_any_row(clients, row++, first, weigh_seventh);
    }
    clients->rows += (int64_t)count;
}

void clients_seal(struct clients *clients)
{
    xfree(clients->current);
    clients->current = NULL;
    clients->id_limit = 0;
    clients_join(clients);
}

void clients_absorb(struct clients *into, struct clients *from)
{
    for (size_t i = 0; i < from->stretch_count; i++)
        append_stretch(into, &from->stretches[i]);
    into->overflowed = into->overflowed || from->overflowed;
    into->rows += from->rows;
    into->skipped += from->skipped;
    into->repeats += from->repeats;
    if (into->clock_step.path == NULL)
        into->clock_step = from->clock_step;
    seventh_merge(&into->seventh, &from->seventh);
    clients_free(from);
}

void clients_free(struct clients *clients)
{
    xfree(clients->stretches);
    xfree(clients->current);
    *clients = (struct clients){0};
}

int64_t numbering_client_count(const struct clients *clients)
{
    int64_t count = 0;
    for (size_t i = 0; i < clients->stretch_count; i++)
        count += i == 0 || clients->stretches[i].client != clients->stretches[i - 1].client;
    return count;
}

/* Transactions are numbered from 0 before pgbench 11. A sample seldom has the row that shows it. */
static bool starts_at_zero(const struct clients *clients)
{
    for (size_t i = 0; i < clients->stretch_count; i++)
        if (clients->stretches[i].low.number == 0)
            return true;
    return false;
}

/* Sums over the stretches. */
struct numbers {
    double stretches;
    double unseen_before; /* numbers below each stretch's first */
    double steps;         /* from each stretch's first number to its last */
    double final_skips;
};

static struct numbers sum_numbers(const struct clients *clients, int64_t first_number)
{
    struct numbers sums = {.stretches = (double)clients->stretch_count};
    for (size_t i = 0; i < clients->stretch_count; i++) {
        const struct client_stretch *stretch = &clients->stretches[i];
        sums.unseen_before += (double)(stretch->low.number - first_number);
        sums.steps += (double)(stretch->high.number - stretch->low.number);
        sums.final_skips += stretch->high.skipped;
    }
    return sums;
}

/* Whether the start of the log was cut off, as by `tail`. In a whole log, the number of a client's
 * first row is about as large as the step from one of its rows to the next. */
static bool lacks_head(const struct numbers *sums, double gaps)
{
    double deviations = 6 * sqrt(1 / sums->stretches + 1 / gaps);
    return sums->unseen_before / sums->stretches > sums->steps / gaps * (2 + deviations);
}

/* The highest of k numbers drawn from 1 to n is on average k / (k + 1) of n + 1. */
static double total_of_seen_clients(const struct clients *clients, bool from_zero, bool skips_count)
{
    double total = 0;
    for (size_t i = 0; i < clients->stretch_count; i++) {
        const struct client_stretch *stretch = &clients->stretches[i];
        double highest = (double)(stretch->high.number + from_zero);
        double drawn = (double)(stretch->rows - (skips_count ? 0 : stretch->skips));
        total += drawn > 0 ? highest * (drawn + 1) / drawn - 1 : highest;
    }
    return total;
}

/* The ratio of all clients to those with a row: a thin sample of many clients misses some. The
 * number of rows per client is Poisson distributed, which gives an estimate. The highest id only
 * bounds it, since unused ids can also be due to a missing file. */
static double all_to_seen_clients(const struct clients *clients)
{
    double seen = (double)numbering_client_count(clients);
    double rows_each = (double)clients->rows / seen;
    double mean = rows_each;
    for (int round = 0; round < 100; round++)
        mean = rows_each * -expm1(-mean);
    return fmin(rows_each / mean,
                (clients->stretches[clients->stretch_count - 1].client + 1) / seen);
}

double numbering_sampling_rate(const struct clients *clients, int64_t bad_rows,
                               struct warnings *warnings)
{
    bool from_zero = starts_at_zero(clients);
    struct numbers sums = sum_numbers(clients, from_zero ? 0 : 1);
    double rows = (double)clients->rows;
    bool one_step_a_row =
        clients->repeats == 0 && sums.steps <= rows - sums.stretches + (double)bad_rows;
    bool skips_count = one_step_a_row || (clients->repeats == 0 && !from_zero);
    /* Before pgbench 11 a skip does not advance the number, so a client's final skip has the number
     * of a transaction that never ran. */
    double counted = skips_count ? rows : rows - (double)clients->skipped;
    double uncounted_ends = skips_count ? 0 : sums.final_skips;
    double gaps = counted + uncounted_ends - sums.stretches;
    bool has_no_holes = sums.steps <= gaps + (double)bad_rows;
    if (counted <= 0 || (has_no_holes && (gaps > 0 || sums.unseen_before == 0)))
        return 1;

    /* If the log's start is missing, only the steps between rows count. Each client also ran for
     * about one such step before its first row and after its last. */
    double total =
        gaps > 0 && lacks_head(&sums, gaps)
            ? sums.steps + sums.stretches * (2 * sums.steps / gaps - 1)
            : total_of_seen_clients(clients, from_zero, skips_count) * all_to_seen_clients(clients);
    double rate = fmin(counted / total, 1);
    if (skips_count && clients->skipped > 0 && (double)clients->skipped * rate < 5)
        warnings_add(warnings, WARNING_ASSUMED,
                     "skipped transactions were taken to advance the transaction numbers, as they "
                     "do since pgbench 11; for an older log, give --sampling-rate");
    return rate;
}

/* Lag is seldom 0 and runs to many microseconds; retries are mostly 0 and otherwise few. */
static bool looks_like_lag(const struct seventh_evidence *evidence)
{
    if (evidence->not_zero == 0)
        return false;
    double share = (double)evidence->not_zero / (double)evidence->weighed;
    double typical = (double)evidence->capped_sum / (double)evidence->not_zero;
    return evidence->seem_lag * 100 >= evidence->not_zero || typical >= 100 ||
           (share >= 0.5 && typical >= 20) || (share >= 0.98 && evidence->weighed >= 50);
}

enum seventh_column numbering_seventh_column(const struct clients *clients,
                                             enum seventh_column by_summary,
                                             struct warnings *warnings)
{
    bool has_skips = clients->skipped > 0;
    bool never_lag = clients->seventh.never_lag > 0;
    if (has_skips != never_lag)
        return never_lag ? SEVENTH_RETRIES : SEVENTH_LAG;
    if (by_summary != SEVENTH_INFER)
        return by_summary;
    if (!has_skips && !looks_like_lag(&clients->seventh)) {
        warnings_add(warnings, WARNING_ASSUMED,
                     "the seventh column was taken for retries, because its values are small or 0; "
                     "if the run had --rate, add --seventh-column lag");
        return SEVENTH_RETRIES;
    }
    /* Versions that count from 0 have no retries. */
    if (!starts_at_zero(clients) || never_lag)
        warnings_add(warnings, WARNING_ASSUMED,
                     "the seventh column was taken for schedule lag, which its values look like; "
                     "if the run had --max-tries and no --rate, add --seventh-column retries");
    return SEVENTH_LAG;
}

void numbering_complete_clients(const struct clients *clients, double rate,
                                struct client_list *list)
{
    if (list->count != clients->stretch_count)
        return;
    struct client_list idle = {0};
    for (size_t i = 0; i < list->count; i++) {
        const struct client_stretch *stretch = &clients->stretches[i];
        /* Before its first row and after its last, a client ran for about one gap between rows. */
        double all = (double)(stretch->high.number - stretch->low.number) + 2 / rate - 1;
        if (rate < 1 && clients->skipped == 0)
            list->items[i].transactions = all * (double)list->items[i].seen / (double)stretch->rows;
        if (i > 0 && stretch[-1].start.path == stretch->start.path)
            for (uint32_t id = stretch[-1].client + 1; id < stretch->client; id++)
                client_list_add(&idle, (int)id, (struct client_tally){0}, 1);
    }
    client_list_merge(list, &idle);
}

static int compare_starts(const void *left, const void *right)
{
    const struct client_stretch *a = left;
    const struct client_stretch *b = right;
    return ORDER_OF(a->low.end_us, b->low.end_us) ?: ORDER_OF(a->start.line, b->start.line) ?: ORDER_OF(a->client, b->client);
}

static bool fail_overlap(const struct client_stretch *stretch, struct error *error)
{
    return FAIL(error,
                "%s, line %" PRId64 ": client %" PRIu32 " goes back to transaction %" PRId64
                ", so rows are repeated or two runs are concatenated, and their times do not tell "
                "them apart",
                stretch->start.path, stretch->start.line, stretch->client, stretch->low.number);
}

/* A client's second stretch belongs to the next run, which began at the latest moment when no
 * client was within a stretch. `latest` maps each client to its latest stretch + 1. */
static bool sweep_for_cuts(const struct clients *clients, size_t *latest, struct run_cuts *cuts,
                           struct error *error)
{
    size_t run_start = 0;
    size_t quiet_before = 0;
    int64_t busy_until_us = INT64_MIN;
    for (size_t i = 0; i < clients->stretch_count; i++) {
        const struct client_stretch *stretch = &clients->stretches[i];
        if (stretch->low.end_us > busy_until_us)
            quiet_before = i;
        if (latest[stretch->client] > run_start) {
            if (latest[stretch->client] > quiet_before)
                return fail_overlap(stretch, error);
            run_start = quiet_before;
            if (cuts->count == 0)
                cuts->second_run = clients->stretches[run_start].start;
            *APPEND(cuts->starts_us, cuts->count) = clients->stretches[run_start].low.end_us;
        }
        latest[stretch->client] = i + 1;
        if (stretch->high.end_us > busy_until_us)
            busy_until_us = stretch->high.end_us;
    }
    return true;
}

bool numbering_find_runs(struct clients *clients, struct run_cuts *cuts, struct error *error)
{
    if (numbering_client_count(clients) == (int64_t)clients->stretch_count)
        return true;
    qsort(clients->stretches, clients->stretch_count, sizeof *clients->stretches, compare_starts);
    size_t *latest = xcalloc(MAX_CLIENTS, sizeof *latest);
    bool ok = sweep_for_cuts(clients, latest, cuts, error);
    xfree(latest);
    if (ok && cuts->count >= MAX_RUNS_IN_A_LOG)
        return FAIL(error,
                    "%s, line %" PRId64 ": transaction numbers start again here and %zu times in "
                    "all, but the limit is %d concatenated runs",
                    cuts->second_run.path, cuts->second_run.line, cuts->count, MAX_RUNS_IN_A_LOG);
    return ok;
}
