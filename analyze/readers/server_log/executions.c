/* Draws a few executions of each logged statement. Each execution gets a number that looks random
 * but follows from its place and time in the log, and those with the lowest numbers are kept. So
 * all are equally likely, and the samples of several files can be joined.
 *
 * Each is turned into SQL that can be run again, if it only reads. A log's text is not
 * trusted: a value becomes one literal whatever it holds, and nothing is left that psql or a query
 * file would take for a command of its own. */
#include "analyze/readers/server_log/server_log.h"

#include <stdio.h>
#include <stdlib.h>

#define LACKS_VALUES "lack their values, or have them cut short"
#define CUT_SHORT "are cut short, or cannot be written as plain SQL"

/* The obstacles that hold for every execution of a statement. */
static const char sql_writes[] = "write or lock";
static const char sql_is_no_query[] = "are not queries";

/* INTO also finds INSERT and MERGE, and UPDATE finds FOR UPDATE. */
#define WRITING_WORDS "into update delete"
#define QUERY_STARTS "select with values table"

/* These change something, take a lock, or depend on an earlier change in their session. */
static const char writing_functions[] =
    "nextval setval currval lastval set_config setseed pg_notify pg_advisory_* pg_try_advisory_* "
    "txid_current pg_current_xact_id lo_* loread lowrite dblink* query_to_xml* pg_cancel_backend "
    "pg_terminate_backend pg_reload_conf pg_rotate_logfile pg_switch_* pg_promote pg_backup_* "
    "pg_start_backup pg_stop_backup pg_create_* pg_copy_* pg_drop_* pg_log_* pg_logical_* "
    "pg_replication_* pg_sync_* pg_wal_replay_* pg_stat_reset* pg_stat_statements_reset "
    "pg_import_* pg_restore_* pg_clear_* pg_file_* brin_* gin_clean_pending_list";

/* Gives NULL if each statement in the text is whole and only reads. `end` is set after the last
 * token that is not a semicolon. */
static const char *find_obstacle(const char *sql, const char **end)
{
    struct sql_scanner scanner = {.at = sql, .end = sql + strlen(sql)};
    struct field before = {sql, 0};
    bool is_at_start = true;
    bool has_other_command = false;
    int64_t depth = 0;
    for (*end = sql; scanner.at < scanner.end;) {
        const char *at = scanner.at;
        enum sql_token token = sql_take_token(&scanner);
        struct field word = {at, (size_t)(scanner.at - at)};
        if (token == SQL_SPACE)
            continue;
        /* Versions differ on where 1e'a' and 1a$$ end, and it is no SQL in any. */
        scanner.is_broken |= token == SQL_CONSTANT && (*scanner.at == '\'' || *scanner.at == '$');
        bool is_column = before.length == 1 && *before.text == '.';
        if ((*at == '(' && is_listed(before.text, before.length, writing_functions)) ||
            (!is_column && is_listed(word.text, word.length, WRITING_WORDS)) ||
            (field_is(word, "share") && is_listed(before.text, before.length, "for key")))
            return sql_writes;
        has_other_command |= is_at_start && *at != '(' && *at != ';' &&
                             !is_listed(word.text, word.length, QUERY_STARTS);
        is_at_start = *at == ';' || (is_at_start && *at == '(');
        depth += (*at == '(') - (*at == ')');
        *end = *at != ';' ? scanner.at : *end;
        before = token == SQL_QUOTED_NAME && word.length > 2
                     ? (struct field){at + 1, word.length - 2}
                     : word;
    }
    if (has_other_command || *end == sql)
        return sql_is_no_query;
    return scanner.is_broken || depth != 0 || ends_with(sql, (size_t)(*end - sql), "...")
               ? CUT_SHORT
               : NULL;
}

/* Passes over a value as the server logs it, with its quotes doubled, and gives it as a literal on
 * one line that means the same with any settings. NULL if it is cut short: the server ends such a
 * value with three dots. */
