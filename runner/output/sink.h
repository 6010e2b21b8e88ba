/* A file that is appended to, plain or through gzip. One thread at a time. */
#ifndef PGTALLY_RUNNER_OUTPUT_SINK_H
#define PGTALLY_RUNNER_OUTPUT_SINK_H

#include <stdint.h>

#include "error.h"

enum sink_flag {
    SINK_GZIP = 1,
    SINK_REPLACE = 2, /* otherwise the file must not exist */
};

/* Zero is a sink that is not open. It accepts every call below and does nothing. */
struct sink {
    char *path;
    int fd;
    struct z_stream_s *gzip;
    int64_t written_bytes;
    int last_errno; /* of the last call that failed; 0 if none has */
};

/* On failure errno holds the cause too. */
bool sink_open(struct sink *sink, const char *path, int flags, struct error *error);

bool sink_is_open(const struct sink *sink);

/* These return false after setting last_errno. */

bool sink_write(struct sink *sink, const void *bytes, size_t length);

/* Ends the gzip member, so that the file is whole as it stands. The next write starts another. */
bool sink_flush(struct sink *sink);

/* Discards what a plain file holds. */
bool sink_empty(struct sink *sink);

/* Flushes and waits for the disk, which may only then report that it is full. */
bool sink_sync(struct sink *sink);

/* Both free the sink without flushing it; the second also deletes the file. */
void sink_close(struct sink *sink);
void sink_remove(struct sink *sink);

#endif
