#include "analyze/assemble/assemble.h"

#include <stdlib.h>
#include <string.h>

bool logs_lack_summary(const struct run *run)
{
    return (run->kind == KIND_TRANSACTION_LOG || run->kind == KIND_AGGREGATE_LOG) &&
           run->summary_source == NULL;
}

struct input_options logs_options(const struct input_paths *paths, const struct run *logs)
{
    struct input_options options = paths->items[logs->input].options;
    options.scope.script = logs->coverage.only_script;
    return options;
}

static int compare_outcomes(const void *left, const void *right)
{
    double a = run_outcomes(*(const struct run *const *)left);
    double b = run_outcomes(*(const struct run *const *)right);
    return (a > b) - (a < b);
}

/* Among several runs, nothing says for sure which summary is of which logs. But a run that counts
 * twice would pass for a repetition, so each summary is held against the logs that are nearest to
 * it in their counts. */
void copies_warn_of_summaries(struct runs *runs, const struct input_paths *paths, size_t first,
                              size_t first_output)
{
    struct run **sorted = NULL;
    size_t count = 0;
    for (size_t i = first; i < runs->count; i++)
        if (runs->items[i].counts.transactions != UNKNOWN &&
            (i >= first_output || logs_lack_summary(&runs->items[i])))
            *APPEND(sorted, count) = &runs->items[i];
    if (count > 1)
        qsort(sorted, count, sizeof(struct run *), compare_outcomes);
    bool *is_told = xcalloc(count, sizeof *is_told);
    for (int backwards = 0; backwards < 2; backwards++) {
        const struct run *logs = NULL;
        for (size_t step = 0; step < count; step++) {
            size_t i = backwards ? count - 1 - step : step;
            if (sorted[i]->kind != KIND_PGBENCH_OUTPUT) {
                logs = logs_lack_summary(sorted[i]) ? sorted[i] : logs;
                continue;
            }
            if (logs == NULL || is_told[i])
                continue;
            struct input_options options = logs_options(paths, logs);
            is_told[i] = combine_could_be_one(logs, sorted[i], &options);
            if (is_told[i])
                warnings_add(&sorted[i]->warnings, WARNING_DUPLICATE,
                             "%s may be of the same run as %s, which then counts twice; give each "
                             "run a directory of its own, or name only the logs",
                             sorted[i]->source, logs->source);
        }
    }
    xfree(is_told);
    xfree(sorted);
}

static struct span unix_span_of(const struct run *run)
{
    double start_s = count_to_double(run->coverage.start_unix_us) / US_PER_S + run->coverage.from_s;
    return (struct span){start_s, start_s + run->coverage.duration_s};
}

static bool lie_together(const struct run *a, const struct run *b)
{
    size_t shared = common_folder_length(a->source, b->source);
    return a->kind == KIND_SERVER_LOG && b->kind == KIND_SERVER_LOG &&
           strchr(a->source + shared, '/') == NULL && strchr(b->source + shared, '/') == NULL;
}

/* Files of different forms are rotated at different times, so only their times can be compared. */
void copies_drop_other_forms(struct runs *runs, size_t *ranks)
{
    for (size_t first = 0, end; first < runs->count; first = end) {
        const struct run *kept = &runs->items[first];
        struct span covered = unix_span_of(kept);
        for (end = first + 1; end < runs->count && lie_together(kept, &runs->items[end]); end++) {
            struct span span = unix_span_of(&runs->items[end]);
            if (same_text(runs->items[end].provenance.form, kept->provenance.form))
                covered = (struct span){fmin(covered.start_s, span.start_s),
                                        fmax(covered.end_s, span.end_s)};
        }
        size_t dropped = 0;
        for (size_t i = first + 1; i < end; i++) {
            const struct run *run = &runs->items[i];
            struct span span = unix_span_of(run);
            if (same_text(run->provenance.form, kept->provenance.form) ||
                !(span.start_s < covered.end_s && span.end_s > covered.start_s))
                continue;
            ranks[i] = RANK_DROPPED;
            if (dropped++ == 0)
                warnings_add(&runs->warnings, WARNING_LEFT_OUT,
                             "%s and any like it were left out, since the %s beside them covers "
                             "the same time",
                             run->source, kept->provenance.form);
        }
    }
}
