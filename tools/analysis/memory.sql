-- Memory records, under the filter that memory.c has written into these two tables.
-- Memory kinds from 3 on are not the host's.

CREATE TEMP TABLE memory_filter (process_id, device_id, from_ns, to_ns, has_range, has_name);
-- The times at which a process was in a range that the filter names; they do not overlap.
CREATE TEMP TABLE filter_spans (
    process_id INTEGER, start_ns INTEGER, end_ns INTEGER, PRIMARY KEY (process_id, start_ns)
) WITHOUT ROWID;

-- A change of NULL releases all that the process holds.
CREATE TEMP VIEW memory_changes AS
SELECT o.device_id, c.process_id, change, time_ns,
    NOT has_range OR ifnull((
        SELECT end_ns >= time_ns FROM filter_spans WHERE process_id = c.process_id AND start_ns <= time_ns
        ORDER BY start_ns DESC LIMIT 1
    ), 0) AS is_in_range
FROM (
    SELECT process_id, device, time_ns, iif(operation = 1, bytes, -bytes) AS change
    FROM memory_records m WHERE memory_kind >= 3 AND (NOT (SELECT has_name FROM memory_filter)
        OR takes_name(ifnull((SELECT text FROM texts WHERE id = name_id),
            (SELECT word FROM memory_kinds WHERE id = m.memory_kind))))
    UNION ALL SELECT process_id, device, time_ns, NULL FROM reset_records
    UNION ALL SELECT process_id, device, last_seen_ns, NULL FROM processes JOIN gpu_ordinals USING (process_id)
) c JOIN gpu_ordinals o ON o.process_id = c.process_id AND o.device = c.device, memory_filter f
WHERE c.process_id = ifnull(f.process_id, c.process_id) AND o.device_id = ifnull(f.device_id, o.device_id)
    AND time_ns <= to_ns
ORDER BY o.device_id, time_ns;

CREATE TEMP VIEW wanted_allocations AS
SELECT a.*, ifnull(name, memory_kind) AS label,
    end_ns IS NULL AND memory_kind NOT GLOB '*_static' AS is_never_freed, -- A variable cannot be.
    start_ns BETWEEN from_ns AND to_ns AND (NOT has_range OR ifnull((
        SELECT end_ns >= a.start_ns FROM filter_spans WHERE process_id = a.process_id AND start_ns <= a.start_ns
        ORDER BY start_ns DESC LIMIT 1
    ), 0)) AS was_made_in_filter
FROM allocations a, memory_filter f
WHERE a.process_id = ifnull(f.process_id, a.process_id) AND (f.device_id IS NULL OR a.device_id = f.device_id)
    AND takes_name(ifnull(name, memory_kind));
