/* Words which scripts and statements got slower: their tables, and the sentence on the worst. */
#include <string.h>

#include "analyze/report/describe.h"

#define MOST_LOGGED_CHANGES 10
#define MOST_SCRIPT_CHANGES 16
#define MOST_FINDINGS 5

/* A name takes one line of the page if it can, and otherwise two. */
#define LINE_COLUMNS 66
#define NAME_COLUMNS 124

/* So much of the list of columns is kept when a long statement loses the rest of it. */
#define LIST_BYTES 20

/* Generated SQL starts with a long list of columns, and what tells it apart comes after that:
 * "SELECT o.id, ... FROM orders o WHERE o.customer = ?". */
static char *abridged_sql(const char *sql, size_t columns)
{
    char *text = text_printable(sql + strspn(sql, " \t"));
    size_t line = columns < LINE_COLUMNS ? columns : LINE_COLUMNS;
    const char *from = strcasestr(text, " FROM ");
    if (text_columns(text, strlen(text)) > line && from != NULL && from - text > 2 * LIST_BYTES) {
        const char *space = memrchr(text, ' ', LIST_BYTES);
        text = xformat("%.*s ...%s", space != NULL ? (int)(space - text) : 0, text, from);
    }
    return cut_to_columns(text, columns);
}

static bool is_kind(const struct match *match, enum breakdown_by by)
{
    return match->kind == &breakdown_kinds[by];
}

char *entry_title(const struct match *match, size_t columns)
{
    const struct entry *entry = match->first;
    if (is_kind(match, BY_SCRIPT))
        return joined(xformat("Script %d", entry->script), ", ", entry->name);
    char *sql = abridged_sql(entry->name, columns);
    if (is_kind(match, BY_LOGGED_STATEMENT))
        return xformat("%d: %s", entry->script, sql);
    char *title = entry->line != UNKNOWN ? xformat("%d: %s", entry->line, sql) : sql;
    return match->runs[0]->breakdowns[BY_SCRIPT].count > 1
               ? xformat("Script %d, %s%s", entry->script, entry->line != UNKNOWN ? "line " : "",
                         title)
               : title;
}

/* What some changes come to. */
struct change_totals {
    size_t worse, better, added, vanished, judged;
    double added_s;
    const struct entry_change *worst;   /* of those that are worse, the one that added most */
    const struct entry_change *largest; /* the same of all */
};

static struct change_totals totals_of(const struct entry_change *const *changes, size_t count)
{
    struct change_totals totals = {0};
    for (size_t i = 0; i < count; i++) {
        const struct entry_change *change = changes[i];
        bool is_worse = change->mean.corrected_verdict == VERDICT_WORSE;
        totals.worse += is_worse;
        totals.better += change->mean.corrected_verdict == VERDICT_BETTER;
        totals.added += change->presence == PRESENT_NEW;
        totals.vanished += change->presence == PRESENT_VANISHED;
        totals.judged += !isnan(change->mean.estimate.low);
        totals.added_s += change->added_s;
        if (is_worse && (totals.worst == NULL || change->added_s > totals.worst->added_s))
            totals.worst = change;
        if (change->added_s > (totals.largest != NULL ? totals.largest->added_s : 0))
            totals.largest = change;
    }
    return totals;
}

/* "2 faster, 1 new", or NULL. */
static char *word_counts(const struct change_totals *totals, bool with_worse)
{
    const size_t counts[] = {with_worse ? totals->worse : 0, totals->better, totals->added,
                             totals->vanished};
    static const char *const words[] = {"slower", "faster", "new", "vanished"};
    struct text list = {0};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (counts[i] > 0)
            list_add(&list, "%zu %s", counts[i], words[i]);
    return list.data;
}

static void add_change(struct text *text, const char *opening, const struct entry_change *change)
{
    const struct ratio *mean = &change->mean;
    text_printf(text, " %s \"%s\", which ", opening, entry_title(change->match, LINE_COLUMNS));
    if (change->presence == PRESENT_NEW)
        text_add(text, "is new and ");
    else if (change->presence == PRESENT_IN_BOTH)
        text_printf(text, "went from %s to %s ms (%s)%s", format_figure(mean->baseline).text,
                    format_figure(mean->candidate).text, format_ratio(mean->estimate).value.text,
                    isnan(change->added_s) ? "." : " and ");
    if (!isnan(change->added_s))
        text_printf(text, "added %s.", format_added(change->added_s).text + 1);
}

