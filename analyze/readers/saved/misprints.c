/* Undoes what each version of pgbench prints wrongly. docs/inputs.md lists the errors. */

#include "analyze/model/factor.h"
#include "analyze/readers/saved/saved.h"

/* A figure that would move by less than this share, or than pgbench's rounding, stays as printed.
 */
#define NEGLIGIBLE_SHARE 1e-4
#define ROUNDING 0.001

/* Connecting matters to the reader once it takes this share of a run. */
#define NOTABLE_CONNECT_SHARE 0.01

/* Bounds this close give a figure. */
#define TIGHT_BOUNDS_SHARE 0.01

struct audit {
    const double *printed;
    struct era era;
    struct run *run;
    double clients;
    double threads;
    double successes;
    double skipped;
    double failed;
};

bool era_counts_skips(struct era era)
{
    return era.oldest >= VERSION_9_6 && era.newest <= VERSION_10;
}

static double or_zero(double figure)
{
    return isnan(figure) ? 0 : figure;
}

/* Gives the figure to use, and records a correction if that is not the printed one. */
static double correct(const struct audit *audit, enum corrected_figure figure, double printed,
                      double corrected, const char *reason)
{
    if (!isfinite(corrected) ||
        !(fabs(corrected - printed) > fmax(printed * NEGLIGIBLE_SHARE, ROUNDING)))
        return printed;
    corrections_add(audit->run, figure, printed, corrected, reason);
    return corrected;
}

static void undo_counted_skips(struct audit *audit)
{
    static const char twice[] = "pgbench 9.6 and 10 count skips twice in the total";
    const double *printed = audit->printed;
    double all = printed[FIGURE_PROCESSED];
    if (!(audit->skipped > 0 && audit->skipped <= all))
        return;
    if (!era_counts_skips(audit->era)) {
        if (audit->era.oldest <= VERSION_10 && audit->era.newest >= VERSION_11)
            doubts_add(audit->run, DOUBT_SKIPS_COUNTED, NAN);
        return;
    }
    audit->successes = all - audit->skipped;
    corrections_add(audit->run, CORRECTED_TRANSACTIONS, all, audit->successes,
                    "pgbench 9.6 and 10 count skipped transactions as processed");
    correct(audit, CORRECTED_SKIPPED_SHARE, printed[FIGURE_SKIPPED_PERCENT],
            100 * audit->skipped / all, twice);
    correct(
        audit, CORRECTED_LATE_SHARE, printed[FIGURE_LATE_PERCENT],
        100 * printed[FIGURE_LATE] / audit->successes,
        "pgbench 9.6 and 10 divide by skips too, twice, though only those that ran can be late");
}

static void undo_diluted_lag(const struct audit *audit)
{
    double lag_ms = audit->printed[FIGURE_LAG_MS];
    if (audit->skipped > 0 && audit->era.oldest >= VERSION_9_6 && audit->era.newest <= VERSION_14)
        lag_ms = correct(audit, CORRECTED_LAG, lag_ms,
                         lag_ms * (audit->successes + audit->skipped) / audit->successes,
                         "pgbench 9.6 to 14 count each skipped transaction as a lag of 0");
    audit->run->measures[MEASURE_LAG].mean_us = lag_ms * 1000;
}

/* pgbench times transactions only under -R, -P or -L, and then prints their standard deviation.
 * Otherwise it prints clients / tps. A paste may lack that line, so the figure is checked too. */
static bool mean_is_derived(const struct audit *audit, double printed_tps)
{
    const double *printed = audit->printed;
    if (!isnan(printed[FIGURE_STDDEV_MS]) || !isnan(printed[FIGURE_LAG_MS]) ||
        !isnan(printed[FIGURE_LIMIT_MS]))
        return false;
    /* Early releases of 9.4 and 9.5 put -T, or 0, in place of the time taken. */
    if (audit->era.oldest < VERSION_9_6 || audit->failed > 0)
        return true;
    double derived_ms = 1000 * audit->clients / printed_tps;
    return fabs(printed[FIGURE_LATENCY_MS] - derived_ms) <= ROUNDING + derived_ms * 1e-4;
}

/* The rate without connecting, for versions that divide the threads' connect time by the clients.
 * Connecting blocks all clients of a thread, so the time that they removed is too short by a factor
 * of clients / threads. NAN if the whole of it leaves no time. */
