#include "runner/samplers/sampler.h"

/* On a standby, the time is that of the primary's checkpoint, and not of the restartpoint. */
static const struct question last_checkpoint = {
    "the times of checkpoints",
    "select checkpoint_lsn - '0/0', case when not pg_catalog.pg_is_in_recovery()"
    " then pg_catalog.date_part('epoch', pg_catalog.now() - checkpoint_time) end"
    " from pg_catalog.pg_control_checkpoint()",
    2,
};

/* No other chore keeps the checkpointer busy for this long. */
#define SURELY_RUNNING_US (400 * US_PER_MS)

/* Statistics can reach the views this late. */
#define STATISTICS_DELAY_US (2 * US_PER_S)

static void begin(struct checkpoint_tracker *tracker, enum checkpoint_phase phase, int64_t start_us)
{
    tracker->phase = phase;
    tracker->current.number++;
    tracker->current.start_us = start_us;
}

static void complete(struct checkpoint_tracker *tracker, const struct checkpoint_clues *clues)
{
    int64_t previous_us = tracker->previous.time_us;
    bool was_idle = tracker->previous.checkpointer == CHECKPOINTER_IDLE;
    if (tracker->phase == PHASE_IDLE || tracker->phase == PHASE_CLEANING) {
        /* If it was seen idle, the whole checkpoint fell between two polls. */
        begin(tracker, PHASE_RUNNING, previous_us);
        tracker->saw_start = was_idle;
    }
    if (!tracker->saw_start && clues->last_started_us != START_UNKNOWN)
        tracker->current.start_us = max_int64(
            min_int64(clues->last_started_us + US_PER_S / 2, previous_us), tracker->completed_us);
    tracker->completed_us = tracker->current.end_us = clues->time_us;
    tracker->phase = clues->checkpointer == CHECKPOINTER_BUSY ? PHASE_CLEANING : PHASE_IDLE;
}

static void see_busy(struct checkpoint_tracker *tracker, const struct checkpoint_clues *clues)
{
    if (tracker->phase == PHASE_IDLE) {
        begin(tracker, PHASE_SUSPECTED, (tracker->previous.time_us + clues->time_us) / 2);
        tracker->saw_start = tracker->previous.checkpointer == CHECKPOINTER_IDLE;
    } else if (tracker->phase == PHASE_SUSPECTED &&
               clues->time_us - tracker->current.start_us >= SURELY_RUNNING_US) {
        tracker->phase = PHASE_RUNNING;
    }
    tracker->current.end_us = clues->time_us;
}

static void see_hidden(struct checkpoint_tracker *tracker, const struct checkpoint_clues *clues)
{
    /* Without the control file, nothing would ever end it. */
    if (tracker->phase == PHASE_IDLE && clues->wrote_buffers && clues->last_location >= 0 &&
        clues->time_us - STATISTICS_DELAY_US > tracker->completed_us) {
        begin(tracker, PHASE_RUNNING, clues->time_us - US_PER_S);
        tracker->saw_start = false;
    }
    if (tracker->phase != PHASE_IDLE)
        tracker->current.end_us = clues->time_us;
}

bool checkpoint_tracker_poll(struct checkpoint_tracker *tracker,
                             const struct checkpoint_clues *clues)
{
    if (tracker->phase == PHASE_UNWATCHED) {
        tracker->phase = PHASE_IDLE;
        tracker->previous = *clues;
        tracker->completed_us = tracker->current.number > 0 ? tracker->current.end_us : INT64_MIN;
    }
    bool settled = clues->last_location >= 0 && tracker->previous.last_location >= 0 &&
                   clues->last_location != tracker->previous.last_location;
    if (settled) {
        complete(tracker, clues);
    } else if (clues->checkpointer == CHECKPOINTER_BUSY) {
        see_busy(tracker, clues);
    } else if (clues->checkpointer == CHECKPOINTER_HIDDEN) {
        see_hidden(tracker, clues);
    } else {
        settled = checkpoint_tracker_is_running(tracker);
        if (settled)
            tracker->current.end_us = (tracker->previous.time_us + clues->time_us) / 2;
        tracker->phase = PHASE_IDLE;
    }
    int64_t known_location = tracker->previous.last_location;
    tracker->previous = *clues;
    if (clues->last_location < 0)
        tracker->previous.last_location = known_location;
    return settled;
}

bool checkpoint_tracker_is_running(const struct checkpoint_tracker *tracker)
{
    return tracker->phase == PHASE_RUNNING || tracker->phase == PHASE_CLEANING;
}

static void record(struct sampler_context *sampling, const struct checkpoint_span *span)
{
    recorder_checkpoint(&sampling->recorder, span->number, span->start_us, span->end_us);
}

static void poll_checkpoints(struct sampler_context *sampling, void *state)
{
    static const double longest_age_s = 1e9;
    struct checkpoint_tracker *tracker = state;
    PGresult *answer = link_ask(&sampling->link, &last_checkpoint);
    struct checkpoint_clues clues = {
        .time_us = sampling->time_us,
        .checkpointer = sampling->checkpointer,
        .last_location = answer_count(answer, 0, 0),
        .last_started_us = START_UNKNOWN,
        .wrote_buffers = sampling->checkpointer_wrote,
    };
    double age_s = answer_number(answer, 0, 1);
    if (age_s >= 0 && age_s < longest_age_s)
        clues.last_started_us = clues.time_us - (int64_t)(age_s * US_PER_S);
    PQclear(answer);
    if (sampling->link.connection == NULL)
        return;
    if (checkpoint_tracker_poll(tracker, &clues) ||
        (sampling->ends_second && checkpoint_tracker_is_running(tracker)))
        record(sampling, &tracker->current);
}

static void stop_watching(struct sampler_context *sampling, void *state)
{
    struct checkpoint_tracker *tracker = state;
    if (checkpoint_tracker_is_running(tracker))
        record(sampling, &tracker->current);
    tracker->phase = PHASE_UNWATCHED;
}

const struct sampler checkpoint_sampler = {
    .state_size = sizeof(struct checkpoint_tracker),
    .poll = poll_checkpoints,
    .stopped = stop_watching,
};
