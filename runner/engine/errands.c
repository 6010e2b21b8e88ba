#include "runner/engine/errands.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "alloc.h"

/* Enough for name lookup, TLS and Kerberos, and small enough for thousands of threads. */
#define STACK_BYTES ((size_t)1024 * 1024)

struct errand_list {
    struct errand *first;
    struct errand *last;
};

struct errands {
    struct event_loop *loop;
    pthread_t *threads;
    int thread_count;
    int max_threads;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t work_arrived;
    struct errand_list waiting;
    struct errand_list ended;
    int unfinished; /* waiting or running */
    bool closing;
};

static void append(struct errand_list *list, struct errand *errand)
{
    errand->next = NULL;
    *(list->first == NULL ? &list->first : &list->last->next) = errand;
    list->last = errand;
}

/* NULL when it is time to end. */
static struct errand *await_errand(struct errands *errands)
{
    pthread_mutex_lock(&errands->lock);
    while (errands->waiting.first == NULL && !errands->closing)
        pthread_cond_wait(&errands->work_arrived, &errands->lock);
    struct errand *errand = errands->waiting.first;
    if (errand != NULL)
        errands->waiting.first = errand->next;
    pthread_mutex_unlock(&errands->lock);
    return errand;
}

static void *run_errands(void *argument)
{
    struct errands *errands = argument;
    /* A batch thread has the same share of the CPU, but does not push the worker off it. */
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    for (struct errand *errand; (errand = await_errand(errands)) != NULL;) {
        errand->run(errand->owner);
        pthread_mutex_lock(&errands->lock);
        append(&errands->ended, errand);
        errands->unfinished--;
        pthread_mutex_unlock(&errands->lock);
        event_loop_wake(errands->loop);
    }
    return NULL;
}

struct errands *errands_create(struct event_loop *loop, int max_threads)
{
    struct errands *errands = xcalloc(1, sizeof *errands);
    errands->loop = loop;
    errands->threads = xcalloc((size_t)max_threads, sizeof *errands->threads);
    errands->max_threads = max_threads;
    pthread_mutex_init(&errands->lock, NULL);
    pthread_cond_init(&errands->work_arrived, NULL);
    return errands;
}

static bool add_thread(struct errands *errands)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int failure =
        pthread_create(&errands->threads[errands->thread_count], &attributes, run_errands, errands);
    pthread_attr_destroy(&attributes);
    errands->thread_count += failure == 0;
    errno = failure;
    return failure == 0;
}

static int count_unfinished(struct errands *errands)
{
    pthread_mutex_lock(&errands->lock);
    int unfinished = errands->unfinished;
    pthread_mutex_unlock(&errands->lock);
    return unfinished;
}

bool errands_send(struct errands *errands, struct errand *errand)
{
    bool all_busy = count_unfinished(errands) >= errands->thread_count;
    if (all_busy && errands->thread_count < errands->max_threads && !add_thread(errands))
        return false;
    pthread_mutex_lock(&errands->lock);
    append(&errands->waiting, errand);
    errands->unfinished++;
    pthread_mutex_unlock(&errands->lock);
    pthread_cond_signal(&errands->work_arrived);
    return true;
}

struct errand *errands_collect(struct errands *errands)
{
    pthread_mutex_lock(&errands->lock);
    struct errand *ended = errands->ended.first;
    errands->ended.first = NULL;
    pthread_mutex_unlock(&errands->lock);
    return ended;
}

bool errands_destroy(struct errands *errands)
{
    if (count_unfinished(errands) > 0) {
        for (int i = 0; i < errands->thread_count; i++)
            pthread_detach(errands->threads[i]);
        return false;
    }
    pthread_mutex_lock(&errands->lock);
    errands->closing = true;
    pthread_mutex_unlock(&errands->lock);
    pthread_cond_broadcast(&errands->work_arrived);
    for (int i = 0; i < errands->thread_count; i++)
        pthread_join(errands->threads[i], NULL);
    pthread_cond_destroy(&errands->work_arrived);
    pthread_mutex_destroy(&errands->lock);
    free(errands->threads);
    free(errands);
    return true;
}
