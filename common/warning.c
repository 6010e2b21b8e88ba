#include "warning.h"

#include <stdlib.h>
#include <string.h>

#include "text.h"

const struct warning_kind warning_kinds[WARNING_COUNT] = {
    [WARNING_ABORTED] = {.name = "aborted"},
    [WARNING_ASSERTIONS] = {.name = "assertions"},
    [WARNING_ASSUMED] = {.name = "assumed"},
    [WARNING_BAD_ROWS] = {.name = "bad-rows"},
    [WARNING_CLIENT_BOUND] = {.name = "client-bound", .routine = true},
    [WARNING_CLOCK] = {.name = "clock"},
    [WARNING_CORRECTED] = {.name = "corrected"},
    [WARNING_DAMAGED] = {.name = "damaged"},
    [WARNING_DRIFT] = {.name = "drift", .routine = true},
    [WARNING_DUPLICATE] = {.name = "duplicate"},
    [WARNING_DUPLICATE_SHARD] = {.name = "duplicate-shard"},
    [WARNING_FAILED_RUN] = {.name = "failed-run"},
    [WARNING_IDLE_ARM_BUSY] = {.name = "idle-arm-busy"},
    [WARNING_INCOMPLETE] = {.name = "incomplete"},
    [WARNING_LATE_START] = {.name = "late-start"},
    [WARNING_LEFT_OUT] = {.name = "left-out"},
    [WARNING_LOST_TRANSACTIONS] = {.name = "lost-transactions"},
    [WARNING_MISMATCH] = {.name = "mismatch"},
    [WARNING_MISSING_SHARD] = {.name = "missing-shard"},
    [WARNING_NO_CHARTS] = {.name = "no-charts"},
    [WARNING_OUTAGE] = {"outage", false},
    [WARNING_OVERLOADED] = {.name = "overloaded", .routine = true},
    [WARNING_OVERRUN] = {.name = "overrun"},
    [WARNING_PAUSED] = {.name = "paused"},
    [WARNING_RUNNER] = {.name = "runner"},
    [WARNING_SERVER_STATS] = {.name = "server-stats"},
    [WARNING_SLOW_OUTPUT] = {.name = "slow-output"},
    [WARNING_SMALL_SAMPLE] = {.name = "small-sample", .routine = true},
    [WARNING_SPLIT] = {.name = "split"},
    [WARNING_STALL] = {.name = "stall", .routine = true},
    [WARNING_TRUNCATED] = {.name = "truncated"},
    [WARNING_UNFAIR] = {.name = "unfair", .routine = true},
    [WARNING_UNFINISHED] = {.name = "unfinished"},
    [WARNING_UNMATCHED] = {.name = "unmatched"},
    [WARNING_UNPINNED] = {.name = "unpinned", .routine = true},
    [WARNING_WRITE_FAILED] = {.name = "write-failed"},
};

enum warning_code warning_code_named(const char *name)
{
    for (int code = 0; code < WARNING_COUNT; code++)
        if (strcmp(warning_name(code), name) == 0)
            return code;
    return WARNING_RUNNER;
}

void warnings_add(struct warnings *list, enum warning_code code, const char *format, ...)
{
    struct text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    char *key = xformat("%d %s", (int)code, message.data);
    if (name_index_add(&list->index, key) == list->count)
        *APPEND(list->items, list->count) = (struct warning){code, text_take(&message)};
    xfree(key);
    text_free(&message);
}

void warnings_add_all(struct warnings *list, const struct warnings *more)
{
    for (size_t i = 0; i < more->count; i++)
        warnings_add(list, more->items[i].code, "%s", more->items[i].message);
}

bool warnings_have(const struct warnings *list, enum warning_code code)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].code == code)
            return true;
    return false;
}

void warnings_free(struct warnings *list)
{
    name_index_free(&list->index);
    for (size_t i = 0; i < list->count; i++)
        xfree(list->items[i].message);
    xfree(list->items);
    *list = (struct warnings){0};
}
