#include "runner/db/init.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "clock.h"
#include "console.h"
#include "text.h"

#define TELLERS_PER_BRANCH INT64_C(10)
#define ACCOUNTS_PER_BRANCH INT64_C(100000)
#define ALL_TABLES "pgbench_accounts, pgbench_branches, pgbench_history, pgbench_tellers"

#define FIRST_BIGINT_SCALE 20000
#define FIRST_VERSION_WITHOUT_UNLOGGED_PARENTS 180000

static bool check_tablespace(struct init_session *session, const char *name, char step)
{
    bool found;
    if (name == NULL || strchr(session->settings->steps, step) == NULL)
        return true;
    if (!init_finds_row(session, "select 1 from pg_catalog.pg_tablespace where spcname = $1", name,
                        &found))
        return false;
    return found || FAIL(session->error,
                         "tablespace \"%s\" does not exist; make it with CREATE TABLESPACE", name);
}

/* Refuses a missing tablespace, before any table is dropped or an hour is spent loading. */
static bool check_tablespaces(struct init_session *session)
{
    return check_tablespace(session, session->settings->tablespace, 't') &&
           check_tablespace(session, session->settings->index_tablespace, 'p');
}

/* " KEYWORDS name", or "" without a name; NULL after a failure. The caller frees it. */
static char *tablespace_clause(struct init_session *session, const char *keywords, const char *name)
{
    if (name == NULL)
        return xstrdup("");
    char *quoted = PQescapeIdentifier(session->connection, name, strlen(name));
    if (quoted == NULL) {
        init_fail_on_connection(session);
        return NULL;
    }
    char *clause = xformat(" %s %s", keywords, quoted);
    PQfreemem(quoted);
    return clause;
}

static bool drop_tables(struct init_session *session)
{
    return init_execute(session, "drop table if exists " ALL_TABLES);
}

static void add_partition_bounds(struct text *bounds, const struct init_session *session,
                                 int64_t index)
{
    int64_t count = session->settings->partitions;
    if (session->settings->partition_method == PARTITION_HASH) {
        text_printf(bounds, "with (modulus %" PRId64 ", remainder %" PRId64 ")", count, index);
        return;
    }
    int64_t size = (ACCOUNTS_PER_BRANCH * session->scale + count - 1) / count;
    if (index == 0)
        text_add(bounds, "from (minvalue)");
    else
        text_printf(bounds, "from (%" PRId64 ")", index * size + 1);
    if (index == count - 1)
        text_add(bounds, " to (maxvalue)");
    else
        text_printf(bounds, " to (%" PRId64 ")", (index + 1) * size + 1);
}

static bool create_partitions(struct init_session *session)
{
    const struct init_settings *settings = session->settings;
    console_progress_clear();
    fprintf(stderr, "creating %d partitions...\n", settings->partitions);
    struct text bounds = {0};
    bool ok = true;
    for (int i = 0; ok && i < settings->partitions; i++) {
        session->done_share = (double)i / settings->partitions;
        text_clear(&bounds);
        add_partition_bounds(&bounds, session, i);
        ok = init_execute(session,
                          "create %stable pgbench_accounts_%d partition of pgbench_accounts "
                          "for values %s with (fillfactor=%d)",
                          settings->unlogged_tables ? "unlogged " : "", i + 1, bounds.data,
                          settings->fillfactor);
    }
    text_free(&bounds);
    return ok;
}

/* A logged table cannot refer to an unlogged one, so where the partitions' parent must be logged,
 * the other tables are too, as they are with that version's pgbench. */
static const char *choose_persistence(const struct init_session *session)
{
    if (!session->settings->unlogged_tables)
        return "";
    if (session->settings->partitions == 0 ||
        PQserverVersion(session->connection) < FIRST_VERSION_WITHOUT_UNLOGGED_PARENTS)
        return "unlogged ";
    console_note("only the partitions will be unlogged: from PostgreSQL 18 on, their parent "
                 "cannot be, and the other tables follow it");
    return "";
}

