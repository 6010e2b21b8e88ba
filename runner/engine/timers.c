#include "runner/engine/timers.h"

#include <stdlib.h>

#include "alloc.h"

struct timers timers_create(size_t capacity)
{
    return (struct timers){xcalloc(capacity, sizeof(struct timer)), 0};
}

void timers_free(struct timers *timers)
{
    free(timers->heap);
    *timers = (struct timers){0};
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
