#include "runner/engine/event_loop.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "alloc.h"

/* Edge-triggered, so that neither the timer nor the wake-up counter ever needs reading. */
static bool watch_own(struct event_loop *loop, int *fd)
{
    struct epoll_event event = {EPOLLIN | EPOLLET, {.ptr = fd}};
    return *fd >= 0 && epoll_ctl(loop->epoll_fd, EPOLL_CTL_ADD, *fd, &event) == 0;
}

bool event_loop_open(struct event_loop *loop, struct error *error)
{
    *loop = (struct event_loop){
        .epoll_fd = epoll_create1(EPOLL_CLOEXEC),
        .timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
        .wake_fd = eventfd(0, EFD_CLOEXEC),
        .armed_us = NEVER,
    };
    if (loop->epoll_fd < 0 || !watch_own(loop, &loop->timer_fd) || !watch_own(loop, &loop->wake_fd))
        return FAIL(error, "could not set up a thread's event loop: %s", strerror(errno));
    return true;
}

bool event_loop_watch(struct event_loop *loop, int fd, void *owner, enum interest from,
                      enum interest to)
{
    int operation = from == INTEREST_NONE ? EPOLL_CTL_ADD
                    : to == INTEREST_NONE ? EPOLL_CTL_DEL
                                          : EPOLL_CTL_MOD;
    struct epoll_event event = {to == INTEREST_READ ? EPOLLIN : EPOLLIN | EPOLLOUT, {.ptr = owner}};
    return epoll_ctl(loop->epoll_fd, operation, fd, &event) == 0;
}

/* An absolute timerfd has none of the slack that the kernel adds to a poll's timeout. A timer that
 * is due sooner is left alone: one wake-up for nothing costs less than setting it again and again.
 */
static void arm(struct event_loop *loop, int64_t deadline_us)
{
    if (loop->armed_us <= deadline_us)
        return;
    struct itimerspec when = {.it_value = timespec_of_us(deadline_us + loop->offset_us)};
    timerfd_settime(loop->timer_fd, TFD_TIMER_ABSTIME, &when, NULL);
    loop->armed_us = deadline_us;
}

void event_loop_wait(struct event_loop *loop, int64_t deadline_us, struct wakeup *wakeup)
{
    struct epoll_event events[MAX_READY_SOCKETS];
    bool sleeps = deadline_us > loop->now_us;
    if (sleeps)
        arm(loop, deadline_us);
    int count = epoll_wait(loop->epoll_fd, events, MAX_READY_SOCKETS, sleeps ? -1 : 0);
    event_loop_tick(loop);
    wakeup->count = 0;
    wakeup->woken = false;
    for (int i = 0; i < count; i++) {
        void *owner = events[i].data.ptr;
        if (owner == &loop->timer_fd)
            loop->armed_us = NEVER;
        else if (owner == &loop->wake_fd)
            wakeup->woken = true;
        else
            wakeup->owners[wakeup->count++] = owner;
    }
}

void event_loop_set_offset(struct event_loop *loop, int64_t offset_us)
{
    loop->offset_us = offset_us;
    loop->armed_us = NEVER;
    event_loop_tick(loop);
}

void event_loop_wake(struct event_loop *loop)
{
    eventfd_write(loop->wake_fd, 1);
}

struct timers timers_create(size_t capacity)
{
    return (struct timers){xcalloc(capacity, sizeof(struct timer)), 0};
}

void timers_add(struct timers *timers, int64_t due_us, void *owner)
{
    struct timer *heap = timers->heap;
    size_t hole = timers->count++;
    for (; hole > 0 && heap[(hole - 1) / 2].due_us > due_us; hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = (struct timer){due_us, owner};
}

void *timers_take(struct timers *timers)
{
    struct timer *heap = timers->heap;
    void *owner = heap[0].owner;
    struct timer last = heap[--timers->count];
    size_t hole = 0;
    for (size_t child = 1; child < timers->count; child = 2 * hole + 1) {
        child += child + 1 < timers->count && heap[child + 1].due_us < heap[child].due_us;
        if (last.due_us <= heap[child].due_us)
            break;
        heap[hole] = heap[child];
        hole = child;
    }
    heap[hole] = last;
    return owner;
}
