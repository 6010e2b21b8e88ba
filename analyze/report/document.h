/* Sentences and tables without a format, so that text, Markdown and HTML say the same thing.
 * Its strings are raw and may hold any bytes: each renderer quotes them. */
#ifndef PGTALLY_ANALYZE_REPORT_DOCUMENT_H
#define PGTALLY_ANALYZE_REPORT_DOCUMENT_H

#include <stdio.h>

#include "text.h"

enum tone {
    TONE_PLAIN,
    TONE_GOOD,
    TONE_BAD,
};

struct table_cell {
    char *text;
    enum tone tone;
};

struct table_row {
    struct table_cell *cells; /* one for each column, or a single one that titles the next rows */
    size_t count;
};

struct table {
    char *alignment;     /* 'l' or 'r' for each column */
    bool has_header;     /* the first row names the columns */
    size_t key_columns;  /* so many of the first say what a row is of; narrow pages make titles of
                            them */
    bool has_long_names; /* on a narrow page, a row's first cell gets lines of its own */
    struct table_row *rows;
    size_t row_count;
};

enum block_kind {
    BLOCK_HEADING,
    BLOCK_VERDICT, /* a paragraph that should stand out */
    BLOCK_PARAGRAPH,
    BLOCK_CAVEAT,  /* a paragraph that need not be repeated */
    BLOCK_COMMAND, /* to be copied into a shell; see document_add_command */
    BLOCK_TABLE,
};

/* Who gets to see a block. A terminal leaves the detail out, so that the answer fits one screen.
 * A pipe has the detail in place of the digest, because scripts read it. Markdown and HTML show the
 * digest and fold the detail. */
enum block_part {
    PART_MAIN,
    PART_DIGEST, /* says in short what some detail says in full */
    PART_DETAIL,
};

struct block {
    enum block_kind kind;
    enum block_part part;
    char *text; /* NULL for a table or a command */
    enum tone tone;
    struct table table;
    struct words command; /* the program and its arguments, unquoted */
};

enum audience {
    AUDIENCE_PAGE, /* Markdown or HTML */
    AUDIENCE_TERMINAL,
    AUDIENCE_PIPE,
};

/* Zero is an empty page. */
struct document {
    enum audience audience;
    struct block *blocks;
    size_t count;
    enum block_part part; /* of the blocks that are added next */
    bool lacks_detail;    /* a terminal did not get all figures, and is told so */
};

/* An empty document, which document_print writes to standard output. */
struct document document_for_stdout(bool as_markdown);
void document_print(const struct document *document);

/* Starts a part. Returns false if the audience does not get that part, and the caller must then add
 * none of its blocks. */
bool document_begin(struct document *document, enum block_part part);

/* Both give an address that the next addition to the document may move. */
struct block *document_add(struct document *document, enum block_kind kind, const char *format, ...)
    PRINTF_LIKE(3);
struct table *document_add_table(struct document *document, const char *alignment, bool has_header);

/* Adds sentences that were collected with a space before each, unless there are none. */
void document_add_sentences(struct document *document, enum block_kind kind,
                            const struct text *sentences);

/* Adds a command line as it was recorded. The document keeps its words, and every format prints
 * them so that a shell gets the same words back. */
void document_add_command(struct document *document, const char *line);

/* Takes out the caveats that several runs have, and puts each once at the end, with its count. */
void document_fold_caveats(struct document *document);

/* Whether the block is the first, or the last, of some neighbours that are all detail. */
bool document_opens_detail(const struct document *document, size_t index);
bool document_closes_detail(const struct document *document, size_t index);

/* What Markdown and HTML show in place of folded detail. */
#define DETAIL_SUMMARY "All figures"

/* Appends to the header, which must be the only row. */
void table_add_column(struct table *table, char alignment, const char *heading);

void table_add_row(struct table *table);

/* Appends a cell with a copy of the text to the last row. */
struct table_cell *table_add_cell(struct table *table, const char *text);

/* Adds a whole row, from texts that end at a NULL: TABLE_ADD_ROW(table, "tps", figure.text). */
void table_add_texts(struct table *table, const char *const *texts);
#define TABLE_ADD_ROW(table, ...) table_add_texts(table, (const char *const[]){__VA_ARGS__, NULL})

/* Plain text that fits an email's 72 columns, coloured if `out` is a terminal that wants it. */
void document_print_text(const struct document *document, FILE *out);
void document_print_markdown(const struct document *document, FILE *out);

/* Text as it shows in a terminal or an email, measured in columns. */

/* A copy that is valid UTF-8 on one line, with nothing that could steer a terminal. The other
 * functions take such text. */
char *text_printable(const char *raw) NEVER_NULL;

size_t text_columns(const char *text, size_t length);

/* The length of the advice to paste that starts at `at` within `text`, or 0 if none does. Advice is
 * an option with a value in a shell's quotes, such as --match '{side}/run {n}.txt'. Every format
 * shows it unchanged. This function takes any bytes. */
size_t text_advice_length(const char *text, const char *at);

#endif
