#include "analyze/assemble/assemble.h"

#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "analyze/readers/parsing.h"

/* A bare number above this would be a duration of over 31 years, so it is taken as a Unix time. */
#define LONGEST_BARE_DURATION_S 1e9

static bool parse_time_of_day(const char *text, int64_t *time_us)
{
    struct tm clock = {0};
    const char *rest = strptime(text, "%H:%M:%S", &clock);
    if (rest == NULL)
        rest = strptime(text, "%H:%M", &clock);
    double fraction = 0;
    struct error ignored;
    if (rest == NULL ||
        (*rest != '\0' &&
         !(*rest == '.' && parse_number(rest, &fraction, &ignored) && fraction < 1)))
        return false;
    *time_us =
        llround(((clock.tm_hour * 60 + clock.tm_min) * 60 + clock.tm_sec + fraction) * US_PER_S);
    return true;
}

bool parse_window_edge(const char *text, int64_t *time_us, enum time_origin *origin,
                       struct error *error)
{
    double number;
    struct error ignored;
    struct timestamp timestamp;
    bool is_duration = parse_number(text, &number, &ignored) && number <= LONGEST_BARE_DURATION_S;
    char *midnight = xformat("%sT00:00", text); /* for a date alone */
    bool is_timestamp = !is_duration && (timestamp_parse(text, strlen(text), &timestamp) ||
                                         timestamp_parse(midnight, strlen(midnight), &timestamp));
    if (is_timestamp) {
        *origin = ORIGIN_EPOCH;
        *time_us = timestamp.unix_us;
        return true;
    }
    if (strchr(text, ':') != NULL) {
        *origin = ORIGIN_MIDNIGHT;
        return parse_time_of_day(text, time_us) ||
               FAIL(error, "\"%s\" is not a time such as 14:02:11 or 2026-01-31T14:02:11Z", text);
    }
    *origin = text[0] == '-' ? ORIGIN_END : ORIGIN_START;
    if (!parse_duration(text + (*origin == ORIGIN_END), US_PER_S, time_us, error))
        return false;
    if (*origin == ORIGIN_END)
        *time_us = -*time_us;
    return true;
}

/* `text` is "FROM..TO", where either may be missing. */
static bool parse_window(const char *text, struct input_options *options, struct error *error)
{
    const char *dots = strstr(text, "..");
    const char *to = dots + strlen("..");
    char *from = xstrndup(text, (size_t)(dots - text));
    scope_clear_window(&options->scope);
    bool ok = (*from == '\0' || parse_window_edge(from, &options->scope.from_us,
                                                  &options->scope.from_origin, error)) &&
              (*to == '\0' ||
               parse_window_edge(to, &options->scope.to_us, &options->scope.to_origin, error));
    return ok && (scope_is_possible(&options->scope) ||
                  FAIL(error, "the window must end after it starts"));
}

static void append(struct inputs *inputs, const char *path, bool is_match)
{
    *APPEND(inputs->items, inputs->count) =
        (struct input){.path = xstrdup(path), .is_match = is_match};
}

/* Appends a glob's matches in the natural order of what follows the folders that they share. */
static void append_matches(struct inputs *inputs, const glob_t *matches, bool is_pattern)
{
    const char *first = matches->gl_pathv[0];
    size_t shared = strlen(first);
    for (size_t i = 0; i < matches->gl_pathc; i++) {
        size_t length = common_folder_length(first, matches->gl_pathv[i]);
        shared = length < shared ? length : shared;
    }
    const char **rests = xcalloc(matches->gl_pathc, sizeof *rests);
    for (size_t i = 0; i < matches->gl_pathc; i++)
        rests[i] = matches->gl_pathv[i] + shared;
    sort_names(rests, matches->gl_pathc);
    for (size_t i = 0; i < matches->gl_pathc; i++)
        append(inputs, rests[i] - shared, is_pattern);
}

