/* Numbers and names the statements of a log, in bounded memory.
 *
 * The first 999 shapes get their numbers as they come. Of the late ones, a summary of heavy hitters
 * finds the costliest, and a second reading gives those the numbers from 1,000 on, with all their
 * executions. A pipe has no second reading, so a late shape also gets a number at the moment when
 * it proves costly, and its earlier executions stay among the unnamed. */
#include "analyze/readers/server_log/server_log.h"

#include <stdlib.h>

#define FIRST_LATE (UNNAMED_STATEMENTS + 1)
#define SHAPE_SLOTS 8192
#define LONGEST_NAME 2000

/* This many of the last numbers are kept for statements that are costly between --from and --to.
 * The other numbers do not depend on that window, so that --script means the same with and without
 * one. */
#define WINDOW_NUMBERS 100

/* A late shape proves costly when its share of the time so far exceeds COSTLY_SHARE divided by the
 * count of free numbers: 0.4% at first. The bar rises as numbers are used, so they never run out.
 */
#define COSTLY_SHARE 4

/* Finds the shapes that take the most time among any number of them, in fixed memory. This is the
 * summary of Misra and Gries ("Finding repeated elements", 1982), with weights. When its counters
 * run out it takes their median from each, as Anderson and others propose in "A high-performance
 * algorithm for identifying frequent items in data streams" (2017). */
#define HITTER_SLOTS 16384

/* Zero is empty. A shape's time is between `least_us` and `least_us + error_us`. For a shape
 * without a slot, `least_us` is 0. */
struct heavy_hitters {
    struct hitter {
        uint64_t hash;
        double least_us;
    } slots[HITTER_SLOTS];
    size_t count;
    double error_us;
};

/* Half of the counters lose the whole median, so `error_us` stays within 1/4096 of all time. */
#define MOST_COUNTERS (HITTER_SLOTS / 2)

static size_t hitter_slot(const struct heavy_hitters *hitters, uint64_t hash)
{
    size_t slot = (hash >> 32) % HITTER_SLOTS;
    while (hitters->slots[slot].hash != 0 && hitters->slots[slot].hash != hash)
        slot = (slot + 1) % HITTER_SLOTS;
    return slot;
}

static int costliest_first(const void *left, const void *right)
{
    const struct hitter *a = left;
    const struct hitter *b = right;
    return ORDER_OF(b->least_us, a->least_us) ?: ORDER_OF(a->hash, b->hash);
}

/* The `count` slots that are in use, costliest first. The caller frees them. */
static struct hitter *heavy_hitters_ranked(const struct heavy_hitters *hitters)
{
    struct hitter *ranked = xcalloc(hitters->count + 1, sizeof *ranked);
    for (size_t slot = 0, count = 0; count < hitters->count; slot++)
        if (hitters->slots[slot].hash != 0)
            ranked[count++] = hitters->slots[slot];
    qsort(ranked, hitters->count, sizeof *ranked, costliest_first);
    return ranked;
}

static void subtract_median(struct heavy_hitters *hitters)
{
    struct hitter *ranked = heavy_hitters_ranked(hitters);
    double median_us = ranked[hitters->count / 2].least_us;
    memset(hitters->slots, 0, sizeof hitters->slots);
    hitters->error_us += median_us;
    hitters->count = 0;
    for (const struct hitter *kept = ranked; kept->least_us > median_us; kept++, hitters->count++)
        hitters->slots[hitter_slot(hitters, kept->hash)] =
            (struct hitter){kept->hash, kept->least_us - median_us};
    xfree(ranked);
}

static void heavy_hitters_add(struct heavy_hitters *hitters, uint64_t hash, int64_t duration_us)
{
    struct hitter *hitter = &hitters->slots[hitter_slot(hitters, hash)];
    hitters->count += hitter->hash == 0;
    hitter->hash = hash;
    hitter->least_us += (double)duration_us;
    if (hitters->count == MOST_COUNTERS)
        subtract_median(hitters);
}

struct known_shape {
    uint64_t hash; /* 0 for a free slot */
    uint16_t number;
};

/* What one reading adds up. */
struct statement_times {
    int64_t start_us;
    double total_us;
    double most_missed_us; /* of any late shape, before it had its number */
    struct heavy_hitters late;
    struct heavy_hitters late_in_window;
};

struct statement_table {
    const struct scope *scope;
    bool is_settled; /* no further shape gets a number */
    uint16_t next_number;
    char *names[MAX_ROW_SCRIPTS];
    struct known_shape shapes[SHAPE_SLOTS];
    struct statement_times *times;
    char shape[BLOCK_BYTES + SHAPE_PADDING];
};

struct statement_table *statement_table_new(const struct scope *scope)
{
    struct statement_table *table = xcalloc(1, sizeof *table);
    table->scope = scope;
    return table;
}

void statement_table_free(struct statement_table *table)
{
    for (size_t i = 0; i < MAX_ROW_SCRIPTS; i++)
        xfree(table->names[i]);
    xfree(table->times);
    xfree(table);
}

void statement_table_start_reading(struct statement_table *table)
{
    xfree(table->times);
    table->times = xcalloc(1, sizeof *table->times);
    table->times->start_us = INT64_MAX;
}

static struct known_shape *slot_of(struct statement_table *table, uint64_t hash)
{
    size_t slot = (hash >> 32) % SHAPE_SLOTS;
    while (table->shapes[slot].hash != hash && table->shapes[slot].hash != 0)
        slot = (slot + 1) % SHAPE_SLOTS;
    return &table->shapes[slot];
}

