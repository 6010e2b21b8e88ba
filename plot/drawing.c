/* A chart's script and data files, and the pictures that gnuplot makes from them. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "files.h"
#include "plot/plot.h"
#include "process.h"

#define MAX_COMPLAINT 600

static char *script_path(const struct chart *chart, const char *directory)
{
    return xformat("%s/%s.gp", directory, chart->name);
}

static char *table_path(const struct chart *chart, size_t index, const char *directory)
{
    return xformat("%s/%s", directory, table_file(chart, chart->tables[index]));
}

static char *table_text(const struct chart_table *table)
{
    struct text text = {0};
    text_printf(&text, "# %s\n# %s\n", typeset_visible(table->about),
                typeset_visible(table->heading));
    for (size_t i = 0; i < table->row_count; i++) {
        const double *row = &table->values[i * table->width];
        for (size_t column = 0; column < table->width && !isnan(row[0]); column++) {
            text_add(&text, column > 0 ? " " : "");
            if (isfinite(row[column]))
                text_printf(&text, "%.9g", row[column]);
            else
                text_add(&text, "NaN");
        }
        text_add_char(&text, '\n');
    }
    return text_take(&text);
}

static bool write_all(const struct chart *chart, const char *script, const char *directory,
                      struct error *error)
{
    bool ok = file_replace_text(script_path(chart, directory), script, error);
    for (size_t i = 0; ok && i < chart->table_count; i++) {
        if (chart->tables[i]->row_count == 0)
            continue;
        char *data = table_text(chart->tables[i]);
        ok = file_replace_text(table_path(chart, i, directory), data, error);
        xfree(data); /* it is as large as the table */
    }
    return ok;
}

/* gnuplot echoes the whole command before the line that says what is wrong with it. */
static const char *last_line(struct text *complaint)
{
    text_add(complaint, "");
    while (complaint->length > 0 && strchr(" \n", complaint->data[complaint->length - 1]) != NULL)
        complaint->data[--complaint->length] = '\0';
    const char *newline = strrchr(complaint->data, '\n');
    return newline != NULL ? newline + 1 : complaint->data;
}

static bool check_ending(int status, struct text *complaint, struct error *error)
{
    if (status < 0 && errno == ENOENT)
        return FAIL(error, "gnuplot is not on PATH; install it (on Debian and Ubuntu: "
                           "sudo apt-get install gnuplot-nox)");
    if (status < 0)
        return FAIL(error, "cannot start gnuplot: %s", strerror(errno));
    if (WIFSIGNALED(status))
        return FAIL(error, "gnuplot was ended by a signal: %s", strsignal(WTERMSIG(status)));
    return WEXITSTATUS(status) == 0 ||
           FAIL(error,
                "gnuplot failed: %.*s (charts need version 5.2 or newer, and its cairo "
                "terminals for PNG and PDF)",
                MAX_COMPLAINT, last_line(complaint));
}

/* Runs the chart's script in `directory`, with no shell and without the user's start-up file, and
 * appends gnuplot's standard output to `output`. */
static bool run_script(const struct chart *chart, const char *directory, struct text *output,
                       struct error *error)
{
    const struct process gnuplot = {
        .arguments =
            (char *[]){"gnuplot", "--default-settings", xformat("%s.gp", chart->name), NULL},
        /* Scripts choose their own terminal, but one in GNUTERM that this gnuplot lacks would leave
         * version 5 unable to plot. */
        .environment = (char *[]){"GNUTERM", NULL},
        .directory = directory,
        .orphan_signal = SIGTERM,
    };
    struct text complaint = {0};
    return check_ending(process_capture(gnuplot, output, &complaint), &complaint, error);
}

bool chart_write(const struct chart *chart, enum chart_format format, const char *directory,
                 struct error *error)
{
    return write_all(chart, picture_script(chart, format, CHART_WIDTH, true), directory, error);
}

/* The temporary directory in use, and what an interrupt must delete there. */
static struct {
    char *directory;
    struct words files;
} aside;

/* Makes only system calls, as a signal handler must. */
static void remove_aside(void)
{
    for (size_t i = 0; i < aside.files.count; i++)
        unlink(aside.files.items[i]);
    rmdir(aside.directory);
}

static void remove_aside_and_die(int number)
{
    remove_aside();
    signal(number, SIG_DFL);
    raise(number);
}

static bool make_aside(const struct chart *chart, struct error *error)
{
    const char *parent = getenv("TMPDIR");
    parent = parent != NULL && parent[0] != '\0' ? parent : "/tmp";
    aside.files = (struct words){0};
    aside.directory = xformat("%s/pgtally-chart-XXXXXX", parent);
    if (mkdtemp(aside.directory) == NULL)
        return FAIL(error,
                    "cannot make a temporary directory in %s: %s; set TMPDIR to another place",
                    parent, strerror(errno));
    words_add(&aside.files, "%s", script_path(chart, aside.directory));
    for (size_t i = 0; i < chart->table_count; i++)
        words_add(&aside.files, "%s", table_path(chart, i, aside.directory));
    return true;
}

/* Puts `to` in the place of `from` for the signals that interrupt. One that is ignored stays so. */
static void swap_handlers(sighandler_t from, sighandler_t to)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    struct sigaction old;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler == from)
            signal(numbers[i], to);
}

/* Runs a script in a temporary directory, and gives what it printed. */
static bool run_aside(const struct chart *chart, const char *script, struct text *output,
                      struct error *error)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    bool ok = make_aside(chart, error);
    swap_handlers(SIG_DFL, remove_aside_and_die);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (ok) {
        ok = write_all(chart, script, aside.directory, error) &&
             run_script(chart, aside.directory, output, error);
        remove_aside();
    }
    swap_handlers(remove_aside_and_die, SIG_DFL);
    return ok;
}

bool chart_draw(const struct chart *chart, enum chart_format format, int width,
                struct text *picture, struct error *error)
{
    return run_aside(chart, picture_script(chart, format, width, false), picture, error);
}

/* gnuplot pads each line with spaces, and leaves blank lines and form feeds around each panel. */
static void print_tidily(const char *text, FILE *out)
{
    bool after_blank = false;
    while (*text != '\0') {
        text += strspn(text, "\f");
        size_t length = strcspn(text, "\n");
        size_t kept = length;
        while (kept > 0 && text[kept - 1] == ' ')
            kept--;
        if (kept > 0)
            fprintf(out, "%s%.*s\n", after_blank ? "\n" : "", (int)kept, text);
        after_blank = kept == 0;
        text += length + (text[length] == '\n');
    }
}

bool chart_print(const struct chart *chart, struct chart_screen screen, FILE *out,
                 struct error *error)
{
    struct text output = {0};
    bool ok = run_aside(chart, terminal_script(chart, screen), &output, error);
    if (ok && output.length > 0)
        print_tidily(output.data, out);
    return ok;
}
