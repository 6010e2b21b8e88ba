#include "analyze/assemble/assemble.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "analyze/io/io.h"
#include "analyze/readers/reader.h"
#include "units.h"

#define MOST_LIKELY_THREADS 1024
#define DEFAULT_PREFIX "pgbench_log"

/* The threads of one run log their first rows within this time of one another, or seldom log. */
#define START_SPREAD_S 2

/* A pause tells two runs apart if the rows around it would have filled it this many times. */
#define TELLING_ROWS 10

/* pgbench names its logs PREFIX.PID for thread 0 and PREFIX.PID.N for thread N. A prefix can end in
 * a number too, so "a.15.300" is thread 300 of "a.15" or thread 0 of itself. Lengths count from the
 * start of the name. */
struct thread_name {
    size_t length;       /* without an ending such as ".gz"; 0 if the name is not of this form */
    size_t short_length; /* of the run's name if the last number is a thread; 0 if it cannot be */
    int thread;          /* that number */
    bool likely_thread;  /* the better reading, where no other file tells */
};

static bool ends_with(const char *name, size_t length, const char *ending)
{
    size_t ending_length = strlen(ending);
    return length >= ending_length &&
           memcmp(name + length - ending_length, ending, ending_length) == 0;
}

size_t uncompressed_name_length(const char *name)
{
    static const char *const endings[] = {".gz", ".xz", ".zst", ".zstd", ".bz2"};
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (ends_with(name, length, endings[i]))
            length -= strlen(endings[i]);
    return length;
}

/* Where the final ".DIGITS" starts, or 0. */
static size_t before_number(const char *name, size_t length)
{
    size_t at = length;
    while (at > 0 && length - at < 10 && name[at - 1] >= '0' && name[at - 1] <= '9')
        at--;
    return at < length && at > 1 && name[at - 1] == '.' ? at - 1 : 0;
}

static struct thread_name thread_name_parse(const char *name)
{
    size_t length = uncompressed_name_length(name);
    size_t last = before_number(name, length);
    if (last == 0)
        return (struct thread_name){0};
    size_t prefix = before_number(name, last);
    long thread = strtol(name + last + 1, NULL, 10);
    if (prefix == 0 || thread == 0 || length - last > 6)
        return (struct thread_name){.length = length};
    bool likely = ends_with(name, prefix, DEFAULT_PREFIX) ||
                  (thread < MOST_LIKELY_THREADS && thread < strtol(name + prefix + 1, NULL, 10));
    return (struct thread_name){length, last, (int)thread, likely};
}

static void explain(struct sniffed *sniffed, struct stream *text, const char *head, size_t length)
{
    bool has_line = memchr(head, '\n', length) != NULL;
    sniffed->is_empty = length == 0;
    if (!has_line && length > MAX_LINE_BYTES) {
        sniffed->problem = xstrdup("line 1 is longer than the limit of 65,536 bytes");
        return;
    }
    stream_skip(text, length);
    sniffed->is_unreadable = stream_state(text) == STREAM_DAMAGED;
    if (sniffed->is_unreadable || (stream_state(text) == STREAM_CUT && !has_line))
        sniffed->problem = xstrdup(stream_problem(text));
    else if (!has_line && length > 0)
        sniffed->problem = xstrdup("it has no whole line");
}

/* The logs of a run directory are seldom needed, and have their own reader. */
static bool is_worth_reading_now(const struct catalog *catalog, const struct sniffed *sniffed)
{
    const struct source *file = sniffed->file;
    return sniffed->reader != NULL && sniffed->reader->begin != NULL &&
           sniffed->reader->role != ROLE_INCIDENTAL && scope_is_plain(&catalog->options->scope) &&
           !(catalog->options->merge && scope_has_window(&catalog->options->scope)) &&
           file->parent != NULL && !source_opens_quickly(file) &&
           fnmatch("transactions*.log.gz", file->name, 0) != 0;
}

/* Reads the file with those that seem to be of its run. Their siblings may yet show otherwise. */
static void begin_reading(struct catalog *catalog, struct sniffed *sniffed, struct stream *text)
{
    const struct source *file = sniffed->file;
    struct thread_name name = thread_name_parse(file->name);
    struct sniffed *first = sniffed;
    if (name.length > 0 && sniffed->reader->role == ROLE_LOGS) {
        char *key =
            xformat("%p %p %.*s", (void *)file->parent, (const void *)sniffed->reader,
                    (int)(name.likely_thread ? name.short_length : name.length), file->name);
        size_t known = catalog->begun_runs.count;
        size_t run = name_index_add(&catalog->begun_runs, key);
        if (run == known)
            *APPEND(catalog->first_files, known) = catalog->count - 1;
        first = &catalog->files[catalog->first_files[run]];
        xfree(key);
    }
    first->begun = sniffed->reader->begin(first->begun, catalog->options, file, text);
}

