/* The logs of a build's server and of the programs beside it: quoting them in errors, and keeping
 * the server's with a run.
 *
 * A server writes failed statements and commands to its log, passwords included. So it writes to a
 * file without a name, and server.log is a link to that file's descriptor. When the server has
 * stopped, a copy without the secrets takes the link's place. */
#include "experiment/arm.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "files.h"
#include "redact.h"

#define LOG_NAME "server.log"
#define SEARCHED_BYTES 65536
#define QUOTED_LINES 5
#define QUOTED_LINE_BYTES 300
/* Hiding a shorter text wherever it occurs would hide ordinary words too. */
#define MIN_SECRET_BYTES 6

bool log_open(struct log *log, const char *folder, struct error *error)
{
    log_close(log);
    char *path = folder != NULL ? xformat("%s/" LOG_NAME, folder) : "a log";
    log->file = folder != NULL ? open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600)
                               : memfd_create("log", MFD_CLOEXEC);
    if (log->file < 0 || (folder != NULL && unlink(path) != 0))
        return FAIL(error, "cannot write %s: %s", path, strerror(errno));
    log->folder = folder;
    if (folder != NULL)
        (void)!symlink(xformat("/proc/%d/fd/%d", (int)getpid(), log->file), path);
    return true;
}

void log_close(struct log *log)
{
    if (log->file > 0)
        close(log->file);
    *log = (struct log){0};
}

/* The server quotes a command with its placeholders filled in, so "scp %p host" is sought as "scp "
 * and " host". */
void log_hide_settings(struct log *log, const struct pairs *settings)
{
    for (size_t i = 0; i < settings->count; i++) {
        const char *piece = settings->items[i].value;
        if (!setting_is_secret(settings->items[i].name, piece))
            continue;
        for (size_t length; *piece != '\0'; piece += length + strnlen(piece + length, 2)) {
            length = strcspn(piece, "%");
            if (length >= MIN_SECRET_BYTES)
                words_add(&log->secrets, "%.*s", (int)length, piece);
        }
    }
}

static bool tells_of_failure(const char *line)
{
    static const char *const words[] = {
        "ERROR:  ", "FATAL:  ", "PANIC:  ", ": error: ", "was terminated by"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strstr(line, words[i]) != NULL)
            return true;
    return false;
}

/* libpq shows a part of the statement ("LINE 1: ...ord 'x'") and a caret below it. The part can
 * hold a password without the keyword that would give it away. */
static bool is_excerpt(const char *line)
{
    return starts_with(line, "LINE ") || line[strspn(line, " ^")] == '\0';
}

static struct words last_lines(const struct log *log)
{
    char *tail = xcalloc(SEARCHED_BYTES + 1, 1);
    off_t size = lseek(log->file, 0, SEEK_END);
    (void)!pread(log->file, tail, SEARCHED_BYTES,
                 size > SEARCHED_BYTES ? size - SEARCHED_BYTES : 0);
    struct words lines = {0};
    for (char *rest = redact_log(tail, &log->secrets), *line; (line = strsep(&rest, "\n")) != NULL;)
        if (!is_excerpt(line))
            words_add(&lines, "%.*s", QUOTED_LINE_BYTES, line);
    return lines;
}

bool log_quote(const struct log *log, struct error *error)
{
    struct words lines = last_lines(log);
    size_t first = lines.count > QUOTED_LINES ? lines.count - QUOTED_LINES : 0;
    size_t failure = lines.count;
    while (failure > 0 && !tells_of_failure(lines.items[failure - 1]))
        failure--;
    if (failure > 0 && failure <= first)
        first = failure - 1;
    for (size_t i = first; i < lines.count && i < first + QUOTED_LINES; i++)
        error_set(error, "%s\n  %s", error->message, lines.items[i]);
    return false;
}

bool log_quote_crash(const struct log *log, struct error *error)
{
    struct words lines = last_lines(log);
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        if (strstr(line, "PANIC:  ") != NULL || strstr(line, "was terminated by") != NULL) {
            if (strstr(error->message, "PANIC:  ") == NULL)
                error_set(error, "%s\nThe server's log says:\n  %s", error->message, line);
            return true;
        }
    }
    return false;
}

