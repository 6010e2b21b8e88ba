/* The entry point of a fuzzer whose code relies on a memory context. It defines `fuzz`. */
#ifndef PGTALLY_TESTS_FUZZ_IN_CONTEXT_H
#define PGTALLY_TESTS_FUZZ_IN_CONTEXT_H

#include <stdint.h>

#include "alloc.h"

static int fuzz(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    memory_context_open();
    int verdict = fuzz(data, size);
    memory_context_close();
    return verdict;
}

#endif
