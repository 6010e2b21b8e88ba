/* Reads files in blocks with several threads.
 *
 * A thread reads a block of a file, parses it on its own, has it accepted after that file's earlier
 * blocks, and tallies it on its own again. So threads decompress different files at once, or one
 * decompresses a file while others parse it, and lines keep their numbers. */
#ifndef PGTALLY_ANALYZE_READERS_PIPELINE_H
#define PGTALLY_ANALYZE_READERS_PIPELINE_H

#include "analyze/readers/rows.h"

/* Small enough that a block and its rows stay in a core's cache. */
#define BLOCK_BYTES ((size_t)192 << 10)

/* Parsers may read, but not use, this many bytes after a block. */
#define BLOCK_PADDING 128

struct text_block {
    char *text; /* has room for BLOCK_BYTES and the padding */
    size_t length;
    size_t file;        /* from 0 */
    bool is_last;       /* of its file */
    double done_share;  /* of its file */
    bool was_quick;     /* to read, as that of a plain file is */
    bool starts_within; /* an entry, where those can be longer than a block */
    bool ends_within;
};

/* `lane` is the thread's number, below MAX_LANES: it keeps a block's rows from `parse` to `tally`.
 * One thread may read a file while another has a block of it accepted. */
struct pipeline_steps {
    /* Fills in the length, is_last, done_share and was_quick. One thread at a time for each file.
     */
    void (*read)(void *context, struct text_block *block);
    void (*parse)(void *context, int lane, const struct text_block *block);
    /* The same, and in order. After a failure, this and later files may be left unfinished. */
    bool (*accept)(void *context, int lane, const struct text_block *block);
    void (*tally)(void *context, int lane, const struct text_block *block);
};

/* With `in_order`, a file is opened only when the one before is all read. */
void pipeline_run(const struct pipeline_steps *steps, void *context, size_t file_count,
                  bool in_order, const struct input_options *options);

#endif
