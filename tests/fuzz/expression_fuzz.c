/* Evaluates any line as an expression. Wrapping it in a CASE, which changes how its result is
 * stored, must change nothing else. */
#include <stdlib.h>
#include <string.h>

#include "runner/script/script.h"
#include "tests/fuzz/in_context.h"

/* The value's text or "aborted"; NULL if it does not compile. */
static char *evaluate(const char *before, const char *expression, const char *after)
{
    char *script =
        xformat("\\set i 7\n\\set d -2.5\n\\set x %s%s%s \n:x", before, expression, after);
    struct workload workload = {0};
    struct error error;
    char *outcome = NULL;
    if (workload_define(&workload, "x", "0x1p3", &error) &&
        workload_define(&workload, "t", "text", &error) &&
        workload_add_text(&workload, "fuzz", script, 1, &error)) {
        struct run_streams streams = run_streams_create(&(struct stream_plan){.client_count = 1});
        struct script_client client;
        script_client_init(&client, &workload, &streams, 0, 1);
        const struct command *at = workload.scripts[0].commands;
        outcome =
            xstrdup(script_advance(&client, &at, &error) ? script_sql(&client, at) : "aborted");
    }
    return outcome;
}

static int fuzz(const uint8_t *data, size_t size)
{
    char *expression = xstrndup((const char *)data, size);
    expression[strcspn(expression, "\n")] = '\0';
    char *plain = evaluate("", expression, "");
    char *wrapped = plain != NULL ? evaluate("case when :i then (", expression, ") end") : NULL;
    if (plain != NULL && (wrapped == NULL || strcmp(plain, wrapped) != 0))
        abort();
    return 0;
}
