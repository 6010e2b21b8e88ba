#include "runner/engine/client.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "console.h"
#include "process.h"

/* A reply that is not whole after this many reads is a big one. Parsing, copying and freeing it
 * would hold up the worker's other clients, so a side thread takes over. */
#define MAX_PARTIAL_READS 16
/* Once libpq's buffer has grown for a big value and holds 32 kB, one read goes on for as long as
 * the server keeps up. So a reply is also big if this much waits in the socket. */
#define BIG_BACKLOG_BYTES (128 * 1024)
#define BIG_AGAIN_BACKLOG_BYTES (24 * 1024)

static enum script_status abort_here(const struct client *client, const char *reason,
                                     struct error *error)
{
    error_set(error, "%s:%zu: %s", client->command->script_name, client->command->line, reason);
    return SCRIPT_ABORTED;
}

bool commands_watch(struct client *client, enum interest interest, struct error *error)
{
    if (client->interest == interest)
        return true;
    int fd = session_socket(&client->session);
    if (fd >= 0 && !event_loop_watch(&client->pool->loop, fd, client, client->interest, interest))
        return FAIL(error, "could not watch the connection: %s", strerror(errno));
    client->interest = interest;
    return true;
}

bool commands_send_task(struct client *client, struct side_threads *side, void (*run)(void *),
                        struct error *error)
{
    client->task = (struct side_task){run, client, NULL};
    return side_threads_send(side, &client->task) ||
           FAIL(error, "could not start a thread: %s; see ulimit -u", strerror(errno));
}

static enum script_status follow_session(struct client *client, enum session_status status,
                                         struct error *error)
{
    client->awaits_socket = status == SESSION_WAITING;
    if (status == SESSION_BROKEN) {
        client->partial_reads = 0;
        if (client->session.located)
            error_set(error, "%s", client->session.message.data);
        else
            abort_here(client, client->session.message.data, error);
        return client->session.lost ? SCRIPT_LOST : SCRIPT_ABORTED;
    }
    bool writes = client->awaits_socket && client->session.wants_to_write;
    if (!commands_watch(client, writes ? INTEREST_READ_WRITE : INTEREST_READ, error))
        return SCRIPT_ABORTED;
    if (client->awaits_socket)
        return SCRIPT_WAITING;
    client->partial_reads = 0;
    return status == SESSION_DONE ? SCRIPT_DONE : SCRIPT_FAILED;
}

static void await_reply(void *owner)
{
    struct client *client = owner;
    client->task_data.status = session_await(&client->session, client->task_data.until_us);
}

/* Costs a system call only for clients whose replies do not come in one piece. */
static bool has_big_backlog(const struct client *client)
{
    if (client->had_big_reply)
        return session_backlog_bytes(&client->session) >= BIG_AGAIN_BACKLOG_BYTES;
    return client->partial_reads > 0 &&
           session_backlog_bytes(&client->session) >= BIG_BACKLOG_BYTES;
}

