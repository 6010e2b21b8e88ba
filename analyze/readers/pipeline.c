#include "analyze/readers/rows.h"

#include <pthread.h>
#include <sched.h>

#include "clock.h"
#include "console.h"
#include "process.h"

/* Each thread's tally takes a few megabytes. */
#define DEFAULT_THREADS 8

/* Blocks that are read ahead for other threads. */
#define READ_AHEAD 8
#define QUEUED_BLOCKS (READ_AHEAD + MAX_LANES)

#define TRIES_BEFORE_SLEEP 100

struct file_job {
    bool being_read;
    bool all_read;
    bool is_quick;
    bool refused; /* a block was; only the thread whose turn it is looks at this */
    uint64_t blocks_read;
    uint64_t blocks_accepted;
    double done_share;
};

struct numbered_block {
    struct text_block block;
    uint64_t turn;
};

struct pipeline_thread {
    struct pipeline *pipeline;
    pthread_t id;
    int lane;
};

struct pipeline {
    const struct pipeline_steps *steps;
    void *context;
    int64_t began_us;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t has_work;
    pthread_cond_t accepted;
    struct file_job *jobs;
    size_t job_count;   /* drops after a failure, so that earlier files still report theirs */
    size_t oldest_open; /* jobs before this are all read */
    size_t opened;
    size_t most_open;
    struct numbered_block queue[QUEUED_BLOCKS]; /* oldest first, then spare buffers */
    size_t queue_count;
    int wanted_threads;
    int thread_count;
    struct pipeline_thread threads[MAX_LANES];
};

static int thread_count(const struct input_options *options)
{
    if (options->threads > 0)
        return options->threads < MAX_LANES ? options->threads : MAX_LANES;
    int processors = usable_processors();
    return processors < 1 ? 1 : processors < DEFAULT_THREADS ? processors : DEFAULT_THREADS;
}

/* Chooses the file that a thread reads next. It prefers the `last` one, whose decompressor is warm
 * in its cache, then one that is not open yet, and then one that another thread opened. */
static struct file_job *free_job(struct pipeline *pipeline, struct file_job *last, size_t *open)
{
    struct file_job *chosen = NULL;
    while (pipeline->oldest_open < pipeline->opened &&
           pipeline->jobs[pipeline->oldest_open].all_read)
        pipeline->oldest_open++;
    *open = 0;
    for (size_t i = pipeline->oldest_open; i < pipeline->opened && i < pipeline->job_count; i++) {
        struct file_job *job = &pipeline->jobs[i];
        *open += !job->all_read;
        if (!job->all_read && !job->being_read && (chosen == NULL || job == last))
            chosen = job;
    }
    if ((chosen == NULL || chosen != last) && pipeline->opened < pipeline->job_count &&
        *open < pipeline->most_open)
        return &pipeline->jobs[pipeline->opened++];
    return chosen;
}

static void show_progress(const struct pipeline *pipeline)
{
    double elapsed_s = (double)(clock_monotonic_us() - pipeline->began_us) / US_PER_S;
    if (elapsed_s < 1)
        return;
    double done = 0;
    for (size_t i = 0; i < pipeline->opened; i++)
        done += pipeline->jobs[i].all_read ? 1 : pipeline->jobs[i].done_share;
    console_progress("reading logs", done / (double)pipeline->job_count, elapsed_s);
}

/* Like pthread_cond_wait. Most waits are shorter than it takes to sleep and be woken, so the first
 * `tries` only let go of the lock. */
static void await(struct pipeline *pipeline, pthread_cond_t *condition, int *tries)
{
    if (++*tries > TRIES_BEFORE_SLEEP) {
        pthread_cond_wait(condition, &pipeline->lock);
        return;
    }
    pthread_mutex_unlock(&pipeline->lock);
    sched_yield();
    pthread_mutex_lock(&pipeline->lock);
}

static void *work(void *context);

static void start_helpers(struct pipeline *pipeline)
{
    for (; pipeline->wanted_threads > 1; pipeline->wanted_threads--) {
        struct pipeline_thread *thread = &pipeline->threads[pipeline->thread_count];
        *thread = (struct pipeline_thread){.pipeline = pipeline, .lane = pipeline->thread_count};
        pipeline->thread_count += pthread_create(&thread->id, NULL, work, thread) == 0;
    }
}

/* This and the next few are called with the lock held. Helpers start here, so that small logs need
 * none. */
static void read_block(struct pipeline *pipeline, struct file_job *job, struct numbered_block *own)
{
    job->being_read = true;
    pthread_mutex_unlock(&pipeline->lock);
    char *text =
        own->block.text != NULL ? own->block.text : xcalloc(BLOCK_BYTES + BLOCK_PADDING, 1);
    own->block = (struct text_block){.text = text, .file = (size_t)(job - pipeline->jobs)};
    const struct stream *stream = pipeline->steps->read(pipeline->context, &own->block);
    pthread_mutex_lock(&pipeline->lock);
    own->turn = job->blocks_read++;
    job->being_read = false;
    job->all_read = own->block.is_last;
    job->is_quick = stream_is_plain_file(stream);
    job->done_share = stream_done_share(stream);
    if (!job->all_read || pipeline->opened > 1)
        start_helpers(pipeline);
    show_progress(pipeline);
}

