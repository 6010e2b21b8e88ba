/* Words a history: its changes, largest first, with those that cells share said once. */
#include <stdlib.h>

#include "analyze/report/describe.h"

#define MOST_FINDINGS 4
#define MOST_NAMED 3

struct finding {
    const struct history_series *series;
    const struct level_change *change;
    size_t earliest, latest; /* among the history's labels */
    bool is_said;
};

static double size_of(const struct finding *finding)
{
    return fabs(log(finding->change->ratio.value));
}

static int by_falling_size(const void *left, const void *right)
{
    return ORDER_OF(size_of(right), size_of(left));
}

static bool are_one_change(const struct finding *a, const struct finding *b)
{
    return a->series != b->series && a->change->is_drift == b->change->is_drift &&
           metric_equals(a->series->metric, b->series->metric) &&
           (a->change->ratio.value > 1) == (b->change->ratio.value > 1) &&
           a->earliest <= b->latest && b->earliest <= a->latest;
}

char *history_subject(const struct history *history, const struct history_series *series)
{
    return joined(metric_phrase(series->metric).text, " against ", history->baseline);
}

static char *word_level(const struct history *history, const struct history_series *series,
                        size_t place)
{
    double level = series->levels.fitted[place];
    if (history->baseline != NULL)
        return xformat("%.3fx", level);
    return joined(format_grouped(level).text, " ",
                  metric_equals(series->metric, METRIC_TPS) ? "tps"
                                                            : metric_kind(series->metric)->unit);
}

static void note_difference(struct words *notes, const char *whose, const char *name,
                            const char *old, const char *new)
{
    if (old != NULL && new != NULL && strcmp(old, new) != 0)
        words_add(notes, "%s%s went from %s to %s", whose, name, old, new);
}

/* The program under test is expected to change at every point, but a baseline's is not. */
static void note_settings(struct words *notes, const struct side *old, const struct side *new,
                          bool of_baseline)
{
    size_t count;
    const struct setting_change *changes = setting_changes(old, new, &count);
    for (size_t i = 0; i < count; i++)
        if (starts_with(changes[i].name, BUILD_CHECKSUM)) {
            if (of_baseline)
                words_add(notes, "the baseline is another build (%s)", changes[i].name);
        } else
            note_difference(notes, of_baseline ? "the baseline's " : "", changes[i].name,
                            changes[i].baseline ? changes[i].baseline : "the default",
                            changes[i].candidate ? changes[i].candidate : "the default");
}

static void word_setup_changes(struct text *text, const struct history *history,
                               const struct history_point *old, const struct history_point *new)
{
    const struct provenance *a = &old->side->runs[0]->provenance;
    const struct provenance *b = &new->side->runs[0]->provenance;
    struct words notes = {0};
    note_difference(&notes, "the ", "host", a->host, b->host);
    note_difference(&notes, "the ", "machine", a->machine, b->machine);
    note_difference(&notes, "the ", "client", a->program, b->program);
    note_settings(&notes, old->side, new->side, false);
    if (old->baseline != NULL && new->baseline != NULL)
        note_settings(&notes, old->baseline, new->baseline, true);
    struct warnings mismatches = {0};
    struct side before = *old->side, after = *new->side;
    before.label = history->labels[old->number];
    after.label = history->labels[new->number];
    mismatches_between(&before, &after, &history->sides->runs->pooled, &mismatches);
    if (mismatches.count > 0)
        words_add(&notes, "%s", mismatches.items[0].message);
    if (notes.count > 0)
        text_printf(text, " The set-up changed there too: %s.",
                    first_few((const char *const *)notes.items, notes.count, MOST_NAMED));
}