static char *take_literal(const char **text)
{
    if (starts_with(*text, "NULL")) {
        *text += strlen("NULL");
        return xstrdup("NULL");
    }
    if (**text != '\'')
        return NULL;
    struct text literal = {0};
    bool has_escapes = false;
    const char *at = *text + 1;
    for (text_add(&literal, "'"); *at != '\0' && (*at != '\'' || at[1] == '\''); at++) {
        has_escapes |= *at == '\\' || (unsigned char)*at < ' ';
        if (*at == '\'')
            text_add_char(&literal, *at++);
        if (*at == '\\' || *at == '\n')
            text_add(&literal, *at == '\n' ? "\\n" : "\\\\");
        else if ((unsigned char)*at < ' ')
            text_printf(&literal, "\\x%02x", (unsigned)*at);
        else
            text_add_char(&literal, *at);
    }
    bool is_whole = *at == '\'' && !ends_with(literal.data, literal.length, "...");
    char *made = is_whole ? xformat("%s%s'", has_escapes ? "E" : "", literal.data) : NULL;
    *text = at + is_whole;
    text_free(&literal);
    return made;
}

/* Reads "$1 = 'a', $2 = NULL" as far as it is whole. */
static struct words literals_of(const char *parameters)
{
    struct words literals = {0};
    for (const char *at = parameters; at != NULL;) {
        char opening[32];
        size_t length =
            (size_t)snprintf(opening, sizeof opening, "%s$%zu = ", literals.count > 0 ? ", " : "",
                             literals.count + 1);
        if (!starts_with(at, opening))
            break;
        at += length;
        char *literal = take_literal(&at);
        if (literal == NULL)
            break;
        words_add(&literals, "%s", literal);
        xfree(literal);
    }
    return literals;
}

static bool add_with_values(struct text *out, struct sql_scanner scanner, struct words literals)
{
    for (const char *start = scanner.at; scanner.at < scanner.end;) {
        const char *at = scanner.at;
        if (sql_take_token(&scanner) != SQL_PARAMETER) {
            text_add_bytes(out, at, (size_t)(scanner.at - at));
            continue;
        }
        size_t number = strtoul(at + 1, NULL, 10);
        if (number == 0 || number > literals.count)
            return false;
        /* Without a space, u&$1 would become a Unicode string. */
        text_printf(out, "%s%s%s", at > start && strchr(" \t\n([,=", at[-1]) == NULL ? " " : "",
                    literals.items[number - 1],
                    scanner.at < scanner.end && strchr(" \t\n)],:;", *scanner.at) == NULL ? " "
                                                                                          : "");
    }
    return true;
}

static bool has_separator(const char *sql)
{
    for (const char *at = sql; (at = strstr(at, NEXT_EXECUTION)) != NULL; at++)
        if (at == sql || at[-1] == '\n')
            return true;
    return false;
}

/* The SQL with its values in it, ending in a semicolon and a line end. `parameters` is as the
 * server logs them, "$1 = 'a', $2 = NULL", or NULL. Gives NULL unless it is whole and only reads,
 * and then `obstacle` says why, as in struct entry. */
static char *sql_make_runnable(const char *sql, const char *parameters, bool is_cut,
                               const char **obstacle)
{
    const char *end;
    *obstacle = find_obstacle(sql, &end);
    if (*obstacle == NULL && (is_cut || has_separator(sql)))
        *obstacle = CUT_SHORT;
    if (*obstacle != NULL)
        return NULL;
    struct words literals = literals_of(parameters);
    struct text out = {0};
    bool has_values = add_with_values(&out, (struct sql_scanner){.at = sql, .end = end}, literals);
    text_add(&out, ";\n");
    /* A string on the next line would continue a literal, so the result is checked too. */
    *obstacle = has_values ? find_obstacle(out.data, &end) : LACKS_VALUES;
    words_free(&literals);
    if (*obstacle == NULL)
        return text_take(&out);
    text_free(&out);
    return NULL;
}

struct execution_draft {
    uint64_t draw;
    char *sql;
    char *parameters; /* NULL until they come */
    bool is_cut;
};

struct statement_sample {
    struct execution items[SAMPLED_EXECUTIONS]; /* lowest draw first */
    size_t count;
    const char *obstacle;
};

