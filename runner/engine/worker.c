#include "runner/engine/worker.h"

#include <stdlib.h>

#include "runner/engine/client.h"

/* Turns that need no waiting go on for this long before the worker looks at its sockets again. */
#define TURNS_SLICE_US 50

bool worker_init(struct worker *worker, const struct job *job, struct control *control, int index,
                 struct error *error)
{
    const struct settings *settings = job->settings;
    struct share share = share_of(settings->clients, settings->threads, index);
    *worker = (struct worker){
        .crew = {.job = *job,
                 .streams = job->streams->threads[index],
                 .sleepers = timers_create((size_t)share.count),
                 .remaining = share.count},
        .control = control,
        .index = index,
        .first_client = (uint32_t)(settings->first_client + share.first),
        .throttled = settings->rate > 0,
        .oldest_due_us = NEVER,
    };
    return event_loop_open(&worker->crew.loop, error);
}

void worker_free(struct worker *worker)
{
    struct crew *crew = &worker->crew;
    for (int i = 0; i < crew->client_count; i++)
        client_free(&crew->clients[i]);
    free(crew->clients);
    timers_free(&crew->sleepers);
    event_loop_close(&crew->loop);
}

bool worker_prepare(struct worker *worker, struct error *error)
{
    struct crew *crew = &worker->crew;
    crew->clients = xcalloc((size_t)crew->remaining, sizeof *crew->clients);
    while (crew->client_count < crew->remaining && !worker->control->abandon) {
        struct client *client = &crew->clients[crew->client_count];
        client_init(client, crew, worker->first_client + (uint32_t)crew->client_count++);
        if (!crew->job.settings->reconnect && !client_connect(client, error))
            return FAIL_IN(error, "client %u", client->id);
    }
    return true;
}

/* When the next turn is due. The warm-up's backlog is dropped, or it would be the measured
 * transactions that paid for the cold start. */
static int64_t next_turn_us(struct worker *worker)
{
    const struct crew *crew = &worker->crew;
    int64_t now_us = crew->loop.now_us;
    if (!worker->throttled)
        return now_us > crew->window.load_us ? now_us : crew->window.load_us;
    if (worker->schedule.due_us < crew->window.measure_us && now_us >= crew->window.measure_us)
        schedule_drop_before(&worker->schedule, crew->window.measure_us);
    return worker->schedule.due_us;
}

/* Idle clients take turns in the order in which they became idle, so all connections get work. A
 * turn that was due before the end starts even if we wake a little after, as long as a client was
 * free for it in time. Returns when there will next be something to do here. */
static int64_t hand_out_turns(struct worker *worker)
{
    struct crew *crew = &worker->crew;
    int64_t slice_end_us = crew->loop.now_us + TURNS_SLICE_US;
    for (struct client *client; (client = crew->first_idle) != NULL;) {
        int64_t due_us = next_turn_us(worker);
        int64_t end_us = crew->window.end_us;
        bool is_over = due_us >= end_us || client->idle_since_us >= end_us;
        int64_t act_us = is_over ? end_us : due_us;
        if (act_us > crew->loop.now_us || crew->loop.now_us >= slice_end_us)
            return act_us;
        if (is_over) {
            client_retire(client);
            continue;
        }
        client_take_turn(client, due_us);
        if (worker->throttled)
            schedule_advance(&worker->schedule);
    }
    return NEVER;
}

static void serve_sockets(struct worker *worker, const struct wakeup *wakeup)
{
    const struct event_loop *loop = &worker->crew.loop;
    int64_t woke_us = loop->now_us;
    worker->strain.wakeups += wakeup->count > 0;
    worker->strain.replies += wakeup->count;
    for (int i = 0; i < wakeup->count; i++) {
        worker->strain.reply_wait_us += loop->now_us - woke_us;
        client_on_socket(wakeup->owners[i]);
        hand_out_turns(worker);
    }
}

