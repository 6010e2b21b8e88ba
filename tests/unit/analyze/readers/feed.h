/* Feeds a text to the readers that take lines. Shared by unit tests and fuzzers. */
#ifndef PGTALLY_TESTS_UNIT_ANALYZE_INPUT_FEED_H
#define PGTALLY_TESTS_UNIT_ANALYZE_INPUT_FEED_H

#include <stdlib.h>
#include <string.h>

#include "analyze/readers/aggregate/aggregate.h"
#include "analyze/readers/rundir/rundir.h"
#include "analyze/readers/saved/saved.h"

struct feed {
    const char *rest;
    size_t rest_length;
};

static inline struct feed feed_of(const char *text)
{
    return (struct feed){.rest = text, .rest_length = strlen(text)};
}

static inline bool feed_saved(struct feed feed, const struct input_options *options,
                              struct runs *runs, struct error *error)
{
    struct source *file =
        source_add_bytes(source_new_folder("."), "out", feed.rest, feed.rest_length);
    file->path = file->name;
    const struct source *files[] = {file};
    bool ok = saved_output_reader.read(
        &(struct read_request){.files = files, .count = 1, .options = options}, runs, error);
    for (size_t i = 0; i < runs->count; i++)
        run_word_corrections(&runs->items[i]);
    return ok;
}

static inline bool is_aggregate_row(const char *line, size_t length)
{
    char *ended = xformat("%.*s\n", (int)length, line);
    struct sniffing sniffing = {.head = ended, .length = strlen(ended)};
    bool is_row = aggregate_rows_in_head(&sniffing, &sniffing.early_s) > 0;
    xfree(ended);
    return is_row;
}

/* A line that holds only a form feed starts another file. */
static inline bool feed_aggregate(struct feed feed, const struct input_options *options,
                                  struct runs *runs, struct error *error)
{
    struct source *folder = source_new_folder(".");
    const struct source *files[16];
    struct read_request request = {.files = files, .options = options};
    for (const char *text = feed.rest, *end = text + feed.rest_length; text != NULL;) {
        const char *seam = request.count + 1 < COUNT_OF(files)
                               ? memmem(text, (size_t)(end - text), "\f\n", 2)
                               : NULL;
        struct source *file =
            source_add_bytes(folder, "log", text, (size_t)((seam != NULL ? seam : end) - text));
        file->path = xstrdup(request.count > 0 ? "log.1" : "log");
        files[request.count++] = file;
        text = seam != NULL ? seam + 2 : NULL;
    }
    bool ok = aggregate_log_reader.read(&request, runs, error);
    source_free(folder);
    for (size_t i = 0; i < runs->count; i++)
        run_word_corrections(&runs->items[i]);
    return ok;
}

static inline void feed_server(struct feed feed, const struct input_options *options,
                               struct run *run)
{
    struct source *folder = source_new_folder(".");
    server_samples_read(source_add_bytes(folder, "samples", feed.rest, feed.rest_length),
                        &options->scope, true, run);
}

/* A track's mean in one second; NAN if there is no such track. */
static inline double value_in(const struct run *run, const char *name, double second)
{
    const struct track *track = tracks_find(&run->tracks, name);
    return track != NULL ? track_mean(track, (struct span){second, second + 1}) : NAN;
}

static inline size_t samples_in(const struct run *run)
{
    const struct track *active = tracks_find(&run->tracks, TRACK_ACTIVE);
    return active != NULL ? active->count : 0;
}

#endif
