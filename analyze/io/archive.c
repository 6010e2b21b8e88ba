#include "analyze/io/layer.h"

#include <stdio.h>

#define TAR_MAGIC_OFFSET 257

bool archive_recognise(struct stream *stream)
{
    const char *head;
    size_t length = stream_peek(stream, TAR_MAGIC_OFFSET + 6, &head);
    if (length >= 4 && memcmp(head, "PK\3\4", 4) == 0)
        return true;
    return length == TAR_MAGIC_OFFSET + 6 && memchr(head, '\0', TAR_MAGIC_OFFSET) != NULL &&
           memcmp(head + TAR_MAGIC_OFFSET, "ustar", 5) == 0;
}

#ifdef HAVE_LIBARCHIVE

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>

#define INPUT_BYTES 131072

struct archive_stream {
    struct stream stream;
    struct archive *archive;
    const char *format; /* for messages */
    bool is_over;       /* no more members can follow */
    locale_t utf8;      /* libarchive drops names that the locale cannot hold; may be 0 */
    const char *block;  /* what is left of the block that libarchive gave last */
    size_t block_length;
    int64_t block_offset; /* where in the member it began; a sparse file has zeros before it */
    int64_t offset;
    int64_t given_bytes; /* to libarchive, in all */
    size_t input_length;
    char input[INPUT_BYTES];
};

static la_ssize_t give_input(struct archive *archive, void *context, const void **bytes)
{
    (void)archive;
    struct archive_stream *reader = context;
    *bytes = reader->input;
    size_t length = stream_read(reader->stream.below, reader->input, sizeof reader->input);
    reader->given_bytes += (int64_t)length;
    if (length > 0)
        reader->input_length = length;
    return (la_ssize_t)length;
}

static la_int64_t seek_input(struct archive *archive, void *context, la_int64_t offset, int whence)
{
    (void)archive;
    int64_t position = stream_seek(((struct stream *)context)->below, offset, whence);
    return position >= 0 ? position : ARCHIVE_FATAL;
}

/* Never past the end, where a cut would go unnoticed. */
static la_int64_t skip_input(struct archive *archive, void *context, la_int64_t size)
{
    (void)archive;
    struct stream *file = ((struct stream *)context)->below;
    int64_t here = stream_seek(file, 0, SEEK_CUR);
    if (here < 0 || size > file->file_size - here)
        return 0;
    stream_seek(file, size, SEEK_CUR);
    return size;
}

/* libarchive has no code for "truncated", and several wordings. */
static bool says_cut(const char *message)
{
    return strcasestr(message, "truncated") != NULL || strstr(message, "Premature") != NULL ||
           strstr(message, "No progress is possible") != NULL ||
           strstr(message, "ZIP decompression failed (-5)") != NULL;
}

static void end_on_error(struct archive_stream *reader, int status)
{
    struct stream *stream = &reader->stream;
    const char *message = archive_error_string(reader->archive);
    if (message == NULL)
        message = "truncated";
    enum stream_state below = stream_state(stream->below);
    reader->is_over = reader->is_over || status == ARCHIVE_FATAL;
    if (below == STREAM_DAMAGED || below == STREAM_CUT)
        stream_end_as_below(stream);
    else if (below == STREAM_WHOLE && says_cut(message))
        stream_end(stream, STREAM_CUT, "the %s data ends early", reader->format);
    else
        stream_end(stream, STREAM_DAMAGED, "the %s data is corrupt or unsupported (%.*s)",
                   reader->format, (int)strcspn(message, "\n"), message);
}

static bool is_all_zeros(const char *bytes, size_t length)
{
    return length == 0 || (bytes[0] == 0 && memcmp(bytes, bytes + 1, length - 1) == 0);
}

/* libarchive takes anything after a bzip2 stream that does not start another for a clean end, which
 * would lose all later streams unnoticed. Only zeros may follow, as they may after gzip. */
static void end_bzip2(struct archive_stream *reader)
{
    struct stream *stream = &reader->stream;
    size_t unused = (size_t)(reader->given_bytes - archive_filter_bytes(reader->archive, -1));
    size_t length = unused < reader->input_length ? unused : reader->input_length;
    bool is_padding = is_all_zeros(reader->input + reader->input_length - length, length);
    while (is_padding && (length = stream_read(stream->below, reader->input, INPUT_BYTES)) > 0) {
        unused += length;
        is_padding = is_all_zeros(reader->input, length);
    }
    if (is_padding)
        stream_end_as_below(stream);
    else if (unused < SHORTEST_BZIP2_BYTES)
        stream_end(stream, STREAM_CUT, "the bzip2 data ends early");
    else
        stream_end(stream, STREAM_DAMAGED, "the bzip2 data is followed by something else");
}

static bool is_bzip2(const struct archive_stream *reader)
{
    return strcmp(reader->format, "bzip2") == 0;
}

