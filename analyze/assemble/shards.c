#include "analyze/assemble/assemble.h"

#include <ctype.h>
#include <stdlib.h>

#include "analyze/assemble/merge/merge.h"
#include "analyze/model/factor.h"

#define MAX_LISTED_SHARDS 10

/* The shards of one run. They have been taken out of the list of runs, where a run without a source
 * marks the place of each. */
struct shard_set {
    struct run *parts;
    size_t count;
    struct warnings warnings;
};

/* Whether neither their labels nor their windows keep the runs apart. */
static bool on_one_side(const struct run *a, const struct run *b, const struct inputs *inputs)
{
    return b->source != NULL && a->design.side_chosen == b->design.side_chosen &&
           (a->label == NULL || b->label == NULL || same_text(a->label, b->label)) &&
           same_text(inputs->items[a->input].window, inputs->items[b->input].window);
}

/* Shards with one --start-at are one run, unless their labels say that they are not. */
static bool may_join(const struct run *a, const struct run *b, const struct inputs *inputs)
{
    return a->design.shard.count == b->design.shard.count &&
           a->design.shard.start_at_unix_us == b->design.shard.start_at_unix_us &&
           a->design.round == b->design.round && same_text(a->design.sweep, b->design.sweep) &&
           on_one_side(a, b, inputs);
}

static size_t common_length(const char *a, const char *b)
{
    size_t length = 0;
    while (a[length] != '\0' && a[length] == b[length])
        length++;
    return length;
}

/* Two servers may be measured at once, or without --start-at, so a run can have several candidates
 * for one shard. The one whose path is most alike wins, and then the one that started nearest. */
static bool fits_better(const struct run *first, const struct run *a, const struct run *b)
{
    size_t a_length = common_length(first->source, a->source);
    size_t b_length = common_length(first->source, b->source);
    if (a_length != b_length)
        return a_length > b_length;
    return llabs(a->coverage.start_unix_us - first->coverage.start_unix_us) <
           llabs(b->coverage.start_unix_us - first->coverage.start_unix_us);
}

static const struct run *find_shard(const struct shard_set *set, int index)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->parts[i].design.shard.index == index)
            return &set->parts[i];
    return NULL;
}

/* Moves the best run that the set still lacks into it. Returns false if there is none. */
static bool take_next_shard(struct runs *runs, const struct inputs *inputs, struct shard_set *set)
{
    const struct run *first = &set->parts[0];
    struct run *best = NULL;
    for (struct run *run = runs->items; run < END_OF(runs->items, runs->count); run++)
        if (may_join(first, run, inputs) && find_shard(set, run->design.shard.index) == NULL &&
            (best == NULL || fits_better(first, run, best)))
            best = run;
    if (best == NULL)
        return false;
    *APPEND(set->parts, set->count) = *best;
    run_init(best, best->kind);
    return true;
}

/* A copy of a shard, such as the summary that it printed, is left out now, since it could not be
 * recognised after joining. A second generator with the same number stays a run of its own. */
static void settle_duplicates(struct runs *runs, const struct inputs *inputs, struct shard_set *set)
{
    for (const struct run *own = set->parts; own < END_OF(set->parts, set->count); own++) {
        const struct shard *shard = &own->design.shard;
        for (struct run *other = runs->items; other < END_OF(runs->items, runs->count); other++) {
            bool is_shard =
                may_join(own, other, inputs) && other->design.shard.index == shard->index;
            bool is_other_form = !other->kind->is_run_directory &&
                                 on_one_side(own, other, inputs) &&
                                 (other->input == own->input || !inputs->arguments_are_sides);
            if ((is_shard || is_other_form) && run_is_copy(own, other)) {
                warnings_add(&set->warnings, WARNING_DUPLICATE_SHARD,
                             "shard %d/%d was given twice, as %s and %s; it counts once",
                             shard->index, shard->count, own->source, other->source);
                run_free(other);
            } else if (is_shard && shard->start_at_unix_us > 0) {
                warnings_add(&set->warnings, WARNING_DUPLICATE_SHARD,
                             "%s and %s are both shard %d/%d with the same start, so they were not "
                             "joined; label the inputs to say which shards belong together",
                             own->source, other->source, shard->index, shard->count);
            }
        }
    }
}

