#include "analyze/io/io.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/io/layer.h"

#define PEEKED_FILE_BYTES 4096

void *stream_new(const struct stream_type *type, size_t size, struct stream *below)
{
    struct stream *stream = xcalloc(1, size);
    stream->type = type;
    stream->below = below;
    stream->file_size = -1;
    return stream;
}

void stream_close(struct stream *stream)
{
    while (stream != NULL) {
        if (stream->type->close != NULL)
            stream->type->close(stream);
        struct stream *below = stream->below;
        xfree(stream->peeked);
        xfree(stream);
        stream = below;
    }
}

void stream_end(struct stream *stream, enum stream_state state, const char *format, ...)
{
    if (stream->state != STREAM_OPEN)
        return;
    stream->state = state;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(stream->problem, sizeof stream->problem, format, arguments);
    va_end(arguments);
}

void stream_end_as_below(struct stream *stream)
{
    stream_end(stream, stream->below->state, "%s", stream->below->problem);
}

static size_t read_layer(struct stream *stream, char *buffer, size_t size)
{
    size_t done = 0;
    while (done < size && stream->state == STREAM_OPEN)
        done += stream->type->read(stream, buffer + done, size - done);
    return done;
}

size_t stream_read(struct stream *stream, void *buffer, size_t size)
{
    size_t held = stream->peeked_end - stream->peeked_at;
    size_t done = held < size ? held : size;
    if (done > 0)
        memcpy(buffer, stream->peeked + stream->peeked_at, done);
    stream->peeked_at += done;
    return done + read_layer(stream, (char *)buffer + done, size - done);
}

size_t stream_read_below(struct stream *stream, char *buffer, size_t size)
{
    size_t length = stream_read(stream->below, buffer, size);
    if (length < size)
        stream_end_as_below(stream);
    return length;
}

size_t stream_peek(struct stream *stream, size_t size, const char **bytes)
{
    size_t held = stream->peeked_end - stream->peeked_at;
    if (held < size || stream->peeked == NULL) {
        if (stream->peeked != NULL)
            memmove(stream->peeked, stream->peeked + stream->peeked_at, held);
        /* Telling a file's kind takes many small looks, which one system call can serve. */
        size_t wanted =
            stream->file_size >= 0 && size < PEEKED_FILE_BYTES ? PEEKED_FILE_BYTES : size;
        stream->peeked = xrealloc(stream->peeked, wanted, 1);
        held += read_layer(stream, stream->peeked + held, wanted - held);
        stream->peeked_at = 0;
        stream->peeked_end = held;
    }
    *bytes = stream->peeked + stream->peeked_at;
    return held < size ? held : size;
}

bool stream_starts_with(struct stream *stream, const char *magic, size_t length)
{
    const char *head;
    return stream_peek(stream, length, &head) == length && memcmp(head, magic, length) == 0;
}

uint64_t stream_skip(struct stream *stream, uint64_t size)
{
    char scratch[SCRATCH_BYTES];
    uint64_t done = 0;
    while (done < size && stream_state(stream) == STREAM_OPEN)
        done += stream_read(stream, scratch,
                            size - done < sizeof scratch ? size - done : sizeof scratch);
    return done;
}

int64_t stream_seek(struct stream *stream, int64_t offset, int whence)
{
    int64_t here = stream->file_offset - (int64_t)(stream->peeked_end - stream->peeked_at);
    int64_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? here : stream->file_size;
    if (offset < -base || offset > INT64_MAX - base || stream->state == STREAM_DAMAGED)
        return -1;
    stream->peeked_at = stream->peeked_end;
    stream->state = STREAM_OPEN;
    stream->file_offset = base + offset;
    return stream->file_offset;
}

enum stream_state stream_state(const struct stream *stream)
{
    return stream->peeked_at < stream->peeked_end ? STREAM_OPEN : stream->state;
}

const char *stream_problem(const struct stream *stream)
{
    return stream->problem;
}

double stream_done_share(const struct stream *stream)
{
    while (stream->below != NULL)
        stream = stream->below;
    return stream->file_size > 0 ? (double)stream->file_offset / (double)stream->file_size : -1;
}

bool stream_is_plain_file(const struct stream *stream)
{
    return stream->file_size >= 0;
}

struct memory_stream {
    struct stream stream;
    const char *bytes;
    size_t left;
};

