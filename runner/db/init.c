#include "runner/db/init.h"

#include <stdio.h>

#include "clock.h"
#include "console.h"
#include "runner/db/init_steps.h"
#include "text.h"

/* People's scripts read these words, so they are pgbench's. */
static const struct step {
    char letter;
    const char *activity;
    const char *name;
    bool (*run)(struct init_session *session);
} steps[] = {
    {'d', "dropping old tables", "drop tables", init_drop_tables},
    {'t', "creating tables", "create tables", init_create_tables},
    {'g', "generating data (client-side)", "client-side generate", init_generate_on_client},
    {'G', "generating data (server-side)", "server-side generate", init_generate_on_server},
    {'v', "vacuuming", "vacuum", init_vacuum},
    {'p', "creating primary keys", "primary keys", init_create_primary_keys},
    {'f', "creating foreign keys", "foreign keys", init_create_foreign_keys},
};

static bool run_step(struct init_session *session, const struct step *step, struct text *times)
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
    bool ok = init_check_tablespaces(&session) && run_steps(&session, &times);
    int received = init_session_close(&session);
    *signal_number = ok ? 0 : received;
    if (ok)
        fprintf(stderr, "done in %.2f s (%s).\n",
                (double)(clock_monotonic_us() - start_us) / US_PER_S, times.data);
    text_free(&times);
    return ok;
}
