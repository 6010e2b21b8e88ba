#include "tests/unit/unit.h"

#include <stdlib.h>
#include <time.h>

#include "analyze/readers/parsing.h"
#include "analyze/readers/reader.h"
#include "units.h"

/* date -u -d '2026-01-31 14:02:11' +%s */
#define MOMENT_S INT64_C(1769868131)

static struct timestamp parsed(const char *text)
{
    struct timestamp timestamp = {0};
    if (!timestamp_parse(text, strlen(text), &timestamp))
        fail_msg("refused %s", text);
    return timestamp;
}

static void all_spellings_give_one_moment(void **unused)
{
    (void)unused;
    static const char *const texts[] = {
        "2026-01-31 14:02:11.25 UTC",
        "2026-01-31T14:02:11.250000999Z",
        "2026-01-31T15:02:11,25+01:00",
        "2026-01-31 19:32:11.250 +0530",
        "2026-01-31 11:02:11.250 -03",
        "2026/01/31 09:02:11.25 EST",
        "2026-01-31 16:02:11.25 GMT+02:00",
        "2026-01-31 22:02:11.25",
        "2026-01-31 22:02:11.25 CST",
        "1769868131.25",
        "1769868131250",
        "1769868131250000",
        "1769868131250000000",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_int_equal(parsed(texts[i]).unix_us, MOMENT_S * US_PER_S + 250000);
        assert_int_equal(parsed(texts[i]).zone_assumed, strstr(texts[i], " 22:") != NULL);
    }
}

static void what_is_no_time_is_refused(void **unused)
{
    (void)unused;
    static const char *const texts[] = {
        "",           "12.5", "2026-02-29 10:00:00", "2026-13-01 10:00:00", "01/02/2026 10:00:00",
        "2026-01-31", "-5m",  "2026-01-31 24:00:00", "2026-01-31 02:00 PM", "99999999999999999999",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_false(timestamp_parse(texts[i], strlen(texts[i]), &(struct timestamp){0}));
}

static void dates_agree_with_the_c_library(void **unused)
{
    (void)unused;
    uint64_t seed = 7;
    for (int i = 0; i < 20000; i++) {
        time_t time = (time_t)(test_random(&seed) % UINT64_C(9900000000));
        char text[40];
        struct tm fields;
        strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&time, &fields));
        assert_int_equal(parsed(text).unix_us, time * US_PER_S);
    }
}

static void check_miss(const char *first, const char *last, int64_t start_us, const char *cause)
{
    struct run run;
    run_init(&run, &transaction_log_reader.kind);
    run.coverage.start_unix_us = start_us;
    run.coverage.duration_s = 60;
    series_append(&run.points, (struct point){.length_s = 60});
    struct time_range range = {0};
    time_range_add(&range, parsed(last));
    time_range_add(&range, parsed(first));
    assert_int_equal(time_range_meets_run(&range, "file", &run), cause == NULL);
    assert_int_equal(run.warnings.count, cause != NULL);
    if (cause != NULL)
        assert_contains(run.warnings.items[0].message, cause);
    run_free(&run);
}

static void a_miss_names_its_likely_cause(void **unused)
{
    (void)unused;
    int64_t start_us = MOMENT_S * US_PER_S;
    check_miss("2026-01-31 14:03Z", "2026-01-31 14:09Z", start_us, NULL);
    check_miss("2026-01-31 08:00 CST", "2026-01-31 08:09 CST", start_us,
               "read as UTC+08:00, but would fit as UTC-06:00; set TZ");
    check_miss("2026-01-31 19:30Z", "2026-01-31 19:35Z", start_us, "would fit as UTC+05:30");
    check_miss("2026-01-20 14:00Z", "2026-01-20 14:09Z", start_us, "another run");
    check_miss("2026-01-31 14:03Z", "2026-01-31 14:09Z", UNKNOWN, "not Unix time");
}

int main(void)
{
    setenv("TZ", "CST-8", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_spellings_give_one_moment),
        cmocka_unit_test(what_is_no_time_is_refused),
        cmocka_unit_test(dates_agree_with_the_c_library),
        cmocka_unit_test(a_miss_names_its_likely_cause),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
