#include "analyze/readers/rundir/rundir.h"

#define CHUNK_BYTES ((size_t)256 << 10)

/* The bytes from `next` to `end` have been read but not yet used. */
struct read_ahead {
    struct stream *stream;
    uint8_t *bytes;
    size_t capacity;
    size_t next;
    size_t end;
};

/* False if the file ends before there are that many unused bytes. */
static bool fill(struct read_ahead *window, size_t wanted)
{
    size_t held = window->end - window->next;
    if (held >= wanted)
        return true;
    if (stream_state(window->stream) != STREAM_OPEN)
        return false;
    memmove(window->bytes, window->bytes + window->next, held);
    if (window->capacity < wanted + CHUNK_BYTES) {
        window->capacity = wanted + CHUNK_BYTES;
        window->bytes = xrealloc(window->bytes, window->capacity, 1);
    }
    window->next = 0;
    window->end = held + stream_read(window->stream, window->bytes + held, window->capacity - held);
    return window->end >= wanted;
}

/* Moves to the next place where a block could start. */
static void pass_over_damage(struct read_ahead *window)
{
    size_t from = window->next + 1;
    const uint8_t *found = memchr(window->bytes + from, BLOCK_MAGIC[0], window->end - from);
    window->next = found != NULL ? (size_t)(found - window->bytes) : window->end;
}

static void read_blocks(struct read_ahead *window, block_taker *take, void *context,
                        struct tally_file_state *state)
{
    while (fill(window, BLOCK_HEADER_BYTES)) {
        size_t payload_bytes;
        bool has_header = block_check_header(window->bytes + window->next, &payload_bytes);
        bool is_whole = has_header && fill(window, BLOCK_HEADER_BYTES + payload_bytes);
        if (is_whole && take(context, window->bytes + window->next, state)) {
            /* A block torn by a full disk is followed by whole ones if space is freed. */
            state->damaged |= state->cut;
            state->cut = false;
            window->next += BLOCK_HEADER_BYTES + payload_bytes;
            continue;
        }
        state->cut |= has_header && !is_whole;
        state->damaged |= !state->cut;
        pass_over_damage(window);
    }
    state->cut |= window->next < window->end && !state->damaged;
}

struct tally_file_state block_file_read(const struct source *folder, const char *name,
                                        block_taker *take, void *context)
{
    const struct source *file = source_find(folder, name);
    struct tally_file_state state = {.missing = file == NULL || file->is_folder};
    if (state.missing)
        return state;
    struct read_ahead window = {source_open(file), xcalloc(CHUNK_BYTES, 1), CHUNK_BYTES, 0, 0};
    read_blocks(&window, take, context, &state);
    state.cut |= stream_state(window.stream) == STREAM_CUT;
    state.damaged |= stream_state(window.stream) == STREAM_DAMAGED;
    stream_close(window.stream);
    xfree(window.bytes);
    return state;
}

struct tally_visit {
    block_visitor *visit;
    void *context;
    struct tally_block block;
};

static bool take_tally_block(void *context, const uint8_t *header, struct tally_file_state *state)
{
    struct tally_visit *visit = context;
    if (!block_decode(header, &visit->block))
        return false;
    int64_t end_us = visit->block.span.first_second * US_PER_S + visit->block.span.length_us;
    state->end_us = end_us > state->end_us ? end_us : state->end_us;
    if (visit->visit != NULL && !visit->visit(visit->context, &visit->block))
        state->damaged = true;
    return true;
}

struct tally_file_state tally_file_read(const struct source *folder, const char *name,
                                        block_visitor *visit, void *context)
{
    struct tally_visit *visiting = xcalloc(1, sizeof *visiting);
    visiting->visit = visit;
    visiting->context = context;
    struct tally_file_state state = block_file_read(folder, name, take_tally_block, visiting);
    xfree(visiting);
    return state;
}
