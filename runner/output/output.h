/* How the rest of the runner hands over records and messages. */
#ifndef PGTALLY_RUNNER_OUTPUT_OUTPUT_H
#define PGTALLY_RUNNER_OUTPUT_OUTPUT_H

#include <stdio.h>

#include "collections.h"
#include "error.h"
#include "event.h"
#include "record.h"
#include "runner/script/script.h"
#include "runner/settings.h"
#include "text.h"
#include "warning.h"

/* ---- incidents.c ----
 * What goes wrong in a run: errors, clients that abort, and outages. Workers tell it, the collector
 * takes it away as events each second, and the summary prints the totals. Times count from the
 * start of measuring. Any thread; the lock is taken only when something has gone wrong. */

struct incidents;

struct incidents *incidents_create(int clients);

/* Only the first line of a message is kept, without secrets. An abort in the warm-up is dated 0. */
void incidents_error(struct incidents *incidents, int64_t at_us, const char *sqlstate,
                     const char *message);
void incidents_abort(struct incidents *incidents, int64_t at_us, const char *message);

/* An outage starts when a connection is lost, and a success on a newer connection shows that it is
 * over. It ended when a client first connected again, unless a setback followed: a refusal, or a
 * new connection that failed. It was none if an older connection succeeds first, or if no attempt
 * to connect failed and some clients kept theirs. The first two return true if this is news. */
bool incidents_lost(struct incidents *incidents, int64_t at_us, const char *host);
bool incidents_refused(struct incidents *incidents);
void incidents_setback(struct incidents *incidents);
void incidents_reconnected(struct incidents *incidents, int64_t at_us, const char *host);
void incidents_success(struct incidents *incidents, int64_t connected_us, int64_t begin_us,
                       const char *host);

/* Whether nothing has succeeded since the last loss. */
bool incidents_server_seems_down(const struct incidents *incidents);

/* Appends the lines of the events up to this time that were not taken yet. An outage that goes on
 * is given again each time. */
void incidents_take(struct incidents *incidents, int64_t until_us, bool last, struct text *lines);

/* These are for the time after the last take. */
const char *incidents_first_abort(const struct incidents *incidents); /* its message, or NULL */
bool incidents_had_outage(const struct incidents *incidents);
void incidents_warn(const struct incidents *incidents, struct warnings *warnings);
void incidents_print(const struct incidents *incidents, FILE *out);

/* ---- output.c ----
 * Everything a run writes: the run directory, pgbench's logs, progress and the summary.
 *
 * The main thread calls output_open, output_start, output_finish and output_close, in this order.
 * Between start and finish each worker reports to its own channel. The program must ignore SIGPIPE
 * and SIGXFSZ, or catch them; the threads started here block all signals. */

struct json_t;
struct output;
struct channel;

/* What the set-up connection learnt. */
struct server_facts {
    char *version;          /* "15.8 (Debian 15.8-1)" */
    char *partition_method; /* of pgbench_accounts, with a built-in script; NULL if it has none */
    int partitions;
    struct pairs settings; /* those not at their defaults; never a password */
    struct words readable; /* the settings that the role may read; empty if it may read all */
    struct pairs build;    /* what was fixed when the server was compiled, or at initdb */
};

struct run_start {
    /* One instant on both clocks: when measuring starts. Under --warmup it is still to come. */
    int64_t monotonic_us;
    int64_t unix_us;
    int64_t initial_connection_us; /* until all clients were connected; 0 with -C */
    const int64_t *connect_us;     /* how long each client took to connect; NULL with -C */
    int64_t late_us;               /* how long after --start-at the clock started */
    struct json_t *turns;          /* for run.json, at the start and the end; NULL without --turn */
    struct json_t *checks;         /* for run.json; NULL unless a query file was checked */
    int64_t check_us;
};

