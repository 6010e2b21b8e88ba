#include "runner/profile/parts.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>
#if WITH_LIBDW
#include <elfutils/libdwfl.h>
#endif

/* The kernel tells no sizes, so its functions end where the next begins, or else after this. */
#define LONGEST_KERNEL_FUNCTION (64 << 10)

struct code_symbol {
    uint64_t start; /* an offset in the file, or an address in the kernel */
    uint64_t end;
    size_t name;     /* an offset in the object's names */
    size_t function; /* SIZE_MAX until it is sampled */
};

struct code_object {
    char *path;
    int fd; /* negative once it is loaded, or if it could not be opened */
    bool is_loaded;
    size_t unknown; /* the function that stands for all code without a symbol */
    struct code_symbol *symbols;
    size_t symbol_count;
    struct text names;
};

/* "ExecScan.isra.0.cold" and "memcpy@@GLIBC_2.14" are cut. Other dots stay, as in Rust's names. */
static size_t length_without_suffixes(const char *name)
{
    static const char *const suffixes[] = {"@",          ".cold",       ".isra.",      ".part.",
                                           ".constprop", ".lto_priv",   ".localalias", ".llvm.",
                                           ".__uniq.",   ".specialized"};
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const char *found = strstr(name + 1, suffixes[i]);
        if (found != NULL && found < name + length)
            length = (size_t)(found - name);
    }
    return length;
}

static void add_symbol(struct code_object *object, uint64_t start, uint64_t size, const char *name)
{
    *APPEND(object->symbols, object->symbol_count) =
        (struct code_symbol){start, start + size, object->names.length, SIZE_MAX};
    text_add_bytes(&object->names, name, length_without_suffixes(name));
    text_add_bytes(&object->names, "", 1);
}

/* A line is "ffffffff81000000 T name", perhaps with a tab and a module. The address is 0 for a user
 * who may not know it. */
static void read_kernel(struct code_object *object)
{
    FILE *file = fopen("/proc/kallsyms", "re");
    if (file == NULL)
        return;
    for (char line[1024], *rest; fgets(line, sizeof line, file) != NULL;) {
        line[strcspn(line, "\t\n")] = '\0';
        uint64_t address = strtoull(line, &rest, 16);
        if (address != 0 && strlen(rest) > 3 && strchr("tTwW", rest[1]) != NULL)
            add_symbol(object, address, LONGEST_KERNEL_FUNCTION, rest + 3);
    }
    fclose(file);
}

#if WITH_LIBDW
static void add_segment(struct code_object *object, Dwfl_Module *module, const GElf_Phdr *segment,
                        GElf_Addr bias)
{
    for (int i = 0, count = dwfl_module_getsymtab(module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);
        if (name == NULL || name[0] == '\0' || symbol.st_size == 0)
            continue;
        uint64_t within = address - bias - segment->p_vaddr;
        if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && within < segment->p_filesz)
            add_symbol(object, segment->p_offset + within, symbol.st_size, name);
    }
}

/* libdw takes the fullest table of symbols: the file's own, that of a separate debug file, or else
 * that of the exported names. */
static void read_file(struct code_object *object)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = dwfl_report_elf(session, object->path, object->path, object->fd, 0, true);
    if (module != NULL)
        object->fd = -1; /* it is the session's now */
    dwfl_report_end(session, NULL, NULL);
    GElf_Addr bias;
    GElf_Phdr segment;
    Elf *elf = module != NULL ? dwfl_module_getelf(module, &bias) : NULL;
    for (int i = 0; elf != NULL && gelf_getphdr(elf, i, &segment) != NULL; i++)
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
            add_segment(object, module, &segment, bias);
    dwfl_end(session);
}
#else
static void read_file(UNUSED struct code_object *object)
{
}
#endif

/* Of several names for one function the last is used, so malloc comes after __libc_malloc. */
static int by_start(const void *a, const void *b, void *names)
{
    const struct code_symbol *first = a, *second = b;
    if (first->start != second->start)
        return first->start > second->start ? 1 : -1;
    const char *one = (char *)names + first->name, *other = (char *)names + second->name;
    int longer = (int)strlen(other) - (int)strlen(one);
    return longer != 0 ? longer : strcmp(other, one);
}

