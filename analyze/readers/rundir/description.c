#include "analyze/readers/rundir/rundir.h"

#include "analyze/model/factor.h"
#include "redact.h"

/* The plan is that of all shards, and `rate` the mean of this one's share. */
static void read_rate_plan(const json_t *options, struct run *run)
{
    struct rate_plan plan = {.duration_us = get_integer(options, "duration_us")};
    struct error ignored;
    if (!rate_plan_parse(get_text(options, "rate_plan", ""), &plan, &ignored) || plan.count < 2 ||
        plan.duration_us <= 0 || plan.duration_us > BLOCK_MAX_SECOND * US_PER_S ||
        !(get_number(options, "rate") > 0))
        return;
    rate_plan_scale(&plan, get_number(options, "rate") / rate_plan_mean(&plan));
    run->load.plan = xcalloc(1, sizeof plan);
    *run->load.plan = plan;
}

static void read_commands(const json_t *commands, int script, struct run *run)
{
    for (size_t i = 0; i < json_array_size(commands); i++) {
        const json_t *command = json_array_get(commands, i);
        int64_t line = get_integer(command, "line");
        struct entry statement = {
            .script = script,
            .line = line <= INT32_MAX ? (int)line : UNKNOWN,
            .name = xstrdup(get_text(command, "text", "?")),
            .latency = distribution_unknown(),
        };
        run_add_entry(run, BY_STATEMENT, statement);
    }
}

static void read_options(const json_t *options, struct description *description, struct run *run)
{
    int64_t clients = get_integer(options, "clients");
    factor_set_count(run, FACTOR_CLIENT, clients > 0 && clients <= INT32_MAX ? clients : UNKNOWN);
    factor_set_count(run, FACTOR_JOBS, get_integer(options, "threads"));
    factor_set_text(run, FACTOR_PROTOCOL, get_text(options, "protocol", NULL));
    factor_set_count(run, FACTOR_SCALE, get_integer(options, "scale"));
    factor_set_number(run, FACTOR_RATE, get_number(options, "rate"));
    factor_set_number(run, FACTOR_LATENCY_LIMIT,
                      get_number(options, "latency_limit_us") / US_PER_MS);
    if (get_number(options, "duration_us") > 0)
        factor_set_number(run, FACTOR_TIME, get_number(options, "duration_us") / US_PER_S);
    factor_set_count(run, FACTOR_CONNECT, json_is_true(json_object_get(options, "connect")));
    read_rate_plan(options, run);
    run->load.knows_errors = json_object_get(options, "reconnect") != NULL;
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(options, "define"), name, value)
        factor_set_text(run, xformat(FACTOR_DEFINE_PREFIX "%s", name), json_string_value(value));
    description->server_stats = json_is_true(json_object_get(options, "server_stats"));
    description->slow_threshold_us = get_integer(options, "log_slower_than_us");
}

static void read_scripts(const json_t *scripts, struct description *description, struct run *run)
{
    size_t count = json_array_size(scripts);
    if (count == 0 || count > BLOCK_MAX_SCRIPTS)
        return;
    struct text all = {0};
    for (size_t i = 0; i < count; i++) {
        const json_t *script = json_array_get(scripts, i);
        words_add(&description->script_names, "%s", get_text(script, "name", "?"));
        if (count > 1)
            text_printf(&all, "%s-- script %zu, weight %" PRId64 "\n", i > 0 ? "\n" : "", i,
                        get_integer(script, "weight"));
        /* Release 1.0.0 stored the passwords that SQL sets. */
        text_add(&all, redact_script(get_text(script, "text", "")));
        read_commands(json_object_get(script, "commands"), (int)i, run);
    }
    factor_set_text(run, FACTOR_WORKLOAD,
                    count == 1 ? description->script_names.items[0] : "multiple scripts");
    run->provenance.scripts = text_take(&all);
}

/* Follows a path such as "turns.placement.pinned" to the object that holds its last key, and leaves
 * that key in `path`. */
static const json_t *follow_path(const json_t *object, const char **path)
{
    for (const char *dot; (dot = strchr(*path, '.')) != NULL; *path = dot + 1)
        object = json_object_get(object, xstrndup(*path, (size_t)(dot - *path)));
    return object;
}

