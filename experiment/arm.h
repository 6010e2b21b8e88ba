/* A sweep under way: its directory, its processes, and the server behind each arm. Private to
 * experiment/.
 *
 * A sweep may last for days, so each batch of runs and each trial has a memory context of its own,
 * and their code frees nothing. Whatever they store in the sweep, such as a run's reason or its
 * trials, must pass through memory_context_keep. */
#ifndef PGTALLY_EXPERIMENT_ARM_H
#define PGTALLY_EXPERIMENT_ARM_H

#include <signal.h>
#include <sys/stat.h>

#include "experiment/experiment.h"

/* ---- store.c ----
 * The sweep directory on disk, as its one writer sees it. Nothing here deletes a run's data. */

#define SWEEP_ERRORS_FILE "stderr.txt"

struct sweep_store {
    const char *path;
    int sweep_lock;  /* held by the sweep alone */
    int runner_lock; /* to be inherited by each runner, which may outlive a sweep that is killed */
    struct words made; /* the folders that opening it created */
};

#define SWEEP_STORE_AT(path) ((struct sweep_store){path, -1, -1, {0}})

/* Whether a sweep has been started there. */
bool sweep_store_exists(const char *path);

/* Makes the directory if need be, and locks it. Refuses one that another sweep is working in, and
 * one that holds files but no sweep. The caller closes the store either way. */
bool sweep_store_open(struct sweep_store *store, struct error *error);
void sweep_store_close(struct sweep_store *store);

/* The caller frees the manifest either way. */
bool sweep_store_load(const char *path, struct sweep_manifest *manifest, struct error *error);

/* Replaces the manifest in one step, so that a reader or a crash sees the old or the new. */
bool sweep_store_save(const struct sweep_store *store, const struct sweep_manifest *manifest,
                      struct error *error);

/* Takes back a sweep that could not begin. A resumed one gets the text of its old manifest again.
 * For a new one that is NULL, and its directory can then be used again. */
void sweep_store_withdraw(const struct sweep_store *store, const char *old_manifest);

/* A run's directory, and the folder within it that the runner writes to. The runner wants an empty
 * one, while hooks may keep files of their own in the run's directory. */
char *sweep_run_path(const char *path, const struct sweep_run *run) NEVER_NULL;
char *sweep_runner_path(const char *path, const struct sweep_run *run) NEVER_NULL;

/* Moves what a runner wrote for these runs, if anything, from the first one's runner folder into
 * their directories. For runs in turns, it wrote the folders 1, 2, ... there. */
bool sweep_store_gather(const struct sweep_store *store, const struct sweep_run *runs, size_t count,
                        bool in_turns, struct error *error);

/* Moves the directory of a run that does not count to where no analysis of the sweep looks, and
 * says so if there was anything in it. */
bool sweep_store_discard(const struct sweep_store *store, const struct sweep_run *run,
                         struct error *error);

/* ---- supervisor.c ----
 * Starts hooks and runners, and passes the signals that stop a sweep on to them.
 * For a program with a single thread. */

struct supervisor {
    int stop_signal; /* the first SIGINT, SIGTERM or SIGHUP; 0 while none has come */
    /* Private */
    sigset_t awaited;
    sigset_t original_mask;
};

/* Between these two calls the stopping signals are only noted. nohup keeps its effect. */
void supervisor_begin(struct supervisor *supervisor);
void supervisor_end(struct supervisor *supervisor);

/* Whether a stopping signal has come by now. */
bool supervisor_is_stopping(struct supervisor *supervisor);

struct child {
    struct process process;
    void (*tick)(void *context); /* called a few times a second while it runs; may be NULL */
    void *context;
    int *status;   /* receives the status from waitpid; may be NULL */
    bool is_shell; /* which passes no signal on, so its commands need theirs from us */
    pid_t pid;     /* private */
};

/* Runs the child to its end, with empty input; if we are killed first, it gets SIGTERM. Fails
 * unless it exits with 0, with a message that goes after its name: "exited with status 1". */
bool supervisor_run(struct supervisor *supervisor, struct child child, struct error *error);

/* The same for several children side by side. Gives the index of the first that failed, or `count`.
 */
size_t supervisor_run_all(struct supervisor *supervisor, struct child *children, size_t count,
                          struct error *error);

/* Runs a short program that no stopping signal may reach. The error is its first line of output. */
bool run_undisturbed(struct process process, struct error *error);

/* ---- What the rest works on ---- */

struct sweep {
    const struct sweep_request *request;
    const struct sweep_plan *plan; /* the request's */
    struct sweep_design design;
    struct sweep_store store;
    const char *manifest_as_found; /* of a sweep that is resumed; else NULL */
    bool has_grown;
    struct supervisor supervisor;
    struct clusters *clusters;     /* private to cluster.c */
    char *sockets[SWEEP_MAX_ARMS]; /* by arm, the folder of a build's socket; else NULL */
    bool stays_uncached; /* the last batch read from the disk, so repeating one does not help */
};

