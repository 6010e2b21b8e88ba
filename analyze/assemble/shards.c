#include "analyze/assemble/assemble.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analyze/assemble/merge/merge.h"
#include "analyze/model/factor.h"
#include "collections.h"
#include "run_directory.h"
#include "text.h"
#include "units.h"

#define MAX_LISTED_SHARDS 10

struct shard_set {
    struct run *parts;
    size_t count;
    struct warnings warnings;
};

/* The runs that might be shards of one another, in order. Those that were used are NULL. */
struct shard_pool {
    struct run **runs;
    size_t count;
};

/* Shards with one --start-at are one run, unless their labels say that they are not. */
static char *pool_key(const struct run *run, const struct input_paths *paths)
{
    const struct design *design = &run->design;
    return xformat("%d %" PRId64 " %d %s %s\n%s", design->shard.count,
                   design->shard.start_at_unix_us, design->round,
                   design->sweep != NULL ? design->sweep : "", paths->items[run->input].window,
                   design->side_chosen ? run->label : "");
}

static bool may_be_one_run(const struct run *a, const struct run *b)
{
    return b != NULL && (a->label == NULL || b->label == NULL || same_text(a->label, b->label));
}

static bool is_copy(const struct run *a, const struct run *b)
{
    return a->design.shard.index == b->design.shard.index &&
           a->coverage.start_unix_us == b->coverage.start_unix_us &&
           a->counts.transactions == b->counts.transactions &&
           same_text(a->provenance.command, b->provenance.command) &&
           same_text(a->provenance.host, b->provenance.host);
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

/* Leaves an empty run, without a source, in its place. */
static struct run take_out(struct shard_pool *pool, size_t index)
{
    struct run taken = *pool->runs[index];
    run_init(pool->runs[index], KIND_RUN);
    pool->runs[index] = NULL;
    return taken;
}

static const struct run *find_shard(const struct shard_set *set, int index)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->parts[i].design.shard.index == index)
            return &set->parts[i];
    return NULL;
}

/* Moves the best run after `from` that the set lacks into it. False if there is none. */
static bool take_next_shard(struct shard_pool *pool, size_t from, struct shard_set *set)
{
    const struct run *first = &set->parts[0];
    size_t best = from;
    for (size_t i = from + 1; i < pool->count; i++) {
        const struct run *run = pool->runs[i];
        if (may_be_one_run(first, run) && find_shard(set, run->design.shard.index) == NULL &&
            (best == from || fits_better(first, run, pool->runs[best])))
            best = i;
    }
    if (best != from)
        *APPEND(set->parts, set->count) = take_out(pool, best);
    return best != from;
}

/* A second copy is left out. A second generator with the same number stays a run of its own. */
static void settle_duplicates(struct shard_pool *pool, size_t from, struct shard_set *set)
{
    for (size_t i = pool->count; --i > from;) {
        const struct run *other = pool->runs[i];
        if (!may_be_one_run(&set->parts[0], other))
            continue;
        const struct run *own = find_shard(set, other->design.shard.index);
        if (is_copy(own, other)) {
            warnings_add(&set->warnings, WARNING_DUPLICATE_SHARD,
                         "shard %d/%d was given twice, as %s and %s; it counts once",
                         own->design.shard.index, own->design.shard.count, own->source,
                         other->source);
            struct run copy = take_out(pool, i);
            run_free(&copy);
        } else if (own->design.shard.start_at_unix_us > 0) {
            warnings_add(&set->warnings, WARNING_DUPLICATE_SHARD,
                         "%s and %s are both shard %d/%d with the same start, so they were not "
                         "joined; label the inputs to say which shards belong together",
                         own->source, other->source, own->design.shard.index,
                         own->design.shard.count);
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
    text_free(&list);
}

static void warn_about_parts(struct shard_set *set)
{
    const struct run *first = &set->parts[0];
    int64_t earliest_us = first->coverage.start_unix_us;
    for (size_t i = 1; i < set->count; i++)
        if (set->parts[i].coverage.start_unix_us < earliest_us)
            earliest_us = set->parts[i].coverage.start_unix_us;
    for (size_t i = 0; i < set->count; i++) {
        const struct run *part = &set->parts[i];
        int64_t late_us = part->coverage.start_unix_us - earliest_us;
        late_us = part->design.shard.late_us > late_us ? part->design.shard.late_us : late_us;
        if (late_us >= RUN_LATE_START_US)
            warnings_add(&set->warnings, WARNING_LATE_START,
                         "shard %d/%d started %s late, so the load was not whole throughout; give "
                         "every shard the same --start-at, far enough ahead",
                         part->design.shard.index, part->design.shard.count,
                         format_duration((double)late_us / US_PER_S).text);
        if (!same_text(part->provenance.scripts, first->provenance.scripts) ||
            !same_text(factor_text(part, FACTOR_PROTOCOL), factor_text(first, FACTOR_PROTOCOL)))
            warnings_add(&set->parts[i].warnings, WARNING_MISMATCH,
                         "shards %d and %d ran different scripts or protocols",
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
    if (length > strlen(word) + 1 && strncmp(path + length - strlen(word), word, strlen(word)) == 0)
        length = without_separators(path, length - strlen(word));
    while (length > 0 && path[length - 1] == '/')
        length--;
    return length > 0 ? xstrndup(path, length) : NULL;
}

static void join_set(struct shard_pool *pool, size_t index, const struct input_paths *paths)
{
    struct shard_set set = {0};
    struct run *joined = pool->runs[index];
    *APPEND(set.parts, set.count) = *joined;
    while (take_next_shard(pool, index, &set))
        continue;
    settle_duplicates(pool, index, &set);
    warn_about_missing(&set);
    warn_about_parts(&set);
    char *source = set.count > 1 ? common_source(&set) : NULL;
    merge_runs(set.parts, set.count, &paths->items[joined->input].options);

    *joined = set.parts[0];
    joined->design.shard.count = 0;
    if (source != NULL) {
        xfree(joined->source);
        joined->source = source;
    }
    warnings_add_all(&joined->warnings, &set.warnings);
    warnings_free(&set.warnings);
    xfree(set.parts);
}

void shards_join(struct runs *runs, const struct input_paths *paths)
{
    struct name_index keys = {0};
    struct shard_pool *pools = xcalloc(runs->count, sizeof *pools);
    for (struct run *run = runs->items; run < runs->items + runs->count; run++) {
        if (run->design.shard.count == 0)
            continue;
        char *key = pool_key(run, paths);
        struct shard_pool *pool = &pools[name_index_add(&keys, key)];
        *APPEND(pool->runs, pool->count) = run;
        xfree(key);
    }
    for (struct shard_pool *pool = pools; pool < pools + keys.count; pool++) {
        for (size_t i = 0; i < pool->count; i++)
            if (pool->runs[i] != NULL)
                join_set(pool, i, paths);
        xfree(pool->runs);
    }
    size_t *ranks = xcalloc(runs->count, sizeof *ranks);
    for (size_t i = 0; i < runs->count; i++)
        ranks[i] = runs->items[i].source != NULL ? 0 : RANK_DROPPED;
    runs_arrange(runs, ranks);
    xfree(ranks);
    xfree(pools);
    name_index_free(&keys);
}
