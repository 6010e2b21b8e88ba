/* What a worker waits for: sockets, timers, side threads and signals. */
#ifndef PGTALLY_RUNNER_ENGINE_EVENT_LOOP_H
#define PGTALLY_RUNNER_ENGINE_EVENT_LOOP_H

#include <stdint.h>

#include "clock.h"
#include "error.h"

/* ---- event_loop.c ----
 * Waits for sockets, for a deadline with microsecond precision, or for another thread's call.
 * It belongs to one thread, except for event_loop_wake. */

#define EVENT_LOOP_DESCRIPTORS 3
#define MAX_READY_SOCKETS 256

struct event_loop {
    int64_t now_us;    /* on the loop's clock, as of the last tick or wait */
    int64_t offset_us; /* of the monotonic clock over the loop's; 0 without --turn */
    int epoll_fd;
    int timer_fd;
    int wake_fd;
    int64_t armed_us;
};

enum interest {
    INTEREST_NONE,
    INTEREST_READ,
    INTEREST_READ_WRITE,
};

struct wakeup {
    void *owners[MAX_READY_SOCKETS]; /* of the sockets that are ready, or have failed */
    int count;
    bool woken; /* by event_loop_wake */
};

bool event_loop_open(struct event_loop *loop, struct error *error);

static inline int64_t event_loop_tick(struct event_loop *loop)
{
    return loop->now_us = clock_monotonic_us() - loop->offset_us;
}

/* Starts the loop's clock again after it has stood still. */
void event_loop_set_offset(struct event_loop *loop, int64_t offset_us);

/* Changes the interest in a socket. A closed socket is forgotten by itself. Sets errno on failure.
 */
bool event_loop_watch(struct event_loop *loop, int fd, void *owner, enum interest from,
                      enum interest to);

/* A deadline that has passed only polls; NEVER is none. It may return early with nothing. */
void event_loop_wait(struct event_loop *loop, int64_t deadline_us, struct wakeup *wakeup);

void event_loop_wake(struct event_loop *loop);

/* Deadlines, earliest first: a binary heap of fixed capacity. */
struct timer {
    int64_t due_us;
    void *owner;
};

struct timers {
    struct timer *heap;
    size_t count;
};

struct timers timers_create(size_t capacity);

void timers_add(struct timers *timers, int64_t due_us, void *owner);

static inline int64_t timers_next_us(const struct timers *timers)
{
    return timers->count > 0 ? timers->heap[0].due_us : NEVER;
}

/* Removes the earliest timer, which must exist, and returns its owner. */
void *timers_take(struct timers *timers);

/* ---- side_threads.c ----
 * Work that would hold up a worker's other clients, such as connecting or a shell command, runs on
 * side threads. They start as needed and stay for the next task. Only the worker calls these. */

/* `owner` belongs to the side thread from side_threads_send until side_threads_collect returns the
 * task. */
struct side_task {
    void (*run)(void *owner);
    void *owner;
    struct side_task *next;
};

struct side_threads;

/* Tasks queue up while `max_threads` are busy. Each one that ends wakes the loop. */
struct side_threads *side_threads_create(struct event_loop *loop, int max_threads);

/* Sets errno on failure, which means that no thread could be started. */
bool side_threads_send(struct side_threads *side, struct side_task *task);

/* The tasks that have ended since the last call, oldest first, linked by `next`. */
struct side_task *side_threads_collect(struct side_threads *side);

/* Ends the threads, unless a task is still out. Then it waits for nothing and returns false. */
bool side_threads_end(struct side_threads *side);

/* ---- signals.c ----
 * SIGINT, SIGTERM and SIGHUP as events for the main thread, so that no handler runs anywhere. */

struct signals {
    int received;   /* the first signal's number; 0 until then */
    bool continued; /* SIGCONT has come since the caller last cleared this */
    int signal_fd;
    int bell_fd;
};

/* Call it before any thread starts. The signals stay blocked for the rest of the process, so a
 * second Ctrl-C cannot cut the logs short. */
bool signals_open(struct signals *signals, struct error *error);

/* Sleeps until a signal, the bell, or a deadline on the monotonic clock; it may be NEVER. */
void signals_wait(struct signals *signals, int64_t deadline_us);

/* Ends the current or next signals_wait. For any thread. */
void signals_ring(struct signals *signals);

/* Runs `task` on a thread and returns true when it ends, or false as soon as a signal comes. The
 * task then runs on: what it uses must stay, and the process must end with _exit. */
bool signals_run_task(struct signals *signals, void (*task)(void *), void *argument);

#endif