/* `largest` gives the figures, and `sharpest` the place, of a change that so many cells share. */
static void describe_finding(struct document *document, const struct history *history,
                             const struct finding *largest, const struct finding *sharpest,
                             size_t cells)
{
    const struct history_series *series = largest->series;
    const struct level_change *change = largest->change;
    bool rose = change->ratio.value > 1;
    struct text text = {0};
    text_printf(
        &text, "%s %s %.1f%% (%.1f%% to %.1f%%) between %s and %s, from %s to %s",
        history_subject(history, series),
        change->is_drift ? (rose ? "drifted up" : "drifted down") : (rose ? "rose" : "fell"),
        100 * fabs(change->ratio.value - 1),
        100 * (rose ? change->ratio.low - 1 : 1 - change->ratio.high),
        100 * (rose ? change->ratio.high - 1 : 1 - change->ratio.low),
        history_label(history, sharpest->series, sharpest->change->after),
        history_label(history, sharpest->series, sharpest->change->place),
        word_level(history, series, change->after), word_level(history, series, change->place));
    if (history->series_count > 1)
        text_printf(&text, " at %s", pairs_text(series->cell));
    if (cells > 1)
        text_printf(&text, ", the most of the %zu cells that share this change", cells);
    text_add(&text, ".");
    if (!change->is_drift && sharpest->earliest < sharpest->latest)
        text_printf(&text,
                    " That place is uncertain: the new level may have begun as early as %s or as "
                    "late as %s.",
                    history->labels[sharpest->earliest], history->labels[sharpest->latest]);
    const struct level_change *at = sharpest->change;
    const struct history_point *points = sharpest->series->points;
    word_setup_changes(&text, history, &points[at->is_drift ? at->after : at->earliest - 1],
                       &points[at->latest]);
    document_add(document, BLOCK_VERDICT, "%s", text.data)->tone =
        rose == metric_kind(series->metric)->higher_is_better ? TONE_GOOD : TONE_BAD;
}

/* Returns how many changes there are, with a shared one counted once. */
static size_t describe_findings(struct document *document, const struct history *history)
{
    struct finding *all = NULL;
    size_t count = 0, distinct = 0;
    for (size_t i = 0; i < history->series_count; i++) {
        const struct history_series *series = &history->series[i];
        for (size_t j = 0; j < series->levels.change_count; j++) {
            const struct level_change *change = &series->levels.changes[j];
            *APPEND(all, count) =
                (struct finding){series, change, series->points[change->earliest].number,
                                 series->points[change->latest].number, false};
        }
    }
    if (count > 0)
        qsort(all, count, sizeof *all, by_falling_size);
    for (size_t i = 0; i < count; i++) {
        if (all[i].is_said)
            continue;
        const struct finding *sharpest = &all[i];
        struct name_index cells = {0};
        name_index_add(&cells, pairs_text(all[i].series->cell));
        for (struct finding *other = &all[i + 1]; other < all + count; other++) {
            if (other->is_said || !are_one_change(&all[i], other))
                continue;
            other->is_said = true;
            name_index_add(&cells, pairs_text(other->series->cell));
            if (!other->change->is_drift &&
                other->latest - other->earliest < sharpest->latest - sharpest->earliest)
                sharpest = other;
        }
        if (distinct++ < MOST_FINDINGS)
            describe_finding(document, history, &all[i], sharpest, cells.count);
    }
    return distinct;
}

/* The geometric mean of the fresh points as a ratio to their level; 1 if there are none. */
static double fresh_ratio(const struct history_series *series)
{
    double ratio = 1;
    for (size_t i = series->count - series->levels.fresh; i < series->count; i++)
        ratio *= pow(series->points[i].value / series->levels.fitted[i],
                     1 / (double)series->levels.fresh);
    return ratio;
}

