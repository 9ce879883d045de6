-- Each run, and whether its figures can be trusted.
SELECT * FROM run_facts ORDER BY coalesce(start_ns, 0), run
