/* Runs in Prometheus's text format, for node_exporter's textfile collector. That refuses
 * timestamps, and each metric's lines must stand together. */
#include "analyze/model/factor.h"
#include "analyze/report/export.h"
#include "redact.h"

static char *run_label(const struct run *run)
{
    struct text label = {0};
    text_add(&label, "run=\"");
    for (const char *c = utf8_repaired(redact_message(run_name(run))); *c != '\0'; c++) {
        if (*c == '\\' || *c == '"' || *c == '\n')
            text_add_char(&label, '\\');
        text_add_char(&label, (char)(*c == '\n' ? 'n' : *c));
    }
    text_add_char(&label, '"');
    return text_take(&label);
}

struct metric_family {
    const char *name;
    const char *type;
    const char *help;
    struct text lines;
};

/* What is not known gets no line. */
static void add_sample(struct metric_family *family, const char *suffix, const char *labels,
                       double value)
{
    if (isnan(value))
        return;
    if (family->lines.length == 0)
        text_printf(&family->lines, "# HELP pgtally_%s %s\n# TYPE pgtally_%s %s\n", family->name,
                    family->help, family->name, family->type);
    text_printf(&family->lines, "pgtally_%s%s{%s} %.15g\n", family->name, suffix, labels, value);
}

/* The bounds are the same for all runs, so that Prometheus can add their buckets. */
static void add_histogram(struct metric_family *family, const char *label,
                          const struct distribution *distribution)
{
    static const double bounds_us[] = {25,  50,  100,   250, 500, 1e3,   2.5e3, 5e3, 1e4, 25e3,
                                       5e4, 1e5, 2.5e5, 5e5, 1e6, 2.5e6, 5e6,   1e7, 6e7};
    double total = (double)distribution->histogram.total, below = 0;
    struct bucket_walk walk = {.distribution = distribution};
    bool has_bucket = bucket_walk_on(&walk);
    for (size_t i = 0; i < COUNT_OF(bounds_us); i++) {
        for (; has_bucket && walk.middle_us <= bounds_us[i]; has_bucket = bucket_walk_on(&walk))
            below = (double)walk.seen;
        add_sample(family, "_bucket", xformat("%s,le=\"%g\"", label, bounds_us[i] / US_PER_S),
                   below);
    }
    add_sample(family, "_bucket", xformat("%s,le=\"+Inf\"", label), total);
    add_sample(family, "_sum", label, total > 0 ? total * distribution->mean_us / US_PER_S : 0);
    add_sample(family, "_count", label, total);
}

enum {
    ALIVE,
    COMPLETE,
    ELAPSED,
    PLANNED,
    SUCCEEDED,
    FAILED,
    SKIPPED,
    RETRIES,
    LATENCY,
    LAG
};

static void add_run(struct metric_family *families, const struct run *run)
{
    const char *label = run_label(run);
    const double values[LATENCY] = {
        [ALIVE] = run_is_advancing(run),
        [COMPLETE] = run_is_complete(run),
        [ELAPSED] = run->coverage.duration_s,
        [PLANNED] = factor_number(run, FACTOR_TIME),
        [SUCCEEDED] = count_to_double(run->counts.transactions),
        [FAILED] = count_to_double(run->counts.failed),
        [SKIPPED] = count_to_double(run->counts.skipped),
        [RETRIES] = count_to_double(run->counts.retries),
    };
    for (size_t i = 0; i < COUNT_OF(values); i++)
        add_sample(&families[i], "", label, values[i]);
    if (run->measures[MEASURE_LATENCY].histogram.total > 0 || run->counts.transactions == 0)
        add_histogram(&families[LATENCY], label, &run->measures[MEASURE_LATENCY]);
    if (run->measures[MEASURE_LAG].histogram.total > 0)
        add_histogram(&families[LAG], label, &run->measures[MEASURE_LAG]);
}

char *metrics_text(const struct runs *runs)
{
    struct metric_family families[] = {
        [ALIVE] = {"alive", "gauge", "1 while the runner lives and writes.", {0}},
        [COMPLETE] = {"complete", "gauge", "1 if the run went as planned to its end.", {0}},
        [ELAPSED] = {"elapsed_seconds", "gauge", "The time that these figures cover.", {0}},
        [PLANNED] = {"planned_seconds", "gauge", "The run's planned duration.", {0}},
        [SUCCEEDED] = {"transactions_total", "counter", "Transactions that succeeded.", {0}},
        [FAILED] = {"failed_total", "counter", "Transactions that failed.", {0}},
        [SKIPPED] = {"skipped_total", "counter", "Transactions skipped for being late.", {0}},
        [RETRIES] = {"retries_total", "counter", "Tries that were repeated after an error.", {0}},
        [LATENCY] = {"latency_seconds", "histogram", "Latency of successes, lag included.", {0}},
        [LAG] = {"lag_seconds", "histogram", "How long after its due time a success began.", {0}},
    };
    for (size_t i = 0; i < runs->count; i++)
        add_run(families, &runs->items[i]);
    struct text text = {0};
    for (size_t i = 0; i < COUNT_OF(families); i++)
        text_add(&text, families[i].lines.length > 0 ? families[i].lines.data : "");
    return text_take(&text);
}
