/* Finds pgbench's lines in any text. */
#include "analyze/readers/saved/saved.h"

#include <ctype.h>
#include <jansson.h>

#include "analyze/readers/parsing.h"

struct line_form {
    const char *pattern;
    enum line_kind kind;
    enum printed_figure figures[PATTERN_MAX_NUMBERS];
    struct era era;
};

/* clang-format off */
#define ALWAYS {VERSION_OLDEST, VERSION_NEWEST}
#define SINCE(version) {VERSION_##version, VERSION_NEWEST}
#define UNTIL(version) {VERSION_OLDEST, VERSION_##version}
#define FROM_TO(oldest, newest) {VERSION_##oldest, VERSION_##newest}

/* The first that matches counts. Patterns stop early, since mail programs wrap long lines. */
static const struct line_form forms[] = {
    {"progress: # s, # tps", LINE_PROGRESS, {FIGURE_TIME_S, FIGURE_TPS}, SINCE(9_4)},
    {"progress @: # s, # tps", LINE_PROGRESS, {FIGURE_WORKER, FIGURE_TIME_S, FIGURE_TPS},
     FROM_TO(9_4, 9_5)},
    {"pgbench (", LINE_BANNER, {0}, SINCE(14)},
    {"starting vacuum...", LINE_VACUUM, {0}, ALWAYS},
    {"transaction type:", LINE_TYPE, {0}, ALWAYS},
    {"query mode:", LINE_PROTOCOL, {0}, ALWAYS},
    {"scaling factor: @", LINE_FIGURES, {FIGURE_SCALE}, ALWAYS},
    {"number of clients: @", LINE_FIGURES, {FIGURE_CLIENTS}, ALWAYS},
    {"number of threads: @", LINE_FIGURES, {FIGURE_THREADS}, ALWAYS},
    {"maximum number of tries: @", LINE_FIGURES, {FIGURE_TRIES}, SINCE(15)},
    {"number of transactions per client: @", LINE_FIGURES, {FIGURE_PER_CLIENT}, ALWAYS},
    {"duration: # s", LINE_FIGURES, {FIGURE_PLANNED_S}, ALWAYS},
    {"number of transactions actually processed: @/@", LINE_FIGURES,
     {FIGURE_PROCESSED, FIGURE_EXPECTED}, ALWAYS},
    {"number of transactions actually processed: @", LINE_FIGURES, {FIGURE_PROCESSED}, ALWAYS},
    {"number of failed transactions: @", LINE_FIGURES, {FIGURE_FAILED}, SINCE(15)},
    {"number of transactions retried: @", LINE_FIGURES, {FIGURE_RETRIED}, SINCE(15)},
    {"total number of retries: @", LINE_FIGURES, {FIGURE_RETRIES}, SINCE(15)},
    {"number of transactions skipped: @ (#", LINE_FIGURES,
     {FIGURE_SKIPPED, FIGURE_SKIPPED_PERCENT}, SINCE(9_5)},
    {"number of transactions skipped: @", LINE_FIGURES, {FIGURE_SKIPPED}, SINCE(9_5)},
    {"number of transactions above the # ms latency limit: @/", LINE_FIGURES,
     {FIGURE_LIMIT_MS, FIGURE_LATE}, SINCE(11)},
    {"number of transactions above the # ms latency limit: @ (#", LINE_FIGURES,
     {FIGURE_LIMIT_MS, FIGURE_LATE, FIGURE_LATE_PERCENT}, FROM_TO(9_5, 10)},
    {"number of transactions above the # ms latency limit: @", LINE_FIGURES,
     {FIGURE_LIMIT_MS, FIGURE_LATE}, SINCE(9_5)},
    {"number of transactions above the # ms", LINE_FIGURES, {FIGURE_LIMIT_MS}, SINCE(9_5)},
    {"latency average = # ms", LINE_FIGURES, {FIGURE_LATENCY_MS}, SINCE(9_6)},
    {"latency average: # ms", LINE_FIGURES, {FIGURE_LATENCY_MS}, FROM_TO(9_4, 9_6)},
    {"latency stddev = # ms", LINE_FIGURES, {FIGURE_STDDEV_MS}, SINCE(9_6)},
    {"latency stddev: # ms", LINE_FIGURES, {FIGURE_STDDEV_MS}, FROM_TO(9_4, 9_6)},
    {"rate limit schedule lag: avg # (max #)", LINE_FIGURES, {FIGURE_LAG_MS, FIGURE_LAG_MAX_MS},
     SINCE(9_4)},
    {"initial connection time = # ms", LINE_FIGURES, {FIGURE_INITIAL_CONNECT_MS}, SINCE(14)},
    {"average connection time = # ms", LINE_FIGURES, {FIGURE_RECONNECT_MS}, SINCE(14)},
    {"tps = # (including reconnection", LINE_FIGURES, {FIGURE_TPS_RECONNECTING}, SINCE(14)},
    {"tps = # (including", LINE_FIGURES, {FIGURE_TPS_INCLUDING}, UNTIL(13)},
    {"tps = # (excluding", LINE_FIGURES, {FIGURE_TPS_EXCLUDING}, UNTIL(13)},
    {"tps = # (without", LINE_FIGURES, {FIGURE_TPS}, SINCE(14)},
    {"tps = #$", LINE_FIGURES, {FIGURE_TPS}, ALWAYS},
    {"tps = ^", LINE_FIGURES, {FIGURE_TPS}, ALWAYS},
    {"sql script @:", LINE_SCRIPT, {FIGURE_SCRIPT}, SINCE(9_6)},
    {"script statistics:", LINE_ONLY_SCRIPT, {0}, FROM_TO(9_6, 10)},
    {"@ transactions (#% of total", LINE_FIGURES, {FIGURE_SCRIPT_COUNT}, SINCE(9_6)},
    {"client @ aborted", LINE_CLIENT_ABORTED, {0}, ALWAYS},
    {"client @ script @ aborted", LINE_CLIENT_ABORTED, {0}, ALWAYS},
    {"run was aborted", LINE_RUN_ABORTED, {0}, ALWAYS},
    {"statement latencies in milliseconds", LINE_STATEMENTS, {0}, ALWAYS},
    {"pgbench: error:", LINE_ERROR, {0}, ALWAYS},
    {"pgbench: fatal:", LINE_ERROR, {0}, ALWAYS},
    {"pgtally-run: error:", LINE_ERROR, {0}, ALWAYS},
    {"connection to database \"", LINE_ERROR, {0}, ALWAYS},
    {"ignoring this error", LINE_ERROR_IGNORED, {0}, ALWAYS},
    /* `time` in bash, POSIX, GNU, BSD, zsh and csh. */
    {"real #m#s", LINE_TIMES, {FIGURE_MINUTES, FIGURE_REAL_S}, ALWAYS},
    {"user #m#s", LINE_TIMES, {FIGURE_MINUTES, FIGURE_USER_S}, ALWAYS},
    {"sys #m#s", LINE_TIMES, {FIGURE_MINUTES, FIGURE_SYSTEM_S}, ALWAYS},
    {"real #$", LINE_TIMES, {FIGURE_REAL_S}, ALWAYS},
    {"user #$", LINE_TIMES, {FIGURE_USER_S}, ALWAYS},
    {"sys #$", LINE_TIMES, {FIGURE_SYSTEM_S}, ALWAYS},
    {"#user #system @:#elapsed", LINE_TIMES,
     {FIGURE_USER_S, FIGURE_SYSTEM_S, FIGURE_MINUTES, FIGURE_REAL_S}, ALWAYS},
    {"#user #system", LINE_TIMES, {FIGURE_USER_S, FIGURE_SYSTEM_S}, ALWAYS},
    {"# real # user # sys", LINE_TIMES, {FIGURE_REAL_S, FIGURE_USER_S, FIGURE_SYSTEM_S}, ALWAYS},
    {"#s user #s system", LINE_TIMES, {FIGURE_USER_S, FIGURE_SYSTEM_S}, ALWAYS},
    {"#u #s", LINE_TIMES, {FIGURE_USER_S, FIGURE_SYSTEM_S}, ALWAYS},
};

