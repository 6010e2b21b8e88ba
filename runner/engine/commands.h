/* Takes a client through its script's commands, as far as it can without waiting. */
#ifndef PGTALLY_RUNNER_ENGINE_COMMANDS_H
#define PGTALLY_RUNNER_ENGINE_COMMANDS_H

#include "runner/engine/crew.h"

enum progress {
    PROGRESS_DONE,
    PROGRESS_WAITING, /* for the socket, a timer or an errand */
    PROGRESS_FAILED,  /* an SQL error, which the session describes */
    PROGRESS_ABORTED, /* the error says why */
};

/* Runs from the client's current command to the script's end. */
enum progress commands_run(struct client *client, struct error *error);

/* Ends the failed transaction on the server. */
enum progress commands_roll_back(struct client *client, struct error *error);

/* Each carries on what the client was waiting for. PROGRESS_DONE is about that alone: a command,
 * to be followed by commands_step_past, or the rollback. */
enum progress commands_on_socket(struct client *client, struct error *error);
enum progress commands_on_errand(struct client *client, struct error *error);

void commands_step_past(struct client *client);

/* Keeps the event loop's interest in the client's socket up to date. */
bool commands_watch(struct client *client, enum interest interest, struct error *error);

bool commands_send_errand(struct client *client, struct errands *errands, void (*run)(void *),
                          struct error *error);

#endif
