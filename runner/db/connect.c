#include "runner/db/db.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <libpq-fe.h>
#include <pthread.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "clock.h"
#include "redact.h"
#include "text.h"

#define NO_KEY (-1)

/* Reads byte by byte, so that no copy stays behind in a stream's buffer. */
static char *read_line(int fd, int interrupt_key, bool *interrupted)
{
    struct text line = {0};
    bool any = false;
    unsigned char byte;
    while (!*interrupted && read(fd, &byte, 1) == 1) {
        any = true;
        if (byte == '\n')
            break;
        *interrupted = byte == interrupt_key;
        if (byte != '\r')
            text_add_char(&line, (char)byte);
    }
    if (any && !*interrupted)
        return text_take(&line);
    if (line.data != NULL)
        explicit_bzero(line.data, line.length);
    text_free(&line);
    return NULL;
}

static char *ask_terminal(int terminal, const struct termios *saved)
{
    /* Ctrl-C ends the line instead of the program, which would leave the echo off. */
    struct termios quiet = *saved;
    quiet.c_lflag &= ~(tcflag_t)(ECHO | ISIG);
    quiet.c_cc[VEOL] = saved->c_cc[VINTR];
    tcsetattr(terminal, TCSAFLUSH, &quiet);
    dprintf(terminal, "Password: ");
    bool interrupted = false;
    char *password = read_line(terminal, saved->c_cc[VINTR], &interrupted);
    tcsetattr(terminal, TCSAFLUSH, saved);
    dprintf(terminal, "\n");
    if (interrupted)
        kill(getpid(), SIGINT);
    return password;
}

/* Reads a line from the terminal, or from standard input if the program has no terminal. NULL if
 * there is nothing to read. Ctrl-C restores the terminal, then raises SIGINT. */
static char *password_ask(void)
{
    struct termios saved;
    char *password;
    int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
    if (terminal >= 0 && tcgetattr(terminal, &saved) == 0) {
        password = ask_terminal(terminal, &saved);
    } else {
        bool interrupted = false;
        fputs("Password: ", stderr);
        password = read_line(STDIN_FILENO, NO_KEY, &interrupted);
        fputc('\n', stderr);
    }
    if (terminal >= 0)
        close(terminal);
    return password;
}

const char *db_default_name(void)
{
    static const char *const variables[] = {"PGDATABASE", "PGUSER"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *name = getenv(variables[i]);
        if (name != NULL && name[0] != '\0')
            return name;
    }
    const struct passwd *user = getpwuid(geteuid());
    return user != NULL ? xstrdup(user->pw_name) : NULL;
}

int db_message_length(const char *message)
{
    size_t length = strlen(message);
    while (length > 0 && message[length - 1] == '\n')
        length--;
    return (int)length;
}

bool db_is_missing_table(const struct pg_result *failure)
{
    return same_text(PQresultErrorField(failure, PG_DIAG_SQLSTATE), "42P01");
}

void db_connection_error(const struct pg_conn *connection, struct error *error)
{
    const char *message = PQerrorMessage(connection);
    error_set(error, "%.*s", db_message_length(message), message);
}

/* libpq quotes what it cannot parse, and takes the rest of a password that has a bare "@" or "/"
 * for a host, port or database name, which it quotes too. */
static bool may_quote_password(const char *dbname)
{
    char *redacted = redact_secrets(dbname);
    bool has_secret = strcmp(redacted, dbname) != 0;
    xfree(redacted);
    if (!has_secret)
        return false;
    PQconninfoOption *parsed = PQconninfoParse(dbname, NULL);
    if (parsed == NULL)
        return true;
    PQconninfoFree(parsed);
    const char *at = uri_user_end(dbname);
    return at != NULL && strpbrk(strstr(dbname, "://") + 3, "@/") != at;
}

/* A copy of the value that libpq settled on for a keyword, or NULL. */
static char *option_of(PGconn *connection, const char *keyword)
{
    char *value = NULL;
    PQconninfoOption *options = PQconninfo(connection);
    for (const PQconninfoOption *option = options; option != NULL && option->keyword; option++)
        if (option->val != NULL && strcmp(option->keyword, keyword) == 0)
            value = xstrdup(option->val);
    PQconninfoFree(options);
    return value;
}

/* Ours would override one in a service file. libpq reads that file only when it connects, so this
 * starts a connection that an impossible sslmode ends before it opens a socket. */
static bool user_set_timeout(const char *dbname)
{
    PGconn *unopened = PQconnectStartParams((const char *const[]){"dbname", "sslmode", NULL},
                                            (const char *const[]){dbname, "?", NULL}, 1);
    char *timeout = option_of(unopened, "connect_timeout");
    bool is_set = timeout != NULL;
    xfree(timeout);
    PQfinish(unopened);
    return is_set;
}