/* What may follow tps on a -P line, in this order. */
static const struct line_form progress_fields[] = {
    {", lat # ms", LINE_PROGRESS, {FIGURE_LATENCY_MS}, ALWAYS},
    {" stddev #", LINE_PROGRESS, {FIGURE_STDDEV_MS}, ALWAYS},
    {", @ failed", LINE_PROGRESS, {FIGURE_FAILED}, SINCE(15)},
    {", lag # ms", LINE_PROGRESS, {FIGURE_LAG_MS}, ALWAYS},
    {", @ skipped", LINE_PROGRESS, {FIGURE_SKIPPED}, SINCE(9_5)},
    {", @ retried, @ retries", LINE_PROGRESS, {FIGURE_RETRIED, FIGURE_RETRIES}, SINCE(15)},
};
/* clang-format on */

struct era era_narrowed(struct era era, struct era evidence)
{
    struct era both = {era.oldest > evidence.oldest ? era.oldest : evidence.oldest,
                       era.newest < evidence.newest ? era.newest : evidence.newest};
    return both.oldest <= both.newest ? both : era;
}

struct figures figures_none(void)
{
    struct figures figures;
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        figures.of[figure] = NAN;
    return figures;
}

bool figures_have_tps(const struct figures *figures)
{
    const double *of = figures->of;
    return !isnan(of[FIGURE_TPS]) || !isnan(of[FIGURE_TPS_INCLUDING]) ||
           !isnan(of[FIGURE_TPS_EXCLUDING]) || !isnan(of[FIGURE_TPS_RECONNECTING]);
}

