/* Nothing that a check does may last. Each execution runs in a transaction that is rolled back, and
 * the file's own COMMIT is left out. Statements go through the extended protocol, which takes only
 * one at a time, so no COMMIT can hide behind another statement. */
#include "runner/checks/checks.h"

#include <inttypes.h>
#include <libpq-fe.h>
#include <stdlib.h>

#include "clock.h"
#include "runner/script/expression.h"

/* These make all servers print a value alike. DateStyle keeps its order for input. */
static const char output_settings[] =
    "SET LOCAL extra_float_digits = 3; SET LOCAL DateStyle = ISO; SET LOCAL TimeZone = UTC; "
    "SET LOCAL IntervalStyle = postgres; SET LOCAL bytea_output = hex; "
    "SET LOCAL xmlbinary = base64; SET LOCAL lc_monetary = 'C'; SET LOCAL lc_numeric = 'C'; "
    "SET LOCAL lc_time = 'C'";

/* A rollback does not undo nextval(), unless the transaction has altered the sequence: it then
 * works on a copy. Other sessions wait for the sequence meanwhile, so this gives up rather than
 * queue behind one of them. */
static const char copy_sequences[] =
    "DO $$DECLARE s record; waits text := current_setting('lock_timeout'); BEGIN "
    "SET LOCAL lock_timeout = '1s'; "
    "FOR s IN SELECT seqrelid::regclass AS name, seqincrement AS step "
    "FROM pg_catalog.pg_sequence JOIN pg_catalog.pg_class c ON c.oid = seqrelid "
    "WHERE relpersistence <> 't' LOOP "
    "EXECUTE format('ALTER SEQUENCE %s INCREMENT %s', s.name, s.step); END LOOP; "
    "PERFORM set_config('lock_timeout', waits, true); END$$";

/* One way through the file. */
struct check_pass {
    PGconn *connection;
    int64_t deadline_us;
    bool writes;
    struct digest digest;
    json_t *plans; /* NULL if they are not wanted */
    bool has_unordered_limit;
    char sqlstate[6]; /* of the first failure; its message is not kept, as it may quote a value */
    const char *failed_step;
};

static void ignore_server_notice(UNUSED void *context, UNUSED const PGresult *notice)
{
}

static bool has_failed(const struct check_pass *pass)
{
    return pass->failed_step != NULL;
}

/* A NULL result is a failure too. */
static bool succeeded(struct check_pass *pass, const PGresult *result, const char *step)
{
    ExecStatusType status = PQresultStatus(result);
    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK || status == PGRES_SINGLE_TUPLE)
        return true;
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (!has_failed(pass)) {
        pass->failed_step = step;
        snprintf(pass->sqlstate, sizeof pass->sqlstate, "%s", state != NULL ? state : "");
    }
    return false;
}

static void run_own_sql(struct check_pass *pass, const char *sql, const char *step)
{
    if (has_failed(pass))
        return;
    PGresult *result = PQexec(pass->connection, sql);
    succeeded(pass, result, step);
    PQclear(result);
}

/* The place after a keyword and the comments that follow it, or NULL if it does not start here. */
static const char *after_keyword(const char *at, const char *keyword)
{
    const char *end = source_skip_name(at);
    return substring_is((struct substring){at, (size_t)(end - at)}, keyword)
               ? sql_skip_comments(end)
               : NULL;
}

static bool controls_transaction(const char *sql)
{
    static const char *const keywords[] = {"begin", "start",     "commit",  "end", "rollback",
                                           "abort", "savepoint", "release", NULL};
    const char *second = after_keyword(sql, "prepare");
    second = second != NULL ? second : after_keyword(sql, "set");
    return sql_opens_with(sql, keywords) ||
           (second != NULL && after_keyword(second, "transaction") != NULL);
}

static bool has_plan(const char *sql)
{
    static const char *const keywords[] = {"select",  "with",    "values", "table",
                                           "insert",  "update",  "delete", "merge",
                                           "execute", "declare", NULL};
    return *sql == '(' || sql_opens_with(sql, keywords);
}

static bool mentions_order_by(const char *sql)
{
    for (const char *at = sql; (at = strcasestr(at, "order")) != NULL; at++) {
        const char *next = after_keyword(at, "order");
        if (next != NULL && after_keyword(next, "by") != NULL)
            return true;
    }
    return false;
}

static void add_plan(struct check_pass *pass, const char *sql, struct text *shapes)
{
    char *explain = xformat("EXPLAIN (FORMAT JSON) %s", sql);
    PGresult *result = PQexecParams(pass->connection, explain, 0, NULL, NULL, NULL, NULL, 0);
    if (succeeded(pass, result, "planning it failed") && PQntuples(result) == 1) {
        char *text = utf8_repaired(PQgetvalue(result, 0, 0));
        json_t *plans = json_loads(text, JSON_DECODE_INT_AS_REAL, NULL);
        /* Rules can rewrite a statement into several, or into none. */
        for (size_t i = 0; i < json_array_size(plans); i++) {
            const json_t *plan = json_object_get(json_array_get(plans, i), "Plan");
            if (!json_is_object(plan))
                continue;
            char *shape = plan_shape(plan);
            text_printf(shapes, "%s%s", shapes->length > 0 ? "; then " : "", shape);
            pass->has_unordered_limit |= plan_picks_rows(plan) && !mentions_order_by(sql);
            xfree(shape);
        }
        json_decref(plans);
        xfree(text);
    }
    PQclear(result);
    xfree(explain);
}

