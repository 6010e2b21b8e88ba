/* The HTML report. */
#ifndef PGTALLY_ANALYZE_REPORT_HTML_PAGE_H
#define PGTALLY_ANALYZE_REPORT_HTML_PAGE_H

#include "analyze/report/charts/charts.h"
#include "analyze/report/document.h"

/* ---- page.c ----
 * The report: one HTML page that loads nothing and runs nothing. */

struct page_request {
    const struct sides *sides;
    const struct comparisons *comparisons;
    const struct history *history; /* may be NULL; `sides` is its history_detail */
    const char *title;             /* NULL for one made from the labels */
    const char *command;           /* that makes this page, without secrets */
};

/* Runs gnuplot for the charts. The page lists `warnings`, after adding its own to them. */
char *page_html(const struct page_request *request, struct warnings *warnings) NEVER_NULL;

/* ---- markup.c ----
 * Text, documents and charts as HTML. Each function appends to `html`. */

/* Any bytes, quoted for an element or an attribute. */
void markup_text(struct text *html, const char *text);

/* <TAG>text</TAG> */
void markup_element(struct text *html, const char *tag, const char *text);

/* The document's blocks from `first` on. A long table scrolls, and what would make the page heavy
 * is left out, with a note. */
void markup_document(struct text *html, const struct document *document, size_t first);

/* An SVG file from gnuplot as an element. Its ids get a prefix, which no other picture may have. */
void markup_svg(struct text *html, const char *svg, const char *id_prefix);

#endif
