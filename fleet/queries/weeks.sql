-- This week against last: the kernels whose mean time changed, by the GPU time that this added.
-- This week is the seven days up to the newest process's last sign of life. Only the same program on
-- the same model of GPU is compared.
WITH newest AS (
    SELECT max(last_seen_ns) AS newest_ns, 604800000000000 AS week_ns FROM processes
), recent AS (
    SELECT run, process_id, device_id, readable_name AS kernel, duration_ns,
        CASE WHEN start_ns > newest_ns - week_ns THEN 1 ELSE 0 END AS is_this_week
    FROM kernels CROSS JOIN newest
    WHERE start_ns > newest_ns - 2 * week_ns AND duration_ns IS NOT NULL
), totals AS (
    SELECT run, process_id, device_id, kernel, is_this_week, count(*) AS launches,
        sum(duration_ns) AS total_ns
    FROM recent GROUP BY run, process_id, device_id, kernel, is_this_week
), means AS (
    SELECT p.name AS program, d.name AS gpu, kernel, sum(is_this_week * launches) AS launches,
        1e0 * sum((1 - is_this_week) * total_ns) / nullif(sum((1 - is_this_week) * launches), 0)
            AS last_week_ns,
        1e0 * sum(is_this_week * total_ns) / nullif(sum(is_this_week * launches), 0) AS this_week_ns,
        count(DISTINCT CASE WHEN is_incomplete = 1 THEN t.run END) AS incomplete_runs,
        count(DISTINCT CASE WHEN is_sampled = 1 THEN t.run END) AS sampled_runs
    FROM totals t JOIN processes p ON p.process_id = t.process_id
    LEFT JOIN devices d ON d.device_id = t.device_id JOIN run_facts r ON r.run = t.run
    GROUP BY p.name, d.name, kernel
)
SELECT launches * (this_week_ns - last_week_ns) AS added_ns,
    1e2 * (this_week_ns - last_week_ns) / nullif(last_week_ns, 0) AS change_percent,
    last_week_ns, this_week_ns, incomplete_runs, sampled_runs, program, gpu, kernel
FROM means WHERE this_week_ns != last_week_ns
ORDER BY abs(launches * (this_week_ns - last_week_ns)) DESC, program NULLS LAST, gpu NULLS LAST,
    kernel NULLS LAST
LIMIT 20