static void add_result(struct digest *digest, PGresult *result, uint64_t statement)
{
    if (PQresultStatus(result) == PGRES_COMMAND_OK)
        digest_add_count(digest, statement, strtoll(PQcmdTuples(result), NULL, 10));
    if (PQresultStatus(result) != PGRES_SINGLE_TUPLE)
        return;
    struct digest_row row = {.hash = statement};
    for (int column = 0; column < PQnfields(result); column++)
        digest_add_value(&row, PQftype(result, column),
                         PQgetisnull(result, 0, column) ? NULL : PQgetvalue(result, 0, column));
    digest_add_row(digest, &row);
}

/* Holds one row at a time. It stops at a failure, since a COPY would never run out of results. */
static void add_rows(struct check_pass *pass, const struct command *command)
{
    static const char step[] = "it failed in a transaction";
    if (!PQsendQueryParams(pass->connection, command->parameterized_sql, 0, NULL, NULL, NULL, NULL,
                           0) ||
        !PQsetSingleRowMode(pass->connection))
        succeeded(pass, NULL, step);
    for (PGresult *result; !has_failed(pass) && (result = PQgetResult(pass->connection)) != NULL;) {
        if (succeeded(pass, result, step))
            add_result(&pass->digest, result, command->index);
        PQclear(result);
    }
}

static void begin_execution(struct check_pass *pass)
{
    char *sql = xformat("BEGIN%s; %s", pass->writes ? "" : " READ ONLY", output_settings);
    run_own_sql(pass, sql, "no transaction could be started");
    xfree(sql);
    if (pass->writes)
        run_own_sql(pass, copy_sequences, "it writes, and the sequences could not be protected");
    if (pass->deadline_us > 0) {
        int64_t ms = min_int64(pass->deadline_us / US_PER_MS + 1, INT32_MAX);
        sql = xformat("SET LOCAL statement_timeout = %" PRId64, ms);
        run_own_sql(pass, sql, "the deadline could not be set");
        xfree(sql);
    }
}

static void check_execution(struct check_pass *pass, const struct command *command)
{
    struct text shapes = {0};
    begin_execution(pass);
    for (; command->kind != COMMAND_END && !has_failed(pass); command = command->next) {
        const char *sql = sql_skip_comments(command->parameterized_sql);
        if (pass->plans != NULL && has_plan(sql))
            add_plan(pass, command->parameterized_sql, &shapes);
        if (!has_failed(pass) && !controls_transaction(sql))
            add_rows(pass, command);
    }
    if (pass->plans != NULL && shapes.length > 0)
        json_array_append_new(pass->plans, json_string(shapes.data));
    text_free(&shapes);
    run_own_sql(pass, "ROLLBACK", "the rollback failed");
}

/* After a failure, closing the connection is what rolls back. */
static struct check_pass go_through(const struct db_target *target, const struct script *query,
                                    struct check_pass pass, bool with_plans)
{
    struct error ignored;
    pass.plans = with_plans ? json_array() : NULL;
    pass.connection = db_connect_within(target, target->settings->timeout_s, &ignored);
    if (pass.connection == NULL)
        pass.failed_step = "the server took no further connection";
    else
        PQsetNoticeReceiver(pass.connection, ignore_server_notice, NULL);
    for (size_t i = 0; i < query->start_count && !has_failed(&pass); i++)
        check_execution(&pass, &query->commands[query->starts[i]]);
    db_disconnect(pass.connection);
    return pass;
}

void check_query(const struct db_target *target, const struct script *query, int64_t deadline_us,
                 json_t *checks)
{
    bool is_first = json_array_size(checks) == 0;
    if (json_object_get(json_array_get(checks, 0), "failure") != NULL)
        return;
    struct check_pass start = {.deadline_us = deadline_us};
    struct check_pass pass = go_through(target, query, start, is_first);
    if (same_text(pass.sqlstate, SQLSTATE_READ_ONLY)) {
        json_decref(pass.plans);
        start.writes = true;
        pass = go_through(target, query, start, is_first);
    }
    json_t *check = !has_failed(&pass)
                        ? digest_json(&pass.digest)
                        : json_pack("{s:s++}", "failure", pass.failed_step,
                                    pass.sqlstate[0] != '\0' ? ": SQLSTATE " : "", pass.sqlstate);
    if (pass.has_unordered_limit)
        json_object_set_new(check, "unordered_limit", json_true());
    if (pass.plans != NULL)
        json_object_set_new(check, "plans", pass.plans);
    json_array_append_new(checks, check);
}
