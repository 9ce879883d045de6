-- Where each process's steps after warm-up begin; after report/sql/steps.sql. The first step never
-- counts. Steps that hold under half of the kernels are no main loop, and are not used.

CREATE TEMP TABLE steady_starts AS
SELECT process_id, min(start_ns) AS start_ns, max(end_ns) AS end_ns, count(*) AS step_count,
    median(period_ns) AS period_ns, iif(min(label_id) = max(label_id), 1, -1) * min(label_id) AS label_id
FROM (SELECT *, lead(start_ns) OVER (PARTITION BY process_id ORDER BY step) - start_ns AS period_ns FROM judged_steps)
WHERE note IS NOT 'warm_up' AND step > 0 GROUP BY process_id HAVING count(*) > 1;

-- By the calls made in them, since the GPU may lag far behind.
CREATE TEMP TABLE step_spans (process_id INTEGER PRIMARY KEY, first_ns INTEGER, last_ns INTEGER);
INSERT INTO step_spans SELECT process_id, min(start_ns), max(end_ns) FROM judged_steps GROUP BY process_id;
CREATE TEMP TABLE step_calls (process_id INTEGER PRIMARY KEY, first_id INTEGER, last_id INTEGER);
INSERT INTO step_calls
SELECT process_id, min(correlation_id), max(correlation_id) FROM api_events CROSS JOIN step_spans USING (process_id)
WHERE start_ns BETWEEN first_ns AND last_ns
    AND api_events.rowid % (1 + (SELECT max(rowid) FROM api_events) / 10000) = 0 -- A sample will do.
GROUP BY process_id;

-- Where a window's edge can fall inside a step, work and ranges no longer add up.
CREATE TEMP TABLE cuts AS
SELECT total((start_ns > (SELECT start_ns FROM process_starts WHERE process_id = p.process_id)) + (end_ns IS NOT NULL))
    / max(count(DISTINCT process_id), 1) AS cut_count
FROM pauses p WHERE reason != 'capture_range' AND process_id IN (SELECT process_id FROM cuda_starts);

DELETE FROM steady_starts WHERE (SELECT cut_count > 0 FROM cuts) OR NOT EXISTS (SELECT 1 FROM step_calls) OR (
    SELECT avg(ifnull(correlation_id BETWEEN first_id AND last_id, 0)) < 0.5
    FROM kernel_events e LEFT JOIN step_calls USING (process_id)
    WHERE e.rowid % (1 + (SELECT max(rowid) FROM kernel_events) / 10000) = 0
);
