#include "redact.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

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

static const char *skip_keyword_value(const char *c)
{
    c = skip_spaces(c);
    bool quoted = *c == '\'';
    for (c += quoted; *c != '\0' && (quoted || !isspace((unsigned char)*c)); c++) {
        if (*c == '\\' && c[1] != '\0')
            c++;
        else if (*c == '\'')
            quoted = false;
    }
    return c;
}

static char *hide_keyword_values(const char *c)
{
    struct text text = {0};
    bool in_uri = false;
    while (*c != '\0') {
        in_uri = in_uri || strncmp(c, "://", 3) == 0;
        bool in_query = in_uri && text.length > 0 && strchr(text.data, '?') != NULL;
        const char *value = skip_secret_keyword(c);
        if (value == NULL) {
            text_add_char(&text, *c++);
            continue;
        }
        text_add_bytes(&text, c, (size_t)(value - c));
        text_add(&text, "***");
        c = in_query ? value + strcspn(value, "&") : skip_keyword_value(value);
    }
    return text_take(&text);
}

char *redact_secrets(const char *argument)
{
    char *hidden = hide_keyword_values(argument);
    /* The last "@" ends the user part, since people forget to encode "@" and "/" in passwords. */
    const char *scheme_end = strstr(hidden, "://");
    const char *colon = scheme_end != NULL ? strchr(scheme_end + 3, ':') : NULL;
    const char *at = colon != NULL ? strrchr(colon, '@') : NULL;
    if (at == NULL)
        return hidden;
    char *result = xformat("%.*s:***%s", (int)(colon - hidden), hidden, at);
    free(hidden);
    return result;
}

char *redact_command_line(const char *program, int count, char *const *arguments)
{
    struct text line = {0};
    text_add(&line, program);
    for (int i = 0; i < count; i++) {
        char *word = redact_secrets(arguments[i]);
        text_add_char(&line, ' ');
        text_add_shell_word(&line, word);
        free(word);
    }
    return text_take(&line);
}
