/* Included first by every unit test: cmocka, and seeded random numbers for property tests. */
#ifndef PGTALLY_TESTS_UNIT_H
#define PGTALLY_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <string.h>

#include "alloc.h"

#define assert_near(actual, expected, tolerance)                                                   \
    do {                                                                                           \
        double actual_ = (double)(actual);                                                         \
        double expected_ = (double)(expected);                                                     \
        if (!(fabs(actual_ - expected_) <= (tolerance)))                                           \
            fail_msg("%s is %.12g, not %.12g", #actual, actual_, expected_);                       \
    } while (0)

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (strstr(text, part) == NULL)                                                            \
            fail_msg("\"%s\" lacks \"%s\"", text, part);                                           \
    } while (0)

/* The setup and teardown of a group that tests code which relies on a memory context. */
static inline int open_memory(void **state)
{
    (void)state;
    memory_context_open();
    return 0;
}

static inline int close_memory(void **state)
{
    (void)state;
    memory_context_close();
    return 0;
}

/* xorshift64*. The state must not be 0. */
static inline uint64_t test_random(uint64_t *state)
{
    *state ^= *state >> 12;
    *state ^= *state << 25;
    *state ^= *state >> 27;
    return *state * UINT64_C(0x2545f4914f6cdd1d);
}

/* Uniform between 0 and 1, neither included. */
static inline double test_uniform(uint64_t *state)
{
    return ((double)(test_random(state) >> 12) + 0.5) / 0x1p52;
}

#endif
