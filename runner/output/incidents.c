#include "runner/output/output.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "redact.h"
#include "units.h"

#define MAX_MESSAGE_BYTES 200

struct event_list {
    struct event *items;
    size_t count;
};

/* A loss that may turn out to be an outage. */
struct suspicion {
    int64_t start_us;
    char *host;
    bool refused;
    bool all_lost;
    bool published;
    int64_t back_us; /* the first connection since the last setback, if there is a `next_host` */
    char *next_host;
};

struct incidents {
    atomic_bool suspicious;
    int clients;

    pthread_mutex_t lock;     /* guards the rest */
    struct event_list fresh;  /* not yet taken: one for each second, kind and subject */
    struct event_list totals; /* one for each kind and subject */
    struct suspicion suspicion;
    int disconnected; /* clients */
    int outage_count;
    double outage_s;
    bool still_down;
};

struct incidents *incidents_create(int clients)
{
    struct incidents *incidents = xcalloc(1, sizeof *incidents);
    incidents->clients = clients;
    pthread_mutex_init(&incidents->lock, NULL);
    return incidents;
}

static double seconds(int64_t time_us)
{
    return (double)time_us / US_PER_S;
}

/* A message quotes the server's data, whose bytes must not steer a terminal. */
static char *sample_of(const char *message)
{
    char *sample = redact_message(message);
    size_t length = 0;
    for (; length < MAX_MESSAGE_BYTES && sample[length] != '\0' && sample[length] != '\n'; length++)
        if ((unsigned char)sample[length] < ' ')
            sample[length] = ' ';
    sample[length] = '\0';
    return sample;
}

static void count_in(struct event_list *list, bool by_second, enum event_kind kind, double at_s,
                     const char *subject, const char *message)
{
    for (size_t i = list->count; i-- > 0;) {
        struct event *event = &list->items[i];
        if (event->kind == kind && same_text(event->subject, subject) &&
            (!by_second || floor(event->span.start_s) == floor(at_s))) {
            event->span =
                (struct span){fmin(event->span.start_s, at_s), fmax(event->span.end_s, at_s)};
            event->count++;
            return;
        }
    }
    *APPEND(list->items, list->count) =
        (struct event){kind, {at_s, at_s}, 1, xstrdup_or_null(subject), sample_of(message)};
}

static void count(struct incidents *incidents, enum event_kind kind, int64_t at_us,
                  const char *subject, const char *message)
{
    pthread_mutex_lock(&incidents->lock);
    count_in(&incidents->fresh, true, kind, seconds(at_us), subject, message);
    count_in(&incidents->totals, false, kind, seconds(at_us), subject, message);
    pthread_mutex_unlock(&incidents->lock);
}

void incidents_error(struct incidents *incidents, int64_t at_us, const char *sqlstate,
                     const char *message)
{
    count(incidents, EVENT_ERROR, at_us, sqlstate, message);
}

void incidents_abort(struct incidents *incidents, int64_t at_us, const char *message)
{
    count(incidents, EVENT_ABORT, max_int64(at_us, 0), NULL, message);
}

bool incidents_server_seems_down(const struct incidents *incidents)
{
    return atomic_load_explicit(&incidents->suspicious, memory_order_relaxed);
}

bool incidents_lost(struct incidents *incidents, int64_t at_us, const char *host)
{
    pthread_mutex_lock(&incidents->lock);
    bool news = !incidents->suspicious;
    if (news) {
        xfree(incidents->suspicion.host);
        xfree(incidents->suspicion.next_host);
        incidents->suspicion = (struct suspicion){.start_us = at_us, .host = xstrdup_or_null(host)};
        incidents->suspicious = true;
    }
    incidents->suspicion.all_lost |= ++incidents->disconnected == incidents->clients;
    pthread_mutex_unlock(&incidents->lock);
    return news;
}

void incidents_setback(struct incidents *incidents)
{
    if (!incidents_server_seems_down(incidents))
        return;
    pthread_mutex_lock(&incidents->lock);
    xfree(incidents->suspicion.next_host);
    incidents->suspicion.next_host = NULL;
    pthread_mutex_unlock(&incidents->lock);
}

bool incidents_refused(struct incidents *incidents)
{
    incidents_setback(incidents);
    pthread_mutex_lock(&incidents->lock);
    bool news = !incidents->suspicion.refused;
    incidents->suspicion.refused = true;
    pthread_mutex_unlock(&incidents->lock);
    return news;
}

