// Each thread appends its NVTX calls to a log of its own, with no lock; the worker reads them.
#ifndef AGENT_NVTX_LOG_H
#define AGENT_NVTX_LOG_H

#include "gputap/basics.h"
#include "nvtx_abi.h"

enum nvtx_event_type { NVTX_PUSH, NVTX_POP, NVTX_START, NVTX_END, NVTX_MARK, NVTX_NAME };

struct nvtx_domain {
    uint32_t number; // 0 is the default domain.
    const char *name;
};

// All that is logged for NVTX_POP and NVTX_END.
struct nvtx_event {
    uint32_t bytes; // Of the whole entry; a multiple of 8.
    uint32_t type;
    int64_t time_ns;
    // The two halves of a range have the same id and domain. For push and pop the id is the depth,
    // with the thread's count of lost events above it, so that halves across a gap never match.
    // For a name it is the object's.
    uint64_t id;
    const struct nvtx_domain *domain;
};

struct nvtx_labelled_event {
    struct nvtx_event event;
    union nvtx_payload payload;
    uint32_t category, color;
    uint8_t payload_type, has_color, has_text, named_object;
    char text[];
};

// The calling thread's side of its log.
struct nvtx_writer {
    uint32_t lost_count;
    uint32_t domain_count;
    uint32_t *depths; // Of pushed ranges, by domain number.
    struct nvtx_log *log;
    struct nvtx_chunk *chunk;
    size_t used;
};

// Returns this thread's writer, or NULL if it has none yet.
struct nvtx_writer *nvtx_log_writer(void);
// Returns NULL without memory. Keeps errno, as does nvtx_log_reserve.
struct nvtx_writer *nvtx_log_open(void);

// Returns room for an entry, or counts a loss and returns NULL. Follow it with nvtx_log_commit.
void *nvtx_log_reserve(struct nvtx_writer *writer, size_t bytes);
void nvtx_log_commit(struct nvtx_writer *writer, size_t bytes);

// `log_number` is never reused, unlike a thread's id.
typedef void nvtx_reader(void *context, uint64_t log_number, int32_t thread_id,
                         const struct nvtx_event *event);

// Hands over what has been logged so far, each thread's in order. Worker thread only.
void nvtx_log_drain(nvtx_reader *reader, void *context);

void nvtx_log_reset_after_fork(void);

#endif
