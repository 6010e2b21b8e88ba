#include "analyze/io/io.h"

#include <ctype.h>
#include <iconv.h>
#include <inttypes.h>

#include "analyze/io/layer.h"

#define SNIFFED_BYTES 4096

struct utf16_stream {
    struct stream stream;
    iconv_t converter;
    size_t at; /* the bytes from here to `end` are converted, but not yet given */
    size_t end;
    char utf8[SNIFFED_BYTES * 2];
};

static void convert_more(struct utf16_stream *text)
{
    struct stream *below = text->stream.below;
    const char *units;
    size_t length = stream_peek(below, SNIFFED_BYTES, &units);
    size_t left = length;
    char *out = text->utf8;
    size_t room = sizeof text->utf8;
    iconv(text->converter, (char **)&units, &left, &out, &room);
    /* A broken character, or half of one, must not pass for a clean end. */
    if (left == length && length > 0) {
        out = stpcpy(out, "\xef\xbf\xbd");
        left -= left < 2 ? left : 2;
    }
    stream_skip(below, length - left);
    text->at = 0;
    text->end = (size_t)(out - text->utf8);
    if (length == 0)
        stream_end_as_below(&text->stream);
}

static size_t read_utf16(struct stream *stream, char *buffer, size_t size)
{
    struct utf16_stream *text = (struct utf16_stream *)stream;
    if (text->at == text->end)
        convert_more(text);
    size_t length = text->end - text->at < size ? text->end - text->at : size;
    memcpy(buffer, text->utf8 + text->at, length);
    text->at += length;
    return length;
}

static void close_utf16(struct stream *stream)
{
    iconv_close(((struct utf16_stream *)stream)->converter);
}

/* Without a BOM, UTF-16 shows as ASCII with a NUL beside each character. */
static struct stream *without_utf16(struct stream *stream)
{
    static const struct stream_type type = {read_utf16, close_utf16};
    const char *head;
    bool has_two = stream_peek(stream, 4, &head) == 4;
    bool big = has_two && head[0] == 0 && head[1] != 0 && head[2] == 0 && head[3] != 0;
    bool little = has_two && head[0] != 0 && head[1] == 0 && head[2] != 0 && head[3] == 0;
    big = big || stream_starts_with(stream, "\xfe\xff", 2);
    if (!big && !little && !stream_starts_with(stream, "\xff\xfe", 2))
        return stream;
    iconv_t converter = iconv_open("UTF-8", big ? "UTF-16BE" : "UTF-16LE");
    if ((intptr_t)converter == -1)
        return stream_of_problem(stream, "it is UTF-16, which this system's iconv lacks");
    struct utf16_stream *text = stream_new(&type, sizeof *text, stream);
    text->converter = converter;
    return &text->stream;
}

static size_t read_cr_as_lf(struct stream *stream, char *buffer, size_t size)
{
    size_t length = stream_read_below(stream, buffer, size);
    for (size_t i = 0; i < length; i++)
        if (buffer[i] == '\r')
            buffer[i] = '\n';
    return length;
}

struct uncoloured_stream {
    struct stream stream;
    bool within_code;
};

static size_t read_uncoloured(struct stream *stream, char *buffer, size_t size)
{
    bool *within_code = &((struct uncoloured_stream *)stream)->within_code;
    size_t length = stream_read_below(stream, buffer, size);
    size_t kept = 0;
    for (size_t i = 0; i < length; i++) {
        char c = buffer[i];
        bool is_code = c == '\033' || (*within_code && c != '\n');
        *within_code = is_code && !isalpha((unsigned char)c);
        if (!is_code)
            buffer[kept++] = c;
    }
    return kept;
}