struct run_end {
    int64_t monotonic_us;      /* when measuring ended; under -T, not before all of it has passed */
    int64_t never_started;     /* transactions that were due under -R but never began */
    int64_t paused_us;         /* for which the runner itself was not running */
    int64_t warmup_overlap_us; /* what the average client still spent on the warm-up, without -R */
    bool complete;             /* false after a signal, or if a client aborted */
    const struct warnings *warnings; /* "client-bound", ...: printed and stored here */
};

/* Claims the run directory and creates the logs. Call it before anything touches the server, so
 * that a refused -o costs nothing. `settings` and `workload` must outlive the output; the scale is
 * not read before output_start. NULL after filling the error. */
struct output *output_open(const struct settings *settings, const struct workload *workload,
                           struct error *error);

/* Call it once all clients are connected and before any worker reports. It writes run.json, prints
 * the summary's first line and starts two threads. `server` must outlive the output. */
bool output_start(struct output *output, const struct server_facts *server,
                  const struct run_start *start, struct error *error);

/* Call it once no worker reports any more. Finishes the files, then prints the summary and the
 * warnings, "overloaded" among them. False if something could not be written, which it has already
 * said: exit with status 2. */
bool output_finish(struct output *output, const struct run_end *end);

/* Under --turn, the output knows the time only from these, and counts CPU time only between them.
 * The second returns when all that was reported is tallied and the writer is idle. */
void output_begin_turn(struct output *output);
void output_end_turn(struct output *output, int64_t now_us);

/* Instead of output_finish, for a run directory that is not worth keeping: deletes it. */
void output_discard(struct output *output);

/* Prints the messages that still wait. If the output never started, this removes what output_open
 * made. Accepts NULL. */
void output_close(struct output *output);

/* Where workers tell what went wrong. It is valid from output_open on. */
struct incidents *output_incidents(struct output *output);

/* The channel of a worker, counted from 0. It is valid from output_open on, for one thread. */
struct channel *output_channel(struct output *output, int worker);

/* How many successes the workers have reported by now. For any thread. */
int64_t output_successes(struct output *output);

/* ---- channel.c ----
 * How a worker reports to the collector. Whatever it reports is counted, so the warm-up goes only
 * to channel_warmup. These functions neither lock nor allocate, and wait only if the disk has
 * fallen far behind. Nothing needs flushing: a worker may sleep or hang at any time. */

/* Reports a success, failure or skip, in order of time. end_unix_us is the monotonic time plus the
 * offset between run_start's two clocks. A failure or a skip has its latency_us and lag_us too,
 * though no log shows them. `sampled` is the caller's draw against --sampling-rate. */
void channel_transaction(struct channel *channel, const struct record *record, bool sampled);

/* Under -C: a client has connected for a transaction of this script. */
void channel_connected(struct channel *channel, size_t script, int64_t end_unix_us,
                       int64_t connect_us);

/* Under -P: a transaction of the warm-up, which only its progress lines count. */
void channel_warmup(struct channel *channel, const struct record *record);

/* Under -r with -o, just before a transaction is reported: each command that it completed.
 * `service_us` is the transaction's, or negative if it failed. */
void channel_statement(struct channel *channel, size_t number, int64_t elapsed_us,
                       int64_t end_unix_us, int64_t service_us);

/* Under -r, by the command's `number`: it took this long, it failed its transaction, or it made
 * its transaction try again. */
void channel_command_done(struct channel *channel, size_t number, int64_t elapsed_us);
void channel_command_failed(struct channel *channel, size_t number);
void channel_command_retried(struct channel *channel, size_t number);

/* ---- relay.c ----
 * Messages from workers to standard error. A thread of its own prints them, so that a blocked
 * terminal or pipe adds nothing to any latency. Beyond a few megabytes in waiting, messages are
 * left out and counted. Any thread. */

enum relay_kind {
    RELAY_ERROR,
    RELAY_NOTE,
    RELAY_SERVER, /* a notice, printed as libpq would */
};

void relay_message(enum relay_kind kind, const char *format, ...) PRINTF_LIKE(2);

/* Waits until all is printed, and ends the thread. A later message starts it again. For the main
 * thread. */
void relay_flush(void);

#endif
