/* Deadlines, earliest first: a binary heap of fixed capacity. One thread. */
#ifndef PGTALLY_RUNNER_ENGINE_TIMERS_H
#define PGTALLY_RUNNER_ENGINE_TIMERS_H

#include <stddef.h>
#include <stdint.h>

#define NEVER INT64_MAX

struct timer {
    int64_t due_us;
    void *owner;
};

struct timers {
    struct timer *heap;
    size_t count;
};

struct timers timers_create(size_t capacity);
void timers_free(struct timers *timers);

void timers_add(struct timers *timers, int64_t due_us, void *owner);

static inline int64_t timers_next_us(const struct timers *timers)
{
    return timers->count > 0 ? timers->heap[0].due_us : NEVER;
}

/* Removes the earliest timer, which must exist, and returns its owner. */
void *timers_take(struct timers *timers);

#endif
