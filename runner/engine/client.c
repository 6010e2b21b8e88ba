#include "runner/engine/client.h"

#include <inttypes.h>

#include "runner/output/output.h"

/* For each host, so that one that is frozen or cut off does not keep a client from the next. It is
 * the least that libpq allows. */
#define IMPATIENT_TIMEOUT_S 2

static void join_queue(struct client *client)
{
    struct client_pool *pool = client->pool;
    client->state = CLIENT_IDLE;
    client->idle_since_us = pool->loop.now_us;
    client->next_idle = NULL;
    *(pool->first_idle == NULL ? &pool->first_idle : &pool->last_idle->next_idle) = client;
    pool->last_idle = client;
}

static void choose_script(struct client *client)
{
    struct client_pool *pool = client->pool;
    client->transaction.script = workload_choose(pool->job.workload, &pool->streams.script_choice);
}

void client_init(struct client *client, struct client_pool *pool, uint32_t id)
{
    const struct engine_job *job = &pool->job;
    *client = (struct client){.pool = pool, .id = id};
    script_client_init(&client->variables, job->workload, job->streams, id, job->settings->scale);
    session_init(&client->session, job->settings->protocol, job->workload->command_count,
                 &client->variables);
    choose_script(client);
    join_queue(client);
}

static void open_session(struct client *client, int timeout_s)
{
    int64_t start_us = clock_monotonic_us();
    bool opened = session_open(&client->session, client->pool->job.target, timeout_s);
    client->task_data.status = opened ? SESSION_DONE : SESSION_BROKEN;
    client->task_data.connect_us = clock_monotonic_us() - start_us;
}

void client_open_session(void *owner)
{
    struct client *client = owner;
    const struct settings *settings = client->pool->job.settings;
    session_close(&client->session);
    open_session(client,
                 settings->reconnect || settings->deadline_us > 0 ? IMPATIENT_TIMEOUT_S : 0);
}

bool client_adopt_session(struct client *client, struct error *error)
{
    if (client->task_data.status == SESSION_BROKEN)
        return FAIL(error, "could not connect: %s", client->session.message.data);
    client->connected_us = client->pool->loop.now_us;
    return commands_watch(client, INTEREST_READ, error);
}

bool client_connect(struct client *client, struct error *error)
{
    open_session(client, client->pool->job.settings->connection.timeout_s);
    return client_adopt_session(client, error);
}

static void close_session(void *owner)
{
    struct client *client = owner;
    session_close(&client->session);
}

bool client_has_done_its_share(const struct client *client)
{
    int64_t share = client->pool->job.settings->transactions;
    return share > 0 && client->counted >= share;
}

void client_leave(struct client *client)
{
    client->state = CLIENT_GONE;
    client->pool->remaining--;
}

static void after_disconnecting(struct client *client)
{
    if (client->state == CLIENT_DISCONNECTING)
        join_queue(client);
    else
        client_leave(client);
}

/* Failing does no harm: closing the socket ends the watch too. */
void client_stop_watching(struct client *client)
{
    struct error ignored;
    commands_watch(client, INTEREST_NONE, &ignored);
    client->interest = INTEREST_NONE;
    client->awaits_socket = false;
}

/* A client that is finished disconnects at once, since it may hold locks that others wait for. */
static void disconnect(struct client *client, enum client_state state)
{
    struct error ignored; /* without a side thread, it is done right here */
    client->state = state;
    client_stop_watching(client);
    if (session_socket(&client->session) < 0 ||
        !commands_send_task(client, client->pool->closer, close_session, &ignored)) {
        close_session(client);
        after_disconnecting(client);
    }
}

void client_abort(struct client *client, const struct error *error)
{
    relay_message(RELAY_ERROR, "client %" PRIu32 " aborted: %s", client->id, error->message);
    incidents_abort(pool_incidents(client->pool),
                    client_run_time_us(client, event_loop_tick(&client->pool->loop)),
                    error->message);
    client->pool->aborted++;
    disconnect(client, CLIENT_LEAVING);
}

void client_count_error(struct client *client, const char *sqlstate, const char *message)
{
    if (client->transaction.measured)
        incidents_error(pool_incidents(client->pool),
                        client_run_time_us(client, event_loop_tick(&client->pool->loop)), sqlstate,
                        message);
}

/* Without a rate, a client that is still busy with the warm-up cannot start what would count. */
static void report_warmup(struct client_pool *pool, const struct record *record)
{
    const struct run_window *window = &pool->window;
    int64_t now_us = pool->warmup_end_us = pool->loop.now_us;
    if (now_us < window->measure_us && pool->job.settings->progress_us > 0)
        channel_warmup(pool->channel, record);
    int64_t busy_until_us = min_int64(now_us, window->end_us);
    if (busy_until_us > window->measure_us && pool->job.settings->rate == 0)
        pool->warmup_overlap_us += busy_until_us - window->measure_us;
}