bool figures_have_outcome(const struct figures *figures)
{
    return figures_have_tps(figures) || !isnan(figures->of[FIGURE_PROCESSED]) ||
           !isnan(figures->of[FIGURE_LATENCY_MS]);
}

/* The length of a line without what a spreadsheet or a table leaves at its end, as in:
 *     "tps = 680.5",,,
 *     | tps = 680.5 | */
static size_t length_without_cell_end(const char *text, size_t length)
{
    while (length > 0 && strchr(" ,;|", text[length - 1]) != NULL)
        length--;
    return length - (length > 1 && text[0] == '"' && text[length - 1] == '"');
}

static void take_figures(const struct line_form *form, const struct pattern_match *match,
                         struct saved_line *line)
{
    for (int i = 0; i < match->count; i++)
        if (form->figures[i] != FIGURE_NONE)
            line->figures.of[form->figures[i]] = match->numbers[i];
    if (form->kind == LINE_TIMES && !isnan(line->figures.of[FIGURE_MINUTES]))
        line->figures.of[form->figures[match->count - 1]] += 60 * line->figures.of[FIGURE_MINUTES];
    line->era = era_narrowed(line->era, form->era);
    line->maybe_cut = match->final_decimals < (form->kind == LINE_PROGRESS ? 3 : 6);
}

static void take_progress_fields(const char *rest, struct saved_line *line)
{
    for (size_t i = 0; i < COUNT_OF(progress_fields); i++) {
        struct pattern_match match;
        if (pattern_match(progress_fields[i].pattern, rest, &match)) {
            take_figures(&progress_fields[i], &match, line);
            rest = match.rest;
        }
    }
    if (isnan(line->figures.of[FIGURE_TIME_S] + line->figures.of[FIGURE_TPS]))
        line->kind = LINE_DAMAGED;
}

/* The last character before `start` that is not a space, or NULL. */
static const char *last_mark(const char *text, const char *start)
{
    while (start > text && start[-1] == ' ')
        start--;
    return start > text ? start - 1 : NULL;
}

/* Whether a word comes right before, as in "we got tps = 500 last week", which makes this the
 * middle of a sentence. The Z of "2026-01-31T14:02:11Z tps = 500" is no word. */
