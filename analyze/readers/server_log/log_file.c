#include "analyze/readers/server_log/server_log.h"

#include "analyze/io/layer.h"

#define ASK_FOR_PREFIX "give the server's log_line_prefix with --log-line-prefix"

static struct stream *without_wrapper(struct stream *stream, const struct server_log_head *head)
{
    if (!head->is_wrapped)
        return stream;
    return stream_unwrapped(stream, &head->wrapper,
                            head->destination == DESTINATION_STDERR ? &head->prefix : NULL);
}

/* The caller frees its text. Stamps can make it longer than the file's head, which is then cut. */
static struct text_block unwrapped_head(const struct server_log_head *head, const char *text,
                                        size_t length)
{
    struct stream *stream = without_wrapper(stream_of_bytes(text, length), head);
    size_t room = 2 * length;
    struct text_block block = {.text = xrealloc(NULL, room + BLOCK_PADDING, 1),
                               .starts_within = true,
                               .ends_within = true};
    block.length = stream_read(stream, block.text, room);
    memset(block.text + block.length, 0, BLOCK_PADDING);
    stream_close(stream);
    return block;
}

/* The wrapper's time and process id are used only where the prefix lacks them. */
static bool settle_prefix(struct server_log_head *head, const char *text, size_t length,
                          const char *given)
{
    head->prefix = (struct log_prefix){.format = "...", .may_be_indented = true};
    struct text_block block = unwrapped_head(head, text, length);
    bool is_settled = prefix_settle((struct log_text){block.text, block.text + block.length}, given,
                                    &head->prefix);
    xfree(block.text);
    head->wrapper.gives_time &= !head->prefix.has_time;
    head->wrapper.gives_pid &= !head->prefix.has_pid;
    return is_settled;
}

/* A given prefix may start with something that looks like the innermost part of a wrapper. */
static void settle_stderr(struct server_log_head *head, const char *text, size_t length,
                          const char *given)
{
    struct server_log_head trial = *head;
    for (int part = PART_COUNT; !settle_prefix(head, text, length, given);) {
        while (--part >= 0 && !trial.wrapper.has[part])
            continue;
        if (given == NULL || part < 0) {
            settle_prefix(head, text, length, NULL);
            head->refusal = given != NULL ? "its lines do not start as --log-line-prefix says"
                                          : "it is not clear which number in its lines' prefix is "
                                            "the process id; " ASK_FOR_PREFIX;
            return;
        }
        trial.wrapper.has[part] = false;
        *head = trial;
    }
}

static void count_entries(struct server_log_head *head, const char *text, size_t length)
{
    struct text_block block = unwrapped_head(head, text, length);
    struct entry_cursor cursor = entries_of(&block, head);
    size_t forwards = 0;
    size_t backwards = 0;
    bool has_binds = false;
    int64_t last_us = 0;
    for (struct log_entry entry; entries_next(&cursor, &entry);) {
        if (entry.severity != SEVERITY_LOG)
            continue;
        head->durations += log_text_take(&entry.message, "duration: ");
        has_binds = has_binds || log_text_pass(&entry.message, " ms  bind ");
        if (!entry.has_time)
            continue;
        if (head->timed_entries++ == 0)
            head->first_us = last_us = entry.time.unix_us;
        forwards += entry.time.unix_us > last_us;
        backwards += entry.time.unix_us < last_us;
        last_us = entry.time.unix_us;
    }
    head->has_time = head->timed_entries > 0 && head->timed_entries * 2 >= head->durations;
    head->is_newest_first = backwards > 3 * forwards + 1;
    if (head->is_newest_first && has_binds)
        head->refusal = NEWEST_FIRST;
    xfree(block.text);
}

static size_t evidence(const struct server_log_head *head)
{
    return head->timed_entries + head->durations;
}

struct server_log_head server_log_head_of(const char *text, size_t length,
                                          const struct input_options *options)
{
    struct server_log_head best = {.prefix.format = "..."};
    if (length == 0 || memmem(text, length, "LOG", 3) == NULL)
        return best;
    struct wrapper wrapper = wrapper_settle(text, length);
    char *name = wrapper_name(&wrapper);
    for (enum log_destination as = DESTINATION_STDERR; as <= DESTINATION_JSONLOG; as++) {
        struct server_log_head head = {as, .is_wrapped = name != NULL, .wrapper = wrapper};
        if (as == DESTINATION_STDERR)
            settle_stderr(&head, text, length, options->log_line_prefix);
        else
            head.wrapper.gives_time = head.wrapper.gives_pid = false;
        count_entries(&head, text, length);
        if (as == DESTINATION_STDERR || evidence(&head) > evidence(&best))
            best = head;
    }
    xfree(name);
    return best;
}

void server_log_describe(const struct server_log_head *head, struct run *run)
{
    static const char *const forms[] = {"stderr", "csvlog", "jsonlog"};
    const struct wrapper *wrapper = &head->wrapper;
    run->provenance.form = xstrdup(forms[head->destination]);
    run->provenance.log_wrapper = wrapper_name(wrapper);
    if (head->destination == DESTINATION_STDERR)
        run->provenance.log_line_prefix = utf8_repaired(head->prefix.format);
    if (wrapper->gives_time && head->has_time)
        warnings_add(&run->warnings, WARNING_ASSUMED,
                     "log_line_prefix has no time, so that of the wrapper (%s) is used%s",
                     run->provenance.log_wrapper,
                     wrapper->lacks_year ? ", as a local time within the past twelve months" : "");
}

void server_log_open(struct server_log_file *file, const struct source *source,
                     const struct input_options *options)
{
    const char *head;
    struct stream *text = stream_as_text(source_open(source));
    size_t length = stream_peek(text, HEAD_BYTES, &head);
    file->head = server_log_head_of(head, length, options);
    file->text = file->head.refusal != NULL ? stream_of_problem(text, file->head.refusal)
                                            : without_wrapper(text, &file->head);
    file->within_entry = true; /* as after `tail` */
    file->rest_length = 0;
}

void server_log_read_block(struct server_log_file *file, struct text_block *block)
{
    size_t length = file->rest_length;
    memcpy(block->text, file->rest, length);
    length += stream_read(file->text, block->text + length, BLOCK_BYTES - length);
    block->text[length] = '\0';
    block->is_last = length < BLOCK_BYTES;
    block->length = length;
    if (!block->is_last)
        block->length = entries_last_start(block, &file->head);
    block->starts_within = file->within_entry;
    block->ends_within = file->within_entry = !block->is_last && block->length == 0;
    if (block->ends_within)
        block->length = length;
    file->rest_length = length - block->length;
    memcpy(file->rest, block->text + block->length, file->rest_length);
}
