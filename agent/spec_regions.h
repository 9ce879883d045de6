// Keeps the kernel timestamp fresh in HAMi's region and in our own, and samples both into the
// spool. Worker thread only.
#ifndef AGENT_SPEC_REGIONS_H
#define AGENT_SPEC_REGIONS_H

#include "gpu_use.h"
#include "spec_file.h"
#include "spool.h"

// Starts zeroed.
struct spec_regions {
    struct spec_region {
        struct spec_file file;
        int64_t told_kernel_ns;
        uint64_t sample_hashes[SPEC_DEVICE_MAX];
    } hami, own;
};

void spec_regions_update(struct spec_regions *regions, const struct gpu_use *use,
                         struct spool *spool);

// Gives up our slot. A later update takes one again.
void spec_regions_leave(struct spec_regions *regions);

#endif
