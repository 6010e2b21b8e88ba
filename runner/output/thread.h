/* Threads that leave signals to the rest of the program. */
#ifndef PGTALLY_RUNNER_OUTPUT_THREAD_H
#define PGTALLY_RUNNER_OUTPUT_THREAD_H

#include <pthread.h>

#include "error.h"

bool thread_start_without_signals(pthread_t *thread, void *(*run)(void *), void *argument,
                                  struct error *error);

#endif
