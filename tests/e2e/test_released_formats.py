"""What a released version wrote opens whole. Never write the fixtures of a version again."""

import json
import shutil
from pathlib import Path

import pytest

from harness import collect
from support import ROOT, gputap

RELEASES = sorted((ROOT / "tests/fixtures").glob("format_*"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return Path(shutil.copytree(request.param, "release"))


@pytest.mark.parametrize("source", ["spool", "trace.db"])
def test_every_view_has_the_rows_that_it_had(release, source):
    trace = collect(release / source).path if source == "spool" else release / source
    views = json.loads((release / "views.json").read_text())
    assert len(views) >= 30
    for view, (columns, *rows) in views.items():
        sql = f"select {', '.join(columns)} from {view}"
        found = json.loads(gputap("query", trace, sql, "--format=json").stdout)
        assert sorted((list(row.values()) for row in found), key=str) == sorted(rows, key=str) != []


def test_every_command_reads_the_trace_and_the_baseline(release):
    trace, collected = release / "trace.db", collect(release / "spool").path
    for report in json.loads(gputap("report", "--list", "--format=json").stdout):
        old, new = (
            gputap("report", path, "-r", report["name"], "--format=csv")
            for path in (trace, collected)
        )
        assert old.stdout == new.stdout
    for form in "chrome", "html", "nsys", "baseline":
        gputap("export", trace, "--format", form, "-o", form)
    assert "Stand-in GPU" in gputap("devices", trace).stdout
    assert gputap("diff", release / "baseline.txt", trace, "--format=json").stdout == "[]\n"
