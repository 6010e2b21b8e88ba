#include "runner/engine/client.h"

#include <inttypes.h>
#include <stdlib.h>

#include "console.h"
#include "runner/engine/commands.h"

static void join_queue(struct client *client)
{
    struct crew *crew = client->crew;
    client->state = CLIENT_IDLE;
    client->idle_since_us = crew->loop.now_us;
    client->next_idle = NULL;
    *(crew->first_idle == NULL ? &crew->first_idle : &crew->last_idle->next_idle) = client;
    crew->last_idle = client;
}

static void choose_script(struct client *client)
{
    struct crew *crew = client->crew;
    client->transaction.script = workload_choose(crew->job.workload, &crew->streams.script_choice);
}

void client_init(struct client *client, struct crew *crew, uint32_t id)
{
    const struct job *job = &crew->job;
    *client = (struct client){.crew = crew, .id = id};
    script_client_init(&client->variables, job->workload, job->streams, id, job->settings->scale);
    session_init(&client->session, job->settings->protocol, job->workload->command_count,
                 &client->variables);
    choose_script(client);
    join_queue(client);
}

void client_free(struct client *client)
{
    session_free(&client->session);
    script_client_free(&client->variables);
    free(client->notes.failure);
}

static void open_session(void *owner)
{
    struct client *client = owner;
    int64_t start_us = clock_monotonic_us();
    bool opened = session_open(&client->session, client->crew->job.target);
    client->notes.status = opened ? SESSION_DONE : SESSION_BROKEN;
    client->notes.connect_us = clock_monotonic_us() - start_us;
}

static bool adopt_session(struct client *client, struct error *error)
{
    if (client->notes.status == SESSION_BROKEN)
        return FAIL(error, "could not connect: %s", client->session.message.data);
    return commands_watch(client, INTEREST_READ, error);
}

bool client_connect(struct client *client, struct error *error)
{
    open_session(client);
    return adopt_session(client, error);
}

static void close_session(void *owner)
{
    struct client *client = owner;
    session_close(&client->session);
}

static bool has_done_its_share(const struct client *client)
{
    int64_t share = client->crew->job.settings->transactions;
    return share > 0 && client->counted >= share;
}

static void after_disconnecting(struct client *client)
{
    if (client->state == CLIENT_DISCONNECTING) {
        join_queue(client);
        return;
    }
    client->state = CLIENT_GONE;
    client->crew->remaining--;
}

/* Failing does no harm: closing the socket ends the watch too. */
static void stop_watching(struct client *client)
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
    stop_watching(client);
    if (session_socket(&client->session) < 0 ||
        !commands_send_errand(client, client->crew->closings, close_session, &ignored)) {
        close_session(client);
        after_disconnecting(client);
    }
}

static void abort_client(struct client *client, const struct error *error)
{
    console_error("client %" PRIu32 " aborted: %s", client->id, error->message);
    client->crew->aborted++;
    disconnect(client, CLIENT_LEAVING);
}

static void report(struct client *client, enum outcome outcome)
{
    struct crew *crew = client->crew;
    const struct transaction *transaction = &client->transaction;
    int64_t now_us = crew->loop.now_us;
    if (!transaction->measured) {
        crew->warmup_end_us = now_us;
        return;
    }
    struct record record = {
        .end_unix_us = now_us + crew->window.unix_offset_us,
        .number = ++client->counted,
        .client = client->id,
        .retries = transaction->retries,
        .script = (uint16_t)transaction->script,
        .outcome = (uint8_t)outcome,
    };
    if (outcome != OUTCOME_SKIPPED) {
        record.latency_us = now_us - transaction->due_us;
        record.lag_us = transaction->begin_us - transaction->due_us;
        crew->service_us += now_us - transaction->begin_us;
    }
    crew->last_end_us = now_us;
    double share = crew->job.settings->sampling_rate;
    bool sampled = share == 1 || (share > 0 && random_share(&crew->streams.sampling) <= share);
    channel_transaction(crew->channel, &record, sampled);
}

static void end_turn(struct client *client)
{
    if (has_done_its_share(client))
        disconnect(client, CLIENT_LEAVING);
    else if (client->crew->job.settings->reconnect)
        disconnect(client, CLIENT_DISCONNECTING);
    else
        join_queue(client);
}

static const struct script *script_of(const struct client *client)
{
    return &client->crew->job.workload->scripts[client->transaction.script];
}

static bool end_script(struct client *client, struct error *error)
{
    if (session_in_pipeline(&client->session))
        return FAIL(error, "%s: the script ended inside a pipeline; add \\endpipeline",
                    script_of(client)->name);
    event_loop_tick(&client->crew->loop);
    report(client, OUTCOME_SUCCESS);
    if (session_in_transaction(&client->session))
        return FAIL(error, "%s: the script ended inside a transaction; add COMMIT or ROLLBACK",
                    script_of(client)->name);
    choose_script(client);
    end_turn(client);
    return true;
}

static enum progress start_try(struct client *client, struct error *error)
{
    client->state = CLIENT_RUNNING;
    client->command = script_of(client)->commands;
    return commands_run(client, error);
}

static enum progress start_transaction(struct client *client, struct error *error)
{
    struct transaction *transaction = &client->transaction;
    transaction->begin_us = client->crew->loop.now_us;
    if (client->crew->job.settings->rate == 0)
        transaction->due_us = transaction->begin_us;
    transaction->random = client->variables.random;
    return start_try(client, error);
}

static bool is_too_late(const struct client *client)
{
    int64_t limit_us = client->crew->job.settings->latency_limit_us;
    return limit_us > 0 && client->crew->loop.now_us - client->transaction.due_us > limit_us;
}

