#include "runner/samplers/sampler.h"

#include <poll.h>
#include <stdlib.h>

#include "clock.h"

/* A silent server is slow more often than gone, and each new connection would only hang too, and
 * take another of its slots. So the monitor is patient. */
#define SILENCE_WARNING_US (5 * US_PER_S)
#define SILENCE_LIMIT_US (120 * US_PER_S)

/* How long the last sample may take. */
#define STOP_GRACE_US (300 * US_PER_MS)

static void ignore_notice(UNUSED void *context, UNUSED const char *message)
{
}

bool link_open(struct server_link *link)
{
    struct error error;
    /* The first attempt is short, so that a connection that hangs gets its warning soon. */
    int64_t limit_us = link->could_not_connect ? SILENCE_LIMIT_US : SILENCE_WARNING_US;
    link->connection = db_connect_within(link->target, (int)(limit_us / US_PER_S), &error);
    link->could_not_connect = link->connection == NULL;
    if (link->could_not_connect) {
        recorder_warn(link->recorder,
                      "could not connect to sample the server, so the samples have a gap: %s",
                      error.message);
        return false;
    }
    PQsetNoticeProcessor(link->connection, ignore_notice, NULL);
    PQsetnonblocking(link->connection, 1);
    return true;
}

void link_close(struct server_link *link)
{
    db_disconnect(link->connection);
    link->connection = NULL;
}

/* Waits for the socket, if it is not -1, for the time or for the run's end. */
static void wait_for(struct server_link *link, int socket, short events, int64_t until_us)
{
    bool stopping = link->stop_deadline_us != 0;
    struct pollfd watched[] = {{socket, events, 0},
                               {stopping ? -1 : link->stop_descriptor, POLLIN, 0}};
    if (stopping && link->stop_deadline_us < until_us)
        until_us = link->stop_deadline_us;
    int64_t longest_us = link->meanwhile(link->context);
    int64_t wait_us = min_int64(until_us - clock_monotonic_us(), longest_us);
    int wait_ms = wait_us > 0 ? (int)((wait_us + US_PER_MS - 1) / US_PER_MS) : 0;
    if (poll(watched, COUNT_OF(watched), wait_ms) > 0 && watched[1].revents != 0)
        link->stop_deadline_us = clock_monotonic_us() + STOP_GRACE_US;
}

bool link_sleep(struct server_link *link, int64_t length_us)
{
    int64_t until_us = clock_monotonic_us() + length_us;
    while (link->stop_deadline_us == 0) {
        wait_for(link, -1, 0, until_us);
        if (clock_monotonic_us() >= until_us)
            break;
    }
    return link->stop_deadline_us == 0;
}

static bool report_loss(struct server_link *link)
{
    struct error error;
    db_connection_error(link->connection, &error);
    recorder_warn(link->recorder,
                  "lost the connection that samples the server, so the samples "
                  "have a gap: %s",
                  error.message);
    return false;
}

/* Until the next result can be fetched without blocking. */
static bool await_result(struct server_link *link, int64_t sent_us)
{
    while (PQisBusy(link->connection)) {
        int unsent = PQflush(link->connection);
        int64_t now_us = clock_monotonic_us();
        bool out_of_grace = link->stop_deadline_us != 0 && now_us >= link->stop_deadline_us;
        if (now_us - sent_us >= (out_of_grace ? US_PER_S : SILENCE_WARNING_US))
            recorder_warn(link->recorder, "the connection that samples the server went unanswered, "
                                          "so the samples have a gap");
        if (out_of_grace || now_us - sent_us >= SILENCE_LIMIT_US)
            return false;
        if (!db_has_hidden_input(link->connection))
            wait_for(link, PQsocket(link->connection), unsent > 0 ? POLLIN | POLLOUT : POLLIN,
                     now_us + US_PER_S);
        if (unsent < 0 || !PQconsumeInput(link->connection))
            return report_loss(link);
    }
    return true;
}

/* The server's answer, which may be an error. */
static PGresult *query(struct server_link *link, const char *sql)
{
    if (link->connection == NULL)
        return NULL;
    int64_t sent_us = clock_monotonic_us();
    PGresult *answer = NULL;
    bool ok = PQsendQuery(link->connection, sql) || report_loss(link);
    while (ok && (ok = await_result(link, sent_us))) {
        PGresult *next = PQgetResult(link->connection);
        if (next == NULL)
            break;
        PQclear(answer);
        answer = next;
    }
    if (ok && (answer == NULL || PQstatus(link->connection) != CONNECTION_OK))
        ok = report_loss(link);
    if (ok)
        return answer;
    PQclear(answer);
    link_close(link);
    return NULL;
}

/* Whether the query would fail again. A missing privilege, object or feature is permanent, while a
 * timeout or a torn read of the control file is not. */
static bool is_lasting(const PGresult *failure)
{
    static const char *const passing[] = {"08", "40", "53", "55P03", "57", "XX"};
    const char *state = PQresultErrorField(failure, PG_DIAG_SQLSTATE);
    for (size_t i = 0; state != NULL && i < COUNT_OF(passing); i++)
        if (starts_with(state, passing[i]))
            return false;
    return true;
}

PGresult *link_ask(struct server_link *link, const struct question *question)
{
    if (words_have(&link->refused, question->subject))
        return NULL;
    PGresult *answer = query(link, question->sql);
    if (answer == NULL ||
        (PQresultStatus(answer) == PGRES_TUPLES_OK && PQnfields(answer) == question->columns))
        return answer;
    const char *message = PQresultErrorField(answer, PG_DIAG_MESSAGE_PRIMARY);
    if (is_lasting(answer))
        words_add(&link->refused, "%s", question->subject);
    recorder_warn(link->recorder, "cannot sample %s: %s", question->subject,
                  message != NULL ? message : "the server's answer has another shape");
    PQclear(answer);
    return NULL;
}

const char *answer_text(const PGresult *answer, int row, int column)
{
    bool missing = row >= PQntuples(answer) || PQgetisnull(answer, row, column);
    return missing ? NULL : PQgetvalue(answer, row, column);
}

double answer_number(const PGresult *answer, int row, int column)
{
    const char *text = answer_text(answer, row, column);
    return text != NULL ? strtod(text, NULL) : FIGURE_UNKNOWN;
}

int64_t answer_count(const PGresult *answer, int row, int column)
{
    if (answer_number(answer, row, column) < 0)
        return FIGURE_UNKNOWN;
    return strtoll(PQgetvalue(answer, row, column), NULL, 10);
}
