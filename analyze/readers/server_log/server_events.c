#include "analyze/readers/server_log/server_log.h"

#define MAX_WAITERS 4096
#define MAX_EVENTS 100000
#define LONGEST_TEXT 200

/* How many events back a lock wait looks for another behind the same holder. */
#define LOOK_BACK 64

struct lock_wait {
    uint32_t pid;
    uint32_t holder; /* at the head of the chain; 0 if not logged */
    struct span span;
    double error_s; /* of the first error since then that names no process; 0 if there is none */
    char *object;
};

/* Its spans are in seconds of Unix time. */
struct event_search {
    const struct input_options *options;
    struct server_log_file file;
    char block[BLOCK_BYTES + BLOCK_PADDING];

    struct span wanted;
    struct time_range times;
    struct event *events;
    size_t event_count;
    bool has_too_many;
    bool has_english;
    bool has_translated_severity;

    double now_s;
    struct event checkpoint; /* going on while its count is 1, like the next */
    struct event outage;
    struct lock_wait *waits;
    size_t wait_count;
    uint32_t described_pid; /* the process whose wait the next DETAIL and CONTEXT are about */
};

/* A copy of the text up to `stop`, or to the line's end. */
static char *text_before(struct log_text text, const char *stop)
{
    size_t length = log_text_length(text);
    char *copy = xstrndup(text.at, length < LONGEST_TEXT ? length : LONGEST_TEXT);
    copy[strcspn(copy, "\r\n")] = '\0';
    char *end = strstr(copy, stop);
    if (end != NULL)
        *end = '\0';
    char *repaired = utf8_repaired(copy);
    xfree(copy);
    return repaired;
}

/* The number after these words; 0 if there is none. */
static double number_after(struct log_text text, const char *words)
{
    return log_text_pass(&text, words) ? fmax((double)log_text_take_thousandths(&text) / 1000, 0)
                                       : 0;
}

static bool meet(struct span a, struct span b)
{
    return a.start_s <= b.end_s && b.start_s <= a.end_s;
}

/* Keeps an event that meets the runs. A log can hold any number of others, so those are freed. */
static void keep(struct event_search *search, struct event event)
{
    bool is_wanted = meet(event.span, search->wanted);
    search->has_too_many |= is_wanted && search->event_count == MAX_EVENTS;
    if (is_wanted && search->event_count < MAX_EVENTS)
        *APPEND(search->events, search->event_count) = event;
    else
        event_free(&event);
}

static void end_event(struct event_search *search, struct event *event, double end_s)
{
    event->span.end_s = fmax(end_s, event->span.start_s);
    if (event->count > 0)
        keep(search, *event);
    *event = (struct event){.kind = event->kind};
}

static void follow_checkpoints(struct event_search *search, struct log_text message)
{
    struct event *checkpoint = &search->checkpoint;
    if (log_text_take(&message, "starting:")) {
        event_free(checkpoint);
        log_text_take(&message, " ");
        *checkpoint = (struct event){
            EVENT_CHECKPOINT, {search->now_s, 0}, 1, NULL, text_before(message, "\n")};
    } else if (log_text_take(&message, "complete:")) {
        if (checkpoint->count == 0)
            checkpoint->span.start_s = search->now_s - number_after(message, "total=");
        checkpoint->count = 1;
        end_event(search, checkpoint, search->now_s);
    }
}

/* It is logged when it is over, as: vacuum of table "database.schema.table" ... elapsed: 1.25 s */
static void follow_autovacuum(struct event_search *search, struct log_text message)
{
    bool analyzes = log_text_take(&message, "analyze ");
    if (!log_text_pass(&message, "of table \"") || !log_text_pass(&message, "."))
        return;
    struct span span = {search->now_s - number_after(message, "elapsed: "), search->now_s};
    keep(search, (struct event){EVENT_AUTOVACUUM, span, 1, text_before(message, "\""),
                                analyzes ? xstrdup("ANALYZE") : NULL});
}

