/* Renders a document as Markdown, with GitHub's tables. */
#include <string.h>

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

/* Backticks to put around code: more than it holds in a row, and at least those of `fence`. */
static const char *fence_for(const char *code, const char *fence)
{
    while (strstr(code, fence) != NULL)
        fence = xformat("%s%s", fence, fence);
    return fence;
}

/* A code span keeps its spaces and takes no escapes, except that a table needs one for "|". */
static void print_code(const char *code, bool in_table, FILE *out)
{
    const char *fence = fence_for(code, "`");
    fputs(fence, out);
    for (; *code != '\0'; code++)
        fprintf(out, "%s%c", in_table && *code == '|' ? "\\" : "", *code);
    fputs(fence, out);
}

/* `kind` is that of the block which holds the text. */
static void print_quoted(const char *raw, enum block_kind kind, FILE *out)
{
    char *printable = text_printable(raw);
    const char *text = printable + strspn(printable, " ");
    for (const char *c = text; *c != '\0';) {
        size_t advice = text_advice_length(text, c);
        if (advice > 0) {
            print_code(xstrndup(c, advice), kind == BLOCK_TABLE, out);
            c += advice;
            continue;
        }
        if (needs_escape(text, c, kind == BLOCK_PARAGRAPH || kind == BLOCK_CAVEAT))
            fputc('\\', out);
        fputc(*c++, out);
    }
}

static void print_markdown_row(const struct table *table, const struct table_row *row, FILE *out)
{
    for (size_t i = 0; table->alignment[i] != '\0'; i++) {
        const char *strong = row->count == 1 && i == 0 ? "**" : "";
        fprintf(out, "| %s", strong);
        print_quoted(i < row->count ? row->cells[i].text : "", BLOCK_TABLE, out);
        fprintf(out, "%s ", strong);
    }
    fputs("|\n", out);
}

static void print_markdown_table(const struct table *table, FILE *out)
{
    /* Markdown has no table without a header. */
    print_markdown_row(table, table->has_header ? &table->rows[0] : &(struct table_row){0}, out);
    for (const char *alignment = table->alignment; *alignment != '\0'; alignment++)
        fputs(*alignment == 'r' ? "|--:" : "|:--", out);
    fputs("|\n", out);
    for (size_t i = table->has_header; i < table->row_count; i++)
        print_markdown_row(table, &table->rows[i], out);
}

/* Indenting a second line would change an argument for whoever copies the Markdown itself, so a
 * command of several lines is fenced. */
static void print_markdown_command(const char *command, FILE *out)
{
    const char *fence = fence_for(command, "```");
    if (strchr(command, '\n') != NULL)
        fprintf(out, "%ssh\n%s\n%s\n", fence, command, fence);
    else
        fprintf(out, "    %s\n", command);
}

static void print_markdown_block(const struct block *block, FILE *out)
{
    if (block->kind == BLOCK_TABLE) {
        print_markdown_table(&block->table, out);
    } else if (block->kind == BLOCK_COMMAND) {
        print_markdown_command(shell_line(&block->command), out);
    } else {
        const char *strong = block->kind == BLOCK_VERDICT ? "**" : "";
        fputs(block->kind == BLOCK_HEADING ? "### " : strong, out);
        print_quoted(block->text, block->kind, out);
        fprintf(out, "%s\n", strong);
    }
}

void document_print_markdown(const struct document *document, FILE *out)
{
    for (size_t i = 0; i < document->count; i++) {
        if (i > 0)
            fputc('\n', out);
        if (document_opens_detail(document, i))
            fputs("<details><summary>" DETAIL_SUMMARY "</summary>\n\n", out);
        print_markdown_block(&document->blocks[i], out);
        if (document_closes_detail(document, i))
            fputs("\n</details>\n", out);
    }
}
