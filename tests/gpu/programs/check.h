// What the GPU test programs share.
#ifndef TESTS_GPU_CHECK_H
#define TESTS_GPU_CHECK_H

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#define CHECK(call) check(static_cast<int>(call), #call)

inline void check(int error, const char *call) {
    if (error != 0) {
        fprintf(stderr, "%s failed with %d\n", call, error);
        exit(1);
    }
}

__device__ inline void spin_for(uint64_t ns) {
    uint64_t start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do {
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    } while (now - start < ns);
}

#endif
