-- The kernels that took the most GPU time, across all runs. Totals are of what was traced.
WITH by_run AS (
    SELECT run, readable_name AS kernel, count(*) AS launches, sum(duration_ns) AS total_ns
    FROM kernels WHERE duration_ns IS NOT NULL GROUP BY run, readable_name
)
SELECT 1e2 * sum(total_ns) / nullif(sum(sum(total_ns)) OVER (), 0) AS share_percent,
    CAST(sum(total_ns) AS BIGINT) AS total_ns, CAST(sum(launches) AS BIGINT) AS launches,
    count(*) AS runs, count(nullif(is_incomplete, 0)) AS incomplete_runs,
    count(nullif(is_sampled, 0)) AS sampled_runs, kernel
FROM by_run LEFT JOIN run_facts USING (run)
GROUP BY kernel ORDER BY 2 DESC, kernel NULLS LAST LIMIT 20
