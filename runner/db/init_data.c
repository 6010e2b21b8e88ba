/* The steps of -i that fill the tables. Each is one transaction, so a failure keeps the old rows.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "console.h"
#include "runner/db/init_steps.h"

#define BLOCK_BYTES (32 * 1024)
#define ROW_BYTES 64
#define QUIET_REPORT_S 5

struct table {
    const char *name;
    int64_t rows_per_branch;
    const char *last_columns; /* the balance and the filler */
};

static const struct table branches = {"pgbench_branches", 1, "0\t\\N"};
static const struct table tellers = {"pgbench_tellers", TELLERS_PER_BRANCH, "0\t\\N"};
static const struct table accounts = {"pgbench_accounts", ACCOUNTS_PER_BRANCH, "0\t"};

/* A line of COPY data. The next differs only in its id, which is counted up in place. */
struct row {
    char text[ROW_BYTES];
    size_t id_length;
    size_t length;
};

struct block {
    char data[BLOCK_BYTES + ROW_BYTES];
    size_t length;
};

static struct row row_of(const struct table *table, int64_t id)
{
    struct row row = {0};
    row.length = row.id_length = (size_t)snprintf(row.text, ROW_BYTES, "%" PRId64, id);
    if (table != &branches)
        row.length += (size_t)snprintf(row.text + row.length, ROW_BYTES - row.length, "\t%" PRId64,
                                       (id - 1) / table->rows_per_branch + 1);
    row.length += (size_t)snprintf(row.text + row.length, ROW_BYTES - row.length, "\t%s\n",
                                   table->last_columns);
    return row;
}

/* False if the id needs another digit. */
static bool count_up(struct row *row)
{
    for (size_t i = row->id_length; i-- > 0; row->text[i] = '0') {
        if (row->text[i] != '9') {
            row->text[i]++;
            return true;
        }
    }
    return false;
}

static bool send_block(struct init_session *session, struct block *block)
{
    int length = (int)block->length;
    block->length = 0;
    return init_may_go_on(session) &&
           (PQputCopyData(session->connection, block->data, length) == 1 ||
            init_fail_on_connection(session));
}

static bool send_branch(struct init_session *session, const struct table *table, int64_t branch,
                        struct block *block)
{
    int64_t last = branch * table->rows_per_branch;
    int64_t id = last - table->rows_per_branch + 1;
    for (struct row row = row_of(table, id); id <= last; id++) {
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
static bool start_copy(struct init_session *session, const struct table *table)
{
    bool ordinary;
    return init_finds_row(session,
                          "select 1 from pg_catalog.pg_class "
                          "where oid = $1::pg_catalog.regclass and relkind = 'r'",
                          table->name, &ordinary) &&
           init_execute(session, "copy %s from stdin%s", table->name,
                        ordinary ? " with (freeze on)" : "");
}

static bool copy_table(struct init_session *session, const struct table *table)
{
    if (!start_copy(session, table))
        return false;
    struct block block = {0};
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

bool init_generate_on_client(struct init_session *session)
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

bool init_generate_on_server(struct init_session *session)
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
