/* Finds where an SQL command ends, which depends on SQL's quotes and comments and not on the values
 * of variables. */
#include "runner/script/expression.h"

/* How far a statement's first words match CREATE [OR REPLACE] FUNCTION or PROCEDURE. */
enum opening {
    OPENING_NOTHING,
    OPENING_CREATE,
    OPENING_CREATE_OR,
    OPENING_CREATE_OR_REPLACE,
    OPENING_ROUTINE,
    OPENING_OTHER,
};

/* What keeps a semicolon from ending the command. */
struct nesting {
    size_t parentheses;
    size_t blocks; /* a routine's BEGIN ATOMIC, and each CASE inside that */
    enum opening opening;
};

static const char *skip_line_comment(const char *at)
{
    return at + strcspn(at, "\r\n");
}

const char *sql_skip_filler(const char *at)
{
    while (char_is_space(*at) || starts_with(at, "--"))
        at = char_is_space(*at) ? at + 1 : skip_line_comment(at);
    return at;
}

/* Each of these takes the start of its kind of text. What is never closed runs to the end of the
 * script, and the server will say so. */

static const char *skip_block_comment(const char *at)
{
    size_t depth = 0;
    do {
        bool opens = starts_with(at, "/*");
        bool closes = starts_with(at, "*/");
        depth = depth + opens - closes;
        at += opens || closes ? 2 : 1;
    } while (depth > 0 && *at != '\0');
    return at;
}

const char *sql_skip_comments(const char *at)
{
    for (at = sql_skip_filler(at); starts_with(at, "/*");)
        at = sql_skip_filler(skip_block_comment(at));
    return at;
}

bool sql_opens_with(const char *sql, const char *const *keywords)
{
    sql = sql_skip_comments(sql);
    struct substring word = {sql, (size_t)(source_skip_name(sql) - sql)};
    while (*keywords != NULL && !substring_is(word, *keywords))
        keywords++;
    return *keywords != NULL;
}

/* A doubled quote needs no care: it reads as one string's end and another's start. */
static const char *skip_quoted(const char *at)
{
    const char *end = strchrnul(at + 1, *at);
    return *end == '\0' ? end : end + 1;
}

/* E'...' goes on after a doubled quote, or after quotes that have only a line break between. */
static const char *skip_escape_string(const char *at)
{
    for (at += 2; *at != '\0'; at++) {
        if (*at == '\\' && at[1] != '\0') {
            at++;
        } else if (*at == '\'') {
            const char *end = at + 1;
            at = sql_skip_filler(end);
            if (*at != '\'' || (at > end && end + strcspn(end, "\r\n'") >= at))
                return end;
        }
    }
    return at;
}

static const char *skip_dollar(const char *at)
{
    const char *tag_end = char_starts_name(at[1]) ? source_skip_name(at + 1) : at + 1;
    if (*tag_end != '$')
        return at + 1;
    size_t length = (size_t)(tag_end + 1 - at);
    const char *next = strchrnul(at + length, '$');
    while (*next != '\0' && strncmp(next, at, length) != 0)
        next = strchrnul(next + 1, '$');
    return *next == '\0' ? next : next + length;
}

static enum opening opening_after(enum opening opening, struct substring word)
{
    bool names_routine = substring_is(word, "function") || substring_is(word, "procedure");
    if (opening == OPENING_NOTHING && substring_is(word, "create"))
        return OPENING_CREATE;
    if (opening == OPENING_CREATE && substring_is(word, "or"))
        return OPENING_CREATE_OR;
    if (opening == OPENING_CREATE_OR && substring_is(word, "replace"))
        return OPENING_CREATE_OR_REPLACE;
    if ((opening == OPENING_CREATE || opening == OPENING_CREATE_OR_REPLACE) && names_routine)
        return OPENING_ROUTINE;
    return OPENING_OTHER;
}

static const char *skip_word(const char *at, struct nesting *nesting)
{
    const char *end = source_skip_name(at);
    while (*end == '$')
        end = source_skip_name(end + 1);
    struct substring word = {at, (size_t)(end - at)};
    if (nesting->opening != OPENING_ROUTINE) {
        nesting->opening = opening_after(nesting->opening, word);
    } else if (nesting->parentheses == 0) {
        if (substring_is(word, "begin") || (nesting->blocks > 0 && substring_is(word, "case")))
            nesting->blocks++;
        else if (nesting->blocks > 0 && substring_is(word, "end"))
            nesting->blocks--;
    }
    return end;
}

static const char *skip_token(const char *at, struct nesting *nesting)
{
    if (starts_with(at, "--"))
        return skip_line_comment(at);
    if (starts_with(at, "/*"))
        return skip_block_comment(at);
    if (starts_with(at, "e'") || starts_with(at, "E'"))
        return skip_escape_string(at);
    if (*at == '\'' || *at == '"')
        return skip_quoted(at);
    if (*at == '$')
        return skip_dollar(at);
    /* A variable named :end is not the keyword. */
    if (*at == ':')
        return at[1] == ':' ? at + 2 : source_skip_name(at + 1);
    if (char_starts_name(*at))
        return skip_word(at, nesting);
    if (*at == '(')
        nesting->parentheses++;
    else if (*at == ')' && nesting->parentheses > 0)
        nesting->parentheses--;
    return at + 1;
}

const char *sql_split_command(const char *at, struct text *sql)
{
    struct nesting nesting = {0};
    while (*at != '\0') {
        bool escaped = *at == '\\';
        if (escaped && at[1] != ';' && at[1] != ':')
            break;
        const char *start = at + escaped;
        at = escaped ? at + 2 : skip_token(at, &nesting);
        text_add_bytes(sql, start, (size_t)(at - start));
        if (*start == ';' && nesting.parentheses == 0 && nesting.blocks == 0) {
            if (!escaped)
                break;
            nesting.opening = OPENING_NOTHING;
        }
    }
    return at;
}

bool sql_is_next_execution(const char *text, const char *at)
{
    return (at == text || at[-1] == '\n') && starts_with(at, NEXT_EXECUTION) &&
           skip_line_comment(at) == at + strlen(NEXT_EXECUTION);
}

const char *sql_statement_end(const char *text, const char *at)
{
    struct nesting nesting = {0};
    while (*at != '\0' && !sql_is_next_execution(text, at)) {
        if (*at == ';' && nesting.parentheses == 0 && nesting.blocks == 0)
            return at + 1;
        at = skip_token(at, &nesting);
    }
    return at;
}
