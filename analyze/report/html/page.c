#include "analyze/report/html/page.h"

#include "analyze/report/describe.h"
#include "clock.h"
#include "console.h"

#define MAX_OPEN_WARNINGS 4
#define MAX_TITLE_LABELS 4
#define MAX_OPEN_VERDICTS 4
#define MAX_ASSUMPTIONS 3 /* under the verdict; all are among the warnings */

/* Beyond the overview, the page shows only this much of a large experiment. */
#define MAX_CELLS_IN_FOCUS 6
#define MAX_SIDES_IN_FOCUS 18
#define MAX_RUNS_IN_FOCUS 24
#define MAX_SECTION_BYTES 200000

/* Each chart is drawn a second time for phones, where the wide picture would be too small to read.
 * Once all pictures together reach this size, the wide picture scrolls instead. */
#define MAX_PICTURE_BYTES 1700000

/* A chart that would take the pictures beyond this is left out. */
#define MAX_WIDE_BYTES 2800000
#define MAX_NARROW_PANELS 12

struct drawings {
    struct text wide;
    struct text narrow;
};

static bool draw(const struct chart *chart, int width, struct text *html, struct error *error)
{
    struct text svg = {0};
    text_clear(&svg); /* gives it a string, even if gnuplot prints nothing */
    bool drawn = chart_draw(chart, CHART_SVG, width, &svg, error);
    if (drawn)
        markup_svg(html, svg.data, xformat("%s-%d", chart->name, width));
    text_free(&svg);
    return drawn;
}

static void open_fold(struct text *html, const char *summary, bool open)
{
    text_add(html, open ? "<details open>" : "<details>");
    markup_element(html, "summary", summary);
}

static void add_figure(struct text *html, const struct chart *chart, bool leads,
                       const struct drawings *drawings)
{
    bool has_narrow = drawings->narrow.length > 0;
    if (!leads)
        open_fold(html, chart->title, false);
    text_printf(html, "<figure id=\"%s\" aria-label=\"", chart->name);
    markup_text(html, chart->title);
    text_printf(html, "\">\n<div class=\"%s\">%s</div>\n", has_narrow ? "wide" : "scrolls",
                drawings->wide.data);
    if (has_narrow)
        text_printf(html, "<div class=\"narrow\">%s</div>\n", drawings->narrow.data);
    text_add(html, leads ? "</figure>\n" : "</figure></details>\n");
}

static void add_narrow_pictures(struct drawings *drawings, struct chart_request request,
                                size_t bytes)
{
    request.width = CHART_NARROW_WIDTH;
    struct chart_set charts = charts_all(&request);
    for (size_t i = 0; i < charts.count && bytes < MAX_PICTURE_BYTES; i++) {
        struct error ignored;
        struct text *narrow = &drawings[i].narrow;
        /* Many panels one above the other would be too tall, so such a chart scrolls. */
        const struct chart *chart = &charts.items[i];
        if (chart->panel_count > MAX_NARROW_PANELS)
            continue;
        draw(chart, request.width, narrow, &ignored);
        bytes += narrow->length;
        if (bytes > MAX_PICTURE_BYTES)
            text_free(narrow);
    }
}

static void add_missing(struct text *html, const struct pairs *missing)
{
    if (missing->count == 0)
        return;
    text_add(html, "<details><summary>Charts that these inputs cannot support</summary><ul>\n");
    for (size_t i = 0; i < missing->count; i++)
        markup_element(html, "li", missing->items[i].value);
    text_add(html, "</ul></details>\n");
}

/* Runs gnuplot and appends every chart that applies, folded unless it answers the question. What
 * could not be drawn is said on the page, and in `warnings` if gnuplot is to blame. */
