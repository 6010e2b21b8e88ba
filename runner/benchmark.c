#include "runner/settings.h"

#include <inttypes.h>

#include "console.h"
#include "run_directory.h"
#include "runner/checks/checks.h"
#include "runner/db/db.h"
#include "runner/engine/engine.h"
#include "runner/profile/profiler.h"
#include "runner/samplers/monitor.h"

/* The start is announced this far ahead, so that writing run.json and waking the workers take
 * nothing from the measured time. */
#define LEAD_US (20 * US_PER_MS)
/* Under --start-at there is time to be more generous. */
#define AMPLE_LEAD_US (200 * US_PER_MS)

/* A server, and what is written about it. An ordinary run has one. */
struct run_arm {
    struct settings settings; /* a shallow copy, with the arm's database, directory and label */
    struct db_target target;
    struct server_facts facts;
    json_t *checks;   /* of a query file; NULL if there are none */
    int64_t check_us; /* what they took */
    struct output *output;
    struct monitor *monitor;
    struct warnings warnings;
};

struct benchmark {
    const struct settings *settings;
    struct workload workload;
    struct run_streams streams; /* each arm takes a copy, so all get the same transactions */
    struct signals signals;
    struct run_arm *arms;
    size_t arm_count;
    struct turns *turns;       /* NULL without --turn */
    struct profiler *profiler; /* NULL without --profile */
    struct engine *engine;     /* NULL until the clients begin to connect */
    bool connected;
    int64_t connecting_us;
    bool threads_left;
    struct error error;
};

static void make_arms(struct benchmark *run)
{
    const struct settings *settings = run->settings;
    run->turns = settings->arms.count > 0 ? turns_create(settings) : NULL;
    run->arm_count = run->turns != NULL ? settings->arms.count : 1;
    run->arms = xcalloc(run->arm_count, sizeof *run->arms);
    for (size_t i = 0; i < run->arm_count; i++) {
        struct run_arm *arm = &run->arms[i];
        arm->settings = *settings;
        arm->target.settings = &arm->settings.connection;
        if (run->turns == NULL)
            break;
        arm->settings.connection.dbname = settings->arms.items[i];
        arm->settings.output = xformat("%s/%zu", settings->output, i + 1);
        arm->settings.label = settings->arm_labels.count > 0 ? settings->arm_labels.items[i]
                                                             : xformat("arm %zu", i + 1);
    }
}

static bool load_workload(struct workload *workload, const struct settings *settings,
                          struct error *error)
{
    if (settings->query != NULL && !workload_add_query(workload, settings->query, error))
        return false;
    for (size_t i = 0; i < settings->script_count; i++) {
        const struct script_choice *choice = &settings->scripts[i];
        if (!(choice->builtin ? workload_add_builtin(workload, choice->name, choice->weight, error)
                              : workload_add_file(workload, choice->name, choice->weight, error)))
            return false;
    }
    for (size_t i = 0; i < settings->definitions.count; i++) {
        const struct pair *definition = &settings->definitions.items[i];
        if (!workload_define(workload, definition->name, definition->value, error))
            return false;
    }
    return workload_finish(workload, settings->protocol != PROTOCOL_SIMPLE, error);
}

static bool prepare_locally(struct benchmark *run)
{
    const struct settings *settings = run->settings;
    if (!load_workload(&run->workload, settings, &run->error) ||
        !engine_reserve_descriptors(settings, &run->error) ||
        !signals_open(&run->signals, &run->error))
        return false;
    if (settings->profile && (run->profiler = profiler_create(run->arm_count, &run->error)) == NULL)
        return false;
    if (settings->seed_given)
        console_routine("setting random seed to %" PRIu64, settings->seed);
    run->streams = run_streams_create(&(struct stream_plan){
        .seed = settings->seed,
        .client_count = (size_t)settings->total_clients,
        .thread_count = (size_t)settings->threads,
        .shard_index = (size_t)settings->shard - 1,
        .default_seed_defined = workload_defines(&run->workload, "default_seed"),
    });
    for (struct run_arm *arm = run->arms; arm < run->arms + run->arm_count; arm++)
        if ((arm->output = output_open(&arm->settings, &run->workload, &run->error)) == NULL)
            return false;
    return true;
}

static bool adopt_scale(struct run_arm *arm, struct pg_conn *connection, struct error *error)
{
    struct settings *settings = &arm->settings;
    int given = settings->scale;
    if (!survey_tables(connection, &settings->scale, &arm->facts, error))
        return false;
    if (settings->scale_given)
        console_note("ignoring -s %d: the tables have scale %d", given, settings->scale);
    return true;
}

