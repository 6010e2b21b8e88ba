/* Any text as an arm's connection string: what is accepted must read back the same. */
#include <stdint.h>
#include <stdlib.h>

#include "experiment/plan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = xstrndup(size > 0 ? (const char *)data : "", size);
    struct pairs first = {0}, second = {0};
    struct error error;
    if (conninfo_add(&first, text, &error)) {
        char *formatted = conninfo_format(&first);
        if (!conninfo_add(&second, formatted, &error) || !pairs_equal(&first, &second))
            abort();
        free(formatted);
    }
    pairs_free(&first);
    pairs_free(&second);
    free(text);
    return 0;
}
