#include "analyze/model/run.h"

/* A client is treated unfairly if it gets less than this share of the average done. */
#define UNFAIR_SHARE 0.5

/* At most this share of runs with equal clients get the warning. */
#define FALSE_ALARMS 1e-4

struct client_tally *client_tallies_reach(struct client_tallies *tallies, size_t number)
{
    while (tallies->count <= number)
        (void)APPEND(tallies->items, tallies->count);
    return &tallies->items[number];
}

void client_list_add(struct client_list *list, int number, struct client_tally tally, double scale)
{
    *APPEND(list->items, list->count) = (struct client_totals){
        .number = number,
        .seen = tally.successes,
        .transactions = (double)tally.successes * scale,
        .mean_us = tally.successes > 0 ? tally.sum_us / (double)tally.successes : NAN,
        .max_us = tally.successes > 0 ? (double)tally.max_us : NAN,
    };
}

static void add_client(struct client_totals *into, const struct client_totals *from)
{
    double both = into->transactions + from->transactions;
    if (into->seen == 0)
        into->mean_us = from->mean_us;
    else if (from->seen > 0)
        into->mean_us += (from->mean_us - into->mean_us) * from->transactions / both;
    into->max_us = fmax(into->max_us, from->max_us);
    into->seen += from->seen;
    into->transactions = both;
}

void client_list_merge(struct client_list *into, const struct client_list *from)
{
    struct client_list all = {0};
    for (size_t i = 0, j = 0; i < into->count || j < from->count;) {
        bool ours =
            j == from->count || (i < into->count && into->items[i].number <= from->items[j].number);
        const struct client_totals *next = ours ? &into->items[i++] : &from->items[j++];
        if (all.count > 0 && all.items[all.count - 1].number == next->number)
            add_client(&all.items[all.count - 1], next);
        else
            *APPEND(all.items, all.count) = *next;
    }
    xfree(into->items);
    *into = all;
}

/* Sampling and a rate's schedule each make a client's rows a Poisson count. This is Chernoff's
 * bound on the chance of so few. */
static double chance_of_so_few(double seen, double expected)
{
    return seen >= expected ? 1
                            : exp(seen - expected + (seen > 0 ? seen * log(expected / seen) : 0));
}

void client_list_review(const struct client_list *list, struct warnings *warnings)
{
    double count = (double)list->count;
    double mean = 0;
    double mean_seen = 0;
    for (size_t i = 0; i < list->count; i++) {
        mean += list->items[i].transactions / count;
        mean_seen += (double)list->items[i].seen / count;
    }
    const struct client_totals *least = NULL;
    size_t starved = 0;
    for (size_t i = 0; i < list->count; i++) {
        const struct client_totals *client = &list->items[i];
        if (client->transactions >= UNFAIR_SHARE * mean ||
            chance_of_so_few((double)client->seen, mean_seen) * count > FALSE_ALARMS)
            continue;
        starved++;
        if (least == NULL || client->transactions < least->transactions)
            least = client;
    }
    if (least != NULL)
        warnings_add(warnings, WARNING_UNFAIR,
                     "%zu of %zu clients got under half as much done as the average: client %d did "
                     "%s transactions against %s; see `pgtally export clients`",
                     starved, list->count, least->number,
                     format_count(llround(least->transactions)).text,
                     format_count(llround(mean)).text);
}
