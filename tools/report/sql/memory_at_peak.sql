-- After memory.sql.

CREATE TEMP TABLE largest AS SELECT * FROM live_at_peak WHERE place <= 20;
INSERT INTO moments SELECT process_id, time_ns FROM largest;

CREATE TEMP VIEW report_memory_at_peak AS
SELECT device_id, process_id, bytes, round(100.0 * bytes / peak_bytes, 1) AS percent, time_ns AS start_ns, name, range_name
FROM largest JOIN record_labels USING (row) LEFT JOIN moment_ranges USING (process_id, time_ns)
ORDER BY device_id, place;
