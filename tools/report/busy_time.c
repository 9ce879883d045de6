#include "busy_time.h"

#include "failure.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

// About 36 years either way, which keeps every sum and difference here in range.
#define TIME_LIMIT_NS (INT64_C(1) << 60)

static int compare_starts(const void *first, const void *second) {
    const struct interval *a = first, *b = second;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static void sum_up_before(struct busy_time *busy, int64_t floor_ns) {
    if (busy->count == 0)
        return;
    qsort(busy->intervals, busy->count, sizeof *busy->intervals, compare_starts);
    size_t done = 0;
    for (; done < busy->count && busy->intervals[done].start_ns < floor_ns; done++) {
        const struct interval *next = &busy->intervals[done];
        if (busy->summed_count++ == 0)
            busy->first_ns = busy->reached_ns = next->start_ns;
        busy->covered_ns += MAX(next->end_ns - MAX(next->start_ns, busy->reached_ns), 0);
        busy->reached_ns = MAX(busy->reached_ns, next->end_ns);
    }
    busy->count -= done;
    memmove(busy->intervals, busy->intervals + done, busy->count * sizeof *busy->intervals);
}

void busy_time_add(struct busy_time *busy, int64_t start_ns, int64_t duration_ns,
                   int64_t floor_ns) {
    if (duration_ns < 0 || duration_ns > TIME_LIMIT_NS || start_ns < -TIME_LIMIT_NS ||
        start_ns > TIME_LIMIT_NS)
        return;
    if (busy->count == busy->capacity) {
        sum_up_before(busy, floor_ns);
        busy->capacity = MAX(busy->capacity, 4 * busy->count + 16);
        busy->intervals =
            need(reallocarray(busy->intervals, busy->capacity, sizeof *busy->intervals));
    }
    busy->intervals[busy->count++] = (struct interval){start_ns, start_ns + duration_ns};
}

void busy_time_finish(struct busy_time *busy, int64_t *covered_ns, int64_t *span_ns) {
    sum_up_before(busy, INT64_MAX);
    *covered_ns = busy->covered_ns;
    *span_ns = busy->reached_ns - busy->first_ns;
    free(busy->intervals);
    *busy = (struct busy_time){0};
}