static struct lock_wait *wait_of(const struct event_search *search, uint32_t pid)
{
    for (size_t i = 0; i < search->wait_count; i++)
        if (search->waits[i].pid == pid)
            return &search->waits[i];
    return NULL;
}

/* Waits that overlap behind one holder are one event, about what the first of them waited for. */
static void end_wait(struct event_search *search, struct lock_wait *wait)
{
    struct event event = {EVENT_LOCK, wait->span, 1,
                          wait->holder > 0 ? xformat("pid %" PRIu32, wait->holder) : NULL,
                          wait->object};
    *wait = search->waits[--search->wait_count];
    for (size_t back = 1; back <= LOOK_BACK && back <= search->event_count; back++) {
        struct event *earlier = &search->events[search->event_count - back];
        if (earlier->kind == EVENT_LOCK && same_text(earlier->subject, event.subject) &&
            meet(earlier->span, event.span)) {
            earlier->span = (struct span){fmin(earlier->span.start_s, event.span.start_s),
                                          fmax(earlier->span.end_s, event.span.end_s)};
            earlier->count++;
            event_free(&event);
            return;
        }
    }
    keep(search, event);
}

/* A wait whose end was not logged lasted until an error that may have been its own, or else until
 * `latest_s`. */
static void give_up_wait(struct event_search *search, struct lock_wait *wait, double latest_s)
{
    wait->span.end_s = fmax(wait->span.end_s, wait->error_s > 0 ? wait->error_s : latest_s);
    end_wait(search, wait);
}

/* Without a process id, a lock timeout is that of the longest wait. Another error may be anyone's,
 * which shows only when a wait is never heard of again. */
static void follow_error(struct event_search *search, struct log_entry *entry)
{
    struct lock_wait *ended = wait_of(search, entry->pid);
    bool is_timeout = log_text_pass(&entry->message, "canceling statement due to lock timeout");
    for (size_t i = 0; entry->pid == 0 && i < search->wait_count; i++) {
        struct lock_wait *wait = &search->waits[i];
        if (is_timeout && (ended == NULL || wait->span.start_s < ended->span.start_s))
            ended = wait;
        else if (!is_timeout && wait->error_s == 0)
            wait->error_s = search->now_s;
    }
    if (ended != NULL) {
        ended->error_s = 0;
        give_up_wait(search, ended, search->now_s);
    }
}

/* "812 still waiting for ShareLock on transaction 77 after 1000.1 ms", and later "812 acquired ..."
 */
static void follow_lock(struct event_search *search, struct log_text message, uint32_t logged_pid)
{
    uint32_t pid = log_text_take_whole(&message);
    bool goes_on = log_text_take(&message, " still waiting ");
    if (!goes_on && !log_text_take(&message, " acquired ") &&
        !log_text_take(&message, " detected deadlock "))
        return;
    double start_s = search->now_s - number_after(message, " after ") / 1000;
    struct lock_wait *wait = wait_of(search, pid);
    if (wait != NULL && wait->error_s > 0 && goes_on && start_s > wait->error_s - 1) {
        give_up_wait(search, wait, start_s); /* %t rounds down by up to a second */
        wait = NULL;
    }
    if (wait == NULL && search->wait_count < MAX_WAITERS && log_text_pass(&message, " on ")) {
        wait = APPEND(search->waits, search->wait_count);
        wait->pid = pid;
        wait->span.start_s = start_s;
        wait->object = text_before(message, " after ");
    }
    if (wait == NULL)
        return;
    wait->span.end_s = fmax(search->now_s, wait->span.start_s);
    wait->error_s = 0;
    if (!goes_on)
        end_wait(search, wait);
    else if (logged_pid == 0 || logged_pid == pid)
        search->described_pid = pid;
}

