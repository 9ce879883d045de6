#include "busy_time.h"

#include "failure.h"

#include <stdlib.h>
#include <sys/param.h>

// About 36 years either way, which keeps every sum and difference here in range.
#define TIME_LIMIT_NS (INT64_C(1) << 60)

void busy_time_add(struct busy_time *busy, int64_t start_ns, int64_t duration_ns) {
    if (duration_ns < 0 || duration_ns > TIME_LIMIT_NS || start_ns < -TIME_LIMIT_NS ||
        start_ns > TIME_LIMIT_NS)
        return;
    if (busy->count == busy->capacity) {
        busy->capacity = 2 * busy->capacity + 1024;
        busy->intervals =
            need(reallocarray(busy->intervals, busy->capacity, sizeof *busy->intervals));
    }
    busy->intervals[busy->count++] = (struct interval){start_ns, start_ns + duration_ns};
}

static int compare_starts(const void *first, const void *second) {
    const struct interval *a = first, *b = second;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

void busy_time_finish(struct busy_time *busy, int64_t *covered_ns, int64_t *span_ns) {
    *covered_ns = *span_ns = 0;
    if (busy->count == 0)
        return;
    qsort(busy->intervals, busy->count, sizeof *busy->intervals, compare_starts);
    int64_t reached_ns = busy->intervals[0].start_ns;
    for (const struct interval *next = busy->intervals; next < busy->intervals + busy->count;
         next++) {
        *covered_ns += MAX(next->end_ns - MAX(next->start_ns, reached_ns), 0);
        reached_ns = MAX(reached_ns, next->end_ns);
    }
    *span_ns = reached_ns - busy->intervals[0].start_ns;
    free(busy->intervals);
    *busy = (struct busy_time){0};
}
