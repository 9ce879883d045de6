"""`calibrate` and `doctor`, with a stand-in driver that runs the kernels' source on the host."""

import json
import os
from pathlib import Path

import pytest

from exports import PAGEABLE, TO_HOST, Export
from harness import with_driver
from region import VARIABLE, Region, sample
from support import GPUTAP, gputap, record

SMALL = "--memory=64KiB", "--launches=2"


def calibrate(*options, status=0, **variables):
    return gputap("calibrate", *options, env=with_driver(**variables), status=status)


def rows_of(*options):
    return json.loads(calibrate(*options, "--format=json").stdout)


def test_no_options_measure_everything_on_a_quarter_of_the_memory():
    rows = rows_of()
    assert len({(row["test"], row["mode"]) for row in rows}) == len(rows) == 6 * 3 + 1 + 4 + 2
    assert {row["bytes"] for row in rows} == {2 << 20, None}
    assert all(
        row["gb_per_s"] == pytest.approx(row["bytes"] / row["duration_ns"], abs=0.01)
        for row in rows[:-2]
    )


@pytest.mark.parametrize(
    "layout",
    [
        ["--memory=64KiB", "--chunk=4KiB", "--streams=3"],  # More chunks than multiprocessors.
        [
            "--memory=0.1MB",
            "--chunk=0.013 mb",
            "--threads=33",
            "--stride=3",
        ],  # 3 divides the counts.
        ["--ranges=40KiB:28KiB, 4KiB:4KiB", "--stride=4096"],
    ],
)
def test_every_form_verifies_and_its_launches_are_all_traced(tmp_path, layout):
    options = (
        "--element=1,4,8,16",
        "--blocks=full,Single,shared,all,5",
        "--launches=2",
        "--format=json",
    )
    trace = record(tmp_path / "trace.db", GPUTAP, "calibrate", *layout, *options, env=with_driver())
    rows, expected = json.loads(trace.result.stdout), {}
    assert len(rows) == 6 * 4 * 3 * 5 + 7
    for row in rows:
        name = f"{row['test'].removeprefix('strided_')}_{row['element_bytes']}".replace(
            "launch_None", "empty"
        )
        if row["kernel_count"]:
            expected[name] = expected.get(name, 0) + row["kernel_count"]
    assert (
        trace.mapping(
            "select name, count(*) from kernels where name not in ('fill', 'verify') group by 1"
        )
        == expected
    )


def test_chunks_runs_and_pools():
    ranges = "--ranges=64KiB:8KiB,0:16KiB"
    rows = rows_of(ranges, "--test=read", "--mode=sequential", "--each-chunk", "--runs=2")
    assert [(row["run"], row["chunk_start_bytes"], row["bytes"]) for row in rows] == [
        (run, *chunk) for run in (1, 2) for chunk in [(0, 16384), (65536, 8192), (None, 24576)]
    ]
    assert rows[2]["duration_ns"] == rows[0]["duration_ns"] + rows[1]["duration_ns"]
    rows = rows_of(
        ranges, "--test=write", "--mode=concurrent,distributed", "--blocks=single,shared,all,9"
    )
    assert [row["blocks"] for row in rows] == [1, 3, 6, 9, 2, 3, 6, 9]
    assert rows_of("--memory=50%", "--test=memcpy")[0]["bytes"] == 4 << 20


@pytest.mark.parametrize(
    ("bad", "test"),
    [
        ("read_16", "read"),
        ("write_16", "strided_write"),
        ("copy_16", "copy"),
        ("download", "to_host"),
        ("download", "to_device"),
    ],
)
def test_wrong_data_is_an_error_and_nothing_is_saved(bad, test):
    result = calibrate(*SMALL, "--test", test, "-o", "c.json", status=2, STANDIN_BAD_MEMORY=bad)
    assert (f"{test} test gave wrong data" in result.stderr, result.stdout, os.listdir()) == (
        True,
        "",
        [],
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--ranges=0:8KiB,4KiB:4KiB"], "overlap"),
        (["--ranges=1"], "START:SIZE"),
        (["--ranges=1MiB:4KiB", "--memory=1MiB"], "the chunks need"),
        (["--memory=1GiB"], "8.00 MiB free"),
        (["--memory=101%"], "up to 100%"),
        (["--chunk=0.5"], "such as 512MiB"),
        (["--launches=0"], "from 1 to"),
        (["--blocks=many"], "full|single"),
        (["--test=,"], "is empty"),
        (["--device=1"], "no GPU 1"),
    ],
)
def test_bad_options(options, message):
    assert message in calibrate(*options, status=2).stderr


