#include "analyze/stats/review.h"

#include "analyze/stats/episodes.h"

/* A warm-up is found by the MSER-5 rule, and a drift by regressing the means of a few batches on
 * time. Either must reach its p-value, and change the figure by more than SMALLEST_CHANGE. */
#define MSER_BATCH_POINTS 5
#define MSER_FEWEST_BATCHES 4
#define WARM_UP_P_VALUE 0.001
#define DRIFT_BATCHES 5
#define DRIFT_FEWEST_POINTS 10
#define DRIFT_P_VALUE 0.05
#define SMALLEST_CHANGE 0.02

typedef double (*figure_of)(struct stretch);

/* White's rule: the cut, within the first half, after which the mean has the least standard
 * error. */
static size_t mser_cut(const double *values, size_t count)
{
    double mean = 0;
    double squares = 0;
    double least = INFINITY;
    size_t best = 0;
    for (size_t cut = count; cut-- > 0;) {
        double kept = (double)(count - cut);
        double step = values[cut] - mean;
        mean += step / kept;
        squares += step * (values[cut] - mean);
        if (cut <= count / 2 && squares / (kept * kept) <= least) {
            least = squares / (kept * kept);
            best = cut;
        }
    }
    return best;
}

/* MSER nearly always finds something to cut, so the head must also stand out from the rest. */
static bool head_stands_out(struct mean head, size_t head_count, struct mean rest)
{
    double difference = fabs(head.value - rest.value);
    double error = rest.standard_error * sqrt(1 + (rest.freedom + 1) / (double)head_count);
    return difference > SMALLEST_CHANGE * rest.value &&
           student_p_value(difference / error, rest.freedom) < WARM_UP_P_VALUE;
}

/* Trouble that set in later, or that has a cause of its own, is no warm-up. */
static bool has_other_trouble(struct stretch batch, double run_start_s,
                              const struct episodes *episodes)
{
    const struct episode *episode = episodes_at(episodes, stretch_span(batch));
    return episode != NULL && (episode->span.start_s > run_start_s ||
                               (episode->evidence_count > 0 && episode->evidence[0].event != NULL));
}

static bool head_has_other_trouble(struct stretch series, double end_s,
                                   const struct episodes *episodes)
{
    for (size_t i = 0; i < series.count && stretch_at(series, i).start_s < end_s; i++)
        if (has_other_trouble(stretch_within(series, i, 1), stretch_at(series, 0).start_s,
                              episodes))
            return true;
    return false;
}

static void find_warm_up(struct stretch series, figure_of figure, const struct episodes *episodes,
                         struct steadiness *steadiness)
{
    size_t batches = series.count / MSER_BATCH_POINTS;
    double *values = xcalloc(batches, sizeof *values);
    double *starts_s = xcalloc(batches, sizeof *starts_s);
    size_t count = 0;
    for (size_t i = 0; i < batches; i++) {
        struct stretch batch = stretch_within(series, i * MSER_BATCH_POINTS, MSER_BATCH_POINTS);
        starts_s[count] = stretch_at(batch, 0).start_s;
        values[count] =
            has_other_trouble(batch, stretch_at(series, 0).start_s, episodes) ? NAN : figure(batch);
        count += !isnan(values[count]);
    }
    size_t cut = count >= MSER_FEWEST_BATCHES ? mser_cut(values, count) : 0;
    struct mean head = mean_of(values, cut);
    struct mean rest = mean_of(values + cut, count - cut);
    /* A cut at the limit means that the run never settled. */
    if (cut > 0 && cut < count / 2 && rest.value > 0 && head_stands_out(head, cut, rest)) {
        steadiness->warm_up_end_s = starts_s[cut];
        steadiness->warm_up_ratio = head.value / rest.value;
    }
    xfree(values);
    xfree(starts_s);
}

static void find_drift(struct stretch series, figure_of figure, struct steadiness *steadiness)
{
    if (series.count < DRIFT_FEWEST_POINTS)
        return;
    double values[DRIFT_BATCHES];
    for (size_t i = 0; i < DRIFT_BATCHES; i++)
        values[i] = figure(stretch_part(series, i, DRIFT_BATCHES));
    double mean = mean_of(values, DRIFT_BATCHES).value;
    if (!(mean > 0))
        return;
    const double middle = (DRIFT_BATCHES - 1) / 2.0;
    double time_squares = 0;
    double products = 0;
    for (int i = 0; i < DRIFT_BATCHES; i++) {
        time_squares += pow(i - middle, 2);
        products += (i - middle) * (values[i] - mean);
    }
    double slope = products / time_squares;
    double residual_squares = 0;
    for (int i = 0; i < DRIFT_BATCHES; i++)
        residual_squares += pow(values[i] - mean - slope * (i - middle), 2);
    double slope_error = sqrt(residual_squares / (DRIFT_BATCHES - 2) / time_squares);
    double unit = metric_has_measure(steadiness->metric) ? US_PER_MS : 1;
    steadiness->early = values[0] / unit;
    steadiness->late = values[DRIFT_BATCHES - 1] / unit;
    steadiness->drift = slope * DRIFT_BATCHES / mean;
    steadiness->drift_p_value =
        slope == 0 ? 1 : student_p_value(slope / slope_error, DRIFT_BATCHES - 2);
    steadiness->drifts =
        steadiness->drift_p_value < DRIFT_P_VALUE && fabs(steadiness->drift) > SMALLEST_CHANGE;
}

struct steadiness steadiness_of(const struct run *run)
{
    bool throttled = run_is_throttled(run);
    struct steadiness steadiness = {
        throttled ? METRIC_MEAN(MEASURE_LATENCY) : METRIC_TPS, NAN, NAN, NAN, NAN, NAN, NAN, false,
    };
    if (run->load.plan != NULL)
        return steadiness; /* it was not meant to be steady */
    figure_of figure = throttled ? stretch_latency_mean_us : stretch_tps;
    struct stretch whole = series_whole(&run->points);
    find_warm_up(whole, figure, &(struct episodes){0}, &steadiness);
    if (!isnan(steadiness.warm_up_end_s)) {
        /* Episodes are left out only if they could be what passes for a warm-up. */
        struct episodes episodes = episodes_find(run);
        if (head_has_other_trouble(whole, steadiness.warm_up_end_s, &episodes)) {
            steadiness.warm_up_end_s = steadiness.warm_up_ratio = NAN;
            find_warm_up(whole, figure, &episodes, &steadiness);
        }
    }
    find_drift(whole, figure, &steadiness);
    return steadiness;
}