enum tone word_logged_changes(struct text *text, const struct comparison *comparison)
{
    const struct entry_changes *changes = &comparison->changes[BY_LOGGED_STATEMENT];
    struct change_totals totals =
        totals_of(entry_changes_ranked(changes, SIZE_MAX), changes->count);
    if (totals.worse > 0)
        text_printf(text, "%zu of %zu statement%s got slower", totals.worse, changes->count,
                    plural(changes->count));
    else if (totals.judged > 0 && changes->count == 1)
        text_add(text, "The statement is not proven to be slower");
    else if (totals.judged > 0)
        text_printf(text, "Of %zu statements, none is proven to be slower", changes->count);
    else
        text_add(text, "There is too little to tell whether a statement got slower");
    text_printf(text, " in %s than in %s", comparison->candidate_name, comparison->baseline_name);
    char *others = word_counts(&totals, false);
    text_add(text, others != NULL ? xformat(" (%s).", others) : ".");
    if (totals.worst != NULL)
        add_change(text, "The worst is", totals.worst);
    if (totals.largest != NULL && totals.largest != totals.worst)
        add_change(text,
                   totals.largest->presence == PRESENT_IN_BOTH
                       ? "The largest rise, though it may be chance, is in"
                       : "The largest rise is in",
                   totals.largest);
    return totals.worse > 0 ? TONE_BAD : TONE_PLAIN;
}

void word_worst_entry(struct text *text, const struct comparison *comparison)
{
    static const enum breakdown_by finest_first[] = {BY_STATEMENT, BY_SCRIPT};
    for (size_t i = 0; i < COUNT_OF(finest_first); i++) {
        const struct entry_changes *changes = &comparison->changes[finest_first[i]];
        struct change_totals totals =
            totals_of(entry_changes_ranked(changes, SIZE_MAX), changes->count);
        if (totals.worst != NULL && changes->count > 1) {
            add_change(text, "The worst slowdown is in", totals.worst);
            return;
        }
    }
}

void word_gate_findings(struct name_index *notes, const struct gate_result *result, bool names_side)
{
    char *gate = joined(result->gate->expression, " for ", names_side ? result->side->title : "");
    for (enum gate_outcome outcome = GATE_FAILED; outcome > GATE_PASSED; outcome--) {
        struct words names = {0};
        for (size_t i = 0; i < result->finding_count; i++)
            if (result->findings[i].outcome == outcome)
                words_add(&names, "\"%s\" (%s)",
                          entry_title(result->findings[i].match, LINE_COLUMNS),
                          result->findings[i].reason);
        if (names.count > 0)
            name_index_add(notes, xformat("%s is %s %s.", gate,
                                          outcome == GATE_FAILED ? "broken by" : "undecided for",
                                          first_few((const char *const *)names.items, names.count,
                                                    MOST_FINDINGS)));
    }
    if (result->excused > 0 && result->outcome == GATE_PASSED)
        name_index_add(
            notes,
            xformat(
                "%s leaves %zu undecided, since the time at stake in each is within the margin.",
                gate, result->excused));
}

static double larger_ms(const struct ratio *ratio)
{
    return fmax(ratio->baseline, ratio->candidate);
}

/* Leaves out what has no time, and meta-commands such as \set that take under 1% of it. */
static struct entry_changes worth_a_row(const struct entry_changes *all, enum breakdown_by by,
                                        double *total_ms)
{
    for (size_t i = 0; i < all->count; i++)
        *total_ms += fmax(larger_ms(&all->items[i].mean), 0);
    struct entry_changes kept = {0};
    for (size_t i = 0; i < all->count; i++) {
        const struct entry_change *change = &all->items[i];
        bool is_meta = by == BY_STATEMENT && change->entry->name[0] == '\\';
        if (larger_ms(&change->mean) >= (is_meta ? *total_ms / 100 : 0))
            *APPEND(kept.items, kept.count) = *change;
    }
    return kept;
}

/* A statement's p99 is shown if it is at least half of a transaction's time, has changed, and has
 * another verdict than the mean. */
static const struct ratio *telling_p99(const struct entry_change *change, double total_ms)
{
    if (change->match->kind->is_script || change->metric_count < 2)
        return NULL;
    const struct ratio *p99 = &change->metrics[1].ratio;
    bool tells = larger_ms(p99) >= total_ms / 2 && is_proven_change(p99->verdict) &&
                 p99->verdict != change->mean.verdict;
    return tells ? p99 : NULL;
}

static struct change_row row_of(const struct entry_change *change, bool any_is_judged)
{
    static const char *const presences[] = {
        [PRESENT_NEW] = "new",        [PRESENT_VANISHED] = "vanished",
        [PRESENT_MAYBE_NEW] = "new*", [PRESENT_MAYBE_VANISHED] = "vanished*",
        [PRESENT_UNNAMED] = "-",
    };
    bool is_logged = is_kind(change->match, BY_LOGGED_STATEMENT);
    const char *verdict = presences[change->presence];
    if (verdict == NULL && is_logged && any_is_judged && isnan(change->mean.estimate.low))
        verdict = "too rare";
    return (struct change_row){entry_title(change->match, NAME_COLUMNS), &change->mean, verdict,
                               is_logged ? change->calls : NAN, .added_s = change->added_s};
}