def test_copies_as_a_share_of_the_ceiling():
    calibrate(*SMALL, "-o", "c.json")
    assert "exists" in calibrate(*SMALL, "-o", "c.json", status=2).stderr
    rates = {"to_device": 50, "to_host": 40}
    rows = json.loads(Path("c.json").read_text())
    for row in rows:
        row["gb_per_s"] = rates.get(row["test"], 1) / (5 if row["mode"] == "pageable" else 1)
    Path("c.json").write_text("\ufeff" + json.dumps(rows, indent=2), newline="\r\n")
    export = Export()
    export.copy(0, 100, 1000, host=PAGEABLE)
    export.copy(100, 200, 4000, TO_HOST)
    other = export.trace("other.db").path
    export.tables["TARGET_INFO_GPU"][0]["name"] = "Stand-in GPU"
    trace = export.trace("trace.db")
    assert sorted(trace.table("copies", "name ceiling_percent", "--ceilings=c.json")) == [
        ("device_to_host", 100),
        ("host_to_device", 20),
    ]
    assert "ceiling_percent" in gputap("report", trace.path, "--ceilings=c.json").stdout
    assert "it is of Stand-in GPU" in gputap("report", other, "--ceilings=c.json", status=2).stderr
    for text in ("[1, {}]", "nonsense"):
        assert (
            "not what" in gputap("report", trace.path, "--ceilings=-", input=text, status=2).stderr
        )


def doctor(*options, status=1, env=None):
    rows = json.loads(gputap("doctor", "--format=json", *options, env=env, status=status).stdout)
    assert all(bool(row["mend"]) == (row["status"] == "fail") for row in rows)
    return {row["check"]: (row["status"], row["finding"]) for row in rows}


def test_doctor_takes_no_pattern_from_the_temporary_folder():
    Path("50%p").mkdir()
    assert doctor(status=0, env=with_driver(TMPDIR="50%p"))["trace"][0] == "ok"


def test_doctor_on_a_sound_machine_leaves_nothing_behind():
    Region("r", sample("v1.1"))
    found = doctor(status=0, env=with_driver(**{VARIABLE: "r"}))
    assert {check: status for check, (status, _) in found.items()} == dict.fromkeys(
        ["agent", "rivals", "driver", "spool", "spec", "cupti", "trace"], "ok"
    )
    assert ("v1.1" in found["spec"][1], os.listdir()) == (True, ["r"])


@pytest.mark.parametrize(
    ("variables", "check", "finding"),
    [
        ({"STANDIN_INIT_ERROR": 100}, "driver", "finds no GPU"),
        (
            {"STANDIN_INIT_ERROR": 100, "CUDA_VISIBLE_DEVICES": "7"},
            "driver",
            "CUDA_VISIBLE_DEVICES",
        ),
        ({"STANDIN_INIT_ERROR": 803}, "driver", "does not start"),
        ({"CUDA_INJECTION64_PATH": "/other.so"}, "rivals", "/other.so"),
        ({"GPUTAP_CUPTI": "/dev/null"}, "cupti", "cannot load"),
        ({"STANDIN_FAIL": "cuptiActivityEnable"}, "cupti", "newer than the driver"),
        ({"STANDIN_FAIL": "cuptiActivityEnable:49"}, "trace", "kind_unavailable"),
        ({"GPUTAP_SPOOL": "no/such/spool"}, "spool", "No such file"),
        ({VARIABLE: "misnamed"}, "spec", "none of the layouts"),
        ({VARIABLE: "absent"}, "spec", "No such file"),
        ({VARIABLE: "vgpu/r", "GPUTAP_SPOOL": "vgpu/spool"}, "spool", "HAMi's"),
    ],
)
def test_doctor_names_each_failure_alone(variables, check, finding):
    Region("misnamed", sample("v1.1x"))
    Path("vgpu").mkdir()
    Region("vgpu/r", sample("v0"))
    failures = {
        name: text
        for name, (status, text) in doctor(env=with_driver(**variables)).items()
        if status == "fail"
    }
    assert list(failures) == [check]
    assert finding in failures[check]


@pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="this machine has a driver")
def test_doctor_and_calibrate_start_without_cuda():
    assert "To mend: install one" in gputap("doctor", status=1).stdout
    assert "no NVIDIA driver" in gputap("calibrate", status=2).stderr
