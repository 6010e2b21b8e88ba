/* What a sweep is asked to do, checked before anything starts. */
#ifndef PGTALLY_EXPERIMENT_PLAN_H
#define PGTALLY_EXPERIMENT_PLAN_H

#include <jansson.h>

#include "cli.h"
#include "collections.h"
#include "process.h"
#include "sweep_manifest.h"

/* ---- plan.c ----
 * What the user asked a sweep to do. It may hold passwords, which the manifest's copy does not. */

#define DEFAULT_ROUNDS 3
#define DEFAULT_MOST_ROUNDS 100 /* under --precision */
#define SETTING_PREFIX "set:"

struct sweep_arm {
    const char *label;    /* UTF-8 */
    const char *conninfo; /* "" to connect as the runner options say */
    const char *build;    /* the installation from which its server is made; NULL for --arm */
};

/* One --vary. */
struct sweep_axis {
    char *name;                      /* the option's long name, or set:NAME */
    const struct cli_option *option; /* the runner's; NULL for a server setting */
    struct words values;             /* UTF-8; "on" or "off" for an option that takes none */
};

/* The fields of the options in `command`'s table. A text is as it was typed, or NULL. */
struct sweep_plan {
    const struct cli_command *command;
    const char *directory;
    bool resume;
    bool dry_run; /* print each runner's command line, and neither write nor run anything */

    struct sweep_arm *arms; /* none for a sweep of one server */
    size_t arm_count;
    struct sweep_axis *axes;
    size_t axis_count;
    int rounds;
    const char *before; /* the hooks */
    const char *after;
    struct words runner_options;
    struct words settings; /* --set */
    const char *init;
    struct words loads;
    const char *data_dir;
    const char *queries;
    const char *turn; /* "auto" under --queries */
    bool no_pin;
    const char *precision;
    struct words capacity;
    bool profile;
    bool profiles_apart; /* no option: only the costly way of sampling is permitted */

    /* Of a sweep that is resumed: */
    struct sweep_inputs saved_inputs;
    bool is_restored;  /* the plan came from the manifest */
    bool is_elsewhere; /* the current folder is not the one that it was started in */
};

/* The traits of a sweep's options. */
enum {
    NOT_OF_EXPERIMENT = 1 << 0, /* it may differ when a sweep is resumed */
    PASSED_ON = 1 << 1,         /* every runner gets it, under the same name */
    MAY_GROW = 1 << 2,          /* --resume takes it without the rest of the command */
    NAMES_INPUT = 1 << 3,       /* a file or folder of which the sweep directory has a copy */
};

/* The parsers of --arm (LABEL=CONNINFO, or a label alone), --build (LABEL=DIR) and --vary
 * (OPTION=V1,V2,..., in which "\," is a comma within a value). `target` is the plan. */
bool sweep_plan_add_arm(const char *argument, void *target, struct error *error);
bool sweep_plan_add_build(const char *argument, void *target, struct error *error);
bool sweep_plan_add_axis(const char *argument, void *target, struct error *error);

/* Refuses options that do not go together, and settings that are malformed or for no arm. */
bool sweep_plan_check(const struct sweep_plan *plan, struct error *error);

size_t sweep_plan_build_count(const struct sweep_plan *plan);

/* Whether there are arms, and each is a build. */
bool sweep_plan_has_only_builds(const struct sweep_plan *plan);

/* How many runs one runner does together: all of a cell's arms under --turn, and else one. */
size_t sweep_plan_batch_size(const struct sweep_plan *plan);

/* Whether builds get pgbench's tables, as they do unless there is --load or --queries, and no
 * --init. */
bool sweep_plan_has_pgbench_tables(const struct sweep_plan *plan);

/* The server settings of a build in a cell, which may be NULL. */
struct pairs sweep_plan_settings(const struct sweep_plan *plan, size_t arm, json_t *cell);

/* The axis with this name, or NULL. */
const struct sweep_axis *sweep_plan_axis(const struct sweep_plan *plan, const char *name);

/* ---- arguments.c ----
 * The runner's command lines in a sweep. */

#define BUILD_PORT "5432"
#define BUILD_USER "postgres"
#define BUILD_DATABASE "postgres"

