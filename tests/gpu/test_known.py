"""Every count and byte total of programs/known.cu. Set GPUTAP_CUPTI to try another CUPTI."""

import json
import os
import re

import pytest

from support import AGENT, BUILD, Trace, gputap, record, run

KNOWN = os.environ.get("KNOWN", BUILD / "tests/gpu/known")
MIB = 1 << 20
SHAPED = "void known::shaped<2048>(int*)"
KERNELS = {
    SHAPED: 1000,
    "f": 1,
    "cooperative": 1,
    "by_driver": 7,
    "threaded": 40000,
    "node": 300,
    "touch": 1,
    "timed": 8,
    "unawaited": 2,
}
COUNT_BY_NAME = "select name, count(*) from kernels group by 1"


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    return record(tmp_path_factory.mktemp("known") / "trace.db", KNOWN)


@pytest.fixture(scope="module")
def facts(trace):
    return json.loads(trace.result.stdout)


def test_kernel_counts_are_exact_and_nothing_is_lost(trace):
    assert trace.mapping(COUNT_BY_NAME) == KERNELS
    assert trace.losses() == {}
    assert trace.value("select min(duration_ns) from kernels") > 0


def test_launch_shape(trace, facts):
    assert trace.row(
        "select distinct short_name, grid_x, grid_y, grid_z, block_x, block_y, block_z, registers,"
        " static_shared_bytes, dynamic_shared_bytes, launch_type from kernels where name = ?",
        SHAPED,
    ) == ("shaped", 2, 3, 4, 8, 4, 2, max(facts["registers"], 16), 2048, 512, "regular")
    assert (
        trace.value("select launch_type from kernels where name = 'cooperative'") == "cooperative"
    )


def test_durations_agree_with_cuda_events(trace, facts):
    traced = trace.rows(
        "select duration_ns from kernels where name = 'timed' and grid_x = 2 order by start_ns"
    )
    print(list(zip(traced, facts["event_ns"], strict=False)))
    assert [ns for (ns,) in traced] == pytest.approx(facts["event_ns"], rel=1e-3, abs=10_000)


def test_copies_and_memsets(trace, facts):
    expected = {
        ("host_to_device", "pageable", "device", 10, 1_000_000),
        ("device_to_host", "device", "pinned", 20, 20 * 4096),
        ("device_to_device", "device", "device", 53, 3 * MIB + 50 * 32),
    }
    if facts["runtime"] >= 13000:
        expected.add(("host_to_device", "pinned", "device", 3, 600))
    copies = "select direction, src_kind, dst_kind, sum(copy_count), sum(bytes) from memcpys"
    assert set(trace.rows(copies + " group by 1, 2, 3")) == expected
    assert trace.mapping("select bytes, count(*) from memsets group by 1") == {12345: 5, 64: 50}
    assert trace.value("select distinct value from memsets where graph_id is null") == 0xAB


def test_allocations_and_pools(trace):
    assert set(
        trace.rows(
            "select memory_kind, bytes, count(*), count(end_ns) from allocations group by 1, 2"
        )
    ) == {
        ("device", 64 * MIB, 1, 0),
        ("device", 8 * MIB, 1, 1),
        ("device", 7000, 4, 4),
        ("pinned", 2 * MIB, 1, 1),
        ("managed", MIB, 1, 1),
    }
    assert trace.rows(
        "select operation from memory_pools where operation != 'trim' and address in"
        " (select pool_address from allocations) order by time_ns"
    ) == [("create",), ("destroy",)]
    summary = json.loads(gputap("report", trace.path, "--format", "json").stdout)
    assert [row["bytes"] for row in summary if row["section"] == "peak_memory"] == [72 * MIB]


def test_graph_nodes_are_tied_to_their_launch(trace):
    assert trace.rows(
        "select a.name, g.node_count, count(*) from graph_launches g"
        " join api_calls a using (process_id, correlation_id) group by 1, 2"
    ) == [("cudaGraphLaunch", 8, 50)]
    assert trace.value("select count(distinct graph_node_id) from kernels") == 6


@pytest.mark.parametrize(
    "view", ["kernels", "memcpys", "memsets", "allocations", "synchronizations"]
)
def test_every_event_has_one_call(trace, view):
    joined = f"select count(*) from {view} join api_calls using (process_id, correlation_id)"
    assert trace.value(joined) == trace.value(f"select count(*) from {view}") > 0


