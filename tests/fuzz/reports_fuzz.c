/* A gate or percentile list on the first line, then saved output, whose runs go to two sides in
 * turn. However wild the figures, every report must print them and the text must fit its page. */
#include <stdlib.h>
#include <string.h>

#include "analyze/assemble/assemble.h"
#include "analyze/report/describe.h"
#include "analyze/report/export.h"
#include "analyze/report/json.h"
#include "analyze/stats/review.h"
#include "tests/fuzz/in_context.h"
#include "tests/unit/analyze/readers/feed.h"

static void check_text(const struct document *document)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    document_print_text(document, out);
    fclose(out);
    for (const char *line = text; *line != '\0'; line += strcspn(line, "\n") + 1)
        if (text_columns(line, strcspn(line, "\n")) > 72)
            abort();
    free(text);
}

static void report(const struct runs *runs, const struct compare_options *options,
                   const struct gates *gates)
{
    struct sides sides = sides_group(runs);
    struct comparisons comparisons = comparisons_of(&sides, options);
    struct gate_results results = gates_check(gates, &comparisons);
    struct gate_results none = {0};
    struct document document = {0};
    for (size_t i = 0; i < runs->count; i++)
        describe_run(&document, &runs->items[i], &options->percentiles);
    describe_cells(&document, &sides, &PERCENTILES_IN_OVERVIEW);
    describe_answer(&document, &comparisons);
    describe_gates(&document, &results);
    if (comparisons.count > 0) {
        describe_digest(&document, &comparisons);
        describe_mail(&document, &comparisons);
        describe_details(&document, &comparisons, SIZE_MAX);
    }
    document_fold_caveats(&document);
    check_text(&document);

    FILE *out = fopen("/dev/null", "w");
    document_print_markdown(&document, out);
    document.audience = AUDIENCE_TERMINAL;
    document_cut_long_tables(&document, 1);
    check_text(&document);
    document_print_markdown(&document, out);
    summary_print_json(&sides, &none, &options->percentiles, out);
    if (comparisons.count > 0)
        comparisons_print_json(&comparisons, &results, &comparisons.warnings, out);
    export_series(runs, &(struct export_options){2, options->percentiles, MEASURE_LATENCY}, out,
                  &(struct error){""});
    fclose(out);
}

static int fuzz(const uint8_t *data, size_t size)
{
    char *first_line = xstrndup((const char *)data, size);
    first_line[strcspn(first_line, "\n")] = '\0';
    struct error error;
    struct gate gate;
    struct gates gates = {&gate, gate_parse(first_line, &gate, &error)};
    struct compare_options options = COMPARE_OPTIONS_DEFAULT;
    percentiles_parse(first_line, &options.percentiles, &error);
    options.noise = size % 2 == 0 ? 0 : 0.05;

    struct runs runs = {0};
    struct feed feed = {.rest = (const char *)data, .rest_length = size};
    if (feed_saved(feed, &INPUT_OPTIONS_DEFAULT, &runs, &error)) {
        for (size_t i = 0; i < runs.count; i++) {
            xfree(runs.items[i].label);
            runs.items[i].label = xstrdup(i % 2 == 0 ? "baseline" : first_line);
        }
        cells_assign(&runs);
        runs_review(&runs, &options.percentiles);
        report(&runs, &options, &gates);
    }
    runs_free(&runs);
    xfree(first_line);
    return 0;
}
