#include "experiment/arm.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"
#include "console.h"
#include "files.h"

#define LOADED "loaded"
#define POLL_US (5 * US_PER_MS)
/* A postmaster gives its children five seconds before it kills them. */
#define QUIT_PATIENCE_US (15 * US_PER_S)
#define QUOTED_BYTES 1200
#define QUOTED_LINES 5

/* Reads each table and an index of it into shared buffers, as far as they fit. A sequential scan
 * would use only a small ring of buffers, and not every build has pg_prewarm. */
static const char warming_script[] =
    "DO $$ DECLARE t record; BEGIN\n"
    "SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;\n"
    "SET max_parallel_workers_per_gather = 0;\n"
    "FOR t IN SELECT c.oid::regclass AS name, least(relpages, setting::int) AS pages,\n"
    "    pg_indexes_size(c.oid) BETWEEN 1 AND setting::bigint * 8192 AS index_fits\n"
    "  FROM pg_class c, pg_settings s\n"
    "  WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace\n"
    "    AND s.name = 'shared_buffers' ORDER BY relpages DESC, relname LOOP\n"
    "  EXECUTE format('SELECT count(*) FROM %s WHERE ctid = ANY ($1)', t.name) USING\n"
    "    ARRAY(SELECT format('(%s,1)', page)::tid FROM generate_series(0, t.pages) page);\n"
    "  IF t.index_fits THEN EXECUTE format('SELECT count(*) FROM %s', t.name); END IF;\n"
    "END LOOP; END $$;\n";

/* Loading is not measured, and WAL that it left would be copied for every run. */
static const char *const loading_settings[][2] = {
    {"fsync", "off"}, {"max_wal_size", "64MB"}, {"checkpoint_warning", "0"}};

/* In the workspace, arm I has the folders I/loaded and I/live. */
struct cluster {
    struct sweep *sweep;
    struct workspace *workspace;
    size_t arm;
    char *initdb; /* the programs' paths */
    char *postgres;
    struct stat binary; /* of the latter, when we first saw it */
    struct words environment;
    pid_t server; /* 0 unless it runs */
    int log;      /* of the program that was started last */
};

struct clusters {
    struct workspace workspace;
    struct cluster items[SWEEP_MAX_ARMS]; /* by arm; `sweep` is NULL for one that is no build */
};

static char *path_in(const char *workspace_path, const struct cluster *cluster, const char *name)
{
    return xformat("%s/%zu/%s", workspace_path, cluster->arm + 1, name);
}

static const char *label_of(const struct cluster *cluster)
{
    return cluster->sweep->plan->arms[cluster->arm].label;
}

void cluster_hide_variables(struct words *environment)
{
    static const char *const kept[] = {"PG_", "PGBENCH_", "PGTALLY_", "PGOPTIONS="};
    for (char **variable = environ; *variable != NULL; variable++) {
        bool hidden = starts_with(*variable, "PG");
        for (size_t i = 0; i < COUNT_OF(kept); i++)
            hidden = hidden && !starts_with(*variable, kept[i]);
        if (hidden)
            words_add(environment, "%.*s", (int)strcspn(*variable, "="), *variable);
    }
}

/* Begins the log of a program: server.log in `folder`, or without one in memory, where the news of
 * a full disk is not lost. */
static bool open_log(struct cluster *cluster, const char *folder, struct error *error)
{
    if (cluster->log > 0)
        close(cluster->log);
    char *path = folder != NULL ? xformat("%s/server.log", folder) : xstrdup("a log");
    cluster->log = folder != NULL ? open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666)
                                  : memfd_create("log", MFD_CLOEXEC);
    return cluster->log >= 0 || FAIL(error, "cannot write %s: %s", path, strerror(errno));
}

