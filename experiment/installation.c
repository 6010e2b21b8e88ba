#include "experiment/plan.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

static char *checksum_of_server(const char *bin, struct error *error)
{
    char *answer = answer_of("sha256sum", xformat("%s/postgres", bin), NULL, error);
    /* A backslash comes first if the file's name had to be escaped. */
    const char *digits = answer != NULL ? answer + (answer[0] == '\\') : NULL;
    return digits != NULL ? xstrndup(digits, strcspn(digits, " ")) : NULL;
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
    char *checksum = version != NULL ? checksum_of_server(bin, error) : NULL;
    if (checksum == NULL)
        return NULL;
    char *configure = installation_ask(bin, "pg_config", "--configure", NULL);
    return json_pack("{s:s, s:s, s:s*}", "version", version, "sha256", checksum, "configure",
                     configure ? configure + strspn(configure, " ") : NULL);
}
