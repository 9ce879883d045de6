// The analyses. Each leaves the temporary tables that are named here; see tallies.h for the columns
// that a measure gives. A `shape` is the key of the first shape of its group.
#ifndef ANALYSIS_ANALYSES_H
#define ANALYSIS_ANALYSES_H

#include "analysis.h"

// `kinds` are those of calls or work that it is about.
typedef bool analyse_function(struct analysis *analysis, unsigned kinds);

// durations (shape; ns*, bytes)
analyse_function analyse_durations;
// sizes (shape; bytes*)
analyse_function analyse_sizes;

// launches (shape; latency*, call*, queue*), from a call's start to its work's.
analyse_function analyse_launches;
// launches (shape, lane, symbol_id; total*, call*, queue*, kernel*), as Nsight Systems has them.
analyse_function analyse_launches_by_thread;

// graphs (process_id, graph_id; span*, busy*, nodes, call*), of each launch.
analyse_function analyse_graphs;

// gpu_times (device_id, role, ns), which add up to each GPU's time from first to last work.
analyse_function analyse_gpu_time;
// The same, and idle (device_id, role, label_id; ns).
analyse_function analyse_idle_time;
// The same as the first, and findings and subjects; see advice.c.
analyse_function analyse_advice;
// The same as that, and name_totals (name_key; ns, bytes).
analyse_function analyse_summary;

// stream_times (shape, count, busy_ns, span_ns, alone_ns)
analyse_function analyse_streams;
// collectives (device_id, shape; ns*, hidden)
analyse_function analyse_collectives;

// range_times (label_id, domain_id; host*, span*, busy*, work, other), by label group.
analyse_function analyse_ranges;
// range_times (label_id, domain_id, is_pushed; host*)
analyse_function analyse_host_ranges;
// range_times (label_id, domain_id, is_pushed; host, span*, work, level, children), of the ranges
// that launched work from their own thread.
analyse_function analyse_projections;
// range_kernels (range_kind, lane, shape; ns*, instances, kernels) and range_times (label_id,
// domain_id, is_pushed; id). Kind 0 is outside all ranges.
analyse_function analyse_range_kernels;
// step_ranges (process_id, label_id, start_ns, end_ns, work_end_ns, work_count, busy_ns,
// communication_ns). Without kinds, it reads only the ranges.
analyse_function analyse_steps;

// What comes after warm-up, which ends as steady_starts (process_id, start_ns) says, or where that
// is empty, as the kernels suggest: steady_work (shape; ns*, bytes), steady_calls (shape; ns),
// steady_ranges (label_id; host*, busy*), range_habits (label_id, habit; ns), steady_gpus
// (device_id, busy_ns, span_ns, left_out_ns).
analyse_function analyse_steady_state;

// memory_peaks (device_id, bytes, time_ns, process_id), of all processes together; and the views of
// memory.sql.
analyse_function analyse_memory;
// The same, and memory_levels (device_id, time_ns, bytes) at each change.
analyse_function analyse_memory_levels;

// work_list (shape, start_ns, duration_ns, correlation_id), by start. It can be read once, and
// only while the analysis is open.
analyse_function analyse_work_list;

#endif
