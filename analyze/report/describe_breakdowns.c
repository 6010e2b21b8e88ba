#include "analyze/report/describe.h"

#include <string.h>

/* Of a longer script, only the statements that take time are shown. JSON has them all. */
#define MOST_STATEMENTS 16
#define STATEMENT_COLUMNS 40
#define LONG_TEXT_CHARACTERS 72

#define TOP_WAIT_CHANGES 6
#define SMALLEST_WAIT_SHARE 0.005

static struct short_text rate_text(double rate)
{
    return format_fixed(rate, rate < 100 ? 1 : 0);
}

char *cut_to_columns(char *printable, size_t columns)
{
    if (text_columns(printable, strlen(printable)) <= columns)
        return printable;
    size_t length = 0;
    while (text_columns(printable, length) < columns - 3)
        length += utf8_char_length(printable + length);
    return xformat("%.*s...", (int)length, printable);
}

/* "3: SELECT ..." */
static char *statement_name(const struct entry *statement)
{
    char *sql = cut_to_columns(text_printable(statement->name + strspn(statement->name, " \t")),
                               STATEMENT_COLUMNS);
    return statement->line != UNKNOWN ? xformat("%d: %s", statement->line, sql) : sql;
}

char *shortened(const char *text, int most_characters)
{
    int shown = 0;
    for (int characters = 0; characters < most_characters; characters++)
        shown += (int)utf8_char_length(text + shown);
    return xformat("%.*s%s", shown, text, text[shown] != '\0' ? "..." : "");
}

static struct short_text figure_text(const struct entry *entry, const struct entry_column *column)
{
    switch (column->form) {
    case AS_COUNT:
        return ENTRY_FIELD(int64_t, entry, column) != UNKNOWN
                   ? format_count(ENTRY_FIELD(int64_t, entry, column))
                   : (struct short_text){"-"};
    case AS_LOST:
        return format_count(entry->failed + entry->skipped);
    case AS_MEAN:
        return format_ms(entry->latency.mean_us);
    case AS_P50:
    case AS_P99:
        return format_ms(
            distribution_percentile_us(&entry->latency, column->form == AS_P50 ? 50 : 99));
    case AS_TPS:
        return format_tps(ENTRY_FIELD(double, entry, column));
    case AS_NANOSECONDS:
        return format_ns(ENTRY_FIELD(double, entry, column), false);
    case AS_RATE:
        return rate_text(ENTRY_FIELD(double, entry, column));
    default:
        return format_share(ENTRY_FIELD(double, entry, column));
    }
}

static const char *cell_text(const struct run *run, const struct entry *entry,
                             const struct entry_column *column)
{
    switch (column->form) {
    case AS_TEXT:
        return ENTRY_FIELD(char *, entry, column) != NULL ? ENTRY_FIELD(char *, entry, column) : "";
    case AS_LONG_TEXT:
        return shortened(ENTRY_FIELD(char *, entry, column), LONG_TEXT_CHARACTERS);
    case AS_INDEX:
        return xformat("%d", ENTRY_FIELD(int, entry, column));
    case AS_SCRIPT:
        return entry->name != NULL ? xformat("%d %s", entry->script, entry->name)
                                   : xformat("%d", entry->script);
    case AS_FUNCTION:
        return function_title(entry);
    case AS_STATEMENT:
        return statement_name(entry);
    case AS_SECONDS:
        return xformat("%.6gs", round(ENTRY_FIELD(double, entry, column) * 100) / 100);
    case AS_WHEN:
        return xstrdup(format_when(run, entry->span).text);
    case AS_PERCENT:
    case AS_WHOLE_PERCENT:
        return xformat("%.*f%%", column->form == AS_PERCENT,
                       100 * ENTRY_FIELD(double, entry, column));
    case AS_MARKS:
        if (entry->has_outage)
            return "outage";
        if (entry->overloaded)
            return entry->has_backlog ? "overloaded, backlog" : "overloaded";
        return entry->is_knee ? "knee" : entry->has_backlog ? "backlog" : "";
    default:
        return xstrdup(figure_text(entry, column).text);
    }
}

