/* Any text as an arm's connection string: what is accepted must read back the same. */
#include <stdint.h>
#include <stdlib.h>

#include "experiment/plan.h"
#include "tests/fuzz/in_context.h"

static int fuzz(const uint8_t *data, size_t size)
{
    char *text = xstrndup(size > 0 ? (const char *)data : "", size);
    struct pairs first = {0}, second = {0};
    struct error error;
    if (conninfo_add(&first, text, &error)) {
        char *formatted = conninfo_format(&first);
        if (!conninfo_add(&second, formatted, &error) || !pairs_equal(&first, &second))
            abort();
        xfree(formatted);
    }
    pairs_free(&first);
    pairs_free(&second);
    xfree(text);
    return 0;
}
