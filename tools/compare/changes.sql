-- Finds what changed between the baselines and the new run, and judges it. docs/regressions.md gives
-- the reasons for the numbers.

DELETE FROM metrics WHERE kind IN ('sync', 'allocation') AND EXISTS (SELECT 1 FROM runs WHERE lacks_calls);

-- Where steps are inferred or differ in name, the kernels' counts tell how a baseline's step relates to
-- the new one's: by their ratio's median, weighted by time.
UPDATE runs SET scale = ifnull((
    SELECT min(ratio) FROM (
        SELECT n.count / b.count AS ratio, sum(n.ns) OVER (ORDER BY n.count / b.count) / sum(n.ns) OVER () AS share
        FROM metrics n JOIN metrics b USING (kind, name) WHERE n.run = 0 AND b.run = runs.run AND kind = 'kernel'
    ) WHERE share >= 0.5
), 1) WHERE run > 0 AND NOT ifnull(step_range = (SELECT step_range FROM runs WHERE run = 0), 0);
UPDATE metrics SET count = count * scale, ns = ns * scale, bytes = bytes * iif(kind = 'total', 1, scale)
FROM runs WHERE runs.run = metrics.run AND scale != 1;

-- A run that was traced in windows may have no step time.
DELETE FROM metrics WHERE kind = 'total' AND name GLOB '* time'
    AND EXISTS (SELECT 1 FROM runs WHERE run NOT IN (SELECT run FROM metrics WHERE kind = 'total' AND name = 'step time'));

-- Each edge of a window cuts off a part of a step; `cut_share` is five standard deviations of that.
CREATE TABLE facts AS
SELECT count(*) AS baseline_count, (SELECT ifnull(max(2 * sqrt(cuts) / steps), 0) FROM runs) AS cut_share, min(steps / scale) AS base_steps, (SELECT steps FROM runs WHERE run = 0) AS new_steps,
    min(gpu IS (SELECT gpu FROM runs WHERE run = 0)) AS has_times,
    (SELECT total(ns) FROM metrics WHERE run > 0 AND kind = 'kernel') / count(*) AS kernel_ns
FROM runs WHERE run > 0;

-- Kernels that were renamed or retuned: in a family, some counts rose and others fell. Of matrix
-- products, only those are put together; of numbered names all, since numbers shift.
CREATE TABLE renamed AS
SELECT name, family, shift FROM (
    SELECT *, min(shift) OVER (PARTITION BY family) < 0 AND max(shift) OVER (PARTITION BY family) > 0 AS has_both
    FROM (
        SELECT name, iif(name LIKE '%gemm%' OR name LIKE '%gemv%' OR name LIKE 'nvjet%' OR name LIKE '%cutlass%'
                OR name LIKE '%xmma%' OR name LIKE 'splitKreduce%', '', label_text(-1, name)) AS family,
            iif(abs(after - before) > 0.05 * max(after, before), after - before, 0) AS shift
        FROM (
            SELECT name, total(iif(run = 0, count, 0)) AS after, total(iif(run > 0, count, 0)) / baseline_count AS before
            FROM metrics, facts WHERE kind = 'kernel' GROUP BY name
        )
    )
) WHERE has_both AND (family != '' OR shift != 0);
CREATE TABLE pairs (name TEXT PRIMARY KEY, pair TEXT);
INSERT INTO pairs
SELECT name, min(name) FILTER (WHERE shift < 0) OVER kin || ' -> ' || min(name) FILTER (WHERE shift > 0) OVER kin
    || iif(count(*) OVER kin > 2, printf(' (%d kernels)', count(*) OVER kin), '')
FROM renamed WINDOW kin AS (PARTITION BY family);
UPDATE metrics SET item = ifnull((SELECT pair FROM pairs WHERE name = metrics.name), name) WHERE kind = 'kernel';

-- Each item in each run, with zeros where it is absent, and the sums of some kinds.
CREATE TABLE item_runs AS
SELECT run, kind, item, max(item != name) AS is_renamed, total(events) AS events, total(count) AS count, total(ns) AS ns,
    total(bytes) AS bytes, max(host_ns) AS host_ns, max(shape) AS shape, max(registers) AS registers,
    max(local_bytes) AS local_bytes
