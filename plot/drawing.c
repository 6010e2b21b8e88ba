/* A chart's script and data files, and the pictures made from them. */
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "chart.h"
#include "files.h"
#include "plot/plot.h"

/* Frees both its arguments. */
static bool write_file(char *path, char *content, struct error *error)
{
    bool ok = file_replace_text(path, content, error);
    xfree(path);
    xfree(content);
    return ok;
}

static char *script_path(const struct chart *chart, const char *directory)
{
    return xformat("%s/%s.gp", directory, chart->name);
}

static char *table_path(const struct chart *chart, size_t index, const char *directory)
{
    return xformat("%s/%s-%s.dat", directory, chart->name, chart->tables[index]->name);
}

static char *table_text(const struct chart_table *table)
{
    struct text text = {0};
    char *about = typeset_visible(table->about);
    char *heading = typeset_visible(table->heading);
    text_printf(&text, "# %s\n# %s\n", about, heading);
    xfree(about);
    xfree(heading);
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

/* Frees the script. */
static bool write_all(const struct chart *chart, char *script, const char *directory,
                      struct error *error)
{
    bool ok = write_file(script_path(chart, directory), script, error);
    for (size_t i = 0; ok && i < chart->table_count; i++)
        if (chart->tables[i]->row_count > 0)
            ok = write_file(table_path(chart, i, directory), table_text(chart->tables[i]), error);
    return ok;
}

static bool run_script(const struct chart *chart, const char *directory, struct text *output,
                       struct error *error)
{
    char *path = script_path(chart, ".");
    bool ok = gnuplot_run(directory, path + strlen("./"), output, error);
    xfree(path);
    return ok;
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

static void add_aside_file(char *path)
{
    words_add(&aside.files, "%s", path);
    xfree(path);
}

static bool make_aside(const struct chart *chart, struct error *error)
{
    const char *parent = getenv("TMPDIR");
    parent = parent != NULL && parent[0] != '\0' ? parent : "/tmp";
    aside.directory = xformat("%s/pgtally-chart-XXXXXX", parent);
    if (mkdtemp(aside.directory) == NULL)
        return FAIL(error,
                    "cannot make a temporary directory in %s: %s; set TMPDIR to another place",
                    parent, strerror(errno));
    add_aside_file(script_path(chart, aside.directory));
    for (size_t i = 0; i < chart->table_count; i++)
        add_aside_file(table_path(chart, i, aside.directory));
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

/* Runs a script, which it frees, in a temporary directory, and gives what it printed. */
static bool run_aside(const struct chart *chart, char *script, struct text *output,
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
    } else {
        xfree(script);
    }
    swap_handlers(remove_aside_and_die, SIG_DFL);
    xfree(aside.directory);
    words_free(&aside.files);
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
    text_free(&output);
    return ok;
}