/* An arm during one start of the runner. */
struct arm_visit {
    const struct sweep_run *run;
    char *path;               /* where its files go; absolute, so that hooks may change folder */
    struct words environment; /* for hooks */
    bool reached_hooks;       /* so --after is to run, whether or not --before succeeded */
    int64_t uncached_bytes;   /* see struct sweep_run; known once its server has stopped */
};

/* ---- cluster.c ----
 * The servers of --build. A build's cluster is made and loaded once, and each run gets a server
 * of its own, on a copy that has the same bytes. */

/* Once, for all arms. Release them even if preparing failed. */
bool clusters_prepare(struct sweep *sweep, struct error *error);
void clusters_release(struct sweep *sweep);

/* Both pass over an arm that is no build. The servers of a batch start side by side. Stop each even
 * if starting failed. */
bool clusters_start(struct sweep *sweep, struct arm_visit *visits, size_t count,
                    struct error *error);
bool cluster_stop(struct sweep *sweep, struct arm_visit *visit, struct error *error);

/* ---- workspace.c ----
 * The folders in which a sweep keeps its servers, and the account that these run under. Each folder
 * is named after the sweep's id, and nothing outside them is ever deleted. */

/* Zero is a closed one. */
struct workspace {
    struct account *account; /* the servers'; NULL unless we are root, whom PostgreSQL refuses */
    char *path;
    /* The same folder as the servers and the clients name it. Either is a path through /proc if
     * `path` will not do: the account may be barred from a folder above it, and a socket's path
     * must be short. */
    char *server_path;
    char *socket_path;
    int handle; /* the descriptor behind such a path, which the servers must inherit */
    /* Private */
    char *name;
    char *programs; /* a second folder, in a temporary place; NULL until needed */
    struct words made_parents;
    int locks[2];
};

/* Stops the servers and deletes the folders that a killed sweep with this id has left. */
bool workspace_clear(const char *parent, const char *id, struct error *error);

/* Makes the folder, and `parent` if need be. The caller closes the workspace either way. */
bool workspace_open(struct workspace *workspace, const char *parent, const char *id,
                    struct error *error);

/* Makes a folder that belongs to the servers' account alone. */
bool workspace_make_private(const struct workspace *workspace, const char *path,
                            struct error *error);

/* A folder whose real path the account can follow, as it must to run a program there. */
const char *workspace_programs(struct workspace *workspace, struct error *error);

/* Deletes a tree. Neither Ctrl-C nor links that the account puts there lead it astray. */
bool workspace_remove(const char *path, struct error *error);

/* Deletes all that it made. */
void workspace_close(struct workspace *workspace);

/* Within the workspace, the server of arm I (from 1) runs in I/live and has its socket there. The
 * data as it was loaded is in I/loaded, or in I/loaded-N for each varied scale. */
#define WORKSPACE_LIVE "live"
#define WORKSPACE_LOADED "loaded"

/* Sends a signal, or 0, to each process of the server that has this data directory, also if its
 * postmaster is gone. Gives their number. */
size_t workspace_signal_server(const char *data_path, int number);

/* ---- server_log.c ----
 * What a server or a program has printed. Nothing leaves here with its secrets. */

/* Zero is a closed one. */
struct log {
    int file;           /* the descriptor to write to */
    const char *folder; /* where it is to be kept, or NULL */
    struct words secrets;
};

/* Begins a log anew. One without a folder is in memory, where the news of a full disk is not lost.
 */
bool log_open(struct log *log, const char *folder, struct error *error);
void log_close(struct log *log);

/* Notes the values of the settings that are secret. */
void log_hide_settings(struct log *log, const struct pairs *settings);

/* Adds a few lines about the last failure to the error. Always false. */
bool log_quote(const struct log *log, struct error *error);

/* Adds the line that tells of a server's crash, and says whether there is one. */
bool log_quote_crash(const struct log *log, struct error *error);

/* If it has a folder, writes it to server.log there and closes it. The files of the logging
 * collector, in the folder `collected`, are added to server.log, server.csv or server.json. */
bool log_keep(struct log *log, const char *collected, struct error *error);

/* ---- server.c ----
 * The server of one build, and the programs that work on it. */

struct cluster {
    struct sweep *sweep;
    struct workspace *workspace;
    size_t arm;
    char *bin; /* the folder of its programs */
    char *postgres;
    struct stat binary; /* of the latter, when we first saw it */
    void *program;      /* its mapping during a run, or NULL */
    struct words environment;
    pid_t server;       /* 0 unless it runs */
    char *copied_from;  /* the folder that I/live is a copy of, or NULL */
    int64_t data_bytes; /* of that folder */
    struct log server_log;
    struct log log; /* of the other program that was started last */
};

/* `name` within the cluster's folder, under one of the workspace's paths. */
char *cluster_path(const char *workspace_path, const struct cluster *cluster, const char *name);
const char *cluster_label(const struct cluster *cluster);

/* Adds entries to a process's `environment` that unset each variable that could lead a client to
 * another server. */
