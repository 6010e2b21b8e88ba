#include "experiment/arm.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/fsuid.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "clock.h"
#include "console.h"
#include "files.h"

#define SOCKET_NAME WORKSPACE_LIVE "/.s.PGSQL." BUILD_PORT
#define MAX_SOCKET_FOLDER (sizeof((struct sockaddr_un){0}).sun_path - sizeof "/100/" SOCKET_NAME)
#define STOP_PATIENCE_US (20 * US_PER_S)
#define NOBODY 65534

bool workspace_remove(const char *path, struct error *error)
{
    return run_undisturbed(
        (struct process){.arguments = (char *[]){"rm", "-rf", "--", (char *)path, NULL}}, error);
}

static bool is_reachable(const char *path, const struct account *account)
{
    struct error unused;
    return account == NULL ||
           run_undisturbed(
               (struct process){.arguments = (char *[]){"test", "-x", (char *)path, NULL},
                                .account = account},
               &unused);
}

/* The id comes from a file, and must not be able to name some other folder. */
static char *folder_name(const char *id, struct error *error)
{
    if (id[0] != '\0' && id[strspn(id, "0123456789abcdef-")] == '\0')
        return xformat("pgtally-%s", id);
    error_set(error, "the id in %s is damaged", SWEEP_MANIFEST_NAME);
    return NULL;
}

static const char *temporary_place(void)
{
    const char *place = getenv("TMPDIR");
    return place != NULL && place[0] == '/' ? place : "/tmp";
}

/* Who listens on an arm's socket, or 0. Unlike a number in a file, this cannot be out of date. */
static pid_t listener_of(int folder, int arm)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%d/" SOCKET_NAME, folder,
             arm);
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (probe < 0)
        return 0;
    if (connect(probe, (struct sockaddr *)&address, sizeof address) == 0)
        getsockopt(probe, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    close(probe);
    return peer.pid;
}

static bool stop_servers(int folder, struct error *error)
{
    for (int arm = 1; arm <= SWEEP_MAX_ARMS; arm++) {
        pid_t server = listener_of(folder, arm);
        if (server <= 0) {
            /* Backends outlive a postmaster that was killed too. */
            workspace_signal_server(xformat("/proc/self/fd/%d/%d/" WORKSPACE_LIVE, folder, arm),
                                    SIGQUIT);
            continue;
        }
        console_note("stopping the server that a killed sweep left (pid %d)", (int)server);
        kill(server, SIGQUIT);
        kill(server, SIGCONT);
        int64_t end_us = clock_monotonic_us() + STOP_PATIENCE_US;
        while (listener_of(folder, arm) == server) {
            if (clock_monotonic_us() > end_us)
                return FAIL(error, "the server with pid %d does not stop", (int)server);
            usleep(200 * US_PER_MS);
        }
    }
    return true;
}

/* Whether the process is named postgres and works in the data directory. Only one server has ever
 * been given that directory, and each of its processes stays there. */
static bool works_in(const char *pid, const struct stat *data)
{
    char path[PATH_MAX];
    struct stat folder;
    snprintf(path, sizeof path, "/proc/%s/cwd", pid);
    if (stat(path, &folder) != 0 || folder.st_dev != data->st_dev || folder.st_ino != data->st_ino)
        return false;
    struct proc_file name;
    proc_read(&name, "/proc/%s/comm", pid);
    return starts_with(name.text, "postgres");
}

size_t workspace_signal_server(const char *data_path, int number)
{
    struct stat data;
    DIR *processes = stat(data_path, &data) == 0 ? opendir("/proc") : NULL;
    if (processes == NULL)
        return 0;
    /* In a container, root may look into a process only as its owner. */
    int user = setfsuid(data.st_uid), group = setfsgid(data.st_gid);
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(processes)) != NULL;) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        /* A backend leads a group, which holds the commands that it has started. */
        if (pid > 1 && works_in(entry->d_name, &data))
            count += kill(-pid, number) == 0 || kill(pid, number) == 0;
    }
    setfsuid((uid_t)user);
    setfsgid((gid_t)group);
    closedir(processes);
    return count;
}

