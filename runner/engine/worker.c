#include "runner/engine/client.h"

/* Transactions that need no waiting go on for this long before the worker looks at its sockets
 * again. */
#define START_SLICE_US 50

bool worker_init(struct worker *worker, const struct engine_job *job, struct control *control,
                 int index, struct error *error)
{
    const struct settings *settings = job->settings;
    struct client_range share = client_range_of(settings->clients, settings->threads, index);
    *worker = (struct worker){
        .pool = {.job = *job,
                 .streams = job->streams->threads[index],
                 .sleepers = timers_create((size_t)share.count),
                 .remaining = share.count},
        .control = control,
        .index = index,
        .first_client = (uint32_t)(settings->first_client + share.first),
        .throttled = settings->rate > 0,
        .turn_end_us = NEVER,
        .hold_us = NEVER,
        .oldest_due_us = NEVER,
    };
    return event_loop_open(&worker->pool.loop, error);
}

bool worker_prepare(struct worker *worker, struct error *error)
{
    struct client_pool *pool = &worker->pool;
    pool->clients = xcalloc((size_t)pool->remaining, sizeof *pool->clients);
    while (pool->client_count < pool->remaining && !worker->control->abandon) {
        struct client *client = &pool->clients[pool->client_count];
        client_init(client, pool, worker->first_client + (uint32_t)pool->client_count++);
        if (!pool->job.settings->connect_each && !client_connect(client, error))
            return FAIL_IN(error, "client %u", client->id);
    }
    return true;
}

/* When the next transaction is due. The warm-up's backlog is dropped, or it would be the measured
 * transactions that paid for the cold start. */
static int64_t next_due_us(struct worker *worker)
{
    const struct client_pool *pool = &worker->pool;
    int64_t now_us = pool->loop.now_us;
    if (!worker->throttled)
        return max_int64(now_us, pool->window.load_us);
    if (worker->schedule.due_us < pool->window.measure_us && now_us >= pool->window.measure_us)
        schedule_drop_before(&worker->schedule, pool->window.measure_us);
    return worker->schedule.due_us;
}

/* Idle clients start in the order in which they became idle, so all connections get work. A
 * transaction that was due before the end starts even if we wake a little after, as long as a
 * client was free for it in time. Returns when there will next be something to do here. */
static int64_t start_due(struct worker *worker)
{
    struct client_pool *pool = &worker->pool;
    int64_t slice_end_us = pool->loop.now_us + START_SLICE_US;
    for (struct client *client; (client = pool->first_idle) != NULL;) {
        int64_t due_us = next_due_us(worker);
        int64_t end_us = pool->window.end_us;
        bool is_over = due_us >= end_us || client->idle_since_us >= end_us;
        int64_t act_us = is_over ? end_us : due_us;
        if (act_us > pool->loop.now_us || pool->loop.now_us >= slice_end_us)
            return act_us;
        /* Under --turn nobody leaves before all arms are done: a backend's exit is work too. */
        if (pool->loop.now_us >= worker->hold_us || (is_over && worker->turn_end_us != NEVER))
            return NEVER;
        if (is_over) {
            client_retire(client);
            continue;
        }
        client_start(client, due_us);
        if (worker->throttled)
            schedule_advance(&worker->schedule);
    }
    return NEVER;
}

static void serve_sockets(struct worker *worker, const struct wakeup *wakeup)
{
    const struct event_loop *loop = &worker->pool.loop;
    int64_t woke_us = loop->now_us;
    worker->usage.wakeups += wakeup->count > 0;
    worker->usage.replies += wakeup->count;
    for (int i = 0; i < wakeup->count; i++) {
        worker->usage.reply_wait_us += loop->now_us - woke_us;
        client_on_socket(wakeup->owners[i]);
        start_due(worker);
    }
}

static void serve_tasks(struct side_threads *side)
{
    struct side_task *next;
    for (struct side_task *task = side_threads_collect(side); task != NULL; task = next) {
        next = task->next; /* the client may send the same task out again */
        client_on_task(task->owner);
    }
}

static void serve_sleepers(struct client_pool *pool)
{
    int64_t now_us = pool->loop.now_us;
    while (timers_next_us(&pool->sleepers) <= now_us)
        client_on_timer(timers_take(&pool->sleepers));
}

