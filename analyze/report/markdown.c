/* Renders a document as Markdown, with GitHub's tables. */
#include <stdlib.h>
#include <string.h>

#include "analyze/report/columns.h"
#include "analyze/report/document.h"

/* Whether the character could start or end markup. Intervals such as [4.50, 5.39] stay readable,
 * as brackets alone make no link. */
static bool needs_escape(const char *text, const char *c, bool starts_line)
{
    if (strchr("\\`*_|<>&~$#@", *c) != NULL)
        return true;
    if (c > text && c[-1] == ']' && strchr("([:", *c) != NULL)
        return true;
    bool starts_list = (c == text && strchr("-+=", *c) != NULL) ||
                       (c > text && c == text + strspn(text, "0123456789") && strchr(".)", *c));
    return starts_line && starts_list;
}

static void print_quoted(const char *raw, bool starts_line, FILE *out)
{
    char *printable = text_printable(raw);
    const char *text = printable + strspn(printable, " ");
    for (const char *c = text; *c != '\0'; c++) {
        if (needs_escape(text, c, starts_line))
            fputc('\\', out);
        fputc(*c, out);
    }
    free(printable);
}

static void print_row(const struct table *table, const struct table_row *row, FILE *out)
{
    for (size_t i = 0; table->alignment[i] != '\0'; i++) {
        const char *strong = row->count == 1 && i == 0 ? "**" : "";
        fprintf(out, "| %s", strong);
        print_quoted(i < row->count ? row->cells[i].text : "", false, out);
        fprintf(out, "%s ", strong);
    }
    fputs("|\n", out);
}

static void print_table(const struct table *table, FILE *out)
{
    /* Markdown has no table without a header. */
    print_row(table, table->has_header ? &table->rows[0] : &(struct table_row){0}, out);
    for (const char *alignment = table->alignment; *alignment != '\0'; alignment++)
        fputs(*alignment == 'r' ? "|--:" : "|:--", out);
    fputs("|\n", out);
    for (size_t i = table->has_header; i < table->row_count; i++)
        print_row(table, &table->rows[i], out);
}

void document_print_markdown(const struct document *document, FILE *out)
{
    for (size_t i = 0; i < document->count; i++) {
        const struct block *block = &document->blocks[i];
        if (i > 0)
            fputc('\n', out);
        if (block->kind == BLOCK_TABLE) {
            print_table(&block->table, out);
            continue;
        }
        const char *strong = block->kind == BLOCK_VERDICT ? "**" : "";
        fputs(block->kind == BLOCK_HEADING ? "### " : strong, out);
        print_quoted(block->text, block->kind == BLOCK_PARAGRAPH, out);
        fprintf(out, "%s\n", strong);
    }
}
