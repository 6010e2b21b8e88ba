/* Renders a document as plain text. */
#include <ctype.h>
#include <string.h>

#include "analyze/report/document.h"
#include "console.h"

char *text_printable(const char *raw)
{
    struct text text = {0};
    for (size_t length; *raw != '\0'; raw += length > 0 ? length : 1) {
        length = utf8_char_length(raw);
        uint32_t code = length > 0 ? utf8_code_point(raw, length) : 0;
        if (code == '\n' || code == '\r' || code == '\t')
            text_add_char(&text, ' ');
        else if (code < ' ' || (code >= 0x7f && code < 0xa0))
            text_add(&text, "\xef\xbf\xbd");
        else
            text_add_bytes(&text, raw, length);
    }
    return text_take(&text);
}

/* wcwidth would make the layout depend on the locale. East Asian scripts and emoji are wide. */
static size_t char_columns(const char *text, size_t length)
{
    static const uint32_t wide[][2] = {{0x1100, 0x115f},  {0x2e80, 0xa4cf}, {0xac00, 0xd7a3},
                                       {0xf900, 0xfaff},  {0xff00, 0xff60}, {0x1f300, 0x1faff},
                                       {0x20000, 0x3fffd}};
    uint32_t code = utf8_code_point(text, length);
    for (size_t i = 0; i < COUNT_OF(wide); i++)
        if (code >= wide[i][0] && code <= wide[i][1])
            return 2;
    bool combining = code >= 0x300 && code <= 0x36f;
    return combining ? 0 : 1;
}

size_t text_columns(const char *text, size_t length)
{
    size_t columns = 0;
    for (size_t at = 0; at < length; at += utf8_char_length(text + at))
        columns += char_columns(text + at, utf8_char_length(text + at));
    return columns;
}