static void warn_about_missing(struct shard_set *set)
{
    int count = set->parts[0].design.shard.count;
    int missing = count - (int)set->count;
    if (missing == 0)
        return;
    struct text list = {0};
    for (int index = 1, listed = 0; listed < missing && listed < MAX_LISTED_SHARDS; index++)
        if (find_shard(set, index) == NULL)
            text_printf(&list, "%s%d/%d", listed++ > 0 ? ", " : "", index, count);
    warnings_add(&set->warnings, WARNING_MISSING_SHARD,
                 "%s %s%s %s missing, so the figures cover only part of the load; give all the "
                 "shards' directories together, under one label",
                 missing == 1 ? "shard" : "shards", list.data,
                 missing > MAX_LISTED_SHARDS ? " and more" : "", missing == 1 ? "is" : "are");
}

static void warn_about_parts(struct shard_set *set)
{
    const struct run *first = &set->parts[0];
    int64_t earliest_us = earliest_start_us(set->parts, set->count);
    for (size_t i = 0; i < set->count; i++) {
        const struct run *part = &set->parts[i];
        int64_t late_us =
            max_int64(part->design.shard.late_us, part->coverage.start_unix_us - earliest_us);
        if (late_us >= RUN_LATE_START_US)
            warnings_add(&set->warnings, WARNING_LATE_START,
                         "shard %d/%d started %s late, so the load was not whole throughout; give "
                         "every shard the same --start-at, far enough ahead",
                         part->design.shard.index, part->design.shard.count,
                         format_duration((double)late_us / US_PER_S).text);
        if (!same_text(part->provenance.scripts, first->provenance.scripts) ||
            !same_text(factor_text(part, FACTOR_PROTOCOL), factor_text(first, FACTOR_PROTOCOL)))
            warnings_add(&set->parts[i].warnings, WARNING_MISMATCH,
                         "shards %d and %d ran different scripts or protocols; give all shards the "
                         "same options",
                         first->design.shard.index, part->design.shard.index);
    }
}

static size_t without_separators(const char *path, size_t length)
{
    while (length > 0 && strchr("-_.", path[length - 1]) != NULL)
        length--;
    return length;
}

/* What the paths share, without the shards' numbers: "pg16" for pg16/1 and pg16/2, for pg16-1 and
 * pg16-2, and for pg16-shard01 and pg16-shard02. NULL if they share nothing. */
static char *common_source(const struct shard_set *set)
{
    const char *path = set->parts[0].source;
    size_t length = strlen(path);
    for (size_t i = 1; i < set->count; i++) {
        size_t shared = common_length(path, set->parts[i].source);
        length = shared < length ? shared : length;
    }
    while (length > 0 && isdigit((unsigned char)path[length - 1]))
        length--;
    length = without_separators(path, length);
    const char *word = "shard";
    if (length > strlen(word) + 1 && ends_with(path, length, word))
        length = without_separators(path, length - strlen(word));
    while (length > 0 && path[length - 1] == '/')
        length--;
    return length > 0 ? xstrndup(path, length) : NULL;
}

static void join_set(struct runs *runs, const struct inputs *inputs, struct run *first)
{
    struct shard_set set = {0};
    *APPEND(set.parts, set.count) = *first;
    run_init(first, first->kind);
    while (take_next_shard(runs, inputs, &set))
        continue;
    settle_duplicates(runs, inputs, &set);
    warn_about_missing(&set);
    warn_about_parts(&set);
    char *source = set.count > 1 ? common_source(&set) : NULL;
    merge_runs(set.parts, set.count, &inputs->items[set.parts[0].input].options);

    *first = set.parts[0];
    first->design.shard.count = 0;
    if (source != NULL)
        first->source = source;
    warnings_add_all(&first->warnings, &set.warnings);
}

void shards_join(struct runs *runs, const struct inputs *inputs)
{
    for (size_t i = 0; i < runs->count; i++)
        if (runs->items[i].design.shard.count > 0)
            join_set(runs, inputs, &runs->items[i]);
    size_t *ranks = xcalloc(runs->count, sizeof *ranks);
    for (size_t i = 0; i < runs->count; i++)
        ranks[i] = runs->items[i].source != NULL ? 0 : RANK_DROPPED;
    runs_arrange(runs, ranks);
}
