/* Words what is particular to a series of sides, and to a sweep that grew. */
#include "analyze/report/describe.h"

#define MOST_NAMED 6

static char *list_of(const struct name_index *names)
{
    return first_few(names->names, names->count, MOST_NAMED);
}

/* A step counts if its verdict is better or worse in any cell. */
void describe_steps(struct document *document, const struct comparisons *comparisons)
{
    struct name_index steps = {0}, changes[VERDICT_COUNT] = {0};
    for (size_t i = 0; comparisons->options.steps && i < comparisons->count; i++) {
        const struct comparison *comparison = &comparisons->items[i];
        name_index_add(&steps, comparison->candidate_name);
        name_index_add(&changes[comparison_corrected_verdict(comparison)],
                       comparison->candidate_name);
    }
    if (steps.count < 2)
        return;
    const struct name_index *gains = &changes[VERDICT_BETTER], *losses = &changes[VERDICT_WORSE];
    struct text text = {0};
    text_printf(&text, "Of %zu steps, ", steps.count);
    if (losses->count > 0)
        text_printf(&text, "%s brought a loss%s", list_of(losses), gains->count ? ", and " : ".");
    if (gains->count > 0)
        text_printf(&text, "%s brought a gain.", list_of(gains));
    if (gains->count + losses->count == 0)
        text_add(&text, "none brought a proven change. Small ones can add up, which a comparison "
                        "without --steps would show.");
    document_add(document, BLOCK_VERDICT, "%s", text.data)->tone =
        tone_of_changes(losses->count, gains->count);
}

/* Each look at a result adds at most 5% to the chance of a false difference. */
char *word_extension(const struct comparison *comparisons, size_t count)
{
    int looks = 0;
    struct name_index marginal = {0};
    for (const struct comparison *one = comparisons; one < END_OF(comparisons, count); one++) {
        looks = one->looks > looks ? one->looks : looks;
        if (one->is_marginal)
            name_index_add(&marginal, one->candidate->title);
    }
    if (looks == 0)
        return NULL;
    struct text text = {0};
    text_add(&text, "The sweep was extended after its result was seen");
    text_add(&text, looks > 1
                        ? "."
                        : ", but only by new arms, which leaves each verdict as sure as before.");
    if (marginal.count > 0)
        text_printf(
            &text,
            " With %d looks at a result, chance alone finds a difference in up to %d%% of "
            "sweeps instead of 5%%. Allowing for that, the verdict on %s is inconclusive, so "
            "confirm it in a new sweep.",
            looks, looks < 20 ? 5 * looks : 100, list_of(&marginal));
    return text_take(&text);
}

void describe_growth(struct document *document, const struct comparisons *comparisons)
{
    const char *extension = word_extension(comparisons->items, comparisons->count);
    if (extension != NULL)
        document_add(document, BLOCK_PARAGRAPH, "%s", extension);
    for (size_t i = 0; i < comparisons->count; i++) {
        const struct comparison *one = &comparisons->items[i];
        if (one->bridge == NULL)
            continue;
        document_add(
            document, BLOCK_PARAGRAPH,
            "Arms that ran in different rounds, such as %s and %s, are compared through %s, "
            "which ran beside both. The figures of %s are scaled to the rounds of %s.",
            one->baseline_name, one->candidate_name, one->bridge->label, one->candidate_name,
            one->baseline_name);
        return;
    }
}
