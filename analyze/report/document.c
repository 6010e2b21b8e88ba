#include "analyze/report/document.h"

#include <unistd.h>

struct document document_for_stdout(bool as_markdown)
{
    return (struct document){.audience = as_markdown             ? AUDIENCE_PAGE
                                         : isatty(STDOUT_FILENO) ? AUDIENCE_TERMINAL
                                                                 : AUDIENCE_PIPE};
}

void document_print(const struct document *document)
{
    if (document->audience == AUDIENCE_PAGE)
        document_print_markdown(document, stdout);
    else
        document_print_text(document, stdout);
}

bool document_begin(struct document *document, enum block_part part)
{
    bool is_too_much = part == PART_DETAIL && document->audience == AUDIENCE_TERMINAL;
    document->lacks_detail |= is_too_much;
    if (is_too_much || (part == PART_DIGEST && document->audience == AUDIENCE_PIPE))
        return false;
    document->part = part;
    return true;
}

static struct block *add_block(struct document *document, struct block block)
{
    block.part = document->part;
    *APPEND(document->blocks, document->count) = block;
    return &document->blocks[document->count - 1];
}

struct block *document_add(struct document *document, enum block_kind kind, const char *format, ...)
{
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    return add_block(document, (struct block){.kind = kind, .text = text_take(&text)});
}

void document_add_sentences(struct document *document, enum block_kind kind,
                            const struct text *sentences)
{
    if (sentences->length > 0)
        document_add(document, kind, "%s", sentences->data + 1);
}

void document_add_command(struct document *document, const char *line)
{
    add_block(document, (struct block){.kind = BLOCK_COMMAND, .command = shell_split(line)});
}

struct table *document_add_table(struct document *document, const char *alignment, bool has_header)
{
    struct table table = {.alignment = xstrdup(alignment), .has_header = has_header};
    return &add_block(document, (struct block){.kind = BLOCK_TABLE, .table = table})->table;
}

void document_fold_caveats(struct document *document)
{
    struct name_index caveats = {0};
    for (size_t i = 0; i < document->count; i++)
        if (document->blocks[i].kind == BLOCK_CAVEAT)
            name_index_add(&caveats, document->blocks[i].text);
    size_t kept = 0;
    for (size_t i = 0; i < document->count; i++)
        if (document->blocks[i].kind != BLOCK_CAVEAT ||
            caveats.uses[name_index_find(&caveats, document->blocks[i].text)] == 1)
            document->blocks[kept++] = document->blocks[i];
    document->count = kept;
    for (size_t i = 0; i < caveats.count; i++)
        if (caveats.uses[i] > 1)
            document_add(document, BLOCK_PARAGRAPH, "For each of %zu runs: %s", caveats.uses[i],
                         caveats.names[i]);
}

/* The index may be beyond either end. */
static bool is_detail(const struct document *document, size_t index)
{
    return index < document->count && document->blocks[index].part == PART_DETAIL;
}

bool document_opens_detail(const struct document *document, size_t index)
{
    return is_detail(document, index) && (index == 0 || !is_detail(document, index - 1));
}

bool document_closes_detail(const struct document *document, size_t index)
{
    return is_detail(document, index) && !is_detail(document, index + 1);
}

void table_add_column(struct table *table, char alignment, const char *heading)
{
    table->alignment = xformat("%s%c", table->alignment, alignment);
    if (table->row_count == 0)
        table_add_row(table);
    table_add_cell(table, heading);
}

void table_add_row(struct table *table)
{
    *APPEND(table->rows, table->row_count) = (struct table_row){0};
}

struct table_cell *table_add_cell(struct table *table, const char *text)
{
    struct table_row *row = &table->rows[table->row_count - 1];
    struct table_cell *cell = APPEND(row->cells, row->count);
    cell->text = xstrdup(text);
    return cell;
}

void table_add_texts(struct table *table, const char *const *texts)
{
    table_add_row(table);
    for (; *texts != NULL; texts++)
        table_add_cell(table, *texts);
}
