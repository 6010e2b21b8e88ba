/* The table of things whose time changed. It knows only names, and ratios or differences. */
#include "analyze/report/describe.h"

struct short_text format_added(double added_s)
{
    const char *sign = added_s > 0 ? "+" : added_s < 0 ? "-" : "";
    if (isnan(added_s))
        return format_short("-");
    if (fabs(added_s) < 0.9995)
        return format_short("%s%.3g ms", sign, 1000 * fabs(added_s));
    return format_short("%s%s", sign, format_duration(fabs(added_s)).text);
}

/* Whether the row alone would have a verdict, but has none among so many. */
static bool is_doubtful(const struct change_row *row)
{
    return row->verdict == NULL && row->ratio->corrected_verdict != row->ratio->verdict;
}

static void add_verdict(struct table *table, const struct change_row *row)
{
    const struct ratio *ratio = row->ratio;
    if (row->verdict != NULL)
        table_add_cell(table, row->verdict);
    else if (is_doubtful(row))
        table_add_cell(table, xformat("%s?", verdict_name(ratio->verdict)));
    else
        table_add_cell(table, verdict_name(ratio->corrected_verdict))->tone =
            verdict_tone(ratio->corrected_verdict);
}

static struct short_text format_side(const struct change_row *row, double value)
{
    return row->difference != NULL && !isnan(value) ? format_ns(value, false)
                                                    : format_figure(value);
}

char *describe_change_rows(struct document *document, const char *const headings[3],
                           const struct change_row *rows, size_t count)
{
    bool with_interval = false, with_calls = false, with_added = false, with_verdict = false;
    bool doubtful = false, of_differences = count > 0 && rows->difference != NULL;
    for (const struct change_row *row = rows; row < END_OF(rows, count); row++) {
        with_interval |=
            !isnan(row->difference != NULL ? row->difference->low : row->ratio->estimate.low);
        with_calls |= !isnan(row->calls);
        with_added |= !isnan(row->added_s);
        with_verdict |= with_interval || row->verdict != NULL;
        doubtful |= is_doubtful(row);
    }
    struct table *table = document_add_table(document, "lrrr", true);
    table->has_long_names = true;
    TABLE_ADD_ROW(table, headings[0], headings[1], headings[2],
                  of_differences ? "change" : "ratio");
    if (with_interval)
        table_add_column(table, 'r', "95% interval");
    if (of_differences)
        table_add_column(table, 'r', "share");
    if (with_calls)
        table_add_column(table, 'r', "calls");
    if (with_added)
        table_add_column(table, 'r', "added");
    if (with_verdict)
        table_add_column(table, 'l', "verdict");
    for (const struct change_row *row = rows; row < END_OF(rows, count); row++) {
        struct estimate_text text =
            of_differences ? (struct estimate_text){format_ns(row->difference->value, true),
                                                    format_ns_interval(*row->difference)}
                           : format_ratio(row->ratio->estimate);
        TABLE_ADD_ROW(table, row->name, format_side(row, row->ratio->baseline).text,
                      format_side(row, row->ratio->candidate).text, text.value.text);
        if (with_interval)
            table_add_cell(table, text.interval.text);
        if (of_differences)
            table_add_cell(table, xformat("%s%s", row->share < 0 ? "-" : "+",
                                          format_share(fabs(row->share)).text));
        if (with_calls)
            table_add_cell(table, isnan(row->calls) ? "-" : format_count(llround(row->calls)).text);
        if (with_added)
            table_add_cell(table, format_added(row->added_s).text);
        if (with_verdict)
            add_verdict(table, row);
    }
    return xstrdup(doubtful ? DOUBTFUL_KEY : "");
}
