#include "runner/output/collector.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "clock.h"
#include "process.h"

/* How long a second stays open after its end, for a worker that has read the clock but has not yet
 * reported. With the second itself and the writer's delay, it bounds what kill -9 can lose. */
#define GRACE_US (100 * US_PER_MS)

/* The workers' rings share room for this many events. Each ring stays within the two limits. */
#define ALL_RINGS_EVENTS (1 << 17)
#define MAX_RING_EVENTS (1 << 15)
#define MIN_RING_EVENTS (1 << 12)

_Static_assert(MAX_SCRIPTS <= BLOCK_MAX_SCRIPTS, "a block must hold every script");

/* A second or a minute that is being tallied. */
struct open_period {
    struct block_span span;
    struct tally *scripts;
};

struct cpu_reading {
    int64_t user_us;
    int64_t system_us;
};

struct collector {
    const struct settings *settings;
    size_t script_count;
    size_t command_count;
    struct channel *channels; /* for each worker */
    int wake_fd;
    pthread_t thread;
    atomic_bool stopping;

    /* The rest belongs to the collector's thread until that is joined. Under --turn, it belongs to
     * whichever thread holds the lock. */
    pthread_mutex_t lock;
    int64_t arm_clock_us;            /* as of the last turn's end */
    struct cpu_reading cpu_left_out; /* used outside the arm's turns */
    struct cpu_reading cpu_at_turn_end;
    struct writer *writer;
    struct totals *totals;
    struct progress_display progress;
    struct breakdown_tallies *breakdown; /* may be NULL */
    struct aggregator *aggregators;      /* for each worker; NULL without --aggregate-interval */
    int64_t start_monotonic_us;
    int64_t start_unix_us;
    int64_t latest_unix_us; /* the end of the last report so far */
    struct cpu_reading cpu; /* when the open second began */
    struct open_period second;
    struct open_period minute;
};

static struct tally *new_tallies(size_t count)
{
    struct tally *tallies = xcalloc(count, sizeof *tallies);
    for (size_t i = 0; i < count; i++)
        tally_init(&tallies[i], PRECISION_RUN);
    return tallies;
}

static struct cpu_reading read_cpu(const struct collector *collector)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (struct cpu_reading){usage.ru_utime.tv_sec * US_PER_S + usage.ru_utime.tv_usec -
                                    collector->cpu_left_out.user_us,
                                usage.ru_stime.tv_sec * US_PER_S + usage.ru_stime.tv_usec -
                                    collector->cpu_left_out.system_us};
}

/* Leaves the CPU time used so far out of the figures. Call it when the warm-up ends. */
static void start_cpu(struct collector *collector)
{
    collector->cpu = read_cpu(collector);
}

static void charge_cpu(struct collector *collector, struct block_span *span)
{
    struct cpu_reading before = collector->cpu;
    start_cpu(collector);
    span->user_us = collector->cpu.user_us - before.user_us;
    span->system_us = collector->cpu.system_us - before.system_us;
    collector->totals->user_us += span->user_us;
    collector->totals->system_us += span->system_us;
}

/* When the open second ends, from the run's start. */
static int64_t second_end_us(const struct collector *collector)
{
    return (collector->second.span.first_second + 1) * US_PER_S;
}

static void add_transaction(struct collector *collector, const struct record *record, bool sampled,
                            int worker)
{
    const struct settings *settings = collector->settings;
    struct tally *tally = &collector->second.scripts[record->script];
    bool success = record->outcome == OUTCOME_SUCCESS;
    tally_add(tally, record, settings->rate > 0);
    if (settings->latency_limit_us > 0)
        tally->counters[COUNTER_OVER_LIMIT] +=
            success && record->latency_us > settings->latency_limit_us;
    if (collector->aggregators != NULL)
        aggregator_add(&collector->aggregators[worker], record);

    if (collector->breakdown != NULL)
        breakdown_add_transaction(collector->breakdown, record,
                                  record->end_unix_us - collector->start_unix_us);

    sampled &= settings->output != NULL || (settings->log && collector->aggregators == NULL);
    bool slow = settings->slow_threshold_us >= 0 && success &&
                record->latency_us >= settings->slow_threshold_us;
    tally->counters[COUNTER_ROWS] += sampled;
    if (sampled || slow)
        writer_add_row(collector->writer, record, worker, sampled, slow);
}

