/* pgtally-run: reads the options, then runs a benchmark, creates the tables or prints a script. */
#include <signal.h>
#include <unistd.h>

#include "console.h"
#include "runner/db/db.h"
#include "runner/options.h"
#include "runner/script/script.h"

static int report_failure(const struct error *error)
{
    console_error("%s", error->message);
    return EXIT_BAD_SETUP;
}

static int initialize(const struct settings *settings)
{
    struct error error;
    static struct db_target target;
    target.settings = &settings->connection;
    struct pg_conn *connection = db_connect_first(&target, &error);
    int signal_number = 0;
    bool ok = connection != NULL && init_run(&target, connection, &settings->init, settings->scale,
                                             &signal_number, &error);
    db_disconnect(connection);
    int status = ok ? EXIT_DONE : report_failure(&error);
    return signal_number != 0 ? EXIT_SIGNAL_BASE + signal_number : status;
}

static int run_mode(struct settings *settings, bool *threads_left)
{
    struct error error;
    switch (settings->mode) {
    case MODE_INITIALIZE:
        return initialize(settings);
    case MODE_LIST_BUILTINS:
        builtin_list(stderr);
        return EXIT_DONE;
    case MODE_SHOW_SCRIPT:
        return builtin_show(stderr, settings->shown_script, &error) ? EXIT_DONE
                                                                    : report_failure(&error);
    default:
        return benchmark_run(settings, threads_left);
    }
}

int main(int argc, char **argv)
{
    console_set_program(runner_command.name);
    /* A closed pipe or a file size limit must fail one write, not end the run. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* if our parent ignored it, \shell's status would be lost */

    static struct settings settings; /* a thread may outlive main */
    struct error error;
    enum cli_status parsed = runner_options_parse(argc, argv, &settings, &error);
    if (parsed != CLI_RUN)
        return parsed == CLI_ANSWERED ? EXIT_DONE : report_failure(&error);

    if (settings.connection.dbname == NULL)
        settings.connection.dbname = db_default_name();
    bool threads_left = false;
    int status = run_mode(&settings, &threads_left);
    if (threads_left) {
        /* Exit handlers would tear down the TLS library under those threads. */
        fflush(NULL);
        _exit(status);
    }
    return status;
}
