/* One finished transaction: what a client reports and what a log row holds. */
#ifndef PGTALLY_RECORD_H
#define PGTALLY_RECORD_H

#include <stdint.h>

enum outcome {
    OUTCOME_SUCCESS,
    OUTCOME_SKIPPED,
    OUTCOME_SERIALIZATION,
    OUTCOME_DEADLOCK,
    OUTCOME_OTHER,  /* any other SQL error, under --continue-on-error */
    OUTCOME_FAILED, /* a log row that does not say why it failed */
    OUTCOME_COUNT,
};

struct record {
    int64_t end_unix_us;
    int64_t latency_us; /* from the scheduled start; successes only */
    int64_t lag_us;     /* from the scheduled start to the real one; 0 without a rate */
    int64_t number;     /* the client's count of its transactions, sampled or not */
    uint32_t client;
    uint32_t retries;
    uint16_t script;
    uint8_t outcome; /* enum outcome */
};

/* The word that stands in a log's latency column; NULL for a success. */
static inline const char *outcome_word(enum outcome outcome)
{
    static const char *const words[OUTCOME_COUNT] = {
        [OUTCOME_SKIPPED] = "skipped",   [OUTCOME_SERIALIZATION] = "serialization",
        [OUTCOME_DEADLOCK] = "deadlock", [OUTCOME_OTHER] = "other",
        [OUTCOME_FAILED] = "failed",
    };
    return words[outcome];
}

#endif
