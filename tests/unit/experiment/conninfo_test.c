/* libpq's own parser is the oracle. Nothing here connects. */
#include "tests/unit/unit.h"

#include <libpq-fe.h>
#include <stdlib.h>

#include "experiment/plan.h"
#include "text.h"

static char *merged(const char *first, const char *second)
{
    struct pairs conninfo = {0};
    struct error error;
    bool ok = conninfo_add(&conninfo, first, &error) && conninfo_add(&conninfo, second, &error);
    char *text = ok ? conninfo_format(&conninfo) : NULL;
    pairs_free(&conninfo);
    return text;
}

/* Returns whether both we and libpq accept the string. */
static bool assert_means_the_same_to_libpq(const char *original)
{
    char *rewritten = merged(original, "");
    PQconninfoOption *expected = PQconninfoParse(original, NULL);
    bool accepted = expected != NULL && rewritten != NULL;
    if (expected != NULL && rewritten == NULL && strchr(original, '@') == NULL)
        fail_msg("refused %s", original);
    PQconninfoOption *actual = accepted ? PQconninfoParse(rewritten, NULL) : NULL;
    assert_true(!accepted || actual != NULL);
    for (size_t i = 0; actual != NULL && expected[i].keyword != NULL; i++) {
        const char *want = expected[i].val ? expected[i].val : "(unset)";
        if (strcmp(actual[i].val ? actual[i].val : "(unset)", want) != 0)
            fail_msg("%s became %s, in which %s is not %s", original, rewritten,
                     expected[i].keyword, want);
    }
    PQconninfoFree(actual);
    PQconninfoFree(expected);
    xfree(rewritten);
    return accepted;
}

static void usual_strings_keep_their_meaning(void **state)
{
    (void)state;
    static const char *const strings[] = {
        "port=5433",
        " host = /tmp/a\\ b  port=1 port=2 password='it\\'s \\\\ ' user=''",
        "options='-c work_mem=4MB'dbname=x",
        "postgresql://",
        "postgres://u:p%40%2F:x@h:5433/db%20one?sslmode=disable&application_name=a%26b",
        "postgresql://a:1,[::1]:2,c/db",
        "postgresql:///db?host=/tmp/x&ssl=true",
        "postgresql://%2Ftmp%2Fx?dbname=a/b&user=me@example",
    };
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        assert_true(assert_means_the_same_to_libpq(strings[i]));
}

static void generated_strings_keep_their_meaning(void **state)
{
    (void)state;
    static const char *const uri[] = {"a", "1",      ":",      "@",   "/",
                                      ",", "?port=", "&user=", "%41", "[::1]"};
    static const char *const words[] = {"a",      " ",       "'",  "\\", "=",
                                        " user=", " port =", "''", "\t", "b"};
    uint64_t seed = 1;
    int accepted = 0;
    for (int i = 0; i < 20000; i++) {
        struct text text = {0};
        text_add(&text, i % 2 ? "postgresql://" : "host=");
        for (uint64_t parts = test_random(&seed) % 9; parts > 0; parts--)
            text_add(&text, (i % 2 ? uri : words)[test_random(&seed) % COUNT_OF(uri)]);
        accepted += assert_means_the_same_to_libpq(text.data);
        text_free(&text);
    }
    assert_true(accepted > 10000);
}

static void later_settings_replace_earlier_ones(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"bench", "port=5433", "dbname=bench port=5433"},
        {"bench", "other", "dbname=other"},
        {"my db", "postgresql://h:1", "dbname='my db' host=h port=1"},
        {"postgresql://u@h:1/a", "port=2", "user=u dbname=a host=h port=2"},
        {"user=u dbname=a", "postgresql:///b", "user=u dbname=b"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = merged(cases[i][0], cases[i][1]);
        assert_string_equal(text, cases[i][2]);
        xfree(text);
    }
}

static void malformed_strings_are_refused_without_being_quoted(void **state)
{
    (void)state;
    static const char *const strings[] = {
        "password='hunter2",          "password=my hunter2",        "postgresql://u:hunter2%zz@h",
        "postgresql://u:a@hunter2@h", "postgresql://u:a/hunter2@h", "postgresql://[::1/hunter2",
        "postgresql://h?hunter2",
    };
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        struct pairs conninfo = {0};
        struct error error;
        assert_false(conninfo_add(&conninfo, strings[i], &error));
        assert_null(strstr(error.message, "hunter2"));
        pairs_free(&conninfo);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(usual_strings_keep_their_meaning),
        cmocka_unit_test(generated_strings_keep_their_meaning),
        cmocka_unit_test(later_settings_replace_earlier_ones),
        cmocka_unit_test(malformed_strings_are_refused_without_being_quoted),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
