#include "runner/output/output.h"

#include <signal.h>
#include <string.h>

bool thread_start_without_signals(pthread_t *thread, void *(*run)(void *), void *argument,
                                  struct error *error)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return cause == 0 || FAIL(error, "cannot start a thread: %s", strerror(cause));
}
