#include "analyze/stats/comparisons.h"

#include "text.h"

/* What writing a page is taken to cost: 8 kB at 200 MB a second. */
#define PAGE_WRITE_S 40e-6
/* Less than this is within the noise of turns. */
#define NOTABLE_EFFECT 0.005
#define SMALL_DIFFERENCE 0.05

/* Means over a side's rounds. A share is of the arm's own time. */
struct idle_work {
    double cpu_share; /* NAN if it was not measured */
    double disk_share;
    double pages;
    double autovacuums;
};

static bool took_turns(const struct side *side)
{
    return side->runs[0]->turns.arms > 0;
}

static struct idle_work idle_work_of(const struct side *side)
{
    struct idle_work work = {0};
    double runs = (double)side->run_count;
    for (size_t i = 0; i < side->run_count; i++) {
        const struct turn_taking *turns = &side->runs[i]->turns;
        if (turns->arms == UNKNOWN || !(turns->duration_s > 0))
            continue;
        double pages = fmax(count_to_double(turns->pages_written), 0);
        double idle_part = 1 - 1 / (double)turns->arms;
        work.cpu_share += turns->idle_cpu_s / turns->duration_s / runs;
        work.disk_share += pages * idle_part * PAGE_WRITE_S / turns->duration_s / runs;
        work.pages += pages / (double)turns->rounds / runs;
        work.autovacuums +=
            fmax(count_to_double(turns->autovacuums), 0) / (double)turns->rounds / runs;
    }
    return work;
}

void turns_check_idle_arms(const struct comparison *comparison, struct warnings *warnings)
{
    const struct metric_comparison *headline = comparison_headline(comparison);
    if (headline == NULL || !took_turns(comparison->baseline) || !took_turns(comparison->candidate))
        return;
    struct idle_work baseline = idle_work_of(comparison->baseline);
    struct idle_work candidate = idle_work_of(comparison->candidate);
    /* Such work counts twice: one arm has it for free, and the other pays for it. */
    double cpu = 2 * (candidate.cpu_share - baseline.cpu_share);
    double disk = 2 * (candidate.disk_share - baseline.disk_share);
    double vacuums = candidate.autovacuums - baseline.autovacuums;
    double enough = fmax(NOTABLE_EFFECT, fabs(log(headline->ratio.estimate.value)) / 2);
    const char *work = NULL;
    double excess = 0; /* the candidate's */
    if (fabs(cpu) >= enough) {
        excess = cpu;
        work = xformat("used %.1f%% of a processor outside its turns, against %.1f%%",
                       100 * fmax(candidate.cpu_share, baseline.cpu_share),
                       100 * fmin(candidate.cpu_share, baseline.cpu_share));
    } else if (fabs(disk) >= enough) {
        excess = disk;
        work =
            xformat("wrote %.0f pages a round in the background, against %.0f",
                    fmax(candidate.pages, baseline.pages), fmin(candidate.pages, baseline.pages));
    } else if (isnan(cpu) && fabs(vacuums) >= 0.5 &&
               estimate_excludes(headline->ratio.estimate, 1)) {
        excess = vacuums;
        work = xformat("ran autovacuum %.1f times a round, against %.1f",
                       fmax(candidate.autovacuums, baseline.autovacuums),
                       fmin(candidate.autovacuums, baseline.autovacuums));
    }
    if (excess != 0)
        warnings_add(
            warnings, WARNING_IDLE_ARM_BUSY,
            "the server of %s %s for %s. Turns give it that time for free and charge it to "
            "its rival, which could make or hide the difference; confirm with long runs "
            "without --turn",
            excess > 0 ? comparison->candidate_name : comparison->baseline_name, work,
            excess > 0 ? comparison->baseline_name : comparison->candidate_name);
}

void turns_check_alike(const struct comparison *comparison, struct warnings *warnings)
{
    bool baseline_did = took_turns(comparison->baseline);
    if (baseline_did == took_turns(comparison->candidate))
        return;
    warnings_add(warnings, WARNING_MISMATCH,
                 "%s ran in turns and %s did not; run both in the same way",
                 baseline_did ? comparison->baseline_name : comparison->candidate_name,
                 baseline_did ? comparison->candidate_name : comparison->baseline_name);
}

bool turns_may_show_code_placement(const struct comparison *comparison)
{
    const struct metric_comparison *headline = comparison_headline(comparison);
    const struct pairs *ours = &comparison->baseline->runs[0]->provenance.server_build;
    const struct pairs *theirs = &comparison->candidate->runs[0]->provenance.server_build;
    return headline != NULL && took_turns(comparison->baseline) &&
           estimate_excludes(headline->ratio.estimate, 1) &&
           fabs(headline->ratio.estimate.value - 1) < SMALL_DIFFERENCE &&
           (pairs_get(ours, BUILD_CHECKSUM) == NULL || !pairs_equal(ours, theirs));
}
