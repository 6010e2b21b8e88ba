/* Work that would hold up a worker's other clients, such as connecting or a shell command, runs on
 * side threads. They start as needed and stay for the next errand. Only the worker calls these. */
#ifndef PGTALLY_RUNNER_ENGINE_ERRANDS_H
#define PGTALLY_RUNNER_ENGINE_ERRANDS_H

#include "runner/engine/event_loop.h"

/* `owner` belongs to the side thread from errands_send until errands_collect returns the errand. */
struct errand {
    void (*run)(void *owner);
    void *owner;
    struct errand *next;
};

struct errands;

/* Errands queue up while `max_threads` are busy. Each one that ends wakes the loop. */
struct errands *errands_create(struct event_loop *loop, int max_threads);

/* Sets errno on failure, which means that no thread could be started. */
bool errands_send(struct errands *errands, struct errand *errand);

/* The errands that have ended since the last call, oldest first, linked by `next`. */
struct errand *errands_collect(struct errands *errands);

/* Ends the threads and frees everything, unless an errand is still out. Then it waits for nothing
 * and returns false: the loop and the errands' owners must stay until the process ends. */
bool errands_destroy(struct errands *errands);

#endif
