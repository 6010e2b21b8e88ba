/* A script that saves each run with `pgbench ... >results/4.txt 2>&1` leaves a file even if pgbench
 * crashes or never starts. Passing over that file would hide the very run that went wrong. */
#include "analyze/assemble/assemble.h"

#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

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

/* A shell prints "Killed", "Segmentation fault (core dumped)" or, in a script,
 * "run.sh: line 3:   812 Killed    pgbench -T 60". */
static const char *signal_reported_in(const char *line)
{
    static const char *const names[] = {"Segmentation fault", "Killed",     "Aborted",
                                        "Bus error",          "Terminated", "Illegal instruction"};
    for (size_t i = 0; line != NULL && i < COUNT_OF(names); i++) {
        const char *at = strstr(line, names[i]);
        if (at == NULL)
            continue;
        const char *rest = at + strlen(names[i]);
        if (at == line ? *rest == '\0' || strcmp(rest, " (core dumped)") == 0
                       : at > line + 1 && at[-1] == ' ' && isdigit((unsigned char)at[-2]))
            return names[i];
    }
    return NULL;
}

/* "run#.txt" for run12.txt. */
static char *without_numbers(const char *name)
{
    struct text shape = {0};
    for (const char *c = name; *c != '\0'; c++)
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
    number_key(&results->paths, without_numbers(file->path));
    if (file->parent != NULL)
        number_key(&results->paths, without_numbers(file->parent->path));
    number_key(&results->names, without_numbers(file->name));
    char *ending = strpbrk(file->name, "0123456789") == NULL ? folder_and_ending(file) : NULL;
    if (ending != NULL)
        number_key(&results->endings, ending);
}

/* `pgtally summary . >verdict.txt` finds its own output among the results, still empty. */
static bool is_our_output(const struct source *file)
{
    struct stat its, ours;
    return stat(file->path, &its) == 0 && fstat(STDOUT_FILENO, &ours) == 0 &&
           its.st_dev == ours.st_dev && its.st_ino == ours.st_ino;
}

/* The less a file's name is like those of the results, the emptier it must be to count as lost:
 *   results/4.txt beside results/3.txt     anything; so too an empty night4/ beside night3/
 *   new/out.txt beside old/out.txt         one line
 *   friday.txt beside two such names       nothing, though an empty stderr.txt is good news */
static bool is_named_like_a_result(const struct result_names *results, const struct source *file,
                                   const char *only_line)
{
    if (name_index_uses(&results->paths, without_numbers(file->path)) > 0)
        return true;
    if (only_line == NULL)
        return false;
    if (name_index_uses(&results->names, without_numbers(file->name)) > 0)
        return true;
    char *ending = folder_and_ending(file);
    return only_line[0] == '\0' && ending != NULL &&
           name_index_uses(&results->endings, ending) >= 2 &&
           strcasestr(file->name, "err") == NULL && strcmp(file->name, "nohup.out") != 0;
}

void warn_if_result_is_lost(const struct result_names *results, const struct source *file,
                            const char *only_line, struct warnings *warnings)
{
    const char *signal = signal_reported_in(only_line);
    if (signal != NULL)
        warnings_add(warnings, WARNING_FAILED_RUN, "%s is of a run that failed: %s", file->path,
                     signal);
    else if (is_named_like_a_result(results, file, only_line) && !is_our_output(file))
        warnings_add(warnings, WARNING_FAILED_RUN,
                     "%s is named like the results, but %s; remove it unless a run failed",
                     file->path, same_text(only_line, "") ? "is empty" : "holds none");
}