static double tps_by_threads(const struct audit *audit, double including, double excluding)
{
    double connecting = (1 / including - 1 / excluding) * audit->clients / audit->threads;
    return 1 / including > connecting ? 1 / (1 / including - connecting) : NAN;
}

/* Up to 13: the rate of what was counted as processed, without any connecting. */
static double processed_per_second(const struct audit *audit, double including, double excluding)
{
    if (isnan(excluding)) {
        doubts_add(audit->run, DOUBT_TPS_WITH_CONNECTING, NAN);
        return including;
    }
    if (audit->era.newest <= VERSION_9_4 || audit->clients == audit->threads ||
        including >= excluding)
        return excluding;
    if (isnan(audit->clients + audit->threads + including)) {
        doubts_add(audit->run, DOUBT_THREADS, NAN);
        return excluding;
    }
    double corrected = tps_by_threads(audit, including, excluding);
    if (isnan(corrected) && audit->era.oldest >= VERSION_9_5)
        doubts_add(audit->run, DOUBT_NO_TIME_LEFT, NAN);
    if (!(fabs(corrected - excluding) > excluding * NEGLIGIBLE_SHARE))
        return excluding;
    if (audit->era.oldest <= VERSION_9_4)
        doubts_add(audit->run, DOUBT_VERSION_9_4, excluding);
    return corrected;
}

/* Takes reconnecting out of a derived mean, where the threads spent `share` of their time on it.
 * A client waits for its own connections at least. At most it waits for all of its thread's, but
 * the server works meanwhile on what it has already been sent. */
static double mean_without_reconnecting(const struct audit *audit, double derived_ms, double share)
{
    double printed_ms = audit->printed[FIGURE_LATENCY_MS];
    double at_least_ms = derived_ms * (1 - share);
    double at_most_ms = derived_ms * (1 - share * fmin(audit->threads / audit->clients, 1));
    if (at_most_ms <= at_least_ms * (1 + TIGHT_BOUNDS_SHARE))
        return correct(audit, CORRECTED_LATENCY, printed_ms, (at_least_ms + at_most_ms) / 2,
                       "pgbench did not measure it, but derived it from the run's duration, "
                       "reconnecting included");
    *APPEND(audit->run->corrections, audit->run->correction_count) = (struct correction){
        CORRECTED_LATENCY,
        printed_ms,
        NAN,
        at_least_ms,
        at_most_ms,
        "pgbench derived it from the run's duration, and the server works while a thread "
        "reconnects its other clients; -P or -l would measure it"};
    return NAN;
}

static const char *reason_for_old_tps(bool skips, bool connecting)
{
    if (skips && connecting)
        return "pgbench 9.6 and 10 count skipped transactions, and divide connect time by clients "
               "instead of threads";
    return skips ? "pgbench 9.6 and 10 count skipped transactions"
                 : "pgbench 9.5 to 13 divide connect time by clients, though connecting blocks all "
                   "clients of a thread";
}

static void report_rates_until_13(const struct audit *audit)
{
    const double *printed = audit->printed;
    struct run *run = audit->run;
    double including = printed[FIGURE_TPS_INCLUDING];
    double excluding = printed[FIGURE_TPS_EXCLUDING];
    double processed = printed[FIGURE_PROCESSED];
    double ran = audit->successes < processed ? audit->successes / processed : 1;
    double per_second = processed_per_second(audit, including, excluding);
    double shown = isnan(excluding) ? including : excluding;
    bool reconnects = factor_count(run, FACTOR_CONNECT) == 1 && !isnan(including);
    bool is_bound = reconnects && !isnan(excluding) && audit->clients != audit->threads;
    run->throughput.excluding_is_upper_bound = is_bound;
    double tps = is_bound ? per_second * ran
                          : correct(audit, CORRECTED_TPS, shown, per_second * ran,
                                    reason_for_old_tps(ran < 1, per_second != shown));
    if (is_bound && ran < 1)
        correct(audit, CORRECTED_TPS, including, including * ran, reason_for_old_tps(true, false));
    run->throughput.including_connections = including * ran;
    run->throughput.excluding_connections = isnan(excluding) ? NAN : tps;
    run->throughput.tps = reconnects ? run->throughput.including_connections : tps;
    run->coverage.duration_s = processed / (reconnects ? including : per_second);
    if (factor_count(run, FACTOR_CONNECT) == UNKNOWN &&
        per_second > including * (1 + NOTABLE_CONNECT_SHARE))
        doubts_add(run, DOUBT_RECONNECTING, run->throughput.including_connections);

    double mean_ms = printed[FIGURE_LATENCY_MS];
    bool derived = mean_is_derived(audit, including);
    if (derived && is_bound && !isnan(mean_ms + audit->clients + audit->threads))
        mean_ms = mean_without_reconnecting(audit, 1000 * audit->clients / including,
                                            1 - including / per_second);
    else if (derived)
        mean_ms =
            correct(audit, CORRECTED_LATENCY, mean_ms, 1000 * audit->clients / per_second,
                    mean_ms == 0 ? "early pgbench 9.4 and 9.5 derive it from -T, even under -t"
                                 : "pgbench did not measure it, but derived it from the "
                                   "run's duration, connecting included");
    run->measures[MEASURE_LATENCY].mean_us = mean_ms * 1000;
}

