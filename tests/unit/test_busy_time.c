#include "report/busy_time.h"
#include "suites.h"

#include <stdbool.h>

enum { AXIS = 2000 };

static void it_equals_marking_each_nanosecond(void) {
    for (uint64_t round = 0, seed = 2; round < 200; round++) {
        struct busy_time busy = {0};
        bool is_marked[2 * AXIS] = {false};
        int64_t first = INT64_MAX, last = INT64_MIN, marked = 0;
        for (uint64_t i = 0; i <= round; i++) {
            int64_t floor = (int64_t)(i * (round % 8)),
                    start = floor + (int64_t)(random_next(&seed) % 300);
            int64_t duration = (int64_t)(random_next(&seed) % (i % 50 == 49 ? 500 : 20));
            busy_time_add(&busy, start - AXIS / 2, duration, floor - AXIS / 2);
            for (int64_t ns = start; ns < start + duration; ns++) {
                marked += !is_marked[ns];
                is_marked[ns] = true;
            }
            first = start < first ? start : first;
            last = start + duration > last ? start + duration : last;
        }
        int64_t covered_ns, span_ns;
        busy_time_finish(&busy, &covered_ns, &span_ns);
        CU_ASSERT_EQUAL(covered_ns, marked);
        CU_ASSERT_EQUAL(span_ns, last - first);
    }
}

CU_TestInfo BUSY_TIME_TESTS[] = {TEST(it_equals_marking_each_nanosecond), CU_TEST_INFO_NULL};
