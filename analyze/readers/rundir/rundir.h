/* The parts of the reader of run directories. */
#ifndef PGTALLY_ANALYZE_READERS_RUNDIR_RUNDIR_H
#define PGTALLY_ANALYZE_READERS_RUNDIR_RUNDIR_H

#include <jansson.h>

#include "analyze/model/grid.h"
#include "analyze/readers/reader.h"
#include "run_directory.h"
#include "tally.h"

/* ---- rundir.c ----
 * Reads the directories that pgtally-run writes. docs/run-directory.md describes them.
 *
 * Damage gives warnings. Only a directory with nothing to go on, one of a newer format, or a window
 * or script that the run lacks is an error. */

/* The part of a run that is analysed. Times count from the run's start. */
struct extent {
    struct scope scope; /* widened to whole seconds, since tallies know nothing finer */
    int64_t first_second;
    int64_t end_second; /* the one after the last, which may be cut short by end_us */
    int64_t end_us;     /* where the window or the run ends, whichever is first */
    int64_t run_end_us;
    struct grid slices;
};

static inline bool extent_has_all_time(const struct extent *extent)
{
    return extent->first_second == 0 && extent->end_us == extent->run_end_us;
}

/* Whether it has all of the run's scripts too. */
static inline bool extent_is_whole_run(const struct extent *extent)
{
    return extent_has_all_time(extent) && extent->scope.script == UNKNOWN;
}

/* What run.json tells the readers of the other files. A number that it does not give is UNKNOWN. */
struct description {
    bool readable;
    bool finished; /* the runner lived to write its totals */
    bool server_stats;
    double silent_s; /* since a live runner last wrote a second */
    double turn_s;   /* the length of a turn; NAN for an ordinary run */
    int64_t initial_connection_us;
    int64_t slow_threshold_us;
    struct words script_names;

    int64_t duration_us;
    int64_t warmup_overlap_us; /* of that, what clients still spent on the warm-up; 0 if unknown */
    int64_t transactions;
    int64_t skipped;
    int64_t failed;
    int64_t never_started;
    int64_t rows;
    int64_t sample_bytes;
    struct warnings of_moments; /* outage and overloaded, which a window may not hold */
};

/* A run directory while it is being read into `run`. */
struct directory {
    const struct source *folder;
    const struct input_options *options;
    struct description description;
    struct extent extent;
    struct run *run;
};

/* ---- json_file.c ----
 * Reads a JSON file, and takes values from it that may be missing or damaged. */

/* NULL after filling `problem`. `file` may be NULL. */
json_t *load_json(const struct source *file, struct error *problem);

/* A number that is missing or negative is UNKNOWN or NAN. */
int64_t get_integer(const json_t *object, const char *key);
double get_number(const json_t *object, const char *key);
const char *get_text(const json_t *object, const char *key, const char *otherwise);

/* ---- description.c ----
 * Reads run.json. */

/* Fills the description, and gives the run its set-up and stored warnings. A missing or damaged
 * file is a warning; only a newer format is an error. */
bool description_read(struct directory *directory, struct error *error);

/* ---- live.c ----
 * A run that has not ended. */

/* Whether its runner lives. It also sets `silent_s`. */
bool live_has_runner(struct directory *directory);

/* Gives a live run the warnings that decide its gates. Needs the extent and the events. */
void live_review(const struct directory *directory);

/* ---- tally_file.c ----
 * Reads the blocks of a tally file, passing over those that are damaged. */

/* The block is valid during the call only. False means that it has turned out to be damaged. */
typedef bool block_visitor(void *context, const struct tally_block *block);

struct tally_file_state {
    bool missing;
    bool cut;       /* it ends within a block */
    bool damaged;   /* some of it is no intact block, or could not be read */
    int64_t end_us; /* of the latest block, from the run's start */
};

/* `visit` may be NULL. */
struct tally_file_state tally_file_read(const struct source *folder, const char *name,
                                        block_visitor *visit, void *context);

/* Gets an intact header with all of its payload. False means that the payload is no block. */
typedef bool block_taker(void *context, const uint8_t *header, struct tally_file_state *state);

/* The same for a file of any kind of block. */
struct tally_file_state block_file_read(const struct source *folder, const char *name,
                                        block_taker *take, void *context);

/* ---- gather.c ----
 * Adds tally blocks up into the figures of a run.
 *
 * The same second is in up to three files. Each figure takes a second from the first block that
 * suits it, so give the best blocks first: minutes, which are precise and few, then precise
 * seconds, then coarse ones. What one file has lost, another thereby supplies. One thread at a
 * time. */

struct gather;

/* The run must have its checkpoints already. */
struct gather *gather_new(const struct directory *directory);

/* A block_visitor, whose context is the gather. */
bool gather_block(void *context, const struct tally_block *block);

/* Frees the gather, and returns how much of the extent the blocks covered. Unless that is 0, it
 * fills the run's counts, rates, distributions, scripts, points and slices. */
int64_t gather_finish(struct gather *gather);

/* The counts and latencies of a script or step. It takes over the histogram. */
struct entry entry_of_tally(struct tally *tally);

/* ---- breakdowns.c ----
 * Reads a run directory's figures by step of a changing rate, by statement and by function. */

/* Needs the run's points, and the plan and statements from run.json. Damage is a warning. */
void breakdowns_read(const struct directory *directory);

/* ---- sample.c ----
 * What a run directory's rows add to its tallies. No figure depends on them while the tallies last,
 * so a large sample is read only when there is a reason. Unlike the rows of a bare log, their start
 * and their columns are known, and damage to them is no reason to stop. */

/* Warns about a sample or slow file that is missing or damaged, lowers the run's row count to
 * match, and finds the slowest transactions and each client's figures. Needs the run's counts. */
void sample_review(const struct directory *directory);

/* The last resort when all tally files are lost is to make tallies again from the sample. */

/* How much of the run the sample covers; 0 if it is of no use. */
int64_t salvage_end_us(const struct directory *directory);

/* Gives the gather a block for each second of the extent. */
void salvage_gather(const struct directory *directory, struct gather *gather);

/* Scales the counts that gather_finish found in the sample up to the whole, and says so. */
void salvage_scale(const struct directory *directory);

/* ---- server_samples.c ----
 * Reads the tracks and events of a run directory: SERVER_STATS_FILE, TRACKS_FILE and
 * RUN_EVENTS_FILE, in that order. */

/* Adds to the run's tracks and events, which are cut to the window. Checkpoints do not overlap.
 * Never fails: what went wrong, while sampling or while reading, becomes a warning of the run. */
void server_samples_read(const struct source *file, const struct scope *scope, bool expects_samples,
                         struct run *run);

#endif
