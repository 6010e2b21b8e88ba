/* Sorts a file's lines into summaries and series of -P lines. */

#include "analyze/readers/saved/saved.h"
#include "analyze/readers/parsing.h"
#include "redact.h"

#define MAX_RUNS 10000
#define MAX_SCRIPTS 1000
#define MAX_STATEMENTS 1000
#define MAX_REPORTS 5000000
#define MAX_DAMAGE_WARNINGS 10
#define MAX_SPEAKERS 256 /* at a time */
#define MAX_WRAPPED_LINES 3

/* A lane is one of several outputs that share the same lines. Columns side by side are lanes 0, 1
 * and so on; this one is the second version in a diff. */
#define OTHER_VERSION (-1)

enum summary_part {
    PART_TOTALS,
    PART_SCRIPT,
    PART_IGNORED,
};

/* The table of -r. */
struct saved_statements {
    int lines_left;     /* until it is taken to have ended; 0 outside one */
    int count_columns;  /* failures and retries */
    size_t lead_length; /* of its heading */
};

/* One program whose lines the file holds. Those of several may be mixed, each behind its name:
 *     load-1 | number of clients: 8
 *     load-2 | number of clients: 16 */
struct speaker {
    const char *name;
    int lane;
    size_t summary; /* the one being read */
    size_t previous_summary;
    size_t series;  /* its last series of -P lines */
    size_t command; /* its own, if it showed one */
    enum summary_part part;
    struct saved_statements table;
    int last_report_figures;      /* how many the last -P line had */
    int untimed_summaries;        /* since the last command or `time` */
    bool summary_begun;           /* it has more than its banner */
    bool run_started;             /* a command or banner came since the summary before it */
    bool series_open;             /* the next -P line may continue the last series */
    bool after_other_text;        /* since its last line with figures */
    bool client_aborted;          /* in the run whose summary is still to come */
    struct printed_failure error; /* no result has followed it yet */
};

struct saved_reader {
    struct printed_file file;
    struct saved_scanner scanner;
    struct speaker *speakers;
    size_t speaker_count;
    size_t next_to_retire;
    size_t current;      /* the speaker of lines that have no name */
    bool last_was_named; /* the last of pgbench's lines had a name */
    char first_mark;     /* the first mark of a diff: '-', '<' or '+' */
    struct mail_outline outline;
    size_t command;       /* applies until the next, as a loop shows it only once */
    int64_t command_line; /* that command's last line; the next may continue it */
    int64_t line_number;
    size_t run_count;
    size_t report_count;
    int damaged_lines;
};

static struct printed_summary *summary_of(struct saved_reader *reader,
                                          const struct speaker *speaker)
{
    return &reader->file.summaries[speaker->summary];
}

static void open_summary(struct saved_reader *reader, struct speaker *speaker)
{
    *APPEND(reader->file.summaries, reader->file.summary_count) = (struct printed_summary){
        .line_number = reader->line_number,
        .era = ANY_ERA,
        .figures = figures_none(),
        .command = NO_INDEX,
        .other_version = NO_INDEX,
        .own = own_lines_none(),
    };
    speaker->previous_summary = speaker->summary;
    speaker->summary = reader->file.summary_count - 1;
    speaker->summary_begun = speaker->run_started = false;
    speaker->part = PART_TOTALS;
    speaker->table.lines_left = 0;
}

/* Call it for a line that precedes a run's figures. It ends the summary before, if there is one. */
static void end_summary(struct saved_reader *reader, struct speaker *speaker)
{
    if (speaker->summary_begun)
        open_summary(reader, speaker);
}

static void record_failure(struct saved_reader *reader, struct speaker *speaker)
{
    if (speaker->error.text != NULL)
        *APPEND(reader->file.failures, reader->file.failure_count) = speaker->error;
    speaker->error.text = NULL;
}

static struct speaker *find_speaker(struct saved_reader *reader, const char *name, size_t length,
                                    int lane)
{
    for (size_t i = reader->speaker_count; i-- > 0;) {
        struct speaker *speaker = &reader->speakers[i];
        if (speaker->lane == lane && strncmp(speaker->name, name, length) == 0 &&
            speaker->name[length] == '\0')
            return speaker;
    }
    return NULL;
}