static bool deserves_retry(const struct client *client)
{
    uint32_t max_tries = client->crew->job.settings->max_tries;
    return client->session.failure != OUTCOME_OTHER && !is_too_late(client) &&
           (max_tries == 0 || client->transaction.retries + 1 < max_tries);
}

static void mention_failure(const struct client *client, const char *consequence)
{
    const struct settings *settings = client->crew->job.settings;
    if (settings->verbose_errors || settings->debug)
        console_note("client %" PRIu32 " %s after try %" PRIu32 ": %s:%zu: %s", client->id,
                     consequence, client->transaction.retries + 1, client->command->script_name,
                     client->command->line, client->session.message.data);
}

static enum progress handle_sql_error(struct client *client, struct error *error)
{
    if (client->session.failure == OUTCOME_OTHER &&
        !client->crew->job.settings->continue_on_error) {
        error_set(error, "%s:%zu: %s", client->command->script_name, client->command->line,
                  client->session.message.data);
        return PROGRESS_ABORTED;
    }
    client->state = CLIENT_ROLLING_BACK;
    return commands_roll_back(client, error);
}

/* A transaction whose retries are cut short by the end of the run has not failed, so it is not
 * counted at all. */
static enum progress retry_or_give_up(struct client *client, struct error *error)
{
    struct crew *crew = client->crew;
    bool counts_commands = crew->job.settings->report_per_command && client->transaction.measured;
    event_loop_tick(&crew->loop);
    if (!deserves_retry(client)) {
        mention_failure(client, "gives up");
        if (counts_commands)
            channel_command_failed(crew->channel, client->command->number);
        report(client, client->session.failure);
    } else if (crew->loop.now_us < crew->window.end_us) {
        mention_failure(client, "tries again");
        if (counts_commands)
            channel_command_retried(crew->channel, client->command->number);
        client->transaction.retries++;
        client->variables.random = client->transaction.random;
        return start_try(client, error);
    }
    choose_script(client);
    end_turn(client);
    return PROGRESS_WAITING;
}

/* Acts on how the script or the rollback went, until the client has to wait. */
static void proceed(struct client *client, enum progress progress, struct error *error)
{
    while (progress != PROGRESS_WAITING) {
        if (progress == PROGRESS_ABORTED) {
            abort_client(client, error);
            break;
        }
        if (progress == PROGRESS_FAILED)
            progress = handle_sql_error(client, error);
        else if (client->state == CLIENT_ROLLING_BACK)
            progress = retry_or_give_up(client, error);
        else if (!end_script(client, error))
            progress = PROGRESS_ABORTED;
        else if (client->state == CLIENT_IDLE)
            return; /* the clock was read a moment ago */
        else
            break;
    }
    event_loop_tick(&client->crew->loop);
}

/* The same after a wait, when `progress` is about the awaited command alone. */
static void resume(struct client *client, enum progress progress, struct error *error)
{
    if (progress == PROGRESS_DONE && client->state == CLIENT_RUNNING) {
        commands_step_past(client);
        progress = commands_run(client, error);
    }
    proceed(client, progress, error);
}

static void skip(struct client *client)
{
    report(client, OUTCOME_SKIPPED);
    event_loop_tick(&client->crew->loop);
    if (has_done_its_share(client))
        disconnect(client, CLIENT_LEAVING);
    else
        join_queue(client);
}

void client_take_turn(struct client *client, int64_t due_us)
{
    struct crew *crew = client->crew;
    struct error error;
    crew->first_idle = client->next_idle;
    client->transaction.due_us = due_us;
    client->transaction.measured = due_us >= crew->window.measure_us;
    client->transaction.retries = 0;
    if (is_too_late(client)) {
        skip(client);
    } else if (crew->job.settings->reconnect) {
        client->state = CLIENT_CONNECTING;
        bool sent = commands_send_errand(client, crew->errands, open_session, &error);
        proceed(client, sent ? PROGRESS_WAITING : PROGRESS_ABORTED, &error);
    } else {
        proceed(client, start_transaction(client, &error), &error);
    }
}

void client_retire(struct client *client)
{
    client->crew->first_idle = client->next_idle;
    disconnect(client, CLIENT_LEAVING);
    event_loop_tick(&client->crew->loop);
}

void client_on_socket(struct client *client)
{
    struct error error;
    if (client->awaits_socket) {
        resume(client, commands_on_socket(client, &error), &error);
    } else if (client->interest != INTEREST_NONE) {
        /* Otherwise the event is stale, and the session may be a side thread's by now. */
        if (!session_take_idle_input(&client->session))
            stop_watching(client);
        event_loop_tick(&client->crew->loop);
    }
}

void client_on_timer(struct client *client)
{
    struct error error;
    resume(client, PROGRESS_DONE, &error);
}

static enum progress after_connecting(struct client *client, struct error *error)
{
    struct crew *crew = client->crew;
    if (!adopt_session(client, error))
        return PROGRESS_ABORTED;
    int64_t now_us = event_loop_tick(&crew->loop);
    if (client->transaction.measured)
        channel_connected(crew->channel, client->transaction.script,
                          now_us + crew->window.unix_offset_us, client->notes.connect_us);
    return start_transaction(client, error);
}

void client_on_errand(struct client *client)
{
    struct error error;
    if (client->state == CLIENT_DISCONNECTING || client->state == CLIENT_LEAVING)
        after_disconnecting(client);
    else if (client->state == CLIENT_CONNECTING)
        proceed(client, after_connecting(client, &error), &error);
    else
        resume(client, commands_on_errand(client, &error), &error);
}

bool client_is_mid_transaction(const struct client *client)
{
    return client->transaction.measured &&
           (client->state == CLIENT_CONNECTING || client->state == CLIENT_RUNNING ||
            client->state == CLIENT_ROLLING_BACK);
}
