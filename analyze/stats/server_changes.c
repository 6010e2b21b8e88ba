/* How the server's settings and wait events differ between two sides. */
#include <stdlib.h>
#include <string.h>

#include "alloc.h"
#include "analyze/stats/differences.h"

static const struct result *first_with_settings(const struct side *side)
{
    for (size_t i = 0; i < side->run_count; i++)
        if (run_knows_settings(side->runs[i]))
            return side->runs[i];
    return NULL;
}

static const char *first_version(const struct side *side)
{
    for (size_t i = 0; i < side->run_count; i++)
        if (side->runs[i]->server_version != NULL)
            return side->runs[i]->server_version;
    return NULL;
}

/* Two servers on one machine must differ in where they live, which says nothing about speed. */
static bool is_location(const char *name)
{
    static const char *const locations[] = {
        "cluster_name", "config_file", "data_directory", "external_pid_file",
        "hba_file",     "ident_file",  "port",           "unix_socket_directories",
    };
    for (size_t i = 0; i < COUNT_OF(locations); i++)
        if (strcmp(name, locations[i]) == 0)
            return true;
    return false;
}

struct setting_change *setting_changes(const struct side *baseline, const struct side *candidate,
                                       size_t *count)
{
    struct setting_change *changes = NULL;
    *count = 0;
    struct setting_change version = {"server_version", first_version(baseline),
                                     first_version(candidate)};
    if (version.baseline && version.candidate && strcmp(version.baseline, version.candidate) != 0)
        *APPEND(changes, *count) = version;

    const struct result *before = first_with_settings(baseline);
    const struct result *after = first_with_settings(candidate);
    if (before == NULL || after == NULL)
        return changes;
    for (size_t i = 0; i < before->server_settings.count; i++) {
        const struct setting *setting = &before->server_settings.items[i];
        const char *other = settings_list_get(&after->server_settings, setting->name);
        if (!is_location(setting->name) && (other == NULL || strcmp(other, setting->value) != 0))
            *APPEND(changes, *count) =
                (struct setting_change){setting->name, setting->value, other};
    }
    for (size_t i = 0; i < after->server_settings.count; i++) {
        const struct setting *setting = &after->server_settings.items[i];
        const char *other = settings_list_get(&before->server_settings, setting->name);
        if (!is_location(setting->name) && other == NULL)
            *APPEND(changes, *count) = (struct setting_change){setting->name, NULL, setting->value};
    }
    return changes;
}

struct wait_list {
    struct wait_change *items;
    size_t count;
};

static struct wait_change *change_of(struct wait_list *list, const char *event)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i].event, event) == 0)
            return &list->items[i];
    struct wait_change *change = APPEND(list->items, list->count);
    change->event = event;
    return change;
}

static size_t runs_with_waits(const struct side *side)
{
    size_t count = 0;
    for (size_t i = 0; i < side->run_count; i++)
        count += side->runs[i]->server.event_count > 0;
    return count;
}

static void add_shares(struct wait_list *list, const struct side *side, bool is_baseline)
{
    double runs = (double)runs_with_waits(side);
    for (size_t i = 0; i < side->run_count; i++) {
        const struct server_activity *server = &side->runs[i]->server;
        for (size_t j = 0; j < server->event_count; j++) {
            struct wait_change *change = change_of(list, server->events[j].name);
            double *share = is_baseline ? &change->baseline_share : &change->candidate_share;
            *share += server->events[j].share / runs;
        }
    }
}

static int by_falling_movement(const void *left, const void *right)
{
    const struct wait_change *a = left;
    const struct wait_change *b = right;
    double a_moved = fabs(a->candidate_share - a->baseline_share);
    double b_moved = fabs(b->candidate_share - b->baseline_share);
    return a_moved > b_moved ? -1 : a_moved < b_moved ? 1 : strcmp(a->event, b->event);
}

struct wait_change *wait_changes(const struct side *baseline, const struct side *candidate,
                                 size_t *count)
{
    struct wait_list list = {0};
    if (runs_with_waits(baseline) > 0 && runs_with_waits(candidate) > 0) {
        add_shares(&list, baseline, true);
        add_shares(&list, candidate, false);
    }
    if (list.count > 0)
        qsort(list.items, list.count, sizeof *list.items, by_falling_movement);
    *count = list.count;
    return list.items;
}
