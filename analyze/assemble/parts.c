#include "analyze/assemble/assemble.h"

#include <fnmatch.h>
#include <stdlib.h>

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

/* What the scan found out about all files. */
struct catalog {
    const struct input_options *options; /* of the input that is being scanned */
    struct sniffed *files;               /* sorted by address, once the scan is over */
    size_t count;
    struct name_index begun_runs; /* the runs that were read during the scan */
    size_t *first_files;          /* the index of the first file of each */
};

/* The length of a file's name without an ending such as ".gz". */
static size_t uncompressed_name_length(const char *name)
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

/* Notes why no reader could judge a file. */
static void explain(struct sniffed *sniffed, struct stream *text, const char *head, size_t length)
{
    bool has_line = memchr(head, '\n', length) != NULL;
    sniffed->is_empty = length == 0;
    sniffed->only_line = only_line_of(head, length);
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

/* A member of a compressed archive or a pipe is slow to come back to, so it is read during the
 * scan. The logs of a run directory are not: they are seldom needed, and have their own reader. */
static bool is_worth_reading_now(const struct catalog *catalog, const struct sniffed *sniffed)
{
    const struct source *file = sniffed->found.source;
    return sniffed->reader != NULL && sniffed->reader->begin != NULL &&
           sniffed->reader->role != ROLE_INCIDENTAL && scope_is_plain(&catalog->options->scope) &&
           !(catalog->options->merge && scope_has_window(&catalog->options->scope)) &&
           file->parent != NULL && !source_opens_quickly(file) &&
           fnmatch("transactions*.log.gz", file->name, 0) != 0;
}

/* Reads the file into the run that its name suggests. Files that come later may show otherwise. */
static void begin_reading(struct catalog *catalog, struct sniffed *sniffed, struct stream *text)
{
    const struct source *file = sniffed->found.source;
    struct thread_name name = thread_name_parse(file->name);
    struct sniffed *first = sniffed;
    if (name.length > 0 && sniffed->reader->role == ROLE_LOGS) {
        char *prefix = xstrndup(file->name, name.likely_thread ? name.short_length : name.length);
        char *key = composite_key("%zu %s %s", (size_t)file->parent, sniffed->reader->name, prefix);
        size_t known = catalog->begun_runs.count;
        size_t run = number_key(&catalog->begun_runs, key);
        if (run == known)
            *APPEND(catalog->first_files, known) = catalog->count - 1;
        first = &catalog->files[catalog->first_files[run]];
    }
    first->begun = sniffed->reader->begin(first->begun, catalog->options, file, text);
}

static void catalog_visit(void *context, const struct source *file, struct stream *stream)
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
    *sniffed = (struct sniffed){.found = sniffing, .reader = reader};
    sniffed->has_progress =
        reader != NULL && reader->role == ROLE_OUTPUT && head_has(&sniffing, "progress");
    if (reader == NULL)
        explain(sniffed, text, sniffing.head, sniffing.length);
    if (is_worth_reading_now(catalog, sniffed))
        begin_reading(catalog, sniffed, text);
    else
        stream_close(text);
}

static int compare_sniffed(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const struct sniffed *)left)->found.source;
    uintptr_t b = (uintptr_t)((const struct sniffed *)right)->found.source;
    return ORDER_OF(a, b);
}

bool inputs_scan(struct inputs *inputs, struct error *error)
{
    struct catalog *catalog = inputs->catalog = xcalloc(1, sizeof *catalog);
    for (struct input *input = inputs->items; input < END_OF(inputs->items, inputs->count);
         input++) {
        catalog->options = &input->options;
        input->root = source_scan(input->path, catalog_visit, catalog, error);
        if (input->root == NULL)
            return false;
    }
    if (catalog->count > 0)
        qsort(catalog->files, catalog->count, sizeof *catalog->files, compare_sniffed);
    return true;
}

void inputs_close(struct inputs *inputs)
{
    const struct catalog *catalog = inputs->catalog;
    for (size_t i = 0; catalog != NULL && i < catalog->count; i++)
        if (catalog->files[i].begun != NULL)
            catalog->files[i].reader->abandon(catalog->files[i].begun);
    for (size_t i = 0; i < inputs->count; i++)
        source_free(inputs->items[i].root);
    if (catalog != NULL)
        xfree(catalog->files);
}

