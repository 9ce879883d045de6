// Puts known data in the chunks before a test, and checks what is there after it.
#ifndef CALIBRATE_SCRATCH_H
#define CALIBRATE_SCRATCH_H

#include "bench.h"

// `sum` is what one pass of reading gives. Leaves the GPU idle, and the sums zero.
bool scratch_fill(const struct bench *bench, int64_t element_bytes, uint32_t *sum);

// `operation` is TEST_READ, whose passes have to add up to `sum`; TEST_WRITE; or TEST_COPY.
bool scratch_verify(const struct bench *bench, enum test operation, uint32_t sum, bool *is_right);

#endif
