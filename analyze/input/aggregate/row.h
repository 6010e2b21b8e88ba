/* One row of an aggregated log, in any of its layouts. */
#ifndef PGTALLY_ANALYZE_INPUT_AGGREGATE_ROW_H
#define PGTALLY_ANALYZE_INPUT_AGGREGATE_ROW_H

#include "analyze/input/fields.h"
#include "analyze/input/intervals.h"

/* Smaller times are not Unix times: the betas of 14 logged the monotonic clock. */
#define FIRST_UNIX_TIME_S INT64_C(100000000)

struct aggregate_row {
    int64_t start_s;
    int width;
    struct interval_tally tally; /* what the layout lacks is 0 */
};

/* Fails unless the fields are such a row and its figures agree with each other. */
bool aggregate_row_parse(const struct fields *fields, struct aggregate_row *row,
                         struct error *error);

#endif
