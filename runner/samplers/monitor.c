/* The monitor's thread, which calls the samplers. If connecting or a disk holds it up at the end,
 * it is left behind. */
#include "runner/samplers/monitor.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "clock.h"
#include "console.h"
#include "process.h"
#include "runner/samplers/sampler.h"

/* They are called in this order. */
#define EACH_SAMPLER(ROW)                                                                          \
    ROW(activity_sampler)                                                                          \
    ROW(counter_sampler)                                                                           \
    ROW(checkpoint_sampler)                                                                        \
    ROW(lock_sampler)                                                                              \
    ROW(autovacuum_sampler)                                                                        \
    ROW(process_sampler)                                                                           \
    ROW(machine_sampler)                                                                           \
    ROW(disk_sampler)

#define SAMPLER_DECLARATION(name) extern const struct sampler name;
EACH_SAMPLER(SAMPLER_DECLARATION)

#define SAMPLER_ADDRESS(sampler) &(sampler),
static const struct sampler *const samplers[] = {EACH_SAMPLER(SAMPLER_ADDRESS)};

#define POLL_PERIOD_US (100 * US_PER_MS)

/* A poll costs the server more with each backend. Polls are spaced out, to one a second at most, so
 * that waiting for them takes no more than one part in this many of the time. */
#define POLL_SPACING 50

/* How soon to check again whether it is this run's turn. No usual length of a turn is a multiple of
 * it, so the checks do not keep missing the turns. */
#define TURN_RETRY_US (13 * US_PER_MS)

#define LONGEST_RETRY_US (30 * US_PER_S)
#define STOP_WAIT_US (450 * US_PER_MS)

#define CLOCK_RUNS INT64_MAX

struct monitor {
    pthread_t thread;
    int stop_descriptor;
    _Atomic int64_t start_monotonic_us;
    atomic_bool takes_turns;
    _Atomic int64_t turn_ended_us; /* on the run's clock; CLOCK_RUNS during a turn */
    const char *directory;
    struct db_target target;

    /* The rest is the thread's own. */
    struct sampler_context sampling;
    void *states[COUNT_OF(samplers)];
    bool watching;     /* a sample is open */
    int64_t polled_us; /* when the server last answered a whole poll */
    int64_t usual_poll_us;
    int64_t retry_us;
    bool has_read_machine;
    int64_t machine_read_us;
};

static int64_t now_us(const struct monitor *monitor)
{
    int64_t ended_us = monitor->turn_ended_us;
    return ended_us != CLOCK_RUNS ? ended_us : clock_monotonic_us() - monitor->start_monotonic_us;
}

static int64_t whole_second_before(int64_t time_us)
{
    return time_us - (time_us % US_PER_S + US_PER_S) % US_PER_S;
}

static void read_machine(struct monitor *monitor)
{
    struct sampler_context *sampling = &monitor->sampling;
    int64_t time_us = now_us(monitor);
    int64_t start_us = monitor->has_read_machine ? monitor->machine_read_us : -1;
    if (sampling->postmaster == 0 || time_us < 0 ||
        (start_us >= 0 && time_us - start_us < US_PER_MS))
        return;
    /* This can be in the middle of a poll, whose values are for another stretch. */
    struct text poll_values = sampling->recorder.values;
    sampling->recorder.values = (struct text){0};
    sampling->takes_turns = monitor->takes_turns;
    int64_t length_ms = time_us / US_PER_MS - start_us / US_PER_MS; /* as it will be written */
    for (size_t i = 0; i < COUNT_OF(samplers); i++)
        if (samplers[i]->read_machine != NULL)
            samplers[i]->read_machine(sampling, monitor->states[i], (double)length_ms / 1000);
    recorder_end_values(&sampling->recorder, start_us, time_us);
    sampling->recorder.values = poll_values;
    monitor->has_read_machine = true;
    monitor->machine_read_us = time_us;
}

/* Returns how long it is until the next second. */
static int64_t read_machine_when_due(void *context)
{
    struct monitor *monitor = context;
    int64_t second_us = whole_second_before(now_us(monitor));
    if (!monitor->has_read_machine || second_us > monitor->machine_read_us)
        read_machine(monitor);
    int64_t left_us = second_us + US_PER_S - now_us(monitor);
    return monitor->turn_ended_us != CLOCK_RUNS && left_us < TURN_RETRY_US ? TURN_RETRY_US
                                                                           : left_us;
}

/* Ends the open sample, if any, and opens the next. */
static void next_sample(struct monitor *monitor, int64_t time_us)
{
    struct sampler_context *sampling = &monitor->sampling;
    struct server_sample *sample = &sampling->sample;
    sample->end_us = time_us;
    if (!sampling->sees_all || sample->polls == 0)
        sample->autovacuum_workers = FIGURE_UNKNOWN;
    if (monitor->watching)
        recorder_sample(&sampling->recorder, sample);
    recorder_end_values(&sampling->recorder, monitor->watching ? sample->start_us : -1, time_us);
    *sample = (struct server_sample){.start_us = time_us};
    monitor->watching = true;
}

/* Keeps what was seen before the connection went, or the run ended. */
static void stop_watching(struct monitor *monitor)
{
    struct sampler_context *sampling = &monitor->sampling;
    sampling->sample.wal_bytes = sampling->sample.buffers_written = FIGURE_UNKNOWN;
    text_free(&sampling->recorder.values);
    next_sample(monitor, monitor->polled_us);
    monitor->watching = false;
    for (size_t i = 0; i < COUNT_OF(samplers); i++)
        if (samplers[i]->stopped != NULL)
            samplers[i]->stopped(sampling, monitor->states[i]);
}

