/* The server's running totals: WAL and buffers. */
#include "runner/samplers/sampler.h"

static const struct question wal = {
    "WAL volume",
    "select case when pg_catalog.pg_is_in_recovery() then pg_catalog.pg_last_wal_replay_lsn()"
    " else pg_catalog.pg_current_wal_insert_lsn() end - '0/0'",
    1,
};

static const struct question buffers_until_16 = {
    "buffer writes",
    "select buffers_checkpoint + buffers_clean + buffers_backend, buffers_checkpoint"
    " from pg_catalog.pg_stat_bgwriter",
    2,
};

static const struct question buffers_since_17 = {
    "buffer writes",
    "select pg_catalog.sum(writes), pg_catalog.sum(writes) filter (where backend_type = "
    "'checkpointer') from pg_catalog.pg_stat_io where object = 'relation'",
    2,
};

static const struct question images_since_14 = {
    "full-page images",
    "select wal_fpi from pg_catalog.pg_stat_wal",
    1,
};

/* What pg_stat_database shows as blks_read. pg_stat_io counts requests, which can be for several.
 */
static const struct question reads = {
    "buffer reads",
    "select pg_catalog.sum(pg_catalog.pg_stat_get_db_blocks_fetched(oid)"
    " - pg_catalog.pg_stat_get_db_blocks_hit(oid)) from pg_catalog.pg_database",
    1,
};

/* At the start of the open sample. */
struct totals_seen {
    struct total wal_bytes;
    struct total buffers_written;
    struct total checkpoint_buffers;
    struct total images;
    struct total buffers_read;
};

static int64_t ask_rise(struct server_link *link, const struct question *question,
                        struct total *total)
{
    PGresult *answer = link_ask(link, question);
    int64_t rise = total_rise(total, answer_count(answer, 0, 0));
    PQclear(answer);
    return rise;
}

static void poll_counters(struct sampler_context *sampling, void *state)
{
    struct totals_seen *totals = state;
    sampling->checkpointer_wrote = false;
    sampling->sample.wal_bytes = sampling->sample.buffers_written = FIGURE_UNKNOWN;
    if (!sampling->ends_second || sampling->shares_server)
        return;
    struct server_link *link = &sampling->link;
    struct recorder *recorder = &sampling->recorder;
    int version = PQserverVersion(link->connection);
    int64_t length_ms = sampling->poll_began_us / US_PER_MS - sampling->sample.start_us / US_PER_MS;
    double length_s = (double)length_ms / 1000;
    sampling->sample.wal_bytes = ask_rise(link, &wal, &totals->wal_bytes);

    PGresult *answer = link_ask(link, version >= 170000 ? &buffers_since_17 : &buffers_until_16);
    sampling->sample.buffers_written =
        total_rise(&totals->buffers_written, answer_count(answer, 0, 0));
    int64_t checkpoint_buffers =
        total_rise(&totals->checkpoint_buffers, answer_count(answer, 0, 1));
    PQclear(answer);
    sampling->checkpointer_wrote = checkpoint_buffers > 0;
    recorder_value(recorder, TRACK_CHECKPOINT_BUFFERS, "buffers/s",
                   rate_of(checkpoint_buffers, length_s));
    recorder_value(recorder, "buffers_read_per_s", "buffers/s",
                   rate_of(ask_rise(link, &reads, &totals->buffers_read), length_s));
    if (version >= 140000)
        recorder_value(recorder, "wal_fpi_per_s", "images/s",
                       rate_of(ask_rise(link, &images_since_14, &totals->images), length_s));
}

static void forget_totals(UNUSED struct sampler_context *sampling, void *state)
{
    *(struct totals_seen *)state = (struct totals_seen){0};
}

const struct sampler counter_sampler = {
    .state_size = sizeof(struct totals_seen), .poll = poll_counters, .stopped = forget_totals};
