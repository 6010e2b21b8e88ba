#include "runner/turns/turns.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Root in a container usually lacks CAP_SYS_NICE, but may act as the backend's owner. The bare
 * system call changes this thread's user alone. Sets errno on failure. */
static bool set_affinity(pid_t pid, const cpu_set_t *cpus)
{
    if (sched_setaffinity(pid, sizeof *cpus, cpus) == 0)
        return true;
    if (errno != EPERM || geteuid() != 0 ||
        syscall(SYS_setresuid, -1, process_status_number(pid, "Uid"), -1) != 0)
        return false;
    int cause = sched_setaffinity(pid, sizeof *cpus, cpus) == 0 ? 0 : errno;
    syscall(SYS_setresuid, -1, 0, -1);
    errno = cause;
    return cause == 0;
}

static cpu_set_t only(int cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    return set;
}

/* Counts round and round the set, which is not empty. */
static int nth_cpu(const cpu_set_t *set, int n)
{
    n %= CPU_COUNT(set);
    int cpu = 0;
    while (!CPU_ISSET(cpu, set) || n-- > 0)
        cpu++;
    return cpu;
}

/* Threads come first and backends after them, so that none shares a processor while one is free. A
 * server that was confined to other processors than ours stays on those. */
static void choose_cpus(struct pinning *placement, const struct settings *settings,
                        const cpu_set_t *ours, const cpu_set_t *servers)
{
    cpu_set_t shared;
    CPU_AND(&shared, ours, servers);
    placement->thread_cpus = xcalloc((size_t)settings->threads, sizeof(int));
    placement->backend_cpus = xcalloc((size_t)settings->clients, sizeof(int));
    for (int i = 0; i < settings->threads; i++)
        placement->thread_cpus[i] = nth_cpu(ours, i);
    for (int i = 0; i < settings->clients; i++)
        placement->backend_cpus[i] =
            nth_cpu(CPU_COUNT(&shared) > 0 ? &shared : servers, settings->threads + i);
}

static bool read_affinities(const pid_t *backends, size_t count, cpu_set_t *each, cpu_set_t *common,
                            struct error *error)
{
    memset(common, 0xff, sizeof *common);
    for (size_t i = 0; i < count; i++) {
        if (sched_getaffinity(backends[i], sizeof each[i], &each[i]) != 0)
            return FAIL(error, "cannot tell where backend %d may run: %s", (int)backends[i],
                        strerror(errno));
        CPU_AND(common, common, &each[i]);
    }
    return CPU_COUNT(common) > 0 || FAIL(error, "the servers have no processor in common");
}

static bool pin_backends(const struct pinning *placement, const struct settings *settings,
                         const pid_t *backends, const cpu_set_t *before, struct error *error)
{
    size_t clients = (size_t)settings->clients;
    for (size_t i = 0; i < clients * settings->arms.count; i++) {
        cpu_set_t cpus = only(placement->backend_cpus[i % clients]);
        if (set_affinity(backends[i], &cpus))
            continue;
        error_set(error, "backend %d cannot be moved: %s; run as the server's user",
                  (int)backends[i], strerror(errno));
        while (i-- > 0)
            set_affinity(backends[i], &before[i]);
        return false;
    }
    return true;
}

bool pinning_apply(struct pinning *placement, const struct settings *settings,
                   const pthread_t *threads, const pid_t *backends, struct error *error)
{
    cpu_set_t ours;
    cpu_set_t servers;
    if (sched_getaffinity(0, sizeof ours, &ours) != 0)
        return FAIL(error, "cannot tell which processors we may use: %s", strerror(errno));
    size_t count = (size_t)settings->clients * settings->arms.count;
    cpu_set_t *before = xcalloc(count, sizeof *before);
    if (read_affinities(backends, count, before, &servers, error)) {
        choose_cpus(placement, settings, &ours, &servers);
        placement->pinned = pin_backends(placement, settings, backends, before, error);
    }
    xfree(before);
    if (!placement->pinned) {
        pinning_free(placement);
        return false;
    }
    for (int i = 0; i < settings->threads; i++) {
        cpu_set_t cpus = only(placement->thread_cpus[i]);
        pthread_setaffinity_np(threads[i], sizeof cpus, &cpus);
    }
    return true;
}

void pinning_free(struct pinning *placement)
{
    xfree(placement->thread_cpus);
    xfree(placement->backend_cpus);
    *placement = (struct pinning){0};
}
