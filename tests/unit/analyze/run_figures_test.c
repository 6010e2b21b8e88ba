#include "tests/unit/unit.h"

#include "analyze/model/run.h"
#include "analyze/readers/reader.h"
#include "text.h"

static bool is_number(enum figure_type type)
{
    return type == HOLDS_COUNT || type == HOLDS_INDEX || type == HOLDS_NUMBER;
}

static bool merge_rule_fits(const struct run_figure *figure)
{
    enum figure_type type = figure->holds;
    switch (figure->merge) {
    case MERGE_SUM:
    case MERGE_RATE:
    case MERGE_LARGEST:
        return is_number(type);
    case MERGE_ANY:
    case MERGE_ALL:
        return type == HOLDS_FLAG;
    case MERGE_COMMON:
        return is_number(type) || type == HOLDS_TEXT;
    case MERGE_BY_SUCCESSES:
    case MERGE_BY_VALUES:
    case MERGE_BY_CONNECTIONS:
        return type == HOLDS_DISTRIBUTION;
    case MERGE_FIRST:
        return type != HOLDS_DISTRIBUTION;
    case MERGE_BY_CODE:
    case MERGE_NEVER:
        return true;
    }
    return false;
}

static void every_row_asks_only_what_its_type_allows(void **state)
{
    (void)state;
    FOR_EACH_FIGURE (figure) {
        enum figure_type type = figure->holds;
        bool is_scalar = is_number(type) || type == HOLDS_FLAG;
        bool fits =
            merge_rule_fits(figure) &&
            (figure->key == NULL || (type != HOLDS_OTHER && type != HOLDS_WORDS)) &&
            (figure->combine != COMBINE_RATE || is_scalar) &&
            (figure->column == 0 || (is_number(type) && figure->key != NULL)) &&
            (figure->recorded == NULL || (type != HOLDS_OTHER && type != HOLDS_DISTRIBUTION));
        if (!fits)
            fail_msg("row %td of run_figures.c does not fit its field", figure - run_figures + 1);
    }
}

static void keys_differ_and_columns_leave_no_gap(void **state)
{
    (void)state;
    int columns = 0;
    FOR_EACH_FIGURE (figure)
        columns += figure->column > 0;
    FOR_EACH_FIGURE (figure) {
        assert_in_range(figure->column, 0, columns);
        for (const struct run_figure *other = run_figures; other < figure; other++) {
            assert_false(figure->key != NULL && same_text(figure->key, other->key));
            assert_false(figure->column > 0 && figure->column == other->column);
        }
    }
}

static void a_new_run_knows_no_number(void **state)
{
    (void)state;
    struct run run;
    run_init(&run, &hdr_log_reader.kind);
    assert_ptr_equal(run.kind, &hdr_log_reader.kind);
    assert_int_equal(run.counts.late, UNKNOWN);
    assert_int_equal(run.design.round, UNKNOWN);
    assert_true(isnan(run.capacity.tps));
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        assert_true(isnan(run.measures[measure].max_us));
    assert_true(run.coverage.from_s == 0 && !run.is_live && run.label == NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_asks_only_what_its_type_allows),
        cmocka_unit_test(keys_differ_and_columns_leave_no_gap),
        cmocka_unit_test(a_new_run_knows_no_number),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
