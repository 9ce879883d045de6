-- One table of the names, and one of the shapes, of all kinds of event. Kinds and roles are numbered
-- as in analysis.h. A key is an id times 8, plus the kind.

CREATE TEMP TABLE graph_shapes AS
SELECT DISTINCT process_id, graph_id, device, context_id, stream_id FROM graph_events;
CREATE INDEX temp.graph_shapes_all ON graph_shapes (process_id, graph_id, device, context_id, stream_id);

CREATE TEMP TABLE migration_shapes AS
SELECT DISTINCT process_id, direction, bytes, coalesce(dst_device, src_device) AS device
FROM migration_events;
CREATE INDEX temp.migration_shapes_all ON migration_shapes (process_id, direction, bytes, device);

-- The columns same_* hold one key for all that share a form of the name.
CREATE TEMP TABLE names (
    name_key INTEGER PRIMARY KEY, name TEXT, readable_name TEXT, short_name TEXT, mangled_name TEXT,
    role INTEGER, same_name INTEGER, same_short_name INTEGER, same_mangled_name INTEGER
);
INSERT INTO names
WITH calls (id, name, action) AS (
    SELECT id, text, substr(text, iif(text GLOB 'cuda*', 5, 3)) FROM texts
    WHERE id IN (SELECT name_id FROM api_shapes)
), plain (name_key, name, role) AS (
    SELECT id * 8 + 1, word, 2 FROM directions
    UNION ALL SELECT 2, 'memset', 2
    UNION ALL SELECT DISTINCT graph_id * 8 + 3, 'CUDA graph ' || graph_id, 0 FROM graph_shapes
        WHERE graph_id BETWEEN 0 AND 1 << 40
    UNION ALL SELECT id * 8 + 4, 'unified_' || word, 2 FROM directions
    UNION ALL SELECT id * 8 + 5, name, CASE
        WHEN action GLOB '*Load*' OR action GLOB 'Link*' OR action GLOB 'GraphInstantiate*' THEN 3
        WHEN action GLOB '*Synchronize*' THEN 5
        WHEN action GLOB 'Memcpy*' OR action GLOB 'MemPrefetch*' THEN 6
        WHEN action GLOB 'Launch*' OR action GLOB 'GraphLaunch*' OR action GLOB 'Memset*' THEN 7
        WHEN action GLOB 'Malloc*' OR action GLOB 'Free*' OR action GLOB '*Alloc*'
            OR action GLOB 'MemFree*' OR action GLOB '*Host[RU]*egister*' OR action GLOB 'MemCreate*'
            OR action GLOB 'MemRelease*' OR action GLOB 'MemMap*' OR action GLOB 'MemUnmap*'
            OR action GLOB 'MemSetAccess*' OR action GLOB 'MemPoolTrim*' THEN 4
        ELSE 8 END FROM calls
    UNION ALL VALUES (-8, '(unknown)', 0), (-7, '(unknown)', 2), (-5, '(unknown)', 0),
        (-4, '(unknown)', 2), (-3, '(unknown)', 8), (-2, 'loading', 3), (-1, NULL, 9)
), every (name_key, name, readable_name, short_name, mangled_name, role) AS (
    SELECT id * 8, name, readable_name, short_name, text,
        short_name GLOB '[nr]ccl*Kernel*' OR short_name GLOB 'mscclKernel*'
    FROM kernel_names JOIN texts USING (id)
    UNION ALL SELECT name_key, name, name, name, name, role FROM plain
)
SELECT *, min(name_key) OVER (PARTITION BY name_key & 7, name),
    min(name_key) OVER (PARTITION BY name_key & 7, short_name),
    min(name_key) OVER (PARTITION BY name_key & 7, mangled_name)
FROM every;

