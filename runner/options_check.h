/* The rules between the runner's options. Private to runner/options*.c. */
#ifndef PGTALLY_RUNNER_OPTIONS_CHECK_H
#define PGTALLY_RUNNER_OPTIONS_CHECK_H

#include "cli.h"
#include "runner/options_table.h"
#include "runner/settings.h"
#include "units.h"

/* By id; NULL for an option that the command line lacks. */
struct given_options {
    const struct cli_option *options[RUNNER_OPTION_COUNT];
};

/* "-c/--client", "--warmup" */
struct short_text runner_option_name(const struct cli_option *option);

/* Refuses options that do not go together, and works out the settings that depend on several. */
bool runner_options_settle(const struct given_options *given, struct settings *settings,
                           struct error *error);

#endif