/* Adding may move the other speakers. The output of grep can name any number of files, one after
 * another, so beyond the limit the new speaker replaces the oldest. */
static struct speaker *add_speaker(struct saved_reader *reader, const char *name, size_t length,
                                   int lane)
{
    struct speaker *speaker;
    if (reader->speaker_count < MAX_SPEAKERS) {
        speaker = APPEND(reader->speakers, reader->speaker_count);
    } else {
        speaker = &reader->speakers[reader->next_to_retire++ % MAX_SPEAKERS];
        record_failure(reader, speaker);
    }
    *speaker = (struct speaker){.name = xstrndup(name, length),
                                .lane = lane,
                                .summary = NO_INDEX,
                                .series = NO_INDEX,
                                .command = NO_INDEX};
    open_summary(reader, speaker);
    return speaker;
}

/* Finds or adds the speaker with this name. If the line before had no name, a new name is taken to
 * be a label within the same program's output, and not a second program:
 *
 *     number of clients: 8
 *     patched: tps = 510.000000 */
static struct speaker *speaker_named(struct saved_reader *reader, const char *name, size_t length)
{
    struct speaker *speaker = find_speaker(reader, name, length, 0);
    if (speaker == NULL && !reader->last_was_named) {
        speaker = &reader->speakers[reader->current];
        speaker->name = xstrndup(name, length);
    } else if (speaker == NULL) {
        speaker = add_speaker(reader, name, length, 0);
    }
    reader->current = (size_t)(speaker - reader->speakers);
    return speaker;
}

/* The version of a diff that a line belongs to: '-' for "-tps = ..." or "< tps = ...", '+' for
 * "+tps = ...", and 0 for both. ">" means '+' only after a "<", since it also quotes mail. In a
 * script's block, a dash is pgbench's own bullet. */
static char mark_of(struct saved_reader *reader, const struct saved_line *line)
{
    const char *lead = line->lead;
    if (reader->first_mark == '<' && strcmp(lead, ">") == 0)
        return '+';
    lead += strspn(lead, " >");
    bool is_bullet =
        strcmp(lead, "-") == 0 && reader->speakers[reader->current].part != PART_TOTALS;
    if (*lead == '\0' || strchr("-<+", *lead) == NULL || is_bullet ||
        lead[1 + strspn(lead + 1, " -")] != '\0')
        return 0;
    if (reader->first_mark == 0)
        reader->first_mark = *lead;
    return *lead == '+' ? '+' : '-';
}

static struct speaker *speaker_of(struct saved_reader *reader, const struct saved_line *line,
                                  char mark)
{
    size_t length;
    const char *name = mail_speaker(line->lead, &length);
    struct speaker *speaker =
        length > 0 ? speaker_named(reader, name, length) : &reader->speakers[reader->current];
    reader->last_was_named = length > 0;
    bool is_other_version = mark != 0 && (mark == '+') != (reader->first_mark == '+');
    int lane = is_other_version ? OTHER_VERSION : length > 0 ? 0 : line->column;
    if (lane == 0)
        return speaker;
    struct speaker *beside = find_speaker(reader, speaker->name, strlen(speaker->name), lane);
    return beside != NULL ? beside
                          : add_speaker(reader, speaker->name, strlen(speaker->name), lane);
}

static size_t command_of(const struct saved_reader *reader, const struct speaker *speaker)
{
    return speaker->command != NO_INDEX ? speaker->command : reader->command;
}

/* A summary starts with "transaction type:" and ends with its tps. A paste may lack both, so a
 * figure that comes a second time also starts another. */
static bool opens_another_summary(const struct printed_summary *summary,
                                  const struct saved_line *line)
{
    const double *had = summary->figures.of;
    if (line->kind == LINE_TYPE)
        return true;
    /* Up to 13, there are two lines of tps. */
    if (!isnan(line->figures.of[FIGURE_TPS_EXCLUDING]) && !isnan(had[FIGURE_TPS_INCLUDING]))
        return !isnan(had[FIGURE_TPS_EXCLUDING]);
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        if (!isnan(line->figures.of[figure]) && !isnan(had[figure]))
            return true;
    return figures_have_tps(&summary->figures);
}

