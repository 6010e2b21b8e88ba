#include "tests/unit/unit.h"

#include <stdlib.h>

#include "tally.h"
#include "units.h"

#define SCRIPTS 3

struct fixture {
    struct tally scripts[SCRIPTS];
    struct tally coarse; /* of the last script, tallied at PRECISION_SLICE from the start */
    struct text bytes;
    struct tally_block block;
};

static const struct block_span span = {125, 2500000, 17, 4};

/* Script 1 stays empty. */
static struct fixture *make_fixture(uint64_t seed, int count, struct precision precision)
{
    struct fixture *fixture = xcalloc(1, sizeof *fixture);
    for (int i = 0; i < SCRIPTS; i++)
        tally_init(&fixture->scripts[i], PRECISION_RUN);
    tally_init(&fixture->coarse, PRECISION_SLICE);
    for (int i = 0; i < count; i++) {
        struct record record = {.latency_us = (int64_t)exp2(test_uniform(&seed) * 34) - 1};
        record.lag_us = (int64_t)((double)record.latency_us * test_uniform(&seed));
        record.retries = i % 7 == 6 ? 3 : 0;
        record.outcome = i % 11 == 10 ? (uint8_t)(test_random(&seed) % OUTCOME_COUNT) : 0;
        tally_add(&fixture->scripts[i % 2 == 0 ? 2 : 0], &record, true);
        if (i % 2 == 0)
            tally_add(&fixture->coarse, &record, true);
    }
    block_encode(&fixture->bytes, &span, precision, fixture->scripts, SCRIPTS);
    return fixture;
}

static void free_fixture(struct fixture *fixture)
{
    for (int i = 0; i < SCRIPTS; i++)
        tally_free(&fixture->scripts[i]);
    tally_free(&fixture->coarse);
    text_free(&fixture->bytes);
    xfree(fixture);
}

static bool decodes(struct fixture *fixture)
{
    const uint8_t *bytes = (const uint8_t *)fixture->bytes.data;
    size_t payload_bytes;
    return block_check_header(bytes, &payload_bytes) &&
           payload_bytes == fixture->bytes.length - BLOCK_HEADER_BYTES &&
           block_decode(bytes, &fixture->block);
}

static void assert_entry_holds(const struct tally_block *block, const struct block_entry *entry,
                               const struct tally *tally)
{
    assert_memory_equal(entry->sums.counters, tally->counters, sizeof tally->counters);
    assert_memory_equal(entry->sums.moments, tally->moments, sizeof tally->moments);
    assert_near(entry->sums.failed_service_us, tally->failed_service_us, 0);
    for (int measure = 0; measure < MEASURE_COUNT; measure++) {
        const struct histogram *expected = &tally->histograms[measure];
        struct histogram found = {.precision = expected->precision};
        assert_true(block_add_histogram(block, entry, measure, &found));
        assert_int_equal(found.first, expected->first);
        assert_int_equal(found.length, expected->length);
        if (found.length > 0)
            assert_memory_equal(found.counts, expected->counts, found.length * sizeof(uint64_t));
        histogram_free(&found);
    }
}

static void a_block_gives_back_what_was_put_in(void **state)
{
    (void)state;
    for (int count = 2; count < 300000; count *= 3) {
        struct fixture *fixture = make_fixture((uint64_t)count, count, PRECISION_RUN);
        const struct tally_block *block = &fixture->block;
        assert_true(decodes(fixture));
        assert_memory_equal(&block->span, &span, sizeof span);
        assert_int_equal(block->entry_count, 2);
        assert_int_equal(block->entries[1].script, 2);
        assert_entry_holds(block, &block->entries[0], &fixture->scripts[0]);
        assert_entry_holds(block, &block->entries[1], &fixture->scripts[2]);
        free_fixture(fixture);
    }
}

static void a_coarse_block_equals_a_tally_that_was_coarse_all_along(void **state)
{
    (void)state;
    for (int count = 2; count < 300000; count *= 3) {
        struct fixture *fixture = make_fixture((uint64_t)count, count, PRECISION_SLICE);
        assert_true(decodes(fixture));
        assert_entry_holds(&fixture->block, &fixture->block.entries[1], &fixture->coarse);
        free_fixture(fixture);
    }
}

static void every_flipped_bit_is_noticed(void **state)
{
    (void)state;
    struct fixture *fixture = make_fixture(5, 40, PRECISION_RUN);
    uint8_t *bytes = (uint8_t *)fixture->bytes.data;
    for (size_t bit = 0; bit < 8 * fixture->bytes.length; bit++) {
        bytes[bit / 8] ^= 1U << bit % 8;
        assert_false(decodes(fixture));
        bytes[bit / 8] ^= 1U << bit % 8;
    }
    assert_true(decodes(fixture));
    free_fixture(fixture);
}

static void a_block_may_not_cross_a_minute(void **state)
{
    (void)state;
    struct fixture *fixture = make_fixture(5, 4, PRECISION_RUN);
    for (int64_t extra_us = 0; extra_us < 2; extra_us++) {
        struct block_span late = {.first_second = 118, .length_us = 2 * US_PER_S + extra_us};
        text_clear(&fixture->bytes);
        block_encode(&fixture->bytes, &late, PRECISION_RUN, fixture->scripts, SCRIPTS);
        assert_int_equal(decodes(fixture), extra_us == 0);
    }
    free_fixture(fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_block_gives_back_what_was_put_in),
        cmocka_unit_test(a_coarse_block_equals_a_tally_that_was_coarse_all_along),
        cmocka_unit_test(every_flipped_bit_is_noticed),
        cmocka_unit_test(a_block_may_not_cross_a_minute),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
