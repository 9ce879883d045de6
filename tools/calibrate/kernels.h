// What the host and the kernels of `calibrate` share.
#ifndef CALIBRATE_KERNELS_H
#define CALIBRATE_KERNELS_H

#include <stdint.h>

enum {
    ELEMENTS_AT_ONCE = 4, // For each thread: memory is only kept busy with several loads in flight.
    SUM_COUNT = 1 << 16,  // Threads add their results to as many words, so that few share one.
    WRITTEN_WORD = 0x5A5A5A5A,
};

// The elements of one chunk that a kernel goes through. Offsets are in bytes from the scratch's
// start.
struct piece {
    uint64_t offset, source_offset; // What is written, and what is read.
    uint64_t count;
    uint64_t stride; // It shares no factor with `count`, so each element is reached once.
    // In a table of pieces, each block takes a range of its own.
    uint64_t first_block, block_elements;
};

#endif