static void add_texts(const json_t *array, struct words *words)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_is_string(json_array_get(array, i)))
            words_add(words, "%s", json_string_value(json_array_get(array, i)));
}

static void read_figure(const json_t *json, const struct run_figure *figure, struct run *run)
{
    const char *key = figure->recorded;
    const json_t *object = follow_path(json, &key);
    json_t *value = json_object_get(object, key);
    void *field = figure_field(figure, run);
    const char *name;
    json_t *item;
    switch (figure->holds) {
    case HOLDS_FLAG:
        *(bool *)field = json_is_true(value);
        break;
    case HOLDS_NUMBER:
        *(double *)field = get_number(object, key);
        if (ends_with(key, strlen(key), "_us"))
            *(double *)field /= US_PER_S;
        break;
    case HOLDS_TEXT:
        *(char **)field = xstrdup_or_null(json_string_value(value));
        break;
    case HOLDS_PAIRS:
        json_object_foreach (value, name, item)
            pairs_set(field, name, json_string_value(item));
        break;
    case HOLDS_WORDS:
        add_texts(value, field);
        break;
    default:
        figure_set_number(figure, run, count_to_double(get_integer(object, key)));
    }
}

static void read_figures(const json_t *json, struct run *run)
{
    FOR_EACH_FIGURE (figure)
        if (figure->recorded != NULL)
            read_figure(json, figure, run);
    run->provenance.knows_settings = run->provenance.server_version != NULL;
    /* Only a damaged file has such values. */
    if (run->sampling.rate > 1)
        run->sampling.rate = NAN;
    if (run->turns.arms < 2)
        run->turns.arms = UNKNOWN;
}

static void read_host(const json_t *host, struct run *run)
{
    int64_t processors = get_integer(host, "processors");
    if (processors > 0)
        run->provenance.machine =
            xformat("%s %s %s, %" PRId64 " processor%s", get_text(host, "system", "?"),
                    get_text(host, "release", "?"), get_text(host, "machine", "?"), processors,
                    processors > 1 ? "s" : "");
}

static void read_shard(const json_t *shard, struct run *run)
{
    int64_t index = get_integer(shard, "index");
    int64_t count = get_integer(shard, "count");
    if (index < 1 || index > count || count < 2 || count > INT32_MAX)
        return;
    run->design.shard =
        (struct shard){(int)index, (int)count, get_integer(shard, "start_at_unix_us"),
                       get_integer(shard, "late_us")};
}

static void read_checks(const json_t *checks, struct run *run)
{
    for (size_t i = 0; i < json_array_size(checks); i++) {
        const json_t *json = json_array_get(checks, i), *plans = json_object_get(json, "plans");
        struct query_check *check = APPEND(run->checks, run->check_count);
        *check = (struct query_check){
            .rows = get_integer(json, "rows"),
            .hash = xstrdup_or_null(get_text(json, "hash", NULL)),
            .tolerance = fmax(get_number(json, "float_tolerance"), 0),
            .any_rows_will_do = json_is_true(json_object_get(json, "unordered_limit")),
            .failure = xstrdup_or_null(get_text(json, "failure", NULL)),
        };
        for (size_t sum = 0; sum < CHECK_FLOAT_SUMS; sum++)
            check->float_sums[sum] =
                json_number_value(json_array_get(json_object_get(json, "float_sums"), sum));
        add_texts(plans, &check->plans);
    }
}

static void read_totals(const json_t *totals, struct description *description)
{
    int64_t duration_us = get_integer(totals, "duration_us");
    int64_t transactions = get_integer(totals, "transactions");
    /* JSON has no checksum, but damage shows if tps times the duration is not the count. */
    double implied = get_number(totals, "tps") * (double)duration_us / US_PER_S;
    description->finished = duration_us > 0 && duration_us <= BLOCK_MAX_SECOND * US_PER_S &&
                            fabs(implied - (double)transactions) <= 1e-9 * (double)transactions;
    if (!description->finished)
        return;
    description->duration_us = duration_us;
    int64_t overlap_us = get_integer(totals, "warmup_overlap_us");
    description->warmup_overlap_us = overlap_us > 0 && overlap_us < duration_us ? overlap_us : 0;
    description->transactions = transactions;
    description->skipped = get_integer(totals, "skipped");
    description->failed = get_integer(totals, "failed");
    description->never_started = get_integer(totals, "never_started");
    description->rows = get_integer(totals, "rows");
}

