/* Reads texts into one set of runs, with the function of feed.h that FEED_READER names. */
#ifndef PGTALLY_TESTS_UNIT_ANALYZE_INPUT_READING_H
#define PGTALLY_TESTS_UNIT_ANALYZE_INPUT_READING_H

#include "tests/unit/unit.h"

#include "tests/unit/analyze/readers/feed.h"

static struct runs runs;
static struct error error;

static bool read_text(const char *text, struct input_options options)
{
    runs_free(&runs);
    return FEED_READER(feed_of(text), &options, &runs, &error);
}

static const struct run *runs_with(const char *text, struct input_options options, size_t count)
{
    if (!read_text(text, options))
        fail_msg("%s", error.message);
    assert_int_equal(runs.count, count);
    return runs.items;
}

static const struct run *read_runs(const char *text, size_t count)
{
    return runs_with(text, INPUT_OPTIONS_DEFAULT, count);
}

#endif
