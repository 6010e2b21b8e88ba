/* A sweep's figures, one row for each arm and cell. */
#ifndef PGTALLY_ANALYZE_STATS_CELLS_H
#define PGTALLY_ANALYZE_STATS_CELLS_H

#include "analyze/stats/sides.h"

struct cell_row {
    const struct side *side;
    struct estimate tps;
    struct estimate p99_ms;
    bool best;           /* the highest tps among its arm's cells, if the arm has several */
    size_t close_rivals; /* of the best: the arm's other cells whose intervals of tps overlap its */
    bool client_bound;
    bool overloaded;
};

/* Points into the sides, which must outlive it. */
struct cell_table {
    struct cell_row *rows; /* by cell, then by arm; the caller frees it */
    size_t count;
};

struct cell_table cell_table_of(const struct sides *sides);

#endif
