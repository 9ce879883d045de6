// The buffers that CUPTI fills: lent on the app's threads, read and recycled by the worker.
#ifndef AGENT_ACTIVITY_BUFFERS_H
#define AGENT_ACTIVITY_BUFFERS_H

#include "cupti_abi.h"
#include "gputap/basics.h"

struct activity_buffer {
    struct activity_buffer *prev, *next;
    int64_t lent_ns;
    size_t valid_bytes;
    _Alignas(64) uint8_t records[];
};

// CUPTI's callbacks. Buffers are lent zeroed.
cupti_request_callback activity_buffers_lend;
cupti_complete_callback activity_buffers_receive;

// Returns the oldest buffer that CUPTI has given back, or NULL.
struct activity_buffer *activity_buffers_take(void);
void activity_buffers_recycle(struct activity_buffer *buffer);

size_t activity_buffers_waiting(void);
bool activity_buffers_any_lent_before(int64_t time_ns);

// Returns the record after `record`, the first for NULL, and NULL after the last.
const uint32_t *activity_buffer_next(struct activity_buffer *buffer, const uint32_t *record);

#endif
