#include "runner/db/monitor_probes.h"

#include <stdlib.h>
#include <string.h>

#include "units.h"

static const char session_sql[] =
    "select pg_catalog.pg_backend_pid(), pg_catalog.pg_has_role('pg_read_all_stats', 'usage')";

/* The function behind pg_stat_activity, which spares the server the view's joins. Rows are grouped
 * here because a sort would cost the server more than sending them does. */
static const char activity_sql[] =
    "select backend_type, wait_event_type || ':' || wait_event"
    " from pg_catalog.pg_stat_get_activity(null)"
    " where backend_type in ('checkpointer', 'autovacuum worker')"
    " or state = 'active' and backend_type in ('client backend', 'parallel worker')"
    " and pid <> pg_catalog.pg_backend_pid()";

static const char checkpoint_sql[] =
    "select checkpoint_lsn - '0/0',"
    " pg_catalog.date_part('epoch', pg_catalog.now() - checkpoint_time)"
    " from pg_catalog.pg_control_checkpoint()";

static const char wal_sql[] =
    "select case when pg_catalog.pg_is_in_recovery() then pg_catalog.pg_last_wal_replay_lsn()"
    " else pg_catalog.pg_current_wal_insert_lsn() end - '0/0'";

static const char buffers_until_16_sql[] =
    "select buffers_checkpoint + buffers_clean + buffers_backend, buffers_checkpoint"
    " from pg_catalog.pg_stat_bgwriter";

static const char buffers_since_17_sql[] =
    "select pg_catalog.sum(writes), pg_catalog.sum(writes) filter (where backend_type = "
    "'checkpointer') from pg_catalog.pg_stat_io where object = 'relation'";

static const char *const subjects[PROBE_COUNT] = {
    [PROBE_SESSION] = "the role's privileges",
    [PROBE_ACTIVITY] = "wait events",
    [PROBE_CHECKPOINT] = "the times of checkpoints",
    [PROBE_WAL] = "WAL volume",
    [PROBE_BUFFERS] = "buffer writes",
};

/* Missing privileges, objects and features do not pass, unlike a timeout or a torn read of the
 * control file. */
static bool is_lasting(const PGresult *failure)
{
    static const char *const passing[] = {"08", "40", "53", "55P03", "57", "XX"};
    const char *state = PQresultErrorField(failure, PG_DIAG_SQLSTATE);
    for (size_t i = 0; state != NULL && i < COUNT_OF(passing); i++)
        if (strncmp(state, passing[i], strlen(passing[i])) == 0)
            return false;
    return true;
}

/* Rows of `columns` columns, or NULL. */
static PGresult *ask(struct probes *probes, enum probe probe, const char *sql, int columns)
{
    PGresult *answer = probes->refused[probe] ? NULL : monitor_link_query(probes->link, sql);
    if (answer == NULL ||
        (PQresultStatus(answer) == PGRES_TUPLES_OK && PQnfields(answer) == columns))
        return answer;
    const char *message = PQresultErrorField(answer, PG_DIAG_MESSAGE_PRIMARY);
    probes->refused[probe] = is_lasting(answer);
    monitor_file_warn(probes->link->file, "cannot sample %s: %s", subjects[probe],
                      message != NULL ? message : "the server's answer has another shape");
    PQclear(answer);
    return NULL;
}

/* A column of the first row. `answer` may be NULL. */
static double number_in(const PGresult *answer, int column)
{
    if (answer == NULL || PQntuples(answer) == 0 || PQgetisnull(answer, 0, column))
        return FIGURE_UNKNOWN;
    return strtod(PQgetvalue(answer, 0, column), NULL);
}

static int64_t count_in(const PGresult *answer, int column)
{
    if (number_in(answer, column) < 0)
        return FIGURE_UNKNOWN;
    return strtoll(PQgetvalue(answer, 0, column), NULL, 10);
}

void probe_session(struct probes *probes)
{
    PGresult *answer = ask(probes, PROBE_SESSION, session_sql, 2);
    if (answer != NULL && PQntuples(answer) == 1) {
        /* A pooler makes up the process id that it gives to libpq. */
        probes->through_pooler = count_in(answer, 0) != PQbackendPID(probes->link->connection);
        probes->sees_all = strcmp(PQgetvalue(answer, 0, 1), "t") == 0;
        if (probes->through_pooler)
            monitor_file_warn(probes->link->file,
                              "the connection goes through a pooler, so the server is polled only "
                              "once a second, and clients that wait in the pooler are not seen");
        if (!probes->sees_all)
            monitor_file_warn(probes->link->file,
                              "the role lacks pg_read_all_stats, so autovacuum and other roles' "
                              "waits are not seen, and checkpoints are timed only to a second; "
                              "GRANT pg_monitor TO it");
    }
    PQclear(answer);
}

enum checkpointer probe_activity(struct probes *probes, struct monitor_sample *sample)
{
    enum checkpointer checkpointer = CHECKPOINTER_HIDDEN;
    PGresult *answer = ask(probes, PROBE_ACTIVITY, activity_sql, 2);
    if (answer == NULL)
        return checkpointer;
    sample->polls++;
    for (int row = 0; row < PQntuples(answer); row++) {
        const char *process = PQgetvalue(answer, row, 0);
        const char *event = PQgetisnull(answer, row, 1) ? "CPU" : PQgetvalue(answer, row, 1);
        if (strcmp(process, "checkpointer") == 0)
            checkpointer = strcmp(event, "Activity:CheckpointerMain") == 0 ? CHECKPOINTER_IDLE
                                                                           : CHECKPOINTER_BUSY;
        else if (strcmp(process, "autovacuum worker") == 0)
            sample->autovacuum_workers++;
        else
            sample->backends[monitor_file_event(probes->link->file, event)]++;
    }
    PQclear(answer);
    return checkpointer;
}

void probe_checkpoint(struct probes *probes, struct checkpoint_clues *clues)
{
    static const double longest_age_s = 1e9;
    PGresult *answer = ask(probes, PROBE_CHECKPOINT, checkpoint_sql, 2);
    double age_s = number_in(answer, 1);
    clues->last_location = count_in(answer, 0);
    clues->last_started_us = clues->time_us;
    if (age_s > 0 && age_s < longest_age_s)
        clues->last_started_us -= (int64_t)(age_s * US_PER_S);
    PQclear(answer);
}

struct server_counters probe_counters(struct probes *probes)
{
    bool has_io_view = PQserverVersion(probes->link->connection) >= 170000;
    PGresult *wal = ask(probes, PROBE_WAL, wal_sql, 1);
    PGresult *buffers =
        ask(probes, PROBE_BUFFERS, has_io_view ? buffers_since_17_sql : buffers_until_16_sql, 2);
    struct server_counters counters = {count_in(wal, 0), count_in(buffers, 0),
                                       count_in(buffers, 1)};
    PQclear(wal);
    PQclear(buffers);
    return counters;
}
