"""The spools of many hosts in one trace. tests/bench/cluster.c simulates the job."""

import os
from pathlib import Path

from harness import collect
from support import BUILD, gputap, run

MAX_WALL_ERROR_NS = 500_000


def cluster(rank_count, straggler):
    os.mkdir("spools")
    run(BUILD / "tests/bench/cluster", "spools", rank_count, 6, straggler)
    return sorted(Path("spools").iterdir())


def test_512_ranks_stay_apart_and_the_straggler_is_found():
    trace = collect(*cluster(512, straggler=337))
    assert trace.row(
        "select count(distinct pid), count(distinct host), count(distinct rank),"
        " count(distinct device_id), count(distinct rank || ' ' || device_id), count(*)"
        " from kernels join processes using (process_id) join api_calls using (process_id, correlation_id)"
    ) == (8, 64, 512, 512, 512, 512 * 6 * 21)
    assert trace.losses() == {}
    noted = [row for row in trace.table("steps", "note rank host") if row[0]]
    assert noted == [("straggler", 337, "node42")]
    assert "the others wait for rank 337" in gputap("report", trace.path).stdout


def test_hosts_are_as_far_apart_as_their_wall_clocks():
    """The last collective ends at one true moment, and each host has been up for up to 90 days."""
    trace = collect(*cluster(64, straggler=-1))
    ends = trace.rows(
        "select min(last_ns), max(last_ns) from processes"
        " join (select process_id, max(end_ns) as last_ns from kernels group by 1) using (process_id)"
        " group by host"
    )
    assert [first for first, _ in ends] == [last for _, last in ends]
    assert 0 < max(ends)[0] - min(ends)[0] < 2 * MAX_WALL_ERROR_NS
    assert {note for (note,) in trace.table("steps", "note")} == {None}
    assert "rank" not in gputap("report", trace.path).stdout


def test_a_host_that_comes_late_is_added():
    *early, late = cluster(24, straggler=3)
    collect(*early)
    trace = collect(late, *early, *early)
    assert trace.row("select count(*), count(distinct process_id) from kernels") == (24 * 126, 24)