static void vacuum(const struct settings *settings, struct pg_conn *connection)
{
    if (settings->no_vacuum || settings->shard != 1)
        return;
    bool others_have_started = settings->shard_count > 1 && settings->start_unix_us != 0 &&
                               clock_unix_us() >= settings->start_unix_us;
    if (others_have_started)
        console_note("not vacuuming: --start-at has passed, and the other shards are at work");
    else
        survey_vacuum(connection, settings->vacuum_all);
}

static bool aim_profiler(struct benchmark *run, struct run_arm *arm, struct pg_conn *connection)
{
    pid_t postmaster = postmaster_find(connection);
    profiler_set_arm(run->profiler, (size_t)(arm - run->arms), postmaster, arm->settings.output,
                     arm->output);
    return postmaster != 0 ||
           FAIL(&run->error, "--profile needs a server on this machine, and this one's processes "
                             "are not to be seen here");
}

static bool prepare_database(struct benchmark *run, struct run_arm *arm)
{
    struct pg_conn *connection = db_connect_first(&arm->target, &run->error);
    bool ok = connection != NULL;
    if (ok)
        survey_server(connection, &arm->facts);
    ok = ok && (run->profiler == NULL || aim_profiler(run, arm, connection));
    ok = ok && (!run->workload.has_builtin || adopt_scale(arm, connection, &run->error));
    if (ok)
        vacuum(run->settings, connection);
    else if (run->turns != NULL)
        error_add_context(&run->error, "%s", arm->settings.label);
    db_disconnect(connection);
    return ok;
}

/* Each arm is checked twice, to see whether the query agrees with itself. The arms alternate, so
 * that a result that changes with the time also differs between the two checks of an arm. */
static void check_arms(struct benchmark *run)
{
    for (size_t i = 0; i < 2 * run->arm_count; i++) {
        struct run_arm *arm = &run->arms[i % run->arm_count];
        int64_t start_us = clock_monotonic_us();
        if (arm->checks == NULL)
            arm->checks = json_array();
        check_query(&arm->target, run->workload.scripts, run->settings->deadline_us, arm->checks);
        arm->check_us += clock_monotonic_us() - start_us;
    }
}

/* Any step of this can hang on the server, so it runs where a signal can leave it behind. */
static void connect_clients(void *argument)
{
    struct benchmark *run = argument;
    for (size_t i = 0; i < run->arm_count; i++)
        if (!prepare_database(run, &run->arms[i]))
            return;
    if (run->profiler != NULL && !profiler_start(run->profiler, &run->error))
        return;
    struct engine_job *jobs = xcalloc(run->arm_count, sizeof *jobs);
    for (size_t i = 0; i < run->arm_count; i++) {
        struct run_arm *arm = &run->arms[i];
        jobs[i] = (struct engine_job){&arm->settings, &run->workload, &run->streams, &arm->target,
                                      arm->output};
    }
    int64_t start_us = clock_monotonic_us();
    run->engine = engine_create(jobs->settings, run->turns, &run->signals);
    run->connected = engine_connect(run->engine, jobs, &run->error);
    run->connecting_us = (clock_monotonic_us() - start_us) / (int64_t)run->arm_count;
    xfree(jobs);
    /* This comes last, so that a query that crashes a server fails as it would without a check. */
    if (run->connected && run->settings->query != NULL && !run->settings->no_check)
        check_arms(run);
}

/* Goes by Unix time throughout, since the clocks may drift apart during a long wait. */
static void await_start(struct benchmark *run)
{
    int64_t left_us = run->settings->start_unix_us - clock_unix_us();
    if (left_us > 2 * US_PER_S)
        console_note("starting in %s", format_duration_us(left_us).text);
    while (left_us > AMPLE_LEAD_US && run->signals.received == 0) {
        int64_t nap_us = min_int64(left_us - AMPLE_LEAD_US, US_PER_S);
        signals_wait(&run->signals, clock_monotonic_us() + nap_us);
        left_us = run->settings->start_unix_us - clock_unix_us();
    }
}

static struct run_window plan_window(const struct settings *settings, int64_t *late_us)
{
    int64_t now_us = clock_monotonic_us();
    struct run_window window = {.load_us = now_us + LEAD_US,
                                .unix_offset_us = clock_unix_us() - now_us};
    *late_us = 0;
    if (settings->start_unix_us != 0) {
        int64_t asked_us = settings->start_unix_us - window.unix_offset_us;
        if (asked_us >= now_us)
            window.load_us = asked_us;
        *late_us = window.load_us - asked_us;
    }
    window.measure_us = window.load_us + settings->warmup_us;
    window.end_us = settings->duration_us > 0 ? window.measure_us + settings->duration_us : NEVER;
    return window;
}

