/* Which tables autovacuum works on, and when. */

#include "runner/samplers/sampler.h"

#define MOST_WORKERS 32

/* A worker shows "autovacuum: VACUUM ANALYZE public.t (to prevent wraparound)". The columns are the
 * table, what is unusual about the work, and for how long it has gone on. */
static const struct question workers = {
    "autovacuum's tables",
    "select parts[2], coalesce(parts[3], nullif(parts[1], 'VACUUM')), age from (select"
    " pg_catalog.regexp_match(query, '^autovacuum: (VACUUM|ANALYZE|BRIN summarize)(?: ANALYZE)?"
    " (.*[^)])(?: [(](to prevent wraparound)[)])?$') as parts,"
    " pg_catalog.date_part('epoch', pg_catalog.now() - query_start) as age"
    " from pg_catalog.pg_stat_get_activity(null) where backend_type = 'autovacuum worker') workers"
    " where parts is not null",
    3,
};

struct vacuums {
    struct ongoing_event slots[MOST_WORKERS]; /* a free one has no subject */
};

/* The table's slot, or else a free one, or else NULL. */
static struct ongoing_event *slot_of(struct vacuums *vacuums, const char *table)
{
    struct ongoing_event *unused = NULL;
    for (struct ongoing_event *slot = vacuums->slots; slot < vacuums->slots + MOST_WORKERS;
         slot++) {
        if (same_text(slot->event.subject, table))
            return slot;
        unused = slot->event.subject == NULL ? slot : unused;
    }
    return unused;
}

static void poll_autovacuum(struct sampler_context *sampling, void *state)
{
    struct vacuums *vacuums = state;
    double now_s = (double)sampling->time_us / US_PER_S;
    PGresult *answer = sampling->autovacuum_runs ? link_ask(&sampling->link, &workers) : NULL;
    for (int row = 0; row < PQntuples(answer); row++) {
        const char *table = PQgetvalue(answer, row, 0);
        const char *note = answer_text(answer, row, 1);
        double age_s = answer_number(answer, row, 2);
        struct ongoing_event *slot = slot_of(vacuums, table);
        if (slot == NULL)
            continue;
        if (slot->event.subject == NULL)
            slot->event =
                (struct event){EVENT_AUTOVACUUM, .span.start_s = now_s - (age_s > 0 ? age_s : 0),
                               .subject = xstrdup(table), .text = xstrdup_or_null(note)};
        slot->event.span.end_s = now_s;
        recorder_event_goes_on(&sampling->recorder, slot);
    }
    PQclear(answer);
    for (size_t i = 0; i < MOST_WORKERS; i++)
        if (vacuums->slots[i].event.span.end_s < now_s)
            recorder_event_ends(&sampling->recorder, &vacuums->slots[i]);
}

static void end_vacuums(struct sampler_context *sampling, void *state)
{
    struct vacuums *vacuums = state;
    for (size_t i = 0; i < MOST_WORKERS; i++)
        recorder_event_ends(&sampling->recorder, &vacuums->slots[i]);
}

const struct sampler autovacuum_sampler = {
    .state_size = sizeof(struct vacuums),
    .poll = poll_autovacuum,
    .stopped = end_vacuums,
};
