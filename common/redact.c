#include "redact.h"

#include <ctype.h>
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
        memset(secret + (value - text), true, (size_t)(end - value));
    }
}

/* The last "@" ends the user part, since people forget to encode "@" and "/" in passwords. */
static void mark_uri_password(const char *text, bool *secret)
{
    const char *scheme_end = strstr(text, "://");
    const char *colon = scheme_end != NULL ? strchr(scheme_end + 3, ':') : NULL;
    const char *at = colon != NULL ? strrchr(colon, '@') : NULL;
    if (at != NULL)
        memset(secret + (colon + 1 - text), true, (size_t)(at - colon - 1));
}

/* Lets `mark` see each stretch between separators as a string of its own. */
static void mark_each(const char *text, const char *separators, bool *secret,
                      void (*mark)(const char *, bool *))
{
    char *copy = xstrdup(text);
    for (char *rest = copy, *piece; (piece = strsep(&rest, separators)) != NULL;)
        mark(piece, secret + (piece - copy));
    free(copy);
}

/* A keyword's value stops at any of `value_ends`, and a URI at any of `uri_ends`. */
static char *redact(const char *original, const char *value_ends, const char *uri_ends)
{
    size_t length = strlen(original);
    bool *secret = xcalloc(length, sizeof *secret);
    mark_each(original, value_ends, secret, mark_keyword_values);
    mark_each(original, uri_ends, secret, mark_uri_password);
    struct text text = {0};
    for (size_t i = 0; i < length; i++) {
        if (!secret[i])
            text_add_char(&text, original[i]);
        else if (i == 0 || !secret[i - 1])
            text_add(&text, "***");
    }
    free(secret);
    return text_take(&text);
}

char *redact_secrets(const char *argument)
{
    return redact(argument, "", "");
}

char *redact_message(const char *message)
{
    return redact(message, "\n", " \t\n");
}

void redact_add_argument(struct text *line, const char *argument)
{
    char *word = redact_secrets(argument);
    text_add_char(line, ' ');
    text_add_shell_word(line, word);
    free(word);
}

char *redact_command_line(const char *program, int count, char *const *arguments)
{
    struct text line = {0};
    text_add(&line, program);
    for (int i = 0; i < count; i++)
        redact_add_argument(&line, arguments[i]);
    return text_take(&line);
}
