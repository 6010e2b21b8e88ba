/* Lays out the figures of comparisons in tables, with the settings that differ and a key. */
#include "analyze/report/describe.h"

/* For a side with more runs than this, only the lowest and highest values are listed. */
#define MOST_LISTED_RUNS 20
#define MOST_NAMED_ROWS 2

#define SMALL_SAMPLE_KEY " Marked *: some run has fewer than 10 values beyond it."

/* What the columns of the two sides are called. */
struct side_headings {
    const char *baseline;
    const char *candidate;
    bool are_names;
};

static struct side_headings headings_of(const struct comparison *comparison)
{
    if (!names_fit_headings(comparison->baseline_name, comparison->candidate_name))
        return (struct side_headings){"A", "B", false};
    return (struct side_headings){comparison->baseline_name, comparison->candidate_name, true};
}

static void add_introduction(struct document *document, const struct comparisons *all,
                             const struct comparison *comparison)
{
    struct side_headings headings = headings_of(comparison);
    struct text text = {0};
    text_printf(&text, "%s%s (%zu run%s) against %s%s (%zu run%s)",
                headings.are_names ? "" : "B: ", comparison->candidate_name,
                comparison->candidate_runs, plural(comparison->candidate_runs),
                headings.are_names ? "" : "A: ", comparison->baseline_name,
                comparison->baseline_runs, plural(comparison->baseline_runs));
    if (!all->across_cells && comparison->candidate->cell->count > 0)
        text_printf(&text, " at %s", comparison->candidate->cell_text);
    if (comparison->paired)
        text_add(&text, ", paired");
    document_add(document, BLOCK_HEADING, "%s", text.data);
}

static bool has_fewer_runs(const struct comparison *comparison,
                           const struct metric_comparison *compared)
{
    return compared->baseline_runs < comparison->baseline_runs ||
           compared->candidate_runs < comparison->candidate_runs;
}

static bool has_any_interval(const struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->metric_count; i++)
        if (!isnan(comparison->metrics[i].ratio.estimate.low))
            return true;
    return false;
}

static void add_metric_row(struct table *table, const struct comparison *comparison,
                           const struct metric_comparison *compared, bool judged, bool in_full)
{
    const struct ratio *ratio = &compared->ratio;
    struct estimate_text text = format_ratio(ratio->estimate);
    /* The full table has the unit of a measure in a title. */
    const char *unit =
        in_full && metric_has_measure(compared->metric) ? "" : metric_kind(compared->metric)->unit;
    struct short_text figure = in_full || metric_has_measure(compared->metric)
                                   ? metric_statistic_name(compared->metric)
                                   : metric_phrase(compared->metric);
    char *name =
        xformat("%s%s%s", joined(figure.text, ", ", unit), compared->small_sample ? "*" : "",
                has_fewer_runs(comparison, compared) ? "+" : "");
    TABLE_ADD_ROW(table, name, format_figure(ratio->baseline).text,
                  format_figure(ratio->candidate).text, text.value.text);
    if (!judged)
        return;
    table_add_cell(table, text.interval.text);
    if (in_full)
        table_add_cell(table, format_bare_ratio(ratio->worst_case).text);
    if (ratio_is_slight(ratio))
        table_add_cell(table, xformat("slightly %s", verdict_name(ratio->direction)));
    else
        table_add_cell(table, verdict_name(ratio->verdict))->tone = verdict_tone(ratio->verdict);
}