static bool follows_word(const char *text, const char *mark)
{
    return mark != NULL && isalpha((unsigned char)*mark) &&
           !(*mark == 'Z' && mark > text && isdigit((unsigned char)mark[-1]));
}

/* Whether a form counts even in the middle of a sentence. A tps does if it has pgbench's six
 * decimals or its explanation: "I got tps = 510.000000 today". So do the times of zsh, which follow
 * the command: "pgbench -T 10  0.52s user 1.10s system". */
static bool is_unmistakable(const struct line_form *form)
{
    return starts_with(form->pattern, "tps = # (") || strcmp(form->pattern, "tps = ^") == 0 ||
           strcmp(form->pattern, "#s user #s system") == 0;
}

/* Whether a line that starts as a form, but does not match it, is a damaged line of pgbench's:
 *     number of transactions actually processed: 12x45
 * These are not: "progress: 50 percent" from another program, "tps = about the same" from a person,
 * and "tps = %f" or "tps = $rate" in code. */
static bool shows_damage(const struct line_form *form, const char *start, const char *number)
{
    if (number == NULL || (*number != '\0' && strchr("%${([<\\\"'`", *number) != NULL))
        return false;
    enum printed_figure figure = form->figures[0];
    if (figure == FIGURE_TIME_S)
        return strstr(start, " s,") != NULL || strstr(start, "tps") != NULL;
    if (figure == FIGURE_TPS)
        return strpbrk(start, "0123456789") != NULL;
    return figure == FIGURE_PROCESSED || figure == FIGURE_CLIENTS || figure == FIGURE_THREADS ||
           figure == FIGURE_SKIPPED || figure == FIGURE_FAILED || figure == FIGURE_LATENCY_MS ||
           figure == FIGURE_LAG_MS;
}

/* Whether the words at `start` open a string in code: grep("tps = 1") or prefix='tps = 1'. */
static bool is_string_literal(const char *text, const char *start)
{
    if (start == text || (start[-1] != '"' && start[-1] != '\''))
        return false;
    const char *mark = last_mark(text, start - 1);
    return mark != NULL && (*mark == '(' || *mark == '=');
}

/* Whether a bare tps sets a variable in a program, as "tps = 0" and "tps=100" do. */
static bool is_assignment(const char *start, const struct pattern_match *match)
{
    return match->final_decimals < 6 &&
           (match->numbers[0] == 0 || (match->final_decimals == 0 && start[strlen("tps")] == '='));
}

/* Whether what follows a tps shows that it is not the run's. One script's is in brackets: "(50.0%
 * of total, tps = 50.000000)". And if a mail wrapped the line after "tps = 50.000000 (i", it is not
 * known which kind of tps that is. */
static bool is_bracketed(const char *rest)
{
    rest += strspn(rest, " ");
    return rest[0] == ')' || (rest[0] == '(' && (rest[1] == '\0' || rest[1] == 'i'));
}

/* What a search of a line found. Without a form, `damaged` tells whether one nearly matched. */
struct sighting {
    const struct line_form *form;
    const char *start;
    struct pattern_match match;
    bool damaged;
};

static bool match_at(const char *text, const char *start, bool in_sentence, struct sighting *found)
{
    bool is_number = isdigit((unsigned char)*start);
    int letter = tolower((unsigned char)*start);
    for (const struct line_form *form = forms; form < forms + COUNT_OF(forms); form++) {
        char first = form->pattern[0];
        if (is_number ? first != '@' && first != '#' : first != letter)
            continue;
        if ((in_sentence && !is_unmistakable(form)) || is_string_literal(text, start))
            continue;
        if (!pattern_match(form->pattern, start, &found->match)) {
            found->damaged |= !in_sentence && shows_damage(form, start, found->match.first_number);
            continue;
        }
        if (form->figures[0] == FIGURE_TPS && strchr(form->pattern, '(') == NULL) {
            if (is_assignment(start, &found->match))
                return found->damaged = false;
            if (is_bracketed(found->match.rest))
                continue;
        }
        found->form = form;
        found->start = start;
        return true;
    }
    return false;
}

