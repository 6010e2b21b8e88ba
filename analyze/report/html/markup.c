#include "analyze/report/html/page.h"

#define MAX_DOCUMENT_BYTES 300000
#define MAX_TEXT_BYTES 20000
#define MAX_UNSCROLLED_ROWS 30

static const char *const tone_classes[] = {
    [TONE_PLAIN] = "", [TONE_GOOD] = " good", [TONE_BAD] = " bad"};

static void add_text(struct text *html, const char *text, size_t most_bytes)
{
    static const char special[] = "&<>\"'";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
    char *valid = utf8_repaired(text);
    for (const char *c = valid; *c != '\0'; c++) {
        if ((size_t)(c - valid) >= most_bytes && utf8_char_length(c) > 0) {
            text_add(html, "&hellip;");
            break;
        }
        const char *found = strchr(special, *c);
        if (found != NULL)
            text_add(html, entities[found - special]);
        else if (((unsigned char)*c < 0x20 && *c != '\n' && *c != '\t') || *c == 0x7f)
            text_printf(html, "\\x%02x", (unsigned)*c);
        else
            text_add_char(html, *c);
    }
    xfree(valid);
}

void markup_text(struct text *html, const char *text)
{
    add_text(html, text, MAX_TEXT_BYTES);
}

void markup_element(struct text *html, const char *tag, const char *text)
{
    text_printf(html, "<%s>", tag);
    markup_text(html, text);
    text_printf(html, "</%s>\n", tag);
}

/* A browser would collapse the spaces in advice to paste, unless its element keeps them. */
static void add_prose(struct text *html, const char *text)
{
    const char *rest = text;
    for (const char *c = text; *c != '\0' && c - text < MAX_TEXT_BYTES; c++) {
        size_t advice = c >= rest ? text_advice_length(text, c) : 0;
        if (advice == 0)
            continue;
        markup_text(html, xstrndup(rest, (size_t)(c - rest)));
        text_add(html, "<code style=\"white-space:pre-wrap\">");
        markup_text(html, xstrndup(c, advice));
        text_add(html, "</code>");
        rest = c + advice;
    }
    markup_text(html, rest);
}

/* A row of one cell is a heading for the rows below it. On a phone, a long name gets a
 * row of its own. */
static void add_row(struct text *html, const struct table *table, size_t index)
{
    const struct table_row *row = &table->rows[index];
    size_t columns = strlen(table->alignment);
    if (row->count == 1) {
        text_printf(html, "<tr><th class=\"l\" colspan=\"%zu\">", columns);
        markup_text(html, row->cells[0].text);
        text_add(html, "</th></tr>\n");
        return;
    }
    const char *tag = index == 0 && table->has_header ? "th" : "td";
    if (table->has_long_names) {
        text_printf(html, "<tr class=\"narrow\"><%s class=\"l\" colspan=\"%zu\">", tag, columns);
        markup_text(html, row->cells[0].text);
        text_printf(html, "</%s></tr>", tag);
    }
    text_add(html, "<tr>");
    for (size_t i = 0; i < columns; i++) {
        text_printf(html, "<%s class=\"%c%s%s\">", tag, table->alignment[i],
                    i < row->count ? tone_classes[row->cells[i].tone] : "",
                    i == 0 && table->has_long_names ? " wide" : "");
        add_prose(html, i < row->count ? row->cells[i].text : "");
        text_printf(html, "</%s>", tag);
    }
    text_add(html, "</tr>\n");
}

void markup_document(struct text *html, const struct document *document, size_t first)
{
    size_t limit = html->length + MAX_DOCUMENT_BYTES;
    for (size_t i = first; i < document->count && html->length < limit; i++) {
        const struct block *block = &document->blocks[i];
        if (document_opens_detail(document, i) || (i == first && block->part == PART_DETAIL))
            text_add(html, "<details><summary>" DETAIL_SUMMARY "</summary>\n");
        if (block->kind == BLOCK_HEADING) {
            markup_element(html, "h3", block->text);
        } else if (block->kind == BLOCK_COMMAND) {
            /* A command that was cut short would be another command. */
            text_add(html, "<pre>");
            add_text(html, shell_line(&block->command), SIZE_MAX);
            text_add(html, "</pre>\n");
        } else if (block->kind == BLOCK_TABLE) {
            text_printf(html, "<div class=\"table%s\"><table>\n",
                        block->table.row_count > MAX_UNSCROLLED_ROWS ? " long" : "");
            for (size_t row = 0; row < block->table.row_count && html->length < limit; row++)
                add_row(html, &block->table, row);
            text_add(html, "</table></div>\n");
        } else {
            text_printf(html, "<p class=\"%s%s\">",
                        block->kind == BLOCK_VERDICT ? "verdict" : "text",
                        tone_classes[block->tone]);
            add_prose(html, block->text);
            text_add(html, "</p>\n");
        }
        if (block->part == PART_DETAIL &&
            (document_closes_detail(document, i) || html->length >= limit))
            text_add(html, "</details>\n");
    }
    if (html->length >= limit)
        markup_element(html, "p", "The rest is left out; pgtally compare and summary print all.");
}

/* Copies one tag without its line breaks and namespaces, and gives what follows it. */
static const char *copy_tag(struct text *html, const char *c, const char *id_prefix)
{
    static const char *const before_ids[] = {" id='", " id=\"", "href='#", "href=\"#", "url(#"};
    while (*c != '\0' && *c != '>') {
        if (starts_with(c, "xmlns") && strchr(c, '"') != NULL) {
            c = strchr(c, '"') + 1;
            c += strcspn(c, "\"");
            c += *c != '\0';
            continue;
        }
        size_t length = 0;
        for (size_t i = 0; i < COUNT_OF(before_ids); i++)
            if (starts_with(c, before_ids[i]))
                length = strlen(before_ids[i]);
        if (length > 0) {
            text_printf(html, "%.*s%s-", (int)length, c, id_prefix);
            c += length;
        } else if (strchr("\n\t", *c) != NULL) {
            text_add_char(html, ' ');
            c += strspn(c, "\n\t ");
        } else {
            text_add_char(html, *c++);
        }
    }
    return c;
}

/* gnuplot writes a "<" in text as an entity, so every one in the file starts a tag. */
void markup_svg(struct text *html, const char *svg, const char *id_prefix)
{
    const char *c = strstr(svg, "<svg");
    while (c != NULL && *c != '\0') {
        if (starts_with(c, "<title>")) {
            /* These would pop up as "gnuplot_plot_1". */
            c = strstr(c, "</title>");
            c = c != NULL ? c + strlen("</title>") : NULL;
        } else if (*c == '<') {
            c = copy_tag(html, c, id_prefix);
        } else {
            if (*c != '\t')
                text_add_char(html, *c);
            c++;
        }
    }
}