size_t text_advice_length(const char *text, const char *at)
{
    if (*at != '-' || (at > text && at[-1] != ' '))
        return 0;
    const char *value = at + strspn(at, "-abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
    if (!isalpha((unsigned char)value[-1]) || *value++ != ' ')
        return 0;
    /* The value may have several pieces, as shell_word writes them: 'it'\''s'"$(printf '\011')" */
    for (const char *end = value;;) {
        bool opens = *end == '\'' || starts_with(end, "\"$(printf ");
        if (opens && strchr(end + 1, *end) != NULL)
            end = strchr(end + 1, *end) + 1;
        else if (starts_with(end, "\\'"))
            end += 2;
        else
            return end > value ? (size_t)(end - at) : 0;
    }
}

/* Whether the space is that of "5 s" or "47,400 tps". */
static bool joins_unit(const char *text, const char *space)
{
    static const char *const units[] = {"ns", "us", "ms", "s", "min", "h", "tps"};
    size_t length = strspn(space + 1, "abcdefghijklmnopqrstuvwxyz");
    for (size_t i = 0; i < COUNT_OF(units) && space > text && isdigit((unsigned char)space[-1]);
         i++)
        if (strlen(units[i]) == length && starts_with(space + 1, units[i]))
            return true;
    return false;
}

/* Takes from `*rest` the next line of at most `columns`, but at least one character, and returns
 * its length. It breaks at a space where it can, though not inside advice or an interval such as
 * [1, 2], or before a unit. */
static size_t take_line(const char **rest, size_t columns)
{
    const char *text = *rest;
    size_t length = 0;
    size_t last_break = 0;
    bool in_interval = false;
    size_t advice_end = 0;
    for (size_t used = 0; text[length] != '\0'; length += utf8_char_length(text + length)) {
        if (text[length] == '[' || text[length] == ']')
            in_interval = text[length] == '[' && isdigit((unsigned char)text[length + 1]);
        if (length >= advice_end)
            advice_end = length + text_advice_length(text, text + length);
        if (text[length] == ' ' && !in_interval && length >= advice_end &&
            !joins_unit(text, text + length))
            last_break = length;
        used += char_columns(text + length, utf8_char_length(text + length));
        if (used > columns && length > 0)
            break;
    }
    if (text[length] != '\0' && last_break > 0)
        length = last_break;
    *rest = text + length + strspn(text + length, " ");
    return length;
}

#define PAGE_COLUMNS 72

/* A column of words is not squeezed below this until the gaps have been. */
#define COMFORTABLE_COLUMNS 14

struct text_page {
    FILE *out;
    bool colour;
};

struct column_widths {
    const char *alignment;
    size_t titled; /* so many of the first columns stand in titles instead */
    size_t count;
    size_t *widths;
    size_t gap;
    size_t indent;
    size_t least_first; /* the first column is not squeezed below this */
};

static size_t columns_of(const char *raw)
{
    char *text = text_printable(raw);
    return text_columns(text, strlen(text));
}

static const char *colour_of(enum tone tone)
{
    return tone == TONE_GOOD ? "1;32" : tone == TONE_BAD ? "1;31" : NULL;
}

static void print_piece(const struct text_page *page, const char *text, size_t length,
                        const char *colour)
{
    if (page->colour && colour != NULL)
        fprintf(page->out, "\033[%sm%.*s\033[0m", colour, (int)length, text);
    else
        fwrite(text, 1, length, page->out);
}

/* A command's line ends here, which leaves room for a closing quote, a space and a backslash. */
#define COMMAND_COLUMNS (PAGE_COLUMNS - 3)
#define COMMAND_INDENT "    "

/* The columns that the first so many bytes of a word take once they are quoted, or a few more. */
static size_t quoted_columns(const char *c, size_t length)
{
    if (shell_literal_length(c) == 0)
        return strlen("'\"$(printf '')\"'") + length * strlen("\\033");
    return *c == '\'' ? strlen("'\\''") : char_columns(c, length);
}

/* How many bytes of a word can be printed from column `used` on before some line is too long. */
static size_t fitting_length(const char *word, size_t used)
{
    const char *c = word;
    while (*c != '\0') {
        size_t length = utf8_char_length(c) > 0 ? utf8_char_length(c) : 1;
        used = *c == '\n' ? 0 : used + quoted_columns(c, length);
        if (used > COMMAND_COLUMNS)
            break;
        c += length;
    }
    return (size_t)(c - word);
}

/* Prints a word from column `used` on, and returns the column after it. A word that is longer than
 * a line is printed in pieces, each quoted by itself, which the shell joins again. */
static size_t print_word(const char *word, size_t used, FILE *out)
{
    size_t opening_quote = strcmp(shell_word(word), word) != 0;
    for (;; used = 0) {
        size_t length = fitting_length(word, used + opening_quote);
        const char *piece = shell_word(xstrndup(word, length));
        fputs(piece, out);
        word += length;
        const char *newline = strrchr(piece, '\n');
        if (*word == '\0')
            return newline != NULL ? columns_of(newline + 1) : used + columns_of(piece);
        fputs("\\\n", out);
    }
}

/* Lines go on with a backslash, so that the command can still be pasted. */
static void print_command(const struct words *command, FILE *out)
{
    size_t used = 0;
    for (size_t i = 0; i < command->count; i++) {
        const char *quoted = shell_word(command->items[i]);
        size_t needed = text_columns(quoted, strcspn(quoted, "\n"));
        /* A word that must be split anyway can start wherever there is room up to a space in it. */
        if (strlen(COMMAND_INDENT) + needed > COMMAND_COLUMNS)
            needed = text_columns(quoted, strcspn(quoted, " \n"));
        /* An option stays on one line with its value, if a line can hold both. */
        const char *next = i + 1 < command->count ? command->items[i + 1] : "-";
        size_t with_value = needed + 1 + columns_of(shell_word(next));
        if (*quoted == '-' && *next != '-' &&
            strlen(COMMAND_INDENT) + with_value <= COMMAND_COLUMNS)
            needed = with_value;
        bool fits = used + 1 + needed <= COMMAND_COLUMNS;
        if (i > 0) {
            fputs(fits ? " " : " \\\n" COMMAND_INDENT, out);
            used = fits ? used + 1 : strlen(COMMAND_INDENT);
        }
        used = print_word(command->items[i], used, out);
    }
    fputc('\n', out);
}

/* Advice that is longer than a line is printed as a command is. */
static void print_paragraph(const struct text_page *page, const char *raw, const char *colour)
{
    for (const char *rest = text_printable(raw); *rest != '\0';) {
        const char *line = rest;
        size_t advice = text_advice_length(line, line);
        if (text_columns(line, advice) > PAGE_COLUMNS) {
            struct words words = shell_split(xstrndup(line, advice));
            print_command(&words, page->out);
            rest += advice + strspn(line + advice, " ");
            continue;
        }
        print_piece(page, line, take_line(&rest, PAGE_COLUMNS), colour);
        fputc('\n', page->out);
    }
}

static void print_heading(const struct text_page *page, const char *raw)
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

static size_t longest_first_word(const struct table *table)
{
    size_t longest = 0;
    for (const struct table_row *row = table->rows; row < END_OF(table->rows, table->row_count);
         row++) {
        char *rest = text_printable(row->count > 1 ? row->cells[0].text : "");
        for (const char *word; (word = strsep(&rest, " ")) != NULL;)
            longest = columns_of(word) > longest ? columns_of(word) : longest;
    }
    return longest;
}

static bool overflows(const struct column_widths *layout)
{
    size_t columns = layout->indent + layout->gap * (layout->count - layout->titled - 1);
    for (size_t i = layout->titled; i < layout->count; i++)
        columns += layout->widths[i];
    return columns > PAGE_COLUMNS;
}

/* Narrows the widest columns that have one of `alignments`, though not below `least`. */
static void squeeze(struct column_widths *layout, const char *alignments, size_t least)
{
    while (overflows(layout)) {
        size_t *widest = &least;
        for (size_t i = layout->titled; i < layout->count; i++)
            if (strchr(alignments, layout->alignment[i]) != NULL && layout->widths[i] > *widest &&
                (i > 0 || layout->widths[i] > layout->least_first))
                widest = &layout->widths[i];
        if (widest == &least)
            return;
        --*widest;
    }
}

static bool starts_group(const struct table *table, size_t row, size_t columns)
{
    if (is_title(table, &table->rows[row]))
        return false;
    if (row > 0 && is_title(table, &table->rows[row - 1]))
        return true;
    for (size_t i = 0; row > 1 && i < columns; i++)
        if (strcmp(table->rows[row].cells[i].text, table->rows[row - 1].cells[i].text) != 0)
            return true;
    return row == 1;
}

/* How many groups of rows the first so many columns make. */
static size_t count_groups(const struct table *table, size_t columns)
{
    size_t groups = 0;
    for (size_t row = 1; row < table->row_count; row++)
        groups += starts_group(table, row, columns);
    return groups;
}

/* Names keep what room the figures leave, and a longer one gets a line of its own. If half are
 * longer, all do. */
static void make_room_for_names(const struct table *table, struct column_widths *layout)
{
    layout->gap = 1;
    while (overflows(layout) && layout->widths[0] > 0)
        layout->widths[0]--;
    size_t longer = 0;
    for (size_t i = 1; i < table->row_count; i++)
        longer += columns_of(table->rows[i].cells[0].text) > layout->widths[0];
    if (2 * longer + 1 < table->row_count)
        return;
    layout->titled = 1;
    layout->gap = layout->indent = 2;
}

/* A table that is too wide makes titles of its key columns: of the first few, while each title
 * still heads several cells, or else of all. Then it wraps its words first and its numbers last. */
static struct column_widths layout_of(const struct table *table)
{
    struct column_widths layout = {
        .alignment = table->alignment, .count = strlen(table->alignment), .gap = 2};
    layout.widths = xcalloc(layout.count, sizeof *layout.widths);
    for (size_t i = 0; i < layout.count; i++)
        layout.widths[i] = widest_cell(table, i);
    if (overflows(&layout) && table->has_long_names)
        make_room_for_names(table, &layout);
    while (overflows(&layout) && layout.titled < table->key_columns &&
           count_groups(table, layout.titled + 1) < count_groups(table, table->key_columns))
        layout.titled++;
    if (overflows(&layout) && table->key_columns > 0)
        layout.gap = 1;
    if (overflows(&layout) && table->key_columns > 1) {
        layout.titled = table->key_columns;
        layout.gap = 2;
    }
    layout.least_first = longest_first_word(table);
    squeeze(&layout, "l", COMFORTABLE_COLUMNS);
    layout.least_first = 0;
    squeeze(&layout, "l", COMFORTABLE_COLUMNS);
    if (overflows(&layout))
        layout.gap = 1;
    squeeze(&layout, "l", COMFORTABLE_COLUMNS / 2);
    squeeze(&layout, "lr", 2);
    return layout;
}

/* Prints the next line of each cell, and tells whether any has more. */
static bool print_row_line(const struct text_page *page, const struct column_widths *layout,
                           const struct table_row *row, const char **rests)
{
    size_t spaces = layout->indent;
    bool more = false;
    for (size_t i = layout->titled; i < row->count; i++) {
        const char *line = rests[i];
        size_t length = take_line(&rests[i], layout->widths[i]);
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

static void print_row(const struct text_page *page, const struct column_widths *layout,
                      const struct table_row *row, bool name_above)
{
    const char **rests = xcalloc(row->count, sizeof *rests);
    for (size_t i = 0; i < row->count; i++)
        rests[i] = i == 0 && name_above ? "" : text_printable(row->cells[i].text);
    while (print_row_line(page, layout, row, rests))
        continue;
}

static void print_group_title(const struct text_page *page, const struct table *table, size_t row,
                              size_t columns)
{
    struct text title = {0};
    for (size_t i = 0; i < columns; i++)
        if (title.length == 0 || strcmp(table->rows[row].cells[i].text, "-") != 0)
            text_printf(&title, "%s%s=%s", i > 0 ? " " : "", table->rows[0].cells[i].text,
                        table->rows[row].cells[i].text);
    print_paragraph(page, text_take(&title), "1");
}

static void print_table(const struct text_page *page, const struct table *table)
{
    struct column_widths layout = layout_of(table);
    for (size_t i = 0; i < table->row_count; i++) {
        const struct table_row *row = &table->rows[i];
        bool name_above = table->has_long_names &&
                          (layout.titled > 0 || columns_of(row->cells[0].text) > layout.widths[0]);
        if (name_above)
            print_paragraph(page, row->cells[0].text, NULL);
        else if (layout.titled > 0 && starts_group(table, i, layout.titled))
            print_group_title(page, table, i, layout.titled);
        if (!is_title(table, row)) {
            print_row(page, &layout, row, name_above);
            continue;
        }
        if (i > table->has_header)
            fputc('\n', page->out);
        print_paragraph(page, row->cells[0].text, NULL);
    }
}

void document_print_text(const struct document *document, FILE *out)
{
    const struct text_page page = {out, console_has_colour(out)};
    for (size_t i = 0; i < document->count; i++) {
        const struct block *block = &document->blocks[i];
        if (i > 0 && block[-1].kind != BLOCK_HEADING)
            fputc('\n', out);
        memory_context_open(); /* laying a table out copies every cell twice */
        if (block->kind == BLOCK_HEADING)
            print_heading(&page, block->text);
        else if (block->kind == BLOCK_TABLE)
            print_table(&page, &block->table);
        else if (block->kind == BLOCK_COMMAND)
            print_command(&block->command, out);
        else
            print_paragraph(&page, block->text, colour_of(block->tone));
        memory_context_close();
    }
    if (document->lacks_detail)
        fputs("\nFor all figures, pipe the output, as into less.\n", out);
}
