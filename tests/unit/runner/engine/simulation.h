/* Runs a real worker and its clients against a simulated clock and server, so that tests can assert
 * exact times, however busy the machine is.
 *
 * This file defines the system calls with which the event loop reads the time and waits, and the
 * functions of session.c and side_threads.c. The linker takes these instead of the real ones, so
 * only one file of a program may include it. Time passes only where the model below says so. */
#ifndef PGTALLY_TESTS_UNIT_RUNNER_ENGINE_SIMULATION_H
#define PGTALLY_TESTS_UNIT_RUNNER_ENGINE_SIMULATION_H

#include "tests/unit/unit.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "runner/engine/client.h"
#include "runner/options.h"
#include "runner/output/collector.h"

#define START_US (1000 * US_PER_S)
#define MAX_CLIENTS 16
#define MAX_RECORDS 65536
#define MAX_ATTEMPTS 1024
#define MAX_WAITS 1000000

/* Times count from the start of the load. */
struct stretch {
    int64_t from_us;
    int64_t until_us;
};

struct model {
    const char *script; /* one query if NULL */
    int64_t service_us; /* of a query */
    int64_t slow_query; /* this one, counted from 1, takes `slow_us` instead */
    int64_t slow_us;
    int64_t connect_us;
    int64_t reply_cpu_us;   /* that the worker spends on each reply */
    int64_t late_us;        /* the worker's thread starts so late */
    struct stretch stopped; /* the worker's thread does not run */
    struct stretch down;    /* the server ends all connections, and refuses new ones */
    struct stretch frozen;  /* the server answers nothing that it is sent meanwhile */
    struct stretch full;    /* the server ends the first client's connection, and refuses others */
};

struct simulated_client {
    int64_t connected_us;
    int64_t reply_us;    /* NEVER unless a query is under way */
    int64_t task_end_us; /* NEVER unless a side thread works for it */
};

static struct simulation {
    struct model model;
    int64_t now_us; /* from the start of the load */
    int64_t cpu_us;
    int64_t timer_us;
    int64_t waits;
    int64_t queries;
    int64_t attempts_us[MAX_ATTEMPTS]; /* when each attempt to connect began, during the run */
    int attempt_count;
    struct simulated_client clients[MAX_CLIENTS];

    struct settings settings;
    struct workload workload;
    struct run_streams streams;
    struct channel channel;
    struct incidents *incidents;
    struct signals signals;
    struct control control;
    struct worker worker;
} sim;

static inline bool is_within(struct stretch stretch, int64_t time_us)
{
    return stretch.from_us <= time_us && time_us < stretch.until_us;
}

static inline int64_t earliest(int64_t a_us, int64_t b_us)
{
    return a_us < b_us ? a_us : b_us;
}

/* ---- The clock ---- */

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    int64_t time_us = clock_id == CLOCK_THREAD_CPUTIME_ID ? sim.cpu_us : START_US + sim.now_us;
    *tp = (struct timespec){time_us / US_PER_S, time_us % US_PER_S * NS_PER_US};
    return 0;
}

int timerfd_settime(int ufd, int flags, const struct itimerspec *utmr, struct itimerspec *otmr)
{
    (void)ufd, (void)flags, (void)otmr;
    sim.timer_us = utmr->it_value.tv_sec * US_PER_S + utmr->it_value.tv_nsec / NS_PER_US - START_US;
    return 0;
}

static inline void sleep_until_next_event(void)
{
    int64_t next_us = sim.timer_us;
    for (int i = 0; i < MAX_CLIENTS; i++)
        next_us = earliest(next_us, earliest(sim.clients[i].reply_us, sim.clients[i].task_end_us));
    if (next_us == NEVER)
        fail_msg("the worker would sleep for ever");
    if (is_within(sim.model.stopped, next_us))
        next_us = sim.model.stopped.until_us;
    if (next_us > sim.now_us)
        sim.now_us = next_us;
}

int epoll_wait(int epfd, struct epoll_event *events, int maxevents, int timeout)
{
    (void)epfd, (void)maxevents;
    struct client_pool *pool = &sim.worker.pool;
    if (++sim.waits > MAX_WAITS)
        fail_msg("the worker spins");
    if (timeout != 0)
        sleep_until_next_event();
    int count = 0;
    if (sim.timer_us <= sim.now_us) {
        sim.timer_us = NEVER;
        events[count++].data.ptr = &pool->loop.timer_fd;
    }
    for (int i = 0; i < pool->client_count; i++) {
        if (sim.clients[i].reply_us <= sim.now_us)
            events[count++].data.ptr = &pool->clients[i];
        if (sim.clients[i].task_end_us <= sim.now_us)
            events[count++].data.ptr = &pool->loop.wake_fd;
    }
    return count;
}

