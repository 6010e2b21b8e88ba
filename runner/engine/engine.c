#include "runner/engine/engine.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>

#include "console.h"
#include "process.h"
#include "runner/engine/client.h"
#include "runner/output/run_files.h"

#define GRACE_US US_PER_S
#define PATIENCE_US (5 * US_PER_S)
/* Standard streams, the run directory, the monitor, and what libpq opens in passing. */
#define SPARE_DESCRIPTORS 24
/* The last transactions always end a little after -T. A warning needs an overrun of this length,
 * and of this share of the run. */
#define NOTABLE_US (US_PER_S / 2)
#define NOTABLE_SHARE 0.05

struct worker_thread {
    struct engine *engine;
    int index;
};

struct engine {
    const struct settings *settings;
    struct control control;
    struct turns *turns; /* NULL in an ordinary run, which counts as one arm */
    size_t arm_count;
    size_t *arm_order;      /* of connecting; random, so that no arm always comes first */
    struct worker *workers; /* by arm, then thread */
    struct worker_thread *threads;
    pthread_t *thread_ids;
    int initialised; /* workers */
    int started;     /* and not yet joined */
    atomic_int finished;
    int64_t *connect_us;        /* by arm, then client */
    struct heartbeat heartbeat; /* the latest */
    int64_t heartbeat_clock_us; /* its time on the run's clock; under --turn, the first arm's */
    int64_t paused_us;
    int64_t ended_us;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    int prepared;
    bool failed;
    struct error failure; /* the first */
    bool gate_open;
    const struct run_window *window; /* NULL if the run is called off */
};

bool engine_reserve_descriptors(const struct settings *settings, struct error *error)
{
    rlim_t arms = settings->arms.count > 0 ? settings->arms.count : 1;
    rlim_t each_thread = EVENT_LOOP_DESCRIPTORS + settings->log + (settings->output != NULL);
    rlim_t needed = arms * ((rlim_t)settings->clients + (rlim_t)settings->threads * each_thread +
                            SPARE_DESCRIPTORS);
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_max < needed)
        return FAIL(
            error,
            "%d clients need %ju open files, but the limit is %ju; raise it with ulimit -n, "
            "or lower -c",
            settings->clients, (uintmax_t)needed, (uintmax_t)limit.rlim_max);
    /* Connecting and shell commands hold two more for a moment. */
    rlim_t ample = 3 * needed < limit.rlim_max ? 3 * needed : limit.rlim_max;
    if (limit.rlim_cur >= ample)
        return true;
    limit.rlim_cur = ample;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0 ||
           FAIL(error, "could not raise the limit on open files to %ju: %s", (uintmax_t)ample,
                strerror(errno));
}

static struct worker *worker_of(const struct engine *engine, size_t arm, int thread)
{
    return &engine->workers[arm * (size_t)engine->settings->threads + (size_t)thread];
}

static void run_workers(struct engine *engine, int thread)
{
    for (size_t i = 0; i < engine->arm_count; i++)
        worker_begin(worker_of(engine, engine->arm_order[i], thread), engine->window);
    struct turn_report report = {0};
    for (struct turn turn; engine->turns != NULL && turns_next(engine->turns, &report, &turn);)
        report = worker_take_turn(worker_of(engine, turn.arm, thread), &turn);
    for (size_t arm = 0; arm < engine->arm_count; arm++)
        worker_finish(worker_of(engine, arm, thread));
}

static void *run_thread(void *argument)
{
    struct worker_thread *thread = argument;
    struct engine *engine = thread->engine;
    struct error error;
    bool prepared = true;
    for (size_t i = 0; prepared && i < engine->arm_count; i++) {
        struct worker *worker = worker_of(engine, engine->arm_order[i], thread->index);
        prepared = worker_prepare(worker, &error);
        if (!prepared && engine->turns != NULL)
            error_add_context(&error, "%s", worker->pool.job.settings->label);
    }

    pthread_mutex_lock(&engine->lock);
    if (!prepared && !engine->failed) {
        engine->failed = true;
        engine->failure = error;
        engine->control.abandon = true;
    }
    engine->prepared++;
    pthread_cond_broadcast(&engine->changed);
    while (!engine->gate_open)
        pthread_cond_wait(&engine->changed, &engine->lock);
    pthread_mutex_unlock(&engine->lock);

    if (engine->window != NULL)
        run_workers(engine, thread->index);
    engine->finished++;
    signals_ring(engine->control.signals);
    return NULL;
}

