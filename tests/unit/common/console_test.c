#include "tests/unit/unit.h"

#include <pthread.h>
#include <unistd.h>

#include "console.h"

static void *print_note(void *unused)
{
    console_note("a note from another thread");
    return unused;
}

/* The runner's progress holds stderr's lock while it draws. A deadlock ends in the alarm. */
static void test_the_holder_of_stderr_is_not_blocked_by_a_waiting_message(void **state)
{
    (void)state;
    alarm(60);
    pthread_t thread;
    flockfile(stderr);
    assert_int_equal(pthread_create(&thread, NULL, print_note, NULL), 0);
    usleep(100000);
    console_progress_clear();
    funlockfile(stderr);
    assert_int_equal(pthread_join(thread, NULL), 0);
    alarm(0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_holder_of_stderr_is_not_blocked_by_a_waiting_message)};
    return cmocka_run_group_tests_name("console", tests, NULL, NULL);
}
