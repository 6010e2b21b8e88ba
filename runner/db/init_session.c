#include "runner/db/init.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "clock.h"
#include "console.h"

#define TICK_MS 200
#define GAUGE_AFTER_S 0.5
#define CONNECT_TIMEOUT_S 2

/* Partitions are equally large, and are vacuumed in the order in which they were made. Building an
 * index spends about 60% of its time on scanning the table. */
static const char share_sql[] =
    "with partitions as (select inhrelid from pg_catalog.pg_inherits"
    " where inhparent = pg_catalog.to_regclass('pgbench_accounts')),"
    " work (pid, relid, done) as ("
    " select pid, relid, (select count(*) from partitions where inhrelid < relid)"
    " + heap_blks_scanned::float8 / nullif(heap_blks_total, 0)"
    " from pg_catalog.pg_stat_progress_vacuum"
    " union all select pid, relid, partitions_done + case"
    " when phase like '%scanning table' then 0.6 * blocks_done / nullif(blocks_total, 0)"
    " when phase like '%sorting%' then 0.6"
    " when phase like '%loading%' then 0.6 + 0.4 * tuples_done / nullif(tuples_total, 0) end"
    " from pg_catalog.pg_stat_progress_create_index)"
    " select done / greatest((select count(*) from partitions), 1) from work where pid = $1"
    " and (relid = pg_catalog.to_regclass('pgbench_accounts') or relid in (table partitions))";

static void close_gauge(struct init_gauge *gauge)
{
    db_disconnect(gauge->connection);
    *gauge = (struct init_gauge){0};
}

static void ask(struct init_gauge *gauge)
{
    char pid[16];
    snprintf(pid, sizeof pid, "%d", gauge->backend_pid);
    const char *const parameters[] = {pid};
    gauge->asked =
        PQsendQueryParams(gauge->connection, share_sql, 1, NULL, parameters, NULL, NULL, 0);
    if (!gauge->asked)
        close_gauge(gauge);
}

static void take_answer(struct init_gauge *gauge, double *done_share)
{
    bool ok = PQconsumeInput(gauge->connection);
    while (ok && gauge->asked && !PQisBusy(gauge->connection)) {
        PGresult *result = PQgetResult(gauge->connection);
        gauge->asked = result != NULL;
        ok = result == NULL || PQresultStatus(result) == PGRES_TUPLES_OK;
        if (PQntuples(result) == 1 && !PQgetisnull(result, 0, 0))
            *done_share = strtod(PQgetvalue(result, 0, 0), NULL);
        PQclear(result);
    }
    if (!ok)
        close_gauge(gauge);
}

/* Takes the answer to the last call's question, if it has come, and asks again. `done_share` stays
 * as it is without one. Only the first call waits, for the connection. */
static void read_gauge(struct init_gauge *gauge, double *done_share)
{
    struct error ignored;
    if (gauge->target != NULL)
        gauge->connection = db_connect_within(gauge->target, CONNECT_TIMEOUT_S, &ignored);
    gauge->target = NULL;
    if (gauge->asked)
        take_answer(gauge, done_share);
    if (gauge->connection != NULL && !gauge->asked)
        ask(gauge);
}

static const int stop_signals[] = {SIGINT, SIGTERM};

/* Shared with the signal handler. */
static volatile sig_atomic_t received_signal;
static _Atomic(PGcancel *) cancel_handle;

static void request_cancel(void)
{
    char ignored_message[256];
    PQcancel(atomic_load(&cancel_handle), ignored_message, sizeof ignored_message);
}

/* libpq allows PQcancel here, and only that frees a COPY whose server has stopped reading. */
static void on_signal(int number)
{
    int former_errno = errno;
    received_signal = number;
    request_cancel();
    errno = former_errno;
}

void init_session_open(struct init_session *session)
{
    received_signal = 0;
    atomic_store(&cancel_handle, PQgetCancel(session->connection));
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigemptyset(&action.sa_mask);
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        sigaction(stop_signals[i], &action, &session->former_actions[i]);
}

int init_session_close(struct init_session *session)
{
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        sigaction(stop_signals[i], &session->former_actions[i], NULL);
    close_gauge(&session->gauge);
    PQfreeCancel(atomic_exchange(&cancel_handle, NULL));
    console_progress_clear();
    return received_signal;
}

bool init_may_go_on(struct init_session *session)
{
    return received_signal == 0 || FAIL(session->error, "interrupted");
}

double init_elapsed_s(const struct init_session *session)
{
    return (double)(clock_monotonic_us() - session->activity_start_us) / US_PER_S;
}

void init_show_progress(const struct init_session *session)
{
    if (session->activity != NULL)
        console_progress(session->activity, session->done_share, init_elapsed_s(session));
}

bool init_fail_on_connection(struct init_session *session)
{
    db_connection_error(session->connection, session->error);
    return false;
}

static bool wait_for_result(struct init_session *session)
{
    while (PQisBusy(session->connection)) {
        struct pollfd socket = {.fd = PQsocket(session->connection), .events = POLLIN};
        /* A request that overtook its statement cancelled nothing, so ask again. */
        if (poll(&socket, 1, TICK_MS) == 0 && received_signal != 0)
            request_cancel();
        if (!PQconsumeInput(session->connection))
            return false;
        if (session->gauged && init_elapsed_s(session) >= GAUGE_AFTER_S && isatty(STDERR_FILENO))
            read_gauge(&session->gauge, &session->done_share);
        init_show_progress(session);
    }
    return true;
}

static void describe_failure(const PGresult *result, struct error *error)
{
    const char *message = PQresultErrorMessage(result);
    if (db_is_missing_table(result))
        error_set(error, "%.*s; create the tables first, with the step t of -I",
                  (int)strcspn(message, "\n"), message);
    else
        error_set(error, "%.*s", db_message_length(message), message);
}

static bool await_rows(struct init_session *session, bool *has_rows)
{
    bool ok = true;
    for (;;) {
        if (!wait_for_result(session))
            return ok && init_fail_on_connection(session);
        PGresult *result = PQgetResult(session->connection);
        if (result == NULL)
            return ok;
        ExecStatusType status = PQresultStatus(result);
        *has_rows = PQntuples(result) > 0;
        if (ok && status == PGRES_FATAL_ERROR) {
            describe_failure(result, session->error);
            ok = false;
        }
        PQclear(result);
        if (status == PGRES_COPY_IN)
            return ok;
    }
}

bool init_await(struct init_session *session)
{
    bool has_rows;
    return await_rows(session, &has_rows);
}

bool init_execute(struct init_session *session, const char *format, ...)
{
    if (!init_may_go_on(session))
        return false;
    va_list arguments;
    va_start(arguments, format);
    char *sql = xvformat(format, arguments);
    va_end(arguments);
    bool sent = PQsendQuery(session->connection, sql);
    xfree(sql);
    return sent ? init_await(session) : init_fail_on_connection(session);
}

bool init_finds_row(struct init_session *session, const char *sql, const char *parameter,
                    bool *found)
{
    *found = false;
    if (!PQsendQueryParams(session->connection, sql, 1, NULL, &parameter, NULL, NULL, 0))
        return init_fail_on_connection(session);
    return await_rows(session, found);
}
