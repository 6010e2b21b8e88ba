#include "runner/output/collector.h"

#include "units.h"

/* Shorter waits are no more than the scheduler imposes on any thread. */
#define NOTABLE_WAIT_US (10 * US_PER_MS)

void totals_init(struct totals *totals, const struct workload *workload, int clients)
{
    *totals = (struct totals){
        .scripts = xcalloc(workload->script_count, sizeof *totals->scripts),
        .commands = xcalloc(workload->command_count, sizeof *totals->commands),
        .incidents = incidents_create(clients),
    };
    tally_init(&totals->all, PRECISION_RUN);
}

void totals_add_channel(struct totals *totals, const struct channel *channel, size_t command_count)
{
    for (size_t i = 0; i < command_count; i++) {
        totals->commands[i].count += channel->commands[i].count;
        totals->commands[i].sum_us += channel->commands[i].sum_us;
        totals->commands[i].failures += channel->commands[i].failures;
        totals->commands[i].retries += channel->commands[i].retries;
    }
    if (channel->waited_us > totals->longest_wait_us)
        totals->longest_wait_us = channel->waited_us;
}

double totals_measured_s(const struct totals *totals)
{
    return (double)(totals->duration_us - totals->warmup_overlap_us) / US_PER_S;
}

double totals_rate(const struct totals *totals, int64_t count)
{
    return (double)count / totals_measured_s(totals);
}

double totals_tps_including_connections(const struct totals *totals)
{
    return (double)tally_successes(&totals->all) /
           (totals_measured_s(totals) + (double)totals->initial_connection_us / US_PER_S);
}

double totals_tps_excluding_connections(const struct totals *totals,
                                        const struct settings *settings)
{
    double connected_s = totals_measured_s(totals);
    if (settings->connect_each)
        connected_s = tally_connected_s(&totals->all, connected_s, settings->clients);
    return connected_s > 0 ? (double)tally_successes(&totals->all) / connected_s : 0;
}

/* A healthy run also ends a little behind its schedule, by however long its last hiccup was. */
static bool is_far_behind(const struct totals *totals, double behind_s)
{
    return behind_s >= 1 || (behind_s >= 0.05 && behind_s >= 0.02 * totals_measured_s(totals));
}

static void judge_load(struct totals *totals, const struct settings *settings)
{
    const struct tally *all = &totals->all;
    int64_t skipped = all->counters[COUNTER_SKIPPED];
    double lag_s = moments_mean_us(&all->moments[MEASURE_LAG]) / US_PER_S;
    struct text text = {0};
    if (totals->never_started > settings->clients &&
        is_far_behind(totals, (double)totals->never_started / settings->rate))
        text_printf(&text,
                    "%s transactions were due but never started, so the percentiles are too low",
                    format_count(totals->never_started).text);
    else if (skipped > settings->clients && skipped * 10 >= tally_transactions(all))
        text_printf(
            &text, "%s of %s transactions were skipped as too late, so the percentiles are too low",
            format_count(skipped).text, format_count(tally_transactions(all)).text);
    /* Under -t nothing is left unstarted: the backlog shows as lag. */
    else if (settings->transactions > 0 && lag_s >= 0.05 &&
             lag_s >= 0.05 * totals_measured_s(totals))
        text_printf(&text, "transactions started %s late on average", format_duration(lag_s).text);
    else
        return;
    /* A ramp is meant to end in overload. Arrivals are random, so a run can fall behind them and
     * still exceed its rate. */
    bool is_ramp = settings->rate_plan.count > 1;
    double tps = totals_rate(totals, tally_successes(all));
    if (!is_ramp && tps < settings->rate)
        text_printf(&text, "; the run reached %.1f of the %g tps asked for", tps, settings->rate);
    if (!is_ramp && incidents_had_outage(totals->incidents))
        text_add(&text, "; the outage may be the cause, so run for longer after it");
    else if (!is_ramp)
        text_add(&text, "; lower -R, or raise -c if the server has room");
    warnings_add(&totals->warnings, is_ramp ? WARNING_RAMP_OVERLOADED : WARNING_OVERLOADED, "%s",
                 text.data);
    text_free(&text);
}

void totals_judge(struct totals *totals, const struct settings *settings)
{
    /* Clients that aborted leave a backlog too, which says nothing about the rate. */
    if (settings->rate > 0 && !totals->aborted)
        judge_load(totals, settings);
    if (totals->longest_wait_us >= NOTABLE_WAIT_US)
        warnings_add(&totals->warnings, WARNING_SLOW_OUTPUT,
                     "a thread waited %s in all for its transactions to be recorded; nothing was "
                     "dropped, but the waits lowered tps and raised latencies; use a lower "
                     "--sampling-rate, a faster disk or more processors",
                     format_duration_us(totals->longest_wait_us).text);
}