/* Adds the last lines of a log to the error. Always false. */
static bool quote_log(int log, struct error *error)
{
    char tail[QUOTED_BYTES + 1] = "";
    off_t size = lseek(log, 0, SEEK_END);
    if (pread(log, tail, QUOTED_BYTES, size > QUOTED_BYTES ? size - QUOTED_BYTES : 0) < 0)
        return false;
    struct words lines = {0};
    for (char *rest = tail, *line; (line = strsep(&rest, "\n")) != NULL;)
        if (line[0] != '\0')
            words_add(&lines, "%s", line);
    for (size_t i = lines.count > QUOTED_LINES ? lines.count - QUOTED_LINES : 0; i < lines.count;
         i++)
        error_set(error, "%s\n  %s", error->message, lines.items[i]);
    return false;
}

/* Runs a program to its end. What it prints is shown only if it fails. */
static bool run_step(struct cluster *cluster, const char *what, struct process process,
                     struct error *error)
{
    if (!open_log(cluster, NULL, error))
        return false;
    process.output = process.errors = cluster->log;
    bool ok = supervisor_run(&cluster->sweep->supervisor,
                             (struct child){.process = process, .is_shell = true}, error);
    return ok || FAIL(error, "%s %s", what, error->message) || quote_log(cluster->log, error);
}

static struct process as_server_account(const struct cluster *cluster, char *const *arguments)
{
    return (struct process){.arguments = arguments,
                            .environment = cluster->environment.items,
                            .directory = "/",
                            .account = cluster->workspace->account,
                            .inherited = cluster->workspace->handle};
}

/* Adds the connection to the runner's arguments, and runs it. */
static bool run_client(struct cluster *cluster, const char *what, struct words *arguments,
                       struct error *error)
{
    struct pairs conninfo = {0};
    sweep_connect_to_build(&conninfo, cluster->sweep->sockets[cluster->arm]);
    pairs_set(&conninfo, "options", "-c statement_timeout=0 -c default_transaction_read_only=off");
    words_add(arguments, "%s", conninfo_format(&conninfo));
    const struct process client = {.arguments = arguments->items,
                                   .environment = cluster->environment.items};
    return run_step(cluster, what, client, error);
}

/* The server writes "ready" on the last line of this file, and removes the file as it exits. A
 * slow start polls it without limit, hence the frees. */
static bool read_pid_file(const struct cluster *cluster, bool *ready)
{
    char *path = path_in(cluster->workspace->path, cluster, WORKSPACE_LIVE "/postmaster.pid");
    struct text text = {0};
    struct error unused;
    bool exists = file_read(path, PATH_MAX * 4, &text, &unused);
    *ready = exists && strstr(text.data, "\nready") != NULL;
    text_free(&text);
    xfree(path);
    return exists;
}

static bool await_server(struct cluster *cluster, struct error *error)
{
    for (bool ready = false; !read_pid_file(cluster, &ready) || !ready; usleep(POLL_US)) {
        if (supervisor_is_stopping(&cluster->sweep->supervisor))
            return FAIL(error, "interrupted");
        if (waitpid(cluster->server, NULL, WNOHANG) != 0) {
            cluster->server = 0;
            return FAIL(error, "the server did not start:") || quote_log(cluster->log, error);
        }
    }
    return true;
}

/* The socket is in the data directory, which no other account can enter. If we are killed, the
 * kernel has the server quit. */
static bool start_server(struct cluster *cluster, const struct pairs *settings,
                         const char *log_folder, struct error *error)
{
    if (!open_log(cluster, log_folder, error))
        return false;
    struct words arguments = {0};
    words_add(&arguments, "%s", cluster->postgres);
    words_add(&arguments, "-D%s/%zu/" WORKSPACE_LIVE, cluster->workspace->server_path,
              cluster->arm + 1);
    words_add(&arguments, "--listen_addresses=");
    words_add(&arguments, "--unix_socket_directories=.");
    words_add(&arguments, "--port=" BUILD_PORT);
    for (size_t i = 0; i < settings->count; i++) {
        words_add(&arguments, "-c");
        words_add(&arguments, "%s=%s", settings->items[i].name, settings->items[i].value);
    }
    struct process server = as_server_account(cluster, arguments.items);
    server.output = server.errors = cluster->log;
    server.empty_input = server.own_session = true;
    server.orphan_signal = SIGQUIT;
    pid_t pid = process_start(&server);
    if (pid < 0)
        error_set(error, "cannot start %s: %s", cluster->postgres, strerror(errno));
    cluster->server = pid > 0 ? pid : 0;
    return pid > 0 && await_server(cluster, error);
}

