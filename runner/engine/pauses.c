#include "runner/engine/schedule.h"

#include "clock.h"

/* How late a heartbeat must be. The less else is known, the more. */
#define LATE_AFTER_SIGCONT_US (50 * US_PER_MS)
#define LATE_OFF_THE_RUN_QUEUE_US (500 * US_PER_MS)
#define LATE_US (3 * US_PER_S)

struct heartbeat heartbeat_take(void)
{
    return (struct heartbeat){clock_monotonic_us(), clock_read_ns(CLOCK_BOOTTIME) / NS_PER_US,
                              thread_run_queue_us()};
}

int64_t pause_between_us(const struct heartbeat *before, const struct heartbeat *after,
                         bool continued)
{
    bool knows_queue = before->run_queue_us > 0 && after->run_queue_us > 0;
    int64_t late_us = after->boot_us - before->boot_us - HEARTBEAT_US -
                      (knows_queue ? after->run_queue_us - before->run_queue_us : 0);
    int64_t limit_us = continued     ? LATE_AFTER_SIGCONT_US
                       : knows_queue ? LATE_OFF_THE_RUN_QUEUE_US
                                     : LATE_US;
    /* The pause began at some time in the sleep. */
    return late_us >= limit_us ? late_us + HEARTBEAT_US / 2 : 0;
}
