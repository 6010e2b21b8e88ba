#include "files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool make_directory(const char *path, struct words *made, struct error *error)
{
    if (mkdir(path, 0777) != 0) {
        int cause = errno;
        return access(path, F_OK) == 0 ||
               FAIL(error, "cannot create %s: %s", path, strerror(cause));
    }
    if (made != NULL)
        words_add(made, "%s", path);
    return true;
}

bool directory_make_path(const char *path, struct words *made, struct error *error)
{
    bool ok = true;
    for (const char *slash = strchr(path, '/'); ok && slash; slash = strchr(slash + 1, '/')) {
        char *parent = xstrndup(path, (size_t)(slash - path));
        ok = slash == path || make_directory(parent, made, error);
        xfree(parent);
    }
    return ok && make_directory(path, made, error);
}

void directory_unmake(const struct words *made)
{
    for (size_t i = made->count; i-- > 0;)
        rmdir(made->items[i]);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

bool directory_remove_tree(const char *path, struct error *error)
{
    return nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT ||
           FAIL(error, "cannot remove %s: %s", path, strerror(errno));
}

/* Waits until the directory's entries are on the disk. */
static bool directory_sync(const char *path, struct error *error)
{
    int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* Some file systems cannot sync a directory, and have no need to. */
    bool synced = (directory >= 0 && (fsync(directory) == 0 || errno == EINVAL)) ||
                  FAIL(error, "cannot sync %s: %s", path, strerror(errno));
    if (directory >= 0)
        close(directory);
    return synced;
}

bool is_directory(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool directory_list(const char *path, struct words *names, struct error *error)
{
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, alphasort);
    if (count < 0)
        return FAIL(error, "cannot open %s: %s", path, strerror(errno));
    for (int i = 0; i < count; i++) {
        if (!same_text(entries[i]->d_name, ".") && !same_text(entries[i]->d_name, ".."))
            words_add(names, "%s", entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return true;
}

struct words directory_files(const char *path)
{
    struct words names = {0}, files = {0};
    directory_list(path, &names, &(struct error){0});
    for (size_t i = 0; i < names.count; i++) {
        char *file = xformat("%s/%s", path, names.items[i]);
        if (names.items[i][0] != '.' && !is_directory(file))
            words_add(&files, "%s", names.items[i]);
        xfree(file);
    }
    words_free(&names);
    return files;
}

bool file_read(const char *path, size_t limit, struct text *text, struct error *error)
{
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return FAIL(error, "%s: %s", path, strerror(errno));
    char block[16384];
    size_t total = 0, length;
    do {
        length = fread(block, 1, sizeof block, file);
        text_add_bytes(text, block, length);
    } while ((total += length) <= limit && length == sizeof block);
    bool read = !ferror(file) || FAIL(error, "%s: %s", path, strerror(errno));
    fclose(file);
    return read && (total <= limit || FAIL(error, "%s has more than %zu bytes", path, limit));
}

/* Sets errno on failure. `old` is NULL, or the file whose permissions this one gets. */
static bool write_file(const char *path, const void *bytes, size_t length, const struct stat *old,
                       bool durably)
{
    FILE *file = fopen(path, "we");
    if (file == NULL)
        return false;
    if (old != NULL)
        fchmod(fileno(file), old->st_mode & 0777);
    bool written = (length == 0 || fwrite(bytes, length, 1, file) == 1) && fflush(file) == 0 &&
                   (!durably || fsync(fileno(file)) == 0);
    return fclose(file) == 0 && written;
}

static bool replace(const char *path, const void *bytes, size_t length, bool durably,
                    struct error *error)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return write_file(path, bytes, length, NULL, false) ||
               FAIL(error, "cannot write %s: %s", path, strerror(errno));
    char *target = xadopt(realpath(path, NULL));
    if (target == NULL)
        target = xstrdup(path);
    const char *slash = strrchr(target, '/');
    const char *name = slash != NULL ? slash + 1 : target;
    char *draft = xformat("%.*s.%s.new", (int)(name - target), target, name);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    bool replaced = (write_file(draft, bytes, length, exists ? &old : NULL, durably) &&
                     rename(draft, target) == 0) ||
                    FAIL(error, "cannot write %s: %s", path, strerror(errno));
    /* If the draft's name is taken by anything but a plain file, we did not create it. */
    if (!replaced && lstat(draft, &old) == 0 && S_ISREG(old.st_mode))
        unlink(draft);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    replaced = replaced && (!durably || directory_sync(dirname(target), error));
    xfree(draft);
    xfree(target);
    return replaced;
}

bool file_replace(const char *path, const void *bytes, size_t length, struct error *error)
{
    return replace(path, bytes, length, false, error);
}

bool file_replace_text(const char *path, const char *text, struct error *error)
{
    return replace(path, text, strlen(text), false, error);
}

bool file_replace_durably(const char *path, const char *text, struct error *error)
{
    return replace(path, text, strlen(text), true, error);
}
