// Turns CUPTI's records into ours. Worker thread only.
#ifndef AGENT_TRANSLATE_H
#define AGENT_TRANSLATE_H

#include "cupti_abi.h"
#include "spool.h"

struct translator {
    struct spool *spool;
    uint32_t worker_thread;
    int64_t latest_correlation;
    int64_t last_reset_ns;
    int64_t reset_before_context_ns[64]; // By device: `last_reset_ns` as of its latest context.
};

// `record` points at a CUPTI record's kind. Kinds that we did not ask for are passed over.
void translate_record(struct translator *translator, const uint32_t *record);

void translate_device(struct spool *spool, const struct cupti_device *device, size_t bytes);

#endif
