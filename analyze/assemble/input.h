/* From the inputs on a command line to runs, each with its side and cell. */
#ifndef PGTALLY_ANALYZE_ASSEMBLE_INPUT_H
#define PGTALLY_ANALYZE_ASSEMBLE_INPUT_H

#include "analyze/readers/reader.h"

/* Whether a command sets sides against one another, and so looks for them within a single input. */
enum side_need {
    SIDES_UNUSED,
    SIDES_WELCOME,
    SIDES_NEEDED,
};

/* Which runs are wanted, and what their sides are. Zero takes all as they come. */
struct selection {
    enum side_need side_need;
    const char *match;
    const char *by;
    const char *baseline;
    struct words conditions; /* --where */
    struct words pooled;
    struct words server_logs;
    bool show_clock;
};

/* Reads each [LABEL=]PATH[@FROM..TO] into `runs`, which must be empty: labelled, with the baseline
 * first, and otherwise in the order given. On success there is at least one. Prints nothing but
 * progress. */
bool inputs_load(const char *const *arguments, size_t count, const struct input_options *options,
                 const struct selection *selection, struct runs *runs, struct error *error);

#endif