static bool start_outputs(struct benchmark *run, const struct run_window *window, int64_t late_us)
{
    for (size_t i = 0; i < run->arm_count; i++) {
        struct run_start start = {
            .monotonic_us = window->measure_us,
            .unix_us = window->measure_us + window->unix_offset_us,
            .initial_connection_us = run->settings->connect_each ? 0 : run->connecting_us,
            .connect_us = engine_connect_times_us(run->engine, i),
            .late_us = late_us,
            .checks = run->arms[i].checks,
            .check_us = run->arms[i].check_us,
            .turns = run->turns != NULL ? turns_description(run->turns, i) : NULL,
        };
        if (!output_start(run->arms[i].output, &run->arms[i].facts, &start, &run->error))
            return false;
    }
    if (late_us >= RUN_LATE_START_US)
        warnings_add(&run->arms[0].warnings, WARNING_LATE_START,
                     "the run started %s after --start-at; allow more time for connecting",
                     format_duration_us(late_us).text);
    return true;
}

static void run_load(struct benchmark *run, const struct run_window *window,
                     struct heartbeat planned)
{
    for (size_t i = 0; run->settings->server_stats && i < run->arm_count; i++) {
        struct run_arm *arm = &run->arms[i];
        arm->monitor = monitor_start(&arm->target, arm->settings.output, window->measure_us);
        if (run->turns != NULL)
            turns_set_monitor(run->turns, i, arm->monitor);
    }
    if (run->turns != NULL)
        turns_start(run->turns, &run->workload, run->profiler, window->load_us);
    else
        profiler_count_for(run->profiler, 0, window->measure_us);
    engine_run(run->engine, window, planned);
    /* The backends have been exiting since the measured time ended, which is no part of the load.
     */
    if (run->turns == NULL)
        profiler_count_for(run->profiler, NO_ARM,
                           max_int64(engine_last_end_us(run->engine),
                                     window->end_us != NEVER ? window->end_us : 0));
    profiler_stop(run->profiler);
    for (size_t i = 0; i < run->arm_count; i++)
        monitor_stop(run->arms[i].monitor, &run->arms[i].warnings);
}

static void count_background(void *turns)
{
    turns_count_background(turns);
}

static int finish_outputs(struct benchmark *run, const struct run_window *window)
{
    if (run->turns != NULL && run->signals.received == 0)
        run->threads_left = !signals_run_task(&run->signals, count_background, run->turns);
    int status = EXIT_DONE;
    for (size_t i = 0; i < run->arm_count; i++) {
        struct run_arm *arm = &run->arms[i];
        struct run_end end = {.warnings = &arm->warnings};
        engine_describe_end(run->engine, i, window, &end, &arm->warnings);
        if (run->turns != NULL)
            turns_finish_arm(run->turns, i, &arm->warnings);
        if (run->profiler != NULL && !profiler_finish_arm(run->profiler, i, &arm->warnings))
            status = EXIT_BAD_RUN;
        if (!output_finish(arm->output, &end) || !end.complete)
            status = EXIT_BAD_RUN;
    }
    return status;
}

static int measure(struct benchmark *run)
{
    int64_t late_us;
    struct heartbeat planned = heartbeat_take();
    struct run_window window = plan_window(run->settings, &late_us);
    bool started = start_outputs(run, &window, late_us);
    if (started) {
        run_load(run, &window, planned);
        if (run->turns == NULL || turns_accepted(run->turns, &run->error))
            return finish_outputs(run, &window);
    }
    for (size_t i = 0; i < run->arm_count; i++)
        output_discard(run->arms[i].output);
    if (started)
        return EXIT_BAD_SETUP;
    console_error("%s", run->error.message);
    return EXIT_BAD_RUN;
}

static int prepare_and_measure(struct benchmark *run)
{
    if (!prepare_locally(run))
        return EXIT_BAD_SETUP;
    run->threads_left = !signals_run_task(&run->signals, connect_clients, run);
    if (!run->threads_left) {
        if (!run->connected)
            return EXIT_BAD_SETUP;
        await_start(run);
    }
    if (run->signals.received != 0) {
        console_note("interrupted before the run started");
        return EXIT_SIGNAL_BASE + run->signals.received;
    }
    int status = measure(run);
    return run->signals.received != 0 ? EXIT_SIGNAL_BASE + run->signals.received : status;
}

int benchmark_run(const struct settings *settings, bool *threads_left)
{
    /* What lasts for the whole run is never freed. It stays reachable from here, so that
     * LeakSanitizer reports only real garbage. */
    static struct benchmark run;
    run.settings = settings;
    make_arms(&run);
    int status = prepare_and_measure(&run);
    if (status == EXIT_BAD_SETUP)
        console_error("%s", run.error.message);
    *threads_left = run.threads_left || !engine_close(run.engine);
    if (!*threads_left)
        profiler_stop(run.profiler);
    /* Backwards, since the first arm made the directory that they share. */
    for (size_t i = run.arm_count; i-- > 0;)
        output_close(run.arms[i].output);
    return status;
}
