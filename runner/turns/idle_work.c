#include "runner/turns/turns.h"

#include <dirent.h>
#include <libpq-fe.h>
#include <stdlib.h>

#include "clock.h"

/* New processes are looked for this often, and count from then on. */
#define LIST_INTERVAL_US (20 * US_PER_MS)
#define CONNECT_TIMEOUT_S 2

static struct watched_process meet(const struct idle_meter *meter, pid_t pid)
{
    struct watched_process process = {pid, (pid_t)process_status_number(pid, "PPid"), -1};
    for (size_t arm = 0; arm < meter->arm_count; arm++)
        if (process.parent != 0 && process.parent == meter->postmasters[arm])
            process.cpu_ns = process_cpu_ns(pid);
    return process;
}

/* /proc lists processes in order, so only the new ones need a closer look. */
static void list_processes(struct idle_meter *meter)
{
    DIR *directory = opendir("/proc");
    if (directory == NULL)
        return;
    struct watched_process *old = meter->processes;
    size_t old_count = meter->process_count;
    size_t next = 0;
    meter->processes = NULL;
    meter->process_count = 0;
    for (struct dirent *entry; (entry = readdir(directory)) != NULL;) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        while (next < old_count && old[next].pid < pid)
            next++;
        if (pid > 0)
            *APPEND(meter->processes, meter->process_count) =
                next < old_count && old[next].pid == pid ? old[next] : meet(meter, pid);
    }
    closedir(directory);
    xfree(old);
}

void idle_meter_read(struct idle_meter *meter, size_t active_arm, bool counts)
{
    for (size_t i = 0; i < meter->process_count; i++) {
        struct watched_process *process = &meter->processes[i];
        int64_t before_ns = process->cpu_ns;
        if (before_ns < 0)
            continue;
        process->cpu_ns = process_cpu_ns(process->pid);
        if (!counts || process->cpu_ns < before_ns ||
            process->parent == meter->postmasters[active_arm])
            continue;
        for (size_t arm = 0; arm < meter->arm_count; arm++)
            if (process->parent == meter->postmasters[arm])
                meter->cpu_ns[arm] += process->cpu_ns - before_ns;
    }
    int64_t now_us = clock_monotonic_us();
    if (now_us - meter->listed_us >= LIST_INTERVAL_US) {
        meter->listed_us = now_us;
        list_processes(meter);
    }
}

struct background_counts background_counts_read(const struct db_target *target)
{
    struct error ignored; /* the counts are then unknown */
    struct background_counts counts = {0};
    PGconn *connection = db_connect_within(target, CONNECT_TIMEOUT_S, &ignored);
    if (connection == NULL)
        return counts;
    char *query = xformat(
        "SELECT buffers_clean + %s, (SELECT coalesce(sum(autovacuum_count + autoanalyze_count), 0) "
        "FROM pg_catalog.pg_stat_all_tables) FROM pg_catalog.pg_stat_bgwriter",
        PQserverVersion(connection) >= 170000
            ? "(SELECT buffers_written FROM pg_catalog.pg_stat_checkpointer)"
            : "buffers_checkpoint");
    PGresult *result = PQexec(connection, query);
    if (PQntuples(result) == 1)
        counts = (struct background_counts){true, strtoll(PQgetvalue(result, 0, 0), NULL, 10),
                                            strtoll(PQgetvalue(result, 0, 1), NULL, 10)};
    PQclear(result);
    xfree(query);
    db_disconnect(connection);
    return counts;
}
