/* Runs the command line of \shell or \setshell. It blocks, and is safe on any thread. */
#ifndef PGTALLY_RUNNER_ENGINE_SHELL_H
#define PGTALLY_RUNNER_ENGINE_SHELL_H

#include "error.h"

/* Gives `line` to /bin/sh, and fails unless that exits with 0. With a `capacity`, the start of the
 * standard output goes to `output` and ends in a NUL; without, the command shares ours. Any such
 * output makes up for the status: `expr` and `grep -c` exit with 1 when their answer is 0. */
bool shell_run(const char *line, char *output, size_t capacity, struct error *error);

#endif
