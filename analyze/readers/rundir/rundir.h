/* The parts of the reader of run directories. */
#ifndef PGTALLY_ANALYZE_READERS_RUNDIR_RUNDIR_H
#define PGTALLY_ANALYZE_READERS_RUNDIR_RUNDIR_H

#include "analyze/assemble/input.h"
#include "analyze/io/io.h"
#include "analyze/model/run.h"
#include "analyze/readers/reader.h"
#include "run_directory.h"
#include "tally.h"

/* ---- rundir.c ----
 * Reads the directories that pgtally-run writes. docs/run-directory.md describes them. */

/* Whether a folder is a run directory, even a damaged one. */
bool rundir_recognize(const struct source *folder);

/* Fills `run`, which must be as run_init left it. Its label is the stored one, or NULL if the
 * run was given none. Damage gives warnings; only a directory with nothing to go on, one of a newer
 * format, or a window or script that the run lacks is an error. The caller frees `run` either
 * way. */
bool rundir_read(const struct source *folder, const struct input_options *options, struct run *run,
                 struct error *error);

/* ---- description.c ----
 * Reads run.json. */

/* What the readers of the other files need. A number that run.json does not give is UNKNOWN. */
struct description {
    bool readable;
    bool finished; /* the runner lived to write its totals */
    bool server_stats;
    bool has_retries_column;
    int64_t initial_connection_us;
    int64_t slow_threshold_us;
    char **script_names;
    size_t script_count;

    int64_t duration_us;
    int64_t warmup_overlap_us; /* of that, what clients still spent on the warm-up; 0 if unknown */
    int64_t transactions;
    int64_t skipped;
    int64_t failed;
    int64_t never_started;
    int64_t rows;
    int64_t sample_bytes;
};

/* Also gives `run` all that describes the run, and its stored warnings. A missing or damaged
 * file is a warning; only a newer format is an error. Free the description either way. */
bool description_read(const struct source *folder, struct description *description, struct run *run,
                      struct error *error);
void description_free(struct description *description);

/* ---- tally_file.c ----
 * Reads the blocks of a tally file, passing over those that are damaged. */

/* The block is valid during the call only. False means that it has turned out to be damaged. */
typedef bool block_visitor(void *context, const struct tally_block *block);

struct tally_file_state {
    bool missing;
    bool cut;     /* it ends within a block */
    bool damaged; /* some of it is no intact block, or could not be read */
    int64_t block_count;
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

/* ---- extent.c ----
 * The part of a run that is analysed, and sets of seconds within one of its minutes. */

/* Times count from the run's start. */
struct extent {
    int64_t first_second;
    int64_t end_second; /* the one after the last, which may be cut short by end_us */
    int64_t end_us;
    int64_t run_end_us;
    int64_t slice_s;
    bool packs_slices;
    int script; /* UNKNOWN for all */
};

/* Tallies know nothing finer than a second, so the window grows to whole ones, with a warning. */
bool extent_choose(struct extent *extent, int64_t run_end_us, const struct input_options *options,
                   struct warnings *warnings, struct error *error);

/* Whether it has all of the run's time, and whether all of its scripts too. */
bool extent_has_all_time(const struct extent *extent);
bool extent_is_whole_run(const struct extent *extent);

/* The minutes that it touches, and the place among them of the one that holds `second`. */
size_t extent_minute_count(const struct extent *extent);
size_t extent_minute_index(const struct extent *extent, int64_t second);

/* The part of the seconds from `first` up to `end` that lies within it. */
struct span extent_clip(const struct extent *extent, int64_t first, int64_t end);

/* A bit for each of the seconds from `first` up to `end`, which must share a minute. */
static inline uint64_t seconds_mask(int64_t first, int64_t end)
{
    return ((UINT64_C(1) << (end - first)) - 1) << ((uint64_t)first % SECONDS_PER_MINUTE);
}

/* ---- gather.c ----
 * Adds tally blocks up into the figures of a run.
 *
 * The same second is in up to three files. Each figure takes a second from the first block that
 * suits it, so give the best blocks first: minutes, which are precise and few, then precise
 * seconds, then coarse ones. What one file has lost, another thereby supplies. One thread at a
 * time. */

struct gather;

/* `run` has its checkpoints already. All three must outlive the gather. */
struct gather *gather_new(const struct extent *extent, const struct description *description,
                          struct run *run);
void gather_free(struct gather *gather);

/* A block_visitor, whose context is the gather. */
bool gather_block(void *context, const struct tally_block *block);

/* How much of the extent the blocks so far have covered. */
int64_t gather_covered_us(const struct gather *gather);

/* Fills the run's counts, rates, distributions, scripts, points and slices. Some time must have
 * been covered. */
void gather_finish(struct gather *gather);

/* ---- breakdowns.c ----
 * Reads a run directory's tallies by step of a changing rate, and by statement. */

/* Completes the plan and the statements that the description gave the run. Needs the run's points.
 */
void breakdowns_read(const struct source *folder, const struct description *description,
                     const struct extent *extent, struct run *run);

/* ---- sample.c ----
 * What a run directory's rows add to its tallies. No figure depends on them while the tallies last,
 * so a large sample is read only when there is a reason. Unlike the rows of a bare log, their start
 * and their columns are known, and damage to them is no reason to stop. */

/* Warns about a sample or slow file that is missing or damaged, lowers the run's row count to
 * match, and finds the slowest transactions and each client's figures. `run` has its figures. */
void sample_review(const struct source *folder, const struct description *description,
                   const struct extent *extent, const struct input_options *options,
                   struct run *run);

/* The last resort when all tally files are lost is to make tallies again from the sample. */

/* How much of the run the sample covers; 0 if it is of no use. */
int64_t salvage_end_us(const struct source *folder, const struct description *description,
                       const struct run *run);

/* Gives the gather a block for each second of the extent. */
void salvage_gather(const struct source *folder, const struct extent *extent, const struct run *run,
                    struct gather *gather);

/* Scales the counts that gather_finish found in the sample up to the whole, and says so. */
void salvage_scale(const struct description *description, const struct extent *extent,
                   struct run *run);

/* ---- server_samples.c ----
 * Reads the tracks and events of a run directory: SERVER_STATS_FILE, TRACKS_FILE and
 * RUN_EVENTS_FILE, in that order and each with a reader of its own. The caller feeds the file line
 * by line. One thread at a time. */

struct server_reader;

/* `source` names the file in messages and is copied. Only the window of `options` is used. */
struct server_reader *server_reader_new(const char *source, const struct input_options *options);
void server_reader_free(struct server_reader *reader);

/* Takes every line in turn, without its line end. `terminated` is false for a last line that has
 * none. Never fails: a damaged line is left out, and becomes a warning. */
void server_reader_add_line(struct server_reader *reader, const char *line, size_t length,
                            bool terminated);

/* Adds to the run's tracks and events, which are cut to the window. Checkpoints do not overlap. The
 * run's warnings gain what went wrong, while sampling or while reading. */
void server_reader_finish(struct server_reader *reader, bool expects_samples, struct run *run);

#endif
