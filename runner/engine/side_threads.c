#include "runner/engine/event_loop.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>

#include "alloc.h"

/* Enough for name lookup, TLS and Kerberos, and small enough for thousands of threads. */
#define STACK_BYTES ((size_t)1024 * 1024)

struct task_list {
    struct side_task *first;
    struct side_task *last;
};

struct side_threads {
    struct event_loop *loop;
    pthread_t *threads;
    int thread_count;
    int max_threads;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t work_arrived;
    struct task_list waiting;
    struct task_list ended;
    int unfinished; /* waiting or running */
    bool closing;
};

static void append(struct task_list *list, struct side_task *task)
{
    task->next = NULL;
    *(list->first == NULL ? &list->first : &list->last->next) = task;
    list->last = task;
}

/* NULL when it is time to end. */
static struct side_task *await_task(struct side_threads *side)
{
    pthread_mutex_lock(&side->lock);
    while (side->waiting.first == NULL && !side->closing)
        pthread_cond_wait(&side->work_arrived, &side->lock);
    struct side_task *task = side->waiting.first;
    if (task != NULL)
        side->waiting.first = task->next;
    pthread_mutex_unlock(&side->lock);
    return task;
}

static void *run_tasks(void *argument)
{
    struct side_threads *side = argument;
    /* A batch thread has the same share of the CPU, but does not push the worker off it. */
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    for (struct side_task *task; (task = await_task(side)) != NULL;) {
        task->run(task->owner);
        pthread_mutex_lock(&side->lock);
        append(&side->ended, task);
        side->unfinished--;
        pthread_mutex_unlock(&side->lock);
        event_loop_wake(side->loop);
    }
    return NULL;
}

struct side_threads *side_threads_create(struct event_loop *loop, int max_threads)
{
    struct side_threads *side = xcalloc(1, sizeof *side);
    side->loop = loop;
    side->threads = xcalloc((size_t)max_threads, sizeof *side->threads);
    side->max_threads = max_threads;
    pthread_mutex_init(&side->lock, NULL);
    pthread_cond_init(&side->work_arrived, NULL);
    return side;
}

static bool add_thread(struct side_threads *side)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int failure = pthread_create(&side->threads[side->thread_count], &attributes, run_tasks, side);
    pthread_attr_destroy(&attributes);
    side->thread_count += failure == 0;
    errno = failure;
    return failure == 0;
}

static int count_unfinished(struct side_threads *side)
{
    pthread_mutex_lock(&side->lock);
    int unfinished = side->unfinished;
    pthread_mutex_unlock(&side->lock);
    return unfinished;
}

bool side_threads_send(struct side_threads *side, struct side_task *task)
{
    bool all_busy = count_unfinished(side) >= side->thread_count;
    if (all_busy && side->thread_count < side->max_threads && !add_thread(side))
        return false;
    pthread_mutex_lock(&side->lock);
    append(&side->waiting, task);
    side->unfinished++;
    pthread_mutex_unlock(&side->lock);
    pthread_cond_signal(&side->work_arrived);
    return true;
}

struct side_task *side_threads_collect(struct side_threads *side)
{
    pthread_mutex_lock(&side->lock);
    struct side_task *ended = side->ended.first;
    side->ended.first = NULL;
    pthread_mutex_unlock(&side->lock);
    return ended;
}

bool side_threads_end(struct side_threads *side)
{
    if (count_unfinished(side) > 0) {
        for (int i = 0; i < side->thread_count; i++)
            pthread_detach(side->threads[i]);
        return false;
    }
    pthread_mutex_lock(&side->lock);
    side->closing = true;
    pthread_mutex_unlock(&side->lock);
    pthread_cond_broadcast(&side->work_arrived);
    for (int i = 0; i < side->thread_count; i++)
        pthread_join(side->threads[i], NULL);
    return true;
}
