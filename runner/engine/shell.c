#include "runner/engine/client.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "process.h"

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
    int ends[2] = {0, 0};
    if (capacity > 0 && pipe2(ends, O_CLOEXEC) != 0)
        return FAIL(error, "could not make a pipe for the shell: %s", strerror(errno));
    pid_t child = process_start(&(struct process){
        .arguments = (char *[]){"/bin/sh", "-c", (char *)line, NULL}, .output = ends[1]});
    int failure = errno;
    if (capacity > 0) {
        close(ends[1]);
        read_start(ends[0], output, capacity);
        close(ends[0]);
    }
    if (child < 0)
        return FAIL(error, "could not start the shell: %s", strerror(failure));
    return await_success(child, capacity > 0 && output[0] != '\0', error);
}