static void report_rates_reconnecting(const struct audit *audit)
{
    const double *printed = audit->printed;
    struct run *run = audit->run;
    double tps = printed[FIGURE_TPS_RECONNECTING];
    run->throughput.tps = run->throughput.including_connections = tps;
    run->coverage.duration_s = audit->successes / tps;

    /* What the printed mean was taken over. */
    double connections =
        audit->successes + (audit->era.newest <= VERSION_14 ? audit->skipped : audit->failed);
    double connecting_s = printed[FIGURE_RECONNECT_MS] / 1000 * connections / audit->threads;
    double running_s = run->coverage.duration_s - connecting_s;
    if (running_s > 0) {
        run->throughput.excluding_connections = audit->successes / running_s;
        run->throughput.excluding_is_upper_bound = audit->clients != audit->threads;
    }

    double mean_ms = printed[FIGURE_LATENCY_MS];
    bool derived = mean_is_derived(audit, tps);
    if (derived && running_s > 0 && !isnan(mean_ms + audit->clients))
        mean_ms =
            mean_without_reconnecting(audit, mean_ms, connecting_s / run->coverage.duration_s);
    else if (isnan(printed[FIGURE_STDDEV_MS]) && !isnan(mean_ms) && !(running_s > 0))
        doubts_add(run, DOUBT_MEAN_WITH_RECONNECTING, NAN);
    run->measures[MEASURE_LATENCY].mean_us = mean_ms * 1000;
}

static void report_rates_since_14(const struct audit *audit)
{
    const double *printed = audit->printed;
    struct run *run = audit->run;
    run->throughput.tps = printed[FIGURE_TPS];
    run->coverage.duration_s = audit->successes / run->throughput.tps;
    if (audit->era.oldest >= VERSION_14)
        run->throughput.excluding_connections = run->throughput.tps;
    run->throughput.including_connections =
        audit->successes / (run->coverage.duration_s + printed[FIGURE_INITIAL_CONNECT_MS] / 1000);
    run->measures[MEASURE_LATENCY].mean_us = printed[FIGURE_LATENCY_MS] * 1000;
}

static double positive_factor(const struct run *run, const char *name)
{
    double number = factor_number(run, name);
    return number > 0 ? number : NAN;
}

void misprints_undo(const struct figures *figures, struct era era, struct run *run)
{
    const double *printed = figures->of;
    struct audit audit = {
        .printed = printed,
        .era = era,
        .run = run,
        .clients = positive_factor(run, FACTOR_CLIENT),
        .threads = positive_factor(run, FACTOR_JOBS),
        .successes = printed[FIGURE_PROCESSED],
        .skipped = or_zero(printed[FIGURE_SKIPPED]),
        .failed = or_zero(printed[FIGURE_FAILED]),
    };
    if (audit.clients == 1)
        audit.threads = 1;
    undo_counted_skips(&audit);
    run->counts.transactions = count_from_double(audit.successes);
    if (!isnan(printed[FIGURE_TPS_INCLUDING]) || !isnan(printed[FIGURE_TPS_EXCLUDING]))
        report_rates_until_13(&audit);
    else if (!isnan(printed[FIGURE_TPS_RECONNECTING]))
        report_rates_reconnecting(&audit);
    else
        report_rates_since_14(&audit);
    undo_diluted_lag(&audit);
    if (audit.failed > 0 && !isnan(printed[FIGURE_LATENCY_MS]) && mean_is_derived(&audit, NAN))
        doubts_add(run, DOUBT_MEAN_WITH_FAILURES, NAN);
}
