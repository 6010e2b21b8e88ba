/* One benchmark: its settings, and the function that runs it. */
#ifndef PGTALLY_RUNNER_SETTINGS_H
#define PGTALLY_RUNNER_SETTINGS_H

#include <stdint.h>

#include "collections.h"
#include "rate_plan.h"

/* ---- options.c ----
 * What the user asked of pgtally-run. Filled once by runner_options_parse, and read-only from then
 * on. Nothing in it is freed, and its strings may point into argv. */

enum run_mode {
    MODE_BENCHMARK,
    MODE_INITIALIZE,    /* -i */
    MODE_LIST_BUILTINS, /* -b list */
    MODE_SHOW_SCRIPT,   /* --show-script */
};

enum protocol {
    PROTOCOL_SIMPLE,
    PROTOCOL_EXTENDED,
    PROTOCOL_PREPARED,
};

enum partition_method {
    PARTITION_NONE,
    PARTITION_RANGE,
    PARTITION_HASH,
};

/* NULL leaves the choice to libpq. `dbname` may be a connection string that holds a password. */
struct connection_settings {
    const char *host;
    const char *port;
    const char *user;
    const char *dbname;
    int timeout_s; /* for each host, unless libpq is given a limit; 0 is none */
};

struct init_settings {
    char *steps; /* letters of "dtgGvpf", with -n and --foreign-keys already applied */
    int fillfactor;
    bool quiet;
    bool foreign_keys;
    bool unlogged_tables;
    const char *tablespace;       /* NULL for the default */
    const char *index_tablespace; /* likewise */
    int partitions;
    enum partition_method partition_method; /* PARTITION_NONE exactly when there are none */
};

/* One -b, -f, -N or -S. */
struct script_choice {
    bool builtin;
    char *name; /* a path, "-", or a prefix of a built-in's name; without "@WEIGHT" */
    int weight;
};

struct settings {
    enum run_mode mode;
    const char *shown_script; /* MODE_SHOW_SCRIPT */
    char *command_line;       /* for a shell, without secrets */
    struct connection_settings connection;
    struct init_settings init;

    struct script_choice *scripts; /* in the order given; tpcb-like if none was */
    size_t script_count;
    const char *query;        /* --query; then there are no scripts */
    struct pairs definitions; /* -D */
    int scale; /* -s, for -i too; with a built-in script, a run replaces it by the database's */
    enum protocol protocol;
    uint64_t seed; /* as given, or else drawn */
    bool scale_given;
    bool seed_given;

    /* These three are this process's share. Its client ids start at `first_client`. */
    int clients;
    int threads; /* never more than clients */
    double rate; /* transactions a second; 0 without -R; the mean of one that changes */
    struct rate_plan rate_plan; /* of all shards; zero unless the rate changes */

    int shard; /* from 1; 1 of 1 without --shard */
    int shard_count;
    int first_client;
    int total_clients;     /* -c, over all shards */
    double total_rate;     /* -R, over all shards */
    int64_t start_unix_us; /* --start-at; 0 without */

    int64_t transactions;     /* for each client; 0 with -T */
    int64_t duration_us;      /* 0 with -t */
    int64_t warmup_us;        /* 0 if none */
    int64_t latency_limit_us; /* 0 if none */
    int64_t deadline_us;      /* 0 if none */
    uint32_t max_tries;       /* 0 is no limit */
    bool connect_each;        /* -C */
    bool reconnect;
    bool no_vacuum;
    bool no_check;
    bool vacuum_all;
    bool exit_on_abort;
    bool continue_on_error;
    bool verbose_errors;
    bool debug;

    int64_t progress_us; /* whole seconds; 0 without -P */
    bool progress_timestamp;
    bool report_per_command;
    bool failures_detailed;
    bool server_stats;
    bool profile;
    bool log;                      /* -l */
    const char *log_prefix;        /* "pgbench_log" unless given */
    int64_t aggregate_interval_us; /* whole seconds; 0 for a row for each transaction */
    double sampling_rate;          /* 1 unless given */
    const char *output;            /* -o; NULL without */
    const char *label;             /* NULL unless given */
    int64_t slow_threshold_us;     /* --log-slower-than; negative without */

    struct words arms;       /* each is like `connection.dbname`. None without --turn */
    struct words arm_labels; /* none, or one for each arm */
    int64_t turn_us;         /* 0 for auto */
    bool no_pin;
};

/* "simple", "extended", "prepared" */
const char *protocol_name(enum protocol protocol);

/* Whether a transaction can fail other than by serialization or deadlock, and its client go on. */
static inline bool settings_allow_other_failures(const struct settings *settings)
{
    return settings->continue_on_error || settings->reconnect || settings->deadline_us > 0;
}

struct client_range {
    int first;
    int count;
};

/* Part `index`, from 0, of `total` clients; the first parts get one more if they do not divide. */
struct client_range client_range_of(int total, int parts, int index);

/* ---- benchmark.c ----
 * One run, or one round of arms that take turns, from reading the scripts to the summary. */

/* Prints its own errors and returns the exit status. If `threads_left` is set, a thread is stuck on
 * a server or a shell command: end the process with _exit. Call it only once. */
int benchmark_run(const struct settings *settings, bool *threads_left);

#endif
