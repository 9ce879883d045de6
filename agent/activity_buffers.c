#include "activity_buffers.h"

#include "block_pool.h"
#include "cupti_library.h"
#include "losses.h"
#include "wakeup.h"

#include <string.h>
#include <utlist.h>

#define BUFFER_BYTES (2 * MIB)
#define RECORDS_BYTES (BUFFER_BYTES - sizeof(struct activity_buffer))
// Records that wait for a worker held up by a slow disk: about a million launches.
#define MAX_BACKLOG_BYTES (256 * MIB)

// From CUPTI 13 each thread holds buffers of its own, of which it touches only what it fills.
static struct block_pool pool = BLOCK_POOL(BUFFER_BYTES, 2048 * MIB, 32 * MIB);

// CUPTI holds a lock of its own around our callbacks: never call it while holding this one.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct activity_buffer *lent, *received;
static size_t received_count, backlog_bytes;

void activity_buffers_lend(uint8_t **records, size_t *bytes, size_t *max_records) {
    struct activity_buffer *buffer = block_pool_take(&pool);
    *records = buffer ? buffer->records : NULL; // CUPTI counts what it then has to drop.
    *bytes = buffer ? RECORDS_BYTES : 0;
    *max_records = 0;
    if (!buffer)
        return;
    buffer->lent_ns = clock_now_ns();
    pthread_mutex_lock(&lock);
    DL_APPEND(lent, buffer);
    pthread_mutex_unlock(&lock);
}

static void discard(struct activity_buffer *buffer) {
    uint64_t count = 0;
    for (const uint32_t *record = NULL; (record = activity_buffer_next(buffer, record));)
        count++;
    losses_count(LOSS_BACKLOG, count);
    activity_buffers_recycle(buffer);
}

void activity_buffers_receive(void *context, uint32_t stream, uint8_t *records, size_t bytes,
                              size_t valid_bytes) {
    (void)context, (void)stream, (void)bytes;
    pthread_mutex_lock(&lock);
    struct activity_buffer *buffer = lent;
    while (buffer && buffer->records != records) // Another CUPTI client's is left alone.
        buffer = buffer->next;
    bool has_room = backlog_bytes < MAX_BACKLOG_BYTES;
    if (buffer) {
        DL_DELETE(lent, buffer);
        buffer->valid_bytes = valid_bytes;
    }
    if (buffer && has_room) {
        DL_APPEND(received, buffer);
        received_count++;
        backlog_bytes += valid_bytes;
    }
    pthread_mutex_unlock(&lock);
    if (buffer && !has_room)
        discard(buffer);
    wakeup_send();
}

struct activity_buffer *activity_buffers_take(void) {
    pthread_mutex_lock(&lock);
    struct activity_buffer *buffer = received;
    if (buffer) {
        DL_DELETE(received, buffer);
        received_count--;
        backlog_bytes -= buffer->valid_bytes;
    }
    pthread_mutex_unlock(&lock);
    return buffer;
}

// Clearing here spares the app's thread CUPTI's own clearing of the whole buffer.
void activity_buffers_recycle(struct activity_buffer *buffer) {
    memset(buffer, 0, sizeof *buffer + buffer->valid_bytes);
    block_pool_give(&pool, buffer);
}

size_t activity_buffers_waiting(void) {
    pthread_mutex_lock(&lock);
    size_t count = received_count;
    pthread_mutex_unlock(&lock);
    return count;
}

bool activity_buffers_any_lent_before(int64_t time_ns) {
    pthread_mutex_lock(&lock);
    bool any = lent && lent->lent_ns < time_ns;
    pthread_mutex_unlock(&lock);
    return any;
}

const uint32_t *activity_buffer_next(struct activity_buffer *buffer, const uint32_t *record) {
    // CUPTI's iterator stops for good at an incomplete record; the sizes let us step over it.
    size_t offset = 0;
    if (record)
        offset = (size_t)((const uint8_t *)record - buffer->records) +
                 cupti_record_bytes(*record & ~CUPTI_KIND_INCOMPLETE);
    if (offset + sizeof *record > buffer->valid_bytes)
        return NULL;
    record = (const uint32_t *)(buffer->records + offset);
    size_t bytes = cupti_record_bytes(*record & ~CUPTI_KIND_INCOMPLETE);
    if (bytes > 0 && offset + bytes <= buffer->valid_bytes)
        return record;
    losses_count(LOSS_UNREADABLE, *record != CUPTI_KIND_END_OF_BUFFER);
    return NULL;
}
