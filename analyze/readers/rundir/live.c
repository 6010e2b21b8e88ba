#include "analyze/readers/rundir/rundir.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clock.h"

/* A runner writes every second, even one in which nothing ended. */
#define MOST_SILENT_S 10

#define STILL_GOING_WORDS "the run is still in progress"

/* The runner locks a file for as long as it lives. This only asks, and takes no lock. */
bool live_has_runner(struct directory *directory)
{
    const struct source *file = source_find(directory->folder, RUN_SECONDS_FILE);
    int descriptor = file != NULL ? open(file->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return false;
    struct flock lock = {.l_type = F_RDLCK};
    struct stat status;
    bool locked = fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK &&
                  fstat(descriptor, &status) == 0;
    close(descriptor);
    if (locked)
        directory->description.silent_s = difftime(clock_unix_us() / US_PER_S, status.st_mtime);
    return locked;
}

/* The runner stores its warnings at the end, so until then its events stand in for them. A client
 * that aborted before the window is missing from the window too. */
static void review_events(const struct directory *directory)
{
    const struct source *file = source_find(directory->folder, RUN_EVENTS_FILE);
    if (file == NULL || file->is_folder)
        return;
    struct warnings *warnings = &directory->run->warnings;
    struct run whole;
    run_init(&whole, directory->run->kind);
    server_samples_read(file, &SCOPE_ALL, false, &whole);
    struct span window = scope_span(&directory->extent.scope);
    for (size_t i = 0; i < whole.events.count; i++) {
        const struct event *event = &whole.events.items[i];
        if (event->span.start_s >= window.end_s)
            continue;
        if (event->kind == EVENT_ABORT)
            warnings_add(warnings, WARNING_ABORTED,
                         "clients have aborted, so the load is less than planned; see the runner's "
                         "errors, and run again");
        if (event->kind == EVENT_SERVER_DOWN && event->text == NULL)
            warnings_add(warnings, WARNING_SERVER_GONE,
                         "the server is down, and not yet back; look at the server's log");
        if (event->kind == EVENT_PAUSE && event->span.end_s > window.start_s)
            warnings_add(warnings, WARNING_PAUSED,
                         "the runner was paused, which distorts the figures; leave that time out "
                         "with --from or --to");
    }
    run_free(&whole);
}

void live_review(const struct directory *directory)
{
    struct run *run = directory->run;
    const struct scope *asked = &directory->options->scope;
    /* An arm writes only in its own turns, and may be first in one cycle and last in the next. */
    double waiting_s = fmax(2 * ((double)run->turns.arms - 1) * directory->description.turn_s, 0);
    run->is_abandoned = directory->description.silent_s > MOST_SILENT_S + waiting_s;
    if (run->is_abandoned)
        warnings_add(&run->warnings, WARNING_CUT_SHORT,
                     "the runner has written nothing for %s: it is stopped, hung or out of disk",
                     format_duration(directory->description.silent_s).text);
    else if (!scope_has_window(asked) && !asked->was_placed)
        warnings_add(&run->warnings, WARNING_STILL_GOING,
                     STILL_GOING_WORDS "; gates can judge a window, such as --from -5m");
    else if (asked->to_us != INT64_MAX && asked->to_us > directory->extent.run_end_us)
        warnings_add(&run->warnings, WARNING_CUT_SHORT,
                     STILL_GOING_WORDS ", and has not reached the end of the window");
    else
        warnings_add(&run->warnings, WARNING_LIVE_WINDOW,
                     STILL_GOING_WORDS "; the figures cover what it has written");
    review_events(directory);
}
