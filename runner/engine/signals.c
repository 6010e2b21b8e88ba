#include "runner/engine/event_loop.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "alloc.h"

struct signal_task {
    void (*run)(void *);
    void *argument;
    struct signals *signals;
    atomic_bool done;
};

bool signals_open(struct signals *signals, struct error *error)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGCONT);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* not nohup */
        sigaddset(&set, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    *signals = (struct signals){.signal_fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK),
                                .bell_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    if (signals->signal_fd < 0 || signals->bell_fd < 0)
        return FAIL(error, "could not set up signal handling: %s", strerror(errno));
    return true;
}

void signals_wait(struct signals *signals, int64_t deadline_us)
{
    int64_t now_us = clock_monotonic_us();
    struct timespec left = timespec_of_us(deadline_us > now_us ? deadline_us - now_us : 0);
    struct pollfd watched[] = {{signals->signal_fd, POLLIN, 0}, {signals->bell_fd, POLLIN, 0}};
    ppoll(watched, COUNT_OF(watched), deadline_us == NEVER ? NULL : &left, NULL);
    struct signalfd_siginfo info;
    while (read(signals->signal_fd, &info, sizeof info) == sizeof info)
        if (info.ssi_signo == SIGCONT)
            signals->continued = true;
        else if (signals->received == 0)
            signals->received = (int)info.ssi_signo;
    eventfd_t rings;
    eventfd_read(signals->bell_fd, &rings);
}

void signals_ring(struct signals *signals)
{
    eventfd_write(signals->bell_fd, 1);
}

static void *run_task(void *argument)
{
    struct signal_task *task = argument;
    task->run(task->argument);
    task->done = true;
    signals_ring(task->signals);
    return NULL;
}

bool signals_run_task(struct signals *signals, void (*task)(void *), void *argument)
{
    struct signal_task *running = xcalloc(1, sizeof *running);
    *running = (struct signal_task){task, argument, signals, false};
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_task, running) != 0) {
        task(argument); /* deaf to signals, but the work gets done */
    } else {
        do
            signals_wait(signals, NEVER);
        while (!running->done && signals->received == 0);
        if (signals->received != 0) {
            pthread_detach(thread);
            return false;
        }
        pthread_join(thread, NULL);
    }
    xfree(running);
    return true;
}