/* By blocks, because archive_read_data drops what it has gathered when it meets a cut. */
static size_t read_member(struct stream *stream, char *buffer, size_t size)
{
    struct archive_stream *reader = (struct archive_stream *)stream;
    while (reader->block_length == 0) {
        const void *block = NULL;
        size_t length = 0;
        la_int64_t offset = 0;
        int status = archive_read_data_block(reader->archive, &block, &length, &offset);
        if (status == ARCHIVE_EOF && is_bzip2(reader))
            end_bzip2(reader);
        else if (status == ARCHIVE_EOF)
            stream->state = STREAM_WHOLE;
        else if (status != ARCHIVE_OK)
            end_on_error(reader, status);
        if (status != ARCHIVE_OK)
            return 0;
        reader->block = block;
        reader->block_length = length;
        reader->block_offset = offset;
    }
    if (reader->offset < reader->block_offset) {
        uint64_t hole = (uint64_t)(reader->block_offset - reader->offset);
        size_t zeros = size < hole ? size : (size_t)hole;
        memset(buffer, 0, zeros);
        reader->offset += (int64_t)zeros;
        return zeros;
    }
    size_t length = size < reader->block_length ? size : reader->block_length;
    memcpy(buffer, reader->block, length);
    reader->offset += (int64_t)length;
    reader->block += length;
    reader->block_length -= length;
    return length;
}

static void close_archive(struct stream *stream)
{
    struct archive_stream *reader = (struct archive_stream *)stream;
    archive_read_free(reader->archive);
    if (reader->utf8 != (locale_t)0)
        freelocale(reader->utf8);
}

static struct archive_stream *new_reader(struct stream *below, const char *format)
{
    static const struct stream_type type = {read_member, close_archive};
    struct archive_stream *reader = stream_new(&type, sizeof *reader, below);
    reader->archive = archive_read_new();
    reader->format = format;
    reader->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    return reader;
}

static void start_reader(struct archive_stream *reader)
{
    archive_read_set_callback_data(reader->archive, reader);
    archive_read_set_read_callback(reader->archive, give_input);
    if (archive_read_open1(reader->archive) != ARCHIVE_OK)
        end_on_error(reader, ARCHIVE_FATAL);
}

struct stream *archive_open(struct stream *stream)
{
    bool is_zip = stream_starts_with(stream, "PK\3\4", 4);
    struct archive_stream *reader = new_reader(stream, is_zip ? "zip" : "tar");
    if (is_zip) {
        archive_read_support_format_zip(reader->archive);
    } else {
        archive_read_support_format_tar(reader->archive);
        /* This also reads on to the end, where the checksum of a compressed archive is. */
        archive_read_set_format_option(reader->archive, "tar", "read_concatenated_archives", "1");
    }
    if (stream->file_size >= 0) {
        archive_read_set_seek_callback(reader->archive, seek_input);
        archive_read_set_skip_callback(reader->archive, skip_input);
    }
    start_reader(reader);
    return &reader->stream;
}

static int next_entry(struct archive_stream *reader, struct member *member)
{
    struct archive_entry *entry;
    int status;
    do {
        status = archive_read_next_header(reader->archive, &entry);
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
            return status;
    } while (archive_entry_filetype(entry) != AE_IFREG && archive_entry_hardlink(entry) == NULL);
    member->target = archive_entry_hardlink(entry);
    const char *path = archive_entry_pathname(entry);
    member->path = path != NULL ? path : "?";
    member->size = archive_entry_size_is_set(entry) ? archive_entry_size(entry) : -1;
    return ARCHIVE_OK;
}

bool archive_next(struct stream *archive, struct member *member)
{
    struct archive_stream *reader = (struct archive_stream *)archive;
    archive->peeked_at = archive->peeked_end;
    if (reader->is_over)
        return false;
    archive->state = STREAM_OPEN;
    reader->block_length = 0;
    reader->offset = 0;
    locale_t before = uselocale(reader->utf8);
    int status = next_entry(reader, member);
    uselocale(before);
    if (status == ARCHIVE_OK)
        return true;
    reader->is_over = true;
    if (status != ARCHIVE_EOF)
        end_on_error(reader, status);
    else if (is_bzip2(reader))
        end_bzip2(reader);
    else if (archive->below->state == STREAM_OPEN)
        archive->state = STREAM_WHOLE;
    else
        stream_end_as_below(archive);
    return false;
}

struct stream *archive_filter(struct stream *stream, const char *compression)
{
    struct archive_stream *reader = new_reader(stream, compression);
    if (strcmp(compression, "xz") == 0)
        archive_read_support_filter_xz(reader->archive);
    else if (strcmp(compression, "zstd") == 0)
        archive_read_support_filter_zstd(reader->archive);
    else
        archive_read_support_filter_bzip2(reader->archive);
    archive_read_support_format_raw(reader->archive);
    archive_read_support_format_empty(reader->archive);
    start_reader(reader);
    struct member only;
    archive_next(&reader->stream, &only);
    return &reader->stream;
}

#else

struct stream *archive_filter(struct stream *stream, const char *compression)
{
    char problem[200];
    snprintf(problem, sizeof problem,
             "this build cannot read %s; unpack it, or install libarchive-dev and build again "
             "without MINIMAL=1",
             compression);
    return stream_of_problem(stream, problem);
}

struct stream *archive_open(struct stream *stream)
{
    return archive_filter(stream, "archives");
}

bool archive_next(struct stream *archive, struct member *member)
{
    (void)archive;
    (void)member;
    return false;
}

#endif
