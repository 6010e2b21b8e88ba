#include "tests/unit/unit.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analyze/readers/log/log.h"
#include "text.h"

static const char *parse_nothing(const char *at, const char *end, const struct row_format *format,
                                 struct batch *batch)
{
    (void)end;
    (void)format;
    (void)batch;
    return at;
}

static uint64_t number_of_digits(uint64_t *state, int most_digits)
{
    uint64_t limit = 1;
    for (int digits = 1 + (int)(test_random(state) % (unsigned)most_digits); digits > 0; digits--)
        limit *= 10;
    return test_random(state) % limit;
}

/* Mostly good rows with fields of every length; one in four has a byte changed, lost or doubled. */
static void add_random_line(struct text *text, uint64_t *state, const struct row_format *format)
{
    static const int most_digits[COLUMN_COUNT] = {6, 10, 10, 3, 0, 6, 9, 9};
    static const char strays[] = " \t,;\r\n0123456789/:-.\"s\x80\xb0\xff";
    size_t start = text->length;
    for (int column = 0; column < format->width; column++) {
        if (column == COLUMN_LATENCY && test_random(state) % 8 == 0)
            text_add(text, outcome_word(1 + test_random(state) % (OUTCOME_COUNT - 1)));
        else if (column == COLUMN_EPOCH_S)
            text_printf(text, "%" PRIu64, 999999990 + number_of_digits(state, 10));
        else
            text_printf(text, "%" PRIu64, number_of_digits(state, most_digits[column]));
        if (column + 1 < format->width)
            text_add_char(text, format->separator);
    }
    size_t at = start + test_random(state) % (text->length - start);
    uint64_t change = test_random(state) % 12;
    if (change == 0) {
        text->data[at] = strays[test_random(state) % sizeof strays];
    } else if (change == 1) {
        memmove(text->data + at, text->data + at + 1, --text->length - at);
    } else if (change == 2) {
        text_add_char(text, ' ');
        memmove(text->data + at + 1, text->data + at, text->length - 1 - at);
    }
    text_add(text, test_random(state) % 8 == 0 ? "\r\n" : "\n");
}

static void assert_rows_equal(const struct row *a, const struct row *b)
{
    assert_int_equal(a->client, b->client);
    assert_int_equal(a->number, b->number);
    assert_int_equal(a->latency_us, b->latency_us);
    assert_int_equal(a->outcome, b->outcome);
    assert_int_equal(a->script, b->script);
    assert_int_equal(a->end_us, b->end_us);
    assert_int_equal(a->lag_us, b->lag_us);
    assert_int_equal(a->retries, b->retries);
    assert_int_equal(a->line, b->line);
}

/* The field splitter alone is the reference. */
static void check_against_splitter(const char *block, size_t length, const struct log_head *head,
                                   quick_parser *quick)
{
    struct batch batch = {0};
    parse_block(block, length, head, quick, true, &batch);
    size_t rows = 0;
    uint32_t line = 0;
    for (const char *at = block, *end; at < block + length; at = end + 1, line++) {
        end = memchr(at, '\n', (size_t)(block + length - at));
        struct fields fields;
        struct row row = {.line = line};
        fields_split(at, (size_t)(end - at), &fields);
        if (row_from_fields(&fields, &head->format, &row, NULL)) {
            assert_true(rows < batch.row_count);
            assert_rows_equal(&batch.rows[rows++], &row);
        }
    }
    assert_int_equal(batch.row_count, rows);
    assert_int_equal(batch.line_count, line);
    assert_true(rows > line / 2 && batch.bad_count > 0);
    xfree(batch.rows);
}

static void all_parsers_agree(void **unused)
{
    (void)unused;
    static const int widths[] = {3, 6, 7, 8};
    static const char padding[BLOCK_PADDING];
    uint64_t state = 20;
    for (int round = 0; round < 16; round++) {
        struct log_head head = {.format = ANY_ROW_FORMAT};
        head.format.width = widths[round % 4];
        head.format.separator = " \t,;"[round / 4];
        struct text text = {0};
        for (int line = 0; line < 10000; line++)
            add_random_line(&text, &state, &head.format);
        size_t length = text.length;
        text_add_bytes(&text, padding, sizeof padding);
        check_against_splitter(text.data, length, &head, parse_nothing);
        check_against_splitter(text.data, length, &head, parse_portably);
        if (avx2_parser() != NULL)
            check_against_splitter(text.data, length, &head, avx2_parser());
        text_free(&text);
    }
}

static void quick_parsers_take_a_plain_row(void **unused)
{
    (void)unused;
    static const char block[64 + BLOCK_PADDING] = "31 12345678 4621 2 1798176338 218 54 3\n";
    const struct row expected = {.end_us = INT64_C(1798176338000218),
                                 .latency_us = 4621,
                                 .lag_us = 54,
                                 .number = 12345678,
                                 .client = 31,
                                 .retries = 3,
                                 .script = 2};
    struct row_format format = ANY_ROW_FORMAT;
    format.width = 8;
    quick_parser *parsers[] = {parse_portably, avx2_parser()};
    for (size_t i = 0; i < COUNT_OF(parsers) && parsers[i] != NULL; i++) {
        struct row row;
        struct batch batch = {.rows = &row, .capacity = 1};
        const char *end = block + strlen(block);
        assert_ptr_equal(parsers[i](block, end, &format, &batch), end);
        assert_rows_equal(&row, &expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_parsers_agree),
        cmocka_unit_test(quick_parsers_take_a_plain_row),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
