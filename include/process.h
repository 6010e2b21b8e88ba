/* Starts other programs, and threads. Safe from any thread. A child process begins with no signal
 * blocked or ignored, except a SIGHUP that nohup has us ignore. */
#ifndef PGTALLY_PROCESS_H
#define PGTALLY_PROCESS_H

#include <pthread.h>
#include <sys/types.h>

#include "text.h"

struct account {
    uid_t user;
    gid_t group;
};

/* Zero in any field but the first leaves that as it is with us. */
struct process {
    char *const *arguments;   /* the first is the program, which is sought on PATH if it has no / */
    char *const *environment; /* NAME=VALUE sets a variable, and NAME removes it; ends with NULL */
    const char *directory;
    const struct account *account;
    bool empty_input;
    int output; /* descriptors for its standard output and error */
    int errors;
    int inherited;     /* one more descriptor that it keeps open */
    bool own_session;  /* so that Ctrl-C does not reach it */
    int orphan_signal; /* what it gets if the thread that started it ends first */
};

/* -1, with errno set, if the program could not be started. */
pid_t process_start(const struct process *process);

/* Whether a status from waitpid is success. The message goes after the program's name: "exited with
 * status 1". */
bool process_succeeded(int status, struct error *error);

/* Runs the program to its end, with empty input, and appends what it prints to the two texts. Gives
 * the status from waitpid, or -1 with errno set. */
int process_capture(struct process process, struct text *output, struct text *errors);

/* Starts a thread that blocks all signals, and so leaves them to the rest of the program. */
bool thread_start_without_signals(pthread_t *thread, void *(*run)(void *), void *argument,
                                  struct error *error);

/* How many processors the calling thread may run on. */
int usable_processors(void);

#endif
