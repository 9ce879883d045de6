-- The results in order, and in words.

CREATE VIEW worded_results AS
SELECT *, CASE
    WHEN kind = 'trace' THEN change
    WHEN kind = 'rule' THEN printf('%s (line %d): found %s, %s %s', change, line, after_text,
        iif(unit IS NULL, 'expected', 'allowed'), before_text)
    ELSE printf('%s: %s before, %s after%s', change, before_text, after_text, ifnull(', noise ' || noise_text, ''))
    END AS reason
FROM (
    SELECT *, quantity(before, unit) AS before_text, quantity(after, unit) AS after_text, quantity(noise, unit) AS noise_text,
        iif(effect_ns > 0, '+', '') || time_text(effect_ns) AS effect_text
    FROM results
) ORDER BY status != 'fail', kind != 'trace', line, abs(effect_ns) DESC, kind, name, change;

CREATE VIEW result_rows AS
SELECT status, kind, name, change, unit, before, after, noise, CAST(round(effect_ns) AS INTEGER) AS effect_ns, line, reason
FROM worded_results;