static void report_statements(struct client *client, const struct record *record)
{
    int64_t service_us =
        record->outcome == OUTCOME_SUCCESS ? record->latency_us - record->lag_us : -1;
    for (size_t i = 0; i < client->times.count; i++)
        channel_statement(client->pool->channel, client->times.items[i].number,
                          client->times.items[i].elapsed_us, record->end_unix_us, service_us);
    client->times.count = 0;
}

void client_report(struct client *client, enum outcome outcome)
{
    struct client_pool *pool = client->pool;
    const struct transaction *transaction = &client->transaction;
    int64_t now_us = pool->loop.now_us;
    struct record record = {
        .end_unix_us = now_us + pool->window.unix_offset_us,
        .latency_us = now_us - transaction->due_us,
        .lag_us = transaction->begin_us - transaction->due_us,
        .number = client->counted + 1,
        .client = client->id,
        .retries = transaction->retries,
        .script = (uint16_t)transaction->script,
        .outcome = (uint8_t)outcome,
    };
    if (!transaction->measured) {
        report_warmup(pool, &record);
        return;
    }
    if (client->times.count > 0)
        report_statements(client, &record);
    client->counted++;
    pool->service_us += now_us - transaction->begin_us;
    pool->last_end_us = now_us;
    double share = pool->job.settings->sampling_rate;
    bool sampled = share == 1 || (share > 0 && random_share(&pool->streams.sampling) <= share);
    channel_transaction(pool->channel, &record, sampled);
}

void client_go_on(struct client *client)
{
    choose_script(client);
    client->transaction.ordinal++;
    if (client_has_done_its_share(client))
        disconnect(client, CLIENT_LEAVING);
    else if (client->pool->job.settings->connect_each)
        disconnect(client, CLIENT_DISCONNECTING);
    else
        join_queue(client);
}

static const struct script *script_of(const struct client *client)
{
    return &client->pool->job.workload->scripts[client->transaction.script];
}

static bool end_script(struct client *client, struct error *error)
{
    if (session_in_pipeline(&client->session))
        return FAIL(error, "%s: the script ended inside a pipeline; add \\endpipeline",
                    script_of(client)->name);
    event_loop_tick(&client->pool->loop);
    client_report(client, OUTCOME_SUCCESS);
    if (client->pool->job.settings->reconnect)
        recovery_note_success(client);
    if (session_in_transaction(&client->session))
        return FAIL(error, "%s: the script ended inside a transaction; add COMMIT or ROLLBACK",
                    script_of(client)->name);
    client_go_on(client);
    return true;
}

static enum script_status start_try(struct client *client, struct error *error)
{
    client->state = CLIENT_RUNNING;
    const struct script *script = script_of(client);
    client->command = script->commands;
    if (script->start_count > 1)
        client->command += script->starts[client->transaction.ordinal % script->start_count];
    return commands_run(client, error);
}

static enum script_status start_transaction(struct client *client, struct error *error)
{
    struct transaction *transaction = &client->transaction;
    transaction->begin_us = client->pool->loop.now_us;
    if (client->pool->job.settings->rate == 0)
        transaction->due_us = transaction->begin_us;
    transaction->random = client->variables.random;
    session_begin_transaction(&client->session);
    return start_try(client, error);
}

static bool is_too_late(const struct client *client)
{
    int64_t limit_us = client->pool->job.settings->latency_limit_us;
    return limit_us > 0 && client->pool->loop.now_us - client->transaction.due_us > limit_us;
}

static bool deserves_retry(const struct client *client)
{
    uint32_t max_tries = client->pool->job.settings->max_tries;
    return client->session.failure != OUTCOME_OTHER && !is_too_late(client) &&
           (max_tries == 0 || client->transaction.retries + 1 < max_tries);
}

static void mention_failure(const struct client *client, const char *consequence)
{
    const struct settings *settings = client->pool->job.settings;
    if (settings->verbose_errors || settings->debug)
        relay_message(RELAY_NOTE, "client %" PRIu32 " %s after try %" PRIu32 ": %s:%zu: %s",
                      client->id, consequence, client->transaction.retries + 1,
                      client->command->script_name, client->command->line,
                      client->session.message.data);
}

static enum script_status handle_sql_error(struct client *client, struct error *error)
{
    client_count_error(client, client->session.sqlstate, client->session.reason.data);
    incidents_setback(pool_incidents(client->pool));
    if (client->session.failure == OUTCOME_OTHER &&
        !client->pool->job.settings->continue_on_error) {
        error_set(error, "%s:%zu: %s", client->command->script_name, client->command->line,
                  client->session.message.data);
        return SCRIPT_ABORTED;
    }
    client->state = CLIENT_ROLLING_BACK;
    return commands_roll_back(client, error);
}

/* A transaction whose retries are cut short by the end of the run has not failed, so it is not
 * counted at all. */
