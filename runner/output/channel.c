#include "runner/output/collector.h"

#include <sys/eventfd.h>

#include "clock.h"

#define FULL_PAUSE_NS 100000

void channel_init(struct channel *channel, uint64_t capacity, size_t command_count, int wake_fd)
{
    size_t padding = UNSHARED_BYTES / sizeof *channel->commands;
    *channel = (struct channel){
        .events = xcalloc(capacity, sizeof *channel->events),
        .capacity = capacity,
        .wake_fd = wake_fd,
        .commands = xcalloc(command_count + padding, sizeof *channel->commands),
        .room_until = capacity,
    };
}

static bool has_room(struct channel *channel, uint64_t written)
{
    channel->room_until =
        atomic_load_explicit(&channel->taken, memory_order_acquire) + channel->capacity;
    return written < channel->room_until;
}

static void wait_for_room(struct channel *channel, uint64_t written)
{
    while (!has_room(channel, written)) {
        int64_t before_us = clock_monotonic_us();
        nanosleep(&(struct timespec){.tv_nsec = FULL_PAUSE_NS}, NULL);
        atomic_fetch_add_explicit(&channel->waited_us, clock_monotonic_us() - before_us,
                                  memory_order_relaxed);
    }
}

static inline void send_event(struct channel *channel, const struct record *record,
                              enum report_kind kind)
{
    uint64_t written = atomic_load_explicit(&channel->written, memory_order_relaxed);
    if (written == channel->room_until)
        wait_for_room(channel, written);
    channel->events[written & (channel->capacity - 1)] = (struct report){*record, kind};
    atomic_store_explicit(&channel->written, ++written, memory_order_release);
    if ((written & (channel->capacity / 4 - 1)) == 0)
        eventfd_write(channel->wake_fd, 1);
}

void channel_transaction(struct channel *channel, const struct record *record, bool sampled)
{
    int64_t before = atomic_load_explicit(&channel->successes, memory_order_relaxed);
    atomic_store_explicit(&channel->successes, before + (record->outcome == OUTCOME_SUCCESS),
                          memory_order_relaxed);
    send_event(channel, record, sampled ? REPORT_SAMPLED_TRANSACTION : REPORT_TRANSACTION);
}

void channel_connected(struct channel *channel, size_t script, int64_t end_unix_us,
                       int64_t connect_us)
{
    struct record record = {
        .end_unix_us = end_unix_us, .latency_us = connect_us, .script = (uint16_t)script};
    send_event(channel, &record, REPORT_CONNECTION);
}

void channel_warmup(struct channel *channel, const struct record *record)
{
    send_event(channel, record, REPORT_WARMUP);
}

void channel_statement(struct channel *channel, size_t number, int64_t elapsed_us,
                       int64_t end_unix_us, int64_t service_us)
{
    struct record record = {.end_unix_us = end_unix_us,
                            .latency_us = elapsed_us,
                            .lag_us = service_us,
                            .number = (int64_t)number};
    send_event(channel, &record, REPORT_STATEMENT);
}

void channel_command_done(struct channel *channel, size_t number, int64_t elapsed_us)
{
    channel->commands[number].count++;
    channel->commands[number].sum_us += elapsed_us;
}

void channel_command_failed(struct channel *channel, size_t number)
{
    channel->commands[number].failures++;
}

void channel_command_retried(struct channel *channel, size_t number)
{
    channel->commands[number].retries++;
}
