/* A client's life: it takes turns, each of which is one transaction with its retries, until it has
 * done its share, time is up or it aborts. Each call returns when the client has to wait, and
 * leaves the loop's clock fresh. */
#ifndef PGTALLY_RUNNER_ENGINE_CLIENT_H
#define PGTALLY_RUNNER_ENGINE_CLIENT_H

#include "runner/engine/crew.h"

/* Makes an unconnected client at the end of the idle queue. */
void client_init(struct client *client, struct crew *crew, uint32_t id);
void client_free(struct client *client);

/* The connection before the run. It blocks. */
bool client_connect(struct client *client, struct error *error);

/* These two are for the first idle client. A turn was due at `due_us`, which is not in the future.
 */
void client_take_turn(struct client *client, int64_t due_us);
void client_retire(struct client *client);

void client_on_socket(struct client *client);
void client_on_timer(struct client *client);
void client_on_errand(struct client *client);

/* Whether a transaction that counts has started and not ended. */
bool client_is_mid_transaction(const struct client *client);

#endif