/* Copies the figures that were printed, and returns a mask with a bit for each of them. */
static uint64_t add_figures(struct figures *into, const struct figures *from)
{
    uint64_t added = 0;
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        if (!isnan(from->of[figure])) {
            into->of[figure] = from->of[figure];
            added |= UINT64_C(1) << figure;
        }
    }
    return added;
}

static void begin_summary(struct saved_reader *reader, struct speaker *speaker)
{
    struct printed_summary *summary = summary_of(reader, speaker);
    summary->line_number = reader->line_number;
    summary->command = command_of(reader, speaker);
    summary->headings = reader->outline.headings;
    summary->column = speaker->lane > 0 ? speaker->lane : 0;
    summary->aborted = speaker->client_aborted;
    if (speaker->lane == OTHER_VERSION)
        summary->other_version = reader->speakers[reader->current].summary;
    speaker->summary_begun = true;
    speaker->untimed_summaries++;
    reader->run_count++;
}

static void take_totals_line(struct saved_reader *reader, struct speaker *speaker,
                             const struct saved_line *line, char mark)
{
    if (opens_another_summary(summary_of(reader, speaker), line))
        end_summary(reader, speaker);
    mail_outline_add_result(&reader->outline, line->lead,
                            line->kind == LINE_FIGURES ? line->text : "");
    if (!speaker->summary_begun)
        begin_summary(reader, speaker);
    struct printed_summary *summary = summary_of(reader, speaker);
    speaker->series_open = speaker->client_aborted = false;
    summary->era = era_narrowed(summary->era, line->era);
    uint64_t added = add_figures(&summary->figures, &line->figures);
    if (mark != 0) {
        summary->mark = mark;
        summary->marked_figures |= added;
    }
    if (line->kind == LINE_TYPE)
        summary->type = xstrdup(line->text);
    if (line->kind == LINE_PROTOCOL)
        summary->protocol = xstrdup(line->text);
}

static void take_figures(struct saved_reader *reader, struct speaker *speaker,
                         const struct saved_line *line, char mark)
{
    struct printed_summary *summary = summary_of(reader, speaker);
    /* In a diff, the line that opens a script's block may be the first version's alone. */
    bool of_script = line->bulleted && reader->speakers[reader->current].part != PART_TOTALS;
    if (of_script && speaker->part == PART_SCRIPT)
        add_figures(&summary->scripts[summary->script_count - 1].figures, &line->figures);
    else if (!of_script && isnan(line->figures.of[FIGURE_SCRIPT_COUNT]))
        take_totals_line(reader, speaker, line, mark);
}

static void open_block(struct saved_reader *reader, struct speaker *speaker,
                       const struct saved_line *line)
{
    struct printed_summary *summary = summary_of(reader, speaker);
    summary->era = era_narrowed(summary->era, line->era);
    speaker->part = PART_IGNORED;
    if (line->kind == LINE_SCRIPT && speaker->summary_begun &&
        summary->script_count < MAX_SCRIPTS) {
        *APPEND(summary->scripts, summary->script_count) =
            (struct printed_script){xstrdup(line->text), line->figures};
        speaker->part = PART_SCRIPT;
    }
}

/* Takes a row of the table of -r, and tells whether the text is one. A row has a mean, any counts
 * that the heading names, and the statement. It may have the same prefix as the heading:
 *
 *     load-1 | statement latencies in milliseconds and failures:
 *     load-1 |          0.250           0  END; */