FROM (
    SELECT run, kind, item, name, events, count, ns, bytes, host_ns, shape, registers, local_bytes FROM metrics
    UNION ALL
    SELECT run, 'sum', kind, kind, events, count, ns, bytes, NULL, NULL, NULL, NULL FROM metrics
    WHERE kind IN ('kernel', 'copy', 'sync', 'allocation')
    UNION ALL
    SELECT run, 'sum', 'pageable', 'pageable', events, count, ns, bytes, NULL, NULL, NULL, NULL FROM metrics
    WHERE kind = 'copy' AND name GLOB '*pageable'
) GROUP BY kind, item, run;
CREATE UNIQUE INDEX item_runs_once ON item_runs (kind, item, run);
INSERT OR IGNORE INTO item_runs (run, kind, item, is_renamed, events, count, ns, bytes)
SELECT run, kind, item, 0, 0, 0, 0, 0 FROM runs, (SELECT DISTINCT kind, item FROM item_runs);

-- Several baselines show how far identical runs lie apart; with three, the defaults matter less. What
-- happened equally often in runs of different lengths is set-up, unless it is a whole number a step in both.
CREATE TABLE items AS
SELECT *, abs(count - base_count) > count_noise AND is_comparable AS has_new_count
FROM (
    SELECT n.*, b.*, max(2 * count_spread, min(0.4, 0.5 * base_count + 2.5 / min(base_steps, new_steps))
            + 1.5 * base_count * abs(1 / base_steps - 1 / new_steps)) -- What lies between steps is there once less.
            + cut_share * max(count, base_count) + iif(cut_share > 0 AND kind = 'range', count + base_count, 0) AS count_noise,
        events != base_events OR abs(new_steps - base_steps) < 0.01
            OR (min(count, base_count) > 0.9 AND abs(count - round(count)) + abs(base_count - round(base_count)) < 0.01)
            AS is_comparable,
        iif(baseline_count < 5, 2, 1.5) * ns_spread AS learned_ns,
        iif(baseline_count < 3, 1, 0.5) * (0.02 * base_ns + 600 * base_count + 0.1 * base_ns / max(base_events, 1))
            + iif(kind = 'sum' OR is_renamed OR was_renamed, cut_share * base_ns, 0) AS gpu_noise_ns,
        iif(baseline_count < 3, 1.0, 0.15) AS host_noise, f.*
    FROM item_runs n JOIN (
        SELECT kind AS base_kind, item AS base_item, max(is_renamed) AS was_renamed, avg(events) AS base_events,
            avg(count) AS base_count, max(count) - min(count) AS count_spread, avg(ns) AS base_ns,
            max(ns) - min(ns) AS ns_spread, avg(bytes) AS base_bytes, max(bytes) - min(bytes) AS bytes_spread,
            avg(host_ns) AS base_host_ns, max(host_ns) - min(host_ns) AS host_spread, max(shape) AS base_shape,
            min(shape) AS other_base_shape, max(registers) AS base_registers, max(local_bytes) AS base_local_bytes
        FROM item_runs WHERE run > 0 GROUP BY kind, item
    ) b ON base_kind = n.kind AND base_item = n.item, facts f WHERE n.run = 0
);

CREATE TABLE rises AS
SELECT item AS what, has_new_count AND count - base_count > 0.4 AND (item != 'kernel' OR count > 1.003 * base_count) AS count_rose,
    has_times AND ns - base_ns > max(learned_ns, 0.01 * base_ns + gpu_noise_ns / 2) AS time_rose,
    is_comparable AND bytes - base_bytes > max(2 * bytes_spread, (0.1 + cut_share) * base_bytes, 65536) AS bytes_rose
FROM items WHERE kind = 'sum';

-- A change is real if it is beyond its noise, and is a fault if it also matters.
CREATE TABLE changes (kind, name, change, unit, before, after, noise, effect_ns, matters, takes_tolerance);

