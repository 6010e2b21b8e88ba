/* Finds pgtally-run, for `pgtally run` and `pgtally sweep`. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "alloc.h"
#include "analyze/commands/command.h"

#define RUNNER "pgtally-run"

static char *runner_in(const char *directory, size_t length)
{
    char *path =
        length > 0 ? xformat("%.*s/" RUNNER, (int)length, directory) : xstrdup("./" RUNNER);
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
        return path;
    xfree(path);
    return NULL;
}

char *command_find_runner(struct error *error)
{
    char *self = xadopt(realpath("/proc/self/exe", NULL));
    char *path = self != NULL ? runner_in(self, (size_t)(strrchr(self, '/') - self)) : NULL;
    xfree(self);
    for (const char *rest = getenv("PATH"); path == NULL && rest != NULL;) {
        size_t length = strcspn(rest, ":");
        path = runner_in(rest, length);
        rest = rest[length] == ':' ? rest + length + 1 : NULL;
    }
    if (path == NULL)
        error_set(error, "cannot find " RUNNER " beside pgtally or on PATH; install the two "
                         "programs in one directory");
    return path;
}
