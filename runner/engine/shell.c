#include "runner/engine/shell.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns an errno value. The child must not inherit the signals that we block or ignore. */
static int spawn(const char *line, int output_fd, pid_t *child)
{
    sigset_t none;
    sigset_t ignored;
    sigemptyset(&none);
    sigemptyset(&ignored);
    sigaddset(&ignored, SIGPIPE);
    sigaddset(&ignored, SIGXFSZ);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &ignored);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (output_fd >= 0)
        posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
    char *const arguments[] = {"sh", "-c", (char *)line, NULL};
    int failure = posix_spawn(child, "/bin/sh", &actions, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

/* Stops at the first line's end, so that a command that leaves a daemon behind does not hang us. */
static void read_start(int fd, char *output, size_t capacity)
{
    size_t length = 0;
    ssize_t got;
    while (length < capacity - 1 && memchr(output, '\n', length) == NULL &&
           (got = read(fd, output + length, capacity - 1 - length)) > 0)
        length += (size_t)got;
    output[length] = '\0';
}

static bool await_success(pid_t child, bool has_answered, struct error *error)
{
    int status;
    if (waitpid(child, &status, 0) < 0)
        return FAIL(error, "could not wait for the shell: %s", strerror(errno));
    int code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    if (code == 0 || has_answered)
        return true;
    return FAIL(error, "the shell command ended with status %d", code);
}

bool shell_run(const char *line, char *output, size_t capacity, struct error *error)
{
    int ends[2] = {-1, -1};
    if (capacity > 0 && pipe2(ends, O_CLOEXEC) != 0)
        return FAIL(error, "could not make a pipe for the shell: %s", strerror(errno));
    pid_t child;
    int failure = spawn(line, ends[1], &child);
    if (capacity > 0) {
        close(ends[1]);
        read_start(ends[0], output, capacity);
        close(ends[0]);
    }
    if (failure != 0)
        return FAIL(error, "could not start the shell: %s", strerror(failure));
    return await_success(child, capacity > 0 && output[0] != '\0', error);
}
