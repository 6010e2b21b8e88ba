#include "runner/output/output.h"

#include <string.h>

#include "console.h"
#include "process.h"
#include "units.h"

#define MAX_WAITING_BYTES ((size_t)4 << 20)

static struct {
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    struct text waiting; /* each message is a byte for its kind, its text and a NUL */
    int64_t left_out;
    pthread_t thread;
    bool running;
    bool ending;
} relay = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static void print_messages(const struct text *messages)
{
    for (size_t at = 0; at < messages->length; at += 2 + strlen(messages->data + at + 1)) {
        const char *message = messages->data + at + 1;
        if (message[-1] == RELAY_ERROR) {
            console_error("%s", message);
        } else if (message[-1] == RELAY_NOTE) {
            console_note("%s", message);
        } else {
            console_progress_clear();
            fputs(message, stderr);
        }
    }
}

/* Call it with the lock held. It releases the lock while it prints. */
static void print_waiting(void)
{
    while (relay.waiting.length > 0) {
        struct text messages = relay.waiting;
        int64_t left_out = relay.left_out;
        relay.waiting = (struct text){0};
        relay.left_out = 0;
        pthread_mutex_unlock(&relay.lock);
        print_messages(&messages);
        if (left_out > 0)
            console_note("%s messages were left out, as standard error did not keep up",
                         format_count(left_out).text);
        text_free(&messages);
        pthread_mutex_lock(&relay.lock);
    }
}

static void *run_relay(void *unused)
{
    pthread_mutex_lock(&relay.lock);
    for (print_waiting(); !relay.ending; print_waiting())
        pthread_cond_wait(&relay.changed, &relay.lock);
    pthread_mutex_unlock(&relay.lock);
    return unused;
}

void relay_message(enum relay_kind kind, const char *format, ...)
{
    struct error ignored; /* without a thread, the messages wait for relay_flush */
    pthread_mutex_lock(&relay.lock);
    /* A client has one error at most, so those need no limit. */
    if (relay.waiting.length < MAX_WAITING_BYTES || kind == RELAY_ERROR) {
        va_list arguments;
        va_start(arguments, format);
        text_add_char(&relay.waiting, (char)kind);
        text_vprintf(&relay.waiting, format, arguments);
        text_add_char(&relay.waiting, '\0');
        va_end(arguments);
    } else {
        relay.left_out++;
    }
    if (!relay.running)
        relay.running = thread_start_without_signals(&relay.thread, run_relay, NULL, &ignored);
    pthread_mutex_unlock(&relay.lock);
    pthread_cond_signal(&relay.changed);
}

void relay_flush(void)
{
    pthread_mutex_lock(&relay.lock);
    if (relay.running) {
        relay.ending = true;
        pthread_mutex_unlock(&relay.lock);
        pthread_cond_signal(&relay.changed);
        pthread_join(relay.thread, NULL);
        pthread_mutex_lock(&relay.lock);
        relay.running = relay.ending = false;
    }
    print_waiting();
    pthread_mutex_unlock(&relay.lock);
}
