#include "runner/engine/client.h"

#include <inttypes.h>
#include <string.h>

#include "runner/output/output.h"

/* One client of each worker tries this often while the server is down, which sets how exactly an
 * outage is known. Many workers each wait longer, so that the server is not flooded. */
#define PROBE_US (5 * US_PER_MS)
#define WORKERS_PER_PROBE 4
/* While others are served, as when the server has no connection to spare. */
#define RETRY_US (100 * US_PER_MS)
#define CANCEL_GRACE_US US_PER_S
/* How long the end of the run waits for a side thread that should be done. */
#define LAST_WAIT_US (300 * US_PER_MS)

static void back_off(struct client_pool *pool)
{
    int64_t probe_us = PROBE_US * ((pool->job.settings->threads - 1) / WORKERS_PER_PROBE + 1);
    bool down = incidents_server_seems_down(pool_incidents(pool));
    pool->reconnect_us = pool->loop.now_us + (down ? probe_us : RETRY_US);
}

/* `since_us` is when the connection stopped serving. */
static void tell_loss(struct client *client, int64_t since_us)
{
    if (client->disconnected)
        return;
    client->disconnected = true;
    if (incidents_lost(pool_incidents(client->pool), client_run_time_us(client, since_us),
                       client->session.host))
        relay_message(RELAY_NOTE, "client %" PRIu32 " lost its connection at %.3f s: %.*s",
                      client->id, (double)client_run_time_us(client, since_us) / US_PER_S,
                      (int)strcspn(client->session.reason.data, "\n"), client->session.reason.data);
}

static void go_offline(struct client *client)
{
    client->state = CLIENT_OFFLINE;
    client->next_idle = client->pool->first_offline;
    client->pool->first_offline = client;
}

/* Closes at once, so that the server can release the locks. */
static void lose(struct client *client, int64_t since_us)
{
    struct client_pool *pool = client->pool;
    client_stop_watching(client);
    session_close(&client->session);
    tell_loss(client, since_us);
    /* A proxy may accept every connection, only to close it. */
    if (pool->last_success_us < client->connected_us) {
        incidents_setback(pool_incidents(pool));
        back_off(pool);
    }
    if (client_has_done_its_share(client))
        client_leave(client);
    else
        go_offline(client);
}

static void count_unknown_commit(struct client *client)
{
    client_count_error(client, SQLSTATE_COMMIT_UNKNOWN, "the transaction may have been committed");
}

static void count_failure(struct client *client)
{
    if (client_counts_commands(client) && client->state != CLIENT_CONNECTING)
        channel_command_failed(client->pool->channel, client->command->number);
    client_report(client, OUTCOME_OTHER);
}

bool recovery_must_move(const struct client *client)
{
    return client->pool->job.settings->reconnect &&
           same_text(client->session.sqlstate, SQLSTATE_READ_ONLY) &&
           db_would_pass_over(client->session.connection);
}

void recovery_fail_transaction(struct client *client, const struct error *error)
{
    event_loop_tick(&client->pool->loop);
    client_count_error(client, client->session.sqlstate, client->session.reason.data);
    if (session_may_have_committed(&client->session))
        count_unknown_commit(client);
    if (!client->pool->job.settings->reconnect) {
        client_abort(client, error);
        return;
    }
    count_failure(client);
    lose(client, client->pool->loop.now_us);
}

void recovery_note_idle_loss(struct client *client)
{
    client_stop_watching(client);
    if (client->pool->job.settings->reconnect && client->session.lost)
        tell_loss(client, event_loop_tick(&client->pool->loop));
}

void recovery_note_success(struct client *client)
{
    /* One that ends in a \sleep may have outlived its connection. */
    if (client->disconnected)
        return;
    client->pool->last_success_us = client->pool->loop.now_us;
    incidents_success(
        pool_incidents(client->pool), client_run_time_us(client, client->connected_us),
        client_run_time_us(client, client->transaction.begin_us), client->session.host);
}

static void after_reconnecting(struct client *client)
{
    struct client_pool *pool = client->pool;
    struct error error;
    pool->reconnecting--;
    pool->refused = !client_adopt_session(client, &error);
    if (pool->refused) {
        if (incidents_refused(pool_incidents(pool)))
            relay_message(RELAY_NOTE, "trying again every few milliseconds; %.*s",
                          (int)strcspn(error.message, "\n"), error.message);
        back_off(pool);
        go_offline(client);
        return;
    }
    client->disconnected = false;
    incidents_reconnected(pool_incidents(pool), client_run_time_us(client, client->connected_us),
                          client->session.host);
    pool->reconnect_us = 0;
    client_go_on(client);
}

