-- Deletes what ended before the time in the table `horizon`. Memory records stay, as later ones build on them.

DELETE FROM kernel_events WHERE start_ns + duration_ns < (SELECT ns FROM horizon);
DELETE FROM memcpy_events WHERE start_ns + duration_ns < (SELECT ns FROM horizon);
DELETE FROM memset_events WHERE start_ns + duration_ns < (SELECT ns FROM horizon);
DELETE FROM graph_events WHERE start_ns + duration_ns < (SELECT ns FROM horizon);
DELETE FROM api_events WHERE start_ns + duration_ns < (SELECT ns FROM horizon)
    AND (process_id, correlation_id) NOT IN (SELECT process_id, correlation_id FROM unfinished_work WHERE correlation_id IS NOT NULL);
DELETE FROM range_events WHERE start_ns + duration_ns < (SELECT ns FROM horizon);
DELETE FROM mark_events WHERE start_ns < (SELECT ns FROM horizon);
DELETE FROM synchronization_events WHERE start_ns + duration_ns < (SELECT ns FROM horizon);
DELETE FROM migration_events WHERE start_ns + duration_ns < (SELECT ns FROM horizon);
DELETE FROM overhead_events WHERE start_ns + duration_ns < (SELECT ns FROM horizon);
DELETE FROM gpu_sample_records WHERE time_ns < (SELECT ns FROM horizon);
DELETE FROM pause_records WHERE until_ns < (SELECT ns FROM horizon);

REPLACE INTO kept_from
SELECT process_id, max(ns, ifnull(time_ns, ns)) FROM process_starts LEFT JOIN kept_from USING (process_id), horizon
WHERE start_ns < ns;
