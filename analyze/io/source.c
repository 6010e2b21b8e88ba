#include "analyze/io/io.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/io/layer.h"
#include "files.h"
#include "units.h"

#define MAX_ARCHIVE_DEPTH 8
#define MAX_ARCHIVE_MEMBERS 100000

/* With none of `problem`, `bytes`, `pipe` and `archive`, the source is at its path on disk. */
struct origin {
    char *problem; /* why it cannot be read at all */
    char *bytes;
    size_t length;
    struct pipe *pipe;
    const struct source *archive; /* of which this is member number `ordinal`, from 1 */
    size_t ordinal;

    /* For a folder: */
    struct name_index names;  /* of its children */
    struct source **by_name;  /* in the order of `names` */
    struct source **replaced; /* by later members with the same names, but visited already */
    size_t replaced_count;

    /* For an archive: */
    bool is_seekable;
    pthread_mutex_t lock;
    struct stream *parked; /* left at the member read last, so that reading in order is one pass */
    size_t parked_ordinal;
};

static struct source *source_new(const char *path)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    struct source *source = xcalloc(1, sizeof *source);
    source->path = xstrndup(path, length);
    char *slash = strrchr(source->path, '/');
    source->name = slash != NULL && length > 1 ? slash + 1 : source->path;
    source->origin = xcalloc(1, sizeof *source->origin);
    pthread_mutex_init(&source->origin->lock, NULL);
    return source;
}

struct source *source_new_folder(const char *path)
{
    struct source *folder = source_new(path);
    folder->is_folder = true;
    return folder;
}

void source_free(struct source *root)
{
    if (root == NULL)
        return;
    /* Children first: closing what they parked may park a stream here. */
    for (size_t i = 0; i < root->child_count; i++)
        source_free(root->origin->by_name[i]);
    struct origin *origin = root->origin;
    for (size_t i = 0; i < origin->replaced_count; i++)
        source_free(origin->replaced[i]);
    stream_close(origin->parked);
    if (origin->pipe != NULL)
        pipe_close(origin->pipe);
    xfree(origin->bytes);
    name_index_free(&origin->names);
    xfree(origin);
    xfree(root);
}

static struct source *find_child(const struct source *folder, const char *name, size_t length)
{
    char *whole = xstrndup(name, length);
    size_t number = name_index_find(&folder->origin->names, whole);
    xfree(whole);
    return number != SIZE_MAX ? folder->origin->by_name[number] : NULL;
}

/* The new child replaces any with the same name, as it would when an archive is unpacked. */
static struct source *add_child(struct source *folder, const char *name, size_t length)
{
    const char *slash = strcmp(folder->path, "/") == 0 ? "" : "/";
    char *path = xformat("%s%s%.*s", folder->path, slash, (int)length, name);
    struct source *child = source_new(path);
    xfree(path);
    child->parent = folder;
    struct origin *origin = folder->origin;
    size_t number = name_index_add(&origin->names, child->name);
    if (number < folder->child_count)
        *APPEND(origin->replaced, origin->replaced_count) = origin->by_name[number];
    else
        origin->by_name =
            array_grow(origin->by_name, folder->child_count++, sizeof(struct source *));
    origin->by_name[number] = child;
    return child;
}

/* Appends a file at a relative path, and the folders on the way to it. */
static struct source *source_add(struct source *folder, const char *path)
{
    for (const char *slash; (slash = strchr(path, '/')) != NULL; path = slash + 1) {
        size_t length = (size_t)(slash - path);
        if (length == 0 || (length == 1 && path[0] == '.'))
            continue;
        struct source *child = find_child(folder, path, length);
        if (child == NULL || !child->is_folder)
            child = add_child(folder, path, length);
        child->is_folder = true;
        folder = child;
    }
    return add_child(folder, path, strlen(path));
}

static const char *name_of_source(const void *item)
{
    return (*(struct source *const *)item)->name;
}

/* Lists the children of every folder in the tree. */
static void source_sort(struct source *folder)
{
    if (folder->child_count == 0)
        return;
    folder->children = xrealloc(folder->children, folder->child_count, sizeof(struct source *));
    memcpy(folder->children, folder->origin->by_name,
           folder->child_count * sizeof(struct source *));
    sort_naturally(folder->children, folder->child_count, sizeof(struct source *), name_of_source);
    for (size_t i = 0; i < folder->child_count; i++)
        source_sort(folder->children[i]);
}