/* The event must end before the open second does. One that ends before it begins, because its
 * worker lost the processor just before reporting it, is dated to that beginning: thus the logs and
 * the tallies always agree. Its latency stays as measured. */
static void add_report(struct collector *collector, const struct report *event, int worker)
{
    const struct record *record = &event->record;
    if (event->kind == REPORT_WARMUP) {
        progress_add_warmup(&collector->progress, record);
        return;
    }
    if (event->kind == REPORT_STATEMENT) {
        breakdown_add_statement(collector->breakdown, (size_t)record->number, record->latency_us,
                                record->lag_us);
        return;
    }
    struct record redated;
    int64_t begin_unix_us =
        collector->start_unix_us + collector->second.span.first_second * US_PER_S;
    if (record->end_unix_us < begin_unix_us) {
        redated = *record;
        redated.end_unix_us = begin_unix_us;
        record = &redated;
    }
    if (record->end_unix_us > collector->latest_unix_us)
        collector->latest_unix_us = record->end_unix_us;
    if (event->kind == REPORT_CONNECTION)
        tally_add_value(&collector->second.scripts[record->script], MEASURE_CONNECT,
                        record->latency_us);
    else
        add_transaction(collector, record, event->kind == REPORT_SAMPLED_TRANSACTION, worker);
}

static void write_block(struct collector *collector, const struct open_period *period, size_t file,
                        struct precision precision)
{
    if (collector->settings->output == NULL || period->span.length_us == 0)
        return;
    struct text bytes = {0};
    block_encode(&bytes, &period->span, precision, period->scripts, collector->script_count);
    writer_add_bytes(collector->writer, file, &bytes);
}

static void close_minute(struct collector *collector)
{
    struct open_period *minute = &collector->minute;
    write_block(collector, minute, FILE_MINUTES, PRECISION_RUN);
    for (size_t i = 0; i < collector->script_count; i++) {
        tally_merge(&collector->totals->all, &minute->scripts[i]);
        tally_merge_sums(&collector->totals->scripts[i], &minute->scripts[i]);
        /* Freed, so that one stall does not widen a script's histograms for the rest of the run. */
        tally_free(&minute->scripts[i]);
        tally_free(&collector->second.scripts[i]);
    }
    minute->span = (struct block_span){.first_second = collector->second.span.first_second};
}

static void tally_second(struct collector *collector, int64_t length_us)
{
    struct open_period *second = &collector->second;
    struct open_period *minute = &collector->minute;
    second->span.length_us = length_us;
    charge_cpu(collector, &second->span);
    write_block(collector, second, FILE_RECENT, PRECISION_RUN);
    write_block(collector, second, FILE_SECONDS, PRECISION_SLICE);
    if (collector->breakdown != NULL)
        breakdown_close_second(collector->breakdown, second->span, collector->writer);
    for (size_t i = 0; i < collector->script_count; i++) {
        if (tally_is_empty(&second->scripts[i]))
            continue;
        progress_add(&collector->progress, &second->scripts[i]);
        tally_merge(&minute->scripts[i], &second->scripts[i]);
        tally_clear(&second->scripts[i]);
    }
    minute->span.length_us += length_us;
    minute->span.user_us += second->span.user_us;
    minute->span.system_us += second->span.system_us;
    second->span.first_second++;
}

static void write_intervals(struct collector *collector,
                            void (*close_up_to)(struct aggregator *, int64_t), int64_t elapsed_us)
{
    for (int worker = 0; collector->aggregators != NULL && worker < collector->settings->threads;
         worker++) {
        struct aggregator *aggregator = &collector->aggregators[worker];
        close_up_to(aggregator, collector->start_unix_us + elapsed_us);
        writer_add_bytes(collector->writer, FILE_FIRST_PLAIN_LOG + (size_t)worker,
                         &aggregator->rows);
    }
}

static void write_events(struct collector *collector, int64_t elapsed_us, bool last)
{
    struct text lines = {0};
    incidents_take(collector->totals->incidents, elapsed_us, last, &lines);
    if (lines.length > 0)
        writer_add_bytes(collector->writer, FILE_EVENTS, &lines);
}

