#include "redact.h"

#include <ctype.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

static const char *skip_spaces(const char *c)
{
    while (isspace((unsigned char)*c))
        c++;
    return c;
}

/* Where `word` ends if it starts at `c`, in any case and percent-encoded or not; else NULL. */
static const char *skip_word(const char *c, const char *word)
{
    for (; *word != '\0'; word++) {
        int letter = (unsigned char)*c++;
        if (letter == '%' && isxdigit((unsigned char)c[0]) && isxdigit((unsigned char)c[1])) {
            letter = (int)strtol((char[]){c[0], c[1], '\0'}, NULL, 16);
            c += 2;
        }
        if (tolower(letter) != *word)
            return NULL;
    }
    return c;
}

/* Just past the "=" if the end of a secret's keyword starts at `c`; else NULL. These endings cover
 * password, sslpassword, oauth_client_secret, scram_client_key and scram_server_key. */
static const char *skip_secret_keyword(const char *c)
{
    static const char *const endings[] = {"password", "secret", "client_key", "server_key"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        const char *end = skip_word(c, endings[i]);
        if (end != NULL && *skip_spaces(end) == '=')
            return skip_spaces(end) + 1;
    }
    return NULL;
}

/* Double quotes mean nothing to libpq, but they do in the shell commands of hooks. */
static const char *skip_keyword_value(const char *c)
{
    c = skip_spaces(c);
    const char *quote = *c == '\'' || *c == '"' ? c++ : NULL;
    for (; *c != '\0' && (quote != NULL || !isspace((unsigned char)*c)); c++) {
        if (*c == '\\' && c[1] != '\0')
            c++;
        else if (quote != NULL && *c == *quote)
            quote = NULL;
    }
    return c;
}

static void mark_keyword_values(const char *text, bool *secret)
{
    const char *scheme_end = strstr(text, "://");
    const char *query = scheme_end != NULL ? strchr(scheme_end, '?') : NULL;
    for (const char *c = text; *c != '\0'; c++) {
        const char *value = skip_secret_keyword(c);
        if (value == NULL)
            continue;
        bool in_query = query != NULL && c > query;
        const char *end = in_query ? value + strcspn(value, "&") : skip_keyword_value(value);
        /* In a hook's command, the URI may have ended, and a quoted value may hold "&". */
        if ((*value == '\'' || *value == '"') && skip_keyword_value(value) > end)
            end = skip_keyword_value(value);
        memset(secret + (value - text), true, (size_t)(end - value));
    }
}

/* Whether this is a list of hosts, each with a port of digits or none. */
static bool are_hosts(const char *c, const char *end)
{
    for (; c < end; c++) {
        if (*c == '[')
            c += strcspn(c, "]");
        else if (*c == ':' && c + 1 + strspn(c + 1, "0123456789") != c + strcspn(c, ",/?"))
            return false;
    }
    return true;
}

const char *uri_user_end(const char *text)
{
    const char *scheme_end = strstr(text, "://");
    if (scheme_end == NULL)
        return NULL;
    const char *start = scheme_end + 3;
    const char *end = start + strlen(start);
    const char *query = strchrnul(start, '?');
    const char *at = memrchr(start, '@', (size_t)(query - start));
    const char *hosts = at != NULL ? at + 1 : start;
    const char *hosts_end = hosts + strcspn(hosts, "/?");
    bool is_query = *query == '?' && query[strcspn(query, "=@")] == '=' &&
                    (at != NULL || *hosts_end == '/') && are_hosts(hosts, hosts_end);
    return is_query ? at : memrchr(start, '@', (size_t)(end - start));
}

static void mark_uri_password(const char *text, bool *secret)
{
    for (const char *uri = text; (uri = strstr(uri, "://")) != NULL; uri += 3) {
        const char *at = uri_user_end(uri);
        const char *colon = at != NULL ? strchr(uri + 3, ':') : NULL;
        if (colon != NULL && colon < at)
            memset(secret + (colon + 1 - text), true, (size_t)(at - colon - 1));
    }
}

static const char *skip_spaces_and_comments(const char *c)
{
    for (;;) {
        c = skip_spaces(c);
        const char *comment_end = starts_with(c, "/*") ? strstr(c + 2, "*/") : NULL;
        if (comment_end != NULL)
            c = comment_end + 2;
        else if (starts_with(c, "--"))
            c = strchrnul(c, '\n');
        else
            return c;
    }
}

/* The content of the SQL string that starts at `c`: '...', E'...', U&'...' or $tag$...$tag$, also
 * with its quotes doubled inside another string. One that is never closed runs to the end. */