static void keep_bytes(struct origin *origin, const void *bytes, size_t length)
{
    origin->bytes = xcalloc(length, 1);
    origin->length = length;
    if (length > 0)
        memcpy(origin->bytes, bytes, length);
}

struct source *source_add_bytes(struct source *folder, const char *path, const void *bytes,
                                size_t length)
{
    struct source *file = source_add(folder, path);
    keep_bytes(file->origin, bytes, length);
    source_sort(folder);
    return file;
}

const struct source *source_find(const struct source *folder, const char *path)
{
    while (folder != NULL && *path != '\0') {
        size_t length = strcspn(path, "/");
        if (length > 1 || (length == 1 && path[0] != '.'))
            folder = find_child(folder, path, length);
        path += length + (path[length] == '/');
    }
    return folder;
}

struct member_stream {
    struct stream stream;
    struct origin *home; /* of the archive, which is parked there afterwards; NULL during a scan */
    size_t ordinal;
};

/* Leaves `archive` parked at `ordinal`, and gives back what was parked before. */
static struct stream *swap_parked(struct origin *home, struct stream *archive, size_t *ordinal)
{
    pthread_mutex_lock(&home->lock);
    struct stream *before = home->parked;
    size_t ordinal_before = home->parked_ordinal;
    home->parked = archive;
    home->parked_ordinal = *ordinal;
    pthread_mutex_unlock(&home->lock);
    *ordinal = ordinal_before;
    return before;
}

static void close_member(struct stream *stream)
{
    struct member_stream *member = (struct member_stream *)stream;
    if (member->home != NULL)
        stream_close(swap_parked(member->home, stream->below, &member->ordinal));
    stream->below = NULL;
}

/* The current member of an open archive, as a stream whose closing leaves the archive open. */
static struct stream *stream_of_member(struct stream *archive)
{
    static const struct stream_type type = {stream_read_below, close_member};
    return stream_new(&type, sizeof(struct member_stream), archive);
}

static struct stream *open_member(const struct origin *origin)
{
    struct origin *home = origin->archive->origin;
    size_t ordinal = 0;
    struct stream *archive = swap_parked(home, NULL, &ordinal);
    if (archive == NULL || ordinal >= origin->ordinal) {
        stream_close(archive);
        archive = archive_open(source_open(origin->archive));
        ordinal = 0;
    }
    for (struct member passed; ordinal < origin->ordinal; ordinal++) {
        if (!archive_next(archive, &passed)) {
            bool says_why = stream_state(archive) != STREAM_WHOLE;
            return stream_of_problem(archive, says_why ? stream_problem(archive)
                                                       : "its archive changed while being read");
        }
    }
    struct member_stream *member = (struct member_stream *)stream_of_member(archive);
    member->home = home;
    member->ordinal = ordinal;
    return &member->stream;
}

struct stream *source_open(const struct source *file)
{
    const struct origin *origin = file->origin;
    if (origin->problem != NULL)
        return stream_of_problem(NULL, origin->problem);
    if (origin->bytes != NULL)
        return stream_decompressed(stream_of_bytes(origin->bytes, origin->length));
    if (origin->pipe != NULL)
        return stream_decompressed(stream_of_pipe(origin->pipe));
    if (origin->archive != NULL)
        return stream_decompressed(open_member(origin));
    return stream_decompressed(stream_of_file(file->path));
}

bool source_close(const struct source *file, struct stream *stream, const char **cut,
                  struct error *error)
{
    if (stream_state(stream) == STREAM_CUT)
        *cut = file->path;
    bool ok = stream_state(stream) != STREAM_DAMAGED ||
              FAIL(error, "%s: %s", file->path, stream_problem(stream));
    stream_close(stream);
    return ok;
}

bool source_read_all(const struct source *file, size_t limit, struct text *text,
                     struct error *error)
{
    struct stream *stream = source_open(file);
    char scratch[SCRATCH_BYTES];
    do
        text_add_bytes(text, scratch, stream_read(stream, scratch, sizeof scratch));
    while (stream_state(stream) == STREAM_OPEN && text->length <= limit);
    bool ok = text->length > limit
                  ? FAIL(error, "it is larger than %s bytes", format_count((int64_t)limit).text)
                  : stream->state == STREAM_WHOLE || FAIL(error, "%s", stream->problem);
    stream_close(stream);
    return ok;
}