static void add_charts(struct text *html, const struct chart_request *request,
                       struct warnings *warnings)
{
    int64_t start_us = clock_monotonic_us();
    struct chart_set charts = charts_all(request);
    struct drawings drawings[CHART_KIND_COUNT] = {0};
    struct error error;
    size_t drawn = 0;
    size_t bytes = 0;
    for (; drawn < charts.count; drawn++) {
        console_progress("drawing", (double)drawn / (double)charts.count,
                         (double)(clock_monotonic_us() - start_us) / US_PER_S);
        struct text *wide = &drawings[drawn].wide;
        if (!draw(&charts.items[drawn], request->width, wide, &error))
            break;
        if (bytes + wide->length > MAX_WIDE_BYTES) {
            text_free(wide);
            const char *name = charts.items[drawn].name;
            pairs_set(
                &charts.missing, name,
                xformat("no %s chart: it is too large for this page; pgtally plot draws it", name));
        }
        bytes += wide->length;
    }
    if (drawn == charts.count)
        add_narrow_pictures(drawings, *request, bytes);
    console_progress_clear();
    for (size_t i = 0; i < drawn; i++)
        if (drawings[i].wide.length > 0)
            add_figure(html, &charts.items[i], i < charts.answer_count, &drawings[i]);
    if (drawn < charts.count) {
        warnings_add(warnings, WARNING_NO_CHARTS, "the report lacks charts: %s", error.message);
        text_add(html, "<p class=\"text bad\">Charts are missing: ");
        markup_text(html, error.message);
        text_add(html, ".</p>\n");
    }
    add_missing(html, &charts.missing);
}

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n"
    "<style>\n"
    "body{font:16px/1.5 system-ui,sans-serif;color:#222;background:#fff;max-width:900px;"
    "margin:0 auto;padding:16px 16px 48px;overflow-wrap:break-word}\n"
    "h1{font-size:1.6em;line-height:1.25;margin:.6em 0;white-space:pre-line}\n"
    "h2{font-size:1.25em;margin:1.8em 0 .6em;border-bottom:1px solid #ddd}\n"
    "h3{font-size:1em;margin:1.4em 0 .4em}\n"
    "nav{display:flex;flex-wrap:wrap;gap:0 1.2em;font-size:.9em}a{color:#0072b2}\n"
    ".verdict{font-size:1.08em;margin:.6em 0;padding:.7em 1em;background:#f3f3f3;"
    "border-left:5px solid #8c8c8c}\n"
    ".verdict.good{background:#e8f5f0;border-color:#009e73}\n"
    ".verdict.bad{background:#fceee4;border-color:#d55e00}\n"
    "td.good{color:#00694c;font-weight:600}td.bad,.text.bad{color:#a84400;font-weight:600}\n"
    ".table{overflow-x:auto;margin:.8em 0}.long{max-height:32em;overflow-y:auto}\n"
    ".long tr:first-child th{position:sticky;top:0}\n"
    "table{border-collapse:collapse;font-size:.9em;font-variant-numeric:tabular-nums}\n"
    "td,th{padding:.2em .6em;border-bottom:1px solid #e6e6e6;vertical-align:top}\n"
    "th{background:#f6f6f6}.l{text-align:left}.r{text-align:right;white-space:nowrap}\n"
    "figure{margin:0 0 1.6em;break-inside:avoid}svg{display:block;width:100%;height:auto}\n"
    "svg image{image-rendering:pixelated}.narrow{display:none}.scrolls{overflow-x:auto}\n"
    "details details{margin-left:1em}details{margin:.5em 0}\n"
    "summary{cursor:pointer;font-weight:600}\n"
    "pre{font-size:.82em;background:#f6f6f6;padding:.8em;white-space:pre-wrap}\n"
    "footer{margin-top:3em;color:#595959;font-size:.85em}\n"
    "@media screen and (max-width:600px){body{padding:8px 10px}table{font-size:.78em}"
    "td,th{padding:.2em .35em}.wide{display:none}.narrow{display:block}"
    "tr.narrow{display:table-row}tr.narrow>*{border:0}"
    ".scrolls svg{min-width:720px}}\n"
    "</style>\n";

