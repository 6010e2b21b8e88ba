#include "runner/db/init_gauge.h"

#include <libpq-fe.h>
#include <stdlib.h>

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

static void ask(struct init_gauge *gauge)
{
    char pid[16];
    snprintf(pid, sizeof pid, "%d", gauge->backend_pid);
    const char *const parameters[] = {pid};
    gauge->asked =
        PQsendQueryParams(gauge->connection, share_sql, 1, NULL, parameters, NULL, NULL, 0);
    if (!gauge->asked)
        init_gauge_close(gauge);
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
        init_gauge_close(gauge);
}

void init_gauge_read(struct init_gauge *gauge, double *done_share)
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

void init_gauge_close(struct init_gauge *gauge)
{
    db_disconnect(gauge->connection);
    *gauge = (struct init_gauge){0};
}
