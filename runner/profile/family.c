#include "runner/profile/parts.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "files.h"
#include "runner/db/db.h"

struct server_process *family_find(const struct process_family *family, pid_t pid)
{
    struct server_process *process = family->buckets[(unsigned)pid % FAMILY_BUCKETS];
    while (process != NULL && process->pid != pid)
        process = process->next;
    return process;
}

static struct server_process *add_process(struct process_family *family, pid_t pid,
                                          pid_t postmaster)
{
    struct server_process **bucket = &family->buckets[(unsigned)pid % FAMILY_BUCKETS];
    struct server_process *process = xcalloc(1, sizeof *process);
    *process = (struct server_process){.pid = pid, .postmaster = postmaster, .next = *bucket};
    return *bucket = process;
}

/* The ranges that the new one covers are dropped, since the JIT compiler maps code for every query.
 * The file is opened through the postmaster's entry in /proc, since the process may have ended. */
static void add_range(struct server_process *process, struct code_range range, const char *path,
                      struct code_table *code)
{
    size_t kept = 0;
    for (size_t i = 0; i < process->range_count; i++)
        if (process->ranges[i].start < range.start || process->ranges[i].end > range.end)
            process->ranges[kept++] = process->ranges[i];
    process->range_count = kept;
    range.object = code_table_add(code, process->postmaster, &range, path);
    *APPEND(process->ranges, process->range_count) = range;
}

/* A line is "55d0c000-55d0f000 r-xp 00002000 fe:01 1311 /usr/bin/postgres". */
static bool add_running(struct process_family *family, pid_t pid, pid_t postmaster,
                        struct code_table *code, struct error *error)
{
    char line[PATH_MAX + 128];
    snprintf(line, sizeof line, "/proc/%d/maps", (int)pid);
    FILE *maps = fopen(line, "re");
    if (maps == NULL)
        return (pid != postmaster && (errno == ENOENT || errno == ESRCH)) ||
               FAIL(error,
                    "cannot look into the server's process %d: %s; run as its user or as root",
                    (int)pid, strerror(errno));
    struct server_process *process = add_process(family, pid, postmaster);
    while (fgets(line, sizeof line, maps) != NULL) {
        struct code_range range = {0};
        char rights[5];
        int path = 0;
        line[strcspn(line, "\n")] = '\0';
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &range.start,
                   &range.end, rights, &range.offset, &range.inode, &path) == 5 &&
            rights[2] == 'x')
            add_range(process, range, line + path, code);
    }
    fclose(maps);
    return true;
}

/* The postmaster comes last, or a child that it starts meanwhile would be followed twice. */
bool family_add_server(struct process_family *family, pid_t postmaster,
                       struct perf_sampling *sampling, struct code_table *code, struct error *error)
{
    struct words entries = {0};
    bool ok = directory_list("/proc", &entries, error);
    for (size_t i = 0; ok && i < entries.count; i++) {
        pid_t pid = (pid_t)strtol(entries.items[i], NULL, 10);
        if (pid > 0 && process_status_number(pid, "PPid") == postmaster)
            ok = sampling_follow(sampling, pid, error) &&
                 add_running(family, pid, postmaster, code, error);
    }
    words_free(&entries);
    return ok && sampling_follow(sampling, postmaster, error) &&
           add_running(family, postmaster, postmaster, code, error);
}

/* A process is still sampled after its exit, while the kernel frees its memory. So it is kept for a
 * while, unless a new process takes its number. */
void family_update(struct process_family *family, const struct trace_event *event,
                   struct code_table *code)
{
    struct server_process *process = family_find(family, event->pid);
    if (process != NULL && event->kind == TRACE_MAPPING)
        add_range(process, event->range, event->path, code);
    else if (process != NULL)
        process->ended_ns = event->time_ns;
    if (event->kind != TRACE_FORK)
        return;
    if (process != NULL)
        process->pid = -1;
    const struct server_process *parent = family_find(family, event->parent);
    if (parent == NULL)
        return;
    process = add_process(family, event->pid, parent->postmaster);
    for (size_t i = 0; i < parent->range_count; i++)
        *APPEND(process->ranges, process->range_count) = parent->ranges[i];
}

void family_forget(struct process_family *family, int64_t before_ns)
{
    for (size_t i = 0; i < FAMILY_BUCKETS; i++) {
        for (struct server_process **link = &family->buckets[i], *process; (process = *link);) {
            if (process->ended_ns == 0 || process->ended_ns >= before_ns) {
                link = &process->next;
                continue;
            }
            *link = process->next;
            xfree(process->ranges);
            xfree(process);
        }
    }
}
