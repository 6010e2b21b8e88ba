/* The steps of -i. Each makes what the same step of pgbench makes, so that results compare. */
#ifndef PGTALLY_RUNNER_DB_INIT_STEPS_H
#define PGTALLY_RUNNER_DB_INIT_STEPS_H

#include "runner/db/init_session.h"

/* Refuses a missing tablespace, before any table is dropped or an hour is spent loading. */
bool init_check_tablespaces(struct init_session *session);

bool init_drop_tables(struct init_session *session);
bool init_create_tables(struct init_session *session);
bool init_generate_on_client(struct init_session *session);
bool init_generate_on_server(struct init_session *session);
bool init_vacuum(struct init_session *session);
bool init_create_primary_keys(struct init_session *session);
bool init_create_foreign_keys(struct init_session *session);

#endif
