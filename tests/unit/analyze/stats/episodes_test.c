/* Episodes in simulated runs: clients, a schedule and a server whose troubles are known. */
#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "analyze/model/factor.h"
#include "analyze/readers/reader.h"
#include "analyze/stats/episodes.h"
#include "analyze/stats/review.h"
#include "tests/unit/analyze/stats/model.h"

#define CLIENTS 4
#define MOST_SECONDS 200

struct scenario {
    int seconds;
    double rate;        /* 0 for none */
    double service_s;   /* the median; its logarithm has a deviation of 0.5 */
    double slow_share;  /* of transactions that take 20 times as long */
    double wander;      /* of the server's speed, which forgets its past in about 10 s */
    struct span frozen; /* nothing ends in it */
    struct span slowed; /* to a third of the speed */
};

static void add_duration(struct sums *sums, double count, double duration_s)
{
    double us = duration_s * 1e6;
    *sums = (struct sums){sums->sum_us + us, sums->sum_squares + us * us,
                          count > 0 ? fmin(sums->min_us, us) : us, fmax(sums->max_us, us)};
}

static bool is_within(struct span span, double time_s)
{
    return time_s >= span.start_s && time_s < span.end_s;
}

static struct run simulate(const struct scenario *scenario, uint64_t *random)
{
    struct point points[MOST_SECONDS] = {{0}};
    double slowness[MOST_SECONDS];
    double level = model_normal(random);
    for (int i = 0; i < scenario->seconds; i++) {
        level = 0.9 * level + sqrt(1 - 0.9 * 0.9) * model_normal(random);
        slowness[i] = exp(scenario->wander * level) * (is_within(scenario->slowed, i) ? 3 : 1);
    }
    double free_s[CLIENTS] = {0};
    for (double due_s = 0;;) {
        int client = 0;
        for (int i = 1; i < CLIENTS; i++)
            client = free_s[i] < free_s[client] ? i : client;
        due_s = scenario->rate > 0 ? due_s - log(test_uniform(random)) / scenario->rate
                                   : free_s[client];
        double start_s = fmax(due_s, free_s[client]);
        if (start_s >= scenario->seconds)
            break;
        double service_s =
            scenario->service_s * slowness[(int)start_s] * exp(0.5 * model_normal(random));
        double end_s = start_s + service_s * (test_uniform(random) < scenario->slow_share ? 20 : 1);
        free_s[client] = end_s =
            is_within(scenario->frozen, end_s) ? scenario->frozen.end_s : end_s;
        if (end_s >= scenario->seconds)
            continue;
        struct point *point = &points[(int)end_s];
        add_duration(&point->latency, point->successes, end_s - due_s);
        add_duration(&point->lag, point->successes++, start_s - due_s);
    }
    struct run run;
    run_init(&run, &run_directory_reader.kind);
    run.coverage.duration_s = scenario->seconds;
    factor_set_count(&run, FACTOR_CLIENT, CLIENTS);
    factor_set_number(&run, FACTOR_RATE, scenario->rate);
    for (int i = 0; i < scenario->seconds; i++) {
        points[i].start_s = i;
        points[i].length_s = 1;
        series_append(&run.points, points[i]);
    }
    return run;
}

/* Each second is about `usual`, or about `unusual` within the span. */
static void add_track(struct run *run, const char *name, double usual, struct span span,
                      double unusual, uint64_t *random)
{
    struct track *track = tracks_open(&run->tracks, name, NULL);
    for (int i = 0; i < (int)run->points.count; i++)
        track_add(track, (struct reading){{i, i + 1},
                                          (is_within(span, i) ? unusual : usual) *
                                              exp(0.2 * model_normal(random))});
}

static void add_event(struct run *run, enum event_kind kind, double start_s, double end_s,
                      const char *subject)
{
    events_add(
        &run->events,
        (struct event){
            kind, {start_s, end_s}, CLIENTS, subject != NULL ? xstrdup(subject) : NULL, NULL});
}