/* SIGINT asks for a checkpoint first, and SIGQUIT for none. The whole group gets it, since the
 * program may be a script that waits for the real one. */
static void stop_server(struct cluster *cluster, int number)
{
    pid_t group = cluster->server;
    if (group == 0)
        return;
    kill(-group, number);
    int64_t end_us = clock_monotonic_us() + QUIT_PATIENCE_US;
    for (bool ready; clock_monotonic_us() < end_us; usleep(POLL_US)) {
        if (cluster->server != 0 && waitpid(group, NULL, WNOHANG) != 0)
            cluster->server = 0;
        if (cluster->server == 0 && (kill(-group, 0) != 0 || !read_pid_file(cluster, &ready)))
            return;
        if (number == SIGINT && supervisor_is_stopping(&cluster->sweep->supervisor))
            kill(-group, number = SIGQUIT);
        if (number == SIGINT)
            end_us = clock_monotonic_us() + QUIT_PATIENCE_US;
    }
    kill(-group, SIGKILL);
    waitpid(group, NULL, 0);
    cluster->server = 0;
}

/* PostgreSQL finds its files by the real path of its program, and can be moved as a whole. */
static bool copy_installation(struct cluster *cluster, char **bin, struct error *error)
{
    static const char script[] =
        "cp -a -- \"$1\" \"$2/bin\" && for part in lib lib64 share; do "
        "[ ! -d \"$1/../$part\" ] || cp -aH -- \"$1/../$part\" \"$2\" || exit; "
        "done && chown -Rh \"$3\" \"$2\"";
    const char *programs = workspace_programs(cluster->workspace, error);
    if (programs == NULL)
        return false;
    console_note("%s: the user nobody cannot run the server in %s, so a copy in %s is used",
                 label_of(cluster), *bin, programs);
    const struct account *account = cluster->workspace->account;
    char *copy = xformat("%s/%zu", programs, cluster->arm + 1);
    char *owner = xformat("+%u:+%u", account->user, account->group);
    char *arguments[] = {"/bin/sh", "-c", (char *)script, "sh", *bin, copy, owner, NULL};
    bool ok =
        (mkdir(copy, 0700) == 0 || FAIL(error, "cannot create %s: %s", copy, strerror(errno))) &&
        run_step(cluster, "copying it", (struct process){.arguments = arguments}, error);
    *bin = xformat("%s/bin", copy);
    char *libraries = installation_ask(*bin, "pg_config", "--libdir", NULL);
    const char *ours = getenv("LD_LIBRARY_PATH");
    words_add(&cluster->environment, "LD_LIBRARY_PATH=%s%s%s/lib%s%s", libraries ? libraries : "",
              libraries ? ":" : "", copy, ours ? ":" : "", ours ? ours : "");
    return ok;
}

static bool find_programs(struct cluster *cluster, struct error *error)
{
    const char *folder = cluster->sweep->plan->arms[cluster->arm].build;
    const struct account *account = cluster->workspace->account;
    char *bin = installation_bin(folder);
    if (bin == NULL)
        return FAIL(error, "%s/bin/initdb has gone", folder);
    bool ok = account == NULL || installation_ask(bin, "postgres", "--version", account) != NULL ||
              copy_installation(cluster, &bin, error);
    cluster->initdb = xformat("%s/initdb", bin);
    cluster->postgres = xformat("%s/postgres", bin);
    stat(cluster->postgres, &cluster->binary);
    return ok;
}

/* Starts the server once with the settings of each cell, so that a bad one shows before any wait.
 */
