#include "plot/plot.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "process.h"

#define MAX_COMPLAINT 600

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

bool gnuplot_run(const char *directory, const char *argument, struct text *output,
                 struct error *error)
{
    const struct process gnuplot = {
        .arguments = (char *[]){"gnuplot", "--default-settings", (char *)argument, NULL},
        /* Scripts choose their own terminal, but one in GNUTERM that this gnuplot lacks would leave
         * version 5 unable to plot. */
        .environment = (char *[]){"GNUTERM", NULL},
        .directory = directory,
        .orphan_signal = SIGTERM,
    };
    struct text complaint = {0};
    bool ok = check_ending(process_capture(gnuplot, output, &complaint), &complaint, error);
    text_free(&complaint);
    return ok;
}
