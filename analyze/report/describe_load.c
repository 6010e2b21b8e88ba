#include "analyze/report/describe.h"

#include <string.h>

#include "analyze/model/factor.h"
#include "analyze/stats/comparisons.h"
#include "analyze/stats/review.h"
#include "text.h"

/* JSON has them all. */
#define MOST_OUTAGES 5
#define MOST_ERRORS 8
#define MOST_STATEMENTS 16
#define STATEMENT_COLUMNS 40
#define NARROW_COLUMNS 28

static struct short_text percentile_text(const struct distribution *latency, double percent)
{
    return format_ms(distribution_percentile_us(latency, percent));
}

static struct short_text rate_text(double rate)
{
    return format_fixed(rate, rate < 100 ? 1 : 0);
}

static void explain_steps(struct document *document, const struct run *run)
{
    const struct rate_step *knee = steps_knee(run);
    const struct rate_step *highest = NULL;
    const struct rate_step *heir = NULL;
    for (size_t i = 0; i < run->load.step_count; i++) {
        const struct rate_step *step = &run->load.steps[i];
        if (step_is_overloaded(run, i) && (highest == NULL || step_tps(step) > step_tps(highest)))
            highest = step;
        if (heir == NULL && step_inherits_backlog(run, i))
            heir = step;
    }
    struct text text = {0};
    if (knee != NULL)
        text_printf(&text, " Above the knee at %s/s, latency grew faster than throughput.",
                    rate_text(knee->rate).text);
    if (highest != NULL)
        text_printf(&text, " Overloaded, it reached at most %s tps.",
                    rate_text(step_tps(highest)).text);
    if (knee == NULL && highest == NULL)
        text_add(&text, " It kept up with every rate, and no knee shows.");
    if (heir != NULL)
        text_printf(&text,
                    " A backlog was carried into each step so marked, first at least %s "
                    "transactions at %.4gs; its wait is in that step's latencies.",
                    format_count(heir->inherited).text, heir->span.start_s);
    document_add(document, BLOCK_PARAGRAPH, "%s", text.data + 1);
}

void describe_steps(struct document *document, const struct run *run)
{
    if (run->load.step_count == 0)
        return;
    bool with_losses = run->counts.failed > 0 || run->counts.skipped > 0;
    struct table *table = document_add_table(document, with_losses ? "lrrrrrl" : "lrrrrl", true);
    TABLE_ADD_ROW(table, "From", "rate", "tps", "p50 ms", "p99 ms");
    if (with_losses)
        table_add_cell(table, "lost");
    table_add_cell(table, "%s", "");
    const struct rate_step *knee = steps_knee(run);
    for (size_t i = 0; i < run->load.step_count; i++) {
        const struct rate_step *step = &run->load.steps[i];
        bool overloaded = step_is_overloaded(run, i);
        bool inherits = step_inherits_backlog(run, i);
        table_add_row(table);
        table_add_cell(table, "%.6gs", round(step->span.start_s * 100) / 100);
        table_add_cell(table, "%s", rate_text(step->rate).text);
        table_add_cell(table, "%s", rate_text(step_tps(step)).text);
        table_add_cell(table, "%s", percentile_text(&step->latency, 50).text);
        table_add_cell(table, "%s", percentile_text(&step->latency, 99).text);
        if (with_losses)
            table_add_cell(table, "%s", format_count(step->failed + step->skipped).text);
        table_add_cell(table, "%s%s%s",
                       overloaded     ? "overloaded"
                       : step == knee ? "knee"
                                      : "",
                       overloaded && inherits ? ", " : "", inherits ? "backlog" : "")
            ->tone = overloaded ? TONE_BAD : TONE_PLAIN;
    }
    explain_steps(document, run);
}

/* Finer than format_moment, unless times of day are asked for. */
static struct short_text moment_text(const struct run *run, double time_s, int decimals)
{
    struct short_text moment;
    snprintf(moment.text, sizeof moment.text, "%.*fs", decimals, time_s);
    return run->coverage.show_clock ? format_moment(run, time_s) : moment;
}

static void describe_outage(struct document *document, const struct run *run,
                            const struct outage *outage)
{
    struct text text = {0};
    text_printf(&text, "Outage of %s%.2f s, from %s", outage->ended ? "" : "at least ",
                span_length_s(outage->span), moment_text(run, outage->span.start_s, 2).text);
    if (outage->ended)
        text_printf(&text, " to %s.", moment_text(run, outage->span.end_s, 2).text);
    else
        text_add(&text, "; the server was not back by the end.");
    if (outage->host_after != NULL && !same_text(outage->host_before, outage->host_after))
        text_printf(&text, " %s served before, and %s after.", outage->host_before,
                    outage->host_after);
    else if (outage->host_before != NULL)
        text_printf(&text, " %s served before%s.", outage->host_before,
                    outage->ended ? " and after" : "");
    if (isinf(outage->recovery_s))
        text_printf(&text, " Throughput did not return to %.0f%% of its level.",
                    100 * RECOVERED_SHARE);
    else if (outage->recovery_s < 0.05)
        text_add(&text, " Throughput recovered at once.");
    else if (!isnan(outage->recovery_s))
        text_printf(&text, " Throughput recovered about %.1f s later.", outage->recovery_s);
    document_add(document, BLOCK_PARAGRAPH, "%s", text.data);
}

