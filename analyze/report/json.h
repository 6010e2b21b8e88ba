/* Runs as JSON, with the keys that docs/json.md lists. */
#ifndef PGTALLY_ANALYZE_REPORT_JSON_H
#define PGTALLY_ANALYZE_REPORT_JSON_H

#include <jansson.h>
#include <stdio.h>

#include "analyze/stats/history.h"

/* ---- json_summary.c ---- */

void summary_print_json(const struct sides *sides, const struct gate_results *gates,
                        const struct percentiles *percentiles, FILE *out);

/* An object with only the columns that say which entry of a breakdown it is. */
json_t *json_naming_entry(enum breakdown_by by, const struct entry *entry);

/* ---- json_compare.c ---- */

/* `warnings` is all that the reader should know, the comparisons' own included. */
void comparisons_print_json(const struct comparisons *comparisons, const struct gate_results *gates,
                            const struct warnings *warnings, FILE *out);

/* ---- json_history.c ---- */

void history_print_json(const struct history *history, const struct gate_results *gates,
                        const struct warnings *warnings, FILE *out);

/* ---- json_values.c ----
 * Our values as Jansson's. Whatever is unknown or not finite becomes null. Each function returns a
 * new reference. */

json_t *json_of_number(double number);
json_t *json_of_ms(double duration_us);
json_t *json_of_count(int64_t count);

/* [low, high] */
json_t *json_of_interval(struct estimate estimate);

/* The same, but null for the empty cell. */
json_t *json_of_cell(const struct pairs *cell);
json_t *json_of_warnings(const struct warnings *warnings);

/* The worst outcome; null without gates. */
json_t *json_of_gate_outcome(const struct gate_results *results);

/* The results of the `index`th comparison or side. */
json_t *json_of_gates(const struct gate_results *results, size_t index);

/* Appends an empty object, which the array owns. */
json_t *json_append_object(json_t *array);

/* The object that all output starts from: {"format": 1}. */
json_t *json_output_new(void);

/* Prints and releases it. */
void json_output_print(json_t *output, FILE *out);

#endif