/* Later entries win: a connection string overrides -h, and a typed password overrides both. */
static PGconn *attempt(const struct db_target *target, int timeout_s)
{
    char seconds[16];
    snprintf(seconds, sizeof seconds, "%d", timeout_s);
    const char *timeout = timeout_s > 0 && !target->has_timeout ? seconds : NULL;
    static const char *const keywords[] = {
        "host",   "port",     "user", "connect_timeout", "fallback_application_name",
        "dbname", "password", NULL};
    const struct connection_settings *settings = target->settings;
    const char *const values[] = {settings->host, settings->port,   settings->user,   timeout,
                                  "pgtally-run",  settings->dbname, target->password, NULL};
    return PQconnectdbParams(keywords, values, 1);
}

static PGconn *keep_if_open(const struct db_target *target, PGconn *connection, struct error *error)
{
    if (PQstatus(connection) == CONNECTION_OK)
        return connection;
    const char *dbname = target->settings->dbname;
    if (dbname != NULL && may_quote_password(dbname))
        error_set(error, "the connection string failed, and libpq's reason is not shown because it "
                         "may quote the password. In a URI, percent-encode special characters "
                         "(@ is %%40, / is %%2F, %% is %%25); otherwise put quotes around values "
                         "with spaces. Or give the password in PGPASSWORD or ~/.pgpass");
    else
        db_connection_error(connection, error);
    PQfinish(connection);
    return NULL;
}

struct pg_conn *db_connect_first(struct db_target *target, struct error *error)
{
    target->has_timeout = user_set_timeout(target->settings->dbname);
    PGconn *connection = attempt(target, target->settings->timeout_s);
    if (PQstatus(connection) == CONNECTION_BAD && PQconnectionNeedsPassword(connection)) {
        target->password = password_ask();
        if (target->password != NULL) {
            PQfinish(connection);
            connection = attempt(target, target->settings->timeout_s);
        }
    }
    connection = keep_if_open(target, connection, error);
    if (connection == NULL)
        error_set(error,
                  "could not connect: %s\nChoose the server with -h, -p, -U and the database's "
                  "name, or with PGHOST and the like.",
                  error->message);
    return connection;
}

struct pg_conn *db_connect_within(const struct db_target *target, int timeout_s,
                                  struct error *error)
{
    return keep_if_open(target, attempt(target, timeout_s), error);
}

/* From libpq 17 on, a cancel request can be encrypted like its connection. A proxy that routes by
 * the name in the TLS handshake delivers no other kind. */
#ifdef LIBPQ_HAS_ASYNC_CANCEL
#define CANCEL_CREATE PQcancelCreate
#define CANCEL_SEND PQcancelBlocking
#define CANCEL_FREE PQcancelFinish
#else
#define CANCEL_CREATE PQgetCancel
#define CANCEL_SEND(request) PQcancel(request, (char[256]){0}, 256)
#define CANCEL_FREE PQfreeCancel
#endif

/* Frees the request. NULL after a failure. */
static void *send_cancel(void *request)
{
    static char success;
    bool sent = CANCEL_SEND(request);
    CANCEL_FREE(request);
    return sent ? &success : NULL;
}

/* Sending can block for any time, so it gets a thread that can be left behind. */
bool db_cancel(struct pg_conn *connection, int64_t until_us)
{
    void *request = CANCEL_CREATE(connection);
    pthread_t thread;
    if (request == NULL || pthread_create(&thread, NULL, send_cancel, request) != 0) {
        CANCEL_FREE(request);
        return false;
    }
    struct timespec limit = timespec_of_us(clock_unix_us() + until_us - clock_monotonic_us());
    void *sent = NULL;
    if (pthread_timedjoin_np(thread, &sent, &limit) != 0)
        pthread_detach(thread);
    return sent != NULL;
}

bool db_would_pass_over(struct pg_conn *connection)
{
    char *wanted = option_of(connection, "target_session_attrs");
    bool wants_writes = same_text(wanted, "read-write");
    bool wants_primary = wants_writes || same_text(wanted, "primary");
    xfree(wanted);
    return (wants_primary && !same_text(PQparameterStatus(connection, "in_hot_standby"), "off")) ||
           (wants_writes &&
            !same_text(PQparameterStatus(connection, "default_transaction_read_only"), "off"));
}

void db_disconnect(struct pg_conn *connection)
{
    PQfinish(connection);
}

/* Looked up, so that we need not link the same TLS library as libpq does. */
static int (*ssl_pending)(const void *ssl);

static void find_ssl_pending(void)
{
    ssl_pending = (int (*)(const void *))dlsym(RTLD_DEFAULT, "SSL_pending");
}

bool db_has_hidden_input(struct pg_conn *connection)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!PQsslInUse(connection))
        return false;
    pthread_once(&once, find_ssl_pending);
    const void *ssl = PQsslStruct(connection, "OpenSSL");
    return ssl != NULL && ssl_pending != NULL && ssl_pending(ssl) > 0;
}
