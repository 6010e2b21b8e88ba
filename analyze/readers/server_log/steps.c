#include "analyze/readers/server_log/server_log.h"

/* Passes over "execute S_1/C_2: " and the like. */
static enum step_kind take_step_kind(struct log_text *message)
{
    if (log_text_take(message, "statement: ") || log_text_take(message, "fastpath function call: "))
        return STEP_SIMPLE;
    enum step_kind kind = log_text_take(message, "parse ")                ? STEP_PREPARE
                          : log_text_take(message, "bind ")               ? STEP_BIND
                          : log_text_take(message, "execute fetch from ") ? STEP_FETCH
                          : log_text_take(message, "execute ")            ? STEP_EXECUTE
                                                                          : STEP_NONE;
    if (kind == STEP_PREPARE && log_text_take(message, "<unnamed>"))
        kind = STEP_PARSE;
    while (kind != STEP_NONE && !log_text_take(message, ": ")) {
        if (message->at == message->end)
            return STEP_NONE;
        if (*message->at++ == '/' && kind == STEP_EXECUTE)
            kind = STEP_OPEN_PORTAL;
    }
    return kind;
}

/* auto_explain's "duration: 1.2 ms  plan:" is no step, since it would count a statement twice. */
static void read_step(struct log_entry *entry, struct statement_step *step,
                      struct step_batch *batch)
{
    struct log_text *message = &entry->message;
    if (!log_text_take(message, "duration:")) {
        enum step_kind kind = take_step_kind(message);
        if (kind >= STEP_OPEN_PORTAL)
            step->kind = kind == STEP_SIMPLE ? STEP_ANNOUNCE : STEP_ANNOUNCE_EXECUTE;
    } else if (!log_text_take(message, " ") ||
               (step->duration_us = log_text_take_thousandths(message)) < 0 ||
               !log_text_take(message, " ms")) {
        entry->severity = SEVERITY_DAMAGED;
    } else if (message->at == message->end) {
        step->kind = log_text_take(&entry->tag, "PARSE")  ? STEP_PREPARE
                     : log_text_take(&entry->tag, "BIND") ? STEP_BIND
                                                          : STEP_BARE;
    } else if (log_text_take(message, "  ") || log_text_take(message, " ")) {
        step->kind = take_step_kind(message);
    }
    if (step->kind == STEP_NONE)
        return;
    step->text = *message;
    step->shape_hash =
        sql_shape_hash(message->at, log_text_length(*message), batch->shape, &batch->memo);
}

static void add_step(struct step_batch *batch, const struct statement_step *step)
{
    MAKE_ROOM(batch->steps, batch->step_count, batch->step_capacity);
    batch->steps[batch->step_count++] = *step;
}

/* The word has a capital since PostgreSQL 17. */
static void add_parameters(struct step_batch *batch, const struct log_entry *entry, bool is_cut)
{
    struct log_text text = entry->severity == SEVERITY_DETAIL ? entry->message : entry->detail;
    if (log_text_take(&text, "parameters: ") || log_text_take(&text, "Parameters: "))
        add_step(batch,
                 &(struct statement_step){
                     .kind = STEP_PARAMETERS, .is_cut = is_cut, .pid = entry->pid, .text = text});
}

void steps_parse(struct step_batch *batch, const struct text_block *block,
                 const struct server_log_head *head, bool wants_parameters)
{
    batch->step_count = batch->bad_count = 0;
    batch->ends_badly = false;
    struct entry_cursor cursor = entries_of(block, head);
    cursor.wants_details = wants_parameters;
    /* A row of csvlog or jsonlog shows by itself whether it is whole. */
    batch->lacks_line_end = head->destination == DESTINATION_STDERR && block->length > 0 &&
                            block->text[block->length - 1] != '\n';
    bool last_is_cut = block->ends_within || batch->lacks_line_end;
    for (struct log_entry entry; entries_next(&cursor, &entry);) {
        struct statement_step step = {.pid = entry.pid,
                                      .is_cut = last_is_cut && cursor.at == cursor.end};
        if (entry.severity == SEVERITY_LOG)
            read_step(&entry, &step, batch);
        bool lacks_time = head->has_time && !entry.has_time;
        if (entry.severity == SEVERITY_ERROR && !lacks_time)
            step.kind = STEP_ERROR;
        if (entry.severity == SEVERITY_DAMAGED || (step.kind != STEP_NONE && lacks_time)) {
            batch->ends_badly = block->is_last && cursor.at == cursor.end;
            if (!batch->ends_badly && batch->bad_count++ == 0)
                batch->first_bad_line = entry.line;
        } else if (step.kind != STEP_NONE) {
            step.end_us = head->has_time ? entry.time.unix_us : 0;
            add_step(batch, &step);
        }
        if (cursor.wants_details && (step.kind != STEP_NONE || entry.severity == SEVERITY_DETAIL))
            add_parameters(batch, &entry, step.is_cut);
    }
    batch->lines = cursor.lines;
}