/* One start of the runner. */
struct runner_call {
    const char *program;
    const size_t *arms; /* one, or all under --turn */
    size_t arm_count;
    json_t *cell;
    char *const *sockets; /* by arm, the folder of a build's socket; NULL until there are servers */
    const char *output;
};

/* Appends the program and the plan's runner options, changed as the arms and the cell ask. A cell's
 * value replaces the fixed one, but adds to fixed scripts and definitions. An arm's connection
 * settings replace those of the same keyword. Refuses options that a sweep cannot honour. */
bool sweep_arguments(const struct sweep_plan *plan, const struct runner_call *call,
                     struct words *arguments, struct error *error);

/* The values point into the plan's words. */
enum cli_status sweep_parse_runner_options(const struct sweep_plan *plan, struct cli_args *args,
                                           struct error *error);

/* The program, -i and the options of --init. The scale is that of the cell, which may be NULL, else
 * that of --init, else that of the runner options. */
struct words sweep_init_arguments(const struct sweep_plan *plan, const char *program,
                                  const json_t *cell);

/* ---- queries.c ----
 * The files of --queries, whose path names a folder or a single file. */

/* Appends their names without ".sql", in natural order. */
bool sweep_list_queries(const struct sweep_plan *plan, struct words *names, struct error *error);

char *sweep_query_path(const struct sweep_plan *plan, const char *name) NEVER_NULL;

/* ---- conninfo.c ----
 * Connection strings as lists of keywords, so that one can be laid over another. No message quotes
 * one. */

/* Adds the settings of a database name, a keyword=value string or a URI, replacing those that the
 * list already has. */
bool conninfo_add(struct pairs *conninfo, const char *text, struct error *error);

/* A keyword=value string. */
char *conninfo_format(const struct pairs *conninfo) NEVER_NULL;

/* ---- installation.c ----
 * An installation of PostgreSQL: a folder with bin/initdb and bin/postgres. */

/* A new object with the server's "version", its "sha256", that of each of its "modules" and, if
 * there is a pg_config to tell them, its "configure" flags. NULL if the folder is no installation.
 */
json_t *installation_describe(const char *folder, struct error *error);

/* The folder of its programs, without links; NULL if there is none. */
char *installation_bin(const char *folder);

/* The first line that the program in `bin` prints for this option, or NULL if it fails. `account`
 * may be NULL. */
char *installation_ask(const char *bin, const char *program, const char *option,
                       const struct account *account);

/* ---- load_file.c ---- */

/* The command that decompresses a file with this start, or NULL if it is not compressed. */
const char *decompressor_of(const char *head);

/* Refuses a path that --load cannot use, and else adds its checksum to the object. */
bool load_file_describe(const char *path, json_t *checksums, struct error *error);

/* ---- plan_record.c ----
 * The plan as the manifest keeps it: without secrets, and with all else that decides what a run
 * measures, so that a resumed sweep cannot mix two experiments. */

/* A new object. `scripts` gives each script file's checksum, and `builds` each build's facts. */
json_t *sweep_plan_record(const struct sweep_plan *plan, json_t *scripts, json_t *builds);

/* False if a secret was left out of the record. */
bool sweep_plan_is_restorable(const json_t *record);

/* Puts the recorded experiment under a plan that has only options that are NOT_OF_EXPERIMENT or
 * MAY_GROW. */
bool sweep_plan_restore(json_t *record, struct sweep_plan *plan, struct error *error);

/* The error names the first difference. */
bool sweep_plan_unchanged(const struct sweep_plan *plan, const json_t *then, const json_t *now,
                          struct error *error);

/* ---- plan_command.c ---- */

/* The command that carries out the plan afresh, without secrets. If there are inputs, it is to be
 * run in the sweep directory. */
char *sweep_plan_command(const struct sweep_plan *plan,
                         const struct sweep_inputs *inputs) NEVER_NULL;

/* ---- inputs.c ----
 * The files that a plan names: their copies in the sweep directory, and finding them again. */

/* Copies them, unless the manifest says that this was done. */
bool sweep_inputs_keep(const struct sweep_plan *plan, struct sweep_manifest *manifest,
                       struct error *error);

