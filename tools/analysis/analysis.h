// What every analysis works from: a trace, a filter, and the shapes of the trace's events.
// An analysis leaves its results in temporary tables, so each needs a connection of its own.
#ifndef ANALYSIS_ANALYSIS_H
#define ANALYSIS_ANALYSIS_H

#include "array.h"
#include "filter.h"
#include "pauses.h"
#include "sql.h"

enum event_kind {
    EVENT_KERNEL,
    EVENT_MEMCPY,
    EVENT_MEMSET,
    EVENT_GRAPH, // A whole graph, when its nodes were not traced.
    EVENT_MIGRATION,
    EVENT_CALL,
    EVENT_LOAD, // The driver compiled or loaded code.
    EVENT_RANGE,
    EVENT_KIND_COUNT,
};

// Sets of kinds.
enum {
    KERNELS = 1 << EVENT_KERNEL,
    COPIES = 1 << EVENT_MEMCPY | 1 << EVENT_MEMSET | 1 << EVENT_MIGRATION,
    WHOLE_GRAPHS = 1 << EVENT_GRAPH,
    GPU_WORK = KERNELS | COPIES | WHOLE_GRAPHS,
    CALLS = 1 << EVENT_CALL,
    LOADS = 1 << EVENT_LOAD,
    RANGES = 1 << EVENT_RANGE,
};

// Where several go on at once, on a GPU or on the host, the first counts.
enum role {
    ROLE_COMPUTE,
    ROLE_COMMUNICATION,
    ROLE_COPY,
    ROLE_LOADING,
    ROLE_ALLOCATING,
    ROLE_WAITING,
    ROLE_COPYING,
    ROLE_LAUNCHING,
    ROLE_OTHER_CALL,
    ROLE_NONE,
    // Only as the cause of a GPU's idle time.
    ROLE_QUEUED,
    ROLE_FILTERED_OUT,
    ROLE_UNTRACED,
    ROLE_COUNT,
};

// What events have in common; a row of the table `shapes`. An unknown process or GPU is one more
// than those of the trace.
struct shape {
    int64_t key, name_key;
    int64_t group; // The key of the first shape of its group; see analysis_group.
    int64_t bytes, graph_id, domain_id, symbol_id;
    uint32_t process, device, lane;
    float fill; // A kernel's blocks for each multiprocessor.
    uint8_t kind, role;
    bool is_selected; // By process, device and name.
    bool is_blocking; // A call that copies, and returns when that is done.
    bool is_pageable, is_read_back, is_pushed, ends_on_its_thread;
};

struct event {
    int64_t start_ns, end_ns;
    union {
        int64_t correlation_id; // 0 for none.
        int64_t label_id;       // A range's text.
    };
    const struct shape *shape;
};

struct analysis {
    sqlite3 *database;
    struct filter filter;
    unsigned named_kinds;                             // Those whose names the filter is about.
    uint32_t process_count, device_count, lane_count; // Enough for every index in a shape.
    ARRAY(struct shape) shapes[EVENT_KIND_COUNT];     // By id.
    struct pauses *pauses;
    struct labels *labels; // Once a timeline has read the ranges.
};

// Returns NULL, too, for a filter that nothing in the trace matches.
struct analysis *analysis_open(sqlite3 *database, const struct filter *filter,
                               unsigned named_kinds);
void analysis_close(struct analysis *analysis);

// Groups the shapes of some kinds by SQL expressions on the table `shapes`, as `s`.
bool analysis_group(struct analysis *analysis, unsigned kinds, const char *expressions);

#endif
