#include "event.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

#include "text.h"
#include "units.h"

static const char *const kind_names[EVENT_KIND_COUNT] = {
    [EVENT_CHECKPOINT] = "checkpoint",
    [EVENT_AUTOVACUUM] = "autovacuum",
    [EVENT_LOCK] = "lock",
    [EVENT_SERVER_DOWN] = "server-down",
    [EVENT_PAUSE] = "pause",
    [EVENT_ERROR] = "error",
    [EVENT_ABORT] = "abort",
};

const char *event_kind_name(enum event_kind kind)
{
    return kind_names[kind];
}

char *event_format(const struct event *event)
{
    json_t *object = json_pack("{ss sI sI sI so* so*}", "kind", kind_names[event->kind], "start_us",
                               (json_int_t)llround(event->span.start_s * US_PER_S), "end_us",
                               (json_int_t)llround(event->span.end_s * US_PER_S), "count",
                               (json_int_t)event->count, "subject",
                               event->subject != NULL ? json_of_text(event->subject) : NULL, "text",
                               event->text != NULL ? json_of_text(event->text) : NULL);
    char *line = json_as_line(object, JSON_COMPACT);
    json_decref(object);
    return line;
}

bool event_parse(const char *line, size_t length, struct event *event)
{
    const char *kind = NULL;
    const char *subject = NULL;
    const char *text = NULL;
    json_int_t start_us = 0;
    json_int_t end_us = 0;
    json_int_t count = 0;
    json_t *object = json_loadb(line, length, 0, NULL);
    bool sound =
        json_unpack(object, "{ss sI sI s?I s?s s?s}", "kind", &kind, "start_us", &start_us,
                    "end_us", &end_us, "count", &count, "subject", &subject, "text", &text) == 0 &&
        start_us <= end_us && count >= 0 && count < INT64_C(1) << 40;
    if (sound) {
        *event = (struct event){
            .span = {(double)start_us / US_PER_S, (double)end_us / US_PER_S},
            .count = count,
            .subject = xstrdup_or_null(subject),
            .text = xstrdup_or_null(text),
        };
        while (event->kind < EVENT_KIND_COUNT && strcmp(kind_names[event->kind], kind) != 0)
            event->kind++;
    }
    json_decref(object);
    return sound;
}

bool event_lock_is_own(const struct event *lock)
{
    const char *application = lock->subject != NULL ? strchr(lock->subject, '(') : NULL;
    return same_text(application, "(pgtally-run)") || same_text(application, "(pgbench)");
}

void event_free(struct event *event)
{
    xfree(event->subject);
    xfree(event->text);
}