bool source_opens_quickly(const struct source *file)
{
    const struct origin *origin = file->origin;
    if (origin->bytes != NULL)
        return true;
    return origin->archive != NULL ? origin->archive->origin->is_seekable : origin->pipe == NULL;
}

bool source_can_reopen(const struct source *file)
{
    const struct origin *origin = file->origin;
    if (origin->bytes == NULL && origin->archive != NULL)
        return source_can_reopen(origin->archive);
    return origin->pipe == NULL || pipe_can_restart(origin->pipe);
}

/* Small members of a compressed archive stay in memory, or each would cost a pass over it. Saved
 * summaries are tiny and come by the thousand, so they have more room. */
#define KEPT_MEMBER_BYTES (256 << 10)
#define KEPT_TOTAL_BYTES (8 << 20)
#define KEPT_TINY_MEMBER_BYTES (32 << 10)
#define KEPT_TINY_TOTAL_BYTES (256 << 20)

struct scan {
    source_visitor *visit;
    void *context;
    struct error *error;
    size_t kept_bytes;
    size_t member_count;
    int archive_depth;
    struct name_index entered; /* folders, since symbolic links can lead to one twice */
};

static bool scan_file(struct scan *scan, struct source *file, struct stream *stream);

static void keep_if_small(struct scan *scan, struct origin *origin, struct stream *archive,
                          int64_t size)
{
    int64_t most = scan->kept_bytes < KEPT_TOTAL_BYTES ? KEPT_MEMBER_BYTES : KEPT_TINY_MEMBER_BYTES;
    if (size > most || scan->kept_bytes >= KEPT_TINY_TOTAL_BYTES)
        return;
    const char *bytes;
    size_t length = stream_peek(archive, (size_t)most + 1, &bytes);
    if (archive->state != STREAM_WHOLE)
        return;
    keep_bytes(origin, bytes, length);
    scan->kept_bytes += length;
}

static bool check_member(struct scan *scan, const struct source *folder, const char *path)
{
    size_t depth = 0;
    for (const char *c = path; *c != '\0'; c++)
        depth += *c == '/';
    if (depth > MAX_FOLDER_DEPTH)
        return FAIL(scan->error, "%s: its folders are nested more than %d deep, which is the limit",
                    folder->path, MAX_FOLDER_DEPTH);
    if (++scan->member_count > MAX_ARCHIVE_MEMBERS)
        return FAIL(scan->error, "%s: it has more than %s members, which is the limit; unpack it",
                    folder->path, format_count(MAX_ARCHIVE_MEMBERS).text);
    return true;
}

/* A hard link is another name for what its target holds now. NULL if that is no member. */
static struct source *add_link(struct source *folder, const struct member *link)
{
    const struct source *target = source_find(folder, link->target);
    if (target == NULL || target->origin->archive != folder ||
        source_find(folder, link->path) == target)
        return NULL;
    struct source *file = source_add(folder, link->path);
    const struct origin *from = target->origin;
    file->origin->archive = folder;
    file->origin->ordinal = from->ordinal;
    if (from->bytes != NULL)
        keep_bytes(file->origin, from->bytes, from->length);
    return file;
}

static bool scan_members(struct scan *scan, struct source *folder, struct stream *archive)
{
    struct member member;
    struct source **links = NULL;
    size_t link_count = 0;
    bool ok = true;
    for (size_t ordinal = 1; ok && archive_next(archive, &member); ordinal++) {
        ok = check_member(scan, folder, member.path);
        if (ok && member.target != NULL) {
            *APPEND(links, link_count) = add_link(folder, &member);
        } else if (ok) {
            struct source *file = source_add(folder, member.path);
            file->origin->archive = folder;
            file->origin->ordinal = ordinal;
            if (!folder->origin->is_seekable)
                keep_if_small(scan, file->origin, archive, member.size);
            ok = scan_file(scan, file, stream_decompressed(stream_of_member(archive)));
        }
    }
    folder->is_cut = stream_state(archive) == STREAM_CUT;
    ok = ok && (stream_state(archive) != STREAM_DAMAGED ||
                FAIL(scan->error, "%s: %s", folder->path, stream_problem(archive)));
    /* These may have to read the archive again. */
    for (size_t i = 0; ok && i < link_count; i++)
        ok = links[i] == NULL || scan_file(scan, links[i], source_open(links[i]));
    return ok;
}