struct sniffed *inputs_sniffed(const struct inputs *inputs, const struct source *file)
{
    if (file->is_folder)
        return NULL;
    return bsearch(&(struct sniffed){.found.source = file}, inputs->catalog->files,
                   inputs->catalog->count, sizeof(struct sniffed), compare_sniffed);
}

/* A file or folder on its way into a part. */
struct candidate {
    const struct source *source;
    const struct input *input;
    const char *group;
    size_t order; /* in which it was found */
    const struct reader *reader;
    struct thread_name name; /* zero unless it can be a thread file */
    size_t name_length;      /* of the start of its name that names its run */
    int64_t early_s;
    size_t part;
    int thread;
};

static void identify(const struct inputs *inputs, struct candidate *file)
{
    const struct sniffed *sniffed = inputs_sniffed(inputs, file->source);
    file->early_s = sniffed != NULL && sniffed->reader != NULL ? sniffed->found.early_s : UNKNOWN;
    if (sniffed == NULL) {
        file->reader = reader_for(&(struct sniffing){.source = file->source});
        return;
    }
    file->reader = sniffed->reader;
    if (sniffed->reader != NULL ? sniffed->reader->role == ROLE_LOGS
                                : sniffed->found.failure == NULL)
        file->name = thread_name_parse(file->source->name);
    /* An unreadable thread file damages its whole run, and the log reader reports how. */
    if (file->name.length > 0 && sniffed->is_unreadable)
        file->reader = &transaction_log_reader;
}

/* The path of the file within its group, up to this length of its name. */
static char *path_in_group(const struct candidate *file, size_t name_length)
{
    return xformat("%s/%.*s", file->group, (int)name_length, file->source->name);
}

/* The 300 of "a.15.300" is a thread if "a.15" is there too, and a process id if "a.15.300.1" is. */
static void number_threads_and_parts(struct candidate *files, size_t count)
{
    struct name_index whole = {0}, shortened = {0}, parts = {0};
    memory_context_open();
    for (struct candidate *file = files; file < END_OF(files, count); file++) {
        if (file->name.length > 0)
            number_key(&whole, path_in_group(file, file->name.length));
        if (file->name.short_length > 0)
            number_key(&shortened, path_in_group(file, file->name.short_length));
    }
    for (struct candidate *file = files; file < END_OF(files, count); file++) {
        struct thread_name name = file->name;
        bool is_thread = name.short_length > 0 &&
                         name_index_uses(&shortened, path_in_group(file, name.length)) == 0 &&
                         (name.likely_thread ||
                          name_index_uses(&whole, path_in_group(file, name.short_length)) > 0);
        file->name_length = is_thread ? name.short_length : name.length;
        file->thread = is_thread ? name.thread : 0;
        file->part = number_key(&parts, name.length > 0 ? path_in_group(file, file->name_length)
                                                        : xformat("%zu", file->order));
    }
    memory_context_close();
}

static int by_part_and_thread(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    return ORDER_OF(a->part, b->part) ?: ORDER_OF(a->thread, b->thread) ?: ORDER_OF(a->order, b->order);
}

static char *base_name_of(const struct candidate *file)
{
    const char *name = file->source->name;
    size_t length = file->name_length > 0 ? file->name_length : uncompressed_name_length(name);
    const char *dot = file->source->is_folder ? NULL : memrchr(name, '.', length);
    return xstrndup(name, dot != NULL && dot > name ? (size_t)(dot - name) : length);
}

static struct part part_of(const struct candidate *files, size_t count)
{
    struct part part = {.base_name = base_name_of(&files[0]),
                        .threads = files[0].name_length > 0 ? files[count - 1].thread + 1 : 0};
    const struct candidate *first = &files[0];
    for (size_t i = 0; i < count; i++) {
        first = files[i].order < first->order ? &files[i] : first;
        if (i > 0 && files[i].thread == files[i - 1].thread) {
            part.repeated_file = files[i].source->path;
            continue;
        }
        *APPEND(part.files, part.file_count) = files[i].source;
        if (part.reader == NULL || files[i].reader == &transaction_log_reader)
            part.reader = files[i].reader;
    }
    part.input = first->input;
    part.group = first->group;
    return part;
}

