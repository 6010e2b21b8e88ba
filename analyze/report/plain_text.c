/* Renders a document as plain text. */
#include <stdlib.h>
#include <string.h>

#include "analyze/report/columns.h"
#include "analyze/report/document.h"
#include "console.h"
#include "text.h"

#define PAGE_COLUMNS 72

/* A column of words is not squeezed below this until the gaps have been. */
#define COMFORTABLE_COLUMNS 14

struct page {
    FILE *out;
    bool colour;
};

struct layout {
    const char *alignment;
    size_t count;
    size_t *widths;
    size_t gap;
};

static size_t columns_of(const char *raw)
{
    char *text = text_printable(raw);
    size_t columns = text_columns(text, strlen(text));
    free(text);
    return columns;
}

static const char *colour_of(enum tone tone)
{
    return tone == TONE_GOOD ? "1;32" : tone == TONE_BAD ? "1;31" : NULL;
}

static void print_piece(const struct page *page, const char *text, size_t length,
                        const char *colour)
{
    if (page->colour && colour != NULL)
        fprintf(page->out, "\033[%sm%.*s\033[0m", colour, (int)length, text);
    else
        fwrite(text, 1, length, page->out);
}

static void print_paragraph(const struct page *page, const char *raw, const char *colour)
{
    char *text = text_printable(raw);
    for (const char *rest = text; *rest != '\0';) {
        const char *line = rest;
        print_piece(page, line, text_take_line(&rest, PAGE_COLUMNS), colour);
        fputc('\n', page->out);
    }
    free(text);
}

static void print_heading(const struct page *page, const char *raw)
{
    print_paragraph(page, raw, "1");
    size_t columns = columns_of(raw);
    for (size_t i = 0; i < columns && i < PAGE_COLUMNS; i++)
        fputc('=', page->out);
    fputc('\n', page->out);
}

static bool is_title(const struct table *table, const struct table_row *row)
{
    return row->count == 1 && strlen(table->alignment) > 1;
}

static size_t widest_cell(const struct table *table, size_t column)
{
    size_t widest = 0;
    for (size_t i = 0; i < table->row_count; i++) {
        const struct table_row *row = &table->rows[i];
        if (column < row->count && !is_title(table, row)) {
            size_t columns = columns_of(row->cells[column].text);
            widest = columns > widest ? columns : widest;
        }
    }
    return widest;
}

static bool overflows(const struct layout *layout)
{
    size_t columns = layout->gap * (layout->count - 1);
    for (size_t i = 0; i < layout->count; i++)
        columns += layout->widths[i];
    return columns > PAGE_COLUMNS;
}

/* Narrows the widest columns that have one of `alignments`, though not below `least`. */
static void squeeze(struct layout *layout, const char *alignments, size_t least)
{
    while (overflows(layout)) {
        size_t *widest = &least;
        for (size_t i = 0; i < layout->count; i++)
            if (strchr(alignments, layout->alignment[i]) != NULL && layout->widths[i] > *widest)
                widest = &layout->widths[i];
        if (widest == &least)
            return;
        --*widest;
    }
}

/* A table that is too wide wraps its words first and its numbers last. */
static struct layout layout_of(const struct table *table)
{
    struct layout layout = {table->alignment, strlen(table->alignment), NULL, 2};
    layout.widths = xcalloc(layout.count, sizeof *layout.widths);
    for (size_t i = 0; i < layout.count; i++)
        layout.widths[i] = widest_cell(table, i);
    squeeze(&layout, "l", COMFORTABLE_COLUMNS);
    if (overflows(&layout))
        layout.gap = 1;
    squeeze(&layout, "l", COMFORTABLE_COLUMNS / 2);
    squeeze(&layout, "lr", 2);
    return layout;
}

/* Prints the next line of each cell, and tells whether any has more. */
static bool print_row_line(const struct page *page, const struct layout *layout,
                           const struct table_row *row, const char **rests)
{
    size_t spaces = 0;
    bool more = false;
    for (size_t i = 0; i < row->count; i++) {
        const char *line = rests[i];
        size_t length = text_take_line(&rests[i], layout->widths[i]);
        size_t columns = text_columns(line, length);
        size_t padding = layout->widths[i] > columns ? layout->widths[i] - columns : 0;
        spaces += layout->alignment[i] == 'r' ? padding : 0;
        if (length > 0) {
            fprintf(page->out, "%*s", (int)spaces, "");
            print_piece(page, line, length, colour_of(row->cells[i].tone));
            spaces = 0;
        }
        spaces += layout->gap + (layout->alignment[i] == 'r' ? 0 : padding);
        more = more || *rests[i] != '\0';
    }
    fputc('\n', page->out);
    return more;
}

static void print_row(const struct page *page, const struct layout *layout,
                      const struct table_row *row)
{
    char **texts = xcalloc(row->count, sizeof *texts);
    const char **rests = xcalloc(row->count, sizeof *rests);
    for (size_t i = 0; i < row->count; i++)
        rests[i] = texts[i] = text_printable(row->cells[i].text);
    while (print_row_line(page, layout, row, rests))
        continue;
    for (size_t i = 0; i < row->count; i++)
        free(texts[i]);
    free(texts);
    free(rests);
}

static void print_table(const struct page *page, const struct table *table)
{
    struct layout layout = layout_of(table);
    for (size_t i = 0; i < table->row_count; i++) {
        const struct table_row *row = &table->rows[i];
        if (!is_title(table, row)) {
            print_row(page, &layout, row);
            continue;
        }
        if (i > table->has_header)
            fputc('\n', page->out);
        print_paragraph(page, row->cells[0].text, NULL);
    }
    free(layout.widths);
}

void document_print_text(const struct document *document, FILE *out)
{
    const struct page page = {out, console_has_colour(out)};
    for (size_t i = 0; i < document->count; i++) {
        const struct block *block = &document->blocks[i];
        if (i > 0 && block[-1].kind != BLOCK_HEADING)
            fputc('\n', out);
        if (block->kind == BLOCK_HEADING)
            print_heading(&page, block->text);
        else if (block->kind == BLOCK_TABLE)
            print_table(&page, &block->table);
        else
            print_paragraph(&page, block->text, colour_of(block->tone));
    }
}