static void give_number(struct statement_table *table, uint64_t hash)
{
    *slot_of(table, hash) = (struct known_shape){hash, table->next_number++};
    table->next_number += table->next_number == UNNAMED_STATEMENTS;
}

static char *name_of(struct statement_table *table, uint64_t hash, struct log_text text)
{
    size_t length = sql_reduce_to_shape(text.at, log_text_length(text), table->shape);
    if (length == 0)
        return xstrdup("(no text)");
    return length <= LONGEST_NAME
               ? xstrndup(table->shape, length)
               : xformat("%.*s... (%016" PRIx64 ")", LONGEST_NAME, table->shape, hash);
}

static bool earns_number(struct statement_table *table, uint64_t hash, int64_t duration_us)
{
    struct statement_times *times = table->times;
    if (table->next_number < FIRST_LATE)
        return true;
    double earlier_us = times->late.slots[hitter_slot(&times->late, hash)].least_us;
    if (table->is_settled ||
        (earlier_us + (double)duration_us) * (MAX_ROW_SCRIPTS - table->next_number) <=
            COSTLY_SHARE * (times->total_us + (double)duration_us))
        return false;
    times->most_missed_us = fmax(times->most_missed_us, earlier_us + times->late.error_us);
    return true;
}

uint16_t statement_table_number(struct statement_table *table, uint64_t hash, struct log_text text,
                                int64_t duration_us)
{
    const struct known_shape *known = slot_of(table, hash);
    if (known->hash == 0) {
        if (!earns_number(table, hash, duration_us))
            return UNNAMED_STATEMENTS;
        give_number(table, hash);
    }
    if (table->names[known->number] == NULL)
        table->names[known->number] = name_of(table, hash, text);
    return known->number;
}

bool statement_table_in_window(const struct statement_table *table, int64_t end_us)
{
    int64_t elapsed_us = end_us - table->times->start_us;
    return elapsed_us >= table->scope->from_us && elapsed_us < table->scope->to_us;
}

void statement_table_add(struct statement_table *table, uint64_t hash, struct row *row)
{
    struct statement_times *times = table->times;
    times->start_us = min_int64(times->start_us, row->end_us - row->latency_us);
    times->total_us += (double)row->latency_us;
    if (row->script < UNNAMED_STATEMENTS)
        return;
    /* Another session may have earned the number since this statement began. */
    const struct known_shape *known = slot_of(table, hash);
    row->script = known->hash != 0 ? known->number : UNNAMED_STATEMENTS;
    heavy_hitters_add(&times->late, hash, row->latency_us);
    if (scope_has_window(table->scope) && statement_table_in_window(table, row->end_us))
        heavy_hitters_add(&times->late_in_window, hash, row->latency_us);
}

static void number_costliest(struct statement_table *table, const struct heavy_hitters *hitters,
                             int end_number)
{
    struct hitter *ranked = heavy_hitters_ranked(hitters);
    for (size_t i = 0; i < hitters->count && table->next_number < end_number; i++)
        if (slot_of(table, ranked[i].hash)->hash == 0)
            give_number(table, ranked[i].hash);
    xfree(ranked);
}

bool statement_table_settle(struct statement_table *table, bool can_read_again)
{
    const struct statement_times *times = table->times;
    if (table->is_settled || !can_read_again ||
        (times->late.count == 0 && times->late.error_us == 0))
        return true;
    /* A search for an early shape never passes a late one's slot, so those can be emptied. */
    for (struct known_shape *known = table->shapes; known < table->shapes + SHAPE_SLOTS; known++) {
        if (known->number < FIRST_LATE)
            continue;
        xfree(table->names[known->number]);
        table->names[known->number] = NULL;
        *known = (struct known_shape){0};
    }
    table->next_number = FIRST_LATE;
    number_costliest(table, &times->late, MAX_ROW_SCRIPTS - WINDOW_NUMBERS);
    number_costliest(table, &times->late_in_window, MAX_ROW_SCRIPTS);
    table->is_settled = true;
    return false;
}

/* The most time that any one shape can have among the unnamed. */
static double most_unnamed_us(struct statement_table *table)
{
    const struct statement_times *times = table->times;
    double most_us = 0;
    for (size_t slot = 0; slot < HITTER_SLOTS; slot++)
        if (slot_of(table, times->late.slots[slot].hash)->hash == 0)
            most_us = fmax(most_us, times->late.slots[slot].least_us);
    return fmax(most_us + times->late.error_us, times->most_missed_us);
}

void statement_table_name_entries(struct statement_table *table, struct run *run)
{
    struct breakdown *statements = &run->breakdowns[BY_LOGGED_STATEMENT];
    for (size_t i = 0; i < statements->count; i++) {
        struct entry *entry = &statements->items[i];
        if (entry->script != UNNAMED_STATEMENTS) {
            entry->name = utf8_repaired(table->names[entry->script]);
            continue;
        }
        entry->name = xstrdup("(all further statements)");
        entry->most_unnamed_us = fmax(1, fmin(most_unnamed_us(table) / run->sampling.rate,
                                              entry->latency.mean_us * (double)entry->count));
        warnings_add(&run->warnings, WARNING_METHOD,
                     "the log has too many different statements to name them all; none of those "
                     "in \"%s\" took more than %s in total",
                     entry->name, format_duration(entry->most_unnamed_us / US_PER_S).text);
    }
    if (table->times->most_missed_us > 0)
        warnings_add(
            &run->warnings, WARNING_ASSUMED,
            "a pipe cannot be read twice, so each statement from number %d on may lack "
            "its first executions, of up to %s in total; give a file for exact figures",
            FIRST_LATE,
            format_duration(table->times->most_missed_us / run->sampling.rate / US_PER_S).text);
}