/* Checks that the run has one episode, from `start_s`, and gives the kinds of its evidence. */
static void assert_episode(const struct run *run, double start_s, double tolerance_s,
                           const char *kinds)
{
    struct episodes episodes = episodes_find(run);
    assert_int_equal(episodes.count, 1);
    assert_near(episodes.items[0].span.start_s, start_s, tolerance_s);
    char found[200] = "";
    for (size_t i = 0; i < episodes.items[0].evidence_count; i++)
        snprintf(found + strlen(found), sizeof found - strlen(found), "%s%s", i > 0 ? " " : "",
                 episodes.items[0].evidence[i].kind);
    assert_string_equal(found, kinds);
}

static const struct span never = {0, 0};

/* The figures are in docs/statistics.md. */
static void healthy_runs_are_seldom_blamed(void **state)
{
    (void)state;
    const struct scenario scenarios[] = {
        {15, .service_s = 0.02, .wander = 0.05},
        {60, .service_s = 0.03, .slow_share = 0.02, .wander = 0.1},
        {60, .rate = 100, .service_s = 0.005, .slow_share = 0.02, .wander = 0.1},
        {180, .rate = 5, .service_s = 0.005, .slow_share = 0.02, .wander = 0.05},
    };
    uint64_t random = 7;
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        int with_episode = 0;
        int blamed = 0;
        for (int repeat = 0; repeat < 250; repeat++) {
            struct run run = simulate(&scenarios[i], &random);
            add_track(&run, "cpu_other_cores", 0.5, never, 0, &random);
            add_track(&run, "data_disk_wait_ms", 3, never, 0, &random);
            add_track(&run, TRACK_WAL, 1e7, never, 0, &random);
            double start_s = scenarios[i].seconds * test_uniform(&random);
            add_event(&run, EVENT_CHECKPOINT, start_s, start_s + 10, NULL);
            start_s = scenarios[i].seconds * test_uniform(&random);
            add_event(&run, EVENT_AUTOVACUUM, start_s, start_s + 2, "public.t");
            struct episodes episodes = episodes_find(&run);
            bool any = false;
            for (size_t j = 0; j < episodes.count; j++)
                any |= episodes.items[j].evidence_count > 0;
            with_episode += episodes.count > 0;
            blamed += any;
            run_free(&run);
        }
        print_message("scenario %zu, 250 runs: %d with an episode, %d blamed\n", i, with_episode,
                      blamed);
        assert_in_range(with_episode, 0, 30);
        assert_in_range(blamed, 0, 5);
    }
}

static void a_slowdown_is_found_at_its_onset(void **state)
{
    (void)state;
    uint64_t random = 11;
    for (int repeat = 0; repeat < 40; repeat++) {
        struct run run = simulate(
            &(struct scenario){40, repeat % 2 * 100, 0.01, .wander = 0.05, .slowed = {20, 24}},
            &random);
        add_track(&run, "cpu_other_cores", 0.1, never, 0, &random);
        assert_episode(&run, 20, 0, "");
        run_free(&run);
    }
}

static void a_checkpoint_is_not_blamed_for_a_backlog_that_it_inherits(void **state)
{
    (void)state;
    uint64_t random = 3;
    struct run run = simulate(&(struct scenario){60, 280, 0.01, .frozen = {20.4, 23.4}}, &random);
    assert_true(point_lag_mean_us(series_at(&run.points, 28)) > 1e6);
    add_event(&run, EVENT_CHECKPOINT, 24, 35, NULL);
    assert_episode(&run, 20, 0, "");
    add_event(&run, EVENT_LOCK, 20.4, 23.3, "pid 812 (psql)");
    struct episodes episodes = episodes_find(&run);
    assert_near(episodes.items[0].span.start_s, 20.4, 0);
    assert_near(episodes.items[0].span.end_s, 23.3, 0);
    assert_near(episodes.items[0].lost_s, CLIENTS * 3, 1);
    assert_string_equal(episodes.items[0].evidence[0].text,
                        "all 4 backends waited for a lock held by pid 812 (psql)");
    run_free(&run);
}

