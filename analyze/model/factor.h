/* A factor is a named fact about a run's set-up, with a text value. A run lacks those that its
 * input cannot tell. Grouping, filtering and tables work on any names. */
#ifndef PGTALLY_ANALYZE_MODEL_FACTOR_H
#define PGTALLY_ANALYZE_MODEL_FACTOR_H

#include "analyze/model/run.h"
#include "collections.h"
#include "sweep_manifest.h"

/* Those that readers know, named after the runner's long options. */
#define FACTOR_WORKLOAD "workload" /* as on pgbench's "transaction type" line */
#define FACTOR_CLIENT "client"
#define FACTOR_JOBS "jobs"
#define FACTOR_PROTOCOL "protocol"
#define FACTOR_RATE "rate" /* "off" when known to be unthrottled */
#define FACTOR_SCALE "scale"
#define FACTOR_TIME "time"                   /* planned, in seconds */
#define FACTOR_CONNECT "connect"             /* -C: "on" or "off" */
#define FACTOR_LATENCY_LIMIT "latency-limit" /* in milliseconds, or "off" */
#define FACTOR_DEFINE_PREFIX "define:"       /* -D, before the variable's name */
#define FACTOR_SET_PREFIX "set:"             /* before the name of a server setting */

/* Assembling adds these to keep runs apart that differ in something other than their side. */
#define FACTOR_FOLDER "folder"   /* the subfolder of the only input */
#define FACTOR_HEADING "heading" /* above the run in a mail */
#define FACTOR_INPUT "input"     /* under --by, the label that the run would have had */

#define DEFAULT_SETTING "(default)"

/* These are compared like settings, beside the other facts of a build. */
#define SETTING_VERSION "server_version"
#define BUILD_MODULE_PREFIX BUILD_CHECKSUM " of " /* before the name of a module that differs */

enum factor_type {
    FACTOR_IS_TEXT,
    FACTOR_IS_COUNT,
    FACTOR_IS_NUMBER,
    FACTOR_IS_LIMIT,  /* a number, or "off" */
    FACTOR_IS_SWITCH, /* "on" or "off" */
};

/* How a factor that readers know is worded, compared and put in JSON. */
struct factor_kind {
    const char *name;
    const char *noun;     /* "clients", as in "differ in clients" */
    const char *before;   /* the words around a value in a description; NULL leaves it out */
    const char *after;    /* of a count, in the singular */
    const char *json_key; /* in a run's "workload"; NULL for none */
    enum factor_type type;
    bool is_load; /* it says how hard the server was driven, not with what */
};

/* In the order of a description. A row without a name ends it. */
extern const struct factor_kind factor_kinds[];

/* NULL for any other factor. */
const struct factor_kind *factor_kind_named(const char *name);

/* Whether the factor's values are scripts, as under --vary file=. Those need have nothing to do
 * with each other, and have no order. */
bool factor_names_scripts(const char *name);

/* NULL if unknown. */
const char *factor_text(const struct run *run, const char *name);

/* The number that the value starts with, or the mean of a changing rate; 0 for "off" and 1 for
 * "on". Otherwise NAN, or UNKNOWN. */
double factor_number(const struct run *run, const char *name);
int64_t factor_count(const struct run *run, const char *name);

/* NULL, NAN and UNKNOWN make it unknown. Where a factor can be "off" or "on", 0 and 1 become that.
 */
void factor_set_text(struct run *run, const char *name, const char *value);
void factor_set_number(struct run *run, const char *name, double value);
void factor_set_count(struct run *run, const char *name, int64_t value);

/* The value that tells runs apart, or NULL. Unlike factor_text, it ignores a guessed number of
 * threads, and gives "set" for a rate that the input does not state but whose lag it shows. */
const char *factor_evident(const struct run *run, const char *name);

#define RATE_UNSTATED "set"

/* Whether the run followed a schedule (-R), so that its tps says little about the server. */
bool run_is_throttled(const struct run *run);

/* Two servers on one machine must differ in where they live, which says nothing about speed. */
bool setting_is_location(const char *name);

/* A server setting's value, or DEFAULT_SETTING. NULL if unknown, as when the role may not read it.
 */
const char *setting_value(const struct run *run, const char *name);

/* Whether the word and a number only count repeats, as in the heading "Run 2:" or the folder
 * "test2", and so are no value of a factor or a side. */
bool is_word_for_repeat(const char *word, size_t length);

/* A key that two runs share if their cells are equal, in whatever order they name the factors. */
char *cell_key(const struct run *run);

/* All of factor_kinds and any others that the runs have, in the order of a table's columns: the
 * others, the workload, then the load. */
struct name_index factors_of_runs(const struct runs *runs);

#endif
