#include "analyze/io/io.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

size_t blocks_next(struct block_reader *reader, char *buffer, size_t size)
{
    size_t length = reader->rest_length;
    memcpy(buffer, reader->rest, length);
    length += stream_read(reader->stream, buffer + length, size - length);
    const char *last_end = memrchr(buffer, '\n', length);
    size_t whole = last_end != NULL ? (size_t)(last_end + 1 - buffer) : 0;
    reader->line_too_long = length - whole > MAX_LINE_BYTES;
    reader->ended = length < size || reader->line_too_long;
    reader->rest_length = reader->line_too_long ? 0 : length - whole;
    memcpy(reader->rest, buffer + whole, reader->rest_length);
    return whole;
}

struct line_reader {
    const struct source *file;
    int64_t number;
    bool line_too_long;
    size_t at;
    size_t length;
    struct block_reader blocks;
    char block[2 * MAX_LINE_BYTES];
};

struct line_reader *lines_open(const struct source *file)
{
    /* Clearing the buffers would cost more than reading a small file. */
    struct line_reader *reader = xrealloc(NULL, 1, sizeof *reader);
    memset(reader, 0, offsetof(struct line_reader, blocks.rest));
    reader->file = file;
    reader->blocks.stream = stream_as_text(source_open(file));
    return reader;
}

/* Puts an unended last line in the block, as if it had its end. */
static bool take_rest(struct line_reader *reader)
{
    struct block_reader *blocks = &reader->blocks;
    reader->line_too_long = blocks->line_too_long;
    if (blocks->rest_length == 0)
        return false;
    memcpy(reader->block, blocks->rest, blocks->rest_length);
    reader->block[blocks->rest_length] = '\n';
    reader->at = 0;
    reader->length = blocks->rest_length + 1;
    blocks->rest_length = 0;
    return true;
}

bool lines_next(struct line_reader *reader, struct line *line)
{
    if (reader->at == reader->length && !reader->blocks.ended) {
        reader->at = 0;
        reader->length = blocks_next(&reader->blocks, reader->block, sizeof reader->block);
    }
    bool ended = reader->at < reader->length;
    if (reader->line_too_long || (!ended && !take_rest(reader)))
        return false;
    char *text = reader->block + reader->at;
    size_t length = (size_t)((char *)memchr(text, '\n', reader->length - reader->at) - text);
    reader->at += length + 1;
    reader->line_too_long = length > MAX_LINE_BYTES;
    if (reader->line_too_long)
        return false;
    while (length > 0 && text[length - 1] == '\r')
        length--;
    text[length] = '\0';
    /* Files that were joined have a BOM at each seam. */
    size_t mark = strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    *line = (struct line){text + mark, length - mark, ++reader->number, ended};
    return true;
}

bool lines_close(struct line_reader *reader, bool *cut, struct error *error)
{
    struct stream *stream = reader->blocks.stream;
    const char *path = reader->file->path;
    bool ok = true;
    *cut = stream_state(stream) == STREAM_CUT;
    if (stream_state(stream) == STREAM_DAMAGED)
        ok = FAIL(error, "%s: %s", path, stream_problem(stream));
    else if (reader->line_too_long)
        ok = FAIL(error, "%s, line %" PRId64 ": " LINE_TOO_LONG, path, reader->number + 1);
    stream_close(stream);
    xfree(reader);
    return ok;
}
