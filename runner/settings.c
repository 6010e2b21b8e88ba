#include "runner/settings.h"

#include <stdlib.h>

const char *protocol_name(enum protocol protocol)
{
    static const char *const names[] = {"simple", "extended", "prepared"};
    return names[protocol];
}

struct client_range client_range_of(int total, int parts, int index)
{
    int each = total / parts;
    int spare = total % parts;
    return (struct client_range){index * each + (index < spare ? index : spare),
                                 each + (index < spare)};
}

void settings_free(struct settings *settings)
{
    for (size_t i = 0; i < settings->script_count; i++)
        xfree(settings->scripts[i].name);
    xfree(settings->scripts);
    pairs_free(&settings->definitions);
    xfree(settings->init.steps);
    xfree(settings->command_line);
    words_free(&settings->arms);
    words_free(&settings->arm_labels);
    *settings = (struct settings){0};
}