static void describe_outages(struct document *document, const struct run *run)
{
    size_t count;
    struct outage *outages = outages_find(run, &count);
    double others_s = 0;
    for (size_t i = 0; i < count; i++) {
        if (i < MOST_OUTAGES)
            describe_outage(document, run, &outages[i]);
        else
            others_s += span_length_s(outages[i].span);
    }
    if (count > MOST_OUTAGES)
        document_add(document, BLOCK_PARAGRAPH, "%zu more outage%s, of %.2f s in all; see --json.",
                     count - MOST_OUTAGES, plural(count - MOST_OUTAGES), others_s);
}

static struct short_text when_text(const struct run *run, struct span span)
{
    struct short_text when;
    if (span_length_s(span) < 0.1)
        snprintf(when.text, sizeof when.text, "at %.20s", moment_text(run, span.start_s, 1).text);
    else
        snprintf(when.text, sizeof when.text, "%.20s to %.20s",
                 moment_text(run, span.start_s, 1).text, moment_text(run, span.end_s, 1).text);
    return when;
}

static void describe_errors(struct document *document, const struct run *run)
{
    size_t count;
    struct event_total *errors = errors_find(run, &count);
    struct table *table = count > 0 ? document_add_table(document, "lrll", true) : NULL;
    if (table != NULL)
        TABLE_ADD_ROW(table, "Error", "count", "when", "for example");
    for (size_t i = 0; i < count && i < MOST_ERRORS; i++)
        TABLE_ADD_ROW(table, errors[i].subject, format_count(errors[i].count).text,
                      when_text(run, errors[i].span).text,
                      errors[i].text != NULL ? errors[i].text : "");
    if (count > MOST_ERRORS)
        document_add(document, BLOCK_PARAGRAPH, "--json has %zu rarer ones.", count - MOST_ERRORS);
}

void describe_failures(struct document *document, const struct run *run)
{
    describe_outages(document, run);
    struct event_total aborts = events_total(run, EVENT_ABORT, NULL);
    if (aborts.count > 0)
        document_add(document, BLOCK_PARAGRAPH, "%s of %s clients died, %s%s; the first: %s",
                     format_count(aborts.count).text,
                     format_fixed(factor_number(run, FACTOR_CLIENT), 0).text,
                     span_length_s(aborts.span) < 0.1 ? "" : "from ",
                     when_text(run, aborts.span).text, aborts.text != NULL ? aborts.text : "?")
            ->tone = TONE_BAD;
    if (!run_knows_errors(run))
        return;
    describe_errors(document, run);
    int64_t unknown = events_total(run, EVENT_ERROR, SQLSTATE_COMMIT_UNKNOWN).count;
    if (unknown > 0)
        document_add(document, BLOCK_PARAGRAPH,
                     "The outcome of %s commit%s is unknown: the server may have kept what is not "
                     "counted as a success.",
                     format_count(unknown).text, plural((size_t)unknown));
}

/* The statements of one script. */
struct statement_range {
    const struct statement *first;
    const struct statement *end;
    double mean_us; /* of all together */
};

static bool is_shown(const struct statement_range *range, const struct statement *statement)
{
    bool matters =
        statement->tail_share >= 0.01 || statement->latency.mean_us >= range->mean_us / 100;
    return !isnan(statement->latency.mean_us) &&
           (matters ||
            (statement->text[0] != '\\' && range->end - range->first <= MOST_STATEMENTS));
}

static char *name_within(const struct statement *statement, size_t columns)
{
    char *printable = text_printable(statement->text + strspn(statement->text, " \t"));
    size_t length = 0;
    while (printable[length] != '\0' && text_columns(printable, length) < columns - 3)
        length += utf8_char_length(printable + length);
    bool fits = text_columns(printable, strlen(printable)) <= columns;
    struct text name = {0};
    if (statement->line != UNKNOWN)
        text_printf(&name, "%d: ", statement->line);
    text_printf(&name, "%.*s%s", fits ? (int)strlen(printable) : (int)length, printable,
                fits ? "" : "...");
    return text_take(&name);
}

char *statement_name(const struct statement *statement)
{
    return name_within(statement, STATEMENT_COLUMNS);
}

