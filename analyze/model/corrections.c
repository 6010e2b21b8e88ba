#include "analyze/model/run.h"

/* Smaller corrections are listed only in JSON, and share one warning. */
#define SLIGHT_SHARE 0.005

static const struct {
    const char *name;
    int decimals;
} figures[] = {
    [CORRECTED_TRANSACTIONS] = {"transactions", 0},
    [CORRECTED_SKIPPED_SHARE] = {"skipped (%)", 3},
    [CORRECTED_LATE_SHARE] = {"above the latency limit (%)", 3},
    [CORRECTED_TPS] = {"tps", 2},
    [CORRECTED_LATENCY] = {"mean latency (ms)", 3},
    [CORRECTED_LAG] = {"mean lag (ms)", 3},
};

/* The other tps, if the doubt has one, stands between the two parts. */
static const char *const doubt_texts[][2] = {
    [DOUBT_SKIPS_COUNTED] = {"taken as pgbench 11 or newer; 9.6 and 10 count skips as processed. "
                             "The line about the latency limit would tell, so paste the whole "
                             "summary"},
    [DOUBT_SKIPS_COUNTED_IN_PROGRESS] = {"taken as pgbench 11 or newer; the -P lines of 9.6 and 10 "
                                         "count skips in tps. Add the summary to the file to "
                                         "settle it"},
    [DOUBT_PROGRESS_PERIOD] = {"the only -P line is taken to cover one second"},
    [DOUBT_TPS_WITH_CONNECTING] = {"tps includes the time taken to connect: the line that excludes "
                                   "it is missing"},
    [DOUBT_THREADS] = {"tps is as printed, which in pgbench 9.5 to 13 is too low with fewer "
                       "threads than clients; paste the whole summary to have it corrected"},
    [DOUBT_NO_TIME_LEFT] = {"tps is as printed: its correction for connect time leaves no time to "
                            "run"},
    [DOUBT_VERSION_9_4] = {"taken as pgbench 9.5, which prints the same lines as 9.4; if it was "
                           "9.4, the printed ",
                           " tps is right"},
    [DOUBT_RECONNECTING] = {"taken as a run without -C, which this version's output does not show; "
                            "with -C, tps includes reconnecting and is ",
                            ""},
    [DOUBT_MEAN_WITH_RECONNECTING] = {"mean latency is as printed and includes reconnecting, which "
                                      "the figures at hand cannot take out"},
    [DOUBT_MEAN_WITH_FAILURES] = {"mean latency includes failed transactions: pgbench did not "
                                  "measure it, but derived it from the run's duration"},
    [DOUBT_LAST_INTERVAL] = {"pgbench never logs its last, unfinished interval, so the counts fall "
                             "short by up to one interval; tps is that of the whole intervals"},
};

const char *corrected_figure_name(enum corrected_figure figure)
{
    return figures[figure].name;
}

bool correction_is_slight(const struct correction *correction)
{
    return fabs(correction->corrected - correction->printed) < correction->printed * SLIGHT_SHARE;
}

void corrections_add(struct run *run, enum corrected_figure figure, double printed,
                     double corrected, const char *reason)
{
    *APPEND(run->corrections, run->correction_count) =
        (struct correction){figure, printed, corrected, NAN, NAN, reason};
}

void doubts_add(struct run *run, enum doubt_code code, double other_tps)
{
    *APPEND(run->doubts, run->doubt_count) = (struct doubt){code, other_tps};
}

void doubts_settle(struct run *run, enum doubt_code code)
{
    size_t kept = 0;
    for (size_t i = 0; i < run->doubt_count; i++)
        if (run->doubts[i].code != code)
            run->doubts[kept++] = run->doubts[i];
    run->doubt_count = kept;
}

static void word_correction(const struct correction *correction, struct warnings *warnings)
{
    int decimals = figures[correction->figure].decimals;
    char *truth = isnan(correction->corrected)
                      ? xformat("lies between %.*f and %.*f", decimals, correction->at_least,
                                decimals, correction->at_most)
                      : xformat("is really %.*f", decimals, correction->corrected);
    warnings_add(warnings, WARNING_CORRECTED, "%s was printed as %.*f but %s: %s",
                 figures[correction->figure].name, decimals, correction->printed, truth,
                 correction->reason);
}

void run_word_corrections(struct run *run)
{
    for (size_t i = 0; i < run->correction_count; i++) {
        /* One wording for all slight ones lets a report say it once for any number of runs. */
        if (correction_is_slight(&run->corrections[i]))
            warnings_add(&run->warnings, WARNING_CORRECTED,
                         "misprints of under 0.5%% were corrected; summary --json lists them");
        else
            word_correction(&run->corrections[i], &run->warnings);
    }
    for (size_t i = 0; i < run->doubt_count; i++) {
        const char *const *parts = doubt_texts[run->doubts[i].code];
        if (parts[1] == NULL)
            warnings_add(&run->warnings, WARNING_ASSUMED, "%s", parts[0]);
        else
            warnings_add(&run->warnings, WARNING_ASSUMED, "%s%.2f%s", parts[0],
                         run->doubts[i].other_tps, parts[1]);
    }
}
