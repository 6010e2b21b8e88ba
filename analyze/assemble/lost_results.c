/* A script that saves each run with `pgbench ... >results/4.txt 2>&1` leaves a file even if pgbench
 * crashes or never starts. Passing over that file would hide the very run that went wrong. */
#include "analyze/assemble/assemble.h"

#include <ctype.h>
#include <string.h>

#define LONGEST_MESSAGE 200

char *only_line_of(const char *head, size_t length)
{
    while (length > 0 && isspace((unsigned char)head[length - 1]))
        length--;
    for (size_t i = 0; i < length; i++)
        if (i == LONGEST_MESSAGE || (iscntrl((unsigned char)head[i]) && head[i] != '\t'))
            return NULL;
    return xstrndup(length > 0 ? head : "", length);
}

/* "Segmentation fault (core dumped)", or "run.sh: line 3: 812 Killed    pgbench -T 60". */
static const char *signal_named_in(const char *line)
{
    static const char *const names[] = {"Segmentation fault", "Killed",     "Aborted",
                                        "Bus error",          "Terminated", "Illegal instruction"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strstr(line, names[i]) != NULL)
            return names[i];
    return NULL;
}

/* "run#.txt" for run12.txt. */
static char *name_without_numbers(const struct source *file)
{
    struct text shape = {0};
    for (const char *c = file->name; *c != '\0'; c++)
        if (!isdigit((unsigned char)*c))
            text_add_char(&shape, *c);
        else if (!isdigit((unsigned char)c[1]))
            text_add_char(&shape, '#');
    return text_take(&shape);
}

/* "results/.txt" for results/monday.txt; NULL for a name without an ending. */
static char *folder_and_ending(const struct source *file)
{
    const char *ending = strrchr(file->name, '.');
    const char *folder = file->parent != NULL ? file->parent->path : "";
    return ending != NULL ? xformat("%s/%s", folder, ending) : NULL;
}

void result_names_add(struct result_names *results, const struct source *file)
{
    number_key(&results->shapes, name_without_numbers(file));
    char *ending = folder_and_ending(file);
    if (ending != NULL)
        number_key(&results->endings, ending);
}

/* An empty stderr.txt beside the results is good news. */
static bool lies_among(const struct result_names *results, const struct source *file)
{
    char *ending = folder_and_ending(file);
    return ending != NULL && name_index_uses(&results->endings, ending) >= 2 &&
           strcasestr(file->name, "err") == NULL;
}

void warn_if_result_is_lost(const struct result_names *results, const struct sniffed *sniffed,
                            struct warnings *warnings)
{
    const struct source *file = sniffed->file;
    const char *signal = signal_named_in(sniffed->only_line);
    bool is_blank = sniffed->only_line[0] == '\0';
    if (signal != NULL)
        warnings_add(warnings, WARNING_FAILED_RUN, "%s is of a run that failed: %s", file->path,
                     signal);
    else if (name_index_uses(&results->shapes, name_without_numbers(file)) > 0 ||
             (is_blank && lies_among(results, file)))
        warnings_add(warnings, WARNING_FAILED_RUN,
                     "%s is named like the results, but %s; remove it unless a run failed",
                     file->path, is_blank ? "is empty" : "holds none");
}