void incidents_reconnected(struct incidents *incidents, int64_t at_us, const char *host)
{
    pthread_mutex_lock(&incidents->lock);
    incidents->disconnected--;
    if (incidents->suspicion.next_host == NULL) {
        incidents->suspicion.back_us = at_us;
        incidents->suspicion.next_host = xstrdup_or_null(host);
    }
    pthread_mutex_unlock(&incidents->lock);
}

static bool is_outage(const struct incidents *incidents)
{
    return incidents->suspicious && (incidents->suspicion.refused || incidents->suspicion.all_lost);
}

/* It ends with the first connection that came to no harm, and otherwise as given: `next_host` is
 * NULL while none serves. An outage within the warm-up is none of the run's. */
static void publish_outage(struct incidents *incidents, int64_t end_us, const char *next_host,
                           bool over)
{
    struct suspicion *outage = &incidents->suspicion;
    if (outage->next_host != NULL) {
        end_us = outage->back_us;
        next_host = outage->next_host;
    }
    struct span span = {seconds(outage->start_us), seconds(end_us)};
    if (end_us <= 0 || end_us < outage->start_us)
        return;
    outage->published = true;
    *APPEND(incidents->fresh.items, incidents->fresh.count) = (struct event){
        EVENT_SERVER_DOWN, span, 1, xstrdup_or_null(outage->host), xstrdup_or_null(next_host)};
    incidents->outage_count += over;
    incidents->outage_s += over ? fmax(span.end_s, 0) - fmax(span.start_s, 0) : 0;
}

void incidents_success(struct incidents *incidents, int64_t connected_us, int64_t begin_us,
                       const char *host)
{
    if (!incidents_server_seems_down(incidents))
        return;
    pthread_mutex_lock(&incidents->lock);
    const struct suspicion *suspicion = &incidents->suspicion;
    if (is_outage(incidents) && (connected_us > suspicion->start_us || suspicion->published))
        publish_outage(incidents, max_int64(begin_us, suspicion->start_us), host, true);
    incidents->suspicious = false;
    pthread_mutex_unlock(&incidents->lock);
}

void incidents_take(struct incidents *incidents, int64_t until_us, bool last, struct text *lines)
{
    pthread_mutex_lock(&incidents->lock);
    /* Until it has lasted a second, a transaction on an older connection may yet prove it none. */
    if (is_outage(incidents) && (last || until_us - incidents->suspicion.start_us >= US_PER_S))
        publish_outage(incidents, until_us, NULL, last);
    incidents->still_down = is_outage(incidents) && incidents->suspicion.next_host == NULL;
    struct event_list *fresh = &incidents->fresh;
    struct event_list later = {0};
    for (struct event *event = fresh->items; event != NULL && event < fresh->items + fresh->count;
         event++) {
        if (last || event->span.start_s < seconds(until_us)) {
            char *line = event_format(event);
            text_add(lines, line);
            xfree(line);
            event_free(event);
        } else {
            *APPEND(later.items, later.count) = *event;
        }
    }
    xfree(fresh->items);
    *fresh = later;
    pthread_mutex_unlock(&incidents->lock);
}

const char *incidents_first_abort(const struct incidents *incidents)
{
    for (size_t i = 0; i < incidents->totals.count; i++)
        if (incidents->totals.items[i].kind == EVENT_ABORT)
            return incidents->totals.items[i].text;
    return NULL;
}

bool incidents_had_outage(const struct incidents *incidents)
{
    return incidents->outage_count > 0;
}

void incidents_warn(const struct incidents *incidents, struct warnings *warnings)
{
    if (incidents->outage_count > 0)
        warnings_add(warnings, WARNING_OUTAGE, OUTAGE_WORDS, incidents->outage_s,
                     incidents->still_down ? ", and " SERVER_GONE_WORDS : "");
}

void incidents_print(const struct incidents *incidents, FILE *out)
{
    if (incidents->outage_count > 0)
        fprintf(out, "outages: %d, for %.3f s%s\n", incidents->outage_count, incidents->outage_s,
                incidents->still_down ? ", and " SERVER_GONE_WORDS : "");
    for (size_t i = 0; i < incidents->totals.count; i++) {
        const struct event *total = &incidents->totals.items[i];
        long long count = total->count;
        if (total->kind == EVENT_ABORT)
            fprintf(out, "clients aborted: %lld of %d, from %.3f s to %.3f s\n", count,
                    incidents->clients, total->span.start_s, total->span.end_s);
        else if (strcmp(total->subject, SQLSTATE_COMMIT_UNKNOWN) == 0)
            fprintf(out, "commits of unknown outcome: %lld\n", count);
        else
            fprintf(out, "errors with SQLSTATE %s: %lld (%s)\n", total->subject, count,
                    total->text);
    }
}
