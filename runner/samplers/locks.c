/* Finds the session that blocks others with a lock. The query takes the lock manager's own locks,
 * so it runs only when a statement has waited for a while. Only the holder with the most backends
 * behind it is recorded. */
#include <inttypes.h>
#include <stdlib.h>

#include "runner/samplers/sampler.h"

#define MOST_WAITERS 64

static const struct question waiters = {
    "lock waits",
    "select pid, pg_catalog.date_part('epoch', pg_catalog.now() - query_start),"
    " pg_catalog.pg_blocking_pids(pid) from (select pid, query_start"
    " from pg_catalog.pg_stat_get_activity(null) where wait_event_type = 'Lock'"
    " order by query_start limit 64) oldest",
    3,
};

/* Whoever waits for a row holds a tuple lock, which names the table. Another database's tables have
 * no name here. */
#define HOLDER_SQL                                                                                 \
    "select (select coalesce(nullif(application_name, ''), backend_type)"                          \
    " from pg_catalog.pg_stat_get_activity(%" PRId64 ")),"                                         \
    " (select case locktype when 'relation' then name when 'tuple' then 'a row of ' || name"       \
    " when 'transactionid' then 'a row' else 'an object of type ' || locktype end"                 \
    " from (select locktype, relation, case when database = (select oid"                           \
    " from pg_catalog.pg_database where datname = pg_catalog.current_database())"                  \
    " then relation::regclass::text end as name from pg_catalog.pg_locks"                          \
    " where pid = %" PRId64 " and (not granted or locktype = 'tuple')) locks"                      \
    " order by relation is null limit 1)"

struct blocker {
    int64_t pid;    /* 0 for a prepared transaction */
    int64_t waiter; /* one that waits for it directly */
    int64_t count;  /* of those that wait for it, directly or not; 0 if there is no blocker */
    double longest_s;
};

struct lock_watch {
    struct blocker blocker;
    struct ongoing_event wait; /* has a subject once two polls have seen it */
    double clear_s;            /* the next wait did not start before this */
    bool has_polled;
};

static int row_of(const PGresult *answer, int64_t pid)
{
    for (int row = 0; row < PQntuples(answer); row++)
        if (answer_count(answer, row, 0) == pid)
            return row;
    return -1;
}

/* Of those in a waiter's way, one that does not wait itself, or else the last; -1 for none. */
static int64_t next_in_chain(const PGresult *answer, int row)
{
    int64_t pid = -1;
    for (char *next = PQgetvalue(answer, row, 2); *next == '{' || *next == ',';) {
        const char *first = next + 1;
        int64_t read = strtoll(first, &next, 10);
        pid = next > first ? read : pid;
        if (row_of(answer, pid) < 0)
            break;
    }
    return pid;
}

static struct blocker find_blocker(const PGresult *answer)
{
    int count = PQntuples(answer) < MOST_WAITERS ? PQntuples(answer) : MOST_WAITERS;
    int64_t next_pids[MOST_WAITERS];
    int next_rows[MOST_WAITERS];
    for (int row = 0; row < count; row++) {
        next_pids[row] = next_in_chain(answer, row);
        next_rows[row] = row_of(answer, next_pids[row]);
    }
    struct blocker found[MOST_WAITERS + 1] = {{0}};
    struct blocker best = {0};
    for (int row = 0; row < count; row++) {
        int head = row;
        for (int steps = 0; steps < count && next_rows[head] >= 0; steps++)
            head = next_rows[head];
        if (next_rows[head] >= 0 || next_pids[head] < 0)
            continue; /* a deadlock, or the wait has just ended */
        struct blocker *blocker = found;
        while (blocker->count > 0 && blocker->pid != next_pids[head])
            blocker++;
        *blocker =
            (struct blocker){next_pids[head], answer_count(answer, head, 0), blocker->count + 1,
                             fmax(blocker->longest_s, answer_number(answer, row, 1))};
        best = blocker->count > best.count ? *blocker : best;
    }
    return best;
}

static void name_holder(struct sampler_context *sampling, const struct blocker *blocker,
                        struct event *event)
{
    char *sql = xformat(HOLDER_SQL, blocker->pid, blocker->waiter);
    PGresult *answer = link_ask(&sampling->link, &(struct question){"lock holders", sql, 2});
    const char *name = answer_text(answer, 0, 0);
    const char *locked = answer_text(answer, 0, 1);
    event->subject = blocker->pid == 0 ? xstrdup("a prepared transaction")
                     : name != NULL    ? xformat("pid %" PRId64 " (%s)", blocker->pid, name)
                                       : xformat("pid %" PRId64, blocker->pid);
    event->text = xstrdup_or_null(locked);
    PQclear(answer);
    xfree(sql);
}

static void end_wait(struct sampler_context *sampling, void *state)
{
    struct lock_watch *watch = state;
    if (watch->blocker.count > 0)
        watch->clear_s = watch->wait.event.span.end_s;
    recorder_event_ends(&sampling->recorder, &watch->wait);
    watch->blocker.count = 0;
}

static void poll_locks(struct sampler_context *sampling, void *state)
{
    struct lock_watch *watch = state;
    struct event *event = &watch->wait.event;
    double now_s = (double)sampling->time_us / US_PER_S;
    PGresult *answer = sampling->lock_wait_is_long ? link_ask(&sampling->link, &waiters) : NULL;
    struct blocker blocker = find_blocker(answer);
    if (PQntuples(answer) == MOST_WAITERS)
        blocker.count = blocker.count * sampling->lock_waiters / MOST_WAITERS;
    PQclear(answer);

    bool goes_on =
        blocker.count > 0 && watch->blocker.count > 0 && blocker.pid == watch->blocker.pid;
    if (!goes_on)
        end_wait(sampling, watch);
    if (sampling->lock_waiters == 0 || !watch->has_polled)
        watch->clear_s = now_s;
    watch->has_polled = true;
    if (blocker.count == 0)
        return;
    if (!goes_on)
        *event = (struct event){EVENT_LOCK,
                                .span.start_s = fmax(now_s - blocker.longest_s, watch->clear_s)};
    else if (event->subject == NULL)
        name_holder(sampling, &blocker, event);
    watch->blocker = blocker;
    event->span.end_s = now_s;
    event->count = max_int64(blocker.count, event->count);
    recorder_event_goes_on(&sampling->recorder, &watch->wait);
}

const struct sampler lock_sampler = {
    .state_size = sizeof(struct lock_watch),
    .poll = poll_locks,
    .stopped = end_wait,
};
