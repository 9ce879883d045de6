-- Memory records, under the filter that memory.c writes into these two tables.
-- Memory kinds from 3 on are not the host's.

CREATE TEMP TABLE memory_filter (process_id, device_id, from_ns, to_ns, has_range, has_name);
-- The times at which a process was in a range that the filter names; they do not overlap.
CREATE TEMP TABLE filter_spans (
    process_id INTEGER, start_ns INTEGER, end_ns INTEGER, PRIMARY KEY (process_id, start_ns)
) WITHOUT ROWID;

CREATE TEMP VIEW record_labels AS
SELECT rowid AS row,
    ifnull((SELECT text FROM texts WHERE id = name_id), (SELECT word FROM memory_kinds WHERE id = memory_kind)) AS name
FROM memory_records;

-- With a reset of the GPU as operation 3, and the end of the process as 4.
CREATE TEMP VIEW wanted_memory AS
SELECT row, o.device_id, m.process_id, m.device, time_ns, operation, memory_kind, address, bytes,
    time_ns BETWEEN from_ns AND to_ns AND (NOT has_range OR ifnull((
        SELECT end_ns >= time_ns FROM filter_spans WHERE process_id = m.process_id AND start_ns <= time_ns
        ORDER BY start_ns DESC LIMIT 1
    ), 0)) AS is_in_filter
FROM memory_filter f CROSS JOIN (
    SELECT rowid AS row, process_id, device, time_ns, operation, memory_kind, address, bytes
    FROM memory_records
    UNION ALL SELECT NULL, process_id, device, time_ns, 3, 3, NULL, NULL FROM reset_records
    UNION ALL SELECT NULL, process_id, device, last_seen_ns, 4, 3, NULL, NULL
    FROM processes JOIN gpu_ordinals USING (process_id)
) m LEFT JOIN gpu_ordinals o ON o.process_id = m.process_id AND o.device = m.device
WHERE m.process_id = ifnull(f.process_id, m.process_id) AND (f.device_id IS NULL OR o.device_id = f.device_id)
    AND (NOT has_name OR operation > 2 OR takes_name((SELECT name FROM record_labels l WHERE l.row = m.row)));

-- A change of NULL releases all that the process holds.
CREATE TEMP VIEW memory_changes AS
SELECT device_id, process_id, iif(operation = 1, bytes, -bytes), time_ns, is_in_filter FROM wanted_memory
WHERE memory_kind >= 3 AND device_id IS NOT NULL AND time_ns <= (SELECT to_ns FROM memory_filter)
ORDER BY device_id, time_ns;
