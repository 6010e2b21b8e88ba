/* The runner's command line. It calls neither libpq nor the script language, so that `pgtally
 * sweep` can check a command line before it starts anything. */
#ifndef PGTALLY_RUNNER_OPTIONS_H
#define PGTALLY_RUNNER_OPTIONS_H

#include "cli.h"
#include "runner/settings.h"

/* ---- options_table.c ---- */

extern const struct cli_command runner_command;

/* The traits of its options. */
enum {
    ALSO_WITH_INIT = 1 << 0, /* it goes with -i as well as with a run */
    NAMES_SERVER = 1 << 1,   /* so a sweep of builds has no use for it */
    ADDS_UP = 1 << 2,        /* a value that a sweep varies is added to the fixed ones */
    CAN_BE_OFF = 1 << 3,     /* a sweep leaves it out where the varied value is "off" */
    READS_FILE = 1 << 4,     /* a sweep keeps a copy of that file */
};

/* ---- options.c ---- */

/* Parses argv[1] onwards and PGBENCH_RANDOM_SEED, and refuses options that do not go together.
 * Opens no file. The settings point into argv. */
enum cli_status runner_options_parse(int argc, char *const *argv, struct settings *settings,
                                     struct error *error);

#endif