/* While the server refuses, one client tries for all. */
static int64_t reconnect_offline(struct client_pool *pool)
{
    struct error ignored; /* if no thread can be started, the client tries again later */
    for (struct client *client; (client = pool->first_offline) != NULL;) {
        bool is_over = pool->loop.now_us >= pool->window.end_us;
        if (!is_over && pool->refused && pool->reconnecting > 0)
            return pool->window.end_us;
        if (!is_over && pool->loop.now_us < pool->reconnect_us)
            return min_int64(pool->reconnect_us, pool->window.end_us);
        pool->first_offline = client->next_idle;
        client->state = CLIENT_RECONNECTING;
        if (is_over) {
            client_leave(client);
        } else if (commands_send_task(client, pool->side, client_open_session, &ignored)) {
            pool->reconnecting++;
        } else {
            back_off(pool);
            go_offline(client);
        }
    }
    return NEVER;
}

static void cancel_session(void *owner)
{
    struct client *client = owner;
    client->task_data.status =
        session_cancel(&client->session, CANCEL_GRACE_US, &client->task_data.committed);
}

static void start_cancelling(struct client *client)
{
    struct error error;
    client_stop_watching(client);
    client->partial_reads = 0;
    xfree(client->task_data.failure);
    client->task_data.failure = NULL;
    if (!commands_send_task(client, client->pool->side, cancel_session, &error))
        client_abort(client, &error);
}

void recovery_expire(struct client *client)
{
    bool awaits_task = !client->awaits_socket && client->command->kind != COMMAND_SLEEP;
    char message[96];
    snprintf(message, sizeof message, "cancelled at the deadline of %s",
             format_duration_us(client->pool->job.settings->deadline_us).text);
    client_count_error(client, SQLSTATE_CANCELLED, message);
    count_failure(client);
    client->state = CLIENT_CANCELLING;
    if (!awaits_task)
        start_cancelling(client);
}

static void after_cancelling(struct client *client)
{
    struct client_pool *pool = client->pool;
    struct error error;
    if (client->task_data.committed)
        count_unknown_commit(client);
    if (client->task_data.status != SESSION_BROKEN) {
        if (commands_watch(client, INTEREST_READ, &error))
            client_go_on(client);
        else
            client_abort(client, &error);
    } else if (pool->job.settings->reconnect && client->session.lost) {
        /* The server fell silent some time ago. */
        lose(client, max_int64(client->transaction.begin_us, pool->last_success_us));
    } else {
        error_set(&error, "%s:%zu: at the deadline: %s%s", client->command->script_name,
                  client->command->line, client->session.message.data,
                  client->session.lost ? "; --reconnect would go on" : "");
        client_abort(client, &error);
    }
}

void recovery_on_task(struct client *client)
{
    event_loop_tick(&client->pool->loop);
    if (client->state == CLIENT_RECONNECTING)
        after_reconnecting(client);
    else if (client->task.run == cancel_session)
        after_cancelling(client);
    else
        start_cancelling(client); /* a shell command or a big reply was in the way */
}

/* No transaction that starts later can have an earlier deadline than the one found here, so
 * starting one costs nothing. A sleeper's own timer ends at its deadline. */
static int64_t check_deadlines(struct client_pool *pool)
{
    int64_t now_us = pool->loop.now_us;
    if (now_us < pool->deadline_check_us)
        return pool->deadline_check_us;
    int64_t next_us = now_us + pool->job.settings->deadline_us;
    for (struct client *client = pool->clients; client < pool->clients + pool->client_count;
         client++) {
        if (client->state != CLIENT_RUNNING && client->state != CLIENT_ROLLING_BACK)
            continue;
        int64_t deadline_us = client_deadline_us(client);
        if (deadline_us > now_us)
            next_us = min_int64(deadline_us, next_us);
        else if (client->command->kind != COMMAND_SLEEP)
            recovery_expire(client);
    }
    /* Waiting at least 1 us for each client keeps this loop from taking much of the time. */
    return pool->deadline_check_us = max_int64(next_us, now_us + pool->client_count);
}

/* Their side threads may never return: from connecting to a frozen server, or from a shell. */
static int64_t abandon_stuck(struct client_pool *pool, enum client_state state, int64_t wait_us)
{
    if (pool->window.end_us == NEVER)
        return NEVER;
    int64_t limit_us = pool->window.end_us + wait_us + LAST_WAIT_US;
    if (pool->loop.now_us < limit_us)
        return limit_us;
    for (int i = 0; i < pool->client_count; i++)
        if (pool->clients[i].state == state)
            client_leave(&pool->clients[i]);
    return NEVER;
}

int64_t recovery_attend(struct client_pool *pool)
{
    int64_t deadline_us = pool->job.settings->deadline_us;
    int64_t next_us = pool->first_offline != NULL ? reconnect_offline(pool) : NEVER;
    if (pool->reconnecting > 0)
        next_us = min_int64(next_us, abandon_stuck(pool, CLIENT_RECONNECTING, 0));
    if (deadline_us > 0) {
        next_us = min_int64(next_us, check_deadlines(pool));
        next_us = min_int64(next_us,
                            abandon_stuck(pool, CLIENT_CANCELLING, deadline_us + CANCEL_GRACE_US));
    }
    return next_us;
}