/* False if the run is abandoned. */
static bool follow_control(struct worker *worker)
{
    int64_t stop_us = worker->control->stop_us;
    if (stop_us != NEVER)
        stop_us -= worker->pool.loop.offset_us;
    if (stop_us < worker->pool.window.end_us)
        worker->pool.window.end_us = stop_us;
    if (worker->turn_end_us != NEVER && stop_us < worker->turn_end_us)
        worker->turn_end_us = stop_us;
    return !worker->control->abandon;
}

/* An arm whose query fails drops out, and the other arms go on. */
static void announce_abort(struct worker *worker)
{
    if (worker->pool.aborted > 0 && !turns_are_executions(worker->pool.job.settings) &&
        !atomic_exchange(&worker->control->client_aborted, true))
        signals_ring(worker->control->signals);
}

/* A turn ends when its time is up, nothing is due and all clients are idle. While it goes on, this
 * brings `wake_us` forward if no reply would wake the worker in time. */
static bool is_turn_over(const struct worker *worker, int64_t *wake_us)
{
    const struct client_pool *pool = &worker->pool;
    if (pool->loop.now_us < worker->turn_end_us) {
        if (pool->first_idle != NULL && worker->turn_end_us < *wake_us)
            *wake_us = worker->turn_end_us;
        return false;
    }
    int idle = 0;
    for (const struct client *client = pool->first_idle; client != NULL; client = client->next_idle)
        idle++;
    return idle == pool->remaining && *wake_us > pool->loop.now_us;
}

static void start_measuring(struct worker *worker)
{
    worker->measuring = true;
    worker->usage = (struct thread_usage){0};
    if (worker->pool.job.settings->arms.count == 0)
        usage_start(&worker->usage);
    event_loop_tick(&worker->pool.loop);
}

static void serve(struct worker *worker)
{
    struct client_pool *pool = &worker->pool;
    struct wakeup wakeup;
    bool recovers = pool->job.settings->reconnect || pool->job.settings->deadline_us > 0;
    for (;;) {
        int64_t start_us = start_due(worker);
        if (recovers)
            start_us = min_int64(start_us, recovery_attend(pool));
        announce_abort(worker);
        if (pool->remaining == 0 ||
            (worker->turn_end_us != NEVER && is_turn_over(worker, &start_us)))
            return;
        event_loop_wait(&pool->loop, min_int64(start_us, timers_next_us(&pool->sleepers)), &wakeup);
        if (wakeup.woken && !follow_control(worker))
            return;
        if (!worker->measuring && pool->loop.now_us >= pool->window.measure_us)
            start_measuring(worker);
        serve_sockets(worker, &wakeup);
        serve_sleepers(pool);
        if (wakeup.woken) {
            serve_tasks(pool->side);
            serve_tasks(pool->closer);
        }
    }
}

static void note_unfinished(struct worker *worker)
{
    struct client_pool *pool = &worker->pool;
    for (const struct client *c = pool->clients; c < pool->clients + pool->client_count; c++) {
        if (!client_is_mid_transaction(c))
            continue;
        worker->unfinished++;
        worker->oldest_due_us = min_int64(worker->oldest_due_us, c->transaction.due_us);
    }
}

static void start_schedule(struct worker *worker, int64_t start_us)
{
    const struct client_pool *pool = &worker->pool;
    const struct settings *settings = pool->job.settings;
    if (settings->rate_plan.count > 0)
        worker->schedule = schedule_follow(
            &settings->rate_plan, (double)pool->client_count / settings->total_clients,
            pool->window.measure_us, pool->streams.throttle, start_us);
    else
        worker->schedule = schedule_create(settings->rate * pool->client_count / settings->clients,
                                           pool->streams.throttle, start_us);
}

