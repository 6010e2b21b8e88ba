#include "plot/gnuplot.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "alloc.h"

#define MAX_COMPLAINT 600

/* Scripts choose their own terminal, but one in GNUTERM that this gnuplot lacks would leave
 * version 5 unable to plot. The caller frees the array alone. */
static char **environment_without_terminal(void)
{
    char **kept = NULL;
    size_t count = 0;
    for (char **entry = environ; *entry != NULL; entry++)
        if (strncmp(*entry, "GNUTERM=", strlen("GNUTERM=")) != 0)
            *APPEND(kept, count) = *entry;
    *APPEND(kept, count) = NULL;
    return kept;
}

/* Returns 0 or an errno. */
static int start(const char *directory, const char *argument, int out, int err, pid_t *pid)
{
    char *const words[] = {"gnuplot", "--default-settings", (char *)argument, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addchdir_np(&actions, directory);
    signal(SIGCHLD, SIG_DFL); /* if our parent ignored it, gnuplot's status would be lost */
    char **environment = environment_without_terminal();
    int failure = posix_spawnp(pid, words[0], &actions, NULL, words, environment);
    free(environment);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

/* Reads both pipes to their ends, so that neither can fill and block gnuplot. */
static void drain(int out, int err, struct text *output, struct text *complaint)
{
    struct pollfd pipes[] = {{.fd = out, .events = POLLIN}, {.fd = err, .events = POLLIN}};
    struct text *texts[] = {output, complaint};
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

/* gnuplot echoes the whole command before the line that says what is wrong with it. */
static const char *last_line(struct text *complaint)
{
    text_add(complaint, "");
    while (complaint->length > 0 && strchr(" \n", complaint->data[complaint->length - 1]) != NULL)
        complaint->data[--complaint->length] = '\0';
    const char *newline = strrchr(complaint->data, '\n');
    return newline != NULL ? newline + 1 : complaint->data;
}

static bool await(pid_t pid, struct text *complaint, struct error *error)
{
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    if (WIFSIGNALED(status))
        return FAIL(error, "gnuplot was ended by a signal: %s", strsignal(WTERMSIG(status)));
    if (WEXITSTATUS(status) != 0)
        return FAIL(error,
                    "gnuplot failed: %.*s (charts need version 5.2 or newer, and its cairo "
                    "terminals for PNG and PDF)",
                    MAX_COMPLAINT, last_line(complaint));
    return true;
}

bool gnuplot_run(const char *directory, const char *argument, struct text *output,
                 struct error *error)
{
    int out[2] = {-1, -1};
    int err[2] = {-1, -1};
    pid_t pid = 0;
    bool piped = pipe2(out, O_CLOEXEC) == 0 && pipe2(err, O_CLOEXEC) == 0;
    int failure = piped ? start(directory, argument, out[1], err[1], &pid) : errno;
    close(out[1]);
    close(err[1]);
    struct text complaint = {0};
    if (failure == 0)
        drain(out[0], err[0], output, &complaint);
    close(out[0]);
    close(err[0]);
    if (failure == ENOENT)
        return FAIL(error, "gnuplot is not on PATH; install it (on Debian and Ubuntu: "
                           "sudo apt-get install gnuplot-nox)");
    if (failure != 0)
        return FAIL(error, "cannot start gnuplot: %s", strerror(failure));
    bool ok = await(pid, &complaint, error);
    text_free(&complaint);
    return ok;
}