static void add_left_out(struct text *key, const struct entry_change *const *changes, size_t count)
{
    struct change_totals totals = totals_of(changes, count);
    char *counts = word_counts(&totals, true);
    text_printf(key, " Not shown: %zu more%s", count,
                counts != NULL ? xformat(" (%s)", counts) : "");
    if (!isnan(totals.added_s))
        text_printf(key, ", with %s in all", format_added(totals.added_s).text);
    text_add(key, "; --json has each.");
}

/* Nothing is proven of it, and it moved at most 1% of the time that the largest change did. */
static bool is_noise(const struct entry_change *change, double largest_s)
{
    return change->presence == PRESENT_IN_BOTH && fabs(change->added_s) <= largest_s / 100 &&
           !is_proven_change(change->mean.corrected_verdict);
}

/* A run's only script or statement says what the whole comparison says. */
static bool tells_apart(const struct entry_change *change, size_t count)
{
    return count > 1 && (change->presence != PRESENT_IN_BOTH ||
                         is_proven_change(change->mean.corrected_verdict));
}

struct shown_changes changes_shown(const struct comparison *comparison, enum breakdown_by by,
                                   size_t most)
{
    size_t longest = by == BY_LOGGED_STATEMENT ? MOST_LOGGED_CHANGES : MOST_SCRIPT_CHANGES;
    bool only_changed = most <= DIGEST_CHANGES && by != BY_LOGGED_STATEMENT;
    most = most < longest ? most : longest;
    double total_ms = 0, largest_s = 0;
    struct entry_changes changes = worth_a_row(&comparison->changes[by], by, &total_ms);
    struct shown_changes shown = {entry_changes_ranked(&changes, most), 0, changes.count, total_ms};
    for (size_t i = 0; i < shown.total; i++)
        largest_s = fmax(largest_s, fabs(shown.items[i]->added_s));
    for (size_t i = 0; i < shown.total && i < most; i++) {
        const struct entry_change *change = shown.items[i];
        if ((shown.total > most && is_noise(change, largest_s)) ||
            (only_changed && !tells_apart(change, shown.total)))
            continue;
        shown.items[i] = shown.items[shown.count];
        shown.items[shown.count++] = change;
    }
    return shown;
}

static void add_table(struct document *document, const struct comparison *comparison,
                      enum breakdown_by by, size_t most, bool *is_explained)
{
    struct shown_changes shown = changes_shown(comparison, by, most);
    if (shown.count == 0)
        return;
    const struct entry_change **ranked = shown.items;
    bool judged = totals_of(ranked, shown.total).judged > 0, in_doubt = false;
    struct change_row *rows = NULL;
    size_t row_count = 0;
    for (size_t i = 0; i < shown.count; i++) {
        *APPEND(rows, row_count) = row_of(ranked[i], judged);
        in_doubt |= ranked[i]->presence == PRESENT_MAYBE_NEW ||
                    ranked[i]->presence == PRESENT_MAYBE_VANISHED;
        const struct ratio *p99 = telling_p99(ranked[i], shown.total_ms);
        if (p99 != NULL)
            *APPEND(rows, row_count) =
                (struct change_row){"its p99", p99, NULL, NAN, .added_s = NAN};
    }
    const char *headings[] = {by == BY_SCRIPT ? "Script, mean ms" : "Statement, mean ms",
                              comparison->baseline_name, comparison->candidate_name};
    /* Only the heading of a comparison's block says what A and B are. */
    bool has_letters = !comparison->of_logs && document->part == PART_DETAIL;
    if (!names_fit_headings(headings[1], headings[2])) {
        headings[1] = has_letters ? "A" : "before";
        headings[2] = has_letters ? "B" : "after";
    }
    char *marks = describe_change_rows(document, headings, rows, row_count);

    struct text key = {0};
    if (shown.count < shown.total)
        add_left_out(&key, ranked + shown.count, shown.total - shown.count);
    if (!*is_explained)
        text_printf(
            &key, " \"Added\" is how much longer all its calls took than they would have before%s.",
            comparison->candidate->run_count > 1 ? ", in an average run" : "");
    *is_explained = true;
    text_add(&key, marks);
    if (in_doubt)
        text_add(&key, " Marked *: it may be among the statements that the other log had no room "
                       "to name.");
    if (judged && comparison->changes[by].within_logs)
        text_add(&key, " Intervals come from the variation within each log, so they describe these "
                       "two periods, and not why they differ.");
    document_add_sentences(document, BLOCK_PARAGRAPH, &key);
}

void describe_entry_changes(struct document *document, const struct comparison *comparison,
                            size_t most)
{
    static const enum breakdown_by kinds[] = {BY_LOGGED_STATEMENT, BY_SCRIPT, BY_STATEMENT};
    bool is_explained = false;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        add_table(document, comparison, kinds[i], most, &is_explained);
}
