#include "console.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "clock.h"
#include "redact.h"
#include "text.h"

#define REDRAW_US (200 * US_PER_MS)

static const char *program = "pgtally";

/* A lock of our own, because ThreadSanitizer cannot see that of stderr. It guards these two. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool progress_shown;
static int64_t progress_drawn_us;

/* The lock of stderr is taken first, since a caller may hold it already. */
static void lock_console(void)
{
    flockfile(stderr);
    pthread_mutex_lock(&lock);
}

static void unlock_console(void)
{
    pthread_mutex_unlock(&lock);
    funlockfile(stderr);
}

void console_set_program(const char *name)
{
    program = name;
}

static bool is_capable_terminal(FILE *stream)
{
    return isatty(fileno(stream)) && !same_text(getenv("TERM"), "dumb");
}

bool console_has_colour(FILE *stream)
{
    bool refused = getenv("NO_COLOR") != NULL && !same_text(getenv("NO_COLOR"), "");
    return !refused && !same_text(getenv("PG_COLOR"), "never") && is_capable_terminal(stream);
}

static void erase_progress(void)
{
    if (progress_shown)
        fputs("\r\033[K", stderr);
    progress_shown = false;
}

void console_progress_clear(void)
{
    lock_console();
    erase_progress();
    unlock_console();
}

static void print_message(const char *colour, const char *tag, const char *message)
{
    struct text line = {0};
    text_printf(&line, "%s: ", program);
    if (tag != NULL && console_has_colour(stderr))
        text_printf(&line, "\033[%sm%s:\033[0m ", colour, tag);
    else if (tag != NULL)
        text_printf(&line, "%s: ", tag);
    size_t start = line.length;
    text_add(&line, message);
    /* Messages quote users' files, whose bytes must not steer the terminal. */
    for (char *c = line.data + start; *c != '\0'; c++)
        if (((unsigned char)*c < ' ' && *c != '\n' && *c != '\t') || *c == '\x7f')
            *c = '?';
    text_add_char(&line, '\n');
    lock_console();
    erase_progress();
    fputs(line.data, stderr);
    unlock_console();
    text_free(&line);
}

static void keep_first_error(const char *message)
{
    const char *path = getenv(CONSOLE_ERROR_FILE);
    FILE *file = path != NULL ? fopen(path, "wxe") : NULL;
    if (file != NULL) {
        fputs(message, file);
        fclose(file);
    }
}

void console_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = xvformat(format, arguments);
    va_end(arguments);
    /* A connection string typed in the wrong place comes back in the complaint about it. */
    char *redacted = redact_message(message);
    print_message("1;31", "error", redacted);
    keep_first_error(redacted);
    xfree(redacted);
    xfree(message);
}

static void print_formatted(const char *colour, const char *tag, const char *format,
                            va_list arguments)
{
    char *message = xvformat(format, arguments);
    print_message(colour, tag, message);
    xfree(message);
}

void console_warning(enum warning_code code, const char *format, ...)
{
    /* Scripts match "warning [CODE]", so only a terminal is told that it is merely a note. */
    bool is_urgent = warning_needs_action(code) || !isatty(STDERR_FILENO);
    char tag[64];
    snprintf(tag, sizeof tag, "%s [%s]", is_urgent ? "warning" : "note", warning_name(code));
    va_list arguments;
    va_start(arguments, format);
    print_formatted(is_urgent ? "1;35" : NULL, tag, format, arguments);
    va_end(arguments);
}

void console_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_formatted(NULL, NULL, format, arguments);
    va_end(arguments);
}

void console_routine(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (getenv(CONSOLE_ERROR_FILE) == NULL)
        print_formatted(NULL, NULL, format, arguments);
    va_end(arguments);
}

static void draw_progress(const char *what, double done_share, double elapsed_s)
{
    char line[256];
    if (done_share > 0 && done_share <= 1)
        snprintf(line, sizeof line, "%s: %.0f%%, %s left", what, floor(done_share * 100),
                 format_duration(ceil(elapsed_s * (1 - done_share) / done_share)).text);
    else
        snprintf(line, sizeof line, "%s: %s", what, format_duration(floor(elapsed_s)).text);
    struct winsize size;
    bool sized = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
    fprintf(stderr, "\r%.*s\033[K", sized ? size.ws_col - 1 : 79, line);
    progress_shown = true;
}

void console_progress(const char *what, double done_share, double elapsed_s)
{
    if (elapsed_s < 1)
        return;
    int64_t now_us = clock_monotonic_us();
    lock_console();
    if (now_us - progress_drawn_us >= REDRAW_US) {
        progress_drawn_us = now_us;
        if (is_capable_terminal(stderr))
            draw_progress(what, done_share, elapsed_s);
    }
    unlock_console();
}