static void a_busy_neighbour_comes_before_the_waits_that_it_causes(void **state)
{
    (void)state;
    uint64_t random = 5;
    struct span slowed = {20, 25};
    struct run run = simulate(&(struct scenario){60, 0, 0.01, .slowed = slowed}, &random);
    add_track(&run, TRACK_ACTIVE, 3, never, 0, &random);
    add_track(&run, "wait:IO:WALSync", 0.5, slowed, 2.5, &random);
    add_track(&run, "cpu_other_cores", 0.1, slowed, 1.5, &random);
    add_track(&run, "cpu_user_cores", 0.5, slowed, 2, &random);
    add_track(&run, "data_disk_wait_ms", 1, never, 0, &random);
    add_event(&run, EVENT_LOCK, 21, 23, "pid 9 (pgtally-run)");
    assert_episode(&run, 20, 0, "host-cpu lock wait");
    struct episodes episodes = episodes_find(&run);
    const struct track *moved[4];
    assert_int_equal(tracks_that_moved(&run, &episodes, moved, COUNT_OF(moved)), 1);
    assert_string_equal(moved[0]->name, "cpu_other_cores");
    run_free(&run);
}

static void others_that_take_the_cores_of_a_stalled_server_are_not_blamed(void **state)
{
    (void)state;
    uint64_t random = 5;
    struct span slowed = {20, 25};
    struct run run = simulate(&(struct scenario){60, 0, 0.01, .slowed = slowed}, &random);
    add_track(&run, TRACK_SERVER_QUEUE, 2, slowed, 0.1, &random);
    add_track(&run, "cpu_other_cores", 0.5, slowed, 1.8, &random);
    add_track(&run, "data_disk_wait_ms", 1, slowed, 30, &random);
    add_track(&run, "%idle", 80, slowed, 10, &random);
    assert_episode(&run, 20, 0, "disk track");
    run_free(&run);
}

static void buffer_writes_are_evidence_only_from_version_17(void **state)
{
    (void)state;
    for (size_t is_timely = 0; is_timely < 2; is_timely++) {
        uint64_t random = 5;
        struct span slowed = {20, 25};
        struct run run = simulate(&(struct scenario){60, 0, 0.01, .slowed = slowed}, &random);
        run.provenance.server_version = is_timely ? "17beta1" : "16.4 (Debian 16.4-1)";
        add_track(&run, TRACK_BUFFERS_WRITTEN, 200, slowed, 7000, &random);
        assert_episode(&run, 20, 0, is_timely ? "buffers" : "");
        struct episodes episodes = episodes_find(&run);
        const struct track *moved;
        assert_int_equal(tracks_that_moved(&run, &episodes, &moved, 1), is_timely);
        run_free(&run);
    }
}

static void what_goes_on_all_the_time_is_no_evidence(void **state)
{
    (void)state;
    uint64_t random = 5;
    struct run run = simulate(&(struct scenario){100, 0, 0.02, .slowed = {40, 43}}, &random);
    add_event(&run, EVENT_CHECKPOINT, 0, 27, NULL);
    add_event(&run, EVENT_CHECKPOINT, 30, 57, NULL);
    add_event(&run, EVENT_CHECKPOINT, 60, 87, NULL);
    assert_episode(&run, 40, 0, "");
    add_event(&run, EVENT_AUTOVACUUM, 39.5, 43, "public.t");
    assert_episode(&run, 40, 0, "autovacuum");
    run_free(&run);
}

static void a_checkpoint_under_way_comes_with_its_chance(void **state)
{
    (void)state;
    uint64_t random = 5;
    struct run run = simulate(&(struct scenario){103, 0, 0.02, .slowed = {40, 43}}, &random);
    add_event(&run, EVENT_CHECKPOINT, 30, 53, NULL);
    struct episodes episodes = episodes_find(&run);
    assert_string_equal(episodes.items[0].evidence[0].text,
                        "a checkpoint was running, as in 20% of the rest of the run");
    run_free(&run);
}