/* False if the path names nothing. */
static bool add_if_found(struct inputs *inputs, const char *path)
{
    struct stat status;
    if (strcmp(path, "-") == 0 || lstat(path, &status) == 0 || errno == EACCES) {
        append(inputs, path, false);
        return true;
    }
    glob_t matches = {0};
    bool found = glob(path, GLOB_NOSORT | GLOB_BRACE | GLOB_TILDE, NULL, &matches) == 0;
    if (found)
        append_matches(inputs, &matches, strpbrk(path, "*?[{") != NULL);
    globfree(&matches);
    return found;
}

/* Takes the argument up to `window`. Both labels and paths can hold "=", as in a=runs/c=8, so the
 * label is the shortest start that leaves an existing path. */
static bool add_labelled(struct inputs *inputs, const char *argument, const char *window,
                         const struct input_options *options)
{
    size_t first = inputs->count;
    char *text = xstrndup(argument, (size_t)(window - argument));
    const char *path = text;
    while (!add_if_found(inputs, path) && strchr(path, '=') != NULL)
        path = strchr(path, '=') + 1;
    for (size_t i = first; i < inputs->count; i++) {
        struct input *added = &inputs->items[i];
        added->label = path > text + 1 ? xstrndup(text, (size_t)(path - text) - 1) : NULL;
        added->window = window;
        added->typed = argument;
        added->argument = inputs->argument_count;
        added->options = *options;
    }
    return inputs->count > first;
}

bool inputs_add(struct inputs *inputs, const char *argument, const struct input_options *options,
                struct error *error)
{
    const char *at = strrchr(argument, '@');
    bool found = add_labelled(inputs, argument, strchr(argument, '\0'), options);
    if (!found && at != NULL && strstr(at, "..") != NULL && strchr(at, '/') == NULL) {
        struct input_options own = *options;
        if (!parse_window(at + 1, &own, error))
            return FAIL_IN(error, "%s", argument);
        found = add_labelled(inputs, argument, at, &own);
    }
    if (!found)
        return FAIL(error, "%s: %s", argument,
                    strpbrk(argument, "*?[") != NULL ? "no file matches this pattern"
                                                     : "no such file or directory");
    inputs->argument_count++;
    for (size_t i = 0;
         strcmp(inputs->items[inputs->count - 1].path, "-") == 0 && i + 1 < inputs->count; i++)
        if (strcmp(inputs->items[i].path, "-") == 0)
            return FAIL(error, "standard input (-) can be given only once");
    return true;
}

char *absolute_path(const char *path)
{
    char *here = path[0] == '/' ? NULL : xadopt(getcwd(NULL, 0));
    char *joined = xformat("%s/%s", here != NULL ? here : "", path);
    struct text clean = {0};
    char *rest;
    for (char *name = strtok_r(joined, "/", &rest); name != NULL;
         name = strtok_r(NULL, "/", &rest)) {
        if (strcmp(name, "..") == 0 && clean.length > 0) {
            clean.length = (size_t)(strrchr(clean.data, '/') - clean.data);
            clean.data[clean.length] = '\0';
        } else if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0) {
            text_printf(&clean, "/%s", name);
        }
    }
    if (clean.length == 0)
        text_add_char(&clean, '/');
    return text_take(&clean);
}

size_t common_folder_length(const char *a, const char *b)
{
    size_t length = 0;
    for (size_t i = 0; a[i] != '\0' && a[i] == b[i]; i++)
        length = a[i] == '/' ? i + 1 : length;
    return length;
}

size_t count_slashes(const char *text)
{
    size_t count = 0;
    for (; *text != '\0'; text++)
        count += text[0] == '/' && text[1] != '\0';
    return count;
}

const char *final_digits(const char *name)
{
    const char *digits = strchr(name, '\0');
    while (digits > name && isdigit((unsigned char)digits[-1]))
        digits--;
    return digits;
}