static void add_metrics(struct document *document, const struct comparison *comparison)
{
    static const char *const titles[MEASURE_COUNT] = {"Latency, ms", "Service time, ms",
                                                      "Schedule lag, ms", "Connect time, ms"};
    struct side_headings headings = headings_of(comparison);
    bool judged = has_any_interval(comparison);
    struct table *table = document_add_table(document, judged ? "lrrrrrl" : "lrrr", true);
    /* A NULL ends the row. */
    TABLE_ADD_ROW(table, "", headings.baseline, headings.candidate, "ratio",
                  judged ? "95% interval" : NULL, "worst", "verdict");
    int titled = UNKNOWN;
    for (size_t i = 0; i < comparison->metric_count; i++) {
        struct metric metric = comparison->metrics[i].metric;
        if (metric_has_measure(metric) && (int)metric.measure != titled) {
            titled = (int)metric.measure;
            TABLE_ADD_ROW(table, titles[metric.measure]);
        }
        add_metric_row(table, comparison, &comparison->metrics[i], judged, true);
    }
    enum breakdown_by by = run_script_kind(comparison->baseline->runs[0]);
    const struct entry_changes *scripts = &comparison->changes[by];
    for (size_t i = 0; i < breakdown_shown_count(by, entry_changes_shared(scripts)); i++) {
        const struct entry *script = scripts->items[i].entry;
        char *name = joined(xformat("Script %d", script->script), ", ", script->name);
        TABLE_ADD_ROW(table, xformat("%s: tps, and latency in ms", name));
        for (size_t j = 0; j < scripts->items[i].metric_count; j++)
            add_metric_row(table, comparison, &scripts->items[i].metrics[j], judged, true);
    }
}

/* The rows for one screen: the headline, the median and the tail, and of the others those that
 * changed and that these do not imply. */
static bool is_main_row(const struct comparisons *all, const struct comparison *comparison,
                        const struct metric_comparison *row)
{
    const struct metric_comparison *headline = comparison_headline(comparison);
    const struct percentiles *wanted = &all->options.in_overview;
    if (row == headline || !comparison_has_like_figures(comparison))
        return row == headline;
    bool has_changed = is_proven_change(row->ratio.verdict);
    if (!metric_has_measure(row->metric))
        return has_changed;
    if (row->metric.measure != MEASURE_LATENCY)
        return false;
    bool is_wanted = row->metric.percent == 50;
    for (size_t i = 0; i < wanted->count; i++)
        is_wanted |= row->metric.percent == wanted->percents[i];
    return (is_wanted && (!row->small_sample || all->options.asked.count > 0)) ||
           (has_changed && headline != NULL && row->ratio.verdict != headline->ratio.verdict);
}

/* `others` has the names of the rows that are left out, by verdict. */
static void add_other_rows(struct text *key, const struct words *others)
{
    for (int verdict = VERDICT_WORSE; verdict >= VERDICT_BETTER; verdict--)
        if (others[verdict].count > 0)
            text_printf(key, " Also %s: %s.", verdict_name(verdict),
                        first_few((const char *const *)others[verdict].items, others[verdict].count,
                                  MOST_NAMED_ROWS));
    size_t rest = others[VERDICT_EQUIVALENT].count + others[VERDICT_INCONCLUSIVE].count;
    if (rest > 0)
        text_printf(key, " %zu other figure%s no clear change.", rest,
                    rest == 1 ? " shows" : "s show");
}

void describe_main_rows(struct document *document, const struct comparisons *all,
                        const struct comparison *comparison, bool counts_others, struct text *key)
{
    struct side_headings headings = headings_of(comparison);
    bool judged = has_any_interval(comparison), any_is_rare = false, any_is_wide = false;
    struct table *table = document_add_table(document, judged ? "lrrrrl" : "lrrr", true);
    TABLE_ADD_ROW(table, "", headings.are_names ? headings.baseline : "baseline",
                  headings.are_names ? headings.candidate : "candidate", "ratio",
                  judged ? "95% interval" : NULL, "verdict");
    struct words others[VERDICT_COUNT] = {0};
    for (size_t i = 0; i < comparison->metric_count; i++) {
        const struct metric_comparison *row = &comparison->metrics[i];
        if (!is_main_row(all, comparison, row)) {
            words_add(&others[row->ratio.verdict], "%s", metric_phrase(row->metric).text);
            continue;
        }
        any_is_rare |= row->small_sample;
        any_is_wide |= ratio_is_too_wide(row->ratio.estimate);
        add_metric_row(table, comparison, row, judged, false);
    }
    /* Even the shortest form must not hide a loss that the answer does not imply. */
    counts_others |= others[VERDICT_WORSE].count > 0 &&
                     comparison_corrected_verdict(comparison) != VERDICT_WORSE;
    if (judged && counts_others && comparison_has_like_figures(comparison))
        add_other_rows(key, others);
    if (any_is_wide)
        text_add(key, " An interval of \"-\" is too wide to be useful.");
    if (any_is_rare)
        text_add(key, SMALL_SAMPLE_KEY);
}

