#include "analyze/assemble/assemble.h"

#include <stdlib.h>
#include <string.h>

#include "analyze/readers/saved/saved.h"

bool holds_summary(const struct source *file)
{
    struct line_reader *lines = lines_open(file);
    bool found = false;
    for (struct line line; !found && lines_next(lines, &line);)
        found = strstr(line.text, "progress:") == NULL &&
                (strstr(line.text, "tps") != NULL || strstr(line.text, "processed") != NULL) &&
                saved_output_recognise(line.text, line.length);
    bool cut;
    struct error found_again_later;
    lines_close(lines, &cut, &found_again_later);
    return found;
}

/* Some of the parts in a place, by their stems. */
struct stem_index {
    struct name_index stems;
    struct neighbour **firsts; /* with each stem */
    size_t total;
};

static void stem_index_add(struct stem_index *index, struct neighbour *neighbour)
{
    size_t known = index->stems.count;
    if (name_index_add(&index->stems, neighbour->part->stem) == known)
        *APPEND(index->firsts, known) = neighbour;
    index->total++;
}

/* NULL unless exactly one has the stem. */
static struct neighbour *stem_index_find(const struct stem_index *index, const char *stem)
{
    return index->firsts != NULL && name_index_uses(&index->stems, stem) == 1
               ? index->firsts[name_index_find(&index->stems, stem)]
               : NULL;
}

static void stem_index_free(struct stem_index *index)
{
    name_index_free(&index->stems);
    xfree(index->firsts);
}

/* What can be paired in one place. */
struct stem_pairing {
    struct stem_index summaries;
    struct stem_index logs; /* and plain folders */
    size_t output_count;    /* with or without a summary */
};

static bool take_as_progress(struct neighbour *summary, struct neighbour *progress)
{
    progress->is_taken = summary != NULL && summary->progress == NULL;
    if (progress->is_taken)
        summary->progress = progress->part->files[0];
    return progress->is_taken;
}

/* pgbench prints its summary on one stream and its -P lines and errors on another, which people
 * save apart. Beside a run's logs, -P lines tell nothing new. */
static void pair_standard_error(struct catalog *catalog, const struct stem_pairing *pairing,
                                struct neighbour *file)
{
    const struct part *part = file->part;
    struct neighbour *summary = stem_index_find(&pairing->summaries, part->stem);
    struct neighbour *only = pairing->summaries.total == 1 ? pairing->summaries.firsts[0] : NULL;
    struct neighbour *logs = stem_index_find(&pairing->logs, part->stem);
    if (has_role(part, ROLE_OUTPUT) && !file->has_summary) {
        if (!take_as_progress(pairing->output_count == 2 ? only : summary, file))
            file->is_taken = logs != NULL && has_role(logs->part, ROLE_LOGS);
    } else if (part->reader == NULL && !part->files[0]->is_folder) {
        const struct sniffed *sniffed = catalog_find(catalog, part->files[0]);
        if (summary == NULL && strcmp(part->stem, "stderr") == 0)
            summary = only;
        if (sniffed->failure != NULL)
            take_as_progress(summary, file);
        else
            file->is_taken = sniffed->is_empty && summary != NULL;
    }
}

struct place_survey neighbours_pair(struct neighbour *all, size_t count, struct catalog *catalog)
{
    struct stem_pairing pairing = {0};
    for (struct neighbour *one = all; one < all + count; one++) {
        pairing.output_count += has_role(one->part, ROLE_OUTPUT);
        const struct source *file = one->part->files[0];
        one->has_summary =
            has_role(one->part, ROLE_OUTPUT) &&
            (count == 1 || !catalog_find(catalog, file)->has_progress || holds_summary(file));
        if (one->has_summary)
            stem_index_add(&pairing.summaries, one);
        else if (may_hold_logs(one->part))
            stem_index_add(&pairing.logs, one);
    }
    struct place_survey survey = {.possible_logs = pairing.logs.total};
    if (pairing.summaries.total == 1)
        survey.only_summary = pairing.summaries.firsts[0];
    for (struct neighbour *one = all; one < all + count; one++) {
        pair_standard_error(catalog, &pairing, one);
        if (may_hold_logs(one->part) && stem_index_find(&pairing.logs, one->part->stem) == one)
            one->summary = stem_index_find(&pairing.summaries, one->part->stem);
        if (one->summary != NULL && has_role(one->part, ROLE_LOGS))
            survey.only_summary = NULL;
    }
    if (survey.only_summary != NULL && pairing.logs.total == 1)
        pairing.logs.firsts[0]->summary = survey.only_summary;
    stem_index_free(&pairing.summaries);
    stem_index_free(&pairing.logs);
    return survey;
}

char *place_of(const struct input_path *input, bool arguments_are_sides, struct name_index *given)
{
    const char *label = input->label != NULL ? input->label : "";
    char *path = absolute_path(input->path);
    if (arguments_are_sides)
        path[uncompressed_name_length(path)] = '\0';
    char *key = xformat("%zu %s%s %s", strlen(label), label, input->window, path);
    size_t number = name_index_add(given, key);
    char *place = xformat("%zu %.*s", given->uses[number], (int)(strrchr(key, '/') + 1 - key), key);
    xfree(key);
    xfree(path);
    return place;
}

/* The only saved output that was given also reaches logs in other folders: those below it, and
 * those that its label or its pattern covers. */
static const char *pairing_place(const struct part *part, const struct part *only_output)
{
    if (only_output == NULL || !may_hold_logs(part))
        return part->place;
    const struct input_path *a = part->input;
    const struct input_path *b = only_output->input;
    bool reaches =
        a->argument == b->argument ||
        (a->label != NULL && same_text(a->label, b->label) && strcmp(a->window, b->window) == 0) ||
        strncmp(part->place, only_output->place, strlen(only_output->place)) == 0;
    return reaches ? only_output->place : part->place;
}

static int compare_neighbours(const void *left, const void *right)
{
    const struct neighbour *a = left;
    const struct neighbour *b = right;
    if (a->place != b->place)
        return a->place < b->place ? -1 : 1;
    return (a->part > b->part) - (a->part < b->part);
}

struct neighbour *sort_into_places(const struct parts *parts, bool arguments_are_sides)
{
    const struct part *output = NULL;
    size_t output_count = 0;
    for (size_t i = 0; i < parts->count; i++) {
        output_count += has_role(&parts->items[i], ROLE_OUTPUT);
        output = has_role(&parts->items[i], ROLE_OUTPUT) ? &parts->items[i] : output;
    }
    struct neighbour *all = xcalloc(parts->count, sizeof *all);
    struct name_index places = {0};
    for (size_t i = 0; i < parts->count; i++) {
        const struct part *part = &parts->items[i];
        char *key = xformat("%zu %s", arguments_are_sides ? part->input->argument : 0,
                            pairing_place(part, output_count == 1 ? output : NULL));
        all[i] = (struct neighbour){.part = part, .place = name_index_add(&places, key)};
        xfree(key);
    }
    name_index_free(&places);
    qsort(all, parts->count, sizeof *all, compare_neighbours);
    return all;
}