static bool try_settings(struct cluster *cluster, struct error *error)
{
    const struct sweep *sweep = cluster->sweep;
    struct words tried = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(sweep->design.manifest.cells); i++) {
        struct pairs settings = sweep_plan_settings(
            sweep->plan, cluster->arm, json_array_get(sweep->design.manifest.cells, i));
        char *text = pairs_text(&settings);
        if (settings.count > 0 && !words_have(&tried, text)) {
            ok = start_server(cluster, &settings, NULL, error) || FAIL_IN(error, "with %s", text);
            stop_server(cluster, SIGINT);
            words_add(&tried, "%s", text);
        }
    }
    return ok;
}

static void warn_of_assertions(const struct cluster *cluster, char *data)
{
    char *arguments[] = {cluster->postgres, "-C", "debug_assertions", "-D", data, NULL};
    struct text answer = {0};
    process_capture(as_server_account(cluster, arguments), &answer, &answer);
    if (same_text(answer.data, "on\n"))
        console_warning(WARNING_ASSERTIONS, "%s: " ASSERTIONS_ADVICE, label_of(cluster));
}

static bool create(struct cluster *cluster, struct error *error)
{
    const struct workspace *workspace = cluster->workspace;
    cluster_hide_variables(&cluster->environment);
    words_add(&cluster->environment, "LC_ALL=C");
    cluster->sweep->sockets[cluster->arm] =
        path_in(workspace->socket_path, cluster, WORKSPACE_LIVE);
    char *folder = path_in(workspace->path, cluster, "");
    char *data = path_in(workspace->server_path, cluster, WORKSPACE_LIVE);
    bool ok = find_programs(cluster, error) && workspace_make_private(workspace, folder, error);
    char *initdb[] = {cluster->initdb, "-D", data,   "-U",        BUILD_USER, "-A",
                      "trust",         "-E", "UTF8", "--no-sync", NULL};
    ok = ok && run_step(cluster, "initdb", as_server_account(cluster, initdb), error) &&
         try_settings(cluster, error);
    if (ok)
        warn_of_assertions(cluster, data);
    return ok;
}

static bool load(struct cluster *cluster, struct error *error)
{
    const struct sweep *sweep = cluster->sweep;
    console_note("%s: loading the tables", label_of(cluster));
    struct pairs settings = sweep_plan_settings(sweep->plan, cluster->arm, NULL);
    for (size_t i = 0; i < COUNT_OF(loading_settings); i++)
        pairs_set(&settings, loading_settings[i][0], loading_settings[i][1]);
    bool ok = start_server(cluster, &settings, NULL, error);
    if (ok) {
        struct words arguments = sweep_init_arguments(sweep->plan, sweep->request->runner);
        ok = run_client(cluster, "pgtally run -i", &arguments, error);
    }
    stop_server(cluster, ok ? SIGINT : SIGQUIT);
    char *live = path_in(cluster->workspace->path, cluster, WORKSPACE_LIVE);
    char *loaded = path_in(cluster->workspace->path, cluster, LOADED);
    return ok && !supervisor_is_stopping(&cluster->sweep->supervisor) &&
           (rename(live, loaded) == 0 ||
            FAIL(error, "cannot rename %s: %s", live, strerror(errno)));
}

static bool for_each_cluster(struct clusters *clusters,
                             bool (*step)(struct cluster *cluster, struct error *error),
                             struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(clusters->items); i++)
        if (clusters->items[i].sweep != NULL && !step(&clusters->items[i], error))
            return FAIL_IN(error, "--build %s", label_of(&clusters->items[i]));
    return true;
}