static bool take_statement(struct printed_summary *summary, const struct speaker *speaker,
                           const char *text)
{
    const char *first = text + strspn(text, " >");
    for (const char *word = first;
         *word != '\0' && (size_t)(word - first) <= speaker->table.lead_length + 16;
         word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");
        size_t whole = strspn(word, "0123456789");
        struct pattern_match match;
        const char *const rows[] = {"# ", "# @ ", "# @ @ "};
        if (whole > 0 && word[whole] == '.' && whole + 4 <= length &&
            pattern_match(rows[speaker->table.count_columns], word, &match) &&
            match.rest[-1] == ' ' && summary->statement_count < MAX_STATEMENTS) {
            double script =
                speaker->part == PART_SCRIPT
                    ? summary->scripts[summary->script_count - 1].figures.of[FIGURE_SCRIPT]
                    : 1;
            struct entry statement = {
                .script = (int)fmin(fmax(script - 1, 0), UINT16_MAX),
                .line = UNKNOWN,
                .name = redact_script(match.rest),
                .count = UNKNOWN,
                .latency = distribution_unknown(),
            };
            statement.latency.mean_us = match.numbers[0] * 1000;
            *APPEND(summary->statements, summary->statement_count) = statement;
            return true;
        }
        word += length;
        if ((size_t)(word - first) > speaker->table.lead_length)
            break;
    }
    return false;
}

static int count_figures(const struct figures *figures)
{
    int count = 0;
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        count += !isnan(figures->of[figure]);
    return count;
}

static void take_progress(struct saved_reader *reader, struct speaker *speaker,
                          const struct saved_line *line)
{
    struct printed_file *file = &reader->file;
    end_summary(reader, speaker);
    if (!speaker->series_open ||
        !printed_progress_add(&file->series[speaker->series], line, speaker->after_other_text)) {
        bool is_first = speaker->series == NO_INDEX ||
                        file->series[speaker->series].summary_after != speaker->summary;
        if (!is_first)
            file->series[speaker->series].is_last = false;
        speaker->series = file->series_count;
        *APPEND(file->series, file->series_count) = (struct printed_progress){
            .line_number = reader->line_number,
            .era = ANY_ERA,
            .summary_before = speaker->previous_summary,
            .summary_after = speaker->summary,
            .is_first = is_first,
            .is_last = true,
            .command = command_of(reader, speaker),
            .headings = reader->outline.headings,
            .after_start = speaker->run_started,
        };
        printed_progress_add(&file->series[speaker->series], line, false);
        reader->outline.fresh = false;
    }
    reader->report_count++;
    speaker->last_report_figures = count_figures(&line->figures);
    speaker->series_open = true;
}

/* The warnings of the run that the speaker is printing. */
static struct warnings *warnings_of(struct saved_reader *reader, const struct speaker *speaker)
{
    return speaker->series_open ? &reader->file.series[speaker->series].warnings
                                : &summary_of(reader, speaker)->warnings;
}

/* Call it for a command, a banner or a vacuum. If the run before was killed, it printed no summary,
 * and its banner and -P lines must not be taken for this run's. */
static void start_run(struct saved_reader *reader, struct speaker *speaker, bool other_was_killed)
{
    record_failure(reader, speaker);
    if (other_was_killed)
        open_summary(reader, speaker);
    end_summary(reader, speaker);
    speaker->series_open = false;
    speaker->run_started = true;
}

/* Takes the command in the text, and tells whether there is one. "load-1 | + pgbench -c 8" applies
 * only to that speaker, and a command without a name applies to all. */
static bool take_command(struct saved_reader *reader, const char *text)
{
    struct saved_command command;
    if (!saved_command_find(text, &command))
        return false;
    size_t length;
    const char *name = mail_speaker(text, &length);
    bool is_own = length > 0 && name[length + strspn(name + length, " ")] == '|';
    struct speaker *speaker =
        is_own ? speaker_named(reader, name, length) : &reader->speakers[reader->current];
    reader->last_was_named = is_own;
    start_run(reader, speaker, summary_of(reader, speaker)->banner != NULL || speaker->series_open);
    speaker->client_aborted = false;
    speaker->untimed_summaries = 0;
    speaker->command = is_own ? reader->file.command_count : NO_INDEX;
    if (!is_own)
        reader->command = reader->file.command_count;
    *APPEND(reader->file.commands, reader->file.command_count) = command;
    reader->command_line = reader->line_number;
    mail_outline_add_command(&reader->outline, text, command.in_sentence);
    return true;
}

