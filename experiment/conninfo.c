#include "experiment/plan.h"

#include <dlfcn.h>
#include <libpq-fe.h>
#include <string.h>

#include "text.h"

static bool is_uri(const char *text)
{
    return starts_with(text, "postgresql://") || starts_with(text, "postgres://");
}

/* The tail of a password would be taken for a host or database, and shown as one. */
static bool has_stray_at(const char *uri)
{
    const char *rest = strstr(uri, "://") + strlen("://");
    size_t user_length = strcspn(rest, "@/");
    rest += rest[user_length] == '@' ? user_length + 1 : 0;
    return rest[strcspn(rest, "@?")] == '@';
}

/* Loading libpq and the libraries behind it would treble the start-up time of every command. */
static void *libpq_function(const char *name)
{
    void *library = dlopen("libpq.so.5", RTLD_LAZY);
    return library != NULL ? dlsym(library, name) : NULL;
}

static bool add_parsed(struct pairs *conninfo, const char *text, struct error *error)
{
    __typeof__(PQconninfoParse) *parse = libpq_function("PQconninfoParse");
    __typeof__(PQconninfoFree) *release = libpq_function("PQconninfoFree");
    if (parse == NULL || release == NULL)
        return FAIL(error, "cannot load libpq: %s", dlerror());
    /* libpq's own message is not asked for: it quotes the string. */
    PQconninfoOption *options = parse(text, NULL);
    if (options == NULL)
        return FAIL(error, is_uri(text)
                               ? "the URI is malformed or has an unknown parameter; write a %% as "
                                 "%%25 and an IPv6 address in [ ]"
                               : "the connection string has an unknown keyword, a word that is not "
                                 "KEYWORD=VALUE or a quote that is never closed");
    for (const PQconninfoOption *option = options; option->keyword != NULL; option++)
        if (option->val != NULL)
            pairs_set(conninfo, option->keyword, option->val);
    release(options);
    return true;
}

bool conninfo_add(struct pairs *conninfo, const char *text, struct error *error)
{
    bool uri = is_uri(text);
    if (uri && has_stray_at(text))
        return FAIL(error, "the URI has a stray @; in a password, write @ as %%40 and / as %%2F");
    /* As a database's name it would come back in the server's complaint, password and all. */
    if (!uri && memmem(text, strcspn(text, "="), "://", strlen("://")) != NULL)
        return FAIL(error, "a URI must start with postgresql:// or postgres://");
    if (!uri && strchr(text, '=') == NULL) {
        if (text[0] != '\0')
            pairs_set(conninfo, "dbname", text);
        return true;
    }
    return add_parsed(conninfo, text, error);
}

char *conninfo_format(const struct pairs *conninfo)
{
    struct text text = {0};
    for (size_t i = 0; i < conninfo->count; i++) {
        const char *value = conninfo->items[i].value;
        const char *quote = value[0] == '\0' || strpbrk(value, " \t\n\v\f\r'\\") != NULL ? "'" : "";
        text_printf(&text, "%s%s=%s", i > 0 ? " " : "", conninfo->items[i].name, quote);
        for (const char *c = value; *c != '\0'; c++) {
            if (*c == '\'' || *c == '\\')
                text_add_char(&text, '\\');
            text_add_char(&text, *c);
        }
        text_add(&text, quote);
    }
    return text_take(&text);
}
