#include "analyze/stats/metric.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "sweep_manifest.h"
#include "text.h"

#define SUPPORTING_VALUES 10

/* A run that does not say whether it kept up with its rate is overloaded if it did less than this
 * share of what was due, and fell short by more than the random schedule explains. */
#define KEPT_UP_SHARE 0.95

static double run_tps(const struct run *run)
{
    return run->throughput.tps;
}

static double run_capacity(const struct run *run)
{
    return run->capacity.tps;
}

const struct metric_kind metric_kinds[] = {
    [STATISTIC_TPS] = {"tps", "tps", "", .higher_is_better = true, .value = run_tps},
    [STATISTIC_MEAN] = {"mean", .unit = "ms"},
    [STATISTIC_PERCENTILE] = {"p", .unit = "ms"},
    [STATISTIC_CAPACITY] = {"capacity", "capacity", "", .higher_is_better = true, .decides = true,
                            .value = run_capacity},
    {"server_cpu", "server CPU per transaction", "us", .value = run_server_cpu_us},
    {"wal_bytes", "WAL per transaction", "bytes", .value = run_wal_bytes},
    {0},
};

static bool parse_percent(const char *text, double *percent)
{
    if (text[0] == '\0' || text[strspn(text, "0123456789.")] != '\0')
        return false;
    char *end;
    /* Ranks are worked out to seven decimal places. */
    *percent = round(strtod(text, &end) * 1e7) / 1e7;
    return *end == '\0' && *percent > 0 && *percent <= 100;
}

bool percentiles_add(struct percentiles *percentiles, double percent, struct error *error)
{
    size_t place = 0;
    while (place < percentiles->count && percentiles->percents[place] < percent)
        place++;
    if (place < percentiles->count && percentiles->percents[place] == percent)
        return true;
    if (percentiles->count == MAX_PERCENTILES)
        return FAIL(error, "there can be at most %d percentiles", MAX_PERCENTILES);
    for (size_t i = percentiles->count++; i > place; i--)
        percentiles->percents[i] = percentiles->percents[i - 1];
    percentiles->percents[place] = percent;
    return true;
}

bool percentiles_parse(const char *list, struct percentiles *percentiles, struct error *error)
{
    percentiles->count = 0;
    for (char *rest = xstrdup(list), *item; (item = strsep(&rest, ",")) != NULL;) {
        double percent;
        item += strspn(item, " ");
        if (!parse_percent(item + (item[0] == 'p'), &percent))
            return FAIL(error,
                        "\"%s\" is not a percentile; give numbers above 0 and up to 100, "
                        "as in 50,99,99.9",
                        item);
        if (!percentiles_add(percentiles, percent, error))
            return false;
    }
    return true;
}

bool count_supports_percentile(uint64_t count, double percent)
{
    return count >= histogram_rank(count, percent) + SUPPORTING_VALUES;
}

bool percentile_is_supported(const struct histogram *histogram, double percent)
{
    return count_supports_percentile(histogram->total, percent);
}

const struct distribution *metric_distribution(const struct run *run, struct metric metric)
{
    if (metric.of == NULL)
        return &run->measures[metric.measure];
    const struct entry *entry = match_entry(metric.of, run);
    return entry != NULL ? &entry->latency : NULL;
}

double metric_value(const struct run *run, struct metric metric)
{
    const struct distribution *distribution = metric_distribution(run, metric);
    if (distribution == NULL)
        return NAN;
    if (metric.of != NULL && metric.statistic == STATISTIC_TPS)
        return match_entry(metric.of, run)->tps;
    if (!metric_has_measure(metric))
        return metric_kind(metric)->value(run);
    if (metric.statistic == STATISTIC_MEAN)
        return distribution->mean_us / US_PER_MS;
    return distribution_percentile_us(distribution, metric.percent) / US_PER_MS;
}

static bool is_lone_spike(const struct histogram *histogram, int64_t value)
{
    uint32_t bucket = histogram_bucket(histogram->precision, value);
    return histogram_count_in(histogram, bucket) >= SUPPORTING_VALUES &&
           histogram_count_in(histogram, bucket - 1) == 0 &&
           histogram_count_in(histogram, bucket + 1) == 0;
}

static double resolution_in(const struct run *run, struct metric metric)
{
    if (metric.statistic == STATISTIC_CAPACITY)
        return run->capacity.tps * CAPACITY_TOLERANCE;
    if (!metric_has_measure(metric))
        return 0;
    if (metric.statistic == STATISTIC_MEAN)
        return run->sampling.means_rounded ? RESOLUTION_MS : 0;
    const struct histogram *histogram = &metric_distribution(run, metric)->histogram;
    if (histogram->total == 0)
        return RESOLUTION_MS;
    int64_t value = histogram_percentile(histogram, metric.percent);
    /* A run directory has single seconds in coarse buckets only. In the fine histogram of a window
     * made from those, they stand as spikes with nothing between. */
    bool is_coarse = run->sampling.coarse_windows && is_lone_spike(histogram, value);
    struct precision precision = is_coarse ? PRECISION_SLICE : histogram->precision;
    uint32_t bucket = histogram_bucket(precision, value);
    int64_t beyond_low =
        histogram_bucket_high(precision, bucket) - histogram_bucket_low(precision, bucket);
    return (double)(beyond_low + 1) * RESOLUTION_MS;
}