static char *default_title(const struct page_request *request)
{
    const struct history *history = request->history;
    const struct sides *sides = request->sides;
    if (history != NULL && history->label_count > 1)
        return xformat("%s to %s", history->labels[0], history->labels[history->label_count - 1]);
    if (sides->label_count > MAX_TITLE_LABELS)
        return xformat("%s vs. %zu others", sides->items[0].label, sides->label_count - 1);
    char *title = "";
    for (size_t i = 0, named = 0; i < sides->count; i++) {
        if (sides->items[i].label_number != named)
            continue;
        title = joined(title, " vs. ", sides->items[i].label);
        named++;
    }
    return title;
}

/* Empties the document. */
static void flush(struct text *html, struct document *document)
{
    markup_document(html, document, 0);
    *document = (struct document){0};
}

/* Empties the document. */
static void flush_folded(struct text *html, const char *summary, struct document *document)
{
    open_fold(html, summary, false);
    flush(html, document);
    text_add(html, "</details>\n");
}

struct focus {
    bool *sides; /* whether each is in it */
    size_t side_count;
    size_t comparison_count;
    size_t cells[MAX_CELLS_IN_FOCUS];
    size_t cell_count;
};

/* False if there is no more room. */
static bool focus_on(struct focus *focus, const struct sides *sides, const struct side *side)
{
    size_t cell = 0;
    while (cell < focus->cell_count && focus->cells[cell] != side->cell_number)
        cell++;
    bool *chosen =
        &focus->sides[sides_find(sides, side->label_number, side->cell_number) - sides->items];
    if (!*chosen && (cell == MAX_CELLS_IN_FOCUS || focus->side_count == MAX_SIDES_IN_FOCUS))
        return false;
    if (cell == focus->cell_count)
        focus->cells[focus->cell_count++] = side->cell_number;
    focus->side_count += !*chosen;
    return *chosen = true;
}

/* The sides of the comparisons that matter most, and then any others that there is room for. */
static struct focus choose_focus(const struct page_request *request)
{
    const struct sides *sides = request->sides;
    const struct comparisons *all = request->comparisons;
    struct focus focus = {.sides = xcalloc(sides->count, sizeof(bool))};
    const struct comparison **ranked = xcalloc(all->count, sizeof(struct comparison *));
    for (size_t i = 0; i < all->count; i++)
        ranked[all->items[i].rank] = &all->items[i];
    while (focus.comparison_count < all->count &&
           focus_on(&focus, sides, ranked[focus.comparison_count]->baseline) &&
           focus_on(&focus, sides, ranked[focus.comparison_count]->candidate))
        focus.comparison_count++;
    for (size_t i = 0; i < sides->count; i++)
        focus_on(&focus, sides, sides->by_cell[i]);
    return focus;
}

/* Assumptions about the inputs affect every figure and chart, so they are shown at the top. */
static void describe_assumptions(struct document *document, const struct warnings *warnings)
{
    for (size_t i = 0, shown = 0; i < warnings->count && shown < MAX_ASSUMPTIONS; i++) {
        if (warnings->items[i].code != WARNING_ASSUMED)
            continue;
        document_add(document, BLOCK_PARAGRAPH, "%s.", warnings->items[i].message)->tone = TONE_BAD;
        shown++;
    }
}

static void add_verdict(struct text *html, const struct page_request *request,
                        const struct warnings *warnings)
{
    const struct sides *sides = request->sides;
    struct document document = {0};
    bool compares = request->history == NULL && request->comparisons->count > 0;
    if (request->history != NULL) {
        describe_history(&document, request->history, &(struct gate_results){0});
        if (history_newest_sweep(request->history) != NULL)
            document_add(&document, BLOCK_PARAGRAPH,
                         "After the first chart, this page shows only the newest sweep, %s.",
                         history_newest_sweep(request->history));
    } else if (compares) {
        describe_answer(&document, request->comparisons);
    } else {
        describe_opening(&document, sides);
        if (sides->cell_count > 1)
            describe_cells(&document, sides, &request->comparisons->options.in_overview);
    }
    describe_assumptions(&document, warnings);
    if (compares)
        describe_digest(&document, request->comparisons);
    size_t verdicts = 0;
    for (size_t i = 0; i < document.count; i++)
        verdicts += document.blocks[i].kind == BLOCK_VERDICT;
    text_add(html, verdicts > MAX_OPEN_VERDICTS ? "<div class=\"long\">" : "<div>");
    flush(html, &document);
    text_add(html, "</div>\n");
}

