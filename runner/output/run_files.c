#include "runner/output/run_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include "files.h"
#include "run_directory.h"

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

/* `existing` is O_EXCL or O_TRUNC. On failure errno holds the cause too. */
static bool sink_open(struct sink *sink, const char *path, int existing, struct error *error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | existing, 0666);
    if (fd < 0) {
        int cause = errno;
        error_set(error, "cannot create %s: %s", path, strerror(cause));
        errno = cause;
        return false;
    }
    *sink = (struct sink){xstrdup(path), fd, NULL, 0, 0};
    return true;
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

/* A pipe or a device cannot be synchronised, and need not be. */
static bool sync_descriptor(int fd)
{
    return fsync(fd) == 0 || errno == EINVAL || errno == EROFS;
}

bool sink_sync(struct sink *sink)
{
    return sink_flush(sink) &&
           (!sink_is_open(sink) || sync_descriptor(sink->fd) || fail_with_errno(sink));
}

void sink_remove(struct sink *sink)
{
    if (!sink_is_open(sink))
        return;
    unlink(sink->path);
    close(sink->fd);
    if (sink->gzip != NULL)
        deflateEnd(sink->gzip);
    xfree(sink->gzip);
    xfree(sink->path);
    *sink = (struct sink){0};
}

static bool refuse_used(const char *path, struct error *error)
{
    return FAIL(error, "%s exists and is not empty; give -o a new directory, or remove that one",
                path);
}

static bool check_empty(const char *path, struct error *error)
{
    DIR *directory = opendir(path);
    if (directory == NULL)
        return FAIL(error, "cannot use %s as the run directory: %s", path, strerror(errno));
    bool empty = true;
    for (struct dirent *entry; empty && (entry = readdir(directory)) != NULL;)
        empty = strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
    closedir(directory);
    return empty || refuse_used(path, error);
}

bool sink_create(struct sink *sink, const char *directory, const char *name, struct error *error)
{
    char *path = xformat("%s/%s", directory, name);
    bool created = sink_open(sink, path, O_EXCL, error) &&
                   (!ends_with(name, strlen(name), ".gz") || start_gzip(sink, error));
    if (!created && errno == EEXIST)
        refuse_used(directory, error);
    xfree(path);
    return created;
}

static bool open_run_directory(struct run_files *files, const struct settings *settings,
                               struct error *error)
{
    const char *path = settings->output;
    const char *const names[FILE_FIRST_PLAIN_LOG] = {
        [FILE_SECONDS] = RUN_SECONDS_FILE,
        [FILE_MINUTES] = RUN_MINUTES_FILE,
        [FILE_RECENT] = RUN_RECENT_FILE,
        [FILE_STEPS] = settings->rate_plan.count > 0 ? RUN_STEPS_FILE : NULL,
        [FILE_STATEMENTS] = settings->report_per_command ? RUN_STATEMENTS_FILE : NULL,
        [FILE_RECENT_STATEMENTS] = settings->report_per_command ? RUN_RECENT_STATEMENTS_FILE : NULL,
        [FILE_SAMPLE] = RUN_SAMPLE_FILE,
        [FILE_SLOW] = settings->slow_threshold_us >= 0 ? RUN_SLOW_FILE : NULL,
    };
    if (!directory_make_path(path, &files->made_directories, error) || !check_empty(path, error))
        return false;
    /* Only one run can create the first file, and that is its claim to the directory. */
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i] != NULL && !sink_create(&files->sinks[i], path, names[i], error))
            return false;
    /* Tells the analysis that the run is live. Where files cannot be locked, only that is lost. */
    fcntl(files->sinks[FILE_SECONDS].fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK});
    return true;
}

static bool open_plain_logs(struct run_files *files, const struct settings *settings,
                            struct error *error)
{
    bool opened = true;
    for (int worker = 0; opened && worker < settings->threads; worker++) {
        char *path = worker == 0 ? xformat("%s.%d", settings->log_prefix, (int)getpid())
                                 : xformat("%s.%d.%d", settings->log_prefix, (int)getpid(), worker);
        opened = sink_open(&files->sinks[FILE_FIRST_PLAIN_LOG + worker], path, O_TRUNC, error);
        xfree(path);
    }
    return opened;
}

bool run_files_open(struct run_files *files, const struct settings *settings, struct error *error)
{
    size_t count = FILE_FIRST_PLAIN_LOG + (size_t)settings->threads;
    *files = (struct run_files){.sinks = xcalloc(count, sizeof *files->sinks), .count = count};
    if ((settings->output == NULL || open_run_directory(files, settings, error)) &&
        (!settings->log || open_plain_logs(files, settings, error)))
        return true;
    run_files_remove(files);
    return false;
}

void run_files_remove(struct run_files *files)
{
    /* Backwards, so that the claim goes last. */
    for (size_t i = files->count; i-- > 0;)
        sink_remove(&files->sinks[i]);
    directory_unmake(&files->made_directories);
    words_free(&files->made_directories);
    xfree(files->sinks);
    *files = (struct run_files){0};
}

bool run_events_append_lines(const char *directory, const char *lines, struct error *error)
{
    if (directory == NULL)
        return true;
    char *path = xformat("%s/%s", directory, RUN_EVENTS_FILE);
    struct sink file = {.fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)};
    bool written = (file.fd >= 0 && write_all(&file, lines, strlen(lines))) ||
                   FAIL(error, "cannot write %s: %s", path, strerror(errno));
    if (file.fd >= 0)
        close(file.fd);
    xfree(path);
    return written;
}

bool run_events_append(const char *directory, const struct event *event, struct error *error)
{
    char *line = event_format(event);
    bool written = run_events_append_lines(directory, line, error);
    xfree(line);
    return written;
}

bool run_directory_sync(const char *directory, struct error *error)
{
    DIR *entries = opendir(directory);
    bool synced = true;
    for (struct dirent *entry; synced && entries != NULL && (entry = readdir(entries)) != NULL;) {
        int fd = openat(dirfd(entries), entry->d_name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (fd < 0)
            continue;
        synced = sync_descriptor(fd) ||
                 FAIL(error, "cannot write %s/%s: %s", directory, entry->d_name, strerror(errno));
        close(fd);
    }
    if (entries != NULL)
        closedir(entries);
    return synced;
}
