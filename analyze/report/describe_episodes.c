/* Words a run's bad moments: its worst seconds, and the episodes that they belong to. */
#include "analyze/model/run.h"
#include "analyze/report/describe.h"
#include "analyze/stats/episodes.h"
#include "text.h"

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
    bool seconds = worst.slowest[0].length_s < 1.5;
    TABLE_ADD_ROW(table, seconds ? "Worst seconds" : "Worst intervals",
                  run->sampling.distributions_sampled ? "est. tps" : "tps", "mean ms", "max ms");
    for (size_t i = 0; i < worst.count; i++) {
        struct point point = worst.slowest[i];
        if (adds_nothing(&worst, i, episodes))
            continue;
        table_add_row(table);
        table_add_cell(table, "at %s", format_moment(run, point.start_s).text);
        table_add_cell(table, "%s", format_fixed(point.partial ? NAN : point_tps(point), 0).text);
        table_add_cell(table, "%s", format_ms(point_latency_mean_us(point)).text);
        table_add_cell(table, "%s", format_ms(point.latency.max_us).text);
    }
}

static void word_when(struct text *text, const struct run *run, struct span span)
{
    text_printf(text, "at %s", format_moment(run, span.start_s).text);
    double length_s = round(span_length_s(span) * 10) / 10;
    if (length_s > 0)
        text_printf(text, ", for %s", format_duration(length_s).text);
}

static void word_evidence(struct text *text, const struct episode *episode, size_t most)
{
    for (size_t i = 0; i < episode->evidence_count && i < most; i++)
        text_printf(text, "%s%s", i > 0 ? "; " : "", episode->evidence[i].text);
    if (episode->evidence_count == 0)
        text_add(text, "nothing stands out");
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
    struct text text = {0};
    word_when(&text, run, episode->span);
    if (has_records(run, episodes)) {
        text_add(&text, ": ");
        word_evidence(&text, episode, 1);
    }
    return text_take(&text);
}

static bool holds_stall(const struct run *run, struct span span)
{
    struct stalls stalls = stalls_find(run);
    bool any = false;
    for (size_t i = 0; i < stalls.count; i++)
        any |= stalls.items[i].start_s < span.end_s && stalls.items[i].end_s > span.start_s;
    xfree(stalls.items);
    return any;
}

char *worst_episode_sentence(const struct run *run)
{
    struct episodes episodes = episodes_find(run);
    struct text text = {0};
    if (episodes.count > 0) {
        char *words = episode_words(run, &episodes, episodes.items);
        if (episodes.found > 1)
            text_printf(&text, "Worst of %zu slow episodes", episodes.found);
        else
            text_add(&text, "Slow episode");
        text_printf(&text, "%s %s.",
                    holds_stall(run, episodes.items[0].span) ? ", with a stall," : "", words);
    }
    return text.data;
}

static void add_unexplained(struct document *document, const struct run *run,
                            const struct episodes *episodes)
{
    struct text text = {0};
    for (size_t i = 0; i < episodes->count && i < SHOWN_EPISODES; i++) {
        text_add(&text, i > 0 ? "; " : "");
        word_when(&text, run, episodes->items[i].span);
    }
    if (episodes->found > SHOWN_EPISODES)
        text_printf(&text, "; and %zu more", episodes->found - SHOWN_EPISODES);
    document_add(document, BLOCK_PARAGRAPH,
                 "Slow episode%s: %s. To see why, run with --server-stats or give --server-log.",
                 episodes->count > 1 ? "s, worst first" : "", text.data);
}

static void add_explained(struct document *document, const struct run *run,
                          const struct episodes *episodes)
{
    struct table *table = document_add_table(document, "ll", true);
    TABLE_ADD_ROW(table, "Slow episodes", "what was unusual (evidence, not proof)");
    for (size_t i = 0; i < episodes->count && i < SHOWN_EPISODES; i++) {
        struct text when = {0};
        struct text why = {0};
        word_when(&when, run, episodes->items[i].span);
        text_add(&when, ":");
        word_evidence(&why, &episodes->items[i], SHOWN_EVIDENCE);
        TABLE_ADD_ROW(table, when.data, why.data);
    }
    if (episodes->found > SHOWN_EPISODES) {
        table_add_row(table);
        table_add_cell(table, "and %zu milder", episodes->found - SHOWN_EPISODES);
        table_add_cell(table, "see --json");
    }
}

void describe_episodes(struct document *document, const struct run *run)
{
    struct episodes episodes = episodes_find(run);
    add_worst_points(document, run, &episodes);
    if (episodes.count > 0 && has_records(run, &episodes))
        add_explained(document, run, &episodes);
    else if (episodes.count > 0)
        add_unexplained(document, run, &episodes);
}
