/* The samplers of --server-stats, and what they share. Private to runner/samplers. */
#ifndef PGTALLY_RUNNER_SAMPLERS_SAMPLER_H
#define PGTALLY_RUNNER_SAMPLERS_SAMPLER_H

#include <libpq-fe.h>
#include <math.h>

#include "runner/db/db.h"
#include "runner/output/run_files.h"
#include "units.h"

/* ---- recorder.c ----
 * Appends to the files of --server-stats, and to that of events. One thread at a time. Each line is
 * written at once, so that a killed run loses none. */

#define FIGURE_UNKNOWN (-1)

/* Times count from the run's start. */
struct server_sample {
    int64_t start_us;
    int64_t end_us;
    int64_t polls;
    int64_t wal_bytes; /* these three may be FIGURE_UNKNOWN */
    int64_t buffers_written;
    int64_t autovacuum_workers;                /* summed over the polls */
    int64_t backends[SERVER_STATS_MAX_EVENTS]; /* likewise, by event number */
};

struct recorder {
    const char *directory;
    bool failed; /* which was then reported; calls do nothing */
    struct sink stats_file;
    struct sink tracks_file;
    struct name_index wait_events; /* numbered as in the file, like the tracks */
    struct name_index tracks;
    struct text values; /* given since the last line of them */
    int64_t event_lines;
    struct warnings given;
};

/* An event that is written down as it goes on, so that a killed run has it. Zero is none. */
struct ongoing_event {
    struct event event;
    double written_until_s;
};

/* `directory` must outlive the recorder. */
void recorder_open(struct recorder *recorder, const char *directory);

/* The wait event's number; a new one is written down first. */
int recorder_wait_event(struct recorder *recorder, const char *name);

void recorder_sample(struct recorder *recorder, const struct server_sample *sample);

/* Leaves out what lies before the run's start. */
void recorder_checkpoint(struct recorder *recorder, int64_t number, int64_t start_us,
                         int64_t end_us);

/* Gives a track its mean over the stretch that is about to end. NAN is left out. */
void recorder_value(struct recorder *recorder, const char *track, const char *unit, double value);

/* Ends that stretch. One that is very short, or starts before the run, is left out. */
void recorder_end_values(struct recorder *recorder, int64_t start_us, int64_t end_us);

/* Call the first when the event has grown. The second leaves `ongoing` zero. An event without a
 * subject is not written. */
void recorder_event_goes_on(struct recorder *recorder, struct ongoing_event *ongoing);
void recorder_event_ends(struct recorder *recorder, struct ongoing_event *ongoing);

/* Tells the user and notes it in the file, once for each text and only for the first few. */
void recorder_warn(struct recorder *recorder, const char *format, ...) PRINTF_LIKE(2);

/* ---- link.c ----
 * The monitor's connection: it never waits for the server past a deadline, or once told to stop.
 * One thread at a time. */

struct server_link {
    const struct db_target *target;
    struct recorder *recorder; /* for warnings */
    int stop_descriptor;       /* becomes readable when the run is over */
    int64_t stop_deadline_us;  /* 0 until that has been seen */
    PGconn *connection;        /* NULL while there is none */
    bool could_not_connect;    /* at the last attempt */
    struct words refused;      /* the subjects of questions */

    /* Called before each wait, so that a silent server holds up nothing else. It returns how soon
     * it wants to be called again. */
    int64_t (*meanwhile)(void *context);
    void *context;
};

/* Blocks, for minutes at worst. Warns and returns false if it fails. */
bool link_open(struct server_link *link);
void link_close(struct server_link *link);

/* False, at once, if the run is over. */
bool link_sleep(struct server_link *link, int64_t length_us);

/* SQL for PostgreSQL 13 and newer. Each question stands alone, so that one which the server refuses
 * costs only its own figures. It must leave nothing behind in the session, which a pooler may hand
 * to a client. */
struct question {
    const char *subject; /* "cannot sample SUBJECT" */
    const char *sql;
    int columns;
};

/* The rows, which the caller clears; or NULL, after a warning. A question refused for good is not
 * asked again. If the connection was lost or stayed silent, it is closed. */
PGresult *link_ask(struct server_link *link, const struct question *question);

/* A cell of an answer, which may be NULL; NULL or FIGURE_UNKNOWN if there is none. */
const char *answer_text(const PGresult *answer, int row, int column);
double answer_number(const PGresult *answer, int row, int column);
int64_t answer_count(const PGresult *answer, int row, int column);

