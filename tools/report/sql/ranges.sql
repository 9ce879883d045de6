-- GPU time by NVTX range.

CREATE TEMP VIEW report_ranges AS
SELECT host_count AS count, host_total AS host_ns, busy_total AS busy_ns, span_total AS span_ns,
    other_total AS other_thread_ns, CAST(round(host_median) AS INTEGER) AS host_median_ns,
    CAST(round(busy_median) AS INTEGER) AS busy_median_ns,
    CAST(round(span_median) AS INTEGER) AS span_median_ns, work_total AS work_count,
    (SELECT text FROM labels WHERE id = domain_id) AS domain, label_text(label_id, text) AS name
FROM range_times LEFT JOIN labels ON id = abs(label_id) ORDER BY busy_ns DESC, host_ns DESC, name;