static bool start_threads(struct engine *engine, const struct engine_job *jobs, struct error *error)
{
    for (size_t arm = 0; arm < engine->arm_count; arm++)
        for (int i = 0; i < engine->settings->threads; i++)
            if (!worker_init(&engine->workers[engine->initialised++], &jobs[arm], &engine->control,
                             i, error))
                return false;
    for (int i = 0; i < engine->settings->threads; i++) {
        engine->threads[i] = (struct worker_thread){engine, i};
        int failure = pthread_create(&engine->thread_ids[i], NULL, run_thread, &engine->threads[i]);
        if (failure != 0)
            return FAIL(error, "could not start thread %d: %s; lower -j", i + 1, strerror(failure));
        engine->started++;
    }
    return true;
}

static bool await_preparation(struct engine *engine, struct error *error)
{
    pthread_mutex_lock(&engine->lock);
    while (engine->prepared < engine->started)
        pthread_cond_wait(&engine->changed, &engine->lock);
    pthread_mutex_unlock(&engine->lock);
    return !engine->failed || FAIL(error, "%s", engine->failure.message);
}

static void gather_connect_times(struct engine *engine)
{
    int64_t *next = xcalloc(engine->arm_count * (size_t)engine->settings->clients, sizeof *next);
    engine->connect_us = next;
    for (int i = 0; i < engine->initialised; i++) {
        const struct client_pool *pool = &engine->workers[i].pool;
        for (int k = 0; k < pool->client_count; k++)
            *next++ = pool->clients[k].task_data.connect_us;
    }
}

/* The workers wait at the gate meanwhile, and leave their connections alone. */
static void introduce_arms(struct engine *engine, const struct engine_job *jobs)
{
    struct pg_conn **connections =
        xcalloc((size_t)engine->settings->clients, sizeof(struct pg_conn *));
    for (size_t i = 0; i < engine->arm_count; i++) {
        size_t arm = engine->arm_order[i];
        struct pg_conn **next = connections;
        for (int thread = 0; thread < engine->settings->threads; thread++) {
            const struct client_pool *pool = &worker_of(engine, arm, thread)->pool;
            for (int k = 0; k < pool->client_count; k++)
                *next++ = pool->clients[k].session.connection;
        }
        turns_add_arm(engine->turns, arm, jobs[arm].target, jobs[arm].output, connections);
    }
    xfree(connections);
    turns_place(engine->turns, engine->thread_ids);
}

struct engine *engine_create(const struct settings *settings, struct turns *turns,
                             struct signals *signals)
{
    size_t threads = (size_t)settings->threads;
    struct engine *engine = xcalloc(1, sizeof *engine);
    engine->settings = settings;
    engine->control.stop_us = NEVER;
    engine->control.signals = signals;
    engine->turns = turns;
    engine->arm_count = turns != NULL ? settings->arms.count : 1;
    engine->arm_order = xcalloc(engine->arm_count, sizeof *engine->arm_order);
    struct random_stream random = random_stream_from_seed((uint64_t)clock_unix_us());
    shuffle_indexes(engine->arm_order, engine->arm_count, &random);
    engine->workers = xcalloc(engine->arm_count * threads, sizeof *engine->workers);
    engine->threads = xcalloc(threads, sizeof *engine->threads);
    engine->thread_ids = xcalloc(threads, sizeof *engine->thread_ids);
    pthread_mutex_init(&engine->lock, NULL);
    pthread_cond_init(&engine->changed, NULL);
    return engine;
}

bool engine_connect(struct engine *engine, const struct engine_job *jobs, struct error *error)
{
    if (!start_threads(engine, jobs, error) || !await_preparation(engine, error)) {
        engine->control.abandon = true;
        return false;
    }
    if (!engine->settings->connect_each)
        gather_connect_times(engine);
    if (engine->turns != NULL)
        introduce_arms(engine, jobs);
    return true;
}

const int64_t *engine_connect_times_us(const struct engine *engine, size_t arm)
{
    return engine->connect_us != NULL ? &engine->connect_us[arm * (size_t)engine->settings->clients]
                                      : NULL;
}

static void open_gate(struct engine *engine, const struct run_window *window)
{
    pthread_mutex_lock(&engine->lock);
    engine->gate_open = true;
    engine->window = window;
    pthread_cond_broadcast(&engine->changed);
    pthread_mutex_unlock(&engine->lock);
}

static void join_threads(struct engine *engine)
{
    for (int i = 0; i < engine->started; i++)
        pthread_join(engine->thread_ids[i], NULL);
    engine->started = 0;
}

static void wake_workers(struct engine *engine)
{
    for (int i = 0; i < engine->initialised; i++)
        event_loop_wake(&engine->workers[i].pool.loop);
}

static bool is_running(const struct engine *engine)
{
    return engine->finished < engine->started;
}

static bool must_stop(const struct engine *engine)
{
    return engine->control.signals->received != 0 ||
           (engine->turns != NULL && turns_give_up(engine->turns, engine->paused_us)) ||
           ((engine->settings->exit_on_abort || engine->turns != NULL) &&
            engine->control.client_aborted);
}

