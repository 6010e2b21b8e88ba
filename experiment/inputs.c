/* The files that a plan names, such as scripts. Every file whose checksum is in the plan's record
 * is copied into the sweep directory. Runs read the originals for as long as those exist, since a
 * file may refer to others beside it, and a copy may lack a password. */
#include "experiment/plan.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "console.h"
#include "files.h"
#include "redact.h"

/* A file is searched for passwords in memory, after gzip's compression is undone. */
#define MAX_SEARCHED_BYTES (10 * SWEEP_MAX_INPUT_BYTES)

/* Each stretch between NUL bytes is searched on its own, which covers a pg_dump archive's table of
 * contents. */
static bool holds_password(const struct text *content)
{
    bool holds = false;
    for (size_t at = 0; !holds && at < content->length; at += strlen(content->data + at) + 1) {
        char *hidden = redact_script(content->data + at);
        holds = strcmp(hidden, content->data + at) != 0;
        xfree(hidden);
    }
    return holds;
}

static enum input_loss search_file(const char *path)
{
    struct text content = {0};
    text_add(&content, "");
    gzFile file = gzopen(path, "re");
    char block[16384];
    int length = -1;
    while (file != NULL && content.length <= MAX_SEARCHED_BYTES &&
           (length = gzread(file, block, sizeof block)) > 0)
        text_add_bytes(&content, block, (size_t)length);
    gzclose(file);
    if (length < 0 || decompressor_of(content.data) != NULL)
        return INPUT_UNSEARCHABLE;
    return length > 0 ? INPUT_TOO_LARGE : holds_password(&content) ? INPUT_SECRET : INPUT_WHOLE;
}

/* Whoever cannot enter the original's folder cannot read the copy either. */
static mode_t mode_of_copy(const char *path)
{
    struct stat file, folder;
    if (stat(path, &file) != 0 || stat(dirname(xstrdup(path)), &folder) != 0)
        return S_IRUSR | S_IWUSR;
    return file.st_mode & (S_IRWXU | (folder.st_mode & S_IXGRP ? S_IRWXG : 0) |
                           (folder.st_mode & S_IXOTH ? S_IRWXO : 0));
}

/* The copy is private from its first byte on. */
static bool write_copy(const char *to, const struct text *content, mode_t mode, struct error *error)
{
    if (!directory_make_path(dirname(xstrdup(to)), NULL, error))
        return false;
    mode_t mask = umask(S_IRWXG | S_IRWXO);
    bool written = file_replace(to, content->data, content->length, error);
    umask(mask);
    return written && (chmod(to, mode & ~mask) == 0 ||
                       FAIL(error, "cannot write %s: %s", to, strerror(errno)));
}

/* Text with a password is copied without it, and its `loss` becomes INPUT_REDACTED. A binary file
 * with a password is not copied. */
static bool copy_file(const char *from, const char *to, enum input_loss *loss, struct error *error)
{
    struct text content = {0};
    text_add(&content, "");
    if (!file_read(from, SWEEP_MAX_INPUT_BYTES, &content, error))
        return false;
    if (*loss == INPUT_SECRET && strlen(content.data) < content.length)
        return true;
    if (*loss == INPUT_SECRET) {
        char *hidden = redact_script(content.data);
        content = (struct text){0};
        text_add(&content, hidden);
        *loss = INPUT_REDACTED;
    }
    return write_copy(to, &content, mode_of_copy(from), error);
}

/* What to append to the path for each of its files: "/NAME" in a folder, and else "". */
static struct words members_of(const char *path, off_t *bytes)
{
    struct words files = directory_files(path), members = {0};
    for (size_t i = 0; i < files.count; i++)
        words_add(&members, "/%s", files.items[i]);
    if (!is_directory(path))
        words_add(&members, "%s", "");
    struct stat status;
    for (size_t i = 0; i < members.count; i++)
        if (stat(xformat("%s%s", path, members.items[i]), &status) == 0)
            *bytes += status.st_size;
    return members;
}

/* The only folders are those of pg_dump, whose commands are all in toc.dat. */
static bool keep_input(const struct sweep_plan *plan, struct sweep_input *input,
                       struct error *error)
{
    const char *from = sweep_plan_locate(plan, input->path);
    char *to = xformat("%s/%s", plan->directory, sweep_input_copy(input->path));
    off_t bytes = 0;
    struct words members = members_of(from, &bytes);
    bool is_folder = is_directory(from);
    input->loss = (size_t)bytes > SWEEP_MAX_INPUT_BYTES
                      ? INPUT_TOO_LARGE
                      : search_file(is_folder ? xformat("%s/toc.dat", from) : from);
    bool ok = true;
    if (input->loss == INPUT_WHOLE || (input->loss == INPUT_SECRET && !is_folder))
        for (size_t i = 0; ok && i < members.count; i++)
            ok = copy_file(xformat("%s%s", from, members.items[i]),
                           xformat("%s%s", to, members.items[i]), &input->loss, error);
    if (ok && input->loss != INPUT_WHOLE)
        console_note("%s", sweep_describe_input(input));
    return ok;
}

