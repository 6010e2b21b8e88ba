#include "experiment/plan.h"

#include <errno.h>
#include <glob.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Patterns for the shell. They leave out libraries such as libpq.so, which may share the folder. */
#define MODULES "[!l]*.so l[!i]*.so libpqwalreceiver.so"

/* The first line that a program prints, or NULL if it fails. */
static char *answer_of(const char *program, const char *argument, const struct account *account,
                       struct error *error)
{
    struct text output = {0}, errors = {0};
    const struct process process = {
        .arguments = (char *[]){(char *)program, (char *)argument, NULL},
        .directory = "/",
        .account = account,
    };
    int status = process_capture(process, &output, &errors);
    bool ok = status < 0 ? FAIL(error, "could not be started: %s", strerror(errno))
                         : process_succeeded(status, error);
    text_add(&output, "");
    text_add(&errors, "");
    output.data[strcspn(output.data, "\n")] = '\0';
    if (ok)
        return utf8_repaired(output.data);
    error_set(error, "%s %s%s%.*s", program, error->message, errors.length > 0 ? ": " : "",
              (int)strcspn(errors.data, "\n"), errors.data);
    return NULL;
}

char *installation_ask(const char *bin, const char *program, const char *option,
                       const struct account *account)
{
    struct error unused;
    return answer_of(xformat("%s/%s", bin, program), option, account, &unused);
}

/* A new object with the SHA-256 of each file in the folder whose name matches the pattern. */
static json_t *checksums_of(const char *folder, const char *pattern, struct error *error)
{
    static const char script[] =
        "for f in $1; do [ ! -f \"$f\" ] || echo \"$f\"; done | xargs -d '\\n' sha256sum --";
    char *arguments[] = {"/bin/sh", "-c", (char *)script, "sh", (char *)pattern, NULL};
    struct text output = {0}, errors = {0};
    if (process_capture((struct process){.arguments = arguments, .directory = folder}, &output,
                        &errors) != 0) {
        text_add(&errors, "");
        error_set(error, "cannot read %s: %.*s", folder, (int)strcspn(errors.data, "\n"),
                  errors.data);
        return NULL;
    }
    json_t *checksums = json_object();
    for (char *rest = output.data, *line; (line = strsep(&rest, "\n")) != NULL;) {
        const char *gap = strstr(line, "  ");
        if (gap != NULL)
            json_object_set_new(checksums, utf8_repaired(gap + 2),
                                json_stringn(line, (size_t)(gap - line)));
    }
    return checksums;
}

/* The folder beside `bin` that holds the server's modules, or NULL. */
static char *own_modules(const char *bin)
{
    static const char *const patterns[] = {"lib*", "lib*/p*sql*", "lib*/*-linux-*",
                                           "lib*/*-linux-*/p*sql*"};
    struct text prefix = {0};
    for (const char *c = bin; *c != '\0'; c++)
        text_printf(&prefix, "\\%c", *c);
    char *folder = NULL;
    for (size_t i = 0; folder == NULL && i < COUNT_OF(patterns); i++) {
        glob_t found;
        if (glob(xformat("%s/../%s/plpgsql.so", prefix.data, patterns[i]), 0, NULL, &found) == 0)
            folder = xadopt(realpath(dirname(found.gl_pathv[0]), NULL));
        globfree(&found);
    }
    return folder;
}

/* Most builds find their modules wherever they are moved. One from conda keeps looking where it was
 * installed, which matters if the two places now differ. */
static bool add_modules(const char *bin, json_t *facts, struct error *error)
{
    char *own = own_modules(bin);
    if (own == NULL)
        return true;
    json_t *modules = checksums_of(own, MODULES, error);
    if (modules == NULL)
        return false;
    json_object_set_new(facts, "modules", modules);
    char *used = installation_ask(bin, "pg_config", "--pkglibdir", NULL);
    if (used == NULL || same_text(xadopt(realpath(used, NULL)), own))
        return true;
    json_t *others = checksums_of(used, MODULES, error);
    bool same = json_equal(modules, others);
    json_decref(others);
    return same || FAIL(error,
                        "its server would load the modules in %s, not its own in %s; this "
                        "build cannot be moved or copied, so install it there anew",
                        used, own);
}

char *installation_bin(const char *folder)
{
    char *typed = xformat("%s/bin", folder), *initdb = xformat("%s/bin/initdb", folder);
    return access(initdb, X_OK) == 0 ? xadopt(realpath(typed, NULL)) : NULL;
}

json_t *installation_describe(const char *folder, struct error *error)
{
    char *bin = installation_bin(folder);
    if (bin == NULL) {
        error_set(error, "found no initdb in %s/bin; name the folder that make install filled",
                  folder);
        return NULL;
    }
    char *version = answer_of(xformat("%s/postgres", bin), "--version", NULL, error);
    json_t *server = version != NULL ? checksums_of(bin, "postgres", error) : NULL;
    if (server == NULL)
        return NULL;
    char *configure = installation_ask(bin, "pg_config", "--configure", NULL);
    json_t *facts = json_pack("{s:s, s:O, s:s*}", "version", version, BUILD_CHECKSUM,
                              json_object_get(server, "postgres"), BUILD_FLAGS,
                              configure ? configure + strspn(configure, " ") : NULL);
    json_decref(server);
    if (add_modules(bin, facts, error))
        return facts;
    json_decref(facts);
    return NULL;
}