/* A pause within the warm-up does no harm. A suspended machine's clock stands still, so that pause
 * takes no time in the run. Under --turn it spoils the round, so all arms are told. */
static void record_pause(struct engine *engine, const struct run_window *window, int64_t start_us,
                         int64_t end_us, int64_t length_us)
{
    if (end_us <= window->measure_us)
        return;
    engine->paused_us += length_us;
    char *text = xformat("for %s", format_duration_us(length_us).text);
    struct event event = {.kind = EVENT_PAUSE,
                          .span = {fmax((double)(start_us - window->measure_us) / US_PER_S, 0),
                                   (double)(end_us - window->measure_us) / US_PER_S},
                          .text = text};
    struct error error;
    for (size_t arm = 0; arm < engine->arm_count; arm++)
        if (!run_events_append(worker_of(engine, arm, 0)->pool.job.settings->output, &event,
                               &error))
            console_note("%s", error.message);
    xfree(text);
}

static void keep_heartbeat(struct engine *engine, struct heartbeat heartbeat)
{
    engine->heartbeat = heartbeat;
    engine->heartbeat_clock_us =
        engine->turns != NULL ? turns_clock_us(engine->turns, 0) : heartbeat.monotonic_us;
}

/* Each check for a pause starts at the previous heartbeat, so no pause falls between two checks. */
static void sleep_and_watch(struct engine *engine, const struct run_window *window,
                            int64_t until_us)
{
    struct signals *signals = engine->control.signals;
    struct heartbeat before = engine->heartbeat;
    int64_t start_us = engine->heartbeat_clock_us;
    int64_t due_us = before.monotonic_us + HEARTBEAT_US;
    signals_wait(signals, min_int64(due_us, until_us));
    struct heartbeat after = heartbeat_take();
    keep_heartbeat(engine, after);
    int64_t length_us = pause_between_us(&before, &after, signals->continued);
    signals->continued = false;
    if (length_us > 0)
        record_pause(engine, window, start_us, start_us + after.monotonic_us - before.monotonic_us,
                     length_us);
}

static void stop_workers(struct engine *engine, const struct run_window *window)
{
    int64_t stop_us = clock_monotonic_us();
    engine->control.stop_us = stop_us;
    wake_workers(engine);
    while (is_running(engine) && clock_monotonic_us() < stop_us + GRACE_US)
        sleep_and_watch(engine, window, stop_us + GRACE_US);
    engine->control.abandon = true;
    wake_workers(engine);
}

static void supervise(struct engine *engine, const struct run_window *window)
{
    bool reminded = false;
    while (is_running(engine) && !must_stop(engine)) {
        int64_t end_us = engine->turns != NULL ? turns_deadline_us(engine->turns) : window->end_us;
        if (!reminded && clock_monotonic_us() - PATIENCE_US - engine->paused_us >= end_us) {
            console_note("%s is up, but transactions are still running; "
                         "Ctrl-C ends the run without them and keeps the results",
                         engine->turns != NULL ? "a turn's time" : "time");
            reminded = true;
        }
        sleep_and_watch(engine, window, NEVER);
    }
    if (is_running(engine))
        stop_workers(engine, window);
    sleep_and_watch(engine, window, 0); /* the workers may have woken first, and be done */
}

struct worker_totals {
    int aborted;
    int unfinished;
    int64_t oldest_due_us;
    int64_t last_end_us;
    int64_t warmup_end_us;
};

static struct worker_totals add_up(const struct worker *workers, int count)
{
    struct worker_totals totals = {.oldest_due_us = NEVER};
    for (const struct worker *worker = workers; worker < workers + count; worker++) {
        totals.aborted += worker->pool.aborted;
        totals.unfinished += worker->unfinished;
        totals.oldest_due_us = min_int64(totals.oldest_due_us, worker->oldest_due_us);
        totals.last_end_us = max_int64(totals.last_end_us, worker->pool.last_end_us);
        totals.warmup_end_us = max_int64(totals.warmup_end_us, worker->pool.warmup_end_us);
    }
    return totals;
}

int64_t engine_last_end_us(const struct engine *engine)
{
    return add_up(engine->workers, engine->settings->threads).last_end_us;
}

static bool is_notable(int64_t part_us, int64_t whole_us)
{
    return part_us >= NOTABLE_US && (double)part_us >= NOTABLE_SHARE * (double)whole_us;
}

static void check_saturation(const struct settings *settings, const struct worker *workers,
                             struct warnings *warnings)
{
    struct thread_usage *usages = xcalloc((size_t)settings->threads, sizeof *usages);
    for (int i = 0; i < settings->threads; i++)
        usages[i] = workers[i].usage;
    saturation_check(usages, settings->threads, settings->clients, usable_processors(), warnings);
    xfree(usages);
}