/* Takes a row of CSV or a line of JSON apart at its quotes, so that hiding cannot damage it. */
static char *redact_fields(const char *row, bool is_json, const struct words *secrets)
{
    struct text result = {0};
    for (const char *start; (start = strchr(row, '"')) != NULL;) {
        struct text field = {0};
        const char *end = start + 1;
        for (text_clear(&field); *end != '\0' && (*end != '"' || (!is_json && end[1] == '"'));
             end++) {
            end += *end == (is_json ? '\\' : '"') && end[1] != '\0';
            text_add_char(&field, *end);
        }
        end += *end == '"';
        json_t *parsed =
            is_json ? json_loadb(start, (size_t)(end - start), JSON_DECODE_ANY, NULL) : NULL;
        const char *text = parsed != NULL ? json_string_value(parsed) : field.data;
        char *hidden = redact_log(text, secrets);
        if (strcmp(hidden, text) == 0) {
            text_add_bytes(&result, row, (size_t)(end - row));
        } else if (is_json) {
            json_t *string = json_of_text(hidden);
            text_printf(&result, "%.*s%s", (int)(start - row), row,
                        (char *)xadopt(json_dumps(string, JSON_ENCODE_ANY)));
            json_decref(string);
        } else {
            text_add_bytes(&result, row, (size_t)(start + 1 - row));
            for (const char *c = hidden; *c != '\0'; c++)
                text_add_bytes(&result, *c == '"' ? "\"\"" : c, *c == '"' ? 2 : 1);
            text_add_char(&result, '"');
        }
        json_decref(parsed);
        row = end;
    }
    text_add(&result, row);
    return result.data;
}

/* Copies entry by entry. In plain text, the further lines of an entry start with a tab; in CSV,
 * they follow an open quote. */
static void copy_entries(FILE *from, FILE *to, const char *name, const struct words *secrets)
{
    bool is_csv = ends_with(name, strlen(name), ".csv"),
         is_json = ends_with(name, strlen(name), ".json");
    struct text entry = {0};
    char *line = NULL;
    size_t capacity = 0, quotes = 0;
    while (getline(&line, &capacity, from) > 0) {
        text_add(&entry, line);
        for (const char *c = line; is_csv && *c != '\0'; c++)
            quotes += *c == '"';
        int next = ungetc(getc(from), from);
        if (next != EOF && (is_csv ? quotes % 2 == 1 : next == '\t'))
            continue;
        memory_context_open();
        fputs(is_csv || is_json ? redact_fields(entry.data, is_json, secrets)
                                : redact_log(entry.data, secrets),
              to);
        memory_context_close();
        text_clear(&entry);
    }
    free(line);
}

static bool append_log(const struct log *log, int file, const char *name, struct error *error)
{
    char *path = xformat("%s/%s", log->folder, name);
    FILE *from = file >= 0 ? fdopen(file, "r") : NULL;
    FILE *to = from != NULL ? fopen(path, "ae") : NULL;
    if (to != NULL) {
        rewind(from);
        copy_entries(from, to, name, &log->secrets);
    }
    bool ok = to != NULL && !ferror(from) && !ferror(to);
    ok = ((to == NULL || fclose(to) == 0) && ok) ||
         FAIL(error, "cannot write %s: %s", path, strerror(errno));
    if (from != NULL)
        fclose(from);
    return ok;
}

bool log_keep(struct log *log, const char *collected, struct error *error)
{
    if (log->folder == NULL)
        return true;
    unlink(xformat("%s/" LOG_NAME, log->folder));
    bool ok = append_log(log, dup(log->file), LOG_NAME, error);
    struct words names = directory_files(collected);
    for (size_t i = 0; ok && i < names.count; i++) {
        const char *ending = strrchr(names.items[i], '.');
        bool is_structured = same_text(ending, ".csv") || same_text(ending, ".json");
        int file =
            open(xformat("%s/%s", collected, names.items[i]), O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
        ok = append_log(log, file, is_structured ? xformat("server%s", ending) : LOG_NAME, error);
    }
    log_close(log);
    return ok;
}
