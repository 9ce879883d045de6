// Looks after the spool's directory: obeys `ctl`, shows that the process lives, deletes what is
// past the flight recorder's bounds, and stops short of a full disk. Worker thread only.
#ifndef AGENT_SPOOL_KEEPER_H
#define AGENT_SPOOL_KEEPER_H

#include "spool.h"

// Starts zeroed.
struct spool_keeper {
    int64_t touched_ns;
    int64_t reserve_bytes; // Of the disk, which we leave free.
    int64_t disk_low_since_ns;
};

void spool_keeper_tick(struct spool_keeper *keeper, struct spool *spool, int64_t now_ns);

#endif