static void describe_wait(struct event_search *search, struct log_text detail,
                          struct log_text context)
{
    struct lock_wait *wait = wait_of(search, search->described_pid);
    if (wait == NULL)
        return;
    uint32_t holder = (uint32_t)number_after(detail, "holding the lock: ");
    const struct lock_wait *ahead = wait_of(search, holder);
    if (holder > 0)
        wait->holder = ahead != NULL && ahead->holder > 0 ? ahead->holder : holder;
    /* Those behind it may have been logged first. */
    for (size_t i = 0; holder > 0 && i < search->wait_count; i++)
        if (search->waits[i].holder == wait->pid)
            search->waits[i].holder = wait->holder;
    if (log_text_take(&context, "while ") && log_text_pass(&context, " in relation \"")) {
        char *table = text_before(context, "\"");
        xfree(wait->object);
        wait->object = xformat("a row of %s", table);
        xfree(table);
    }
}

static void end_all_waits(struct event_search *search, double latest_s)
{
    while (search->wait_count > 0)
        give_up_wait(search, &search->waits[0], latest_s);
}

static void follow_outages(struct event_search *search, struct log_text message)
{
    static const struct {
        const char *opening;
        const char *note;
    } signs[] = {
        {"received smart shutdown request", "smart shutdown"},
        {"received fast shutdown request", "fast shutdown"},
        {"received immediate shutdown request", "immediate shutdown"},
        {"terminating any other active server processes", "crash recovery"},
        {"database system was interrupted", "crash recovery"},
        {"database system is shut down", "shutdown"},
        {"starting PostgreSQL ", "start"},
    };
    struct event *outage = &search->outage;
    if (log_text_take(&message, "database system is ready to accept"))
        end_event(search, outage, search->now_s);
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (!log_text_take(&message, signs[i].opening))
            continue;
        if (outage->count == 0) {
            end_all_waits(search, 0);
            *outage = (struct event){EVENT_SERVER_DOWN, {search->now_s, 0}, 1, NULL, NULL};
        }
        if (outage->text == NULL || strcmp(outage->text, "start") == 0) {
            xfree(outage->text);
            outage->text = xstrdup(signs[i].note);
        }
    }
}

/* Whether the message has a word that is common in English logs and rare in translated ones. */
static bool is_english(struct log_text message)
{
    static const char *const words[] = {
        "duration: ", "statement: ", "execute ",   "connection ", "starting",   "complete:",
        "database ",  "automatic ",  "process ",   "received ",   "could not ", " the ",
        " is ",       " does ",      "temporary ", " to ",        " of ",
    };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (log_text_pass(&message, words[i]))
            return true;
    return false;
}

static void follow_entry(struct event_search *search, struct log_entry *entry)
{
    struct log_text message = entry->message;
    if (entry->severity == SEVERITY_DAMAGED || !entry->has_time)
        return;
    time_range_add(&search->times, entry->time);
    search->now_s = (double)entry->time.unix_us / US_PER_S;
    if (entry->severity == SEVERITY_DETAIL || entry->severity == SEVERITY_CONTEXT) {
        if (search->described_pid > 0)
            describe_wait(search, message, message);
        return;
    }
    search->described_pid = 0;
    search->has_translated_severity |= entry->severity == SEVERITY_TRANSLATED;
    search->has_english = search->has_english || is_english(message);
    if (entry->severity == SEVERITY_ERROR)
        follow_error(search, entry);
    if (entry->severity != SEVERITY_LOG || log_text_take(&message, "duration: "))
        return;
    if (log_text_take(&message, "checkpoint ") || log_text_take(&message, "restartpoint "))
        follow_checkpoints(search, message);
    else if (log_text_take(&message, "automatic "))
        follow_autovacuum(search, message);
    else if (log_text_take(&message, "process "))
        follow_lock(search, message, entry->pid);
    else
        follow_outages(search, message);
    if (search->described_pid > 0)
        describe_wait(search, entry->detail, entry->context);
}

