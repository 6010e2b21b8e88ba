/* Joins runs that ran at the same time, or one after another, into one run. */
#ifndef PGTALLY_ANALYZE_ASSEMBLE_MERGE_MERGE_H
#define PGTALLY_ANALYZE_ASSEMBLE_MERGE_MERGE_H

#include "analyze/model/run.h"
#include "analyze/readers/reader.h"

/* ---- merge.c ----
 * Makes one run of several that loaded a server together, or one after another. */

/* Joins `count` runs, all read under the same options, into parts[0], which keeps its label, and
 * frees the others. Times count from the earliest start. Parts that ran side by side add their
 * rates, and those that ran one after another add their durations. */
void merge_runs(struct run *parts, size_t count, const struct input_options *options);

/* Merges one figure of `part` into a run that has it from the earlier parts. This does the rules
 * that need nothing but the two values, and no others. */
void merge_figure(const struct run_figure *figure, struct run *into, const struct run *part);

/* ---- placement.c ----
 * Where in the merged run's time each part lies, and the series that follow from that. */

struct placed_part {
    const struct run *run;
    double shift_s;   /* add it to the part's times */
    struct span span; /* of its window, already shifted; the end is NAN without a duration */
};

struct placement {
    struct placed_part *parts; /* by start */
    size_t count;
    int64_t origin_unix_us; /* from which times count; UNKNOWN unless all parts tell theirs */
    bool windows_staggered; /* each part was cut to the window from its own start */
    double duration_s; /* during which any part ran, or the longest of windows side by side; NAN if
                        * one has no duration */
    bool side_by_side; /* most of each part's time overlaps the first part's */
};

/* UNKNOWN if any part does not tell its start. */
int64_t earliest_start_us(const struct run *parts, size_t count);

/* Aligns the parts by their start times. Says in `warnings` what it assumed. */
struct placement placement_of(const struct run *parts, size_t count,
                              const struct input_options *options, struct warnings *warnings);

/* How many parts from `first` on ran without a pause. */
size_t placement_burst(const struct placement *placement, size_t first);

/* Each of a part's seconds goes to the nearest merged one, in one piece. The merged points are as
 * long as the longest that parts have. A pause is one partial point. There are none if a part with
 * transactions has none. */
void merge_points(const struct placement *placement, struct run *merged);

/* Likewise, but a pause has none. `thinnings` has one share for each of the placement's parts. */
void merge_slices(const struct placement *placement, const double *thinnings,
                  const struct input_options *options, struct run *merged);

#endif