static bool is_in_focus(const struct sides *sides, const struct focus *focus, const struct run *run)
{
    for (size_t i = 0; i < sides->count; i++)
        if (focus->sides[i] && same_text(sides->items[i].label, run->label) &&
            pairs_equal(sides->items[i].cell, &run->design.cell))
            return true;
    return false;
}

static void add_runs(struct text *html, const struct page_request *request,
                     const struct focus *focus)
{
    const struct runs *runs = request->sides->runs;
    bool is_alone = runs->count == 1;
    if (!is_alone)
        open_fold(html, "Each run", false);
    size_t limit = html->length + MAX_SECTION_BYTES;
    size_t shown = 0;
    for (size_t i = 0; i < runs->count && shown < MAX_RUNS_IN_FOCUS && html->length < limit; i++) {
        if (runs->count > MAX_RUNS_IN_FOCUS && !is_in_focus(request->sides, focus, &runs->items[i]))
            continue;
        struct document document = {0};
        describe_run(&document, &runs->items[i], &request->comparisons->options.percentiles);
        open_fold(html, document.blocks[0].text, is_alone);
        markup_document(html, &document, 1);
        text_add(html, "</details>\n");
        shown++;
    }
    if (shown < runs->count)
        text_printf(html, "<p>These are %zu of %zu runs; pgtally export runs lists all.</p>\n",
                    shown, runs->count);
    if (!is_alone)
        text_add(html, "</details>\n");
}

static void add_tables(struct text *html, const struct page_request *request,
                       const struct focus *focus)
{
    const struct comparisons *all = request->comparisons;
    struct document document = {0};
    text_add(html, "<h2 id=\"figures\">Figures</h2>\n");
    if (all->count > 0) {
        document_begin(&document, PART_DETAIL);
        describe_details(&document, all,
                         all->sides->of_queries ? SIZE_MAX : focus->comparison_count);
        flush(html, &document);
    }
    if (all->count > 0 && request->sides->cell_count > 1) {
        describe_cells(&document, request->sides, &all->options.in_overview);
        flush_folded(html, "Each cell", &document);
    }
    add_runs(html, request, focus);
}

/* Returns false, and adds nothing, if none is worth showing. */
static bool add_warnings(struct text *html, const struct warnings *warnings)
{
    struct document document = {0};
    describe_warnings(&document, warnings);
    if (document.count == 0)
        return false;
    text_add(html, "<h2 id=\"warnings\">Warnings</h2>\n");
    size_t rows = document.blocks[0].table.row_count; /* with the header; 0 if all are notes */
    if (rows > MAX_OPEN_WARNINGS + 1)
        flush_folded(html, xformat("%zu warnings", rows - 1), &document);
    else
        flush(html, &document);
    return true;
}

static void add_setting(struct table *table, const char *name, const char *value)
{
    if (value != NULL)
        TABLE_ADD_ROW(table, name, value);
}

static void add_pairs(struct table *table, const struct pairs *pairs)
{
    for (size_t i = 0; i < pairs->count; i++)
        add_setting(table, pairs->items[i].name, pairs->items[i].value);
}