void code_table_load(struct code_table *table, size_t number)
{
    struct code_object *object = &table->objects[number];
    if (object->is_loaded)
        return;
    if (number == KERNEL_OBJECT)
        read_kernel(object);
    else if (object->fd >= 0)
        read_file(object);
    if (object->fd >= 0)
        close(object->fd);
    object->fd = -1;
    object->is_loaded = true;
    if (object->symbols != NULL)
        qsort_r(object->symbols, object->symbol_count, sizeof *object->symbols, by_start,
                object->names.data);
}

bool code_table_is_loaded(const struct code_table *table, size_t number)
{
    return table->objects[number].is_loaded;
}

/* The process may be in a container. If the file was replaced since, as by `make install`, its path
 * ends in " (deleted)": then root can still open any mapping, and other users the program. */
static int open_mapped(pid_t pid, const struct code_range *range, const char *path)
{
    char link[PATH_MAX + 32], program[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/root%s", (int)pid, path);
    int fd = open(link, O_RDONLY | O_CLOEXEC);
    snprintf(link, sizeof link, "/proc/%d/exe", (int)pid);
    if (readlink(link, program, sizeof program - 1) < 0 || strcmp(program, path) != 0)
        snprintf(link, sizeof link, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, (int)pid,
                 range->start, range->end);
    return fd >= 0 ? fd : open(link, O_RDONLY | O_CLOEXEC);
}

static size_t add_function(struct code_table *table, const char *prefix, const char *name)
{
    char *raw = xformat("%s%s", prefix, name), *key = utf8_repaired(raw);
    size_t number = name_index_add(&table->functions, key);
    xfree(key);
    xfree(raw);
    return number;
}

size_t code_table_add(struct code_table *table, pid_t pid, const struct code_range *range,
                      const char *path)
{
    bool is_file = range->inode != 0 && path[0] == '/';
    if (!is_file && path[0] != '[')
        path = "[anonymous]";
    char *key = xformat("%" PRIu64 " %s", range->inode, path);
    size_t number = name_index_add(&table->keys, key);
    xfree(key);
    if (number < table->object_count)
        return number;
    static const char deleted[] = " (deleted)";
    size_t length = strlen(path) - (ends_with(path, strlen(path), deleted) ? strlen(deleted) : 0);
    struct code_object *object = APPEND(table->objects, table->object_count);
    object->path = xstrndup(path, length);
    object->fd = is_file ? open_mapped(pid, range, path) : -1;
    object->unknown = add_function(table, basename(object->path), "/");
    return number;
}

size_t code_table_function(struct code_table *table, size_t number, uint64_t place)
{
    const struct code_object *object = &table->objects[number];
    size_t after = 0; /* the first symbol that starts after the place */
    for (size_t end = object->symbol_count; after < end;) {
        size_t middle = after + (end - after) / 2;
        if (object->symbols[middle].start <= place)
            after = middle + 1;
        else
            end = middle;
    }
    if (after == 0 || place >= object->symbols[after - 1].end)
        return object->unknown;
    struct code_symbol *symbol = &object->symbols[after - 1];
    const char *name = object->names.data + symbol->name;
    if (symbol->function == SIZE_MAX)
        symbol->function = add_function(table, table->functions.names[object->unknown], name);
    return symbol->function;
}

size_t code_table_unknown_beside(const struct code_table *table, size_t function)
{
    const char *key = table->functions.names[function];
    char *prefix = xstrndup(key, strcspn(key, "/") + 1);
    size_t unknown = name_index_find(&table->functions, prefix);
    xfree(prefix);
    return unknown;
}

struct code_table code_table_create(void)
{
    /* With this variable, libdw would download debug files. */
    unsetenv("DEBUGINFOD_URLS");
    struct code_table table = {0};
    code_table_add(&table, 0, &(struct code_range){0}, "[kernel]");
    return table;
}