static void swap_blocks(struct numbered_block *a, struct numbered_block *b)
{
    struct numbered_block held = *a;
    *a = *b;
    *b = held;
}

static void put_in_queue(struct pipeline *pipeline, struct numbered_block *own)
{
    swap_blocks(own, &pipeline->queue[pipeline->queue_count++]);
}

static void take_from_queue(struct pipeline *pipeline, struct numbered_block *own)
{
    for (size_t i = pipeline->queue_count--; i-- > 0;)
        swap_blocks(own, &pipeline->queue[i]);
}

/* Reading ahead helps only if some thread has no file of its own. A plain file's block is better
 * parsed by the thread that read it, in whose cache it is. */
static bool should_read_ahead(const struct pipeline *pipeline, const struct file_job *job)
{
    size_t unread = 0;
    for (size_t i = pipeline->oldest_open; i < pipeline->job_count && unread < pipeline->most_open;
         i++)
        unread += !pipeline->jobs[i].all_read;
    return unread < (size_t)pipeline->thread_count && !job->all_read && !job->is_quick &&
           job < pipeline->jobs + pipeline->job_count && pipeline->queue_count < READ_AHEAD;
}

/* Decompressing one file is the slowest step, so its thread goes on with that for as long as others
 * keep up. Blocks leave the queue oldest first, or one could wait for its turn for ever. */
static bool next_block(struct pipeline *pipeline, struct file_job **job, struct numbered_block *own)
{
    for (int tries = 0; pipeline->queue_count == 0;) {
        size_t open;
        *job = free_job(pipeline, *job, &open);
        if (*job == NULL && open == 0)
            return false;
        if (*job == NULL) {
            await(pipeline, &pipeline->has_work, &tries);
            continue;
        }
        do {
            read_block(pipeline, *job, own);
            put_in_queue(pipeline, own);
            /* Others are not woken for every block, since that takes time from the slowest step. */
            if (pipeline->queue_count == READ_AHEAD / 2)
                pthread_cond_broadcast(&pipeline->has_work);
        } while (should_read_ahead(pipeline, *job));
        pthread_cond_broadcast(&pipeline->has_work);
    }
    take_from_queue(pipeline, own);
    return true;
}

static bool accept_in_turn(struct pipeline *pipeline, int lane, const struct numbered_block *own)
{
    struct file_job *job = &pipeline->jobs[own->block.file];
    pthread_mutex_lock(&pipeline->lock);
    for (int tries = 0; job->blocks_accepted != own->turn;)
        await(pipeline, &pipeline->accepted, &tries);
    pthread_mutex_unlock(&pipeline->lock);

    bool refused = job->refused || !pipeline->steps->accept(pipeline->context, lane, &own->block);
    job->refused = refused;

    pthread_mutex_lock(&pipeline->lock);
    job->blocks_accepted++;
    if (refused && own->block.file < pipeline->job_count)
        pipeline->job_count = own->block.file;
    pthread_mutex_unlock(&pipeline->lock);
    pthread_cond_broadcast(&pipeline->accepted);
    return !refused;
}

static void *work(void *context)
{
    const struct pipeline_thread *thread = context;
    struct pipeline *pipeline = thread->pipeline;
    struct numbered_block own = {0};
    struct file_job *job = NULL;
    pthread_mutex_lock(&pipeline->lock);
    while (next_block(pipeline, &job, &own)) {
        pthread_mutex_unlock(&pipeline->lock);
        pipeline->steps->parse(pipeline->context, thread->lane, &own.block);
        if (accept_in_turn(pipeline, thread->lane, &own))
            pipeline->steps->tally(pipeline->context, thread->lane, &own.block);
        pthread_mutex_lock(&pipeline->lock);
    }
    pthread_mutex_unlock(&pipeline->lock);
    xfree(own.block.text);
    return NULL;
}

void pipeline_run(const struct pipeline_steps *steps, void *context, size_t file_count,
                  bool in_order, const struct input_options *options)
{
    int threads = thread_count(options);
    struct pipeline pipeline = {
        .steps = steps,
        .context = context,
        .began_us = clock_monotonic_us(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .has_work = PTHREAD_COND_INITIALIZER,
        .accepted = PTHREAD_COND_INITIALIZER,
        .jobs = xcalloc(file_count, sizeof *pipeline.jobs),
        .job_count = file_count,
        .most_open = in_order ? 1 : (size_t)threads,
        .wanted_threads = threads,
        .thread_count = 1,
        .threads[0].pipeline = &pipeline,
    };
    work(&pipeline.threads[0]);
    for (int i = 1; i < pipeline.thread_count; i++)
        pthread_join(pipeline.threads[i].id, NULL);
    for (size_t i = 0; i < QUEUED_BLOCKS; i++)
        xfree(pipeline.queue[i].block.text);
    xfree(pipeline.jobs);
    console_progress_clear();
}
