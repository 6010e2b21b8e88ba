/* The parts of the reader of lists and tables of latencies. */
#ifndef PGTALLY_ANALYZE_READERS_LATENCY_LIST_H
#define PGTALLY_ANALYZE_READERS_LATENCY_LIST_H

#include "analyze/readers/parsing.h"
#include "analyze/readers/reader.h"

/* ---- latency_list.c ----
 * A column of latencies, alone or in a table, and with the time of each if the table has that. */

/* For rows that fit a pgbench log: whether --column, or the header or numbers of rows without Unix
 * times, show them to be another table. */
bool is_other_table(const struct sniffing *sniffing, bool has_unix_time);

/* ---- list_columns.c ----
 * Which columns of a table hold latencies and their times, going by its first lines and the
 * options. What is in doubt is asked for. Any thread. */

/* One that the table lacks is NO_COLUMN. */
struct list_columns {
    size_t latency;
    int64_t unit_ns; /* 0 if each value must have its own */
    size_t time;
    int64_t time_unit_ns; /* for times that count from anywhere; 0 for timestamps */
    bool time_is_start;
    size_t success; /* a column of true and false */
};

bool list_columns_choose(const struct table_layout *layout, const struct input_options *options,
                         struct list_columns *columns, struct warnings *warnings,
                         struct error *error);

/* "latency_ms by timestamp", or NULL if there was no choice. The caller frees it. */
char *list_columns_describe(const struct table_layout *layout, const struct list_columns *columns);

/* The one column that is named as latencies are. */
bool list_find_latencies(const struct table_layout *layout, size_t *column, struct error *error);

/* How much a column looks like one of latencies: 2 by its name, 1 only by the unit in that, or 0.
 */
int list_latency_likeness(const struct table_layout *layout, size_t column);

/* The unit that a name ends in, or 0. */
int64_t unit_ns_named_in(const char *name);

#endif