/* Finds the first form from `from` on. Only the first form of a line can be in the middle of a
 * sentence, since a web page may have run a whole summary together:
 *     query mode: simple number of clients: 8 number of threads: 2 */
static struct sighting find_form(const char *text, const char *from)
{
    struct sighting found = {0};
    for (const char *start = from; *start != '\0'; start++) {
        bool starts_word =
            isalnum((unsigned char)*start) && (start == text || !isalnum((unsigned char)start[-1]));
        if (starts_word &&
            match_at(text, start, from == text && follows_word(text, last_mark(text, start)),
                     &found))
            break;
    }
    return found;
}

/* Copies without spaces at either end. With `of_column`, it also drops the bar that diff -y puts
 * between its columns. */
static void copy_trimmed(char into[SAVED_LINE_MAX], const char *start, const char *end,
                         bool of_column)
{
    start += strspn(start, " ");
    while (end > start && (end[-1] == ' ' || (of_column && end[-1] == '|')))
        end--;
    size_t length = end > start ? (size_t)(end - start) : 0;
    memcpy(into, start, length);
    into[length] = '\0';
}

/* Where a form's text ends. The pattern "tps = # (including" stops early, but its text goes on to
 * the closing bracket. */
static const char *end_of_form(const struct sighting *found)
{
    const char *bracket = strchr(found->form->pattern, '(');
    const char *closing = strchr(found->match.rest, ')');
    bool is_open =
        found->form->kind == LINE_FIGURES && bracket != NULL && strchr(bracket, ')') == NULL;
    return is_open && closing != NULL ? closing + 1 : found->match.rest;
}

static void hand_over_forms(const struct saved_scanner *scanner, const char *text,
                            struct sighting found, bool terminated)
{
    unsigned char seen[COUNT_OF(forms)] = {0};
    char lead[SAVED_LINE_MAX];
    char rest[SAVED_LINE_MAX];
    for (const char *from = text; found.form != NULL;) {
        const char *end = end_of_form(&found);
        struct sighting next = find_form(text, end);
        const char *mark = last_mark(text, found.start);
        enum line_kind kind = found.form->kind;
        copy_trimmed(lead, from, found.start, from > text);
        copy_trimmed(rest, kind == LINE_ERROR ? found.start : end,
                     next.form != NULL && kind != LINE_ERROR ? next.start : end + strlen(end),
                     true);
        struct saved_line line = {
            .kind = kind,
            .figures = figures_none(),
            .era = ANY_ERA,
            .lead = lead,
            .text = rest,
            .column = seen[found.form - forms]++,
            .bulleted = mark != NULL && (*mark == '-' || *mark == '*' || (*mark & 0x80) != 0),
            .terminated = terminated || next.form != NULL,
        };
        take_figures(found.form, &found.match, &line);
        if (kind == LINE_PROGRESS)
            take_progress_fields(found.match.rest, &line);
        scanner->take(scanner->context, &line);
        if (kind == LINE_ERROR && next.form != NULL && next.form->kind == LINE_ERROR)
            break;
        from = end;
        found = next;
    }
}