/* ---- Side threads ----
 * A task runs at once, and is handed back when the time that it took has passed. */

struct side_threads *side_threads_create(struct event_loop *loop, int max_threads)
{
    (void)loop, (void)max_threads;
    return NULL;
}

bool side_threads_send(struct side_threads *side, struct side_task *task)
{
    (void)side;
    int64_t sent_us = sim.now_us;
    task->run(task->owner);
    sim.clients[((struct client *)task->owner)->id].task_end_us = sim.now_us;
    sim.now_us = sent_us;
    return true;
}

struct side_task *side_threads_collect(struct side_threads *side)
{
    (void)side;
    struct side_task *ended = NULL;
    for (int i = sim.worker.pool.client_count; i-- > 0;) {
        if (sim.clients[i].task_end_us > sim.now_us)
            continue;
        sim.clients[i].task_end_us = NEVER;
        sim.worker.pool.clients[i].task.next = ended;
        ended = &sim.worker.pool.clients[i].task;
    }
    return ended;
}

bool side_threads_end(struct side_threads *side)
{
    (void)side;
    return true;
}

/* ---- The server ---- */

static inline struct simulated_client *client_of(const struct session *session)
{
    const char *client = (const char *)session - offsetof(struct client, session);
    return &sim.clients[((const struct client *)client)->id];
}

/* When the server ends this connection, or NEVER. */
static inline int64_t cut_off_us(const struct simulated_client *client)
{
    struct stretch cut =
        client == sim.clients && sim.model.full.until_us > 0 ? sim.model.full : sim.model.down;
    return cut.until_us > 0 && client->connected_us < cut.from_us ? cut.from_us : NEVER;
}

static inline enum session_status break_session(struct session *session)
{
    session->lost = true;
    strcpy(session->sqlstate, SQLSTATE_CONNECTION_LOST);
    return SESSION_BROKEN;
}

void session_init(struct session *session, enum protocol protocol, size_t command_count,
                  struct script_client *variables)
{
    (void)protocol, (void)command_count, (void)variables;
    static char host[] = "server:5432";
    *session = (struct session){.host = host};
    text_add(&session->message, "the server is gone");
    text_add(&session->reason, "the server is gone");
}

bool session_open(struct session *session, const struct db_target *target, int timeout_s)
{
    (void)target;
    const struct model *model = &sim.model;
    int64_t began_us = sim.now_us;
    if (began_us >= 0 && sim.attempt_count < MAX_ATTEMPTS)
        sim.attempts_us[sim.attempt_count++] = began_us;
    bool frozen = is_within(model->frozen, began_us);
    session->lost = frozen || is_within(model->down, began_us) || is_within(model->full, began_us);
    sim.now_us += frozen ? timeout_s * US_PER_S : session->lost ? 0 : model->connect_us;
    client_of(session)->connected_us = sim.now_us;
    return !session->lost;
}

enum session_status session_start(struct session *session, const struct command *command)
{
    (void)command;
    const struct model *model = &sim.model;
    struct simulated_client *client = client_of(session);
    int64_t service_us = ++sim.queries == model->slow_query ? model->slow_us : model->service_us;
    client->reply_us = is_within(model->frozen, sim.now_us)
                           ? NEVER
                           : earliest(sim.now_us + service_us, cut_off_us(client));
    return SESSION_WAITING;
}

enum session_status session_resume(struct session *session)
{
    struct simulated_client *client = client_of(session);
    bool is_cut_off = client->reply_us >= cut_off_us(client);
    client->reply_us = NEVER;
    sim.now_us += sim.model.reply_cpu_us;
    sim.cpu_us += sim.model.reply_cpu_us;
    return is_cut_off ? break_session(session) : SESSION_DONE;
}

/* A cancel request is a connection of its own. */
enum session_status session_cancel(struct session *session, int64_t grace_us, bool *committed)
{
    bool frozen = is_within(sim.model.frozen, sim.now_us);
    client_of(session)->reply_us = NEVER;
    sim.now_us += frozen ? grace_us : sim.model.connect_us;
    *committed = false;
    return frozen ? break_session(session) : SESSION_DONE;
}