-- More launches of one kernel matter if there are more in all, or if kernels take longer in all.
INSERT INTO changes
SELECT kind, item, CASE WHEN base_count = 0 THEN 'new' WHEN count = 0 THEN 'gone' WHEN count > base_count THEN 'more' ELSE 'fewer' END,
    'a step', base_count, count, count_noise, iif(has_times, ns - base_ns, NULL),
    count > base_count AND CASE kind
        WHEN 'kernel' THEN (SELECT count_rose OR (time_rose AND ns - base_ns > 0.003 * kernel_ns) FROM rises WHERE what = 'kernel')
        WHEN 'collective' THEN count - base_count > 0.4
        ELSE EXISTS (SELECT 1 FROM rises WHERE count_rose AND (what = kind OR (what = 'pageable' AND item GLOB '*pageable'))) END,
    kind IN ('kernel', 'collective')
FROM items WHERE kind NOT IN ('sum', 'total') AND has_new_count;

-- The time of one launch, or for renamed kernels of a step.
INSERT INTO changes
SELECT kind, item, iif(after > before, 'slower', 'faster'), iif(is_pair, 'ns a step', 'ns each'), before, after, noise,
    (after - before) * times, kind IN ('kernel', 'collective') AND after > before AND ns > base_ns * iif(has_new_count, 1, 0)
        AND (after - before) * times > 0.003 * kernel_ns,
    kind IN ('kernel', 'collective', 'range')
FROM (
    SELECT *, iif(is_pair, base_ns, base_ns / base_count) AS before, iif(is_pair, ns, ns / count) AS after, iif(is_pair, 1, count) AS times,
        max(learned_ns, CASE WHEN kind = 'kernel' THEN gpu_noise_ns
            WHEN kind = 'range' THEN max(0.15 * base_ns, gpu_noise_ns)
            WHEN kind IN ('copy', 'memset') AND item NOT GLOB '*pageable' THEN 0.3 * base_ns + gpu_noise_ns
            ELSE host_noise * base_ns + gpu_noise_ns END) / iif(is_pair, 1, base_count) AS noise
    FROM (SELECT *, is_renamed OR was_renamed AS is_pair FROM items)
    WHERE has_times AND kind IN ('kernel', 'collective', 'copy', 'memset', 'migration', 'range') AND count > 0 AND base_count > 0
);

INSERT INTO changes
SELECT kind, item, iif(host_ns > base_host_ns, 'slower on the host', 'faster on the host'), 'ns each', base_host_ns, host_ns,
    max(2 * host_spread, host_noise * min(base_host_ns, host_ns), 10000), (host_ns - base_host_ns) * count, 0, 0
FROM items WHERE has_times AND host_ns IS NOT NULL AND base_host_ns IS NOT NULL
UNION ALL
SELECT kind, item, iif(ns > base_ns, 'slower', 'faster'), 'ns a step', base_ns, ns,
    max(learned_ns, host_noise * min(base_ns, ns), 0.05 * kernel_ns), ns - base_ns,
    -- Inferred steps have start-up and pauses in them.
    item = 'step time' AND ns > base_ns AND NOT EXISTS (SELECT 1 FROM runs WHERE step_range IS NULL), 0
FROM items WHERE has_times AND kind = 'total' AND item GLOB '* time'
UNION ALL
SELECT 'total', 'kernel time', iif(ns > base_ns, 'slower', 'faster'), 'ns a step', base_ns, ns, max(learned_ns, gpu_noise_ns),
    ns - base_ns, ns > base_ns, 0
FROM items WHERE has_times AND kind = 'sum' AND item = 'kernel' AND (is_comparable OR abs(count - base_count) <= count_noise)
UNION ALL
SELECT kind, item, iif(bytes > base_bytes, 'more', 'less'), 'bytes', base_bytes, bytes,
    max(2 * bytes_spread, 0.05 * base_bytes), NULL, bytes > base_bytes, 0
FROM items WHERE item = 'peak memory' AND kind = 'total'
    -- An import may lack memory events.
    AND NOT EXISTS (SELECT 1 FROM item_runs WHERE kind = 'total' AND item = 'peak memory' AND bytes = 0)
UNION ALL
SELECT kind, item, iif(bytes / count > base_bytes / base_count, 'larger', 'smaller'), 'bytes each', base_bytes / base_count,
    bytes / count, max(2 * bytes_spread, 0.1 * base_bytes) / base_count, iif(has_times, ns - base_ns, NULL),
    bytes > base_bytes AND kind = 'copy' AND (SELECT bytes_rose FROM rises WHERE what = 'copy'), 0