/* Returns false if the connection is gone. */
static bool poll_server(struct monitor *monitor, bool is_last)
{
    struct sampler_context *sampling = &monitor->sampling;
    int64_t began_us = clock_monotonic_us();
    int64_t asked_us = now_us(monitor);
    sampling->poll_began_us = asked_us;
    sampling->takes_turns = monitor->takes_turns;
    sampling->ends_second =
        is_last || !monitor->watching ||
        whole_second_before(asked_us) > whole_second_before(sampling->sample.start_us);
    for (size_t i = 0; i < COUNT_OF(samplers); i++) {
        sampling->time_us = now_us(monitor);
        if (samplers[i]->poll != NULL)
            samplers[i]->poll(sampling, monitor->states[i]);
        if (sampling->link.connection == NULL)
            return false;
    }
    monitor->polled_us = asked_us;
    if (sampling->ends_second)
        next_sample(monitor, asked_us);

    /* A slow answer is more often the machine's doing than the poll's, so it counts for little. */
    int64_t took_us = clock_monotonic_us() - began_us;
    int64_t ceiling_us = monitor->usual_poll_us + monitor->usual_poll_us / 8 + 100;
    monitor->usual_poll_us = min_int64(took_us, ceiling_us);
    return true;
}

static bool connect_samplers(struct monitor *monitor)
{
    if (!link_open(&monitor->sampling.link))
        return false;
    for (size_t i = 0; i < COUNT_OF(samplers); i++)
        if (samplers[i]->connected != NULL)
            samplers[i]->connected(&monitor->sampling, monitor->states[i]);
    return true;
}

/* Returns how long it is until the next poll. */
static int64_t poll_when_due(struct monitor *monitor)
{
    struct sampler_context *sampling = &monitor->sampling;
    bool connected = sampling->link.connection != NULL || connect_samplers(monitor);
    if (connected && monitor->turn_ended_us != CLOCK_RUNS)
        return TURN_RETRY_US;
    int64_t began_us = now_us(monitor);
    if (!connected || !poll_server(monitor, false)) {
        stop_watching(monitor);
        int64_t retry_us = monitor->retry_us == 0 ? US_PER_S / 4 : monitor->retry_us * 2;
        monitor->retry_us = min_int64(retry_us, LONGEST_RETRY_US);
        return monitor->retry_us;
    }
    monitor->retry_us = 0;
    int64_t next_second_us = whole_second_before(began_us) + US_PER_S;
    if (sampling->through_pooler) {
        /* In session mode, staying connected would keep one of the pool's servers from a client. */
        link_close(&sampling->link);
        return next_second_us - now_us(monitor);
    }
    int64_t period_us = max_int64(monitor->usual_poll_us * POLL_SPACING, POLL_PERIOD_US);
    return min_int64(began_us + period_us, next_second_us) - now_us(monitor);
}

/* Returns soon after the run ends, or when the file cannot be written. Only connecting and writing
 * can block it for longer. */
static void *watch(void *argument)
{
    struct monitor *monitor = argument;
    pthread_setname_np(pthread_self(), "server-stats");
    struct sampler_context *sampling = &monitor->sampling;
    struct server_link *link = &sampling->link;
    *link = (struct server_link){.target = &monitor->target,
                                 .recorder = &sampling->recorder,
                                 .stop_descriptor = monitor->stop_descriptor,
                                 .meanwhile = read_machine_when_due,
                                 .context = monitor};
    recorder_open(&sampling->recorder, monitor->directory);
    for (size_t i = 0; i < COUNT_OF(samplers); i++)
        monitor->states[i] = xcalloc(1, samplers[i]->state_size + 1);
    bool running = true;
    while (running && !sampling->recorder.failed)
        running = link_sleep(link, poll_when_due(monitor));
    read_machine(monitor);
    if (link->connection != NULL)
        poll_server(monitor, true);
    stop_watching(monitor);
    link_close(link);
    return NULL;
}

static bool start_thread(struct monitor *monitor, struct error *error)
{
    monitor->stop_descriptor = eventfd(0, EFD_CLOEXEC);
    if (monitor->stop_descriptor < 0)
        return FAIL(error, "%s", strerror(errno));
    return thread_start_without_signals(&monitor->thread, watch, monitor, error);
}

struct monitor *monitor_start(const struct db_target *target, const char *directory,
                              int64_t start_monotonic_us)
{
    struct monitor *monitor = xcalloc(1, sizeof *monitor);
    monitor->start_monotonic_us = start_monotonic_us;
    monitor->turn_ended_us = CLOCK_RUNS;
    monitor->directory = directory;
    monitor->target = *target;
    monitor->target.has_timeout = false; /* the link has limits of its own */
    struct error error;
    if (start_thread(monitor, &error))
        return monitor;
    console_warning(WARNING_SERVER_STATS, "cannot sample the server: %s", error.message);
    xfree(monitor);
    return NULL;
}

void monitor_set_clock(struct monitor *monitor, int64_t start_monotonic_us, bool running)
{
    if (monitor == NULL)
        return;
    monitor->takes_turns = true;
    monitor->start_monotonic_us = start_monotonic_us;
    monitor->turn_ended_us = running ? CLOCK_RUNS : clock_monotonic_us() - start_monotonic_us;
}

void monitor_stop(struct monitor *monitor, struct warnings *warnings)
{
    if (monitor == NULL)
        return;
    eventfd_write(monitor->stop_descriptor, 1);
    struct timespec deadline = timespec_of_us(clock_unix_us() + STOP_WAIT_US);
    if (pthread_timedjoin_np(monitor->thread, NULL, &deadline) != 0) {
        pthread_detach(monitor->thread);
        warnings_add(warnings, WARNING_SERVER_STATS,
                     "sampling the server was held up, by connecting or by the disk, so the last "
                     "samples are missing");
    }
}