static void read_end(const json_t *json, struct description *description, struct run *run)
{
    const json_t *totals = json_object_get(json, "totals");
    read_totals(totals, description);
    description->sample_bytes = get_integer(json_object_get(json, "file_bytes"), RUN_SAMPLE_FILE);
    /* The runner records at least one microsecond. */
    bool only_warmed_up = description->duration_us == 1 &&
                          get_integer(json_object_get(json, "options"), "warmup_us") > 0;
    run->is_live &= totals == NULL;
    run->is_abandoned = totals == NULL && !run->is_live;
    if (run->is_abandoned)
        warnings_add(&run->warnings, WARNING_CUT_SHORT,
                     "the run has no recorded end, and no runner is at work here: it was killed or "
                     "ran out of disk, or this is a copy; the figures cover what it has written");
    else if (totals != NULL && !description->finished)
        warnings_add(&run->warnings, WARNING_DAMAGED_TOTALS,
                     "the totals in " RUN_JSON_FILE " are damaged, and were left aside");
    else if (totals != NULL && !json_is_true(json_object_get(json, "complete")) &&
             !run_json_has_warning(json, WARNING_QUERY_FAILS))
        warnings_add(&run->warnings, only_warmed_up ? WARNING_ONLY_WARMUP : WARNING_INCOMPLETE,
                     only_warmed_up ? "the run " ONLY_WARMUP_WORDS
                                    : "the run did not go as planned: it was interrupted, or a "
                                      "client aborted; run it again before you rely on it");
    const json_t *warnings = json_object_get(json, "warnings");
    for (size_t i = 0; i < json_array_size(warnings) && i < 1000; i++) {
        const json_t *warning = json_array_get(warnings, i);
        enum warning_code code = warning_code_named(get_text(warning, "code", ""));
        const char *message = get_text(warning, "message", "");
        if (code == WARNING_OUTAGE && strstr(message, SERVER_GONE_WORDS) != NULL)
            code = WARNING_SERVER_GONE;
        bool is_of_moment = code == WARNING_OUTAGE || code == WARNING_OVERLOADED;
        warnings_add(is_of_moment ? &description->of_moments : &run->warnings, code, "%s", message);
    }
}

static void read_run(const json_t *json, struct description *description, struct run *run)
{
    description->readable = true;
    description->initial_connection_us = get_integer(json, "initial_connection_us");
    read_figures(json, run);
    read_host(json_object_get(json, "host"), run);
    run->sampling.coarse_windows = true;
    read_options(json_object_get(json, "options"), description, run);
    read_scripts(json_object_get(json, "scripts"), description, run);
    read_shard(json_object_get(json, "shard"), run);
    read_checks(json_object_get(json, "checks"), run);
    read_end(json, description, run);
}

bool description_read(struct directory *directory, struct error *error)
{
    directory->description = (struct description){
        .initial_connection_us = UNKNOWN,
        .slow_threshold_us = UNKNOWN,
        .duration_us = UNKNOWN,
        .transactions = UNKNOWN,
        .skipped = UNKNOWN,
        .failed = UNKNOWN,
        .never_started = UNKNOWN,
        .rows = UNKNOWN,
        .sample_bytes = UNKNOWN,
    };
    /* This is asked first, since a runner that ends meanwhile leaves its totals in run.json. */
    struct run *run = directory->run;
    run->is_live = live_has_runner(directory);
    struct error problem = {"it has no format number"};
    json_t *json = load_json(source_find(directory->folder, RUN_JSON_FILE), &problem);
    directory->description.turn_s =
        get_number(json_object_get(json, "turns"), "turn_us") / US_PER_S;
    double format = get_number(json, "format");
    if (format == RUN_FORMAT)
        read_run(json, &directory->description, run);
    else
        warnings_add(&run->warnings, WARNING_DAMAGED_TOTALS,
                     "cannot read " RUN_JSON_FILE
                     " (%s), so the run's options are unknown, and whether it ended",
                     problem.message);
    json_decref(json);
    if (format > RUN_FORMAT)
        return FAIL(error,
                    "this run directory has format %g, and pgtally %s reads only up to format %d; "
                    "use a newer pgtally",
                    format, PGTALLY_VERSION, RUN_FORMAT);
    return true;
}