bool sweep_inputs_keep(const struct sweep_plan *plan, struct sweep_manifest *manifest,
                       struct error *error)
{
    if (manifest->inputs.origin != NULL)
        return true;
    struct sweep_inputs inputs = {.origin = xadopt(getcwd(NULL, 0))};
    inputs.origin = utf8_repaired(inputs.origin != NULL ? inputs.origin : ".");
    const char *path;
    json_t *checksum;
    json_object_foreach (json_object_get(manifest->plan, "scripts"), path, checksum) {
        /* A name that is not UTF-8 was changed for the record. */
        if (access(path, F_OK) != 0)
            continue;
        struct sweep_input *input = APPEND(inputs.items, inputs.count);
        input->path = xstrdup(path);
        memory_context_open();
        bool kept = keep_input(plan, input, error);
        memory_context_close();
        if (!kept)
            return false;
    }
    manifest->inputs = inputs;
    return true;
}

/* A script's weight follows its path, as in "read.sql@9". */
static char *without_weight(const char *value)
{
    const char *at = strrchr(value, '@');
    bool is_weight = at != NULL && at[1 + strspn(at + 1, "0123456789")] == '\0';
    return xstrndup(value, is_weight ? (size_t)(at - value) : strlen(value));
}

static bool exists(const char *value)
{
    return access(value, F_OK) == 0 || access(without_weight(value), F_OK) == 0;
}

/* How incomplete the copy of the file that an option names is. For a folder, it is the worst case
 * among its files. */
static enum input_loss loss_of(const struct sweep_inputs *inputs, const char *value)
{
    char *copy = sweep_input_copy(without_weight(value));
    enum input_loss worst = INPUT_WHOLE;
    for (size_t i = 0; i < inputs->count; i++) {
        char *own = sweep_input_copy(inputs->items[i].path);
        if ((strcmp(own, copy) == 0 || strcmp(dirname(own), copy) == 0) &&
            inputs->items[i].loss > worst)
            worst = inputs->items[i].loss;
    }
    return worst;
}

static const char *at_origin(const struct sweep_inputs *inputs, const char *value)
{
    return value[0] == '/' ? value : xformat("%s/%s", inputs->origin, value);
}

const char *sweep_plan_locate(const struct sweep_plan *plan, const char *value)
{
    const struct sweep_inputs *inputs = &plan->saved_inputs;
    if (inputs->origin == NULL)
        return value;
    const char *original = at_origin(inputs, value);
    if (exists(value) && !(plan->is_elsewhere && plan->is_restored && exists(original)))
        return value;
    if (exists(original))
        return original;
    char *copy = xformat("%s/%s", plan->directory, sweep_input_copy(value));
    return exists(copy) && loss_of(inputs, value) == INPUT_WHOLE ? copy : value;
}

bool sweep_inputs_find(struct sweep_plan *plan, const struct sweep_manifest *saved,
                       struct error *error)
{
    const struct sweep_inputs *inputs = &saved->inputs;
    const char *here = xadopt(getcwd(NULL, 0));
    plan->saved_inputs = *inputs;
    plan->is_elsewhere =
        inputs->origin != NULL && here != NULL && strcmp(here, inputs->origin) != 0;
    for (struct sweep_arm *arm = plan->arms; arm < END_OF(plan->arms, plan->arm_count); arm++) {
        if (arm->build != NULL && (size_t)(arm - plan->arms) < json_array_size(saved->arms))
            arm->build = sweep_plan_locate(plan, arm->build);
        if (arm->build != NULL && arm->build[0] != '/' && plan->is_elsewhere)
            arm->build = xformat("%s/%s", here, arm->build);
    }
    for (const struct sweep_input *input = inputs->items;
         input < END_OF(inputs->items, inputs->count); input++)
        if (input->loss != INPUT_WHOLE && !exists(sweep_plan_locate(plan, input->path)))
            return FAIL(error, "%s; put the original back", sweep_describe_input(input));
    return true;
}

json_t *sweep_inputs_as_named(const struct sweep_inputs *inputs, json_t *checksums)
{
    json_t *renamed = json_object(), *checksum;
    const char *path;
    json_object_foreach (checksums, path, checksum)
        json_object_set(renamed, sweep_input_as_named(inputs, path), checksum);
    return renamed;
}

const char *sweep_input_for_repeat(const struct sweep_inputs *inputs, const char *value)
{
    return loss_of(inputs, value) <= INPUT_REDACTED ? sweep_input_copy(value)
                                                    : at_origin(inputs, value);
}

const char *sweep_build_for_repeat(const struct sweep_inputs *inputs, const char *folder)
{
    return inputs->count > 0 ? at_origin(inputs, folder) : folder;
}
