/* What the server's processes are doing: wait events, and who else is at work. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "runner/samplers/sampler.h"

static const struct question session = {
    "the role's privileges",
    "select pg_catalog.pg_backend_pid(), pg_catalog.pg_has_role('pg_read_all_stats', 'usage'),"
    " pg_catalog.date_part('epoch', pg_catalog.pg_postmaster_start_time())",
    3,
};

/* The function behind pg_stat_activity, which spares the server the view's joins. Rows are grouped
 * here because a sort would cost the server more than sending them does. */
static const struct question activity = {
    "wait events",
    "select backend_type, wait_event_type || ':' || wait_event, state = 'disabled',"
    " query_start < pg_catalog.now() - interval '0.2 s'"
    " from pg_catalog.pg_stat_get_activity(null)"
    " where backend_type in ('checkpointer', 'autovacuum worker') or state = 'disabled'"
    " or state = 'active' and backend_type in ('client backend', 'parallel worker')"
    " and pid <> pg_catalog.pg_backend_pid()",
    4,
};

enum {
    PROCESS,
    WAIT_EVENT,
    IS_UNTRACKED,
    IS_LONG
};

/* A server is known by when it started. Each arm's monitor adds its server here, once. */
static struct name_index servers;
static pthread_mutex_t servers_lock = PTHREAD_MUTEX_INITIALIZER;

struct own_server {
    char started[32];
};

static void enter_server(struct own_server *own, const char *started)
{
    if (own->started[0] != '\0')
        return;
    snprintf(own->started, sizeof own->started, "%s", started);
    pthread_mutex_lock(&servers_lock);
    name_index_add(&servers, own->started);
    pthread_mutex_unlock(&servers_lock);
}

static void check_sharing(struct sampler_context *sampling, const struct own_server *own)
{
    pthread_mutex_lock(&servers_lock);
    sampling->shares_server = name_index_uses(&servers, own->started) > 1;
    pthread_mutex_unlock(&servers_lock);
    if (sampling->shares_server)
        recorder_warn(
            &sampling->recorder,
            "the arms take turns on one server, so its CPU time, WAL and buffers are not recorded");
}

static bool is_true(const PGresult *answer, int row, int column)
{
    return same_text(answer_text(answer, row, column), "t");
}

static void learn_session(struct sampler_context *sampling, void *state)
{
    PGresult *answer = link_ask(&sampling->link, &session);
    if (answer != NULL && PQntuples(answer) == 1) {
        enter_server(state, PQgetvalue(answer, 0, 2));
        /* A pooler makes up the process id that it gives to libpq. */
        sampling->through_pooler =
            answer_count(answer, 0, 0) != PQbackendPID(sampling->link.connection);
        sampling->sees_all = is_true(answer, 0, 1);
        if (sampling->through_pooler)
            recorder_warn(&sampling->recorder,
                          "the connection goes through a pooler, so the server is polled only "
                          "once a second, and clients that wait in the pooler are not seen");
        if (!sampling->sees_all)
            recorder_warn(&sampling->recorder,
                          "the role lacks pg_read_all_stats, so autovacuum and other roles' "
                          "waits are not seen, and checkpoints are timed only to a second; "
                          "GRANT pg_monitor TO it");
    }
    PQclear(answer);
}

static void see_backend(struct sampler_context *sampling, const char *event, bool is_long)
{
    sampling->sample
        .backends[recorder_wait_event(&sampling->recorder, event != NULL ? event : "CPU")]++;
    if (event != NULL && starts_with(event, "Lock:")) {
        sampling->lock_waiters++;
        sampling->lock_wait_is_long |= is_long;
    }
}

static void poll_activity(struct sampler_context *sampling, void *state)
{
    if (sampling->takes_turns && !sampling->shares_server)
        check_sharing(sampling, state);
    PGresult *answer = link_ask(&sampling->link, &activity);
    sampling->checkpointer = CHECKPOINTER_HIDDEN;
    sampling->lock_waiters = 0;
    sampling->lock_wait_is_long = sampling->autovacuum_runs = false;
    sampling->sample.polls += answer != NULL;
    bool untracked = false;
    for (int row = 0; row < PQntuples(answer); row++)
        untracked |= is_true(answer, row, IS_UNTRACKED);
    if (untracked)
        recorder_warn(&sampling->recorder, "track_activities is off, so wait events, lock waits "
                                           "and autovacuum's tables are not seen");
    for (int row = 0; row < PQntuples(answer); row++) {
        const char *process = PQgetvalue(answer, row, PROCESS);
        const char *event = answer_text(answer, row, WAIT_EVENT);
        if (strcmp(process, "checkpointer") == 0) {
            /* Untracked, some versions show no wait event at all, which would look like work. */
            if (event != NULL || !untracked)
                sampling->checkpointer = same_text(event, "Activity:CheckpointerMain")
                                             ? CHECKPOINTER_IDLE
                                             : CHECKPOINTER_BUSY;
        } else if (strcmp(process, "autovacuum worker") == 0) {
            sampling->sample.autovacuum_workers++;
            sampling->autovacuum_runs = true;
        } else if (!is_true(answer, row, IS_UNTRACKED)) {
            see_backend(sampling, event, is_true(answer, row, IS_LONG));
        }
    }
    PQclear(answer);
}

const struct sampler activity_sampler = {
    .state_size = sizeof(struct own_server),
    .connected = learn_session,
    .poll = poll_activity,
};