static bool create_main_tables(struct init_session *session, const char *tablespace)
{
    const struct init_settings *settings = session->settings;
    const char *persistence = choose_persistence(session);
    const char *account_type = session->scale >= FIRST_BIGINT_SCALE ? "bigint" : "int";
    char storage[32];
    snprintf(storage, sizeof storage, "with (fillfactor=%d)", settings->fillfactor);
    const char *account_storage[] = {
        [PARTITION_NONE] = storage,
        [PARTITION_RANGE] = "partition by range (aid)",
        [PARTITION_HASH] = "partition by hash (aid)",
    };
    return init_execute(session,
                        "create %stable pgbench_history (tid int, bid int, aid %s, delta int, "
                        "mtime timestamp, filler char(22))%s",
                        persistence, account_type, tablespace) &&
           init_execute(session,
                        "create %stable pgbench_tellers (tid int not null, bid int, tbalance int, "
                        "filler char(84)) %s%s",
                        persistence, storage, tablespace) &&
           init_execute(session,
                        "create %stable pgbench_accounts (aid %s not null, bid int, abalance int, "
                        "filler char(84)) %s%s",
                        persistence, account_type, account_storage[settings->partition_method],
                        tablespace) &&
           init_execute(session,
                        "create %stable pgbench_branches (bid int not null, bbalance int, "
                        "filler char(88)) %s%s",
                        persistence, storage, tablespace);
}

static bool create_tables(struct init_session *session)
{
    char *tablespace = tablespace_clause(session, "tablespace", session->settings->tablespace);
    bool ok = tablespace != NULL && create_main_tables(session, tablespace);
    xfree(tablespace);
    return ok && (session->settings->partitions == 0 || create_partitions(session));
}

static bool vacuum(struct init_session *session)
{
    static const char *const tables[] = {"branches", "tellers", "accounts", "history"};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (!init_execute(session, "vacuum analyze pgbench_%s", tables[i]))
            return false;
    return true;
}

struct key {
    const char *table;
    const char *column;
};

static const struct key branch_key = {"pgbench_branches", "bid"};
static const struct key teller_key = {"pgbench_tellers", "tid"};
static const struct key account_key = {"pgbench_accounts", "aid"};

static bool create_primary_keys(struct init_session *session)
{
    const struct key keys[] = {branch_key, teller_key, account_key};
    char *tablespace =
        tablespace_clause(session, "using index tablespace", session->settings->index_tablespace);
    bool ok = tablespace != NULL;
    for (size_t i = 0; ok && i < COUNT_OF(keys); i++)
        ok = init_execute(session, "alter table %s add primary key (%s)%s", keys[i].table,
                          keys[i].column, tablespace);
    xfree(tablespace);
    return ok;
}

static bool add_foreign_key(struct init_session *session, const char *table, struct key target)
{
    return init_execute(session,
                        "alter table %s add constraint %s_%s_fkey foreign key (%s) references %s",
                        table, table, target.column, target.column, target.table);
}

static bool create_foreign_keys(struct init_session *session)
{
    return add_foreign_key(session, "pgbench_tellers", branch_key) &&
           add_foreign_key(session, "pgbench_accounts", branch_key) &&
           add_foreign_key(session, "pgbench_history", branch_key) &&
           add_foreign_key(session, "pgbench_history", teller_key) &&
           add_foreign_key(session, "pgbench_history", account_key);
}

/* The steps that fill the tables are one transaction each, so a failure keeps the old rows. */

#define BLOCK_BYTES (32 * 1024)
#define ROW_BYTES 64
#define QUIET_REPORT_S 5

struct copy_table {
    const char *name;
    int64_t rows_per_branch;
    const char *last_columns; /* the balance and the filler */
};

static const struct copy_table branches = {"pgbench_branches", 1, "0\t\\N"};
static const struct copy_table tellers = {"pgbench_tellers", TELLERS_PER_BRANCH, "0\t\\N"};
static const struct copy_table accounts = {"pgbench_accounts", ACCOUNTS_PER_BRANCH, "0\t"};

/* A line of COPY data. The next differs only in its id, which is counted up in place. */
struct copy_row {
    char text[ROW_BYTES];
    size_t id_length;
    size_t length;
};

struct copy_block {
    char data[BLOCK_BYTES + ROW_BYTES];
    size_t length;
};

