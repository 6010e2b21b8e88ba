#include "process.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_changed(const char *variable, char *const *changes)
{
    size_t length = strcspn(variable, "=");
    for (; changes != NULL && *changes != NULL; changes++)
        if (strcspn(*changes, "=") == length && strncmp(*changes, variable, length) == 0)
            return true;
    return false;
}

/* The caller frees the array alone. */
static char **changed_environment(char *const *changes)
{
    char **variables = NULL;
    size_t count = 0;
    for (char **variable = environ; *variable != NULL; variable++)
        if (!is_changed(*variable, changes))
            *APPEND(variables, count) = *variable;
    for (; changes != NULL && *changes != NULL; changes++)
        if (strchr(*changes, '=') != NULL)
            *APPEND(variables, count) = *changes;
    *APPEND(variables, count) = NULL;
    return variables;
}

static void reset_signals(void)
{
    for (int number = 1; number < SIGSYS; number++) {
        struct sigaction old;
        if (sigaction(number, NULL, &old) == 0 && (number != SIGHUP || old.sa_handler != SIG_IGN))
            sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static bool take_account(const struct account *account)
{
    return setgroups(0, NULL) == 0 && setgid(account->group) == 0 && setuid(account->user) == 0;
}

/* This may share the parent's memory, so it makes system calls and nothing else. A change of
 * account clears the orphan signal, and so comes before it. */
static _Noreturn void become(const struct process *process, char **environment, pid_t parent,
                             int report)
{
    if ((!process->own_session || setsid() >= 0) &&
        (!process->empty_input ||
         dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0) &&
        (process->output == 0 || dup2(process->output, STDOUT_FILENO) >= 0) &&
        (process->errors == 0 || dup2(process->errors, STDERR_FILENO) >= 0) &&
        (process->inherited == 0 || fcntl(process->inherited, F_SETFD, 0) == 0) &&
        (process->directory == NULL || chdir(process->directory) == 0) &&
        (process->account == NULL || take_account(process->account)) &&
        prctl(PR_SET_PDEATHSIG, process->orphan_signal) == 0 && getppid() == parent) {
        reset_signals();
        execvpe(process->arguments[0], process->arguments, environment);
    }
    int cause = errno;
    _exit(write(report, &cause, sizeof cause) > 0 ? 127 : 126);
}

/* posix_spawn can neither change the account nor ask for an orphan signal. fork would make every
 * page of a runner fault at its next write, which would show as latency. */
static pid_t spawn(const struct process *process, char **environment, int report)
{
    pid_t parent = getpid();
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    pid_t child = process->account != NULL ? fork() : vfork();
    if (child == 0)
        become(process, environment, parent, report);
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    return child;
}

pid_t process_start(const struct process *process)
{
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0)
        return -1;
    signal(SIGCHLD, SIG_DFL); /* if our parent left it ignored, the status would be thrown away */
    char **environment = changed_environment(process->environment);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pid_t child = spawn(process, environment, report[1]);
    int cause = errno;
    close(report[1]);
    if (child > 0 && read(report[0], &cause, sizeof cause) > 0) {
        waitpid(child, NULL, 0);
        child = -1;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close(report[0]);
    xfree(environment);
    errno = cause;
    return child;
}

bool process_succeeded(int status, struct error *error)
{
    if (WIFSIGNALED(status))
        return FAIL(error, "was ended by signal %d (%s)", WTERMSIG(status),
                    strsignal(WTERMSIG(status)));
    return WEXITSTATUS(status) == 0 || FAIL(error, "exited with status %d", WEXITSTATUS(status));
}

/* Reads both pipes to their ends, so that neither can fill and block the child. */
static void drain(int out, int err, struct text *output, struct text *errors)
{
    struct pollfd pipes[] = {{.fd = out, .events = POLLIN}, {.fd = err, .events = POLLIN}};
    struct text *texts[] = {output, errors};
    while (pipes[0].fd >= 0 || pipes[1].fd >= 0) {
        if (poll(pipes, COUNT_OF(pipes), -1) < 0) {
            if (errno == EINTR)
                continue;
            return;
        }
        for (size_t i = 0; i < COUNT_OF(pipes); i++) {
            if (pipes[i].revents == 0)
                continue;
            char bytes[4096];
            ssize_t length = read(pipes[i].fd, bytes, sizeof bytes);
            if (length > 0)
                text_add_bytes(texts[i], bytes, (size_t)length);
            else if (length == 0 || errno != EINTR)
                pipes[i].fd = -1;
        }
    }
}

int process_capture(struct process process, struct text *output, struct text *errors)
{
    int out[2] = {-1, -1}, err[2] = {-1, -1};
    bool piped = pipe2(out, O_CLOEXEC) == 0 && pipe2(err, O_CLOEXEC) == 0;
    process.empty_input = true;
    process.output = out[1];
    process.errors = err[1];
    pid_t child = piped ? process_start(&process) : -1;
    int cause = errno, status = -1;
    close(out[1]);
    close(err[1]);
    if (child > 0)
        drain(out[0], err[0], output, errors);
    close(out[0]);
    close(err[0]);
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    errno = cause;
    return status;
}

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

int usable_processors(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}
