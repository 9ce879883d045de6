// The GPU that is being measured, with its scratch buffer and the results so far.
#ifndef CALIBRATE_BENCH_H
#define CALIBRATE_BENCH_H

#include "machine/cuda.h"
#include "plan.h"
#include "sql.h"

struct bench {
    const struct plan *plan;
    char gpu_name[256];
    int multiprocessors;
    void *module, *streams[MAX_STREAMS];
    void *origin, *starts[MAX_CHUNKS], *ends[MAX_CHUNKS]; // Events.
    uint64_t scratch, sums, pieces;                       // Device addresses; see kernels.h.
    sqlite3 *results;                                     // Has the table `results`.
};

// One row. RECORD_NULL where it does not apply.
struct result {
    const char *test, *mode;
    int64_t element_bytes, blocks, run, chunk;
    int64_t kernel_count;       // With the warm-up.
    int64_t bytes, duration_ns; // Of one launch; `bytes` counts both what is read and written.
};

// In the current context, whose release frees all that this makes. Settles the plan's memory.
bool bench_set_up(struct bench *bench, struct plan *plan);

bool bench_add_result(const struct bench *bench, const struct result *result);

// Each makes one run of a test in all the forms that the plan has, and verifies its data.
bool measure_kernels(const struct bench *bench, enum test test, int64_t run);
bool measure_memcpy(const struct bench *bench, int64_t run);
bool measure_transfers(const struct bench *bench, enum test test, int64_t run);
bool measure_launches(const struct bench *bench, int64_t run);

#endif
