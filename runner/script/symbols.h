/* Gives each variable, constant and intermediate result of a workload a slot: its fixed place in
 * every client's array of values. Read-only once clients exist. */
#ifndef PGTALLY_RUNNER_SCRIPT_SYMBOLS_H
#define PGTALLY_RUNNER_SCRIPT_SYMBOLS_H

#include "runner/script/source.h"
#include "runner/script/value.h"

#define NO_SLOT UINT32_MAX

/* The automatic variables come first. */
enum {
    SLOT_CLIENT_ID,
    SLOT_DEFAULT_SEED,
    SLOT_RANDOM_SEED,
    SLOT_SCALE,
};

struct symbol {
    char *name;       /* NULL but for a variable */
    char *definition; /* from -D, or NULL */
    struct value initial;
};

struct symbols {
    struct symbol *slots;
    size_t slot_count;
    size_t variable_count;
    uint32_t *buckets; /* the variables' slots by name, with open addressing */
    size_t bucket_count;
    int most_parameters; /* of any SQL command */
};

struct symbols *symbols_create(void);

/* Accepts NULL. */
void symbols_free(struct symbols *symbols);

/* The variable's slot, which is made if the name is new. */
uint32_t symbols_variable(struct symbols *symbols, struct span name);

/* The variable's slot, or NO_SLOT. */
uint32_t symbols_find(const struct symbols *symbols, struct span name);

/* A new slot without a name. */
uint32_t symbols_add(struct symbols *symbols, struct value initial);

/* Whether a variable may be given this name. */
bool symbols_check_name(struct span name, struct error *error);

#endif
