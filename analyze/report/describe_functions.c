/* Words which of the server's functions changed, and what that does to its whole CPU time. */
#include "analyze/report/describe.h"

#define MOST_FUNCTIONS 5
#define MOST_COMPARISONS 4

char *function_title(const struct entry *function)
{
    if (function->name != NULL && same_text(function->object, SERVER_OBJECT))
        return text_printable(function->name);
    return text_printable(xformat(function->object[0] == '[' ? "%s %s" : "%s (%s)",
                                  function->name != NULL ? function->name : "unknown code",
                                  function->object));
}

const struct comparison **profiled_comparisons(const struct comparisons *all, size_t *count)
{
    const struct comparison **places = xcalloc(2 * all->count, sizeof(struct comparison *));
    for (const struct comparison *one = all->items; one < END_OF(all->items, all->count); one++)
        if (one->changes[BY_FUNCTION].count > 0)
            places[one->rank + (one->changes[BY_FUNCTION].proven > 0 ? 0 : all->count)] = one;
    *count = 0;
    for (size_t i = 0; i < 2 * all->count; i++)
        if (places[i] != NULL)
            places[(*count)++] = places[i];
    return places;
}

static void word_proven(struct text *text, const struct entry_changes *changes)
{
    struct estimate total = changes->total.estimate;
    double net = 0, gross = 0;
    for (size_t i = 0; i < changes->proven; i++) {
        net += changes->items[i].difference.value;
        gross += fabs(changes->items[i].difference.value);
    }
    bool total_changed = estimate_excludes(total, 0);
    double explained = net / total.value;
    if (changes->proven == 1)
        text_printf(text, " Only %s changed beyond chance, by %s ns %s",
                    function_title(changes->items->entry), format_ns(net, true).text,
                    format_ns_interval(changes->items->difference).text);
    else
        text_printf(text, " %zu functions changed beyond chance, together by %s ns",
                    changes->proven, format_ns(net, true).text);
    text_printf(text, ", a share of %s of a transaction",
                format_share(fabs(net) / changes->total.baseline).text);
    if (total_changed && explained >= 0.005)
        text_printf(text, ". That explains %s of the total change.",
                    explained < 1 ? xformat("%.0f%%", 100 * explained) : "all");
    else if (total_changed)
        text_add(text, ". That does not explain the total change.");
    else if (fabs(net) < gross / 4 || net < 2 * total.low || net > 2 * total.high)
        text_add(text, ". The total shows no change, so time moved between functions, as after "
                       "inlining or renaming.");
    else
        text_add(text, ". The total is too noisy to confirm that.");
}

/* To two digits. */
static struct short_text format_roughly(double ns)
{
    double step = pow(10, floor(log10(ns)) - 1);
    return format_ns(round(ns / step) * step, false);
}

static void word_nothing_proven(struct text *text, const struct entry_changes *changes)
{
    const struct entry_change *costliest = changes->items;
    for (size_t i = 0; i < changes->count; i++)
        costliest =
            changes->items[i].baseline > costliest->baseline ? &changes->items[i] : costliest;
    text_add(text, " No function changed beyond chance.");
    if (changes->least_new >= changes->total.baseline)
        text_add(text, " Too few samples or rounds were taken for any to show.");
    else
        text_printf(text,
                    " These runs would have shown a new function of about %s ns (%s), or a change "
                    "of over %s ns in the costliest, %s.",
                    format_roughly(changes->least_new).text,
                    format_share(changes->least_new / changes->total.baseline).text,
                    format_roughly(costliest->difference.high - costliest->difference.value).text,
                    function_title(costliest->entry));
}