static struct copy_row row_of(const struct copy_table *table, int64_t id)
{
    struct copy_row row = {0};
    row.length = row.id_length = (size_t)snprintf(row.text, ROW_BYTES, "%" PRId64, id);
    if (table != &branches)
        row.length += (size_t)snprintf(row.text + row.length, ROW_BYTES - row.length, "\t%" PRId64,
                                       (id - 1) / table->rows_per_branch + 1);
    row.length += (size_t)snprintf(row.text + row.length, ROW_BYTES - row.length, "\t%s\n",
                                   table->last_columns);
    return row;
}

/* False if the id needs another digit. */
static bool count_up(struct copy_row *row)
{
    for (size_t i = row->id_length; i-- > 0; row->text[i] = '0') {
        if (row->text[i] != '9') {
            row->text[i]++;
            return true;
        }
    }
    return false;
}

static bool send_block(struct init_session *session, struct copy_block *block)
{
    int length = (int)block->length;
    block->length = 0;
    return init_may_go_on(session) &&
           (PQputCopyData(session->connection, block->data, length) == 1 ||
            init_fail_on_connection(session));
}

static bool send_branch(struct init_session *session, const struct copy_table *table,
                        int64_t branch, struct copy_block *block)
{
    int64_t last = branch * table->rows_per_branch;
    int64_t id = last - table->rows_per_branch + 1;
    for (struct copy_row row = row_of(table, id); id <= last; id++) {
        memcpy(block->data + block->length, row.text, ROW_BYTES);
        block->length += row.length;
        if (block->length >= BLOCK_BYTES && !send_block(session, block))
            return false;
        if (!count_up(&row))
            row = row_of(table, id + 1);
    }
    return true;
}

/* A terminal gets the status line; a file gets pgbench's lines. */
static void report_accounts(struct init_session *session, int64_t branches_done, double *reported_s)
{
    session->done_share = (double)branches_done / session->scale;
    if (isatty(STDERR_FILENO)) {
        init_show_progress(session);
        return;
    }
    double elapsed_s = init_elapsed_s(session);
    bool due = elapsed_s - *reported_s >= QUIET_REPORT_S || branches_done == session->scale;
    if (session->settings->quiet && !due)
        return;
    *reported_s = elapsed_s;
    fprintf(stderr,
            "%" PRId64 " of %" PRId64 " tuples (%" PRId64
            "%%) of %s done (elapsed %.2f s, remaining %.2f s)\n",
            branches_done * ACCOUNTS_PER_BRANCH, session->scale * ACCOUNTS_PER_BRANCH,
            branches_done * 100 / session->scale, accounts.name, elapsed_s,
            elapsed_s * (1 - session->done_share) / session->done_share);
}

/* FREEZE spares VACUUM from writing every page again, but only an ordinary table allows it. The
 * catalogue decides, because the tables may stem from an earlier -i with other options. */
static bool start_copy(struct init_session *session, const struct copy_table *table)
{
    bool ordinary;
    return init_finds_row(session,
                          "select 1 from pg_catalog.pg_class "
                          "where oid = $1::pg_catalog.regclass and relkind = 'r'",
                          table->name, &ordinary) &&
           init_execute(session, "copy %s from stdin%s", table->name,
                        ordinary ? " with (freeze on)" : "");
}

static bool copy_table(struct init_session *session, const struct copy_table *table)
{
    if (!start_copy(session, table))
        return false;
    struct copy_block block = {0};
    double reported_s = 0;
    for (int64_t branch = 1; branch <= session->scale; branch++) {
        if (!send_branch(session, table, branch, &block))
            return false;
        if (table == &accounts)
            report_accounts(session, branch, &reported_s);
    }
    if (!send_block(session, &block))
        return false;
    if (PQputCopyEnd(session->connection, NULL) != 1)
        return init_fail_on_connection(session);
    return init_await(session);
}

static bool begin_with_empty_tables(struct init_session *session)
{
    return init_execute(session, "begin") && init_execute(session, "truncate table " ALL_TABLES);
}

