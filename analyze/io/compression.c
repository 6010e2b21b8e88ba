/* Recognises compressed data, and undoes gzip. libarchive undoes the other kinds. It could do gzip
 * too, but it checks no CRC, and ISA-L is twice as fast as its zlib. */
#include <limits.h>

#ifdef HAVE_ISAL
#include <isa-l/igzip_lib.h>
#else
#include <zlib.h>
#endif

#include "analyze/io/layer.h"

#define MAX_COMPRESSION_LAYERS 4
#define INPUT_BYTES 65536

enum step {
    STEP_MORE,
    STEP_MEMBER_ENDED,
    STEP_WRONG_CHECKSUM,
    STEP_CORRUPT,
};

/* Both libraries name their buffers next_in, avail_in, next_out and avail_out. */
struct gzip_stream {
    struct stream stream;
    bool in_member;
#ifdef HAVE_ISAL
    bool in_header;
    struct isal_gzip_header header;
    struct inflate_state inflater;
#else
    z_stream inflater;
#endif
    uint8_t input[INPUT_BYTES];
};

#ifdef HAVE_ISAL

static bool start_inflater(struct gzip_stream *gzip)
{
    isal_inflate_init(&gzip->inflater);
    return true;
}

static void start_member(struct gzip_stream *gzip)
{
    isal_inflate_reset(&gzip->inflater);
    gzip->inflater.crc_flag = ISAL_GZIP_NO_HDR_VER;
    isal_gzip_header_init(&gzip->header);
    gzip->in_header = true;
}

static enum step inflate_some(struct gzip_stream *gzip)
{
    /* isal_inflate could read the header itself, but not one that spans two buffers. */
    if (gzip->in_header) {
        int status = isal_read_gzip_header(&gzip->inflater, &gzip->header);
        if (status != ISAL_DECOMP_OK)
            return status == ISAL_END_INPUT ? STEP_MORE : STEP_CORRUPT;
        gzip->in_header = false;
    }
    int status = isal_inflate(&gzip->inflater);
    if (status < 0)
        return status == ISAL_INCORRECT_CHECKSUM ? STEP_WRONG_CHECKSUM : STEP_CORRUPT;
    return gzip->inflater.block_state == ISAL_BLOCK_FINISH ? STEP_MEMBER_ENDED : STEP_MORE;
}

#define close_gzip NULL

#else

static bool start_inflater(struct gzip_stream *gzip)
{
    return inflateInit2(&gzip->inflater, MAX_WBITS + 16) == Z_OK;
}

static void start_member(struct gzip_stream *gzip)
{
    inflateReset(&gzip->inflater);
}

static enum step inflate_some(struct gzip_stream *gzip)
{
    int status = inflate(&gzip->inflater, Z_NO_FLUSH);
    if (status == Z_OK || status == Z_BUF_ERROR)
        return STEP_MORE;
    if (status == Z_STREAM_END)
        return STEP_MEMBER_ENDED;
    const char *message = gzip->inflater.msg != NULL ? gzip->inflater.msg : "";
    bool in_trailer =
        strstr(message, "data check") != NULL || strstr(message, "length check") != NULL;
    return in_trailer ? STEP_WRONG_CHECKSUM : STEP_CORRUPT;
}

static void close_gzip(struct stream *stream)
{
    inflateEnd(&((struct gzip_stream *)stream)->inflater);
}

#endif

static bool has_input(struct gzip_stream *gzip)
{
    if (gzip->inflater.avail_in == 0) {
        gzip->inflater.next_in = gzip->input;
        gzip->inflater.avail_in =
            (uint32_t)stream_read(gzip->stream.below, gzip->input, sizeof gzip->input);
    }
    return gzip->inflater.avail_in > 0;
}

/* Tapes and some writers pad with zeros after a member. */
static void find_member(struct gzip_stream *gzip)
{
    while (has_input(gzip) && *gzip->inflater.next_in == 0) {
        gzip->inflater.next_in++;
        gzip->inflater.avail_in--;
    }
    if (gzip->inflater.avail_in == 0) {
        stream_end_as_below(&gzip->stream);
    } else if (*gzip->inflater.next_in != 0x1f) {
        stream_end(&gzip->stream, STREAM_DAMAGED, "the gzip data is followed by something else");
    } else {
        start_member(gzip);
        gzip->in_member = true;
    }
}

static void continue_member(struct gzip_stream *gzip)
{
    struct stream *stream = &gzip->stream;
    bool starved = !has_input(gzip);
    uint32_t room = gzip->inflater.avail_out;
    enum step step = inflate_some(gzip);
    if (step == STEP_MEMBER_ENDED)
        gzip->in_member = false;
    else if (step == STEP_CORRUPT)
        stream_end(stream, STREAM_DAMAGED, "the gzip data is corrupt");
    else if (step == STEP_WRONG_CHECKSUM)
        stream_end(stream, STREAM_DAMAGED, "the gzip checksum is wrong, so the data is corrupt");
    else if (starved && gzip->inflater.avail_out == room && stream->below->state == STREAM_DAMAGED)
        stream_end_as_below(stream);
    else if (starved && gzip->inflater.avail_out == room)
        stream_end(stream, STREAM_CUT, "the gzip data ends early");
}

static size_t read_gzip(struct stream *stream, char *buffer, size_t size)
{
    struct gzip_stream *gzip = (struct gzip_stream *)stream;
    uint32_t room = size < INT_MAX ? (uint32_t)size : INT_MAX;
    gzip->inflater.next_out = (uint8_t *)buffer;
    gzip->inflater.avail_out = room;
    while (gzip->inflater.avail_out > 0 && stream->state == STREAM_OPEN) {
        if (gzip->in_member)
            continue_member(gzip);
        else
            find_member(gzip);
    }
    return room - gzip->inflater.avail_out;
}

/* Any number of gzip members. */
static struct stream *stream_gunzipped(struct stream *stream)
{
    static const struct stream_type type = {read_gzip, close_gzip};
    struct gzip_stream *gzip = stream_new(&type, sizeof *gzip, stream);
    if (!start_inflater(gzip))
        stream_end(&gzip->stream, STREAM_DAMAGED, "could not start zlib");
    return &gzip->stream;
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
    return stream_starts_with(stream, "\x28\xb5\x2f\xfd", 4) ||
           stream_starts_with(stream, "\x50\x2a\x4d\x18", 4);
}

struct stream *stream_decompressed(struct stream *stream)
{
    for (int layers = 0; layers <= MAX_COMPRESSION_LAYERS; layers++) {
        if (stream_starts_with(stream, "\x1f\x8b", 2))
            stream = stream_gunzipped(stream);
        else if (stream_starts_with(stream, "\3757zXZ", 6))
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