/* Takes over the stream. */
static bool scan_file(struct scan *scan, struct source *file, struct stream *stream)
{
    if (!archive_recognise(stream)) {
        if (scan->visit != NULL)
            scan->visit(scan->context, file, stream);
        else
            stream_close(stream);
        return true;
    }
    file->is_folder = true;
    file->origin->is_seekable = stream_is_plain_file(stream);
    struct stream *archive = archive_open(stream);
    bool ok =
        ++scan->archive_depth <= MAX_ARCHIVE_DEPTH
            ? scan_members(scan, file, archive)
            : FAIL(scan->error, "%s: archives are nested more than %d deep, which is the limit",
                   file->path, MAX_ARCHIVE_DEPTH);
    scan->archive_depth--;
    stream_close(archive);
    return ok;
}

/* False if the folder was entered before. */
static bool enter(struct scan *scan, const struct stat *status)
{
    char *key = xformat("%ju %ju", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
    size_t number = name_index_add(&scan->entered, key);
    return scan->entered.uses[number] == 1;
}

static bool scan_folder(struct scan *scan, struct source *folder, int depth);

/* Takes the entries that are symbolic links, or those that are not. */
static bool scan_entry(struct scan *scan, struct source *folder, const char *name, bool links,
                       int depth)
{
    char *path = xformat("%s/%s", folder->path, name);
    struct stat status;
    bool wanted = lstat(path, &status) == 0 ? S_ISLNK(status.st_mode) == links : !links;
    int problem = !wanted || stat(path, &status) == 0 ? 0 : errno;
    xfree(path);
    if (!wanted || problem == ENOENT || problem == ELOOP)
        return true;
    if (problem != 0 || S_ISREG(status.st_mode)) {
        struct source *file = source_add(folder, name);
        return scan_file(scan, file, source_open(file));
    }
    if (!S_ISDIR(status.st_mode) || !enter(scan, &status))
        return true;
    return scan_folder(scan, source_add(folder, name), depth + 1);
}

static bool scan_folder(struct scan *scan, struct source *folder, int depth)
{
    if (depth > MAX_FOLDER_DEPTH)
        return FAIL(scan->error, "%s: folders are nested more than %d deep, which is the limit",
                    folder->path, MAX_FOLDER_DEPTH);
    struct words names = {0};
    struct error problem;
    if (!directory_list(folder->path, &names, &problem)) {
        folder->origin->problem = xformat("could not list it: %m");
        return scan_file(scan, folder, source_open(folder));
    }
    folder->is_folder = true;
    if (words_have(&names, CLUSTERS_MARK))
        return true;
    sort_names((const char **)names.items, names.count);
    /* Links last, so that a folder goes by its own name rather than by "latest". */
    for (int links = 0; links <= 1; links++)
        for (size_t i = 0; i < names.count; i++)
            if (!scan_entry(scan, folder, names.items[i], links, depth))
                return false;
    words_free(&names);
    return true;
}

static bool scan_root(struct scan *scan, struct source *root, bool is_standard_input)
{
    int descriptor = is_standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                       : open(root->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL(scan->error, "could not open %s: %s", root->path, strerror(errno));
    struct stat status;
    if (is_standard_input || fstat(descriptor, &status) != 0 ||
        !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))) {
        root->origin->pipe = pipe_new(descriptor);
        return scan_file(scan, root, source_open(root));
    }
    close(descriptor);
    if (S_ISREG(status.st_mode))
        return scan_file(scan, root, source_open(root));
    enter(scan, &status);
    return scan_folder(scan, root, 0);
}

struct source *source_scan(const char *path, source_visitor *visit, void *context,
                           struct error *error)
{
    struct scan scan = {.visit = visit, .context = context, .error = error};
    bool is_standard_input = strcmp(path, "-") == 0;
    struct source *root = source_new(is_standard_input ? "stdin" : path);
    if (!scan_root(&scan, root, is_standard_input)) {
        source_free(root);
        return NULL;
    }
    source_sort(root);
    return root;
}