void worker_begin(struct worker *worker, const struct run_window *window)
{
    struct client_pool *pool = &worker->pool;
    pool->window = *window;
    pool->channel = output_channel(pool->job.output, worker->index);
    pool->side = side_threads_create(&pool->loop, pool->client_count);
    pool->closer = side_threads_create(&pool->loop, 1);
    event_loop_tick(&pool->loop);
    if (pool->job.settings->arms.count > 0)
        pool->loop.now_us = window->load_us; /* the arm's clock has yet to start */
    worker->began_us = pool->loop.now_us;
    /* If this thread starts late, the transactions due before then would show lag that is not the
     * server's fault, so the schedule starts now. The run still counts the missed time, so this is
     * done only if that is at most 1% of it. */
    int64_t late_us = worker->began_us - window->load_us;
    bool starts_anew = late_us > 0 && late_us <= (window->end_us - window->load_us) / 100;
    if (worker->throttled)
        start_schedule(worker, starts_anew ? worker->began_us : window->load_us);
}

static void resume_own_clock(struct event_loop *loop)
{
    event_loop_set_offset(loop, clock_monotonic_us() - loop->now_us);
}

static struct turn_report report_turn(const struct worker *worker, const struct turn *turn,
                                      int64_t begin_us)
{
    const struct client_pool *pool = &worker->pool;
    struct turn_report report = {.stop = worker->control->stop_us != NEVER ||
                                         worker->control->client_aborted,
                                 .aborted = pool->aborted > 0};
    for (const struct client *c = pool->first_idle; c != NULL; c = c->next_idle) {
        if (c->transaction.begin_us < begin_us)
            continue;
        report.clients++;
        report.latency_us += c->idle_since_us - c->transaction.begin_us;
        report.ended_us += c->idle_since_us - turn->end_us;
    }
    return report;
}

/* Each client starts one transaction, and no more after it. */
static void start_one_each(struct worker *worker)
{
    struct client_pool *pool = &worker->pool;
    worker->hold_us = event_loop_tick(&pool->loop);
    for (int idle = pool->remaining; idle > 0 && pool->first_idle != NULL; idle--)
        client_start(pool->first_idle, pool->loop.now_us);
}

/* Under -R, whatever is held back or waits for another thread would count as lag. So the worker
 * stops the arm's clock for itself, and if it can, at a moment when its clients are idle anyway. */
struct turn_report worker_take_turn(struct worker *worker, const struct turn *turn)
{
    struct event_loop *loop = &worker->pool.loop;
    worker->turn_end_us = worker->hold_us = turn->end_us;
    if (worker->throttled) {
        resume_own_clock(loop);
        worker->hold_us += turn->length_us / 2;
    } else {
        event_loop_set_offset(loop, turn->offset_us);
    }
    int64_t begin_us = loop->now_us;
    int64_t cpu_us = thread_cpu_us();
    if (turns_are_executions(worker->pool.job.settings))
        start_one_each(worker);
    serve(worker);
    worker->usage.cpu_us += thread_cpu_us() - cpu_us;
    worker->usage.elapsed_us += loop->now_us - begin_us;
    worker->turn_end_us = worker->hold_us = NEVER;
    return report_turn(worker, turn, begin_us);
}

void worker_finish(struct worker *worker)
{
    struct client_pool *pool = &worker->pool;
    bool took_turns = pool->job.settings->arms.count > 0;
    if (took_turns) {
        resume_own_clock(&pool->loop);
        pool->window.end_us = pool->window.load_us; /* nothing more starts */
    }
    if (!worker->control->abandon)
        serve(worker);
    if (worker->measuring && !took_turns)
        usage_stop(&worker->usage);
    worker->usage.service_us = pool->service_us;
    note_unfinished(worker);
    bool side_done = side_threads_end(pool->side);
    bool closer_done = side_threads_end(pool->closer);
    worker->has_stuck_task = !side_done || !closer_done;
}

int64_t worker_never_started(const struct worker *worker, int64_t end_us)
{
    if (!worker->throttled)
        return 0;
    const struct settings *settings = worker->pool.job.settings;
    struct schedule schedule = worker->schedule;
    schedule_drop_before(&schedule, worker->pool.window.measure_us);
    int64_t due = schedule_count_before(schedule, end_us);
    if (settings->transactions == 0)
        return due;
    int64_t owed = -worker->unfinished;
    for (int i = 0; i < worker->pool.client_count; i++)
        owed += settings->transactions - worker->pool.clients[i].counted;
    return min_int64(due, owed);
}
