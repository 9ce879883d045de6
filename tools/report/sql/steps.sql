-- Reports on the steps of a loop.

-- A step is done when its range has ended and so has its work. Where the host runs ahead of the GPU,
-- it counts from when the one before was done.
CREATE TEMP TABLE step_times AS
SELECT *, max(done_ns - iif(start_ns < lag(end_ns) OVER steps, start_ns,
    max(start_ns, ifnull(lag(done_ns) OVER steps, start_ns))), 0) AS step_ns,
    row_number() OVER steps - 1 AS step
FROM (SELECT *, max(end_ns, ifnull(work_end_ns, end_ns)) AS done_ns FROM step_ranges)
WINDOW steps AS (PARTITION BY process_id ORDER BY start_ns, end_ns DESC);

-- Slow is a quarter over the median, and five standard deviations as the median deviation gives them.
CREATE TEMP TABLE step_limits (process_id INTEGER PRIMARY KEY, usual_ns REAL, limit_ns REAL);
INSERT INTO step_limits SELECT process_id, median(step_ns), NULL FROM step_times GROUP BY process_id;
REPLACE INTO step_limits
SELECT process_id, usual_ns, usual_ns + max(0.25 * usual_ns, 5 * 1.4826 * median(abs(step_ns - usual_ns)))
FROM step_times CROSS JOIN step_limits USING (process_id) GROUP BY process_id;

-- Warm-up ends at the first three steps in a row that are not slow.
CREATE TEMP TABLE judged_steps AS
SELECT *, CASE WHEN step < min(iif(is_calm, step, NULL)) OVER (PARTITION BY process_id) THEN 'warm_up'
    WHEN step_ns > limit_ns THEN 'outlier' END AS note
FROM (
    SELECT *, max(step_ns) OVER (PARTITION BY process_id ORDER BY step ROWS BETWEEN CURRENT ROW AND 2 FOLLOWING)
        <= limit_ns AS is_calm
    FROM step_times CROSS JOIN step_limits USING (process_id)
);
CREATE INDEX temp.judged_steps_notes ON judged_steps (process_id, note, step_ns);

CREATE TEMP VIEW report_step_list AS
SELECT process_id, step, start_ns, step_ns AS duration_ns, end_ns - start_ns AS host_ns, busy_ns, communication_ns,
    work_count, note, (SELECT text FROM labels WHERE id = label_id) AS name
FROM judged_steps ORDER BY process_id, step;

-- Ranks wait for each other inside NCCL, so the straggler is the one that takes longest outside it.
CREATE TEMP VIEW report_steps AS
WITH steady AS (
    SELECT process_id, count(*) AS steady_count, CAST(round(median(step_ns)) AS INTEGER) AS median_ns,
        CAST(round(percentile(step_ns, 95)) AS INTEGER) AS p95_ns,
        CAST(round(median(busy_ns)) AS INTEGER) AS busy_median_ns,
        CAST(round(median(max(step_ns - communication_ns, 0))) AS INTEGER) AS own_median_ns,
        count(note) AS outlier_count, min(label_id) AS label_id, min(label_id) != max(label_id) AS is_family
    FROM judged_steps WHERE note IS NOT 'warm_up' GROUP BY process_id
), slowest AS (
    SELECT process_id FROM steady ORDER BY own_median_ns DESC LIMIT 1
)
SELECT process_id, (SELECT rank FROM process_starts WHERE process_id = s.process_id) AS rank,
    (SELECT count(*) FROM judged_steps WHERE process_id = s.process_id AND note = 'warm_up') AS warm_up_count,
    (SELECT ifnull(sum(step_ns), 0) FROM judged_steps WHERE process_id = s.process_id AND note = 'warm_up')
        AS warm_up_ns,
    steady_count, median_ns, p95_ns, busy_median_ns, own_median_ns,
    iif(process_id IN slowest AND own_median_ns - 0.05 * median_ns
        > (SELECT median(own_median_ns) FROM steady WHERE process_id NOT IN slowest), 'straggler', NULL) AS note,
    (SELECT label_text(-is_family, text) FROM labels WHERE id = label_id) AS name, outlier_count,
    (SELECT group_concat(outlier, ', ') FROM (
        SELECT printf('%s (%s)', iif(is_family, text, text || ' #' || step), time_text(step_ns)) AS outlier
        FROM judged_steps j JOIN labels ON id = j.label_id
        WHERE process_id = s.process_id AND note = 'outlier' ORDER BY step_ns DESC LIMIT 3
    )) AS worst_outliers,
    (SELECT host FROM processes WHERE process_id = s.process_id) AS host
FROM steady s ORDER BY process_id;
