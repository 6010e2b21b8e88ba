#include "runner/db/db.h"

#include <libpq-fe.h>
#include <netdb.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

/* On a Unix socket the kernel names the sender of a reply, by its pid in our namespace. */
static pid_t find_sender(PGconn *connection)
{
    int fd = PQsocket(connection);
    struct ucred sender = {0};
    if (setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) != 0)
        return 0;
    if (PQsendQuery(connection, "") && poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1) == 1) {
        _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof sender)];
        struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                                 .msg_iovlen = 1,
                                 .msg_control = control,
                                 .msg_controllen = sizeof control};
        struct cmsghdr *header =
            recvmsg(fd, &message, MSG_PEEK) == 1 ? CMSG_FIRSTHDR(&message) : NULL;
        if (header != NULL && header->cmsg_type == SCM_CREDENTIALS)
            memcpy(&sender, CMSG_DATA(header), sizeof sender);
    }
    for (PGresult *result; (result = PQgetResult(connection)) != NULL;)
        PQclear(result);
    setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){0}, sizeof(int));
    return sender.pid;
}

/* Over TCP, a backend's title names its client's port: "postgres: user db 127.0.0.1(40312) idle" */
static bool serves_port(pid_t pid, const struct sockaddr *ours, socklen_t length)
{
    char port[NI_MAXSERV];
    char wanted[NI_MAXSERV + 2];
    if (getnameinfo(ours, length, NULL, 0, port, sizeof port, NI_NUMERICSERV) != 0)
        return false;
    snprintf(wanted, sizeof wanted, "(%s)", port);
    struct proc_file title;
    proc_read(&title, "/proc/%d/cmdline", (int)pid);
    return starts_with(title.text, "postgres: ") && strstr(title.text, wanted) != NULL;
}

pid_t backend_find(struct pg_conn *connection, struct error *error)
{
    struct sockaddr_storage ours = {0};
    socklen_t length = sizeof ours;
    pid_t reported = PQbackendPID(connection);
    getsockname(PQsocket(connection), (struct sockaddr *)&ours, &length);
    if (ours.ss_family == AF_UNIX) {
        /* The last of "NSpid" is the pid by which the process knows itself. */
        pid_t sender = find_sender(connection);
        if (sender > 0 &&
            (sender == reported || process_status_number(sender, "NSpid") == reported))
            return sender;
    } else if (reported > 0 && serves_port(reported, (struct sockaddr *)&ours, length)) {
        return reported;
    }
    error_set(error, "the server is on another machine, in a container or behind a pooler");
    return 0;
}