void catalog_visit(void *context, const struct source *file, struct stream *stream)
{
    struct catalog *catalog = context;
    struct stream *text = stream_as_text(stream);
    struct sniffing sniffing = {.source = file,
                                .options = catalog->options,
                                .is_expected = file->parent == NULL ||
                                               thread_name_parse(file->name).length > 0};
    sniffing.length = stream_peek(text, HEAD_BYTES, &sniffing.head);
    const struct reader *reader = reader_for(&sniffing);
    struct sniffed *sniffed = APPEND(catalog->files, catalog->count);
    *sniffed = (struct sniffed){.file = file,
                                .reader = reader,
                                .early_s = sniffing.early_s,
                                .refusal = sniffing.refusal,
                                .failure = sniffing.failure};
    sniffed->has_progress =
        reader != NULL && reader->role == ROLE_OUTPUT &&
        memmem(sniffing.head, sniffing.length, "progress", strlen("progress")) != NULL;
    if (reader == NULL)
        explain(sniffed, text, sniffing.head, sniffing.length);
    if (is_worth_reading_now(catalog, sniffed))
        begin_reading(catalog, sniffed, text);
    else
        stream_close(text);
}

static int compare_sniffed(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const struct sniffed *)left)->file;
    uintptr_t b = (uintptr_t)((const struct sniffed *)right)->file;
    return (a > b) - (a < b);
}

struct sniffed *catalog_find(struct catalog *catalog, const struct source *file)
{
    if (!catalog->is_sorted)
        qsort(catalog->files, catalog->count, sizeof *catalog->files, compare_sniffed);
    catalog->is_sorted = true;
    return bsearch(&(struct sniffed){.file = file}, catalog->files, catalog->count,
                   sizeof *catalog->files, compare_sniffed);
}

void catalog_free(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->count; i++) {
        struct sniffed *sniffed = &catalog->files[i];
        if (sniffed->begun != NULL)
            sniffed->reader->abandon(sniffed->begun);
        xfree(sniffed->refusal);
        xfree(sniffed->failure);
        xfree(sniffed->problem);
    }
    xfree(catalog->files);
    xfree(catalog->first_files);
    name_index_free(&catalog->begun_runs);
}

struct candidate {
    const struct found *found;
    const struct reader *reader;
    struct thread_name name; /* zero unless it can be a thread file */
    size_t name_length;      /* of what names its run */
    int64_t early_s;
    size_t part;
    int thread;
};

static struct candidate describe(const struct found *found, struct catalog *catalog)
{
    struct candidate candidate = {.found = found, .early_s = UNKNOWN};
    const struct source *source = found->source;
    if (source->is_folder) {
        candidate.reader = reader_for(&(struct sniffing){.source = source});
        return candidate;
    }
    const struct sniffed *sniffed = catalog_find(catalog, source);
    candidate.reader = sniffed->reader;
    if (sniffed->reader != NULL)
        candidate.early_s = sniffed->early_s;
    if (sniffed->reader != NULL ? sniffed->reader->role == ROLE_LOGS : sniffed->failure == NULL)
        candidate.name = thread_name_parse(source->name);
    /* A thread's damage is the run's, and the reader says what it is. */
    if (candidate.name.length > 0 && sniffed->is_unreadable)
        candidate.reader = &transaction_log_reader;
    return candidate;
}

static char *key_of(const struct candidate *candidate, size_t name_length)
{
    const struct found *found = candidate->found;
    return xformat("%s/%.*s", found->place, (int)name_length, found->source->name);
}

/* Whether the index has the start of the candidate's name, after adding it if `add` is set. */
static bool has_name(struct name_index *index, const struct candidate *candidate, size_t length,
                     bool add)
{
    if (length == 0)
        return false;
    char *key = key_of(candidate, length);
    size_t number = add ? name_index_add(index, key) : name_index_find(index, key);
    xfree(key);
    return number != SIZE_MAX;
}

/* A last number is a thread if the name without it is there, and is none if others follow it. */
static void settle_threads(struct candidate *candidates, size_t count)
{
    struct name_index whole = {0};
    struct name_index shortened = {0};
    for (struct candidate *file = candidates; file < candidates + count; file++) {
        has_name(&whole, file, file->name.length, true);
        has_name(&shortened, file, file->name.short_length, true);
    }
    for (struct candidate *file = candidates; file < candidates + count; file++) {
        bool is_thread =
            !has_name(&shortened, file, file->name.length, false) &&
            (file->name.likely_thread || has_name(&whole, file, file->name.short_length, false));
        file->name_length = is_thread ? file->name.short_length : file->name.length;
        file->thread = is_thread ? file->name.thread : 0;
    }
    name_index_free(&whole);
    name_index_free(&shortened);
}

static void number_parts(struct candidate *candidates, size_t count)
{
    struct name_index keys = {0};
    for (size_t i = 0; i < count; i++) {
        struct candidate *file = &candidates[i];
        char *key = file->name_length > 0 ? key_of(file, file->name_length) : xformat("%zu", i);
        file->part = name_index_add(&keys, key);
        xfree(key);
    }
    name_index_free(&keys);
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    if (a->part != b->part)
        return a->part < b->part ? -1 : 1;
    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    return (a->found > b->found) - (a->found < b->found);
}

