#include "runner/profile/parts.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "clock.h"
#include "files.h"
#include "process.h"

/* It holds five seconds of samples, and is half of what any user may lock for a processor. */
#define RING_BYTES ((size_t)256 << 10)
#define EVERY_PROCESS (-1)

struct sample_ring {
    int cpu;
    int fd;
    struct perf_event_mmap_page *page; /* the records follow it */
};

/* The kernel's records, as perf_event_open(2) lays them out. Each ends with its time. */
struct perf_record {
    struct perf_event_header header;
    union {
        struct {
            uint64_t address;
            pid_t pid;
        } sample;
        struct {
            pid_t pid, parent, thread;
        } task;
        struct {
            pid_t pid, thread;
            uint64_t start, length, offset, device, inode, generation;
            uint32_t protection, flags;
            char path[UINT16_MAX];
        } mapping;
        struct {
            uint64_t id, count;
        } lost;
    };
};

/* An event that does not sample only owns a ring, which the followers then share. */
static int open_event(pid_t pid, int cpu, bool samples)
{
    bool follows = pid != EVERY_PROCESS;
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_SOFTWARE,
        .config = samples ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_DUMMY,
        .sample_period = SAMPLE_PERIOD_NS,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        .inherit = follows && samples,
        .exclude_kernel = follows,
        .exclude_idle = true,
        .task = samples,
        .mmap = samples,
        .mmap2 = samples,
    };
    return (int)syscall(SYS_perf_event_open, &attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool may_sample(pid_t pid)
{
    int fd = open_event(pid, sched_getcpu(), true);
    return fd >= 0 && close(fd) == 0;
}

static bool explain_refusal(int cause, struct error *error)
{
    struct proc_file setting;
    proc_read(&setting, "/proc/sys/kernel/perf_event_paranoid");
    long level = strtol(setting.text, NULL, 10);
    if (setting.text[0] == '\0')
        return FAIL(error, "--profile needs a kernel that was built with CONFIG_PERF_EVENTS");
    if (cause == EACCES && level > 2)
        return FAIL(error,
                    "--profile is forbidden by the setting kernel.perf_event_paranoid = %ld; run "
                    "as root, or have it set to 2 or lower (0 makes sampling cheap)",
                    level);
    return FAIL(error,
                "--profile cannot use perf_event_open: %s; a container's seccomp filter or a "
                "security module may forbid it, and Docker allows it with --cap-add PERFMON",
                strerror(cause));
}

bool profile_choose_way(bool *follows_processes, struct error *error)
{
    if (!WITH_LIBDW)
        return FAIL(error, "--profile needs elfutils' libdw, which this build lacks; install "
                           "libdw-dev or elfutils-devel, and build again without MINIMAL=1");
    *follows_processes = !may_sample(EVERY_PROCESS);
    return !*follows_processes || may_sample(getpid()) || explain_refusal(errno, error);
}

bool sampling_open(struct perf_sampling *sampling, struct error *error)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    bool follows = sampling->follows_processes;
    for (int cpu = 0, count = (int)sysconf(_SC_NPROCESSORS_CONF); cpu < count; cpu++) {
        int fd = open_event(follows ? getpid() : EVERY_PROCESS, cpu, !follows);
        if (fd < 0 && errno == ENODEV) /* the processor is offline */
            continue;
        if (fd < 0)
            return FAIL(error, "cannot sample processor %d: %s", cpu, strerror(errno));
        void *page =
            mmap(NULL, getpagesize() + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (page == MAP_FAILED) {
            error_set(error,
                      "cannot lock memory for samples: %s; raise ulimit -l, or the setting "
                      "kernel.perf_event_mlock_kb",
                      strerror(errno));
            close(fd);
            return false;
        }
        *APPEND(sampling->rings, sampling->ring_count) = (struct sample_ring){cpu, fd, page};
    }
    return true;
}

/* The descriptors stay open until the runner exits. A thread that has ended meanwhile is no
 * failure. */
static bool follow_thread(struct perf_sampling *sampling, pid_t thread, struct error *error)
{
    for (size_t i = 0; i < sampling->ring_count; i++) {
        int fd = open_event(thread, sampling->rings[i].cpu, true);
        if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, sampling->rings[i].fd) != 0)
            return errno == ESRCH ||
                   FAIL(error, "cannot sample the server's process %d: %s; %s", (int)thread,
                        strerror(errno),
                        errno == EMFILE ? "raise ulimit -n" : "run as its user or as root");
    }
    return true;
}