static void take_other_line(struct saved_reader *reader, const struct saved_line *line)
{
    struct printed_file *file = &reader->file;
    if (file->command_count > 0 && reader->command_line == reader->line_number - 1 &&
        saved_command_continue(&file->commands[file->command_count - 1], line->text)) {
        reader->command_line++;
        return;
    }
    size_t length;
    const char *name = mail_speaker(line->text, &length);
    struct speaker *speaker = length > 0 ? find_speaker(reader, name, length, 0) : NULL;
    if (speaker == NULL)
        speaker = &reader->speakers[reader->current];
    if (speaker->table.lines_left > 0 &&
        take_statement(summary_of(reader, speaker), speaker, line->text)) {
        speaker->table.lines_left = MAX_WRAPPED_LINES + 1;
        speaker->after_other_text = false;
        return;
    }
    speaker->table.lines_left -= speaker->table.lines_left > 0;
    if (take_command(reader, line->text))
        return;
    own_lines_take(&summary_of(reader, speaker)->own, line->text);
    mail_outline_add_line(&reader->outline, line->text);
    speaker->after_other_text = true;
}

/* Takes a line that the shell's `time` printed, such as "user 0m1.250s". It is of pgbench only if
 * it comes right below a summary. */
static void take_times(struct saved_reader *reader, struct speaker *speaker,
                       const struct saved_line *line)
{
    struct printed_summary *summary = summary_of(reader, speaker);
    if (!speaker->summary_begun || speaker->after_other_text) {
        speaker->after_other_text = true;
        return;
    }
    add_figures(&summary->figures, &line->figures);
    summary->timed_alone |= speaker->untimed_summaries == 1;
    speaker->untimed_summaries = 0;
}

static void take_trouble(struct saved_reader *reader, struct speaker *speaker,
                         const struct saved_line *line)
{
    if (line->kind != LINE_ERROR)
        speaker->error.text = NULL;
    else if (speaker->error.text == NULL && !speaker->client_aborted && !speaker->series_open)
        speaker->error = (struct printed_failure){reader->line_number, redact_message(line->text)};
    /* Standard error can overtake buffered output, or be appended to it. */
    if (line->kind == LINE_RUN_ABORTED && speaker->summary_begun && !speaker->client_aborted)
        summary_of(reader, speaker)->aborted = true;
    else if (line->kind == LINE_RUN_ABORTED || line->kind == LINE_CLIENT_ABORTED)
        speaker->client_aborted = true;
}

static void take_own_line(struct saved_reader *reader, struct speaker *speaker,
                          const struct saved_line *line, char mark)
{
    switch (line->kind) {
    case LINE_BANNER:
        start_run(reader, speaker, summary_of(reader, speaker)->banner != NULL);
        summary_of(reader, speaker)->banner = xstrdup(line->text);
        return;
    case LINE_VACUUM:
        start_run(reader, speaker, false);
        return;
    case LINE_TIMES:
        take_times(reader, speaker, line);
        return;
    case LINE_PROGRESS:
        take_progress(reader, speaker, line);
        break;
    case LINE_TYPE:
    case LINE_PROTOCOL:
        take_totals_line(reader, speaker, line, mark);
        break;
    case LINE_FIGURES:
        take_figures(reader, speaker, line, mark);
        break;
    case LINE_SCRIPT:
    case LINE_ONLY_SCRIPT:
        open_block(reader, speaker, line);
        break;
    case LINE_STATEMENTS:
        speaker->table = (struct saved_statements){
            speaker->summary_begun ? MAX_WRAPPED_LINES : 0,
            (strstr(line->text, "failures") != NULL) + (strstr(line->text, "retries") != NULL),
            strlen(line->lead),
        };
        break;
    default:
        take_trouble(reader, speaker, line);
        return;
    }
    speaker->error.text = NULL;
    speaker->after_other_text = false;
}

/* Whether a last line that has no line end may be incomplete. A -P line can rightly end after any
 * of its fields, so it is whole only if it has as many as the one before it. */
static bool may_be_cut(const struct speaker *speaker, const struct saved_line *line)
{
    if (line->kind == LINE_TIMES)
        return false;
    if (line->maybe_cut || line->kind != LINE_PROGRESS)
        return line->maybe_cut || line->kind == LINE_DAMAGED;
    return !speaker->series_open || count_figures(&line->figures) < speaker->last_report_figures;
}