/* A copy of a sweep directory has the same id, so a folder may belong to a sweep that is alive. */
static bool clear_folder(const char *parent, const char *name, struct error *error)
{
    char *path = xformat("%s/%s", parent, name);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    bool ok = true;
    if (folder >= 0 && fstat(folder, &status) == 0 && status.st_uid == geteuid())
        ok =
            flock(folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK
                ? FAIL(error, "a copy of this sweep is still running, with its servers in %s", path)
                : stop_servers(folder, error) && workspace_remove(path, error);
    if (folder >= 0)
        close(folder);
    return ok;
}

bool workspace_clear(const char *parent, const char *id, struct error *error)
{
    char *name = folder_name(id, error);
    char *programs = xformat("%s-programs", name != NULL ? name : "");
    return name != NULL && clear_folder(parent, name, error) &&
           clear_folder(temporary_place(), programs, error) &&
           clear_folder("/tmp", programs, error);
}

/* Gives the real path of the new folder, and holds its lock. Others may pass through it only. */
static char *make_folder(const char *parent, const char *name, int *lock, struct error *error)
{
    char *path = xformat("%s/%s", parent, name);
    char *real = mkdir(path, 0700) == 0 ? xadopt(realpath(path, NULL)) : NULL;
    if (real != NULL) {
        *lock = open(real, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        fchmod(*lock, 0711);
        flock(*lock, LOCK_EX | LOCK_NB);
    } else {
        error_set(error, "cannot create %s: %s", path, strerror(errno));
    }
    return real;
}

static struct account *unprivileged_account(void)
{
    const struct passwd *nobody = getpwnam("nobody");
    struct account *account = xcalloc(1, sizeof *account);
    *account = nobody != NULL ? (struct account){nobody->pw_uid, nobody->pw_gid}
                              : (struct account){NOBODY, NOBODY};
    return account;
}

bool workspace_open(struct workspace *workspace, const char *parent, const char *id,
                    struct error *error)
{
    workspace->account = geteuid() == 0 ? unprivileged_account() : NULL;
    workspace->name = folder_name(id, error);
    if (workspace->name == NULL || !directory_make_path(parent, &workspace->made_parents, error))
        return false;
    char *path = workspace->path =
        make_folder(parent, workspace->name, &workspace->locks[0], error);
    if (path == NULL)
        return false;
    workspace->handle = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (workspace->handle < 0)
        return FAIL(error, "cannot open %s: %s", path, strerror(errno));
    /* initdb puts the path into shell commands, between double quotes. */
    workspace->server_path =
        strpbrk(path, "\"$`\\\n\r") == NULL && is_reachable(path, workspace->account)
            ? path
            : xformat("/proc/self/fd/%d", workspace->handle);
    /* To libpq, a comma separates two hosts. */
    workspace->socket_path = strlen(path) <= MAX_SOCKET_FOLDER && strchr(path, ',') == NULL
                                 ? path
                                 : xformat("/proc/%d/fd/%d", (int)getpid(), workspace->handle);
    return file_replace_text(xformat("%s/" CLUSTERS_MARK, path), "", error);
}

bool workspace_make_private(const struct workspace *workspace, const char *path,
                            struct error *error)
{
    const struct account *account = workspace->account;
    if (mkdir(path, 0700) != 0)
        return FAIL(error, "cannot create %s: %s", path, strerror(errno));
    return account == NULL || chown(path, account->user, account->group) == 0 ||
           FAIL(error, "cannot give %s to the user nobody: %s; choose another --data-dir", path,
                strerror(errno));
}

const char *workspace_programs(struct workspace *workspace, struct error *error)
{
    if (workspace->programs == NULL) {
        const char *place = temporary_place();
        char *name = xformat("%s-programs", workspace->name);
        workspace->programs = make_folder(is_reachable(place, workspace->account) ? place : "/tmp",
                                          name, &workspace->locks[1], error);
    }
    return workspace->programs;
}

void workspace_close(struct workspace *workspace)
{
    char *folders[] = {workspace->path, workspace->programs};
    struct error error;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        if (folders[i] != NULL && !workspace_remove(folders[i], &error))
            console_error("%s is left behind: %s", folders[i], error.message);
        if (workspace->locks[i] > 0)
            close(workspace->locks[i]);
    }
    directory_unmake(&workspace->made_parents);
    if (workspace->handle > 0)
        close(workspace->handle);
}
