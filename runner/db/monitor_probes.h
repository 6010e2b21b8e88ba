/* The questions that the monitor asks, for PostgreSQL 13 and newer. Each stands alone, so that one
 * which the server refuses costs only its own figures. They leave nothing behind in the session, as
 * a pooler may hand it to a client. */
#ifndef PGTALLY_RUNNER_DB_MONITOR_PROBES_H
#define PGTALLY_RUNNER_DB_MONITOR_PROBES_H

#include "runner/db/monitor_checkpoints.h"
#include "runner/db/monitor_link.h"

enum probe {
    PROBE_SESSION,
    PROBE_ACTIVITY,
    PROBE_CHECKPOINT,
    PROBE_WAL,
    PROBE_BUFFERS,
    PROBE_COUNT,
};

/* Set `link` and leave the rest zero. */
struct probes {
    struct monitor_link *link;
    bool refused[PROBE_COUNT]; /* and so not asked again */
    bool sees_all;             /* the role may see other roles' processes */
    bool through_pooler;
};

/* Totals since some time in the past; FIGURE_UNKNOWN for each that was not told. */
struct server_counters {
    int64_t wal_bytes;
    int64_t buffers_written;
    int64_t checkpoint_buffers;
};

/* Learns about privileges and poolers, and warns about both. For each new connection. */
void probe_session(struct probes *probes);

/* Adds one poll to the sample, if the server answers. */
enum checkpointer probe_activity(struct probes *probes, struct monitor_sample *sample);

/* Sets what `clues` has about the last completed checkpoint, given its `time_us`. */
void probe_checkpoint(struct probes *probes, struct checkpoint_clues *clues);

struct server_counters probe_counters(struct probes *probes);

#endif
