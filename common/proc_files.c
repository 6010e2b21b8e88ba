#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "clock.h"
#include "process.h"

void proc_read(struct proc_file *file, const char *path_format, ...)
{
    char path[128];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = descriptor >= 0 ? read(descriptor, file->text, sizeof file->text - 1) : 0;
    file->text[length > 0 ? length : 0] = '\0';
    if (descriptor >= 0)
        close(descriptor);
}

int64_t proc_number(const char *text, const char *key, int index)
{
    const char *word = text != NULL ? strstr(text, key) : NULL;
    if (word == NULL)
        return -1;
    word += strlen(key);
    for (word += strspn(word, " \t"); index > 0; index--) {
        word += strcspn(word, " \t\n");
        word += strspn(word, " \t");
    }
    return isdigit((unsigned char)*word) ? strtoll(word, NULL, 10) : -1;
}

long process_status_number(pid_t pid, const char *key)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/status", (int)pid);
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return 0;
    long number = 0;
    size_t length = strlen(key);
    for (char line[256]; number == 0 && fgets(line, sizeof line, file) != NULL;)
        if (strncmp(line, key, length) == 0 && line[length] == ':' && strchr(line, '\t') != NULL)
            number = strtol(strrchr(line, '\t'), NULL, 10);
    fclose(file);
    return number;
}

int64_t process_cpu_ns(pid_t pid)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return -1;
    return used.tv_sec * NS_PER_S + used.tv_nsec;
}
