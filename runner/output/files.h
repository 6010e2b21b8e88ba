/* The files that a run appends to: those of -o and those of -l. */
#ifndef PGTALLY_RUNNER_OUTPUT_FILES_H
#define PGTALLY_RUNNER_OUTPUT_FILES_H

#include "runner/output/sink.h"
#include "runner/settings.h"

enum file_index {
    FILE_SECONDS,
    FILE_MINUTES,
    FILE_RECENT,
    FILE_SAMPLE,
    FILE_SLOW,
    FILE_FIRST_PLAIN_LOG, /* of worker 0; the others follow */
};

struct files {
    struct sink *sinks; /* by index; one that the settings do not ask for is not open */
    size_t count;
    char **made_directories; /* outermost first */
    size_t made_directory_count;
};

/* Of several runs given the same -o, even at the same instant, only one succeeds. A failure leaves
 * nothing behind. */
bool files_open(struct files *files, const struct settings *settings, struct error *error);

void files_close(struct files *files);

/* Closes the files, and deletes them and the directories that were made for them. */
void files_remove(struct files *files);

#endif
