#include "analyze/readers/reader.h"

#define READER_ADDRESS(reader) &(reader),
static const struct reader *const readers[] = {EACH_READER(READER_ADDRESS)};

const struct reader *reader_for(struct sniffing *sniffing)
{
    const struct reader *best = NULL;
    enum likeness most = LIKENESS_NONE;
    sniffing->early_s = UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(readers) && most != LIKENESS_SURE; i++) {
        enum reader_role role = readers[i]->role;
        if ((role == ROLE_RUN_FOLDER || role == ROLE_FOLDER_OF_RUNS) != sniffing->source->is_folder)
            continue;
        enum likeness likeness = readers[i]->sniff(sniffing);
        if (likeness > most) {
            best = readers[i];
            most = likeness;
        }
    }
    return best;
}

bool reader_precedes(const struct reader *a, const struct reader *b)
{
    size_t i = 0;
    while (readers[i] != a && readers[i] != b)
        i++;
    return readers[i] != b;
}

char *reader_names(void)
{
    struct text names = {0};
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        if (i > 0 && strcmp(readers[i]->name, readers[i - 1]->name) == 0)
            continue;
        if (i > 0)
            text_add(&names, i + 1 < COUNT_OF(readers) ? ", " : " or ");
        text_add(&names, readers[i]->name);
    }
    return text_take(&names);
}

static void forget_impossible(struct run *run)
{
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        if (distribution_forget_impossible(&run->measures[measure]))
            warnings_add(&run->warnings, WARNING_CORRECTED,
                         "the minimum, mean, maximum and percentiles of %s cannot all be true, so "
                         "those in doubt are unknown",
                         measure_name((enum measure)measure));
}

static bool read_plainly(const struct reader *reader, const struct read_request *request,
                         struct runs *runs, struct error *error)
{
    size_t first = runs->count;
    bool ok = reader->read(request, runs, error);
    for (size_t i = first; reader->role != ROLE_FOLDER_OF_RUNS && i < runs->count; i++) {
        runs->items[i].coverage.only_script = request->options->scope.script;
        forget_impossible(&runs->items[i]);
    }
    return ok;
}

/* Each of the runs that were read whole may need other options, and so a reading of its own. */
static bool read_each(const struct reader *reader, const struct read_request *request,
                      const struct runs *whole, struct runs *runs, struct error *error)
{
    struct runs read = {0};
    struct input_options last = INPUT_OPTIONS_DEFAULT;
    bool ok = true;
    for (size_t i = 0; ok && i < whole->count; i++) {
        struct input_options options = *request->options;
        struct error miss;
        ok = scope_make_plain(&options.scope, &whole->items[i], request->summary,
                              reader->kind.counts_seconds, &miss, error);
        /* --script asks for the runs that have it, but a window can miss a run that died early. */
        bool lacks_script =
            request->options->scope.script_name != NULL && options.scope.script == UNKNOWN;
        if (ok && miss.message[0] != '\0')
            warnings_add(&runs->warnings,
                         lacks_script ? WARNING_LEFT_OUT : WARNING_LEFT_OUT_UNASKED,
                         "left out %s: %s", whole->items[i].source, miss.message);
        if (!ok || miss.message[0] != '\0')
            continue;
        if (read.count == 0 || options.scope.from_us != last.scope.from_us ||
            options.scope.to_us != last.scope.to_us || options.scope.script != last.scope.script) {
            struct read_request plain = *request;
            plain.options = &options;
            last = options;
            runs_free(&read);
            ok = read_plainly(reader, &plain, &read, error) &&
                 (read.count == whole->count ||
                  FAIL(error, "%s changed while being read", whole->items[i].source));
        }
        if (ok) {
            *runs_add(runs, &reader->kind) = read.items[i];
            run_init(&read.items[i], &reader->kind);
        }
    }
    runs_free(&read);
    return ok;
}

bool reader_run(const struct reader *reader, const struct read_request *request, struct runs *runs,
                struct error *error)
{
    if (scope_is_plain(&request->options->scope) || reader->role == ROLE_FOLDER_OF_RUNS)
        return read_plainly(reader, request, runs, error);
    struct input_options options = *request->options;
    options.scope = SCOPE_ALL;
    options.slice_us = 0;
    options.slowest_count = 0;
    struct read_request first = *request;
    first.options = &options;
    struct runs whole = {0};
    bool ok =
        reader->read(&first, &whole, error) && read_each(reader, request, &whole, runs, error);
    runs_free(&whole);
    return ok;
}

void reader_note_cut(struct runs *runs, size_t first, const char *cut)
{
    for (size_t i = first; cut != NULL && i < runs->count; i++) {
        warnings_add(&runs->items[i].warnings, WARNING_CUT_SHORT,
                     "%s: its compressed data ends early", cut);
    }
}

void bad_rows_add(struct bad_rows *bad, int64_t count, struct place place, const char *problem)
{
    if (bad->count == 0 && count > 0)
        bad->first = xformat("%s, line %" PRId64 ": %s", place.path, place.line, problem);
    bad->count += count;
}

bool bad_rows_allowed(const struct bad_rows *bad, const struct input_options *options,
                      struct error *error)
{
    return bad->count == 0 || options->skip_bad_rows ||
           FAIL(error, "%s; --skip-bad-rows leaves such rows out", bad->first);
}

void bad_rows_warn(const struct bad_rows *bad, struct warnings *warnings)
{
    if (bad->count > 0)
        warnings_add(warnings, WARNING_BAD_ROWS, "left out %" PRId64 " bad row%s; the first: %s",
                     bad->count, bad->count == 1 ? "" : "s", bad->first);
}
