#include "files.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "alloc.h"

bool directory_make_path(const char *path, struct error *error)
{
    for (const char *slash = strchr(path, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        char *part = xstrndup(path, (size_t)(slash - path));
        mkdir(part, 0777); /* a failure shows below */
        free(part);
    }
    return mkdir(path, 0777) == 0 || errno == EEXIST ||
           FAIL(error, "cannot create %s: %s", path, strerror(errno));
}

bool file_write_bytes(const char *path, const void *bytes, size_t length, struct error *error)
{
    FILE *file = fopen(path, "we");
    bool written = file != NULL && (length == 0 || fwrite(bytes, length, 1, file) == 1);
    return (file != NULL && fclose(file) == 0 && written) ||
           FAIL(error, "cannot write %s: %s", path, strerror(errno));
}

bool file_write_text(const char *path, const char *text, struct error *error)
{
    return file_write_bytes(path, text, strlen(text), error);
}