/* A side's runs should all have the same settings, so those of the first are shown. */
static void add_side_settings(struct text *html, const struct side *side)
{
    const struct run *run = side->runs[0];
    open_fold(html, joined(side->label, ", ", side->cell_text), false);
    struct document document = {0};
    struct table *table = document_add_table(&document, "ll", false);
    add_setting(table, "Input", run->source);
    add_setting(table, "Program", run->provenance.program);
    add_setting(table, "Client host", run->provenance.host);
    add_setting(table, "Server", run->provenance.server_version);
    add_pairs(table, &run->provenance.server_build);
    if (run->provenance.server_settings.count > 0)
        TABLE_ADD_ROW(table, "Set in the configuration");
    add_pairs(table, &run->provenance.server_settings);
    if (run->provenance.server_version == NULL)
        document_add(&document, BLOCK_PARAGRAPH, "This input does not tell the server's settings.");
    if (run->provenance.query != NULL)
        document_add(&document, BLOCK_PARAGRAPH,
                     "The query may hold real values, so a checksum stands for its text.");
    flush(html, &document);
    if (run->provenance.scripts != NULL)
        markup_element(html, "pre", run->provenance.scripts);
    text_add(html, "</details>\n");
}

static bool shares_settings(const struct side *a, const struct side *b)
{
    const struct provenance *first = &a->runs[0]->provenance;
    const struct provenance *second = &b->runs[0]->provenance;
    return a->label_number == b->label_number && same_text(first->scripts, second->scripts) &&
           pairs_equal(&first->server_settings, &second->server_settings);
}

/* A label's further cells are shown only if their settings or scripts differ. */
static void add_settings(struct text *html, const struct sides *sides, const struct focus *focus)
{
    open_fold(html, "Settings", false);
    size_t limit = html->length + MAX_SECTION_BYTES;
    for (size_t i = 0; i < sides->count && html->length < limit; i++) {
        bool is_new = focus->sides[i];
        for (size_t earlier = 0; is_new && earlier < i; earlier++)
            is_new = !focus->sides[earlier] ||
                     !shares_settings(&sides->items[earlier], &sides->items[i]);
        if (is_new)
            add_side_settings(html, &sides->items[i]);
    }
    text_add(html, "</details>\n");
}

static void add_commands(struct text *html, const struct page_request *request)
{
    text_add(html, "<h2 id=\"commands\">Commands</h2>\n");
    markup_element(html, "p", "This page was made with:");
    struct document document = {0};
    document_add_command(&document, request->command);
    describe_provenance(&document, request->sides);
    flush(html, &document);
}

char *page_html(const struct page_request *request, struct warnings *warnings)
{
    struct text charts = {0};
    text_add(&charts, "<h2 id=\"charts\">Charts</h2>\n");
    struct focus focus = choose_focus(request);
    struct chart_request wanted = {request->sides, request->comparisons, .width = CHART_WIDTH,
                                   .in_focus = focus.sides, .history = request->history};
    add_charts(&charts, &wanted, warnings);
    if (focus.side_count < request->sides->count)
        text_printf(&charts, "<p>The detailed charts and figures cover only %s.</p>\n",
                    request->comparisons->count > 0 ? "the cells and sides that changed most"
                                                    : "the first cells and sides");
    bool has_warnings = add_warnings(&charts, warnings);

    struct text html = {0};
    const char *title = request->title != NULL ? request->title : default_title(request);
    text_add(&html, head);
    markup_element(&html, "title", title);
    text_add(&html, "</head>\n<body>\n");
    markup_element(&html, "h1", title);
    add_verdict(&html, request, warnings);
    text_printf(&html,
                "<nav><a href=\"#charts\">Charts</a> %s<a href=\"#figures\">Figures</a> "
                "<a href=\"#commands\">Commands</a></nav>\n",
                has_warnings ? "<a href=\"#warnings\">Warnings</a> " : "");
    text_add(&html, charts.data);
    add_tables(&html, request, &focus);
    add_settings(&html, request->sides, &focus);
    add_commands(&html, request);
    text_add(&html, "<footer>Made by pgtally " PGTALLY_VERSION ".</footer>\n</body>\n</html>\n");
    return text_take(&html);
}
