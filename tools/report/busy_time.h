// The time covered by a set of intervals, however they overlap.
#ifndef REPORT_BUSY_TIME_H
#define REPORT_BUSY_TIME_H

#include <stddef.h>
#include <stdint.h>

// Starts zeroed.
struct busy_time {
    struct interval {
        int64_t start_ns, end_ns;
    } * intervals;
    size_t count, capacity;
    int64_t covered_ns, first_ns, reached_ns; // Of the intervals that are no longer kept.
    size_t summed_count;
};

// No interval added from now on may start before `floor_ns`. Those that do start before it are
// summed up and forgotten, so memory stays small when intervals come roughly in order.
void busy_time_add(struct busy_time *busy, int64_t start_ns, int64_t duration_ns, int64_t floor_ns);

// Gives the covered time, and the time from the first start to the last end. Frees the intervals.
void busy_time_finish(struct busy_time *busy, int64_t *covered_ns, int64_t *span_ns);

#endif
