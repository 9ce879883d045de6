-- Reports on where each GPU's time went.

CREATE TEMP TABLE roles (role INTEGER PRIMARY KEY, activity TEXT, cause TEXT);
INSERT INTO roles VALUES
    (0, 'compute', NULL), (1, 'communication', NULL), (2, 'copy', NULL), (3, 'idle', 'loading_code'),
    (4, 'idle', 'allocating'), (5, 'idle', 'in_sync'), (6, 'idle', 'in_copy_call'), (7, 'idle', 'launching'),
    (8, 'idle', 'in_other_call'), (9, 'idle', 'no_cuda_call'), (10, 'idle', 'work_queued'),
    (11, 'filtered_out', NULL), (12, 'untraced', NULL);

CREATE TEMP VIEW wall_times AS
SELECT device_id, sum(ns * (role < 11)) AS wall_ns FROM gpu_times JOIN gpus USING (device_id)
GROUP BY device_id HAVING wall_ns > 0;

CREATE TEMP VIEW report_time AS
SELECT device_id, activity, cause, ns AS duration_ns, iif(role >= 11, NULL, round(100.0 * ns / wall_ns, 1)) AS percent
FROM gpu_times JOIN roles USING (role) JOIN wall_times USING (device_id)
WHERE ns > 0 OR role < 3 ORDER BY device_id, iif(cause IS NULL, role, 3), ns DESC;

CREATE TEMP VIEW report_idle AS
SELECT device_id, ns_total AS duration_ns, round(100.0 * ns_total / wall_ns, 1) AS percent,
    ns_max AS longest_ns, cause, label_text(label_id, text) AS range_name
FROM idle JOIN roles USING (role) JOIN wall_times USING (device_id) LEFT JOIN labels ON id = abs(label_id)
WHERE cause IS NOT NULL ORDER BY device_id, duration_ns DESC, cause, range_name;
