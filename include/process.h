/* Starts other programs, and threads. Safe from any thread. A child process begins with no signal
 * blocked or ignored, except a SIGHUP that nohup has us ignore. */
#ifndef PGTALLY_PROCESS_H
#define PGTALLY_PROCESS_H

#include <pthread.h>
#include <sys/types.h>

#include "text.h"

/* ---- process.c ---- */

struct account {
    uid_t user;
    gid_t group;
};

/* Only `arguments` is required. Where a field is zero, the child inherits ours. */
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

/* ---- proc_files.c ----
 * Reads the small files of /proc and /sys. */

struct proc_file {
    char text[4096];
};

/* Takes the start of a file, and ends it with a NUL. A file that cannot be read is empty. */
void proc_read(struct proc_file *file, const char *path_format, ...) PRINTF_LIKE(2);

/* The number that is word `index`, from 0, after the first `key` on its line; -1 if there is none.
 */
int64_t proc_number(const char *text, const char *key, int index);

/* The last number on a line of /proc/PID/status, such as "PPid"; 0 if there is none. */
long process_status_number(pid_t pid, const char *key);

/* The processor time of all of a process's threads, the ended ones too; negative if it is gone. */
int64_t process_cpu_ns(pid_t pid);

#endif
