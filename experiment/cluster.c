/* Gives each run of a build a server of its own, on the data as it was loaded. */
#include "experiment/arm.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "files.h"

/* Makes the folder $2 a copy of $1 again. All loaded files are dated one second after the epoch, so
 * a newer one in the copy has been written to, and only those are copied anew. A true copy shares
 * no block with the original. It is synced, since its writing would disturb the run, and all of it
 * is read, since the kernel may have dropped some from its cache. */
static const char restoring_script[] =
    "set -e\n"
    "find \"$1\" -newermt @1 -exec touch -h -d @1 {} +\n"
    "[ ! -d \"$2\" ] || find \"$2\" -newermt @1 \\( ! -type d -o -empty \\) -delete\n"
    "cp -RpuT --reflink=never \"$1\" \"$2\"\n"
    "sync -f \"$2\"\n"
    "find \"$2\" -type f -exec cat {} + >/dev/null\n";

/* Reads each table and an index of it into shared buffers, as far as they fit. A sequential scan
 * would use only a small ring of buffers, and not every build has pg_prewarm. */
static const char warming_script[] =
    "DO $$ DECLARE t record; BEGIN\n"
    "SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;\n"
    "SET max_parallel_workers_per_gather = 0;\n"
    "FOR t IN SELECT c.oid::regclass AS name, least(relpages, setting::int) AS pages,\n"
    "    pg_indexes_size(c.oid) BETWEEN 1 AND setting::bigint * 8192 AS index_fits\n"
    "  FROM pg_class c, pg_settings s\n"
    "  WHERE relkind IN ('r', 'm') AND relispopulated AND c.oid >= 16384\n"
    "    AND s.name = 'shared_buffers' ORDER BY relpages DESC, relname LOOP\n"
    "  EXECUTE format('SELECT count(*) FROM ONLY %s WHERE ctid = ANY ($1)', t.name) USING\n"
    "    ARRAY(SELECT format('(%s,1)', page)::tid FROM generate_series(0, t.pages) page);\n"
    "  IF t.index_fits THEN EXECUTE format('SELECT count(*) FROM ONLY %s', t.name); END IF;\n"
    "END LOOP; END $$;\n";

struct clusters {
    struct workspace workspace;
    struct cluster items[SWEEP_MAX_ARMS]; /* by arm; `sweep` is NULL for one that is no build */
};

static bool for_each_cluster(struct clusters *clusters,
                             bool (*step)(struct cluster *cluster, struct error *error),
                             struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(clusters->items); i++)
        if (clusters->items[i].sweep != NULL && !step(&clusters->items[i], error))
            return FAIL_IN(error, "--build %s", cluster_label(&clusters->items[i]));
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
        if (plan->arms[i].build != NULL && sweep_count_arm_runs(manifest, i, false) > 0)
            clusters->items[i] =
                (struct cluster){.sweep = sweep, .workspace = &clusters->workspace, .arm = i};
    if (!workspace_open(&clusters->workspace, parent, manifest->id, error))
        return false;
    char *script = xformat("%s/warm.sql", clusters->workspace.path);
    return file_replace_text(script, warming_script, error) &&
           for_each_cluster(clusters, cluster_create, error) &&
           for_each_cluster(clusters, cluster_load, error);
}

static bool check_same_binary(const struct cluster *cluster, struct error *error)
{
    const struct stat *then = &cluster->binary;
    struct stat now;
    return (stat(cluster->postgres, &now) == 0 && now.st_ino == then->st_ino &&
            now.st_size == then->st_size && now.st_mtime == then->st_mtime) ||
           FAIL(error, "%s has been replaced since the sweep began", cluster->postgres);
}

/* Drops the server's binary from the kernel's cache, and maps it again until the server stops. It
 * would otherwise stay in the same physical pages, and any advantage that those give it in the
 * processor's caches would be repeated in every round. */
