/* Finds the server among this machine's processes, and reads the processor time of them all. */
#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "clock.h"
#include "runner/samplers/monitor.h"
#include "runner/samplers/sampler.h"

/* Words of /proc/PID/stat, counted from the one after the program's name. */
enum {
    STAT_PARENT = 1,
    STAT_SYSTEM = 12,
    STAT_REAPED_USER,
    STAT_REAPED_SYSTEM,
    STAT_START = 19
};

#define SAME_AGE_S 2.0
#define MOST_TRIES 4

static const struct question own_backend = {
    "the server's processes",
    "select pid, pg_catalog.date_part('epoch', pg_catalog.clock_timestamp() - backend_start)"
    " from pg_catalog.pg_stat_get_activity(pg_catalog.pg_backend_pid())",
    2,
};

struct process_times {
    int64_t cpu_ns;
    int64_t system_ns; /* the part in the kernel, to a clock tick */
    int64_t queued_ns; /* ready to run, and waiting for a core */
};

struct process_watch {
    bool has_searched;
    int64_t own_pid;               /* the backend that answers the monitor; 0 through a pooler */
    struct process_times own;      /* its times, as last read */
    struct process_times own_past; /* those of the backends before it */
    struct total cpu_ns;
    struct total system_ns;
    struct total queued_ns;
};

/* A program's name may hold anything, so the words are counted from its last bracket. */
static int64_t stat_word(const struct proc_file *stat, int index)
{
    return proc_number(strrchr(stat->text, ')'), ")", index);
}

static int64_t stat_ns(const struct proc_file *stat, int index)
{
    int64_t ticks = stat_word(stat, index);
    return ticks > 0 ? ticks * (NS_PER_S / sysconf(_SC_CLK_TCK)) : 0;
}

/* In a container, a process has another number than here: the last on its NSpid line. */
static bool calls_itself(int64_t pid, int64_t inner_pid)
{
    long innermost = process_status_number((pid_t)pid, "NSpid");
    return (innermost != 0 ? innermost : pid) == inner_pid;
}

/* The parent, if this is a PostgreSQL process with that number and age; otherwise 0. An address
 * would not tell whether the server is here: localhost may be a tunnel. */
static int64_t postmaster_of(int64_t pid, int64_t inner_pid, double started_s)
{
    struct proc_file stat;
    proc_read(&stat, "/proc/%" PRId64 "/stat", pid);
    bool matches =
        (strstr(stat.text, "postgres") != NULL || strstr(stat.text, "postmaster") != NULL) &&
        fabs((double)stat_ns(&stat, STAT_START) / NS_PER_S - started_s) < SAME_AGE_S &&
        calls_itself(pid, inner_pid);
    return matches ? stat_word(&stat, STAT_PARENT) : 0;
}

static int64_t search_containers(int64_t inner_pid, double started_s, int64_t *pid)
{
    int64_t postmaster = 0;
    DIR *processes = opendir("/proc");
    for (struct dirent *entry;
         postmaster == 0 && processes != NULL && (entry = readdir(processes)) != NULL;) {
        *pid = strtoll(entry->d_name, NULL, 10);
        postmaster = *pid > 0 ? postmaster_of(*pid, inner_pid, started_s) : 0;
    }
    if (processes != NULL)
        closedir(processes);
    return postmaster;
}

/* Takes the answer to `own_backend`, and gives that backend's pid here and its postmaster. The
 * latter is 0 if the server is elsewhere, and negative if there was no answer. */
static int64_t locate_backend(PGresult *answer, int64_t *pid)
{
    int64_t inner_pid = *pid = answer_count(answer, 0, 0);
    double started_s =
        (double)clock_read_ns(CLOCK_BOOTTIME) / NS_PER_S - answer_number(answer, 0, 1);
    PQclear(answer);
    if (inner_pid <= 0)
        return -1;
    int64_t postmaster = postmaster_of(*pid, inner_pid, started_s);
    return postmaster != 0 ? postmaster : search_containers(inner_pid, started_s, pid);
}

pid_t postmaster_find(struct pg_conn *connection)
{
    int64_t pid;
    return (pid_t)max_int64(locate_backend(PQexec(connection, own_backend.sql), &pid), 0);
}

