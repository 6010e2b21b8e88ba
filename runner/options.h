/* The runner's command line. Needs neither libpq nor the script language, so that `pgtally sweep`
 * can check a command line before it starts anything. */
#ifndef PGTALLY_RUNNER_OPTIONS_H
#define PGTALLY_RUNNER_OPTIONS_H

#include "cli.h"
#include "runner/settings.h"

extern const struct cli_command runner_command;

/* Parses argv[1] onwards and PGBENCH_RANDOM_SEED, and refuses options that do not go together.
 * Opens no file. After CLI_RUN, free `settings` with settings_free; they point into argv. */
enum cli_status runner_options_parse(int argc, char *const *argv, struct settings *settings,
                                     struct error *error);

#endif