static void name_owner(struct document *document, const struct run *run,
                       const struct statement *owner)
{
    const char *slowest =
        run_is_throttled(run) ? "the slowest 1% by service time" : "the slowest 1% of transactions";
    const char *opening =
        owner->tail_share >= 0.5 ? "owns the tail" : "has the largest part of the tail";
    document_add(document, BLOCK_PARAGRAPH, "Line %d %s, with %.0f%% of the time of %s: %s",
                 owner->line, opening, 100 * owner->tail_share, slowest, owner->text);
}

static void describe_script_statements(struct document *document, const struct run *run,
                                       const struct statement_range *range)
{
    const struct statement *owner = range->first;
    size_t shown = 0;
    for (const struct statement *statement = range->first; statement < range->end; statement++) {
        shown += is_shown(range, statement);
        owner = statement->tail_share > owner->tail_share ? statement : owner;
    }
    if (shown == 0)
        return;
    bool with_tail = !isnan(owner->tail_share);
    struct table *table = document_add_table(document, with_tail ? "lrrr" : "lr", true);
    table_add_row(table);
    if (run->statements[0].script == run->statements[run->statement_count - 1].script)
        table_add_cell(table, "Statement");
    else
        table_add_cell(table, "Statement of script %d", owner->script);
    table_add_cell(table, "mean ms");
    if (with_tail) {
        table_add_cell(table, "p99 ms");
        table_add_cell(table, "of tail");
    }
    for (const struct statement *statement = range->first; statement < range->end; statement++) {
        if (!is_shown(range, statement))
            continue;
        TABLE_ADD_ROW(table, statement_name(statement), format_ms(statement->latency.mean_us).text);
        if (with_tail) {
            table_add_cell(table, "%s", percentile_text(&statement->latency, 99).text);
            table_add_cell(table, "%.0f%%", 100 * statement->tail_share);
        }
    }
    if (with_tail && shown > 1)
        name_owner(document, run, owner);
}

void describe_statements(struct document *document, const struct run *run)
{
    for (size_t i = 0; i < run->statement_count;) {
        struct statement_range range = {.first = &run->statements[i]};
        for (; i < run->statement_count && run->statements[i].script == range.first->script; i++)
            range.mean_us += fmax(run->statements[i].latency.mean_us, 0);
        range.end = run->statements + i;
        describe_script_statements(document, run, &range);
    }
}

static void add_change_row(struct table *table, const char *name, const struct ratio *ratio,
                           bool judged)
{
    struct estimate_text text = format_ratio(ratio->estimate);
    TABLE_ADD_ROW(table, name, format_fixed(ratio->baseline, 3).text,
                  format_fixed(ratio->candidate, 3).text);
    table_add_cell(table, "%s", text.value.text)->tone = verdict_tone(ratio->verdict);
    if (judged)
        table_add_cell(table, "%s", text.interval.text);
}

/* A p99 of half a transaction's time that moved as the mean did not. */
static bool tail_is_news(const struct statement_change *change, double total_ms)
{
    return fmax(change->p99.baseline, change->p99.candidate) >= total_ms / 2 &&
           verdict_tone(change->p99.verdict) != TONE_PLAIN &&
           change->p99.verdict != change->mean.verdict;
}

void describe_statement_changes(struct document *document, const struct comparison *comparison,
                                const struct compare_options *options, const char *baseline,
                                const char *candidate)
{
    size_t count;
    struct statement_change *changes = statement_changes(comparison, options, &count);
    double total_ms = 0;
    bool judged = false;
    for (size_t i = 0; i < count; i++) {
        total_ms += fmax(changes[i].mean.baseline, changes[i].mean.candidate);
        judged = judged || !isnan(changes[i].mean.estimate.low);
    }
    struct table *table = NULL;
    int titled = UNKNOWN;
    for (size_t i = 0; i < count; i++) {
        const struct statement_change *change = &changes[i];
        bool matters = fmax(change->mean.baseline, change->mean.candidate) >= total_ms / 100;
        if (!matters && (change->statement->text[0] == '\\' || count > MOST_STATEMENTS))
            continue;
        if (table == NULL) {
            table = document_add_table(document, judged ? "lrrrr" : "lrrr", true);
            TABLE_ADD_ROW(table, "Statement, mean ms", baseline, candidate, "ratio",
                          judged ? "95% interval" : NULL);
        }
        if (changes[0].statement->script != changes[count - 1].statement->script &&
            change->statement->script != titled) {
            titled = change->statement->script;
            table_add_row(table);
            table_add_cell(table, "Script %d", titled);
        }
        char *name = name_within(change->statement, judged ? NARROW_COLUMNS : STATEMENT_COLUMNS);
        add_change_row(table, name, &change->mean, judged);
        if (tail_is_news(change, total_ms))
            add_change_row(table, "its p99", &change->p99, judged);
    }
}