static void add_runs_row(struct table *table, const char *name, const struct side *side,
                         struct metric metric)
{
    struct text list = {0};
    double lowest = NAN, highest = NAN;
    for (size_t i = 0; i < side->run_count; i++) {
        double value = metric_value(side->runs[i], metric);
        lowest = fmin(lowest, value);
        highest = fmax(highest, value);
        if (side->run_count <= MOST_LISTED_RUNS)
            list_add(&list, "%s", format_figure(value).text);
    }
    if (list.length == 0)
        text_printf(&list, "from %s to %s", format_figure(lowest).text,
                    format_figure(highest).text);
    TABLE_ADD_ROW(table, name, list.data);
}

/* Lists each run's value, so that a reader can spot an outlier or a trend. */
static void add_each_run(struct document *document, const struct comparison *comparison)
{
    if (comparison->baseline->run_count + comparison->candidate->run_count == 2)
        return;
    struct side_headings headings = headings_of(comparison);
    const struct metric_comparison *headline = comparison_headline(comparison);
    struct metric metrics[] = {METRIC_TPS, headline != NULL ? headline->metric : METRIC_TPS};
    for (size_t i = 0; i < (metric_equals(metrics[0], metrics[1]) ? 1 : 2); i++) {
        const char *unit = metric_kind(metrics[i])->unit;
        struct table *table = document_add_table(document, "ll", true);
        TABLE_ADD_ROW(table, "Each run", joined(metric_phrase(metrics[i]).text, ", ", unit));
        add_runs_row(table, headings.baseline, comparison->baseline, metrics[i]);
        add_runs_row(table, headings.candidate, comparison->candidate, metrics[i]);
    }
}

static const char *or_default(const char *setting)
{
    return setting != NULL ? setting : DEFAULT_SETTING;
}

static void add_settings(struct document *document, const struct comparison *comparison)
{
    if (comparison->setting_count == 0)
        return;
    struct side_headings headings = headings_of(comparison);
    struct table *table = document_add_table(document, "lll", true);
    bool has_setting = false, has_build = false;
    for (size_t i = 0; i < comparison->setting_count; i++)
        *(starts_with(comparison->settings[i].name, BUILD_CHECKSUM) ? &has_build : &has_setting) =
            true;
    TABLE_ADD_ROW(table,
                  !has_build    ? "Server settings that differ"
                  : has_setting ? "Builds and settings that differ"
                                : "Builds that differ",
                  headings.baseline, headings.candidate);
    for (size_t i = 0; i < comparison->setting_count; i++) {
        const struct setting_change *change = &comparison->settings[i];
        TABLE_ADD_ROW(table, change->name, or_default(change->baseline),
                      or_default(change->candidate));
    }
}

/* What the tables hold, which decides what the key must explain. */
struct comparison_key {
    bool welch;
    bool paired;
    bool noise;
    bool throttled;
    bool of_capacity;
    bool small_sample;
    bool fewer_runs;
    bool slight;
    bool waits; /* without intervals */
    size_t intervals;
};

static struct comparison_key contents_of(const struct comparisons *all)
{
    struct comparison_key contents = {0};
    for (size_t index = 0; index < all->count; index++) {
        const struct comparison *one = &all->items[index];
        contents.throttled |= one->throttled;
        contents.of_capacity |= comparison_metric(one, METRIC_CAPACITY) != NULL;
        const struct entry_changes *waits = &one->changes[BY_WAIT_EVENT];
        contents.waits |= waits->count > 0 && isnan(waits->items[0].difference.low);
        for (size_t i = 0; i < one->metric_count; i++) {
            const struct metric_comparison *compared = &one->metrics[i];
            bool repeated = compared->baseline_runs > 1 && compared->candidate_runs > 1;
            contents.welch |= repeated && !one->paired;
            contents.paired |= repeated && one->paired;
            contents.noise |= !repeated && all->options.noise > 0;
            contents.small_sample |= compared->small_sample;
            contents.slight |= ratio_is_slight(&compared->ratio);
            contents.fewer_runs |= has_fewer_runs(one, compared);
            contents.intervals += !isnan(compared->ratio.estimate.low);
        }
    }
    return contents;
}