-- A lane is a stream, or a host thread. Id 0 stands for shapes that were lost.
CREATE TEMP TABLE shapes (
    key INTEGER PRIMARY KEY, kind INTEGER, id INTEGER, process_id INTEGER, device INTEGER,
    context_id INTEGER, stream_id INTEGER, thread_id INTEGER, graph_id INTEGER, graph_node_id INTEGER,
    bytes INTEGER, device_id INTEGER, name_key INTEGER, same_name INTEGER, same_short_name INTEGER,
    same_mangled_name INTEGER, role INTEGER, lane INTEGER
);
INSERT INTO shapes
WITH every (
    kind, id, process_id, device, context_id, stream_id, thread_id, graph_id, graph_node_id, bytes, name_id
) AS (
    SELECT 0, id, process_id, device, context_id, stream_id, NULL, graph_id, graph_node_id, NULL, name_id
    FROM kernel_shapes
    UNION ALL SELECT 1, id, process_id, device, context_id, stream_id, NULL, graph_id, graph_node_id,
        bytes, direction FROM memcpy_shapes
    UNION ALL SELECT 2, id, process_id, device, context_id, stream_id, NULL, graph_id, graph_node_id,
        bytes, 0 FROM memset_shapes
    UNION ALL SELECT 3, rowid, process_id, device, context_id, stream_id, NULL, graph_id, NULL, NULL,
        graph_id FROM graph_shapes
    UNION ALL SELECT 4, rowid, process_id, device, NULL, NULL, NULL, NULL, NULL, bytes, direction
        FROM migration_shapes
    UNION ALL SELECT 5, id, process_id, NULL, NULL, NULL, thread_id, NULL, NULL, NULL, name_id
        FROM api_shapes
    UNION ALL SELECT 6, process_id, process_id, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
        FROM process_keys
    UNION ALL SELECT 7, id, process_id, NULL, NULL, NULL, thread_id, NULL, NULL, NULL, NULL
        FROM range_shapes
    UNION ALL SELECT column1, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, iif(column1 = 2, 0, NULL)
        FROM (VALUES (0), (1), (2), (3), (4), (5), (6), (7))
)
SELECT id * 8 + kind, kind, id, process_id, device, context_id, stream_id, thread_id, graph_id,
    graph_node_id, bytes, device_id, name_key, same_name, same_short_name, same_mangled_name, role,
    dense_rank() OVER (ORDER BY process_id, thread_id, device, context_id, stream_id)
FROM every LEFT JOIN gpu_ordinals USING (process_id, device)
JOIN names ON name_key = ifnull((SELECT name_key FROM names WHERE name_key = name_id * 8 + kind), kind - 8);

-- What each GPU has room for.
CREATE TEMP TABLE gpu_sizes (device_id INTEGER PRIMARY KEY, multiprocessors INTEGER);
INSERT INTO gpu_sizes SELECT device_id, multiprocessors FROM devices;

CREATE TEMP TABLE domains (process_id INTEGER, domain INTEGER, domain_id INTEGER, PRIMARY KEY (process_id, domain));
INSERT INTO domains SELECT process_id, object_id, min(id) OVER (PARTITION BY text)
FROM name_records JOIN texts ON id = name_id WHERE object = 5;

-- Shapes as analysis.c reads them.
CREATE TEMP VIEW shape_details AS
SELECT s.*, n.name,
    CASE kind WHEN 0 THEN (
        SELECT 1.0 * grid_x * grid_y * grid_z / ifnull(
            (SELECT multiprocessors FROM context_records
                WHERE process_id = s.process_id AND context_id = s.context_id AND is_green),
            (SELECT multiprocessors FROM gpu_sizes WHERE device_id = s.device_id))
        FROM kernel_shapes WHERE id = s.id) END AS fill,
    kind = 5 AND n.name GLOB '*Memcpy*' AND n.name NOT GLOB '*Async*' AS is_blocking,
    m.src_kind = 1 OR m.dst_kind = 1 AS is_pageable, m.direction IN (2, 4) AS is_read_back,
    r.style = 0 AS is_pushed, ifnull(r.end_thread_id = r.thread_id, 1) AS ends_on_its_thread,
    (SELECT domain_id FROM domains WHERE process_id = r.process_id AND domain = r.domain) AS domain_id,
    (SELECT symbol_id FROM api_shapes WHERE kind = 5 AND id = s.id) AS symbol_id
FROM shapes s JOIN names n USING (name_key)
LEFT JOIN memcpy_shapes m ON kind = 1 AND m.id = s.id
LEFT JOIN range_shapes r ON kind = 7 AND r.id = s.id;

CREATE TEMP VIEW lane_threads AS
SELECT lane, thread_id, (SELECT pid FROM process_starts WHERE process_id = s.process_id) AS pid
FROM shapes s WHERE kind = 5 GROUP BY lane;

-- Nsight Systems drops a version of four digits from a call's name, and keeps one of five.
CREATE TEMP VIEW call_names AS
SELECT id, iif(text GLOB '*_v[0-9][0-9][0-9][0-9]', substr(text, 1, length(text) - 6), text) AS name FROM texts;

-- In the results of an analysis, a label or domain of 0 is none.
CREATE TEMP VIEW labels AS SELECT id, text FROM texts WHERE id > 0;
