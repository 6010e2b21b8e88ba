/* What the profiler remembers of a server's processes. This program stands in for the server. */
#include "tests/unit/unit.h"

#include <unistd.h>

#include "runner/profile/parts.h"

static void code_that_is_mapped_again_and_again_takes_no_more_memory(void **state)
{
    (void)state;
    struct process_family family = {0};
    struct code_table code = code_table_create();
    struct error error;
    assert_true(family_add_server(&family, getpid(), &(struct perf_sampling){0}, &code, &error));
    const struct server_process *process = family_find(&family, getpid());
    size_t before = process->range_count;
    struct trace_event event = {.kind = TRACE_MAPPING, .pid = getpid(), .path = (char[]){"//anon"}};
    for (uint64_t query = 0; query < 100; query++) {
        event.range = (struct code_range){.start = 0x1000, .end = 0x3000 - query % 2 * 0x1000};
        family_update(&family, &event, &code);
    }
    assert_int_equal(process->range_count, before + 2);
    assert_int_equal(process->ranges[before + 1].end, 0x2000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(code_that_is_mapped_again_and_again_takes_no_more_memory),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
