/* Compiles any text as a script and walks through it as a client would, without a server. */
#include <stdlib.h>
#include <string.h>

#include "runner/script/script.h"
#include "tests/fuzz/in_context.h"

static void require(bool condition)
{
    if (!condition)
        abort();
}

/* The script's own words stand in for what a server or a shell would answer. */
static void act(struct script_client *client, const struct command *command)
{
    struct error error;
    int64_t sleep_us;
    if (command->kind == COMMAND_SQL) {
        require(script_sql(client, command) != NULL);
        const char *const *parameters = script_parameters(client, command);
        for (int i = 0; i < command->parameter_count; i++)
            require(parameters[i] == NULL || parameters[i][0] != '\0');
        if (command->capture != CAPTURE_NONE)
            script_store_column(client, command, "a", command->title[0] ? command->title : "1",
                                &error);
    } else if (command->kind == COMMAND_SLEEP) {
        require(!script_sleep_us(client, command, &sleep_us, &error) || sleep_us >= 0);
    } else if (command->kind == COMMAND_SHELL || command->kind == COMMAND_SETSHELL) {
        const char *line = script_shell_line(client, command, &error);
        char *output = xstrdup(line != NULL ? line : "");
        if (command->kind == COMMAND_SETSHELL)
            script_store_shell_output(client, command, output, &error);
    }
}

static void walk(const struct workload *workload)
{
    struct run_streams streams = run_streams_create(&(struct stream_plan){.client_count = 1});
    struct script_client client;
    struct error error;
    script_client_init(&client, workload, &streams, 0, 1);
    const struct command *at = workload->scripts[0].commands;
    while (at->kind != COMMAND_END) {
        const struct command *before = at;
        if (!command_is_local(at)) {
            act(&client, at);
            at = at->next;
        } else if (!script_step(&client, &at, &error)) {
            break;
        }
        require(at > before && at->index <= workload->command_count);
    }
}

static int fuzz(const uint8_t *data, size_t size)
{
    char *text = xstrndup((const char *)data, size);
    struct workload workload = {0};
    struct error error;
    if (workload_add_text(&workload, "fuzz", text, 1, &error) &&
        workload_finish(&workload, size % 2 == 0, &error))
        walk(&workload);
    else
        require(strncmp(error.message, "fuzz:", strlen("fuzz:")) == 0);
    return 0;
}