static enum script_status retry_or_give_up(struct client *client, struct error *error)
{
    struct client_pool *pool = client->pool;
    bool counts_commands = client_counts_commands(client);
    event_loop_tick(&pool->loop);
    if (!deserves_retry(client)) {
        mention_failure(client, "gives up");
        if (counts_commands)
            channel_command_failed(pool->channel, client->command->number);
        client_report(client, client->session.failure);
    } else if (pool->loop.now_us < pool->window.end_us) {
        mention_failure(client, "tries again");
        if (counts_commands)
            channel_command_retried(pool->channel, client->command->number);
        client->transaction.retries++;
        client->variables.random = client->transaction.random;
        return start_try(client, error);
    }
    client_go_on(client);
    return SCRIPT_WAITING;
}

/* Acts on how the script or the rollback went, until the client has to wait. */
static void proceed(struct client *client, enum script_status status, struct error *error)
{
    while (status != SCRIPT_WAITING) {
        if (status == SCRIPT_LOST || (status == SCRIPT_FAILED && recovery_must_move(client))) {
            recovery_fail_transaction(client, error);
            break;
        }
        if (status == SCRIPT_ABORTED) {
            client_abort(client, error);
            break;
        }
        if (status == SCRIPT_FAILED)
            status = handle_sql_error(client, error);
        else if (client->state == CLIENT_ROLLING_BACK)
            status = retry_or_give_up(client, error);
        else if (!end_script(client, error))
            status = SCRIPT_ABORTED;
        else if (client->state == CLIENT_IDLE)
            return; /* the clock was read a moment ago */
        else
            break;
    }
    event_loop_tick(&client->pool->loop);
}

/* The same after a wait, when `status` is about the awaited command alone. */
static void resume(struct client *client, enum script_status status, struct error *error)
{
    if (status == SCRIPT_DONE && client->state == CLIENT_RUNNING) {
        commands_step_past(client);
        status = commands_run(client, error);
    }
    proceed(client, status, error);
}

static void skip(struct client *client)
{
    client_report(client, OUTCOME_SKIPPED);
    event_loop_tick(&client->pool->loop);
    if (client_has_done_its_share(client))
        disconnect(client, CLIENT_LEAVING);
    else
        join_queue(client);
}

void client_start(struct client *client, int64_t due_us)
{
    struct client_pool *pool = client->pool;
    struct error error;
    pool->first_idle = client->next_idle;
    client->transaction.due_us = due_us;
    client->transaction.begin_us = pool->loop.now_us;
    client->transaction.measured = due_us >= pool->window.measure_us;
    client->transaction.retries = 0;
    if (is_too_late(client)) {
        skip(client);
    } else if (pool->job.settings->connect_each) {
        client->state = CLIENT_CONNECTING;
        bool sent = commands_send_task(client, pool->side, client_open_session, &error);
        proceed(client, sent ? SCRIPT_WAITING : SCRIPT_ABORTED, &error);
    } else {
        proceed(client, start_transaction(client, &error), &error);
    }
}

void client_retire(struct client *client)
{
    client->pool->first_idle = client->next_idle;
    disconnect(client, CLIENT_LEAVING);
    event_loop_tick(&client->pool->loop);
}

void client_on_socket(struct client *client)
{
    struct error error;
    if (client->awaits_socket) {
        resume(client, commands_on_socket(client, &error), &error);
    } else if (client->interest != INTEREST_NONE) {
        /* Otherwise the event is stale, and the session may be a side thread's by now. */
        if (!session_take_idle_input(&client->session))
            recovery_note_idle_loss(client);
        event_loop_tick(&client->pool->loop);
    }
}

void client_on_timer(struct client *client)
{
    struct error error;
    if (client->pool->loop.now_us >= client_deadline_us(client))
        recovery_expire(client);
    else
        resume(client, SCRIPT_DONE, &error);
}

static enum script_status after_connecting(struct client *client, struct error *error)
{
    struct client_pool *pool = client->pool;
    int64_t now_us = event_loop_tick(&pool->loop);
    if (!client_adopt_session(client, error))
        return client->session.lost ? SCRIPT_LOST : SCRIPT_ABORTED;
    if (client->transaction.measured)
        channel_connected(pool->channel, client->transaction.script,
                          now_us + pool->window.unix_offset_us, client->task_data.connect_us);
    return start_transaction(client, error);
}

void client_on_task(struct client *client)
{
    struct error error;
    if (client->state == CLIENT_DISCONNECTING || client->state == CLIENT_LEAVING)
        after_disconnecting(client);
    else if (client->state == CLIENT_CONNECTING)
        proceed(client, after_connecting(client, &error), &error);
    else if (client->state == CLIENT_CANCELLING || client->state == CLIENT_RECONNECTING)
        recovery_on_task(client);
    else if (client->state != CLIENT_GONE)
        resume(client, commands_on_task(client, &error), &error);
}

bool client_is_mid_transaction(const struct client *client)
{
    return client->transaction.measured &&
           (client->state == CLIENT_CONNECTING || client->state == CLIENT_RUNNING ||
            client->state == CLIENT_ROLLING_BACK);
}
