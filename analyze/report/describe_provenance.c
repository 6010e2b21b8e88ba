/* Words what was compared and how: the builds, the machines and the commands. */
#include <string.h>

#include "analyze/report/describe.h"

#define MOST_COMMANDS 4
#define MOST_LISTED_MACHINES 3
#define MOST_BUILDS 4
#define MOST_TRAITS 2 /* of one side */

/* "PostgreSQL 18.1, sha256 a9b2a06c70b6", or "" if the run does not tell. */
static char *build_of(const struct side *side)
{
    const struct provenance *from = &side->runs[0]->provenance;
    const char *checksum = pairs_get(&from->server_build, BUILD_CHECKSUM);
    return joined(from->server_version != NULL ? xformat("PostgreSQL %s", from->server_version)
                                               : NULL,
                  ", ", checksum != NULL ? xformat(BUILD_CHECKSUM " %.12s", checksum) : NULL);
}

/* Adds what one side of a comparison has and the other lacks, most telling first. A setting at its
 * default is left to the other side. */
static void add_traits(struct name_index *traits, const struct comparison *comparison,
                       bool of_baseline, bool with_build)
{
    const struct side *own = of_baseline ? comparison->baseline : comparison->candidate;
    const struct side *other = of_baseline ? comparison->candidate : comparison->baseline;
    bool is_other_version = false;
    for (size_t i = 0; i < comparison->setting_count; i++) {
        const char *name = comparison->settings[i].name;
        const char *value =
            of_baseline ? comparison->settings[i].baseline : comparison->settings[i].candidate;
        if (value == NULL || same_text(value, "-"))
            continue;
        if (same_text(name, SETTING_VERSION)) {
            is_other_version = true;
            int length = (int)(strstr(value, " or ") ? strlen(value) : strcspn(value, " "));
            if (with_build)
                name_index_add(traits, xformat("PostgreSQL %.*s", length, value));
        } else if (same_text(name, BUILD_CHECKSUM)) {
            if (with_build && !is_other_version)
                name_index_add(traits, xformat("build %s", value));
        } else if (starts_with(name, BUILD_MODULE_PREFIX)) {
            if (!of_baseline)
                name_index_add(traits, xformat("another %s", name + strlen(BUILD_MODULE_PREFIX)));
        } else if (!is_other_version || !same_text(name, BUILD_FLAGS)) {
            name_index_add(traits, xformat("%s=%s", name, value));
        }
    }
    for (const struct factor_kind *kind = factor_kinds; kind->name != NULL; kind++) {
        struct text ours = {0}, theirs = {0};
        list_add_factor(&ours, kind, own->runs, own->run_count);
        list_add_factor(&theirs, kind, other->runs, other->run_count);
        if (ours.length > 0 && theirs.length > 0 && !same_text(ours.data, theirs.data) &&
            !same_text(ours.data, own->label))
            name_index_add(traits, ours.data);
    }
}

char *side_traits(const struct comparisons *all, const struct side *side, bool with_build)
{
    struct name_index traits = {0};
    /* Where cells are compared, their names say what differs. */
    for (size_t i = 0; i < all->count && !all->across_cells; i++) {
        bool is_baseline = side_is_part_of(all->items[i].baseline, side);
        if (is_baseline || side_is_part_of(all->items[i].candidate, side))
            add_traits(&traits, &all->items[i], is_baseline, with_build);
    }
    return first_few((const char *const *)traits.names, traits.count, MOST_TRAITS);
}

void word_sides(struct text *text, const struct comparisons *comparisons, bool with_builds)
{
    const struct sides *sides = comparisons->sides;
    const char *first = build_of(sides->items);
    for (size_t i = 0, label = 0; i < sides->count && label < MOST_BUILDS; i++) {
        const struct side *side = &sides->items[i];
        if (side->label_number != label)
            continue;
        const char *build = with_builds ? build_of(side) : "";
        const char *traits = side_traits(comparisons, side, false);
        if (label++ > 0 && same_text(build, first) && strstr(build, BUILD_CHECKSUM) != NULL)
            build = "the same binary";
        if (*build != '\0')
            text_printf(text, " %s runs %s.", side->label, joined(build, ", with ", traits));
        else if (*traits != '\0')
            text_printf(text, " %s has %s.", side->label, traits);
    }
}

void word_machines(struct text *text, const struct runs *runs, bool with_servers)
{
    struct name_index machines = {0}, programs = {0}, servers = {0};
    for (size_t i = 0; i < runs->count; i++) {
        const struct provenance *from = &runs->items[i].provenance;
        if (from->host != NULL)
            name_index_add(&machines, from->machine != NULL
                                          ? xformat("%s (%s)", from->host, from->machine)
                                          : from->host);
        if (from->program != NULL)
            name_index_add(&programs, from->program);
        if (from->server_version != NULL && with_servers)
            name_index_add(&servers, from->server_version);
    }
    word_names(text, "Run by", &programs, MOST_LISTED_MACHINES);
    word_names(text, "Client machine:", &machines, MOST_LISTED_MACHINES);
    word_names(text, "Server:", &servers, MOST_LISTED_MACHINES);
}

/* Only a label's first command is shown, as its others differ only in their cell and output. */
void describe_commands(struct document *document, const struct sides *sides, bool with_titles)
{
    struct name_index commands = {0}, labels = {0};
    for (size_t i = 0; i < sides->count && commands.count < MOST_COMMANDS; i++) {
        const struct side *side = sides->by_cell[i];
        const struct run *run = side->runs[0];
        size_t said = commands.count;
        if (run->provenance.command == NULL || name_index_find(&labels, side->label) != SIZE_MAX)
            continue;
        name_index_add(&labels, side->label);
        if (name_index_add(&commands, run->provenance.command) < said)
            continue;
        if (run->provenance.command_note != NULL)
            document_add(document, BLOCK_PARAGRAPH, "%s", run->provenance.command_note);
        if (with_titles)
            document_add(
                document, BLOCK_PARAGRAPH,
                run->design.sweep != NULL ? "To repeat:" : "The command of %s:", run_title(run));
        document_add_command(document, run->provenance.command);
    }
}

void describe_provenance(struct document *document, const struct sides *sides)
{
    struct text text = {0};
    word_machines(&text, sides->runs, true);
    document_add_sentences(document, BLOCK_PARAGRAPH, &text);
    describe_commands(document, sides, true);
}
