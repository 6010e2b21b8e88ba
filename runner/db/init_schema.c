/* The steps of -i that leave the rows alone. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "console.h"
#include "runner/db/init_steps.h"
#include "text.h"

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

bool init_check_tablespaces(struct init_session *session)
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

bool init_drop_tables(struct init_session *session)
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

bool init_create_tables(struct init_session *session)
{
    char *tablespace = tablespace_clause(session, "tablespace", session->settings->tablespace);
    bool ok = tablespace != NULL && create_main_tables(session, tablespace);
    free(tablespace);
    return ok && (session->settings->partitions == 0 || create_partitions(session));
}

bool init_vacuum(struct init_session *session)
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

bool init_create_primary_keys(struct init_session *session)
{
    const struct key keys[] = {branch_key, teller_key, account_key};
    char *tablespace =
        tablespace_clause(session, "using index tablespace", session->settings->index_tablespace);
    bool ok = tablespace != NULL;
    for (size_t i = 0; ok && i < COUNT_OF(keys); i++)
        ok = init_execute(session, "alter table %s add primary key (%s)%s", keys[i].table,
                          keys[i].column, tablespace);
    free(tablespace);
    return ok;
}

static bool add_foreign_key(struct init_session *session, const char *table, struct key target)
{
    return init_execute(session,
                        "alter table %s add constraint %s_%s_fkey foreign key (%s) references %s",
                        table, table, target.column, target.column, target.table);
}

bool init_create_foreign_keys(struct init_session *session)
{
    return add_foreign_key(session, "pgbench_tellers", branch_key) &&
           add_foreign_key(session, "pgbench_accounts", branch_key) &&
           add_foreign_key(session, "pgbench_history", branch_key) &&
           add_foreign_key(session, "pgbench_history", teller_key) &&
           add_foreign_key(session, "pgbench_history", account_key);
}
