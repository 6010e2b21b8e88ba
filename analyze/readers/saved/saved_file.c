/* The reader's row in the table: which files are saved output, and how they are fed to it. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "analyze/readers/saved/printed.h"
#include "analyze/readers/saved/saved.h"
#include "redact.h"

struct glance {
    bool has_result;
    char *error;
};

static void glance_at_line(void *context, const struct saved_line *line)
{
    struct glance *glance = context;
    glance->has_result |= line->kind != LINE_DAMAGED && figures_have_outcome(&line->figures);
    if (line->kind == LINE_ERROR && glance->error == NULL)
        glance->error = redact_message(line->text);
    if (line->kind == LINE_ERROR_IGNORED) {
        xfree(glance->error);
        glance->error = NULL;
    }
}

static struct glance glance_at(const char *text, size_t length)
{
    struct glance glance = {0};
    struct saved_scanner scanner = {.take = glance_at_line, .context = &glance};
    for (const char *end = text + length; text < end && !glance.has_result;) {
        const char *line_end = text;
        while (line_end < end && *line_end != '\n' && *line_end != '\r')
            line_end++;
        saved_scanner_add(&scanner, text, (size_t)(line_end - text), true);
        text = line_end + (line_end < end);
    }
    return glance;
}

bool saved_output_recognise(const char *text, size_t length)
{
    struct glance glance = glance_at(text, length);
    xfree(glance.error);
    return glance.has_result;
}

bool is_source_code(const struct sniffing *sniffing)
{
    const struct source *file = sniffing->source;
    return file->parent != NULL && is_source_code_name(file->name, strlen(file->name));
}

/* What a killed or hung run leaves: its first line, and perhaps that of the vacuum. */
static bool only_begins(const char *text, size_t length)
{
    static const char banner[] = "pgbench (";
    return length >= sizeof banner && length < 200 && memcmp(text, banner, strlen(banner)) == 0 &&
           isdigit((unsigned char)text[strlen(banner)]);
}

static enum likeness sniff_saved_output(struct sniffing *sniffing)
{
    if (is_source_code(sniffing))
        return LIKENESS_NONE;
    struct glance glance = glance_at(sniffing->head, sniffing->length);
    if (glance.has_result)
        xfree(glance.error);
    else if (glance.error == NULL && only_begins(sniffing->head, sniffing->length))
        sniffing->failure = xstrdup("it began, but printed no result");
    else
        sniffing->failure = glance.error;
    return glance.has_result ? LIKENESS_SURE : LIKENESS_NONE;
}

static bool take_saved_line(void *reader, const struct line *line, struct error *error)
{
    return saved_reader_add_line(reader, line->text, line->length, line->ended, error);
}

static bool read_saved_output(const struct read_request *request, struct runs *runs,
                              struct error *error)
{
    size_t first = runs->count;
    struct saved_reader *reader =
        saved_reader_new(request->files[request->count - 1]->path, request->options);
    const char *cut = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < request->count; i++)
        ok = reader_feed_lines(request->files[i], take_saved_line, reader, &cut, error);
    ok = ok && saved_reader_finish(reader, request->has_logs, runs, error);
    saved_reader_free(reader);
    /* Only the last run can have suffered from a cut. */
    reader_note_cut(runs, runs->count > first ? runs->count - 1 : first, cut);
    return ok;
}

const struct reader saved_output_reader = {
    .name = "saved pgbench output",
    .role = ROLE_OUTPUT,
    .sniff = sniff_saved_output,
    .read = read_saved_output,
};
