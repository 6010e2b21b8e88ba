#include "runner/db/monitor_loop.h"

#include "clock.h"
#include "runner/db/monitor_probes.h"

#define POLL_PERIOD_US (100 * US_PER_MS)

/* A poll costs the server more with each backend. Polls are spaced out, to one a second at most, so
 * that waiting for them takes no more than one part in this many of the time. */
#define POLL_SPACING 50

#define LONGEST_RETRY_US (30 * US_PER_S)

/* Times count from the run's start, and are negative during a warm-up. */
struct loop {
    int64_t start_monotonic_us;
    struct monitor_file file;
    struct monitor_link link;
    struct probes probes;
    struct checkpoint_tracker tracker;
    bool sampling; /* `sample` is open, and `counters` are from its start */
    struct monitor_sample sample;
    struct server_counters counters;
    int64_t usual_poll_us;
    int64_t retry_us;
};

static int64_t now_us(const struct loop *loop)
{
    return clock_monotonic_us() - loop->start_monotonic_us;
}

static int64_t whole_second_before(int64_t time_us)
{
    return time_us - (time_us % US_PER_S + US_PER_S) % US_PER_S;
}

/* Unknown too if somebody reset the statistics. */
static int64_t rise(int64_t before, int64_t after)
{
    return before >= 0 && after >= before ? after - before : FIGURE_UNKNOWN;
}

static void write_checkpoint(struct loop *loop)
{
    const struct checkpoint_span *span = &loop->tracker.current;
    monitor_file_checkpoint(&loop->file, span->number, span->start_us, span->end_us);
}

/* Ends the open sample, if any, and opens the next. */
static void turn_sample(struct loop *loop, int64_t time_us, struct server_counters counters)
{
    struct monitor_sample *sample = &loop->sample;
    if (loop->sampling) {
        sample->end_us = time_us;
        sample->wal_bytes = rise(loop->counters.wal_bytes, counters.wal_bytes);
        sample->buffers_written = rise(loop->counters.buffers_written, counters.buffers_written);
        if (!loop->probes.sees_all || sample->polls == 0)
            sample->autovacuum_workers = FIGURE_UNKNOWN;
        monitor_file_sample(&loop->file, sample);
    }
    if (checkpoint_tracker_is_running(&loop->tracker))
        write_checkpoint(loop);
    *sample = (struct monitor_sample){.start_us = time_us};
    loop->counters = counters;
    loop->sampling = true;
}

/* Keeps what was seen before the connection went. */
static void end_watch(struct loop *loop)
{
    turn_sample(loop, loop->tracker.previous.time_us,
                (struct server_counters){FIGURE_UNKNOWN, FIGURE_UNKNOWN, FIGURE_UNKNOWN});
    loop->sampling = false;
    loop->tracker.phase = PHASE_UNWATCHED;
}

/* Returns false if the connection is gone. */
static bool poll_server(struct loop *loop, bool is_last)
{
    int64_t asked_us = now_us(loop);
    struct checkpoint_clues clues = {.checkpointer = probe_activity(&loop->probes, &loop->sample)};
    clues.time_us = now_us(loop);
    probe_checkpoint(&loop->probes, &clues);

    /* A slow answer is more often the machine's doing than the poll's, so it counts for little. */
    int64_t took_us = now_us(loop) - asked_us;
    int64_t ceiling_us = loop->usual_poll_us + loop->usual_poll_us / 8 + 100;
    loop->usual_poll_us = took_us < ceiling_us ? took_us : ceiling_us;

    bool turns = is_last || !loop->sampling ||
                 whole_second_before(asked_us) > whole_second_before(loop->sample.start_us);
    struct server_counters counters = turns ? probe_counters(&loop->probes) : loop->counters;
    if (loop->link.connection == NULL)
        return false;
    clues.wrote_buffers =
        loop->sampling && rise(loop->counters.checkpoint_buffers, counters.checkpoint_buffers) > 0;
    if (checkpoint_tracker_poll(&loop->tracker, &clues))
        write_checkpoint(loop);
    if (turns)
        turn_sample(loop, asked_us, counters);
    return true;
}

/* Returns when the next poll is due. */
static int64_t take_turn(struct loop *loop, bool is_last)
{
    if (loop->link.connection == NULL && monitor_link_open(&loop->link))
        probe_session(&loop->probes);
    int64_t began_us = now_us(loop);
    if (loop->link.connection == NULL || !poll_server(loop, is_last)) {
        end_watch(loop);
        loop->retry_us = loop->retry_us == 0 ? US_PER_S / 4 : loop->retry_us * 2;
        loop->retry_us = loop->retry_us < LONGEST_RETRY_US ? loop->retry_us : LONGEST_RETRY_US;
        return now_us(loop) + loop->retry_us;
    }
    loop->retry_us = 0;
    int64_t next_second_us = whole_second_before(began_us) + US_PER_S;
    if (loop->probes.through_pooler) {
        /* In session mode, staying connected would keep one of the pool's servers from a client. */
        monitor_link_close(&loop->link);
        return next_second_us;
    }
    int64_t period_us = loop->usual_poll_us * POLL_SPACING;
    int64_t next_us = began_us + (period_us > POLL_PERIOD_US ? period_us : POLL_PERIOD_US);
    return next_us < next_second_us ? next_us : next_second_us;
}

void monitor_loop_run(const struct db_target *target, const char *directory,
                      int64_t start_monotonic_us, int stop_descriptor)
{
    struct loop loop = {.start_monotonic_us = start_monotonic_us};
    monitor_file_open(&loop.file, directory);
    loop.link = (struct monitor_link){
        .target = target, .file = &loop.file, .stop_descriptor = stop_descriptor};
    loop.probes.link = &loop.link;
    bool running = true;
    while (running && loop.file.descriptor >= 0)
        running = monitor_link_sleep(&loop.link, start_monotonic_us + take_turn(&loop, false));
    if (!running && loop.link.connection != NULL)
        take_turn(&loop, true);
    else if (!running)
        end_watch(&loop);
    monitor_link_close(&loop.link);
    monitor_file_close(&loop.file);
}
