// When segments were written, on the wall clock of their processes.
#ifndef COLLECTOR_SPOOL_TIMES_H
#define COLLECTOR_SPOOL_TIMES_H

#include "spool_listing.h"

static inline int64_t frame_unix_ns(const struct frame_header *header) {
    return (int64_t)((uint64_t)header->wall_start_ns + (uint64_t)header->written_ns -
                     (uint64_t)header->start_ns);
}

// The next of the same process, or NULL.
const struct segment *segment_successor(const struct segment *segment);

// Of its first or last intact frame; 0 if it has none.
int64_t segment_unix_ns(const struct segment *segment, bool of_last_frame);

// Of the last frame in all of a spool.
bool spool_newest_unix_ns(char *directory, int64_t *unix_ns);

#endif