/* "try1" for try1.out, try1.err.gz, try1.4001.2 and the folder try1. */
static char *stem_of(const struct candidate *candidate)
{
    const char *name = candidate->found->source->name;
    size_t length =
        candidate->name_length > 0 ? candidate->name_length : uncompressed_name_length(name);
    const char *dot = candidate->found->source->is_folder ? NULL : memrchr(name, '.', length);
    return xstrndup(name, dot != NULL && dot > name ? (size_t)(dot - name) : length);
}

static void add_part(struct parts *parts, const struct candidate *files, size_t count)
{
    struct part *part = APPEND(parts->items, parts->count);
    const struct found *first = files[0].found;
    for (size_t i = 0; i < count; i++) {
        first = files[i].found < first ? files[i].found : first;
        if (i > 0 && files[i].thread == files[i - 1].thread) {
            part->twin = files[i].found->source;
            continue;
        }
        *APPEND(part->files, part->file_count) = files[i].found->source;
        if (part->reader == NULL || files[i].reader == &transaction_log_reader)
            part->reader = files[i].reader;
    }
    part->input = first->input;
    part->place = first->place;
    part->stem = stem_of(&files[0]);
    part->threads = files[0].name_length > 0 ? files[count - 1].thread + 1 : 0;
}

/* The first of the files from which on all seem to start before those in front; else `count`. */
static size_t find_older_threads(const struct candidate *files, size_t count)
{
    int64_t *latest_s = xcalloc(count + 1, sizeof *latest_s);
    for (size_t i = count; i-- > 0;)
        latest_s[i] = files[i].early_s > latest_s[i + 1] ? files[i].early_s : latest_s[i + 1];
    size_t older = 0;
    for (int64_t earliest_s = INT64_MAX; older < count; older++) {
        int64_t early_s = files[older].early_s;
        if (early_s == UNKNOWN)
            continue;
        if (earliest_s != INT64_MAX && latest_s[older] + START_SPREAD_S <= earliest_s)
            break;
        earliest_s = early_s < earliest_s ? early_s : earliest_s;
    }
    xfree(latest_s);
    return older;
}

/* Widens the time in which the files were written by what chance could have left empty. Both ends
 * are NAN if they do not tell. */
static struct span time_written(const struct candidate *files, size_t count)
{
    struct parts one = {0};
    add_part(&one, files, count);
    struct input_options options = INPUT_OPTIONS_DEFAULT;
    options.skip_bad_rows = true;
    struct read_request request = {
        .files = one.items->files, .count = one.items->file_count, .options = &options};
    struct runs runs = {0};
    struct error found_again_later;
    struct span span = {NAN, NAN};
    if (one.items->reader->read(&request, &runs, &found_again_later)) {
        for (const struct run *run = runs.items; run < runs.items + runs.count; run++) {
            double start_s = count_to_double(run->coverage.start_unix_us) / US_PER_S;
            double rows = count_to_double(run->sampling.rows);
            double slack_s =
                rows >= TELLING_ROWS ? TELLING_ROWS * run->coverage.duration_s / rows : NAN;
            /* An aggregated log has a row for each interval, even an empty one. */
            if (run->kind == KIND_AGGREGATE_LOG)
                slack_s = 0;
            span.start_s = fmin(span.start_s, start_s - slack_s);
            span.end_s = fmax(span.end_s, start_s + run->coverage.duration_s + slack_s);
        }
    }
    runs_free(&runs);
    parts_free(&one);
    return span;
}

/* Where a process id comes round again, as in a container, a run with fewer threads overwrites only
 * the first files of the one before. */
static void add_parts_by_age(struct parts *parts, const struct candidate *files, size_t count)
{
    for (bool is_stale = false; count > 0; is_stale = true) {
        size_t own = find_older_threads(files, count);
        if (own < count &&
            !(time_written(files + own, count - own).end_s <= time_written(files, own).start_s))
            own = count;
        add_part(parts, files, own);
        parts->items[parts->count - 1].is_stale = is_stale;
        files += own;
        count -= own;
    }
}

struct parts parts_make(const struct found *found, size_t count, struct catalog *catalog)
{
    struct candidate *candidates = xcalloc(count, sizeof *candidates);
    for (size_t i = 0; i < count; i++)
        candidates[i] = describe(&found[i], catalog);
    settle_threads(candidates, count);
    number_parts(candidates, count);
    qsort(candidates, count, sizeof *candidates, compare_candidates);
    struct parts parts = {0};
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && candidates[end].part == candidates[start].part)
            end++;
        add_parts_by_age(&parts, &candidates[start], end - start);
    }
    xfree(candidates);
    return parts;
}

void parts_free(struct parts *parts)
{
    for (size_t i = 0; i < parts->count; i++) {
        xfree(parts->items[i].files);
        xfree(parts->items[i].stem);
    }
    xfree(parts->items);
}
