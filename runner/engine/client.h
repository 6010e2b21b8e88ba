/* Workers and their clients. Private to runner/engine. */
#ifndef PGTALLY_RUNNER_ENGINE_CLIENT_H
#define PGTALLY_RUNNER_ENGINE_CLIENT_H

#include <stdatomic.h>

#include "runner/engine/engine.h"

/* ---- client.c ----
 * A client's life: it runs one transaction after another, each with its retries, until it has
 * done its share, time is up or it aborts. Each call returns when the client has to wait, and
 * leaves the loop's clock fresh. */

enum client_state {
    CLIENT_IDLE,       /* in the queue, for its next transaction */
    CLIENT_CONNECTING, /* for one transaction, under -C */
    CLIENT_RUNNING,    /* its script */
    CLIENT_ROLLING_BACK,
    CLIENT_DISCONNECTING, /* between transactions, under -C */
    CLIENT_CANCELLING,    /* a transaction that has failed by its deadline */
    CLIENT_OFFLINE,       /* waiting to connect again, under --reconnect */
    CLIENT_RECONNECTING,
    CLIENT_LEAVING, /* disconnecting for good */
    CLIENT_GONE,
};

struct transaction {
    size_t script;
    size_t ordinal; /* how many the client had before it, the warm-up's too */
    bool measured;
    int64_t due_us;   /* where latency counts from */
    int64_t begin_us; /* of the first try */
    uint32_t retries;
    struct random_stream random; /* the client's at the start, for retries */
};

/* What a side thread needs and leaves behind. */
struct task_data {
    const char *shell_line;
    char shell_output[64];
    char *failure; /* of the shell; owned */
    enum session_status status;
    int64_t connect_us;
    int64_t until_us; /* on the monotonic clock: when to stop waiting for a big reply */
    bool committed;   /* perhaps, in spite of a cancel request */
};

/* Under -r with -o, the commands that the transaction has completed. Its memory is kept. */
struct command_times {
    struct command_time {
        size_t number;
        int64_t elapsed_us;
    } * items;
    size_t count;
    size_t capacity;
};

struct client {
    struct client_pool *pool;
    enum client_state state;
    uint32_t id;
    int64_t counted; /* transactions so far, skips and failures included */
    struct client *next_idle;
    int64_t idle_since_us;
    struct transaction transaction;

    const struct command *command;
    int64_t command_start_us; /* under -r */
    struct command_times times;
    int64_t connected_us;
    bool disconnected; /* the incidents have been told so */
    bool awaits_socket;
    bool had_big_reply;
    int partial_reads; /* for the current command */
    enum interest interest;

    struct script_client variables;
    struct session session;
    struct side_task task;
    struct task_data task_data;
};

/* A worker's clients and what they share. All of it belongs to the worker's thread. */
struct client_pool {
    struct engine_job job;
    struct run_window window; /* a stop brings its end forward */
    struct channel *channel;
    struct thread_streams streams;
    struct event_loop loop;
    struct timers sleepers;
    struct side_threads *side;   /* a thread for each client that needs one */
    struct side_threads *closer; /* one thread for all: each is quick, and they come in thousands */

    struct client *clients;
    int client_count;
    int remaining; /* not yet gone */
    int aborted;
    struct client *first_idle;
    struct client *last_idle;

    /* See recovery.c. */
    struct client *first_offline; /* linked by next_idle */
    int reconnecting;
    bool refused;         /* the last attempt to connect again */
    int64_t reconnect_us; /* no attempt starts before */
    int64_t deadline_check_us;
    int64_t last_success_us; /* under --reconnect */

    int64_t service_us;        /* of all measured transactions */
    int64_t last_end_us;       /* of the last one */
    int64_t warmup_end_us;     /* of the warm-up's last transaction */
    int64_t warmup_overlap_us; /* what all clients spent on it in the measured time, without -R */
};

/* Makes an unconnected client at the end of the idle queue. */
void client_init(struct client *client, struct client_pool *pool, uint32_t id);

/* The connection before the run. It blocks. */
bool client_connect(struct client *client, struct error *error);

/* These two are for the first idle client. `due_us` is not in the future. */
void client_start(struct client *client, int64_t due_us);
void client_retire(struct client *client);

void client_on_socket(struct client *client);
void client_on_timer(struct client *client);
void client_on_task(struct client *client);

/* The rest is for recovery.c too. */

void client_report(struct client *client, enum outcome outcome);
void client_count_error(struct client *client, const char *sqlstate, const char *message);
void client_abort(struct client *client, const struct error *error);
void client_stop_watching(struct client *client);

/* Takes a client that has no connection out of the run. */
void client_leave(struct client *client);

/* Opens the session, on any thread; then takes it into the event loop. */
void client_open_session(void *owner);
bool client_adopt_session(struct client *client, struct error *error);

/* Between transactions, with a connection: joins the idle queue, or leaves if its work is done. */
void client_go_on(struct client *client);
bool client_has_done_its_share(const struct client *client);

/* A time on the loop's clock, as a time of the run. */
static inline int64_t client_run_time_us(const struct client *client, int64_t time_us)
{
    return time_us - client->pool->window.measure_us;
}

