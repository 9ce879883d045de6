// Pairs the NVTX events that threads have logged into ranges for the spool. Worker thread only.
#ifndef AGENT_NVTX_RANGES_H
#define AGENT_NVTX_RANGES_H

#include "spool.h"

// Starts zeroed but for the spool.
struct nvtx_ranges {
    struct spool *spool;
    struct half_range *halves; // Oldest first, after a placeholder.
    size_t half_bytes;
    int64_t last_open_key;
    struct named_domain *named_domains;
};

void nvtx_ranges_drain(struct nvtx_ranges *ranges);

// Writes the ranges that have opened since the last call and are open still, without an end.
void nvtx_ranges_write_open(struct nvtx_ranges *ranges);

// Writes the oldest of those again, for a new segment.
void nvtx_ranges_repeat_open(struct nvtx_ranges *ranges);

#endif