static bool ends_in_word(const char *text)
{
    size_t length = strlen(text);
    return length > 0 && strchr("0123456789.", text[length - 1]) == NULL;
}

static void take_line(void *context, const struct saved_line *line)
{
    struct saved_reader *reader = context;
    if (line->kind == LINE_BLANK)
        return;
    if (line->kind == LINE_OTHER) {
        if (line->terminated || ends_in_word(line->text))
            take_other_line(reader, line);
        return;
    }
    /* A command may stand before a result on its line, and is then no prefix of it. */
    struct saved_line alone = *line;
    if (line->kind != LINE_TIMES && take_command(reader, line->lead))
        alone.lead = "";
    char mark = mark_of(reader, &alone);
    struct speaker *speaker = speaker_of(reader, &alone, mark);
    if (!line->terminated && may_be_cut(speaker, line)) {
        warnings_add(warnings_of(reader, speaker), WARNING_TRUNCATED, TORN_LINE,
                     reader->file.source, reader->line_number);
    } else if (line->kind == LINE_DAMAGED) {
        if (reader->damaged_lines++ < MAX_DAMAGE_WARNINGS)
            warnings_add(warnings_of(reader, speaker), WARNING_DAMAGED,
                         "%s, line %" PRId64 ": left out, since its figures cannot be read",
                         reader->file.source, reader->line_number);
        speaker->after_other_text = true;
    } else {
        take_own_line(reader, speaker, &alone, mark);
    }
}

static bool scan_line(void *context, const struct line *line, struct error *error)
{
    struct saved_reader *reader = context;
    const struct printed_file *file = &reader->file;
    reader->line_number++;
    saved_scanner_add(&reader->scanner, line);
    size_t starts = file->summary_count + file->command_count + file->failure_count;
    if (reader->run_count > MAX_RUNS || file->series_count > MAX_RUNS ||
        starts > (size_t)10 * MAX_RUNS || reader->report_count > MAX_REPORTS)
        return FAIL(error,
                    "%s, line %" PRId64
                    ": a file may hold at most %d runs and %d -P lines; split it",
                    file->source, reader->line_number, MAX_RUNS, MAX_REPORTS);
    return true;
}

/* Such files come by the thousand, and what is read of one is larger than its run. */
static void free_reader(struct saved_reader *reader)
{
    for (size_t i = 0; i < reader->file.command_count; i++) {
        pairs_free(&reader->file.commands[i].given);
        pairs_free(&reader->file.commands[i].defaults);
    }
    xfree(reader->file.commands);
    xfree(reader->file.summaries);
    xfree(reader->file.series);
    xfree(reader->speakers);
}

/* If the run has logs, those answer --from, --to and --script, and the summary is read whole. */
static bool read_saved_output(const struct read_request *request, struct runs *runs,
                              struct error *error)
{
    struct saved_reader reader = {.file.source = request->files[request->count - 1]->path,
                                  .scanner = {.take = take_line, .context = &reader},
                                  .command = NO_INDEX};
    add_speaker(&reader, "", 0, 0);
    const char *cut = NULL;
    for (size_t i = 0; i < request->count; i++)
        if (!lines_feed(request->files[i], scan_line, &reader, &cut, error))
            return false;
    for (size_t i = 0; i < reader.speaker_count; i++)
        record_failure(&reader, &reader.speakers[i]);
    if (!printed_file_report(&reader.file,
                             request->has_logs ? &INPUT_OPTIONS_DEFAULT : request->options, runs,
                             error))
        return false;
    /* Only the last run can have suffered from a cut. */
    reader_note_cut(runs, runs->count - 1, cut);
    free_reader(&reader);
    return true;
}

const struct reader saved_output_reader = {
    .name = "saved pgbench output",
    .kind = {.name = "pgbench-output",
             .title = "saved output",
             .detail = 5,
             .is_of_pgbench = true,
             .counts_seconds = true},
    .role = ROLE_OUTPUT,
    .sniff = saved_output_sniff,
    .read = read_saved_output,
};
