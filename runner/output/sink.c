#include "runner/output/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include "alloc.h"

/* On log rows, smaller windows are slower, and higher levels save a tenth of the size for five
 * times the time. */
#define GZIP_WINDOW_BITS (16 + 15)
#define GZIP_MEMORY_LEVEL 8

static bool start_gzip(struct sink *sink, struct error *error)
{
    sink->gzip = xcalloc(1, sizeof *sink->gzip);
    int status = deflateInit2(sink->gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
                              GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    if (status == Z_OK)
        return true;
    error_set(error, "cannot compress %s: zlib says \"%s\"", sink->path, zError(status));
    sink_remove(sink);
    errno = EIO;
    return false;
}

bool sink_open(struct sink *sink, const char *path, int flags, struct error *error)
{
    int existing = flags & SINK_REPLACE ? O_TRUNC : O_EXCL;
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | existing, 0666);
    if (fd < 0) {
        int cause = errno;
        error_set(error, "cannot create %s: %s", path, strerror(cause));
        errno = cause;
        return false;
    }
    *sink = (struct sink){xstrdup(path), fd, NULL, 0, 0};
    return !(flags & SINK_GZIP) || start_gzip(sink, error);
}

bool sink_is_open(const struct sink *sink)
{
    return sink->path != NULL;
}

static bool fail_with_errno(struct sink *sink)
{
    sink->last_errno = errno;
    return false;
}

static bool write_all(struct sink *sink, const char *bytes, size_t length)
{
    while (length > 0) {
        ssize_t written = write(sink->fd, bytes, length);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return fail_with_errno(sink);
        sink->written_bytes += written;
        bytes += written;
        length -= (size_t)written;
    }
    return true;
}

static bool compress_all(struct sink *sink, const void *bytes, size_t length, int flush)
{
    z_stream *gzip = sink->gzip;
    char packed[64 * 1024];
    gzip->next_in = bytes;
    gzip->avail_in = (uInt)length;
    bool written;
    do {
        gzip->next_out = (Bytef *)packed;
        gzip->avail_out = sizeof packed;
        errno = EIO;
        written = deflate(gzip, flush) == Z_STREAM_ERROR
                      ? fail_with_errno(sink)
                      : write_all(sink, packed, sizeof packed - gzip->avail_out);
    } while (written && gzip->avail_out == 0);
    gzip->next_out = NULL;
    return written;
}

bool sink_write(struct sink *sink, const void *bytes, size_t length)
{
    if (!sink_is_open(sink) || length == 0)
        return true;
    if (sink->gzip != NULL)
        return compress_all(sink, bytes, length, Z_NO_FLUSH);
    return write_all(sink, bytes, length);
}

bool sink_flush(struct sink *sink)
{
    /* A file without rows gets one empty member, since zero bytes are not gzip. */
    if (sink->gzip == NULL || (sink->gzip->total_in == 0 && sink->written_bytes > 0))
        return true;
    bool written = compress_all(sink, NULL, 0, Z_FINISH);
    deflateReset(sink->gzip);
    return written;
}

bool sink_empty(struct sink *sink)
{
    if (sink_is_open(sink) && ftruncate(sink->fd, 0) != 0)
        return fail_with_errno(sink);
    sink->written_bytes = 0;
    return true;
}

bool sink_sync(struct sink *sink)
{
    if (!sink_flush(sink))
        return false;
    /* A pipe or a device cannot be synchronised, and need not be. */
    if (sink_is_open(sink) && fdatasync(sink->fd) != 0 && errno != EINVAL && errno != EROFS)
        return fail_with_errno(sink);
    return true;
}

void sink_close(struct sink *sink)
{
    if (!sink_is_open(sink))
        return;
    close(sink->fd);
    if (sink->gzip != NULL)
        deflateEnd(sink->gzip);
    free(sink->gzip);
    free(sink->path);
    *sink = (struct sink){0};
}

void sink_remove(struct sink *sink)
{
    if (sink_is_open(sink))
        unlink(sink->path);
    sink_close(sink);
}
