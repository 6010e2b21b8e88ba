/* The thread that empties the workers' channels into the ledger and closes each second on time.
 * It wakes once a second, and whenever a ring has filled by another quarter. */
#ifndef PGTALLY_RUNNER_OUTPUT_COLLECTOR_H
#define PGTALLY_RUNNER_OUTPUT_COLLECTOR_H

#include <pthread.h>

#include "runner/output/ledger.h"

struct collector {
    struct channel *channels;
    int channel_count;
    int wake_fd;
    struct ledger *ledger;
    int64_t start_monotonic_us;
    pthread_t thread;
    atomic_bool stopping;
};

bool collector_init(struct collector *collector, int workers, size_t command_count,
                    struct error *error);
void collector_free(struct collector *collector);

/* The ledger is the thread's until collector_finish. */
bool collector_start(struct collector *collector, struct ledger *ledger, int64_t start_monotonic_us,
                     struct error *error);

/* Call it once no worker reports any more. Ends the thread, takes in the last events and finishes
 * the ledger. */
void collector_finish(struct collector *collector, int64_t end_monotonic_us);

#endif