/* The index from which on all files seem to start before those in front of them, or `count`. */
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

/* The time in which the files were written, widened by a pause that sparse rows could have had by
 * chance. Both ends are NAN if the files do not tell. */
static struct span time_written(const struct candidate *files, size_t count)
{
    struct part part = part_of(files, count);
    struct input_options options = INPUT_OPTIONS_DEFAULT;
    options.skip_bad_rows = true;
    struct read_request request = {
        .files = part.files, .count = part.file_count, .options = &options};
    struct runs runs = {0};
    struct error found_again_later;
    struct span span = {NAN, NAN};
    if (part.reader != NULL && part.reader->read(&request, &runs, &found_again_later)) {
        for (const struct run *run = runs.items; run < END_OF(runs.items, runs.count); run++) {
            double start_s = count_to_double(run->coverage.start_unix_us) / US_PER_S;
            double rows = count_to_double(run->sampling.rows);
            double slack_s =
                rows >= TELLING_ROWS ? TELLING_ROWS * run->coverage.duration_s / rows : NAN;
            /* An aggregated log has a row for each interval, even an empty one. */
            if (run->kind->sums_intervals)
                slack_s = 0;
            span.start_s = fmin(span.start_s, start_s - slack_s);
            span.end_s = fmax(span.end_s, start_s + run->coverage.duration_s + slack_s);
        }
    }
    runs_free(&runs);
    return span;
}

/* Where a process id comes round again, as in a container, a run with fewer threads overwrites only
 * the first files of the one before. */
static void add_parts_by_age(struct parts *parts, const struct candidate *files, size_t count)
{
    for (bool is_older = false; count > 0; is_older = true) {
        size_t own = find_older_threads(files, count);
        if (own < count &&
            !(time_written(files + own, count - own).end_s <= time_written(files, own).start_s))
            own = count;
        *APPEND(parts->items, parts->count) = part_of(files, own);
        parts->items[parts->count - 1].is_older = is_older;
        files += own;
        count -= own;
    }
}

/* Frees the candidates, of which there is one for every file. */
static struct parts parts_of(const struct inputs *inputs, struct candidate *files, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        files[i].order = i;
        identify(inputs, &files[i]);
    }
    number_threads_and_parts(files, count);
    qsort(files, count, sizeof *files, by_part_and_thread);
    struct parts parts = {0};
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && files[end].part == files[start].part)
            end++;
        add_parts_by_age(&parts, &files[start], end - start);
    }
    xfree(files);
    return parts;
}

struct parts parts_of_folder(const struct inputs *inputs, const struct part *folder)
{
    const struct source *source = folder->files[0];
    struct candidate *files = xcalloc(source->child_count, sizeof *files);
    for (size_t i = 0; i < source->child_count; i++)
        files[i] =
            (struct candidate){.source = source->children[i], .input = folder->input, .group = ""};
    return parts_of(inputs, files, source->child_count);
}

/* The input's label, window and folder, so that the group of a subfolder starts with that of its
 * parent. A file that is given again, as when a run is compared with itself, is read again in a
 * group of its own; `given` counts the files so far. */
static char *group_of(const struct input *input, bool arguments_are_sides, struct name_index *given)
{
    char *path = absolute_path(input->path);
    if (arguments_are_sides)
        path[uncompressed_name_length(path)] = '\0';
    size_t number = number_key(given, composite_key("%s %s %s", input->label, input->window, path));
    strrchr(path, '/')[1] = '\0';
    char *side = composite_key("%zu %s %s", given->uses[number], input->label, input->window);
    return xformat("%s%s", side, path);
}

struct parts parts_of_inputs(const struct inputs *inputs)
{
    struct candidate *files = xcalloc(inputs->count, sizeof *files);
    struct name_index given = {0};
    for (size_t i = 0; i < inputs->count; i++) {
        const struct input *input = &inputs->items[i];
        files[i] =
            (struct candidate){.source = input->root,
                               .input = input,
                               .group = group_of(input, inputs->arguments_are_sides, &given)};
    }
    return parts_of(inputs, files, inputs->count);
}
