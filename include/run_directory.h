/* The names that both programs use in a run directory. */
#ifndef PGTALLY_RUN_DIRECTORY_H
#define PGTALLY_RUN_DIRECTORY_H

/* ---- Run directory ----
 * The files of a run directory. docs/run-directory.md describes the format. Every later version
 * must read format 1, so files and keys may be added but never change meaning. */

#define RUN_FORMAT 1

#define RUN_JSON_FILE "run.json"
#define RUN_SAMPLE_FILE "transactions.log.gz"
#define RUN_SLOW_FILE "slow.log.gz"
#define RUN_STDOUT_FILE "stdout.txt"   /* the summary, in a sweep or under --turn */
#define RUN_EVENTS_FILE "events.jsonl" /* see event.h; absent if nothing happened */

/* Under --profile: how many samples found the server in each function. */
#define RUN_FUNCTIONS_FILE "functions.json"

/* Three files of tally blocks, each of which counts every transaction in the time it covers. */
#define RUN_SECONDS_FILE "seconds.tally" /* each second, at PRECISION_SLICE */
#define RUN_MINUTES_FILE "minutes.tally" /* each minute, at PRECISION_RUN */
#define RUN_RECENT_FILE "recent.tally"   /* each second of the open minute, at PRECISION_RUN */

/* Under a changing rate: each second, with the rate's steps in the place of scripts. */
#define RUN_STEPS_FILE "steps.tally"

/* Under -r, blocks of statements: of several seconds each, and of each second since the last. */
#define RUN_STATEMENTS_FILE "statements.tally"
#define RUN_RECENT_STATEMENTS_FILE "recent-statements.tally"
#define RUN_STATEMENT_BLOCK_SECONDS 10

/* A start this late visibly lowers the rate of the first second, and both programs warn of it. */
#define RUN_LATE_START_US 100000

/* How many sums stand for the floats of a query's result, in each of "checks" in run.json. */
#define CHECK_FLOAT_SUMS 3

/* The line that separates the executions in a query file. */
#define NEXT_EXECUTION "-- next execution"

/* ---- Server stats ----
 * The two files that --server-stats appends to in a run directory. docs/run-directory.md describes
 * them. They are text, one record a line, with times in milliseconds from the run's start:
 *
 *   event NUMBER NAME
 *   sample START END POLLS WAL_BYTES BUFFERS AUTOVACUUM [EVENT_NUMBER:BACKENDS]...
 *   checkpoint NUMBER START END
 *   warning TEXT
 *
 * AUTOVACUUM and BACKENDS are sums over the polls. A figure that is not known is "-". A checkpoint
 * is written again as it goes on, and its last line counts. All other figures are in the second
 * file, each as its mean from START to END:
 *
 *   track NUMBER NAME UNIT
 *   values START END [TRACK_NUMBER:VALUE]... */

#define SERVER_STATS_FILE "server-stats.txt"
#define TRACKS_FILE "tracks.txt"

/* Events are numbered from 0 as they first appear. The last number is shared by all further ones.
 */
#define SERVER_STATS_MAX_EVENTS 200

#define TRACKS_FILE_MAX_TRACKS 200

/* The tracks that the analysis does more with than show. */
#define TRACK_WAL "wal_bytes_per_s"
#define TRACK_BUFFERS_WRITTEN "buffers_written_per_s"
#define TRACK_CHECKPOINT_BUFFERS "checkpoint_buffers_per_s" /* the checkpointer's part of those */
#define TRACK_AUTOVACUUM "autovacuum_workers"
#define TRACK_SERVER_CPU "server_cpu_cores"
#define TRACK_SERVER_SYSTEM_CPU "server_system_cpu_cores" /* the kernel's part of that */
#define TRACK_SERVER_QUEUE "server_cpu_queue"             /* its processes that wait for a core */

#endif