/* ---- monitor.c ----
 * What the monitor expects of a sampler, and what it gives one. A new sampler is a file here and a
 * row in the table in monitor.c. All of it runs on the monitor's thread. */

enum checkpointer {
    CHECKPOINTER_HIDDEN, /* the role may not see it */
    CHECKPOINTER_IDLE,
    CHECKPOINTER_BUSY,
};

/* Times count from the run's start, and are negative during a warm-up. */
struct sampler_context {
    struct server_link link;
    struct recorder recorder;
    int64_t poll_began_us;
    int64_t time_us;  /* when this sampler was called */
    bool ends_second; /* this poll closes one sample and opens the next: read counters now */
    bool takes_turns; /* other arms use the machine while this one's clock stands still */
    struct server_sample sample; /* the open one */

    /* What samplers tell those further down the table. */
    bool sees_all; /* the role may see other roles' processes */
    bool through_pooler;
    bool shares_server; /* with another arm, whose work is in the server's totals too */
    enum checkpointer checkpointer;
    bool checkpointer_wrote; /* its count of buffers rose at this poll */
    bool autovacuum_runs;
    int64_t lock_waiters;
    bool lock_wait_is_long;
    int64_t postmaster; /* its process on this machine; 0 if the server is elsewhere */
    double server_cores;
};

/* Any function may be NULL. Each gets the sampler's own state, which starts as zeros. */
struct sampler {
    size_t state_size;
    void (*connected)(struct sampler_context *sampling, void *state);
    /* Up to ten times a second. */
    void (*poll)(struct sampler_context *sampling, void *state);
    /* The connection was lost, or the run has ended. */
    void (*stopped)(struct sampler_context *sampling, void *state);
    /* Each second if the server is on this machine, whether or not it answers. It asks nothing. */
    void (*read_machine)(struct sampler_context *sampling, void *state, double length_s);
};

/* A count that only rises, as last read. Zero is one that has not been read. */
struct total {
    bool known;
    int64_t value;
};

/* Takes a new reading. The rise is FIGURE_UNKNOWN if either reading is, or if somebody reset the
 * count. */
static inline int64_t total_rise(struct total *total, int64_t value)
{
    int64_t rise = total->known && value >= total->value ? value - total->value : FIGURE_UNKNOWN;
    *total = (struct total){value >= 0, value};
    return rise;
}

static inline double rate_of(int64_t rise, double length)
{
    return rise >= 0 ? (double)rise / length : NAN;
}

/* ---- checkpoints.c ----
 * Works out when checkpoints start and end, which no view tells. It has three clues: the control
 * file changes when one completes, and holds its start to the second; the checkpointer is idle only
 * between them; and its count of written buffers rises during one. */

#define START_UNKNOWN INT64_MIN

/* What one poll saw. */
struct checkpoint_clues {
    int64_t time_us;
    enum checkpointer checkpointer;
    int64_t last_location;   /* of the last completed checkpoint; negative if not known */
    int64_t last_started_us; /* up to a second before it really started; or START_UNKNOWN */
    bool wrote_buffers;      /* the count rose within the last second */
};

struct checkpoint_span {
    int64_t number;
    int64_t start_us;
    int64_t end_us;
};

enum checkpoint_phase {
    PHASE_UNWATCHED, /* before the first poll, or after a gap */
    PHASE_IDLE,
    PHASE_SUSPECTED, /* busy, but it also wakes for other chores */
    PHASE_RUNNING,
    PHASE_CLEANING, /* completed, and still busy removing old WAL, or with the next one */
};

/* Zero is the start. Set `phase` to PHASE_UNWATCHED when polls were missed. */
struct checkpoint_tracker {
    enum checkpoint_phase phase;
    struct checkpoint_span current; /* so far; meaningful from PHASE_SUSPECTED on */
    bool saw_start;
    struct checkpoint_clues previous;
    int64_t completed_us;
};

/* True if `tracker->current` has changed for good and should be written down now. */
bool checkpoint_tracker_poll(struct checkpoint_tracker *tracker,
                             const struct checkpoint_clues *clues);

/* Whether `tracker->current` is a checkpoint that is still going on. */
bool checkpoint_tracker_is_running(const struct checkpoint_tracker *tracker);

#endif
