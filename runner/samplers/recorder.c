#include "runner/samplers/sampler.h"

#include <inttypes.h>
#include <string.h>

#include "console.h"

#define MAX_WARNINGS 12
#define MAX_NAME_LENGTH 150

/* Keeps the file of events small on a server where somebody is always blocked. */
#define EVENT_LINES_AT_ONCE 600
#define EVENT_LINES_PER_S 2

/* The kernel counts in ticks, of which a shorter stretch holds too few. */
#define SHORTEST_VALUES_US (200 * US_PER_MS)

static void give_up(struct recorder *recorder, const char *why)
{
    if (!recorder->failed)
        console_warning(WARNING_SERVER_STATS, "%s; the run goes on without sampling the server",
                        why);
    recorder->failed = true;
}

void recorder_open(struct recorder *recorder, const char *directory)
{
    *recorder = (struct recorder){.directory = directory};
    struct error error;
    if (!sink_create(&recorder->stats_file, directory, SERVER_STATS_FILE, &error) ||
        !sink_create(&recorder->tracks_file, directory, TRACKS_FILE, &error))
        give_up(recorder, error.message);
}

/* The server's and libpq's messages can span lines. */
static void make_one_line(struct text *text)
{
    size_t kept = 0;
    for (size_t i = 0; i < text->length; i++) {
        bool space = (unsigned char)text->data[i] <= ' ';
        if (!space)
            text->data[kept++] = text->data[i];
        else if (kept > 0 && text->data[kept - 1] != ' ')
            text->data[kept++] = ' ';
    }
    text->length = kept;
    text_add(text, "");
}

PRINTF_LIKE(3)
static void write_line(struct recorder *recorder, struct sink *file, const char *format, ...)
{
    struct text line = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&line, format, arguments);
    va_end(arguments);
    make_one_line(&line);
    text_add_char(&line, '\n');
    if (!recorder->failed && !sink_write(file, line.data, line.length)) {
        text_clear(&line);
        text_printf(&line, "cannot write %s: %s", file->path, strerror(file->last_errno));
        give_up(recorder, line.data);
    }
    text_free(&line);
}

int recorder_wait_event(struct recorder *recorder, const char *name)
{
    struct name_index *names = &recorder->wait_events;
    size_t number = name_index_find(names, name);
    if (number != SIZE_MAX)
        return (int)number;
    if (names->count == SERVER_STATS_MAX_EVENTS)
        return SERVER_STATS_MAX_EVENTS - 1;
    number = name_index_add(names, names->count < SERVER_STATS_MAX_EVENTS - 1 ? name : "other");
    write_line(recorder, &recorder->stats_file, "event %zu %.*s", number, MAX_NAME_LENGTH,
               names->names[number]);
    return (int)number;
}

static void add_figure(struct text *line, int64_t figure)
{
    if (figure < 0)
        text_add(line, " -");
    else
        text_printf(line, " %" PRId64, figure);
}

void recorder_sample(struct recorder *recorder, const struct server_sample *sample)
{
    int64_t start_ms = sample->start_us / US_PER_MS;
    int64_t end_ms = sample->end_us / US_PER_MS;
    if (start_ms < 0 || end_ms <= start_ms)
        return;
    struct text line = {0};
    text_printf(&line, "sample %" PRId64 " %" PRId64 " %" PRId64, start_ms, end_ms, sample->polls);
    add_figure(&line, sample->wal_bytes);
    add_figure(&line, sample->buffers_written);
    add_figure(&line, sample->autovacuum_workers);
    for (size_t i = 0; i < recorder->wait_events.count; i++)
        if (sample->backends[i] > 0)
            text_printf(&line, " %zu:%" PRId64, i, sample->backends[i]);
    write_line(recorder, &recorder->stats_file, "%s", line.data);
    text_free(&line);
}

void recorder_checkpoint(struct recorder *recorder, int64_t number, int64_t start_us,
                         int64_t end_us)
{
    if (end_us <= 0)
        return;
    write_line(recorder, &recorder->stats_file, "checkpoint %" PRId64 " %" PRId64 " %" PRId64,
               number, start_us > 0 ? start_us / US_PER_MS : 0,
               (end_us + US_PER_MS - 1) / US_PER_MS);
}

void recorder_value(struct recorder *recorder, const char *track, const char *unit, double value)
{
    size_t number = name_index_find(&recorder->tracks, track);
    if (!isfinite(value) ||
        (number == SIZE_MAX && recorder->tracks.count == TRACKS_FILE_MAX_TRACKS))
        return;
    if (number == SIZE_MAX) {
        number = name_index_add(&recorder->tracks, track);
        write_line(recorder, &recorder->tracks_file, "track %zu %s %s", number, track, unit);
    }
    text_printf(&recorder->values, value < 1e5 ? " %zu:%.5g" : " %zu:%.0f", number, value);
}

void recorder_end_values(struct recorder *recorder, int64_t start_us, int64_t end_us)
{
    if (recorder->values.length > 0 && start_us >= 0 && end_us - start_us >= SHORTEST_VALUES_US)
        write_line(recorder, &recorder->tracks_file, "values %" PRId64 " %" PRId64 "%s",
                   start_us / US_PER_MS, end_us / US_PER_MS, recorder->values.data);
    text_free(&recorder->values);
}

static void write_event(struct recorder *recorder, struct ongoing_event *ongoing)
{
    struct event event = ongoing->event;
    if (recorder->failed || event.subject == NULL || event.span.end_s <= ongoing->written_until_s)
        return;
    if ((double)recorder->event_lines >
        EVENT_LINES_AT_ONCE + EVENT_LINES_PER_S * event.span.end_s) {
        recorder_warn(recorder, "lock waits and autovacuums came too often for all to be recorded");
        return;
    }
    event.span.start_s = fmax(event.span.start_s, 0);
    recorder->event_lines++;
    ongoing->written_until_s = event.span.end_s;
    struct error error;
    if (!run_events_append(recorder->directory, &event, &error))
        give_up(recorder, error.message);
}

void recorder_event_goes_on(struct recorder *recorder, struct ongoing_event *ongoing)
{
    const struct span *span = &ongoing->event.span;
    double unwritten_s = span->end_s - fmax(span->start_s, ongoing->written_until_s);
    if (unwritten_s >= fmax(1, (span->end_s - span->start_s) / 10))
        write_event(recorder, ongoing);
}

void recorder_event_ends(struct recorder *recorder, struct ongoing_event *ongoing)
{
    write_event(recorder, ongoing);
    event_free(&ongoing->event);
    *ongoing = (struct ongoing_event){0};
}

void recorder_warn(struct recorder *recorder, const char *format, ...)
{
    struct text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    make_one_line(&message);
    size_t known = recorder->given.count;
    if (known < MAX_WARNINGS)
        warnings_add(&recorder->given, WARNING_SERVER_STATS, "%s", message.data);
    if (recorder->given.count > known) {
        write_line(recorder, &recorder->stats_file, "warning %s", message.data);
        console_warning(warning_code_of_sampler(message.data), "%s", message.data);
    }
    text_free(&message);
}
