-- Gives processes and strings the ids that the views of nsys_tables.sql show.

-- Processes that share a pid are told apart as if they ran in different virtual machines.
INSERT INTO nsys_pids
SELECT process_id, iif(imported_from IS NULL,
        (row_number() OVER (PARTITION BY pid ORDER BY process_id) << 48) + ((ifnull(pid, 0) & 0xFFFFFF) << 24), process_key),
    pid, ifnull(end_ns, last_seen_ns)
FROM main.processes JOIN process_keys USING (process_id), trace_facts;

INSERT INTO nsys_green SELECT process_id, context_id, parent_context_id FROM context_records WHERE is_green;

-- Its users group by these ids, so equal names must have one.
INSERT INTO nsys_strings SELECT * FROM texts;
CREATE INDEX temp.nsys_strings_values ON nsys_strings (value);
INSERT INTO nsys_strings (value)
SELECT name FROM (
    SELECT name FROM kernel_names UNION SELECT short_name FROM kernel_names UNION SELECT '(unknown)'
    UNION SELECT name FROM nsys_overheads
) WHERE name NOT IN (SELECT value FROM nsys_strings);

INSERT INTO nsys_kernel_names
SELECT id, (SELECT min(id) FROM nsys_strings WHERE value = name), (SELECT min(id) FROM nsys_strings WHERE value = short_name),
    (SELECT min(id) FROM nsys_strings WHERE value = text)
FROM (
    SELECT id, name, short_name, text FROM kernel_names JOIN texts USING (id)
    UNION ALL SELECT 0, '(unknown)', '(unknown)', '(unknown)' WHERE 0 NOT IN (SELECT id FROM kernel_names)
);