static void close_second(struct collector *collector)
{
    int64_t elapsed_us = second_end_us(collector);
    tally_second(collector, US_PER_S);
    if (collector->second.span.first_second % SECONDS_PER_MINUTE == 0)
        close_minute(collector);
    write_intervals(collector, aggregator_advance, elapsed_us);
    write_events(collector, elapsed_us, false);
    writer_flush(collector->writer);
    progress_show(&collector->progress, elapsed_us);
}

/* Closes what is open and completes the totals. The run lasted `duration_us`, or until its last
 * event if that is later, and must not outlast the open second. */
static void close_run(struct collector *collector, int64_t duration_us)
{
    if (duration_us <= collector->latest_unix_us - collector->start_unix_us)
        duration_us = collector->latest_unix_us - collector->start_unix_us + 1;
    collector->totals->duration_us = duration_us;
    int64_t open_us = duration_us - collector->second.span.first_second * US_PER_S;
    if (open_us == US_PER_S)
        close_second(collector);
    else if (open_us > 0)
        tally_second(collector, open_us);
    close_minute(collector);
    write_intervals(collector, aggregator_finish, duration_us);
    write_events(collector, duration_us, true);
    if (collector->breakdown != NULL)
        breakdown_finish(collector->breakdown, collector->writer);
}

/* Takes in the events of the open second. Returns how many later ones stay in the ring. */
static uint64_t drain_channel(struct collector *collector, int worker)
{
    struct channel *channel = &collector->channels[worker];
    int64_t end_unix_us = collector->start_unix_us + second_end_us(collector);
    uint64_t written = atomic_load_explicit(&channel->written, memory_order_acquire);
    uint64_t taken = atomic_load_explicit(&channel->taken, memory_order_relaxed);
    for (; taken < written; taken++) {
        const struct report *event = &channel->events[taken & (channel->capacity - 1)];
        if (event->record.end_unix_us >= end_unix_us)
            break;
        add_report(collector, event, worker);
    }
    atomic_store_explicit(&channel->taken, taken, memory_order_release);
    return written - taken;
}

/* Returns the most events that stay in any one ring. */
static uint64_t drain_channels(struct collector *collector)
{
    uint64_t most_left = 0;
    for (int worker = 0; worker < collector->settings->threads; worker++) {
        uint64_t left = drain_channel(collector, worker);
        most_left = left > most_left ? left : most_left;
    }
    return most_left;
}

static bool takes_turns(const struct collector *collector)
{
    return collector->settings->arms.count > 0;
}

static int64_t time_to_close_us(const struct collector *collector)
{
    int64_t end_us = collector->start_monotonic_us + second_end_us(collector);
    return end_us -
           (takes_turns(collector) ? collector->arm_clock_us : clock_monotonic_us() - GRACE_US);
}

/* A ring that is filling up with the next second cuts the grace short. */
static void collect(struct collector *collector)
{
    uint64_t pressing = collector->channels[0].capacity / 4;
    while ((drain_channels(collector) >= pressing || time_to_close_us(collector) <= 0) &&
           !collector->stopping) {
        drain_channels(collector);
        close_second(collector);
    }
}

static void sleep_up_to(struct collector *collector, int64_t sleep_us)
{
    struct pollfd wake = {.fd = collector->wake_fd, .events = POLLIN};
    eventfd_t signals;
    if (sleep_us > 0 && poll(&wake, 1, (int)(sleep_us / US_PER_MS + 1)) > 0)
        eventfd_read(collector->wake_fd, &signals);
}

static void wait_for_warmup(struct collector *collector)
{
    while (!collector->stopping) {
        int64_t left_us = collector->start_monotonic_us - clock_monotonic_us();
        drain_channels(collector);
        int64_t next_us = progress_show_warmup(&collector->progress, left_us);
        if (left_us <= 0)
            return;
        sleep_up_to(collector, next_us);
        start_cpu(collector);
    }
}

static void *run_collector(void *argument)
{
    struct collector *collector = argument;
    wait_for_warmup(collector);
    while (!collector->stopping) {
        collect(collector);
        sleep_up_to(collector, time_to_close_us(collector));
    }
    return NULL;
}

static bool is_filling_up(const struct collector *collector)
{
    for (int worker = 0; worker < collector->settings->threads; worker++) {
        const struct channel *channel = &collector->channels[worker];
        if (channel->written - channel->taken >= channel->capacity / 4)
            return true;
    }
    return false;
}