static void add_table(struct document *document, const struct comparison *comparison)
{
    const struct entry_changes *changes = &comparison->changes[BY_FUNCTION];
    struct change_row rows[MOST_FUNCTIONS];
    struct ratio sides[MOST_FUNCTIONS];
    size_t count = 0, left_out = 0;
    for (size_t i = 0; i < changes->count; i++) {
        const struct entry_change *change = &changes->items[i];
        bool is_one_sided = change->presence != PRESENT_IN_BOTH;
        if (i >= changes->proven && !is_one_sided)
            continue;
        if (count == MOST_FUNCTIONS) {
            left_out++;
            continue;
        }
        sides[count] = change->mean;
        sides[count].baseline = change->baseline > 0 ? change->baseline : NAN;
        sides[count].candidate = change->candidate > 0 ? change->candidate : NAN;
        rows[count] =
            (struct change_row){function_title(change->entry),
                                &sides[count],
                                is_one_sided ? xformat("%s%s", entry_change_verdict(change),
                                                       i < changes->proven ? "" : ", unproven")
                                             : NULL,
                                NAN,
                                NAN,
                                &change->difference,
                                change->difference.value / changes->total.baseline};
        count++;
    }
    bool named = names_fit_headings(comparison->baseline_name, comparison->candidate_name);
    const char *headings[] = {"Function, ns", named ? comparison->baseline_name : "baseline",
                              named ? comparison->candidate_name : "value"};
    /* The sentence has all that there is to say of one function that both sides have. */
    if (count > 1 || (count == 1 && rows->verdict != NULL))
        describe_change_rows(document, headings, rows, count);
    if (left_out > 0)
        document_add(document, BLOCK_PARAGRAPH, "--json has %zu more.", left_out);
}

static void describe_one(struct document *document, const struct comparisons *all,
                         const struct comparison *comparison)
{
    const struct entry_changes *changes = &comparison->changes[BY_FUNCTION];
    struct estimate total = changes->total.estimate;
    bool has_interval = !isnan(total.low);
    struct text text = {0};
    text_printf(
        &text,
        "%s server's CPU time per transaction went from %s ns on %s to %s ns on %s: %s ns%s.",
        comparisons_are_by_cell(all) ? xformat("At %s, the", comparison->candidate->cell_text)
                                     : "The",
        format_ns(changes->total.baseline, false).text, comparison->baseline_name,
        format_ns(changes->total.candidate, false).text, comparison->candidate_name,
        format_ns(total.value, true).text,
        has_interval ? xformat(" %s", format_ns_interval(total).text) : "");
    if (changes->sampled_unlike)
        text_add(&text,
                 " The runs were not all profiled in the same way, which changes these times.");
    else if (!changes->has_kernel)
        text_add(&text, " These times and shares leave out the kernel.");
    if ((total.low > 0 && changes->typical.low > 1) ||
        (total.high < 0 && changes->typical.high < 1))
        text_printf(&text, " Functions in general take %s as long.",
                    format_bare_ratio(changes->typical.value).text);
    if (!has_interval)
        text_add(&text, " To tell which functions changed, profile each side several times.");
    else if (comparison_results_differ(comparison))
        text_add(&text, " The results differ, so no function is judged.");
    else if (changes->proven > 0)
        word_proven(&text, changes);
    else
        word_nothing_proven(&text, changes);
    document_add(document, BLOCK_PARAGRAPH, "%s", text.data);
    add_table(document, comparison);
}

void describe_function_changes(struct document *document, const struct comparisons *comparisons)
{
    size_t count, with_proven = 0;
    const struct comparison **profiled = profiled_comparisons(comparisons, &count);
    for (size_t i = 0; i < count; i++)
        with_proven += profiled[i]->changes[BY_FUNCTION].proven > 0;
    size_t shown = with_proven < MOST_COMPARISONS ? with_proven : MOST_COMPARISONS;
    shown += shown == 0 && count > 0;
    for (size_t i = 0; i < shown; i++)
        describe_one(document, comparisons, profiled[i]);
    if (with_proven > shown)
        document_add(document, BLOCK_PARAGRAPH,
                     "Functions changed in %zu more comparison%s; see --where or --json.",
                     with_proven - shown, plural(with_proven - shown));
    else if (count > shown)
        document_add(document, BLOCK_PARAGRAPH,
                     "In the other comparison%s, no function changed beyond chance.",
                     plural(count - shown));
}
