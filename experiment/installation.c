#include "experiment/plan.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The first line that a program prints, or NULL if it fails. The caller frees it. */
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
    char *answer = ok ? utf8_repaired(output.data) : NULL;
    if (!ok)
        error_set(error, "%s %s%s%.*s", program, error->message, errors.length > 0 ? ": " : "",
                  (int)strcspn(errors.data, "\n"), errors.data);
    text_free(&output);
    text_free(&errors);
    return answer;
}

static char *ask(const char *bin, const char *name, const char *argument,
                 const struct account *account, struct error *error)
{
    char *program = xformat("%s/%s", bin, name);
    char *answer = answer_of(program, argument, account, error);
    xfree(program);
    return answer;
}

static char *checksum_of_server(const char *bin, struct error *error)
{
    char *server = xformat("%s/postgres", bin);
    char *answer = answer_of("sha256sum", server, NULL, error);
    /* A backslash comes first if the file's name had to be escaped. */
    const char *digits = answer != NULL ? answer + (answer[0] == '\\') : NULL;
    char *checksum = digits != NULL ? xstrndup(digits, strcspn(digits, " ")) : NULL;
    xfree(answer);
    xfree(server);
    return checksum;
}

char *installation_bin(const char *folder)
{
    char *typed = xformat("%s/bin", folder), *initdb = xformat("%s/bin/initdb", folder);
    char *bin = access(initdb, X_OK) == 0 ? xadopt(realpath(typed, NULL)) : NULL;
    xfree(typed);
    xfree(initdb);
    return bin;
}

json_t *installation_describe(const char *folder, struct error *error)
{
    char *bin = installation_bin(folder);
    if (bin == NULL) {
        error_set(error, "found no initdb in %s/bin; name the folder that make install filled",
                  folder);
        return NULL;
    }
    struct error unused;
    char *version = ask(bin, "postgres", "--version", NULL, error);
    char *checksum = version != NULL ? checksum_of_server(bin, error) : NULL;
    char *configure = ask(bin, "pg_config", "--configure", NULL, &unused);
    json_t *facts =
        checksum == NULL
            ? NULL
            : json_pack("{s:s, s:s, s:s*}", "version", version, "sha256", checksum, "configure",
                        configure ? configure + strspn(configure, " ") : NULL);
    xfree(configure);
    xfree(checksum);
    xfree(version);
    xfree(bin);
    return facts;
}

char *installation_libraries(const char *bin)
{
    struct error unused;
    return ask(bin, "pg_config", "--libdir", NULL, &unused);
}

bool installation_runs_as(const char *bin, const struct account *account)
{
    struct error unused;
    char *version = ask(bin, "postgres", "--version", account, &unused);
    bool runs = version != NULL;
    xfree(version);
    return runs;
}
