"""Spec, the inventory, `calibrate` and `doctor`, against CUDA's and nvidia-smi's own answers."""

import json
import subprocess
import time
from collections import Counter

import pytest

from harness import start_gputap
from region import VARIABLE, Region, sample
from support import BUILD, GPUTAP, Trace, gputap, record, run

INVENTORY = BUILD / "tests/gpu/inventory"


@pytest.fixture
def scenario(tmp_path):
    return lambda name, *options: record(tmp_path / "trace.db", INVENTORY, name, options=options)


def lines_of(trace):
    return [tuple(line.split()) for line in trace.result.stdout.splitlines()]


def as_text(rows):
    return [tuple(map(str, row)) for row in rows]


def test_kernel_attributes_and_occupancy_are_cudas(scenario):
    trace = scenario("kernels")
    ours = trace.rows(
        "select name, block_threads, dynamic_shared_bytes, blocks_per_multiprocessor, static_shared_bytes,"
        " constant_bytes, local_bytes, max_threads_per_block, ptx_version, binary_version from kernel_attributes"
    )
    assert len(ours) > 100
    assert set(as_text(ours)) ^ set(lines_of(trace)) == set()
    limits = {limit for (limit,) in trace.rows("select limited_by from kernel_attributes")}
    assert limits >= {"warps", "registers", "shared_memory", "blocks"}
    assert trace.value(
        "select count(*) from kernels join api_calls using (process_id, correlation_id)"
    ) == len(ours)


def test_our_calls_are_not_taken_for_the_apps(scenario):
    trace = scenario("contexts", "--api=all")
    assert (
        trace.rows(
            "select name from api_calls where name in ('cuDeviceGetPCIBusId', 'cuCtxGetApiVersion')"
        )
        == []
    )


def test_contexts_and_streams(scenario):
    trace = scenario("contexts")
    assert as_text(
        trace.rows(
            "select stack_bytes, malloc_heap_bytes, least_priority, greatest_priority from contexts order by context_id"
        )
    ) == lines_of(trace)
    assert trace.value("select cache_config from contexts order by context_id limit 1") == "equal"
    assert ("non_blocking", -2) in trace.rows("select kind, priority from streams")


def test_no_context_is_made(scenario):
    trace = scenario("no_context")
    assert (trace.result.stdout, trace.rows("select * from contexts")) == ("0 0\n", [])


def test_the_app_can_subscribe(scenario):
    trace = scenario("subscribe")
    timed = "select count(k.duration_ns) from kernels k join api_calls using (process_id, correlation_id)"
    assert (trace.value(timed), trace.losses()) == (2, {})


def test_devices_agree_with_the_trace_and_nvidia_smi(scenario):
    def attributes(*source):
        rows = json.loads(gputap("devices", *source, "--format=json").stdout)
        return {row["name"]: row["text"] or row["value"] for row in rows if row["device_id"] == 0}

    live = attributes()
    assert len(live) > 150
    assert live.items() - attributes(scenario("kernels").path).items() == set()
    query = (
        "--query-gpu=pci.bus_id,driver_version,clocks.max.memory",
        "--format=csv,noheader,nounits",
    )
    address, version, memory_mhz = (
        run("nvidia-smi", "-i", live["gpu_uuid"], *query).stdout.strip().split(", ")
    )
    assert (address.endswith(live["pci_address"]), live["driver_version"]) == (True, version)
    assert live["memory_clock_rate"] == 1000 * int(memory_mhz)


@pytest.mark.parametrize("name", ["replay", "long"])
def test_work_that_hami_takes_for_idle_keeps_both_regions_fresh(tmp_path, name):
    hami = Region(tmp_path / "hami.cache", sample("v1.2"))
    hami["time"] = 1000
    options = "-o", tmp_path / "trace.db", "--spec", tmp_path / "own.cache"
    job = start_gputap(
        "record", *options, INVENTORY, name, env={VARIABLE: str(hami.path)}, stdout=subprocess.PIPE
    )
    assert job.stdout.readline() == "busy\n"
    time.sleep(0.5)
    own, ages = Region(tmp_path / "own.cache"), []
    for _ in range(20):
        ages += [-region["time"] + time.time() for region in (hami, own)]
        time.sleep(0.1)
    ((memory, utilisation),) = own.slots().values()
    assert job.wait() == 0
    print(f"{name}: ages from {min(ages):.2f} to {max(ages):.2f} s; {memory} bytes, {utilisation}%")
    assert 0 <= min(ages) <= max(ages) < 2
    assert (memory >> 20, utilisation > 20) == (64 if name == "long" else 0, True)

    trace = Trace(tmp_path / "trace.db")
    assert (own.uuids()[0], own.slots()) == (
        trace.value("select uuid from devices where device_id = 0"),
        {},
    )
    assert trace.value("select count(*) from kernel_attributes where ptx_version is null") == 0
    assert (
        trace.value(
            "select count(*) from gpu_samples where sm_clock_mhz > 100 and temperature_c between 5 and 110"
            " and power_watts between 1 and 2 * power_limit_watts and throttle_mask is not null"
        )
        >= 5
    )


def test_calibrate_as_a_test_of_the_profiler(tmp_path):
    options = (
        "--element=1,4,8,16",
        "--blocks=full,all",
        "--memory=256MiB",
        "--launches=3",
        "--format=json",
    )
    trace = record(tmp_path / "trace.db", GPUTAP, "calibrate", *options)
    rows, expected = json.loads(trace.result.stdout), Counter()
    for row in rows:
        kernel = f"{row['test'].removeprefix('strided_')}_{row['element_bytes']}"
        expected["empty" if row["test"] == "launch" else kernel] += row["kernel_count"]
    counts = "select name, count(duration_ns) from kernels where name not in ('fill', 'verify') group by 1"
    assert (trace.mapping(counts), trace.losses()) == (+expected, {})


def test_doctor():
    assert {row["status"] for row in json.loads(gputap("doctor", "--format=json").stdout)} == {"ok"}
