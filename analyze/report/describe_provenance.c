/* Words what was compared and how: the builds, the machines and the commands. */
#include <string.h>

#include "analyze/report/describe.h"

#define MOST_COMMANDS 4
#define MOST_LISTED_MACHINES 3
#define MOST_BUILDS 4
#define MOST_SETTINGS 3

/* The start of the name of a fact about a module that differs between two builds. */
#define MODULE_PREFIX "sha256 of "

/* "PostgreSQL 18.1, sha256 a9b2a06c70b6", or "" if the run does not tell. */
static char *build_of(const struct side *side)
{
    const struct provenance *from = &side->runs[0]->provenance;
    const char *checksum = pairs_get(&from->server_build, "sha256");
    return joined(from->server_version != NULL ? xformat("PostgreSQL %s", from->server_version)
                                               : NULL,
                  ", ", checksum != NULL ? xformat("sha256 %.12s", checksum) : NULL);
}

/* "with work_mem=64MB; jit=off": what one side of the comparison has and the other has not. */
static char *own_settings(const struct comparison *comparison, bool of_candidate)
{
    struct words own = {0};
    for (size_t i = 0; i < comparison->setting_count; i++) {
        const struct setting_change *change = &comparison->settings[i];
        const char *value = of_candidate ? change->candidate : change->baseline;
        if (starts_with(change->name, MODULE_PREFIX)) {
            if (of_candidate)
                words_add(&own, "another %s", change->name + strlen(MODULE_PREFIX));
        } else if (value != NULL && strcmp(value, "-") != 0 &&
                   strcmp(change->name, "sha256") != 0 &&
                   strcmp(change->name, "server_version") != 0) {
            words_add(&own, "%s=%s", change->name, value);
        }
    }
    const char *list = first_few((const char *const *)own.items, own.count, MOST_SETTINGS);
    return own.count > 0 ? xformat("with %s", list) : NULL;
}

void word_builds(struct text *text, const struct comparisons *comparisons)
{
    struct name_index labels = {0};
    const char *first = build_of(comparisons->items->baseline);
    for (size_t i = 0; i < 2 * comparisons->count && labels.count < MOST_BUILDS; i++) {
        const struct comparison *one = &comparisons->items[i / 2];
        const struct side *side = i % 2 == 0 ? one->baseline : one->candidate;
        const char *build = build_of(side);
        size_t known = labels.count;
        if (name_index_add(&labels, side->label) < known || *build == '\0')
            continue;
        bool is_first_again = i > 0 && same_text(build, first) && strstr(build, "sha256") != NULL;
        text_printf(text, " %s runs %s.", side->label,
                    joined(is_first_again ? "the same binary" : build, ", ",
                           comparisons->across_cells ? NULL : own_settings(one, i % 2 == 1)));
    }
}

static void add_distinct(struct text *text, const char *title, const struct name_index *names)
{
    if (names->count > 0)
        text_printf(text, "%s %s.", title,
                    first_few(names->names, names->count, MOST_LISTED_MACHINES));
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
    add_distinct(text, " Run by", &programs);
    add_distinct(text, " Client machine:", &machines);
    add_distinct(text, " Server:", &servers);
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
