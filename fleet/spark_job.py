"""What engines.py submits to Spark: it turns job.json into answers.json."""

import json
from pathlib import Path

from pyspark.sql import SparkSession, functions  # type: ignore[import]

job = json.loads(Path("job.json").read_bytes())
with SparkSession.builder.appName("gputap fleet").getOrCreate() as spark:
    for view in job["views"]:
        rows = spark.read.parquet(str(Path(view).absolute()))
        # Spark takes each %XX of a folder's name for a character, not for a byte of UTF-8.
        names = {
            key: functions.expr(f"decode(encode({key}, 'ISO-8859-1'), 'UTF-8')")
            for key in ("run", "host")
        }
        rows.withColumns(names).createTempView(view)
    for statement in job["common"]:
        spark.sql(statement)
    answers = {
        name: [row.asDict() for row in spark.sql(sql).collect()]
        for name, sql in job["queries"].items()
    }
Path("answers.json").write_text(json.dumps(answers))