void cluster_hide_variables(struct words *environment);

/* Adds those that lead a client to this one. */
void cluster_add_address(const struct cluster *cluster, struct words *environment);

/* A process that runs under the servers' account. */
struct process cluster_process(const struct cluster *cluster, char *const *arguments);

/* One that runs under ours. Its environment leads to the server and to the build's programs. */
struct process cluster_client(const struct cluster *cluster, char *const *arguments);

/* Fails unless the build has this program. */
bool cluster_has_program(const struct cluster *cluster, const char *name, struct error *error);

/* Runs a program to its end. What it prints is shown only if it fails. */
bool cluster_run(struct cluster *cluster, const char *what, struct process process,
                 struct error *error);

/* The same for a program on each of several clusters, side by side. Gives the index of the first
 * that failed, or `count`. */
size_t clusters_run(struct cluster *const *clusters, const struct process *processes, size_t count,
                    const char *what, struct error *error);

/* The log goes to server.log in `log_folder`, which may be NULL. To start is to launch, and to
 * await that the server is ready. */
bool server_launch(struct cluster *cluster, const struct pairs *settings, const char *log_folder,
                   struct error *error);
bool server_await(struct cluster *cluster, struct error *error);
bool server_start(struct cluster *cluster, const struct pairs *settings, const char *log_folder,
                  struct error *error);

/* Leaves no process and no shared memory, even if the postmaster was killed. Fails only if the log
 * cannot be kept. */
bool server_stop(struct cluster *cluster, int number, struct error *error);

/* ---- loading.c ----
 * What is done once for each build: first initdb for all of them, and then the loading. */

bool cluster_create(struct cluster *cluster, struct error *error);
bool cluster_load(struct cluster *cluster, struct error *error);

/* The name of the folder that holds the data for a cell. */
char *cluster_loaded_name(const struct cluster *cluster, size_t cell) NEVER_NULL;

/* ---- load_file.c ---- */

/* Loads one file of --load into the running server. */
bool load_file_run(struct cluster *cluster, const char *path, struct error *error);

/* ---- attempt.c ----
 * One start of the runner, with its arms started before it and stopped after it. */

/* Runs that one runner does together: a single one, or a cell's round under --turn. */
struct run_batch {
    struct sweep_run *runs;
    size_t count;
    double rate;   /* of a trial of --capacity; else 0 */
    double left_s; /* the time that the sweep still needs, this batch included, or NAN */
    bool refused;  /* set if the runner ended before it measured anything */
};

/* The runner's command line for a shell, without secrets. */
char *batch_command_line(const struct sweep *sweep, const struct run_batch *batch) NEVER_NULL;

/* Carries out the runs in directories that must not exist yet, and sets the state of all to the
 * same one of done, failed and interrupted. If the runner was paused, or a server read from the
 * disk what should have been cached, it tries again. */
void batch_attempt(struct sweep *sweep, struct run_batch *batch);

/* Moves their directories out of the way. */
bool batch_discard(const struct sweep *sweep, const struct run_batch *batch, struct error *error);

/* Marks a run as failed, for this reason without its secrets. */
void sweep_run_fail(struct sweep_run *run, const char *reason);

/* ---- queries.c ----
 * A query that fails is a finding: its run is done, has a `reason`, and is not repeated. */

/* For a runner that ended with an error: gives those runs their reason. False unless that was all
 * that went wrong. */
bool batch_note_failed_queries(const struct sweep *sweep, struct run_batch *batch);

/* Marks the runs as skipped whose query has failed on their arm before, or that would have no
 * partner, and shortens the batch to the rest. */
void batch_skip_failed_queries(const struct sweep *sweep, struct run_batch *batch);

/* ---- capacity.c ----
 * The search for the highest rate at which the limits hold. It is a function of the trials so far,
 * so that it can be resumed from them. */

#define CAPACITY_MAX_TRIALS 40

enum capacity_finding {
    CAPACITY_TRY,   /* `rate` is to be tried next; 0 is at full speed, which the first trial is */
    CAPACITY_FOUND, /* it is `rate` */
    CAPACITY_NONE,  /* even `rate`, the lowest worth a trial, does not hold */
    CAPACITY_UNSTEADY, /* the trials contradict each other without end */
};

struct capacity_step {
    enum capacity_finding finding;
    double rate;
    const struct sweep_trial *held;  /* the last that held at the answer, once it is found */
    const struct sweep_trial *broke; /* the last that did not at the next rate up, or the lowest */
};

/* `trial_s` is the measured length of a trial. */
struct capacity_step capacity_next(const struct sweep_trial *trials, size_t count, double trial_s);

/* Does a run of --capacity, as trials at the rates that the search asks for. It goes on from the
 * trials that the batch's only run has, and sets its state. The directory of a run that is done is
 * a copy of the trial that confirmed the answer. False only if the sweep directory cannot be
 * written. */
bool trials_search(struct sweep *sweep, const struct run_batch *batch, struct error *error);

#endif