bool clusters_prepare(struct sweep *sweep, struct error *error)
{
    const struct sweep_plan *plan = sweep->plan;
    const struct sweep_manifest *manifest = &sweep->design.manifest;
    const char *parent = plan->data_dir != NULL ? plan->data_dir : sweep->store.path;
    if (sweep_plan_build_count(plan) == 0)
        return true;
    if (!workspace_clear(parent, manifest->id, error))
        return false;
    if (sweep_count_runs(manifest, SWEEP_DONE) == manifest->run_count)
        return true;
    struct clusters *clusters = sweep->clusters = xcalloc(1, sizeof *clusters);
    for (size_t i = 0; i < plan->arm_count; i++)
        if (plan->arms[i].build != NULL)
            clusters->items[i] =
                (struct cluster){.sweep = sweep, .workspace = &clusters->workspace, .arm = i};
    if (!workspace_open(&clusters->workspace, parent, manifest->id, error))
        return false;
    char *script = xformat("%s/warm.sql", clusters->workspace.path);
    return file_replace_text(script, warming_script, error) &&
           for_each_cluster(clusters, create, error) && for_each_cluster(clusters, load, error);
}

static bool check_same_binary(const struct cluster *cluster, struct error *error)
{
    const struct stat *then = &cluster->binary;
    struct stat now;
    return (stat(cluster->postgres, &now) == 0 && now.st_ino == then->st_ino &&
            now.st_size == then->st_size && now.st_mtime == then->st_mtime) ||
           FAIL(error, "%s has been replaced since the sweep began", cluster->postgres);
}

/* A true copy is in the kernel's cache and shares no block with the original. It is on the disk
 * before the run, which its writing would otherwise disturb. */
static bool copy_loaded(struct cluster *cluster, struct error *error)
{
    const struct workspace *workspace = cluster->workspace;
    char *loaded = path_in(workspace->server_path, cluster, LOADED);
    char *live = path_in(workspace->server_path, cluster, WORKSPACE_LIVE);
    char *copy[] = {"cp", "-RpT", "--reflink=never", loaded, live, NULL};
    char *sync[] = {"sync", "-f", live, NULL};
    return run_step(cluster, "copying the data: cp", as_server_account(cluster, copy), error) &&
           run_step(cluster, "sync", as_server_account(cluster, sync), error);
}

static bool warm_buffers(struct cluster *cluster, struct error *error)
{
    struct words arguments = {0};
    words_add(&arguments, "%s", cluster->sweep->request->runner);
    words_add(&arguments, "-nt1");
    words_add(&arguments, "-f%s/warm.sql@1", cluster->workspace->path);
    return run_client(cluster, "warming the buffers: the runner", &arguments, error);
}

static struct cluster *cluster_of(const struct sweep *sweep, const struct arm_visit *visit)
{
    size_t arm = visit->run->arm;
    return sweep->sockets[arm] != NULL ? &sweep->clusters->items[arm] : NULL;
}

bool cluster_start(struct sweep *sweep, struct arm_visit *visit, struct error *error)
{
    struct cluster *cluster = cluster_of(sweep, visit);
    if (cluster == NULL)
        return true;
    cluster_hide_variables(&visit->environment);
    words_add(&visit->environment, "PGHOST=%s", sweep->sockets[cluster->arm]);
    words_add(&visit->environment, "PGPORT=" BUILD_PORT);
    words_add(&visit->environment, "PGUSER=" BUILD_USER);
    words_add(&visit->environment, "PGDATABASE=" BUILD_DATABASE);
    json_t *cell = json_array_get(sweep->design.manifest.cells, visit->run->cell);
    struct pairs settings = sweep_plan_settings(sweep->plan, cluster->arm, cell);
    return check_same_binary(cluster, error) && copy_loaded(cluster, error) &&
           start_server(cluster, &settings, visit->path, error) && warm_buffers(cluster, error);
}

bool cluster_stop(struct sweep *sweep, const struct arm_visit *visit, struct error *error)
{
    struct cluster *cluster = cluster_of(sweep, visit);
    if (cluster == NULL)
        return true;
    stop_server(cluster, SIGQUIT);
    return workspace_remove(path_in(cluster->workspace->path, cluster, WORKSPACE_LIVE), error);
}

void clusters_release(struct sweep *sweep)
{
    if (sweep->clusters == NULL)
        return;
    for (size_t i = 0; i < sweep->plan->arm_count; i++)
        if (sweep->clusters->items[i].log > 0)
            close(sweep->clusters->items[i].log);
    workspace_close(&sweep->clusters->workspace);
}