static bool is_left_aligned(enum entry_form form)
{
    return form == AS_TEXT || form == AS_LONG_TEXT || form == AS_SCRIPT || form == AS_STATEMENT ||
           form == AS_SECONDS || form == AS_WHEN || form == AS_MARKS || form == AS_FUNCTION;
}

/* Adds a table of the entries that the kind shows, or returns NULL if there are none. */
static struct table *add_table(struct document *document, const struct run *run,
                               enum breakdown_by by, struct breakdown entries)
{
    if (breakdown_kinds[by].most_shown > 0)
        breakdown_sort_by_share(&entries);
    entries.count = breakdown_shown_count(by, entries.count);
    if (entries.count == 0)
        return NULL;
    const bool is_shown[] = {
        [SHOWN_ALWAYS] = true,
        [SHOWN_WITH_LOSSES] = run->counts.failed > 0 || run->counts.skipped > 0,
        [SHOWN_WITH_SHARES] = !isnan(entries.items[0].share),
    };
    const struct entry_column *columns = breakdown_kinds[by].table;
    struct table *table = document_add_table(document, "", true);
    for (const struct entry_column *column = columns; column->title != NULL; column++)
        if (is_shown[column->shown])
            table_add_column(table, is_left_aligned(column->form) ? 'l' : 'r', column->title);
    for (size_t i = 0; i < entries.count; i++) {
        table_add_row(table);
        for (const struct entry_column *column = columns; column->title != NULL; column++)
            if (is_shown[column->shown])
                table_add_cell(table, cell_text(run, &entries.items[i], column))->tone =
                    column->form == AS_MARKS && entries.items[i].overloaded ? TONE_BAD : TONE_PLAIN;
    }
    return table;
}

static void explain_steps(struct document *document, struct breakdown steps)
{
    const struct entry *knee = NULL, *highest = NULL, *first_with_backlog = NULL;
    bool has_outage = false;
    for (const struct entry *step = steps.items; step < END_OF(steps.items, steps.count); step++) {
        knee = step->is_knee ? step : knee;
        has_outage |= step->has_outage;
        if (step->overloaded && (highest == NULL || step->tps > highest->tps))
            highest = step;
        if (first_with_backlog == NULL && step->has_backlog)
            first_with_backlog = step;
    }
    struct text text = {0};
    /* The opening answer, just above a digest, has said this much. */
    bool is_news = document->part != PART_DIGEST;
    if (is_news && knee != NULL)
        text_printf(&text, " Above the knee at %s/s, latency grew faster than throughput.",
                    rate_text(knee->rate).text);
    if (is_news && highest != NULL)
        text_printf(&text, " Overloaded, it reached at most %s tps.", rate_text(highest->tps).text);
    if (is_news && knee == NULL && highest == NULL)
        text_printf(&text, " It kept up with every rate%s, and no knee shows.",
                    has_outage ? " while the server was up" : "");
    if (first_with_backlog != NULL)
        text_printf(&text,
                    " \"backlog\" marks steps whose latencies include waiting behind earlier "
                    "transactions: at least %s were waiting at %.4gs.",
                    format_count(first_with_backlog->inherited).text,
                    first_with_backlog->span.start_s);
    document_add_sentences(document, BLOCK_PARAGRAPH, &text);
}

/* A statement is always shown if it takes time. One that does not is left out if it is a
 * meta-command such as \set, or one of many. */
static bool earns_a_row(const struct entry *statement, bool takes_time, size_t statement_count)
{
    return takes_time || (statement->name[0] != '\\' && statement_count <= MOST_STATEMENTS);
}