static void reload_program(struct cluster *cluster)
{
    int file = open(cluster->postgres, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    void *program =
        mmap(NULL, (size_t)cluster->binary.st_size, PROT_READ, MAP_SHARED | MAP_POPULATE, file, 0);
    cluster->program = program != MAP_FAILED ? program : NULL;
    close(file);
}

static int64_t folder_bytes(const struct cluster *cluster, char *path)
{
    char *arguments[] = {"du", "-sb", path, NULL};
    struct text answer = {0};
    process_capture(cluster_process(cluster, arguments), &answer, &answer);
    return answer.length > 0 ? strtoll(answer.data, NULL, 10) : 0;
}

static bool remove_copy(struct cluster *cluster, struct error *error)
{
    cluster->copied_from = NULL;
    return workspace_remove(cluster_path(cluster->workspace->path, cluster, WORKSPACE_LIVE), error);
}

/* Gives the process that restores the data, after removing any copy of other data. */
static bool prepare_restoring(struct cluster *cluster, size_t cell, struct process *process,
                              struct error *error)
{
    const char *workspace = cluster->workspace->server_path;
    char *loaded = cluster_path(workspace, cluster, cluster_loaded_name(cluster, cell));
    if (!same_text(cluster->copied_from, loaded)) {
        if (!remove_copy(cluster, error))
            return false;
        cluster->copied_from = memory_context_keep(xstrdup(loaded));
        cluster->data_bytes = folder_bytes(cluster, loaded);
    }
    char *live = cluster_path(workspace, cluster, WORKSPACE_LIVE);
    char *arguments[] = {"/bin/sh", "-c", (char *)restoring_script, "sh", loaded, live, NULL};
    *process = cluster_process(cluster, words_copy(arguments).items);
    return true;
}

static struct process warming(const struct cluster *cluster)
{
    struct words arguments = {0};
    words_add(&arguments, "%s", cluster->sweep->request->runner);
    words_add(&arguments, "-nt1");
    words_add(&arguments, "-f%s/warm.sql@1", cluster->workspace->path);
    return cluster_client(cluster, arguments.items);
}

static struct cluster *cluster_of(const struct sweep *sweep, const struct arm_visit *visit)
{
    size_t arm = visit->run->arm;
    return sweep->sockets[arm] != NULL ? &sweep->clusters->items[arm] : NULL;
}

static bool launch(struct cluster *cluster, struct arm_visit *visit, struct error *error)
{
    const struct sweep *sweep = cluster->sweep;
    cluster_hide_variables(&visit->environment);
    cluster_add_address(cluster, &visit->environment);
    json_t *cell = json_array_get(sweep->design.manifest.cells, visit->run->cell);
    struct pairs settings = sweep_plan_settings(sweep->plan, cluster->arm, cell);
    /* The server's log is kept with the run, and would quote every query that fails or writes. */
    if (sweep->plan->queries != NULL && pairs_get(&settings, "log_min_error_statement") == NULL)
        pairs_set(&settings, "log_min_error_statement", "panic");
    reload_program(cluster);
    return server_launch(cluster, &settings, visit->path, error);
}

/* Gives the index of the cluster that failed, or `count`. */
static size_t start_side_by_side(struct cluster *const *clusters, struct arm_visit *const *visits,
                                 size_t count, struct error *error)
{
    struct process processes[SWEEP_MAX_ARMS];
    for (size_t i = 0; i < count; i++)
        if (!check_same_binary(clusters[i], error) ||
            !prepare_restoring(clusters[i], visits[i]->run->cell, &processes[i], error))
            return i;
    size_t failed = clusters_run(clusters, processes, count, "copying the data: the shell", error);
    if (failed < count) {
        clusters[failed]->copied_from = NULL;
        return failed;
    }
    for (size_t i = 0; i < count; i++)
        if (!launch(clusters[i], visits[i], error))
            return i;
    for (size_t i = 0; i < count; i++) {
        if (!server_await(clusters[i], error))
            return i;
        processes[i] = warming(clusters[i]);
    }
    return clusters_run(clusters, processes, count, "warming the buffers: the runner", error);
}

bool clusters_start(struct sweep *sweep, struct arm_visit *visits, size_t count,
                    struct error *error)
{
    struct cluster *clusters[SWEEP_MAX_ARMS];
    struct arm_visit *of_builds[SWEEP_MAX_ARMS];
    size_t builds = 0;
    for (size_t i = 0; i < count; i++)
        if ((clusters[builds] = cluster_of(sweep, &visits[i])) != NULL)
            of_builds[builds++] = &visits[i];
    size_t failed = builds > 0 ? start_side_by_side(clusters, of_builds, builds, error) : 0;
    return failed == builds || (count > 1 && FAIL_IN(error, "%s", cluster_label(clusters[failed])));
}

/* What all the processes that we have waited for have read from a disk, with their children. */
static int64_t children_read_bytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return (int64_t)usage.ru_inblock * 512;
}

/* Half of the memory is left for the servers' own buffers and for everything else. */
static bool should_be_cached(const struct cluster *cluster, size_t servers)
{
    return cluster->data_bytes * (int64_t)servers <
           (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2;
}

/* Servers that take turns need their copies at the same time anyway, so those stay for the next
 * round. A server that runs alone leaves its room on the disk to the next. */
bool cluster_stop(struct sweep *sweep, struct arm_visit *visit, struct error *error)
{
    struct cluster *cluster = cluster_of(sweep, visit);
    if (cluster == NULL)
        return true;
    int64_t before = children_read_bytes();
    bool ok = server_stop(cluster, SIGQUIT, error);
    if (cluster->program != NULL)
        munmap(cluster->program, (size_t)cluster->binary.st_size);
    cluster->program = NULL;
    size_t servers = sweep_plan_batch_size(sweep->plan);
    if (should_be_cached(cluster, servers))
        visit->uncached_bytes = children_read_bytes() - before;
    return (servers > 1 || remove_copy(cluster, error)) && ok;
}

void clusters_release(struct sweep *sweep)
{
    if (sweep->clusters == NULL)
        return;
    for (size_t i = 0; i < sweep->plan->arm_count; i++) {
        log_close(&sweep->clusters->items[i].log);
        log_close(&sweep->clusters->items[i].server_log);
    }
    workspace_close(&sweep->clusters->workspace);
}
