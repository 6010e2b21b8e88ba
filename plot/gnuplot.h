/* Runs gnuplot, with no shell and without the user's start-up file or GNUTERM. */
#ifndef PGTALLY_PLOT_GNUPLOT_H
#define PGTALLY_PLOT_GNUPLOT_H

#include "text.h"

/* Runs `gnuplot ARGUMENT` in `directory` and appends its standard output to `output`. If it fails,
 * the error ends with what it said. */
bool gnuplot_run(const char *directory, const char *argument, struct text *output,
                 struct error *error);

#endif
