/* sweep.json: what a sweep set out to do and how far it has come. docs/run-directory.md describes
 * it. Every later version must read format 1, so keys may be added but never change meaning. */
#ifndef PGTALLY_SWEEP_MANIFEST_H
#define PGTALLY_SWEEP_MANIFEST_H

#include <jansson.h>
#include <stdint.h>

#include "alloc.h"
#include "collections.h"

#define SWEEP_MANIFEST_NAME "sweep.json"
#define SWEEP_INPUTS_FOLDER "inputs"
#define SWEEP_TRIALS_FOLDER "trials"
#define SWEEP_FORMAT 1

/* In a cell, this key names the file of --queries. */
#define SWEEP_QUERY_KEY "workload"

/* Keys in the record of a build, which its runs keep as facts of their server. */
#define BUILD_CHECKSUM "sha256"
#define BUILD_FLAGS "configure"

#define SWEEP_MAX_ARMS 100
#define SWEEP_MAX_CELLS 1000
#define SWEEP_MAX_RUNS 10000
#define SWEEP_MAX_MANIFEST_BYTES ((size_t)64 << 20)
#define SWEEP_MAX_INPUT_BYTES ((size_t)10 << 20)

/* A capacity holds, and a rate at most this much higher does not. */
#define CAPACITY_TOLERANCE 0.03

/* Only a run that is done may enter a figure. */
enum sweep_state {
    SWEEP_PENDING,
    SWEEP_RUNNING, /* or its sweep was killed meanwhile */
    SWEEP_DONE,
    SWEEP_FAILED,
    SWEEP_INTERRUPTED,
    SWEEP_SKIPPED, /* its query has failed in an earlier round */
};

/* One run of the runner in a search for the capacity. */
struct sweep_trial {
    double rate; /* offered; 0 for full speed */
    double tps;
    bool holds;
    bool client_bound;
    char *finding; /* the figures that the limits were checked against, or what else went wrong */
};

struct sweep_run {
    char *directory; /* one name, directly inside the sweep directory */
    size_t arm;      /* an index into the manifest's arms */
    size_t cell;     /* and into its cells */
    uint64_t seed;
    int round; /* from 1 */
    enum sweep_state state;
    char *reason;     /* why it failed, or that the query of a run that is done did; or NULL */
    double elapsed_s; /* of a run that is done, hooks included */
    /* What a build's server read from the disk although its data fits in memory; 0 if that was too
     * little to matter. */
    int64_t uncached_bytes;
    /* Under --capacity */
    struct sweep_trial *trials;
    size_t trial_count;
    double capacity_tps;  /* of a run that is done; else 0 */
    bool client_is_limit; /* the client could not offer the next rate up */

    bool only_profile; /* sampling slows it, so it counts for functions and for nothing else */
};

/* Whether the run's figures, checks and failed queries are reported. */
static inline bool sweep_run_counts(const struct sweep_run *run)
{
    return run->state == SWEEP_DONE && !run->only_profile;
}

/* One time that a sweep which had results was resumed with more to do. */
struct sweep_extension {
    size_t runs_done;
    struct words lengthened; /* the arms that had results and got more rounds, baseline aside */
    struct words added;
};

/* How the sweep directory's copy of a file falls short. After the first two, there is no copy. */
enum input_loss {
    INPUT_WHOLE,
    INPUT_REDACTED,
    INPUT_SECRET,
    INPUT_UNSEARCHABLE,
    INPUT_TOO_LARGE,
};

/* A file that the plan names. */
struct sweep_input {
    char *path; /* as typed */
    enum input_loss loss;
};

struct sweep_inputs {
    const char *origin; /* the folder that relative paths start in; NULL until files are copied */
    struct sweep_input *items;
    size_t count;
};

/* Zero is the empty manifest. Its strings are UTF-8, without secrets. */
struct sweep_manifest {
    char *id;      /* tells this sweep from others, wherever it is moved */
    char *command; /* the command line that started it */
    char *repeat;  /* the one that repeats it, if it has inputs or has grown; else NULL */
    json_t *plan;  /* an object: all that must stay the same for the sweep to be resumed */
    json_t *arms;  /* an array of labels, the baseline first */
    bool unnamed;  /* the only arm was given no label, and took the directory's name */
    json_t *cells; /* an array of objects that give each varied option's value as a string */
    struct sweep_run *runs; /* in running order */
    size_t run_count;
    struct sweep_extension *extensions;
    size_t extension_count;
    struct sweep_inputs inputs;
};

/* False only for sound JSON that is some other program's. A manifest that is cut or garbled must
 * still be taken for one, or its failed runs would be read like any others. */
bool sweep_manifest_recognize(const char *bytes, size_t length);

/* The caller frees the manifest either way. */
bool sweep_manifest_parse(const char *bytes, size_t length, struct sweep_manifest *manifest,
                          struct error *error);

/* An arm's timed rounds, or else those for profiling, among the runs before position `end`. */
int sweep_count_rounds(const struct sweep_manifest *manifest, size_t arm, size_t end,
                       bool only_profile);

/* Where the last round with a result or a failure ends. The runs must be in running order. */
size_t sweep_end_of_begun(const struct sweep_manifest *manifest);

/* Under --precision, the rounds that have not begun are only a cap. This gives the lowest --rounds
 * that keeps all the others, or 0 if there is no such cap to lower. */
int sweep_rounds_to_stop(const struct sweep_manifest *manifest);

/* The file's text. */
char *sweep_manifest_format(const struct sweep_manifest *manifest) NEVER_NULL;

/* Releases its Jansson values. The rest goes with the memory context. */
void sweep_manifest_free(struct sweep_manifest *manifest);

/* "pending", "running", "done", ... */
const char *sweep_state_name(enum sweep_state state);

const char *sweep_arm_label(const struct sweep_manifest *manifest, const struct sweep_run *run);
size_t sweep_count_runs(const struct sweep_manifest *manifest, enum sweep_state state);

/* "client=8 jobs=2", or "" when nothing is varied. */
char *sweep_describe_cell(json_t *cell) NEVER_NULL;

/* "patched, client=8 jobs=2, round 3". */
char *sweep_describe_run(const struct sweep_manifest *manifest,
                         const struct sweep_run *run) NEVER_NULL;

/* Where a run's trial with this index is, within the sweep directory. */
char *sweep_trial_directory(const struct sweep_run *run, size_t index, double rate) NEVER_NULL;

/* Where the copy of a file or folder is, within the sweep directory: "inputs/sql/a.sql". */
char *sweep_input_copy(const char *path) NEVER_NULL;

/* A resumed sweep may read a file from its origin or from its copy. This leads from such a path
 * back to the one that was typed, and returns any other text as it is. */
const char *sweep_input_as_named(const struct sweep_inputs *inputs, const char *path);

/* For an input whose copy is not whole: "big.sql is too large, so ...". */
char *sweep_describe_input(const struct sweep_input *input) NEVER_NULL;

#endif