static bool search_file(struct event_search *search, const struct source *source,
                        struct error *error)
{
    struct server_log_file *file = &search->file;
    struct text_block block = {.text = search->block};
    server_log_open(file, source, search->options);
    if (file->head.is_newest_first) {
        stream_close(file->text);
        return FAIL(error, "%s: " NEWEST_FIRST, source->path);
    }
    while (!block.is_last && (file->head.has_time || source->parent == NULL)) {
        server_log_read_block(file, &block);
        struct entry_cursor cursor = entries_of(&block, &file->head);
        cursor.wants_details = true;
        for (struct log_entry entry; entries_next(&cursor, &entry);)
            follow_entry(search, &entry);
    }
    const char *cut; /* the events before a cut are still of use */
    return source_close(source, file->text, &cut, error);
}

static bool search_source(struct event_search *search, const struct source *source,
                          struct error *error)
{
    for (size_t i = 0; i < source->child_count; i++)
        if (!search_source(search, source->children[i], error))
            return false;
    return source->is_folder || search_file(search, source, error);
}

/* Whether --server-stats has recorded the event already. Its subject may then go on with the
 * holder's application: "pid 812 (deploy)". */
static bool is_known(const struct events *known, const struct event *event)
{
    size_t length = event->subject != NULL ? strlen(event->subject) : 0;
    for (size_t i = 0; i < known->count; i++) {
        const struct event *old = &known->items[i];
        if (old->kind == event->kind && meet(old->span, event->span) &&
            (length == 0 ||
             (old->subject != NULL && strncmp(old->subject, event->subject, length) == 0 &&
              (old->subject[length] == '\0' || old->subject[length] == ' '))))
            return true;
    }
    return false;
}

static void lay_over(const struct event_search *search, struct run *run)
{
    struct span covered = unix_span_of(run);
    double origin_s = covered.start_s - run->coverage.from_s;
    struct events fresh = {0};
    for (size_t i = 0; i < search->event_count; i++) {
        struct event event = search->events[i];
        if (!meet(event.span, covered))
            continue;
        event.span = (struct span){fmax(event.span.start_s, covered.start_s) - origin_s,
                                   fmin(event.span.end_s, covered.end_s) - origin_s};
        if (is_known(&run->events, &event))
            continue;
        event.subject = xstrdup_or_null(event.subject);
        event.text = xstrdup_or_null(event.text);
        events_add(&fresh, event);
    }
    for (size_t i = 0; i < fresh.count; i++)
        events_insert(&run->events, fresh.items[i]);
}

bool server_events_add(const struct source *source, const struct input_options *options,
                       struct runs *runs, struct error *error)
{
    const char *path = source->path;
    struct event_search search = {.options = options,
                                  .wanted = {INFINITY, -INFINITY},
                                  .checkpoint.kind = EVENT_CHECKPOINT,
                                  .outage.kind = EVENT_SERVER_DOWN};
    for (const struct run *run = runs->items; run < END_OF(runs->items, runs->count); run++)
        search.wanted = (struct span){fmin(search.wanted.start_s, unix_span_of(run).start_s),
                                      fmax(search.wanted.end_s, unix_span_of(run).end_s)};
    if (!search_source(&search, source, error))
        return false;
    if (!search.times.any)
        return FAIL(error,
                    "%s has no entries of a PostgreSQL log with a time; log_line_prefix needs "
                    "%%m, %%t or %%n, and lc_messages must be English",
                    path);
    end_all_waits(&search, search.now_s);
    end_event(&search, &search.checkpoint, search.now_s);
    end_event(&search, &search.outage, INFINITY);
    for (size_t i = 0; i < runs->count; i++)
        if (time_range_meets_run(&search.times, path, &runs->items[i]))
            lay_over(&search, &runs->items[i]);
    if (search.has_translated_severity || !search.has_english)
        warnings_add(&runs->warnings, WARNING_ASSUMED,
                     "%s seems to be in another language than English, in which its events are "
                     "not recognised; set the server's lc_messages to C",
                     path);
    if (search.has_too_many)
        warnings_add(&runs->warnings, WARNING_TRUNCATED, "only the first %s events of %s were used",
                     format_count(MAX_EVENTS).text, path);
    return true;
}
