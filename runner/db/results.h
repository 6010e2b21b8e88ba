/* Reads a session's results. Private to runner/db/session.c. */
#ifndef PGTALLY_RUNNER_DB_RESULTS_H
#define PGTALLY_RUNNER_DB_RESULTS_H

#include "runner/db/session.h"

/* Takes the results that have arrived, without reading the socket. SESSION_WAITING until all of
 * those of the statement or pipeline in progress are in, even after an error. */
enum session_status results_take(struct session *session);

/* Both mark the session as broken and return SESSION_BROKEN. */
enum session_status results_break(struct session *session, const char *message);
enum session_status results_lose_connection(struct session *session);

void results_drop_notifications(struct session *session);

#endif
