/* Tells whether a file is saved output, and whether its run failed. */
#include "analyze/readers/saved/saved.h"

#include <fnmatch.h>

#include "analyze/readers/parsing.h"
#include "redact.h"

bool has_gnuplot_name(const struct source *file)
{
    return fnmatch("*.@(gp|gpi|gnu|gnuplot|plt)", file->name, FNM_EXTMATCH) == 0;
}

bool is_source_code(const struct sniffing *sniffing)
{
    const struct source *file = sniffing->source;
    return file->parent != NULL && is_source_code_name(file->name, strlen(file->name));
}

/* What a quick look at a text shows. */
struct glance {
    bool has_result;
    bool has_printed_figure; /* any but a bare "tps = 100", which anybody may have typed */
    bool has_exact_tps;      /* a bare one with pgbench's six decimals */
    bool has_plot;           /* a line such as "plot 'a.dat' using 1:($2 / tps)" */
    char *error;             /* pgbench's first, without secrets */
};

static void glance_at_line(void *context, const struct saved_line *line)
{
    struct glance *glance = context;
    bool is_bare_tps = !isnan(line->figures.of[FIGURE_TPS]) && line->era.oldest == VERSION_OLDEST;
    glance->has_result |= line->kind != LINE_DAMAGED && figures_have_outcome(&line->figures);
    glance->has_printed_figure |= line->kind == LINE_PROGRESS || line->kind == LINE_TYPE ||
                                  (line->kind == LINE_FIGURES && !is_bare_tps);
    glance->has_exact_tps |= is_bare_tps && !line->maybe_cut;
    glance->has_plot |= line->kind == LINE_OTHER && starts_with(line->text, "plot ");
    if (line->kind == LINE_ERROR && glance->error == NULL)
        glance->error = redact_message(line->text);
    if (line->kind == LINE_ERROR_IGNORED)
        glance->error = NULL;
}

static struct glance glance_at(const char *text, size_t length)
{
    struct glance glance = {0};
    struct saved_scanner scanner = {.take = glance_at_line, .context = &glance};
    struct line_walk lines = lines_in(text, length);
    for (struct line line;
         !(glance.has_result && glance.has_printed_figure) && line_walk_next(&lines, &line);)
        saved_scanner_add(&scanner, &line);
    return glance;
}

bool saved_output_recognise(const char *text, size_t length)
{
    return glance_at(text, length).has_result;
}

/* A run that was killed or hung leaves "pgbench (16.1)", and perhaps the line about the vacuum.
 * The notes of pgtally-run, such as "pgtally-run: vacuuming", come before its banner. */
static bool only_begins(const char *text, size_t length)
{
    struct line_walk lines = lines_in(text, length);
    char start[32] = "";
    struct line line;
    struct pattern_match match;
    do {
        if (!line_walk_next(&lines, &line))
            return false;
        line_clean(&line, ' ', start, sizeof start);
    } while (pattern_match("pgtally-run:", start, &match));
    return lines.end - line.text < 200 && (fnmatch("pgbench ([0-9]*", start, 0) == 0 ||
                                           pattern_match("pgbench (pgtally-run", start, &match));
}

enum likeness saved_output_sniff(struct sniffing *sniffing)
{
    if (is_source_code(sniffing))
        return LIKENESS_NONE;
    struct glance glance = glance_at(sniffing->head, sniffing->length);
    /* pgbench's own lines may follow beyond the head of a long file. */
    bool may_be_typed = glance.has_result && !glance.has_printed_figure &&
                        (glance.has_plot || !glance.has_exact_tps) && sniffing->length < HEAD_BYTES;
    if (may_be_typed && glance.has_plot && has_gnuplot_name(sniffing->source)) {
        sniffing->refusal = xstrdup("is a script for gnuplot, so its \"tps =\" is no result");
        return LIKENESS_NONE;
    }
    sniffing->is_last_resort = may_be_typed;
    if (glance.has_result)
        return LIKENESS_SURE;
    sniffing->failure = glance.error == NULL && only_begins(sniffing->head, sniffing->length)
                            ? xstrdup("it began, but printed no result")
                            : glance.error;
    return LIKENESS_NONE;
}
