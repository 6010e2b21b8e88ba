#include "runner/samplers/sampler.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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
        return FIGURE_UNKNOWN;
    word += strlen(key);
    for (word += strspn(word, " \t"); index > 0; index--) {
        word += strcspn(word, " \t\n");
        word += strspn(word, " \t");
    }
    return isdigit((unsigned char)*word) ? strtoll(word, NULL, 10) : FIGURE_UNKNOWN;
}