static void serve_errands(struct errands *errands)
{
    struct errand *next;
    for (struct errand *errand = errands_collect(errands); errand != NULL; errand = next) {
        next = errand->next; /* the client may send the same errand out again */
        client_on_errand(errand->owner);
    }
}

static void serve_sleepers(struct crew *crew)
{
    int64_t now_us = crew->loop.now_us;
    while (timers_next_us(&crew->sleepers) <= now_us)
        client_on_timer(timers_take(&crew->sleepers));
}

/* False if the run is abandoned. */
static bool obey(struct worker *worker)
{
    int64_t stop_us = worker->control->stop_us;
    if (stop_us < worker->crew.window.end_us)
        worker->crew.window.end_us = stop_us;
    return !worker->control->abandon;
}

static void announce_abort(struct worker *worker)
{
    if (worker->crew.aborted > 0 && !atomic_exchange(&worker->control->client_aborted, true))
        signals_ring(worker->control->signals);
}

static void serve(struct worker *worker)
{
    struct crew *crew = &worker->crew;
    struct wakeup wakeup;
    for (;;) {
        int64_t turn_us = hand_out_turns(worker);
        announce_abort(worker);
        if (crew->remaining == 0)
            return;
        int64_t sleeper_us = timers_next_us(&crew->sleepers);
        event_loop_wait(&crew->loop, turn_us < sleeper_us ? turn_us : sleeper_us, &wakeup);
        if (wakeup.woken && !obey(worker))
            return;
        if (!worker->measuring && crew->loop.now_us >= crew->window.measure_us) {
            worker->measuring = true;
            strain_start(&worker->strain);
            event_loop_tick(&crew->loop);
        }
        serve_sockets(worker, &wakeup);
        serve_sleepers(crew);
        if (wakeup.woken) {
            serve_errands(crew->errands);
            serve_errands(crew->closings);
        }
    }
}

static void take_stock(struct worker *worker)
{
    struct crew *crew = &worker->crew;
    if (worker->measuring)
        strain_stop(&worker->strain);
    worker->strain.service_us = crew->service_us;
    for (const struct client *c = crew->clients; c < crew->clients + crew->client_count; c++) {
        if (!client_is_mid_transaction(c))
            continue;
        worker->unfinished++;
        if (c->transaction.due_us < worker->oldest_due_us)
            worker->oldest_due_us = c->transaction.due_us;
    }
}

void worker_run(struct worker *worker, const struct window *window)
{
    struct crew *crew = &worker->crew;
    const struct settings *settings = crew->job.settings;
    crew->window = *window;
    crew->channel = output_channel(crew->job.output, worker->index);
    crew->errands = errands_create(&crew->loop, crew->client_count);
    crew->closings = errands_create(&crew->loop, 1);
    /* Should this thread be late, slots from before it was there would blame the server for it. */
    int64_t now_us = event_loop_tick(&crew->loop);
    if (worker->throttled)
        worker->schedule = schedule_create(settings->rate * crew->client_count / settings->clients,
                                           crew->streams.throttle,
                                           now_us > window->load_us ? now_us : window->load_us);
    serve(worker);
    take_stock(worker);
    bool errands_in = errands_destroy(crew->errands);
    bool closings_in = errands_destroy(crew->closings);
    worker->errands_still_out = !errands_in || !closings_in;
}

int64_t worker_never_started(const struct worker *worker, int64_t end_us)
{
    if (!worker->throttled)
        return 0;
    const struct settings *settings = worker->crew.job.settings;
    struct schedule schedule = worker->schedule;
    schedule_drop_before(&schedule, worker->crew.window.measure_us);
    int64_t due = schedule_count_before(schedule, end_us);
    if (settings->transactions == 0)
        return due;
    int64_t owed = -worker->unfinished;
    for (int i = 0; i < worker->crew.client_count; i++)
        owed += settings->transactions - worker->crew.clients[i].counted;
    return due < owed ? due : owed;
}
