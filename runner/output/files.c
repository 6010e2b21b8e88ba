#include "runner/output/files.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "alloc.h"
#include "run_directory.h"

static bool make_directory(struct files *files, const char *path, struct error *error)
{
    if (mkdir(path, 0777) == 0) {
        *APPEND(files->made_directories, files->made_directory_count) = xstrdup(path);
        return true;
    }
    int cause = errno;
    if (access(path, F_OK) == 0)
        return true;
    return FAIL(error, "cannot make the directory %s: %s", path, strerror(cause));
}

static bool make_directory_and_parents(struct files *files, const char *path, struct error *error)
{
    bool made = true;
    for (size_t length = 1; made && path[length - 1] != '\0'; length++) {
        if (path[length] != '/' && path[length] != '\0')
            continue;
        char *prefix = xstrndup(path, length);
        made = make_directory(files, prefix, error);
        free(prefix);
    }
    return made;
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

static bool create_in(const char *directory, const char *name, int flags, struct sink *sink,
                      struct error *error)
{
    char *path = xformat("%s/%s", directory, name);
    bool created = sink_open(sink, path, flags, error);
    if (!created && errno == EEXIST)
        refuse_used(directory, error);
    free(path);
    return created;
}

static bool open_run_directory(struct files *files, const struct settings *settings,
                               struct error *error)
{
    const char *path = settings->output;
    struct sink *sinks = files->sinks;
    /* Only one run can create the first file, and that is its claim to the directory. */
    return make_directory_and_parents(files, path, error) && check_empty(path, error) &&
           create_in(path, RUN_SECONDS_FILE, 0, &sinks[FILE_SECONDS], error) &&
           create_in(path, RUN_MINUTES_FILE, 0, &sinks[FILE_MINUTES], error) &&
           create_in(path, RUN_RECENT_FILE, 0, &sinks[FILE_RECENT], error) &&
           create_in(path, RUN_SAMPLE_FILE, SINK_GZIP, &sinks[FILE_SAMPLE], error) &&
           (settings->slow_threshold_us < 0 ||
            create_in(path, RUN_SLOW_FILE, SINK_GZIP, &sinks[FILE_SLOW], error));
}

static bool open_plain_logs(struct files *files, const struct settings *settings,
                            struct error *error)
{
    bool opened = true;
    for (int worker = 0; opened && worker < settings->threads; worker++) {
        char *path = worker == 0 ? xformat("%s.%d", settings->log_prefix, (int)getpid())
                                 : xformat("%s.%d.%d", settings->log_prefix, (int)getpid(), worker);
        opened = sink_open(&files->sinks[FILE_FIRST_PLAIN_LOG + worker], path, SINK_REPLACE, error);
        free(path);
    }
    return opened;
}

bool files_open(struct files *files, const struct settings *settings, struct error *error)
{
    size_t count = FILE_FIRST_PLAIN_LOG + (size_t)settings->threads;
    *files = (struct files){.sinks = xcalloc(count, sizeof *files->sinks), .count = count};
    if ((settings->output == NULL || open_run_directory(files, settings, error)) &&
        (!settings->log || open_plain_logs(files, settings, error)))
        return true;
    files_remove(files);
    return false;
}

void files_close(struct files *files)
{
    for (size_t i = 0; i < files->count; i++)
        sink_close(&files->sinks[i]);
    for (size_t i = 0; i < files->made_directory_count; i++)
        free(files->made_directories[i]);
    free(files->sinks);
    free(files->made_directories);
    *files = (struct files){0};
}

void files_remove(struct files *files)
{
    /* Backwards, so that the claim goes last. */
    for (size_t i = files->count; i-- > 0;)
        sink_remove(&files->sinks[i]);
    for (size_t i = files->made_directory_count; i-- > 0;)
        rmdir(files->made_directories[i]);
    files_close(files);
}
