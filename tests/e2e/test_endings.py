"""However the app ends, the trace has its events and says how it ended."""

import os
import pty
import signal
import time

import pytest

from harness import APP, SANITIZER, collect, injected, live_value, start, wait_until, write_spool
from support import GPUTAP, Trace, run

ENDING = "select ending, exit_code, signal from processes"
COUNTS = "select (select count(*) from kernels), (select count(*) from ranges)"
WORK = ["init", "kernel count=1000", "ranges count=10"]
# Twice the promised 250 ms, for a busy machine.
AWHILE = "sleep ms=500"
# The sanitizers would report these signals themselves.
PLAIN_SIGNALS = {name: "handle_segv=0:handle_abort=0" for name in ("ASAN_OPTIONS", "TSAN_OPTIONS")}


@pytest.mark.parametrize(
    ("step", "status", "ending"),
    [
        ("sleep", 0, ("exit", 0, None)),
        ("exit status=259", 3, ("exit", 3, None)),
        ("_exit status=4", 4, ("_exit", 4, None)),
        ("quick_exit status=5", 5, ("_exit", 5, None)),
        *((f"signal number={n}", -n, ("signal", None, n)) for n in (1, 2, 15)),
    ],
)
def test_these_ends_lose_nothing(trace_of, step, status, ending):
    trace = trace_of(*WORK, step, status=status)
    assert (trace.row(COUNTS), trace.row(ENDING), trace.losses()) == ((1000, 10), ending, {})


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGABRT, signal.SIGSEGV])
def test_these_keep_all_but_the_last_moment(trace_of, number):
    steps = [*WORK, "push name=open", AWHILE, f"signal number={number}"]
    trace = trace_of(*steps, status=-number, env=PLAIN_SIGNALS)
    assert (trace.row(COUNTS), trace.row(ENDING)) == ((1000, 11), ("signal", None, number))
    assert trace.row("select cause, detail from losses") == (
        "cut_short",
        f"killed by signal {number}",
    )
    assert "may be missing" in trace.result.stderr


def test_a_crash_in_a_later_exit_handler_is_the_ending(trace_of):
    trace = trace_of("die_at_exit", *WORK, status=-9)
    assert (trace.row(COUNTS), trace.row(ENDING), trace.losses()) == (
        (1000, 10),
        ("signal", 0, 9),
        {},
    )


def test_without_record_no_handler_is_set_and_the_end_is_unknown():
    write_spool(*WORK, AWHILE, "signal number=15", status=-15)
    trace = collect("spool")
    assert (trace.row(COUNTS), trace.row(ENDING)) == ((1000, 10), ("cut_short", None, None))


def test_exit_while_other_threads_still_launch(trace_of):
    steps = [
        "init",
        "kernel count=50 name=before",
        "threads count=4 detach=1",
        "kernel count=900000000",
    ]
    trace = trace_of(
        *steps, "sleep ms=20", "exit status=6", status=6, env={"ASAN_OPTIONS": "detect_leaks=0"}
    )
    assert trace.value("select count(*) from kernels where name = 'before'") == 50
    assert trace.row(ENDING) == ("exit", 6, None)


@pytest.mark.parametrize("listed", [0, 1])
def test_exec_is_two_processes_with_one_pid(trace_of, listed):
    trace = trace_of("init", "kernel count=2", f"exec listed={listed}", "init", "kernel count=3")
    assert trace.rows(
        "select count(*), ending from kernels join processes using (process_id) group by process_id"
    ) == [(2, "exec"), (3, "exit")]
    assert (trace.value("select count(distinct pid) from processes"), trace.losses()) == (1, {})


def test_tracing_goes_on_after_an_exec_that_failed(trace_of):
    trace = trace_of("init", "kernel", "exec name=/missing", "kernel", AWHILE, "signal", status=-9)
    assert (trace.row(COUNTS), trace.row(ENDING)) == ((2, 0), ("signal", None, 9))


def test_the_app_sees_its_signals_as_without_gputap(trace_of):
    steps = ["init", "disposition set=1", "signal number=15", "disposition set=2", "signal number=15",
             "kernel", "disposition set=3", "disposition", "signal number=15", "print name=late"]  # fmt: skip
    trace = trace_of(*steps, status=-15)
    assert trace.result.stdout == run(APP, *steps, status=-15).stdout
    assert trace.result.stdout.split() == ["default", "handled", "caught", "ignored", "default"]
    assert (trace.row(COUNTS), trace.losses()) == ((1, 0), {})


def test_an_ignored_signal_stays_ignored():
    result = run("nohup", GPUTAP, "record", APP, "init", "signal number=1", "disposition number=1")
    assert result.stdout == "ignored\n"


@pytest.mark.skipif(SANITIZER == "tsan", reason="ThreadSanitizer delays signals")
def test_a_signal_that_interrupts_cupti_loses_nothing():
    environment = {**injected(), "GPUTAP_FLUSH_ON_SIGNAL": "on"}
    app = start(APP, *WORK, "touch name=ready", "repeat", "hold_lock us=200", env=environment)
    while not os.path.exists("ready"):
        time.sleep(0.001)
    app.terminate()
    assert app.wait() == -15
    assert collect("spool").row(COUNTS) == (1000, 10)


def test_ctrl_c_leaves_a_finished_trace(tmp_path):
    pid, terminal = pty.fork()
    if pid == 0:
        os.execv(GPUTAP, [GPUTAP, "record", APP, *WORK, "await name=never"])
    wait_until(lambda: live_value("select count(*) from kernels") == "1000")
    os.write(terminal, b"\x03")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGINT
    assert b"Nothing was lost." in os.read(terminal, 9999)
    assert Trace(tmp_path / "trace.db").row(ENDING) == ("signal", None, signal.SIGINT)
    assert os.listdir() == ["trace.db"]
