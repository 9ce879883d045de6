-- The runs that are compared: 0 is the new one, and the rest are baselines.

CREATE TABLE runs (
    run INTEGER PRIMARY KEY, path TEXT, steps REAL, step_range TEXT, gpu TEXT, driver INTEGER,
    left_out_percent INTEGER, losses TEXT, lacks_calls INTEGER, scale REAL DEFAULT 1,
    sm_mhz INTEGER, memory_mhz INTEGER, watts INTEGER, celsius INTEGER, throttled TEXT, cuts INTEGER
);
CREATE TABLE metrics (
    run INTEGER, kind TEXT, name TEXT, events INTEGER, ns REAL, bytes REAL, shape TEXT, registers INTEGER,
    local_bytes INTEGER, host_ns REAL, syncs INTEGER, pageable_copies INTEGER, allocations INTEGER,
    count REAL, -- Events in one step, which ns and bytes are for too.
    item TEXT   -- What it is compared as: its name, unless it was renamed.
);
CREATE INDEX metrics_by_name ON metrics (kind, name, run);

CREATE VIEW profiles (run, path, json) AS SELECT 0, 0, 0;
CREATE TRIGGER add_profile INSTEAD OF INSERT ON profiles BEGIN
    INSERT INTO runs
    SELECT new.run, new.path, json_extract(value, '$.steps'), json_extract(value, '$.step_range'), json_extract(value, '$.gpu'),
        json_extract(value, '$.driver'), json_extract(value, '$.left_out_percent'), json_extract(value, '$.losses'),
        json_extract(value, '$.lacks_calls'), 1, json_extract(value, '$.sm_mhz'), json_extract(value, '$.memory_mhz'),
        json_extract(value, '$.watts'), json_extract(value, '$.celsius'), json_extract(value, '$.throttled'),
        json_extract(value, '$.cuts')
    FROM json_each(new.json) WHERE key = 0;
    INSERT INTO metrics
    SELECT new.run, json_extract(value, '$.kind'), json_extract(value, '$.name'), json_extract(value, '$.events'),
        json_extract(value, '$.ns'), json_extract(value, '$.bytes'), json_extract(value, '$.shape'),
        json_extract(value, '$.registers'), json_extract(value, '$.local_bytes'), json_extract(value, '$.host_ns'),
        json_extract(value, '$.syncs'), json_extract(value, '$.pageable_copies'), json_extract(value, '$.allocations'),
        json_extract(value, '$.events') / (SELECT steps FROM runs WHERE run = new.run), json_extract(value, '$.name')
    FROM json_each(new.json) WHERE key > 0;
    UPDATE metrics SET ns = ns * count, bytes = bytes * count WHERE run = new.run AND count IS NOT NULL;
END;

-- A rule is a key with its section; see rules_file.c.
CREATE TABLE rules (line INTEGER, section_line INTEGER, section TEXT, pattern TEXT, key TEXT, number REAL, text TEXT);

-- `status` is fail, pass, change or note. Times are in nanoseconds, and sizes in bytes.
CREATE TABLE results (
    status TEXT, kind TEXT, name TEXT, change TEXT, unit TEXT, before, after, noise REAL, effect_ns REAL, line INTEGER
);
