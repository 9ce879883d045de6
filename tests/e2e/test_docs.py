import re
import shlex
import sys

import pytest

from harness import collect, recorded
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


def test_the_tutorial_shows_what_the_commands_print():
    recorded("naive_training").path.rename("trace.db")
    page = (ROOT / "docs/tutorial.md").read_text()
    commands = re.findall(r"^    \$ gputap (report .*)", page, re.M)
    output = "".join(
        gputap(*shlex.split(command)).stdout for command in ["report trace.db", *commands]
    )
    shown = re.findall(r"^    (?!\$|\.\.\.|.* ms a step)(.+)", page, re.M)
    assert len(shown) > 20
    assert [line for line in shown if line not in output.splitlines()] == []


def test_the_example_of_rules_passes():
    (rules,) = re.findall(r"```ini\n(.*?)```", (ROOT / "docs/regressions.md").read_text(), re.S)
    trace = recorded("pinned_training").path
    assert "8 rules passed" in gputap("check", trace, "-b", trace, "--rules=-", input=rules).stdout