static size_t read_memory(struct stream *stream, char *buffer, size_t size)
{
    struct memory_stream *memory = (struct memory_stream *)stream;
    size_t length = size < memory->left ? size : memory->left;
    if (length == 0) {
        stream->state = STREAM_WHOLE;
        return 0;
    }
    memcpy(buffer, memory->bytes, length);
    memory->bytes += length;
    memory->left -= length;
    return length;
}

struct stream *stream_of_bytes(const void *bytes, size_t length)
{
    static const struct stream_type type = {.read = read_memory};
    struct memory_stream *memory = stream_new(&type, sizeof *memory, NULL);
    memory->bytes = bytes;
    memory->left = length;
    return &memory->stream;
}

struct stream *stream_of_problem(struct stream *below, const char *problem)
{
    struct stream *stream = stream_of_bytes(NULL, 0);
    stream->below = below;
    stream_end(stream, STREAM_DAMAGED, "%s", problem);
    return stream;
}

/* Takes the outcome of a read call. */
static size_t length_read(struct stream *stream, ssize_t outcome)
{
    if (outcome == 0)
        stream->state = STREAM_WHOLE;
    else if (outcome < 0 && errno != EINTR)
        stream_end(stream, STREAM_DAMAGED, "could not read it: %m");
    return outcome > 0 ? (size_t)outcome : 0;
}

struct file_stream {
    struct stream stream;
    int descriptor;
};

static size_t read_file(struct stream *stream, char *buffer, size_t size)
{
    int descriptor = ((struct file_stream *)stream)->descriptor;
    size_t length = length_read(stream, pread(descriptor, buffer, size, stream->file_offset));
    stream->file_offset += (int64_t)length;
    return length;
}

static void close_file(struct stream *stream)
{
    int descriptor = ((struct file_stream *)stream)->descriptor;
    if (descriptor >= 0)
        close(descriptor);
}

struct stream *stream_of_file(const char *path)
{
    static const struct stream_type type = {read_file, close_file};
    struct file_stream *file = stream_new(&type, sizeof *file, NULL);
    struct stat status;
    file->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (file->descriptor >= 0 && fstat(file->descriptor, &status) == 0)
        file->stream.file_size = status.st_size;
    else
        stream_end(&file->stream, STREAM_DAMAGED, "could not open it: %m");
    return &file->stream;
}

struct pipe {
    int descriptor;
    uint64_t received;
    struct text start; /* all that was received, or nothing once that is too much */
};

struct pipe_stream {
    struct stream stream;
    struct pipe *pipe;
    uint64_t offset;
};

struct pipe *pipe_new(int descriptor)
{
    struct pipe *pipe = xcalloc(1, sizeof *pipe);
    pipe->descriptor = descriptor;
    return pipe;
}

void pipe_close(struct pipe *pipe)
{
    close(pipe->descriptor);
    text_free(&pipe->start);
}

bool pipe_can_restart(const struct pipe *pipe)
{
    return pipe->received <= (uint64_t)PIPE_MEMORY_MB << 20;
}

static size_t receive(struct stream *stream, struct pipe *pipe, char *buffer, size_t size)
{
    ssize_t outcome = read(pipe->descriptor, buffer, size);
    if (outcome < 0 && errno == EAGAIN) {
        poll(&(struct pollfd){.fd = pipe->descriptor, .events = POLLIN}, 1, -1);
        return 0;
    }
    size_t length = length_read(stream, outcome);
    pipe->received += length;
    if (pipe_can_restart(pipe))
        text_add_bytes(&pipe->start, buffer, length);
    else
        text_free(&pipe->start);
    return length;
}

static size_t read_pipe(struct stream *stream, char *buffer, size_t size)
{
    struct pipe_stream *reader = (struct pipe_stream *)stream;
    struct pipe *pipe = reader->pipe;
    size_t length = 0;
    if (reader->offset == pipe->received) {
        length = receive(stream, pipe, buffer, size);
    } else if (pipe_can_restart(pipe)) {
        length = pipe->start.length - reader->offset;
        length = length < size ? length : size;
        memcpy(buffer, pipe->start.data + reader->offset, length);
    } else {
        stream_end(stream, STREAM_DAMAGED,
                   "this input must be read twice, which a pipe allows only up to %d MB; save it "
                   "to a file first",
                   PIPE_MEMORY_MB);
    }
    reader->offset += length;
    return length;
}

struct stream *stream_of_pipe(struct pipe *pipe)
{
    static const struct stream_type type = {.read = read_pipe};
    struct pipe_stream *reader = stream_new(&type, sizeof *reader, NULL);
    reader->pipe = pipe;
    return &reader->stream;
}
