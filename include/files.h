/* Plain files and directories. Each error names the path and the cause. */
#ifndef PGTALLY_FILES_H
#define PGTALLY_FILES_H

#include <stddef.h>

#include "error.h"

/* Makes a directory and those above it, as far as they do not exist. */
bool directory_make_path(const char *path, struct error *error);

/* These two create or replace a file. */
bool file_write_bytes(const char *path, const void *bytes, size_t length, struct error *error);
bool file_write_text(const char *path, const char *text, struct error *error);

#endif
