/* Runs a script once without a server, and tells what it would have done. */
#ifndef PGTALLY_TESTS_UNIT_RUNNER_SCRIPT_TRACE_H
#define PGTALLY_TESTS_UNIT_RUNNER_SCRIPT_TRACE_H

#include "tests/unit/unit.h"

#include <inttypes.h>
#include <stdlib.h>

#include "runner/script/script.h"

/* Client 0 of a run with the seed 42 and the scale 3. */
struct rig {
    struct workload workload;
    struct run_streams streams;
    struct script_client client;
    struct error error;
};

/* `definitions` holds names and values in turn, then NULL; it may be NULL. */
static inline bool rig_open(struct rig *rig, const char *script, const char *const *definitions)
{
    *rig = (struct rig){0};
    for (; definitions != NULL && definitions[0] != NULL; definitions += 2)
        assert_true(workload_define(&rig->workload, definitions[0], definitions[1], &rig->error));
    if (!workload_add_text(&rig->workload, "s.sql", script, 1, &rig->error))
        return false;
    rig->streams = run_streams_create(&(struct stream_plan){.seed = 42, .client_count = 1});
    script_client_init(&rig->client, &rig->workload, &rig->streams, 0, 3);
    return true;
}

static inline bool trace_command(struct rig *rig, const struct command *command, struct text *trace)
{
    if (command->kind == COMMAND_SQL) {
        text_printf(trace, "[%s]", script_sql(&rig->client, command));
    } else if (command->kind == COMMAND_SLEEP) {
        int64_t sleep_us;
        if (!script_sleep_us(&rig->client, command, &sleep_us, &rig->error))
            return false;
        text_printf(trace, "[sleep %" PRId64 "]", sleep_us);
    } else if (command->kind == COMMAND_SHELL) {
        const char *line = script_shell_line(&rig->client, command, &rig->error);
        if (line == NULL)
            return false;
        text_printf(trace, "[shell %s]", line);
    }
    return true;
}

static inline bool trace_commands(struct rig *rig, struct text *trace)
{
    for (const struct command *at = rig->workload.scripts[0].commands;; at = at->next) {
        if (!script_advance(&rig->client, &at, &rig->error) || !trace_command(rig, at, trace))
            return false;
        if (at->kind == COMMAND_END)
            return true;
    }
}

/* "[SQL][sleep US][shell LINE]", which may end in "aborted: ...", or else "refused: ...". */
static inline char *trace_script(const char *script, const char *const *definitions)
{
    struct rig rig;
    struct text trace = {0};
    if (!rig_open(&rig, script, definitions))
        text_printf(&trace, "refused: %s", rig.error.message);
    else if (!trace_commands(&rig, &trace))
        text_printf(&trace, "aborted: %s", rig.error.message);
    return text_take(&trace);
}

/* An expected text that ends in "..." need only be the start of the trace. */
static inline void assert_trace_with(const char *const *definitions, const char *script,
                                     const char *expected)
{
    char *trace = trace_script(script, definitions);
    size_t length = strlen(expected);
    bool is_start = length > 3 && strcmp(expected + length - 3, "...") == 0;
    if (strncmp(trace, expected, is_start ? length - 3 : length + 1) != 0)
        fail_msg("%.200s\ngave\n%s\nand not\n%s", script, trace, expected);
    xfree(trace);
}

static inline void assert_trace(const char *script, const char *expected)
{
    assert_trace_with(NULL, script, expected);
}

#endif
