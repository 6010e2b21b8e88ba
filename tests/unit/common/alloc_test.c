/* The memory context. Under AddressSanitizer these tests also show that nothing leaks. */
#include "tests/unit/unit.h"

#include "collections.h"

static void a_context_holds_what_was_not_freed(void **state)
{
    (void)state;
    char *from_before = xstrdup("before");
    memory_context_open();
    xstrdup("kept");
    xfree(xformat("%d", 1));
    assert_int_equal(memory_context_count(), 1);
    from_before = xrealloc(from_before, 1 << 20, 1);
    assert_int_equal(memory_context_count(), 1);
    memory_context_close();
    assert_string_equal(from_before, "before");
    xfree(from_before);
}

static void an_array_that_grows_stays_in_its_own_context(void **state)
{
    (void)state;
    memory_context_open();
    int *numbers = NULL;
    size_t count = 0;
    *APPEND(numbers, count) = 0;
    memory_context_open();
    for (int i = 1; i < 100000; i++)
        *APPEND(numbers, count) = i;
    assert_int_equal(memory_context_count(), 0);
    memory_context_close();
    assert_int_equal(memory_context_count(), 1);
    assert_int_equal(numbers[99999], 99999);
    memory_context_close();
}

static void what_is_kept_outlives_every_inner_context(void **state)
{
    (void)state;
    memory_context_open();
    memory_context_open();
    memory_context_open();
    xstrdup("garbage");
    const char *kept = memory_context_keep(memory_context_keep(xstrdup("kept")));
    assert_int_equal(memory_context_count(), 1);
    memory_context_close();
    assert_int_equal(memory_context_count(), 0);
    memory_context_close();
    assert_int_equal(memory_context_count(), 1);
    assert_string_equal(kept, "kept");
    memory_context_close();
}

static void an_index_numbers_names_in_order_of_appearance(void **state)
{
    (void)state;
    memory_context_open();
    struct name_index index = {0};
    assert_true(name_index_find(&index, "") == SIZE_MAX);
    for (size_t i = 0; i < 3000; i++)
        assert_int_equal(name_index_add(&index, xformat("name %zu", i % 1000)), i % 1000);
    assert_int_equal(name_index_uses(&index, "name 999"), 3);
    assert_true(name_index_find(&index, "name 1000") == SIZE_MAX);
    memory_context_close();
}

static void composite_keys_keep_their_values_apart(void **state)
{
    (void)state;
    memory_context_open();
    const char *texts[] = {"", "a", "a,", ",a", "1:a,", "a a", NULL};
    struct name_index keys = {0};
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < 7; i++)
            for (size_t j = 0; j < 7; j++)
                name_index_add(&keys, composite_key("%s %s", texts[i], texts[j]));
    assert_int_equal(keys.count, 7 * 7);
    assert_string_not_equal(composite_key("%d%zu", 1, (size_t)11),
                            composite_key("%d%zu", 11, (size_t)1));
    memory_context_close();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_context_holds_what_was_not_freed),
        cmocka_unit_test(an_array_that_grows_stays_in_its_own_context),
        cmocka_unit_test(what_is_kept_outlives_every_inner_context),
        cmocka_unit_test(an_index_numbers_names_in_order_of_appearance),
        cmocka_unit_test(composite_keys_keep_their_values_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
