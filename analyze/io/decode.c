#include "analyze/io/io.h"

#include <iconv.h>
#include <string.h>

#include "analyze/io/layer.h"

#define MAX_COMPRESSION_LAYERS 4
#define SNIFFED_BYTES 4096

static bool starts_with(struct stream *stream, const char *magic, size_t length)
{
    const char *head;
    return stream_peek(stream, length, &head) == length && memcmp(head, magic, length) == 0;
}

static bool is_bzip2(struct stream *stream)
{
    const char *head;
    return stream_peek(stream, SHORTEST_BZIP2_BYTES, &head) == SHORTEST_BZIP2_BYTES &&
           memcmp(head, "BZh", 3) == 0 &&
           (memcmp(head + 4, "1AY&SY", 6) == 0 || memcmp(head + 4, "\x17rE8P\x90", 6) == 0);
}

static bool is_zstd(struct stream *stream)
{
    /* pzstd starts with a frame that is to be skipped. */
    return starts_with(stream, "\x28\xb5\x2f\xfd", 4) || starts_with(stream, "\x50\x2a\x4d\x18", 4);
}

struct stream *stream_decompressed(struct stream *stream)
{
    for (int layers = 0; layers <= MAX_COMPRESSION_LAYERS; layers++) {
        if (starts_with(stream, "\x1f\x8b", 2))
            stream = stream_gunzipped(stream);
        else if (starts_with(stream, "\3757zXZ", 6))
            stream = archive_filter(stream, "xz");
        else if (is_zstd(stream))
            stream = archive_filter(stream, "zstd");
        else if (is_bzip2(stream))
            stream = archive_filter(stream, "bzip2");
        else
            return stream;
    }
    return stream_of_problem(stream, "it is compressed more than 4 times over, which is the limit");
}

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
    while (text->at == text->end && stream->state == STREAM_OPEN)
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
    big = big || starts_with(stream, "\xfe\xff", 2);
    if (!big && !little && !starts_with(stream, "\xff\xfe", 2))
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
    size_t length = stream_read(stream->below, buffer, size);
    for (size_t i = 0; i < length; i++)
        if (buffer[i] == '\r')
            buffer[i] = '\n';
    if (length < size)
        stream_end_as_below(stream);
    return length;
}

struct stream *stream_as_text(struct stream *stream)
{
    static const struct stream_type cr_type = {.read = read_cr_as_lf};
    stream = without_utf16(stream);
    if (starts_with(stream, "\xef\xbb\xbf", 3))
        stream_skip(stream, 3);
    const char *head;
    size_t length = stream_peek(stream, SNIFFED_BYTES, &head);
    if (length > 1 && memchr(head, '\n', length) == NULL && memchr(head, '\r', length - 1) != NULL)
        return stream_new(&cr_type, sizeof *stream, stream);
    return stream;
}
