#include "nvtx_log.h"

#include "block_pool.h"
#include "losses.h"
#include "thread_names.h"
#include "wakeup.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define CHUNK_BYTES (128 * KIB)
#define CHUNKS_PER_WAKEUP 8

struct nvtx_chunk {
    _Atomic(struct nvtx_chunk *) next; // Set once `used` is final.
    _Atomic size_t used;
    uint64_t number;
    uint8_t entries[];
};

#define ENTRIES_BYTES (CHUNK_BYTES - sizeof(struct nvtx_chunk))
_Static_assert(ENTRIES_BYTES > sizeof(struct nvtx_labelled_event) + RECORD_MAX_TEXT_BYTES + 8,
               "the longest entry fits a chunk");

struct nvtx_log {
    struct nvtx_writer writer;
    int32_t thread_id;
    uint64_t number;
    _Atomic uint64_t last_chunk_number;
    _Atomic bool thread_has_ended;

    // The worker's, once the log is published.
    struct nvtx_log *next;
    struct nvtx_chunk *read_chunk;
    size_t read_bytes;
};

static struct block_pool pool = BLOCK_POOL(CHUNK_BYTES, 256 * MIB, 8 * MIB);
static _Atomic(struct nvtx_log *) new_logs;
static _Atomic uint64_t log_count;
static struct nvtx_log *known_logs;

static _Thread_local struct nvtx_writer *own_writer;
static pthread_key_t ending_key;
static bool has_ending_key;

static void end_log(void *value) {
    struct nvtx_log *log = value;
    own_writer = NULL;
    atomic_store_explicit(&log->thread_has_ended, true, memory_order_release);
}

static void create_ending_key(void) {
    has_ending_key = pthread_key_create(&ending_key, end_log) == 0;
}

static struct nvtx_chunk *take_chunk(uint64_t number) {
    struct nvtx_chunk *chunk = block_pool_take(&pool);
    if (chunk) {
        atomic_init(&chunk->next, NULL);
        atomic_init(&chunk->used, 0);
        chunk->number = number;
    }
    return chunk;
}

struct nvtx_writer *nvtx_log_writer(void) {
    return own_writer;
}

struct nvtx_writer *nvtx_log_open(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, create_ending_key);
    struct nvtx_log *log = calloc(1, sizeof *log);
    struct nvtx_chunk *chunk = log ? take_chunk(0) : NULL;
    if (chunk) {
        log->writer = (struct nvtx_writer){.log = log, .chunk = chunk};
        log->read_chunk = chunk;
        log->number = atomic_fetch_add(&log_count, 1) + 1;
        log->thread_id = gettid();
        thread_names_check_own(clock_now_ns());
        if (has_ending_key)
            pthread_setspecific(ending_key, log);
        own_writer = &log->writer;
        log->next = atomic_load(&new_logs);
        while (!atomic_compare_exchange_weak(&new_logs, &log->next, log))
            ;
        if (log->number % CHUNKS_PER_WAKEUP == 0) // Threads that come and go use chunks up too.
            wakeup_send();
    } else {
        free(log);
        losses_count(LOSS_NVTX_BACKLOG, 1);
    }
    errno = saved_errno;
    return own_writer;
}

static bool start_chunk(struct nvtx_writer *writer) {
    struct nvtx_chunk *chunk = take_chunk(writer->chunk->number + 1);
    if (!chunk) {
        writer->lost_count++;
        losses_count(LOSS_NVTX_BACKLOG, 1);
        return false;
    }
    atomic_store_explicit(&writer->chunk->next, chunk, memory_order_release);
    atomic_store_explicit(&writer->log->last_chunk_number, chunk->number, memory_order_release);
    writer->chunk = chunk;
    writer->used = 0;
    if (chunk->number % CHUNKS_PER_WAKEUP == 0)
        wakeup_send();
    return true;
}

void *nvtx_log_reserve(struct nvtx_writer *writer, size_t bytes) {
    if (writer->used + bytes > ENTRIES_BYTES && !start_chunk(writer))
        return NULL;
    return writer->chunk->entries + writer->used;
}

void nvtx_log_commit(struct nvtx_writer *writer, size_t bytes) {
    writer->used += bytes;
    atomic_store_explicit(&writer->chunk->used, writer->used, memory_order_release);
}

// Stops at the chunk that is the last one now, or a thread in a tight loop would keep us here.
static void read_log(struct nvtx_log *log, nvtx_reader *reader, void *context) {
    uint64_t last_number = atomic_load_explicit(&log->last_chunk_number, memory_order_acquire);
    for (;;) {
        struct nvtx_chunk *chunk = log->read_chunk;
        size_t used = atomic_load_explicit(&chunk->used, memory_order_acquire);
        while (log->read_bytes < used) {
            const struct nvtx_event *event = (const void *)(chunk->entries + log->read_bytes);
            reader(context, log->number, log->thread_id, event);
            log->read_bytes += event->bytes;
        }
        if (chunk->number == last_number)
            return;
        log->read_chunk = atomic_load_explicit(&chunk->next, memory_order_acquire);
        log->read_bytes = 0;
        block_pool_give(&pool, chunk);
    }
}

void nvtx_log_drain(nvtx_reader *reader, void *context) {
    for (struct nvtx_log *log = atomic_exchange(&new_logs, NULL), *next; log; log = next) {
        next = log->next;
        log->next = known_logs;
        known_logs = log;
    }
    for (struct nvtx_log **link = &known_logs; *link;) {
        struct nvtx_log *log = *link;
        bool has_ended = atomic_load_explicit(&log->thread_has_ended, memory_order_acquire);
        read_log(log, reader, context);
        if (!has_ended) {
            link = &log->next;
            continue;
        }
        *link = log->next;
        block_pool_give(&pool, log->read_chunk);
        free(log->writer.depths);
        free(log);
    }
}

void nvtx_log_reset_after_fork(void) {
    block_pool_reset_after_fork(&pool);
    atomic_store(&new_logs, NULL);
    known_logs = NULL;
    own_writer = NULL;
    if (has_ending_key)
        pthread_setspecific(ending_key, NULL);
}