static void add_key(struct document *document, const struct comparisons *all)
{
    struct comparison_key contents = contents_of(all);
    struct text key = {0};
    if (contents.welch || contents.paired)
        text_printf(&key, " Values are geometric means over runs, with intervals by %s%s%s.",
                    contents.welch ? "Welch's t" : "",
                    contents.welch && contents.paired ? " or " : "",
                    contents.paired ? "a t test paired by round" : "");
    if (contents.noise)
        text_printf(&key, " Intervals for single runs assume that runs vary by %g%% (--noise).",
                    100 * all->options.noise);
    if (contents.paired)
        text_printf(&key, " \"Worst\" is the worst round%s.",
                    contents.welch ? ", or without pairs the worst run against the baseline's best"
                                   : "");
    else if (contents.intervals > 0)
        text_add(&key, " \"Worst\" sets the worst run against the baseline's best.");
    if (contents.intervals > 3)
        text_add(&key, " Between equal builds, 1 row in 20 differs by chance.");
    if (contents.of_capacity)
        text_add(&key,
                 " Each side ran at its own capacity, so its latencies are for another load.");
    else if (contents.intervals > 0 && contents.throttled)
        text_add(&key, " A rate was set, so the verdict is on latency.");
    if (contents.slight)
        text_printf(&key,
                    " \"Slightly\" is a real change within the margin of %g%%, so equivalent.",
                    100 * all->options.margin);
    if (contents.waits)
        text_add(&key, " Wait events are sampled, and their changes are not tested.");
    if (contents.small_sample)
        text_add(&key, SMALL_SAMPLE_KEY);
    if (contents.fewer_runs)
        text_add(&key, " Marked +: only some of the runs have this figure.");
    document_add_sentences(document, BLOCK_PARAGRAPH, &key);
}

/* The cells of a sweep use the same servers, so the same differences are listed only once. */
static bool settings_are_new(struct name_index *shown, const struct comparison *comparison)
{
    char *key = composite_key("%zu", comparison->candidate->label_number);
    for (size_t i = 0; i < comparison->setting_count; i++) {
        const struct setting_change *change = &comparison->settings[i];
        key = composite_key("%s %s %s %s", key, change->name, change->baseline, change->candidate);
    }
    size_t number = name_index_add(shown, key);
    return shown->uses[number] == 1;
}

void describe_comparisons(struct document *document, const struct comparisons *comparisons,
                          size_t most)
{
    struct name_index settings_shown = {0};
    if (comparisons->sides->of_queries) {
        for (size_t i = 0; i < comparisons->count && !comparisons->across_cells; i++)
            if (settings_are_new(&settings_shown, &comparisons->items[i]))
                add_settings(document, &comparisons->items[i]);
        return;
    }
    bool is_alone = comparisons_are_one(comparisons);
    for (size_t i = 0; i < comparisons->count; i++) {
        const struct comparison *comparison = &comparisons->items[i];
        if (comparison->rank >= most || (comparison->metric_count == 0 && is_alone))
            continue;
        add_introduction(document, comparisons, comparison);
        if (!is_alone || !comparison->of_logs)
            describe_verdict(document, comparisons, comparison, BLOCK_PARAGRAPH);
        if (comparison->metric_count == 0)
            continue;
        /* People paste a comparison into mails on its own, so it must say what was measured. */
        char *setup =
            setup_of_sides((const struct side *[]){comparison->baseline, comparison->candidate}, 2);
        if (*setup != '\0')
            document_add(document, BLOCK_PARAGRAPH, "%s", setup);
        if (!is_alone && comparison->of_logs)
            describe_entry_changes(document, comparison, SIZE_MAX);
        add_metrics(document, comparison);
        add_each_run(document, comparison);
        for (size_t crossover = 0; crossover < comparison->crossovers.count; crossover++)
            document_add(document, BLOCK_PARAGRAPH, "%s",
                         crossover_sentence(comparison, crossover, true));
        struct side_headings headings = headings_of(comparison);
        if (!comparison->of_logs)
            describe_entry_changes(document, comparison, SIZE_MAX);
        describe_wait_changes(document, comparison, headings.baseline, headings.candidate);
        if (settings_are_new(&settings_shown, comparison))
            add_settings(document, comparison);
    }
    add_key(document, comparisons);
}
