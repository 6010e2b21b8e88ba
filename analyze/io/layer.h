/* What the kinds of stream are built from. Private to analyze/io. */
#ifndef PGTALLY_ANALYZE_IO_LAYER_H
#define PGTALLY_ANALYZE_IO_LAYER_H

#include "analyze/io/io.h"

/* ---- stream.c ----
 * What it takes to write a kind of stream. Streams stack: a file, gzip above it, a tar member above
 * that. Files and pipes are at the bottom. */

/* The size of a buffer on the stack through which bytes are passed. */
#define SCRATCH_BYTES 32768

struct stream_type {
    /* It is called again until the buffer is full, or it has called stream_end. */
    size_t (*read)(struct stream *stream, char *buffer, size_t size);
    /* Releases what the layer holds, but not the stream itself. May be NULL. */
    void (*close)(struct stream *stream);
};

/* The first member of each layer's own struct. */
struct stream {
    const struct stream_type *type;
    struct stream *below; /* closed with this one, unless the layer's close sets it to NULL */
    enum stream_state state;
    char problem[256];
    char *peeked; /* bytes from peeked_at to peeked_end come before any others */
    size_t peeked_at;
    size_t peeked_end;
    int64_t file_size;   /* only for a regular file on disk, else negative */
    int64_t file_offset; /* where that file's next read starts */
};

/* A zeroed layer of `size` bytes. */
void *stream_new(const struct stream_type *type, size_t size, struct stream *below) NEVER_NULL;

/* The first call decides how the stream ended. */
void stream_end(struct stream *stream, enum stream_state state, const char *format, ...)
    PRINTF_LIKE(3);

/* Ends the stream as the one below has ended. */
void stream_end_as_below(struct stream *stream);

/* Reads from the stream below, and ends with it. It serves as the `read` of a layer that changes
 * nothing. */
size_t stream_read_below(struct stream *stream, char *buffer, size_t size);

/* A stream of these very bytes, which must outlive it. */
struct stream *stream_of_bytes(const void *bytes, size_t length) NEVER_NULL;

/* A stream that is damaged from the start. It owns `below`, which may be NULL. */
struct stream *stream_of_problem(struct stream *below, const char *problem) NEVER_NULL;

/* Consumes nothing. */
bool stream_starts_with(struct stream *stream, const char *magic, size_t length);

/* As lseek, for a stream whose file_size is known. */
int64_t stream_seek(struct stream *stream, int64_t offset, int whence);

/* A pipe can be read again from its start until this much has come through it. */
#define PIPE_MEMORY_MB 16

/* A regular file. One that cannot be opened gives a damaged stream. */
struct stream *stream_of_file(const char *path) NEVER_NULL;

struct pipe;

/* Takes over the descriptor. */
struct pipe *pipe_new(int descriptor) NEVER_NULL;
void pipe_close(struct pipe *pipe);

/* False once the pipe's start is forgotten: a new stream would be damaged. */
bool pipe_can_restart(const struct pipe *pipe);

/* Reads from the pipe's start. One thread at a time for all streams of a pipe. */
struct stream *stream_of_pipe(struct pipe *pipe) NEVER_NULL;

/* ---- compression.c ---- */

/* Undoes whatever compression the content shows, if any. Takes over the stream. */
struct stream *stream_decompressed(struct stream *stream) NEVER_NULL;

/* ---- archive.c ----
 * All that needs libarchive: tar and zip archives, and xz, zstd and bzip2. In a build without it,
 * these are damaged streams whose problem names the package. One thread at a time. */

/* libarchive passes anything shorter through unchanged. */
#define SHORTEST_BZIP2_BYTES 14

/* Undoes "xz", "zstd" or "bzip2". Takes over the stream. */
struct stream *archive_filter(struct stream *stream, const char *compression) NEVER_NULL;

/* Whether the stream starts as a tar or zip archive. Consumes nothing. */
bool archive_recognise(struct stream *stream);

/* An archive as a stream that gives its current member, and has none at first. Takes over the
 * stream. */
struct stream *archive_open(struct stream *stream) NEVER_NULL;

struct member {
    const char *path;   /* valid until the next member */
    const char *target; /* likewise, of a hard link; otherwise NULL */
    int64_t size;       /* negative if unknown */
};

/* Moves to the next regular file or hard link. When there is none, the stream's state tells how the
 * archive ended. */
bool archive_next(struct stream *archive, struct member *member);

#endif