FROM items WHERE kind IN ('copy', 'memset') AND count > 0 AND base_count > 0;

-- A rule's tolerance stands in for the noise, and for what matters. The last that matches counts.
UPDATE changes SET noise = before * tolerance, matters = after > before
FROM (
    SELECT c.rowid AS row, number / 100 AS tolerance, max(line) FROM changes c JOIN rules
        ON key = 'tolerance' AND section = iif(c.kind = 'range', 'range', 'kernel') AND matches(section, pattern, c.name)
    WHERE takes_tolerance AND before > 0 GROUP BY c.rowid
) WHERE changes.rowid = row;

-- So a kernel that a rule lets get slower does not fail the sum.
UPDATE changes SET matters = after - before - noise > (
    SELECT total(max(effect_ns, 0)) FROM changes c WHERE kind = 'kernel' AND unit != 'a step' AND EXISTS (
        SELECT 1 FROM rules WHERE key = 'tolerance' AND section = 'kernel' AND matches(section, pattern, c.name))
) WHERE kind = 'total' AND name = 'kernel time' AND matters;

INSERT INTO results
SELECT iif(matters, 'fail', 'change'), kind, name, change, unit, before, after, noise, effect_ns, NULL
FROM changes WHERE abs(after - before) > noise
UNION ALL
SELECT 'change', kind, item, 'renamed', 'ns a step', base_ns, ns, NULL, iif(has_times, ns - base_ns, NULL), NULL
FROM items WHERE (is_renamed OR was_renamed) AND item NOT IN (SELECT name FROM changes WHERE abs(after - before) > noise)
UNION ALL
SELECT 'change', kind, item, what, NULL, before, after, NULL, NULL, NULL FROM (
    SELECT *, 'launch shape' AS what, base_shape AS before, shape AS after FROM items WHERE shape != other_base_shape
    UNION ALL SELECT *, 'registers', base_registers, registers FROM items
    UNION ALL SELECT *, 'local memory (spills)', base_local_bytes, local_bytes FROM items
) WHERE before != after AND has_times AND NOT (is_renamed OR was_renamed);

INSERT INTO results (status, kind, name, change)
SELECT 'note', 'trace', path, printf('ran on %s and the new run on %s, so only counts and sizes are compared',
    ifnull(gpu, 'no GPU'), ifnull((SELECT gpu FROM runs WHERE run = 0), 'no GPU'))
FROM runs WHERE gpu IS NOT (SELECT gpu FROM runs WHERE run = 0)
UNION ALL
SELECT 'note', 'trace', path, printf('had the driver of CUDA %d.%d, and the new run that of %d.%d',
    driver / 1000, driver % 1000 / 10, new_driver / 1000, new_driver % 1000 / 10)
FROM runs, (SELECT driver AS new_driver FROM runs WHERE run = 0) WHERE driver != new_driver;

-- Clocks are mentioned where they moved the way that kernel times did.
CREATE VIEW run_clocks AS
SELECT *, printf('%d MHz (memory %d MHz%s%s%s)', sm_mhz, memory_mhz, ', ' || watts || ' W', ', ' || celsius || ' C',
    '; throttled by ' || throttled) AS words
FROM runs;
INSERT INTO results (status, kind, name, change)
SELECT 'note', 'trace', b.path, printf('ran at %s and the new run at %s, which may be why kernels are %s', b.words, n.words, way)
FROM run_clocks b, run_clocks n, (SELECT DISTINCT change AS way FROM results WHERE change IN ('slower', 'faster')
    AND (kind = 'kernel' OR (kind = 'total' AND name = 'kernel time')))
WHERE b.run > 0 AND n.run = 0 AND iif(way = 'slower',
    n.sm_mhz < 0.99 * b.sm_mhz OR n.memory_mhz < 0.99 * b.memory_mhz OR (n.throttled IS NOT NULL AND b.throttled IS NULL AND b.sm_mhz > 0),
    b.sm_mhz < 0.99 * n.sm_mhz OR b.memory_mhz < 0.99 * n.memory_mhz OR (b.throttled IS NOT NULL AND n.throttled IS NULL AND n.sm_mhz > 0));