static void mark_sql_string(const char *c, bool *secret)
{
    const char *origin = c;
    bool escapes = tolower((unsigned char)*c) == 'e';
    c += strncasecmp(c, "u&", 2) == 0 ? 2 : escapes;
    const char *start = c + strspn(c, "'");
    const char *end = start;
    if (*c == '$') {
        for (start++; isalnum((unsigned char)*start) || *start == '_';)
            start++;
        if (*start++ != '$')
            return;
        end = memmem(start, strlen(start), c, (size_t)(start - c));
        end = end != NULL ? end : start + strlen(start);
    } else if (start > c && (start - c != 2 || strchr(";,) \r\n", *start) == NULL)) {
        size_t quotes = start - c == 2 ? 2 : 1;
        for (end = start = c + quotes; *end != '\0';) {
            size_t run = strspn(end, "'");
            if (run % (2 * quotes) != 0)
                break;
            bool escaped = escapes && end[0] == '\\' && end[1] != '\0';
            end += run > 0 ? run : escaped ? 2 : 1;
        }
    }
    memset(secret + (start - origin), true, (size_t)(end - start));
}

/* As in CREATE ROLE and in the options of a user mapping. */
static void mark_sql_passwords(const char *text, bool *secret)
{
    for (const char *c = text; (c = strcasestr(c, "password")) != NULL;) {
        /* In 'password' or 'my password', the quote that follows closes a string. */
        const char *word_end = c + strlen("password");
        c = skip_spaces_and_comments(word_end);
        if (c > word_end || (c[0] == '\'' && isalnum((unsigned char)c[1])))
            mark_sql_string(c, secret + (c - text));
    }
}

/* Splits the text at the separators, and calls `mark` on each piece. */
static void mark_each(const char *text, const char *separators, bool *secret,
                      void (*mark)(const char *, bool *))
{
    char *copy = xstrdup(text);
    for (char *rest = copy, *piece; (piece = strsep(&rest, separators)) != NULL;)
        mark(piece, secret + (piece - copy));
    xfree(copy);
}

/* Frees the marks. */
static char *hide_marked(const char *original, bool *secret)
{
    size_t length = strlen(original);
    struct text text = {0};
    for (size_t i = 0; i < length; i++) {
        if (!secret[i])
            text_add_char(&text, original[i]);
        else if (i == 0 || !secret[i - 1])
            text_add(&text, "***");
    }
    xfree(secret);
    return text_take(&text);
}

/* A keyword's value stops at any of `value_ends`, and a URI at any of `uri_ends`. */
static bool *mark_secrets(const char *text, const char *value_ends, const char *uri_ends)
{
    bool *secret = xcalloc(strlen(text), sizeof *secret);
    mark_each(text, value_ends, secret, mark_keyword_values);
    mark_each(text, uri_ends, secret, mark_uri_password);
    mark_sql_passwords(text, secret);
    return secret;
}

char *redact_secrets(const char *argument)
{
    return hide_marked(argument, mark_secrets(argument, "", ""));
}

char *redact_message(const char *message)
{
    return hide_marked(message, mark_secrets(message, "\n", " \t\n"));
}

char *redact_script(const char *script)
{
    return hide_marked(script, mark_secrets(script, "\n", "\n"));
}

/* A log of every statement can have gigabytes, nearly all without any of these. */
static bool may_hold_secret(const char *text)
{
    return strcasestr(text, "password") != NULL || strcasestr(text, "secret") != NULL ||
           strcasestr(text, "_key") != NULL || strstr(text, "://") != NULL;
}

char *redact_log(const char *entries, const struct words *known)
{
    static const char near[] = " at or near \"";
    if (known->count == 0 && !may_hold_secret(entries) && strstr(entries, near) == NULL)
        return xstrdup(entries);
    bool *secret = mark_secrets(entries, "\n", " \t\n");
    for (size_t i = 0; i < known->count; i++)
        for (const char *c = entries; (c = strstr(c, known->items[i])) != NULL; c++)
            memset(secret + (c - entries), true, strlen(known->items[i]));
    /* A syntax error quotes a word, and a string there may be the password. */
    for (const char *c = entries; (c = strstr(c, near)) != NULL;) {
        c += strlen(near);
        mark_sql_string(c, secret + (c - entries));
    }
    return hide_marked(entries, secret);
}

static bool matches(const char *pattern, const char *text)
{
    regex_t compiled;
    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
        abort();
    bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return found;
}

bool setting_is_secret(const char *name, const char *value)
{
    return matches(SECRET_SETTING_NAMES, name) && !matches("^(on|off|true|false)?$", value) &&
           !matches("^password_encryption$|_length$", name) &&
           !(matches("_command$", name) && matches("^[[:alnum:]/._-]+$", value));
}

char *redact_setting(const char *setting)
{
    const char *equals = strchr(setting, '=');
    if (equals == NULL)
        return redact_secrets(setting);
    char *start = xstrndup(setting, (size_t)(equals - setting));
    const char *colon = strrchr(start, ':');
    char *hidden = setting_is_secret(colon != NULL ? colon + 1 : start, equals + 1)
                       ? xformat("%s=***", start)
                       : redact_secrets(setting);
    xfree(start);
    return hidden;
}

void redact_add_argument(struct text *line, const char *argument)
{
    char *word = redact_secrets(argument);
    text_add_char(line, ' ');
    text_add_shell_word(line, word);
    xfree(word);
}

char *redact_command_line(const char *program, int count, char *const *arguments)
{
    struct text line = {0};
    text_add(&line, program);
    for (int i = 0; i < count; i++)
        redact_add_argument(&line, arguments[i]);
    return text_take(&line);
}