static inline struct incidents *pool_incidents(const struct client_pool *pool)
{
    return output_incidents(pool->job.output);
}

/* Whether -r counts the commands of the running transaction. */
static inline bool client_counts_commands(const struct client *client)
{
    return client->pool->job.settings->report_per_command && client->transaction.measured;
}

/* When the running transaction's time is up; NEVER without --deadline. */
static inline int64_t client_deadline_us(const struct client *client)
{
    int64_t deadline_us = client->pool->job.settings->deadline_us;
    return deadline_us > 0 ? client->transaction.begin_us + deadline_us : NEVER;
}

/* Whether a transaction that counts has started and not ended. */
bool client_is_mid_transaction(const struct client *client);

/* ---- commands.c ----
 * Takes a client through its script's commands, as far as it can without waiting. */

enum script_status {
    SCRIPT_DONE,
    SCRIPT_WAITING, /* for the socket, a timer or a task */
    SCRIPT_FAILED,  /* an SQL error, which the session describes */
    SCRIPT_LOST,    /* the connection; the error says how */
    SCRIPT_ABORTED, /* the error says why */
};

/* Runs from the client's current command to the script's end. */
enum script_status commands_run(struct client *client, struct error *error);

/* Ends the failed transaction on the server. */
enum script_status commands_roll_back(struct client *client, struct error *error);

/* Each carries on what the client was waiting for. SCRIPT_DONE is about that alone: a command,
 * to be followed by commands_step_past, or the rollback. */
enum script_status commands_on_socket(struct client *client, struct error *error);
enum script_status commands_on_task(struct client *client, struct error *error);

void commands_step_past(struct client *client);

/* Keeps the event loop's interest in the client's socket up to date. */
bool commands_watch(struct client *client, enum interest interest, struct error *error);

bool commands_send_task(struct client *client, struct side_threads *side, void (*run)(void *),
                        struct error *error);

/* ---- recovery.c ----
 * What a client does when its connection is lost or its transaction passes --deadline. Whatever
 * waits for the server runs on a side thread. For the worker's thread. */

/* After an SQL error: whether it is a write refused by a host that a new connection would avoid, as
 * after a switchover. Under --reconnect that counts as the loss of the connection. */
bool recovery_must_move(const struct client *client);

/* The running transaction has lost its connection, as the error says. Under --reconnect it counts
 * as failed and the client goes offline; otherwise the client aborts. */
void recovery_fail_transaction(struct client *client, const struct error *error);

/* The connection has ended while no command was running. Like an application with a stale
 * connection, the client fails its next command. */
void recovery_note_idle_loss(struct client *client);

/* Under --reconnect, for each success: it may end an outage. */
void recovery_note_success(struct client *client);

/* Fails the running transaction, whose deadline has passed, and starts cancelling it. */
void recovery_expire(struct client *client);

/* For a client that is cancelling or reconnecting. */
void recovery_on_task(struct client *client);

/* Checks deadlines, connects offline clients again, and leaves behind those that the end of the run
 * finds stuck. Returns when to call it again at the latest. */
int64_t recovery_attend(struct client_pool *pool);

/* ---- worker.c ----
 * One thread's work: it starts its clients' transactions and passes on their events.
 * Under --turn a thread has a worker for each arm, and each lives on its arm's clock. */

/* How the main thread and the workers steer each other. After a change, wake the other side. */
struct control {
    atomic_int_fast64_t stop_us; /* nothing that is due from then on starts; NEVER at first */
    atomic_bool abandon;         /* do not even wait for what has started */
    atomic_bool client_aborted;
    struct signals *signals;
};

struct worker {
    struct client_pool pool;
    struct control *control;
    int index;
    uint32_t first_client;
    bool throttled;
    struct schedule schedule;
    bool measuring;
    int64_t turn_end_us; /* NEVER outside a turn */
    int64_t hold_us;     /* from then on, nothing more starts in this turn; likewise */

    /* For the engine, once worker_finish has returned. */
    struct thread_usage usage;
    int unfinished;        /* measured transactions that were abandoned */
    int64_t oldest_due_us; /* of those; NEVER if none */
    int64_t began_us;      /* when its thread was ready for the first transaction */
    bool has_stuck_task;   /* a side thread still uses one of its clients */

    char gap[128]; /* workers lie side by side, and must not share a cache line */
};

/* Worker `index`, from 0, takes its share of the clients. */
bool worker_init(struct worker *worker, const struct engine_job *job, struct control *control,
                 int index, struct error *error);

/* The next four run on the worker's own thread, in this order. The first makes the clients and,
 * without -C, connects them one by one, unless the run is abandoned meanwhile. */
bool worker_prepare(struct worker *worker, struct error *error);
void worker_begin(struct worker *worker, const struct run_window *window);

/* Only under --turn. Returns when the turn's time is up and its transactions have ended. */
struct turn_report worker_take_turn(struct worker *worker, const struct turn *turn);

/* Runs whatever is left of the load, and disconnects. */
void worker_finish(struct worker *worker);

/* How many of its measured slots before `end_us` no client took. */
int64_t worker_never_started(const struct worker *worker, int64_t end_us);

#endif
