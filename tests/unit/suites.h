// Each file has one suite: a list of tests that ends with CU_TEST_INFO_NULL.
#ifndef TESTS_UNIT_SUITES_H
#define TESTS_UNIT_SUITES_H

#include <CUnit/CUnit.h>
#include <stdint.h>

#define TEST(function)                                                                             \
    { #function, function }

extern CU_TestInfo FRAME_TESTS[], SEGMENT_TESTS[], KERNEL_NAME_TESTS[], TEXT_TESTS[],
    BUSY_TIME_TESTS[];

// SplitMix64: the same sequence on every machine.
static inline uint64_t random_next(uint64_t *seed) {
    uint64_t value = *seed += UINT64_C(0x9E3779B97F4A7C15);
    value = (value ^ (value >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94D049BB133111EB);
    return value ^ (value >> 31);
}

#endif