struct execution_samples {
    bool has_tabs;
    uint64_t seen;
    struct statement_sample statements[MAX_ROW_SCRIPTS];
};

struct execution_samples *executions_new(enum log_destination destination)
{
    struct execution_samples *samples = xcalloc(1, sizeof *samples);
    samples->has_tabs = destination == DESTINATION_STDERR;
    return samples;
}

void executions_free(struct execution_samples *samples)
{
    for (size_t number = 0; samples != NULL && number < MAX_ROW_SCRIPTS; number++)
        for (size_t i = 0; i < samples->statements[number].count; i++)
            xfree(samples->statements[number].items[i].sql);
    xfree(samples);
}

/* In stderr, the server puts a tab after each line end within a message. */
static char *as_sent(const struct execution_samples *samples, struct log_text text)
{
    char *copy = xcalloc(log_text_length(text) + 1, 1);
    char *out = copy;
    for (const char *at = text.at; at < text.end; at++)
        if (!samples->has_tabs || *at != '\t' || at == text.at || at[-1] != '\n')
            *out++ = *at;
    return copy;
}

static uint64_t scrambled(uint64_t bits)
{
    for (int round = 0; round < 3; round++)
        bits = (bits ^ bits >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return bits;
}

static bool would_keep(const struct statement_sample *sample, uint64_t draw)
{
    return sample->obstacle != sql_writes && sample->obstacle != sql_is_no_query &&
           (sample->count < SAMPLED_EXECUTIONS || draw < sample->items[sample->count - 1].draw);
}

struct execution_draft *executions_draw(struct execution_samples *samples, uint16_t number,
                                        int64_t time_us, struct log_text sql, bool is_cut)
{
    uint64_t draw = scrambled(scrambled(++samples->seen) + (uint64_t)time_us);
    if (number == UNNAMED_STATEMENTS || !would_keep(&samples->statements[number], draw))
        return NULL;
    struct execution_draft *draft = xcalloc(1, sizeof *draft);
    is_cut |= memchr(sql.at, '\0', log_text_length(sql)) != NULL;
    *draft = (struct execution_draft){draw, as_sent(samples, sql), NULL, is_cut};
    return draft;
}

void executions_bind(const struct execution_samples *samples, struct execution_draft *draft,
                     struct log_text parameters, bool is_cut)
{
    if (draft == NULL || draft->parameters != NULL || is_cut)
        return;
    draft->parameters = as_sent(samples, parameters);
}

void executions_keep(struct execution_samples *samples, const struct execution_draft *draft,
                     const struct row *row)
{
    struct statement_sample *sample = &samples->statements[row->script];
    if (!would_keep(sample, draft->draw))
        return;
    char *sql = sql_make_runnable(draft->sql, draft->parameters, draft->is_cut, &sample->obstacle);
    if (sql == NULL)
        return;
    if (sample->count == SAMPLED_EXECUTIONS)
        xfree(sample->items[--sample->count].sql);
    size_t place = sample->count++;
    for (; place > 0 && sample->items[place - 1].draw > draft->draw; place--)
        sample->items[place] = sample->items[place - 1];
    sample->items[place] = (struct execution){draft->draw, row->end_us, sql};
}

void execution_draft_free(struct execution_draft *draft)
{
    if (draft == NULL)
        return;
    xfree(draft->sql);
    xfree(draft->parameters);
    xfree(draft);
}

void executions_finish(const struct execution_samples *samples, const struct scope *scope,
                       struct run *run)
{
    struct breakdown *statements = &run->breakdowns[BY_LOGGED_STATEMENT];
    for (size_t i = 0; i < statements->count; i++) {
        struct entry *entry = &statements->items[i];
        const struct statement_sample *sample = &samples->statements[entry->script];
        entry->obstacle = sample->obstacle;
        for (size_t j = 0; j < sample->count; j++) {
            struct execution execution = sample->items[j];
            /* The run's start, and so the window's end, may have turned out earlier. */
            if (execution.end_us - run->coverage.start_unix_us >= scope->to_us)
                continue;
            execution.sql = xstrdup(execution.sql);
            *APPEND(entry->executions, entry->execution_count) = execution;
        }
    }
}
