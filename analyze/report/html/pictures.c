/* The charts of a page. */
#include "analyze/report/html/page.h"
#include "clock.h"
#include "console.h"

/* Each chart is drawn a second time for phones, where a shrunk one could not be read, as long as
 * all pictures together stay below this size. Without that, the wide one scrolls. */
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
    text_clear(&svg);
    bool drawn = chart_draw(chart, CHART_SVG, width, &svg, error);
    if (drawn)
        markup_svg(html, svg.data, xformat("%s-%d", chart->name, width));
    text_free(&svg);
    return drawn;
}

static void add_figure(struct text *html, const struct chart *chart, bool leads,
                       const struct drawings *drawings)
{
    bool has_narrow = drawings->narrow.length > 0;
    if (!leads) {
        text_add(html, "<details>");
        markup_element(html, "summary", chart->title);
    }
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
    struct chart_set charts = {0};
    for (int row = 0; row < CHART_KIND_COUNT && bytes < MAX_PICTURE_BYTES; row++) {
        struct error ignored;
        if (!charts_add(&charts, row, &request))
            continue;
        struct text *narrow = &drawings[charts.count - 1].narrow;
        /* Many panels one above the other would be too tall, so such a chart scrolls. */
        const struct chart *chart = &charts.items[charts.count - 1];
        if (chart->panel_count > MAX_NARROW_PANELS)
            continue;
        draw(chart, request.width, narrow, &ignored);
        bytes += narrow->length;
        if (bytes > MAX_PICTURE_BYTES)
            text_free(narrow);
    }
}

static void add_missing(struct text *html, const struct words *missing)
{
    if (missing->count == 0)
        return;
    text_add(html, "<details><summary>Charts that these inputs cannot support</summary><ul>\n");
    for (size_t i = 0; i < missing->count; i++)
        markup_element(html, "li", missing->items[i]);
    text_add(html, "</ul></details>\n");
}

enum {
    PLACE_FIRST,
    PLACE_OPEN,
    PLACE_FOLDED,
};

static int place_of(const struct chart_set *charts, size_t index, const char *first)
{
    if (same_text(charts->items[index].name, first))
        return PLACE_FIRST;
    return charts->leads[index] ? PLACE_OPEN : PLACE_FOLDED;
}

void markup_charts(struct text *html, const struct chart_request *request, const char *first,
                   struct warnings *warnings)
{
    int64_t start_us = clock_monotonic_us();
    struct chart_set charts = {0};
    for (int row = 0; row < CHART_KIND_COUNT; row++)
        charts_add(&charts, row, request);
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
            words_add(&charts.missing,
                      "no %s chart: it is too large for this page; pgtally plot draws it",
                      charts.items[drawn].name);
        }
        bytes += wide->length;
    }
    if (drawn == charts.count)
        add_narrow_pictures(drawings, *request, bytes);
    console_progress_clear();
    for (int place = PLACE_FIRST; place <= PLACE_FOLDED; place++)
        for (size_t i = 0; i < drawn; i++)
            if (place_of(&charts, i, first) == place && drawings[i].wide.length > 0)
                add_figure(html, &charts.items[i], place != PLACE_FOLDED, &drawings[i]);
    if (drawn < charts.count) {
        warnings_add(warnings, WARNING_NO_CHARTS, "the report lacks charts: %s", error.message);
        text_add(html, "<p class=\"text bad\">Charts are missing: ");
        markup_text(html, error.message);
        text_add(html, ".</p>\n");
    }
    add_missing(html, &charts.missing);
}
