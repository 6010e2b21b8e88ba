/* The monitor's connection: it never waits for the server past a deadline, or once told to stop.
 * One thread at a time. */
#ifndef PGTALLY_RUNNER_DB_MONITOR_LINK_H
#define PGTALLY_RUNNER_DB_MONITOR_LINK_H

#include <libpq-fe.h>

#include "runner/db/connect.h"
#include "runner/db/monitor_file.h"

struct monitor_link {
    const struct db_target *target;
    struct monitor_file *file; /* for warnings */
    int stop_descriptor;       /* becomes readable when the run is over */
    int64_t stop_deadline_us;  /* 0 until that has been seen */
    PGconn *connection;        /* NULL while there is none */
    bool could_not_connect;    /* at the last attempt */
};

/* Blocks, for minutes at worst. Warns and returns false if it fails. */
bool monitor_link_open(struct monitor_link *link);
void monitor_link_close(struct monitor_link *link);

/* Sleeps until the monotonic clock reads `until_us`. False, at once, if the run is over. */
bool monitor_link_sleep(struct monitor_link *link, int64_t until_us);

/* The server's answer, which may be an error; the caller clears it. NULL if the connection was lost
 * or stayed silent: it is then closed, and the user warned. */
PGresult *monitor_link_query(struct monitor_link *link, const char *sql);

#endif