bool sampling_follow(struct perf_sampling *sampling, pid_t pid, struct error *error)
{
    if (!sampling->follows_processes)
        return true;
    char *path = xformat("/proc/%d/task", (int)pid);
    struct words threads = {0};
    directory_list(path, &threads, error);
    bool ok = true;
    for (size_t i = 0; ok && i < threads.count; i++)
        ok = follow_thread(sampling, (pid_t)strtol(threads.items[i], NULL, 10), error);
    words_free(&threads);
    xfree(path);
    return ok;
}

static void copy_from_ring(const struct sample_ring *ring, uint64_t position, void *to, size_t size)
{
    const char *data = (const char *)ring->page + getpagesize();
    size_t start = position % RING_BYTES;
    size_t first = size < RING_BYTES - start ? size : RING_BYTES - start;
    memcpy(to, data + start, first);
    memcpy((char *)to + first, data, size - first);
}

/* False for a record that is no event. */
static bool decode(struct perf_sampling *sampling, const struct perf_record *record,
                   struct trace_event *event)
{
    switch (record->header.type) {
    case PERF_RECORD_SAMPLE:
        event->kind = (record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER
                          ? TRACE_USER_SAMPLE
                          : TRACE_KERNEL_SAMPLE;
        event->pid = record->sample.pid;
        event->address = record->sample.address;
        return true;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        event->kind = record->header.type == PERF_RECORD_FORK ? TRACE_FORK : TRACE_EXIT;
        event->pid = record->task.pid;
        event->parent = record->task.parent;
        return record->task.thread == record->task.pid;
    case PERF_RECORD_MMAP2:
        event->kind = TRACE_MAPPING;
        event->pid = record->mapping.pid;
        event->range = (struct code_range){.start = record->mapping.start,
                                           .end = record->mapping.start + record->mapping.length,
                                           .offset = record->mapping.offset,
                                           .inode = record->mapping.inode};
        event->path = xstrdup(record->mapping.path);
        return true;
    case PERF_RECORD_LOST:
        sampling->lost += (int64_t)record->lost.count;
        return false;
    default:
        sampling->lost += record->header.type == PERF_RECORD_THROTTLE;
        return false;
    }
}

static int by_time(const void *a, const void *b)
{
    const struct trace_event *first = a, *second = b;
    return (first->time_ns > second->time_ns) - (first->time_ns < second->time_ns);
}

struct trace_event *sampling_take(struct perf_sampling *sampling, int64_t until_ns, size_t *count)
{
    struct trace_event *events = NULL;
    struct perf_record record;
    *count = 0;
    for (size_t i = 0; i < sampling->ring_count; i++) {
        const struct sample_ring *ring = &sampling->rings[i];
        uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
        uint64_t tail = ring->page->data_tail;
        for (; tail < head; tail += record.header.size) {
            struct trace_event event = {0};
            copy_from_ring(ring, tail, &record.header, sizeof record.header);
            copy_from_ring(ring, tail + record.header.size - sizeof event.time_ns, &event.time_ns,
                           sizeof event.time_ns);
            if (event.time_ns >= until_ns)
                break;
            copy_from_ring(ring, tail, &record, record.header.size);
            if (decode(sampling, &record, &event))
                *APPEND(events, *count) = event;
        }
        __atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
    }
    if (events != NULL)
        qsort(events, *count, sizeof *events, by_time);
    return events;
}