/* `statements` are those of one script. */
static void describe_statements(struct document *document, const struct run *run,
                                struct breakdown statements, bool names_script)
{
    const struct entry *end = statements.items + statements.count;
    const struct entry *owner = statements.items;
    double total_us = 0;
    for (const struct entry *statement = statements.items; statement < end; statement++) {
        total_us += fmax(statement->latency.mean_us, 0);
        owner = statement->share > owner->share ? statement : owner;
    }
    struct breakdown shown = {0};
    for (const struct entry *statement = statements.items; statement < end; statement++) {
        bool takes_time = statement->share >= 0.01 || statement->latency.mean_us >= total_us / 100;
        if (!isnan(statement->latency.mean_us) &&
            earns_a_row(statement, takes_time, statements.count))
            *APPEND(shown.items, shown.count) = *statement;
    }
    struct table *table = add_table(document, run, BY_STATEMENT, shown);
    if (table != NULL && names_script)
        table->rows[0].cells[0].text = xformat("Statement of script %d", owner->script);
    if (shown.count > 1 && !isnan(owner->share))
        document_add(document, BLOCK_PARAGRAPH, "Line %d %s, with %.0f%% of the time of %s: %s",
                     owner->line,
                     owner->share >= 0.5 ? "owns the tail" : "has the largest part of the tail",
                     100 * owner->share,
                     run_is_throttled(run) ? "the slowest 1% by service time"
                                           : "the slowest 1% of transactions",
                     owner->name);
}

void describe_breakdown(struct document *document, const struct run *run, enum breakdown_by by)
{
    struct breakdown all = breakdown_of(run, by);
    /* The table of an only script would repeat the run's figures. */
    if (all.count < (by == BY_SCRIPT ? 2 : 1))
        return;
    if (by == BY_STATEMENT) {
        for (size_t first = 0, end = 0; first < all.count; first = end) {
            while (end < all.count && all.items[end].script == all.items[first].script)
                end++;
            describe_statements(
                document, run, (struct breakdown){.items = &all.items[first], .count = end - first},
                all.items[0].script != all.items[all.count - 1].script);
        }
        return;
    }
    struct table *table = add_table(document, run, by, all);
    size_t left_out = all.count - (table->row_count - 1);
    if (by == BY_STEP)
        explain_steps(document, all);
    else if (by == BY_ERROR && left_out > 0)
        document_add(document, BLOCK_PARAGRAPH, "--json has %zu rarer ones.", left_out);
    else if (by == BY_LOGGED_STATEMENT && left_out > 0)
        TABLE_ADD_ROW(table, "", "", "", "", "", xformat("and %zu more; --json has all", left_out));
}

void describe_wait_changes(struct document *document, const struct comparison *comparison,
                           const char *baseline, const char *candidate)
{
    const struct entry_changes *waits = &comparison->changes[BY_WAIT_EVENT];
    if (waits->count == 0)
        return;
    bool with_interval = !isnan(waits->items[0].difference.low);
    struct table *table = document_add_table(document, with_interval ? "lrrrr" : "lrrr", true);
    TABLE_ADD_ROW(table, "Share of active backends", baseline, candidate, "change",
                  with_interval ? "95% interval" : NULL);
    for (size_t i = 0; i < waits->count && table->row_count <= TOP_WAIT_CHANGES; i++) {
        const struct entry_change *wait = &waits->items[i];
        if (fmax(wait->baseline, wait->candidate) < SMALLEST_WAIT_SHARE)
            continue;
        TABLE_ADD_ROW(table, wait->entry->name, format_share(wait->baseline).text,
                      format_share(wait->candidate).text);
        double points = 100 * (wait->candidate - wait->baseline);
        table_add_cell(table, xformat("%+.1f", fabs(points) < 0.05 ? 0 : points));
        if (with_interval)
            table_add_cell(table, xformat("[%+.1f, %+.1f]", 100 * wait->difference.low,
                                          100 * wait->difference.high));
    }
    /* An event's share can rise while fewer backends are in it, if fewer are active at all. */
    TABLE_ADD_ROW(table, "(mean number active)",
                  format_fixed(side_active_backends(comparison->baseline), 2).text,
                  format_fixed(side_active_backends(comparison->candidate), 2).text, "",
                  with_interval ? "" : NULL);
}
