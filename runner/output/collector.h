/* Adding records up and printing the results. Private to runner/output. */
#ifndef PGTALLY_RUNNER_OUTPUT_COLLECTOR_H
#define PGTALLY_RUNNER_OUTPUT_COLLECTOR_H

#include <jansson.h>
#include <stdatomic.h>

#include "runner/output/output.h"
#include "runner/output/run_files.h"
#include "runner/script/script.h"
#include "runner/settings.h"
#include "tally.h"

/* ---- channel.c ----
 * The way from one worker to the collector: a ring with one producer and one consumer.
 *
 * A worker hands over each transaction as it ends and keeps nothing back, so a worker that sleeps
 * or hangs delays no figure. output.h declares the worker's side; this is the collector's. */

/* Two cache lines, since processors fetch them in pairs. */
#define UNSHARED_BYTES 128

enum report_kind {
    REPORT_TRANSACTION,
    REPORT_SAMPLED_TRANSACTION,
    REPORT_CONNECTION, /* of its record, only the script, the end and the latency are set */
    REPORT_WARMUP,
    REPORT_STATEMENT, /* `number` is the command's, and `lag_us` its transaction's service time */
};

struct report {
    struct record record;
    enum report_kind kind;
};

struct command_tally {
    int64_t count;
    int64_t sum_us;
    int64_t failures;
    int64_t retries;
};

struct channel {
    struct report *events;
    uint64_t capacity; /* a power of two */
    int wake_fd;       /* an eventfd, signalled each time another quarter of the ring is written */
    struct command_tally *commands; /* by number; the worker's until it ends */

    char before_producer[UNSHARED_BYTES];
    _Atomic uint64_t written;
    _Atomic int64_t successes;
    _Atomic int64_t waited_us; /* for room in the ring */
    uint64_t room_until;       /* the worker's last look at taken + capacity */

    char before_consumer[UNSHARED_BYTES];
    _Atomic uint64_t taken;
    char after_consumer[UNSHARED_BYTES];
};

void channel_init(struct channel *channel, uint64_t capacity, size_t command_count, int wake_fd);

/* ---- totals.c ----
 * The figures of a whole run, from which the summary and the end of run.json are written. */

struct totals {
    struct tally all;
    struct tally *scripts;          /* without histograms */
    struct command_tally *commands; /* by number */
    int64_t duration_us;
    int64_t warmup_overlap_us; /* of that; rates leave it out, as the counts do its transactions */
    int64_t initial_connection_us;
    int64_t never_started;
    int64_t paused_us;
    int64_t user_us; /* the CPU time of all threads */
    int64_t system_us;
    int64_t longest_wait_us; /* the most time that any worker spent waiting for the output */
    bool complete;
    bool aborted; /* any client */
    struct incidents *incidents;
    struct warnings warnings;
};

void totals_init(struct totals *totals, const struct workload *workload, int clients);

/* Adds the counts of a worker that has ended. */
void totals_add_channel(struct totals *totals, const struct channel *channel, size_t command_count);

/* Adds the warnings that the finished figures call for: "overloaded" and "slow-output". */
void totals_judge(struct totals *totals, const struct settings *settings);

double totals_measured_s(const struct totals *totals);

/* `count` for each second of the run. */
double totals_rate(const struct totals *totals, int64_t count);

double totals_tps_including_connections(const struct totals *totals);
double totals_tps_excluding_connections(const struct totals *totals,
                                        const struct settings *settings);

/* ---- breakdown.c ----
 * A run directory's further tallies: by step of a changing rate, and by statement under -r. What
 * the settings do not ask for costs nothing. For the collector's thread. */

struct breakdown_tallies;

/* NULL if there is nothing to keep. `settings` must outlive it. */
struct breakdown_tallies *breakdown_create(const struct settings *settings,
                                           const struct workload *workload);

