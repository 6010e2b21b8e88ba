/* Words a run's bad moments: its worst seconds, and the episodes that they belong to. */
#include "analyze/report/describe.h"

#define SHOWN_EPISODES 5
#define SHOWN_EVIDENCE 3

static const struct episode *episode_of(const struct episodes *episodes, struct point point)
{
    /* A transaction is counted when it ends, which can be a second after the episode ended. */
    return episodes_at(episodes, (struct span){point.start_s - 1, point_end_s(point)});
}

/* Whether this point's row can be left out. Each episode gets one row, and once an episode is
 * listed, the points that lie in no episode get none. */
static bool adds_nothing(const struct worst_points *worst, size_t index,
                         const struct episodes *episodes)
{
    const struct episode *episode = episode_of(episodes, worst->slowest[index]);
    for (size_t i = 0; i < index; i++) {
        const struct episode *earlier = episode_of(episodes, worst->slowest[i]);
        if (earlier != NULL && (episode == NULL || episode == earlier))
            return true;
    }
    return false;
}

static void add_worst_points(struct document *document, const struct run *run,
                             const struct episodes *episodes)
{
    /* In a very short run, the worst points would be most of the run. */
    struct worst_points worst = worst_points_of(run);
    if (run->points.count < 2 * WORST_POINTS || worst.count == 0)
        return;
    struct table *table = document_add_table(document, "lrrr", true);
    double whole_s = series_at(&run->points, run->points.count / 2).length_s;
    TABLE_ADD_ROW(table, whole_s < 1.5 ? "Worst seconds" : "Worst intervals",
                  run->sampling.distributions_sampled ? "est. tps" : "tps", "mean ms", "max ms");
    for (size_t i = 0; i < worst.count; i++) {
        struct point point = worst.slowest[i];
        char *when = xformat("at %s", format_moment(run, point.start_s).text);
        if (point.partial && point.length_s < whole_s)
            when = joined(when, ", for ", format_duration(point.length_s).text);
        if (!adds_nothing(&worst, i, episodes))
            TABLE_ADD_ROW(table, when, format_fixed(point.partial ? NAN : point_tps(point), 0).text,
                          format_ms(point_latency_mean_us(point)).text,
                          format_ms(point.latency.max_us).text);
    }
}

static char *when_text(const struct run *run, struct span span)
{
    double length_s = round(span_length_s(span) * 10) / 10;
    return joined(xformat("at %s", format_moment(run, span.start_s).text), ", for ",
                  length_s > 0 ? format_duration(length_s).text : "");
}

static const char *evidence_text(const struct episode *episode, size_t most)
{
    const char *text = "";
    for (size_t i = 0; i < episode->evidence_count && i < most; i++)
        text = joined(text, "; ", episode->evidence[i].text);
    return episode->evidence_count > 0 ? text : "nothing stands out";
}

static bool has_records(const struct run *run, const struct episodes *episodes)
{
    bool any = run->tracks.count > (tracks_find(&run->tracks, TRACK_OFFERED_RATE) != NULL) ||
               run->server.sampled;
    for (size_t i = 0; i < run->events.count; i++)
        any |= run->events.items[i].kind <= EVENT_LOCK;
    for (size_t i = 0; i < episodes->count; i++)
        any |= episodes->items[i].evidence_count > 0;
    return any;
}

char *episode_words(const struct run *run, const struct episodes *episodes,
                    const struct episode *episode)
{
    return joined(when_text(run, episode->span), ": ",
                  has_records(run, episodes) ? evidence_text(episode, 1) : "");
}

static bool holds_stall(const struct run *run, struct span span)
{
    struct stalls stalls = stalls_find(run);
    bool any = false;
    for (size_t i = 0; i < stalls.count; i++)
        any |= stalls.items[i].start_s < span.end_s && stalls.items[i].end_s > span.start_s;
    return any;
}

char *worst_episode_sentence(const struct run *run)
{
    struct episodes episodes = episodes_find(run);
    if (episodes.count == 0)
        return NULL;
    const struct episode *worst = episodes.items;
    const char *reason = worst->evidence_count > 0       ? worst->evidence[0].text
                         : holds_stall(run, worst->span) ? "transactions stalled"
                                                         : "";
    return xformat("%s was %s.",
                   episodes.found > 1
                       ? xformat("The worst of its %zu slow episodes", episodes.found)
                       : "Its one slow episode",
                   joined(when_text(run, worst->span), ", when ", reason));
}

static void add_unexplained(struct document *document, const struct run *run,
                            const struct episodes *episodes)
{
    const char *times[SHOWN_EPISODES + 1] = {0};
    for (size_t i = 0; i < episodes->count && i < COUNT_OF(times); i++)
        times[i] = when_text(run, episodes->items[i].span);
    document_add(document, BLOCK_PARAGRAPH,
                 "Slow episode%s: %s. To see why, run with --server-stats or give --server-log.",
                 episodes->count > 1 ? "s, worst first" : "",
                 first_few(times, episodes->found, SHOWN_EPISODES));
}

static void add_explained(struct document *document, const struct run *run,
                          const struct episodes *episodes)
{
    struct table *table = document_add_table(document, "ll", true);
    TABLE_ADD_ROW(table, "Slow episodes", "what was unusual (evidence, not proof)");
    for (size_t i = 0; i < episodes->count && i < SHOWN_EPISODES; i++)
        TABLE_ADD_ROW(
            table, xformat("%s:", when_text(run, episodes->items[i].span)),
            evidence_text(&episodes->items[i], document->part == PART_DIGEST ? 1 : SHOWN_EVIDENCE));
    if (episodes->found > SHOWN_EPISODES)
        TABLE_ADD_ROW(table, xformat("and %zu milder", episodes->found - SHOWN_EPISODES),
                      "see --json");
}

void describe_episodes(struct document *document, const struct run *run)
{
    struct episodes episodes = episodes_find(run);
    if (document->part != PART_DIGEST)
        add_worst_points(document, run, &episodes);
    else if (episodes.count == 1 && has_records(run, &episodes))
        return;
    if (episodes.count > 0 && has_records(run, &episodes))
        add_explained(document, run, &episodes);
    else if (episodes.count > 0)
        add_unexplained(document, run, &episodes);
}
