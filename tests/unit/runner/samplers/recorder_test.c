#include "tests/unit/unit.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "files.h"
#include "runner/samplers/sampler.h"
#include "tests/unit/analyze/readers/feed.h"
#include "units.h"

/* Writes `count` seconds of samples under a limit on the file's size, and reads them back. */
static struct run round_trip(int count, rlim_t most_bytes)
{
    char directory[] = "/tmp/pgtally-monitor-XXXXXX";
    assert_non_null(mkdtemp(directory));
    struct recorder file;
    recorder_open(&file, directory);

    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){most_bytes, before.rlim_max});
    for (int second = -1; second < count; second++) {
        struct server_sample sample = {
            second * US_PER_S, (second + 1) * US_PER_S, 10, 8192, FIGURE_UNKNOWN, 5, {0}};
        sample.backends[recorder_wait_event(&file, "Extension:two\nlines")] = 30;
        recorder_sample(&file, &sample);
    }
    recorder_checkpoint(&file, 1, -US_PER_S, US_PER_S);
    setrlimit(RLIMIT_FSIZE, &before);

    char text[4096] = "";
    char *path = xformat("%s/" SERVER_STATS_FILE, directory);
    FILE *stream = fopen(path, "r");
    assert_non_null(stream);
    assert_true(fread(text, 1, sizeof text - 1, stream) > 0);
    fclose(stream);
    xfree(path);
    struct error error;
    assert_true(directory_remove_tree(directory, &error));

    struct run run;
    run_init(&run, &run_directory_reader.kind);
    feed_server(feed_of(text), &INPUT_OPTIONS_DEFAULT, &run);
    return run;
}

static void what_is_written_is_read_back_without_the_warm_up(void **state)
{
    (void)state;
    struct run run = round_trip(3, 4000);
    assert_int_equal(run.warnings.count, 0);
    assert_int_equal(samples_in(&run), 3);
    assert_near(value_in(&run, "wait:Extension:two lines", 2), 3, 0);
    assert_near(value_in(&run, TRACK_AUTOVACUUM, 2), 0.5, 0);
    assert_true(isnan(value_in(&run, TRACK_BUFFERS_WRITTEN, 2)));
    assert_near(run.events.items[0].span.start_s, 0, 0);
    run_free(&run);
}

static void a_failed_write_keeps_what_came_before(void **state)
{
    (void)state;
    /* The event takes 28 bytes, the first sample 31 and the next ones 34. */
    struct run run = round_trip(9, 100);
    assert_int_equal(samples_in(&run), 2);
    assert_true(warnings_have(&run.warnings, WARNING_TRUNCATED));
    run_free(&run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_written_is_read_back_without_the_warm_up),
        cmocka_unit_test(a_failed_write_keeps_what_came_before),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
