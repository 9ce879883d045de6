-- Reports on memory.

-- The innermost range of a process at a moment. It reads all ranges, so it is for a few rows only.
CREATE TEMP VIEW peak_ranges AS
SELECT device_id, (
    SELECT name FROM ranges r WHERE start_ns <= time_ns AND ifnull(end_ns >= time_ns, 1)
        AND process_id IN (SELECT process_id FROM memory_events WHERE device_id = p.device_id AND time_ns = p.time_ns)
    ORDER BY start_ns DESC LIMIT 1
) AS range_name FROM memory_peaks p;

CREATE TEMP VIEW report_memory AS
SELECT device_id, bytes AS peak_bytes, time_ns AS peak_time_ns,
    round(100.0 * bytes / (SELECT memory_bytes FROM devices WHERE device_id = p.device_id), 1) AS percent_of_gpu,
    ifnull(allocation_count, 0) AS allocation_count, ifnull(never_freed_count, 0) AS never_freed_count,
    ifnull(never_freed_bytes, 0) AS never_freed_bytes, range_name
FROM memory_peaks p JOIN peak_ranges USING (device_id) LEFT JOIN (
    SELECT device_id, count(*) AS allocation_count, sum(is_never_freed) AS never_freed_count,
        sum(is_never_freed * bytes) AS never_freed_bytes
    FROM wanted_allocations WHERE was_made_in_filter AND memory_kind NOT IN ('pageable', 'pinned')
    GROUP BY device_id
) USING (device_id) ORDER BY device_id;

-- Each GPU's changes in up to 50 equal periods.
CREATE TEMP VIEW report_memory_over_time AS
SELECT device_id, min(time_ns) AS from_ns, max(time_ns) AS to_ns, count(*) AS change_count,
    min(bytes) AS min_bytes, max(bytes) AS max_bytes,
    (SELECT bytes FROM memory_levels WHERE rowid = last_row) AS end_bytes
FROM (
    SELECT *, max(row) OVER (PARTITION BY device_id, period) AS last_row FROM (
        SELECT rowid AS row, *, (time_ns - min(time_ns) OVER gpu) / ((max(time_ns) OVER gpu - min(time_ns) OVER gpu) / 50 + 1)
            AS period
        FROM memory_levels WINDOW gpu AS (PARTITION BY device_id)
    )
) GROUP BY device_id, period ORDER BY device_id, period;

CREATE TEMP VIEW report_memory_at_peak AS
SELECT device_id, process_id, bytes, round(100.0 * bytes / peak_bytes, 1) AS percent, start_ns, end_ns, label AS name, (
    SELECT name FROM ranges r WHERE process_id = a.process_id AND r.start_ns <= a.start_ns
        AND ifnull(r.end_ns >= a.start_ns, 1) ORDER BY r.start_ns DESC LIMIT 1
) AS range_name
FROM (
    SELECT a.*, p.bytes AS peak_bytes,
        row_number() OVER (PARTITION BY device_id ORDER BY a.bytes DESC, start_ns) AS place
    FROM wanted_allocations a JOIN memory_peaks p USING (device_id)
    WHERE start_ns <= time_ns AND memory_kind NOT IN ('pageable', 'pinned') AND coalesce(end_ns > time_ns,
        (SELECT last_seen_ns >= time_ns FROM processes WHERE process_id = a.process_id), 1)
) a WHERE place <= 20 ORDER BY device_id, place;

CREATE TEMP VIEW report_never_freed AS
SELECT device_id, process_id, sum(bytes) AS total_bytes, count(*) AS count, bytes, min(start_ns) AS first_ns,
    max(start_ns) AS last_ns, label AS name
FROM wanted_allocations WHERE is_never_freed AND was_made_in_filter
GROUP BY device_id, process_id, bytes, label ORDER BY total_bytes DESC, first_ns;