static void check_ending(const struct settings *settings, const struct run_window *window,
                         const struct worker_totals *totals, int64_t now_us,
                         struct warnings *warnings)
{
    if (totals->aborted > 0 && settings->query == NULL)
        warnings_add(warnings, WARNING_ABORTED,
                     "%d of %d clients aborted, so the figures are not those of the planned load; "
                     "mend the cause of their error, and run again",
                     totals->aborted, settings->clients);
    if (totals->unfinished > 0)
        warnings_add(warnings, WARNING_UNFINISHED,
                     "the figures leave out %d transaction%s still running at the end, for up to "
                     "%s; find what holds them up, and run again",
                     totals->unfinished, totals->unfinished == 1 ? "" : "s",
                     format_duration_us(now_us - totals->oldest_due_us).text);
    if (settings->duration_us > 0 && !turns_are_executions(settings) &&
        is_notable(totals->last_end_us - window->end_us, settings->duration_us))
        warnings_add(warnings, WARNING_OVERRUN,
                     "the last transaction ended %s after -T; it counts, and so does that time",
                     format_duration_us(totals->last_end_us - window->end_us).text);
    if (is_notable(totals->warmup_end_us - window->measure_us, now_us - window->measure_us))
        warnings_add(warnings, WARNING_OVERRUN,
                     "a transaction of the warm-up ran %s into the measured time; its latency is "
                     "not in the figures",
                     format_duration_us(totals->warmup_end_us - window->measure_us).text);
}

void engine_describe_end(const struct engine *engine, size_t arm, const struct run_window *window,
                         struct run_end *end, struct warnings *warnings)
{
    const struct worker *workers = worker_of(engine, arm, 0);
    const struct settings *settings = workers->pool.job.settings;
    struct worker_totals totals = add_up(workers, settings->threads);
    int64_t now_us = engine->ended_us;
    int64_t stop_us = engine->control.stop_us;
    if (engine->turns != NULL) {
        now_us = turns_clock_us(engine->turns, arm);
        stop_us = stop_us != NEVER || engine->control.client_aborted ? now_us : NEVER;
    }
    /* From this instant on nothing was to start. A whole run of -t ends with its last transaction.
     */
    bool is_whole = stop_us == NEVER && totals.aborted == 0;
    int64_t closed_us = min_int64(min_int64(window->end_us, stop_us), now_us);
    if (is_whole && settings->duration_us == 0)
        closed_us = totals.last_end_us;

    end->monotonic_us = max_int64(max_int64(closed_us, totals.last_end_us), window->measure_us);
    end->complete = is_whole;
    end->never_started = 0;
    end->warmup_overlap_us = 0;
    for (int i = 0; i < settings->threads; i++) {
        end->never_started += worker_never_started(&workers[i], closed_us);
        end->warmup_overlap_us += workers[i].pool.warmup_overlap_us / settings->clients;
    }
    check_ending(settings, window, &totals, now_us, warnings);
    check_saturation(settings, workers, warnings);
    if (totals.aborted == 0 && engine->control.client_aborted)
        warnings_add(warnings, WARNING_ABORTED,
                     "the run ended when a client of another arm aborted");
    end->paused_us = engine->paused_us;
    if (engine->paused_us > 0)
        warnings_add(warnings, WARNING_PAUSED,
                     "the runner itself was stopped or suspended for %s, which the figures wrongly "
                     "lay on the server; run again",
                     format_duration_us(engine->paused_us).text);
}

static void check_beginning(struct engine *engine, const struct run_window *window)
{
    int64_t began_us = window->measure_us;
    for (int i = 0; i < engine->initialised; i++)
        began_us = max_int64(began_us, engine->workers[i].began_us);
    int64_t missed_us = began_us - window->measure_us;
    if (engine->paused_us == 0 &&
        late_start_is_pause(missed_us, window->end_us - window->measure_us))
        record_pause(engine, window, window->measure_us, began_us, missed_us);
}

void engine_run(struct engine *engine, const struct run_window *window, struct heartbeat planned)
{
    /* The arms' clocks stand still until their first turns. */
    keep_heartbeat(engine, engine->turns != NULL ? heartbeat_take() : planned);
    open_gate(engine, window);
    supervise(engine, window);
    join_threads(engine);
    engine->ended_us = clock_monotonic_us();
    check_beginning(engine, window);
}

bool engine_close(struct engine *engine)
{
    if (engine == NULL)
        return true;
    open_gate(engine, NULL);
    join_threads(engine);
    for (int i = 0; i < engine->initialised; i++)
        if (engine->workers[i].has_stuck_task)
            return false;
    for (int i = 0; i < engine->initialised; i++)
        for (int k = 0; k < engine->workers[i].pool.client_count; k++)
            session_close(&engine->workers[i].pool.clients[k].session);
    return true;
}