double metric_resolution(const struct run **runs, size_t count, struct metric metric)
{
    /* A statement can take less than the microsecond that its times are rounded to, and its
     * percentiles are kept in the coarse buckets of a slice. */
    if (metric.of != NULL && !metric.of->kind->is_script)
        return metric.statistic == STATISTIC_MEAN
                   ? RESOLUTION_MS
                   : fmax(RESOLUTION_MS,
                          metric_value(runs[0], metric) / (1 << PRECISION_SLICE.split_bits));
    double coarsest = 0;
    for (size_t i = 0; i < count; i++)
        coarsest = fmax(coarsest, resolution_in(runs[i], metric));
    return coarsest;
}

struct short_text percentile_name(double percent)
{
    return format_short("p%.10g", percent);
}

struct short_text metric_statistic_name(struct metric metric)
{
    return metric.statistic == STATISTIC_PERCENTILE ? percentile_name(metric.percent)
                                                    : format_short("%s", metric_kind(metric)->name);
}

struct short_text metric_name(struct metric metric)
{
    if (metric.measure == MEASURE_LATENCY)
        return metric_statistic_name(metric);
    return format_short("%s_%s", measure_name(metric.measure), metric_statistic_name(metric).text);
}

struct short_text metric_phrase(struct metric metric)
{
    if (!metric_has_measure(metric))
        return format_short("%s", metric_kind(metric)->phrase);
    return format_short("%s %s", metric_statistic_name(metric).text, measure_name(metric.measure));
}

bool metric_parse(const char *name, struct metric *metric, struct error *error)
{
    enum measure measure = MEASURE_LATENCY;
    const char *statistic = name;
    for (int other = 0; other < MEASURE_COUNT; other++) {
        size_t length = strlen(measure_name(other));
        if (strncmp(name, measure_name(other), length) == 0 && name[length] == '_') {
            measure = other;
            statistic = name + length + 1;
        }
    }
    struct text names = {0};
    for (int row = 0; metric_kinds[row].name != NULL; row++) {
        *metric = METRIC_OF(row);
        if (metric_has_measure(*metric))
            continue;
        if (strcmp(name, metric_kinds[row].name) == 0)
            return true;
        text_printf(&names, "%s, ", metric_kinds[row].name);
    }
    double percent;
    if (strcmp(statistic, "mean") == 0)
        *metric = METRIC_MEAN(measure);
    else if (statistic[0] == 'p' && parse_percent(statistic + 1, &percent))
        *metric = METRIC_PERCENTILE(measure, percent);
    else
        return FAIL(error,
                    "\"%s\" is not a metric; give %smean or a percentile such as p99, "
                    "the last two also after lag_, service_ or connect_",
                    name, names.data);
    return true;
}

bool metric_equals(struct metric a, struct metric b)
{
    return a.statistic == b.statistic && a.measure == b.measure && a.percent == b.percent &&
           a.of == b.of;
}

static double transactions_run(const struct run *run)
{
    int64_t ran = run->counts.transactions + (run->counts.failed > 0 ? run->counts.failed : 0);
    return ran > 0 ? (double)ran : NAN;
}

double run_client_cpu_us(const struct run *run)
{
    return (run->client_cpu.user_s + run->client_cpu.system_s) * US_PER_S / transactions_run(run);
}

double run_server_cpu_us(const struct run *run)
{
    return per_transaction(run, TRACK_SERVER_CPU) * US_PER_S;
}

struct cpu_time run_server_cpu(const struct run *run)
{
    double all_s = per_transaction(run, TRACK_SERVER_CPU) * transactions_run(run);
    double system_s = per_transaction(run, TRACK_SERVER_SYSTEM_CPU) * transactions_run(run);
    system_s = system_s > all_s ? all_s : system_s; /* it is counted more coarsely */
    return (struct cpu_time){all_s - system_s, system_s};
}

double run_wal_bytes(const struct run *run)
{
    double bytes = per_transaction(run, TRACK_WAL);
    return bytes < 1 ? 0 : bytes;
}

bool run_is_overloaded(const struct run *run)
{
    bool is_warned = run->warnings.flaws[FLAW_OVERLOADED];
    bool judged_itself = run->counts.never_started != UNKNOWN;
    if (is_warned || judged_itself || run->coverage.only_script != UNKNOWN ||
        run->counts.transactions == UNKNOWN || run->load.plan != NULL)
        return is_warned;
    struct span window = {run->coverage.from_s, run->coverage.from_s + run->coverage.duration_s};
    double up_s = span_length_s(window) - events_downtime_s(&run->events, window);
    /* The schedule is random, and its count varies by its square root. */
    double due = factor_number(run, FACTOR_RATE) * up_s;
    double done = (double)run->counts.transactions + fmax((double)run->counts.failed, 0);
    return done < KEPT_UP_SHARE * due -
                      4 * sqrt(due / (run->sampling.counts_estimated ? run->sampling.rate : 1));
}
