/* What the profiler is made of. Private to runner/profile, and for one thread at a time. */
#ifndef PGTALLY_RUNNER_PROFILE_PARTS_H
#define PGTALLY_RUNNER_PROFILE_PARTS_H

#include "runner/profile/profiler.h"

/* ---- sampling.c ----
 * The kernel's perf events, with a ring buffer for each processor. */

/* A sample can take 20 us on a virtual machine, and all of them must cost less than 3%. This is
 * half the golden ratio in milliseconds, so that they keep step with neither the kernel's tick nor
 * turns. */
#define SAMPLE_PERIOD_NS 809017

/* A part of a file that a process has mapped as code. */
struct code_range {
    uint64_t start;
    uint64_t end;
    uint64_t offset; /* in the file */
    uint64_t inode;
    size_t object; /* see code_table_add */
};

enum trace_kind {
    TRACE_USER_SAMPLE,
    TRACE_KERNEL_SAMPLE,
    TRACE_FORK,
    TRACE_EXIT,
    TRACE_MAPPING,
};

struct trace_event {
    int64_t time_ns; /* on the monotonic clock */
    enum trace_kind kind;
    pid_t pid;               /* of the process, whichever of its threads it was */
    pid_t parent;            /* of a fork */
    uint64_t address;        /* of a sample */
    struct code_range range; /* of a mapping */
    char *path;              /* likewise, and else NULL */
};

/* Start with zero, and set the first field. */
struct perf_sampling {
    bool follows_processes;
    int64_t lost; /* samples and other events that the kernel dropped */
    struct sample_ring *rings;
    size_t ring_count;
};

bool sampling_open(struct perf_sampling *sampling, struct error *error);

/* If processes are followed, adds this one, with the threads and children that it starts later. */
bool sampling_follow(struct perf_sampling *sampling, pid_t pid, struct error *error);

/* Takes the events from before this time, in order. The caller frees them and their paths. */
struct trace_event *sampling_take(struct perf_sampling *sampling, int64_t until_ns, size_t *count);

/* ---- symbols.c ----
 * From a place in an object, which is a program, a library or the kernel, to its function. */

#define KERNEL_OBJECT 0

struct code_table {
    struct code_object *objects;
    size_t object_count;
    struct name_index keys;      /* of the objects */
    struct name_index functions; /* "OBJECT/FUNCTION", or "OBJECT/" for its unknown code */
};

struct code_table code_table_create(void);

/* The number of the object that the process has mapped. A new one's file is opened, so that it can
 * be loaded even if it is deleted meanwhile. */
size_t code_table_add(struct code_table *table, pid_t pid, const struct code_range *range,
                      const char *path);

/* Reads the object's symbols, unless that was done. It can take a tenth of a second. */
void code_table_load(struct code_table *table, size_t number);
bool code_table_is_loaded(const struct code_table *table, size_t number);

/* The number in `functions` of the code at an offset in a loaded file, or an address in the kernel.
 */
size_t code_table_function(struct code_table *table, size_t number, uint64_t place);

/* The number of the unknown code in the object that this function is in. */
size_t code_table_unknown_beside(const struct code_table *table, size_t function);

/* ---- family.c ----
 * The servers' processes, and the code that each has mapped. */

#define FAMILY_BUCKETS 1024

struct server_process {
    pid_t pid;
    pid_t postmaster;
    int64_t ended_ns;          /* 0 while it lives */
    struct code_range *ranges; /* where they overlap, the last one counts */
    size_t range_count;
    struct server_process *next; /* in its bucket */
};

/* Zero is the empty one. */
struct process_family {
    struct server_process *buckets[FAMILY_BUCKETS];
};

/* Adds a postmaster and its children as they are now, and has them sampled. */
bool family_add_server(struct process_family *family, pid_t postmaster,
                       struct perf_sampling *sampling, struct code_table *code,
                       struct error *error);

/* Takes a fork, an exit or a mapping, of any process. */
void family_update(struct process_family *family, const struct trace_event *event,
                   struct code_table *code);

/* NULL if the process belongs to no server. */
struct server_process *family_find(const struct process_family *family, pid_t pid);

/* Frees the processes that ended before this time. */
void family_forget(struct process_family *family, int64_t before_ns);

#endif
