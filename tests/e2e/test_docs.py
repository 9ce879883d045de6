import re
import sys

import pytest

from harness import collect
from support import GPUTAP, ROOT, gputap, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_generated_pages_are_current_and_describe_every_column():
    assert run(sys.executable, ROOT / "scripts/write_docs.py", GPUTAP, "--check").stderr == ""


def test_sql_examples_give_rows():
    trace = collect(ROOT / "demo/spool")
    examples = [
        sql for page in PAGES for sql in re.findall(r"```sql\n(.*?)```", page.read_text(), re.S)
    ]
    assert examples
    for sql in examples:
        assert gputap("query", trace.path, sql, "--format=json").stdout != "[]\n", sql


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