/* `end_us` is the record's end, from the run's start. */
void breakdown_add_transaction(struct breakdown_tallies *breakdown, const struct record *record,
                               int64_t end_us);

/* `service_us` is that of the whole transaction, or negative if it failed. */
void breakdown_add_statement(struct breakdown_tallies *breakdown, size_t number, int64_t elapsed_us,
                             int64_t service_us);

void breakdown_close_second(struct breakdown_tallies *breakdown, struct block_span second,
                            struct writer *writer);

/* Writes the statements that so far are only among the recent ones. */
void breakdown_finish(struct breakdown_tallies *breakdown, struct writer *writer);

/* ---- progress.c ----
 * The lines of -P, and the status line on a terminal. One thread at a time.
 *
 * Nothing here waits: while standard error takes no output, as after Ctrl-S or a lost ssh
 * connection, lines are left out and the run goes on. */

struct progress_display {
    const struct settings *settings;
    int64_t start_unix_us;
    int64_t transactions;    /* of all outcomes, since the start */
    int64_t successes;       /* in the second being added */
    int64_t warmup_shown_us; /* how much of the warm-up the lines so far cover */
    struct tally interval;   /* since the last line, with a histogram of latency only */
};

void progress_init(struct progress_display *progress, const struct settings *settings,
                   int64_t start_unix_us);

void progress_add_warmup(struct progress_display *progress, const struct record *record);

/* The warm-up is over once `left_us` is not above 0. Returns how soon to show it again. */
int64_t progress_show_warmup(struct progress_display *progress, int64_t left_us);

/* Takes each script's tally of a second, then the end of that second, from the run's start. */
void progress_add(struct progress_display *progress, const struct tally *tally);
void progress_show(struct progress_display *progress, int64_t elapsed_us);

/* ---- printout.c ----
 * What a run prints on standard output: pgbench 18's summary, then our own lines. Ours never hold
 * "tps = " or "latency average", which people's scripts search for. */

/* The first line, which comes before the run. */
void printout_banner(FILE *out, const struct server_facts *server);

void printout_summary(FILE *out, const struct settings *settings, const struct workload *workload,
                      const struct server_facts *server, const struct totals *totals);

/* ---- run_json.c ----
 * run.json: what was run and where, and at the end what came of it. It never holds a password. */

/* The caller releases it with json_decref. */
json_t *run_json_describe(const struct settings *settings, const struct workload *workload,
                          const struct server_facts *server, const struct run_start *start);

/* `files` must be written to their end. */
void run_json_add_end(json_t *run, const struct settings *settings, const struct totals *totals,
                      const struct run_files *files);

/* Replaces the directory's run.json in one step. A failure leaves the old one. With `durable` it
 * waits for the disk, which a run that is under way must not do. */
bool run_json_write(const json_t *run, const char *directory, bool durable, struct error *error);

/* ---- collector.c ----
 * The thread that empties the workers' channels, tallies every transaction by second, by minute and
 * for the whole run, and passes on what is to be written. It wakes once a second, and whenever a
 * ring has filled by another quarter. */

struct collector;

/* `settings` and `totals` must outlive the collector. NULL after filling the error. */
struct collector *collector_create(const struct settings *settings, const struct workload *workload,
                                   struct totals *totals, struct error *error);

struct channel *collector_channel(struct collector *collector, int worker);

/* The writer and the totals are the thread's until collector_finish. */
bool collector_start(struct collector *collector, struct writer *writer,
                     const struct run_start *start, struct error *error);

/* Under --turn; see output.h. The caller does the collecting here, between two turns, where it
 * slows no arm. The thread only steps in if a ring fills up within a turn. */
void collector_begin_turn(struct collector *collector);
void collector_end_turn(struct collector *collector, int64_t now_us);

/* Call it once no worker reports any more. Ends the thread, takes in the last reports and completes
 * the totals. */
void collector_finish(struct collector *collector, int64_t end_monotonic_us);

#endif