/* Words the largest departure for the worse, or for the better, and tells whether there is one. */
static bool describe_fresh(struct document *document, const struct history *history, bool better)
{
    const struct history_series *most = NULL;
    size_t cells = 0;
    for (const struct history_series *series = history->series;
         series < END_OF(history->series, history->series_count); series++) {
        double ratio = fresh_ratio(series);
        if (series->levels.fresh == 0 ||
            series->points[series->count - 1].number + 1 < history->label_count ||
            ((ratio > 1) == metric_kind(series->metric)->higher_is_better) != better)
            continue;
        if (cells++ == 0 || fabs(log(ratio)) > fabs(log(fresh_ratio(most))))
            most = series;
    }
    if (most == NULL)
        return false;
    struct text text = {0};
    text_printf(
        &text, "In the %s, %s is %.1f%% %s its level of %s",
        most->levels.fresh > 1 ? xformat("last %zu points", most->levels.fresh) : "newest point",
        history_subject(history, most), 100 * fabs(fresh_ratio(most) - 1),
        fresh_ratio(most) > 1 ? "above" : "below", word_level(history, most, most->count - 1));
    if (history->series_count > 1)
        text_printf(&text, " at %s", pairs_text(most->cell));
    if (cells > 1)
        text_printf(&text, ", the most of %zu such cells", cells);
    text_printf(&text, ". It takes %d such points in a row to confirm a change.", SHORTEST_LEVEL);
    size_t first = most->count - most->levels.fresh;
    word_setup_changes(&text, history, &most->points[first - 1], &most->points[first]);
    document_add(document, BLOCK_VERDICT, "%s", text.data)->tone = better ? TONE_GOOD : TONE_BAD;
    return true;
}

static void describe_no_change(struct document *document, const struct history *history)
{
    const struct history_series *series = history->series;
    const char *verdict = history->label_count < 2 * (size_t)SHORTEST_LEVEL
                              ? "There are too few points to find a change"
                              : "No lasting change was found";
    if (history->series_count > 1)
        document_add(document, BLOCK_VERDICT, "%s in any cell.", verdict);
    else
        document_add(document, BLOCK_VERDICT, "%s: %s is about %s.", verdict,
                     history_subject(history, series), word_level(history, series, 0));
}

static void word_outliers(struct text *text, const struct history *history)
{
    bool *is_outlier = xcalloc(history->label_count, sizeof *is_outlier);
    for (size_t i = 0; i < history->series_count; i++)
        for (size_t j = 0; j < history->series[i].count - history->series[i].levels.fresh; j++)
            is_outlier[history->series[i].points[j].number] |=
                history->series[i].levels.is_outlier[j];
    struct name_index labels = {0};
    for (size_t i = history->label_count; i-- > 0;)
        if (is_outlier[i])
            name_index_add(&labels, history->labels[i]);
    word_names(text, "Outliers, which count as no change:", &labels, MOST_NAMED);
}

void describe_history(struct document *document, const struct history *history,
                      const struct gate_results *gates)
{
    if (history->lacks_order)
        document_add(document, BLOCK_VERDICT,
                     "The points are probably out of order: their names look like commit hashes, "
                     "and the inputs do not tell when they ran. Put a date or a number before each "
                     "name.")
            ->tone = TONE_BAD;
    bool has_fresh = describe_fresh(document, history, false);
    size_t changes = describe_findings(document, history);
    has_fresh |= describe_fresh(document, history, true);
    if (changes == 0 && !has_fresh)
        describe_no_change(document, history);
    else if (changes > MOST_FINDINGS)
        document_add(document, BLOCK_PARAGRAPH,
                     "These are the largest of %zu changes; pgtally trend --json lists all.",
                     changes);
    describe_gates(document, gates);
    if (gates->gate_count > 0 && gates->count == 0)
        document_add(document, BLOCK_PARAGRAPH,
                     "No gate can pass: the newest points have nothing to judge.");
    struct text text = {0};
    if (history->label_count == 1)
        text_printf(&text, " The history has 1 point, %s", history->labels[0]);
    else
        text_printf(&text, " The history has %s points, from %s to %s",
                    format_count((int64_t)history->label_count).text, history->labels[0],
                    history->labels[history->label_count - 1]);
    if (history->series_count > 1)
        text_printf(&text, ", in %zu cells", history->series_count);
    double *noises = xcalloc(history->series_count, sizeof *noises);
    for (size_t i = 0; i < history->series_count; i++)
        noises[i] = history->series[i].levels.noise;
    double noise = usual_of(noises, history->series_count, 0).median;
    if (!isnan(noise))
        text_printf(&text, ", and a point usually strays by about %.2g%%", 100 * noise);
    text_add(&text, changes > 0 ? ". The ranges in brackets are 95% intervals." : ".");
    word_outliers(&text, history);
    word_names(&text, "Left out as incomplete:", &history->left_out, MOST_NAMED);
    document_add_sentences(document, BLOCK_PARAGRAPH, &text);
}
