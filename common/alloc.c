#include "alloc.h"

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Lies in front of every allocation, and links it into the ring of its context. Both pointers are
 * NULL if no context was open. */
struct allocation {
    _Alignas(max_align_t) struct allocation *previous;
    struct allocation *next;
};

struct memory_context {
    struct allocation ring;
    struct memory_context *outer;
};

static struct memory_context *innermost;
static pthread_mutex_t rings_lock = PTHREAD_MUTEX_INITIALIZER;

/* Without a context there are no rings, so the runner never takes the lock. */
static void lock_rings(void)
{
    if (innermost != NULL)
        pthread_mutex_lock(&rings_lock);
}

static void unlock_rings(void)
{
    if (innermost != NULL)
        pthread_mutex_unlock(&rings_lock);
}

static void *checked(void *memory)
{
    if (memory == NULL) {
        fputs("pgtally: error: out of memory\n", stderr);
        _exit(2);
    }
    return memory;
}

/* A size that overflows becomes one that no allocation can satisfy. */
static size_t with_header(size_t count, size_t size)
{
    size_t bytes;
    bool overflows = __builtin_mul_overflow(count > 0 ? count : 1, size, &bytes) ||
                     bytes > PTRDIFF_MAX - sizeof(struct allocation);
    return overflows ? PTRDIFF_MAX : bytes + sizeof(struct allocation);
}

static void join_ring(struct allocation *allocation, struct allocation *ring)
{
    *allocation = (struct allocation){ring->previous, ring};
    allocation->previous->next = allocation->next->previous = allocation;
}

static void leave_ring(const struct allocation *allocation)
{
    if (allocation->next != NULL) {
        allocation->previous->next = allocation->next;
        allocation->next->previous = allocation->previous;
    }
}

static void *enrol(struct allocation *allocation)
{
    *allocation = (struct allocation){0};
    lock_rings();
    if (innermost != NULL)
        join_ring(allocation, &innermost->ring);
    unlock_rings();
    return allocation + 1;
}

void *xcalloc(size_t count, size_t size)
{
    return enrol(checked(calloc(1, with_header(count, size))));
}

void *xrealloc(void *memory, size_t count, size_t size)
{
    size_t bytes = with_header(count, size);
    if (memory == NULL)
        return enrol(checked(malloc(bytes)));
    lock_rings();
    struct allocation *moved = checked(realloc((struct allocation *)memory - 1, bytes));
    if (moved->next != NULL)
        moved->previous->next = moved->next->previous = moved;
    unlock_rings();
    return moved + 1;
}

void xfree(void *memory)
{
    if (memory == NULL)
        return;
    struct allocation *allocation = (struct allocation *)memory - 1;
    lock_rings();
    leave_ring(allocation);
    unlock_rings();
    free(allocation);
}

char *xstrndup(const char *text, size_t length)
{
    length = strnlen(text, length);
    char *copy = memcpy(xrealloc(NULL, length + 1, 1), text, length);
    copy[length] = '\0';
    return copy;
}

char *xstrdup(const char *text)
{
    return xstrndup(text, strlen(text));
}

char *xstrdup_or_null(const char *text)
{
    return text != NULL ? xstrdup(text) : NULL;
}

char *xadopt(char *text)
{
    char *copy = xstrdup_or_null(text);
    free(text);
    return copy;
}

char *xvformat(const char *format, va_list arguments)
{
    char *text = NULL;
    int length = vasprintf(&text, format, arguments);
    char *copy = xstrdup(checked(length < 0 ? NULL : text));
    free(text);
    return copy;
}

char *xformat(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvformat(format, arguments);
    va_end(arguments);
    return text;
}

void *array_grow(void *items, size_t count, size_t size)
{
    /* The capacity is always the next power of two, so nobody has to store it. */
    if ((count & (count - 1)) == 0)
        items = xrealloc(items, count * 2, size);
    memset((char *)items + count * size, 0, size);
    return items;
}

void memory_context_open(void)
{
    struct memory_context *context = checked(malloc(sizeof *context));
    *context = (struct memory_context){{&context->ring, &context->ring}, innermost};
    innermost = context;
}

void memory_context_close(void)
{
    struct memory_context *context = innermost;
    for (struct allocation *at = context->ring.next, *next; at != &context->ring; at = next) {
        next = at->next;
        free(at);
    }
    innermost = context->outer;
    free(context);
}

void *memory_context_keep(void *memory)
{
    struct allocation *allocation = (struct allocation *)memory - 1;
    struct memory_context *outermost = innermost;
    while (outermost->outer != NULL)
        outermost = outermost->outer;
    lock_rings();
    leave_ring(allocation);
    join_ring(allocation, &outermost->ring);
    unlock_rings();
    return memory;
}

size_t memory_context_count(void)
{
    size_t count = 0;
    lock_rings();
    for (const struct allocation *at = innermost->ring.next; at != &innermost->ring; at = at->next)
        count++;
    unlock_rings();
    return count;
}