static bool generate_on_client(struct init_session *session)
{
    return begin_with_empty_tables(session) && copy_table(session, &branches) &&
           copy_table(session, &tellers) && copy_table(session, &accounts) &&
           init_execute(session, "commit");
}

/* One statement a branch tells the time left, and keeps the series out of temporary files. */
static bool insert_accounts(struct init_session *session)
{
    for (int64_t done = 0; done < session->scale; done++) {
        session->done_share = (double)done / session->scale;
        if (!init_execute(session,
                          "insert into pgbench_accounts (aid, bid, abalance, filler) "
                          "select aid, %" PRId64 ", 0, '' "
                          "from generate_series(%" PRId64 ", %" PRId64 ") as aid",
                          done + 1, done * ACCOUNTS_PER_BRANCH + 1,
                          (done + 1) * ACCOUNTS_PER_BRANCH))
            return false;
    }
    return true;
}

static bool generate_on_server(struct init_session *session)
{
    return begin_with_empty_tables(session) &&
           init_execute(session,
                        "insert into pgbench_branches (bid, bbalance) "
                        "select bid, 0 from generate_series(1, %d) as bid",
                        session->scale) &&
           init_execute(session,
                        "insert into pgbench_tellers (tid, bid, tbalance) "
                        "select tid, (tid - 1) / %" PRId64 " + 1, 0 "
                        "from generate_series(1, %" PRId64 ") as tid",
                        TELLERS_PER_BRANCH, TELLERS_PER_BRANCH * session->scale) &&
           insert_accounts(session) && init_execute(session, "commit");
}

/* Each step makes what the same step of pgbench makes, so that results compare. People's scripts
 * read these words, so they are pgbench's too. */
static const struct init_step {
    char letter;
    const char *activity;
    const char *name;
    bool (*run)(struct init_session *session);
} steps[] = {
    {'d', "dropping old tables", "drop tables", drop_tables},
    {'t', "creating tables", "create tables", create_tables},
    {'g', "generating data (client-side)", "client-side generate", generate_on_client},
    {'G', "generating data (server-side)", "server-side generate", generate_on_server},
    {'v', "vacuuming", "vacuum", vacuum},
    {'p', "creating primary keys", "primary keys", create_primary_keys},
    {'f', "creating foreign keys", "foreign keys", create_foreign_keys},
};

static bool run_step(struct init_session *session, const struct init_step *step, struct text *times)
{
    fprintf(stderr, "%s...\n", step->activity);
    session->activity = step->activity;
    session->activity_start_us = clock_monotonic_us();
    session->done_share = -1;
    session->gauged = step->letter == 'v' || step->letter == 'p';
    bool ok = step->run(session);
    console_progress_clear();
    if (!init_may_go_on(session))
        return FAIL(session->error, "interrupted while %s; the tables are not ready",
                    step->activity);
    if (!ok)
        return FAIL_IN(session->error, "%s failed", step->activity);
    text_printf(times, "%s%s %.2f s", times->length > 0 ? ", " : "", step->name,
                init_elapsed_s(session));
    return true;
}

static bool run_steps(struct init_session *session, struct text *times)
{
    for (const char *letter = session->settings->steps; *letter != '\0'; letter++)
        for (size_t i = 0; i < COUNT_OF(steps); i++)
            if (steps[i].letter == *letter && !run_step(session, &steps[i], times))
                return false;
    return true;
}

bool init_run(const struct db_target *target, struct pg_conn *connection,
              const struct init_settings *settings, int scale, int *signal_number,
              struct error *error)
{
    struct init_session session = {
        .connection = connection,
        .settings = settings,
        .scale = scale,
        .error = error,
        .gauge = {.target = target, .backend_pid = PQbackendPID(connection)},
    };
    struct text times = {0};
    text_clear(&times);
    int64_t start_us = clock_monotonic_us();
    init_session_open(&session);
    bool ok = check_tablespaces(&session) && run_steps(&session, &times);
    int received = init_session_close(&session);
    *signal_number = ok ? 0 : received;
    if (ok)
        fprintf(stderr, "done in %.2f s (%s).\n",
                (double)(clock_monotonic_us() - start_us) / US_PER_S, times.data);
    text_free(&times);
    return ok;
}
