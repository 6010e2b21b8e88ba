#include "runner/turns/turns.h"

#include <errno.h>
#include <stdlib.h>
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

/* The first processor of this one's core. Simultaneous multithreading gives a core several. */
static int core_of(int cpu)
{
    struct proc_file list;
    proc_read(&list, "/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
    return list.text[0] != '\0' ? (int)strtol(list.text, NULL, 10) : cpu;
}

void cpus_deal(const cpu_set_t *set, int (*core)(int cpu), int first, int *cpus, int count)
{
    int order[CPU_SETSIZE];
    int total = 0;
    for (cpu_set_t left = *set; CPU_COUNT(&left) > 0;) {
        cpu_set_t cores;
        CPU_ZERO(&cores);
        for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
            if (!CPU_ISSET(cpu, &left) || CPU_ISSET(core(cpu), &cores))
                continue;
            CPU_SET(core(cpu), &cores);
            CPU_CLR(cpu, &left);
            order[total++] = cpu;
        }
    }
    for (int i = 0; total > 0 && i < count; i++)
        cpus[i] = order[(first + i) % total];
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
    cpus_deal(ours, core_of, 0, placement->thread_cpus, settings->threads);
    cpus_deal(CPU_COUNT(&shared) > 0 ? &shared : servers, core_of, settings->threads,
              placement->backend_cpus, settings->clients);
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
    if (!placement->pinned)
        return false;
    for (int i = 0; i < settings->threads; i++) {
        cpu_set_t cpus = only(placement->thread_cpus[i]);
        pthread_setaffinity_np(threads[i], sizeof cpus, &cpus);
    }
    return true;
}
