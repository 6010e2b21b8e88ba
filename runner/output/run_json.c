#include "runner/output/collector.h"

#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zlib.h>

#include "files.h"
#include "redact.h"
#include "run_directory.h"
#include "runner/options.h"
#include "units.h"

static void set_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, json_of_text(text));
}

static void set_integer(json_t *object, const char *key, int64_t value)
{
    json_object_set_new(object, key, json_integer(value));
}

static void set_real(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, json_real(value));
}

static json_t *add_object(json_t *object, const char *key)
{
    json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

static json_t *add_array(json_t *object, const char *key)
{
    json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

/* A script may hold a connection string, for \shell or dblink, or set a role's password. */
static void set_redacted_text(json_t *object, const char *key, const char *text)
{
    char *redacted = redact_script(text);
    set_text(object, key, redacted);
    xfree(redacted);
}

static void describe_shard(json_t *shard, const struct settings *settings,
                           const struct run_start *start)
{
    set_integer(shard, "index", settings->shard);
    set_integer(shard, "count", settings->shard_count);
    set_integer(shard, "first_client", settings->first_client);
    set_integer(shard, "total_clients", settings->total_clients);
    set_real(shard, "total_rate", settings->total_rate);
    set_integer(shard, "start_at_unix_us", settings->start_unix_us);
    set_integer(shard, "late_us", start->late_us);
}

/* A query file may hold real values and be private, so a checksum stands for its text. */
static json_t *describe_script(const struct script *script, bool with_commands)
{
    json_t *object = json_object();
    set_text(object, "name", script->name);
    set_integer(object, "weight", script->weight);
    char checksum[32];
    snprintf(checksum, sizeof checksum, "-- CRC-32 %08lx\n",
             crc32_z(0, (const Bytef *)script->text, strlen(script->text)));
    set_redacted_text(object, "text", script->is_query ? checksum : script->text);
    json_t *commands = with_commands ? add_array(object, "commands") : NULL;
    for (size_t i = 0; with_commands && i < script->command_count; i++)
        json_array_append_new(commands,
                              json_pack("{sI so}", "line", (json_int_t)script->commands[i].line,
                                        "text", json_of_text(script->commands[i].title)));
    return object;
}

static void describe_columns(json_t *columns, const struct settings *settings)
{
    static const char *const always[] = {"client_id", "transaction_no", "time",
                                         "script_no", "time_epoch",     "time_us"};
    for (size_t i = 0; i < COUNT_OF(always); i++)
        json_array_append_new(columns, json_string(always[i]));
    if (row_has_lag(settings))
        json_array_append_new(columns, json_string("schedule_lag"));
    if (row_has_retries(settings))
        json_array_append_new(columns, json_string("retries"));
}

static void describe_host(json_t *host)
{
    struct utsname names;
    if (uname(&names) == 0) {
        set_text(host, "name", names.nodename);
        set_text(host, "system", names.sysname);
        set_text(host, "release", names.release);
        set_text(host, "machine", names.machine);
    }
    set_integer(host, "processors", sysconf(_SC_NPROCESSORS_ONLN));
}

static void describe_server(json_t *object, const struct server_facts *server)
{
    set_text(object, "version", server->version);
    if (server->partition_method != NULL) {
        set_text(object, "partition_method", server->partition_method);
        set_integer(object, "partitions", server->partitions);
    }
    json_t *settings = add_object(object, "settings");
    for (size_t i = 0; i < server->settings.count; i++)
        set_redacted_text(settings, server->settings.items[i].name,
                          server->settings.items[i].value);
    if (server->readable.count > 0)
        json_object_set_new(object, "readable_settings", json_of_words(&server->readable));
    json_object_set_new(object, "build", json_of_settings(&server->build));
}

json_t *run_json_describe(const struct settings *settings, const struct workload *workload,
                          const struct server_facts *server, const struct run_start *start)
{
    json_t *run = json_object();
    set_integer(run, "format", RUN_FORMAT);
    set_text(run, "program", "pgtally-run " PGTALLY_VERSION);
    set_text(run, "label", settings->label);
    set_text(run, "command", settings->command_line);
    set_integer(run, "start_unix_us", start->unix_us);
    set_integer(run, "initial_connection_us", start->initial_connection_us);
    /* As text, because JSON's readers keep only 53 bits of a number. */
    json_object_set_new(run, "seed", json_sprintf("%" PRIu64, settings->seed));
    cli_record(&runner_command, settings, add_object(run, "options"), NULL);
    if (settings->shard_count > 1 || settings->start_unix_us > 0)
        describe_shard(add_object(run, "shard"), settings, start);
    json_t *scripts = add_array(run, "scripts");
    for (size_t i = 0; i < workload->script_count; i++)
        json_array_append_new(scripts,
                              describe_script(&workload->scripts[i], settings->report_per_command));
    describe_columns(add_array(run, "columns"), settings);
    describe_host(add_object(run, "host"));
    describe_server(add_object(run, "server"), server);
    if (start->turns != NULL)
        json_object_set(run, "turns", start->turns);
    if (start->checks != NULL) {
        json_object_set(run, "checks", start->checks);
        set_integer(run, "check_us", start->check_us);
    }
    json_object_set_new(run, "complete", json_boolean(false));
    return run;
}

static void describe_totals(json_t *object, const struct settings *settings,
                            const struct totals *totals)
{
    const struct tally *all = &totals->all;
    set_integer(object, "duration_us", totals->duration_us);
    set_integer(object, "warmup_overlap_us", totals->warmup_overlap_us);
    set_integer(object, "transactions", tally_successes(all));
    set_integer(object, "skipped", all->counters[COUNTER_SKIPPED]);
    set_integer(object, "failed", tally_failures(all));
    set_integer(object, "retried", all->counters[COUNTER_RETRIED]);
    set_integer(object, "retries", all->counters[COUNTER_RETRIES]);
    set_integer(object, "never_started", totals->never_started);
    set_integer(object, "rows", all->counters[COUNTER_ROWS]);
    /* Over all of duration_us: readers check these three against each other. */
    set_real(object, "tps", (double)tally_successes(all) * US_PER_S / (double)totals->duration_us);
    set_real(object, "tps_including_connections", totals_tps_including_connections(totals));
    set_real(object, "tps_excluding_connections",
             totals_tps_excluding_connections(totals, settings));
    set_integer(object, "client_user_us", totals->user_us);
    set_integer(object, "client_system_us", totals->system_us);
}

void run_json_add_end(json_t *run, const struct settings *settings, const struct totals *totals,
                      const struct run_files *files)
{
    json_object_set_new(run, "complete", json_boolean(totals->complete));
    if (totals->paused_us > 0)
        set_integer(run, "paused_us", totals->paused_us);
    describe_totals(add_object(run, "totals"), settings, totals);
    json_t *sizes = add_object(run, "file_bytes");
    for (size_t file = 0; file < FILE_FIRST_PLAIN_LOG; file++) {
        const struct sink *sink = &files->sinks[file];
        if (sink_is_open(sink))
            set_integer(sizes, strrchr(sink->path, '/') + 1, sink->written_bytes);
    }
    json_t *warnings = add_array(run, "warnings");
    for (size_t i = 0; i < totals->warnings.count; i++) {
        json_t *warning = json_object();
        json_array_append_new(warnings, warning);
        set_text(warning, "code", warning_name(totals->warnings.items[i].code));
        set_text(warning, "message", totals->warnings.items[i].message);
    }
}

bool run_json_write(const json_t *run, const char *directory, bool durable, struct error *error)
{
    char *text = json_as_line(run, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    char *path = xformat("%s/%s", directory, RUN_JSON_FILE);
    bool written = (durable ? file_replace_durably : file_replace_text)(path, text, error);
    xfree(path);
    xfree(text);
    return written;
}