/* Only a code that starts a line shows coloured output. Elsewhere it may be part of a value. */
static struct stream *without_colours(struct stream *stream)
{
    static const struct stream_type type = {.read = read_uncoloured};
    const char *head;
    size_t length = stream_peek(stream, SNIFFED_BYTES, &head);
    if ((length > 3 && memmem(head, length, "\n\033[", 3) != NULL) ||
        stream_starts_with(stream, "\033[", 2))
        return stream_new(&type, sizeof(struct uncoloured_stream), stream);
    return stream;
}

struct stream *stream_as_text(struct stream *stream)
{
    static const struct stream_type cr_type = {.read = read_cr_as_lf};
    stream = without_utf16(stream);
    if (stream_starts_with(stream, BYTE_ORDER_MARK, 3))
        stream_skip(stream, 3);
    const char *head;
    size_t length = stream_peek(stream, SNIFFED_BYTES, &head);
    if (length > 1 && memchr(head, '\n', length) == NULL && memchr(head, '\r', length - 1) != NULL)
        stream = stream_new(&cr_type, sizeof *stream, stream);
    return without_colours(stream);
}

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

bool line_walk_next(struct line_walk *walk, struct line *line)
{
    if (walk->at == walk->end)
        return false;
    const char *start = walk->at;
    const char *line_end = memchr(start, '\n', (size_t)(walk->end - start));
    const char *end = line_end != NULL ? line_end : walk->end;
    walk->at = end + (line_end != NULL);
    while (end > start && end[-1] == '\r')
        end--;
    if (end - start >= 3 && memcmp(start, BYTE_ORDER_MARK, 3) == 0)
        start += 3;
    *line = (struct line){start, (size_t)(end - start), ++walk->number, line_end != NULL};
    return true;
}

/* The length of a terminal's colour code that starts here, such as "\033[1;32m"; or 0. */
static size_t colour_code_length(const char *at, const char *end)
{
    if (end - at < 3 || at[0] != '\033' || at[1] != '[')
        return 0;
    const char *last = at + 2;
    while (last + 1 < end && !isalpha((unsigned char)*last))
        last++;
    return (size_t)(last + 1 - at);
}

size_t line_clean(const struct line *line, char tab, char *cleaned, size_t size)
{
    size_t used = 0;
    for (const char *at = line->text, *end = at + line->length; at < end && used + 1 < size;) {
        /* Printable ASCII is nearly all of a line, and starts neither a colour code nor a blank. */
        bool is_plain = *at >= ' ' && *at <= '~';
        size_t colour = is_plain ? 0 : colour_code_length(at, end);
        size_t blank = is_plain ? 0 : blank_length(at, end);
        if (colour > 0) {
            at += colour;
        } else if (blank > 0 || (unsigned char)*at < ' ') {
            cleaned[used++] = (char)(*at == '\t' ? tab : ' ');
            at += blank > 0 ? blank : 1;
        } else {
            cleaned[used++] = *at++;
        }
    }
    cleaned[used] = '\0';
    return used;
}

bool lines_feed(const struct source *file, line_taker *take, void *context, const char **cut,
                struct error *error)
{
    struct stream *stream = stream_as_text(source_open(file));
    struct block_reader blocks = {.stream = stream};
    char block[2 * MAX_LINE_BYTES];
    struct line_walk walk = {0};
    bool ok = true;
    bool too_long = false;
    while (ok && !too_long && !blocks.ended) {
        size_t length = blocks_next(&blocks, block, sizeof block);
        walk.at = block;
        walk.end = block + length + (blocks.ended ? blocks.rest_length : 0);
        for (struct line line; ok && !too_long && line_walk_next(&walk, &line);) {
            block[line.text + line.length - block] = '\0';
            too_long = line.length > MAX_LINE_BYTES;
            ok = too_long || take(context, &line, error);
        }
    }
    if (ok && (too_long || blocks.line_too_long))
        ok = FAIL(error, "%s, line %" PRId64 ": " LINE_TOO_LONG, file->path,
                  walk.number + !too_long);
    return source_close(file, stream, cut, error) && ok;
}
