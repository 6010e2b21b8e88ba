#include "runner/db/db.h"

#include <libpq-fe.h>
#include <limits.h>
#include <stdlib.h>

#include "console.h"
#include "redact.h"
#include "units.h"

/* Secrets are hidden on the server. Settings that the server works out itself are left out. */
static const char settings_query[] =
    "SELECT name, CASE WHEN vartype = 'string' AND setting <> '' AND name ~* "
    "'" SECRET_SETTING_NAMES "' "
    "THEN '***' ELSE pg_catalog.current_setting(name) END "
    "FROM pg_catalog.pg_settings "
    "WHERE source NOT IN ('default', 'override') AND name <> 'application_name' ORDER BY name";

/* pg_settings leaves out what the role may not read, so its silence would pass for a default. */
static const char readable_query[] =
    "SELECT name FROM pg_catalog.pg_settings "
    "WHERE NOT pg_catalog.pg_has_role('pg_read_all_settings', 'USAGE') ORDER BY name";

static const char build_query[] =
    "SELECT name, pg_catalog.current_setting(name) FROM pg_catalog.pg_settings "
    "WHERE name IN ('block_size', 'data_checksums', 'debug_assertions', 'wal_segment_size') "
    "ORDER BY name";

static const char partitions_query[] =
    "SELECT CASE partstrat WHEN 'h' THEN 'hash' WHEN 'r' THEN 'range' ELSE 'list' END, "
    "(SELECT count(*) FROM pg_catalog.pg_inherits WHERE inhparent = partrelid) "
    "FROM pg_catalog.pg_partitioned_table "
    "WHERE partrelid = pg_catalog.to_regclass('pgbench_accounts')";

void survey_server(struct pg_conn *connection, struct server_facts *facts)
{
    const char *version = PQparameterStatus(connection, "server_version");
    facts->version = xstrdup(version != NULL ? version : "unknown");
    PGresult *result = PQexec(connection, settings_query);
    for (int row = 0; row < PQntuples(result); row++) {
        char *value = redact_secrets(PQgetvalue(result, row, 1));
        pairs_set(&facts->settings, PQgetvalue(result, row, 0), value);
        xfree(value);
    }
    PQclear(result);
    result = PQexec(connection, readable_query);
    for (int row = 0; row < PQntuples(result); row++)
        words_add(&facts->readable, "%s", PQgetvalue(result, row, 0));
    PQclear(result);
    result = PQexec(connection, build_query);
    for (int row = 0; row < PQntuples(result); row++)
        pairs_set(&facts->build, PQgetvalue(result, row, 0), PQgetvalue(result, row, 1));
    PQclear(result);
}

static bool count_branches(PGconn *connection, int *scale, struct error *error)
{
    PGresult *result = PQexec(connection, "SELECT count(*) FROM pgbench_branches");
    int64_t count = 0;
    bool ok = PQntuples(result) == 1 &&
              parse_integer(PQgetvalue(result, 0, 0), 1, INT_MAX, &count, error);
    if (ok) {
        *scale = (int)count;
    } else if (PQntuples(result) == 1 || db_is_missing_table(result)) {
        error_set(error,
                  "the table pgbench_branches is missing or empty in database \"%s\"; create the "
                  "tables with pgtally-run -i",
                  PQdb(connection));
    } else {
        db_connection_error(connection, error);
        error_add_context(error, "could not count the rows of pgbench_branches");
    }
    PQclear(result);
    return ok;
}

bool survey_tables(struct pg_conn *connection, int *scale, struct server_facts *facts,
                   struct error *error)
{
    if (!count_branches(connection, scale, error))
        return false;
    PGresult *result = PQexec(connection, partitions_query);
    if (PQntuples(result) == 1) {
        facts->partition_method = xstrdup(PQgetvalue(result, 0, 0));
        facts->partitions = (int)strtol(PQgetvalue(result, 0, 1), NULL, 10);
    }
    PQclear(result);
    return true;
}

static void try_statement(PGconn *connection, const char *sql)
{
    PGresult *result = PQexec(connection, sql);
    const char *reason = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    if (PQresultStatus(result) != PGRES_COMMAND_OK)
        console_note("going on without %s: %s (-n skips this step)", sql,
                     reason != NULL ? reason : "the connection was lost");
    PQclear(result);
}

void survey_vacuum(struct pg_conn *connection, bool accounts_too)
{
    console_routine("vacuuming");
    try_statement(connection, "VACUUM pgbench_branches, pgbench_tellers");
    try_statement(connection, "TRUNCATE pgbench_history");
    if (accounts_too)
        try_statement(connection, "VACUUM ANALYZE pgbench_accounts");
}