static void find_server(struct sampler_context *sampling, void *state)
{
    struct process_watch *watch = state;
    if (sampling->through_pooler && watch->has_searched)
        return;
    int64_t pid;
    int64_t postmaster = locate_backend(link_ask(&sampling->link, &own_backend), &pid);
    if (postmaster < 0)
        return;
    if (postmaster != sampling->postmaster)
        *watch = (struct process_watch){0};
    sampling->postmaster = postmaster;
    watch->has_searched = true;
    watch->own_pid = sampling->through_pooler ? 0 : pid;
    watch->own_past.cpu_ns += watch->own.cpu_ns;
    watch->own_past.system_ns += watch->own.system_ns;
    watch->own = (struct process_times){0};
}

/* False if the process is gone. /proc/PID/stat counts in ticks of 10 ms, which is too coarse for
 * many quiet backends, so it gives only the system's part. schedstat is of the main thread alone,
 * so it gives only the waiting. */
static bool add_process(int64_t pid, struct process_times *sum)
{
    struct proc_file file;
    proc_read(&file, "/proc/%" PRId64 "/schedstat", pid);
    int64_t cpu_ns = process_cpu_ns((pid_t)pid);
    if (cpu_ns < 0 || proc_number(file.text, "", 1) < 0)
        return false;
    sum->cpu_ns += cpu_ns;
    sum->queued_ns += proc_number(file.text, "", 1);
    proc_read(&file, "/proc/%" PRId64 "/stat", pid);
    sum->system_ns += stat_ns(&file, STAT_SYSTEM);
    return true;
}

/* The kernel adds the times of a child that has ended to its parent's account. */
static struct process_times reaped_by(int64_t postmaster)
{
    struct proc_file stat;
    proc_read(&stat, "/proc/%" PRId64 "/stat", postmaster);
    int64_t system_ns = stat_ns(&stat, STAT_REAPED_SYSTEM);
    return (struct process_times){stat_ns(&stat, STAT_REAPED_USER) + system_ns, system_ns, 0};
}

static bool add_family(struct process_watch *watch, int64_t postmaster, struct process_times *sum)
{
    char *path = xformat("/proc/%" PRId64 "/task/%" PRId64 "/children", postmaster, postmaster);
    FILE *children = fopen(path, "re");
    xfree(path);
    if (children == NULL)
        return false;
    bool own_lives = false;
    for (char word[24]; fscanf(children, "%23s", word) == 1;) {
        int64_t pid = strtoll(word, NULL, 10);
        struct process_times own = {0};
        if (pid != watch->own_pid)
            add_process(pid, sum);
        else if ((own_lives = add_process(pid, &own)))
            watch->own = own;
    }
    fclose(children);
    /* What sampling costs the server is not the workload's doing. */
    sum->cpu_ns -= watch->own_past.cpu_ns + (own_lives ? 0 : watch->own.cpu_ns);
    sum->system_ns -= watch->own_past.system_ns + (own_lives ? 0 : watch->own.system_ns);
    return add_process(postmaster, sum);
}

/* Rounding to ticks can make a sum fall a little when a process ends. */
static int64_t rise_or_zero(struct total *total, int64_t value)
{
    return total_rise(total, total->known && value < total->value ? total->value : value);
}

static void read_processes(struct sampler_context *sampling, void *state, double length_s)
{
    struct process_watch *watch = state;
    struct process_times sum = {0};
    bool known = !sampling->shares_server;
    /* A child that ends meanwhile would count twice, or not at all. */
    for (int tries = 0, settled = false; known && !settled && tries < MOST_TRIES; tries++) {
        sum = reaped_by(sampling->postmaster);
        int64_t reaped_ns = sum.cpu_ns;
        known = add_family(watch, sampling->postmaster, &sum);
        settled = reaped_by(sampling->postmaster).cpu_ns == reaped_ns;
    }
    sampling->server_cores = NAN;
    if (!known)
        return;
    struct recorder *recorder = &sampling->recorder;
    double length_ns = length_s * NS_PER_S;
    sampling->server_cores = rate_of(rise_or_zero(&watch->cpu_ns, sum.cpu_ns), length_ns);
    recorder_value(recorder, TRACK_SERVER_CPU, "cores", sampling->server_cores);
    recorder_value(recorder, TRACK_SERVER_SYSTEM_CPU, "cores",
                   rate_of(rise_or_zero(&watch->system_ns, sum.system_ns), length_ns));
    recorder_value(recorder, TRACK_SERVER_QUEUE, "processes",
                   rate_of(total_rise(&watch->queued_ns, sum.queued_ns), length_ns));
}

const struct sampler process_sampler = {
    .state_size = sizeof(struct process_watch),
    .connected = find_server,
    .read_machine = read_processes,
};