enum script_status commands_on_socket(struct client *client, struct error *error)
{
    if (!has_big_backlog(client)) {
        enum session_status status = session_resume(&client->session);
        if (status != SESSION_WAITING || ++client->partial_reads < MAX_PARTIAL_READS)
            return follow_session(client, status, error);
    }
    client->had_big_reply = true;
    client->task_data.until_us = client_deadline_us(client);
    client->awaits_socket = false;
    bool sent = commands_watch(client, INTEREST_NONE, error) &&
                commands_send_task(client, client->pool->side, await_reply, error);
    return sent ? SCRIPT_WAITING : SCRIPT_ABORTED;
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

/* Gives `line` to /bin/sh, and fails unless that exits with 0. With a `capacity`, the start of the
 * standard output goes to `output` and ends in a NUL; without, the command shares ours. A command
 * whose output is captured and not empty succeeds whatever its status, because `expr` and `grep -c`
 * exit with 1 when their answer is 0. */
static bool shell_run(const char *line, char *output, size_t capacity, struct error *error)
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

static void run_shell(void *owner)
{
    struct client *client = owner;
    struct task_data *task_data = &client->task_data;
    struct error error;
    size_t capacity =
        client->command->kind == COMMAND_SETSHELL ? sizeof task_data->shell_output : 0;
    if (!shell_run(task_data->shell_line, task_data->shell_output, capacity, &error))
        task_data->failure = xstrdup(error.message);
}

static enum script_status start_shell(struct client *client, struct error *error)
{
    client->task_data.shell_line = script_shell_line(&client->variables, client->command, error);
    bool sent = client->task_data.shell_line != NULL &&
                commands_send_task(client, client->pool->side, run_shell, error);
    return sent ? SCRIPT_WAITING : SCRIPT_ABORTED;
}

static enum script_status finish_shell(struct client *client, struct error *error)
{
    if (client->task_data.failure != NULL)
        return abort_here(client, client->task_data.failure, error);
    if (client->command->kind == COMMAND_SETSHELL &&
        !script_store_shell_output(&client->variables, client->command,
                                   client->task_data.shell_output, error))
        return SCRIPT_ABORTED;
    return SCRIPT_DONE;
}

enum script_status commands_on_task(struct client *client, struct error *error)
{
    if (client->task.run == run_shell)
        return finish_shell(client, error);
    return follow_session(client, client->task_data.status, error);
}

static enum script_status start_sleep(struct client *client, struct error *error)
{
    struct client_pool *pool = client->pool;
    int64_t sleep_us;
    if (!script_sleep_us(&client->variables, client->command, &sleep_us, error))
        return SCRIPT_ABORTED;
    if (sleep_us == 0)
        return SCRIPT_DONE;
    int64_t now_us = event_loop_tick(&pool->loop);
    int64_t deadline_us = client_deadline_us(client);
    timers_add(&pool->sleepers, sleep_us < deadline_us - now_us ? now_us + sleep_us : deadline_us,
               client);
    return SCRIPT_WAITING;
}

static enum script_status start_command(struct client *client, struct error *error)
{
    switch (client->command->kind) {
    case COMMAND_SLEEP:
        return start_sleep(client, error);
    case COMMAND_SHELL:
    case COMMAND_SETSHELL:
        return start_shell(client, error);
    default:
        return follow_session(client, session_start(&client->session, client->command), error);
    }
}

static void observe_start(struct client *client)
{
    const struct command *command = client->command;
    if (client->pool->job.settings->debug)
        console_note("client %" PRIu32 ": %s:%zu: %s", client->id, command->script_name,
                     command->line, command->title);
    client->command_start_us = event_loop_tick(&client->pool->loop);
}

static void observe_end(struct client *client, const struct command *command)
{
    if (!client_counts_commands(client))
        return;
    int64_t elapsed_us = event_loop_tick(&client->pool->loop) - client->command_start_us;
    channel_command_done(client->pool->channel, command->number, elapsed_us);
    if (client->pool->job.settings->output == NULL)
        return;
    struct command_times *times = &client->times;
    if (times->count == times->capacity) {
        times->capacity = 2 * times->capacity + 16;
        times->items = xrealloc(times->items, times->capacity, sizeof *times->items);
    }
    times->items[times->count++] = (struct command_time){command->number, elapsed_us};
}

/* The slow way past local commands, for -r and --debug. */
static bool advance_observed(struct client *client, struct error *error)
{
    while (command_is_local(client->command)) {
        const struct command *command = client->command;
        observe_start(client);
        if (!script_step(&client->variables, &client->command, error))
            return false;
        observe_end(client, command);
    }
    if (client->command->kind != COMMAND_END)
        observe_start(client);
    return true;
}

void commands_step_past(struct client *client)
{
    observe_end(client, client->command);
    client->command = client->command->next;
}

enum script_status commands_run(struct client *client, struct error *error)
{
    const struct settings *settings = client->pool->job.settings;
    bool observed = settings->report_per_command || settings->debug;
    for (;;) {
        if (!(observed ? advance_observed(client, error)
                       : script_advance(&client->variables, &client->command, error)))
            return SCRIPT_ABORTED;
        if (client->command->kind == COMMAND_END)
            return SCRIPT_DONE;
        enum script_status status = start_command(client, error);
        if (status != SCRIPT_DONE)
            return status;
        commands_step_past(client);
    }
}

enum script_status commands_roll_back(struct client *client, struct error *error)
{
    return follow_session(client, session_roll_back(&client->session), error);
}