static void *run_collector_in_turns(void *argument)
{
    struct collector *collector = argument;
    while (!collector->stopping) {
        sleep_up_to(collector, US_PER_S);
        pthread_mutex_lock(&collector->lock);
        if (is_filling_up(collector))
            collect(collector);
        pthread_mutex_unlock(&collector->lock);
    }
    return NULL;
}

void collector_begin_turn(struct collector *collector)
{
    pthread_mutex_lock(&collector->lock);
    struct cpu_reading now = read_cpu(collector);
    collector->cpu_left_out.user_us += now.user_us - collector->cpu_at_turn_end.user_us;
    collector->cpu_left_out.system_us += now.system_us - collector->cpu_at_turn_end.system_us;
    pthread_mutex_unlock(&collector->lock);
}

void collector_end_turn(struct collector *collector, int64_t now_us)
{
    pthread_mutex_lock(&collector->lock);
    if (collector->arm_clock_us < collector->start_monotonic_us)
        start_cpu(collector);
    collector->arm_clock_us = now_us;
    collect(collector);
    writer_await_idle(collector->writer);
    collector->cpu_at_turn_end = read_cpu(collector);
    pthread_mutex_unlock(&collector->lock);
}

struct collector *collector_create(const struct settings *settings, const struct workload *workload,
                                   struct totals *totals, struct error *error)
{
    int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (wake_fd < 0) {
        error_set(error, "cannot create an event descriptor: %s", strerror(errno));
        return NULL;
    }
    struct collector *collector = xcalloc(1, sizeof *collector);
    *collector = (struct collector){
        .settings = settings,
        .script_count = workload->script_count,
        .command_count = workload->command_count,
        .channels = xcalloc((size_t)settings->threads, sizeof *collector->channels),
        .wake_fd = wake_fd,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .totals = totals,
        .breakdown = breakdown_create(settings, workload),
        .second.scripts = new_tallies(workload->script_count),
        .minute.scripts = new_tallies(workload->script_count),
    };
    uint64_t capacity = MAX_RING_EVENTS;
    while (capacity > MIN_RING_EVENTS && capacity * (uint64_t)settings->threads > ALL_RINGS_EVENTS)
        capacity /= 2;
    for (int worker = 0; worker < settings->threads; worker++)
        channel_init(&collector->channels[worker], capacity, workload->command_count, wake_fd);
    return collector;
}

struct channel *collector_channel(struct collector *collector, int worker)
{
    return &collector->channels[worker];
}

bool collector_start(struct collector *collector, struct writer *writer,
                     const struct run_start *start, struct error *error)
{
    const struct settings *settings = collector->settings;
    collector->writer = writer;
    collector->start_monotonic_us = start->monotonic_us;
    collector->start_unix_us = collector->latest_unix_us = start->unix_us;
    progress_init(&collector->progress, settings, start->unix_us);
    if (settings->aggregate_interval_us > 0) {
        collector->aggregators = xcalloc((size_t)settings->threads, sizeof *collector->aggregators);
        for (int worker = 0; worker < settings->threads; worker++)
            aggregator_init(&collector->aggregators[worker], settings, start->unix_us);
    }
    /* The first connections belong to no script and no second, so the first of each keeps them. */
    for (int i = 0; start->connect_us != NULL && i < settings->clients; i++)
        tally_add_value(&collector->second.scripts[0], MEASURE_CONNECT, start->connect_us[i]);
    start_cpu(collector);
    collector->cpu_at_turn_end = collector->cpu;
    collector->arm_clock_us = start->monotonic_us - settings->warmup_us;
    return thread_start_without_signals(
        &collector->thread, takes_turns(collector) ? run_collector_in_turns : run_collector,
        collector, error);
}

void collector_finish(struct collector *collector, int64_t end_monotonic_us)
{
    collector->stopping = true;
    eventfd_write(collector->wake_fd, 1);
    pthread_join(collector->thread, NULL);
    if (takes_turns(collector))
        collector_begin_turn(collector); /* what follows is this arm's work */

    int64_t duration_us = end_monotonic_us - collector->start_monotonic_us;
    while (drain_channels(collector) > 0 || duration_us > second_end_us(collector))
        close_second(collector);
    close_run(collector, duration_us);
    for (int worker = 0; worker < collector->settings->threads; worker++)
        totals_add_channel(collector->totals, &collector->channels[worker],
                           collector->command_count);
}