/* The simulated server has no sockets, transactions, big replies or notices. */

void session_close(struct session *session)
{
    (void)session;
}

int session_socket(const struct session *session)
{
    (void)session;
    return -1;
}

int session_backlog_bytes(const struct session *session)
{
    (void)session;
    return 0;
}

enum session_status session_await(struct session *session, int64_t until_us)
{
    (void)until_us;
    return session_resume(session);
}

enum session_status session_roll_back(struct session *session)
{
    (void)session;
    return SESSION_DONE;
}

bool session_take_idle_input(struct session *session)
{
    return !session->lost;
}

bool session_in_transaction(const struct session *session)
{
    (void)session;
    return false;
}

bool session_may_have_committed(const struct session *session)
{
    (void)session;
    return false;
}

/* ---- The output ----
 * Records stay in the channel's ring, where the tests read them. */

struct channel *output_channel(struct output *output, int worker)
{
    (void)output, (void)worker;
    return &sim.channel;
}

struct incidents *output_incidents(struct output *output)
{
    (void)output;
    return sim.incidents;
}

void relay_message(enum relay_kind kind, const char *format, ...)
{
    (void)kind, (void)format;
}

static inline int record_count(void)
{
    return (int)sim.channel.written;
}

/* Its end counts from the start of the load. */
static inline struct record record_at(int index)
{
    assert_true(index >= 0 && index < record_count());
    return sim.channel.events[index].record;
}

/* ---- Running ---- */

/* The teardown of each test. */
static inline int simulation_free(void **state)
{
    (void)state;
    if (sim.incidents == NULL)
        return 0;
    close(sim.worker.pool.loop.epoll_fd);
    close(sim.worker.pool.loop.timer_fd);
    close(sim.worker.pool.loop.wake_fd);
    sim.incidents = NULL;
    return 0;
}

#define simulated_test(test) cmocka_unit_test_teardown(test, simulation_free)

static inline void parse_options(const char *options)
{
    static char line[256];
    char *words[32];
    int count = 0;
    struct error error;
    snprintf(line, sizeof line, "pgtally-run --random-seed=1 %s", options);
    for (char *rest = line; rest != NULL;)
        words[count++] = strsep(&rest, " ");
    words[count] = NULL;
    if (runner_options_parse(count, words, &sim.settings, &error) != CLI_RUN)
        fail_msg("%s", error.message);
}

/* Connects the first worker of a run with these options, and brings it to the start of the load. */
static inline void simulation_begin(const char *options, struct model model)
{
    const struct settings *settings = &sim.settings;
    struct error error;
    simulation_free(NULL);
    sim = (struct simulation){.model = model,
                              .now_us = -START_US,
                              .timer_us = NEVER,
                              .signals = {.bell_fd = -1},
                              .control = {.stop_us = NEVER, .signals = &sim.signals}};
    for (int i = 0; i < MAX_CLIENTS; i++)
        sim.clients[i] = (struct simulated_client){.reply_us = NEVER, .task_end_us = NEVER};
    parse_options(options);
    const char *script = model.script != NULL ? model.script : "SELECT 1;";
    assert_true(workload_add_text(&sim.workload, "script", script, 1, &error) &&
                workload_finish(&sim.workload, false, &error));
    sim.streams =
        run_streams_create(&(struct stream_plan){.seed = settings->seed,
                                                 .client_count = (size_t)settings->clients,
                                                 .thread_count = (size_t)settings->threads});
    channel_init(&sim.channel, MAX_RECORDS, sim.workload.command_count, -1);
    sim.incidents = incidents_create(settings->clients);
    struct engine_job job = {settings, &sim.workload, &sim.streams, NULL, NULL};
    assert_true(worker_init(&sim.worker, &job, &sim.control, 0, &error) &&
                worker_prepare(&sim.worker, &error));

    int64_t measure_us = START_US + settings->warmup_us;
    int64_t end_us = settings->duration_us > 0 ? measure_us + settings->duration_us : NEVER;
    sim.now_us = model.late_us;
    worker_begin(&sim.worker, &(struct run_window){START_US, measure_us, end_us, -START_US});
}

static inline void simulate(const char *options, struct model model)
{
    simulation_begin(options, model);
    worker_finish(&sim.worker);
}

#endif
