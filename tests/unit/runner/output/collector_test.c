#include "tests/unit/unit.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "clock.h"
#include "runner/output/collector.h"

#define WORKERS 3
#define EVENTS_EACH 150000
#define START_UNIX_US (INT64_C(1700000000) * US_PER_S)

struct rig {
    char directory[32];
    struct settings settings;
    struct run_files files;
    struct totals totals;
    struct collector *collector;
    struct writer *writer;
    int64_t start_us;
    atomic_int next_worker;
};

static int start_rig(void **state)
{
    struct rig *rig = xcalloc(1, sizeof *rig);
    struct error error;
    snprintf(rig->directory, sizeof rig->directory, "/tmp/pgtally-test-XXXXXX");
    assert_non_null(mkdtemp(rig->directory));
    rig->settings = (struct settings){.clients = WORKERS,
                                      .threads = WORKERS,
                                      .transactions = EVENTS_EACH,
                                      .max_tries = 1,
                                      .slow_threshold_us = -1,
                                      .output = rig->directory};
    rig->start_us = clock_monotonic_us();
    totals_init(&rig->totals, &(struct workload){.script_count = 1}, WORKERS);
    assert_true(run_files_open(&rig->files, &rig->settings, &error));
    rig->collector = collector_create(&rig->settings, &(struct workload){.script_count = 1},
                                      &rig->totals, &error);
    rig->writer = writer_create(&rig->settings, &rig->files);
    assert_true(writer_start(rig->writer, &error));
    struct run_start start = {.monotonic_us = rig->start_us, .unix_us = START_UNIX_US};
    assert_true(collector_start(rig->collector, rig->writer, &start, &error));
    *state = rig;
    return 0;
}

static void finish(struct rig *rig, int64_t duration_us)
{
    struct error error;
    collector_finish(rig->collector, rig->start_us + duration_us);
    assert_true(writer_finish(rig->writer, &error));
}

static int remove_rig(void **state)
{
    struct rig *rig = *state;
    run_files_remove(&rig->files);
    int status = rmdir(rig->directory);
    xfree(rig);
    return status;
}

/* Many times a ring's capacity, over more than a simulated minute. */
static void *report_many(void *argument)
{
    struct rig *rig = argument;
    int worker = rig->next_worker++;
    for (int64_t number = 1; number <= EVENTS_EACH; number++) {
        struct record record = {.end_unix_us = START_UNIX_US + number * 500,
                                .latency_us = number,
                                .number = number,
                                .client = (uint32_t)worker};
        channel_transaction(collector_channel(rig->collector, worker), &record, number % 2 == 0);
    }
    return NULL;
}

static void racing_workers_lose_nothing_and_keep_their_order(void **state)
{
    struct rig *rig = *state;
    pthread_t threads[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, report_many, rig), 0);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
    finish(rig, 80 * US_PER_S);

    const struct moments *latency = &rig->totals.all.moments[MEASURE_LATENCY];
    assert_int_equal(latency->count, WORKERS * EVENTS_EACH);
    assert_near(latency->sum_us, WORKERS * 0.5 * EVENTS_EACH * (EVENTS_EACH + 1), 0);
    long last[WORKERS] = {0};
    gzFile sample = gzopen(rig->files.sinks[FILE_SAMPLE].path, "r");
    for (char row[200], *rest; gzgets(sample, row, sizeof row) != NULL;) {
        long client = strtol(row, &rest, 10);
        assert_in_range(client, 0, WORKERS - 1);
        last[client] += 2;
        assert_int_equal(strtol(rest, NULL, 10), last[client]);
    }
    assert_int_equal(gzclose(sample), Z_OK);
    for (int i = 0; i < WORKERS; i++)
        assert_int_equal(last[i], EVENTS_EACH);
}

static void wait_for_first_second(const struct rig *rig)
{
    char *path = xformat("%s/seconds.tally", rig->directory);
    struct stat status = {0};
    for (int tries = 0; tries < 6000 && stat(path, &status) == 0 && status.st_size == 0; tries++)
        usleep(10000);
    assert_true(status.st_size > 0);
    xfree(path);
}

static void a_row_reported_after_its_second_was_written_moves_to_an_open_one(void **state)
{
    struct rig *rig = *state;
    wait_for_first_second(rig);
    struct record record = {.end_unix_us = START_UNIX_US + 999999, .latency_us = 77, .number = 1};
    channel_transaction(collector_channel(rig->collector, 1), &record, true);
    finish(rig, US_PER_S);

    char row[200];
    char expected[200];
    int64_t second = rig->totals.duration_us / US_PER_S;
    snprintf(expected, sizeof expected, "0 1 77 0 %d 0\n", 1700000000 + (int)second);
    gzFile sample = gzopen(rig->files.sinks[FILE_SAMPLE].path, "r");
    assert_non_null(gzgets(sample, row, sizeof row));
    gzclose(sample);
    assert_true(second >= 1);
    assert_string_equal(row, expected);
    assert_int_equal(tally_successes(&rig->totals.all), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(racing_workers_lose_nothing_and_keep_their_order, start_rig,
                                        remove_rig),
        cmocka_unit_test_setup_teardown(
            a_row_reported_after_its_second_was_written_moves_to_an_open_one, start_rig,
            remove_rig),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