static void an_early_stall_is_no_warm_up_but_a_slow_start_is(void **state)
{
    (void)state;
    uint64_t random = 5;
    struct run run = simulate(&(struct scenario){60, 0, 0.01, .frozen = {2, 6}}, &random);
    assert_true(isnan(steadiness_of(&run).warm_up_end_s));
    run_free(&run);
    run = simulate(&(struct scenario){60, 0, 0.01, .slowed = {0, 10}}, &random);
    assert_near(steadiness_of(&run).warm_up_end_s, 10, 0);
    run_free(&run);
}

static void a_pause_and_an_outage_are_episodes_in_any_run(void **state)
{
    (void)state;
    uint64_t random = 5;
    struct run run = simulate(&(struct scenario){3, 0, 0.01, .frozen = {1.2, 1.9}}, &random);
    assert_false(episodes_find(&run).judged);
    add_event(&run, EVENT_LOCK, 1.2, 1.9, "pid 9 (pgtally-run)");
    add_event(&run, EVENT_PAUSE, 1.2, 1.9, NULL);
    assert_episode(&run, 1.2, 0, "client");
    run.events = (struct events){0};
    add_event(&run, EVENT_SERVER_DOWN, 1.2, 1.9, NULL);
    assert_episode(&run, 1.2, 0, "server-down");
    run_free(&run);
}

static void a_cause_is_kept_beside_a_pause_or_an_outage(void **state)
{
    (void)state;
    uint64_t random = 5;
    struct run run = simulate(&(struct scenario){60, 0, 0.01, .frozen = {20, 23}}, &random);
    add_event(&run, EVENT_SERVER_DOWN, 17, 19.5, NULL);
    add_event(&run, EVENT_LOCK, 20, 23, "pid 812 (psql)");
    add_event(&run, EVENT_SERVER_DOWN, 24, 40, NULL);
    assert_episode(&run, 17, 0, "server-down lock");
    run_free(&run);

    /* A good second and most of another lie between the two. */
    run = simulate(&(struct scenario){60, 0, 0.01, .slowed = {20, 27}}, &random);
    add_event(&run, EVENT_SERVER_DOWN, 17, 19, NULL);
    add_event(&run, EVENT_LOCK, 20.9, 22, "pid 812 (psql)");
    assert_episode(&run, 17, 0, "server-down lock");
    run_free(&run);

    run = simulate(&(struct scenario){100, 0, 0.01, .slowed = {20, 26}}, &random);
    add_event(&run, EVENT_PAUSE, 17, 19.5, NULL);
    add_event(&run, EVENT_AUTOVACUUM, 20, 26, "public.t");
    assert_episode(&run, 17, 0, "client autovacuum");
    run_free(&run);
}

static void the_checkpoint_of_a_restart_is_not_blamed(void **state)
{
    (void)state;
    uint64_t random = 5;
    struct run run = simulate(&(struct scenario){60, 0, 0.01, .frozen = {20.3, 30.4}}, &random);
    add_event(&run, EVENT_SERVER_DOWN, 20.3, 30.4, NULL);
    add_event(&run, EVENT_CHECKPOINT, 30, 30.3, NULL);
    assert_episode(&run, 20.3, 0, "server-down");
    run_free(&run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(healthy_runs_are_seldom_blamed),
        cmocka_unit_test(a_slowdown_is_found_at_its_onset),
        cmocka_unit_test(a_checkpoint_is_not_blamed_for_a_backlog_that_it_inherits),
        cmocka_unit_test(a_busy_neighbour_comes_before_the_waits_that_it_causes),
        cmocka_unit_test(others_that_take_the_cores_of_a_stalled_server_are_not_blamed),
        cmocka_unit_test(buffer_writes_are_evidence_only_from_version_17),
        cmocka_unit_test(what_goes_on_all_the_time_is_no_evidence),
        cmocka_unit_test(a_checkpoint_under_way_comes_with_its_chance),
        cmocka_unit_test(an_early_stall_is_no_warm_up_but_a_slow_start_is),
        cmocka_unit_test(a_pause_and_an_outage_are_episodes_in_any_run),
        cmocka_unit_test(a_cause_is_kept_beside_a_pause_or_an_outage),
        cmocka_unit_test(the_checkpoint_of_a_restart_is_not_blamed),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