def test_kernels_start_after_their_launch(trace):
    # CUPTI interpolates GPU times, to some tens of microseconds.
    lead = (
        "select min(k.start_ns - a.start_ns) from kernels k join api_calls a using (correlation_id)"
    )
    assert trace.value(lead) > -50_000


def test_kernels_of_different_streams_still_overlap(trace):
    assert (
        trace.value(
            "select count(*) from kernels a, kernels b where a.name = 'unawaited' and b.name = a.name"
            " and a.stream_id != b.stream_id and a.start_ns between b.start_ns and b.end_ns"
        )
        >= 1
    )


def test_threads_and_streams(trace):
    assert trace.rows(
        "select t.name, count(distinct k.stream_id), count(*) from kernels k"
        " join api_calls a using (process_id, correlation_id)"
        " join threads t on t.thread_id = a.thread_id"
        " where k.name = 'threaded' group by 1 order by 1"
    ) == [(f"launcher-{index}", 1, 5000) for index in range(8)]
    assert trace.row(
        "select distinct s.name, s.kind, s.priority, s.device_id from kernels k"
        " join streams s using (process_id, context_id, stream_id) where k.name = 'node'"
    ) == ("work queue", "non_blocking", -1, 0)
    assert (
        trace.value("select t.name from threads t join processes on pid = thread_id")
        == "main thread"
    )
    waits = trace.mapping("select kind, count(*) from synchronizations group by 1")
    assert waits == {"context": 2, "stream": 11, "event": 4}


def test_device(trace, facts):
    name, uuid = trace.row("select name, uuid from devices where device_id = 0")
    assert (name, uuid.replace("-", "")) == (facts["name"], "GPU" + facts["uuid"])
    attributes = trace.mapping("select name, value from device_attributes where device_id = 0")
    assert attributes.items() >= facts["attributes"].items()
    assert trace.rows("select device_id, api from contexts") == [(0, "cuda")]


def test_nvtx(trace):
    assert trace.rows(
        "select name, domain, category_name, payload, thread_id = end_thread_id from ranges"
        " order by start_ns"
    ) == [
        ("before CUDA", None, None, None, 1),
        ("registered", "library", "io", 2.5, 0),
        ("kernels", None, None, None, 1),
    ]
    assert trace.value("select name from marks") == "wide é世"
    inside = (
        "select count(*) from kernels k join ranges r"
        " on k.start_ns >= r.start_ns and k.end_ns <= r.end_ns + 50000 where r.name = 'kernels'"
    )
    assert trace.value(inside) == 1009


def test_api_option(trace, tmp_path):
    assert trace.value("select count(*) from api_calls where name like '%Get%'") == 0
    every = record(tmp_path / "all.db", KNOWN, options=["--api", "all"])
    assert every.value("select count(*) from api_calls where name = 'cudaEventCreate'") == 2
    none = record(tmp_path / "none.db", KNOWN, options=["--api", "none"])
    assert none.value("select count(*) from api_calls") == 0
    assert every.mapping(COUNT_BY_NAME) == none.mapping(COUNT_BY_NAME) == KERNELS


def test_whole_graphs(tmp_path):
    whole = record(tmp_path / "trace.db", KNOWN, options=["--graphs", "whole"])
    assert whole.value("select count(*) from kernels where name = 'node'") == 0
    assert whole.row(
        "select count(*), min(g.duration_ns) > 0, min(a.name) from graph_launches g"
        " join api_calls a using (process_id, correlation_id)"
    ) == (50, 1, "cudaGraphLaunch")


def test_unified_memory(trace, tmp_path):
    assert trace.value("select count(*) from migrations") == 0
    moves = record(tmp_path / "trace.db", KNOWN, options=["--unified-memory"])
    assert moves.losses() == {}
    moved = moves.mapping("select direction, sum(bytes) from migrations group by 1")
    assert moved == {"host_to_device": MIB, "device_to_host": MIB}
    assert (
        moves.value(
            "select count(*) from migrations m, allocations a where a.memory_kind = 'managed'"
            " and m.start_ns not between a.start_ns and a.end_ns"
        )
        == 0
    )


def test_the_variable_alone_is_enough(tmp_path):
    result = run(KNOWN, env={"CUDA_INJECTION64_PATH": AGENT, "TMPDIR": tmp_path})
    (spool,) = re.findall(r"the spool is (\S+);", result.stderr)
    gputap("collect", spool, "-o", tmp_path / "trace.db")
    assert Trace(tmp_path / "trace.db").mapping(COUNT_BY_NAME) == KERNELS
