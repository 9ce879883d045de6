"""The guarantees, wherever CUPTI's own behaviour matters. programs/hazards.cu has the scenarios."""

import json
import os
import signal

import pytest

from support import BUILD, GPUTAP, Trace, find_nsys, gputap, nsys_command, record, run

HAZARDS = os.environ.get("HAZARDS", BUILD / "tests/gpu/hazards")
DONE = "select count(duration_ns) from kernels where name = 'done'"
ENDINGS = "select ending, coalesce(exit_code, signal) from processes order by start_ns"


@pytest.fixture
def scenario(tmp_path):
    def scenario(*arguments, **keywords):
        trace = record(tmp_path / "trace.db", HAZARDS, *arguments, options=["-f"], **keywords)
        print(trace.result.stderr)
        return trace

    return scenario


def test_immediate_exit(scenario):
    trace = scenario("_exit", status=3)
    assert (trace.value(DONE), trace.rows(ENDINGS), trace.losses()) == (20000, [("_exit", 3)], {})


def test_exec(scenario):
    trace = scenario("exec")
    assert (trace.value(DONE), trace.losses()) == (20005, {})
    assert trace.rows(ENDINGS) == [("exec", None), ("exit", 0)]


def test_exit_while_other_threads_launch(scenario):
    trace = scenario("exit_while_launching", status=3)
    assert (trace.value(DONE), trace.rows(ENDINGS)) == (20000, [("exit", 3)])


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT] * 3)
def test_a_signal_in_the_middle_of_a_launch(scenario, number):
    trace = scenario("signal_while_launching", int(number), status=-number)
    assert (trace.value(DONE), trace.rows(ENDINGS)) == (20000, [("signal", number)])
    assert trace.losses().keys() <= {"unfinished"}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGABRT, signal.SIGSEGV])
def test_all_that_finished_250_ms_before_a_kill_is_there(scenario, number):
    trace = scenario("signal_while_busy", int(number), status=-number)
    assert trace.value("select count(duration_ns) from kernels") >= int(trace.result.stdout) > 0
    assert trace.rows(ENDINGS) == [("signal", number)]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, 0])
def test_work_that_overtook_a_moving_queue_is_there(scenario, number):
    trace = scenario("overtake", int(number), status=-number)
    count, timed = trace.row("select count(*), count(duration_ns) from kernels where name = 'done'")
    assert count == 500
    assert timed == 500 or number == signal.SIGKILL
    assert "Never finished" not in trace.result.stderr
    assert trace.losses() == {} or number


@pytest.mark.parametrize(("number", "untimed"), [(signal.SIGKILL, 5), (signal.SIGTERM, 4)])
def test_a_hang_is_named(scenario, number, untimed):
    trace = scenario("hang", int(number), status=-number)
    assert trace.row("select count(*), count(duration_ns) from kernels") == (1005, 1005 - untimed)
    assert trace.row(
        "select name, launch_call, range_name, pending_ns > 1e9 from unfinished where sequence = 0"
    ) == ("lasting", "cudaLaunchKernel", "step 7", 1)
    assert "Never finished: lasting" in trace.result.stderr
    assert ": 3 x done" in trace.result.stderr


def test_a_long_kernel_appears_once_with_its_duration(scenario):
    trace = scenario("long")
    assert trace.row("select count(*), count(duration_ns) from kernels") == (1005, 1005)
    # Another process's fault can hold the GPU up, so the kernel is measured against the wait for it.
    duration, after_wait = trace.row(
        "select duration_ns, end_ns - (select max(end_ns) from synchronizations) from kernels where name = 'lasting'"
    )
    assert (duration > 0.99e9, -50e6 < after_wait < 1e6, trace.losses()) == (True, True, {}), (
        duration,
        after_wait,
    )


def test_a_fault(scenario):
    trace = scenario("fault", status=3)
    assert trace.value(DONE) == 20000
    assert trace.rows("select name, fault from unfinished") == [("faulty", 700)]
    assert "GPU fault (CUDA error 700)" in trace.result.stderr


def test_device_reset(scenario):
    trace = scenario("reset")
    assert (trace.value(DONE), trace.losses()) == (20000, {})
    summary = json.loads(gputap("report", trace.path, "--format=json").stdout)
    assert [row["bytes"] for row in summary if row["section"] == "peak_memory"] == [64 << 20]


def test_fork_before_and_after_cuda_starts(scenario):
    trace = scenario("fork")
    assert trace.rows("select count(*) from kernels group by process_id order by 1") == [
        (30,),
        (200,),
    ]
    assert (trace.value("select count(distinct process_id) from marks"), trace.losses()) == (2, {})


def test_threads_and_streams_that_come_and_go(scenario):
    trace = scenario("threads")
    assert trace.row(
        "select count(k.duration_ns), count(distinct stream_id) from kernels k"
        " join api_calls using (process_id, correlation_id)"
    ) == (64000, 320)
    assert trace.losses() == {}


def test_a_profiler_that_was_there_first_keeps_cupti(scenario):
    trace = scenario("profile_first")
    assert trace.result.stdout == run(HAZARDS, "profile_first").stdout != "0\n"
    assert trace.losses() == {"other_profiler": None}


@pytest.mark.parametrize("is_outside", [True, False])
def test_with_nsys(tmp_path, is_outside):
    if not find_nsys():
        pytest.skip("Nsight Systems is not installed")
    nsys = [*nsys_command(tmp_path / "peer"), "--export=sqlite"]
    ours = [GPUTAP, "record", "-o", tmp_path / "trace.db", "--"]
    run(*(nsys + ours if is_outside else ours + nsys), HAZARDS, "finish", 100)
    theirs = "select count(*) from CUPTI_ACTIVITY_KIND_KERNEL"
    assert Trace(tmp_path / "peer.sqlite").value(theirs) == 100
    assert Trace(tmp_path / "trace.db").losses() == {"other_profiler": None}


def test_fifty_million_kernels_in_flat_memory(scenario):
    trace = scenario("replay", 50000)
    print(trace.result.stdout)
    assert trace.row("select count(*), count(duration_ns) from kernels") == (50_000_000, 50_000_000)
    assert (trace.value("select count(*) from memcpys"), trace.losses()) == (50000, {})
    samples = [map(int, line.split()) for line in trace.result.stdout.splitlines()]
    for kib in zip(*samples, strict=True):  # The app, the collector and the GPU.
        assert min(kib[-3:]) < max(kib[:3]) + 16 * 1024
    trace.path.unlink()