/* Prepares the plan of a resumed sweep for sweep_plan_locate, and finds its builds. Fails if a file
 * is gone of which there is no whole copy. */
bool sweep_inputs_find(struct sweep_plan *plan, const struct sweep_manifest *saved,
                       struct error *error);

/* Where to read the file or folder that an option names. Whatever opens one must ask here. */
const char *sweep_plan_locate(const struct sweep_plan *plan, const char *value);

/* A new object with the checksums under the paths that were typed, wherever they were read. */
json_t *sweep_inputs_as_named(const struct sweep_inputs *inputs, json_t *checksums);

/* An input and an installation, as sweep_plan_command names them. */
const char *sweep_input_for_repeat(const struct sweep_inputs *inputs, const char *value);
const char *sweep_build_for_repeat(const struct sweep_inputs *inputs, const char *folder);

/* ---- growth.c ----
 * More rounds, a finer precision or further arms for a sweep that is resumed. */

/* Brings a saved manifest up to the plan, whose record is `now`. Fails, naming the first
 * difference, if the plan has changed in any other way. */
bool sweep_grow(const struct sweep_plan *plan, json_t *now, struct sweep_manifest *manifest,
                struct error *error);

/* If the plan profiles apart, appends rounds for that until each arm has as many as it has others.
 */
bool sweep_add_profile_rounds(const struct sweep_plan *plan, struct sweep_manifest *manifest,
                              struct error *error);

/* The rounds that an arm has among the runs before position `end`, without those for profiling. */
int sweep_rounds_of(const struct sweep_manifest *manifest, size_t arm, size_t end);

/* An arm's runs that are done, or else those that are not. */
size_t sweep_count_arm_runs(const struct sweep_manifest *manifest, size_t arm, bool done);

/* ---- design.c ----
 * The design of the experiment: checks a plan as the runner would, lays out its runs in an order in
 * which neither drift nor what ran just before favours an arm or a cell, and tells the user of it.
 */

#define CAPACITY_USUAL_TRIALS 12

/* Zero is the empty design. */
struct sweep_design {
    struct sweep_manifest manifest; /* all runs pending; `id` and `command` are the caller's */
    double *planned_s;              /* for each cell, -T and --warmup; NAN under -t */
    int more_trials;      /* how many times more a run is expected to take that, under --capacity */
    struct text left_out; /* names the cells with more threads than clients */
};

/* `default_label` names the only arm of a plan that has neither arms nor --label. Reads the script
 * files and the builds, and writes nothing. The caller frees the design's manifest either way. */
bool sweep_design_make(const struct sweep_plan *plan, const char *default_label,
                       struct sweep_design *design, struct error *error);

/* All three count from 0. */
struct sweep_slot {
    size_t round;
    size_t cell;
    size_t arm;
};

/* What runs at this position. A round visits each cell once, forwards and backwards in turn, and
 * runs all of a cell's arms together. Over `arm_count` rounds each arm takes each place in a cell
 * once. Over as many, or twice as many for an odd count, it follows each other arm equally often.
 */
struct sweep_slot sweep_slot_at(size_t position, size_t arm_count, size_t cell_count);

/* Appends the next round, with these arms in every cell. Fails if that makes too many runs. */
bool sweep_add_round(struct sweep_manifest *manifest, const size_t *arms, size_t arm_count,
                     uint64_t first_seed, bool only_profile, struct error *error);

/* The rule of --precision. One narrow interval may be luck, and stopping at it would favour those
 * that are too narrow; so it takes a few rounds at least, and several narrow intervals in a row. */
#define PRECISION_MIN_ROUNDS 6
#define PRECISION_STREAK 3

/* Takes the half-width of the interval after a round, as a share. `streak` starts at 0. */
bool precision_is_reached(double target, int round, double width, int *streak);

/* The seconds that the runs from position `first` on will take, leaving out those that are done.
 * Learns from finished runs what hooks and connecting add. NAN if nothing tells. */
double sweep_time_left_s(const struct sweep_design *design, size_t first);

/* A few lines without secrets or a final newline. */
char *sweep_describe_plan(const struct sweep_plan *plan,
                          const struct sweep_design *design) NEVER_NULL;

#endif