bool is_source_code_name(const char *name, size_t length)
{
    static const char *const endings[] = {".c",  ".h",  ".cpp",  ".go",   ".rs",   ".java", ".js",
                                          ".py", ".pl", ".pm",   ".rb",   ".sh",   ".bash", ".awk",
                                          ".R",  ".po", ".sgml", ".diff", ".patch"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (length > strlen(endings[i]) && ends_with(name, length, endings[i]))
            return true;
    return false;
}

/* Whether a line is part of a patch to source code, which starts like "+++ b/src/pgbench.c". A diff
 * of two results looks the same, so the name of the changed file decides. */
static bool is_in_patch(struct saved_scanner *scanner, const char *text)
{
    if (text[0] == '>')
        text += strspn(text, ">") + (text[strspn(text, ">")] == ' ');
    bool names_file = starts_with(text, "+++ ") || starts_with(text, "--- ");
    if (names_file && isalpha((unsigned char)text[4]))
        scanner->in_patch = is_source_code_name(text + 4, strcspn(text + 4, " "));
    else if (text[0] != '\0' && strchr(" +-!*@\\", text[0]) == NULL)
        scanner->in_patch = false;
    return scanner->in_patch;
}

/* pgtally's own reports quote pgbench's errors, and may have been saved beside the results:
 *     a.txt, line 3: a run failed: pgbench: error: connection to server failed */
static bool is_own_message(const char *text)
{
    return strstr(text, ": a run failed: ") != NULL ||
           strstr(text, " is of a run that failed: ") != NULL ||
           strstr(text, "pgtally: error: ") != NULL;
}

static void scan_plain(struct saved_scanner *scanner, const struct line *plain)
{
    char cleaned[SAVED_LINE_MAX] = "";
    size_t length =
        length_without_cell_end(cleaned, line_clean(plain, ' ', cleaned, sizeof cleaned));
    /* A semicolon may also end a statement in the table of -r, so it is put back below. */
    bool had_semicolon = cleaned[length] == ';';
    cleaned[length] = '\0';
    if (is_in_patch(scanner, cleaned))
        return;
    /* Every form has letters, so rows of a log are dismissed quickly. */
    struct sighting found = {0};
    if (cleaned[strspn(cleaned, " 0123456789")] != '\0')
        found = find_form(cleaned, cleaned);
    if (found.form != NULL) {
        if (!is_own_message(cleaned))
            hand_over_forms(scanner, cleaned, found, plain->ended);
        return;
    }
    bool is_blank = cleaned[strspn(cleaned, " >")] == '\0';
    if (had_semicolon)
        memcpy(cleaned + length, ";", 2);
    struct saved_line line = {
        .kind = found.damaged ? LINE_DAMAGED
                : is_blank    ? LINE_BLANK
                              : LINE_OTHER,
        .figures = figures_none(),
        .era = ANY_ERA,
        .lead = "",
        .text = cleaned,
        .terminated = plain->ended,
    };
    scanner->take(scanner->context, &line);
}

/* A terminal's log has a CR wherever a line was overwritten, as by the progress of pgbench -i. */
static void scan_between_crs(struct saved_scanner *scanner, struct line line)
{
    for (const char *cr; (cr = memchr(line.text, '\r', line.length)) != NULL; line.text = cr + 1) {
        size_t length = (size_t)(cr - line.text);
        scan_plain(scanner, &(struct line){line.text, length, line.number, true});
        line.length -= length + 1;
    }
    scan_plain(scanner, &line);
}

/* Scans the strings in a line of JSON, as a CI service stores output, and tells whether it had any:
 *     {"stdout": "number of clients: 8\ntps = 510.000000\n"} */
static bool scan_json(struct saved_scanner *scanner, const char *text, size_t length)
{
    const char *end = text + length;
    while (text < end && (*text == ' ' || *text == '\t'))
        text++;
    if (text == end || (*text != '{' && *text != '[' && *text != '"') ||
        memmem(text, (size_t)(end - text), "\\n", 2) == NULL)
        return false;
    bool any = false;
    while ((text = memchr(text, '"', (size_t)(end - text))) != NULL) {
        json_error_t outcome;
        json_t *string = json_loadb(text, (size_t)(end - text),
                                    JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &outcome);
        if (string == NULL)
            break;
        const char *value = json_string_value(string);
        if (strchr(value, '\n') != NULL || strstr(value, "pgbench") != NULL) {
            struct line_walk lines = lines_in(value, strlen(value));
            for (struct line line; line_walk_next(&lines, &line);) {
                line.ended = true;
                scan_between_crs(scanner, line);
            }
            any = true;
        }
        json_decref(string);
        text += outcome.position;
    }
    return any;
}

void saved_scanner_add(struct saved_scanner *scanner, const struct line *line)
{
    scanner->in_script |=
        line->number == 1 && line->length >= 2 && memcmp(line->text, "#!", 2) == 0;
    if (!scanner->in_script && !scan_json(scanner, line->text, line->length))
        scan_between_crs(scanner, *line);
}
